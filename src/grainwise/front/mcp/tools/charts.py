"""Charts."""

from __future__ import annotations

import re
from typing import Annotated, Any, Literal
from uuid import uuid4

from pydantic import Field, WithJsonSchema

from grainwise import environment, limits
from grainwise.front.mcp.registry import Image, Link, OnDatabase, Reply, resource, tool
from grainwise.front.mcp.tools.sql import run_guarded
from grainwise.languages.obsql import LEAD
from grainwise.model.document import Document
from grainwise.problems import Error
from grainwise.service.query import additions, answers
from grainwise.service.results import Result
from grainwise.service.server.callers import Caller

_VIEWER = "ui://grainwise/chart"
_CHARTS = "ui://orionbelt/chart/"
_APP = "text/html;profile=mcp-app"
_SQL = re.compile(rf"{LEAD}(\(|(select|with)\b)", re.IGNORECASE | re.DOTALL)
_ROWS = {"type": ["array", "string"], "items": {"type": "object"}, "description": "SQL, a handle, or rows."}


class ChartRequest(OnDatabase):
    data_source: Annotated[list[dict[str, Any]] | str, WithJsonSchema(_ROWS)]
    chart_type: Literal["bar", "line", "scatter", "heatmap"] | None = None
    x_column: str | None = None
    y_column: str | list[str] | None = None
    color_column: str | None = Field(None, description="Splits series; a heatmap's cell value.")
    title: str | None = None
    chart_style: Literal["grouped", "stacked"] = "grouped"
    sort_by: str | None = None
    sort_order: Literal["ascending", "descending"] | None = None
    output_format: Literal["interactive", "image"] = "interactive"


@tool("Draw a chart", ChartRequest, "database", "core", meta={"ui": {"resourceUri": _VIEWER}})
def generate_chart(caller: Caller, args: ChartRequest) -> Reply:
    """Chart a result. Pass its SQL or its handle rather than its rows. A type or columns left out are chosen to fit."""
    from grainwise.service.charts import design, render

    choices = design.Choices(
        args.chart_type,
        args.x_column,
        _names(args.y_column),
        args.color_column,
        args.title,
        args.chart_style == "stacked",
        args.sort_by,
        args.sort_order == "descending" if args.sort_order else None,
    )
    if isinstance(args.data_source, str) and _SQL.match(args.data_source):
        chart = design.chart_of_result(_rows_of(caller, args.data_source), choices)
    elif isinstance(args.data_source, str) and not args.data_source.lstrip().startswith("["):
        chart = design.chart_of_result(caller.result(args.data_source), choices)
    else:
        chart = design.chart_of_records(_records(args.data_source), choices)
    name = str(uuid4())
    extra: list[Image | Link] = []
    if args.output_format == "image":
        image = render.png(chart.spec)
        text = f"Chart saved to: {render.keep(caller, name, image)}"
        if environment.setting("CHART_RETURN_BINARY"):
            extra.append(Image(image))
    else:
        caller.remember("chart", name + caller.view, chart.spec)
        text = f"Chart generated: {_CHARTS}{name}"
        extra.append(Link(_CHARTS + name, f"{chart.type} chart", _APP))
    return Reply([text, *chart.notes, *extra], {"result": text}, {"grainwise/chart": chart.spec})


@resource(_VIEWER, "database", "core", mime_type=_APP)
def chart_viewer(caller: Caller, uri: str) -> str:
    """Draws the result of generate_chart in a host that supports MCP Apps."""
    from grainwise.service.charts import render

    return render.page()


@resource(_CHARTS + "{id}", "database", "core", mime_type=_APP)
def chart(caller: Caller, uri: str) -> str:
    """One chart, as a page that needs no network."""
    from grainwise.service.charts import render

    spec = caller.recall("chart", uri.removeprefix(_CHARTS) + caller.view)
    if not spec:
        raise Error.of("UNKNOWN_RESOURCE", "That chart is unknown or has expired.", "Call generate_chart again.")
    return render.page(spec)


def _rows_of(caller: Caller, sql: str) -> Result:
    from grainwise.service.raw_sql.on_model import reads_tables

    chosen = additions.own_copy(caller, None) if caller.model_ids() else None
    if chosen and not reads_tables(chosen.model, sql):
        return answers.execute(chosen, sql, None, limits.AGENT_ROWS).result
    return run_guarded(caller, sql, limits.AGENT_ROWS, allow_fan_out=False)[0]


def _names(given: str | list[str] | None) -> list[str]:
    """Some clients send a list as JSON text."""
    if isinstance(given, str) and given.startswith('["'):
        return [str(name) for name in Document.of(given).data]
    return [given] if isinstance(given, str) else given or []


def _records(given: list[dict[str, Any]] | str) -> list[dict[str, Any]]:
    records = Document.of(given, "data_source").data if isinstance(given, str) else given
    if not isinstance(records, list) or not all(isinstance(record, dict) for record in records):
        raise Error.of("INVALID_ARGUMENT", "data_source must be SQL, a result's handle, or an array of objects.")
    return records
