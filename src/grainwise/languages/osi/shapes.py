"""The shape of an OSI document, and the extensions that carry what one format has and the other lacks."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping
from decimal import Decimal
from typing import Annotated, Any, Literal

import msgspec
from pydantic import ConfigDict, Field, model_validator
from pydantic.alias_generators import to_camel, to_snake

from grainwise.model.shape import Name, Shape
from grainwise.model.writing import to_json
from grainwise.problems import Error

OBML_VENDORS = ("ORIONBELT", "COMMON")
"""In an OSI document, these hold OBML's own keys. The first is written."""
OSI_VENDORS = ("OSI", "OBSL")
"""In a model, these hold OSI's own keys."""
ABSTRACT_TYPES = {
    "String": "string", "Integer": "int", "Float": "float", "Decimal": "decimal", "Boolean": "boolean", "Date": "date",
    "Time": "time", "DateTime": "timestamp", "DateTimeTz": "timestamp_tz", "Opaque": "json",
}  # fmt: skip
CAST_TYPES = {
    "String": "string", "Integer": "bigint", "Float": "double", "Boolean": "boolean", "Date": "date",
    "Time": "time", "DateTime": "timestamp",
}  # fmt: skip
"""A Decimal is exact and has no set scale, so it takes no cast."""

_CARRIED_TYPES: dict[str, Any] = {
    **dict.fromkeys(("extraDimensions", "relationships", "unconvertedMetrics"), list[dict[str, Any]]),
    **dict.fromkeys(("pathName", "joinType", "fieldLabel"), str),
    "unexported": dict[str, dict[str, Any]],
    "definition": dict[str, Any],
    "asOfJoins": list[tuple[Annotated[int, msgspec.Meta(ge=0, le=2**31)], dict[str, Any]]],
    **dict.fromkeys("code columns joins joinTo columnsFrom columnsTo".split(), Literal["OSI has its own key for this"]),
}
"""The carried keys that a conversion reads. The model loader checks the others."""


class OsiShape(Shape):
    model_config = ConfigDict(alias_generator=None)


class VendorData(OsiShape):
    vendor_name: str
    data: str


class Named(OsiShape):
    name: Name
    ai_context: Any = None
    custom_extensions: list[VendorData] = Field(default_factory=list)


class Described(Named):
    description: str | None = None


class DialectText(OsiShape):
    dialect: str
    expression: str


class Expression(OsiShape):
    sql: Name | None = None
    dialects: list[DialectText] = Field(default_factory=list)

    @model_validator(mode="after")
    def _is_written(self) -> Expression:
        if not self.sql and not self.dialects:
            raise ValueError("needs 'sql' or 'dialects'")
        return self


class OsiMetric(Described):
    expression: Expression
    datatype: str | None = None


class DimensionFlag(OsiShape):
    is_time: bool = False


class OsiField(OsiMetric):
    dimension: DimensionFlag | None = None
    label: str | None = None


class Dataset(Described):
    source: Name
    primary_key: list[Name] = Field(default_factory=list)
    unique_keys: list[list[Name]] = Field(default_factory=list)
    fields: list[OsiField] = Field(default_factory=list)
    metrics: list[OsiMetric] = Field(default_factory=list)


class Relationship(Named):
    from_: Name = Field(alias="from")
    to: Name
    from_columns: Annotated[list[Name], Field(min_length=1)]
    to_columns: Annotated[list[Name], Field(min_length=1)]


class OsiModel(Described):
    version: str | None = None
    datasets: Annotated[list[Dataset], Field(min_length=1)]
    relationships: list[Relationship] = Field(default_factory=list)
    metrics: list[OsiMetric] = Field(default_factory=list)


def relationship_name(source: str, join: dict[str, Any], index: int) -> str:
    suffix = join.get("pathName") or index
    return f"{source}_to_{join['joinTo']}{f'_{suffix}' if suffix else ''}"


def pack(keys: Mapping[str, Any]) -> str:
    """An extension's data: ``{"countLabel": x}`` is ``{"obml_count_label": x}``."""
    return to_json({f"obml_{to_snake(key)}": value for key, value in keys.items()})


def unpack(
    extensions: Iterable[tuple[str, str]], vendors: tuple[str, ...]
) -> tuple[dict[str, Any], list[tuple[str, str]]]:
    """The keys that `pack` wrote for one of `vendors`, and every other (vendor, data)."""
    keys: dict[str, Any] = {}
    others = []
    for vendor, text in extensions:
        data = read_json(text) if vendor in vendors else {}
        if ours := {to_camel(key[5:]): value for key, value in data.items() if key.startswith("obml_")}:
            keys |= {key: _checked(vendor, key, value) for key, value in ours.items()}
        elif vendor in vendors and not data and '"obml_' in text:
            raise Error.of("OSI_NOT_CONVERTIBLE", f"The data of a {vendor} extension is not valid JSON: {text[:80]!r}.")
        else:
            others.append((vendor, text))
    return keys, others


def _checked(vendor: str, key: str, value: Any) -> Any:
    try:
        return msgspec.convert(value, _CARRIED_TYPES.get(key, Any))
    except msgspec.ValidationError:
        message = f"A {vendor} extension cannot have {str(value)[:60]} as its obml_{to_snake(key)}."
        raise Error.of("OSI_NOT_CONVERTIBLE", message) from None


def read_json(text: str) -> dict[str, Any]:
    """Empty unless `text` is a JSON object."""
    try:
        data = json.loads(
            text, parse_float=lambda digits: float(digits) if repr(float(digits)) == digits else Decimal(digits)
        )
    except (ValueError, RecursionError):
        return {}
    return data if isinstance(data, dict) else {}
