"""ZetaSQL, Google's own analyser and evaluator, behind just enough of BigQuery's REST API for the real client."""

import json
import re
import threading
from datetime import date, datetime, timedelta
from decimal import Decimal
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from unittest import mock
from urllib.parse import urlsplit

import wasmtime
from zetasql import types
from zetasql.core import ZetaSqlLocalService
from zetasql.wasi._pb2.zetasql.local_service.local_service_pb2 import EvaluateQueryRequest, EvaluateQueryResponse

import grainwise
from tests.support.warehouses import Data, Warehouse

PROJECT = "test-project"
_REST_TYPES = {"INT64": "INTEGER", "DOUBLE": "FLOAT", "BOOL": "BOOLEAN"}
# The columns that Google's reference gives each view, as far as they are read.
_VIEWS = {
    "TABLES": "table_schema table_name",
    "VIEWS": "table_schema table_name view_definition",
    "TABLE_OPTIONS": "table_schema table_name option_name option_value",
    "COLUMNS": "table_schema table_name column_name ordinal_position data_type is_nullable collation_name",
    "COLUMN_FIELD_PATHS": "table_schema table_name column_name field_path description",
    "KEY_COLUMN_USAGE": "constraint_schema constraint_name table_schema table_name column_name ordinal_position position_in_unique_constraint",
    "CONSTRAINT_COLUMN_USAGE": "constraint_schema constraint_name table_schema table_name column_name",
}


def _cached():
    """Compiling the engine takes most of a minute."""
    config = wasmtime.Config()
    config.cache = True
    return config


