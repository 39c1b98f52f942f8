"""What every adapter provides."""

from __future__ import annotations

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from dataclasses import dataclass
from threading import Lock
from typing import TYPE_CHECKING, Any, TypeAlias

from msgspec.structs import replace

from grainwise import environment
from grainwise.catalog.tables import Catalog, CatalogColumn, CatalogTable, UniqueKey
from grainwise.db.types import CONVERSIONS
from grainwise.problems import Error
from grainwise.sql.nodes import Table

if TYPE_CHECKING:
    import pyarrow

Row: TypeAlias = tuple[Any, ...]
BATCH_ROWS = 10_000
ARROW_BATCH_ROWS = 65_536


class SourceChangedError(Error):
    """The data changed between the steps of one query, which may simply be started again."""


class InArrow(str):
    """SQL whose rows are wanted in Arrow. An engine that has no such output runs it as any other."""


class ManyRows(str):
    """SQL that is known to give many rows, most of which will be taken by `Stream.pack_rest`."""


@dataclass(frozen=True)
class Packed:
    """Rows in Arrow, with the function that turns them into what the engine would have given."""

    table: pyarrow.Table
    unpack: Callable[[pyarrow.Table], list[Row]]


@dataclass(frozen=True)
class Stream:
    columns: tuple[CatalogColumn, ...]
    batches: Iterator[list[Row]]
    arrow: Iterator[pyarrow.Table] | None = None
    """In place of `batches`, for a statement `InArrow`. There is at least one part."""
    pack_rest: Callable[[], Packed | None] = lambda: None
    """Takes all that `batches` has not yet given, if the engine can put it in Arrow with no loss. Needs pyarrow."""
    is_long: bool = False
    """Whether the engine holds the rows in Arrow already, for a statement of `ManyRows`."""

    def typed_as(self, kinds: Sequence[str]) -> Stream:
        """With these abstract types, where the engine has to carry them in others: a boolean as 0 or 1."""
        pairs = [(column.type, kind) for column, kind in zip(self.columns, kinds, strict=True)]
        changes = {index: CONVERSIONS[pair] for index, pair in enumerate(pairs) if pair in CONVERSIONS}
        columns = [replace(c, type=kinds[index]) if index in changes else c for index, c in enumerate(self.columns)]
        if not changes or self.arrow:
            return self
        return Stream(tuple(columns), (converted(batch, changes) for batch in self.batches))


@dataclass(frozen=True)
class Snapshot:
    """The data exactly as a statement is about to read it."""

    state: str | None
    """The same only while no table has changed. None if the engine cannot tell."""
    rows: Callable[[str], list[Row]]


def converted(rows: list[Row], changes: Mapping[int, Callable[[Any], Any]]) -> list[Row]:
    """`rows` with a function applied to what is not NULL in some columns."""
    if not changes or not rows:
        return rows
    columns: list[Iterable[Any]] = list(zip(*rows, strict=True))
    for index, change in changes.items():
        columns[index] = [None if value is None else change(value) for value in columns[index]]
    return list(zip(*columns, strict=True))


