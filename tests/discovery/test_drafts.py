import inspect
import random
from datetime import date
from decimal import Decimal

import pytest

import grainwise
from grainwise.front.cli import main
from tests.support import SHOP_DATA, public_data
from tests.support.keys import DATABASES


def ask(db, dimensions, measures):
    query = {"select": {"dimensions": dimensions, "measures": measures}, "orderBy": [{"field": d} for d in dimensions]}
    return db.query(db.draft_model(), query)


def summed(model):
    measures = model.to_dict()["measures"].values()
    return {m["columns"][0]["column"] for m in measures if m["aggregation"] == "sum" and "columns" in m}


def check(db):
    model = grainwise.parse_model(db.draft_model().text)
    assert (model.warnings, db.validate(model)) == ([], [])
    return [db.query(model, example["query"]).rows for example in model.to_dict()["examples"]]


def test_the_shop_validates_and_its_examples_run(shop_db):
    assert all(check(shop_db))


@pytest.mark.parametrize("name", DATABASES)
def test_public_databases(name):
    with grainwise.connect(public_data(name)) as db:
        assert all(check(db))
        assert not [
            column for column in summed(db.draft_model()) if column.endswith(("Id", "Release Year", "Price", "Rate"))
        ]


def test_only_what_adds_up_is_summed(database):
    db = database("""CREATE TABLE sales AS SELECT i AS sale_id, DATE '2024-01-01' AS sold_on, 2000 + i % 20 AS model_year,
        i * 7 AS session_id, 10000 + i AS zip, i * 1.5 AS unit_price, i * 0.5 AS unit_cost, i / 100 AS tax_rate, i AS quantity,
        i * 2.5 AS shipping_fee, i * 1.1 AS latitude, i * 1.5 AS einzelpreis, i / 77 AS xq, i % 2 AS is_gift, i * 3.5 AS total_price FROM ids(50)""")
    assert summed(db.draft_model()) == {"Quantity", "Shipping Fee", "Total Price"}


@pytest.mark.parametrize(
    ("discount", "net"),
    [("0.25 AS discount", 175), ("25 AS discount_pct", 175), ("7.5 AS discount_amount", Decimal("192.5"))],
)
def test_gross_and_net(database, discount, net):
    db = database(f"""CREATE TABLE order_lines AS SELECT 1 AS id, 2 AS qty, 50.0 AS unit_price, {discount}
        UNION ALL SELECT 2, 1, 100.0, NULL""")
    result = ask(db, [], ["Gross Revenue", "Net Revenue"])
    assert result.rows == [(200, net)] and "read as" in result.warnings[0].message


@pytest.mark.parametrize(
    "table", ["stock (product_id, day, quantity)", "t (product_id, day, on_hand)", "stock (product_id, day, xq)"]
)
def test_a_snapshot_is_never_summed_over_time(database, table):
    db = database(f"""CREATE TABLE product AS SELECT i AS product_id, 'P' || i AS name FROM ids(2);
        CREATE TABLE {table} AS SELECT p.i, DATE '2024-01-20' + 5 * d.i::INT, 100.5 * p.i + d.i FROM ids(2) p, ids(4) d""")
    model = db.draft_model()
    [*_, closing], [month] = model.metrics, [name for name in model.dimensions if name.endswith("Month")]
    assert summed(model) == set()
    assert ask(db, [], [closing]).rows == [(309.5,)]
    assert ask(db, [month], [closing]).rows == [(date(2024, 1, 1), 305.5), (date(2024, 2, 1), 309.5)]


def test_what_has_left_a_full_snapshot_is_not_in_its_closing_value(database):
    db = database("""CREATE TABLE plan AS SELECT i AS plan_id, 'P' || i AS name FROM ids(2);
        CREATE TABLE snapshot AS SELECT make_date(2024, m.i, 1) AS day, p.i AS plan_id, 10 * p.i + m.i AS mrr
        FROM ids(2) p, ids(4) m WHERE p.i = 1 OR m.i < 3""")
    assert ask(db, [], ["Closing MRR"]).rows == [(14,)]
    assert ask(db, ["Plan"], ["Closing MRR"]).rows == [("P1", 14), ("P2", None)]
    assert [mrr for _, mrr in ask(db, ["Snapshot Month"], ["Closing MRR"]).rows] == [32, 34, 13, 14]
    gone = {"select": {"measures": ["Closing MRR"]}, "where": [{"field": "Plan", "op": "=", "value": "P2"}]}
    assert db.query(db.draft_model(), gone).rows == [(None,)]


def test_things_that_are_counted_on_different_days_keep_their_last_value(database):
    db = database("""CREATE TABLE product AS SELECT i AS product_id, 'P' || i AS name FROM ids(2);
        CREATE TABLE stock AS SELECT make_date(2024, m.i, p.i) AS day, p.i AS product_id, 10 * p.i + m.i AS on_hand
        FROM ids(2) p, ids(4) m""")
    assert ask(db, [], ["Closing On Hand"]).rows == [(38,)]


