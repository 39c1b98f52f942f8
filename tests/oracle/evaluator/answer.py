"""A query's rows: merge, fill, values, having, windows, sort and limit."""

import re
from itertools import combinations
from typing import NamedTuple

from tests.oracle.evaluator import listings
from tests.oracle.evaluator.conditions import Check, conditions
from tests.oracle.evaluator.context import Is
from tests.oracle.evaluator.meaning import applies, barred, check_filters, check_value, check_whole, fields_named
from tests.oracle.evaluator.names import Dimension, Refused
from tests.oracle.evaluator.numbers import close_call, rounded, sort
from tests.oracle.evaluator.routes import Reach
from tests.oracle.evaluator.values import OPEN, World


class Answer(NamedTuple):
    everything: list
    """The sorted rows before `offset` and `limit`: dimensions, values, then `_g_` flags."""
    keys: list
    """What each was sorted by. Rows with equal keys may come in any order."""
    page: slice
    close_call: bool
    """Whether a rank, a sort, a `having` or a rounding turned on float noise."""

    @property
    def rows(self):
        return self.everything[self.page]


class Flag(NamedTuple):
    dimension: Dimension


class Row(NamedTuple):
    """`group` maps the dimensions that split this row to their values."""

    group: dict
    cell: tuple


def answer(model, tables, query):
    """`model` and `query` are plain mappings, and `tables` maps each name to (column names, rows)."""
    return _Query(World(model, tables, query), query).answer()


