"""The automatic roll-ups of one state of a source: has them built, finds the one that fits, and keeps to a budget."""

from __future__ import annotations

import math
import time
from collections.abc import Collection, Hashable
from contextlib import suppress
from copy import copy
from dataclasses import dataclass, field
from threading import Lock
from typing import NamedTuple

from grainwise import environment
from grainwise.db import memory
from grainwise.db.duckdb import Parts
from grainwise.db.memory_store import MemoryStore
from grainwise.memo import Same
from grainwise.planner.lower.blocks import Blocks
from grainwise.planner.optimise.use_rollups import read_from
from grainwise.planner.plan import Block, Derived
from grainwise.planner.preaggregates.contents import Contents
from grainwise.planner.preaggregates.demand import Demand, tells
from grainwise.planner.preaggregates.design import Design
from grainwise.planner.reach.routes import Home
from grainwise.problems import Error
from grainwise.service.query.automatic.appending import is_row_by_row, merging_sql
from grainwise.service.query.automatic.counts import Counts
from grainwise.service.query.automatic.filler import Filled, Filler, new_name
from grainwise.service.query.automatic.ledger import Entry
from grainwise.service.source.source import Source
from grainwise.service.source.tables import stored_table
from grainwise.service.source.volatility import may_collate, volatile_part
from grainwise.sql.nodes import Col, Expr, Table, find
from grainwise.sql.volatility import is_volatile


class _Seen(NamedTuple):
    """A table as it was. Both are None for an object's `sql`, which may read any table."""

    version: str | None
    parts: Parts | None


@dataclass(eq=False)
class Stored:
    scope: Hashable
    contents: Contents
    definition: str
    """The SQL of its rows. It serves a model only if that spells the same, down to its parameters and policies."""
    model: str
    label: str
    table: Table
    sources: dict[Table, _Seen]
    """The tables that it was filled from."""
    facts: int
    """How many rows its home had, if that is a table of several files."""
    is_matched: bool
    """Whether each of those is known to have had all its parents."""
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


