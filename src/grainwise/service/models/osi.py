"""Converts between OBML and Open Semantic Interchange, and checks what goes in and what comes out."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from msgspec.structs import replace

from grainwise.languages.osi.shapes import ABSTRACT_TYPES, OsiMetric, OsiModel
from grainwise.languages.osi.versions import CURRENT, VERSIONS, from_any_version, in_version
from grainwise.model.document import Document
from grainwise.model.elements import SemanticModel
from grainwise.model.engine_functions import harmless_functions
from grainwise.model.shape import check
from grainwise.model.writing import to_yaml
from grainwise.problems import Error, Keys, Problem, listed

_FAULT = "OSI_NOT_CONVERTIBLE"


@dataclass(frozen=True)
class Check:
    schema_errors: Sequence[str] = ()
    semantic_errors: Sequence[str] = ()
    semantic_warnings: Sequence[str] = ()

    def to_dict(self) -> dict[str, Any]:
        found = {key: list(texts) for key, texts in vars(self).items()}
        return {"schema_valid": not self.schema_errors, "semantic_valid": not self.semantic_errors, **found}


@dataclass(frozen=True)
class Converted:
    data: dict[str, Any]
    warnings: list[str]
    validation: Check
    input_validation: Check | None = None

    @cached_property
    def output_yaml(self) -> str:
        return to_yaml(self.data)

    def to_dict(self) -> dict[str, Any]:
        return {
            "output_yaml": self.output_yaml,
            "warnings": self.warnings,
            "validation": self.validation.to_dict(),
            "input_validation": self.input_validation and self.input_validation.to_dict(),
        }


def import_osi(source: Any, *, trusted: bool = False, database: str = "", schema: str = "") -> Converted:
    """`source` is text, a mapping or a `Document`. Only a `trusted` one may call any function of the engine.

    `database` and `schema` complete the table names that lack them.
    """
    from grainwise.languages.osi.importing import Importer

    osi, checked, warnings = _read(Document.of(source, "<osi>"))
    importer = Importer(osi, None if trusted else harmless_functions(), database, schema)
    data, notes = importer.convert()
    validation = Check(semantic_warnings=[f"{note.path}: {note.message}" for note in notes])
    return Converted(data, warnings + importer.warnings, validation, checked)


def export_osi(
    model: SemanticModel,
    name: str | None = None,
    description: str = "",
    ai_instructions: str = "",
    version: str | None = None,
) -> Converted:
    from grainwise.languages.osi.exporting import Exporter

    exporter = Exporter(model)
    data = in_version(exporter.convert(name, description, ai_instructions), version or CURRENT)
    return Converted(data, exporter.warnings, _read(Document(data))[1])


def _read(document: Document) -> tuple[OsiModel, Check, list[str]]:
    """A key that OSI does not have is reported and passed over. Any other fault of shape stops the conversion."""
    data = document.data
    start = tuple[str | int, ...]()
    warnings = []
    faults = []
    if not isinstance(data, dict) or not data.keys() & {"semantic_model", "datasets"}:
        raise Error.of(_FAULT, "This is not an OSI document: it has neither 'semantic_model' nor 'datasets'.")
    if str(data.get("version")) not in VERSIONS:
        faults.append(f"version: {data.get('version')!r} is not {CURRENT!r}, but was read as that.")
    if "semantic_model" in data:
        models = data["semantic_model"]
        start = ("semantic_model", 0)
        if not isinstance(models, list) or not models:
            raise document.error([Problem(_FAULT, "'semantic_model' must be a list of models.", start[:1])])
        if others := [str(model.get("name")) for model in models[1:] if isinstance(model, dict)]:
            warnings.append(f"LOSSY: only the first model was converted, and not {listed(others)}.")
        data = models[0]
    data = from_any_version(data)
    osi = check(OsiModel, data, lambda keys: _FAULT)
    if isinstance(osi, list) and all(problem.code == "UNKNOWN_PROPERTY" for problem in osi):
        data = deepcopy(data)
        for problem in osi:
            faults.append(f"{problem.path}: {problem.message}")
            warnings.append(f"LOSSY: {problem.path} was passed over, as OSI has no such key.")
            _remove(data, problem.keys)
        osi = check(OsiModel, data, lambda keys: _FAULT)
    if isinstance(osi, list) or (problems := list(_ambiguities(osi))):
        found = osi if isinstance(osi, list) else problems
        raise document.error(replace(problem, code=_FAULT, keys=start + problem.keys) for problem in found)
    names = {dataset.name for dataset in osi.datasets}
    dangling = [
        f"Relationship {each.name!r} names {end!r}, which is no dataset."
        for each in osi.relationships
        for end in (each.from_, each.to)
        if end not in names
    ]
    typed: list[OsiMetric] = [*osi.metrics, *(field for dataset in osi.datasets for field in dataset.fields)]
    faults += [f"{e.name}: {e.datatype!r} is no datatype." for e in typed if e.datatype not in (None, *ABSTRACT_TYPES)]
    return osi, Check(faults, dangling), warnings


def _ambiguities(osi: OsiModel) -> Iterator[Problem]:
    groups: list[tuple[Keys, Sequence[Any]]] = [(("datasets",), osi.datasets), (("metrics",), osi.metrics)]
    groups += [(("datasets", at, "fields"), dataset.fields) for at, dataset in enumerate(osi.datasets)]
    groups += [(("datasets", at, "metrics"), dataset.metrics) for at, dataset in enumerate(osi.datasets)]
    for keys, elements in groups:
        seen: Counter[str] = Counter()
        for index, element in enumerate(elements):
            seen[element.name] += 1
            if seen[element.name] > 1:
                yield Problem(_FAULT, f"Two {keys[-1]} are named {element.name!r}.", (*keys, index, "name"))


def _remove(data: Any, keys: Keys) -> None:
    for key in keys[:-1]:
        data = data[key]
    del data[keys[-1]]
