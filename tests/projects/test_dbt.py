"""A dbt project gives MetricFlow's numbers, and names what it cannot keep."""

import json
import os
import shutil
import subprocess

import pytest

import grainwise
from grainwise.service.models.projects import load_file
from grainwise.service.server.reloading import Watched
from tests.support import cli_inside, missing_program, public_data
from tests.support.pgwire import pg_served
from tests.support.projects import BIKES, bikes_database, unequal, verdicts

MANIFEST = BIKES / "semantic_manifest.json"
NO_ANSWER_IN_METRICFLOW = {
    "SELECT metric_time__week, revenue_growth FROM model": "INVALID_METRIC",
    "SELECT metric_time__week, fare_per_ride_before FROM model": "INVALID_METRIC",
}


@pytest.fixture(scope="module")
def db(tmp_path_factory):
    with grainwise.connect(bikes_database(tmp_path_factory.mktemp("bikes"))) as db:
        yield db


@pytest.fixture(scope="module")
def bikes():
    return grainwise.load_model(BIKES)


def changed(folder, *metrics, change=lambda manifest: None):
    manifest = json.loads(MANIFEST.read_text())
    manifest["metrics"] += metrics
    change(manifest)
    (folder / MANIFEST.name).write_text(json.dumps(manifest))
    return grainwise.load_model(folder)


def derived(name, expr, *inputs):
    return {"name": name, "type": "derived", "type_params": {"expr": expr, "metrics": list(inputs)}}


def filtered(name, where):
    where = {"where_filters": [{"where_sql_template": where}]}
    return {"name": name, "type": "simple", "type_params": {"measure": {"name": "fare"}}, "filter": where}


def test_answers_are_metricflows(bikes, db):
    assert not bikes.warnings
    assert unequal(verdicts(bikes, db, BIKES / "cases.jsonl")) == NO_ANSWER_IN_METRICFLOW


def test_the_converted_model_gives_the_same_answers(db, tmp_path):
    assert cli_inside("convert", BIKES, "-o", tmp_path / "bikes.obml.yaml").returncode == 0
    model = grainwise.load_model(tmp_path / "bikes.obml.yaml")
    assert unequal(verdicts(model, db, BIKES / "cases.jsonl")) == NO_ANSWER_IN_METRICFLOW


def test_public_cases_have_no_wrong_number():
    found = {}
    for cases in sorted(public_data("metricflow").glob("*/cases.jsonl")):
        with grainwise.connect(cases.parent / "data") as db:
            answers = verdicts(grainwise.load_model(cases.parent), db, cases)
        found |= {(f"{cases.parent.name} {number}", sql): verdict for (number, sql), verdict in answers.items()}
    assert len(found) == 141
    # In five cases a primary entity repeats, and MetricFlow counts each row once for each repeat.
    assert sorted(unequal(found).values()) == [*["KEY_NOT_UNIQUE"] * 5, "other rows"]


def test_by_a_custom_granularity_its_offset_moves_whole_periods():
    folder = public_data("metricflow") / "simple_manifest"
    model = grainwise.load_model(folder)
    with grainwise.connect(folder / "data") as db:
        periods = [period for (period,) in db.query(model, "SELECT metric_time__alien_day").rows]
        now = dict(db.query(model, "SELECT metric_time__alien_day, bookings").rows)
        before = dict(db.query(model, "SELECT metric_time__alien_day, bookings_offset_one_alien_day").rows)
    following = dict(zip(periods, [*periods[1:], None], strict=True))
    assert before == {following[period]: count for period, count in now.items()}


def test_descriptions_and_labels_come_along_and_helpers_stay_hidden(bikes):
    model = bikes.resolved
    assert (model.values["revenue"].spec.label, model.values["revenue"].spec.description) == (
        "Revenue",
        "Fares charged.",
    )
    assert model.dimensions["city__country"].spec.description == "The ISO code."
    assert {"metric_time", "rider__plan", "revenue_mtd"} <= set(model.listed())
    assert all(name.isidentifier() for name in model.listed())


def test_sql_over_their_names_goes_by_each_metrics_own_date(bikes, db):
    rows = db.query(bikes, "SELECT metric_time__extract_month, revenue, collected, new_riders, revenue_ever").rows
    for month in ("extract(month FROM metric_time)", "CAST(to_char(metric_time, 'MM') AS int)"):
        assert (
            db.query(bikes, f"SELECT {month}, revenue, collected, new_riders, revenue_ever FROM model ORDER BY 1").rows
            == rows
        )


def test_an_aggregate_of_a_shared_name_is_shown_a_form_that_works(bikes, db):
    with pytest.raises(grainwise.Error, match="several facts share 'rider'"):
        db.query(bikes, "SELECT count(DISTINCT rider) FROM model")
    shown = 'SELECT count(DISTINCT rider) FROM (SELECT "rider", SUM(rides) FROM model GROUP BY 1) t'
    riders = {rider for rider, _ in db.query(bikes, "SELECT rider, rides").rows}
    assert db.query(bikes, shown).rows == [(len(riders - {None}),)]


def test_an_offset_or_a_window_needs_a_date(bikes, db):
    for name in ("revenue_growth", "weekly_riders"):
        with pytest.raises(grainwise.Error, match=f"'{name}' cannot be computed without a date"):
            db.query(bikes, f"SELECT rider__plan, {name}")


def test_periods_are_filled_where_the_metric_asks(bikes, db):
    where = "WHERE metric_time__day BETWEEN '2024-01-01' AND '2024-01-05'"
    assert [rides for _, rides in db.query(bikes, f"SELECT metric_time__day, rides_filled {where}").rows] == [0] * 5


