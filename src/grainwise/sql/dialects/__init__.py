"""One module per dialect, each stating only what differs from the standard."""

from functools import cache
from importlib import import_module
from typing import Literal, get_args

from grainwise.problems import Error, unknown
from grainwise.sql.dialect import Dialect

DialectName = Literal[
    "bigquery", "clickhouse", "databricks", "dremio", "duckdb", "mysql", "postgres", "snowflake", "trino"
]
DIALECTS: tuple[str, ...] = get_args(DialectName)


@cache
def dialect_named(name: str) -> Dialect:
    if name not in DIALECTS:
        raise Error(unknown("UNSUPPORTED_DIALECT", "dialect", name, DIALECTS))
    dialect: Dialect = import_module(f"{__name__}.{name}").DIALECT
    return dialect
