"""The lineage of a name, a rule or a query."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from grainwise.model.elements import SemanticModel
from grainwise.model.lineage import Lineage, Tracer, Use
from grainwise.model.query import Filter, FilterGroup
from grainwise.problems import Error, listed, unknown
from grainwise.service.models.records import elements
from grainwise.service.query.compiling import compile_for

KINDS = ("dimension", "measure", "metric", "rule")


def kinds_of(model: SemanticModel, name: str) -> list[str]:
    """A rule may share its name with a dimension, measure or metric."""
    return [kind for kind in KINDS if name in _names(model, kind)]


def lineage_of(model: SemanticModel, name: str, kind: str | None = None) -> Lineage:
    if kind and kind not in KINDS:
        raise Error(unknown("INVALID_ARGUMENT", "kind", kind, KINDS))
    wanted = [kind] if kind else KINDS
    found = [each for each in kinds_of(model, name) if each in wanted]
    if not found:
        usable = (other for each in wanted for other in _names(model, each))
        what = kind or "dimension, measure, metric or rule"
        raise Error(unknown(f"UNKNOWN_{(kind or 'artefact').upper()}", what, name, usable))
    if len(found) > 1:
        raise Error.of("AMBIGUOUS_NAME", f"{name!r} names two things.", f"Give its kind: {listed(found, 'or')}.")
    tracer = Tracer(model)
    return tracer.lineage(tracer.trace(found[0], name))


def query_lineage(model: SemanticModel, query: Any, dialect: str | None = None) -> Lineage:
    """With the joins that the planner chose, and the model's own filters."""
    compiled = compile_for(model, query, dialect)
    request = compiled.request
    tracer = Tracer(request.model)
    asked = request.query
    fields = [(name, "select") for dim in request.dims for name in [m.name for m in dim.members] or [dim.name]]
    fields += [(value.name, "select") for value in request.selected]
    fields += [(order.field, "order by") for order in asked.order_by]
    uses = [use for name, label in fields for use in tracer.named(name, label)]
    uses += [*_filtered(tracer, asked.where, "where"), *_filtered(tracer, asked.having, "having")]
    uses += [
        ("column", f"{entry.data_object}.{entry.column}", "model filter")
        for entry in model.spec.filters
        if entry.data_object in compiled.objects and model.column(f"{entry.data_object}.{entry.column}")
    ]
    homes = {measure.home: None for value in request.values for measure in value.measures}
    if len(homes) > 1:
        tracer.add("union", "facts", ", ".join(homes), [("data_object", home, "fact") for home in homes])
        uses.append(("union", "facts", None))
    root = tracer.add("query", "query", None, uses)
    for steps in compiled.steps.values():
        for step in steps:
            tracer.join(step.link)
    return tracer.lineage(root)


def explain_artefact(model: SemanticModel, name: str) -> dict[str, Any]:
    """What a dimension, measure or metric is made of, as a flat list from the name down to the tables."""
    if name not in model.dimensions and name not in model.values:
        raise Error(
            unknown("UNKNOWN_ARTEFACT", "dimension, measure or metric", name, (*model.dimensions, *model.values))
        )
    kind = kinds_of(model, name)[0]
    items = []
    for node in lineage_of(model, name, kind).nodes:
        holder = model.column(node.name) if node.kind == "column" else model.values.get(node.name)
        spec = holder.spec if holder and node.kind != "data_object" else None
        detail = node.detail
        if per := getattr(spec, "per", None):
            value = model.values[node.name].spec
            detail = f"reaggregate: computed per {listed(per)}, then the {value.aggregation} of those values"
        items.append({"type": node.kind, "name": node.name, "detail": detail})
        if expression := getattr(spec, "expression", None):
            items.append({"type": "expression", "name": expression, "detail": f"of {node.name}"})
    return {"name": name, "type": kind, "lineage": items}


def _names(model: SemanticModel, kind: str) -> Sequence[str]:
    return list(model.rules if kind == "rule" else elements(model, kind))


def _filtered(tracer: Tracer, entries: Sequence[Filter], label: str, target: str | None = None) -> Iterator[Use]:
    for entry in entries:
        if isinstance(entry, FilterGroup):
            yield from _filtered(tracer, entry.filters, label, target)
            continue
        is_own = target and entry.field in tracer.model.objects[target].columns
        yield from tracer.named(f"{target}.{entry.field}" if is_own else entry.field, label)
        if entry.subquery:
            yield "data_object", entry.subquery.data_object, entry.op.lower()
            yield from _filtered(tracer, entry.subquery.filter, label, entry.subquery.data_object)
