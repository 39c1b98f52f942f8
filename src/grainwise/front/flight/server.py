"""The Flight SQL listener. Its calls run on the server's own workers, under their limits."""

from __future__ import annotations

import asyncio
import json
from collections.abc import Callable
from concurrent.futures import wait
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import pyarrow
from pyarrow import flight

from grainwise import codes, limits
from grainwise.front.flight import metadata, statements
from grainwise.front.flight.login import Handshake, Login
from grainwise.front.flight.messages import MESSAGES, pack, unpack
from grainwise.front.flight.statements import Answer, Handle
from grainwise.front.flight.tickets import Tickets
from grainwise.front.logs import log, unforeseen
from grainwise.front.rest.listening import guarded_port
from grainwise.front.tls import server_pems
from grainwise.front.workers import Workers
from grainwise.languages.obsql.syntax import no_writes
from grainwise.problems import Error
from grainwise.service.server.callers import Caller
from grainwise.service.server.host import Host

T = TypeVar("T")
_POLL_SECONDS = 0.05
_MESSAGE_BYTES = 2**21
"""Clients take 4 MB in one message unless they are told otherwise."""
_BY_STATUS = {
    401: flight.FlightUnauthenticatedError,
    403: flight.FlightUnauthorizedError,
    429: flight.FlightUnavailableError,
    503: flight.FlightUnavailableError,
    504: flight.FlightTimedOutError,
}


class FlightListener:
    def __init__(self, host: Host, workers: Workers) -> None:
        settings = host.settings
        login = Login(host)
        sockets, tls = guarded_port(host, "Flight SQL", "FLIGHT", login.has_password)
        certificate, key, client_ca = server_pems(settings, "FLIGHT")
        # gRPC opens its own, and does not say why it cannot listen.
        for probe in sockets:
            probe.close()
        name = f"[{settings.flight_host}]" if ":" in settings.flight_host else settings.flight_host
        options: dict[str, Any] = {"location": f"grpc+{'tls' if tls else 'tcp'}://{name}:{settings.flight_port}"}
        if tls:
            options["tls_certificates"] = [(Path(certificate.path).read_bytes(), Path(key.path).read_bytes())]
        if client_ca.path:
            options |= {"verify_client": True, "root_certificates": Path(client_ca.path).read_bytes()}
        self._start = partial(_Server, host, workers, login, options)

    async def run(self) -> None:
        server = self._start()
        log.info("Flight SQL on port %d", server.port)
        try:
            while True:
                await asyncio.sleep(limits.FLIGHT_TICKET_SECONDS)
                server.tickets.expire()
        finally:
            server.is_stopping = True
            await asyncio.to_thread(server.shutdown)