FLAT = """CREATE TABLE orders AS SELECT 'SO' || o.i AS order_no, DATE '2024-01-01' + o.i::INT AS order_date,
    'C' || o.i % 4 AS customer_id, 100 * (1 + o.i % 4) AS credit_limit, o.i % 3 AS shipping, o.i AS tax, {} AS amount
    FROM ids(12) o, ids(2) n"""


def test_what_a_flat_export_repeats_counts_once(database):
    db = database(FLAT.format("n.i + 0.5"))
    result = ask(db, [], ["Shipping", "Tax", "Credit Limit", "Order Amount", "Order Count", "Order Line Count"])
    assert result.rows == [(12, 78, 1000, 48, 12, 24)]
    assert "Shipping counts once for each Order No" in result.warnings[0].message
    assert ask(db, ["Customer Id"], ["Shipping", "Credit Limit"]).rows[0] == ("C0", 3, 100)
    assert all(check(db))


def test_two_customers_of_one_name_each_have_their_limit(database):
    db = database(
        "CREATE TABLE customer AS SELECT i AS customer_id, 'N' || i % 9 AS name, 100 AS credit_limit FROM ids(10)"
    )
    assert ask(db, [], ["Credit Limit"]).rows == [(1000,)]


@pytest.mark.parametrize("step", ["spreads", "profile"])
def test_an_amount_that_could_not_be_tested_is_not_summed(database, monkeypatch, step):
    db = database(FLAT.format("n.i AS quantity, n.i + 0.5"))
    rows = db.engine.rows

    def rejecting(sql, *rest):
        if any(frame.function == step for frame in inspect.stack(0)):
            sql = f"REJECT {sql}"
        return rows(sql, *rest)

    monkeypatch.setattr(db.engine, "rows", rejecting)
    model = db.draft_model()
    assert summed(model) == {"Quantity"}
    assert "Shipping has no measure" in model.warnings[0].message and "Shipping has no" in model.text


def test_equal_amounts_that_each_count_are_summed(database):
    tickets = ask(database(FLAT.format("o.i + 0.5")), [], ["Order Amount"])
    assert tickets.rows == [(168,)] and "counts on every row" in tickets.warnings[0].message
    db = database("""CREATE TABLE invoice AS SELECT 'S' || s.i AS subscription_id, make_date(2024, m.i, 1) AS day,
        s.i AS subscription_fee, m.i AS tax FROM ids(9) s, ids(3) m""")
    assert ask(db, [], ["Subscription Fee"]).rows == [(135,)]


def test_readings_and_fees_for_each_are_not_summed(database):
    db = database("""CREATE TABLE visit AS SELECT i AS id, DATE '2024-01-01' AS day, 100 + i AS systolic,
        1000000000 + 7 * i AS npi, i AS standard_fee, 20 * (i % 2) AS copay FROM ids(50)""")
    assert summed(db.draft_model()) == {"Copay"} and "Npi" in db.draft_model().dimensions


def test_levels_that_are_current_add_up_and_others_do_not(database):
    db = database("""CREATE TABLE account AS SELECT i AS account_id, DATE '2020-01-01' AS opened_on, i AS balance FROM ids(5);
        CREATE TABLE posting AS SELECT i AS id, pick(i, 1, 5) AS account_id, DATE '2024-01-01' AS day, i AS amount, i AS balance_after FROM ids(30);
        CREATE TABLE staffing AS SELECT i AS id, 2020 + i % 3 AS year, i AS headcount FROM ids(9)""")
    assert summed(db.draft_model()) == {"Balance", "Amount"}


def test_routes_that_meet_are_told_apart_by_role(database):
    db = database("""
        CREATE TABLE region AS FROM (VALUES (1, 'Europe'), (2, 'Asia')) t(region_id, name);
        CREATE TABLE nation AS FROM (VALUES (1, 'France', 1), (2, 'Japan', 2)) t(nation_id, name, region_id);
        CREATE TABLE customer AS SELECT 1 AS customer_id, 'Ann' AS name, 1 AS nation_id;
        CREATE TABLE supplier AS SELECT 1 AS supplier_id, 'Bo' AS name, 2 AS nation_id;
        CREATE TABLE sale AS SELECT i AS sale_id, 1 AS customer_id, 1 AS supplier_id, 5 AS amount FROM ids(2)""")
    assert ask(db, ["Customer Region", "Supplier Region"], ["Sale Amount"]).rows == [("Europe", "Asia", 10)]
    assert "Region" not in db.draft_model().dimensions


def test_second_links_and_loops_become_roles(database):
    db = database("""
        CREATE TABLE airport AS FROM (VALUES ('FRA', 'Frankfurt'), ('NRT', 'Narita')) t(airport_code, name);
        CREATE TABLE employee AS FROM (VALUES (1, 'Ann', NULL), (2, 'Bo', 1)) t(employee_id, name, reports_to);
        CREATE TABLE flight AS SELECT i AS flight_id, 'FRA' AS from_airport, 'NRT' AS to_airport, 2 AS employee_id FROM ids(2)""")
    assert ask(db, ["From Airport", "To Airport", "Manager"], ["Flight Count"]).rows == [
        ("Frankfurt", "Narita", "Ann", 2)
    ]
    assert "by from_airport, not by to_airport" in ask(db, ["Airport"], ["Flight Count"]).warnings[0].message


