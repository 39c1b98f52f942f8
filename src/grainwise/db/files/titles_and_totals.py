"""Takes out the rows of a report that are no data: a total, a row of units, a footnote, the header once more.

A row goes only if it provably is one of those, and a caveat says so. One that merely looks like a total is an error.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence

import duckdb

from grainwise.catalog.tables import Caveat
from grainwise.db.engine import Row
from grainwise.db.files.cell_formats import repetitive_columns
from grainwise.db.files.spellings import MISSING, NUMBER_READINGS
from grainwise.problems import Error
from grainwise.sql.dialects.duckdb import DIALECT
from grainwise.sql.quoting import quote_text

_SUMS = r"(grand |sub-?|sous-)?(totale?s?|totaal|sum|summe|summa|suma|somme|gesamt\w*|insgesamt|итого|合計|合计)"
_TOTAL = re.compile(rf"{_SUMS}\W*", re.IGNORECASE)
_SUMMARY = re.compile(rf"(.* )?{_SUMS}(\W.*)?|(average|mean|count|overall|all)\W*", re.IGNORECASE)
_LABEL = re.compile(rf"(?i)(.* )?{_SUMS}( .*|:)?")
_BALANCE = re.compile(
    r"((opening|closing|beginning|starting|ending|previous|new|final) balance|balance( (brought|carried))? forward"
    r"|balance [bc]/[fd]|(anfangs|end|schluss|begin|eind)saldo|(alter |neuer )?kontostand"
    r"|(saldo|solde) (inicial|initial|iniziale|finale?))(\W.*)?",
    re.IGNORECASE,
)
_FIGURE = re.compile(r"[^\w]*\d[\d\W]*([eET][-+\d:.]+Z?)?")
_UNIT = re.compile(r"[(\[]\D{1,20}[)\]]|(in )?\W{0,2}[^\W\d]{0,3}\W?(/\w{1,3})?|units|pieces|count")
_CELLS = "COLUMNS('^c')"
"""A view has `rowid` among its columns."""
_LABEL_COLUMNS = 3
_SAMPLE_ROWS = 100
_MARGIN_ROWS = 10


def is_figure(cell: str | None) -> bool:
    """Whether it is a number or a date in some spelling."""
    return bool(cell and _FIGURE.fullmatch(cell))


def trim_margins(connection: duckdb.DuckDBPyConnection, header: Sequence[str], footer: int) -> list[Caveat]:
    """Deletes them from ``temp.cells``, and returns a caveat for each. The last `footer` rows are known to be none."""
    caveats = []
    rows = _edge(connection, "first")
    is_whole = len(rows) < _SAMPLE_ROWS
    if not is_whole or any(cell == name for row in rows for cell, name in zip(row[1:], header, strict=True)):
        [(count,)] = connection.execute(f"DELETE FROM temp.cells WHERE {repeats_header(header)}").fetchall()
        if count:
            caveats.append(Caveat("row_left_out", "Its header is repeated among the rows, and was left out."))
    if footer:
        rowid, *first = _edge(connection, "last")[footer - 1]
        connection.execute(f"DELETE FROM temp.cells WHERE rowid >= {rowid}")
        text = f"Its last {footer} lines ({_shown(tuple(first))}) are a footer, and were left out."
        caveats.append(Caveat("row_left_out", text))
    for end in ("last", "first"):
        for _ in range(_MARGIN_ROWS):
            if caveats or (end == "last" and not is_whole):
                edge = _edge(connection, end)
            else:
                edge = rows if end == "first" else rows[::-1]
            kind = len(edge) > 1 and _kind(connection, edge[0][0], edge[0][1:], [row[1:] for row in edge[1:]], end)
            if not kind:
                if len(edge) > 1 and _may_be_a_balance(edge[0][1:], edge[1][1:]):
                    text = f"Its {end} row ({_shown(edge[0][1:])}) is read as data. If it is a balance, delete it."
                    caveats.append(Caveat("row_in_doubt", text))
                break
            connection.execute(f"DELETE FROM temp.cells WHERE rowid = {edge[0][0]}")
            caveats.append(
                Caveat("row_left_out", f"Its {end} row ({_shown(edge[0][1:])}) is {kind}, and was left out.")
            )
    labels = {cell for row in rows for cell in row[1 : _LABEL_COLUMNS + 1] if cell}
    if is_whole and not any(map(_LABEL.fullmatch, labels)):
        return caveats
    return caveats + inner_totals(connection, [f"c{n}" for n in range(len(header))])


def repeats_header(header: Sequence[str]) -> str:
    """As a condition on a row's cells. One name alone may be a value too."""
    same = [f"c{n} = {quote_text(cell, DIALECT)}" for n, cell in enumerate(header) if cell]
    return " AND ".join(same) if len(same) > 1 else "false"


