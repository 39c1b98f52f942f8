"""A source changes under a process that keeps running. Nothing that was learnt before may decide a later answer."""

import errno
import os
import sqlite3
import time
from contextlib import closing
from pathlib import Path

import duckdb
import pytest

import grainwise
from grainwise.db.cache import KEPT_SECONDS, make_room
from grainwise.db.files import text
from grainwise.service.source import claims
from tests.support.mcp import agent

SHOP = {
    "customer": "SELECT * FROM (VALUES (1, 'north'), (2, 'south'), (3, 'north')) t(customer_id, region)",
    "sale": "SELECT * FROM (VALUES (1, 1, 5), (2, 1, 7), (3, 2, 11), (4, 3, 2)) t(sale_id, customer_id, amount)",
}
TWICE = f"{SHOP['customer']} UNION ALL SELECT 1, 'north'"
MODEL = """
dataObjects:
  Customer: {code: customer, columns: {customer_id: {}, region: {}}}
  Sale:
    code: sale
    columns: {customer_id: {}, amount: {abstractType: int}}
    joins: [{joinTo: Customer, joinType: many-to-one, columnsFrom: [customer_id], columnsTo: [customer_id]}]
dimensions: {Region: {dataObject: Customer, column: region}}
measures: {Revenue: {aggregation: sum, columns: [{dataObject: Sale, column: amount}]}}
"""
BY_REGION = "SELECT Region, Revenue ORDER BY Region"
JOINED = "SELECT region, SUM(amount) FROM sale JOIN customer USING (customer_id) GROUP BY 1"


def save(folder, kind, **tables):
    """Returns the source. A table that is None is deleted."""
    if kind == "sqlite":
        with closing(sqlite3.connect(folder / "shop.db")) as db, db:
            for name, sql in tables.items():
                db.execute(f"DROP TABLE IF EXISTS {name}")
                if sql:
                    found = duckdb.sql(sql)
                    db.execute(f"CREATE TABLE {name} ({', '.join(found.columns)})")
                    db.executemany(
                        f"INSERT INTO {name} VALUES ({', '.join('?' * len(found.columns))})", found.fetchall()
                    )
        return folder / "shop.db"
    for name, sql in tables.items():
        path = folder / f"{name}.{kind}"
        duckdb.sql(f"COPY ({sql}) TO '{path}'") if sql else path.unlink()
    return folder


@pytest.mark.parametrize("kind", ["csv", "parquet", "sqlite"])
def test_a_running_server_follows_rows_columns_and_tables(kind, tmp_path):
    env = {"CACHE_BACKEND": "file", "CACHE_UNKNOWN_FRESHNESS_POLICY": "default_ttl"}
    with agent(save(tmp_path, kind, **SHOP), env=env) as user:
        model = user.json("load_model", model=MODEL)["model_id"]

        def revenue():
            return user.json("execute_query", model_id=model, query_json=BY_REGION)["rows"]

        def known():
            context = user.text("graphrag_query_context", query="sales by region or kiosk")
            return user.text("describe_model", model_id="draft") + context

        assert revenue() == revenue() == [["north", 14], ["south", 11]] and "hannel" not in known()
        save(tmp_path, kind, sale=f"SELECT *, 'kiosk' AS channel FROM ({SHOP['sale']}) WHERE sale_id > 1")
        assert revenue() == [["north", 9], ["south", 11]] and "channel" in known() and '["kiosk"]' in known()
        save(tmp_path, kind, customer=TWICE)
        assert "has 2 rows with customer_id = 1" in user.error("execute_query", model_id=model, query_json=BY_REGION)
        save(tmp_path, kind, customer="SELECT 1 AS customer_id")
        assert "'region'" in user.error("execute_query", model_id=model, query_json=BY_REGION)
        save(tmp_path, kind, customer=None)
        assert "lacks" in user.error("execute_query", model_id=model, query_json=BY_REGION) and "north" not in known()
        save(tmp_path, kind, **SHOP)
        assert revenue() == [["north", 14], ["south", 11]] and '["kiosk"]' not in known()


@pytest.mark.parametrize("kind", ["csv", "parquet", "sqlite"])
def test_a_query_never_runs_on_other_rows_than_its_keys_were_tested_on(kind, tmp_path, monkeypatch):
    test_keys, model = claims.ClaimTests._check, grainwise.parse_model(MODEL)

    def change_after(*arguments):
        test_keys(*arguments)
        save(tmp_path, kind, customer=TWICE)

    with grainwise.connect(save(tmp_path, kind, **SHOP)) as db:
        monkeypatch.setattr(claims.ClaimTests, "_check", change_after)
        if kind != "parquet":  # That is read in place, so the query starts again.
            assert db.query(model, BY_REGION).rows == [("north", 14), ("south", 11)]
        with pytest.raises(grainwise.Error, match="has 2 rows with"):
            db.query(model, BY_REGION)


