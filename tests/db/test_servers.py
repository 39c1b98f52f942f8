"""PostgreSQL and MySQL, as servers: catalogs, types, read-only sessions, and every way that a connection fails."""

import socket
import ssl
import threading
import time
import traceback
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from datetime import UTC, date, datetime
from datetime import time as clock
from decimal import Decimal

import pytest
import trustme

import grainwise
from grainwise.db.engine import Cancel
from tests.support import SHOP_DATA, SHOP_MODEL, cli, read_yaml
from tests.support.cases import comparable, tables_of
from tests.support.relay import Relay
from tests.support.servers import free_port, start_postgres, wait_until
from tests.support.warehouses import PostgresWarehouse

SECRET = "p@ss/w#rd?9"
NUMBERS = " UNION ALL ".join(f"SELECT {n} AS n" for n in range(100))
ENDLESS = ", ".join(f"({NUMBERS}) {name}" for name in "abcde")
SCHEMA = """
CREATE TABLE parent (a INT, b INT, code VARCHAR(9) UNIQUE, PRIMARY KEY (b, a));
CREATE TABLE child (id INT PRIMARY KEY, x INT, y INT NOT NULL, FOREIGN KEY (y, x) REFERENCES parent (b, a));
CREATE VIEW codes AS SELECT code FROM parent;
INSERT INTO parent VALUES (1, 2, 'one'), (3, 4, 'two');
"""


@pytest.fixture(params=["postgres", pytest.param("mysql", marks=pytest.mark.engine("mysql"))])
def server(request, monkeypatch):
    monkeypatch.setenv("GRAINWISE_QUERY_TIMEOUT", "30")
    found = request.getfixturevalue(request.param)
    found.is_postgres = request.param == "postgres"
    # Each test's slow statement has a mark of its own, by which it is found on the server.
    found.mark = f"mark_{time.monotonic_ns()}"
    found.slow = f"SELECT SUM(a.n + b.n + c.n + d.n + e.n) AS {found.mark} FROM {ENDLESS}"
    return found


def run(server, sql, url=None):
    with server.connect(url) as connection, closing(connection.cursor()) as cursor:
        cursor.execute(sql)
        return list(cursor.fetchall()) if cursor.description else None


def running(server):
    """The connections on which this test's statement runs."""
    listing = "pid, query FROM pg_stat_activity WHERE state = 'active' AND backend_type = 'client backend'"
    found = run(server, f"SELECT {listing if server.is_postgres else 'id, info FROM information_schema.processlist'}")
    return {number for number, text in found if server.mark in (text or "")}


def failure(action, *args):
    with pytest.raises(grainwise.Error) as caught:
        action(*args)
    assert SECRET not in "".join(traceback.format_exception(caught.value))
    return caught.value


def login(url, user="someone"):
    scheme, _, rest = url.partition("://")
    return f"{scheme}://{user}:{SECRET}@{rest.partition('@')[2]}"


def test_the_catalog_has_keys_links_views_comments_and_sizes(server):
    notes = "COMMENT ON TABLE parent IS 'Parents'; COMMENT ON COLUMN child.x IS 'An x'; CREATE UNIQUE INDEX ON child (x) WHERE y > 0; ANALYZE"
    if not server.is_postgres:
        notes = "ALTER TABLE parent COMMENT 'Parents'; ALTER TABLE child MODIFY x INT COMMENT 'An x', ADD UNIQUE (x, (y + 1)); ANALYZE TABLE parent"
    with grainwise.connect(server.database(SCHEMA + notes)) as db:
        catalog = db.engine.catalog()
    parent, child, codes = (catalog.tables[name] for name in ("parent", "child", "codes"))
    assert [(key.columns, key.primary, key.evidence) for key in parent.keys] == [
        (("b", "a"), True, "enforced"),
        (("code",), False, "enforced"),
    ]
    assert [key.columns for key in child.keys] == [("id",)]
    assert [(k.table, k.columns, k.parent, k.parent_columns) for k in catalog.links] == [
        ("child", ("y", "x"), "parent", ("b", "a"))
    ]
    assert (parent.comment, parent.row_count, parent.view_sql) == ("Parents", 2, None)
    assert [(c.name, c.type, c.nullable, c.comment) for c in child.columns] == [
        ("id", "int", False, None),
        ("x", "int", True, "An x"),
        ("y", "int", False, None),
    ]
    assert "code" in codes.view_sql


