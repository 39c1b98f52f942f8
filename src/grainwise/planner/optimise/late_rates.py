"""Sums amounts by currency and day first, and multiplies only those few sums by their rates.

Before: SELECT SUM(s.amount * r.usd) FROM sales s LEFT JOIN rates r ON ... AND s.day >= r.day AND ...
After:  WITH s AS (SELECT currency, day, SUM(amount) AS amount FROM sales GROUP BY 1, 2)
        SELECT SUM(s.amount * r.usd) FROM s LEFT JOIN rates r ON ... AND s.day >= r.day AND ...
"""

from __future__ import annotations

from functools import partial
from math import prod

from grainwise.model.elements import KeyLookup, PerRow
from grainwise.planner.hints import Hints
from grainwise.planner.lower.blocks import Blocks
from grainwise.planner.optimise.derive import finer, groups_of
from grainwise.planner.optimise.late_labels import rows_at, values_of
from grainwise.planner.plan import Block, Cell, Derived
from grainwise.planner.reach.routes import Home
from grainwise.sql.dialect import Dialect
from grainwise.sql.nodes import NUMERIC, Call, Col, Expr, walk

_ROWS_PER_GROUP = 8
_MOST_GROUPS = 100_000
"""Each group is tested against every period of its key."""


def late_rates(blocks: Blocks, block: Block, hints: Hints, dialect: Dialect) -> Derived | None:
    """How to compute `block` from sums by the keys of one as-of join; None if it cannot be, or would not pay."""
    home = blocks.router[block.home]
    cells = blocks.cells.get(block, {})
    if block.beside or block.fan_out or block.required:
        return None
    rates = [alias for alias in home.tables(*(cell.value for cell in cells)) if _is_rate(home, alias)]
    if len(rates) != 1 or not home.is_up(*block.groups, *block.where):
        return None
    [rate] = rates
    route = home.routes[rate]
    near = home.keys(route)[0]
    if dialect.loose_text and any(key.type == "string" for key in near):
        return None
    products = {cell: factors for cell in cells if (factors := _factors(cell.value, rate))}
    others = [cell.value for cell in cells if cell not in products]
    early = (*block.groups, *block.where, *others, *(amount for amount, _ in products.values()))
    if any(home.routes[alias][: len(route)] == route for alias in home.tables(*early)):
        return None

    keys = [*near, *(group for group in block.groups if not _is_told(near, group))]
    count = prod(values_of(home, key, hints) for key in keys)
    if count > min(_MOST_GROUPS, rows_at(home, (), hints) / _ROWS_PER_GROUP):
        return None
    base = finer(block, keys, block.where)
    known = groups_of(home, base)
    groups = known.read_all(block.groups)
    if groups is None or not all(known.aggregate(call, lambda part: part) for call in others):
        return None
    values: dict[Cell, Expr] = {}
    for cell, name in cells.items():
        if cell in products:
            amount, factor = products[cell]
            total = blocks.cell(base, Call("sum", (amount,), amount.type), name)
            values[cell] = Call("sum", (Call("*", (total, factor), cell.type),), cell.type)
        elif merged := known.aggregate(cell.value, partial(blocks.cell, base, name=name)):
            values[cell] = merged
    return Derived(base, groups, (), values, {route: tuple([known.columns[key] for key in near])})


def _is_rate(home: Home, alias: str) -> bool:
    """Whether an as-of join leads there, with a key beside its moment: some engines have no outer join without."""
    route = home.routes[alias]
    if not route or not all(step.to_one and not step.required for step in route):
        return False
    return route[-1].link.as_of and len(route[-1].link.columns_to) > 1


def _is_told(keys: tuple[Expr, ...], group: Expr) -> bool:
    """Whether `group` is computed from the keys alone, as the month is from the day."""
    nodes = walk(group)
    is_plain = not any(isinstance(node, PerRow | KeyLookup) for node in nodes)
    return is_plain and all(node in keys for node in nodes if type(node) is Col)


def _factors(call: Call, rate: str) -> tuple[Expr, Expr] | None:
    """The amount and the rate of ``SUM(amount * rate)``, where the rate is a column of that table."""
    product = call.args[0] if call.fn == "sum" else None
    if type(product) is not Call or product.fn != "*":
        return None
    for amount, factor in (product.args, product.args[::-1]):
        column = factor.args[0] if type(factor) is Call and factor.fn == "widen" else factor
        if type(column) is Col and column.table == rate and {amount.type, factor.type} <= NUMERIC:
            return amount, factor
    return None
