"""Lowers a measure, in a context, to an expression over cells: the step at which every metric ends."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from grainwise.model.elements import Measure, SemanticModel
from grainwise.model.units import splits_of
from grainwise.planner.hints import Hints
from grainwise.planner.lower.blocks import Blocks
from grainwise.planner.optimise.derive import merged
from grainwise.planner.optimise.running_windows import Running, running_window
from grainwise.planner.plan import Block, Context, Dim, Frame, Grain, Rows, Shift, Spine, Widen, key
from grainwise.planner.resolve.level_of_detail import keeps_dim, keeps_filter, second_stage
from grainwise.planner.resolve.request import Request, dim_of
from grainwise.planner.resolve.split_by import check_split
from grainwise.planner.time.calendars import check_periods, check_shared_grains
from grainwise.planner.time.coverage import BOTH_ENDS, Coverage
from grainwise.planner.time.metric_date import homes_with
from grainwise.planner.time.shifts import IDLE, Mover
from grainwise.planner.time.spans import Spans
from grainwise.problems import Error
from grainwise.sql.aggregates import Aggregate
from grainwise.sql.dates import add
from grainwise.sql.nodes import NULL, TRUE, ZERO, Call, Expr, all_of, over, test, when
from grainwise.sql.types import common_type


class Measures:
    """Lowers the measures of one query."""

    def __init__(self, request: Request, blocks: Blocks, hints: Hints) -> None:
        self.request = request
        self.model = request.model
        self.blocks = blocks
        self.router = blocks.router
        self.mover = Mover(request, blocks, Spans(request, blocks, hints))
        self.hints = hints
        self.coverage = Coverage(blocks, self.mover)
        self._running: dict[tuple[Context, bool], Running | None] = {}

    def lower(self, measure: Measure, context: Context) -> Expr:
        """The expression over cells that gives `measure` in `context`, at the measure's own level of detail."""
        spec = measure.spec
        if measure.notes and (faults := [note for note in measure.notes if note.severity == "error"]):
            raise Error(*faults)
        if spec.filter_context:
            context = self.under_own_filters(measure, context)
        if splits := splits_of(self.model, measure):
            check_split(self.request, self.router[measure.home], measure, context, splits)
        if spec.total or spec.grain:
            return self.at_own_grain(measure, context)
        return (context.moves and self.accumulated(measure, context)) or self.leaf(measure, context)

    def under_own_filters(self, measure: Measure, context: Context) -> Context:
        """`context` as the measure's `filterContext` changes it."""
        for condition in measure.included:
            if not self.router.applies(measure, condition.expr):
                message = f"{measure.name!r} includes a filter on {condition.label!r}, which it does not reach."
                raise Error.of("UNREACHABLE_FILTER_OBJECT", message)
        kept = [condition for condition in context.where if keeps_filter(self.model, measure, condition)]
        included = [replace(condition, depth=len(context.moves)) for condition in measure.included]
        return replace(context, where=(*kept, *included))

    def at_own_grain(self, measure: Measure, context: Context) -> Expr:
        """A measure with `total` or `grain`."""
        spec = measure.spec
        depth = len(context.moves)
        grain = tuple([dim for dim in context.grain if keeps_dim(measure, dim)])
        names = spec.grain.include if spec.grain else ()
        extra = added(
            self.model, [name for name in names if not any(dim.is_named(name) for dim in grain)], grain, depth
        )
        if not extra:
            return self.leaf(measure, replace(context, grain=grain))
        # Revenue fixed on Country, by Category: each country's revenue, once for each category that it bought.
        inner = replace(context.plain(), grain=(*grain, *extra))
        row = tuple(filter(self.router[measure.home].bind_dim, context.grain))
        both = replace(context, grain=(*row, *(dim for dim in extra if dim not in row)))

        def leaf(aggregate: Aggregate) -> Expr:
            return self.leaf(replace(measure, aggregate=aggregate, empty=NULL), inner)

        frame = Frame(both.grain, self.rows(measure, both))
        cell = self.blocks.regrouped(row, frame, second_stage(measure, leaf), measure.name)
        return self.or_empty(cell, measure, self.within_reach(measure, replace(context, grain=grain)))

    def rows(self, measure: Measure, context: Context) -> tuple[Block, ...]:
        """The block whose groups `measure` adds to a result, with nothing lifted; none if it misses a dimension."""
        home = self.router[measure.home]
        for dim in context.grain:
            if not home.bind_dim(dim):
                return ()
        return (self.blocks.rows(measure, self.mover.slice(self.within_reach(measure, context))),)

    def leaf(self, measure: Measure, context: Context) -> Expr:
        """The measure's plain aggregate at the context's grain, with its default where a group has no rows."""
        context = self.within_reach(measure, context)
        if measure.summed:
            self.check_summed(measure, context)
        self.check_periods(measure, context)
        return self.or_empty(self.blocks.leaf(measure, self.mover.slice(context)), measure, context)

    def or_empty(self, value: Expr, measure: Measure, context: Context) -> Expr:
        """`value`, with the measure's default, such as a count's 0, for a group that has no rows."""
        if not (context.compared or context.moves):
            return or_else(value, measure.empty)
        return self.or_zero(value, measure.aggregate.fn, measure.empty, [measure], context)

    def or_zero(self, value: Expr, fn: str, empty: Expr, measures: Sequence[Measure], context: Context) -> Expr:
        """`value`, an aggregate `fn` of `measures`, with a stand-in for the periods that have no rows.

        The stand-in is `empty`. In a comparison (`context.compared`) a sum gets 0 too, so that a fall to nothing is
        -100%. But it holds only within the facts' span: with orders in January and March alone, February has 0 orders,
        and the December before has NULL, since nothing is known of it.
        """
        # For each date, the ends of the span (first period, last period) that the row must lie within.
        tested: dict[Expr, tuple[str, ...]] = {}
        if fn in ("sum", "count"):
            tested = {compared.date: compared.ends for compared in context.compared}
        if empty == NULL and not tested:
            return value
        for move in context.moves:
            if isinstance(move, Shift) and move != IDLE and (empty != NULL or move.date not in tested):
                tested[move.date] = BOTH_ENDS
        # A count or a default holds wherever any fact of the comparison has data, and not only its own.
        compared_homes = {
            compared.date: compared.homes for compared in context.compared if fn in ("sum", "count") and empty != NULL
        }
        untils = [move.until for move in context.moves if isinstance(move, Widen) and move.until]
        within = all_of(
            self.coverage.covers(context, date, compared_homes.get(date, homes), ends)
            for date, ends in tested.items()
            if (homes := homes_with(self.router, measures, date, untils))
        )
        empty = ZERO if empty == NULL else empty
        if fn == "count" and within != TRUE:
            # A count that is merged from others is 0 by itself, also outside the span.
            value = Call("nullif", (value, ZERO), value.type)
        return or_else(value, when(within, empty), common_type((value, empty)))

    def check_periods(self, measure: Measure, context: Context) -> None:
        """Refuses a dimension or filter finer than the measure's rows, such as a monthly target by week."""
        if not (self.model.period_joins or self.model.has_shared):
            return
        used = [
            (dim.label, mine.expr) for dim in context.grain for mine in dim.members or (dim,) if dim.label != "period"
        ]
        used += [(condition.label, condition.expr) for condition in context.where if not condition.static]
        home = self.router[measure.home]
        for label, expr in used:
            self.blocks.claims |= dict.fromkeys(check_periods(home, label, home.own(expr, measure.spec.uses)))
        if self.model.has_shared:
            check_shared_grains(home, measure, used)

    def check_summed(self, measure: Measure, context: Context) -> None:
        """Refuses to split a measure by a field of a fact that it sums per key first.

        By the month of a sale, each customer would show the sum of all their sales in every month that has one.
        """
        whole = [dim for dim in context.grain if any(self.router.is_above(measure.home, m.expr) for m in dim.members)]
        fields = [
            (mine.label, mine.expr) for dim in context.grain if dim not in whole for mine in dim.members or (dim,)
        ]
        for label, expr in (*fields, *(("a date", move.date) for move in context.moves)):
            if not self.router.is_above(measure.home, expr):
                for fact in (fact for fact in measure.summed if self.router.is_above(fact, expr)):
                    message = (
                        f"{measure.name!r} sums {fact!r} per {measure.home!r} first, so {label!r} cannot split it."
                    )
                    raise Error.of("UNREACHABLE_REQUIRED_OBJECT", message, f"Anchor it on {fact!r}, or use a metric.")

    def running(self, measures: Iterable[Measure], context: Context, pooled: bool = True) -> Running | None:
        """The context's last move as a SQL window, if it can be one and each row of the measures is in one period."""
        date = context.moves[-1].date
        if "running_windows" in self.hints.off or not all(self.router.is_above(m.home, date) for m in measures):
            return None
        if (context, pooled) not in self._running:
            ranges = "range_frames" not in self.hints.off
            self._running[context, pooled] = running_window(self.model, context, ranges, pooled)
        return self._running[context, pooled]

    def accumulated(self, measure: Measure, context: Context) -> Expr | None:
        """A running total of `measure` as a SQL window over one row a period; None if it cannot be one.

        Without it, each fact is paired with every period whose window holds it, which gives the same and costs more.
        """
        move = context.moves[-1]
        if not isinstance(move, Widen) or move.grain != context.grain or measure.aggregate.fn in ("first", "last"):
            return None
        if measure.summed:
            self.check_summed(measure, self.within_reach(measure, context))
        self.check_periods(measure, context)
        if measure.aggregate.distinct and not move.periods:
            value = self.first_seen(measure, context.plain())
            return value and self.or_empty(value, measure, context)
        if not merged(measure.aggregate.call(), lambda call: call) or not (running := self.running([measure], context)):
            return None
        cell = self.blocks.leaf(measure, self.mover.slice(running.context), keep=False)
        value = merged(cell.value, lambda call: self.blocks.cell(cell.rows, call, measure.name), running.over)
        return value and self.or_empty(value, measure, context)

    def spines(self, measures: Sequence[Measure], context: Context, move: Widen) -> tuple[Rows, ...] | None:
        """The rows that a window adds, if they can be listed without pairing each fact with each of its periods."""
        running = self.running(measures, context.moved(move))
        if not running:
            return None
        until = None
        if move.periods:
            until = add(running.period, move.periods, move.period)
        elif move.to_date:
            until = add(self.model.calendar.trunc(running.period, move.to_date), 1, move.to_date)
        spines = []
        for facts in {rows: None for measure in measures for rows in self.rows(measure, running.context)}:
            first = None if context.moves else self.mover.spans.first_of(facts, running.period.dim)
            periods = self.coverage.periods(context, move.date, move.homes, first)
            spines.append(
                Spine(context.grain, facts, periods, running.period.dim, move.period, until, running.restarts)
            )
        return tuple(spines)

    def first_seen(self, measure: Measure, context: Context) -> Expr | None:
        """A running distinct count, as a running sum of the values that each period is the first to have; or None.

        With Ann in January, and Ann and Bo in February, each month has one new customer: the running counts are 1 and
        2.
        """
        call = measure.aggregate.call(all_of(measure.filters))
        if call.fn != "count" or measure.summed or not self.router.is_above(measure.home, call):
            return None
        running = self.running([measure], context)
        if not running:
            return None
        seen = Dim("seen", "", call.args[0].args[0], depth=len(context.moves))
        inner = replace(running.context, grain=(*context.grain, seen))
        first = over(Call("min", (running.period,), running.period.type), [*running.partition, key(seen)])
        new = Call("count", (when(test("=", running.period, first), key(seen)),), "int")
        frame = Frame(inner.grain, (self.blocks.rows(measure, self.mover.slice(inner)),))
        return merged(new, lambda _: self.blocks.regrouped(context.grain, frame, new, measure.name), running.over)

    def within_reach(self, measure: Measure, context: Context) -> Context:
        """`context`, with `IDLE` in place of each move along a date that the measure does not reach."""
        if not context.moves:
            return context
        home = self.router[measure.home]
        moves = tuple([move if home.bind(move.date) else IDLE for move in context.moves])
        return context if moves == context.moves else replace(context, moves=moves)


def added(model: SemanticModel, names: Iterable[str], grain: Grain, depth: int) -> Grain:
    """The dimensions `names` that `grain` lacks, to be added to it inside `depth` moves."""
    dims = [replace(dim_of(model, name), depth=depth) for name in names]
    have = {(dim.name, dim.grain, dim.depth) for dim in grain}
    return tuple({dim: None for dim in dims if (dim.name, dim.grain, depth) not in have})


def or_else(value: Expr, otherwise: Expr, kind: str | None = None) -> Expr:
    if otherwise == NULL:
        return value
    return Call("coalesce", (value, otherwise), kind or common_type((value, otherwise)))
