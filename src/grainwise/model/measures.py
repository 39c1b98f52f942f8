"""Resolves measures: what each aggregates, and over the rows of which home."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from grainwise.catalog.graph import Route
from grainwise.model.elements import DataObject, Field, KeyLookup, Measure, Place, SemanticModel, Shared, objects_read
from grainwise.model.filters import filter_field, included_filter, measure_filter
from grainwise.model.homes import DELEGATED, find_home
from grainwise.model.schema import MeasureSpec
from grainwise.model.scope import Scope
from grainwise.problems import Error, Keys, Problem
from grainwise.sql.aggregates import PAIRWISE, SPREADS, Aggregate
from grainwise.sql.nodes import NULL, NUMERIC, ZERO, Expr, Lit, conjuncts, find
from grainwise.sql.types import common_type, literal

_PERCENTILES = ("percentile_cont", "percentile_disc")
_COUNT = MeasureSpec.model_construct(aggregation="count")


def automatic_count(model: SemanticModel, owner: DataObject) -> Measure | None:
    if not model.spec.expose_counts or not owner.spec.countable or owner.spec.nested_in:
        return None
    name = (owner.spec.count_label or model.spec.count_label_pattern).replace("{object}", owner.name)
    return Measure(name, _COUNT, owner.name, Aggregate("count", ()), (), ZERO, "int", automatic=True)


def resolve_measure(scope: Scope, name: str, spec: MeasureSpec) -> Measure:
    report = scope.report
    keys = ("measures", name)
    failures = report.failures
    for key, message in _faults(spec):
        report.error("MEASURE_PARSE_ERROR", message, (*keys, key))
    args = _arguments(scope, spec, keys)
    order = None
    if spec.within_group:
        with report.at(*keys, "withinGroup", "column"):
            order = scope.column(spec.within_group.column.data_object, spec.within_group.column.column).expr
    filters = [measure_filter(scope, entry, (*keys, "filters", index)) for index, entry in enumerate(spec.filters)]
    if spec.filter:
        filters.append(measure_filter(scope, spec.filter, (*keys, "filter")))
    _check_lifts(scope, spec, keys)
    _check_uses(scope, spec, keys)
    included = []
    for index, entry in enumerate(spec.filter_context.include if spec.filter_context else ()):
        with report.at(*keys, "filterContext", "include", index):
            included.append(included_filter(scope, entry))
    if report.failures > failures:
        raise Error()
    if spec.aggregation == "listagg" and spec.distinct and order and order != args[0]:
        message = "A distinct list can be ordered only by the column that it lists."
        raise Error.of("WITHIN_GROUP_NOT_IN_DISTINCT_ARGS", message, keys=("withinGroup",))

    home, args, notes = find_home(scope, name, spec, args, order)
    for index, used in enumerate(spec.uses):
        if not all(scope.model.graph.routes(home, other) for other in objects_read(scope.model.dimensions[used].expr)):
            raise Error.of("MEASURE_PARSE_ERROR", f"The rows of {home!r} do not reach {used!r}.", keys=("uses", index))
    aggregate = _aggregate(name, spec, args, order)
    default = literal(spec.default_value)
    if default != NULL and aggregate.type in NUMERIC and default.type not in NUMERIC:
        message = f"{name!r} is a number, so its defaultValue cannot be {spec.default_value!r}."
        raise Error.of("MEASURE_PARSE_ERROR", message, "Write a number, without quotes.", ("defaultValue",))
    kind = aggregate.type if default == NULL else common_type([Lit(0, aggregate.type), default])
    if spec.data_type and (digits := _integer_digits(spec.data_type)) and digits < 19 and _reads_integers(spec, args):
        message = f"{spec.data_type} holds {digits} digits before the point, and an int column may have 19."
        report.warn("NARROWING_DATA_TYPE", message, (*keys, "dataType"))
    if aggregate.fn == "sum" and (column := _non_additive(scope, args[0])):
        message = f"{name!r} adds up {column}, which the model marks as not additive."
        report.warn("NON_ADDITIVE_SUM", message, keys, "Choose another aggregation, or correct its numClass.")
    conditions = tuple(part for entry in filters for part in conjuncts(entry))
    summed = tuple({node.fact: None for node in find(KeyLookup, *args)})
    empty = ZERO if aggregate.fn == "count" else default
    members = tuple(_lifted_members(scope.model, spec, home))
    return Measure(
        name, spec, home, aggregate, conditions, empty, kind, tuple(included), notes, summed=summed, members=members
    )


def _lifted_members(model: SemanticModel, spec: MeasureSpec, home: str) -> Iterator[tuple[str, str]]:
    """For a payment, lifting the shared Date lifts Payment Date, and not its invoice's date."""
    lifts = [lift for lift in (spec.grain, spec.filter_context) if lift]
    for name in dict.fromkeys(name for lift in lifts for name in (*lift.exclude, *lift.keep_only)):
        for shared in find(Shared, model.dimensions[name].source) if name in model.dimensions else ():
            above = model.graph.reached(home)
            nearest = shared.nearest(spec.uses, shared.within(above.keys()), partial(_route, above))
            yield from ((name, shared.members[n]) for n in nearest)


def _route(above: dict[str, list[Route]], place: Place) -> Route:
    return above[place[0].object][0]


