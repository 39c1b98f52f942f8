"""Writes a column, measure or metric as one ANSI SQL expression over ``Dataset.Field``, for other tools to read."""

from __future__ import annotations

from grainwise.model.elements import (
    DataObject,
    Field,
    KeyLookup,
    Measure,
    Metric,
    PerRow,
    Ref,
    SemanticModel,
    Shared,
    Value,
)
from grainwise.problems import Error
from grainwise.sql.aggregates import Aggregate
from grainwise.sql.dialect import ANSI
from grainwise.sql.nodes import NULL, Call, Col, Expr, all_of, find, has_window, over, rewrite, sort, when
from grainwise.sql.operators import fn_named
from grainwise.sql.printer import Printer
from grainwise.sql.types import cast, literal

_TOTALS = {"sum": "sum", "count": "sum", "min": "min", "max": "max"}
"""How the values of groups combine into the value of all their rows."""
_SO_FAR = "ROWS BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW"


class NoSingleExpression(Exception):
    """Its text says why, as a clause."""


class Sql:
    def __init__(self, model: SemanticModel) -> None:
        self.model = model
        self.printer = Printer(ANSI)
        self.fields = {
            (owner.name, column.spec.code or name): name
            for owner in model.objects.values()
            for name, column in reversed(owner.columns.items())
            if column.spec.is_stored
        }

    def column(self, owner: DataObject, name: str) -> str:
        if owner.spec.query:
            raise NoSingleExpression("it is computed from the rows of a query")
        return self.text(self.plain(owner.stored((name,))[0], owner.name))

    def value(self, value: Value) -> str:
        return self.text(self.inlined(value))

    def text(self, expr: Expr) -> str:
        try:
            return self.printer.expr(expr)
        except Error:
            raise NoSingleExpression("standard SQL lacks a function that it uses") from None

    def plain(self, expr: Expr, home: str | None = None) -> Expr:
        """`expr` without our own leaves. A field's SQL names the stored columns of its `home`."""

        def change(node: Expr) -> Expr | None:
            match node:
                case Field():
                    owner = node.place[-1].object
                    if any(hop.path_name for hop in node.place):
                        raise NoSingleExpression("it reads a table in a role")
                    if owner == home:
                        return Col("", node.code, node.type)
                    if self.model.objects[owner].spec.query:
                        raise NoSingleExpression(f"it reads {owner!r}, whose rows are those of a query")
                    return Col(owner, self.fields[owner, node.code], node.type)
                case Ref():
                    return self.inlined(self.model.values[node.name])
                case KeyLookup() | PerRow():
                    raise NoSingleExpression("it aggregates in two stages")
                case Shared() | Call(fn="parameter"):
                    raise NoSingleExpression("it reads a parameter or a shared dimension")
                case Call(fn="widen" | "on_row"):
                    return rewrite(node.args[0], change)
                case Call(fn="/") if node.args[0].type == node.args[1].type == "int":
                    dividend, divisor = (rewrite(arg, change) for arg in node.args)
                    return Call("/", (cast(dividend, "double"), divisor), "float")
            return None

        return rewrite(expr, change)

    def inlined(self, value: Value) -> Expr:
        if isinstance(value, Measure):
            return self.measure(value)
        spec = value.spec
        if spec.type == "derived" and value.input:
            return self.plain(value.input)
        if (
            spec.type not in ("cumulative", "window")
            or spec.window
            or spec.window_span
            or spec.frame
            or spec.until
            or spec.grain_to_date in self.model.grains
        ):
            raise NoSingleExpression("it needs more than one expression")
        read = self.plain(value.input) if value.input else None
        if read and has_window(read):
            raise NoSingleExpression("it puts one window over another")
        partition = [self.dimension(name) for name in spec.partition_by]
        time = self.dimension(spec.time_dimension) if spec.time_dimension else None
        if spec.type == "cumulative" and read and time:
            base = self.model.values[spec.measure or ""]
            fn = spec.cumulative_type or _total(base)
            if spec.grain_to_date:
                partition.append(self.model.calendar.trunc(time, spec.grain_to_date))
            return over(Call(fn_named(fn), (read,), value.type), partition, [sort(time)], _SO_FAR)
        return self.window(value, read, partition, time)

    def measure(self, measure: Measure) -> Expr:
        spec, aggregate = measure.spec, measure.aggregate
        if spec.grain or spec.filter_context or (spec.anchor and aggregate.args):
            raise NoSingleExpression("it has its own grain, filter context or anchor")
        if self.model.objects[measure.home].spec.query:
            raise NoSingleExpression(f"it reads {measure.home!r}, whose rows are those of a query")
        condition = all_of(measure.filters)
        call = aggregate.call(condition)
        if aggregate.fn == "count" and not aggregate.args:
            call = self.rows(measure.home, condition)
        read = {field.place[-1].object for field in find(Field, call)}
        if any(link.as_of and link.target in read - {measure.home} for link in self.model.links):
            raise NoSingleExpression("it reads through an as-of join")
        expr = self.plain(call)
        if spec.total:
            expr = over(Call(fn_named(_total(measure)), (expr,), measure.type))
        default = literal(spec.default_value)
        return expr if default == NULL else Call("coalesce", (expr, default), measure.type)

    def rows(self, home: str, condition: Expr) -> Call:
        owner = self.model.objects[home]
        if len(owner.primary_key) == 1:
            return Call("count", (when(condition, owner.stored(owner.primary_key)[0]),), "int")
        if len(self.model.objects) > 1:
            raise NoSingleExpression(f"{home!r} has no one-column primary key to count")
        return Aggregate("count", ()).call(condition)

    def window(self, metric: Metric, read: Expr | None, partition: list[Expr], time: Expr | None) -> Expr:
        spec = metric.spec
        fn = metric.spec.window_function or ""
        args: list[Expr] = [literal(spec.buckets)] if spec.buckets else []
        by = read or time
        descending = spec.order_direction != "asc"
        frame = ""
        if read and fn in ("lag", "lead"):
            args = [read, literal(spec.offset), *([] if spec.default_value is None else [literal(spec.default_value)])]
            by, descending = time, False
        elif read and fn in ("first_value", "last_value"):
            args = [read]
            by = time or read
            frame = "ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING"
        return over(
            Call(fn_named(fn), tuple(args), metric.type), partition, [sort(by, descending)] if by else [], frame
        )

    def dimension(self, name: str) -> Expr:
        if name not in self.model.dimensions:
            raise NoSingleExpression(f"it reads {name!r} at a grain of its own")
        return self.plain(self.model.dimensions[name].expr)


def _total(value: Value) -> str:
    if isinstance(value, Metric) or value.aggregate.distinct or value.aggregate.fn not in _TOTALS:
        raise NoSingleExpression(f"the values of {value.name!r} per group do not combine into its value overall")
    return _TOTALS[value.aggregate.fn]
