"""Tables of our own, in a DuckDB in memory. It holds no connection to their source, which others may want to write."""

from __future__ import annotations

import secrets
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Lock
from typing import Any

import duckdb

from grainwise.db.duckdb import OWN_DATABASE, DuckDB, first_lines, offline, only_select
from grainwise.db.engine import Stream, current_cancel
from grainwise.db.rollup_store import copy_rows
from grainwise.db.types import abstract_type
from grainwise.problems import Error
from grainwise.sql.nodes import Table

_BYTES = {"boolean": 1, "enum": 2, "date": 4, "integer": 4, "bigint": 8, "double": 8, "timestamp": 8}
_USUAL_ARRAY_BITS = 12
_MOST_BYTES = 16
"""What DuckDB takes for an exact sum, or for a text apart from its characters."""


class MemoryStore(DuckDB):
    """The names of its tables and columns are our own: letters, digits and underscores.

    Each is a view of the stored rows, in which coded texts are texts again.
    """

    locks_source = False

    def __init__(self, timeout: float | None) -> None:
        self._name = OWN_DATABASE + secrets.token_hex(8)
        self._lending = Lock()
        self.has_lent = False
        self.timeout = timeout
        super().__init__(Path("memory"))

    def look(self) -> str:
        return self._name

    def open(self, version: str) -> duckdb.DuckDBPyConnection:
        connection = duckdb.connect(":memory:", config=offline())
        connection.execute(f"SET GLOBAL TimeZone = 'UTC'; ATTACH ':memory:' AS {self._name}")
        connection.execute("SET GLOBAL python_enable_replacements = false; SET enable_external_access = false")
        return connection

    def table(self, name: str) -> Table:
        """DuckDB takes the name of a database in the place of a schema."""
        return Table(name, self._name)

    def stored(self, name: str) -> Table:
        """The rows under `table`, with their codes."""
        return self.table(f"{name}_rows")

    def take(self, name: str, source: DuckDB, select: str, coded: Collection[str], array_bits: int = 0) -> None:
        """Stores the rows of a SELECT on another DuckDB, with their exact types. `coded` are enums for texts.

        It groups by integers of up to `array_bits` in an array, and not in a hash table.
        """
        with _cursor(source) as theirs, _cursor(self) as ours:
            theirs.execute(f"SET SESSION perfect_ht_threshold = {max(array_bits, _USUAL_ARRAY_BITS)}")
            _transfer(theirs.sql(only_select(theirs, select)), ours, self.stored(name))
            self._show(ours, name, coded)

    def derive(self, name: str, select: str, coded: Collection[str]) -> None:
        """Stores the rows of a SELECT of our own, on what is stored here."""
        with _cursor(self) as ours:
            ours.execute(f"CREATE TABLE {self.stored(name)} AS {select}")
            self._show(ours, name, coded)

    def copy(self, name: str, stream: Stream, dialect: str) -> None:
        """Stores rows from a server."""
        with _cursor(self) as ours:
            copy_rows(ours, str(self.stored(name)), stream, dialect)
            self._show(ours, name, ())

    def _show(self, cursor: duckdb.DuckDBPyConnection, name: str, coded: Collection[str]) -> None:
        stored = self.stored(name)
        columns = cursor.sql(f"FROM {stored}").columns
        shown = (f"CAST({column} AS VARCHAR) AS {column}" if column in coded else column for column in columns)
        cursor.execute(f"CREATE VIEW {self.table(name)} AS SELECT {', '.join(shown)} FROM {stored}")

    def lend(self, name: str, source: DuckDB) -> None:
        """Lets statements on `source` read the table too, for as long as that stays open."""
        table = self.table(name)
        with self._lending, _cursor(source) as theirs, _cursor(self) as ours:
            self.has_lent = True
            theirs.execute(f"ATTACH IF NOT EXISTS ':memory:' AS {self._name} (READ_WRITE)")
            try:
                theirs.execute(f"FROM {table} LIMIT 0")
            except duckdb.CatalogException:
                _transfer(ours.sql(f"FROM {table}"), theirs, table)

    def size(self, name: str) -> tuple[int, int]:
        """Its rows, and about how many bytes they take."""
        with _cursor(self) as ours:
            rows = ours.sql(f"FROM {self.stored(name)}")
            texts = [column for column, kind in zip(rows.columns, rows.types, strict=True) if str(kind) == "VARCHAR"]
            sizes = [f"COUNT(*) * {sum(_BYTES.get(kind.id, _MOST_BYTES) for kind in rows.types)}"]
            sizes += [f"COALESCE(SUM(strlen({column})), 0)" for column in texts]
            [(count, held)] = ours.execute(f"SELECT COUNT(*), {' + '.join(sizes)} FROM {self.stored(name)}").fetchall()
        return count, held

    def drop(self, name: str, lent_to: DuckDB | None) -> None:
        with suppress(Error), _cursor(self) as ours:
            ours.execute(f"DROP VIEW IF EXISTS {self.table(name)}; DROP TABLE IF EXISTS {self.stored(name)}")
        if lent_to and self.has_lent:
            with suppress(Error), _cursor(lent_to) as theirs:
                theirs.execute(f"DROP TABLE IF EXISTS {self.table(name)}")


class _Rows:
    """Shows a relation to another DuckDB as an Arrow stream, which takes no pyarrow."""

    def __init__(self, relation: duckdb.DuckDBPyRelation) -> None:
        self.relation = relation

    def __arrow_c_stream__(self, requested_schema: object = None) -> Any:
        return self.relation.__arrow_c_stream__()


def _transfer(rows: duckdb.DuckDBPyRelation, target: duckdb.DuckDBPyConnection, table: Table) -> None:
    kinds = list(map(str, rows.types))
    if any(abstract_type(kind) in ("unknown", "time_tz") for kind in kinds):
        raise Error.of("ROLLUP_NOT_BUILT", "A column is of a type that a roll-up cannot hold exactly.")
    # Arrow has no HUGEINT, and forgets the order of an enum.
    casts = ", ".join(f"CAST({name} AS {kind}) AS {name}" for name, kind in zip(rows.columns, kinds, strict=True))
    target.register("given", _Rows(rows.materialize()))
    try:
        target.execute(f"CREATE TABLE {table} AS SELECT {casts} FROM given")
    finally:
        target.unregister("given")


@contextmanager
def _cursor(engine: DuckDB) -> Iterator[duckdb.DuckDBPyConnection]:
    try:
        with engine.cursor() as cursor, current_cancel().watching(cursor.interrupt):
            if engine.timeout:
                cursor.execute(f"SET SESSION max_execution_time = {int(engine.timeout * 1000) + 1}")
            yield cursor
    except duckdb.Error as error:
        raise Error.of("ROLLUP_NOT_BUILT", f"Cannot keep a roll-up in memory: {first_lines(error)}") from error
