"""Reads the values that search needs from the database, keeps them in the workspace, and rereads what has changed."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from threading import RLock

import msgspec

from grainwise import limits
from grainwise.catalog.tables import Catalog, CatalogTable
from grainwise.db.cache import digest
from grainwise.db.engine import Engine, Row, unasked
from grainwise.discovery.search.values import Sample, Samples, ValueIndex
from grainwise.model.elements import Field, SemanticModel
from grainwise.names.words import is_sensitive
from grainwise.problems import Error
from grainwise.service.source.tables import find_table, source_of
from grainwise.service.workspace.folder import Workspace
from grainwise.sql.dialects import dialect_named
from grainwise.sql.nodes import Col, From, Select, Statement, find, test
from grainwise.sql.printer import to_sql

Withheld = frozenset[tuple[str, str]]
"""Tables and lower-case columns."""

_FILE = "index/values.json"
_HEAD_ROWS = 2 * limits.INDEXED_VALUES
_FRESH_SECONDS = 24 * 3600


class _Entry(msgspec.Struct, array_like=True):
    shape: str
    """Of the table and the columns that were read. Values of another shape are never used."""
    version: str
    at: float
    samples: Samples


class Sampler:
    """The values of one database. Hold `lock` while using `values`."""

    def __init__(self, engine: Engine, workspace: Workspace) -> None:
        self.engine = engine
        self.workspace = workspace
        self.lock = RLock()
        self.values = ValueIndex()
        self._entries: dict[str, _Entry] = {}
        self._catalog = Catalog({})
        self._withheld = Withheld()
        self._version = ""
        with suppress(msgspec.MsgspecError, OSError, Error):
            self._entries = msgspec.json.decode(workspace.read(_FILE) or b"{}", type=dict[str, _Entry])

    def follow(self, catalog: Catalog, withheld: Withheld) -> None:
        """Catch up with the database, small tables first, for as long as the limit allows."""
        if catalog is self._catalog and withheld == self._withheld:
            self._version = self.engine.age() or self._version
            return
        self._catalog, self._withheld, self._version = catalog, withheld, self.engine.version()
        changed = False
        for name, entry in list(self._entries.items()):
            if name not in catalog.tables or entry.shape != self._shape(name):
                del self._entries[name]
                self.values.put(name, {})
                changed = True
            elif name not in self.values.samples:
                self.values.put(name, entry.samples)
        # A server's version moves on with the clock alone, which is no reason to read everything again.
        recent = time.time() - (0 if self.engine.sees_changes else _FRESH_SECONDS)
        due = [n for n in catalog.tables if n not in self._entries or self._entries[n].at <= recent]
        due.sort(key=lambda n: (n in self._entries, catalog.tables[n].row_count or limits.SAMPLED_ROWS))
        try:
            with self.engine.steady():
                changed |= self.read(due)
        finally:
            if changed:
                with suppress(OSError, Error):  # The next process simply reads the values again.
                    self.workspace.write(_FILE, msgspec.json.encode(self._entries))

    def read(self, tables: Iterable[str]) -> bool:
        """Bring some tables up to date. Returns whether any was not."""
        deadline = time.monotonic() + limits.SAMPLING_SECONDS
        changed = False
        for name in tables:
            if time.monotonic() > deadline:
                break
            known = self._entries.get(name)
            if not (known and known.version == self._version) and (columns := self._columns(name)):
                samples = self._sample(self._catalog.tables[name], columns)
                self._entries[name] = _Entry(self._shape(name), self._version, time.time(), samples)
                if samples != self.values.samples.get(name):
                    self.values.put(name, samples)
                changed = True
        return changed

    def _shape(self, name: str) -> str:
        return digest(self._columns(name), self._catalog.tables[name].row_count)

    def _columns(self, name: str) -> list[str]:
        table = self._catalog.tables[name]
        local = self.engine.sees_changes
        small = table.row_count is not None and table.row_count <= limits.SAMPLED_ROWS
        # A view may cost anything to run, and BigQuery bills for whole columns whatever the LIMIT.
        if (table.view_sql and not local) or (self.engine.dialect == "bigquery" and not small):
            return []
        if (local and table.row_count == 0) or (table.view_sql and self._withheld and self._reads_a_table(table)):
            return []
        texts = (column.name for column in table.columns if column.type == "string")
        return [column for column in texts if (name, column.lower()) not in self._withheld and not is_sensitive(column)]

    def _reads_a_table(self, view: CatalogTable) -> bool:
        """A view of a withheld column could show it under any name."""
        sql = (view.view_sql or "").lower()
        return any(other is not view and other.name.lower() in sql for other in self._catalog.tables.values())

    def _sample(self, table: CatalogTable, columns: list[str]) -> Samples:
        source = source_of(table, "t")
        samples: Samples = {}
        try:
            head = self._rows(Select(tuple((Col("t", c), f"c{n}") for n, c in enumerate(columns)), source), _HEAD_ROWS)
            for number, column in enumerate(columns):
                counts = Counter(row[number] for row in head if row[number] is not None)
                if len(head) > _HEAD_ROWS and len(counts) <= limits.INDEXED_VALUES:
                    counts.update(value for (value,) in self._distinct(source, column))
                values = tuple(value for value, _ in counts.most_common() if _is_short_text(value))
                whole = len(head) <= _HEAD_ROWS or (table.row_count or limits.SAMPLED_ROWS) < limits.SAMPLED_ROWS
                if len(counts) > limits.INDEXED_VALUES or len(values) < 0.8 * len(counts):
                    samples[column] = Sample(values[:2], False, searchable=False)
                else:
                    samples[column] = Sample(values, whole and len(values) == len(counts))
        except Error as error:
            # A table that this login may not read is still found by its names.
            if error.code == "QUERY_CANCELLED":
                raise
        return samples

    def _distinct(self, source: From, column: str) -> list[Row]:
        head = Select(((Col("t", column), "v"),), source, limit=limits.SAMPLED_ROWS)
        value = Col("h", "v")
        body = Select(((value, "v"),), From("grainwise_head", "h"), where=(test("is_not_null", value),), distinct=True)
        return self._rows(body, limits.INDEXED_VALUES, ("grainwise_head", head))

    def _rows(self, body: Select, most: int, *relations: tuple[str, Select]) -> list[Row]:
        statement = Statement(relations, msgspec.structs.replace(body, limit=most + 1))
        with unasked():
            return self.engine.rows(to_sql(statement, dialect_named(self.engine.dialect)))


def homes_of(engine: Engine, catalog: Catalog, model: SemanticModel) -> dict[str, str]:
    """The catalog's name for the table of each data object that is in it."""
    names = {id(table): name for name, table in catalog.tables.items()}
    tables = {name: find_table(catalog, engine.locate(owner.table)) for name, owner in model.objects.items()}
    return {name: names[id(table)] for name, table in tables.items() if table}


def withheld_by(model: SemanticModel, catalog: Catalog, homes: dict[str, str]) -> Withheld:
    """The columns under dimensions marked `valueSearch: false`, and those joined to them, which hold the same."""
    withheld = {
        (homes[field.place[-1].object], field.code.lower())
        for dimension in model.dimensions.values()
        if not dimension.spec.value_search
        for field in find(Field, dimension.source)
        if field.place[-1].object in homes
    }
    pairs = [
        {(link.table, ours.lower()), (link.parent, theirs.lower())}
        for link in (catalog.links if withheld else ())
        for ours, theirs in zip(link.columns, link.parent_columns, strict=True)
    ]
    while more := {column for pair in pairs if pair & withheld for column in pair} - withheld:
        withheld |= more
    return frozenset(withheld)


def _is_short_text(value: object) -> bool:
    return isinstance(value, str) and len(value) <= limits.INDEXED_VALUE_CHARACTERS and value.isprintable()
