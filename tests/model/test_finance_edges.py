"""Where as-of joins and objects without a table meet field policies, `validate` and the export to OSI."""

import pytest

import grainwise
from grainwise.service.server.redaction import redacted
from tests.support import CASES, read_yaml
from tests.support.cases import comparable, merged
from tests.views.test_osi import meaning

DAY = {"abstractType": "date"}
WHOLE = {"abstractType": "int"}
TO_RATE = {"joinType": "many-to-one", "joinTo": "Rate", "columnsFrom": ["currency"], "columnsTo": ["currency"]}
MODEL = {
    "dataObjects": {
        "Invoice": {"code": "invoices", "columns": {"currency": {}, "day": DAY, "amount": WHOLE}},
        "Rate": {"code": "rates", "columns": {"currency": {}, "day": DAY, "ends": DAY, "usd": WHOLE}},
    },
    "dimensions": {"Currency": {"dataObject": "Invoice", "column": "currency"}},
    "measures": {"Billed": {"expression": "{[Invoice].[amount]}"}},
}


@pytest.fixture
def db(tmp_path):
    (tmp_path / "invoices.csv").write_text(
        "currency,day,amount\nEUR,2025-01-05,1\nEUR,2025-01-05,2\nEUR,2025-01-10,3\nEUR,2025-02-01,4\n"
        "EUR,2025-03-01,5\nGBP,2025-03-01,6\nEUR,,7\n"
    )
    (tmp_path / "rates.csv").write_text("currency,day,ends,usd\nEUR,2025-01-10,2025-02-01,2\nEUR,2025-03-01,,3\n")
    with grainwise.connect(str(tmp_path)) as connection:
        yield connection


def with_rates(join):
    measures = {"Dollars": {"expression": "{[Invoice].[amount]} * {[Rate].[usd]}"}}
    return merged(MODEL, {"dataObjects": {"Invoice": {"joins": [TO_RATE | join]}}, "measures": measures})


@pytest.mark.parametrize(
    ("join", "count"),
    [
        ({"asOf": {"column": "day", "from": "day"}}, 3),
        ({"asOf": {"column": "day", "from": "day", "to": "ends"}}, 4),
        ({"asOf": {"column": "day", "from": "day"}, "columnsFrom": [], "columnsTo": []}, 2),
        ({"asOf": {"column": "day", "from": "day"}, "required": True}, 3),
    ],
)
def test_validate_counts_the_rows_in_no_period(db, join, count):
    found = db.validate(grainwise.parse_model(with_rates(join)), warnings=True)
    [orphans] = [problem for problem in found if problem.code == "ORPHAN_ROWS"]
    assert orphans.message.startswith(f"{count} rows of 'Invoice' lie in no period of 'Rate'")


LATEST = {"asOf": {"column": "day", "from": "day"}}
PRODUCT = "{[Invoice].[amount]} * {[Rate].[usd]}"
IN_EUROS = "{[Invoice].[currency]} = 'EUR'"


def converted(formula=PRODUCT, join=LATEST, **adds):
    return grainwise.parse_model(merged(with_rates(join), {"measures": {"Dollars": {"expression": formula}}, **adds}))


@pytest.mark.parametrize("formula", [PRODUCT, f"CASE WHEN {IN_EUROS} THEN {{[Invoice].[amount]}} ELSE {PRODUCT} END"])
def test_a_row_with_no_rate_is_refused_with_an_example(db, formula):
    with pytest.raises(grainwise.Error, match="currency = GBP, day = 2025-03-01 lies in no period") as raised:
        db.query(converted(formula), "SELECT Dollars FROM model WHERE Currency = 'GBP'")
    assert [problem.code for problem in raised.value.problems] == ["PERIOD_MISSING"]


def test_a_restricted_caller_gets_no_example(db):
    model = converted(access={"fields": [{"hide": ["Rate.ends"]}]}).as_caller({})
    with pytest.raises(grainwise.Error, match="could not answer"):
        db.query(model, "SELECT Dollars FROM model")


