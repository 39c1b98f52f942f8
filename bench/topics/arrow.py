"""A row for each TPC-H order into Arrow, and the first answer from CSVs of 3 million rows: against DuckDB alone."""

import os
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest import mock

import duckdb

import grainwise
from bench import setup
from bench.measuring import Race, in_turns, median_ms

FIELDS = ["Order.Key", "Order.Date", "Order.Priority", "Order.Total", "Customer.Name"]
ORDERS = {"select": {"fields": FIELDS}}
FILTERED = {**ORDERS, "where": [{"field": "Order.Key", "op": "gt", "value": 1}]}
CSVS = {
    "5 columns": """SELECT i AS id, 'region ' || i % 7 AS region, DATE '2020-01-01' + (i % 1500)::INT AS day,
        i % 9 AS units, i % 9973 / 100 AS amount FROM range(3000000) t(i)""",
    "16 columns": "SELECT * RENAME (l_shipmode AS region, l_extendedprice AS amount) FROM lineitem LIMIT 3000000",
}
SALES = """version: 1.0
dataObjects: {Sale: {code: sales, columns: {region: {abstractType: string}, amount: {abstractType: float}}}}
dimensions: {Region: {dataObject: Sale, column: region}}
measures: {Amount: {aggregation: sum, columns: [{dataObject: Sale, column: amount}]}}"""


def run(args):
    model, database = grainwise.load_model(setup.HERE / "tpch.obml.yaml"), setup.tpch(args.scale)
    race = Race("Arrow and CSV", "DuckDB")

    def add(name, theirs, ours):
        race.add(name, *in_turns(lambda: median_ms(theirs, 1), lambda: median_ms(ours, 1), args.runs))

    with grainwise.connect(database) as db, duckdb.connect(database, read_only=True) as connection:
        wrong = False
        for name, query in {"every order": ORDERS, "orders through a filter": FILTERED}.items():
            result = db.query(model, query)

            def own(sql=result.sql):
                return connection.sql(sql).to_arrow_table()

            wrong |= len(own()) != len(result)
            add(f"{name}, {len(result):,} rows", own, lambda query=query: db.query(model, query).to_arrow())
    for name, select in CSVS.items():
        with TemporaryDirectory(dir=setup.WORK) as folder:
            file = Path(folder, "sales.csv")
            with duckdb.connect(database, read_only=True) as connection:
                connection.execute(f"COPY ({select}) TO '{file}'")
            add(f"a CSV of {name}, in memory", partial(load, file, in_memory=True), partial(first_answer, file))
            add(f"a CSV of {name}, to a file", partial(load, file, in_memory=False), partial(first_answer, file))
    return wrong


def load(file, in_memory):
    """DuckDB's own load. Ours is always to a file, which later processes open at once."""
    with (
        TemporaryDirectory(dir=file.parent) as folder,
        duckdb.connect(":memory:" if in_memory else Path(folder, "sales.duckdb")) as connection,
    ):
        connection.execute("SET enable_progress_bar = false")
        connection.read_csv(str(file)).create("sales")


def first_answer(file):
    with (
        TemporaryDirectory(dir=file.parent) as cache,
        mock.patch.dict(os.environ, GRAINWISE_CACHE_DIR=cache),
        grainwise.connect(file) as db,
    ):
        db.query(grainwise.parse_model(SALES), {"select": {"dimensions": ["Region"], "measures": ["Amount"]}})
