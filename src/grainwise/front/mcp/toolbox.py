"""Which tools a caller has just now, and what a call to one returns, as the protocol's plain data."""

from __future__ import annotations

import base64
from dataclasses import dataclass
from typing import Any

import msgspec

from grainwise import codes
from grainwise.front.encoding import as_json
from grainwise.front.logs import log, unforeseen
from grainwise.front.mcp import core
from grainwise.front.mcp.instructions import instructions
from grainwise.front.mcp.registry import (
    ANSWER,
    PROMPTS,
    RESOURCES,
    TOOLS,
    Image,
    Link,
    Output,
    Question,
    Reply,
    Resource,
    Tool,
    discover,
)
from grainwise.model.shape import check
from grainwise.problems import Error, unknown
from grainwise.service.results import without_nulls
from grainwise.service.server.callers import Caller


@dataclass(frozen=True)
class Toolbox:
    caller: Caller
    offered: str = "all"

    def __post_init__(self) -> None:
        discover()

    def catalog(self) -> dict[str, Any]:
        """Everything that a client can list."""
        phase = self._phase()
        tools = [t for t in self._tools() if not self._refusal(t) and not t.needs & {"model", "design"} - phase]
        resources = [
            {"uriTemplate" if r.uri.endswith("}") else "uri": r.uri, "name": r.name, "description": r.description}
            | without_nulls({"mimeType": r.mime_type, "_meta": r.meta})
            for r in self._resources()
        ]
        return {
            "instructions": instructions(self.offered),
            "tools": core.listings(self.caller, tools) if self.offered == "core" else [t.listing for t in tools],
            "resources": [entry for entry in resources if "uri" in entry],
            "resourceTemplates": [entry for entry in resources if "uri" not in entry],
            "prompts": [{"name": p.name, "description": p.description} for p in self._prompts().values()],
        }

    def call(self, name: str, arguments: dict[str, Any], answer: str | None = None) -> dict[str, Any]:
        """A tool's result, or ``{"question": ...}`` if `answer` is "ask" and the tool has one for the user."""
        tool = next((tool for tool in self._tools() if tool.name == name), None)
        if tool is None:
            return failure(Error(unknown("UNKNOWN_TOOL", "tool", name, [t["name"] for t in self.catalog()["tools"]])))
        if refusal := self._refusal(tool):
            return failure(refusal)
        token = ANSWER.set(answer)
        before = None if tool.hints["readOnlyHint"] else self._phase()
        try:
            result = self._sized(_result(self._run(tool, arguments)), name, arguments)
            return result | ({"toolsChanged": True} if before and before != self._phase() else {})
        except Question as question:
            return {"question": str(question)}
        except Error as error:
            if "database" in tool.sets:
                return self._sized(_result(_unsuccessful(error)), name, arguments)
            shown = self.caller.shown_error(error)
            if self.offered == "core":
                return {"content": [_block(core.failure(shown))], "isError": True}
            return failure(shown)
        finally:
            ANSWER.reset(token)

    def read(self, uri: str) -> dict[str, Any]:
        for found in self._resources():
            if uri == found.uri or (found.uri.endswith("}") and uri.startswith(found.uri.partition("{")[0])):
                body = found.read(self.caller, uri)
                content = {"text": body} if isinstance(body, str) else {"blob": base64.b64encode(body).decode()}
                return {
                    "contents": [
                        without_nulls({"uri": uri, "mimeType": found.mime_type, "_meta": found.meta}) | content
                    ]
                }
        raise Error(unknown("UNKNOWN_RESOURCE", "resource", uri, [found.uri for found in self._resources()]))

    def prompt(self, name: str) -> dict[str, Any]:
        if name not in (prompts := self._prompts()):
            raise Error(unknown("UNKNOWN_PROMPT", "prompt", name, prompts))
        message = {"role": "user", "content": _block(prompts[name].write())}
        return {"description": prompts[name].description, "messages": [message]}

    def _run(self, tool: Tool, given: dict[str, Any]) -> Output:
        if "model" in tool.needs and "model" not in self._phase():
            message = f"No model loaded, and {tool.name} needs one."
            raise Error.of("NO_MODEL_LOADED", message, "Call load_model, then list the tools again.")
        # Clients send null for what they mean to leave out.
        given = {key: value for key, value in given.items() if value is not None}
        if len(self.caller.host.preloaded) == 1:
            given.pop("model_id", None)
        arguments = check(tool.arguments, given, lambda _: "INVALID_ARGUMENT")
        if isinstance(arguments, list):
            raise Error(*arguments)
        try:
            return tool.run(self.caller.using(getattr(arguments, "connection", None)), arguments)
        except (Error, Question):
            raise
        except Exception as error:
            log.exception("The tool %s failed", tool.name)
            raise unforeseen() from error

    def _sized(self, result: dict[str, Any], name: str, arguments: dict[str, Any]) -> dict[str, Any]:
        content = result["content"]
        if self.offered != "core" or "_meta" in result or [block["type"] for block in content] != ["text"]:
            return result
        text = core.reply(self.caller, name, arguments, content[0]["text"])
        return {"content": [_block(text)], "isError": result["isError"]}

    def _tools(self) -> list[Tool]:
        other_mode = "multi" if self.caller.host.single else "single"
        tools = [tool for tool in TOOLS.values() if self._offers(tool.sets) and other_mode not in tool.needs]
        return core.tools(self.caller, tools) if self.offered == "core" else tools

    def _resources(self) -> list[Resource]:
        return [found for found in RESOURCES.values() if self._offers(found.sets)]

    def _prompts(self) -> dict[str, Any]:
        return PROMPTS if self.offered != "database" else {}

    def _offers(self, sets: frozenset[str]) -> bool:
        return bool(sets & {"semantic", "database"}) if self.offered == "all" else self.offered in sets

    def _phase(self) -> set[str]:
        """The tools for writing a model give way to those for using one, unless the server came with its model."""
        host = self.caller.host
        if self.caller.shares_session or host.single or (host.address and self.caller.model_ids()):
            return {"model", "design"}
        return {"model"} if self.caller.model_ids() else {"design"}

    def _refusal(self, tool: Tool) -> Error | None:
        if "execute" in tool.needs and not self.caller.host.executes:
            message = f"Query execution is disabled on this server (see QUERY_EXECUTE), so {tool.name} cannot run."
            return Error.of("QUERY_EXECUTE_DISABLED", message)
        if "unrestricted" in tool.needs and self.caller.restricted:
            return Error.of("ACCESS_DENIED", f"An access policy applies to you, so {tool.name} is not available.")
        return None


