"""Reads a CSV file as people save it. DuckDB reads the rows; this finds the separator and the header.

DuckDB's own sniffer is not used, because it passes over leading rows that do not fit without saying so.
"""

from __future__ import annotations

import csv
import glob
import io
import re
from collections import Counter
from collections.abc import Collection, Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import duckdb
from msgspec.structs import replace

from grainwise.catalog.tables import Caveat
from grainwise.db.files.cells import Cells
from grainwise.db.files.faults import empty_file
from grainwise.db.files.spellings import MISSING
from grainwise.db.files.stated import stated_for
from grainwise.db.files.text import copy_as_utf8
from grainwise.db.files.titles_and_totals import is_figure, trim_margins
from grainwise.sql.dialects.duckdb import DIALECT
from grainwise.sql.quoting import output_names, quote_text

_SEPARATORS = ",;\t|"
_HEAD_CHARACTERS = 130_000
_HEAD_ROWS = 200
_TITLE_ROWS = 30
_MARGIN_LINES = 20
_TAIL_BYTES = 8_000
_LINE_BYTES = 16_000_000
_BLOCK_BYTES = 1 << 20
_SPACES = " \u00a0"


class Outline(NamedTuple):
    """Where the table lies in a file of UTF-8 text."""

    path: Path
    separator: str
    start: int
    """The number of its first row, from 0."""
    header: list[str]
    """Its cells are empty if that row is data."""
    is_named: bool
    spaces: str
    """The kinds of space that a cell may begin or end with."""

    @property
    def columns(self) -> list[str]:
        return [f"c{n}" for n in range(len(self.header))]


def read_csv(connection: duckdb.DuckDBPyConnection, path: Path, scratch: Path) -> Cells:
    copy_as_utf8(path, scratch)
    return read_cells(connection, outline_of(scratch, stated_for(path.name).separator))


def outline_of(path: Path, separator: str) -> Outline:
    """An empty `separator` is to be found."""
    head = _head(path)
    separator = separator or _separator(head)
    rows = _rows(head, separator)
    start = _first_row(rows)
    is_named = not _is_data(rows[start], next((row for row in rows[start + 1 :] if any(row)), []))
    header = rows[start] if is_named else [""] * len(rows[start])
    is_tidy = path.stat().st_size < _HEAD_CHARACTERS and not _any_padded(head, separator)
    return Outline(path, separator, start, header, is_named, "" if is_tidy else _spaces_in(path))


def _separator(head: str) -> str:
    fits = {candidate: _fit(_rows(head, candidate)) for candidate in _SEPARATORS if candidate in head}
    if any(count for count, _ in fits.values()):
        return max(fits, key=fits.__getitem__)
    # One column, whose values may hold commas.
    return "\x1f" if re.search(r"^[^\",\n]*,", head, re.MULTILINE) else ","


def read_cells(
    connection: duckdb.DuckDBPyConnection, outline: Outline, numbers: Collection[int] | None = None
) -> Cells:
    """Fills ``temp.cells``. A sheet lists its columns that hold real `numbers`."""
    fill = f"CREATE OR REPLACE TEMP TABLE cells AS {rows_sql(outline, outline.columns)}"
    try:
        connection.execute(fill)
    except duckdb.InvalidInputException as error:
        if "Expected Number of Columns" not in str(error) or not _even_out(outline):
            raise
        connection.execute(fill)
    caveats = trim_margins(connection, outline.header, footer_rows(outline))
    cells = cells_of(connection, outline, numbers)
    return replace(cells, caveats=[*cells.caveats, *caveats])


def cells_of(connection: duckdb.DuckDBPyConnection, outline: Outline, numbers: Collection[int] | None = None) -> Cells:
    """Names the columns of ``temp.cells``, but for those that have neither a header nor a value."""
    header, columns = outline.header, outline.columns
    names = output_names((" ".join(cell.split()) or f"column{n}" for n, cell in enumerate(header, 1)), DIALECT)
    caveats = [] if outline.is_named else [Caveat("note", "Its first row is data, so the columns are numbered.")]
    kept = list(range(len(header)))
    if not all(header):
        [filled] = connection.execute("SELECT count(COLUMNS(*)) FROM temp.cells").fetchall()
        kept = [n for n in kept if header[n] or filled[n]]
    plain = [columns[n] for n in kept if n in (numbers or ())]
    return Cells({columns[n]: names[n] for n in kept}, caveats, [], plain, outline.separator == "," and numbers is None)


