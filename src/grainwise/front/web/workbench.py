"""What the workbench needs beyond the rest of the API."""

from dataclasses import replace
from typing import Any

from fastapi import Response

from grainwise import limits
from grainwise.db.cache import digest
from grainwise.front.compat import queries
from grainwise.front.rest.routes.explaining import RowsBody
from grainwise.front.rest.routing import MODEL, SESSION, Body, route
from grainwise.languages import obsql
from grainwise.problems import Error, Problem, listed
from grainwise.service.query import answers, exploring, outline, rules
from grainwise.service.query.formatting import displayed
from grainwise.service.results import Result, delimited, json_value
from grainwise.service.server import editing
from grainwise.service.server.callers import Caller, Chosen
from grainwise.service.workspace import workbench_items
from grainwise.service.workspace.folder import Workspace
from grainwise.sql.dialects import DIALECTS


class Explored(Body):
    query: dict[str, Any]
    locale: str | None = None
    chart_of: str | None = None
    analysis: exploring.Analysis = exploring.Analysis()


class Text(Body):
    text: str


class SavedText(Text):
    original: str


class Kept(Body):
    kind: workbench_items.Kind
    name: str
    text: str | None = None


class SentSql(Body):
    sql: str
    allow_fan_out: bool = False


@route("GET", "/v1/workbench")
def describe_workbench(caller: Caller) -> Any:
    """The server's own models, and what this caller may do."""
    host = caller.host
    free = not caller.restricted
    engine = caller.source.engine if caller.connected else None
    return {
        "source": engine.label if engine and free else "",
        "models": [{"id": name, "label": name if host.single else "Drafted model"} for name in caller.provided_ids()],
        "dialect": engine.dialect if engine else host.settings.db_vendor or "duckdb",
        "dialects": DIALECTS,
        "executes": host.executes,
        "restricted": not free,
        "caller": digest(caller.owner),
        "keeps": not caller.anonymous_among_many,
        "runs_sql": host.executes and free,
        "loads_models": free and not host.single,
    }


@route("GET", f"{MODEL}/fields", shortcut=True)
def list_fields(chosen: Chosen) -> Any:
    """A model in brief, to pick from: its fields with their definitions, its tables, and some queries to start with."""
    return outline.outline(chosen.model)


@route("GET", "/v1/workbench/kept")
def list_kept(caller: Caller) -> Any:
    """This caller's saved questions, edited models and unfinished texts."""
    return workbench_items.read(_workspace(caller))


@route("POST", "/v1/workbench/kept")
def keep(caller: Caller, body: Kept) -> None:
    """Keep a text under a name, or with no text remove it."""
    workbench_items.keep(_workspace(caller), body.kind, body.name, body.text)


@route("GET", f"{MODEL}/source", shortcut=True)
def get_source(chosen: Chosen) -> Any:
    """A model as it was written, and whether this caller may write its file."""
    text = editing.text_of(chosen)
    file = editing.own_file(chosen)
    return {"name": file.name if file else "model.obml.yaml", "text": text, "saves": editing.may_save(chosen)}


@route("PUT", f"{MODEL}/source", shortcut=True)
def save_source(chosen: Chosen, body: SavedText) -> None:
    """Write a model's own file. Only a local server without keys does."""
    editing.save(chosen, body.text, body.original)


@route("POST", f"{MODEL}/source/check")
def check_an_edit(chosen: Chosen, body: Text) -> Any:
    """The problems in an edit of a model, which may build on the same files."""
    return editing.check(chosen.caller, body.text, chosen).to_dict()


@route("POST", "/v1/workbench/check")
def check_a_text(caller: Caller, body: Text) -> Any:
    """The problems in a model's text."""
    return editing.check(caller, body.text).to_dict()


@route("POST", f"{MODEL}/explore", shortcut=True)
def explore(chosen: Chosen, body: Explored) -> Any:
    """Run a query with an analyst's choices, and choose a Vega-Lite chart for its result if one fits."""
    found = exploring.Exploration.of(chosen, body.query, body.analysis)
    answer = found.run(limits.WORKBENCH_ROWS)
    result = exploring.others_last(answer.result, found.top)
    style = answers.Style.of(chosen.caller, chosen.model, False, body.locale)
    report = _report(replace(answer, result=result), style)
    about = {"notes": found.notes, "top": found.top, "derived_from": found.derived_from}
    asked = {"where": found.query.get("where", []), "define": found.query.get("define")}
    return {**report, **_chart(result, body), **about, **asked}


@route("POST", f"{MODEL}/explore/csv", shortcut=True)
def export_csv(chosen: Chosen, body: Explored) -> Any:
    """A query's result as CSV that is safe in a spreadsheet. If it was cut, `X-Cut-At` says after how many rows."""
    found = exploring.Exploration.of(chosen, body.query, body.analysis)
    return _csv(exploring.others_last(found.run(limits.REPLY_ROWS).result, found.top))


