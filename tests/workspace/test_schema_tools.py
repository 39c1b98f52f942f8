import json
import re
from pathlib import Path

import duckdb
import pytest

import grainwise
from tests.support import SHOP_DATA
from tests.support.mcp import agent

ODD = 'odd "log" {x}'
OURS = (
    "connect_database list_databases list_schemas reset_cache discover_schema get_table_details sample_table_data "
    "generate_ontology suggest_semantic_names apply_semantic_names load_my_ontology download_artifact "
    "store_ontology_in_rdf query_sparql add_rdf_knowledge save_semantic_model get_semantic_model list_semantic_models "
    "cleanup_workspace cleanup_old_versions validate_relationship add_semantic_context reachable_from measurable_from "
    "plan_composite_query draft_model"
).split()


def test_the_listing_is_short(tools):
    listed = tools.tools()
    assert sum(len(listed[name].model_dump_json(by_alias=True, exclude_none=True)) for name in OURS) < 12_000


def test_connecting_and_discovering(tools, source):
    assert tools.json("list_databases")["databases"][0]["type"] == ("postgresql" if "://" in str(source) else "duckdb")
    handle = re.search(r"Connection: (ob_\w+)", tools.text("connect_database"))[1]
    [schema] = tools.json("list_schemas", connection=handle)
    found = tools.json("discover_schema")
    assert (found["schema"], found["table_count"]) == (schema, 6)
    assert found["tables"] == found["table_names"]
    assert (
        found["relationships"]["sale_line"][0].items()
        >= {"column": "sale_id", "referenced_table": "sale", "referenced_column": "id"}.items()
    )
    full = tools.json("discover_schema", lightweight=False)
    assert json.loads(Path(full["schema_file"]).read_text())["tables"] == full["tables"]
    assert "rr:TriplesMap" in Path(full["r2rml_file"]).read_text()
    assert tools.json("list_schemas", connection="ob_guess")["error_type"] == "connection_error"
    assert tools.json("discover_schema", schema_name="nope")["code"] == "UNKNOWN_SCHEMA"


def test_details_and_samples(tools):
    line = tools.json("get_table_details", table_name="SALE_LINE")
    assert (line["primary_keys"], line["row_count"]) == (["sale_id", "pos"], 5)
    assert [column["foreign_key_table"] for column in line["columns"]] == ["sale", None, None]
    assert tools.json("get_table_details", table_name="refund")["comment"] == "Money paid back"
    assert tools.json("sample_table_data", table_name="sale", limit=1) == [
        {"id": 1, "cust_id": 101, "amt": "10.50", "unit_price": "3.50", "sold_on": "2024-01-05", "xq": 101}
    ]
    assert tools.json("sample_table_data", table_name=ODD)[0]["a b"].endswith("x... (1,000 more characters)")
    assert "so 10 was used" in tools.raw("sample_table_data", table_name="cust", limit=0).content[1].text
    wrong = tools.json("sample_table_data", table_name="sale; DROP TABLE sale")
    assert (wrong["success"], wrong["code"]) == (False, "UNKNOWN_TABLE")


def test_a_verdict_changes_the_links_and_outlives_a_reset(tools):
    def links():
        return {
            (table, key["column"])
            for table, keys in tools.json("discover_schema")["relationships"].items()
            for key in keys
        }

    known = tools.json("validate_relationship", from_table="sale", column="cust_id")
    assert (known["status"], known["checked_rows"], known["matched_rows"]) == ("confirmed", 3, 3)
    assert (ODD, "zz") not in links()
    assert tools.json("validate_relationship", from_table=ODD, column="zz", to_table="cust")["status"] == "confirmed"
    refuted = tools.json("validate_relationship", from_table="sale", column="xq", to_table="cust")
    assert (refuted["status"], refuted["match_ratio"]) == ("refuted", 0.5)
    assert (
        tools.json("validate_relationship", from_table="cust", column="cust_id", to_table="refund")["status"]
        == "target_not_unique"
    )
    assert (
        tools.json("validate_relationship", from_table="cust", column="cust_nm", to_table="sale")["status"] == "refuted"
    )
    assert tools.json("reset_cache")["cleared_caches"] == ["schema", "ontology"]
    assert (ODD, "zz") in links() and not links() & {("sale", "xq"), ("cust", "cust_id")}
    asked = 'ASK { ?p oba:foreignKeyColumn "xq"; oba:validationStatus "refuted" FILTER NOT EXISTS { ?p oba:sqlJoinCondition [] } }'
    assert tools.json("query_sparql", sparql_query=asked)["result"] is True


def test_a_verdict_follows_the_data(tmp_path):
    (folder := tmp_path / "data").mkdir()
    (folder / "team.csv").write_text("team_id\n1\n2\n")
    (folder / "game.csv").write_text("game_id,zz\n1,1\n2,1\n")
    with agent(folder) as tools:
        assert tools.json("validate_relationship", from_table="game", column="zz", to_table="team")["match_ratio"] == 1
        for rows, linked in (("1,1\n2,77\n", []), ("1,2\n2,2\n3,2\n", ["game"])):
            (folder / "game.csv").write_text("game_id,zz\n" + rows)
            assert list(tools.json("discover_schema")["relationships"]) == linked


