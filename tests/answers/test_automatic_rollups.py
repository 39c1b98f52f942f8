"""When a roll-up is built with nobody asking, and when not. Generated queries check their rows, in tests/oracle."""

import json
import os
import shutil
import sqlite3
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from threading import Event
from unittest import mock

import duckdb
import pytest

import grainwise
from grainwise.db.memory_store import MemoryStore
from grainwise.front.cli import main
from grainwise.service.query.automatic import built_rollups, watcher
from tests.support.automatic import every_query_is_slow, every_rollup_pays, switched_off
from tests.support.warehouses import Data

COLUMNS = {"id": "int", "region": "string", "channel": "string", "buyer": "int", "paid": "timestamp", "amount": "int"}
SALES = """SELECT i AS id, 'r' || i % 4 AS region, 'c' || i % 3 AS channel, i % 50 AS buyer, i % 97 AS amount,
    TIMESTAMP '2024-01-01' + INTERVAL (i) MINUTE AS paid FROM range(120000) t(i)"""


def model_of(table=None, **more):
    def measure(aggregation, column):
        return {"aggregation": aggregation, "columns": [{"dataObject": "Sale", "column": column}]}

    columns = {name: {"code": name, "abstractType": kind} for name, kind in COLUMNS.items()}
    measures = {"Total": measure("sum", "amount"), "Middle": measure("median", "amount")}
    measures |= {"Buyers": measure("count_distinct", "buyer"), "Ids": measure("count_distinct", "id")}
    return grainwise.parse_model(
        {
            "version": 1.0,
            "dataObjects": {"Sale": {**(table or {"code": "sales"}), "columns": columns}},
            "dimensions": {name.title(): {"dataObject": "Sale", "column": name} for name in COLUMNS},
            **more,
            "measures": measures | more.get("measures", {}),
        }
    )


MODEL = model_of()


@pytest.fixture(scope="module")
def database(tmp_path_factory):
    with duckdb.connect(path := tmp_path_factory.mktemp("automatic") / "sales.duckdb") as connection:
        connection.execute(f"CREATE TABLE sales AS {SALES}")
        connection.execute("CREATE VIEW recent AS FROM sales WHERE paid < now()")
        connection.execute("CREATE MACRO caseless(x) AS CAST(x AS VARCHAR) COLLATE NOCASE")
        connection.execute("CREATE TABLE by_region AS SELECT region, SUM(amount) AS total FROM sales GROUP BY 1")
    return path


@pytest.fixture
def db(database):
    with every_query_is_slow(), grainwise.connect(database) as opened:
        yield opened


def chart(measure="Total", by="Channel", **filters):
    where = [{"field": f, "op": "between" if isinstance(v, list) else "equals", "value": v} for f, v in filters.items()]
    return {"select": {"dimensions": [by], "measures": [measure]}, "where": where}


def served(db, queries, model=MODEL):
    """Whether each came from a roll-up. Its answer is the same either way."""
    found = []
    for query in queries:
        result = db.query(model, query)
        with switched_off():
            plain = db.query(model, query)
        assert (result.rows, result.warnings, result.sql) == (plain.rows, plain.warnings, plain.sql)
        found.append("automatic roll-up" in result.explanation)
    return found


def clicks(measure="Total", **more):
    return [chart(measure, Region=f"r{n}") | more for n in range(3)]


def test_a_repeated_shape_is_answered_from_one_rollup_whatever_its_values(db):
    assert served(db, clicks()) == [False, True, True]
    assert served(db, [chart(by="Region"), chart(Channel="c1")]) == [True, True]
    [status] = db.rollups(MODEL)
    assert (status.name, status.state, status.rows) == ("Sale by channel, region", "fresh", 12)
    assert status.reads >= 4
    assert db.query(MODEL, chart()).to_arrow()["Total"].to_pylist() == [row[1] for row in db.query(MODEL, chart())]


def test_shapes_that_never_repeat_build_nothing(db):
    queries = [chart(Region="r1"), chart(Buyer=7), chart(Amount=3), chart(by="Region", Buyer=8), chart("Buyers")]
    assert not any(served(db, queries)) and db.rollups(MODEL) == []


