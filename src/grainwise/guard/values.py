"""Gives each expression an attribute, the homes that it reads, and the dependencies that it brings."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from typing import TypeAlias

from sqlglot import exp

from grainwise.guard.aggregates import kind_of, parts_of
from grainwise.guard.conditions import COMPARISONS, Conditions
from grainwise.guard.dependencies import DOUBT, filled, union
from grainwise.guard.names import resolve
from grainwise.guard.relations import Read, ReadTable, Relation, Scope, Use, Value
from grainwise.guard.results import grouped, windowed
from grainwise.guard.statement import function_name
from grainwise.sql.volatility import is_random

Subquery: TypeAlias = Callable[[exp.Expr, Scope], Relation]

_WRAPPERS = (exp.Window, exp.Filter, exp.WithinGroup, exp.IgnoreNulls, exp.RespectNulls)
_RANKS = (exp.RowNumber, exp.Rank, exp.DenseRank, exp.PercentRank, exp.CumeDist, exp.Ntile)
_PERIODS = (exp.DateTrunc, exp.TimestampTrunc, exp.DatetimeTrunc)
# Two different keys seldom come out of these the same, but they may.
_NEARLY_ONE_TO_ONE = (exp.Lower, exp.Upper, exp.Trim, exp.Concat, exp.ConcatWs, exp.DPipe, exp.Cast, exp.Coalesce)
_SHIFTS = (exp.Add, exp.Sub, exp.DateAdd, exp.DateSub)
_WHOLE_DAYS = re.compile(r"\d+ ?(day|week|month|quarter|year)s?", re.IGNORECASE)


class Evaluator:
    """Reads the expressions of one scope."""

    def __init__(self, scope: Scope, subquery: Subquery) -> None:
        self.scope = scope
        self.analysis = scope.analysis
        self.subquery = subquery
        self.conditions = Conditions(scope, self.value)
        self.aliases_first = False
        self._open: set[int] = set()

    def value(self, node: exp.Expr) -> Value:
        found = self.scope.values.get(id(node))
        if found is None:
            found = self.scope.values[id(node)] = self._evaluate(node)
        return found

    def _of(self, node: exp.Expr) -> int:
        return self.value(node).attribute

    def _evaluate(self, node: exp.Expr) -> Value:
        if isinstance(node, exp.Column):
            return self._column(node)
        if isinstance(node, exp.Literal):
            kind = "string" if node.is_string else "decimal"
            return Value(self.scope.derived((node.this, kind), 0), type=kind, literal=node)
        if isinstance(node, exp.Paren | exp.Alias | exp.Ordered):
            return self.value(node.this)
        if isinstance(node, exp.Query):
            return self._subquery(node)
        if isinstance(node, _WRAPPERS) or kind_of(node):
            return self._aggregate(node)
        if isinstance(node, exp.Dot) and kind_of(node.expression):
            return self._aggregate(node.expression, receiver=node.this)
        if isinstance(node, exp.Columns | exp.PositionalColumn):
            return resolve(self.scope, exp.Column(this=exp.Star()))
        return self._operation(node)

    def _column(self, node: exp.Column) -> Value:
        alias = None if node.table else self.scope.aliases.get(node.name.lower())
        is_column = not self.aliases_first and node.name.lower() in self.scope.names
        if not alias or is_column or id(alias) in self._open or is_within(node, alias):
            return resolve(self.scope, node)
        self._open.add(id(alias))
        self.scope.alias_uses[id(node)] = alias
        value = self.value(alias)
        self._open.remove(id(alias))
        self.scope.seen |= union(read.home.row for read in value.reads)
        return value

    def _subquery(self, node: exp.Expr) -> Value:
        first = len(self.analysis.scopes)
        self.conditions.subqueries[id(node)] = self.subquery(node, self.scope)
        outer = {a: v for inner in self.analysis.scopes[first:] for a, v in inner.correlated.items()}
        made = union(scope.groups.row for scope in self.analysis.scopes[first : first + 1])
        # What an inner subquery reads from an outer one is no input of the whole.
        inputs = [value for attribute, value in outer.items() if attribute < made]
        attribute = self.scope.derived(id(node), union(value.attribute for value in inputs))
        return Value(attribute, _reads(inputs))

    def _operation(self, node: exp.Expr) -> Value:
        scope = self.scope
        # A thousand ORs or additions nest as deeply, so chains are read flat.
        chained = isinstance(node, exp.And | exp.Or | exp.Add | exp.DPipe)
        children = [*node.flatten(unnest=False)] if chained else [*node.iter_expressions()]
        if isinstance(node, exp.In) and len(children) > 2:
            children = [child for child in children if not isinstance(child, exp.Literal)]
            scope.comparisons += [
                (node, self.value(node.this), Value(0, type="string" if item.is_string else "decimal", literal=item))
                for item in node.expressions
                if isinstance(item, exp.Literal)
            ]
            settings: tuple[object, ...] = tuple(item.this for item in node.expressions if type(item) is exp.Literal)
        else:
            settings = tuple([v.lower() if type(v) is str else v for v in node.args.values() if _is_setting(v)])
        values = [self.value(child) for child in children]
        inputs = union(value.attribute for value in values)
        name = function_name(node) if isinstance(node, exp.Func) else ""
        unnests = isinstance(node, exp.Explode | exp.Unnest | exp.ExplodingGenerateSeries) or name == "arrayjoin"
        if unnests and not isinstance(node.parent, exp.In | exp.Lateral | exp.Table):
            scope.expanded = scope.expanded or ReadTable(self.analysis.attribute(), "the unnested list")
            element = self.scope.derived(id(node), scope.expanded.row)
            series = next((part for part in (node, *children) if isinstance(part, exp.GenerateSeries)), None)
            if series:
                scope.dependencies.add(element | filled(element) | scope.groups.row, scope.expanded.row)
            return Value(element, (Read(scope.expanded),), series_type(series))
        if name and is_random(name):
            return Value(self.analysis.attribute())
        attribute = self.scope.derived((type(node), *settings, *[value.attribute for value in values]), inputs)
        if isinstance(node, COMPARISONS) or (isinstance(node, exp.In) and len(values) == 2):
            scope.comparisons.append((node, values[0], values[1]))
        if isinstance(node, exp.Case) or (isinstance(node, exp.If) and node.arg_key != "ifs"):
            return self._choice(node, attribute)
        varying = [value for value in values if value.reads]
        self._invert(node, attribute, varying)
        tests = tuple([read for value in values for read in value.tests])
        if isinstance(node, exp.Predicate | exp.Connector | exp.Not):
            return Value(attribute, (), "boolean", _distinct((*_reads(values), *tests)))
        if isinstance(node, exp.Coalesce) and len(varying) > 1:
            values = varying = [_as_fallback(value) for value in varying]
        terms = varying[0].terms if len(varying) == 1 else ()
        if isinstance(node, exp.Add | exp.Sub | exp.Coalesce) and len(varying) > 1:
            terms = tuple(dict.fromkeys(term for value in varying for term in value.terms or (value.reads,)))
        reads = _reads(values)
        if isinstance(node, exp.Coalesce):
            reads = tuple([read._replace(zeroed=True) if read.given else read for read in reads])
        if isinstance(node, exp.Sign):
            reads = tuple([read._replace(sign_only=True) for read in reads])
        if isinstance(node, exp.Div | exp.SafeDivide):
            self.analysis.quotients.append((attribute, self.value(node.expression)))
            if count := self._count_in(node.expression):
                reads = tuple([read if read.home is count[1] else read._replace(shared=count) for read in reads])
        return Value(attribute, reads, tests=_distinct(tests), terms=terms)

    def _count_in(self, divisor: exp.Expr) -> tuple[Use, ReadTable] | None:
        while isinstance(divisor, exp.Paren | exp.Cast | exp.Nullif):
            divisor = divisor.this
        return self.analysis.counts.get(self._of(divisor))

    def _invert(self, node: exp.Expr, attribute: int, varying: list[Value]) -> None:
        """``this.year = last.year + 1`` fixes each year by the other."""
        inputs = union(value.attribute for value in varying)
        if isinstance(node, _PERIODS) or (isinstance(node, exp.Cast) and inputs & self.analysis.periods):
            self.analysis.periods |= attribute
        if isinstance(node, _SHIFTS) and len(varying) == 1:
            # 30 and 31 March have the same day one month before.
            units = " ".join(part.name for part in node.find_all(exp.Var, exp.Literal))
            exact = bool(inputs & self.analysis.periods) or not re.search(r"(?i)mon|quarter|year", units)
        elif isinstance(node, exp.Cast) and varying:
            whole = varying[0].type == "int" and node.to.is_type(*exp.DataType.NUMERIC_TYPES)
            text = node.to.is_type(*exp.DataType.TEXT_TYPES) and not node.to.expressions
            day = varying[0].type == "date" and node.to.is_type("date", "timestamp", "timestampntz", "datetime")
            exact = whole or text or day or bool(inputs & self.analysis.periods)
            if not exact and node.to.is_type(*exp.DataType.TEMPORAL_TYPES):
                return
        elif isinstance(node, _NEARLY_ONE_TO_ONE) and varying:
            exact = False
        else:
            return
        self.scope.dependencies.add(attribute if exact else attribute | DOUBT, inputs)
        if exact:
            self.scope.dependencies.add(filled(attribute), filled(inputs))

    def _choice(self, node: exp.Case | exp.If, attribute: int) -> Value:
        """A CASE is a value of what it returns: ``CASE WHEN line.rush THEN orders.total END`` is an order's."""
        arms = node.args["ifs"] if isinstance(node, exp.Case) else [node]
        subject = node.this if isinstance(node, exp.Case) else None
        otherwise = node.args.get("default" if isinstance(node, exp.Case) else "false")
        results = [*(arm.args["true"] for arm in arms), *filter(None, [otherwise])]
        tested = [self.value(test) for test in filter(None, (subject, *(arm.this for arm in arms)))]
        values = [self.value(result) for result in results]
        reads = _reads(values)
        live = [index for index, result in enumerate(results) if not _is_nothing(result)]
        if len(live) == 1 and live[0] < len(arms) and reads:
            test = arms[live[0]].this
            if subject is None:
                given = self.conditions.assuming([test])
            else:
                given = self.conditions.assuming([], self.conditions.equal(subject, test, True))
            zeroed = any(isinstance(result, exp.Literal) for result in results)
            reads = tuple([read._replace(given=read.given | given, zeroed=read.zeroed or zeroed) for read in reads])
        tests = (*_reads(tested), *(read for value in (*tested, *values) for read in value.tests))
        return Value(attribute, reads, tests=_distinct(tests))

    def _aggregate(self, node: exp.Expr, receiver: exp.Expr | None = None) -> Value:
        scope, call = self.scope, node
        window = None
        conditions = []
        ordered = []
        while isinstance(call, _WRAPPERS):
            if isinstance(call, exp.Window):
                window = call
            elif isinstance(call, exp.Filter):
                conditions.append(call.expression.this)
            elif isinstance(call, exp.WithinGroup):
                ordered = [item.this for item in call.expression.expressions]
            call = call.this
        kind = kind_of(call)
        if not isinstance(call, exp.Func) or not (kind or window or ordered or conditions):
            return self.value(call)
        aliases_first = self.aliases_first
        self.aliases_first = self.aliases_first and window is not None
        arguments, picks, distinct = parts_of(call)
        if receiver is not None:
            # DuckDB's `orders.fee.sum()`.
            names = [part for part in receiver.walk(bfs=False) if not isinstance(part, exp.Dot)]
            is_name = all(isinstance(part, exp.Identifier) for part in names)
            arguments.insert(0, exp.column(*[part.name for part in names[:-3:-1]]) if is_name else receiver)
            scope.analysis.kept.append(arguments[0])
        arguments += ordered if kind != "list" else []
        conditions += picks
        for part in (*call.find_all(exp.Ordered), *ordered):
            if part.parent_select is call.parent_select:
                self.value(part)
        values = [self.value(argument) for argument in arguments]
        tested = [self.value(condition) for condition in conditions]
        reads = _reads(values)
        if conditions and reads:
            given = self.conditions.assuming(conditions)
            reads = tuple([read._replace(given=read.given | given) for read in reads])
        tests = _distinct((*_reads(tested), *(read for value in (*values, *tested) for read in value.tests)))
        single = values[0] if len(values) == 1 else Value(0)
        value = single._replace(attribute=union(value.attribute for value in values), reads=reads, tests=tests)
        use = Use(scope, call, node, arguments, conditions, value, distinct)
        result = windowed(use, window, self._of) if window else grouped(use, self._of)
        self.aliases_first = aliases_first
        # A running count belongs to its own row, and counts only some of its partition.
        running = window is not None and result.reads[0].home is scope.groups
        if isinstance(call, exp.Count) and not (distinct or conditions or running) and _is_never_null(value):
            self.analysis.counts[result.attribute] = use, result.reads[0].home
        if isinstance(call, _RANKS):
            self.analysis.rankings.append(use)
        elif kind != "immune":
            self.analysis.uses.append(use)
        return result