class _Query:
    def __init__(self, world, query):
        names, select = world.names, query["select"]
        self.world, self.query, self.raw = world, query, "fields" in select
        self.entries = select.get("fields") or select.get("dimensions", [])
        self.dimensions = [Dimension(e, (names.field(e),)) if self.raw else names.dimension(e) for e in self.entries]
        self.values = select.get("measures", [])
        self.check_mode()
        self.filters = names.where(query.get("where", []))
        self.having = conditions(
            query.get("having", []), lambda e: Check(self.column(e["field"]), e["op"], e.get("value"))
        )
        self.order = [(self.column(entry["field"]), entry) for entry in query.get("orderBy", [])]
        used = [
            *(check.subject for part in self.having for check in part.checks),
            *(column for column, _ in self.order),
        ]
        self.hidden = [column for column in used if isinstance(column, str) and column not in self.values]
        self.splits = {}
        if self.hidden and (self.raw or query.get("dimensionsExclude")):
            raise Refused(
                "these rows are not aggregated, so no measure can filter or sort them",
                "MIXED_RAW_AND_AGGREGATE_MODE",
                "UNKNOWN_ORDER_BY_FIELD",
                "UNKNOWN_FILTER_FIELD",
            )

    def column(self, text):
        """A selected dimension, or the name of a value."""
        if text.isdigit():
            return [*self.dimensions, *self.values][int(text) - 1]
        found = [d for d in self.dimensions if d.name == text] or [
            d for d, e in zip(self.dimensions, self.entries, strict=True) if e == text
        ]
        if not found and text not in self.world.names.measures and text not in self.world.names.metrics:
            raise Refused(
                "having or orderBy names a dimension that is not selected",
                "UNKNOWN_ORDER_BY_FIELD",
                "UNKNOWN_FILTER_FIELD",
            )
        return found[0] if found else text

    def check_mode(self):
        query, select = self.query, self.query["select"]
        if not (self.dimensions or self.values):
            raise Refused("nothing is selected", "SCHEMA_VALIDATION")
        if self.raw and (
            select.keys() & {"dimensions", "measures"}
            or query.keys() & {"having", "grouping", "dimensionsExclude", "fill"}
        ):
            raise Refused("raw rows are not grouped", "SCHEMA_VALIDATION", "DIMENSIONS_EXCLUDE_INSUFFICIENT")
        if query.get("dimensionsExclude"):
            if self.values or query.keys() & {"grouping", "fill"}:
                raise Refused(
                    "combinations that never occur have no rows to aggregate", "DIMENSIONS_EXCLUDE_WITH_MEASURES"
                )
            if len(self.dimensions) < 2:
                raise Refused("a combination needs two dimensions", "DIMENSIONS_EXCLUDE_INSUFFICIENT")
        if "grouping" in query and not self.dimensions:
            raise Refused("subtotals need a dimension", "SCHEMA_VALIDATION")
        grained = [d for d in self.dimensions if any(field.grain for field in d.fields)]
        if query.get("fill") and (len(grained) != 1 or len(grained[0].fields) > 1):
            raise Refused("fill needs exactly one dimension with a grain", "FILL_REQUIRES_ONE_TIME_DIMENSION")
        self.world.filled = grained[0] if query.get("fill") else None

    def answer(self):
        world = self.world
        if self.raw or self.query.get("dimensionsExclude"):
            found = (listings.raw if self.raw else listings.absent)(world, self.dimensions, self.filters)
            found = set(found) if self.query["select"].get("distinct") else found
            rows, flagged = [Row(dict(zip(self.dimensions, group, strict=True)), ()) for group in found], []
        else:
            rows, flagged = self.grouped()
        rows = [row for row in rows if self.passes(row, self.having)]
        order = [*self.order, *((tie, {}) for d in self.dimensions for tie in (Flag(d), d))]
        if self.raw and not self.query.keys() & {"limit", "offset"}:
            order = self.order
        keys = [
            (lambda row, c=c: self.read(row, c), e.get("direction") == "desc", e.get("nulls") == "first")
            for c, e in order
        ]
        rows = sort(rows, keys)
        world.close_call |= any(close_call([key(row) for row in rows]) for key, _, _ in keys)
        shown = [
            (
                *(row.group.get(dimension) for dimension in self.dimensions),
                *(self.output(name, self.read(row, name)) for name in self.values),
                *(self.read(row, Flag(dimension)) for dimension in flagged),
            )
            for row in rows
        ]
        start, limit = self.query.get("offset", 0), self.query.get("limit")
        sort_keys = [[key(row) for key, _, _ in keys] for row in rows]
        return Answer(shown, sort_keys, slice(start, limit and start + limit), world.close_call)

    def output(self, name, value):
        names = self.world.names
        cast = re.fullmatch(
            r"decimal\(\d+, (\d+)\)", (names.metrics.get(name) or names.measures[name]).get("dataType", "")
        )
        if not cast or value is None:
            return value
        places = int(cast[1])
        self.world.close_call |= bool(value * 4096 % 1) and rounded(value - 1e-9, places) != rounded(
            value + 1e-9, places
        )
        return rounded(value, places)

    def read(self, row, column):
        if isinstance(column, Flag):
            return int(column.dimension not in row.group)
        if isinstance(column, Dimension):
            return row.group.get(column)
        if tuple(row.group) in self.splits[column]:
            return self.world.value(column, row.cell)
        return None

    def passes(self, row, parts):
        return all(part.truth(lambda c: self.world.holds(self.read(row, c.subject), c.op, c.value)) for part in parts)

    def levels(self):
        if "grouping" not in self.query:
            return [self.dimensions]
        always = [self.column(label) for label in self.query.get("keepGrouped", ())]
        rest = [dimension for dimension in self.dimensions if dimension not in always]
        subsets = [subset for size in range(len(rest) + 1) for subset in combinations(rest, size)]
        subsets = [s for s in subsets if self.query["grouping"] == "cube" or list(s) == rest[: len(s)]]
        return [[d for d in self.dimensions if d in always or d in subset] for subset in subsets]

    def lay_out(self):
        """The measures under each selected value. Notes the kinds of row that hold each value."""
        world, dimensions = self.world, self.dimensions
        leaves = {name: world.leaves(name) for name in (*self.values, *self.hidden)}
        if self.values:
            homes = {leaf.home for name in self.values for leaf in leaves[name]}
            world.reach = Reach(world.graph, fields_named(dimensions, self.filters), homes)
            check_filters(world, [leaf for name in self.values for leaf in leaves[name]], self.filters)
        else:
            leaves[None] = listings.sources(
                world, listings.lowest(world, dimensions, self.filters), dimensions, self.filters
            )
        selected = self.values or [None]
        if not all(any(leaf.reaches(Is(d, None)) for name in selected for leaf in leaves[name]) for d in dimensions):
            raise Refused("no measure reaches a dimension", "UNREACHABLE_REQUIRED_OBJECT")
        self.splits = {name: set() for name in leaves}
        for level in self.levels():
            own = {name: tuple(d for d in level if applies(leaves[name], Is(d, None))) for name in selected}
            placed = set()
            for name, found in leaves.items():
                # A total stands beside the rows of other values, even on a dimension that it does not reach.
                widest = tuple(d for d in level if not barred(found, Is(d, None)))
                kept = widest if widest in own.values() or name not in own else own[name]
                if name in own:
                    placed.add(kept)
                elif kept not in placed:
                    raise Refused(
                        "a value in having or orderBy belongs to no row of the result", "UNREACHABLE_REQUIRED_OBJECT"
                    )
                self.splits[name].add(kept)
                if name is not None:
                    check_value(world, name, dimensions, kept)
                    for condition in self.filters:
                        barred(found, condition)
                    for value in [name, *world.tested(name)]:
                        check_whole(world, world.leaves(value), self.filters)
        return {name: leaves[name] for name in selected}

    def grouped(self):
        world = self.world
        leaves = self.lay_out()
        groups = {}
        for name in leaves:
            for kept in self.splits[name]:
                into = groups.setdefault(kept, set() if kept else {()})
                if name is None and kept:
                    # Each level of subtotals is its own query.
                    homes = listings.lowest(world, kept, self.filters)
                    for leaf in listings.sources(world, homes, kept, self.filters):
                        into.update(leaf.groups(self.filters, kept))
                elif kept:
                    into.update(world.contributed(name, self.frame(kept)))
        plain = [
            part
            for part in self.having
            if not any(world.kind(value) == "window" for check in part.checks for value in world.under(check.subject))
        ]
        rows = []
        for kept, found in groups.items():
            world.having[self.frame(kept)] = lambda group, kept=kept: self.passes(self.row(kept, group), plain)
            rows += [self.row(kept, group) for group in found | world.fill(self.frame(kept), found)]
        return rows, [d for d in self.dimensions if "grouping" in self.query or any(d not in kept for kept in groups)]

    def frame(self, kept):
        return self.row(kept, [OPEN] * len(kept)).cell

    def row(self, kept, group):
        return Row(dict(zip(kept, group, strict=True)), (*self.filters, *map(Is, kept, group)))
