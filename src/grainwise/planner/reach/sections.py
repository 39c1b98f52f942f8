"""Splits a result into sections by what each value reaches, and refuses what has no honest answer."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from grainwise.catalog.graph import spell
from grainwise.model.elements import Condition, Measure, Value, objects_read
from grainwise.planner.lower.blocks import Blocks
from grainwise.planner.plan import Dim, Grain
from grainwise.planner.reach.routes import Router
from grainwise.planner.resolve.level_of_detail import keeps_dim, keeps_filter
from grainwise.planner.resolve.request import Request
from grainwise.problems import Error, Problem, listed, warning
from grainwise.sql.nodes import Expr


class _Use(NamedTuple):
    """What a query does with a field, in the words of a refusal."""

    code: str
    verb: str
    lifted_by: str


_GROUPING = _Use("UNREACHABLE_REQUIRED_OBJECT", "split", "'grain'")
_FILTERING = _Use("UNREACHABLE_FILTER_OBJECT", "filtered", "'filterContext'")


class Layout(Struct):
    """The values of each section, by its grain."""

    sections: dict[Grain, list[Value]]
    unfiltered: dict[str, list[str]]
    """For each value, the filters that do not reach it."""
    warnings: list[Problem]


def lay_out(request: Request, router: Router) -> Layout:
    """Decides which values each section shows. Revenue goes by Category, and Paid, which cannot, in a total row."""
    layout = Layout({}, {}, [])
    values = request.values
    measures = list({measure: None for value in values for measure in value.measures})
    for note in [note for measure in measures for note in measure.notes]:
        if note.severity == "error":
            raise Error(note)
        if not (note.code == "FAN_TRAP_RISK" and request.query.allow_fan_out):
            layout.warnings.append(note)
    if request.where:
        _check_filters(request, router, values, layout)
    homes = [router[name] for name in {measure.home: None for measure in measures}]
    barred: dict[Value, set[Dim]] = {}
    if unreached := [dim for dim in request.dims for home in homes if not home.bind_dim(dim)]:
        missed, barred = _out_of_reach(request, router, measures, dict.fromkeys(unreached))
        for level in request.levels:
            _place(request, layout, level, missed, barred)
    else:
        layout.sections = dict.fromkeys(request.levels, values)
    if barred or any(home.goes_down for home in homes):
        _warn_of_groups(request, router, barred, layout)
    return layout


def _out_of_reach(
    request: Request, router: Router, measures: list[Measure], dims: Iterable[Dim]
) -> tuple[dict[Value, set[Dim]], dict[Value, set[Dim]]]:
    """Two sets of dimensions for each value: those that none of its measures reaches, and those that bar it.

    A dimension bars a value that should be split by it and cannot be: Paid by Category. The value is then shown only
    in the rows for all categories. A total also misses Category, but it lifts it anyway, so it is not barred.
    """
    missed: dict[Value, set[Dim]] = {value: set() for value in request.values}
    barred: dict[Value, set[Dim]] = {value: set() for value in request.values}
    for dim in dims:
        reached = {measure for measure in measures if router[measure.home].bind_dim(dim)}
        if request.selected:
            _require_reached(request, reached, dim.label, dim.expr, _GROUPING)
        for value in request.values:
            if _fails_to_reach(value, reached, partial(keeps_dim, dim=dim), dim.label, _GROUPING):
                barred[value].add(dim)
            if value.measures and reached.isdisjoint(value.measures):
                missed[value].add(dim)
    return missed, barred


def plan_warnings(request: Request, blocks: Blocks) -> Iterator[Problem]:
    """The warnings that only the finished plan can give."""
    for (home, target), route in blocks.router.chosen.items():
        message = f"Several facts lead from {home!r} to {target!r}. This query's own is followed: {spell(route)}."
        yield warning("JOIN_PATH_ASSUMED", message, "A dimension with 'via' names another.")
    for home, labels in blocks.unapplied.items():
        if all(measure.home != home for value in request.values for measure in value.measures):
            yield from (_partial_filter(request, label, f"the rows of {home!r}") for label in sorted(labels))
    if request.as_of and not blocks.read_as_of:
        message = "'asOf' has no effect: it is for a cumulative metric whose date the query does not select."
        yield warning("CUMULATIVE_CONSTRAINT_VIOLATED", message)


def _partial_filter(request: Request, label: str, missed: str, **context: object) -> Problem:
    """The warning that a filter misses something. Raises it as an error unless the query allows that."""
    message = f"The filter on {label!r} does not apply to {missed}, which cannot reach it."
    if request.query.allow_partial_filters:
        return warning("FILTER_NOT_APPLIED", message, None, (), field=label, **context)
    hint = (
        f"To leave that unfiltered, set 'allowPartialFilters: true' in the query, or give the measure a "
        f"'filterContext' that excludes {label!r}. In SQL, put FILTER (WHERE ...) on the measures that it is for."
    )
    raise Error(Problem("FILTER_NOT_APPLIED", message, hint=hint, context={"field": label, **context}))


def _place(
    request: Request, layout: Layout, level: Grain, missed: dict[Value, set[Dim]], barred: dict[Value, set[Dim]]
) -> None:
    """Puts each value in a section, for one level of subtotals: at that level, less the dimensions that bar it."""

    def without(dims: set[Dim]) -> Grain:
        return tuple([dim for dim in level if dim not in dims]) if dims else level

    own = {value: without(missed[value] | barred[value]) for value in request.selected}
    grains = set(own.values()) or {level}
    if not own:
        layout.sections.setdefault(level, [])
    placed = set() if own else {level}
    for value in missed:
        # A grand total has no row to call its own by category, and needs none if another measure has such rows.
        widest = without(barred[value])
        grain = widest if widest in grains or value not in own else own[value]
        if value in own:
            placed.add(grain)
        elif grain not in placed:
            dims = listed(dim.label for dim in level if dim in barred[value]) or "these rows"
            message = f"{value.name!r} is not split by {dims}, so it cannot filter or sort them."
            raise Error.of("UNREACHABLE_REQUIRED_OBJECT", message)
        if value not in (section := layout.sections.setdefault(grain, [])):
            section.append(value)


def _check_filters(request: Request, router: Router, values: list[Value], layout: Layout) -> None:
    """Refuses a filter that some value cannot reach, or notes it in `layout` if the query allows that."""
    measures = {measure for value in values for measure in value.measures}
    for condition in request.where:
        reached = {measure for measure in measures if router.applies(measure, condition.expr)}
        if request.selected:
            _require_reached(request, reached, condition.label, condition.expr, _FILTERING)

        def kept(measure: Measure, condition: Condition = condition) -> bool:
            return keeps_filter(request.model, measure, condition)

        if names := [
            value.name for value in values if _fails_to_reach(value, reached, kept, condition.label, _FILTERING)
        ]:
            layout.warnings.append(_partial_filter(request, condition.label, listed(names), measures=names))
            for name in names:
                layout.unfiltered.setdefault(name, []).append(condition.label)


def _fails_to_reach(
    value: Value, reached: set[Measure], kept: Callable[[Measure], bool], label: str, use: _Use
) -> bool:
    """Whether a field that should bear on `value` cannot. It must bear on all of a metric's inputs, or none."""
    if reached.issuperset(value.measures):
        return False
    inside, outside = ([m.name for m in value.measures if (m in reached) == side and kept(m)] for side in (True, False))
    if inside and outside:
        message = f"{value.name!r} would compare unlike things: {label!r} applies to {listed(inside)}"
        message += f" but not to {listed(outside)}."
        hint = f"Leave {label!r} out, select those measures separately, "
        hint += f"or lift it from {listed(outside)} with {use.lifted_by}."
        raise Error.of(use.code, message, hint)
    return bool(outside)


