"""Tells a file that has been written from one that is being written."""

from __future__ import annotations

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from grainwise.db.cache import stamp
from grainwise.problems import Error

_REST_SECONDS = 0.1
"""A file counts as written once it has not changed for this long."""


class StillWrittenError(Error):
    pass


@contextmanager
def at_rest(path: Path) -> Iterator[None]:
    """The block reads `path`. Half of a text file reads like a whole one: only that it changes gives it away."""
    before = stamp_of(path)
    with suppress(OSError):
        if 0 <= (age := time.time() - path.stat().st_mtime) < _REST_SECONDS:
            time.sleep(_REST_SECONDS - age)
    try:
        yield
    finally:
        if stamp_of(path) != before:
            changed = Error.of("FILE_NOT_READABLE", "it changed while it was read.", "Try again once it is written.")
            raise StillWrittenError(*changed.problems)


def stamp_of(path: Path) -> tuple[object, ...]:
    """Also of a file that has just gone."""
    with suppress(OSError):
        return stamp(path)
    return (str(path),)
