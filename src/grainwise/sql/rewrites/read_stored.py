"""Reads stored columns by their real names, and as the plain type that the model means.

A "string" may be a UUID, which PostgreSQL cannot search, or text in which MySQL takes 'a' and 'A' for one group. A
dialect's ``stored:type`` template makes the plain type of it. Two uses keep the column as it is, and so keep its index:

- a join key, which also keeps the equality under which the database enforces it;
- a comparison of a text or a timestamp with literals, to which ``compared`` is applied instead.
"""

from __future__ import annotations

import re
from functools import cache

from msgspec.structs import replace

from grainwise.sql.dialect import Dialect
from grainwise.sql.locate import Locate
from grainwise.sql.nodes import NUMERIC, Call, Col, Elements, Expr, Lit, Member, Select, Statement, Table, find, rewrite
from grainwise.sql.rewrites import Relations, changed, each_select, selects_of, sources_of

COMPARISONS = ("=", "<>", "<", "<=", ">", ">=")
# What a declared type may be stored as. A number that the model gave no type, so that it is a "string", stays a number.
_STORED_AS = {
    "string": ("string", "json"),
    "timestamp": ("timestamp", "timestamp_tz"),
    "timestamp_tz": ("timestamp_tz",),
    "float": ("float",),
    "decimal": ("float",),
}


def read_stored(statement: Statement, dialect: Dialect, locate: Locate) -> Statement:
    kinds = _stored_kinds(dialect)
    if not (kinds or locate.asks_database):
        return statement
    whole = whole_tables(statement)
    is_plain = re.compile(dialect.plain_types).fullmatch
    keys = _join_keys(statement, whole)

    def change(select: Select, relation: str, _: Relations) -> Select:
        tables = tables_in(select, whole)
        if not tables:
            return select
        renamed: dict[Expr, Expr] = {}
        wrapped = set()
        for column in find(Col, *_expressions(select)):
            if column.table not in tables or not (locate.asks_database or column.type in kinds):
                continue
            if actual := locate.column(tables[column.table], column.name):
                if actual.name != column.name:
                    renamed[column] = column = replace(column, name=actual.name)
                if column.type in kinds and actual.type in _STORED_AS[column.type] and not is_plain(actual.sql_type):
                    wrapped.add(column)
        if not renamed and not wrapped:
            return select

        def read(node: Expr) -> Expr | None:
            if type(node) is Member:
                size = len(node.keys)
                return replace(node, args=(*node.args[:size], *(rewrite(arg, read) for arg in node.args[size:])))
            if type(node) is not Call:
                return Call("stored", (node,), node.type) if node in wrapped else node
            if (node.fn in COMPARISONS or node.fn == "in") and node.args[0] in wrapped:
                column, other = node.args
                values = other.args if node.fn == "in" else (other,)
                if column.type not in NUMERIC and all(type(value) is Lit for value in values):
                    return replace(node, args=(column, rewrite(other, _compared)))
            return None

        def output(value: Expr, name: str) -> tuple[Expr, str]:
            return value if (relation, name) in keys else rewrite(value, read), name

        named = changed(with_names(select), renamed.get) if renamed else with_names(select)
        columns = tuple([output(*column) for column in named.columns])
        return replace(changed(replace(named, columns=(), joins=()), read), columns=columns, joins=named.joins)

    return each_select(statement, change)


def with_names(select: Select) -> Select:
    """So that a column keeps its name when it is rewritten."""
    return replace(select, columns=tuple([(v, n or (v.name if type(v) is Col else "")) for v, n in select.columns]))


@cache
def _stored_kinds(dialect: Dialect) -> frozenset[str]:
    return frozenset(kind for kind in _STORED_AS if f"stored:{kind}" in dialect.templates)


def _compared(node: Expr) -> Expr | None:
    return Call("compared", (node,), node.type) if type(node) is Lit and node.type in ("string", "timestamp") else None


def _expressions(select: Select) -> list[Expr]:
    exprs = [value for value, _ in select.columns]
    for join in select.joins:
        relation = join.source.relation
        exprs += (*join.on, relation.array) if type(relation) is Elements else join.on
    return [*exprs, *select.where, *select.having, *select.order]


def tables_in(select: Select, whole: dict[str, Table]) -> dict[str, Table]:
    tables = {}
    for source in sources_of(select):
        relation = whole.get(source.relation) if type(source.relation) is str else source.relation
        if type(relation) is Table:
            tables[source.alias] = relation
    return tables


def whole_tables(statement: Statement) -> dict[str, Table]:
    """The relations that select * from a table, and so hand on its columns as they are stored."""
    whole: dict[str, Table] = {}
    for name, relation in statement.relations:
        if not isinstance(relation, Select) or relation.columns[0][1] or not relation.source:
            continue
        if table := tables_in(relation, whole).get(relation.source.alias):
            whole[name] = table
    return whole


def _join_keys(statement: Statement, whole: dict[str, Table]) -> set[tuple[str, str]]:
    """The (relation, column) pairs that are compared with a table's own columns, and those that they are read from."""
    keys: set[tuple[str, str]] = set()

    def add(select: Select, exprs: list[Expr]) -> None:
        if exprs and (named := {s.alias: s.relation for s in sources_of(select) if isinstance(s.relation, str)}):
            keys.update([(named[column.table], column.name) for column in find(Col, *exprs) if column.table in named])

    if statement.relations:
        for select in selects_of(statement):
            if tables_in(select, whole):
                add(select, [condition for join in select.joins for condition in join.on])
                keys.update((m.relation, column) for m in find(Member, *_expressions(select)) for column in m.keys)
    if keys:
        for name, relation in reversed(statement.relations):
            for part in (relation,) if isinstance(relation, Select) else relation.parts:
                add(part, [value for value, column in part.columns if (name, column) in keys and type(value) is Col])
    return keys
