"""Snowflake, through its connector."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

import snowflake.connector
from snowflake.connector.constants import FIELD_ID_TO_NAME
from snowflake.connector.errors import InterfaceError, OperationalError

from grainwise.catalog.tables import Catalog
from grainwise.db.address import Address
from grainwise.db.engine import Row
from grainwise.db.introspection import build_catalog, result_columns
from grainwise.db.servers.session import GRACE_SECONDS, DriverRows, DriverSession
from grainwise.db.servers.warehouse import Warehouse, fetched
from grainwise.problems import Error
from grainwise.sql.nodes import Table

_TABLES = """
SELECT t.table_schema, t.table_name, t.comment, t.row_count, v.view_definition
FROM {0}.information_schema.tables t LEFT JOIN {0}.information_schema.views v
  ON v.table_schema = t.table_schema AND v.table_name = t.table_name
WHERE t.table_schema {1}
"""
_COLUMNS = """
SELECT table_schema, table_name, column_name,
  CASE WHEN data_type = 'NUMBER' THEN 'NUMBER(' || numeric_precision || ', ' || numeric_scale || ')' ELSE data_type END
    || COALESCE(' COLLATE ' || collation_name, ''),
  is_nullable = 'YES', comment
FROM {0}.information_schema.columns WHERE table_schema {1} ORDER BY ordinal_position
"""
_PASSED_ON = ("warehouse", "role", "authenticator", "token", "private_key_file", "private_key_file_pwd")
_LOGIN_SECONDS = 120
_SESSION_GONE = (390111, 390112, 390114)


class Snowflake(Warehouse):
    explains = "EXPLAIN USING TEXT"

    def __init__(self, address: Address) -> None:
        address.only(*_PASSED_ON)
        super().__init__(address)
        # The server reads a bare name in upper case, and says how it did.
        [(self._database, schema)] = self.rows("SELECT CURRENT_DATABASE(), CURRENT_SCHEMA()")
        self.schema = schema or "PUBLIC"

    def connect(self) -> DriverSession:
        address = self.address
        given = {
            "user": address.user,
            "password": address.password,
            "database": address.database,
            "schema": address.schema,
        }
        seconds = math.ceil(self.timeout or 0)
        settings = {
            "TIMEZONE": "UTC",
            "MULTI_STATEMENT_COUNT": 1,
            # A limit set on the account or the user would cut each result short without a word.
            "ROWS_PER_RESULTSET": 0,
            "QUOTED_IDENTIFIERS_IGNORE_CASE": False,
            "ABORT_DETACHED_QUERY": True,
            "CLIENT_TELEMETRY_ENABLED": False,
            **({"STATEMENT_TIMEOUT_IN_SECONDS": seconds} if seconds else {}),
        }
        connection = snowflake.connector.connect(
            account=address.host.removesuffix(".snowflakecomputing.com"),
            **{key: value for key, value in {**given, **address.options}.items() if value},
            session_parameters=settings,
            # It covers the whole login, with any wait for a browser or a second factor.
            login_timeout=_LOGIN_SECONDS if "authenticator" in address.options else self.connect_timeout,
            network_timeout=seconds + GRACE_SECONDS if seconds else None,
            # Otherwise the connector asks cloud metadata addresses where it is running.
            platform_detection_timeout_seconds=0.0,
            application="grainwise",
        )
        return _Session(connection)

    def scope(self, table: Table) -> Table:
        """One schema where any is named: Snowflake refuses to list a large database whole."""
        schema = table.schema or (self.schema if self.address.schema else "")
        return Table("", schema, table.database or self._database or "")

    def locate(self, table: Table) -> Table:
        found = super().locate(table)
        if found == table and table.database.islower() and not self.catalog_of(table).tables:
            return super().locate(Table(table.name, table.schema, table.database.upper()))
        return found

    def read_catalog(self, scope: Table) -> Catalog:
        if not scope.database:
            raise Error.of(
                "INVALID_CONNECTION", f"{self.label} names no database that it may use.", "Set SNOWFLAKE_DATABASE."
            )
        database = self.name(scope.database)
        spellings = ", ".join(map(self.text, (scope.schema, scope.schema.upper(), scope.schema.lower())))
        where = f"IN ({spellings})" if scope.schema else "NOT IN ('INFORMATION_SCHEMA', 'information_schema')"
        tables, columns = (self.rows(sql.format(database, where)) for sql in (_TABLES, _COLUMNS))
        place = (
            f"SCHEMA {self.name(scope.database, tables[0][0])}" if scope.schema and tables else f"DATABASE {database}"
        )
        return build_catalog(tables, columns, self._constraints(scope.database, place) if tables else ())

    def _constraints(self, database: str, place: str) -> Iterator[Row]:
        """Snowflake records keys, and does not enforce them."""

        def shown(kind: str) -> list[dict[str, Any]]:
            rows = self.if_allowed(f"SHOW {kind} KEYS IN {place}")
            return sorted(rows, key=lambda row: int(row["key_sequence"]))

        for kind in ("PRIMARY", "UNIQUE"):
            for row in shown(kind):
                at = row["schema_name"], row["table_name"], row["constraint_name"]
                yield *at, kind[0].lower(), False, row["column_name"], None, None, None
        for row in shown("IMPORTED"):
            if row["pk_database_name"] == database:
                at = row["fk_schema_name"], row["fk_table_name"], row["fk_name"]
                parent = row["pk_schema_name"], row["pk_table_name"], row["pk_column_name"]
                yield *at, "f", False, row["fk_column_name"], *parent


class _Session(DriverSession):
    def __init__(self, connection: Any) -> None:
        self.connection = connection

    def execute(self, sql: str, timeout: float | None) -> DriverRows:
        cursor = self.connection.cursor()
        cursor.execute(sql)
        names = [FIELD_ID_TO_NAME[column.type_code] for column in cursor.description]
        types = [
            (column.name, f"NUMBER({column.precision}, {column.scale})" if name == "FIXED" else name)
            for column, name in zip(cursor.description, names, strict=True)
        ]
        return DriverRows(result_columns(types), fetched(cursor))

    def cancel(self) -> None:
        self.connection.cursor().execute(f"SELECT SYSTEM$CANCEL_ALL_QUERIES({self.connection.session_id:d})")

    def is_lost(self, error: Exception) -> bool:
        return isinstance(error, OperationalError | InterfaceError) or getattr(error, "errno", 0) in _SESSION_GONE

    def close(self) -> None:
        self.connection.close(retry=False)


ADAPTER = Snowflake
