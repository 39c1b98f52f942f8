import json
import shutil

import duckdb
import pytest
import yaml

import grainwise
from tests.support import CASES, SHOP_DATA, SHOP_MODEL, cli_inside, read_yaml
from tests.support.cases import comparable, merged, tables_of

FIXTURE = read_yaml(CASES / "fixture.yaml")
AMOUNT = [{"dataObject": "Sales", "column": "Amt"}]
MEASURES = {
    "Mean": {"aggregation": "avg", "columns": AMOUNT},
    "Buyers": {"aggregation": "count_distinct", "columns": [{"dataObject": "Sales", "column": "Cid"}]},
    "All": {"columns": AMOUNT, "total": True},
}
ROLLUPS = {
    "sales": {"dimensions": ["Month", "Country"], "measures": ["Rev", "Mean", "Buyers", "Sales Count"], "maxAge": "1h"},
    "returns": {"dimensions": ["Country"], "measures": ["Refund"], "maxAge": "1h"},
}
PLAIN = merged(FIXTURE["model"], {"measures": MEASURES})
REVENUE = {"select": {"measures": ["Rev"]}}


def where(field, op, value):
    return {"where": [{"field": field, "op": op, "value": value}]}


def read(result):
    return sorted(result.compiled.rollups)


@pytest.mark.parametrize(
    ("dimensions", "measures", "rest", "used"),
    [
        (["Country"], ["Rev", "Mean", "All", "Sales Count"], {"grouping": "rollup"}, ["sales"]),
        (["Day:year"], ["Rev"], where("Day", "between", ["2023-02-01", "2024-02-29"]), ["sales"]),
        (["Month"], ["YTD", "PY"], where("Day", "=", "2024"), ["sales"]),
        (["Country"], ["Rev", "Refund"], {}, ["returns", "sales"]),
        (["Month", "Country"], ["Buyers"], {}, ["sales"]),
        ([], ["Sales Count"], where("Country", "=", "FR"), ["sales"]),
        (["Country"], ["Buyers"], {}, []),
        (["Month"], ["Rev"], where("Day", "<=", "2024-02-15"), []),
        (["Day:week"], ["Rev"], {}, []),
        (["Cat"], ["Rev"], {}, []),
        (["Country"], ["Rev", "Qty"], {}, []),
    ],
)
def test_a_rollup_is_read_only_where_the_answer_is_the_same(warehouse, dimensions, measures, rest, used):
    db, model = warehouse.load(tables_of(PLAIN, FIXTURE["data"])), grainwise.parse_model({**PLAIN, "rollups": ROLLUPS})
    assert [status.state for status in db.build_rollups(model)] == ["fresh", "fresh"]
    query = {"select": {"dimensions": dimensions, "measures": measures}, **rest}
    result, direct = db.query(model, query), db.query(grainwise.parse_model(PLAIN), query)
    assert (read(result), comparable(result.rows)) == (used, comparable(direct.rows))
    assert [column.type for column in result.columns] == [column.type for column in direct.columns]


def test_a_changed_source_or_measure_is_never_answered_from_the_old_rollup(tmp_path):
    data, query = shutil.copytree(SHOP_DATA, tmp_path / "data"), {"select": {"measures": ["Units"]}}
    document = {**read_yaml(SHOP_MODEL), "rollups": {"lines": {"dimensions": ["Channel"], "measures": ["Units"]}}}
    model, db = grainwise.parse_model(document), grainwise.connect(data)
    db.build_rollups(model)
    [(units,)] = (before := db.query(model, query)).rows
    assert read(before) == ["lines"]
    doubled = grainwise.parse_model(
        merged(document, {"measures": {"Units": {"expression": "{[Line].[Quantity]} * 2"}}})
    )
    assert db.query(doubled, query).rows == [(2 * units,)]
    (data / "order_line.csv").chmod(0o600)
    with (data / "order_line.csv").open("a") as file:
        file.write("9999,1,1,7,1.0\n")
    assert (read(after := db.query(model, query)), after.rows) == ([], [(units + 7,)])
    db.build_rollups(model)
    assert (read(after := db.query(model, query)), after.rows) == (["lines"], [(units + 7,)])


