"""The members that `population: dimension` lists, and which of a query's fields describe them."""

from __future__ import annotations

from grainwise.model.elements import Field, Metric, objects_read
from grainwise.planner.lower.blocks import Blocks
from grainwise.planner.lower.densify import members, owners
from grainwise.planner.plan import Block, Context, Grain, Widen
from grainwise.planner.resolve.request import dim_of
from grainwise.planner.time.metric_date import homes_with
from grainwise.planner.time.periods import base_date, date_dims, date_filters, finest
from grainwise.problems import Error
from grainwise.sql.nodes import DATED, Expr, find


class Population:
    """The members that a reaggregate metric is computed per, also those with no facts.

    A customer's region describes the customer. The month of a sale does not, so each customer is in each month.
    """

    def __init__(self, blocks: Blocks, metric: Metric) -> None:
        self.blocks = blocks
        self.router = blocks.router
        self.model = blocks.model
        self.metric = metric
        self.per = [dim_of(self.model, text) for text in metric.spec.per]
        self.owners = owners(blocks, self.per)
        keys = [measure.aggregate.key for measure in metric.measures]
        self.order_dates = [key for key in keys if key and key.type in DATED]

    def describes(self, owner: str, expr: Expr) -> bool:
        """Whether `expr` is an attribute of the members that `owner` holds, and not of their facts."""
        return self.router.is_above(owner, expr) and not self._dates_facts(owner, expr)

    def describes_any(self, expr: Expr) -> bool:
        return any(self.describes(owner, expr) for owner in self.owners)

    def _dates_facts(self, owner: str, expr: Expr) -> bool:
        """Whether `expr` is the date of the facts, though it lies on `owner`.

        In one table of accounts, days and balances, the day is the balance's and not the account's.
        """
        dates = {base_date(field) for field in find(Field, expr) if field.code}
        if len(dates) != 1 or not isinstance(date := dates.pop(), Field) or date.type not in DATED:
            return False
        if date in find(Field, *(dim.expr for dim in self.per)) or self._is_keyed(owner):
            return False
        holder = date.place[-1].object
        is_fact = any(measure.home == owner for measure in self.metric.measures)
        return date in find(Field, *self.order_dates) or (
            is_fact and (holder == owner or holder in self.model.calendars)
        )

    def split(self, context: Context) -> tuple[list[Block], Context]:
        """The members of each object in `per`, and the context of the groups that they are crossed with."""
        left = list(context.grain)
        parts = []
        for owner in self.owners:
            above = self.router.graph.reached(owner).keys()
            for dim in left:
                read = set(objects_read(self.router[owner].own(dim.expr)))
                if not dim.members and above & read and not above >= read:
                    message = f"{dim.label!r} reads both the members of {self.metric.name!r} and their facts."
                    raise Error.of("REAGGREGATE_POPULATION_GROUPING", message)
            own = tuple([dim for dim in left if self.describes(owner, dim.expr)])
            where = [c for c in context.where if c.static or self.describes(owner, c.expr)]
            parts.append(members(self.blocks, owner, own, where))
            left = [dim for dim in left if dim not in own]
        # One customer, picked by a filter, has the same months as in a list of all customers.
        others = tuple([c for c in context.where if c.static or not self.describes_any(c.expr)])
        return parts, Context(tuple(left), others, context.moves)

    def whole_member(self, context: Context, date: Expr) -> Context:
        """`context` with only what says which member and which period: no plan, status or other field of the facts."""
        dated = date_dims(context.grain, date)
        filters = date_filters(context.where, date)
        grain = [dim for dim in context.grain if dim in dated or self._is_fixed(dim.expr)]
        where = [c for c in context.where if c.static or c in filters or self._is_fixed(c.expr)]
        return Context(tuple(grain), tuple(where), context.moves)

    def _is_fixed(self, expr: Expr) -> bool:
        """Whether a member has one value of `expr` for good. In one table of accounts and days, its plan may change."""
        named = [dim.expr for dim in self.per]
        if expr in named or set(find(Field, expr)) <= set(named):
            return True
        return any(self._is_keyed(owner) and self.describes(owner, expr) for owner in self.owners)

    def _is_keyed(self, owner: str) -> bool:
        """Whether each member is one row of `owner`."""
        named = [dim.expr for dim in self.per]
        columns = self.model.objects[owner].columns
        key = self.model.key(owner)
        return bool(key) and all(columns[name].expr in named for name in key)

    def carry(self, row: Grain, grain: Grain) -> tuple[Widen, str] | None:
        """For `carryForward` in the rows of `row`: the window of all history at `grain`, and its date dimension."""
        model, metric = self.model, self.metric
        dated = [dim for dim in row if dim.expr.type in DATED and not self.describes_any(dim.expr)]
        sources = [model.dimensions[(dim.members or (dim,))[0].name].source for dim in dated]
        shared = [d for d in self.order_dates if all(self.router[m.home].bind(d) for m in metric.measures)]
        dates = list(dict.fromkeys(map(base_date, sources or shared[:1])))
        if len(dates) > 1:
            message = f"{metric.name!r} carries values along one date, and the query groups by {len(dates)}."
            raise Error.of("REAGGREGATE_CARRY_FORWARD_AXIS", message)
        if not dates:
            return None
        dim, period = finest(model, date_dims(row, dates[0]), dates[0])
        homes = homes_with(self.router, metric.measures, dates[0])
        return Widen(dates[0], period or "day", grain, homes), dim.name if dim else ""
