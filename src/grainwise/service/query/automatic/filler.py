"""Fills the tables of automatic roll-ups from one state of a source."""

from __future__ import annotations

import math
import secrets
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from grainwise.db import memory
from grainwise.db.duckdb import DuckDB
from grainwise.db.memory_store import MemoryStore
from grainwise.memo import Memo
from grainwise.planner.hints import NO_HINTS, Hints
from grainwise.planner.lower.blocks import Blocks
from grainwise.planner.preaggregates.contents import Contents
from grainwise.planner.preaggregates.design import Design
from grainwise.planner.preaggregates.filling import RollupQuery, fill_query, only_matched
from grainwise.planner.preaggregates.one_pass import grouped_sql, part_sql, rows_query
from grainwise.problems import Error
from grainwise.service.query.automatic.appending import OnlyNew
from grainwise.service.query.automatic.counts import Counts
from grainwise.service.query.automatic.numbering import numbered
from grainwise.service.query.automatic.text_codes import Coded
from grainwise.service.query.hints import hints_for
from grainwise.service.source.claims import ClaimTests
from grainwise.service.source.source import Source
from grainwise.service.source.tables import Connected
from grainwise.sql.dialects import dialect_named
from grainwise.sql.nodes import COUNT_ROWS, ONE, Select, Statement
from grainwise.sql.printer import to_sql

_NOTHING = Statement((), Select(((ONE, "one"),), None))
"""Runs in the place of a build's statement. Files are held still, so keys that pass before one hold for the next."""
_ENUMS = 200
_ARRAYS = 0.05
"""The part of the memory budget that the arrays of a numbered pass may take."""


class Filled(NamedTuple):
    objects: Collection[str]
    """The data objects that were read."""
    coded: Collection[str]
    """The columns that hold codes for texts."""
    is_matched: bool = False
    values: Sequence[Mapping[str, str]] = ()
    """For each part, the SQL that reads its groups from a cell. Empty if they are columns."""


class Filler:
    def __init__(self, source: Source, store: MemoryStore, counts: Counts) -> None:
        self.source = source
        self.store = store
        self.counts = counts
        self.engine = engine = source.engine
        self.dialect = dialect_named(engine.dialect)
        self.embedded = engine if isinstance(engine, DuckDB) and engine.sees_changes else None
        self._with_orphans: set[str] = set()
        """The homes that have rows with no parent."""
        self._enums: Memo[str | None] = Memo(_ENUMS)

    def fill(self, blocks: Blocks, design: Design) -> tuple[dict[str, Contents], Filled]:
        """Each new table with what it holds, and how they were filled."""
        whole, parts = design.whole, design.parts
        name = new_name()
        made = {new_name(): part for part in parts}
        try:
            filled = self._fill_if_all_match(name, blocks, whole, parts) or self._fill(name, blocks, whole, parts)
            if len(parts) == 1 and not filled.values:
                return {name: whole}, filled
            for number, (each, part) in enumerate(made.items()):
                values = filled.values[number] if filled.values else {}
                self.store.derive(each, part_sql(number, part, self.store.stored(name), values), filled.coded)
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
        filled = None if only else self._fill_numbered(self.embedded, name, blocks, matched, parts)
        filled = filled or self._fill(name, blocks, matched, parts, only)
        unplaced = "COUNT(*) - COUNT(cell)" if filled.values else "0"
        totals = f"SELECT SUM({matched.states[COUNT_ROWS]}), {unplaced} FROM {self.store.table(name)}"
        [(kept, null_cells)] = self.store.rows(totals)
        counting = max(1, sum(COUNT_ROWS in part.states for part in parts))
        wanted = counting * (self.counts.facts(home) if facts is None else facts)
        if (kept or 0) == wanted and not null_cells:
            return filled._replace(is_matched=True)
        self._with_orphans.add(home.name)
        self.store.drop(name, None)
        return None

    def _fill_numbered(
        self, engine: DuckDB, name: str, blocks: Blocks, whole: Contents, parts: Sequence[Contents]
    ) -> Filled | None:
        rows = rows_query(blocks.router, whole, hints_for(Connected(engine, blocks.model)), blocks.query)
        plan = numbered(self.counts, rows, whole, parts)
        if not plan:
            return None
        [(threads,)] = engine.rows("SELECT current_setting('threads')")
        facts = self.counts.facts(blocks.router[whole.block.home])
        # The threads' arrays are merged into one more.
        in_arrays = plan.in_arrays(facts / threads, memory.share(_ARRAYS) / (threads + 1))
        with self._claims_of(rows).stream(_NOTHING):
            self.store.take(name, engine, plan.sql(in_arrays), (), max(map(plan.array_bits, in_arrays), default=0))
        coded = [column for column, digit in plan.digits.items() if digit.is_coded]
        return Filled(rows.writer.objects, coded, values=list(map(plan.values, parts)))

    def _fill(
        self, name: str, blocks: Blocks, contents: Contents, parts: Sequence[Contents], only: OnlyNew | None = None
    ) -> Filled:
        coded = Coded(self.engine, self.counts.sizes(blocks.router[contents.block.home], math.inf), self._enums)
        if self.embedded and not only:
            contents = coded.by_codes(contents)
        hints = hints_for(Connected(self.engine, blocks.model))
        if len(parts) == 1:
            query = self._query(blocks, contents, hints)
        else:
            query = rows_query(blocks.router, contents, hints, blocks.query)
        tests = self._claims_of(query)
        if self.embedded:
            sql = to_sql(query.statement, self.dialect, only or coded)
            if len(parts) > 1:
                sql = grouped_sql(sql, contents, parts, [list(part.groups.values()) for part in parts])
            with tests.stream(_NOTHING):
                self.store.take(name, self.embedded, sql, coded.columns)
        else:
            with tests.stream(query.statement) as stream:
                kinds = [value.type for value, _ in query.statement.body.columns]
                self.store.copy(name, stream.typed_as(kinds), self.engine.dialect)
        return Filled(query.writer.objects, coded.columns)

    def _claims_of(self, query: RollupQuery) -> ClaimTests:
        writer = query.writer
        locate = Connected(self.engine, writer.model)
        held = self.source.held_claims
        return ClaimTests(self.engine, writer.model, locate, writer.claims, writer.calendar_claims, held)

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
