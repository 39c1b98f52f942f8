"""Rewrites a query so that each home row counts once in each group.

FROM and WHERE move unchanged into a subquery, which numbers the joined rows within (groups, home key). The aggregate
then takes only the first:

    SELECT country, SUM(CASE WHEN nth_1 = 1 THEN total END)
    FROM (SELECT country, total, ROW_NUMBER() OVER (PARTITION BY country, invoice_id ...) AS nth_1 FROM ...)
    GROUP BY country
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product

from sqlglot import exp

from grainwise.guard.aggregates import kind_of
from grainwise.guard.dependencies import filled, union
from grainwise.guard.other_findings import Stray, column_of, loose_columns
from grainwise.guard.relations import ReadTable, Scope, Use
from grainwise.guard.repair_keys import Beyond, added_column, ascending, keep_key, key_of, reach, write_out_stars
from grainwise.guard.traps import Repeat, half_followed
from grainwise.guard.values import is_within

_MOVED = ("from_", "joins", "laterals", "prewhere", "where")
_DROPPING = ("qualify", "distinct", "limit", "offset")
_JOINED = "joined"
_MOST_SETS = 16


def connect(stray: Stray) -> None:
    if stray.condition is None or not isinstance(stray.scope.node, exp.Select):
        raise Beyond
    stray.scope.node.where(stray.condition, copy=False)


def half_joined(repeat: Repeat) -> Iterator[Stray]:
    """A table whose values the aggregate needs, and that an inner join reaches by only part of a link."""
    scope = repeat.use.scope
    read = {read.home for read in repeat.use.value.reads}
    inner = not scope.view and not any(source.join and source.join.side for source in scope.sources)
    for child, parent in product(scope.sources if inner and repeat.partial else (), repeat=2):
        ours, theirs = child.relation.home, parent.relation.home
        if ours and theirs and {ours, theirs} <= read and (pairs := half_followed(scope, ours, theirs)):
            yield Stray(scope, parent, exp.and_(*(column_of(child, a).eq(column_of(parent, b)) for a, b in pairs)))


def count_once(repeats: list[Repeat]) -> None:
    """Repair, in place, the repeats of one scope."""
    scope = repeats[0].use.scope
    if merged := next((read.merged for r in repeats if r.fault == "merged" for read in r.reads), None):
        return keep_key(*merged)
    by_use: dict[Use, list[Repeat]] = defaultdict(list)
    for repeat in repeats:
        if not repeat.subtotal:
            by_use[repeat.use].append(repeat)
    if not by_use:
        return _total_once(repeats[0])
    if scope.aggregated and any(use.partition is not None for use in by_use):
        raise Beyond
    for use, found in by_use.items():
        if len({tuple(r.homes) for r in found if not r.reads[-1].branch}) > 1 or any(r.partial for r in found):
            return _split(use)
    inner = _Joined(scope)
    tests = {use: [(keys, inner.first(found, keys)) for keys in _groupings(use)] for use, found in by_use.items()}
    inner.take_over()
    for use, conditions in tests.items():
        _restrict(use, conditions, inner)
    return None


def _split(use: Use) -> None:
    """``SUM(sale.amount - refund.amount)`` becomes two sums, which are then repaired apart."""
    terms = use.arguments[0].unnest()
    if use.scope.view or use.distinct or not isinstance(terms, exp.Add | exp.Sub):
        raise Beyond
    sides = [terms.left, terms.right]
    if not all(side.find(exp.Column) for side in sides):
        raise Beyond
    sums = []
    for side in sides:
        use.call.set("this", side.copy())
        sums.append(use.node.copy())
    use.node.replace(exp.Paren(this=type(terms)(this=sums[0], expression=sums[1])))


def _total_once(repeat: Repeat) -> None:
    """A sum of overlapping subtotals gets a subtotal of its own, in which each row is under one group only."""
    use = repeat.use
    subtotal = repeat.subtotal
    scope = repeat.scope
    if not subtotal or scope.rolled is not None or use.conditions or use.value.tests or len(use.value.reads) > 1:
        raise Beyond
    # The one group in which a row counts must not be dropped on the way.
    if any(scope.node.args.get(clause) for clause in ("having", *_DROPPING * (use.scope is not scope))):
        raise Beyond
    argument = use.arguments[0]
    order = use.order.expressions if use.order else []
    shown: exp.Expr | None
    if use.scope is scope:
        shown = scope.alias_uses.get(id(argument), argument)
    elif [source.relation.scope for source in use.scope.sources] == [scope] and not use.scope.conditions:
        items = (item.unalias() for item in scope.node.expressions)
        shown = next((i for i in items if (v := scope.values.get(id(i))) and v.attribute == use.value.attribute), None)
    else:
        raise Beyond
    parts = use.scope.keys.values() if use.partition is None else use.partition
    groups = [scope.keys.get(_attribute(use.scope, part)) for part in parts]
    ordered = [scope.keys.get(_attribute(use.scope, part)) for part in order]
    framed = isinstance(use.node, exp.Window) and (use.node.args.get("spec") or use.node.args.get("alias"))
    if not shown or not is_within(subtotal.node, shown) or None in (*groups, *ordered):
        raise Beyond
    if (
        framed
        or use.scope.rolled is not None
        or (use.scope is not scope and use.partition is not None and use.scope.aggregated)
    ):
        raise Beyond

    inner = _Joined(scope)
    # In a running total, a row counts in the first group that has it.
    steps = [
        exp.Ordered(**{**part.args, "this": inner.written(key)})
        for part, key in zip(order, filter(None, ordered), strict=True)
    ]
    test = inner.first([replace(repeat, use=subtotal)], [*filter(None, groups)], steps)
    inner.take_over()
    plain = shown.copy()
    _restrict(subtotal, [([], test)], inner)
    if shown is argument:
        return
    shown.replace(plain)
    if use.scope is scope:
        argument.replace(shown)
    else:
        source = use.scope.sources[0]
        name = f"once_{len(scope.node.expressions) + 1}"
        scope.node.append("expressions", exp.alias_(shown, name, copy=False))
        argument.replace(added_column(source, name))


def _attribute(scope: Scope, node: exp.Expr) -> int:
    value = scope.values.get(id(node))
    return value.attribute if value else 0


class _Joined:
    """The subquery that holds the joined rows."""

    def __init__(self, scope: Scope) -> None:
        if scope.view or not isinstance(scope.node, exp.Select) or len(scope.grouping_sets) > _MOST_SETS:
            raise Beyond
        self.scope = scope
        self._loose = [] if scope.rolled is not None else list(loose_columns(scope))
        write_out_stars(scope)
        self.items: dict[str, exp.Expr] = {}
        self.names: dict[int, str] = {}
        """By the id of the column that each replaces."""
        self.replaced: dict[int, exp.Expr] = {}
        self._named: dict[object, str] = {}
        self._keys: dict[int, exp.Expr] = {}

    def first(self, repeats: list[Repeat], groups: list[exp.Expr], steps: Sequence[exp.Expr] = ()) -> exp.Expr:
        """A test that passes for one joined row of each home row in each group."""
        use = repeats[0].use
        tests: dict[exp.Expr, None] = {}
        for repeat in repeats:
            if repeat.subtotal and use.distinct:
                key = [self.written(argument) for argument in use.arguments]
            else:
                key = [self._key(attribute) for home in _finest(repeat) for attribute in key_of(home)]
            order = [*self._preferences(repeat), *(self.written(use.order).expressions if use.order else steps)]
            order = order or [ascending(part) for part in key[:1]]
            partition = dict.fromkeys(part.copy() for part in (*map(self.written, groups), *key))
            numbered = exp.Window(this=exp.RowNumber(), partition_by=list(partition))
            numbered.set("order", exp.Order(expressions=order) if order else None)
            test: exp.Expr = _outer(self._add(numbered, numbered, "nth")).eq(1)
            if any(read.branch for read in repeat.reads):
                if not key:
                    raise Beyond
                # Rows of the union's other branches have no such key.
                test = exp.or_(_outer(self._add(key[0], key[0].copy(), "key")).is_(exp.Null()), test)
            tests[test] = None
        return exp.and_(*tests)

    def take_over(self) -> None:
        """Move FROM and WHERE in here, and point what stays outside at our columns."""
        scope = self.scope
        select = self.scope.node
        rows = exp.Select()
        if where := select.args.get("where"):
            rows.set("where", self.written(where.pop()))
        for clause in _MOVED:
            if moved := select.args.get(clause):
                select.set(clause, None)
                rows.set(clause, moved)
        for item in select.expressions:
            if not isinstance(item, exp.Alias):
                label = item.this.copy() if isinstance(item, exp.Column) else item.sql(scope.analysis.dialect)
                if isinstance(item, exp.Column) or (item.find(exp.Column) and scope.analysis.dialect != "bigquery"):
                    item.replace(alias := exp.Alias(alias=exp.to_identifier(label)))
                    alias.set("this", item)
        for column in {id(column): column for column in scope.columns}.values():
            if is_within(column, select):
                if column.is_star:
                    raise Beyond
                name = self.names[id(column)] = self._add(
                    scope.values[id(column)].attribute, column.copy(), column.name
                )
                self.replaced[id(column)] = column.replace(_outer(name))
        rows.set("expressions", [exp.alias_(node, name, copy=False) for name, node in self.items.items()])
        # PostgreSQL lets a primary key stand for its table's columns, but not through a subquery.
        group = select.args.get("group")
        if group and not group.args.get("all"):
            for name in dict.fromkeys(self.names[id(column)] for column in self._loose):
                group.append("expressions", _outer(name))
        select.set("from_", exp.From(this=rows.subquery(_JOINED, copy=False)))

    def _add(self, key: object, node: exp.Expr, stem: str) -> str:
        if key not in self._named:
            stem = stem.lower() if stem.isascii() and stem.isidentifier() else "column"
            self._named[key] = name = f"{stem[:40]}_{len(self.items) + 1}"
            self.items[name] = node
        return self._named[key]

    def _key(self, attribute: int) -> exp.Expr:
        if attribute not in self._keys:
            self._keys[attribute] = reach(self.scope, attribute)
        return self._keys[attribute]

    def _preferences(self, repeat: Repeat) -> list[exp.Expr]:
        """Of an order's lines, the one that counts must be one that passes the aggregate's own conditions."""
        use, scope = repeat.use, self.scope
        known = union(home.row for home in repeat.homes) | union(fact for _, fact in repeat.reads[-1].branch)
        fixed = scope.dependencies.closure(known | filled(repeat.homes[0].row))
        # A group whose key is NULL looks like the padding of an outer join, and must come before it.
        groups = union(home.row for home in repeat.homes if not home.table)
        fixed = fixed if scope.dependencies.implies(0, filled(groups)) else 0
        tests = [self.written(condition) for condition in use.conditions]
        for argument in (node for node in use.arguments if not scope.values[id(node)].attribute & fixed):
            value = exp.paren(self.written(argument), copy=False)
            tests += [value.is_(exp.Null()).not_(), *([value.neq(0)] if kind_of(use.call) in ("sum", "middle") else [])]
        return [ascending(exp.case().when(test, "0").else_("1")) for test in tests]

    def written(self, node: exp.Expr) -> exp.Expr:
        """A copy with the select list's aliases written out."""
        if alias := self.scope.alias_uses.get(id(node)):
            return self.written(alias)
        copy = node.copy()
        for original, twin in list(zip(node.walk(), copy.walk(), strict=True)):
            if alias := self.scope.alias_uses.get(id(original)):
                twin.replace(exp.paren(self.written(alias), copy=False))
        return copy


