"""A semantic model as RDF, in the OBSL vocabulary."""

from __future__ import annotations

import re
from collections.abc import Iterable
from hashlib import sha256
from typing import Any
from urllib.parse import quote

from pyoxigraph import Literal, NamedNode

from grainwise.catalog.graph import Link
from grainwise.graph.triples import Resource, Triples, as_iri
from grainwise.model.annotations import expand_concept
from grainwise.model.elements import DataObject, Dimension, Measure, Metric, Ref, Rule, SemanticModel
from grainwise.model.lineage import Lineage, Tracer
from grainwise.model.schema import (
    Comparison,
    ConceptMapping,
    Described,
    Element,
    FilterContext,
    GrainSpec,
    MeasureCondition,
    MeasureFilterGroup,
    ModelSpec,
)
from grainwise.model.writing import to_json
from grainwise.sql.nodes import find

PREFIXES = {"obsl": "https://ralforion.com/ns/obsl#", "prov": "http://www.w3.org/ns/prov#"}

_MATCHES = {"exact": "exact", "close": "close", "broader": "broad", "narrower": "narrow", "related": "related"}
_METRIC_CLASSES = {
    "cumulative": "CumulativeMetric",
    "period_over_period": "PeriodOverPeriodMetric",
    "window": "WindowMetric",
    "reaggregate": "ReaggregateMetric",
}
_DURATIONS = {
    "year": "P{}Y", "quarter": "P{}M", "month": "P{}M", "week": "P{}D", "day": "P{}D",
    "hour": "PT{}H", "minute": "PT{}M", "second": "PT{}S",
}  # fmt: skip


class Iris:
    """The IRI of each element. Names that read alike, as ``Net %`` and ``Net $`` do, are told apart by a hash."""

    def __init__(self, model: SemanticModel, model_id: str) -> None:
        self.model = model
        self.root = NamedNode(f"https://ralforion.com/ns/model/{quote(model_id, safe='')}")
        self._known: dict[tuple[str, ...], NamedNode] = {}
        self._taken: set[str] = set()
        # Who gets the plain IRI follows the model's order, so that every view agrees.
        for owner in model.objects.values():
            for column in owner.columns:
                self.column(owner.name, column)
        for name in (*model.dimensions, *model.values):
            self.field(name)
        for name in model.rules:
            self.of("rule", name)

    def of(self, kind: str, name: str, under: NamedNode | None = None) -> NamedNode:
        return self._unique(f"{(under or self.root).value}/{kind.replace('_', '-')}/", name)

    def _unique(self, folder: str, name: str) -> NamedNode:
        if (folder, name) not in self._known:
            word = _slug(name)
            if not word or folder + word in self._taken:
                word = f"{word}-{_hash(name)}".lstrip("-")
            self._taken.add(folder + word)
            self._known[folder, name] = NamedNode(folder + word)
        return self._known[folder, name]

    def object(self, name: str) -> NamedNode:
        return self.of("data_object", name)

    def column(self, owner: str, name: str) -> NamedNode:
        return self.of("column", name, self.object(owner))

    def qualified(self, name: str) -> NamedNode:
        """The column written as ``Object.Column``."""
        owner = Tracer(self.model).owner(name)
        return self.column(owner, name[len(owner) + 1 :])

    def field(self, name: str) -> NamedNode:
        value = self.model.values.get(name)
        return self.of("metric" if isinstance(value, Metric) else "measure" if value else "dimension", name)

    def join(self, link: Link) -> NamedNode:
        pair = self.of("join", f"{link.source}\0to\0{link.target}")
        return self._unique(f"{pair.value}/", link.path_name) if link.path_name else pair


def model_turtle(model: SemanticModel, model_id: str) -> str:
    return _Graph(model, model_id).build()


