"""Databricks, through its SQL connector."""

from __future__ import annotations

import logging
import math
import re
import ssl
import time
from collections.abc import Callable
from typing import Any

import httpx2
from databricks import sql as driver
from databricks.sql.exc import InterfaceError, OperationalError

from grainwise.catalog.tables import Catalog
from grainwise.db.address import Address
from grainwise.db.engine import Row
from grainwise.db.introspection import build_catalog, result_columns
from grainwise.db.servers.session import DriverRows, DriverSession
from grainwise.db.servers.warehouse import Warehouse, fetched, values
from grainwise.db.types import with_instants
from grainwise.problems import Error
from grainwise.sql.nodes import Table

# The driver would log each failure, which we report anyway.
logging.getLogger("databricks.sql").addHandler(logging.NullHandler())

_TABLES = """
SELECT table_schema, table_name, t.comment, NULL AS row_count, v.view_definition
FROM {0}.information_schema.tables t LEFT JOIN {0}.information_schema.views v USING (table_schema, table_name)
WHERE table_schema {1}
"""
_COLUMNS = """
SELECT table_schema, table_name, column_name, full_data_type, is_nullable = 'YES', comment
FROM {0}.information_schema.columns WHERE table_schema {1} ORDER BY ordinal_position
"""
_CONSTRAINTS = """
SELECT k.table_schema, k.table_name, k.constraint_name, LOWER(LEFT(c.constraint_type, 1)) AS kind, FALSE AS enforced,
  k.column_name, p.table_schema AS parent_schema, p.table_name AS parent, p.column_name AS parent_column
FROM {0}.information_schema.key_column_usage k
JOIN {0}.information_schema.table_constraints c
  ON c.constraint_schema = k.constraint_schema AND c.constraint_name = k.constraint_name
LEFT JOIN {0}.information_schema.referential_constraints r
  ON r.constraint_schema = k.constraint_schema AND r.constraint_name = k.constraint_name
LEFT JOIN {0}.information_schema.key_column_usage p
  ON p.constraint_catalog = r.unique_constraint_catalog AND p.constraint_schema = r.unique_constraint_schema
  AND p.constraint_name = r.unique_constraint_name AND p.ordinal_position = k.position_in_unique_constraint
WHERE k.table_schema {1} ORDER BY k.ordinal_position
"""
_RETRY_SECONDS = 40
_ATTEMPTS = 6
_FIELD = re.compile(r"^ \|-- (.*): (.+?) \(nullable = (true|false)\)", re.MULTILINE)


