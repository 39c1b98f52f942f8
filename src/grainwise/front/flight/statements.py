"""Runs the SQL of a Flight client. It means what it means over the PostgreSQL protocol."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import msgspec
import pyarrow

from grainwise import limits
from grainwise.front.flight.metadata import kind_of, schema_of
from grainwise.front.pgwire.rewriting import KEYWORDS
from grainwise.front.pgwire.selects import Selects, parsed
from grainwise.front.pgwire.settings import ClientSettings
from grainwise.languages.obsql import CATALOG
from grainwise.planner.emit.last_select import Column
from grainwise.problems import Error, Problem, unknown
from grainwise.service import arrow
from grainwise.service.logs import audited
from grainwise.service.query import sql_clients
from grainwise.service.server.callers import Caller


class Answer(NamedTuple):
    table: pyarrow.Table
    warnings: Sequence[Problem] = ()
    parameters: pyarrow.Schema = pyarrow.schema([])


class Handle(msgspec.Struct):
    """A prepared statement. The client keeps it, so the server has nothing to limit or to forget."""

    sql: str
    values: bytes = b""
    """One row, as an Arrow stream."""

    @staticmethod
    def read(data: bytes) -> Handle:
        try:
            return msgspec.msgpack.decode(data, type=Handle)
        except msgspec.DecodeError:
            raise Error.of("UNKNOWN_STATEMENT", "That is not a prepared statement of this server.") from None

    def encode(self) -> bytes:
        return msgspec.msgpack.encode(self)

    def bound(self, values: pyarrow.Table) -> Handle:
        if len(values) > 1:
            raise Error.of("INVALID_ARGUMENT", "A query takes one row of parameters.")
        return Handle(self.sql, arrow.as_stream(values).to_pybytes())

    @property
    def parameters(self) -> list[Any]:
        if not self.values:
            return []
        try:
            table = pyarrow.ipc.open_stream(self.values).read_all()
            table.validate(full=True)
            return [column[0].as_py() for column in table.columns] if len(table) else []
        except (OSError, ValueError, OverflowError, pyarrow.ArrowException):
            raise Error.of("INVALID_ARGUMENT", "The parameters cannot be read.") from None


def answer(caller: Caller, database: str, sql: str, parameters: Sequence[Any] | None) -> Answer:
    """`database` is what the client's headers name. With None for `parameters`, only the columns are wanted."""
    with audited(caller.owner, "flight", sql=sql, parameters=parameters, database=database):
        return _answer(caller, database, sql, parameters)


def _answer(caller: Caller, database: str, sql: str, parameters: Sequence[Any] | None) -> Answer:
    usable = [CATALOG, *caller.model_ids()]
    if database and database not in usable:
        raise Error(unknown("UNKNOWN_DATABASE", "database", database, usable))
    selects = Selects(caller, ClientSettings({}), caller.owner, database or CATALOG, 0)
    statement = parsed(sql)
    values = [None] * statement.placeholders if parameters is None else parameters
    if len(values) != statement.placeholders:
        message = f"The statement takes {statement.placeholders} parameters, and was given {len(values)}."
        raise Error.of("PARAMETER_COUNT_MISMATCH", message)
    model_id = sql_clients.model_named(caller, statement.tree, selects.ids, selects.default, KEYWORDS)
    if model_id is None or sql_clients.asks_only_for_access(statement.tree):
        outcome = selects.answer(sql, values)
        columns = [Column(name, kind_of(kind)) for name, kind in outcome.fields]
        return Answer(arrow.joined(columns, [arrow.from_rows(batch, len(columns)) for batch in outcome.take(0)]))
    chosen = caller.choose(model_id)
    cursor, kinds, shape = sql_clients.select(chosen, statement, values, rows=parameters is not None, in_arrow=True)
    expected = [(f"${n}", arrow.TYPES.get(kinds.get(str(n), ""), pyarrow.string())) for n in range(1, len(values) + 1)]
    if cursor is None:
        return Answer(schema_of(chosen.model, shape).empty_table(), (), pyarrow.schema(expected))
    return Answer(cursor.to_arrow(limits.SPOOLED_BYTES), cursor.warnings, pyarrow.schema(expected))
