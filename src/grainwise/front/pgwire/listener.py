"""Accepts connections. Each has a thread, so one that stalls or runs a long query holds up no other."""

from __future__ import annotations

import asyncio
import hmac
import itertools
import secrets
import select
import socket
import ssl
from contextlib import suppress
from threading import Lock, Thread

from grainwise import limits
from grainwise.front.logs import log
from grainwise.front.pgwire.connection import Connection
from grainwise.front.pgwire.errors import report
from grainwise.front.pgwire.login import CANCEL, Login, opening, startup_options
from grainwise.front.pgwire.session import ClientSession
from grainwise.front.pgwire.wire import Wire, int32
from grainwise.front.rest.listening import guarded_port
from grainwise.problems import Error
from grainwise.service.server.host import Host
from grainwise.service.server.sessions import Identity

_WATCH_SECONDS = 0.5


class PostgresListener:
    def __init__(self, host: Host) -> None:
        self.host = host
        settings = host.settings
        self.login = Login(host.auth, settings.pgwire_auth_mode == "password")
        self.sockets, self.tls = guarded_port(host, "The PostgreSQL protocol", "PGWIRE", host.auth.needs_secret)
        self.port: int = self.sockets[0].getsockname()[1]
        self._lock = Lock()
        self._numbers = itertools.count(1)
        self._arriving: dict[Wire, None] = {}
        self._admitted: dict[int, tuple[bytes, Connection]] = {}
        self._callers: dict[int, str] = {}
        log.info("PostgreSQL protocol on %s port %d", settings.pgwire_host, self.port)

    async def run(self) -> None:
        try:
            await asyncio.gather(self._watch(), *map(self._accept, self.sockets))
        finally:
            for listening in self.sockets:
                listening.close()
            with self._lock:
                for _, connection in self._admitted.values():
                    connection.session.cancel()
                for wire in (*self._arriving, *(connection.wire for _, connection in self._admitted.values())):
                    _hang_up(wire)

    async def _watch(self) -> None:
        """Cancels the query of each client that has left. Its thread is busy with that query, and cannot notice."""
        while hasattr(select, "poll"):  # Windows has none.
            await asyncio.sleep(_WATCH_SECONDS)
            with self._lock:
                connections = {connection.wire.socket.fileno(): connection for _, connection in self._admitted.values()}
            sockets = select.poll()
            for descriptor in connections:
                sockets.register(descriptor, getattr(select, "POLLRDHUP", select.POLLHUP))
            for descriptor, _ in sockets.poll(0):
                # Stopping a statement on a database server is itself a round trip.
                asyncio.get_running_loop().run_in_executor(None, connections[descriptor].session.cancel)

    async def _accept(self, listening: socket.socket) -> None:
        listening.setblocking(False)
        while True:
            try:
                accepted, _ = await asyncio.get_running_loop().sock_accept(listening)
                accepted.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
            except OSError:
                await asyncio.sleep(0.1)  # Out of descriptors, or the client has left already.
                continue
            wire = Wire(accepted, self.host.settings.pgwire_auth_timeout_seconds)
            with self._lock:
                # Those that never log in make room for those that will.
                if len(self._arriving) >= limits.PGWIRE_ARRIVALS:
                    _hang_up(oldest := next(iter(self._arriving)))
                    del self._arriving[oldest]
                self._arriving[wire] = None
            Thread(target=self._serve, args=(wire, next(self._numbers) % 2**31), daemon=True).start()

    def _serve(self, wire: Wire, number: int) -> None:
        try:
            with suppress(OSError):
                try:
                    self._converse(wire, number)
                except Error as error:
                    wire.send(b"E", report("FATAL", error.problems))
                wire.flush()
        finally:
            with self._lock:
                self._arriving.pop(wire, None)
                self._admitted.pop(number, None)
                self._callers.pop(number, None)
            wire.socket.close()

    def _converse(self, wire: Wire, number: int) -> None:
        code, body = opening(wire, self.tls)
        if code == CANCEL:
            found = self._admitted.get(body.int32())
            if found and hmac.compare_digest(found[0], body.rest()):
                found[1].session.cancel()
            return
        options = startup_options(wire, code, body)
        if self.tls and not isinstance(wire.socket, ssl.SSLSocket):
            raise Error.of("TLS_REQUIRED", "This server takes only connections over TLS.", "Use sslmode=verify-full.")
        connection = Connection(wire, ClientSession(self.host, self.login.check(wire), options, number))
        secret = secrets.token_bytes(4)
        identity = connection.session.identify()
        with self._lock:
            self._check_room(identity)
            self._callers[number] = identity.principal
            self._arriving.pop(wire, None)
            self._admitted[number] = secret, connection
        wire.deadline = None
        wire.send(b"K", int32(number), secret)
        connection.run()

    def _check_room(self, identity: Identity) -> None:
        """A caller gets three quarters of what the others have left: of 64, the first can take 48 and the next 12."""
        most = self.host.settings.pgwire_max_connections
        free = most - len(self._admitted)
        held = list(self._callers.values()).count(identity.principal)
        if free <= 0:
            raise Error.of("TOO_MANY_CONNECTIONS", f"The server has {most} connections, which is its limit.")
        if identity.authenticated and held >= 3 * free:
            raise Error.of("TOO_MANY_CONNECTIONS", f"You have {held} connections, which is your share.", "Close some.")


def _hang_up(wire: Wire) -> None:
    with suppress(OSError):
        socket.socket.shutdown(wire.socket, socket.SHUT_RDWR)
