import json
import os
from pathlib import Path

import duckdb
import pytest
import rdflib
from rdflib import OWL, RDF, RDFS, Literal

import grainwise
from tests.support.mcp import agent, agent_of

OBA = rdflib.Namespace("https://ralforion.com/ns/oba#")
RR = rdflib.Namespace("http://www.w3.org/ns/r2rml#")
NS = rdflib.Namespace("http://example.com/ontology/")
NAMES = {
    "classes": [{"original_name": "cust", "suggested_name": "Patron", "description": 'Who "buys"\nfrom us'}],
    "properties": [{"original_name": "amt", "table_name": "sale", "suggested_name": "Takings"}],
    "relationships": [{"original_name": "sale_has_cust", "suggested_name": "sold to"}],
}
MINE = """
@prefix owl: <http://www.w3.org/2002/07/owl#> . @prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
@prefix oba: <https://ralforion.com/ns/oba#> . @prefix : <https://mine.example/> .
:Client a owl:Class; oba:tableName "CUST"; rdfs:label "Kunde"@de, "Client"@en .
:SaleLine a owl:Class; rdfs:label "Basket Item" .
:Log a owl:Class; oba:tableName "odd \\"log\\" {x}" .
:Sale a owl:Class .
:Unicorn a owl:Class .
:qty a owl:DatatypeProperty; rdfs:domain :SaleLine; rdfs:label "Pieces" .
:about a owl:ObjectProperty; rdfs:domain :Log; rdfs:range :Client; oba:foreignKeyColumn "zz"; oba:referencedColumn "cust_id" .
:wrong a owl:ObjectProperty; rdfs:domain :Client; rdfs:range :Sale; oba:foreignKeyColumn "cust_id"; oba:referencedColumn "cust_id" .
"""


def downloaded(tools, kind="ontology"):
    found = tools.json("download_artifact", artifact_type=kind)
    assert Path(found["file_path"]).read_text() == found["content"]
    return rdflib.Graph().parse(data=found["content"])


def label(tools, table):
    return tools.json("get_table_details", table_name=table).get("label")


def test_the_ontology_describes_the_catalog(tools):
    text, graph = tools.text("generate_ontology"), downloaded(tools)
    assert f"Triples: {len(graph)}\n" in text and "Tables: 6" in text
    assert len(list(graph.subjects(OBA.tableName, Literal("sale")))) == 7
    assert graph.value(NS.sale_amt, RDFS.range) == rdflib.XSD.decimal
    assert [str(graph.value(NS[f"sale_{name}"], OBA.measureType)) for name in ("amt", "unit_price", "cust_id")] == [
        "additive",
        "non_additive",
        "attribute",
    ]
    assert str(graph.value(NS.sale_has_cust, OBA.sqlJoinCondition)) == "sale.cust_id = cust.cust_id"
    assert (NS.cust_referenced_by_sale, OWL.inverseOf, NS.sale_has_cust) in graph
    assert {(NS.sale, NS.refund), (NS.refund, NS.sale)} & set(graph.subject_objects(OWL.disjointWith))
    assert list(graph.objects(NS.big_sale, OBA.derivedFrom)) == [NS.sale]
    assert (NS.big_sale, RDF.type, OBA.View) in graph


def test_the_mapping_uses_the_terms_of_the_ontology(tools):
    tools.text("generate_ontology", base_uri="https://acme.example/terms#")
    ontology, mapping = downloaded(tools), downloaded(tools, "r2rml")
    used = {*mapping.objects(None, RR.predicate), *mapping.objects(None, RR["class"])}
    assert len(used) > 20 and used <= set(ontology.subjects())
    assert any(template.endswith('/sale_line/{"sale_id"}/{"pos"}') for template in mapping.objects(None, RR.template))
    assert "was skipped" in tools.json("download_artifact", artifact_type="r2rml")["content"].splitlines()[0]


def test_a_column_named_id_that_repeats_is_no_subject_of_the_mapping(tmp_path):
    with duckdb.connect(tmp_path / "log.duckdb") as connection:
        connection.execute("CREATE TABLE entry (id INT, serial INT UNIQUE); INSERT INTO entry VALUES (1, 7), (1, 8)")
    with agent(tmp_path / "log.duckdb") as tools:
        tools.text("generate_ontology")
        [template] = downloaded(tools, "r2rml").objects(None, RR.template)
    assert template.endswith('/entry/{"serial"}')


