"""MCP over streamable HTTP at /mcp, and over SSE at /sse. The gate has already checked and identified each request."""

from __future__ import annotations

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from functools import partial
from typing import Any

import anyio
import msgspec
from mcp.server.auth.middleware.bearer_auth import AuthenticatedUser
from mcp.server.auth.provider import AccessToken
from mcp.server.sse import SseServerTransport
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp_types.version import HANDSHAKE_PROTOCOL_VERSIONS
from starlette.datastructures import Headers
from starlette.types import Receive, Scope, Send

from grainwise import limits
from grainwise.db.cache import digest
from grainwise.front.mcp.backends import Backend
from grainwise.front.mcp.server import build_server
from grainwise.problems import Error
from grainwise.service.server.sessions import Identity
from grainwise.service.settings import Settings


class _Params(msgspec.Struct, frozen=True, rename={"request_id": "requestId", "meta": "_meta"}):
    request_id: int | str | None = None
    meta: dict[str, Any] = msgspec.field(default_factory=dict)


class _Message(msgspec.Struct):
    """The parts of a message that decide how it is served."""

    method: str = ""
    id: int | str | None = None
    params: _Params = msgspec.field(default_factory=_Params)


_DECODER = msgspec.json.Decoder(_Message)


class Transports:
    def __init__(self, backend: Backend, settings: Settings) -> None:
        self.stateless = stateless = settings.mcp_stateless_http
        manager = partial(
            StreamableHTTPSessionManager,
            build_server(backend, self._identify, notifies=not stateless),
            stateless=stateless,
            session_idle_timeout=settings.idle_seconds,
            max_sessions=settings.max_sessions,
            max_request_body_size=limits.MODEL_BODY_BYTES,
        )
        # A stream is needed only for progress, or to put a question to the user in the middle of a call.
        self.streaming = manager(json_response=False)
        self.plain = manager(json_response=True)
        self.calls: dict[anyio.CancelScope, object] = {}
        """The stateless calls under way, each with the name that a cancellation would give it."""
        self.sse = SseServerTransport("/messages/", max_request_body_size=limits.MODEL_BODY_BYTES)
        self.sse_server = build_server(backend, self._identify)

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        async with self.streaming.run(), self.plain.run():
            yield

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        identity = scope["identity"]
        if identity.authenticated:
            # The SDK then lets only this principal use the sessions that they open.
            scope["user"] = AuthenticatedUser(AccessToken(token="", client_id=identity.principal, scopes=[]))
        if scope["path"].startswith("/mcp") and self.stateless:
            await self._serve_stateless(scope, receive, send)
        elif scope["path"].startswith("/mcp"):
            await self.streaming.handle_request(scope, receive, send)
        elif scope["path"].startswith("/messages"):
            await self.sse.handle_post_message(scope, receive, send)
        elif scope["method"] != "GET":
            raise Error.of("METHOD_NOT_ALLOWED", "Open this stream with GET, or use /mcp.")
        else:
            async with self.sse.connect_sse(scope, receive, send) as (reading, writing):
                await self.sse_server.run(reading, writing, self.sse_server.create_initialization_options())

    async def _serve_stateless(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Each request has a connection of its own here, so the SDK cannot match a cancellation to its call."""
        message = _Message()
        with suppress(msgspec.MsgspecError, ValueError, RecursionError):  # The SDK words what is wrong with it.
            message = _DECODER.decode(scope["body"])
        headers = Headers(scope=scope)
        client = scope["identity"].principal, scope["client"][0], headers.get("x-forwarded-for")
        if message.method == "notifications/cancelled":
            meant = [call for call, name in self.calls.items() if name == (client, message.params.request_id)]
            # Two clients of one caller may both be at request 3. Neither is stopped on a guess.
            if len(meant) == 1:
                meant[0].cancel()
        wants_progress = "progressToken" in message.params.meta and "text/event-stream" in headers.get("accept", "")
        scope["cancel"] = call = anyio.CancelScope()
        if message.method == "tools/call":
            self.calls[call] = client, message.id
        try:
            await (self.streaming if wants_progress else self.plain).handle_request(scope, receive, send)
        finally:
            self.calls.pop(call, None)

    def _identify(self, context: Any) -> Identity:
        """Without credentials, a session that the SDK issued and has just checked is the caller."""
        request = context.request
        identity: Identity = request.scope["identity"]
        session = None
        if request.scope["path"].startswith("/messages"):
            session = request.query_params["session_id"]
        elif not self.stateless and context.protocol_version in HANDSHAKE_PROTOCOL_VERSIONS:
            session = request.headers.get("mcp-session-id")
        if identity.authenticated or not session:
            return identity
        return msgspec.structs.replace(identity, principal=f"session:{digest(session)}")
