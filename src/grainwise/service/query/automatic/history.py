"""The slow charts that a source was asked for lately, and whether a roll-up for one would pay."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, field
from itertools import count

from cachetools import LRUCache

from grainwise.planner.preaggregates.demand import Demand
from grainwise.planner.preaggregates.design import Design
from grainwise.sql.nodes import Expr

_CHARTS = 500
_SUBJECTS = 12
_PAGE = 3
"""So many charts in a row under the same filter values are a dashboard."""
_OUTLOOK = 4
"""A chart is expected back this many times for each time that it has come."""
_SECONDS_PER_ROW = 1e-8
"""No build is quicker, however few rows the filters left to the queries."""


@dataclass
class Chart:
    """A block, asked for with any filters."""

    scope: Hashable
    last: Demand
    turn: int = 0
    """When it was last asked for, in a count of all charts."""
    times: int = 0
    seconds: float = 0
    """What it last took to read the facts for it."""
    subjects: list[Expr] = field(default_factory=list)
    """What it has been filtered on, the latest first."""
    shapes: list[frozenset[Expr]] = field(default_factory=list)
    """The subjects of each of its latest queries."""
    is_on_dashboard: bool = False

    def would_pay(self, design: Design, facts: int, caution: int) -> bool:
        """Whether the expected savings cover a pass over so many `facts`.

        Measured on TPC-H, a pass takes about 4 queries' time, one more for each further roll-up that it fills, and 10
        more if they have a third as many rows as the facts.
        """
        share = design.rows / facts
        cost = max(self.seconds * (3 + len(design.parts) + 30 * share), facts * _SECONDS_PER_ROW)
        saving = self.seconds * design.charts * (1 - share / len(design.parts))
        return _OUTLOOK * (self.times + 1) * saving >= cost * caution


class History:
    """Not for threads to share without a lock."""

    def __init__(self) -> None:
        self.charts: LRUCache[Hashable, Chart] = LRUCache(_CHARTS)
        self._turns = count(1)
        self._click: tuple[Expr, ...] = ()
        self._page: dict[Hashable, Chart] = {}
        """The latest charts, which all had the conditions `_click`."""

    def find(self, scope: Hashable, demand: Demand) -> Chart | None:
        return self.charts.get((scope, demand.chart))

    def note(self, scope: Hashable, demand: Demand, seconds: float | None) -> None:
        """`seconds` is None if a roll-up answered."""
        chart = self.charts.setdefault((scope, demand.chart), Chart(scope, demand))
        chart.last = demand
        chart.turn = next(self._turns)
        chart.times += 1
        chart.subjects = list(dict.fromkeys([*demand.subjects, *chart.subjects]))[:_SUBJECTS]
        chart.shapes = list(dict.fromkeys([frozenset(demand.subjects), *chart.shapes]))[:_SUBJECTS]
        if seconds is not None:
            chart.seconds = seconds
        # A list of a filter's values may be asked for between two charts.
        if demand.filters and demand.states:
            self._note_click(tuple(demand.filters), chart)

    def _note_click(self, click: tuple[Expr, ...], chart: Chart) -> None:
        if click != self._click or len(self._page) > _CHARTS:
            self._click = click
            self._page = {}
        self._page[chart.scope, chart.last.chart] = chart
        if len(self._page) >= _PAGE:
            for each in self._page.values():
                each.is_on_dashboard = True

    def repeats(self, chart: Chart, demand: Demand) -> bool:
        """Whether this shape has come before, or its chart is on a dashboard, where a new filter will come again."""
        if not chart.times or not chart.seconds:
            return False
        return chart.is_on_dashboard or frozenset(demand.subjects) in chart.shapes

    def beside(self, chart: Chart) -> list[Demand]:
        """The charts asked for since `chart` last was."""
        later = (other for other in self.charts.values() if other.scope == chart.scope and other.turn > chart.turn)
        return [other.last for other in sorted(later, key=lambda other: other.turn)]

    def start_again(self) -> None:
        """After the data has changed, each chart must show anew that it comes back before it changes again."""
        for chart in self.charts.values():
            chart.times = 0
