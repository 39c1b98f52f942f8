"""Lines relations up on their keys.

They are stacked with UNION ALL and grouped again, never joined: NULL is then an ordinary key on every engine.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

from msgspec.structs import replace

from grainwise import limits
from grainwise.planner.budget import within
from grainwise.planner.emit.writer import Writer
from grainwise.planner.plan import Among, Cell, Dim, Frame, Has, Key, Regroup, Rows
from grainwise.sql.nodes import (
    ONE,
    TRUE,
    ZERO,
    Call,
    Col,
    Expr,
    From,
    Select,
    UnionAll,
    all_of,
    any_of,
    conjuncts,
    cross_joins,
    over,
    pad,
    rewrite,
    rewrite_all,
    test,
    walk,
    when,
)

Needs = dict[Rows, dict[Cell | Has, None]]
"""What is read from each relation: its cells, and whether it has a row."""


class Merger:
    """Writes a SELECT over the cells of several relations.

    `source` writes a relation, with the columns that `name` gives its keys and cells.
    """

    def __init__(self, writer: Writer, source: Callable[[Rows], From], name: Callable[[Dim | Cell | Has], str]) -> None:
        self.writer = writer
        self.source = source
        self.name = name
        self._stacked = 0

    def select(self, frame: Frame, outputs: Sequence[Expr], keep_windows: bool = True) -> Select:
        """The rows of `frame`, with `outputs` as unnamed columns. They may hold windows if `keep_windows`."""
        if "filter_in_place" not in self.writer.hints.off:
            frame = _filtered_in_place(frame, outputs)
        needs, windows = _needs(frame, outputs)
        stacked: Needs = {}
        sources = []
        for rows, wanted in needs.items():
            if rows.keys:
                stacked[rows] = wanted
            else:
                sources.append(self.source(rows))

        def any_has(relations: tuple[Rows, ...]) -> Expr:
            if not frame.keys or stacked.keys() <= set(relations):
                return TRUE
            for rows in relations:
                stacked[rows][Has(rows)] = None
            return any_of(map(Has, relations))

        # A relation that is only looked up in adds no groups to the result, nor to another value's window.
        where = [any_has(frame.rows), *frame.where]
        counted = {}
        for window in windows:
            counted[window] = any_has(window.rows or frame.rows)
        if stacked:
            sources.insert(0, self.stack(frame, stacked) if len(stacked) > 1 else self.source(*stacked))
        base = sources[0].alias if sources else ""

        def read(node: Expr) -> Expr | None:
            if type(node) is Key:
                return Col(base, self.name(node.dim), node.type)
            if type(node) is Call:
                return None
            if type(node) is Among:
                window, kept = rewrite_all(node.args, read)
                return _only_over(window, all_of([rewrite(counted[node], read), kept]))
            if type(node) is not Cell and type(node) is not Has:
                return None
            if type(node) is Has and (len(stacked) == 1 or not node.rows.keys):
                return TRUE
            kind = "int" if type(node) is Has else node.type
            column: Expr = Col(base if node.rows.keys else self.source(node.rows).alias, self.name(node), kind)
            is_coarser = 0 < len(node.rows.keys) < len(frame.keys)
            if is_coarser:
                # A coarser value arrives in a row of its own, and is spread over the rows that share its keys.
                covered = [Col(base, self.name(dim), dim.expr.type) for dim in node.rows.keys]
                column = over(Call("pick", (column,), kind), covered)
            return test("is_not_null", column) if type(node) is Has else column

        columns = []
        for expr in outputs:
            columns.append((rewrite(expr, read), ""))
        tests = []
        for expr in where:
            if expr is not TRUE:
                tests += conjuncts(rewrite(expr, read))
        select = Select(tuple(columns), sources[0] if sources else None, cross_joins(sources[1:]), tuple(tests))
        return self.layered(select, keep_windows)

    def stack(self, frame: Frame, needs: Needs) -> From:
        """One row for each group, with the cells of all the relations: a full outer join, by UNION ALL and GROUP BY.

        (EU, 10, NULL) from revenue and (EU, NULL, 3) from shipping become (EU, 10, 3).
        """
        columns: list[tuple[Dim | Cell | Has, str, str]] = [(dim, self.name(dim), dim.expr.type) for dim in frame.keys]
        columns += [(t, self.name(t), "int" if type(t) is Has else t.type) for wanted in needs.values() for t in wanted]
        self._stacked += len(needs) * len(columns)
        within(self._stacked, limits.STACKED_COLUMNS, "stacked columns")
        parts = []
        for rows, wanted in needs.items():
            source = self.source(rows)
            own = {*rows.keys, *wanted}
            values = [
                (pad(kind) if thing not in own else ONE if type(thing) is Has else Col(source.alias, name, kind), name)
                for thing, name, kind in columns
            ]
            parts.append(Select(tuple(values), source))
        stacked = self.writer.add("stacked", UnionAll(tuple(parts)))
        size = len(frame.keys)
        values = [(Col(stacked.alias, name, kind), name) for _, name, kind in columns]
        values[size:] = [(Call("pick", (value,), value.type), name) for value, name in values[size:]]
        return self.writer.add("merged", Select(tuple(values), stacked, group=size))

    def layered(self, select: Select, keep_windows: bool) -> Select:
        """Move windows into earlier relations until none is inside another, and none comes after a filter."""
        exprs = [value for value, _ in select.columns]
        exprs += select.where
        windows = _windows(exprs)
        if not windows:
            return select
        innermost = [node for node in windows if not _windows(node.args)]
        if keep_windows and windows == innermost and not select.where:
            return select
        carried: dict[Expr, str] = {}

        def carry(node: Expr) -> Expr | None:
            if type(node) is Col or node in innermost:
                carried[node] = node.name if type(node) is Col else self.writer.column(node, "window")
                return node
            return None

        for expr in exprs:
            rewrite(expr, carry)
        source = self.writer.add("windowed", Select(tuple(carried.items()), select.source, select.joins))
        moved = {node: Col(source.alias, name, node.type) for node, name in carried.items()}
        columns = tuple([(rewrite(value, moved.get), name) for value, name in select.columns])
        return self.layered(Select(columns, source, where=rewrite_all(select.where, moved.get)), keep_windows)


def _filtered_in_place(frame: Frame, outputs: Sequence[Expr]) -> Frame:
    """`frame` over the relations themselves, if its groups are just those of theirs that pass a filter.

    MRR's rows are its block's, up to the last period. Listing those and merging them back groups them all twice more.
    """
    listed = frame.rows[0] if len(frame.rows) == 1 else None
    if type(listed) is not Regroup or not frame.keys or not listed.keys == listed.frame.keys == frame.keys:
        return frame
    where = (*listed.frame.where, *frame.where)
    # A window is computed before the filter, and would see the groups that fail it.
    if _windows([*outputs, *where]):
        return frame
    return Frame(frame.keys, listed.frame.rows, where)


def _windows(exprs: Sequence[Expr]) -> list[Call]:
    """The window functions in `exprs`, outer ones first."""
    found = []
    for expr in exprs:
        if expr.args:
            if type(expr) is Call and expr.fn == "over":
                found.append(expr)
            found += _windows(expr.args)
    return found


def _needs(frame: Frame, outputs: Sequence[Expr]) -> tuple[Needs, list[Among]]:
    """What is read from each relation, and the windows that count some of their rows."""
    needs: Needs = {}
    for rows in frame.rows:
        if rows.keys:
            needs[rows] = {}
    windows = []
    for node in walk(*outputs, *frame.where):
        if type(node) is Cell or (type(node) is Has and node.rows.keys):
            needs.setdefault(node.rows, {})[node] = None
        elif type(node) is Among:
            windows.append(node)
            needs.update({rows: {} for rows in node.rows if rows.keys and rows not in needs})
    return needs, windows


def _only_over(window: Expr, condition: Expr) -> Expr:
    """A window that the rows which fail `condition` take no part in."""
    if condition == TRUE:
        return window
    function, partition, order = window.args
    apart = replace(partition, args=(when(condition, ONE, ZERO), *partition.args))
    return when(condition, replace(window, args=(function, apart, order)))
