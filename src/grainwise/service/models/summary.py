"""A model as an agent needs it to write SQL: each table once, with its keys, its joins and the names that it offers."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping

from grainwise.languages.obsql.terms import underscored
from grainwise.model.elements import DataObject, Dimension, Measure, Ref, SemanticModel, Value
from grainwise.model.schema import Element
from grainwise.service.models.describe import describe_value
from grainwise.sql.nodes import find

Ranges = Mapping[str, tuple[object, object]]
"""The first and the last date of some columns, by ``Object.Column``."""

_KEY = 'Write "name" FROM model, and .name as "Table"."name". Untyped is text; * is the key; -> is a join.'
_DRAFT_KEY = (
    "Write table.column FROM model, with no JOIN, and table_count for count(*). * key, -> join, untyped is text."
)
_PLAIN = {"aggregation", "columns", "expression", "format", "data_type", "result_type", "label", "folder"}
_TYPES = {"string": "", "decimal": " num", "float": " num", "timestamp": " time", "timestamp_tz": " time"}


def summary(model: SemanticModel, view: str | None = None, ranges: Ranges | None = None, drafted: bool = False) -> str:
    """Most measures of a `drafted` model are left out, since an aggregate of the column says the same."""
    names = set(model.listed(view))
    if drafted:
        names -= {ref.name for metric in model.metrics if metric.input for ref in find(Ref, metric.input)}
        names -= {m.name for m in model.measures if m.automatic or _column_of(model.objects[m.home], m)}
    spec = model.spec.views[view] if view else model.spec
    title = f"View {view}: write FROM {view}" if view else f"Model {model.name}"
    lines = [_DRAFT_KEY if drafted else f"{title}{_about(spec.description)}. {_KEY}"]
    for owner in model.objects.values():
        dimensions = [d for d in model.dimensions.values() if d.name in names and d.spec.data_object == owner.name]
        measures = [m for m in model.measures if m.name in names and m.home == owner.name]
        if drafted:
            lines += _drafted_table(owner, dimensions, measures, ranges or {})
        elif dimensions or measures or not view:
            lines += _table(owner, dimensions, measures, not view, ranges or {})
    sections = {
        "Metrics": [_sql_name(m.name) if drafted else _value(m) for m in model.metrics if m.name in names],
        "Views": [] if view else [f"{name}{_about(each.description)}" for name, each in model.spec.views.items()],
        "Parameters, set by WHERE name = value": [
            f"{name} {each.type}" + ("" if each.default is None else f" = {each.default}") + _about(each.description)
            for name, each in model.spec.parameters.items()
        ],
        "Always filtered on": [condition.label for condition in model.filters],
    }
    lines += [f"{title}: {'; '.join(entries)}" for title, entries in sections.items() if entries]
    return "\n".join(lines)


def _drafted_table(
    owner: DataObject, dimensions: list[Dimension], measures: list[Measure], ranges: Ranges
) -> Iterator[str]:
    """A draft's dimensions only repeat its columns under longer names, so the columns are listed in their place."""
    entries = [
        _sql_name(name) + _marks(owner, name, ranges, drafted=True) + _about(column.spec.description)
        for name, column in owner.columns.items()
    ]
    yield f"{_sql_name(owner.name)}{_about(owner.spec.description)}: {', '.join(entries)}"
    roles: dict[str, list[str]] = {}
    for dimension in dimensions:
        if role := dimension.spec.path_name or dimension.spec.via:
            roles.setdefault(role, []).append(_sql_name(dimension.name))
    for role, names in roles.items():
        yield f" via {_sql_name(role)}, with no table: {', '.join(names)}"
    if measures:
        yield f" measures: {', '.join(_sql_name(measure.name) for measure in measures)}"


def _sql_name(name: str) -> str:
    """The spelling that needs no quotes, if there is one."""
    short = underscored(name)
    return short if re.fullmatch(r"[a-z][a-z0-9_]*", short) else f'"{name}"'


def _marks(owner: DataObject, name: str, ranges: Ranges, drafted: bool = False) -> str:
    """Whether a column is a key, its type, its range and its joins."""
    kind = owner.columns[name].expr.type
    marks = "*" if name in owner.primary_key else ""
    links = [link for link in owner.links if link.columns_from[:1] == (name,)]
    if not (drafted and links and kind == "int"):
        marks += _TYPES.get(kind, f" {kind}")
    if span := ranges.get(f"{owner.name}.{name}"):
        marks += f" {span[0]}..{span[1]}"
    for link in links:
        marks += f"->{_sql_name(link.target)}" if drafted else f" -> {link.target}"
        if link.secondary:
            marks += f" as path {link.path_name}"
    return marks


def _table(
    owner: DataObject, dimensions: list[Dimension], measures: list[Measure], raw: bool, ranges: Ranges
) -> Iterator[str]:
    """A column is listed under the name of its dimension, or in the measure that aggregates it, or else as itself."""
    plain = {measure: read for measure in measures if (read := _column_of(owner, measure))}
    entries = []
    for name, column in owner.columns.items():
        own = [dimension for dimension in dimensions if dimension.spec.column == name]
        marks = _marks(owner, name, ranges)
        whole = [d for d in own if not (d.spec.time_grain or d.spec.via)]
        if whole:
            entries.append(f"{whole[0].name}{marks}{_notes(whole[0].spec)}")
        elif raw and (name not in plain.values() or "->" in marks):
            entries.append(f".{name}{marks}{_about(column.spec.description)}")
        # date_trunc gives the same as a dimension that only cuts a date.
        others = [d for d in own if d not in whole[:1] and (not raw or d.spec.via or _notes(d.spec) or d in whole)]
        entries += [_dimension(dimension) for dimension in others]
    yield f"{owner.name}{_about(owner.spec.description)}: {', '.join(entries)}"
    if measures:
        shown = (
            f"{m.name}={m.spec.aggregation}(.{plain[m]}){_notes(m.spec)}" if m in plain else _value(m) for m in measures
        )
        yield f" measures: {', '.join(shown)}"


def _column_of(owner: DataObject, measure: Measure) -> str | None:
    """The one column that a measure aggregates, if it does no more."""
    if not measure.spec.model_fields_set <= {*_PLAIN, *Element.model_fields}:
        return None
    return next((name for name, column in owner.columns.items() if (column.expr,) == measure.aggregate.args), None)


def _dimension(dimension: Dimension) -> str:
    spec = dimension.spec
    extras = {"by": spec.time_grain, "via": spec.path_name or spec.via}
    return dimension.name + "".join(f" {word} {value}" for word, value in extras.items() if value) + _notes(spec)


def _value(value: Value) -> str:
    if (isinstance(value, Measure) and value.automatic) or value.spec.description:
        return value.name + _notes(value.spec)
    return describe_value(value).replace(": ", "=", 1).replace("{[", "").replace("]}", "").replace("].[", ".")


def _notes(spec: Element) -> str:
    synonyms = f"Also: {', '.join(spec.synonyms)}" if spec.synonyms else ""
    return _about(f"{spec.description or ''} {synonyms}".strip())


def _about(text: str | None) -> str:
    return f" ({' '.join(text.split()).removesuffix('.')})" if text else ""