def failure(error: Error) -> dict[str, Any]:
    problems = [without_nulls(problem.to_dict()) for problem in error.problems]
    text = f"{error.problems[0].message} {error.problems[0].hint}" if error.code == "NO_MODEL_LOADED" else str(error)
    return _result(Reply([text], {"errors": problems}, is_error=True))


def _unsuccessful(error: Error) -> dict[str, Any]:
    """How a database tool fails: with a normal result. A problem's context may set the type, or add keys."""
    first = error.problems[0]
    kind = codes.about(first.code).tool_error
    facts = {"error": " ".join(p.message for p in error.problems), "error_type": f"{kind}_error", "code": first.code}
    advice = {"hint": first.hint, "suggestions": list(first.suggestions)}
    return {"success": False, **facts, **without_nulls(advice), **(first.context or {})}


def _result(output: Output) -> dict[str, Any]:
    if isinstance(output, str):
        output = Reply([output], {"result": output})
    elif not isinstance(output, Reply):
        text = as_json(output)
        plain = msgspec.json.decode(text)
        output = Reply([text], plain if isinstance(plain, dict) else {"result": plain})
    extras = without_nulls({"structuredContent": output.structured, "_meta": output.meta})
    return {"content": [_block(part) for part in output.content], "isError": output.is_error, **extras}


def _block(part: str | Image | Link) -> dict[str, Any]:
    if isinstance(part, Image):
        return {"type": "image", "data": base64.b64encode(part.data).decode(), "mimeType": part.mime_type}
    if isinstance(part, Link):
        return {"type": "resource_link", "uri": part.uri, "name": part.name, "mimeType": part.mime_type}
    return {"type": "text", "text": part}
