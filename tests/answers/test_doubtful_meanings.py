"""Where a name or a rule could mislead, the answer is the one that was meant, or a refusal."""

import duckdb
import pytest

import grainwise

TWO_FACTS = """
dataObjects:
  A: {code: a, columns: {id: {abstractType: int, primaryKey: true}}}
  S:
    code: s
    columns:
      id: {abstractType: int}
      amount: {abstractType: float}
      yr: {abstractType: int}
      fx: {abstractType: float}
      rate: {abstractType: float, numClass: non-additive}
      override: {abstractType: float}
      day: {abstractType: date}
      capped: {expression: "least({amount}, 60)", abstractType: float}
      large: {expression: "{amount} > 90", abstractType: boolean}
    joins: &to_a [{joinType: many-to-one, joinTo: A, columnsFrom: [id], columnsTo: [id]}]
  R: {code: r, columns: {id: {abstractType: int}, amount: {abstractType: float}, yr: {abstractType: int}}, joins: *to_a}
measures:
  X: {anchor: A, expression: "FORMULA"}
"""


@pytest.fixture
def database(tmp_path):
    def opened(sql):
        with duckdb.connect(tmp_path / "data.duckdb") as connection:
            connection.execute(sql)
        return grainwise.connect(tmp_path / "data.duckdb")

    return opened


def asked(db, model, query):
    try:
        return db.query(grainwise.parse_model(model), query).rows
    except grainwise.Error as error:
        return error.code


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("{[S].[amount]} / {[S].[rate]} - {[R].[amount]}", [(145,)]),
        ("{[S].[amount]} / {[S].[fx]} - {[R].[amount]}", "NOT_AN_AMOUNT"),
        ("CASE WHEN {[S].[yr]} >= 2024 THEN {[S].[amount]} ELSE 0 END - {[R].[amount]}", [(195,)]),
        ("CASE WHEN {[S].[override]} IS NULL THEN {[S].[amount]} ELSE 0 END - {[R].[amount]}", [(95,)]),
        ("coalesce({[S].[override]}, {[S].[amount]}) - {[R].[amount]}", [(245,)]),
        ("CASE WHEN {[S].[yr]} <= {[R].[yr]} THEN {[S].[amount]} ELSE 0 END", "NOT_AN_AMOUNT"),
    ],
)
def test_a_formula_over_two_facts_adds_up_no_year_or_rate(database, formula, expected):
    sql = """CREATE TABLE a AS SELECT 1 AS id; CREATE TABLE r AS SELECT 1 AS id, 5.0 AS amount, 2024 AS yr;
        CREATE TABLE s AS SELECT *, fx AS rate FROM (VALUES (1, 100.0, 2023, 1.0, NULL), (1, 200.0, 2024, 4.0, 150.0)) t(id, amount, yr, fx, override)"""
    with database(sql) as db:
        assert asked(db, TWO_FACTS.replace("FORMULA", formula), "SELECT X") == expected


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("abs({[S].[amount]}) - {[R].[amount]}", [(118,)]),
        ("abs(2 * {[S].[amount]}) - abs({[R].[amount]})", [(248,)]),
        ("greatest({[S].[amount]}, 0) - {[R].[amount]}", [(88,)]),
        ("coalesce(least(0, {[S].[amount]}), 0) - {[R].[amount]}", [(-42,)]),
        ("round({[S].[amount]} / 65) - {[R].[amount]}", [(-10,)]),
        ("CASE WHEN {[S].[amount]} > 0 THEN {[S].[amount]} END - {[R].[amount]}", [(88,)]),
        ("CASE WHEN {[S].[amount]} < 0 THEN -{[S].[amount]} ELSE 0 END - {[R].[amount]}", [(18,)]),
        ("CASE WHEN {[S].[yr]} = 2023 THEN {[S].[amount]} ELSE 0 END - {[R].[amount]}", [(88,)]),
        ("abs(coalesce({[S].[amount]}, 0)) - {[R].[amount]}", [(118,)]),
        ("{[S].[capped]} - {[R].[amount]}", [(18,)]),
        ("CASE WHEN {[S].[large]} THEN {[S].[amount]} END - {[R].[amount]}", [(88,)]),
        ("abs({[S].[amount]} - {[R].[amount]})", [(72,)]),
        ("CASE WHEN {[S].[amount]} > {[R].[amount]} THEN 1 ELSE 0 END", [(1,)]),
        ("CASE WHEN {[S].[amount]} IS NULL THEN 0 ELSE {[S].[amount]} END - {[R].[amount]}", [(58,)]),
        ("CASE WHEN {[S].[amount]} > 0 THEN 14 * {[R].[amount]} / {[S].[amount]} END", [(1,)]),
        ("CASE WHEN {[S].[amount]} > 0 THEN {[S].[amount]} - {[R].[amount]} END", "NOT_AN_AMOUNT"),
        ("CASE WHEN {[S].[amount]} > 80 THEN 1 ELSE 0 END", "NOT_AN_AMOUNT"),
        ("CASE WHEN {[S].[amount]} > 80 THEN {[S].[amount]} END - {[R].[amount]}", "NOT_AN_AMOUNT"),
        ("least({[S].[amount]}, 50) - {[R].[amount]}", "NOT_AN_AMOUNT"),
        ("sign({[S].[amount]}) * {[R].[amount]}", "NOT_AN_AMOUNT"),
        ("{[R].[amount]} / abs({[S].[amount]})", "NOT_AN_AMOUNT"),
    ],
)
def test_a_function_of_one_facts_amount_goes_row_by_row_or_is_refused(database, formula, expected):
    sql = """CREATE TABLE a AS FROM (VALUES (1), (2)) t(id);
        CREATE TABLE r AS FROM (VALUES (1, 5.0, 2024), (2, 7.0, 2024)) t(id, amount, yr);
        CREATE TABLE s AS FROM (VALUES (1, 100.0, 2023), (1, -30.0, 2024)) t(id, amount, yr)"""
    with database(sql) as db:
        assert asked(db, TWO_FACTS.replace("FORMULA", formula), "SELECT X") == expected


