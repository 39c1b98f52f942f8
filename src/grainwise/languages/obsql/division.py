"""Decides where `/` drops the remainder.

PostgreSQL drops it for any two integers. That is meant in ``Age / 10``, a bin, and a trap in ``Orders / Customers``.
"""

from __future__ import annotations

from collections.abc import Callable

from sqlglot import exp

from grainwise.languages.obsql.literals import is_constant
from grainwise.languages.obsql.terms import is_aggregate

_ROUNDINGS = (exp.Round, exp.Floor, exp.Ceil, exp.Trunc)
_ARITHMETIC = (exp.Paren, exp.Neg, exp.Add, exp.Sub, exp.Mul, exp.Div, exp.Coalesce, exp.Nullif, exp.Abs)
_OPERATORS = (exp.Add, exp.Sub, exp.Mul, exp.Div, exp.EQ, exp.NEQ, exp.GT, exp.GTE, exp.LT, exp.LTE, exp.Between)
_STATISTICS = (exp.Sum, exp.Avg, exp.Min, exp.Max, exp.Median, exp.Stddev, exp.StddevPop, exp.StddevSamp, exp.Variance)
_TAKE_FRACTIONS = (*_ROUNDINGS, *_STATISTICS, exp.VariancePop, exp.Pow, exp.Sqrt, exp.Exp, exp.Ln, exp.Log)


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
        is_whole(node.this, of_column)
        and is_whole(node.expression, of_column)
        and not _needs_remainder(node, of_column)
    )


def makes_bins(node: exp.Div) -> bool:
    """Whether the statement shows that the remainder is meant to go. A listed ``Cents / 100`` does not."""
    if _is_multiplied_back(node):
        return True
    user = node.find_ancestor(exp.Cast, exp.Mod, exp.Predicate, exp.Select)
    if isinstance(user, exp.Cast):
        return user.to.is_type(*exp.DataType.INTEGER_TYPES)
    if isinstance(user, exp.Select):
        return bool(user.args.get("group"))
    return isinstance(user, exp.Mod | exp.EQ | exp.NEQ | exp.In)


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


def _needs_remainder(quotient: exp.Div, of_column: Callable[[exp.Column], bool]) -> bool:
    """Whether what is done with it shows that it is an amount or a ratio, and no bin."""
    is_fraction = is_constant(quotient.this)
    node: exp.Expr = quotient
    while (parent := node.parent) and not isinstance(parent, _TAKE_FRACTIONS):
        if isinstance(parent, _OPERATORS):
            for other in parent.iter_expressions():
                if other is node:
                    continue
                # `Cents / 100 > 1.5` and `Revenue - Cents / 100`, but not `Key / 100 = extract(year FROM Day)`.
                if _has_decimals(other) or (isinstance(parent, _ARITHMETIC) and _is_measured(other, of_column)):
                    return True
                # `Days / 365 * Rent` and `Price > 1 / 2`.
                if not is_constant(other) and (is_fraction or isinstance(parent, exp.Mul | exp.Div)):
                    return True
        if not (isinstance(parent, _ARITHMETIC) or _is_branch(node)):
            return False
        node = parent
    return parent is not None


def _is_measured(node: exp.Expr, of_column: Callable[[exp.Column], bool]) -> bool:
    return any(is_aggregate(part) or (isinstance(part, exp.Column) and not of_column(part)) for part in node.walk())


def _has_decimals(node: exp.Expr) -> bool:
    return any(literal.is_number and not literal.is_int for literal in node.find_all(exp.Literal))


def _is_branch(node: exp.Expr) -> bool:
    return isinstance(node.parent, exp.If | exp.Case) and node.arg_key != "this"
