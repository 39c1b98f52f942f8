"""One caller cannot hurt the rest, and the operator can see what happened."""

import json
import logging
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from threading import Event

import duckdb
import psycopg
import pytest

import grainwise
from grainwise import limits
from grainwise.db import memory
from grainwise.db.cache import cache_folder, drop_leftovers, scratch_folder
from grainwise.db.neighbours import Neighbours
from tests.support import SHOP_DATA, SHOP_MODEL
from tests.support.mcp import connected
from tests.support.servers import free_port
from tests.support.serving import Api, served, started, until

ANN, BOB = (f"{name}-0123456789-abcdefghijklmnopqrstuvwxyz" for name in ("ann", "bob"))
ACCEPT = {"Accept": "application/json, text/event-stream", "mcp-protocol-version": "2025-11-25"}
SLOW = {"select": {"measures": ["Slow Count"]}}


@pytest.fixture
def greedy(tmp_path):
    """A source and a model, with a view that takes hours and a table of 20 MB."""
    with duckdb.connect(tmp_path / "d.duckdb") as database:
        database.execute("CREATE VIEW slow AS SELECT i FROM range(1000000000000) t(i) WHERE hash(i) % 7 = 1")
        database.execute("CREATE VIEW wide AS SELECT i, repeat('x', 10000) AS note FROM range(2000) t(i)")
    (tmp_path / "m.yaml").write_text(
        "dataObjects: {Slow: {code: slow, columns: {i: {}}}, Wide: {code: wide, columns: {i: {}, note: {}}}}"
    )
    return tmp_path / "d.duckdb", tmp_path / "m.yaml"


def postgres_env():
    return {"API_KEYS": f"{ANN},{BOB}", "PGWIRE_ENABLED": "1", "PGWIRE_PORT": str(free_port())}


def login(env, key):
    return psycopg.connect(f"postgresql://u:{key}@127.0.0.1:{env['PGWIRE_PORT']}/orionbelt", autocommit=True)


def under_way(api):
    return "grainwise_calls_under_way 0.0" not in api.ask("/metrics")


def test_the_budget_is_a_size_and_duckdb_keeps_to_it(monkeypatch, greedy):
    for text, size in {"1GB": 10**9, "1.5 gib": 3 * 2**29, "512M": 512 * 10**6}.items():
        monkeypatch.setenv("GRAINWISE_MEMORY_LIMIT", text)
        assert memory.budget() == size
    for text in ("4", "1MB", "lots"):
        monkeypatch.setenv("GRAINWISE_MEMORY_LIMIT", text)
        with pytest.raises(grainwise.Error, match="GRAINWISE_MEMORY_LIMIT"):
            memory.budget()
    monkeypatch.setenv("GRAINWISE_MEMORY_LIMIT", "128MB")
    with grainwise.connect(greedy[0]) as db:
        with pytest.raises(grainwise.Error) as error:
            db.engine.rows("SELECT len(list(i)) FROM range(100000000) t(i)")
        assert error.value.code == "OUT_OF_MEMORY"
        assert db.engine.rows("SELECT count(*) FROM wide") == [(2000,)]


def test_a_statement_that_another_left_no_memory_runs_again_after_it():
    neighbours, holding, failed, tries = Neighbours(), Event(), Event(), []

    def run(statement):
        with neighbours.joined() as start:
            start(statement)

    def huge():
        with neighbours.joined() as start:
            start(holding.set)
            # Its rows are still being read.
            failed.wait(5)
            time.sleep(0.2)
            holding.clear()

    def small():
        tries.append(holding.is_set())
        if holding.is_set():
            failed.set()
            raise duckdb.OutOfMemoryException()

    with ThreadPoolExecutor() as pool:
        pool.submit(huge)
        holding.wait(5)
        run(small)
    assert tries == [True, False]
    holding.set()
    with pytest.raises(duckdb.OutOfMemoryException):
        run(small)
    assert len(tries) == 3


