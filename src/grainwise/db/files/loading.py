"""Brings the private copy of a source's files up to date. A file that has not changed is not read again."""

from __future__ import annotations

import glob
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import duckdb
import msgspec
from msgspec import Struct
from msgspec.structs import replace

from grainwise.catalog.tables import Caveat
from grainwise.db.cache import digest
from grainwise.db.copies import raise_if_passing
from grainwise.db.files.cells import SCHEMAS, Cells, create_table, drop_texts
from grainwise.db.files.csv import read_csv
from grainwise.db.files.editions import Edition, neighbours
from grainwise.db.files.faults import fault_of
from grainwise.db.files.json import read_json
from grainwise.db.files.layout import FILE_COLUMN, KINDS, Layout, ending, family, partition_values, stem, top_of
from grainwise.db.files.long_csv import create_in_one_pass
from grainwise.db.files.periods import dated, overlapping
from grainwise.db.files.snapshots import Pair, Side, caveat_of, spread
from grainwise.db.files.stated import stated_for
from grainwise.db.files.still_written import StillWrittenError, stamp_of
from grainwise.problems import Error, listed
from grainwise.sql.dialects.duckdb import DIALECT
from grainwise.sql.quoting import quote_name, quote_text

MANIFEST = "SELECT manifest FROM grainwise_parts.manifest"
_PARTS = "grainwise_parts"
_PART_NUMBER = "grainwise_part"
_TRIES = 3
_UNNAMED_SHEET = re.compile(r"(sheet|tabelle|feuil|feuille|hoja|foglio|blad|planilha|arkusz|лист) ?\d*", re.IGNORECASE)


class Origin(Struct):
    """Where a table comes from."""

    file: str
    state: str
    """Changes when its files do, or what is stated about them."""
    aliases: list[str] = []
    caveats: list[Caveat] = []
    unreadable: str = ""
    in_place: list[tuple[object, ...]] = []
    """The stamps of files that are not copied."""
    written: list[str] = []
    """The columns whose text is kept beside their values."""
    parts: list[str] = []
    """The states of the files whose cells are kept, because the table has several."""
    is_group: bool = False


class Manifest(Struct):
    tables: dict[str, Origin] = {}
    parts: dict[str, Cells] = {}
    """By the state of the file, which names the table that holds its cells."""
    sheets: dict[str, list[str]] = {}
    """By the state of the workbook."""


class _Part(NamedTuple):
    """A file, or one sheet."""

    table: str
    path: Path
    sheet: str = ""
    aliases: tuple[str, ...] = ()
    fault: str = ""

    @property
    def label(self) -> str:
        name = self.path.name.encode(errors="replace").decode()
        return f"{name}, sheet {self.sheet!r}" if self.sheet else name

    @property
    def kind(self) -> str:
        return KINDS[ending(self.path)]

    @property
    def state(self) -> str:
        return digest(stamp_of(self.path), self.sheet, stated_for(self.path.name))


class _Table(NamedTuple):
    name: str
    parts: list[_Part]
    is_group: bool = False
    fault: str = ""
    left_out: tuple[str, ...] = ()
    """Files that are named and shaped like its parts, but for a word such as "revised"."""

    @property
    def label(self) -> str:
        first, last = self.parts[0], self.parts[-1]
        return first.label if first is last else f"{first.label} to {last.label}"