def test_a_restricted_caller_reads_no_rollup(warehouse):
    access = {"rows": [{"dataObject": "Prod", "column": "Cat", "attribute": "cat", "unless": {"role": "admin"}}]}
    db = warehouse.load(tables_of(PLAIN, FIXTURE["data"]))
    model = grainwise.parse_model({**PLAIN, "rollups": ROLLUPS, "access": access})
    db.build_rollups(model)
    assert read(db.query(model.as_caller({"role": "admin"}), REVENUE)) == ["sales"]
    assert comparable(db.query(model.as_caller({"cat": "book"}), REVENUE).rows) == [(140,)]


@pytest.mark.parametrize(("age", "rows"), [("1 minute", [(1,)]), ("2 days", [(5,)])])
def test_a_table_of_ones_own_is_read_while_it_is_fresh(postgres, age, rows):
    # The stored total differs from the facts' on purpose, to show which was read.
    url = postgres.database(f"""
        CREATE TABLE sales AS SELECT 5.0 AS amt, DATE '2024-01-01' AS d;
        CREATE TABLE monthly AS SELECT DATE '2024-01-01' AS month, 1.0 AS total, now() - INTERVAL '{age}' AS at""")
    rollup = {"dimensions": ["Month"], "measures": ["Rev"], "table": {"code": "monthly"}, "columns": {"Rev": "total"}}
    model = grainwise.parse_model({**PLAIN, "rollups": {"own": {**rollup, "refreshedAt": "at", "maxAge": "1d"}}})
    with grainwise.connect(url) as db:
        assert comparable(db.query(model, REVENUE).rows) == rows


def test_a_server_needs_to_be_told_how_long_a_rollup_holds(postgres):
    model = grainwise.parse_model({**PLAIN, "rollups": {"total": {"measures": ["Rev"]}}})
    with (
        grainwise.connect(postgres.database("CREATE TABLE sales (amt numeric)")) as db,
        pytest.raises(grainwise.Error, match="maxAge"),
    ):
        db.build_rollups(model)


@pytest.mark.parametrize(
    "rollup",
    [
        {"measures": ["Rev", "Refund"]},
        {"measures": ["Credit"], "dimensions": ["Month"]},
        {"measures": ["Rev"], "table": {"code": "t"}},
    ],
)
def test_a_rollup_that_could_not_be_used_is_refused(rollup):
    with pytest.raises(grainwise.Error) as refusal:
        grainwise.parse_model({**PLAIN, "rollups": {"bad": rollup}})
    assert refusal.value.code == "ROLLUP_PARSE_ERROR"


def test_suggested_rollups_answer_their_queries(tmp_path):
    queries = [
        "SELECT Channel, Revenue, Shipping FROM shop",
        {
            "select": {"dimensions": ["Order Date:quarter"], "measures": ["Revenue Share"]},
            **where("Channel", "=", "web"),
        },
        {"select": {"dimensions": ["Category"], "measures": ["Shipping"]}},
    ]
    (tmp_path / "queries.yaml").write_text(yaml.safe_dump(queries))
    done = cli_inside("rollups", "suggest", SHOP_MODEL, "--queries", tmp_path / "queries.yaml")
    assert "query 3" in done.stderr
    (path := tmp_path / "shop.yaml").write_text(SHOP_MODEL.read_text() + done.stdout)
    assert cli_inside("rollups", "build", path, "--db", SHOP_DATA).stdout.count("fresh") == 2
    listed = json.loads(cli_inside("rollups", "status", path, "--db", SHOP_DATA, "-f", "json").stdout)
    assert [each["state"] for each in listed] == ["fresh", "fresh"]
    with grainwise.connect(SHOP_DATA) as db:
        assert [len(read(db.query(grainwise.load_model(path), query))) for query in queries] == [2, 1, 0]


TYPED = """
dataObjects:
  Box:
    code: box
    columns:
      id: {abstractType: int, primaryKey: true}
      size: {}
      weight: {abstractType: float}
      n: {abstractType: int}
      day: {abstractType: date}
      lately: {measure: Doubled, abstractType: int}
dimensions:
  Size: {dataObject: Box, column: size}
  Weight: {dataObject: Box, column: weight}
  Lately: {dataObject: Box, column: lately}
measures:
  Total: {expression: "{[Box].[n]}"}
  Largest: {aggregation: max, expression: "{[Box].[size]}"}
  Recent: {expression: "CASE WHEN {[Box].[day]} >= current_date() THEN 1 END"}
metrics:
  Doubled: {expression: "{[Recent]} * 2"}
rollups:
  boxes: {dimensions: [Size, Weight], measures: [Total, Largest]}
"""


