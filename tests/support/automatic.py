"""Makes automatic roll-ups appear on tables of a few rows."""

import logging
import os
from contextlib import contextmanager
from unittest import mock

from grainwise.db.memory_store import MemoryStore
from grainwise.planner.preaggregates import design
from grainwise.service.query.automatic import history, numbered_pass, numbering, watcher


@contextmanager
def every_query_is_slow():
    """Only time is taken out of the decision. A fault in building, which a query would survive, fails the test."""
    with (
        mock.patch.multiple(watcher, SLOW_SECONDS=0, _PATIENCE=10**9),
        mock.patch.object(history, "_SECONDS_PER_ROW", 0),
        mock.patch.object(logging.getLogger("grainwise"), "exception", wraps=logging.exception) as logged,
    ):
        yield
    logged.assert_not_called()


@contextmanager
def every_rollup_pays():
    with (
        every_query_is_slow(),
        mock.patch.object(watcher, "LEAST_FACTS", 0),
        mock.patch.multiple(design, LEAST_SHRINK=1e-6, _SHARED_SHRINK=1e-6),
        mock.patch.multiple(numbering, JOINED_KEYS=4, ROWS_PER_KEY=0),
        mock.patch.object(numbered_pass, "_FACTS_PER_CELL", 0),
        mock.patch.object(history.Chart, "would_pay", lambda *_: True),
        mock.patch.dict(os.environ, GRAINWISE_AUTO_ROLLUPS_MAX_AGE="3600"),
    ):
        yield


@contextmanager
def as_dashboard():
    """Each chart gets a roll-up of its own, and one pass fills them all. Gives what counts such roll-ups."""
    with (
        mock.patch.object(history.Chart, "is_on_dashboard", property(lambda _: True, lambda *_: None)),
        mock.patch.object(design, "_CACHED_ROWS", 0),
        mock.patch.object(design.Sizes, "rows", lambda _, groups: 1 + len(set(groups))),
        mock.patch.object(MemoryStore, "derive", autospec=True, side_effect=MemoryStore.derive) as split,
    ):
        yield split


def switched_off():
    return mock.patch.dict(os.environ, GRAINWISE_AUTO_ROLLUPS="false")
