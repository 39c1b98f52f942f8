"""Makes a context's moves in time, which turns its date dimensions and filters into ones on the facts' own dates.

A shift is a substitution: last year's March is the facts whose date, a year on, is in March. A window pairs each fact
with the rows of an axis, which lists the periods asked for and the first and last day that each reads. The axis is the
calendar under the moves further out, so moves nest without knowing of one another.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import date as Date

from msgspec.structs import replace

from grainwise.model.elements import Condition, Shared, objects_read
from grainwise.planner.lower.blocks import Blocks
from grainwise.planner.plan import Axis, Context, Days, Dim, Fact, Move, Shift, Slice, Widen
from grainwise.planner.resolve.request import Request
from grainwise.planner.time.own_grains import keeps_whole, same_day
from grainwise.planner.time.periods import (
    all_go_by,
    as_day,
    as_type,
    bounds,
    cut_to,
    date_dims,
    date_filters,
    finest,
    goes_by,
    later,
    seen_at,
    step_of,
    typed,
)
from grainwise.planner.time.spans import End, Spans, extreme_known
from grainwise.sql.dates import GRAINS, MONTHS, SUB_DAY, Calendar, add
from grainwise.sql.nodes import (
    DATED,
    FALSE,
    NULL,
    TRUE,
    Call,
    Col,
    Expr,
    Lit,
    Numbers,
    all_of,
    not_distinct,
    test,
    when,
)
from grainwise.sql.types import literal

Moves = list[tuple[int, Move]]
"""The moves of one date, outermost first, each with its place among all the context's moves."""
IDLE = Shift(NULL, 0, "day")
"""Stands in for a move that is not to be made, so that the others keep their places."""
_NEVER = Date(2200, 1, 1)
"""A filter that ends later than this, as "until 9999-12-31" does, means to set no end."""
_PICKED = ("year", "quarter", "month", "week")
"""The periods that a filter can pick, longest first."""


@dataclass
class Moved:
    """What the date dimensions and filters have become, in terms of the date that is read."""

    groups: dict[Dim, Expr] = field(default_factory=dict)
    filters: dict[Condition, Expr] = field(default_factory=dict)
    pairings: list[Expr] = field(default_factory=list)
    """The tests that match a date with the rows `beside` it."""
    beside: list[tuple[str, Axis | Numbers]] = field(default_factory=list)

    @property
    def where(self) -> list[Expr]:
        return [*self.filters.values(), *self.pairings]


@dataclass
class _Outside:
    """What lies outside a window: the moves, dimensions and filters that decide on which days it ends."""

    moves: Moves
    dims: dict[Dim, Dim]
    filters: list[Condition]

    def has_window_since(self, depth: int) -> bool:
        return any(isinstance(move, Widen) and index >= depth for index, move in self.moves)


def moves_of(context: Context, date: Expr) -> Moves:
    return [(index, move) for index, move in enumerate(context.moves) if move.date == date]


