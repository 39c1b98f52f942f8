"""What the planner may be told beside the query. None of it changes an answer."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, TypeAlias

from msgspec import Struct, field

from grainwise.sql.nodes import Table

if TYPE_CHECKING:
    from grainwise.planner.lower.blocks import Blocks
    from grainwise.planner.plan import Block, Derived

Automatic: TypeAlias = "Callable[[Blocks, Block], Derived | None]"

RULES = (
    "share_scans",
    "late_labels",
    "fold_joins",
    "keep_repeats",
    "sort_bridges",
    "running_windows",
    "range_frames",
    "prune_dates",
    "probe_spans",
    "row_counts",
    "late_rates",
    "net_changes",
    "match_funnels",
    "filter_in_place",
)


class Hints(Struct, frozen=True):
    row_count: Callable[[Table], int | None] = lambda _: None
    distinct: Callable[[Table, str], int | None] = lambda *_: None
    """About how many values a column has."""
    rollups: Mapping[str, Table] = field(default_factory=dict)
    """Where each of the model's roll-ups that is known to be fresh is stored."""
    off: frozenset[str] = frozenset()
    """Those of `RULES` not to apply."""
    automatic: Automatic | None = None
    """Is shown each block that would read the facts, and may say how to read it from an automatic roll-up."""
    taken: frozenset[str] = frozenset()
    """The names of relations that other queries of the same statement have used."""
    stored_type: Callable[[Table, str], str | None] = lambda *_: None
    """The abstract type of a column as the engine stores it, which need not be the model's."""


NO_HINTS = Hints()
