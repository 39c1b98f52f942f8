"""Paths along a catalog's links."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from heapq import heappop, heappush
from itertools import count, islice, pairwise
from typing import Any

from grainwise.catalog.graph import Graph, Route, Step, links_of
from grainwise.catalog.tables import Catalog

_TIES = 200
_LONGEST = 7
_EXPLORED = 2_000
_SIDEWAYS = 2.5
"""The extra length of a path that goes up to a parent and down again: a customer, their shop, all the shop's stock."""


def _join_type(step: Step) -> str:
    return step.cardinality.replace("-", "_")


def is_inferred(step: Step) -> bool:
    return bool(step.link.foreign_key and step.link.foreign_key.evidence == "inferred")


def condition(step: Step, table: Callable[[str], str] = str, column: Callable[[str], str] = str) -> str:
    """The two functions spell a table's name and a column's."""
    start = table(step.start)
    end = table(step.end)
    return " AND ".join(f"{start}.{column(a)} = {end}.{column(b)}" for a, b in zip(*step.columns, strict=True))


def join_record(step: Step) -> dict[str, Any]:
    ours, theirs = (", ".join(columns) for columns in step.columns)
    ends = {"from_table": step.start, "to_table": step.end, "from_column": ours, "to_column": theirs}
    return {**ends, "join_type": _join_type(step), **({"inferred": True} if is_inferred(step) else {})}


def is_sideways(path: Route) -> bool:
    """Whether the path pairs rows that only share a parent."""
    kinds = [_join_type(step) for step in path if step.link.kind != "one-to-one"]
    return ("many_to_one", "one_to_many") in pairwise(kinds)


class RankedPaths(Graph):
    """Finds the paths that a person would write."""

    def __init__(self, catalog: Catalog) -> None:
        super().__init__(links_of(catalog))

    def among(self, tables: Collection[str]) -> list[Step]:
        return [join for table in tables for join in self.leaving(table) if join.forward and join.end in tables]

    def shortest(self, start: str, end: str) -> list[Route]:
        """The equally short paths, likeliest first. From a table to itself, its self-references."""
        if start == end:
            return [(join,) for join in self.among([start])]
        arrivals: dict[str, list[Step]] = {start: []}
        level: Collection[str] = [start]
        while level and end not in arrivals:
            following: dict[str, list[Step]] = defaultdict(list)
            for table in level:
                for join in self.leaving(table):
                    if join.end not in arrivals:
                        following[join.end].append(join)
            arrivals |= following
            level = following
        paths = islice(_traced(arrivals, start, end), _TIES)
        return sorted(paths, key=lambda path: (is_sideways(path), sum(is_inferred(j) for j in path)))

    def connect(self, tables: Sequence[str]) -> list[str]:
        """`tables` and those that join them, each joined to the nearest before it."""
        linked = list(tables[:1])
        while waiting := [table for table in tables if table not in linked]:
            parents = {join.end for join in self.among(linked)}
            paths = {table: self.natural(table, linked, parents) for table in waiting}
            table = min(waiting, key=lambda name: len(paths[name]) or _LONGEST)
            linked += [table, *(join.end for join in paths[table][:-1])]
        return linked

    def forks(self, joins: Sequence[Step]) -> list[Route]:
        """Where two of `joins` lead up to a table, the other ways there: a payment's store is also its clerk's."""
        used = {table for join in joins for table in (join.start, join.end)}
        ends = {(first.start, then.end): None for first in joins for then in joins if first.end == then.start}
        forks: list[Route] = [
            (first, then)
            for start, end in ends
            for first in self.leaving(start)
            if first.forward and first.end not in used and start != end
            for then in self.leaving(first.end)
            if then.forward and then.end == end
        ]
        return forks[:2]

    def natural(self, start: str, ends: Collection[str], parents: Collection[str] = ()) -> Route:
        """The path to any of `ends` that a person would write, even if a sideways one is shorter.

        Going up to one of `parents` is sideways too, since the way down from it is already taken.
        """
        order = count()
        queue: list[tuple[float, int, str, bool, Route]] = [(0, 0, start, False, ())]
        seen = set()
        while queue and next(order) < _EXPLORED:
            length, _, table, rose, path = heappop(queue)
            if table in ends:
                return path
            if (table, rose) in seen or len(path) == _LONGEST:
                continue
            seen.add((table, rose))
            joins = self.leaving(table)
            for join in joins if len(joins) < 100 else [j for j in joins if j.forward or j.end in ends]:
                if join.end != start and all(join.end != earlier.end for earlier in path):
                    cost = 1 + _SIDEWAYS * (rose and join.cardinality == "one-to-many")
                    cost += _SIDEWAYS * (join.forward and join.end in parents)
                    rising = rose if (join.link.kind == "one-to-one") else join.forward
                    heappush(queue, (length + cost, next(order), join.end, rising, (*path, join)))
        return ()


def _traced(arrivals: dict[str, list[Step]], start: str, end: str) -> Iterator[Route]:
    stack: list[tuple[str, Route]] = [(end, ())]
    while stack:
        table, rest = stack.pop()
        if table == start:
            yield rest
        stack += [(join.start, (join, *rest)) for join in reversed(arrivals.get(table, ()))]
