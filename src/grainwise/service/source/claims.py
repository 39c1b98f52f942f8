"""Tests what a plan claims of the data, in the very rows that its statement reads.

Where the engine can hold the data still, the tests run first, in the statement's snapshot, and a verdict is kept for as
long as the engine shows that nothing has changed. Elsewhere they run inside the statement.
"""

from __future__ import annotations

import sqlite3
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import chain
from typing import Any

from msgspec.structs import astuple, replace

from grainwise import environment
from grainwise.catalog.graph import Step
from grainwise.catalog.tables import CatalogColumn, CatalogTable, UniqueKey
from grainwise.db.cache import KEPT_SECONDS, cache_folder, digest
from grainwise.db.engine import Engine, Row, Snapshot, Stream
from grainwise.db.types import collation
from grainwise.memo import Memo
from grainwise.model.elements import Field, SemanticModel
from grainwise.planner.claims import (
    CalendarClaim,
    Claim,
    InPeriods,
    NoCalendar,
    UnbrokenPeriods,
    WholePeriods,
    find_against,
    find_overlap,
    find_repeat,
)
from grainwise.planner.emit.object_rows import on_table
from grainwise.planner.time.calendars import finer_than_declared
from grainwise.problems import Error, Problem
from grainwise.service.results import text_value
from grainwise.service.source.tables import find_column, stored_table
from grainwise.sql.aggregates import Aggregate
from grainwise.sql.dialects import dialect_named
from grainwise.sql.locate import Locate
from grainwise.sql.nodes import (
    COUNT_ROWS,
    ONE,
    Col,
    Expr,
    From,
    Join,
    Member,
    Node,
    OnlyValue,
    Relation,
    Select,
    Statement,
    UnionAll,
    equalities,
    find,
    rewrite,
    test,
)
from grainwise.sql.printer import to_sql
from grainwise.sql.probes import falling_key
from grainwise.sql.volatility import is_volatile, reads_clock

_WORTH_STORING = 0.02
"""The seconds that a test must take for its verdict to be stored for other processes."""
_LONG_TABLE = 100_000


@dataclass(frozen=True)
class _Test:
    """A search for a row that contradicts a claim."""

    identity: tuple[object, ...]
    """Equal for two tests only if they would find the same."""
    select: Callable[[], Select]
    refusal: Callable[[Row], Problem]
    tables: tuple[CatalogTable | None, ...]
    constraint: UniqueKey | None = None
    """A key of the first table that makes the test needless, while the database enforces it."""
    relations: tuple[tuple[str, Relation], ...] = ()
    """Those that `select` reads."""
    is_volatile: bool = False
    """Whether it may find another row in the same data, as under a filter on today's date."""
    is_of_repeats: bool = False
    """Whether `select` is a `repeated_key`."""


