"""Puts an application on the network safely, with what every listener has: MCP, health, readiness and metrics."""

from __future__ import annotations

import asyncio
import os
import socket
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from importlib import import_module
from ssl import SSLContext
from typing import Any

import uvicorn
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Route
from starlette.types import ASGIApp, Receive, Scope, Send
from uvicorn.protocols.http.h11_impl import H11Protocol

from grainwise import environment, limits
from grainwise.environment import bad_setting
from grainwise.front.logs import log
from grainwise.front.mcp.backends import Backend
from grainwise.front.rest.errors import json_response
from grainwise.front.rest.gate import METADATA_PATH, Gate, Metrics, is_loopback
from grainwise.front.tls import server_context, server_pems, subject_of
from grainwise.front.workers import Workers
from grainwise.problems import Error
from grainwise.service.server.auth import Authenticator
from grainwise.service.server.host import Host
from grainwise.service.settings import Settings

_DRAIN_SECONDS = 25


class Site:
    def __init__(self, settings: Settings, auth: Authenticator, backend: Backend, workers: Workers) -> None:
        self.settings = settings
        self.auth = auth
        self.backend = backend
        self.workers = workers
        self.metrics = Metrics(workers)
        self.tasks: list[Callable[[], Awaitable[None]]] = []
        """Each runs for as long as the site does."""

    def routes(self) -> list[BaseRoute]:
        mcp = _Deferred(self._transports)
        self.tasks.append(mcp.run)
        routes: list[BaseRoute] = [Route(path, mcp) for path in ("/mcp", "/mcp/", "/sse", "/messages/")]
        routes += [Route("/health", self._health), Route("/ready", self._ready), Route("/metrics", self._metrics)]
        if self.auth.tokens and self.settings.mcp_auth_resource_url:
            routes += [Route(METADATA_PATH, self._resource), Route(f"{METADATA_PATH}/{{rest:path}}", self._resource)]
        return routes

    @asynccontextmanager
    async def lifespan(self, _: Any) -> AsyncIterator[None]:
        async with self.backend.running(), asyncio.TaskGroup() as group:
            tasks = [group.create_task(_awaited(task)) for task in self.tasks]
            yield
            for task in tasks:
                task.cancel()

    def gated(self, app: ASGIApp, local: bool) -> ASGIApp:
        gate = Gate(app, self.settings, self.auth, self.metrics, local)
        origins = self.settings.grainwise_allowed_origins
        if not origins:
            return gate
        return CORSMiddleware(gate, origins, allow_methods=["*"], allow_headers=["*"], expose_headers=["*"])

    def bind(self, host: str, port: int) -> Listener:
        """Refuses to be reachable from other machines by anyone at all."""
        settings = self.settings
        tls = server_context(*server_pems(settings, "API"))
        found = _addresses_of(host, port)
        local = _is_local(found)
        if not (local or settings.mcp_behind_proxy):
            if self.auth.mode == "none":
                hint = "Set API_KEYS or MCP_AUTH=jwt. If a proxy authenticates, set MCP_BEHIND_PROXY=true."
                raise Error.of("AUTH_REQUIRED", f"Listening on {host} would let anyone query the data.", hint)
            if not tls and "K_SERVICE" not in environment.VARIABLES:
                log.warning("Credentials will cross the network in clear text. Set API_TLS_CERT and API_TLS_KEY.")
        return Listener(self, host, _listening_sockets(found, "--port"), tls, local and not settings.mcp_behind_proxy)

    def _transports(self) -> Any:
        return import_module("grainwise.front.mcp.http").Transports(self.backend, self.settings)

    async def _health(self, _: Request) -> Response:
        # A `version` here would make the client of another server exit.
        return json_response({"status": "ok", "auth_mode": self.auth.mode})

    async def _ready(self, _: Request) -> Response:
        try:
            await self.backend.check()
        except Error as error:
            log.warning("Not ready: %s", error)
            return json_response({"status": "unavailable", "code": error.code}, 503)
        return json_response({"status": "ready"})

    async def _metrics(self, _: Request) -> Response:
        return Response(generate_latest(self.metrics.registry), media_type=CONTENT_TYPE_LATEST)

    async def _resource(self, _: Request) -> Response:
        settings = self.settings
        facts = {"resource": settings.mcp_auth_resource_url, "authorization_servers": [settings.mcp_auth_issuer]}
        return json_response({**facts, "scopes_supported": self.auth.tokens and self.auth.tokens.scopes})


