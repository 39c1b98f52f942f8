"""The rows behind a cell give that cell."""

import random
from operator import sub, truediv
from pathlib import Path
from statistics import fmean

import pytest

import grainwise

AGGREGATIONS = {
    "sum": sum,
    "avg": fmean,
    "min": min,
    "max": max,
    "distinct count": lambda values: len(set(values)),
}
DIMENSIONS = ["Region", "Segment", "Category", "Tag", "Channel", "Order Month", "Order Date:week", "Cohort"]
DATES = ["Order Month", "Order Date", "Order Date:week", "Order Date:quarter"]
OVER_TIME = {
    **dict.fromkeys(["Running", "Buyers This Year", "Three Months", "Record", "Month Before"], float),
    "Revenue Change": sub,
    "Running Growth": truediv,
    "Running Share": truediv,
}
"""How each metric follows from its parts."""
FILTERS = [
    {"field": "Channel", "op": "!=", "value": "phone"},
    {"field": "Order Date", "op": "=", "value": "2025"},
    {"field": "Region", "op": "is_null"},
    {"field": "Line.Quantity", "op": ">", "value": 4},
    {"field": "Order.Id", "op": "nonexists", "subquery": {"dataObject": "Payment"}},
    {
        "logic": "or",
        "filters": [{"field": "Category", "op": "=", "value": "tea"}, {"field": "Channel", "op": "=", "value": "web"}],
    },
]


def aggregated(part):
    if not part.of:
        return len(part.result)
    place = part.result.columns.index(part.of[0])
    values = [row[place] for row in part.result.rows if row[place] is not None]
    return AGGREGATIONS[part.aggregation](values) if values else None


def cells(db, model, seed, count, metrics=()):
    """Random cells of measures, or of these metrics: the query, the name, the members and the value."""
    chance = random.Random(seed)
    names = [name for name in DIMENSIONS if name.partition(":")[0] in model.dimensions]
    while count:
        measure = chance.choice(metrics or model.measures)
        dimensions = chance.sample(names, chance.randint(0, 2))
        if metrics and chance.random() < 0.8:
            dimensions = list(dict.fromkeys([chance.choice(DATES), *dimensions[:1]]))
        select = {"dimensions": dimensions, "measures": [measure]}
        query = {"select": select, "where": chance.sample(FILTERS, chance.randint(0, 2))}
        try:
            result = db.query(model, query)
        except grainwise.Error:
            continue
        rows = [row for row in result.rows if row[-1] is not None or not metrics]
        if rows and not any(column.kind == "flag" for column in result.columns):
            *members, value = chance.choice(sorted(rows, key=repr))
            count -= 1
            yield query, measure, dict(zip(result.columns, members, strict=False)), value


@pytest.mark.parametrize("caller", ["model", "restricted"])
def test_the_rows_behind_any_cell_give_that_cell(db, caller, request):
    model = request.getfixturevalue(caller)
    for query, measure, at, value in cells(db, model, caller, 70):
        [part] = db.rows_behind(model, measure, at, query=query)
        found = aggregated(part) or 0
        assert found == (pytest.approx(value) if isinstance(value, float) else value or 0), (query, at)


@pytest.mark.parametrize("caller", ["model", "restricted"])
def test_the_rows_behind_each_part_of_a_time_metric_give_its_cell(db, caller, request):
    model = request.getfixturevalue(caller)
    for query, metric, at, value in cells(db, model, caller, 40, list(OVER_TIME)):
        parts = [float(aggregated(part) or 0) for part in db.rows_behind(model, metric, at, query=query)]
        assert OVER_TIME[metric](*parts) == pytest.approx(float(value)), (query, at)


@pytest.mark.parametrize(
    ("metric", "date", "member", "grain", "start"),
    [
        ("Running", "Order Date", "2025-03", "month", "2025-03-01"),
        ("Running", "Order Date:week", "2025-Q1", "quarter", "2025-01-01"),
        ("Running", "Order Month", 2024, "year", "2024-01-01"),
        ("Running Growth", "Order Date:day", "2025-03", "month", "2025-03-01"),
        ("Month Before", "Order Date", "2025-02", "month", "2025-02-01"),
    ],
)
def test_a_period_longer_than_the_grain_is_one_cell(db, model, metric, date, member, grain, start):
    result = db.query(model, {"select": {"dimensions": [f"Order Date:{grain}"], "measures": [metric]}})
    [value] = [value for period, value in result.rows if str(period) == start]
    parts = [float(aggregated(part)) for part in db.rows_behind(model, metric, {date: member})]
    assert OVER_TIME[metric](*parts) == pytest.approx(float(value))


