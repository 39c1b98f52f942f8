"""Data files as tables.

DuckDB lets COPY overwrite any file that it may read, so text files are loaded into a private database, which is then
opened read-only. Parquet is read in place, through a view.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import duckdb
import msgspec
from msgspec.structs import replace

from grainwise.catalog.tables import Catalog, CatalogColumn, CatalogTable
from grainwise.db.cache import digest
from grainwise.db.copies import cannot_copy, copy_of
from grainwise.db.duckdb import DuckDB, Parts, first_lines
from grainwise.db.engine import SourceChangedError, Stream
from grainwise.db.files.cells import WRITTEN, as_written
from grainwise.db.files.faults import is_damaged_parquet
from grainwise.db.files.layout import ending, layout_of, top_of
from grainwise.db.files.loading import MANIFEST, Loading, Manifest, Origin, group_sql
from grainwise.db.files.spellings import misfit_sql
from grainwise.db.files.stated import all_stated
from grainwise.db.files.still_written import stamp_of
from grainwise.problems import Error
from grainwise.sql.dialects.duckdb import DIALECT
from grainwise.sql.nodes import DATED, NUMERIC, Table
from grainwise.sql.quoting import quote_name

_FORMAT = 14
_SMALL_BYTES = 200_000
_MANY_FILES = 100
_FAILED_CAST = re.compile(r"Conversion Error: (.*) when casting from source column (.*)")
_CAST_WORDS = {
    "decimal": r"to (decimal|double|int)[\d(), ]*$",
    "boolean": "to bool$",
    "date": "date|timestamp",
    "time": "time",
}
_EXPECTED = {"time": "a time of day", "boolean": "true or false"}


class Files(DuckDB):
    """A file, a folder of them, or a pattern. `layout` says which files make which table."""

    guesses_types = True
    locks_source = False
    listed = "schema_name = 'main'"

    def look(self) -> str:
        layout = layout_of(self.path)
        return digest([stamp_of(path) for path in layout.all_files], layout.skipped, all_stated())

    def version_of(self, table: CatalogTable) -> str | None:
        return self._origins[table.name].state

    def parts_of(self, table: CatalogTable) -> Parts | None:
        origin = self._origins[table.name]
        if not (origin.in_place and origin.is_group):
            return None
        stamps = frozenset(origin.in_place)
        return Parts((table.columns, top_of(_paths(stamps))), stamps)

    def rows_of(self, table: CatalogTable, parts: Parts, without: Parts) -> str:
        return group_sql(_paths(self._origins[table.name].in_place), _paths(parts.stamps - without.stamps))

    def files(self) -> list[Path]:
        return layout_of(self.path).all_files

    def prepare(self, version: str) -> tuple[Path, Sequence[Path]]:
        layout = layout_of(self.path)
        if not layout.all_files:
            message = f"{self.path} holds no CSV, Excel, Parquet or JSON file."
            raise Error.of("DATASOURCE_UNAVAILABLE", message, " ".join(list(layout.skipped.values())[:5]) or None)

        are_small = all(map(_is_small, layout.all_files))

        def fill(connection: duckdb.DuckDBPyConnection, scratch: Path) -> None:
            if are_small:
                # Waking other threads and optimising each statement cost more than they save.
                connection.execute("SET threads = 1; PRAGMA disable_optimizer")
            Loading(connection, scratch).update(layout, in_folder=self.path.is_dir())

        are_many = len(layout.files) >= _MANY_FILES
        try:
            copy = copy_of(self.path, version, _FORMAT, fill, updates=True, small_tables=are_small and are_many)
        except (OSError, duckdb.Error) as error:
            raise cannot_copy(str(self.path), first_lines(error)) from error
        return copy, [path for path in layout.all_files if ending(path) == ".parquet"]

    @property
    def _origins(self) -> dict[str, Origin]:
        return self.learnt("origins", self._read_origins)

    def _read_origins(self) -> dict[str, Origin]:
        with super().stream(MANIFEST) as found:
            [[(text,)]] = found.batches
        return msgspec.json.decode(text, type=Manifest).tables

    def read_catalog(self) -> Catalog:
        found = super().read_catalog().tables
        origins = self._origins
        tables = {
            name: replace(table, view_sql=None, file_caveats=tuple(origins[name].caveats))
            for name, table in found.items()
            if not origins[name].unreadable
        }
        skipped = {
            name: why
            for name, why in layout_of(self.path).skipped.items()
            if name.lower() not in map(str.lower, origins)
        }
        unreadable = {name: origin.unreadable for name, origin in origins.items() if origin.unreadable}
        return Catalog(tables, (), skipped | unreadable)

    def as_written(self, table: CatalogTable) -> tuple[Table, dict[str, str]]:
        return Table(table.name, WRITTEN), {name: as_written(name) for name in self._origins[table.name].written}

    def locate(self, table: Table) -> Table:
        """A workbook's only table answers to the name of the file, and to that of its sheet."""
        origins = self._origins
        if table.name not in origins and table.name.lower() not in map(str.lower, origins):
            known = (name for name, origin in origins.items() if table.name.lower() in origin.aliases)
            table = replace(table, name=next(known, table.name))
        return super().locate(table) if self.catalog().tables else Table(table.name)

    @contextmanager
    def stream(self, sql: str) -> Iterator[Stream]:
        with self.naming_misfits(sql), ExitStack() as running:
            with self.steady():
                try:
                    stream = running.enter_context(super().stream(sql))
                finally:
                    self.require_as_read(self.read_in_place(), sql)
            yield stream

    @contextmanager
    def naming_misfits(self, sql: str) -> Iterator[None]:
        """A cell that is not of the type asked for is reported with its file, its column and the fix."""
        try:
            yield
        except Error as error:
            if is_damaged_parquet(error.__cause__):
                files = [origin.file for name, origin in self.read_in_place().items() if name.lower() in sql.lower()]
                if files:
                    message = f"{' or '.join(files)}: its rows are damaged."
                    raise Error.of("FILE_NOT_READABLE", message, "Export it, or copy it, again.") from error
            failed = _FAILED_CAST.search(error.problems[0].message)
            said = failed[1].lower() if failed else ""
            wanted = next((kind for kind, words in _CAST_WORDS.items() if re.search(words, said)), "")
            tables = [t for t in self.catalog().tables.values() if wanted and t.name.lower() in sql.lower()]
            suspects = ((t, c) for t in tables for c in t.columns if failed and failed[2].strip('"') == c.name)
            if reason := next(filter(None, (self.misfit(*suspect, wanted) for suspect in suspects)), None):
                raise Error.of("DATASOURCE_VALUE_MISMATCH", reason) from error
            raise

    def read_in_place(self) -> dict[str, Origin]:
        return self.learnt("in place", lambda: {name: at for name, at in self._origins.items() if at.in_place})

    @staticmethod
    def require_as_read(in_place: dict[str, Origin], sql: str) -> None:
        """A file that is read in place cannot be held as it was when its keys were tested."""
        lowered = sql.lower()
        for name, origin in in_place.items():
            if name.lower() in lowered and any(stamp_of(Path(str(was[0]))) != was for was in origin.in_place):
                message = f"{origin.file} changed while it was read."
                raise SourceChangedError.of("DATASOURCE_UNAVAILABLE", message, "Try again.")

    def unread_tables(self) -> list[str]:
        return [name for name, origin in self._origins.items() if origin.unreadable]

    def misfit(self, table: CatalogTable, column: CatalogColumn, wanted: str) -> str | None:
        """Why a column cannot be read as the abstract type `wanted`, if it cannot."""
        kind = "a number" if wanted in NUMERIC else "a date" if wanted in DATED else _EXPECTED.get(wanted)
        if not kind or column.type == wanted or column.type not in NUMERIC | {"string"}:
            return None
        if column.type in NUMERIC and kind in ("a number", "true or false"):
            return None
        source = quote_name(table.name, DIALECT)
        name = quote_name(column.name, DIALECT)
        cast = f"TRY_CAST({name} AS {'DECIMAL(38, 9)' if wanted in NUMERIC else wanted.removesuffix('_tz')})"
        failing = self.rows(f"SELECT {name} FROM {source} WHERE {name} IS NOT NULL AND {cast} IS NULL LIMIT 1")
        if not failing:
            return None
        value = str(self.rows(misfit_sql(source, name, kind))[0][0] or failing[0][0])[:60]
        fix = "Save dates as 2024-03-31." if kind == "a date" else "Correct or empty that cell."
        # A column of names is not at fault for being cast to a number.
        [(mostly_fails,)] = self.rows(f"SELECT 2 * COUNT({cast}) < COUNT({name}) FROM {source}")
        may_be_a_date = kind == "a date" and re.search(r"\d\D+\d|\d{4}", value)
        if mostly_fails and not may_be_a_date:
            fix = "Most of the column is like that, so the cast or the abstractType is wrong, and not the file."
        return f"{self._origins[table.name].file}: column {column.name!r} holds {value!r}, which is not {kind}. {fix}"


def _paths(stamps: Iterable[tuple[object, ...]]) -> list[Path]:
    return [Path(str(stamp[0])) for stamp in stamps]


def _is_small(path: Path) -> bool:
    with suppress(OSError):
        return path.stat().st_size < _SMALL_BYTES
    return True
