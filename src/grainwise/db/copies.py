"""A source that DuckDB cannot safely read in place is copied into a private database, once for each of its states."""

from __future__ import annotations

import errno
import os
import shutil
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import duckdb

from grainwise.db.cache import cache_folder, digest, drop_leftovers, made_from, make_room, scratch_folder
from grainwise.db.duckdb import first_lines, writing
from grainwise.db.replacing import replacing
from grainwise.problems import Error

_PASSING = errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EMFILE, errno.ENFILE, errno.ENOMEM


def copy_of(
    source: Path,
    version: str,
    layout: int,
    fill: Callable[[duckdb.DuckDBPyConnection, Path], None],
    updates: bool = False,
    small_tables: bool = False,
) -> Path:
    """`fill` creates the tables, with a scratch folder to use. `layout` is raised whenever it does so differently.

    If it `updates`, it starts from the last copy.
    """
    prefix = digest(source)
    family = f"{prefix}-{digest(layout, duckdb.__version__)[:8]}"
    copy = cache_folder("sources") / f"{family}-{version}.duckdb"
    drop_leftovers()
    if not copy.exists():
        with scratch_folder() as scratch, replacing(copy, scratch / "source.duckdb") as draft:
            if updates and (last := next(copy.parent.glob(f"{family}-*.duckdb"), None)):
                with suppress(FileNotFoundError):  # Another process has just replaced it.
                    shutil.copyfile(last, draft)
            make_room(copy, outdated=prefix)
            made_from(copy, source)
            with writing(draft, small_tables) as connection:
                fill(connection, scratch)
    return copy


def raise_if_passing(error: BaseException | None, what: str) -> None:
    """A lack of space or memory says nothing of the source, so it must not be kept in the copy as a table's fault."""
    while error:
        if (
            isinstance(error, duckdb.OutOfMemoryException)
            or (isinstance(error, OSError) and error.errno in _PASSING)
            or (isinstance(error, duckdb.Error) and any(os.strerror(number) in str(error) for number in _PASSING))
        ):
            raise cannot_copy(what, first_lines(error).partition(" Possible ")[0])
        error = error.__cause__


def cannot_copy(what: str, reason: str) -> Error:
    hint = "Free some space or memory, or set GRAINWISE_CACHE_DIR to another folder."
    return Error.of("CACHE_UNAVAILABLE", f"Cannot copy {what} to {cache_folder('sources')}: {reason}", hint)