class ClaimTests:
    """The tests of one statement's claims."""

    def __init__(
        self,
        engine: Engine,
        model: SemanticModel,
        locate: Locate,
        claims: Mapping[Claim, Step | None],
        calendar_claims: Iterable[CalendarClaim],
        held: Memo[bool],
    ) -> None:
        """`held` is the source's `held_claims`. `engine` is the source's own, or that of its roll-ups."""
        self.held = held
        self.engine = engine
        self.model = model
        self.locate = locate
        self.claims = claims
        self.calendar_claims = calendar_claims

    def stream(self, statement: Statement, sql: str | None = None) -> AbstractContextManager[Stream]:
        """The rows of `statement`, which `sql` spells, or the error of the first claim that they break."""
        if environment.setting("GRAINWISE_TRUST_KEYS"):
            self.claims = {}
        if problems := self.mismatches():
            raise Error(*problems)
        if self.tests and not self.engine.has_snapshots:
            return self._tested_inside(statement)
        sql = sql or self._sql(statement)
        return self.engine.checked_stream(sql, self._check) if self.tests else self.engine.stream(sql)

    def problems(self) -> list[Problem]:
        """Every claim that the data breaks now."""
        return [*self.mismatches(), *self._broken(Snapshot(None, self.engine.rows))]

    def mismatches(self) -> list[Problem]:
        found = (_lossy_comparison(self.engine, self.model, claim) for claim in self.claims)
        return [problem for problem in found if problem]

    @cached_property
    def tests(self) -> list[_Test]:
        found = [each for claim, step in self.claims.items() for each in self._of_key(claim, step)]
        for number, claim in enumerate(self.calendar_claims):
            found.append(self._of_periods(claim, number) if isinstance(claim, InPeriods) else self._of_calendar(claim))
        distinct: dict[object, _Test] = {}
        for each in found:
            distinct.setdefault(each.identity, each)
        return list(distinct.values())

    def _of_key(self, claim: Claim, step: Step | None) -> Iterator[_Test]:
        engine = self.engine
        model = self.model
        owner = self.model.objects[claim.object]
        if owner.spec.query:
            # Its keys are the dimensions that it is grouped by.
            return
        table = stored_table(engine, owner.table)
        identity = self.locate(owner.table), owner.stored(claim.columns), claim.where, claim.identifies
        if claim.valid_to:
            found = find_overlap(model, claim, f"key__periods_{list(self.claims).index(claim)}")
            overlap = partial(_overlap_refusal, claim)
            ends = owner.stored((claim.valid_to,))
            yield _Test((*identity, ends), lambda: found.body, overlap, (table,), relations=found.relations)
            return
        yield _Test(
            identity,
            lambda: _on_stored_keys(find_repeat(model, claim)),
            partial(_refusal, model, claim, step),
            (table,),
            _constraint(table, model, claim, self.locate) if table else None,
            is_of_repeats=True,
        )
        if claim.met_by and _collations_differ(engine, model, claim):
            child = model.objects[claim.met_by[0]]
            tables = table, stored_table(engine, child.table)
            for select in map(_on_stored_keys, _find_alike(model, claim)):
                refusal = partial(_collation_refusal, claim)
                yield _Test((*identity, self.locate(child.table), select), partial(replace, select), refusal, tables)

    def _of_periods(self, claim: InPeriods, number: int) -> _Test:
        owners = [self.model.objects[name] for name in claim.reads]
        tables = tuple([stored_table(self.engine, owner.table) for owner in owners if not owner.spec.query])
        sql = self._sql(claim.search)
        # It may run inside the statement, whose relations have the same names.
        names = {name: f"key__search_{number}_{n}" for n, (name, _) in enumerate(claim.search.relations)}
        relations = tuple([(names[name], _renamed(relation, names)) for name, relation in claim.search.relations])
        select = partial(_renamed, claim.search.body, names)
        refusal = partial(_period_refusal, claim)
        return _Test((sql,), select, refusal, tables, relations=relations, is_volatile=reads_clock(sql))

    def _of_calendar(self, claim: CalendarClaim) -> _Test:
        model = self.model
        table = self.model.objects[claim.object].table
        select = find_against(model, claim)
        refusal = partial(_calendar_refusal, claim)
        return _Test((self.locate(table), select), lambda: select, refusal, (stored_table(self.engine, table),))

    def _check(self, snapshot: Snapshot) -> None:
        if problems := list(self._broken(snapshot)):
            raise Error(*problems)

    def _broken(self, snapshot: Snapshot) -> Iterator[Problem]:
        is_steady = not any(is_volatile(owner.table.sql) for owner in self.model.objects.values() if owner.table.sql)
        for each in self.tests:
            state = snapshot.state if is_steady and all(map(self._changes_visibly, each.tables)) else None
            if each.is_volatile:
                state = None
            if state and (state, each.identity) in self.held:
                continue
            if example := self._example(each, snapshot, state):
                yield each.refusal(example)
            elif state:
                self.held.put((state, each.identity), True)

    def _example(self, each: _Test, snapshot: Snapshot, state: str | None) -> Row | None:
        table = each.tables[0]
        if table and each.constraint and self.engine.still_enforces(snapshot, table, each.constraint):
            return None
        select = each.select()
        sql = self._sql(Statement(each.relations, select))
        if state and _held_before(digest(state, sql)):
            return None
        started = time.monotonic()
        found = [] if each.is_of_repeats and self._is_in_order(table, select, snapshot) else snapshot.rows(sql)
        if state and not found and (self.engine.sees_changes or time.monotonic() - started > _WORTH_STORING):
            _remember(digest(state, sql))
        return found[0] if found else None

    def _is_in_order(self, table: CatalogTable | None, repeats: Select, snapshot: Snapshot) -> bool:
        """Whether a long table's keys only rise, which DuckDB tells in a tenth of the time that grouping them takes."""
        if self.engine.dialect != "duckdb" or not (table and repeats.source) or table.view_sql:
            return False
        if table.row_count is not None and table.row_count < _LONG_TABLE:
            return False
        keys = [key for key, _ in repeats.columns[: repeats.group]]
        return not snapshot.rows(self._sql(falling_key(repeats.source, keys, repeats.where)))

    def _changes_visibly(self, table: CatalogTable | None) -> bool:
        """A view may read the clock, and on a server it or a foreign table may read another database."""
        if self.engine.sees_changes:
            return not (table and table.view_sql and reads_clock(table.view_sql))
        return table is not None and table.row_count is not None

    @contextmanager
    def _tested_inside(self, statement: Statement) -> Iterator[Stream]:
        """Each row carries the number of tests that failed. With no row to tell, the tests run on their own."""
        read = [relation for each in self.tests for relation in each.relations]
        statement = Statement((*statement.relations, *read), statement.body)
        with self.engine.stream(self._sql(_with_failures(statement, [each.select() for each in self.tests]))) as stream:
            first = next(stream.batches, [])
            if first and not first[0][-1]:
                batches = ([row[:-1] for row in batch] for batch in chain([first], stream.batches))
                yield Stream(stream.columns[:-1], batches)
                return
        self._check(Snapshot(None, self.engine.rows))
        if first:
            raise Error.of("KEY_NOT_UNIQUE", "A key repeated while the query ran.", "Run the query again.")
        yield Stream(stream.columns[:-1], iter(()))

    def _sql(self, statement: Statement) -> str:
        return to_sql(statement, dialect_named(self.engine.dialect), self.locate)