def _faults(spec: MeasureSpec) -> Iterator[tuple[str, str]]:
    """Combinations of keys that mean nothing, each with the key to point at."""
    fn = spec.aggregation
    has_expression = spec.expression is not None
    count = 1 if has_expression else len(spec.columns)
    if fn in DELEGATED:
        if count or spec.filters or spec.filter or spec.total or spec.default_value is not None:
            yield "aggregation", "A delegated measure has no columns, expression, filters, total or defaultValue."
    elif fn in PAIRWISE:
        if has_expression or count != 2:
            yield "columns", f"{fn} needs exactly two 'columns', y and then x."
    elif not count and not (fn == "count" and spec.anchor):
        yield "aggregation", f"{fn} needs 'columns' or an 'expression', to know which rows to read."
    elif count > 1 and fn not in ("count", "count_distinct"):
        yield "columns", f"{fn} takes one column. Combine several in an 'expression'."
    if (fn in _PERCENTILES) != (spec.percentile is not None):
        yield "percentile", "'percentile' goes with percentile_cont and percentile_disc, and they need it."
    if spec.percentile and round(spec.percentile, 9) != spec.percentile:
        yield "percentile", "'percentile' has at most 9 decimals."
    if spec.distinct and fn in (*_PERCENTILES, "first", "last", "mode", *PAIRWISE):
        yield "distinct", f"{fn} cannot be distinct."
    if fn in ("first", "last") and (not spec.within_group or spec.within_group.order):
        yield "withinGroup", f"{fn} needs 'withinGroup' with the column that orders the rows, and no 'order'."
    if spec.within_group and fn not in ("first", "last", "listagg"):
        yield "withinGroup", "'withinGroup' goes only with listagg, first and last."
    if spec.delimiter is not None and fn != "listagg":
        yield "delimiter", "'delimiter' goes only with listagg."
    if spec.total and spec.grain:
        yield "total", "A measure has 'total' or 'grain', not both."
    for key, lift in (("grain", spec.grain), ("filterContext", spec.filter_context)):
        if lift and lift.mode == "FIXED" and lift.exclude:
            yield key, "Mode FIXED starts from nothing, so there is nothing to 'exclude'."


def _arguments(scope: Scope, spec: MeasureSpec, keys: Keys) -> tuple[Expr, ...]:
    def refer(names: tuple[str, ...], bracketed: bool) -> Expr:
        if len(names) != 2:
            hint = "A measure reads {[Object].[Column]}. To combine measures, define a metric."
            raise Error(Problem("MALFORMED_EXPRESSION_REF", f"{names[0]!r} names no object.", (), hint, mark=names[0]))
        return scope.column(*scope.column_names(names)).expr

    args = []
    for index, column in enumerate(spec.columns):
        with scope.report.at(*keys, "columns", index):
            args.append(scope.column(column.data_object, column.column).expr)
    if spec.expression is not None:
        with scope.report.at(*keys):
            code = "INVALID_MEASURE_EXPRESSION"
            args = [scope.expression(spec.expression, keys, code, code, refer)]
    return tuple(args)


def _check_uses(scope: Scope, spec: MeasureSpec, keys: Keys) -> None:
    if not spec.uses:
        return
    groups = [dimension.spec.shared for dimension in scope.model.dimensions.values() if dimension.spec.shared]
    for index, name in enumerate(spec.uses):
        with scope.report.at(*keys, "uses", index):
            scope.dimension(name, "UNKNOWN_DIMENSION")
            if [len(set(spec.uses) & set(group)) for group in groups if name in group][:1] != [1]:
                message = f"'uses' picks one member of a shared dimension, and {name!r} is none, or is a second one."
                raise Error.of("MEASURE_PARSE_ERROR", message)


def _check_lifts(scope: Scope, spec: MeasureSpec, keys: Keys) -> None:
    for index, name in enumerate(spec.split_by):
        with scope.report.at(*keys, "splitBy", index):
            scope.dimension(name, "UNKNOWN_GRAIN_DIMENSION")
    if grain := spec.grain:
        for key, names in (("include", grain.include), ("exclude", grain.exclude), ("keepOnly", grain.keep_only)):
            for index, name in enumerate(names):
                with scope.report.at(*keys, "grain", key, index):
                    scope.dimension(name, "UNKNOWN_GRAIN_DIMENSION")
    if context := spec.filter_context:
        for key, names in (("exclude", context.exclude), ("keepOnly", context.keep_only)):
            for index, name in enumerate(names):
                with scope.report.at(*keys, "filterContext", key, index):
                    filter_field(scope, name)


def _aggregate(name: str, spec: MeasureSpec, args: tuple[Expr, ...], order: Expr | None) -> Aggregate:
    fn = spec.aggregation
    if fn in DELEGATED:
        return Aggregate("measure", (), parameter=literal(name))
    parameter = literal(spec.percentile) if spec.percentile else None
    if fn == "listagg":
        parameter = literal("," if spec.delimiter is None else spec.delimiter)
    distinct = fn == "count_distinct" or (
        spec.distinct and fn in ("sum", "avg", "count", "median", "listagg", *SPREADS)
    )
    descending = spec.within_group is not None and spec.within_group.order == "desc"
    return Aggregate("count" if fn == "count_distinct" else fn, args, distinct, order, descending, parameter)


def _integer_digits(data_type: str) -> int | None:
    if not data_type.startswith("decimal"):
        return 9 if data_type == "integer" else None
    precision, scale = data_type[8:-1].split(", ")
    return int(precision) - int(scale)


def _reads_integers(spec: MeasureSpec, args: tuple[Expr, ...]) -> bool:
    return spec.aggregation in ("sum", "min", "max") and isinstance(args[0], Field) and args[0].type == "int"


def _non_additive(scope: Scope, value: Expr) -> str | None:
    if not isinstance(value, Field):
        return None
    owner = scope.model.objects[value.place[-1].object]
    for column in owner.columns.values():
        if column.spec.num_class in ("categorical", "non-additive") and column.expr == value:
            return f"{owner.name}.{column.name}"
    return None
