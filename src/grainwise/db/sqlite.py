"""SQLite files. Each is copied into a private DuckDB database, so nothing is downloaded and it can never be written."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from functools import lru_cache, partial
from pathlib import Path

import duckdb
import msgspec
from msgspec.structs import replace

from grainwise.catalog.tables import Catalog
from grainwise.db.cache import digest, stamp
from grainwise.db.copies import copy_of, raise_if_passing
from grainwise.db.duckdb import DuckDB, first_lines
from grainwise.db.engine import BATCH_ROWS, Row, period
from grainwise.db.introspection import build_catalog
from grainwise.db.types import abstract_type
from grainwise.problems import Error
from grainwise.sql.dialects.duckdb import DIALECT
from grainwise.sql.quoting import quote_name, quote_text
from grainwise.sql.volatility import reads_clock

_FORMAT = 2
_TABLES = (
    "SELECT name, type = 'view', sql FROM sqlite_master WHERE type IN ('table', 'view') AND name NOT GLOB 'sqlite_*'"
)
_MOMENT = "DATE(SUBSTR({0}, 1, 10), '+0 days') = SUBSTR({0}, 1, 10) AND DATETIME({0}) NOT NULL"
# A column declared as a date may count time. From 1973 to 2286, no number fits two of these ways.
_COUNTED = {
    "seconds": ("1e8 AND 1e10", "{0}, 'unixepoch'"),
    "milliseconds": ("1e11 AND 1e13", "{0} / 1e3, 'unixepoch'"),
    "microseconds": ("1e14 AND 1e16", "{0} / 1e6, 'unixepoch'"),
    "Julian days": ("2.3e6 AND 2.6e6", "{0}"),
}
# JSON has no infinity.
_READ = {
    **{kind: f"STRFTIME('%Y-%m-%d %H:%M:%f', {moment})" for kind, (_, moment) in _COUNTED.items()},
    "VARCHAR": "CAST({0} AS TEXT)",
    "DOUBLE": "CASE WHEN {0} IN (9e999, -9e999) THEN CAST({0} AS TEXT) ELSE NULLIF({0}, '') END",
}
# A column may hold anything. It takes the first type that its declaration allows and all of its values pass.
_TESTS = {
    "BOOLEAN": "{0} IN (0, 1)",
    "BIGINT": "TYPEOF({0}) = 'integer'",
    "DECIMAL(18, {1})": "TYPEOF({0}) IN ('integer', 'real') AND ROUND({0}, {1}) = {0} AND ABS({0} * 1e{1}) < 1e15",
    "DOUBLE": "TYPEOF({0}) IN ('integer', 'real')",
    "DATE": "DATE({0}, '+0 days') = {0}",
    "TIMESTAMP": f"{_MOMENT} AND SUBSTR({{0}}, 11) NOT GLOB '*[Z+-]*'",
    "TIMESTAMPTZ": _MOMENT,
    "BLOB": "TYPEOF({0}) = 'blob'",
    **{kind: f"TYPEOF({{0}}) IN ('integer', 'real') AND {{0}} BETWEEN {span}" for kind, (span, _) in _COUNTED.items()},
}
_ALLOWED = {
    "boolean": ("BOOLEAN", "BIGINT"),
    "decimal": ("DECIMAL(18, {1})", "BIGINT", "DOUBLE"),
    "float": ("DOUBLE",),
    "date": ("DATE", "TIMESTAMP", "TIMESTAMPTZ", *_COUNTED, "BIGINT", "DOUBLE"),
    "timestamp": ("TIMESTAMP", "TIMESTAMPTZ", *_COUNTED, "BIGINT", "DOUBLE"),
    "int": ("BIGINT", "DOUBLE"),
    # Text is how SQLite stores dates.
    "string": ("DATE", "TIMESTAMP", "TIMESTAMPTZ"),
}
_ANY = ("BIGINT", "DOUBLE", "DATE", "TIMESTAMP", "TIMESTAMPTZ", "BLOB")


def is_sqlite(path: Path) -> bool:
    with suppress(OSError), path.open("rb") as file:
        return file.read(16) == b"SQLite format 3\0"
    return False


class SQLite(DuckDB):
    guesses_types = True
    locks_source = False

    def look(self) -> str:
        database, *logs = self.files()
        # Run as root, SQLite sets the log's owner on every read, so the time of its last change of status says nothing.
        written = [(status.st_size, status.st_mtime_ns, status.st_ino) for status in map(Path.stat, logs)]
        version = digest(stamp(database), *written)
        # The copy holds a view's rows, so one of "the last 30 days" is outdated by time alone.
        return digest(version, period()) if _has_view_on_the_clock(self.path, version) else version

    def files(self) -> list[Path]:
        log = self.beside("-wal")
        # Merely reading the database leaves an empty log.
        return [self.path, log] if log.exists() and log.stat().st_size else [self.path]

    def prepare(self, version: str) -> tuple[Path, Sequence[Path]]:
        try:
            return copy_of(self.path, version, _FORMAT, partial(_copy, self.path)), ()
        except (OSError, sqlite3.Error, duckdb.Error) as error:
            said, hint = str(error), None
            if getattr(error, "sqlite_errorcode", None) in (sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_CORRUPT):
                said, hint = "it is damaged, cut short or encrypted", "Copy it again with sqlite3's .backup command."
            raise Error.of("DATASOURCE_UNAVAILABLE", f"Cannot read {self.path}: {said}.", hint) from error

    def read_catalog(self) -> Catalog:
        [(text,)] = self.rows("SELECT comment FROM duckdb_types() WHERE type_name = 'sqlite_catalog'")
        return msgspec.json.decode(text, type=Catalog)


@lru_cache(maxsize=64)
def _has_view_on_the_clock(path: Path, version: str) -> bool:
    with suppress(sqlite3.Error), _reading(path) as source:
        return any(is_view and reads_clock(sql) for _, is_view, sql in source.execute(_TABLES).fetchall())
    # Copying it says what is wrong.
    return False


def _reading(path: Path) -> closing[sqlite3.Connection]:
    return closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True, isolation_level=None))


def _copy(path: Path, target: duckdb.DuckDBPyConnection, scratch: Path) -> None:
    with _reading(path) as source:
        source.execute("BEGIN")
        tables: list[Row] = []
        columns: list[Row] = []
        constraints: list[Row] = []
        unreadable = {}
        for name, is_view, sql in source.execute(_TABLES).fetchall():
            try:
                listed = source.execute(
                    'SELECT name, type, "notnull" FROM pragma_table_xinfo(?) WHERE hidden <> 1', [name]
                )
                declared = listed.fetchall()
                types = _types(source, name, declared)
                count = _load(source, target, name, types, scratch / "rows.json")
            except (sqlite3.Error, duckdb.Error) as error:
                raise_if_passing(error, f"the table {name!r}")
                unreadable[name] = f"{path.name}: {first_lines(error)}"
                continue
            tables.append(("main", name, None, count, sql if is_view else None))
            columns += [
                ("main", name, column, _stored(types[column]), not required, None) for column, _, required in declared
            ]
            constraints += [("main", name, *row) for row in _constraints(source, name)]
        catalog = replace(build_catalog(tables, columns, constraints), unreadable=unreadable)
        text = quote_text(msgspec.json.encode(catalog).decode(), DIALECT)
        target.execute(f"CREATE TYPE sqlite_catalog AS BOOLEAN; COMMENT ON TYPE sqlite_catalog IS {text}")


def _types(source: sqlite3.Connection, table: str, declared: list[Row]) -> dict[str, str]:
    types = {}
    for name, sql_type, _ in declared:
        column = quote_name(name, DIALECT)
        kind = abstract_type(sql_type)
        places = sql_type.partition(",")[2].strip(" )")
        places = places if places.isdecimal() and int(places) < 10 else "4"
        rows = f"SELECT 1 FROM {quote_name(table, DIALECT)} WHERE {column} NOT NULL AND {column} <> ''"
        has_values = source.execute(f"{rows} LIMIT 1").fetchone()
        options = _ALLOWED.get(kind, _ANY) if has_values or kind not in ("string", "unknown") else ()
        passing = (
            option.format(column, places)
            for option in options
            if not source.execute(f"{rows} AND ({_TESTS[option].format(column, places)}) IS NOT 1 LIMIT 1").fetchone()
        )
        types[name] = next(passing, "VARCHAR")
    return types


def _stored(kind: str) -> str:
    return "TIMESTAMP" if kind in _COUNTED else kind


def _load(
    source: sqlite3.Connection, target: duckdb.DuckDBPyConnection, table: str, types: dict[str, str], scratch: Path
) -> int:
    """Copies a table by way of a file of JSON lines, and counts its rows. An empty text is NULL in other types."""
    names = [quote_name(name, DIALECT) for name in types]
    kinds = list(zip(names, types.values(), strict=True))
    read = [_READ.get(kind, "NULLIF({0}, '')").format(name) for name, kind in kinds]
    cursor = source.execute(f"SELECT {', '.join(read)} FROM {quote_name(table, DIALECT)}")
    encoder = msgspec.json.Encoder()
    with scratch.open("wb") as file:
        while rows := cursor.fetchmany(BATCH_ROWS):
            file.write(encoder.encode_lines(rows))
    values = [
        f"{'FROM_BASE64' if kind == 'BLOB' else ''}(row[{n}])::{_stored(kind)} AS {name}"
        for n, (name, kind) in enumerate(kinds, 1)
    ]
    options = "format = 'newline_delimited', records = false, columns = {row: 'VARCHAR[]'}, maximum_object_size = ?"
    create = f"CREATE TABLE {quote_name(table, DIALECT)} AS SELECT {', '.join(values)} FROM read_json(?, {options})"
    largest = min(max(scratch.stat().st_size, 2**16), 2**27)
    count: int = target.execute(create, [str(scratch), largest]).fetchall()[0][0]
    return count


def _constraints(source: sqlite3.Connection, table: str) -> Iterator[Row]:
    """All are only declared: SQLite checks foreign keys on request, and two of its values may be one in the copy."""

    def primary_key(name: str) -> list[str]:
        return [row[0] for row in source.execute("SELECT name FROM pragma_table_info(?) WHERE pk ORDER BY pk", [name])]

    def spelt(listing: str, *args: str) -> str | None:
        found = source.execute(f"SELECT name FROM {listing} WHERE name = ? COLLATE NOCASE", args).fetchone()
        return found[0] if found else None

    yield from (("", "p", False, column, None, None, None) for column in primary_key(table))
    for index, column in source.execute(
        "SELECT l.name, i.name FROM pragma_index_list(?) l, pragma_index_info(l.name) i "
        "WHERE l.\"unique\" AND NOT l.partial AND l.origin <> 'pk' ORDER BY l.name, i.seqno",
        [table],
    ).fetchall():
        yield index, "u", False, column, None, None, None
    for number, position, parent, column, to in source.execute(
        'SELECT id, seq, "table", "from", "to" FROM pragma_foreign_key_list(?) ORDER BY id, seq', [table]
    ).fetchall():
        to = spelt("pragma_table_info(?)", parent, to) if to else dict(enumerate(primary_key(parent))).get(position)
        yield number, "f", False, column, "main", spelt("sqlite_master", parent) if to else None, to
