"""Watches a source's queries, has roll-ups built for the slow ones that repeat, and answers from them."""

from __future__ import annotations

import contextvars
import time
from collections.abc import Hashable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from copy import copy
from dataclasses import dataclass
from functools import cached_property, partial
from threading import Event, RLock
from typing import TYPE_CHECKING

from msgspec.structs import replace

from grainwise import environment
from grainwise.db.engine import Cancel, current_cancel
from grainwise.model.document import Document
from grainwise.model.elements import SemanticModel
from grainwise.planner.lower.blocks import Blocks
from grainwise.planner.plan import Block, Derived
from grainwise.planner.preaggregates.demand import Demand, demand_of
from grainwise.planner.preaggregates.design import design
from grainwise.problems import Error
from grainwise.service.logs import log
from grainwise.service.query.automatic.history import Chart, History
from grainwise.service.query.compiling import Prepared, prepare
from grainwise.service.source.source import Source
from grainwise.service.source.volatility import names_definition, volatile_part
from grainwise.sql.volatility import draws_random

if TYPE_CHECKING:
    from grainwise.service.query.automatic.built_rollups import BuiltRollups, Stored
    from grainwise.service.query.automatic.ledger import Ledger

SLOW_SECONDS = 0.025
LEAST_FACTS = 100_000
_PATIENCE = 15
"""A query waits for a build this many times as long as it would take without, and at most `_LONGEST_WAIT` seconds."""
_LONGEST_WAIT = 20
_LEDGER_SECONDS = 1
_MISJUDGED = 1.5
"""A roll-up that comes out this much larger than was allowed is dropped."""
_REFUSALS = 2_000
_MOST_PARTS = 8
"""The roll-ups that one pass may fill for a dashboard."""


@dataclass
class _Asked:
    """A block of the query at hand."""

    blocks: Blocks
    block: Block

    @cached_property
    def scope(self) -> Hashable:
        model = self.blocks.model
        parameters = self.blocks.query.parameters if self.blocks.query else None
        return model.name, model.derived("visible rows", lambda: repr(model.visible)), repr(parameters or None)

    @cached_property
    def demand(self) -> Demand | None:
        return demand_of(self.blocks, self.block)


