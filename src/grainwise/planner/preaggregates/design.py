"""Chooses the automatic roll-ups to fill in one pass: all that is likely to be asked, while they stay small."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Sequence
from math import prod
from typing import NamedTuple

from msgspec.structs import replace

from grainwise.catalog.graph import Route
from grainwise.planner.optimise.derive import finer, required_by
from grainwise.planner.plan import Block
from grainwise.planner.preaggregates.contents import Contents
from grainwise.planner.preaggregates.demand import Demand, day_of, tells
from grainwise.planner.reach.routes import Home
from grainwise.sql.nodes import DATED, Call, Col, Expr, find

LEAST_SHRINK = 3
"""A roll-up with more than a third of its facts' rows saves too little."""
_SHARED_SHRINK = 100
"""Up to this size, one roll-up for two charts is quicker to build than two."""
_CACHED_ROWS = 20_000
"""Where one pass can fill several, only up to this size: more groups no longer fit in the processor's cache."""
_GROUP_BYTES = 8
_STATE_BYTES = 16


class Design(NamedTuple):
    """The roll-ups that one pass over the facts fills."""

    parts: tuple[Contents, ...]
    whole: Contents
    """All their groups and states. With one part, it is that."""
    rows: float
    """An estimate for all parts together, as is `bytes`."""
    bytes: float
    charts: int
    """How many they are for."""


class _Wish(NamedTuple):
    """What one roll-up is to hold."""

    groups: list[Expr]
    states: Sequence[Call]


class Sizes:
    """Estimates how many groups a home's rows fall into."""

    def __init__(self, home: Home, count: Callable[[str, Expr | None], int], room: float) -> None:
        """`count` gives the values of an expression on the table of an alias, or with None its rows.

        `room` is the most bytes that roll-ups may take.
        """
        self.home = home
        self.count = count
        self.facts = count(home.root, None)
        self.most = self.facts / LEAST_SHRINK
        self.room = room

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
    sizes: Sizes,
    demand: Demand,
    repeated: Collection[Expr],
    subjects: Sequence[Expr],
    others: Sequence[Demand],
    most_parts: int,
) -> Design | None:
    """Roll-ups of which the first meets `demand`, or None if none would be small enough.

    `repeated` are the conditions that the chart also had the time before, `subjects` what it was filtered on earlier,
    and `others` the charts that are asked for along with it.
    """
    home = sizes.home
    filtered: list[Expr] = []
    where = list(demand.fixed)
    if sizes.rows(demand.groups) > sizes.most:
        return None
    for condition, own in sorted(demand.filters.items(), key=lambda item: sizes.rows(item[1])):
        if sizes.rows([*demand.groups, *filtered, *own]) <= sizes.most:
            filtered += own
        else:
            where.append(condition)
    # A roll-up of one customer's rows is of no use once the next is asked for.
    if any(condition not in repeated and condition not in demand.static for condition in where):
        return None
    required = required_by(home, demand.block)
    for subject in subjects:
        fits = _is_reached(home, [subject]) and home.required(subject) <= required
        if fits and sizes.rows([*demand.groups, *filtered, subject]) <= sizes.most:
            filtered.append(subject)
    lead = _Wish([*demand.groups, *filtered], demand.states)
    wishes = []
    for other in others:
        if other.family == demand.family and _is_reached(home, [*other.groups, *other.states], demand.groups):
            wishes.append(_Wish([*other.groups, *filtered], other.states))
    if most_parts > 1 and len(set(filtered)) > 1:
        shown = [group for chart in (demand, *others) for group in chart.groups]
        lead, *wishes = _with_likely_day(sizes, [lead, *wishes], shown, required)
    parts = [lead]
    charts = 1
    for wish in wishes:
        if more := _with_wish(sizes, parts, wish, most_parts):
            parts = more
            charts += 1
    # All parts are of the same rows, whichever of them reads through a `required` join.
    return _laid_out(sizes, replace(demand.block, where=tuple(where), required=required), parts, charts)


def _with_likely_day(sizes: Sizes, wishes: list[_Wish], shown: list[Expr], required: frozenset[str]) -> list[_Wish]:
    """Where one of the groups `shown` on the page is a month, gives all the wishes its day, if they stay small.

    On a dashboard that has been filtered on several fields, a range of days is likely to follow, and would take a pass.
    """
    home = sizes.home
    for group in shown:
        if group.type in DATED and _is_reached(home, [group]) and home.required(group) <= required:
            by_day = [_Wish([*wish.groups, day_of(group)], wish.states) for wish in wishes]
            if all(sizes.rows(wish.groups) <= sizes.most for wish in by_day) and _bytes(sizes, by_day) <= sizes.room:
                return by_day
    return wishes


def _with_wish(sizes: Sizes, parts: list[_Wish], wish: _Wish, most_parts: int) -> list[_Wish] | None:
    """`parts` with room for `wish`: in one that hardly grows, or else in one more. None if there is none."""
    rows = sizes.rows(wish.groups)
    few = sizes.facts / _SHARED_SHRINK
    if most_parts > 1:
        few = max(min(few, _CACHED_ROWS), rows)
    found = [*parts, wish]
    for n, part in enumerate(parts):
        both = _together([part, wish])
        if sizes.rows(both.groups) <= max(sizes.rows(part.groups), few):
            found = [*parts[:n], both, *parts[n + 1 :]]
            break
    is_small = rows <= sizes.most and _bytes(sizes, found) <= sizes.room
    return found if is_small and len(found) <= most_parts else None


def _laid_out(sizes: Sizes, block: Block, wishes: list[_Wish], charts: int) -> Design:
    """Gives each group and state one name for its column, in all parts."""
    wishes = [_Wish(needed(sizes.home, wish.groups), wish.states) for wish in wishes]
    whole = _together(wishes)
    groups = {group: f"group_{n}" for n, group in enumerate(whole.groups, 1)}
    states = {state: f"state_{n}" for n, state in enumerate(whole.states, 1)}

    def contents(wish: _Wish) -> Contents:
        own = {group: groups[group] for group in wish.groups}
        return Contents(finer(block, wish.groups, block.where), own, {state: states[state] for state in wish.states})

    rows = sum(sizes.rows(wish.groups) for wish in wishes)
    return Design(tuple(map(contents, wishes)), contents(whole), rows, _bytes(sizes, wishes), charts)


def _bytes(sizes: Sizes, parts: list[_Wish]) -> float:
    """As they come out of the pass, where each row has the columns of all parts."""
    whole = _together(parts)
    width = len(whole.groups) * _GROUP_BYTES + len(whole.states) * _STATE_BYTES
    return width * sum(sizes.rows(part.groups) for part in parts)


def _together(wishes: Sequence[_Wish]) -> _Wish:
    groups = dict.fromkeys(group for wish in wishes for group in wish.groups)
    states = dict.fromkeys(state for wish in wishes for state in wish.states)
    return _Wish(list(groups), list(states))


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
