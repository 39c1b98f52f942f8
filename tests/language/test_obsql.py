import random
import re

import pytest

import grainwise
from grainwise import limits
from tests.support import CASES, read_yaml
from tests.support.cases import comparable, tables_of
from tests.support.fixture import FIXTURE, fixture_model

ALL = read_yaml(CASES / "obsql.yaml")
REFUSALS = [(sql, code) for code, texts in ALL["refusals"].items() for sql in texts]
MODEL = fixture_model(
    measures={
        "Buyers": {"aggregation": "count_distinct", "expression": "{[Sales].[Cid]}"},
        "Mean": {"aggregation": "avg", "expression": "{[Sales].[Amt]}"},
        "All": {"expression": "{[Sales].[Amt]}", "total": True},
    },
    metrics={
        "Ticket": {"expression": "{[Rev]} / {[Sales Count]}"},
        "Share": {"expression": "{[Rev]} / {[All]}"},
        "Rev Share": {"expression": "{[Share]}"},
        "Place": {"type": "window", "windowFunction": "rank", "measure": "Rev"},
    },
)


@pytest.mark.parametrize("case", ALL["answers"], ids=lambda case: case["sql"])
def test_answer(case, warehouse):
    db = warehouse.load(tables_of(FIXTURE["model"], FIXTURE["data"]))
    result = db.query(MODEL, case["sql"], parameters=case.get("parameters", ()))
    assert comparable(result.rows, ordered=True) == comparable(case["rows"], ordered=True), result.sql
    assert result.columns == case.get("columns", result.columns)


@pytest.mark.parametrize(("sql", "code"), REFUSALS)
def test_refusal(sql, code):
    with pytest.raises(grainwise.Error) as refusal:
        MODEL.compile(sql)
    assert refusal.value.code == code, refusal.value


@pytest.mark.parametrize(
    ("sql", "marked", "hint"),
    [
        ("SELECT Country,\n  Revv", "Revv", "Did you mean 'Rev'?"),
        ("SELECT Cat, rev share", "rev share", 'Write "Rev Share"'),
        ('SELECT Rev WHERE Country = "DE"', '"DE"', "single quotes"),
        ("SELECT Rev\nWHERE Day = 'soon'", "Day", ""),
        ("SELECT Rev, Why", "Why", "Refund"),
        ("SELECT Rev\nWHERE Cat = = 1", "=", ""),
    ],
)
def test_a_problem_points_into_the_sql(sql, marked, hint):
    with pytest.raises(grainwise.Error) as refusal:
        MODEL.compile(sql)
    [problem] = refusal.value.problems
    assert sql.splitlines()[problem.span.line - 1][problem.span.column - 1 :][: problem.span.length] == marked
    assert hint in (problem.hint or "")


@pytest.mark.parametrize(
    ("sql", "code"),
    [
        ("SELECT SUM(Buyers) FROM (SELECT Cat, SUM(Buyers) GROUP BY Cat) t", "NON_ADDITIVE_SUM"),
        ("SELECT SUM(Buyers) FROM (SELECT Cat, Buyers) t", "MEASURE_RECOMPUTED"),
        ("SELECT SUM(c) FROM (SELECT Cat, SUM(Credit) c, SUM(Rev) GROUP BY Cat) t", "FAN_TRAP_RISK"),
        ("SELECT SUM(Rev) FROM (SELECT Cat, SUM(Rev) GROUP BY Cat) t", None),
        ("SELECT SUM(Rev) FROM (SELECT Cat, Rev) t", None),
        ("SELECT SUM(Rev) FROM (SELECT Cat, Rev) a JOIN (SELECT Cat, Country, Qty) b USING (Cat)", "FAN_TRAP_RISK"),
        ("SELECT SUM(Qty) FROM (SELECT Cat, Rev) a JOIN (SELECT Cat, Country, Qty) b USING (Cat)", None),
        ("SELECT SUM(Rev) FROM (SELECT Cat, Rev) a JOIN (SELECT Cat, Name, Qty) b USING (Cat) GROUP BY Name", None),
    ],
)
def test_a_sum_of_rows_that_do_not_add_up_says_so(sql, code):
    assert [problem.code for problem in MODEL.compile(sql).warnings][:1] == ([code] if code else [])


