"""A whole answer, however long, kept outside memory so that a slow reader does not hold the database."""

from __future__ import annotations

import pickle
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from itertools import chain
from tempfile import TemporaryFile
from typing import Any

from grainwise import limits
from grainwise.db.engine import Row, too_large
from grainwise.problems import Error
from grainwise.service.query import answers, running
from grainwise.service.query.unasked_order import is_sorted_unasked, sorted_if_short
from grainwise.service.results import Cursor
from grainwise.service.server.callers import Chosen


def whole_answer(chosen: Chosen, query: Any) -> Cursor:
    """A cursor that no longer needs the database. No row is cut."""
    if chosen.caller.host.results.enabled:
        result = answers.execute(chosen, query, usual_rows=limits.REPLY_ROWS).result
        if not result.truncated:
            return Cursor(result.columns, iter([result.rows]), result.sql, result.warnings, result.compiled)
    with running.open_cursor(chosen.source(), chosen.model, query) as cursor:
        first = next(cursor.batches, [])
        second = next(cursor.batches, None)
        rest = _spooled(chain([second], cursor.batches)) if second else ()
    cursor.batches = chain([first], rest)
    return cursor


def whole_table(chosen: Chosen, query: Any) -> Cursor:
    """As `whole_answer`, for a cursor that is read by `to_arrow`. Its rows wait in memory."""
    with running.open_cursor(chosen.source(), chosen.model, query, form=running.Form.UNSORTED_ARROW) as cursor:
        table = cursor.to_arrow(limits.SPOOLED_BYTES)
    if cursor.compiled and is_sorted_unasked(cursor.compiled):
        table = sorted_if_short(table, cursor.compiled)
    cursor.arrow = iter([table])
    return cursor


def _spooled(batches: Iterable[list[Row]]) -> Iterator[list[Row]]:
    """Reads all of `batches` now. The file has no name, and goes when the iterator does."""
    with ExitStack() as stack:
        file = stack.enter_context(TemporaryFile())
        count = 0
        for batch in batches:
            try:
                pickle.dump(batch, file)
            except OSError as error:
                raise Error.of("RESULT_TOO_LARGE", f"The result cannot be kept: {error.strerror}.") from error
            count += 1
            if file.tell() > limits.SPOOLED_BYTES:
                raise too_large(limits.SPOOLED_BYTES)
        file.seek(0)
        stack.pop_all()
    return (pickle.load(file) for _ in range(count))
