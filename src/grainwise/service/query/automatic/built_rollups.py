"""The automatic roll-ups of one state of a source: builds them, finds the one that fits, and keeps to a budget."""

from __future__ import annotations

import secrets
import time
from collections.abc import Collection, Hashable, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import dataclass, field
from threading import Lock
from typing import NamedTuple

from msgspec.structs import replace

from grainwise import environment
from grainwise.db import memory
from grainwise.db.duckdb import DuckDB
from grainwise.db.memory_store import MemoryStore
from grainwise.memo import Memo, Same
from grainwise.planner.emit.object_rows import stored_rows
from grainwise.planner.emit.writer import Writer
from grainwise.planner.hints import NO_HINTS, Hints
from grainwise.planner.lower.blocks import Blocks
from grainwise.planner.measure_columns import per_row
from grainwise.planner.optimise.use_rollups import read_from
from grainwise.planner.plan import Block, Derived
from grainwise.planner.preaggregates.contents import Contents
from grainwise.planner.preaggregates.demand import Demand, tells
from grainwise.planner.preaggregates.design import Design, Sizes
from grainwise.planner.preaggregates.filling import RollupQuery, fill_query, only_matched
from grainwise.planner.preaggregates.one_pass import grouped_sql, part_sql, rows_query
from grainwise.planner.reach.routes import Home
from grainwise.problems import Error
from grainwise.service.query.automatic.ledger import Entry
from grainwise.service.query.automatic.text_codes import Coded
from grainwise.service.query.hints import hints_for
from grainwise.service.source.claims import ClaimTests
from grainwise.service.source.source import Source
from grainwise.service.source.tables import Connected, stored_table
from grainwise.service.source.volatility import may_collate, volatile_part
from grainwise.sql.dialects import dialect_named
from grainwise.sql.nodes import COUNT_ROWS, ONE, Call, Col, Expr, From, Lit, Select, Statement, Table, find, walk
from grainwise.sql.printer import to_sql
from grainwise.sql.volatility import is_volatile

_COUNTS = 2_000
_ENUMS = 200


@dataclass(eq=False)
class Stored:
    scope: Hashable
    contents: Contents
    definition: str
    """The SQL of its rows. It serves a model only if that spells the same, down to its parameters and policies."""
    model: str
    label: str
    table: Table
    sources: dict[Table, str | None]
    """The tables that it was filled from, each with its own version if it has one."""
    coded: Collection[str]
    """Its columns that hold codes for texts."""
    rows: int
    bytes: int
    began: float
    saved_seconds: float
    """Starts below zero, by what building took."""
    read_at: float = field(default_factory=time.monotonic)
    reads: int = 0
    readers: int = 0
    """The statements that name it, and have not started yet."""
    spelt_by: object = None
    """The model and the routes that were last seen to spell its `definition`."""


class _Filled(NamedTuple):
    objects: Collection[str]
    """The data objects that were read."""
    coded: Collection[str]
    """The columns that hold codes for texts."""


