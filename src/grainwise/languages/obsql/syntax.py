"""Parses OBSQL, and points at places in its text."""

from __future__ import annotations

import re
from dataclasses import dataclass
from itertools import pairwise

from msgspec.structs import replace
from sqlglot import exp
from sqlglot.dialects.postgres import Postgres
from sqlglot.time import format_time
from sqlglot.tokenizer_core import Token, TokenType

from grainwise import limits
from grainwise.languages.obsql import LEAD
from grainwise.problems import Error, Problem, Span
from grainwise.sql import parsing

UNSUPPORTED = "UNSUPPORTED_SQL_FEATURE"
WRITES = frozenset(
    "insert update delete merge upsert replace create alter drop truncate grant revoke copy comment vacuum analyze "
    "reindex cluster refresh call do lock attach detach install load import export".split()
)
_OPENS = {TokenType.L_PAREN: 1, TokenType.L_BRACKET: 1, TokenType.R_PAREN: -1, TokenType.R_BRACKET: -1}
_CLAUSES = {"with_": "WITH", "joins": "A join", "laterals": "LATERAL", "windows": "WINDOW", "locks": "FOR UPDATE"}


class _Obsql(Postgres):
    # So that `nulls_first` is set only where the query says NULLS FIRST.
    NULL_ORDERING = "nulls_are_last"

    class Tokenizer(Postgres.Tokenizer):
        COMMENTS = ["--", "#", ("/*", "*/")]  # noqa: RUF012
        IDENTIFIERS = ['"', "`"]  # noqa: RUF012


_DIALECT = _Obsql()


@dataclass(frozen=True)
class SqlText:
    text: str
    file: str

    def span(self, start: int, length: int = 1) -> Span:
        return parsing.span_at(self.text, start, length, self.file)

    def at(self, node: exp.Expr | None, problem: Problem) -> Problem:
        """`problem` at the names and literals of `node`, which are all that the parser keeps positions for."""
        placed = [inner.meta for inner in (node.walk() if node else ()) if "start" in inner.meta]
        if not placed:
            return problem
        start = min(meta["start"] for meta in placed)
        return replace(problem, span=self.span(start, max(meta["end"] for meta in placed) + 1 - start))

    def refuse(self, node: exp.Expr | None, message: str, hint: str | None = None, code: str = UNSUPPORTED) -> Error:
        return Error(self.at(node, Problem(code, message, hint=hint)))

    def position(self, node: exp.Expr, width: int) -> int | None:
        """The index of the column that ``ORDER BY 2`` means, among `width`. None if `node` is no whole number."""
        if not (isinstance(node, exp.Literal) and node.is_int):
            return None
        if not 1 <= int(node.name[:9]) <= width:
            message = f"There is no column {node.name[:12]}: the query has {width}."
            raise self.refuse(node, message, code="INVALID_ORDER_BY_POSITION")
        return int(node.name) - 1

    def only(self, node: exp.Expr, *parts: str) -> None:
        """Refuse `node` if it has a part that the translation would not read."""
        for name, value in node.args.items():
            if value and name not in parts:
                first = value[0] if isinstance(value, list) else value
                what = _CLAUSES.get(name) or (name.upper() if isinstance(node, exp.Select) else excerpt(node))
                hint = "The model holds the joins: name its dimensions and measures." if "join" in what else None
                raise self.refuse(first if isinstance(first, exp.Expr) else node, f"{what} is not OBSQL.", hint)


@dataclass(frozen=True)
class Parsed:
    source: SqlText
    tree: exp.Expr
    grouping: str | None
    """From a closing WITH ROLLUP or WITH CUBE."""
    placeholders: int


def excerpt(node: exp.Expr) -> str:
    text = node.sql(_DIALECT, comments=False)
    return text if len(text) <= 80 else f"{text[:77]}..."


def pattern_of(node: exp.TimeToStr) -> str:
    """The pattern of a ``to_char``, which the parser has put in terms of its own."""
    if not node.args["format"].is_string:
        raise ValueError("the pattern must be written out")
    return format_time(node.text("format"), _DIALECT.INVERSE_TIME_MAPPING) or ""


