"""Searches a cube for the few segments that cause a change.

Each member of each dimension is ranked by how differently it changed. The best are narrowed by a second dimension and
a third. The winner is a cause if it is beyond chance, given how many were tried, and large enough to matter. Its cells
are then taken out, and the search goes on in the rest.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from statistics import NormalDist
from typing import NamedTuple

from grainwise.service.explain.cubes import Cube, Segment, Sums
from grainwise.service.explain.evidence import Growth, Rate, Test, certainty, contrast, mix_and_rate

_DEPTH = 3
_NARROWED = 4
"""How many segments of each depth are narrowed further."""
_FALSE_ALARMS = 0.01
_LEAST_SHARES = (0.05, 0.2, 0.2)
"""The share of the change that the first cause must have, and each later one."""
_ENOUGH_FREEDOM = 8
_CLUSTERING = 2
"""Where the noise cannot be measured, its variance is taken as so many times that of random rows."""


class Candidate(NamedTuple):
    contrast: float
    size: float
    segment: Segment
    test: Test
    sums: Sums


@dataclass(frozen=True)
class Search:
    is_ratio: bool
    whole: Sums
    members: Mapping[str, int]
    """How many each dimension has, in all the cubes."""
    above: Mapping[str, Sequence[str]]
    """For each dimension, those of its own table and of the tables above that."""

    @property
    def change(self) -> float:
        return self.contribution(self.whole)

    def contribution(self, part: Sums) -> float:
        return sum(mix_and_rate(part, self.whole)) if self.is_ratio else part.top_after - part.top_before

    def causes(self, cube: Cube) -> Iterator[tuple[Segment, Sums]]:
        """Each with the sums of its rows that no earlier one has."""
        for least in _LEAST_SHARES:
            segment = self._best(cube, least)
            if not segment:
                return
            inside, cube = cube.split(segment)
            yield segment, inside.total

    def candidates(self, cube: Cube, whole: Sums, within: Segment = ()) -> list[Candidate]:
        """The segments that add one dimension of `cube` to `within`, the most different first."""
        tests: list[Test] = [Rate(), Growth(of_bottom=True)] if self.is_ratio else [Growth()]
        found = []
        for name in cube.names:
            members = cube.by(name)
            if len(members) < 2 or name not in self.members:
                continue
            for member, sums in members.items():
                others = whole.less(sums)
                # Of two members, each differs as much from the other. The cause is the one that moved.
                size = abs(sums.bottom_after - sums.bottom_before) + abs(self.contribution(sums))
                for test in tests:
                    if score := float(f"{contrast(test, sums, others):.6g}"):
                        found.append(Candidate(score, size, (*within, (name, member)), test, sums))
        return sorted(found, key=lambda candidate: candidate[:2], reverse=True)

    def _best(self, cube: Cube, least: float) -> Segment:
        whole = cube.total
        level = self.candidates(cube, whole)[: 2 * _NARROWED]
        tried = list(level)
        for _ in range(_DEPTH - 1):
            narrower: dict[tuple[frozenset[object], type], Candidate] = {}
            for parent in level[:_NARROWED]:
                for child in self.candidates(cube.split(parent.segment)[0], whole, parent.segment)[:_NARROWED]:
                    narrower.setdefault((frozenset(child.segment), type(child.test)), child)
            level = sorted(narrower.values(), key=lambda candidate: candidate[:2], reverse=True)
            tried += level[:_NARROWED]
        proven = [(self._margin(cube, candidate, least), candidate) for candidate in tried]
        proven = [(margin, candidate) for margin, candidate in proven if margin > 0]
        if not proven:
            return ()
        return max(proven, key=lambda entry: (float(f"{min(entry[0], 1e9):.6g}"), entry[1][:2]))[1].segment

    def _margin(self, cube: Cube, candidate: Candidate, least: float) -> float:
        """By how much the evidence passes what chance gives among so many segments. Not above 0 if it is no cause."""
        test = candidate.test
        if abs(test.excess(candidate.sums, cube.total.less(candidate.sums))) <= least * abs(self.change):
            return 0
        inside, outside = cube.split(candidate.segment)
        score, freedom = certainty(test, inside, outside)
        if freedom < _ENOUGH_FREEDOM:
            score = max(score, candidate.contrast / _CLUSTERING)
        # The lines of one order come together, so a channel's noise shows only between whole orders.
        names = [name for name in cube.names if any(name in self.above[own] for own, _ in candidate.segment)]
        if len(names) < len(cube.names):
            coarse, freedom = certainty(test, inside.coarser(names), outside.coarser(names))
            if freedom >= _ENOUGH_FREEDOM:
                score = min(score, coarse)
        depth = len(candidate.segment)
        count = max(sum(self.members.values()), 2) ** depth / depth
        needed = NormalDist().inv_cdf(_FALSE_ALARMS / _DEPTH / 2 / count) ** 2
        if score <= needed and freedom < _ENOUGH_FREEDOM and self._moved_alone(candidate, inside.total, outside):
            return 1 / depth
        return score - needed

    def _moved_alone(self, candidate: Candidate, inside: Sums, outside: Cube) -> bool:
        """A few rows have no noise to measure. One counts if it moved several times as much as all the others."""
        is_few = inside.top_before**2 <= 5 * inside.top_squares_before
        is_few = is_few and inside.top_after**2 <= 5 * inside.top_squares_after
        moved = sum(abs(self.contribution(cell)) for cell in outside.cells.values())
        return is_few and abs(candidate.test.excess(inside, outside.total)) > 5 * moved
