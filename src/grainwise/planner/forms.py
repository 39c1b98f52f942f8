"""Two forms of result that a query cannot ask for in its own words. Explaining a number needs both."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, TypeAlias

from msgspec import Struct

from grainwise.model.elements import Measure
from grainwise.planner.plan import Context, Dim

if TYPE_CHECKING:
    from grainwise.planner.resolve.request import Request


class Margins(Struct, frozen=True):
    """For a query with `grouping`: its subtotals are by each dimension alone, and by none.

    By Region, Product and Day, the levels are (Region, Product, Day), (Region), (Product), (Day) and the total.
    """

    most_groups: int
    """A level with more is left out whole."""


class Behind(Struct, frozen=True):
    """For a query with `select.fields`: its rows are those that a measure aggregates in one cell of another query."""

    request: Request
    """That other query."""
    measure: Measure
    context: Context
    members: Mapping[Dim, object]


ResultForm: TypeAlias = Margins | Behind
