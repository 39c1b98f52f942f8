"""What passes `validate`, and is still unlikely to be what its author meant."""

from __future__ import annotations

from collections.abc import Iterator

from grainwise.model.elements import SemanticModel
from grainwise.problems import Problem, warning


def doubts(model: SemanticModel) -> Iterator[Problem]:
    for section in ("measures", "metrics"):
        for name, spec in getattr(model.spec, section).items():
            if spec.format and not set(spec.format) & set("0#"):
                message = f"The format {spec.format!r} has no digit, so the number is shown whole and bare."
                hint = "Write a pattern such as 0.0% or #,##0.00."
                yield warning("DOUBTFUL_DEFINITION", message, hint, (section, name, "format"))
