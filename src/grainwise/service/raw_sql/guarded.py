"""Checks SQL that a caller wrote, and runs it if it passes."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain
from typing import TypeAlias

from grainwise import limits
from grainwise.catalog.tables import Catalog
from grainwise.db.engine import Engine, Row
from grainwise.guard import check as guard
from grainwise.guard.findings import Check
from grainwise.guard.modelled import catalog_of_model, with_model
from grainwise.guard.relations import Analysis
from grainwise.guard.semantic import semantic_query
from grainwise.guard.tables import Schema
from grainwise.guard.unlike_amounts import mixed_amounts
from grainwise.languages.obsql.writing import as_sql
from grainwise.model.elements import SemanticModel
from grainwise.model.units import split_measures
from grainwise.planner.emit.last_select import Column
from grainwise.problems import Error, Problem
from grainwise.service.query import compiling
from grainwise.service.results import Cursor, Result
from grainwise.service.search.sampling import homes_of
from grainwise.service.server.callers import DRAFT, Caller
from grainwise.service.source.probes import Key, Probes, without_keys
from grainwise.service.workspace.view import SourceView
from grainwise.sql.dialects import dialect_named
from grainwise.sql.quoting import output_names

Drafter: TypeAlias = Callable[[], SemanticModel]
_MISSING = ("table_not_found", "column_not_found")


def check_sql(view: SourceView, sql: str, models: Sequence[SemanticModel] = (), draft: Drafter | None = None) -> Check:
    """`models` add their keys and `splitBy`. They, or else the `draft`, may offer a trap's question as a query."""
    found = _check(view, _text(sql), models, draft)
    if view.engine.sees_changes or not any(finding.kind in _MISSING for finding in found.findings):
        return found
    # The name may be newer than the catalog that is kept.
    view.engine.refresh()
    return _check(view, _text(sql), models, draft)


def _check(view: SourceView, sql: str, models: Sequence[SemanticModel], draft: Drafter | None) -> Check:
    engine = view.engine
    size = len(engine.catalog().tables)
    draft = draft if size <= limits.DRAFTED_FOR_SEARCH else None
    broken: frozenset[Key] = frozenset()
    joined: list[str] = []

    def prepare(catalog: Catalog) -> tuple[Schema, Probes]:
        probes = Probes(engine, catalog := without_keys(catalog, broken) if broken else catalog)
        for model in models:
            catalog = with_model(catalog, model, homes_of(engine, probes.catalog, model), probes.holds)
        return Schema(catalog, engine.schema or "main", unsafe=probes.unsafe_functions()), probes

    def advise(found: Check, analysis: Analysis) -> Check:
        if any(scope.tables[1:] for scope in analysis.scopes):
            joined.extend(found.tables)
        found.findings.extend(probes.cautions(analysis))
        for model in filter(split_measures, models):
            found = _with_splits(found, analysis, model, homes_of(engine, probes.catalog, model))
        offers = chain(models, (make() for make in filter(None, [draft])))
        return _with_query(found, analysis, ((model, homes_of(engine, probes.catalog, model)) for model in offers))

    while True:
        key = "guard", engine.age(), broken, *models
        if size <= limits.INFERRED_FOR_SEARCH:
            schema, probes = view.derived(key, prepare)
        else:
            named = guard.check(sql, view.derived_around(frozenset(), key, prepare)[0], engine.dialect).tables
            schema, probes = view.derived_around(frozenset(named), key, prepare)
        found = guard.check(sql, schema, engine.dialect, probes.is_unique, advise)
        if broken or not (broken := probes.broken_keys(joined)):
            return found


def check_for(caller: Caller, sql: str) -> Check:
    """On a caller's database, with the models that they can see."""
    view = caller.direct_view()
    ids = caller.model_ids()
    models = [caller.model(model_id) for model_id in ids if model_id != DRAFT]
    return check_sql(view, sql, models, (lambda: caller.model(DRAFT)) if DRAFT in ids else None)


