"""Reads a query in any of its languages, and compiles it: for a dialect, or for a connected source."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

from msgspec.structs import replace

from grainwise.db.engine import Engine
from grainwise.languages import obsql
from grainwise.model.document import Document
from grainwise.model.elements import SemanticModel
from grainwise.model.engine_functions import harmless_functions
from grainwise.model.query import parse_query
from grainwise.planner.compile import Compiled, compile_query
from grainwise.planner.forms import ResultForm
from grainwise.planner.hints import Automatic, Hints
from grainwise.problems import Error
from grainwise.service.query.guesses import guesses, unread
from grainwise.service.query.hints import hints_for
from grainwise.service.source.source import Source
from grainwise.service.source.tables import Connected, locator
from grainwise.sql.dialect import Dialect
from grainwise.sql.dialects import dialect_named
from grainwise.sql.locate import Locate

if TYPE_CHECKING:
    from grainwise.languages.obsql.rows import Part


class Prepared(NamedTuple):
    compiled: Compiled
    engine: Engine
    """Where to run it: on the source's own engine, or on its local roll-ups."""
    locate: Locate
    rolled_sql: str | None = None
    """What to run in place of `compiled.sql`, if automatic roll-ups are read."""


@dataclass(frozen=True, eq=False)
class InForm(Document):
    """A query whose result is to have one of the planner's special forms."""

    form: ResultForm | None = None


def read_query(model: SemanticModel, query: Any, parameters: Sequence[Any] = (), file: str = "<query>") -> Document:
    """`query` is a mapping, or text: YAML, JSON or OBSQL. What has been read already is returned as it is."""
    if isinstance(query, str) and obsql.is_obsql(query):
        try:
            return obsql.read(model, query, parameters, file)
        except Error as error:
            raise Error(*error.problems, *unread(model)) from None
    if parameters:
        raise Error.of("PARAMETER_COUNT_MISMATCH", "Only OBSQL takes parameters.")
    return Document.of(query, file)


def dialect_for(model: SemanticModel, name: str | None) -> Dialect:
    return dialect_named(name or model.spec.settings.default_dialect or "duckdb")


def compile_for(model: SemanticModel, query: Any, dialect: str | None = None) -> Compiled:
    """For no database in particular."""
    return _compile(model, read_query(model, query), dialect_for(model, dialect), locator(None, model), hints_for(None))


def compile_on(source: Source, model: SemanticModel, query: Any) -> Compiled:
    """The SQL that would run on this database."""
    with source.engine.steady():
        return prepare(source, model, read_query(model, query)).compiled


def prepare(
    source: Source, model: SemanticModel, query: Document, cap: int | None = None, automatic: Automatic | None = None
) -> Prepared:
    """Compiles with the source's row counts, and its roll-ups where they are fresh."""
    engine = source.engine
    locate = Connected(engine, model)
    hints = replace(hints_for(locate), automatic=automatic)
    dialect = dialect_named(engine.dialect)
    if not model.rollups or model.restricted:
        return Prepared(_compile(model, query, dialect, locate, hints, cap), engine, locate)
    from grainwise.service.query import rollups

    store, fresh = rollups.local_rollups(source, model)
    if store and fresh:
        # What only the source's engine can compute, such as a function of its own, is left to it.
        with suppress(Error):
            local = _compile(model, query, dialect_named("duckdb"), Locate(), replace(hints, rollups=fresh), cap)
            if not local.objects and (engine.dialect == "duckdb" or local.is_portable):
                return Prepared(local, store, Locate())
    tables = rollups.own_tables(model)
    while True:
        compiled = _compile(model, query, dialect, locate, replace(hints, rollups=tables), cap)
        stale = [name for name in compiled.rollups if not rollups.is_fresh(source, model, model.rollups[name])]
        if not stale:
            return Prepared(compiled, engine, locate)
        tables = {name: table for name, table in tables.items() if name not in stale}


def _compile(
    model: SemanticModel, query: Document, dialect: Dialect, locate: Locate, hints: Hints, cap: int | None = None
) -> Compiled:
    if dialect.rules_off:
        hints = replace(hints, off=hints.off | dialect.rules_off)
    try:
        if query.is_composite:
            compiled = _linked(query, dialect, locate, hints, cap)
        else:
            parsed = parse_query(query)
            functions = harmless_functions() if parsed.define else frozenset()
            form = query.form if isinstance(query, InForm) else None
            compiled = compile_query(model, parsed, dialect, locate, cap, functions, hints, form=form)
    except Error as error:
        raise Error(*query.error(error.problems).problems, *unread(model)) from None
    notes = list(guesses(model, compiled))
    return replace(compiled, warnings=(*compiled.warnings, *notes)) if notes else compiled


def _linked(query: Document, dialect: Dialect, locate: Locate, hints: Hints, cap: int | None) -> Compiled:
    from grainwise.languages.obsql.statement import Composite
    from grainwise.service.query.linking import link

    assert isinstance(query, Composite)
    model = query.model
    if query.reads_sub_selects:
        hints = replace(hints, automatic=None)

    def compile_part(part: Part, taken: frozenset[str]) -> Compiled:
        parsed = parse_query(Document.of(part.query))
        return compile_query(model, parsed, dialect, locate, hints=replace(hints, taken=taken), where=part.where)

    return link(query, compile_part, dialect, locate, cap)


def on_one_line(sql: str, dialect: str) -> str:
    """The SQL with its layout taken out. A line break inside a name or a text stays."""
    from grainwise.sql.parsing import tokenize

    parts = []
    end = 0
    for token in tokenize(sql, dialect):
        if token.start > end:
            parts.append(" ")
        end = token.end + 1
        parts.append(sql[token.start : end])
    return "".join(parts)