class BuiltRollups:
    def __init__(self, source: Source) -> None:
        self.source = source
        self.engine = engine = source.engine
        self.version = engine.version()
        self.store = MemoryStore(engine.timeout)
        self.counts = Counts(engine, None if engine.sees_changes else max_age())
        self.filler = Filler(source, self.store, self.counts)
        self.embedded = self.filler.embedded
        self.rollups: list[Stored] = []
        """The smallest first. It is replaced and never changed, so reading it takes no lock."""
        self.outgrown: list[Stored] = []
        """Those whose tables have since gained files, and changed in no other way. It too is only replaced."""
        self.saved_seconds = 0.0
        self._retired: list[Stored] = []
        self._lock = Lock()

    def inherit(self, earlier: BuiltRollups) -> None:
        """Copies those roll-ups of an earlier state of the source whose tables are unchanged, or have only grown."""
        for rollup in (*earlier.rollups, *earlier.outgrown):
            pairs = [(was, self._seen(table)) for table, was in rollup.sources.items()]
            changed = [(was.parts, now.parts) for was, now in pairs if not (was.version and was.version == now.version)]
            if not all(was and now and now.extends(was) for was, now in changed):
                continue
            name = rollup.table.name
            # A build that is still running may have evicted it.
            with suppress(Error):
                self.store.take(name, earlier.store, f"FROM {earlier.store.stored(name)}", rollup.coded)
                kept = copy(rollup)
                kept.table, kept.readers, kept.spelt_by = self.store.table(name), 0, None
                if changed:
                    self.outgrown = [*self.outgrown, kept]
                else:
                    self.rollups = sorted([*self.rollups, kept], key=lambda rollup: rollup.rows)
                self.saved_seconds += kept.saved_seconds

    def _seen(self, table: Table) -> _Seen:
        stored = stored_table(self.embedded, table) if self.embedded and not table.sql else None
        if not (self.embedded and stored):
            return _Seen(None, None)
        return _Seen(self.embedded.version_of(stored), self.embedded.parts_of(stored))

    def find(
        self, scope: Hashable, blocks: Blocks, block: Block, among: list[Stored] | None = None
    ) -> tuple[Stored, Derived] | None:
        for rollup in self.rollups if among is None else among:
            if rollup.scope == scope and rollup.contents.block.home == block.home and self.is_fresh(rollup):
                derived = read_from(blocks, block, rollup.contents, rollup.table)
                if derived and self._spells_the_same(blocks, rollup):
                    return rollup, derived
        return None

    def catch_up(self, scope: Hashable, blocks: Blocks, block: Block) -> bool:
        """Adds the new files' rows to an outgrown roll-up for `block`. False if none can be brought up to date."""
        found = self.find(scope, blocks, block, self.outgrown)
        if not found:
            return False
        old = found[0]
        self.outgrown = [other for other in self.outgrown if other is not old]
        began = time.time()
        added, name = new_name(), new_name()
        try:
            filled = self._fill_with_new_rows(added, blocks, old)
            if not filled:
                return False
            self.store.derive(name, merging_sql(old.contents, old.table, self.store.table(added)), ())
        finally:
            self.store.drop(added, None)
            self.store.drop(old.table.name, None)
        filled = filled._replace(is_matched=filled.is_matched and old.is_matched)
        [rollup] = self._stored(scope, blocks, {name: old.contents}, filled, began)
        rollup.reads = old.reads
        rollup.saved_seconds += old.saved_seconds
        return self._keep([rollup], time.time() - began, math.inf)

    def _fill_with_new_rows(self, name: str, blocks: Blocks, old: Stored) -> Filled | None:
        """None if what was added may also change the groups of the old rows."""
        home = blocks.router[old.contents.block.home]
        table = blocks.model.objects[home.name].table
        was, now, stored = old.sources[table].parts, self._seen(table).parts, stored_table(self.engine, table)
        if not (self.embedded and was and now and stored and is_row_by_row(home, old.contents)):
            return None
        # A new customer may be the one that an old order lacked.
        if not old.is_matched and any(self._seen(t) != seen for t, seen in old.sources.items() if t != table):
            return None
        rows = self.embedded.rows_of(stored, now, without=was)
        [(count,)] = self.embedded.rows(f"SELECT COUNT(*) FROM ({rows})")
        if old.facts + count != self.counts.facts(home):
            return None
        return self.filler.fill_new(name, blocks, old.contents, rows, count)

    def _spells_the_same(self, blocks: Blocks, rollup: Stored) -> bool:
        """Spelling takes as long as planning the query, so it is not repeated where the query has no say in it."""
        router = blocks.router
        speller = Same(blocks.model), Same(router.graph), router[rollup.contents.block.home].routes.copy()
        if speller == rollup.spelt_by:
            return True
        is_same = self.filler.definition(blocks, rollup.contents) == rollup.definition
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

    def build(self, scope: Hashable, blocks: Blocks, design: Design, most_rows: float) -> bool:
        """False if it cannot be trusted, or is larger than `most_rows` or the budget."""
        engine = self.engine
        contents = design.whole
        definition = self.filler.definition(blocks, contents)
        if not (design.bytes and definition) or design.bytes > budget():
            return False
        if volatile_part(engine, definition, is_volatile):
            return False
        # A roll-up would compare byte by byte what the source takes as equal.
        if may_collate(engine, definition):
            return False
        began = time.time()
        made, filled = self.filler.fill(blocks, design)
        return self._keep(self._stored(scope, blocks, made, filled, began), time.time() - began, most_rows)

    def _stored(
        self, scope: Hashable, blocks: Blocks, made: dict[str, Contents], filled: Filled, began: float
    ) -> list[Stored]:
        """The record of each table that was `made`."""
        model = blocks.model
        seconds = time.time() - began
        sources = {table: self._seen(table) for table in (model.objects[read].table for read in filled.objects)}
        rollups = []
        for name, held in made.items():
            home = blocks.router[held.block.home]
            rows, size = self.store.size(name)
            may_grow = sources.get(model.objects[home.name].table, _Seen(None, None)).parts
            rollup = Stored(
                scope=scope,
                contents=held,
                definition=self.filler.definition(blocks, held) or "",
                model=model.name,
                label=_label(held),
                table=self.store.table(name),
                sources=sources,
                facts=self.counts.facts(home) if may_grow else 0,
                is_matched=filled.is_matched,
                coded=filled.coded,
                rows=rows,
                bytes=size,
                began=began,
                saved_seconds=-seconds / len(made),
            )
            rollups.append(rollup)
        return rollups

    def _keep(self, rollups: list[Stored], seconds: float, most_rows: float) -> bool:
        """Puts new roll-ups to use, which took `seconds`; or drops them if they are too large or out of date."""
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
        if sum(rollup.bytes for rollup in (*kept, *self.outgrown)) > budget():
            self._retired += self.outgrown
            self.outgrown = []

    def _drop_retired(self) -> None:
        with self._lock:
            unread = [rollup for rollup in self._retired if not rollup.readers]
            self._retired = [rollup for rollup in self._retired if rollup.readers]
        for rollup in unread:
            self.store.drop(rollup.table.name, self.embedded)


def max_age() -> float:
    return float(environment.setting("GRAINWISE_AUTO_ROLLUPS_MAX_AGE"))


def budget() -> float:
    return float(min(environment.setting("GRAINWISE_AUTO_ROLLUPS_MB") * 2**20, memory.share(memory.ROLLUPS)))


def _label(contents: Contents) -> str:
    names = dict.fromkeys(column.name for column in find(Col, *contents.groups))
    return f"{contents.block.home} by {', '.join(names)}" if names else f"{contents.block.home} in total"
