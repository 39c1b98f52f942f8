"""Takes a SELECT over facts and their parents apart, into what each table gives."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field

from grainwise.sql.nodes import Call, Expr, From, Select, aliases_in, test


@dataclass
class Branch:
    """A table, with the parents that are joined to it."""

    source: From
    keys: list[Expr] = field(default_factory=list)
    """Its own columns that the join to it compares. The facts have none."""
    foreign_keys: list[Expr] = field(default_factory=list)
    """Those that they are compared with."""
    columns: dict[str, Expr] = field(default_factory=dict)
    """The selected values that read this table alone."""
    parents: list[Branch] = field(default_factory=list)

    def __iter__(self) -> Iterator[Branch]:
        """Itself, and all beyond it."""
        yield self
        for parent in self.parents:
            yield from parent


def star_of(select: Select) -> Branch | None:
    """None unless it only joins by equal keys, keeps just the matches, and reads one table in each column."""
    if not select.source:
        return None
    facts = Branch(select.source)
    branches = {select.source.alias: facts}
    for join in select.joins:
        parent = Branch(join.source)
        for condition in join.on:
            if type(condition) is not Call or condition.fn != "=":
                return None
            foreign_key, key = sorted(condition.args, key=lambda side: aliases_in(side) == {join.source.alias})
            parent.keys.append(key)
            parent.foreign_keys.append(foreign_key)
        child = _only(aliases_in(*parent.foreign_keys), branches)
        if join.kind != "inner" or not child or aliases_in(*parent.keys) != {join.source.alias}:
            return None
        child.parents.append(parent)
        branches[join.source.alias] = parent
    matched = {test("is_not_null", key) for branch in facts for key in (*branch.keys, *branch.foreign_keys)}
    if not matched.issuperset(select.where):
        return None
    for value, name in select.columns:
        owner = _only(aliases_in(value) or {select.source.alias}, branches)
        if not owner:
            return None
        owner.columns[name] = value
    return facts


def _only(aliases: set[str], branches: dict[str, Branch]) -> Branch | None:
    return branches.get(next(iter(aliases))) if len(aliases) == 1 else None
