"""What an agent with the `core` tools does with SQL over the model."""

import csv
import json
import re

import duckdb
import pytest
import yaml

import grainwise
from tests.support import SHOP_DATA, SHOP_MODEL, public_data, read_yaml
from tests.support.cases import comparable, merged
from tests.support.mcp import agent, agent_of, hosted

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


def rows(caller, sql):
    return caller.json("execute_query", sql=sql, output_format="json")["rows"]


def test_rows_are_lines_and_text_is_quoted_only_where_it_could_be_misread(ann):
    sql = "SELECT 'a b' a, NULL b, 'null' c, '' d, '# x' e, 'x\ty' f, 1.5 g FROM (SELECT Units FROM model) t"
    assert ann.text("execute_query", sql=sql) == 'a\tb\tc\td\te\tf\tg\na b\tnull\t"null"\t""\t"# x"\t"x\\ty"\t1.5'
    sql = "SELECT 100.00::numeric(9, 2) a, 0.5::numeric(9, 4) b, 100 c FROM (SELECT Units FROM model) t"
    assert ann.text("execute_query", sql=sql) == "a\tb\tc\n100\t0.5\t100"
    assert ann.text("execute_query", sql="SELECT Channel WHERE Units < 0") == "Channel\n# No rows."
    plain = ann.text("execute_query", sql="SELECT Channel, Units")
    query = {"select": {"dimensions": ["Channel"], "measures": ["Units"]}}
    lines, handle = ann.text("execute_query", query_json=query).split("\n# handle: ")
    assert lines == plain and ann.text("execute_query", handle=handle).startswith(plain)


@pytest.mark.parametrize(
    ("natural", "exact"),
    [
        ("SELECT sum(quantity) FROM model", "SELECT Units"),
        ("SELECT channel, line_count FROM model", 'SELECT Channel, "Line Count"'),
        (
            "SELECT order_id FROM (SELECT line.order_id, count(line.id) n FROM model GROUP BY order_id) t WHERE n > 1",
            'SELECT "Line"."Order Id" FROM model GROUP BY 1 HAVING "Line Count" > 1',
        ),
        (
            "SELECT date_trunc('year', order_date) AS order_date, Units FROM model GROUP BY order_date",
            'SELECT "Order Date:year", Units',
        ),
        (
            "SELECT line.quantity FROM model ORDER BY quantity DESC LIMIT 1",
            'SELECT max("Line"."Quantity") FROM model',
        ),
    ],
)
def test_names_may_be_written_as_a_database_spells_them(ann, natural, exact):
    assert comparable(rows(ann, natural)) == comparable(rows(ann, exact))


@pytest.fixture(scope="module")
def drafted():
    with agent(SHOP_DATA, tools="core") as found:
        yield found


def test_a_draft_is_described_by_names_that_serve_for_the_model_and_for_the_tables(drafted):
    text = drafted.text("describe_model")
    tables = re.findall(r"^([a-z_]+): (.*)", text, re.MULTILINE)
    assert {table for table, _ in tables} == {path.stem for path in SHOP_DATA.iterdir()}
    for table, entries in tables:
        columns = re.findall(r"(?:^|, )(\w+)", entries)
        counts = ", ".join(f"count({table}.{column})" for column in columns)
        assert rows(drafted, f"SELECT {counts} FROM model") == rows(drafted, f"SELECT {counts} FROM {table}")
    assert "customer_id->customer" in text


@pytest.mark.parametrize("name", ["shop", "northwind", "chinook", "sakila", "unseen/omop", "unseen/regional_sales"])
def test_that_description_is_no_longer_than_a_list_of_columns_and_types(name):
    folder = SHOP_DATA if name == "shop" else public_data(name)
    with agent(folder, tools="core") as found:
        text = found.text("describe_model")
    files = [path for path in folder.iterdir() if path.suffix in (".csv", ".parquet")]
    tables = {path.stem: duckdb.sql(f"FROM '{path}'") for path in files}
    listing = [f"{name}: " + ", ".join(map("{} {}".format, t.columns, t.types)) for name, t in tables.items()]
    assert len(text) <= len("\n".join(listing))


