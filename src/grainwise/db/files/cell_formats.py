"""Gives columns of text their types. A spelling is taken only if every value fits it, and only if no rival does."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Mapping
from contextlib import suppress
from datetime import date
from functools import cached_property
from typing import NamedTuple

import duckdb

from grainwise.catalog.tables import Caveat
from grainwise.db.files.spellings import (
    CURRENCY,
    DECIMAL,
    INTEGER,
    ISO_DATE,
    KEPT_AS_TEXT,
    KINDS,
    MISSING,
    MISSING_IN_SQL,
    ONLY_IF_STATED,
    RIVALS,
    SPELLINGS,
    WITH_POINT,
    Spelling,
    matcher,
)
from grainwise.db.files.stated import DATE_ORDER, DECIMAL_MARK
from grainwise.names import patterns
from grainwise.problems import Error
from grainwise.sql.dialects.duckdb import DIALECT
from grainwise.sql.quoting import quote_text

_EXACT_PLACES = 6
_SAMPLE_ROWS = 200
_MANY_ROWS = 100_000
_MANY_REPEATS = 5


class Writing(NamedTuple):
    """A way to write values that loses nothing, so that their text need not be kept."""

    text: str
    """That of the value ``{0}``."""
    test: str
    """Whether ``{1}``, which reads as ``{0}``, is that text. It may be quicker than writing it."""


AS_PRINTED = Writing("CAST({0} AS VARCHAR)", "CAST({0} AS VARCHAR) = {1}")
_NO_ZEROS = f"rtrim({AS_PRINTED.text}, '0')"
_CUT_SHORT = f"prefix({AS_PRINTED.text}, {{1}}) AND NOT suffix({{1}}, '.')"
_SHORTEST = {
    0: Writing(f"rtrim({_NO_ZEROS}, '.')", _CUT_SHORT + " AND NOT (suffix({1}, '0') AND contains({1}, '.'))"),
    1: Writing(
        f"CASE WHEN suffix({_NO_ZEROS}, '.') THEN {_NO_ZEROS} || '0' ELSE {_NO_ZEROS} END",
        _CUT_SHORT + " AND contains({1}, '.') AND (NOT suffix({1}, '0') OR suffix({1}, '.0'))",
    ),
}
"""How programs write 12.00 and 12.50, by their fewest places: a spreadsheet 12 and 12.5, and Python 12.0 and 12.5."""


class Conversion(NamedTuple):
    """How one column of ``temp.cells`` gets its type, in SQL."""

    value: str
    writing: Writing | None
    """None if the cells' text must be kept."""
    condition: str
    """On one more cell, with its value named by `value_of`. If it holds, that cell would change none of this."""


class _Extent(NamedTuple):
    """Of a column of numbers."""

    most_places: int
    fewest_places: int
    largest: float
    are_whole: bool


def value_of(column: str) -> str:
    return f"{column}_value"


