"""An open database, and the one owner of everything that has been learnt about it."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from grainwise.db.engine import Engine
from grainwise.memo import Memo
from grainwise.problems import Problem
from grainwise.service.source.heartbeats import heard_here
from grainwise.sql.nodes import Table

T = TypeVar("T")
_FACTS = 100_000
_PARTS = 32


class Source:
    """Threads may share one. `Database` owns one in Python, and `Host` one for each database of a server."""

    def __init__(
        self, engine: Engine, reloaded_at: Callable[[Table], float] = lambda table: 0, idle_seconds: float = 1800
    ) -> None:
        self.engine = engine
        self._reloaded_at = reloaded_at
        """When a table was last said to be reloaded, where a server takes such heartbeats."""
        self.idle_seconds = idle_seconds
        """How long what was worked out for one caller stays in memory unused."""
        self.held_claims: Memo[bool] = Memo(_FACTS)
        """The key tests that passed, each with the state of the data that it passed in."""
        self.unmatched_texts: Memo[list[Problem]] = Memo(_FACTS)
        """The warnings, often none, that a filter's texts earned in one state of the data."""
        self._parts: Memo[Any] = Memo(_PARTS)

    def part(self, kind: Callable[[Source], T]) -> T:
        """This source's one instance of a class, made on first use: ``source.part(Discovery)``.

        Key inference, search and roll-ups keep their state in such parts, so that a plain query loads none of them.
        A part that has a `close` method is closed with the source.
        """
        found: T = self._parts.get(kind, lambda: kind(self))
        return found

    def reloaded_since(self, tables: Iterable[Table], moment: float) -> bool:
        """Whether a later heartbeat has come for any of them, to this machine or to another replica."""
        return any(max(heard_here(table), self._reloaded_at(table)) > moment for table in tables if table.name)

    def close(self) -> None:
        for part in self._parts.values():
            if hasattr(part, "close"):
                part.close()
        for memo in (self._parts, self.held_claims, self.unmatched_texts):
            memo.clear()
        self.engine.close()
