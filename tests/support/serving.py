"""Real servers on loopback: in a thread of this process, or as the command itself."""

import os
import re
import subprocess
from contextlib import contextmanager
from tempfile import TemporaryFile
from threading import Thread
from time import monotonic, sleep

import httpx2

from grainwise.front.serving import assemble
from grainwise.service.settings import read_settings
from tests.support import GRAINWISE

_TLS = httpx2.create_ssl_context(trust_env=False)
"""Made once, since each would read all the root certificates again."""


class Api(httpx2.Client):
    """A client that checks the status of each reply."""

    def __init__(self, url, key=None, **options):
        options.setdefault("verify", _TLS)
        super().__init__(
            base_url=url, headers={"X-API-Key": key} if key else {}, timeout=60, trust_env=False, **options
        )
        self.url = url

    def ask(self, path, body=None, status=None, method=None, **query):
        reply = self.request(method or ("GET" if body is None else "POST"), path, json=body, params=query)
        assert reply.status_code == status if status else reply.is_success, (reply.status_code, reply.text)
        return reply.json() if "json" in reply.headers.get("content-type", "") and reply.content else reply.text

    def session(self):
        return f"/v1/sessions/{self.ask('/v1/sessions', {}, 201)['session_id']}"


@contextmanager
def served(source=None, *models, env=None, tools="all", **client):
    """As `grainwise serve`, but in a thread. `env` holds its settings. The client's `host` is the server's state."""
    settings = read_settings({"SESSION_RATE_LIMIT": "0", **(env or {})})
    host, listener, app = assemble(settings, source and str(source), [*map(str, models)], tools, "127.0.0.1", 0)
    server = listener.server(app)
    thread = Thread(target=server.run, args=(listener.sockets,), daemon=True)
    thread.start()
    try:
        # The Flight port opens only as the server starts.
        until(lambda: server.started or not thread.is_alive())
        with Api(listener.url, **client) as api:
            api.host = host
            yield api
    finally:
        server.should_exit = True
        thread.join()
        host.close()


@contextmanager
def started(*arguments, env=None, **client):
    """The real command, on a free port. The client has the `process`, and `log()` gives what it has written."""
    with TemporaryFile("a+") as errors:

        def log():
            return os.pread(errors.fileno(), 2**22, 0).decode()

        command = [*GRAINWISE, *map(str, arguments), "--host", "127.0.0.1", "--port", "0"]
        with subprocess.Popen(command, env={**os.environ, **(env or {})}, stderr=errors) as process:
            try:
                found = until(lambda: re.search(r"Listening on (\S+)", log()) or process.poll() is not None)
                assert found is not True, log()
                with Api(found[1], **client) as api:
                    api.process, api.log = process, log
                    yield api
            finally:
                process.kill()


def until(condition, seconds=60):
    ends = monotonic() + seconds
    while not (value := condition()):
        assert monotonic() < ends, "it did not happen in time"
        sleep(0.02)
    return value
