"""Whether two answers are the same, though one was typed into a model or added up in another order."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from datetime import date, datetime, time
from decimal import Decimal
from typing import Any

from grainwise.db.engine import Row
from grainwise.service.results import json_value, text_value

_NOISE = 1e-12
"""The share by which a sum of floats may differ from one run to the next."""
_NEAR_ZERO = 1e-9


def is_number(value: Any) -> bool:
    return isinstance(value, int | float | Decimal) and not isinstance(value, bool)


def is_same(expected: Any, actual: Any) -> bool:
    """Whole numbers and decimals must be equal. A float may differ by its noise.

    >>> is_same(0.3, 0.1 + 0.2), is_same(1.5, Decimal("1.50")), is_same("2024-01-01", date(2024, 1, 1))
    (True, True, True)
    """
    if is_number(expected) and is_number(actual):
        if isinstance(actual, float):
            return str(expected) == str(actual) or math.isclose(expected, actual, rel_tol=_NOISE, abs_tol=_NEAR_ZERO)
        return bool(Decimal(str(expected)) == actual)
    return _text(expected) == _text(actual)


def unmatched(expected: Sequence[Sequence[Any]], actual: Sequence[Row]) -> tuple[list[Row], list[Row]]:
    """The rows that only `expected` has, and those that only `actual` has. Their order does not count."""
    inexact = {index for row in actual for index, value in enumerate(row) if isinstance(value, float)}

    def key(row: Sequence[Any]) -> tuple[str | None, ...]:
        return tuple(None if index in inexact else _text(value) for index, value in enumerate(row))

    def floats(row: Sequence[Any]) -> list[float]:
        return [float(value) for index, value in enumerate(row) if index in inexact and is_number(value)]

    # Sorted, so that among many rows with one key the match is the first that is left.
    waiting: dict[tuple[str | None, ...], list[Row]] = defaultdict(list)
    for row in sorted(actual, key=floats):
        waiting[key(row)].append(row)
    missing = []
    for wanted in sorted(expected, key=floats):
        candidates = waiting[key(wanted)]
        match = next((row for row in candidates if all(map(is_same, wanted, row))), None)
        if match is None:
            missing.append(tuple(wanted))
        else:
            candidates.remove(match)
    return missing, [row for rows in waiting.values() for row in rows]


def written(value: Any) -> Any:
    """A cell as a model's file holds it."""
    if isinstance(value, float) and math.isfinite(value):
        return float(f"{value:.14g}")
    if isinstance(value, int | Decimal):
        return value
    return text_value(value) if isinstance(value, list | tuple | dict) else json_value(value)


def shown(value: Any) -> str:
    """A cell as a report spells it."""
    return "NULL" if value is None else text_value(written(value))


def _text(value: Any) -> str | None:
    """One spelling for each value: 1.50 is 1.5, and a midnight is its date."""
    if value is None:
        return None
    if is_number(value):
        digits = f"{Decimal(str(value)):f}" if math.isfinite(value) else str(value)
        return digits.rstrip("0").removesuffix(".") if "." in digits else digits
    if isinstance(value, str) and value[10:11] in ("T", " "):
        with suppress(ValueError):
            value = datetime.fromisoformat(value)
    if isinstance(value, datetime) and value.time() == time() and not value.utcoffset():
        value = date(value.year, value.month, value.day)
    return text_value(value)
