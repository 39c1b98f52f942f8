"""Finds a dimension's real values that are like a text, for value search and for filters that match nothing."""

from __future__ import annotations

import re
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from operator import contains, eq
from typing import Any, NamedTuple

from grainwise import limits
from grainwise.db.cache import digest
from grainwise.db.engine import Row
from grainwise.model.elements import SemanticModel
from grainwise.model.predicates import operator_named
from grainwise.model.query import Filter, FilterLeaf
from grainwise.planner.compile import Compiled
from grainwise.problems import Error, Problem, values_hint
from grainwise.service.source.source import Source
from grainwise.sql.nodes import Call, Expr, Lit, find

Fetch = Callable[[dict[str, Any]], list[Row]]
"""Runs a semantic query, so that the model's filters and access policies hold."""

_TIERS: dict[str, Callable[[str, str], bool]] = {"exact": eq, "prefix": str.startswith, "contains": contains}
_LIKENESS = 60
_CHECKED_TEXTS = 10
_EXACT_TESTS = ("equals", "notequals", "inlist", "notinlist")
_TEXT_TYPES = ("string", "unknown")
_TEXT_TESTS = ("equals", "inlist", "contains", "starts_with", "ends_with", "like")


@dataclass(frozen=True)
class Match:
    value: Any
    match: str
    """"listed", "exact", "prefix", "contains" or "fuzzy"."""
    score: float | None = None


class Domain:
    """The values of one dimension, under some filters."""

    def __init__(self, fetch: Fetch, dimension: str, where: Sequence[Any] = (), most: int = limits.FUZZY_VALUES):
        self.fetch = fetch
        self.dimension = dimension
        self.where = where
        self.most = most
        self._all: list[Any] | None = None

    def values(self, limit: int, op: str = "set", value: Any = None, direction: str = "asc") -> list[Any]:
        query = {
            "select": {"dimensions": [self.dimension]},
            "where": [*self.where, {"field": self.dimension, "op": op, "value": value}],
            "orderBy": [{"field": self.dimension, "direction": direction}],
            "limit": limit,
        }
        return [row[0] for row in self.fetch(query)]

    def whole(self) -> list[Any] | None:
        """Every value, unless there are too many."""
        if self._all is None:
            self._all = self.values(self.most + 1)
        return self._all if len(self._all) <= self.most else None

    def search(self, text: str, limit: int) -> list[Match]:
        """Exact matches but for case, then prefixes, then substrings, then near misses."""
        values = self.whole()
        if values is None:
            literal = re.sub(r"([\\%_])", r"\\\1", text)
            patterns = {"exact": literal, "prefix": f"{literal}%", "contains": f"%{literal}%"}
            tiers = ((kind, self.values(limit, "ilike", pattern)) for kind, pattern in patterns.items())
        else:
            wanted = text.casefold()
            holding = [(value, folded) for value in values if wanted in (folded := str(value).casefold())]
            tiers = ((kind, [v for v, folded in holding if test(folded, wanted)]) for kind, test in _TIERS.items())
        found: dict[Any, Match] = {}
        for kind, tier in tiers:
            for value in tier:
                found.setdefault(value, Match(value, kind))
            if len(found) >= limit:
                return list(found.values())[:limit]
        near = (match for match in _near(text, values or [], limit) if match.value not in found)
        return [*found.values(), *near][:limit]


def _near(text: str, values: list[Any], limit: int) -> list[Match]:
    from rapidfuzz import fuzz, process, utils

    texts = [str(value) for value in values]
    found = process.extract(
        text[:200], texts, scorer=fuzz.QRatio, processor=utils.default_process, limit=limit, score_cutoff=_LIKENESS
    )
    return [Match(values[index], "fuzzy", round(score / 100, 3)) for _, score, index in found]


def is_searchable(model: SemanticModel, name: str) -> bool:
    """Another dimension on the same column would give away the values of one that hides them."""
    column = model.dimensions[name].column
    return all(other.spec.value_search for other in model.dimensions.values() if other.column is column)


class _Test(NamedTuple):
    """Some texts that a query compares a dimension with."""

    field: str
    """As it was written."""
    name: str
    op: str
    texts: list[Any]


def domain_key(model: SemanticModel, compiled: Compiled, name: str) -> Hashable:
    """All that a dimension's values depend on but the data. `model` lacks what the query itself defines."""
    request = compiled.request
    choices = repr((request.query.use_path_names, request.query.parameters))
    return model.mark, name, request.model.dimensions[name].expr, choices


