"""Writes each relation of a plan as SQL, once."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from msgspec.structs import replace

from grainwise.model.elements import KeyLookup
from grainwise.planner.emit.date_spine import unbroken_days, write_spine, write_unbroken_spine
from grainwise.planner.emit.from_clause import Joiner, named
from grainwise.planner.emit.merge import Merger
from grainwise.planner.emit.open_rows import select_open_rows
from grainwise.planner.emit.scan import scan
from grainwise.planner.emit.writer import Writer
from grainwise.planner.plan import (
    Axis,
    Beside,
    Block,
    Cell,
    Days,
    Derived,
    Dim,
    Has,
    Key,
    Plan,
    Product,
    Regroup,
    Rows,
    Scalar,
    Spine,
    key,
)
from grainwise.planner.preaggregates.contents import ALIAS
from grainwise.planner.reach.routes import Router
from grainwise.planner.time.periods import as_type, typed
from grainwise.sql.dates import add
from grainwise.sql.nodes import (
    STAR,
    Call,
    Col,
    Expr,
    From,
    Join,
    Lit,
    Numbers,
    Select,
    UnionAll,
    cross_joins,
    find,
    is_distinct,
    rewrite,
    rewrite_all,
)


class Emitter:
    """Writes a plan's relations into the WITH clause. Each kind has a method of its own name."""

    def __init__(self, plan: Plan, router: Router, writer: Writer) -> None:
        self.cells = plan.cells
        self.derived = plan.derived
        self.netted = plan.netted
        self.router = router
        self.writer = writer
        writer.rollups |= dict.fromkeys(plan.rollups)
        self.merger = Merger(writer, self.source, self.name)
        self._sources: dict[Rows | Axis | Scalar, From] = {}

    def name(self, thing: Dim | Cell | Has) -> str:
        """The column that holds a key, a cell or a test for a row."""
        if name := self.writer.columns.get(thing):
            return name
        if type(thing) is Cell:
            return self.writer.column(thing, self.cells[thing.rows][thing])
        return self.writer.column(thing, thing.label if type(thing) is Dim else "has row")

    def source(self, rows: Rows | Axis | Scalar) -> From:
        """The relation to select from for `rows`, which is written when first asked for."""
        source = self._sources.get(rows)
        if source is None:
            source = self._sources[rows] = _WRITERS[type(rows)](self, rows)
        return source

    def block(self, block: Block) -> From:
        wish = f"{block.home} by {block.keys[0].label}" if block.keys else f"{block.home} total"
        if how := self.derived.get(block):
            return self.writer.add(wish, self.derive(block, how))
        if block.beside and (rows := self.netted.get(block)):
            cells = [*self.cells.get(block, ())]
            select = select_open_rows(self.writer, block, rows, self.source(rows.axis), [cell.value for cell in cells])
            return self.writer.add(wish, named(select, [*map(self.name, block.keys), *map(self.name, cells)]))
        inputs = self.inputs(block)
        home = self.router[block.home]
        beside = self.beside(block.beside) if block.beside else ()
        may_repeat = home.goes_down and not beside and self.ignores_repeats(block)
        select = scan(
            self.writer,
            home,
            block.groups,
            inputs,
            block.where,
            also=sorted(block.required),
            fan_out=block.fan_out,
            beside=beside,
            lifted=block.lifted,
            may_repeat=may_repeat,
        )
        return self.grouped(wish, block, inputs, select)

    def ignores_repeats(self, block: Block) -> bool:
        """Whether the block's aggregates are the same however often a row comes: the rule `keep_repeats`."""
        calls = [cell.value for cell in self.cells.get(block, ())]
        return "keep_repeats" not in self.writer.hints.off and all(
            call.fn in ("min", "max") or (call.fn == "count" and is_distinct(call)) for call in calls
        )

    def derive(self, block: Block, how: Derived) -> Select:
        """The SELECT that computes `block` from a finer block or a roll-up, as the optimiser decided."""
        base = self.source(how.base) if isinstance(how.base, Block) else From(how.base, ALIAS)

        def read(node: Expr) -> Expr | None:
            if type(node) is Cell:
                return Col(base.alias, self.name(node), node.type)
            return Col(base.alias, self.name(node.dim), node.type) if type(node) is Key else None

        joins: list[Join] = []
        for route, near in how.lookups.items():
            joiner = Joiner(self.writer, self.router[block.home])
            joins += joiner.late_joins(route, rewrite_all(near, read), joiner.home.tables(*how.groups))
        if block.beside:
            joins += cross_joins(self.beside(block.beside))
        columns = []
        for position, dim in enumerate(block.keys):
            columns.append((rewrite(how.groups[position], read), self.name(dim)))
        for cell, value in how.values.items():
            columns.append((rewrite(value, read), self.name(cell)))
        where = how.where and rewrite_all(how.where, read)
        select = self.with_lookups(Select(tuple(columns), base, tuple(joins), where, len(block.keys)))
        return select if how.grouped else replace(select, group=0)

    def with_lookups(self, select: Select) -> Select:
        """`select`, joined to the calendar tables in which its groups and filters look a moved date up.

        Last year's sales by a calendar's fiscal year need the fiscal year of each date a year on. That is in another
        row of the calendar, which a `KeyLookup` finds.
        """
        groups = [value for value, _ in select.columns[: select.group] if value.args]
        if not ((groups or select.where) and (found := find(KeyLookup, *groups, *select.where))):
            return select
        joiner = Joiner(self.writer, self.router[found[0].fact])
        lookups: dict[Expr, Join] = {}
        columns = tuple((joiner.as_sql(value, lookups), name) for value, name in select.columns)
        where = tuple(joiner.as_sql(condition, lookups) for condition in select.where)
        return replace(select, columns=columns, where=where, joins=(*select.joins, *lookups.values()))

    def regroup(self, rows: Regroup) -> From:
        inputs = self.inputs(rows)
        select = self.merger.select(rows.frame, [*map(key, rows.keys), *inputs], keep_windows=False)
        wish = next(iter(self.cells.get(rows, {}).values()), "groups")
        return self.grouped(wish, rows, inputs, select)

    def inputs(self, rows: Rows) -> list[Expr]:
        """The row-level expressions that the cells of `rows` aggregate."""
        found: dict[Expr, None] = {}
        for cell in self.cells.get(rows, ()):
            for part in row_inputs(cell.value):
                found[part] = None
        return [*found]

    def grouped(self, wish: str, rows: Rows, inputs: Sequence[Expr], select: Select) -> From:
        """Adds the GROUP BY and the cells of `rows` to `select`, and names the result after `wish`.

        `select` holds the keys of `rows` and then `inputs`, in ungrouped rows.
        """
        size = len(rows.keys)
        columns = []
        for position, dim in enumerate(rows.keys):
            columns.append((select.columns[position][0], self.name(dim)))
        changed = {}
        for position, asked in enumerate(inputs, size):
            read = select.columns[position][0]
            if read != asked:
                changed[asked] = read
        for cell in self.cells.get(rows, ()):
            columns.append((rewrite(cell.value, changed.get) if changed else cell.value, self.name(cell)))
        return self.writer.add(wish, replace(select, columns=tuple(columns), group=size))

    def product(self, product: Product) -> From:
        sources = [self.source(part) for part in product.parts]
        columns = [
            (Col(source.alias, f"key_{n}" if isinstance(part, Axis) else self.name(dim), dim.expr.type), self.name(dim))
            for part, source in zip(product.parts, sources, strict=True)
            for n, dim in enumerate(part.keys, 1)
        ]
        joins = cross_joins(sources[1:])
        return self.writer.add("combinations", Select(tuple(columns), sources[0], joins))

    def spine(self, spine: Spine) -> From:
        facts = self.source(spine.facts)
        if days := unbroken_days(spine, self.writer.model.calendar):
            return write_unbroken_spine(self.writer, spine, facts, *self.scalars(days), self.name)
        return write_spine(self.writer, spine, facts, self.source(spine.periods), self.name)

    def axis(self, axis: Axis) -> From:
        scalars, read = self.scalars([*axis.where, *(value for value, _ in axis.ends)])
        where = read[: len(axis.where)]
        ends = read[len(axis.where) :]
        columns = [(group, f"key_{n}") for n, group in enumerate(axis.groups, 1)]
        columns += [(value, name) for value, (_, name) in zip(ends, axis.ends, strict=True)]
        joins = cross_joins([*self.beside(axis.beside), *scalars])
        calendar = From(self.days(axis.days).alias, axis.days.point.table)
        select = Select(tuple(columns), calendar, joins, where, len(axis.groups))
        return self.writer.add("periods", self.with_lookups(select))

    def days(self, days: Days) -> From:
        scalars, (first, last) = self.scalars((days.first, days.last))
        offset = Col("days", "n", "int")
        if days.step == "day":
            point = typed(add(first, offset, "day"), days.type)
        else:
            first, last = (as_type(end, days.type) for end in (first, last))
            point = add(first, offset, days.step)
        source, *others = *scalars, From(Numbers(Call("date_diff", (first, last), "int", days.step)), "days")
        parts = [Select(((point, days.point.name),), source, cross_joins(others))]
        for block in days.moments:
            rows = self.source(block)
            parts.append(Select(((Col(rows.alias, self.name(block.keys[0]), days.type), days.point.name),), rows))
        return self.writer.add("all days", UnionAll(tuple(parts)) if days.moments else parts[0])

    def scalar(self, scalar: Scalar) -> From:
        (source, *others), (value,) = self.scalars([scalar.value])
        joins = cross_joins(others)
        return self.writer.add("known end", Select(((value, "value"),), source, joins))

    def beside(self, relations: Beside) -> list[From]:
        """The relations to cross-join to a block's rows, each under its alias."""
        return [From(r if isinstance(r, Numbers) else self.source(r).alias, alias) for alias, r in relations]

    def scalars(self, exprs: Sequence[Expr]) -> tuple[list[From], tuple[Expr, ...]]:
        """The one-row relations whose cells `exprs` read, and `exprs` as read beside those."""
        sources: dict[From, None] = {}
        read: dict[Expr, Expr] = {}
        for cell in find(Cell, *exprs):
            source = self.source(cell.rows)
            sources[source] = None
            read[cell] = Col(source.alias, self.name(cell), cell.type)
        return [*sources], rewrite_all(exprs, read.get) if read else tuple(exprs)


_WRITERS: dict[type, Callable[[Emitter, Any], From]] = {
    Block: Emitter.block,
    Regroup: Emitter.regroup,
    Product: Emitter.product,
    Spine: Emitter.spine,
    Axis: Emitter.axis,
    Scalar: Emitter.scalar,
}


def row_inputs(aggregate: Expr) -> list[Expr]:
    """The row-level expressions that an aggregate reads."""
    found = []
    for arg in aggregate.args:
        if type(arg) is Call and arg.fn in ("distinct", "sort"):
            found.append(arg.args[0])
        elif arg != STAR and type(arg) is not Lit:
            found.append(arg)
    return found
