"""Parses an expression into nested tuples, and computes it with three-valued logic."""

import operator
import re
from functools import cache

from tests.oracle.evaluator.numbers import rounded
from tests.oracle.evaluator.periods import add

_TOKEN = re.compile(r"\{[^}]*\}|'(?:[^']|'')*'|[\d.]+|\w+|<>|[<>!]=|\S")
_LOOSEST_FIRST = [("or",), ("and",), ("=", "<>", "!=", "<", "<=", ">", ">="), ("+", "-"), ("*", "/")]
_STRICT = {
    "=": operator.eq,
    "<>": operator.ne,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": lambda a, b: a / b if b else None,
    "not": operator.not_,
    "abs": abs,
    "upper": str.upper,
    "greatest": max,
    "least": min,
    "round": lambda value, places=0: rounded(value, places),
    "date_add": lambda unit, count, day: add(day, count, unit),
    "extract": lambda unit, day: day.isoweekday() if unit == "day_of_week" else getattr(day, unit),
}
"""NULL in, NULL out."""


def all_of(truths):
    return False if False in truths else None if None in truths else True


def any_of(truths):
    return True if True in truths else None if None in truths else False


@cache
def parse(text):
    tokens = ["", *reversed(_TOKEN.findall(text))]

    def take(*words):
        return tokens[-1].lower() in words and tokens.pop().lower()

    def binary(level=0):
        if level == len(_LOOSEST_FIRST):
            return atom()
        if level == 2 and take("not"):
            return ("not", binary(level))
        node = binary(level + 1)
        while word := take(*_LOOSEST_FIRST[level]):
            node = (word, node, binary(level + 1))
        return node

    def atom():
        if take("-"):
            return ("-", ("literal", 0), atom())
        if take("case"):
            parts = []
            while take("when", "then", "else"):
                parts.append(binary())
            assert take("end"), text
            return ("case", *parts)
        token = tokens.pop()
        if token == "(" or take("("):
            parts = [binary()]
            while take(","):
                parts.append(binary())
            assert take(")"), text
            return parts[0] if token == "(" else (token.lower(), *parts)
        if token[0] == "{":
            return ("ref", tuple(re.findall(r"\[([^]]*)\]", token)) or (token[1:-1].strip(),))
        if token[0] == "'":
            return ("literal", token[1:-1].replace("''", "'"))
        return ("literal", None if token.lower() == "null" else float(token) if "." in token else int(token))

    tree = binary()
    assert tokens == [""], text
    return tree


def references(node):
    if node[0] in ("ref", "literal"):
        return [node[1]] if node[0] == "ref" else []
    return [name for part in node[1:] for name in references(part)]


def absent_as_zero(node, summed):
    """Where objects' amounts are added or subtracted, those of `summed` are 0 if absent, unless all are."""

    def zeroed(part):
        if part[0] == "ref" and part[1][0] in summed:
            return ("coalesce", part, ("literal", 0))
        return (part[0], *map(zeroed, part[1:])) if part[0] in ("+", "-", "*", "/") else absent_as_zero(part, summed)

    if node[0] in ("ref", "literal"):
        return node
    objects = {name[0] for name in references(node)}
    if node[0] not in ("+", "-") or len(objects) < 2 or not objects & summed:
        return (node[0], *(absent_as_zero(part, summed) for part in node[1:]))
    anything = ("coalesce", *(("ref", name) for name in references(node)))
    return ("case", ("=", anything, anything), zeroed(node))


def compute(node, read):
    """`read` gives the value of a reference."""
    kind, *parts = node
    if kind in ("ref", "literal"):
        return read(parts[0]) if kind == "ref" else parts[0]
    values = [compute(part, read) for part in parts]
    if kind in ("and", "or"):
        return (all_of if kind == "and" else any_of)(values)
    if kind == "case":
        otherwise = values.pop() if len(values) % 2 else None
        return next((then for when, then in zip(values[::2], values[1::2], strict=True) if when), otherwise)
    if kind == "coalesce":
        return next((value for value in values if value is not None), None)
    if kind == "nullif":
        return None if values[0] == values[1] else values[0]
    return None if None in values else _STRICT[kind](*values)
