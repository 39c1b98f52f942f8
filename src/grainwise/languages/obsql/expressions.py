"""Reads any scalar expression into typed nodes. Only the catalog's functions can come out."""

from __future__ import annotations

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Any

from sqlglot import exp

from grainwise.languages.obsql.clock import interval
from grainwise.languages.obsql.conditions import PATTERNS
from grainwise.languages.obsql.correlation import uncorrelated
from grainwise.languages.obsql.division import drops_remainder, makes_bins
from grainwise.languages.obsql.functions import Functions
from grainwise.languages.obsql.literals import Literals, is_constant, type_named
from grainwise.languages.obsql.rows import Relations, Rows
from grainwise.languages.obsql.syntax import UNSUPPORTED, excerpt, pattern_of
from grainwise.languages.obsql.terms import Names
from grainwise.model.expression import check_size
from grainwise.problems import Error, warning
from grainwise.sql import instants
from grainwise.sql.from_sqlglot import COMPARISONS, NoCounterpart, to_node
from grainwise.sql.functions import arithmetic
from grainwise.sql.nodes import (
    COUNT_ROWS,
    DATED,
    FALSE,
    NULL,
    NUMERIC,
    TRUE,
    ZERO,
    Call,
    Col,
    Expr,
    From,
    Lit,
    Member,
    OnlyValue,
    Select,
    all_of,
    any_of,
    not_distinct,
    pad,
    test,
    when,
)
from grainwise.sql.operators import MIRRORED, fn_named
from grainwise.sql.types import as_text, cast, choice, literal

_OPERATORS: dict[type[exp.Expr], str] = {exp.Add: "+", exp.Sub: "-", exp.Mul: "*", exp.Div: "/"}
_BY_NAME: dict[type[exp.Expr], str] = {exp.UnixToTime: "to_timestamp", exp.DateFromParts: "make_date"}
_SECONDS = {"day": 86_400, "second": 1}


