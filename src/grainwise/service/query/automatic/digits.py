"""Numbers the values of a group from 0, so that several groups can be the digits of one integer."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from datetime import date
from typing import Any, NamedTuple

from grainwise.service.query.automatic.text_codes import code_sql, enum_of

WHOLE_NUMBERS = frozenset({"TINYINT", "SMALLINT", "INTEGER", "BIGINT"})
_YEARS = range(2, 9999)
"""Python has no other name for the date 'infinity' than the last that it knows."""


class Values(NamedTuple):
    """All that a group has."""

    sql_type: str
    values: Sequence[Any]


class Digit(NamedTuple):
    """Both functions take and give SQL."""

    base: int
    number: Callable[[str], str]
    """Of a value."""
    value: Callable[[str], str]
    """Of a number."""
    is_coded: bool = False
    """Whether `value` gives an enum for a text."""


def digit_of(group: Values) -> Digit | None:
    """None if it is no text, date, whole number or truth. NULL is the last number."""
    known = [value for value in group.values if value is not None]
    digit = _of_known(group.sql_type, known) if known else None
    if not digit or len(known) == len(group.values):
        return digit
    return Digit(
        digit.base + 1,
        lambda value: f"COALESCE({digit.number(value)}, {digit.base})",
        lambda number: digit.value(f"NULLIF({number}, {digit.base})"),
        digit.is_coded,
    )


def _of_known(sql_type: str, values: list[Any]) -> Digit | None:
    if sql_type == "VARCHAR" and (enum := enum_of(values)):
        return Digit(
            len(values),
            lambda value: f"enum_code({code_sql(value, enum)})::INTEGER",
            lambda number: f"enum_range(NULL::{enum})[{number} + 1]::{enum}",
            is_coded=True,
        )
    if (sql_type in WHOLE_NUMBERS or sql_type == "BOOLEAN") and max(map(abs, values)) < 2**62:
        least = int(min(values))
        step, base = _steps([value - least for value in values])
        return Digit(
            base,
            lambda value: f"(({value}::BIGINT - ({least})) // {step})::INTEGER",
            lambda number: f"({number}::BIGINT * {step} + ({least}))::{sql_type}",
        )
    if sql_type == "DATE" and all(isinstance(value, date) and value.year in _YEARS for value in values):
        return _of_dates(values)
    return None


def _of_dates(values: list[date]) -> Digit:
    """Months, quarters and weeks are numbered without the days between them."""
    first = min(values)
    if all(value.day == 1 for value in values):
        unit = "month"
        step, base = _steps([12 * (value.year - first.year) + value.month - first.month for value in values])
    else:
        unit = "day"
        step, base = _steps([(value - first).days for value in values])
    return Digit(
        base,
        lambda value: f"(date_diff('{unit}', DATE '{first}', {value}) // {step})::INTEGER",
        lambda number: f"(DATE '{first}' + INTERVAL ({number} * {step}) {unit})::DATE",
    )


def _steps(distances: list[int]) -> tuple[int, int]:
    """The longest step that meets all these `distances` from the first value, and how many values it meets."""
    step = math.gcd(*distances) or 1
    return step, max(distances) // step + 1
