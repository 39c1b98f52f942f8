"""Turns one use of a dbt measure into a value of ours, with MetricFlow's meaning."""

from __future__ import annotations

from grainwise.languages.building import Builder, Data, only_where
from grainwise.languages.dbt.dimensions import METRIC_TIME, own_dimension
from grainwise.languages.dbt.manifest import AggregationParams, Measure, NonAdditive
from grainwise.languages.dbt.objects import Node
from grainwise.languages.expressions import Untranslatable
from grainwise.names.unused import unused

_AGGREGATIONS = {
    **{name: name for name in ("sum", "min", "max", "median", "count_distinct")},
    "average": "avg",
    "count": "sum",
    "sum_boolean": "sum",
}
_COUNTED = {
    "count": "CASE WHEN ({}) IS NOT NULL THEN 1 ELSE 0 END",
    "sum_boolean": "CASE WHEN {} THEN 1 ELSE 0 END",
}
"""MetricFlow sums these, so a count of no rows is NULL."""
_AGGREGATES_AGAIN = ("sum", "min", "max")


class Measures:
    def __init__(self, builder: Builder) -> None:
        self.builder = builder

    def value(self, name: str, node: Node, measure: Measure, filters: list[str]) -> Data:
        """The definition of a measure, or of a metric over helpers that are named after `name`."""
        if measure.non_additive_dimension:
            return self.semi_additive(name, node, measure, filters, measure.non_additive_dimension)
        spec = self.aggregate(name, node, measure, filters)
        if spec["aggregation"] != "count_distinct":
            return spec
        rows = self.helper(
            f"{name} (rows)", {"aggregation": "count", "anchor": node.name, **only_where(node.table, filters)}
        )
        return {"expression": f"CASE WHEN {{[{rows}]}} > 0 THEN {{[{self.helper(f'{name} (distinct)', spec)}]}} END"}

    def aggregate(self, name: str, node: Node, measure: Measure, filters: list[str]) -> Data:
        kind = measure.agg.lower()
        params = measure.agg_params or AggregationParams()
        if params.use_approximate_percentile:
            self.builder.note(f"The measure {measure.name!r} is an estimate in dbt, and exact here.", name=measure.name)
        if kind == "percentile":
            fn = "percentile_disc" if params.use_discrete_percentile else "percentile_cont"
            spec: Data = {"aggregation": fn, "percentile": params.percentile}
        elif kind in _AGGREGATIONS:
            spec = {"aggregation": _AGGREGATIONS[kind]}
        else:
            raise Untranslatable(f"we have no aggregation {kind!r}")
        if kind in ("sum", "count") and measure.sql == "1":
            return {**spec, "expression": "1", "anchor": node.name, **only_where(node.table, filters)}
        if kind in _COUNTED:
            column = node.table.column(measure.name, _COUNTED[kind].format(measure.sql), "int")
        else:
            usual = "unknown" if kind in ("min", "max", "count_distinct") else "decimal"
            column = node.table.column(measure.name, measure.sql, usual)
        return {**spec, **_over(node, column, filters)}

    def helper(self, wish: str, spec: Data) -> str:
        name = unused(wish, self.builder.measures, self.builder.metrics)
        self.put(name, {**spec, "hidden": True})
        return name

    def put(self, name: str, spec: Data) -> None:
        is_measure = "aggregation" in spec and "type" not in spec
        (self.builder.measures if is_measure else self.builder.metrics)[name] = spec

    def semi_additive(self, name: str, node: Node, measure: Measure, filters: list[str], rule: NonAdditive) -> Data:
        """Only the rows of the first or last date count: that of the whole period, not that of each group in it."""
        spec = self.aggregate(name, node, measure, filters)
        entities = rule.window_groupings or []
        if node.is_moved or spec["aggregation"] not in _AGGREGATES_AGAIN:
            raise Untranslatable(
                "a semi-additive measure is kept only as a sum, count, min or max, and not moved in time"
            )
        if any(each not in node.columns for each in (rule.name, *entities)):
            raise Untranslatable(f"{node.model.name!r} lacks what its non_additive_dimension names")
        if entities:
            known = " AND ".join(f"{{{node.columns[entity]}}} IS NOT NULL" for entity in entities)
            filters = [*filters, node.table.computed(f"has {' and '.join(entities)}", known, "boolean")]
        groups = [own_dimension(self.builder, node.table, node.columns[entity]) for entity in entities]
        kept = [
            f"{prefix}__{each}" for prefix in node.model.prefixes for each in (rule.name, *entities) if each != prefix
        ]
        kept += [METRIC_TIME] if node.time and node.time.name == rule.name else []
        date = node.columns[rule.name]
        edge = {"aggregation": rule.window_choice.lower(), **_over(node, date, filters)}
        chosen = self.where_extreme(name, self.helper(f"{name} (all)", spec), edge, [*kept, *entities, *groups])
        per = [*groups, own_dimension(self.builder, node.table, date)]
        return {"type": "reaggregate", "measure": chosen, "per": per, "aggregation": spec["aggregation"]}

    def conversions(self, name: str, node: Node, measure: Measure, filters: list[str]) -> Data:
        """Each conversion counts for the latest of its base events that passes the filters, a query's too."""
        kind = measure.agg.lower()
        if kind not in ("count", "count_distinct") and (kind, measure.sql) != ("sum", "1"):
            raise Untranslatable(f"it converts to {measure.name!r}, which is no count")
        event, value, rank = (node.table.stored(f"conversion_{part}") for part in ("id", "value", "rank"))
        events = own_dimension(self.builder, node.table, event)
        counted = self.helper(f"{name} (any)", {"aggregation": "count_distinct", **_over(node, value, filters)})
        chosen = self.where_extreme(name, counted, {"aggregation": "min", **_over(node, rank, filters)}, [events])
        spec = {"type": "reaggregate", "measure": chosen, "per": [events], "aggregation": "sum"}
        if kind != "count_distinct":
            return spec
        each = self.helper(f"{name} (each)", {**spec, "aggregation": "max"})
        return {**spec, "measure": each, "per": [own_dimension(self.builder, node.table, value)]}

    def where_extreme(self, name: str, value: str, extreme: Data, among: list[str]) -> str:
        """`value` in the groups that hold the least or the greatest of all those that share the dimensions `among`."""
        here = self.helper(f"{name} (here)", extreme)
        anywhere = self.helper(f"{name} (anywhere)", {**extreme, "grain": {"keepOnly": among}})
        formula = f"CASE WHEN {{[{here}]}} = {{[{anywhere}]}} THEN {{[{value}]}} END"
        return self.helper(f"{name} (chosen)", {"expression": formula})


def _over(node: Node, column: str, filters: list[str]) -> Data:
    return {"columns": [{"dataObject": node.name, "column": column}], **only_where(node.table, filters)}
