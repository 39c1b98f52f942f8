"""Which of a model's dimensions date a value, and which can split it into parts that add up."""

from __future__ import annotations

from collections.abc import Sequence

from grainwise.model.elements import Dimension, Field, PerRow, objects_read
from grainwise.planner.reach.routes import Router
from grainwise.planner.resolve.request import dim_of
from grainwise.problems import Error
from grainwise.sql.nodes import DATED, find


def distance(router: Router, homes: Sequence[str], dimension: Dimension) -> int | None:
    """How many joins up the dimension is. None unless each row of each home has just one member of it."""
    steps = 0
    for name in homes:
        home = router[name]
        try:
            bound = home.bind_dim(dim_of(router.model, dimension.name))
        except Error:
            return None
        if bound is None or not home.is_up(bound):
            return None
        steps += max((len(home.routes[alias]) for alias in home.tables(bound)), default=0)
    return steps


def dates_of(router: Router, homes: Sequence[str]) -> list[Dimension]:
    """The likeliest first: an order's own date comes before its customer's, and the day before the month."""
    ranked = []
    for dimension in router.model.dimensions.values():
        if dimension.expr.type in DATED and (steps := distance(router, homes, dimension)) is not None:
            is_computed = bool(find(PerRow, dimension.expr))
            ranked.append(((is_computed, steps, bool(dimension.spec.time_grain)), dimension))
    return [dimension for _, dimension in sorted(ranked, key=lambda entry: entry[0])]


def may_be_a_cause(router: Router, homes: Sequence[str], dimension: Dimension, date: Dimension) -> bool:
    """Not an amount, and not made from the date: that March's rows are all in "March" explains nothing."""
    expr = dimension.expr
    if expr.type not in ("string", "int", "boolean") or not dimension.spec.value_search:
        return False
    if dimension.spec.hidden or set(find(Field, expr)) & set(find(Field, date.expr)):
        return False
    return router.model.calendars.keys().isdisjoint(objects_read(expr))


def drops_rows(router: Router, homes: Sequence[str], dimension: Dimension, date: Dimension) -> bool:
    """Whether grouping by it follows a `required` join, which leaves out the rows that have no parent."""
    for name in homes:
        home = router[name]
        own, dated = (home.bind_dim(dim_of(router.model, each.name)) for each in (dimension, date))
        if own and dated and home.required(own) - home.required(dated):
            return True
    return False


def is_reached(router: Router, homes: Sequence[str], dimension: Dimension) -> bool:
    try:
        return all(router[name].bind_dim(dim_of(router.model, dimension.name)) for name in homes)
    except Error:
        return False
