"""Resolves joins, and refuses a set of them that leaves a route open to doubt."""

from __future__ import annotations

from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise

from msgspec.structs import replace

from grainwise.catalog.graph import Graph, Link, second_route
from grainwise.model.elements import Column, DataObject, Field, PerRow, SemanticModel, is_local
from grainwise.model.schema import AsOf, JoinSpec
from grainwise.model.scope import Scope
from grainwise.problems import Error, Problem, unknown
from grainwise.sql.nodes import DATED, NUMERIC, find

_USE_A_ROLE = "Mark one join 'secondary: true' with a 'pathName', and name it in a dimension's 'via' and 'pathName'."


def resolve_joins(scope: Scope) -> None:
    model = scope.model
    for owner in model.objects.values():
        if nested := owner.spec.nested_in:
            with scope.report.at("dataObjects", owner.name, "nestedIn"):
                scope.object(nested.data_object, "UNKNOWN_DATA_OBJECT", "dataObject")
                owner.links.append(Link(owner.name, nested.data_object, "nested"))
        for index, spec in enumerate(owner.spec.joins):
            with scope.report.at("dataObjects", owner.name, "joins", index):
                owner.links.append(_link(scope, owner, spec))
        model.links += owner.links
    model.graph = Graph(link for link in model.links if not link.secondary)
    if _check_acyclic(scope):
        for owner in model.objects.values():
            _check_single_routes(scope, owner)


def _link(scope: Scope, owner: DataObject, spec: JoinSpec) -> Link:
    target = scope.object(spec.join_to, "UNKNOWN_JOIN_TARGET", "joinTo")
    problems = []
    for side, key, names in ((owner, "columnsFrom", spec.columns_from), (target, "columnsTo", spec.columns_to)):
        written = scope.written("dataObjects", side.name, "columns")
        if not names and not (spec.as_of and not spec.columns_from and not spec.columns_to):
            problems.append(Problem("EMPTY_JOIN_COLUMNS", f"{key!r} needs at least one column.", (key,)))
        problems += [
            unknown("UNKNOWN_JOIN_COLUMN", f"column of {side.name!r}", name, written, (key, index))
            for index, name in enumerate(names)
            if name not in written
        ]
    if spec.columns_from and spec.columns_to and len(spec.columns_from) != len(spec.columns_to):
        message = "'columnsFrom' and 'columnsTo' are compared in pairs, so they must be equally long."
        problems.append(Problem("JOIN_COLUMN_COUNT_MISMATCH", message, ("columnsTo",)))
    if spec.as_of:
        problems += _as_of_faults(scope, owner, target, spec, spec.as_of)
    if spec.secondary and not spec.path_name:
        problems.append(Problem("SECONDARY_JOIN_MISSING_PATH_NAME", "A secondary join needs a 'pathName'."))
    nested = target.spec.nested_in
    if nested and nested.data_object != owner.name:
        message = f"{target.name!r} is nested in {nested.data_object!r}, so nothing else can join to it."
        problems.append(Problem("INVALID_NESTED_SOURCE", message, ("joinTo",)))
    # A nested object's declared join to its parent serves only the view that flattens it.
    secondary = spec.secondary or _is_nested_in(owner, target) or _is_nested_in(target, owner)
    others = [link for link in owner.links if link.target == target.name and link.kind != "nested"]
    if spec.path_name and any(link.path_name == spec.path_name for link in others):
        message = f"Another join from {owner.name!r} to {target.name!r} is already named {spec.path_name!r}."
        problems.append(Problem("DUPLICATE_JOIN_PATH_NAME", message, ("pathName",)))
    elif not secondary and any(not link.secondary for link in others):
        message = f"{owner.name!r} has two primary joins to {target.name!r}, and a query could mean either."
        problems.append(Problem("MULTIPATH_JOIN", message, hint=_USE_A_ROLE))
    for problem in problems:
        with scope.report.at("dataObjects", owner.name, "joins", owner.spec.joins.index(spec)):
            raise Error(problem)
    columns = tuple(spec.columns_from), tuple(spec.columns_to)
    link = Link(
        owner.name, target.name, spec.join_type, *columns, spec.required, secondary, spec.path_name, spec.bidirectional
    )
    if not spec.as_of:
        return link
    columns_from = (*link.columns_from, spec.as_of.column)
    columns_to = (*link.columns_to, spec.as_of.from_)
    return replace(link, columns_from=columns_from, columns_to=columns_to, as_of=True, valid_to=spec.as_of.to)


