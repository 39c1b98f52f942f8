"""Keeps only those of a funnel's first events for which the other steps exist: a semi-join.

Before: WITH converted AS (SELECT v.user, v.day FROM visits v JOIN orders o ON ... GROUP BY 1, 2)
        SELECT COUNT(c.user) FROM visits v LEFT JOIN converted c ON ...
After:  SELECT COUNT(*) FROM visits v WHERE EXISTS (SELECT 1 FROM orders o WHERE ...)

A group in which nothing converts then has no row in this block. It keeps its row in the result, which the block of all
first events gives it.
"""

from __future__ import annotations

from msgspec.structs import replace

from grainwise.planner.plan import Followed


def match_funnels(funnel: Followed) -> Followed:
    return replace(funnel, filters_block=True)
