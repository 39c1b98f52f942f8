"""MySQL, through PyMySQL."""

from __future__ import annotations

import ssl
from collections.abc import Callable, Iterator
from typing import Any

import pymysql
from pymysql.constants import FIELD_TYPE
from pymysql.cursors import SSCursor

from grainwise.catalog.tables import Catalog, CatalogTable, UniqueKey
from grainwise.db.address import Address
from grainwise.db.engine import Row, Snapshot
from grainwise.db.introspection import build_catalog, result_columns
from grainwise.db.servers.server import Server, bracketed
from grainwise.db.servers.session import GRACE_SECONDS, DriverRows, DriverSession, shut_down
from grainwise.db.types import time_of_day, with_instants
from grainwise.sql.nodes import Table

_OURS = "TABLE_SCHEMA NOT IN ('mysql', 'information_schema', 'performance_schema', 'sys')"
_TABLES = """
SELECT TABLE_SCHEMA, TABLE_NAME, IF(TABLE_TYPE = 'VIEW', NULL, TABLE_COMMENT), TABLE_ROWS, VIEW_DEFINITION
FROM information_schema.TABLES LEFT JOIN information_schema.VIEWS USING (TABLE_SCHEMA, TABLE_NAME) WHERE {0}
"""
_COLUMNS = """
SELECT TABLE_SCHEMA, TABLE_NAME, COLUMN_NAME,
  CONCAT(COLUMN_TYPE, COALESCE(CONCAT(' COLLATE ', NULLIF(COLLATION_NAME, 'utf8mb4_0900_ai_ci')), '')),
  IS_NULLABLE = 'YES', COLUMN_COMMENT
FROM information_schema.COLUMNS WHERE {0} ORDER BY ORDINAL_POSITION
"""
_CONSTRAINTS = """
SELECT TABLE_SCHEMA, TABLE_NAME, CONSTRAINT_NAME,
  CASE WHEN REFERENCED_TABLE_NAME IS NOT NULL THEN 'f' WHEN CONSTRAINT_NAME = 'PRIMARY' THEN 'p' ELSE 'u' END,
  TRUE, COLUMN_NAME, REFERENCED_TABLE_SCHEMA, REFERENCED_TABLE_NAME, REFERENCED_COLUMN_NAME
FROM information_schema.KEY_COLUMN_USAGE WHERE {0} ORDER BY ORDINAL_POSITION, CONSTRAINT_NAME
"""
# A key with an expression among its parts is listed there without that part, so it would seem a shorter key.
_ON_EXPRESSIONS = """
SELECT TABLE_SCHEMA, TABLE_NAME, INDEX_NAME FROM information_schema.STATISTICS WHERE {0} AND COLUMN_NAME IS NULL
"""
_ENFORCES = """
SELECT 1 FROM information_schema.STATISTICS
WHERE TABLE_SCHEMA = {schema} AND TABLE_NAME = {table} AND NON_UNIQUE = 0 AND (INDEX_NAME = 'PRIMARY' OR NOT {primary})
GROUP BY INDEX_NAME HAVING SUM(COLUMN_NAME IN ({columns})) = COUNT(*)
"""
# Set before each statement. The mode is what our quoting assumes.
_SETUP = (
    "SET SESSION transaction_read_only = ON, transaction_isolation = 'REPEATABLE-READ', time_zone = '+00:00', "
    "sql_mode = 'ONLY_FULL_GROUP_BY,NO_UNSIGNED_SUBTRACTION', sql_select_limit = 18446744073709551615, "
    "max_sort_length = 65536, net_write_timeout = 3600, max_execution_time = {0}"
)
_TYPES = {
    **dict.fromkeys((FIELD_TYPE.TINY, FIELD_TYPE.SHORT, FIELD_TYPE.INT24, FIELD_TYPE.LONG, FIELD_TYPE.YEAR), "int"),
    **dict.fromkeys((FIELD_TYPE.LONGLONG, FIELD_TYPE.BIT), "bigint"),
    **dict.fromkeys((FIELD_TYPE.DECIMAL, FIELD_TYPE.NEWDECIMAL), "decimal"),
    **dict.fromkeys((FIELD_TYPE.FLOAT, FIELD_TYPE.DOUBLE), "double"),
    **dict.fromkeys((FIELD_TYPE.DATETIME, FIELD_TYPE.TIMESTAMP), "datetime"),
    FIELD_TYPE.DATE: "date",
    FIELD_TYPE.TIME: "time",
    FIELD_TYPE.JSON: "json",
    FIELD_TYPE.NULL: "null",
}
_CHANGES: dict[int, Callable[[Any], Any]] = {FIELD_TYPE.TIME: time_of_day, FIELD_TYPE.BIT: int.from_bytes}
_SERVER_GOING = (1053, 4031)
# A value that was cut to fit, or dropped for its size: MySQL only warns.
_WRONG_VALUES = (1260, 1264, 1301)


