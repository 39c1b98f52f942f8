"""What a name is made of, down to the tables, as a graph whose edges run from source to consumer."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

import msgspec

from grainwise.catalog.graph import Link, Step
from grainwise.model.dimensions import split_grain
from grainwise.model.elements import Measure, Metric, SemanticModel
from grainwise.model.expression import parse_expression
from grainwise.model.schema import Comparison, MeasureCondition, MeasureFilterGroup, RuleCondition
from grainwise.model.scope import trimmed
from grainwise.sql.nodes import NULL, Expr

Use = tuple[str, str, str | None]
"""The kind and name of a source, and the part that it plays."""


class Node(msgspec.Struct, frozen=True):
    id: str
    kind: str
    name: str
    detail: str | None = None


class Edge(msgspec.Struct, frozen=True):
    source: str
    target: str
    label: str | None = None
    path_name: str | None = None


class Lineage(msgspec.Struct, frozen=True):
    root: str
    nodes: tuple[Node, ...]
    edges: tuple[Edge, ...]

    def to_dict(self) -> dict[str, Any]:
        nodes, edges = ([msgspec.structs.asdict(item) for item in items] for items in (self.nodes, self.edges))
        return {"root": self.root, "nodes": nodes, "edges": edges}

    def text(self) -> str:
        """The nodes by kind, then the edges."""
        kinds: dict[str, list[str]] = {}
        for node in self.nodes:
            kinds.setdefault(node.kind, []).append(f"{node.name} ({node.detail})" if node.detail else node.name)
        lines = [f"{kind.replace('_', ' ')}: {', '.join(names)}" for kind, names in kinds.items()]
        for edge in self.edges:
            notes = ", ".join(filter(None, (edge.label, edge.path_name and f"path {edge.path_name}")))
            lines.append(f"  {edge.source} -> {edge.target}" + (f" [{notes}]" if notes else ""))
        return "\n".join(lines)


class Tracer:
    """Collects a graph. Each node brings in everything that it is made of."""

    def __init__(self, model: SemanticModel) -> None:
        self.model = model
        self.nodes: dict[str, Node] = {}
        self.edges: dict[Edge, None] = {}

    def lineage(self, root: str) -> Lineage:
        return Lineage(root, tuple(self.nodes.values()), tuple(self.edges))

    def trace(self, kind: str, name: str) -> str:
        if f"{kind}:{name}" in self.nodes:
            return f"{kind}:{name}"
        return self.add(kind, name, self.detail(kind, name), self.sources(kind, name))

    def add(self, kind: str, name: str, detail: str | None, sources: Iterable[Use]) -> str:
        node = self.nodes[f"{kind}:{name}"] = Node(f"{kind}:{name}", kind, name, detail)
        for source_kind, source, label in sources:
            self.edges[Edge(self.trace(source_kind, source), node.id, label)] = None
        return node.id

    def join(self, link: Link) -> None:
        conditions = map(" ".join, Step.along(link).conditions)
        label = f"join on {', '.join(conditions)}" if link.columns_from else None
        if label:
            ends = (self.trace("data_object", name) for name in (link.source, link.target))
            self.edges[Edge(next(ends), next(ends), label, link.path_name)] = None

    def named(self, text: str, label: str | None) -> Iterator[Use]:
        """A measure, a metric, a dimension at any grain, or an ``Object.Column``."""
        model = self.model
        if value := model.values.get(text):
            yield "measure" if isinstance(value, Measure) else "metric", text, label
        elif model.column(text) and text not in model.dimensions:
            yield "column", text, label
        elif (name := split_grain(model, text)[0]) in model.dimensions:
            yield "dimension", name, label

    def detail(self, kind: str, name: str) -> str | None:
        model = self.model
        match kind:
            case "data_object":
                return str(model.objects[name].table) or None
            case "column":
                return self.owner(name)
            case "dimension":
                return model.dimensions[name].spec.time_grain
            case "rule":
                return model.rules[name].spec.type
        value = model.values[name]
        return value.spec.aggregation if isinstance(value, Measure) else value.spec.type

    def owner(self, column: str) -> str:
        found = self.model.column(column)
        assert found
        return column[: -len(found.name) - 1]

    def sources(self, kind: str, name: str) -> Iterator[Use]:
        model = self.model
        match kind:
            case "data_object":
                if nested := model.objects[name].spec.nested_in:
                    yield "data_object", nested.data_object, f"nested in {nested.column}"
            case "column":
                owner = self.owner(name)
                column = model.objects[owner].columns[name[len(owner) + 1 :]].spec
                yield "data_object", owner, None
                yield from self.columns_in(column.expression, owner)
                yield from self.named(column.measure, "per row") if column.measure else ()
            case "dimension" if members := model.dimensions[name].spec.shared:
                yield from (use for member in members for use in self.named(member, "shared"))
            case "dimension":
                spec = model.dimensions[name].spec
                yield "column", f"{spec.data_object}.{spec.column}", None
                if spec.via:
                    yield "data_object", spec.via, "via"
                    for link in model.objects[spec.via].links:
                        is_meant = link.path_name == spec.path_name if spec.path_name else not link.secondary
                        if link.target == spec.data_object and is_meant:
                            self.join(link)
            case "rule":
                rule = model.rules[name].spec
                yield from self.of_condition(rule.condition)
                yield from (use for dimension in rule.grain for use in self.named(dimension, "grain"))
            case _:
                value = model.values[name]
                yield from self.of_measure(value) if isinstance(value, Measure) else self.of_metric(value)

    def of_measure(self, measure: Measure) -> Iterator[Use]:
        spec = measure.spec
        if spec.expression is None:
            yield from (("column", f"{ref.data_object}.{ref.column}", None) for ref in spec.columns)
        yield from self.columns_in(spec.expression)
        yield from (use for name in spec.uses for use in self.named(name, "uses"))
        if spec.anchor or not measure.aggregate.args:
            yield "data_object", measure.home, "anchor" if spec.anchor else "rows"
        if spec.within_group:
            yield "column", f"{spec.within_group.column.data_object}.{spec.within_group.column.column}", "order"
        fields = []
        pending: list[MeasureCondition] = [*spec.filters, *filter(None, [spec.filter])]
        for entry in pending:
            if isinstance(entry, MeasureFilterGroup):
                pending += entry.filters
            elif isinstance(entry, Comparison):
                fields.append((entry.field, "filter"))
            else:
                yield "column", f"{entry.column.data_object}.{entry.column.column}", "filter"
        if grain := spec.grain:
            fields += [(name, "grain") for name in (*grain.include, *grain.keep_only, *grain.exclude)]
        fields += [(name, "split") for name in spec.split_by]
        if context := spec.filter_context:
            fields += [(name, "filter context") for name in (*context.keep_only, *context.exclude)]
            fields += [(entry.field, "filter") for entry in context.include]
        yield from (use for name, label in fields for use in self.named(name, label))

    def of_metric(self, metric: Metric) -> Iterator[Use]:
        spec, values = metric.spec, self.model.values
        inputs = [trimmed(names[0], values, "UNKNOWN_MEASURE_REF", "measure") for names in _references(spec.expression)]
        roles: dict[str | None, Iterable[str | None]] = {
            None: [*inputs, spec.measure],
            "then": [step.measure for step in spec.then],
            "time": [metric.time_dimension, *(step.time_dimension for step in spec.then)],
            "until": [spec.until],
            "entity": [spec.entity],
            "partition": spec.partition_by,
            "per": spec.per,
            "having": [entry.field for entry in spec.having],
        }
        yield from (use for role, names in roles.items() for name in names if name for use in self.named(name, role))

    def of_condition(self, condition: RuleCondition) -> Iterator[Use]:
        if condition.field:
            yield from self.named(condition.field, "condition")
        if condition.rule:
            yield "rule", condition.rule, "condition"
        for part in (*(condition.all or ()), *(condition.any or ()), *filter(None, [condition.not_])):
            yield from self.of_condition(part)

    def columns_in(self, expression: str | None, owner: str = "") -> Iterator[Use]:
        objects = self.model.objects
        for names in _references(expression):
            name = trimmed(names[0], objects, "UNKNOWN_DATA_OBJECT", "data object") if names[1:] else owner
            yield "column", f"{name}.{trimmed(names[-1], objects[name].columns, 'UNKNOWN_COLUMN', 'column')}", None


def _references(expression: str | None) -> list[tuple[str, ...]]:
    """As written. A resolved expression has lost them: its computed columns are written out."""
    found = []

    def refer(names: tuple[str, ...], _: bool) -> Expr:
        if names[1:] or not names[0].strip().startswith("$"):  # A parameter is a value, with no source.
            found.append(names)
        return NULL

    if expression:
        parse_expression(expression, "INVALID_EXPRESSION", refer, lambda *_: NULL)
    return found