def rows_sql(outline: Outline, padded: Collection[str], line_bytes: int = _LINE_BYTES) -> str:
    """The rows that are not empty, as text. The cells of the `padded` columns are trimmed."""
    path, columns, spaces = outline.path, outline.columns, outline.spaces
    # The reader's buffers are a multiple of this, and cost more than the rows of a small file.
    longest = min(path.stat().st_size + 1024, line_bytes)
    options = (
        f"auto_detect = false, header = false, sep = {quote_text(outline.separator, DIALECT)}, "
        f"skip = {outline.start + outline.is_named}, "
        f"""columns = {dict.fromkeys(columns, "VARCHAR")}, quote = '"', escape = '"', """
        f"max_line_size = {longest}, buffer_size = {2 * longest}, hive_partitioning = false"
    )
    values = (
        f"{_trimmed(column, spaces)} AS {column}" if spaces and column in padded else column for column in columns
    )
    rows = f"SELECT {', '.join(values)} FROM read_csv({quote_text(glob.escape(str(path)), DIALECT)}, {options})"
    return f"FROM ({rows}) WHERE coalesce({', '.join(columns)}) IS NOT NULL"


def _trimmed(cell: str, spaces: str) -> str:
    """Trimming is slow, and few cells need it. An empty one is NULL already."""
    padded = " OR ".join(f"{end}({cell}, '{space}')" for end in ("prefix", "suffix") for space in spaces)
    return f"CASE WHEN {padded} THEN nullif(trim({cell}), '') ELSE {cell} END"


def _spaces_in(path: Path) -> str:
    """The kinds of space that a file may hold. Looking for one byte costs far less than looking at each cell."""
    found: set[str] = set()
    with path.open("rb") as file:
        while block := file.read(_BLOCK_BYTES):
            found.update(space for space in _SPACES if space.encode()[-1] in block)
    return "".join(sorted(found))


def _any_padded(text: str, separator: str) -> bool:
    edge = f'[\n"{re.escape(separator)}]'
    return re.search(f"{edge}[ \u00a0]|[ \u00a0]{edge}", f"\n{text}\n") is not None


def _even_out(outline: Outline) -> bool:
    """Gives the header's width to the rows that lack nothing by it, and says whether there were any.

    Those are rows that differ only in separators at their end, and the lines of a footer: no row that is cut short.
    """
    path, separator, start, header, *_ = outline
    width = len(header)
    named = max((n for n, cell in enumerate(header, 1) if cell), default=width)
    even = path.with_suffix(".even")
    is_changed = False
    after_gap = False
    footer = 0  # The number of its first line
    with path.open(encoding="utf-8", newline="") as file, even.open("w", encoding="utf-8", newline="") as out:
        writer = csv.writer(out, delimiter=separator, lineterminator="\n")
        try:
            for n, row in enumerate(csv.reader(file, delimiter=separator)):
                if n > start and any(row):
                    is_short = len(row) < named
                    if footer and (not is_short or n - footer >= _MARGIN_LINES):
                        return False
                    if is_short and (after_gap or footer) and not is_figure(row[0]):
                        footer = footer or n
                        row = [separator.join(row), *[""] * (width - 1)]
                        is_changed = True
                    elif len(row) != width and not is_short and not any(row[width:]):
                        row = [*row, *[""] * width][:width]
                        is_changed = True
                after_gap = not any(row)
                writer.writerow(row)
        except csv.Error:
            return False
    even.replace(path)
    return is_changed