def test_a_duration_between_two_measures_goes_by_real_time(database):
    model = """
    settings: {queryTimezone: America/New_York}
    dataObjects: {Job: {code: job, columns: {id: {abstractType: int}, a: {abstractType: timestamp_tz}, b: {abstractType: timestamp_tz}}}}
    dimensions: {Id: {dataObject: Job, column: id}}
    measures: {Began: {aggregation: min, expression: "{[Job].[a]}"}, Ended: {aggregation: max, expression: "{[Job].[b]}"}}
    metrics: {Took: {expression: "date_diff('minute', {[Began]}, {[Ended]})"}}"""
    sql = """CREATE TABLE job (id INT, a TIMESTAMPTZ, b TIMESTAMPTZ); INSERT INTO job VALUES
        (1, '2024-03-10 06:30+00', '2024-03-10 07:30+00'), (2, '2024-11-03 05:50+00', '2024-11-03 06:10+00')"""
    with database(sql) as db:
        assert asked(db, model, "SELECT Id, Took ORDER BY 1") == [(1, 60), (2, 20)]


def test_a_sparse_fact_with_a_default_does_not_blank_a_comparison(database):
    model = """
    dataObjects:
      Days: {code: days, columns: {day: {abstractType: date}}}
      Sale: {code: sale, columns: &own {day: {abstractType: date}, amt: {abstractType: int}}, joins: &by_day [{joinType: many-to-one, joinTo: Days, columnsFrom: [day], columnsTo: [day]}]}
      Refund: {code: refund, columns: *own, joins: *by_day}
    dimensions: {Month: {dataObject: Days, column: day, timeGrain: month}}
    measures: {Sales: {expression: "{[Sale].[amt]}"}, Refunds: {expression: "{[Refund].[amt]}", defaultValue: 0}}
    metrics:
      Change: {type: period_over_period, expression: "{[Sales]} - {[Refunds]}", periodOverPeriod: {timeDimension: Month, offsetGrain: month, comparison: difference}}"""
    sql = """CREATE TABLE sale AS FROM (VALUES (DATE '2024-01-01', 100), ('2024-02-01', 110), ('2024-03-01', 130)) t(day, amt);
        CREATE TABLE days AS SELECT day FROM sale; CREATE TABLE refund AS SELECT DATE '2024-02-01' AS day, 5 AS amt"""
    with database(sql) as db:
        assert [change for _, change in asked(db, model, "SELECT Month, Change ORDER BY 1")] == [None, 5, 25]


def test_a_table_whose_year_is_not_its_dates_is_not_taken_for_a_calendar(database):
    model = """
    dataObjects:
      Student: {code: student, columns: {id: {abstractType: int, primaryKey: true}, born: {abstractType: date}, year: {abstractType: int}}}
      Fee: {code: fee, columns: {id: {abstractType: int}, amt: {abstractType: int}}, joins: [{joinType: many-to-one, joinTo: Student, columnsFrom: [id], columnsTo: [id]}]}
    dimensions: {Born: {dataObject: Student, column: born}, Year: {dataObject: Student, column: year}}
    measures: {Fees: {expression: "{[Fee].[amt]}"}}
    metrics: {Running: {type: cumulative, measure: Fees, timeDimension: Born}}"""
    sql = """CREATE TABLE student AS FROM (VALUES (1, DATE '2004-01-01', 2), (2, '2005-01-01', 1)) t(id, born, year);
        CREATE TABLE fee AS SELECT id, 10 AS amt FROM student"""
    with database(sql) as db:
        assert asked(db, model, "SELECT Year, Running") == "CALENDAR_NOT_DECLARED"
        declared = model.replace("code: student,", "code: student, calendar: false,")
        assert asked(db, declared, "SELECT Year, Running ORDER BY 1") == [(1, 10), (2, 10)]


