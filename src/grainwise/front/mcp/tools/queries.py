"""Asking a model: queries, batches, values and rules."""

from __future__ import annotations

from typing import Annotated, Any, Literal

from pydantic import Field, WithJsonSchema

from grainwise import limits
from grainwise.front.compat import rules as rule_replies
from grainwise.front.compat.batches import batch_report
from grainwise.front.encoding import as_json
from grainwise.front.mcp.registry import OR_TEXT, Arguments, Data, OnModel, tool
from grainwise.front.mcp.replies import brief, page, problem_line
from grainwise.model.stored_names import dimension_named
from grainwise.problems import Error, one_of
from grainwise.service.query import additions, answers, batches, rules
from grainwise.service.server.callers import Caller

_OBJECTS = WithJsonSchema({"type": ["array", "string"], "items": {"type": "object"}})
_ROUTINE = "sql", "execution_time_ms", "elapsed_ms", "cached", "span"


class ExecuteQuery(OnModel):
    sql: str | None = None
    query_json: Data | None = None
    dialect: str | None = None
    output_format: Literal["json", "tsv"] = "json"
    format_values: bool | None = None
    locale: str | None = None
    timezone: str | None = None
    explain: Annotated[bool, Field(description="Also return the SQL and the joins chosen.")] = False
    handle: Annotated[str | None, Field(description="In place of a query: read on in that result from offset.")] = None
    offset: Annotated[int, Field(ge=0)] = 0


class Extend(OnModel):
    join_from: str | None = None
    join_to: str | None = None
    measures: dict[str, Any] = Field(default_factory=dict)


class RunBatch(batches.Batch, Arguments):
    queries: Annotated[list[batches.BatchQuery], OR_TEXT, _OBJECTS] = Field(min_length=1)


class SearchValues(OnModel):
    dimension: str
    search: str | None = None
    where_json: Annotated[list[dict[str, Any]] | None, OR_TEXT, _OBJECTS] = None
    limit: int = 20
    dialect: str | None = None


class OnRule(OnModel):
    name: str


class EvaluateRule(OnRule):
    limit: int | None = None
    dialect: str | None = None
    format_values: bool = False


class EvaluateRules(OnModel):
    types: Annotated[list[str] | None, OR_TEXT] = None
    severities: Annotated[list[str] | None, OR_TEXT] = None
    executable_only: bool = False
    max_rules: int | None = None
    limit: int = 5
    dry_run: bool = False
    dialect: str | None = None


@tool("Run a query", ExecuteQuery, "semantic", "core", needs=["model", "execute"], open_world=True)
def execute_query(caller: Caller, args: ExecuteQuery) -> str:
    """Answer a question in PostgreSQL SQL on one table, model. Write no joins: it joins so that no row counts twice.
    SELECT date_trunc('month', "Order Date"), Country, SUM(Revenue), avg("Order"."Fee") FROM model
    WHERE "Order Date" = '2024' GROUP BY 1, 2 ORDER BY 3 DESC LIMIT 10.
    SUM(measure) gives any measure or metric; aggregate a dimension or table.column as you like. To count, name the
    rows: count(table.id). Customers with no orders are left out unless you also select count(customer.id).
    Formulas, CASE, FILTER, windows and [NOT] IN (SELECT ... FROM model) work, as do WITH, joins and UNION of such
    selects. Dates may be '2024-Q1'. Guess a category's spelling: if no row has it, the reply gives the stored values.
    In place of sql, query_json: {"select": {"dimensions": [...], "measures": [...]},
    "where": [{"field", "op", "value"}], "define": {"metrics": {NAME: ...}}}. A metric for growth on last year: {"type":
    "period_over_period", "expression": "{[Revenue]}", "periodOverPeriod": {"timeDimension": "Order Date"}}."""
    query = one_of(sql=args.sql, query_json=args.query_json, handle=args.handle)
    if args.explain:
        caller.require_unrestricted("the SQL of a query")
    chosen = None if args.handle else additions.own_copy(caller, args.model_id)
    cached = None
    locale = args.locale or (args.handle and caller.recall("locale", args.handle))
    style = answers.Style.of(caller, chosen.model if chosen else None, args.format_values, locale, args.timezone)
    if chosen:
        answer = answers.execute(chosen, query, args.dialect, limits.AGENT_ROWS)
        result = answer.result
        cached = answer.cache["cached_at"]
    else:
        result = caller.result(args.handle or "")
    shown, extras = page(caller, style.zoned(result), args.handle, args.offset)
    if chosen and style.locale and "next" in extras:
        caller.remember("locale", extras["handle"], style.locale)
    extras |= {"cached": True, "cached_at": cached} if cached else {}
    extras |= {"sql": result.sql, "explanation": result.explanation} if args.explain else {}
    if args.output_format == "json":
        return as_json({**caller.shown(style.apply(shown).to_dict(trim=True)), **extras})
    notes = [problem_line(p.code, p.message, p.hint) for p in result.warnings]
    notes += [extras[key] for key in ("next", "explanation", "sql") if key in extras]
    return style.tsv(shown) + "".join(f"# {line}\n" for note in notes for line in note.splitlines())


