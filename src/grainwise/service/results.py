"""A query's answer, and its values as JSON and as text."""

from __future__ import annotations

import base64
import csv
import io
import json
import math
import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import date, datetime, time
from decimal import Decimal
from html import escape
from importlib import import_module
from itertools import chain, islice
from time import perf_counter
from typing import TYPE_CHECKING, Any, BinaryIO

from grainwise.db.engine import Packed, Row
from grainwise.planner.compile import Compiled
from grainwise.planner.emit.last_select import Column
from grainwise.problems import Error, Problem, warning

if TYPE_CHECKING:
    import pyarrow

_SAFE_INTEGER = 2**53
_TRUSTED_DIGITS = 15
_NOTEBOOK_ROWS = 60
_FORMULA = re.compile(r"\0[ \n]*[-=+@\t\r][^\0]")
"""The start of a formula, in text that has a NUL before each value."""


@dataclass(frozen=True)
class LongRows:
    """The rows of a long answer: the first as Python values, and the rest still in Arrow."""

    head: list[Row]
    rest: Packed

    def __len__(self) -> int:
        return len(self.head) + len(self.rest.table)

    def cut(self, most: int) -> list[Row] | LongRows:
        if most <= len(self.head):
            return self.head[:most]
        return LongRows(self.head, replace(self.rest, table=self.rest.table.slice(0, most - len(self.head))))


class _RowsOnDemand:
    """A field that may be given `LongRows`. Reading it puts a list in their place, which the caller may change."""

    def __set__(self, result: Result, rows: list[Row] | LongRows) -> None:
        vars(result)["rows"] = rows

    def __get__(self, result: Result | None, owner: type | None = None) -> list[Row]:
        if result is None:
            raise AttributeError("The field has no default.")
        rows: list[Row] | LongRows = vars(result)["rows"]
        if isinstance(rows, LongRows):
            rows = vars(result)["rows"] = rows.head + rows.rest.unpack(rows.rest.table)
        return rows


