"""Reads aggregates and window functions."""

from __future__ import annotations

from collections.abc import Mapping
from decimal import Decimal

from sqlglot import exp

from grainwise.languages.obsql.expressions import Expressions
from grainwise.languages.obsql.terms import SPELLINGS, is_aggregate
from grainwise.sql.aggregates import PAIRWISE, SPREADS, Aggregate
from grainwise.sql.functions import arithmetic, as_number, divide
from grainwise.sql.nodes import (
    COUNT_ROWS,
    NULL,
    NUMERIC,
    ONE,
    TRUE,
    ZERO,
    Atom,
    Call,
    Expr,
    Lit,
    has_window,
    over,
    sort,
    test,
    walk,
)
from grainwise.sql.operators import fn_named
from grainwise.sql.types import common_type, literal

_SPELLINGS = {**SPELLINGS, "group_concat": "listagg", "approx_distinct": "count"}
_OF_NUMBERS = {"sum", "avg", "median", "percentile_cont", *SPREADS, *PAIRWISE}
_KNOWN = {"count", "min", "max", "mode", "any_value", "percentile_disc", "listagg", "measure", *_OF_NUMBERS}
_OF_TRUTHS = {"logical_or": "max", "logical_and": "min"}
_RANKS = ("rank", "dense_rank", "row_number")


class Total(Atom, frozen=True):
    """An aggregate of the rows that pass `where`. "measure" stands for ``MEASURE(x)``."""

    aggregate: Aggregate
    where: Expr
    type: str


def aggregate_in(node: exp.Expr) -> exp.Expr | None:
    """The aggregate that `node` is, under its FILTER and WITHIN GROUP."""
    while isinstance(node, exp.Filter | exp.WithinGroup):
        node = node.this
    return node if is_aggregate(node) else None


def read_total(reader: Expressions, node: exp.Expr) -> Total:
    where = reader.test(node.expression.this) if isinstance(node, exp.Filter) else TRUE
    node = node.this if isinstance(node, exp.Filter) else node
    order = node.expression.expressions if isinstance(node, exp.WithinGroup) else []
    node = node.this if isinstance(node, exp.WithinGroup) else node
    assert isinstance(node, exp.Func)
    name = "measure" if isinstance(node, exp.Anonymous) else node.sql_name().lower()
    fn = _SPELLINGS.get(name, name)
    written = list(node.iter_expressions())
    if written and isinstance(written[0], exp.Order):
        order = written[0].expressions
        written[0] = written[0].this
    distinct = name == "approx_distinct"
    if written and isinstance(written[0], exp.Distinct):
        distinct = True
        written[:1] = written[0].expressions
    if len(written) == 1 and isinstance(written[0], exp.Tuple):
        written = written[0].expressions
    if fn == "count" and len(written) == 1 and isinstance(written[0], exp.Star):
        written = []
    args = [reader.read(arg) for arg in written]
    keys = [reader.read(entry.this) for entry in order]
    descending = any(entry.args.get("desc") for entry in order)
    if fn not in _KNOWN or len(keys) > 1:
        raise ValueError("there is no such aggregate here")
    aggregate = _aggregate(fn, args, distinct, keys, descending)
    return Total(aggregate, where, aggregate.type)


def _aggregate(fn: str, args: list[Expr], distinct: bool, keys: list[Expr], descending: bool) -> Aggregate:
    if fn == "count" and not distinct and all(isinstance(arg, Lit) and arg != NULL for arg in args):
        return Aggregate(fn, ())
    if fn == "listagg" and len(args) == 2 and isinstance(args[1], Lit):
        if distinct and keys not in ([], args[:1]):
            raise ValueError("a distinct list can be ordered only by what it lists")
        return Aggregate(fn, (args[0],), distinct, keys[0] if keys else None, descending, args[1])
    parameter = None
    if fn.startswith("percentile"):
        share = args[0].value if len(args) == 1 and isinstance(args[0], Lit) else None
        if not isinstance(share, int | Decimal) or not 0 <= share <= 1 or not keys or descending:
            raise ValueError(f"write {fn}(0.9) WITHIN GROUP (ORDER BY x)")
        parameter = literal(Decimal(share))
        args = keys
    elif fn == "mode":
        args = args or keys
    if fn == "listagg" or (len(args) != (2 if fn in PAIRWISE else 1) and not (fn == "count" and args)):
        raise ValueError("its arguments do not fit it")
    if fn in _OF_NUMBERS and any(arg.type not in (*NUMERIC, "boolean", "unknown") for arg in args):
        raise ValueError(f"{fn} takes numbers, not values of type {args[0].type}")
    return Aggregate(fn, tuple(args), distinct and fn not in ("min", "max"), parameter=parameter)


