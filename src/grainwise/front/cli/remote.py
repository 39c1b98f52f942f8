"""The verbs' backend with `--server`: a running `grainwise serve`."""

from __future__ import annotations

import asyncio
import os
from argparse import Namespace
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from decimal import Decimal
from functools import cached_property
from pathlib import Path
from time import perf_counter
from typing import Any, NamedTuple
from urllib.parse import quote

from grainwise import Error, environment, load_model
from grainwise.front.cli import options
from grainwise.front.cli.backend import Backend, Data, ModelCheck, QueryAnswer, QuerySql
from grainwise.front.client import Client, problem_from
from grainwise.front.tls import Pem
from grainwise.languages.obsql import is_obsql
from grainwise.model.document import Document, read_text
from grainwise.planner.emit.last_select import Column
from grainwise.service.models.projects import import_project
from grainwise.service.query.rules import Outcome, Report
from grainwise.service.results import Cursor, Result

_SECONDS = 330


class _Place(NamedTuple):
    """Where the model is on the server."""

    session: str
    model: str
    model_id: str | None


class Remote(Backend):
    def __init__(self, args: Namespace, stack: ExitStack, server: Namespace) -> None:
        super().__init__(args, stack)
        if getattr(args, "db", None):
            raise Error.of("INVALID_ARGUMENT", "With --server the data is the server's, so --db cannot be used.")
        if getattr(args, "caller", None):
            message = "With --server the attributes are those of the key, so --as cannot be used."
            raise Error.of("INVALID_ARGUMENT", message)
        tls = (
            Pem("--ca-cert", server.ca_cert),
            Pem("--client-cert", server.client_cert),
            Pem("--client-key", server.client_key),
        )
        header = environment.text("API_KEY_HEADER") or "X-API-Key"
        self._client = Client(("--server", server.server), ("--api-key", server.api_key), header, _SECONDS, *tls)
        self._runner = stack.enter_context(asyncio.Runner())
        stack.callback(lambda: self._runner.run(self._client.http.aclose()))

    def answer(self, most: int | None) -> QueryAnswer:
        reply = self._ask("execute", "semantic-ql")
        cursor = _cursor(reply["columns"], reply)
        result = cursor.result(cursor.fetch(), most, perf_counter(), "Filter or group further, or raise --limit.")
        if result.truncated:
            reply |= {"rows": reply["rows"][:most], "row_count": most, "truncated": True}
        return QueryAnswer(result, _explanation(reply), lambda: reply)

    @contextmanager
    def cursor(self, in_arrow: bool = False) -> Iterator[Cursor]:
        reply = self._ask("execute", "semantic-ql")
        yield _cursor(reply["columns"], reply)

    def compile(self) -> QuerySql:
        reply = self._ask("sql", "semantic-ql/compile", plan=self.args.explain or None)
        warnings = list(map(problem_from, reply["warnings"]))
        plan = reply["explain"].get("plan", "")
        return QuerySql(reply["sql"], reply["dialect"], _explanation(reply), plan, warnings, reply)

    def validate(self, online: bool) -> ModelCheck:
        sent = _sent(options.required_model_path(self.args))
        reply = self._send("POST", "/v1/validate", sent, online=online, dialect=self.args.dialect)
        return ModelCheck(
            list(map(problem_from, reply["errors"])), list(map(problem_from, reply["warnings"])), {}, reply
        )

    def values(self, dimension: str, search: str | None, limit: int) -> Data:
        body = {"dimension": dimension, "search": search, "limit": limit, "dialect": self.args.dialect}
        return dict(self._send("POST", f"{self._place.model}/values", body))

    def list_rules(self) -> Data:
        return dict(self._send("GET", f"{self._place.model}/rules", dialect=self.args.dialect))

    def evaluate_rules(self, dry_run: bool, **choices: Any) -> tuple[Report, Data]:
        body = {**choices, "dialect": self.args.dialect, "dry_run": dry_run, "include_sql": True}
        reply = self._send("POST", f"{self._place.model}/rules/evaluate", body)
        return Report(list(map(_outcome, reply["results"])), reply["elapsed_ms"]), reply

    def lineage(self, kind: str, format: str) -> str | Data:
        if kind != "query":
            path = f"{self._place.model}/{kind}s/{quote(getattr(self.args, kind), safe='')}/lineage"
            reply = self._send("GET", path, format=format)
        else:
            text, file = options.query_text(self.args)
            query = (
                self._ask_obsql("semantic-ql/compile", text)["query"]
                if is_obsql(text)
                else Document.of(text, file).data
            )
            if query is None:
                raise Error.of(
                    "UNSUPPORTED_SQL_FEATURE", "A server traces only a SELECT that picks names of the model."
                )
            reply = self._ask_query("lineage", query, format=format)
        return reply if isinstance(reply, str) else dict(reply)

    def diagram(self, columns: bool, theme: str) -> str:
        return str(self._send("GET", f"{self._place.model}/diagram/er", show_columns=columns, theme=theme)["mermaid"])

    def graph(self) -> str:
        return str(self._send("GET", f"{self._place.model}/graph"))

    def sparql(self, query: str) -> Data:
        return dict(self._send("POST", f"{self._place.model}/sparql", {"query": query}))

    def convert(self) -> tuple[str, list[str]]:
        args = self.args
        if args.database or args.schema or args.osi_version:
            raise Error.of("INVALID_ARGUMENT", "--database, --schema and --osi-version work only without --server.")
        named = {"model_name": args.name} if args.name and args.direction == "obml-to-osi" else {}
        reply = self._send("POST", f"/v1/convert/{args.direction}", {"input_yaml": read_text(Path(args.file)), **named})
        return reply["output_yaml"], reply["warnings"]

    def dialects(self) -> list[str]:
        return [dialect["name"] for dialect in self._send("GET", "/v1/dialects")["dialects"]]

    def _send(self, method: str, path: str, body: Any = None, **query: Any) -> Any:
        return self._runner.run(self._client.send(method, path, body, **query))

    @cached_property
    def _place(self) -> _Place:
        """MODEL is a file to send, the name of a preloaded model, or left out."""
        name = options.model_path(self.args)
        if name is None:
            return _Place("/v1", "/v1", None)
        if os.path.exists(name) or not name.isidentifier():
            sent = _sent(name)
            session = f"/v1/sessions/{self._send('POST', '/v1/sessions')['session_id']}"
            self.stack.callback(self._end, session)
            name = self._send("POST", f"{session}/models", sent)["model_id"]
        else:
            session = f"/v1/sessions/{name}"
        return _Place(session, f"{session}/models/{name}", name)

    def _end(self, session: str) -> None:
        with suppress(Error):
            self._send("DELETE", session)

    def _ask(self, action: str, obsql_action: str, **more: Any) -> Any:
        """POST the query to one of two routes, by its language."""
        text, file = options.query_text(self.args)
        if is_obsql(text):
            return self._ask_obsql(obsql_action, text, **more)
        return self._ask_query(action, Document.of(text, file).data, **more)

    def _ask_obsql(self, action: str, text: str, **more: Any) -> Any:
        body = {"model_id": self._place.model_id, "sql": text, "dialect": self.args.dialect}
        return self._send("POST", f"{self._place.session}/query/{action}", body, **more)

    def _ask_query(self, action: str, query: Any, **more: Any) -> Any:
        if self._place.model_id is None:
            return self._send("POST", f"/v1/query/{action}", query, dialect=self.args.dialect, **more)
        body = {"model_id": self._place.model_id, "query": query, "dialect": self.args.dialect}
        return self._send("POST", f"{self._place.session}/query/{action}", body, **more)


