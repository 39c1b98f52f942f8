"""Gives the result the column order, names and casts of a query's `output`."""

from __future__ import annotations

from collections.abc import Sequence

from msgspec.structs import replace

from grainwise.model.query import Output
from grainwise.planner.emit.last_select import Column
from grainwise.problems import Error, unknown
from grainwise.sql.dialect import Dialect
from grainwise.sql.nodes import Col, Expr, Select
from grainwise.sql.quoting import output_names
from grainwise.sql.types import cast


def arrange(
    select: Select, columns: Sequence[Column], outputs: Sequence[Output], dialect: Dialect
) -> tuple[Select, tuple[Column, ...]]:
    """`select` and its columns, as `outputs` lists them.

    A column may be left out, and the rows stay the same. A flag may not: it tells a subtotal from a NULL group.
    """
    known = {column.name: (column, *shown) for column, shown in zip(columns, select.columns, strict=True)}
    picked: list[tuple[Column, Expr, str | None]] = []
    for index, output in enumerate(outputs):
        if output.field not in known:
            raise Error(
                unknown("UNKNOWN_OUTPUT_FIELD", "result column", output.field, known, ("output", index, "field"))
            )
        column, expr, alias = known[output.field]
        if output.data_type:
            expr = cast(expr, output.data_type)
            column = column.replace_with(type=expr.type, data_type=output.data_type)
        picked.append(
            (column.replace_with(name=output.alias or column.name), expr, None if output.data_type else alias)
        )
    names = {output.field: output.alias or output.field for output in outputs}
    for column, expr, alias in known.values():
        if column.kind == "flag" and column not in names:
            dimension = column.removeprefix("_g_")
            picked.append((column.replace_with(name=f"_g_{names.get(dimension, dimension)}"), expr, alias))
    if select.distinct and not names.keys() >= known.keys():
        raise Error.of("SCHEMA_VALIDATION", "With 'distinct', every field must be in the output.", keys=("output",))

    aliases = output_names([column for column, _, _ in picked], dialect)
    keys = {alias: expr for expr, alias in select.columns}
    keys |= {old: Col("", new, expr.type) for (_, expr, old), new in zip(picked, aliases, strict=True) if old}
    order = [
        replace(item, args=(keys[key.name],)) if type(key := item.args[0]) is Col and not key.table else item
        for item in select.order
    ]
    shown = tuple(zip((expr for _, expr, _ in picked), aliases, strict=True))
    return replace(select, columns=shown, order=tuple(order)), tuple(column for column, _, _ in picked)
