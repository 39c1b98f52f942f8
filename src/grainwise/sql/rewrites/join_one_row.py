"""Keeps Spark from moving a column's sub-select into the parts of a UNION ALL, which its optimiser fails at.

Before: SELECT EXISTS (SELECT 1 FROM u WHERE u.m = t.n) FROM t
After:  SELECT EXISTS (SELECT 1 FROM u WHERE u.m = t.n) FROM t CROSS JOIN (SELECT 1)
"""

from __future__ import annotations

from msgspec.structs import replace

from grainwise.sql.dialect import Dialect
from grainwise.sql.nodes import ONE, Join, Member, Select, Statement, UnionAll, find
from grainwise.sql.rewrites import Relations, each_select


def join_one_row(statement: Statement, dialect: Dialect) -> Statement:
    if not any(isinstance(relation, UnionAll) for _, relation in statement.relations):
        return statement
    return each_select(statement, _joined)


def _joined(select: Select, name: str, relations: Relations) -> Select:
    reads_one_relation = select.source and isinstance(select.source.relation, str) and not select.joins
    if not (reads_one_relation and find(Member, *(value for value, _ in select.columns))):
        return select
    one_row = relations.add("one_row", Select(((ONE, "_one"),), None))
    return replace(select, joins=(Join("cross", one_row),))
