"""`until` and conversions on random rows, against their definitions written out as loops."""

import random
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from itertools import product

import pytest

import grainwise
from grainwise.planner.hints import RULES
from tests.oracle.compare import switched_off
from tests.oracle.evaluator.periods import add, start_of
from tests.support import automatic
from tests.support.cases import comparable, tables_of

COLUMNS = {
    "User": {"code": "who", "abstractType": "int"},
    "Kind": {"code": "kind", "abstractType": "int"},
    "Start": {"code": "starts", "abstractType": "date"},
    "End": {"code": "ends", "abstractType": "date"},
    "Fee": {"code": "fee", "abstractType": "decimal"},
}
BASE = {
    "dataObjects": {"Event": {"code": "events", "columns": COLUMNS}},
    "dimensions": {name: {"dataObject": "Event", "column": name} for name in COLUMNS},
    "measures": {
        "Users": {"aggregation": "count_distinct", "expression": "{[Event].[User]}"},
        "Fees": {"expression": "{[Event].[Fee]}"},
        "Mean Fee": {"aggregation": "avg", "expression": "{[Event].[Fee]}"},
        "Paying": {"aggregation": "count", "expression": "{[Event].[Fee]}"},
        **{
            f"Kind {n}": {"aggregation": "count", "expression": f"CASE WHEN {{[Event].[Kind]}} = {n} THEN 1 END"}
            for n in range(3)
        },
    },
}


def random_rows(rng):
    rows = []
    for _ in range(70):
        start = date(2024, 1, 25) + timedelta(rng.randrange(70))
        end = rng.choice([None, start, start + timedelta(rng.randrange(60)), add(start.replace(day=1), 1, "month")])
        fee = rng.choice([None, Decimal("0.00"), Decimal("0.10"), Decimal("-0.10"), Decimal("19.99")])
        rows.append([rng.randrange(5), rng.randrange(3), start, end, fee])
    return rows


def brief_rows(rng):
    """Rows of a few days, so that a series often has none open. Some lack a value, or end before they start."""
    rows = random_rows(rng)
    for row in rows:
        row[3] = row[2] + timedelta(rng.randrange(-10, 25)) if rng.random() < 0.95 else None
        if rng.random() < 0.2:
            row[rng.choice([0, 2])] = None
    return rows


def under_each_rule(db, model, query):
    """The answer, which must be the same with every rule, with none, and with each of those for events off."""
    answers = {}
    # Without their counts, tables are taken to be large enough for every rule.
    for off in ((), RULES, ("net_changes", "match_funnels"), ("filter_in_place",)):
        with switched_off(("row_counts", *off)):
            if (sql := db.compile(model, query).sql) not in answers:
                answers[sql] = comparable(db.query(model, query).rows)
    first, *others = answers.values()
    for sql, rows in answers.items():
        assert rows == first, sql
    assert others or db.dialect in ("clickhouse", "postgres"), "no rule applied"
    return first


def ask(warehouse, rows, metric, dimensions):
    model = grainwise.parse_model({**BASE, "metrics": {"It": {"timeDimension": "Start", **metric}}})
    db = warehouse.load(tables_of(BASE, {"events": rows}))
    return under_each_rule(db, model, {"select": {"dimensions": dimensions, "measures": ["It"]}})


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("grain", ["day", "week", "month", "quarter"])
def test_until(seed, grain, warehouse):
    rows = random_rows(random.Random(seed))
    days = [day for row in rows for day in row[2:4] if day]
    wanted = []
    period = start_of(min(days), grain)
    while period <= max(days):
        last = add(period, 1, grain) - timedelta(1)
        for kind in range(3):
            users = {who for who, of, start, end, _ in rows if of == kind and start <= last and (not end or end > last)}
            if users:
                wanted.append((kind, period, len(users)))
        period = last + timedelta(1)
    metric = {"type": "cumulative", "measure": "Users", "until": "End"}
    assert ask(warehouse, rows, metric, ["Kind", f"Start:{grain}"]) == comparable(wanted)


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("steps", [[1], [1, 2], [0], [1, 1], [0, 1], [1, 2, 1]])
def test_conversion(seed, steps, warehouse):
    rows = random_rows(random.Random(seed))

    def converts(user, first):
        kinds = [0, *steps]
        choices = ([start for who, of, start, *_ in rows if (who, of) == (user, kind)] for kind in steps)
        for later in product(*choices):
            days = [first, *later]
            gaps = [(days[n + 1] - days[n]).days - (kinds[n] == kinds[n + 1]) for n in range(len(steps))]
            if min(gaps) >= 0 and (days[-1] - first).days <= 21:
                return True
        return False

    wanted = {start_of(row[2], "month"): 0 for row in rows if row[1] == 0}
    for who, kind, start, *_ in rows:
        if kind == 0 and converts(who, start):
            wanted[start_of(start, "month")] += 1
    metric = {"type": "conversion", "measure": "Kind 0", "entity": "User", "then": [f"Kind {n}" for n in steps]}
    metric |= {"within": {"count": 3, "unit": "week"}, "calculation": "count"}
    assert any(wanted.values())
    assert ask(warehouse, rows, metric, ["Start:month"]) == comparable(wanted.items())


