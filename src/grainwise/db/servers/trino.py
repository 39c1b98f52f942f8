"""Trino, through its client."""

from __future__ import annotations

import math
from datetime import UTC, datetime
from typing import Any

from trino import dbapi
from trino.auth import BasicAuthentication, JWTAuthentication
from trino.exceptions import TrinoQueryError

from grainwise.catalog.tables import Catalog
from grainwise.db.address import Address
from grainwise.db.introspection import build_catalog, result_columns
from grainwise.db.servers.session import DriverRows, DriverSession
from grainwise.db.servers.warehouse import Warehouse, fetched
from grainwise.problems import Error
from grainwise.sql.nodes import Table

_TABLES = """
SELECT table_schema, table_name, NULL, NULL, v.view_definition
FROM {0}.information_schema.tables t LEFT JOIN {0}.information_schema.views v USING (table_schema, table_name)
WHERE {1}
"""
_COLUMNS = """
SELECT table_schema, table_name, column_name, data_type, is_nullable = 'YES', NULL
FROM {0}.information_schema.columns WHERE {1} ORDER BY ordinal_position
"""


class Trino(Warehouse):
    def __init__(self, address: Address) -> None:
        address.only("sslmode", "sslrootcert", "token")
        if address.sslmode == "disable" and (address.password or address.options.get("token")):
            message = "Trino takes a password or a token only over TLS."
            raise Error.of("INVALID_CONNECTION", message, "Add sslmode=verify-full.")
        super().__init__(address)

    def connect(self) -> DriverSession:
        return _Session(self.address, self.timeout, self.connect_timeout)

    def scope(self, table: Table) -> Table:
        return Table("", (table.schema or self.schema).lower(), (table.database or self.address.database).lower())

    def read_catalog(self, scope: Table) -> Catalog:
        if not scope.database:
            return Catalog({})
        where = f"table_schema = {self.text(scope.schema)}" if scope.schema else "table_schema <> 'information_schema'"
        tables, columns = (self.rows(sql.format(self.name(scope.database), where)) for sql in (_TABLES, _COLUMNS))
        return build_catalog(tables, columns, ())

    def said(self, error: Exception) -> str:
        return str(error.message if isinstance(error, TrinoQueryError) else error)


class _Session(DriverSession):
    def __init__(self, address: Address, timeout: float | None, seconds: int) -> None:
        is_secure = address.sslmode != "disable"
        login: Any = None
        if token := address.options.get("token"):
            login = JWTAuthentication(token)
        elif address.password:
            login = BasicAuthentication(address.user, address.password)
        self.connection: Any = dbapi.Connection(
            host=address.host or "localhost",
            port=address.port or (443 if is_secure else 8080),
            user=address.user or (None if login else "grainwise"),
            catalog=address.database or None,
            schema=address.schema or None,
            http_scheme="https" if is_secure else "http",
            auth=login,
            verify=address.sslmode != "require" and (address.options.get("sslrootcert") or True),
            timezone="UTC",
            source="grainwise",
            session_properties={"query_max_run_time": f"{math.ceil(timeout)}s"} if timeout else {},
            request_timeout=seconds,
        )
        self.cursor = self.connection.cursor()
        # The client connects only when it has a statement.
        self.cursor.execute("SELECT 1").fetchall()

    def execute(self, sql: str, timeout: float | None) -> DriverRows:
        self.cursor = self.connection.cursor()
        self.cursor.execute(sql.rstrip("; \t\r\n"))
        columns = result_columns((name, kind) for name, kind, *_ in self.cursor.description)
        changes = {n: _in_utc for n, column in enumerate(columns) if column.type == "timestamp_tz"}
        return DriverRows(columns, fetched(self.cursor), changes)

    def cancel(self) -> None:
        self.cursor.cancel()

    def is_lost(self, error: Exception) -> bool:
        return not isinstance(error, TrinoQueryError)

    def close(self) -> None:
        self.connection.close()


def _in_utc(moment: datetime) -> datetime:
    return moment.astimezone(UTC)


ADAPTER = Trino