@route("POST", f"{MODEL}/explore/sql", shortcut=True)
def explore_sql(chosen: Chosen, body: Explored, dialect: str | None = None) -> Any:
    """The statements that give that result."""
    chosen.caller.require_unrestricted("the SQL of a query")
    found = exploring.Exploration.of(chosen, body.query, body.analysis)
    statements = [answers.compile_as_caller(found.chosen, query, dialect).sql for query in found.queries()]
    return {"sql": ";\n\n".join(statements)}


@route("POST", f"{MODEL}/explore/obsql", shortcut=True)
def run_sql_over_the_model(chosen: Chosen, body: Text) -> Any:
    """Run SQL whose table is the model."""
    answer = answers.execute(chosen, obsql.read(chosen.model, body.text), usual_rows=limits.WORKBENCH_ROWS)
    return {"result": _report(answer, answers.Style.of(chosen.caller, chosen.model, False))}


@route("POST", f"{MODEL}/rows/csv", shortcut=True)
def export_rows(chosen: Chosen, body: RowsBody, part: int | None = None) -> Any:
    """The rows behind a cell, as CSV. Of a formula or a comparison, `part` says which, counting from 0."""
    parts = body.model_copy(update={"limit": limits.REPLY_ROWS}).answer(chosen, body.query)
    if part is None and len(parts) == 1:
        part = 0
    if part is None or not 0 <= part < len(parts):
        labels = listed(each.label for each in parts)
        raise Error.of("INVALID_ARGUMENT", f"{body.measure!r} reads {labels}.", "Choose one with 'part', from 0.")
    return _csv(parts[part].result)


@route("POST", f"{MODEL}/rules/{{name:path}}/csv")
def export_findings(chosen: Chosen, name: str) -> Any:
    """A rule's findings, as CSV."""
    return _csv(answers.execute(chosen, rules.rule_query(chosen.model, name), usual_rows=limits.REPLY_ROWS).result)


@route("GET", "/v1/sql/tables")
def list_tables(caller: Caller) -> Any:
    """The columns of each table, and some SQL to start with."""
    view = caller.direct_view()
    catalog = view.catalog()
    tables = {name: [column.name for column in table.columns] for name, table in catalog.tables.items()}
    return {"tables": tables, "examples": outline.sql_examples(catalog, view.engine.dialect)}


@route("POST", f"{SESSION}/sql", shortcut=True)
def run_sql(caller: Caller, body: SentSql) -> Any:
    """Check SQL for traps, and run it if it passes. A statement that is stopped is an answer here, not an error."""
    from grainwise.service.raw_sql import guarded

    check = guarded.check_for(caller, body.sql)
    problems = guarded.problems(check, body.allow_fan_out)
    result = None
    if all(problem.severity != "error" for problem in problems):
        rows = guarded.run(caller.direct_source().engine, check, limits.WORKBENCH_ROWS, body.allow_fan_out)
        result = queries.rows_report(rows, answers.Style())
    return {**check.to_dict(), "problems": list(map(_marked, problems)), "result": result}


def _workspace(caller: Caller) -> Workspace:
    if caller.anonymous_among_many:
        raise Error.of("ACCESS_DENIED", "Callers without credentials share this server, so it keeps nothing for one.")
    return Workspace.of(caller.source.engine if caller.connected else None, caller.owner)


def _report(answer: answers.Answer, style: answers.Style) -> dict[str, Any]:
    result = answer.result
    report = queries.answer_report(answer, style)
    for column in report["columns"]:
        column["grain"] = result.grains.get(column["name"])
    formatted = {**_formatted(result, style.locale), **exploring.period_labels(result)}
    return {**report, "formatted": formatted, "parameter_values": json_value(dict(answer.compiled.parameters))}


def _chart(result: Result, body: Explored) -> dict[str, Any]:
    from grainwise.service.charts.design import Choices, chart_of_result

    if not any(column.kind in ("measure", "metric") for column in result.columns):
        return {"chart": None, "chart_notes": []}
    drawn = [column.name for column in result.columns if column == body.chart_of]
    try:
        chart = chart_of_result(result, Choices(y=drawn, keep_order=bool(body.query.get("orderBy"))))
    except Error as error:
        return {"chart": None, "chart_notes": [f"No chart: {error.problems[0].message}"]}
    return {"chart": chart.spec, "chart_notes": chart.notes}


def _csv(result: Result) -> Response:
    names, rows = exploring.for_a_spreadsheet(result)
    # Without the mark, Excel reads the file in the system's own encoding.
    text = "\ufeff" + "".join(delimited(names, [rows]))
    return Response(text, headers={"X-Cut-At": str(len(result))} if result.truncated else {}, media_type="text/csv")


def _marked(problem: Problem) -> dict[str, Any]:
    found = problem.to_dict()
    return {**found, "span": problem.span and {**found["span"], "length": problem.span.length}}


def _formatted(result: Result, locale: str) -> dict[int, list[str]]:
    """The columns that the model gives a format, as text."""
    alone = {
        n: replace(result, columns=[column], rows=[(row[n],) for row in result.rows])
        for n, column in enumerate(result.columns)
        if column.pattern
    }
    return {n: [text for (text,) in displayed(column, locale).rows] for n, column in alone.items()}