@dataclass(frozen=True)
class Result:
    columns: list[Column]
    rows: _RowsOnDemand = _RowsOnDemand()
    sql: str = field(default="", repr=False)
    warnings: list[Problem] = field(default_factory=list)
    truncated: bool = False
    elapsed_ms: float = field(default=0.0, repr=False)
    compiled: Compiled | None = field(default=None, repr=False)

    @property
    def explanation(self) -> str:
        """Which rows each value was computed over, and the joins chosen."""
        return self.compiled.explanation if self.compiled else ""

    @property
    def parameters(self) -> dict[str, object]:
        """The model's parameters that the answer depends on, with the values used."""
        return dict(self.compiled.parameters) if self.compiled else {}

    @property
    def grains(self) -> dict[str, str]:
        """The time grain of each column that has one."""
        return {dim.label: dim.grain for dim in self.compiled.request.dims if dim.grain} if self.compiled else {}

    def __len__(self) -> int:
        return len(vars(self)["rows"])

    def __iter__(self) -> Iterator[Row]:
        return iter(self.rows)

    def to_arrow(self) -> pyarrow.Table:
        from grainwise.service import arrow

        if (table := self._long_table()) is not None:
            return table
        return arrow.joined(self.columns, [arrow.from_rows(self.rows, len(self.columns))])

    def to_parquet(self, file: str | os.PathLike[str] | BinaryIO) -> None:
        from grainwise.service import arrow

        arrow.write_parquet(self.to_arrow(), file)

    def to_pandas(self) -> Any:
        """A DataFrame. Decimals become floats, so that it computes and plots as any other does."""
        pandas = _library("pandas")
        if (table := self._long_table()) is not None:
            from grainwise.service import arrow

            return arrow.pandas_frame(pandas, table)
        frame = pandas.DataFrame.from_records(self.rows, columns=list(map(str, self.columns)), coerce_float=True)
        for index, column in enumerate(self.columns):
            if column.type == "date":
                frame.isetitem(index, frame.iloc[:, index].astype("datetime64[s]"))
            elif column.type == "int" and frame.iloc[:, index].hasnans:
                # As floats, which is what a NULL makes of them, large keys would be rounded.
                frame.isetitem(index, pandas.array([row[index] for row in self.rows], "Int64"))
        return frame

    def to_polars(self) -> Any:
        """A DataFrame. Decimals stay exact."""
        polars = _library("polars")
        if (table := self._long_table()) is not None:
            from grainwise.service import arrow

            return arrow.polars_frame(polars, table)
        return polars.DataFrame(self.rows, list(map(str, self.columns)), orient="row", infer_schema_length=None)

    def _long_table(self) -> pyarrow.Table | None:
        """The answer without making its rows, if they are still in Arrow."""
        rows = vars(self)["rows"]
        if not isinstance(rows, LongRows):
            return None
        from grainwise.service import arrow

        return arrow.continued(self.columns, rows.head, rows.rest.table)

    def _repr_html_(self) -> str:
        """For a notebook: the first rows, how many there are, and each warning."""
        head = "".join(f"<th>{escape(column)}</th>" for column in self.columns)
        held = vars(self)["rows"]
        rows = held.head if isinstance(held, LongRows) else held
        body = "".join(f"<tr>{''.join(map(_html_cell, row))}</tr>" for row in rows[:_NOTEBOOK_ROWS])
        count = f"Rows: {len(self):,}"
        if len(self) > _NOTEBOOK_ROWS:
            count += f", of which the first {_NOTEBOOK_ROWS} are shown"
        notes = [count, *(f"Warning: {problem.message} {problem.hint or ''}" for problem in self.warnings)]
        below = "".join(f"<p>{escape(note.strip())}</p>" for note in notes)
        return f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>{below}"

    def to_dict(self, trim: bool = False) -> dict[str, Any]:
        """Columns, rows and warnings as JSON values. `trim` drops float noise."""
        return {
            "columns": [describe_column(column) for column in self.columns],
            "rows": [[json_value(value, trim) for value in row] for row in self.rows],
            "row_count": len(self.rows),
            "truncated": self.truncated,
            **without_nulls({"parameters": json_value(self.parameters)}),
            "warnings": [without_nulls(problem.to_dict()) for problem in self.warnings],
        }


@dataclass
class Cursor:
    """An answer whose rows are still arriving. Its warnings are complete once the block that opened it has ended."""

    columns: list[Column]
    batches: Iterator[list[Row]]
    sql: str
    warnings: list[Problem]
    compiled: Compiled | None = None
    arrow: Iterator[pyarrow.Table] | None = None
    """In place of `batches`, where Arrow was asked for and the engine has it."""
    pack_rest: Callable[[], Packed | None] = lambda: None
    is_long: bool = False
    """Both as in the engine's `Stream`."""

    def to_arrow(self, most_bytes: float = math.inf) -> pyarrow.Table:
        """Reads all that is left."""
        from grainwise.service import arrow

        parts = self.arrow or (arrow.from_rows(batch, len(self.columns)) for batch in self.batches)
        return arrow.joined(self.columns, parts, most_bytes)

    def fetch(self, most: int | None = None) -> list[Row]:
        return list(islice(chain.from_iterable(self.batches), most))

    def result(self, rows: list[Row] | LongRows, most: int | None, started: float, hint: str) -> Result:
        """The fetched `rows`, cut to `most` with a warning that gives `hint`. `started` is by `perf_counter`."""
        warnings = list(self.warnings)
        truncated = most is not None and len(rows) > most
        if most is not None and truncated:
            rows = rows.cut(most) if isinstance(rows, LongRows) else rows[:most]
            warnings.append(
                warning("RESULT_TRUNCATED", f"Only the first {most:,} rows are shown; there are more.", hint)
            )
        elapsed = (perf_counter() - started) * 1000
        return Result(self.columns, rows, self.sql, warnings, truncated, elapsed, self.compiled)


def _html_cell(value: Any) -> str:
    return f"<td>{'NULL' if value is None else escape(text_value(value, trim=True))}</td>"