def test_a_dashboard_gets_a_new_filter_at_once_and_its_charts_share(db):
    def page(**filters):
        return [chart(by=by, **filters) for by in ("Channel", "Region", "Paid:month")]

    served(db, page(Region="r1"))
    assert all(served(db, page(Region="r1", Paid=["2024-01-10", "2024-02-20"])))
    assert all(served(db, page(Paid=["2024-02-03", "2024-02-05"])))
    assert len(db.rollups(MODEL)) == 1


def passes():
    """Counts the builds that read the facts."""
    return mock.patch.object(MemoryStore, "take", autospec=True, side_effect=MemoryStore.take)


def test_one_pass_fills_a_rollup_for_each_chart(db):
    # A group that is NULL must not be taken for one that belongs to another chart.
    model = model_of({"sql": "SELECT * REPLACE (NULLIF(buyer, 7) AS buyer, NULLIF(amount, 3) AS amount) FROM sales"})

    def page(**filters):
        return [chart(by=by, **filters) for by in ("Buyer", "Amount", "Paid:week")]

    served(db, page(Region="r1"), model)
    with passes() as taken:
        assert all(served(db, page(Region="r2") + page(Region="r3"), model))
    assert taken.call_count == 1 and len(db.rollups(model)) == 3


def test_a_second_filter_brings_the_day_of_a_chart_by_month(db):
    def page(**filters):
        return [chart(by=by, **filters) for by in ("Buyer", "Region", "Paid:month")]

    served(db, page(Region="r1"))
    with passes() as taken, every_rollup_pays():
        assert all(served(db, page(Region="r1", Channel="c2") + page(Channel="c1", Paid=["2024-01-10", "2024-02-20"])))
    assert taken.call_count == 1


@pytest.mark.parametrize("odd", ["it's", "a\\b", "", " r1", "R1", "é\n", "\0", None])
def test_any_text_comes_back_from_its_code(tmp_path, odd):
    rows = f"SELECT * REPLACE (IF(id % 5 = 0, $1::VARCHAR, region) AS region) FROM ({SALES} LIMIT 50)"
    duckdb.connect().execute(f"COPY ({rows}) TO '{tmp_path / 'sales.parquet'}'", [odd])
    with every_rollup_pays(), grainwise.connect(tmp_path) as db:
        assert served(db, [chart(by="Region", Channel=f"c{n}") for n in range(3)]) == [False, True, True]
        assert odd in [row[0] for row in db.query(MODEL, chart(by="Region"))]


@pytest.mark.parametrize(("measure", "is_built"), [("Buyers", True), ("Ids", False), ("Middle", False)])
def test_only_what_shrinks_the_table_is_built(db, measure, is_built):
    assert served(db, clicks(measure))[-1] == is_built == bool(db.rollups(MODEL))


def test_a_filter_with_a_new_one_of_many_values_each_time_builds_nothing(db):
    assert not any(served(db, [chart(Id=n) for n in range(4)])) and db.rollups(MODEL) == []


@pytest.mark.parametrize("table", [{"code": "recent"}, {"sql": "SELECT * FROM sales WHERE paid < current_date"}])
def test_what_reads_the_clock_is_never_stored(db, table):
    assert not any(served(db, clicks(), model_of(table)))


def test_another_definition_or_parameter_value_is_not_served(db):
    scaled = {"Scaled": {"aggregation": "sum", "expression": "{[Sale].[amount]} * {$Rate}"}}
    model = model_of(parameters={"Rate": {"type": "int", "default": 1}}, measures=scaled)
    assert served(db, clicks("Scaled", parameters={"Rate": 2}), model) == [False, True, True]
    assert served(db, clicks("Scaled", parameters={"Rate": 3})[:1] + clicks("Scaled")[:1], model) == [False, False]
    assert served(db, clicks())[-1]
    assert served(db, clicks()[:1], model_of({"sql": "SELECT * FROM sales WHERE buyer < 9"})) == [False]