class Loading:
    def __init__(self, connection: duckdb.DuckDBPyConnection, scratch: Path) -> None:
        self.connection = connection
        self.scratch = scratch / "text"
        self.old = Manifest()
        self.new = Manifest()
        with suppress(duckdb.CatalogException):
            self.old = msgspec.json.decode(connection.execute(MANIFEST).fetchall()[0][0], type=Manifest)

    def update(self, layout: Layout, in_folder: bool) -> None:
        run = self.connection.execute
        for schema in (_PARTS, *SCHEMAS):
            run(f"CREATE SCHEMA IF NOT EXISTS {schema}")
        wanted = {table.name: (table, _state(table)) for table in self._tables(layout, in_folder)}
        for name, origin in self.old.tables.items():
            if name in wanted and wanted[name][1] == origin.state:
                self.new.tables[name] = origin
            else:
                self._drop(name, origin)
        for name, (table, state) in wanted.items():
            if name not in self.new.tables:
                self.new.tables[name] = self._load(table, state)
        known = self.old.parts | self.new.parts
        self.new.parts = {state: known[state] for origin in self.new.tables.values() for state in origin.parts}
        for state in known.keys() - self.new.parts.keys():
            run(f'DROP TABLE {_PARTS}."{state}"')
        text = quote_text(msgspec.json.encode(self.new).decode(), DIALECT)
        run(f"CREATE OR REPLACE TABLE {_PARTS}.manifest AS SELECT {text} AS manifest")

    def _drop(self, name: str, origin: Origin) -> None:
        drop_texts(self.connection, name)
        kind = "VIEW" if origin.unreadable or origin.in_place else "TABLE"
        self.connection.execute(f"DROP {kind} main.{quote_name(name, DIALECT)}")

    def _tables(self, layout: Layout, in_folder: bool) -> Iterator[_Table]:
        """Sheets of one name in two workbooks take their file's name in front."""
        parts = [part for path in layout.files for part in self._parts(path, in_folder)]
        taken = Counter(part.table.lower() for part in parts)
        tables = []
        families: dict[str, list[_Part]] = {}
        for part in parts:
            if part.table == stem(part.path) and (name := family(part.table)) and name.lower() not in taken:
                families.setdefault(name.lower(), []).append(part)
            elif taken[part.table.lower()] > 1 and part.table != stem(part.path):
                tables.append(_Table(f"{stem(part.path)}_{part.table}", [part]))
            else:
                tables.append(_Table(part.table, [part]))
        near: dict[str, list[_Part]] = {}
        for part in parts:
            if (found := dated(part.table)) and found.rest:
                near.setdefault(found.table, []).append(part)
        for name, siblings in families.items():
            if self._are_one_table(siblings):
                left_out = tuple(part.label for part in near.get(name, []) if self._are_alike([siblings[0], part]))
                tables.append(_Table(family(siblings[0].table) or "", siblings, is_group=True, left_out=left_out))
            else:
                tables += [_Table(part.table, [part]) for part in siblings]
        for name, paths in layout.groups.items():
            tables.append(_Table(name, [part for path in paths for part in self._parts(path, True)], is_group=True))
        by_name: dict[str, list[_Table]] = {}
        for table in tables:
            by_name.setdefault(table.name.lower(), []).append(table)
        for first, *rivals in by_name.values():
            labels = " and ".join(table.label for table in (first, *rivals))
            yield first._replace(fault=f"{labels} would be the same table. Rename one.") if rivals else first

    def _parts(self, path: Path, in_folder: bool) -> list[_Part]:
        part = _Part(stem(path), path)
        if part.label != path.name:
            fault = f"{part.label}: its name is not text in this system's encoding. Rename it."
            return [part._replace(table=part.label[: -len(ending(path))], fault=fault)]
        if part.kind != "workbook":
            return [part]
        from grainwise.db.files.workbooks import sheet_names

        try:
            sheets = self.new.sheets[part.state] = self.old.sheets.get(part.state) or sheet_names(path)
        except Error as error:
            return [part._replace(fault=f"{part.label}: {fault_of(error)}")]
        parts = []
        for n, sheet in enumerate(sheets):
            by_file = (in_folder and len(sheets) == 1) or (n == 0 and _UNNAMED_SHEET.fullmatch(sheet) is not None)
            aliases = (sheet.lower(), part.table.lower()) if len(sheets) == 1 else (sheet.lower(),)
            parts.append(_Part(part.table if by_file else sheet, path, sheet, aliases))
        return parts

    def _are_one_table(self, siblings: list[_Part]) -> bool:
        return len(siblings) > 1 and not _overlap(siblings) and self._are_alike(siblings)

    def _are_alike(self, siblings: list[_Part]) -> bool:
        """Whether their columns are. One that cannot be read stays among them, and stops the table."""
        headers = []
        for part in siblings:
            with suppress(Error):
                headers.append(self._header(part))
        return not _unlike(headers)

    def _header(self, part: _Part) -> set[str]:
        if part.kind != "parquet":
            return {name.lower() for name in self._kept(part).names.values()}
        try:
            found = self.connection.execute(f"DESCRIBE FROM {_parquet([part.path])}").fetchall()
        except duckdb.Error as error:
            raise self._unreadable(part.label, error) from error
        return {name.lower() for name, *_ in found}

    def _load(self, table: _Table, state: str) -> Origin:
        """One bad file must not stop the others, nor vanish: its table becomes a view that fails with the reason."""
        origin = Origin(table.label, state, [] if table.is_group else list(table.parts[0].aliases))
        origin.is_group = table.is_group
        try:
            if fault := table.fault or next((part.fault for part in table.parts if part.fault), ""):
                raise Error.of("FILE_NOT_READABLE", fault)
            self._create(table, origin)
        except Error as error:
            if error.code != "FILE_NOT_READABLE":
                raise
            origin.unreadable = error.problems[0].message
            if isinstance(error.__cause__, StillWrittenError):
                # No stamp equals this, so a query is told to try again, as when a Parquet file changes under it.
                origin.in_place = [(str(table.parts[0].path), "unfinished")]
            failing = f"SELECT 1 WHERE error({quote_text(origin.unreadable, DIALECT)})"
            self.connection.execute(f"CREATE VIEW main.{quote_name(table.name, DIALECT)} AS {failing}")
        return origin

    def _create(self, table: _Table, origin: Origin) -> None:
        first = table.parts[0]
        repeats: list[Caveat] = []
        if table.is_group:
            origin.caveats += self._check_parts(table, origin)
        if first.kind == "parquet":
            origin.in_place = [stamp_of(part.path) for part in table.parts]
            cells = None
        elif table.is_group:
            cells, repeats = self._stacked(table)
        elif first.kind == "csv" and (
            made := create_in_one_pass(self.connection, table.name, first.path, self.scratch)
        ):
            origin.caveats += _of_file(origin.file, made.caveats)
            origin.written = made.written
            return
        else:
            cells = self._read(first)
        try:
            if cells is None:
                self.connection.execute(f"CREATE VIEW main.{quote_name(table.name, DIALECT)} AS {_in_place(table)}")
                caveats: list[Caveat] = []
            else:
                caveats, origin.written = create_table(self.connection, table.name, cells, stated_for(first.path.name))
        except (Error, duckdb.Error) as error:
            raise self._unreadable(origin.file, error) from error
        if table.is_group and not stated_for(first.path.name).adds_up:
            caveats += self._snapshots(table) or repeats
        origin.caveats += _of_file(origin.file, caveats)

    def _snapshots(self, table: _Table) -> list[Caveat]:
        pairs = neighbours([part.path for part in table.parts])
        doubts = []
        for earlier, later in (pairs[n] for n in spread(len(pairs))):
            differing = [name for name, value in earlier.added.items() if later.added[name] != value]
            if not differing:
                continue
            try:
                sides = Side(earlier.label, self._rows(table, earlier)), Side(later.label, self._rows(table, later))
                caveat = caveat_of(self.connection, table.name, Pair(*sides, differing[-1]))
            except duckdb.Error as error:
                raise_if_passing(error, table.label)
                caveat = Caveat("row_in_doubt", f"{earlier.label} and {later.label} cannot be compared for repeats.")
            if caveat and caveat.kind == "snapshots":
                return [caveat]
            if caveat:
                doubts.append(caveat)
        return doubts[:1]

    def _rows(self, table: _Table, edition: Edition) -> str:
        """Parquet is read from those files alone, since a filter on the view would open them all."""
        if table.parts[0].kind == "parquet":
            return f"FROM {_parquet(edition.paths, 'union_by_name = true, hive_partitioning = false')}"
        names = [quote_name(name, DIALECT) for name in edition.added]
        values = ("NULL" if value is None else quote_text(value, DIALECT) for value in edition.added.values())
        tests = (f"{name} IS NOT DISTINCT FROM {value}" for name, value in zip(names, values, strict=True))
        stored = f"main.{quote_name(table.name, DIALECT)}"
        return f"SELECT * EXCLUDE ({', '.join(names)}) FROM {stored} WHERE {' AND '.join(tests)}"

    def _check_parts(self, table: _Table, origin: Origin) -> list[Caveat]:
        """Reads each, and returns what has to be said of them."""
        parts = table.parts
        if len({part.kind == "parquet" for part in parts}) > 1 or len({part.path for part in parts}) < len(parts):
            message = f"{table.label}: one table cannot mix Parquet with other files, or have several sheets of each."
            raise Error.of("FILE_NOT_READABLE", f"{message} Save them in one format.")
        twins = Counter(part.path.with_name(stem(part.path)) for part in parts)
        if twin := next((path for path, count in twins.items() if count > 1), None):
            message = f"{twin.name} is there in two formats, so its rows would count twice. Remove one."
            raise Error.of("FILE_NOT_READABLE", message)
        if both := _overlap(parts):
            message = f"{both[0]} and {both[1]} are named for the same time, so rows would count twice."
            raise Error.of("FILE_NOT_READABLE", f"{message} Move one away, or narrow the pattern.")
        headers = [self._header(part) for part in parts]
        if odd := _unlike(headers):
            message = f"{parts[odd[0]].label} and {parts[odd[1]].label} have different columns, so they are not one"
            raise Error.of("FILE_NOT_READABLE", f"{message} table. Give them one header, or move one away.")
        caveats = [Caveat("note", f"{table.label}: these {len(parts)} files are read as the table {table.name!r}.")]
        if partial := sorted(set.union(*headers) - set.intersection(*headers)):
            text = f"{table.label}: some of these lack {listed(partial)}, so their rows have no value there."
            caveats.append(Caveat("row_in_doubt", text))
        if table.left_out:
            text = f"The table {table.name!r} leaves out {listed(table.left_out)}."
            caveats.append(
                Caveat("row_in_doubt", f"{text} If it replaces a part or adds one, end its name with its period.")
            )
        for part in parts:
            if part.kind != "parquet":
                origin.parts.append(part.state)
                caveats += _of_file(part.label, self._kept(part).caveats)
        return caveats

    def _stacked(self, table: _Table) -> tuple[Cells, list[Caveat]]:
        """The cells of all the parts, and what is to be said if many of their rows are alike.

        Types are given to all at once: 01/02/2024 in one part is settled by 13/02/2024 in the next.
        """
        top = top_of([part.path for part in table.parts])
        selects = []
        plain = set()
        for n, part in enumerate(table.parts):
            cells = self._kept(part)
            added = partition_values(part.path, top) or {FILE_COLUMN: part.path.relative_to(top).as_posix()}
            own = {name.lower() for name in cells.names.values()}
            values = [(column, name) for column, name in cells.names.items()]
            for name, value in added.items():
                if name.lower() not in own:
                    values.append(("NULL::VARCHAR" if value is None else quote_text(value, DIALECT), name))
            plain |= {cells.names[column].lower() for column in cells.plain}
            columns = ", ".join(f"{value} AS {quote_name(name, DIALECT)}" for value, name in values)
            selects.append(f'SELECT {n} AS {_PART_NUMBER}, {columns} FROM {_PARTS}."{part.state}"')
        stack = _union(selects)
        try:
            found = self.connection.execute(f"DESCRIBE {stack}").fetchall()[1:]
            names = {f"c{n}": row[0] for n, row in enumerate(found)}
            renamed = ", ".join([_PART_NUMBER, *names])
            self.connection.execute(f"CREATE OR REPLACE TEMP TABLE cells AS FROM ({stack}) AS t({renamed})")
            caveats = self._repeats(table, [column for column, name in names.items() if name != FILE_COLUMN])
            self.connection.execute(f"ALTER TABLE temp.cells DROP COLUMN {_PART_NUMBER}")
        except duckdb.Error as error:
            raise self._unreadable(table.label, error) from error
        typed = [column for column, row in zip(names, found, strict=True) if row[1] != "VARCHAR"]
        known = [column for column, name in names.items() if name.lower() in plain]
        return Cells(names, [], typed, known, all(self._kept(part).decimal_point for part in table.parts)), caveats

    def _repeats(self, table: _Table, columns: list[str]) -> list[Caveat]:
        """A copy or a snapshot, whatever its name. Rows that repeat within their own file are no sign of one."""
        found = self.connection.execute(f"""
            WITH kinds AS (
                SELECT {_PART_NUMBER} AS part, hash(row({", ".join(columns) or "NULL"})) AS kind, count(*) AS n
                FROM temp.cells GROUP BY ALL
            ), spread AS (
                SELECT kind, min(part) AS low, max(part) AS high FROM kinds GROUP BY kind HAVING count(*) > 1
            )
            SELECT part, mode(CASE WHEN part = low THEN high ELSE low END), count(low) FILTER (n = 1) AS shared, sum(n)
            FROM kinds LEFT JOIN spread USING (kind)
            GROUP BY part HAVING 2 * shared >= sum(n) ORDER BY part LIMIT 1
        """).fetchone()
        if not found:
            return []
        part, other, shared, rows = found
        top = top_of([part.path for part in table.parts])
        first, second = (table.parts[n].path.relative_to(top).as_posix() for n in (part, other))
        text = f"{shared:,} of the {rows:,} rows of {first} are in other files too, such as {second}, and count again."
        return [Caveat("row_in_doubt", f"{text} Move a copy away, or pick one snapshot with a filter.")]

    def _kept(self, part: _Part) -> Cells:
        state = part.state
        if state not in self.new.parts:
            if state in self.old.parts:
                self.new.parts[state] = self.old.parts[state]
            else:
                self.new.parts[state] = self._read(part)
                self.connection.execute(f'CREATE TABLE {_PARTS}."{state}" AS FROM temp.cells')
        return self.new.parts[state]

    def _read(self, part: _Part, tries: int = _TRIES) -> Cells:
        if part.fault:
            raise Error.of("FILE_NOT_READABLE", part.fault)
        try:
            if part.kind == "workbook":
                from grainwise.db.files.workbooks import read_sheet

                return read_sheet(self.connection, part.path, part.sheet, self.scratch)
            read = read_json if part.kind == "json" else read_csv
            return read(self.connection, part.path, self.scratch)
        except (Error, duckdb.Error) as error:
            if isinstance(error, StillWrittenError) and tries > 1:
                return self._read(part, tries - 1)
            raise self._unreadable(part.label, error) from error

    def _unreadable(self, label: str, error: Error | duckdb.Error) -> Error:
        raise_if_passing(error, label)
        return Error.of("FILE_NOT_READABLE", f"{label}: {fault_of(error)}")