class Mover:
    """Turns contexts into slices, by carrying their moves out."""

    def __init__(self, request: Request, blocks: Blocks, spans: Spans) -> None:
        self.request = request
        self.model = request.model
        self.blocks = blocks
        self.spans = spans
        self._slices: dict[Context, Slice] = {}

    def slice(self, context: Context) -> Slice:
        """What to group and filter facts by, so that they fall into the rows of `context`."""
        if not context.moves:
            return Slice(context.grain, context.grain, context.where)
        context = context.plain()
        if context not in self._slices:
            self._slices[context] = self.moved(context)
        return self._slices[context]

    @staticmethod
    def only_of(moves: Iterable[Move], date: Expr) -> Iterator[Move]:
        """`moves`, with those of other dates made idle."""
        return (move if move.date == date else IDLE for move in moves)

    def moved(self, context: Context) -> Slice:
        """`slice`, for a context that has moves. Each date is moved on its own."""
        groups = {dim: dim for dim in context.grain}
        where = list(context.where)
        beside: list[tuple[str, Axis | Numbers]] = []
        for date in dict.fromkeys(move.date for move in context.moves):
            dims = date_dims(context.grain, date)
            filters = date_filters(context.where, date)
            moved = self.walk(moves_of(context, date), date, date, dims, filters)
            groups.update({dim: replace(dim, expr=expr, members=()) for dim, expr in moved.groups.items()})
            where = [condition for condition in where if condition not in filters]
            where += [Condition(expr, filters[0].label if filters else "its date") for expr in moved.where]
            beside += moved.beside
        return Slice(context.grain, tuple(groups.values()), tuple(where), tuple(beside))

    def walk(self, moves: Moves, date: Expr, point: Expr, dims: dict[Dim, Dim], filters: list[Condition]) -> Moved:
        """What the date's `dims` and `filters` become for a fact dated `point`, under `moves`.

        It undoes the moves from the innermost out. Under a shift to last year, a fact of March 2023 becomes March 2024,
        and that is what the query's month and filter see. A dimension or filter that was added inside a move sees the
        date before that move is undone. A window ends the walk, since its axis deals with all that lies outside it.
        """
        moved = Moved()
        inner = list[Shift]()
        while True:
            index, move = moves[-1] if moves else (-1, None)
            for dim, mine in dims.items():
                if dim.depth > index:
                    moved.groups[dim] = seen_at(mine.expr, date, point)
            for condition in filters:
                if condition.depth > index:
                    moved.filters[condition] = seen_at(condition.expr, date, point)
            if move is None:
                return moved
            dims = {dim: mine for dim, mine in dims.items() if dim.depth <= index}
            filters = [condition for condition in filters if condition.depth <= index]
            moves = moves[:-1]
            windows = [at for at, outer in moves if isinstance(outer, Widen)]
            if isinstance(move, Widen):
                axis = self.axis(move, _Outside(moves, dims, filters), inner)
                self.pair(move, axis, f"window__{index + 1}", point, moved)
            if not isinstance(move, Shift) or not (dims or filters or windows):
                return moved
            inner.append(move)
            last_window = max(windows, default=-1)
            seeing = {dim: mine for dim, mine in dims.items() if dim.depth > last_window}
            grain = self.compared_by(date, seeing, [c for c in filters if c.depth > last_window])
            if move.own:
                tested = [*(mine.expr for mine in seeing.values()), *(c.expr for c in filters if c.depth > last_window)]
                point = same_day(*move.own, point, is_whole=all(keeps_whole(move.own[1], e, date) for e in tested))
            else:
                point = self.shift(move, f"days__{index + 1}", point, grain, moved)
            if dims or filters:
                moved.pairings.append(test("is_not_null", point))

    def compared_by(self, date: Expr, dims: dict[Dim, Dim], filters: list[Condition]) -> str | None:
        """The finest grain that the query groups by, or picks a period of: 30 March is that day's row either way."""
        grains = [finest(self.model, dims, date)[1]]
        names = [name for condition in filters for name, _ in condition.fields]
        if any(
            name in self.model.dimensions and self.model.dimensions[name].spec.time_grain == "week" for name in names
        ):
            grains.append("week")
        first, last = bounds(all_of(condition.expr for condition in filters), date)
        if first and first == last:
            grains.append("day")
        return max(filter(None, grains), key=GRAINS.index, default=None)

    def shift(self, move: Shift, alias: str, point: Expr, grain: str | None, moved: Moved) -> Expr:
        """The date of the result that reads the facts dated `point`: a year on, for a shift to last year."""
        if grain == "week" and MONTHS.get(move.unit) == 12:
            return _same_week(point, -move.count, self.model.calendar)
        shifted = add(point, -move.count, move.unit)
        if move.running:
            # A year on, 29 February is first included by 1 March, unless that starts a new total.
            first = when(test("=", add(shifted, move.count, move.unit), point), shifted, add(shifted, 1, "day"))
            if move.to_date:
                starts = (self.model.calendar.trunc(day, move.to_date) for day in (first, shifted))
                moved.pairings.append(test("=", *starts))
            return first
        if move.unit not in MONTHS or grain not in ("day", *SUB_DAY):
            return shifted
        # 28 February is read by 28 to 31 March, and 31 January by no day of February.
        shifted = add(shifted, Col(alias, "n", "int"), "day")
        moved.beside.append((alias, Numbers(literal(3))))
        moved.pairings.append(test("=", add(shifted, move.count, move.unit), point))
        return shifted

    def pair(self, move: Widen, axis: Axis, alias: str, point: Expr, moved: Moved) -> None:
        """Match `point` with each row of the axis whose window holds it."""
        ends = {name: Col(alias, name, value.type) for value, name in axis.ends}
        moved.beside.append((alias, axis))
        moved.groups |= {dim: Col(alias, f"key_{n}", dim.expr.type) for n, dim in enumerate(axis.keys, 1)}
        moved.pairings.append(test("<=" if axis.days.moments else "<", point, ends["until"]))
        if "since" in ends:
            moved.pairings.append(test(">=", point, ends["since"]))
        # A day of the calendar, which is paired too, has no end.
        if move.until and point == move.date:
            end = as_type(move.until, point.type)
            is_open = test(">" if axis.days.moments else ">=", end, ends["until"])
            moved.pairings.append(test("or", test("is_null", end), is_open))
        if move.own and move.own_periods:
            apart = Call("-", (move.own.number(ends["last_day"]), move.own.number(point)), "int")
            moved.pairings.append(test("<", apart, literal(move.own_periods)))
        for expr in move.restarts:
            moved.pairings.append(not_distinct(*(seen_at(expr, move.date, day) for day in (point, ends["last_day"]))))

    def axis(self, move: Widen, outside: _Outside, inner: list[Shift]) -> Axis:
        """The rows that have a window, each with where that starts and ends."""
        date = move.date
        calendar = self.model.calendar
        dims = outside.dims
        filters = list(outside.filters)
        in_last_period: Condition | None = None
        depth = max((dim.depth for dim in dims), default=0)
        if self.request.as_of and not dims and not outside.has_window_since(0):
            self.blocks.read_as_of = True
            as_of = typed(literal(self.request.as_of), date.type)
            filters.append(Condition(test("=", *(calendar.trunc(d, move.period) for d in (date, as_of))), "asOf"))
        elif not outside.has_window_since(depth) and not self.is_one_period(move, dims):
            # "2025" ends in June if the data does. Where nothing sets an end, the data's is the only one.
            last_day = _last_day([condition for condition in filters if condition.depth == depth], date)
            last_period = self.spans.start_of(End("max", date, move.period, last_day), move.homes)
            not_later = test("<", date, add(last_period, 1, move.period))
            if not (dims or last_day):
                filters.append(Condition(not_later, "end"))
            elif (is_cut := TRUE if dims else _ends_with_data(move, filters, calendar)) != FALSE:
                tests = [test(">=", date, last_period), not_later, is_cut]
                in_last_period = Condition(all_of(tests), "end", depth=depth)

        days = self.days(move, outside, inner)
        on_axis = self.walk(outside.moves, date, days.point, dims, [*filters, *filter(None, [in_last_period])])
        last: Expr = Call("max", (days.point,), days.type)
        if in_last_period:
            last_with_data = Call("max", (when(on_axis.filters.pop(in_last_period), days.point),), days.type)
            last = Call("coalesce", (last_with_data, last), days.type)
        if move.whole_periods and move.period not in SUB_DAY and self.is_one_period(move, dims):
            next_period = add(calendar.trunc(last, move.period), 1, move.period)
            last = add(next_period, -1, "second" if days.moments and days.type != "date" else "day")
        ends = [(last if days.moments else add(last, 1, "day"), "until")]
        if start := window_start(move, last, calendar):
            ends.append((start, "since"))
        if move.restarts or move.own_periods:
            ends.append((last, "last_day"))
        groups = tuple([on_axis.groups[dim] for dim in dims])
        return Axis(tuple(dims), days, groups, tuple(on_axis.where), tuple(on_axis.beside), tuple(ends))

    def is_one_period(self, move: Widen, dims: dict[Dim, Dim]) -> bool:
        """Whether each row lies within one of the window's periods."""
        calendar = self.model.calendar
        depth = max((dim.depth for dim in dims), default=0)
        for dim, mine in dims.items():
            cut = cut_to(mine.expr, move.date, calendar)
            if dim.depth == depth and cut is not None and (cut == "" or calendar.nests(cut, move.period)):
                return True
        return False

    def days(self, move: Widen, outside: _Outside, inner: list[Shift]) -> Days:
        """The days on which a window can end: from the first fact to the end of the last row that can be shown."""
        request = self.request
        blocks = self.blocks
        date = move.date
        dims = outside.dims
        grouped = [mine.expr for mine in dims.values()]
        exprs = [*grouped, *(condition.expr for condition in outside.filters)]
        is_timed = any(map(_is_timed, (move, *dict(outside.moves).values())))
        by_days = not is_timed and all_go_by(exprs, date, "day")

        first, last = (self.stored_end(fn, move, date) for fn in ("min", "max"))
        others = [member.expr for dim, mine in dims.items() for member in dim.members if member != mine]
        lasts = [last, *(self.stored_end("max", move, other) for other in others if other.type in DATED)]
        if type(date) is Shared:
            # Another selected fact can have later rows, and a running total has a value in those too.
            selected = (measure for value in request.values for measure in value.measures)
            facts = {Fact(m.home, tuple(m.spec.uses)): None for m in selected if blocks.router.is_above(m.home, date)}
            later = [
                fact for fact in facts if all(fact.home != own.home or fact.uses != own.uses for own in move.homes)
            ]
            lasts += [self.stored_end("max", replace(move, homes=(fact,)), date) for fact in later]
        for fact in move.homes:
            ends = (self.spans.last_end(fact, until, End("max", date, move.period)) for until in fact.untils)
            lasts += [as_day(add(end, 1, move.period)) for end in ends]
        if request.as_of:
            lasts.append(literal(request.as_of))
        if (request.query.fill or not dims) and (last_day := _last_day(date_filters(request.where, date), date)):
            lasts.append(last_day)
        last = extreme_known("greatest", lasts)
        moment = date
        for shift in inner:
            first = add(first, min(-shift.count, 0), shift.unit)
            last = add(last, max(-shift.count, 0), shift.unit)
        for _, outer in outside.moves:
            if isinstance(outer, Shift):
                last = add(last, max(outer.count, 0), outer.unit)
                moment = add(moment, outer.count, outer.unit)
        last = add(as_day(last), self.longest_row(move, outside), "day")
        if by_days:
            return Days(as_day(first), last, date.type)
        # Within a period, only the moments of facts matter, and those that other facts look back to.
        moments = [(Dim("moment", "", expr),) for expr in dict.fromkeys((date, moment))]
        if move.until:
            moments.append((Dim("moment", "", as_type(move.until, date.type)),))
        owners = move.homes if type(date) is Shared or move.until else [Fact(self.owner(date))]
        listed = tuple([blocks.block(f.home, Slice(grain, grain, ()), f.uses) for f in owners for grain in moments])
        return Days(as_day(first), last, date.type, listed, step_of(grouped, date))

    def longest_row(self, move: Widen, outside: _Outside) -> int:
        """More days than any row of the axis has."""
        cuts = [cut_to(mine.expr, move.date, self.model.calendar) for mine in outside.dims.values()]
        if not cuts or None in cuts or outside.has_window_since(0):
            return 380
        months = max(MONTHS.get(cut or "", 0) for cut in cuts)
        return 1 if SUB_DAY.issuperset(cuts) else 31 * months + 14

    def stored_end(self, fn: str, move: Widen, date: Expr) -> Expr:
        """A day no later than the first, or no earlier than the last, that the table which holds `date` has."""
        owner = self.owner(date)
        facts = move.homes if type(date) is Shared else (Fact(owner),)
        # The owner's span is under every static filter, and another fact may keep rows that those hide from the owner.
        owns = [fact.home == owner for fact in move.homes]
        is_read = any(owns) and (all(owns) or not self.model.filters) and date == move.date
        is_read = is_read and move.period not in SUB_DAY
        if not is_read and type(date) is not Shared:
            static = tuple([c for c in self.model.filters if self.filters_row_of(date, c, move.homes)])
            day = as_day(self.blocks.end(fn, owner, date, static))
            # A filter may pass only the days of the first period that come before its first row.
            return self.model.calendar.trunc(day, move.period) if fn == "min" and move.period not in SUB_DAY else day
        start = as_day(self.spans.start_of(End(fn, date, move.period, with_placeholders=True), facts))
        return add(start, 1, move.period) if fn == "max" else start

    def filters_row_of(self, date: Expr, condition: Condition, facts: Iterable[Fact]) -> bool:
        """Whether `facts` read `condition` on the very row that holds `date`.

        A filter on the customer is not: a payment may reach its customer directly, and not through the dated invoice.
        """
        for fact in facts:
            home = self.blocks.router[fact.home]
            dated, filtered = home.bind(date), home.bind(condition.expr)
            if not (dated and filtered and home.tables(filtered) == home.tables(dated)[:1]):
                return False
        return objects_read(condition.expr) == [self.owner(date)]

    def owner(self, date: Expr) -> str:
        """The object whose rows each have one value of `date`."""
        read = objects_read(date)
        return next((name for name in read if self.blocks.router.is_above(name, date)), read[0])


