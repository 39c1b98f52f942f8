"""What the first release left in a server's store opens whole.

tests/cases/server-store-1.sql is a dump of a store that it wrote, with lifetimes of a hundred years. It must never be
written again: it stands for what users have.
"""

import json
import sqlite3
from contextlib import closing

import pytest

from tests.support import CASES
from tests.support.serving import served

SESSION = "/v1/sessions/26a89a978c37bfec4bfca399b51bf029"
CENTURY = str(100 * 365 * 86400)


@pytest.fixture(scope="module")
def api(tmp_path_factory):
    data, store = tmp_path_factory.mktemp("data"), tmp_path_factory.mktemp("state") / "store.sqlite"
    (data / "sales.csv").write_text("day,channel,amount\n2026-01-05,web,1200.50\n2026-02-09,shop,20.25\n")
    with closing(sqlite3.connect(store)) as connection:
        connection.executescript((CASES / "server-store-1.sql").read_text())
    env = {"GRAINWISE_STORE": str(store), "SESSION_TTL_SECONDS": CENTURY, "SESSION_MAX_AGE_SECONDS": CENTURY}
    with served(data, env=env | {"CACHE_BACKEND": "file", "CACHE_MAX_TTL_SECONDS": "600"}) as api:
        yield api


def call(api, tool, **arguments):
    return json.loads(api.ask(f"{SESSION}/mcp/tools/{tool}", arguments)["content"][0]["text"])


def test_a_session_its_model_and_a_heartbeat(api):
    assert api.ask(SESSION)["metadata"] == {"team": "finance"}
    query = {"select": {"dimensions": ["Month"], "measures": ["YTD"]}}
    reply = api.ask(f"{SESSION}/query/execute", {"model_id": "f8072300ddcb", "query": query})
    assert [(month, float(total)) for month, total in reply["rows"]] == [
        ("2026-01-01", 1200.5),
        ("2026-02-01", 1220.75),
    ]
    # The table is cached only once it has had a heartbeat.
    assert api.ask(f"{SESSION}/query/execute", {"model_id": "f8072300ddcb", "query": query})["cached"]


def test_a_result_with_its_types_and_warnings(api):
    result = call(api, "execute_query", handle="r_71566ed5fc07edfc")
    assert result["rows"] == [["2026-01-01", "1200.50"]]
    assert result["columns"][1] == {"name": "Sales", "type": "decimal(9, 2)", "format": "#,##0.00"}
    assert [warning["suggestions"] for warning in result["warnings"]] == [["shop"]]


def test_a_connection_and_a_chart(api):
    assert call(api, "list_schemas", connection="ob_e8b851cb26f85048") == ["main"]
    page = api.ask(f"{SESSION}/mcp/resource", uri="ui://orionbelt/chart/1ee9bbf2-c0ee-46b7-b528-1b357ec5b311")
    assert "1200.5" in json.dumps(page)
