"""Holds a model to its examples and its rules, on real data."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Literal

from grainwise import limits
from grainwise.db.engine import Row
from grainwise.model.access import unrestricted
from grainwise.model.elements import SemanticModel
from grainwise.model.schema import Example
from grainwise.problems import Error, Problem
from grainwise.service.changes.cells import shown, unmatched, written
from grainwise.service.query import rules, running
from grainwise.service.source.source import Source

_SHOWN_ROWS = 10


@dataclass(frozen=True)
class Check:
    kind: Literal["example", "rule"]
    name: str
    status: Literal["passed", "failed", "noted"]
    """"noted" fails nothing: an example that has no `expect`, or a violation of a lesser severity."""
    summary: str
    details: list[str] = field(default_factory=list)
    position: str | None = None
    answer: list[list[Any]] | None = field(default=None, repr=False)
    """An example's present rows, as `expect` would hold them."""


@dataclass(frozen=True)
class TestReport:
    checks: list[Check]

    @property
    def passed(self) -> bool:
        return all(check.status != "failed" for check in self.checks)

    def text(self) -> str:
        lines = []
        for check in self.checks:
            place = f" ({check.position})" if check.status == "failed" and check.position else ""
            lines.append(f"{check.status:<6}  {check.kind} {check.name!r}: {check.summary}{place}")
            lines += [f"        {line}" for detail in check.details for line in detail.splitlines()]
        statuses = [check.status for check in self.checks]
        lines.append(", ".join(f"{statuses.count(status)} {status}" for status in ("passed", "failed", "noted")) + ".")
        return "\n".join(lines)

    def to_dict(self) -> dict[str, Any]:
        checks = [{key: value for key, value in vars(check).items() if key != "answer"} for check in self.checks]
        return {"passed": self.passed, "checks": checks}


def run_tests(source: Source, model: SemanticModel) -> TestReport:
    """An `expect` is the answer for a caller whom no access policy restricts."""
    if model.restricted:
        raise Error.of("ACCESS_DENIED", "A model is tested as it was loaded, not as a restricted caller sees it.")
    model = unrestricted(model)
    if not model.spec.examples and not model.rules:
        hint = "Add an entry under 'examples', with a name, a description and a query. Then run with --record."
        raise Error.of("NOTHING_TO_TEST", "The model has no examples and no rules.", hint)
    checks = [_check_example(source, model, index, example) for index, example in enumerate(model.spec.examples)]
    outcomes = rules.evaluate_rules(source, model, limit=_SHOWN_ROWS).outcomes
    return TestReport([*checks, *(_check_rule(model, outcome) for outcome in outcomes)])


def _check_example(source: Source, model: SemanticModel, index: int, example: Example) -> Check:
    name = example.name
    position = _position(model, "examples", index, "name")
    try:
        result = running.execute(source, model, example.query, limits.EXPECTED_ROWS)
    except Error as error:
        return Check("example", name, "failed", "cannot be answered", [str(error)], position)
    if result.truncated:
        summary = f"has over {limits.EXPECTED_ROWS:,} rows, too many to expect. Filter it, or give it a limit."
        return Check("example", name, "noted" if example.expect is None else "failed", summary, [], position)
    answer = [list(map(written, row)) for row in result.rows]
    if example.expect is None:
        return Check("example", name, "noted", "is answered, but has no 'expect'", [], position, answer)
    missing, extra = unmatched(example.expect, result.rows)
    if not missing and not extra:
        return Check("example", name, "passed", _counted(len(result), "row"), [], position, answer)
    details = [f"columns:  {', '.join(result.columns)}", *_listed("expected:", missing), *_listed("got:     ", extra)]
    return Check("example", name, "failed", "has other rows than expected", details, position, answer)


def _check_rule(model: SemanticModel, outcome: rules.Outcome) -> Check:
    position = _position(model, "rules", outcome.name)
    if outcome.result is None or outcome.count is None:
        return Check("rule", outcome.name, "failed", "cannot run", [outcome.error or ""], position)
    if outcome.head["findings"] == "matches":
        return Check("rule", outcome.name, "passed", f"matches {_counted(outcome.count, 'row')}", [], position)
    if not outcome.count:
        return Check("rule", outcome.name, "passed", "no violation", [], position)
    severity = outcome.head["severity"]
    summary = _counted(outcome.count, "violation") + (f" of severity {severity}" if severity else "")
    details = [f"columns: {', '.join(outcome.result.columns)}", *_listed("row:    ", outcome.result.rows)]
    return Check("rule", outcome.name, "failed" if severity == "error" else "noted", summary, details, position)


def _position(model: SemanticModel, *keys: str | int) -> str | None:
    return model.locate(Problem("EXAMPLES_PARSE_ERROR", "", keys)).position


def _listed(label: str, rows: list[Row]) -> list[str]:
    lines = [f"{label} {', '.join(map(shown, row))}" for row in rows[:_SHOWN_ROWS]]
    if len(rows) > _SHOWN_ROWS:
        lines.append(f"{label} and {len(rows) - _SHOWN_ROWS:,} more")
    return lines


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
