"""What a finding says, and where keys come from."""

import duckdb
import pytest

import grainwise
from tests.support.cases import comparable

JOINED = "orders o JOIN order_line l ON l.order_id = o.order_id"
TRAP = f"SELECT o.channel, SUM(o.shipping_fee), SUM(l.amount) FROM {JOINED} GROUP BY 1"


@pytest.fixture(scope="module")
def db(tmp_path_factory):
    path = tmp_path_factory.mktemp("guard") / "sites.duckdb"
    with duckdb.connect(path) as connection:
        connection.execute("""
            CREATE TABLE site (id INT PRIMARY KEY, name TEXT, rent INT);
            CREATE TABLE cost (id INT PRIMARY KEY, site_id INT NOT NULL REFERENCES site, amount INT);
            CREATE TABLE log (word TEXT, n INT);
            INSERT INTO site VALUES (1, 'a', 100), (2, 'b', 100), (3, 'b', 7);
            INSERT INTO cost VALUES (1, 1, 10), (2, 1, 20), (3, 2, 5);
            INSERT INTO log VALUES ('a', 1), ('a', 1);
            CREATE VIEW wide (fee, spent) AS SELECT rent, amount FROM site JOIN cost ON site_id = site.id;
            CREATE VIEW wider AS SELECT * FROM wide;
            CREATE VIEW totals AS SELECT site_id, SUM(amount) AS spent FROM cost GROUP BY 1;
            CREATE VIEW inflated AS SELECT SUM(fee) AS fee FROM wide;
            CREATE TABLE fee (id INT PRIMARY KEY, payer_id INT, payer_type TEXT, amount INT);
            INSERT INTO fee VALUES (1, 1, 'site', 10), (2, 1, 'person', 20), (3, 2, 'site', 5);
            CREATE SCHEMA other; CREATE TABLE other.site AS FROM cost;
        """)
    with grainwise.connect(path) as found:
        yield found


@pytest.mark.parametrize(
    ("rest", "is_told"),
    [
        ("", True),
        ("AND payer_type = 'site'", False),
        ("WHERE f.payer_type IN ('site')", False),
        ("WHERE rent > 7", True),
    ],
)
def test_a_key_of_several_tables_is_joined_only_with_the_column_that_tells_which(db, rest, is_told):
    found = db.check_sql(f"SELECT SUM(amount) FROM fee f JOIN main.site s ON s.id = f.payer_id {rest}").findings
    told = [finding.message for finding in found if finding.kind == "invalid_join"]
    assert (
        told
        == ["s.id = f.payer_id ignores payer_type, which seems to say what table each payer_id is a key of."] * is_told
    )


def test_a_trap_names_the_aggregate_the_join_and_the_evidence(shop_db):
    (finding,) = [f for f in shop_db.check_sql(TRAP).findings if f.effect == "trap"]
    assert (finding.aggregate, finding.join) == ("SUM(o.shipping_fee)", "l.order_id = o.order_id")
    assert (finding.measure_table, finding.fan_out_table) == ("orders", "order_line")
    assert "line_id (inferred key)" in finding.evidence
    assert finding.span.column == TRAP.index("SUM") + 1


