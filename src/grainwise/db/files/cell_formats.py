"""Gives columns of text their types. A spelling is taken only if every value fits it, and only if no rival does."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Mapping
from contextlib import suppress
from datetime import date
from functools import cached_property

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


def typed_columns(
    connection: duckdb.DuckDBPyConnection,
    names: Mapping[str, str],
    plain: Collection[str],
    decimal_point: bool,
    stated: set[str],
) -> tuple[dict[str, str], list[str], list[Caveat]]:
    """An expression that converts each column of ``temp.cells``, those whose text it loses, and caveats.

    `names` are by column, in SQL. The `plain` ones are known to have a decimal point, and `decimal_point` says that it
    is likelier in the others. A style that is `stated` rules out its rivals.
    """
    if not names:
        return {}, [], []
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
    values = {}
    respelt = []
    caveats = []
    for column, found in zip(columns, fitting, strict=True):
        if not found:
            caveats += column.near_miss()
            continue
        spelling = column.settle(found, settled, decimal_point) if len(found) > 1 else found[0]
        values[column.sql], is_respelt = column.converted(spelling)
        if is_respelt:
            respelt.append(column.sql)
        caveats += column.day_numbers()
        if spelling.remark:
            caveats.append(Caveat("note", f"In column {column.name!r}, {spelling.remark}.", column.name))
    for sql in repetitive:
        connection.execute(f"DROP TABLE IF EXISTS temp.distinct_{sql}")
    return values, respelt, caveats


def repetitive_columns(connection: duckdb.DuckDBPyConnection, columns: Collection[str]) -> list[str]:
    """Those of a long ``temp.cells`` with so few values that testing each once is quicker than testing each row."""
    [(rows,)] = connection.execute("SELECT count(*) FROM temp.cells").fetchall()
    if rows < _MANY_ROWS:
        return []
    estimates = ", ".join(f"stats({column}).approx_unique" for column in columns)
    [counts] = connection.execute(f"SELECT {estimates} FROM temp.cells LIMIT 1").fetchall()
    return [column for column, count in zip(columns, counts, strict=True) if (count or rows) * _MANY_REPEATS < rows]


class _Column:
    def __init__(self, connection: duckdb.DuckDBPyConnection, sql: str, name: str, head: list[str | None]) -> None:
        self.connection = connection
        self.sql = sql
        self.name = name
        self.values = f"(SELECT {sql} AS v FROM temp.cells WHERE v NOT IN {MISSING_IN_SQL})"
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

    def converted(self, spelling: Spelling) -> tuple[str, bool]:
        """The expression, and whether its values may print otherwise than they were written."""
        kind, prints_alike = spelling.type, spelling in (INTEGER, ISO_DATE, KEPT_AS_TEXT)
        if kind == "NUMBER":
            kind, prints_alike = self._number_type(spelling)
        value = f"CAST({spelling.value.format(self.sql)} AS {kind})"
        marks = f"SELECT {self.sql} FROM temp.cells WHERE {self.sql} IN {MISSING_IN_SQL}"
        if self.has_marks or (not self.is_whole and self._first(marks)):
            return f"CASE WHEN {self.sql} NOT IN {MISSING_IN_SQL} THEN {value} END", True
        return value, not prints_alike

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

    def _number_type(self, spelling: Spelling) -> tuple[str, bool]:
        """Amounts stay exact. Long fractions are measurements, whose products would overflow a decimal.

        Also says whether each value prints as it was written.
        """
        scale, least, largest, whole = self._extent(spelling)
        if scale > _EXACT_PLACES or largest >= 1e18:
            return "DOUBLE", False
        # A key with gaps is often saved as 12.0.
        if scale <= 0 or (scale == 1 and whole and largest < 1e14):
            return "BIGINT", False
        return f"DECIMAL(28, {scale})", spelling is DECIMAL and least == scale

    def _extent(self, spelling: Spelling) -> tuple[int, int, float, bool]:
        """The most and the fewest decimal places, the largest size, and whether all are whole."""
        if self.is_whole and spelling is DECIMAL:
            counts = [len(text.partition(".")[2]) for text in self.sample]
            sizes = [abs(float(text)) for text in self.sample]
            return max(counts), min(counts), max(sizes), all(size.is_integer() for size in sizes)
        fraction = "length(regexp_extract(n, '[.]([0-9]*)', 1))"
        exponent = "CASE WHEN n ILIKE '%e%' THEN CAST(regexp_extract(n, '[eE](.*)', 1) AS INTEGER) ELSE 0 END"
        places = "strlen(split_part(n, '.', 2))" if spelling is DECIMAL else f"{fraction} - {exponent}"
        [(most, least, largest, whole)] = self.connection.execute(
            f"SELECT max({places}), min({places}), max(abs(n::DOUBLE)), bool_and(n::DOUBLE = floor(n::DOUBLE)) "
            f"FROM (SELECT {spelling.value.format('v')} AS n FROM (SELECT DISTINCT v FROM {self.unordered}))"
        ).fetchall()
        return most, least, largest, whole

    def _mixed(self, spelling: Spelling) -> bool:
        """Whether it holds several currencies, which must not be added up."""
        symbols = f"count(DISTINCT nullif(regexp_extract(v, {quote_text(CURRENCY, DIALECT)}), ''))"
        return CURRENCY in spelling.pattern and bool(self._first(f"SELECT {symbols} > 1 FROM {self.unordered}"))

    def _first(self, sql: str) -> str | None:
        return next((value for (value,) in self.connection.execute(f"{sql} LIMIT 1").fetchall()), None)


def _is_date(text: str) -> bool:
    with suppress(ValueError):
        return bool(date.fromisoformat(text))
    return False
