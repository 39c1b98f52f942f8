"""Which of a query's dimensions and filters a measure sees, given its `total`, `grain` and `filterContext`."""

from __future__ import annotations

from collections.abc import Callable

from grainwise.model.elements import Condition, Measure, SemanticModel, Shared
from grainwise.planner.plan import Dim
from grainwise.problems import Error
from grainwise.sql.aggregates import PAIRWISE, Aggregate
from grainwise.sql.nodes import Call, Expr, find, test, when


def keeps_dim(measure: Measure, dim: Dim) -> bool:
    """Whether `measure` is still grouped by `dim`, after its `total` or `grain`."""
    grain = measure.spec.grain
    if grain is None:
        return not measure.spec.total
    names = {dim.name, dim.name.removesuffix(f"__{dim.grain}"), *(member.name for member in dim.members)}
    names.update(name for shared in find(Shared, dim.expr) for name in shared.members)
    if not names.isdisjoint(grain.include):
        return True
    if any(member in names and shared in grain.exclude for shared, member in measure.members):
        return False
    if grain.keep_only:
        return not names.isdisjoint(grain.keep_only) and names.isdisjoint(grain.exclude)
    return grain.mode == "RELATIVE" and names.isdisjoint(grain.exclude)


def second_stage(measure: Measure, leaf: Callable[[Aggregate], Expr]) -> Call:
    """A measure's aggregation, applied again to its own values. `leaf` computes an aggregate of the first stage."""
    first = measure.aggregate
    if first.fn in (*PAIRWISE, "measure"):
        message = f"{measure.name!r} is fixed on a dimension that the query lacks, and a {first.fn} cannot be merged."
        raise Error.of("INVALID_METRIC", message, "Select that dimension.")
    key = None
    if first.key and first.fn in ("first", "last"):
        known = when(test("is_not_null", first.args[0]), first.key)
        key = leaf(Aggregate("min" if first.fn == "first" else "max", (known,)))
    fn = "sum" if first.fn == "count" else first.fn
    return Aggregate(fn, (leaf(first),), False, key, first.descending, first.parameter).call()


def keeps_filter(model: SemanticModel, measure: Measure, condition: Condition) -> bool:
    """Whether `condition` still filters `measure`, after its `filterContext`."""
    context = measure.spec.filter_context
    if context is None or condition.static == "always":
        return True

    def mentions(names: list[str]) -> bool:
        names = [*names, *(member for shared, member in measure.members if shared in names)]
        return any(_is_same(model, name, *field) for name in names for field in condition.fields)

    if context.keep_only:
        return mentions(context.keep_only) and not mentions(context.exclude)
    return context.mode == "RELATIVE" and (bool(condition.static) or not mentions(context.exclude))


def _is_same(model: SemanticModel, name: str, written: str, column: object) -> bool:
    """Whether `name` is the field that a filter has `written`, on `column`.

    Country and Cust.Country are one field. Month and Day are two, though they share a column.
    """
    if type(column) is Shared and name in column.members:
        return True
    if name in model.dimensions:
        return model.dimensions[name].expr == (
            model.dimensions[written].expr if written in model.dimensions else column
        )
    return model.filter_field(name, "UNKNOWN_FILTER_CONTEXT_FIELD")[1] == column
