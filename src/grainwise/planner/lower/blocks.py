"""Builds the relations of a plan, and keeps the cells that each must provide."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from functools import partial

from msgspec.structs import replace

from grainwise.model.elements import Condition, KeyLookup, Measure, Shared, objects_read
from grainwise.model.query import Query
from grainwise.planner.claims import CalendarClaim
from grainwise.planner.plan import Block, Cell, Followed, Frame, Grain, Regroup, Rows, Slice
from grainwise.planner.reach.routes import Home, Router
from grainwise.problems import Error, Problem, warning
from grainwise.sql.nodes import TRUE, Call, Expr, all_of, any_of, conjuncts, find, rewrite, test
from grainwise.sql.operators import fn_named


class Blocks:
    """The blocks of one plan, with the cells that lowering has asked of each so far."""

    def __init__(self, router: Router, query: Query | None = None) -> None:
        self.query = query
        """What sets the parameters in these blocks, where they are a query's own."""
        self.router = router
        self.model = router.model
        self.cells: dict[Rows, dict[Cell, str]] = {}
        """The cells that each relation must provide, each with the name of a value that asked for it."""
        self.warnings: dict[str, Problem] = {}
        self.unapplied: dict[str, set[str]] = {}
        """The labels of the filters that each home did not reach."""
        self.claims: dict[CalendarClaim, None] = {}
        self.read_as_of = False
        self._blocks: dict[tuple[str, Slice], Block] = {}

    def warn(self, code: str, message: str, hint: str | None = None) -> None:
        self.warnings[message] = warning(code, message, hint)

    def cell(self, rows: Rows, value: Call, name: str) -> Cell:
        """The aggregate `value` of `rows`, which must now provide it. `name` is what to call its column."""
        cell = Cell(rows, value, value.type)
        self.cells.setdefault(rows, {}).setdefault(cell, name)
        return cell

    def regrouped(self, keys: Grain, frame: Frame, value: Call, name: str) -> Cell:
        """A cell that aggregates the groups of `frame` again, by `keys`: the average of daily sums, by month."""
        stage = 0
        for cell in find(Cell, value, *frame.where):
            if type(cell.rows) is Regroup and cell.rows.keys == keys:
                stage = max(stage, cell.rows.stage + 1)
        return self.cell(Regroup(keys, frame, stage), value, name)

    def end(self, fn: str, name: str, value: Expr, where: tuple[Condition, ...] = ()) -> Cell:
        """The "min" or "max" of a field over the rows of a home."""
        home = self.router[name]
        block = self.block(name, Slice((), (), where))
        bound = _bound(home, value, name)
        # Meeting a row twice changes no extreme.
        block = replace(
            block, fan_out=not home.is_up(bound), required=home.required(bound) - home.required(*block.where)
        )
        return self.cell(block, Call(fn_named(fn), (bound,), value.type), "first" if fn == "min" else "last")

    def leaf(self, measure: Measure, part: Slice, keep: bool = True) -> Cell:
        """The cell of a measure's aggregate. Without `keep`, its block is not asked to provide it."""
        home = self.router[measure.home]
        block = self.rows(measure, part)
        value, related = self.aggregate(measure, part) if measure.filters or measure.summed else (None, [])
        value = _bound(home, value or home.call(measure.aggregate), measure.name)
        assert isinstance(value, Call)
        required = home.required(value)
        required = required and required - home.required(*block.groups, *block.where)
        if related or required or measure.spec.allow_fan_out:
            block = self.filtered(block, measure, related)
            fan_out = measure.spec.allow_fan_out and not home.is_up(*block.groups, *block.where)
            block = replace(block, required=required, fan_out=fan_out)
        return self.cell(block, value, measure.name) if keep else Cell(block, value, value.type)

    def filtered(self, block: Block, measure: Measure, conditions: Iterable[Expr]) -> Block:
        """`block` under some of a measure's own filters too."""
        bound = (_bound(self.router[measure.home], condition, measure.name) for condition in conditions)
        return replace(block, where=tuple(dict.fromkeys((*block.where, *bound))))

    def aggregate(self, measure: Measure, part: Slice) -> tuple[Expr, list[Expr]]:
        """A measure's aggregate under the filters that go inside it, and those of its own that go on its block."""
        home = self.router[measure.home]
        own: list[Expr] = []
        related: list[Expr] = []
        before = [condition.expr for condition in part.where if self.router.summed(measure, condition.expr)]
        for condition in measure.filters:
            if self.router.summed(measure, condition):
                before.append(condition)
            elif type(condition) is Followed and condition.filters_block:
                related.append(condition)
            else:
                # A filter on children joins the block's own, so that it and a dimension see the same child.
                (own if home.is_up(_bound(home, condition, measure.name)) else related).append(condition)

        def filtered(node: Expr) -> Expr | None:
            if not isinstance(node, KeyLookup):
                return None
            return replace(node, where=tuple(c for c in before if node.fact in self.router.summed(measure, c)))

        value = measure.aggregate.call(all_of([*own, *self.has_filtered_rows(measure, part)]))
        return rewrite(value, filtered) if before else value, related

    def has_filtered_rows(self, measure: Measure, part: Slice) -> list[Expr]:
        """The tests that a key has rows which pass the query's filters on a fact that would count as 0 without.

        Sales less refunds, where the refund is late, is of the accounts with a late refund, and not of all.
        """
        sums = [total for total in find(KeyLookup, *measure.aggregate.args) if total.zero_if_absent]
        if not sums:
            return []
        tests = []
        for condition in part.where:
            facts = () if condition.static else self.router.summed(measure, condition.expr)
            if filtered := [total for total in sums if total.fact in facts]:
                tests.append(any_of(test("is_not_null", total) for total in filtered))
        return tests

    def rows(self, measure: Measure, part: Slice) -> Block:
        """The groups of a measure's home. A filter on a fact that it sums first is for that sum instead."""
        if measure.summed:
            part = replace(part, where=tuple(c for c in part.where if not self.router.summed(measure, c.expr)))
        block = self.block(measure.home, part, measure.spec.uses)
        if measure.only_rows:
            block = self.filtered(block, measure, measure.only_rows)
        if measure.spec.filter_context and (lifted := frozenset(self.model.filters).difference(part.where)):
            return replace(block, lifted=lifted)
        return block

    def block(self, name: str, part: Slice, uses: Collection[str] = ()) -> Block:
        """The rows of the home `name`, grouped and filtered as `part` says.

        `uses` are the members of shared dimensions to use, where not the nearest.
        """
        if uses:
            part = _with_members(self.router[name], uses, part)
        block = self._blocks.get((name, part))
        if block is None:
            home = self.router[name]
            if self.model.has_shared:
                home.check_ties(*(dim.expr for dim in part.groups), *(condition.expr for condition in part.where))
            groups = []
            for dim in part.groups:
                group = home.bind_dim(dim)
                if group is None:
                    raise Error.of("UNREACHABLE_REQUIRED_OBJECT", f"The rows of {name!r} do not reach {dim.label!r}.")
                groups.append(group)
            where: dict[Expr, None] = {}
            for condition in part.where:
                for bound in conjuncts(self.condition(home, condition) or TRUE):
                    where[bound] = None
            block = self._blocks[name, part] = Block(part.keys, name, tuple(groups), tuple(where), part.beside)
        return block

    def condition(self, home: Home, condition: Condition) -> Expr | None:
        """A filter, bound to the home's aliases; None if it does not apply to that home."""
        if not condition.static:
            bound = home.bind(condition.expr)
            if bound is None:
                self.unapplied.setdefault(home.name, set()).add(condition.label)
            return bound
        if self.router.is_above(home.name, condition.expr):
            return home.bind(condition.expr)
        if condition.static == "always":
            message = f"The model's filter on {condition.label} cannot be applied to the rows of {home.name!r}"
            raise Error.of("STATIC_FILTER_UNREACHABLE", f"{message}, and it is always enforced.")
        return None


