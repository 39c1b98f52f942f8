"""An analyst's choices on top of a query: comparisons, running totals, shares, the top few, and totals in their place.

Each becomes part of a semantic query. None is computed from a result's rows, so Other's distinct count is right.
"""

from __future__ import annotations

from copy import copy
from dataclasses import dataclass, field, replace
from typing import Annotated, Any, Literal

import msgspec
from pydantic import Field

from grainwise import limits
from grainwise.db.engine import Row
from grainwise.model.elements import Measure
from grainwise.model.shape import Shape
from grainwise.planner.plan import Dim
from grainwise.planner.resolve.request import Request
from grainwise.problems import Error, listed
from grainwise.service.query import answers
from grainwise.service.query.answers import Answer
from grainwise.service.query.compiling import compile_for
from grainwise.service.query.formatting import period_label
from grainwise.service.results import Result, flag_places, json_value, text_value
from grainwise.service.server.callers import Chosen
from grainwise.sql.nodes import DATED, when
from grainwise.sql.types import as_text, literal

OTHER = "(Other)"
Data = dict[str, Any]


class Calculation(Shape):
    of: str
    kind: Literal["previous_period", "previous_year", "running_total", "share"]


class Analysis(Shape):
    calculations: list[Calculation] = Field(default_factory=list, max_length=limits.QUERY_COLUMNS)
    top: Annotated[int, Field(ge=1, le=limits.USUAL_ROWS)] | None = None
    """How many members of the first dimension that is no date, by the first value."""
    other: bool = True
    """Whether the remaining members are shown as one."""


