"""The statements that share one DuckDB's memory. A small one may fail only because a huge one runs beside it."""

from __future__ import annotations

import time
from collections.abc import Callable
from threading import Event, Lock

import duckdb

from grainwise.db.engine import current_cancel

_LONGEST_WAIT = 10
"""Seconds."""
_POLL = 0.1


class Neighbours:
    def __init__(self) -> None:
        self._running: set[Event] = set()
        """One for each statement, set when it has ended."""
        self._started = 0
        self._lock = Lock()

    def execute(self, statement: Callable[[], object]) -> None:
        """Runs `statement`. If it runs out of memory beside others, it runs once more when they have ended."""
        ended = Event()
        with self._lock:
            was_alone = not self._running
            self._running.add(ended)
            self._started += 1
            number = self._started
        try:
            statement()
            return
        except duckdb.OutOfMemoryException:
            with self._lock:
                others = self._running - {ended}
                if was_alone and self._started == number:
                    raise
        finally:
            with self._lock:
                self._running.discard(ended)
            ended.set()
        cancel, deadline = current_cancel(), time.monotonic() + _LONGEST_WAIT
        for other in others:
            while not (other.wait(_POLL) or cancel.requested or time.monotonic() > deadline):
                pass
        if cancel.requested:
            raise duckdb.InterruptException()
        statement()
