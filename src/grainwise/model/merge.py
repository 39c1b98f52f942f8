"""`extends` and `inherits`: several documents laid over one another, remembering where each part came from."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from grainwise import limits
from grainwise.model.document import Document
from grainwise.model.folders import read_model
from grainwise.model.shape import standard_key
from grainwise.problems import Error, Keys, Problem, warning

_BY_NAME = ("dataObjects", "dimensions", "measures", "metrics", "rules", "rollups", "parameters", "views", "settings")
_APPENDED = ("filters", "customExtensions", "externalConceptMappings")
_NOT_IN_FRAGMENTS = {
    "dataObjects": "EXTENDS_CONTAINS_DATA_OBJECTS",
    "name": "EXTENDS_CONTAINS_MODEL_NAME",
    "inherits": "EXTENDS_CONTAINS_INHERITS",
}


class Layers:
    """The merged data of a model. A later layer wins."""

    def __init__(self, main: Document) -> None:
        self.main = main
        self.data: dict[str, Any] = {}
        self.warnings: list[Problem] = []
        self.files: list[Path] = []
        self.named: list[Path] = []
        """The same files as they are named, with no link followed."""
        self._origins: dict[Keys, tuple[Document, Keys]] = {}

    def locate(self, problem: Problem) -> Problem:
        for size in (3, 2, 1):
            if origin := self._origins.get(problem.keys[:size]):
                return origin[0].locate(problem, origin[1] + problem.keys[size:])
        return self.main.locate(problem)

    def add(self, document: Document) -> None:
        first = not self.data
        for written, value in _mapping(document).items():
            key = written if standard_key(written) in document.data else standard_key(written)
            old = self.data.get(key)
            if value is None or key in ("extends", "inherits"):
                continue
            if first or old is None:
                self._set(self.data, key, value, (key,), document, (written,))
            elif key in (*_BY_NAME, *_APPENDED, "examples", "ontology", "access") and type(value) is not type(old):
                problem = Problem("INVALID_FRAGMENT_SECTION", f"{key!r} has another shape than in the model.", (key,))
                raise document.error([problem])
            elif key in _BY_NAME and isinstance(old, dict):
                self.data[key] = merged = dict(old)
                for name, item in value.items():
                    self._set(merged, name, item, (key, name), document, (written, name))
            elif key in (*_APPENDED, "examples") and isinstance(old, list):
                self.data[key] = self._extend(key, list(old), value, document)
            elif key == "access" and isinstance(old, dict):
                # A layer can add a policy, and never take one away.
                both = (kind for kind in value if isinstance(old.get(kind), list) and isinstance(value[kind], list))
                self.data[key] = {**old, **value, **{kind: old[kind] + value[kind] for kind in both}}
            elif key == "ontology" and isinstance(old, dict):
                self.data[key] = {**old, **value, "prefixes": _unite(old, value, document)}
            else:
                self._set(self.data, key, value, (key,), document, (written,))

    def _set(self, target: dict[str, Any], name: str, value: Any, keys: Keys, document: Document, at: Keys) -> None:
        if target.get(name, value) != value and keys[0] not in ("description", "owner", "name", "version"):
            self._replaced(name, document, at)
        target[name] = value
        self._origins[keys] = document, at

    def _extend(self, key: str, items: list[Any], added: list[Any], document: Document) -> list[Any]:
        named = {
            str(item.get("name")): i for i, item in enumerate(items) if key == "examples" and isinstance(item, dict)
        }
        for index, item in enumerate(added):
            position = named.get(str(item.get("name")), len(items)) if isinstance(item, dict) else len(items)
            if position < len(items):
                self._replaced(item.get("name"), document, (key, index))
            items[position : position + 1] = [item]
            self._origins[key, position] = document, (key, index)
        return items

    def _replaced(self, name: str, document: Document, keys: Keys) -> None:
        self.warnings.append(document.locate(warning("MERGE_WARNING", f"{name!r} replaces an earlier one.", keys=keys)))


def merge(
    main: Document, path: Path | None, fragments: Sequence[Document] = (), parent: Document | None = None
) -> Layers:
    """Lay out a model's documents. Files are read only beside `path`; other models bring theirs as documents."""
    layers = Layers(main)
    data = _mapping(main)
    if (fragments or data.get("extends")) and (parent or data.get("inherits")):
        raise _fault(main, "INVALID_EXTENDS_INHERITS_COMBINATION", "extends", "A model extends or inherits, not both.")
    if parent is None and data.get("inherits") is not None:
        parent = _read(layers, main, path, ("inherits",), data["inherits"], "PARENT_MODEL_NOT_FOUND")
    if parent:
        if data.get("dataObjects"):
            message = "A model that inherits has no data objects of its own. Add tables and columns to the parent."
            raise _fault(main, "INHERITS_CONTAINS_DATA_OBJECTS", "dataObjects", message)
        for key in ("extends", "inherits"):
            if _mapping(parent).get(key):
                raise _fault(parent, f"PARENT_HAS_{key.upper()}", key, f"A parent model cannot have {key!r}.")
        layers.add(parent)
        layers.data.pop("name", None)
    layers.add(main)
    if not fragments:
        _extend_from_files(layers, main, path, ())
    for fragment in fragments:
        _add_fragment(layers, fragment)
        if _mapping(fragment).get("extends"):
            raise _fault(fragment, "EXTENDS_NESTED_INLINE", "extends", "Only a fragment in a file can extend others.")
    return layers