def _sent(path: str | Path) -> dict[str, Any]:
    """The server reads no files, so a model that names some is merged here."""
    if imported := import_project(Path(path)):
        return {"model_json": imported.data}
    if Path(path).is_dir():
        return {"model_json": load_model(path).to_dict()}
    document = Document.read(Path(path))
    if isinstance(document.data, dict) and document.data.keys() & {"extends", "inherits"}:
        return {"model_json": load_model(path).to_dict()}
    return {"model_yaml": document.text}


def _explanation(reply: Data) -> str:
    return str(reply["explain"]["explanation"]) if reply["explain"] else ""


def _outcome(found: Data) -> Outcome:
    result = None
    if found["status"] == "executed":
        cursor = _cursor([{"name": name} for name in found["columns"]], found)
        rows = cursor.fetch()
        result = Result(cursor.columns, rows, cursor.sql, cursor.warnings, len(rows) < found["finding_count"])
    head = {key: found[key] for key in ("name", "type", "level", "findings", "severity")}
    return Outcome(head, found["status"], found["finding_count"], result, found["sql"], found["error"])


def _cursor(described: list[Data], reply: Data) -> Cursor:
    """Exact numbers arrive as text."""
    numeric = [column.get("type", "").startswith(("number", "decimal")) for column in described]
    columns = [
        Column(column["name"], "float" if number else "unknown", column.get("kind", "field"))
        for column, number in zip(described, numeric, strict=True)
    ]
    typed = [
        tuple(Decimal(v) if n and isinstance(v, str) else v for v, n in zip(row, numeric, strict=True))
        for row in reply["rows"]
    ]
    return Cursor(columns, iter([typed]), reply["sql"], list(map(problem_from, reply["warnings"])))