@dataclass
class Exploration:
    chosen: Chosen
    query: Data
    notes: list[str] = field(default_factory=list)
    derived_from: dict[str, str] = field(default_factory=dict)
    """For each calculated column, the value that it is of."""
    top: Data | None = None
    """The `column` that stands for a `dimension`, and the `members` that it shows."""

    @staticmethod
    def of(chosen: Chosen, query: Data, analysis: Analysis) -> Exploration:
        found = Exploration(chosen, query)
        if analysis.top or analysis.calculations:
            request = compile_for(chosen.model, query, chosen.dialect()).request
            for calculation in analysis.calculations:
                known = found.query["select"]["measures"]
                found._calculate(request, calculation)
                found.derived_from |= dict.fromkeys(found.query["select"]["measures"][len(known) :], calculation.of)
            if analysis.top:
                found._keep_top(request, query, analysis.top, analysis.other)
        return found

    def queries(self) -> list[Data]:
        """The rows and, apart from them, their totals: no sort, limit or filter on a value then moves a total."""
        query = self.query
        select = query.get("select")
        dimensions = select.get("dimensions") if isinstance(select, dict) else None
        is_plain = not query.keys() & {"keepGrouped", "output", "fill"}
        if query.get("grouping") != "rollup" or not is_plain or not isinstance(dimensions, list) or not dimensions:
            return [query]
        last = dimensions[-1].get("as") if isinstance(dimensions[-1], dict) else dimensions[-1]
        totals = _without(query, "orderBy", "limit", "offset") | {"having": [{"field": last, "op": "is_null"}]}
        return [_without(query, "grouping"), totals]

    def run(self, rows: int) -> Answer:
        answer, *others = (answers.execute(self.chosen, query, usual_rows=rows) for query in self.queries())
        if not others:
            return answer
        if self.query.get("having"):
            self.notes.append("Totals also count the rows that the filter on a value hides.")
        if self.query.get("limit") or answer.result.truncated:
            self.notes.append("Totals also count the rows beyond the limit.")
        return replace(answer, result=_with_totals(answer.result, others[0].result))

    def _calculate(self, request: Request, calculation: Calculation) -> None:
        name = calculation.of
        value = request.model.values.get(name)
        if value not in request.selected:
            raise Error.of("INVALID_ARGUMENT", f"{name!r} is not in the query, so nothing can be computed from it.")
        assert value
        looks = {"format": value.spec.format} if value.spec.format else {}
        if calculation.kind == "share":
            if not isinstance(value, Measure):
                raise Error.of("INVALID_ARGUMENT", f"{name!r} is a metric, which has no total to be a share of.")
            total = self._add_total(value)
            share = {"expression": f"{{[{name}]}} / {{[{total}]}}", "format": "0.0%"}
            self._define(f"{name} share", share)
            return
        date, grain = _date_of(request, needs_rows=calculation.kind != "previous_year")
        if calculation.kind == "running_total":
            running = {"type": "cumulative", "measure": name, "timeDimension": date}
            self._define(f"{name} running total", running | looks)
            if any(condition.label == date for condition in request.where):
                self.notes.append(f"A running total starts with the data, not with the filter on {date}.")
            return
        unit = "year" if calculation.kind == "previous_year" else grain
        words = unit.replace("_", " ")
        for label, comparison, pattern in (
            (f"{name} previous {words}", "previousValue", looks),
            (f"{name} vs previous {words}", "percentChange", {"format": "0.0%"}),
        ):
            shift = {"timeDimension": date, "grain": grain, "offsetGrain": unit, "comparison": comparison}
            metric = {"type": "period_over_period", "expression": f"{{[{name}]}}", "periodOverPeriod": shift}
            self._define(label, metric | pattern)

    def _add_total(self, measure: Measure) -> str:
        """The measure over all the rows of the result, in a copy of the model."""
        model = copy(self.chosen.model)
        name = f"{measure.name} (of all rows)"
        spec = measure.spec.model_copy(update={"total": True, "grain": None})
        model.values = {**model.values, name: msgspec.structs.replace(measure, name=name, spec=spec)}
        self.chosen = replace(self.chosen, model=model)
        return name

    def _define(self, wish: str, spec: Data) -> None:
        model = self.chosen.model
        name = f"{wish} (computed)" if wish in model.values or wish in model.dimensions else wish
        defined = self.query.get("define") or {}
        select = self.query["select"]
        if name not in select["measures"]:
            select = {**select, "measures": [*select["measures"], name]}
        defined = {**defined, "metrics": {**defined.get("metrics", {}), name: spec}}
        self.query = {**self.query, "select": select, "define": defined}

    def _keep_top(self, request: Request, asked: Data, count: int, other: bool) -> None:
        model = self.chosen.model
        dim = next((d for d in request.dims if d.expr.type not in DATED and d.name in model.dimensions), None)
        if dim is None or not request.selected:
            raise Error.of("INVALID_ARGUMENT", "The top few need a value, and a dimension that is no date.")
        by = request.selected[0].name
        ranking = _without(asked, "grouping", "keepGrouped", "output", "offset", "fill") | {
            "select": {"dimensions": [dim.name], "measures": [by]},
            "having": asked.get("having", []) if len(request.dims) == 1 else [],
            "orderBy": [{"field": by, "direction": "desc"}, {"field": dim.name}],
            "limit": count + 1,
        }
        found = [json_value(row[0]) for row in answers.execute(self.chosen, ranking).result.rows]
        if len(found) <= count:
            return
        members = found[:count]
        named = [member for member in members if member is not None]
        if not other:
            tests: list[Data] = [{"field": dim.name, "op": "in", "value": named}]
            if None in members:
                tests.append({"field": dim.name, "op": "is_null"})
            self.query = {**self.query, "where": [*self.query.get("where", ()), {"logic": "or", "filters": tests}]}
            self.notes.append(f"Only the top {count} of {dim.name} by {by} count here, in totals and shares too.")
            return
        column = f"{dim.name} (top {count})"
        self._group_the_others(dim, column, named, keeps_null=None in members)
        self.top = {"column": column, "dimension": dim.name, "members": members}

    def _group_the_others(self, dim: Dim, column: str, named: list[Any], keeps_null: bool) -> None:
        """Puts a dimension in place of `dim` that has the same top members, and one for all the others."""
        model = copy(self.chosen.model)
        values = (model.values[name] for name in self.query["select"]["measures"] if name in model.values)
        if tied := [value.name for value in values if _names(value, dim.name)]:
            raise Error.of("INVALID_ARGUMENT", f"{listed(tied)} goes by each {dim.name}, so it has no Other.")
        text = as_text(dim.expr)
        others = literal(OTHER)
        rest = when(model.predicate(dim.expr, dim.name, "is_not_null", None), others) if keeps_null else others
        expr = when(model.predicate(dim.expr, dim.name, "in", named), text, rest)
        grouped = msgspec.structs.replace(model.dimensions[dim.name], name=column, source=expr, expr=expr)
        model.dimensions = {**model.dimensions, column: grouped}
        self.chosen = replace(self.chosen, model=model)
        select = self.query["select"]
        dimensions = [column if entry == dim.name else entry for entry in select["dimensions"]]
        order = [o | {"field": column} if o.get("field") == dim.name else o for o in self.query.get("orderBy", ())]
        self.query = {**self.query, "select": {**select, "dimensions": dimensions}, "orderBy": order}


