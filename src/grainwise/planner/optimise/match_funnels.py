"""Reads only a funnel's first events, and keeps those for which the other steps exist: a semi-join.

Before: WITH converted AS (SELECT v.user, v.day FROM visits v JOIN orders o ON ... GROUP BY 1, 2)
        SELECT COUNT(CASE WHEN e.kind = 'visit' THEN c.user END) FROM events e LEFT JOIN converted c ON ...
After:  SELECT COUNT(*) FROM events e WHERE e.kind = 'visit' AND EXISTS (SELECT 1 FROM orders o WHERE ...)

A group in which nothing converts then has no row in this block. It keeps its row in the result, which the measure's
plain block gives it.
"""

from __future__ import annotations

from msgspec.structs import replace

from grainwise.model.elements import Measure
from grainwise.planner.plan import Followed
from grainwise.sql.nodes import all_of


def match_funnels(first: Measure, funnel: Followed) -> Measure | None:
    """`first` with the funnel as a filter on its block; None if it has filters that must stay in its aggregate."""
    if first.summed:
        return None
    return replace(first, filters=(all_of([*funnel.steps[0].where, replace(funnel, filters_block=True)]),))