class Engine(ABC):
    """A read-only connection that threads may share. Every failure is an `Error`."""

    dialect: str
    label: str
    """Names the source to a user, and holds no secret."""
    schema = ""
    """Where the connection looks for a table that is named without one."""
    timeout: float | None = None
    """Seconds that a statement may take."""
    guesses_types = False
    """Whether column types were read off text, so that a model's declared types should win."""
    sees_changes = False
    """Whether `version` changes exactly when the data does, rather than with the clock."""
    has_snapshots = True
    """Whether several statements can read one state of the data."""
    may_collate = False
    """Whether a text column may have a collation that its type does not show. Known once the catalog is read."""
    _schemas: tuple[Catalog | None, frozenset[str]] = None, frozenset()

    @abstractmethod
    def stream(self, sql: str) -> AbstractContextManager[Stream]:
        """Run one statement. Leaving the block early stops it."""

    @abstractmethod
    def catalog(self) -> Catalog:
        """Tables, columns and declared keys, read in bulk."""

    @abstractmethod
    def version(self) -> str:
        """Identifies the source, and changes whenever what was learnt about its data may no longer hold."""

    @abstractmethod
    def close(self) -> None: ...

    @property
    def identity(self) -> str:
        """Tells this source from any other, or from the same under another role. Holds no secret."""
        return self.label

    def version_of_files(self) -> str | None:
        """The version of that part of the source whose changes are seen. None for a server alone."""
        return self.version() if self.sees_changes else None

    def age(self) -> str:
        """Text to put in the key of anything read from rows and kept with the catalog.

        A file's catalog is replaced when the file changes, so there it is empty. A server's catalog may outlast a
        change to the rows, so there it moves on with the clock.
        """
        return "" if self.sees_changes else self.version()

    def steady(self) -> AbstractContextManager[None]:
        """Statements that this thread starts inside read the source as it was on entry, if the engine can hold it."""
        return nullcontext()

    def checked_stream(self, sql: str, check: Callable[[Snapshot], None]) -> AbstractContextManager[Stream]:
        """Run a statement on the same data that `check` has just seen. Only for an engine that `has_snapshots`."""
        check(Snapshot(self.version(), self.rows))
        return self.stream(sql)

    def still_enforces(self, snapshot: Snapshot, table: CatalogTable, key: UniqueKey) -> bool:
        """Whether a constraint that the catalog lists is in force in `snapshot`, which may be newer."""
        return True

    def refresh(self) -> None:  # noqa: B027
        """Forget the catalog, if it is kept for a set time."""

    def catalog_of(self, table: Table) -> Catalog:
        """The catalog that would hold a located table, which may lie outside the database that is connected."""
        return self.catalog()

    def explain(self, sql: str) -> str:
        """The engine's plan for a SELECT, which is not run."""
        raise Error.of("UNSUPPORTED_DIALECT", f"There is no query plan to show on {self.dialect}.")

    def distinct(self, table: CatalogTable, column: CatalogColumn) -> int | None:
        """About how many values a column has, if the engine knows without reading it."""
        return None

    def misfit(self, table: CatalogTable, column: CatalogColumn, wanted: str) -> str | None:
        """Why a column that was read from a file cannot have the type that a model declares."""
        return None

    def as_written(self, table: CatalogTable) -> tuple[Table, dict[str, str]]:
        """A table with the same rows and more columns; and of those, the one that has a column's text in its file."""
        return Table(table.name, table.schema), {}

    def has_at_most(self, table: CatalogTable, rows: int) -> bool:
        """Whether a table is small enough to scan unasked."""
        return (table.row_count or 0) <= rows

    def unread_tables(self) -> list[str]:
        """The tables that are there, but could not be read."""
        return list(self.catalog().unreadable)

    def guesses_types_of(self, table: CatalogTable) -> bool:
        """`guesses_types`, where only some tables come from text."""
        return self.guesses_types

    def has_schema(self, table: Table) -> bool:
        """Whether any table lies in the schema that `table` names, in any letter case."""
        catalog = self.catalog_of(table)
        known = self._schemas
        if known[0] is not catalog:
            known = self._schemas = catalog, frozenset(found.schema.lower() for found in catalog.tables.values())
        return table.schema.lower() in known[1]

    def locate(self, table: Table) -> Table:
        """Where a model's table is in this database."""
        return table

    def rows(self, sql: str) -> list[Row]:
        with self.stream(sql) as stream:
            return [row for batch in stream.batches for row in batch]


class Cancel:
    """Lets one thread stop the statements that another runs inside ``with cancel.scope():``."""

    def __init__(self) -> None:
        self.requested = False
        self._lock = Lock()
        self._stops: list[Callable[[], None]] = []

    def __call__(self) -> None:
        with self._lock:
            self.requested = True
            for stop in self._stops:
                stop()

    @contextmanager
    def scope(self) -> Iterator[None]:
        token = _CANCEL.set(self)
        try:
            yield
        finally:
            _CANCEL.reset(token)

    @contextmanager
    def watching(self, stop: Callable[[], None]) -> Iterator[None]:
        with self._lock:
            if self.requested:
                raise cancelled()
            self._stops.append(stop)
        try:
            yield
        finally:
            with self._lock:
                self._stops.remove(stop)


_CANCEL: ContextVar[Cancel | None] = ContextVar("cancel", default=None)
CALLER: ContextVar[str | None] = ContextVar("caller", default=None)
"""Whose statements these are, where several callers share an engine."""


UNASKED: ContextVar[bool] = ContextVar("unasked", default=False)


@contextmanager
def unasked() -> Iterator[None]:
    """The statements inside are our own idea, so an engine that bills by the byte refuses any that is dear."""
    token = UNASKED.set(True)
    try:
        yield
    finally:
        UNASKED.reset(token)


def current_cancel() -> Cancel:
    return _CANCEL.get() or Cancel()


def query_timeout() -> float | None:
    return environment.setting("GRAINWISE_QUERY_TIMEOUT") or None


def period() -> float:
    """Changes each time that what was learnt about a server's tables and keys is to be learnt again."""
    seconds = environment.setting("METADATA_CACHE_TTL_SECONDS")
    return time.time() // seconds if seconds else time.time()


def cancelled() -> Error:
    return Error.of("QUERY_CANCELLED", "The query was cancelled.")


def timed_out(seconds: float | None) -> Error:
    message = f"The query was stopped after {seconds or 0:g} seconds."
    return Error.of("QUERY_TIMEOUT", message, "Filter it further, or raise GRAINWISE_QUERY_TIMEOUT.")


def too_large(most_bytes: float) -> Error:
    message = f"The result is over the limit of {most_bytes / 2**20:,.0f} MB."
    return Error.of("RESULT_TOO_LARGE", message, "Filter or group it further, or page through it.")
