"""A fact's span: the first and the last period in which it has any row, whatever the query filters.

Only the model's own filters and the caller's policies bear on it. If a query's filter did, a customer who left in
March would have no June, and the customers' Junes would not add up to everyone's.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from datetime import date as Date
from typing import NamedTuple

from grainwise.model.elements import Condition
from grainwise.planner.hints import Hints
from grainwise.planner.lower.blocks import Blocks
from grainwise.planner.plan import Beside, Block, Cell, Dim, Fact, Frame, Scalar, Slice, key
from grainwise.planner.resolve.request import Request
from grainwise.planner.time.periods import as_day, as_type, typed
from grainwise.sql.dates import TODAY, add
from grainwise.sql.nodes import TRUE, Call, Col, Expr, all_of, test, when
from grainwise.sql.operators import fn_named
from grainwise.sql.types import literal

_EARLIEST = literal(Date(1000, 1, 1))
_LATEST = literal(Date(9000, 1, 1))
"""A date beyond these, such as 9999-12-31, stands for "never". The data does not run until then."""
_KNOWN = "known__end"


class End(NamedTuple):
    """Which end of a span is asked for."""

    fn: str
    """"min" for the first period, "max" for the last."""
    date: Expr
    grain: str
    far_enough: Expr | None = None
    """A day beyond which the caller does not look. Any period that reaches it will do for the end."""
    with_placeholders: bool = False
    """Whether the dates that stand for "never" count too."""


class Spans:
    """Finds the ends of spans, as cells of the plan."""

    def __init__(self, request: Request, blocks: Blocks, hints: Hints) -> None:
        self.request = request
        self.model = request.model
        self.blocks = blocks
        self.probes = "probe_spans" not in hints.off
        self._found: dict[tuple[Fact, End], Expr] = {}

    def start_of(self, end: End, homes: Sequence[Fact]) -> Expr:
        """The start of the first or the last period in which any of `homes` has rows."""
        if end.fn == "max" and (last := self.request.last_day):
            return self.model.calendar.trunc(typed(last, end.date.type), end.grain)
        found = []
        for fact in homes:
            if (fact, end) not in self._found:
                self._found[fact, end] = self._probed(fact, end)
            found.append(self._found[fact, end])
            if end.fn == "max":
                found += [self.last_end(fact, until, end) for until in fact.untils]
        return extreme_known("least" if end.fn == "min" else "greatest", found)

    def last_end(self, fact: Fact, until: Expr, end: End) -> Expr:
        """The last period in which a row has ended. A contract with three years to run makes no data till then."""
        ended = Condition(test("<=", as_day(until), TODAY), "its end")
        date = as_type(until, end.date.type)
        return self._extreme(fact, end._replace(date=date), (*self.model.filters, ended))

    def _probed(self, home: Fact, end: End) -> Expr:
        """Under a filter, the query's own rows nearly tell the end, and only the rows beyond them need be read.

        Before: ``MAX(month)`` over every line of every order.
        After: the last month of the rows that the query reads anyway, or else of the orders dated later.
        """
        static = tuple(self.model.filters)
        date = end.date
        asked = [condition for condition in self.request.where if self.blocks.router[home.home].bind(condition.expr)]
        if not (asked and self.probes):
            return self._extreme(home, end, static)
        known = self._extreme(home, end, (*asked, *static))
        if end.fn == "max":
            edge = add(known, 1, end.grain)
            farthest = _EARLIEST
            beyond = ">="
            worth_looking = _starts_by(edge, end.far_enough) if end.far_enough else TRUE
        else:
            edge = known
            farthest = _LATEST
            beyond = "<"
            worth_looking = test(">", known, typed(end.far_enough, date.type)) if end.far_enough else TRUE
        start = Scalar(when(test("is_null", known), typed(farthest, date.type), when(worth_looking, edge)))
        limit = self.model.calendar.trunc(Col(_KNOWN, "value", date.type), end.grain)
        where = (*static, Condition(test(fn_named(beyond), date, limit), "its date"))
        return Call("coalesce", (self._extreme(home, end, where, ((_KNOWN, start),)), known), date.type)

    def _extreme(self, home: Fact, end: End, where: tuple[Condition, ...], beside: Beside = ()) -> Cell:
        """The start of the first or the last period among the rows of `home` that pass `where`."""
        # Grouped by period first, it can be read from a roll-up, or from a scan that the query makes anyway.
        period = Dim("period", "", self.model.calendar.trunc(end.date, end.grain))
        rows = self.blocks.block(home.home, Slice((period,), (period,), where, beside), home.uses)
        return self._of_rows(end.fn, rows, period, end.with_placeholders)

    def first_of(self, rows: Block, period: Dim) -> Cell:
        """The first period of some rows that the query reads anyway."""
        return self._of_rows("min", rows, period, with_placeholders=False)

    def _of_rows(self, fn: str, rows: Block, period: Dim, with_placeholders: bool) -> Cell:
        """The "min" or "max" of the key `period` over the groups of `rows`."""
        value: Expr = key(period)
        if not with_placeholders:
            earliest = typed(_EARLIEST, value.type)
            latest = typed(_LATEST, value.type)
            value = when(all_of([test(">=", value, earliest), test("<", value, latest)]), value)
        name = "first period" if fn == "min" else "last period"
        return self.blocks.regrouped((), Frame(rows.keys, (rows,)), Call(fn_named(fn), (value,), value.type), name)


def _starts_by(moment: Expr, day: Expr) -> Expr:
    """Whether `moment` is on or before `day`."""
    return test("<=", typed(moment, "date"), day)


def extreme_known(fn: str, values: Iterable[Expr]) -> Expr:
    """The "least" or "greatest" of those that are not NULL."""
    distinct = tuple(dict.fromkeys(values))
    if len(distinct) == 1:
        return distinct[0]
    # Either all of these are NULL or none is, so engines agree, whatever they make of one NULL among others.
    filled = tuple(Call("coalesce", tuple(dict.fromkeys((value, *distinct))), value.type) for value in distinct)
    return Call(fn_named(fn), filled, distinct[0].type)
