"""UNION, INTERSECT and EXCEPT, all from UNION ALL and GROUP BY, which every engine has and which match NULL to NULL."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from msgspec import structs

from grainwise.languages.obsql.rows import Output, Relations, Rows
from grainwise.sql.nodes import DATED, NULL, NUMERIC, ONE, ZERO, Call, Expr, Lit, UnionAll, over, pad, sort, test
from grainwise.sql.types import CASTS, cast, common_type


def combined(relations: Relations, operation: str, distinct: bool, operands: Sequence[Rows]) -> Rows:
    """Only a union takes more than two. Raises `ValueError` if they do not have the same kinds of columns."""
    left = operands[0]
    width = len(left.columns)
    if any(len(side.columns) != width for side in operands):
        raise ValueError("its parts differ in their number of columns")
    sides = [_uncut(relations, side) for side in operands]
    if operation == "union":
        rows = _stacked(relations, sides)
        return relations.distinct(replace(rows, order=tuple(map(sort, rows.exprs)))) if distinct else rows
    if not distinct:
        # The second copy of a row meets only the second copy on the other side.
        sides = [_with(relations.store(side), "copy") for side in sides]
    rows = _stacked(relations, [_with(side, "side", mark) for side, mark in zip(sides, (ZERO, ONE), strict=True)])
    *keys, side = rows.exprs
    first, last = Call("min", (side,), "int"), Call("max", (side,), "int")
    having = test("<", first, last) if operation == "intersect" else test("=", last, ZERO)
    names = relations.names(column.name for column in rows.columns[:-1])
    source = relations.add(operation, structs.replace(rows.select(keys, names), group=len(keys), having=(having,)))
    exprs = relations.read(source, names, keys)[:width]
    columns = tuple(column._replace(expr=expr) for column, expr in zip(rows.columns[:width], exprs, strict=True))
    return Rows(columns, source, order=tuple(map(sort, exprs)))


def _uncut(relations: Relations, rows: Rows) -> Rows:
    return rows if rows.limit is None and not rows.offset else relations.store(rows)


def _with(rows: Rows, name: str, value: Expr | None = None) -> Rows:
    value = value or over(Call("row_number", (), "int"), rows.exprs)
    return replace(rows, columns=(*rows.columns, Output(name, value)))


def _stacked(relations: Relations, sides: list[Rows]) -> Rows:
    kinds = [_shared_type(values) for values in zip(*(side.exprs for side in sides), strict=True)]
    names = relations.names(column.name for column in sides[0].columns)
    parts = [side.select(list(map(_as_type, side.exprs, kinds)), names) for side in sides]
    source = relations.add("union", UnionAll(tuple(parts)))
    exprs = relations.read(source, names, list(map(pad, kinds)))
    columns = []
    for expr, *stack in zip(exprs, *(side.columns for side in sides), strict=True):
        columns.append(Output(stack[0].name, expr, whole=all(each.whole or each.expr == NULL for each in stack)))
    return Rows(tuple(columns), source)


def _shared_type(values: tuple[Expr, ...]) -> str:
    known = [value for value in values if value.type != "unknown"]
    kinds = {value.type for value in known}
    if len(kinds) > 1 and not (kinds <= NUMERIC or kinds <= DATED):
        raise ValueError(f"one column holds values of the types {' and '.join(sorted(kinds))}. Cast one")
    return common_type(values)


def _as_type(value: Expr, kind: str) -> Expr:
    if value == NULL:
        return pad(kind)
    is_wider = kind in ("float", "timestamp") or (kind == "decimal" and not isinstance(value, Lit))
    return cast(value, CASTS[kind]) if is_wider and value.type != kind else value