def _as_of_faults(
    scope: Scope, owner: DataObject, target: DataObject, spec: JoinSpec, as_of: AsOf
) -> Iterator[Problem]:
    if spec.join_type != "many-to-one" or target.spec.nested_in:
        yield Problem("INVALID_AS_OF", "An 'asOf' join is many-to-one, and leads to no nested object.", ("asOf",))
    for side, key, name in ((owner, "column", as_of.column), (target, "from", as_of.from_), (target, "to", as_of.to)):
        written = scope.written("dataObjects", side.name, "columns")
        if name and name not in written:
            yield unknown("UNKNOWN_JOIN_COLUMN", f"column of {side.name!r}", name, written, ("asOf", key))


def check_join_columns(scope: Scope) -> None:
    """Needs the columns resolved."""
    model = scope.model
    for link in model.links:
        for name, names in ((link.source, link.columns_from), (link.target, link.target_columns)):
            for column in filter(None, map(model.objects[name].columns.get, names)):
                if column.spec.is_stored or is_local(column.expr, name):
                    continue
                if why := _why_no_key(model, link, names, column):
                    message = f"{column.name!r} {why}, so it cannot be a join key."
                    scope.report.error("CROSS_OBJECT_JOIN_KEY", message, ("dataObjects", name, "columns", column.name))
        if link.as_of:
            _check_as_of_types(scope, link)


def _why_no_key(model: SemanticModel, link: Link, names: tuple[str, ...], column: Column) -> str | None:
    """A many-to-one join may start from a parent's column, if joins on plain columns lead to that parent."""
    if names is not link.columns_from or link.kind != "many-to-one" or find(PerRow, column.expr):
        return "reads beyond its own row"
    for field in find(Field, column.expr):
        for start, end in pairwise((link.source, *(hop.object for hop in field.place))):
            routes = model.graph.reached(start).get(end)
            if not routes:
                return f"reads {end!r}, which is no parent of {start!r}"
            if any(step.link in model.joins_from_parents for step in routes[0]):
                return f"reads {end!r} through a join whose own key is on a parent"
    return None


def _check_as_of_types(scope: Scope, link: Link) -> None:
    objects = scope.model.objects
    sides = (link.source, link.columns_from[-1]), (link.target, link.columns_to[-1]), (link.target, link.valid_to)
    types = {
        f"{owner}.{name}": objects[owner].columns[name].expr.type
        for owner, name in sides
        if name in objects[owner].columns
    }
    ends = set(list(types.values())[1:])
    if not ((DATED.issuperset(types.values()) and len(ends) < 2) or NUMERIC.issuperset(types.values())):
        found = ", ".join(f"{label} is {kind}" for label, kind in types.items())
        message = f"'asOf' compares dates or numbers, with 'from' and 'to' of one type, but {found}."
        joins = objects[link.source].spec.joins
        index = next(n for n, j in enumerate(joins) if (j.join_to, j.path_name) == (link.target, link.path_name))
        keys = ("dataObjects", link.source, "joins", index, "asOf")
        scope.report.error("INVALID_AS_OF", message, keys, "Give each column its abstractType.")


def _is_nested_in(child: DataObject, parent: DataObject) -> bool:
    return child.spec.nested_in is not None and child.spec.nested_in.data_object == parent.name


def _check_acyclic(scope: Scope) -> bool:
    order: TopologicalSorter[str] = TopologicalSorter()
    for link in scope.model.graph.links:
        order.add(link.target, link.source)
    try:
        order.prepare()
    except CycleError as error:
        loop = error.args[1]
        nesting = all(scope.model.objects[name].spec.nested_in for name in loop)
        code, key = ("INVALID_NESTED_SOURCE", "nestedIn") if nesting else ("CYCLIC_JOIN", "joins")
        message = f"These joins form a loop: {' -> '.join(loop)}."
        scope.report.error(code, message, ("dataObjects", loop[0], key), None if nesting else _USE_A_ROLE)
        return False
    return True


def _check_single_routes(scope: Scope, owner: DataObject) -> None:
    """Refuse two routes that part at `owner` and meet again, unless it also joins the meeting place itself."""
    objects = scope.model.objects

    def parents(name: str) -> list[str]:
        targets = [link.target for link in objects[name].links if not link.secondary]
        return sorted(targets) if name == owner.name else targets

    if len(parents(owner.name)) > 1 and (routes := second_route(owner.name, parents)):
        ways = " and ".join(" -> ".join(route) for route in routes)
        message = f"{owner.name!r} reaches {routes[0][-1]!r} in two ways: {ways}."
        scope.report.error("MULTIPATH_JOIN", message, ("dataObjects", owner.name, "joins"), _USE_A_ROLE)
