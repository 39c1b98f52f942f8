"""Writes rows as an aligned table, JSON or CSV. Rows go to standard output, and everything else to standard error."""

from __future__ import annotations

import sys
from argparse import ArgumentParser
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from grainwise import Problem
from grainwise.db.engine import Row
from grainwise.front.cli.terminal import printable, width
from grainwise.front.encoding import as_json
from grainwise.planner.emit.last_select import Column
from grainwise.service.results import delimited, flag_places, text_value
from grainwise.sql.nodes import NUMERIC

FORMATS = ("table", "json", "csv", "tsv")


def add_format(parser: ArgumentParser) -> None:
    parser.add_argument("-f", "--format", choices=FORMATS, default="table", help="(default: table)")


def table(columns: Sequence[Column], rows: Sequence[Row]) -> str:
    """A dimension that a row is not split by reads "(all)", which stands in for its flag column."""
    flags = flag_places(columns)
    rendered = []
    for index, column in enumerate(columns):
        if column.kind == "flag":
            continue
        cells = ["NULL" if row[index] is None else printable(text_value(row[index], trim=True)) for row in rows]
        if column.type in NUMERIC:
            cells = _on_the_point(cells)
        if column in flags:
            cells = ["(all)" if row[flags[column]] else cell for row, cell in zip(rows, cells, strict=True)]
        name = printable(column)
        size = max(map(width, (name, *cells)))
        padded = [(" " * (size - width(cell)), cell) for cell in (name, "-" * size, *cells)]
        rendered.append([gap + cell if column.type in NUMERIC else cell + gap for gap, cell in padded])
    return "\n".join("  ".join(line).rstrip() for line in zip(*rendered, strict=True))


def write_delimited(columns: Sequence[str], batches: Iterable[list[Row]], format: str) -> None:
    sys.stdout.flush()
    for text in delimited(columns, batches, "\t" if format == "tsv" else ","):
        sys.stdout.buffer.write(text.encode(errors="backslashreplace"))


def write_rows(columns: Sequence[Column], rows: list[Row], format: str) -> None:
    if format == "table":
        print(table(columns, rows))
    else:
        write_delimited(columns, [rows], format)


def write_records(records: Sequence[Mapping[str, Any]], names: Sequence[str], format: str) -> None:
    """The keys `names` of each record, in any of the `FORMATS`."""
    if format == "json":
        write_json([{name: record[name] for name in names} for record in records])
        return
    cells = ([record[name] for name in names] for record in records)
    rows = [tuple(", ".join(cell) if isinstance(cell, list) else text_value(cell) for cell in row) for row in cells]
    write_rows([Column(name) for name in names], rows, format)


def write_json(value: Any) -> None:
    print(as_json(value))


def warn(problems: Iterable[Problem]) -> None:
    for problem in problems:
        note(f"warning: {problem}")


def note(text: str) -> None:
    sys.stdout.flush()
    print(printable(text, keep="\n"), file=sys.stderr)


def _on_the_point(cells: list[str]) -> list[str]:
    """Numbers padded on the right, so that their decimal points line up."""
    tails = [len(cell) - cell.index(".") if "." in cell else 0 for cell in cells]
    longest = max(tails, default=0)
    return [cell + " " * (longest - tail) for cell, tail in zip(cells, tails, strict=True)]
