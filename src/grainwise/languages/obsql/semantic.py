"""A semantic select: one whose FROM is the model, a view, or a sub-select that only narrows one of them."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from sqlglot import exp

from grainwise.languages.obsql.aggregates import Total
from grainwise.languages.obsql.clauses import Clauses, Context
from grainwise.languages.obsql.conditions import Conditions, Filter, any_column, on_source, split_where, terms_of
from grainwise.languages.obsql.definitions import Definitions, Named, adds_up, fields_in, named, values_in
from grainwise.languages.obsql.expressions import holds
from grainwise.languages.obsql.preview import previewed
from grainwise.languages.obsql.rows import Output, Part, Rows
from grainwise.languages.obsql.syntax import UNSUPPORTED, excerpt
from grainwise.languages.obsql.terms import Term, is_aggregate, own_aggregate, underscored
from grainwise.model.dimensions import has_part
from grainwise.model.elements import Metric, objects_read
from grainwise.model.views import name_in
from grainwise.problems import Error, listed, unknown, warning
from grainwise.sql import parsing
from grainwise.sql.aggregates import Aggregate
from grainwise.sql.dates import GRAINS
from grainwise.sql.functions import arithmetic
from grainwise.sql.nodes import (
    NULL,
    ONE,
    TRUE,
    ZERO,
    Call,
    Col,
    Expr,
    Join,
    Lit,
    Member,
    all_of,
    any_of,
    conjuncts,
    has_window,
    not_distinct,
    pad,
    results_of,
    rewrite,
    test,
    walk,
)
from grainwise.sql.types import cast, common_type

_DAY_PARTS = ("dow", "isodow", "doy", "isoyear")
_ROWS = Total(Aggregate("count", ()), TRUE, "int")
_SOME_ROW = test(">", _ROWS, ZERO), test(">=", _ROWS, ONE), test("<>", _ROWS, ZERO)


@dataclass(frozen=True)
class ModelTable:
    """The model or a view, as sub-selects have narrowed it."""

    view: str | None = None
    qualifier: str = ""
    columns: tuple[Output, ...] | None = None
    """None while it has all of its fields."""
    filters: tuple[Filter, ...] = ()
    conditions: tuple[Expr, ...] = ()
    """The filters that the query format cannot say."""
    parameters: dict[str, Any] = field(default_factory=dict)


class SemanticSelect(Clauses):
    def __init__(
        self, context: Context, node: exp.Select, table: ModelTable, defined: Definitions, grouping: str | None = None
    ) -> None:
        super().__init__(context, node, grouping)
        self.table = table
        self.defined = defined
        self.model = defined.model
        self.having: list[Filter] = []
        """The tests that a window metric must see before it ranks the rows."""

    def rows(self) -> Rows:
        self.read_items()
        sets = self.read_sets()
        on_results = self.read_where()
        if on_results and any(self.is_sql_aggregate(node) for item in self.node.expressions for node in item.walk()):
            message = "Beside an aggregate, this WHERE reads as a test of source rows, but it names a measure."
            hint = "To test the totals, use HAVING. To test source rows, name a dimension or Object.Column."
            raise self.refuse(self.node.args["where"], message, hint)
        constant = [condition for condition in self.table.conditions if not fields_in(condition)]
        having = [*on_results, *constant, *self.read_having()]
        order = self.read_order()
        asked = len(order)
        order += self.distinct_on()
        exprs = [*(item.expr for item in self.items), *having, *order]
        is_grouped = self.node.args.get("group") or self.grouping or any(map(self.is_total, walk(*exprs)))
        if not is_grouped and {term.kind for term in fields_in(*exprs[: len(self.items)])} == {"column"}:
            self.picked_by_joins([])
            return self.finished(self.raw(having, order), asked)
        sets = sets or [self.implied_keys()]
        joins = self.picked_by_joins(sets[0] if len(sets) == 1 else [])
        rows = self.grouped(sets, [*having, *(condition for join in joins for condition in join.on)], order)
        ons = iter(rows.where[len(having) :])
        joined = tuple(Join("inner", join.source, tuple(next(ons) for _ in join.on)) for join in joins)
        return self.finished(replace(rows, joins=joined, where=rows.where[: len(having)]), asked)

    def narrowed(self, qualifier: str) -> ModelTable | None:
        """This SELECT as a narrower model, unless it tests a measure or lists raw rows."""
        if [type(item) for item in self.node.expressions] == [exp.Star] and self.table.columns is None:
            columns = None
        else:
            self.read_items()
            columns = tuple(self.items)
        if self.read_where():
            return None
        return replace(self.table, qualifier=qualifier, columns=columns)

    def is_sql_aggregate(self, node: exp.Expr) -> bool:
        is_own = node.find_ancestor(exp.Select) is self.node and not isinstance(node.parent, exp.Window)
        return isinstance(node, exp.AggFunc) and is_aggregate(node) and is_own

    def column(self, node: exp.Column) -> Expr | None:
        table = self.table
        qualifier = node.table.casefold()
        if table.columns is not None:
            columns = {column.name: column.expr for column in table.columns}
            is_ours = qualifier in ("", table.qualifier)
            return columns.get(self.names.pick(node, node.name, columns) or "") if is_ours else None
        if qualifier not in ("", table.qualifier) and not self.names.pick_stored(node, node.table, self.model.objects):
            return None
        term = self.names.field(node, table.view, table.qualifier, self.code)
        if term:
            self.names.seen.setdefault(term.name, node)
        return named(term) if term else None

    def is_whole_input(self, node: exp.Column) -> bool:
        if self.table.columns is None:
            return not values_in(self.column(node) or NULL)
        return all(column.whole for column in self.table.columns if column.name.casefold() == node.name.casefold())

    def unknown(self, node: exp.Column) -> Exception:
        if node.table and node.table.casefold() != self.table.qualifier:
            hint = "A sub-select cannot read the SELECT around it. Group it by that column, and use IN or a join."
            if not self.node.parent_select:
                return Error(self.names.source.at(node, unknown(self.code, "table", node.table, self.model.objects)))
            return self.refuse(node, f"There is no table {node.table!r} in this SELECT.", hint, self.code)
        if self.table.columns is not None:
            return self.names.missing(node, self.code, "column of the subquery", [c.name for c in self.table.columns])
        return self.names.missing_field(node, self.table.view, self.code)

    def star(self, node: exp.Expr) -> Iterable[Output]:
        if self.table.columns is not None:
            return self.table.columns
        names = self.names.model.listed(self.table.view)
        shown = previewed(self.names.model, names)
        if left := [name for name in names if name not in shown]:
            if not any(select.args.get("limit") for select in (self.node, self.node.parent_select) if select):
                hint = "Name the dimensions and measures that you want. With a LIMIT, * gives a preview."
                raise self.refuse(node, "The fields that * selects do not all fit in one query.", hint)
            message = f"This is a preview. {listed(left)} do not fit in one query with the others, and are left NULL."
            self.relations.warn(warning("PREVIEW_INCOMPLETE", message, "Name the fields that you want."))
        terms = map(self.names.named, names)
        view = self.table.view
        return [
            Output(name_in(view, t.name), named(t) if t.name in shown else pad(t.type), whole=t.kind != "value")
            for t in terms
        ]

    def name_of(self, item: exp.Expr, expr: Expr) -> str:
        if self.table.columns is not None or not isinstance(expr, Named):
            return super().name_of(item, expr)
        if isinstance(item, exp.Column) and self.keeps_spelling(item, expr.term):
            return item.name
        if expr.term.kind != "value" or expr.term.name in self.names.model.values:
            return name_in(self.table.view, expr.term.name)
        return super().name_of(item, expr)

    def keeps_spelling(self, item: exp.Column, term: Term) -> bool:
        """The SQL around ``customer.first_name`` knows it as first_name. A result keeps the model's own spelling."""
        if term.kind == "column":
            return bool(self.node.parent) or f"{item.table}.{item.name}" != term.name
        return item.name.casefold() != term.name.casefold() and underscored(item.name) == underscored(term.name)

    def own(self, node: exp.Expr) -> Expr | None:
        """A dimension at a grain stays that dimension, so that comparisons and running totals can follow it."""
        is_cut = isinstance(node, exp.TimestampTrunc) and not node.args.get("zone")
        subject = node.this if is_cut else node.expression if isinstance(node, exp.Extract) else None
        while isinstance(subject, exp.Paren) or (isinstance(subject, exp.Cast) and subject.to.is_type("timestamp")):
            subject = subject.this
        found = self.column(subject) if isinstance(subject, exp.Column) else None
        if isinstance(found, Named) and found.term.kind == "dimension":
            unit = node.text("unit").lower()
            if is_cut and unit in GRAINS:
                return named(self.names.truncated(node, found.term, unit))
            part = "day_of_week" if node.name.lower() in _DAY_PARTS else node.name.lower()
            grain = self.names.own_grain(node, found.term)
            if not is_cut and part != "epoch" and not has_part(self.model, grain, part):
                raise ValueError(f"{found.term.name!r} is cut to the {grain}, which does not determine that part")
        return super().own(node)

    def total(self, total: Total, node: exp.Expr) -> Expr:
        aggregate = total.aggregate
        if values_in(total.where):
            raise ValueError("FILTER tests source rows, and cannot name a measure. Use CASE around the aggregate")
        if not values_in(*aggregate.args):
            if aggregate.fn == "measure":
                raise ValueError("it takes a measure or metric")
            if aggregate.fn == "sum" and isinstance(aggregate.args[0], Lit) and not aggregate.distinct:
                return arithmetic("*", Total(Aggregate("count", ()), total.where, "int"), aggregate.args[0])
            return self.defined.measure(aggregate, total.where, excerpt(node)) if aggregate.args else total
        [value, *others] = aggregate.args
        name = values_in(*aggregate.args)[0]
        is_own = isinstance(value, Named) and own_aggregate(self.model.values[name]) == (
            aggregate.fn,
            aggregate.distinct,
        )
        if others or not (is_own or (aggregate.fn in ("sum", "measure") and not aggregate.distinct)):
            message = f"{excerpt(node)} would mislead: the model says how {name!r} is aggregated."
            hint = (
                f'Write "{name}" or MEASURE("{name}"). To aggregate its values for some groups, name those: '
                f'SELECT {aggregate.fn}(x) FROM (SELECT <dimension>, SUM("{name}") AS x FROM model GROUP BY 1) t.'
            )
            if column := self.column_under(name):
                hint += f" For its source rows, write {aggregate.fn}({column})."
            raise self.refuse(node, message, hint)
        if any(name not in self.names.model.values for name in values_in(value)):
            raise ValueError("an aggregate cannot hold another. Compute the inner one in a sub-select")
        self.note_recomputed(value)
        return self.under(value, total.where)

    def column_under(self, name: str) -> str | None:
        """The one column that a measure aggregates, as SQL names it."""
        value = self.model.values[name]
        if isinstance(value, Metric) or self.table.view:
            return None
        columns = self.model.objects[value.home].columns.values()
        return next((f'"{value.home}"."{c.name}"' for c in columns if (c.expr,) == value.aggregate.args), None)

    def under(self, value: Expr, where: Expr) -> Expr:
        """``SUM(value) FILTER (WHERE where)``, for an expression over measures. A CASE in it is one more filter."""
        if isinstance(value, Call) and value.fn == "case" and fields_in(*value.args[:-1:2]):
            return self.by_cases(value, where)
        if fields := fields_in(value):
            raise ValueError(
                f"it computes with {fields[0].name!r}, which has a value for each source row, and a measure, which has "
                "none. Use the measure's Object.Column in its place"
            )

        def filtered(node: Expr) -> Expr | None:
            return self.defined.filtered(node.term.name, where) if isinstance(node, Named) else None

        return value if where == TRUE else rewrite(value, filtered)

    def by_cases(self, case: Call, where: Expr) -> Expr:
        tests = [*case.args[:-1:2], TRUE]
        if values_in(*tests):
            raise ValueError("its CASE tests both source rows and a measure")
        by_value: dict[Expr, list[Expr]] = {}
        for index, value in enumerate(results_of(case)):
            earlier = (test("not", holds(other)) for other in tests[:index])
            by_value.setdefault(value, []).append(all_of([*earlier, tests[index]]))
        constants = {value for value in by_value if not values_in(value)}
        if any(not isinstance(value, Lit) or value.value for value in constants):
            raise ValueError("beside a measure, a branch of its CASE can only be NULL or 0")
        totals = [
            self.under(value, all_of([where, any_of(conditions)]))
            for value, conditions in by_value.items()
            if value not in constants
        ]
        found = totals[0]
        for total in totals[1:]:
            found = Call("coalesce", (arithmetic("+", found, total), found, total), common_type((found, total)))
        return found if constants <= {NULL} else Call("coalesce", (found, ZERO), found.type)

    def note_recomputed(self, value: Expr) -> None:
        for name in values_in(value) if self.table.columns is not None else ():
            if not adds_up(self.model, self.model.values[name]):
                message = f"{name!r} is computed anew for these groups, and is not the sum of the sub-select's rows."
                hint = "To add up its rows, give the sub-select a GROUP BY."
                self.relations.warn(warning("MEASURE_RECOMPUTED", message, hint, measures=[name]))

    def is_total(self, node: Expr) -> bool:
        return isinstance(node, Total) or (isinstance(node, Named) and node.term.kind == "value")

    def is_of_source(self, node: Expr) -> bool:
        return isinstance(node, Named) and node.term.kind != "value"

    def read_where(self) -> list[Expr]:
        """Adds the filters on source rows to the table, and returns those on result rows."""
        self.code = "UNKNOWN_FILTER_FIELD"
        parameters, parts = split_where(self.names, self.context.literals, self.node.args.get("where"))
        filters: list[Filter] = []
        conditions = []
        on_results = []
        for part in parts:
            plain = self.as_filter(part)
            if plain and all(term.kind != "value" for term in terms_of(plain)):
                filters.append(on_source(self.names, plain))
                continue
            for condition in conjuncts(self.reader.test(part)):
                if has_window(condition) or any(isinstance(node, Total) for node in walk(condition)):
                    raise self.refuse(
                        part, "WHERE cannot test an aggregate or a window.", "Use HAVING or a sub-select."
                    )
                if values_in(condition):
                    on_results.append(condition)
                else:
                    conditions.append(condition)
        table = self.table
        self.table = replace(
            table,
            filters=(*table.filters, *filters),
            conditions=(*table.conditions, *conditions),
            parameters=table.parameters | parameters,
        )
        return on_results

    def read_having(self) -> list[Expr]:
        clause = self.node.args.get("having")
        values = (self.model.values[name] for name in values_in(*(item.expr for item in self.items)))
        ranks = any(isinstance(value, Metric) and "window" in value.kinds for value in values)
        plain = self.as_filter(clause.this) if clause and ranks else None
        if plain and all(term.kind == "value" for term in terms_of(plain)):
            self.having.append(on_source(self.names, plain))
            return []
        conditions = self.condition("having")
        if (
            set(conditions).isdisjoint(_SOME_ROW)
            or len(self.homes(values_in(*(item.expr for item in self.items)))) == 1
        ):
            return conditions
        # BI tools ask that a group has rows, which says nothing of whose. Only the one group of all rows may have none.
        measures = [
            m for name in values_in(*(item.expr for item in self.items)) for m in self.model.values[name].measures
        ]
        has_keys = self.node.args.get("group") or any(map(fields_in, self.implied_keys()))
        counts = [] if has_keys else [self.count(_ROWS, [home]) for home in dict.fromkeys(m.home for m in measures)]
        any_row = any_of(test(">", count, ZERO) for count in counts) if counts else TRUE
        return [any_row if condition in _SOME_ROW else condition for condition in conditions]

    def as_filter(self, node: exp.Expr) -> Filter | None:
        """In the query format, if it can be. Only there can EXISTS name a data object."""

        def lookup(column: exp.Column) -> Term:
            found = self.own(column)
            if not isinstance(found, Named):
                raise Error.of(UNSUPPORTED, "It is no plain name.")
            return found.term

        if any(not self.names.pick(table, table.name, self.model.objects) for table in node.find_all(exp.Table)):
            return None
        try:
            found = Conditions(self.names, self.context.literals, lookup, self.subject()).condition(node)
        except Error as error:
            if error.code != UNSUPPORTED or node.find(exp.Exists):
                raise
            return None
        return None if isinstance(found, bool) else found

    def subject(self) -> Term | None:
        """What an EXISTS is correlated from."""
        exprs = [item.expr for item in self.items]
        if fields := fields_in(*exprs):
            return Term(fields[0].kind, fields[0].name, fields[0].type)
        homes = [measure.home for name in values_in(*exprs) for measure in self.model.values[name].measures]
        return Term("column", f"{homes[0]}.{any_column(self.names, homes[0])}", "unknown") if homes else None

    def picked_by_joins(self, keys: Sequence[Expr]) -> list[Join]:
        """A join of the model to a sub-select picks rows and repeats none: on `keys` as HAVING does, else as WHERE."""
        joins = []
        for join in self.node.args.get("joins") or ():
            pairs, rows = self.joined_on(join)
            picked = tuple(Output("key", theirs) for _, theirs, _ in pairs)
            rows = self.relations.distinct(replace(rows, columns=picked, order=()))
            assert rows.source
            ours = tuple(value for value, _, _ in pairs)
            if all(value in keys for value in ours):
                sides = zip(pairs, rows.exprs, strict=True)
                on = (not_distinct(a, b) if null_safe else test("=", a, b) for (a, _, null_safe), b in sides)
                joins.append(Join("inner", rows.source, tuple(on)))
            elif any(null_safe for _, _, null_safe in pairs):
                raise self.refuse(join, "A join that matches NULL must be on what the rows are grouped by.")
            else:
                names = tuple(column.name for column in rows.exprs if isinstance(column, Col))
                member = Member(ours, rows.source.alias, names)
                self.table = replace(self.table, conditions=(*self.table.conditions, member))
        return joins

    def joined_on(self, join: exp.Join) -> tuple[list[tuple[Expr, Expr, bool]], Rows]:
        """Each equality: the model's side, the sub-select's, and whether NULL matches NULL."""
        hint = "Select from the model in a sub-select of its own, with a GROUP BY, and join the two results."
        refusal = self.refuse(join, "The model can be joined only to pick rows: by an inner join on equalities.", hint)
        rows = self.relations.store(self.context.query(join.this))
        on = join.args.get("on")
        if not on or join.side or join.method or join.kind not in ("", "INNER"):
            raise refusal
        columns = {column.name: column.expr for column in rows.columns}
        alias = join.this.alias_or_name.casefold()

        def theirs(node: exp.Expr) -> Expr | None:
            if not isinstance(node, exp.Column) or node.table.casefold() not in ("", alias):
                return None
            if not node.table and self.column(node):
                return None
            return columns.get(self.names.pick(node, node.name, columns) or "")

        pairs = []
        for part in parsing.conjuncts(on):
            if not isinstance(part, exp.EQ | exp.NullSafeEQ):
                raise refusal
            ours, other = (part.expression, part.this) if theirs(part.this) else (part.this, part.expression)
            column = theirs(other)
            value = column and self.read(ours)
            if not column or not value or values_in(value) or not fields_in(value):
                raise refusal
            pairs.append((value, column, isinstance(part, exp.NullSafeEQ)))
        return pairs, rows

    def groups(self, keys: Sequence[Expr], totals: Sequence[Expr]) -> Rows:
        homes = self.homes(values_in(*totals)) if any(isinstance(total, Total) for total in totals) else []
        values = [total if isinstance(total, Named) else self.count(total, homes) for total in totals]
        measures = list(dict.fromkeys(value.term.name for value in values))
        dimensions = [self.defined.dimension(key, self.text(key)) for key in keys]
        kinds = [*(key.type for key in keys), *map(self.shown_type, measures)]
        rows = self.part({"dimensions": dimensions, "measures": measures}, [*dimensions, *measures], kinds)
        self.relations.keyed(rows, len(keys))
        found = dict(zip(measures, rows.columns[len(keys) :], strict=True))
        for name, column in found.items():
            self.relations.values[self.relations.origin(column.expr)] = name
            if keys and not adds_up(self.model, self.model.values[name]):
                self.relations.not_additive.add(self.relations.origin(column.expr))
        return replace(rows, columns=(*rows.columns[: len(keys)], *(found[value.term.name] for value in values)))

    def shown_type(self, name: str) -> str:
        value = self.model.values[name]
        return cast(NULL, value.spec.data_type).type if value.spec.data_type else value.type

    def raw(self, where: Sequence[Expr], order: Sequence[Call]) -> Rows:
        exprs = [*(item.expr for item in self.items), *order]
        terms = fields_in(*exprs)
        if any(term.kind != "column" for term in terms):
            message = "Object.Column alone lists raw rows, which only other columns can sort."
            raise self.refuse(self.node, message, "Select the dimension too.", "MIXED_RAW_AND_AGGREGATE_MODE")
        names = [term.name for term in terms]
        rows = self.part({"fields": names}, names, [term.type for term in terms])
        known: dict[Expr, Expr] = dict(zip(map(named, terms), rows.exprs, strict=True))
        columns = tuple(item._replace(expr=rewrite(item.expr, known.get)) for item in self.items)
        keys = tuple(Call("sort", (rewrite(item.args[0], known.get),), item.type, item.option) for item in order)
        return Rows(columns, rows.source, where=tuple(self.of_groups(test, known) for test in where), order=keys)

    def part(self, select: dict[str, list[str]], labels: list[str], kinds: list[str]) -> Rows:
        table = self.table
        if not labels:
            if table.filters or self.node.find_ancestor(exp.Exists) or any(map(fields_in, table.conditions)):
                hint = (
                    "Select a dimension or a measure. To test for related rows, write x IN (SELECT x FROM model ...)."
                )
                raise self.refuse(self.node, "This SELECT names nothing of the model, so it has no rows to read.", hint)
            return Rows((), None)
        query = {"select": select, "where": list(table.filters), "having": self.having, "parameters": table.parameters}
        names = self.relations.names(labels)
        where = tuple(self.defined.condition(condition) for condition in table.conditions if fields_in(condition))
        source = self.relations.add("model", Part(query, where, tuple(names)))
        columns = zip(labels, names, kinds, strict=True)
        return Rows(tuple(Output(label, Col(source.alias, name, kind)) for label, name, kind in columns), source)

    def homes(self, values: Sequence[str]) -> list[str]:
        """The facts whose rows ``COUNT(*)`` could mean: the model's or the view's, else this SELECT's."""
        model = self.names.model
        offered = [model.values[name] for name in model.listed(self.table.view) if name in model.values]
        measures = [measure for value in offered for measure in value.measures]
        facts = list(dict.fromkeys(m.home for m in measures if not m.automatic)) or [m.home for m in measures]
        below = {link.source for link in model.links} - {link.target for link in model.links}
        if len(facts) == 1 and (self.table.view or below <= set(facts)):
            return facts
        selected = [measure for name in values for measure in self.model.values[name].measures]
        # The largest or the distinct categories are the same over products and over lines, so they name no fact.
        telling = [
            m
            for m in selected
            if m.name in model.values or not (m.aggregate.distinct or m.aggregate.fn in ("min", "max"))
        ]
        if telling:
            return list(dict.fromkeys(measure.home for measure in telling))
        read = objects_read(*(self.defined.on_tables(named(term)) for term in fields_in(*self.written)))
        lowest = [name for name in model.objects if model.graph.reached(name).keys() >= set(read)]
        return lowest if len(lowest) == 1 else []

    def count(self, total: Expr, homes: list[str]) -> Named:
        assert isinstance(total, Total)
        if len(homes) == 1:
            return self.defined.measure(total.aggregate, total.where, f"count of {homes[0]}", homes[0])
        model = self.names.model
        offered = model.listed(self.table.view)
        counts = [m for m in model.measures if own_aggregate(m) == ("count", False) and m.name in offered]
        read = set(objects_read(*(self.defined.on_tables(named(term)) for term in fields_in(*self.written))))
        counts = [m for m in counts if model.graph.reached(m.home).keys() >= read] or counts
        choices = listed([f'"{m.name}"' for m in counts], "or", 30).replace("'", "")
        hint = f"Select one of {choices}." if counts else 'Count a key: count("Object"."Id").'
        raise self.refuse(self.written.get(total), "COUNT(*) does not say which rows to count.", hint)
