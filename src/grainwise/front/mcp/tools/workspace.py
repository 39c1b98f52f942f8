"""The tools that draft, save and clear away a caller's work."""

from __future__ import annotations

from grainwise.front.mcp.registry import OnDatabase, Output, confirm, tool
from grainwise.front.mcp.tools.schema import OnSchema
from grainwise.service.models.describe import counts
from grainwise.service.models.loading import Sent
from grainwise.service.server.callers import DRAFT, Caller
from grainwise.service.workspace import retention, saved_models


class Save(OnSchema):
    model_yaml: str
    model_name: str


class Get(OnDatabase):
    model_name: str


class Prune(OnSchema):
    dry_run: bool = True


@tool("Draft a model", OnDatabase, "database", read_only=False, open_world=True)
def draft_model(caller: Caller, args: OnDatabase) -> Output:
    """Draft a semantic model (YAML) from the database. Comments mark its guesses."""
    draft = caller.direct_view().draft()
    found = {"success": True, **counts(draft.model), "model_yaml": draft.text}
    if caller.host.single:
        return found
    model_id = DRAFT if DRAFT in caller.model_ids() else caller.load(Sent(draft.text))[0]
    return {**found, "model_id": model_id, "next_step": "It is loaded. List the tools again, and use execute_query."}


@tool("Save a model", Save, "database", read_only=False, destructive=True)
def save_semantic_model(caller: Caller, args: Save) -> Output:
    """Keep a model's text, replacing one of that name."""
    view = caller.direct_view()
    return saved_models.save(view.workspace, args.model_name, args.model_yaml, args.schema_name or view.schema())


@tool("Get a model", Get, "database")
def get_semantic_model(caller: Caller, args: Get) -> Output:
    """A saved model's text, for load_model."""
    return saved_models.get(caller.direct_view().workspace, args.model_name)


@tool("Saved models", OnDatabase, "database")
def list_semantic_models(caller: Caller, args: OnDatabase) -> Output:
    """List the saved models."""
    return saved_models.listing(caller.direct_view().workspace)


@tool("Clear workspace", OnDatabase, "database", read_only=False, destructive=True)
def cleanup_workspace(caller: Caller, args: OnDatabase) -> Output:
    """Delete your saved models, names, ontologies and charts for this database."""
    workspace = caller.direct_view().workspace
    if confirm("Delete the saved models, names, ontologies and charts for this database?") is False:
        return "Nothing was deleted."
    names = workspace.delete()
    listed = "".join(f"\n- {name}" for name in names[:30]) + ("\n- ..." if len(names) > 30 else "")
    return f"# Workspace cleared\n\nDeleted {len(names)} files. You are still connected.\n{listed}"


@tool("Prune versions", Prune, "database", read_only=False, destructive=True)
def cleanup_old_versions(caller: Caller, args: Prune) -> Output:
    """List a schema's versions and remove the expired."""
    view = caller.direct_view()
    return retention.clean_versions(view.workspace, view.schema(args.schema_name), args.dry_run)
