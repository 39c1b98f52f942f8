"""The one way from sqlglot's expressions to our own nodes. What has no exact counterpart is refused.

The nodes are untyped, since only a model knows what a name is.
`model/expression_text.py` writes them as a model's formulas.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from decimal import Decimal

from sqlglot import exp

from grainwise.sql.dates import UNITS
from grainwise.sql.functions import PURE_BUILT_INS
from grainwise.sql.nodes import NULL, Call, Expr, Lit
from grainwise.sql.operators import Fn

COMPARISONS: dict[type[exp.Expr], Fn] = {
    exp.EQ: "=", exp.NEQ: "<>", exp.LT: "<", exp.LTE: "<=", exp.GT: ">", exp.GTE: ">=",
}  # fmt: skip
_OPERATORS: dict[type[exp.Expr], Fn] = {
    **COMPARISONS, exp.Add: "+", exp.Sub: "-", exp.Mul: "*", exp.Div: "/", exp.SafeDivide: "/", exp.And: "and",
    exp.Or: "or", exp.Like: "like",
}  # fmt: skip
_CALLS: dict[type[exp.Expr], str] = {
    exp.Substring: "substring this start length", exp.Concat: "concat expressions", exp.DPipe: "concat this expression",
    exp.Upper: "upper this", exp.Lower: "lower this", exp.Length: "length this", exp.Trim: "trim this",
    exp.Replace: "replace this expression replacement", exp.StrPosition: "position substr this",
    exp.SplitPart: "split_part this delimiter part_index", exp.StartsWith: "starts_with this expression",
    exp.EndsWith: "ends_with this expression", exp.Abs: "abs this", exp.Sign: "sign this", exp.Floor: "floor this",
    exp.Ceil: "ceil this", exp.Sqrt: "sqrt this", exp.Ln: "ln this", exp.Exp: "exp this",
    exp.Pow: "power this expression", exp.Round: "round this decimals", exp.Mod: "mod this expression",
    exp.IntDiv: "div this expression", exp.Log: "log this expression", exp.Coalesce: "coalesce this expressions",
    exp.Nullif: "nullif this expression", exp.Greatest: "greatest this expressions",
    exp.Least: "least this expressions",
    exp.LastDay: "last_day this", exp.CurrentDate: "current_date",
}  # fmt: skip
"""Our function, then the arguments of sqlglot's node in the order that we take them."""
_PARTS: dict[type[exp.Expr], str] = {exp.Year: "year", exp.Quarter: "quarter", exp.Month: "month", exp.Day: "day"}

_LITERAL_TYPES = {str: "string", bool: "boolean", int: "int", Decimal: "decimal"}

Leaf = Callable[[exp.Expr], Expr | None]
"""Converts the nodes that only the caller can, such as columns and aggregates, and gives None for the others."""


class NoCounterpart(Exception):
    def __init__(self, node: exp.Expr) -> None:
        super().__init__(node.sql()[:80])
        self.node = node


def to_node(tree: exp.Expr, leaf: Leaf) -> Expr:
    return _Converter(leaf).node(tree)


def constant(tree: exp.Expr) -> str | int | Decimal | bool | None:
    """The value of a literal. None for anything else."""
    if isinstance(tree, exp.Boolean):
        return bool(tree.this)
    if not isinstance(tree, exp.Literal):
        return None
    if tree.is_string:
        return tree.name
    return int(tree.name) if tree.name.isdecimal() else Decimal(tree.name)


