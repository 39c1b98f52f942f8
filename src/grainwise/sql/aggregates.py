"""An aggregation and its arguments, before it is known which rows it may read."""

from __future__ import annotations

from grainwise.sql.functions import as_number
from grainwise.sql.instants import as_instants
from grainwise.sql.nodes import COUNT_ROWS, NUMERIC, ONE, TRUE, Call, Expr, Lit, Node, all_of, sort, test, when
from grainwise.sql.operators import fn_named
from grainwise.sql.types import as_text

PAIRWISE = frozenset({"corr", "covar_pop", "covar_samp", "regr_slope", "regr_intercept"})
SPREADS = frozenset({"stddev", "variance", "stddev_pop", "var_pop"})


class Aggregate(Node, frozen=True):
    fn: str
    args: tuple[Expr, ...]
    distinct: bool = False
    key: Expr | None = None
    """What orders `first`, `last` and `listagg`."""
    descending: bool = False
    parameter: Lit | None = None
    """The percentile, the delimiter, or the name of a delegated measure."""

    @property
    def type(self) -> str:
        if self.fn in ("count", "listagg", "measure"):
            return {"count": "int", "listagg": "string", "measure": "unknown"}[self.fn]
        if self.fn == "avg" or self.fn in PAIRWISE or self.fn in SPREADS:
            return "float"
        given = self.args[0].type
        if self.fn == "sum":
            if given in NUMERIC:
                return given
            return "int" if given == "boolean" else "unknown"
        return "float" if self.fn in ("median", "percentile_cont") and given in NUMERIC else given

    def call(self, condition: Expr = TRUE) -> Call:
        """The aggregate over the rows that pass `condition`. Aggregates skip NULL, so the others become NULL."""
        fn, kind = self.fn, self.type
        parameter = (self.parameter,) if self.parameter else ()
        if not self.args:
            rows = COUNT_ROWS if condition == TRUE else Call("count", (when(condition, ONE),), "int")
            return Call(fn_named(fn), parameter, kind) if parameter else rows
        value, *others = self.args
        if fn in ("first", "last") and self.key:
            usable = all_of([condition, test("is_not_null", value), test("is_not_null", self.key)])
            return Call(fn_named(fn), (when(usable, value), when(usable, *as_instants(self.key))), kind)
        if fn == "count" and others:
            if self.distinct:
                return Call("count_tuples", (when(condition, value), *others), kind)
            return Call(
                fn_named(fn), (when(all_of([condition, *(test("is_not_null", arg) for arg in self.args)]), ONE),), kind
            )
        value = when(condition, as_number(value) if fn in ("sum", "avg") else value)
        if fn == "listagg":
            text = as_text(value)
            # Engines order a DISTINCT list only by its own argument.
            others = [sort(text if self.distinct else as_instants(self.key or value)[0], self.descending)]
            value = text
        return Call(
            fn_named(fn),
            (Call("distinct", (value,), value.type) if self.distinct else value, *parameter, *others),
            kind,
        )
