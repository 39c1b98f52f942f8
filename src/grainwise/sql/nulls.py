"""What an expression does when its columns are NULL, as they are for a row that an outer join did not match."""

from __future__ import annotations

from collections.abc import Container

from grainwise.sql.nodes import (
    FALSE,
    NULL,
    TRUE,
    Call,
    Col,
    Expr,
    Lit,
    Member,
    all_of,
    any_of,
    find,
    pad,
    results_of,
    rewrite,
    test,
)

_STRICT = frozenset(
    "+ - * / = <> < <= > >= negate widen not like ilike regex contains cast concat substring upper lower trim "
    "ltrim rtrim length replace position split_part lpad rpad starts_with ends_with abs sign floor ceil sqrt ln "
    "exp power round trunc mod div to_number json_value date_trunc date_add date_diff extract last_day "
    "to_zone from_zone field".split()
)


def is_null_without(expr: Expr, tables: Container[str]) -> bool:
    """Whether `expr` is certainly NULL when every column of `tables` is."""
    if type(expr) is Col:
        return expr.table in tables
    if type(expr) is not Call:
        return False
    if expr.fn in _STRICT or expr.fn == "on_row":
        return _any_null_without(expr.args, tables)
    if expr.fn == "case":
        arms = list(zip(expr.args[::2], expr.args[1::2], strict=False))
        null = (fails_without(condition, tables) or is_null_without(value, tables) for condition, value in arms)
        return all(null) and (expr.args[-1] == NULL or is_null_without(expr.args[-1], tables))
    if expr.fn in ("in", "nullif"):
        return is_null_without(expr.args[0], tables)
    return expr.fn in ("and", "or", "coalesce") and all(is_null_without(arg, tables) for arg in expr.args)


def _any_null_without(exprs: tuple[Expr, ...], tables: Container[str]) -> bool:
    return any(is_null_without(expr, tables) for expr in exprs)


def lost_without(expr: Expr, tables: Container[str]) -> Expr:
    """For a row that met none of `tables`: whether `expr` is NULL for want of them. FALSE if it never is.

    A condition on them only chooses rows, and a value that is NULL in any case is no loss.
    """
    wanted = _wants(expr, tables)
    return FALSE if wanted == FALSE else all_of([test("is_null", expr), wanted])


def _wants(expr: Expr, tables: Container[str]) -> Expr:
    if isinstance(expr, Col):
        return TRUE if expr.table in tables else FALSE
    if not isinstance(expr, Call):
        return FALSE
    if expr.fn == "coalesce" and any(type(arg) is Lit and arg.value is not None for arg in expr.args):
        return FALSE
    if expr.fn == "case":
        values = [_wants(value, tables) for value in results_of(expr)]
        if all(value == FALSE for value in values):
            return FALSE
        arms = [part for arm in zip(expr.args[:-1:2], values, strict=False) for part in arm]
        return Call("case", (*arms, values[-1]), "boolean")
    wanted = [condition for arg in expr.args if (condition := _wants(arg, tables)) != FALSE]
    if not wanted:
        return FALSE
    known = []
    for arg in expr.args if expr.fn in _STRICT else ():
        columns = find(Col, arg)
        if columns and all(column.table and column.table not in tables for column in columns):
            known.append(test("is_not_null", arg))
    return all_of([*known, TRUE if TRUE in wanted else any_of(wanted)])


def without(expr: Expr, tables: Container[str]) -> Expr:
    """`expr` where every column of `tables` is NULL."""

    def change(node: Expr) -> Expr | None:
        if isinstance(node, Member):
            return FALSE if fails_without(node, tables) else None
        if is_null_without(node, tables):
            return pad(node.type)
        if not (isinstance(node, Call) and node.fn == "case"):
            return None
        # Not every engine takes a bare NULL as a condition.
        arms = zip(node.args[::2], node.args[1::2], strict=False)
        kept = [part for arm in arms if not fails_without(arm[0], tables) for part in arm]
        args = tuple(rewrite(arg, change) for arg in (*kept, node.args[-1]))
        return Call("case", args, node.type) if kept else args[0]

    return rewrite(expr, change)


def fails_without(condition: Expr, tables: Container[str]) -> bool:
    """Whether `condition` is certainly not true when every column of `tables` is NULL."""
    fn = condition.fn if type(condition) is Call else None
    if fn == "and":
        return any(fails_without(arg, tables) for arg in condition.args)
    if fn == "or":
        return all(fails_without(arg, tables) for arg in condition.args)
    if fn == "is_not_null" or type(condition) is Member:
        return _any_null_without(condition.args, tables)
    return is_null_without(condition, tables)
