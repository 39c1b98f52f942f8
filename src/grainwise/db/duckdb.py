"""Embedded DuckDB, opened read-only and with no way to other files or the network."""

from __future__ import annotations

import glob
import math
import os
import time
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from threading import RLock, Timer
from typing import Any, NamedTuple, TypeVar

import duckdb

from grainwise.catalog.tables import Catalog, CatalogColumn, CatalogTable
from grainwise.db import duckdb_arrow, memory
from grainwise.db.cache import cache_folder, digest, stamp
from grainwise.db.engine import BATCH_ROWS, Engine, InArrow, ManyRows, Row, Stream, cancelled, current_cancel, timed_out
from grainwise.db.introspection import build_catalog, result_columns
from grainwise.db.neighbours import Neighbours
from grainwise.problems import Error
from grainwise.sql.dialects.duckdb import DIALECT
from grainwise.sql.nodes import Table
from grainwise.sql.quoting import quote_name, quote_table, quote_text

T = TypeVar("T")
_STEADY: ContextVar[_State | None] = ContextVar("steady", default=None)
_IDLE_SECONDS = 3
_SMALLEST_BLOCK = 16_384
OWN_DATABASE = "grainwise_rollups_"
"""Starts the name of a database that we attach in memory."""


@dataclass
class _State:
    """A source as it was opened. Whoever holds this goes on reading that data."""

    engine: int
    version: str
    connection: duckdb.DuckDBPyConnection
    idle: list[tuple[duckdb.DuckDBPyConnection, float | None]] = field(default_factory=list)
    """Cursors, each with the time limit that is set on it."""
    learnt: dict[str, Any] = field(default_factory=dict)
    neighbours: Neighbours = field(default_factory=Neighbours)


class Parts(NamedTuple):
    """The files of one table."""

    shape: Hashable
    """All else that its rows depend on, such as the types that the files have between them."""
    stamps: frozenset[tuple[object, ...]]

    def extends(self, earlier: Parts) -> bool:
        """Whether the rows of `earlier` are all still there, as they were."""
        return self.shape == earlier.shape and self.stamps >= earlier.stamps


def offline(instance: str = "") -> dict[str, Any]:
    """Settings under which DuckDB fetches nothing, keeps to the memory budget, and spills to our cache."""
    return {
        "autoinstall_known_extensions": False,
        "autoload_known_extensions": False,
        "allow_community_extensions": False,
        # In DuckDB 2.0.1 this rule can mix up two joins to one table, which gives wrong rows.
        "disabled_optimizers": "common_subplan",
        "memory_limit": f"{memory.share(memory.ENGINE)}B",
        "max_temp_directory_size": f"{memory.share(memory.SPILL)}B",
        "temp_directory": str(cache_folder("spill") / f"{os.getpid()}-{instance or os.urandom(8).hex()}"),
    }


@contextmanager
def writing(draft: Path, small_tables: bool = False) -> Iterator[duckdb.DuckDBPyConnection]:
    """A connection to a private database of ours. If the block ends well, all that it wrote is in the file.

    Each table takes a block at least, so `small_tables` get small ones.
    """
    # A draft that is not finished is thrown away, so it needs no log.
    options = "RECOVERY_MODE no_wal_writes"
    if small_tables and not draft.exists():
        options += f", BLOCK_SIZE {_SMALLEST_BLOCK}"
    with duckdb.connect(config=offline()) as connection:
        connection.execute(f"ATTACH {quote_text(str(draft), DIALECT)} AS source ({options}); USE source")
        connection.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")
        # The checkpoint would compress a whole table again, only to merge its few short row groups.
        connection.execute("SET max_vacuum_tasks = 0")
        yield connection
        connection.execute("CHECKPOINT")  # Closing would fail to write without a word.


def first_lines(error: BaseException) -> str:
    """DuckDB's message without the excerpt of SQL, which the user did not write."""
    return " ".join(str(error).partition("\n\nLINE ")[0].split())[:600]


