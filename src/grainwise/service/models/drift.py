"""Compares a model with the database that it describes."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from grainwise.catalog.graph import Step
from grainwise.db.engine import Engine
from grainwise.memo import Memo
from grainwise.model.elements import DataObject, SemanticModel
from grainwise.planner.claims import Claim, claim_of
from grainwise.problems import Error, Problem, unknown
from grainwise.service.models.stray_cells import stray_cells
from grainwise.service.source.claims import ClaimTests
from grainwise.service.source.sent_sql import as_raw_sql
from grainwise.service.source.tables import find_column, find_table, locator
from grainwise.sql.nodes import DATED, NUMERIC

_LIKELY_CAUSES = {
    ("could not cast", "overflow", "out of range"): "A value does not fit its type: check the measure's 'dataType'.",
    ("regular expression", "regex", "missing )", "missing ]"): "Check the pattern of the 'regex' filter.",
}


def check_against(engine: Engine, model: SemanticModel) -> list[Problem]:
    """Missing tables and columns, changed types, and declared keys that the data breaks."""
    engine.refresh()
    by_object = {name: list(_drift(engine, model, owner)) for name, owner in model.objects.items()}
    problems = [problem for found in by_object.values() for problem in found]
    problems += stray_cells(engine, model, model.measures, model.filters)
    claims: dict[Claim, Step | None] = {}
    for link in sorted(model.links, key=lambda link: link.secondary):
        if link.kind in ("many-to-one", "one-to-one"):
            claims.setdefault(claim_of(model, link), Step.along(link))
        if link.kind == "one-to-one":
            claims.setdefault(Claim(link.source, link.columns_from), Step.along(link))
    for owner in model.objects.values():
        if owner.primary_key:
            claims.setdefault(Claim(owner.name, owner.primary_key), None)
    stored = {name for name, owner in model.objects.items() if owner.table.name or owner.table.sql}
    testable = {c: step for c, step in claims.items() if not by_object[c.object] and c.object in stored}
    # A key that several joins rely on is one fault.
    faults: dict[str, Problem] = {}
    for problem in ClaimTests(engine, model, locator(engine, model), testable, (), Memo(1)).problems():
        keys = problem.keys or ("dataObjects", (problem.context or {})["dataObject"])
        faults.setdefault(str(problem.context or problem.message), replace(problem, keys=keys))
    return [*problems, *faults.values()]


def explain_failure(engine: Engine, model: SemanticModel, objects: Iterable[str], error: Error) -> Error:
    """A database's complaint in the model's own names, where the two have drifted apart."""
    if error.code != "EXECUTION_ERROR":
        return error
    engine.refresh()
    drift = [problem for name in objects for problem in _drift(engine, model, model.objects[name])]
    if any(problem.code in ("DATASOURCE_TABLE_MISSING", "DATASOURCE_PROBE_FAILED") for problem in drift):
        return Error(*drift)
    said = error.problems[0].message.lower()
    named = [p for p in drift if p.code == "DATASOURCE_COLUMN_MISSING" and str(p.mark).lower() in said]
    hint = next((hint for words, hint in _LIKELY_CAUSES.items() if any(word in said for word in words)), None)
    return Error(*named) if named else Error(*(replace(p, hint=p.hint or hint) for p in error.problems), *drift)


def _sql_drift(engine: Engine, model: SemanticModel, owner: DataObject) -> Iterator[Problem]:
    """No catalog lists the columns of an object's `sql`, so the database is asked for none of its rows."""
    keys = ("dataObjects", owner.name)
    try:
        own = owner.table if model.trusted else as_raw_sql(engine, owner.table)
        with engine.stream(f"SELECT * FROM ({own.sql}\n) AS own__sql WHERE 1 = 0") as stream:
            names = [column.name for column in stream.columns]
    except Error as error:
        if error.code == "INVALID_OBJECT_SQL":
            yield replace(error.problems[0], keys=(*keys, "sql"))
        elif error.code == "EXECUTION_ERROR":
            message = f"The 'sql' of {owner.name!r} does not run. {error.problems[0].message}"
            yield Problem("DATASOURCE_PROBE_FAILED", message, (*keys, "sql"))
        else:
            raise
        return
    given = {name.lower() for name in names}
    for name, spec in owner.spec.columns.items():
        if spec.is_stored and (code := spec.code or name).lower() not in given:
            problem = unknown("DATASOURCE_COLUMN_MISSING", "column", code, names, (*keys, "columns", name, "code"))
            yield replace(problem, message=f"{owner.name}.{name} reads the column {code!r}, which its 'sql' lacks.")


def _drift(engine: Engine, model: SemanticModel, owner: DataObject) -> Iterator[Problem]:
    # As written, the text is under no policy, and the database's words about it could show a hidden value.
    if owner.table.sql and not model.restricted:
        yield from _sql_drift(engine, model, owner)
    if not owner.table.name:
        return
    located = engine.locate(owner.table)
    keys = ("dataObjects", owner.name)
    catalog = engine.catalog_of(located)
    table = find_table(catalog, located)
    if table is None:
        if reason := {name.lower(): why for name, why in catalog.unreadable.items()}.get(owner.table.name.lower()):
            yield Problem("DATASOURCE_PROBE_FAILED", f"{owner.name!r} cannot be read from {reason}", (*keys, "code"))
            return
        problem = unknown("DATASOURCE_TABLE_MISSING", "table", owner.table.name, catalog.tables, (*keys, "code"))
        yield replace(
            problem, message=f"{owner.name!r} reads the table {str(owner.table)!r}, which {engine.label} lacks."
        )
        return
    for name, spec in owner.spec.columns.items():
        if not spec.is_stored:
            continue
        code = spec.code or name
        at = (*keys, "columns", name)
        label = f"{owner.name}.{name}"
        column = find_column(table, code)
        if column is None:
            problem = unknown(
                "DATASOURCE_COLUMN_MISSING", "column", code, [c.name for c in table.columns], (*at, "code")
            )
            yield replace(problem, message=f"{label} reads the column {code!r}, which the table {table.name!r} lacks.")
        elif (
            "abstract_type" in spec.model_fields_set
            and not engine.guesses_types
            and types_differ(spec.abstract_type, column.type)
        ):
            message = f"{label} is declared {spec.abstract_type}, but the database has {column.sql_type}."
            yield Problem("DATASOURCE_TYPE_MISMATCH", message, (*at, "abstractType"))
        elif "abstract_type" in spec.model_fields_set and (why := engine.misfit(table, column, spec.abstract_type)):
            yield Problem("DATASOURCE_VALUE_MISMATCH", why, at)


def types_differ(declared: str, actual: str) -> bool:
    families = NUMERIC, DATED, {"string", "json"}, {"time", "time_tz"}, {"boolean", "int"}
    return (
        "unknown" not in (declared, actual)
        and declared != actual
        and not any({declared, actual} <= family for family in families)
    )
