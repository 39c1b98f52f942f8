"""Parquet files that are added to a table bring its automatic roll-ups up to date, or have them built anew."""

import duckdb
import pytest

import grainwise
from tests.answers.test_automatic_rollups import served
from tests.support.automatic import every_rollup_pays

KEY = {"joinType": "many-to-one", "columnsTo": ["id"]}
DOCUMENT = {
    "version": 1.0,
    "dataObjects": {
        "Buyer": {"code": "buyers", "columns": {"id": {"abstractType": "int"}, "tier": {}}},
        "Earlier": {"code": "sales", "columns": {"id": {"abstractType": "int"}, "region": {}}},
        "Sale": {
            "code": "sales",
            "columns": {"region": {}, "code": {}}
            | {name: {"abstractType": "int"} for name in ("id", "buyer", "amount", "replaces")},
            "joins": [
                {**KEY, "joinTo": "Buyer", "columnsFrom": ["buyer"]},
                {**KEY, "joinTo": "Earlier", "columnsFrom": ["replaces"]},
            ],
        },
    },
    "dimensions": {
        "Region": {"dataObject": "Sale", "column": "region"},
        "Code": {"dataObject": "Sale", "column": "code"},
        "Tier": {"dataObject": "Buyer", "column": "tier"},
        "Earlier Region": {"dataObject": "Earlier", "column": "region"},
    },
    "measures": {
        name: {"aggregation": aggregation, "columns": [{"dataObject": "Sale", "column": column}]}
        for name, aggregation, column in [
            ("Total", "sum", "amount"),
            ("Mean", "avg", "amount"),
            ("Least", "min", "amount"),
            ("Buyers", "count_distinct", "buyer"),
        ]
    },
}
MODEL = grainwise.parse_model(DOCUMENT)
MEASURES = [*DOCUMENT["measures"], "Sale Count"]


@pytest.fixture(params=["part-{}.parquet", "batch={}/data.parquet"])
def add(request, tmp_path):
    def write(table, number, amount="i % 97", buyers=10):
        """Sale i replaces one of the next file. The model reads `code` as text, which takes a cast."""
        select = {
            "sales": f"""SELECT i AS id, 'r' || i % 3 AS region, i % {buyers} AS buyer, {amount} AS amount,
                i + 100 AS replaces, i % 2 AS code FROM range({number * 100}, {number * 100 + 100}) t(i)""",
            "buyers": f"SELECT i AS id, 't' || i % 4 AS tier FROM range({number * 10}, {number * 10 + 10}) t(i)",
        }[table]
        path = tmp_path / table / request.param.format(number)
        path.parent.mkdir(parents=True, exist_ok=True)
        duckdb.sql(select).to_parquet(str(path))

    return write


@pytest.fixture
def first_answer(tmp_path):
    """Builds a roll-up, makes a change, and says whether the next answer came from a roll-up. All are compared."""

    def ask(by, change, model=MODEL):
        queries = [
            {
                "select": {"dimensions": [by], "measures": MEASURES},
                "where": [{"field": "Region", "op": "=", "value": r}],
            }
            for r in ("r0", "r1", "r2")
        ]
        with every_rollup_pays(), grainwise.connect(tmp_path) as db:
            assert served(db, queries, model) == [False, True, True]
            change()
            first, *later = served(db, queries, model)
        assert all(later)
        return first

    return ask


@pytest.mark.parametrize("by", ["Code", "Tier"])
def test_new_facts_are_added(add, first_answer, by):
    add("sales", 0), add("sales", 1), add("buyers", 0)
    assert first_answer(by, lambda: (add("sales", 2, "-i", buyers=14), add("sales", 3)))


@pytest.mark.parametrize(("buyers", "is_added"), [(10, True), (14, False)])
def test_new_parents_may_be_those_that_old_facts_lacked(add, first_answer, buyers, is_added):
    add("sales", 0, buyers=buyers), add("buyers", 0)
    assert first_answer("Tier", lambda: (add("buyers", 1), add("sales", 1, buyers=20))) == is_added


def test_a_new_fact_may_be_the_parent_of_an_old_one(add, first_answer):
    add("sales", 0), add("sales", 1), add("buyers", 0)
    assert not first_answer("Earlier Region", lambda: add("sales", 2))


@pytest.mark.parametrize(("number", "amount"), [(1, "i % 5"), (2, "i::HUGEINT::DECIMAL(20, 0)")])
def test_a_rewritten_file_or_a_new_type_is_no_addition(add, first_answer, number, amount):
    add("sales", 0), add("sales", 1), add("buyers", 0)
    assert not first_answer("Tier", lambda: add("sales", number, amount))
