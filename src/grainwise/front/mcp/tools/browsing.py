"""Looking into a model: what it holds, what goes together, and where each number comes from."""

from __future__ import annotations

from typing import Annotated, Literal

from grainwise.front.encoding import as_json
from grainwise.front.mcp.registry import OR_TEXT, Data, OnModel, tool
from grainwise.front.mcp.replies import brief
from grainwise.graph.mermaid import Theme
from grainwise.problems import Error, one_of
from grainwise.service.models import concepts, diagrams, records
from grainwise.service.query import composables, lineage
from grainwise.service.query.additions import own_copy
from grainwise.service.search import fields
from grainwise.service.server.callers import Caller

Names = Annotated[list[str] | None, OR_TEXT]


class Named(OnModel):
    name: str


class Find(OnModel):
    query: str | None = None
    kind: Literal["dimension", "measure", "metric"] | None = None
    name: str | None = None


class Lineage(OnModel):
    name: str | None = None
    query_json: Data | None = None
    kind: Literal["dimension", "measure", "metric", "rule"] | None = None
    dialect: str | None = None
    output_format: Literal["text", "mermaid", "turtle", "json"] = "text"


class Intent(OnModel):
    intent: str | None = None


class Composables(OnModel):
    query_json: Data | None = None
    anchors: Names = None
    anchor_type: records.AnchorType | None = None


class Diagram(OnModel):
    show_columns: bool = True
    theme: Theme = "default"


class Sparql(OnModel):
    query: str


class OfTypes(OnModel):
    types: Names = None


class Mappings(OfTypes):
    concept: str | None = None
    namespace: str | None = None
    relation: str | None = None


class Describe(OnModel):
    view: str | None = None
    full: bool = False


@tool("Describe a model", Describe, "semantic", "core", needs=["model"])
def describe_model(caller: Caller, args: Describe) -> str:
    """Tables and names for SQL, with ranges of dates. * key, -> join, =all its values, untyped is text,
    model: only FROM model. full adds every definition."""
    from grainwise.service.search.listing import listing

    return listing(own_copy(caller, args.model_id), args.view, args.full)


@tool("Find artefacts", Find, "semantic", "core", needs=["model"])
def find_artefacts(caller: Caller, args: Find) -> str:
    """With query, the dimensions, measures and metrics that best fit some words. Else the full records of one
    name, one kind or all."""
    model = own_copy(caller, args.model_id).model
    kinds = [args.kind] if args.kind else records.KINDS[:3]
    if args.query:
        found = fields.rank(model, args.query, kinds)
    else:
        elements = ((kind, e) for kind in kinds for e in records.elements(model, kind).values())
        found = [{"kind": kind, **records.record(model, e)} for kind, e in elements if args.name in (None, e.name)]
        found = [
            {key: value for key, value in record.items() if value is not False or key == "value_search"}
            for record in found
        ]
    return brief(caller, found) if found else "Nothing matches. describe_model lists every name."


@tool("Explain an artefact", Named, "semantic", needs=["model"])
def explain_artefact(caller: Caller, args: Named) -> str:
    """What a dimension, measure or metric is made of."""
    return brief(caller, lineage.explain_artefact(own_copy(caller, args.model_id).model, args.name))


@tool("Get lineage", Lineage, "semantic", needs=["model"])
def get_lineage(caller: Caller, args: Lineage) -> str:
    """The graph from one name, or from a query with its joins, down to the tables."""
    one_of(name=args.name, query_json=args.query_json)
    chosen = own_copy(caller, args.model_id)
    model, format = chosen.model, args.output_format
    if args.name is None:
        if args.kind:
            raise Error.of("INVALID_ARGUMENT", "'kind' goes only with 'name'.")
        graphs = {"query": lineage.query_lineage(model, args.query_json, chosen.dialect(args.dialect))}
    elif not args.kind and len(kinds := lineage.kinds_of(model, args.name)) > 1 and format in ("text", "json"):
        graphs = {kind: lineage.lineage_of(model, args.name, kind) for kind in kinds}
    else:
        graphs = {"": lineage.lineage_of(model, args.name, args.kind)}
    shown = {kind: diagrams.render_lineage(model, graph, format, chosen.id) for kind, graph in graphs.items()}
    if format == "json":
        return brief(caller, shown if len(shown) > 1 else next(iter(shown.values())), "mermaid")
    return "\n\n".join(map(str, shown.values()))


