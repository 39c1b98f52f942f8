"""The adapters whose engines are not here, as far as a stand-in can show; and values and writes on every engine."""

import socket
from contextlib import closing
from datetime import date, datetime
from decimal import Decimal

import duckdb
import pytest
import sqlglot
from pyarrow import flight

import grainwise
from grainwise import limits
from grainwise.catalog.tables import CatalogColumn
from grainwise.db.servers.warehouse import one_query
from grainwise.sql.dialects import dialect_named
from grainwise.sql.functions import CATALOG
from grainwise.sql.locate import Locate
from grainwise.sql.nodes import Call, Col, From, Select, Statement, Table
from grainwise.sql.printer import to_sql
from tests.support import CASES, SHOP_MODEL, read_yaml
from tests.support.cases import comparable, merged, tables_of
from tests.support.servers import free_port
from tests.support.warehouses import Data

FIXTURE = read_yaml(CASES / "fixture.yaml")
BY_COUNTRY = {"select": {"dimensions": ["Country"], "measures": ["Rev", "Refund"]}}
ANSWER = comparable([["DE", 100, 5], ["FR", None, 2], ["US", 110, None], [None, 240, None]])


def refusal(action, *args):
    with pytest.raises(grainwise.Error) as caught:
        action(*args)
    return caught.value


def on(*names):
    """Runs a test on some engines of the `warehouse` fixture."""
    return pytest.mark.parametrize("warehouse", names, indirect=True)


@pytest.fixture(scope="module")
def questions():
    found = []
    for path in sorted((CASES / "answers").glob("*.yaml")):
        found += [
            (merged(case.get("model", FIXTURE["model"]), case.get("adds", {})), case)
            for case in read_yaml(path).values()
        ]
    shop, groups = read_yaml(SHOP_MODEL), read_yaml(CASES / "shop-cases.yaml")
    found += [
        (merged(shop, case.get("adds", {})), case) for group in ("core", "composed") for case in groups[group].values()
    ]
    for call in (call for function in CATALOG.values() for call, _ in function.examples):
        model = {"dataObjects": {"One": {"code": "one", "columns": {"c": {"expression": call}}}}}
        found.append((model, {"query": {"select": {"fields": ["One.c"]}}}))
    return [(grainwise.parse_model(model), case["query"]) for model, case in found if "refused" not in case]


@pytest.mark.parametrize("dialect", ["snowflake", "dremio"])
def test_the_suite_compiles_to_sql_that_parses(dialect, questions):
    refused = set()
    for model, query in questions:
        try:
            sql = model.compile(query, dialect).sql
        except grainwise.Error as error:
            refused.add(error.code)
            continue
        assert isinstance(sqlglot.parse_one(sql, dialect), sqlglot.exp.Select), sql
    assert refused == ({"UNSUPPORTED_FUNCTION", "UNSUPPORTED_NESTED_ACCESS"} if dialect == "dremio" else set())


def test_values_keep_their_types_even_without_rows(warehouse):
    kinds = {"i": "int", "d": "decimal", "f": "float", "s": "string", "b": "boolean", "day": "date", "at": "timestamp"}
    row = (
        2**53 + 1,
        Decimal("12345678901234.5678"),
        0.1,
        "é",
        True,
        date(1969, 7, 20),
        datetime(2024, 3, 31, 2, 30, 0, 123456),
    )
    columns = {name: {"abstractType": kind} for name, kind in kinds.items()}
    model = grainwise.parse_model({"dataObjects": {"T": {"code": "t", "columns": columns}}})
    db, query = warehouse.load({"t": Data(kinds, [list(row)])}), {"select": {"fields": [f"T.{name}" for name in kinds]}}
    assert [(type(value), value) for value in db.query(model, query).rows[0]] == [(type(value), value) for value in row]
    empty = db.query(model, {**query, "where": [{"field": "T.i", "op": "=", "value": 0}]})
    assert ([column.type for column in empty.columns], empty.rows) == (list(kinds.values()), [])
    assert [column.type for column in next(iter(db.engine.catalog().tables.values())).columns] == list(kinds.values())


