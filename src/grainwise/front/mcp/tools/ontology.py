"""The tools for the ontology, its names and SPARQL. The RDF library loads when one is first called."""

from __future__ import annotations

from typing import Annotated, Any, Literal

from pydantic import Field

from grainwise import limits
from grainwise.front.mcp.registry import OR_TEXT, Data, OnDatabase, Output, tool
from grainwise.front.mcp.tools.schema import OnSchema
from grainwise.service.server.callers import Caller
from grainwise.service.workspace.schemas import tables_in


class Store(OnSchema):
    graph_uri: str | None = None


class Generate(Store):
    schema_info: Data | None = None
    base_uri: str | None = None
    auto_persist: bool = True


class Suggest(OnDatabase):
    ontology_file: str | None = None


class Apply(Suggest):
    suggestions: Data
    save_to_file: bool = True


class Context(OnDatabase):
    target: str
    context: str


class Load(OnDatabase):
    ontology_content: str | None = None
    file_name: str | None = None
    import_folder: str | None = None
    auto_persist: bool = True
    graph_uri: str | None = None


class Download(OnSchema):
    artifact_type: Literal["ontology", "r2rml"]
    source: Literal["rdf", "file"] = "rdf"


class Sparql(OnDatabase):
    sparql_query: str
    timeout_seconds: Annotated[float, Field(gt=0, le=10 * limits.SPARQL_SECONDS)] = limits.SPARQL_SECONDS


class Knowledge(OnDatabase):
    subject: str
    predicate: str
    object: str
    metadata: Annotated[dict[str, Any], OR_TEXT] | None = None


@tool("Ontology", Generate, "database", read_only=False)
def generate_ontology(caller: Caller, args: Generate) -> Output:
    """Write the schema as an OWL ontology."""
    from grainwise.service.workspace import naming, ontologies

    view = caller.direct_view()
    options = args.base_uri, args.graph_uri, args.auto_persist, args.schema_info or None
    shown = ontologies.generate(view, args.schema_name, *options)
    lines = [f"Ontology of {shown.schema}: {shown.path}", f"Triples: {shown.triples}"]
    lines.append(f"Graph: {shown.active.graph_uri}" if shown.active.stored else "Not stored for SPARQL.")
    if not args.schema_info:
        lines.append(f"Tables: {len(tables_in(view.catalog(), shown.schema))}")
        count = naming.review(view, shown.schema)["summary"]["total"]
        lines.append(f"Names to review: {count}" + (" (see suggest_semantic_names)" if count else ""))
    return "\n".join(lines)


@tool("Suggest names", Suggest, "database")
def suggest_semantic_names(caller: Caller, args: Suggest) -> Output:
    """List cryptic names, with suggestions to apply."""
    from grainwise.service.workspace import naming, ontologies

    view = caller.direct_view()
    return naming.review(view, ontologies.schema_of_file(view, args.ontology_file))


@tool("Apply names", Apply, "database", read_only=False)
def apply_semantic_names(caller: Caller, args: Apply) -> Output:
    """Set business names for the ontology, search and drafts. suggestions: {classes|properties|relationships:
    [{original_name, suggested_name, description?, table_name?}]}."""
    from grainwise.service.workspace import naming, ontologies

    view = caller.direct_view()
    schema = ontologies.schema_of_file(view, args.ontology_file)
    counts = naming.apply(view, args.suggestions, schema)
    text = f"Applied names. {', '.join(f'{kind.capitalize()}: {count}' for kind, count in counts.items())}."
    return f"{text}\nOntology: {ontologies.show(view, schema).path}" if args.save_to_file else text


@tool("Add context", Context, "database", read_only=False)
def add_semantic_context(caller: Caller, args: Context) -> Output:
    """Add business wording to a table or table.column, for search."""
    from grainwise.service.workspace import naming

    target = naming.add_context(caller.direct_view(), args.target, args.context)
    return {"success": True, "target": target, "message": "Search now uses this wording."}


@tool("Load ontology", Load, "database", read_only=False)
def load_my_ontology(caller: Caller, args: Load) -> Output:
    """Use your Turtle ontology's names and links. Default: the newest file in the import folder."""
    from grainwise.service.workspace import ontologies

    options = args.file_name, args.import_folder, args.graph_uri, args.auto_persist
    return ontologies.load(caller.direct_view(), args.ontology_content, *options)


@tool("Download", Download, "database")
def download_artifact(caller: Caller, args: Download) -> Output:
    """The ontology or R2RML mapping, as Turtle."""
    from grainwise.service.workspace import ontologies

    return ontologies.download(caller.direct_view(), args.artifact_type, args.schema_name, args.source)


@tool("Store ontology", Store, "database", read_only=False)
def store_ontology_in_rdf(caller: Caller, args: Store) -> Output:
    """Put a schema's ontology in a named graph."""
    from grainwise.service.workspace import ontologies

    shown = ontologies.store(caller.direct_view(), args.schema_name, args.graph_uri)
    return f"Stored the ontology of {shown.schema}.\nGraph: {shown.active.graph_uri}\nTriples: {shown.triples}"


@tool("SPARQL", Sparql, "database")
def query_sparql(caller: Caller, args: Sparql) -> Output:
    """SELECT, ASK or CONSTRUCT over the database's ontology (oba:) and added knowledge."""
    from grainwise.service.workspace import ontologies

    return ontologies.query(caller.direct_view(), args.sparql_query, args.timeout_seconds)


@tool("Add a triple", Knowledge, "database", read_only=False)
def add_rdf_knowledge(caller: Caller, args: Knowledge) -> Output:
    """Add a triple for query_sparql: two IRIs, then an IRI or text."""
    from grainwise.service.workspace import ontologies

    triple = ontologies.add_knowledge(
        caller.direct_view(), args.subject, args.predicate, args.object, args.metadata or {}
    )
    return f"Added to {ontologies.KNOWLEDGE_GRAPH}: {triple}"