def only_select(cursor: duckdb.DuckDBPyConnection, sql: str) -> duckdb.Statement:
    """COPY could overwrite any file that may be read, so DuckDB's own parser must see one SELECT."""
    statements = cursor.extract_statements(sql)
    if len(statements) != 1 or statements[0].type != duckdb.StatementType.SELECT:
        raise Error.of("WRITE_OPERATION_REJECTED", "Only a single SELECT can run.")
    return statements[0]


class DuckDB(Engine):
    dialect = "duckdb"
    sees_changes = True
    locks_source = True
    """Whether others cannot write the source while it is open here."""
    listed = "true"
    """The condition on the schemas whose tables are the user's."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.label = str(path)
        self._lock = RLock()
        self._state: _State | None = None
        self._used_at = 0.0
        self._timer: Timer | None = None
        self._put_aside: dict[str, dict[str, Any]] = {}
        self._current()

    def steady(self) -> AbstractContextManager[None]:
        return _holding(self._current())

    def version(self) -> str:
        if state := self._held():
            return state.version
        try:
            return self.look()
        except OSError as error:
            raise Error.of("DATASOURCE_UNAVAILABLE", f"Cannot read {error.filename}: {error.strerror}.") from error

    def look(self) -> str:
        """The version, as of now."""
        return digest(*map(stamp, self.files()))

    def version_of(self, table: CatalogTable) -> str | None:
        """What changes with this table's rows alone. None where only the version of the whole source is known."""
        return None

    def parts_of(self, table: CatalogTable) -> Parts | None:
        """The files of a table that is read in place from several; None for any other."""
        return None

    def rows_of(self, table: CatalogTable, parts: Parts, without: Parts) -> str:
        """SQL for those of the table's rows that are in `parts`, which it has now, and not in the earlier `without`."""
        raise NotImplementedError

    def files(self) -> list[Path]:
        """The files that hold the data."""
        log = self.beside(".wal")
        return [self.path, log] if log.exists() else [self.path]

    def beside(self, ending: str) -> Path:
        """A database keeps its log beside the file itself, and not beside a link to it."""
        return Path(f"{self.path.resolve() if self.path.is_symlink() else self.path}{ending}")

    def prepare(self, version: str) -> tuple[Path, Sequence[Path]]:
        """The database to open, and the other files that it may read."""
        return self.path, ()

    def open(self, version: str) -> duckdb.DuckDBPyConnection:
        return _open(*self.prepare(version), version)

    def stream(self, sql: str) -> AbstractContextManager[Stream]:
        return self._run(sql)

    @contextmanager
    def _run(self, sql: str, prefix: str = "") -> Iterator[Stream]:
        cancel = current_cancel()
        started = time.monotonic()
        timeout = self.timeout
        state = self._current()
        with self._lock:
            cursor, limit = state.idle.pop() if state.idle else (state.connection.cursor(), None)
        is_read = False

        def batches() -> Iterator[list[Row]]:
            nonlocal is_read
            while not is_read:
                batch = cursor.fetchmany(BATCH_ROWS)
                is_read = len(batch) < BATCH_ROWS
                if batch:
                    yield batch

        try:
            with cancel.watching(cursor.interrupt), state.neighbours.joined() as start:
                statement = only_select(cursor, sql)
                if timeout != limit:
                    cursor.execute(f"SET SESSION max_execution_time = {math.ceil((timeout or 0) * 1000)}")
                if isinstance(sql, InArrow | ManyRows):
                    relation = cursor.sql(statement)
                    columns = result_columns(zip(relation.columns, map(str, relation.types), strict=True))
                    if isinstance(sql, InArrow):
                        yield Stream(columns, iter(()), start(partial(duckdb_arrow.parts_of, relation)))
                        return
                    if duckdb_arrow.survives_arrow(columns):
                        yield start(partial(duckdb_arrow.long_stream, relation, columns))
                        return
                start(partial(cursor.execute, prefix + sql if prefix else statement))
                types = [(name, str(kind)) for name, kind, *_ in cursor.description or ()]
                if any(kind == "INTERVAL" for _, kind in types):
                    types = _again_with_intervals_as_text(cursor, sql, types)
                columns = result_columns(types)
                yield Stream(columns, batches(), pack_rest=partial(duckdb_arrow.pack_rest, cursor, columns))
        except duckdb.Error as error:
            if cancel.requested:
                raise cancelled() from error
            # DuckDB counts whole milliseconds, so its limit can strike just before ours.
            if timeout and time.monotonic() - started >= timeout - 0.005:
                raise timed_out(timeout) from error
            if isinstance(error, duckdb.OutOfMemoryException):
                hint = "Filter or group it further, or raise GRAINWISE_MEMORY_LIMIT."
                raise Error.of("OUT_OF_MEMORY", "The query needs more memory than the budget allows.", hint) from error
            raise Error.of("EXECUTION_ERROR", f"The database refused the query: {first_lines(error)}") from error
        finally:
            if is_read and not cancel.requested:
                state.idle.append((cursor, timeout))
            else:
                cursor.close()

    def cursor(self) -> duckdb.DuckDBPyConnection:
        """A connection for statements of our own, to the source as it is held. The caller closes it."""
        return self._current().connection.cursor()

    def catalog(self) -> Catalog:
        return self.learnt("catalog", self.read_catalog)

    def learnt(self, name: str, read: Callable[[], T]) -> T:
        """What `read` gives, once for each state of the source."""
        state = self._current()
        if name not in state.learnt:
            with self._lock, _holding(state):
                state.learnt[name] = state.learnt[name] if name in state.learnt else read()
        found: T = state.learnt[name]
        return found

    def read_catalog(self) -> Catalog:
        ours = f"database_name = current_database() AND {self.listed}"
        tables = self.rows(
            f"SELECT schema_name, table_name, comment, estimated_size, NULL, sql FROM duckdb_tables() WHERE {ours} "
            "UNION ALL SELECT schema_name, view_name, comment, NULL, sql, sql FROM duckdb_views() "
            f"WHERE {ours} AND NOT internal"
        )
        columns = self.rows(
            "SELECT schema_name, table_name, column_name, data_type, is_nullable, comment "
            f"FROM duckdb_columns() WHERE {ours} AND NOT internal ORDER BY column_index"
        )
        constraints = self.rows(
            "SELECT schema_name, table_name, constraint_index, LOWER(constraint_type[1]), TRUE, "
            "UNNEST(constraint_column_names), schema_name, referenced_table, UNNEST(referenced_column_names) "
            f"FROM duckdb_constraints() WHERE {ours} AND constraint_type IN ('PRIMARY KEY', 'UNIQUE', 'FOREIGN KEY')"
        )
        # A column's collation is listed nowhere, and a view inherits it unseen.
        self.may_collate = any("COLLATE" in (row[-1] or "") for row in tables)
        return build_catalog([row[:-1] for row in tables], columns, constraints)

    def distinct(self, table: CatalogTable, column: CatalogColumn) -> int | None:
        source = quote_table(Table(table.name, table.schema), DIALECT)
        sql = f"SELECT stats({quote_name(column.name, DIALECT)}).approx_unique FROM {source} LIMIT 1"

        def read() -> int | None:
            with suppress(Error):  # A hint is not worth an answer.
                return next((count for (count,) in self.rows(sql)), None)
            return None

        return self.learnt(sql, read)

    def explain(self, sql: str) -> str:
        with self._run(sql, "EXPLAIN ") as stream:
            return "\n".join(row[-1] for batch in stream.batches for row in batch)

    def locate(self, table: Table) -> Table:
        """A model written for a warehouse runs on an extract of it, which has none of its schemas."""
        if table.schema.startswith(OWN_DATABASE) or self.has_schema(table) or len(self._schemas[1]) != 1:
            return table
        return Table(table.name, next(iter(self.catalog().tables.values())).schema)

    def close(self) -> None:
        with self._lock:
            if self._timer:
                self._timer.cancel()
                self._timer = None
            if self._state:
                # A statement that is still running keeps the database open until it ends.
                with suppress(duckdb.ResourceInUseException):
                    self._state.connection.close()
            self._state = None

    def _held(self) -> _State | None:
        state = _STEADY.get()
        return state if state and state.engine == id(self) else None

    def _current(self) -> _State:
        """Opened again if the source has changed."""
        if held := self._held():
            return held
        # Looking at the files lets other threads run, so it is done under the lock only to confirm a change.
        seen = self.version()
        with self._lock:
            version = seen if self._state and seen == self._state.version else self.version()
            if self._state is None or version != self._state.version:
                # Dropped rather than closed: statements that are still running keep the old data.
                self._state = None
                self._state = _State(id(self), version, self.open(version))
                self._state.learnt = self._put_aside.pop(version, {})
            self._used_at = time.monotonic()
            if self.locks_source and not self._timer:
                self._release_later()
            return self._state

    def _release_later(self) -> None:
        self._timer = Timer(_IDLE_SECONDS, self._release)
        self._timer.daemon = True
        self._timer.start()

    def _release(self) -> None:
        """Lets go of a file that is not in use, so that dbt can write it. What was learnt holds until it does."""
        with self._lock:
            self._timer = None
            if self._state and time.monotonic() - self._used_at < _IDLE_SECONDS:
                self._release_later()
            elif self._state:
                self._put_aside = {self._state.version: self._state.learnt}
                self._state = None