@pytest.fixture(scope="module")
def boxes(tmp_path_factory):
    path = tmp_path_factory.mktemp("boxes") / "boxes.duckdb"
    with duckdb.connect(path) as connection:
        connection.execute("""
            CREATE TABLE box (id INT, size ENUM('small', 'large'), weight FLOAT, n BIGINT, day DATE);
            INSERT INTO box SELECT i, ['small', 'large'][i % 2 + 1], 0.1, 9e18, '2024-01-01' FROM range(4) r(i);
            CREATE VIEW due AS FROM box WHERE day < current_date;
            CREATE VIEW late AS FROM due;
            CREATE MACRO ago(d) AS current_date - d;
            CREATE VIEW recent AS FROM box WHERE ago(day) < 30;
            CREATE VIEW exact AS SELECT * REPLACE (size::TEXT AS size) FROM box;
            CREATE VIEW loose AS SELECT * REPLACE (size COLLATE NOCASE AS size) FROM exact""")
    return grainwise.connect(path)


@pytest.mark.parametrize("sql", ["SELECT Size, Total LIMIT 1", "SELECT Largest", "SELECT Total WHERE Weight = 0.1"])
def test_a_stored_value_compares_as_it_did_in_the_source(boxes, sql):
    model = grainwise.parse_model(TYPED)
    boxes.build_rollups(model)
    direct = boxes.query(grainwise.parse_model(TYPED.partition("rollups:")[0]), sql)
    assert (read(result := boxes.query(model, sql)), result.rows) == (["boxes"], direct.rows)


def test_what_changes_with_the_clock_is_not_stored(boxes):
    with pytest.raises(grainwise.Error, match="today's date"):
        grainwise.parse_model(TYPED.replace("[Size, Weight]", "[Lately]"))
    with pytest.raises(grainwise.Error, match="'due' reads the clock"):
        boxes.build_rollups(grainwise.parse_model(TYPED.replace("code: box", "code: late")))


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("code: box", "code: recent", "'ago' reads the clock"),
        ("{measure: Doubled,", '{expression: "ago({day})",', "'ago' reads the clock"),
        ("{measure: Doubled,", "{expression: \"date_part('year', age({day}))\",", "A formula reads the clock"),
    ],
)
def test_nor_is_what_a_macro_or_a_native_function_takes_from_the_clock(boxes, old, new, cause):
    text = TYPED if "box" in old else TYPED.replace("[Size, Weight]", "[Lately]")
    with pytest.raises(grainwise.Error, match=cause):
        boxes.build_rollups(grainwise.parse_model(text.replace(old, new)))


def test_text_with_a_collation_is_not_stored_without_it(boxes):
    with pytest.raises(grainwise.Error, match="'size' has a collation"):
        boxes.build_rollups(grainwise.parse_model(TYPED.replace("code: box", "code: loose")))
    [status] = boxes.build_rollups(grainwise.parse_model(TYPED.replace("code: box", "code: exact")))
    assert status.state == "fresh"


@pytest.mark.parametrize(
    ("sql", "used"),
    [
        ("SELECT Largest", []),
        ("SELECT Size, Total LIMIT 1", []),
        ("SELECT Total WHERE Size < 'B'", []),
        ("SELECT Size, Total ORDER BY Total DESC LIMIT 1", ["boxes"]),
    ],
)
def test_a_servers_alphabet_decides_what_depends_on_it(postgres, sql, used):
    url = postgres.database("""
        CREATE TABLE box (size TEXT COLLATE "und-x-icu", weight FLOAT, n INT);
        INSERT INTO box VALUES ('a', 1, 1), ('B', 1, 2)""")
    model = grainwise.parse_model(TYPED.replace("[Total, Largest]", "[Total, Largest], maxAge: 1h"))
    with grainwise.connect(url) as db:
        direct = db.query(model, sql)
        db.build_rollups(model)
        assert (read(result := db.query(model, sql)), result.rows) == (used, direct.rows)


def test_a_row_left_out_of_a_file_is_still_told(tmp_path):
    (tmp_path / "box.csv").write_text("size,weight,n\n" + "small,1,1\n" * 30 + "Total,30,30\n")
    model, db = grainwise.parse_model(TYPED), grainwise.connect(tmp_path)
    db.build_rollups(model)
    assert [problem.code for problem in db.query(model, "SELECT Total").warnings] == ["FILE_CAVEAT"]


def test_the_command_does_not_pass_over_its_caller():
    done = cli_inside("rollups", "sql", SHOP_MODEL, "--as", "region")
    assert done.returncode == 1 and "--as takes NAME=VALUE" in done.stderr
