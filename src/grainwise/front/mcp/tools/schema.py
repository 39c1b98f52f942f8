"""The tools that connect to a database and show what it holds."""

from __future__ import annotations

from typing import Annotated, Any, Literal

from pydantic import Field

from grainwise import limits
from grainwise.front.encoding import as_json
from grainwise.front.mcp.registry import OR_TEXT, Arguments, OnDatabase, Output, Reply, tool
from grainwise.problems import listed
from grainwise.service.server import databases
from grainwise.service.server.callers import Caller
from grainwise.service.workspace import relationships, schemas


class Connect(Arguments):
    db_type: str | None = None
    database: str | None = None


class OnSchema(OnDatabase):
    schema_name: str | None = None


class Discover(OnSchema):
    lightweight: bool = True


class OnTable(OnSchema):
    table_name: str


class Sample(OnTable):
    limit: int = 10


class Reset(OnDatabase):
    cache_type: Literal["schema", "ontology", "all"] | None = None


class Validate(OnDatabase):
    from_table: str
    column: str
    to_table: str | None = None
    from_schema: str | None = None


class Follow(OnDatabase):
    table: str
    max_hops: Annotated[int, Field(ge=1)] | None = None


class Composite(OnDatabase):
    facts: Annotated[list[str], OR_TEXT, Field(min_length=1)]
    dimensions: Annotated[list[str], OR_TEXT] | None = None


@tool("Databases", Arguments, "database")
def list_databases(caller: Caller, args: Arguments) -> Output:
    """List the configured databases."""
    found = databases.list_databases(caller.host.address)
    message = "Pass a name to connect_database." if found else "None is configured: start the server with a SOURCE."
    return {"success": True, "databases": found, "message": message}


@tool("Connect", Connect, "database", open_world=True)
def connect_database(caller: Caller, args: Connect) -> Output:
    """Choose a configured database by name or type, and restore its workspace. Optional if there is only one."""
    handle = caller.connect(databases.choose(caller.host.address, args.db_type, args.database))
    view = caller.direct_view()
    view.workspace.touch()
    state = view.workspace.state()
    engine = view.engine
    lines = [
        f"Connected to {engine.dialect}.",
        f"Working schema: {view.schema() or 'none'}",
        f"Connection: {handle}",
    ]
    if caller.shares_session:
        lines.append("Others share this server, so pass that handle as 'connection' in every call.")
    restored = [
        state.versions and f"discovered {listed(dict.fromkeys(version.schema for version in state.versions))}",
        state.ontologies and f"ontology of {listed(state.ontologies)}",
        (count := len(state.meanings.applied + state.meanings.loaded)) and f"{count} names and notes",
        state.models and f"saved models {listed(state.models)}",
    ]
    if any(restored):
        lines.append(f"Workspace restored: {'; '.join(str(part) for part in restored if part)}.")
    return "\n".join(lines)


@tool("Schemas", OnDatabase, "database", open_world=True)
def list_schemas(caller: Caller, args: OnDatabase) -> Output:
    """List the schemas that hold tables."""
    return caller.direct_view().schemas()


@tool("Discover", Discover, "database", open_world=True)
def discover_schema(caller: Caller, args: Discover) -> Output:
    """List tables and their links, declared or inferred from the data. lightweight=false adds columns and R2RML."""
    return schemas.discover(caller.direct_view(), args.schema_name, args.lightweight)


@tool("Table details", OnTable, "database", open_world=True)
def get_table_details(caller: Caller, args: OnTable) -> Output:
    """A table's columns, keys, links and row count."""
    return schemas.table_details(caller.direct_view(), args.table_name, args.schema_name)


@tool("Sample rows", Sample, "database", open_world=True)
def sample_table_data(caller: Caller, args: Sample) -> Output:
    """Up to 100 rows of a table."""
    is_valid = 1 <= args.limit <= limits.SAMPLE_ROWS
    rows = schemas.sample(caller.direct_view(), args.table_name, args.schema_name, args.limit if is_valid else 10)
    return rows if is_valid else Reply([as_json(rows), f"limit must be 1 to {limits.SAMPLE_ROWS}, so 10 was used."])


@tool("Reset", Reset, "database", read_only=False)
def reset_cache(caller: Caller, args: Reset) -> Output:
    """Forget the discovered schema or the active ontology. Applied names stay."""
    kinds = ["schema", "ontology"] if args.cache_type in (None, "all") else [str(args.cache_type)]
    schemas.reset(caller.direct_view(), kinds)
    message = "They are read again when next needed."
    return {"success": True, "status": "success", "cleared_caches": kinds, "message": message, "next_steps": []}


@tool("Test a link", Validate, "database", read_only=False, open_world=True)
def validate_relationship(caller: Caller, args: Validate) -> Output:
    """Test a foreign key against the data. If confirmed it is used from then on; if refuted, dropped."""
    return relationships.validate(caller.direct_view(), args.from_table, args.column, args.to_table, args.from_schema)


@tool("Reachable", Follow, "database")
def reachable_from(caller: Caller, args: Follow) -> Output:
    """Tables reached many-to-one: safe to join and group by."""
    return _followed(caller, args, "reachable")


@tool("Measurable", Follow, "database")
def measurable_from(caller: Caller, args: Follow) -> Output:
    """Tables reached one-to-many: aggregate them before joining."""
    return _followed(caller, args, "measurable")


@tool("Plan facts", Composite, "database")
def plan_composite_query(caller: Caller, args: Composite) -> Output:
    """Plan a UNION ALL over several fact tables, so that no row counts twice."""
    return relationships.plan_composite(caller.direct_view(), args.facts, args.dimensions or ())


def _followed(caller: Caller, args: Follow, kind: str) -> dict[str, Any]:
    table, by_hop = relationships.follow(caller.direct_view(), args.table, kind == "reachable", args.max_hops)
    found = [name for names in by_hop.values() for name in names]
    return {"success": True, "table": table, f"{kind}_tables": found, "by_hop": {str(n): t for n, t in by_hop.items()}}
