"""Fills the tables of automatic roll-ups from one state of a source, and counts what their design needs to know."""

from __future__ import annotations

import math
import secrets
from collections.abc import Collection, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from grainwise.db.duckdb import DuckDB
from grainwise.db.memory_store import MemoryStore
from grainwise.memo import Memo
from grainwise.planner.emit.object_rows import stored_rows
from grainwise.planner.emit.writer import Writer
from grainwise.planner.hints import NO_HINTS, Hints
from grainwise.planner.lower.blocks import Blocks
from grainwise.planner.measure_columns import per_row
from grainwise.planner.preaggregates.contents import Contents
from grainwise.planner.preaggregates.design import Design, Sizes
from grainwise.planner.preaggregates.filling import RollupQuery, fill_query, only_matched
from grainwise.planner.preaggregates.one_pass import grouped_sql, part_sql, rows_query
from grainwise.planner.reach.routes import Home
from grainwise.problems import Error
from grainwise.service.query.automatic.appending import OnlyNew
from grainwise.service.query.automatic.text_codes import Coded
from grainwise.service.query.hints import hints_for
from grainwise.service.source.claims import ClaimTests
from grainwise.service.source.source import Source
from grainwise.service.source.tables import Connected
from grainwise.sql.dialects import dialect_named
from grainwise.sql.nodes import COUNT_ROWS, ONE, Call, Col, Expr, From, Lit, Select, Statement, find, walk
from grainwise.sql.printer import to_sql

_COUNTS = 2_000
_ENUMS = 200


class Filled(NamedTuple):
    objects: Collection[str]
    """The data objects that were read."""
    coded: Collection[str]
    """The columns that hold codes for texts."""
    is_matched: bool = False


