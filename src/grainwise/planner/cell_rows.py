"""Lists the rows that a measure aggregates in one cell: the scan of its block, held to that cell and not grouped."""

from __future__ import annotations

from msgspec.structs import replace

from grainwise.model.elements import Condition
from grainwise.planner.emit.relations import Emitter
from grainwise.planner.emit.scan import scan
from grainwise.planner.emit.writer import Writer
from grainwise.planner.forms import Behind
from grainwise.planner.lower.blocks import Blocks
from grainwise.planner.lower.measures import Measures
from grainwise.planner.optimise.apply import optimise
from grainwise.planner.plan import Block, Frame, Grain, Section, Slice
from grainwise.planner.resolve.level_of_detail import keeps_dim
from grainwise.sql.nodes import Select, conjuncts


def cell_rows(behind: Behind, fields: Grain, blocks: Blocks, writer: Writer) -> Select:
    """The `fields` of each of those rows."""
    block = _block(behind, blocks, writer)
    # Only what lies beside the rows is planned, such as the axis that says where a window starts and ends.
    plan = optimise(blocks, [Section(Frame((), (block,)), ())], writer.hints, writer.dialect)
    writer.calendar_claims |= blocks.claims
    emitter = Emitter(plan, blocks.router, writer)
    values = blocks.block(block.home, Slice(fields, fields, ())).groups
    beside = emitter.beside(block.beside)
    home = blocks.router[block.home]
    return emitter.with_lookups(scan(writer, home, values, (), block.where, beside=beside, lifted=block.lifted))


def _block(behind: Behind, blocks: Blocks, writer: Writer) -> Block:
    """The measure's block, with its own filters and a test for each of the cell's members in place of the groups."""
    measure = behind.measure
    measures = Measures(behind.request, blocks, writer.hints)
    context = behind.context
    if measure.spec.filter_context:
        context = measures.under_own_filters(measure, context)
    context = replace(context, grain=tuple(dim for dim in context.grain if keeps_dim(measure, dim)))
    part = measures.mover.slice(measures.within_reach(measure, context))
    own = [Condition(expr, measure.name) for expr in measure.filters]
    block = blocks.rows(measure, replace(part, where=(*part.where, *own)))
    where = list(block.where)
    for dim, group in zip(block.keys, block.groups, strict=True):
        member = behind.members[dim]
        where += conjuncts(blocks.model.predicate(group, dim.label, "is_null" if member is None else "=", member))
    return replace(block, keys=(), groups=(), where=tuple(where))
