"""The one way from SQL text to sqlglot's trees. Loading sqlglot takes longer than a query, so import this late."""

from __future__ import annotations

import logging
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from itertools import pairwise
from typing import Literal

from sqlglot import Dialect, Parser, exp
from sqlglot.errors import ParseError, SqlglotError
from sqlglot.tokenizer_core import Token

from grainwise import limits
from grainwise.problems import Span

# sqlglot logs each statement that it does not know, and we report those ourselves.
logging.getLogger("sqlglot").addHandler(logging.NullHandler())

WRITES = (exp.DML, exp.DDL, exp.Drop, exp.Alter, exp.Command, exp.Into)
"""The nodes that can change data, wherever they stand in a statement."""


class NotSql(Exception):
    """Text that does not parse. Each caller words its own refusal."""

    def __init__(self, cause: Literal["syntax", "unclosed", "too_deep", "bad_call"], near: str = "", start: int = 0):
        super().__init__(cause)
        self.cause = cause
        self.near = near
        self.start = start

    def __str__(self) -> str:
        if self.cause == "syntax":
            return f" near {self.near[:60]!r}" if self.near else ""
        reasons = {"unclosed": "a quote or a comment is not closed", "too_deep": "it nests too deeply"}
        return f": {reasons.get(self.cause, 'a call is malformed')}"


def tokenize(sql: str, dialect: str | Dialect) -> list[Token]:
    with _as_not_sql(sql):
        return Dialect.get_or_raise(dialect).tokenize(sql)


def parse(sql: str, dialect: str | Dialect, tokens: list[Token] | None = None) -> list[exp.Expr]:
    """The statements that are not empty. `tokens` are the text's own, if the caller has read or changed them."""
    tokens = tokenize(sql, dialect) if tokens is None else tokens
    with _as_not_sql(sql):
        reader = Dialect.get_or_raise(dialect)
        trees = _bounded(reader.parser_class)(dialect=reader).parse(tokens, sql)
    return [tree for tree in trees if tree and not isinstance(tree, exp.Semicolon)]


@cache
def _bounded(parser: type[Parser]) -> type[Parser]:
    """The parser tries a reading, and goes back if it fails. In ``array[array[...]]`` that doubles with each level."""

    class Bounded(parser):  # type: ignore[valid-type, misc]
        reread = 0

        def _retreat(self, index: int) -> None:
            if index != self._index:
                self.reread += abs(self._index - index)
                if self.reread > limits.REREAD_TOKENS + 10 * len(self._tokens):
                    raise RecursionError
                self._advance(index - self._index)

    return Bounded


def conjuncts(condition: exp.Expr) -> Iterator[exp.Expr]:
    """The ANDed parts of a condition, from left to right and without their brackets."""
    stack = [condition]
    while stack:
        node = stack.pop()
        if isinstance(node, exp.And):
            stack += node.right, node.left
        elif isinstance(node, exp.Paren):
            stack.append(node.this)
        else:
            yield node


def gaps_and_words(sql: str, tokens: Sequence[Token]) -> Iterator[tuple[str, str]]:
    """The whole text in pieces: the spaces and comments before each token, and that token as it is written."""
    edges = [(-1, -1), *((token.start, token.end) for token in tokens), (len(sql), len(sql))]
    for (_, before), (start, end) in pairwise(edges):
        yield sql[before + 1 : start], sql[max(start, before + 1) : end + 1]


def without_comments(sql: str, tokens: Sequence[Token]) -> str:
    """With blanks for all that lies between `tokens`, so that each stays in its place."""
    pieces = gaps_and_words(sql, tokens)
    return "".join([(re.sub(r"[^\n]", " ", gap) if gap.strip() else gap) + word for gap, word in pieces])


def span_at(sql: str, start: int, length: int = 1, file: str = "<sql>") -> Span:
    line_start = sql.rfind("\n", 0, start) + 1
    line = sql[line_start:].partition("\n")[0].rstrip("\r")
    return Span(file, sql.count("\n", 0, start) + 1, start - line_start + 1, length, line)


@contextmanager
def _as_not_sql(sql: str) -> Iterator[None]:
    try:
        yield
    except RecursionError:
        raise NotSql("too_deep") from None
    except ParseError as error:
        if isinstance(error.__cause__, RecursionError):
            raise NotSql("too_deep") from None
        first = error.errors[0] if error.errors else {}
        near = first.get("highlight") or ""
        before = sum(len(line) + 1 for line in sql.split("\n")[: (first.get("line") or 1) - 1])
        start = before + (first.get("col") or 0) - len(near)
        raise NotSql("syntax", near, max(0, min(start, len(sql)))) from None
    except SqlglotError:
        raise NotSql("unclosed") from None
    except Exception:
        # The parser builds a call before it checks it, so date_trunc() raises whatever Python does.
        raise NotSql("bad_call") from None
