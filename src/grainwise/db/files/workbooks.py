"""Reads the sheets of Excel and OpenDocument workbooks. Each is written out as text, and then read as a CSV file is."""

from __future__ import annotations

import csv
import re
import unicodedata
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path
from typing import Any

import duckdb
from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum

from grainwise import limits
from grainwise.catalog.tables import Caveat
from grainwise.db.files.cells import Cells
from grainwise.db.files.csv import outline_of, read_cells
from grainwise.db.files.faults import empty_file
from grainwise.db.files.sheet_looks import looks_of
from grainwise.db.files.still_written import at_rest
from grainwise.problems import Error

_DATA_MODEL = "The tables of its Power Pivot data model are not read. Load them into sheets, or export them as CSV."
_EXTENT = re.compile(rb'<(?:\w+:)?dimension ref="[A-Z]+\d+:([A-Z]{1,3})(\d{1,7})"')
_FILLED = re.compile(rb'<(?:\w+:)?c r="([A-Z]{1,3})(\d{1,7})"[^<>/]*><(?!/)')


def sheet_names(path: Path) -> list[str]:
    """Those that hold anything."""
    with _opened(path) as book:
        sheets = [sheet.name for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
        filled = (name for name in sheets if book.get_sheet_by_name(name, load_merged_cells=False).height)
        found = list(filled) if sheets[1:] else sheets
    if _has_data_model(path) and not (found and _is_filled(path, found[0])):
        raise Error.of("FILE_NOT_READABLE", f"Its sheets are empty. {_DATA_MODEL}")
    if not found:
        raise empty_file()
    return found


def _is_filled(path: Path, sheet: str) -> bool:
    with _opened(path) as book:
        return bool(book.get_sheet_by_name(sheet, load_merged_cells=False).height)


def read_sheet(connection: duckdb.DuckDBPyConnection, path: Path, name: str, scratch: Path) -> Cells:
    with at_rest(path), _opened(path) as book:
        merges = path.suffix.lower() != ".ods"
        sheet = book.get_sheet_by_name(name, load_merged_cells=merges)
        rows: list[list[Any]] = sheet.to_python(preserve_errors=True)
        top, left = sheet.start or (0, 0)
        looks = looks_of(path, name)
        for (down, across), text in looks.codes.items():
            rows[down - top][across - left] = text
        for (first, column), (last, _) in sheet.merged_cell_ranges if merges else looks.merged:
            # A label merged down beside five rows describes all five. An amount must still count once.
            span = rows[first - top : last - top + 1] if first >= top and 0 <= column - left < sheet.width else []
            for row in span[1:]:
                row[column - left] = "" if isinstance(span[0][column - left], int | float) else span[0][column - left]
    numbers = {n for row in rows for n, cell in enumerate(row) if type(cell) is float and not cell.is_integer()}
    spans = {n for row in rows for n, cell in enumerate(row) if type(cell) is timedelta}
    with scratch.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows(map(_text, row) for row in rows)
    cells = read_cells(connection, outline_of(scratch, ","), numbers | spans)
    for label in filter(None, (cells.names.get(f"c{n}") for n in sorted(spans))):
        cells.caveats.append(Caveat("note", f"Column {label!r} holds durations, which are counted in days.", label))
    if _has_data_model(path):
        cells.caveats.append(Caveat("note", _DATA_MODEL))
    return cells


def _has_data_model(path: Path) -> bool:
    if not zipfile.is_zipfile(path):
        return False
    with zipfile.ZipFile(path) as archive:
        return any(name.startswith(("xl/model/", "xl/customData/")) for name in archive.namelist())


def _text(cell: Any) -> str:
    match cell:
        case str():
            return unicodedata.normalize("NFC", cell.replace("\r\n", "\n").replace("\r", "\n"))
        case float():
            # A spreadsheet shows 15 digits, so 0.1 + 0.2 is 0.3 there.
            return str(int(cell)) if cell.is_integer() and abs(cell) < 1e18 else f"{cell:.15g}"
        case timedelta():
            return repr(cell / timedelta(days=1))
    return str(getattr(cell, "value", cell))


@contextmanager
def _opened(path: Path) -> Iterator[CalamineWorkbook]:
    try:
        _check_size(path)
        with CalamineWorkbook.from_path(path) as book:
            yield book
    except OSError as error:
        hint = "Check that it is there, and that this user may read it."
        raise Error.of("FILE_NOT_READABLE", f"It cannot be opened: {error.strerror or error}.", hint) from error
    except (CalamineError, zipfile.BadZipFile) as error:
        message = "It is not a workbook that can be read: it is damaged, has a password, or is another kind of file."
        hint = "Open it in a spreadsheet, and save it again without a password."
        raise Error.of("FILE_NOT_READABLE", message, hint) from error


def _check_size(path: Path) -> None:
    """A sheet is held whole in memory, so one stray cell in its far corner would take all of it."""
    if not zipfile.is_zipfile(path):
        return
    with zipfile.ZipFile(path) as archive:
        if sum(part.file_size for part in archive.infolist()) > limits.WORKBOOK_BYTES:
            message = f"It unpacks to more than {limits.WORKBOOK_BYTES:,} bytes."
            raise Error.of("LIMIT_EXCEEDED", message, "Save its sheets as CSV files.")
        for sheet in archive.infolist():
            if "worksheets/" in sheet.filename and sheet.filename.endswith(".xml"):
                _check_extent(archive, sheet)


def _check_extent(archive: zipfile.ZipFile, sheet: zipfile.ZipInfo) -> None:
    # A filled cell takes some thirty bytes, so a sheet with more cells than bytes is nearly empty.
    most = min(max(sheet.file_size, limits.SPARSE_SHEET_CELLS), limits.SHEET_CELLS)
    with archive.open(sheet) as part:
        head = part.read(4096)
        corners = _EXTENT.findall(head)
        if sheet.file_size < limits.SHEET_CELLS and (not corners or _cells(*corners[0]) > most):
            # The stated extent includes cells that only have a format, and those cost nothing.
            last = {b"A": 1} | {cell[1]: int(cell[2]) for cell in _FILLED.finditer(head + part.read())}
            corners = [(max(last, key=lambda column: _cells(column, 1)), max(last.values()))]
    for column, row in corners:
        if _cells(column, row) > most:
            message = f"A sheet reaches to cell {column.decode()}{int(row)}, past {most:,} cells."
            raise Error.of("LIMIT_EXCEEDED", message, "Delete the rows and columns beyond the table.")


def _cells(column: bytes, row: bytes | int) -> int:
    return int(row) * sum((letter - 64) * int(26**n) for n, letter in enumerate(column[::-1]))