class MySQL(Server):
    explains = "EXPLAIN FORMAT = TREE"
    has_snapshots = True

    def __init__(self, address: Address) -> None:
        address.only("sslmode", "sslrootcert", "unix_socket", "charset")
        self.schema = address.database
        super().__init__(address)

    def connect(self) -> DriverSession:
        return _Session(self.address, self.connect_timeout)

    def read_catalog(self, scope: Table) -> Catalog:
        where = f"TABLE_SCHEMA = {self.text(scope.schema)}" if scope.schema else _OURS
        tables, columns, keys, partial = (
            self.rows(sql.format(where)) for sql in (_TABLES, _COLUMNS, _CONSTRAINTS, _ON_EXPRESSIONS)
        )
        return build_catalog(tables, columns, [row for row in keys if row[:3] not in partial], with_instants)

    def still_enforces(self, snapshot: Snapshot, table: CatalogTable, key: UniqueKey) -> bool:
        names = {"schema": self.text(table.schema), "table": self.text(table.name)}
        columns = ", ".join(map(self.text, key.columns))
        return bool(snapshot.rows(_ENFORCES.format(**names, primary=key.primary, columns=columns)))

    def as_query(self, sql: str) -> str:
        return bracketed(sql)

    def said(self, error: Exception) -> str:
        return str(error.args[-1]) if isinstance(error, pymysql.Error) and error.args else str(error)


def _open(address: Address, seconds: int) -> Any:
    mode, tls = address.sslmode, None
    if mode != "disable":
        tls = ssl.create_default_context(cafile=address.options.get("sslrootcert"))
        # From Python 3.13 the default is strict, which refuses the certificates that MySQL makes for itself.
        tls.verify_flags &= ~ssl.VERIFY_X509_STRICT
        tls.check_hostname = mode == "verify-full"
        tls.verify_mode = ssl.CERT_NONE if mode == "require" else ssl.CERT_REQUIRED
    return pymysql.connect(
        host=address.host or "localhost",
        port=address.port or 3306,
        unix_socket=address.options.get("unix_socket"),
        user=address.user,
        password=address.password.encode(),
        database=address.database or None,
        collation="utf8mb4_0900_bin",
        ssl=tls,
        ssl_disabled=tls is None,
        connect_timeout=seconds,
        read_timeout=seconds,
        write_timeout=seconds,
        autocommit=True,
        program_name="grainwise",
    )


class _Cursor(SSCursor):
    def __del__(self) -> None:
        """The driver would read every row that is left."""


class _Session(DriverSession):
    def __init__(self, address: Address, seconds: int) -> None:
        self.address = address
        self.is_held = False
        self.connection = _open(address, seconds)
        self.cursor = self.connection.cursor(_Cursor)
        self.cursor.execute("SELECT ID, HOST FROM information_schema.PROCESSLIST WHERE ID = CONNECTION_ID()")
        self.identity = next(iter(self.cursor.fetchall()), None)
        # The driver has no setting for a time limit on the greeting alone.
        self.connection._read_timeout = None

    def set_up(self, timeout: float | None) -> None:
        self.cursor.execute(_SETUP.format(max(1, round(timeout * 1000)) if timeout else 0))

    def hold(self, timeout: float | None) -> str | None:
        self.set_up(timeout)
        self.cursor.execute("START TRANSACTION WITH CONSISTENT SNAPSHOT")
        self.is_held = True
        return None

    def finish(self) -> None:
        if self.is_held:
            self.is_held = False
            self.cursor.execute("ROLLBACK")

    def execute(self, sql: str, timeout: float | None) -> DriverRows:
        if not self.is_held:
            self.set_up(timeout)
        self.cursor.execute(sql)
        codes = [(name, code) for name, code, *_ in self.cursor.description or ()]
        kinds = [(name, _TYPES.get(code, "text")) for name, code in codes]
        columns = result_columns(kinds, with_instants)
        return DriverRows(
            columns, self._rows(), {n: _CHANGES[code] for n, (_, code) in enumerate(codes) if code in _CHANGES}
        )

    def _rows(self) -> Iterator[Row]:
        yield from iter(self.cursor.read_next, None)
        if self.connection._result.warning_count:
            for _, code, message in self.connection.show_warnings():
                if code in _WRONG_VALUES:
                    raise pymysql.DataError(code, message)

    def cancel(self) -> None:
        with _open(self.address, GRACE_SECONDS) as other, other.cursor() as cursor:
            # After a restart, the same number is somebody else's.
            listed = "SELECT 1 FROM information_schema.PROCESSLIST WHERE ID = %s AND HOST = %s"
            if cursor.execute(listed, self.identity) if self.identity else self.connection.open:
                cursor.execute(f"KILL QUERY {self.connection.thread_id():d}")

    def is_lost(self, error: Exception) -> bool:
        return not self.connection.open or (isinstance(error, pymysql.Error) and error.args[0] in _SERVER_GOING)

    def sever(self) -> None:
        shut_down(self.connection._sock.fileno())

    def close(self) -> None:
        if self.connection._result:
            self.connection._result.unbuffered_active = False
        self.connection.close()


ADAPTER = MySQL
