import pytest

import grainwise
from grainwise.service.query import rules
from tests.support.fixture import fixture_model

BIG = {"field": "Rev", "op": ">", "value": 80}
MODEL = fixture_model(
    rules={
        "German": {"condition": {"field": "Country", "op": "=", "value": "DE"}},
        "Known": {"type": "validation", "severity": "error", "condition": {"rule": "German"}},
        "Big": {"type": "eligibility", "grain": ["Name"], "condition": BIG},
        "Calm": {
            "type": "constraint",
            "severity": "info",
            "grain": ["Name"],
            "condition": {"any": [{"rule": "Big"}, {"not": {"field": "Refund", "op": "set"}}]},
        },
        "Odd": {"grain": ["Why"], "condition": BIG},
    }
)


@pytest.mark.parametrize(
    ("name", "rows"),
    [
        ("German", [("DE",)]),
        ("Known", [("FR",), ("US",)]),
        ("Big", [("50%", 110), ("Eve", 90), (None, 150)]),
        # Dee has a refund and no revenue: NULL is no violation.
        ("Calm", [("Ann", 70, 5)]),
    ],
)
def test_findings(db, name, rows):
    outcome = db.evaluate_rule(MODEL, name)
    assert (outcome.result.rows, outcome.count) == (rows, len(rows))


def test_the_limit_cuts_the_sample_and_not_the_count(db):
    outcome = db.evaluate_rule(MODEL, "Big", limit=1)
    assert (len(outcome.result), outcome.count) == (1, 3)


def test_a_rule_that_finds_nothing_still_has_its_columns(db):
    model = fixture_model(rules={"Huge": {"grain": ["Name"], "condition": {**BIG, "value": 10**9}}})
    found = db.evaluate_rule(model, "Huge").to_dict()
    assert (found["columns"], found["rows"]) == (["Name", "Rev"], [])


def test_a_report_carries_on_past_a_rule_that_cannot_run(db):
    report = db.evaluate_rules(MODEL)
    assert report.summary == {"total": 5, "executed": 4, "compiled": 0, "skipped": 0, "failed": 1, "with_findings": 4}
    assert "cannot be split by 'Why'" in report.to_dict()["results"][-1]["error"]
    assert [outcome.name for outcome in db.evaluate_rules(MODEL, severities=["error"]).outcomes] == ["Known"]
    dry = rules.evaluate_rules(None, MODEL.resolved, types=["classification"], executable_only=True)
    assert [outcome.status for outcome in dry.outcomes] == ["compiled", "skipped"]


def test_explaining():
    calm = MODEL.explain_rule("Calm")
    assert (calm["level"], calm["findings"], calm["depends_on"]) == ("aggregate", "violations", ["Big"])
    assert (calm["sql"], sorted(calm["tables"])) == (MODEL.compile(calm["query"]).sql, ["cust", "ret", "sales"])
    statistics = rules.list_rules(MODEL.resolved)["statistics"]
    assert (statistics["by_level"], statistics["not_executable"]) == ({"row": 2, "aggregate": 3}, 1)
    with pytest.raises(grainwise.Error, match="Did you mean 'Calm'"):
        MODEL.compile_rule("Calms")