def has_margins(connection: duckdb.DuckDBPyConnection) -> bool:
    """Whether `trim_margins` would drop the first or the last row of ``temp.cells``, or doubt it."""
    for end in ("last", "first"):
        edge = _edge(connection, end)
        rows = [row[1:] for row in edge]
        if len(rows) < 2 or _kind(connection, edge[0][0], rows[0], rows[1:], end) or _may_be_a_balance(*rows[:2]):
            return True
    return False


def is_summary(cell: str) -> bool:
    """Whether it may be the label of a total or a balance."""
    return bool(_SUMMARY.fullmatch(cell) or _BALANCE.fullmatch(cell))


def _edge(connection: duckdb.DuckDBPyConnection, end: str) -> list[Row]:
    """The rows from one end inwards, each after its number."""
    every = f"SELECT rowid, {_CELLS} FROM temp.cells"
    if end == "first":
        return connection.execute(f"{every} LIMIT {_SAMPLE_ROWS}").fetchall()
    # Deleting rows leaves the numbers of the others, so this keeps enough of them, and spares sorting them all.
    [(count,)] = connection.execute("SELECT count(*) FROM temp.cells").fetchall()
    last = f"WHERE rowid >= {count - _SAMPLE_ROWS} ORDER BY rowid DESC"
    return connection.execute(f"{every} {last} LIMIT {_SAMPLE_ROWS}").fetchall()


def _is_label(cell: str) -> str:
    """A text that sorts before every letter and has no space is a number or a date, and is spared the pattern."""
    matches = f"regexp_full_match({cell}, {quote_text(_LABEL.pattern, DIALECT)})"
    return f"CASE WHEN {cell} >= 'A' OR contains({cell}, ' ') THEN {matches} ELSE false END"


def inner_totals(connection: duckdb.DuckDBPyConnection, texts: Collection[str]) -> list[Caveat]:
    """A subtotal leaves empty a column that all real rows fill. Total may also be an oil company.

    `texts` are the columns of ``temp.cells`` that may hold words.
    """
    suspects = [f"c{n}" for n in range(_LABEL_COLUMNS) if f"c{n}" in texts]
    for cell in repetitive_columns(connection, suspects):
        any_label = f"SELECT bool_or({_is_label(cell)}) FROM (SELECT DISTINCT {cell} FROM temp.cells)"
        if connection.execute(any_label).fetchall() != [(True,)]:
            suspects.remove(cell)
    labelled = " OR ".join(map(_is_label, suspects)) or "false"
    rows = connection.execute(f"SELECT {_CELLS} FROM temp.cells WHERE {labelled} LIMIT {_SAMPLE_ROWS}").fetchall()
    empty = [f"c{n}" for n, column in enumerate(zip(*rows, strict=True)) if not any(column)]
    if empty and any(map(is_figure, rows[0])):
        complete = " OR ".join(f"count({column}) = count(*)" for column in empty)
        others = f"SELECT count(*) > 1 AND ({complete}) FROM temp.cells WHERE NOT ({labelled})"
        if connection.execute(others).fetchall() == [(True,)]:
            raise _doubtful(f"The row ({_shown(rows[0])})")
    plain = [row for row in rows if any(cell and _TOTAL.fullmatch(cell) for cell in row[:_LABEL_COLUMNS])]
    if not plain:
        return []
    return [Caveat("row_in_doubt", f"The row ({_shown(plain[0])}) is read as data. If it is a total, delete it.")]


def _doubtful(row: str) -> Error:
    message = f"{row} looks like a total, which must not be summed with the others."
    return Error.of(
        "AMBIGUOUS_VALUE",
        message,
        "Delete it, with any subtotals. If it is data, fill its cells or move it among the others.",
    )


