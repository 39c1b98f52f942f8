"""Reads a SELECT that only picks names of the model, and so is one query. `statement.py` reads all others."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from sqlglot import exp

from grainwise.languages.obsql.conditions import Conditions, Filter, any_column, split_where, terms_of
from grainwise.languages.obsql.literals import Literals
from grainwise.languages.obsql.syntax import excerpt
from grainwise.languages.obsql.terms import Lookup, Names, Term, is_aggregate, underscored
from grainwise.model.elements import SemanticModel
from grainwise.model.views import name_in
from grainwise.problems import Error, Problem

_CLAUSES = ("expressions", "distinct", "from_", "where", "group", "having", "order", "limit", "offset")


@dataclass
class Selection:
    items: list[tuple[str | None, Term]]
    """The SELECT list, with its aliases."""
    terms: list[Term]
    """What the query selects."""
    where: list[Filter] = field(default_factory=list)
    having: list[Filter] = field(default_factory=list)
    order: list[tuple[Term, bool, bool]] = field(default_factory=list)
    """Each key, whether it descends, and whether NULL comes first."""
    limit: int | None = None
    offset: int = 0
    grouping: str | None = None
    kept: list[Term] = field(default_factory=list)
    """The dimensions that no subtotal leaves out."""
    distinct: bool = False
    empty: bool = False
    parameters: dict[str, Any] = field(default_factory=dict)
    is_whole: bool = False
    """Whether it is ``SELECT *`` on the model."""

    def of_kind(self, kind: str) -> list[Term]:
        return [term for term in self.terms if term.kind == kind]

    def label(self, model: SemanticModel, term: Term) -> str:
        """What the query calls a term's column."""
        if term.kind == "flag":
            return f"_g_{self.label(model, Term('dimension', term.name, term.type, term.grain))}"
        if term.kind != "dimension" or next(t for t in (*self.terms, term) if t.name == term.name) == term.plain:
            return term.name
        return f"{term.name}:{term.grain or model.dimensions[term.name].spec.time_grain or 'value'}"


def read_select(names: Names, literals: Literals, node: exp.Expr, grouping: str | None = None) -> Selection:
    while isinstance(node, exp.Subquery):
        names.source.only(node, "this", "alias")
        node = node.this
    if not isinstance(node, exp.Select):
        what = node.key.upper() if isinstance(node, exp.SetOperation) else excerpt(node)
        raise names.source.refuse(node, f"{what} is not OBSQL: a query is one SELECT.")
    names.source.only(node, *_CLAUSES)
    return _Reader(names, literals, node).read(grouping)