def typed_columns(
    connection: duckdb.DuckDBPyConnection,
    names: Mapping[str, str],
    plain: Collection[str],
    decimal_point: bool,
    stated: set[str],
) -> tuple[dict[str, Conversion], list[Caveat]]:
    """The conversions of those columns of ``temp.cells`` that do not stay text, and caveats.

    `names` are by column, in SQL. The `plain` ones are known to have a decimal point, and `decimal_point` says that it
    is likelier in the others. A style that is `stated` rules out its rivals.
    """
    if not names:
        return {}, []
    head = connection.execute(f"SELECT {', '.join(names)} FROM temp.cells LIMIT {_SAMPLE_ROWS}").fetchall()
    columns = [_Column(connection, sql, name, [row[n] for row in head]) for n, (sql, name) in enumerate(names.items())]
    repetitive = repetitive_columns(connection, names) if len(head) == _SAMPLE_ROWS else []
    for column in columns:
        column.is_repetitive = column.sql in repetitive
    ruled_out = {style for rivals in RIVALS if rivals & stated for style in rivals - stated}
    spellings = [spelling for spelling in SPELLINGS if spelling.style not in ruled_out]
    spellings += [spelling for spelling in ONLY_IF_STATED if spelling.style in stated]
    with_point = [s for s in SPELLINGS if s in WITH_POINT or s is DECIMAL or s is INTEGER]
    with_point += [spelling for spelling in spellings if spelling.type != "NUMBER"]
    fitting = [column.fitting(with_point if column.sql in plain else spellings) for column in columns]
    sure = [found for column, found in zip(columns, fitting, strict=True) if column.sql not in plain]
    settled = {found[0].style for found in sure if len(found) == 1}
    conversions = {}
    caveats = []
    for column, found in zip(columns, fitting, strict=True):
        if not found:
            caveats += column.near_miss()
            continue
        spelling = column.settle(found, settled, decimal_point) if len(found) > 1 else found[0]
        conversions[column.sql] = column.converted(spelling)
        if len(found) > 1:
            # One more cell may rule out either rival, or make the column ambiguous.
            conversions[column.sql] = conversions[column.sql]._replace(condition="false")
        caveats += column.day_numbers()
        if spelling.remark:
            caveats.append(Caveat("note", f"In column {column.name!r}, {spelling.remark}.", column.name))
    for sql in repetitive:
        connection.execute(f"DROP TABLE IF EXISTS temp.distinct_{sql}")
    return conversions, caveats


def repetitive_columns(connection: duckdb.DuckDBPyConnection, columns: Collection[str]) -> list[str]:
    """Those of a long ``temp.cells`` with so few values that testing each once is quicker than testing each row."""
    [(rows,)] = connection.execute("SELECT count(*) FROM temp.cells").fetchall()
    if rows < _MANY_ROWS or not columns:
        return []
    estimates = ", ".join(f"stats({column}).approx_unique" for column in columns)
    [counts] = connection.execute(f"SELECT {estimates} FROM temp.cells LIMIT 1").fetchall()
    return [column for column, count in zip(columns, counts, strict=True) if (count or rows) * _MANY_REPEATS < rows]


