"""What one caller has stored about one database, in a folder that outlives the server.

``workspace.json`` is the one point of commit. A change writes its new files first and then replaces that file, all
under a lock, so a kill at any moment leaves the old state or the new one, and two processes lose no update.
"""

from __future__ import annotations

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from hashlib import sha256
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING

import msgspec
from msgspec import Struct
from platformdirs import user_data_path

from grainwise import environment
from grainwise.db.engine import Engine
from grainwise.db.replacing import DRAFTS, replace_file
from grainwise.discovery.meanings import Meanings
from grainwise.problems import Error

if TYPE_CHECKING:
    from filelock import BaseFileLock

FORMAT = 1
STATE_FILE = "workspace.json"
ARTIFACTS = "artifacts"
"""The folder of the files that versions name. Any other file in it is deleted."""
_LOCK_SECONDS = 30


class Version(Struct):
    """One fresh discovery of a schema. The last for each schema is current."""

    version: int
    schema: str
    created_at: str
    structure: str
    """A digest of the tables, columns and links. Empty once the next discovery must start a new version."""
    table_count: int
    column_count: int
    files: dict[str, list[str]] = {}
    """By kind (schema, r2rml, ontology), the newest last."""
    ontology_triples: int | None = None


class ActiveOntology(Struct):
    """How to show a schema's ontology: as a view of the catalog, or from a `loaded` file."""

    base_uri: str
    graph_uri: str
    stored: bool
    """Whether SPARQL sees it."""
    loaded: str | None = None


class SavedModel(Struct):
    file: str
    schema: str | None
    saved_at: str


class State(Struct):
    """A field may be added, with a default. Any other change needs a new `FORMAT` and a migration."""

    format: int = FORMAT
    source: str = ""
    schema: str | None = None
    """The one that was analysed last."""
    versions: list[Version] = []
    meanings: Meanings = Meanings()
    ontologies: dict[str, ActiveOntology] = {}
    models: dict[str, SavedModel] = {}

    def current(self, schema: str) -> Version | None:
        return next((version for version in reversed(self.versions) if version.schema == schema), None)


class _Format(Struct):
    format: int


