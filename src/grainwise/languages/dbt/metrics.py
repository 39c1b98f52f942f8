"""Turns dbt's metrics into values of ours. Filters and offsets are handed down to the measures that they bear on."""

from __future__ import annotations

from dataclasses import dataclass, replace

from sqlglot import exp

from grainwise import limits
from grainwise.languages.building import Builder, Data, Table, described, formula_over
from grainwise.languages.dbt.dimensions import own_dimension
from grainwise.languages.dbt.filters import filter_column
from grainwise.languages.dbt.manifest import (
    Cumulative,
    Dimension,
    Filter,
    Input,
    Manifest,
    Measure,
    Metric,
    SemanticModel,
)
from grainwise.languages.dbt.measures import Measures
from grainwise.languages.dbt.objects import Node, Objects, time_of
from grainwise.languages.dbt.timelines import GRAINS, Events, Move, Timelines, moves_by, offset_of, unit_of
from grainwise.languages.expressions import Untranslatable
from grainwise.names.unused import unused

_PERIOD_AGGREGATIONS = {"first": "first", "last": "last", "average": "avg"}


@dataclass(frozen=True)
class Use:
    """What the metrics above one hand down to it."""

    filters: tuple[str, ...] = ()
    moves: tuple[Move, ...] = ()
    per: tuple[str, str] | None = None
    """An entity and the object that lists it, where a filter reads the metric for each one."""

    def filtered(self, *filters: Filter | None) -> Use:
        more = [each.where_sql_template for entry in filters if entry for each in entry.where_filters]
        return replace(self, filters=tuple(dict.fromkeys((*self.filters, *more))))

    def moved(self, move: Move) -> Use:
        return replace(self, moves=(*self.moves, move))

    def __str__(self) -> str:
        words = [*map(str, self.moves), *(["filtered"] if self.filters else [])]
        return ", ".join([*words, f"per {self.per[0]}"] if self.per else words)


@dataclass(frozen=True)
class Source:
    """A measure as a metric reads it."""

    model: SemanticModel
    measure: Measure
    time: Dimension
    filters: tuple[Filter | None, ...]
    default: int | None
    fills_periods: bool


