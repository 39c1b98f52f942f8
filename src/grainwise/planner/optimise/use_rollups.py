"""Reads a block from a stored roll-up whose groups and aggregates determine it.

Before: SELECT DATE_TRUNC('year', day), SUM(amount) FROM sales GROUP BY 1
After:  SELECT DATE_TRUNC('year', month), SUM(amount) FROM sales_by_month_and_region GROUP BY 1
"""

from __future__ import annotations

from grainwise.planner.hints import Hints
from grainwise.planner.lower.blocks import Blocks
from grainwise.planner.optimise.derive import Groups, merged, required_by
from grainwise.planner.plan import Block, Cell, Derived
from grainwise.planner.preaggregates.contents import ALIAS, Contents, contents_of, pinned_child
from grainwise.planner.reach.routes import Home
from grainwise.sql.nodes import ZERO, Call, Col, Expr, Table, find, walk


def use_rollups(blocks: Blocks, block: Block, hints: Hints) -> tuple[str, Derived] | None:
    """The name of a declared roll-up that can answer `block`, and how. Those with fewer dimensions are tried first."""
    rollups = blocks.model.rollups
    for name in sorted(hints.rollups, key=lambda name: len(rollups[name].spec.dimensions)):
        if rollups[name].home == block.home:
            stored = contents_of(blocks.router, name)
            if derived := read_from(blocks, block, stored, hints.rollups[name], bool(rollups[name].spec.table)):
                return name, derived
    return None


def read_from(blocks: Blocks, block: Block, stored: Contents, table: Table, in_parts: bool = False) -> Derived | None:
    """How to compute `block` from a `table` that holds `stored`; None if the table does not determine it.

    A user's own table may hold one group in several rows: `in_parts`.
    """
    home = blocks.router[block.home]
    base = stored.block
    if block.fan_out or block.lifted != base.lifted or not set(base.where) <= set(block.where):
        return None
    if any(column.table not in home.routes for column in find(Col, *base.groups, *stored.states)):
        return None
    if required_by(home, block) != required_by(home, base) or not _same_children(home, block, base):
        return None
    groups = Groups(home, {group: Col(ALIAS, column, group.type) for group, column in stored.groups.items()})
    keys = groups.read_all(block.groups)
    where = groups.read_all(c for c in block.where if c not in base.where)
    if keys is None or where is None:
        return None
    absent = Col("", "")

    def state(call: Call) -> Expr:
        return Col(ALIAS, stored.states[call], call.type) if call in stored.states else absent

    cells = blocks.cells.get(block, ())
    # Where the table holds each group once, its rows need no grouping.
    if keys and set(block.groups) == set(base.groups) and not (block.beside or in_parts):
        alone = {cell: merged(cell.value, state, lambda call: call.args[0]) or state(cell.value) for cell in cells}
        if absent not in walk(*alone.values()):
            return Derived(table, keys, where, alone, grouped=False)
    values: dict[Cell, Expr] = {}
    for cell in cells:
        value = groups.aggregate(cell.value, state)
        if value is None and set(block.groups) >= set(base.groups):
            # Each group is one stored row, so even a distinct count can be read off.
            value = Call("pick", (state(cell.value),), cell.type)
            value = Call("coalesce", (value, ZERO), "int") if cell.value.fn.startswith("count") else value
        if value is None or absent in walk(value):
            return None
        values[cell] = value
    return Derived(table, keys, where, values)


def _same_children(home: Home, block: Block, base: Block) -> bool:
    """Whether `block` and `base` group by the same fields of children.

    An order is in the group of each brand that it has lines of, so such groups can never be added up.
    """
    if not home.goes_down:
        return True
    pinned = [pinned_child(home, c) for c in block.where if c not in base.where and not home.is_up(c)]
    wanted = {*pinned, *(group for group in block.groups if not home.is_up(group))}
    return wanted == {group for group in base.groups if not home.is_up(group)}