class _Server(flight.FlightServerBase):  # type: ignore[misc]
    def __init__(self, host: Host, workers: Workers, login: Login, options: dict[str, Any]) -> None:
        self.host = host
        self.workers = workers
        self.login = login
        self.loop = asyncio.get_running_loop()
        self.tickets = Tickets()
        self.is_stopping = False
        # With a handshake, gRPC no longer tells whose certificate a client has.
        handshake = None if "verify_client" in options and not login.has_password else Handshake()
        super().__init__(auth_handler=handshake, middleware={"login": login}, **options)

    def get_flight_info(self, context: Any, descriptor: flight.FlightDescriptor) -> flight.FlightInfo:
        """Runs the command, so that its errors come now and its schema is exact."""

        def work(caller: Caller, database: str) -> flight.FlightInfo:
            table, warnings, _ = _answer(caller, database, descriptor.command, rows=True)
            endpoint = flight.FlightEndpoint(self.tickets.issue(caller.owner, table), [])
            notes = json.dumps(caller.shown({"warnings": [problem.to_dict() for problem in warnings]}), default=str)
            return flight.FlightInfo(table.schema, descriptor, [endpoint], len(table), table.nbytes, True, notes)

        return self._served(context, work)

    def get_schema(self, context: Any, descriptor: flight.FlightDescriptor) -> flight.SchemaResult:
        found = self._served(context, lambda caller, database: _answer(caller, database, descriptor.command, False))
        return flight.SchemaResult(found.table.schema)

    def do_get(self, context: Any, ticket: flight.Ticket) -> flight.RecordBatchStream:
        table = self._served(context, lambda caller, _: self.tickets.redeem(caller.owner, ticket.ticket))
        rows = max(1, len(table) * _MESSAGE_BYTES // max(table.nbytes, 1))
        return flight.RecordBatchStream(table.to_reader(rows))

    def do_action(self, context: Any, action: flight.Action) -> list[bytes]:
        def work(caller: Caller, database: str) -> list[bytes]:
            if action.type == "ClosePreparedStatement":
                return []
            name, request = unpack(action.body.to_pybytes())
            if name != "ActionCreatePreparedStatementRequest":
                raise Error.of("UNSUPPORTED_SQL_FEATURE", f"This server has no action {action.type[:60]!r}.")
            described = statements.answer(caller, database, request.query, None)
            schemas = {"dataset_schema": described.table.schema, "parameter_schema": described.parameters}
            fields = {name: schema.serialize().to_pybytes() for name, schema in schemas.items()}
            return [pack("ActionCreatePreparedStatementResult", handle=Handle(request.query).encode(), **fields)]

        return self._served(context, work)

    def do_put(self, context: Any, descriptor: flight.FlightDescriptor, reader: Any, writer: Any) -> None:
        """Binds a prepared statement's parameters. Nothing else can be sent."""

        def work(*_: Any) -> bytes:
            name, command = unpack(descriptor.command)
            if name != "CommandPreparedStatementQuery":
                raise no_writes()
            batches = []
            for chunk in reader:
                batches.append(chunk.data)
                if len(batches) > 2 or chunk.data is None or chunk.data.nbytes > limits.FLIGHT_MESSAGE_BYTES:
                    raise Error.of("INVALID_ARGUMENT", "A query takes one row of parameters.")
            handle = Handle.read(command.handle).bound(pyarrow.Table.from_batches(batches, reader.schema))
            return bytes(MESSAGES["DoPutPreparedStatementResult"](handle=handle.encode()).SerializeToString())

        writer.write(pyarrow.py_buffer(self._served(context, work)))

    def list_flights(self, context: Any, criteria: bytes) -> list[flight.FlightInfo]:
        return []

    def list_actions(self, context: Any) -> list[tuple[str, str]]:
        return [("CreatePreparedStatement", ""), ("ClosePreparedStatement", "")]

    def do_exchange(self, *_: Any) -> None:
        raise flight.FlightServerError("This server has no exchanges.")

    def _served(self, context: Any, work: Callable[[Caller, str], T]) -> T:
        """Any exception but Flight's own would reach the client with its traceback."""
        call = context.get_middleware("login")
        caller = None
        try:
            caller = Caller(self.host, self.login.identify(call, context.peer_identity().decode() or None))
            running = self.workers.run(caller.owner, lambda: work(caller, call.database))
            future = asyncio.run_coroutine_threadsafe(running, self.loop)
            while not wait([future], _POLL_SECONDS).done:
                if self.is_stopping or context.is_cancelled():
                    future.cancel()
                    raise flight.FlightCancelledError("The query was cancelled.")
            return future.result()
        except Error as error:
            shown = caller.shown_error(error) if caller else error
            raise _BY_STATUS.get(codes.about(error.code).http or 0, flight.FlightServerError)(str(shown)) from None
        except flight.FlightError:
            raise
        except Exception:
            log.exception("A Flight call failed.")
            raise flight.FlightInternalError(str(unforeseen())) from None


def _answer(caller: Caller, database: str, packed: bytes | None, rows: bool) -> Answer:
    name, command = unpack(packed)
    if name in metadata.COMMANDS:
        return Answer(metadata.COMMANDS[name](caller, command))
    if name == "CommandStatementQuery":
        handle = Handle(command.query)
    elif name == "CommandPreparedStatementQuery":
        handle = Handle.read(command.handle)
    else:
        raise no_writes()
    return statements.answer(caller, database, handle.sql, handle.parameters if rows else None)
