"""What a roll-up stores: the groups of one home, and the aggregates that its measures can be merged from."""

from __future__ import annotations

from dataclasses import dataclass

from grainwise.planner.lower.blocks import Blocks
from grainwise.planner.optimise.derive import merged
from grainwise.planner.plan import Block, Slice
from grainwise.planner.reach.aliases import Aliases
from grainwise.planner.reach.routes import Home, Router
from grainwise.planner.resolve.request import dim_of
from grainwise.sql.nodes import Call, Col, Expr, Lit

ALIAS = "roll__up"


@dataclass(frozen=True)
class Contents:
    """The columns of a roll-up's table, and the block whose rows it holds."""

    block: Block
    groups: dict[Expr, str]
    states: dict[Call, str]
    """The stored aggregates, such as an average's sum and count. Each has its column's name, as do `groups`."""


def contents_of(router: Router, name: str) -> Contents:
    """They are kept with the model, unless the query has a say in their routes or aliases."""
    model = router.model
    kept: dict[str, Contents] = model.derived(Contents, dict) if router.graph is model.graph else {}
    if name in kept:
        return kept[name]
    contents = _contents_of(router, name)
    if router[contents.block.home].has_only_usual_routes and not router.chosen:
        kept[name] = contents
    return contents


def _contents_of(router: Router, name: str) -> Contents:
    model = router.model
    blocks = Blocks(router)
    names = Aliases()
    rollup = model.rollups[name]
    grain = tuple(dim_of(model, text) for text in rollup.spec.dimensions)
    part = Slice(grain, grain, tuple(model.filters))
    block = blocks.block(rollup.home, part)

    def column(label: str) -> str:
        return rollup.spec.columns.get(label) or names.fresh(label)

    groups = {group: column(text) for group, text in zip(block.groups, rollup.spec.dimensions, strict=True)}
    states: dict[Call, str] = {}
    for measure in rollup.measures:
        cell = blocks.leaf(measure, part)
        # A measure that filters on children, or drops rows by a join, is not an aggregate of these groups' rows.
        if cell.rows == block:
            for call in states_of(cell.value) or [cell.value]:
                if call not in states:
                    states[call] = column(measure.name if call == cell.value else f"{measure.name} {call.fn}")
    return Contents(block, groups, states)


def states_of(aggregate: Call) -> list[Call]:
    """What to store for each group, to merge `aggregate` later: an average's sum and count. Empty for a median."""
    needed: list[Call] = []

    def note(state: Call) -> Call:
        needed.append(state)
        return state

    merged(aggregate, note)
    return needed


def pinned_child(home: Home, condition: Expr) -> Expr | None:
    """The children's field that `condition` sets to one value. The rows that pass are those of its one group."""
    if type(condition) is Call and condition.fn == "=" and type(condition.args[1]) is Lit:
        field = condition.args[0]
        if type(field) is Col and field.table in home.routes and not home.is_up(field):
            return field
    return None
