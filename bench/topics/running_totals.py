"""A running total by day for each of many members, on DuckDB: what a row of the result costs as the members grow."""

import tempfile
from functools import partial
from pathlib import Path

import duckdb

import grainwise
from bench.measuring import median_ms

MODEL = {
    "dataObjects": {
        "Sale": {
            "code": "sale",
            "columns": {
                "buyer": {"abstractType": "int"},
                "day": {"abstractType": "date"},
                "amount": {"abstractType": "int"},
            },
        }
    },
    "dimensions": {"Buyer": {"dataObject": "Sale", "column": "buyer"}, "Day": {"dataObject": "Sale", "column": "day"}},
    "measures": {"Revenue": {"expression": "{[Sale].[amount]}"}},
    "metrics": {"So Far": {"type": "cumulative", "measure": "Revenue", "timeDimension": "Day"}},
}
# Ten sales a buyer, over 90 days.
SALES = """CREATE TABLE sale AS SELECT range // 10 AS buyer, range % 100 AS amount,
    DATE '2026-01-01' + CAST(hash(range) % 90 AS INTEGER) AS day FROM range({rows})"""


def run(args):
    model = grainwise.parse_model(MODEL)
    print(f"{'members':>10}{'result rows':>14}{'ms':>10}{'ns a row':>10}")
    for members in (10_000, 100_000):
        with tempfile.TemporaryDirectory() as folder:
            with duckdb.connect(path := Path(folder) / "sales.duckdb") as database:
                database.execute(SALES.format(rows=10 * members))
            with grainwise.connect(path) as db:
                ask = partial(db.query, model, 'SELECT Buyer, Day, "So Far"')
                rows, ms = len(ask()), median_ms(ask, args.runs)
        print(f"{members:10,}{rows:14,}{ms:10.0f}{ms * 1e6 / rows:10.0f}")
