"""PostgreSQL, through psycopg."""

from __future__ import annotations

import os
import ssl
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from typing import Any

import psycopg
from psycopg.types.string import TextLoader

from grainwise import environment
from grainwise.catalog.tables import Catalog, CatalogColumn, CatalogTable, UniqueKey
from grainwise.db.address import Address
from grainwise.db.engine import BATCH_ROWS, Snapshot
from grainwise.db.introspection import build_catalog
from grainwise.db.servers.server import Server, bracketed
from grainwise.db.servers.session import GRACE_SECONDS, DriverRows, DriverSession, shut_down
from grainwise.db.types import abstract_type
from grainwise.problems import Error, unknown
from grainwise.sql.nodes import Table

_RELATIONS = """
WITH t AS (
  SELECT c.*, c.oid AS id, n.nspname FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
  WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') AND NOT c.relispartition
    AND n.nspname !~ '^(pg_|information_schema$)'
    AND has_schema_privilege(n.oid, 'USAGE') AND has_any_column_privilege(c.oid, 'SELECT')
)"""
# A table that was never analysed has no estimate. The count of its live rows stands in.
_TABLES = f"""{_RELATIONS}
SELECT nspname, relname, d.description,
  CASE WHEN relkind IN ('v', 'f') THEN NULL WHEN reltuples > 0 THEN reltuples::bigint
       WHEN relkind <> 'p' THEN NULLIF(pg_stat_get_live_tuples(id), 0) END,
  CASE WHEN relkind = 'v' THEN pg_get_viewdef(id) END
FROM t LEFT JOIN pg_catalog.pg_description d ON (d.objoid, d.classoid, d.objsubid) = (id, 'pg_class'::regclass, 0)
"""
_COLUMNS = f"""{_RELATIONS}
SELECT nspname, relname, attname,
  CASE y.typtype WHEN 'e' THEN 'enum ' || y.typname WHEN 'd' THEN format_type(y.typbasetype, y.typtypmod)
    ELSE format_type(atttypid, atttypmod) END
    || CASE WHEN NOT o.collisdeterministic THEN ' COLLATE ' || o.collname
            WHEN y.typname = 'citext' THEN ' COLLATE citext' ELSE '' END,
  NOT attnotnull, col_description(id, attnum)
FROM t JOIN pg_catalog.pg_attribute ON attrelid = id JOIN pg_catalog.pg_type y ON y.oid = atttypid
LEFT JOIN pg_catalog.pg_collation o ON o.oid = attcollation
WHERE attnum > 0 AND NOT attisdropped AND has_column_privilege(id, attnum, 'SELECT') ORDER BY attnum
"""
# A key does not hold across the tables that inherit from its own.
_CONSTRAINTS = f"""{_RELATIONS}
SELECT nspname, relname, indexrelid, CASE WHEN indisprimary THEN 'p' ELSE 'u' END,
  NOT (relhassubclass AND relkind = 'r'),
  (SELECT attname FROM pg_catalog.pg_attribute WHERE (attrelid, attnum) = (id, indkey[n - 1])),
  NULL::name, NULL::name, NULL::name, n
FROM t JOIN pg_catalog.pg_index ON indrelid = id, generate_series(1, indnkeyatts) n
WHERE indisunique AND indisvalid AND indpred IS NULL AND indexprs IS NULL
UNION ALL
SELECT t.nspname, t.relname, k.oid, 'f', convalidated,
  (SELECT attname FROM pg_catalog.pg_attribute WHERE (attrelid, attnum) = (conrelid, conkey[n])),
  (SELECT nspname FROM pg_catalog.pg_namespace WHERE oid = p.relnamespace), p.relname,
  (SELECT attname FROM pg_catalog.pg_attribute WHERE (attrelid, attnum) = (confrelid, confkey[n])), n
FROM t JOIN pg_catalog.pg_constraint k ON conrelid = id JOIN pg_catalog.pg_class p ON p.oid = confrelid,
  generate_series(1, cardinality(conkey)) n
WHERE contype = 'f'
ORDER BY n, 3
"""
# Set for one transaction at a time, so that a pooler can hand the connection on, and nothing a statement sets lasts.
_BEGIN = (
    "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SET LOCAL TimeZone = 'UTC'; SET LOCAL DateStyle = 'ISO'; "
    "SET LOCAL IntervalStyle = 'postgres'; SET LOCAL standard_conforming_strings = on; "
    "SET LOCAL extra_float_digits = 1; SET LOCAL jit = off"
)
# Two transactions with one snapshot see the same commits, and so the same rows.
_STATE = "SELECT txid_current_snapshot()::text || ' ' || pg_postmaster_start_time()::text"
_ENFORCES = """
SELECT 1 FROM pg_catalog.pg_index JOIN pg_catalog.pg_class c ON c.oid = indrelid
WHERE indrelid = to_regclass({table}) AND indisunique AND indisvalid AND indpred IS NULL AND indexprs IS NULL
  AND NOT (relhassubclass AND relkind = 'r') AND (indisprimary OR NOT {primary})
  AND ARRAY[{columns}] @> ARRAY(
    SELECT attname::text FROM pg_catalog.pg_attribute
    WHERE attrelid = indrelid AND attnum = ANY ((indkey::int2[])[0:indnkeyatts - 1]))
"""


