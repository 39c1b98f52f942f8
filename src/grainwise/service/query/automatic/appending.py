"""Brings a roll-up up to date with Parquet files that were added to its tables, reading only their rows.

Before: SELECT month, SUM(amount) FROM [2025.parquet, 2026.parquet] GROUP BY 1
After:  SELECT month, SUM(amount) FROM (the roll-up of 2025 UNION ALL that of 2026.parquet alone) GROUP BY 1
"""

from __future__ import annotations

from msgspec.structs import replace

from grainwise.db.engine import Engine
from grainwise.planner.optimise.derive import merged
from grainwise.planner.preaggregates.contents import Contents
from grainwise.planner.reach.routes import Home
from grainwise.service.source.tables import Connected
from grainwise.sql.dialects.duckdb import DIALECT
from grainwise.sql.nodes import Call, Col, From, Lit, Select, Table, walk
from grainwise.sql.printer import Printer


class OnlyNew(Connected):
    """Finds a model's tables, but of the home's only the rows that the SQL `rows` gives."""

    def __init__(self, engine: Engine, home: Home, rows: str) -> None:
        super().__init__(engine, home.model)
        self._table = home.model.objects[home.name].table
        self._rows = Table("", sql=rows)

    def __call__(self, table: Table) -> Table | Select:
        found = super().__call__(table)
        if table != self._table:
            return found
        if isinstance(found, Select) and found.source:
            return replace(found, source=From(self._rows, found.source.alias))
        return self._rows


def is_row_by_row(home: Home, contents: Contents) -> bool:
    """Whether each fact's part in the roll-up follows from it and its parents alone, so that no new fact can change it.

    It does not where a sale is grouped by its customer's total, or by the sale that it replaces.
    """
    model = home.model
    exprs = (*contents.groups, *contents.states, *contents.block.where)
    if model.visible or model.has_as_of_joins or model.objects[home.name].spec.nested_in or not home.is_up(*exprs):
        return False
    if not all(type(node) in (Col, Call, Lit) for node in walk(*exprs)):
        return False
    routes = [home.routes[alias] for alias in (*home.tables(*exprs), *contents.block.required)]
    own = model.objects[home.name].table.name.lower()
    return all(model.objects[step.end].table.name.lower() != own for route in routes for step in route)


def merging_sql(contents: Contents, old: Table, new: Table) -> str:
    """The groups of two tables that both hold `contents`, each group once."""

    def stored(state: Call) -> Col:
        return Col("", contents.states[state], state.type)

    groups = list(contents.groups.values())
    printer = Printer(DIALECT)
    states = [f"{printer.expr(merged(state, stored) or state)} AS {name}" for state, name in contents.states.items()]
    both = f"FROM {old} UNION ALL BY NAME FROM {new}"
    return f"SELECT {', '.join([*groups, *states])} FROM ({both}) GROUP BY ({', '.join(groups)})"
