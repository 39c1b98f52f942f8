"""Resolves a query's `where` into conditions, one for each ANDed part."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from grainwise.catalog.graph import Graph, Route, Step, backwards, spell
from grainwise.model.elements import Condition, Field, Place, SemanticModel, moved, objects_read
from grainwise.model.predicates import takes_value
from grainwise.model.query import Filter, FilterGroup, FilterLeaf, Subquery
from grainwise.model.report import Report
from grainwise.planner.plan import Related
from grainwise.planner.reach.join_keys import parent_keys
from grainwise.problems import Error, Keys, unknown
from grainwise.sql.nodes import TRUE, Expr, all_of, any_of, find, test

_EXISTENCE = ("exists", "nonexists")


def where_conditions(model: SemanticModel, graph: Graph, entries: Sequence[Filter], report: Report) -> list[Condition]:
    resolver = _Where(model, graph, report)
    conditions = []
    for index, entry in enumerate(entries):
        for part, keys, negated in _split(entry, ("where", index)):
            fields: list[tuple[str, Expr]] = []
            expr = resolver.condition(part, keys, fields)
            if negated:
                expr = test("not", expr)
            conditions.append(Condition(expr, " or ".join(dict(fields)), tuple(fields)))
    return conditions


def combine(group: FilterGroup, parts: list[Expr]) -> Expr:
    joined = all_of(parts) if group.logic == "and" else any_of(parts)
    return test("not", joined) if group.negated else joined


def leaf_test(model: SemanticModel, subject: Expr, leaf: FilterLeaf, keys: Keys, report: Report) -> Expr:
    """The test that one filter makes of `subject`. A fault goes to `report`, and the test is then TRUE."""
    with report.at(*keys):
        if leaf.op.lower() in _EXISTENCE or leaf.subquery:
            message = "'exists' and 'nonexists' take a 'subquery' and no value, and work only in 'where'."
            raise Error.of("INVALID_FILTER_OPERATOR", message, keys=("op",))
        if "value" not in leaf.model_fields_set and takes_value(leaf.op):
            raise Error.of("INVALID_FILTER_VALUE", f"The filter on {leaf.field!r} needs a 'value'.")
        return model.predicate(subject, leaf.field, leaf.op, leaf.value)
    return TRUE


def _split(entry: Filter, keys: Keys, negated: bool = False) -> Iterator[tuple[Filter, Keys, bool]]:
    """The ANDed parts of a filter, so that each can reach, or be lifted from, a measure on its own.

    Each comes with whether a group around it negates it: not (a or b) is (not a) and (not b).
    """
    if isinstance(entry, FilterGroup):
        inner_negated = negated != entry.negated
        if len(entry.filters) <= 1 or entry.logic == ("or" if inner_negated else "and"):
            for index, inner in enumerate(entry.filters):
                yield from _split(inner, (*keys, "filters", index), inner_negated)
            return
    yield entry, keys, negated


class _Where:
    def __init__(self, model: SemanticModel, graph: Graph, report: Report) -> None:
        self.model = model
        self.graph = graph
        self.report = report

    def condition(
        self, entry: Filter, keys: Keys, fields: list[tuple[str, Expr]], within: tuple[str, str] | None = None
    ) -> Expr:
        """The test for one filter or group. The fields that it names are added to `fields`.

        `within` is the outer object and the target, inside a subquery.
        """
        if isinstance(entry, FilterGroup):
            parts = [
                self.condition(inner, (*keys, "filters", i), fields, within) for i, inner in enumerate(entry.filters)
            ]
            return combine(entry, parts)
        with self.report.at(*keys, "field"):
            subject, column = (
                self.inner_field(entry.field, *within)
                if within
                else self.model.filter_field(entry.field, "UNKNOWN_FILTER_FIELD")
            )
            fields.append((entry.field, column))
            if not (entry.op.lower() in _EXISTENCE and entry.subquery and entry.value is None):
                return leaf_test(self.model, subject, entry, keys, self.report)
            with self.report.at(*keys, "subquery"):
                related = self.related(_owner(column), entry.subquery, (*keys, "subquery"))
                return related if entry.op.lower() == "exists" else test("not", related)
        return TRUE

    def inner_field(self, name: str, outer: str, target: str) -> tuple[Expr, Expr]:
        """A field named inside a subquery on `target`: what is tested, and the column under it."""
        if column := self.model.objects[target].columns.get(name):
            return column.expr, column.expr
        if name not in self.model.dimensions and not self.model.column(name):
            usable = (*self.model.objects[target].columns, *self.model.dimensions)
            raise Error(unknown("UNKNOWN_SUBQUERY_FILTER_COLUMN", f"column of {target!r} or dimension", name, usable))
        subject, source = self.model.filter_field(name, "UNKNOWN_SUBQUERY_FILTER_COLUMN")
        for other in objects_read(subject):
            routes = self.graph.reached(target).get(other)
            if not routes:
                raise Error.of(
                    "UNREACHABLE_SUBQUERY_FILTER_OBJECT", f"{target!r} does not reach {name!r}, on {other!r}."
                )
            if any(step.end == outer for step in routes[0]):
                message = f"{name!r} describes the outer {outer!r}, not the {target!r} that is looked for."
                raise Error.of("SUBQUERY_FILTER_OBJECT_NOT_JOINABLE", message, "Move it out of the subquery.")
        return subject, source

    def related(self, place: Place, subquery: Subquery, keys: Keys) -> Expr:
        """The `exists` test: whether the row at `place` has a related row that passes the subquery's filters."""
        outer = place[-1].object
        target = subquery.data_object
        objects = self.model.objects
        if target not in objects:
            raise Error(unknown("UNKNOWN_SUBQUERY_DATA_OBJECT", "data object", target, objects, ("dataObject",)))
        route = self.route(outer, target, subquery.path_name)
        where = [
            self.condition(inner, (*keys, "filter", i), [], (outer, target)) for i, inner in enumerate(subquery.filter)
        ]
        first = route[0]
        back = backwards(route)
        is_plain = self.model.is_plain(first.link)
        if not is_plain and not first.forward:
            near = far = parent_keys(self.model, first.link)
        elif first.link.kind == "nested" or not is_plain:
            identity = self.model.key(outer)
            if not identity:
                raise Error.of("NESTED_OBJECT_IN_SUBQUERY", f"{outer!r} needs a primaryKey for this test.")
            near = far = objects[outer].stored(identity)
        else:
            near = objects[outer].stored(first.columns[0])
            far = objects[first.end].stored(first.columns[1])
            back = back[:-1]
        return Related(tuple(moved(column, outer, place) for column in near), target, back, far, tuple(where))

    def route(self, outer: str, target: str, path_name: str | None) -> Route:
        """The one route from the object `outer` to a subquery's `target`, up or down."""
        if path_name:
            links = (*self.model.objects[target].links, *self.model.objects[outer].links)
            paths = {
                link.path_name: link
                for link in links
                if link.path_name and {link.source, link.target} == {outer, target}
            }
            if path_name not in paths:
                raise Error(
                    unknown(
                        "UNKNOWN_PATH_NAME", f"join between {outer!r} and {target!r}", path_name, paths, ("pathName",)
                    )
                )
            return (Step.along(paths[path_name], forward=paths[path_name].source != target),)
        routes = self.graph.reached(outer, "any").get(target)
        if not routes or not routes[0]:
            message = f"No join leads from {outer!r} to {'another ' if outer == target else ''}{target!r}."
            raise Error.of("NO_JOIN_PATH_TO_SUBQUERY", message, keys=("dataObject",))
        if len(routes) > 1:
            message = f"{outer!r} is related to {target!r} in two ways: {spell(routes[0])} and {spell(routes[1])}."
            hint = "Put the test on a field of the object in between."
            raise Error.of("AMBIGUOUS_JOIN_PATH", message, hint, ("dataObject",))
        return routes[0]


def _owner(column: Expr) -> Place:
    """The place of the object that a field belongs to."""
    return min((field.place for field in find(Field, column)), key=len)
