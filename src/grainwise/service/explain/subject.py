"""The number to explain: a value under some filters, and a copy of the model to which helper fields can be added.

Every statement is a semantic query on that copy, so access policies and key tests hold as they do for any other.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from copy import copy
from typing import Any, TypeAlias

from msgspec.structs import replace

from grainwise.model.document import Document
from grainwise.model.elements import Column, Dimension, Measure, SemanticModel
from grainwise.model.schema import ColumnSpec, DimensionSpec, MeasureSpec
from grainwise.names.unused import unused
from grainwise.planner.forms import ResultForm
from grainwise.planner.reach.routes import Router
from grainwise.problems import Error
from grainwise.service.query import running
from grainwise.service.query.compiling import InForm, compile_for, read_query
from grainwise.service.results import Result, json_value
from grainwise.service.source.source import Source
from grainwise.sql.aggregates import Aggregate
from grainwise.sql.dialect import ANSI
from grainwise.sql.nodes import NULL, Expr
from grainwise.sql.quoting import quote_name

Data: TypeAlias = dict[str, Any]
Where: TypeAlias = Sequence[Mapping[str, Any]] | str
"""Filters as a query has them, or a condition in SQL."""

_DECIDE_ROWS = ("where", "define", "usePathNames", "parameters", "allowFanOut", "asOf")
"""The keys of a query that bear on a cell's value. The others choose, sort and name the cells."""


class Subject:
    def __init__(
        self, source: Source, model: SemanticModel, name: str, where: Where, query: Any, dimensions: Sequence[str] = ()
    ) -> None:
        """`query` is the one that the number came from, if any. `dimensions` are those of the number's cell."""
        self.source = source
        asked = _one_query(model, query) if query else {}
        if not isinstance(asked, dict) or not isinstance(asked.get("where", []), list):
            raise Error.of("SCHEMA_VALIDATION", "A query is a mapping, and its 'where' is a list.")
        if not isinstance(asked.get("parameters") or {}, dict):
            raise Error.of("SCHEMA_VALIDATION", "A query's 'parameters' is a mapping of names to values.")
        self.scope: Data = {key: asked[key] for key in _DECIDE_ROWS if asked.get(key)}
        self._add_filters(model, name, where)
        selected = [_as_selected(asked, label) for label in dimensions]
        select = {"select": {"dimensions": selected, "measures": [name]}}
        self.request = compile_for(model, {**select, **self.scope}, source.engine.dialect).request
        self.value = self.request.selected[0]
        self.homes = list(dict.fromkeys(measure.home for measure in self.value.measures))
        self.router = Router(self.request.model, self.request.graph, (), self.homes)
        self.model = copy(self.request.model)
        self.model.objects = dict(self.model.objects)
        self.model.dimensions = dict(self.model.dimensions)
        self.model.values = dict(self.model.values)
        self.model.warnings = ()

    @property
    def where(self) -> list[Data]:
        return list(self.scope.get("where", ()))

    def add_dimension(self, wish: str, expr: Expr) -> str:
        name = self._free(wish)
        spec = DimensionSpec.model_construct(data_object=self.homes[0], column=name)
        self.model.dimensions[name] = Dimension(name, spec, Column(name, ColumnSpec(), expr, None), expr, expr)
        return name

    def add_measure(self, like: Measure, aggregate: Aggregate, data_type: str | None = None) -> str:
        """Another aggregate of the rows that `like` reads."""
        name = self._free("helper value")
        spec = MeasureSpec.model_construct(data_type=data_type)
        self.model.values[name] = replace(
            like, name=name, spec=spec, aggregate=aggregate, empty=NULL, type=aggregate.type, notes=()
        )
        return name

    def run(self, query: Data, most: int | None = None, form: ResultForm | None = None) -> Result:
        """A query on the copy. It brings its own filters."""
        return running.execute(self.source, self.model, self.on_copy(query, form), most, suggest=False)

    def on_copy(self, query: Data, form: ResultForm | None = None) -> Document:
        kept = {key: value for key, value in self.scope.items() if key not in ("where", "define")}
        return InForm(Document.of({**kept, **query}).data, form=form)

    def _free(self, wish: str) -> str:
        return unused(wish, self.model.dimensions, self.model.values)

    def _add_filters(self, model: SemanticModel, name: str, where: Where) -> None:
        if not where:
            return
        if not isinstance(where, str):
            self.scope["where"] = [*self.where, *where]
            return
        read = _one_query(model, f"SELECT {quote_name(name, ANSI)} WHERE {where}")
        if unused := read.keys() - {"select", "output", *_DECIDE_ROWS}:
            raise Error.of("INVALID_ARGUMENT", f"A filter here tests source rows, so it takes no {min(unused)!r}.")
        if read.get("define") and self.scope.get("define"):
            raise Error.of("INVALID_ARGUMENT", "The filter and the query both define fields.", "Put it in the query.")
        filters = [*self.where, *read.get("where", ())]
        parameters = {**self.scope.get("parameters", {}), **read.get("parameters", {})}
        self.scope |= {key: read[key] for key in _DECIDE_ROWS if read.get(key)}
        self.scope["where"] = filters
        if parameters:
            self.scope["parameters"] = parameters


def _one_query(model: SemanticModel, query: Any) -> Any:
    document = read_query(model, query)
    if document.is_composite:
        message = "Only a plain query, with conditions that compare fields with values, can be explained."
        raise Error.of("CANNOT_EXPLAIN", message)
    return document.data


def is_member(field: str, value: Any) -> Data:
    if value is None:
        return {"field": field, "op": "is_null"}
    return {"field": field, "op": "=", "value": json_value(value)}


def is_not_member(field: str, value: Any) -> Data:
    """Unlike `!=`, this keeps the rows that have no value."""
    if value is None:
        return {"field": field, "op": "is_not_null"}
    other = {"field": field, "op": "!=", "value": json_value(value)}
    return {"logic": "or", "filters": [other, is_member(field, None)]}


def _as_selected(query: Data, label: str) -> Any:
    """A result column's dimension as the query spells it: with its grain, or as a coalesce."""
    select = query.get("select")
    entries = select.get("dimensions") if isinstance(select, dict) else None
    if not isinstance(entries, list) or label in entries:
        return label
    for entry in entries:
        name = entry.get("as") if isinstance(entry, dict) else str(entry).rpartition(":")[0]
        if name == label:
            return entry
    return label
