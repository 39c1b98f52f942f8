"""No way of asking adds up the currencies of a measure with `splitBy`."""

from datetime import date

import pytest

import grainwise

MODEL = grainwise.parse_model("""
version: 1.0
dataObjects:
  Sale:
    code: sales
    columns: &columns
      id: {abstractType: int, primaryKey: true}
      day: {abstractType: date}
      code: {}
      shop: {}
      amount: {abstractType: int}
      rate: {abstractType: int}
      tax: {abstractType: int}
      k: {abstractType: int}
  Refund: {code: refunds, columns: *columns}
dimensions:
  Shop: {dataObject: Sale, column: shop}
  Sold In: {dataObject: Sale, column: code}
  Refunded In: {dataObject: Refund, column: code}
  Currency: {shared: [Sold In, Refunded In]}
  Sale Month: {dataObject: Sale, column: day, timeGrain: month}
  Refund Month: {dataObject: Refund, column: day, timeGrain: month}
  Month: {shared: [Sale Month, Refund Month]}
measures:
  Revenue: {columns: [{dataObject: Sale, column: amount}], splitBy: [Sold In]}
  Refunds: {columns: [{dataObject: Refund, column: amount}], splitBy: [Refunded In]}
  Gross: {expression: "{[Refund].[rate]} * {[Refund].[id]}", splitBy: [Refunded In]}
  Reported: {expression: "{[Sale].[amount]} * {[Sale].[k]}"}
  Mean Rate: {aggregation: avg, expression: "{[Sale].[rate]}"}
metrics:
  Place: {type: window, windowFunction: rank, measure: Revenue}
  Own Place: {type: window, windowFunction: rank, measure: Revenue, partitionBy: [Currency]}
  Best: {type: window, windowFunction: first_value, measure: Revenue}
  Ticket: {expression: "{[Revenue]} / {[Sale Count]}"}
  Ticket Place: {type: window, windowFunction: rank, measure: Ticket}
  Refund Share: {expression: "{[Refunds]} / {[Revenue]}"}
  Share Place: {type: window, windowFunction: rank, measure: Refund Share}
  Converted: {expression: "{[Revenue]} * {[Mean Rate]}"}
  Converted Place: {type: window, windowFunction: rank, measure: Converted}
  Change: {type: period_over_period, expression: "{[Revenue]}", periodOverPeriod: {timeDimension: Month, offsetGrain: month, comparison: difference}}
  Growth: {type: period_over_period, expression: "{[Revenue]}", periodOverPeriod: {timeDimension: Month, offsetGrain: month}}
  So Far: {type: cumulative, measure: Revenue, timeDimension: Sale Month}
""")
GROUPS = "(SELECT Currency, Shop, SUM(Revenue) AS r FROM model GROUP BY 1, 2) t"
JANUARY, FEBRUARY = date(2024, 1, 1), date(2024, 2, 1)


@pytest.fixture(scope="module")
def db(tmp_path_factory):
    folder = tmp_path_factory.mktemp("split")
    head = "id,day,code,shop,amount,rate,tax,k\n"
    sales = "1,2024-01-05,EUR,a,10,100,2,100\n2,2024-02-06,EUR,b,30,100,2,100\n3,2024-02-07,JPY,a,500,1,3,1\n"
    (folder / "sales.csv").write_text(head + sales)
    (folder / "refunds.csv").write_text(head + "1,2024-02-09,EUR,a,1,100,2,100\n2,2024-02-10,JPY,a,50,1,3,1\n")
    with grainwise.connect(folder) as opened:
        yield opened


