"""Loading, checking and exporting models, and the references for writing one."""

from __future__ import annotations

from typing import Annotated, Any, Literal

from pydantic import Field

from grainwise.front.compat import about
from grainwise.front.compat import dialects as capabilities
from grainwise.front.compat import models as model_replies
from grainwise.front.encoding import as_json
from grainwise.front.mcp.registry import OR_TEXT, Arguments, Data, OnModel, tool
from grainwise.front.mcp.replies import brief
from grainwise.problems import Error, one_of
from grainwise.service import reference
from grainwise.service.server.callers import Caller

_RELIST = "The tool list has changed: re-list the tools (tools/list)."


class Layered(Arguments):
    model: Annotated[Data | None, Field(description="OBML: an object, YAML or JSON.")] = None
    extends: Annotated[list[Data] | None, OR_TEXT, Field(description="Fragments laid over it.")] = None
    inherits: Annotated[str | None, Field(description="A loaded model's id, to build on.")] = None


class LoadModel(Layered):
    osi_yaml: Annotated[str | None, Field(description="An OSI document, in place of the above.")] = None
    dedup: bool = True


class ValidateModel(Layered):
    model_yaml: str | None = None
    online: Annotated[bool, Field(description="Also check tables, columns and keys in the database.")] = False
    dialect: str | None = None


class RemoveModel(Arguments):
    model_id: str


class Export(OnModel):
    model_name: str = "semantic_model"
    model_description: str = ""
    ai_instructions: str = ""
    include_ontology: bool = False


class SchemaName(Arguments):
    name: Literal["obml", "query"]


@tool("Load a model", LoadModel, "semantic", needs=["multi"], read_only=False)
def load_model(caller: Caller, args: LoadModel) -> str:
    """Load a semantic model so that it can be queried. Returns its model_id and health."""
    one_of(model=args.model, osi_yaml=args.osi_yaml)
    if args.osi_yaml is None:
        report = model_replies.load(caller, caller.sent(args.model, args.extends or (), args.inherits), args.dedup)
    elif args.extends or args.inherits:
        raise Error.of("INVALID_ARGUMENT", "'osi_yaml' cannot be combined with 'extends' or 'inherits'.")
    else:
        report = model_replies.load_osi(caller, args.osi_yaml, args.dedup)
    chosen = caller.choose(report["model_id"])
    # The planner keeps facts apart by itself, so an agent needs no lecture on each pair.
    report["health"]["fan_trap_risks"] = [risk["tables"] for risk in report["health"]["fan_trap_risks"][:10]]
    effective = {"dialect": chosen.dialect(), "timezone": chosen.model.zone}
    return brief(caller, {**report, **effective, "next": _RELIST}, "severity")


@tool("Remove a model", RemoveModel, "semantic", needs=["multi"], read_only=False, destructive=True)
def remove_model(caller: Caller, args: RemoveModel) -> str:
    """Unload a model."""
    caller.remove(args.model_id)
    was_last = not (caller.shares_session or caller.model_ids())
    return f"Removed {args.model_id}. No model is left. {_RELIST}" if was_last else f"Removed {args.model_id}."


@tool("Validate a model", ValidateModel, "semantic", needs=["unrestricted"], open_world=True)
def validate_model(caller: Caller, args: ValidateModel) -> str:
    """Check a model without loading it: every problem, with its fix. Pass model or model_yaml."""
    if args.extends or args.inherits:
        caller.require_own_models()
    sent = caller.sent(one_of(model=args.model, model_yaml=args.model_yaml), args.extends or (), args.inherits)
    report = model_replies.check(caller, sent, args.online, args.dialect)
    return as_json({key: _issues(value) if isinstance(value, list) else value for key, value in report.items()})


@tool("List models", Arguments, "semantic", needs=["multi", "model"])
def list_models(caller: Caller, args: Arguments) -> str:
    """The id and size of each loaded model."""
    return brief(caller, model_replies.list_models(caller))


@tool("Get the model's source", OnModel, "semantic", needs=["single", "model", "unrestricted"])
def get_model(caller: Caller, args: OnModel) -> str:
    """The model's YAML."""
    return caller.source_text(args.model_id)


@tool("Export to OSI", Export, "semantic", needs=["multi", "model", "unrestricted"])
def export_model_to_osi(caller: Caller, args: Export) -> str:
    """A model as Open Semantic Interchange YAML, with any warnings as closing comments."""
    options = args.model_name, args.model_description, args.ai_instructions, args.include_ontology
    converted = model_replies.export(caller, caller.model(args.model_id), *options)
    findings = (text for texts in converted["validation"].values() if isinstance(texts, list | tuple) for text in texts)
    notes = (f"# {' '.join(text.split())}\n" for text in (*converted["warnings"], *findings))
    return "".join([converted["output_yaml"], *notes])


@tool("Get a JSON Schema", SchemaName, "semantic")
def get_json_schema(caller: Caller, args: SchemaName) -> str:
    """The JSON Schema of a model or of a query."""
    return as_json(about.json_schema(args.name))


@tool("Get the OBML reference", Arguments, "semantic", needs=["design"])
def get_obml_reference(caller: Caller, args: Arguments) -> str:
    """How to write a model. Read it before writing one."""
    return reference.reference("obml")


@tool("Get the function catalog", Arguments, "semantic", needs=["design"])
def get_function_catalog(caller: Caller, args: Arguments) -> str:
    """The functions that a model's expressions can call on every engine."""
    catalog = reference.function_catalog()
    lines = dict[str, None]()
    for entry in catalog["functions"]:
        examples = "; ".join(f"{example['call']} = {as_json(example['expect'])}" for example in entry["examples"])
        lines[f"## {entry['group']}"] = None
        lines[f"{entry['signature']} -> {entry['result_type']}: {entry['summary']} {examples}"] = None
    return "\n".join([*lines, "", catalog["escape_hatch"]])


@tool("List dialects", Arguments, "semantic", needs=["design"])
def list_dialects(caller: Caller, args: Arguments) -> str:
    """The SQL dialects, and what each can express."""
    dialects = capabilities.dialects()["dialects"]
    lines = []
    kinds = "supported_aggregations", "supported_functions"
    every = {kind: dict.fromkeys(name for dialect in dialects for name in dialect[kind]) for kind in kinds}
    for dialect in dialects:
        flags = ", ".join(flag.removeprefix("supports_") for flag, held in dialect["capabilities"].items() if held)
        lacking = ", ".join(name for kind in kinds for name in every[kind] if name not in dialect[kind])
        lines.append(f"{dialect['name']}: has {flags}" + (f"; lacks {lacking}" if lacking else ""))
    return "\n".join(
        [
            *lines,
            *(
                f"All have these {kind.removeprefix('supported_')}, unless said: {', '.join(every[kind])}"
                for kind in kinds
            ),
        ]
    )


def _issues(problems: list[dict[str, Any]]) -> list[dict[str, Any]]:
    return [{key: value for key, value in problem.items() if value and key != "severity"} for problem in problems]