def of_truths(reader: Expressions, node: exp.Expr) -> Expr | None:
    """`bool_or` and `bool_and`, as the largest and the smallest of ones and zeros."""
    if not isinstance(node, exp.LogicalOr | exp.LogicalAnd):
        return None
    aggregate = Aggregate(_OF_TRUTHS[node.sql_name().lower()], (as_number(reader.test(node.this)),))
    return test("=", Total(aggregate, TRUE, "int"), ONE)


def read_window(reader: Expressions, node: exp.Window, named: Mapping[str, exp.Window]) -> Expr:
    reader.names.source.only(node, "this", "partition_by", "order", "spec", "alias", "over")
    parts = {key: value for key, value in node.args.items() if value}
    if node.alias:
        base = named.get(node.alias.casefold())
        if base is None or base.alias:
            raise ValueError(f"there is no window {node.alias!r} that stands on its own")
        parts = {**base.args, **parts}
    partition = [reader.read(key) for key in parts.get("partition_by") or ()]
    entries = parts["order"].expressions if parts.get("order") else ()
    order = [sorted_by(reader.read(entry.this), entry) for entry in entries]
    order = [item for item in order if not isinstance(item.args[0], Lit)]
    frame = _frame(reader, parts["spec"]) if parts.get("spec") else ""
    call = node.this
    name = call.sql_name().lower() if isinstance(call, exp.Func) else ""
    rank = over(Call("rank", (), "int"), partition, order)
    size = over(COUNT_ROWS, partition)
    if name in _RANKS:
        found: Expr = over(Call(fn_named(name), (), "int"), partition, order)
    elif name == "percent_rank":
        found = Call("coalesce", (divide(arithmetic("-", rank, ONE), arithmetic("-", size, ONE)), ZERO), "float")
    elif name == "cume_dist":
        found = divide(over(COUNT_ROWS, partition, order), size)
    elif name == "ntile":
        found = over(Call("ntile", (literal(reader.literals.whole(call.this, "ntile")),), "int"), partition, order)
    elif name in ("lag", "lead"):
        offset = reader.literals.whole(call.args["offset"], name) if call.args.get("offset") else 1
        default = [reader.read(call.args["default"])] if call.args.get("default") else []
        value = reader.read(call.this)
        kind = common_type([value, *default])
        found = over(Call(fn_named(name), (value, literal(offset), *default), kind), partition, order)
    elif name in ("first_value", "last_value"):
        value = reader.read(call.this)
        found = over(Call(fn_named(name), (value,), value.type), partition, order, frame)
    else:
        total = read_total(reader, call) if aggregate_in(call) else None
        if (
            not total
            or total.aggregate.distinct
            or total.aggregate.fn not in ("sum", "avg", "min", "max", "count", *SPREADS)
        ):
            raise ValueError("it is no window function that every engine has")
        found = over(total.aggregate.call(total.where), partition, order, frame)
    if any(has_window(*inner.args) for inner in walk(found) if isinstance(inner, Call) and inner.fn == "over"):
        raise ValueError("a window cannot hold another. Compute the inner one in a sub-select")
    return found


def sorted_by(value: Expr, entry: exp.Expr) -> Call:
    return sort(value, bool(entry.args.get("desc")), bool(entry.args.get("nulls_first")))


def _frame(reader: Expressions, spec: exp.Expr) -> str:
    """Made of our own words and of numbers, since it is printed as it is."""
    reader.names.source.only(spec, "kind", "start", "start_side", "end", "end_side")
    kind = {"ROWS": "ROWS", "RANGE": "RANGE"}.get(str(spec.args.get("kind")).upper())
    if not kind:
        raise ValueError("a frame is of ROWS or a RANGE")

    def bound(key: str) -> str:
        size = spec.args.get(key) or "CURRENT ROW"
        side = "PRECEDING" if str(spec.args.get(f"{key}_side")).upper() == "PRECEDING" else "FOLLOWING"
        if isinstance(size, str):
            return f"UNBOUNDED {side}" if size.upper() == "UNBOUNDED" else "CURRENT ROW"
        return f"{reader.literals.whole(size, 'A frame') or 0:d} {side}"

    return f"{kind} BETWEEN {bound('start')} AND {bound('end')}"