@pytest.mark.parametrize(
    "query",
    [
        "SELECT SUM(Sale.amount)",
        "SELECT SUM(Refund.id * Refund.rate)",
        "SELECT Shop, AVG(Sale.amount / 100.0)",
        "SELECT SUM(CASE WHEN Shop = 'a' THEN Sale.amount END)",
        "SELECT Currency, Revenue / SUM(Revenue) OVER ()",
        "SELECT Currency, SUM(Revenue) OVER () WHERE Currency IN ('EUR', 'JPY')",
        "SELECT Currency, Shop, Revenue GROUP BY ROLLUP (Currency, Shop)",
        "SELECT SUM(Sale.amount * Sale.tax)",
        "SELECT SUM(Sale.amount / (1 + Sale.tax))",
        "SELECT SUM(Refund.id * Refund.tax * Refund.rate)",
        "SELECT SUM(CASE WHEN Sale.code <> 'USD' THEN Sale.amount ELSE 0 END)",
        f"SELECT SUM(r) FILTER (WHERE Currency IN ('EUR', 'JPY')) FROM {GROUPS}",
        "SELECT Currency, Shop, Place",
        "SELECT Currency, Shop, Best",
        'SELECT Currency, "Ticket Place"',
        "SELECT Currency, rank() OVER (ORDER BY Revenue DESC)",
        f"SELECT row_number() OVER (PARTITION BY Shop ORDER BY r DESC) FROM {GROUPS}",
        f"SELECT median(r) FROM {GROUPS}",
        f"SELECT SUM(s) FROM (SELECT SUM(r) OVER (PARTITION BY Currency) AS s FROM {GROUPS}) u",
        'SELECT SUM(v) FROM (SELECT Currency, Month, MEASURE("So Far") AS v FROM model GROUP BY 1, 2) t',
        "SELECT SUM(v) FROM (SELECT Currency, Month, MEASURE(Change) AS v FROM model GROUP BY 1, 2) t",
        "SELECT AVG(v) FROM (SELECT Currency, MEASURE(Ticket) AS v FROM model GROUP BY 1) t",
        'SELECT SUM(r * n) FROM (SELECT Currency, SUM(Revenue) r, SUM("Sale Count") n FROM model GROUP BY 1) t',
        f"SELECT Shop, SUM(r) FROM {GROUPS} GROUP BY 1",
        f"SELECT SUM(r) OVER (PARTITION BY Shop) FROM {GROUPS}",
        {
            "define": {"measures": {"Mine": {"columns": [{"dataObject": "Sale", "column": "amount"}]}}},
            "select": {"measures": ["Mine"]},
        },
    ],
)
def test_refused(db, query):
    with pytest.raises(grainwise.Error) as raised:
        db.query(MODEL, query)
    assert raised.value.code == "SPLIT_REQUIRED"


@pytest.mark.parametrize(
    ("query", "rows"),
    [
        ("SELECT Currency, Revenue, Refunds", [("EUR", 40, 1), ("JPY", 500, 50)]),
        ("SELECT Revenue, Refunds WHERE Currency = 'EUR'", [(40, 1)]),
        ("SELECT Currency, SUM(Sale.amount)", [("EUR", 40), ("JPY", 500)]),
        ("SELECT SUM(Sale.amount * Sale.rate), COUNT(Sale.amount)", [(4500, 3)]),
        ("SELECT SUM(CASE WHEN Sale.code = 'EUR' THEN 100 * Sale.amount ELSE Sale.amount END)", [(4500,)]),
        ("SELECT SUM(CASE WHEN Sale.amount > 20 THEN 1 END)", [(2,)]),
        ("SELECT Currency, SUM(Revenue) OVER () WHERE Currency = 'EUR'", [("EUR", 40)]),
        ("SELECT Currency, SUM(Revenue) OVER () WHERE Sale.code IN ('EUR')", [("EUR", 40)]),
        (f"SELECT SUM(r) OVER (PARTITION BY Currency) FROM {GROUPS}", [(40,), (40,), (500,)]),
        (f"SELECT Currency, AVG(r) FROM {GROUPS} GROUP BY 1", [("EUR", 20), ("JPY", 500)]),
        (f"SELECT SUM(r) FROM {GROUPS} WHERE Currency = 'EUR'", [(40,)]),
        (f"SELECT SUM(r * CASE Currency WHEN 'EUR' THEN 100 ELSE 1 END) FROM {GROUPS}", [(4500,)]),
        ("SELECT SUM(Sale.amount * Sale.tax * Sale.k)", [(9500,)]),
        ("SELECT SUM((Sale.amount + Sale.amount) / Sale.amount)", [(6,)]),
        ('SELECT Currency, Shop, "Own Place"', [("EUR", "a", 2), ("EUR", "b", 1), ("JPY", "a", 1)]),
        ("SELECT Currency, Shop, Place WHERE Currency = 'EUR'", [("EUR", "a", 2), ("EUR", "b", 1)]),
        ('SELECT Currency, "Share Place", "Converted Place"', [("EUR", 2, 1), ("JPY", 1, 2)]),
        (f"SELECT rank() OVER (PARTITION BY Currency ORDER BY r) FROM {GROUPS}", [(1,), (1,), (2,)]),
        ("SELECT AVG(v) FROM (SELECT Currency, Month, MEASURE(Growth) AS v FROM model GROUP BY 1, 2) t", [(2,)]),
        (
            'SELECT SUM(r * x) FROM (SELECT Currency, SUM(Revenue) r, MEASURE("Mean Rate") x FROM model GROUP BY 1) t',
            [(4500,)],
        ),
        ("SELECT Month, Revenue, Refunds WHERE Currency = 'EUR'", [(JANUARY, 10, None), (FEBRUARY, 30, 1)]),
        ("SELECT Month, \"So Far\" WHERE Currency = 'EUR'", [(JANUARY, 10), (FEBRUARY, 40)]),
    ],
)
def test_answered(db, query, rows):
    assert sorted(db.query(MODEL, query).rows) == rows


def test_osi_says_that_other_tools_will_add_it_up():
    assert any("splitBy" in str(warning) and "Revenue" in str(warning) for warning in MODEL.to_osi().warnings)