@pytest.mark.parametrize(
    ("changes", "total"),
    [
        ({"formula": "{[Invoice].[amount]} * coalesce({[Rate].[usd]}, 1)"}, 45),
        ({"formula": f"CASE WHEN {IN_EUROS} AND {{[Invoice].[amount]}} > 2 THEN {PRODUCT} END"}, 29),
        ({"formula": "CASE WHEN {[Rate].[usd]} = 2 THEN {[Invoice].[amount]} END"}, 7),
        ({"join": LATEST | {"required": True}}, 29),
        ({"filters": [{"dataObject": "Invoice", "column": "amount", "operator": "in", "values": [3, 4, 5, 7]}]}, 29),
    ],
)
def test_the_ways_past_a_missing_rate(db, changes, total):
    assert comparable(db.query(converted(**changes), "SELECT Dollars FROM model").rows) == [(total,)]


def test_a_dimension_shows_a_row_with_no_rate_under_null(db):
    model = converted(dimensions={"Rate": {"dataObject": "Rate", "column": "usd"}})
    assert dict(db.query(model, "SELECT Rate, Billed FROM model").rows) == {2: 7, 3: 5, None: 16}


def seen(sql, verb):
    adds = {
        "dataObjects": {"Own": {"sql": sql, "columns": {"x": {}}}},
        "dimensions": {"X": {"dataObject": "Own", "column": "x"}},
        "access": {"fields": [{verb: ["Invoice.amount"]}]},
    }
    return grainwise.parse_model(merged(MODEL, adds)).as_caller({})


@pytest.mark.parametrize("verb", ["hide", "mask"])
@pytest.mark.parametrize(
    "sql",
    [
        "SELECT amount AS x FROM invoices",
        'SELECT amount, CAST("AMOUNT" AS TEXT) AS x FROM invoices',
        "SELECT currency AS x FROM invoices WHERE amount > 5",
        "SELECT usd AS x FROM rates UNION ALL SELECT amount FROM invoices",
    ],
)
def test_sql_that_computes_with_a_secret_is_closed(db, sql, verb):
    with pytest.raises(grainwise.Error, match="may not see"):
        db.query(seen(sql, verb), "SELECT X")


@pytest.mark.parametrize("items", ["currency AS x", "currency AS x, i.amount"])
def test_sql_that_only_passes_a_secret_on_stays_open(db, items):
    assert comparable(db.query(seen(f"SELECT {items} FROM invoices i", "hide"), "SELECT X").rows) == [
        ("EUR",),
        ("GBP",),
    ]


def test_osi_has_no_metric_that_other_tools_would_misread():
    totals = {
        "query": {"select": {"dimensions": ["Currency"], "measures": ["Billed"]}},
        "columns": {"Currency": {"primaryKey": True}, "Billed": WHOLE, "Twice": {"expression": "{Billed} * 2"}},
    }
    adds = {"dataObjects": {"Totals": totals}, "measures": {"Most": {"expression": "{[Totals].[Billed]}"}}}
    model = grainwise.parse_model(merged(with_rates({"asOf": {"column": "day", "from": "day"}}), adds))
    left_out = [text.split()[0] for text in model.to_osi().warnings if "is no OSI metric" in text]
    assert left_out == ["'Dollars'", "'Most'"]


@pytest.mark.parametrize("name", ["as-of", "query-objects", "shared-and-until", "parameters", "funnels", "own-grains"])
def test_an_export_to_osi_imports_as_the_same_model(name):
    document = next(iter(read_yaml(CASES / "answers" / f"{name}.yaml").values()))["model"]
    model = grainwise.parse_model(document)
    again = grainwise.parse_osi(model.to_osi().output_yaml)
    assert meaning(again) == meaning(model)


def test_a_restricted_caller_is_told_the_values_of_the_parameters(db):
    adds = {"parameters": {"Up": {"type": "int"}}, "metrics": {"Raised": {"expression": "{[Billed]} * {$Up}"}}}
    result = db.query(grainwise.parse_model(merged(MODEL, adds)), "SELECT Raised FROM model WHERE Up = 2")
    assert redacted(result.to_dict())["parameters"] == {"Up": 2}
