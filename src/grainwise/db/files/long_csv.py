"""Types a long CSV file while it is read, which takes half the time, and holds no text of it in memory.

The first rows choose the types. Each later cell must then be one that would have changed nothing: 0.125 among cents
ends the attempt, as a total row does, and the file is read as any other.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import duckdb
from msgspec.structs import replace

from grainwise.db.files.cell_formats import Conversion, value_of
from grainwise.db.files.cells import Created, conversions_of, drop_texts, set_texts_apart, table_columns, text_sql
from grainwise.db.files.csv import Outline, cells_of, footer_rows, last_rows, outline_of, rows_sql
from grainwise.db.files.stated import Stated, stated_for
from grainwise.db.files.still_written import at_rest
from grainwise.db.files.text import copy_as_utf8, needs_no_copy
from grainwise.db.files.titles_and_totals import has_margins, inner_totals, is_summary, repeats_header
from grainwise.problems import Error
from grainwise.sql.dialects.duckdb import DIALECT
from grainwise.sql.quoting import quote_name

LONG_BYTES = 4_000_000
FIRST_ROWS = 10_000
_FIRST_LINE_BYTES = 500_000
_LINE_BYTES = 4_000_000


def create_in_one_pass(connection: duckdb.DuckDBPyConnection, name: str, path: Path, scratch: Path) -> Created | None:
    """None if the file is short, or not regular enough. Then nothing is created, and no fault is reported."""
    stated = stated_for(path.name)
    try:
        if path.stat().st_size < LONG_BYTES:
            return None
        with at_rest(path):
            text = path
            if not needs_no_copy(path):
                copy_as_utf8(path, scratch)
                text = scratch
            created = _create(connection, name, outline_of(text, stated.separator), stated)
    except (Error, OSError, duckdb.Error):
        created = None
    if not created:
        drop_texts(connection, name)
        connection.execute(f"DROP TABLE IF EXISTS main.{quote_name(name, DIALECT)}")
    return created


def _create(connection: duckdb.DuckDBPyConnection, name: str, outline: Outline, stated: Stated) -> Created | None:
    # In one column, a line of spaces reads as a row unless the file was copied.
    if len(outline.header) == 1 or footer_rows(outline) or any(map(is_summary, next(last_rows(outline)))):
        return None
    first_rows = f"{rows_sql(outline, outline.columns, _FIRST_LINE_BYTES)} LIMIT {FIRST_ROWS}"
    connection.execute(f"CREATE OR REPLACE TEMP TABLE cells AS {first_rows}")
    cells = cells_of(connection, outline)
    # Such a column would hide the order of the rows.
    if "rowid" in map(str.lower, cells.names.values()) or has_margins(connection):
        return None
    conversions, doubts = conversions_of(connection, cells, stated)
    table = f"main.{quote_name(name, DIALECT)}"
    connection.execute(f"CREATE TABLE {table} AS {_typed_rows(outline, cells.names, conversions)}")

    texts = {column: label for column, label in cells.names.items() if column not in conversions}
    with _as_cells(connection, table, outline.columns, cells.names, conversions):
        # A column that the first rows leave empty may have a type after all.
        overlooked, strays = conversions_of(connection, replace(cells, names=texts), stated)
        if overlooked or has_margins(connection):
            return None
        caveats = [*cells.caveats, *inner_totals(connection, texts), *strays]
    written = set_texts_apart(connection, name, cells.names, conversions)
    return Created(caveats + [doubt for doubt in doubts if doubt.column not in texts.values()], written)


def _typed_rows(outline: Outline, labels: dict[str, str], conversions: dict[str, Conversion]) -> str:
    """A SELECT that fails at a row that does not fit."""
    conditions = [f"({repeats_header(outline.header)}) IS NOT TRUE"]
    conditions += [f"{column} IS NULL" for column in outline.columns if column not in labels]
    values = ["*"]
    for column, conversion in conversions.items():
        values.append(f"{conversion.value} AS {value_of(column)}")
        conditions.append(f"({column} IS NULL OR ({conversion.condition}) IS TRUE)")
    # A padded cell differs from its value in print, so it does not pass unseen where that is compared.
    compared = [column for column, conversion in conversions.items() if conversion.writing]
    padded = [column for column in outline.columns if column not in compared]
    listed = table_columns(labels, {column: value_of(column) for column in conversions}, conversions)
    rows = f"SELECT {', '.join(values)} FROM ({rows_sql(outline, padded, _LINE_BYTES)})"
    fits = f"CASE WHEN {' AND '.join(conditions)} THEN true ELSE error('A row does not fit.') END"
    return f"SELECT {listed} FROM ({rows}) WHERE {fits}"


@contextmanager
def _as_cells(
    connection: duckdb.DuckDBPyConnection,
    table: str,
    columns: list[str],
    labels: dict[str, str],
    conversions: dict[str, Conversion],
) -> Iterator[None]:
    """Inside, ``temp.cells`` is a view that shows all rows of the typed `table` as they were written."""
    texts = ["rowid"]
    for column in columns:
        text = quote_name(labels[column], DIALECT) if column in labels else "NULL::VARCHAR"
        if column in conversions:
            text = text_sql(column, labels[column], conversions[column])
        texts.append(f"{text} AS {column}")
    connection.execute(f"DROP TABLE temp.cells; CREATE TEMP VIEW cells AS SELECT {', '.join(texts)} FROM {table}")
    try:
        yield
    finally:
        connection.execute("DROP VIEW temp.cells")
