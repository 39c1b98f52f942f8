"""Settles the metrics that depend on how a query goes by date, before anything is planned.

`anyDate` gives a cumulative the query's own date, as Cube does. `byDate` says what a value that is defined for each day
is for a longer period, and for none, as MetricFlow does. Each becomes a plain metric, for this query alone.
"""

from __future__ import annotations

from msgspec.structs import replace

from grainwise.model.elements import Metric, Ref, SemanticModel, Value, kinds_of, measures_under, values_read
from grainwise.model.schema import ByDate
from grainwise.planner.plan import Dim
from grainwise.planner.reach.routes import Home, Router
from grainwise.planner.resolve.request import Request
from grainwise.planner.time.periods import base_date, bounds, date_filters, goes_by, seen_at
from grainwise.problems import Error, listed
from grainwise.sql.dates import SUB_DAY, UNITS
from grainwise.sql.nodes import DATED, NULL, Col, Expr, all_of, any_of, find, test


def by_date(request: Request) -> Request:
    """`request`, with a plain metric in place of each that has `anyDate` or `byDate`."""
    model = request.model
    if not any(_depends(model, value) for value in request.values):
        return request
    settling = _Settling(request)
    request.values = [settling.value(value.name) for value in request.values]
    request.selected = [settling.value(value.name) for value in request.selected]
    return request


def _depends(model: SemanticModel, value: Value) -> bool:
    if type(value) is not Metric:
        return False
    if value.spec.by_date or value.spec.any_date:
        return True
    return any(_depends(model, each) for each in values_read(model, value.input or NULL))