def lineage_turtle(model: SemanticModel, model_id: str, lineage: Lineage) -> str:
    """With the IRIs of the model's graph, so that the two merge."""
    names = Iris(model, model_id)
    graph = Triples("obsl", PREFIXES)
    nodes: dict[str, Resource] = {}
    for node in lineage.nodes:
        if node.kind in ("query", "union"):
            nodes[node.id] = graph.blank("prov:Entity", rdfs_label=node.name, rdfs_comment=node.detail)
        else:
            iri = names.qualified(node.name) if node.kind == "column" else names.of(node.kind, node.name)
            label = node.name[len(node.detail or "") + 1 :] if node.kind == "column" else node.name
            nodes[node.id] = graph.add(iri, node.kind.title().replace("_", ""), rdfs_label=label)
    for source, target in dict.fromkeys((edge.source, edge.target) for edge in lineage.edges):
        # A join is drawn between two tables, but neither is derived from the other.
        if not target.startswith("data_object:") or model.objects[target.partition(":")[2]].spec.nested_in:
            graph.add(nodes[target], prov_wasDerivedFrom=nodes[source])
    return graph.turtle()


class _Graph:
    def __init__(self, model: SemanticModel, model_id: str) -> None:
        self.model = model
        self.names = Iris(model, model_id)
        self.graph = Triples("obsl", {"obsl": PREFIXES["obsl"]})

    def build(self) -> str:
        model = self.model
        examples = [
            self.graph.blank(
                "ModelExample",
                exampleName=example.name,
                exampleDescription=example.description,
                exampleQuery=to_json(example.query),
                intentTag=example.intent_tags,
            )
            for example in model.spec.examples
        ]
        root = self.element(self.names.root, "SemanticModel", model.name, model.spec, hasExample=examples)
        self.graph.add(
            root,
            hasDataObject=[self.object(owner) for owner in model.objects.values()],
            hasDimension=[self.dimension(dimension) for dimension in model.dimensions.values()],
            hasMeasure=[self.measure(measure) for measure in model.measures],
            hasMetric=[self.metric(metric) for metric in model.metrics],
            hasRule=[self.rule(rule) for rule in model.rules.values()],
        )
        self.graph.declare_vocabulary()
        return self.graph.turtle()

    def element(self, node: NamedNode, kind: str, name: str, spec: Described, /, **facts: object) -> Resource:
        """Unset values and false flags are left out."""
        graph = self.graph
        extensions = [
            graph.blank("CustomExtension", vendor=e.vendor, extensionData=e.data) for e in spec.custom_extensions
        ]
        graph.add(node, "owl:NamedIndividual")
        graph.add(node, kind, rdfs_label=name, rdfs_comment=spec.description, owner=spec.owner)
        graph.add(node, synonym=getattr(spec, "synonyms", None), hasCustomExtension=extensions, **_set(facts))
        if isinstance(spec, Element | ModelSpec):
            for mapping in spec.external_concept_mappings:
                self.mapping(node, mapping)
        return node

    def mapping(self, node: NamedNode, mapping: ConceptMapping) -> None:
        text = expand_concept(self.model.spec, mapping.concept)
        target = as_iri(text)
        self.graph.add(node, **{f"skos_{_MATCHES[mapping.relation]}Match": target})
        provenance = _set(
            {
                "mappingJustification": mapping.justification,
                "mappingSource": mapping.source,
                "mappingComment": mapping.comment,
                "ontologyVersion": mapping.ontology_version,
                "confidence": mapping.confidence,
            }
        )
        if provenance:
            record = self.graph.add(
                NamedNode(f"{node.value}/concept-mapping/{_slug(text)}-{_hash(text)}"),
                "ExternalConceptMapping",
                sourceObject=node,
                targetConcept=target,
                authoredConcept=mapping.concept,
                mappingRelation=mapping.relation,
                **provenance,
            )
            self.graph.add(node, hasExternalConceptMapping=record)

    def object(self, owner: DataObject) -> Resource:
        spec = owner.spec
        graph = self.graph
        node = self.names.object(owner.name)
        self.element(
            node, "DataObject", owner.name, spec, code=spec.code, database=spec.database, schema=spec.schema_name
        )
        if nested := spec.nested_in:
            parent = self.names.object(nested.data_object)
            source = NamedNode(f"{node.value}/nested-source")
            graph.add(
                node, nestedIn=graph.add(source, "NestedSource", nestedInObject=parent, nestedInColumn=nested.column)
            )
        if refresh := spec.refresh:
            policy = graph.blank(
                "RefreshPolicy",
                refreshMode=refresh.mode,
                refreshInterval=refresh.interval,
                refreshAnchor=refresh.anchor,
                refreshTimezone=refresh.timezone,
                maxStaleness=refresh.max_staleness,
            )
            graph.add(node, hasRefreshPolicy=policy)
        columns = [
            self.element(
                self.names.column(owner.name, name),
                "Column",
                name,
                column.spec,
                code=(column.spec.code or name) if column.spec.is_stored else None,
                resultType=column.spec.abstract_type,
                primaryKey=column.spec.primary_key,
                numClass=column.spec.num_class,
                timeGrain=column.spec.grain,
                expressionSource=column.spec.expression,
                referencesColumn=self.columns_in(column.spec.expression, owner.name),
                referencesMeasure=self.fields([column.spec.measure]),
            )
            for name, column in owner.columns.items()
        ]
        return graph.add(node, hasColumn=columns, hasJoin=[self.join(j) for j in owner.links if j.kind != "nested"])

    def join(self, link: Link) -> Resource:
        return self.graph.add(
            self.graph.add(self.names.join(link), "owl:NamedIndividual"),
            "Join",
            rdfs_label=f"{link.source} to {link.target}",
            joinTo=self.names.object(link.target),
            columnFrom=[self.names.column(link.source, name) for name in link.columns_from],
            columnTo=[self.names.column(link.target, name) for name in link.columns_to],
            cardinality=link.kind,
            pathName=link.path_name,
            **_set({"secondary": link.secondary, "joinRequired": link.required, "bidirectional": link.bidirectional}),
        )

    def dimension(self, dimension: Dimension) -> Resource:
        spec = dimension.spec
        node = self.element(
            self.names.field(dimension.name),
            "Dimension",
            dimension.name,
            spec,
            dataObject=self.names.object(spec.data_object),
            column=self.names.column(spec.data_object, spec.column),
            via=spec.via and self.names.object(spec.via),
            resultType=spec.result_type or dimension.column.spec.abstract_type,
            timeGrain=spec.time_grain,
            pathName=spec.path_name,
            format=spec.format,
        )
        return self.graph.add(node, valueSearch=None if spec.value_search else False)

    def measure(self, measure: Measure) -> Resource:
        spec, names = measure.spec, self.names
        within = spec.within_group and self.graph.blank(
            "WithinGroup",
            column=names.column(spec.within_group.column.data_object, spec.within_group.column.column),
            withinGroupOrder=(spec.within_group.order or "asc").upper(),
        )
        node = self.element(
            names.field(measure.name),
            "Measure",
            measure.name,
            spec,
            aggregation=spec.aggregation,
            resultType=spec.result_type or (None if measure.type == "unknown" else measure.type),
            sourceColumn=[names.column(column.data_object, column.column) for column in spec.columns],
            expressionSource=spec.expression,
            referencesColumn=self.columns_in(spec.expression),
            anchoredTo=not measure.aggregate.args and names.object(measure.home),
            anchorGrain=spec.anchor and names.object(spec.anchor),
            hasWithinGroup=within,
            distinct=spec.distinct,
            total=spec.total,
            allowFanOut=spec.allow_fan_out,
            filterExpression=[_condition(entry) for entry in (*spec.filters, spec.filter) if entry],
            percentile=spec.percentile,
            dataType=spec.data_type,
            format=spec.format,
            **_lift("grain", spec.grain),
            **_lift("filterContext", spec.filter_context),
        )
        return self.graph.add(node, defaultValue=spec.default_value, delimiter=spec.delimiter)

    def metric(self, metric: Metric) -> Resource:
        spec = metric.spec
        change = metric.spec.period_over_period
        span = metric.spec.window_span
        read = [ref.name for ref in find(Ref, metric.input)] if metric.input and spec.expression else []
        on_metric = isinstance(self.model.values.get(spec.measure or ""), Metric)
        node = self.element(
            self.names.field(metric.name),
            "Metric",
            metric.name,
            spec,
            metricType=spec.type,
            expressionSource=spec.expression,
            referencesMeasure=self.fields(read),
            **{"baseMetric" if on_metric else "baseMeasure": self.fields([spec.measure])},
            timeDimension=self.fields([metric.time_dimension]),
            partitionBy=spec.partition_by,
            dataType=spec.data_type,
            format=spec.format,
            cumulativeType=spec.cumulative_type,
            window=spec.window,
            windowSpan=span and self.duration(span.count, span.unit),
            grainToDate=spec.grain_to_date,
            timeGrain=change and change.grain,
            offset=change and change.offset,
            offsetGrain=change and change.offset_grain,
            comparison=change and change.comparison,
            windowFunction=spec.window_function,
            windowOffset=spec.offset,
            windowBuckets=spec.buckets,
            windowFramePreceding=spec.frame and spec.frame.preceding,
            orderDirection=spec.order_direction,
            aggregation=spec.aggregation,
            per=spec.per,
            reaggregateHaving=_comparisons(spec.having),
            percentile=spec.percentile,
            population=spec.population,
            carryForward=spec.carry_forward,
        )
        return self.graph.add(node, _METRIC_CLASSES.get(spec.type), windowDefaultValue=spec.default_value)

    def rule(self, rule: Rule) -> Resource:
        return self.element(
            self.names.of("rule", rule.name),
            "Rule",
            rule.name,
            rule.spec,
            ruleType=rule.spec.type,
            ruleSeverity=rule.spec.severity,
            ruleLevel="aggregate" if rule.values else "row",
            ruleCondition=to_json(rule.spec.condition.to_dict()),
            ruleGrain=self.fields(rule.spec.grain),
            ruleReads=self.fields([*rule.dimensions, *rule.values]),
            dependsOnRule=[self.names.of("rule", name) for name in rule.depends_on],
        )

    def fields(self, names: Iterable[str | None]) -> list[NamedNode]:
        return [self.names.field(name) for name in names if name]

    def duration(self, count: int, unit: str) -> Literal:
        text = _DURATIONS[unit].format(count * {"quarter": 3, "week": 7}.get(unit, 1))
        return Literal(text, datatype=self.graph.term("xsd:duration"))

    def columns_in(self, expression: str | None, home: str = "") -> list[NamedNode]:
        read = dict.fromkeys(name for _, name, _ in Tracer(self.model).columns_in(expression, home))
        return [self.names.qualified(name) for name in read]


