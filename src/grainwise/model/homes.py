"""Finds the home of a measure whose formula reads several objects, and how the others are read from there."""

from __future__ import annotations

from grainwise.catalog.graph import Graph
from grainwise.model.elements import Field, SemanticModel, objects_read
from grainwise.model.schema import MeasureSpec
from grainwise.model.scope import Scope
from grainwise.model.sums_per_key import SumsPerKey
from grainwise.problems import Error, Problem, listed, warning
from grainwise.sql.nodes import NULL, Call, Expr, Lit, find, results_of

DELEGATED = ("measure", "agg", "aggregate")
"""The aggregations that leave the work to a metric view of the engine's."""


def find_home(
    scope: Scope, name: str, spec: MeasureSpec, args: tuple[Expr, ...], order: Expr | None
) -> tuple[str, tuple[Expr, ...], tuple[Problem, ...]]:
    """The home, the arguments as read from it, and what a query must be told about that."""
    model = scope.model
    read = objects_read(*args, *([order] if order else []))
    if spec.anchor:
        scope.object(spec.anchor, "INVALID_ANCHOR_DATA_OBJECT", "anchor")
    if not read:
        if not spec.anchor and not (spec.aggregation in DELEGATED and len(model.objects) == 1):
            raise Error.of("MEASURE_PARSE_ERROR", "This measure reads no column, so name its rows in 'anchor'.")
        return spec.anchor or next(iter(model.objects)), args, ()
    if read == [spec.anchor or read[0]]:
        return read[0], args, ()
    if not spec.anchor and (lowest := _lowest(model, read)):
        return lowest, args, _repeated_amount(name, spec, args, lowest)

    shared = [spec.anchor] if spec.anchor else sorted(set.intersection(*(_parents(model, fact) for fact in read)))
    if len(shared) != 1:
        message = f"{name!r} reads {listed(read)}, and none of them reaches the others."
        hint = f"Set its 'anchor' to the object whose rows it runs over: {listed([*read, *shared], 'or')}."
        return read[0], args, (Problem("ANCHOR_REQUIRED_AMBIGUOUS_KEY", message, hint=hint),)
    home = shared[0]
    sums = SumsPerKey(model, home, args)
    summed = tuple(map(sums.read, args))
    if unsummable := [*sums.unsummable, *(field for field in find(Field, order or NULL) if sums.is_apart(field))]:
        column = _label(model, unsummable[0])
        fact = unsummable[0].place[0].object
        message = f"{name!r} runs over {home!r}, which has many rows of {fact!r}. {column} is no amount to add up."
        hint = f"Set its 'anchor' to {fact!r}, or write a measure on each object and combine them in a metric."
        hint += " If the column is an amount, give it 'numClass: additive'; if a rate, 'numClass: non-additive'."
        return home, args, (Problem("NOT_AN_AMOUNT", message, hint=hint),)
    if sums.two_ways:
        column = _label(model, sums.two_ways[0])
        fact = sums.two_ways[0].place[0].object
        message = f"{name!r} could mean each row's {column}, or its sum for each {home!r}, and the two differ."
        hint = f"For each row, move that part to a computed column of {fact!r}. For the sum, write a metric over a"
        hint += f" measure of {column}, and 'reaggregate' it per {home!r}."
        return home, args, (Problem("NOT_AN_AMOUNT", message, hint=hint),)
    if not spec.anchor:
        message = f"{name!r} has no anchor, so {listed(read)} are each summed per row of {home!r} first."
        hint = f"Set 'anchor: {home}' if that is meant."
        scope.report.warn("CONFORMED_GRAIN_ASSUMED", message, ("measures", name), hint)
    return home, summed, ()


def _lowest(model: SemanticModel, objects: list[str]) -> str | None:
    def among(graph: Graph) -> str | None:
        return next((name for name in objects if graph.reached(name).keys() >= set(objects)), None)

    return among(model.graph) or among(Graph(model.links))


def _parents(model: SemanticModel, name: str) -> set[str]:
    return {link.target for link in model.objects[name].links if not link.secondary}


def _repeated_amount(name: str, spec: MeasureSpec, args: tuple[Expr, ...], home: str) -> tuple[Problem, ...]:
    """A line's quantity times its product's price is the line's. Its amount plus its order's fee repeats the fee."""
    if spec.aggregation != "sum" or spec.allow_fan_out or not (parents := _added_whole(args[0], home)):
        return ()
    message = f"{name!r} adds an amount of {listed(parents)} once for each row of {home!r}."
    hint = "Sum it in a measure of its own, and add the two in a metric. If it is meant, set allowFanOut."
    return (warning("FAN_TRAP_RISK", message, hint, measures=[name]),)


def _added_whole(value: Expr, home: str) -> list[str]:
    """The other objects whose amounts `value` takes as they are, scaled by no number of the home's."""
    read = objects_read(value)
    if home not in read:
        return read
    if not isinstance(value, Call):
        return []
    if value.fn in ("+", "-", "negate", "widen", "cast", "round"):
        terms = list(value.args)
    elif value.fn == "case":
        terms = list(results_of(value))
    elif value.fn == "coalesce":
        terms = [value.args[0]]
    elif value.fn in ("*", "/") and any(isinstance(arg, Lit) for arg in value.args):
        terms = list(value.args)
    elif value.fn in ("*", "/") and len(own := [arg for arg in value.args if home in objects_read(arg)]) == 1:
        # The other factor is a parent's rate, which scales whatever this one adds.
        terms = own
    else:
        return []
    return list({name: None for term in terms for name in _added_whole(term, home)})


def _label(model: SemanticModel, field: Field) -> str:
    owner = model.objects[field.place[-1].object]
    names = (name for name, spec in owner.spec.columns.items() if (spec.code or name) == field.code)
    return f"{owner.name}.{next(names, field.code)}"
