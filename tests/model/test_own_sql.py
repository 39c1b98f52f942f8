"""Data objects whose rows come from a SELECT."""

import json

import pytest

import grainwise
from grainwise.api import Model
from grainwise.service.models.loading import Sent, validate, validate_against
from tests.support import CASES

TREE = """WITH RECURSIVE tree AS (
  SELECT account_id, account_id AS top_id FROM accounts WHERE parent_account_id IS NULL
  UNION ALL SELECT a.account_id, t.top_id FROM accounts a JOIN tree t ON a.parent_account_id = t.account_id)
SELECT account_id, top_id FROM tree; -- each account, with the one at the top"""
COUNT = {"select": {"measures": ["Family Count"]}}


def document(sql=TREE):
    key = {"code": "account_id", "abstractType": "int", "primaryKey": True}
    objects = {
        "Account": {"code": "accounts", "columns": {"Id": key, "Region": {"code": "region"}}},
        "Family": {"sql": sql, "columns": {"Id": key}},
    }
    return {"dataObjects": objects}


@pytest.fixture(scope="module")
def db():
    with grainwise.connect(CASES / "saas") as opened:
        yield opened


def test_a_recursive_select_gives_the_rows(db):
    assert db.query(grainwise.parse_model(document()), COUNT).rows == [(220,)]


@pytest.mark.parametrize(
    "sql", ["SELECT 1; SELECT 2", "DELETE FROM accounts", "SELECT 1) a, (SELECT 2", "accounts", "SELECT 1 INTO t", "--"]
)
def test_anything_but_one_select_is_refused_at_its_key(sql):
    with pytest.raises(grainwise.Error) as refusal:
        grainwise.parse_model(document(sql))
    [problem] = refusal.value.problems
    assert (problem.code, problem.keys) == ("INVALID_OBJECT_SQL", ("dataObjects", "Family", "sql"))


@pytest.mark.parametrize("value", ["{$Home Region}", "'{$Home Region}'"])
def test_a_parameter_is_refused_and_never_read_as_text(value):
    parameters = {"parameters": {"Home Region": {"type": "string", "default": "EU"}}}
    with pytest.raises(grainwise.Error, match="cannot read the parameter") as refusal:
        grainwise.parse_model(document(f"SELECT account_id FROM accounts WHERE region = {value}") | parameters)
    assert refusal.value.problems[0].keys == ("dataObjects", "Family", "sql")


@pytest.mark.parametrize(
    ("sql", "code", "keys"),
    [
        ("SELECT account_id AS acount_id FROM accounts", "DATASOURCE_COLUMN_MISSING", ("columns", "Id", "code")),
        ("SELECT account_id FROM acounts", "DATASOURCE_PROBE_FAILED", ("sql",)),
        ("SELECT account_id, nothing_such FROM accounts", "DATASOURCE_PROBE_FAILED", ("sql",)),
    ],
)
def test_a_select_that_does_not_fit_the_database_is_named(db, sql, code, keys, tmp_path):
    (path := tmp_path / "model.yaml").write_text(json.dumps(document(sql)))
    with pytest.raises(grainwise.Error) as refusal:
        db.query(grainwise.load_model(path), {"select": {"fields": ["Family.Id"]}})
    for problems in (refusal.value.problems, validate(path, db.engine).errors):
        assert [(problem.code, problem.keys) for problem in problems] == [(code, ("dataObjects", "Family", *keys))]


def test_a_clients_model_reads_no_file(db):
    assert db.query(Model(Sent(document()).load()), COUNT).rows == [(220,)]
    sent = Sent(document(f"SELECT * FROM read_csv('{CASES / 'saas' / 'accounts.csv'}')")).load()
    with pytest.raises(grainwise.Error, match="can reach beyond"):
        db.query(Model(sent), COUNT)
    [problem] = validate_against(db.engine, sent).errors
    assert (problem.code, problem.keys) == ("INVALID_OBJECT_SQL", ("dataObjects", "Family", "sql"))
