"""The rows of a measure as events, which is how a `conversion` metric reads its steps."""

from __future__ import annotations

from msgspec.structs import replace

from grainwise.model.elements import Measure
from grainwise.sql.nodes import NUMERIC, ZERO, Call, Expr, Lit, test


def event_tests(measure: Measure) -> tuple[Expr, ...]:
    """What a row must pass to be one of the measure's events. One that adds nothing to it is none.

    So ``SUM(CASE WHEN kind = 'buy' THEN 1 ELSE 0 END)`` and the sum of a flag have the events that a count would.
    """
    aggregate = measure.aggregate
    is_sum = aggregate.fn == "sum" and aggregate.type in NUMERIC
    return (*measure.filters, *(part for arg in aggregate.args for part in _adds(arg, is_sum)))


def only_events(measure: Measure) -> Measure:
    """`measure`, which now reads no other rows. Sign-ups then have no row for a month that has only page views."""
    return replace(measure, only_rows=event_tests(measure))


def _adds(value: Expr, is_sum: bool) -> list[Expr]:
    """The tests that `value` counts. An engine can seek and estimate ``kind = 1``, but not a CASE around it."""
    match value:
        case Call(fn="case", args=(condition, result, Lit() as otherwise)) if not _counts(otherwise, is_sum):
            return [condition, *_adds(result, is_sum)]
        case Lit() if _counts(value, is_sum):
            return []
    return [test("<>", value, ZERO) if is_sum else test("is_not_null", value)]


def _counts(constant: Lit, is_sum: bool) -> bool:
    return constant.value is not None and not (is_sum and constant.value == 0)
