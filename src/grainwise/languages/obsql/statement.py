"""Reads any SELECT over the model into queries on it, and the SQL around them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, ClassVar

from sqlglot import exp

from grainwise import limits
from grainwise.languages.obsql.clauses import CLAUSES, Context
from grainwise.languages.obsql.clock import Clock
from grainwise.languages.obsql.definitions import Definitions, values_in
from grainwise.languages.obsql.literals import Literals
from grainwise.languages.obsql.outer_select import PlainSelect
from grainwise.languages.obsql.rows import Relations, Rows, too_many
from grainwise.languages.obsql.semantic import ModelTable, SemanticSelect
from grainwise.languages.obsql.set_operations import combined
from grainwise.languages.obsql.syntax import UNSUPPORTED, Parsed, excerpt
from grainwise.languages.obsql.terms import Names, is_aggregate
from grainwise.languages.obsql.translation import Translation, translate_statement
from grainwise.model.define import with_definitions
from grainwise.model.elements import SemanticModel
from grainwise.model.schema import QueryDefinitions
from grainwise.problems import Error
from grainwise.sql.nodes import Col, From, rewrite

_NARROWING = ("expressions", "from_", "where", "order", "with_")


@dataclass(frozen=True, eq=False)
class Composite(Translation):
    """A statement that is more than one query. `data` only tells it from others, for a cache."""

    is_composite: ClassVar[bool] = True
    model: SemanticModel = field(kw_only=True)
    """With the dimensions and measures that the statement spells out."""
    relations: Relations = field(kw_only=True)
    rows: Rows = field(kw_only=True)
    reads_sub_selects: bool = field(kw_only=True)
    """Whether a filter or a group depends on the rows of a sub-select, so that no roll-up can be made for it."""


def read_parsed(
    model: SemanticModel, statement: Parsed, parameters: Sequence[Any] = (), table: str = "", rows: bool = True
) -> Translation:
    """As one query, if it only picks names. A SQL endpoint names the model `table`. Without `rows`, none is wanted."""
    try:
        return translate_statement(model, statement, parameters, table, rows)
    except Error as error:
        if not any(problem.code == UNSUPPORTED for problem in error.problems):
            raise
    source = statement.source
    names = Names(model, source, table or model.name, statement.tree)
    literals = Literals(source, parameters, Clock.of(model))
    reader = _Reader(names, literals)
    try:
        found = reader.query({}, statement.tree, statement.grouping)
    except RecursionError:
        raise Error.of(UNSUPPORTED, "The query nests too deeply.") from None
    found = found if rows else replace(found, limit=0)
    extended = reader.defined.finished()
    if names.defined:
        extended = with_definitions(extended, QueryDefinitions.model_validate({"dimensions": names.defined}), ())
    data = {"sql": source.text, "values": repr(parameters), "limit": found.limit}
    if statement.tree.find(exp.CurrentDate, exp.CurrentTimestamp, exp.Localtimestamp):
        data["now"] = literals.clock.now.isoformat()
    return Composite(
        data,
        source.text,
        source.file,
        names=names,
        parameter_types=literals.expected,
        model=extended,
        relations=reader.relations,
        rows=found,
        reads_sub_selects=reader.defined.reads_sub_selects,
    )


@dataclass
class _Named:
    """An entry of a WITH clause. It is read when it is first used, since it may turn out to be a narrower model."""

    node: exp.CTE
    earlier: Mapping[str, _Named]
    rows: Rows | None = None


_With = Mapping[str, _Named]


class _Reader:
    def __init__(self, names: Names, literals: Literals) -> None:
        self.names = names
        self.literals = literals
        self.only = names.source.only
        self.relations = Relations(names.model)
        self.defined = Definitions(names.model)
        self.uses = 0

    def context(self, ctes: _With) -> Context:
        return Context(self.names, self.literals, self.relations, partial(self.operand, ctes))

    def with_own(self, ctes: _With, node: exp.Expr) -> _With:
        clause = node.args.get("with_")
        if clause and clause.args.get("recursive"):
            raise self.names.source.refuse(clause, "WITH RECURSIVE is not OBSQL: not every engine has it.")
        for cte in clause.expressions if clause else ():
            ctes = {**ctes, cte.alias.casefold(): _Named(cte, ctes)}
            if len(ctes) > limits.OBSQL_RELATIONS:
                raise too_many("entries in WITH", limits.OBSQL_RELATIONS)
        return ctes

    def operand(self, ctes: _With, node: exp.Expr) -> Rows:
        """A sub-select in an expression, or an item of FROM."""
        is_source = isinstance(node.parent, exp.From | exp.Join) and node.arg_key == "this"
        return self.source(ctes, node) if is_source else self.query(ctes, node)

    def query(self, ctes: _With, node: exp.Expr, grouping: str | None = None) -> Rows:
        ctes = self.with_own(ctes, node)
        context = self.context(ctes)
        if isinstance(node, exp.Select):
            self.only(node, *CLAUSES)
            return self.select(ctes, node, grouping)
        if grouping:
            raise self.names.source.refuse(
                node, f"Write GROUP BY {grouping.upper()}(...) in the SELECT that it is for."
            )
        if isinstance(node, exp.Values):
            return self.values(context, node)
        if isinstance(node, exp.Subquery | exp.Paren):
            self.only(node, "this", "alias", "order", "limit", "offset", "with_")
            rows = self.query(ctes, node.this)
        elif isinstance(node, exp.SetOperation):
            self.only(node, "this", "expression", "distinct", "order", "limit", "offset", "with_")
            sides = self.query(ctes, node.this), self.query(ctes, node.expression)
            rows = self.combined(node, node.key, bool(node.args.get("distinct")), *sides)
        else:
            raise self.names.source.refuse(node, f"{excerpt(node)} is not OBSQL: a query is a SELECT.")
        if not any(node.args.get(clause) for clause in ("order", "limit", "offset")):
            return rows
        bare = exp.Select(**{key: node.args[key].copy() for key in ("order", "limit", "offset") if node.args.get(key)})
        return PlainSelect(context, bare, self.relations.store(rows)).sorted()

    def combined(self, node: exp.Expr, operation: str, distinct: bool, *sides: Rows) -> Rows:
        try:
            return combined(self.relations, operation, distinct, sides)
        except ValueError as error:
            raise self.names.source.refuse(node, f"This {node.key.upper()} cannot be answered: {error}.") from None

    def values(self, context: Context, node: exp.Values) -> Rows:
        reader = PlainSelect(context, node, Rows((), None))
        rows = [
            Rows(
                tuple(
                    reader.output(f"column{n}", item, reader.read(item)) for n, item in enumerate(row.expressions, 1)
                ),
                None,
            )
            for row in node.expressions
        ]
        return self.combined(node, "union", False, *rows)

    def select(self, ctes: _With, node: exp.Select, grouping: str | None) -> Rows:
        context = self.context(ctes)
        source = node.args["from_"].this if node.args.get("from_") else None
        table = self.model_table(ctes, source, picked=False)
        if not table and not node.args.get("joins") and _may_regroup(node):
            table = self.model_table(ctes, source, picked=True)
            if table and not self.regroups(SemanticSelect(context, node, table, self.defined)):
                table = None
        if table:
            return SemanticSelect(context, node, table, self.defined, grouping).rows()
        assert source
        return PlainSelect(context, node, self.source(ctes, source), grouping).rows()

    def regroups(self, select: SemanticSelect) -> bool:
        """Whether a SELECT over a narrower model asks for its measures at a new grain, rather than for its rows."""

        def reads_value(node: exp.Expr) -> bool:
            return any(values_in(found) for each in node.find_all(exp.Column) if (found := select.column(each)))

        where = select.node.args.get("where")
        aggregates = _aggregates(select.node)
        if where and reads_value(where):
            return False
        if not aggregates:
            return not reads_value(select.node)
        sums = [node for node in aggregates if isinstance(node, exp.Sum | exp.Anonymous) and reads_value(node)]
        if sums and any(isinstance(node, exp.Count) or reads_value(node) for node in aggregates if node not in sums):
            # Beside an aggregate of the sub-select's rows, the sum is of those rows too.
            return False
        return bool(sums)

    def model_table(self, ctes: _With, node: exp.Expr | None, picked: bool) -> ModelTable | None:
        """What FROM names, if that is the model or a narrower one. Only with `picked` may that have fewer columns."""
        if node is None:
            return ModelTable()
        qualifier = node.alias_or_name.casefold()
        alias = node.args.get("alias")
        renames = bool(alias and alias.columns)
        if isinstance(node, exp.Table):
            cte = None if node.db else ctes.get(node.name.casefold())
            if not cte:
                return ModelTable(self.names.view_named(node), qualifier)
            renames |= bool(cte.node.args["alias"].columns)
            ctes, node = cte.earlier, cte.node.this
        while isinstance(node, exp.Subquery) and _has_only(node, "this", "alias"):
            node = node.this
        if renames or not isinstance(node, exp.Select) or not _has_only(node, *_NARROWING):
            return None
        is_whole = [type(item) for item in node.expressions] == [exp.Star]
        if not (picked or is_whole) or _aggregates(node) or any(item.find(exp.Window) for item in node.expressions):
            return None
        if node.args.get("order") and not picked:
            return None
        ctes = self.with_own(ctes, node)
        inner = self.model_table(ctes, node.args["from_"].this if node.args.get("from_") else None, picked)
        return inner and SemanticSelect(self.context(ctes), node, inner, self.defined).narrowed(qualifier)

    def source(self, ctes: _With, node: exp.Expr) -> Rows:
        """An item of FROM, as a relation with an alias of its own."""
        if isinstance(node, exp.Table):
            cte = None if node.db else ctes.get(node.name.casefold())
            if not cte:
                self.names.view_named(node)
                hint = "Select from it in a sub-select of its own, with a GROUP BY, and join the results."
                raise self.names.source.refuse(node, f"{excerpt(node)} has no rows of its own to join.", hint)
            self.only(node, "this", "alias")
            if cte.rows is None:
                cte.rows = self.renamed(
                    self.relations.store(self.query(cte.earlier, cte.node.this), node.name), cte.node
                )
            rows = self.again(cte.rows)
        else:
            rows = self.relations.store(self.query(ctes, node), node.alias or "rows")
        table = node.alias_or_name.casefold()
        columns = self.renamed(rows, node).columns
        return replace(rows, columns=tuple(column._replace(table=table, starred=True) for column in columns))

    def again(self, rows: Rows) -> Rows:
        """The same relation under a new alias, so that it can be joined to itself."""
        assert rows.source
        self.uses += 1
        alias = f"{rows.source.alias}_{self.uses}"

        def move(expr: Any) -> Any:
            return rewrite(expr, lambda node: Col(alias, node.name, node.type) if isinstance(node, Col) else None)

        columns = tuple(column._replace(expr=move(column.expr)) for column in rows.columns)
        return Rows(columns, From(rows.source.relation, alias), order=tuple(map(move, rows.order)))

    def renamed(self, rows: Rows, node: exp.Expr) -> Rows:
        names = node.alias_column_names
        if len(names) > len(rows.columns):
            raise self.names.source.refuse(node, f"{node.alias!r} names more columns than its {len(rows.columns)}.")
        first = (column._replace(name=name) for column, name in zip(rows.columns, names, strict=False))
        return replace(rows, columns=(*first, *rows.columns[len(names) :]))


def _aggregates(select: exp.Expr) -> list[exp.Expr]:
    """Its own: not those of its sub-selects, nor the functions of its windows."""
    clauses = [*select.expressions, *filter(None, map(select.args.get, ("having", "order")))]
    nodes = (node for clause in clauses for node in clause.walk(prune=lambda inner: isinstance(inner, exp.Query)))
    return [node for node in nodes if is_aggregate(node) and not _is_windowed(node)]


def _is_windowed(node: exp.Expr) -> bool:
    while isinstance(node.parent, exp.Filter) and node.arg_key == "this":
        node = node.parent
    return isinstance(node.parent, exp.Window) and node.arg_key == "this"


def _may_regroup(select: exp.Select) -> bool:
    return bool(select.args.get("group") or _aggregates(select))


def _has_only(node: exp.Expr, *parts: str) -> bool:
    return all(name in parts for name, value in node.args.items() if value)