def test_only_a_query_runs(warehouse):
    db = warehouse.load({"t": Data({"n": "int"}, [[1]])})
    for sql in (
        "DROP TABLE t",
        "SELECT 1; DROP TABLE t",
        "INSERT INTO t SELECT 2",
        "WITH x AS (SELECT 2) INSERT INTO t SELECT * FROM x",
    ):
        assert refusal(db.engine.rows, sql).code in ("WRITE_OPERATION_REJECTED", "EXECUTION_ERROR")
    assert db.engine.rows("SELECT COUNT(*) AS n, ';' AS s FROM t") == [(1, ";")]
    assert "nowhere" in str(refusal(db.engine.rows, "SELECT * FROM nowhere")).lower()


@on("clickhouse")
def test_clickhouse_reports_a_failed_connection(warehouse, monkeypatch):
    monkeypatch.setenv("GRAINWISE_CONNECT_TIMEOUT", "1")
    wrong = warehouse.url.replace("click-secret", "wrong-secret")
    with socket.create_server(("127.0.0.1", 0)) as silent:
        ports = (warehouse.server.server_port, free_port(), silent.getsockname()[1])
        errors = [refusal(grainwise.connect, f"{wrong.rpartition(':')[0]}:{port}") for port in ports]
    assert {error.code for error in errors} == {"DATASOURCE_UNAVAILABLE"}
    assert "Authentication failed" in str(errors[0])
    assert "secret" not in str(errors)


@on("clickhouse")
def test_clickhouse_stops_a_slow_query(warehouse):
    with grainwise.connect(warehouse.url) as db:
        db.engine.timeout = 1
        assert refusal(db.engine.rows, "SELECT sum(sipHash64(number)) FROM system.numbers").code == "QUERY_TIMEOUT"


@on("bigquery")
def test_bigquery_lists_keys(warehouse):
    keys = [["keyed", "pk", "keyed", "p", "id", 1, None], ["keyed", "fk", "keyed", "c", "up", 1, 1]]
    used = [["keyed", "pk", "keyed", "p", "id"], ["keyed", "fk", "keyed", "p", "id"]]
    tables = {"p": Data({"id": "int"}, []), "c": Data({"up": "int"}, [])}
    notes = [["keyed", "p", "description", '"Parents"']]
    with warehouse.create(
        tables, "keyed", KEY_COLUMN_USAGE=keys, CONSTRAINT_COLUMN_USAGE=used, TABLE_OPTIONS=notes
    ) as db:
        catalog = db.engine.catalog()
    assert [(key.columns, key.evidence) for key in catalog.tables["p"].keys] == [(("id",), "declared")]
    assert [(link.table, link.columns, link.parent, link.parent_columns) for link in catalog.links] == [
        ("c", ("up",), "p", ("id",))
    ]
    assert catalog.tables["p"].comment == "Parents"


def test_a_login_that_may_not_list_tables_can_still_query(postgres, monkeypatch):
    def refuse(scope):
        raise grainwise.Error.of("EXECUTION_ERROR", "Access denied.")

    model = grainwise.parse_model({"dataObjects": {"T": {"code": "t", "columns": {"n": {}}}}})
    with grainwise.connect(postgres.database("CREATE TABLE t AS SELECT 1 AS n")) as db:
        monkeypatch.setattr(db.engine, "read_catalog", refuse)
        assert db.query(model, 'SELECT "T Count"').rows == [(1,)]
        assert "Access denied" in str(refusal(db.catalog))


@pytest.mark.engine("snowflake")
def test_snowflake_finds_upper_case_names_and_answers(tmp_path):
    from tests.support.snowflake import FakeSnowflake

    warehouse = FakeSnowflake(tmp_path)
    try:
        db = warehouse.load(tables_of(FIXTURE["model"], FIXTURE["data"]))
        result = db.query(grainwise.parse_model(FIXTURE["model"]), BY_COUNTRY)
        assert comparable(result.rows) == ANSWER
        assert '"PUBLIC"."SALES"' in result.sql
        assert '"AMT"' in result.sql
        assert refusal(db.engine.rows, "DELETE FROM sales").code == "WRITE_OPERATION_REJECTED"
        assert refusal(db.engine.rows, "SELECT * FROM nowhere").code == "EXECUTION_ERROR"
        keyed = "CREATE TABLE p (id INT PRIMARY KEY, price NUMBER(9, 2))", "CREATE TABLE c (up INT REFERENCES p (id))"
        with grainwise.connect(warehouse.database("keyed", *keyed)) as db:
            # fakesnow lists primary keys, but only when no place is named, and no other keys of a schema.
            listing = db.engine.listing
            db.engine.listing = lambda sql: listing("SHOW PRIMARY KEYS") if "PRIMARY" in sql else []
            catalog = db.engine.catalog()
        assert [column.type for column in catalog.tables["P"].columns] == ["int", "decimal"]
        assert [(key.columns, key.evidence) for key in catalog.tables["P"].keys] == [(("ID",), "declared")]
    finally:
        warehouse.close()