def unmatched_filters(
    fetch: Fetch, model: SemanticModel, compiled: Compiled, rows: list[Row], source: Source
) -> Iterator[Problem]:
    """A warning for each text that the query tests and no row has. `model` lacks what the query itself defines.

    A filter that leaves a full result has matched, and costs no further query. That proves nothing of an entry in a
    list, or of a text in a sub-select or in a measure's FILTER, so those are looked up once while the data stays.
    """
    measured = [index for index, column in enumerate(compiled.columns) if column.kind in ("measure", "metric")]
    is_empty = not rows or any(not any(row[index] for row in rows) for index in measured)
    domains: dict[str, Domain] = {}
    room = _CHECKED_TEXTS
    done: set[tuple[str, Any]] = set()
    tests = [(test, not compiled.is_one_query) for test in _filter_tests(compiled)]
    tests += [(test, True) for test in _measure_tests(model, compiled)]
    for (field, name, op, texts), is_inner in tests:
        if not (is_empty or is_inner or len(texts) > 1):
            continue
        shown = {row[compiled.columns.index(name)] for row in rows} if name in compiled.columns else set()
        texts = [text for text in texts if text not in shown and (name, text) not in done]
        if not texts or room <= 0 or not is_searchable(compiled.request.model, name):
            continue
        done.update((name, text) for text in texts)
        test = _Test(field, name, op, texts)
        domain = domains.setdefault(name, Domain(fetch, name))
        # The answer stands whether or not its footnote can be had.
        with suppress(Error):
            key = domain_key(model, compiled, name), source.engine.version(), digest(test)
            found = source.unmatched_texts.get(key, partial(_unmatched, test, domain))[:room]
            room -= max(1, len(found))
            yield from found


def _unmatched(test: _Test, domain: Domain) -> list[Problem]:
    field, _, op, texts = test
    if op == "inlist":
        present = set(map(str, domain.values(len(texts), op, texts)))
    else:
        present = {str(texts[0])} if domain.values(1, op, texts[0]) else set()
    missing = [text for text in map(str, texts) if text not in present]
    return [_warning(field, text, domain, op) for text in missing[:_CHECKED_TEXTS]]


def _filter_tests(compiled: Compiled) -> Iterator[_Test]:
    request = compiled.request
    for leaf in _leaves(request.query.where):
        name = _text_dimension(request.model, leaf.field)
        op = operator_named(leaf.op)
        if name and op in _TEXT_TESTS:
            given = leaf.value if isinstance(leaf.value, list) else [leaf.value]
            yield _Test(leaf.field, name, op, [text for text in given if text is not None])


def _measure_tests(model: SemanticModel, compiled: Compiled) -> Iterator[_Test]:
    """Those in the measures that the query spells out. A model's own filter may well wait for its first row."""
    measures = {measure for value in compiled.request.values for measure in value.measures}
    for measure in sorted(measures, key=lambda measure: measure.name):
        if measure.name in model.values:
            continue
        declared = model.derived("measure filters", lambda: {test for m in model.measures for test in m.filters})
        for call in find(Call, *measure.aggregate.args, *(test for test in measure.filters if test not in declared)):
            if call.fn in ("=", "in"):
                column, given = call.args
                texts = [each.value for each in given.args or (given,) if type(each) is Lit and each.type == "string"]
                if texts and (name := _showing(model, column)):
                    yield _Test(name, name, "inlist", texts)


def exact_filters(compiled: Compiled) -> Iterator[tuple[str, list[Any]]]:
    """Each dimension that `where` compares with whole texts, and those."""
    model = compiled.request.model
    for leaf in _leaves(compiled.request.query.where):
        name = _text_dimension(model, leaf.field)
        if name and operator_named(leaf.op) in _EXACT_TESTS and is_searchable(model, name):
            yield name, leaf.value if isinstance(leaf.value, list) else [leaf.value]


def _warning(field: str, text: str, domain: Domain, op: str) -> Problem:
    close = tuple(str(m.value) for m in domain.search((text.strip("%") if op == "like" else text).strip(), 3))
    hint = values_hint(close, [str(value) for value in domain.whole() or ()])
    message = f"No {field!r} matches {text[:200]!r}."
    context = {"field": field, "value": text}
    return Problem("FILTER_MATCHES_NOTHING", message, (), hint, close, "warning", context=context)


def _leaves(entries: Sequence[Filter]) -> Iterator[FilterLeaf]:
    for entry in entries:
        if not isinstance(entry, FilterLeaf):
            yield from _leaves(entry.filters)
        elif not entry.subquery:
            yield entry


def _text_dimension(model: SemanticModel, field: str) -> str | None:
    """The dimension that a filter's field is, or that shows its column."""
    if field in model.dimensions:
        return field if model.dimensions[field].expr.type in _TEXT_TYPES else None
    column = model.column(field)
    return _showing(model, column.expr) if column else None


def _showing(model: SemanticModel, column: Expr) -> str | None:
    """The first dimension that shows a column of text."""
    if column.type not in _TEXT_TYPES:
        return None
    return next((dimension.name for dimension in model.dimensions.values() if dimension.expr == column), None)
