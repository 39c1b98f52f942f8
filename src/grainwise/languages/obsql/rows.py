"""A statement that is more than one query, as it is being written: queries on the model, and relations over them."""

from __future__ import annotations

import re
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from msgspec import structs

from grainwise import limits
from grainwise.model.elements import Condition, SemanticModel
from grainwise.problems import Error, Problem
from grainwise.sql.nodes import Call, Col, Expr, From, Join, Relation, Select


class Output(NamedTuple):
    """A column under the name that the statement knows it by."""

    name: str
    expr: Expr
    table: str = ""
    starred: bool = True
    """Whether a bare name and ``*`` find it. The two sides of a USING are found only through their tables."""
    whole: bool = False
    """If it is an integer: whether dividing it can drop the remainder, as `division.is_whole` says."""


@dataclass(frozen=True)
class Rows:
    """A SELECT that has no name yet."""

    columns: tuple[Output, ...]
    source: From | None
    joins: tuple[Join, ...] = ()
    where: tuple[Expr, ...] = ()
    order: tuple[Call, ...] = ()
    limit: int | None = None
    offset: int = 0

    @property
    def exprs(self) -> list[Expr]:
        return [column.expr for column in self.columns]

    def select(self, exprs: Sequence[Expr], names: Sequence[str]) -> Select:
        """Unsorted and uncut."""
        return Select(tuple(zip(exprs, names, strict=True)), self.source, self.joins, self.where)


class Deadline:
    """By this thread's processor time, so that a busy machine refuses nothing."""

    def __init__(self) -> None:
        self.end = time.thread_time() + limits.OBSQL_SECONDS

    def check(self) -> None:
        if time.thread_time() > self.end:
            raise Error.of("QUERY_TOO_COMPLEX", f"This statement takes over {limits.OBSQL_SECONDS} seconds to plan.")


class Part(NamedTuple):
    """A query on the model, whose rows the statement reads."""

    query: dict[str, Any]
    where: tuple[Condition, ...]
    """Further filters, which the query format cannot say."""
    columns: tuple[str, ...]


@dataclass
class Relations:
    """The WITH clause. No two columns in it share a name, so that no alias can hide a column on any engine."""

    model: SemanticModel
    named: dict[str, Relation | Part] = field(default_factory=dict)
    origins: dict[str, str] = field(default_factory=dict)
    """For a column that hands on one of a part's, the name of that one."""
    values: dict[str, str] = field(default_factory=dict)
    """The measure or metric in each of the parts' columns that holds one."""
    not_additive: set[str] = field(default_factory=set)
    """Those of these columns that do not add up."""
    keys: dict[object, frozenset[str]] = field(default_factory=dict)
    """The columns that tell a relation's rows apart, where that is known."""
    warnings: list[Problem] = field(default_factory=list)
    _columns: int = 0
    deadline: Deadline = field(default_factory=Deadline)

    def add(self, wish: str, relation: Relation | Part) -> From:
        if len(self.named) >= limits.OBSQL_RELATIONS:
            raise too_many("sub-selects, joins and grouping sets", limits.OBSQL_RELATIONS)
        # The planner's own names start with a letter.
        name = f"_{len(self.named) + 1}_{_slug(wish)}"
        while name in self.model.reserved_names:
            name += "_"
        self.named[name] = relation
        return From(name, name)

    def names(self, wishes: Iterable[str]) -> list[str]:
        names = [f"{_slug(wish)}__{n}" for n, wish in enumerate(wishes, self._columns + 1)]
        self._columns += len(names)
        if self._columns > limits.STACKED_COLUMNS:
            raise too_many("columns", limits.STACKED_COLUMNS)
        return names

    def origin(self, expr: Expr) -> str:
        return self.origins.get(expr.name, expr.name) if isinstance(expr, Col) else ""

    def read(self, source: From, names: Sequence[str], exprs: Sequence[Expr]) -> list[Expr]:
        """The columns of a new relation, which were computed as `exprs`."""
        self.origins |= {name: self.origin(expr) for name, expr in zip(names, exprs, strict=True)}
        return [Col(source.alias, name, expr.type) for name, expr in zip(names, exprs, strict=True)]

    def store(self, rows: Rows, wish: str = "rows", distinct: bool = False) -> Rows:
        """The same rows, read from a relation of their own. They keep their order."""
        keys = [item.args[0] for item in rows.order]
        wishes = {column.expr: column.name for column in rows.columns}
        exprs = list(dict.fromkeys((*rows.exprs, *keys)))
        names = self.names(wishes.get(expr, "position") for expr in exprs)
        select = structs.replace(rows.select(exprs, names), distinct=distinct)
        if rows.limit is not None or rows.offset:
            select = structs.replace(select, order=rows.order, limit=rows.limit, offset=rows.offset)
        source = self.add(wish, select)
        stored = dict(zip(exprs, self.read(source, names, exprs), strict=True))
        handed_on = {old.name: new for old, new in zip(exprs, names, strict=True) if isinstance(old, Col)}
        key = self.keys.get(rows.source.relation) if rows.source and not rows.joins else None
        if distinct or rows.limit == 1:
            self.keys[source.relation] = frozenset(names if distinct else ())
        elif key is not None:
            self.keys[source.relation] = frozenset(handed_on.get(name, name) for name in key)
        columns = tuple(column._replace(expr=stored[column.expr]) for column in rows.columns)
        order = tuple(structs.replace(item, args=(stored[item.args[0]],)) for item in rows.order)
        return Rows(columns, source, order=order)

    def keyed(self, rows: Rows, width: int) -> Rows:
        """Notes that the first `width` columns of a relation tell its rows apart."""
        if rows.source:
            self.keys[rows.source.relation] = frozenset(c.name for c in rows.exprs[:width] if isinstance(c, Col))
        return rows

    def distinct(self, rows: Rows) -> Rows:
        order = tuple(item for item in rows.order if item.args[0] in rows.exprs)
        return self.store(replace(rows, order=order), "distinct", distinct=True)

    def warn(self, problem: Problem) -> None:
        if problem not in self.warnings:
            self.warnings.append(problem)


def too_many(what: str, limit: int) -> Error:
    return Error.of("QUERY_TOO_COMPLEX", f"This statement is too large to plan: it has more than {limit:,} {what}.")


def _slug(text: str) -> str:
    slug = re.sub("[^a-z0-9]+", "_", text[:30].lower()).strip("_")
    return slug if slug[:1].isalpha() else f"x{slug}"
