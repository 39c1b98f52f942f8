"""The MCP tools over REST, for remote mode and the workbench. Replies are the protocol's own."""

from dataclasses import replace
from typing import Any, Literal

from grainwise.front.mcp.instructions import Offered
from grainwise.front.rest.errors import json_response
from grainwise.front.rest.routing import SESSION, route
from grainwise.service.server.callers import Caller


@route("GET", f"{SESSION}/mcp", shortcut=True)
def list_tools(caller: Caller, tools: Offered = "all") -> Any:
    """The tools, resources and prompts that the caller has just now."""
    return json_response(_toolbox(caller, tools).catalog())


@route("POST", f"{SESSION}/mcp/tools/{{name}}", shortcut=True)
def call_tool(
    caller: Caller, name: str, arguments: dict[str, Any] | None = None, tools: Offered = "all",
    answer: Literal["ask", "yes", "no"] | None = None,
) -> Any:  # fmt: skip
    """Call a tool. With `answer=ask` it may reply `{question}`; call again with the user's `yes` or `no`."""
    return json_response(_toolbox(caller, tools).call(name, arguments or {}, answer))


@route("GET", f"{SESSION}/mcp/resource", shortcut=True)
def read_resource(caller: Caller, uri: str, tools: Offered = "all") -> Any:
    """Read a resource."""
    return json_response(_toolbox(caller, tools).read(uri))


@route("GET", f"{SESSION}/mcp/prompt", shortcut=True)
def get_prompt(caller: Caller, name: str, tools: Offered = "all") -> Any:
    """Get a prompt."""
    return json_response(_toolbox(caller, tools).prompt(name))


def _toolbox(caller: Caller, tools: str) -> Any:
    from grainwise.front.mcp.toolbox import Toolbox

    return Toolbox(replace(caller, chosen_connection=None), tools)