class _Reader:
    def __init__(self, names: Names, literals: Literals, node: exp.Select) -> None:
        self.names = names
        self.literals = literals
        self.node = node
        self.model = names.model
        self.refuse = names.source.refuse
        self.aliases: dict[str, Term] = {}
        table = node.args["from_"].this if node.args.get("from_") else None
        self.qualifier = table.alias_or_name.casefold() if table else ""
        while isinstance(table, exp.Subquery):
            if table.alias_column_names or not _is_whole(table.this):
                raise self.refuse(table, "A sub-select is not one query.")
            names.source.only(table, "this", "alias")
            table = table.this.args["from_"].this
        self.view = names.view_named(table) if table else None

    def read(self, grouping: str | None) -> Selection:
        args = self.node.args
        items = self.as_spelt([(alias or self.own_name(term), term) for alias, term in self.items()])
        if not items:
            raise self.refuse(self.node, "A query must select at least one name.")
        self.aliases = {alias: term for alias, term in items if alias}
        # ORDER BY knows a selected `customer.first_name` as first_name.
        columns = [(underscored(t.name.partition(".")[2]), t) for alias, t in items if not alias and t.kind == "column"]
        taken = [*(name for name, _ in columns), *map(str.casefold, self.aliases)]
        self.aliases |= {name: term for name, term in columns if taken.count(name) == 1}
        own = Selection(items, list({term.plain: None for _, term in items if term.kind != "flag"}), grouping=grouping)
        own.is_whole = self.node.is_star and len(self.node.expressions) == 1
        if distinct := args.get("distinct"):
            self.names.source.only(distinct)
        groups = bool(args.get("group") or args.get("having") or grouping)
        groups = groups or any(is_aggregate(part) for item in self.node.expressions for part in item.walk())
        if own.of_kind("column") and (groups or len(own.of_kind("column")) < len(own.terms)):
            raise self.refuse(self.node, "A column that rows are grouped by is a new dimension.")
        own.distinct = bool(distinct and own.of_kind("column"))
        self.group(own)
        self.filter(own)
        self.sort(own)
        own.limit, own.offset = self.literals.cut(self.node)
        own.empty |= own.limit == 0
        return own

    def own_name(self, term: Term) -> str | None:
        """The view's name for a field, where that is not the model's."""
        name = name_in(self.view, term.name)
        return name if name != term.name else None

    def items(self) -> Iterator[tuple[str | None, Term]]:
        problems: list[Problem] = []
        for item in self.node.expressions:
            try:
                star = item.this if isinstance(item, exp.Column) else item
                if isinstance(star, exp.Star):
                    self.names.source.only(star)
                    yield from ((None, self.names.named(name)) for name in self.model.listed(self.view))
                    continue
                if isinstance(item, exp.Alias):
                    self.names.check_alias(item)
                yield item.alias or None, self.names.term(item.unalias(), self.lookup("UNKNOWN_SELECT_ITEM"))
            except Error as error:
                problems += error.problems
                if len(problems) >= 10:
                    break
        if problems:
            raise Error(*problems)

    def as_spelt(self, items: list[tuple[str | None, Term]]) -> list[tuple[str | None, Term]]:
        """Columns written as a database spells them are headed as it heads them: ``line.unit_price`` as unit_price."""
        nodes = self.node.expressions
        if self.node.is_star or not all(term.kind == "column" for _, term in items):
            return items
        written = [(node, term) for node, (_, term) in zip(nodes, items, strict=True) if isinstance(node, exp.Column)]
        if all(term.name.casefold() in (f"{n.table}.{n.name}".casefold(), n.name.casefold()) for n, term in written):
            return items
        heads = [node.output_name for node in nodes]
        if len({head.casefold() for head in heads}) < len(heads):
            return items
        return [(alias or head or None, term) for head, (alias, term) in zip(heads, items, strict=True)]

    def lookup(self, code: str, aliases: str = "") -> Lookup:
        """`aliases` says whether those of the SELECT list count, "first" or "last", as in PostgreSQL."""
        names = self.names

        def find_term(node: exp.Column) -> Term:
            alias = aliases and not node.table and names.pick(node, node.name, self.aliases)
            if alias and aliases == "first" and isinstance(node.parent, exp.Ordered):
                return self.aliases[alias]
            if found := names.field(node, self.view, self.qualifier, code) or self.aliases.get(alias or ""):
                return found
            raise names.missing_field(node, self.view, code)

        return find_term

    def key(self, selection: Selection, node: exp.Expr, code: str, aliases: str) -> Term:
        """An entry of GROUP BY or ORDER BY, which may be a position."""
        if (index := self.names.source.position(node, len(selection.items))) is not None:
            return selection.items[index][1]
        return self.names.term(node, self.lookup(code, aliases))

    def group(self, selection: Selection) -> None:
        clause = self.node.args.get("group")
        if not clause:
            return
        self.names.source.only(clause, "expressions", "all")
        if not clause.expressions:
            return
        plain: dict[Term, None] = {}
        rolled: dict[Term, None] = {}
        for entry in clause.expressions:
            if subtotals := isinstance(entry, exp.Rollup | exp.Cube):
                if selection.grouping:
                    raise self.refuse(entry, "A query has one ROLLUP or CUBE.")
                selection.grouping = entry.key
            for node in entry.expressions if subtotals or isinstance(entry, exp.Tuple) else [entry]:
                (rolled if subtotals else plain)[self.key(selection, node, "UNKNOWN_SELECT_ITEM", "last").plain] = None
        keys = {**plain, **rolled}
        selected = selection.of_kind("dimension")
        if keys.keys() != set(selected):
            raise self.refuse(clause, "GROUP BY lists other keys than the selected dimensions.")
        selection.terms = [*keys, *selection.of_kind("value")]
        selection.kept = list(plain) if rolled else []

    def filters(self, selection: Selection, nodes: list[exp.Expr]) -> list[Filter]:
        subject = next((term for term in selection.terms if term.kind != "value"), None)
        values = (self.model.values[term.name] for term in selection.of_kind("value"))
        if not subject and (home := next((measure.home for value in values for measure in value.measures), None)):
            subject = Term("column", f"{home}.{any_column(self.names, home)}", "unknown")
        subject = subject and Term(subject.kind, subject.name, subject.type)
        lookup = self.lookup("UNKNOWN_FILTER_FIELD", "last")
        parts = Conditions(self.names, self.literals, lookup, subject).parts(nodes)
        selection.empty |= parts is None
        return parts or []

    def filter(self, selection: Selection) -> None:
        selection.parameters, where = split_where(self.names, self.literals, self.node.args.get("where"))
        for part in self.filters(selection, where) if where else ():
            if all(term.kind != "value" for term in terms_of(part)):
                selection.where.append(part)
            elif self.adds_up():
                raise self.refuse(self.node.args["where"], "Beside an aggregate, WHERE cannot test a measure.")
            else:
                selection.having.append(part)
        if having := self.node.args.get("having"):
            selection.having += self.filters(selection, [having.this])
        for term in (term for part in selection.having for term in terms_of(part)):
            self.require_selected(selection, term, "UNKNOWN_FILTER_FIELD")

    def adds_up(self) -> bool:
        """Whether the SELECT list has one of SQL's own aggregates, such as SUM."""
        parts = (part for item in self.node.expressions for part in item.walk())
        return any(is_aggregate(part) and not isinstance(part, exp.Anonymous) for part in parts)

    def require_selected(self, selection: Selection, term: Term, code: str) -> None:
        if term.plain not in selection.terms and (term.kind != "value" or selection.of_kind("column")):
            message = f"{term.entry!r} is not a selected {'flag' if term.kind == 'flag' else 'column'}"
            hint = (
                "Select it, or test it in a WHERE condition of its own."
                if code == "UNKNOWN_FILTER_FIELD"
                else "Select it."
            )
            raise self.refuse(self.names.seen.get(term.name), f"{message}, so result rows cannot use it.", hint, code)

    def sort(self, selection: Selection) -> None:
        clause = self.node.args.get("order")
        if not clause:
            return
        order = []
        for entry in clause.expressions:
            self.names.source.only(entry, "this", "desc", "nulls_first")
            term = self.key(selection, entry.this, "UNKNOWN_ORDER_BY_FIELD", "first")
            if term.cast == "string" or term.kind == "flag":
                raise self.refuse(entry, f"Rows cannot be sorted by {excerpt(entry.this)}.", f"Sort by {term.name!r}.")
            self.require_selected(selection, term, "UNKNOWN_ORDER_BY_FIELD")
            order.append((term.plain, bool(entry.args.get("desc")), bool(entry.args.get("nulls_first"))))
        selection.order = order


def _is_whole(node: exp.Expr) -> bool:
    """Whether it is ``SELECT * FROM x``, and no more."""
    given = {name for name, value in node.args.items() if value}
    return given == {"expressions", "from_"} and node.expressions == [exp.Star()]
