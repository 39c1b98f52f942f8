"""Turns WHERE and HAVING into filters."""

from __future__ import annotations

import operator
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, TypeAlias

from sqlglot import exp

from grainwise.languages.obsql import TABLE
from grainwise.languages.obsql.literals import Literals, is_constant
from grainwise.languages.obsql.syntax import excerpt
from grainwise.languages.obsql.terms import Lookup, Names, Term
from grainwise.sql.from_sqlglot import COMPARISONS
from grainwise.sql.operators import MIRRORED
from grainwise.sql.parsing import conjuncts

Filter: TypeAlias = dict[str, Any]
"""A filter of the query format, with a `Term` as each leaf's field."""

_HOLDS = {"=": operator.eq, "!=": operator.ne, ">": operator.gt, ">=": operator.ge, "<": operator.lt, "<=": operator.le}
_SOME_ROW = ((">", 0), (">=", 1), ("!=", 0))
"""How BI tools say that a group has rows, as every group does."""
PATTERNS: dict[type[exp.Expr], str] = {exp.Like: "like", exp.ILike: "ilike", exp.RegexpLike: "regex"}
_OPPOSITES = {"=": "!=", "in": "not_in", "is_null": "is_not_null", "exists": "nonexists"}
_OPPOSITES |= {op: f"not{op}" for op in ("between", *PATTERNS.values())}
_OPPOSITES |= {opposite: op for op, opposite in _OPPOSITES.items()}


def terms_of(condition: Filter) -> list[Term]:
    inner = condition.get("filters")
    return [term for part in inner for term in terms_of(part)] if inner else [condition["field"]]


def on_source(names: Names, part: Filter) -> Filter:
    """With names as its fields. `where` takes no grain, so a dimension at a grain is defined for this query."""
    if "filters" in part:
        return {**part, "filters": [on_source(names, inner) for inner in part["filters"]]}
    term = part["field"]
    name = names.define(f"{term.name} ({term.grain})", term.name, timeGrain=term.grain) if term.grain else term.name
    written = {**part, "field": name}
    if subquery := part.get("subquery"):
        written["subquery"] = {"dataObject": subquery["dataObject"]}
        if subquery["filter"]:
            written["subquery"]["filter"] = [on_source(names, inner) for inner in subquery["filter"]]
    return written


def split_where(names: Names, literals: Literals, clause: exp.Expr | None) -> tuple[dict[str, Any], list[exp.Expr]]:
    """The model's parameters that a WHERE sets, and its other ANDed parts."""
    parameters: dict[str, Any] = {}
    parts = []
    for node in conjuncts(clause.this) if clause else ():
        if name := _parameter_set(names, node):
            if isinstance(node.expression, exp.Parameter):
                literals.expected[node.expression.name] = names.model.parameters[name].spec.type
            value = literals.value(node.expression)
            if parameters.setdefault(name, value) != value:
                raise names.source.refuse(node, f"{name!r} is set twice.", code="INVALID_PARAMETER_VALUE")
        else:
            parts.append(node)
    return parameters, parts


def _parameter_set(names: Names, node: exp.Expr) -> str | None:
    if (
        names.model.parameters
        and isinstance(node, exp.EQ)
        and isinstance(node.this, exp.Column)
        and is_constant(node.expression)
    ):
        name = node.this.name
        return None if names.label(node.this) else names.pick(node, name, names.model.parameters)
    return None


