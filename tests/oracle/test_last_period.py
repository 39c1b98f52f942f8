"""In a last period that is only half over, a filter to that period gives the row that grouping shows for it."""

from datetime import date, datetime, time, timedelta

import pytest

import grainwise
from tests.support.cases import tables_of

LAST = date.today().replace(day=12)
DAYS = [LAST - timedelta(n) for n in range(800)]
TOTALS = {"YTD": {"grainToDate": "year"}, "Ever": {}}


def before(name, grain):
    offset = {"timeDimension": "Day", "offsetGrain": grain, "comparison": "previousValue"}
    return {"type": "period_over_period", "expression": f"{{[{name}]}}", "periodOverPeriod": offset}


MODEL = {
    "dataObjects": {"Sale": {"code": "sales", "columns": {"Day": {"code": "sold", "abstractType": "date"}}}},
    "dimensions": {"Day": {"dataObject": "Sale", "column": "Day"}},
    "metrics": {
        **{
            name: {"type": "cumulative", "measure": "Sale Count", "timeDimension": "Day", **keys}
            for name, keys in TOTALS.items()
        },
        **{f"{name} a {grain} ago": before(name, grain) for name in TOTALS for grain in ("year", "month", "week")},
    },
}


def ask(warehouse, days, value, dimensions=(), where=()):
    db = warehouse.load(tables_of(MODEL, {"sales": [[day] for day in days]}))
    query = {"select": {"dimensions": [*dimensions], "measures": [value]}, "where": [*where]}
    return db.query(grainwise.parse_model(MODEL), query).rows


def between(first, last):
    return {"field": "Day", "op": "between", "value": [first, last]}


TO_12_FEBRUARY = [date(2025, 2, 12) - timedelta(n) for n in range(800)]


@pytest.mark.parametrize(
    ("value", "grain", "first", "last"),
    [
        ("YTD a year ago", "month", "2025-02-01", "2025-02-28"),
        ("YTD a month ago", "month", "2025-02-01", "2025-02-28"),
        ("YTD a year ago", "quarter", "2025-01-01", "2025-03-31"),
        ("Ever a week ago", "week", "2025-02-10", "2025-02-16"),
        ("Ever a year ago", "year", "2025-01-01", "2025-12-31"),
    ],
)
def test_a_filter_to_the_period_is_its_row(value, grain, first, last, warehouse):
    grouped = dict(ask(warehouse, TO_12_FEBRUARY, value, [f"Day:{grain}"]))
    assert ask(warehouse, TO_12_FEBRUARY, value, where=[between(first, last)]) == [
        (grouped[date.fromisoformat(first)],)
    ]


def test_so_is_a_filter_to_this_month(warehouse):
    this_month = {"field": "Day", "op": "relative", "value": {"unit": "month", "count": 1, "calendar": True}}
    grouped = dict(ask(warehouse, DAYS, "YTD a year ago", ["Day:month"]))
    assert ask(warehouse, DAYS, "YTD a year ago", where=[this_month]) == [(grouped[LAST.replace(day=1)],)]


@pytest.mark.parametrize("last", ["2025-02-12", "2025-02-28", "2025-12-31"])
def test_other_filters_compare_like_with_like(last, warehouse):
    assert ask(warehouse, TO_12_FEBRUARY, "YTD a year ago", where=[between("2025-01-01", last)]) == [(43,)]


def test_so_is_a_month_in_another_time_zone(warehouse):
    column = {"Day": {"code": "sold", "abstractType": "timestamp"}}
    document = {**MODEL, "dataObjects": {"Sale": {"code": "sales", "columns": column}}}
    db = warehouse.load(tables_of(document, {"sales": [[datetime.combine(day, time(20))] for day in TO_12_FEBRUARY]}))
    model = grainwise.parse_model({**document, "settings": {"defaultTimezone": "UTC", "queryTimezone": "Asia/Tokyo"}})
    assert db.query(model, """SELECT "YTD a year ago" FROM model WHERE Day = '2025-02'""").rows == [(60,)]
