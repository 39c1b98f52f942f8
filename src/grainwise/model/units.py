"""Follows a `splitBy` through arithmetic: which results are still in each row's own currency or unit.

An amount times a tax rate, or divided by a count, still is. Times an exchange rate, or divided by another amount in
that currency, it is not. Names decide only between an answer and a refusal here, never between two numbers.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

from grainwise.model.elements import Field, Measure, Metric, Ref, SemanticModel, Value
from grainwise.names.vocabulary import CONVERSIONS, CURRENCY_CODES
from grainwise.names.words import says, words
from grainwise.sql.nodes import NULL, NUMERIC, ZERO, Call, Expr, conjuncts, find, results_of

RANKS = ("rank", "dense_rank", "row_number", "ntile", "percent_rank", "cume_dist")
_PICKS_OR_COUNTS = ("count", "min", "max", "any_value", "mode", "first", "last", "listagg")
_PURE_NUMBERS = ("count", "count_tuples", "sign", "corr", "ratio", "percentChange", *RANKS)


class Unit(NamedTuple):
    """That a value is in the units of `measure`, which differ by `dimension`."""

    measure: str
    dimension: str
    kind: str
    """The shared dimension that `dimension` is a member of, or else itself: a refund's currency is a sale's."""
    column: str = ""
    """In SQL around a query, the column that shows the dimension."""


def units_in(expr: Expr, own: Callable[[Expr], set[Unit]], converts: Callable[[Expr, Unit], bool]) -> set[Unit]:
    """The units that `expr` is in. `own` gives those of an amount, and `converts` judges a factor or a test."""
    if (found := own(expr)) or not isinstance(expr, Call):
        return found
    if expr.type not in (*NUMERIC, "unknown") or expr.fn in _PURE_NUMBERS:
        return set()
    if expr.fn == "case":
        values, others = results_of(expr), expr.args[:-1:2]
        if len(values) == 2 and values[1] in (NULL, ZERO):
            # It only picks rows, and those of `currency <> 'EUR'` are still unlike.
            others = tuple(filter(may_leave_one, conjuncts(others[0])))
    elif expr.fn in ("/", "over", "nullif"):
        values, others = expr.args[:1], expr.args[1:] if expr.fn == "/" else ()
    else:
        values, others = expr.args, expr.args if expr.fn == "*" else ()
    for value in values:
        for unit in units_in(value, own, converts):
            if not any(converts(other, unit) for other in others if other is not value):
                found = found | {unit}
    if found and expr.fn == "/":
        cancelled = {unit.kind for unit in units_in(expr.args[1], own, converts)}
        return {unit for unit in found if unit.kind not in cancelled}
    return found


def may_leave_one(test: Expr) -> bool:
    """Whether a condition has the shape of one that leaves one value of what it tests."""
    if not isinstance(test, Call):
        return False
    if test.fn == "in":
        values = test.args[1]
        return isinstance(values, Call) and values.fn == "list" and len(values.args) == 1
    return test.fn in ("=", "is_null")


def split_measures(model: SemanticModel) -> list[Measure]:
    return model.derived(split_measures, lambda: [measure for measure in model.measures if measure.spec.split_by])


def splits_of(model: SemanticModel, measure: Measure) -> list[str]:
    """A query's own ``SUM(Invoice.Total)`` is split as the model's measures of that amount are."""
    if measure.spec.split_by or measure.name in model.spec.measures or measure.aggregate.fn in _PICKS_OR_COUNTS:
        return measure.spec.split_by

    def converts(expr: Expr, unit: Unit) -> bool:
        return any(is_conversion(model, field, unit.dimension) for field in find(Field, expr))

    def own(expr: Expr) -> set[Unit]:
        factors = _factors(expr)
        found = set()
        for other in split_measures(model):
            for amount in map(_factors, amounts_of(other)):
                if amount <= factors:
                    units = (_unit(model, other, name) for name in other.spec.split_by)
                    found |= {unit for unit in units if not any(converts(rest, unit) for rest in factors - amount)}
        return found

    return sorted({unit.dimension for arg in measure.aggregate.args for unit in units_in(arg, own, converts)})


def units_of(model: SemanticModel, value: Value) -> set[Unit]:
    """Those of a measure's or a metric's result. A running total has its input's, and a growth has none."""
    if not split_measures(model):
        return set()
    if isinstance(value, Measure):
        return {_unit(model, value, name) for name in splits_of(model, value)}
    spec = value.spec
    comparison = spec.period_over_period.comparison if spec.period_over_period else None
    functions = (comparison, spec.window_function, spec.cumulative_type, spec.aggregation)
    if spec.type == "conversion" or any(fn in _PURE_NUMBERS for fn in functions):
        return set()
    return input_units(model, value)


