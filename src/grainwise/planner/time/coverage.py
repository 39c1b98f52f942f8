"""Which periods lie within a fact's span. Only there does a time metric add rows, or take "no rows" for 0."""

from __future__ import annotations

from collections.abc import Sequence

from msgspec.structs import replace

from grainwise.model.elements import Condition, Field
from grainwise.planner.lower.blocks import Blocks
from grainwise.planner.plan import (
    Axis,
    Context,
    Days,
    Dim,
    Fact,
    Frame,
    Has,
    Product,
    Regroup,
    Rows,
    Shift,
    Widen,
    calendar_point,
    key,
)
from grainwise.planner.time.periods import (
    Bounds,
    all_go_by,
    as_day,
    bounds,
    cut_to,
    date_dims,
    date_filters,
    day_range,
    finest,
    goes_by,
    keeps_periods,
    step_of,
)
from grainwise.planner.time.shifts import Mover, moves_of, window_start
from grainwise.planner.time.spans import End
from grainwise.sql.dates import SUB_DAY, add
from grainwise.sql.nodes import COUNT_ROWS, TRUE, ZERO, Expr, all_of, conjuncts, find, test

BOTH_ENDS = ("min", "max")
"""The first period of a span, and the last."""


class Coverage:
    """Tests a result's periods against the spans of its facts, and lists the periods within them."""

    def __init__(self, blocks: Blocks, mover: Mover) -> None:
        self.blocks = blocks
        self.model = blocks.model
        self.mover = mover
        self.spans = mover.spans

    def covers(self, context: Context, date: Expr, homes: Sequence[Fact], ends: Sequence[str] = BOTH_ENDS) -> Expr:
        """Whether the current row reads any day from the first to the last on which `homes` have rows.

        The caller may leave out one of the `ends` if passing it would make no difference.
        """
        dims = date_dims(context.grain, date)
        if not dims and not date_filters(context.where, date):
            return TRUE
        if by_key := self._by_key(context, date, homes, ends):
            return by_key
        periods = self.periods(context, date, homes)
        if dims:
            return Has(Product(periods.keys, (periods,)))
        day = (Dim("day", "", date),)
        days = Product(day, (replace(periods, keys=day, groups=(periods.days.point,)),))
        return test(">", self.blocks.regrouped((), Frame(day, (days,)), COUNT_ROWS, "days with data"), ZERO)

    def shown(
        self, rows: tuple[Rows, ...], context: Context, date: Expr, homes: Sequence[Fact], ends: Sequence[str]
    ) -> tuple[Rows, ...]:
        """Of the `rows` that a time metric would add, those in the periods that it shows."""
        if not rows or not date_dims(context.grain, date):
            return rows
        return (Regroup(context.grain, Frame(context.grain, rows, (self.covers(context, date, homes, ends),))),)

    def occupied(self, rows: tuple[Rows, ...], context: Context, date: Expr, homes: Sequence[Fact]) -> tuple[Rows, ...]:
        """Of `rows`, those in the periods in which `homes` have any row, whatever else the query filters."""
        dims = tuple(date_dims(context.grain, date))
        where = (*date_filters(context.where, date), *self.model.filters)
        moves = tuple(self.mover.only_of(context.moves, date))
        part = self.mover.slice(Context(dims, where, moves))
        periods = tuple([self.blocks.block(fact.home, part, fact.uses) for fact in homes])
        known = Has(periods[0] if len(periods) == 1 else Regroup(dims, Frame(dims, periods)))
        return (Regroup(context.grain, Frame(context.grain, rows, (known,))),) if rows else ()

    def has_only_labels(self, context: Context, date: Expr) -> bool:
        """Whether the rows go by a calendar table's own columns, such as a retail period, and by no time grain."""
        dims = date_dims(context.grain, date)
        is_stored = any(field.day for dim in dims.values() for field in find(Field, dim.expr))
        return is_stored and finest(self.model, dims, date)[1] is None

    def periods(self, context: Context, date: Expr, homes: Sequence[Fact], first: Expr | None = None) -> Axis:
        """The groups of the date dimensions that a fact with a row on every day of the span would have.

        `first` is the start of a period before which the caller needs none.
        """
        moves = moves_of(context, date)
        dims = date_dims(context.grain, date)
        step = step_of([mine.expr for mine in dims.values()], date)
        filters = [_by_whole_days(condition, date) for condition in date_filters(context.where, date)]
        point = calendar_point(date.type)
        moved = self.mover.walk(moves, date, point, dims, filters)
        groups = tuple([moved.groups[dim] for dim in dims])
        where = tuple(moved.where)

        # The coarsest grain that makes no difference here, because a roll-up by month knows no days.
        grain = step
        for coarser in (finest(self.model, dims, date)[1], "month"):
            if coarser in ("year", "quarter", "month") and all_go_by((*groups, *where), point, coarser):
                grain = coarser
                break
        earliest, latest = _days_read(context, date)
        first = first or self.spans.start_of(End("min", date, grain, earliest), homes)
        last = self.spans.start_of(End("max", date, grain, latest), homes)
        if step == "day":
            first = as_day(first)
            last = add(as_day(add(last, 1, grain)), -1, "day")
        return Axis(tuple(dims), Days(first, last, date.type, (), step), groups, where, tuple(moved.beside))

    def _by_key(self, context: Context, date: Expr, homes: Sequence[Fact], ends: Sequence[str]) -> Expr | None:
        """`covers` as a comparison of the row's own period with the span, if each row reads whole periods."""
        dims = date_dims(context.grain, date)
        moves = moves_of(context, date)
        dim, grain = finest(self.model, dims, date)
        if dim is None or grain is None or (cut := cut_to(dims[dim].expr, date, self.model.calendar)) is None:
            return None
        if any(move.own for _, move in moves):
            return None
        # A timestamp with no grain has no periods to list, so it is judged by its day.
        is_instant = cut == "" and date.type != "date"
        if not is_instant and not self._reads_whole_periods(context, date, dim, grain):
            return None
        start = end = key(dim) if grain in SUB_DAY else as_day(key(dim))
        tests: list[Expr] = []
        needs_last = "max" in ends
        for _, move in moves:
            if isinstance(move, Shift):
                start = add(start, move.count, move.unit)
                end = add(end, move.count, move.unit)
            elif opening := window_start(move, end, self.model.calendar):
                start = opening
            else:
                needs_last = False
        earliest, latest = _days_read(context, date)
        if "min" in ends:
            first = self.spans.start_of(End("min", date, grain, earliest), homes)
            tests.append(test(">=", end, first if grain in SUB_DAY else as_day(first)))
        if needs_last:
            last = self.spans.start_of(End("max", date, grain, latest), homes)
            tests.append(test("<=", start, last if grain in SUB_DAY else as_day(last)))
        return all_of(tests)

    def _reads_whole_periods(self, context: Context, date: Expr, dim: Dim, grain: str) -> bool:
        """Whether each row reads only whole periods of `grain`, so that its `dim` alone tells which days it reads."""
        dims = date_dims(context.grain, date)
        moves = moves_of(context, date)
        others = [mine.expr for other, mine in dims.items() if other != dim]
        filters = date_filters(context.where, date)
        exprs = [*others, *(condition.expr for condition in filters)]
        if exprs and not self.model.calendar.is_standard(grain):
            return False
        if not all_go_by(exprs, date, grain):
            return False
        if moves and any(depth > moves[0][0] for depth in (*(d.depth for d in dims), *(c.depth for c in filters))):
            return False
        for place, (_, move) in enumerate(moves, 1):
            if isinstance(move, Shift) and not keeps_periods(move, grain):
                return False
            if isinstance(move, Widen) and (place < len(moves) or move.period != grain or move.span or move.restarts):
                return False
        return True


def _days_read(context: Context, date: Expr) -> Bounds:
    """Days before and after which no row of the result reads anything, where the date filters make that plain."""
    filters = [condition.expr for condition in date_filters(context.where, date) if not condition.depth]
    earliest, latest = bounds(all_of(filters), date)
    for _, move in moves_of(context, date):
        if isinstance(move, Shift) and move.count > 0:
            latest = None
        else:
            earliest = None
    return earliest, latest


def _by_whole_days(condition: Condition, date: Expr) -> Condition:
    """`condition`, widened to the days that it touches: a list of days has no times of day to test."""
    parts: list[Expr] = []
    for part in conjuncts(condition.expr):
        if goes_by(part, date, "day"):
            parts.append(part)
        else:
            parts += day_range(part, date)
    return replace(condition, expr=all_of(parts))
