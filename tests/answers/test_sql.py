"""SQL over the shop's model, each statement checked against its answer written out over the tables."""

import pytest

import grainwise
from tests.answers.test_shop import MODEL, check_refusal, loaded, plain_sql  # noqa: F401
from tests.support import CASES, read_yaml
from tests.support.cases import comparable, merged

SHOP = grainwise.parse_model(MODEL)
GROUPS = read_yaml(CASES / "shop-sql.yaml")
ALL = [pytest.param(case, id=name) for cases in GROUPS.values() for name, case in cases.items()]


@pytest.mark.parametrize("case", ALL)
def test_on_an_engine(case, loaded, plain_sql):  # noqa: F811
    if "refused" in case:
        check_refusal(loaded, SHOP, case)
        return
    result = loaded.query(SHOP, case["query"])
    ordered = case.get("ordered", False)
    assert comparable(result.rows, ordered) == comparable(plain_sql.execute(case["sql"]).fetchall(), ordered)


def test_a_mean_of_means_in_a_metric(shop_db):
    mean = {"type": "reaggregate", "measure": "Mean Shipping", "per": ["Channel"], "aggregation": "avg"}
    rows = shop_db.query(SHOP, {"select": {"measures": ["M"]}, "define": {"metrics": {"M": mean}}}).rows
    sql = 'SELECT avg(m) FROM (SELECT Channel, "Mean Shipping" m FROM model) t'
    assert comparable(rows) == comparable(shop_db.query(SHOP, sql).rows)


def test_a_child_fact_crosses_the_bridge_that_a_path_selects(shop_db, plain_sql):  # noqa: F811
    to_product = MODEL["dataObjects"]["Product Tag"]["joins"][0]
    to_label = {"joinType": "many-to-one", "joinTo": "Label", "columnsFrom": ["Tag"], "columnsTo": ["Tag"]}
    adds = {
        "dataObjects": {
            "Label": {"sql": "SELECT DISTINCT tag FROM product_tag", "columns": {"Tag": {"code": "tag", "primaryKey": True}}},
            "Product Tag": {"joins": [to_product, {**to_label, "secondary": True, "pathName": "tagged"}]},
        },
        "dimensions": {"Label": {"dataObject": "Label", "column": "Tag"}},
    }  # fmt: skip
    query = {
        "select": {"dimensions": ["Label"], "measures": ["Units"]},
        "usePathNames": [{"source": "Product Tag", "target": "Label", "pathName": "tagged"}],
    }
    expected = plain_sql.execute("select tag, sum(quantity) from l left join product_tag using (product_id) group by 1")
    rows = shop_db.query(grainwise.parse_model(merged(MODEL, adds)), query).rows
    assert comparable(rows) == comparable(expected.fetchall())


def test_a_share_drops_a_label_with_the_dimension_that_it_is_made_of(shop_db):
    whole = {"expression": "{[Line].[Quantity]}", "grain": {"exclude": ["Channel"]}}
    model = grainwise.parse_model(merged(MODEL, {"measures": {"Whole": whole}}))
    totals = {total for _, total in shop_db.query(model, "SELECT upper(Channel), Whole").rows}
    assert [tuple(totals)] == shop_db.query(model, "SELECT Units").rows
