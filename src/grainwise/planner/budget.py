"""Refuses a query whose plan grows out of all proportion to its text."""

from __future__ import annotations

from grainwise.problems import Error


def too_complex(reason: str) -> Error:
    hint = "Ask for fewer values or subtotals at once, or nest fewer metrics."
    return Error.of("QUERY_TOO_COMPLEX", f"This query is too large to plan: {reason}.", hint)


def within(size: int, limit: int, what: str) -> None:
    """Refuses the query if `size`, a count of `what`, is over `limit`."""
    if size > limit:
        raise too_complex(f"it needs more than {limit:,} {what}")
