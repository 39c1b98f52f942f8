"""A context says which source rows belong to one cell.

It is a tuple, read from the query inwards, of conditions, coordinates (`Is`) and time moves (`Shift`, `Window`). What
stands before a move speaks of the date as the result shows it, and what stands after it of the date that is read.
"""

from datetime import date
from functools import cache
from typing import NamedTuple

from tests.oracle.evaluator.conditions import Check, holds
from tests.oracle.evaluator.names import Dimension, Field
from tests.oracle.evaluator.periods import DAY, FINEST_FIRST, MONTHS, add, same_week

FIRST_DAY, LAST_DAY = date(2018, 1, 1), date(2030, 12, 31)
_DAYS = [FIRST_DAY + DAY * n for n in range((LAST_DAY - FIRST_DAY).days + 1)]
CALENDAR = frozenset(_DAYS)
"""All of time, for data from 2022 to 2026."""


_ANY = CALENDAR | {None}
ANY_FACT = object()


class Is(NamedTuple):
    dimension: Dimension
    value: object


class Shift(NamedTuple):
    axis: Field
    offset: int
    unit: str


class Window(NamedTuple):
    axis: Field
    period: str
    start: tuple
    """("all",), ("window", periods), ("grainToDate", grain) or ("windowSpan", count, unit)."""
    as_of: date | None
    """A day of the period that a row with no date dimension stands for, if the query names one."""
    last: date | None
    """The last day on which the facts have a row."""
    restarts: tuple = ()
    """The fields, computed from the date, that a day must share with the window's last."""


def is_condition(item):
    return not isinstance(item, Is | Shift | Window)


def fields_of(item):
    if isinstance(item, Is):
        return item.dimension.fields
    return [check.subject for check in item.checks] if is_condition(item) else [item.axis]


def axes_of(context):
    return {item.axis for item in context if isinstance(item, Shift | Window)}


def finest(grains):
    return min(grains, key=FINEST_FIRST.index, default=None)


@cache
def day_pairs(offset, unit, grain, week_start):
    """For a comparison by `grain`: the days that each day reads, and the days that read each day."""
    if grain == "day" and unit in MONTHS:
        pairs = [(day, add(day, offset, unit)) for day in CALENDAR]
    elif grain == "week" and MONTHS.get(unit) == 12:
        pairs = [(day, same_week(day, offset, week_start)) for day in CALENDAR]
    else:
        pairs = [(add(day, -offset, unit), day) for day in CALENDAR]
    reads, readers = {}, {}
    for shown, source in pairs:
        if shown in CALENDAR and source in CALENDAR:
            reads.setdefault(shown, []).append(source)
            readers.setdefault(source, []).append(shown)
    return reads, readers


