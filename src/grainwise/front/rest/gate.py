"""What every HTTP request passes first: its id, the Host and Origin checks, authentication and the size limit."""

from __future__ import annotations

import asyncio
import re
import secrets
import time
from contextlib import suppress
from ipaddress import ip_address
from urllib.parse import urlsplit

import msgspec
from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from grainwise import limits
from grainwise.front.logs import REQUEST_ID, log, unforeseen
from grainwise.front.rest.errors import error_response
from grainwise.front.rest.slow_readers import Unread
from grainwise.front.workers import Workers
from grainwise.problems import Error
from grainwise.service.logs import audit_log, audited
from grainwise.service.server.auth import Authenticator
from grainwise.service.server.host import Host
from grainwise.service.server.sessions import Identity
from grainwise.service.settings import Settings

METADATA_PATH = "/.well-known/oauth-protected-resource"

_PROTECTED = re.compile(r"/(v1(?!/heartbeat\Z)|mcp|sse|messages|metrics)")
_CARRIES_A_MODEL = re.compile(r"/(models|validate|from-osi|batch|mcp|messages|convert/[\w-]+|mcp/tools/\w+)/?\Z")
_REQUEST_ID = re.compile(r"[\w.:-]{1,128}", re.ASCII)
_METHODS = frozenset({"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"})
_TOKEN_FAULTS = {"AUTH_REQUIRED": "", "AUTH_TOKEN_INVALID": "invalid_token", "AUTH_SCOPE": "insufficient_scope"}
_GONE = 499


def is_loopback(host: str | None) -> bool:
    with suppress(ValueError):
        return ip_address(host or "").is_loopback
    return host == "localhost"


class Metrics:
    def __init__(self, workers: Workers) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self.requests = Counter("grainwise_requests", "Requests.", ("method", "route", "status"), registry=registry)
        self.seconds = Histogram("grainwise_request_seconds", "Time to answer.", ("route",), registry=registry)
        Gauge("grainwise_calls_under_way", "Running or queued.", registry=registry).set_function(lambda: workers.busy)

    def watch(self, host: Host) -> None:
        faulty = Gauge("grainwise_faulty_models", "Models whose files could not be reloaded.", registry=self.registry)
        faulty.set_function(lambda: sum(watched.fault is not None for watched in host.watched.values()))


