"""Computes a sum or a count with `until` from what starts and ends, in place of pairing each row with its periods.

Before: SELECT p.month, SUM(s.fee) FROM subscriptions s JOIN periods p
        ON s.starts < p.until AND (s.ends IS NULL OR s.ends >= p.until) GROUP BY 1
After:  WITH changes AS (SELECT month of starts, fee FROM subscriptions
                         UNION ALL SELECT month of ends, -fee FROM subscriptions)
        SELECT month, SUM(SUM(fee)) OVER (ORDER BY month) FROM changes GROUP BY 1

Only exact numbers can be taken away again. In floats 0.1 + 0.2 - 0.2 is not 0.1, and one infinity would spoil every
later month, so those are still paired. `emit/open_rows.py` writes the SQL.
"""

from __future__ import annotations

from grainwise.planner.hints import Hints
from grainwise.planner.lower.blocks import Blocks
from grainwise.planner.optimise.late_labels import FEW_ROWS, rows_at
from grainwise.planner.plan import Axis, Block, Lifetimes
from grainwise.planner.reach.routes import Home
from grainwise.planner.time.periods import as_day
from grainwise.sql.nodes import Call, Col, Expr, Lit, find, is_distinct

_KEEP_EXACT = frozenset({"+", "-", "*", "negate", "widen", "abs", "coalesce", "nullif", "greatest", "least", "on_row"})


def net_changes(blocks: Blocks, block: Block, hints: Hints) -> Lifetimes | None:
    """When the rows of `block` start and end, if it holds those that are open and can be computed so; else None."""
    if len(block.beside) != 1:
        return None
    [(alias, axis)] = block.beside
    # With no keys there is one period, and pairing is a plain filter.
    if not isinstance(axis, Axis) or not axis.keys or axis.days.type == "timestamp_tz":
        return None

    def reads_axis(expr: Expr) -> bool:
        return any(column.table == alias for column in find(Col, expr))

    home = blocks.router[block.home]
    dates = _start_and_end([condition for condition in block.where if reads_axis(condition)], alias)
    if not dates or not home.is_up(*dates) or rows_at(home, (), hints) < FEW_ROWS:
        return None
    periods = [group for group in block.groups if reads_axis(group)]
    if len(periods) != len(axis.keys) or any(type(group) is not Col for group in periods):
        return None
    if not all(_can_subtract(home, cell.value, hints) for cell in blocks.cells.get(block, ())):
        return None
    start, end = dates
    where = tuple([condition for condition in block.where if not reads_axis(condition)])
    return Lifetimes(as_day(start), as_day(end), where, axis, alias)


def _start_and_end(pairings: list[Expr], alias: str) -> tuple[Expr, Expr] | None:
    """A row's two dates, if all that pairs it with a period is that it is open at the midnight which ends that."""
    match pairings:
        case [
            Call(fn="<", args=(start, Col(name="until") as until)),
            Call(fn="or", args=(Call(fn="is_null", args=(end,)), Call(fn=">=", args=is_later))),
        ] if until.table == alias and is_later == (end, until):
            return start, end
    return None


def _can_subtract(home: Home, call: Call, hints: Hints) -> bool:
    """Whether a row can be taken out of the aggregate again. It cannot out of a maximum, or a distinct count."""
    if is_distinct(call):
        return False
    return call.fn == "count" or (call.fn in ("sum", "avg") and _is_exact(home, call.args[0], hints))


def _is_exact(home: Home, value: Expr, hints: Hints) -> bool:
    """Whether the engine computes `value` in integers or decimals. A model's `decimal` may be stored as a float."""
    match value:
        case Lit():
            return value.value is None or value.type in ("int", "decimal")
        case Col() if value.table in home.routes and value.type in ("int", "decimal", "float"):
            table = home.model.objects[home.object_at(home.routes[value.table])].table
            stored = hints.stored_type(table, value.name)
            return stored in ("int", "decimal") if stored else value.type == "int"
        case Call(fn="case"):
            return all(_is_exact(home, result, hints) for result in (*value.args[1::2], value.args[-1]))
        case Call() if value.fn in _KEEP_EXACT:
            return all(_is_exact(home, arg, hints) for arg in value.args)
    return False