def test_a_declared_link_that_the_data_refutes_is_dropped(postgres):
    url = postgres.database(
        "CREATE TABLE a (id int PRIMARY KEY); CREATE TABLE b (a_id int); INSERT INTO b VALUES (1), (2);"
        "ALTER TABLE b ADD FOREIGN KEY (a_id) REFERENCES a NOT VALID"
    )
    with agent(url) as tools:
        assert tools.json("reachable_from", table="b")["reachable_tables"] == ["a"]
        assert tools.json("validate_relationship", from_table="b", column="a_id")["status"] == "refuted"
        assert tools.json("reachable_from", table="b")["reachable_tables"] == []


def test_following_links(tools):
    assert tools.json("reachable_from", table="sale_line")["by_hop"] == {"1": ["sale"], "2": ["cust"]}
    assert sorted(tools.json("measurable_from", table="cust", max_hops=1)["measurable_tables"]) == ["refund", "sale"]
    plan = tools.json("plan_composite_query", facts=["sale_line", "refund"])
    assert plan["cfl_required"] and plan["conformed_dimensions"] == ["cust"]
    assert plan["legs"][1] == {"root": "refund", "dimensions": ["cust"], "null_pad": ["sale"]}
    assert not tools.json("plan_composite_query", facts='["sale"]')["cfl_required"]


def test_several_schemas(tmp_path):
    with duckdb.connect(tmp_path / "two.duckdb") as connection:
        connection.execute(
            "CREATE SCHEMA hr; CREATE TABLE item AS SELECT 1 id; CREATE TABLE hr.item AS SELECT 2 id; CREATE TABLE hr.pay AS SELECT 3 x"
        )
    with agent(tmp_path / "two.duckdb") as tools:
        assert tools.json("list_schemas") == ["hr", "main"]
        assert tools.json("discover_schema")["other_schemas"] == ["hr"]
        assert [tools.json("sample_table_data", table_name=name)[0] for name in ("item", "hr.item", "pay")] == [
            {"id": 1},
            {"id": 2},
            {"x": 3},
        ]
        tools.text("generate_ontology")
        tools.text("generate_ontology", schema_name="HR")
        assert tools.json("sample_table_data", table_name="item") == [{"id": 2}]
        found = tools.json(
            "query_sparql", sparql_query='SELECT DISTINCT ?g ?t { GRAPH ?g { ?t a owl:Class; oba:tableName "item" } }'
        )
        assert len({row["g"] for row in found["results"]}) == len({row["t"] for row in found["results"]}) == 2


def test_named_databases(monkeypatch, legacy):
    settings = {
        "OBA_DATABASES": "crm, erp",
        "DB_CRM_TYPE": "duckdb",
        "DB_CRM_DESCRIPTION": "Customers",
        "DB_CRM_DUCKDB_DATABASE_PATH": str(legacy),
        "DB_ERP_TYPE": "duckdb",
        "DUCKDB_DATABASE_PATH": str(SHOP_DATA),
    }
    for name, value in settings.items():
        monkeypatch.setenv(name, value)
    with agent() as tools:
        assert tools.json("list_databases")["databases"] == [
            {"name": "crm", "type": "duckdb", "description": "Customers"},
            {"name": "erp", "type": "duckdb"},
        ]
        assert "'crm' or 'erp'" in tools.json("connect_database")["error"]
        crm = re.search(r"ob_\w+", tools.text("connect_database", database="crm"))[0]
        tools.json("save_semantic_model", model_name="m", model_yaml="x")
        tools.text("connect_database", database="erp")
        assert "orders" in tools.json("discover_schema")["tables"]
        assert "sale" in tools.json("discover_schema", connection=crm)["tables"]
        assert (
            tools.json("list_semantic_models")["count"],
            tools.json("list_semantic_models", connection=crm)["count"],
        ) == (0, 1)
        assert tools.json("connect_database", db_type="mysql")["error_type"] == "connection_error"
        drafted = tools.json("draft_model")
        assert "Quantity" in tools.text("describe_model", model_id=drafted["model_id"])


@pytest.mark.parametrize("name", ["analytical-workflow", "fan-trap-prevention", "sql-best-practices", "chart-examples"])
def test_a_guide_is_right_about_its_examples(name, shop_db):
    with agent(SHOP_DATA) as tools:
        text = tools.read(f"skill://{name}").text
        assert set(re.findall(r"`((?:get|list|execute|generate|graphrag|load|save|add)_\w+)`", text)) <= set(
            tools.tools()
        )
        for call in re.findall(r"```json\n(.*?)```", text, re.DOTALL):
            assert "ui://" in tools.text("generate_chart", **json.loads(call))
    assert text.startswith("# ")
    for verdict, sql in re.findall(r"```sql (\w+)\n(.*?)```", text, re.DOTALL):
        assert shop_db.engine.rows(sql)
        assert shop_db.check_sql(sql).verdict == verdict, sql


def test_a_table_that_cannot_be_read_is_reported(tmp_path):
    (data := tmp_path / "data").mkdir()
    (data / "good.csv").write_text("id,name\n1,a\n2,b\n")
    (data / "bad.parquet").write_text("not parquet")
    with agent(data) as tools:
        assert list(tools.json("discover_schema")["unreadable"]) == ["bad"]
        assert tools.json("sample_table_data", table_name="bad")["code"] == "TABLE_UNREADABLE"
    assert sorted(path.name for path in data.iterdir()) == ["bad.parquet", "good.csv"]
    assert grainwise.connect(data).catalog().unreadable
