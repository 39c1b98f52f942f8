"""ClickHouse, through clickhouse-connect over HTTP."""

from __future__ import annotations

import logging
import re
import uuid
from collections.abc import Callable, Iterator
from typing import Any

import clickhouse_connect
from clickhouse_connect.driver.exceptions import OperationalError, StreamFailureError
from urllib3 import Timeout

from grainwise.catalog.tables import Catalog
from grainwise.db.address import Address
from grainwise.db.engine import Row
from grainwise.db.introspection import build_catalog, result_columns
from grainwise.db.servers.server import Server
from grainwise.db.servers.session import GRACE_SECONDS, DriverRows, DriverSession
from grainwise.sql.dialects.clickhouse import SETTINGS
from grainwise.sql.nodes import Table

# The driver would log each failure, which we report anyway.
logging.getLogger("clickhouse_connect").addHandler(logging.NullHandler())

_TABLES = """
SELECT database, name, comment, total_rows, if(engine = 'View', as_select, NULL) FROM system.tables
WHERE database = {0} AND NOT startsWith(name, '.inner')
"""
_COLUMNS = """
SELECT database, table, name, type, match(type, '^(LowCardinality[(])?Nullable'), comment FROM system.columns
WHERE database = {0} ORDER BY position
"""
_CHANGES: dict[str, Callable[[Any], str]] = {
    **dict.fromkeys(("UUID", "IPv4", "IPv6"), str),
    "FixedString": lambda value: value.rstrip(b"\0").decode(errors="replace"),
}
_LONG_STATEMENT = 60_000


class ClickHouse(Server):
    def __init__(self, address: Address) -> None:
        address.only("sslmode", "sslrootcert", "secure", "protocol")
        self.schema = address.database or "default"
        super().__init__(address)

    def connect(self) -> DriverSession:
        return _Session(self.address, self.connect_timeout)

    def read_catalog(self, scope: Table) -> Catalog:
        # A primary key here is an order of rows, and may repeat.
        tables, columns = (self.rows(sql.format(self.text(scope.schema))) for sql in (_TABLES, _COLUMNS))
        return build_catalog(tables, columns, ())

    def said(self, error: Exception) -> str:
        said = str(error).rpartition("DB::Exception: ")[2]
        return said.partition(" In scope ")[0].partition(" (version ")[0].partition(" (for url ")[0]


def parameters(address: Address) -> dict[str, Any]:
    secure = address.uses_tls
    return {
        "host": address.host or "localhost",
        "port": address.port or (8443 if secure else 8123),
        "interface": "https" if secure else "http",
        "verify": address.sslmode != "require",
        "ca_cert": address.options.get("sslrootcert"),
        "username": address.user or "default",
        "password": address.password,
        "database": address.database or None,
    }


class _Session(DriverSession):
    def __init__(self, address: Address, seconds: int) -> None:
        self.address = address
        self.seconds = seconds
        self.query_id = ""
        self.client = self._open(seconds)

    def _open(self, seconds: int) -> Any:
        return clickhouse_connect.get_client(
            **parameters(self.address),
            connect_timeout=seconds,
            send_receive_timeout=seconds,
            query_retries=0,
            autogenerate_session_id=False,
            tz_mode="schema",
            client_name="grainwise",
        )

    def execute(self, sql: str, timeout: float | None) -> DriverRows:
        self.query_id = str(uuid.uuid4())
        self.client.timeout = Timeout(connect=self.seconds, read=timeout and timeout + GRACE_SECONDS)
        # Under `readonly`, a statement may name only settings that it has already.
        wanted = {**SETTINGS, "cancel_http_readonly_queries_on_client_close": 1, "max_execution_time": timeout or 0}
        if len(sql) > _LONG_STATEMENT:
            # Rows that travel in it would pass the default limit of 256 KB.
            wanted["max_query_size"] = 4 * len(sql)
        known = self.client.server_settings
        settings = {name: value for name, value in wanted.items() if name in known and not known[name].readonly}
        # A profile may end a query at a limit as though it were complete. If that is locked, the query is refused.
        cutting = (name for name in known if "overflow_mode" in name and known[name].value in ("break", "any"))
        settings |= dict.fromkeys(cutting, "throw")
        settings |= {"readonly": 1} if known["readonly"].value == "0" else {}
        stream = self.client.query_row_block_stream(sql, settings={**settings, "query_id": self.query_id})
        types = list(zip(stream.source.column_names, (kind.name for kind in stream.source.column_types), strict=True))
        if not types:
            # A result without rows comes without columns too.
            described = self.client.query(f"DESCRIBE ({sql.rstrip('; ')}\n)", settings=settings)
            types = [row[:2] for row in described.result_rows]
        columns = result_columns(types)
        plain = (re.sub(r"(Nullable|LowCardinality)\(", "", kind).partition("(")[0].rstrip(")") for _, kind in types)
        changes = {index: _CHANGES[kind] for index, kind in enumerate(plain) if kind in _CHANGES}
        return DriverRows(columns, _rows(stream), changes)

    def cancel(self) -> None:
        with self._open(GRACE_SECONDS) as other:
            other.command(f"KILL QUERY WHERE query_id = '{self.query_id}' ASYNC")

    def is_lost(self, error: Exception) -> bool:
        return isinstance(error, OperationalError | StreamFailureError) and "Code: " not in str(error)

    def close(self) -> None:
        self.client.close()


def _rows(stream: Any) -> Iterator[Row]:
    with stream:
        for block in stream:
            yield from block


ADAPTER = ClickHouse
