"""Business rules as queries: what each one asks, and what it finds in the data."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any, get_args

from grainwise import limits
from grainwise.model.elements import Rule, SemanticModel
from grainwise.model.schema import RuleCondition, RuleSpec
from grainwise.planner.compile import Compiled
from grainwise.problems import Error, unknown
from grainwise.service.query import compiling, running
from grainwise.service.results import Result
from grainwise.service.source.source import Source
from grainwise.sql.dialects import dialect_named

TYPES: tuple[str, ...] = get_args(RuleSpec.model_fields["type"].annotation)
SEVERITIES = ("error", "warning", "info")


@dataclass(frozen=True)
class Outcome:
    """What one rule found: `count` findings, of which `result` holds the first."""

    head: dict[str, Any]
    status: str
    """"executed", "compiled" (a dry run), "failed", or "skipped" (it does not compile, and that was excused)."""
    count: int | None = None
    result: Result | None = field(default=None, repr=False)
    sql: str | None = field(default=None, repr=False)
    error: str | None = None
    elapsed_ms: float = field(default=0.0, repr=False)

    @property
    def name(self) -> str:
        return str(self.head["name"])

    def to_dict(self) -> dict[str, Any]:
        sample = {} if self.result is None else self.result.to_dict()
        return {
            **self.head,
            "status": self.status,
            "finding_count": self.count,
            "columns": [column["name"] for column in sample.get("columns", ())],
            "rows": sample.get("rows", []),
            "warnings": sample.get("warnings", []),
            "sql": self.sql,
            "error": self.error,
            "elapsed_ms": round(self.elapsed_ms, 2),
        }


@dataclass(frozen=True)
class Report:
    outcomes: list[Outcome]
    elapsed_ms: float = field(repr=False)

    @property
    def summary(self) -> dict[str, int]:
        statuses = Counter(outcome.status for outcome in self.outcomes)
        return {
            "total": len(self.outcomes),
            **{status: statuses[status] for status in ("executed", "compiled", "skipped", "failed")},
            "with_findings": sum(bool(outcome.count) for outcome in self.outcomes),
        }

    def to_dict(self) -> dict[str, Any]:
        results = [outcome.to_dict() for outcome in self.outcomes]
        return {"summary": self.summary, "results": results, "elapsed_ms": round(self.elapsed_ms, 2)}


def rule_query(model: SemanticModel, name: str) -> dict[str, Any]:
    """The query whose rows are the rule's findings. A row whose condition is NULL is no match and no violation."""
    rule = _rule(model, name)

    @cache
    def whole(name: str) -> dict[str, Any]:
        return as_filter(model.rules[name].spec.condition)

    def as_filter(condition: RuleCondition) -> dict[str, Any]:
        if condition.rule:
            return whole(condition.rule)
        if condition.not_:
            return _negated(as_filter(condition.not_))
        if parts := condition.all or condition.any:
            return {"logic": "and" if condition.all else "or", "filters": [as_filter(part) for part in parts]}
        return condition.model_dump(include={"field", "op", "value"}, exclude_unset=True)

    test = [_negated(whole(name)) if _head(rule)["findings"] == "violations" else whole(name)]
    if rule.values:
        return {"select": {"dimensions": list(rule.spec.grain), "measures": list(rule.values)}, "having": test}
    return {"select": {"dimensions": list(rule.dimensions)}, "where": test}


def compile_rule(model: SemanticModel, name: str, dialect: str | None = None) -> Compiled:
    return compiling.compile_for(model, rule_query(model, name), dialect)


def summarise(model: SemanticModel, name: str, dialect: str | None = None) -> dict[str, Any]:
    return _examined(model, name, dialect)[0]


def list_rules(model: SemanticModel, dialect: str | None = None) -> dict[str, Any]:
    rules = [summarise(model, name, dialect) for name in model.rules]
    by = {f"by_{key}": dict(Counter(rule[key] for rule in rules if rule[key])) for key in ("type", "level", "severity")}
    sound = sum(rule["executable"] for rule in rules)
    statistics = {"total": len(rules), **by, "executable": sound, "not_executable": len(rules) - sound}
    return {"rules": rules, "statistics": statistics}


def explain_rule(model: SemanticModel, name: str, dialect: str | None = None) -> dict[str, Any]:
    summary, compiled = _examined(model, name, dialect)
    spec = model.rules[name].spec
    return {
        **summary,
        "condition": spec.condition.to_dict(),
        "synonyms": spec.synonyms,
        "external_concept_mappings": [mapping.to_dict() for mapping in spec.external_concept_mappings],
        "query": compiled and rule_query(model, name),
        "sql": compiled and compiled.sql,
        "tables": [str(table) for table in compiled.tables] if compiled else [],
    }


