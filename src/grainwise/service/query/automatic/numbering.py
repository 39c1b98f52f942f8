"""Finds out whether a pass over the facts can number its groups, and which of its parents to fold."""

from __future__ import annotations

import math
from collections.abc import Sequence

from grainwise.planner.preaggregates.contents import Contents
from grainwise.planner.preaggregates.filling import RollupQuery
from grainwise.planner.preaggregates.star import Branch, star_of
from grainwise.service.query.automatic.counts import Counts
from grainwise.service.query.automatic.digits import WHOLE_NUMBERS, digit_of
from grainwise.service.query.automatic.numbered_pass import NumberedPass
from grainwise.service.source.tables import Connected
from grainwise.sql.nodes import COUNT_ROWS, Call, Select
from grainwise.sql.printer import to_sql

_MOST_CELLS = 2**31 - 1
JOINED_KEYS = 2**20
"""The most that DuckDB finds by their place in an array."""
MOST_FOLDS = 16
ROWS_PER_KEY = 8
"""Folding reads a parent once more, which pays only if its keys are looked up so often."""


def numbered(counts: Counts, rows: RollupQuery, whole: Contents, parts: Sequence[Contents]) -> NumberedPass | None:
    """For the `rows_query` of `whole`. None unless all amounts are the facts' own, and each group has few values."""
    writer = rows.writer
    star = star_of(rows.statement.body)
    if not star:
        return None
    digits = {}
    for branch in star:
        for name, value in branch.columns.items():
            if name in whole.groups.values():
                values = counts.values(writer, branch.source, value)
                digit = values and digit_of(values)
                if not digit:
                    return None
                digits[name] = digit
            elif branch is not star:
                return None

    def printed(select: Select) -> str:
        return to_sql(writer.statement(select), counts.dialect, Connected(counts.engine, writer.model))

    folds = {parent.source.alias: _fold(counts, rows, child, parent) for child in star for parent in child.parents}
    found = NumberedPass(star, whole, parts, digits, folds, printed)
    return found if all(found.cells(part) <= _MOST_CELLS for part in parts) else None


def _fold(counts: Counts, rows: RollupQuery, child: Branch, parent: Branch) -> int:
    """How many of the parent's keys are to share a row; 0 to leave it as it is."""
    if len(parent.keys) > 1 or not any(branch.columns for branch in parent):
        return 0
    writer = rows.writer
    [key], [foreign_key] = parent.keys, parent.foreign_keys
    extent = (Call("min", (key,), key.type), "least"), (Call("max", (key,), key.type), "most"), (COUNT_ROWS, "total")
    sql_type, [(least, most, keys)] = counts.ask(writer, writer.statement(Select(extent, parent.source)))
    if sql_type not in WHOLE_NUMBERS or least is None or least < 0:
        return 0
    fold = math.ceil((most - least + 2) / JOINED_KEYS)
    if not 1 < fold <= MOST_FOLDS:
        return 0
    foreign_type, _ = counts.ask(writer, writer.statement(Select(((foreign_key, "key"),), child.source, limit=0)))
    lookups = counts.rows(writer, child.source)
    return fold if foreign_type in WHOLE_NUMBERS and lookups >= ROWS_PER_KEY * keys else 0