def _require_reached(request: Request, reached: set[Measure], label: str, expr: Expr, use: _Use) -> None:
    """Refuses a field that none of the selected measures reaches."""
    selected = [measure for value in request.selected for measure in value.measures]
    if not selected or not reached.isdisjoint(selected):
        return
    home = selected[0].home
    graph = request.graph
    target = next((name for name in objects_read(expr) if not graph.routes(home, name)), objects_read(expr)[0])
    names = listed(value.name for value in request.selected)
    message = f"{names} cannot be {use.verb} by {label!r}: {home!r} does not reach {target!r}."
    raise Error(Problem(use.code, message, hint=_fix(request, home, target), context={"field": label}))


def _fix(request: Request, home: str, target: str) -> str:
    """The hint for a `home` that does not reach `target`: which join to choose, add or make bidirectional."""
    for link in request.model.links:
        if link.secondary and target in request.graph.reached(link.target) and request.graph.routes(home, link.source):
            return f"Choose the join {link.path_name!r} from {link.source!r} to {link.target!r} in 'usePathNames'."
    routes = request.graph.reached(home, "any").get(target)
    if not routes:
        return f"Add a join that leads from {home!r} to {target!r}."
    turn = next(
        (step for i, step in enumerate(routes[0]) if not step.to_one and any(s.forward for s in routes[0][:i])),
        routes[0][-1],
    )
    fitting = [m.name for m in request.model.measures if target in request.graph.reached(m.home)][:3]
    instead = f"Use a measure that reaches it, such as {listed(fitting, 'or')}. " if fitting else ""
    return (
        f"{instead}The route {spell(routes[0])} goes up and then down: if that is meant, "
        f"set 'bidirectional: true' on the join from {turn.link.source!r} to {turn.link.target!r}."
    )


def _warn_of_groups(request: Request, router: Router, barred: dict[Value, set[Dim]], layout: Layout) -> None:
    """Warns of each dimension that does not split a value, or whose groups overlap and so do not add up."""
    for dim in request.dims:
        if names := [value.name for value in request.selected if dim in barred.get(value, ())]:
            brief = f"{listed(names)} cannot be split by {dim.label!r}"
            message = f"{brief}: see the rows for all of it, where '_g_{dim.label}' is 1."
            problem = warning("DIMENSION_NOT_APPLIED", message, field=dim.label, measures=names)
            layout.warnings.append(replace(problem, brief=f"{brief}."))

        def overlaps(measure: Measure, dim: Dim = dim) -> bool:
            home = router[measure.home]
            group = home.bind_dim(dim) if home.goes_down else None
            if not group or home.is_up(group) or measure.spec.allow_fan_out:
                return False
            return measure.aggregate.fn in ("sum", "count") and keeps_dim(measure, dim)

        if names := [value.name for value in request.selected if any(map(overlaps, value.measures))]:
            message = f"A row behind {listed(names)} counts once in each {dim.label!r} it has, so these groups overlap."
            hint = "Do not add them up: ask without that dimension, or with 'grouping: rollup', for the total."
            layout.warnings.append(warning("FAN_TRAP_RISK", message, hint, field=dim.label, measures=names))