def test_namesakes_stay_apart(database):
    db = database(
        """CREATE TABLE actor AS FROM (VALUES (1, 'Sue', 'Day'), (2, 'Sue', 'Day'), (3, 'Al', 'Ng')) t(id, first_name, last_name)"""
    )
    assert ask(db, ["Actor"], ["Actor Count"]).rows == [("Al Ng #3", 1), ("Sue Day #1", 1), ("Sue Day #2", 1)]
    assert ask(db, ["Actor Full Name"], ["Actor Count"]).rows == [("Al Ng", 1), ("Sue Day", 2)]


def test_a_link_table_is_bidirectional(shop_db):
    expected = shop_db.engine.rows(
        "SELECT tag, sum(quantity) FROM order_line JOIN product_tag USING (product_id) GROUP BY 1"
    )
    assert set(expected) <= set(ask(shop_db, ["Product Tag"], ["Quantity"]).rows)
    assert shop_db.draft_model().text.count("bidirectional: true") == 1


def test_an_answer_states_its_own_guesses_only(shop_db):
    [warning] = ask(shop_db, ["Channel"], ["Payment Amount"]).warnings
    assert (warning.code, warning.context) == ("DRAFT_GUESS", {"guesses": ["payment.order_id refers to orders."]})
    assert ask(shop_db, ["Channel"], ["Order Count"]).warnings == []


def test_comments_describe_and_names_stay_text(database):
    db = database("""CREATE TABLE "a.b]
measures: {}" ("no" INT, "x: {y} #z" TEXT, "X: {y} #z'" TEXT, "?" DECIMAL, email TEXT, api_token TEXT, tags TEXT[]);
        INSERT INTO "a.b]
measures: {}" VALUES (1, 'p', 'q', 1.5, 'a@b.c', 's', ['t']);
        CREATE TABLE t (id INT); COMMENT ON TABLE t IS 'It''s: "quoted"
and long'""")
    check(db)
    model = db.draft_model().to_dict()
    assert model["dataObjects"]["T"]["description"] == 'It\'s: "quoted"\nand long'
    assert {d["column"] for d in model["dimensions"].values() if d.get("valueSearch") is False} == {"Email"}
    assert "api_token" not in db.draft_model().text


@pytest.mark.parametrize("seed", range(4))
def test_any_tangle_of_links_gives_a_model_that_loads(database, seed):
    choose, names = random.Random(seed), "apple birch cedar dune elm fjord grove heath isle".split()
    script = ""
    for name in names:
        columns = [f"i AS {name}_id", choose.choice(["'n' || i AS name", "DATE '2024-01-01' AS day, 1.5 AS amount"])]
        columns += [
            f"pick(i, {n}, 5) AS {role}{choose.choice(names)}_id"
            for n, role in enumerate(("main_", "other_", "third_"))
        ]
        script += f"CREATE TABLE {name} AS SELECT {', '.join(columns)} FROM ids(8);"
    assert all(check(database(script)))


def test_init_never_overwrites_unasked(tmp_path, capsys):
    target = tmp_path / "shop.obml.yaml"
    assert main(["init", str(SHOP_DATA), "-o", str(target)]) == 0
    assert "Channel" in grainwise.load_model(target).dimensions and "grainwise query" in capsys.readouterr().out
    target.write_text("mine")
    assert main(["init", str(SHOP_DATA), "-o", str(target)]) == 1
    assert target.read_text() == "mine" and "--force" in capsys.readouterr().err
    assert main(["init", str(SHOP_DATA), "-o", str(target), "--force"]) == main(["init", str(SHOP_DATA)]) == 0
    assert capsys.readouterr().out.endswith(target.read_text())


def test_a_name_that_is_missing_because_of_a_file_says_so(tmp_path):
    (tmp_path / "city.csv").write_text("id,name\n1,Bonn\n")
    (tmp_path / "sale.csv").write_text("day,amount\n01/02/2024,5\n")
    with (
        grainwise.connect(tmp_path) as db,
        pytest.raises(grainwise.Error, match=r"sale\.csv: Column 'day' is ambiguous"),
    ):
        ask(db, [], ["Sale Amount"])


@pytest.mark.parametrize("server", ["postgres", pytest.param("mysql", marks=pytest.mark.engine("mysql"))])
def test_repeats_and_snapshots_on_a_server(request, server):
    url = request.getfixturevalue(server).database("""
        CREATE TABLE sale (order_no INTEGER, order_date DATE, shipping DECIMAL(9, 2));
        INSERT INTO sale VALUES (7, '2024-01-01', 5), (7, '2024-01-01', 5), (9, '2024-01-02', 2);
        CREATE TABLE stock (item_code VARCHAR(9), counted_on DATE, on_hand INTEGER);
        INSERT INTO stock VALUES ('a', '2024-01-01', 1), ('a', '2024-01-02', 2), ('b', '2024-01-01', 40)""")
    with grainwise.connect(url) as db:
        assert ask(db, [], ["Shipping", "Closing On Hand"]).rows == [(7, 2)]