@pytest.mark.parametrize(
    "flag",
    [
        "CASE WHEN {kind} = {n} THEN 1 ELSE 0 END",
        "CASE WHEN {kind} <> {n} THEN 0 ELSE 1 END",
        "1 - least(abs({kind} - {n}), 1)",
    ],
)
def test_a_sum_of_flags_has_the_events_of_a_count(flag, warehouse):
    sums = {f"Sum {n}": {"expression": flag.format(kind="{[Event].[Kind]}", n=n)} for n in range(2)}
    funnel = {"type": "conversion", "entity": "User", "timeDimension": "Start", "within": {"count": 4, "unit": "day"}}
    metrics = {f"By {of}": {**funnel, "measure": f"{of} 0", "then": [f"{of} 1"]} for of in ("Sum", "Kind")}
    model = grainwise.parse_model({**BASE, "measures": BASE["measures"] | sums, "metrics": metrics})
    db = warehouse.load(tables_of(BASE, {"events": random_rows(random.Random(0))}))
    summed, counted = (under_each_rule(db, model, f'SELECT "Start:week", "{name}" FROM model') for name in metrics)
    assert summed == counted


OPEN = {
    f"Open {name}": {"type": "cumulative", "measure": name, "timeDimension": "Start", "until": "End"}
    for name in ("Fees", "Mean Fee", "Paying", "Event Count")
}


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("grain", ["day", "week", "month"])
@pytest.mark.parametrize("shown", [None, (date(2024, 3, 1), date(2024, 3, 20))])
def test_sums_and_counts_until(seed, grain, shown, warehouse):
    rows = brief_rows(random.Random(seed))
    days = [day for row in rows for day in row[2:4] if day]
    first, final = shown or (min(days), date.max)
    wanted = []
    period = start_of(first, grain)
    while period <= min(final, max(days)):
        last = min(add(period, 1, grain) - timedelta(1), final)
        for user in {row[0] for row in rows}:
            mine = [row[2:] for row in rows if row[0] == user and row[2]]
            if fees := [fee for start, end, fee in mine if start <= last and (not end or end > last)]:
                paid = [fee for fee in fees if fee is not None]
                amounts = (sum(paid), sum(paid) / len(paid)) if paid else (None, None)
                wanted.append((user, period, *amounts, len(paid), len(fees)))
        period = add(period, 1, grain)
    query = {"select": {"dimensions": ["User", f"Start:{grain}"], "measures": [*OPEN]}}
    if shown:
        query["where"] = [{"field": "Start", "op": "between", "value": [str(day) for day in shown]}]
    db = warehouse.load(tables_of(BASE, {"events": rows}))
    model = grainwise.parse_model({**BASE, "metrics": OPEN})
    assert under_each_rule(db, model, query) == comparable(wanted)
    with switched_off(["row_counts"]):
        assert "from what starts and ends" in db.compile(model, query).plan_text


def earlier(name, comparison):
    offset = {"timeDimension": "Start", "offsetGrain": "month", "comparison": comparison}
    return {"type": "period_over_period", "expression": f"{{[{name}]}}", "periodOverPeriod": offset}


FUNNEL = {"type": "conversion", "entity": "User", "timeDimension": "Start", "then": ["Kind 1"]}
BUILT_ON = {
    **OPEN,
    "Before": earlier("Open Fees", "previousValue"),
    "Growth": earlier("Open Event Count", "difference"),
    "Per User": {"type": "reaggregate", "measure": "Open Fees", "per": ["User"], "aggregation": "max"},
    "Place": {"type": "window", "windowFunction": "rank", "measure": "Open Fees"},
    "Rate": {**FUNNEL, "measure": "Kind 0", "within": {"count": 4, "unit": "day"}},
    "Ever": {**FUNNEL, "measure": "Users", "calculation": "count"},
    "Won": {**FUNNEL, "measure": "Fees", "calculation": "count", "within": {"count": 1, "unit": "month"}},
    "Won So Far": {"type": "cumulative", "measure": "Won", "timeDimension": "Start"},
    "Users So Far": {"type": "cumulative", "measure": "Ever", "timeDimension": "Start"},
    "More Won": earlier("Ever", "difference"),
}


