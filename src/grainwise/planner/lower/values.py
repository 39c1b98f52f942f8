"""Lowers a value, in a context, to an expression over cells.

Each kind of metric changes the context and lowers its input there. None knows what that input is, so all compose.
"""

from __future__ import annotations

from collections.abc import Iterable

from msgspec.structs import replace

from grainwise import limits
from grainwise.model.elements import Measure, Metric, Ref, Value, values_read
from grainwise.planner.budget import within
from grainwise.planner.hints import Hints
from grainwise.planner.lower.blocks import Blocks
from grainwise.planner.lower.conversions import converted
from grainwise.planner.lower.densify import filled
from grainwise.planner.lower.durations import in_real_time
from grainwise.planner.lower.measures import Measures, added, or_else
from grainwise.planner.lower.population import Population
from grainwise.planner.lower.window_metrics import window_of
from grainwise.planner.plan import Context, Dim, Frame, Grain, Has, Product, Regroup, Rows, Shift, Widen, among, key
from grainwise.planner.resolve.request import Request, dim_of
from grainwise.planner.time.calendars import calendar_claims
from grainwise.planner.time.coverage import BOTH_ENDS
from grainwise.planner.time.metric_date import (
    homes_of,
    if_dated,
    is_timeless,
    shift_of,
    sides_of,
    ungrouped_grain,
    widening_of,
)
from grainwise.problems import Error, listed
from grainwise.sql.aggregates import Aggregate
from grainwise.sql.functions import arithmetic, divide
from grainwise.sql.nodes import DATED, FALSE, NULL, ONE, ZERO, Call, Expr, all_of, any_of, not_distinct, rewrite, when
from grainwise.sql.operators import fn_named
from grainwise.sql.types import literal

_ADD_ROWS = frozenset({"cumulative", "period_over_period", "population"})
"""The kinds of metric that can have a value where their measures have no rows."""


