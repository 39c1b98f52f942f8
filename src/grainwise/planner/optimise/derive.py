"""What the rules share: computing a block from a finer one, where its groups nest and its aggregates can be merged.

Before: AVG(amount) and COUNT(*) by year, from the rows
After:  SUM(total) / SUM(counted) and SUM(rows) by year, from a block by month
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from functools import partial

from msgspec.structs import replace

from grainwise.model.elements import PerRow
from grainwise.planner.lower.blocks import Blocks
from grainwise.planner.plan import Block, Cell, Dim, Followed, Related, key
from grainwise.planner.reach.routes import Home
from grainwise.planner.time.periods import as_type, base_date, goes_by
from grainwise.sql.functions import divide
from grainwise.sql.nodes import NUMERIC, ZERO, Call, Col, Expr, find, is_distinct, rewrite, walk
from grainwise.sql.types import cast

_READ_OTHER_TABLES = frozenset({Related, PerRow, Followed})
"""An `exists` or a `measure:` column needs more than the groups, though they may hold the key that it goes by."""


class Groups:
    """What can be told of a home's rows from the groups that they were put in.

    `columns` maps each group to the column that holds it. From groups by month the year can be told, and the day
    cannot.
    """

    def __init__(self, home: Home, columns: Mapping[Expr, Expr]) -> None:
        self.home = home
        self.columns = columns
        self._read: dict[Expr, Expr | None] = dict(columns)
        self.periods = []
        for group, column in columns.items():
            cut = group.args[0] if type(group) is Call and group.fn == "cast" else group
            if type(cut) is Call and cut.fn == "date_trunc" and cut.args[0] == (date := base_date(cut)):
                self.periods.append((date, cut.option, as_type(column, date.type)))

    def read(self, expr: Expr) -> Expr | None:
        """`expr` over the groups; None if rows of one group can differ on it."""
        if expr not in self._read:
            self._read[expr] = self._over_groups(expr)
        return self._read[expr]

    def _over_groups(self, expr: Expr) -> Expr | None:
        expr = rewrite(expr, self.columns.get)
        for date, grain, column in self.periods:
            if goes_by(expr, date, grain):
                expr = rewrite(expr, {date: column}.get)
        for node in walk(expr):
            if type(node) in _READ_OTHER_TABLES or (type(node) is Col and node.table in self.home.routes):
                return None
        return expr

    def read_all(self, exprs: Iterable[Expr]) -> tuple[Expr, ...] | None:
        found = []
        for expr in exprs:
            value = self.read(expr)
            if value is None:
                return None
            found.append(value)
        return tuple(found)

    def aggregate(self, call: Call, state: Callable[[Call], Expr]) -> Expr | None:
        """The aggregate `call`, computed from whole groups; None if it cannot be. `state` reads a group's aggregate."""
        if call.fn == "count" and is_distinct(call):
            value = self.read(call.args[0])
            return value and replace(call, args=(value,))
        return merged(call, state)


def merged(call: Call, state: Callable[[Call], Expr], over: Callable[[Call], Expr] = lambda call: call) -> Expr | None:
    """An aggregate of a whole, from aggregates of its parts. None for a median, or a distinct count.

    `state` gives the column that holds an aggregate of a part, and `over` may turn each merging aggregate into a
    window. COUNT(x) becomes the SUM of state(COUNT(x)).
    """
    fn, args = call.fn, call.args
    if is_distinct(call):
        return None
    if fn in ("sum", "min", "max"):
        return over(Call(fn, (state(call),), call.type))

    def total(part: Call) -> Expr:
        return over(Call("sum", (state(part),), part.type))

    if fn == "count":
        return cast(Call("coalesce", (total(call), ZERO), "int"), "bigint")
    if fn == "avg" and args[0].type in NUMERIC:
        return divide(total(Call("sum", args, args[0].type)), total(Call("count", args, "int")))
    if fn in ("first", "last"):
        order = Call("min" if fn == "first" else "max", args[1:], args[1].type)
        return over(Call(fn, (state(call), state(order)), call.type))
    return None


def can_merge(blocks: Blocks, block: Block, groups: Groups) -> bool:
    """Whether every cell of `block` can be computed from these finer `groups`."""
    for cell in blocks.cells.get(block, ()):
        if not (_is_plain(cell.value) or groups.aggregate(cell.value, lambda call: call)):
            return False
    return True


def _is_plain(call: Call) -> bool:
    return call.fn in ("sum", "count", "min", "max") and not is_distinct(call)


def merge_cells(blocks: Blocks, block: Block, base: Block, groups: Groups) -> dict[Cell, Expr]:
    """The cells of `block`, which `can_merge`. Asks `base` for what they need."""
    values = {}
    for cell, name in blocks.cells.get(block, {}).items():
        value = groups.aggregate(cell.value, partial(blocks.cell, base, name=name))
        assert value is not None
        values[cell] = value
    return values


def finer(block: Block, groups: Iterable[Expr], where: tuple[Expr, ...]) -> Block:
    """The rows of `block`'s home, in other groups."""
    labels = {}
    for position, group in enumerate(block.groups):
        labels[group] = block.keys[position].label
    keys: dict[Expr, Dim] = {}
    for group in groups:
        keys[group] = Dim(labels[group] if group in labels else _name(group), "", group)
    return Block(tuple(keys.values()), block.home, tuple(keys), where, (), block.required, lifted=block.lifted)


def required_by(home: Home, block: Block) -> frozenset[str]:
    """The aliases whose `required` joins drop rows of the block."""
    return block.required | home.required(*block.groups, *block.where)


def groups_of(home: Home, block: Block) -> Groups:
    """What can be told from the keys of `block`."""
    columns = {}
    for position, group in enumerate(block.groups):
        columns[group] = key(block.keys[position])
    return Groups(home, columns)


def _name(group: Expr) -> str:
    columns = [group] if type(group) is Col else find(Col, group)
    return "passes" if group.type == "boolean" or not columns else columns[0].name
