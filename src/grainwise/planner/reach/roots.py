"""Gives a query a root, in a model whose joins say which way they lead, as Cube's do.

The root is the object that leads to all that the query reads by the fewest joins, and only rows related to one of its
rows count. If visits lead to vets, then the count of vets beside the count of visits is of the vets who had a visit.
"""

from __future__ import annotations

from collections.abc import Iterator

from msgspec.structs import replace

from grainwise.catalog.graph import Graph, Link
from grainwise.model.elements import Condition, Field, Measure, SemanticModel, Value, values_read
from grainwise.planner.resolve.request import Request
from grainwise.problems import Error, listed
from grainwise.sql.nodes import NULL, Expr, find, test

Path = tuple[str, ...]
"""Objects that a query must join, each from the one before."""
Edges = dict[str, dict[str, Link]]


def rooted(request: Request) -> Request:
    """The request with only the joins of its root's tree, and only the rows under that root."""
    model = request.model
    edges = model.derived(_edges, lambda: _edges(model))
    if not edges:
        return request
    paths = list(dict.fromkeys(_paths(request)))
    trees = {path[0]: tree for path in paths if (tree := _tree(edges, path[0], paths)) is not None}
    if paths and not trees:
        objects = listed(dict.fromkeys(path[-1] for path in paths))
        hint = "Ask for them in separate queries, or through a view that joins them."
        raise Error.of("UNREACHABLE_REQUIRED_OBJECT", f"None of {objects} leads to all the others.", hint)
    root = min(trees, key=lambda name: len(trees[name]), default=None)
    if root is None or not trees[root]:
        return request
    request.root = root
    links = tuple(trees[root].values())
    # Two children of the root describe each other, through it.
    request.graph = Graph(replace(link, bidirectional=True, secondary=False, path_name=None) for link in links)
    homes = {measure.home for value in request.values for measure in value.measures}
    if homes != {root}:
        key = model.key(root)
        if not key:
            raise Error.of("FANOUT_ERROR", f"{root!r} is the root of this query, and has no primary key.")
        exists = test("is_not_null", model.objects[root].columns[key[0]].expr)
        request.where.append(Condition(exists, f"the rows of {root}"))
    return request


def _edges(model: SemanticModel) -> Edges:
    """For each object, those that it leads to, each with the join."""
    edges: Edges = {}
    for owner in model.objects.values():
        joins = (link for link in owner.links if link.kind != "nested")
        for spec, link in zip(owner.spec.joins, joins, strict=False):
            if spec.leads in ("forward", "both"):
                edges.setdefault(link.source, {})[link.target] = link
            if spec.leads in ("back", "both"):
                edges.setdefault(link.target, {})[link.source] = link
    return edges


def _paths(request: Request) -> Iterator[Path]:
    """What the query reads, in the order that settles a tie between roots: values first, dates last."""
    model = request.model
    for value in request.selected:
        yield from _value_paths(model, value)
    fields = [(dim.name, dim.expr) for dim in request.dims if not dim.grain]
    fields += [field for condition in request.where for field in condition.fields or (("", condition.expr),)]
    fields += [(dim.name, dim.expr) for dim in request.dims if dim.grain]
    for name, expr in fields:
        dimension = model.dimensions.get(name)
        if dimension and dimension.spec.join_path:
            yield tuple(dimension.spec.join_path)
        yield from _read(expr)
    for value in request.values:
        yield from _value_paths(model, value)


def _value_paths(model: SemanticModel, value: Value) -> Iterator[Path]:
    """The objects that a value reads, and the paths that it declares."""
    if value.spec.join_path:
        yield tuple(value.spec.join_path)
    if isinstance(value, Measure):
        yield (value.home,)
        yield from _read(value.aggregate.call(), *value.filters)
        return
    for each in values_read(model, value.input or NULL):
        yield from _value_paths(model, each)


def _read(*exprs: Expr) -> Iterator[Path]:
    return ((hop.object,) for field in find(Field, *exprs) for hop in field.place)


def _tree(edges: Edges, root: str, paths: list[Path]) -> dict[str, Link] | None:
    """The join that leads to each object from `root`. None if some object is out of its reach."""
    if any(len(path) > 1 for path in paths) and all(path[0] != root for path in paths if len(path) > 1):
        return None
    joined: dict[str, Link] = {}
    for path in sorted(paths, key=lambda path: len(path) == 1):
        start = root
        for name in path:
            if name != root and name not in joined:
                steps = _shortest(edges, start, name)
                if steps is None:
                    return None
                joined |= {end: link for end, link in steps.items() if end != root and end not in joined}
            start = name
    return joined


def _shortest(edges: Edges, start: str, end: str) -> dict[str, Link] | None:
    """The objects on the shortest way from `start` to `end`, each with the join that leads to it."""
    ways: dict[str, dict[str, Link]] = {start: {}}
    queue = [start]
    for name in queue:
        for other, link in edges.get(name, {}).items():
            if other not in ways:
                ways[other] = {**ways[name], other: link}
                queue.append(other)
    return ways.get(end)