def test_a_file_that_is_still_being_written_gives_no_partial_sum(tmp_path, monkeypatch):
    save(tmp_path, "csv", **SHOP)
    model, rest = grainwise.parse_model(MODEL), [*"\n" * 5, "1\n"]
    (tmp_path / "sale.csv").write_text("sale_id,customer_id,amount\n1,1,5\n2,2,1")

    whole_lines = text._whole_lines

    def read_as_it_grows(texts):
        yield from whole_lines(texts)
        if rest:
            with (tmp_path / "sale.csv").open("a") as file:
                file.write(rest.pop())

    with grainwise.connect(tmp_path) as db:
        monkeypatch.setattr(text, "_whole_lines", read_as_it_grows)
        (tmp_path / "sale.csv").touch()
        with pytest.raises(grainwise.Error, match=r"UNAVAILABLE: sale\.csv changed while it was read"):
            db.query(model, "SELECT Revenue")
        assert db.query(model, "SELECT Revenue").rows == [(16,)]


@pytest.mark.parametrize("kind", ["csv", "sqlite"])
def test_a_full_disk_is_not_remembered_as_a_fault_of_the_file(kind, tmp_path, monkeypatch):
    source, opened = save(tmp_path, kind, **SHOP), Path.open

    def full(path, mode="r", *arguments, **options):
        if mode.startswith("w"):
            raise OSError(errno.ENOSPC, "No space left on device")
        return opened(path, mode, *arguments, **options)

    with monkeypatch.context() as patch, pytest.raises(grainwise.Error, match="No space left"):
        patch.setattr(Path, "open", full)
        grainwise.connect(source).query(grainwise.parse_model(MODEL), BY_REGION)
    with grainwise.connect(source) as db:
        assert db.query(grainwise.parse_model(MODEL), "SELECT Revenue").rows == [(25,)]


@pytest.mark.parametrize("kind", ["csv", "sqlite"])
def test_nor_is_a_lack_of_memory(kind, tmp_path, monkeypatch):
    source = save(tmp_path, kind, **SHOP)
    with monkeypatch.context() as patch, pytest.raises(grainwise.Error, match="Out of Memory"):
        patch.setattr("grainwise.db.duckdb.offline", lambda: {"memory_limit": "100KB", "temp_directory": ""})
        grainwise.connect(source).query(grainwise.parse_model(MODEL), BY_REGION)
    with grainwise.connect(source) as db:
        assert db.query(grainwise.parse_model(MODEL), "SELECT Revenue").rows == [(25,)]


def test_the_log_of_a_sqlite_file_is_found_through_a_symbolic_link(tmp_path):
    (link := tmp_path / "current.db").symlink_to(source := save(tmp_path, "sqlite", **SHOP))
    with closing(sqlite3.connect(source, isolation_level=None)) as writer:
        writer.execute("PRAGMA journal_mode = WAL")
        with grainwise.connect(link) as db:
            writer.execute("INSERT INTO sale VALUES (5, 1, 100)")
            assert db.query(grainwise.parse_model(MODEL), "SELECT Revenue").rows == [(125,)]


def test_the_scratch_folder_of_a_killed_process_is_removed_in_time(tmp_path):
    (left := tmp_path / "tmp1").mkdir()
    (left / "source.duckdb").touch()
    os.utime(left, (0, time.time() - KEPT_SECONDS - 1))
    make_room(tmp_path / "new")
    assert not left.exists()


def test_on_a_server_database_the_guard_and_search_look_again(postgres, monkeypatch):
    url = postgres.database(";".join(f"CREATE TABLE {name} AS {sql}" for name, sql in SHOP.items()))
    monkeypatch.setenv("METADATA_CACHE_TTL_SECONDS", "0")
    with grainwise.connect(url) as db, postgres.connect(url) as writer:
        assert db.check_sql(JOINED).verdict == "safe" and "'south'" in db.context("customers by region").text
        writer.execute("UPDATE customer SET customer_id = 1, region = 'east' WHERE customer_id = 2")
        assert db.check_sql(JOINED).verdict != "safe"
        assert "'east'" in db.context("customers by region").text


def test_a_column_can_be_asked_for_as_soon_as_it_is_added(postgres):
    url = postgres.database(f"CREATE TABLE sale AS {SHOP['sale']}")
    with grainwise.connect(url) as db, postgres.connect(url) as writer:
        assert db.check_sql("SELECT SUM(tax) FROM sale").verdict == "refuse"
        writer.execute("ALTER TABLE sale ADD tax INT")
        assert db.check_sql("SELECT SUM(tax) FROM sale").verdict == "safe"


def test_the_guard_tests_a_key_that_is_declared_but_not_enforced(tmp_path):
    save(tmp_path, "sqlite", customer=TWICE)
    with closing(sqlite3.connect(tmp_path / "shop.db")) as writer, writer:
        writer.execute("CREATE TABLE sale (customer_id INT REFERENCES customer (customer_id), amount INT)")
        writer.execute("INSERT INTO sale VALUES (1, 5), (1, 7)")
    with grainwise.connect(tmp_path / "shop.db") as db:
        assert db.check_sql(JOINED).verdict != "safe"