class _Settling:
    """Rewrites those metrics, in a copy of the model that only this query sees."""

    def __init__(self, request: Request) -> None:
        self.request = request
        self.router = Router(request.model, request.graph, (), ())
        self.model = request.model = request.model.with_own_values()
        self.asked = request.values
        self.settled: set[str] = set()

    def value(self, name: str) -> Value:
        """The value `name` as a plain one, with its inputs settled too."""
        value = self.model.values[name]
        if isinstance(value, Metric) and name not in self.settled:
            self.settled.add(name)
            value = self.over(value, value.input)
            if value.spec.any_date:
                value = self.on_query_date(value)
            elif value.spec.by_date:
                value = self.for_periods(value, value.spec.by_date)
            self.model.values[name] = value
        return value

    def over(self, metric: Metric, formula: Expr | None, **keys: object) -> Metric:
        """`metric` with this input, itself settled, and with these keys changed."""
        inputs = [self.value(ref.name) for ref in find(Ref, formula or NULL)]
        spec = metric.spec.model_copy(update=keys) if keys else metric.spec
        return replace(metric, spec=spec, input=formula, measures=measures_under(inputs), kinds=kinds_of(spec, inputs))

    def on_query_date(self, metric: Metric) -> Metric:
        """An `anyDate` cumulative along the date that the query goes by. With no date it is just its input."""
        dimensions = self.model.dimensions
        names = [dim.name for dim in self.request.dims if dim.grain]
        names = names or [dim.name for dim in self.request.dims if dim.expr.type in DATED]
        names = names or [name for each in self.request.where for name, expr in each.fields if expr.type in DATED]
        dates = {base_date(dimensions[name].source): name for name in names if name in dimensions}
        if len(dates) > 1 or (names and not dates):
            message = f"{metric.name!r} goes by the query's date, which could be {listed(dict.fromkeys(names), 'or')}."
            raise Error.of("INVALID_METRIC", message, "Group by one time dimension.")
        if not dates:
            return self.over(metric, metric.input, type="derived")
        [(date, name)] = dates.items()
        filters = all_of(condition.expr for condition in date_filters(self.request.where, date))
        self.request.last_day = bounds(filters, date)[1]
        return self.over(metric, metric.input, time_dimension=name)

    def for_periods(self, metric: Metric, spec: ByDate) -> Metric:
        """What a `byDate` metric is at the query's time grain.

        It is itself by day. By month it may be another metric, its value on the first day, or an aggregate of its days.
        """
        dimension = self.model.dimensions[spec.time_dimension]
        home = self.router[metric.measures[0].home]
        day = home.bind(dimension.expr)
        dated = [dim for dim in self.request.dims if day and _is_about(home, dim, day, dimension.column.name)]
        if not dated:
            return self.in_place_of(metric, spec.undated, "without a date")
        if spec.fill and len(self.request.dims) == 1 and dated[0].grain not in (None, *SUB_DAY):
            self.request.fill = dated[0]
        own_grain = dimension.column.grain
        if any(dim.grain == own_grain or home.bind_dim(dim) == day for dim in dated):
            return metric
        grains = {dim.grain for dim in dated}
        finest = next((unit for unit in reversed(UNITS) if unit in grains), None)
        for grain, name in spec.by_grain.items():
            # A custom granularity is known by its suffix, and counts only where it is the one date.
            if grain == finest or all(dim.name.endswith(f"__{grain}") for dim in dated):
                if name and day and grain == finest:
                    self.require_whole_periods(metric, home, day, grain)
                return self.in_place_of(
                    metric, name, f"by {grain}: its offset does not lead from one {grain} to another"
                )
        if not spec.longer_periods:
            return metric
        if spec.longer_periods == "start":
            return self.at_start(metric, dimension.expr, dated)
        # The formula moves to a metric of its own, so that a reaggregate can name it.
        name = f"{metric.name} each {own_grain or 'day'}"
        self.settled.add(name)
        self.model.values[name] = replace(metric, name=name, spec=metric.spec.model_copy(update={"by_date": None}))
        keys = {"measure": name, "per": [spec.time_dimension], "aggregation": spec.longer_periods}
        kind = "float" if spec.longer_periods == "avg" else metric.type
        return replace(self.over(metric, Ref(name, metric.type), type="reaggregate", **keys), type=kind)

    def in_place_of(self, metric: Metric, name: str | None, why_not: str) -> Metric:
        """`metric` as another name for the value `name`. With no such value, it is refused for `why_not`."""
        if name in self.model.values:
            return self.over(metric, Ref(str(name), metric.type))
        hint = "Group by its time dimension at its own grain, such as metric_time__day."
        raise Error.of("INVALID_METRIC", f"{self.asked_for(metric)} cannot be computed {why_not}.", hint)

    def require_whole_periods(self, metric: Metric, home: Home, day: Expr, grain: str) -> None:
        """Refuses a date filter that cuts through a period of `grain`.

        MetricFlow reads the whole of the earlier period, and a filter here would cut that too.
        """
        as_day = self.model.calendar.trunc(day, "day")
        for condition in self.request.where:
            expr = seen_at(home.bind(condition.expr) or NULL, as_day, day)
            if not goes_by(expr, day, grain):
                message = f"{self.asked_for(metric)} reads a whole earlier {grain}, and a date filter cuts a {grain}."
                hint = f"Filter by whole periods, as with metric_time__{grain}, or group by day."
                raise Error.of("INVALID_METRIC", message, hint)

    def asked_for(self, metric: Metric) -> str:
        """The names in the query that need `metric`."""
        return listed([value.name for value in self.asked if metric.measures[0] in value.measures] or [metric.name])

    def at_start(self, metric: Metric, day: Expr, dated: list[Dim]) -> Metric:
        """Reads only the days that start one of the query's periods."""
        starts = [test("=", self.model.calendar.trunc(day, dim.grain), day) for dim in dated if dim.grain]
        if not starts:
            message = f"{metric.name!r} is read at the start of a period, and {dated[0].label!r} starts none."
            raise Error.of("INVALID_METRIC", message)
        for measure in metric.measures:
            self.model.values[measure.name] = replace(measure, filters=(*measure.filters, any_of(starts)))
        self.settled -= {ref.name for ref in find(Ref, metric.input or NULL)}
        return self.over(metric, metric.input)


def _is_about(home: Home, dim: Dim, day: Expr, column: str) -> bool:
    """Whether `dim` reads only the date, or a calendar that is joined by it."""
    own = {(each.table, each.name) for each in find(Col, day)}

    def tells_date(each: Col) -> bool:
        route = home.routes.get(each.table)
        return route[0].link.columns_from == (column,) if route else (each.table, each.name) in own

    read = find(Col, home.bind_dim(dim) or NULL)
    return bool(read) and all(map(tells_date, read))
