"""Counts the rows whose key matches no parent. They are a fact about the model, so `validate` tells of them, once."""

from __future__ import annotations

from collections.abc import Iterator

from msgspec.structs import replace

from grainwise.catalog.graph import Link, Step
from grainwise.db.engine import Engine
from grainwise.model.elements import SemanticModel
from grainwise.planner.emit.from_clause import Joiner
from grainwise.planner.emit.missing_periods import in_no_period
from grainwise.planner.emit.object_rows import on_table
from grainwise.planner.emit.writer import Writer
from grainwise.planner.hints import NO_HINTS
from grainwise.planner.measure_columns import per_row
from grainwise.planner.reach.routes import Router
from grainwise.problems import Problem, warning
from grainwise.service.source.tables import locator
from grainwise.sql.dialect import Dialect
from grainwise.sql.dialects import dialect_named
from grainwise.sql.nodes import COUNT_ROWS, From, Statement
from grainwise.sql.printer import to_sql
from grainwise.sql.probes import unmatched_rows


def orphan_rows(engine: Engine, model: SemanticModel) -> Iterator[Problem]:
    for owner in model.objects.values():
        declared = [link for link in owner.links if link.kind != "nested"]
        for index, link in enumerate(declared):
            if link.kind == "many-to-many" or not (owner.table.name and model.objects[link.target].table.name):
                continue
            keys = ("dataObjects", owner.name, "joins", index)
            if link.as_of:
                yield from _outside_periods(engine, model, link, keys)
            if not model.is_plain(link) or not (count := _count(engine, model, link)):
                continue
            rows = f"{count:,} rows of {link.source!r} refer" if count > 1 else f"One row of {link.source!r} refers"
            effect = "The join is required, so they are left out." if link.required else "They are shown under NULL."
            message = f"{rows} to a {link.target!r} that does not exist. {effect}"
            yield warning("ORPHAN_ROWS", message, None, keys, rows=count)


def _outside_periods(
    engine: Engine, model: SemanticModel, link: Link, keys: tuple[str | int, ...]
) -> Iterator[Problem]:
    dialect = dialect_named(engine.dialect)
    [(found,)] = engine.rows(to_sql(_rows_in_no_period(model, link, dialect), dialect, locator(engine, model)))
    if not (count := int(found)):
        return
    rows = f"{count:,} rows of {link.source!r} lie" if count > 1 else f"One row of {link.source!r} lies"
    effect = f"A measure that multiplies by a column of {link.target!r} is refused over such rows."
    if link.required:
        effect = "The join is required, so such rows are left out."
    hint = f"Add the missing rows to {link.target!r}, or start its first period earlier."
    yield warning("ORPHAN_ROWS", f"{rows} in no period of {link.target!r}. {effect}", hint, keys, rows=count)


def _rows_in_no_period(model: SemanticModel, link: Link, dialect: Dialect) -> Statement:
    """Counts them through the very join that a query would make, but keeps them where that is `required`."""
    writer = Writer(Router(model, model.graph, (), ()), dialect, NO_HINTS, per_row)
    home = writer.router[link.source]
    route = (Step.along(link),)
    rows = Joiner(writer, home).joined((), [], list(in_no_period(home, route)))
    joins = tuple([replace(join, kind="left") for join in rows.joins])
    return writer.statement(replace(rows, columns=((COUNT_ROWS, "size"),), joins=joins))


def _count(engine: Engine, model: SemanticModel, link: Link) -> int:
    child = model.objects[link.source]
    parent = model.objects[link.target]
    near = [on_table("child", key) for key in child.stored(link.columns_from)]
    far = [on_table("parent", key) for key in parent.stored(link.columns_to)]
    select = unmatched_rows(From(child.table, "child"), near, From(parent.table, "parent"), far)
    [(_, count, _)] = engine.rows(to_sql(Statement((), select), dialect_named(engine.dialect), locator(engine, model)))
    return int(count)
