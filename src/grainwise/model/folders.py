"""A model as a folder: its YAML and JSON files, at any depth, read as one document.

No file wins over another, so their names and order change nothing, and a name that two of them define is an error.
"""

from __future__ import annotations

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from grainwise import limits
from grainwise.model.document import Document
from grainwise.model.shape import standard_key
from grainwise.problems import Error, Keys, Problem

_ENDINGS = (".yaml", ".yml", ".json")


@dataclass(frozen=True, eq=False)
class Folder(Document):
    origins: dict[Keys, tuple[Document, Keys]] = field(default_factory=dict)
    """The file that each part came from, and its keys there."""

    def locate(self, problem: Problem, keys: Keys | None = None) -> Problem:
        keys = problem.keys if keys is None else keys
        for size in range(len(keys), 0, -1):
            if origin := self.origins.get(keys[:size]):
                return origin[0].locate(problem, origin[1] + keys[size:])
        return problem


def read_model(path: Path, missing: str = "FILE_NOT_FOUND") -> Document:
    """A model's file, or its folder."""
    if not os.path.isdir(path):
        return Document.read(path, missing)
    files = model_files(path)
    if not files:
        raise Error.of(missing, f"The folder {path} has no YAML or JSON file.")
    if len(files) > limits.MODEL_FILES or sum(map(_size, files)) > limits.DOCUMENT_CHARACTERS:
        most = f"{limits.MODEL_FILES:,} files or {limits.DOCUMENT_CHARACTERS:,} bytes"
        raise Error.of("YAML_SAFETY_ERROR", f"The folder {path} has more than {most} of YAML and JSON.")
    folder = Folder({}, None, str(path))
    problems: list[Problem] = []
    for file in files:
        try:
            _add_file(folder, Document.read(file), path)
        except Error as error:
            problems += error.problems
    if problems:
        raise Error(*problems[: limits.PROBLEMS])
    return folder


def model_files(folder: Path) -> list[Path]:
    """Hidden files and folders are passed over, and so is a JSON Schema that is kept there for an editor."""

    def refuse(error: OSError) -> None:
        raise Error.of("FILE_NOT_READABLE", f"Cannot read {error.filename}: {error.strerror}.")

    files: list[Path] = []
    seen = set()
    for parent, folders, names in os.walk(folder, onerror=refuse, followlinks=True):
        if (real := os.path.realpath(parent)) in seen:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        shown = (name for name in sorted(names) if not name.startswith(".") and not name.endswith(".schema.json"))
        files += [Path(parent, name) for name in shown if name.lower().endswith(_ENDINGS)]
    return files


def _size(file: Path) -> int:
    return file.stat().st_size if file.exists() else 0


def _add_file(folder: Folder, document: Document, root: Path) -> None:
    if document.data is None:
        return
    if not isinstance(document.data, dict):
        message = "Each file in a model's folder must be a mapping of sections, such as 'measures'."
        raise document.error([Problem("YAML_PARSE_ERROR", message, hint="Move other files out of the folder.")])
    beside = Path(document.file).parent
    for written, value in document.data.items():
        key = standard_key(written)
        if key == "inherits" and isinstance(value, str):
            value = os.path.abspath(beside / value)
        elif key == "extends" and isinstance(value, list):
            # A fragment inside the folder is a part of it already.
            paths = [(beside / str(entry)).resolve() for entry in value]
            value = [str(path) for path in paths if not (path.is_relative_to(root.resolve()) and path.exists())]
        if value is not None:
            _add(folder, folder.data, (key,), value, document, (written,))


def _add(folder: Folder, target: dict[str, Any], keys: Keys, value: Any, document: Document, at: Keys) -> None:
    name = str(keys[-1])
    is_section = len(keys) == 1 or keys[0] == "access" or keys == ("ontology", "prefixes")
    old = target.get(name)
    if name not in target:
        target[name] = value.copy() if isinstance(value, dict | list) else value
        folder.origins[keys] = document, at
    elif is_section and isinstance(old, dict) and isinstance(value, dict):
        for inner, item in value.items():
            _add(folder, old, (*keys, inner), item, document, (*at, inner))
    elif is_section and isinstance(old, list) and isinstance(value, list):
        for index in range(len(value)):
            folder.origins[*keys, len(old) + index] = document, (*at, index)
        target[name] = old + value
    elif old != value or isinstance(value, dict):
        first = folder.locate(Problem("DUPLICATE_DEFINITION", "", keys, mark=name)).position
        problem = Problem("DUPLICATE_DEFINITION", f"{name!r} is also defined at {first}.", at, "Keep one.", mark=name)
        raise document.error([problem])