@tool("List examples", Intent, "semantic", needs=["model"])
def list_examples(caller: Caller, args: Intent) -> str:
    """The example queries that the model's author wrote, or those with an intent tag."""
    found = fields.examples(caller.model(args.model_id), args.intent)
    if found["examples"]:
        return brief(caller, found["examples"])
    return found["suggestion"] or "The model has no examples."


@tool("Get an example", Named, "semantic", needs=["model"])
def get_example(caller: Caller, args: Named) -> str:
    """One example's query and SQL."""
    return brief(caller, fields.example(caller.choose(args.model_id), args.name))


@tool("Get the join graph", OnModel, "semantic", needs=["model"])
def get_join_graph(caller: Caller, args: OnModel) -> str:
    """The data objects and their joins."""
    graph = records.join_graph(own_copy(caller, args.model_id).model)
    edges = [{key: value for key, value in edge.items() if value} for edge in graph["edges"]]
    return brief(caller, {**graph, "edges": edges})


@tool("Find composables", Composables, "semantic", needs=["model"])
def find_composables(caller: Caller, args: Composables) -> str:
    """What can be added to a query, or combined with some names (anchors). cfl marks another fact table."""
    model = own_copy(caller, args.model_id).model
    if args.query_json is None:
        found = composables.composables_for(model, args.anchors or [], args.anchor_type)
    elif args.anchors:
        raise Error.of("INVALID_ARGUMENT", "Pass 'query_json' or 'anchors', not both.")
    else:
        found = composables.composables(model, args.query_json)
    return brief(caller, found.to_dict())


@tool("Get a diagram", Diagram, "semantic", needs=["model"])
def get_model_diagram(caller: Caller, args: Diagram) -> str:
    """The model as a Mermaid ER diagram."""
    return diagrams.diagram(own_copy(caller, args.model_id).model, args.show_columns, args.theme)


@tool("Get the model graph", OnModel, "semantic", needs=["model"])
def get_model_graph(caller: Caller, args: OnModel) -> str:
    """The model as RDF Turtle. Long: prefer query_model_graph_by_sparql."""
    chosen = caller.choose(args.model_id)
    return diagrams.model_graph(chosen.model, chosen.id)


@tool("Query the model graph", Sparql, "semantic", needs=["model"])
def query_model_graph_by_sparql(caller: Caller, args: Sparql) -> str:
    """SPARQL SELECT or ASK over the model, with obsl: declared: SELECT ?n { [] a obsl:Measure; rdfs:label ?n }"""
    chosen = caller.choose(args.model_id)
    answer = diagrams.sparql(chosen.model, chosen.id, args.query)
    if answer["type"] == "ask":
        return as_json(answer["boolean"])
    rows = [answer["variables"], *([row.get(name) or "" for name in answer["variables"]] for row in answer["results"])]
    lines = [" | ".join(" ".join(cell.split()).replace("|", "\\|") for cell in row) for row in rows]
    return "\n".join([*lines, *(f"Warning: {text}" for text in answer["warnings"])])


@tool("Find concept mappings", Mappings, "semantic", needs=["model"])
def find_concept_mappings(caller: Caller, args: Mappings) -> str:
    """Links from the model's artefacts to outside ontologies."""
    model = caller.model(args.model_id)
    return brief(caller, concepts.find_mappings(model, args.concept, args.namespace, args.relation, args.types or ()))


@tool("List concept namespaces", OnModel, "semantic", needs=["model"])
def list_concept_namespaces(caller: Caller, args: OnModel) -> str:
    """The linked ontologies, most used first, and the declared prefixes."""
    return as_json(concepts.namespaces(caller.model(args.model_id)))


@tool("List unmapped artefacts", OfTypes, "semantic", needs=["model"])
def list_unmapped_artefacts(caller: Caller, args: OfTypes) -> str:
    """Artefacts with no link to an ontology. types: model dataObject dimension measure metric rule."""
    return brief(caller, concepts.unmapped(caller.model(args.model_id), args.types or ()))
