"""Runs a query on a source. Every front end comes through `open_cursor`."""

from __future__ import annotations

import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from enum import Enum, auto
from importlib.util import find_spec
from itertools import chain
from typing import Any, NamedTuple

from msgspec.structs import replace

from grainwise.db.engine import Engine, InArrow, ManyRows, Row, SourceChangedError, Stream, unasked
from grainwise.model.document import Document
from grainwise.model.elements import SemanticModel
from grainwise.planner.compile import Compiled
from grainwise.problems import Error, Problem
from grainwise.service.logs import withheld_log
from grainwise.service.models.drift import explain_failure
from grainwise.service.models.stray_cells import stray_cells
from grainwise.service.query.automatic.watcher import Watcher
from grainwise.service.query.compiling import read_query
from grainwise.service.query.guesses import left_out
from grainwise.service.query.matching import unmatched_filters
from grainwise.service.query.near_duplicate_values import split_filters, split_groups
from grainwise.service.query.snapshots import check_snapshots
from grainwise.service.query.unasked_order import is_sorted_unasked, unsorted
from grainwise.service.query.unique_labels import UniqueLabels
from grainwise.service.results import Cursor, LongRows, Result
from grainwise.service.source.claims import ClaimTests
from grainwise.service.source.source import Source
from grainwise.service.source.tables import Connected, stored_table
from grainwise.sql.dialects.duckdb import DIALECT
from grainwise.sql.locate import Locate
from grainwise.sql.nodes import COUNT_ROWS, Col, From, Select, Statement, Table
from grainwise.sql.printer import to_sql

_MANY_ROWS = 20_000
"""Fewer are made in Python sooner than pyarrow is imported."""


class Form(Enum):
    """How an answer is going to be read."""

    ROWS = auto()
    ARROW = auto()
    """By the cursor's `to_arrow`."""
    UNSORTED_ARROW = auto()
    """The same, and the rows need no order that the query does not ask for."""
    PACKED = auto()
    """Either way, later. A short answer is made into rows, and a long one waits in Arrow."""


class _Started(NamedTuple):
    compiled: Compiled
    stream: Stream
    version: str | None
    """That of the local data which it reads."""


@contextmanager
def open_cursor(
    source: Source,
    model: SemanticModel,
    query: Any,
    max_rows: int | None = None,
    suggest: bool = True,
    form: Form = Form.ROWS,
) -> Iterator[Cursor]:
    """Compiles a query, tests the keys that it relies on, and starts it.

    With `max_rows`, the database sends at most one row more. `suggest` looks into text filters that match nothing.
    """
    statement = read_query(model, query)
    with _started(source, model, statement, max_rows and max_rows + 1, form=form) as (compiled, stream, version):
        typed = stream.typed_as([column.type for column in compiled.columns])
        columns = [
            ours if theirs.type == "unknown" else ours.replace_with(type=theirs.type)
            for ours, theirs in zip(compiled.columns, typed.columns, strict=True)
        ]
        first = next(typed.batches, [])
        cursor = Cursor(columns, chain([first], typed.batches), compiled.sql, list(compiled.warnings), compiled)
        if typed.arrow:
            from grainwise.service import arrow

            part = next(typed.arrow)
            cursor.arrow = chain([part], typed.arrow)
            first = arrow.sample(part, columns)
        if suggest:
            cursor.warnings += split_groups(compiled, first)
        cursor.pack_rest, cursor.is_long = typed.pack_rest, typed.is_long
        yield cursor
    if suggest:
        cursor.warnings += _suggestions(source, model, compiled, first, version)


def execute(
    source: Source,
    model: SemanticModel,
    query: Any,
    max_rows: int | None = None,
    suggest: bool = True,
    form: Form = Form.ROWS,
) -> Result:
    """All of the cursor's rows. Those beyond `max_rows` are cut, and the result says so."""
    started = time.perf_counter()
    with open_cursor(source, model, query, max_rows, suggest, form) as cursor:
        rows = _packed_if_long(cursor) if form is Form.PACKED else cursor.fetch()
    return cursor.result(rows, max_rows, started, "Filter or group further, or page through with 'limit' and 'offset'.")


def _packed_if_long(cursor: Cursor) -> list[Row] | LongRows:
    head: list[Row] = []
    for batch in cursor.batches:
        head += batch
        if cursor.is_long or len(head) >= _MANY_ROWS:
            rest = cursor.pack_rest() if find_spec("pyarrow") else None
            return LongRows(head, rest) if rest else head + cursor.fetch()
    return head


def count(source: Source, model: SemanticModel, query: Any) -> int:
    """How many rows a query has, counted by the database."""
    with _started(source, model, read_query(model, query), counted=True) as (_, stream, _):
        [[(total,)]] = stream.batches
    return int(total)


@contextmanager
def _started(
    source: Source,
    model: SemanticModel,
    query: Document,
    cap: int | None = None,
    counted: bool = False,
    form: Form = Form.ROWS,
) -> Iterator[_Started]:
    """A file that is read in place may be replaced between the test of its keys and the statement."""
    with ExitStack() as running:
        try:
            started = running.enter_context(_started_once(source, model, query, cap, counted, form))
        except SourceChangedError:
            started = running.enter_context(_started_once(source, model, query, cap, counted, form))
        yield started


