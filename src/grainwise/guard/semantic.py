"""The semantic query that asks what a SELECT was trying to ask, where a model has a name for every part of it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Mapping
from typing import Any

from sqlglot import exp

from grainwise.guard.other_findings import followed_links
from grainwise.guard.relations import Analysis, ReadTable, Scope
from grainwise.guard.statement import function_name
from grainwise.model.elements import Field, Hop, Measure, SemanticModel
from grainwise.sql.from_sqlglot import COMPARISONS, NoCounterpart, to_node
from grainwise.sql.nodes import NUMERIC, Call, Expr, Lit
from grainwise.sql.parsing import conjuncts

_CLAUSES = frozenset({"expressions", "from_", "joins", "where", "group", "having", "order", "limit"})


class _Uncovered(Exception):
    """Some part has no counterpart, and leaving it out would change the question."""


def semantic_query(analysis: Analysis, model: SemanticModel, homes: Mapping[str, str]) -> dict[str, Any] | None:
    """`homes` gives the catalog's table for each data object."""
    scope = analysis.scopes[0]
    clauses = {name for name, clause in scope.node.args.items() if clause}
    if len(analysis.scopes) > 1 or scope.rolled is not None or clauses - _CLAUSES or model.filters:
        return None
    try:
        return _Translation(scope, model, homes).query()
    except _Uncovered:
        return None


class _Translation:
    def __init__(self, scope: Scope, model: SemanticModel, homes: Mapping[str, str]) -> None:
        self.scope = scope
        self.model = model
        roles = Counter(homes.values())
        self.objects = {table: name for name, table in homes.items() if roles[table] == 1}
        self.used: set[ReadTable] = set()
        self.dimensions = {
            _shape(d.expr): name for name, d in reversed(model.dimensions.items()) if not d.spec.via and _shape(d.expr)
        }
        self.measures = {_measure_shape(m): m.name for m in reversed(model.measures) if _is_plain(m)}

    def query(self) -> dict[str, Any]:
        scope, select = self.scope, self.scope.node
        names = [self._name(item.unalias()) for item in select.expressions]
        dimensions = [name for name in names if name in self.model.dimensions]
        if len(dimensions) != len(scope.keys):
            raise _Uncovered
        measures = [name for name in names if name not in dimensions]
        joins = self._joins()
        query: dict[str, Any] = {
            "select": {key: value for key, value in (("dimensions", dimensions), ("measures", measures)) if value},
            "where": [self._filter(node) for node, _ in scope.conditions if id(node) not in joins],
            "having": [self._filter(node) for node in conjuncts(h.this)] if (h := select.args.get("having")) else [],
            "orderBy": [
                {
                    "field": names[o.this.to_py() - 1]
                    if o.this.is_int and o.this.to_py() <= len(names)
                    else self._name(o.this)
                }
                | {"direction": "desc" if o.args.get("desc") else "asc"}
                for o in (select.args["order"].expressions if select.args.get("order") else ())
            ],
            "limit": _constant(limit.expression) if (limit := select.args.get("limit")) else None,
        }
        # A table at the end of the chain that nothing names is there to filter, which a query cannot say.
        degree = Counter(home for child, parent, _, _ in followed_links(scope) for home in (child, parent))
        if any(degree[home] < 2 and home not in self.used for home in scope.analysis.homes):
            raise _Uncovered
        return {key: value for key, value in query.items() if value}

    def _joins(self) -> set[int]:
        """The conditions that only follow the model's own joins."""
        scope = self.scope
        followed = list(followed_links(self.scope))
        owners = [self._owner(home) for home in scope.analysis.homes]
        modelled = {
            (link.source, link.target, tuple(map(_shape, self.model.objects[link.source].stored(link.columns_from))))
            for link in self.model.links
            if not link.secondary and self.model.is_plain(link)
        }
        outer = any(source.join and source.join.side for source in scope.sources)
        if len(set(owners)) != len(scope.sources) or len(followed) != len(owners) - 1:
            raise _Uncovered
        for child, parent, link, equalities in followed:
            columns = tuple((self._owner(child), name.lower()) for name in link.columns) if link else ()
            if (self._owner(child), self._owner(parent), columns) not in modelled or len(equalities) != len(columns):
                raise _Uncovered
        joins = {id(equality.node) for *_, equalities in followed for equality in equalities}
        # In the ON of an outer join, a further condition is no filter.
        if outer and any(id(node) not in joins and node.find_ancestor(exp.Join) for node, _ in scope.conditions):
            raise _Uncovered
        return joins

    def _owner(self, home: ReadTable) -> str:
        if not home.table or home.table.name not in self.objects:
            raise _Uncovered
        return self.objects[home.table.name]

    def _name(self, node: exp.Expr) -> str:
        node = self.scope.alias_uses.get(id(node), node)
        use = next((use for use in self.scope.analysis.uses if use.node is node), None)
        if use and len(use.arguments) == 1 and not use.conditions and use.partition is None:
            function = function_name(use.call)
            home = use.value.stored and use.value.stored[0]
            distinct = use.distinct and function == "count"
            name = self.measures.get((function, distinct, self._shape(use.arguments[0])))
            if not name and function == "count" and home and home.key == (use.value.attribute,):
                name = self.measures.get(("count", False, self._owner(home)))
        else:
            name = self.dimensions.get(self._shape(node))
        if not name:
            raise _Uncovered
        return name

    def _shape(self, node: exp.Expr) -> Hashable:
        try:
            shape = _shape(to_node(node, self._column))
        except NoCounterpart:
            raise _Uncovered from None
        if shape is None:
            raise _Uncovered
        return shape

    def _column(self, node: exp.Expr) -> Field | None:
        value = self.scope.values.get(id(node)) if isinstance(node, exp.Column) else None
        if not (value and value.stored):
            return None
        home, name = value.stored
        self.used.add(home)
        return Field((Hop(self._owner(home)),), name, value.type)

    def _filter(self, node: exp.Expr) -> dict[str, Any]:
        if node.args.get("negate"):
            raise _Uncovered
        if isinstance(node, exp.In) and node.expressions:
            op = "in"
            value = [_constant(item) for item in node.expressions]
        elif isinstance(node, exp.Between):
            op = "between"
            value = [_constant(node.args["low"]), _constant(node.args["high"])]
        elif isinstance(node, exp.Like):
            op = "like"
            value = _constant(node.expression)
        elif type(node) in COMPARISONS:
            op = COMPARISONS[type(node)].replace("<>", "!=")
            value = _constant(node.expression)
        else:
            raise _Uncovered
        subject = self.scope.values.get(id(node.this))
        # A day in a filter is the whole day, and in SQL its first instant.
        if subject and subject.type.startswith("timestamp") and op not in (">=", "<"):
            raise _Uncovered
        return {"field": self._field(node.this), "op": op, "value": value}

    def _field(self, node: exp.Expr) -> str:
        try:
            return self._name(node)
        except _Uncovered:
            shape = self._shape(node)
            for name, owner in self.model.objects.items():
                for column in owner.columns.values():
                    if _shape(column.expr) == shape:
                        return f"{name}.{column.name}"
            raise


