"""A model in a few lines of text: what can be asked of it, and what each name means."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import msgspec

from grainwise.model.elements import DataObject, Dimension, Measure, SemanticModel, Value
from grainwise.model.schema import Element

_DESCRIPTIVE = {*Element.model_fields}


def counts(model: SemanticModel) -> dict[str, int]:
    sizes = len(model.objects), len(model.dimensions), len(model.measures), len(model.metrics)
    return dict(zip(("data_objects", "dimensions", "measures", "metrics"), sizes, strict=True))


def describe(model: SemanticModel) -> str:
    spec = model.spec
    sections = {
        "Data objects": [line for owner in model.objects.values() for line in _object(owner)],
        "Dimensions": [_dimension(dimension) for dimension in model.dimensions.values() if not dimension.spec.hidden],
        "Measures": [describe_value(measure) for measure in model.measures if not measure.spec.hidden],
        "Metrics": [describe_value(metric) for metric in model.metrics if not metric.spec.hidden],
        "Parameters": [f"{name}: {_terms(parameter.to_dict())}" for name, parameter in spec.parameters.items()],
        "Views": [f"{name}: {', '.join(fields)}" for name, fields in model.views.items()],
        "Filters on every query": [_terms(entry.to_dict()) for entry in spec.filters],
        "Rules": [f"{name}: {rule.type}{_about(rule)}" for name, rule in spec.rules.items()],
        "Examples": [f"{example.name}: {example.description}" for example in spec.examples],
        "Settings": [_terms({key: value}) for key, value in spec.settings.to_dict().items()],
        "Ontology prefixes": [f"{prefix}: {iri}" for prefix, iri in spec.ontology.prefixes.items()],
    }
    blocks = ["\n  ".join([f"{title}:", *lines]) for title, lines in sections.items() if lines]
    return "\n".join([f"Model {model.name}" + (f": {spec.description}" if spec.description else ""), *blocks])


def _object(owner: DataObject) -> Iterator[str]:
    nested = owner.spec.nested_in
    source = f"the array {nested.data_object}.{nested.column}" if nested else f"table {owner.table}"
    columns = (f"{name} {c.spec.abstract_type}{' key' * c.spec.primary_key}" for name, c in owner.columns.items())
    yield f"{owner.name} ({source}){_about(owner.spec)}"
    yield f"  columns: {', '.join(columns)}"
    for join in owner.spec.joins:
        marks = [mark for mark in ("required", "secondary", "bidirectional") if getattr(join, mark)]
        notes = ", ".join(
            [", ".join(join.columns_from), *marks, *([f"path {join.path_name}"] if join.path_name else [])]
        )
        yield f"  {join.join_type} to {join.join_to} ({notes})"


def _dimension(dimension: Dimension) -> str:
    return f"{dimension.name}: {dimension.expr.type}, {describe_source(dimension)}{_about(dimension.spec)}"


def describe_source(dimension: Dimension) -> str:
    """The column that a dimension reads, with its grain and its route."""
    spec = dimension.spec
    extras = {"by": spec.time_grain, "via": spec.via, "path": spec.path_name}
    shown = f"each fact's own of {', '.join(spec.shared)}" if spec.shared else f"{spec.data_object}.{spec.column}"
    return shown + "".join(f" {word} {value}" for word, value in extras.items() if value)


def describe_value(value: Value) -> str:
    if isinstance(value, Measure) and value.automatic:
        return f"{value.name}: the number of rows of {value.home}"
    rest = value.spec.model_dump(by_alias=True, exclude_defaults=True, exclude=_DESCRIPTIVE)
    head = rest.pop("expression", "")
    if isinstance(value, Measure):
        columns = ", ".join(f"{ref.data_object}.{ref.column}" for ref in value.spec.columns)
        head = f"{value.spec.aggregation}({head or columns})"
    else:
        head = f"{rest.pop('type', '')} {head}".strip()
    rest = {key: item for key, item in rest.items() if key != "columns" and (key != "aggregation" or "per" in rest)}
    return f"{value.name}: {', '.join(filter(None, (head, _terms(rest))))}{_about(value.spec)}"


def _terms(mapping: dict[str, Any]) -> str:
    return ", ".join(f"{k}={v if isinstance(v, str) else msgspec.json.encode(v).decode()}" for k, v in mapping.items())


def _about(spec: Element) -> str:
    synonyms = spec.synonyms and f"Also called {', '.join(spec.synonyms)}."
    concepts = [f"{mapping.relation} match: {mapping.concept}." for mapping in spec.external_concept_mappings]
    notes = [note for note in (spec.description, synonyms, *concepts) if note]
    return f" - {' '.join(' '.join(notes).split())}" if notes else ""
