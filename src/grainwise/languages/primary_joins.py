"""Decides which of another tool's joins can be primary: those that close no loop and make no second route."""

from __future__ import annotations

from collections import defaultdict

from grainwise.catalog.graph import second_route


class PrimaryJoins:
    def __init__(self) -> None:
        self.parents: dict[str, list[str]] = defaultdict(list)

    def add(self, child: str, parent: str) -> bool:
        if parent in self.parents[child]:
            return False
        self.parents[child].append(parent)
        if any(self.in_doubt(name) for name in list(self.parents)):
            self.parents[child].pop()
            return False
        return True

    def in_doubt(self, start: str) -> str | None:
        """An object on a loop from `start`, or the last before two of its routes meet."""
        routes = second_route(start, lambda name: self.parents.get(name, ()))
        return routes[1][-2] if routes else None
