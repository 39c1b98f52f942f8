"""Decides where `/` drops the remainder.

PostgreSQL drops it for any two integers. That is meant in ``Age / 10``, a bin, and a trap in ``Orders / Customers``.
"""

from __future__ import annotations

from collections.abc import Callable

from sqlglot import exp

from grainwise.languages.obsql.terms import is_aggregate

_ROUNDINGS = (exp.Round, exp.Floor, exp.Ceil, exp.Trunc)
_ARITHMETIC = (exp.Paren, exp.Neg, exp.Add, exp.Sub, exp.Mul, exp.Div, exp.Coalesce, exp.Nullif, exp.Abs)


def is_whole(node: exp.Expr, of_column: Callable[[exp.Column], bool]) -> bool:
    """Whether an integer of ours is one in PostgreSQL too, and is no measure or aggregate."""
    if isinstance(node, exp.Column):
        return of_column(node)
    if isinstance(node, exp.Cast):
        return not node.to.is_type(*exp.DataType.REAL_TYPES)
    if isinstance(node, exp.Window):
        return isinstance(node.this, exp.Rank | exp.DenseRank) or is_whole(node.this, of_column)
    if isinstance(node, exp.Predicate | exp.Ntile):
        return True
    if isinstance(node, (exp.Extract, exp.Query, *_ROUNDINGS)) or is_aggregate(node):
        return False
    return all(is_whole(inner, of_column) for inner in node.iter_expressions())


def drops_remainder(node: exp.Div, of_column: Callable[[exp.Column], bool]) -> bool:
    """For an integer that is divided by a written one."""
    return _is_multiplied_back(node) or (
        is_whole(node.this, of_column) and is_whole(node.expression, of_column) and not _is_rounded_or_added_up(node)
    )


def _is_multiplied_back(node: exp.Div) -> bool:
    """``x / 10 * 10`` is written only to make bins."""
    quotient: exp.Expr = node
    while isinstance(quotient.parent, exp.Paren):
        quotient = quotient.parent
    product = quotient.parent
    if not isinstance(product, exp.Mul):
        return False
    factor = product.expression if product.this is quotient else product.this
    return bool(factor.unnest() == node.expression.unnest())


def _is_rounded_or_added_up(node: exp.Expr) -> bool:
    """``ceil(Items / 12)`` and ``sum(Cents / 100)`` need the remainder."""
    while isinstance(node.parent, _ARITHMETIC) or _is_branch(node):
        assert node.parent
        node = node.parent
    return isinstance(node.parent, (exp.Sum, exp.Avg, *_ROUNDINGS))


def _is_branch(node: exp.Expr) -> bool:
    return isinstance(node.parent, exp.If | exp.Case) and node.arg_key != "this"
