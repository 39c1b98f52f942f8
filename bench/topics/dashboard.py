"""Clicks on a dashboard with no pauses, from a cold cache and with all building counted, against the peer's SQL alone.

The data is TPC-H in Parquet. The peer's SQL runs once for each distinct statement, and each repeat counts that time.
"""

import json
import os
import random
import shutil
import statistics
import time
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from tempfile import TemporaryDirectory

import duckdb

import grainwise
from bench import servers, setup
from bench.measuring import Race, agree, peer_compile, records
from bench.topics.sql import fetch
from grainwise.model.document import Document


def session(dashboard, seed):
    """Each click sets or clears one filter, and asks for every chart again."""
    rng, chosen = random.Random(seed), {}
    for _ in range(dashboard["clicks"]):
        field = rng.choice(list(dashboard["filters"]))
        chosen[field] = rng.choice([v for v in [*dashboard["filters"][field], None] if v != chosen.get(field)])
        where = [
            {"field": name, "op": "between" if isinstance(value, list) else "equals", "value": value}
            for name, value in sorted(chosen.items())
            if value is not None
        ]
        yield from ({**chart, "where": where} for chart in dashboard["charts"])


@contextmanager
def cold():
    """Automatic roll-ups on, as they are by default, and nothing known about the source."""
    before = dict(os.environ)
    with TemporaryDirectory(dir=setup.WORK) as cache:
        os.environ.update(GRAINWISE_CACHE_DIR=cache, GRAINWISE_AUTO_ROLLUPS="true")
        try:
            yield
        finally:
            os.environ.update(before)


def read_once(database):
    """So that whichever side runs first does not alone wait for the disk."""
    for path in database.glob("*.parquet"):
        with path.open("rb") as file, open(os.devnull, "wb") as nowhere:
            shutil.copyfileobj(file, nowhere)


def timed(ask, queries):
    spent, answers = [], []
    for query in queries:
        started = time.perf_counter()
        answers.append(ask(query))
        spent.append((time.perf_counter() - started) * 1000)
    return spent, answers


def in_python(database, model_file, queries):
    model = grainwise.load_model(model_file)
    read_once(database)
    with cold(), grainwise.connect(database) as db:
        spent, results = timed(lambda query: db.query(model, query), queries)
        for each in db.rollups(model):
            print(f"  {each.name}: {each.rows:,} rows, read {each.reads} times")
    return spent, results


def over_rest(database, model_file, queries):
    read_once(database)
    with (
        cold(),
        servers.rest("ours", servers.environment(database, model_file)) as server,
        closing(HTTPConnection("127.0.0.1", server.port)) as connection,
    ):
        return timed(lambda query: servers.post(connection, "/v1/query/execute", query), queries)[0]


def peers(database, model_file, queries, results, sample):
    """The time of each query, and whether any rows differ. With `sample`, only so many statements run."""
    distinct = {json.dumps(query): query for query in queries}
    ours = dict(zip(map(json.dumps, queries), results, strict=True))
    chosen = random.Random(0).sample(sorted(distinct), min(sample or len(distinct), len(distinct)))
    compiled = peer_compile(model_file, {key: distinct[key] for key in chosen})["queries"]
    spent, wrong = {}, False
    read_once(database)
    with duckdb.connect() as connection:
        connection.execute("ATTACH ':memory:' AS tpch; USE tpch; SET enable_progress_bar = false")
        for file in database.glob("*.parquet"):
            connection.execute(f"CREATE VIEW {file.stem} AS FROM '{file}'")
        fetch(connection, compiled[chosen[0]]["sql"])
        for key in chosen:
            [spent[key]], [answer] = timed(lambda sql: fetch(connection, sql), [compiled[key]["sql"]])
            wrong |= not agree(records(*answer), records(ours[key].columns, ours[key].rows))
    return [spent[key] for key in map(json.dumps, queries) if key in spent], wrong


def run(args):
    model_file, database, failed = setup.HERE / "tpch.obml.yaml", setup.tpch_parquet(args.scale), False
    for name in args.dashboards or ("tpch-dashboard", "tpch-shipping-dashboard", "tpch-product-dashboard"):
        queries = list(session(Document.read(setup.HERE / f"{name}.yaml").data, args.seed))
        python, results = in_python(database, model_file, queries)
        rest = over_rest(database, model_file, queries)
        theirs, wrong = peers(database, model_file, queries, results, args.sample)
        race = Race(f"Dashboard, {name}")
        note = f"the peer's is estimated from {len(theirs)} of {len(queries)}" if len(theirs) < len(queries) else ""
        for interface, ours in (("db.query", python), ("REST", rest)):
            race.add(f"{interface}, session", statistics.mean(theirs) * len(queries), sum(ours), note)
            race.add(f"{interface}, median chart", statistics.median(theirs), statistics.median(ours))
        race.end()
        print(f"The slowest chart took {max(python):.0f} ms.", "THE ROWS DIFFER" if wrong else "The rows agree.")
        failed |= wrong
    return failed
