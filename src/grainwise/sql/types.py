"""Abstract types: how they combine, and how values become literals and casts."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from datetime import date, datetime, time
from decimal import Decimal

from grainwise.sql.nodes import NULL, Call, Expr, Lit

_WIDEST_FIRST = ("float", "decimal", "int", "timestamp_tz", "timestamp", "date")
_DECIMAL = re.compile(r"(?:decimal|numeric)\s*\(\s*(\d{1,3})\s*,\s*(\d{1,3})\s*\)")
_CAST_TYPES = {
    "bigint": "int",
    "integer": "int",
    "double": "float",
    "date": "date",
    "timestamp": "timestamp",
    "time": "time",
    "string": "string",
    "boolean": "boolean",
}
CASTS = {
    **{kind: kind for kind in ("string", "boolean", "date", "time", "timestamp")},
    "int": "bigint",
    "float": "double",
    "decimal": "decimal(38, 9)",
    "timestamp_tz": "timestamp",
}
"""The cast that reads text as each abstract type."""


def common_type(values: Iterable[Expr]) -> str:
    """The type that holds all of `values`."""
    types = [value.type for value in values if value != NULL]
    if "unknown" in types or not types:
        return "unknown"
    return next((wide for wide in _WIDEST_FIRST if wide in types), types[0])


def choice(arms: Sequence[Expr], otherwise: Expr) -> Expr:
    """A CASE. `arms` are conditions and values in turn."""
    return Call("case", (*arms, otherwise), common_type([*arms[1::2], otherwise]))


def cast_type(text: str) -> str | None:
    """The standard spelling of a cast type, or None if `text` is not one."""
    text = text.strip().lower()
    if match := _DECIMAL.fullmatch(text):
        precision, scale = map(int, match.groups())
        return f"decimal({precision}, {scale})" if precision > 0 and scale <= precision else None
    return text if text in _CAST_TYPES else None


def cast(value: Expr, to: str) -> Call:
    return Call("cast", (value,), _CAST_TYPES.get(to, "decimal"), to)


def as_text(value: Expr) -> Expr:
    return value if value.type == "string" else cast(value, "string")


def literal(value: object) -> Lit:
    match value:
        case None:
            return NULL
        case bool():
            return Lit(value, "boolean")
        case int():
            return Lit(value, "int")
        case float():
            return Lit(Decimal(repr(value)), "decimal")
        case Decimal():
            return Lit(value, "decimal")
        case datetime():
            return Lit(value, "timestamp_tz" if value.tzinfo else "timestamp")
        case date():
            return Lit(value, "date")
        case time():
            return Lit(value, "time")
    return Lit(str(value), "string")
