import pytest

import grainwise
from grainwise.service.query.matching import Domain
from grainwise.service.query.values import search_values
from tests.support.fixture import fixture_model

MODEL = fixture_model()
HIDDEN = fixture_model(dimensions={"Name": {"valueSearch": False}, "Twin": {"dataObject": "Cust", "column": "Name"}})


def matches(found):
    return [(match.value, match.match) for match in found.values]


def test_listing_and_ranges(db):
    found = db.search_values(MODEL, "Country", limit=2)
    assert (matches(found), found.truncated) == ([("DE", "listed"), ("FR", "listed")], True)
    late = [{"field": "Why", "op": "=", "value": "late"}]
    assert [match.value for match in db.search_values(MODEL, "Name", where=late).values] == ["Ann", "Dee"]
    span = db.search_values(MODEL, "Month").to_dict()
    assert (span["minimum"], span["maximum"], span["values"]) == ("2023-01-01", "2024-05-01", [])


@pytest.mark.parametrize("domain", [10, 2])
@pytest.mark.parametrize(
    ("text", "expected"),
    [("ANN", [("Ann", "exact")]), ("e", [("Eve", "prefix"), ("Dee", "contains")]), ("%", [("50%", "contains")])],
)
def test_search_gives_the_same_on_a_small_and_a_large_domain(db, domain, text, expected):
    found = search_values(db.source, MODEL.resolved, "Name", text, fuzzy_domain=domain)
    assert (matches(found), bool(found.warnings)) == (expected, domain == 2)


def test_near_misses(db):
    assert matches(db.search_values(MODEL, "Why", "brokn")) == [("broken", "fuzzy")]


@pytest.mark.parametrize(
    ("args", "code"),
    [
        (["Name"], "VALUE_SEARCH_DISABLED"),
        (["Day", "2024"], "VALUE_SEARCH_NOT_SUPPORTED"),
        (["Rev"], "UNKNOWN_DIMENSION"),
    ],
)
def test_refusals(db, args, code):
    with pytest.raises(grainwise.Error, match=code):
        db.search_values(HIDDEN, *args)


@pytest.mark.parametrize(
    ("sql", "suggested"),
    [
        ("SELECT Rev WHERE Country = 'de'", [("DE",)]),
        ("SELECT Cat, Rev WHERE Cust.Name LIKE 'ann%'", [("Ann",)]),
        ("SELECT Rev WHERE Cat IN ('toy', 'books')", [("book",)]),
        ("SELECT Cat, Rev WHERE Cat IN ('toy', 'Book', 'food')", [("book",)]),
        (
            "{select: {measures: [Rev, Refund]}, where: [{field: Why, op: '=', value: Late}], allowPartialFilters: true}",
            [("late",)],
        ),
        ("SELECT Rev WHERE Country = 'FR' AND Cat = 'toy'", []),
        ("SELECT Rev - SUM(Rev) FILTER (WHERE Cat = 'toys') FROM model", [("toy",)]),
        ("SELECT Rev - SUM(Rev) FILTER (WHERE Cat = 'toy') FROM model", []),
        ("SELECT 1 + count(CASE WHEN Country IN ('FR', 'de') THEN Name END) FROM model", [("DE",)]),
        ("SELECT Name FROM model WHERE Name NOT IN (SELECT Name FROM model WHERE Country = 'de')", [("DE",)]),
        ("SELECT count(*) FROM (SELECT Name, Rev FROM model WHERE Cat = 'Book') t", [("book",)]),
    ],
)
def test_a_filter_that_matches_nothing_suggests_real_values(db, sql, suggested):
    warnings = db.query(MODEL, sql).warnings
    assert [problem.suggestions for problem in warnings if problem.code == "FILTER_MATCHES_NOTHING"] == suggested


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT SUM(Rev) FILTER (WHERE Cat = 'toys') FROM model",
        "SELECT Rev WHERE Cat = 'toy' AND Sales.Qty < -99",
        "SELECT round(SUM(Rev) / 2) FROM model WHERE Cat = 'toy'",
    ],
)
def test_a_second_call_looks_nothing_up_and_warns_alike(db, sql, monkeypatch):
    first = db.query(MODEL, sql)
    monkeypatch.setattr(Domain, "values", lambda *_: pytest.fail("looked up again"))
    assert db.query(MODEL, sql).warnings == first.warnings


def test_one_callers_look_up_never_serves_another(db):
    model = fixture_model(access={"rows": [{"dataObject": "Cust", "column": "Country", "attribute": "country"}]})
    sql = "SELECT SUM(Rev) FILTER (WHERE Country = 'zzzz') FROM model"
    for country in ("DE", "US"):
        [problem] = db.query(model.as_caller({"country": country}), sql).warnings
        assert problem.hint == f"Its values are {country!r}."


@pytest.mark.parametrize("field", ["Name", "Cust.Name", "Twin"])
def test_hidden_values_are_never_suggested(db, field):
    assert db.query(HIDDEN, f"SELECT Rev WHERE {field} = 'ann'").warnings == []


def test_the_models_filters_hide_values(db):
    model = fixture_model(filters=[{"dataObject": "Cust", "column": "Country", "value": "US", "enforce": "always"}])
    assert matches(db.search_values(model, "Name")) == [("50%", "listed")]
    [problem] = db.query(model, "SELECT Rev WHERE Name = 'ann'").warnings
    assert "Ann" not in str(problem)


def test_a_filter_that_keeps_two_spellings_apart_says_so_on_every_call(tmp_path):
    (tmp_path / "sale.csv").write_text("id,region,amount\n1,North,5\n2,NORTH,6\n3,South,7\n")
    with grainwise.connect(tmp_path) as db:
        model = db.draft_model()
        for _ in range(2):
            warnings = db.query(model, "SELECT sum(sale.amount) FROM model WHERE sale.region = 'North'").warnings
            [problem] = [problem for problem in warnings if problem.code == "VALUES_ALIKE"]
            assert "tells 'North' from 'NORTH'" in problem.message