def test_values_arrive_exact_and_unmoved(server):
    kinds = (
        "UUID, naive TIMESTAMP, instant TIMESTAMPTZ"
        if server.is_postgres
        else "CHAR(36), naive DATETIME, instant TIMESTAMP"
    )
    uuid = "123e4567-e89b-12d3-a456-426614174000"
    url = server.database(
        f"CREATE TABLE t (id BIGINT, amount DECIMAL(38, 10), uid {kinds}, day DATE, at TIME, ok BOOLEAN); INSERT INTO t VALUES "
        f"(9007199254740993, 1234567890123456789012345678.0123456789, '{uuid}', '2024-03-31 02:30', '2024-03-31 02:30:00+00:00', '2024-03-31', '14:30', TRUE)"
    )
    types = {
        "id": "int",
        "amount": "decimal",
        "uid": "string",
        "naive": "timestamp",
        "instant": "timestamp_tz",
        "day": "date",
        "at": "time",
        "ok": "boolean",
    }
    model = grainwise.parse_model({
        "dataObjects": {"T": {"code": "t", "columns": {name: {"abstractType": kind} for name, kind in types.items()}}},
        "dimensions": {name: {"dataObject": "T", "column": name} for name in types},
        "measures": {"Sum": {"columns": [{"dataObject": "T", "column": "id"}]}},
    })  # fmt: skip
    where = [
        {"field": "id", "op": "=", "value": "9007199254740993"},
        {"field": "uid", "op": "contains", "value": "-a456-"},
    ]
    with grainwise.connect(url) as db:
        result = db.query(model, {"select": {"dimensions": list(types), "measures": ["Sum"]}, "where": where})
        empty = db.query(model, {"select": {"dimensions": list(types), "measures": ["Sum"]}, "offset": 1})
    naive, amount = datetime(2024, 3, 31, 2, 30), Decimal("1234567890123456789012345678.0123456789")
    expected = (
        2**53 + 1,
        amount,
        uuid,
        naive,
        naive.replace(tzinfo=UTC),
        date(2024, 3, 31),
        clock(14, 30),
        True,
        2**53 + 1,
    )
    assert [(type(value), value) for value in result.rows[0]] == [(type(value), value) for value in expected]
    assert (
        [column.type for column in result.columns]
        == [column.type for column in empty.columns]
        == [*types.values(), "int"]
    )
    assert result.to_dict()["rows"][0][0] == "9007199254740993"


def test_an_interval_keeps_its_months_and_its_rows_their_order(postgres, tmp_path):
    (tmp_path / "t.csv").write_text("n\n1\n")
    sql = "SELECT n, n, age(DATE '2025-01-04', DATE '2024-01-02') FROM generate_series(1, 3) AS s(n) ORDER BY 1 DESC -- end"
    for source in (postgres.database("SELECT 1"), tmp_path):
        with grainwise.connect(source) as db:
            assert db.engine.rows(sql) == [(n, n, "1 year 2 days") for n in (3, 2, 1)]


def test_names_match_in_any_case_and_an_untyped_number_stays_one(server):
    quote = '"' if server.is_postgres else "`"
    url = server.database('CREATE TABLE "Sales" ("Qty" INT); INSERT INTO "Sales" VALUES (9), (10)'.replace('"', quote))
    measures = {
        name: {"aggregation": name, "columns": [{"dataObject": "S", "column": "qty"}]}
        for name in ("sum", "max", "median")
    }
    model = grainwise.parse_model(
        {"dataObjects": {"S": {"code": "sales", "columns": {"qty": {}}}}, "measures": measures}
    )
    with grainwise.connect(url) as db:
        assert db.query(model, {"select": {"measures": list(measures)}}).rows == [(19, 10, 9.5)]


