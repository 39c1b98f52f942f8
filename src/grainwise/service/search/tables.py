"""Finding the tables for a question, and the ways to join them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from msgspec.structs import replace

from grainwise import limits
from grainwise.catalog.graph import Route
from grainwise.catalog.tables import Catalog
from grainwise.discovery.meanings import overlay
from grainwise.discovery.search.context import choose_columns, choose_fields
from grainwise.discovery.search.guessed_links import guessed_links
from grainwise.discovery.search.hits import Hit, Kind, hits
from grainwise.discovery.search.index import SchemaIndex
from grainwise.discovery.search.joins import is_sideways, join_record
from grainwise.discovery.search.overview import overview
from grainwise.memo import Memo, Same
from grainwise.model.elements import SemanticModel
from grainwise.model.stored_names import stored_name
from grainwise.problems import Error
from grainwise.service.search.context import Context
from grainwise.service.search.embeddings import similarity_to
from grainwise.service.search.sampling import Sampler, Withheld, homes_of, withheld_by
from grainwise.service.server.callers import DRAFT, Caller
from grainwise.service.source.source import Source
from grainwise.service.workspace.view import SourceView, view_of
from grainwise.sql.dialects import dialect_named

_ALTERNATIVES = 5


class _Indexes:
    """What search keeps about one `Source`. Callers who have named nothing share it all."""

    def __init__(self, source: Source) -> None:
        self.schemas: Memo[SchemaIndex] = Memo(8)
        self.withheld: Memo[Withheld] = Memo(limits.MODELS_IN_MEMORY)
        self.guessed: Memo[Catalog] = Memo(4)
        self.remarks: Memo[list[str]] = Memo(256)
        self.samplers: Memo[Sampler] = Memo(16)


@dataclass(frozen=True)
class Search:
    """Cheap to make: the indexes are built on first use, and shared."""

    view: SourceView
    model: SemanticModel | None = None
    """Its names are searched too, and its fields offered."""
    others: Sequence[SemanticModel] = ()
    """More models whose `valueSearch: false` is to be honoured."""

    @cached_property
    def catalog(self) -> Catalog:
        return _catalog(self.view)

    def context(self, question: str, max_tables: int = 5, max_columns: int = 20) -> Context:
        _check(question, max_tables=max_tables, max_columns=max_columns)
        index, sampler = self._index, self._sampler
        with sampler.lock:
            sampler.follow(self.catalog, self._withheld)
            found = index.find(question, sampler.values, max_tables)
            if sampler.read(found.main) and sampler.values.mentions(question, found.reading) != found.mentions:
                found = index.find(question, sampler.values, max_tables)
            columns = choose_columns(index, found, sampler.values, max_columns)
            fields = choose_fields(index, found, sampler.values)
        return Context(index, dialect_named(self.view.engine.dialect), found, columns, fields)

    def hits(self, query: str, kind: Kind | None = None, top_k: int = 5) -> list[Hit]:
        _check(query, top_k=top_k)
        with (sampler := self._sampler).lock:
            sampler.follow(self.catalog, self._withheld)
            found = self._index.find(query, sampler.values, top_k + 40)
        return hits(self._index, found, kind, top_k)

    def few_values(self, most: int) -> dict[str, list[str]]:
        """All the values of the model's columns of text that have at most so many, by ``Object.Column``.

        Left out are keys, a table's further roles, and tables that are too large to be read whole.
        """
        assert self.model
        homes = homes_of(self.view.engine, self.catalog, self.model)
        with (sampler := self._sampler).lock:
            sampler.follow(self.catalog, self._withheld)
            sampler.read(homes.values())
            samples = dict(sampler.values.samples)
        found = {}
        for name, table in homes.items():
            owner, own = self.model.objects[name], samples.pop(table, {})
            keys = {*owner.primary_key, *(column for link in owner.links for column in link.columns_from)}
            for column in owner.columns.values():
                sample = own.get(stored_name(column))
                if sample and sample.complete and 0 < len(sample.values) <= most and column.name not in keys:
                    found[f"{name}.{column.name}"] = sorted(sample.values)
        return found

    def overview(self) -> dict[str, Any]:
        return overview(self.catalog)

    def join_path(self, from_table: str, to_table: str, max_hops: int = 3) -> dict[str, Any]:
        start, end = (n if n in self.catalog.tables else self.view.table(n)[0] for n in (from_table, to_table))
        graph = self._index.graph
        paths = graph.shortest(start, end)
        ends = {"from": start, "to": end}
        if start == end and not paths:
            return {"success": True, **ends, "hops": 0, "path": [start], "joins": [], "ambiguous": False}
        if not paths or len(paths[0]) > max_hops:
            why = f"takes {len(paths[0])} joins: raise max_hops" if paths else "is unknown: no chain of keys joins them"
            return {"success": False, **ends, "message": f"The way from {start} to {end} {why}."}
        found = {"success": True, **ends, **_path(paths[0]), "ambiguous": len(paths) > 1}
        if paths[1:]:
            found["alternatives"] = [_path(path) for path in paths[1 : 1 + _ALTERNATIVES]]
        if paths[1 + _ALTERNATIVES :]:
            found["message"] = "More paths are equally short."
        if is_sideways(paths[0]):
            found["warning"] = "This path goes up to a shared parent and down again, which multiplies rows."
            natural = graph.natural(start, {end})
            if natural and not is_sideways(natural):
                found["longer_path"] = _path(natural)
        return found

    def beside_sql(self, tables: tuple[str, ...], sql: str, intent: str | None = None) -> list[str]:
        """A few lines for whoever wrote SQL over `tables`, about what it may have missed."""
        question = (intent or "").strip() or sql
        key = self._index, self._withheld, tables, sql, question, self.view.engine.age()
        return self._kept.remarks.get(
            key, lambda: self.context(question[: limits.QUESTION_CHARACTERS]).beside(tables, sql)
        )

    @property
    def _kept(self) -> _Indexes:
        return self.view.source.part(_Indexes)

    @cached_property
    def _index(self) -> SchemaIndex:
        def build() -> SchemaIndex:
            homes = homes_of(self.view.engine, self.catalog, self.model) if self.model else {}
            return SchemaIndex(self.catalog, self.model, homes, similarity_to(self.catalog, self.view.workspace))

        return self._kept.schemas.get((Same(self.catalog), self.model), build)

    @property
    def _sampler(self) -> Sampler:
        return self._kept.samplers.get(
            self.view.workspace.folder,
            lambda: Sampler(self.view.engine, self.view.workspace),
        )

    @property
    def _withheld(self) -> Withheld:
        models = (*self.others, *([self.model] if self.model else ()))

        def find() -> Withheld:
            each = (withheld_by(m, self.catalog, homes_of(self.view.engine, self.catalog, m)) for m in models)
            return Withheld().union(*each)

        return self._kept.withheld.get((Same(self.catalog), models), find)


def local_search(source: Source, model: SemanticModel | None = None) -> Search:
    """For the Python API and the command line, where no model means the drafted one."""
    view = view_of(source)
    return Search(view, model or _drafted(view, lambda: view.draft().model))


def search_for(caller: Caller, model_id: str | None = None) -> Search:
    """Of several models, the one that is named; else the last that the caller loaded, before the draft."""
    view = caller.direct_view()
    ids = caller.model_ids()
    chosen = caller.model_id(model_id) if model_id else ids[-1] if ids else ""
    authored = {name: caller.model(name) for name in (*ids, chosen) if name not in (DRAFT, "")}
    # The server's draft is of its own SOURCE, and not of a database that the caller has moved to.
    drafts = chosen == DRAFT and not caller.connection
    model = _drafted(view, lambda: caller.model(DRAFT)) if drafts else authored.get(chosen)
    return Search(view, model, tuple(authored.values()))


def sql_context(caller: Caller, tables: tuple[str, ...], sql: str, intent: str | None) -> list[str]:
    """The rows are what was asked for, so a failure here costs only these lines."""
    with suppress(Error):
        return search_for(caller).beside_sql(tables, sql, intent) if tables else []
    return []


def _catalog(view: SourceView) -> Catalog:
    """Testing keys on the data of thousands of tables takes minutes, so there links are guessed from names."""
    engine = view.engine
    declared = engine.catalog()
    if len(declared.tables) <= limits.INFERRED_FOR_SEARCH:
        return view.catalog()
    meanings = view.workspace.state().meanings

    def guess() -> Catalog:
        links = (*declared.links, *guessed_links(declared))
        return overlay(replace(declared, links=links), meanings)

    return view.source.part(_Indexes).guessed.get((Same(declared), Same(meanings)), guess)


def _drafted(view: SourceView, draft: Callable[[], SemanticModel]) -> SemanticModel | None:
    tables = _catalog(view).tables.values()
    if len(tables) <= limits.DRAFTED_FOR_SEARCH and any(table.row_count != 0 for table in tables):
        with suppress(Error):  # Tables can be found without a model.
            return draft()
    return None


def _check(question: str, **counts: int) -> None:
    if not isinstance(question, str) or not question.strip():
        raise Error.of("INVALID_ARGUMENT", "There is no question to search for.")
    for name, count in counts.items():
        if not isinstance(count, int) or not 1 <= count <= limits.SEARCH_RESULTS:
            raise Error.of("INVALID_LIMIT", f"{name} must be from 1 to {limits.SEARCH_RESULTS}.")


def _path(path: Route) -> dict[str, Any]:
    tables = [path[0].start, *(join.end for join in path)]
    return {"hops": len(path), "path": tables, "joins": [join_record(join) for join in path]}
