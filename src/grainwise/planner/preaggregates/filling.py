"""The query that fills a roll-up."""

from __future__ import annotations

from dataclasses import dataclass

from msgspec.structs import replace

from grainwise.model.elements import SemanticModel
from grainwise.model.query import Query
from grainwise.planner.emit.writer import Writer
from grainwise.planner.hints import Hints
from grainwise.planner.lower.blocks import Blocks
from grainwise.planner.measure_columns import per_row
from grainwise.planner.optimise.derive import required_by
from grainwise.planner.plan import Frame, Section, key
from grainwise.planner.preaggregates.contents import Contents, contents_of
from grainwise.planner.reach.routes import Home, Router
from grainwise.planner.set_parameters import Setter
from grainwise.planner.stages import optimise_and_emit
from grainwise.sql.dialect import Dialect
from grainwise.sql.nodes import COUNT_ROWS, ONE, Select, Statement


@dataclass(frozen=True)
class RollupQuery:
    statement: Statement
    writer: Writer
    """Holds the objects that it reads, and the keys that it relies on."""


def rollup_query(model: SemanticModel, name: str, dialect: Dialect) -> RollupQuery:
    router = Router(model, model.graph, (), [model.rollups[name].home])
    return fill_query(router, contents_of(router, name), dialect, Hints())


def fill_query(
    router: Router, layout: Contents, dialect: Dialect, hints: Hints, query: Query | None = None
) -> RollupQuery:
    """The statement that computes the rows of `layout`.

    `query` sets the model's parameters. Without one they keep their defaults.
    """
    blocks = Blocks(router)
    writer = Writer(router, dialect, hints, per_row)
    block = layout.block
    cells = tuple(blocks.cell(block, call, column) for call, column in layout.states.items())
    keys = {column: key(block.keys[block.groups.index(group)]) for group, column in layout.groups.items()}
    section = Section(Frame(block.keys, (block,)), cells)
    _, merger = optimise_and_emit(blocks, [section], writer)
    select = merger.select(section.frame, [*keys.values(), *cells])
    columns = tuple(zip((value for value, _ in select.columns), (*keys, *layout.states.values()), strict=True))
    # With no dimension, and only measures that it cannot hold, a roll-up stores nothing and is never read.
    return finished(writer, replace(select, columns=columns or ((ONE, "nothing"),)), query)


def finished(writer: Writer, body: Select, query: Query | None) -> RollupQuery:
    """The whole statement, with the parameters of `query`."""
    statement = writer.statement(body)
    if query and writer.model.parameters:
        statement = Setter(writer.model, query).set_all(statement, writer)
    return RollupQuery(statement, writer)


def only_matched(home: Home, layout: Contents) -> Contents | None:
    """The same for the rows that have all their parents, with a count of them. None if that tells nothing."""
    block = layout.block
    aliases = [alias for alias in home.tables(*block.groups, *layout.states) if alias != home.root]
    if not aliases or block.where or required_by(home, block) or not home.is_up(*block.groups, *layout.states):
        return None
    # A parameter may decide which rows an object has, and those to compare with are counted under the defaults.
    if home.model.parameters:
        return None
    where = tuple(home.is_matched(home.routes[alias]) for alias in aliases)
    return Contents(replace(block, where=where), layout.groups, {COUNT_ROWS: "matched_rows"} | layout.states)