class _Column:
    def __init__(self, connection: duckdb.DuckDBPyConnection, sql: str, name: str, head: list[str | None]) -> None:
        self.connection = connection
        self.sql = sql
        self.name = name
        self.values = f"(SELECT {sql} AS v FROM temp.cells WHERE v NOT IN ({MISSING_IN_SQL}))"
        self.is_whole = len(head) < _SAMPLE_ROWS
        """Whether the sample is all of the column, so that most questions need no statement."""
        self.is_repetitive = False
        self.sample = [value for value in head if value is not None and value not in MISSING]
        self.has_marks = any(value in MISSING for value in head)
        if not self.is_whole and 2 * len(self.sample) < _SAMPLE_ROWS:
            self.sample = [row[0] for row in connection.execute(f"FROM {self.values} LIMIT {_SAMPLE_ROWS}").fetchall()]

    @cached_property
    def unordered(self) -> str:
        """As `values`, for a question whose answer depends neither on their order nor on their repeats."""
        if not self.is_repetitive:
            return self.values
        table = f"distinct_{self.sql}"
        self.connection.execute(f"CREATE OR REPLACE TEMP TABLE {table} AS SELECT DISTINCT v FROM {self.values}")
        return f"temp.{table}"

    def fitting(self, spellings: list[Spelling]) -> list[Spelling]:
        """The first spelling that fits every value, with its rival if that fits too."""
        found: list[Spelling] = []
        if self.sample:
            for spelling in spellings:
                rival = (
                    len(found) == 1 and found[0].style not in ("", spelling.style) and spelling.type == found[0].type
                )
                # A few values rule out nearly every spelling, so that few are tried on all of them.
                if (rival or not found) and all(map(matcher(spelling), self.sample)) and self._fits(spelling):
                    found.append(spelling)
        return found

    def _fits(self, spelling: Spelling) -> bool:
        """Whether all values do, given that the sample matches its pattern."""
        if self.is_whole and spelling in (INTEGER, DECIMAL) and max(map(len, self.sample)) < 19:
            return True
        if self.is_whole and spelling is ISO_DATE and all(map(_is_date, self.sample)):
            return True
        if spelling in (INTEGER, ISO_DATE):
            # Printing a value back costs less than matching a pattern.
            same = f"CAST(TRY_CAST(v AS {spelling.type}) AS VARCHAR) IS NOT DISTINCT FROM v"
            return self._first(f"FROM {self.unordered} WHERE NOT ({same})") is None
        return self._first(f"FROM {self.unordered} WHERE NOT {spelling.fits('v')}") is None and not self._mixed(
            spelling
        )

    def settle(self, rivals: list[Spelling], settled: set[str], decimal_point: bool) -> Spelling:
        """Two spellings fit. The file's other columns may say which it uses."""
        known = [spelling for spelling in rivals if spelling.style in settled]
        if len(known) == 1:
            return known[0]
        first, second = (spelling.value.format("v") for spelling in rivals)
        example = self._first(f"FROM {self.values} WHERE {first} <> {second}")
        if example is None or (decimal_point and rivals[0].type == "NUMBER"):
            return rivals[0]
        numbers = rivals[0].type == "NUMBER"
        fix = f"{DECIMAL_MARK}=point or comma" if numbers else f"{DATE_ORDER}=dmy or mdy"
        styles = " or ".join(spelling.style for spelling in rivals)
        message = f"Column {self.name!r} is ambiguous: {example!r} could be written {styles}."
        raise Error.of("AMBIGUOUS_VALUE", message, f"Say which: set {fix}.")

    def converted(self, spelling: Spelling) -> Conversion:
        kind = spelling.type
        writing = AS_PRINTED if spelling in (INTEGER, ISO_DATE, KEPT_AS_TEXT) else None
        condition = spelling.fits(self.sql)
        if kind == "NUMBER":
            extent = self._extent(spelling)
            kind = _number_type(extent)
            condition += f" AND {self._is_within(kind, extent, spelling)}"
            if spelling is DECIMAL and kind.startswith("DECIMAL"):
                writing = self._writing(kind, extent)
        value = f"CAST({spelling.value.format(self.sql)} AS {kind})"
        if writing and spelling is not KEPT_AS_TEXT:
            condition = writing.test.format(value_of(self.sql), self.sql)
            if spelling is DECIMAL:
                condition += f" AND strlen({self.sql}) < 19"
        marks = f"SELECT {self.sql} FROM temp.cells WHERE {self.sql} IN ({MISSING_IN_SQL})"
        if self.has_marks or (not self.is_whole and self._first(marks)):
            # DuckDB may run a long IN as a join, which loses the order of the rows.
            is_mark = f"list_position([{MISSING_IN_SQL}], {self.sql}) IS NOT NULL"
            value = f"CASE WHEN {is_mark} THEN NULL ELSE {value} END"
            return Conversion(value, None, f"CASE WHEN {is_mark} THEN true ELSE {condition} END")
        return Conversion(value, writing, condition)

    def day_numbers(self) -> list[Caveat]:
        """A spreadsheet saves a date that lost its format as 45352, which is 2024 or 2028 by its date system."""
        dated = patterns.DATE.search(self.name)
        if dated and all(re.fullmatch(r"[2-5]\d{4}([.,]\d+)?", value) for value in self.sample):
            text = f"Column {self.name!r} holds numbers such as {self.sample[0]}. Save dates as 2024-03-31."
            return [Caveat("note", text, self.name)]
        return []

    def near_miss(self) -> list[Caveat]:
        """A caveat if most values are numbers or dates. Codes are not: some have a leading zero, or a letter."""
        with_digits = Counter(value for value in self.sample if re.search("[0-9]", value))

        def matches(spelling: Spelling) -> int:
            return sum(count for value, count in with_digits.items() if matcher(spelling)(value))

        for kind in ("a number", "a date"):
            spellings = (spelling for spelling in SPELLINGS if spelling.type in KINDS[kind])
            best = max(spellings, key=matches)
            if 3 * matches(best) >= 2 * len(self.sample) > 0:
                value = self._first(f"FROM {self.values} WHERE NOT {best.fits('v')}")
                if value is None:
                    return [Caveat("note", f"Column {self.name!r} is text, because it mixes currencies.", self.name)]
                code = re.fullmatch(r"[\d A-Z+-]+", value) and not re.search(r"[.,]", "".join(self.sample))
                if kind == "a date" or not code:
                    text = f"Column {self.name!r} is text, because {value[:60]!r} is not {kind} like the others."
                    return [Caveat("stray_cell", text, self.name, "date" if kind == "a date" else "decimal")]
        return []

    def _extent(self, spelling: Spelling) -> _Extent:
        if self.is_whole and spelling is DECIMAL:
            counts = [len(text.partition(".")[2]) for text in self.sample]
            sizes = [abs(float(text)) for text in self.sample]
            return _Extent(max(counts), min(counts), max(sizes), all(size.is_integer() for size in sizes))
        places = _places("n", spelling)
        [found] = self.connection.execute(
            f"SELECT max({places}), min({places}), max(abs(n::DOUBLE)), bool_and(n::DOUBLE = floor(n::DOUBLE)) "
            f"FROM (SELECT {spelling.value.format('v')} AS n FROM (SELECT DISTINCT v FROM {self.unordered}))"
        ).fetchall()
        return _Extent(*found)

    def _is_within(self, kind: str, extent: _Extent, spelling: Spelling) -> str:
        """The condition that a cell calls for no other type than `extent` does, and names no other currency."""
        number = f"({spelling.value.format(self.sql)})"
        tests = []
        if kind != "DOUBLE":
            tests += [f"{_places(number, spelling)} <= {extent.most_places}", f"abs({number}::DOUBLE) < 1e14"]
        if kind == "BIGINT":
            tests.append(f"{number}::DOUBLE = {value_of(self.sql)}")
        if CURRENCY in spelling.pattern:
            seen = re.search(CURRENCY, " ".join(self.sample))
            tests.append(f"replace({_symbol(self.sql)}, {quote_text(seen[0] if seen else '', DIALECT)}, '') = ''")
        return " AND ".join(tests) or "true"

    def _writing(self, kind: str, extent: _Extent) -> Writing | None:
        """That of all of a column's plain decimals."""
        if extent.fewest_places == extent.most_places:
            return AS_PRINTED
        writing = _SHORTEST.get(extent.fewest_places)
        if writing and self._first(f"FROM {self.unordered} WHERE NOT ({writing.test.format(f'v::{kind}', 'v')})"):
            return None
        return writing

    def _mixed(self, spelling: Spelling) -> bool:
        """Whether it holds several currencies, which must not be added up."""
        symbols = f"count(DISTINCT nullif({_symbol('v')}, ''))"
        return CURRENCY in spelling.pattern and bool(self._first(f"SELECT {symbols} > 1 FROM {self.unordered}"))

    def _first(self, sql: str) -> str | None:
        return next((value for (value,) in self.connection.execute(f"{sql} LIMIT 1").fetchall()), None)


def _number_type(extent: _Extent) -> str:
    """Amounts stay exact. Long fractions are measurements, whose products would overflow a decimal."""
    if extent.most_places > _EXACT_PLACES or extent.largest >= 1e18:
        return "DOUBLE"
    # A key with gaps is often saved as 12.0.
    if extent.most_places <= 0 or (extent.most_places == 1 and extent.are_whole and extent.largest < 1e14):
        return "BIGINT"
    return f"DECIMAL(28, {extent.most_places})"


def _places(number: str, spelling: Spelling) -> str:
    """The decimal places of a `number` that has been respelt as a program writes it."""
    if spelling is DECIMAL:
        return f"strlen(split_part({number}, '.', 2))"
    fraction = f"length(regexp_extract({number}, '[.]([0-9]*)', 1))"
    exponent = f"CAST(regexp_extract({number}, '[eE](.*)', 1) AS INTEGER)"
    return f"{fraction} - CASE WHEN {number} ILIKE '%e%' THEN {exponent} ELSE 0 END"


def _symbol(text: str) -> str:
    return f"regexp_extract({text}, {quote_text(CURRENCY, DIALECT)})"


def _is_date(text: str) -> bool:
    with suppress(ValueError):
        return bool(date.fromisoformat(text))
    return False
