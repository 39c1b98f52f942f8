"""What an agent with the `core` tools does with SQL over the model."""

import json

import pytest
import yaml

import grainwise
from tests.support import SHOP_DATA, SHOP_MODEL, read_yaml
from tests.support.cases import comparable, merged
from tests.support.mcp import agent_of, hosted

TRAP = "SELECT o.channel, SUM(o.shipping_fee), SUM(l.amount) FROM orders o JOIN order_line l ON l.order_id = o.order_id WHERE o.channel IN ('web', 'store') GROUP BY 1 ORDER BY 1"
ADDS = {
    "parameters": {"Rate": {"type": "int", "default": 1}},
    "metrics": {"Scaled": {"expression": "{[Units]} * {$Rate}"}},
    "views": {"sales": {"fields": ["Channel", "Units", "Scaled"]}},
    "dimensions": {"Tag": {"hidden": True}},
    "dataObjects": {"Customer": {"joins": []}},
}


@pytest.fixture(scope="module")
def host(tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "shop.yaml"
    path.write_text(yaml.safe_dump(merged(read_yaml(SHOP_MODEL), ADDS), sort_keys=False))
    with hosted(SHOP_DATA, path) as found:
        yield found


@pytest.fixture(scope="module")
def ann(host):
    with agent_of(host, "ann", tools="core") as found:
        yield found


@pytest.mark.parametrize(("tool", "key"), [("execute_query", "sql"), ("execute_sql_query", "sql_query")])
def test_both_tools_take_it_and_reply_with_rows_once(ann, tool, key):
    reply = ann.raw(
        tool, **{key: "SELECT upper(Channel) c, SUM(Units) * 2 n FROM model WHERE Channel = 'web' GROUP BY 1"}
    )
    data = json.loads(reply.content[0].text)
    [[units]] = ann.json("execute_query", sql="SELECT Units WHERE Channel = 'web'")["rows"]
    assert (data["columns"], data["rows"]) == (["c", "n"], [["WEB", 2 * units]])
    assert reply.structured_content is None and all(data.values())


def test_an_answer_with_no_rows_is_still_the_model_s(ann):
    reply = ann.json("execute_sql_query", sql_query="SELECT Channel, Units FROM model WHERE Channel = 'wbe'")
    assert (reply["success"], reply["rows"]) == (True, [])
    assert "No 'Channel' matches 'wbe'" in reply["warnings"][0]


def test_a_view_is_a_table_and_where_sets_a_parameter(ann):
    [[units, plain]] = ann.json("execute_query", sql="SELECT Units, Scaled FROM sales")["rows"]
    sql = 'SELECT a.s, b.s, n FROM (SELECT Scaled s FROM sales WHERE "Rate" = 3) a, (SELECT Scaled s, count(*) n FROM Sales) b'
    [[lines]] = ann.json("execute_query", sql='SELECT "Line Count"')["rows"]
    assert ann.json("execute_sql_query", sql_query=sql)["rows"] == [[3 * units, plain, lines]]
    assert ann.json("execute_query", sql="SELECT Scaled FROM model WHERE rate = 2")["rows"] == [[2 * units]]
    assert "field of the view 'sales'" in ann.error("execute_query", sql="SELECT Revenue FROM sales")
    assert "is a parameter" in ann.error("execute_query", sql="SELECT Scaled FROM sales WHERE Rate > 2")
    assert ann.json("execute_query", sql="SELECT * FROM sales")["columns"] == ["Channel", "Units", "Scaled"]


def test_a_trap_is_offered_as_sql_over_the_model(ann):
    reply = ann.json("execute_sql_query", sql_query=TRAP)
    offered = ann.json("execute_query", sql=reply["semantic_sql"])["rows"]
    assert reply["success"] is False and [row[0] for row in offered] == ["store", "web"]
    assert [float(row[2]) for row in offered] == [float(row[2]) for row in ann.json("execute_sql_query", sql_query=reply["repaired_sql"])["rows"]]  # fmt: skip


def test_the_description_has_keys_joins_and_dates_and_no_hidden_field(ann):
    text = ann.text("describe_model")
    [[first, last]] = ann.json("execute_query", sql='SELECT min("Order Date"), max("Order Date")')["rows"]
    assert f"Order Date date {first}..{last}" in text and ".Customer Id int -> Customer" in text
    assert "Customer Id* int" in text and "Rate int = 1" in text and " Tag*" not in text
    assert "Revenue" not in ann.text("describe_model", view="sales")


def test_a_join_and_a_measure_are_added_for_one_caller_once_the_data_bears_them_out(host, ann):
    sql = 'SELECT "Region Name", Credit'
    assert "does not reach" in ann.error("execute_query", sql=sql)
    assert "KEY_NOT_UNIQUE" in ann.error("extend_model", join_from="Region.Id", join_to="Payment.Order Id")
    web = {"expression": "{[Line].[Quantity]}", "filters": [{"field": "Channel", "op": "=", "value": "web"}]}
    added = ann.json("extend_model", join_from="Customer.Region Id", join_to="Region.Id", measures={"Web": web})
    assert [[added["totals"]["Web"]]] == ann.json("execute_query", sql="SELECT Units WHERE Channel = 'web'")["rows"]
    with grainwise.connect(SHOP_DATA) as db:
        expected = db.query(grainwise.load_model(SHOP_MODEL), sql).rows
    assert comparable(ann.json("execute_query", sql=sql)["rows"]) == comparable(expected)
    assert "FUNCTION_NOT_ALLOWED" in ann.error(
        "extend_model", measures={"X": {"expression": "getenv({[Order].[Channel]})"}}
    )
    with agent_of(host, "bob", tools="core") as bob:
        assert "does not reach" in bob.error("execute_query", sql=sql)


@pytest.mark.parametrize(
    ("query", "shown"),
    [
        ({"select": {"measures": ["Units"]}, "where": ["Channel = 'web'"]}, '[{"field": "Country", "op": "="'),
        ({"select": {"measures": ["Units"]}, "zzz": 1}, "'define' or 'output'"),
        ("SELECT avg(Revenue) FROM model", 'avg("Line"."Amount")'),
        ("SELECT sum(quantity) FROM model", '"Line"."Quantity"'),
    ],
)
def test_an_error_shows_a_form_that_works(ann, query, shown):
    assert shown in ann.error("execute_query", query_json=query)