def test_unread_replies_hold_up_only_their_caller_and_are_dropped(monkeypatch, greedy):
    monkeypatch.setattr(limits, "UNREAD_BYTES", 2**20)
    monkeypatch.setattr(limits, "UNREAD_SECONDS", 2)
    query = {"select": {"fields": ["Wide.i", "Wide.note"]}, "limit": 2000}
    body = json.dumps(query)
    head = f"POST /v1/query/execute HTTP/1.1\r\nHost: localhost\r\nX-API-Key: {ANN}\r\nContent-Type: application/json"
    with served(*greedy, env={"API_KEYS": f"{ANN},{BOB}"}, key=ANN) as ann, Api(ann.url, BOB) as bob:
        with socket.create_connection(("127.0.0.1", ann.base_url.port)) as stalled:
            stalled.sendall(f"{head}\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode())
            assert stalled.recv(12).endswith(b"200")
            assert [api.get("/v1/settings").status_code for api in (ann, bob)] == [429, 200]
            until(lambda: ann.get("/v1/settings").status_code == 200, 20)
        assert len(ann.ask("/v1/query/execute", query)["rows"]) == 2000


def test_a_caller_gets_a_share_of_connections_and_one_that_leaves_cancels(greedy, monkeypatch):
    env = postgres_env() | {"PGWIRE_MAX_CONNECTIONS": "4"}
    stopped = []
    with served(*greedy, env=env, key=ANN) as api, ExitStack() as stack:
        held = [stack.enter_context(login(env, ANN)) for _ in range(3)]
        with pytest.raises(psycopg.OperationalError, match="your share"):
            login(env, ANN)
        with login(env, BOB) as bob:
            assert bob.execute('SELECT "Wide Count" FROM model').fetchall() == [(2000,)]
        monkeypatch.setattr("grainwise.db.duckdb.cancelled", lambda: stopped.append(1) or grainwise.Error.of("X", "x"))
        held[0].pgconn.send_query(b'SELECT "Slow Count" FROM model')
        until(lambda: not api.host.source().engine._current().idle, 20)
        held[0].pgconn.finish()
        until(lambda: stopped, 20)


def test_stateless_mcp_is_cancelled_by_its_own_caller_only(greedy):
    call = {"method": "tools/call", "id": 7, "params": {"name": "execute_query", "arguments": {"query_json": SLOW}}}
    cancel = {"method": "notifications/cancelled", "params": {"requestId": 7}}

    def post(api, message):
        return api.post("/mcp", json={"jsonrpc": "2.0", **message}, headers=ACCEPT)

    with served(*greedy, env={"API_KEYS": f"{ANN},{BOB}"}, key=ANN) as ann, Api(ann.url, BOB) as bob:
        with ThreadPoolExecutor(1) as pool:
            running = pool.submit(post, ann, call)
            until(lambda: under_way(ann))
            assert post(bob, cancel).status_code == 202 and under_way(ann)
            assert post(ann, cancel).status_code == 202
            assert "QUERY_CANCELLED" in running.result(20).text
        assert not under_way(ann)


@pytest.mark.parametrize("mode", ["legacy", "auto"])
def test_mcp_reports_progress(greedy, monkeypatch, mode):
    monkeypatch.setattr("grainwise.front.mcp.server._PROGRESS_SECONDS", 0.05)
    monkeypatch.setenv("GRAINWISE_QUERY_TIMEOUT", "0.4")
    seen = []

    async def note(progress, total, message):
        seen.append(progress)

    with served(*greedy) as api, connected(f"{api.url}/mcp", mode=mode) as agent:
        reply = agent.portal.call(
            lambda: agent.client.call_tool("execute_query", {"query_json": SLOW}, progress_callback=note)
        )
    assert "QUERY_TIMEOUT" in reply.content[0].text
    assert len(seen) > 1 and seen == sorted(set(seen))


def test_the_audit_log_has_who_asked_what_on_each_interface(tmp_path):
    file = tmp_path / "audit.jsonl"
    env = postgres_env() | {"GRAINWISE_AUDIT_LOG": str(file)}
    query = {"select": {"measures": ["Paid"]}}
    with started("serve", SHOP_DATA, "-m", SHOP_MODEL, env=env, key=ANN) as api:
        api.ask("/v1/query/execute", query)
        params = {"name": "execute_query", "arguments": {"query_json": query}}
        api.post("/mcp", json={"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}, headers=ACCEPT)
        with login(env, BOB) as bob, pytest.raises(psycopg.Error):
            bob.execute('SELECT "Paid", "Nothing" FROM model')
        until(lambda: file.read_text().count("\n") == 3)
        assert "Paid" not in api.log()
    entries = [json.loads(line) for line in file.read_text().splitlines()]
    assert [(e["interface"], e["outcome"] == "ok") for e in entries] == [("rest", 1), ("mcp", 1), ("postgres", 0)]
    assert all("Paid" in str(entry) for entry in entries)
    assert entries[0]["caller"] == entries[1]["caller"] != entries[2]["caller"]
    assert ANN not in file.read_text() and file.stat().st_mode & 0o077 == 0


def test_a_withheld_error_is_logged(tmp_path, caplog):
    (tmp_path / "t.csv").write_text("tenant\na\n")
    model = grainwise.parse_model(
        """dataObjects: {T: {code: t, columns: {tenant: {}, gone: {}}}}
dimensions: {Gone: {dataObject: T, column: gone}}
access: {rows: [{dataObject: T, column: tenant, attribute: tenant}]}"""
    )
    with grainwise.connect(tmp_path) as db, caplog.at_level(logging.WARNING), pytest.raises(grainwise.Error) as error:
        db.query(model.as_caller({"tenant": "a"}), {"select": {"dimensions": ["Gone"]}})
    assert "gone" not in str(error.value) and "gone" in caplog.text


def test_the_copy_of_a_deleted_source_goes_and_a_running_load_stays(tmp_path, monkeypatch):
    monkeypatch.setenv("GRAINWISE_CACHE_DIR", str(tmp_path / "cache"))
    for name in ("kept", "gone"):
        (tmp_path / f"{name}.csv").write_text("id\n1\n")
        grainwise.connect(tmp_path / f"{name}.csv").close()
    sources = cache_folder("sources")
    (sources / "tmpkilled").mkdir()
    (sources / "tmpkilled.lock").touch()
    (tmp_path / "gone.csv").unlink()
    with scratch_folder() as running:
        drop_leftovers()
        assert [path for path in sources.iterdir() if path.is_dir()] == [running]
    assert sorted(path.suffix for path in sources.iterdir()) == [".duckdb", ".origin"]