def test_values_of_a_dimension_of_no_known_type_can_be_searched(bikes, db):
    assert [match.value for match in db.search_values(bikes, "rider__plan", "yea").values] == ["year"]
    assert db.query(bikes, "SELECT rides WHERE rider__plan = 'Year'").warnings[0].suggestions == ("year",)
    assert db.search_values(bikes, "ride__quarter_hours", "3").values[0].value in (3, "3")
    assert db.query(bikes, "SELECT rides WHERE ride__quarter_hours = '77'").rows == [(None,)]


def test_what_cannot_be_kept_is_left_out_with_its_dependants(tmp_path):
    model = changed(
        tmp_path,
        derived("retail", "rides", {"name": "rides", "offset_window": {"count": 1, "granularity": "retail_month"}}),
        derived("twice_retail", "2 * retail", {"name": "retail"}),
        derived("loop", "loop", {"name": "loop"}),
        filtered("by_variable", "{{ var('cutoff') }} < 3"),
        filtered("far", "{{ Dimension('search__device') }} = 'web'"),
    )
    said = {warning.context["name"]: warning.message for warning in model.warnings}
    assert said.keys() == {"retail", "twice_retail", "loop", "by_variable", "far"}
    assert "no granularity" in said["retail"] and "needs 'retail'" in said["twice_retail"]
    for query in ("SELECT retail", {"select": {"measures": ["retail"]}}):
        with pytest.raises(grainwise.Error, match=r"left out: .* it moves by"):
            model.compile(query)
    assert "twice_retail" in (done := cli_inside("validate", tmp_path)).stdout + done.stderr


def test_a_simple_metric_may_aggregate_by_itself(tmp_path, bikes, db):
    params = {"expr": "fare", "metric_aggregation_params": {"semantic_model": "rides", "agg": "sum"}}
    model = changed(
        tmp_path,
        {"name": "own", "type": "simple", "type_params": params | {"is_private": True}},
        {"name": "ever", "type": "cumulative", "type_params": {"cumulative_type_params": {"metric": {"name": "own"}}}},
    )
    assert "own" not in model.resolved.listed()
    expected = db.query(bikes, "SELECT metric_time__month, revenue, revenue_ever").rows
    assert db.query(model, "SELECT metric_time__month, own, ever").rows == expected


def test_a_server_reads_the_manifest_again_when_it_changes(tmp_path):
    changed(tmp_path)
    watched = Watched(tmp_path, load_file)
    changed(tmp_path, derived("double", "2 * rides", {"name": "rides"}))
    assert watched.refresh(at_once=True) and "double" in watched.model.values


def test_a_project_that_cannot_be_read_says_why(tmp_path):
    (tmp_path / "dbt_project.yml").write_text("name: x")
    with pytest.raises(grainwise.Error, match="dbt parse"):
        grainwise.load_model(tmp_path)
    with pytest.raises(grainwise.Error, match=r"node_relation.*semantic_models\[0\]"):
        changed(tmp_path, change=lambda manifest: manifest["semantic_models"][0].pop("node_relation"))
    with pytest.raises(grainwise.Error, match="init SOURCE --dbt"):
        changed(tmp_path, change=lambda manifest: manifest["semantic_models"].clear())


def test_from_dbt_build_to_psql_and_an_agent(tmp_path):
    dbt = os.environ.get("GRAINWISE_DBT") or missing_program("dbt")
    psql = shutil.which("psql") or missing_program("psql")
    project = shutil.copytree(BIKES, tmp_path / "bikes", ignore=shutil.ignore_patterns(MANIFEST.name))
    subprocess.run([dbt, "build", "--quiet"], cwd=project, env={**os.environ, "DO_NOT_TRACK": "1"}, check=True)
    sql = "SELECT metric_time__month, rides FROM model ORDER BY 1 LIMIT 1"
    with pg_served(project / "bikes.duckdb", project) as api:
        assert subprocess.check_output([psql, "-XAt", api.dsn, "-c", sql], text=True) == "2024-01-01|18\n"
        call = {"name": "execute_query", "arguments": {"query_json": sql}}
        request = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}
        reply = api.post("/mcp", json=request, headers={"Accept": "application/json, text/event-stream"})
        assert "2024-01-01" in reply.text and "18" in reply.text, reply.text


@pytest.mark.parametrize(("grain", "cut", "whole"), [("month", "02-15", "02-29"), ("week", "02-07", "02-11")])
def test_an_offset_of_whole_periods_is_refused_where_a_filter_cuts_one(tmp_path, db, grain, cut, whole):
    earlier = {"name": "revenue", "alias": "earlier", "offset_window": {"count": 1, "granularity": grain}}
    model = changed(tmp_path, derived("before", "earlier", earlier))
    sql = f"SELECT metric_time__{grain}, before FROM model"
    with pytest.raises(grainwise.Error, match=f"'before' reads a whole earlier {grain}"):
        db.query(model, f"{sql} WHERE metric_time__day <= '2024-{cut}'")
    rows = db.query(model, f"{sql} WHERE metric_time__day <= '2024-{whole}'").rows
    unfiltered = dict(db.query(model, sql).rows)
    assert rows and dict(rows) == pytest.approx({period: unfiltered[period] for period, _ in rows})


def test_times_of_day_come_in_one_order_in_every_run(tmp_path):
    def by_second(manifest):
        for dimension in (each for model in manifest["semantic_models"] for each in model["dimensions"]):
            if dimension["type"] == "time":
                dimension["type_params"]["time_granularity"] = "second"

    timed = ["metric_time__second", "metric_time__minute", "metric_time__hour"]
    assert [name for name in changed(tmp_path, change=by_second).dimensions if name in timed] == timed
