import gzip
import json
import re

import jsonschema
import pyarrow
import pytest

from grainwise.planner.emit.last_select import Column
from grainwise.service.query.formatting import displayed
from grainwise.service.results import Result
from tests.support import SHOP_DATA, public_data
from tests.support.cases import merged
from tests.support.full_shop import FULL_SHOP, QUERY, saved, text_of
from tests.support.serving import served, until

SORTED = {**QUERY, "orderBy": [{"field": "Category"}]}
LINES = {"select": {"fields": ["Line.Id"]}}


@pytest.fixture(scope="module")
def multi(configured):
    with served(env={**configured, "MAX_MODELS_PER_SESSION": "3", "QUERY_DEFAULT_LIMIT": "10"}) as api:
        yield api


@pytest.fixture
def loaded(multi):
    session = multi.session()
    yield session, multi.ask(f"{session}/models", {"model_yaml": text_of()}, 201)["model_id"]
    multi.ask(session, method="DELETE", status=204)


def test_every_way_of_asking_gives_the_rows_of_the_python_api(single, multi, loaded, shop, shop_db):
    session, model_id = loaded
    expected, obsql = shop_db.query(shop, SORTED).to_dict()["rows"], "SELECT Category, Revenue, Shipping ORDER BY 1"
    replies = [
        single.ask("/v1/query/execute", SORTED),
        single.ask("/v1/sessions/shop/query/execute", {"model_id": "shop", "query": SORTED}),
        single.ask("/v1/query/semantic-ql", {"model_id": "ignored", "sql": obsql}),
        multi.ask(f"{session}/query/execute", {"model_id": model_id, "query": SORTED}),
        multi.ask("/v1/query/execute", SORTED),
        multi.ask("/v1/oneshot/batch", {"model_yaml": text_of(), "execute": True, "queries": [{"query": SORTED}]})["results"][0],
    ]  # fmt: skip
    assert [reply["rows"] for reply in replies] == [expected] * 6
    first = replies[0]
    assert [(column["name"], column["type"]) for column in first["columns"]][:2] == [("Category", "string"), ("Revenue", "number")]  # fmt: skip
    assert first["resolved"]["fact_tables"] == ["Line", "Order"] and "shop.main.orders" in first["physical_tables"]
    assert first["sql"].startswith(single.ask("/v1/query/sql", SORTED)["sql"])


def test_formats(single):
    total = {"select": {"measures": ["Revenue", "Order Count"]}}
    [[revenue, orders]] = single.ask("/v1/query/execute", total)["rows"]
    german = f"{float(revenue):,.2f}".translate(str.maketrans(".,", ",."))
    assert single.ask("/v1/query/execute", total, format_values=True, locale="de-AT")["rows"] == [[german, str(orders)]]
    assert (
        single.ask("/v1/query/execute", total, format="tsv")
        == f"Revenue\tOrder Count\n{float(revenue):,.2f}\t{orders}\n"
    )
    data = single.post(
        "/v1/query/execute", json=total, headers={"Accept": "application/vnd.apache.arrow.stream"}
    ).content
    end = 4 + int.from_bytes(data[:4])
    assert json.loads(data[4:end])["row_count"] == 1
    assert pyarrow.ipc.open_stream(gzip.decompress(data[end:])).read_all()["Order Count"].to_pylist() == [orders]
    assert single.ask("/v1/query/execute", total, 400, timezone="Mars/Olympus")["code"] == "INVALID_TIMEZONE"
    assert single.ask("/v1/query/execute", total, 422, timzone="UTC")["hint"] == "Did you mean 'timezone'?"


@pytest.mark.parametrize(
    ("value", "pattern", "locale", "text"),
    [(1234.5, "#,##0.00", "de", "1.234,50"), (0.1235, "0.0%", "", "12.4%"), (2.675, "0.00", "en", "2.68"), (-0.001, "0.0", "", "0.0"), (10**30, "#,##0", "", f"{10**30:,}")],
)  # fmt: skip
def test_number_patterns(value, pattern, locale, text):
    assert displayed(Result([Column("n", pattern=pattern)], [(value,), (None,)], ""), locale).rows == [(text,), (None,)]


def test_the_default_limit_says_that_it_cut(multi, loaded):
    reply = multi.ask("/v1/query/execute", LINES)
    assert (reply["row_count"], reply["truncated"], reply["warnings"][0]["code"]) == (10, True, "RESULT_TRUNCATED")
    assert multi.post("/v1/query/execute?format=tsv", json=LINES).headers["x-warnings"] == "RESULT_TRUNCATED"
    assert multi.ask("/v1/query/execute", {**LINES, "limit": 12})["row_count"] == 12


