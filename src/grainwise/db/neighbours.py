"""The statements that share one DuckDB's memory. A small one may fail only because a huge one runs beside it."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import Event, Lock

import duckdb

from grainwise.db.engine import current_cancel

_LONGEST_WAIT = 10
"""Seconds."""
_POLL = 0.1

Step = Callable[[], object]


class Neighbours:
    def __init__(self) -> None:
        self._open: set[Event] = set()
        """One for each statement, set when it has let go of its memory."""
        self._opened = 0
        self._lock = Lock()

    @contextmanager
    def joined(self) -> Iterator[Callable[[Step], None]]:
        """Lasts until a statement's last row is read, since it holds memory that long. Yields the way to start it.

        If it runs out of memory beside others, it is started once more when they have ended.
        """
        ended = Event()
        with self._lock:
            was_alone = not self._open
            self._open.add(ended)
            self._opened += 1
            number = self._opened

        def start(step: Step) -> None:
            try:
                step()
                return
            except duckdb.OutOfMemoryException:
                with self._lock:
                    others = self._open - {ended}
                    if was_alone and self._opened == number:
                        raise
            # Two that have both failed must not wait for each other.
            ended.set()
            _wait_for(others)
            ended.clear()
            step()

        try:
            yield start
        finally:
            with self._lock:
                self._open.discard(ended)
            ended.set()


def _wait_for(others: set[Event]) -> None:
    cancel = current_cancel()
    deadline = time.monotonic() + _LONGEST_WAIT
    for other in others:
        while not other.wait(_POLL) and time.monotonic() < deadline:
            if cancel.requested:
                raise duckdb.InterruptException()
