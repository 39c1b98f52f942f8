"""What a person keeps in the workbench: saved questions, edited models, and text that they have not finished."""

from __future__ import annotations

from typing import Literal, TypeAlias

import msgspec

from grainwise import limits
from grainwise.problems import Error
from grainwise.service.workspace.folder import Workspace

Kind: TypeAlias = Literal["questions", "models", "drafts"]
Items: TypeAlias = dict[Kind, dict[str, str]]
"""Texts by kind and name."""

_FILE = "workbench.json"


def read(workspace: Workspace) -> Items:
    try:
        stored = msgspec.json.decode(workspace.read(_FILE) or b"{}", type=Items)
    except msgspec.DecodeError as error:
        message = f"The workspace's {_FILE} is damaged: {error}."
        raise Error.of("WORKSPACE_UNREADABLE", message, "Repair it, or move it away.") from None
    return {"questions": {}, "models": {}, "drafts": {}, **stored}


def keep(workspace: Workspace, kind: Kind, name: str, text: str | None) -> None:
    """With no `text`, the entry is removed."""
    if not 0 < len(name.strip()) <= limits.NAME_CHARACTERS or not name.isprintable():
        raise Error.of("INVALID_ARGUMENT", f"A name has 1 to {limits.NAME_CHARACTERS} printable characters.")
    with workspace.locked():
        items = read(workspace)
        if text is None:
            items[kind].pop(name, None)
        else:
            items[kind][name] = text.encode(errors="replace").decode()
        data = msgspec.json.encode(items)
        if text is not None and len(data) > limits.WORKBENCH_BYTES:
            message = f"The workbench keeps at most {limits.WORKBENCH_BYTES:,} bytes for you."
            raise Error.of("WORKSPACE_FULL", message, "Delete a question or an edited model.")
        workspace.write(_FILE, data)
