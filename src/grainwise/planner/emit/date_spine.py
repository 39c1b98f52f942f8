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
from grainwise.sql.dates import SUB_DAY, Calendar, add
from grainwise.sql.nodes import (
    ONE,
    Call,
    Col,
    Expr,
    From,
    Join,
    Lit,
    Numbers,
    Select,
    conjuncts,
    cross_joins,
    not_distinct,
    over,
    rewrite,
    sort,
    test,
    when,
)

Name = Callable[[Dim], str]


def unbroken_days(spine: Spine, calendar: Calendar) -> tuple[Expr, Expr] | None:
    """The first and last day shown, if every period between them is. The periods then need no listing."""
    axis = spine.periods
    point = axis.days.point
    if axis.beside or spine.restarts or point.type != "date" or axis.groups != (calendar.trunc(point, spine.grain),):
        return None
    first, last = axis.days.first, axis.days.last
    for condition in [part for each in axis.where for part in conjuncts(each)]:
        match condition:
            case Call(fn=">=", args=(subject, Lit(type="date") as day)) if subject == point:
                first = when(test("<", first, day), day, first)
            case Call(fn="<=", args=(subject, Lit(type="date") as day)) if subject == point:
                last = when(test(">", last, day), day, last)
            case _:
                return None
    return first, last


def write_unbroken_spine(
    writer: Writer, spine: Spine, facts: From, scalars: list[From], days: tuple[Expr, ...], name: Name
) -> From:
    """`days` are the first and last day shown, as read beside the one-row relations in `scalars`."""
    first, last = (writer.model.calendar.trunc(day, spine.grain) for day in days)
    ends = ((first, "min__period"), (last, "max__period"))
    select = Select(ends, scalars[0], cross_joins(scalars[1:]), (test("<=", *days),))
    series = [dim for dim in spine.keys if dim != spine.period]
    return _runs(writer, spine, facts, writer.add("periods shown", select), series, name, name(spine.period))


def write_spine(writer: Writer, spine: Spine, facts: From, periods: From, name: Name) -> From:
    """Writes `spine` from its `facts` and `periods`, which are written already. `name` gives a key's column."""
    kind = spine.period.expr.type
    on_axis = {dim: Col(periods.alias, f"key_{n}", dim.expr.type) for n, dim in enumerate(spine.periods.keys, 1)}
    series = [dim for dim in spine.keys if dim not in on_axis or dim in spine.restarts]
    ends = tuple([(Call(fn, (on_axis[spine.period],), kind), f"{fn}__period") for fn in ("min", "max")])
    shown = writer.add("periods shown", Select(ends, periods))
    runs = _runs(writer, spine, facts, shown, series, name, "own__period")

    carried = {dim: Col(runs.alias, name(dim), dim.expr.type) for dim in series}
    matched = Join("inner", periods, (test("=", on_axis[spine.period], Col(runs.alias, "own__period", kind)),))
    same_total = tuple([not_distinct(carried[dim], on_axis[dim]) for dim in spine.restarts])
    keys = tuple([(on_axis.get(dim) or carried[dim], name(dim)) for dim in spine.keys])
    return writer.add("spine", Select(keys, runs, (matched,), same_total))


def _runs(
    writer: Writer, spine: Spine, facts: From, shown: From, series: list[Dim], name: Name, period_column: str
) -> From:
    """Each series in each period of its runs, between the first and the last period in `shown`."""
    kind, calendar = spine.period.expr.type, writer.model.calendar
    first_shown, last_shown = Col(shown.alias, "min__period", kind), Col(shown.alias, "max__period", kind)
    named = [(name(dim), dim.expr.type) for dim in series]

    def series_of(source: From) -> list[tuple[Expr, str]]:
        return [(Col(source.alias, column, its_type), column) for column, its_type in named]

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
    return writer.add("run periods", Select((*series_of(runs), (each, period_column)), runs, (steps,)))
