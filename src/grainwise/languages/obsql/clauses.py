"""What every SELECT has, whether it reads the model or rows: its list, its groups, its order and its cut.

The work is done in two steps. The first groups, and the second computes the list from the groups' keys and totals:

    SELECT upper(a), sum(x) / sum(y) FROM t GROUP BY a HAVING sum(x) > 0

becomes

    WITH g AS (SELECT a, sum(x) AS x, sum(y) AS y FROM t GROUP BY 1) SELECT upper(a), x / y FROM g WHERE x > 0
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, product

from sqlglot import exp

from grainwise import limits
from grainwise.languages.obsql.aggregates import Total, aggregate_in, of_truths, read_total, read_window, sorted_by
from grainwise.languages.obsql.division import is_whole
from grainwise.languages.obsql.expressions import Expressions
from grainwise.languages.obsql.literals import Literals
from grainwise.languages.obsql.rows import Output, Relations, Rows, too_many
from grainwise.languages.obsql.syntax import excerpt
from grainwise.languages.obsql.terms import Names
from grainwise.sql.functions import arithmetic
from grainwise.sql.nodes import (
    ONE,
    TRUE,
    ZERO,
    Atom,
    Call,
    Col,
    Expr,
    From,
    Lit,
    UnionAll,
    conjuncts,
    find,
    has_window,
    over,
    pad,
    rewrite,
    sort,
    test,
    walk,
)
from grainwise.sql.types import literal

CLAUSES = (
    "expressions", "distinct", "from_", "joins", "where", "group", "having", "order", "limit", "offset", "windows",
    "with_",
)  # fmt: skip


@dataclass(frozen=True)
class Context:
    """What a SELECT needs of the statement around it."""

    names: Names
    literals: Literals
    relations: Relations
    query: Callable[[exp.Expr], Rows]
    """Reads a sub-select."""


class Subtotal(Atom, frozen=True):
    """1 in the rows of a grouping set that lacks `key`, and else 0."""

    key: Expr
    type: str = "int"


class Clauses(ABC):
    def __init__(self, context: Context, node: exp.Expr, grouping: str | None = None) -> None:
        """`grouping` is a closing WITH ROLLUP or WITH CUBE."""
        self.context = context
        self.names = context.names
        self.relations = context.relations
        self.refuse = context.names.source.refuse
        self.node = node
        self.grouping = grouping
        self.reader = Expressions(
            context.names, context.literals, context.relations, self.own, context.query, self.is_whole_column
        )
        self.items: list[Output] = []
        self.written: dict[Expr, exp.Expr] = {}
        """Where an expression was first written, for messages."""
        self.code = "UNKNOWN_SELECT_ITEM"
        """For an unknown name in the clause that is being read."""

    @abstractmethod
    def column(self, node: exp.Column) -> Expr | None: ...

    @abstractmethod
    def is_whole_input(self, node: exp.Column) -> bool:
        """`division.is_whole`, for a name that `column` finds."""

    @abstractmethod
    def unknown(self, node: exp.Column) -> Exception: ...

    @abstractmethod
    def star(self, node: exp.Expr) -> Iterable[Output]: ...

    @abstractmethod
    def total(self, total: Total, node: exp.Expr) -> Expr:
        """What an aggregate means here."""

    @abstractmethod
    def is_total(self, node: Expr) -> bool:
        """Whether `node` has one value for each group."""

    @abstractmethod
    def is_of_source(self, node: Expr) -> bool:
        """Whether `node` is a column of the rows that are grouped."""

    @abstractmethod
    def groups(self, keys: Sequence[Expr], totals: Sequence[Expr]) -> Rows:
        """The rows of one grouping set: `keys`, and then `totals`."""

    def own(self, node: exp.Expr) -> Expr | None:
        found: Expr | None
        if isinstance(node, exp.Column) and isinstance(node.this, exp.Identifier):
            found = self.column(node) or self.aliased(node)
            if found is None:
                raise self.unknown(node)
        elif isinstance(node, exp.Window):
            windows = {window.name.casefold(): window for window in self.node.args.get("windows") or ()}
            found = read_window(self.reader, node, windows)
        elif isinstance(node, exp.Grouping):
            found = ZERO
            for key in node.expressions:
                flag = Subtotal(self.read(key))
                found = flag if found == ZERO else arithmetic("+", arithmetic("*", found, literal(2)), flag)
        elif truth := of_truths(self.reader, node):
            found = rewrite(truth, lambda inner: self.total(inner, node) if isinstance(inner, Total) else None)
        elif aggregate_in(node):
            total = read_total(self.reader, node)
            inside = (*total.aggregate.args, total.where, total.aggregate.key or TRUE)
            if has_window(*inside) or find(Total, *inside):
                raise ValueError("an aggregate cannot hold another, or a window. Compute that in a sub-select")
            found = self.total(total, node)
        else:
            return None
        self.written.setdefault(found, node)
        return found

    def read(self, node: exp.Expr) -> Expr:
        found = self.reader.read(node)
        self.written.setdefault(found, node)
        return found

    def output(self, name: str, node: exp.Expr, expr: Expr) -> Output:
        return Output(name, expr, whole=expr.type == "int" and is_whole(node, self.is_whole_column))

    def is_whole_column(self, node: exp.Column) -> bool:
        found = self.column(node)
        if found is None:
            return all(item.whole for item in self.items if item.name.casefold() == node.name.casefold())
        return found.type != "int" or self.is_whole_input(node)

    def aliased(self, node: exp.Column) -> Expr | None:
        aliases = {item.name: item.expr for item in reversed(self.items)}
        return None if node.table else aliases.get(self.names.pick(node, node.name, aliases) or "")

    def read_items(self) -> None:
        if not self.node.expressions:
            raise self.refuse(self.node, "A query must select at least one name.")
        for item in self.node.expressions:
            if item.is_star and not isinstance(item, exp.Query):
                self.names.source.only(item.this if isinstance(item, exp.Column) else item)
                self.items += self.star(item)
            else:
                expr = self.read(item.unalias())
                self.items.append(self.output(item.alias or self.name_of(item, expr), item.unalias(), expr))
            if len(self.items) > limits.QUERY_COLUMNS:
                raise too_many("columns in one SELECT", limits.QUERY_COLUMNS)

    def name_of(self, item: exp.Expr, expr: Expr) -> str:
        """As PostgreSQL names a column that has no alias."""
        while isinstance(item, exp.Paren | exp.Cast | exp.Window | exp.Filter | exp.WithinGroup):
            item = item.this
        if isinstance(item, exp.Column | exp.Anonymous):
            return item.name
        if not isinstance(item, exp.Func) or isinstance(item, exp.Binary):
            return "?column?"
        return excerpt(item).partition("(")[0].partition(" ")[0].lower()

    def entry(self, node: exp.Expr, aliases_first: bool = False) -> Expr:
        """Of GROUP BY or ORDER BY, which may be a position."""
        if (index := self.names.source.position(node, len(self.items))) is not None:
            return self.items[index].expr
        return (aliases_first and isinstance(node, exp.Column) and self.aliased(node)) or self.read(node)

    def condition(self, clause: str) -> list[Expr]:
        self.code = "UNKNOWN_FILTER_FIELD"
        node = self.node.args.get(clause)
        found = conjuncts(self.reader.test(node.this)) if node else []
        if has_window(*found):
            raise self.refuse(node, f"{clause.upper()} cannot test a window.", "Compute it in a sub-select.")
        return found

    def read_order(self) -> list[Call]:
        self.code = "UNKNOWN_ORDER_BY_FIELD"
        clause = self.node.args.get("order")
        order = []
        for entry in clause.expressions if clause else ():
            self.names.source.only(entry, "this", "desc", "nulls_first")
            order.append(sorted_by(self.entry(entry.this, aliases_first=True), entry))
        return order

    def read_sets(self) -> list[list[Expr]] | None:
        """The keys of each grouping set. None without a GROUP BY that lists them."""
        self.code = "UNKNOWN_SELECT_ITEM"
        clause = self.node.args.get("group")
        if not clause or clause.args.get("all"):
            return None
        self.names.source.only(clause, "expressions")
        sets: list[list[Expr]] = [[]]
        for entry in clause.expressions:
            more = self.sets_of(entry)
            if len(sets) * len(more) > 2**limits.CUBE_DIMENSIONS:
                raise too_many("grouping sets", 2**limits.CUBE_DIMENSIONS)
            sets = [[*one, *other] for one, other in product(sets, more)]
        for key in (key for keys in sets for key in keys):
            if has_window(key) or any(self.is_total(inner) or isinstance(inner, Subtotal) for inner in walk(key)):
                message = f"GROUP BY cannot hold {self.text(key)}, which is computed for each group."
                raise self.refuse(clause, message, "To group by it, select it in a sub-select with a GROUP BY.")
        return sets

    def sets_of(self, entry: exp.Expr) -> list[list[Expr]]:
        if isinstance(entry, exp.GroupingSets):
            return [keys for inner in entry.expressions for keys in self.sets_of(inner)]
        if isinstance(entry, exp.Rollup | exp.Cube):
            return _subtotals(entry.key, [self.sets_of(inner)[0] for inner in entry.expressions])
        return [[self.entry(node) for node in (entry.expressions if isinstance(entry, exp.Tuple) else [entry])]]

    def implied_keys(self) -> list[Expr]:
        """The items that read the source, and no total or window."""
        exprs = [item.expr for item in self.items if not has_window(item.expr)]
        return [expr for expr in exprs if not any(self.is_total(n) or isinstance(n, Subtotal) for n in walk(expr))]

    def text(self, expr: Expr) -> str:
        node = self.written.get(expr)
        return excerpt(node) if node else "a value"

    def grouped(self, sets: list[list[Expr]], having: Sequence[Expr], order: Sequence[Call]) -> Rows:
        if self.grouping:
            sets = _subtotals(self.grouping, [[key] for key in sets[0]])
        sets = [list(dict.fromkeys(key for key in keys if any(map(self.is_of_source, walk(key))))) for keys in sets]
        keys = list(dict.fromkeys(key for some in sets for key in some))
        exprs = [*(item.expr for item in self.items), *having, *order]
        totals = list(dict.fromkeys(node for node in walk(*exprs) if self.is_total(node)))
        flags = [Subtotal(key) for key in keys]
        if len(sets) == 1:
            rows = self.groups(keys, totals)
            source = rows.source
            columns = [*rows.exprs, *[ZERO] * len(keys)]
        else:
            source, columns = self.stacked(sets, keys, totals)
        known = dict(zip([*keys, *totals, *flags], columns, strict=True))
        settled = [sort(known[each]) for key in keys for each in (Subtotal(key), key)]
        return Rows(
            tuple(item._replace(expr=self.of_groups(item.expr, known)) for item in self.items),
            source,
            where=tuple(self.of_groups(condition, known) for condition in having),
            order=(*(_keyed(item, self.of_groups(item.args[0], known)) for item in order), *settled),
        )

    def stacked(self, sets: list[list[Expr]], keys: list[Expr], totals: list[Expr]) -> tuple[From, list[Expr]]:
        names = self.relations.names(["key"] * len(keys) + ["total"] * len(totals) + ["subtotal"] * len(keys))
        parts = []
        for some in sets:
            rows = self.groups(some, totals)
            known = dict(zip([*some, *totals], rows.exprs, strict=True))
            exprs = [known.get(each) or pad(each.type) for each in (*keys, *totals)]
            parts.append(rows.select([*exprs, *(ZERO if key in some else ONE for key in keys)], names))
        source = self.relations.add("sets", UnionAll(tuple(parts)))
        return source, self.relations.read(source, names, [expr for expr, _ in parts[0].columns])

    def of_groups(self, expr: Expr, known: Mapping[Expr, Expr]) -> Expr:
        def change(node: Expr) -> Expr | None:
            if node not in known and (self.is_of_source(node) or isinstance(node, Subtotal)):
                written = self.written.get(node)
                message = f"{self.text(node)} is not among the keys of the groups, so their rows have no value for it."
                raise self.refuse(written, message, "Select it and add it to GROUP BY, or aggregate it.")
            return known.get(node)

        return rewrite(expr, change)

    def finished(self, rows: Rows, asked: int) -> Rows:
        """With DISTINCT and the cut. The first `asked` sort keys are the statement's own; the others settle ties."""
        distinct = self.node.args.get("distinct")
        if distinct and distinct.args.get("on"):
            rows = self.firsts(rows)
        elif distinct:
            if any(item.args[0] not in rows.exprs for item in rows.order[:asked]):
                raise self.refuse(
                    self.node.args["order"], "With DISTINCT, rows can be sorted only by what is selected."
                )
            rows = self.relations.distinct(replace(rows, order=_sort_keys((*rows.order, *map(sort, rows.exprs)))))
        return cut(self.context, self.node, replace(rows, order=_sort_keys(rows.order)))

    def distinct_on(self) -> list[Call]:
        """The keys of DISTINCT ON. They are carried at the end of the statement's own order."""
        distinct = self.node.args.get("distinct")
        on = distinct and distinct.args.get("on")
        return [sort(self.entry(key, aliases_first=True)) for key in on.expressions] if on else []

    def firsts(self, rows: Rows) -> Rows:
        order = self.node.args.get("order")
        start = len(order.expressions) if order else 0
        rows = self.relations.store(rows)
        keys = [
            item.args[0] for item in rows.order[start : start + len(self.node.args["distinct"].args["on"].expressions)]
        ]
        place = Output("place", over(Call("row_number", (), "int"), keys, _sort_keys(rows.order)))
        rows = self.relations.store(replace(rows, columns=(*rows.columns, place)), "numbered")
        return replace(rows, columns=rows.columns[:-1], where=(test("=", rows.exprs[-1], ONE),))


