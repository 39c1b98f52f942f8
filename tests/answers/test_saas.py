"""The questions of a subscription business, on every engine, against hand-written SQL on DuckDB."""

import duckdb
import openpyxl
import pytest

import grainwise
from tests.support import CASES, read_yaml
from tests.support.cases import comparable
from tests.support.warehouses import Data

BOOK = read_yaml(CASES / "saas-cases.yaml")
TYPES = {"BIGINT": "int", "DOUBLE": "float", "DATE": "date", "BOOLEAN": "boolean", "VARCHAR": "string"}
# Not every engine has recursion, and no account lies more than four deep.
FLAT_TREE = """SELECT a.account_id AS account_id, COALESCE(d.parent_account_id, c.parent_account_id, b.parent_account_id,
a.parent_account_id, a.account_id) AS top_id FROM accounts a LEFT JOIN accounts b ON a.parent_account_id = b.account_id
LEFT JOIN accounts c ON b.parent_account_id = c.account_id LEFT JOIN accounts d ON c.parent_account_id = d.account_id"""

# ZetaSQL, which stands in for BigQuery, compares every pair of rows in a join, and Spark loads rows slowly.
FEWER_ROWS = """DELETE FROM accounts WHERE account_id > 6 AND account_id <> 79;
UPDATE accounts SET parent_account_id = NULL WHERE account_id = 79;
DELETE FROM fx_rates WHERE dayofyear(rate_date) % 90 > 2;
DELETE FROM account_history WHERE account_id NOT IN (SELECT account_id FROM accounts);
DELETE FROM subscriptions WHERE account_id NOT IN (SELECT account_id FROM accounts);
DELETE FROM invoices WHERE account_id > 6 OR invoice_id % 3 > 0;
DELETE FROM invoice_lines WHERE invoice_id NOT IN (SELECT invoice_id FROM invoices);
DELETE FROM payments WHERE invoice_id NOT IN (SELECT invoice_id FROM invoices)"""


@pytest.fixture(scope="module")
def reference(warehouse):
    with duckdb.connect() as connection:
        for path in (CASES / "saas").glob("*.csv"):
            connection.execute(f"CREATE TABLE {path.stem} AS FROM '{path}'")
        if warehouse.name in ("bigquery", "databricks"):
            connection.execute(FEWER_ROWS)
        connection.execute(BOOK["views"])
        yield connection


def tables_in(reference):
    tables = {}
    for path in (CASES / "saas").glob("*.csv"):
        rows = reference.table(path.stem)
        types = {name: TYPES[str(kind)] for name, kind in zip(rows.columns, rows.types, strict=True)}
        tables[path.stem] = Data(types, [list(row) for row in rows.fetchall()])
    return tables


@pytest.fixture(scope="module")
def saas(warehouse, reference, request):
    document = read_yaml(CASES / "saas.obml.yaml")
    db = warehouse.load(tables_in(reference))
    if db.compile(grainwise.parse_model(document), "SELECT Target FROM model").dialect not in (
        "duckdb",
        "postgres",
        "mysql",
    ):
        document["dataObjects"]["Family"]["sql"] = FLAT_TREE
    return db, grainwise.parse_model(document)


@pytest.mark.parametrize("name", BOOK["finance"])
def test_answer(name, saas, reference, monkeypatch):
    db, model = saas
    check(name, db, model, reference)
    if "refused" not in (case := BOOK["finance"][name]):
        sql = db.compile(model, case["query"]).sql
        # Tables this small are not worth optimising, but without their counts they are taken to be large.
        monkeypatch.setenv("GRAINWISE_RULES_OFF", "row_counts")
        if db.compile(model, case["query"]).sql != sql:
            check(name, db, model, reference)


@pytest.mark.parametrize("warehouse", ["postgres"], indirect=True)
def test_with_the_targets_in_a_workbook(warehouse, reference, tmp_path):
    book = openpyxl.Workbook()
    for row in [reference.table("targets").columns, *reference.table("targets").fetchall()]:
        book.active.append(row)
    book.save(tmp_path / "targets.xlsx")
    server = warehouse.load({name: data for name, data in tables_in(reference).items() if name != "targets"})
    model = grainwise.load_model(CASES / "saas.obml.yaml")
    with grainwise.connect([server.engine.label.replace("postgres:", "postgresql:"), tmp_path / "targets.xlsx"]) as db:
        for name in BOOK["finance"]:
            check(name, db, model, reference)


def check(name, db, model, reference):
    case = BOOK["finance"][name]
    if "refused" in case:
        with pytest.raises(grainwise.Error) as refusal:
            db.query(model, case["query"])
        assert all(word in str(refusal.value) for word in case["refused"])
        return
    ordered = case.get("ordered", False)
    expected = reference.execute(case["sql"]).fetchall()
    result = db.query(model, case["query"])
    assert comparable(result.rows, ordered) == comparable(expected, ordered), result.sql