@pytest.mark.parametrize(
    "sql",
    [
        "DELETE FROM parent",
        "DROP VIEW codes",
        "SELECT 1; DELETE FROM parent",
        "SELECT 1); COMMIT; DELETE FROM parent; (SELECT 1",
        "WITH gone AS (DELETE FROM parent RETURNING *) SELECT * FROM gone",
        "SELECT wipe()",
        "SET SESSION TRANSACTION READ WRITE",
    ],
)
def test_the_server_itself_refuses_to_write(server, sql):
    body = (
        "LANGUAGE sql AS 'DELETE FROM parent; SELECT 1'"
        if server.is_postgres
        else "BEGIN DELETE FROM parent; RETURN 1; END"
    )
    url = server.database(f"{SCHEMA} CREATE FUNCTION wipe() RETURNS INT {body}")
    with grainwise.connect(url) as db:
        assert failure(db.engine.rows, sql).code == "EXECUTION_ERROR"
        assert db.engine.rows("SELECT COUNT(*), ';' FROM codes;") == [(2, ";")]


def test_a_plan_is_shown(server):
    with grainwise.connect(server.database(SCHEMA)) as db:
        assert "child" in db.engine.explain("SELECT * FROM child")


def test_a_password_with_special_characters_works_and_a_wrong_one_is_not_shown(server):
    url, user = server.database(), server.mark
    run(
        server,
        f"CREATE USER {user} PASSWORD '{SECRET}'"
        if server.is_postgres
        else f"CREATE USER {user} IDENTIFIED BY '{SECRET}'; GRANT SELECT ON *.* TO {user}",
    )
    with grainwise.connect(login(url, user)) as db:
        assert db.engine.rows("SELECT 1") == [(1,)]
        assert SECRET not in repr(db)
    error = failure(grainwise.connect, login(url))
    assert error.code == "DATASOURCE_UNAVAILABLE"
    assert "password" in str(error)


def test_a_closed_or_silent_port_fails_in_time(server, monkeypatch):
    monkeypatch.setenv("GRAINWISE_CONNECT_TIMEOUT", "1")
    with socket.create_server(("127.0.0.1", 0)) as silent:
        for port in (free_port(), silent.getsockname()[1]):
            error = failure(grainwise.connect, login(server.url).replace(str(server.port), str(port)))
            assert error.code == "DATASOURCE_UNAVAILABLE"
            assert f"127.0.0.1:{port}" in str(error)


def test_a_timeout_leaves_nothing_running(server):
    with grainwise.connect(server.url) as db:
        db.engine.timeout = 0.3
        assert failure(db.engine.rows, server.slow).code == "QUERY_TIMEOUT"
        wait_until(lambda: not running(server), 20)
        db.engine.timeout = None
        assert db.engine.rows("SELECT 1") == [(1,)]


def test_cancelling_stops_the_server(server):
    cancel = Cancel()
    threading.Thread(target=lambda: (wait_until(lambda: running(server)), cancel())).start()
    with grainwise.connect(server.url) as db:
        with cancel.scope():
            assert failure(db.engine.rows, server.slow).code == "QUERY_CANCELLED"
        wait_until(lambda: not running(server), 20)
        assert db.engine.rows("SELECT 1") == [(1,)]


def test_leaving_a_stream_early_stops_the_server(server):
    tables = ", ".join(f"({NUMBERS}) {name}" for name in "abc")
    with grainwise.connect(server.url) as db:
        with db.engine.stream(f"SELECT REPEAT('x', 500) AS {server.mark} FROM {tables}") as stream:
            assert len(next(stream.batches)) == 10_000
        wait_until(lambda: not running(server), 20)
        assert db.engine.rows("SELECT 1") == [(1,)]


def test_a_connection_that_keeps_dropping_is_reported_and_leaves_nothing_running(server):
    with Relay(server.port) as relay, grainwise.connect(relay.through(server.url)) as db, ThreadPoolExecutor() as pool:
        outcome = pool.submit(failure, db.engine.rows, server.slow)
        # The first time, the statement is run again on a new connection.
        wait_until(lambda: running(server))
        first = running(server)
        relay.cut()
        wait_until(lambda: running(server) - first)
        relay.cut()
        assert outcome.result().code == "DATASOURCE_UNAVAILABLE"
        wait_until(lambda: not running(server), 20)
        assert db.engine.rows("SELECT 1") == [(1,)]


