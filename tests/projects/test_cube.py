"""A Cube project gives Cube's numbers, and names what it cannot keep."""

import shutil

import pytest

import grainwise
from tests.support import cli_inside, public_data
from tests.support.pgwire import pg_served
from tests.support.projects import LIBRARY, unequal, verdicts

ANOTHER_LABEL = {'SELECT "author", "count" FROM lending': "wrong"}
"""The members with no book are under NULL here, and under CONCAT(NULL, ' ', NULL) in Cube."""


@pytest.fixture(scope="module")
def db():
    with grainwise.connect(LIBRARY / "data") as db:
        yield db


@pytest.fixture(scope="module")
def library():
    return grainwise.load_model(LIBRARY)


def with_files(folder, **files):
    shutil.copytree(LIBRARY / "model", folder / "model")
    for name, text in files.items():
        (folder / "model" / name.replace("_", ".")).write_text(text)
    return grainwise.load_model(folder / "model")


def test_answers_are_cubes_also_once_converted(library, db, tmp_path):
    done = cli_inside("convert", LIBRARY, "-o", tmp_path / "library.obml.yaml")
    assert "'loans.count_ahead' was left out" in done.stderr
    for model in (library, grainwise.load_model(tmp_path / "library.obml.yaml")):
        assert unequal(verdicts(model, db, LIBRARY / "cases.jsonl")) == ANOTHER_LABEL


def test_public_cases_are_equal():
    folder = public_data("cube") / "vet_clinic"
    with grainwise.connect(folder / "data") as db:
        found = verdicts(grainwise.load_model(folder / "model"), db, folder / "cases.jsonl")
    assert len(found) == 38 and unequal(found) == {}


def test_titles_folders_and_hidden_members_come_along(library):
    model = library.resolved
    assert model.values["lending.loan_days"].spec.label == "Days on loan"
    assert model.dimensions["lending.genre"].spec.folder == "Books"
    assert "members.age" in model.listed() and not {"members.id", "members.branch_id"} & set(model.listed())


def test_sql_of_your_own_keeps_a_views_root(library, db):
    [(lent,)] = db.query(library, 'SELECT "books.count" FROM model WHERE "members.id" IS NOT NULL').rows
    [(all_books,)] = db.query(library, 'SELECT "books.count" FROM model').rows
    assert db.query(library, "SELECT count(author) FROM lending").rows == [(lent,)] != [(all_books,)]


def test_cubes_that_no_root_joins_are_refused_as_in_cube(library, db):
    with pytest.raises(grainwise.Error, match="leads to all the others"):
        db.query(library, 'SELECT "fines.reason", "loans.count" FROM model')


def test_a_view_is_a_table_with_its_own_names():
    with pg_served(LIBRARY / "data", LIBRARY) as api, api.connect() as connection:
        listed = connection.execute("SELECT column_name FROM information_schema.columns WHERE table_name = 'lending'")
        assert {("count",), ("loan_count",), ("genre",)} <= set(listed)
        cursor = connection.execute("SELECT stage, upper(genre) AS kind, count FROM lending WHERE adults")
        assert [column.name for column in cursor.description] == ["stage", "kind", "count"] and cursor.fetchall()


def test_what_cannot_be_kept_is_left_out_with_its_dependants(tmp_path):
    more = """
cubes:
  - name: salaries
    sql_table: members
    access_policy: [{group: hr}]
    measures: [{name: count, type: count}]
  - {name: copy, extends: salaries}
  - name: tenants
    sql: SELECT * FROM members WHERE {SECURITY_CONTEXT.id.filter('id')}
  - name: staged
    sql_table: loans
    measures:
      - {name: count, type: count}
      - {name: before, sql: "{count}", type: number, multi_stage: true}
      - {name: change, sql: "{count} - {before}", type: number}
views:
  - {name: payroll, cubes: [{join_path: salaries, includes: "*"}]}
"""
    model = with_files(tmp_path, more_yml=more, loop_yml="cubes:\n{% for x in y %}{% endfor %}", old_js="cube(`x`)")
    said = {warning.context["name"]: warning.message for warning in model.warnings}
    assert {"salaries", "copy", "tenants", "payroll", "staged.before", "loop.yml", "old.js"} <= said.keys()
    assert "needs 'staged.before'" in said["staged.change"]
    assert "staged.count" in model.measures and not {"salaries", "copy", "tenants"} & model.resolved.objects.keys()


def test_a_fault_is_reported_at_its_line(tmp_path):
    with pytest.raises(grainwise.Error, match=r"bad\.yml:3:.*needs a 'name'"):
        with_files(tmp_path, bad_yml="cubes:\n  - name: x\n    measures: [{type: count}]\n")
    with pytest.raises(grainwise.Error, match=r"bad\.yml:3:.*'filters' is malformed"):
        with_files(tmp_path / "b", bad_yml="cubes:\n  - name: x\n    measures: [{name: n, filters: a > 1}]\n")