PERIOD_ROWS = """
dataObjects:
  Days: {code: days, columns: {day: {abstractType: date}}}
  Sale: {code: sale, columns: {day: {abstractType: date}}}
  Target:
    code: target
    columns: {start: {abstractType: date, grain: GRAIN}, amt: {abstractType: int}}
    joins: [{joinType: many-to-one, joinTo: Days, columnsFrom: [start], columnsTo: [day]}]
dimensions:
  Own: {dataObject: Target, column: start}
  Sold: {dataObject: Sale, column: day}
  Shared: {shared: [Own, Sold]}
  Joined: {dataObject: Days, column: day}
measures: {Aim: {expression: "{[Target].[amt]}"}}
metrics: {X: METRIC}
"""
EARLIER = "{type: period_over_period, expression: '{[Aim]}', periodOverPeriod: {timeDimension: DATE, %s}}"
RUNNING = "{type: cumulative, measure: Aim, timeDimension: DATE, %s}"


@pytest.mark.parametrize("date", ["Own", "Shared", "Joined"])
@pytest.mark.parametrize(
    ("grain", "metric", "is_whole"),
    [
        ("month", EARLIER % "offsetGrain: week", False),
        ("month", RUNNING % "windowSpan: {count: 7, unit: day}", False),
        ("month", RUNNING % "grainToDate: week", False),
        ("month", RUNNING % "grainToDate: week, cumulativeType: avg", False),
        ("quarter", EARLIER % "offsetGrain: month", False),
        ("quarter", RUNNING % "grainToDate: month", False),
        ("quarter", EARLIER % "offsetGrain: month, offset: -6", True),
        ("month", RUNNING % "window: 3", True),
        ("month", RUNNING % "grainToDate: year", True),
    ],
)
def test_a_row_for_a_whole_period_is_moved_only_by_whole_periods(date, grain, metric, is_whole):
    model = grainwise.parse_model(PERIOD_ROWS.replace("GRAIN", grain).replace("METRIC", metric).replace("DATE", date))
    query = {"select": {"dimensions": [f"{date}:{grain}"], "measures": ["X"]}}
    if is_whole:
        assert model.compile(query).columns[-1].name == "X"
        return
    with pytest.raises(grainwise.Error, match=f"GRAIN_FINER_THAN_DECLARED.*a whole {grain}"):
        model.compile(query)


TO_DATE = """
dataObjects:
  S: {code: s, columns: {day: {abstractType: date}, amt: {abstractType: int}}}
dimensions:
  Day: {dataObject: S, column: day}
  Month: {dataObject: S, column: day, timeGrain: month}
measures: {Aim: {expression: "{[S].[amt]}"}}
metrics: {X: {type: cumulative, measure: Aim, timeDimension: %s, grainToDate: %s}}
"""


@pytest.mark.parametrize(
    ("by", "to_date", "expected"),
    [
        ("Day:month", "week", [None, 2, 8, 32]),
        ("Month", "week", [None, 2, 8, 32]),
        ("Day:year", "month", [2, 48]),
        ("Month:year", "quarter", [3, 60]),
    ],
)
def test_to_date_in_a_longer_row_is_that_of_its_end(database, by, to_date, expected):
    rows = """('2025-11-03', 1), ('2025-12-30', 2), ('2026-01-05', 4), ('2026-01-27', 8), ('2026-02-09', 16),
        ('2026-02-17', 32)"""
    with database(f"CREATE TABLE s (day DATE, amt INT); INSERT INTO s VALUES {rows}") as db:
        query = {"select": {"dimensions": [by], "measures": ["Aim", "X"]}}
        assert [row[-1] for row in asked(db, TO_DATE % (by.partition(":")[0], to_date), query)] == expected


def test_a_fault_in_a_negated_group_is_reported_at_its_own_filter():
    model = grainwise.parse_model(TWO_FACTS.replace("FORMULA", "{[S].[amount]}"))
    filters = [{"field": field, "op": "=", "value": 1} for field in ("S.yr", "S.nope")]
    with pytest.raises(grainwise.Error, match=r"where\[0\]\.filters\[1\]\.field"):
        model.compile({"select": {"measures": ["X"]}, "where": [{"logic": "or", "negated": True, "filters": filters}]})
