"""BigQuery, through Google's client library."""

from __future__ import annotations

import json
from typing import Any

from google.api_core.exceptions import ClientError, Unauthorized
from google.auth.credentials import AnonymousCredentials
from google.cloud import bigquery

from grainwise import limits
from grainwise.catalog.tables import Catalog
from grainwise.db.address import Address
from grainwise.db.engine import BATCH_ROWS, UNASKED, Engine
from grainwise.db.introspection import build_catalog, result_columns
from grainwise.db.servers.session import GRACE_SECONDS, DriverRows, DriverSession
from grainwise.db.servers.warehouse import Warehouse, values
from grainwise.db.types import with_instants
from grainwise.problems import Error
from grainwise.sql.nodes import Table

_TABLES = """
SELECT table_schema, table_name, JSON_VALUE(o.option_value), v.view_definition
FROM {0}.INFORMATION_SCHEMA.TABLES
LEFT JOIN {0}.INFORMATION_SCHEMA.VIEWS v USING (table_schema, table_name)
LEFT JOIN (SELECT * FROM {0}.INFORMATION_SCHEMA.TABLE_OPTIONS WHERE option_name = 'description') o
  USING (table_schema, table_name)
"""
_COLUMNS = """
SELECT table_schema, table_name, column_name,
  c.data_type || COALESCE(' COLLATE ' || NULLIF(NULLIF(c.collation_name, 'NULL'), ''), ''),
  c.is_nullable = 'YES', f.description
FROM {0}.INFORMATION_SCHEMA.COLUMNS c
LEFT JOIN (SELECT * FROM {0}.INFORMATION_SCHEMA.COLUMN_FIELD_PATHS WHERE field_path = column_name) f
  USING (table_schema, table_name, column_name)
ORDER BY c.ordinal_position NULLS LAST
"""
# A foreign key always refers to its parent's primary key.
_CONSTRAINTS = """
WITH k AS (SELECT * FROM {0}.INFORMATION_SCHEMA.KEY_COLUMN_USAGE)
SELECT k.table_schema, k.table_name, k.constraint_name, IF(k.position_in_unique_constraint IS NULL, 'p', 'f') AS kind,
  FALSE AS enforced, k.column_name,
  p.table_schema AS parent_schema, p.table_name AS parent, p.column_name AS parent_column
FROM k
LEFT JOIN (
  SELECT DISTINCT constraint_schema, constraint_name, table_schema, table_name
  FROM {0}.INFORMATION_SCHEMA.CONSTRAINT_COLUMN_USAGE
) u ON u.constraint_schema = k.constraint_schema AND u.constraint_name = k.constraint_name
LEFT JOIN k p ON p.table_schema = u.table_schema AND p.table_name = u.table_name
  AND p.position_in_unique_constraint IS NULL AND p.ordinal_position = k.position_in_unique_constraint
ORDER BY k.ordinal_position
"""
_KEY_TEST = (
    "If the query has such a filter, it is the test of that table's key, which reads every partition: "
    "GRAINWISE_TRUST_KEYS=true leaves such tests out."
)


class BigQuery(Warehouse):
    def __init__(self, address: Address) -> None:
        address.only(
            "location", "billing_project", "credentials_path", "credentials_json", "maximum_bytes_billed", "emulator"
        )
        self.schema = address.database
        super().__init__(address)

    def connect(self) -> DriverSession:
        options = self.address.options
        given = {"project": options.get("billing_project") or self.address.host, "location": options.get("location")}
        if path := options.get("credentials_path"):
            client = bigquery.Client.from_service_account_json(path, **given)
        elif text := options.get("credentials_json"):
            client = bigquery.Client.from_service_account_info(json.loads(text), **given)
        elif url := options.get("emulator"):
            client = bigquery.Client(credentials=AnonymousCredentials(), client_options={"api_endpoint": url}, **given)
        else:
            client = bigquery.Client(**given)
        return _Session(client, self.address, self.connect_timeout)

    def scope(self, table: Table) -> Table:
        return Table("", table.schema or self.schema, table.database or self.address.host)

    def read_catalog(self, scope: Table) -> Catalog:
        """One dataset, or else all in the connection's location."""
        place = self.name(
            scope.database, scope.schema or f"region-{self.address.options.get('location', 'us').lower()}"
        )
        listed, columns = (self.rows(sql.format(place)) for sql in (_TABLES, _COLUMNS))
        sizes = (
            self.if_allowed(f"SELECT table_id, row_count FROM {place}.__TABLES__ WHERE type = 1")
            if scope.schema
            else []
        )
        counts = {row["table_id"]: row["row_count"] for row in sizes}
        tables = [(schema, name, comment, counts.get(name), view) for schema, name, comment, view in listed]
        return build_catalog(tables, columns, values(self.if_allowed(_CONSTRAINTS.format(place))), with_instants)

    explain = Engine.explain

    def said(self, error: Exception) -> str:
        reasons = getattr(error, "errors", None) or [{}]
        said = str(reasons[0].get("message") or error)
        if UNASKED.get() and reasons[0].get("reason") == "bytesBilledLimitExceeded":
            return "It was not read, as BigQuery would bill for its whole columns whatever the LIMIT."
        if "without a filter over column" in said:
            return f"{said} {_KEY_TEST}"
        return said


class _Session(DriverSession):
    def __init__(self, client: Any, address: Address, seconds: int) -> None:
        self.client = client
        self.address = address
        self.job = None
        # By default a request is retried for ten minutes.
        self.patience = {"retry": bigquery.DEFAULT_RETRY.with_timeout(seconds), "timeout": seconds}
        self.most_bytes = address.options.get("maximum_bytes_billed")
        if self.most_bytes and not self.most_bytes.isdecimal():
            raise Error.of("INVALID_CONNECTION", "maximum_bytes_billed must be a whole number.")

    def execute(self, sql: str, timeout: float | None) -> DriverRows:
        config = bigquery.QueryJobConfig(use_legacy_sql=False)
        if self.address.database:
            config.default_dataset = bigquery.DatasetReference(self.address.host, self.address.database)
        caps = [int(self.most_bytes)] if self.most_bytes else []
        if UNASKED.get():
            # LIMIT does not lower the bill. A statement over its cap is refused before it runs, and costs nothing.
            caps.append(limits.UNASKED_BYTES)
        if caps:
            config.maximum_bytes_billed = min(caps)
        if timeout:
            config.job_timeout_ms = max(1, round(timeout * 1000))
        self.job = job = self.client.query(sql, job_config=config, job_retry=None, **self.patience)
        limit = timeout and timeout + GRACE_SECONDS
        rows = job.result(page_size=BATCH_ROWS, retry=self.patience["retry"], job_retry=None, timeout=limit)
        types = [(f.name, f"ARRAY<{f.field_type}>" if f.mode == "REPEATED" else f.field_type) for f in rows.schema]
        columns = result_columns(types, with_instants)
        changes = {index: json.dumps for index, column in enumerate(columns) if column.type == "json"}
        return DriverRows(columns, (row.values() for row in rows), changes)

    def cancel(self) -> None:
        if self.job:
            self.job.cancel(retry=None, timeout=GRACE_SECONDS)

    def is_lost(self, error: Exception) -> bool:
        return isinstance(error, Unauthorized) or not isinstance(error, ClientError)

    def close(self) -> None:
        self.client.close()


ADAPTER = BigQuery