def others_last(result: Result, top: Data | None) -> Result:
    """Where the top few are the first column, Other follows them however large it is."""
    if not top or result.columns[0] != top["column"]:
        return result
    place = flag_places(result.columns).get(top["column"])
    return replace(result, rows=sorted(result.rows, key=lambda row: (place and row[place], row[0] == OTHER)))


def for_a_spreadsheet(result: Result) -> tuple[list[str], list[Row]]:
    """Names and rows, with "Total" where a row covers all of a dimension, which would be as blank as NULL."""
    flags = flag_places(result.columns)
    if not flags:
        return list(result.columns), result.rows
    shown = [(n, flags.get(column)) for n, column in enumerate(result.columns) if column.kind != "flag"]
    rows = [tuple(_cell(row, n, flag) for n, flag in shown) for row in result.rows]
    return [result.columns[n] for n, _ in shown], rows


def period_labels(result: Result) -> dict[int, list[str | None]]:
    """The columns of years, quarters and months, each as people write it."""
    return {
        n: [period_label(row[n], result.grains[column]) for row in result.rows]
        for n, column in enumerate(result.columns)
        if result.grains.get(column) in ("year", "quarter", "month")
    }


def _cell(row: Row, place: int, flag: int | None) -> Any:
    if flag is None:
        return row[place]
    return "Total" if row[flag] else text_value(row[place])


def _with_totals(detail: Result, totals: Result) -> Result:
    """Each subtotal follows its rows. Groups come in the order of their first rows."""
    width = sum(column.kind == "dimension" for column in totals.columns)
    places = [detail.columns.index(column) if column in detail.columns else None for column in totals.columns]
    rows = [tuple(0 if place is None else row[place] for place in places) for row in detail.rows]
    ranks: dict[Row, int] = {}
    for row in rows:
        for size in range(width + 1):
            ranks.setdefault(row[:size], len(ranks))
    placed = [([ranks[row[: size + 1]] for size in range(width)], row) for row in rows]
    shown = set(rows)
    for row in totals.rows:
        flags = list(row[-width:])
        kept = flags.index(1) if 1 in flags else width
        if kept < width and row[:kept] in ranks and row not in shown:
            placed.append(([*(ranks[row[: size + 1]] for size in range(kept)), len(ranks)], row))
    placed.sort(key=lambda entry: entry[0])
    warnings = list({problem.message: problem for problem in (*detail.warnings, *totals.warnings)}.values())
    ordered = [row for _, row in placed]
    return replace(detail, columns=totals.columns, rows=ordered, warnings=warnings, truncated=detail.truncated)


def _date_of(request: Request, needs_rows: bool) -> tuple[str, str]:
    """The date that a comparison goes by, and its grain. Last year needs only a filter to move."""
    model = request.model
    dated = [dim for dim in request.dims if dim.expr.type in DATED and dim.name in model.dimensions]
    if dated:
        return dated[0].name, dated[0].grain or "day"
    filtered = [model.dimensions[name] for c in request.where for name, _ in c.fields if name in model.dimensions]
    dates = [dimension for dimension in filtered if dimension.expr.type in DATED]
    if needs_rows or not dates:
        hint = "Pick a date." if needs_rows else "Pick a date, or filter on one."
        raise Error.of("INVALID_ARGUMENT", "This calculation goes by periods, and the query has none.", hint)
    return dates[0].name, dates[0].spec.time_grain or "day"


def _names(value: Any, dimension: str) -> bool:
    """Whether a level of detail or a partition is defined by that dimension's name."""
    grains = [measure.spec.grain for measure in value.measures if measure.spec.grain]
    named = [name for grain in grains for name in (*grain.include, *grain.exclude, *grain.keep_only)]
    return dimension in named or (not isinstance(value, Measure) and dimension in value.dimension_names)


def _without(query: Data, *keys: str) -> Data:
    return {key: value for key, value in query.items() if key not in keys}