def test_a_views_policy_cannot_be_got_around_through_its_private_cube(tmp_path):
    text = """
cubes: [{name: pay, sql_table: members, public: false, measures: [{name: count, type: count}]}]
views:
  - {name: payroll, access_policy: [{group: hr}], cubes: [{join_path: pay, includes: "*"}]}
"""
    model = with_files(tmp_path, pay_yml=text)
    assert "pay" not in model.resolved.objects and "payroll" not in model.resolved.views


PAY = """
cubes:
  - {name: pay, sql_table: members, public: false, measures: [{name: count, type: count}]}
  - name: staff
    sql_table: members
    dimensions: [{name: salary, sql: age, type: number, public: false}]
    measures: [{name: count, type: count}, {name: wages, sql: "{salary}", type: sum, public: false}]
"""
PAYROLL = """
views:
  - name: payroll
    access_policy: [{group: hr}]
    cubes: [{join_path: pay, includes: "*"}, {join_path: staff, includes: [salary, wages]}]
"""


@pytest.mark.parametrize("named", [".", "model", "model/cubes.yml"])
@pytest.mark.parametrize(
    "files",
    [
        {"cube.py": "@config('query_rewrite')\ndef only_own(query, ctx): ..."},
        {"cube.js": "module.exports = require('./auth/rules')", "auth/rules.js": "exports.queryRewrite = onlyOwn"},
    ],
)
def test_a_project_with_a_query_rewrite_is_refused(tmp_path, files, named):
    shutil.copytree(LIBRARY / "model", tmp_path / "model")
    (tmp_path / "auth").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    with pytest.raises(grainwise.Error, match=r"(cube\.py|rules\.js) has a query_rewrite"):
        grainwise.load_model(tmp_path / named)


def test_a_configuration_without_rules_is_passed_over(tmp_path):
    (tmp_path / "cube.js").write_text("module.exports = {\n  // queryRewrite: (query) => query,\n}")
    assert "lending" in with_files(tmp_path).resolved.views


@pytest.mark.parametrize(
    ("files", "named"),
    [
        ({"payroll_yml": PAYROLL}, "."),
        ({"payroll_yml": PAYROLL}, "pay.yml"),
        ({"payroll_yml": PAYROLL + "    title: {{ title }}"}, "."),
        ({"payroll_js": "view(`payroll`, {accessPolicy: [{group: `hr`}]})"}, "."),
    ],
)
def test_private_parts_are_left_out_wherever_the_policy_is_written(tmp_path, db, files, named):
    with_files(tmp_path, pay_yml=PAY, **files)
    model = grainwise.load_model(tmp_path / "model" / named)
    assert db.query(model, 'SELECT "staff.count" FROM model').rows
    for name in ("pay.count", "staff.salary", "staff.wages"):
        with pytest.raises(grainwise.Error, match=name):
            db.query(model, f'SELECT "{name}" FROM model')


def test_what_is_public_to_some_callers_is_left_out(tmp_path):
    model = with_files(tmp_path, pay_yml=PAY.replace("false", "COMPILE_CONTEXT.security_context.is_hr"))
    assert "staff.count" in model.measures
    assert not {"pay.count", "staff.salary", "staff.wages"} & {*model.measures, *model.dimensions}


@pytest.mark.parametrize(
    ("measure", "first", "end", "in_cube"),
    [
        ("month_fees", "2024-01-01", "2024-05-01", [30, 12, 100, 1]),
        ("month_fees", "2024-02-10", "2024-03-16", [12, 100]),
        ("year_fees", "2024-02-10", "2024-03-16", [42, 142]),
    ],
)
def test_a_window_by_month_reads_whole_months(tmp_path, measure, first, end, in_cube):
    days = ["01-05,10", "01-31,20", "02-01,5", "02-29,7", "03-31,100", "04-02,1"]
    (tmp_path / "visits.csv").write_text("day,fee\n" + "".join(f"2024-{day}\n" for day in days))
    (tmp_path / "visits.yml").write_text("""
cubes:
  - name: visits
    sql_table: visits
    dimensions: [{name: day, sql: day, type: time}]
    measures:
      - {name: month_fees, type: sum, sql: fee, rolling_window: {trailing: 1 month}}
      - {name: year_fees, type: sum, sql: fee, rolling_window: {type: to_date, granularity: year}}
""")
    where = f"""WHERE "visits.day" >= '{first}' AND "visits.day" < '{end}'"""
    sql = f"""SELECT date_trunc('month', "visits.day"), "visits.{measure}" FROM model {where} ORDER BY 1"""
    with grainwise.connect(tmp_path / "visits.csv") as db:
        assert [value for _, value in db.query(grainwise.load_model(tmp_path), sql).rows] == in_cube
