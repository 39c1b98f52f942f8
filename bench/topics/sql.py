"""The run time of the SQL that each side emits, on one DuckDB thread, with no roll-ups."""

from functools import partial

import duckdb

import grainwise
from bench import setup
from bench.measuring import Race, agree, in_turns, median_ms, peer_compile, records, workload


def run(args):
    """Returns whether the two sides disagree on any rows."""
    wrong = False
    for name, title in (("tpch", "TPC-H"), ("tpcds", "TPC-DS"), ("tpch-plain", "TPC-H plain")):
        database = getattr(setup, name.partition("-")[0])(args.scale)
        with grainwise.connect(database) as db:
            statements = both_sides(db, name)
        with duckdb.connect(database, read_only=True, config={"threads": 1}) as connection:
            wrong |= race(f"SQL, {title}, DuckDB", connection, statements, args.runs)
    return wrong


def both_sides(db, name):
    """The peer's SQL and ours for each query. Ours is as `db.query` would run it, planned with the row counts."""
    model_file, queries = workload(name)
    peer, model = peer_compile(model_file, queries, db.dialect)["queries"], grainwise.load_model(model_file)
    return {label: (peer[label]["sql"], db.compile(model, query).sql) for label, query in queries.items()}


def fetch(connection, sql):
    cursor = connection.execute(sql)
    return [column[0] for column in cursor.description], cursor.fetchall()


def race(title, connection, statements, runs, other="peer"):
    table, wrong = Race(title, other), False
    for label, pair in statements.items():
        found = {}

        def timed(sql, into=found):
            return median_ms(lambda: into.update({sql: fetch(connection, sql)}), 1)

        theirs, ours = in_turns(*(partial(timed, sql) for sql in pair), runs)
        same = agree(*(records(*found[sql]) for sql in pair))
        table.add(label, theirs, ours, "" if same else "THE ROWS DIFFER")
        wrong |= not same
    table.end()
    return wrong
