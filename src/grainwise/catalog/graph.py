"""The one graph of joins: a model's between its objects, or a catalog's between its tables."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Literal, TypeAlias, TypeVar

from msgspec import Struct

from grainwise.catalog.tables import Catalog, CatalogLink

T = TypeVar("T", bound=Hashable)


class Link(Struct, frozen=True, eq=False):
    """One declared join. `source` is the referencing side."""

    source: str
    target: str
    kind: Literal["many-to-one", "one-to-one", "many-to-many", "nested"]
    columns_from: tuple[str, ...] = ()
    columns_to: tuple[str, ...] = ()
    required: bool = False
    secondary: bool = False
    path_name: str | None = None
    bidirectional: bool = False
    foreign_key: CatalogLink | None = None
    """What it stands for, in the graph of a catalog."""
    as_of: bool = False
    """Whether the last two columns are not equal, but a moment and the start of the target's period that holds it."""
    valid_to: str | None = None
    """The target's column that ends such a period. Without one, the next period's start does."""

    @property
    def target_columns(self) -> tuple[str, ...]:
        """All the columns of the target that the join reads."""
        return (*self.columns_to, self.valid_to) if self.valid_to else self.columns_to


class Step(Struct, frozen=True, cache_hash=True, gc=False):
    """A link followed in one direction."""

    link: Link
    forward: bool
    start: str
    end: str
    to_one: bool

    @staticmethod
    def along(link: Link, forward: bool = True) -> Step:
        start, end = (link.source, link.target) if forward else (link.target, link.source)
        to_one = link.kind == "one-to-one" or (forward and link.kind != "many-to-many")
        return Step(link, forward, start, end, to_one)

    @property
    def columns(self) -> tuple[tuple[str, ...], tuple[str, ...]]:
        """The join columns of `start`, and of `end`."""
        link = self.link
        return (link.columns_from, link.columns_to) if self.forward else (link.columns_to, link.columns_from)

    @property
    def conditions(self) -> list[tuple[str, str, str]]:
        """For people to read: a column of `start`, a comparison, and a column of `end`."""
        link = self.link
        found = [(ours, "=", theirs) for ours, theirs in zip(link.columns_from, link.columns_to, strict=True)]
        if link.as_of:
            moment, _, start = found.pop()
            found.append((moment, ">=", start))
            if link.valid_to:
                found.append((moment, "<", link.valid_to))
        if self.forward:
            return found
        return [(theirs, {"=": "=", ">=": "<=", "<": ">"}[symbol], ours) for ours, symbol, theirs in found]

    @property
    def cardinality(self) -> str:
        """Its link's kind as seen from `start`: "one-to-many" against a many-to-one join."""
        if self.link.kind in ("one-to-one", "many-to-many"):
            return self.link.kind
        return "many-to-one" if self.forward else "one-to-many"

    @property
    def is_carried(self) -> bool:
        """Whether this goes from an element of an array to the row that holds it, which takes no join."""
        return self.forward and self.link.kind == "nested"

    @property
    def required(self) -> bool:
        return self.forward and self.link.required


Route: TypeAlias = tuple[Step, ...]
Path: TypeAlias = tuple[str, ...]
"""The names along a route."""
Allowed: TypeAlias = Literal["up", "declared", "open", "any"]
"""To-one steps; those and many-to-many as declared; those and the joins marked as two-way; every step."""


def is_up(route: Route) -> bool:
    return all(step.to_one for step in route)


def backwards(route: Route) -> Route:
    return tuple(Step.along(step.link, not step.forward) for step in reversed(route))


def spell(route: Route) -> str:
    return " -> ".join([route[0].start, *(step.end for step in route)])


def distances(start: T, neighbours: Callable[[T], Iterable[T]]) -> dict[T, int]:
    """`start` and all that can be reached from it, nearest first, each with its number of steps."""
    found = {start: 0}
    queue = [start]
    for place in queue:
        for other in neighbours(place):
            if other not in found:
                found[other] = found[place] + 1
                queue.append(other)
    return found


def second_route(start: str, parents: Callable[[str], Iterable[str]]) -> tuple[Path, Path] | None:
    """Two routes that part at `start` and meet again, the shorter first. A direct join to that place leaves no doubt.

    >>> joins = {"Line": ["Order", "Supplier"], "Order": ["Country"], "Supplier": ["Country"]}
    >>> second_route("Line", lambda name: joins.get(name, ()))
    (('Line', 'Order', 'Country'), ('Line', 'Supplier', 'Country'))

    A loop counts too: its second route ends at `start`, and its first has no step.
    """
    routes: dict[str, Path] = {name: (start, name) for name in parents(start)}
    queue = list(routes)
    for name in queue:
        for parent in parents(name):
            route = (*routes[name], parent)
            if parent == start:
                return (start,), route
            if parent not in routes:
                routes[parent] = route
                queue.append(parent)
            elif len(routes[parent]) > 2 and routes[parent][1] != route[1]:
                return routes[parent], route
    return None