class Metrics:
    def __init__(self, manifest: Manifest, objects: Objects, timelines: Timelines, builder: Builder) -> None:
        self.objects = objects
        self.timelines = timelines
        self.builder = builder
        self.values = Measures(builder)
        self.metrics = {metric.name: metric for metric in manifest.metrics}
        self.measures = {each.name: (model, each) for model in manifest.semantic_models for each in model.measures}
        self.homes: dict[object, Node] = {}
        self.built: dict[tuple[str, Use], str | Untranslatable] = {}
        self.depth = 0

    def add_all(self) -> None:
        for name in self.metrics:
            with self.builder.keeping("metric", name):
                self.value(name, Use())

    def value(self, name: str, use: Use) -> str:
        """The name of our value for a metric in one use."""
        if (name, use) not in self.built:
            self.built[name, use] = Untranslatable("it depends on itself")
            self.depth += 1
            try:
                self.built[name, use] = self.build(self.metrics[name], use)
            except Untranslatable as reason:
                self.built[name, use] = reason
            self.depth -= 1
        found = self.built[name, use]
        if isinstance(found, Untranslatable):
            raise found
        return found

    def input(self, entry: Input, use: Use) -> str:
        if entry.name not in self.metrics:
            raise Untranslatable(f"it needs {entry.name!r}, which is no metric")
        use = use.filtered(entry.filter)
        of_formula = self.metrics[entry.name].type.lower() in ("ratio", "derived")
        if window := entry.offset_window:
            use = use.moved(offset_of(window, of_formula))
        if entry.offset_to_grain:
            use = use.moved(Move("start", unit_of(entry.offset_to_grain), of_formula=of_formula))
        try:
            return self.value(entry.name, use)
        except Untranslatable as reason:
            raise Untranslatable(f"it needs {entry.name!r}, and {reason}") from None

    def build(self, metric: Metric, use: Use) -> str:
        if self.depth > limits.DEFINITION_DEPTH or len(self.built) > len(self.metrics) * limits.DEFINITION_DEPTH:
            raise Untranslatable("its metrics build on one another too deeply")
        kinds = {"simple": self.simple, "ratio": self.ratio, "derived": self.derived}
        kinds |= {"cumulative": self.cumulative, "conversion": self.conversion}
        if metric.type.lower() not in kinds:
            raise Untranslatable(f"we have no metric of type {metric.type!r}")
        name = metric.name if use == Use() else f"{metric.name} ({use})"
        spec = kinds[metric.type.lower()](name, metric, use.filtered(metric.filter))
        if use != Use():
            return self.values.helper(name, spec)
        label = None if metric.label == name else metric.label
        self.values.put(name, {**spec, **described(metric.description, label, bool(metric.type_params.is_private))})
        return name

    # The kinds of metric

    def simple(self, name: str, metric: Metric, use: Use) -> Data:
        return self.aggregated(name, self.source_of(metric), use)

    def ratio(self, name: str, metric: Metric, use: Use) -> Data:
        params = metric.type_params
        if not params.numerator or not params.denominator:
            raise Untranslatable("it lacks a numerator or a denominator")
        return {
            "expression": f"{{[{self.input(params.numerator, use)}]}} / {{[{self.input(params.denominator, use)}]}}"
        }

    def derived(self, name: str, metric: Metric, use: Use) -> Data:
        inputs = {(each.alias or each.name).lower(): self.input(each, use) for each in metric.type_params.metrics or ()}

        def refer(node: exp.Expr) -> str | None:
            if not isinstance(node, exp.Column):
                return None
            if node.name.lower() not in inputs:
                raise Untranslatable(f"its expression reads {node.name!r}, which is not among its metrics")
            return f"{{[{inputs[node.name.lower()]}]}}"

        return {"expression": formula_over(str(metric.type_params.expr), refer)}

    def cumulative(self, name: str, metric: Metric, use: Use) -> Data:
        params = metric.type_params
        own = params.cumulative_type_params or Cumulative()
        source = self.source(params.measure, own.metric)
        undated = None
        if window := own.window or params.window:
            move = Move("window", unit_of(window.granularity), window.count)
        elif grain := own.grain_to_date or params.grain_to_date:
            move = Move("to_date", unit_of(grain))
        else:
            move = Move("all")
            if not use.moves:
                plain = self.aggregated(f"{name} (undated)", source, use)
                if use.per:
                    return plain
                undated = self.values.helper(f"{name} (undated)", plain)
        spec = self.aggregated(name, source, use.moved(move))
        spec["byDate"].setdefault("longerPeriods", _PERIOD_AGGREGATIONS.get((own.period_agg or "").lower(), "first"))
        if undated:
            spec["byDate"]["undated"] = undated
        return spec

    def conversion(self, name: str, metric: Metric, use: Use) -> Data:
        params = metric.type_params.conversion_type_params
        if not params or use.moves or use.per:
            raise Untranslatable("a conversion is kept only where it is not offset, nor read by a filter")
        base = self.source(params.base_measure, params.base_metric)
        later = self.source(params.conversion_measure, params.conversion_metric)
        if Use().filtered(*later.filters).filters:
            raise Untranslatable("its conversion events have a filter")
        properties = params.constant_properties or []
        sides = (
            _events(base, [params.entity, *(each.base_property for each in properties)]),
            _events(later, [params.entity, *(each.conversion_property for each in properties)]),
        )
        sql = self.timelines.conversions(*sides, later.measure.sql, params.window)
        if sql not in self.homes:
            self.homes[sql] = self.objects.home(base.model, f"{base.model.name} to {later.model.name}", base.time, sql)
        node = self.homes[sql]
        filters = self.filters(node, use.filtered(*base.filters))
        converted = self.values.conversions(name, node, later.measure, filters)
        formula = f"{{[{self.values.helper(f'{name} (conversions)', converted)}]}}"
        if later.default is not None:
            formula = f"coalesce({formula}, {later.default})"
        events = f"{{[{self.values.helper(f'{name} (base)', self.aggregated(f'{name} (base)', base, use))}]}}"
        if params.calculation.lower() == "conversions":
            # It has a row wherever there are base events.
            return {"expression": f"CASE WHEN {events} IS NOT NULL THEN {formula} END"}
        return {"expression": f"{formula} / {events}"}

    # Their measures

    def source_of(self, metric: Metric) -> Source:
        params = metric.type_params
        own = params.metric_aggregation_params
        if params.measure or not own:
            return self.source(params.measure, None)
        if own.semantic_model not in self.objects.own:
            raise Untranslatable(f"there is no semantic model {own.semantic_model!r}")
        measure = Measure(
            name=metric.name,
            expr=params.expr if own.expr is None else own.expr,
            agg=own.agg,
            agg_params=own.agg_params,
            agg_time_dimension=own.agg_time_dimension,
            non_additive_dimension=own.non_additive_dimension,
        )
        entry = Input(metric.name, join_to_timespine=params.join_to_timespine, fill_nulls_with=params.fill_nulls_with)
        return _source(self.objects.own[own.semantic_model].model, measure, entry)

    def source(self, measure: Input | None, metric: Input | None) -> Source:
        if measure and measure.name in self.measures:
            return _source(*self.measures[measure.name], measure)
        simple = self.metrics.get(metric.name) if metric else None
        if not metric or not simple or simple.type.lower() != "simple":
            raise Untranslatable("it names no measure or simple metric of the project")
        source = self.source_of(simple)
        return replace(source, filters=(*source.filters, simple.filter, metric.filter))

    def aggregated(self, name: str, source: Source, use: Use) -> Data:
        node = self.home(source, use)
        spec = self.values.value(name, node, source.measure, self.filters(node, use.filtered(*source.filters)))
        if use.per:
            return spec
        if source.default is not None:
            if "aggregation" in spec and "type" not in spec:
                spec["defaultValue"] = source.default
            else:
                spec = {
                    "expression": f"coalesce({{[{self.values.helper(f'{name} (or null)', spec)}]}}, {source.default})"
                }
        if not use.moves and not source.fills_periods:
            return spec
        by_date: Data = {"timeDimension": own_dimension(self.builder, node.table, node.columns[source.time.name])}
        if any(move.kind == "start" for move in use.moves):
            by_date["longerPeriods"] = "start"
        by_grain = self.by_grain(name, source, use)
        value = self.values.helper(f"{name} (value)", spec)
        if use.moves and (use.moves[-1].kind, use.moves[-1].unit) == ("offset", "week"):
            # Day by day gives whole weeks too. Naming the grain holds a query's filters to whole ones.
            by_grain.setdefault("week", value)
        if by_grain:
            by_date["byGrain"] = by_grain
        if not use.moves:
            by_date |= {"fill": True, "undated": value}
        return {"expression": f"{{[{value}]}}", "byDate": by_date}

    def by_grain(self, name: str, source: Source, use: Use) -> dict[str, str | None]:
        """The grains at which an offset needs another value, or has none."""
        found: dict[str, str | None] = {}
        others: dict[tuple[Move, ...], str] = {}
        if any(move.kind in ("period_offset", "custom_period") for move in use.moves):
            return found
        if use.moves and use.moves[0].kind == "custom":
            whole = replace(use, moves=(use.moves[0]._replace(kind="custom_period"),))
            spec = self.aggregated(f"{name} (whole)", source, whole)
            return {use.moves[0].unit: self.values.helper(f"{name} (whole)", spec)}
        for grain in GRAINS[max(GRAINS.index(str(source.time.grain)) + 1, GRAINS.index("day")) :]:
            moves = moves_by(grain, use.moves)
            if moves is None:
                found[grain] = None
            elif moves != use.moves:
                if moves not in others:
                    spec = self.aggregated(f"{name} (whole)", source, replace(use, moves=moves))
                    others[moves] = self.values.helper(f"{name} (whole)", spec)
                found[grain] = others[moves]
        return found

    def filters(self, node: Node, use: Use) -> list[str]:
        return [filter_column(node, sql, self.per_entity) for sql in use.filters]

    def home(self, source: Source, use: Use) -> Node:
        model = source.model
        own = self.objects.own[model.name]
        if source.time.name not in own.columns:
            raise Untranslatable(f"it needs '{model.name}.{source.time.name}', which was left out")
        if source.time is own.time and not use.moves and not use.per:
            return own
        key = model.name, source.time.name, tuple(map(str, use.moves)), use.per
        if key not in self.homes:
            if use.per and (use.moves or use.per[0] not in own.columns):
                raise Untranslatable(f"it cannot be read for each {use.per[0]!r} alone")
            sql = ""
            if use.moves:
                sql = self.timelines.moved(model.node_relation.sql, source.time.sql, str(source.time.grain), use.moves)
            name = f"{model.name} by {source.time.name} {replace(use, filters=())}".strip()
            self.homes[key] = node = self.objects.home(model, name, source.time, sql, bool(use.moves))
            if use.per:
                _join_entity(node, *use.per)
        return self.homes[key]

    def per_entity(self, node: Node, metric: str, entity: str) -> str:
        """A metric for each value of an entity: a `measure:` column, on an object that lists the values in `node`."""
        element = next((each for each in node.model.entities if each.name == entity), None)
        if element is None or entity not in node.columns:
            raise Untranslatable(
                f"its filter reads {metric!r} by {entity!r}, which is no entity of {node.model.name!r}"
            )
        name = f"each {entity} of {node.name}"
        if name not in self.builder.tables:
            sql = f"(SELECT DISTINCT {element.sql} AS entity_key FROM {node.model.node_relation.sql})"
            self.builder.tables[name] = Table(unused(name, self.builder.tables), sql, None)
            self.builder.tables[name].add("entity_key", {"abstractType": "unknown", "primaryKey": True})
            _join_entity(node, entity, name)
        value = self.input(Input(metric), Use(per=(entity, name)))
        column = self.builder.tables[name].add(metric, {"measure": value, "abstractType": "unknown"})
        return f"{{[{name}].[{column}]}}"


def _join_entity(node: Node, entity: str, target: str) -> None:
    keys = {"columnsFrom": [node.columns[entity]], "columnsTo": ["entity_key"]}
    node.table.joins.append({"joinType": "many-to-one", "joinTo": target, **keys})


def _source(model: SemanticModel, measure: Measure, entry: Input) -> Source:
    time = time_of(model, measure.agg_time_dimension)
    if time is None:
        raise Untranslatable(f"the measure {measure.name!r} has no time dimension to aggregate by")
    return Source(model, measure, time, (entry.filter,), entry.fill_nulls_with, bool(entry.join_to_timespine))


def _events(source: Source, names: list[str]) -> Events:
    model = source.model
    known = {each.name: each.sql for each in (*model.dimensions, *model.entities)}
    if missing := [name for name in names if name not in known]:
        raise Untranslatable(f"{model.name!r} has no {missing[0]!r} to match its events by")
    return Events(model.node_relation.sql, source.time.sql, str(source.time.grain), [known[name] for name in names])