def test_a_session_and_its_models(multi, loaded):
    session, model_id = loaded
    again = multi.ask(f"{session}/models", {"model_json": json.dumps(FULL_SHOP)}, 201)
    assert (again["model_id"], again["model_load"], again["health"]["joins"]) == (model_id, "reused", 7)
    more = {"metrics": {"Twice": {"expression": "2 * {[Revenue]}"}}}
    extended = multi.ask(f"{session}/models", {"model_json": FULL_SHOP, "extends_json": [more]})
    assert extended["metrics"] == again["metrics"] + 1
    child = {"model_json": {"name": "child", **more}, "inherits": model_id}
    assert multi.ask("/v1/validate", child)["valid"] and multi.ask(f"{session}/models", child)
    assert (
        multi.ask(f"{session}/models", {"model_json": {**FULL_SHOP, "name": "fourth"}}, 429)["code"] == "MODEL_CAPACITY"
    )
    assert multi.ask("/v1/schema", status=409)["code"] == "AMBIGUOUS_MODEL"
    multi.ask(f"{session}/models/{extended['model_id']}", method="DELETE", status=204)
    assert multi.ask(session)["model_count"] == len(multi.ask(f"{session}/models")) == 2
    assert multi.ask("/v1/sessions/none", status=404)["detail"] == "Session 'none' not found"


def test_a_session_expires_and_creation_is_limited():
    with served(env={"SESSION_TTL_SECONDS": "1", "MAX_SESSIONS": "1", "SESSION_RATE_LIMIT": "3"}) as api:
        session = api.session()
        assert api.post("/v1/sessions").headers["retry-after"] == "60"
        until(lambda: not api.ask("/v1/sessions")["sessions"])
        api.ask(session, status=410), api.ask(session, status=404)
        api.ask(api.session(), method="DELETE")
        spoofed = api.post("/v1/sessions", headers={"X-Forwarded-For": "192.0.2.1"})
        assert spoofed.json()["code"] == "SESSION_RATE_LIMIT"


def test_preloaded_models_are_fixed(single, tmp_path):
    for path in ("/v1/sessions/shop", "/v1/sessions/shop/models/shop"):
        single.ask(path, method="DELETE", status=403)
    assert (
        single.ask(f"{single.session()}/models", {"model_yaml": text_of()}, 403)["detail"]["code"]
        == "SINGLE_MODEL_MODE"
    )
    assert single.ask("/v1/settings")["model_yaml"] == text_of() and "version" not in single.ask("/health")
    saved(tmp_path), saved(tmp_path, {**FULL_SHOP, "name": "other"})
    with served(env={"MODEL_DIR": str(tmp_path), "MODEL_FILES": "shop.obml.yaml, other.obml.yaml"}) as api:
        assert [model["name"] for model in api.ask("/v1/models")["models"]] == ["shop", "other"]
        api.ask("/v1/schema", status=409)
        assert "`orders`" in api.ask("/v1/sessions/other/query/sql", {"query": QUERY, "dialect": "mysql"})["sql"]
        assert api.ask("/v1/sessions/other/query/execute", {"query": QUERY}, 503)["code"] == "QUERY_EXECUTE_DISABLED"
        assert (
            api.ask("/v1/validate", {"model_yaml": text_of()}, online=True)["errors"][0]["code"]
            == "DATASOURCE_UNAVAILABLE"
        )


def test_a_source_alone_is_served_through_its_draft():
    with served(SHOP_DATA) as api:
        measure = api.ask("/v1/measures")[0]["name"]
        assert api.ask("/v1/query/execute", {"select": {"measures": [measure]}})["row_count"] == 1
        session = api.session()
        model_id = api.ask(f"{session}/models", {"model_yaml": text_of()})["model_id"]
        assert [model["model_id"] for model in api.ask(f"{session}/models")] == ["draft", model_id]


