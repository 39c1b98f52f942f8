"""Tables of pandas, Polars or Arrow, as they were when they were connected."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import duckdb

from grainwise.db.cache import cache_folder
from grainwise.db.copies import cannot_copy, raise_if_passing
from grainwise.db.duckdb import DuckDB, first_lines, writing
from grainwise.problems import Error
from grainwise.sql.dialects.duckdb import DIALECT
from grainwise.sql.quoting import quote_name


class Frames(DuckDB):
    """They are copied: a frame can change without a sign, and a key that was tested must stay as it was."""

    locks_source = False

    def __init__(self, frames: Mapping[str, Any]) -> None:
        self._folder = TemporaryDirectory(dir=cache_folder("frames"), ignore_cleanup_errors=True)
        path = Path(self._folder.name, "frames.duckdb")
        try:
            with writing(path) as connection:
                for name, frame in frames.items():
                    _copy(connection, name, frame)
        except duckdb.Error as error:
            raise cannot_copy("the data frames", first_lines(error)) from error
        super().__init__(path)
        self.label = f"data frames ({', '.join(frames)})"

    @property
    def identity(self) -> str:
        return str(self.path)

    def close(self) -> None:
        super().close()
        self._folder.cleanup()


def _is_frame(frame: object) -> bool:
    """Asks the class, because a lazy frame starts work when it is asked for its columns."""
    return hasattr(type(frame), "columns")


def _copy(connection: duckdb.DuckDBPyConnection, name: object, frame: Any) -> None:
    hint = 'Write connect({"targets": frame}), with a table of pandas, Polars or Arrow.'
    if not isinstance(name, str) or not name or not _is_frame(frame):
        raise Error.of("INVALID_ARGUMENT", f"{name!r} is not the name of a data frame.", hint)
    if hasattr(frame, "reset_index"):
        # What pandas has grouped by is in its index.
        levels = [level for level in frame.index.names if level is not None and level not in frame.columns]
        frame = frame.reset_index(levels) if levels else frame
    try:
        connection.register("grainwise_frame", frame)
        connection.execute(f"CREATE TABLE {quote_name(name, DIALECT)} AS FROM grainwise_frame")
    except (duckdb.Error, ImportError) as error:
        raise_if_passing(error, name)
        raise Error.of("INVALID_ARGUMENT", f"The frame {name!r} cannot be read: {first_lines(error)}", hint) from error
