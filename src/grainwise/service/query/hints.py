"""What the optimiser is told: the engine's statistics, and the rules that the operator has switched off."""

from __future__ import annotations

from grainwise import environment
from grainwise.catalog.tables import CatalogTable
from grainwise.planner.hints import RULES, Hints
from grainwise.problems import Error, unknown
from grainwise.service.source.tables import Connected, find_column
from grainwise.sql.nodes import Table


def hints_for(source: Connected | None) -> Hints:
    off = frozenset(environment.setting("GRAINWISE_RULES_OFF").replace(",", " ").split())
    for name in off.difference(RULES):
        raise Error(unknown("INVALID_SETTING", "optimiser rule for GRAINWISE_RULES_OFF", name, RULES))
    if source is None:
        return Hints(off=off)

    def stored(table: Table) -> CatalogTable | None:
        return source.stored(table) if table.name else None

    def row_count(table: Table) -> int | None:
        found = stored(table)
        return found.row_count if found else None

    def distinct(table: Table, name: str) -> int | None:
        # What has no count of rows is a view, and asking about that could run it.
        found = stored(table)
        column = found and found.row_count and find_column(found, name)
        return source.engine.distinct(found, column) if found and column else None

    def stored_type(table: Table, name: str) -> str | None:
        found = stored(table)
        column = found and find_column(found, name)
        return column.type if column else None

    if "row_counts" in off:
        return Hints(off=off, stored_type=stored_type)
    return Hints(row_count, distinct, off=off, stored_type=stored_type)
