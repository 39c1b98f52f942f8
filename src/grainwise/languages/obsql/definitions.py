"""The dimensions and measures that a statement spells out, added to its own copy of the model."""

from __future__ import annotations

from collections.abc import Collection
from copy import copy

from msgspec.structs import replace

from grainwise.languages.obsql.terms import Term
from grainwise.model.dimensions import at_grain
from grainwise.model.elements import (
    Column,
    Condition,
    Dimension,
    KeyLookup,
    Measure,
    Metric,
    Ref,
    SemanticModel,
    Value,
    objects_read,
)
from grainwise.model.homes import find_home
from grainwise.model.report import Report
from grainwise.model.schema import ColumnSpec, DimensionSpec, MeasureSpec
from grainwise.model.scope import Scope
from grainwise.problems import listed
from grainwise.sql.aggregates import Aggregate
from grainwise.sql.nodes import NULL, ZERO, Atom, Expr, Member, OnlyValue, conjuncts, find, rewrite


class Named(Atom, frozen=True):
    """A dimension, a measure or metric, or an ``Object.Column``."""

    term: Term
    type: str


def named(term: Term) -> Named:
    return Named(term, term.type)


def values_in(*exprs: Expr) -> list[str]:
    return [name.term.name for name in find(Named, *exprs) if name.term.kind == "value"]


def fields_in(*exprs: Expr) -> list[Term]:
    return [name.term for name in find(Named, *exprs) if name.term.kind != "value"]


