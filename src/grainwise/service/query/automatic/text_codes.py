"""Has DuckDB group by small numbers in place of the texts that they stand for, which builds sooner and stores less.

Before: SELECT c.segment, SUM(...) FROM orders JOIN customers c ... GROUP BY 1
After:  SELECT c.code, SUM(...) FROM orders
        JOIN (SELECT *, CAST(segment AS ENUM('home', 'trade')) AS code FROM customers) c ... GROUP BY 1

A text that the enum lacks is an error, and never a wrong group.
"""

from __future__ import annotations

import secrets
from collections.abc import Collection
from dataclasses import replace as with_fields

from msgspec.structs import replace

from grainwise.db.engine import Engine
from grainwise.memo import Memo
from grainwise.planner.preaggregates.contents import Contents
from grainwise.planner.preaggregates.design import Sizes
from grainwise.planner.reach.routes import Home
from grainwise.service.source.tables import Connected
from grainwise.sql.dialects.duckdb import DIALECT
from grainwise.sql.nodes import STAR, Col, Expr, From, Select, Statement, Table
from grainwise.sql.printer import to_sql
from grainwise.sql.quoting import quote_name, quote_text

_MOST_TEXTS = 1_000
_MOST_CHARACTERS = 100_000


class Coded(Connected):
    """Finds a model's tables with one more column for each text that is coded."""

    def __init__(self, engine: Engine, sizes: Sizes, enums: Memo[str | None]) -> None:
        """`enums` keeps what was read of this state of the data."""
        super().__init__(engine, sizes.home.model)
        self._plain = Connected(engine, self.model)
        self._sizes = sizes
        self._enums = enums
        self._codes: dict[Table, list[str]] = {}
        self.columns: set[str] = set()
        """The roll-up's columns that hold codes."""

    def __call__(self, table: Table) -> Table | Select:
        if table not in self._codes:
            return super().__call__(table)
        return Table("", sql=f"SELECT *, {', '.join(self._codes[table])} FROM ({self._rows(table)})")

    def by_codes(self, contents: Contents) -> Contents:
        """`contents`, grouped by codes wherever a group is a stored text with few values."""
        groups = {}
        for group, column in contents.groups.items():
            code = self._code(group)
            if code:
                self.columns.add(column)
            groups[code or group] = column
        return with_fields(contents, block=replace(contents.block, groups=tuple(groups)), groups=groups)

    def _code(self, group: Expr) -> Col | None:
        if type(group) is not Col or group.type != "string":
            return None
        table = _plain_table(self._sizes.home, group.table)
        if not table or self._sizes.count(group.table, group) > _MOST_TEXTS:
            return None
        text = quote_name(group.name, DIALECT)
        listing = f"SELECT DISTINCT {text} FROM ({self._rows(table)}) WHERE typeof({text}) = 'VARCHAR'"
        enum = self._enums.get(listing, lambda: self._enum(listing))
        if not enum:
            return None
        name = f"code_{secrets.token_hex(8)}"
        self._codes.setdefault(table, []).append(f"{code_sql(text, enum)} AS {name}")
        return Col(group.table, name)

    def _enum(self, listing: str) -> str | None:
        rows = self.engine.rows(f"{listing} LIMIT {_MOST_TEXTS + 1}")
        return enum_of([text for (text,) in rows if text is not None])

    def _rows(self, table: Table) -> str:
        return to_sql(Statement((), Select(((STAR, ""),), From(table, "own"))), DIALECT, self._plain)


def enum_of(texts: Collection[str]) -> str | None:
    """None if they are too many or too long."""
    together = "".join(texts)
    if not texts or len(texts) >= _MOST_TEXTS or len(together) > _MOST_CHARACTERS or "\0" in together:
        return None
    return f"ENUM({', '.join(quote_text(text, DIALECT) for text in sorted(texts))})"


def code_sql(text: str, enum: str) -> str:
    """TRY_CAST looks each text of a file's dictionary up once, and CAST looks up each row."""
    return f"COALESCE(TRY_CAST({text} AS {enum}), CAST({text} AS {enum}))"


def _plain_table(home: Home, alias: str) -> Table | None:
    """The stored table under an alias, if a statement reads it with all its columns."""
    model = home.model
    route = home.routes[alias]
    owner = model.objects[home.object_at(route)]
    if model.has_as_of_joins or owner.spec.nested_in or owner.spec.query or not owner.table.name:
        return None
    return owner.table if all(step.to_one and model.is_plain(step.link) for step in route) else None
