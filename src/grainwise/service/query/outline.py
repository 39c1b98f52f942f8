"""A model in brief, for a person to pick from, and something to try first."""

from __future__ import annotations

from collections.abc import Iterator
from functools import lru_cache
from itertools import islice
from typing import Any

from msgspec.structs import replace

from grainwise.catalog.tables import Catalog
from grainwise.model.dimensions import at_grain
from grainwise.model.elements import Dimension, Measure, SemanticModel, Value
from grainwise.planner.reach.routes import Router
from grainwise.problems import Error
from grainwise.service.models.describe import describe_source, describe_value
from grainwise.service.query.compiling import compile_for
from grainwise.service.query.dates_and_splits import dates_of
from grainwise.service.query.guesses import unread
from grainwise.sql.dialects import dialect_named
from grainwise.sql.nodes import DATED, NUMERIC
from grainwise.sql.quoting import quote_name

_GRAINS = ("year", "quarter", "month", "week", "day")


@lru_cache(maxsize=8)
def outline(model: SemanticModel) -> dict[str, Any]:
    """Fields come by data object, those with measures of their own first, and in each the values first."""
    fields = [
        *(_value(value) for value in model.values.values()),
        *(_dimension(model, d) for d in model.dimensions.values()),
    ]
    facts = dict.fromkeys(measure.home for measure in model.measures if not measure.automatic)
    places = {name: n for n, name in enumerate(facts | dict.fromkeys(model.objects))}
    objects = [
        {
            "name": name,
            "table": str(owner.table),
            "description": owner.spec.description,
            "columns": [(key, column.expr.type, key in owner.primary_key) for key, column in owner.columns.items()],
        }
        for name, owner in model.objects.items()
    ]
    written = [{"title": e.description.removesuffix("."), "query": e.query} for e in model.spec.examples]
    return {
        "fields": sorted(fields, key=lambda field: places.get(field["group"], len(places))),
        "objects": objects,
        "examples": written[:6] or list(islice(_examples(model), 4)),
        "views": [{"name": name, "fields": fields} for name, fields in model.views.items()],
        "parameters": [{"name": name, **each.spec.to_dict()} for name, each in model.parameters.items()],
        "guessed": [key for key in model.guesses if len(key) == 3],
        "unread": [problem.to_dict() for problem in unread(model) if problem.code == "TABLE_NOT_READ"],
    }


def definition(element: Dimension | Value) -> str:
    """What a field is made of, without the words that describe it."""
    if isinstance(element, Dimension):
        return describe_source(element)
    bare = element.spec.model_copy(update={"description": None, "synonyms": [], "external_concept_mappings": []})
    return describe_value(replace(element, spec=bare)).removeprefix(f"{element.name}: ")


def sql_examples(catalog: Catalog, dialect: str) -> dict[str, str]:
    """A look at the largest table, and a trap if the tables have one to show."""
    from grainwise.discovery.drafting.objects import use_of
    from grainwise.discovery.meanings import is_key
    from grainwise.names.words import words

    def spelt(*parts: str) -> str:
        return ".".join(quote_name(part, dialect_named(dialect)) for part in parts if part)

    def table(name: str) -> str:
        found = catalog.tables[name]
        return spelt(found.schema if name != found.name else "", found.name)

    by_size = sorted(catalog.tables, key=lambda name: -(catalog.tables[name].row_count or 0))
    examples = {f"Look at {name}": f"SELECT * FROM {table(name)} LIMIT 100" for name in by_size[:1]}
    for link in catalog.links:
        if not is_key(catalog.tables[link.table], link.columns) and link.table != link.parent:
            for column in catalog.tables[link.parent].columns:
                if use_of(words(column.name), column) == "flow":
                    on = " AND ".join(
                        f"c.{spelt(a)} = p.{spelt(b)}" for a, b in zip(link.columns, link.parent_columns, strict=True)
                    )
                    joined = f"FROM {table(link.parent)} AS p\nJOIN {table(link.table)} AS c ON {on}"
                    return {**examples, "Show me a trap": f"SELECT SUM(p.{spelt(column.name)}) AS total\n{joined}"}
    return examples


def _dimension(model: SemanticModel, dimension: Dimension) -> dict[str, Any]:
    spec, kind = dimension.spec, dimension.expr.type
    return {
        **_field(dimension),
        "kind": "dimension",
        "group": spec.data_object,
        "column": f"{spec.data_object}.{spec.column} {spec.via} {spec.path_name}",
        "searchable": spec.value_search,
        "grain": spec.time_grain,
        "grains": [grain for grain in (*_GRAINS, *model.grains) if _has_grain(model, dimension, grain)]
        if kind in DATED
        else [],
    }


def _value(value: Value) -> dict[str, Any]:
    homes = {measure.home for measure in value.measures}
    kind = "measure" if isinstance(value, Measure) else "metric"
    group = homes.pop() if len(homes) == 1 else "Across tables"
    accumulates = isinstance(value, Measure) and value.aggregate.fn in ("sum", "count") and not value.spec.total
    return {**_field(value), "kind": kind, "group": group, "accumulates": accumulates}


def _field(element: Dimension | Value) -> dict[str, Any]:
    kind = element.expr.type if isinstance(element, Dimension) else element.type
    family = "number" if kind in NUMERIC else "date" if kind in DATED else "boolean" if kind == "boolean" else "text"
    spec = element.spec
    about = {"description": spec.description or "", "synonyms": spec.synonyms, "format": spec.format}
    listing = {"label": spec.label or element.name, "folder": spec.folder, "hidden": spec.hidden}
    return {"name": element.name, "family": family, "definition": definition(element), **about, **listing}


def _has_grain(model: SemanticModel, dimension: Dimension, grain: str) -> bool:
    try:
        return bool(at_grain(model, dimension, grain))
    except Error:
        return False


def _examples(model: SemanticModel) -> Iterator[dict[str, Any]]:
    """The first few measures, by month and by a label, where that compiles."""
    texts = [d for d in model.dimensions.values() if d.expr.type == "string" and d.spec.value_search]
    texts = [d for d in texts if not d.spec.hidden]
    measures = [measure for measure in model.measures if not measure.spec.hidden]
    # A label that is named for its table, such as Customer, has a value for each row.
    texts.sort(key=lambda d: d.name in model.objects or d.spec.column.endswith("Name"))
    for number, measure in enumerate(sorted(measures, key=lambda measure: measure.automatic)[:4]):
        near = model.graph.reached(measure.home)
        months = []
        if number == 0:
            dates = dates_of(Router(model, model.graph, (), [measure.home]), [measure.home])
            months = [(f"{date.name}:month", "month") for date in dates[:1]]
        labels = [(d.name, d.name) for d in texts if d.spec.data_object in near]
        for label, word in (*months, *labels[number % (len(labels) or 1) :][:1]):
            query = {"select": {"dimensions": [label], "measures": [measure.name]}}
            try:
                compile_for(model, query)
            except Error:
                continue
            yield {"title": f"{measure.name} by {word}", "query": query}