@pytest.mark.parametrize("chained", ["DELETE FROM t", "SELECT 2"])
def test_snowflake_takes_no_chain_of_statements(chained):
    assert refusal(one_query, f"SELECT 1 ->> {chained}", "snowflake").code == "WRITE_OPERATION_REJECTED"
    assert one_query("SELECT '->>'", "snowflake") == "SELECT '->>'"


@pytest.mark.parametrize("call", ["date_trunc('day', {At})", "date_trunc('week', {At})", "extract('hour', {At})"])
def test_snowflake_reads_an_instant_in_utc_whatever_its_offset(call):
    columns = {"At": {"code": "at", "abstractType": "timestamp_tz"}, "c": {"expression": call}}
    model = grainwise.parse_model({"dataObjects": {"T": {"code": "t", "columns": columns}}})
    tree = sqlglot.parse_one(model.compile({"select": {"fields": ["T.c"]}}, "snowflake").sql, "snowflake")
    readers = {column.parent.key for column in tree.find_all(sqlglot.exp.Column) if column.name == "at"}
    assert readers == {"converttimezone"}


class Login(flight.ServerMiddlewareFactory):
    def start_call(self, info, headers):
        if info.method == flight.FlightMethod.DO_GET and headers.get("cookie") != ["session_id=7"]:
            raise flight.FlightUnauthenticatedError("No such session")
        if headers.get("authorization") not in (["Basic YW5uOmxha2Utc2VjcmV0"], ["Bearer granted"]):
            raise flight.FlightUnauthenticatedError("Invalid user credentials")
        return Granted()


class Granted(flight.ServerMiddleware):
    def sending_headers(self):
        return {"authorization": "Bearer granted", "set-cookie": "session_id=7; Max-Age=600"}


class AnyHandshake(flight.ServerAuthHandler):
    def authenticate(self, outgoing, incoming):
        pass

    def is_valid(self, token):
        return ""


class Lake(flight.FlightServerBase):
    """Speaks Flight as Dremio does, over a DuckDB file."""

    def __init__(self, path):
        super().__init__("grpc://127.0.0.1:0", auth_handler=AnyHandshake(), middleware={"login": Login()})
        self.connection, self.statements = duckdb.connect(), []
        self.connection.execute(f"ATTACH '{path}' AS lake (READ_ONLY)")

    def run(self, sql):
        self.statements.append(sql.decode())
        cursor = self.connection.cursor().execute("USE lake")
        return cursor.sql(sql.decode()).to_arrow_table()

    def get_flight_info(self, context, descriptor):
        return flight.FlightInfo(
            self.run(descriptor.command).schema, descriptor, [flight.FlightEndpoint(descriptor.command, [])], -1, -1
        )

    def do_get(self, context, ticket):
        return flight.RecordBatchStream(self.run(ticket.ticket))


@on("duckdb")
def test_dremio_logs_in_and_answers_over_flight(warehouse, tmp_path):
    copy = tmp_path / "lake.duckdb"
    copy.write_bytes(warehouse.load(tables_of(FIXTURE["model"], FIXTURE["data"])).engine.path.read_bytes())
    with Lake(copy) as lake:
        for url in (
            f"dremio://ann:lake-secret@127.0.0.1:{lake.port}/main",
            f"dremio://127.0.0.1:{lake.port}?token=granted",
        ):
            with grainwise.connect(url) as db:
                assert comparable(db.query(grainwise.parse_model(FIXTURE["model"]), BY_COUNTRY).rows) == ANSWER
                assert refusal(db.engine.rows, "SELECT * FROM nowhere").code == "EXECUTION_ERROR"
                assert refusal(db.engine.rows, "DROP TABLE sales").code == "WRITE_OPERATION_REJECTED"
        for port in (lake.port, free_port()):
            error = refusal(grainwise.connect, f"dremio://ann:wrong-secret@127.0.0.1:{port}")
            assert error.code == "DATASOURCE_UNAVAILABLE"
            assert "secret" not in str(error)


