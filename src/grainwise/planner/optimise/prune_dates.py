"""Repeats a filter on a month, a year or a shifted date as a range of the date itself, which an engine can seek.

Before: WHERE DATE_TRUNC('year', day) = '2024-01-01'
After:  WHERE DATE_TRUNC('year', day) = '2024-01-01' AND day >= '2024-01-01' AND day < '2025-01-01'
"""

from __future__ import annotations

from collections.abc import Iterator

from grainwise.planner.reach.routes import Home
from grainwise.planner.time.periods import day_range
from grainwise.sql.nodes import DATED, Call, Col, Expr, find


def prune_dates(home: Home, where: tuple[Expr, ...]) -> Iterator[Expr]:
    """Conditions that `where` implies."""
    for condition in where:
        columns = find(Col, condition)
        if len(columns) != 1 or (date := columns[0]).type not in DATED or date in condition.args:
            continue
        if date.table in home.routes and isinstance(condition, Call):
            yield from day_range(condition, date)
