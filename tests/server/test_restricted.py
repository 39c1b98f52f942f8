"""A caller under access policies calls every route and tool, and is shown nothing that the policies hide."""

import json
import re
from urllib.parse import quote

import duckdb
import pytest
import yaml

from grainwise.front.mcp import registry
from grainwise.front.mcp.backends import Remote
from grainwise.front.mcp.server import build_server
from grainwise.front.rest.routing import ROUTES
from grainwise.service.server.sessions import Identity
from grainwise.service.settings import read_settings
from tests.support.full_shop import saved
from tests.support.mcp import connected
from tests.support.serving import Api, served

KEYS = {name: f"{name}-0123456789-abcdefghijklmnopqrstuvwxyz" for name in ("acme", "rival", "admin", "stray")}
HIDDEN = re.compile(r"secret|rival|7777|\+1-555", re.IGNORECASE)
MODEL = yaml.safe_load("""
name: tenants
customExtensions: [{vendor: OSI, data: '{"obml_unconverted_metrics": "f(Sale.Secret Cost)"}'}]
ontology: {prefixes: {schema: 'https://schema.org/'}}
dataObjects:
  Client:
    code: client
    refresh: {mode: static}
    columns:
      Id: {code: id, abstractType: int, primaryKey: true}
      Name: {code: name}
      Phone: {code: secret_phone}
      Secret Tenant: {code: secret_tenant}
  Sale:
    code: sale
    refresh: {mode: static}
    columns:
      Client Id: {code: client_id, abstractType: int}
      Amount: {code: amount, abstractType: int}
      Secret Cost: {code: secret_cost, abstractType: int, description: A secret.}
    joins: [{joinType: many-to-one, joinTo: Client, columnsFrom: [Client Id], columnsTo: [Id]}]
  Note:
    code: note
    columns:
      Key: {code: key, primaryKey: true}
      Gone: {code: cost, abstractType: int}
  Tag:
    code: tag
    columns: {Note Key: {code: key}}
    joins: [{joinType: many-to-one, joinTo: Note, columnsFrom: [Note Key], columnsTo: [Key]}]
dimensions:
  Name: {dataObject: Client, column: Name}
  Phone: {dataObject: Client, column: Phone}
  Key: {dataObject: Note, column: Key}
  Secret Owner: {dataObject: Client, column: Secret Tenant, synonyms: [owner]}
measures:
  Revenue: {columns: [{dataObject: Sale, column: Amount}]}
  Lost: {columns: [{dataObject: Note, column: Gone}]}
  Secret Costs:
    columns: [{dataObject: Sale, column: Secret Cost}]
    externalConceptMappings: [{concept: 'schema:secret', relation: exact}]
metrics:
  Twice: {expression: '2 * {[Revenue]}'}
  Secret Margin: {expression: '{[Revenue]} - {[Secret Costs]}'}
rules:
  Sells: {grain: [Name], condition: {field: Revenue, op: '>', value: 0}}
  Broken: {grain: [Key], condition: {field: Tag Count, op: '>', value: 0}}
  Secret Loss: {grain: [Name], condition: {field: Secret Margin, op: '<', value: 0}}
examples:
- {name: sales, description: Sales, intentTags: [sales], query: {select: {measures: [Revenue]}}}
- {name: secret, description: Costs, intentTags: [secret], query: {select: {measures: [Secret Costs]}}}
- {name: typed, description: Costs, query: {select: {fields: [sale.secret cost]}}}
- {name: one, description: One, query: {select: {measures: [Revenue]}, where: [{field: Name, op: '=', value: Rival Rob}]}}
access:
  rows: [{dataObject: Client, column: Secret Tenant, attribute: tenant, unless: {role: [admin]}}]
  fields:
  - {hide: [Sale.Secret Cost, Client.Secret Tenant], unless: {role: [admin]}}
  - {mask: [Client.Phone], with: '***', unless: {role: [admin]}}
""")
DATA = """
CREATE TABLE client AS FROM (VALUES (1, 'Ada', '+1-555-1', 'acme'), (2, 'Rival Rob', '+1-555-2', 'rival')) t(id, name, secret_phone, secret_tenant);
CREATE TABLE sale AS FROM (VALUES (1, 10, 77771), (2, 77772, 77773)) t(client_id, amount, secret_cost);
CREATE TABLE note AS FROM (VALUES ('rival', 1), ('rival', 2)) t(key, secret_cost);
CREATE TABLE tag AS SELECT 'a' AS key;
"""
SALES = {"select": {"dimensions": ["Name", "Phone"], "measures": ["Revenue"]}}
QUERIES = [
    SALES,
    {"select": {"measures": ["Costs", "Margin"], "dimensions": ["Owner"]}},
    {"select": {"fields": ["Sale.Cost", "Client.Tenant"]}},
    {**SALES, "where": [{"field": "Name", "op": "=", "value": "Rob"}]},
    {"select": {"measures": ["Lost"]}},
    {"select": {"dimensions": ["Key"], "measures": ["Tag Count"]}},
    {"select": {"measures": ["X"]}, "define": {"measures": {"X": {"expression": "{[Sale].[Cost]}"}}}},
]
NAMES = ["Name", "Phone", "Revenue", "Twice", "Sells", "Broken", "sales", "obml", "Costs", "Margin", "Loss", "Owner"]
SPARQL = "SELECT * { ?s ?p ?o }"
OWN = {"model_yaml": "dataObjects: {T: {code: sale, columns: {n: {}}}}"}
BODIES = [
    None, {}, OWN, {**OWN, "inherits": "tenants"}, {"input_yaml": OWN["model_yaml"]}, {"osi_yaml": "{}"},
    {"query": SPARQL}, {"query": "cost"}, {"query": "owner"}, {"include_sql": True}, {"sql": "SELECT Name, Revenue"}, {"sql": "SELECT Costs"},
    {"query": SALES, "include_database_explain": True}, {"execute": True, "queries": [{"query": query} for query in QUERIES]},
    {"queries": [{"query": SALES}]}, {"dimension": "Name", "search": "rob"}, {"dimension": "Phone"}, {"dimension": "Owner"},
    *QUERIES, *({"query": query} for query in QUERIES),
]  # fmt: skip
ARGUMENTS = [
    {}, OWN, {**OWN, "online": True}, {"query": SPARQL}, {"query": "cost"}, {"sql_query": "FROM client", "checklist_completed": True},
    {"table_name": "client"}, {"dimension": "Name", "search": "rob"}, {"dimension": "Phone"}, {"query_json": SALES, "explain": True},
    *({"name": name} for name in NAMES), *({"query_json": query} for query in QUERIES),
    *({"query_json": SALES, "output_format": format} for format in ("tsv", "json", "turtle", "mermaid")),
]  # fmt: skip


