"""Refuses to add up unlike things: a measure with `splitBy` is for one currency, unit or scenario at a time."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from grainwise.model.elements import Condition, Field, Measure, Metric, SemanticModel
from grainwise.model.units import Unit, input_units, may_leave_one
from grainwise.planner.plan import Context, Dim
from grainwise.planner.reach.routes import Home
from grainwise.planner.resolve.level_of_detail import keeps_dim
from grainwise.planner.resolve.request import Request
from grainwise.problems import Error
from grainwise.sql.nodes import Expr, conjuncts, find


def check_split(request: Request, home: Home, measure: Measure, context: Context, names: list[str]) -> None:
    """Refuses `measure` unless each of the dimensions `names` is grouped by, or filtered to one value."""

    def own(expr: Expr) -> Expr:
        return home.own(expr, measure.spec.uses)

    def shown(dim: Dim) -> Expr:
        reached = [member for member in dim.members if home.bind(member.expr)]
        return own(reached[0].expr if len(reached) == 1 else dim.expr)

    # A dimension that a metric adds to the grain does not count: its groups are added up again afterwards.
    selected = set(map(shown, request.dims))
    grouped = selected.intersection(shown(dim) for dim in context.grain if keeps_dim(measure, dim))
    tests = [*measure.filters, *(part for condition in context.where for part in conjuncts(condition.expr))]
    for name in names:
        expr = own(request.model.dimensions[name].expr)
        if expr in grouped or any(leaves_one(own(test), expr) for test in tests):
            continue
        hint = f"Group by {name!r}, or filter it to one value."
        if expr in selected:
            hint = f"A total over {name!r} has no meaning. Keep it in every subtotal, or filter it to one value."
        raise split_required(measure.name, name, hint)


def check_window(model: SemanticModel, metric: Metric, context: Context, partition: Sequence[Dim]) -> None:
    """Refuses a window over rows of different units. A rank over rows by currency would put 500 yen before 40 euros."""
    if metric.spec.window_function == "count":
        return
    for unit in sorted(input_units(model, metric)):
        split = model.dimensions[unit.dimension].expr
        showing = [dim for dim in context.grain if shows(dim.expr, split)]
        if showing and set(showing).isdisjoint(partition) and not is_one_value(model, unit, context.where):
            hint = f"Give {metric.name!r} 'partitionBy: [{showing[0].name}]', or filter that to one value."
            raise split_required(unit.measure, unit.dimension, hint)


def shows(expr: Expr, split: Expr) -> bool:
    """Whether they read the same column, as a shared dimension and its member do."""
    return not set(find(Field, expr)).isdisjoint(find(Field, split))


def is_one_value(model: SemanticModel, unit: Unit, where: Iterable[Condition]) -> bool:
    """Whether a query's filters, or the measure's own, leave one value of the dimension."""
    split = model.dimensions[unit.dimension].expr
    [measure] = model.values[unit.measure].measures
    tests = [*measure.filters, *(part for c in (*where, *measure.included) for part in conjuncts(c.expr))]
    return any(shows(subject, split) and leaves_one(test, subject) for test in tests for subject in test.args[:1])


def split_required(measure: str, dimension: str, hint: str) -> Error:
    message = f"{measure!r} is not the same kind of amount for each {dimension!r}, so it cannot be taken over all."
    return Error.of("SPLIT_REQUIRED", message, hint)


def leaves_one(test: Expr, subject: Expr) -> bool:
    """Whether `test` lets only one value of `subject` pass, as ``currency = 'EUR'`` does."""
    return may_leave_one(test) and test.args[0] == subject and not find(Field, *test.args[1:])