def test_a_draft_lists_the_values_of_its_categories_but_no_contact_and_none_that_are_withheld(tmp_path):
    file = tmp_path / "tickets.csv"
    fillers = [f"remark_{letter}" for letter in "abcdefghijkl"]

    def write(statuses):
        rows = [[n, statuses[n % len(statuses)], f"{n % 2}@example.org", *[f"text {n}"] * 12] for n in range(20)]
        with file.open("w", newline="") as out:
            csv.writer(out).writerows([["ticket_id", "status", "email", *fillers], *rows])

    write(["open", "won't fix", "new, unread"])
    with agent(tmp_path, tools="core") as found:
        assert "status='new, unread'|open|'won''t fix', email, remark_a, " in found.text("describe_model")
        write(["open", "shut"])
        assert "status=open|shut, email, " in found.text("describe_model")
    with agent(tmp_path, tools="core", env={"VALUE_SEARCH_ENABLED": "false"}) as found:
        assert "status, email, " in found.text("describe_model")


def test_a_link_leaves_out_the_prefix_that_tables_share_and_a_key_that_is_only_converted(tmp_path):
    (tmp_path / "erp_sales_region.csv").write_text("region_id,name\n1,North\n2,South\n")
    (tmp_path / "erp_sales_store.csv").write_text("store_id,region_id,name\n1,1,Quay\n2,1,Mill\n3,2,Dock\n")
    (tmp_path / "erp_sales_sale.csv").write_text("sale_id,store_id,amount\n1,1,5\n2,1,6\n3,2,7\n4,3,8\n")
    with agent(tmp_path, tools="core") as found:
        assert "erp_sales_sale: sale_id*, store_id->…store" in found.text("describe_model")
    with agent(public_data("unseen/regional_sales"), tools="core") as found:
        text = found.text("describe_model")
    assert "TerritorySeq int->Territories" in text and "as_number" not in text


@pytest.mark.parametrize(("locale", "shown"), [("en", "31,000.00"), ("de", "31.000,00")])
def test_a_formatted_number_keeps_its_zeros(drafted, locale, shown):
    sql = "SELECT CAST(sum(customer.credit_limit) AS decimal(18, 2)) AS credit FROM model"
    assert drafted.text("execute_query", sql=sql).splitlines()[1] == "31000"
    assert drafted.text("execute_query", sql=sql, format_values=True, locale=locale).splitlines()[1] == shown


def test_on_a_draft_one_tool_takes_sql_on_the_tables_too_and_guards_it(drafted):
    assert "execute_sql_query" not in drafted.tools()
    assert drafted.json("execute_sql_query", sql="SELECT 1 a")["rows"] == [[1]]
    problem, repaired, _, semantic = re.split(
        r"\n(?:repaired_sql|assumption|semantic_sql): ", drafted.error("execute_query", sql=TRAP)
    )
    assert "MEASURE_ACROSS_FAN_OUT" in problem
    assert [row[2] for row in rows(drafted, repaired)] == [row[2] for row in rows(drafted, semantic)]
    assert "# MEASURE_ACROSS_FAN_OUT" in drafted.text("execute_query", sql=TRAP, allow_fan_out=True)
    drafted.error("execute_query", sql="DELETE FROM orders")


def test_a_written_model_is_not_gone_around_by_accident(ann):
    assert "execute_sql_query" in ann.tools()
    assert "RAW_SQL_REJECTED" in ann.error("execute_query", sql="SELECT count(*) FROM orders")


def test_the_semantic_tools_never_run_sql_on_the_tables():
    with agent(SHOP_DATA, tools="semantic") as found:
        assert "RAW_SQL_REJECTED" in found.error("execute_query", sql="SELECT count(*) FROM orders")


