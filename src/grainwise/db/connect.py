"""Opens a SOURCE with the adapter that fits it."""

from __future__ import annotations

import glob
import os
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from importlib import import_module
from pathlib import Path
from typing import Any, TypeAlias
from urllib.parse import unquote

from grainwise import environment
from grainwise.db.address import VARIABLES, Address
from grainwise.db.engine import Engine, query_timeout
from grainwise.problems import Error, listed, unknown

OneSource: TypeAlias = str | os.PathLike[str] | Mapping[str, Any]
Sources: TypeAlias = OneSource | Sequence[OneSource]

_DUCKDB_VARIABLES = ("DUCKDB_DATABASE", "DUCKDB_DATABASE_PATH")
_SOURCES = "Name a database URL, a DuckDB or SQLite file, a data file or a folder."


def open_engine(source: Sources | None = None) -> Engine:
    """A source is a URL, a database file, a data file, a folder or pattern of them, or data frames by name.

    Without one, the environment names it.
    """
    sources = list(source) if isinstance(source, list | tuple) else [source]
    if not all(isinstance(each, str | os.PathLike | Mapping | None) for each in sources):
        hint = 'Give a data frame a name, as in connect({"targets": frame}).'
        raise Error.of("INVALID_ARGUMENT", "A source is a URL, a path, or data frames by name.", hint)
    if source:
        return _open_all(sources)
    vendor = environment.setting("DB_VENDOR")
    vendors = [vendor.lower()] if vendor else configured(environment.VARIABLES)
    if not vendors:
        raise Error.of("NO_DATA_SOURCE", "No data source is named.", _SOURCES)
    if len(vendors) > 1 and vendors[0] != "duckdb":
        message = f"The environment describes several databases: {listed(vendors)}."
        raise Error.of("NO_DATA_SOURCE", message, "Set DB_VENDOR to one of them.")
    return open_configured(vendors[0], environment.VARIABLES)


def _open_all(sources: Sequence[Any]) -> Engine:
    with ExitStack() as unless_opened:
        engines = []
        for source in sources:
            engines.append(_open_one(source))
            unless_opened.callback(engines[-1].close)
        engine = _combined(engines) if engines[1:] else engines[0]
        unless_opened.pop_all()
    return engine


def _open_one(source: OneSource | None) -> Engine:
    if not source:
        raise Error.of("NO_DATA_SOURCE", "One of the sources is empty.", _SOURCES)
    if not isinstance(source, Mapping):
        return _open(os.fspath(source), environment.VARIABLES)
    from grainwise.db.frames import Frames

    engine = Frames(source)
    engine.timeout = query_timeout()
    return engine


def _combined(engines: Sequence[Engine]) -> Engine:
    from grainwise.db.duckdb import DuckDB
    from grainwise.db.several import Several

    members = [engine for engine in engines if isinstance(engine, DuckDB) and engine.sees_changes]
    servers = [engine for engine in engines if engine not in members]
    if servers[1:]:
        message = f"One query cannot read two servers: {servers[0].label} and {servers[1].label}."
        raise Error.of("INVALID_CONNECTION", message, "Reach both through Trino, or export one's tables to files.")
    local = Several(members) if members[1:] else members[0]
    local.timeout = query_timeout()
    if not servers:
        return local
    from grainwise.db.beside import Beside

    return Beside(servers[0], local)


def configured(environ: Mapping[str, str]) -> list[str]:
    """The dialects for which these variables name a database."""
    return [vendor for vendor in ("duckdb", *VARIABLES) if any(map(environ.get, _naming(vendor)))]


def open_configured(vendor: str, environ: Mapping[str, str]) -> Engine:
    """The database that the variables of one dialect describe, such as POSTGRES_HOST."""
    vendor = "postgres" if vendor == "postgresql" else vendor
    if vendor != "duckdb" and vendor not in VARIABLES:
        raise Error(unknown("UNSUPPORTED_DIALECT", "database", vendor, ("duckdb", *VARIABLES)))
    named = next(filter(None, map(environ.get, _naming(vendor))), None)
    if not named:
        raise Error.of("NO_DATA_SOURCE", f"No {vendor} database is named.", f"Set {_naming(vendor)[0]}.")
    address = None if vendor == "duckdb" else Address.of_environment(vendor, environ)
    return open_server(address) if address else _open(named, environ)


def open_server(address: Address) -> Engine:
    try:
        adapter = import_module(f"grainwise.db.servers.{address.dialect}").ADAPTER
    except ImportError as error:
        message = f"The driver for {address.dialect} is not installed."
        raise Error.of("DRIVER_MISSING", message, f"Run: pip install 'grainwise[{address.dialect}]'") from error
    engine: Engine = adapter(address)
    return engine


def _naming(vendor: str) -> list[str]:
    if vendor == "duckdb":
        return list(_DUCKDB_VARIABLES)
    return [f"{vendor.upper()}_{name}" for name in VARIABLES[vendor]["host"].split()]


def _open(text: str, environ: Mapping[str, str]) -> Engine:
    scheme, is_url, rest = text.partition("://")
    if is_url and scheme.lower() in ("duckdb", "sqlite"):
        # As in SQLAlchemy: three slashes before a relative path, four before an absolute one.
        text = unquote(rest.removeprefix("/"))
    elif is_url:
        return open_server(Address.of_url(text))
    engine = _open_local(text, environ)
    engine.timeout = query_timeout()
    return engine


def _open_local(text: str, environ: Mapping[str, str]) -> Engine:
    from grainwise.db.duckdb import DuckDB
    from grainwise.db.files.layout import is_data
    from grainwise.db.motherduck import MotherDuck
    from grainwise.db.sqlite import SQLite, is_sqlite

    if text.startswith(("md:", "motherduck:")):
        return MotherDuck(text, environ)
    path = Path(os.path.expanduser(text)).absolute()
    if not os.path.exists(path) and not glob.glob(str(path), recursive=True):
        # This may be a connection string with its scheme left out.
        shown = "of that name" if "@" in text or "=" in text else text
        raise Error.of("DATASOURCE_UNAVAILABLE", f"There is no file or folder {shown}.", _SOURCES)
    if is_data(path):
        from grainwise.db.files.engine import Files

        return Files(path)
    return SQLite(path) if is_sqlite(path) else DuckDB(path)