def _state(table: _Table) -> str:
    return digest([(part.state, part.aliases) for part in table.parts], table.fault, table.is_group, table.left_out)


def _overlap(parts: list[_Part]) -> tuple[str, str] | None:
    """Two files of one folder whose names say that they hold the same rows."""
    folders: dict[Path, dict[str, str]] = {}
    for part in parts:
        folders.setdefault(part.path.parent, {})[stem(part.path)] = part.label
    for labels in folders.values():
        if both := overlapping(list(labels)):
            return labels[both[0]], labels[both[1]]
    return None


def _unlike(headers: list[set[str]]) -> tuple[int, int] | None:
    """Two that cannot be one table. A later file may have gained columns, but none may have been renamed."""
    widest = max(range(len(headers)), key=lambda n: len(headers[n]), default=0)
    return next(((widest, n) for n, header in enumerate(headers) if not header <= headers[widest]), None)


def _of_file(label: str, caveats: list[Caveat]) -> list[Caveat]:
    return [replace(caveat, text=f"{label}: {caveat.text}") for caveat in caveats]


def _union(selects: list[str]) -> str:
    """In halves, as a chain of a thousand is too deep for the parser."""
    if len(selects) == 1:
        return selects[0]
    half = len(selects) // 2
    return f"({_union(selects[:half])}) UNION ALL BY NAME ({_union(selects[half:])})"


