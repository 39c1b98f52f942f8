"""What loads without an error, and is still unlikely to be what its author meant."""

from __future__ import annotations

from collections.abc import Iterator

from grainwise.model.document import Document
from grainwise.model.elements import SemanticModel
from grainwise.model.query import parse_query
from grainwise.planner.resolve.request import resolve
from grainwise.problems import Error, Problem, warning
from grainwise.sql.nodes import DATED, NUMERIC

_CODE = "DOUBTFUL_DEFINITION"
_NEED_NUMBERS = ("sum", "avg", "stddev", "variance", "stddev_pop", "var_pop")


def doubts(model: SemanticModel) -> Iterator[Problem]:
    for measure in model.measures:
        aggregate = measure.aggregate
        if aggregate.fn in _NEED_NUMBERS and aggregate.args[0].type in ("string", *DATED):
            message = f"{measure.name!r} is a {aggregate.fn} of a {aggregate.args[0].type} column."
            hint = "Count it instead, or give the column the abstractType of a number."
            yield warning(_CODE, message, hint, ("measures", measure.name))
    for section in ("measures", "metrics"):
        for name, spec in getattr(model.spec, section).items():
            if spec.format and not set(spec.format) & set("0#"):
                message = f"The format {spec.format!r} has no digit, so the number is shown whole and bare."
                yield warning(_CODE, message, "Write a pattern such as 0.0% or #,##0.00.", (section, name, "format"))
    yield from _unlike_keys(model)
    for index, example in enumerate(model.spec.examples):
        try:
            if isinstance(example.query, dict) and not example.query.get("define"):
                resolve(model, parse_query(Document.of(example.query)))
        except Error as error:
            first = error.problems[0]
            yield warning(_CODE, f"This example no longer runs: {first.message}", first.hint, ("examples", index))


def _unlike_keys(model: SemanticModel) -> Iterator[Problem]:
    for owner in model.objects.values():
        for index, link in enumerate(owner.links):
            for near, far in zip(link.columns_from, link.columns_to, strict=False):
                kinds = owner.columns[near].expr.type, model.objects[link.target].columns[far].expr.type
                if "string" in kinds and set(kinds) & {*NUMERIC, *DATED}:
                    message = f"This joins {owner.name}.{near} ({kinds[0]}) to {link.target}.{far} ({kinds[1]})."
                    keys = "dataObjects", owner.name, "joins", index
                    yield warning(_CODE, message, "Check the columns, or their abstractType.", keys)