@dataclass
class Conditions:
    names: Names
    literals: Literals
    lookup: Lookup
    subject: Term | None = None
    """What an EXISTS is correlated from."""

    def parts(self, nodes: Iterable[exp.Expr]) -> list[Filter] | None:
        """The ANDed parts of some conditions, or None if no row can pass."""
        found = _joined("and", [self.condition(node) for node in nodes])
        if isinstance(found, bool):
            return [] if found else None
        return found["filters"] if found.get("logic") == "and" and not found.get("negated") else [found]

    def condition(self, node: exp.Expr) -> Filter | bool:
        """A filter, or the answer if no data is needed for it."""
        if isinstance(node, exp.Paren):
            return self.condition(node.this)
        if isinstance(node, exp.Not):
            return _negated(self.condition(node.this))
        if isinstance(node, exp.And | exp.Or):
            return _joined(node.key, [self.condition(part) for part in node.flatten()])
        found = self.predicate(node)
        return _negated(found) if node.args.get("negate") else found

    def predicate(self, node: exp.Expr) -> Filter | bool:
        source = self.names.source
        match node:
            case exp.Boolean():
                return bool(node.this)
            case exp.Column() if (term := self.term(node)).type in ("boolean", "unknown"):
                return {"field": term, "op": "=", "value": True}
            case exp.Is() if isinstance(node.expression, exp.Null) and is_constant(node.this):
                return self.literals.typed(node.this) is None
            case exp.Is() if isinstance(node.expression, exp.Null | exp.Boolean):
                term = self.names.term(node.this, self.lookup)
                if isinstance(node.expression, exp.Null):
                    return {"field": term.plain, "op": "is_null"}
                # Unlike "= TRUE", this is never NULL, which shows under NOT.
                known = {"field": term.plain, "op": "is_not_null"}
                return _joined("and", [known, self.leaf(node.this, "=", node.expression)])
            case exp.In():
                source.only(node, "this", "expressions", "negate")
                return bool(node.expressions) and self.leaf(node.this, "in", *node.expressions)
            case exp.Between():
                source.only(node, "this", "low", "high", "negate")
                return self.leaf(node.this, "between", node.args["low"], node.args["high"])
            case exp.Like() | exp.ILike() | exp.RegexpLike():
                source.only(node, "this", "expression", "negate")
                return self.pattern(node)
            case exp.Exists():
                source.only(node, "this")
                return self.exists(node.this)
        if op := COMPARISONS.get(type(node)):
            return self.comparison(node, "!=" if op == "<>" else op)
        raise source.refuse(node, f"{excerpt(node)} is not an OBSQL condition.", "Compare a name with a value.")

    def term(self, node: exp.Expr) -> Term:
        return self.names.exact(node, self.lookup).plain

    def expect(self, node: exp.Expr, kind: str) -> None:
        if isinstance(node, exp.Parameter):
            self.literals.expected[node.name] = kind

    def value(self, node: exp.Expr, kind: str) -> Any:
        self.expect(node, kind)
        if isinstance(node, exp.Column):
            self.lookup(node)
            hint = "The model's joins relate its objects. To compare two measures, define a metric."
            raise self.names.source.refuse(node, "A name can be compared only with a value.", hint)
        return self.literals.value(node)

    def leaf(self, subject: exp.Expr, op: str, *operands: exp.Expr) -> Filter:
        term = self.term(subject)
        values = [self.value(operand, term.type) for operand in operands]
        return {"field": term, "op": op, "value": values if op in ("in", "between") else values[0]}

    def comparison(self, node: exp.Expr, op: str) -> Filter | bool:
        left = node.this.unnest()
        right = node.expression.unnest()
        if is_constant(left) and is_constant(right):
            values = self.literals.value(left), self.literals.value(right)
            if all(isinstance(v, int | Decimal) for v in values) or (
                op in "!=" and all(type(v) is str for v in values)
            ):
                return bool(_HOLDS[op](*values))
        elif is_constant(left):
            left, op, right = right, MIRRORED.get(op, op), left
        counts_rows = isinstance(left, exp.Count) and isinstance(left.this, exp.Star | exp.Literal)
        if counts_rows and node.find_ancestor(exp.Having) and (op, self.literals.value(right)) in _SOME_ROW:
            return True
        is_all = isinstance(right, exp.Anonymous) and right.name.lower() == "all" and len(right.expressions) == 1
        if (op == "=" and isinstance(right, exp.Any)) or (op == "!=" and is_all):
            term = self.term(left)
            array = right.expressions[0] if is_all else right.this
            self.expect(array.unnest(), f"{term.type}[]")
            items = self.literals.values(array)
            among = bool(items) and {"field": term, "op": "in", "value": items}
            return _negated(among) if is_all else among
        return self.leaf(left, op, right)

    def pattern(self, node: exp.Expr) -> Filter:
        subject, op, pattern = node.this, PATTERNS[type(node)], self.value(node.expression, "string")
        if isinstance(subject, exp.Lower) and op == "like" and isinstance(pattern, str) and pattern == pattern.lower():
            subject, op = subject.this, "ilike"
        # A pattern reads its field as text in any case.
        term = self.names.term(subject, self.lookup)
        return {"field": term.plain if term.cast == "string" else self.term(subject), "op": op, "value": pattern}

    def exists(self, body: exp.Expr) -> Filter:
        names, source = self.names, self.names.source
        table = body.args["from_"].this if isinstance(body, exp.Select) and body.args.get("from_") else None
        if not isinstance(table, exp.Table) or any(item.find(exp.Func) for item in body.expressions):
            raise source.refuse(body, "EXISTS takes SELECT 1 FROM one data object, and may have a WHERE.")
        source.only(body, "expressions", "from_", "where")
        source.only(table, "this", "alias")
        objects = names.model.objects
        target = names.pick(table, table.name, objects)
        if not target and table.name.casefold() in (TABLE, names.table, *map(str.casefold, names.model.views)):
            raise source.refuse(body, "This EXISTS reads the model.")
        if not target:
            raise names.missing(table, "UNKNOWN_SUBQUERY_DATA_OBJECT", "data object", objects)
        if self.subject is None:
            raise source.refuse(body, "EXISTS needs a selected dimension or measure to start from.")

        def lookup(node: exp.Column) -> Term:
            own = node.table.casefold() in ("", table.alias.casefold())
            found = names.column(node, target if own else node.table, node.name) or names.label(node)
            if found is None or found.kind == "value":
                usable = (*objects[target].columns, *names.model.dimensions)
                raise names.missing(
                    node, "UNKNOWN_SUBQUERY_FILTER_COLUMN", f"column of {target!r} or dimension", usable
                )
            return found

        where = body.args.get("where")
        start = Term("column", f"{target}.{any_column(names, target)}", "unknown")
        parts = Conditions(names, self.literals, lookup, start).parts([where.this] if where else [])
        nothing = [{"field": start, "op": "in", "value": []}]
        subquery = {"dataObject": target, "filter": nothing if parts is None else parts}
        return {"field": self.subject, "op": "exists", "subquery": subquery}


def any_column(names: Names, owner: str) -> str:
    """A column that identifies `owner` to an EXISTS, so one that reads no other object."""
    columns = names.model.objects[owner].columns
    return next((name for name, column in columns.items() if column.spec.expression is None), next(iter(columns)))


def _joined(logic: str, parts: list[Filter | bool]) -> Filter | bool:
    decisive = logic == "or"
    if any(part is decisive for part in parts):
        return decisive
    kept = [part for part in parts if isinstance(part, dict)]
    if len(kept) > 1:
        return {"logic": logic, "filters": kept}
    return kept[0] if kept else not decisive


def _negated(condition: Filter | bool) -> Filter | bool:
    if isinstance(condition, bool):
        return not condition
    with suppress(KeyError):
        return {**condition, "op": _OPPOSITES[condition["op"]]}
    group = condition if "filters" in condition else {"logic": "and", "filters": [condition]}
    return {**group, "negated": not group.get("negated")}
