"""The `core` tools, which are for an agent alone: it reads the text, and pays for each character and each choice."""

from __future__ import annotations

import re
from dataclasses import replace
from functools import cache, partial
from typing import Any

from pydantic import Field

from grainwise import limits
from grainwise.front.mcp.registry import TOOLS, Output, Tool
from grainwise.front.mcp.replies import lean, problem_line
from grainwise.front.mcp.tools.queries import ExecuteQuery, execute_query
from grainwise.front.mcp.tools.sql import run_guarded
from grainwise.problems import Error
from grainwise.service.server.callers import DRAFT, Caller

_UNLISTED = {
    "execute_query": {"dialect", "output_format", "format_values", "locale", "timezone"},
    "execute_sql_query": {"checklist_completed", "query_intent"},
    "search_values": {"dialect"},
    "generate_chart": {"sort_by", "sort_order"},
    "graphrag_query_context": {"max_columns"},
}
"""Parameters that an agent seldom needs. They still work."""
_OPENING_CALLS = ("describe_model", "graphrag_query_context")
_OFFERS = ("repaired_sql", "assumption", "semantic_sql")
_TOLD = "told"
_EITHER = (
    "Run a SELECT on the tables, in the database's dialect: a join that would inflate a number is blocked, with a "
    "repair. Or write PostgreSQL SQL FROM model with no JOIN, which follows the -> links so that no row counts twice: "
    "SELECT customers.name, count(orders.id), sum(lines.amount) FROM model WHERE orders.day = '2024-Q1' GROUP BY 1. "
    "That lists only customers who have orders; for all customers, LEFT JOIN the tables. "
    "Guess a category's spelling rather than look it up: if no row has a text that you test with = or IN, the reply "
    "says so and gives the stored values."
)


class _EitherQuery(ExecuteQuery):
    allow_fan_out: bool = Field(False, description="Run a blocked join, if its repeats are meant.")


def tools(caller: Caller, offered: list[Tool]) -> list[Tool]:
    if not _has_one_sql_tool(caller):
        return offered
    return [_either_tool() if tool.name == "execute_query" else tool for tool in offered]


def listings(caller: Caller, listed: list[Tool]) -> list[dict[str, Any]]:
    unneeded = {"connection"}
    if len(caller.model_ids()) == 1 and not caller.shares_session:
        unneeded.add("model_id")
    if _has_one_sql_tool(caller):
        listed = [tool for tool in listed if tool.name != "execute_sql_query"]
        unneeded |= {"query_json", "view"}
    return [_without(tool.listing, unneeded | _UNLISTED.get(tool.name, set())) for tool in listed]


def reply(caller: Caller, name: str, arguments: dict[str, Any], text: str) -> str:
    if name in _OPENING_CALLS:
        # A session outlasts a conversation, and the next one has been told nothing.
        caller.forget(_TOLD, "")
    as_table = name == "execute_query" and not arguments.get("output_format")
    # SQL is charted by its text, so its result needs no handle.
    return lean(text, as_table, not arguments.get("sql"), partial(_news, caller), bool(arguments.get("format_values")))


def failure(error: Error) -> str:
    """One line for each problem and each repair, without the agent's own statement quoted back to it."""
    lines = []
    for problem in error.problems:
        place = re.sub(r"^<\w+>:", "", f"{problem.position}: ") if problem.position else ""
        lines.append(place + problem_line(problem.code, problem.message, problem.hint))
    context = error.problems[0].context or {}
    return "\n".join([*lines, *(f"{key}: {context[key]}" for key in _OFFERS if key in context)])


def _has_one_sql_tool(caller: Caller) -> bool:
    """A written model holds definitions and policies, so going around it stays a choice of another tool."""
    return not caller.preloaded and caller.model_ids() == [DRAFT]


@cache
def _either_tool() -> Tool:
    return replace(TOOLS["execute_query"], description=_EITHER, arguments=_EitherQuery, run=_run_either)


def _run_either(caller: Caller, args: _EitherQuery) -> Output:
    from grainwise.service.raw_sql.on_model import reads_tables

    if args.sql and not (args.handle or args.query_json) and reads_tables(caller.model(args.model_id), args.sql):
        caller.source_for(args.dialect)  # Refuses a dialect that the database does not speak.
        result, _, _ = run_guarded(caller, args.sql, limits.AGENT_ROWS, args.allow_fan_out)
        args = args.model_copy(update={"sql": None, "handle": caller.keep(result)})
    return execute_query(caller, args)


def _without(listing: dict[str, Any], parameters: set[str]) -> dict[str, Any]:
    schema = listing["inputSchema"]
    properties = {
        name: {key: value for key, value in spec.items() if key != "default" or value}
        for name, spec in schema["properties"].items()
        if name not in parameters
    }
    return listing | {"inputSchema": schema | {"properties": properties}}


def _news(caller: Caller, warnings: list[Any]) -> list[Any]:
    """A draft's guess, and a join that follows no known link, are the same on each answer. Each is told once."""
    if caller.shares_session:
        return warnings
    news = []
    for warning in warnings:
        code = warning["code"] if isinstance(warning, dict) else None
        if code == "DRAFT_GUESS" and (guesses := (warning.get("context") or {}).get("guesses")):
            if untold := _untold(caller, guesses):
                news.append(warning | {"context": {"guesses": untold}})
        elif code == "INVALID_JOIN" and not warning.get("hint"):
            # With a hint there is a better join to use, which is worth repeating. Aliases make no join new.
            if _untold(caller, [re.sub(r"\w+\.(?=\S)", "", warning["message"])]):
                news.append(warning)
        else:
            news.append(warning)
    return news


def _untold(caller: Caller, facts: list[str]) -> list[str]:
    told = caller.recall(_TOLD, "") or []
    untold = [fact for fact in facts if fact not in told]
    if untold:
        caller.remember(_TOLD, "", [*told, *untold])
    return untold
