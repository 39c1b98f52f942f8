"""Groups by a foreign key or a day first, and joins or computes the labels for the few rows that are left.

Before: SELECT p.category, SUM(l.qty) FROM lines l JOIN products p ON ... GROUP BY 1
After:  WITH s AS (SELECT product_id, SUM(qty) AS qty FROM lines GROUP BY 1)
        SELECT p.category, SUM(s.qty) FROM s JOIN products p ON ... GROUP BY 1

It pays where many rows share a key. At four rows a key it loses, so it is done only from eight.
"""

from __future__ import annotations

from collections.abc import Iterable
from math import prod

from grainwise.catalog.graph import Route
from grainwise.model.elements import PerRow
from grainwise.planner.hints import Hints
from grainwise.planner.lower.blocks import Blocks
from grainwise.planner.optimise.derive import can_merge, finer, groups_of, merge_cells
from grainwise.planner.plan import Block, Derived
from grainwise.planner.reach.routes import Home
from grainwise.planner.time.periods import base_date
from grainwise.sql.dialect import Dialect
from grainwise.sql.nodes import DATED, Call, Col, Expr, find, rewrite, rewrite_all

_ROWS_PER_KEY = 8
FEW_ROWS = 10_000
"""Below this, planning a second step costs more than it saves."""
_FEW_GROUPS = 20_000
"""Cutting a date to its month costs less than keeping more groups than this."""
_GUESSED_ROWS = 10_000_000
_GUESSED_VALUES = {"year": 8, "quarter": 30, "month": 100, "week": 400}
_DAYS = 2_500


def late_labels(blocks: Blocks, block: Block, hints: Hints, dialect: Dialect) -> Derived | None:
    """How to compute `block` from one that is grouped by foreign keys and days; None if that would not pay.

    A *label* is a column of a parent that the block groups by. A *cut* is a route whose last join is put off, and the
    *early* groups are those that need no such join.
    """
    home = blocks.router[block.home]
    if not block.groups or block.beside or block.fan_out or (size := rows_at(home, (), hints)) < FEW_ROWS:
        return None
    most = size / _ROWS_PER_KEY
    cuts, early = _cuts(blocks, block, most, hints, dialect)
    keys = []
    for group in early:
        if _is_own_key(home, group):
            return None
        keys.append(_day_under(home, group))
    if keys != early and _count(home, cuts, set(keys), hints) > min(most, _FEW_GROUPS):
        keys = early.copy()
    if not cuts and keys == early:
        return None
    foreign_keys = {}
    for cut in cuts:
        foreign_keys[cut] = home.keys(cut)[0]
        keys += foreign_keys[cut]
    base = finer(block, keys, block.where)
    known = groups_of(home, base)
    if not can_merge(blocks, block, known):
        return None
    groups = []
    for group in block.groups:
        groups.append(rewrite(group, known.columns.get) if group in early else group)
    lookups = {}
    for cut, own in foreign_keys.items():
        lookups[cut] = rewrite_all(own, known.columns.get)
    return Derived(base, tuple(groups), (), merge_cells(blocks, block, base, known), lookups)


def _cuts(
    blocks: Blocks, block: Block, most: float, hints: Hints, dialect: Dialect
) -> tuple[dict[Route, float], list[Expr]]:
    """The tables to join after grouping, each with its number of rows, and the groups that need none of them.

    The first grouping is to leave at `most` so many rows.
    """
    home = blocks.router[block.home]
    reads: dict[Expr, list[Route]] = {}
    for group in block.groups:
        reads[group] = [home.routes[alias] for alias in home.tables(group)]
    rows = _candidates(blocks, block, reads, hints)
    cuts: dict[Route, float] = {}
    early = list(reads)
    for route in sorted(rows, key=rows.__getitem__):
        depth = len(route)
        if rows[route] > most or (cuts and not _starts(route).isdisjoint(cuts)):
            continue
        if dialect.loose_text and any(key.type == "string" for key in home.keys(route)[0]):
            continue
        trial = {cut: count for cut, count in cuts.items() if cut[:depth] != route}
        trial[route] = rows[route]
        others = [group for group in early if not reads[group] or reads[group][0][:depth] != route]
        count = _count(home, trial, others, hints)
        # Many groups are dear, and one label on the table itself saves too little to pay for them.
        if count <= most and (count <= dialect.cheap_groups or len(others) + 1 < len(reads)):
            cuts, early = trial, others
    return cuts, early