def with_buyers(model, buyer, measures):
    """Adds the object Person, one for each buyer, and the measure Most: the greatest of its column `spent`."""
    spec = model.to_dict()
    spec["dataObjects"]["Person"] = buyer
    link = {"joinType": "many-to-one", "joinTo": "Person", "columnsFrom": ["buyer"], "columnsTo": ["Buyer"]}
    spec["dataObjects"]["Sale"]["joins"] = [link]
    spec["dimensions"]["Spent"] = {"dataObject": "Person", "column": "spent"}
    spec["measures"] |= measures
    spec["measures"]["Most"] = {"aggregation": "max", "columns": [{"dataObject": "Person", "column": "spent"}]}
    return grainwise.parse_model(spec)


def person(spent, **table):
    columns = {"Buyer": {"abstractType": "int", "primaryKey": True}, "spent": {"abstractType": "int", **spent}}
    return {**(table or {"sql": "SELECT DISTINCT buyer FROM sales"}), "columns": columns}


@pytest.mark.parametrize(
    "buyer",
    [
        person({"measure": "Scaled"}),
        person({"code": "Scaled"}, query={"select": {"dimensions": ["Buyer"], "measures": ["Scaled"]}}),
    ],
)
def test_a_parameter_reaches_the_query_under_a_column_or_an_object(db, buyer):
    scaled = {"Scaled": {"aggregation": "sum", "expression": "{[Sale].[amount]} * {$Rate}"}}
    model = with_buyers(model_of(parameters={"Rate": {"type": "int", "default": 1}}), buyer, scaled)
    most = {"select": {"measures": ["Most"]}}
    with every_rollup_pays():
        assert served(db, [chart("Scaled", by="Buyer"), chart("Scaled", by="Spent")] * 2, model)[-1]
        [(usual,)] = db.query(model, most).rows
        for rate in (2, 2, 3):
            assert db.query(model, most | {"parameters": {"Rate": rate}}).rows == [(usual * rate,)]


def test_a_model_that_lost_a_measure_under_a_rollup_still_answers(db):
    life = {"Life": {"aggregation": "sum", "expression": "{[Sale].[amount]}"}}
    before = with_buyers(MODEL, person({"measure": "Life"}), life)
    assert served(db, [chart(by="Spent", Region=f"r{n}") for n in range(3)], before)[-1]
    after = with_buyers(MODEL, person({"measure": "Total"}), {})
    assert served(db, [chart(by="Region")] * 2, after)[-1]


@pytest.mark.parametrize("region", ["region COLLATE NOCASE", "caseless(region)"])
def test_a_collation_in_sql_or_a_macro_is_not_lost(db, region):
    mixed = "SELECT * REPLACE (CASE WHEN id % 5 = 0 THEN upper(region) ELSE region END AS region) FROM sales"
    model = model_of({"sql": f"SELECT * REPLACE ({region} AS region) FROM ({mixed})"})
    assert not any(served(db, clicks(), model))


@pytest.mark.parametrize("where", [{"table": {"code": "by_region"}, "alwaysFresh": True}, {}])
def test_a_declared_rollup_may_hold_a_part_of_the_query(db, where):
    top = {"Top": {"aggregation": "max", "columns": [{"dataObject": "Sale", "column": "amount"}]}}
    model = model_of(measures=top, rollups={"own": {"dimensions": ["Region"], "measures": ["Total"], **where}})
    db.build_rollups(model)
    both = "SELECT Region, Total FROM model UNION ALL SELECT Channel, Top FROM model ORDER BY 1"
    assert served(db, [both] * 3, model)[-1] == bool(where)


def test_a_file_beside_a_server_ends_its_rollups(postgres, tmp_path):
    path = tmp_path / "sales.csv"
    duckdb.connect().execute(f"COPY ({SALES} LIMIT 50) TO '{path}'")
    with every_rollup_pays(), grainwise.connect([postgres.database("CREATE TABLE other (n int)"), path]) as db:
        assert served(db, clicks())[-1]
        assert [status.state for status in db.rollups(MODEL)] == ["fresh"]
        duckdb.connect().execute(f"COPY ({SALES} LIMIT 60) TO '{path}'")
        assert [status.state for status in db.rollups(MODEL)] == ["stale"]
        assert served(db, clicks()) == [False, True, True]


