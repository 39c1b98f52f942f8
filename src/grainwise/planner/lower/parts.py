"""The parts of a value: each measure under it, with the context in which that is computed.

Growth over last year has two: Revenue in the row's own period, and Revenue under a shift.
"""

from __future__ import annotations

from collections.abc import Iterator

from grainwise.model.elements import Measure, Metric, Ref, Value, values_read
from grainwise.planner.plan import Context
from grainwise.planner.reach.routes import Router
from grainwise.planner.resolve.request import Request
from grainwise.planner.time.metric_date import is_timeless, shift_of, widening_of
from grainwise.problems import Error, listed
from grainwise.sql.nodes import NULL

_SAME_OVER_PERIODS = {("sum", "sum"), ("sum", "count"), ("min", "min"), ("max", "max")}
"""Each `cumulativeType`, with the aggregates for which it gives what the window's rows give at once."""


def parts_of(request: Request, router: Router, value: Value, context: Context) -> Iterator[tuple[Measure, Context]]:
    """Refuses a value that aggregates or ranks other cells, since no list of rows gives that."""
    if isinstance(value, Measure):
        yield value, context
        return
    inputs = values_read(request.model, value.input or NULL)
    for inner in _contexts(request, router, value, inputs, context):
        for each in inputs:
            yield from parts_of(request, router, each, inner)


def _contexts(request: Request, router: Router, metric: Metric, inputs: list[Value], context: Context) -> list[Context]:
    """Where a metric reads its inputs."""
    spec = metric.spec
    if spec.type == "derived":
        return [context]
    if spec.type == "cumulative" and _pools_rows(metric, inputs):
        return [context.moved(widening_of(router, metric, context, tuple(request.dims)))]
    if spec.period_over_period:
        shift = shift_of(router, metric, context)
        if is_timeless(metric, context, shift.date):
            message = f"{metric.name!r} has no value in a cell that has no date and no date filter."
            raise Error.of("CANNOT_EXPLAIN", message, f"Give its {spec.period_over_period.time_dimension!r}.")
        if spec.period_over_period.comparison == "previousValue":
            return [context.moved(shift)]
        return [context, context.moved(shift)]
    message = f"{metric.name!r} is computed from other cells, so no one list of rows gives it."
    hint = f"Ask for the rows behind {listed((measure.name for measure in metric.measures), 'or')}."
    raise Error.of("CANNOT_EXPLAIN", message, hint)


def _pools_rows(metric: Metric, inputs: list[Value]) -> bool:
    """Whether a cumulative is its input over all the window's rows. An average of three monthly sums is not."""
    if not metric.spec.cumulative_type:
        return True
    if not isinstance(metric.input, Ref) or not isinstance(inputs[0], Measure):
        return False
    aggregate = inputs[0].aggregate
    is_lifted = inputs[0].spec.total or inputs[0].spec.grain
    return (metric.spec.cumulative_type, aggregate.fn) in _SAME_OVER_PERIODS and not (aggregate.distinct or is_lifted)