def _with_failures(statement: Statement, tests: Sequence[Select]) -> Statement:
    """`statement` with a last column that counts the `tests` which find a row."""
    # The planner's own names hold no double underscore.
    named = [(f"key__test_{n}", select) for n, select in enumerate(tests, 1)]
    failed = UnionAll(tuple([Select(((ONE, "failed"),), From(name, name)) for name, _ in named]))
    counted = Select(((COUNT_ROWS, "failed__tests"),), From("key__tests", "key__tests"))
    body = replace(
        statement.body,
        columns=(*statement.body.columns, (Col("key__verdict", "failed__tests", "int"), "failed__tests")),
        joins=(*statement.body.joins, Join("cross", From("key__verdict", "key__verdict"))),
    )
    return Statement((*statement.relations, *named, ("key__tests", failed), ("key__verdict", counted)), body)


def _on_stored_keys(select: Select) -> Select:
    """A join compares its keys as they are stored, under their collation, so their test must not read them as text."""

    def untyped(node: Expr) -> Expr | None:
        return replace(node, type="unknown") if type(node) is Col and node.type != "date" else None

    columns = tuple([(rewrite(value, untyped), name) for value, name in select.columns])
    having = tuple([rewrite(condition, untyped) for condition in select.having])
    return replace(select, columns=columns, having=having)


def _renamed(thing: Any, names: Mapping[str, str]) -> Any:
    """`thing`, reading the same relations under new `names`."""
    if type(thing) is tuple:
        return tuple([_renamed(part, names) for part in thing])
    if not isinstance(thing, Node):
        return thing
    thing = type(thing)(*_renamed(astuple(thing), names))
    if isinstance(thing, From | Member | OnlyValue) and isinstance(thing.relation, str):
        return replace(thing, relation=names.get(thing.relation, thing.relation))
    return thing


def _period_refusal(claim: InPeriods, example: Row) -> Problem:
    values = ", ".join(f"{name} = {text_value(value)}" for name, value in zip(claim.columns, example, strict=True))
    row = f"A row of {claim.object!r} with {values}"
    message = f"{row} lies in no period of {claim.target!r}, so a measure that reads {claim.target!r} would skip it."
    hint = (
        f"Add the missing period to {claim.target!r}, filter such rows out in the model, use coalesce(...) in the "
        "measure's formula, or set 'required: true' on the join to leave them out."
    )
    context = {"dataObject": claim.object, "columns": list(claim.columns)}
    return Problem("PERIOD_MISSING", message, ("dataObjects", claim.object, "joins"), hint, context=context)