def cut(context: Context, node: exp.Expr, rows: Rows) -> Rows:
    limit, offset = context.literals.cut(node)
    if limit is None and not offset:
        return rows
    if rows.limit is not None or rows.offset:
        rows = context.relations.store(rows)
    return replace(rows, limit=limit, offset=offset)


def _keyed(item: Call, key: Expr) -> Call:
    return Call("sort", (key,), key.type, item.option)


def _sort_keys(order: Iterable[Call]) -> tuple[Call, ...]:
    """Each key once. A constant sorts nothing, and an engine would take a number for a position."""
    first: dict[Expr, Call] = {}
    for item in order:
        if not isinstance(item.args[0], Lit) and (find(Col, item) or has_window(item)):
            first.setdefault(item.args[0], item)
    return tuple(first.values())


def _subtotals(kind: str, units: list[list[Expr]]) -> list[list[Expr]]:
    if kind == "rollup":
        chosen = [units[:size] for size in range(len(units), -1, -1)]
    elif len(units) > limits.CUBE_DIMENSIONS:
        raise too_many("keys in a CUBE", limits.CUBE_DIMENSIONS)
    else:
        chosen = [list(some) for size in range(len(units), -1, -1) for some in combinations(units, size)]
    return [[key for unit in some for key in unit] for some in chosen]
