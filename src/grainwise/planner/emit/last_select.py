"""The last SELECT: stacks the sections, names and casts the columns, sorts and cuts the rows."""

from __future__ import annotations

from collections.abc import Sequence

from msgspec.structs import replace

from grainwise.model.elements import Measure, Ref, SemanticModel, Value, values_read
from grainwise.planner.emit.from_clause import named
from grainwise.planner.emit.merge import Merger
from grainwise.planner.emit.writer import Writer
from grainwise.planner.plan import Dim, Section, key
from grainwise.planner.resolve.request import Request
from grainwise.sql.dialect import Dialect
from grainwise.sql.nodes import ONE, ZERO, Call, Col, Expr, Select, UnionAll, find, pad, sort
from grainwise.sql.quoting import output_names
from grainwise.sql.types import cast


class Column(str):
    """A result column: its name, which also knows the column's type and kind."""

    type: str
    """An abstract type of the model format, or "unknown"."""
    kind: str
    """"dimension", "measure", "metric", "field", or "flag" for a `_g_` column."""
    data_type: str | None
    """The cast that the model asked for, such as ``decimal(18, 2)``."""
    pattern: str | None
    """The model's display `format`."""
    unfiltered: tuple[str, ...]
    """The fields whose filters do not reach this column."""

    def __new__(
        cls,
        name: str,
        type: str = "unknown",
        kind: str = "field",
        data_type: str | None = None,
        pattern: str | None = None,
        unfiltered: Sequence[str] = (),
    ) -> Column:
        column = str.__new__(cls, name)
        column.type = type
        column.kind = kind
        column.data_type = data_type
        column.pattern = pattern
        column.unfiltered = tuple(unfiltered)
        return column

    @property
    def name(self) -> str:
        return str(self)

    def replace_with(self, **changes: object) -> Column:
        return Column(**{"name": self.name, **vars(self), **changes})


def stack_sections(merger: Merger, request: Request, sections: list[Section], flagged: list[Dim]) -> Select:
    """One SELECT of the dimensions, every value and the flags, as unnamed columns."""
    parts = []
    for section in sections:
        keys = section.frame.keys
        outputs: list[Expr] = []
        for dim in request.dims:
            outputs.append(key(dim) if dim in keys else pad(dim.expr.type))
        outputs += section.values
        for dim in flagged:
            outputs.append(ZERO if dim in keys else ONE)
        parts.append(merger.select(section.frame, outputs))
    if len(parts) == 1:
        return parts[0]
    names = [*map(merger.name, request.dims), *(merger.writer.column(value, value.name) for value in request.values)]
    return stack(merger.writer, parts, [*names, *(f"flag__{n}" for n in range(1, len(flagged) + 1))])


def stack(writer: Writer, parts: list[Select], names: list[str]) -> Select:
    """The UNION ALL of `parts` under the column `names`, or the only part as it is."""
    if len(parts) == 1:
        return parts[0]
    parts = [named(part, names, part.distinct) for part in parts]
    source = writer.add("sections", UnionAll(tuple(parts)))
    return Select(tuple([(Col(source.alias, name, value.type), "") for value, name in parts[0].columns]), source)


def finish(
    select: Select,
    request: Request,
    flagged: list[Dim],
    unfiltered: dict[str, list[str]],
    dialect: Dialect,
    cap: int | None,
) -> tuple[Select, tuple[Column, ...]]:
    """The result's SELECT and its columns: names, casts, ORDER BY and LIMIT.

    `select` holds the dimensions, every value and the flags. `flagged` are the dimensions that some rows total over,
    each of which gets a `_g_` column. `cap` is the most rows to ask for.
    """
    model = request.model
    query = request.query
    dims = request.dims
    values = request.values
    exprs = [value for value, _ in select.columns]
    shown = []
    columns = []
    lists_rows = bool(query.select.fields)
    for at, dim in enumerate(dims):
        shown.append(_shown(exprs[at], dim.expr.type))
        if lists_rows:
            columns.append(Column(dim.label, dim.expr.type))
        else:
            pattern = None if dim.members else model.dimensions[dim.name].spec.format
            columns.append(Column(dim.label, dim.expr.type, "dimension", None, pattern))
    for at, value in enumerate(request.selected, len(dims)):
        data_type = output_type(model, value)
        expr = cast(exprs[at], data_type) if data_type else _shown(exprs[at], value.type)
        shown.append(expr)
        kind = "measure" if type(value) is Measure else "metric"
        lacking = unfiltered.get(value.name, ())
        columns.append(
            Column(value.name, expr.type if data_type else value.type, kind, data_type, value.spec.format, lacking)
        )
    first_flag = len(shown)
    shown += exprs[len(dims) + len(values) :]
    for dim in flagged:
        columns.append(Column(f"_g_{dim.label}", "int", "flag"))
    aliases = output_names(columns, dialect)

    order: dict[int, Expr] = {}
    subjects: list[Expr] = [*map(key, dims), *[Ref(v.name, v.type) for v in values]] if request.order else []
    for item in request.order:
        at = subjects.index(item.args[0])
        # A cast is for show, so the rows are sorted by what lies under it.
        by = Col("", aliases[at], shown[at].type) if at < first_flag and not columns[at].data_type else exprs[at]
        order.setdefault(at, replace(item, args=(by,)))
    limit = query.limit if cap is None else min(cap, query.limit or cap)
    if not lists_rows or limit or query.offset:
        # The dimensions settle every tie, so that a page is the same page each time.
        for at, dim in enumerate(dims):
            if flagged and dim in flagged:
                order[-1 - at] = sort(Col("", aliases[first_flag + flagged.index(dim)], "int"))
            if at not in order:
                order[at] = sort(Col("", aliases[at], shown[at].type))
    outputs = tuple(zip(shown, aliases, strict=True))
    select = replace(select, columns=outputs, order=tuple(order.values()), limit=limit, offset=query.offset or 0)
    return select, tuple(columns)


def output_type(model: SemanticModel, value: Value) -> str | None:
    """The cast that the model asks for. Its default type is for amounts, so it leaves counts and quotients alone."""
    own = value.spec.data_type
    if own or value.type not in ("decimal", "float"):
        return own
    default = model.spec.settings.default_numeric_data_type
    return default if default and _is_amount(model, value) else None


def _is_amount(model: SemanticModel, value: Value) -> bool:
    """Whether a value is a sum or an average, or is built from such and from counts with no division."""
    if isinstance(value, Measure):
        return value.aggregate.fn in ("sum", "avg") and not _divides(*value.aggregate.args)
    comparison = value.spec.period_over_period
    if (
        value.input is None
        or _divides(value.input)
        or (comparison and comparison.comparison in ("ratio", "percentChange"))
    ):
        return False
    inputs = values_read(model, value.input)
    return all(other.type == "int" or _is_amount(model, other) for other in inputs)


def _divides(*exprs: Expr) -> bool:
    return any(call.fn == "/" for call in find(Call, *exprs))


def _shown(expr: Expr, kind: str) -> Expr:
    """`expr`, cast to a double if its `kind` is float.

    What the model calls a float is one, whether the engine computed it exactly or not.
    """
    if kind != "float" or (type(expr) is Call and (expr.fn == "/" or expr.option == "double")):
        return expr
    return cast(expr, "double")
