"""A comparison that cannot fail proves nothing. Each fault here is planted in the planner, and must be caught."""

import inspect
from itertools import islice
from pkgutil import resolve_name

import pytest

import grainwise
from tests.oracle import laws
from tests.oracle.compare import judge
from tests.oracle.questions import question
from tests.oracle.runs import numbered_schema
from tests.oracle.shrink import as_yaml, shrink
from tests.oracle.test_laws import idle_keys
from tests.support import read_yaml

FAULTS = {
    "a bridge repeats its parent": ("planner.emit.scan:_Scan.bridge", "distinct and bool(branch.groups)", "False", ["down"]),
    "a childless parent is lost": ("planner.emit.scan:_Scan.bridge", '"inner" if filtered else "left"', '"inner"', ["down"]),
    "a required join keeps unmatched rows": ("planner.emit.from_clause:Joiner.narrowing_join", "other[-1].required", "False", ["required join"]),
    "a total is not lifted": ("planner.resolve.level_of_detail:keeps_dim", "not measure.spec.total", "True", ["total"]),
    "filterContext lifts nothing": ("planner.resolve.level_of_detail:keeps_filter", "context is None", "True", ["filterContext", "where"]),
    "a looked-up value adds rows": ("planner.emit.merge:Merger.select", "any_has(frame.rows)", "TRUE", ["filterContext", "where"]),
    "a comparison looks the wrong way": ("planner.time.shifts:Mover.shift", "-move.count", "move.count", ["period_over_period", "date filter"]),
    "a cumulative stops a day early": ("planner.time.shifts:Mover.axis", 'add(last, 1, "day")', "last", ["cumulative", "distinct or median"]),
    "a rank counts what having removes": ("planner.lower.values:Lowering.window", ", context.kept)", ", None)", ["window", "having"]),
    "fill adds no period": ("planner.lower.densify:filled", "dim is None", "True", ["fill"]),
}  # fmt: skip
"""For each: a function of the planner, a piece of its source, what to put there, and features that it bears on."""
AGAINST_LAWS = {
    laws.parts_add_up: ("planner.lower.values:Lowering.metric_rows", "*own, *self.window_rows(metric, context, move)", "own", ["cumulative"]),
    laws.a_filter_is_a_slice: ("planner.time.spans:Spans._probed", 'Call("coalesce", (self._extreme(home, end, where, ((_KNOWN, start),)), known), date.type)', "known", ["cumulative"]),
    laws.every_column_obeys_every_filter: ("planner.reach.sections:_partial_filter", "request.query.allow_partial_filters", "True", ["several facts"]),
    laws.names_change_no_number: ("model.calendars:resolve_calendars", "may_be_calendar(model, owner) and (date := _inferred(model, owner))", 'len(owner.name) > 1 and (date := "Day") in owner.spec.columns', ["cumulative"]),
    laws.the_plainest_plan_gives_the_same_rows: ("planner.optimise.running_windows:running_window", "if other not in dims or other in restarts", "if other in restarts", ["cumulative"]),
    laws.one_more_measure_changes_no_cell: ("planner.lower.values:Lowering.window", "self.rows([metric], context)", "self.rows(self.request.selected, context)", ["window", "several facts"]),
}  # fmt: skip
"""A fault that each law must catch by itself, with no evaluator."""
TRIES = 150


def plant(monkeypatch, place, right, wrong):
    function = resolve_name(f"grainwise.{place}")
    assert right in inspect.getsource(function), f"{place} has changed: plant this fault anew"
    codes = [compile(inspect.getsource(inspect.getmodule(function)).replace(right, wrong), place, "exec")]
    for code in codes:
        codes += filter(inspect.iscode, code.co_consts)
    monkeypatch.setattr(function, "__code__", next(c for c in codes if c.co_qualname == function.__qualname__))


def cases_with(wanted):
    return (question(numbered_schema(n % 6), n, wanted) for n in range(TRIES))


def first_wrong(wanted, warehouse):
    return next((case for case in cases_with(wanted) if judge(case, warehouse).kind == "rows differ"), None)


@pytest.mark.parametrize("fault", FAULTS)
def test_a_planted_fault_is_caught(fault, duckdb_warehouse):
    *change, wanted = FAULTS[fault]
    with pytest.MonkeyPatch.context() as monkeypatch:
        plant(monkeypatch, *change)
        case = first_wrong(wanted, duckdb_warehouse)
    assert case, "no generated query showed the fault"
    assert judge(case, duckdb_warehouse).kind == "answered"


def test_a_caught_fault_shrinks_to_a_fixed_case(duckdb_warehouse, monkeypatch, tmp_path):
    *change, wanted = FAULTS["a total is not lifted"]
    plant(monkeypatch, *change)
    small = shrink(
        first_wrong(wanted, duckdb_warehouse), lambda case: judge(case, duckdb_warehouse).kind == "rows differ"
    )
    (tmp_path / "case.yaml").write_text(as_yaml("found", small), encoding="utf-8")
    found = read_yaml(tmp_path / "case.yaml")["found"]
    assert [measure["total"] for measure in found["model"]["measures"].values()] == [True]
    assert sum(map(len, found["data"].values())) <= 4
    assert found["rows"]


@pytest.mark.parametrize("law", AGAINST_LAWS, ids=lambda law: law.__name__)
def test_a_law_catches_its_fault(law, duckdb_warehouse):
    *change, wanted = AGAINST_LAWS[law]

    def is_broken(case):
        try:
            return laws.breaks(law, case, laws.asker(duckdb_warehouse))[1]
        except grainwise.Error:
            return False

    with pytest.MonkeyPatch.context() as monkeypatch:
        plant(monkeypatch, *change)
        case = next(filter(is_broken, cases_with(wanted)), None)
    assert case, "no generated query broke the law"
    assert not is_broken(case)


def test_an_ignored_key_is_caught(duckdb_warehouse, monkeypatch):
    cases = [case for case in islice(cases_with(["cumulative", "date filter"]), 60) if "'grainToDate'" in repr(case)]
    assert "cumulative.grainToDate" not in idle_keys(cases, duckdb_warehouse)
    plant(monkeypatch, "planner.time.metric_date:widening_of", "spec.grain_to_date", "None")
    assert "cumulative.grainToDate" in idle_keys(cases, duckdb_warehouse)