def _groupings(use: Use) -> list[list[exp.Expr]]:
    if use.partition is not None:
        return [use.partition]
    keys = use.scope.keys
    sets = sorted(set(use.scope.grouping_sets), key=lambda found: -found.bit_count())
    return [[node for key, node in keys.items() if key & found and not node.is_number] for found in sets]


def _restrict(use: Use, conditions: list[tuple[list[exp.Expr], exp.Expr]], inner: _Joined) -> None:
    """Make the aggregate take first rows only. Under ROLLUP, which row is first depends on the level."""
    if not use.arguments:
        raise Beyond
    counted = next((node for node in use.arguments if not isinstance(node, exp.Literal)), use.arguments[0])
    argument = inner.replaced.get(id(counted), counted)
    if use.distinct:
        if not isinstance(argument.parent, exp.Distinct):
            raise Beyond
        argument.parent.replace(argument)
    if argument.parent is None:
        raise Beyond
    arm = exp.If()
    argument.replace(exp.Case(ifs=[arm]))
    arm.set("true", argument)
    levels = []
    for keys, test in conditions:
        arm.set("this", test)
        nodes = [use.scope.alias_uses.get(id(key), key) for key in keys]
        shown = [exp.Grouping(expressions=[inner.replaced.get(id(node), node).copy()]).eq(0) for node in nodes]
        levels.append(exp.If(this=exp.and_(*shown) if shown else exp.true(), true=use.node.copy()))
    if len(levels) > 1:
        use.node.replace(exp.Case(ifs=levels))


def _finest(repeat: Repeat) -> list[ReadTable]:
    rules = repeat.use.scope.dependencies
    rows = union(home.row for home in repeat.homes)
    finest = next(([home] for home in repeat.homes if rules.implies(home.row, rows)), repeat.homes)
    if len(finest) > 1 and any(read.shared for read in repeat.reads):
        # A share of a total, divided by the wrong count: taking each share once gives no total either.
        raise Beyond
    return finest


def _outer(name: str) -> exp.Column:
    return exp.column(name, _JOINED)