def evaluate_rule(source: Source, model: SemanticModel, name: str, limit: int = 20) -> Outcome:
    """`limit` cuts the sample, never the count."""
    _check_limit(limit)
    started = time.perf_counter()
    query = rule_query(model, name)
    result = running.execute(source, model, query, limit, suggest=False)
    count = running.count(source, model, query) if result.truncated else len(result)
    elapsed = (time.perf_counter() - started) * 1000
    return Outcome(_head(model.rules[name]), "executed", count, result, result.sql, None, elapsed)


def evaluate_rules(
    source: Source | None,
    model: SemanticModel,
    *,
    names: Sequence[str] | None = None,
    types: Sequence[str] | None = None,
    severities: Sequence[str] | None = None,
    executable_only: bool = False,
    max_rules: int | None = None,
    limit: int = 20,
    dry_run: bool = False,
    stop_on_first_failure: bool = False,
    dialect: str | None = None,
) -> Report:
    """Without a source, or in a dry run, the rules are only compiled. One that fails does not stop the others."""
    _check_limit(limit)
    for kind, given, usable in (("rule type", types, TYPES), ("severity", severities, SEVERITIES)):
        if wrong := [each for each in given or () if each not in usable]:
            raise Error(unknown("INVALID_ARGUMENT", kind, wrong[0], usable))
    if max_rules is not None and max_rules < 1:
        raise Error.of("INVALID_LIMIT", "max_rules must be at least 1.")
    chosen = [
        rule
        for rule in (_rule(model, name) for name in names or model.rules)
        if (not types or rule.spec.type in types) and (not severities or rule.spec.severity in severities)
    ]
    started = time.perf_counter()
    outcomes = []
    for rule in chosen[:max_rules]:
        summary, compiled = _examined(model, rule.name, dialect or (source.engine.dialect if source else None))
        if compiled is None:
            outcome = Outcome(_head(rule), "skipped" if executable_only else "failed", error=summary["error"])
        elif source is None or dry_run:
            outcome = Outcome(_head(rule), "compiled", sql=compiled.sql)
        else:
            try:
                outcome = evaluate_rule(source, model, rule.name, limit)
            except Error as error:
                if error.code == "QUERY_CANCELLED":
                    raise
                outcome = Outcome(_head(rule), "failed", sql=compiled.sql, error=str(error))
        outcomes.append(outcome)
        if stop_on_first_failure and outcome.status == "failed":
            break
    return Report(outcomes, (time.perf_counter() - started) * 1000)


def _rule(model: SemanticModel, name: str) -> Rule:
    if name not in model.rules:
        raise Error(unknown("UNKNOWN_RULE", "rule", name, model.rules))
    return model.rules[name]


def _head(rule: Rule) -> dict[str, Any]:
    return {
        "name": rule.name,
        "type": rule.spec.type,
        "level": "aggregate" if rule.values else "row",
        "findings": "violations" if rule.spec.type in ("validation", "constraint") else "matches",
        "severity": rule.spec.severity,
    }


def _examined(model: SemanticModel, name: str, dialect: str | None) -> tuple[dict[str, Any], Compiled | None]:
    rule = _rule(model, name)
    compiled = None
    reason = None
    if dialect:
        # An unknown dialect is the caller's fault, not the rule's.
        dialect_named(dialect)
    try:
        compiled = compile_rule(model, name, dialect)
    except Error as error:
        reason = str(error)
    summary = {
        **_head(rule),
        "grain": list(rule.spec.grain),
        "description": rule.spec.description,
        "owner": rule.spec.owner,
        "dimensions": list(dict.fromkeys((*rule.spec.grain, *rule.dimensions))),
        "measures": list(rule.values),
        "depends_on": list(rule.depends_on),
        "executable": compiled is not None,
        "error": reason,
    }
    return summary, compiled


def _negated(test: dict[str, Any]) -> dict[str, Any]:
    return {**test, "negated": not test.get("negated")} if "filters" in test else {"filters": [test], "negated": True}


def _check_limit(limit: int) -> None:
    if not 1 <= limit <= limits.RULE_SAMPLE_ROWS:
        raise Error.of("INVALID_LIMIT", f"The limit must be from 1 to {limits.RULE_SAMPLE_ROWS:,}.")
