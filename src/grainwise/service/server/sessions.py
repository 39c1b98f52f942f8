"""Who is calling, and the sessions that hold what they have loaded."""

from __future__ import annotations

import secrets
import time
from collections.abc import Mapping
from contextlib import suppress
from threading import Lock
from typing import Any

import msgspec
from msgspec import Struct

from grainwise.db.cache import digest
from grainwise.problems import Error
from grainwise.service.server.store import Store
from grainwise.service.settings import Settings

_GRACE_SECONDS = 3600
"""How long an expired session is still told from one that never was."""


class Identity(Struct, frozen=True):
    principal: str = "local"
    """The name of an API key, the subject of a token, an anonymous MCP session, or the one local user."""
    attributes: Mapping[str, Any] = {}
    """What access policies read."""
    authenticated: bool = False


class Session(Struct, frozen=True):
    id: str
    created: float
    used: float
    metadata: dict[str, Any] = {}
    key: str = msgspec.field(default_factory=lambda: secrets.token_hex(16))
    """Owns the session's models, results and connections in the store."""


class Sessions:
    """A session is stored under its principal, so to anybody else it does not exist."""

    def __init__(self, store: Store, settings: Settings) -> None:
        self.store = store
        self.capacity = settings.max_sessions
        self.rate = settings.session_rate_limit
        self.idle = settings.idle_seconds
        self.max_age = settings.session_max_age_seconds
        self._lock = Lock()

    def create(self, identity: Identity, metadata: dict[str, Any] | None = None) -> Session:
        now = time.time()
        session = Session(secrets.token_hex(16), now, now, metadata or {})
        with self._lock:
            self._check_room(self.count())
            self.store.put(_owner(identity), "session", session.id, *self._entry(session))
        return session

    def open(self, identity: Identity, session_id: str) -> Session:
        session = self._read(identity, "session", session_id)
        if session is None:
            raise Error.of("SESSION_NOT_FOUND", f"Session '{session_id}' not found")
        if self.expiry(session) <= time.time():
            self.close(identity, session)
            raise Error.of("SESSION_EXPIRED", f"Session '{session_id}' has expired")
        return self._touch(identity, "session", session)

    def own(self, identity: Identity) -> Session:
        """The session that a caller has without asking for one. Once it expires, the caller starts afresh."""
        if session := self._read(identity, "own", ""):
            return self._touch(identity, "own", session)
        self._drop_expired("own")
        self._check_room(self.store.usage("own")[0])
        fresh = Session("", time.time(), time.time())
        self.store.add(_owner(identity), "own", "", *self._entry(fresh))
        return self._read(identity, "own", "") or fresh

    def of(self, identity: Identity) -> list[Session]:
        found = self.store.items(_owner(identity), "session").values()
        sessions = (msgspec.json.decode(data, type=Session) for data in found)
        return [session for session in sessions if self.expiry(session) > time.time()]

    def close(self, identity: Identity, session: Session) -> None:
        self.store.delete(_owner(identity), "session", session.id)
        self.store.forget(session.key)

    def sweep(self) -> None:
        self._drop_expired("own")
        self._drop_expired("session")
        self.store.sweep()

    def count(self) -> int:
        return self.store.usage("session", time.time() + _GRACE_SECONDS)[0]

    def expiry(self, session: Session) -> float:
        return min(session.used + self.idle, session.created + self.max_age)

    def count_creation(self, address: str) -> None:
        """Refuses an address that opens sessions faster than SESSION_RATE_LIMIT."""
        if not self.rate:
            return
        with self._lock:
            if len(self.store.names(owner := f"address:{digest(address)}", "creation")) >= self.rate:
                raise Error.of("SESSION_RATE_LIMIT", f"At most {self.rate} sessions can be opened in a minute.")
            self.store.put(owner, "creation", secrets.token_hex(8), b"", time.time() + 60)

    def _check_room(self, count: int) -> None:
        if count >= self.capacity:
            message = f"The server holds {self.capacity} sessions, which is its limit."
            raise Error.of("SESSION_CAPACITY", message, "Close one, or try again in a minute.")

    def _read(self, identity: Identity, kind: str, session_id: str) -> Session | None:
        data = self.store.get(_owner(identity), kind, session_id)
        return msgspec.json.decode(data, type=Session) if data else None

    def _touch(self, identity: Identity, kind: str, session: Session) -> Session:
        touched = msgspec.structs.replace(session, used=time.time())
        # A busy session is not written on every request.
        if touched.used - session.used > min(1, self.idle / 100):
            with suppress(Error):  # A full store can still be read, which is all that a query needs.
                self.store.update(_owner(identity), kind, session.id, *self._entry(touched))
        return touched

    def _entry(self, session: Session) -> tuple[bytes, float]:
        return msgspec.json.encode(session), self.expiry(session) + (_GRACE_SECONDS if session.id else 0)

    def _drop_expired(self, kind: str) -> None:
        for data in self.store.take_expired(kind):
            self.store.forget(msgspec.json.decode(data, type=Session).key)


def _owner(identity: Identity) -> str:
    return f"principal:{digest(identity.principal)}"