class Listener:
    def __init__(self, site: Site, host: str, sockets: list[socket.socket], tls: Any, local: bool) -> None:
        self.site = site
        self.sockets = sockets
        self.tls = tls
        self.local = local
        scheme = "https" if tls else "http"
        self.url = f"{scheme}://{f'[{host}]' if ':' in host else host}:{sockets[0].getsockname()[1]}"

    def server(self, app: ASGIApp) -> uvicorn.Server:
        config = uvicorn.Config(
            self.site.gated(app, self.local),
            http=_Protocol,
            ws="none",
            loop="asyncio",
            lifespan="on",
            log_config=None,
            access_log=False,
            server_header=False,
            proxy_headers=False,
            limit_concurrency=limits.CONNECTIONS,
            timeout_keep_alive=75,
            timeout_graceful_shutdown=_DRAIN_SECONDS,
        )
        config.load()
        config.ssl = self.tls
        return uvicorn.Server(config)

    def run(self, app: ASGIApp) -> None:
        """Until SIGTERM or Ctrl-C, after which the requests under way may finish."""
        log.info("Listening on %s (authentication: %s)", self.url, self.site.auth.mode)
        self.server(app).run(self.sockets)


class _Protocol(H11Protocol):
    """Tells each request whose certificate its connection showed, and drops a connection that never sends one."""

    def connection_made(self, transport: Any) -> None:
        super().connection_made(transport)
        self.loop.call_later(limits.BODY_SECONDS, lambda: self.cycle or transport.close())
        subject = subject_of(transport.get_extra_info("peercert"))
        self.app_state = {**self.app_state, "subject": subject, "hang_up": transport.abort}


class _Deferred:
    """An application that is made on its first request. Loading the MCP library takes as long as all else together."""

    def __init__(self, make: Callable[[], Any]) -> None:
        self.make = make
        self.app = None
        self.wanted = asyncio.Event()
        self.ready = asyncio.Event()

    async def run(self) -> None:
        await self.wanted.wait()
        app = await asyncio.to_thread(self.make)
        async with app.running():
            self.app = app
            self.ready.set()
            await asyncio.Future()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        self.wanted.set()
        await self.ready.wait()
        assert self.app
        await self.app(scope, receive, send)


def guarded_port(
    host: Host, protocol: str, prefix: str, has_password: bool
) -> tuple[list[socket.socket], SSLContext | None]:
    """The sockets and TLS of a listener beside HTTP, whose settings start with `prefix`.

    Refuses to be reachable from other machines by anyone at all. A proxy that authenticates HTTP does nothing here.
    """
    certificate, key, client_ca = server_pems(host.settings, prefix)
    tls = server_context(certificate, key, client_ca)
    name, port = (getattr(host.settings, f"{prefix.lower()}_{part}") for part in ("host", "port"))
    addresses = _addresses_of(name, port)
    if not (has_password or client_ca.path):
        if host.auth.certificates:
            raise bad_setting(client_ca.setting, "must be set, since callers are known by their certificates")
        if not _is_local(addresses):
            message = f"{protocol} on {name} would let anyone query the data."
            raise Error.of("AUTH_REQUIRED", message, f"Set API_KEYS, or {client_ca.setting}.")
    if not (_is_local(addresses) or tls):
        log.warning(
            "%s will cross the network in clear text. Set %s and %s.", protocol, certificate.setting, key.setting
        )
    return _listening_sockets(addresses, f"{prefix}_PORT"), tls


def _addresses_of(host: str, port: int) -> list[Any]:
    try:
        return socket.getaddrinfo(host, port, type=socket.SOCK_STREAM, flags=socket.AI_PASSIVE)
    except (OSError, UnicodeError) as error:
        raise Error.of("INVALID_SETTING", f"Cannot listen on {host!r}: there is no such address.") from error


def _is_local(found: list[Any]) -> bool:
    return all(is_loopback(str(address[0])) for *_, address in found)


def _listening_sockets(found: list[Any], option: str) -> list[socket.socket]:
    """IPv4 first. A machine may name an IPv6 address that it cannot use, so only the first must work."""
    (family, address), *others = sorted({(family, address) for family, *_, address in found})
    try:
        sockets = [socket.create_server(address, family=family, backlog=limits.CONNECTIONS)]
    except OSError as error:
        message = f"Cannot listen on {address[0]} port {address[1]}: {os.strerror(error.errno or 0)}."
        raise Error.of("PORT_UNAVAILABLE", message, f"Choose another with {option}.") from error
    for family, address in others:
        with suppress(OSError):
            sockets.append(socket.create_server((address[0], sockets[0].getsockname()[1]), family=family))
    for listening in sockets:
        # Connections inherit this. Without it a reply's body waits 40 ms behind its headers.
        listening.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return sockets


async def _awaited(task: Callable[[], Awaitable[None]]) -> None:
    await task()
