"""Declares tools, resources and prompts. Nothing here knows the protocol, so the REST API can run a tool too."""

from __future__ import annotations

import pkgutil
from collections.abc import Callable, Collection, Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache, cached_property
from importlib import import_module
from typing import Annotated, Any, Literal, TypeAlias, TypeVar

from pydantic import BeforeValidator, ConfigDict, WithJsonSchema

from grainwise.front.mcp import tools
from grainwise.front.mcp.instructions import ToolSet
from grainwise.model.document import Document
from grainwise.model.shape import Shape
from grainwise.service.server.callers import Caller

Need: TypeAlias = Literal["model", "design", "execute", "single", "multi", "unrestricted"]
"""A loaded model; the design phase (to be listed); query execution; a server mode; a caller under no access policy."""


class Arguments(Shape):
    """A tool's parameters. The class gives both the schema and the checks."""

    model_config = ConfigDict(alias_generator=None, protected_namespaces=())


class OnModel(Arguments):
    model_id: str | None = None


class OnDatabase(Arguments):
    connection: str | None = None
    """A handle from connect_database. The tool gets a caller who is already using it."""


def _from_text(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    return Document.of(value).data if value.lstrip().startswith("[") else [value]


OR_TEXT = BeforeValidator(_from_text)
"""``Annotated[list[str], OR_TEXT]`` also takes the list as JSON text, or its one entry."""
Data = Annotated[dict[str, Any] | str, WithJsonSchema({"type": ["object", "string"]})]
"""A document, or its text."""


@dataclass(frozen=True)
class Image:
    data: bytes
    mime_type: str = "image/png"


@dataclass(frozen=True)
class Link:
    """Points at a resource."""

    uri: str
    name: str
    mime_type: str = "text/plain"


@dataclass(frozen=True)
class Reply:
    """Several blocks of content. A tool with only text or JSON to give returns that instead."""

    content: Sequence[str | Image | Link]
    structured: dict[str, Any] | None = None
    meta: dict[str, Any] | None = None
    is_error: bool = False


Output: TypeAlias = str | dict[str, Any] | list[Any] | Reply
A = TypeVar("A", bound=Arguments)


@dataclass(frozen=True)
class Tool:
    name: str
    title: str
    description: str
    arguments: type[Arguments]
    run: Callable[[Caller, Any], Output]
    sets: frozenset[str]
    needs: frozenset[str]
    hints: dict[str, bool]
    meta: dict[str, Any] | None

    @cached_property
    def listing(self) -> dict[str, Any]:
        entry = {"name": self.name, "title": self.title, "description": self.description}
        extra = {"_meta": self.meta} if self.meta else {}
        return {
            **entry,
            "inputSchema": lean_schema(self.arguments.model_json_schema()),
            "annotations": self.hints,
            **extra,
        }


@dataclass(frozen=True)
class Resource:
    uri: str
    """If it ends in ``{name}``, it stands for every URI that starts the same way."""
    name: str
    description: str
    mime_type: str
    read: Callable[[Caller, str], str | bytes]
    sets: frozenset[str]
    meta: dict[str, Any] | None


@dataclass(frozen=True)
class Prompt:
    name: str
    description: str
    write: Callable[[], str]


TOOLS: dict[str, Tool] = {}
RESOURCES: dict[str, Resource] = {}
PROMPTS: dict[str, Prompt] = {}


def tool(
    title: str,
    arguments: type[A],
    *sets: ToolSet,
    needs: Collection[Need] = (),
    read_only: bool = True,
    destructive: bool = False,
    open_world: bool = False,
    meta: dict[str, Any] | None = None,
) -> Callable[[Callable[[Caller, A], Output]], Callable[[Caller, A], Output]]:
    """The function's name and docstring are the tool's. It runs in a worker thread, and fails by raising `Error`."""
    hints = {"readOnlyHint": read_only, "openWorldHint": open_world}
    hints |= {} if read_only else {"destructiveHint": destructive, "idempotentHint": destructive}
    # A database tool goes around the model, and with it the access policies.
    needed = {*needs, *(("execute", "unrestricted") if "database" in sets else ())}

    def register(run: Callable[[Caller, A], Output]) -> Callable[[Caller, A], Output]:
        name = run.__name__
        TOOLS[name] = Tool(name, title, _summary(run), arguments, run, frozenset(sets), frozenset(needed), hints, meta)
        return run

    return register


def resource(
    uri: str, *sets: ToolSet, mime_type: str = "text/plain", meta: dict[str, Any] | None = None
) -> Callable[[Callable[[Caller, str], str | bytes]], Callable[[Caller, str], str | bytes]]:
    """The function gets the caller and the URI that was asked for."""

    def register(read: Callable[[Caller, str], str | bytes]) -> Callable[[Caller, str], str | bytes]:
        RESOURCES[uri] = Resource(uri, read.__name__, _summary(read), mime_type, read, frozenset(sets), meta)
        return read

    return register


def prompt(write: Callable[[], str]) -> Callable[[], str]:
    PROMPTS[write.__name__] = Prompt(write.__name__, _summary(write), write)
    return write


class Question(Exception):
    """Stops a tool until the user has answered. The tool is then run again from its start."""


ANSWER: ContextVar[str | None] = ContextVar("answer", default=None)


def confirm(question: str) -> bool | None:
    """The user's yes or no, or None where the client cannot ask them. Call it once, before changing anything."""
    answer = ANSWER.get()
    if answer == "ask":
        raise Question(question)
    return None if answer is None else answer == "yes"


@cache
def discover() -> None:
    for module in pkgutil.iter_modules(tools.__path__):
        import_module(f"{tools.__name__}.{module.name}")


def _summary(function: Callable[..., Any]) -> str:
    return " ".join((function.__doc__ or "").split())


def lean_schema(schema: Any, names: bool = False) -> Any:
    """An agent pays for every character: drop the titles and nulls that tell it nothing."""
    if isinstance(schema, list):
        return [lean_schema(item) for item in schema]
    if not isinstance(schema, dict):
        return schema
    if names:
        return {name: lean_schema(value) for name, value in schema.items()}
    lean = {
        key: lean_schema(value, key in ("properties", "$defs"))
        for key, value in schema.items()
        if key != "title" and value is not None and not (key == "additionalProperties" and isinstance(value, bool))
    }
    if "properties" in lean:
        lean.pop("description", None)
    choices = [choice for choice in lean.pop("anyOf", ()) if choice != {"type": "null"}]
    return {**lean, **(choices[0] if len(choices) == 1 else {"anyOf": choices} if choices else {})}
