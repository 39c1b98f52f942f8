"""Writes the nodes of `sql/from_sqlglot.py` in a model's expression language."""

from __future__ import annotations

from decimal import Decimal

from grainwise.sql.nodes import NULL, Atom, Call, Expr, Lit

_BINDING = {
    "or": 1,
    "and": 2,
    "not": 3,
    **dict.fromkeys(("=", "<>", "<", "<=", ">", ">=", "like", "in", "between", "is_null"), 4),
    **dict.fromkeys(("+", "-"), 5),
    **dict.fromkeys(("*", "/"), 6),
    "negate": 7,
}
"""An operator binds tighter than those of a lower number."""
_TIGHTEST = 8


class Spelt(Atom, frozen=True):
    """A reference that is already in the expression language, such as ``{[Order].[Fee]}``."""

    text: str
    type: str = "unknown"


def spell(expr: Expr) -> str:
    """
    >>> net = Call("-", (Lit(1, "int"), Spelt("{Discount}")), "unknown")
    >>> spell(Call("*", (Spelt("{Price}"), net), "unknown"))
    '{Price} * (1 - {Discount})'
    """
    if isinstance(expr, Spelt):
        return expr.text
    if isinstance(expr, Lit):
        return _literal(expr)
    assert isinstance(expr, Call)
    return _operation(expr) if expr.fn in _BINDING else _call(expr)


def _operation(call: Call) -> str:
    binding = _BINDING[call.fn]
    # Only arithmetic and logic read from left to right: a comparison of comparisons needs its brackets.
    first = _operand(call.args[0], binding + 1 if binding == _BINDING["="] or call.fn == "negate" else binding)
    rest = [_operand(arg, binding + 1) for arg in call.args[1:]]
    match call.fn:
        case "not":
            return f"NOT ({spell(call.args[0])})"
        case "negate":
            return f"-{first}"
        case "is_null":
            return f"{first} IS NULL"
        case "in":
            return f"{first} IN ({', '.join(rest)})"
        case "between":
            return f"{first} BETWEEN {rest[0]} AND {rest[1]}"
    return f" {call.fn.upper()} ".join([first, *rest])


def _operand(expr: Expr, least: int) -> str:
    binding = _BINDING.get(expr.fn, _TIGHTEST) if isinstance(expr, Call) else _TIGHTEST
    return spell(expr) if binding >= least else f"({spell(expr)})"


def _call(call: Call) -> str:
    args = [spell(arg) for arg in call.args]
    match call.fn:
        case "case":
            arms = [f"WHEN {test} THEN {value}" for test, value in zip(args[:-1:2], args[1::2], strict=True)]
            otherwise = [] if call.args[-1] == NULL else [f"ELSE {args[-1]}"]
            return " ".join(["CASE", *arms, *otherwise, "END"])
        case "cast":
            return f"cast({args[0]}, {quoted(call.option)})"
        case "native":
            return f"{call.option}({', '.join(args)})"
    unit = [quoted(call.option)] if call.option else []
    return f"{call.fn}({', '.join([*unit, *args])})"


def _literal(literal: Lit) -> str:
    value = literal.value
    if value is None:
        return "NULL"
    if isinstance(value, str):
        return quoted(value) if literal.type == "string" else f"{literal.type.upper()} {quoted(value)}"
    return f"{value:f}" if isinstance(value, Decimal) else str(value)


def quoted(text: str) -> str:
    """A text as a formula writes it."""
    return "'" + text.replace("'", "''") + "'"
