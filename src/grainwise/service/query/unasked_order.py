"""Sorts an answer that SQL gave no ORDER BY only if it is short. A long one takes longer to sort than to compute."""

from __future__ import annotations

from contextlib import suppress
from typing import TYPE_CHECKING

from msgspec.structs import replace

from grainwise.planner.compile import Compiled
from grainwise.sql.nodes import Statement

if TYPE_CHECKING:
    import pyarrow

SORTED_ROWS = 100_000


def is_sorted_unasked(compiled: Compiled) -> bool:
    """Whether DuckDB would sort it by its dimensions alone, and with no page or subtotal that depends on that."""
    body = compiled.statement.body
    is_plain = compiled.dialect == "duckdb" and compiled.is_one_query and not compiled.request.order
    has_subtotals = any(column.kind == "flag" for column in compiled.columns)
    return bool(is_plain and body.order) and body.limit is None and not body.offset and not has_subtotals


def unsorted(statement: Statement) -> Statement:
    return replace(statement, body=replace(statement.body, order=()))


def sorted_if_short(table: pyarrow.Table, compiled: Compiled) -> pyarrow.Table:
    import pyarrow

    keys = [(n, "ascending") for n, column in enumerate(compiled.columns) if column.kind == "dimension"]
    if keys and len(table) <= SORTED_ROWS:
        with suppress(pyarrow.ArrowNotImplementedError, pyarrow.ArrowTypeError):  # Such as a list
            return table.sort_by(keys)
    return table
