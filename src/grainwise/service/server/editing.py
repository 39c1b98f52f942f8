"""A model's text in the workbench's editor: reading it, checking it, and writing it back to its file."""

from __future__ import annotations

from pathlib import Path

from grainwise.db.replacing import rewrite_text
from grainwise.model.document import Document, read_text
from grainwise.model.elements import SemanticModel
from grainwise.model.engine_functions import harmless_functions
from grainwise.model.loading import load
from grainwise.problems import Error
from grainwise.service.models.lint import doubts
from grainwise.service.models.loading import Sent, Validation, validate_against
from grainwise.service.server.callers import DRAFT, Caller, Chosen


def own_file(chosen: Chosen) -> Path | None:
    """The one file that a server's model is written in."""
    path = chosen.caller.host.files.get(chosen.id)
    return path if path and path.is_file() else None


def may_save(chosen: Chosen) -> bool:
    """Only the person at this machine, who could as well edit the file there."""
    caller = chosen.caller
    is_owner = not caller.host.exposed and caller.owner == caller.host.local.principal
    return is_owner and not caller.identity.authenticated and not caller.restricted and bool(own_file(chosen))


def text_of(chosen: Chosen) -> str:
    """As it was written, where there is one text."""
    from grainwise.model.writing import to_yaml
    from grainwise.service.workspace.view import view_of

    caller = chosen.caller
    caller.require_unrestricted("the model's source")
    if path := own_file(chosen):
        return read_text(path)
    if chosen.id == DRAFT and not caller.host.single:
        return view_of(caller.source, caller.owner).draft().text
    return to_yaml(chosen.model.spec.to_dict())


def check(caller: Caller, text: str, chosen: Chosen | None = None) -> Validation:
    """An edit of `chosen`, or a model on its own. An invalid one is an answer here, not an error."""
    caller.require_unrestricted("a model of your own")
    try:
        model = _loaded(text, chosen)
    except Error as error:
        return Validation(list(error.problems), [])
    found = validate_against(caller.source.engine if caller.connected else None, model)
    more = map(model.locate, doubts(model))
    return Validation(found.errors, [*found.warnings, *more], model)


def save(chosen: Chosen, text: str, original: str) -> None:
    """Writes a valid `text`, unless the file is no longer the `original` that was edited."""
    path = own_file(chosen)
    if not path or not may_save(chosen):
        message = "Only a local server without keys writes a model's file."
        raise Error.of("ACCESS_DENIED", message, "Download the text instead.")
    if read_text(path) != original:
        message = f"{path.name} has changed since you began to edit it, and was left as it is."
        raise Error.of("FILE_EXISTS", message, "Download your text, then Revert to see the file.")
    _loaded(text, chosen)
    try:
        rewrite_text(path, text)
    except OSError as error:
        raise Error.of("FILE_NOT_WRITABLE", f"{path.name} cannot be written: {error.strerror}.") from None
    chosen.caller.host.reload(at_once=True)


def _loaded(text: str, chosen: Chosen | None) -> SemanticModel:
    path = own_file(chosen) if chosen else None
    if not chosen or not path:
        return Sent(text).load()
    document = Document.of(text, path.name)
    if may_save(chosen):
        return load(document, path)
    # Anyone else may keep the files that the model builds on, but name no others.
    written = Document.read(path).data
    data = document.data if isinstance(document.data, dict) else {}
    if all(data.get(key) == written.get(key) for key in ("extends", "inherits")):
        return load(document, path, functions=harmless_functions())
    return Sent(text).load()