@pytest.fixture(scope="module")
def callers(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tenants")
    with duckdb.connect(folder / "data.duckdb") as database:
        database.execute(DATA)
    attributes = {"acme": {"tenant": "acme"}, "rival": {"tenant": "rival"}, "admin": {"role": "admin"}, "stray": {}}
    keys = [{"name": name, "key": key, "attributes": attributes[name]} for name, key in KEYS.items()]
    (folder / "keys.yaml").write_text(yaml.safe_dump({"keys": keys}))
    env = {"GRAINWISE_KEYS_FILE": str(folder / "keys.yaml"), "CACHE_BACKEND": "file"}
    with served(folder / "data.duckdb", saved(folder, MODEL), env=env) as api:
        clients = {name: Api(api.url, key) for name, key in KEYS.items()}
        yield clients
        for client in clients.values():
            client.close()


def replies_of_routes(api):
    for route in ROUTES:
        # A route under a session is the same function as its shortcut.
        if "/mcp" in route.path or any(r.handle is route.handle and len(r.path) < len(route.path) for r in ROUTES):
            continue
        paths = {re.sub(r"{name\S*?}", quote(name), re.sub(r"{\w+_id}", "tenants", route.path)) for name in NAMES}
        bodies = BODIES if route.method == "POST" and len(paths) == 1 else [None]
        formats = ["?format=json", "?format=turtle"] if "lineage" in route.path else [""]
        for path, body, format in ((p, b, f) for p in paths for b in bodies for f in formats):
            reply = api.request(route.method, path + format, json=body)
            assert reply.status_code != 500, (path, body)
            yield route.handle.__name__, reply.is_success, reply.text
    yield "arrow", True, api.post("/v1/query/execute?format=arrow", json=SALES).content.decode("latin-1")


def replies_of_tools(api):
    registry.discover()
    yield "list", True, json.dumps(api.ask("/v1/mcp")["resources"])
    for name, tool in registry.TOOLS.items():
        for arguments in (given for given in ARGUMENTS if given.keys() <= tool.arguments.model_fields.keys()):
            reply = api.ask(f"/v1/mcp/tools/{name}", arguments)
            assert "INTERNAL_ERROR" not in str(reply), (name, arguments)
            yield name, not reply["isError"], json.dumps(reply)


def leaks(replies):
    return {
        (name, text[max(0, hit.start() - 80) : hit.end() + 40])
        for name, _, text in replies
        if (hit := HIDDEN.search(text))
    }


def test_no_route_shows_what_is_hidden(callers):
    found = list(replies_of_routes(callers["acme"]))
    assert not leaks(found)
    assert len({name for name, succeeded, _ in found if succeeded}) > 40


def test_no_tool_shows_what_is_hidden(callers):
    found = list(replies_of_tools(callers["acme"]))
    assert not leaks(found)
    working = {name for name, succeeded, _ in found if succeeded}
    assert len(working) > 20 and not [name for name in working - {"list"} if "database" in registry.TOOLS[name].sets]


def test_a_restricted_caller_gets_the_values_of_their_own_sparql_variables(callers):
    query = "SELECT ?any { [] a obsl:Measure; rdfs:label ?any }"
    assert {"any": "Revenue"} in callers["acme"].ask("/v1/sparql", {"query": query})["results"]


def test_an_exempt_caller_is_shown_those_things(callers):
    for path in ("/v1/schema", "/v1/settings", "/v1/graph", "/v1/rules", "/v1/examples"):
        assert HIDDEN.search(callers["admin"].get(path).text)
    assert all(HIDDEN.search(callers["admin"].post("/v1/query/execute", json=QUERIES[n]).text) for n in (0, 4, 5))


def test_a_gateway_does_not_lend_its_rights_to_callers_with_attributes(callers):
    def through_gateway(identity):
        backend = Remote(read_settings({"API_BASE_URL": callers["admin"].url, "API_KEY": KEYS["admin"]}), "semantic")
        with connected(build_server(backend, lambda _: identity)) as agent:
            return agent.raw("execute_query", query_json=SALES).content[0].text

    assert "ACCESS_DENIED" in through_gateway(Identity("token:ada", {"tenant": "acme"}, True))
    assert "Rival Rob" in through_gateway(Identity("key:plain", {}, True))


def test_neither_the_cache_nor_a_handle_crosses_callers(callers):
    for cached in (False, True):
        replies = [callers[name].ask("/v1/query/execute", {**SALES, "limit": 7}) for name in ("admin", "acme", "rival")]
        assert [(reply["row_count"], reply["cached"]) for reply in replies] == [(2, cached), (1, cached), (1, cached)]
        assert [reply["rows"] for reply in replies[1:]] == [[["Ada", "***", 10]], [["Rival Rob", "***", 77772]]]
    reply = callers["admin"].ask("/v1/mcp/tools/execute_query", {"query_json": SALES})
    handle = json.loads(reply["content"][0]["text"])["handle"]
    assert "UNKNOWN_RESULT" in str(callers["acme"].ask("/v1/mcp/tools/execute_query", {"handle": handle}))
    assert callers["stray"].ask("/v1/query/execute", SALES, 403)["code"] == "ACCESS_DENIED"