def _library(name: str) -> Any:
    try:
        return import_module(name)
    except ImportError:
        raise Error.of("DRIVER_MISSING", f"to_{name}() needs {name}.", f"Run: pip install {name}") from None


def describe_column(column: Column) -> dict[str, Any]:
    facts = {"type": column.data_type or column.type, "format": column.pattern, "unfiltered": list(column.unfiltered)}
    return {"name": column.name, **without_nulls(facts)}


def flag_places(columns: Sequence[Column]) -> dict[str, int]:
    """For each dimension that has a flag, the place of the column which marks the rows for all of it."""
    return {column.removeprefix("_g_"): n for n, column in enumerate(columns) if column.kind == "flag"}


def without_nulls(mapping: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in mapping.items() if value not in (None, [], {})}


def json_value(value: Any, trim: bool = False) -> Any:
    """What JSON can carry unchanged. Decimals, and integers that JavaScript would round, become strings."""
    match value:
        case None | str() | bool():
            return value
        case int():
            return value if abs(value) <= _SAFE_INTEGER else str(value)
        case float():
            if not math.isfinite(value):
                return str(value)
            return _trimmed(value) if trim else value
        case Decimal():
            return f"{value:f}"
        case datetime() | time():
            return value.isoformat().replace("+00:00", "Z")
        case date():
            return value.isoformat()
        case bytes():
            return base64.b64encode(value).decode()
        case list() | tuple():
            return [json_value(item, trim) for item in value]
        case dict():
            return {str(key): json_value(item, trim) for key, item in value.items()}
    return str(value)


def text_value(value: Any, trim: bool = False) -> str:
    """As a cell of a table or a CSV file. NULL is empty."""
    plain = json_value(value, trim)
    if plain is None or isinstance(plain, str):
        return plain or ""
    return repr(plain).removesuffix(".0") if isinstance(plain, float) else json.dumps(plain, ensure_ascii=False)


def spreadsheet_value(value: Any) -> str:
    """As `text_value`, but text that a spreadsheet would run as a formula gets a leading apostrophe."""
    if isinstance(value, str):
        return f"'{value}" if _FORMULA.match(f"\0{value}") else value
    return text_value(value)


def delimited(names: Sequence[str], batches: Iterable[list[Row]], delimiter: str = ",") -> Iterator[str]:
    """CSV text that is safe in a spreadsheet, a batch at a time. Only a column that needs it is converted."""
    for batch in chain([[tuple(names)]], batches):
        columns = list(zip(*batch, strict=True))
        plain = list(map(_is_plain, columns))
        if not all(plain):
            cells = (
                column if ok else map(spreadsheet_value, column) for column, ok in zip(columns, plain, strict=True)
            )
            batch = list(zip(*cells, strict=True))
        # Some versions of Python leave a carriage return unquoted, and a spreadsheet would start a new row there.
        for quoting in (csv.QUOTE_MINIMAL, csv.QUOTE_NONNUMERIC):
            buffer = io.StringIO()
            csv.writer(buffer, delimiter=delimiter, lineterminator="\n", quoting=quoting).writerows(batch)
            if "\r" not in (text := buffer.getvalue()):
                break
        yield text


def _is_plain(column: tuple[Any, ...]) -> bool:
    """Whether `str` spells each value well. A column has one type, so its first value speaks for all."""
    first = next((value for value in column if value is not None), None)
    if isinstance(first, str):
        return not _FORMULA.search("\0" + "\0".join(filter(None, column)))
    if isinstance(first, Decimal):
        # With more places than that, zero is 0E-7.
        return first.as_tuple().exponent in range(-6, 1)
    return first is None or type(first) in (int, float, date, datetime, time)


def _trimmed(value: float) -> float:
    """0.30000000000000004 as 0.3. A long sum is noisy from about the 13th digit, but cents are never dropped."""
    short = float(f"{value:.12g}")
    if abs(value) < 1e9:
        return short
    return float(f"{value:.{_TRUSTED_DIGITS}g}") if abs(value) < 1e13 else value
