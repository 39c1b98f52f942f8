"""Reads a value's sums in both periods, by many dimensions at once.

One statement reads the facts once. It gives the sums by all the dimensions together where the combinations are few,
and by each dimension alone.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

from grainwise import limits
from grainwise.db.engine import Row
from grainwise.model.elements import Dimension, Measure
from grainwise.planner.forms import Margins
from grainwise.problems import Problem
from grainwise.service.explain.formula import Formula, Terms
from grainwise.service.explain.periods import Period
from grainwise.service.explain.subject import Subject
from grainwise.service.results import Result
from grainwise.sql.aggregates import Aggregate
from grainwise.sql.functions import arithmetic, as_number
from grainwise.sql.nodes import ONE, ZERO, when
from grainwise.sql.types import cast

Segment: TypeAlias = tuple[tuple[str, Any], ...]
"""A member of each of a few dimensions."""


class Sums(NamedTuple):
    """Of some rows, before and after: a ratio's top, its bottom, and the squares of each, which tell their noise.

    A value that is no ratio has only a top.
    """

    top_before: float = 0.0
    top_squares_before: float = 0.0
    bottom_before: float = 0.0
    bottom_squares_before: float = 0.0
    top_after: float = 0.0
    top_squares_after: float = 0.0
    bottom_after: float = 0.0
    bottom_squares_after: float = 0.0

    def less(self, other: Sums) -> Sums:
        """What is left of two equal floats is noise, and counts as nothing."""
        return Sums(*[0.0 if abs(a - b) <= 1e-12 * abs(a) else a - b for a, b in zip(self, other, strict=True)])

    @property
    def in_before(self) -> bool:
        return bool(self.top_squares_before or self.bottom_squares_before)

    @property
    def in_after(self) -> bool:
        return bool(self.top_squares_after or self.bottom_squares_after)


def total(parts: Iterable[Sums]) -> Sums:
    return Sums(*map(sum, zip(*parts, strict=True)))


@dataclass(frozen=True)
class Cube:
    names: tuple[str, ...]
    cells: dict[tuple[Any, ...], Sums]

    def by(self, name: str) -> dict[Any, Sums]:
        if self.names == (name,):
            return {member: sums for (member,), sums in self.cells.items()}
        place = self.names.index(name)
        groups: dict[Any, list[Sums]] = {}
        for key, sums in self.cells.items():
            groups.setdefault(key[place], []).append(sums)
        return {member: total(parts) for member, parts in groups.items()}

    def coarser(self, names: Sequence[str]) -> Cube:
        places = [self.names.index(name) for name in names]
        groups: dict[tuple[Any, ...], list[Sums]] = {}
        for key, sums in self.cells.items():
            groups.setdefault(tuple([key[place] for place in places]), []).append(sums)
        return Cube(tuple(names), {key: total(parts) for key, parts in groups.items()})

    def split(self, segment: Segment) -> tuple[Cube, Cube]:
        """The cells inside a segment, and the others."""
        inside = self.cells
        for name, member in segment:
            place = self.names.index(name)
            inside = {key: sums for key, sums in inside.items() if key[place] == member}
        outside = {key: sums for key, sums in self.cells.items() if key not in inside}
        return Cube(self.names, inside), Cube(self.names, outside)

    @cached_property
    def total(self) -> Sums:
        return total(self.cells.values())


class Reader:
    def __init__(self, subject: Subject, formula: Formula, date: Dimension, before: Period, after: Period) -> None:
        self.subject = subject
        is_after = subject.model.predicate(date.expr, date.name, "between", [str(after.first), str(after.last)])
        self.side = subject.add_dimension("period", when(is_after, ONE, ZERO))
        periods = [period.filter_on(date.name) for period in (before, after)]
        span = Period(min(before.first, after.first), max(before.last, after.last))
        self.where = [*subject.where, span.filter_on(date.name)]
        if span.days > before.days + after.days:
            self.where.append({"logic": "or", "filters": periods})
        self.measures: list[str] = []
        self.columns = [*self._columns(formula.top), *self._columns(formula.bottom)]
        self.warnings: dict[str, Problem] = {}

    def cubes(self, names: Sequence[str]) -> tuple[list[Cube], list[str]]:
        """Cubes that have each dimension between them, and the dimensions that have too many members."""
        if not names:
            return [self._cube((), (), self._fetch(()).rows)], []
        result = self._fetch(names, Margins(limits.WHY_CELLS))
        levels: dict[Row, list[Row]] = {}
        for row in result.rows:
            levels.setdefault(row[-len(names) - 1 : -1], []).append(row)

        def level(kept: Sequence[str]) -> Cube:
            flags = tuple(int(name not in kept) for name in names)
            return self._cube(kept, names, levels.get(flags, ()))

        if (finest := level(names)).cells or not levels:
            return [finest], []
        alone = {name: level([name]) for name in names}
        too_large = [name for name, cube in alone.items() if not cube.cells]
        return [cube for cube in alone.values() if cube.cells] or [level(())], too_large

    def cube(self, names: Sequence[str]) -> Cube | None:
        """None if they have too many combinations."""
        result = self._fetch(names)
        return None if result.truncated else self._cube(names, names, result.rows)

    def _fetch(self, names: Sequence[str], margins: Margins | None = None) -> Result:
        query = {"select": {"dimensions": [*names, self.side], "measures": self.measures}, "where": self.where}
        if margins:
            result = self.subject.run({**query, "grouping": "rollup", "keepGrouped": [self.side]}, form=margins)
        else:
            result = self.subject.run(query, limits.WHY_CELLS)
        self.warnings |= {p.message: p for p in result.warnings if p.code != "RESULT_TRUNCATED"}
        return result

    def _cube(self, names: Sequence[str], selected: Sequence[str], rows: Iterable[Row]) -> Cube:
        """By `names`, from the rows of a statement that selects those and maybe more."""
        width = len(selected)
        places = [selected.index(name) for name in names]
        cells: dict[tuple[Any, ...], list[float]] = {}
        for row in rows:
            cell = cells.setdefault(tuple([row[place] for place in places]), [0.0] * 8)
            start = 4 if row[width] else 0
            values = row[width + 1 :]
            for slot, terms in enumerate(self.columns, start):
                for factor, place in terms:
                    cell[slot] += factor * (values[place] or 0)
        return Cube(tuple(names), {key: Sums(*cell) for key, cell in cells.items()})

    def _columns(self, terms: Terms) -> list[list[tuple[float, int]]]:
        """Where in a row the terms' sums are, and their sums of squares, each with its factor."""
        sums = []
        squares = []
        for factor, measure in terms:
            aggregate = measure.aggregate
            place = self._ask_for(measure, aggregate)
            sums.append((factor, place))
            if aggregate.fn == "sum":
                amount = cast(as_number(aggregate.args[0]), "double")
                place = self._ask_for(measure, Aggregate("sum", (arithmetic("*", amount, amount),)))
            squares.append((factor * factor, place))
        return [sums, squares]

    def _ask_for(self, measure: Measure, aggregate: Aggregate) -> int:
        self.measures.append(self.subject.add_measure(measure, aggregate, "double"))
        return len(self.measures) - 1
