"""Rewrites of a whole statement, for what an engine lacks and no single expression can stand in for."""

from __future__ import annotations

from collections.abc import Callable

from msgspec.structs import replace

from grainwise.sql.nodes import (
    Call,
    Elements,
    Expr,
    From,
    Relation,
    Select,
    Statement,
    UnionAll,
    rewrite,
    rewrite_all,
    walk,
)


class Relations:
    """The WITH clause of a statement that is being rewritten."""

    def __init__(self) -> None:
        self.named: list[tuple[str, Relation]] = []

    def add(self, wish: str, relation: Relation) -> From:
        # The planner's own names start with a letter.
        name = f"_{wish}_{len(self.named) + 1}"
        self.named.append((name, relation))
        return From(name, name)


def each_select(statement: Statement, change: Callable[[Select, str, Relations], Select]) -> Statement:
    """`change` also gets the name of the SELECT's relation, and may add relations ahead of it."""
    relations = Relations()
    for name, relation in statement.relations:
        if isinstance(relation, UnionAll):
            relation = UnionAll(tuple([change(part, name, relations) for part in relation.parts]))
        else:
            relation = change(relation, name, relations)
        relations.named.append((name, relation))
    body = change(statement.body, "", relations)
    return Statement(tuple(relations.named), body)


def changed(select: Select, change: Callable[[Expr], Expr | None]) -> Select:
    """`select` with each of its expressions rewritten."""

    def source(old: From) -> From:
        if isinstance(old.relation, Elements):
            return replace(old, relation=replace(old.relation, array=rewrite(old.relation.array, change)))
        return old

    return replace(
        select,
        columns=tuple([(rewrite(value, change), name) for value, name in select.columns]),
        joins=tuple(
            [replace(join, source=source(join.source), on=rewrite_all(join.on, change)) for join in select.joins]
        ),
        where=rewrite_all(select.where, change),
        having=rewrite_all(select.having, change),
        order=rewrite_all(select.order, change),
    )


def functions_in(select: Select) -> set[str]:
    exprs = [value for value, _ in select.columns if value.args]
    for join in select.joins:
        exprs += join.on
    return {node.fn for node in walk(*exprs, *select.where, *select.having, *select.order) if type(node) is Call}


def selects_of(statement: Statement) -> list[Select]:
    selects: list[Select] = []
    for _, relation in statement.relations:
        selects += relation.parts if isinstance(relation, UnionAll) else (relation,)
    return [*selects, statement.body]


def sources_of(select: Select) -> list[From]:
    return [select.source, *[join.source for join in select.joins]] if select.source else []