@tool("Add to the model", Extend, "semantic", "core", needs=["model", "execute", "unrestricted"], read_only=False)
def extend_model(caller: Caller, args: Extend) -> str:
    """Add a missing join or measure to your own copy of the model, once the data bears it out. join_from is the
    "Table.Column" that refers to the key join_to. measures: {"Fees": {"aggregation": "sum",
    "expression": "{[Order].[Fee]}", "filters": [{"field": "Status", "op": "=", "value": "paid"}]}}."""
    join = (args.join_from, args.join_to) if args.join_from and args.join_to else None
    if not join and (args.join_from or args.join_to or not args.measures):
        raise Error.of("INVALID_ARGUMENT", "Pass both join_from and join_to, or measures.")
    return brief(caller, {"status": "added", **additions.add(caller, args.model_id, join, args.measures)})


@tool("Run a batch", RunBatch, "semantic", needs=["multi"], read_only=False, open_world=True)
def run_batch(caller: Caller, args: RunBatch) -> str:
    """Compile, or with execute run, several queries ({id?, query, execute?, dialect?}) on a model_id or on a
    model_yaml that need not be loaded."""

    def report(answer: answers.Answer, style: answers.Style) -> dict[str, Any]:
        shown, extras = page(caller, style.zoned(answer.result), parts=len(args.queries))
        return {**shown.to_dict(trim=True), **extras, "cached": answer.cache["cached"]}

    return brief(caller, batch_report(caller, args, report), "explain", "resolved", "physical_tables", "sql_valid")


@tool("Search values", SearchValues, "semantic", "core", needs=["model", "execute"], open_world=True)
def search_values(caller: Caller, args: SearchValues) -> str:
    """How a dimension's values are spelt, before filtering on one. Dates and numbers give their range.
    where_json narrows them, as a query's where does."""
    chosen = additions.own_copy(caller, args.model_id)
    dimension = dimension_named(chosen.model, args.dimension)
    found = answers.search_values(
        chosen, dimension, args.search, args.where_json or (), args.limit, args.dialect
    ).to_dict()
    return brief(caller, found if found["values"] or found["minimum"] is not None else {**found, "found": 0}, "sql")


@tool("List rules", OnModel, "semantic", needs=["model"])
def list_rules(caller: Caller, args: OnModel) -> str:
    """The model's business rules: what each reads, and whether it can run."""
    chosen = caller.choose(args.model_id)
    return brief(caller, rules.list_rules(chosen.model, chosen.dialect()))


@tool("Explain a rule", OnRule, "semantic", needs=["model"])
def explain_rule(caller: Caller, args: OnRule) -> str:
    """One rule's condition, tables and SQL."""
    chosen = caller.choose(args.model_id)
    return brief(caller, rules.explain_rule(chosen.model, args.name, chosen.dialect()), "query")


@tool("Evaluate a rule", EvaluateRule, "semantic", needs=["model", "execute"], open_world=True)
def evaluate_rule(caller: Caller, args: EvaluateRule) -> str:
    """The members or violations that a rule finds: their count, and the first limit (100)."""
    limit = 100 if args.limit is None else args.limit
    found = rule_replies.evaluate_rule(caller.choose(args.model_id), args.name, limit, args.dialect, args.format_values)
    return brief(caller, found, *_ROUTINE, "kind", "dialect")


@tool("Evaluate rules", EvaluateRules, "semantic", needs=["model"], open_world=True)
def evaluate_rules(caller: Caller, args: EvaluateRules) -> str:
    """Run the rules: each one's count of findings and a sample of limit rows. dry_run only compiles."""
    options = args.model_dump(exclude={"model_id"})
    return brief(caller, rule_replies.evaluate_rules(caller.choose(args.model_id), **options), *_ROUTINE)