def _balance_label(row: Row) -> int | None:
    return next((n for n, cell in enumerate(row) if cell and _BALANCE.fullmatch(cell)), None)


def _may_be_a_balance(row: Row, neighbour: Row) -> bool:
    """One with no amount, but only a running balance, adds nothing to a sum."""
    lacks_amount = any(is_figure(other) and not cell for cell, other in zip(row, neighbour, strict=True))
    return _balance_label(row) is not None and not lacks_amount


def _is_balance(connection: duckdb.DuckDBPyConnection, rowid: int, row: Row, others: list[Row]) -> bool:
    """Whether it is labelled so, and either has no date where the others begin with one, or is the sum of them."""
    label = _balance_label(row)
    if label is None or any(other[label] == row[label] for other in others):
        return False
    dated = sum(bool(re.search(r"\d", other[0] or "")) for other in others)
    if 2 * dated > len(others) and (label == 0 or not row[0]):
        return True
    amounts = [n for n, cell in enumerate(row) if n > label and is_figure(cell)]
    return bool(amounts) and len(others) > 1 and all(_sums(connection, rowid, amounts))


def _kind(connection: duckdb.DuckDBPyConnection, rowid: int, row: Row, others: list[Row], end: str) -> str | None:
    if _is_balance(connection, rowid, row, others):
        return "a balance"
    if all(row) and not any(map(_SUMMARY.fullmatch, row)) and any(map(is_figure, row)):
        return None
    columns = [[cell for cell in column if cell] for column in zip(*others, strict=True)]
    # The rows beside a margin may be margins too.
    most = len(others) - min(_MARGIN_ROWS, len(others) // 3)
    figures = [2 * sum(map(is_figure, column)) > len(column) for column in columns]
    gaps = sum(not cell and len(column) >= most for cell, column in zip(row, columns, strict=True))
    words = [n for n, cell in enumerate(row) if cell and not is_figure(cell) and cell not in MISSING]
    amounts = [n for n, cell in enumerate(row) if is_figure(cell) and figures[n]]
    total = any(_TOTAL.fullmatch(row[n]) for n in words)

    if words and not amounts and len(row) > 1:
        misplaced = all(figures[n] for n in words) and not any(map(is_figure, row))
        if total and gaps:
            return "a total"
        if misplaced and end == "first" and all(_UNIT.fullmatch(row[n]) for n in words):
            return "a row of units"
        if (
            end == "last"
            and len(words) == 1
            and gaps > 1
            and " " in row[words[0]]
            and (misplaced or ":" in row[words[0]])
        ):
            return "a footnote"
    summary = total or (len(words) == 1 and _SUMMARY.fullmatch(row[words[0]]) is not None)
    if not amounts or not (total or (gaps and (summary or (end == "last" and not words)))):
        return None
    sums = _sums(connection, rowid, amounts)
    if any(sums) and summary:
        return "the total of the others"
    # With no other name beside it, as a city beside the oil company, nothing speaks for its being data.
    bare = total and all(_SUMMARY.fullmatch(row[n]) for n in words)
    if bare or (summary and (gaps or len(row) == 2) and end == "last") or (all(sums) and len(others) > 1):
        raise _doubtful(f"Its {end} row ({_shown(row)})")
    return None


def _sums(connection: duckdb.DuckDBPyConnection, rowid: int, columns: list[int]) -> list[bool]:
    """For each of a row's columns, whether it holds the sum of the other rows, give or take their rounding."""

    def adds_up(value: str) -> str:
        own = f"sum({value}) FILTER (rowid = $row)"
        rest = f"sum({value}) FILTER (rowid <> $row)"
        return f"coalesce({own} <> 0 AND abs({own} - {rest}) <= 0.006 * sqrt(count(*)) + 1e-9 * abs({own}), false)"

    tests = [" OR ".join(adds_up(reading.format(f"c{n}")) for reading in NUMBER_READINGS) for n in columns]
    return list(connection.execute(f"SELECT {', '.join(tests)} FROM temp.cells", {"row": rowid}).fetchall()[0])


def _shown(row: Row) -> str:
    text = ", ".join(filter(None, row))
    return text if len(text) < 60 else f"{text[:57]}..."