def _last_day(filters: list[Condition], date: Expr) -> Expr | None:
    """A day after which none passes `filters`, if they set an end."""
    last = bounds(all_of(condition.expr for condition in filters), date)[1]
    if isinstance(last, Lit) and isinstance(last.value, Date) and last.value > _NEVER:
        return None
    return last


def _ends_with_data(move: Widen, filters: list[Condition], calendar: Calendar) -> Expr:
    """Whether a window with no date selected ends when the data does, and not on the last day that passes `filters`.

    A filter to March is March's row, so last year's year to date has all of March, though this one be half over. But
    a filter to the year leaves it a year to date, and a rolling window would slide off the data.
    """
    date = move.date
    picked = all_of(condition.expr for condition in filters)
    first, last = bounds(picked, date)
    grain = next((grain for grain in _PICKED if calendar.is_standard(grain) and goes_by(picked, date, grain)), None)
    if not (grain and first and last) or move.periods or move.span or move.restarts or move.own:
        return TRUE
    if move.to_date and (calendar.nests(move.to_date, grain) or not calendar.nests(grain, move.to_date)):
        return TRUE
    # The bounds may be a few days loose, but the filters pass only whole periods.
    second_ends = later(later(first, 2, grain), -2, "day")
    if type(last) is Lit and type(second_ends) is Lit:
        return TRUE if str(last.value) >= str(second_ends.value) else FALSE
    return test(">=", last, second_ends)


