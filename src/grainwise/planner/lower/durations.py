"""Lets a metric's duration between an earliest and a latest timestamp go by real time, as one within a row does."""

from __future__ import annotations

from collections.abc import Callable

from msgspec.structs import replace

from grainwise.model.elements import Measure, Ref, SemanticModel
from grainwise.sql import instants
from grainwise.sql.dates import SUB_DAY
from grainwise.sql.nodes import NULL, Call, Expr


def in_real_time(model: SemanticModel, node: Expr, lower: Callable[[Measure], Expr]) -> Expr | None:
    """`node` over the instants of the measures that it reads. None unless it is arithmetic on such measures."""
    if type(node) is not Call:
        return None
    if node.fn == "from_zone" and (zoned := _zoned(model, node.args[0])):
        return lower(zoned[0])
    if node.fn != "date_diff" or node.option not in SUB_DAY:
        return None
    start, end = (_zoned(model, _uncut(arg, node.option)) for arg in node.args)
    if not (start and end):
        return None
    shown = [Call("to_zone", (lower(measure), zone), "timestamp") for measure, zone in (start, end)]
    return instants.elapsed(shown[0], shown[1], node.option, model.calendar)


def _zoned(model: SemanticModel, node: Expr) -> tuple[Measure, Expr] | None:
    """If `node` names a measure that picks one zoned timestamp: the same measure of the instant, and the zone."""
    measure = model.values[node.name] if isinstance(node, Ref) else None
    if not isinstance(measure, Measure) or measure.aggregate.fn not in ("min", "max", "first", "last"):
        return None
    [value] = measure.aggregate.args
    if not isinstance(value, Call) or value.fn != "to_zone" or measure.empty != NULL:
        return None
    instant, zone = value.args
    return replace(measure, aggregate=replace(measure.aggregate, args=(instant,))), zone


def _uncut(end: Expr, unit: str) -> Expr:
    """A difference cuts both of its ends to its unit first."""
    return end.args[0] if isinstance(end, Call) and (end.fn, end.option) == ("date_trunc", unit) else end
