"""Suggests the roll-ups that would answer some queries."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

from grainwise.model.elements import Measure, Metric, SemanticModel, Value, objects_read, values_read
from grainwise.planner.reach.aliases import Aliases
from grainwise.planner.reach.routes import Router
from grainwise.planner.resolve.request import Request, dim_of
from grainwise.planner.time.periods import base_date, goes_by
from grainwise.sql.dates import Calendar
from grainwise.sql.nodes import DATED, Expr

Wish = tuple[str, frozenset[tuple[str, str]]]
"""A home, and its dimensions, each with a grain or ""."""


def suggest(requests: Iterable[Request]) -> dict[str, dict[str, Any]]:
    """Roll-ups as a model declares them: one for each home and set of dimensions, unless a finer one serves too."""
    wishes: dict[Wish, dict[str, None]] = {}
    for request in requests:
        values = list(_with_inputs(request.model, request.values))
        for measure in (value for value in values if isinstance(value, Measure)):
            dims = _dimensions(request, measure, values)
            if dims is not None:
                wishes.setdefault((measure.home, dims), {})[measure.name] = None
    for wish in sorted(wishes, key=lambda wish: len(wish[1])):
        if finer := next((other for other in wishes if other != wish and _serves(other, wish)), None):
            wishes[finer] |= wishes.pop(wish)
    names = Aliases()
    found = {}
    for (home, dims), measures in wishes.items():
        name = names.fresh(f"{home} by {' '.join(sorted(name for name, _ in dims))}" if dims else f"{home} total")
        spelt = sorted(f"{name}:{grain}" if grain else name for name, grain in dims)
        found[name] = {"dimensions": spelt, "measures": list(measures)}
    return found


def _with_inputs(model: SemanticModel, values: Iterable[Value]) -> Iterator[Value]:
    for value in values:
        yield value
        if isinstance(value, Metric):
            yield from _with_inputs(model, values_read(model, *value.exprs))


def _dimensions(request: Request, measure: Measure, values: list[Value]) -> frozenset[tuple[str, str]] | None:
    """What the measure's rows must be grouped by; None if no roll-up of them would do."""
    model = request.model
    router = Router(model, model.graph, (), ())
    named = [text for value in values if isinstance(value, Metric) for text in value.spec.per]
    named += measure.spec.grain.include if measure.spec.grain else []
    reads = [
        (d.name, d.expr) for dim in (*request.dims, *(dim_of(model, t) for t in named)) for d in dim.members or [dim]
    ]
    reads += [(name, c.expr) for c in (*request.where, *measure.included) for name, _ in c.fields]
    by_field: dict[Expr, tuple[str, list[Expr]]] = {}
    for name, expr in reads:
        if not router.is_above(measure.home, expr):
            if router.graph.routes(measure.home, objects_read(expr)[0]):
                return None
        elif (dimension := model.dimensions.get(name)) is None:
            return None
        else:
            by_field.setdefault(dimension.source, (name, []))[1].append(expr)
    return frozenset((name, _grain(source, exprs)) for source, (name, exprs) in by_field.items())


def _grain(source: Expr, exprs: list[Expr]) -> str:
    """The time grain at which to store a date that `exprs` read.

    Months serve most questions about time, and are few.
    """
    if source.type not in DATED:
        return ""
    return next((g for g in ("month", "day") if all(goes_by(expr, base_date(source), g) for expr in exprs)), "second")


def _serves(finer: Wish, wish: Wish) -> bool:
    """Whether a roll-up for `finer` can answer `wish` too."""
    grains = dict(finer[1])
    nested = (name in grains and (not grain or Calendar().nests(grains[name], grain)) for name, grain in wish[1])
    return finer[0] == wish[0] and all(nested)