def check_against_model(model: SemanticModel, sql: str, dialect: str | None = None) -> Check:
    """With no database: the model's keys are taken on trust, and a column that it lacks may still exist."""
    catalog, homes = catalog_of_model(model)
    target = compiling.dialect_for(model, dialect).name
    schema = Schema(catalog, complete=False)

    def advise(found: Check, analysis: Analysis) -> Check:
        return _with_query(_with_splits(found, analysis, model, homes), analysis, [(model, homes)])

    return guard.check(_text(sql), schema, target, advise=advise)


@contextmanager
def open_cursor(engine: Engine, check: Check, allow_fan_out: bool = False) -> Iterator[Cursor]:
    """Starts a checked statement. Raises if a finding blocks it."""
    found = problems(check, allow_fan_out)
    if blocking := [problem for problem in found if problem.severity == "error"]:
        raise Error(*blocking)
    if check.wants != "rows":
        names, rows = _described(engine, check)
        yield Cursor([Column(name, "string") for name in names], iter([rows]), check.sql, found)
        return
    with engine.stream(check.sql) as stream:
        # Rows become mappings in some replies, where two columns of one name would lose one.
        names = output_names([column.name for column in stream.columns], dialect_named("duckdb"))
        columns = [Column(name, column.type) for name, column in zip(names, stream.columns, strict=True)]
        first = next(stream.batches, [])
        yield Cursor(columns, chain([first], stream.batches), check.sql, found)


def run(engine: Engine, check: Check, max_rows: int | None = None, allow_fan_out: bool = False) -> Result:
    """Rows beyond `max_rows` are never fetched, whatever the statement says, and the result tells of them."""
    started = time.perf_counter()
    with open_cursor(engine, check, allow_fan_out) as cursor:
        rows = cursor.fetch(max_rows and max_rows + 1)
    return cursor.result(rows, max_rows, started, "Filter or group further, or raise the limit.")


def problems(check: Check, allow_fan_out: bool = False) -> list[Problem]:
    return [finding.problem(allow_fan_out) for finding in check.findings]


def _text(sql: str) -> str:
    if not isinstance(sql, str):
        raise Error.of("INVALID_ARGUMENT", "The SQL must be text.")
    return sql.removeprefix("\ufeff")


def _with_splits(found: Check, analysis: Analysis, model: SemanticModel, homes: dict[str, str]) -> Check:
    return replace(found, findings=guard.ranked([*found.findings, *mixed_amounts(analysis, model, homes)]))


def _with_query(found: Check, analysis: Analysis, models: Iterable[tuple[SemanticModel, dict[str, str]]]) -> Check:
    if found.verdict != "trap" or len(analysis.scopes) > 1:
        return found
    for model, homes in models:
        if query := semantic_query(analysis, model, homes):
            try:
                compiled = compiling.compile_for(model, query)
            except Error:
                continue
            # A filter or a dimension that reaches only some of the measures asks something else.
            if not any(column.unfiltered or column.kind == "flag" for column in compiled.columns):
                return replace(found, semantic_query=query, semantic_sql=as_sql(query, set(model.objects)))
    return found


def _described(engine: Engine, check: Check) -> tuple[list[str], list[Row]]:
    """Servers run nothing but queries for us, so SHOW TABLES and DESCRIBE are answered from the catalog."""
    if check.wants == "plan":
        return ["plan"], [(line,) for line in engine.explain(check.sql).splitlines()]
    tables = engine.catalog().tables
    if check.wants == "tables":
        return ["name", "schema"], [(table.name, table.schema) for table in tables.values()]
    if not check.tables:
        raise Error.of("UNKNOWN_TABLE", "That table is not in the catalog.", "Query information_schema.columns.")
    rows: list[Row] = [(c.name, c.sql_type, "YES" if c.nullable else "NO") for c in tables[check.tables[0]].columns]
    return ["column_name", "column_type", "null"], rows
