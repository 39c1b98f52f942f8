"""Writes the rows of a running total, at a cost in proportion to their number.

Each period in which a series has facts starts a run of rows, which lasts until its next such period. For a customer
who bought in January and April, with data to June:

    facts       runs                    rows
    January     January, 2 more         January, February, March
    April       April, 2 more           April, May, June
"""

from __future__ import annotations

from collections.abc import Callable

from grainwise.planner.emit.writer import Writer
from grainwise.planner.plan import Dim, Key, Spine
from grainwise.sql.dates import SUB_DAY, add
from grainwise.sql.nodes import (
    ONE,
    Call,
    Col,
    Expr,
    From,
    Join,
    Numbers,
    Select,
    not_distinct,
    over,
    rewrite,
    sort,
    test,
)


def write_spine(writer: Writer, spine: Spine, facts: From, periods: From, name: Callable[[Dim], str]) -> From:
    kind, calendar = spine.period.expr.type, writer.model.calendar
    on_axis = {dim: Col(periods.alias, f"key_{n}", dim.expr.type) for n, dim in enumerate(spine.periods.keys, 1)}
    series = [dim for dim in spine.keys if dim not in on_axis or dim in spine.restarts]

    named = [(name(dim), dim.expr.type) for dim in series]

    def series_of(source: From) -> list[tuple[Expr, str]]:
        return [(Col(source.alias, column, its_type), column) for column, its_type in named]

    ends = tuple([(Call(fn, (on_axis[spine.period],), kind), f"{fn}__period") for fn in ("min", "max")])
    shown = writer.add("periods shown", Select(ends, periods))
    first_shown, last_shown = (Col(shown.alias, column, kind) for _, column in ends)

    period = Col(facts.alias, name(spine.period), kind)
    following = over(Call("lead", (period, ONE), kind), [column for column, _ in series_of(facts)], [sort(period)])
    columns = (*series_of(facts), (period, "own__period"), (following, "next__period"))
    paired = writer.add("next periods", Select(columns, facts, where=(test("is_not_null", period),)))

    own = Col(paired.alias, "own__period", kind)
    unit = spine.grain if spine.grain in SUB_DAY else "day"
    stops = [last_shown, Call("coalesce", (add(Col(paired.alias, "next__period", kind), -1, unit), last_shown), kind)]
    if spine.until:
        stops.append(add(rewrite(spine.until, lambda node: own if type(node) is Key else None), -1, unit))
    first = Call("greatest", (own, first_shown), kind)
    last = Call("least", tuple(stops), kind)
    columns = (*series_of(paired), (first, "first__period"), (last, "last__day"))
    limits = writer.add("run limits", Select(columns, paired, (Join("cross", shown),)))

    start = Col(limits.alias, "first__period", kind)
    stop = Col(limits.alias, "last__day", kind)
    columns = (*series_of(limits), (start, "first__period"), (calendar.diff(start, stop, spine.grain), "more__periods"))
    runs = writer.add("runs", Select(columns, limits, where=(test("<=", start, stop),)))

    steps = Join("cross", From(Numbers(Col(runs.alias, "more__periods", "int")), "steps__taken"))
    each = add(Col(runs.alias, "first__period", kind), Col("steps__taken", "n", "int"), spine.grain)
    spread = writer.add("run periods", Select((*series_of(runs), (each, "own__period")), runs, (steps,)))

    # The axis drops what a filter such as "not in August" does, and has the other date dimensions.
    carried = dict(zip(series, (column for column, _ in series_of(spread)), strict=True))
    matched = Join("inner", periods, (test("=", on_axis[spine.period], Col(spread.alias, "own__period", kind)),))
    same_total = tuple([not_distinct(carried[dim], on_axis[dim]) for dim in spine.restarts])
    keys = tuple([(on_axis.get(dim) or carried[dim], name(dim)) for dim in spine.keys])
    return writer.add("spine", Select(keys, spread, (matched,), same_total))
