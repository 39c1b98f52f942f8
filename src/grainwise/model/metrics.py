"""Resolves metrics, which may use measures and one another in any order."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress

from msgspec.structs import replace
from pydantic.alias_generators import to_camel

from grainwise import limits
from grainwise.model.dimensions import at_grain, read_by, split_grain
from grainwise.model.elements import KeyLookup, Measure, Metric, PerRow, Ref, Value, kinds_of, measures_under
from grainwise.model.events import only_events
from grainwise.model.measures import automatic_count, resolve_measure
from grainwise.model.report import Report, Resolved, too_deep
from grainwise.model.schema import Definitions, Element, Listed, MetricSpec
from grainwise.model.scope import Scope, trimmed
from grainwise.problems import Error, Keys, Problem, unknown
from grainwise.sql.aggregates import Aggregate
from grainwise.sql.dates import GRAINS
from grainwise.sql.functions import arithmetic
from grainwise.sql.nodes import DATED, Expr, find, walk
from grainwise.sql.types import common_type, literal

_REQUIRED = {
    "derived": ("expression",),
    "cumulative": ("measure", "time_dimension"),
    "period_over_period": ("expression", "period_over_period"),
    "window": ("window_function",),
    "reaggregate": ("measure", "per", "aggregation"),
    "conversion": ("measure", "time_dimension", "entity", "then"),
}
_OPTIONAL = {
    "derived": ("join_path", "by_date"),
    "cumulative": ("cumulative_type", "window", "grain_to_date", "window_span", "partition_by", "until", "any_date"),
    "window": ("measure", "time_dimension", "partition_by"),
    "reaggregate": ("percentile", "having", "population", "carry_forward"),
    "conversion": ("within", "calculation"),
}
_RANKING = ("order_direction",)
_WINDOWS: dict[str, tuple[tuple[str, ...], tuple[str, ...]]] = {
    **dict.fromkeys(("rank", "dense_rank", "first_value", "last_value"), (("measure",), _RANKING)),
    "row_number": ((), _RANKING),
    "ntile": (("buckets",), _RANKING),
    **dict.fromkeys(("lag", "lead"), (("measure", "time_dimension", "offset"), ("default_value", *_RANKING))),
    **dict.fromkeys(("sum", "avg", "min", "max", "count"), (("measure", "time_dimension", "frame"), ())),
}
"""The further keys that each window function needs, and those that it allows."""
_ANY_METRIC = {*Element.model_fields, *Listed.model_fields, "type", "data_type", "format"}
_TO_DATE = ("year", "quarter", "month", "week", "fiscal_year", "fiscal_quarter")
_TIME_CODES = {"cumulative": "CUMULATIVE", "period_over_period": "POP", "window": "WINDOW"}


def resolve_values(scope: Scope, definitions: Definitions) -> None:
    """Measures, automatic counts and metrics, which share one namespace with the dimensions."""
    model, report = scope.model, scope.report
    taken = {*model.dimensions, *model.values, *scope.written("dimensions")}
    for section in ("measures", "metrics"):
        for name in scope.written(section):
            if name in taken:
                message = f"The name {name!r} is taken: dimensions, measures and metrics share their names."
                report.error("DUPLICATE_IDENTIFIER", message, (section, name))
            taken.add(name)
    counts = [automatic_count(model, owner) for owner in model.objects.values()] if definitions is model.spec else []
    for name, spec in definitions.measures.items():
        with report.at("measures", name):
            model.values[name] = resolve_measure(scope, name, spec)
    for count in filter(None, counts):
        if count.name not in taken:
            model.values[count.name] = count
            taken.add(count.name)
        elif count.name not in scope.written("measures"):
            message = f"The row count of {count.home!r} would be named {count.name!r}, which is taken."
            report.error(
                "DUPLICATE_IDENTIFIER", message, ("dataObjects", count.home), "Give the object a 'countLabel'."
            )
    metrics = _Metrics(scope, definitions)
    for name in definitions.metrics:
        with suppress(Error):
            model.values[name] = metrics.resolved.get(("metrics", name))


class _Metrics:
    def __init__(self, scope: Scope, definitions: Definitions) -> None:
        self.scope = scope
        self.model = scope.model
        self.specs = definitions.metrics
        self.names = dict.fromkeys((*self.model.values, *scope.written("measures"), *scope.written("metrics")))
        self.resolved = Resolved(scope.report, self.build, self.cycle_code)

    def cycle_code(self, keys: Keys) -> str:
        return "REAGGREGATE_CYCLE" if self.specs[str(keys[1])].type == "reaggregate" else "CYCLIC_METRIC"

    def value(self, name: str, code: str = "UNKNOWN_MEASURE", *keys: str | int) -> Value:
        if name in self.specs:
            return self.resolved.get(("metrics", name))
        if name in self.model.values:
            return self.model.values[name]
        raise Error() if name in self.names else Error(unknown(code, "measure or metric", name, self.names, keys))

    def refer(self, names: tuple[str, ...], bracketed: bool) -> Expr:
        if len(names) != 1 or not bracketed:
            message = f"A metric reads measures and metrics, written {{[Name]}}, and {'.'.join(names)!r} is not one."
            raise Error(Problem("MALFORMED_EXPRESSION_REF", message, mark=names[0]))
        value = self.value(trimmed(names[0], self.names, "UNKNOWN_MEASURE_REF", "measure or metric"))
        return Ref(value.name, value.type)

    def build(self, keys: Keys) -> Metric:
        name = str(keys[1])
        report = self.scope.report
        spec = self.specs[name]
        failures = report.failures
        if faults := [Problem("METRIC_PARSE_ERROR", message, (to_camel(key),)) for key, message in _faults(spec)]:
            raise Error(*faults)
        expr: Expr | None = None
        with report.at(*keys):
            if spec.expression is not None:
                code = "INVALID_METRIC_EXPRESSION"
                expr = self.scope.expression(spec.expression, keys, code, code, self.refer)
            elif spec.measure:
                expr = Ref(spec.measure, self.value(spec.measure, "UNKNOWN_MEASURE", "measure").type)
        self.check_dimensions(spec, keys)
        if spec.type == "conversion":
            self.check_steps(spec, keys)
        having = []
        for index, entry in enumerate(spec.having):
            with report.at(*keys, "having", index):
                subject = Ref(entry.field, self.value(entry.field, "UNKNOWN_MEASURE", "field").type)
                having.append(self.model.predicate(subject, entry.field, entry.op, entry.value))
        if report.failures > failures:
            raise Error()
        inputs = [self.value(ref.name) for ref in find(Ref, expr)] if expr else []
        if expr and not inputs:
            raise Error.of("INVALID_METRIC_EXPRESSION", "A metric must read a measure or metric.", keys=("expression",))
        self.check_meaning(spec, keys, inputs)
        used = [
            self.value(node.name) if isinstance(node, Ref) else None for e in (expr, *having) if e for node in walk(e)
        ]
        depth = 1 + max((value.depth for value in used if isinstance(value, Metric)), default=0)
        size = sum(value.size if isinstance(value, Metric) else 1 for value in used)
        # A comparison reads its input twice, now and then.
        size *= 2 if spec.period_over_period else 1
        if depth > limits.DEFINITION_DEPTH:
            raise too_deep()
        if size > limits.EXPRESSION_NODES:
            message = f"Written out in full, this metric passes the limit of {limits.EXPRESSION_NODES:,} terms."
            raise Error.of("INVALID_METRIC_EXPRESSION", message)
        measures = measures_under(inputs)
        if spec.type == "conversion":
            measures = tuple(map(only_events, measures))
        kinds = kinds_of(spec, inputs)
        under = (until for value in inputs if isinstance(value, Metric) for until in value.untils)
        untils = tuple(dict.fromkeys(filter(None, (spec.until, *under))))
        return Metric(name, spec, expr, measures, _type(spec, expr), tuple(having), depth, size, kinds, untils)

    def check_dimensions(self, spec: MetricSpec, keys: Keys) -> None:
        scope = self.scope
        report = self.scope.report
        comparison = spec.period_over_period
        if time := comparison.time_dimension if comparison else spec.time_dimension:
            with report.at(*keys, *(["periodOverPeriod"] if comparison else []), "timeDimension"):
                kind = _TIME_CODES.get(spec.type)
                dimension = scope.dimension(time, f"{kind}_UNKNOWN_TIME_DIMENSION" if kind else "UNKNOWN_DIMENSION")
                if spec.type != "window" and dimension.source.type not in DATED:
                    raise Error.of("TIME_GRAIN_ON_NON_TEMPORAL", f"{time!r} is not a date or timestamp.")
        grains: list[tuple[Keys, str | None, Sequence[str]]] = [(("grainToDate",), spec.grain_to_date, _TO_DATE)]
        if comparison:
            grains.append((("periodOverPeriod", "grain"), comparison.grain, GRAINS))
            grains.append((("periodOverPeriod", "offsetGrain"), comparison.offset_grain, GRAINS))
        for at, grain, usual in grains:
            if grain is not None and grain not in usual and grain not in self.model.grains:
                report.add(
                    unknown("METRIC_PARSE_ERROR", "grain here", grain, (*usual, *self.model.grains), (*keys, *at))
                )
        if spec.until:
            with report.at(*keys, "until"):
                end = scope.dimension(spec.until, "UNKNOWN_DIMENSION")
                if end.source.type not in DATED:
                    raise Error.of("TIME_GRAIN_ON_NON_TEMPORAL", f"{spec.until!r} is not a date or timestamp.")
        if spec.by_date:
            with report.at(*keys, "byDate"):
                scope.dimension(spec.by_date.time_dimension, "UNKNOWN_DIMENSION")
                for name in filter(None, (spec.by_date.undated, *spec.by_date.by_grain.values())):
                    self.value(name)
        if comparison and not comparison.offset:
            report.error(
                "POP_INVALID_OFFSET", "An offset of 0 compares a period with itself.", (*keys, "periodOverPeriod")
            )
        for index, name in enumerate(spec.partition_by):
            with report.at(*keys, "partitionBy", index):
                scope.dimension(name, "UNKNOWN_PARTITION_DIMENSION")
        for index, text in enumerate(spec.per):
            with report.at(*keys, "per", index):
                name, grain = split_grain(self.model, text)
                dimension = scope.dimension(name, "REAGGREGATE_UNKNOWN_DIMENSION")
                if spec.population == "dimension" and (
                    grain or dimension.spec.time_grain or dimension.spec.via or dimension.spec.shared
                ):
                    raise Error.of(
                        "REAGGREGATE_POPULATION_PER",
                        f"{text!r} has a grain, 'via' or 'shared', so it lists no members.",
                    )
                try:
                    at_grain(self.model, dimension, grain)
                except Error as error:
                    raise Error.of(
                        "REAGGREGATE_INVALID_PER", error.problems[0].message, error.problems[0].hint
                    ) from None

    def check_steps(self, spec: MetricSpec, keys: Keys) -> None:
        scope = self.scope
        with scope.report.at(*keys, "entity"):
            scope.dimension(str(spec.entity), "UNKNOWN_DIMENSION")
        with scope.report.at(*keys, "measure"), suppress(KeyError):
            _check_event(self.model.values[str(spec.measure)] if spec.measure not in self.specs else None)
        for index, step in enumerate(spec.then):
            with scope.report.at(*keys, "then", index):
                _check_event(None if step.measure in self.specs else self.value(step.measure))
                name = step.time_dimension
                if name and scope.dimension(name, "UNKNOWN_DIMENSION", "timeDimension").source.type not in DATED:
                    raise Error.of("TIME_GRAIN_ON_NON_TEMPORAL", f"{name!r} is not a date or timestamp.")

    def check_meaning(self, spec: MetricSpec, keys: Keys, inputs: list[Value]) -> None:
        if spec.cumulative_type == "sum" and not _is_additive(inputs[0]):
            message = f"This adds up {spec.measure!r} period by period, and its values do not add up."
            hint = "Without 'cumulativeType', it is computed over the whole window."
            self.scope.report.warn("NON_ADDITIVE_CUMULATIVE_SUM", message, (*keys, "cumulativeType"), hint)
        if spec.until and isinstance(inputs[0], Metric) and inputs[0].kinds != {"derived"}:
            message = f"'until' picks the rows that a measure or a formula reads, and {spec.measure!r} is neither."
            raise Error.of("METRIC_PARSE_ERROR", message, "Put this metric inside the other.", ("measure",))
        if spec.type != "reaggregate":
            return
        dimensions = [self.model.dimensions[split_grain(self.model, text)[0]] for text in spec.per]
        if spec.aggregation in ("first", "last") and sum(d.source.type in DATED for d in dimensions) != 1:
            raise Error.of(
                "REAGGREGATE_ORDER_KEY", f"{spec.aggregation} needs exactly one time entry in 'per'.", keys=("per",)
            )
        if spec.population == "dimension" and spec.having:
            raise Error.of("REAGGREGATE_POPULATION_HAVING", "'having' cannot go with population: dimension.")
        if spec.carry_forward and spec.population != "dimension":
            raise Error.of("REAGGREGATE_CARRY_FORWARD_POPULATION", "'carryForward' needs population: dimension.")


def _check_event(value: Value | None) -> None:
    if not isinstance(value, Measure) or value.summed or value.spec.filter_context:
        message = "Each step of a conversion is a measure of one fact, with no filterContext. Its rows are the events."
        raise Error.of("METRIC_PARSE_ERROR", message)


def _faults(spec: MetricSpec) -> Iterator[tuple[str, str]]:
    """Keys that are missing, or that this type of metric would ignore."""
    needed, allowed = _WINDOWS.get(spec.window_function or "", ((), ())) if spec.type == "window" else ((), ())
    required = (*_REQUIRED[spec.type], *needed)
    kind = f"A {spec.window_function if needed or allowed else spec.type} metric"
    given = {key for key in spec.model_fields_set if getattr(spec, key) not in (None, [])}
    yield from ((key, f"{kind} needs {to_camel(key)!r}.") for key in required if key not in given)
    for key in sorted(given - {*required, *allowed, *_OPTIONAL.get(spec.type, ()), *_ANY_METRIC}):
        yield key, f"{kind} has no use for {to_camel(key)!r}."
    if spec.type == "window" and not (spec.measure or spec.time_dimension or "measure" in needed):
        yield "window_function", f"{kind} needs 'measure' or 'timeDimension' to order the rows."
    if len(given & {"window", "grain_to_date", "window_span"}) > 1:
        yield "type", "A cumulative metric has at most one of 'window', 'grainToDate' and 'windowSpan'."
    if spec.until and given & {"window", "grain_to_date", "window_span", "cumulative_type", "partition_by"}:
        yield "until", "With 'until', a row counts while it is open, so there is no window, type or partition to set."
    if spec.window_span and given & {"cumulative_type", "partition_by"}:
        yield "window_span", "'windowSpan' cannot go with 'cumulativeType' or 'partitionBy'."
    if (spec.aggregation in ("percentile_cont", "percentile_disc")) != (spec.percentile is not None):
        yield "percentile", "'percentile' goes with percentile_cont and percentile_disc, and they need it."
    if len(set(spec.per)) < len(spec.per):
        yield "per", "'per' names a dimension twice."


def _type(spec: MetricSpec, expr: Expr | None) -> str:
    if expr is None or spec.window_function in ("rank", "dense_rank", "row_number", "ntile"):
        return "int"
    if spec.type == "conversion":
        return "float" if spec.calculation == "rate" else expr.type
    if spec.period_over_period and spec.period_over_period.comparison in ("ratio", "percentChange"):
        return "float"
    fn = spec.cumulative_type or spec.aggregation or spec.window_function
    if spec.default_value is not None:
        return common_type((expr, literal(spec.default_value)))
    if spec.period_over_period and spec.period_over_period.comparison == "difference":
        return arithmetic("-", expr, expr).type
    return Aggregate(fn, (expr,)).type if fn else expr.type


def _is_additive(value: Value) -> bool:
    return isinstance(value, Measure) and value.aggregate.fn in ("sum", "count") and not value.aggregate.distinct


def check_measure_columns(scope: Scope) -> None:
    """Each `measure:` column must name a value, and one that does not read the column back."""
    model = scope.model
    metrics = _Metrics(scope, Definitions())

    def check(keys: Keys) -> bool:
        """Visits every value that the one at `keys` reads, so that a loop is met."""
        exprs = read_by(model, metrics.value(str(keys[-1])))
        exprs += [node.value for node in find(KeyLookup, *exprs)] + [condition.expr for condition in model.filters]
        return all(visited.get((node.name,)) for e in exprs for node in walk(e) if isinstance(node, Ref | PerRow))

    for owner in model.objects.values():
        for column in owner.columns.values():
            if column.spec.measure:
                found = Report()
                visited = Resolved(found, check, lambda _: "CYCLIC_COMPUTED_COLUMN")
                with scope.report.at("dataObjects", owner.name, "columns", column.name, "measure"):
                    try:
                        visited.get((column.spec.measure,))
                    except Error:
                        raise Error(*(replace(problem, keys=()) for problem in found.errors)) from None