@pytest.mark.parametrize(
    ("sql", "kind", "verdict", "words"),
    [
        ("SELECT * FROM ordres", "table_not_found", "refuse", "Did you mean 'orders'"),
        ("SELECT chanel FROM orders", "column_not_found", "refuse", "Did you mean 'channel'"),
        (f"SELECT o.amount FROM {JOINED}", "column_not_found", "refuse", "Did you mean 'l.amount'"),
        (f"SELECT order_id FROM {JOINED}", "ambiguous_column", "safe", "'o.order_id' or 'l.order_id'"),
        ("SELECT * FROM orders o, payment p", "missing_join_condition", "trap", 'p."order_id" = o."order_id"'),
        ("SELECT * FROM orders o JOIN payment p ON p.payment_id = o.order_id", "invalid_join", "safe", 'p."order_id"'),
        ("SELECT * FROM orders WHERE channel = 3", "type_mismatch", "safe", "text with a number"),
        ("SELECT * FROM orders WHERE order_date > '1/2/2024'", "type_mismatch", "safe", "2024-03-31"),
        ("SELECT channel, SUM(shipping_fee) FROM orders", "non_aggregated_column", "refuse", "Add channel"),
        ("SELECT SUM(customer_id) FROM orders", "invalid_aggregation", "refuse", "a key"),
        ("SELECT SUM(list_price) FROM product", "invalid_aggregation", "safe", "a price"),
        (f"SELECT COUNT(*) FILTER (o.channel = 'web') FROM {JOINED}", "conditional_row_count", "safe", "order_line"),
        ("SELECT COUNT(*) FROM order_line JOIN payment USING (order_id)", "multiple_fan_out_joins", "safe", "combin"),
        ("SELECT * FROM orders JOIN customer USING (customer_id)", "join_drops_rows", "safe", "NULL in"),
        ("SELECT * FROM orders WHERE channel IN ('web', 'Store ')", "filter_matches_nothing", "safe", "'store'"),
        ("SELECT * FROM orders WHERE channel = 'online'", "filter_matches_nothing", "safe", "'store' and 'web'"),
        ("SELECT *\nFROM orders WHERE (1", "syntax_error", "refuse", "<sql>:2:"),
    ],
)
def test_other_checks(sql, kind, verdict, words, shop_db):
    found = shop_db.check_sql(sql)
    assert found.verdict == verdict
    assert any(finding.kind == kind and words in str(finding) for finding in found.findings), found.findings


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT * FROM orders WHERE order_date >= '2024-01-01' AND channel = 'web' AND channel <> 'zzzz'",
        "SELECT * FROM orders LEFT JOIN customer USING (customer_id)",
        "SELECT * FROM orders JOIN customer USING (customer_id) WHERE segment = 'trade'",
        "SELECT * FROM region CROSS JOIN product",
    ],
)
def test_nothing_is_said_of_what_is_meant(sql, shop_db):
    assert shop_db.check_sql(sql).findings == []


@pytest.mark.parametrize(
    ("sql", "verdict", "repaired"),
    [
        ("SELECT SUM(fee) FROM wide", "trap", 200),
        ("SELECT SUM(fee) FROM wider", "trap", 200),
        ("SELECT SUM(spent) FROM wider", "safe", None),
        ("SELECT fee FROM inflated", "trap", None),
        ("SELECT SUM(rent), SUM(spent) FROM site JOIN totals ON site_id = id", "safe", None),
        ("SELECT SUM(spent) FROM totals JOIN cost USING (site_id)", "trap", 35),
        ("SELECT SUM(rent) FROM site JOIN log ON word = name", "unknown", None),
        ("SELECT SUM(n) FROM log JOIN site ON id = n", "safe", None),
        ("SELECT SUM(rent) FROM main.site a JOIN other.site b ON b.site_id = a.id", "trap", 200),
        ("SELECT SUM(amount) FROM cost, site WHERE name = 'b' AND rent > amount", "trap", 35),
        ("SELECT SUM(amount) FROM cost, site WHERE name = 'a' AND rent > amount", "safe", None),
    ],
)
def test_views_schemas_and_missing_keys(sql, verdict, repaired, db):
    found = db.check_sql(sql)
    assert found.verdict == verdict
    assert (found.repaired_sql and db.engine.rows(found.repaired_sql)[0][0]) == repaired


def test_a_model_offers_the_semantic_query(shop, shop_db):
    sql = TRAP.replace("GROUP", "WHERE l.quantity >= 2 AND o.channel IN ('web', 'store') GROUP") + " ORDER BY 2 DESC"
    found = shop_db.check_sql(sql, shop)
    assert found.semantic_query["select"] == {"dimensions": ["Channel"], "measures": ["Shipping", "Revenue"]}
    assert comparable(shop_db.query(shop, found.semantic_query).rows) == comparable(shop_db.engine.rows(found.repaired_sql))  # fmt: skip


@pytest.mark.parametrize(
    "sql", [TRAP.replace("GROUP", "WHERE l.amount > o.shipping_fee GROUP"), f"SELECT SUM(o.shipping_fee) FROM {JOINED}"]
)
def test_no_semantic_query_drops_a_filter(sql, shop, shop_db):
    found = shop_db.check_sql(sql, shop)
    assert found.verdict == "trap" and found.semantic_query is None


def test_a_model_alone_is_enough(shop):
    assert shop.check_sql(TRAP, "snowflake").verdict == "trap"
    assert shop.check_sql(f"SELECT SUM(l.unmodelled) FROM {JOINED}", "bigquery").verdict == "safe"


def test_a_modelled_key_that_the_data_refutes_is_not_believed(db):
    columns = {"Word": {"code": "word", "abstractType": "string", "primaryKey": True}}
    model = grainwise.parse_model({"version": 1.0, "dataObjects": {"Log": {"code": "log", "schema": "main", "columns": columns}}})  # fmt: skip
    assert db.check_sql("SELECT SUM(rent) FROM site JOIN log ON word = name", model).verdict == "unknown"