def series_type(series: exp.Expr | None) -> str:
    """It counts as dates if no two steps fall on one day, whatever type the engine gives them."""
    step = series.args.get("step") if series else None
    written = " ".join(part.name for part in step.find_all(exp.Literal, exp.Var)) if step else ""
    return "date" if _WHOLE_DAYS.fullmatch(written) else "unknown"


def _reads(values: Iterable[Value]) -> tuple[Read, ...]:
    return _distinct([read for value in values for read in value.reads])


def _as_fallback(value: Value) -> Value:
    reads, *terms = (tuple([read._replace(fallback=True) for read in part]) for part in (value.reads, *value.terms))
    return value._replace(reads=reads, terms=tuple(terms))


def _distinct(reads: Iterable[Read]) -> tuple[Read, ...]:
    return tuple(dict.fromkeys(reads))


def _is_setting(argument: object) -> bool:
    return argument is not None and not isinstance(argument, exp.Expr | list)


def _is_never_null(value: Value) -> bool:
    home, name = value.stored or (None, "")
    return bool(home.table and name in home.table.required) if home else not (value.reads or value.tests)


def _is_nothing(node: exp.Expr) -> bool:
    return isinstance(node, exp.Null) or (node.is_number and node.to_py() == 0)


def is_within(node: exp.Expr | None, ancestor: exp.Expr) -> bool:
    while node is not None and node is not ancestor:
        node = node.parent
    return node is not None