def test_a_server_that_stalls_is_given_up(server):
    with Relay(server.port) as relay, grainwise.connect(relay.through(server.url)) as db:
        db.engine.timeout = 0.2
        relay.flowing.clear()
        assert failure(db.engine.rows, "SELECT 1").code == "QUERY_TIMEOUT"
        relay.flowing.set()
        db.engine.timeout = None
        assert db.engine.rows("SELECT 1") == [(1,)]


def test_the_pool_has_a_limit(server, monkeypatch):
    monkeypatch.setenv("DB_POOL_SIZE", "2")
    sql = "SELECT pg_backend_pid(), pg_sleep(0.02)" if server.is_postgres else "SELECT CONNECTION_ID(), SLEEP(0.02)"
    with grainwise.connect(server.url) as db, ThreadPoolExecutor(8) as pool:
        assert len({rows[0][0] for rows in pool.map(db.engine.rows, [sql] * 16)}) == 2


def test_validate_sees_the_database_as_it_is_now(server):
    url = server.database("CREATE TABLE cust (id INT, name TEXT); INSERT INTO cust VALUES (1, 'a')")
    columns = {"id": {"abstractType": "int", "primaryKey": True}, "name": {"abstractType": "string"}}
    model = grainwise.parse_model({"dataObjects": {"Cust": {"code": "cust", "columns": columns}}})
    changes = {
        "SELECT 1": [],
        "INSERT INTO cust VALUES (1, 'b')": ["KEY_NOT_UNIQUE"],
        "ALTER TABLE cust DROP name": ["DATASOURCE_COLUMN_MISSING"],
        "ALTER TABLE cust ADD name DATE": ["DATASOURCE_TYPE_MISMATCH"],
        "DROP TABLE cust": ["DATASOURCE_TABLE_MISSING"],
    }
    with grainwise.connect(url) as db:
        for change, codes in changes.items():
            run(server, change, url)
            assert [problem.code for problem in db.validate(model)] == codes


def test_the_shop_model_runs_unchanged_from_the_command_line(postgres, shop, shop_db):
    rows = {path.stem: shop_db.engine.rows(f"SELECT * FROM {path.stem}") for path in SHOP_DATA.iterdir()}
    with closing(PostgresWarehouse(postgres)) as warehouse:
        url = warehouse.load(tables_of(read_yaml(SHOP_MODEL), rows)).engine.label
    query = "{select: {dimensions: [Channel], measures: [Revenue, Paid]}}"
    done = cli("query", "-m", SHOP_MODEL, "--db", url, "-f", "csv", query)
    found = [
        (name or None, *map(float, numbers))
        for name, *numbers in (line.split(",") for line in done.stdout.splitlines()[1:])
    ]
    assert comparable(found) == comparable(shop_db.query(shop, query).rows), done.stderr


def test_another_schema_is_never_read_in_place_of_a_missing_one(postgres):
    url = postgres.database("CREATE SCHEMA eu; CREATE TABLE eu.t AS SELECT 1 n; CREATE TABLE t AS SELECT 2 n")

    def total(schema, source=url):
        table = {"code": "t", "schema": schema, "columns": {"n": {"abstractType": "int"}}}
        model = grainwise.parse_model(
            {"dataObjects": {"T": table}, "measures": {"N": {"columns": [{"dataObject": "T", "column": "n"}]}}}
        )
        with grainwise.connect(source) as db:
            return db.query(model, {"select": {"measures": ["N"]}}).rows[0][0]

    assert [
        total("eu"),
        total(""),
        total("main"),
        total("", f"{url}?schema=eu"),
        total("public", f"{url}?schema=eu"),
    ] == [1, 2, 2, 1, 2]
    assert failure(total, "us").code == "DATASOURCE_TABLE_MISSING"
    assert "'eu'" in str(failure(total, "", f"{url}?schema=EU"))
    apart = postgres.database("CREATE SCHEMA us; CREATE SCHEMA eu; CREATE TABLE eu.t AS SELECT 1 n")
    assert total("", apart) == 1
    assert failure(total, "", f"{apart}?schema=us").code == "DATASOURCE_TABLE_MISSING"


