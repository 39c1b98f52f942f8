"""The last two stages, for lowered sections: a query's own, a `measure:` column's or a roll-up's."""

from __future__ import annotations

from collections.abc import Sequence

from grainwise.planner.emit.merge import Merger
from grainwise.planner.emit.missing_periods import period_claims
from grainwise.planner.emit.relations import Emitter
from grainwise.planner.emit.writer import Writer
from grainwise.planner.lower.blocks import Blocks
from grainwise.planner.optimise.apply import optimise
from grainwise.planner.plan import Block, Plan, Section


def optimise_and_emit(blocks: Blocks, sections: Sequence[Section], writer: Writer) -> tuple[Plan, Merger]:
    """The plan, and what writes a SELECT over it. Each relation is added to `writer` when a SELECT first reads it."""
    asked = {}
    if blocks.model.has_as_of_joins:
        asked = {rows: tuple(cells) for rows, cells in blocks.cells.items() if isinstance(rows, Block)}
    plan = optimise(blocks, sections, writer.hints, writer.dialect)
    writer.calendar_claims |= blocks.claims
    for block, cells in asked.items():
        how = plan.derived.get(block)
        # A stored roll-up was tested when it was built.
        if block in plan.relations and (how is None or isinstance(how.base, Block)):
            claims = period_claims(writer, plan, blocks.router[block.home], block, cells)
            writer.calendar_claims |= dict.fromkeys(claims)
    return plan, Emitter(plan, blocks.router, writer).merger
