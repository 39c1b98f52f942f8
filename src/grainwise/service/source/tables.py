"""Finds a model's tables and columns in the connected database."""

from __future__ import annotations

from grainwise.catalog.tables import Catalog, CatalogColumn, CatalogTable
from grainwise.db.engine import Engine
from grainwise.db.introspection import tables_named
from grainwise.model.elements import SemanticModel
from grainwise.problems import Error
from grainwise.service.source.sent_sql import as_raw_sql
from grainwise.sql.locate import Locate
from grainwise.sql.nodes import DATED, NUMERIC, Col, Expr, From, Select, Table
from grainwise.sql.types import CASTS, cast

_EITHER_WAY = {("timestamp", "timestamp_tz"), ("timestamp_tz", "timestamp")}


def find_table(catalog: Catalog, table: Table) -> CatalogTable | None:
    """The table of this name, in any letter case if none has it exactly."""
    return next(iter(tables_named(catalog, table)), None)


def stored_table(engine: Engine, table: Table) -> CatalogTable | None:
    """A model's table, as the database describes it."""
    if not table.name:
        return None
    located = engine.locate(table)
    return find_table(engine.catalog_of(located), located)


def find_column(table: CatalogTable, name: str) -> CatalogColumn | None:
    exact = next((column for column in table.columns if column.name == name), None)
    return exact or next((column for column in table.columns if column.name.lower() == name.lower()), None)


def locator(engine: Engine | None, model: SemanticModel) -> Locate:
    """With no engine, columns are taken to be stored as the model declares."""
    return Connected(engine, model) if engine else _Declared(model)


class _Declared(Locate):
    def __init__(self, model: SemanticModel) -> None:
        self.model = model

    def declared(self, table: Table) -> dict[str, str]:
        return self.model.declared_types.get(Table("", sql=table.as_written) if table.as_written else table, {})

    def column(self, table: Table, name: str) -> CatalogColumn | None:
        kind = self.declared(table).get(name.lower())
        return CatalogColumn(name, "?", kind) if kind else None


class Connected(_Declared):
    """For one query, so that each of its tables is looked up once."""

    asks_database = True

    def __init__(self, engine: Engine, model: SemanticModel) -> None:
        self.engine = engine
        self.model = model
        self.located: dict[Table, Table | Select] = {}
        self._stored: dict[Table, CatalogTable | None] = {}

    def __call__(self, table: Table) -> Table | Select:
        if table.sql and table not in self.located:
            for read in table.undeclared:
                self._require_table(read)
            self.located[table] = table if self.model.trusted else as_raw_sql(self.engine, table)
        if table not in self.located:
            self.located[table] = located = self.engine.locate(table)
            if self.engine.guesses_types and (actual := self.stored(table)) and self.engine.guesses_types_of(actual):
                self.located[table] = self._as_declared(table, located, actual)
        return self.located[table]

    def _require_table(self, table: Table) -> None:
        actual = self.stored(table)
        if not actual or actual.view_sql is not None or actual.name.lower() != table.name.lower():
            message = f"An object's SQL reads {str(table)!r}, which is no plain table, and so may show hidden rows."
            raise Error.of("ACCESS_DENIED", message, "The model can declare it as a data object, under its policies.")
        for name, owner in self.model.objects.items():
            if self.model.identities[name] in self.model.visible and self.stored(owner.table) == actual:
                message = f"An object's SQL reads the table of {name!r} by another name, so no policy reaches it."
                raise Error.of("ACCESS_DENIED", message, f"The model can call it {str(owner.table)!r} in both.")

    def stored(self, table: Table) -> CatalogTable | None:
        if table not in self._stored:
            self._stored[table] = stored_table(self.engine, table)
        return self._stored[table]

    def column(self, table: Table, name: str) -> CatalogColumn | None:
        actual = self.stored(table)
        return (find_column(actual, name) if actual else None) or super().column(table, name)

    def timed_dates(self, table: Table) -> list[str]:
        actual = self.stored(table) if self.engine.guesses_types else None
        if actual and self.engine.guesses_types_of(actual):
            return []
        declared = self.declared(table)
        columns = [self.column(table, name) for name, kind in declared.items() if kind == "date"]
        return [column.name.lower() for column in columns if column and column.type in ("timestamp", "timestamp_tz")]

    def _as_declared(self, table: Table, located: Table, actual: CatalogTable) -> Table | Select:
        """A text file cannot say that 10115 is a postcode, or 1.10 a version. The model can."""
        declared = self.declared(table)
        with_texts, texts = self.engine.as_written(actual)
        columns: list[tuple[Expr, str]] = []
        is_changed = False
        for column in actual.columns:
            value: Expr = Col("", column.name)
            wanted = declared.get(column.name.lower(), column.type)
            if wanted == "string" and column.name in texts:
                value = Col("", texts[column.name])
                located = with_texts
                is_changed = True
            elif _needs_cast(column.type, wanted):
                value = cast(value, CASTS[wanted])
                is_changed = True
            columns.append((value, column.name))
        return Select(tuple(columns), From(located, "file")) if is_changed else located


def _needs_cast(stored: str, wanted: str) -> bool:
    if wanted in (stored, "json", "time_tz") or stored == "unknown" or {wanted, stored} <= NUMERIC:
        return False
    return (wanted, stored) not in _EITHER_WAY and (wanted != "timestamp_tz" or stored in DATED)


def source_of(table: CatalogTable, alias: str) -> From:
    return From(Table(table.name, table.schema), alias)