@pytest.mark.parametrize("kind", ["date", "timestamp"])
@pytest.mark.parametrize(
    "sql",
    [
        'SELECT Kind, "Start:day", Before FROM model',
        'SELECT Kind, "Start:month", Growth, Fees FROM model WHERE "User" > 1',
        'SELECT "Start:week", "Per User" FROM model',
        'SELECT Kind, "Start:month", Place FROM model',
        'SELECT Kind, "Start:month", "Open Fees", Rate FROM model GROUP BY ROLLUP (Kind, "Start:month")',
        'SELECT "User", "Start:week", Rate, Ever, Won FROM model WHERE Fee > 0',
        'SELECT "User", "Start:week", "Won So Far", "Users So Far" FROM model',
        'SELECT "User", "Start:month", "More Won" FROM model',
    ],
)
def test_no_rule_changes_what_is_built_on_them(sql, kind, warehouse):
    rng = random.Random(0)
    rows = brief_rows(rng)
    if kind == "timestamp":
        for row in rows:
            row[2:4] = [day and datetime.combine(day, time(rng.choice([0, 9]))) for day in row[2:4]]
    dates = {name: {**COLUMNS[name], "abstractType": kind} for name in ("Start", "End")}
    document = {**BASE, "dataObjects": {"Event": {"code": "events", "columns": COLUMNS | dates}}, "metrics": BUILT_ON}
    db = warehouse.load(tables_of(document, {"events": rows}))
    assert under_each_rule(db, grainwise.parse_model(document), sql)


@pytest.mark.parametrize("declared", ["float", "decimal"])
def test_a_float_that_has_ended_leaves_nothing_behind(declared, warehouse):
    fee = {"Fee": {"code": "fee", "abstractType": "float"}}
    stored = {**BASE, "dataObjects": {"Event": {"code": "events", "columns": COLUMNS | fee}}}
    rows = [[1, 0, date(2024, 1, 1), date(2024, 2, 1), 1e18], [1, 0, date(2024, 1, 1), None, 0.5]]
    db = warehouse.load(tables_of(stored, {"events": rows}))
    fee["Fee"]["abstractType"] = declared
    model = grainwise.parse_model({**stored, "metrics": OPEN})
    with switched_off(["row_counts"]):
        assert db.query(model, 'SELECT "Start:month", "Open Fees" FROM model').rows[-1][1] == 0.5


def whole_numbers(*names):
    return {name: {"code": name.lower(), "abstractType": "int", "primaryKey": name == "Id"} for name in names}


JOINED = {
    **BASE,
    "dataObjects": {
        "Person": {"code": "people", "columns": whole_numbers("Id", "Team")},
        "Event": {
            "code": "events",
            "columns": COLUMNS,
            "joins": [{"joinType": "many-to-one", "joinTo": "Person", "columnsFrom": ["User"], "columnsTo": ["Id"]}],
        },
        "Badge": {
            "code": "badges",
            "columns": whole_numbers("Owner", "Colour"),
            "joins": [
                {"joinType": "many-to-one", "joinTo": "Person", "columnsFrom": ["Owner"], "columnsTo": ["Id"]}
                | {"bidirectional": True}
            ],
        },
    },
    "dimensions": {
        **BASE["dimensions"],
        "Team": {"dataObject": "Person", "column": "Team"},
        "Colour": {"dataObject": "Badge", "column": "Colour"},
    },
    "metrics": BUILT_ON,
}


@pytest.mark.parametrize("dimension", ["Team", "Colour"])
def test_a_policy_is_as_if_the_other_rows_were_not_there(dimension, warehouse):
    rows = brief_rows(random.Random(1))
    people = [[0, 1], [1, 1], [2, 2], [3, 3]]
    badges = [[0, 1], [0, 1], [0, 2], [2, 2]]
    query = f'SELECT {dimension}, "Start:week", "Open Fees", Won FROM model'

    policy = {"rows": [{"dataObject": "Person", "column": "Team", "attribute": "team"}]}
    restricted = grainwise.parse_model({**JOINED, "access": policy}).as_caller({"team": [1, 2]})
    db = warehouse.load(tables_of(JOINED, {"events": rows, "people": people, "badges": badges}))
    seen = under_each_rule(db, restricted, query)

    theirs = [row for row in rows if row[0] in (0, 1, 2)]
    db = warehouse.load(tables_of(JOINED, {"events": theirs, "people": people[:3], "badges": badges}))
    assert seen and seen == comparable(db.query(grainwise.parse_model(JOINED), query).rows)


@pytest.mark.parametrize("warehouse", ["duckdb"], indirect=True)
def test_automatic_rollups_change_nothing(warehouse, tmp_path):
    path = tmp_path / "events.duckdb"
    path.write_bytes(warehouse.load(tables_of(BASE, {"events": brief_rows(random.Random(0))})).engine.path.read_bytes())
    model = grainwise.parse_model({**BASE, "metrics": BUILT_ON})
    queries = [
        f'SELECT "Start:week", {value} FROM model {where}'
        for value in ("Rate", "Won", "Ever", '"Open Fees"')
        for where in ("", 'WHERE "User" > 1')
    ]
    with automatic.every_rollup_pays(), switched_off(["row_counts"]), grainwise.connect(path) as db:
        with automatic.switched_off():
            wanted = [comparable(db.query(model, query).rows) for query in queries]
        results = [db.query(model, query) for query in queries * 2]
        assert [comparable(result.rows) for result in results] == wanted * 2
        assert any(result.compiled.automatic_rollups for result in results)