def _constant(node: exp.Expr | None) -> Any:
    node = node.this if isinstance(node, exp.Cast) else node
    if node is None or not (node.is_string or node.is_number):
        raise _Uncovered
    if node.is_string:
        return node.name
    return node.to_py() if node.is_int else float(node.to_py())


def _is_plain(measure: Measure) -> bool:
    spec = measure.spec
    return not (measure.filters or spec.total or spec.grain or spec.filter_context or spec.anchor or spec.allow_fan_out)


def _measure_shape(measure: Measure) -> Hashable:
    aggregate = measure.aggregate
    shapes = [_shape(argument) for argument in aggregate.args]
    return aggregate.fn, aggregate.distinct, *([measure.home] if measure.automatic else shapes)


def _shape(expr: Expr) -> Hashable:
    """Equal for an expression of the model and one in SQL that mean the same. None for what we do not compare."""
    if isinstance(expr, Field) and len(expr.place) == 1 and not expr.place[0].path_name:
        return expr.place[0].object, expr.code.lower()
    if isinstance(expr, Lit):
        return float(str(expr.value)) if expr.type in NUMERIC else None
    if not isinstance(expr, Call) or None in (operands := [_shape(argument) for argument in expr.args]):
        return None
    if expr.fn in ("+", "*"):
        return expr.fn, *sorted(operands, key=repr)
    # A model's week may start on another day than the engine's.
    if expr.fn in ("-", "negate") or (expr.fn == "date_trunc" and not expr.option.startswith("week")):
        return expr.fn, expr.option, *operands
    return None
