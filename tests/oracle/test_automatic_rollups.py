"""Generated queries give the same rows with automatic roll-ups as without, while the files change underneath."""

import random
from itertools import count, islice

import duckdb
import pytest

import grainwise
from tests.oracle.compare import expected, same_rows
from tests.oracle.laws import _tenancy
from tests.oracle.runs import case_number
from tests.support.automatic import as_dashboard, every_rollup_pays, switched_off


def clicks(query, rng):
    """The query, and those that a roll-up built for it nearly fits: with one filter or one dimension fewer."""
    query = {key: value for key, value in query.items() if key not in ("limit", "offset")}
    found = [query]
    if where := query.get("where"):
        found.append(query | {"where": rng.sample(where, len(where) - 1)})
    if dimensions := query["select"].get("dimensions"):
        select = query["select"] | {"dimensions": rng.sample(dimensions, len(dimensions) - 1)}
        found.append({key: value for key, value in query.items() if key != "orderBy"} | {"select": select})
    return found


def page(query, _):
    """A chart by each of the query's dimensions, and one by none."""
    query = {key: value for key, value in query.items() if key not in ("limit", "offset", "orderBy")}
    dimensions = [[name] for name in query["select"].get("dimensions", ())]
    return [query | {"select": query["select"] | {"dimensions": each}} for each in (*dimensions, [])]


def outcome(db, model, query):
    try:
        return db.query(model, query)
    except grainwise.Error as error:
        return error.code


def compare(db, models, case, rng, vary):
    """How many answers came from a roll-up, and the queries whose answers differ."""
    served, differing = 0, []
    queries = vary(case.query, rng)
    for model in models:
        with switched_off():
            plain = [outcome(db, model, query) for query in queries]
        for query, wanted in [*zip(queries, plain, strict=True)] * 2:
            found = outcome(db, model, query)
            if isinstance(found, str) or isinstance(wanted, str):
                is_same = found == wanted
            else:
                served += bool(found.compiled.automatic_rollups)
                is_same = same_rows(found.rows, wanted.rows) and found.warnings == wanted.warnings
                is_same = is_same and [c.type for c in found.columns] == [c.type for c in wanted.columns]
            if not is_same and not getattr(expected(case._replace(query=query)), "close_call", False):
                differing.append(query)
    return served, differing


def run_case(number, warehouse, path, vary=clicks):
    case, rng = case_number(number), random.Random(number)
    guarded, caller, _ = _tenancy(case)
    whole = grainwise.parse_model(guarded.model)
    models = [grainwise.parse_model(case.model), whole.as_caller(caller), whole.as_caller({"tenant": ["birch"]})]
    path.write_bytes(warehouse.load(case.tables).engine.path.read_bytes())
    with every_rollup_pays(), grainwise.connect(path) as db:
        served, differing = compare(db, models, case, rng, vary)
        changed = path.with_suffix(".new")
        changed.write_bytes(path.read_bytes())
        with duckdb.connect(changed) as connection:
            for (table,) in connection.execute("SHOW TABLES").fetchall():
                connection.execute(f'DELETE FROM "{table}" WHERE rowid % 5 = 1')
        changed.replace(path)
        later = compare(db, models[:1], case, rng, vary)
    return served + later[0], differing + later[1]


@pytest.mark.parametrize("first", [0, 6])
def test_the_same_rows_with_and_without(first, duckdb_warehouse, tmp_path):
    outcomes = {n: run_case(n, duckdb_warehouse, tmp_path / f"{n}.duckdb") for n in range(first, first + 6)}
    assert {number: differing for number, (_, differing) in outcomes.items() if differing} == {}
    assert sum(served for served, _ in outcomes.values()) >= 10


def test_an_exists_filter_on_a_key_of_two_columns_is_no_group(duckdb_warehouse, tmp_path):
    assert run_case(5351, duckdb_warehouse, tmp_path / "case.duckdb")[1] == []


def test_the_same_rows_where_one_pass_fills_several(duckdb_warehouse, tmp_path):
    numbers = (n for n in count() if len(case_number(n).query["select"].get("dimensions", ())) > 1)
    with as_dashboard() as split:
        outcomes = {n: run_case(n, duckdb_warehouse, tmp_path / f"{n}.duckdb", page) for n in islice(numbers, 6)}
    assert {number: differing for number, (_, differing) in outcomes.items() if differing} == {}
    assert split.call_count >= 10