def _again_with_intervals_as_text(
    cursor: duckdb.DuckDBPyConnection, sql: str, types: list[tuple[str, str]]
) -> list[tuple[str, str]]:
    """Starts a statement anew, and gives its new types. The driver's `timedelta` would make 360 days of a year."""
    columns = [f"#{n}::VARCHAR" if kind == "INTERVAL" else f"#{n}" for n, (_, kind) in enumerate(types, 1)]
    cursor.execute(f"SELECT {', '.join(columns)} FROM query(?)", [str(sql)])
    return [(name, "VARCHAR" if kind == "INTERVAL" else kind) for name, kind in types]


@contextmanager
def _holding(state: _State) -> Iterator[None]:
    token = _STEADY.set(state)
    try:
        yield
    finally:
        _STEADY.reset(token)


def shut_in(connection: duckdb.DuckDBPyConnection, readable: Sequence[Path]) -> None:
    """From now on it reads no other file, and its settings cannot be changed."""
    paths = ", ".join(quote_text(name, DIALECT) for path in readable for name in (str(path), glob.escape(str(path))))
    connection.execute(
        f"SET allowed_paths = [{paths}]; SET GLOBAL TimeZone = 'UTC'; SET GLOBAL python_enable_replacements = false; "
        "SET allowed_configs = ['max_execution_time', 'perfect_ht_threshold']; SET enable_external_access = false; "
        "SET lock_configuration = true"
    )


