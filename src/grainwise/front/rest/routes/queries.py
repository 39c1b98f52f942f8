"""Compiling, running and planning queries."""

import gzip
from typing import Any, Literal

from fastapi import Request, Response

from grainwise.front.compat import queries
from grainwise.front.compat.batches import batch_report
from grainwise.front.encoding import as_json
from grainwise.front.rest.errors import error_response
from grainwise.front.rest.routing import SESSION, Body, route
from grainwise.languages import obsql
from grainwise.problems import Error
from grainwise.service.query import answers, batches
from grainwise.service.query.compiling import read_query
from grainwise.service.server.callers import Caller, Chosen

Format = Literal["json", "tsv", "arrow"]
LineageFormat = Literal["json", "mermaid", "turtle", "text", "markdown"]

_ARROW = "application/vnd.orionbelt.result+arrow"
_LINEAGE_TYPES = {"mermaid": "text/vnd.mermaid", "turtle": "text/turtle", "markdown": "text/markdown"}


class OnModel(Body):
    model_id: str | None = None
    dialect: str | None = None


class Asked(OnModel):
    query: dict[str, Any]


class Planned(Asked):
    include_database_explain: bool = False


class Written(OnModel):
    sql: str


@route("POST", "/v1/query/execute")
def execute_on_the_only_model(
    caller: Caller, request: Request, query: dict[str, Any], dialect: str | None = None, format: Format | None = None,
    format_values: bool = False, locale: str | None = None, timezone: str | None = None,
) -> Any:  # fmt: skip
    """Run a query. The body is the query itself."""
    return execute(caller, request, Asked(query=query, dialect=dialect), format, format_values, locale, timezone)


@route("POST", f"{SESSION}/query/execute")
def execute(
    caller: Caller, request: Request, body: Asked, format: Format | None = None,
    format_values: bool = False, locale: str | None = None, timezone: str | None = None,
) -> Any:  # fmt: skip
    """Run a query. A result that is cut has `truncated` set, and a warning."""
    chosen = caller.choose_anywhere(body.model_id)
    style = answers.Style.of(chosen.caller, chosen.model, format_values, locale, timezone)
    return _answered(chosen, answers.execute(chosen, body.query, body.dialect), style, format, request)


@route("POST", "/v1/query/sql")
def compile_on_the_only_model(
    caller: Caller, query: dict[str, Any], dialect: str | None = None, plan: bool = False
) -> Any:
    """The SQL for a query. The body is the query itself."""
    return compile_query(caller, Asked(query=query, dialect=dialect), plan)


@route("POST", f"{SESSION}/query/sql")
def compile_query(caller: Caller, body: Asked, plan: bool = False) -> Any:
    """The SQL for a query. With `plan`, `explain` also has the plan as text."""
    caller.require_unrestricted("the SQL of a query")
    compiled = answers.compile_as_caller(caller.choose_anywhere(body.model_id), body.query, body.dialect)
    return queries.compiled_report(compiled, plan)


@route("POST", f"{SESSION}/query/plan", shortcut=True)
def plan_query(caller: Caller, body: Planned) -> Any:
    """How a query would be answered, or why it cannot be."""
    chosen = caller.choose_anywhere(body.model_id)
    return queries.plan_report(chosen, body.query, body.dialect, body.include_database_explain)


@route("POST", f"{SESSION}/query/semantic-ql", shortcut=True)
def execute_obsql(
    caller: Caller, request: Request, body: Written, format: Format | None = None,
    format_values: bool = False, locale: str | None = None, timezone: str | None = None,
) -> Any:  # fmt: skip
    """Run a query that is written in OBSQL."""
    chosen = caller.choose_anywhere(body.model_id)
    query = _read_obsql(chosen, body.sql)
    if isinstance(query, Response):
        return query
    style = answers.Style.of(chosen.caller, chosen.model, format_values, locale, timezone)
    try:
        return _answered(chosen, answers.execute(chosen, query, body.dialect), style, format, request)
    except Error as error:
        if error.code != "UNSUPPORTED_SQL_FEATURE":
            raise
        return error_response(error, 400)


@route("POST", f"{SESSION}/query/semantic-ql/compile", shortcut=True)
def compile_obsql(caller: Caller, body: Written, plan: bool = False) -> Any:
    """The SQL for a query that is written in OBSQL, and that query as an object."""
    caller.require_unrestricted("the SQL of a query")
    chosen = caller.choose_anywhere(body.model_id)
    query = _read_obsql(chosen, body.sql)
    if isinstance(query, Response):
        return query
    compiled = answers.compile_as_caller(chosen, query, body.dialect)
    return {**queries.compiled_report(compiled, plan), "query": queries.query_report(query)}


@route("POST", "/v1/query/lineage")
def lineage_on_the_only_model(
    caller: Caller, query: dict[str, Any], dialect: str | None = None, format: LineageFormat = "json"
) -> Any:
    """What a query reads. The body is the query itself."""
    return lineage_of_a_query(caller, Asked(query=query, dialect=dialect), format)


@route("POST", f"{SESSION}/query/lineage")
def lineage_of_a_query(caller: Caller, body: Asked, format: LineageFormat = "json") -> Any:
    """What a query reads, down to the tables, with the joins chosen."""
    from grainwise.service.query.lineage import query_lineage

    chosen = caller.choose_anywhere(body.model_id)
    query = read_query(chosen.model, body.query)
    return lineage_reply(chosen, query_lineage(chosen.model, query, chosen.dialect(body.dialect)), format)


@route("POST", "/v1/oneshot/batch")
def run_batch(caller: Caller, body: batches.Batch) -> Any:
    """Compile or run several queries, on a loaded model or on one that is sent along."""
    return batch_report(caller, body)


def lineage_reply(chosen: Chosen, lineage: Any, format: str) -> Any:
    from grainwise.service.models.diagrams import render_lineage

    found = render_lineage(chosen.model, lineage, format, chosen.id)
    return Response(found, media_type=_LINEAGE_TYPES.get(format, "text/plain")) if isinstance(found, str) else found


def _read_obsql(chosen: Chosen, sql: str) -> Any:
    """Text that is not OBSQL is a bad request, unlike a query that the model cannot answer."""
    try:
        return obsql.read(chosen.model, sql)
    except Error as error:
        return error_response(error, 400)


def _answered(
    chosen: Chosen, answer: answers.Answer, style: answers.Style, format: str | None, request: Request
) -> Any:
    accepted = request.headers.get("accept", "")
    format = format or ("arrow" if _ARROW in accepted or "application/vnd.apache.arrow.stream" in accepted else "json")
    if format == "tsv":
        # The text has no place for warnings, and a cut must not pass unseen.
        codes = ", ".join(dict.fromkeys(problem.code for problem in answer.result.warnings))
        return Response(
            style.tsv(answer.result), 200, {"X-Warnings": codes} if codes else {}, "text/tab-separated-values"
        )
    report = queries.answer_report(answer, style)
    if format == "json":
        return report
    table = style.apply(answer.result).to_arrow()
    from grainwise.service.arrow import as_stream

    head = as_json(chosen.caller.shown({key: value for key, value in report.items() if key != "rows"})).encode()
    return Response(len(head).to_bytes(4) + head + gzip.compress(as_stream(table), 1), media_type=_ARROW)
