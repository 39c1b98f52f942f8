"""Writes a file whole or not at all: a reader, or a restart after a crash, finds the old one or the new."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

DRAFTS = ".*.tmp"
"""Matches what `replace_file` leaves behind when its process is killed."""


@contextmanager
def replacing(path: Path, draft: Path) -> Iterator[Path]:
    """The block writes `draft`, on the same file system. If it ends well, that takes the place of `path`."""
    try:
        yield draft
        with draft.open("rb+") as file:
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)  # On a full disk it would hold the last of the space.


def replace_file(path: Path, data: bytes, drafts: Path | None = None) -> None:
    """The draft is written in the folder `drafts`, or else beside `path`."""
    with replacing(path, _draft_in(drafts or path.parent)) as draft:
        draft.write_bytes(data)


def rewrite_text(path: Path, text: str) -> None:
    """Saves an edit of a user's own file, which keeps its line endings and permissions. A link to it stays a link."""
    path = path.resolve()
    if b"\r\n" in path.read_bytes():
        text = text.replace("\r\n", "\n").replace("\n", "\r\n")
    with replacing(path, _draft_in(path.parent)) as draft:
        draft.write_bytes(text.encode(errors="replace"))
        shutil.copymode(path, draft)


def _draft_in(folder: Path) -> Path:
    return folder / DRAFTS.replace("*", os.urandom(8).hex())
