"""Writes a plain query as SQL over the model: names, comparisons that are ANDed, an order and a limit."""

from __future__ import annotations

from typing import Any

from grainwise.sql.dialect import ANSI
from grainwise.sql.quoting import quote_name, quote_text

_OPERATORS = {"in": "IN", "not_in": "NOT IN", "like": "LIKE", "is_null": "IS NULL", "is_not_null": "IS NOT NULL"}


def as_sql(query: dict[str, Any], objects: set[str]) -> str:
    """
    >>> as_sql({"select": {"measures": ["Paid"]}, "where": [{"field": "Order.Id", "op": "<", "value": 9}]}, {"Order"})
    'SELECT "Paid" FROM model WHERE "Order"."Id" < 9'
    """

    def name(text: str) -> str:
        owner, dot, column = text.partition(".")
        parts = (owner, column) if dot and owner in objects else (text,)
        return ".".join(quote_name(part, ANSI) for part in parts)

    def condition(entry: dict[str, Any]) -> str:
        if "filters" in entry:
            inner = f" {entry.get('logic', 'and').upper()} ".join(map(condition, entry["filters"]))
            return f"NOT ({inner})" if entry.get("negated") else f"({inner})"
        field, op, value = name(entry["field"]), entry["op"], entry.get("value")
        if op == "between":
            return f"{field} BETWEEN {_value(value[0])} AND {_value(value[1])}"  # type: ignore[index]
        return " ".join([field, _OPERATORS.get(op, op), *([] if value is None else [_value(value)])])

    select = query["select"]
    clauses = {
        "SELECT": ", ".join(map(name, (*select.get("dimensions", ()), *select.get("measures", ())))),
        "FROM": "model",
        "WHERE": " AND ".join(map(condition, query.get("where", ()))),
        "HAVING": " AND ".join(map(condition, query.get("having", ()))),
        "ORDER BY": ", ".join(f"{name(key['field'])} {key['direction'].upper()}" for key in query.get("orderBy", ())),
        "LIMIT": str(query.get("limit", "")),
    }
    return " ".join(f"{word} {text}" for word, text in clauses.items() if text)


def _value(value: Any) -> str:
    if isinstance(value, list):
        return f"({', '.join(map(_value, value))})"
    return quote_text(value, ANSI) if isinstance(value, str) else str(value)