def test_snowflake_reads_a_zoned_column_in_utc_though_the_model_says_timestamp():
    class Zoned(Locate):
        def column(self, table, name):
            return CatalogColumn(name, "TIMESTAMP_TZ", "timestamp_tz")

    month = Call("date_trunc", (Col("t", "at", "timestamp"),), "timestamp", "month")
    statement = Statement((), Select(((month, "m"),), From(Table("t"), "t")))
    assert "CONVERT_TIMEZONE('UTC'" in to_sql(statement, dialect_named("snowflake"), Zoned())


def test_dremio_fails_where_it_would_give_0():
    columns = {"n": {"abstractType": "decimal"}}
    measures = {"Sum": {"expression": "{[T].[n]}", "dataType": "decimal(4, 2)"}}
    model = grainwise.parse_model({"dataObjects": {"T": {"code": "t", "columns": columns}}, "measures": measures})
    sql = sqlglot.transpile(model.compile("SELECT Sum", "dremio").sql, "dremio", "duckdb")[0]
    assert duckdb.execute(f"CREATE OR REPLACE TEMP TABLE t AS SELECT 99.99 AS n; {sql}").fetchall() == [
        (Decimal("99.99"),)
    ]
    with pytest.raises(duckdb.Error, match="out of range for decimal"):
        duckdb.execute(f"CREATE OR REPLACE TEMP TABLE t AS SELECT 99.996 AS n; {sql}")


@pytest.mark.parametrize(("most", "is_scanned"), [(2_999, False), (3_000, True)])
def test_a_table_whose_size_is_not_listed_is_scanned_only_if_it_is_small(tmp_path, monkeypatch, most, is_scanned):
    monkeypatch.setattr(limits, "PROFILE_ROWS", 1_000)
    monkeypatch.setattr(limits, "PROFILE_SCAN_ROWS", most)
    with duckdb.connect(tmp_path / "lake.duckdb") as connection:
        connection.execute("CREATE TABLE events AS SELECT range AS event_id, range % 7 AS amount FROM range(3000)")
    with Lake(tmp_path / "lake.duckdb") as lake:
        with grainwise.connect(f"dremio://127.0.0.1:{lake.port}/main?token=granted") as db:
            db.draft_model()
        tables = [table for sql in lake.statements for table in sqlglot.parse_one(sql).find_all(sqlglot.exp.Table)]
    reads = [table.parent_select for table in tables if table.name == "events"]
    assert reads
    assert any(not read.args.get("limit") for read in reads) == is_scanned


@on("duckdb")
def test_dremio_gets_the_default_of_lag_without_a_third_argument(warehouse):
    query = "SELECT Country, Refund, LAG(Rev, 1, 0) OVER (ORDER BY Country) FROM model"
    tree = sqlglot.parse_one(grainwise.parse_model(FIXTURE["model"]).compile(query, "dremio").sql, "dremio")
    assert {call.args.get("default") for call in tree.find_all(sqlglot.exp.Lag)} == {None}
    rows = warehouse.load(tables_of(FIXTURE["model"], FIXTURE["data"])).engine.rows(tree.sql("duckdb"))
    # The default is for the row that has none before it. FR has a row, with no revenue.
    assert {country: before for country, _, before in rows} == {"DE": 0, "FR": 100, "US": None, None: 110}


@pytest.mark.engine("snowflake")
def test_snowflake_lists_only_the_schema_that_is_named(tmp_path):
    from tests.support.snowflake import FakeSnowflake

    with closing(FakeSnowflake(tmp_path)) as warehouse:
        tables = "CREATE TABLE ours (n INT)", "CREATE SCHEMA other_team", "CREATE TABLE other_team.theirs (n INT)"
        url = warehouse.database("shared", *tables)
        with grainwise.connect(url) as db:
            assert [table.name for table in db.engine.catalog().tables.values()] == ["OURS"]
        with grainwise.connect(url.replace("/public", "")) as db:
            assert sorted(table.name for table in db.engine.catalog().tables.values()) == ["OURS", "THEIRS"]