def test_a_restricted_caller_is_served_their_own_rows(db):
    model = model_of(access={"rows": [{"dataObject": "Sale", "column": "channel", "attribute": "channel"}]})
    assert served(db, clicks())[-1]
    for channel in ("c0", "c1"):
        assert served(db, clicks(), model.as_caller({"channel": channel}))[-1]
        assert [row[0] for row in db.query(model.as_caller({"channel": channel}), chart())] == [channel]


@pytest.mark.parametrize("ending", ["csv", "parquet"])
def test_a_changed_file_is_never_answered_from_the_old_rollup(tmp_path, ending):
    path = tmp_path / f"sales.{ending}"
    duckdb.connect().execute(f"COPY ({SALES} LIMIT 500) TO '{path}'")
    with every_rollup_pays(), grainwise.connect(tmp_path) as db:
        assert served(db, clicks())[-1]
        before = db.query(MODEL, chart()).rows
        duckdb.connect().execute(f"COPY ({SALES} LIMIT 600) TO '{path}'")
        assert [status.state for status in db.rollups(MODEL)] == ["stale"]
        assert served(db, clicks()) == [False, True, True]
        assert db.query(MODEL, chart()).rows != before


@pytest.mark.parametrize("ending", ["csv", "parquet"])
@pytest.mark.parametrize(("changed", "stays"), [("other", True), ("people", False)])
def test_a_rollup_outlives_a_change_to_a_file_that_it_does_not_read(tmp_path, ending, changed, stays):
    def write(name, select):
        duckdb.connect().execute(f"COPY ({select}) TO '{tmp_path / name}.{ending}'")

    write("sales", f"{SALES} LIMIT 500")
    for name in ("people", "other"):
        write(name, "SELECT i AS Buyer, i % 3 AS spent FROM range(50) t(i)")
    model = with_buyers(MODEL, person({}, code="people"), {})
    queries = [chart(by="Spent", Region=f"r{n}") for n in range(3)]
    with every_rollup_pays(), grainwise.connect(tmp_path) as db:
        assert served(db, queries, model) == [False, True, True]
        write(changed, "SELECT i AS Buyer, i % 20 AS spent FROM range(50) t(i)")
        assert served(db, queries, model) == [stays, True, True]


def test_a_rollup_of_sql_goes_when_any_file_changes(tmp_path):
    model = model_of({"sql": "SELECT * FROM sales WHERE buyer < (SELECT count(*) FROM other)"})
    duckdb.connect().execute(f"COPY ({SALES} LIMIT 500) TO '{tmp_path / 'sales.csv'}'")
    (tmp_path / "other.csv").write_text("n\n1\n2\n3\n")
    with every_rollup_pays(), grainwise.connect(tmp_path) as db:
        assert served(db, clicks(), model) == [False, True, True]
        (tmp_path / "other.csv").write_text("n\n1\n2\n")
        assert served(db, clicks(), model) == [False, True, True]


def test_reading_a_live_sqlite_log_is_no_change_and_writing_it_is(tmp_path):
    path = tmp_path / "sales.db"
    with closing(sqlite3.connect(path, isolation_level=None)) as writer:
        writer.execute("PRAGMA journal_mode = WAL")
        writer.execute("CREATE TABLE sales (id INT, region TEXT, channel TEXT, amount INT)")
        writer.executemany("INSERT INTO sales VALUES (?, ?, 'c0', 1)", [(n, f"r{n % 4}") for n in range(12)])
        with every_rollup_pays(), grainwise.connect(path) as db:
            assert served(db, clicks()) == [False, True, True]
            # What a reader does to it when run as root.
            os.chown(f"{path}-wal", os.getuid(), os.getgid())
            assert served(db, clicks()) == [True, True, True]
            writer.execute("UPDATE sales SET amount = 2")
            assert db.query(MODEL, chart()).rows == [("c0", 24)]


def test_a_masked_column_is_not_read_from_the_rollup_of_one_who_sees_it(db):
    model = model_of(access={"fields": [{"mask": ["Region"], "with": "x", "unless": {"role": "admin"}}]})
    assert served(db, clicks(), model.as_caller({"role": "admin"}))[-1]
    guest = model.as_caller({"role": "guest"})
    served(db, [*clicks(), chart(), chart(by="Region")], guest)
    assert [row[0] for row in db.query(guest, chart(by="Region"))] == ["x"]