def spelling_of(path: Path, version: str) -> str:
    """While any connection to a path lives, DuckDB answers from the file that it first opened, though that has been
    replaced. It takes a path with a prefix as it is spelt, so each version gets a spelling of its own.
    """
    detour = "".join("./" if bit == "0" else ".//" for bit in f"{int(version[:6], 16):b}")
    return os.path.join(path.absolute().parent, detour + path.name)


def _open(path: Path, readable: Sequence[Path], version: str) -> duckdb.DuckDBPyConnection:
    spelt = spelling_of(path, version)
    try:
        connection = duckdb.connect(f"duckdb:{spelt}", read_only=True, config=offline(digest(spelt)))
        # Connections to one file share an instance, so another may have locked it already.
        if connection.execute("SELECT current_setting('lock_configuration')").fetchall() == [(False,)]:
            shut_in(connection, readable)
    except duckdb.Error as error:
        hint = "A source is a DuckDB file that nothing has open for writing, a CSV, Parquet or JSON file, or a folder."
        said = first_lines(error).replace(spelt, str(path))
        if "Could not set lock" in said:
            said = "another program has it open for writing."
            hint = "Try again once that has finished."
        elif "not a valid DuckDB" in said:
            said = "it is no DuckDB or SQLite database, and its name does not end in .csv, .xlsx, .parquet or .json."
        raise Error.of("DATASOURCE_UNAVAILABLE", f"Cannot open {path}: {said}", hint) from error
    return connection