def _overlap_refusal(claim: Claim, example: Row) -> Problem:
    *values, start, end, other = map(text_value, example)
    key = ", ".join(f"{name} = {value}" for name, value in zip(claim.columns[:-1], values, strict=True))
    rows = f"two rows with {key}" if key else "two rows"
    ending = f"to {end}" if end else "and never ends"
    message = (
        f"{claim.object!r} has {rows} whose periods overlap: one runs from {start} {ending}, and one starts at {other}."
    )
    hint = f"An 'asOf' join must find one row. End each period in {claim.valid_to!r} where the next one starts."
    context = {"dataObject": claim.object, "columns": list(claim.columns)}
    return Problem("PERIODS_OVERLAP", message, ("dataObjects", claim.object), hint, context=context)


def _calendar_refusal(claim: CalendarClaim, example: Row) -> Problem:
    if isinstance(claim, UnbrokenPeriods):
        labels = ", ".join(map(text_value, example))
        message = f"The days of the {claim.grain.name} {labels!r} have a gap between them, so they are no period."
        hint = "List all the columns that tell one period from another, such as its year, and store every day."
        return Problem("INVALID_TIME_GRAIN", message, ("dataObjects", claim.object, "calendar", "grains"), hint)
    if isinstance(claim, WholePeriods):
        code, message, hint = finer_than_declared(claim.fact, claim.grain, claim.label)
        return Problem(code, message, hint=hint)
    if isinstance(claim, NoCalendar):
        message = f"{claim.object!r} holds each day once, so {claim.label!r} may be a part of its date, or may not."
    else:
        message = f"{claim.object!r} has the columns of a calendar table, but its year is not that of its date."
    hint = "If it is a calendar table, give it 'calendar: {date: ITS_DATE_COLUMN}'. If not, 'calendar: false'."
    return Problem("CALENDAR_NOT_DECLARED", message, ("dataObjects", claim.object), hint)


def _lossy_comparison(engine: Engine, model: SemanticModel, claim: Claim) -> Problem | None:
    """'1' and '01' are two keys as text, and both equal the number 1."""
    if claim.met_by is None:
        return None
    source, columns = claim.met_by
    for ours, theirs in zip(claim.columns, columns, strict=True):
        kinds = _stored_type(engine, model, claim.object, ours), _stored_type(engine, model, source, theirs)
        if kinds[0] == "string" and kinds[1] not in ("string", "json", "unknown"):
            message = f"{source}.{theirs} is of type {kinds[1]} and joins {claim.object}.{ours}, which is text."
            hint = "Different texts can equal one such value. Join on a computed column that casts one of the two."
            return Problem("JOIN_TYPE_MISMATCH", message, ("dataObjects", source, "joins"), hint)
    return None


def _stored_type(engine: Engine, model: SemanticModel, name: str, column: str) -> str:
    owner = model.objects[name]
    [expr] = owner.stored((column,))
    if not isinstance(expr, Field) or (
        engine.guesses_types and expr.code.lower() in model.declared_types.get(owner.table, ())
    ):
        return expr.type
    return next((column.type for column in _stored_columns(engine, model, name, (column,))), "unknown")


def _stored_columns(engine: Engine, model: SemanticModel, name: str, columns: tuple[str, ...]) -> list[CatalogColumn]:
    """The columns of the database that some columns of an object read."""
    owner = model.objects[name]
    table = stored_table(engine, owner.table)
    found = (table and find_column(table, field.code) for field in find(Field, *owner.stored(columns)))
    return [column for column in found if column]


def _collations_differ(engine: Engine, model: SemanticModel, claim: Claim) -> bool:
    if claim.met_by is None:
        return False
    sides = (_stored_columns(engine, model, *side) for side in ((claim.object, claim.columns), claim.met_by))
    ours, theirs = ([collation(column.sql_type) for column in side if column.type == "string"] for side in sides)
    return bool(ours and theirs) and (engine.may_collate or (ours != theirs and len({*ours, *theirs}) > 1))