class Lowering:
    """Lowers the values of one query, and finds the rows that they put in its result."""

    def __init__(self, request: Request, blocks: Blocks, hints: Hints) -> None:
        self.request = request
        self.model = request.model
        self.blocks = blocks
        self.router = blocks.router
        self.measures = Measures(request, blocks, hints)
        self._lowered: dict[tuple[Value, Context], Expr] = {}
        self._rows: dict[tuple[Value, Context], tuple[Rows, ...]] = {}
        self._widenings: dict[tuple[Metric, Context], Widen] = {}
        self._work = 0
        self.coverage = self.measures.coverage

    def value(self, value: Value, context: Context) -> Expr:
        """The expression over cells that gives `value` in `context`. Each pair is lowered once."""
        if context.kept is not None and not (type(value) is Metric and "window" in value.kinds):
            context = replace(context, kept=None)
        lowered = self._lowered.get((value, context))
        if lowered is None:
            self.spend(context)
            lowered = self._lowered[value, context] = self.lower(value, context)
        return lowered

    def lower(self, value: Value, context: Context) -> Expr:
        if isinstance(value, Measure):
            return self.measures.lower(value, context)
        match value.spec.type:
            case "derived":
                return self.formula(value.input, context)
            case "period_over_period":
                return self.period_over_period(value, context)
            case "cumulative":
                return self.cumulative(value, context)
            case "window":
                return self.window(value, context)
            case "reaggregate":
                return self.reaggregate(value, context)
            case "conversion":
                return self.conversion(value, context)

    def formula(self, expr: Expr | None, context: Context) -> Expr:
        """`expr` with each measure or metric that it names lowered."""

        def lowered(node: Expr) -> Expr | None:
            if type(node) is Ref:
                return self.value(self.model.values[node.name], context)
            return in_real_time(self.model, node, lambda measure: self.measures.lower(measure, context.plain()))

        return rewrite(expr or NULL, lowered)

    def spend(self, context: Context) -> None:
        """Counts one more value against the limit on a plan's size."""
        # A value costs more for each move in time that it lies under.
        self._work += 1 + len(context.moves) ** 2 // 4
        within(self._work, limits.PLANNED_VALUES, "values")

    def inputs(self, metric: Metric) -> list[Value]:
        return values_read(self.model, metric.input or NULL)

    # The rows of a result

    def rows(self, values: Iterable[Value], context: Context) -> tuple[Rows, ...]:
        """The relations whose groups `values` put in a result: wherever they have something to read, unlifted."""
        context = context.plain()
        found: list[Rows] = []
        for value in values:
            if isinstance(value, Measure):
                found += self.measures.rows(value, context)
            elif not context.grain or not self.adds_rows(value):
                found += self.rows(value.measures, context)
            else:
                if (value, context) not in self._rows:
                    self.spend(context)
                    self._rows[value, context] = self.metric_rows(value, context)
                found += self._rows[value, context]
        return tuple(dict.fromkeys(found))

    def adds_rows(self, metric: Metric) -> bool:
        """Whether a metric can have a value in a group with no facts, as a running total has in an idle month."""
        # A `required` join under `per` may drop a parent's last child, which moves the parent to the NULL group.
        may_regroup = "reaggregate" in metric.kinds and self.model.has_required_joins
        return may_regroup or not metric.kinds.isdisjoint(_ADD_ROWS)

    def metric_rows(self, metric: Metric, context: Context) -> tuple[Rows, ...]:
        """`rows`, for a metric that `adds_rows`: its inputs' own groups, and those that it adds."""
        if metric.spec.type == "reaggregate":
            own = () if metric.untils else self.rows(metric.measures, context)
            if self.narrowed(metric, context) != context:
                return self.rows(metric.measures, context)
            return *own, Regroup(context.grain, replace(self.stage(metric, context)[1], where=()))
        inputs = self.inputs(metric)
        own = self.rows(inputs, context)
        if metric.spec.type == "cumulative":
            move = self.widening(metric, context)
            # A subscription that starts and ends within a month is open at the end of none.
            own = () if move.until else own
            return *own, *self.window_rows(metric, context, move)
        if metric.spec.type != "period_over_period":
            return own
        shift = shift_of(self.router, metric, context)
        if is_timeless(metric, context, shift.date):
            return own
        homes = homes_of(self.router, metric, shift.date)
        # What looks back to a period with rows cannot itself lie before the first.
        ends = ("max",) if shift.count < 0 and "period_over_period" not in _kinds(inputs) else BOTH_ENDS
        added = self.rows(inputs, context.moved(shift))
        if _is_compared(context, shift.date):
            return *own, *added
        return *own, *self.coverage.shown(added, context, shift.date, homes, ends)

    def window_rows(self, metric: Metric, context: Context, move: Widen) -> tuple[Rows, ...]:
        """The rows whose window holds something, up to the last period of the facts."""
        inputs = self.inputs(metric)
        is_plain = _kinds(inputs).isdisjoint(_ADD_ROWS)
        if is_plain and (spines := self.measures.spines(metric.measures, context, move)) is not None:
            return spines
        rows = self.rows(inputs, context.moved(move))
        if metric.spec.cumulative_type and not is_plain and self.narrowed(metric, context) == context:
            # The sum of three years-to-date reads December's, though January's has started anew with nothing.
            inner = self.by_period(context, move, str(metric.spec.time_dimension))
            rows += (Regroup(context.grain, Frame(inner.grain, self.rows(inputs, inner))),)
        if self.coverage.has_only_labels(context, move.date):
            return self.coverage.occupied(rows, context, move.date, move.homes)
        return self.coverage.shown(rows, context, move.date, move.homes, ("max",) if is_plain else BOTH_ENDS)

    # Metrics, each under the name of its type

    def period_over_period(self, metric: Metric, context: Context) -> Expr:
        """The input under a shift, alone or compared with the input in the row's own period."""
        spec = metric.spec.period_over_period
        shift = shift_of(self.router, metric, context)
        assert spec is not None
        if timeless := is_timeless(metric, context, shift.date):
            message = f"{metric.name!r} has no value in a row that has no date and no date filter."
            self.blocks.warn("COMPARISON_WITHOUT_PERIOD", message, f"Select or filter {spec.time_dimension!r}.")
        self.blocks.claims |= dict.fromkeys(calendar_claims(self.model, context, shift.date))
        if problem := ungrouped_grain(self.model, metric, context, shift.date):
            self.blocks.warnings[problem.message] = problem
        this_side, other_side = sides_of(self.router, metric, context, shift)
        earlier = self.formula(metric.input, other_side)
        # Nothing comes before all time, and a growth of 0 would pass for an answer.
        earlier = when(FALSE, earlier) if timeless else if_dated(self.model, earlier, context, shift.date)
        if spec.comparison == "previousValue":
            return earlier
        now = self.formula(metric.input, this_side)
        if spec.comparison == "difference":
            return arithmetic("-", now, earlier)
        return divide(now, earlier) if spec.comparison == "ratio" else arithmetic("-", divide(now, earlier), ONE)

    def cumulative(self, metric: Metric, context: Context) -> Expr:
        """The input over each row's window of dates; with `cumulativeType`, an aggregate of its periods' values."""
        spec = metric.spec
        move = self.widening(metric, context)
        self.blocks.claims |= dict.fromkeys(calendar_claims(self.model, context, move.date))
        if spec.cumulative_type:
            value = self.over_periods(metric, context, move, str(spec.time_dimension), spec.cumulative_type)
        else:
            value = self.formula(metric.input, context.moved(move))
        looks_ahead = any(isinstance(m, Shift) and m.date == move.date and m.count > 0 for m in context.moves)
        if looks_ahead:
            # Next year's year-to-date is unknown, though its January be in.
            value = when(self.coverage.covers(context, move.date, move.homes), value)
        return if_dated(self.model, value, context, move.date)

    def window(self, metric: Metric, context: Context) -> Expr:
        """A rank, lag or other SQL window over the groups in which the input has rows."""
        context = replace(context, compared=())
        value = self.formula(metric.input, context) if metric.input else None
        window = window_of(self.model, metric, value, context, tuple(self.request.dims))
        rows = self.rows([metric], context)
        if window is None or (metric.measures and not rows):
            # A bare NULL has no type for an aggregate to go by, and no engine will sort by one.
            return when(FALSE, value if value and value.type == metric.type else ZERO)
        return among(window, rows if context.kept is None else self.shown(rows, context), context.kept)

    def reaggregate(self, metric: Metric, context: Context) -> Expr:
        """The input at a finer grain, aggregated again: revenue per customer, averaged by country."""
        spec = metric.spec
        context = self.narrowed(metric, context)
        inner, frame = self.stage(metric, context)
        if inner.grain == context.grain and not spec.carry_forward:
            message = (
                f"The query selects all that {metric.name!r} is computed per, so each row has one value to combine."
            )
            self.blocks.warn("REAGGREGATE_NO_OP", message)
        value = self.carried(metric, inner, context.grain) if spec.carry_forward else self.formula(metric.input, inner)
        per = [dim for dim in (dim_of(self.model, text) for text in spec.per) if dim.expr.type in DATED]
        time = next(
            (d for d in reversed(inner.grain) if per and (d.name, d.grain) == (per[0].name, per[0].grain)), None
        )
        percentile = literal(spec.percentile) if spec.percentile else None
        aggregate = Aggregate(str(spec.aggregation), (value,), key=key(time) if time else None, parameter=percentile)
        cell = self.blocks.regrouped(context.grain, frame, aggregate.call(), metric.name)
        return self.or_zero(cell, str(spec.aggregation), metric, context)

    def conversion(self, metric: Metric, context: Context) -> Expr:
        """The first step's measure over the rows that converted, alone or as a share of all its rows."""
        followed = self.measures.lower(converted(self.router, metric, self.measures.hints), context)
        if metric.spec.calculation == "count":
            return followed
        return divide(or_else(followed, ZERO), self.value(metric.measures[0], context))

    # Their parts

    def widening(self, metric: Metric, context: Context) -> Widen:
        """A cumulative's move, which both its value and its rows ask for."""
        if (metric, context) not in self._widenings:
            self._widenings[metric, context] = widening_of(self.router, metric, context, tuple(self.request.dims))
        return self._widenings[metric, context]

    def or_zero(self, value: Expr, fn: str, metric: Metric, context: Context) -> Expr:
        return self.measures.or_zero(value, fn, ZERO if fn == "count" else NULL, metric.measures, context)

    def shown(self, rows: tuple[Rows, ...], context: Context) -> tuple[Rows, ...]:
        """`rows`, and the periods that the query's `fill` adds."""
        return filled(self.request, self.blocks, context.grain, rows)

    def narrowed(self, metric: Metric, context: Context) -> Context:
        """`context` without the dimensions that none of the metric's measures reaches, which they must have lifted."""
        homes = [self.router[measure.home] for measure in metric.measures]
        return replace(context, grain=tuple(dim for dim in context.grain if any(h.bind_dim(dim) for h in homes)))

    def over_periods(self, metric: Metric, context: Context, move: Widen, name: str, fn: str) -> Expr:
        """The aggregate `fn` of the input's values in each period of a window: the average of three monthly sums.

        `name` is the time dimension. It is a SQL window where it can be. Otherwise the period joins the grain, and
        those rows are grouped again.
        """
        inner = context.plain().moved(move)
        is_plain = _kinds(self.inputs(metric)) <= {"derived"}
        if (
            is_plain
            and not any(m.spec.total or m.spec.grain or m.spec.filter_context for m in metric.measures)
            and (running := self.measures.running(metric.measures, inner, pooled=False))
        ):
            has_rows = any_of(map(Has, self.rows(self.inputs(metric), running.context)))
            value = when(has_rows, self.formula(metric.input, running.context))
            total = running.over(
                Call(fn_named(fn), (value,), value.type) if fn == "last" else Aggregate(fn, (value,)).call()
            )
            return self.or_zero(total, fn, metric, context.moved(move))
        context = self.narrowed(metric, context)
        inner = self.by_period(context, move, name)
        aggregate = Aggregate(fn, (self.formula(metric.input, inner),), key=key(inner.grain[-1]))
        frame = Frame(inner.grain, self.rows(self.inputs(metric), inner))
        cell = self.blocks.regrouped(context.grain, frame, aggregate.call(), metric.name)
        return self.or_zero(cell, fn, metric, context.moved(move))

    def by_period(self, context: Context, move: Widen, name: str) -> Context:
        """Inside the window `move`, with each of its periods as one more group. `name` is the time dimension."""
        inner = context.plain().moved(move)
        expr = move.own.start(move.date) if move.own else self.model.calendar.trunc(move.date, move.period)
        period = Dim("period", name, expr, move.own.name if move.own else move.period, depth=len(inner.moves))
        return replace(inner, grain=(*context.grain, period))

    def stage(self, metric: Metric, context: Context) -> tuple[Context, Frame]:
        """Where the input of a reaggregate metric is computed, and the groups that it is computed for."""
        extra = added(self.model, metric.spec.per, context.grain, len(context.moves))
        inner = Context((*context.grain, *extra), context.where, context.moves)
        rows = self.rows(self.inputs(metric), inner)
        if not rows:
            message = f"The rows under {metric.name!r} do not reach {listed(dim.label for dim in inner.grain)}."
            raise Error.of("UNREACHABLE_REQUIRED_OBJECT", message)
        if metric.spec.population == "dimension":
            rows += (self.population(metric, inner, context.grain),)
        return inner, Frame(inner.grain, rows, tuple(self.formula(condition, inner) for condition in metric.having))

    def population(self, metric: Metric, context: Context, row: Grain) -> Product:
        """Each member of `per`, with the dimensions that describe it, in each group of the others."""
        population = Population(self.blocks, metric)
        members, crossed = population.split(context)
        parts: list[Rows] = [*members]
        if crossed.grain:
            # A channel that sold in January has its customers in March's window too, each with nothing.
            since = max(dim.depth for dim in crossed.grain)
            outside = [replace(crossed, moves=crossed.moves[:depth]) for depth in range(since, len(crossed.moves))]
            rows = tuple(dict.fromkeys(r for c in (crossed, *outside) for r in self.rows(self.inputs(metric), c)))
            if metric.spec.carry_forward and (carry := population.carry(row, crossed.grain)):
                rows += self.window_rows(metric, crossed, carry[0])
            rows = rows if context.moves else self.shown(rows, crossed)
            parts.append(rows[0] if len(rows) == 1 else Regroup(crossed.grain, Frame(crossed.grain, rows)))
        return Product(context.grain, tuple(parts))

    def carried(self, metric: Metric, context: Context, row: Grain) -> Expr:
        """The input's value in the last period that has one, up to the row's own."""
        own = self.formula(metric.input, context)
        population = Population(self.blocks, metric)
        carry = population.carry(row, context.grain)
        if not carry:
            return own
        last = self.over_periods(metric, context, *carry, "last")
        move = carry[0]
        whole = population.whole_member(context, move.date)
        if whole != context.plain():
            last = when(self.has_not_moved(metric, context.plain(), whole, move), last)
        # A member with no value yet has the input's own: its default. So has the row with no date.
        return Call("coalesce", (last, own), own.type)

    def has_not_moved(self, metric: Metric, own: Context, whole: Context, move: Widen) -> Expr:
        """Whether a member's last rows are in this group. An account that changed plans is carried in its new one."""
        period = self.model.calendar.trunc(move.date, move.period)
        tests = []
        for measure in metric.measures:
            if self.router.is_above(measure.home, move.date):
                latest = replace(measure, aggregate=Aggregate("max", (period,)), filters=(), empty=NULL)
                here, anywhere = (
                    self.measures.leaf(latest, c.moved(replace(move, grain=c.grain))) for c in (own, whole)
                )
                tests.append(not_distinct(here, anywhere))
        return all_of(tests)


def _kinds(values: Iterable[Value]) -> set[str]:
    """The types of metric that `values` are or are built on."""
    return {kind for value in values if isinstance(value, Metric) for kind in value.kinds}


def _is_compared(context: Context, date: Expr) -> bool:
    """Whether an outer comparison reads these rows. It may look beyond the span, and cuts its own rows to that."""
    if not context.moves or any(dim.depth == len(context.moves) for dim in context.grain):
        return False
    return isinstance(context.moves[-1], Shift) and context.moves[-1].date == date
