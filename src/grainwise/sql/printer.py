"""Prints nodes as SQL that a person can read."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import date
from decimal import Decimal
from functools import cache

from grainwise.sql.dialect import Dialect
from grainwise.sql.locate import Locate as Locate
from grainwise.sql.nodes import (
    NULL,
    TRUE,
    Call,
    Col,
    Elements,
    Expr,
    From,
    Join,
    Lit,
    Member,
    Numbers,
    OnlyValue,
    Relation,
    Select,
    Statement,
    Table,
    all_of,
    equalities,
    test,
)
from grainwise.sql.quoting import quote_name, quote_table, quote_text
from grainwise.sql.rewrites.cut_to_days import cut_to_days
from grainwise.sql.rewrites.read_stored import read_stored
from grainwise.sql.templates import AND, ATOM, LOOSE, OR, Form, form_of

_JOINS = {"inner": "JOIN", "left": "LEFT JOIN", "cross": "CROSS JOIN"}
_CONSTRUCTS = frozenset({"and", "or", "case", "over", "native"})
_LINE_WIDTH = 100
_KEPT_NAMES = 65_536


def to_sql(statement: Statement, dialect: Dialect, locate: Locate | None = None) -> str:
    if locate and locate.asks_database:
        statement = cut_to_days(statement, locate)
    if locate and dialect.plain_types:
        statement = read_stored(statement, dialect, locate)
    for rewrite in dialect.rewrites:
        statement = rewrite(statement, dialect)
    return Printer(dialect, locate).statement(statement)


class Printer:
    def __init__(self, dialect: Dialect, locate: Locate | None = None) -> None:
        self.dialect = dialect
        self.locate = locate
        self.quoted = _quoted_names(dialect)
        self._dates: dict[Lit, str] = {}
        """The dates that have been printed. A time metric repeats a few of them often."""

    def statement(self, statement: Statement) -> str:
        body = self.select(statement.body, "\n")
        if self.dialect.hint:
            body = body.replace("SELECT", f"SELECT {self.dialect.hint}", 1)
        if self.dialect.settings:
            body += f"\n{self.dialect.settings}"
        if not statement.relations:
            return body
        named = [f"{self.quoted[name]} AS (\n  {self.relation(relation)}\n)" for name, relation in statement.relations]
        return f"WITH {', '.join(named)}\n{body}"

    def relation(self, relation: Relation) -> str:
        if isinstance(relation, Select):
            return self.select(relation, "\n  ")
        return "\n  UNION ALL\n  ".join([self.select(part, "\n  ") for part in relation.parts])

    def select(self, select: Select, newline: str) -> str:
        named_anyway = not (select.joins and self.dialect.qualifies_outputs)
        columns = []
        quoted = self.quoted
        for value, name in select.columns:
            if type(value) is Col and value.table:
                text = f"{quoted[value.table]}.{quoted[value.name]}"
            else:
                text = self.expr(value)
            if name and not (named_anyway and type(value) is Col and value.name == name):
                text = f"{text} AS {quoted[name]}"
            columns.append(text)
        gap = " " if len("".join(columns)) < _LINE_WIDTH else newline + "  "
        head = "SELECT DISTINCT" if select.distinct else "SELECT"
        if select.sorts:
            head += f" ON ({_positions(len(columns))})"
        lines = [f"{head}{gap}{(',' + gap).join(columns)}"]
        if select.source:
            lines.append(f"FROM {self.source(select.source)}")
        for join in select.joins:
            lines.append(self.join(join))
        if select.where:
            lines.append(f"WHERE {self.conjunction(select.where, newline + '  ')}")
        if select.group:
            lines.append(f"GROUP BY {_positions(select.group)}")
        if select.having:
            lines.append(f"HAVING {self.conjunction(select.having, newline + '  ')}")
        if select.order:
            lines.append(f"ORDER BY {self.listed(select.order)}")
        if select.limit is not None:
            lines.append(f"LIMIT {select.limit:d}")
        elif select.offset and self.dialect.no_limit:
            lines.append(f"LIMIT {self.dialect.no_limit}")
        if select.offset:
            is_first = self.dialect.offset_first and select.limit is not None
            lines.insert(-1 if is_first else len(lines), f"OFFSET {select.offset:d}")
        return newline.join(lines)

    def join(self, join: Join) -> str:
        if type(join.source.relation) in (Numbers, Elements) and (generator := _generator(join.source)):
            assert join.kind == "cross", "not every engine has another kind of lateral join"
            return self.expr(Call("lateral", (generator,), "unknown"))
        head = f"{_JOINS[join.kind]} {self.source(join.source)}"
        return head if join.kind == "cross" else f"{head} ON {self.conjunction(join.on or (TRUE,), ' ')}"

    def source(self, source: From) -> str:
        relation = source.relation
        alias = self.quoted[source.alias]
        if isinstance(relation, str):
            return alias if relation == source.alias else f"{self.quoted[relation]} AS {alias}"
        if type(relation) is not Table and (generator := _generator(source, "first")):
            return self.expr(generator)
        assert isinstance(relation, Table)
        table = self.locate(relation) if self.locate else relation
        if type(table) is Select:
            return f"({Printer(self.dialect).select(table, ' ')}) AS {alias}"
        assert isinstance(table, Table)
        if table.sql:
            # Its last line may end in a comment.
            return f"(\n{table.sql}\n) AS {alias}"
        return f"{quote_table(table, self.dialect)} AS {alias}"

    def conjunction(self, conditions: tuple[Expr, ...], gap: str) -> str:
        if len(conditions) == 1:
            return self.expr(conditions[0])
        return self.listed(conditions, f"{gap}AND ", AND)

    def listed(self, exprs: Sequence[Expr], separator: str = ", ", needs: int = OR) -> str:
        texts = []
        for expr in exprs:
            texts.append(self.expr(expr, needs))
        return separator.join(texts)

    def expr(self, expr: Expr, needs: int = OR) -> str:
        """`expr`, in brackets if it binds less tightly than its place `needs`."""
        if type(expr) is Col:
            return f"{self.quoted[expr.table]}.{self.quoted[expr.name]}" if expr.table else self.quoted[expr.name]
        if type(expr) is not Call:
            return self.literal(expr) if type(expr) is Lit else self.member(expr, needs)
        args = expr.args
        if expr.fn in _CONSTRUCTS:
            text, binding = self.construct(expr)
            return text if binding >= needs else f"({text})"
        form = form_of(self.dialect, expr.fn, expr.option, args[0].type if args else expr.type)
        if not isinstance(form, Form):
            rewritten = form(expr)
            return self.expr(rewritten, needs if type(rewritten) is Call else OR)
        pieces = form.pieces
        if form.lists:
            listed = self.expr(args[0]) if len(args) == 1 else self.listed(args)
            text = listed.join(pieces)
        elif len(pieces) == 2:
            text = self.expr(args[0], form.needs[0]).join(pieces)
        elif len(pieces) == 3:
            before, gap, after = pieces
            text = f"{before}{self.expr(args[0], form.needs[0])}{gap}{self.expr(args[1], form.needs[1])}{after}"
        else:
            text = form.text.format(*map(self.expr, args, form.needs))
        return text if form.binding >= needs else f"({text})"

    def member(self, member: Expr, needs: int) -> str:
        if type(member) is OnlyValue:
            return f"(SELECT {self.quoted[member.column]} FROM {self.quoted[member.relation]})"
        assert type(member) is Member, f"{member!r} was not lowered to SQL"
        columns = tuple([Col(member.relation, column) for column in member.columns])
        size = len(member.keys)
        ranges = map(test, member.ranges, member.args[size:], columns[size:])
        match = all_of([*equalities(columns[:size], member.args[:size]), *ranges])
        lists = Call("list", columns, "unknown"), Call("list", member.args, "unknown")
        return self.expr(test("member", Col("", member.relation), match, *lists), needs)

    def literal(self, literal: Lit) -> str:
        value = literal.value
        if type(value) is date:
            if literal not in self._dates:
                self._dates[literal] = self.typed_text(literal)
            return self._dates[literal]
        if value is None:
            return "NULL"
        if isinstance(value, bool):
            return "TRUE" if value else "FALSE"
        if isinstance(value, (int, Decimal)):
            text = f"{value:d}" if isinstance(value, int) else f"{value:f}"
            if "." not in text or "literal.decimal" not in self.dialect.templates:
                return f"({text})" if text[0] == "-" else text
            parts = Lit(text, "string"), Lit(len(text.partition(".")[2]), "int")
            return self.expr(Call("literal", parts, "decimal", "decimal"), ATOM)
        return self.typed_text(literal)

    def typed_text(self, literal: Lit) -> str:
        """A text, or a literal that is written as one with its type, such as a date."""
        if literal.type == "string":
            return quote_text(str(literal.value), self.dialect)
        return self.expr(Call("literal", (Lit(str(literal.value), "string"),), literal.type, literal.type), ATOM)

    def construct(self, call: Call) -> tuple[str, int]:
        """One of the calls that every dialect spells alike, and how tightly it binds."""
        args = call.args
        match call.fn:
            case "and":
                return self.listed(args, " AND ", AND), AND
            case "or":
                return self.listed(args, " OR ", LOOSE), OR
            case "case":
                arms = []
                for at in range(0, len(args) - 1, 2):
                    arms.append(f"WHEN {self.expr(args[at])} THEN {self.expr(args[at + 1])}")
                otherwise = "" if args[-1] == NULL else f" ELSE {self.expr(args[-1])}"
                return f"CASE {' '.join(arms)}{otherwise} END", ATOM
            case "over":
                function, partition, order = args
                keys = [Call("partition", (key,), key.type) for key in partition.args if type(key) is not Lit]
                assert type(function) is Call
                if f"{function.fn}.window" in self.dialect.templates:
                    function = Call(function.fn, function.args, function.type, "window")
                numbers = function.fn == "row_number"
                clauses = [
                    keys and f"PARTITION BY {self.listed(keys)}",
                    f"ORDER BY {self.listed(order.args)}" if order.args else numbers and self.dialect.any_order,
                    call.option,
                ]
                return f"{self.expr(function)} OVER ({' '.join([clause for clause in clauses if clause])})", ATOM
        # The expression parser admits only letters, digits and underscores in a native function's name.
        return f"{call.option}({self.listed(args)})", ATOM


@cache
def _positions(count: int) -> str:
    return ", ".join(map(str, range(1, count + 1)))


class _QuotedNames(dict[str, str]):
    """Each name as a dialect quotes it. A statement asks for hundreds, and `lru_cache` takes three times as long."""

    def __init__(self, dialect: Dialect) -> None:
        self.dialect = dialect

    def __missing__(self, name: str) -> str:
        if len(self) >= _KEPT_NAMES:
            self.clear()
        quoted = self[name] = quote_name(name, self.dialect)
        return quoted


@cache
def _quoted_names(dialect: Dialect) -> _QuotedNames:
    return _QuotedNames(dialect)


def _generator(source: From, place: str = "") -> Call | None:
    """The call that makes a source's rows, if no table holds them."""
    relation = source.relation
    alias = Col("", source.alias)
    if isinstance(relation, Numbers):
        return Call("numbers", (relation.last, alias), "int", place)
    if isinstance(relation, Elements):
        return Call("elements", (relation.array, alias), "unknown", "plain" if relation.are_plain else place)
    return None
