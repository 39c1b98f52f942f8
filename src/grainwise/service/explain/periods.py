"""The two periods that are compared, and the date that they are periods of."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import date, timedelta

from grainwise.problems import Error
from grainwise.sql.dates import period_named, plus

_DAY = timedelta(days=1)


@dataclass(frozen=True)
class Period:
    first: date
    last: date

    @property
    def days(self) -> int:
        return (self.last - self.first).days + 1

    @property
    def months(self) -> int:
        """How many whole months it is, or 0 if it cuts one."""
        after = self.last + _DAY
        if self.first.day != 1 or after.day != 1:
            return 0
        return (after.year - self.first.year) * 12 + after.month - self.first.month

    @property
    def label(self) -> str:
        first = self.first
        if self.months == 12 and first.month == 1:
            return str(first.year)
        if self.months == 3 and first.month % 3 == 1:
            return f"{first.year}-Q{first.month // 3 + 1}"
        if self.months == 1:
            return f"{first:%Y-%m}"
        return str(first) if self.days == 1 else f"{first}..{self.last}"

    def previous(self) -> Period:
        """The period of the same length that ends the day before."""
        if self.months:
            return Period(plus(self.first, -self.months, "month"), self.first - _DAY)
        return Period(self.first - timedelta(self.days), self.first - _DAY)

    def overlaps(self, other: Period) -> bool:
        return self.first <= other.last and other.first <= self.last

    def filter_on(self, field: str) -> dict[str, object]:
        return {"field": field, "op": "between", "value": [str(self.first), str(self.last)]}


def read_period(text: str) -> Period:
    """
    >>> read_period("2026-q1").last, read_period("2026-01..2026-02-15").days
    (datetime.date(2026, 3, 31), 46)
    """
    start, dots, end = str(text).partition("..")
    try:
        period = Period(_one(start).first, _one(end if dots else start).last)
    except (ValueError, OverflowError):
        hint = "Write 2026, 2026-Q1, 2026-03, 2026-W10, 2026-03-15, or a range such as 2026-03-01..2026-03-15."
        raise Error.of("INVALID_ARGUMENT", f"{str(text)[:60]!r} is not a period.", hint) from None
    if period.last < period.first:
        raise Error.of("INVALID_ARGUMENT", f"The period {text} ends before it starts.")
    return period


def _one(text: str) -> Period:
    named = period_named(text)
    if not named or not 1000 < named[0].year < 9000:
        raise ValueError
    first, unit = named
    return Period(first, plus(first, 1, unit) - _DAY)
