"""The date that a comparison or a cumulative metric goes by, and the rows in which it has none."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from grainwise.model.elements import Measure, Metric, Ref, SemanticModel, Shared
from grainwise.planner.lower.window_metrics import require_selected
from grainwise.planner.plan import Block, Cell, Compared, Context, Dim, Fact, Grain, Shift, Widen, key
from grainwise.planner.reach.routes import Router
from grainwise.planner.resolve.level_of_detail import keeps_dim
from grainwise.planner.resolve.request import dim_of
from grainwise.planner.time.calendars import check_step
from grainwise.planner.time.periods import (
    asks_for_no_date,
    base_date,
    bounds,
    date_dims,
    date_filters,
    finest,
    is_about,
    recurring,
)
from grainwise.problems import Error, Problem, listed, warning
from grainwise.sql.dates import MONTHS
from grainwise.sql.nodes import DATED, FALSE, NULL, Expr, all_of, test, when

_LONGEST_PERIOD = 380
"""More days than a year of 53 weeks has."""


def date_of(model: SemanticModel, router: Router, metric: Metric, name: str, context: Context) -> Expr:
    """The date under a time dimension. Each input must have it, or be free of it."""
    date = base_date(model.dimensions[name].source)
    dim = dim_of(model, name)
    without = [measure for measure in metric.measures if not router[measure.home].bind(date)]
    if len(without) < len(metric.measures):
        # An input that lifts the date, such as a total, need not reach it.
        without = [measure for measure in without if keeps_dim(measure, dim)]
    if without or not metric.measures:
        message = f"{metric.name!r} goes by {name!r}, which {listed(m.name for m in without)} cannot reach."
        raise Error.of("UNREACHABLE_REQUIRED_OBJECT", message, "Use a time dimension of that measure's own rows.")
    return _as_asked(router, metric, date, context) if model.has_shared else date


def _as_asked(router: Router, metric: Metric, date: Expr, context: Context) -> Expr:
    """`date` under the name by which the query asks for it: a shared dimension's, or its member's."""
    shared = [d.source for d in router.model.dimensions.values() if type(d.source) is Shared and d.source.type in DATED]
    spellings = dict.fromkeys((date, *shared, *(base_date(member) for each in shared for member in each.args)))
    measures = [measure for measure in metric.measures if router[measure.home].bind(date)]

    def is_same(measure: Measure, other: Expr) -> bool:
        home = router[measure.home]
        return base_date(home.own(other, measure.spec.uses)) == base_date(home.own(date, measure.spec.uses))

    def is_asked(other: Expr) -> bool:
        is_moved = any(move.date == other for move in context.moves)
        return bool(is_moved or date_dims(context.grain, other) or date_filters(context.where, other))

    asked = [other for other in spellings if is_asked(other) and any(is_same(m, other) for m in measures)]
    if not asked:
        return date
    if len(asked) > 1 or not all(is_same(measure, asked[0]) for measure in measures):
        message = f"{metric.name!r} goes by a shared date, and this query names that date by one of its members too."
        hint = "Group and filter by the shared dimension alone."
        raise Error.of("AMBIGUOUS_SHARED_DIMENSION", message, hint)
    return asked[0]


def check_ends(metric: Metric, context: Context, date: Expr, dims: dict[Dim, Dim]) -> None:
    """Refuses a cumulative in rows that have no last date.

    A window ends on its row's last day. Mondays have none, and March has one only if a filter sets the year.
    """
    for measure in metric.measures:
        parts = {dim.label: recurring(mine.expr, date) for dim, mine in dims.items() if keeps_dim(measure, dim)}
        if parts and all(parts.values()):
            last = bounds(all_of(condition.expr for condition in date_filters(context.where, date)), date)[1]
            if not last or all(units.isdisjoint(("quarter", "month", "week")) for units in parts.values()):
                message = f"{metric.name!r} runs up to a date, and a row by {listed(parts)} has no last date."
                raise Error.of("INVALID_METRIC", message, f"Select {metric.spec.time_dimension!r} or its year too.")


def if_dated(model: SemanticModel, value: Expr, context: Context, date: Expr) -> Expr:
    """`value`, but NULL in the row of the facts that have no date, and under a filter that keeps only those."""
    if any(asks_for_no_date(condition.expr, date) for condition in date_filters(context.where, date)):
        return when(FALSE, value)
    dim = finest(model, date_dims(context.grain, date), date)[0]
    if dim is None or (type(value) is Cell and type(value.rows) is Block and dim in value.rows.keys):
        return value
    return when(test("is_not_null", key(dim)), value)


def homes_with(
    router: Router, measures: Iterable[Measure], date: Expr, untils: Sequence[Expr] = ()
) -> tuple[Fact, ...]:
    """The homes of those measures that have `date`, each with those of `untils` that are its own."""
    facts = []
    for measure in measures:
        if router[measure.home].bind(date):
            own = tuple([until for until in untils if router.is_above(measure.home, until)])
            facts.append(Fact(measure.home, tuple(measure.spec.uses), own))
    return tuple(dict.fromkeys(facts))


def homes_of(router: Router, metric: Metric, date: Expr) -> tuple[Fact, ...]:
    """The facts whose spans bear on `metric` along `date`."""
    untils = [base_date(router.model.dimensions[name].source) for name in metric.untils]
    return homes_with(router, metric.measures, date, untils)


def shift_of(router: Router, metric: Metric, context: Context) -> Shift:
    """The move that a comparison makes."""
    spec = metric.spec.period_over_period
    assert spec is not None
    date = date_of(router.model, router, metric, spec.time_dimension, context)
    check_step(router, metric, spec.time_dimension, spec.offset, spec.offset_grain)
    if own := router.model.grains.get(spec.offset_grain):
        return Shift(date, spec.offset * _LONGEST_PERIOD, "day", own=(spec.offset, own))
    return Shift(date, spec.offset, spec.offset_grain)


def widening_of(router: Router, metric: Metric, context: Context, selected: Grain) -> Widen:
    """The move that a cumulative makes. `selected` are the query's own dimensions."""
    model = router.model
    spec = metric.spec
    name = str(metric.spec.time_dimension)
    date = date_of(model, router, metric, name, context)
    dimension = model.dimensions[name]
    dims = date_dims(context.grain, date)
    check_ends(metric, context, date, dims)
    named = {dim: mine for dim, mine in dims.items() if mine.name == name}
    own = None if named else dimension.spec.time_grain or dimension.column.grain
    period = own or finest(model, named or dims, date)[1] or "day"
    # Of a calendar's grains, that with more labels is the finer: a year and a week, beside a year.
    chosen_grains = [model.grains[grain] for grain in (own, *(d.grain for d in dims.values())) if grain in model.grains]
    own_grain = None
    if chosen_grains and (period in model.grains or MONTHS.get(period) == 12 or not finest(model, dims, date)[1]):
        own_grain = max(chosen_grains, key=lambda grain: len(grain.labels))
        period = "day"

    restarts: list[Expr] = []
    to_date = spec.grain_to_date
    if to_date in model.grains:
        restarts.append(model.grains[to_date].start(date))
        to_date = None
    if to_date and MONTHS.get(period, 0) > MONTHS.get(to_date, 0):
        # A month's week to date is that of its last day.
        period = "month" if to_date in MONTHS else "day"
    for partition in spec.partition_by:
        expr = model.dimensions[partition].expr
        if is_about(expr, date):
            chosen = [dim.expr for dim in selected if dim.name == partition]
            restarts += chosen or [expr]
        else:
            # Each series accumulates on its own in any case.
            require_selected(metric, partition, (*context.grain, *selected))
    span = (spec.window_span.count, spec.window_span.unit) if spec.window_span else None
    if span:
        check_step(router, metric, name, *span)
    elif spec.grain_to_date:
        check_step(router, metric, name, 1, spec.grain_to_date)
    elif spec.window:
        check_step(router, metric, name, spec.window, period)
    homes = homes_of(router, metric, date)
    until = _until(router, metric, spec.until) if spec.until else None
    move = Widen(date, period, context.grain, homes, spec.window, to_date, span, tuple(restarts), until)
    if spec.any_date:
        by_months = bool(span and span[1] in MONTHS and period in MONTHS and _adds_up(model, metric))
        move = replace(move, whole_periods=bool(dims), from_last_day=not by_months)
    return replace(move, periods=None, own=own_grain, own_periods=spec.window) if own_grain else move


