"""Writes the totals of the rows that are open in each period, from their starts and ends: the rule `net_changes`.

Periods are numbered by their ends, and each such number is a *slot*. A row is added in the slot of its first day, and
taken away in that of its end. For fees of 100 from January to April and of 60 from February on, with periods to May:

    net changes        balances                 rows
    January   +100     100, for 1 slot          January 100
    February   +60     160, for 2 slots         February 160, March 160
    April     -100      60, for 2 slots         April 60, May 60

Rows are counted in the same way, because a period in which none is open has no row, and one whose fees add up to 0 has.
"""

from __future__ import annotations

from collections.abc import Sequence

from msgspec.structs import replace

from grainwise.planner.emit.from_clause import named
from grainwise.planner.emit.scan import scan
from grainwise.planner.emit.writer import Writer
from grainwise.planner.optimise.derive import merged
from grainwise.planner.plan import Block, Lifetimes
from grainwise.planner.time.periods import as_day
from grainwise.sql.dates import add
from grainwise.sql.nodes import (
    COUNT_ROWS,
    ONE,
    ZERO,
    Call,
    Col,
    Expr,
    From,
    Join,
    Numbers,
    Select,
    UnionAll,
    over,
    sort,
    test,
    when,
)
from grainwise.sql.types import cast, literal

_SO_FAR = "ROWS BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW"


def select_open_rows(writer: Writer, block: Block, rows: Lifetimes, periods: From, calls: Sequence[Call]) -> Select:
    """A SELECT of the groups of `block` and then of the aggregates `calls`. `periods` is its axis, written already."""
    totals: dict[Call, Col] = {}

    def balance(total: Call) -> Expr:
        """The column that holds a SUM or a COUNT of the open rows."""
        column = totals.setdefault(total, Col("open", f"total_{len(totals) + 1}", total.type))
        if total.fn == "count":
            return column
        return when(test(">", balance(Call("count", total.args, "int")), ZERO), column)

    balance(COUNT_ROWS)
    # A balance is one row, so there is nothing to merge.
    values = [merged(call, balance, over=lambda whole: whole.args[0]) or call for call in calls]
    own = (group for group in dict.fromkeys(block.groups) if not (type(group) is Col and group.table == rows.alias))
    series = {group: Col("open", f"series_{n}", group.type) for n, group in enumerate(own, 1)}
    inputs = {total.args[0]: None for total in totals if total != COUNT_ROWS}
    read = {value: Col("change", f"value_{n}", value.type) for n, value in enumerate(inputs, 1)}

    slots = _slots(writer, rows, periods)
    limits = _limits(writer, slots)
    changes = _changes(writer, block, rows, series, read)
    counts = [column for total, column in totals.items() if total.fn == "count"]
    nets = {column: _narrow(_net(total, read), column in counts) for total, column in totals.items()}
    net = _net_by_slot(writer, changes, slots, limits, [*series.values()], [*read.values()], nets)
    each = _balances(writer, net, limits, [*series.values()], [*totals.values()], counts)

    same_slot = test("=", Col("open", "slot", "int"), Col(rows.alias, "slot", "int"))
    columns = tuple([(value, "") for value in (*(series.get(group, group) for group in block.groups), *values)])
    return Select(
        columns, From(each.relation, "open"), (Join("inner", From(slots.relation, rows.alias), (same_slot,)),)
    )


def _slots(writer: Writer, rows: Lifetimes, periods: From) -> From:
    """The periods' keys, each with its `slot`, the day `until` which that runs, and the day `since` which it does."""
    until = Col(periods.alias, "until", rows.axis.days.type)
    day = as_day(until)
    keys = [Col(periods.alias, f"key_{n}", dim.expr.type) for n, dim in enumerate(rows.axis.keys, 1)]
    slot = over(Call("dense_rank", (), "int"), (), [sort(day)])
    since = over(Call("lag", (day, ONE), "date"), (), [sort(day)])
    columns = (*_as_named(keys), (slot, "slot"), (since, "since__day"), (day, "until__day"))
    return writer.add("slots", Select(columns, periods))


def _limits(writer: Writer, slots: From) -> From:
    """One row: the last day of the first slot, and the number of the last slot."""
    first_day = add(Call("min", (Col(slots.alias, "until__day", "date"),), "date"), -1, "day")
    last_slot = Call("max", (Col(slots.alias, "slot", "int"),), "int")
    return writer.add("slot limits", Select(((first_day, "first__day"), (last_slot, "last__slot")), slots))


def _slot_days(writer: Writer, slots: From) -> From:
    """The `slot` of each `day`. The first slot lists only its last day, which stands for all before it."""
    since, until = (Col(slots.alias, name, "date") for name in ("since__day", "until__day"))
    days = Call("coalesce", (Call("date_diff", (since, until), "int", "day"), ONE), "int")
    # Two periods may end together, as 30 and 31 March do a month back. Only one of them has the slot's days.
    columns = (Col(slots.alias, "slot", "int"), "slot"), (until, "until__day"), (_minus(days, ONE), "more__days")
    lengths = writer.add("slot lengths", Select(columns, slots, where=(test(">", days, ZERO),)))

    steps = Join("cross", From(Numbers(Col(lengths.alias, "more__days", "int")), "days__back"))
    day = add(Col(lengths.alias, "until__day", "date"), _minus(literal(-1), Col("days__back", "n", "int")), "day")
    # Each day comes once in any case. Grouping tells the engine so, and it then hashes the days and sorts no facts.
    slot = cast(Call("min", (Col(lengths.alias, "slot", "int"),), "int"), "integer")
    return writer.add("slot days", Select(((day, "day"), (slot, "slot")), lengths, (steps,), group=1))