@dataclass
class Expressions:
    names: Names
    literals: Literals
    relations: Relations
    own: Callable[[exp.Expr], Expr | None]
    """Reads what depends on the SELECT around it: names, aggregates and windows. None for anything else."""
    query: Callable[[exp.Expr], Rows]
    """Reads a sub-select."""
    is_whole_column: Callable[[exp.Column], bool]

    @cached_property
    def functions(self) -> Functions:
        return Functions(self.names.model.calendar)

    def refuse(self, node: exp.Expr, reason: str, hint: str | None = None) -> Error:
        return self.names.source.refuse(node, f"{excerpt(node)} cannot be answered: {reason}.", hint)

    def read(self, node: exp.Expr) -> Expr:
        node = _bare(node)
        self.relations.deadline.check()
        try:
            found = self.own(node) or self.constant(node) or self.condition(node) or self.value(node)
            check_size(found, UNSUPPORTED)
        except ValueError as error:
            raise self.refuse(node, str(error), "docs/obsql.md lists what can be written.") from None
        except Error as error:
            raise Error(*(p if p.span else self.names.source.at(node, p) for p in error.problems)) from None
        return test("not", found) if node.args.get("negate") else found

    def test(self, node: exp.Expr) -> Expr:
        found = self.read(node)
        if found.type not in ("boolean", "unknown"):
            raise self.refuse(node, "it is not a condition", "Compare it with a value.")
        return found

    def written(self, node: exp.Expr) -> tuple[Any] | None:
        """The value of `node`, if it needs no database."""
        if is_constant(node):
            with suppress(Error):
                return (self.literals.value(node),)
        return None

    def constant(self, node: exp.Expr) -> Expr | None:
        if not self.written(node):
            return None
        value = self.literals.typed(node)
        if isinstance(value, datetime) and value.tzinfo:
            value = value.astimezone(self.literals.clock.now.tzinfo).replace(tzinfo=None)
        if value is None and isinstance(node, exp.Cast):
            return pad(self.functions.cast(NULL, type_named(node.to) or "string").type)
        found = literal(value)
        if found.type == "decimal" and not (found.value.is_finite() and abs(found.value.adjusted()) < 100):  # type: ignore[attr-defined]
            raise ValueError("the number is out of range")
        return found

    def condition(self, node: exp.Expr) -> Expr | None:
        only = self.names.source.only
        if symbol := COMPARISONS.get(type(node)):
            return self.compared(node.this, symbol, node.expression)
        match node:
            case exp.And():
                return all_of(map(self.test, node.flatten(unnest=False)))
            case exp.Or():
                return any_of(map(self.test, node.flatten(unnest=False)))
            case exp.Not():
                return test("not", self.test(node.this))
            case exp.Is() if isinstance(node.expression, exp.Null):
                return test("is_null", self.read(node.this))
            case exp.Is() if isinstance(node.expression, exp.Boolean):
                value = self.test(node.this)
                return holds(value if node.expression.this else test("not", value))
            case exp.NullSafeEQ() | exp.NullSafeNEQ():
                same = holds(not_distinct(self.read(node.this), self.read(node.expression)))
                return same if isinstance(node, exp.NullSafeEQ) else test("not", same)
            case exp.Between():
                only(node, "this", "low", "high", "negate")
                ends = (">=", node.args["low"]), ("<=", node.args["high"])
                return all_of(self.compared(node.this, symbol, end) for symbol, end in ends)
            case exp.In():
                only(node, "this", "expressions", "query", "negate")
                return self.member(node.this, node.args["query"]) if node.args.get("query") else self.among(node)
            case exp.Exists() if found_by := uncorrelated(node.this, self.names.model.objects):
                outer, alone = found_by
                return Member(tuple(map(self.read, outer)), *self.sub_select(alone, len(outer)))
            case exp.Exists():
                return self.has_rows(self.relations.store(self.query(node.this)).source)
            case exp.Like() | exp.ILike() | exp.RegexpLike() | exp.RegexpILike():
                return self.matches(node, "\\")
            case exp.Escape() if isinstance(node.this, exp.Like | exp.ILike):
                found = self.matches(node.this, str(self.literals.value(node.expression)))
                return test("not", found) if node.this.args.get("negate") else found
        return None

    def against(self, subject: exp.Expr, op: str, value: Any, *operands: exp.Expr) -> Expr:
        """As a filter of the query format would compare them, so '2024' is a whole year."""
        found = self.read(subject)
        for operand in operands:
            if isinstance(operand, exp.Parameter):
                self.literals.expected[operand.name] = found.type
        return self.names.model.predicate(found, excerpt(subject), op, value)

    def compared(self, left: exp.Expr, symbol: str, right: exp.Expr) -> Expr:
        left = _bare(left)
        right = _bare(right)
        if isinstance(right, exp.Any) and symbol == "=":
            if right.find(exp.Select):
                return self.member(left, right.this)
            return self.against(left, "in", self.literals.values(right.this))
        if isinstance(right, exp.Any | exp.All) and right.find(exp.Select):
            return self.quantified(left, symbol, right)
        if self.written(left) and not self.written(right):
            return self.compared(right, MIRRORED.get(symbol, symbol), left)
        if value := self.written(right):
            return self.against(left, "!=" if symbol == "<>" else symbol, value[0], right)
        return test(fn_named(symbol), *instants.as_instants(self.read(left), self.read(right)))

    def quantified(self, subject: exp.Expr, symbol: str, rows: exp.Any | exp.All) -> Expr:
        """``x > ALL (SELECT ...)``, which the least and the greatest row decide. NULLs are skipped, as in IN."""
        is_all = isinstance(rows, exp.All)
        if is_all and symbol == "<>":
            return test("not", self.member(subject, rows.this, negated=True))
        stored = self.stored(rows.this, 1)
        [column] = stored.exprs
        names = self.relations.names(["least", "greatest"])
        ends = (Call(fn, (column,), column.type) for fn in ("min", "max"))
        table = self.relations.add("ends", Select(tuple(zip(ends, names, strict=True)), stored.source)).alias
        least, greatest = (OnlyValue(table, name, column.type) for name in names)
        value = self.read(subject)
        tests = [test(fn_named(symbol), *instants.as_instants(value, end)) for end in (least, greatest)]
        if is_all:
            return any_of([test("is_null", least), all_of(tests)])
        return all_of([test("is_not_null", least), any_of(tests)])

    def among(self, node: exp.In) -> Expr:
        if isinstance(node.this, exp.Tuple):
            rows = (zip(node.this.expressions, row.expressions, strict=True) for row in node.expressions)
            return any_of(all_of(self.compared(ours, "=", theirs) for ours, theirs in row) for row in rows)
        values = [value[0] for item in node.expressions if (value := self.written(item))]
        if len(values) == len(node.expressions):
            return self.against(node.this, "in", values, *node.expressions)
        return any_of(self.compared(node.this, "=", item) for item in node.expressions)

    def member(self, subject: exp.Expr, query: exp.Expr, negated: bool = False) -> Expr:
        values = tuple(map(self.read, subject.expressions if isinstance(subject, exp.Tuple) else [subject]))
        relation, columns = self.sub_select(query, len(values))
        is_known = all_of(test("is_not_null", value) for value in values)
        unknown: Expr = NULL
        if negated or _is_under_not(subject):
            # Even NULL is not among no rows. That shows only under a NOT, so a plain IN is spared the count.
            unknown = when(test("not", self.has_rows(From(relation, relation))), FALSE)
        return when(is_known, Member(values, relation, columns), unknown)

    def has_rows(self, source: From | None) -> Expr:
        [name] = self.relations.names(["rows"])
        counted = self.relations.add("exists", Select(((COUNT_ROWS, name),), source))
        return test(">", OnlyValue(counted.alias, name, "int"), ZERO)

    def sub_select(self, query: exp.Expr, width: int) -> tuple[str, tuple[str, ...]]:
        rows = self.stored(query, width)
        assert rows.source
        return rows.source.alias, tuple(expr.name for expr in rows.exprs if isinstance(expr, Col))

    def stored(self, query: exp.Expr, width: int) -> Rows:
        rows = self.relations.store(self.query(query))
        if len(rows.columns) != width:
            raise self.refuse(query, f"it has {len(rows.columns)} columns, where {width} must come")
        return rows

    def matches(self, node: exp.Expr, escape: str) -> Expr:
        self.names.source.only(node, "this", "expression", "negate")
        op = PATTERNS.get(type(node), "regex")
        written = self.written(node.expression)
        if not written or written[0] is None:
            if escape != "\\" or op == "regex":
                raise ValueError("the pattern must be written out")
            return test(fn_named(op), as_text(self.read(node.this)), self.read(node.expression))
        pattern = str(written[0])
        if isinstance(node, exp.RegexpILike):
            pattern = f"(?i){pattern}"
        if escape != "\\":
            marks = rf"{re.escape(escape)}(.)|\\" if escape else r"\\()"
            pattern = re.sub(marks, lambda found: _escaped(found[1] or "\\"), pattern)
        return self.against(node.this, op, pattern)

    def value(self, node: exp.Expr) -> Expr:
        functions = self.functions
        only = self.names.source.only
        if operator := _OPERATORS.get(type(node)):
            return self.arithmetic(node, operator)
        match node:
            case exp.Subquery() | exp.Select():
                [column] = self.stored(node, 1).exprs
                assert isinstance(column, Col)
                return OnlyValue(column.table, column.name, column.type)
            case exp.Neg():
                value = self.number(node.this)
                return Call("negate", (value,), value.type)
            case exp.Case():
                arms: list[Expr] = []
                for arm in node.args["ifs"]:
                    arms.append(self.compared(node.this, "=", arm.this) if node.this else self.test(arm.this))
                    arms.append(self.read(arm.args["true"]))
                return choice(arms, self.read(node.args["default"]) if node.args.get("default") else NULL)
            case exp.If():
                otherwise = self.read(node.args["false"]) if node.args.get("false") else NULL
                return choice([self.test(node.this), self.read(node.args["true"])], otherwise)
            case exp.Cast() if not isinstance(node, exp.TryCast):
                only(node, "this", "to")
                return self.cast(self.read(node.this), node.to)
            case exp.Date() if node.this:
                only(node, "this")
                return functions.cast(self.read(node.this), "date")
            case exp.DPipe():
                return functions.joined([self.read(node.this), self.read(node.expression)])
            case exp.Extract():
                return self.extract(node.name.lower(), node.expression)
            case exp.TimestampTrunc() | exp.DateTrunc():
                only(node, "this", "unit")
                return functions.catalog("date_trunc", literal(node.text("unit")), self.dated(node.this))
            case exp.DateDiff() if node.args.get("unit"):
                ends = self.dated(node.expression), self.dated(node.this)
                return functions.catalog("date_diff", literal(node.text("unit")), *ends)
            case exp.TimeToStr():
                only(node, "this", "format")
                return functions.to_char(self.read(node.this), pattern_of(node))
            case exp.Trim() if not node.expression:
                name = {"LEADING": "ltrim", "TRAILING": "rtrim"}.get(
                    node.text("position") or node.args.get("position") or ""
                )
                return functions.catalog(name or "trim", self.read(node.this))
            case exp.Pad():
                name = "lpad" if node.args["is_left"] else "rpad"
                return functions.call(name, [self.read(arg) for arg in node.iter_expressions()])
            case exp.Trunc():
                return functions.call("trunc", [self.number(arg) for arg in node.iter_expressions()])
            case exp.UnixToTime() | exp.DateFromParts():
                return functions.call(_BY_NAME[type(node)], [self.read(arg) for arg in node.iter_expressions()])
        return self.call(node)

    def call(self, node: exp.Expr) -> Expr:
        try:
            found = to_node(node, lambda inner: None if inner is node else self.read(inner))
        except NoCounterpart:
            raise ValueError("it has no form that every engine computes alike") from None
        if isinstance(found, Call) and found.fn == "extract":
            return self.functions.extract(found.option, found.args[0])
        if not (isinstance(found, Call) and found.fn == "native"):
            raise ValueError("it has no form that every engine computes alike")
        return self.functions.call(found.option.lower(), found.args)

    def cast(self, value: Expr, to: exp.Expr) -> Expr:
        if name := type_named(to):
            return self.functions.cast(value, name)
        if isinstance(to, exp.DataType) and to.is_type("varchar") and len(to.expressions) == 1:
            return self.functions.call("left", [as_text(value), literal(int(to.expressions[0].name))])
        raise ValueError(f"there is no type {excerpt(to)} here")

    def number(self, node: exp.Expr) -> Expr:
        found = self.read(node)
        if found.type not in (*NUMERIC, "unknown"):
            raise ValueError(f"{excerpt(node)} is of type {found.type}, where a number must come")
        return found

    def dated(self, node: exp.Expr) -> Expr:
        found = self.read(node)
        if isinstance(found, Lit) and found.type == "string":
            return literal(datetime.fromisoformat(str(found.value)))
        if found.type not in (*DATED, "unknown"):
            raise ValueError(f"{excerpt(node)} is of type {found.type}, where a date must come")
        return found

    def extract(self, part: str, node: exp.Expr) -> Expr:
        node = _bare(node)
        if part in ("epoch", "day") and isinstance(node, exp.Sub) and not self.steps(node.expression):
            ends = (self.functions.cast(self.dated(end), "timestamp") for end in (node.expression, node.this))
            seconds = self.functions.catalog("date_diff", literal("second"), *ends)
            return seconds if part == "epoch" else self.functions.catalog("div", seconds, literal(_SECONDS["day"]))
        return self.functions.extract(part, self.read(node))

    def arithmetic(self, node: exp.Expr, operator: str) -> Expr:
        left, right = node.this, node.expression
        if operator == "+" and self.steps(left):
            left, right = right, left
        if operator in "+-" and (steps := self.steps(right)):
            moment = self.dated(left)
            for unit, count in steps.items():
                count = count if operator == "+" else Call("negate", (count,), "int")
                moment = instants.after(moment, count, unit, self.names.model.calendar)
            return cast(moment, "timestamp") if moment.type == "date" else moment
        ours, theirs = self.read(left), self.read(right)
        if (operator, ours.type, theirs.type) == ("+", "int", "date"):
            ours, theirs = theirs, ours
        if (operator, ours.type, theirs.type) in (("+", "date", "int"), ("-", "date", "int"), ("-", "date", "date")):
            return arithmetic(operator, ours, theirs)
        if ours.type in DATED and theirs.type in DATED:
            raise ValueError("no column holds an interval. Write extract(epoch FROM a - b), or a::date - b::date")
        for side in (ours, theirs):
            if side.type not in (*NUMERIC, "unknown"):
                raise ValueError(f"{operator} takes numbers, and one side is of type {side.type}")
        by_written_integer = ours.type == theirs.type == "int" and is_constant(right)
        if isinstance(node, exp.Div) and by_written_integer and drops_remainder(node, self.is_whole_column):
            if not makes_bins(node):
                hint = "For the fraction, write the divisor with a point, as in 100.0. For no warning, write div(a, b)."
                self.relations.warn(warning("REMAINDER_DROPPED", f"{excerpt(node)} drops the remainder.", hint))
            return self.functions.catalog("div", ours, theirs)
        return arithmetic(operator, ours, theirs)

    def steps(self, node: exp.Expr) -> dict[str, Expr]:
        """The months, days and seconds of an interval, which may be a multiple of one. Nothing for anything else."""
        node = _bare(node)
        if isinstance(node, exp.Mul):
            for factor, other in ((node.this, node.expression), (node.expression, node.this)):
                if steps := self.steps(other):
                    times = self.number(factor)
                    if times.type != "int":
                        raise ValueError("an interval can be multiplied only by a whole number")
                    return {unit: Call("*", (times, count), "int") for unit, count in steps.items()}
        try:
            found = interval(node)
        except (ValueError, LookupError):
            raise ValueError("an interval is made of whole, named units, as in '3 months'") from None
        counts: dict[str, Expr] = {unit: literal(count) for unit, count in found.items() if count}
        return counts or ({"day": ZERO} if found else {})


def holds(condition: Expr) -> Expr:
    """False where the condition is NULL."""
    return condition if condition in (TRUE, FALSE) else Call("coalesce", (condition, FALSE), "boolean")


def _bare(node: exp.Expr) -> exp.Expr:
    while isinstance(node, exp.Paren):
        node = node.this
    return node


def _is_under_not(subject: exp.Expr) -> bool:
    is_negated = bool(subject.parent and subject.parent.args.get("negate"))
    return is_negated or isinstance(subject.find_ancestor(exp.Not, exp.Select), exp.Not)


def _escaped(character: str) -> str:
    return f"\\{character}" if character in "%_\\" else character
