"""Holds the SQL around a query to `splitBy`: its rows for euros and for dollars are not added up either.

An amount is followed from relation to relation by its column's name, which no other column of the statement has.
Once it is multiplied by a rate, or is under a test of its currency, it counts as converted.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from grainwise.model.elements import Field
from grainwise.model.units import RANKS, Unit, is_conversion, is_rate, may_leave_one, split_measures, units_in, units_of
from grainwise.planner.resolve.request import Request
from grainwise.planner.resolve.split_by import is_one_value, shows, split_required
from grainwise.sql.aggregates import SPREADS
from grainwise.sql.nodes import Call, Col, Expr, Relation, Select, UnionAll, find

_MIXING = ("sum", "avg", "median", "percentile_cont", "percentile_disc", *SPREADS)


class UnlikeAmounts:
    def __init__(self) -> None:
        self._amounts: dict[str, set[Unit]] = {}
        self._keys: dict[str, set[str]] = {}
        """For each column, the keys of amounts that it is computed from."""
        self._rates: set[str] = set()

    def note_query(self, request: Request, labels: Sequence[str], columns: Sequence[str]) -> None:
        """`labels` are the query's names for its `columns`, of which the dimensions come first."""
        model = request.model
        splits = {name for measure in split_measures(model) for name in measure.spec.split_by}
        keys = {dim.expr: column for dim, column in zip(request.dims, columns, strict=False)}
        for expr, column in keys.items():
            if expr.type != "string" and any(is_conversion(model, f, n) for n in splits for f in find(Field, expr)):
                self._rates.add(column)
        for label, column in zip(labels, columns, strict=True):
            if not (value := model.values.get(label)):
                continue
            if any(is_rate(model, value, name) for name in splits):
                self._rates.add(column)
            for unit in units_of(model, value):
                showing = [key for expr, key in keys.items() if shows(expr, model.dimensions[unit.dimension].expr)]
                if showing and not is_one_value(model, unit, request.where):
                    self._amounts.setdefault(column, set()).add(unit._replace(measure=label, column=showing[0]))
                    for key in showing:
                        self._keys.setdefault(key, set()).add(showing[0])

    def check(self, relation: Relation) -> None:
        if not (self._amounts or self._rates):
            return
        for select in relation.parts if isinstance(relation, UnionAll) else [relation]:
            pinned = self._keys_in(_pinning(select))
            grouped = self._keys_in(expr for expr, _ in select.columns[: select.group])
            for expr, name in select.columns:
                self._check_sums(expr, pinned, grouped)
                self._keys.setdefault(name, set()).update(self._keys_in([expr]))
                if self._reads_rate(expr):
                    self._rates.add(name)
                if select.limit != 1:
                    self._amounts.setdefault(name, set()).update(u for u in self._in(expr) if u.column not in pinned)

    def _check_sums(self, expr: Expr, pinned: set[str], grouped: set[str]) -> None:
        if not isinstance(expr, Call):
            return
        if expr.fn == "over":
            function, partition, order = expr.args
            apart = self._keys_in([partition])
            if isinstance(function, Call) and function.fn in RANKS:
                self._check_alike(order.args[:1], pinned | apart)
            self._check_sums(function, pinned, apart)
            return
        if expr.fn in _MIXING:
            self._check_alike([expr], pinned | grouped)
        for arg in expr.args:
            self._check_sums(arg, pinned, grouped)

    def _check_alike(self, exprs: Iterable[Expr], fixed: set[str]) -> None:
        for unit in sorted(unit for expr in exprs for unit in self._in(expr)):
            if unit.column not in fixed:
                hint = f"Group or partition these rows by {unit.dimension!r} too, or filter it to one value."
                raise split_required(unit.measure, unit.dimension, hint)

    def _in(self, expr: Expr) -> set[Unit]:
        def own(node: Expr) -> set[Unit]:
            return self._amounts.get(node.name, set()) if isinstance(node, Col) else set()

        def converts(other: Expr, unit: Unit) -> bool:
            return self._reads_rate(other) or unit.column in self._keys_in([other])

        return units_in(expr, own, converts)

    def _reads_rate(self, expr: Expr) -> bool:
        return any(column.name in self._rates for column in find(Col, expr))

    def _keys_in(self, exprs: Iterable[Expr]) -> set[str]:
        return {key for column in find(Col, *exprs) for key in self._keys.get(column.name, ())}


def _pinning(select: Select) -> list[Expr]:
    """The conditions that may leave one value of what they read. A join on it may, or may hand it to another column."""
    return [*(condition for join in select.joins for condition in join.on), *filter(may_leave_one, select.where)]
