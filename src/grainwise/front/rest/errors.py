"""The status and the body that each `Error` gets."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from starlette.responses import Response

from grainwise import codes
from grainwise.front.encoding import as_json
from grainwise.problems import Error


def json_response(data: Any, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    return Response(as_json(data), status, headers, "application/json")


def error_response(error: Error, fallback: int = 422) -> Response:
    """A fault in what was asked gets `fallback`, and lists its problems. Any other has a sentence as its detail."""
    first = error.problems[0]
    known = codes.about(first.code)
    status = known.http or fallback
    detail: Any = first.message
    if status in (401, 403) or not known.http:
        problems = [problem.to_dict() for problem in error.problems]
        detail = {
            "code": first.code,
            "error": first.message,
            "message": first.message,
            "errors": problems,
            "warnings": [],
        }
    headers = {"Retry-After": str(known.retry_after)} if known.retry_after else {}
    headers |= {"WWW-Authenticate": "Bearer"} if status == 401 else {}
    # On some routes, clients look for a query's unknown keys beside the detail.
    beside = detail if first.code == "SCHEMA_VALIDATION" else {}
    return json_response({**beside, "detail": detail, "code": first.code, "hint": first.hint}, status, headers)
