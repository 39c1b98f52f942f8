"""Chooses the groups of an automatic roll-up: all that is likely to be asked of it, while it stays small."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Sequence
from math import prod
from typing import NamedTuple

from grainwise.catalog.graph import Route
from grainwise.planner.optimise.derive import finer
from grainwise.planner.preaggregates.contents import Contents, required_by
from grainwise.planner.preaggregates.demand import Demand, tells
from grainwise.planner.reach.routes import Home
from grainwise.sql.nodes import Col, Expr, find

LEAST_SHRINK = 3
"""A roll-up with more than a third of its facts' rows saves too little."""
_SHARED_SHRINK = 100
"""Up to this size, one roll-up for two charts is quicker to build than two."""


class Design(NamedTuple):
    contents: Contents
    rows: float
    """An estimate."""
    charts: int
    """How many it is for."""


class Sizes:
    """Estimates how many groups a home's rows fall into."""

    def __init__(self, home: Home, count: Callable[[str, Expr | None], int]) -> None:
        """`count` gives the values of an expression on the table of an alias, or with None its rows."""
        self.home = home
        self.count = count
        self.facts = count(home.root, None)
        self.most = self.facts / LEAST_SHRINK

    def rows(self, groups: Iterable[Expr]) -> float:
        """The product of each group's count of distinct values, capped at each table by its rows."""
        by_route: dict[Route, set[Expr]] = {}
        for group in needed(self.home, groups):
            parts = [group] if len(self.home.tables(group)) == 1 else find(Col, group)
            for part in parts:
                by_route.setdefault(self.home.routes[self.home.tables(part)[0]], set()).add(part)
        return self._beyond((), by_route)

    def _beyond(self, route: Route, groups: dict[Route, set[Expr]]) -> float:
        """About how many groups the tables from `route` onward make.

        A table has no more groups than rows: 25 nations in 5 regions make 25, and not 125.
        """
        alias = self.home.alias(route)
        onward = {other[: len(route) + 1] for other in groups if other[: len(route)] == route and other != route}
        own = prod(2 if group.type == "boolean" else self.count(alias, group) for group in groups.get(route, ()))
        combined = own * prod(self._beyond(next_route, groups) for next_route in onward)
        return max(1, min(combined, self.count(alias, None)))


def design(
    sizes: Sizes, demand: Demand, repeated: Collection[Expr], subjects: Sequence[Expr], others: Sequence[Demand]
) -> Design | None:
    """A roll-up that meets `demand`, or None if none would be small enough.

    `repeated` are the conditions that the chart also had the time before, `subjects` what it was filtered on earlier,
    and `others` the charts that are asked for along with it.
    """
    home = sizes.home
    most = sizes.most
    groups = list(demand.groups)
    where = list(demand.fixed)
    if sizes.rows(groups) > most:
        return None
    for condition, own in sorted(demand.filters.items(), key=lambda item: sizes.rows(item[1])):
        if sizes.rows([*groups, *own]) <= most:
            groups += own
        else:
            where.append(condition)
    # A roll-up of one customer's rows is of no use once the next is asked for.
    if any(condition not in repeated and condition not in demand.static for condition in where):
        return None
    required = required_by(home, demand.block)
    for subject in subjects:
        fits = _is_reached(home, [subject]) and home.required(subject) <= required
        if fits and sizes.rows([*groups, subject]) <= most:
            groups.append(subject)
    states = list(demand.states)
    charts = 1
    for other in others:
        fits = other.family == demand.family and _is_reached(home, [*other.groups, *other.states], groups)
        if fits and sizes.rows([*groups, *other.groups]) <= max(sizes.rows(groups), sizes.facts / _SHARED_SHRINK):
            groups += other.groups
            states += other.states
            charts += 1
    block = finer(demand.block, needed(home, groups), tuple(where))
    contents = Contents(
        block,
        {group: f"group_{n}" for n, group in enumerate(block.groups, 1)},
        {state: f"state_{n}" for n, state in enumerate(dict.fromkeys(states), 1)},
    )
    return Design(contents, sizes.rows(groups), charts)


def needed(home: Home, groups: Iterable[Expr]) -> list[Expr]:
    """`groups` without those that follow from the others, as the month does from the day."""
    kept = list(dict.fromkeys(groups))
    for group in list(kept):
        rest = [other for other in kept if other != group]
        if home.is_up(group) and tells(home, [other for other in rest if home.is_up(other)], group):
            kept = rest
    return kept


def _is_reached(home: Home, exprs: Sequence[Expr], known: Collection[Expr] = ()) -> bool:
    """Whether what another query bound has one value for each row here too."""
    new = [expr for expr in exprs if expr not in known]
    return all(column.table in home.routes for column in find(Col, *new)) and home.is_up(*new)