class Filler:
    def __init__(self, source: Source, store: MemoryStore, count_seconds: float | None) -> None:
        """A count is kept for `count_seconds`, or with None for as long as this lives."""
        self.source = source
        self.store = store
        self.engine = engine = source.engine
        self.dialect = dialect_named(engine.dialect)
        self.embedded = engine if isinstance(engine, DuckDB) and engine.sees_changes else None
        self._with_orphans: set[str] = set()
        """The homes that have rows with no parent."""
        self._counts: Memo[int] = Memo(_COUNTS, count_seconds)
        self._enums: Memo[str | None] = Memo(_ENUMS)

    def sizes(self, home: Home, room: float) -> Sizes:
        locate = Connected(self.engine, home.model)
        hints = hints_for(locate)

        def count(alias: str, value: Expr | None) -> int:
            name = home.object_at(home.routes[alias])
            table = home.model.objects[name].table
            if value is None and (rows := hints.row_count(table)):
                return rows
            if type(value) is Col and (values := hints.distinct(table, value.name)):
                return values
            return self._count(home, alias, value)

        return Sizes(home, count, room)

    def facts(self, home: Home) -> int:
        return self._count(home, home.root, None)

    def _count(self, home: Home, alias: str, value: Expr | None) -> int:
        """Exactly: the values of an expression on one table, or with None its rows."""
        writer = Writer(home.router, self.dialect, NO_HINTS, per_row)
        counted = From(stored_rows(writer, home.object_at(home.routes[alias])), alias)
        if value:
            counted = writer.add("values", Select(((_printable(value), "value"),), counted, distinct=True))
        statement = writer.statement(Select(((COUNT_ROWS, "total"),), counted))
        sql = to_sql(statement, self.dialect, Connected(self.engine, home.model))
        return self._counts.get(sql, lambda: int(self.engine.rows(sql)[0][0]))

    def fill(self, blocks: Blocks, design: Design) -> tuple[dict[str, Contents], Filled]:
        """Each new table with what it holds, and how they were filled."""
        whole, parts = design.whole, design.parts
        name = new_name()
        made = {name: whole} if len(parts) == 1 else {new_name(): part for part in parts}
        try:
            filled = self._fill_if_all_match(name, blocks, whole, parts) or self._fill(name, blocks, whole, parts)
            if len(parts) > 1:
                for number, (each, part) in enumerate(made.items()):
                    self.store.derive(each, part_sql(number, part, self.store.stored(name)), filled.coded)
                self.store.drop(name, None)
        except BaseException:
            for each in (name, *made):
                self.store.drop(each, None)
            raise
        return made, filled

    def _fill_if_all_match(
        self,
        name: str,
        blocks: Blocks,
        whole: Contents,
        parts: Sequence[Contents],
        facts: int | None = None,
        only: OnlyNew | None = None,
    ) -> Filled | None:
        """Inner joins take DuckDB half the time, and give the same groups if no row is lost. A count shows that.

        With `only`, it reads just so many `facts`.
        """
        home = blocks.router[whole.block.home]
        matched = only_matched(home, whole)
        if not (self.embedded and matched) or home.name in self._with_orphans:
            return None
        filled = self._fill(name, blocks, matched, parts, only)
        [(kept,)] = self.store.rows(f"SELECT SUM({matched.states[COUNT_ROWS]}) FROM {self.store.table(name)}")
        counting = max(1, sum(COUNT_ROWS in part.states for part in parts))
        if (kept or 0) == counting * (self.facts(home) if facts is None else facts):
            return filled._replace(is_matched=True)
        self._with_orphans.add(home.name)
        self.store.drop(name, None)
        return None

    def _fill(
        self, name: str, blocks: Blocks, contents: Contents, parts: Sequence[Contents], only: OnlyNew | None = None
    ) -> Filled:
        locate = Connected(self.engine, blocks.model)
        coded = Coded(self.engine, self.sizes(blocks.router[contents.block.home], math.inf), self._enums)
        if self.embedded and not only:
            contents = coded.by_codes(contents)
        hints = hints_for(locate)
        if len(parts) == 1:
            query = self._query(blocks, contents, hints)
        else:
            query = rows_query(blocks.router, contents, hints, blocks.query)
        writer = query.writer
        held = self.source.held_claims
        tests = ClaimTests(self.engine, writer.model, locate, writer.claims, writer.calendar_claims, held)
        if self.embedded:
            sql = to_sql(query.statement, self.dialect, only or coded)
            if len(parts) > 1:
                sql = grouped_sql(sql, contents, parts)
            # The data is held still, so keys that pass before one statement hold for the next.
            with tests.stream(Statement((), Select(((ONE, "one"),), None))):
                self.store.take(name, self.embedded, sql, coded.columns)
        else:
            with tests.stream(query.statement) as stream:
                kinds = [value.type for value, _ in query.statement.body.columns]
                self.store.copy(name, stream.typed_as(kinds), self.engine.dialect)
        return Filled(writer.objects, coded.columns)

    def definition(self, blocks: Blocks, contents: Contents) -> str | None:
        """None if this model cannot spell it, as when a parameter has no value, or a measure under it has gone."""
        try:
            statement = self._query(blocks, contents, NO_HINTS).statement
            return to_sql(statement, self.dialect, Connected(self.engine, blocks.model))
        except (Error, KeyError):
            return None

    def _query(self, blocks: Blocks, contents: Contents, hints: Hints) -> RollupQuery:
        hints = replace(hints, off=hints.off | self.dialect.rules_off)
        return fill_query(blocks.router, contents, self.dialect, hints, blocks.query)

    def fill_new(self, name: str, blocks: Blocks, contents: Contents, rows: str, count: int) -> Filled:
        """From only the `count` facts that the SQL `rows` gives."""
        only = OnlyNew(self.engine, blocks.router[contents.block.home], rows)
        matched = self._fill_if_all_match(name, blocks, contents, [contents], count, only)
        return matched or self._fill(name, blocks, contents, [contents], only)


def new_name() -> str:
    return f"rollup_{secrets.token_hex(12)}"


def _printable(value: Expr) -> Expr:
    """What is looked up elsewhere, such as a `measure:` column, has at most as many values as its key."""
    columns = find(Col, value)
    is_plain = all(type(node) in (Col, Call, Lit) for node in walk(value))
    return value if is_plain else columns[0]