def _adds_up(model: SemanticModel, metric: Metric) -> bool:
    """Whether Cube computes the input for each month first, so that a window of months reads only whole ones."""
    value = model.values[metric.input.name] if isinstance(metric.input, Ref) else None
    return isinstance(value, Measure) and value.spec.aggregation in ("sum", "count", "min", "max")


def _until(router: Router, metric: Metric, name: str) -> Expr:
    """The date under the dimension `name`, at which each of a cumulative's rows stops counting."""
    until = base_date(router.model.dimensions[name].source)
    if without := [measure.name for measure in metric.measures if not router.is_above(measure.home, until)]:
        message = f"{metric.name!r} counts rows until {name!r}, and a row of {listed(without)} has no one such date."
        raise Error.of("UNREACHABLE_REQUIRED_OBJECT", message, "Use a date of that measure's own rows.")
    return until


def is_timeless(metric: Metric, context: Context, date: Expr) -> bool:
    """Whether a comparison has no period to move: its row is for all time."""
    is_dated = date_dims(context.grain, date) or date_filters(context.where, date)
    return not (is_dated or context.moves or "cumulative" in metric.kinds)


def sides_of(router: Router, metric: Metric, context: Context, shift: Shift) -> tuple[Context, Context]:
    """The contexts of a comparison's own period, and of the period that it is compared with."""
    spec = metric.spec.period_over_period
    assert spec is not None
    if spec.comparison == "previousValue":
        return context, context.moved(shift)
    model = router.model
    homes = homes_of(router, metric, shift.date)
    now: list[Compared] = [Compared(shift.date, homes)]
    earlier: list[Compared] = [Compared(shift.date, homes)]
    value = model.values[metric.input.name] if isinstance(metric.input, Ref) else None
    if isinstance(value, Measure) and value.empty == NULL and not value.spec.filter_context and shift.count < 0:
        # Before the first period the earlier side is NULL, and after the last this side is. So is a quotient by 0.
        now = [Compared(shift.date, homes, ("max",))]
        earlier = [Compared(shift.date, homes, ("min",))] if spec.comparison == "difference" else []
    outer = [side for side in context.compared if side.date != shift.date]
    return replace(context, compared=(*outer, *now)), replace(context.moved(shift), compared=(*outer, *earlier))


def ungrouped_grain(model: SemanticModel, metric: Metric, context: Context, date: Expr) -> Problem | None:
    """A comparison goes by the query's grain. Says so where the query names none, and the metric names a longer one."""
    spec = metric.spec.period_over_period
    assert spec is not None
    dim, grain = finest(model, date_dims(context.grain, date), date)
    if dim is None or dim.grain or grain != "day" or "grain" not in spec.model_fields_set or spec.grain == grain:
        return None
    message = f"{metric.name!r} is meant by {spec.grain}, and is compared day by day here."
    return warning("COMPARISON_GRAIN_DIFFERS", message, f"Select '{dim.name}:{spec.grain}', or '{dim.name}:day'.")
