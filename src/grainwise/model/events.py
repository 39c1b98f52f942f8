"""The rows of a measure as events, which is how a `conversion` metric reads its steps."""

from __future__ import annotations

from msgspec.structs import replace

from grainwise.model.elements import Measure
from grainwise.sql.nodes import NULL, Call, Expr, Lit, test


def event_tests(measure: Measure) -> tuple[Expr, ...]:
    """What a row must pass to be one of the measure's events. One that ``CASE ... END`` leaves out is none."""
    return (*measure.filters, *(part for arg in measure.aggregate.args for part in _has_value(arg)))


def only_events(measure: Measure) -> Measure:
    """`measure`, which now reads no other rows. Sign-ups then have no row for a month that has only page views."""
    return replace(measure, only_rows=event_tests(measure))


def _has_value(value: Expr) -> list[Expr]:
    """The tests that `value` is not NULL. An engine can seek and estimate ``kind = 1``, but not a CASE around it."""
    match value:
        case Call(fn="case", args=(condition, result, otherwise)) if otherwise == NULL:
            return [condition, *_has_value(result)]
        case Lit() if value.value is not None:
            return []
    return [test("is_not_null", value)]
