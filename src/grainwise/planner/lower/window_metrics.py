"""Turns a `window` metric into a SQL window over the groups of a grain."""

from __future__ import annotations

from grainwise.model.elements import Metric, SemanticModel
from grainwise.planner.plan import Context, Dim, Grain, Widen, key
from grainwise.planner.resolve.split_by import check_window
from grainwise.planner.time.periods import base_date, date_dims, finest
from grainwise.problems import Error
from grainwise.sql.aggregates import Aggregate
from grainwise.sql.nodes import Call, Expr, over, sort
from grainwise.sql.operators import fn_named
from grainwise.sql.types import literal

_WHOLE = "ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING"


def window_of(
    model: SemanticModel, metric: Metric, value: Expr | None, context: Context, selected: Grain
) -> Call | None:
    """The OVER expression of a window metric, whose input is lowered to `value`.

    None on a subtotal of the time dimension, which has no row before it. `selected` are the query's own dimensions.
    """
    spec = metric.spec
    fn = str(metric.spec.window_function)
    # Under a cumulative, each row's window of dates is a query of its own.
    widened = [(index, move.date) for index, move in enumerate(context.moves) if isinstance(move, Widen)]
    apart = {dim: None for index, date in widened for dim in date_dims(context.grain, date) if dim.depth <= index}
    grain = tuple(dim for dim in context.grain if dim not in apart)
    partition = [*apart, *partition_of(metric, grain, (*selected, *apart))]
    descending = spec.order_direction != "asc"
    by_value = value is not None and (fn in ("rank", "dense_rank", "row_number", "ntile") or not spec.time_dimension)
    times: dict[Dim, Dim] = {}
    if value is not None and by_value:
        order = [sort(value, descending)]
    else:
        date = base_date(model.dimensions[str(spec.time_dimension)].source)
        times = date_dims(grain, date)
        named = {dim: mine for dim, mine in times.items() if mine.name == spec.time_dimension}
        time, period = finest(model, named or times, date)
        if time is None or not (named or period):
            known = (*selected, *apart)
            if any(dim.is_named(str(spec.time_dimension)) for dim in known) or date_dims(known, date) != times:
                return None
            message = f"{metric.name!r} goes by {spec.time_dimension!r}, which the query must select."
            raise Error.of("WINDOW_TIME_DIMENSION_NOT_IN_SELECT", message)
        order = [sort(key(time), descending and not (spec.offset or spec.frame))]
    if spec.offset or spec.frame:
        partition += [dim for dim in grain if dim not in times and dim not in partition]
    check_window(model, metric, context, partition)
    if fn not in ("rank", "dense_rank"):
        order += [sort(key(dim)) for dim in grain if dim not in partition and key(dim) != order[0].args[0]]
    function = Call(fn_named(fn), (literal(spec.buckets),) if spec.buckets else (), metric.type)
    frame = ""
    if value is not None and spec.frame:
        function = Aggregate(fn, (value,)).call()
        frame = f"ROWS BETWEEN {spec.frame.preceding:d} PRECEDING AND CURRENT ROW"
    elif value is not None and spec.offset:
        default = () if spec.default_value is None else (literal(spec.default_value),)
        function = Call(fn_named(fn), (value, literal(spec.offset), *default), metric.type)
    elif value is not None and fn in ("first_value", "last_value"):
        function = Call(fn_named(fn), (value,), metric.type)
        frame = _WHOLE
    return over(function, map(key, partition), order, frame)


def partition_of(metric: Metric, grain: Grain, selected: Grain) -> list[Dim]:
    """The dimensions in `partitionBy`. A subtotal lacks some of those selected, and is then not split by them."""
    for name in metric.spec.partition_by:
        require_selected(metric, name, (*grain, *selected))
    # A name stands for a coalesce that it is a member of only where it is not selected itself.
    members = [name for name in metric.spec.partition_by if all(dim.name != name for dim in (*grain, *selected))]
    return [dim for dim in grain if dim.name in metric.spec.partition_by or any(map(dim.is_named, members))]


def require_selected(metric: Metric, partition: str, dims: Grain) -> None:
    if not any(dim.is_named(partition) for dim in dims):
        message = f"{metric.name!r} is partitioned by {partition!r}, which the query must select."
        raise Error.of("UNKNOWN_PARTITION_DIMENSION", message)