def _count(home: Home, cuts: dict[Route, float], groups: Iterable[Expr], hints: Hints) -> float:
    """About how many groups there are, by the keys of `cuts` and by `groups`."""
    count = prod(cuts.values())
    for group in groups:
        count *= values_of(home, group, hints)
    return count


def _candidates(blocks: Blocks, block: Block, reads: dict[Expr, list[Route]], hints: Hints) -> dict[Route, float]:
    """The tables with a label, beyond which nothing but labels is read, each with its number of rows."""
    labelled: list[Route] = []
    for routes in reads.values():
        labelled += routes
    if not any(labelled):
        return {}
    home = blocks.router[block.home]
    exprs = list(block.where)
    for cell in blocks.cells.get(block, ()):
        exprs.append(cell.value)
    barred: set[Route] = set()
    for group, routes in reads.items():
        if (group.args and find(PerRow, group)) or not home.is_up(group):
            exprs.append(group)
        if len(routes) > 1:
            # A label that reads two tables is wholly beyond a cut, or wholly before it.
            starts = list(map(_starts, routes))
            barred |= set.union(*starts) - set.intersection(*starts)
    for alias in (*home.tables(*exprs), *block.required, *home.required(*block.groups)):
        if alias != home.root:
            barred |= _starts(home.routes[alias])
    rows = {}
    for route in labelled:
        if route and route not in barred and route not in rows and home.model.is_plain(route[-1].link):
            rows[route] = rows_at(home, route, hints)
    return rows


def _is_own_key(home: Home, group: Expr) -> bool:
    """Whether `group` is the first column of the home's primary key.

    By order number, the lines fall into nearly as many groups as there are lines.
    """
    if type(group) is not Col or group.table != home.root or group.type in DATED:
        return False
    owner = home.model.objects[home.name]
    return group in home.at((), owner.stored(owner.primary_key[:1]))


def _day_under(home: Home, group: Expr) -> Expr:
    """The stored day that `group` is cut from, or else `group`.

    Not for a child's date: an order with lines on two days of March counts once in March.
    """
    day = base_date(group)
    return day if type(day) is Col and day.type == "date" and home.is_up(day) else group


def _starts(route: Route) -> set[Route]:
    """`route`, and each shorter route that it begins with."""
    starts = set()
    while route:
        starts.add(route)
        route = route[:-1]
    return starts


def rows_at(home: Home, route: Route, hints: Hints) -> float:
    """About how many rows the table at the end of `route` has: the engine's count, or a guess from the model."""
    model, share = home.model, 1
    for step in reversed(route):
        counted = hints.row_count(model.objects[step.end].table)
        if counted is not None:
            return max(counted / share, 1)
        if step.link.kind == "many-to-one":
            # An order has a few lines, and a customer or a product has many.
            share *= 4 if step.end in model.events else 30
    counted = hints.row_count(model.objects[home.name].table)
    return max((_GUESSED_ROWS if counted is None else counted) / share, 1)


def values_of(home: Home, group: Expr, hints: Hints) -> int:
    """About how many values `group` has.

    A date's are always guessed, since a calendar table holds far more days than its facts do.
    """
    if group.type in DATED:
        for call in find(Call, group):
            if call.fn == "date_trunc":
                return _GUESSED_VALUES.get(call.option, _DAYS)
        return _DAYS
    if type(group) is Col and group.table in home.routes:
        table = home.model.objects[home.object_at(home.routes[group.table])].table
        if counted := hints.distinct(table, group.name):
            return counted
    return 2 if group.type == "boolean" else 20