def _find_alike(model: SemanticModel, claim: Claim) -> Iterator[Select]:
    """For each side of the join, a key that meets several of the other's: 'a' meets 'a' and 'A' if case is ignored."""
    assert claim.met_by is not None
    parent = model.objects[claim.object]
    child = model.objects[claim.met_by[0]]

    def at(alias: str, exprs: Iterable[Expr]) -> tuple[Expr, ...]:
        return tuple([on_table(alias, expr) for expr in exprs])

    keys = at("parent", parent.stored(claim.columns)), at("child", child.stored(claim.met_by[1]))
    join = Join("inner", From(child.table, "child"), equalities(*keys))
    for ours, theirs in (keys[::-1], keys):
        several = test(">", Aggregate("count", theirs, distinct=True).call(), ONE)
        columns = tuple([(key, f"key_{n}") for n, key in enumerate(ours, 1)])
        source = From(parent.table, "parent")
        yield Select(columns, source, (join,), at("parent", claim.where), len(ours), (several,), limit=1)


def _collation_refusal(claim: Claim, example: Row) -> Problem:
    source = (claim.met_by or ("",))[0]
    message = (
        f"The keys that join {source!r} to {claim.object!r} have different collations. "
        f"{', '.join(map(text_value, example))!r} meets several keys of the other side, so rows would repeat."
    )
    hint = "Give both columns one collation, or join on computed columns such as lower(...) of each."
    return Problem("KEY_NOT_UNIQUE", message, ("dataObjects", source, "joins"), hint)


def _constraint(table: CatalogTable, model: SemanticModel, claim: Claim, locate: Locate) -> UniqueKey | None:
    """A key that the database enforces, and that implies the claim."""
    owner = model.objects[claim.object]
    codes = {column.code for column in owner.stored(claim.columns) if isinstance(column, Field)}
    # Two timestamps may be one date.
    codes = {code for code in codes if code.lower() not in locate.timed_dates(owner.table)}
    keys = (key for key in table.keys if key.evidence == "enforced")
    return next((key for key in keys if codes >= set(key.columns) and (key.primary or not claim.identifies)), None)


def _refusal(model: SemanticModel, claim: Claim, step: Step | None, example: tuple[object, ...]) -> Problem:
    *values, count = example
    key = ", ".join(
        f"{name} = {text_value(value) or 'NULL'}" for name, value in zip(claim.columns, values, strict=True)
    )
    found = f"{claim.object!r} has {count} rows with {key}"
    if step is None:
        is_key = set(claim.columns) == set(model.objects[claim.object].primary_key)
        message = f"{found}, though that is its primary key. Each would be counted."
        message = message if is_key else f"{found}, and a calendar table must hold each date once."
    else:
        link = step.link
        message = f"{found}, so the {link.kind} join from {link.source!r} to {link.target!r} would repeat rows."
    hint = "Remove the repeated rows, or correct the key in the model."
    if step and not step.link.as_of and set(claim.columns) != set(model.objects[claim.object].primary_key):
        other = step.link.source if claim.object == step.link.target else step.link.target
        hint = f"If one {other!r} has many {claim.object!r}, declare a many-to-one join from {claim.object!r} instead."
    context = {"dataObject": claim.object, "columns": list(claim.columns)}
    return Problem("KEY_NOT_UNIQUE", message, hint=hint, context=context)


def _held_before(verdict: str) -> bool:
    with suppress(sqlite3.Error, Error), _verdicts() as store:
        return store.execute("SELECT 1 FROM held WHERE verdict = ?", (verdict,)).fetchone() is not None
    return False


def _remember(verdict: str) -> None:
    # If it cannot be stored, the next process simply tests the key again.
    with suppress(sqlite3.Error, Error), _verdicts() as store:
        store.execute("DELETE FROM held WHERE at < ?", (time.time() - KEPT_SECONDS,))
        store.execute("INSERT OR REPLACE INTO held VALUES (?, ?)", (verdict, time.time()))


@contextmanager
def _verdicts() -> Iterator[sqlite3.Connection]:
    with closing(sqlite3.connect(cache_folder("keys") / "held.sqlite", timeout=1)) as store, store:
        store.execute("PRAGMA synchronous = OFF")
        store.execute("CREATE TABLE IF NOT EXISTS held (verdict TEXT PRIMARY KEY, at REAL)")
        yield store
