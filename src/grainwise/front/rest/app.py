"""The application that `grainwise serve` runs."""

import asyncio
import reprlib
from datetime import datetime
from functools import cache, cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Any

from fastapi import FastAPI, Header, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.openapi.docs import get_redoc_html, get_swagger_ui_html
from fastapi.openapi.utils import get_openapi
from fastapi.routing import APIRoute
from pydantic import Field
from starlette import routing
from starlette.datastructures import QueryParams
from starlette.exceptions import HTTPException
from starlette.responses import RedirectResponse
from starlette.staticfiles import StaticFiles
from starlette.types import Receive, Scope, Send

from grainwise import __version__
from grainwise.front.logs import unforeseen
from grainwise.front.rest.errors import error_response, json_response
from grainwise.front.rest.listening import Site
from grainwise.front.rest.routes import browsing, explaining, queries, rules, server, sessions, tools
from grainwise.front.rest.routing import ROUTES, Body, Route
from grainwise.front.web import workbench
from grainwise.front.web.page import add_workbench
from grainwise.front.workers import Workers
from grainwise.problems import Error, unknown
from grainwise.service.server.host import Host
from grainwise.sql.nodes import Table

_SUBJECTS = [module.__name__ for module in (queries, explaining, sessions, browsing, rules, server, tools, workbench)]
_HTTP_CODES = {404: "NOT_FOUND", 405: "METHOD_NOT_ALLOWED"}


class Heartbeat(Body):
    database: str
    schema_name: str = Field(alias="schema")
    table: str = Field(min_length=1)
    timestamp: datetime | None = None


class _OnFirstUse(routing.Route):
    """FastAPI takes over a millisecond to prepare a route, and most servers never use most of their hundred."""

    def __init__(self, route: Route, host: Host, workers: Workers) -> None:
        super().__init__(route.path, self, methods=[route.method], include_in_schema=False)
        self.route = route
        self.host = host
        self.workers = workers

    @cached_property
    def built(self) -> APIRoute:
        route, handle = self.route, self.route.handle
        about = {"name": handle.__name__, "description": handle.__doc__, "tags": [handle.__module__.rpartition(".")[2]]}
        given: dict[str, Any] = {**about, "methods": [route.method], "status_code": route.status}
        return APIRoute(route.path, route.endpoint(self.host, self.workers), **given)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        scope["route"] = self.built
        if scope["query_string"]:
            # FastAPI would ignore a misspelt one.
            known = [parameter.alias for parameter in self.built.dependant.query_params]
            for name in QueryParams(scope["query_string"]).keys() - set(known):
                raise Error(unknown("INVALID_ARGUMENT", "parameter of this route", name, known))
        await self.built.app(scope, receive, send)


def build_app(host: Host, site: Site) -> FastAPI:
    settings = host.settings
    app = FastAPI(
        title="grainwise",
        version=__version__,
        summary="Right answers to business questions.",
        openapi_url="/openapi.json" if settings.expose_openapi_schema else None,
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        routes=site.routes(),
        lifespan=site.lifespan,
        exception_handlers={
            Error: _refused,
            RequestValidationError: _malformed,
            HTTPException: _unrouted,
            Exception: _refused,
        },
    )
    ordered = sorted(ROUTES, key=lambda route: _SUBJECTS.index(route.handle.__module__))
    routes = [_OnFirstUse(route, host, site.workers) for route in ordered]
    app.routes.extend(routes)

    @cache
    def openapi() -> dict[str, Any]:
        described = [*(route.built for route in routes), *app.routes]
        document = get_openapi(title=app.title, version=app.version, summary=app.summary, routes=described)
        document["components"]["securitySchemes"] = {"bearer": {"type": "http", "scheme": "bearer"}}
        return document | ({"security": [{"bearer": []}]} if host.auth.needs_secret else {})

    vars(app)["openapi"] = openapi
    _add_heartbeat(app, host)
    add_workbench(app)
    if settings.expose_api_docs and settings.expose_openapi_schema:
        _add_docs(app)
    return app


def _add_heartbeat(app: FastAPI, host: Host) -> None:
    @app.post("/v1/heartbeat", tags=["server"])
    async def heartbeat(body: Heartbeat, authorization: Annotated[str, Header()] = "") -> Response:
        """Report that a table was reloaded, which outdates the cached results that read it."""
        table = Table(body.table, body.schema_name, body.database)
        return json_response(await asyncio.to_thread(host.heartbeat, authorization, table, body.timestamp))


def _add_docs(app: FastAPI) -> None:
    """Swagger UI and ReDoc, from files in an installed package, so that they work offline."""
    package = find_spec("fastapi_offline")
    assert package and package.origin
    app.mount("/docs/assets", StaticFiles(directory=Path(package.origin).with_name("static")))
    page: dict[str, Any] = {"openapi_url": "openapi.json", "title": "grainwise"}
    icon = "docs/assets/favicon.png"

    def offline(response: Response) -> Response:
        # ReDoc would fetch its maker's logo.
        response.headers["Content-Security-Policy"] = "default-src 'self' 'unsafe-inline' data: blob:"
        return response

    async def swagger(_: Request) -> Response:
        script, style = "docs/assets/swagger-ui-bundle.js", "docs/assets/swagger-ui.css"
        return offline(
            get_swagger_ui_html(**page, swagger_js_url=script, swagger_css_url=style, swagger_favicon_url=icon)
        )

    async def redoc(_: Request) -> Response:
        script = "docs/assets/redoc.standalone.js"
        return offline(get_redoc_html(**page, redoc_js_url=script, redoc_favicon_url=icon, with_google_fonts=False))

    app.add_route("/docs", swagger, include_in_schema=False)
    app.add_route("/redoc", redoc, include_in_schema=False)


async def _refused(_: Request, error: Exception) -> Response:
    return error_response(error if isinstance(error, Error) else unforeseen())


async def _malformed(_: Request, error: RequestValidationError) -> Response:
    detail = [
        {**{key: fault[key] for key in ("type", "loc", "msg")}, "input": reprlib.repr(fault.get("input"))}
        for fault in error.errors()[:50]
    ]
    message = " ".join(f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}." for fault in detail)
    errors = [
        {
            "code": "UNKNOWN_PROPERTY" if fault["type"] == "extra_forbidden" else "INVALID_ARGUMENT",
            "message": fault["msg"],
            "path": ".".join(map(str, fault["loc"][1:])),
        }
        for fault in detail
    ]
    facts = {"code": "INVALID_ARGUMENT", "message": message, "errors": errors, "warnings": []}
    return json_response({"detail": detail, **facts}, 422)


async def _unrouted(request: Request, error: HTTPException) -> Response:
    path, query = (request.scope[key].decode("latin-1") for key in ("raw_path", "query_string"))
    if error.status_code == 404 and path.startswith("/v1/") and path.endswith("/") and not path.endswith("//"):
        # Relative, since behind a proxy the server does not know its own address.
        last = path.rstrip("/").rpartition("/")[2]
        return RedirectResponse(f"../{last}?{query}" if query else f"../{last}")
    response = error_response(Error.of(_HTTP_CODES.get(error.status_code, "BAD_REQUEST"), error.detail))
    response.headers.update(error.headers or {})
    return response
