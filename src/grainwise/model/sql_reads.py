"""The tables that the `sql` of a data object reads. This loads sqlglot: import it late.

Only SQL that can read nothing else is understood. Its rows come from named tables, from selects and from the
`_GENERATORS`, and its functions are built in.
"""

from __future__ import annotations

from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from sqlglot import Dialect, exp
from sqlglot.tokenizer_core import TokenType

from grainwise.sql import parsing
from grainwise.sql.functions import CATALOG
from grainwise.sql.nodes import Table

_GENERATORS = frozenset(("range", "numbers", "generate_series", "generator", "json_each", "jsonb_array_elements"))
_GENERATOR_NODES = (exp.GenerateSeries, exp.Generator, exp.Unnest, exp.Explode)
_SOURCES = (exp.Table, exp.Query, exp.Values, exp.Unnest, exp.Lateral, exp.TableFromRows)


class NotUnderstood(ValueError):
    """The SQL may read more than the tables that it names. The message completes "The SQL of 'Family' ..."."""


class Read(NamedTuple):
    """One place where a table is named."""

    table: Table
    start: int
    end: int
    alias: str
    """What keeps the table's name for its columns if it is replaced. Empty where it has an alias already."""


class Reading(NamedTuple):
    text: str
    """With blanks for its comments, some of which MySQL would run."""
    reads: tuple[Read, ...]

    def with_tables(self, relations: dict[Read, str]) -> str:
        """``FROM accounts`` becomes ``FROM "visible_account" AS accounts``."""
        text = self.text
        for read in sorted(relations, key=lambda read: -read.start):
            alias = f" AS {read.alias}" if read.alias else ""
            text = f"{text[: read.start]}{relations[read]}{alias}{text[read.end :]}"
        return text


@lru_cache(maxsize=1_000)
def read_sql(sql: str, dialect: str, functions: frozenset[str]) -> Reading:
    """`functions` may be called beside those that the parser knows as built in."""
    try:
        tokens = parsing.tokenize(sql, dialect)
        trees = parsing.parse(sql, dialect, tokens)
    except parsing.NotSql as fault:
        raise NotUnderstood(f"cannot be read as {dialect} SQL{fault}") from None
    if len(trees) != 1 or not isinstance(trees[0], exp.Query) or trees[0].find(*parsing.WRITES):
        raise NotUnderstood(f"is not one SELECT in {dialect} SQL")
    if any(a.token_type == TokenType.TABLE and b.token_type != TokenType.L_PAREN for a, b in pairwise(tokens)):
        # The parser may take (TABLE accounts) for a name with an alias.
        raise NotUnderstood("has TABLE where it needs SELECT * FROM")
    reads = []
    for node in trees[0].walk():
        if not _is_understood(node, dialect, functions):
            # Its arguments are left out: a restricted caller is not shown the model's SQL.
            raise NotUnderstood(f"holds {node.sql(dialect).partition('(')[0][:40]!r}, which may read any table")
        if isinstance(node, exp.Table) and isinstance(node.this, exp.Identifier) and not _is_of_with(node, dialect):
            reads.append(_read(node, dialect))
    return Reading(parsing.without_comments(sql, tokens).rstrip(), tuple(reads))


def _is_understood(node: exp.Expr, dialect: str, functions: frozenset[str]) -> bool:
    match node:
        case exp.From() | exp.Join():
            return isinstance(node.this, _SOURCES)
        case exp.Table() if isinstance(node.this, exp.Identifier):
            return all(isinstance(part, exp.Identifier) and "start" in part.meta for part in node.parts)
        case exp.Table() | exp.Lateral() | exp.TableFromRows():
            return not node.args.get("db") and (isinstance(node.this, exp.Query) or _is_generator(node.this))
        case exp.Anonymous() | exp.AnonymousAggFunc() | exp.ParameterizedAgg():
            return node.name.lower() in functions or node.name.lower() in CATALOG or _is_generator(node)
        case exp.Dot():
            # PostgreSQL reads (x).f as f(x).
            return dialect != "postgres" and isinstance(node.expression, exp.Identifier | exp.Star)
        case exp.In():
            # SQLite takes a table in `x IN accounts`, and ClickHouse in `x IN (accounts)` too.
            is_one_name = [type(item.unnest()) for item in node.expressions] == [exp.Column]
            return not node.args.get("field") and not (is_one_name and dialect == "clickhouse")
    return not isinstance(node, exp.Summarize | exp.Describe)


def _is_generator(node: exp.Expr | None) -> bool:
    return isinstance(node, _GENERATOR_NODES) or (isinstance(node, exp.Anonymous) and node.name.lower() in _GENERATORS)


def _is_of_with(table: exp.Table, dialect: str) -> bool:
    """Whether a name is one of a WITH. In ``WITH a AS (SELECT * FROM a) SELECT * FROM a``, only the last is."""
    if table.db:
        return False
    name = _folded(table.this, dialect)
    path: list[exp.Expr] = [table]
    while parent := path[-1].parent:
        clause = parent.args.get("with_")
        for named in clause.expressions if clause else ():
            is_inside = any(node is named for node in path)
            if not named.args.get("scalar") and _folded(named.args["alias"].this, dialect) == name:
                # DuckDB reads the table in the first part of a recursion.
                step = named.this.expression if isinstance(named.this, exp.Union) else None
                is_recursive = clause is not None and clause.recursive and any(node is step for node in path)
                if is_recursive or not is_inside:
                    return True
            if is_inside:
                break
        path.append(parent)
    return False


def _folded(name: exp.Identifier, dialect: str) -> str:
    return Dialect.get_or_raise(dialect).normalize_identifier(name.copy()).name


def _read(node: exp.Table, dialect: str) -> Read:
    start = min(part.meta["start"] for part in node.parts)
    end = max(part.meta["end"] for part in node.parts) + 1
    return Read(Table(node.name, node.db, node.catalog), start, end, "" if node.alias else node.this.sql(dialect))
