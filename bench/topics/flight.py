"""A row for each customer and day of TPC-H, and one small answer, through Flight SQL and the ADBC driver.

A limit asks for rows in order, so both sides sort them. With none, neither does.

The peer's Flight listens on every interface and has no setting for that. So both servers run in a network namespace
that has only loopback, which takes Linux.
"""

import fcntl
import os
import socket
import struct
import subprocess
import sys
from contextlib import contextmanager
from functools import partial

import duckdb
from adbc_driver_flightsql import dbapi

import grainwise
from bench import servers, setup
from bench.measuring import Race, median_ms
from grainwise.service.query.unasked_order import unsorted
from grainwise.sql.dialects.duckdb import DIALECT
from grainwise.sql.printer import to_sql
from tests.support.servers import free_port

_SET_FLAGS, _UP = 0x8914, 1
STATEMENTS = {
    "orders": 'SELECT "Customer Name", "Order Date", "Order Value"',
    "orders in order": 'SELECT "Customer Name", "Order Date", "Order Value" LIMIT 10000000',
    "balance by segment": 'SELECT "Segment", "Balance"',
}


@contextmanager
def cursor_on(side, env):
    port = free_port()
    with (
        servers.rest(side, {**env, "FLIGHT_ENABLED": "true", "FLIGHT_PORT": str(port)}),
        dbapi.connect(f"grpc://127.0.0.1:{port}", autocommit=True) as connection,
        connection.cursor() as cursor,
    ):
        yield cursor


def fetch(cursor, sql):
    cursor.execute(sql)
    return cursor.fetch_arrow_table()


def run(args):
    database = setup.tpch(args.scale)
    if not os.environ.get("BENCH_ISOLATED"):
        again = [sys.executable, "-m", "bench", "flight", "--scale", args.scale, "--runs", str(args.runs)]
        return subprocess.run(
            ["unshare", "--map-root-user", "--net", "env", "BENCH_ISOLATED=1", *again], check=False
        ).returncode
    with socket.socket() as control:
        fcntl.ioctl(control, _SET_FLAGS, struct.pack("16sH22x", b"lo", _UP))
    env, race, wrong = servers.environment(database, setup.HERE / "tpch.obml.yaml"), Race("Flight SQL"), False
    found = {}
    # One server at a time has the file open.
    for side in ("peer", "ours"):
        with cursor_on(side, env) as cursor:
            for name, sql in STATEMENTS.items():
                found[side, name] = len(fetch(cursor, sql)), median_ms(partial(fetch, cursor, sql), args.runs)
    for name in STATEMENTS:
        (their_rows, theirs), (rows, ours) = found["peer", name], found["ours", name]
        race.add(f"{name}, {rows:,} rows", theirs, ours, "" if rows == their_rows else f"THE PEER HAS {their_rows:,}")
        wrong |= rows != their_rows
    compiled = grainwise.load_model(setup.HERE / "tpch.obml.yaml").compile(STATEMENTS["orders"], "duckdb")
    sql = to_sql(unsorted(compiled.statement), DIALECT)
    with duckdb.connect(database, read_only=True) as connection:
        floor = median_ms(lambda: connection.sql(sql).to_arrow_table(), args.runs)
    print(f"DuckDB alone takes {floor:,.0f} ms for the SQL that is shown for the orders, unsorted.")
    return wrong
