"""Checks plain data against the classes that describe a format, and words each fault for the user."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from decimal import Decimal
from typing import Annotated, Any, TypeVar, get_args

from msgspec.structs import replace
from pydantic import BaseModel, BeforeValidator, ConfigDict, StringConstraints, ValidationError, WithJsonSchema
from pydantic.alias_generators import to_camel
from pydantic_core import ErrorDetails

from grainwise import limits
from grainwise.problems import Keys, Problem, listed, nearest, unknown


class Shape(BaseModel):
    """One mapping of a format. Keys are camelCase; their snake_case spellings mean the same."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        alias_generator=to_camel,
        validate_by_name=True,
        coerce_numbers_to_str=True,
        defer_build=True,
        use_attribute_docstrings=False,
    )

    def to_dict(self) -> dict[str, Any]:
        """The keys that were written, in their standard spelling."""
        return self.model_dump(by_alias=True, exclude_unset=True)


S = TypeVar("S", bound=Shape)


def standard_key(written: str) -> str:
    """``data_objects`` is ``dataObjects``."""
    return to_camel(written) if "_" in written else written


def _scalar(value: object) -> object:
    if isinstance(value, float | Decimal) and not (Decimal(value).is_finite() and abs(Decimal(value).adjusted()) < 400):
        raise ValueError("must be a finite number")
    if isinstance(value, int) and value.bit_length() > 1_000:
        raise ValueError("is too large a number")
    if not isinstance(value, str | int | float | Decimal | None):
        raise ValueError("must be text, a number, true or false")
    return value


def not_boolean(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("must be a whole number")
    return value


Name = Annotated[str, StringConstraints(min_length=1)]
Whole = Annotated[int, BeforeValidator(not_boolean)]
Scalar = Annotated[Any, BeforeValidator(_scalar), WithJsonSchema({"type": ["string", "number", "boolean", "null"]})]
LOWER = BeforeValidator(lambda value: value.lower() if isinstance(value, str) else value)

_EXPECTED = {
    "string_type": "must be text",
    "string_too_short": "must not be empty",
    "int_type": "must be a whole number",
    "int_parsing": "must be a whole number",
    "int_from_float": "must be a whole number",
    "bool_type": "must be true or false",
    "bool_parsing": "must be true or false",
    "list_type": "must be a list",
    "dict_type": "must be a mapping",
    "model_type": "must be a mapping",
    "too_short": "has too few entries",
}
_EXAMPLES = {
    "select": '"select": {"dimensions": ["Country"], "measures": ["Revenue"]}',
    "where": '"where": [{"field": "Country", "op": "=", "value": "DE"}]',
    "having": '"having": [{"field": "Revenue", "op": ">", "value": 100}]',
    "filters": '"filters": [{"field": "Country", "op": "=", "value": "DE"}]',
    "orderBy": '"orderBy": [{"field": "Revenue", "direction": "desc"}]',
    "usePathNames": '"usePathNames": [{"source": "Order", "target": "Date", "pathName": "shipped"}]',
    "define": '"define": {"metrics": {"Net": {"expression": "{[Revenue]} - {[Refunds]}"}}}',
    "periodOverPeriod": '"periodOverPeriod": {"timeDimension": "Order Date", "offsetGrain": "year"}',
}


def check(shape: type[S], data: Any, code_at: Callable[[Keys], str]) -> S | list[Problem]:
    """`data` as a `shape`, or everything that is wrong with it."""
    try:
        return shape.model_validate(data)
    except ValidationError as error:
        faults = error.errors(include_url=False)
        return [_problem(shape, fault, code_at, suggest=n < limits.PROBLEMS) for n, fault in enumerate(faults)]


def _problem(shape: type[Shape], fault: ErrorDetails, code_at: Callable[[Keys], str], suggest: bool) -> Problem:
    # A union's tag, such as "<group>", is a step of the schema but not of the document.
    keys = tuple(key for key in fault["loc"] if not (isinstance(key, str) and key[:1] + key[-1:] in ("<>", "[]")))
    kind = fault["type"]
    given = fault["input"]
    last = next((repr(key) for key in reversed(keys) if isinstance(key, str)), "The document")
    if kind == "extra_forbidden":
        usable = _keys_at(shape, fault["loc"][:-1]) if suggest else ()
        problem = unknown("UNKNOWN_PROPERTY", "key", str(keys[-1]), usable, keys)
        if usable and not problem.suggestions:
            problem = replace(problem, hint=f"Choose from {listed(usable, 'or', len(usable))}.")
        return problem
    if kind == "missing":
        return Problem(code_at(keys), f"The key {last} is required here.", keys, _example(keys[:-1]) or _example(keys))
    if kind == "literal_error":
        expected = fault["ctx"]["expected"]
        close = nearest(str(given), expected.replace(" or ", ", ").replace("'", "").split(", "), 1)
        hint = f"Did you mean {close[0]!r}?" if close else None
        return Problem(code_at(keys), f"{last} must be {expected}, not {str(given)[:60]!r}.", keys, hint, close)
    reason = _EXPECTED.get(kind) or fault["msg"].removeprefix("Value error, ").replace("Input should", "must")
    subject = f"Each entry of {last}" if keys and isinstance(keys[-1], int) else last
    return Problem(code_at(keys), f"{subject} {reason}.", keys, _example(keys))


def _example(keys: Keys) -> str | None:
    """A form that works, for the part of a query that `keys` lead to."""
    names = [key for key in keys if isinstance(key, str)]
    example = _EXAMPLES.get(standard_key(names[-1])) if names else None
    return example and f"Write {example}."


def _keys_at(shape: type[Shape], location: Keys) -> list[str]:
    shapes = [shape]
    for key in location:
        fields = [f for s in shapes for name, f in s.model_fields.items() if key in (name, f.alias)]
        shapes = [inner for field in fields for inner in _shapes_in(field.annotation)] or shapes
    return list({field.alias or name: None for s in shapes for name, field in s.model_fields.items()})


def _shapes_in(annotation: Any) -> Iterator[type[Shape]]:
    if isinstance(annotation, type) and issubclass(annotation, Shape):
        yield annotation
    for inner in get_args(annotation):
        yield from _shapes_in(inner)
