"""The prompts, and the resources: references and guides."""

from __future__ import annotations

from importlib.resources import files

from grainwise import codes
from grainwise.front.encoding import as_json
from grainwise.front.mcp.registry import lean_schema, prompt, resource
from grainwise.model.schema import RuleSpec
from grainwise.service.reference import reference
from grainwise.service.server.callers import Caller
from grainwise.sql.dialects import DIALECTS

_RULES = """\
A rule is a named condition under the model's `rules`. It compiles to a query, whose rows are its findings.

```yaml
rules:
  Key Account:
    type: classification
    grain: [Customer]
    condition: {field: Revenue, op: '>=', value: 10000}
  Key Accounts Pay:
    type: validation
    severity: error
    grain: [Customer]
    condition:
      any: [{not: {rule: Key Account}}, {field: Paid, op: '>', value: 0}]
```

- `type`: `classification` and `eligibility` find the rows that meet the condition. `validation` and `constraint` find
  those that break it, and may have a `severity`.
- `condition`: one comparison (`field`, `op`, `value`, as in a filter), or one of `all`, `any`, `not` and `rule`.
- A rule that compares only dimensions is at row level, and takes no `grain`. One that compares a measure or metric is
  an aggregate rule: it needs a `grain`, and may compare only the dimensions in it.
- A rule that another refers to must have the same level and grain. References must not form a cycle.

Check the model with validate_model, then try the rule with evaluate_rule. One rule's JSON Schema:
"""


@prompt
def write_obml_model() -> str:
    """How to write a model."""
    return reference("obml")


@prompt
def write_obsql_query() -> str:
    """How to write a query as SQL."""
    return reference("obsql")


@prompt
def write_query() -> str:
    """How to build a query object."""
    return f"{reference('query')}\nThe dialects are {', '.join(sorted(DIALECTS))}."


@prompt
def write_business_rule() -> str:
    """How to write a business rule."""
    return _RULES + as_json(lean_schema(RuleSpec.model_json_schema()))


@prompt
def debug_validation() -> str:
    """Every error code, with its cause and fix."""
    opening = (
        "Each problem has a code, a message, a path and often a hint. Fix them all, then call validate_model again."
    )
    return f"{opening}\n\n{codes.reference()}"


@resource("obml://reference", "semantic")
def obml_reference(caller: Caller, uri: str) -> str:
    """How to write a model."""
    return reference("obml")


@resource("obsql://reference", "semantic")
def obsql_reference(caller: Caller, uri: str) -> str:
    """How to write a query as SQL."""
    return reference("obsql")


def _guide(uri: str) -> str:
    return files("grainwise.front.mcp").joinpath("guides", f"{uri.removeprefix('skill://')}.md").read_text("utf-8")


@resource("skill://analytical-workflow", "database", mime_type="text/markdown")
def analytical_workflow(caller: Caller, uri: str) -> str:
    """Which tools to call, from an unknown database to an answer."""
    return _guide(uri)


@resource("skill://fan-trap-prevention", "database", mime_type="text/markdown")
def fan_trap_prevention(caller: Caller, uri: str) -> str:
    """How joins inflate totals, and SQL that avoids it."""
    return _guide(uri)


@resource("skill://sql-best-practices", "database", mime_type="text/markdown")
def sql_best_practices(caller: Caller, uri: str) -> str:
    """Writing SQL that runs and gives the number that was meant."""
    return _guide(uri)


@resource("skill://chart-examples", "database", mime_type="text/markdown")
def chart_examples(caller: Caller, uri: str) -> str:
    """Calls to generate_chart for each kind of chart."""
    return _guide(uri)
