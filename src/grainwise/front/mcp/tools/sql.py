"""Guarded SQL."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from msgspec.structs import replace
from pydantic import AliasChoices, Field

from grainwise import limits
from grainwise.front.compat import sql as sql_replies
from grainwise.front.encoding import as_json
from grainwise.front.mcp.registry import OnDatabase, OnModel, Reply, confirm, tool
from grainwise.problems import Error
from grainwise.service.results import Result, without_nulls
from grainwise.service.server.callers import Caller

if TYPE_CHECKING:
    from grainwise.guard.findings import Check


class SqlQuery(OnDatabase, OnModel):
    sql_query: str = Field(validation_alias=AliasChoices("sql_query", "sql"))
    limit: int = Field(1000, json_schema_extra={"minimum": 1, "maximum": limits.SQL_ROWS})
    checklist_completed: bool = Field(False, description="Not needed: every statement is checked.")
    query_intent: str | None = Field(None, description="The question that the SQL answers.")
    allow_fan_out: bool = Field(False, description="Run a fan trap anyway, if its repeats are meant.")


@tool("Run SQL", SqlQuery, "database", "core")
def execute_sql_query(caller: Caller, args: SqlQuery) -> Reply:
    """Run one read-only SELECT on the database's tables, or FROM model. If a join would inflate an aggregate, it is
    blocked and repaired SQL is offered."""
    from grainwise.guard.findings import Check
    from grainwise.service.raw_sql import on_model
    from grainwise.service.search.tables import sql_context

    try:
        if not 1 <= args.limit <= limits.SQL_ROWS:
            raise Error.of("INVALID_LIMIT", f"limit must be from 1 to {limits.SQL_ROWS}.")
        result = on_model.answer(caller, args.sql_query, args.model_id, args.limit)
    except Error as error:
        raise _rejected(error, None, args.allow_fan_out) from None
    if result is not None:
        return _reply(caller, result, sql_replies.answer(result, Check(), allowed=False))
    result, check, allowed = run_guarded(caller, args.sql_query, args.limit, args.allow_fan_out)
    reply = sql_replies.answer(result, check, allowed)
    if args.query_intent or not result.rows:
        reply |= without_nulls({"context": sql_context(caller, check.tables, args.sql_query, args.query_intent)})
    return _reply(caller, result, reply)


def run_guarded(caller: Caller, sql: str, limit: int, allow_fan_out: bool) -> tuple[Result, Check, bool]:
    """The rows, what the guard found, and whether a trap was allowed, which the user is asked if they can be."""
    from grainwise.service.raw_sql import guarded

    check = None
    allowed = allow_fan_out
    try:
        check = guarded.check_for(caller, sql)
        if allowed and check.verdict == "trap":
            allowed = confirm(f"{check.findings[0].message} Run the query anyway?") is not False
        return guarded.run(caller.direct_source().engine, check, limit, allowed), check, allowed
    except Error as error:
        raise _rejected(error, check, allowed) from None


def _rejected(error: Error, check: Check | None, allowed: bool) -> Error:
    first, *rest = error.problems
    return Error(replace(first, context=sql_replies.rejection(first, check, allowed)), *rest)


def _reply(caller: Caller, result: Result, reply: dict[str, Any]) -> Reply:
    rows = reply["rows"]
    if rows:
        reply |= {"handle": caller.keep(result), "next_tool": "generate_chart"}
    # Programs know the rows as `data` too. An agent reads the text, and should not pay for them twice.
    return Reply([as_json(reply)], {**reply, "data": rows})
