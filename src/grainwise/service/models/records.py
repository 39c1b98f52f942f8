"""A model's parts as plain records, for clients that browse it."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from itertools import combinations
from typing import Any, Literal

from grainwise import limits
from grainwise.model.elements import DataObject, Dimension, Measure, Metric, Ref, SemanticModel
from grainwise.model.schema import Element
from grainwise.problems import Error, Problem, listed, nearest
from grainwise.service.models.concepts import mapping_records
from grainwise.service.models.describe import counts
from grainwise.sql.nodes import find

Record = dict[str, Any]
AnchorType = Literal["dimension", "measure", "metric", "dataObject"]
"""What a name can be that composables are sought for."""
KINDS = ("dimension", "measure", "metric", "data_object")


def not_found(kind: str, name: str, usable: Iterable[str]) -> Error:
    """Clients match on this wording."""
    close = nearest(name, usable)
    hint = f"Did you mean {listed(close, 'or')}?" if close else None
    return Error(Problem("NOT_FOUND", f"{kind.capitalize()} '{name}' not found", hint=hint, suggestions=close))


def elements(model: SemanticModel, kind: str) -> dict[str, Any]:
    kinds: dict[str, Iterable[Any]] = {
        "dimension": model.dimensions.values(),
        "measure": model.measures,
        "metric": model.metrics,
        "data_object": model.objects.values(),
    }
    return {element.name: element for element in kinds[kind]}


def records(model: SemanticModel, kind: str) -> list[Record]:
    found = elements(model, kind).values()
    return [record(model, element) for element in found if kind == "data_object" or not element.spec.hidden]


def record_named(model: SemanticModel, kind: str, name: str) -> Record:
    if name not in (found := elements(model, kind)):
        raise not_found(kind, name, found)
    return record(model, found[name])


def record(model: SemanticModel, element: DataObject | Dimension | Measure | Metric) -> Record:
    spec: Element = element.spec
    mappings = mapping_records(model, spec.external_concept_mappings)
    shared = {**_of(spec, "description owner synonyms"), "external_concept_mappings": mappings}
    if not isinstance(element, DataObject):
        shared |= _written(spec, "label folder hidden")
    return {"name": element.name, **_WRITERS[type(element)](element), **shared}


def schema(model: SemanticModel, model_id: str) -> Record:
    spec = model.spec
    return {
        "model_id": model_id,
        **_of(spec, "version description owner"),
        **{f"{kind}s": records(model, kind) for kind in ("data_object", *KINDS[:3])},
        "filters": [{**entry.model_dump(), "values": entry.values or []} for entry in spec.filters],
        **_of(spec, "extends inherits"),
        "ontology_prefixes": spec.ontology.prefixes,
        "external_concept_mappings": mapping_records(model, spec.external_concept_mappings),
    }


def brief(model: SemanticModel, model_id: str) -> Record:
    objects = [
        {"label": name, "code": str(owner.table), "columns": list(owner.columns), "join_targets": _targets(owner)}
        | _of(owner.spec, "synonyms owner")
        for name, owner in model.objects.items()
    ]
    fields = {f"{kind}s": records(model, kind) for kind in KINDS[:3]}
    fields["metrics"] = [{**metric, "time_dimension": metric["timeDimension"]} for metric in fields["metrics"]]
    return {"model_id": model_id, "data_objects": objects, **fields}


def join_graph(model: SemanticModel) -> Record:
    edges = [
        {"from_object": link.source, "to_object": link.target, "cardinality": link.kind}
        | _of(link, "columns_from columns_to secondary path_name required bidirectional")
        for link in model.links
    ]
    return {"nodes": list(model.objects), "edges": edges}


def load_report(model: SemanticModel, model_id: str, reused: bool) -> Record:
    warnings = [problem.to_dict() for problem in model.warnings]
    state = "reused" if reused else "fresh"
    return {"model_id": model_id, **counts(model), "warnings": warnings, "model_load": state, "health": health(model)}


def health(model: SemanticModel) -> Record:
    joined = {name for link in model.links for name in (link.source, link.target)}
    orphans = [name for name in model.objects if name not in joined and len(model.objects) > 1]
    facts = {measure.home for measure in model.measures if not measure.automatic}
    unreachable = [
        name
        for name, dimension in model.dimensions.items()
        if facts
        and not dimension.spec.shared
        and not any(model.graph.routes(home, dimension.spec.data_object) for home in _near(dimension, facts))
    ]
    children: dict[str, dict[str, None]] = {}
    for link in model.links:
        if link.kind == "many-to-one" and link.source in facts:
            children.setdefault(link.target, {})[link.source] = None
    pairs = ((parent, pair) for parent, sources in children.items() for pair in combinations(sources, 2))
    risks = [
        {
            "tables": list(pair),
            "reason": f"Both refer to {parent}, so joining them would repeat rows. Queries aggregate each alone.",
            "suggested_pattern": "composite_fact_layer",
        }
        for _, (parent, pair) in zip(range(limits.PROBLEMS), pairs, strict=False)
    ]
    count = len(orphans) + len(unreachable) + len(model.warnings)
    return {
        "status": "warnings" if count else "ok",
        "data_objects": len(model.objects),
        "joins": len(model.links),
        "orphan_data_objects": orphans,
        "fan_trap_risks": risks,
        "unreachable_dimensions": unreachable,
        "warnings_count": count,
    }


def _near(dimension: Dimension, facts: set[str]) -> Iterable[str]:
    """Its own object first, which settles most dimensions of a large model at once."""
    if dimension.spec.data_object in facts:
        yield dimension.spec.data_object
    yield from facts


def _of(source: object, names: str) -> Record:
    return {name: getattr(source, name) for name in names.split()}


def _targets(owner: DataObject) -> list[str]:
    return [join.join_to for join in owner.spec.joins]


def _object(owner: DataObject) -> Record:
    facts = "abstract_type num_class grain description comment owner synonyms primary_key expression"
    columns = [
        {"name": name, "code": column.spec.code or ("" if column.spec.expression else name), **_of(column.spec, facts)}
        for name, column in owner.columns.items()
    ]
    table = {"code": owner.table.name, "database": owner.table.database, "schema": owner.table.schema}
    return {**table, "comment": owner.spec.comment, "join_targets": _targets(owner), "columns": columns}


def _dimension(dimension: Dimension) -> Record:
    facts = _of(dimension.spec, "data_object column time_grain via path_name format value_search")
    facts |= _written(dimension.spec, "shared")
    return {**facts, "result_type": dimension.spec.result_type or dimension.expr.type}


def _measure(measure: Measure) -> Record:
    spec = measure.spec
    return {
        "result_type": spec.result_type or measure.type,
        **_of(spec, "aggregation expression distinct total format"),
        "columns": [column.to_dict() for column in spec.columns],
        "data_object": measure.home,
        "defaultValue": spec.default_value,
        "dataType": spec.data_type,
        **_written(spec, "grain filterContext filter filters anchor percentile delimiter withinGroup splitBy"),
    }


def _metric(metric: Metric) -> Record:
    spec = metric.spec
    components = [ref.name for ref in find(Ref, metric.input)] if metric.input else []
    return {
        **_of(spec, "type expression measure format window grain_to_date"),
        "timeDimension": spec.time_dimension,
        "dataType": spec.data_type,
        "component_measures": list(dict.fromkeys(components)),
        "period_over_period": spec.period_over_period and spec.period_over_period.model_dump(),
        **_written(spec, "windowFunction partitionBy orderDirection offset buckets frame defaultValue cumulativeType"),
        **_written(
            spec,
            "entity then within calculation windowSpan until per aggregation percentile having population carryForward",
        ),
    }


def _written(spec: Element, keys: str) -> Record:
    return {key: value for key, value in spec.to_dict().items() if key in keys.split()}


_WRITERS: dict[type, Callable[[Any], Record]] = {
    DataObject: _object,
    Dimension: _dimension,
    Measure: _measure,
    Metric: _metric,
}
