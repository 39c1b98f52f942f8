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
    listed = (f"{values.get(column, column)} AS {quote_name(label, DIALECT)}" for column, label in cells.names.items())
    connection.execute(f"CREATE TABLE main.{quote_name(name, DIALECT)} AS SELECT {', '.join(listed)} FROM temp.cells")
    return Created([*cells.caveats, *doubts], keep_texts(connection, name, cells.names, conversions))


def conversions_of(
    connection: duckdb.DuckDBPyConnection, cells: Cells, stated: Stated
) -> tuple[dict[str, Conversion], list[Caveat]]:
    texts = {column: label for column, label in cells.names.items() if column not in cells.typed}
    styles = {stated.date_style, stated.number_style} - {""}
    return typed_columns(connection, texts, cells.plain, cells.decimal_point, styles)


def keep_texts(
    connection: duckdb.DuckDBPyConnection, name: str, labels: dict[str, str], conversions: dict[str, Conversion]
) -> list[str]:
    """Creates a table's view in `WRITTEN`, if it needs one, and lists the columns whose text that shows."""
    table = quote_name(name, DIALECT)
    respelt = {column: each.writing for column, each in conversions.items() if each.writing != AS_PRINTED}
    shown = ["typed.*"]
    stored = []
    for column, writing in respelt.items():
        if writing:
            text = writing.text.format(f"typed.{quote_name(labels[column], DIALECT)}")
        else:
            text = f"texts.{column}"
            stored.append(column)
        shown.append(f"{text} AS {quote_name(as_written(labels[column]), DIALECT)}")
    rows = f"main.{table} AS typed"
    if stored:
        connection.execute(f"CREATE TABLE {_TEXTS}.{table} AS SELECT {', '.join(stored)} FROM temp.cells")
        rows += f" POSITIONAL JOIN {_TEXTS}.{table} AS texts"
    if respelt:
        connection.execute(f"CREATE VIEW {WRITTEN}.{table} AS SELECT {', '.join(shown)} FROM {rows}")
    return [labels[column] for column in respelt]


def drop_texts(connection: duckdb.DuckDBPyConnection, name: str) -> None:
    table = quote_name(name, DIALECT)
    connection.execute(f"DROP VIEW IF EXISTS {WRITTEN}.{table}; DROP TABLE IF EXISTS {_TEXTS}.{table}")
