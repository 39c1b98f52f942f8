"""The statements that share one DuckDB's memory. A small one may fail only because a huge one runs beside it."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from threading import Condition
from typing import Any

import duckdb

from grainwise.db.engine import current_cancel

_LONGEST_WAIT = 10
"""Seconds."""

Step = Callable[[], Any]


class Neighbours:
    def __init__(self) -> None:
        self._holding: set[int] = set()
        """The numbers of the statements that may hold memory."""
        self._opened = 0
        self._changed = Condition()

    @contextmanager
    def joined(self) -> Iterator[Callable[[Step], Any]]:
        """Lasts until a statement's last row is read, since it holds memory that long. Yields the way to start it.

        If it runs out of memory beside others, it is started once more when they have ended.
        """
        with self._changed:
            was_alone = not self._holding
            self._opened += 1
            number = self._opened
            self._holding.add(number)
        try:
            yield partial(self._start, number, was_alone)
        finally:
            self._let_go(number)

    def _start(self, number: int, was_alone: bool, step: Step) -> Any:
        try:
            return step()
        except duckdb.OutOfMemoryException:
            if was_alone and self._opened == number:
                raise
        # Two that have both failed must not wait for each other.
        self._let_go(number)
        cancel = current_cancel()
        with cancel.watching(partial(self._let_go, number)), self._changed:
            others = set(self._holding)
            self._changed.wait_for(lambda: cancel.requested or others.isdisjoint(self._holding), _LONGEST_WAIT)
            self._holding.add(number)
        if cancel.requested:
            raise duckdb.InterruptException()
        return step()

    def _let_go(self, number: int) -> None:
        """Also wakes those that wait."""
        with self._changed:
            self._holding.discard(number)
            self._changed.notify_all()