class Definitions:
    """Each method raises `ValueError`, with a reason, for what has no one meaning."""

    def __init__(self, model: SemanticModel) -> None:
        self.model = copy(model)
        self.model.dimensions = dict(model.dimensions)
        self.model.values = dict(model.values)
        self._names: dict[object, str] = {}
        self._read: dict[str, set[str]] = {}
        """The dimensions that each new one is computed from."""
        self.reads_sub_selects = False

    def on_tables(self, expr: Expr) -> Expr:
        self.reads_sub_selects |= bool(find(Member, expr) or find(OnlyValue, expr))

        def change(node: Expr) -> Expr | None:
            if not isinstance(node, Named):
                return None
            if node.term.kind == "dimension":
                return at_grain(self.model, self.model.dimensions[node.term.name], node.term.grain)
            return self.model.filter_field(node.term.name, "UNKNOWN_SELECT_ITEM")[0]

        return rewrite(expr, change)

    def condition(self, expr: Expr) -> Condition:
        names = dict.fromkeys(term.name for term in fields_in(expr))
        fields = tuple((name, self.model.filter_field(name, "UNKNOWN_FILTER_FIELD")[1]) for name in names)
        return Condition(self.on_tables(expr), " or ".join(names), fields)

    def dimension(self, expr: Expr, text: str) -> str:
        """What a query selects, to group by `expr`."""
        if isinstance(expr, Named) and expr.term.kind == "dimension":
            return expr.term.entry
        if expr not in self._names:
            name = self._names[expr] = self._fresh(text)
            source = self.on_tables(expr)
            spec = DimensionSpec.model_construct(data_object=next(iter(objects_read(source)), ""), column=name)
            spec = spec.model_copy(update={"join_path": self._join_path(expr)})
            column = Column(name, ColumnSpec.model_construct(), source, None)
            self.model.dimensions[name] = Dimension(name, spec, column, source, source)
            self._read[name] = {term.name for term in fields_in(expr)}
        return self._names[expr]

    def measure(self, aggregate: Aggregate, where: Expr, text: str, rows_of: str | None = None) -> Named:
        """An aggregate of dimensions and columns, over the rows of the lowest object that it reads."""
        identity = aggregate, where, rows_of
        if identity not in self._names:
            name = self._fresh(text)
            spec = MeasureSpec.model_validate({"aggregation": aggregate.fn, "anchor": rows_of})
            spec = spec.model_copy(update={"join_path": self._join_path(*aggregate.args, where)})
            key = aggregate.key and self.on_tables(aggregate.key)
            args = tuple(map(self.on_tables, aggregate.args))
            if not rows_of and not objects_read(*args):
                raise ValueError("it reads no column, so it does not say which rows to aggregate")
            home, read, notes = find_home(Scope(self.model, Report(), {}, None), name, spec, args, key)
            if find(KeyLookup, *read) or any(note.severity == "error" for note in notes):
                self._refuse_shared(aggregate)
                facts = listed(objects_read(*args))
                raise ValueError(f"no row has a value of each of {facts}. Aggregate each alone, and combine the totals")
            if any(note.code == "FAN_TRAP_RISK" for note in notes):
                raise ValueError(f"it would add a parent's amount once for each row of {home!r}. Write SUM(a) + SUM(b)")
            filters = tuple(conjuncts(self.on_tables(where)))
            empty = ZERO if aggregate.fn == "count" else NULL
            own = replace(aggregate, args=read, key=key)
            self.model.values[name] = Measure(name, spec, home, own, filters, empty, own.type, notes=notes)
            self._names[identity] = name
        return self.value(self._names[identity])

    def value(self, name: str) -> Named:
        return named(Term("value", name, self.model.values[name].type))

    def filtered(self, name: str, where: Expr) -> Named:
        """A measure or a formula under one more filter."""
        if (name, where) not in self._names:
            value = self.model.values[name]
            fresh = self._fresh(f"{name}, filtered")
            self.model.values[fresh] = replace(self._filtered(value, where), name=fresh)
            self._names[name, where] = fresh
        return self.value(self._names[name, where])

    def _filtered(self, value: Value, where: Expr) -> Value:
        if isinstance(value, Measure) and not value.spec.filter_context and value.aggregate.fn != "measure":
            return replace(value, filters=(*value.filters, *conjuncts(self.on_tables(where))))
        if isinstance(value, Measure) or value.spec.type != "derived" or value.input is None:
            raise ValueError(f"{value.name!r} reads rows beyond its filters. Select it in a sub-select with that WHERE")
        names = {ref.name: self.filtered(ref.name, where).term.name for ref in find(Ref, value.input)}
        formula = rewrite(value.input, lambda node: Ref(names[node.name], node.type) if isinstance(node, Ref) else None)
        measures = dict.fromkeys(m for name in names.values() for m in self.model.values[name].measures)
        return replace(value, input=formula, measures=tuple(measures))

    def finished(self) -> SemanticModel:
        """A `grain` that drops or keeps Channel does the same to ``upper(Channel)``."""
        values = self.model.values
        changed = {}
        for measure in self.model.measures if self._read else ():
            grain = measure.spec.grain
            if grain and (grain.exclude or grain.keep_only):
                lists = {"exclude": self._with_derived(grain.exclude), "keep_only": self._with_derived(grain.keep_only)}
                spec = measure.spec.model_copy(update={"grain": grain.model_copy(update=lists)})
                values[measure.name] = changed[measure] = replace(measure, spec=spec)
        for metric in self.model.metrics if changed else ():
            values[metric.name] = replace(metric, measures=tuple(changed.get(m, m) for m in metric.measures))
        return self.model

    def _refuse_shared(self, aggregate: Aggregate) -> None:
        for term in fields_in(*aggregate.args):
            if term.kind == "dimension" and self.model.dimensions[term.name].spec.shared:
                raise ValueError(
                    f"several facts share {term.name!r}, so it does not say whose rows to read. Aggregate it around "
                    f'a sub-select that names one: (SELECT "{term.name}", SUM(<measure>) FROM model GROUP BY 1)'
                )

    def _join_path(self, *exprs: Expr) -> list[str]:
        """What is computed from a view's field is reached from the view's root too."""
        read = (self.model.dimensions.get(term.name) for term in fields_in(*exprs))
        return next((each.spec.join_path for each in read if each and each.spec.join_path), [])

    def _with_derived(self, names: Collection[str]) -> list[str]:
        return [*names, *(name for name, read in self._read.items() if read <= set(names))]

    def _fresh(self, text: str) -> str:
        name = text
        while name in self.model.dimensions or name in self.model.values:
            name = f"{text} ({len(self.model.dimensions) + len(self.model.values)}.{len(name)})"
        return name


def adds_up(model: SemanticModel, value: Value) -> bool:
    """Whether the values of some groups add up to that of their union."""
    if isinstance(value, Metric):
        return value.spec.type == "derived" and value.input is not None and _is_linear(model, value.input)
    is_lifted = value.spec.total or value.spec.grain or value.spec.filter_context
    return value.aggregate.fn in ("sum", "count") and not value.aggregate.distinct and not is_lifted


def _is_linear(model: SemanticModel, formula: Expr) -> bool:
    if isinstance(formula, Ref):
        return adds_up(model, model.values[formula.name])
    terms = [arg for arg in formula.args if find(Ref, arg)]
    fn = getattr(formula, "fn", "")
    is_scaled = (fn == "*" and len(terms) == 1) or (fn in ("/", "coalesce") and terms == [formula.args[0]])
    return (fn in ("+", "-", "negate", "widen") or is_scaled) and all(_is_linear(model, term) for term in terms)
