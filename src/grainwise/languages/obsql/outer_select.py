"""A SELECT over the rows of other SELECTs. It is plain SQL, and knows nothing of the model."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace

from msgspec import structs
from sqlglot import exp

from grainwise.languages.obsql.aggregates import Total
from grainwise.languages.obsql.clauses import Clauses, Context
from grainwise.languages.obsql.rows import Output, Rows
from grainwise.languages.obsql.syntax import excerpt
from grainwise.problems import warning
from grainwise.sql.nodes import ONE, Call, Col, Expr, Join, UnionAll, aliases_in, conjuncts, find, test, walk
from grainwise.sql.types import common_type


class PlainSelect(Clauses):
    def __init__(self, context: Context, node: exp.Expr, source: Rows, grouping: str | None = None) -> None:
        super().__init__(context, node, grouping)
        self.source = source
        self.repeated: dict[str, frozenset[str]] = {}
        """The aliases whose rows a join may repeat, each with the columns that tell the copies apart."""
        self.repeated_totals: dict[str, str] = {}
        """For those of them that are added up, a measure that they hold."""

    def rows(self) -> Rows:
        for join in self.node.args.get("joins") or ():
            self.join(join)
        where = self.condition("where")
        if find(Total, *where):
            raise self.refuse(self.node.args["where"], "WHERE cannot test an aggregate.", "Use HAVING.")
        self.source = replace(self.source, where=(*self.source.where, *where))
        self.code = "UNKNOWN_SELECT_ITEM"
        self.read_items()
        sets = self.read_sets()
        having = self.condition("having")
        order = self.read_order()
        asked = len(order)
        order += self.distinct_on()
        if self.node.args.get("group") or self.grouping:
            sets = sets or [self.implied_keys()]
        if sets or having or find(Total, *(item.expr for item in self.items), *order):
            return self.finished(self.grouped(sets or [[]], having, order), asked)
        return self.finished(replace(self.source, columns=tuple(self.items), order=(*order, *self.source.order)), asked)

    def sorted(self) -> Rows:
        """The source under the ORDER BY and the cut of a set operation, or of a SELECT in brackets."""
        self.items = list(self.source.columns)
        order = self.read_order()
        return self.finished(replace(self.source, order=(*order, *self.source.order)), len(order))

    def column(self, node: exp.Column) -> Expr | None:
        found = self.matching(self.source, node, node.table.casefold())
        if len(found) > 1:
            hint = "Put its table's alias before it, or give the columns different names."
            raise self.refuse(node, f"{node.name!r} could be more than one column.", hint, "AMBIGUOUS_NAME")
        return found[0].expr if found else None

    def is_whole_input(self, node: exp.Column) -> bool:
        return all(column.whole for column in self.matching(self.source, node, node.table.casefold()))

    def matching(self, rows: Rows, node: exp.Expr, table: str = "") -> list[Output]:
        columns = [column for column in rows.columns if (column.table == table if table else column.starred)]
        found = [column for column in columns if column.name == node.name]
        found = found or [column for column in columns if column.name.casefold() == node.name.casefold()]
        # A raw column keeps the name Object.Column, and is found by either.
        wanted = f"{table}.{node.name}".casefold()
        found = found or [column for column in columns if column.name.casefold().endswith(f".{node.name.casefold()}")]
        found = found or [column for column in rows.columns if column.name.casefold() == wanted]
        return list({column.expr: column for column in found}.values())

    def unknown(self, node: exp.Column) -> Exception:
        if node.table and all(column.table != node.table.casefold() for column in self.source.columns):
            hint = "A sub-select cannot read the SELECT around it. Use a join, IN, or a window with PARTITION BY."
            return self.refuse(node, f"There is no table {node.table!r} in this SELECT.", hint, self.code)
        return self.names.missing(node, self.code, "column of the subquery", [c.name for c in self.source.columns])

    def star(self, node: exp.Expr) -> Iterable[Output]:
        table = node.table.casefold() if isinstance(node, exp.Column) else ""
        found = [column for column in self.source.columns if (column.table == table if table else column.starred)]
        if not found:
            raise self.refuse(node, f"{excerpt(node)} names no table of this SELECT.", code=self.code)
        return [Output(column.name, column.expr, whole=column.whole) for column in found]

    def name_of(self, item: exp.Expr, expr: Expr) -> str:
        if isinstance(item, exp.Column) and (found := self.matching(self.source, item, item.table.casefold())):
            return found[0].name
        return super().name_of(item, expr)

    def total(self, total: Total, node: exp.Expr) -> Expr:
        aggregate = total.aggregate
        if aggregate.fn == "measure":
            raise ValueError("these rows are results already, and hold no measure. Use an aggregate such as SUM")
        read = find(Col, *aggregate.args) if aggregate.fn in ("sum", "avg") and not aggregate.distinct else []
        values = {column: self.relations.values.get(self.relations.origin(column)) for column in read}
        names = [name for name in values.values() if name]
        if names and len({column.table for column in read}) == 1 and read[0].table in self.repeated:
            self.repeated_totals[read[0].table] = names[0]
        origin = self.relations.origin(aggregate.args[0]) if aggregate.fn == "sum" else ""
        if names and origin in self.relations.not_additive:
            message = f"This adds up the rows of {names[0]!r}, and their sum is not the {names[0]!r} of the whole."
            hint = "For that, select it from the model by the dimensions that you want."
            self.relations.warn(warning("NON_ADDITIVE_SUM", message, hint, measures=names))
        return total

    def is_total(self, node: Expr) -> bool:
        return isinstance(node, Total)

    def is_of_source(self, node: Expr) -> bool:
        return isinstance(node, Col)

    def groups(self, keys: Sequence[Expr], totals: Sequence[Expr]) -> Rows:
        calls = [total.aggregate.call(total.where) for total in totals if isinstance(total, Total)]
        exprs = [*keys, *calls] or [Call("max", (ONE,), "int")]
        names = self.relations.names(
            [*(["key"] * len(keys)), *(call.fn for call in exprs[len(keys) :] if isinstance(call, Call))]
        )
        source = self.relations.add("groups", structs.replace(self.source.select(exprs, names), group=len(keys)))
        columns = self.relations.read(source, names, exprs)[: len(keys) + len(calls)]
        grouped = {key.name for key in keys if isinstance(key, Col)}
        for alias, name in self.repeated_totals.items():
            if not self.repeated[alias] <= grouped:
                message = f"The join repeats each row of {name!r} for each row that it meets, and these are added up."
                hint = "Group both sides by the columns that they are joined on, or select the measures together."
                self.relations.warn(warning("FAN_TRAP_RISK", message, hint, measures=[name]))
        return self.relations.keyed(Rows(tuple(Output("", column) for column in columns), source), len(keys))

    def join(self, node: exp.Join) -> None:
        self.names.source.only(node, "this", "on", "using", "side", "kind", "method")
        if node.kind not in ("", "INNER", "OUTER", "CROSS") or node.method not in ("", "NATURAL"):
            raise self.refuse(node, f"{excerpt(node)} is no join of PostgreSQL's.")
        right = self.context.query(node.this)
        if node.side in ("RIGHT", "FULL"):
            marked = replace(self.source, columns=(*self.source.columns, Output("", ONE, starred=False)), order=())
            self.source = self.relations.store(marked)
        left = self.source
        self.source = replace(left, columns=(*left.columns, *right.columns))
        pairs = self.shared(node, left, right)
        on: list[Expr] = [test("=", ours.expr, theirs.expr) for ours, theirs in pairs]
        if node.args.get("on"):
            self.code = "UNKNOWN_FILTER_FIELD"
            on = conjuncts(self.reader.test(node.args["on"]))
        if any(isinstance(each, Total) or getattr(each, "fn", "") == "over" for each in walk(*on)):
            raise self.refuse(node, "ON cannot test an aggregate or a window.")
        self.note_repeats(left, right, on)
        self.source = self.joined(node.side, left, right, tuple(on))
        self.merge(pairs, (*left.columns, *right.columns))

    def note_repeats(self, left: Rows, right: Rows, on: Sequence[Expr]) -> None:
        """A side is repeated if the other is known to have a key that the equalities do not cover."""
        equalities = [each for each in on if isinstance(each, Call) and each.fn in ("=", "coalesce")]
        equal = {column.name for column in find(Col, *equalities)}
        for ours, theirs in ((left, right), (right, left)):
            key = self.relations.keys.get(theirs.source.relation) if theirs.source and not theirs.joins else None
            if key and (loose := key - equal):
                for alias in aliases_in(*ours.exprs):
                    self.repeated[alias] = loose.union(self.repeated.get(alias, ()))

    def shared(self, node: exp.Join, left: Rows, right: Rows) -> list[tuple[Output, Output]]:
        """The columns of a USING or of a natural join."""
        names = node.args.get("using") or []
        if node.method:
            own = (exp.to_identifier(column.name) for column in left.columns if column.starred)
            names = [name for name in own if self.matching(right, name)]
        pairs = []
        for name in names:
            ours, theirs = self.matching(left, name), self.matching(right, name)
            if len(ours) != 1 or len(theirs) != 1:
                message = f"Each side of the join must have one column {name.name!r}."
                raise self.refuse(name, message, code="UNKNOWN_FILTER_FIELD")
            pairs.append((ours[0], theirs[0]))
        return pairs

    def joined(self, side: str, left: Rows, right: Rows, on: tuple[Expr, ...]) -> Rows:
        """Not every engine has a full join, so that is a left join and the rows that it missed."""
        assert left.source and right.source
        columns = (*left.columns, *right.columns)
        join = Join("left" if side else "inner", right.source, on) if on or side else Join("cross", right.source)
        forward = replace(left, columns=columns, joins=(*left.joins, join))
        if side not in ("RIGHT", "FULL"):
            return forward
        backward = Rows(columns, right.source, (Join("left", left.source, on),))
        if side == "RIGHT":
            return backward
        missed = replace(backward, where=(test("is_null", left.exprs[-1]),))
        names = self.relations.names(column.name for column in columns)
        source = self.relations.add(
            "joined", UnionAll(tuple(rows.select(rows.exprs, names) for rows in (forward, missed)))
        )
        read = self.relations.read(source, names, forward.exprs)
        return Rows(tuple(column._replace(expr=expr) for column, expr in zip(columns, read, strict=True)), source)

    def merge(self, pairs: list[tuple[Output, Output]], before: tuple[Output, ...]) -> None:
        """The two columns of a USING become one, which comes first."""
        now = dict(zip(before, self.source.columns, strict=True))
        merged = []
        for ours, theirs in pairs:
            sides = now[ours].expr, now[theirs].expr
            value = Call("coalesce", sides, common_type(sides))
            merged.append(Output(ours.name, value, whole=ours.whole and theirs.whole))
        hidden = {column for pair in pairs for column in pair}
        rest = (now[column]._replace(starred=False) if column in hidden else now[column] for column in before)
        self.source = replace(self.source, columns=(*merged, *rest))