def test_applied_names_reach_the_ontology_search_and_the_draft(tools, source):
    review = tools.json("suggest_semantic_names")
    assert "cust" in review["classes_for_review"] and "sale" not in review["classes_for_review"]
    assert {"cust_nm", "rgn_cd"} <= set(review["cryptic_properties_by_table"]["cust"])
    assert "unit_price" not in review["cryptic_properties_by_table"]["sale"]
    assert {"table_name": "sale", "original_name": "amt", "suggested_name": "Amount"} in review["suggestions"][
        "properties"
    ]
    assert "Properties: 0" not in tools.text("apply_semantic_names", suggestions=review["suggestions"])
    assert tools.json("suggest_semantic_names")["cryptic_properties_by_table"]["sale"] == ["xq"]

    tools.text("apply_semantic_names", suggestions=json.dumps(NAMES))
    assert tools.json("add_semantic_context", target="sale.amt", context="turnover")["target"] == "sale.amt"
    tools.json("reset_cache")
    graph = downloaded(tools)
    assert [str(graph.value(term, RDFS.label)) for term in (NS.cust, NS.sale_amt, NS.sale_has_cust)] == [
        "Patron",
        "Takings",
        "sold to",
    ]
    assert str(graph.value(NS.cust, RDFS.comment)) == 'Who "buys"\nfrom us'
    assert str(graph.value(NS.sale_amt, OBA.usageNotes)) == "turnover"
    assert tools.json("get_table_details", table_name="patron")["name"] == "cust"
    for words, kind, name in (("patron", "table", "cust"), ("takings", "column", "amt"), ("turnover", "column", "amt")):
        assert tools.json("graphrag_search", query=words, element_type=kind)["results"][0]["element"]["name"].endswith(
            name
        )
    model = grainwise.parse_model(tools.json("draft_model")["model_yaml"])
    [takings] = [name for name in model.measures if "Takings" in name]
    assert "65.5" in tools.text("execute_query", query_json={"select": {"measures": [takings]}})
    with grainwise.connect(source) as db:
        assert db.query(model, {"select": {"measures": [takings]}}).rows == [(65.5,)]
        assert "Patron" in db.draft_model().resolved.objects


def test_names_are_applied_all_or_not_at_all(tools):
    wrong = {
        **NAMES,
        "properties": [
            {"original_name": "cust_id", "suggested_name": "Id"},
            {"original_name": "amtt", "suggested_name": "A"},
        ],
    }
    refusal = tools.text("apply_semantic_names", suggestions=wrong)
    assert "each have a column 'cust_id'" in refusal and "'amtt'" in refusal
    assert not tools.json("apply_semantic_names", suggestions={"clases": []})["success"]
    assert tools.json("suggest_semantic_names", ontology_file="../../workspace.json")["code"] == "UNKNOWN_FILE"
    assert label(tools, "cust") is None


def test_a_loaded_ontology_gives_names_and_the_links_that_hold(tools):
    tools.text("apply_semantic_names", suggestions=NAMES)
    loaded = tools.json("load_my_ontology", ontology_content=MINE, file_name="../../mine.ttl")
    assert (loaded["classes_count"], loaded["properties_count"], loaded["relationships_count"]) == (5, 1, 2)
    assert "'Unicorn'" in loaded["warnings"][0] and "repeats" in loaded["warnings"][1]
    assert Path(loaded["file_path"]).is_relative_to(os.environ["OUTPUT_DIR"])
    assert (label(tools, "cust"), label(tools, "sale_line")) == ("Client", "Basket Item")
    assert tools.json("reachable_from", table='odd "log" {x}')["reachable_tables"] == ["cust"]
    assert tools.json("reachable_from", table="cust")["reachable_tables"] == []

    faulty = tools.json("load_my_ontology", ontology_content=MINE + "\n:a :b ; .")
    assert "Line 13" in faulty["error"]
    tools.text(
        "apply_semantic_names", suggestions={"classes": [{"original_name": "Client", "suggested_name": "Guest"}]}
    )
    found = tools.json("query_sparql", sparql_query="SELECT ?l { <https://mine.example/Client> rdfs:label ?l }")
    assert found["results"] == [{"l": "Guest"}]
    tools.json("reset_cache", cache_type="ontology")
    assert (label(tools, "cust"), label(tools, "sale_line")) == ("Guest", None)


