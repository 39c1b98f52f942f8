"""This tree against the last release: compiling, the whole of `db.query` with its key tests, and the SQL alone."""

import json
import os
import subprocess
import sys
from contextlib import contextmanager
from functools import partial
from tempfile import TemporaryDirectory

import duckdb

from bench import setup
from bench.measuring import Race, agree, in_turns, records, workload
from bench.topics import postgres, sql
from tests.support.servers import start_postgres

PLAIN_SQL = {
    "one measure": 'SELECT "Ship Mode", SUM("Revenue") FROM model GROUP BY 1',
    "filtered and cut": """SELECT "Ship Mode", "Revenue" FROM model WHERE "Ship Mode" <> 'AIR' ORDER BY 2 LIMIT 3""",
}


def run(args):
    for name, title in (("tpch", "TPC-H"), ("tpcds", "TPC-DS"), ("tpch-plain", "TPC-H plain")):
        model_file, queries = workload(name)
        database = getattr(setup, name.partition("-")[0])(args.scale)
        with both_sides(model_file, database) as sides:
            race(f"Release, compile, {title}", sides, "compile", queries, args.runs)
            if name == "tpch":
                race("Release, compile, plain SQL", sides, "compile", PLAIN_SQL, args.runs)
            race(f"Release, {title}, DuckDB", sides, "query", queries, args.runs)
            statements = {label: [ask("sql", query) for ask in sides] for label, query in queries.items()}
        with duckdb.connect(database, read_only=True, config={"threads": 1}) as connection:
            sql.race(f"Release, SQL on one thread, {title}", connection, statements, args.runs, other="release")
    model_file, queries = workload("tpch")
    with start_postgres() as server, server.connect(url := server.database("CREATE SCHEMA main")) as connection:
        postgres.load(connection, setup.tpch(args.scale))
        with both_sides(model_file, url) as sides:
            race("Release, TPC-H, PostgreSQL", sides, "query", queries, args.runs)


@contextmanager
def both_sides(model_file, source):
    with side(setup.release(), model_file, source) as old, side(setup.HERE.parent / "src", model_file, source) as new:
        yield old, new


@contextmanager
def side(code, model_file, source):
    """A way to ask a process that runs `code`, and that starts with an empty cache."""
    command = [sys.executable, setup.HERE / "one_side.py", model_file, source]
    with TemporaryDirectory(dir=setup.WORK) as cache:
        settings = os.environ | {"PYTHONPATH": str(code), "GRAINWISE_CACHE_DIR": cache}
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env=settings) as child:

            def ask(verb, query):
                print(json.dumps({"verb": verb, "query": query}), file=child.stdin, flush=True)
                return json.loads(child.stdout.readline())

            yield ask


def race(title, sides, verb, queries, runs):
    """A query whose rows changed with the rules is named, and left out of the ratios."""
    table = Race(title, other="release")
    if verb == "query":
        # Keys are tested when a query first relies on them.
        first = [[ask(verb, query)["ms"] for ask in sides] for query in queries.values()]
        table.add("all, for the first time", *map(sum, zip(*first, strict=True)))
    for label, query in queries.items():
        replies = {}

        def timed(ask, query=query, replies=replies):
            replies[ask] = ask(verb, query)
            return replies[ask]["ms"]

        theirs, ours = in_turns(*(partial(timed, ask) for ask in sides), runs)
        if verb == "compile" or agree(*(records(reply["columns"], reply["rows"]) for reply in replies.values())):
            table.add(label, theirs, ours)
        else:
            print(f"{label:32}{theirs:10.2f}{ours:10.2f}          its rows changed", flush=True)
    table.end()