class Gate:
    def __init__(self, app: ASGIApp, settings: Settings, auth: Authenticator, metrics: Metrics, local: bool) -> None:
        """`local` says that only this machine is meant to call."""
        self.app = app
        self.settings = settings
        self.auth = auth
        self.metrics = metrics
        self.local = local
        self.unread = Unread()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        started = time.perf_counter()
        headers = Headers(scope=scope)
        status = _GONE
        given = headers.get("x-request-id", "")
        REQUEST_ID.set(request_id := given if _REQUEST_ID.fullmatch(given) else secrets.token_hex(8))

        async def respond(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [
                    *message.get("headers", ()),
                    (b"x-request-id", request_id.encode()),
                    (b"x-request-duration-ms", b"%.1f" % ((time.perf_counter() - started) * 1000)),
                    (b"x-content-type-options", b"nosniff"),
                ]
                await send(message)
            else:
                hang_up = scope.get("state", {}).get("hang_up", lambda: None)
                await self.unread.deliver(_principal(scope), message, send, hang_up)

        try:
            self._check_place(headers)
            if _PROTECTED.match(scope["path"]):
                scope["identity"] = await self._identify(scope, headers)
                self.unread.admit(_principal(scope))
            body = await _read_body(scope, headers, receive)
            if body is None:
                return
            scope["body"] = body
            if not (audit_log.handlers and scope["path"].startswith("/v1")):
                return await self._serve(scope, body, receive, respond)
            asked = {"query": scope["query_string"].decode("latin-1"), "body": body.decode(errors="replace")}
            with audited(_principal(scope), "rest", method=scope["method"], **asked) as entry:
                await self._serve(scope, body, receive, respond)
                named = {key: value for key, value in scope.get("path_params", {}).items() if key != "session_id"}
                entry.update(route=_route(scope), named=named, outcome="ok" if status < 400 else f"HTTP {status}")
        except Exception as failure:
            if not isinstance(failure, Error):
                log.exception("A request failed")
            if status == _GONE:
                await self._refusal(failure)(scope, receive, respond)
        finally:
            self._record(scope, status, time.perf_counter() - started)

    async def _serve(self, scope: Scope, body: bytes, receive: Receive, send: Send) -> None:
        """A client that leaves before its answer has begun cancels the work."""
        unread = [body]
        gone = asyncio.Event()
        begun = False
        task = asyncio.current_task()
        assert task

        async def replay() -> Message:
            if unread:
                return {"type": "http.request", "body": unread.pop(), "more_body": False}
            await gone.wait()
            return {"type": "http.disconnect"}

        async def respond(message: Message) -> None:
            nonlocal begun
            begun = True
            await send(message)

        async def watch() -> None:
            await receive()
            gone.set()
            if not begun:
                task.cancel()

        watcher = asyncio.create_task(watch())
        try:
            await self.app(scope, replay, respond)
        except asyncio.CancelledError:
            if not gone.is_set() or task.uncancel():
                raise
        finally:
            watcher.cancel()

    def _check_place(self, headers: Headers) -> None:
        """Without this, a web page could reach a server on the user's own machine through a name that it controls."""
        host = headers.get("host", "")
        origin = headers.get("origin")
        allowed = self.settings.grainwise_allowed_hosts
        name = _host_name(f"//{host}")
        if (self.local or allowed) and not is_loopback(name) and name not in allowed and host not in allowed:
            raise Error.of("HOST_NOT_ALLOWED", "This host name is not allowed.", "List it in GRAINWISE_ALLOWED_HOSTS.")
        if origin is None or origin.partition("://")[2] == host or origin in self.settings.grainwise_allowed_origins:
            return
        if not (self.local and is_loopback(_host_name(origin))):
            raise Error.of("ORIGIN_NOT_ALLOWED", "This origin is not allowed.", "List it in GRAINWISE_ALLOWED_ORIGINS.")

    async def _identify(self, scope: Scope, headers: Headers) -> Identity:
        scheme, _, token = headers.get("authorization", "").partition(" ")
        bearer = token.strip() if scheme.lower() == "bearer" else None
        header = self.settings.api_key_header
        secret = bearer if header.lower() == "authorization" else headers.get(header) or bearer
        subject = scope.get("state", {}).get("subject")
        if self.settings.mcp_auth_jwks_uri:
            return await asyncio.to_thread(self.auth.identify, secret, subject)
        return self.auth.identify(secret, subject)

    def _refusal(self, failure: Exception) -> ASGIApp:
        response = error_response(failure if isinstance(failure, Error) else unforeseen())
        if self.auth.tokens and isinstance(failure, Error) and failure.code in _TOKEN_FAULTS:
            response.headers["WWW-Authenticate"] = self._challenge(_TOKEN_FAULTS[failure.code])
        return response

    def _challenge(self, error: str) -> str:
        """Tells a client where to get a token, and with which scopes (RFC 6750, RFC 9728)."""
        url = urlsplit(self.settings.mcp_auth_resource_url)
        facts = {
            "resource_metadata": url.netloc and f"{url.scheme}://{url.netloc}{METADATA_PATH}{url.path.rstrip('/')}",
            "scope": " ".join(self.auth.tokens.scopes if self.auth.tokens else ()),
            "error": error,
        }
        return ("Bearer " + ", ".join(f'{name}="{value}"' for name, value in facts.items() if value)).strip()

    def _record(self, scope: Scope, status: int, seconds: float) -> None:
        route = _route(scope)
        method = scope["method"] if scope["method"] in _METHODS else "other"
        self.metrics.requests.labels(method, route, status).inc()
        self.metrics.seconds.labels(route).observe(seconds)
        identity = scope.get("identity")
        facts = {"status": status, "ms": round(seconds * 1000, 1)}
        facts |= {"caller": identity.principal} if identity and identity.authenticated else {}
        (log.debug if route in ("/health", "/ready") else log.info)("%s %s", method, route, extra={"facts": facts})


def _principal(scope: Scope) -> str:
    return str(scope["identity"].principal) if "identity" in scope else ""


def _route(scope: Scope) -> str:
    """The route's pattern, because the path holds a session's id and has no end of values."""
    fixed = scope.get("path_params") == {} and "app_root_path" not in scope
    return str(getattr(scope.get("route"), "path", scope["path"] if fixed else "other"))


async def _read_body(scope: Scope, headers: Headers, receive: Receive) -> bytes | None:
    """None if the client left."""
    most = limits.MODEL_BODY_BYTES if _CARRIES_A_MODEL.search(scope["path"]) else limits.BODY_BYTES
    body = bytearray()
    more = int(headers.get("content-length", 0)) <= most
    try:
        async with asyncio.timeout(limits.BODY_SECONDS):
            while more and len(body) <= most:
                message = await receive()
                if message["type"] == "http.disconnect":
                    return None
                body += message.get("body", b"")
                more = message.get("more_body", False)
    except TimeoutError:
        raise Error.of("REQUEST_TIMEOUT", f"The body did not arrive in {limits.BODY_SECONDS} seconds.") from None
    if max(len(body), int(headers.get("content-length", 0))) > most:
        raise Error.of("BODY_TOO_LARGE", f"The body is larger than {most // 2**20} MB, the limit of this route.")
    if body and scope["path"].startswith("/v1"):
        _check_json(body, headers.get("content-type", ""))
    return bytes(body)


def _check_json(body: bytearray, content_type: str) -> None:
    """Stricter than the framework's parser, which lets through NaN and halves of a character."""
    if not content_type.lower().partition(";")[0].strip().endswith(("application/json", "+json")):
        raise Error.of("NOT_JSON", "The body must be JSON, sent with 'Content-Type: application/json'.")
    try:
        msgspec.json.decode(body.removeprefix(b"\xef\xbb\xbf"))
    except (ValueError, msgspec.MsgspecError, RecursionError) as error:
        reason = "it nests too deeply" if isinstance(error, RecursionError) else error
        raise Error.of("INVALID_JSON", f"The body is not valid JSON: {reason}.") from None


def _host_name(url: str) -> str | None:
    with suppress(ValueError):
        return urlsplit(url).hostname
    return None