def _as_rest(cell):
    """A value as the REST API spells it."""
    kind = cell.WhichOneof("value")
    value = kind and getattr(cell, kind)
    match kind:
        case "numeric_value" | "bignumeric_value":
            digits, places = int.from_bytes(value, "little", signed=True), 9 if kind == "numeric_value" else 38
            return format(Decimal(f"{digits}e-{places}"), "f").rstrip("0").rstrip(".")
        case "date_value":
            return str(date(1970, 1, 1) + timedelta(days=value))
        case "timestamp_value":
            return str(value.ToMicroseconds())
        case "datetime_value":
            parts = (
                value.bit_field_datetime_seconds >> shift & mask
                for shift, mask in ((26, 16383), (22, 15), (17, 31), (12, 31), (6, 63), (0, 63))
            )
            return datetime(*parts, value.nanos // 1000).isoformat()
        case "time_value":
            return ":".join(f"{value >> shift & mask:02}" for shift, mask in ((42, 31), (36, 63), (30, 63)))
    return None if kind is None else str(value).lower() if kind == "bool_value" else str(value)


class RefusedJobError(Exception):
    def __init__(self, reason, message):
        super().__init__(message)
        self.reason = reason


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    wbufsize = -1

    def do_POST(self):
        job = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        query = job["configuration"]["query"]
        query["destinationTable"] = {"projectId": PROJECT, "datasetId": "results", "tableId": "result"}
        try:
            self.server.warehouse.admit(job)
            result = self.server.warehouse.answer(query["query"], query["defaultDataset"]["datasetId"])
        except Exception as error:
            reason = {"reason": getattr(error, "reason", "invalidQuery"), "message": str(error)}
            return self.reply(400, {"error": {"message": str(error), "errors": [reason]}})
        self.server.result = {"jobReference": job["jobReference"], "jobComplete": True, **result}
        self.server.job = {**job, "status": {"state": "DONE"}}
        self.reply(200, self.server.job)

    def do_GET(self):
        self.reply(200, self.server.job if "/jobs/" in urlsplit(self.path).path else self.server.result)

    def reply(self, status, body):
        text = json.dumps(body).encode()
        self.send_response(status)
        self.send_header("Content-Length", len(text))
        self.end_headers()
        self.wfile.write(text)

    def log_message(self, *args):
        pass


class ZetaSQLWarehouse(Warehouse):
    name, quote = "bigquery", "`"
    types = {
        **dict.fromkeys(("json", "uuid"), "STRING"),
        **dict.fromkeys(("int", "integer"), "INT64"),
        "float": "FLOAT64",
        "decimal": "NUMERIC",
        "boolean": "BOOL",
        "timestamp": "DATETIME",
        "timestamp_tz": "TIMESTAMP",
    }

    def __init__(self, folder):
        super().__init__(folder)
        with mock.patch("zetasql.core.wasm_client.Config", _cached):
            self.service = ZetaSqlLocalService.get_instance()
        language = types.LanguageOptions.maximum_features()
        language.product_mode = types.ProductMode.PRODUCT_EXTERNAL
        language.name_resolution_mode = types.NameResolutionMode.NAME_RESOLUTION_DEFAULT
        self.options = types.AnalyzerOptions(language_options=language, default_timezone="UTC").to_proto()
        self.functions = types.ZetaSQLBuiltinFunctionOptions(language_options=language).to_proto()
        self.datasets, self.lock = {}, threading.Lock()
        self.server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.server.warehouse = self
        threading.Thread(target=self.server.serve_forever, daemon=True).start()

    def array(self, fields):
        return f"ARRAY<{self.type(fields)}>"

    def struct(self, fields):
        return f"STRUCT<{self.columns(fields)}>"

    def array_of(self, elements):
        return f"[{elements}]"

    def rows_of(self, rows):
        return f"SELECT * FROM UNNEST([{', '.join(f'STRUCT({row})' for row in rows)}])"

    def evaluate(self, sql, tables=None):
        """`tables` has the result of an earlier call for each name."""
        # As plain messages: the library's own classes drop a table that has no rows.
        request = EvaluateQueryRequest(sql=sql, options=self.options)
        request.simple_catalog.builtin_function_options.CopyFrom(self.functions)
        for name, found in (tables or {}).items():
            table = request.simple_catalog.table.add(name=name)
            for column in found.prepared.columns:
                table.column.add(name=column.name, type=column.type)
            request.table_content[name].table_data.SetInParent()
            request.table_content[name].table_data.row.extend(found.content.table_data.row)
        with self.lock:
            return self.service.wasm_client.call_grpc_func(
                "ZetaSqlLocalService_EvaluateQuery", request, EvaluateQueryResponse
            )

    def admit(self, job):
        """Sees each job before it runs. A test replaces it to bill or refuse some."""

    def answer(self, sql, dataset):
        # This build gives rows only to tables that have no schema.
        sql = re.sub(
            rf"(?:`{PROJECT}`\.)?`{dataset}`\.(INFORMATION_SCHEMA\.)?", lambda found: "_" * bool(found[1]), sql
        )
        known = self.datasets[dataset]
        found = self.evaluate(sql, {name: self.table(known[name]) for name in known if name in sql})
        kinds = [types.TypeKind(column.type.type_kind).name.removeprefix("TYPE_") for column in found.prepared.columns]
        names = [column.name for column in found.prepared.columns]
        assert not any(re.search(r"[!\"()*,./;?@\[\\\]^`{}~]", name) for name in names), "BigQuery refuses these names"
        rows = [{"f": [{"v": _as_rest(cell)} for cell in row.cell]} for row in found.content.table_data.row]
        fields = [{"name": name, "type": _REST_TYPES.get(kind, kind)} for name, kind in zip(names, kinds, strict=True)]
        return {"schema": {"fields": fields}, "rows": rows, "totalRows": str(len(rows))}

    def table(self, sql):
        if sql not in self.datasets:
            self.datasets[sql] = self.evaluate(sql)
        return self.datasets[sql]

    def create(self, tables, name, **listings):
        listings["TABLES"] = [[name, table] for table in tables]
        listings["COLUMNS"] = [
            [name, table, column, position, self.type(kind).upper(), "YES", "NULL"]
            for table, data in tables.items()
            for position, (column, kind) in enumerate(data.columns.items())
        ]
        views = {
            f"_{view}": Data(
                {column: "int" if "position" in column else "string" for column in columns.split()},
                listings.get(view, []),
            )
            for view, columns in _VIEWS.items()
        }
        self.datasets[name] = {table: self.select(data) for table, data in {**tables, **views}.items()}
        return grainwise.connect(f"bigquery://{PROJECT}/{name}?emulator=http://127.0.0.1:{self.server.server_port}")

    def close(self):
        super().close()
        self.server.shutdown()
        self.server.server_close()


WAREHOUSE = ZetaSQLWarehouse