@contextmanager
def _started_once(
    source: Source, model: SemanticModel, query: Document, cap: int | None, counted: bool, form: Form
) -> Iterator[_Started]:
    """Starts a query once all that its numbers rely on is known to hold, and on the data where it held."""
    with ExitStack() as running:
        with source.engine.steady(), source.part(Watcher).prepared(model, query, cap) as prepared:
            compiled, engine, locate, rolled_sql = prepared
            version = source.engine.version() if source.engine.sees_changes else None
            compiled = _with_file_caveats(source.engine, compiled)
            with _explained(engine, model, compiled):
                request = compiled.request
                measures = (measure for value in request.values for measure in value.measures)
                if strays := stray_cells(source.engine, model, measures, request.conditions):
                    raise Error(*strays)
                tests = ClaimTests(engine, model, locate, compiled.claims, compiled.calendar_claims, source.held_claims)
                if counted:
                    stream = running.enter_context(tests.stream(_count_of(compiled.statement)))
                else:
                    sql = _quickest_sql(source, compiled, locate, form) or rolled_sql or compiled.sql
                    if form in (Form.ARROW, Form.UNSORTED_ARROW):
                        sql = InArrow(sql)
                    elif form is Form.PACKED and _lists_many_rows(engine, compiled) and find_spec("pyarrow"):
                        sql = ManyRows(sql)
                    stream = running.enter_context(tests.stream(compiled.statement, sql))
        with _explained(engine, model, compiled), running.pop_all():
            yield _Started(compiled, stream, version)


def _quickest_sql(source: Source, compiled: Compiled, locate: Locate, form: Form) -> str | None:
    """What DuckDB answers sooner than the statement of `compiled`, if anything."""
    statement = compiled.statement
    if form is Form.UNSORTED_ARROW and is_sorted_unasked(compiled):
        statement = unsorted(statement)
    if isinstance(locate, Connected) and compiled.dialect == "duckdb":
        statement = source.part(UniqueLabels).by_keys(compiled, statement, locate)
    return None if statement is compiled.statement else to_sql(statement, DIALECT, locate)


def _lists_many_rows(engine: Engine, compiled: Compiled) -> bool:
    """Whether it may have a row for each of a long table's. Arrow from the start spares DuckDB a copy of them all.

    A filter may leave few, which are not worth importing pyarrow for.
    """
    if engine.dialect != "duckdb" or any(column.kind != "field" for column in compiled.columns):
        return False
    body = compiled.statement.body
    if body.group or body.distinct or (body.where and "pyarrow" not in sys.modules):
        return False
    if not (body.source and isinstance(body.source.relation, Table)):
        return False
    if body.limit is not None and body.limit < _MANY_ROWS:
        return False
    table = stored_table(engine, body.source.relation)
    return table is not None and (table.row_count or 0) >= _MANY_ROWS


def _with_file_caveats(engine: Engine, compiled: Compiled) -> Compiled:
    """Adds a warning for each row that was left out of a file which the query reads, itself or through a roll-up."""
    model = compiled.request.model
    objects = list(compiled.objects)
    for name in compiled.rollups:
        from grainwise.service.query.rollups import objects_under

        objects += objects_under(engine, model, name)
    notes = check_snapshots(engine, compiled.request, objects)
    if not model.restricted:
        notes += left_out(engine, [model.objects[name].table for name in objects])
    return replace(compiled, warnings=(*compiled.warnings, *notes)) if notes else compiled


@contextmanager
def _explained(engine: Engine, model: SemanticModel, compiled: Compiled) -> Iterator[None]:
    try:
        yield
    except Error as error:
        if model.restricted and error.code not in ("QUERY_TIMEOUT", "QUERY_CANCELLED", "OUT_OF_MEMORY"):
            withheld_log.warning("An error was withheld from a restricted caller: %r", str(error))
            if error.code == "DATASOURCE_UNAVAILABLE":
                raise error.of(error.code, "The database cannot be reached.", "Run the query again.") from None
            # The database's words, or the example of a repeated key, could show what this caller may not see.
            raise Error.of("EXECUTION_ERROR", "The database could not answer.") from None
        raise explain_failure(engine, model, compiled.objects, error) from None


def _suggestions(
    source: Source, model: SemanticModel, compiled: Compiled, rows: list[Row], version: str | None
) -> list[Problem]:
    """The nearest real values for each text filter that matches nothing."""

    def fetch(query: dict[str, Any]) -> list[Row]:
        paths = [choice.to_dict() for choice in compiled.request.query.use_path_names]
        with unasked():
            return execute(source, compiled.request.model, {**query, "usePathNames": paths}, suggest=False).rows

    unmatched = unmatched_filters(fetch, model, compiled, rows, source)
    return [*unmatched, *split_filters(source, fetch, model, compiled, version)]


def _count_of(statement: Statement) -> Statement:
    body = statement.body
    if body.limit is None and not body.offset:
        body = replace(body, order=())
    counted = Select(((COUNT_ROWS, "total"),), From("all__rows", "all__rows"))
    total = Select(((Col("row__count", "total", "int"), "total"),), From("row__count", "row__count"))
    return Statement((*statement.relations, ("all__rows", body), ("row__count", counted)), total)
