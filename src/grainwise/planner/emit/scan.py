"""Joins a home to what it reaches, so that each of its rows appears once in each of its groups.

To-one steps are plain joins. A to-many branch is folded into a bridge first: the distinct (parent key, groups) of its
rows. An order with two garden lines and a kitchen line then meets two bridge rows, not three lines.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from math import inf

from msgspec.structs import replace

from grainwise.catalog.graph import Route, is_up
from grainwise.model.elements import Condition
from grainwise.planner.claims import Claim
from grainwise.planner.emit.from_clause import Joiner, named
from grainwise.planner.emit.writer import Writer
from grainwise.planner.optimise.prune_dates import prune_dates
from grainwise.planner.reach.routes import Home
from grainwise.sql.nodes import (
    STAR,
    Call,
    Col,
    Expr,
    From,
    Join,
    Member,
    Select,
    cross_joins,
    equalities,
    find,
    over,
    test,
)
from grainwise.sql.nulls import fails_without, is_null_without, without


@dataclass
class _Branch:
    """What is read beyond one to-many step."""

    route: Route
    aliases: set[str] = field(default_factory=set)
    groups: list[Expr] = field(default_factory=list)
    where: list[Expr] = field(default_factory=list)
    shared: bool = False
    """Whether one expression reads both this branch and something outside it."""


def scan(
    writer: Writer,
    home: Home,
    groups: Sequence[Expr],
    inputs: Sequence[Expr],
    where: Sequence[Expr],
    *,
    also: Iterable[str] = (),
    fan_out: bool = False,
    beside: Sequence[From] = (),
    lifted: Collection[Condition] = (),
    may_repeat: bool = False,
) -> Select:
    """A SELECT of `groups` and then `inputs`, which have one value per home row.

    `also` lists more aliases to join, and `beside` relations to pair each row with. With `may_repeat`, the caller's
    aggregates are the same however often a row comes.
    """
    if where and "prune_dates" not in writer.hints.off:
        where = list(dict.fromkeys((*where, *prune_dates(home, tuple(where)))))
    return _Scan(writer, home, where, lifted, beside).select(
        list(groups), list(inputs), list(also), fan_out, may_repeat
    )


class _Scan(Joiner):
    def __init__(
        self, writer: Writer, home: Home, where: Sequence[Expr], lifted: Collection[Condition], beside: Sequence[From]
    ) -> None:
        super().__init__(writer, home, where, lifted)
        self.beside = beside

    def select(
        self, groups: list[Expr], inputs: list[Expr], also: list[str], fan_out: bool, may_repeat: bool
    ) -> Select:
        """The SELECT that `scan` describes. Each to-many branch becomes a bridge, or else rows are made distinct."""
        home = self.home
        where = list(self.where)
        self.claim_identity()
        bridges: list[Join] = []
        repeats = False
        branches = () if fan_out or not home.goes_down else self.branches(groups, where)
        for branch in branches:
            filtered = any(fails_without(condition, branch.aliases) for condition in branch.where)
            if branch.shared or (branch.where and not filtered):
                # A parent with no children may pass, or the test needs both sides: join it all, and sort it out below.
                repeats = True
                continue
            # Behind a DISTINCT, an engine loses sight of how few rows a filter leaves. Two branches would multiply.
            keeps_repeats = may_repeat and filtered and len(branches) == 1
            join, read = self.bridge(branch, filtered, distinct=not keeps_repeats)
            where = [condition for condition in where if condition not in branch.where]
            groups = [read.get(group, group) for group in groups]
            also.append(home.alias(branch.route[:-1]))
            if isinstance(join, Join):
                bridges.append(join)
            else:
                where.append(join)
        if self.beside:
            bridges += cross_joins(self.beside)
        # Under a filter, the few rows that are left are better joined to each table in turn.
        if self.where or "fold_joins" in self.writer.hints.off:
            select = self.joined((), [*groups, *inputs], where, also, bridges)
        else:
            select = self.folded((), [*groups, *inputs], also, bridges)
        return self.once_each(select) if repeats else select

    def branches(self, groups: list[Expr], where: list[Expr]) -> list[_Branch]:
        """The groups and filters that read children, gathered by the first to-many step that leads to them."""
        found: dict[Route, _Branch] = {}
        for index, expr in enumerate((*groups, *where)):
            routes = {alias: self.home.routes[alias] for alias in self.home.tables(expr)}
            stems = {alias: _stem(route) for alias, route in routes.items()}
            for alias, stem in stems.items():
                if stem:
                    branch = found.setdefault(stem, _Branch(stem))
                    branch.aliases.add(alias)
                    branch.shared |= any(other != stem for other in stems.values()) or self.reads_beside(expr)
                    exprs = branch.groups if index < len(groups) else branch.where
                    if expr not in exprs:
                        exprs.append(expr)
        return list(found.values())

    def reads_beside(self, expr: Expr) -> bool:
        """Whether `expr` reads a cross-joined relation, such as an axis."""
        return bool(self.beside) and any(column.table not in self.home.routes for column in find(Col, expr))

    def bridge(self, branch: _Branch, filtered: bool, distinct: bool) -> tuple[Join | Member, dict[Expr, Expr]]:
        """The join to a branch's bridge, and how its groups are read from there. With no groups it is a test."""
        near, far = self.keys(branch.route)
        select = self.joined(branch.route, [*far, *branch.groups], branch.where)
        names = [f"key_{n}" for n in range(1, len(far) + 1)] + [f"group_{n}" for n in range(1, len(branch.groups) + 1)]
        select = named(select, names, distinct and bool(branch.groups))
        if select.distinct and not filtered and self.is_long(branch):
            select = replace(select, sorts=True)
        source = self.writer.add(f"{branch.route[-1].end} bridge", select)
        if not branch.groups:
            return Member(near, source.alias, tuple(names)), {}
        pairs = zip(branch.groups, names[len(far) :], strict=True)
        read: dict[Expr, Expr] = {group: Col(source.alias, name, group.type) for group, name in pairs}
        for group in branch.groups:
            if not filtered and not is_null_without(group, branch.aliases):
                # An order with no lines has no category, and so belongs to the ELSE of a CASE on the category.
                childless = test("is_null", Col(source.alias, names[0]))
                read[group] = Call("case", (childless, without(group, branch.aliases), read[group]), group.type)
        on = equalities(near, [Col(source.alias, name) for name in names[: len(far)]])
        return Join("inner" if filtered else "left", source, on), read

    def is_long(self, branch: _Branch) -> bool:
        """Whether a bridge, which has about a row or more for each parent, is better sorted than hashed."""
        hints = self.writer.hints
        least = self.writer.dialect.sorts_from
        parent = branch.route[-1].start
        if least == inf or "sort_bridges" in hints.off:
            return False
        counted = hints.row_count(self.model.objects[parent].table)
        return parent in self.model.events if counted is None else counted >= least

    def claim_identity(self) -> None:
        """Claims that the home's primary key is unique, if some join leads to it.

        A customer stored twice would count twice, though no join is involved.
        """
        owner = self.model.objects[self.home.name]
        joined = self.model.joined_keys.get(owner.name)
        if joined and any(set(key) == set(owner.primary_key) for key in joined):
            self.writer.claims.setdefault(Claim(owner.name, owner.primary_key, self.narrowing(())), None)

    def once_each(self, select: Select) -> Select:
        """Keep each home row once per group, however many related rows it met."""
        home, source = self.home, select.source
        assert source is not None
        owner = self.model.objects[home.name]
        key = owner.primary_key
        if key and not owner.spec.nested_in:
            self.writer.claims.setdefault(Claim(home.name, key, identifies=True), None)
            identity = home.at((), owner.stored(key))
        else:
            numbered = Select(((STAR, ""), (over(Call("row_number", (), "int")), "_row")), source)
            source = From(self.writer.add(f"{home.name} numbered", numbered).alias, home.root)
            identity = (Col(home.root, "_row"),)
        columns = [value for value, _ in select.columns]
        names = {value: f"value_{n}" for n, value in enumerate(dict.fromkeys((*identity, *columns)), 1)}
        distinct = replace(select, columns=tuple(names.items()), source=source, distinct=True)
        rows = self.writer.add(f"{home.name} once", distinct)
        return Select(tuple((Col(rows.alias, names[value], value.type), "") for value in columns), rows)


def _stem(route: Route) -> Route:
    """The route as far as its first to-many step; empty if it has none."""
    return () if is_up(route) else route[: next(i for i, step in enumerate(route) if not step.to_one) + 1]
