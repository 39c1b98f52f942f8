"""`init` on part of a database: a schema, some tables, or a dbt project's marts."""

import json

import duckdb
import pytest

import grainwise
from tests.support import cli_inside


@pytest.fixture
def warehouse(tmp_path):
    with duckdb.connect(tmp_path / "w.duckdb") as db:
        db.execute("""
            CREATE SCHEMA marts; CREATE SCHEMA raw;
            CREATE TABLE marts.people AS SELECT 'p' || range AS handle, 'town ' || range % 3 AS town FROM range(9);
            CREATE TABLE marts.sales AS SELECT range AS n, 'p' || range % 12 AS buyer, range * 1.5 AS amount FROM range(40);
            CREATE TABLE marts.stg_sales AS FROM marts.sales;
            CREATE TABLE raw.events AS SELECT range AS event_id FROM range(5)
        """)
    return tmp_path / "w.duckdb"


def drafted(*args):
    done = cli_inside("init", *args)
    assert done.returncode == 0, done.stderr
    return grainwise.parse_model(done.stdout).resolved


def tables(model):
    return {owner.table.name for owner in model.objects.values()}


def test_a_schema_or_some_tables(warehouse):
    assert tables(drafted(warehouse, "--schema", "raw")) == {"events"}
    assert tables(drafted(warehouse, "--tables", "*Sales, raw.events")) == {"sales", "stg_sales", "events"}
    assert "Did you mean 'marts.people'" in cli_inside("init", warehouse, "--tables", "marts.peple").stderr


def test_the_marts_of_a_dbt_project_with_their_descriptions_and_tests(warehouse, tmp_path):
    def model(name, **keys):
        return {"resource_type": "model", "name": name, "schema": "marts", "fqn": ["p", name], **keys}

    def check(on, name, *parents, **kwargs):
        test = {"test_metadata": {"name": name, "kwargs": kwargs}, "depends_on": {"nodes": [*parents, on]}}
        return {"resource_type": "test", "name": name, "attached_node": on, **test}

    nodes = {
        "people": model("people", description="Everyone.", columns={"town": {"name": "town", "description": "Home."}}),
        "sales": model("sales"),
        "stg": model("stg_sales"),
        "a": check("people", "unique", column_name="handle"),
        "b": check("sales", "relationships", "people", column_name="buyer", field="handle"),
    }
    (tmp_path / "target").mkdir()
    (tmp_path / "target" / "manifest.json").write_text(json.dumps({"nodes": nodes}))
    draft = drafted(warehouse, "--dbt", tmp_path)
    assert tables(draft) == {"people", "sales"}
    [link] = draft.links
    people = draft.objects[link.target]
    assert people.spec.description == "Everyone." and people.primary_key == link.columns_to
    assert "Home." in {each.spec.description for each in (*draft.dimensions.values(), *people.columns.values())}
