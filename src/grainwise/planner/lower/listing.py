"""The rows of a query with no metric, by Cube's and MetricFlow's conventions.

In Cube they are those of the query's root. In MetricFlow they are those of the one object that reaches the dimensions
and the filters by the fewest joins. `metric_time` belongs to no object then: it lists the time spine, beside each of
those rows.
"""

from __future__ import annotations

from collections.abc import Set

from grainwise.model.elements import Condition, Shared, objects_read
from grainwise.planner.lower.blocks import Blocks
from grainwise.planner.plan import Grain, Product, Rows, Slice
from grainwise.planner.reach.routes import Router
from grainwise.planner.resolve.request import Request
from grainwise.sql.nodes import Expr, find

_METRIC_TIME = "metric_time"


def listed_rows(request: Request, blocks: Blocks, grain: Grain) -> tuple[Rows, ...]:
    """The rows of a query that selects only dimensions.

    Nothing where the model has no such convention, or no object fits.
    """
    if request.root and grain:
        return (blocks.block(request.root, Slice(grain, grain, request.conditions)),)
    if request.model.spec.settings.conventions != "metricflow" or not grain:
        return ()
    times = tuple(dim for dim in grain if _is_time(dim.expr))
    on_time = tuple(condition for condition in request.conditions if _is_time(condition.expr))
    others = tuple(dim for dim in grain if dim not in times)
    if on_time and not times:
        return ()
    # A spine is the first member of each of metric_time's grains.
    spines = [name for dim in times for shared in find(Shared, dim.expr) for name in objects_read(shared.args[0])]
    sides: list[tuple[Grain, tuple[Condition, ...], list[str]]] = [
        (times, on_time, spines),
        (others, tuple(each for each in request.conditions if each not in on_time), list(request.model.objects)),
    ]
    parts: list[Rows] = []
    for dims, where, candidates in sides:
        home = _nearest(blocks.router, candidates, [*(dim.expr for dim in dims), *(each.expr for each in where)])
        if dims and home:
            parts.append(blocks.block(home, Slice(dims, dims, where)))
        elif dims or where:
            return ()
    return (Product(grain, tuple(parts)),) if len(parts) > 1 else tuple(parts)


def _is_time(expr: Expr) -> bool:
    return any(shared.name.partition("__")[0] == _METRIC_TIME for shared in find(Shared, expr))


def _nearest(router: Router, candidates: list[str], exprs: list[Expr]) -> str | None:
    """The candidate that leads up to all of `exprs` by the fewest joins."""
    joins = {}
    for name in candidates:
        if all(_reads_only(router.graph.reached(name).keys(), expr) for expr in exprs):
            home = router[name]
            bound = [each for expr in exprs if (each := home.bind(expr))]
            joins[name] = sum(len(home.routes[alias]) for alias in home.tables(*bound))
    return min(joins, key=lambda name: joins[name], default=None)


def _reads_only(objects: Set[str], expr: Expr) -> bool:
    """Whether `expr` can be read from these objects, with some member of each shared dimension."""
    if isinstance(expr, Shared):
        return any(_reads_only(objects, member) for member in expr.args)
    if find(Shared, expr):
        return all(_reads_only(objects, arg) for arg in expr.args)
    return objects >= set(objects_read(expr))