def test_an_ontology_of_ours_carries_names_to_another_workspace(tools, host):
    tools.text("apply_semantic_names", suggestions=NAMES)
    text = tools.json("download_artifact", artifact_type="ontology")["content"]
    with agent_of(host, "ann") as ann:
        loaded = ann.json("load_my_ontology", ontology_content=text)
        assert (loaded["warnings"], loaded["names_applied"]) == ([], 3)
        assert (
            ann.json("discover_schema", lightweight=False)["tables"]
            == tools.json("discover_schema", lightweight=False)["tables"]
        )


@pytest.mark.parametrize(
    "arguments",
    [
        {"import_folder": ".."},
        {"import_folder": "."},
        {"file_name": "../secret.ttl"},
        {"file_name": "link.ttl"},
        {"file_name": "a\0b"},
    ],
    ids=str,
)
def test_only_the_import_folder_is_read(legacy, tmp_path, monkeypatch, arguments):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "import").mkdir()
    (tmp_path / "import" / "mine.ttl").write_text("\ufeff" + MINE)
    (tmp_path / "secret.ttl").write_text(MINE.replace("Basket Item", "Secret"))
    (tmp_path / "import" / "link.ttl").symlink_to(tmp_path / "secret.ttl")
    with agent(legacy) as tools:
        assert tools.json("load_my_ontology", import_folder="./import")["file_name"] == "mine.ttl"
        tools.json("load_my_ontology", **arguments)
        assert label(tools, "sale_line") == "Basket Item"


def test_sparql_needs_no_preparation_and_sees_added_knowledge(tools):
    def ask(query, **more):
        return tools.json("query_sparql", sparql_query=query, **more)

    assert ask("SELECT ?n { ?t oba:joinsTo/oba:joinsTo/oba:tableName ?n }")["results"] == [{"n": "cust"}]
    nasty = '" . <urn:a> <urn:b> <urn:c> . #'
    tools.text(
        "add_rdf_knowledge",
        subject=str(NS.sale),
        predicate="rdfs:comment",
        object=nasty,
        metadata={"said by": "Ann", "sure": 1},
    )
    tools.text("add_rdf_knowledge", subject=str(NS.sale), predicate="urn:owner", object="https://acme.example/ann")
    found = ask("CONSTRUCT { ?s ?p ?o } { GRAPH <http://example.com/knowledge> { ?s ?p ?o } }")
    assert set(rdflib.Graph().parse(data=found["result"]).objects()) == {
        Literal(nasty),
        Literal("Ann"),
        Literal(1),
        rdflib.URIRef("https://acme.example/ann"),
    }
    assert tools.json("add_rdf_knowledge", subject="a b", predicate="urn:p", object="x")["code"] == "INVALID_IRI"
    assert "Graph: urn:mine" in tools.text("store_ontology_in_rdf", graph_uri="urn:mine")
    assert ask("ASK FROM <urn:mine> { ?t a owl:Class }")["result"] is True
    assert ask("CLEAR ALL")["code"] == "SPARQL_NOT_ALLOWED"
    endless = "SELECT (COUNT(*) AS ?n) { ?a ?b ?c . ?d ?e ?f . ?g ?h ?i . ?j ?k ?l . ?m ?o ?p }"
    assert ask(endless, timeout_seconds=0.2)["code"] == "QUERY_TIMEOUT"


def test_an_ontology_of_a_described_schema(tools):
    described = tools.json("discover_schema", lightweight=False)
    described["tables"] = [table for table in described["tables"] if table["name"] in ("sale", "cust")]
    tools.text("generate_ontology", schema_info=json.dumps(described))
    graph = downloaded(tools)
    assert set(graph.subject_objects(OBA.joinsTo)) == {(NS.sale, NS.cust)}
    assert graph.value(NS.sale_amt, RDFS.range) == rdflib.XSD.decimal
    assert "tables" in tools.json("generate_ontology", schema_info="{}")["error"]


def test_names_and_loaded_links_reach_the_sql_checks(tools):
    def checked(sql):
        return tools.text("execute_sql_query", sql_query=sql, checklist_completed=True)

    joined = 'SELECT MAX(c.cust_nm) FROM "odd ""log"" {x}" o JOIN cust c ON c.cust_id = o.zz'
    before = json.loads(checked(joined))["warnings"]
    tools.json("load_my_ontology", ontology_content=MINE)
    assert before and not json.loads(checked(joined))["warnings"]
    assert "qty" in checked('SELECT "Pieces" FROM sale_line')