def _extend_from_files(layers: Layers, document: Document, path: Path | None, chain: tuple[Path, ...]) -> None:
    entries = document.data.get("extends") or []
    if not isinstance(entries, list):
        raise _fault(document, "SCHEMA_VALIDATION", "extends", "'extends' must be a list of paths.")
    chain = (*chain, path.resolve()) if path else chain
    for index, entry in enumerate(entries):
        seen = set(layers.files)
        fragment = _read(layers, document, path, ("extends", index), entry, "EXTENDS_FILE_NOT_FOUND")
        if layers.files[-1] in chain:
            raise _fault(document, "CIRCULAR_EXTENDS", "extends", f"{entry!r} leads back to a file that extends it.")
        if len(chain) > limits.EXTENDS_DEPTH:
            message = f"Fragments extend one another more than {limits.EXTENDS_DEPTH} deep."
            raise _fault(document, "EXTENDS_MAX_DEPTH_EXCEEDED", "extends", message)
        if layers.files[-1] not in seen:
            _add_fragment(layers, fragment)
            _extend_from_files(layers, fragment, Path(fragment.file), chain)


def _add_fragment(layers: Layers, fragment: Document) -> None:
    for key, code in _NOT_IN_FRAGMENTS.items():
        if _mapping(fragment).get(key) or (key == "dataObjects" and fragment.data.get("data_objects")):
            raise _fault(fragment, code, key, f"A fragment cannot have {key!r}.")
    layers.add(fragment)


def _read(layers: Layers, document: Document, path: Path | None, keys: Keys, entry: object, code: str) -> Document:
    if path is None:
        message = f"{keys[0]!r} names a file, but this model was not read from one."
        hint = f"Load the model from its file, or pass the other document as {keys[0]!r} beside it."
        raise document.error([Problem(code, message, keys, hint)])
    file = path.parent / str(entry)
    try:
        found = read_model(file, code)
    except Error as error:
        raise document.error(
            p if p.span else Problem(p.code, p.message, keys, p.hint) for p in error.problems
        ) from error
    layers.files.append(file.resolve())
    layers.named.append(file)
    return found


def _unite(old: dict[str, Any], new: dict[str, Any], document: Document) -> Any:
    ours = old.get("prefixes") or {}
    theirs = new.get("prefixes") or {}
    if not (isinstance(ours, dict) and isinstance(theirs, dict)):
        return theirs if isinstance(ours, dict) else ours
    for prefix, iri in theirs.items():
        if ours.get(prefix, iri) != iri:
            message = f"The prefix {prefix!r} already stands for {ours[prefix]}."
            raise document.error([Problem("ONTOLOGY_PREFIX_CONFLICT", message, ("ontology", "prefixes", prefix))])
    return {**ours, **theirs}


def _mapping(document: Document) -> dict[str, Any]:
    if not isinstance(document.data, dict):
        hint = "A model starts with 'dataObjects:'. This takes the model itself, not the path of its file."
        raise document.error([Problem("YAML_PARSE_ERROR", "A model must be a mapping of sections.", hint=hint)])
    return document.data


def _fault(document: Document, code: str, key: str, message: str) -> Error:
    return document.error([Problem(code, message, (key,))])