class Watcher:
    """A part of a `Source`. A thread of its own builds, so that a query may give up waiting for it."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self._history = History()
        self._built: BuiltRollups | None = None
        self._version: str | None = None
        self._refused: set[Hashable] = set()
        """What could not be built from this state of the data."""
        self._caution = 1
        """Doubles each time that the data changes before its roll-ups have paid for themselves."""
        self._builder = ThreadPoolExecutor(1, "grainwise-rollups")
        self._building: Future[None] | None = None
        self._closing = Cancel()
        self._ledger: Ledger | None = None
        self._listed_at = 0.0
        self._lock = RLock()

    @contextmanager
    def prepared(self, model: SemanticModel, query: Document, cap: int | None) -> Iterator[Prepared]:
        """As `prepare`. The statement is to be started inside the block, whose time tells whether it is slow.

        The source must be held steady.
        """
        if not self._is_on():
            yield prepare(self.source, model, query, cap)
            return
        asked: list[_Asked] = []
        plain = prepare(self.source, model, query, cap, lambda blocks, block: asked.append(_Asked(blocks, block)))
        if plain.engine is not self.source.engine or not asked:
            yield plain
            return
        version = self._current_version()
        read: list[Stored] = []
        chosen = plain
        with ExitStack() as holding:
            if self._history.charts and self._may_read_rollups(plain):
                built = self._stocked(version, asked)
                if built and built.rollups:
                    chosen, read = self._from_rollups(built, plain, model, query, cap, holding)
            started = time.perf_counter()
            yield chosen
            seconds = time.perf_counter() - started
        if read and built:
            self._note_served(built, asked, read, seconds)
        elif seconds >= SLOW_SECONDS:
            with self._lock:
                for each in asked:
                    if each.demand:
                        self._history.note(each.scope, each.demand, seconds)

    def publish(self) -> None:
        """Brings the ledger up to date."""
        from grainwise.service.query.automatic.ledger import Ledger

        with self._lock:
            entries = self._built.entries(self._version) if self._built else []
            if entries or self._ledger:
                self._ledger = self._ledger or Ledger(self.source.engine)
                self._listed_at = time.monotonic()
                self._ledger.write(entries)

    def close(self) -> None:
        self._closing()
        self._builder.shutdown(cancel_futures=True)
        if self._built:
            self._built.store.close()
        if self._ledger:
            self._ledger.close()

    def _is_on(self) -> bool:
        is_fresh = self.source.engine.sees_changes or environment.setting("GRAINWISE_AUTO_ROLLUPS_MAX_AGE")
        return bool(is_fresh and environment.setting("GRAINWISE_AUTO_ROLLUPS"))

    def _may_read_rollups(self, plain: Prepared) -> bool:
        engine = self.source.engine
        if engine.dialect != "duckdb" and not plain.compiled.is_portable:
            return False
        # `random() < 0.1` picks a tenth of the rows, and would pick a tenth of the groups.
        return not volatile_part(engine, plain.compiled.sql, draws_random)

    def _current_version(self) -> str | None:
        """Gives up the roll-ups that do not hold for it."""
        version = self.source.engine.version_of_files()
        with self._lock:
            if version != self._version:
                # Dropped rather than closed, as the source's old connection is: statements may still be reading it.
                earlier, self._built = self._built, None
                if earlier:
                    self._built = self._unchanged(earlier)
                self._version = version
                self._refused = set()
                self._history.start_again()
        return version

    def _unchanged(self, earlier: BuiltRollups) -> BuiltRollups | None:
        """The roll-ups that a change to the source has left true. Learns from the others whether building pays."""
        from grainwise.service.query.automatic.built_rollups import BuiltRollups

        kept = BuiltRollups(self.source)
        kept.inherit(earlier)
        lost = earlier.saved_seconds - kept.saved_seconds
        count = len(kept.rollups) + len(kept.outgrown)
        if lost and not (count and count == len(earlier.rollups) + len(earlier.outgrown)):
            self._caution = self._caution * 2 if lost < 0 else 1
        return kept if count else None

    def _stocked(self, version: str | None, asked: list[_Asked]) -> BuiltRollups | None:
        """The roll-ups, once what would pay for this query has been built, or the query has waited long enough."""
        began = time.monotonic()
        for each in sorted(asked, key=lambda each: -len(each.block.groups)):
            while each.demand and (chart := self._due(version, each, each.demand)):
                with self._lock:
                    is_mine = self._building is None or self._building.done()
                    if is_mine:
                        context = contextvars.copy_context()
                        build = partial(self._build, version, each, each.demand, copy(chart))
                        self._building = self._builder.submit(context.run, build)
                    building = self._building
                assert building
                if not _wait(building, began + min(_PATIENCE * chart.seconds, _LONGEST_WAIT) - time.monotonic()):
                    return self._built_for(version)
                if is_mine:
                    break
        return self._built_for(version)

    def _built_for(self, version: str | None) -> BuiltRollups | None:
        with self._lock:
            return self._built if version == self._version else None

    def _due(self, version: str | None, asked: _Asked, demand: Demand) -> Chart | None:
        with self._lock:
            chart = self._history.find(asked.scope, demand)
            if not chart or version != self._version or _attempt(asked, demand) in self._refused:
                return None
            repeats = self._history.repeats(chart, demand)
            built = self._built
        if not (repeats or (built and built.find(asked.scope, asked.blocks, asked.block, built.outgrown))):
            return None
        return None if built and built.find(asked.scope, asked.blocks, asked.block) else chart

    def _build(self, version: str | None, asked: _Asked, demand: Demand, chart: Chart) -> None:
        is_refused = True
        try:
            with self._closing.scope():
                is_refused = not self._try_to_build(version, asked, demand, chart)
        except Error:
            # Such as a repeated key. If the query has that fault too, it reports it itself.
            pass
        except Exception:
            log.exception("An automatic roll-up could not be built.")
        with self._lock:
            if is_refused and version == self._version:
                if len(self._refused) >= _REFUSALS:
                    self._refused.clear()
                self._refused.add(_attempt(asked, demand))
        self.publish()

    def _try_to_build(self, version: str | None, asked: _Asked, demand: Demand, chart: Chart) -> bool:
        """False if it is of no use to try again. What would not pay yet may do so later."""
        from grainwise.service.query.automatic.built_rollups import BuiltRollups, budget

        with self._lock:
            if version != self._version:
                return True
            built = self._built = self._built or BuiltRollups(self.source)
            others = self._history.beside(chart)
            repeats = self._history.repeats(chart, demand)
        if built.catch_up(asked.scope, asked.blocks, asked.block) or not repeats:
            return True
        sizes = built.counts.sizes(asked.blocks.router[asked.block.home], budget())
        if sizes.facts < LEAST_FACTS:
            return False
        others = [other for other in others if not built.covers(asked.scope, sizes.home, other, demand.subjects)]
        # The periods that an as-of join relies on are tested for one grouping at a time.
        in_one_pass = chart.is_on_dashboard and built.embedded and not asked.blocks.model.has_as_of_joins
        most_parts = _MOST_PARTS if in_one_pass else 1
        chosen = design(sizes, demand, chart.last.block.where, chart.subjects, others, most_parts)
        if not chosen or not chart.would_pay(chosen, sizes.facts, self._caution):
            return True
        is_kept = built.build(asked.scope, asked.blocks, chosen, sizes.most * _MISJUDGED)
        return is_kept and built.find(asked.scope, asked.blocks, asked.block) is not None

    def _from_rollups(
        self,
        built: BuiltRollups,
        plain: Prepared,
        model: SemanticModel,
        query: Document,
        cap: int | None,
        holding: ExitStack,
    ) -> tuple[Prepared, list[Stored]]:
        """The query planned again, on the roll-ups that fit. All that it tells of itself is still that of `plain`."""
        read: list[Stored] = []

        def from_rollup(blocks: Blocks, block: Block) -> Derived | None:
            found = built.find(_Asked(blocks, block).scope, blocks, block)
            if not (found and built.hold(found[0])):
                return None
            holding.callback(built.release, found[0])
            read.append(found[0])
            return found[1]

        source = self.source if built.embedded else Source(built.store)
        try:
            rolled = prepare(source, model, query, cap, from_rollup)
            # Declared local roll-ups are in a database of their own, and no statement can read both.
            if not read or rolled.engine is not source.engine:
                return plain, []
            needs_source = bool(rolled.compiled.objects or rolled.compiled.rollups or rolled.compiled.calendar_claims)
            if needs_source and not built.embedded:
                return plain, []
            if built.embedded and (needs_source or names_definition(built.embedded, rolled.compiled.sql)):
                for rollup in read:
                    built.store.lend(rollup.table.name, built.embedded)
            else:
                rolled = rolled._replace(engine=built.store)
        except Error:
            # Such as a function that only the server has.
            return plain, []
        homes = tuple({rollup.contents.block.home: None for rollup in read})
        to_run = {name: getattr(rolled.compiled, name) for name in ("statement", "claims", "calendar_claims")}
        compiled = replace(plain.compiled, automatic_rollups=homes, **to_run)
        return rolled._replace(compiled=compiled, rolled_sql=rolled.compiled.sql), read

    def _note_served(self, built: BuiltRollups, asked: list[_Asked], read: list[Stored], seconds: float) -> None:
        without = 0.0
        with self._lock:
            for each in asked:
                if each.demand:
                    if chart := self._history.find(each.scope, each.demand):
                        without = max(without, chart.seconds)
                    # What a roll-up does not hold may be what the time went on.
                    is_slow = len(read) < len(asked) and seconds >= SLOW_SECONDS
                    self._history.note(each.scope, each.demand, seconds if is_slow else None)
        rollups = list(dict.fromkeys(read))
        for rollup in rollups:
            built.credit(rollup, max(without - seconds, 0) / len(rollups))
        if time.monotonic() - self._listed_at > _LEDGER_SECONDS:
            self.publish()


def _attempt(asked: _Asked, demand: Demand) -> Hashable:
    return asked.scope, demand.chart, demand.family, frozenset(demand.subjects)


def _wait(building: Future[None], seconds: float) -> bool:
    """Whether the build ended in time. Cancelling the query ends the wait."""
    woken = Event()
    building.add_done_callback(lambda _: woken.set())
    with current_cancel().watching(woken.set):
        woken.wait(max(seconds, 0))
    return building.done()
