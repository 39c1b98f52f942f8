"""A private DuckDB file that holds roll-ups of one source, so that the source itself is never written."""

from __future__ import annotations

import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from decimal import Decimal
from pathlib import Path
from typing import NamedTuple

import duckdb
from filelock import FileLock

from grainwise.catalog.tables import CatalogColumn
from grainwise.db.duckdb import DuckDB, first_lines, writing
from grainwise.db.engine import Stream
from grainwise.db.replacing import replacing
from grainwise.problems import Error

_TYPES = {"int": "BIGINT", "float": "DOUBLE", "string": "VARCHAR", "json": "JSON", "timestamp_tz": "TIMESTAMPTZ"}
_AS_NAMED = ("date", "time", "timestamp", "boolean")


class Built(NamedTuple):
    source_version: str
    at: float
    """When reading the source began."""
    rows: int


class RollupStore(DuckDB):
    locks_source = False

    def built(self) -> dict[str, Built]:
        """By table."""
        return self.learnt("built", lambda: {table: Built(*rest) for table, *rest in self.rows("SELECT * FROM built")})


class Draft:
    """The next state of a store."""

    def __init__(self, connection: duckdb.DuckDBPyConnection) -> None:
        self.connection = connection

    def put(self, table: str, stream: Stream, dialect: str, source_version: str, at: float) -> Built:
        """`table` and the names of the columns are our own: letters, digits and underscores."""
        rows = copy_rows(self.connection, f'"{table}"', stream, dialect)
        self.connection.execute("INSERT OR REPLACE INTO built VALUES (?, ?, ?, ?)", (table, source_version, at, rows))
        return Built(source_version, at, rows)

    def keep_only(self, tables: Sequence[str]) -> None:
        gone = self.connection.execute("DELETE FROM built WHERE name <> ALL (?) RETURNING name", [tables]).fetchall()
        for (table,) in gone:
            self.connection.execute(f'DROP TABLE "{table}"')


def copy_rows(connection: duckdb.DuckDBPyConnection, table: str, stream: Stream, dialect: str) -> int:
    """Makes a table, whose name is spelt as SQL, of another engine's rows. Returns their number."""
    run = connection.execute
    names = [f'"{column.name}"' for column in stream.columns]
    scales = [0] * len(names)
    rows = 0
    run(f"CREATE OR REPLACE TEMP TABLE texts ({', '.join(f'{name} VARCHAR' for name in names)})")
    for batch in stream.batches:
        columns = list(zip(*batch, strict=True))
        rows = rows + len(batch)
        scales = [max(scale, _scale(values)) for scale, values in zip(scales, columns, strict=True)]
        texts = [[None if value is None else str(value) for value in values] for values in columns]
        run(f"INSERT INTO texts SELECT {', '.join(['UNNEST(?)'] * len(names))}", texts)
    kinds = [_type(column, scale, dialect) for column, scale in zip(stream.columns, scales, strict=True)]
    casts = ", ".join(f"CAST({name} AS {kind}) AS {name}" for name, kind in zip(names, kinds, strict=True))
    run(f"CREATE OR REPLACE TABLE {table} AS SELECT {casts} FROM texts ORDER BY ALL")
    return rows


@contextmanager
def rewriting(path: Path) -> Iterator[Draft]:
    """Readers see the old store until the block ends well, and then the new one."""
    try:
        with FileLock(path.with_suffix(".lock")), replacing(path, path.with_suffix(".draft")) as draft:
            for left_over in (draft, draft.with_suffix(".draft.wal")):
                left_over.unlink(missing_ok=True)
            if path.exists():
                shutil.copyfile(path, draft)
            with writing(draft) as connection:
                columns = "name VARCHAR PRIMARY KEY, source_version VARCHAR, began DOUBLE, size BIGINT"
                connection.execute(f"CREATE TABLE IF NOT EXISTS built ({columns})")
                yield Draft(connection)
    except (OSError, duckdb.Error) as error:
        raise Error.of("ROLLUP_NOT_BUILT", f"Cannot write the roll-ups to {path}: {first_lines(error)}") from error


def _scale(values: Sequence[object]) -> int:
    return max((-int(v.as_tuple().exponent) for v in values if isinstance(v, Decimal) and v.is_finite()), default=0)


def _type(column: CatalogColumn, scale: int, dialect: str) -> str:
    name, kind = column.name, column.type
    # An enum sorts in its own order, and a FLOAT of 0.1 is not the double 0.1.
    if dialect == "duckdb" and column.sql_type.partition("(")[0] in ("ENUM", "FLOAT", "UUID", "HUGEINT"):
        return column.sql_type
    if kind == "decimal" and scale <= 18:
        return f"DECIMAL(38, {scale})"
    if kind not in _TYPES and kind not in _AS_NAMED:
        raise Error.of("ROLLUP_NOT_BUILT", f"The column {name!r} is of a type that a roll-up cannot hold exactly.")
    return _TYPES.get(kind, kind)
