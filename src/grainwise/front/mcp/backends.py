"""Where the tools run: in this process, or on the REST server that API_BASE_URL names."""

from __future__ import annotations

import asyncio
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager, suppress
from time import monotonic
from typing import Any, Literal
from urllib.parse import quote

from grainwise.db.cache import digest
from grainwise.front.logs import log
from grainwise.front.tls import pems_in
from grainwise.front.workers import Workers
from grainwise.problems import Error
from grainwise.service.logs import audited
from grainwise.service.server.callers import HAS_ATTRIBUTES, Caller
from grainwise.service.server.host import Host
from grainwise.service.server.sessions import Identity
from grainwise.service.settings import Settings

Method = Literal["catalog", "call", "read", "prompt"]
_RELOAD_SECONDS = 0.5
_SLOWEST_RELOAD_SECONDS = 5


class Backend(ABC):
    offered: str
    """The set of tools."""

    @abstractmethod
    async def ask(self, identity: Identity, method: Method, **given: Any) -> dict[str, Any]:
        """A method of the caller's `Toolbox`."""

    @abstractmethod
    async def check(self) -> None:
        """Raises unless requests can be served."""

    @abstractmethod
    def running(self) -> AbstractAsyncContextManager[None]: ...


class Embedded(Backend):
    def __init__(self, host: Host, workers: Workers, offered: str) -> None:
        self.host = host
        self.workers = workers
        self.offered = offered

    async def ask(self, identity: Identity, method: Method, **given: Any) -> dict[str, Any]:
        def work() -> dict[str, Any]:
            from grainwise.front.mcp.toolbox import Toolbox

            reply: dict[str, Any] = getattr(Toolbox(Caller(self.host, identity), self.offered), method)(**given)
            return reply

        if method in ("catalog", "prompt"):
            return await self.workers.run(identity.principal, work)
        with audited(identity.principal, "mcp", **given) as entry:
            reply = await self.workers.run(identity.principal, work)
            if reply.get("isError") or reply.get("structuredContent", {}).get("success") is False:
                entry["outcome"] = "error"
        return reply

    async def check(self) -> None:
        await asyncio.to_thread(self.host.check)

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        tasks = [asyncio.create_task(self._sweep()), asyncio.create_task(self._reload())]
        try:
            yield
        finally:
            for task in tasks:
                task.cancel()

    async def _reload(self) -> None:
        took = 0.0
        while self.host.watched and self.host.settings.grainwise_reload:
            # A large folder, such as a whole dbt project, is looked at less often.
            await asyncio.sleep(min(_RELOAD_SECONDS + 10 * took, _SLOWEST_RELOAD_SECONDS))
            started = monotonic()
            try:
                await asyncio.to_thread(self.host.reload)
            except Exception:
                log.exception("The models could not be reloaded")
            took = monotonic() - started

    async def _sweep(self) -> None:
        while True:
            await asyncio.sleep(self.host.settings.session_cleanup_interval)
            try:
                await asyncio.to_thread(self.host.sweep)
            except Error as error:
                log.warning("Expired sessions could not be dropped: %s", error)


class Remote(Backend):
    """The local user gets a session of the API. Any other caller is named to it, and has their own there."""

    def __init__(self, settings: Settings, offered: str) -> None:
        from grainwise.front.client import Client

        tls = pems_in(settings, "API_CA_CERT", "API_CLIENT_CERT", "API_CLIENT_KEY")
        url = ("API_BASE_URL", settings.api_base_url)
        key = ("API_KEY", settings.api_key)
        self.client = Client(url, key, settings.api_key_header, settings.api_timeout, *tls)
        self.offered = offered
        self._session: str | None = None
        self._opening = asyncio.Lock()
        log.info("API: %s. API TLS: %s", self.client.place, self.client.security)

    async def ask(self, identity: Identity, method: Method, **given: Any) -> dict[str, Any]:
        if identity.principal != Identity().principal:
            caller = digest(identity.principal) + (HAS_ATTRIBUTES if identity.attributes else "")
            return await self._send("/v1", caller, method, given)
        session = await self._open()
        try:
            return await self._send(session, "", method, given)
        except Error as error:
            if error.code not in ("SESSION_EXPIRED", "SESSION_NOT_FOUND"):
                raise
        return await self._send(await self._open(instead_of=session), "", method, given)

    async def check(self) -> None:
        await self.client.send("GET", "/v1/settings")

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        async with self.client.http:
            try:
                yield
            finally:
                with suppress(Error):
                    if self._session:
                        await self.client.send("DELETE", self._session)

    async def _open(self, instead_of: str | None = None) -> str:
        async with self._opening:
            if self._session is None or self._session == instead_of:
                self._session = f"/v1/sessions/{(await self.client.send('POST', '/v1/sessions'))['session_id']}"
            return self._session

    async def _send(self, base: str, caller: str, method: Method, given: dict[str, Any]) -> dict[str, Any]:
        query = {"caller": caller, "tools": self.offered}
        if method == "call":
            path = f"{base}/mcp/tools/{quote(given['name'], safe='').replace('.', '%2E')}"
            return dict(await self.client.send("POST", path, given["arguments"], answer=given["answer"], **query))
        path = base + {"catalog": "/mcp", "read": "/mcp/resource", "prompt": "/mcp/prompt"}[method]
        return dict(await self.client.send("GET", path, **query, **given))
