"""Builds a model's roll-ups, and knows which of them are fresh."""

from __future__ import annotations

import time
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from grainwise.db.cache import cache_folder, digest
from grainwise.db.engine import Engine
from grainwise.db.rollup_store import Built, RollupStore, rewriting
from grainwise.memo import Memo
from grainwise.model.elements import Rollup, SemanticModel
from grainwise.planner.preaggregates.filling import RollupQuery, rollup_query
from grainwise.problems import Error, Problem
from grainwise.service.models.drift import explain_failure
from grainwise.service.query.automatic import ledger
from grainwise.service.query.automatic.watcher import Watcher
from grainwise.service.source.claims import ClaimTests
from grainwise.service.source.freshness import seconds_in
from grainwise.service.source.source import Source
from grainwise.service.source.tables import locator
from grainwise.service.source.volatility import may_collate, volatile_part
from grainwise.sql.dialects import dialect_named
from grainwise.sql.nodes import Call, Col, From, Select, Statement, Table
from grainwise.sql.printer import to_sql
from grainwise.sql.quoting import quote_name
from grainwise.sql.volatility import reads_clock


@dataclass(frozen=True)
class Status:
    name: str
    state: str
    """"fresh", "stale" or "not built"."""
    where: str
    rows: int | None = None
    built_at: datetime | None = None
    bytes: int | None = None
    reads: int | None = None
    saved_seconds: float | None = None
    """These three are known of an automatic roll-up. The time that building took has been taken off."""


class _Stores:
    """The files of local roll-ups that one `Source` has open, one for each model."""

    def __init__(self, source: Source) -> None:
        self._open: Memo[RollupStore] = Memo(32)

    def open(self, path: Path) -> RollupStore | None:
        return self._open.get(path, lambda: RollupStore(path)) if path.exists() else None

    def close(self) -> None:
        for store in self._open.values():
            store.close()


def rollup_sql(model: SemanticModel, name: str, dialect: str, engine: Engine | None = None) -> str:
    """The query for a roll-up's rows, with the columns that a table of one's own must have."""
    return to_sql(_query(model, name, dialect).statement, dialect_named(dialect), locator(engine, model))


def build(source: Source, model: SemanticModel, force: bool = False) -> list[Status]:
    """Fill the local roll-ups, but for those whose source is known not to have changed. `force` fills them too."""
    if model.restricted:
        raise Error.of("ACCESS_DENIED", "An access policy applies to you, so you cannot build roll-ups.")
    local = [rollup for rollup in model.rollups.values() if not rollup.spec.table]
    for rollup in local:
        if not rollup.spec.max_age and (cause := _on_the_clock(source.engine, model, rollup.name)):
            message = f"{cause} reads the clock, so the roll-up {rollup.name!r} would go stale unseen."
            problem = Problem("ROLLUP_NOT_BUILT", message, ("rollups", rollup.name), "Give it a 'maxAge', such as 1h.")
            raise Error(model.locate(problem))
        if not (source.engine.sees_changes or rollup.spec.max_age or _is_static(source.engine, model, rollup)):
            message = (
                f"Nothing tells when {source.engine.label} changes, so the roll-up {rollup.name!r} would never be used."
            )
            hint = "Give it a 'maxAge', such as 1d, or give each object that it reads 'refresh: {mode: static}'."
            raise Error(model.locate(Error.of("ROLLUP_NOT_BUILT", message, hint, ("rollups", rollup.name)).problems[0]))
    # A `maxAge` says how stale an answer may be. It does not say that a load has changed nothing.
    fresh = local_rollups(source, model)[1] if source.engine.sees_changes and not force else {}
    if due := [rollup.name for rollup in local if rollup.name not in fresh]:
        with rewriting(_path(source.engine, model)) as draft:
            for name in due:
                version = source.engine.version()
                began = time.time()
                query = _query(model, name, source.engine.dialect)
                try:
                    _check_collations(source.engine, model, name)
                    writer = query.writer
                    tests = ClaimTests(
                        source.engine,
                        model,
                        locator(source.engine, model),
                        writer.claims,
                        writer.calendar_claims,
                        source.held_claims,
                    )
                    with source.engine.steady(), tests.stream(query.statement) as stream:
                        typed = stream.typed_as([value.type for value, _ in query.statement.body.columns])
                        draft.put(
                            _table(model, name, source.engine.dialect), typed, source.engine.dialect, version, began
                        )
                except Error as error:
                    raise explain_failure(source.engine, model, query.writer.objects, error) from None
            draft.keep_only([_table(model, rollup.name, source.engine.dialect) for rollup in local])
    return list(_declared_statuses(source, model))


def statuses(source: Source, model: SemanticModel) -> list[Status]:
    """Of the declared roll-ups, and then of the automatic ones."""
    return [*_declared_statuses(source, model), *_automatic_statuses(source, model)]


def _declared_statuses(source: Source, model: SemanticModel) -> Iterator[Status]:
    store, fresh = local_rollups(source, model)
    for name, rollup in model.rollups.items():
        if table := own_tables(model).get(name):
            yield Status(name, "fresh" if is_fresh(source, model, rollup) else "stale", str(table))
        elif built := store and store.built().get(_table(model, name, source.engine.dialect)):
            when = datetime.fromtimestamp(int(built.at), UTC)
            yield Status(name, "fresh" if name in fresh else "stale", "local", built.rows, when)
        else:
            yield Status(name, "not built", "local")