@pytest.mark.parametrize("declared", ["float", "decimal"])
def test_a_real_adds_up_and_compares_as_the_number_that_was_written(postgres, declared):
    url = postgres.database("CREATE TABLE t (x REAL); INSERT INTO t VALUES (16777216), (0.15), (0.15), (1)")
    table = {"code": "t", "columns": {"x": {"abstractType": declared}}}
    model = grainwise.parse_model({"dataObjects": {"T": table}, "measures": {"X": {"expression": "{[T].[x]}"}}})
    query = {"select": {"measures": ["X", "T Count"]}}
    with grainwise.connect(url) as db:
        assert db.query(model, query).rows == [(pytest.approx(16777217.3, abs=1e-6), 4)]
        assert db.query(model, {**query, "where": [{"field": "T.x", "op": "=", "value": 0.15}]}).rows == [(0.3, 2)]


def test_an_infinite_date_is_filtered_on_and_never_shown_as_another(postgres):
    url = postgres.database("CREATE TABLE t (until DATE); INSERT INTO t VALUES ('2024-01-01'), ('infinity')")
    model = grainwise.parse_model("""
dataObjects:
  T:
    code: t
    columns:
      Until: {code: until, abstractType: date}
      End: {expression: "CASE WHEN {Until} < DATE '9999-12-31' THEN {Until} END", abstractType: date}
dimensions: {Until: {dataObject: T, column: Until}, Ended: {dataObject: T, column: End}}
""")
    with grainwise.connect(url) as db:
        assert db.query(model, """SELECT Ended, "T Count" WHERE "Until" > '2030-01-01'""").rows == [(None, 1)]
        assert "'infinity'" in str(failure(db.query, model, 'SELECT "Until"'))


def test_after_a_restart_under_load_the_next_query_succeeds_and_tls_is_verified():
    with start_postgres() as own, grainwise.connect(own.url) as db, ThreadPoolExecutor(8) as pool:
        stop = threading.Event()

        def load():
            while not stop.wait(0.02):
                with suppress(grainwise.Error):
                    assert db.engine.rows("SELECT 1 FROM pg_sleep(0.01)") == [(1,)]

        authority = trustme.CA()
        authority.cert_pem.write_to_path(own.folder / "ca.pem")
        authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(own.folder / "server.pem")
        (own.folder / "server.pem").chmod(0o600)
        own.give(own.folder / "server.pem")
        with (own.folder / "data" / "postgresql.auto.conf").open("a") as settings:
            settings.write("ssl = on\nssl_cert_file = '../server.pem'\nssl_key_file = '../server.pem'\n")
        workers = [pool.submit(load) for _ in range(8)]
        try:
            for mode in ("fast", "immediate"):
                own.control("restart", mode)
                assert db.engine.rows("SELECT 2") == [(2,)]
        finally:
            stop.set()
        assert [worker.result() for worker in workers] == [None] * 8
        # Connections that were idle through a restart are replaced too.
        own.control("restart")
        assert db.engine.rows("SELECT 3") == [(3,)]

        assert "sslrootcert" in str(failure(grainwise.connect, f"{own.url}?sslmode=verify-full"))
        grainwise.connect(f"{own.url}?sslmode=verify-full&sslrootcert={own.folder}/ca.pem").close()


def test_mysql_refuses_a_certificate_that_it_cannot_verify(mysql):
    assert "certificate" in str(failure(grainwise.connect, f"{mysql.url}?sslmode=verify-full"))
    with grainwise.connect(f"{mysql.url}?sslmode=require") as db:
        [(cipher,)] = db.engine.rows(
            "SELECT variable_value FROM performance_schema.session_status WHERE variable_name = 'Ssl_cipher'"
        )
    assert cipher


def test_mysql_is_verified_by_the_authority_that_it_made_for_itself(mysql, monkeypatch):
    default = ssl.create_default_context

    def as_in_python_3_13(**options):
        context = default(**options)
        context.verify_flags |= ssl.VERIFY_X509_STRICT
        return context

    monkeypatch.setattr(ssl, "create_default_context", as_in_python_3_13)
    with grainwise.connect(f"{mysql.url}?sslmode=verify-ca&sslrootcert={mysql.folder}/data/ca.pem") as db:
        assert db.engine.rows("SELECT 1") == [(1,)]


def test_mysql_refuses_a_value_that_it_would_cut_to_fit(mysql):
    with grainwise.connect(mysql.url) as db:
        assert "Out of range" in str(failure(db.engine.rows, "SELECT CAST(12345 AS DECIMAL(4, 2))"))
