"""Computes a cumulative as a SQL window over one row a period, in place of pairing each fact with its periods.

Before: SELECT p.month, SUM(s.amount) FROM sales s JOIN periods p ON s.day <= p.last_day GROUP BY 1
After:  SELECT month, SUM(SUM(amount)) OVER (ORDER BY month) FROM sales GROUP BY 1

A window of N periods needs a RANGE frame. That part is the rule `range_frames`, since some engines lack it.
"""

from __future__ import annotations

from dataclasses import dataclass
from datetime import date as Date

from msgspec.structs import replace

from grainwise.model.elements import Condition, Field, SemanticModel
from grainwise.planner.plan import Context, Grain, Key, Shift, Widen, key
from grainwise.planner.time.periods import (
    bounds,
    cut_to,
    date_dims,
    date_filters,
    finest,
    goes_by,
    keeps_periods,
    rises_with,
    typed,
)
from grainwise.planner.time.shifts import IDLE, window_start
from grainwise.sql.dates import MONTHS
from grainwise.sql.nodes import Call, Expr, all_of, conjuncts, find, over, sort, test, when
from grainwise.sql.types import literal

_EPOCH = literal(Date(1900, 1, 1))


@dataclass(frozen=True)
class Running:
    """A SQL window that stands for a cumulative's move: the rows to run it over, and its OVER clause."""

    context: Context
    """One row for each period that a window may read."""
    period: Key
    """The row's period."""
    partition: list[Expr]
    order: Expr
    frame: str
    restarts: Grain = ()
    """The date dimensions with whose values the total starts anew."""

    def over(self, call: Call) -> Expr:
        """The aggregate `call` over this window. A "last" is the latest value that is not NULL."""
        if call.fn != "last":
            return over(call, self.partition, [self.order], self.frame)
        # Each run of rows starts with the one that has a value.
        dated = test("is_not_null", self.period)
        since = self.over(Call("max", (when(test("is_not_null", call.args[0]), self.period),), self.period.type))
        return when(dated, over(Call("pick", (when(dated, call.args[0]),), call.type), [*self.partition, since]))


def running_window(model: SemanticModel, context: Context, ranges: bool, pooled: bool) -> Running | None:
    """The SQL window for a context's last move; None unless each row is one period, which filters only start or end.

    `ranges` allows a RANGE frame. `pooled` says that only the facts in a window matter, and not which of its periods
    each is in.
    """
    *outer, move = context.moves
    if not isinstance(move, Widen) or move.span or move.until or move.own or (move.periods and not ranges):
        return None
    date, calendar = move.date, model.calendar
    # Each row must be one period of the window, and any other date dimension must follow from that period.
    dims = date_dims(context.grain, date)
    dim, grain = finest(model, dims, date)
    if dim is None or grain != move.period or any(other.members or other.depth for other in dims):
        return None
    if not (cut_to(dim.expr, date, calendar) == grain or (dim.expr == date and date.type == "date" and grain == "day")):
        return None
    if any(field.day for other in dims for field in find(Field, other.expr)):
        return None
    # `goes_by` knows only the ordinary calendar. A fiscal quarter from November lies in two years.
    is_ordinary = calendar.is_standard(grain) and not calendar.week_lead
    if not all(other == dim or (is_ordinary and goes_by(other.expr, date, grain)) for other in dims):
        return None
    # Around the window there may be only shifts of the same date, by whole periods.
    if not all(isinstance(shift, Shift) and shift.date == date and _keeps_periods(shift, move) for shift in outer):
        return None
    restarts = tuple([other for other in dims if other.expr in move.restarts])
    if move.restarts and (outer or {other.expr for other in restarts} != set(move.restarts)):
        return None
    # The date filters must keep one unbroken range: with August left out, September's total would lack it.
    shown = [condition for condition in date_filters(context.where, date) if condition.depth <= len(outer)]
    tests = [part for condition in shown for part in conjuncts(condition.expr)]
    if not all(rises_with(part, date) for part in tests) or any(condition.depth for condition in shown):
        return None
    if move.whole_periods and not all(is_ordinary and goes_by(part, date, grain) for part in tests):
        return None
    if outer and grain == "day":
        if not pooled or len(outer) > 1 or move.periods or not all(goes_by(part, date, grain) for part in tests):
            return None
        outer = [replace(outer[0], running=True, to_date=move.to_date)]
    # A row reads the periods before it too, so the filters keep their end and give up their start.
    read: list[Expr] = [
        replace(t, fn="<=") if t.fn == "=" else t for t in tests if isinstance(t, Call) and ">" not in t.fn
    ]
    first = bounds(all_of(tests), date)[0]
    if first and (start := window_start(move, typed(first, date.type), calendar)):
        read.append(test(">=", date, start))
    where = [condition for condition in context.where if condition not in shown]
    where += [Condition(expr, shown[0].label) for expr in read]
    period = key(dim)
    partition: list[Expr] = [key(other) for other in context.grain if other not in dims or other in restarts]
    if move.to_date:
        partition.append(calendar.trunc(period, move.to_date))
    widened = Context(context.grain, tuple(where), (*outer, IDLE) if outer or any(c.depth for c in where) else ())
    if not move.periods:
        frame = "ROWS BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW"
        return Running(widened, period, partition, sort(period), frame, restarts)
    number = calendar.diff(typed(_EPOCH, period.type), period, move.period)
    frame = f"RANGE BETWEEN {move.periods - 1:d} PRECEDING AND CURRENT ROW"
    return Running(widened, period, partition, number, frame, restarts)


def _keeps_periods(shift: Shift, move: Widen) -> bool:
    """Whether the shift takes each period longer than a day, and each start of a to-date window, to another."""
    grains = [grain for grain in (move.period, move.to_date) if grain and grain != "day"]
    return shift.unit in MONTHS and all(grain in MONTHS and keeps_periods(shift, grain) for grain in grains)