def input_units(model: SemanticModel, metric: Metric) -> set[Unit]:
    def own(expr: Expr) -> set[Unit]:
        return units_of(model, model.values[expr.name]) if isinstance(expr, Ref) else set()

    def converts(expr: Expr, unit: Unit) -> bool:
        return any(is_rate(model, model.values[ref.name], unit.dimension) for ref in find(Ref, expr))

    return units_in(metric.input or NULL, own, converts)


def amounts_of(measure: Measure) -> tuple[Expr, ...]:
    return () if measure.aggregate.fn == "count" else measure.aggregate.args


def is_rate(model: SemanticModel, value: Value, dimension: str) -> bool:
    """Whether a value, such as the average exchange rate, converts what is split by `dimension`."""
    fields = find(Field, *(arg for measure in value.measures for arg in measure.aggregate.args))
    return any(is_conversion(model, field, dimension) for field in fields)


def is_conversion(model: SemanticModel, field: Field, dimension: str) -> bool:
    """Whether multiplying by a column brings amounts that differ by `dimension` to one currency or unit."""
    column = field.place[-1].object, field.code
    return names_a_conversion(field.code) or column in conversions(model, dimension)


def names_a_conversion(column: str) -> bool:
    """``fx_rate`` and ``unit_price`` do, and a bare ``rate`` may. ``tax_rate`` does not."""
    name = words(column)
    return name in (("rate",), ("factor",)) or says(name, CONVERSIONS | CURRENCY_CODES)


def conversions(model: SemanticModel, dimension: str) -> set[tuple[str, str]]:
    """The objects and stored columns that convert, by the model's own showing.

    They are the dimension's own, those of a table that is joined on it, and those by which a measure with no such
    `splitBy` multiplies an amount that has one.
    """
    return model.derived((conversions, dimension), lambda: _find_conversions(model, dimension))


def _find_conversions(model: SemanticModel, dimension: str) -> set[tuple[str, str]]:
    split = _stored(model.dimensions[dimension].expr)
    found = set(split)
    for link in model.links:
        target = model.objects[link.target]
        keys = _stored(*model.objects[link.source].stored(link.columns_from), *target.stored(link.columns_to))
        if keys & split:
            found |= _stored(*(column.expr for column in target.columns.values()))
    splits = [measure for measure in split_measures(model) if dimension in measure.spec.split_by]
    amounts = _stored(*(amount for measure in splits for amount in amounts_of(measure)))
    for measure in model.measures:
        if measure.name in model.spec.measures and dimension not in measure.spec.split_by:
            for call in find(Call, *amounts_of(measure)):
                if call.fn in ("*", "/") and _stored(call.args[0] if call.fn == "/" else call) & amounts:
                    found |= _stored(call)
    return found - amounts


def _stored(*exprs: Expr) -> set[tuple[str, str]]:
    return {(field.place[-1].object, field.code) for field in find(Field, *exprs)}


def _factors(expr: Expr) -> Counter[Expr]:
    """Price times quantity is quantity times price."""
    if isinstance(expr, Call) and expr.fn in ("*", "widen"):
        return sum(map(_factors, expr.args), Counter())
    return Counter([expr])


def _unit(model: SemanticModel, measure: Measure, dimension: str) -> Unit:
    shared = (name for name, other in model.dimensions.items() if dimension in (other.spec.shared or ()))
    return Unit(measure.name, dimension, next(shared, dimension))