class Postgres(Server):
    has_snapshots = True

    def __init__(self, address: Address) -> None:
        super().__init__(address)
        self._path: list[str] = self.rows("SELECT current_schemas(false)::text[]")[0][0]
        if address.schema and self._path[:1] != [address.schema]:
            # The server skips such a schema in its search path, and would answer from the next.
            usable = "SELECT nspname FROM pg_catalog.pg_namespace WHERE has_schema_privilege(oid, 'USAGE')"
            names = [name for (name,) in self.rows(f"{usable} AND nspname !~ '^(pg_|information_schema$)'")]
            self.close()
            raise Error(unknown("INVALID_CONNECTION", "schema", address.schema, names))
        self.schema = next(iter(self._path), self.schema)

    def connect(self) -> DriverSession:
        setup = _BEGIN + (
            f"; SET LOCAL search_path = {self.name(self.address.schema)}, public" if self.address.schema else ""
        )
        return _Session(psycopg.connect(**parameters(self.address, self.connect_timeout), autocommit=True), setup)

    def read_catalog(self, scope: Table) -> Catalog:
        return build_catalog(self.rows(_TABLES), self.rows(_COLUMNS), [row[:-1] for row in self.rows(_CONSTRAINTS)])

    def still_enforces(self, snapshot: Snapshot, table: CatalogTable, key: UniqueKey) -> bool:
        name = self.text(self.name(table.schema, table.name))
        columns = ", ".join(map(self.text, key.columns))
        return bool(snapshot.rows(_ENFORCES.format(table=name, primary=key.primary, columns=columns)))

    def scope(self, table: Table) -> Table:
        return Table("")

    def search_path(self) -> list[str]:
        return self._path

    def as_query(self, sql: str) -> str:
        return bracketed(sql)

    def said(self, error: Exception) -> str:
        primary = error.diag.message_primary if isinstance(error, psycopg.Error) else None
        return primary or str(error).partition("\nMultiple connection attempts")[0]


def parameters(address: Address, connect_timeout: int) -> dict[str, Any]:
    """What the address leaves out, libpq takes from its own variables and files."""
    given = {"host": address.host, "port": address.port, "user": address.user, "password": address.password}
    defaults = {"connect_timeout": connect_timeout, "fallback_application_name": "grainwise", "keepalives_idle": 30}
    found = {**defaults, **{key: value for key, value in {**given, "dbname": address.database}.items() if value}}
    found |= {**address.options, "client_encoding": "UTF8"}
    hosts = [
        found.get("host") or environment.text("PGHOST"),
        found.get("hostaddr") or environment.text("PGHOSTADDR"),
    ]
    is_remote = "service" in found or not all(Address("postgres", str(host)).is_local for host in hosts)
    if is_remote and "PGSSLMODE" not in environment.VARIABLES:
        found.setdefault("sslmode", "verify-full")
    has_roots = "PGSSLROOTCERT" in environment.VARIABLES or Path(os.path.expanduser("~/.postgresql/root.crt")).exists()
    if found.get("sslmode") == "verify-full" and not has_roots:
        found.setdefault("sslrootcert", ssl.get_default_verify_paths().cafile or "system")
    return found


class _Session(DriverSession):
    def __init__(self, connection: psycopg.Connection[Any], setup: str) -> None:
        self.connection = connection
        self.setup = setup
        self.is_held = False
        connection.prepare_threshold = None
        for name in ("uuid", "json", "jsonb", "inet", "cidr", "interval"):
            connection.adapters.register_loader(name, TextLoader)
        with suppress(psycopg.errors.UndefinedObject, psycopg.errors.InvalidParameterValue):
            # Else the server notices a dropped connection only when it has rows to send. From version 14, on Unix.
            connection.execute("SET client_connection_check_interval = 1000")

    def begin(self, timeout: float | None, then: str = "") -> psycopg.Cursor[Any]:
        limit = f"; SET LOCAL statement_timeout = {max(1, round(timeout * 1000))}" if timeout else ""
        return self.connection.execute(f"{self.setup}{limit}; {then}")

    def hold(self, timeout: float | None) -> str | None:
        cursor = self.begin(timeout, _STATE)
        self.is_held = True
        while cursor.nextset():
            pass
        [(state,)] = cursor.fetchall()
        return str(state)

    def execute(self, sql: str, timeout: float | None) -> DriverRows:
        cursor = self.connection.cursor() if self.is_held else self.begin(timeout)
        # Unlike a server-side cursor, a stream lets the server plan in parallel. It also takes one statement only.
        self.rows = cursor.stream(sql.encode(), size=BATCH_ROWS if psycopg.capabilities.has_stream_chunked() else 1)
        first = list(islice(self.rows, 1))
        result = cursor.pgresult if first else self.connection.pgconn.describe_prepared(b"")
        assert result is not None
        columns = []
        for index in range(result.nfields):
            known = self.connection.adapters.types.get(oid := result.ftype(index))
            kind = "unknown" if not known else known.name if known.oid == oid else f"{known.name}[]"
            columns.append(CatalogColumn((result.fname(index) or b"").decode(), kind, abstract_type(kind)))
        return DriverRows(tuple(columns), chain(first, self.rows))

    def finish(self) -> None:
        self.is_held = False
        self.connection.execute("ROLLBACK")

    def cancel(self) -> None:
        self.connection.cancel_safe(timeout=GRACE_SECONDS)

    def is_lost(self, error: Exception) -> bool:
        ended = isinstance(error, psycopg.Error) and error.diag.severity_nonlocalized in ("FATAL", "PANIC")
        return self.connection.closed or ended

    def sever(self) -> None:
        shut_down(self.connection.fileno())

    def close(self) -> None:
        self.connection.close()


ADAPTER = Postgres
