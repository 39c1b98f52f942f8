"""Why a number changed, and the rows behind it."""

from __future__ import annotations

from dataclasses import replace

from pydantic import ConfigDict

from grainwise.front.encoding import as_json
from grainwise.front.mcp.registry import OnModel, tool
from grainwise.front.mcp.replies import brief, page
from grainwise.service.explain.asking import RowsAsked, WhyAsked
from grainwise.service.query.additions import own_copy
from grainwise.service.server.callers import Caller


class ExplainChange(OnModel, WhyAsked):
    model_config = ConfigDict(coerce_numbers_to_str=True)


class RowsBehind(OnModel, RowsAsked):
    pass


@tool("Explain a change", ExplainChange, "semantic", "core", needs=["model", "execute"], open_world=True)
def explain_change(caller: Caller, args: ExplainChange) -> str:
    """Why a measure changed in a period (2026-03, 2026-Q1, 2026, A..B) against another, by default the one before.
    Searches every dimension. where is a SQL condition or a query's filters."""
    return brief(caller, args.answer(own_copy(caller, args.model_id)).to_dict(), "members")


@tool("Rows behind a number", RowsBehind, "semantic", "core", needs=["model", "execute"], open_world=True)
def rows_behind(caller: Caller, args: RowsBehind) -> str:
    """The source rows that a measure aggregates in one cell, such as at={"Country": "DE", "Day:month": "2026-03"}."""
    parts = args.answer(own_copy(caller, args.model_id))
    results = []
    for part in parts:
        shown, extras = page(caller, part.result, parts=len(parts))
        results.append({**caller.shown(replace(part, result=shown).to_dict()), **extras})
    return as_json({"results": results})
