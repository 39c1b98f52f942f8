"""Calendar arithmetic, reduced to the few primitives a dialect must spell.

Dialects know Monday weeks and calendar years. Other weeks and fiscal periods are those, shifted there and back.
"""

from __future__ import annotations

import re
from calendar import monthrange
from datetime import MAXYEAR, MINYEAR, date, timedelta
from typing import TypeVar

from grainwise.sql.nodes import Call, Expr, Lit, Node

UNITS = ("year", "quarter", "month", "week", "day", "hour", "minute", "second")
GRAINS = ("fiscal_year", "year", "fiscal_quarter", *UNITS[1:])
"""Coarsest first."""
SUB_DAY = frozenset({"hour", "minute", "second"})
MONTHS = {"fiscal_year": 12, "year": 12, "fiscal_quarter": 3, "quarter": 3, "month": 1}
TODAY = Call("current_date", (), "date")
_PERIOD = re.compile(r"(\d{4})(?:[- ]?Q([1-4])|-W(\d\d?)|-(\d\d?)(?:-(\d\d?))?)?", re.IGNORECASE | re.ASCII)
_Moment = TypeVar("_Moment", bound=date)


def plus(moment: _Moment, count: int, unit: str) -> _Moment:
    """`add`, worked out here. Raises `OverflowError` beyond the years 1 to 9999."""
    if unit not in MONTHS:
        return moment + timedelta(**{f"{unit}s": count})
    year, month = divmod(moment.year * 12 + moment.month - 1 + count * MONTHS[unit], 12)
    if not MINYEAR <= year <= MAXYEAR:
        raise OverflowError(f"year {year} is out of range")
    return moment.replace(year=year, month=month + 1, day=min(moment.day, monthrange(year, month + 1)[1]))


def period_named(text: str) -> tuple[date, str] | None:
    """The first day and the unit of a calendar period, or None for any other text.

    >>> period_named("2024-Q2"), period_named("2024-W10")
    ((datetime.date(2024, 4, 1), 'quarter'), (datetime.date(2024, 3, 4), 'week'))
    """
    found = _PERIOD.fullmatch(text.strip())
    if not found:
        return None
    year = int(found[1])
    quarter, week, month, day = found.groups()[1:]
    try:
        if quarter:
            return date(year, int(quarter) * 3 - 2, 1), "quarter"
        if week:
            return date.fromisocalendar(year, int(week), 1), "week"
        if day:
            return date(year, int(month), int(day)), "day"
        return (date(year, int(month), 1), "month") if month else (date(year, 1, 1), "year")
    except ValueError:
        return None


def first_day(moment: _Moment, unit: str) -> _Moment:
    """Of the calendar month, quarter or year that holds `moment`."""
    return moment.replace(month=moment.month - (moment.month - 1) % MONTHS[unit], day=1)


def add(value: Expr, count: Expr | int, unit: str) -> Expr:
    """`value` plus `count` units, clamped to the end of the month."""
    if count == 0:
        return value
    size, unit = (MONTHS[unit], "month") if unit in MONTHS else (7, "day") if unit == "week" else (1, unit)
    if isinstance(count, int):
        count = Lit(count * size, "int")
    elif size != 1:
        count = Call("*", (count, Lit(size, "int")), "int")
    value = _timed(value, unit)
    return Call("date_add", (value, count), value.type, unit)


def extract(unit: str, value: Expr) -> Expr:
    return Call("extract", (_timed(value, unit),), "int", unit)


def _timed(value: Expr, unit: str) -> Expr:
    return Call("cast", (value,), "timestamp", "timestamp") if unit in SUB_DAY and value.type == "date" else value


class Calendar(Node, frozen=True):
    week_lead: int = 0
    """How many days before Monday a week starts, from -3 for Thursday to 3 for Friday."""
    fiscal_start: int = 1
    zone: str | None = None
    """The time zone of timestamps that carry none, if the model says."""

    def trunc(self, value: Expr, grain: str) -> Expr:
        """The start of the period that holds `value`."""
        if grain == "week" and self.week_lead:
            return add(
                Call("date_trunc", (add(value, self.week_lead, "day"),), value.type, grain), -self.week_lead, "day"
            )
        if grain.startswith("fiscal_"):
            months = (self.fiscal_start - 1) % MONTHS[grain]
            return add(self.trunc(add(value, -months, "month"), grain.removeprefix("fiscal_")), months, "month")
        if grain in MONTHS and type(value) is Lit and type(day := value.value) is date:
            return Lit(first_day(day, grain), "date")
        value = _timed(value, grain)
        return Call("date_trunc", (value,), value.type, grain)

    def diff(self, start: Expr, end: Expr, grain: str) -> Expr:
        """How many period boundaries lie between `start` and `end`."""
        start = self.trunc(start, grain)
        end = self.trunc(end, grain)
        size, unit = (MONTHS[grain], "month") if grain in MONTHS else (7, "day") if grain == "week" else (1, grain)
        # Both ends start a period, so whole units elapsed and boundaries crossed are the same count.
        count = Call("date_diff", (start, end), "int", unit)
        return count if size == 1 else Call("div", (count, Lit(size, "int")), "int")

    def is_standard(self, grain: str) -> bool:
        """Whether the periods of `grain` are those of the ordinary calendar, whose weeks start on Monday."""
        return not grain.startswith("fiscal_") and not (grain == "week" and self.week_lead)

    def nests(self, fine: str, coarse: str) -> bool:
        """Whether every `fine` period lies within one `coarse` period."""
        if fine not in GRAINS or coarse not in GRAINS:
            # Of a calendar table's own grain, it is only known that it is made of days.
            return fine == coarse or fine == "day" or fine in SUB_DAY
        if fine in MONTHS and coarse in MONTHS:
            start, coarse_start = (self.fiscal_start - 1 if g.startswith("fiscal_") else 0 for g in (fine, coarse))
            return MONTHS[coarse] % MONTHS[fine] == 0 and (coarse_start - start) % MONTHS[fine] == 0
        return fine == coarse or (fine != "week" and GRAINS.index(fine) > GRAINS.index(coarse))