class Workspace:
    """Nothing is created on disk until something is written."""

    def __init__(self, folder: Path, source: str = "") -> None:
        self.folder = folder
        self.source = source
        self._seen: tuple[bytes | None, State] = None, State(source=source)
        self._lock: BaseFileLock | None = None

    @staticmethod
    def of(engine: Engine | None, owner: str) -> Workspace:
        """What is kept with no database, such as a chart of rows that were sent in, has a folder too."""
        if engine is None:
            return Workspace(output_folder() / fingerprint("") / fingerprint(owner))
        source = os.path.realpath(engine.label) if os.path.isabs(engine.label) else engine.label
        return Workspace(output_folder() / fingerprint(f"{engine.dialect}\0{source}") / fingerprint(owner), source)

    def state(self) -> State:
        """Not to be changed: use `changing`. It is the same object until the file differs."""
        data = self.read(STATE_FILE)
        seen = self._seen
        if data != seen[0]:
            self._seen = seen = data, self._decoded(data)
        return seen[1]

    @contextmanager
    def changing(self) -> Iterator[State]:
        """The state to edit, saved if the block ends well."""
        with self.locked():
            before = self.read(STATE_FILE)
            yield (state := self._decoded(before))
            after = msgspec.json.format(msgspec.json.encode(state), indent=1)
            if after != before:
                self.write(STATE_FILE, after)
                self._sweep(state)

    def read(self, name: str) -> bytes | None:
        with self._reported("read"), suppress(FileNotFoundError, NotADirectoryError):
            return self.path(name).read_bytes()
        return None

    def text(self, name: str) -> str:
        """A file that the state names."""
        data = self.read(name)
        if data is None:
            raise Error.of("WORKSPACE_UNREADABLE", f"{self.path(name)} has been deleted.", "Save or load it again.")
        return data.decode(errors="replace")

    def write(self, name: str, data: bytes) -> Path:
        """Whole or not at all."""
        path = self.path(name)
        with self.locked(), self._reported("write"):
            self.folder.mkdir(mode=0o700, exist_ok=True)
            path.parent.mkdir(parents=True, exist_ok=True)
            replace_file(path, data, drafts=self.folder)
        return path

    def path(self, name: str) -> Path:
        parts = PurePosixPath(name).parts
        if not parts or not all(re.fullmatch(r"\w[\w.-]*", part) for part in parts):
            raise Error.of("PATH_NOT_ALLOWED", f"{name[:200]!r} is not the name of a file in the workspace.")
        return self.folder.joinpath(*parts)

    def touch(self) -> None:
        """Mark it as in use, for the retention rules."""
        with suppress(OSError):
            os.utime(self.folder)

    def delete(self) -> list[str]:
        """Returns the names of the files that it held."""
        if not self.folder.exists():
            return []
        with self.locked(), self._reported("delete"):
            names = sorted(p.relative_to(self.folder).as_posix() for p in self.folder.rglob("*") if p.is_file())
            # The state goes first, so that a kill leaves none that names missing files.
            (self.folder / STATE_FILE).unlink(missing_ok=True)
            with suppress(FileNotFoundError):
                shutil.rmtree(self.folder)
        return names

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Against other threads and processes. A thread may nest it."""
        from filelock import FileLock, Timeout

        if os.path.isdir(self.source) and self.folder.resolve().is_relative_to(self.source):
            message = f"The workspace would be inside the source {self.source}, where its files would become tables."
            raise Error.of("INVALID_SETTING", message, "Set OUTPUT_DIR to a folder outside it.")
        with self._reported("write"):
            self.folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            lock = self._lock = self._lock or FileLock(self.folder.with_suffix(".lock"), _LOCK_SECONDS)
            try:
                lock.acquire(poll_interval=0.005)
            except Timeout:
                raise Error.of("WORKSPACE_BUSY", "Another process holds the workspace.", "Try again.") from None
        try:
            yield
        finally:
            lock.release()

    def _decoded(self, data: bytes | None) -> State:
        if data is None:
            return State(source=self.source)
        try:
            found = msgspec.json.decode(data, type=_Format).format
            if found <= FORMAT:
                return msgspec.json.decode(data, type=State)
            reason = f"has format {found}, and this release reads up to {FORMAT}"
            hint = "Upgrade grainwise."
        except msgspec.MsgspecError as error:
            reason = f"is damaged ({error})"
            hint = "Restore it from a backup, or start again with cleanup_workspace."
        raise Error.of("WORKSPACE_UNREADABLE", f"{self.folder / STATE_FILE} {reason}.", hint)

    def _sweep(self, state: State) -> None:
        """Deletes what the state no longer names, and what a killed process left behind."""
        named = {name for version in state.versions for names in version.files.values() for name in names}
        named |= {ontology.loaded for ontology in state.ontologies.values() if ontology.loaded}
        with suppress(OSError):
            for path in (*self.folder.glob(DRAFTS), *self.folder.glob(f"{ARTIFACTS}/*")):
                if f"{ARTIFACTS}/{path.name}" not in named:
                    path.unlink()

    @contextmanager
    def _reported(self, verb: str) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            message = f"Cannot {verb} the workspace {self.folder}: {error.strerror}."
            raise Error.of(
                "WORKSPACE_UNAVAILABLE", message, "Set OUTPUT_DIR to a folder that can be written."
            ) from error


def output_folder() -> Path:
    chosen = environment.setting("OUTPUT_DIR")
    if chosen:
        return Path(chosen).expanduser().absolute()
    return user_data_path("grainwise", appauthor=False) / "workspaces"


def fingerprint(text: str) -> str:
    """Stored folders are found by this, so it must never change."""
    return sha256(text.encode(errors="replace")).hexdigest()[:24]


def file_word(name: str) -> str:
    """A user's name as part of a file name, which is safe and its own on any file system."""
    return f"{re.sub(r'[^a-z0-9]+', '_', name.lower()).strip('_')[:40] or 'x'}-{fingerprint(name)[:12]}"


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")
