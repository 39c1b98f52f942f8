"""Takes a resolved query through the other stages to its last SELECT: the caller's query, or a data object's."""

from __future__ import annotations

from typing import NamedTuple

from msgspec.structs import replace

from grainwise import limits
from grainwise.model.elements import DataObject, Metric, Ref, Value, values_read
from grainwise.model.query_objects import query_of
from grainwise.planner.budget import within
from grainwise.planner.cell_rows import cell_rows
from grainwise.planner.emit.last_select import Column, finish, stack_sections
from grainwise.planner.emit.raw_fields import raw_rows
from grainwise.planner.emit.writer import Writer
from grainwise.planner.forms import Behind, Margins
from grainwise.planner.lower.blocks import Blocks
from grainwise.planner.lower.densify import combinations, occurring
from grainwise.planner.lower.listing import listed_rows
from grainwise.planner.lower.values import Lowering
from grainwise.planner.plan import Context, Frame, Grain, Has, Key, Plan, Section
from grainwise.planner.reach.routes import Router
from grainwise.planner.reach.sections import lay_out, plan_warnings
from grainwise.planner.resolve.request import Request, resolve
from grainwise.planner.stages import optimise_and_emit
from grainwise.problems import Error, Problem
from grainwise.sql.nodes import COUNT_ROWS, TRUE, Col, Expr, From, Select, all_of, any_of, pad, rewrite, test
from grainwise.sql.types import literal


class Written(NamedTuple):
    select: Select
    columns: tuple[Column, ...]
    plan: Plan | None
    warnings: tuple[Problem, ...]


def router_for(request: Request) -> Router:
    if isinstance(request.form, Behind):
        request = request.form.request
    fields = [dim.expr for dim in request.dims] + [condition.expr for condition in request.where]
    homes = [measure.home for value in request.selected for measure in value.measures]
    return Router(request.model, request.graph, fields, homes)


def select_for(request: Request, router: Router, writer: Writer, cap: int | None = None) -> Written:
    """Lowers, optimises and emits a request. The relations that the SELECT reads are added to `writer`."""
    query = request.query
    if query.grouping:
        width = 2 * len(request.dims) + len(request.values)
        within(len(request.levels) * width, limits.STACKED_COLUMNS, "stacked columns")
    layout = lay_out(request, router)
    blocks = Blocks(router, query)
    everywhere = () if query.grouping else set(request.dims).intersection(*layout.sections)
    flagged = [dim for dim in request.dims if dim not in everywhere]
    plan = None
    if isinstance(request.form, Behind):
        rows = cell_rows(request.form, tuple(request.dims), blocks, writer)
    elif query.select.fields:
        rows = raw_rows(request, blocks, writer)
    else:
        lowering = Lowering(request, blocks, writer.hints)
        sections = [_section(lowering, grain, values) for grain, values in layout.sections.items()]
        plan, merger = optimise_and_emit(blocks, sections, writer)
        rows = stack_sections(merger, request, sections, flagged)
    body, columns = finish(rows, request, flagged, layout.unfiltered, writer.dialect, cap)
    return Written(body, columns, plan, (*layout.warnings, *plan_warnings(request, blocks), *blocks.warnings.values()))


def query_rows(writer: Writer, owner: DataObject) -> From:
    """The rows of an object that is a query. The caller's policies and parameters bear on it, and nothing else."""
    if owner.name in writer.open_queries:
        raise Error.of("CYCLIC_QUERY_OBJECT", f"The query of {owner.name!r} would have to read its own rows.")
    writer.open_queries.add(owner.name)
    hints = writer.hints
    try:
        request = resolve(*query_of(writer.model, owner))
        router = router_for(request)
        router.aliases = writer.router.aliases
        if request.graph is not request.model.graph:
            writer.hints = replace(hints, rollups={})
        select, columns, _, warnings = select_for(request, router, writer)
    except Error as error:
        about = f"In the query of {owner.name!r}: "
        raise Error(*(replace(each, message=about + each.message, keys=()) for each in error.problems)) from None
    writer.hints = hints
    writer.open_queries.remove(owner.name)
    if any(column.kind == "flag" for column in columns):
        message = f"The query of {owner.name!r} has a value that one of its dimensions cannot split."
        raise Error.of("UNREACHABLE_REQUIRED_OBJECT", message)
    writer.warnings |= {problem.message: problem for problem in warnings}
    if select.limit is None and not select.offset:
        select = replace(select, order=())
    result = writer.add(f"{owner.name} result", select)
    aliases = {column.name: alias for column, (_, alias) in zip(columns, select.columns, strict=True)}
    outputs = [
        (Col(result.alias, aliases[spec.code or name], spec.abstract_type), owner.query_column(name))
        for name, spec in owner.spec.columns.items()
        if spec.is_stored
    ]
    return writer.add(f"{owner.name} rows", Select(tuple(outputs), result))


def _section(lowering: Lowering, grain: Grain, present: list[Value]) -> Section:
    """Lowers the values that are `present` at one grain of the result, and finds its rows. Other values are NULL."""
    request, blocks = lowering.request, lowering.blocks
    context = Context(grain, request.conditions)
    kept: Expr = TRUE
    if request.having:
        # Windows count the rows that the tests on other values leave.
        plain = [condition for condition in request.having if not _reads_window(request, condition)]
        kept = all_of(_lowered(lowering, plain, context, present))
    counted = Context(grain, context.where, (), kept)
    values = tuple([lowering.value(v, counted) if v in present else pad(v.type) for v in request.values])
    where = _lowered(lowering, request.having, counted, present) if request.having else []
    rows = lowering.rows([value for value in present if value in request.selected], context)
    rows = lowering.shown(rows or listed_rows(request, blocks, grain) or occurring(request, blocks, grain), context)
    if request.query.dimensions_exclude:
        where.append(test("not", any_of(map(Has, rows))))
        rows = (combinations(blocks, grain, context.where),)
    if isinstance(request.form, Margins):
        groups = blocks.regrouped((), Frame(grain, rows), COUNT_ROWS, "groups")
        where.append(test("<=", groups, literal(request.form.most_groups)))
    return Section(Frame(grain, rows, tuple(where)), values)


def _lowered(lowering: Lowering, tests: list[Expr], context: Context, present: list[Value]) -> list[Expr]:
    """The `having` tests over cells. A value or a dimension that this section lacks is NULL."""

    def read(node: Expr) -> Expr | None:
        if type(node) is not Ref:
            return pad(node.type) if type(node) is Key and node.dim not in context.grain else None
        value = lowering.model.values[node.name]
        return lowering.value(value, context) if value in present else pad(value.type)

    return [rewrite(condition, read) for condition in tests]


def _reads_window(request: Request, condition: Expr) -> bool:
    values = values_read(request.model, condition)
    return any(isinstance(value, Metric) and "window" in value.kinds for value in values)