@pytest.mark.parametrize(
    ("sql", "code"),
    [
        ("SELECT orders.channel, sum(payment.amount) FROM model GROUP BY 1", "DRAFT_GUESS"),
        ("SELECT r.region_id FROM region r JOIN payment p ON p.order_id = r.region_id", "INVALID_JOIN"),
    ],
)
def test_a_doubt_is_told_once_in_a_conversation(drafted, sql, code):
    for _ in range(2):
        drafted.text("describe_model")
        assert f"# {code}" in drafted.text("execute_query", sql=sql)
        assert code not in drafted.text("execute_query", sql=sql)


@pytest.mark.parametrize("table", ["model", "orders"])
def test_sql_is_charted_by_its_text(drafted, table):
    sql = f"SELECT orders.channel, sum(orders.shipping_fee) fee FROM {table} GROUP BY 1"
    assert '"web"' in json.dumps(drafted.raw("generate_chart", data_source=sql).meta)


def test_the_other_tools_take_the_listed_names(drafted):
    assert "web" in drafted.text("search_values", dimension="orders.channel")
    assert "Region -> Order Line" in drafted.error(
        "extend_model", join_from="region.region_id", join_to="order_line.order_id"
    )


def test_a_stored_name_is_the_last_resort_and_not_for_a_restricted_caller(shop_db):
    model = grainwise.load_model(SHOP_MODEL)
    total = shop_db.query(model, 'SELECT sum("Line"."Quantity")').rows
    assert shop_db.query(model, "SELECT sum(order_line.quantity) FROM model").rows == total
    with pytest.raises(grainwise.Error, match="order_line"):
        shop_db.query(model, "WITH order_line AS (SELECT 1 a) SELECT sum(order_line.quantity) FROM model")
    access = {"rows": [{"dataObject": "Order", "column": "Channel", "attribute": "channel"}]}
    model = grainwise.parse_model(read_yaml(SHOP_MODEL) | {"access": access}).as_caller({"channel": "web"})
    with pytest.raises(grainwise.Error, match="order_line"):
        shop_db.query(model, "SELECT max(order_line.quantity) FROM model")


def test_columns_are_headed_as_they_were_spelt(drafted):
    assert drafted.text("execute_query", sql="SELECT orders.order_id, orders.channel FROM model").startswith(
        "order_id\tchannel\n"
    )


@pytest.mark.parametrize(("tool", "key"), [("execute_query", "sql"), ("execute_sql_query", "sql_query")])
def test_both_tools_take_it_and_reply_with_rows_once(ann, tool, key):
    sql = "SELECT upper(Channel) c, SUM(Units) * 2 n FROM model WHERE Channel = 'web' GROUP BY 1"
    reply = ann.raw(tool, **{key: sql}, **({"output_format": "json"} if key == "sql" else {}))
    data = json.loads(reply.content[0].text)
    [[units]] = rows(ann, "SELECT Units WHERE Channel = 'web'")
    assert (data["columns"], data["rows"]) == (["c", "n"], [["WEB", 2 * units]])
    assert reply.structured_content is None and all(data.values())


def test_an_answer_with_no_rows_is_still_the_model_s(ann):
    reply = ann.json("execute_sql_query", sql_query="SELECT Channel, Units FROM model WHERE Channel = 'wbe'")
    assert (reply["success"], reply["rows"]) == (True, [])
    assert "No 'Channel' matches 'wbe'" in reply["warnings"][0]


def test_a_view_is_a_table_and_where_sets_a_parameter(ann):
    [[units, plain]] = rows(ann, "SELECT Units, Scaled FROM sales")
    sql = 'SELECT a.s, b.s, n FROM (SELECT Scaled s FROM sales WHERE "Rate" = 3) a, (SELECT Scaled s, count(*) n FROM Sales) b'
    [[lines]] = rows(ann, 'SELECT "Line Count"')
    assert ann.json("execute_sql_query", sql_query=sql)["rows"] == [[3 * units, plain, lines]]
    assert rows(ann, "SELECT Scaled FROM model WHERE rate = 2") == [[2 * units]]
    assert "field of the view 'sales'" in ann.error("execute_query", sql="SELECT Revenue FROM sales")
    assert "is a parameter" in ann.error("execute_query", sql="SELECT Scaled FROM sales WHERE Rate > 2")
    assert ann.text("execute_query", sql="SELECT * FROM sales").startswith("Channel\tUnits\tScaled\n")


