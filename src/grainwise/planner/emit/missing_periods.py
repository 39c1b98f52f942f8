"""Writes the search for a row that an aggregate would skip because an as-of join finds no period for it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from msgspec.structs import replace

from grainwise.catalog.graph import Route, is_up
from grainwise.model.elements import KeyLookup
from grainwise.planner.claims import InPeriods
from grainwise.planner.emit.from_clause import Joiner, named
from grainwise.planner.emit.relations import Emitter, row_inputs
from grainwise.planner.emit.scan import scan
from grainwise.planner.emit.writer import Writer
from grainwise.planner.plan import Block, Cell, Plan
from grainwise.planner.reach.routes import Home
from grainwise.sql.nodes import DATED, FALSE, Call, Expr, Member, Select, all_of, any_of, conjuncts, find, test, when
from grainwise.sql.nulls import lost_without


def period_claims(writer: Writer, plan: Plan, home: Home, block: Block, cells: Iterable[Cell]) -> Iterator[InPeriods]:
    """A claim for each as-of join that the `cells` of `block` read a value through."""
    # A parent that is not there is rightly not counted, and has no date to be the first or the last.
    calls = [cell.value for cell in cells if cell.value.fn not in ("count", "count_tuples") and cell.type not in DATED]
    inputs = list({value: None for call in calls for value in _values(call)})
    for route, lost in _losses(home, inputs):
        apart = _apart(writer)
        where = (*block.where, *in_no_period(home, route), lost)
        yield _claim(apart, route, _scan(apart, plan, block, home.keys(route)[0], where))
    for summed in find(KeyLookup, *inputs):
        fact = home.router[summed.fact]
        for route, lost in _losses(fact, fact.at((), [summed.value])):
            apart = _apart(writer)
            anchors = _numbered(_scan(apart, plan, block, summed.args, block.where))
            names = tuple([name for _, name in anchors.columns])
            is_read = Member(fact.at((), summed.keys), apart.add("anchors", anchors).alias, names)
            joiner = Joiner(apart, fact, (), block.lifted)
            where = (*fact.at((), summed.where), *joiner.static(fact.name), is_read, *in_no_period(fact, route), lost)
            yield _claim(apart, route, joiner.joined((), list(fact.keys(route)[0]), list(where)))


def in_no_period(home: Home, route: Route) -> tuple[Expr, ...]:
    """That a row has a key and a moment, and yet the as-of join at the end of `route` found nothing for it."""
    near, far = home.keys(route)
    return *(test("is_not_null", key) for key in near), test("is_null", far[-1])


def _values(call: Call) -> list[Expr]:
    """What an aggregate reads of each row. `first` and `last` skip NULL by a test of their own, left out here."""
    if call.fn not in ("first", "last"):
        return row_inputs(call)
    usable, value, _ = call.args[0].args
    return [when(all_of(part for part in conjuncts(usable) if part != test("is_not_null", value)), value)]


def _losses(home: Home, values: Sequence[Expr]) -> Iterator[tuple[Route, Expr]]:
    """Each as-of join that `values` read through, with the test that one of them is NULL for want of its period."""
    routes = {alias: home.routes[alias] for alias in home.tables(*values)}
    starts = {route[:size]: None for route in routes.values() for size in range(1, len(route) + 1)}
    for start in starts:
        step = start[-1]
        if not (step.link.as_of and step.forward and is_up(start)) or step.required:
            continue
        beyond = {alias for alias, route in routes.items() if route[: len(start)] == start}
        lost = [condition for value in values if (condition := lost_without(value, beyond)) != FALSE]
        if lost:
            yield start, any_of(lost)


def _apart(writer: Writer) -> Writer:
    """A new writer. A search is a statement of its own, and adds nothing to the query's."""
    return Writer(writer.router, writer.dialect, writer.hints, writer.per_row)


def _scan(writer: Writer, plan: Plan, block: Block, columns: Sequence[Expr], where: Sequence[Expr]) -> Select:
    """A SELECT of `columns` from the rows that `block` reads, under `where` in place of its own filter."""
    home = writer.router[block.home]
    return scan(
        writer,
        home,
        (),
        columns,
        where,
        also=sorted(block.required | home.required(*block.groups)),
        fan_out=True,
        beside=Emitter(plan, home.router, writer).beside(block.beside),
        lifted=block.lifted,
    )


def _numbered(select: Select) -> Select:
    return named(select, [f"key_{n}" for n in range(1, len(select.columns) + 1)])


def _claim(writer: Writer, route: Route, rows: Select) -> InPeriods:
    """The claim that there are no such `rows`, for the as-of join at the end of `route`."""
    link = route[-1].link
    search = writer.statement(replace(_numbered(rows), limit=1))
    return InPeriods(link.source, link.target, link.columns_from, search, tuple(writer.objects))
