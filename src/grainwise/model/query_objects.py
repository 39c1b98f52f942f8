"""Checks the data objects whose rows are those of a query on the model itself."""

from __future__ import annotations

from graphlib import CycleError, TopologicalSorter

from grainwise.model.define import with_definitions
from grainwise.model.dimensions import at_grain, split_grain
from grainwise.model.elements import DataObject, Field, KeyLookup, Measure, PerRow, Ref, SemanticModel, nodes_under
from grainwise.model.query import Filter, FilterLeaf, Query
from grainwise.model.scope import Scope
from grainwise.model.shape import check
from grainwise.problems import Error, listed, unknown
from grainwise.sql.functions import PURE_BUILT_INS
from grainwise.sql.nodes import DATED, NUMERIC, Expr


def query_of(model: SemanticModel, owner: DataObject) -> tuple[SemanticModel, Query]:
    """An object's query, and the model with what that defines."""
    query = check(Query, owner.spec.query, lambda _: "DATA_OBJECT_PARSE_ERROR")
    if isinstance(query, list):
        raise Error(*query)
    for key in ("grouping", "output", "parameters"):
        if getattr(query, key):
            raise Error.of("DATA_OBJECT_PARSE_ERROR", f"The query of a data object has no {key!r}.", keys=(key,))
    return with_definitions(model, query.define, PURE_BUILT_INS) if query.define else model, query


def check_query_objects(scope: Scope) -> None:
    """A name that is unknown may be a faulty field's, so this waits for a model with no other fault."""
    order: TopologicalSorter[str] = TopologicalSorter()
    owners = [owner for owner in scope.model.objects.values() if owner.spec.query]
    if scope.report.errors:
        return
    for owner in owners:
        with scope.report.at("dataObjects", owner.name, "query"):
            model, query = query_of(scope.model, owner)
            grouped, values = _selected(model, query)
            order.add(
                owner.name,
                *_objects_under(model, [*grouped.values(), *values.values(), *_filtered(model, query.where)]),
            )
            _check_columns(scope, owner, grouped | values)
            _check_keys(model, owner, None if query.select.fields else list(grouped))
    try:
        order.prepare()
    except CycleError as error:
        loop = error.args[1]
        message = f"The rows of {loop[0]!r} come from a query that reads them: {' -> '.join(loop)}."
        scope.report.error("CYCLIC_QUERY_OBJECT", message, ("dataObjects", loop[0], "query"))


def _selected(model: SemanticModel, query: Query) -> tuple[dict[str, Expr], dict[str, Expr]]:
    """The result's dimensions, and its other columns, each under its name."""
    grouped: dict[str, Expr] = {}
    for index, entry in enumerate(query.select.dimensions):
        name, grain = split_grain(model, entry if isinstance(entry, str) else "".join(entry.coalesce[:1]))
        if name not in model.dimensions:
            raise Error(
                unknown("UNKNOWN_DIMENSION", "dimension", name, model.dimensions, ("select", "dimensions", index))
            )
        label = name if isinstance(entry, str) else entry.alias
        if label in grouped:
            label = f"{name}:{grain or 'value'}"
        grouped[label] = at_grain(model, model.dimensions[name], grain)
    values: dict[str, Expr] = {}
    for index, name in enumerate(query.select.measures):
        if name not in model.values:
            raise Error(
                unknown("UNKNOWN_MEASURE", "measure or metric", name, model.values, ("select", "measures", index))
            )
        values[name] = Ref(name, model.values[name].type)
    for name in query.select.fields:
        values[name] = model.filter_field(name, "RAW_FIELD_UNKNOWN_COLUMN")[0]
    return grouped, values


def _filtered(model: SemanticModel, entries: list[Filter]) -> list[Expr]:
    found = []
    for entry in entries:
        if isinstance(entry, FilterLeaf):
            found.append(model.filter_field(entry.field, "UNKNOWN_FILTER_FIELD")[0])
        else:
            found += _filtered(model, entry.filters)
    return found


def _objects_under(model: SemanticModel, exprs: list[Expr]) -> set[str]:
    objects: set[str] = set()
    for node in nodes_under(model, exprs, lambda value: value.exprs):
        if isinstance(node, Field):
            objects.update(hop.object for hop in node.place)
        elif isinstance(node, KeyLookup):
            objects.add(node.fact)
        elif isinstance(node, Ref | PerRow) and isinstance(value := model.values[node.name], Measure):
            objects.add(value.home)
    return objects


def _check_columns(scope: Scope, owner: DataObject, results: dict[str, Expr]) -> None:
    for name, spec in owner.spec.columns.items():
        if not spec.is_stored:
            continue
        with scope.report.at("dataObjects", owner.name, "columns", name):
            label = spec.code or name
            if label not in results:
                raise Error(unknown("UNKNOWN_COLUMN", f"column in the query of {owner.name!r}", label, results))
            types = {results[label].type, spec.abstract_type}
            if len(types) > 1 and "unknown" not in types and not (types <= NUMERIC or types <= DATED):
                message = f"{label!r} is of type {results[label].type}, so {name!r} needs that abstractType."
                raise Error.of("DATA_OBJECT_PARSE_ERROR", message)


def _check_keys(model: SemanticModel, owner: DataObject, grouped: list[str] | None) -> None:
    """A query has one row for each group, and that is all that is known of it. So no key of it needs a test."""
    keys = [owner.primary_key] if owner.primary_key else []
    for link in model.links:
        if link.target == owner.name and link.valid_to:
            raise Error.of(
                "INVALID_AS_OF", f"The periods of a query could overlap, so no join to {owner.name!r} has 'to'."
            )
        if link.target == owner.name and link.kind != "many-to-many":
            keys.append(link.columns_to)
        if link.source == owner.name and link.kind == "one-to-one":
            keys.append(link.columns_from)
    for key in keys:
        specs = {name: owner.spec.columns[name] for name in key}
        labels = {spec.code or name for name, spec in specs.items() if spec.expression is None}
        if grouped is None or not labels >= set(grouped):
            by = "lists rows" if grouped is None else f"has a row for each {listed(grouped)}"
            message = f"The query of {owner.name!r} {by}, so {listed(key)} may repeat and is no key."
            raise Error.of("DATA_OBJECT_PARSE_ERROR", message, "Make all of its dimensions the key.")