def parse(text: str, file: str = "<query>") -> Parsed:
    source = SqlText(text.removeprefix("\ufeff"), file)
    if len(text) > limits.OBSQL_CHARACTERS:
        raise Error.of(UNSUPPORTED, f"The query is longer than the limit of {limits.OBSQL_CHARACTERS:,} characters.")
    try:
        tokens, grouping, placeholders = _prepare(source, parsing.tokenize(source.text, _DIALECT))
        trees = parsing.parse(source.text, _DIALECT, tokens)
    except parsing.NotSql as fault:
        if fault.cause != "syntax":
            raise _bad_syntax(str(fault)) from None
        hint = 'A name with spaces, or one that is an SQL keyword, needs double quotes: "Order Date".'
        raise _bad_syntax(f",{fault}", hint, source.span(fault.start, len(fault.near))) from None
    if not trees:
        raise Error.of(UNSUPPORTED, "The query is empty.")
    [tree] = trees
    if tree.find(*parsing.WRITES):
        raise no_writes()
    return Parsed(source, tree, grouping, placeholders)


def split(text: str) -> list[str]:
    """The statements of a script. Text that cannot be read is one statement, for `parse` to refuse."""
    if ";" not in (last := text.rstrip().removesuffix(";")) or len(text) > limits.OBSQL_CHARACTERS:
        return [last]
    try:
        ends = [token.start for token in parsing.tokenize(text, _DIALECT) if token.token_type == TokenType.SEMICOLON]
    except parsing.NotSql:
        return [text]
    parts = (text[start + 1 : end] for start, end in pairwise((-1, *ends, len(text))))
    return [part for part in parts if not re.fullmatch(LEAD, part, re.DOTALL)]


def _bad_syntax(message: str, hint: str | None = None, span: Span | None = None) -> Error:
    return Error(
        Problem(UNSUPPORTED, f"This is not valid SQL{message}.", (), hint, span=span, context={"syntax": True})
    )


def no_writes() -> Error:
    return Error.of("WRITE_OPERATION_REJECTED", "A model is read-only: only SELECT can run.")


def _prepare(source: SqlText, tokens: list[Token]) -> tuple[list[Token], str | None, int]:
    """Takes out WITH ROLLUP, which may stand where the parser does not expect it, and numbers each ``?``."""
    while tokens and tokens[-1].token_type == TokenType.SEMICOLON:
        tokens.pop()
    kept: list[Token] = []
    grouping = None
    depth = 0
    marks = 0
    numbered = 0
    for token in tokens:
        kind = token.token_type
        before = kept[-1].token_type if kept else TokenType.SEMICOLON
        if before == TokenType.SEMICOLON and token.text.lower() in WRITES:
            raise no_writes()
        if before == TokenType.SEMICOLON and (kept or kind not in (TokenType.SELECT, TokenType.WITH, *_OPENS)):
            hint = "A query is one SELECT, or a YAML or JSON mapping with the key 'select'."
            span = source.span(token.start, len(token.text))
            raise Error(
                Problem(UNSUPPORTED, f"A query cannot start with {token.text[:40]!r} here.", (), hint, span=span)
            )
        depth = depth + _OPENS.get(kind, 0)
        if depth > limits.OBSQL_DEPTH:
            raise Error.of(UNSUPPORTED, f"The query nests deeper than the limit of {limits.OBSQL_DEPTH} brackets.")
        if before == TokenType.WITH and kind in (TokenType.ROLLUP, TokenType.CUBE) and not depth and not grouping:
            kept.pop()
            grouping = token.text.lower()
        elif before == TokenType.ALIAS and kind == TokenType.SELECT:
            # In PostgreSQL any word may follow AS.
            kept.append(Token(TokenType.IDENTIFIER, "select", token.line, token.col, token.start, token.end))
        elif kind == TokenType.PLACEHOLDER:
            marks += 1
            place = token.line, token.col, token.start, token.end
            kept += [Token(TokenType.PARAMETER, "$", *place), Token(TokenType.NUMBER, str(marks), *place)]
        else:
            if before == TokenType.PARAMETER and re.fullmatch("[0-9]{1,5}", token.text):
                numbered = max(numbered, int(token.text))
            kept.append(token)
    if marks and numbered:
        raise Error.of("PARAMETER_COUNT_MISMATCH", "A query has ? or $1 as its placeholders, not both.")
    return kept, grouping, marks or numbered
