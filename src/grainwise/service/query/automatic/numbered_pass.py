"""Fills roll-ups by numbering their groups, which spares DuckDB most of its hash tables and a quarter of its time.

Before: SELECT c.segment, o.day, SUM(l.amount) FROM lines l JOIN orders o ON ... JOIN customers c ON ... GROUP BY 1, 2
After:  SELECT o.cell, SUM(l.amount) FROM lines l JOIN (
            SELECT o.id, (o.day - DATE '2020-01-01') * 5 + c.cell AS cell
            FROM orders o JOIN (SELECT id, enum_code(segment) AS cell FROM customers) c ON ...
        ) o ON ... GROUP BY 1

A *cell* is a number that has a roll-up's groups for its digits. A parent adds its own once, however many facts it has.
DuckDB then sums into an array, if it knows how many cells there are. It also joins through an array, but only to about
a million keys, so a longer parent is *folded*: the keys 6 and 7 share the row 3, and each has its own columns.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence

from grainwise.planner.preaggregates.contents import Contents
from grainwise.planner.preaggregates.one_pass import grouped_sql
from grainwise.planner.preaggregates.star import Branch
from grainwise.service.query.automatic.digits import Digit
from grainwise.sql.nodes import Select

_FACTS_PER_CELL = 8
"""Each thread fills and merges an array of its own, which pays only if it sees so many facts for each cell."""
_ARRAY_BYTES = 2**26
"""A larger one was slower than a hash table."""
_STATE_BYTES = 24


class NumberedPass:
    def __init__(
        self,
        star: Branch,
        whole: Contents,
        parts: Sequence[Contents],
        digits: Mapping[str, Digit],
        folds: Mapping[str, int],
        printed: Callable[[Select], str],
    ) -> None:
        """`digits` are by the groups' columns. `folds` says, by alias, how many of a table's keys share a row."""
        self.star = star
        self.whole = whole
        self.parts = parts
        self.digits = digits
        self.folds = folds
        self.printed = printed

    def cells(self, part: Contents) -> int:
        return self._base(self._groups(self.star, part))

    def in_arrays(self, facts_per_thread: float, bytes_per_thread: float) -> list[Contents]:
        """The parts that are worth an array, and have room for one."""
        chosen = []
        for part in sorted(self.parts, key=self._array_bytes):
            has_room = self._array_bytes(part) <= min(bytes_per_thread, _ARRAY_BYTES)
            if has_room and self.cells(part) * _FACTS_PER_CELL <= facts_per_thread:
                bytes_per_thread -= self._array_bytes(part)
                chosen.append(part)
        return chosen

    def array_bits(self, part: Contents) -> int:
        """DuckDB's array has a power of two of places, and keeps two beyond the cells."""
        return (self.cells(part) + 1).bit_length()

    def sql(self, in_arrays: Sequence[Contents]) -> str:
        """A row for each `part` and `cell`. A NULL cell holds facts that lack a folded parent."""
        keys = []
        for part in self.parts:
            cell = _name(self._groups(self.star, part))
            if part in in_arrays:
                # No cell changes, but DuckDB learns their range.
                cell = f"{cell}::UINTEGER % {self.cells(part)}"
            keys.append([f"({cell})::INTEGER AS cell"])
        return grouped_sql(self._rows(self.star), self.whole, self.parts, keys)

    def values(self, part: Contents) -> dict[str, str]:
        """How to read each of a part's groups from its `cell`."""
        groups = self._groups(self.star, part)
        found = {}
        for n, group in enumerate(groups):
            digit = self.digits[group]
            found[group] = digit.value(f"(cell // {self._base(groups[n + 1 :])} % {digit.base})")
        return found

    def _rows(self, branch: Branch) -> str:
        """Its keys, and its cell for each part, from its own groups and its parents'. Facts keep their amounts."""
        keys = [(key, f"key_{n}") for n, key in enumerate(branch.keys)]
        own = [*keys, *[(value, name) for name, value in branch.columns.items()]]
        joins = []
        for at, parent in enumerate(branch.parents):
            own += [(key, f"foreign_{at}_{n}") for n, key in enumerate(parent.foreign_keys)]
            joins.append(self._join(parent, at))
        columns = [f"own.{name}" for _, name in keys]
        columns += [f"own.{name}" for name in branch.columns if name not in self.digits]
        for part in self.parts:
            groups = self._groups(branch, part)
            if groups or branch is self.star:
                columns.append(f"{self._cell(branch, part)} AS {_name(groups)}")
        table = self.printed(Select(tuple(own), branch.source))
        return f"SELECT {', '.join(dict.fromkeys(columns))} FROM ({table}) AS own {' '.join(joins)}"

    def _join(self, parent: Branch, at: int) -> str:
        rows = self._rows(parent)
        fold = self.folds.get(parent.source.alias)
        if not fold:
            on = (f"own.foreign_{at}_{n} = parent_{at}.key_{n}" for n in range(len(parent.keys)))
            return f"JOIN ({rows}) AS parent_{at} ON {' AND '.join(on)}"
        cells = dict.fromkeys(_name(groups) for part in self.parts if (groups := self._groups(parent, part)))
        spread = (
            f"any_value({cell}) FILTER (key_0 % {fold} = {n}) AS {cell}_at_{n}" for cell in cells for n in range(fold)
        )
        folded = f"SELECT key_0 // {fold} AS shared, {', '.join(spread)} FROM ({rows}) GROUP BY 1"
        return f"JOIN ({folded}) AS parent_{at} ON own.foreign_{at}_0 // {fold} = parent_{at}.shared"

    def _cell(self, branch: Branch, part: Contents) -> str:
        cell = ""
        for groups, number in self._places(branch, part):
            cell = f"({cell} * {self._base(groups)} + {number})" if cell else number
        return cell or "0"

    def _places(self, branch: Branch, part: Contents) -> list[tuple[list[str], str]]:
        """What a cell is made of: groups, and the SQL of their number.

        The one with the most values leads. Mostly that is a date, so a range of days lies in one stretch of the rows.
        """
        own = [name for name in branch.columns if name in part.groups.values()]
        places = [([name], self.digits[name].number(f"own.{name}")) for name in own]
        for at, parent in enumerate(branch.parents):
            if groups := self._groups(parent, part):
                number = f"parent_{at}.{_name(groups)}"
                if fold := self.folds.get(parent.source.alias):
                    arms = (f"WHEN own.foreign_{at}_0 % {fold} = {n} THEN {number}_at_{n}" for n in range(fold))
                    number = f"CASE {' '.join(arms)} END"
                places.append((groups, number))
        return sorted(places, key=lambda place: -self._base(place[0]))

    def _groups(self, branch: Branch, part: Contents) -> list[str]:
        """Those of a part that are in this table or beyond it, in the order of their digits."""
        return [group for groups, _ in self._places(branch, part) for group in groups]

    def _base(self, groups: Sequence[str]) -> int:
        return math.prod(self.digits[group].base for group in groups)

    def _array_bytes(self, part: Contents) -> int:
        return int(2 ** self.array_bits(part)) * len(part.states) * _STATE_BYTES


def _name(groups: Sequence[str]) -> str:
    return "_".join(["cell", *groups])