def test_a_trap_is_offered_as_sql_over_the_model(ann):
    reply = ann.json("execute_sql_query", sql_query=TRAP)
    offered = rows(ann, reply["semantic_sql"])
    assert reply["success"] is False and [row[0] for row in offered] == ["store", "web"]
    assert [float(row[2]) for row in offered] == [float(row[2]) for row in ann.json("execute_sql_query", sql_query=reply["repaired_sql"])["rows"]]  # fmt: skip


def test_the_description_has_keys_joins_and_dates_and_no_hidden_field(ann):
    text = ann.text("describe_model")
    [[first, last]] = rows(ann, 'SELECT min("Order Date"), max("Order Date")')
    assert f"Order Date date {first}..{last}" in text and ".Customer Id int -> Customer" in text
    assert "Customer Id* int" in text and "Rate int = 1" in text and " Tag*" not in text
    assert "Revenue" not in ann.text("describe_model", view="sales")
    assert 'Revenue Any Channel=sum(Line.Amount), filterContext={"exclude":["Channel"]}' in text


def test_a_join_and_a_measure_are_added_for_one_caller_once_the_data_bears_them_out(host, ann):
    sql = 'SELECT "Region Name", Credit'
    assert "does not reach" in ann.error("execute_query", sql=sql)
    assert "KEY_NOT_UNIQUE" in ann.error("extend_model", join_from="Region.Id", join_to="Payment.Order Id")
    web = {"expression": "{[Line].[Quantity]}", "filters": [{"field": "Channel", "op": "=", "value": "web"}]}
    added = ann.json("extend_model", join_from="Customer.Region Id", join_to="Region.Id", measures={"Web": web})
    assert [[added["totals"]["Web"]]] == rows(ann, "SELECT Units WHERE Channel = 'web'")
    with grainwise.connect(SHOP_DATA) as db:
        expected = db.query(grainwise.load_model(SHOP_MODEL), sql).rows
    assert comparable(rows(ann, sql)) == comparable(expected)
    assert "FUNCTION_NOT_ALLOWED" in ann.error(
        "extend_model", measures={"X": {"expression": "getenv({[Order].[Channel]})"}}
    )
    with agent_of(host, "bob", tools="core") as bob:
        assert "does not reach" in bob.error("execute_query", sql=sql)


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("find_artefacts", {"name": "Pieces"}),
        ("rows_behind", {"measure": "Pieces"}),
        ("explain_change", {"measure": "Pieces", "period": "2024-03", "date": "Order Date"}),
        ("explain_artefact", {"name": "Pieces"}),
        ("get_lineage", {"name": "Pieces"}),
        ("find_composables", {"anchors": ["Channel"]}),
    ],
)
def test_an_added_measure_can_be_found_and_explained(host, tool, arguments):
    with agent_of(host, "cy", tools="all") as cy:
        cy.json("extend_model", measures={"Pieces": {"expression": "{[Line].[Quantity]}"}})
        assert "Pieces" in cy.text(tool, **arguments)


@pytest.mark.parametrize(
    ("query", "shown"),
    [
        ({"select": {"measures": ["Units"]}, "where": ["Channel = 'web'"]}, '[{"field": "Country", "op": "="'),
        ({"select": {"measures": ["Units"]}, "zzz": 1}, "'define' or 'output'"),
        ("SELECT avg(Revenue) FROM model", 'avg("Line"."Amount")'),
        ("SELECT sum(amount) FROM model", '"Line"."Amount"'),
    ],
)
def test_an_error_shows_a_form_that_works(ann, query, shown):
    assert shown in ann.error("execute_query", query_json=query)