def test_a_member_that_is_no_date_is_refused(db, model):
    with pytest.raises(grainwise.Error, match="INVALID_FILTER_VALUE"):
        db.rows_behind(model, "Running", {"Order Date": "2025-13"})


def test_the_rows_behind_what_is_open_are_those_open_at_the_end_of_the_period():
    cases = Path(__file__).parent.parent / "cases"
    model = grainwise.load_model(cases / "saas.obml.yaml")
    with grainwise.connect(cases / "saas") as db:
        result = db.query(model, {"select": {"dimensions": ["Date:month", "Product"], "measures": ["MRR"]}})
        assert len(result) > 5
        for month, product, value in result.rows[::3]:
            [part] = db.rows_behind(model, "MRR", {"Date:month": month, "Product": product})
            assert aggregated(part) == value and "open at the period's end" in part.summary


@pytest.mark.parametrize("metrics", [(), list(OVER_TIME)], ids=["measures", "time metrics"])
def test_a_restricted_caller_gets_only_rows_and_columns_that_they_can_list(db, restricted, metrics):
    for query, name, at, _ in cells(db, restricted, 1, 20, metrics):
        part = db.rows_behind(restricted, name, at, query=query)[-1]
        columns = [name for name in part.result.columns if name != part.measure]
        listed = db.query(restricted, {"select": {"fields": [f"{part.home}.{name}" for name in columns]}})
        assert {row[: len(columns)] for row in part.result.rows} <= set(listed.rows)
        assert not {"Shipping Fee", "Segment"} & set(part.result.columns) and not part.result.sql


def test_a_formula_has_the_rows_of_each_measure_and_a_cut_says_so(db, model):
    lines, orders = db.rows_behind(model, "Billed", {"Order Month": "2025-03"}, where="Channel = 'web'", max_rows=2)
    assert (lines.home, orders.home, len(orders.result)) == ("Line", "Order", 2)
    [(count,)] = db.query(model, "SELECT \"Order Count\" WHERE Channel = 'web' AND \"Order Month\" = '2025-03'").rows
    assert orders.count == count and f"first 2 of {count}" in orders.result.warnings[0].message


def test_a_value_made_of_other_cells_is_refused(db, model):
    with pytest.raises(grainwise.Error, match="rows behind 'Revenue'"):
        db.rows_behind(model, "Usual Month", {"Order Month": "2025-03"})


def test_each_part_of_a_comparison_says_which_period_it_is(db, model):
    now, earlier = db.rows_behind(model, "Running Growth", {"Order Month": "2025-03"}, max_rows=1)
    assert (now.label, earlier.label) == ("Revenue, to date", "Revenue, to date, 1 year earlier")
    assert [(earlier.count,)] == db.query(model, 'SELECT "Line Count" WHERE "Order Month" <= \'2024-03\'').rows
    with pytest.raises(grainwise.Error, match="no date and no date filter"):
        db.rows_behind(model, "Revenue Change")


def test_a_parameter_in_the_filter_leaves_those_of_the_query_in_force(roastery, db):
    measure = '\nmeasures:\n  Scaled: {expression: "{[Line].[Quantity]} * {$A} * {$B}"}\n'
    text = (roastery / "open.yaml").read_text().replace("\nmeasures:\n", measure)
    model = grainwise.parse_model(text + "parameters: {A: {type: int, default: 1}, B: {type: int, default: 1}}")
    query = {"select": {"measures": ["Scaled"]}, "parameters": {"A": 2}}
    [part] = db.rows_behind(model, "Scaled", {"Order Month": "2025-03"}, where="B = 3", query=query)
    [(units,)] = db.query(model, "SELECT Units WHERE \"Order Month\" = '2025-03'").rows
    assert aggregated(part) == 6 * units
