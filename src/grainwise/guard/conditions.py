"""What a condition that holds says about the dependencies of its scope."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import TypeAlias

from sqlglot import exp

from grainwise.guard.dependencies import DOUBT, IMPOSSIBLE, filled
from grainwise.guard.relations import Bound, Equality, Relation, Scope, Value
from grainwise.sql.parsing import conjuncts

Fact: TypeAlias = tuple[str, int, int]

COMPARISONS = (exp.EQ, exp.NEQ, exp.GT, exp.GTE, exp.LT, exp.LTE)
_ANY = ("any", "some", "all")


class Conditions:
    """Reads the conditions of one scope. `value` evaluates the expressions in them."""

    def __init__(self, scope: Scope, value: Callable[[exp.Expr], Value]) -> None:
        self.scope = scope
        self.analysis = scope.analysis
        self.value = value
        self.subqueries: dict[int, Relation] = {}
        """The rows of each subquery that has been evaluated, by the id of its node."""

    def restrict(self, condition: exp.Expr, given: int = 0, joins: bool = False) -> int:
        """Learn from a condition that holds wherever `given` does. Returns the attributes that it reads."""
        scope, read = self.scope, 0
        for part in conjuncts(condition):
            scope.seen = 0
            self.value(part)
            read |= scope.seen
            if joins:
                scope.conditions.append((part, scope.seen))
            if joins and isinstance(part, exp.EQ):
                scope.equalities.append(Equality(self.value(part.left), self.value(part.right), part, bool(given)))
            if isinstance(part, exp.EQ):
                self._same_row(self.value(part.left), self.value(part.right), given)
            for kind, left, right in self._facts(part):
                if kind == "same":
                    scope.dependencies.equate(left, right, given)
                else:
                    scope.dependencies.add(given, filled(left) if kind == "filled" else left)
                if kind == "null":
                    # `LEFT JOIN line ... WHERE line.order_id IS NULL` leaves only padding.
                    scope.dependencies.add(given | filled(left), IMPOSSIBLE)
            if isinstance(part, exp.In) and (members := self.subqueries.get(id(part.args.get("query")))):
                self._join_member(part.this, members, given)
            if isinstance(part, exp.Or):
                for null, other in _sides(part):
                    if isinstance(null, exp.Is) and ("null", self._of(null.this), 0) in self._facts(null):
                        self.restrict(other, given | filled(self._of(null.this)))
            for column, other in self._pins(part):
                if isinstance(other, exp.Literal | exp.Boolean) and self.value(column).stored:
                    self.analysis.pinned.append((self._fact(given), self._of(column), other))
            if _is_like_one_text(part):
                # As for `lower(code) = 'eur'`, two spellings may pass.
                scope.dependencies.add(given | DOUBT, self._of(part.this))
            text = _matched(part)
            if text and (stored := self.value(text).stored):
                own = exp.column(stored[1], quoted=True)
                test = part.copy()
                next(test.find_all(exp.Column)).replace(own)
                self.analysis.matches.append(
                    (self._fact(given), stored[0], test.sql(self.analysis.dialect, comments=False))
                )
            for low, high, closed in _orderings(part):
                for column, point, above in ((low, high, False), (_open_end(high), low, True)):
                    stored = self.value(column).stored
                    if stored and (above or not isinstance(part, exp.Or)):
                        self.analysis.bounds.append(Bound(self._fact(given), *stored, self._of(point), above, closed))
        return read

    def _fact(self, given: int) -> int:
        fact = filled(self.analysis.attribute())
        self.scope.dependencies.add(given, fact)
        return fact

    def _pins(self, node: exp.Expr) -> Iterable[tuple[exp.Expr, exp.Expr]]:
        if isinstance(node, exp.EQ):
            return _sides(node)
        negated = isinstance(node, exp.Not)
        flag = node.this.unnest() if negated else node
        if isinstance(flag, exp.Is) and isinstance(flag.expression, exp.Boolean):
            plain = not (negated or flag.args.get("negate")) and self.value(flag.this).type == "boolean"
            return [(flag.this, flag.expression)] if plain else []
        is_flag = isinstance(flag, exp.Column) and self.value(flag).type == "boolean"
        return [(flag, exp.Boolean(this=not negated))] if is_flag else []

    def assuming(self, conditions: list[exp.Expr], facts: Iterable[Fact] = ()) -> int:
        given = filled(self.analysis.attribute())
        for condition in conditions:
            seen = self.scope.seen
            self.restrict(condition, given)
            self.scope.seen |= seen
        for kind, left, right in facts:
            if kind == "same":
                self.scope.dependencies.equate(left, right, given)
        return given

    def _join_member(self, tested: exp.Expr, members: Relation, given: int) -> None:
        """``(id, day) IN (SELECT id, MAX(day) ... GROUP BY id)``: each row equals some row of the subquery."""
        self.scope.dependencies.include(members.dependencies, given)
        parts = tested.expressions if isinstance(tested, exp.Tuple) else [tested]
        for part, (_, value) in zip(parts, () if members.open else members.fields, strict=False):
            self.scope.dependencies.equate(self._of(part), value.attribute, given)
            self._same_row(self.value(part), value, given)

    def _same_row(self, left: Value, right: Value, given: int) -> None:
        """Two mentions of a table that are equal in a key are equal in every column."""
        ours, theirs = (value.stored or self.analysis.extremes.get(value.attribute) for value in (left, right))
        if not ours or not theirs:
            return
        (home, name), (other, other_name) = ours, theirs
        if home.table and home.table is other.table and name == other_name and home.table.is_key(name):
            for column, attribute in home.columns.items():
                self.scope.dependencies.equate(attribute, other.columns[column], given)

    def _facts(self, node: exp.Expr) -> set[Fact]:
        node = node.unnest() if isinstance(node, exp.Paren) else node
        if isinstance(node, exp.And):
            return set().union(*map(self._facts, node.flatten()))
        if isinstance(node, exp.Or):
            return set.intersection(*map(self._facts, node.flatten()))
        if not isinstance(node, exp.EQ):
            for flag, truth in self._pins(node):
                if self.value(flag).stored:
                    return {("fixed", self._of(flag), int(truth.this)), ("filled", self._of(flag), 0)}
        negated = isinstance(node, exp.Not)
        test = node.this.unnest() if negated else node
        if isinstance(test, exp.Is) and isinstance(test.expression, exp.Null):
            return {("filled" if negated != bool(test.args.get("negate")) else "null", self._of(test.this), 0)}
        if negated:
            return set()
        if isinstance(node, exp.In) and len(node.expressions) == 1:
            return self.equal(node.this, node.expressions[0], True)
        if isinstance(node, exp.EQ | exp.NullSafeEQ):
            return self.equal(node.left, node.right, isinstance(node, exp.EQ))
        if isinstance(node, exp.LT | exp.LTE) and node.right.is_int:
            # `rank <= 1` and `rank < 2` leave one rank.
            top = node.right.to_py() - isinstance(node, exp.LT)
            if top == 1 and self._of(node.left) & self.analysis.ranks:
                return {("fixed", self._of(node.left), 1)}
        if isinstance(node, (*COMPARISONS, exp.Like, exp.ILike, exp.Between)) or node.args.get("expressions"):
            strict = isinstance(node, exp.Predicate) and not node.find(exp.All)
            return {("filled", self._of(node.this), 0)} if strict else set()
        if isinstance(node, exp.Column):
            alias = self.scope.alias_uses.get(id(node))
            return self._facts(alias) if alias else set()
        return set()

    def equal(self, left: exp.Expr, right: exp.Expr, strict: bool) -> set[Fact]:
        if isinstance(left, exp.Tuple) and isinstance(right, exp.Tuple):
            pairs = zip(left.expressions, right.expressions, strict=False)
            return set().union(*(self.equal(a, b, strict) for a, b in pairs))
        if isinstance(right, exp.Any | exp.All) or (isinstance(right, exp.Anonymous) and right.name.lower() in _ANY):
            return set()
        a, b = sorted((self._of(left), self._of(right)))
        return {("same", a, b), ("filled", a, 0), ("filled", b, 0)} if strict else {("same", a, b)}

    def _of(self, node: exp.Expr) -> int:
        return self.value(node).attribute


def _is_like_one_text(node: exp.Expr) -> bool:
    """``code ILIKE 'eur'`` has no wildcard."""
    if not isinstance(node, exp.Like | exp.ILike) or node.args.get("negate"):
        return False
    return node.expression.is_string and set(node.expression.name).isdisjoint("%_")


def _matched(node: exp.Expr) -> exp.Column | None:
    """The column in ``name LIKE 'Gr%'`` or ``lower(name) = 'grunge'``."""
    if not isinstance(node, exp.Like | exp.ILike | exp.EQ) or not node.expression.is_string:
        return None
    text = node.this
    while isinstance(text, exp.Lower | exp.Upper | exp.Trim) and not text.expression:
        text = text.this
    return text if isinstance(text, exp.Column) and not (isinstance(node, exp.EQ) and text is node.this) else None


def _orderings(node: exp.Expr) -> list[tuple[exp.Expr, exp.Expr, bool]]:
    """Each lower and higher value, and whether they may be equal. After ``x IS NULL OR``, x is the higher."""
    if isinstance(node, exp.Between) and not (node.args.get("symmetric") or node.args.get("negate")):
        return [(node.args["low"], node.this, True), (node.this, node.args["high"], True)]
    if isinstance(node, exp.LT | exp.LTE):
        return [(node.left, node.right, isinstance(node, exp.LTE))]
    if isinstance(node, exp.GT | exp.GTE):
        return [(node.right, node.left, isinstance(node, exp.GTE))]
    if isinstance(node, exp.Or):
        for null, other in _sides(node):
            if isinstance(null, exp.Is) and isinstance(null.expression, exp.Null) and not null.args.get("negate"):
                return [found for found in _orderings(other.unnest()) if found[1] == null.this]
    return []


def _open_end(node: exp.Expr) -> exp.Expr:
    """Whatever stands in for a missing end, it is no later than never."""
    return node.this if isinstance(node, exp.Coalesce) else node


def _sides(node: exp.Binary) -> tuple[tuple[exp.Expr, exp.Expr], ...]:
    return (node.left, node.right), (node.right, node.left)