@pytest.mark.parametrize(
    ("sql", "warns"),
    [
        ("SELECT Sales.Qty / 2 FROM model", True),
        ("SELECT Cat, SUM(Rev) FROM model WHERE Sales.Qty / 2 > 1 GROUP BY 1", True),
        ("SELECT sum(half) FROM (SELECT Sales.Qty / 2 AS half FROM model) t", True),
        ("SELECT Sales.Qty / 2, SUM(Rev) FROM model GROUP BY 1", False),
        ("SELECT Rev FROM model WHERE Sales.Qty / 2 = 1", False),
        ("SELECT Sales.Qty / 2 * 2, Sales.Qty / 2 % 3, CAST(Sales.Qty / 2 AS int) FROM model", False),
        ("SELECT Sales.Qty / 2.0, div(Sales.Qty, 2) FROM model", False),
    ],
)
def test_a_remainder_is_not_dropped_in_silence_unless_it_makes_bins(sql, warns):
    assert ("REMAINDER_DROPPED" in [problem.code for problem in MODEL.compile(sql).warnings]) == warns


def test_names_that_differ_only_in_case_must_be_exact(db):
    model = fixture_model(measures={"REV": {"expression": "{[Sales].[Qty]}"}})
    assert db.query(model, "SELECT REV, Rev").rows == [(15, 450)]
    with pytest.raises(grainwise.Error, match="AMBIGUOUS_NAME"):
        model.compile("SELECT rev")


def test_text_stays_text(db):
    text = "x'); DROP TABLE sales; --"
    assert db.query(MODEL, "SELECT Name WHERE Name = ?", parameters=[text]).rows == []
    assert db.query(MODEL, 'SELECT Rev AS "a"", 1 AS ""b"').columns == ['a", 1 AS "b']


def test_long_input_is_answered_and_deep_input_refused(db):
    either = " OR ".join(f"Sales.Amt = {n}" for n in range(2_000))
    assert "1999" in MODEL.compile(f"SELECT Rev WHERE {either}").sql
    depth = limits.OBSQL_DEPTH
    assert db.query(MODEL, f"SELECT {'(' * depth}Rev{')' * depth}").rows == [(450,)]
    for deep in (
        f"{'(' * 5000}1{')' * 5000}",
        "NOT " * 5000 + "true",
        "1" + "::int" * 5000 + " = 1",
        "1" + "+1" * 5000,
        "array[" * 25 + "1" + "]" * 25,
        "greatest(1, " * 25 + "Sales.Amt" + ")" * 25 + " = 1",
    ):
        with pytest.raises(grainwise.Error, match="UNSUPPORTED_SQL_FEATURE"):
            MODEL.compile(f"SELECT Rev WHERE {deep}")


def test_reading_that_doubles_with_each_level_ends_at_the_deadline(monkeypatch):
    monkeypatch.setattr(limits, "OBSQL_SECONDS", 0.1)
    with pytest.raises(grainwise.Error, match="QUERY_TOO_COMPLEX"):
        MODEL.compile("SELECT Rev WHERE " + "(" * 28 + "Cat = Name" + ") IN (Cat = Why, Cat = Why)" * 28)


def test_the_keys_of_every_select_are_tested(warehouse):
    data = {**FIXTURE["data"], "prod": FIXTURE["data"]["prod"] * 2}
    db = warehouse.load(tables_of(FIXTURE["model"], data))
    with pytest.raises(grainwise.Error, match="KEY_NOT_UNIQUE"):
        db.query(MODEL, "SELECT Rev + 1 UNION ALL SELECT max(r) FROM (SELECT Cat, Rev r) t")


def test_mutated_sql_compiles_or_is_refused():
    chance = random.Random(3)
    texts = [case["sql"] for case in ALL["answers"]] + [sql for sql, _ in REFUSALS]
    samples = [re.findall(r"\w+|'[^']*'|\"[^\"]*\"|\S", text) for text in texts]
    words = [word for sample in samples for word in sample] + [
        "\0",
        "\ud800",
        "1e999",
        "9" * 5000,
        "$0",
        "NULL",
        "@",
        ":a",
    ]
    compiled = 0
    for _ in range(2_500):
        tokens = list(chance.choice(samples))
        for _ in range(chance.randint(1, 2)):
            at = chance.randrange(len(tokens) + 1)
            donor = chance.choice(samples)
            start = chance.randrange(len(donor))
            tokens[at : at + chance.randint(0, 2)] = chance.choice(
                [[], [chance.choice(words)], donor[start : start + 4]]
            )
        sql = " ".join(tokens)
        try:
            compiled += bool(MODEL.compile(sql, parameters=[chance.choice(["toy", 1, None, [1]])] * sql.count("?")).sql)
        except grainwise.Error as error:
            assert str(error), sql
        except Exception as error:
            raise AssertionError(sql) from error
    assert compiled > 50