def last_rows(outline: Outline) -> Iterator[list[str]]:
    """The cells of the file's last rows, from the end."""
    with outline.path.open("rb") as file:
        file.seek(max(0, outline.path.stat().st_size - _TAIL_BYTES))
        lines = file.read().decode(errors="replace").rstrip(f"\n{outline.separator}").split("\n")[-_TITLE_ROWS:]
    row = ""
    while lines:
        row = f"{lines.pop()}\n{row}"
        # Above an odd number of quotes, a cell goes on.
        if row.count('"') % 2 == 0 or not lines:
            yield next(csv.reader(io.StringIO(row), delimiter=outline.separator)) or [""]
            row = ""


def footer_rows(outline: Outline) -> int:
    """How many lines of one cell each end the file, set apart from the rows by an empty one."""
    count = footer = 0
    for first, *others in last_rows(outline):
        if any(others) or is_figure(first):
            return footer
        if first:
            count += 1
        else:
            footer = count
    return 0


def _head(path: Path) -> str:
    with path.open(encoding="utf-8", newline="") as file:
        return file.read(_HEAD_CHARACTERS)


def _rows(head: str, separator: str) -> list[list[str]]:
    reader = csv.reader(io.StringIO(head, newline=""), delimiter=separator, skipinitialspace=True)
    return [[cell.strip() for cell in row] for row in islice(reader, _HEAD_ROWS)]


def _fit(rows: list[list[str]]) -> tuple[int, int]:
    """How many rows a separator splits alike, less those among them that it does not; and into how many cells."""
    filled = [row for row in rows if any(row)]
    widths = Counter(len(row) for row in filled if len(row) > 1)
    count, width = max(((count, width) for width, count in widths.items()), default=(0, 0))
    above = next((at for at, row in enumerate(filled) if len(row) == width), 0)
    # A comma splits every 12,5 of a single column alike, or its one "Smith, Bo", but not the header above them.
    figures = width == 2 and all(is_figure(cell) for row in filled[above:] for cell in row)
    if not count or (
        above and len(filled[above - 1]) == 1 and (figures or (count == 1 and rows[above] is filled[above]))
    ):
        return 0, 0
    return max(1, 2 * count + above - len(filled)), width


def _first_row(rows: list[list[str]]) -> int:
    """Where the table starts, below any titles, export details and group names."""
    filled = [(at, row, sum(map(bool, row))) for at, row in enumerate(rows) if any(row)]
    if not filled:
        raise empty_file()
    width = Counter(len(row) for _, row, _ in reversed(filled)).most_common(1)[0][0]
    wide = sum(count > 1 for _, _, count in filled) >= sum(count == 1 for _, _, count in filled[:10]) / 4

    def is_title(index: int) -> bool:
        at, row, count = filled[index]
        later = filled[index + 1 : index + _TITLE_ROWS]
        if count == 1 and wide and (len(row) < width or row[0] or len(row) > 2):
            return True
        if width == 1:
            heads = len(later) > 1 and not is_figure(later[0][1][0]) and is_figure(later[1][1][0])
            return heads and later[0][0] > at + 1
        if count == width - 1 and not row[0]:
            # Only the column of row numbers has no name.
            return False
        for position, (below, other, more) in enumerate(later):
            if len(other) == width and not any(is_figure(cell) or cell in MISSING for cell in other):
                heads = any(is_figure(cell) for _, data, _ in later[position + 1 : position + 3] for cell in data)
                apart = not any(rows[below - 1]) and below > at + 1
                remark = row[0].endswith(":") or row[0].startswith("# ") or len(row) != width
                if (more > count and (heads or more >= 2 * count)) or (remark and (apart or heads)):
                    return True
            elif more >= count and len(other) == width and not other[0].endswith(":"):
                break
        return False

    return next((filled[index][0] for index in range(len(filled)) if not is_title(index)), filled[0][0])


def _is_data(row: list[str], following: list[str]) -> bool:
    """Whether the first row is like the second, and no header. Years and dates may head columns of amounts."""
    shapes = [[re.sub(r"\d+", "9", cell) if is_figure(cell) else "" for cell in cells] for cells in (row, following)]
    figures = [cell for cell in row if is_figure(cell)]
    counting = all(map(str.isdecimal, figures)) and figures == sorted(figures, key=int) and len(figures) > 1
    return bool(figures) and shapes[0] == shapes[1] and not counting and not re.fullmatch(r"(19|20)\d\d", figures[-1])
