"""Computes a `measure:` column: a query of its own, by the key of the column's object."""

from __future__ import annotations

from msgspec.structs import replace

from grainwise.model.elements import DataObject, PerRow
from grainwise.model.query import Query, Selection
from grainwise.planner.emit.writer import Writer
from grainwise.planner.lower.blocks import Blocks
from grainwise.planner.lower.densify import members
from grainwise.planner.lower.values import Lowering
from grainwise.planner.plan import Context, Dim, Frame, Section, key
from grainwise.planner.reach.routes import Router
from grainwise.planner.resolve.request import Request
from grainwise.planner.result_select import query_rows
from grainwise.planner.stages import optimise_and_emit
from grainwise.sql.nodes import From


def per_row(writer: Writer, wanted: PerRow | DataObject) -> From:
    """The relation behind a `measure:` column or an object that is a query.

    It takes all stages, so `emit` calls back.
    """
    return query_rows(writer, wanted) if isinstance(wanted, DataObject) else _measure_column(writer, wanted)


def _measure_column(writer: Writer, column: PerRow) -> From:
    """A relation of key_1, key_2, ... and value. Nothing in the query bears on it, not even its choice of joins."""
    model = writer.model
    value = writer.model.values[column.name]
    owner = model.objects[column.object]
    grain = tuple(Dim(f"{owner.name}.{name}", "", owner.columns[name].expr) for name in model.key(owner.name))
    blocks = Blocks(Router(model, model.graph, (), (measure.home for measure in value.measures)))
    lowered = Lowering(Request(model, Query(select=Selection(fields=[])), model.graph), blocks, writer.hints).value(
        value, Context(grain, (*model.filters,))
    )
    frame = Frame(grain, (members(blocks, owner.name, grain, ()),))
    _, merger = optimise_and_emit(blocks, [Section(frame, (lowered,))], writer)
    select = merger.select(frame, [*map(key, grain), lowered])
    writer.warnings.update(blocks.warnings)
    names = [*(f"key_{n}" for n in range(1, len(grain) + 1)), "value"]
    columns = tuple((expr, name) for (expr, _), name in zip(select.columns, names, strict=True))
    return writer.add(f"{column.name} per {owner.name}", replace(select, columns=columns))
