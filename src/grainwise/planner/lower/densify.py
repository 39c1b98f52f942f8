"""Groups that no fact need have: filled periods, the members of a dimension, and combinations that do not occur."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import islice, product

from msgspec.structs import replace

from grainwise import limits
from grainwise.model.elements import Condition, Field, Hop, Place, Shared, objects_read
from grainwise.planner.lower.blocks import Blocks
from grainwise.planner.plan import Axis, Block, Days, Dim, Frame, Grain, Product, Regroup, Rows, Slice, key
from grainwise.planner.resolve.request import Request
from grainwise.planner.time.periods import as_day, base_date, bounds, date_dims, date_filters, seen_at
from grainwise.problems import Error, listed
from grainwise.sql.dates import add
from grainwise.sql.nodes import Call, Expr, all_of, find, rewrite
from grainwise.sql.operators import fn_named


def filled(request: Request, blocks: Blocks, grain: Grain, rows: tuple[Rows, ...]) -> tuple[Rows, ...]:
    """`rows`, and every period in range for each of their series, if the query asks for `fill`."""
    dim = request.fill
    if dim is None or dim not in grain or not rows:
        return rows
    date = base_date(request.model.dimensions[dim.name].source)
    frame = Frame(grain, rows)
    filters = [condition.expr for condition in date_filters(request.where, date)]
    first, last = bounds(all_of(filters), date)

    def end(fn: str) -> Expr:
        return as_day(blocks.regrouped((), frame, Call(fn_named(fn), (key(dim),), dim.expr.type), f"{fn} {dim.label}"))

    if last is None:
        is_own = dim.grain in request.model.grains
        last = end("max") if is_own else add(add(end("max"), 1, str(dim.grain)), -1, "day")
    days = Days(first or end("min"), last, date.type)
    times = date_dims(grain, date)
    groups, where = (
        tuple(seen_at(e, date, days.point) for e in exprs) for exprs in ([d.expr for d in times.values()], filters)
    )
    series = tuple(other for other in grain if other not in times)
    periods = Axis(tuple(times), days, groups, where)
    return (*rows, Product(grain, (periods, Regroup(series, frame)) if series else (periods,)))


def members(blocks: Blocks, name: str, grain: Grain, where: Iterable[Condition]) -> Block:
    """The groups of an object's own rows, used or not. Only a filter on it or its parents removes one."""
    own = tuple(condition for condition in where if blocks.router.is_above(name, condition.expr))
    return blocks.block(name, Slice(grain, grain, own))


def owners(blocks: Blocks, dims: Iterable[Dim]) -> list[str]:
    """The objects that the dimensions are on, less those that another of them leads up to."""
    read = objects_read(*(dim.expr for dim in dims))
    graph = blocks.router.graph
    lowest: list[str] = []
    for name in sorted(read, key=lambda name: -len(graph.reached(name))):
        if not any(name in graph.reached(other) for other in lowest):
            lowest.append(name)
    return sorted(lowest, key=read.index)


def combinations(blocks: Blocks, grain: Grain, where: tuple[Condition, ...]) -> Product:
    """Every combination of the dimensions' values."""
    parts = []
    for dim in grain:
        each = tuple(members(blocks, name, (dim,), where) for name in owners(blocks, [dim]))
        places = {field.place for field in find(Field, dim.expr)}
        if len(places) == 1 and len(role := places.pop()) > 1:
            each = (_role_members(blocks, dim, role, where),)
        parts.append(each[0] if len(each) == 1 else Regroup((dim,), Frame((dim,), each)))
    return Product(grain, tuple(parts))


def _role_members(blocks: Blocks, dim: Dim, role: Place, where: tuple[Condition, ...]) -> Block:
    """The values of a dimension that is read through a role, such as the ship-to country.

    A role has all the values of its table, whether any row uses them in that role or not.
    """
    name = role[-1].object

    def own(node: Expr) -> Expr | None:
        return replace(node, place=(Hop(name),)) if isinstance(node, Field) else None

    on_role = [c for c in where if not c.static and all(field.place == role for field in find(Field, c.expr))]
    static = [c for c in where if c.static and blocks.router.is_above(name, c.expr)]
    filters = (*(replace(condition, expr=rewrite(condition.expr, own)) for condition in on_role), *static)
    return blocks.block(name, Slice((dim,), (replace(dim, expr=rewrite(dim.expr, own), members=()),), filters))


def linking_facts(request: Request, blocks: Blocks, grain: Grain) -> list[str]:
    """The objects whose rows relate the dimensions of `grain` to one another.

    With no measure to decide, the rows are those of the facts nearest below the fields.
    """
    router = blocks.router
    shared = find(Shared, *(dim.expr for dim in grain))
    plain = objects_read(*(dim.expr for dim in grain if not dim.members and not find(Shared, dim.expr)))
    choices = [[*plain, *objects_read(member.expr)] for dim in grain for member in dim.members] or [plain]
    if shared:
        picks = islice(product(*(each.args for each in shared)), limits.PLANNED_VALUES)
        choices = [[*objects, *objects_read(*picked)] for picked in picks for objects in choices]
    facts = list({fact: None for objects in choices for fact in request.graph.facts(objects)})
    facts = [fact for fact in facts if all(map(router[fact].bind_dim, grain))]
    if shared:
        facts = [fact for fact in facts if all(router.is_above(fact, each) for each in shared)] or facts
    if facts:
        for condition in request.where:
            facts = [fact for fact in facts if router[fact].bind(condition.expr)]
            if not facts:
                labels = listed(dim.label for dim in grain)
                raise Error.of("UNREACHABLE_FILTER_OBJECT", f"{labels} cannot be filtered by {condition.label!r}.")
    return facts


def occurring(request: Request, blocks: Blocks, grain: Grain) -> tuple[Rows, ...]:
    """The combinations of some dimensions that the data has."""
    if not grain:
        return ()
    facts = linking_facts(request, blocks, grain)
    if not facts:
        message = f"No data object relates {listed(dim.label for dim in grain)}."
        raise Error.of("UNREACHABLE_REQUIRED_OBJECT", message, "Select a measure whose rows reach them all.")
    part = Slice(grain, grain, request.conditions)
    shared = find(Shared, *(dim.expr for dim in grain))
    # With no measure to pick one of an order's two dates, both occur.
    found = (
        blocks.block(fact, part, uses)
        for fact in facts
        for uses in product(*([each.members[n] for n in blocks.router[fact].nearest(each)] for each in shared))
    )
    return tuple(dict.fromkeys(found))
