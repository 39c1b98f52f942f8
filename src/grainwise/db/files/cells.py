"""A file's cells before they have types, in ``temp.cells``, and the table that is made of them."""

from __future__ import annotations

from typing import NamedTuple

import duckdb
from msgspec import Struct

from grainwise.catalog.tables import Caveat
from grainwise.db.files.cell_formats import AS_PRINTED, Conversion, typed_columns
from grainwise.db.files.stated import Stated
from grainwise.sql.dialects.duckdb import DIALECT
from grainwise.sql.quoting import quote_name

WRITTEN = "grainwise_written"
"""The schema of views that have a table's columns and, named by `as_written`, the text that some were read from."""
_TEXTS = "grainwise_texts"
SCHEMAS = WRITTEN, _TEXTS


class Cells(Struct):
    """Columns go by position until the end, as ``c0``: a header may be anything, "rowid" included."""

    names: dict[str, str]
    caveats: list[Caveat] = []
    typed: list[str] = []
    """The columns that have their type already."""
    plain: list[str] = []
    """Those that are known to have a decimal point."""
    decimal_point: bool = True
    """Whether that is likelier in the others."""


class Created(NamedTuple):
    """What there is to say of a new table."""

    caveats: list[Caveat]
    written: list[str]
    """The columns whose text can be read too, since 1.10 may be a version and no number."""


def as_written(column: str) -> str:
    return f"{column} (as written)"


def create_table(connection: duckdb.DuckDBPyConnection, name: str, cells: Cells, stated: Stated) -> Created:
    conversions, doubts = conversions_of(connection, cells, stated)
    values = {column: conversion.value for column, conversion in conversions.items()}
    listed = table_columns(cells.names, values, conversions)
    connection.execute(f"CREATE TABLE main.{quote_name(name, DIALECT)} AS SELECT {listed} FROM temp.cells")
    return Created([*cells.caveats, *doubts], set_texts_apart(connection, name, cells.names, conversions))


def conversions_of(
    connection: duckdb.DuckDBPyConnection, cells: Cells, stated: Stated
) -> tuple[dict[str, Conversion], list[Caveat]]:
    texts = {column: label for column, label in cells.names.items() if column not in cells.typed}
    styles = {stated.date_style, stated.number_style} - {""}
    return typed_columns(connection, texts, cells.plain, cells.decimal_point, styles)


def table_columns(labels: dict[str, str], values: dict[str, str], conversions: dict[str, Conversion]) -> str:
    """The select list of a new table. It ends with the texts that must be kept, so that each stays with its row."""
    columns = [f"{values.get(column, column)} AS {quote_name(label, DIALECT)}" for column, label in labels.items()]
    kept = [f"{column} AS {_kept(column)}" for column, conversion in conversions.items() if not conversion.writing]
    return ", ".join(columns + kept)


def text_sql(column: str, label: str, conversion: Conversion) -> str:
    """A converted column's cells as they were written, from those `table_columns`."""
    return conversion.writing.text.format(quote_name(label, DIALECT)) if conversion.writing else _kept(column)


def set_texts_apart(
    connection: duckdb.DuckDBPyConnection, name: str, labels: dict[str, str], conversions: dict[str, Conversion]
) -> list[str]:
    """Moves a new table's texts to its view in `WRITTEN`, if it needs one, and lists the columns that have one."""
    table = quote_name(name, DIALECT)
    respelt = {column: conversion for column, conversion in conversions.items() if conversion.writing != AS_PRINTED}
    rows = f"main.{table} AS typed"
    if kept := [_kept(column) for column, conversion in respelt.items() if not conversion.writing]:
        connection.execute(f"CREATE TABLE {_TEXTS}.{table} AS SELECT {', '.join(kept)} FROM main.{table}")
        for column in kept:
            connection.execute(f"ALTER TABLE main.{table} DROP COLUMN {column}")
        rows += f" POSITIONAL JOIN {_TEXTS}.{table} AS texts"
    shown = ["typed.*"]
    for column, conversion in respelt.items():
        label = labels[column]
        shown.append(f"{text_sql(column, label, conversion)} AS {quote_name(as_written(label), DIALECT)}")
    if respelt:
        connection.execute(f"CREATE VIEW {WRITTEN}.{table} AS SELECT {', '.join(shown)} FROM {rows}")
    return [labels[column] for column in respelt]


def _kept(column: str) -> str:
    return f"grainwise_text_{column}"


def drop_texts(connection: duckdb.DuckDBPyConnection, name: str) -> None:
    table = quote_name(name, DIALECT)
    connection.execute(f"DROP VIEW IF EXISTS {WRITTEN}.{table}; DROP TABLE IF EXISTS {_TEXTS}.{table}")