@pytest.mark.parametrize(
    ("path", "body", "status", "code"),
    [
        ("/v1/query/execute", {"select": {"measures": ["Revenu"]}}, 422, "UNKNOWN_MEASURE"),
        ("/v1/query/execute", {**QUERY, "limt": 1}, 422, "SCHEMA_VALIDATION"),
        ("/v1/query/plan", {"query": QUERY, "dialcet": "mysql"}, 422, "INVALID_ARGUMENT"),
        ("/v1/query/plan", {"query": QUERY, "dialect": "oracle"}, 400, "UNSUPPORTED_DIALECT"),
        ("/v1/query/semantic-ql", {"sql": "DROP TABLE orders"}, 400, None),
        ("/v1/values", {"dimension": "Nope"}, 400, "UNKNOWN_DIMENSION"),
        ("/v1/values", {"dimension": "Channel", "limit": 999}, 400, "INVALID_LIMIT"),
        ("/v1/sparql", {"query": "INSERT DATA { <a:a> <a:a> 1 }"}, 400, None),
        ("/v1/convert/osi-to-obml", {"input_yaml": "a: ["}, 400, "YAML_PARSE_ERROR"),
        ("/v1/concept-mappings?relation=cousin", None, 422, None),
        ("/v1/composables?anchor=Revenu", None, 422, "UNKNOWN_ANCHOR"),
        ("/v1/explain/Nope", None, 404, None),
        ("/v1/rules/Nope/evaluate", {}, 404, "NOT_FOUND"),
        ("/v1/sessions/shop/models/shop/osi?include_ontology=true", None, 410, None),
        ("/v1/sessions/shop/models/other/schema", None, 404, "UNKNOWN_MODEL"),
        ("/v1/sessions/%00", None, 404, "SESSION_NOT_FOUND"),
        ("/v1/settings?model_id=shop", None, 400, None),
        ("/v1/query/execute", None, 405, "METHOD_NOT_ALLOWED"),
        ("/v1/nothing", None, 404, "NOT_FOUND"),
    ],
)
def test_refusals(single, path, body, status, code):
    reply = single.request("GET" if body is None else "POST", path, json=body)
    assert (reply.status_code, reply.json()["code"]) == (status, code or reply.json()["code"]), reply.text
    assert reply.json()["detail"] and reply.headers["x-request-id"]


def test_browsing(single):
    schema = single.ask("/v1/schema")
    assert schema["measures"] == single.ask("/v1/measures") and "Order Count" in str(schema["measures"])
    assert single.ask("/v1/measures/Region Revenue")["grain"] == {"mode": "FIXED", "include": ["Region Name"]}
    assert single.ask("/v1/metrics/Revenue Rank")["windowFunction"] == "rank"
    assert single.ask("/v1/measures/Channel/lineage", status=404)["detail"] == "Measure 'Channel' not found"
    assert single.get("/v1/metrics/Unpaid/lineage?format=turtle").headers["content-type"].startswith("text/turtle")
    assert single.ask("/v1/find", {"query": "route"})["synonym_matches"][0]["name"] == "Channel"
    assert single.ask("/v1/find", {"query": "Revnue"})["fuzzy_matches"][0]["name"] == "Revenue"
    assert "'sales'" in single.ask("/v1/examples", intent="weather")["suggestion"]
    assert "SELECT" in single.ask("/v1/examples/by_category")["compiled_sql_preview"]
    assert single.ask("/v1/values", {"dimension": "Channel", "search": "WE"})["values"][0]["value"] == "web"
    report = single.ask("/v1/rules/Sells/evaluate", {"limit": 1})
    assert report["row_count"] == 1 < report["finding_count"]
    assert single.post("/v1/rules/compile").json()["compiled"] == 2
    plan = single.ask("/v1/query/plan", {"query": QUERY, "include_database_explain": True})
    assert plan["database_explain"]["explain_output"] and plan["join_path"]
    assert single.ask("/v1/query/plan", {"query": {"select": {"measures": ["Nope"]}}})["status"] == "error"


def test_the_schemas_and_dialects_are_those_that_are_enforced(single):
    for name, good in (("obml", FULL_SHOP), ("query", SORTED)):
        check = jsonschema.Draft202012Validator(single.ask(f"/v1/reference/schemas/{name}"))
        assert check.is_valid(good) and not check.is_valid({**good, "surplus": 1})
    assert all(single.ask(entry["path"]) for entry in single.ask("/v1/reference")["references"])
    dialects = {dialect["name"]: dialect for dialect in single.ask("/v1/dialects")["dialects"]}
    assert len(dialects) == 9 and {"median", "first"} <= {*dialects["duckdb"]["supported_aggregations"]}
    assert (
        "measure" not in dialects["duckdb"]["supported_aggregations"]
        and "round" in dialects["mysql"]["supported_functions"]
    )


