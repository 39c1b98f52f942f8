"""Answers as Arrow tables. Importing this loads pyarrow, so a plain query does not."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from math import inf
from typing import Any, BinaryIO

from grainwise.db.engine import Row, too_large
from grainwise.planner.emit.last_select import Column
from grainwise.problems import Error

try:
    import pyarrow
    from pyarrow import compute, types
except ImportError:
    raise Error.of("DRIVER_MISSING", "Arrow and Parquet need pyarrow.", "Run: pip install 'grainwise[arrow]'") from None

TYPES = {
    "int": pyarrow.int64(),
    "float": pyarrow.float64(),
    "decimal": pyarrow.decimal128(38, 9),
    "string": pyarrow.string(),
    "json": pyarrow.string(),
    "boolean": pyarrow.bool_(),
    "date": pyarrow.date32(),
    "time": pyarrow.time64("us"),
    "timestamp": pyarrow.timestamp("us"),
    "timestamp_tz": pyarrow.timestamp("us", "UTC"),
}
"""For each abstract type, where no value says more."""
_SAMPLE_ROWS = 1_000
_MICROSECONDS_A_DAY = 86_400_000_000
_DECIMAL = re.compile(r"decimal\((\d+), ?(\d+)\)")


def from_rows(rows: Sequence[Row], width: int) -> pyarrow.Table:
    """A part for `joined`, from an engine that gives Python values."""
    return pyarrow.table([_array([row[n] for row in rows]) for n in range(width)], list(map(str, range(width))))


def joined(columns: Sequence[Column], parts: Iterable[pyarrow.Table], most_bytes: float = inf) -> pyarrow.Table:
    """One table of all the parts, with the same types whichever engine gave them."""
    found = []
    size = 0
    for part in parts:
        found.append(part.rename_columns(list(map(str, range(len(columns))))))
        size += part.nbytes
        if size > most_bytes:
            raise too_large(most_bytes)
    table = pyarrow.concat_tables(found or [from_rows([], len(columns))], promote_options="permissive")
    arrays = [_usual(array, column) for array, column in zip(table.columns, columns, strict=True)]
    return pyarrow.table(arrays, list(map(str, columns)))


def continued(columns: Sequence[Column], head: Sequence[Row], rest: pyarrow.Table) -> pyarrow.Table | None:
    """The table of some rows and of those that follow them. None if it would not have the values of their rows."""
    if not all(map(_fits_python, rest.columns)):
        return None
    try:
        start = from_rows(head, len(columns)).rename_columns(rest.column_names).cast(rest.schema)
    except pyarrow.ArrowException:
        return None
    table = joined(columns, [start, rest])
    if any(
        column.type == "int" and types.is_decimal(kind)
        for column, kind in zip(columns, table.schema.types, strict=True)
    ):
        return None
    return table


def pandas_frame(pandas: Any, table: pyarrow.Table) -> Any:
    """With the types that a frame made of the rows has."""
    series = []
    for array in map(_untyped_if_empty, table.columns):
        if types.is_decimal(array.type):
            # Arrow's own cast to a float is sometimes a last digit off the nearest.
            array = array.cast(pyarrow.string()).cast(pyarrow.float64())
        series.append(array)
    frame = pyarrow.table(series, table.column_names).to_pandas(date_as_object=False)
    for index, array in enumerate(table.columns):
        if types.is_date(array.type):
            frame.isetitem(index, frame.iloc[:, index].astype("datetime64[s]"))
        elif types.is_integer(array.type) and array.null_count:
            frame.isetitem(index, array.to_pandas(types_mapper=lambda _: pandas.Int64Dtype()))
    return frame


def polars_frame(polars: Any, table: pyarrow.Table) -> Any:
    """With the types that a frame made of the rows has."""
    arrays = [_widest(_untyped_if_empty(array)) for array in table.columns]
    return polars.from_arrow(pyarrow.table(arrays, table.column_names))


def write_parquet(table: pyarrow.Table, file: str | os.PathLike[str] | BinaryIO) -> None:
    from pyarrow import parquet

    parquet.write_table(table, file)


def as_stream(table: pyarrow.Table) -> pyarrow.Buffer:
    """In Arrow's IPC stream format."""
    sink = pyarrow.BufferOutputStream()
    with pyarrow.ipc.new_stream(sink, table.schema) as stream:
        stream.write_table(table)
    return sink.getvalue()


def sample(part: pyarrow.Table, columns: Sequence[Column]) -> list[Row]:
    """The first rows' numbers and texts, with None for the rest: not every date fits Python's."""
    head = part.slice(0, _SAMPLE_ROWS)
    values = [
        array.to_pylist() if column.type in ("int", "float", "decimal", "string") else [None] * len(head)
        for array, column in zip(head.columns, columns, strict=True)
    ]
    return list(zip(*values, strict=True))


def _array(values: list[Any]) -> pyarrow.Array:
    try:
        return pyarrow.array(values)
    except OverflowError:
        return pyarrow.array(values, pyarrow.decimal128(38, 0))


def _fits_python(array: pyarrow.ChunkedArray) -> bool:
    """The date 'infinity' and the time 24:00 do not."""
    if not types.is_temporal(array.type):
        return True
    if types.is_time(array.type):
        return (compute.max(array).value or 0) < _MICROSECONDS_A_DAY
    try:
        compute.min_max(array).as_py()
    except (OverflowError, ValueError):
        return False
    return True


def _untyped_if_empty(array: pyarrow.ChunkedArray) -> pyarrow.ChunkedArray:
    return pyarrow.chunked_array([pyarrow.nulls(len(array))]) if array.null_count == len(array) else array


def _usual(array: pyarrow.ChunkedArray, column: Column) -> pyarrow.ChunkedArray:
    """DuckDB sends a sum of integers as a decimal, and an enum as a dictionary. Python's decimals have no precision."""
    wanted = TYPES.get(column.type, array.type)
    is_changed = column.type in ("int", "float", "string") and not isinstance(array.type, pyarrow.BaseExtensionType)
    declared = _DECIMAL.fullmatch(column.data_type or "")
    if column.type == "decimal" and declared and int(declared[1]) <= 38:
        wanted, is_changed = pyarrow.decimal128(int(declared[1]), int(declared[2])), True
    if is_changed or array.type == pyarrow.null():
        # What does not fit 64 bits stays a decimal.
        with suppress(pyarrow.ArrowInvalid, pyarrow.ArrowNotImplementedError):
            return array.cast(wanted)
    return _widest(array)


def _widest(array: pyarrow.ChunkedArray) -> pyarrow.ChunkedArray:
    """With 38 digits, so that a decimal's type depends neither on its values nor on how many rows there are."""
    if types.is_uint64(array.type):
        return array.cast(pyarrow.decimal128(38, 0))
    return array.cast(pyarrow.decimal128(38, array.type.scale)) if types.is_decimal128(array.type) else array
