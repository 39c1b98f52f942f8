"""A row for each TPC-H order into Arrow, and the first answer from a CSV of 3 million rows: against DuckDB alone."""

import os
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
CSV = """COPY (SELECT i AS id, 'region ' || i % 7 AS region, DATE '2020-01-01' + (i % 1500)::INT AS day, i % 9 AS units,
    i % 9973 / 100 AS amount FROM range(3000000) t(i)) TO '{}'"""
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
    with TemporaryDirectory(dir=setup.WORK) as folder:
        duckdb.connect().execute(CSV.format(file := Path(folder, "sales.csv")))
        sales = grainwise.parse_model(SALES)

        def first_answer():
            with (
                TemporaryDirectory(dir=folder) as cache,
                mock.patch.dict(os.environ, GRAINWISE_CACHE_DIR=cache),
                grainwise.connect(file) as db,
            ):
                db.query(sales, {"select": {"dimensions": ["Region"], "measures": ["Amount"]}})

        add("first answer from a CSV", lambda: duckdb.connect().read_csv(str(file)).create("sales"), first_answer)
    return wrong
