"""Every filter operator, by the rows it keeps."""

from datetime import date, timedelta

import pytest

import grainwise
from tests.support import CASES, read_yaml
from tests.support.cases import tables_of

FIXTURE = read_yaml(CASES / "fixture.yaml")
MODEL = grainwise.parse_model(FIXTURE["model"])
HOSTILE = ["'; DROP TABLE cust; --", "a\\", "\\' OR 1=1 --", "{0}", "%s $1 ? :x", "é\n😀"]


def kept(warehouse, field, op, value, **data):
    db = warehouse.load(tables_of(FIXTURE["model"], {**FIXTURE["data"], **data}))
    query = {"select": {"dimensions": [field]}, "where": [{"field": field, "op": op, "value": value}]}
    return {None if found is None else str(found) for (found,) in db.query(MODEL, query).rows}


@pytest.mark.parametrize(
    ("field", "op", "value", "expected"),
    [
        ("Country", "=", "DE", {"DE"}),
        ("Country", "=", "de", set()),
        ("Country", "=", None, set()),
        ("Country", "!=", "DE", {"FR", "US"}),
        ("Country", "gt", "FR", {"US"}),
        ("Country", "lte", "FR", {"DE", "FR"}),
        ("Country", "in", "DE", {"DE"}),
        ("Country", "in", [], set()),
        ("Country", "not_in", [], {"DE", "FR", "US"}),
        ("Country", "notinlist", ["DE", "FR"], {"US"}),
        ("Country", "between", ["DE", "FR"], {"DE", "FR"}),
        ("Country", "notbetween", ["DE", "FR"], {"US"}),
        ("Country", "set", None, {"DE", "FR", "US"}),
        ("Country", "notset", None, {None}),
        ("Country", "blank", None, {None}),
        ("Country", "notblank", None, {"DE", "FR", "US"}),
        ("Name", "contains", "%", {"50%"}),
        ("Name", "contains", "_", {"B_b"}),
        ("Name", "notcontains", "e", {"Ann", "B_b", "50%"}),
        ("Name", "starts_with", "B_", {"B_b"}),
        ("Name", "ends_with", "e", {"Dee", "Eve"}),
        ("Name", "like", "_e_", {"Dee"}),
        ("Name", "like", "%\\%", {"50%"}),
        ("Name", "notlike", "%e", {"Ann", "B_b", "50%"}),
        ("Name", "ilike", "e%", {"Eve"}),
        ("Name", "notilike", "%E", {"Ann", "B_b", "50%"}),
        ("Name", "regex", "[0-9]%", {"50%"}),
        ("Name", "notregex", "^[A-D]", {"50%", "Eve"}),
        ("Country", "length_eq", 2, {"DE", "FR", "US"}),
        ("Country", "length_gt", 2, set()),
        ("Country", "length_lt", 3, {"DE", "FR", "US"}),
        ("Month", "=", 2023, {"2023-01-01", "2023-02-01", "2023-05-01"}),
        ("Month", "!=", "2024", {"2023-01-01", "2023-02-01", "2023-05-01"}),
        ("Month", ">", "2024-Q1", {"2024-05-01"}),
        ("Month", "<=", "2023-Q1", {"2023-01-01", "2023-02-01"}),
        ("Day", "=", "2024-W06", {"2024-02-10"}),
        ("Day", "<", "2023-02", {"2023-01-10"}),
        ("Day", "in", ["2024-02", "2023-01-10"], {"2023-01-10", "2024-02-10", "2024-02-20"}),
        ("Day", "between", ["2023-Q2", "2024-01"], {"2023-05-10", "2024-01-10"}),
    ],
)
def test_operator(warehouse, field, op, value, expected):
    assert kept(warehouse, field, op, value) == expected


@pytest.mark.parametrize("text", HOSTILE)
@pytest.mark.parametrize("op", ["=", "contains", "starts_with", "ends_with"])
def test_a_value_stays_text(warehouse, op, text):
    assert kept(warehouse, "Name", op, text, cust=[[n, name, "DE", 0] for n, name in enumerate(HOSTILE)]) == {text}


@pytest.mark.parametrize(
    ("value", "offsets"),
    [
        ({"unit": "day", "count": 2}, {-1, 0}),
        ({"unit": "day", "count": 2, "include_current": False}, {-2, -1}),
        ({"unit": "day", "count": 2, "direction": "future"}, {0, 1}),
        ({"unit": "week", "count": 1, "direction": "future", "includeCurrent": False}, set(range(1, 8))),
        ({"unit": "week", "count": 1, "calendar": True}, lambda weekday: range(-weekday, 7 - weekday)),
        ({"unit": "week", "count": 1, "calendar": True, "toDate": True}, lambda weekday: range(-weekday, 1)),
        ({"unit": "week", "count": 1, "calendar": True, "include_current": False}, lambda w: range(-7 - w, -w)),
    ],
)
def test_relative_dates(warehouse, value, offsets):
    today = date.fromisoformat(str(warehouse.load({}).engine.rows("SELECT CURRENT_DATE")[0][0]))
    sales = [[n, 1, 1, str(today + timedelta(days=n)), 1, 1] for n in range(-14, 15)]
    offsets = offsets(today.weekday()) if callable(offsets) else offsets
    assert kept(warehouse, "Day", "relative", value, sales=sales) == {str(today + timedelta(days=n)) for n in offsets}
