"""What all the callers of one server share: settings, the store, connections and the operator's models."""

from __future__ import annotations

import hmac
import os
import time
from collections.abc import Sequence
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from threading import Lock
from typing import Any

from grainwise import environment, limits
from grainwise.db import memory
from grainwise.db.cache import drop_leftovers
from grainwise.db.connect import open_engine
from grainwise.environment import bad_setting
from grainwise.memo import Memo
from grainwise.model.document import Document
from grainwise.model.elements import SemanticModel
from grainwise.problems import Error
from grainwise.service.models.projects import load_file
from grainwise.service.server.auth import Authenticator
from grainwise.service.server.caches import CompileCache, ResultCache, moment, table_names
from grainwise.service.server.databases import open_named
from grainwise.service.server.reloading import Watched
from grainwise.service.server.sessions import Identity, Sessions
from grainwise.service.server.store import open_store
from grainwise.service.settings import Settings
from grainwise.service.source.source import Source
from grainwise.sql.nodes import Table


class Host:
    def __init__(
        self, settings: Settings, source: Sequence[str] | None = None, model_files: Sequence[str] = ()
    ) -> None:
        self.settings = settings
        memory.budget()  # One that cannot be used stops start-up.
        self.address = source
        """The SOURCE that the server was started with: a URL or a path."""
        self.preloaded: dict[str, SemanticModel] = {}
        """Replaced as a whole when a model is reloaded."""
        self.files: dict[str, Path] = {}
        self.watched: dict[str, Watched] = {}
        self._reloading = Lock()
        for path in (
            map(Path, model_files) if model_files else (Path(settings.model_dir, f) for f in settings.model_files)
        ):
            watched = Watched(path, load_file)
            model = watched.model
            if model.name in self.preloaded:
                message = f"{self.files[model.name]} and {path} are both named {model.name!r}."
                raise Error.of("INVALID_MODEL_NAME", message, "Give one of them another 'name'.")
            self.preloaded[model.name] = model
            self.files[model.name] = path
            self.watched[model.name] = watched
        self.texts = {name: watched.text for name, watched in self.watched.items()}
        self.local = Identity(attributes=_attributes(settings.grainwise_attributes))
        """Whoever calls without credentials."""
        self.auth = Authenticator(settings, self.local)
        self.exposed = False
        """Whether callers without credentials may be several people, as behind a proxy."""
        self.store = open_store(settings.grainwise_store)
        self.sessions = Sessions(self.store, settings)
        self.compiled, self.results = CompileCache(settings), ResultCache(settings, self.store)
        self.models: Memo[SemanticModel] = Memo(limits.MODELS_IN_MEMORY)
        self.views: Memo[SemanticModel] = Memo(limits.MODELS_IN_MEMORY)
        """Models with their access policies applied, by the attributes that those read."""
        self.sql_catalogs: Memo[Any] = Memo(16)
        """The tables that SQL clients browse, for each set of models."""
        self._sources: Memo[Source] = Memo(limits.MODELS_IN_MEMORY)
        if environment.setting("AUTO_CLEANUP_ON_STARTUP") != "false":
            from grainwise.service.workspace.retention import clean_on_startup

            clean_on_startup()
        named = [source] if isinstance(source, str) else source or []
        if any(":" not in each and not os.path.exists(os.path.expanduser(each)) for each in named):
            self.source()  # A mistyped path stops start-up, rather than the first question.

    @property
    def single(self) -> bool:
        """Whether the operator fixed the models, so that callers can load none."""
        return bool(self.preloaded)

    @cached_property
    def executes(self) -> bool:
        return self.settings.query_execute is not False

    def source(self, name: str = "") -> Source:
        """A configured database, opened on first use. With no name, the server's SOURCE."""
        return self._sources.get(name, lambda: self._open(name))

    def reload(self, at_once: bool = False) -> None:
        """Take up the models whose files have changed. Requests under way keep the models that they began with."""
        with self._reloading:
            changed = [name for name, watched in self.watched.items() if watched.refresh(at_once)]
            if changed:
                self.preloaded = {name: watched.model for name, watched in self.watched.items()}
                self.texts = {name: watched.text for name, watched in self.watched.items()}
                for cache in (self.compiled, self.views, self.sql_catalogs):
                    cache.clear()

    def heartbeat(self, authorization: str, table: Table, reloaded: datetime | None) -> dict[str, Any]:
        """Notes that a table was reloaded, and says what that bears on. A time with no zone is in UTC."""
        token = self.settings.heartbeat_auth_token
        if not token:
            raise Error.of("NOT_FOUND", "Heartbeats are off.", "Set HEARTBEAT_AUTH_TOKEN.")
        if not hmac.compare_digest(authorization.encode(), f"Bearer {token}".encode()):
            raise Error.of("AUTH_REQUIRED", "A heartbeat needs HEARTBEAT_AUTH_TOKEN as a bearer token.")
        when = reloaded.replace(tzinfo=reloaded.tzinfo or UTC).timestamp() if reloaded else None
        recorded, outdated = self.results.heartbeat(table, when)
        names = table_names(table)
        objects = (owner for model in self.preloaded.values() for owner in model.objects.values())
        return {
            "table_ref": str(table),
            "recorded_at": moment(recorded),
            "invalidated_cache_entries": outdated,
            "affected_data_objects": sorted({owner.name for owner in objects if str(owner.table).lower() in names}),
        }

    def close(self) -> None:
        for source in self._sources.values():
            source.close()
        self.results.store.close()
        self.store.close()

    def check(self) -> None:
        """Raises unless the store answers and the SOURCE opens."""
        self.store.run("SELECT 1")
        if self.address and self.executes:
            self.source().engine.rows("SELECT 1")

    def sweep(self) -> None:
        """Drop the sessions and results that have expired, and the copies of deleted sources."""
        self.sessions.sweep()
        drop_leftovers()
        if time.time() >= self.results.next_sweep:
            self.results.sweep()

    def _open(self, name: str) -> Source:
        engine = open_named(name) if name else open_engine(self.address)
        return Source(engine, self.results.reloaded_at, self.sessions.idle)


def _attributes(text: str) -> dict[str, Any]:
    attributes = Document.of(text, "GRAINWISE_ATTRIBUTES").data if text else {}
    if not isinstance(attributes, dict):
        raise bad_setting("grainwise_attributes", 'must be a JSON object, such as {"region": "EU"}')
    return attributes
