"""A compiled query, its plan and its answer as the plain data that the REST API and batches return."""

from __future__ import annotations

from typing import Any

from grainwise.catalog.graph import Step
from grainwise.model.document import Document
from grainwise.model.query import parse_query
from grainwise.planner.compile import Compiled
from grainwise.planner.emit.last_select import Column
from grainwise.problems import Error, warning
from grainwise.service.query.answers import Answer, Style, compile_as_caller
from grainwise.service.results import Result
from grainwise.service.server.callers import Chosen

_TYPES = {
    **dict.fromkeys(("int", "float", "decimal"), "number"),
    **dict.fromkeys(("date", "time", "time_tz", "timestamp", "timestamp_tz"), "datetime"),
    "boolean": "boolean",
}


def compiled_report(compiled: Compiled, with_plan: bool = False) -> dict[str, Any]:
    request = compiled.request
    resolved = {"dimensions": [dim.label for dim in request.dims], "measures": [v.name for v in request.selected]}
    return {
        "sql": compiled.sql,
        "dialect": compiled.dialect,
        "resolved": {"fact_tables": list(_homes(compiled)), **resolved},
        "warnings": [problem.to_dict() for problem in compiled.warnings],
        "sql_valid": True,
        "explain": _explain(compiled) | ({"plan": compiled.plan_text} if with_plan else {}),
        "physical_tables": [str(table) for table in compiled.tables],
    }


def query_report(query: Document) -> dict[str, Any] | None:
    """With the defaults written out, so that a client finds every key. It can be sent back as it is."""
    if query.is_composite:
        return None
    own = {key: query.data[key] for key in ("define", "output", "keepGrouped") if key in query.data}
    return parse_query(query).model_dump(by_alias=True, exclude={"define", "output", "keep_grouped"}) | own


def answer_report(answer: Answer, style: Style) -> dict[str, Any]:
    return {
        **compiled_report(answer.compiled),
        **rows_report(answer.result, style),
        "sql": answer.result.sql,
        "timezone": style.zone or "UTC",
        **answer.cache,
    }


def rows_report(result: Result, style: Style) -> dict[str, Any]:
    return {
        **style.apply(result).to_dict(),
        "columns": [_column(column) for column in result.columns],
        "warnings": [problem.to_dict() for problem in result.warnings],
        "execution_time_ms": round(result.elapsed_ms, 2),
    }


def plan_report(chosen: Chosen, query: Any, dialect: str | None, ask_database: bool) -> dict[str, Any]:
    """A query that does not compile is an answer here, not an error."""
    try:
        compiled = compile_as_caller(chosen, query, dialect)
    except Error as error:
        if error.code in ("UNSUPPORTED_DIALECT", "SCHEMA_VALIDATION"):
            raise
        nothing = {"planner": "", "planner_reason": "", "physical_tables": [], "join_path": [], "filters_applied": 0}
        failed = {"would_compile": False, "compiled_sql_length_estimate": 0, "database_explain": None}
        return {"status": "error", **nothing, "warnings": [p.to_dict() for p in error.problems], **failed}
    explain = _explain(compiled)
    warnings = list(compiled.warnings)
    explained = None
    if ask_database:
        try:
            chosen.caller.require_unrestricted("the database's plan")
            explained = {"dialect": compiled.dialect, "compiled_sql": compiled.sql, "explain_format": "text"}
            explained["explain_output"] = chosen.source(dialect).engine.explain(compiled.sql)
        except Error as error:
            warnings.append(warning("DATABASE_EXPLAIN_FAILED", error.problems[0].message))
    return {
        "status": "ok",
        "planner": explain["planner"],
        "planner_reason": explain["planner_reason"],
        "physical_tables": [str(table) for table in compiled.tables],
        "join_path": [
            {"from_object": s.start, "to_object": s.end, "cardinality": s.cardinality, "fk": ", ".join(_on(s))}
            for s in _steps(compiled)
        ],
        "filters_applied": explain["where_filter_count"] + explain["having_filter_count"],
        "warnings": [problem.to_dict() for problem in warnings],
        "would_compile": True,
        "compiled_sql_length_estimate": len(compiled.sql),
        "database_explain": explained,
    }


def _column(column: Column) -> dict[str, Any]:
    kind = column.data_type if (column.data_type or "").startswith("decimal") else _TYPES.get(column.type, "string")
    facts = {"name": column.name, "type": kind, "format": column.pattern, "kind": column.kind}
    return facts | ({"unfiltered": list(column.unfiltered)} if column.unfiltered else {})


def _explain(compiled: Compiled) -> dict[str, Any]:
    homes = _homes(compiled)
    request = compiled.request
    legs = [
        {
            "measure_source": home,
            "common_root": home,
            "reason": f"These read the rows of {home}.",
            "measures": names,
            "joins": [f"{step.start} -> {step.end}" for step in compiled.steps.get(home, ())],
        }
        for home, names in homes.items()
        if len(homes) > 1
    ]
    return {
        "planner": "CFL" if legs else "Star Schema",
        "planner_reason": "Each fact is aggregated alone, then merged."
        if legs
        else "All values read one table's rows.",
        "base_object": next(iter(homes), ""),
        "base_object_reason": "Its rows are the ones counted.",
        "joins": [
            {"from_object": step.start, "to_object": step.end, "join_columns": _on(step), "reason": step.cardinality}
            for step in _steps(compiled)
        ],
        "where_filter_count": len(request.where),
        "having_filter_count": len(request.having),
        "has_totals": any(m.spec.total or m.spec.grain for value in request.values for m in value.measures),
        "cfl_legs": legs,
        "explanation": compiled.explanation,
    }


def _homes(compiled: Compiled) -> dict[str, list[str]]:
    homes: dict[str, list[str]] = {}
    for measure in {measure: None for value in compiled.request.values for measure in value.measures}:
        homes.setdefault(measure.home, []).append(measure.name)
    return homes or {home: [] for home in compiled.steps or compiled.objects[:1]}


def _steps(compiled: Compiled) -> list[Step]:
    return list({step: None for steps in compiled.steps.values() for step in steps})


def _on(step: Step) -> list[str]:
    return [" ".join(condition) for condition in step.conditions]