def _in_place(table: _Table) -> str:
    paths = [part.path for part in table.parts]
    return group_sql(paths) if table.is_group else f"FROM {_parquet(paths)}"


def group_sql(paths: list[Path], only: list[Path] | None = None) -> str:
    """The rows of a table of Parquet files, or those of `only` some of them, in the types that all have together."""
    top = top_of(paths)
    if any(partition_values(path, top) for path in paths):
        is_hive, named, shown = "true", _PART_NUMBER, f"EXCLUDE ({_PART_NUMBER})"
    else:
        is_hive, named, shown = "false", FILE_COLUMN, f"REPLACE ({FILE_COLUMN}[{len(str(top)) + 2}:] AS {FILE_COLUMN})"
    files = _parquet(paths, f"union_by_name = true, hive_partitioning = {is_hive}, filename = '{named}'")
    if only is None:
        return f"SELECT * {shown} FROM {files}"
    names = [quote_text(str(path), DIALECT) for path in only]
    return f"SELECT * {shown} FROM {files} WHERE {named} IN ({', '.join(names) or 'NULL'})"


def _parquet(paths: list[Path], options: str = "hive_partitioning = false") -> str:
    return f"read_parquet([{', '.join(quote_text(glob.escape(str(path)), DIALECT) for path in paths)}], {options})"