class Dates:
    """Turns the part of a context that is about one date column into the set of days that a cell reads."""

    _by_value = {}

    def __init__(self, names, rows):
        self.names, self.rows, self.known = names, rows, {}

    def on(self, item, axis):
        """Whether `item` is about nothing but `axis`."""
        if is_condition(item) and any(check.subquery for check in item.checks):
            return False
        if isinstance(item, Shift | Window):
            return item.axis == axis
        return all(self.names.reads_only(field, axis) for field in fields_of(item))

    def about(self, coordinate, axis):
        """As `on`, where one member of a `coalesce` is enough."""
        return any(self.names.reads_only(field, axis) for field in coordinate.dimension.fields)

    def grain(self, context, axis):
        """The finest grain at which `context` groups by `axis`, since the last window if it does there."""
        grains, outer = [], []
        for item in context:
            if isinstance(item, Window) and item.axis == axis:
                grains, outer = [], outer + grains
            elif isinstance(item, Is):
                grains += [
                    field.grain or "day" for field in item.dimension.fields if field._replace(grain=None) == axis
                ]
        return finest(grains or outer)

    def pairs(self, shift, before):
        since = max((n for n, item in enumerate(before) if isinstance(item, Window)), default=-1) + 1
        filters = [item for item in before[since:] if is_condition(item) and self.on(item, shift.axis)]
        is_one_day = filters and len(self.days(filters, shift.axis) - {None}) == 1
        grain = "day" if is_one_day else self.grain(before[since:], shift.axis)
        return day_pairs(shift.offset, shift.unit, grain, self.names.week_start)

    def read(self, field, axis, day):
        return self.rows.read({axis.column: day}, field)

    def by_value(self, field, axis):
        """The days on which a date field has each of its values."""
        key = (
            self.names.column(field).get("expression"),
            field[1:3],
            axis.column,
            field.grain and repr(self.names.settings),
        )
        if key not in self._by_value:
            days = self._by_value[key] = {}
            for day in CALENDAR:
                days.setdefault(self.read(field, axis, day), set()).add(day)
        return self._by_value[key]

    def days_of(self, item, axis):
        if isinstance(item, Is):
            return self.by_value(item.dimension.fields[0], axis).get(item.value, set())
        if (item, axis) not in self.known:
            # One field's value settles the test for all the days that have it.
            fields = set(fields_of(item))
            alike = self.by_value(fields.pop() if len(fields) == 1 else axis, axis).values()
            self.known[item, axis] = set().union(
                *(days for days in (*alike, [None]) if self.passes(item, axis, min(days)))
            )
        return self.known[item, axis]

    def passes(self, condition, axis, day):
        if isinstance(condition, Check) and condition.subject == axis:
            return holds(day, condition.op, condition.value)
        return condition.truth(lambda check: self.rows.decide(check, {axis.column: day}, ()))

    def days(self, context, axis):
        items = tuple(item for item in context if self.on(item, axis))
        if (items, axis) not in self.known:
            self.known[items, axis] = self.follow(items, axis)
        return self.known[items, axis]

    def follow(self, items, axis):
        days, in_last_period = _ANY, set()
        for n, item in enumerate(items):
            if isinstance(item, Shift | Window) and (window := self.ends_here(items, n)):
                days, in_last_period = self.ending(window, days, any(isinstance(i, Is) for i in items[:n]))
            if isinstance(item, Shift):
                reads, _ = self.pairs(item, items[:n])
                days, in_last_period = (
                    {s for day in some for s in reads.get(day, ())} for some in (days, in_last_period)
                )
            elif isinstance(item, Window):
                ends = in_last_period or days - {None}
                days, in_last_period = self.window(item, max(ends)) if ends else set(), set()
            else:
                days = days & self.days_of(item, axis)
        return days

    @staticmethod
    def ends_here(items, n):
        """The window that ends with the days of the row which the move at `n` is the first to move."""
        before = [item for item in items[:n] if not is_condition(item)]
        if before and not isinstance(before[-1], Is):
            return None
        following = next((item for item in items[n:] if isinstance(item, Is | Window)), None)
        return following if isinstance(following, Window) else None

    def ending(self, window, days, has_date):
        """The days on which a row's window may end, and those of them that are in the facts' last period."""

        def period(day):
            dimension = Dimension("", (window.axis._replace(grain=window.period),))
            return self.days_of(Is(dimension, self.names.start_of(day, window.period)), window.axis) if day else set()

        days, last = days - {None}, period(window.last)
        if window.as_of and not has_date:
            return days & period(window.as_of), set()
        if not has_date and self.is_picked_period(window, days):
            return days, set()
        if has_date or (days and max(days) < LAST_DAY - 400 * DAY):
            return days, days & last
        return {day for day in days if last and day <= max(last)}, set()

    def is_picked_period(self, window, days):
        """Whether `days` are just one period, whose own row would show the same window."""
        if not days or window.restarts or window.start[0] not in ("all", "grainToDate"):
            return False
        start_of, first, after = self.names.start_of, min(days), max(days) + DAY
        for grain in ("year", "quarter", "month", "week"):
            if start_of(first, grain) == first and add(first, 1, grain) == after and len(days) == (after - first).days:
                if grain == "week" and first.weekday():
                    return False
                if window.start[0] == "all":
                    return True
                whole = window.start[1]
                return grain != "week" and MONTHS[grain] < MONTHS.get(whole, 0) and start_of(max(days), whole) <= first
        return False

    def window(self, move, end):
        period = self.names.start_of(end, move.period)
        match move.start:
            case ("window", count):
                start = add(period, 1 - count, move.period)
            case ("windowSpan", count, unit):
                start = add(add(period, 1, move.period), -count, unit)
            case ("grainToDate", grain):
                start = self.names.start_of(period, grain)
                while self.names.start_of(start, move.period) != start:
                    start += DAY
            case _:
                start = FIRST_DAY
        days = set(_DAYS[max((start - FIRST_DAY).days, 0) : (end - FIRST_DAY).days + 1])
        for field in move.restarts:
            days &= self.by_value(field, move.axis)[self.read(field, move.axis, end)]
        return days

    def covers(self, context, axis, known):
        """Whether a cell reads any day from the first to the last of the `known` ones."""
        if not any(self.on(item, axis) for item in context if not isinstance(item, Shift | Window)):
            return True
        if not known:
            return False
        key = "span", min(known), max(known)
        if key not in self.known:
            self.known[key] = {day for day in _DAYS if key[1] <= day <= key[2]}
        return not self.known[key].isdisjoint(self.days(context, axis))

    def shown_as(self, frame, axis, is_open, facts):
        """For each day in `facts`, at least the values that the open coordinates have in the cells which read it."""
        items = [(n, item) for n, item in enumerate(frame) if self.on(item, axis)]
        states = {(day, day, ()) for day in facts}
        for place, (n, item) in reversed(list(enumerate(items))):
            if isinstance(item, Shift):
                _, readers = self.pairs(item, [earlier for _, earlier in items[:place]])
                states = {(fact, shown, seen) for fact, day, seen in states for shown in readers.get(day, ())}
                continue
            if isinstance(item, Window):
                # Any later day may end a window that holds it. No row is shown more than two years past the facts.
                starts = {}
                for _, day, seen in states:
                    starts[seen] = min(filter(None, (day, starts.get(seen))), default=None)
                stop = ((item.last or FIRST_DAY) - FIRST_DAY).days + 800
                later = ((_DAYS[(day - FIRST_DAY).days : stop], seen) for seen, day in starts.items() if day)
                states = {(ANY_FACT, day, seen) for days, seen in later for day in days}
            elif is_open(item):
                field = item.dimension.fields[0]
                states = {(fact, day, (*seen, (n, self.read(field, axis, day)))) for fact, day, seen in states}
            else:
                passing = self.days_of(item, axis)
                states = {state for state in states if state[1] in passing}
        found = {}
        for fact, _, seen in states:
            found.setdefault(fact, set()).add(seen)
        return {day: found.get(day, set()) | found.get(ANY_FACT, set()) for day in facts}
