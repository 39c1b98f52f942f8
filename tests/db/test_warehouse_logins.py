"""Logging in to Databricks and Snowflake, with the drivers that users get."""

import json
import ssl
import threading
from base64 import b64encode
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import trustme

import grainwise


class Workspace(BaseHTTPRequestHandler):
    """Grants a token. Its warehouse is starting at the first request, and then turns the caller away."""

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        login = self.headers["Authorization"]
        self.server.requests.append((self.path, login))
        if self.path == "/oidc/v1/token":
            self.reply(200, json.dumps({"access_token": "granted", "expires_in": 3600}).encode())
        else:
            self.reply(503 if self.server.requests.count((self.path, login)) == 1 else 403, b"")

    def reply(self, status, body):
        self.send_response(status)
        self.send_header("Retry-After", "1")
        self.send_header("Content-Length", len(body))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *args):
        pass


@pytest.fixture
def workspace(tmp_path):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    with ThreadingHTTPServer(("127.0.0.1", 0), Workspace) as server:
        server.socket = tls.wrap_socket(server.socket, server_side=True)
        server.requests = []
        server.url = f"databricks://127.0.0.1:{server.server_port}?http_path=/sql&sslrootcert={tmp_path}/ca.pem"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@pytest.mark.engine("databricks")
def test_a_service_principal_logs_in_and_waits_for_a_warehouse_that_is_starting(workspace, monkeypatch):
    from databricks.sql.client import Connection

    # Spark stands in for the driver from the first test that needs tables until the run ends.
    monkeypatch.setattr("databricks.sql.connect", Connection)
    monkeypatch.setattr("grainwise.db.servers.databricks._RETRY_SECONDS", 5)  # The least that the driver allows
    with pytest.raises(grainwise.Error) as caught:
        grainwise.connect(f"{workspace.url}&client_id=robot&client_secret=robot-secret")
    basic = f"Basic {b64encode(b'robot:robot-secret').decode()}"
    assert workspace.requests == [("/oidc/v1/token", basic), *[("/sql", "Bearer granted")] * 2]
    assert caught.value.code == "DATASOURCE_UNAVAILABLE"
    assert "robot-secret" not in str(caught.value) and "granted" not in str(caught.value)


@pytest.mark.engine("snowflake")
def test_snowflake_gets_each_variable_under_a_name_that_its_driver_knows(monkeypatch):
    from snowflake.connector.connection import DEFAULT_CONFIGURATION

    given = {}

    def connect(**options):
        given.update(options)
        raise OSError(f"{options['private_key_file_pwd']} and {options['token']} are wrong")

    monkeypatch.setattr("snowflake.connector.connect", connect)
    login = {"authenticator": "oauth", "token": "token-secret", "private_key_file_pwd": "key-secret", "role": "reader"}
    for name, value in {"account": "acme", **login}.items():
        monkeypatch.setenv(f"SNOWFLAKE_{name.upper()}", value)
    with pytest.raises(grainwise.Error) as caught:
        grainwise.connect()
    assert login.items() <= given.items()
    assert given.keys() <= DEFAULT_CONFIGURATION.keys()
    assert given["platform_detection_timeout_seconds"] == 0
    assert "are wrong" in str(caught.value) and "secret" not in str(caught.value)
