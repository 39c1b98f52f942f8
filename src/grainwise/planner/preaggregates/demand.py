"""What a roll-up would have to hold to stand in for one block, whatever values its filters are given.

    SUM(amount) by month WHERE region = 'EU' AND day >= '2024-03-10'

needs that sum, grouped by the month, and by the *subjects* of its filters: the region and the day.
"""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass

from grainwise.planner.lower.blocks import Blocks
from grainwise.planner.optimise.derive import Groups, required_by
from grainwise.planner.plan import Block, Cell, Related
from grainwise.planner.preaggregates.contents import pinned_child, states_of
from grainwise.planner.reach.routes import Home
from grainwise.planner.time.periods import base_date
from grainwise.sql.dates import Calendar
from grainwise.sql.nodes import DATED, Call, Col, Expr, Member, conjuncts, find, is_distinct, walk


@dataclass(frozen=True)
class Demand:
    block: Block
    groups: tuple[Expr, ...]
    """Those of the block, and the keys of its distinct counts."""
    states: tuple[Call, ...]
    filters: dict[Expr, tuple[Expr, ...]]
    """The conditions that can be tested on groups, each with its subjects."""
    fixed: tuple[Expr, ...]
    """The conditions that must be tested on the rows, and so hold for all that a roll-up answers."""
    static: frozenset[Expr]
    """Those of `fixed` that are the model's own."""
    family: Hashable
    """Equal for demands on the very same rows, which one roll-up can meet together."""

    @property
    def chart(self) -> Hashable:
        """Equal for demands that differ only in their filters."""
        return self.block.home, frozenset(self.groups), frozenset(self.states)

    @property
    def subjects(self) -> list[Expr]:
        return [subject for subjects in self.filters.values() for subject in subjects]


def demand_of(blocks: Blocks, block: Block) -> Demand | None:
    """What a roll-up must hold to answer `block`; None if only the rows will do, as for a median."""
    if block.fan_out or (blocks.model.parameters and blocks.query is None):
        return None
    home = blocks.router[block.home]
    groups = [part for group in block.groups for part in _own_parts(home, group)]
    states: list[Call] = []
    for cell in blocks.cells.get(block, ()):
        call = cell.value
        if not _is_own(home, call):
            return None
        if call.fn == "count" and is_distinct(call):
            groups += [part for key in call.args[0].args for part in _own_parts(home, key)]
        elif merged_from := states_of(call):
            states += merged_from
        else:
            return None
    static = _static(blocks, home)
    filters: dict[Expr, tuple[Expr, ...]] = {}
    fixed = []
    for condition in block.where:
        if condition not in static and (child := pinned_child(home, condition)):
            groups.append(child)
        elif condition not in static and home.is_up(condition) and (subjects := _subjects(home, condition)) is not None:
            filters[condition] = subjects
        elif _is_own(home, condition):
            fixed.append(condition)
        else:
            return None
    below = frozenset(group for group in groups if not home.is_up(group))
    family = block.home, required_by(home, block), block.lifted, below, frozenset(fixed)
    return Demand(block, (*dict.fromkeys(groups),), (*dict.fromkeys(states),), filters, tuple(fixed), static, family)


def tells(home: Home, groups: list[Expr], expr: Expr) -> bool:
    """Whether all the rows of one of these groups agree on `expr`."""
    return Groups(home, {group: Col("", "stored", group.type) for group in groups}).read(expr) is not None


def _subjects(home: Home, condition: Expr) -> tuple[Expr, ...] | None:
    """What to group by so that `condition` can be tested on the groups: the region, for ``region = 'EU'``."""
    if type(condition) is Call and condition.fn in ("and", "or", "not"):
        found: list[Expr] = []
        for part in condition.args:
            subjects = _subjects(home, part)
            if subjects is None:
                return None
            found += subjects
        return tuple(found)
    sides = [part for side in condition.args or [condition] for part in _own_parts(home, side)]
    if len(sides) > 1 and _is_own(home, condition) and not find(Related, condition):
        # `shipped > due` has two values, where the two dates have millions of pairs.
        return (condition,)
    by_day = [day_of(side) for side in sides]
    return next((tuple(subjects) for subjects in (by_day, sides) if tells(home, subjects, condition)), None)


def day_of(subject: Expr) -> Expr:
    """A date as its day, and anything else as it is.

    The next filter on a date will have other ends, and few need more than days.
    """
    if subject.type not in DATED:
        return subject
    date = base_date(subject)
    return date if date.type == "date" else Calendar().trunc(date, "day")


def _own_parts(home: Home, expr: Expr) -> list[Expr]:
    """The largest parts of `expr` that read the home's tables, and no axis beside them."""
    if not home.tables(expr):
        return []
    if _is_own(home, expr):
        return [expr]
    return [part for arg in expr.args for part in _own_parts(home, arg)]


def _is_own(home: Home, expr: Expr) -> bool:
    """Whether `expr` means the same outside its statement."""
    is_bound = all(column.table in home.routes for column in find(Col, expr))
    return is_bound and not any(isinstance(node, Cell | Member) for node in walk(expr))


def _static(blocks: Blocks, home: Home) -> frozenset[Expr]:
    """The model's own filters on `home`, bound."""
    above = (c.expr for c in blocks.model.filters if blocks.router.is_above(home.name, c.expr))
    return frozenset(part for bound in map(home.bind, above) if bound for part in conjuncts(bound))
