"""Reads a dialect's templates once, working out where brackets are needed."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import lru_cache

from grainwise.problems import Error
from grainwise.sql.dialect import Dialect
from grainwise.sql.functions import AGGREGATES
from grainwise.sql.nodes import Call, Expr, Node

# How tightly printed SQL holds together. An operand is bracketed if it is looser than its place requires.
OR, AND, LOOSE, SUM, PRODUCT, ATOM = range(6)

_ARITHMETIC = {"{0} + {1}": SUM, "{0} - {1}": SUM, "{0} * {1}": PRODUCT, "{0} / {1}": PRODUCT}
_SLOT = re.compile(r"\{(\d)\}")
_OPENS = ("(", ", ", "WHEN ", "THEN ", "ELSE ", "BY ", "DISTINCT ", "FROM ", "JOIN ", "WHERE ", "SELECT ")
_CLOSES = (")", ",", " THEN", " WHEN", " ELSE", " END", " AS ", " ORDER BY", " NULLS", " DESC")
# These are parts of a larger construct, and must never be bracketed.
_PARTS = ("list", "sort", "distinct", "numbers", "elements")
_INNERMOST = re.compile(r"'[^']*'|\([^()]*\)|CASE (?:(?!CASE ).)*? END")
_ONE_TERM = re.compile(r"[\w{}.\"*]+( (FILTER|WITHIN GROUP|OVER) _)*|[A-Z_]+ (\{0\}|_)|\{0\}::\w+")


class Form(Node, frozen=True):
    text: str
    binding: int
    needs: tuple[int, ...]
    """For each numbered argument, the loosest binding that can stand there without brackets."""
    pieces: tuple[str, ...]
    """The text around the arguments, if each comes once and in order."""
    lists: bool = False
    """Whether all arguments stand as one list between the `pieces`."""


@lru_cache(maxsize=8192)
def form_of(dialect: Dialect, fn: str, option: str, first_type: str) -> Form | Callable[[Call], Expr]:
    word, bracket, size = option.partition("(")
    keys = (f"{fn}.{word}:{first_type}", f"{fn}.{word}", f"{fn}:{first_type}", fn)
    template = next((dialect.templates[key] for key in keys if key in dialect.templates), None)
    if template is None:
        raise _unsupported(dialect, fn)
    if not isinstance(template, str):
        return template
    text = template.replace("{option}", option).replace("{OPTION}", option.upper())
    if fn == "cast":
        text = text.replace("{type}", dialect.types[word].format(size=bracket + size))
        text = text.replace("{scale}", size.partition(",")[2].strip(" )") or "0")
    if text == "{0}":
        return lambda call: call.args[0]
    if binding := _ARITHMETIC.get(text):
        return Form(text, binding, (binding, binding + 1), _pieces(text))
    needs = [OR] * 10
    for slot in _SLOT.finditer(text):
        before = text[: slot.start()]
        after = text[slot.end() :]
        if not ((not before or before.endswith(_OPENS)) and (not after or after.startswith(_CLOSES))):
            needs[int(slot[1])] = ATOM
    binding = ATOM if fn in _PARTS or _is_one_term(text) else LOOSE
    if "{all}" in text:
        return Form(text, binding, (), tuple(text.split("{all}")), lists=True)
    return Form(text, binding, tuple(needs), _pieces(text))


def _pieces(text: str) -> tuple[str, ...]:
    parts = _SLOT.split(text)
    in_order = parts[1::2] == list(map(str, range(len(parts) // 2)))
    return tuple(parts[::2]) if in_order and "{" not in "".join(parts) else ()


def _is_one_term(text: str) -> bool:
    count = 1
    while count:
        text, count = _INNERMOST.subn("_", text)
    return bool(_ONE_TERM.fullmatch(text))


def _unsupported(dialect: Dialect, fn: str) -> Error:
    if fn in AGGREGATES or fn == "measure":
        return Error.of("UNSUPPORTED_AGGREGATION", f"{dialect.name} cannot compute the aggregation {fn!r}.")
    if fn in ("elements", "element"):
        return Error.of("UNSUPPORTED_NESTED_ACCESS", f"{dialect.name} cannot read the elements of an array.")
    return Error.of("UNSUPPORTED_FUNCTION", f"{dialect.name} cannot express {fn!r}.")
