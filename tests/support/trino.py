"""A real Trino, with its memory connector. GRAINWISE_TEST_TRINO_WORKERS adds workers beside the coordinator."""

import os
import subprocess
from contextlib import suppress
from pathlib import Path

from trino import dbapi

import grainwise
from grainwise.sql.dialects.trino import DIALECT
from grainwise.sql.quoting import quote_text
from tests.support import ROOT, missing_program
from tests.support.servers import free_port, wait_until
from tests.support.warehouses import Warehouse, typed

HOME = Path(os.environ.get("GRAINWISE_TEST_TRINO_HOME", ROOT / ".engines" / "trino"))
WORKERS = int(os.environ.get("GRAINWISE_TEST_TRINO_WORKERS", "0"))
# Each statement here is new and runs once on a few rows, so time spent on checking and optimising its code is lost.
JVM = ["-Xmx2g", "-Xmn600m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:ReservedCodeCacheSize=256m"]
JVM += ["-XX:+UnlockDiagnosticVMOptions", "-XX:-BytecodeVerificationRemote", "-Djdk.attach.allowAttachSelf=true"]


class TrinoWarehouse(Warehouse):
    name = "trino"
    types = {**DIALECT.inline_types, "decimal": "DECIMAL(18, 4)", "json": "VARCHAR"}

    def __init__(self, folder):
        super().__init__(folder)
        if not (HOME / "opt" / "trino-server").exists():
            missing_program("Trino")
        self.port = free_port()
        self.url = f"trino://tester@127.0.0.1:{self.port}/memory"
        self.nodes = [self.start(folder / f"node_{n}", free_port() if n else self.port) for n in range(WORKERS + 1)]
        self.admin = dbapi.connect("127.0.0.1", self.port, "admin", catalog="memory", timezone="UTC")
        try:
            wait_until(self.is_ready, 300)
        except BaseException:
            self.close()
            raise

    def start(self, folder, port):
        server = HOME / "opt" / "trino-server"
        (folder / "etc" / "catalog").mkdir(parents=True)
        (folder / "etc" / "catalog" / "memory.properties").write_text("connector.name=memory\n")
        (folder / "plugin").mkdir()
        (folder / "plugin" / "memory").symlink_to(server / "plugin" / "memory")
        settings = {
            "coordinator": str(port == self.port).lower(),
            "node.environment": "test",
            "node.id": folder.name,
            "node.bind-ip": "127.0.0.1",
            "node.internal-address": "127.0.0.1",
            "http-server.http.port": port,
            "http-server.log.enabled": "false",
            "discovery.uri": f"http://127.0.0.1:{self.port}",
            "task.concurrency": 1,
        }
        if port == self.port:
            settings |= {"node-scheduler.include-coordinator": str(not WORKERS).lower(), "query.max-history": 5}
            settings |= {"query.min-expire-age": "10s"}
        (folder / "etc" / "config.properties").write_text("".join(f"{k}={v}\n" for k, v in settings.items()))
        command = [HOME / "bin" / "java", *JVM, "-Dconfig=etc/config.properties", "-cp", f"{server}/lib/*"]
        with (folder / "log").open("w") as log:
            return subprocess.Popen([*command, "io.trino.server.TrinoServer"], cwd=folder, stdout=log, stderr=log)

    def is_ready(self):
        assert all(node.poll() is None for node in self.nodes), f"Trino stopped: see the logs in {self.place}"
        with suppress(Exception):
            return self.run("SELECT count(*) FROM system.runtime.nodes WHERE state = 'active'") == [[WORKERS + 1]]
        return False

    def run(self, sql):
        return self.admin.cursor().execute(sql).fetchall()

    def array(self, fields):
        return f"ARRAY({self.type(fields)})"

    def struct(self, fields):
        return f"ROW({self.columns(fields)})"

    def literal(self, value, kind):
        if isinstance(value, list):
            text = f"ARRAY[{', '.join(self.literal(element, kind[0]) for element in value)}]"
        elif isinstance(value, dict):
            text = f"ROW({', '.join(self.literal(value[name], inner) for name, inner in kind.items())})"
        else:
            text = "NULL" if value is None else quote_text(str(value), DIALECT)
        return f"CAST({text} AS {self.type(kind)})"

    def create(self, tables, name):
        self.run(f"CREATE SCHEMA {name}")
        for table, data in tables.items():
            place = f"{name}.{self.quoted(table)}"
            self.run(f"CREATE TABLE {place} ({self.columns(data.columns)})")
            rows = [f"ROW({', '.join(map(self.literal, row, data.columns.values()))})" for row in typed(data)]
            for start in range(0, len(rows), 1000):
                self.run(f"INSERT INTO {place} VALUES {', '.join(rows[start : start + 1000])}")
        return grainwise.connect(f"{self.url}/{name}")

    def close(self):
        super().close()
        for node in self.nodes:
            node.kill()
            node.wait()


WAREHOUSE = TrinoWarehouse
