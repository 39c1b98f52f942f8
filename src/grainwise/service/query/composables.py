"""For a query in progress: what can still be added, and why the rest cannot."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, get_args

from msgspec.structs import replace

from grainwise.model.define import with_definitions
from grainwise.model.document import Document
from grainwise.model.elements import Measure, SemanticModel, objects_read
from grainwise.model.engine_functions import harmless_functions
from grainwise.model.query import Query, Selection, parse_query
from grainwise.planner.compile import compile_query
from grainwise.planner.composables.fitting import fits
from grainwise.planner.resolve.request import Request, resolve
from grainwise.problems import Error, unknown
from grainwise.service.models.records import AnchorType
from grainwise.service.query.compiling import dialect_for, read_query


@dataclass
class Composables:
    """Adding any one name that is listed gives a query that compiles. Selected names are not listed again."""

    anchor_objects: list[str]
    dimensions: list[str] = field(default_factory=list)
    measures: list[str] = field(default_factory=list)
    metrics: list[str] = field(default_factory=list)
    cfl_measures: list[str] = field(default_factory=list)
    """The measures that bring in another fact, which is aggregated on its own."""
    cfl_metrics: list[str] = field(default_factory=list)
    excluded: dict[str, str] = field(default_factory=dict)
    """Each name that no longer fits, with the reason."""
    partial: dict[str, str] = field(default_factory=dict)
    """The listed names with which a dimension or filter would apply to only some of the values."""

    def to_dict(self) -> dict[str, Any]:
        keys = {"anchor_objects": "anchorObjects", "cfl_measures": "cflMeasures", "cfl_metrics": "cflMetrics"}
        return {keys.get(key, key): value for key, value in vars(self).items()}


def composables(model: SemanticModel, query: Any = None, dialect: str | None = None) -> Composables:
    """`query` need not compile yet, but its names must exist."""
    document = read_query(model, {} if query is None else query)
    if document.is_composite:
        raise Error.of("UNSUPPORTED_SQL_FEATURE", "This is answered for one SELECT that only picks names of the model.")
    if isinstance(document.data, dict) and "select" not in document.data:
        document = Document({**document.data, "select": {}}, document.text, document.file)
    try:
        return _composables(model, parse_query(document), dialect)
    except Error as error:
        raise document.error(error.problems) from None


def composables_for(model: SemanticModel, anchors: Sequence[str], anchor_type: str | None = None) -> Composables:
    """As for a query that selects `anchors`. A data object keeps the names that are related to its rows."""
    pools = {
        "dimension": list(model.dimensions),
        "measure": [measure.name for measure in model.measures],
        "metric": [metric.name for metric in model.metrics],
        "dataObject": list(model.objects),
    }
    if anchor_type and anchor_type not in pools:
        raise Error(unknown("INVALID_ARGUMENT", "anchor type", anchor_type, pools))
    pools = {anchor_type: pools[anchor_type]} if anchor_type else pools
    picked: dict[str, list[str]] = {kind: [] for kind in get_args(AnchorType)}
    for name in dict.fromkeys(anchors):
        kind = next((kind for kind, names in pools.items() if name in names), None)
        if not kind:
            usable = (other for names in pools.values() for other in names)
            raise Error(unknown("UNKNOWN_ANCHOR", anchor_type or "dimension, value or data object", name, usable))
        picked[kind].append(name)
    select = Selection(dimensions=[*picked["dimension"]], measures=[*picked["measure"], *picked["metric"]], fields=[])
    return _composables(model, Query(select=select), None, picked["dataObject"])


def _composables(model: SemanticModel, query: Query, dialect: str | None, objects: Sequence[str] = ()) -> Composables:
    if query.define:
        model = with_definitions(model, query.define, harmless_functions())
        query = query.model_copy(update={"define": None})
    request = _names_of(model, query)
    target = dialect_for(model, dialect)
    verdicts = fits(request, lambda longer: compile_query(model, longer, target))
    facts = {*objects, *(measure.home for value in request.selected for measure in value.measures)}
    found = Composables(sorted({*facts, *objects_read(*(dim.expr for dim in request.dims))}))
    for name in sorted(verdicts.keys() & model.listed()):
        (is_fit, reason) = verdicts[name]
        value = model.values.get(name)
        if apart := next((owner for owner in objects if not _is_related(request, name, owner)), None):
            is_fit = False
            reason = f"{name!r} is not related to the rows of {apart!r}."
        if reason:
            (found.partial if is_fit else found.excluded)[name] = reason
        if not is_fit:
            continue
        if value is None:
            found.dimensions.append(name)
            continue
        homes = {measure.home for measure in value.measures}
        is_composite = len(homes) > 1 or bool(facts and not homes <= facts)
        if isinstance(value, Measure):
            (found.cfl_measures if is_composite else found.measures).append(name)
        else:
            (found.cfl_metrics if is_composite else found.metrics).append(name)
    return found


def _names_of(model: SemanticModel, query: Query) -> Request:
    """The query's names, resolved. What it still lacks, such as a dimension to fill or anything at all, is excused."""
    select = query.select
    is_empty = not (select.dimensions or select.measures or select.fields)
    if is_empty:
        first = {"dimensions": list(model.dimensions)[:1], "measures": list(model.values)[:1]}
        select = select.model_copy(update=first)
    modes: dict[str, Any] = {"grouping": None, "keep_grouped": [], "fill": False, "dimensions_exclude": False}
    request = resolve(model, query.model_copy(update={"select": select, **modes}))
    request = replace(request, dims=[], selected=[], values=[]) if is_empty else request
    return replace(request, query=query)


def _is_related(request: Request, name: str, owner: str) -> bool:
    routes = request.graph.routes
    if value := request.model.values.get(name):
        return all(routes(measure.home, owner) for measure in value.measures)
    members = request.model.dimensions[name].spec.shared or [name]
    exprs = (request.model.dimensions[member].expr for member in members)
    return any(all(routes(owner, other) for other in objects_read(expr)) for expr in exprs)
