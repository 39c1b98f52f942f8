"""DuckDB's answers as Arrow, and Arrow back as the very rows that DuckDB would have given."""

from __future__ import annotations

import re
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, partial
from itertools import chain, islice
from typing import TYPE_CHECKING

import duckdb

from grainwise.catalog.tables import CatalogColumn
from grainwise.db.engine import ARROW_BATCH_ROWS, Packed, Row, Stream

if TYPE_CHECKING:
    import pyarrow

_ROUND_TRIP = re.compile(
    r"U?(TINYINT|SMALLINT|INTEGER|BIGINT)|HUGEINT|FLOAT|DOUBLE|DECIMAL\([\d, ]+\)|BOOLEAN|VARCHAR|ENUM\(.*\)"
    r"|DATE|TIME|TIMESTAMP( WITH TIME ZONE)?"
)
"""The types that lose nothing in Arrow. A time with a zone, for one, loses its zone."""
_FIRST_ROWS = 1_000


def survives_arrow(columns: Iterable[CatalogColumn]) -> bool:
    return all(_ROUND_TRIP.fullmatch(column.sql_type) for column in columns)


def parts_of(relation: duckdb.DuckDBPyRelation) -> Iterator[pyarrow.Table]:
    """The statement has begun once this returns, as one that gives rows has."""
    parts = _parts(relation.to_arrow_reader)
    return chain([next(parts)], parts)


def long_stream(relation: duckdb.DuckDBPyRelation, columns: tuple[CatalogColumn, ...]) -> Stream:
    """Runs in Arrow from the start. Only the batches that are asked for become rows, and the first is short."""
    parts = parts_of(relation)
    first = next(parts)
    parts = chain([first.slice(0, _FIRST_ROWS), first.slice(_FIRST_ROWS)], parts)
    batches = (_rows(part, columns) for part in parts if len(part))
    return Stream(columns, batches, pack_rest=partial(_packed, parts, columns), is_long=True)


def pack_rest(cursor: duckdb.DuckDBPyConnection, columns: Sequence[CatalogColumn]) -> Packed | None:
    """The rows that a cursor has not yet given."""
    if not survives_arrow(columns):
        return None
    # DuckDB advises to ask for Arrow from the start, but nobody knew then that the answer would be long.
    warnings.filterwarnings("ignore", "Arrow output on a DB-API result", UserWarning, __name__)
    return _packed(_parts(cursor.to_arrow_reader), columns)


def _parts(open_reader: Callable[[int], pyarrow.RecordBatchReader]) -> Iterator[pyarrow.Table]:
    import pyarrow

    try:
        with open_reader(ARROW_BATCH_ROWS) as reader:
            yield pyarrow.Table.from_batches(islice(reader, 1), reader.schema)
            yield from (pyarrow.table(batch) for batch in reader)
    except (OSError, pyarrow.ArrowException) as error:
        # Arrow's stream carries only the text of DuckDB's error.
        kind = duckdb.OutOfMemoryException if "Out of Memory Error" in str(error) else duckdb.Error
        raise kind(str(error)) from error


def _packed(parts: Iterable[pyarrow.Table], columns: Sequence[CatalogColumn]) -> Packed | None:
    import pyarrow

    found = list(parts)
    return Packed(pyarrow.concat_tables(found), partial(_rows, columns=columns)) if found else None


def _rows(table: pyarrow.Table, columns: Sequence[CatalogColumn]) -> list[Row]:
    """DuckDB makes them twice as fast as pyarrow, and its own way: the date 'infinity' is 9999-12-31."""
    names = [f"c{n}" for n in range(len(columns))]
    # Arrow has no integer of 128 bits, so it holds one as a decimal.
    values = (f"c{n}::HUGEINT" if column.sql_type == "HUGEINT" else f"c{n}" for n, column in enumerate(columns))
    with _converter().cursor() as cursor:
        return cursor.from_arrow(table.rename_columns(names).__arrow_c_stream__()).project(", ".join(values)).fetchall()


@cache
def _converter() -> duckdb.DuckDBPyConnection:
    """An empty database, since a result outlives the one that it came from."""
    connection = duckdb.connect(config={"threads": 1, "enable_external_access": False})
    connection.execute("SET GLOBAL TimeZone = 'UTC'")
    return connection