class BuiltRollups:
    def __init__(self, source: Source) -> None:
        self.source = source
        self.engine = engine = source.engine
        self.dialect = dialect_named(engine.dialect)
        self.embedded = engine if isinstance(engine, DuckDB) and engine.sees_changes else None
        self.version = engine.version()
        self.store = MemoryStore(engine.timeout)
        self.rollups: list[Stored] = []
        """The smallest first. It is replaced and never changed, so reading it takes no lock."""
        self.saved_seconds = 0.0
        self._with_orphans: set[str] = set()
        """The homes that have rows with no parent."""
        self._retired: list[Stored] = []
        self._counts: Memo[int] = Memo(_COUNTS, None if engine.sees_changes else max_age())
        self._enums: Memo[str | None] = Memo(_ENUMS)
        self._lock = Lock()

    def inherit(self, earlier: BuiltRollups) -> None:
        """Copies those roll-ups of an earlier state of the source whose own tables have not changed."""
        for rollup in earlier.rollups:
            if all(version and version == self._version_of(table) for table, version in rollup.sources.items()):
                name = rollup.table.name
                # A build that is still running may have evicted it.
                with suppress(Error):
                    self.store.take(name, earlier.store, f"FROM {earlier.store.stored(name)}", rollup.coded)
                    kept = copy(rollup)
                    kept.table, kept.readers, kept.spelt_by = self.store.table(name), 0, None
                    self.rollups = [*self.rollups, kept]
                    self.saved_seconds += kept.saved_seconds

    def _version_of(self, table: Table) -> str | None:
        """None for an object's `sql`, which may read any table."""
        stored = stored_table(self.embedded, table) if self.embedded and not table.sql else None
        return self.embedded.version_of(stored) if self.embedded and stored else None

    def find(self, scope: Hashable, blocks: Blocks, block: Block) -> tuple[Stored, Derived] | None:
        for rollup in self.rollups:
            if rollup.scope == scope and rollup.contents.block.home == block.home and self.is_fresh(rollup):
                derived = read_from(blocks, block, rollup.contents, rollup.table)
                if derived and self._spells_the_same(blocks, rollup):
                    return rollup, derived
        return None

    def _spells_the_same(self, blocks: Blocks, rollup: Stored) -> bool:
        """Spelling takes as long as planning the query, so it is not repeated where the query has no say in it."""
        router = blocks.router
        speller = Same(blocks.model), Same(router.graph), router[rollup.contents.block.home].routes.copy()
        if speller == rollup.spelt_by:
            return True
        is_same = self._definition(blocks, rollup.contents) == rollup.definition
        if is_same and not (router.chosen or blocks.model.parameters):
            rollup.spelt_by = speller
        return is_same

    def covers(self, scope: Hashable, home: Home, demand: Demand, subjects: list[Expr]) -> bool:
        """Whether a chart seems to need no new roll-up for filters on `subjects`. Only `find` is sure."""
        return any(
            rollup.scope == scope
            and self.is_fresh(rollup)
            and rollup.contents.states.keys() >= set(demand.states)
            and set(rollup.contents.block.where) <= set(demand.fixed)
            and all(tells(home, list(rollup.contents.groups), expr) for expr in (*demand.groups, *subjects))
            for rollup in self.rollups
            if rollup.contents.block.home == home.name
        )

    def is_fresh(self, rollup: Stored) -> bool:
        """A file's roll-ups go when the file changes. A server's roll-up has its age, and any heartbeat since."""
        if self.engine.sees_changes:
            return True
        return time.time() - rollup.began <= max_age() and not self.source.reloaded_since(rollup.sources, rollup.began)

    def hold(self, rollup: Stored) -> bool:
        """Keeps its table until `release`. False if it has gone."""
        with self._lock:
            if rollup not in self.rollups:
                return False
            rollup.readers += 1
            return True

    def release(self, rollup: Stored) -> None:
        with self._lock:
            rollup.readers -= 1
        self._drop_retired()

    def credit(self, rollup: Stored, seconds: float) -> None:
        with self._lock:
            rollup.reads += 1
            rollup.read_at = time.monotonic()
            rollup.saved_seconds += seconds
            self.saved_seconds += seconds

    def entries(self, version: str | None) -> list[Entry]:
        found = []
        for each in self.rollups:
            use = each.rows, each.bytes, each.began, each.reads, each.saved_seconds
            found.append(Entry(each.model, each.label, version, self.is_fresh(each), *use))
        return found

    def sizes(self, home: Home) -> Sizes:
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

        return Sizes(home, count, budget())

    def _count(self, home: Home, alias: str, value: Expr | None) -> int:
        """Exactly: the values of an expression on one table, or with None its rows."""
        writer = Writer(home.router, self.dialect, NO_HINTS, per_row)
        counted = From(stored_rows(writer, home.object_at(home.routes[alias])), alias)
        if value:
            counted = writer.add("values", Select(((_printable(value), "value"),), counted, distinct=True))
        statement = writer.statement(Select(((COUNT_ROWS, "total"),), counted))
        sql = to_sql(statement, self.dialect, Connected(self.engine, home.model))
        return self._counts.get(sql, lambda: int(self.engine.rows(sql)[0][0]))

    def build(self, scope: Hashable, blocks: Blocks, design: Design, most_rows: float) -> bool:
        """False if it cannot be trusted, or is larger than `most_rows` or the budget."""
        engine = self.engine
        model = blocks.model
        contents = design.whole
        definition = self._definition(blocks, contents)
        if not (design.bytes and definition) or design.bytes > budget():
            return False
        if volatile_part(engine, definition, is_volatile):
            return False
        # A roll-up would compare byte by byte what the source takes as equal.
        if may_collate(engine, definition):
            return False
        began = time.time()
        made, filled = self._fill_parts(blocks, design)
        seconds = time.time() - began
        tables = [model.objects[read].table for read in filled.objects]
        sources = {table: self._version_of(table) for table in tables}
        rollups = []
        for each, held in made.items():
            rows, size = self.store.size(each)
            rollup = Stored(
                scope=scope,
                contents=held,
                definition=self._definition(blocks, held) or "",
                model=model.name,
                label=_label(held),
                table=self.store.table(each),
                sources=sources,
                coded=filled.coded,
                rows=rows,
                bytes=size,
                began=began,
                saved_seconds=-seconds / len(made),
            )
            rollups.append(rollup)
        with self._lock:
            self.saved_seconds -= seconds
            is_small = all(each.rows <= most_rows for each in rollups)
            is_kept = is_small and sum(each.bytes for each in rollups) <= budget() and self._holds_still()
            if is_kept:
                self._add(rollups)
            else:
                self._retired += rollups
        self._drop_retired()
        return is_kept

    def _fill_parts(self, blocks: Blocks, design: Design) -> tuple[dict[str, Contents], _Filled]:
        """Each new table with what it holds, and how they were filled."""
        whole, parts = design.whole, design.parts
        name = _new_name()
        made = {name: whole} if len(parts) == 1 else {_new_name(): part for part in parts}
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
        self, name: str, blocks: Blocks, whole: Contents, parts: Sequence[Contents]
    ) -> _Filled | None:
        """Inner joins take DuckDB half the time, and give the same groups if no row is lost. A count shows that."""
        home = blocks.router[whole.block.home]
        matched = only_matched(home, whole)
        if not (self.embedded and matched) or home.name in self._with_orphans:
            return None
        filled = self._fill(name, blocks, matched, parts)
        [(kept,)] = self.store.rows(f"SELECT SUM({matched.states[COUNT_ROWS]}) FROM {self.store.table(name)}")
        counting = max(1, sum(COUNT_ROWS in part.states for part in parts))
        if kept == self._count(home, home.root, None) * counting:
            return filled
        self._with_orphans.add(home.name)
        self.store.drop(name, None)
        return None

    def _fill(self, name: str, blocks: Blocks, contents: Contents, parts: Sequence[Contents]) -> _Filled:
        locate = Connected(self.engine, blocks.model)
        coded = Coded(self.engine, self.sizes(blocks.router[contents.block.home]), self._enums)
        if self.embedded:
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
            sql = to_sql(query.statement, self.dialect, coded)
            if len(parts) > 1:
                sql = grouped_sql(sql, contents, parts)
            # The data is held still, so keys that pass before one statement hold for the next.
            with tests.stream(Statement((), Select(((ONE, "one"),), None))):
                self.store.take(name, self.embedded, sql, coded.columns)
        else:
            with tests.stream(query.statement) as stream:
                kinds = [value.type for value, _ in query.statement.body.columns]
                self.store.copy(name, stream.typed_as(kinds), self.engine.dialect)
        return _Filled(writer.objects, coded.columns)

    def _holds_still(self) -> bool:
        """A file that is read in place can change under a statement."""
        with suppress(OSError):
            return self.embedded is None or self.embedded.look() == self.version
        return False

    def _add(self, new: list[Stored]) -> None:
        """Those read longest ago make room."""
        kept = new.copy()
        for rollup in sorted(self.rollups, key=lambda rollup: -rollup.read_at):
            if self.is_fresh(rollup) and rollup.bytes + sum(other.bytes for other in kept) <= budget():
                kept.append(rollup)
            else:
                self._retired.append(rollup)
        self.rollups = sorted(kept, key=lambda rollup: rollup.rows)

    def _drop_retired(self) -> None:
        with self._lock:
            unread = [rollup for rollup in self._retired if not rollup.readers]
            self._retired = [rollup for rollup in self._retired if rollup.readers]
        for rollup in unread:
            self.store.drop(rollup.table.name, self.embedded)

    def _definition(self, blocks: Blocks, contents: Contents) -> str | None:
        """None if this model cannot spell it, as when a parameter has no value, or a measure under it has gone."""
        try:
            statement = self._query(blocks, contents, NO_HINTS).statement
            return to_sql(statement, self.dialect, Connected(self.engine, blocks.model))
        except (Error, KeyError):
            return None

    def _query(self, blocks: Blocks, contents: Contents, hints: Hints) -> RollupQuery:
        hints = replace(hints, off=hints.off | self.dialect.rules_off)
        return fill_query(blocks.router, contents, self.dialect, hints, blocks.query)


def max_age() -> float:
    return float(environment.setting("GRAINWISE_AUTO_ROLLUPS_MAX_AGE"))


def budget() -> float:
    return float(min(environment.setting("GRAINWISE_AUTO_ROLLUPS_MB") * 2**20, memory.share(memory.ROLLUPS)))


def _new_name() -> str:
    return f"rollup_{secrets.token_hex(12)}"


def _printable(value: Expr) -> Expr:
    """What is looked up elsewhere, such as a `measure:` column, has at most as many values as its key."""
    columns = find(Col, value)
    is_plain = all(type(node) in (Col, Call, Lit) for node in walk(value))
    return value if is_plain else columns[0]


def _label(contents: Contents) -> str:
    names = dict.fromkeys(column.name for column in find(Col, *contents.groups))
    return f"{contents.block.home} by {', '.join(names)}" if names else f"{contents.block.home} in total"
