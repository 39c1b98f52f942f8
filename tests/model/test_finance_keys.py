"""What is refused in a model's parameters, views, as-of joins, shared dimensions and queries; and policies on those."""

import pytest

import grainwise
from tests.support import CASES, read_yaml
from tests.support.cases import comparable, merged, tables_of

CASE = {
    name: next(iter(read_yaml(CASES / "answers" / f"{name}.yaml").values()))
    for name in ("as-of", "query-objects", "shared-and-until", "parameters", "funnels", "own-grains")
}


def objects(name, **keys):
    return {"dataObjects": {name: keys}}


def by(*dimensions):
    return {"select": {"dimensions": list(dimensions), "measures": ["Sales Rank", "Rev"]}}


FAULTS = [
    ("query-objects", objects("Ranked", query=by("Product", "Region")), "DATA_OBJECT_PARSE_ERROR", "query"),
    ("query-objects", objects("Best", query=by("Regoin")), "UNKNOWN_DIMENSION", 0),
    ("query-objects", objects("Ranked", query={"where": [{"field": "Group", "op": "set"}]}), "CYCLIC_QUERY_OBJECT", "query"),
    ("query-objects", {"measures": {"Rev": {"filterContext": {"include": [{"field": "Group", "op": "set"}]}}}}, "CYCLIC_QUERY_OBJECT", "query"),
    ("query-objects", objects("Best", columns={"Rev": {"abstractType": "date"}}), "DATA_OBJECT_PARSE_ERROR", "Rev"),
    ("as-of", objects("Band", columns={"Least": {"abstractType": "date"}}), "INVALID_AS_OF", "asOf"),
    ("as-of", objects("Payment", columns={"Currency": {"expression": "{[Rate].[Currency]}"}}), "CROSS_OBJECT_JOIN_KEY", "Currency"),
    ("shared-and-until", {"dimensions": {"Team": {"shared": ["Start", "Target Team"]}}}, "DIMENSION_PARSE_ERROR", "shared"),
    ("shared-and-until", {"measures": {"Target": {"uses": ["End"]}}}, "MEASURE_PARSE_ERROR", 0),
    ("shared-and-until", {"metrics": {"MRR": {"window": 3}}}, "METRIC_PARSE_ERROR", "until"),
    ("parameters", {"parameters": {"Kind": {"default": "z"}}}, "INVALID_PARAMETER_VALUE", "default"),
    ("parameters", {"metrics": {"Raised": {"expression": "{[Total]} * {$Uplyft}"}}}, "UNKNOWN_PARAMETER", "expression"),
    ("parameters", objects("Sale", columns={"Era": {"primaryKey": True}}), "PARAMETER_IN_KEY", "Era"),
    ("parameters", {"views": {"Part": {"fields": ["Total", "Totl"]}}}, "UNKNOWN_VIEW_FIELD", 1),
    ("funnels", {"metrics": {"Reorders": {"then": ["To Cart"]}}}, "METRIC_PARSE_ERROR", 0),
    ("own-grains", {"metrics": {"YTD": {"grainToDate": "retail_yaer"}}}, "METRIC_PARSE_ERROR", "grainToDate"),
]  # fmt: skip


@pytest.mark.parametrize(("base", "adds", "code", "last_key"), FAULTS)
def test_a_fault_is_reported_once_at_its_key(base, adds, code, last_key):
    with pytest.raises(grainwise.Error) as refusal:
        grainwise.parse_model(merged(CASE[base]["model"], adds))
    assert [(problem.code, problem.keys[-1]) for problem in refusal.value.problems] == [(code, last_key)]


def answer(warehouse, base, access, attributes, query):
    document = CASE[base]["model"]
    db = warehouse.load(tables_of(document, CASE[base]["data"]))
    return comparable(db.query(grainwise.parse_model({**document, "access": access}).as_caller(attributes), query).rows)


def rows_by(name, column):
    return {"rows": [{"dataObject": name, "column": column, "attribute": "mine"}]}


def test_a_row_is_seen_only_if_its_period_is(warehouse):
    assert answer(warehouse, "as-of", rows_by("Plan", "Name"), {"mine": "Trial"}, "SELECT Amount") == [(11,)]


def test_a_hidden_rate_still_ends_the_one_before(warehouse):
    assert answer(warehouse, "as-of", rows_by("Rate", "USD"), {"mine": 2}, "SELECT Dollars") == [(20,)]


def test_a_query_object_reads_only_the_callers_rows(warehouse):
    found = answer(warehouse, "query-objects", rows_by("Sale", "Region"), {"mine": "east"}, 'SELECT "Group", Rev')
    assert found == [("Other", 3), ("b", 10)]


def test_a_query_object_on_a_hidden_field_is_closed(warehouse):
    with pytest.raises(grainwise.Error, match="may not see"):
        answer(warehouse, "query-objects", {"fields": [{"hide": ["Sale.Amount"]}]}, {}, 'SELECT "Mean Product"')


def test_an_answer_states_only_the_parameters_that_it_read(warehouse):
    document = CASE["parameters"]["model"]
    db = warehouse.load(tables_of(document, CASE["parameters"]["data"]))
    result = db.query(
        grainwise.parse_model(document), {"select": {"measures": ["Of Kind"]}, "parameters": {"Uplift": 1}}
    )
    assert result.to_dict()["parameters"] == {"Kind": "a"}
