"""With a model at hand, raw SQL that mixes the currencies of a `splitBy` is a trap."""

import pyarrow
import pytest

import grainwise

MODEL = grainwise.parse_model("""
dataObjects:
  Order:
    code: orders
    columns: {id: {abstractType: int, primaryKey: true}, cur: {}, shop: {}, fee: {abstractType: int}}
  Line:
    code: lines
    columns: {order_id: {abstractType: int}, amount: {abstractType: int}, cost: {abstractType: int}}
    joins: [{joinType: many-to-one, joinTo: Order, columnsFrom: [order_id], columnsTo: [id]}]
dimensions:
  Currency: {dataObject: Order, column: cur}
measures:
  Fees: {expression: "{[Order].[fee]}", splitBy: [Currency]}
  Revenue: {expression: "{[Line].[amount]}", splitBy: [Currency]}
  Cost: {expression: "{[Line].[cost]}", splitBy: [Currency]}
""")
JOINED = "lines l JOIN orders o ON o.id = l.order_id"
BY_CURRENCY = "(SELECT cur, shop, sum(fee) AS f, count(fee) AS n FROM orders GROUP BY 1, 2) t"


@pytest.fixture(scope="module")
def db():
    tables = {
        "orders": {"id": [1, 2], "cur": ["EUR", "JPY"], "shop": ["a", "a"], "fee": [1, 90], "fx_rate": [100, 1]},
        "lines": {"order_id": [1, 1, 2], "amount": [10, 30, 500], "cost": [5, 6, 7], "vat": [2, 2, 3]},
        "quotes": {"code": ["EUR", "JPY"], "mid": [100, 1]},
    }
    with grainwise.connect({name: pyarrow.table(rows) for name, rows in tables.items()}) as opened:
        yield opened


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT sum(fee) FROM orders",
        "SELECT shop, avg(fee) FROM orders WHERE cur IN ('EUR', 'JPY') GROUP BY 1",
        "SELECT sum(CASE WHEN cur <> 'USD' THEN fee END) FROM orders",
        "SELECT sum(fee) FILTER (WHERE cur IN ('EUR', 'JPY')) FROM orders",
        "SELECT sum(fee) FROM orders WHERE cur ILIKE 'e%'",
        "SELECT sum(fee) FROM orders WHERE cur NOT ILIKE 'eur'",
        "SELECT sum(fee) FROM orders WHERE cur LIKE 'EUR' OR cur LIKE 'JPY'",
        "SELECT sum(sign(fee) * fee) FROM orders",
        "SELECT sum(amount * vat) FROM lines",
        "SELECT sum(amount - cost) FROM lines",
        f"SELECT shop, sum(amount) FROM {JOINED} GROUP BY 1",
        f"SELECT sum(fee) FROM {JOINED}",
        "SELECT cur, sum(fee) FROM orders GROUP BY ROLLUP (cur)",
        "SELECT cur, rank() OVER (ORDER BY sum(fee) DESC) FROM orders GROUP BY 1",
        "SELECT id FROM orders QUALIFY row_number() OVER (PARTITION BY shop ORDER BY fee) = 1",
        "SELECT sum(amount) FROM lines WHERE NOT EXISTS (SELECT 1 FROM orders WHERE id = order_id AND cur = 'EUR')",
        "SELECT cur, fee / sum(fee) OVER () FROM orders",
        "SELECT cur, sum(sum(fee)) OVER () FROM orders GROUP BY 1",
        f"SELECT shop, sum(f) FROM {BY_CURRENCY} GROUP BY 1",
        f"SELECT avg(f / n) FROM {BY_CURRENCY}",
        "WITH t AS (SELECT fee AS x FROM orders UNION ALL SELECT 1) SELECT sum(x) FROM t",
        "SELECT sum(amount) FROM lines l LEFT JOIN orders o ON o.id = l.order_id AND o.cur = 'EUR'",
    ],
)
def test_mixing_is_a_trap_with_no_repair(db, sql):
    found = db.check_sql(sql, model=MODEL)
    assert found.verdict == "trap"
    assert "split_required" in [finding.kind for finding in found.findings]
    assert not found.repaired_sql
    assert not found.semantic_query


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT cur, sum(fee) FROM orders GROUP BY 1",
        "SELECT lower(cur), sum(fee) FROM orders GROUP BY 1",
        "SELECT sum(fee) FROM orders WHERE cur = 'EUR'",
        "SELECT sum(fee) FILTER (WHERE cur = 'EUR'), sum(CASE cur WHEN 'EUR' THEN 100 * fee ELSE fee END) FROM orders",
        "SELECT count(fee), max(fee), sum(fee * fx_rate), sum(CASE WHEN fee > 5 THEN 1 END) FROM orders",
        "SELECT sum(fee) FROM orders WHERE cur ILIKE 'eur'",
        "SELECT sum(fee) FILTER (WHERE trim(cur) LIKE 'EUR') FROM orders",
        "SELECT sum(sign(fee)), corr(fee, id) FROM orders",
        "SELECT sum(s) FROM (SELECT shop, cur, sign(sum(fee)) AS s FROM orders GROUP BY 1, 2) t",
        "SELECT sum(fee * mid) FROM orders JOIN quotes ON code = cur",
        "SELECT sum(fee * (SELECT mid FROM quotes WHERE code = cur)) FROM orders",
        "SELECT order_id, sum(amount) FROM lines GROUP BY 1",
        "SELECT sum(amount) FROM lines WHERE order_id IN (SELECT id FROM orders WHERE cur = 'EUR')",
        "SELECT sum(amount) FROM lines WHERE EXISTS (SELECT 1 FROM orders WHERE id = order_id AND cur = 'EUR')",
        "SELECT id, (SELECT sum(amount) FROM lines WHERE order_id = id) FROM orders",
        "SELECT avg(cost / amount) FROM lines",
        "SELECT avg(m) FROM (SELECT order_id, sum(cost) / sum(amount) AS m FROM lines GROUP BY 1) t",
        f"SELECT cur, sum(amount) FROM {JOINED} GROUP BY 1",
        "SELECT cur, sum(amount) FROM orders o LEFT JOIN lines l ON o.id = l.order_id GROUP BY 1",
        "SELECT cur, sum(amount) FROM lines l LEFT JOIN orders o ON o.id = l.order_id GROUP BY 1",
        "SELECT cur, shop, sum(fee) FROM orders GROUP BY cur, ROLLUP (shop)",
        "SELECT row_number() OVER (PARTITION BY order_id ORDER BY amount), rank() OVER (ORDER BY vat) FROM lines",
        "SELECT cur, shop, rank() OVER (PARTITION BY cur ORDER BY sum(fee)) FROM orders GROUP BY 1, 2",
        f"SELECT sum(CASE cur WHEN 'EUR' THEN 100 * f ELSE f END) FROM {BY_CURRENCY}",
        "SELECT fee / sum(fee) OVER (PARTITION BY cur) FROM orders",
        "SELECT cur, shop, sum(sum(fee)) OVER (PARTITION BY cur) FROM orders GROUP BY 1, 2",
        f"SELECT cur, sum(f) FROM {BY_CURRENCY} GROUP BY 1",
        f"SELECT sum(n) FROM {BY_CURRENCY}",
        f"SELECT sum(f * mid) FROM {BY_CURRENCY} JOIN quotes ON code = cur",
        "SELECT sum(f) FROM (SELECT sum(fee) AS f FROM orders WHERE cur = 'EUR') t",
        "SELECT cur, sum(x) FROM (SELECT cur, fee AS x FROM orders UNION ALL SELECT cur, -fee FROM orders) t GROUP BY 1",
    ],
)
def test_one_currency_at_a_time_or_converted_amounts_pass(db, sql):
    assert "split_required" not in [finding.kind for finding in db.check_sql(sql, model=MODEL).findings]


def test_a_model_alone_is_enough():
    [finding] = MODEL.check_sql("SELECT sum(amount) FROM lines").findings
    assert finding.hint.startswith("Group by orders.cur")
