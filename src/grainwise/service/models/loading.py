"""Loads and checks models."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from grainwise.db.engine import Engine
from grainwise.model.document import Document
from grainwise.model.elements import SemanticModel
from grainwise.model.engine_functions import harmless_functions
from grainwise.model.loading import load
from grainwise.problems import Error, Problem
from grainwise.service.models.drift import check_against
from grainwise.service.models.orphans import orphan_rows
from grainwise.service.models.projects import load_file
from grainwise.service.models.soundness import faulty_examples, unfit_types


@dataclass(frozen=True)
class Validation:
    errors: list[Problem]
    warnings: list[Problem]
    model: SemanticModel | None = None

    @property
    def valid(self) -> bool:
        return not self.errors

    def to_dict(self) -> dict[str, Any]:
        errors, warnings = ([problem.to_dict() for problem in found] for found in (self.errors, self.warnings))
        return {"valid": self.valid, "errors": errors, "warnings": warnings}


@dataclass(frozen=True)
class Sent:
    """A model as a client sends it: it names no file, and calls only functions known to be harmless."""

    model: Any
    extends: Sequence[Any] = ()
    inherits: SemanticModel | None = None

    def load(self, trusted: bool = False) -> SemanticModel:
        """A `trusted` one is the program's own, and may call any function."""
        return load(
            Document.of(self.model, "<model>"),
            extends=[Document.of(part, f"<extends {n}>") for n, part in enumerate(self.extends, 1)],
            inherits=Document.of(self.inherits.spec.to_dict()) if self.inherits else None,
            functions=None if trusted else harmless_functions(),
        )


def validate(source: Path | Sent, engine: Engine | None = None) -> Validation:
    """An invalid model is an answer here, not an error."""
    try:
        model = source.load() if isinstance(source, Sent) else load_file(source)
    except Error as error:
        return Validation(list(error.problems), [])
    return validate_against(engine, model)


def validate_against(engine: Engine | None, model: SemanticModel, orphans: bool = True) -> Validation:
    problems = check_against(engine, model) if engine else []
    # A stray cell makes a column text, and is then the cause to report, rather than each sum of that column.
    has_strays = any(problem.code == "DATASOURCE_VALUE_MISMATCH" for problem in problems)
    problems += unfit_types(model, None if has_strays else engine)
    if engine and orphans and not problems and not model.restricted:
        problems += orphan_rows(engine, model)
    if not model.restricted:
        problems += faulty_examples(model, engine, harmless_functions())
    errors = [model.locate(problem) for problem in problems if problem.severity == "error"]
    warnings = [model.locate(problem) for problem in problems if problem.severity == "warning"]
    return Validation(errors, [*model.warnings, *warnings], model)