def _automatic_statuses(source: Source, model: SemanticModel) -> Iterator[Status]:
    """The automatic roll-ups that any running process holds of this model and source."""
    if model.restricted:
        raise Error.of("ACCESS_DENIED", "An access policy applies to you, so you cannot list roll-ups.")
    source.part(Watcher).publish()
    for entry in ledger.entries(source.engine):
        if entry.model == model.name:
            is_current = entry.fresh and entry.version == source.engine.version_of_files()
            when = datetime.fromtimestamp(int(entry.began), UTC)
            use = entry.bytes, entry.reads, round(entry.saved_seconds, 1)
            yield Status(entry.label, "fresh" if is_current else "stale", "automatic", entry.rows, when, *use)


def local_rollups(source: Source, model: SemanticModel) -> tuple[RollupStore | None, dict[str, Table]]:
    """The store, and the table there of each roll-up that is fresh."""
    store = source.part(_Stores).open(_path(source.engine, model))
    if store is None:
        return None, {}
    built = store.built()
    version = source.engine.version()
    fresh = {}
    for name, rollup in model.rollups.items():
        table = "" if rollup.spec.table else _table(model, name, source.engine.dialect)
        if table in built and _still_holds(source, model, rollup, built[table], version):
            fresh[name] = Table(table)
    return store, fresh


def own_tables(model: SemanticModel) -> dict[str, Table]:
    """The roll-ups that the user maintains in the database."""
    specs = {name: rollup.spec.table for name, rollup in model.rollups.items()}
    return {name: Table(t.code, t.schema_name or "", t.database or "") for name, t in specs.items() if t}


def is_fresh(source: Source, model: SemanticModel, rollup: Rollup) -> bool:
    """Of a table that the user maintains. A time without a zone is read as UTC."""
    spec = rollup.spec
    if spec.always_fresh or not (spec.refreshed_at and spec.max_age):
        return spec.always_fresh
    newest = Call("max", (Col("stored", spec.refreshed_at, "timestamp"),), "timestamp")
    select = Select(((newest, ""),), From(own_tables(model)[rollup.name], "stored"))
    [(moment,)] = source.engine.rows(
        to_sql(Statement((), select), dialect_named(source.engine.dialect), locator(source.engine, model))
    )
    if not isinstance(moment, datetime):
        return False
    refreshed = moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    if _is_reloaded(source, model, rollup, refreshed):
        return False
    return time.time() - refreshed <= seconds_in(spec.max_age)


def _is_reloaded(source: Source, model: SemanticModel, rollup: Rollup, since: float) -> bool:
    """Whether a heartbeat has come for a table under the roll-up."""
    tables = (model.objects[name].table for name in objects_under(source.engine, model, rollup.name))
    return source.reloaded_since(tables, since)


def _still_holds(source: Source, model: SemanticModel, rollup: Rollup, built: Built, version: str) -> bool:
    if source.engine.sees_changes and built.source_version != version:
        return False
    if not source.engine.sees_changes and _is_reloaded(source, model, rollup, built.at):
        return False
    if rollup.spec.max_age:
        return time.time() - built.at <= seconds_in(rollup.spec.max_age)
    return source.engine.sees_changes or _is_static(source.engine, model, rollup)


def _on_the_clock(engine: Engine, model: SemanticModel, name: str) -> str | None:
    """What makes a roll-up's rows change with time, though no table does: a formula, or a view or macro under it."""
    return volatile_part(engine, rollup_sql(model, name, engine.dialect), reads_clock)


def _check_collations(engine: Engine, model: SemanticModel, name: str) -> None:
    """The store compares text byte by byte. Nothing lists a column's collation, but how it sorts gives it away."""
    if not may_collate(engine, rollup_sql(model, name, engine.dialect)):
        return
    no_rows = f"(SELECT 1) LEFT JOIN (FROM ({rollup_sql(model, name, 'duckdb', engine)}) LIMIT 0) ON TRUE"
    with engine.stream(f"FROM {no_rows}") as stream:
        texts = [column.name for column in stream.columns if column.sql_type == "VARCHAR"]
    for text in texts:
        column = quote_name(text, dialect_named("duckdb"))
        probe = f"SELECT COALESCE({column}, 'a') < 'B' OR COALESCE({column}, 'é') < 'f' FROM {no_rows}"
        if engine.rows(probe)[0][0]:
            message = f"The column {text!r} has a collation, which the roll-up {name!r} could not keep."
            problem = Problem(
                "ROLLUP_NOT_BUILT", message, ("rollups", name), "Leave it out, or keep a 'table' of your own."
            )
            raise Error(model.locate(problem))


def objects_under(engine: Engine, model: SemanticModel, name: str) -> list[str]:
    return list(_query(model, name, engine.dialect).writer.objects)


def _is_static(engine: Engine, model: SemanticModel, rollup: Rollup) -> bool:
    read = [model.objects[name].spec for name in objects_under(engine, model, rollup.name)]
    return all(spec.nested_in or (spec.refresh and spec.refresh.mode == "static") for spec in read)


def _path(engine: Engine, model: SemanticModel) -> Path:
    return cache_folder("rollups") / f"{digest(engine.identity, model.name)}.duckdb"


def _query(model: SemanticModel, name: str, dialect: str) -> RollupQuery:
    return model.derived((RollupQuery, name, dialect), lambda: rollup_query(model, name, dialect_named(dialect)))


def _table(model: SemanticModel, name: str, dialect: str) -> str:
    """Named by its definition, so that a changed measure never reads what the old one stored."""

    def named() -> str:
        return f"rollup_{digest(rollup_sql(model, name, dialect), sorted(map(repr, model.declared_types.items())))}"

    return model.derived(("rollup table", name, dialect), named)