def test_a_batch(multi):
    before = multi.ask("/v1/sessions")
    queries = [
        {"query": QUERY},
        {"id": "bad", "query": {"select": {"measures": ["Nope"]}}},
        {"query": LINES, "execute": True},
    ]
    batch = {"model_yaml": text_of(), "queries": queries, "max_parallelism": 99}
    reply = multi.ask("/v1/oneshot/batch", batch)
    assert [(r["id"], r["status"], r["row_count"]) for r in reply["results"]] == [("q0", "ok", None), ("bad", "error", None), ("q2", "ok", 10)]  # fmt: skip
    assert reply["batch_warnings"][0]["code"] == "MAX_PARALLELISM_CAPPED" and multi.ask("/v1/sessions") == before
    kept = multi.ask("/v1/oneshot/batch", {**batch, "fail_fast": True, "persist_model": True})
    assert [result["status"] for result in kept["results"]] == ["ok", "error", "cancelled"]
    again = {"session_id": kept["session_id"], "model_id": kept["model_id"], "queries": queries}
    assert multi.ask("/v1/oneshot/batch", again)["model_load"] == "referenced"
    multi.ask("/v1/oneshot/batch", {**again, "queries": [{"query": QUERY}] * 51}, 422)
    multi.ask(f"/v1/sessions/{kept['session_id']}", method="DELETE")


def test_the_public_osi_models_load(multi):
    files = sorted(public_data("osi").glob("*/*.yaml"))
    for path in files:
        session = multi.session()
        assert multi.ask(f"{session}/models/from-osi", {"osi_yaml": path.read_text(encoding="utf-8")}, 201)[
            "data_objects"
        ]
        multi.ask(session, method="DELETE")
    assert len(files) == 9


def test_a_timestamp_has_a_zone_only_if_one_is_known(tmp_path):
    (tmp_path / "visit.csv").write_text("at\n2024-07-01 12:00:00\n")
    model = {
        "name": "visits",
        "dataObjects": {"Visit": {"code": "visit", "columns": {"at": {"abstractType": "timestamp"}}}},
    }
    with served(tmp_path / "visit.csv", saved(tmp_path, model)) as api:
        rows = [api.ask("/v1/query/execute", {"select": {"fields": ["Visit.at"]}}, **zone)["rows"] for zone in ({}, {"timezone": "Europe/Berlin"})]  # fmt: skip
    assert rows == [[["2024-07-01T12:00:00"]], [["2024-07-01T12:00:00+02:00"]]]


def test_a_sent_model_reaches_no_file(multi, loaded, shop_file):
    prying = merged(FULL_SHOP, {"measures": {"Spy": {"aggregation": "max", "expression": "getenv('HOME')"}}})
    for model in (prying, {**FULL_SHOP, "extends": [str(shop_file)]}, {"inherits": str(shop_file)}):
        multi.ask(f"{loaded[0]}/models", {"model_json": model}, 422)


def test_the_api_docs_need_no_network(single):
    assert len(single.ask("/openapi.json")["paths"]) > 90
    for page in ("/docs", "/redoc"):
        links = re.findall(r"""(?:src|href)="([^"]+)""", single.ask(page))
        assert links and all("//" not in link and single.get(link).is_success for link in links)


def test_every_page_keeps_the_models_zone_and_locale(tmp_path):
    (tmp_path / "visit.csv").write_text("at,fee\n" + "2024-07-01 12:00:00,1234.5\n" * 700)
    columns = {"at": {"abstractType": "timestamp"}, "fee": {"abstractType": "float"}}
    settings = {"defaultTimezone": "Europe/Berlin", "defaultLocale": "de"}
    model = {"name": "visits", "settings": settings, "dataObjects": {"Visit": {"code": "visit", "columns": columns}}}
    with served(tmp_path / "visit.csv", saved(tmp_path, model)) as api:

        def page(**given):
            reply = api.ask("/v1/mcp/tools/execute_query", {"format_values": True, **given})
            return json.loads(reply["content"][0]["text"])

        first = page(query_json={"select": {"fields": ["Visit.at", "Visit.fee"]}}, timezone="America/New_York")
        second = page(handle=first["handle"], offset=first["next_offset"])
    assert first["rows"][0] == second["rows"][0] == ["2024-07-01T06:00:00-04:00", "1.234,50"]


@pytest.mark.parametrize(
    ("locale", "text"),
    [("de", "1.234,50"), ("fr", "1\u202f234,50"), ("de-CH", "1'234.50"), ("es-MX", "1,234.50"), ("de_US", "1.234,50")],
)
def test_each_locale_has_its_own_marks(locale, text):
    shown = displayed(Result([Column("x", "float")], [(1234.5,)], ""), locale).rows[0][0]
    assert shown.replace("\u2019", "'") == text


def test_a_loaded_model_reports_the_zone_that_its_answers_are_in():
    model = {**FULL_SHOP, "settings": {"defaultTimezone": "UTC", "queryTimezone": "Asia/Tokyo"}}
    with served() as api:
        reply = api.ask("/v1/mcp/tools/load_model", {"model": model})
    assert '"timezone":"Asia/Tokyo"' in reply["content"][0]["text"]