def window_start(move: Widen, last: Expr, calendar: Calendar) -> Expr | None:
    """The first moment of the window that ends at `last`."""
    period = calendar.trunc(last, move.period)
    if move.periods:
        return add(period, 1 - move.periods, move.period)
    if move.span and move.from_last_day:
        last_day = add(add(period, 1, move.period), -1, "day")
        return add(add(last_day, -move.span[0], move.span[1]), 1, "day")
    if move.span:
        return add(add(period, 1, move.period), -move.span[0], move.span[1])
    if not move.to_date:
        return None
    start = calendar.trunc(period, move.to_date)
    if calendar.nests(move.period, move.to_date):
        return start
    # The week that holds 1 January counts to the year in which it starts.
    return add(calendar.trunc(add(start, -1, "day"), move.period), 1, move.period)


def _is_timed(move: Move) -> bool:
    """Whether a move goes by hours or less, on a date that has times of day."""
    return move.date.type != "date" and (move.unit if isinstance(move, Shift) else move.period) in SUB_DAY


def _same_week(point: Expr, years: int, calendar: Calendar) -> Expr:
    """The same weekday of the week with the same ISO number, `years` on; NULL for a week 53 that the year lacks."""
    iso = Calendar()
    thursday = add(iso.trunc(add(as_day(point), calendar.week_lead, "day"), "week"), 3, "day")
    this = iso.trunc(thursday, "year")
    other = add(iso.trunc(thursday, "year"), years, "year")
    # Week 1 is the one that holds 4 January.
    days = Call("date_diff", tuple(iso.trunc(add(year, 3, "day"), "week") for year in (this, other)), "int", "day")
    return when(test("=", iso.trunc(add(thursday, days, "day"), "year"), other), add(point, days, "day"))