def _lift(prefix: str, lift: GrainSpec | FilterContext | None) -> dict[str, object]:
    if lift is None:
        return {}
    included = lift.include if isinstance(lift, GrainSpec) else _comparisons(lift.include)
    facts = {"Mode": lift.mode, "Include": included, "Exclude": lift.exclude, "KeepOnly": lift.keep_only}
    return {prefix + key: value for key, value in facts.items()}


def _set(facts: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in facts.items() if value is not None and value is not False and value != ""}


def _comparisons(entries: Iterable[Comparison]) -> list[str]:
    return [f"{entry.field} {entry.op} {'' if entry.value is None else entry.value}".rstrip() for entry in entries]


def _condition(entry: MeasureCondition) -> str:
    if isinstance(entry, Comparison):
        return f"{entry.field} {entry.op}" + ("" if entry.value is None else f" {entry.value!r}")
    if isinstance(entry, MeasureFilterGroup):
        return f"{'NOT ' * entry.negated}({f' {entry.logic.upper()} '.join(map(_condition, entry.filters))})"
    given = (value.model_dump(exclude={"data_type", "is_null"}, exclude_none=True).values() for value in entry.values)
    values = (next((repr(v) if isinstance(v, str) else str(v) for v in each), "NULL") for each in given)
    return f"{entry.column.data_object}.{entry.column.column} {entry.operator} {', '.join(values)}".rstrip()


def _slug(name: str) -> str:
    return re.sub(r"[^a-z0-9]+", "-", name.lower()).strip("-")


def _hash(text: str) -> str:
    return sha256(text.encode()).hexdigest()[:8]