def _with_members(home: Home, uses: Collection[str], part: Slice) -> Slice:
    """`part` with the members in `uses` in place of their shared dimensions."""
    own = partial(_picked, home, uses)
    dims = [
        replace(d, expr=own(d.expr), members=tuple([replace(m, expr=own(m.expr)) for m in d.members]))
        for d in part.groups
    ]
    return replace(part, groups=tuple(dims), where=tuple([replace(c, expr=own(c.expr)) for c in part.where]))


def _picked(home: Home, uses: Collection[str], expr: Expr) -> Expr:
    """`expr` with the members in `uses` in place of their shared dimensions. Other shared ones stay."""

    def member(node: Expr) -> Expr | None:
        return home.own(node, uses) if type(node) is Shared and not set(node.members).isdisjoint(uses) else None

    return rewrite(expr, member)


def _bound(home: Home, expr: Expr, reader: str) -> Expr:
    """`expr` bound to the home's aliases. If it is out of reach, the error names `reader`."""
    bound = home.bind(expr)
    if bound is None:
        read = objects_read(expr)
        missed = next((name for name in read if not home.router.graph.routes(home.name, name)), read[0])
        message = f"{reader!r} runs over {home.name!r} and reads {missed!r}, which is out of its reach."
        raise Error.of("UNREACHABLE_REQUIRED_OBJECT", message, "Add the join, or choose it in 'usePathNames'.")
    return bound