def test_the_budget_holds_and_the_oldest_makes_room(db, monkeypatch):
    monkeypatch.setenv("GRAINWISE_AUTO_ROLLUPS_MB", "0.016")
    for by in ("Buyer", "Amount", "Paid:day"):
        assert served(db, [chart(by=by, Region=f"r{n}") for n in range(2)])[-1]
        assert sum(status.bytes for status in db.rollups(MODEL)) <= 0.016 * 2**20
    names = [status.name for status in db.rollups(MODEL)]
    assert "Sale by paid, region" in names and "Sale by amount, region" not in names


def test_a_query_does_not_wait_long_for_a_build(db, monkeypatch):
    going_on, build = Event(), built_rollups.BuiltRollups.build
    monkeypatch.setattr(watcher, "_LONGEST_WAIT", 0.01)
    monkeypatch.setattr(built_rollups.BuiltRollups, "build", lambda *given: going_on.wait() and build(*given))
    try:
        assert not any(served(db, clicks()))
    finally:
        going_on.set()
    monkeypatch.undo()
    assert served(db, clicks())[-1]


def test_the_file_is_let_go_when_idle_and_its_rollups_stay(database, tmp_path, monkeypatch):
    monkeypatch.setattr("grainwise.db.duckdb._IDLE_SECONDS", 0.05)
    source = shutil.copy(database, tmp_path)
    # A median needs the rows, so this reads the roll-up and the file in one statement.
    middle = {"aggregation": "median", "columns": [{"dataObject": "Sale", "column": "amount"}], "total": True}
    model = model_of(measures={"All Middle": middle})
    mixed = [query | {"select": {"dimensions": ["Channel"], "measures": ["Total", "All Middle"]}} for query in clicks()]
    can_write = [sys.executable, "-c", f"import fcntl; fcntl.lockf(open({source!r}, 'r+'), fcntl.LOCK_EX)"]
    with every_query_is_slow(), grainwise.connect(source) as db:
        assert served(db, mixed, model) == [False, True, True]
        subprocess.run(can_write, check=True, timeout=30)
        assert served(db, mixed, model) == [True, True, True]


def test_threads_share_one_build(db):
    served(db, clicks()[:1])
    with ThreadPoolExecutor(6) as pool:
        results = list(pool.map(lambda query: db.query(MODEL, query), clicks() * 4))
    assert all(result.compiled.automatic_rollups for result in results) and len(db.rollups(MODEL)) == 1


def test_the_command_lists_those_of_a_running_process(database, tmp_path, capsys):
    source = shutil.copy(database, tmp_path)
    (file := tmp_path / "sales.obml.json").write_text(json.dumps(MODEL.to_dict()))
    with every_query_is_slow(), grainwise.connect(source) as db:
        served(db, clicks(), grainwise.load_model(file))
        main(["rollups", "status", str(file), "--db", source])
        assert "Sale by channel, region  fresh  automatic" in capsys.readouterr().out
    main(["rollups", "status", str(file), "--db", source])
    assert "no running process" in capsys.readouterr().err


def test_a_server_has_them_only_for_as_long_as_it_is_told(warehouse, monkeypatch):
    rows = [[n, f"r{n % 4}", f"c{n % 3}", n % 5, None, n] for n in range(24)]
    db = warehouse.load({"sales": Data(COLUMNS, rows)})
    with every_rollup_pays():
        assert served(db, clicks()) == [False, True, True]
        later = time.time() + 3601
        monkeypatch.setattr(
            built_rollups, "time", type("Clock", (), {"time": lambda: later, "monotonic": time.monotonic})
        )
        assert [status.state for status in db.rollups(MODEL)] == ["fresh" if db.engine.sees_changes else "stale"]
        with pytest.MonkeyPatch.context() as patch:
            patch.delenv("GRAINWISE_AUTO_ROLLUPS_MAX_AGE")
            assert served(db, clicks())[-1] == db.engine.sees_changes