def _changes(writer: Writer, block: Block, rows: Lifetimes, series: dict[Expr, Col], read: dict[Expr, Col]) -> From:
    """Each row on the `day` that it starts with a `sign` of 1, and on the day that it ends with one of -1."""
    names = [*(column.name for column in (*series.values(), *read.values())), "day", "sign"]
    # A row that ends before it starts is never open, and must not be taken away.
    ends_later = test(">", rows.end, rows.start)
    parts = []
    for day, sign, is_counted in (
        (rows.start, 1, test("or", test("is_null", rows.end), ends_later)),
        (rows.end, -1, ends_later),
    ):
        select = scan(
            writer,
            writer.router[block.home],
            [*series],
            [*read, day, literal(sign)],
            (*rows.where, is_counted),
            also=sorted(block.required),
            fan_out=block.fan_out,
            lifted=block.lifted,
        )
        parts.append(named(select, names))
    return writer.add(f"{block.home} changes", UnionAll(tuple(parts)))


def _net(total: Call, read: dict[Expr, Col]) -> Expr:
    """The aggregate over some changes that says how much they add to a SUM or a COUNT."""
    sign = Col("change", "sign", "int")
    if total == COUNT_ROWS:
        return Call("sum", (sign,), "int")
    value = read[total.args[0]]
    if total.fn == "count":
        return Call("sum", (when(test("is_not_null", value), sign, ZERO),), "int")
    return Call("sum", (Call("signed", (value, sign), value.type),), total.type)


def _net_by_slot(
    writer: Writer,
    changes: From,
    slots: From,
    limits: From,
    series: list[Col],
    values: list[Col],
    nets: dict[Col, Expr],
) -> From:
    """The `nets` of each series in each slot in which it has changes. Those after the last slot meet no day."""
    day = Col(changes.alias, "day", "date")
    first_day = Col(limits.alias, "first__day", "date")
    carried = _as_named(_of(changes, [*series, *values, Col("", "sign", "int")]))
    listed_day = when(test("<", day, first_day), first_day, day)
    dated = writer.add("dated changes", Select((*carried, (listed_day, "day")), changes, (Join("cross", limits),)))

    source = From(dated.relation, "change")
    days = _slot_days(writer, slots)
    on_day = Join("inner", days, (test("=", Col("change", "day", "date"), Col(days.alias, "day", "date")),))
    keys = _as_named([*_of(source, series), Col(days.alias, "slot", "int")])
    columns = (*keys, *((net, column.name) for column, net in nets.items()))
    return writer.add("net changes", Select(columns, source, (on_day,), group=len(keys)))


def _balances(writer: Writer, net: From, limits: From, series: list[Col], totals: list[Col], counts: list[Col]) -> From:
    """The `totals` of each series in each slot in which a row is open. The first of them counts those rows."""
    slot = Col(net.alias, "slot", "int")
    partition = _of(net, series)
    running = []
    for total, change in zip(totals, _of(net, totals), strict=True):
        so_far = over(Call("sum", (change,), total.type), partition, [sort(slot)], _SO_FAR)
        running.append((_narrow(so_far, total in counts), total.name))
    following = over(Call("lead", (slot, ONE), "int"), partition, [sort(slot)])
    columns = (*_as_named([*partition, slot]), *running, (following, "next__slot"))
    balances = writer.add("balances", Select(columns, net))

    slot, next_slot, count = _of(balances, [slot, Col("", "next__slot", "int"), totals[0]])
    last = Call("coalesce", (_minus(next_slot, ONE), Col(limits.alias, "last__slot", "int")), "int")
    columns = (*_as_named(_of(balances, [*series, *totals, slot])), (_minus(last, slot), "more__slots"))
    runs = writer.add("open runs", Select(columns, balances, (Join("cross", limits),), (test(">", count, ZERO),)))

    steps = Join("cross", From(Numbers(Col(runs.alias, "more__slots", "int")), "steps__taken"))
    each = Call("+", (Col(runs.alias, "slot", "int"), Col("steps__taken", "n", "int")), "int")
    return writer.add("open slots", Select((*_as_named(_of(runs, [*series, *totals])), (each, "slot")), runs, (steps,)))


def _narrow(total: Expr, is_count: bool) -> Expr:
    """Engines widen a sum to 128 bits or to a decimal, which is slow to add up again. A count has no need of that."""
    return cast(total, "bigint") if is_count else total


def _of(source: From, columns: Sequence[Col]) -> list[Col]:
    """The columns of `source` that are named as these are."""
    return [replace(column, table=source.alias) for column in columns]


def _as_named(columns: Sequence[Col]) -> tuple[tuple[Expr, str], ...]:
    return tuple([(column, column.name) for column in columns])


def _minus(left: Expr, right: Expr) -> Expr:
    return Call("-", (left, right), left.type)