class Databricks(Warehouse):
    def __init__(self, address: Address) -> None:
        address.only("http_path", "catalog", "sslrootcert", "client_id", "client_secret")
        self._principal = _Principal(address) if {"client_id", "client_secret"} <= address.options.keys() else None
        if not ((address.password or self._principal) and address.options.get("http_path")):
            # Without a token, the connector would open a browser and wait.
            hint = "Write databricks://token:TOKEN@HOST?http_path=PATH&catalog=CATALOG&schema=SCHEMA."
            message = "Databricks needs an HTTP path, and an access token or a client_id and client_secret."
            raise Error.of("INVALID_CONNECTION", message, hint)
        super().__init__(address)
        [(self._catalog, self.schema)] = self.rows("SELECT CURRENT_CATALOG(), CURRENT_SCHEMA()")

    def connect(self) -> DriverSession:
        address = self.address
        limit = {"STATEMENT_TIMEOUT": str(math.ceil(self.timeout))} if self.timeout else {}
        connection = driver.connect(
            server_hostname=address.host,
            http_path=address.options["http_path"],
            access_token=address.password or None,
            credentials_provider=self._principal,
            catalog=address.options.get("catalog") or address.database or None,
            schema=address.schema or None,
            session_configuration={"TIMEZONE": "UTC", "ANSI_MODE": "true", **limit},
            enable_telemetry=False,
            user_agent_entry="grainwise",
            _port=address.port or 443,
            _tls_trusted_ca_file=address.options.get("sslrootcert"),
            _socket_timeout=self.connect_timeout,
            # A warehouse that is starting answers 503, after which the driver always waits its longest delay.
            # A host that does not answer gets the short ones, so it fails sooner.
            _retry_delay_min=0.1,
            _retry_delay_max=_RETRY_SECONDS,
            _retry_stop_after_attempts_count=_ATTEMPTS,
            _retry_stop_after_attempts_duration=_RETRY_SECONDS * (_ATTEMPTS + 1),
        )
        return _Session(connection)

    def scope(self, table: Table) -> Table:
        schema = table.schema or (self.schema if self.address.schema else "")
        return Table("", schema.lower(), table.database or self._catalog)

    def read_catalog(self, scope: Table) -> Catalog:
        catalog = self.name(scope.database)
        where = f"= {self.text(scope.schema)}" if scope.schema else "<> 'information_schema'"
        if tables := values(self.if_allowed(_TABLES.format(catalog, where))):
            constraints = values(self.if_allowed(_CONSTRAINTS.format(catalog, where)))
            return build_catalog(tables, self.rows(_COLUMNS.format(catalog, where)), constraints, with_instants)
        return self._read_metastore(catalog, scope.schema)

    def _read_metastore(self, catalog: str, only: str) -> Catalog:
        """A Hive metastore has no information schema, and no keys."""
        tables: list[Row] = []
        columns: list[Row] = []
        for (schema,) in [(only,)] if only else values(self.listing(f"SHOW SCHEMAS IN {catalog}")):
            for row in self.if_allowed(f"SHOW TABLE EXTENDED IN {catalog}.{self.name(schema.strip('`'))} LIKE '*'"):
                at = (schema.strip("`"), row["tablename"])
                facts = row["information"]
                comment = re.search(r"^Comment: (.*)", facts, re.MULTILINE)
                tables.append((*at, comment and comment[1], None, None))
                columns += [(*at, name, kind, null == "true", None) for name, kind, null in _FIELD.findall(facts)]
        return build_catalog(tables, columns, (), with_instants)


class _Principal:
    """Logs in as a service principal. The driver calls this once, and what it returns before each request."""

    def __init__(self, address: Address) -> None:
        self.address = address
        self.token = ""
        self.renew_at = 0.0

    def auth_type(self) -> str:
        return "oauth-m2m"

    def __call__(self) -> Callable[[], dict[str, str]]:
        return self.headers

    def headers(self) -> dict[str, str]:
        if time.time() >= self.renew_at:
            options = self.address.options
            reply = httpx2.post(
                f"https://{self.address.host}:{self.address.port or 443}/oidc/v1/token",
                auth=(options["client_id"], options["client_secret"]),
                data={"grant_type": "client_credentials", "scope": "all-apis"},
                verify=ssl.create_default_context(cafile=options.get("sslrootcert")),
            )
            granted = reply.raise_for_status().json()
            self.token = granted["access_token"]
            self.renew_at = time.time() + granted["expires_in"] / 2
        return {"Authorization": f"Bearer {self.token}"}


class _Session(DriverSession):
    def __init__(self, connection: Any) -> None:
        self.connection = connection
        self.cursor = connection.cursor()

    def execute(self, sql: str, timeout: float | None) -> DriverRows:
        self.cursor.execute(sql)
        # A timestamp is called that with a zone or without.
        columns = result_columns((name, kind) for name, kind, *_ in self.cursor.description)
        arrays = {index: _as_list for index, column in enumerate(columns) if column.sql_type == "array"}
        return DriverRows(columns, fetched(self.cursor), arrays)

    def cancel(self) -> None:
        self.cursor.cancel()

    def is_lost(self, error: Exception) -> bool:
        return isinstance(error, OperationalError | InterfaceError) or "Invalid SessionHandle" in str(error)

    def close(self) -> None:
        self.connection.close()


def _as_list(array: Any) -> Any:
    return array.tolist() if hasattr(array, "tolist") else array


ADAPTER = Databricks