class _Converter:
    def __init__(self, leaf: Leaf) -> None:
        self.leaf = leaf

    def node(self, tree: exp.Expr) -> Expr:
        own = self.leaf(tree)
        if own is not None:
            return own
        value = constant(tree)
        if value is not None:
            return Lit(value, _LITERAL_TYPES[type(value)])
        found = self.positive(tree)
        return Call("not", (found,), "boolean") if tree.args.get("negate") else found

    def call(self, fn: Fn, *args: exp.Expr, option: str = "") -> Call:
        return Call(fn, tuple(map(self.node, args)), "unknown", option)

    def positive(self, tree: exp.Expr) -> Expr:
        """`tree` without the NOT that sqlglot keeps inside some predicates."""
        if operator := _OPERATORS.get(type(tree)):
            return self.call(operator, tree.this, tree.expression)
        if signature := _CALLS.get(type(tree)):
            return self.function(tree, *signature.split())
        if part := _PARTS.get(type(tree)):
            return self.call("extract", tree.this, option=part)
        match tree:
            case exp.Null():
                return NULL
            case exp.Paren():
                return self.node(tree.this)
            case exp.Neg():
                return self.call("negate", tree.this)
            case exp.Not():
                return self.call("not", tree.this)
            case exp.Is() if isinstance(tree.expression, exp.Null):
                return self.call("is_null", tree.this)
            case exp.In() if tree.expressions:
                return self.call("in", tree.this, *tree.expressions)
            case exp.Between() if not tree.args.get("symmetric"):
                return self.call("between", tree.this, tree.args["low"], tree.args["high"])
            case exp.ILike():
                sides = (self.call("native", side, option="lower") for side in (tree.this, tree.expression))
                return Call("like", tuple(sides), "boolean")
            case exp.Escape() if tree.expression.name == "\\":
                return self.node(tree.this)
            case exp.If():
                return self.case(None, [tree], tree.args.get("false"))
            case exp.Case():
                return self.case(tree.this, tree.args["ifs"], tree.args.get("default"))
            case exp.Cast() if not isinstance(tree, exp.TryCast):
                return self.cast(tree)
            case exp.TsOrDsToDate() if not tree.args.get("format") and type(tree.parent) in _PARTS:
                return self.node(tree.this)
            case exp.Extract() if tree.name.lower() in UNITS:
                return self.call("extract", tree.expression, option=tree.name.lower())
            case exp.DateTrunc() | exp.TimestampTrunc() if tree.text("unit").lower() in UNITS:
                return self.call("date_trunc", tree.this, option=tree.text("unit").lower())
            case exp.DateDiff() if tree.text("unit").lower() == "day" or not tree.args.get("unit"):
                ends = (end.this if isinstance(end, exp.TsOrDsToDate) else end for end in (tree.expression, tree.this))
                return self.call("date_diff", *ends, option="day")
            case exp.Anonymous() if re.fullmatch(r"[A-Za-z_]\w*", tree.name, re.ASCII):
                return self.call("native", *tree.expressions, option=tree.name)
            case exp.Func() if tree.sql_name().lower() in PURE_BUILT_INS:
                return self.function(tree, tree.sql_name().lower(), *tree.arg_types)
        raise NoCounterpart(tree)

    def function(self, tree: exp.Expr, name: str, *keys: str) -> Call:
        """A call by name. Whether that is in the catalog is for the model's parser to say."""
        # An argument that we would not pass on, as in TRIM(x, '0'), changes the meaning.
        if any(key not in keys and value and not isinstance(value, bool) for key, value in tree.args.items()):
            raise NoCounterpart(tree)
        found = [tree.args[key] for key in keys if tree.args.get(key) is not None]
        args = [arg for each in found for arg in (each if isinstance(each, list) else [each])]
        return self.call("native", *args, option=name)

    def case(self, subject: exp.Expr | None, arms: list[exp.Expr], otherwise: exp.Expr | None) -> Call:
        args: list[Expr] = []
        for arm in arms:
            args.append(self.call("=", subject, arm.this) if subject else self.node(arm.this))
            args.append(self.node(arm.args["true"]))
        return Call("case", (*args, self.node(otherwise) if otherwise else NULL), "unknown")

    def cast(self, tree: exp.Cast) -> Expr:
        kind, value = tree.to.this.name, tree.this
        if kind in ("DATE", "TIME", "TIMESTAMP") and value.is_string:
            return Lit(value.name, kind.lower())
        size = [each.name for each in tree.to.expressions]
        if kind in ("DOUBLE", "FLOAT"):
            return self.call("cast", value, option="double")
        if kind == "DECIMAL" and size:
            return self.call("cast", value, option=f"decimal({size[0]}, {size[1] if size[1:] else 0})")
        raise NoCounterpart(tree)