def links_of(catalog: Catalog) -> list[Link]:
    links = []
    for key in catalog.links:
        is_unique = any(set(own.columns) <= set(key.columns) for own in catalog.tables[key.table].keys)
        kind: Literal["one-to-one", "many-to-one"] = "one-to-one" if is_unique else "many-to-one"
        links.append(Link(key.table, key.parent, kind, key.columns, key.parent_columns, foreign_key=key))
    return links


class Graph:
    """Routes over one choice of active links. Each search is kept, so a query pays only for what it touches."""

    def __init__(self, links: Iterable[Link]) -> None:
        self.links = tuple(links)
        self._leaving: dict[str, list[Step]] = defaultdict(list)
        for link in self.links:
            self._leaving[link.source].append(Step.along(link))
            self._leaving[link.target].append(Step.along(link, forward=False))
        self._reached: dict[tuple[str, Allowed], dict[str, list[Route]]] = {}
        self._routes: dict[tuple[str, str], list[tuple[str, Route]]] = {}
        self._below: dict[str, list[str]] = {}
        self.goes_across = any(link.kind == "many-to-many" or link.bidirectional for link in self.links)

    def leaving(self, name: str) -> Sequence[Step]:
        return self._leaving.get(name, ())

    def reached(self, start: str, steps: Allowed = "up") -> dict[str, list[Route]]:
        """The shortest route to each object that can be reached, and a second where there is a tie."""
        steps = steps if self.goes_across or steps == "any" else "up"
        if (start, steps) not in self._reached:
            found: dict[str, list[Route]] = {start: [()]}
            level = dict(found)
            while level:
                following: dict[str, list[Route]] = {}
                for name, routes in level.items():
                    for step in self._leaving.get(name, ()):
                        if step.end not in found and _allows(steps, step):
                            tied = following.setdefault(step.end, [])
                            tied += [(*route, step) for route in routes[: 2 - len(tied)]]
                found.update(following)
                level = following
            self._reached[start, steps] = found
        return self._reached[start, steps]

    def below(self, name: str) -> list[str]:
        """`name` and every object that refers to it, directly or not, nearest first."""

        def children(parent: str) -> list[str]:
            return [step.end for step in self.leaving(parent) if not step.forward or step.link.kind == "one-to-one"]

        if name not in self._below:
            self._below[name] = list(distances(name, children))
        return self._below[name]

    def facts(self, objects: Iterable[str]) -> list[str]:
        """The objects nearest below all of `objects`: orders rather than their lines, if orders reach them all."""
        first, *others = wanted = dict.fromkeys(objects)
        modes: tuple[Allowed, ...] = ("up", "open")
        for steps in modes:
            starts = self.below(first) if steps == "up" else {n: None for o in (first, *others) for n in self.below(o)}
            lengths = {
                name: sum(len(reached[other][0]) for other in (first, *others))
                for name in starts
                if (reached := self.reached(name, steps)).keys() >= wanted.keys()
                # The far side of a many-to-many join holds no row of any of them.
                and not self.reached(name).keys().isdisjoint(wanted)
            }
            if lengths:
                return self._nearest(lengths)
        return []

    def routes(self, home: str, target: str) -> list[tuple[str, Route]]:
        """Each way that a field of `target` can describe a row of `home`, with the lowest object on the way."""
        if (home, target) not in self._routes:
            self._routes[home, target] = (
                [(home, route) for route in self.reached(home).get(target, ())]
                or self._down_then(home, target, "up")
                or [(home, route) for route in self.reached(home, "open").get(target, ())]
                or self._down_then(home, target, "open")
            )
        return self._routes[home, target]

    def _down_then(self, home: str, target: str, steps: Allowed) -> list[tuple[str, Route]]:
        facts = self.below(home)[1:]
        if steps == "up" or not self.goes_across:
            under = set(self.below(target))
            facts = [fact for fact in facts if fact in under]
        found = {
            fact: [backwards(down) + rest for down in self.reached(fact, "declared")[home] for rest in onward]
            for fact in facts
            if (onward := self.reached(fact, steps).get(target))
        }
        # A route that goes down a link and straight back up it is no route through that fact.
        found = {fact: routes for fact, routes in found.items() if len({s.link for s in routes[0]}) == len(routes[0])}
        lengths = {fact: len(routes[0]) for fact, routes in found.items()}
        # Two objects joined one-to-one lie on one route.
        routes = {route: fact for fact in reversed(self._nearest(lengths)) for route in reversed(found[fact])}
        return [(fact, route) for route, fact in reversed(routes.items())]

    def _nearest(self, lengths: dict[str, int]) -> list[str]:
        return [
            name
            for name, length in lengths.items()
            if not any(lengths[above] < length for above in self.reached(name).keys() & lengths.keys())
        ]


def _allows(steps: Allowed, step: Step) -> bool:
    if step.to_one or steps == "any":
        return True
    if steps == "open":
        return step.link.kind == "many-to-many" or step.link.bidirectional
    return steps == "declared" and step.forward
