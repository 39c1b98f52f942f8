"""Looking into a model: its records, examples, values, lineage, diagram and graph."""

from typing import Annotated, Any

from fastapi import Query, Response

from grainwise.front.rest.errors import json_response
from grainwise.front.rest.routes.queries import LineageFormat, lineage_reply
from grainwise.front.rest.routing import MODEL, Body, route
from grainwise.graph.mermaid import Theme
from grainwise.service.models import concepts, records
from grainwise.service.models.records import AnchorType
from grainwise.service.query import answers
from grainwise.service.search import fields
from grainwise.service.server.callers import Chosen


class Search(Body):
    query: str
    types: list[str] | None = None


class ValueSearch(Body):
    dimension: str
    search: str | None = None
    where: list[dict[str, Any]] | None = None
    limit: int = 20
    dialect: str | None = None


class Sparql(Body):
    query: str


@route("GET", f"{MODEL}/schema", shortcut=True)
def get_schema(chosen: Chosen) -> Any:
    """Everything in a model."""
    return records.schema(chosen.model, chosen.id)


def _routes_of(kind: str) -> None:
    def trace(chosen: Chosen, name: str, format: LineageFormat = "json") -> Any:
        from grainwise.service.query.lineage import lineage_of

        usable = chosen.model.rules if kind == "rule" else records.elements(chosen.model, kind)
        if name not in usable:
            raise records.not_found(kind, name, usable)
        return lineage_reply(chosen, lineage_of(chosen.model, name, kind), format)

    def list_all(chosen: Chosen) -> Any:
        return records.records(chosen.model, kind)

    def get(chosen: Chosen, name: str) -> Any:
        return records.record_named(chosen.model, kind, name)

    # A name may hold a slash, so the longer pattern comes first.
    paths: dict[str, Any] = {"/{name:path}/lineage": (trace, f"What a {kind} is made of, down to the tables.")}
    others: dict[str, Any] = {"": (list_all, f"Every {kind}."), "/{name:path}": (get, f"One {kind}.")}
    for path, (handle, summary) in (paths | (others if kind != "rule" else {})).items():
        handle.__doc__ = summary
        handle.__name__ = f"{handle.__name__}_{kind}"
        route("GET", f"{MODEL}/{kind}s{path}", shortcut=True)(handle)


for _kind in ("dimension", "measure", "metric", "rule"):
    _routes_of(_kind)


@route("GET", f"{MODEL}/explain/{{name:path}}", shortcut=True)
def explain(chosen: Chosen, name: str) -> Any:
    """What a dimension, measure or metric is made of."""
    from grainwise.service.query.lineage import explain_artefact

    return explain_artefact(chosen.model, name)


@route("POST", f"{MODEL}/find", shortcut=True)
def find(chosen: Chosen, body: Search) -> Any:
    """Artefacts by name or synonym, or else the nearest."""
    return fields.find(chosen.model, body.query, body.types or ())


@route("POST", f"{MODEL}/values", shortcut=True, fault=400)
def search_values(chosen: Chosen, body: ValueSearch) -> Any:
    """How a dimension's values are spelt, or their range."""
    return answers.search_values(
        chosen, body.dimension, body.search, body.where or (), body.limit, body.dialect
    ).to_dict()


@route("GET", f"{MODEL}/join-graph", shortcut=True)
def get_join_graph(chosen: Chosen) -> Any:
    """The data objects and their joins."""
    return records.join_graph(chosen.model)


@route("GET", f"{MODEL}/examples", shortcut=True)
def list_examples(chosen: Chosen, intent: str | None = None) -> Any:
    """The model's example queries."""
    return fields.examples(chosen.model, intent)


@route("GET", f"{MODEL}/examples/{{name:path}}", shortcut=True)
def get_example(chosen: Chosen, name: str) -> Any:
    """One example, with its query and SQL."""
    return fields.example(chosen, name)


@route("POST", f"{MODEL}/composables", shortcut=True)
def composables_of_a_query(chosen: Chosen, query: dict[str, Any]) -> Any:
    """What can be added to a query."""
    from grainwise.service.query.composables import composables

    return composables(chosen.model, query).to_dict()


@route("GET", f"{MODEL}/composables", shortcut=True)
def composables_of_names(
    chosen: Chosen,
    anchor: Annotated[list[str] | None, Query()] = None,
    anchor_type: Annotated[AnchorType | None, Query(alias="anchorType")] = None,
) -> Any:
    """What can be combined with some names."""
    from grainwise.service.query.composables import composables_for

    return composables_for(chosen.model, anchor or [], anchor_type).to_dict()


@route("GET", f"{MODEL}/diagram/er", shortcut=True)
def get_diagram(chosen: Chosen, show_columns: bool = True, theme: Theme = "default") -> Any:
    """The model as a Mermaid diagram."""
    from grainwise.service.models.diagrams import diagram

    return {"mermaid": diagram(chosen.model, show_columns, theme)}


@route("GET", f"{MODEL}/graph", shortcut=True)
def get_graph(chosen: Chosen) -> Any:
    """The model as RDF, in Turtle."""
    from grainwise.service.models.diagrams import model_graph

    return Response(model_graph(chosen.model, chosen.id), media_type="text/turtle")


@route("POST", f"{MODEL}/sparql", shortcut=True)
def query_graph(chosen: Chosen, body: Sparql) -> Any:
    """A SPARQL SELECT or ASK over the model's graph."""
    from grainwise.service.models.diagrams import sparql

    # The graph is of the model as this caller may see it, and the reply's keys are the query's own variables.
    return json_response(sparql(chosen.model, chosen.id, body.query))


@route("GET", f"{MODEL}/concept-mappings", shortcut=True)
def find_concept_mappings(
    chosen: Chosen,
    concept: str | None = None,
    namespace: str | None = None,
    relation: str | None = None,
    types: str = "",
) -> Any:
    """Links to outside ontologies."""
    return concepts.find_mappings(chosen.model, concept, namespace, relation, _split(types))


@route("GET", f"{MODEL}/concept-mappings/namespaces", shortcut=True)
def list_concept_namespaces(chosen: Chosen) -> Any:
    """The linked ontologies, most used first."""
    return concepts.namespaces(chosen.model)


@route("GET", f"{MODEL}/concept-mappings/unmapped", shortcut=True)
def list_unmapped(chosen: Chosen, types: str = "") -> Any:
    """Artefacts without a link."""
    return concepts.unmapped(chosen.model, _split(types))


def _split(text: str) -> list[str]:
    return [part.strip() for part in text.split(",") if part.strip()]
