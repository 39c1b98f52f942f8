"""Writes a selection as a query, and places that query's problems in the SQL it came from."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from msgspec.structs import replace

from grainwise.languages.obsql.clock import Clock
from grainwise.languages.obsql.conditions import Filter, on_source
from grainwise.languages.obsql.literals import Literals
from grainwise.languages.obsql.selection import Selection, read_select
from grainwise.languages.obsql.syntax import UNSUPPORTED, Parsed
from grainwise.languages.obsql.terms import Names, Term
from grainwise.model.document import Document
from grainwise.model.elements import SemanticModel
from grainwise.problems import Error, Keys, Problem


@dataclass(frozen=True, eq=False)
class Translation(Document):
    """`data` is the query."""

    names: Names = field(kw_only=True)
    parameter_types: dict[str, str] = field(kw_only=True)
    """The abstract type that each parameter is compared with, by its number."""
    shape: tuple[str, ...] = ()
    """The fields, if it asks for every column and no row, which needs no query."""

    def locate(self, problem: Problem, keys: Keys | None = None) -> Problem:
        found = self.data
        name = (problem.context or {}).get("field")
        with suppress(LookupError, TypeError):
            for key in problem.keys:
                found = found[key]
                name = found.get("field", name) if isinstance(found, dict) else name or found
        seen = self.names.seen
        node = (seen.get(name) or seen.get(name.rpartition(":")[0])) if isinstance(name, str) else None
        return problem if problem.span else self.names.source.at(node, problem)


def translate_statement(
    model: SemanticModel, statement: Parsed, parameters: Sequence[Any] = (), table: str = "", rows: bool = True
) -> Translation:
    """A SQL endpoint names the model `table`. Without `rows`, none is asked for."""
    source = statement.source
    if len(parameters) != statement.placeholders:
        message = f"The query takes {statement.placeholders} parameters, and {len(parameters)} are given."
        raise Error.of("PARAMETER_COUNT_MISMATCH", message)
    names = Names(model, source, table or model.name, statement.tree)
    literals = Literals(source, parameters, Clock.of(model))
    try:
        selection = read_select(names, literals, statement.tree, statement.grouping)
        selection.empty |= not rows
        if table and selection.is_whole and selection.empty:
            shape = tuple(term.name for _, term in selection.items)
            return Translation({}, names=names, parameter_types=literals.expected, shape=shape)
        query = _Writer(names, selection).query()
    except RecursionError:
        raise Error.of(UNSUPPORTED, "The query nests too deeply.") from None
    if statement.tree.is_star:
        raise source.refuse(statement.tree, "The fields that * selects may not fit in one query.")
    data = Document.of(query).data
    return Translation(data, source.text, source.file, names=names, parameter_types=literals.expected)


class _Writer:
    def __init__(self, names: Names, selection: Selection) -> None:
        self.names = names
        self.model = names.model
        self.selection = selection

    def query(self) -> dict[str, Any]:
        selection = self.selection
        lists = {"dimensions": "dimension", "measures": "value", "fields": "column"}
        select = {key: [term.entry for term in selection.of_kind(kind)] for key, kind in lists.items()}
        where = [on_source(self.names, part) for part in selection.where]
        having = [self.on_results(part) for part in selection.having]
        if selection.empty and selection.terms:
            nothing = {"field": self.label(selection.terms[0]), "op": "in", "value": []}
            where, having = ([nothing], []) if select["fields"] else ([], [nothing])
        query = {
            "select": _given({**select, "distinct": selection.distinct}),
            "parameters": selection.parameters,
            "where": where,
            "having": having,
            "orderBy": [
                _given({"field": self.label(term), "direction": descends and "desc", "nulls": nulls_first and "first"})
                for term, descends, nulls_first in selection.order
            ],
            "limit": None if selection.empty else selection.limit,
            "offset": selection.offset,
            "grouping": selection.grouping,
            "keepGrouped": [self.label(term) for term in selection.kept],
            "define": self.names.defined and {"dimensions": self.names.defined},
            "output": self.output(),
        }
        return {"select": {}, **_given(query)}

    def label(self, term: Term) -> str:
        return self.selection.label(self.model, term)

    def output(self) -> list[dict[str, Any]]:
        """Nothing, where the query's own order and names are what the SELECT list asks for."""
        selection = self.selection
        output = [
            _given({"field": (label := self.label(term)), "as": alias != label and alias, "dataType": term.cast})
            for alias, term in selection.items
        ]
        usual = sorted(selection.terms, key=lambda term: term.kind == "value")
        return [] if output == [{"field": self.label(term)} for term in usual] else output

    def on_results(self, part: Filter) -> Filter:
        if "filters" in part:
            return {**part, "filters": [self.on_results(inner) for inner in part["filters"]]}
        return {
            **on_source(self.names, {**part, "field": replace(part["field"], grain=None)}),
            "field": self.label(part["field"]),
        }


def _given(mapping: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in mapping.items() if value}
