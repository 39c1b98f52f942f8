"""The shapes that OSI's versions give a document. The importer and the exporter work on that of 0.2.0.dev0's models."""

from __future__ import annotations

from typing import Any

from grainwise.languages.osi.shapes import OBML_VENDORS, read_json
from grainwise.model.writing import to_json
from grainwise.problems import Error, unknown

CURRENT = "0.3.0.dev0"
VERSIONS = (CURRENT, "0.2.0.dev0", "0.1.1")
_ELEMENTS = ("datasets", "fields", "metrics", "relationships")
_ANSI = ["ANSI_SQL"]
_WRAPPED = "obml_text"


def from_any_version(element: Any) -> Any:
    """A model, or a part of one, with its extensions as JSON text. What is malformed is left for the shape's check."""
    if not isinstance(element, dict):
        return element
    element = dict(element)
    for key in _ELEMENTS:
        if isinstance(element.get(key), list):
            element[key] = [from_any_version(each) for each in element[key]]
    if isinstance(element.get("nonportable_extensions"), list) and "custom_extensions" not in element:
        element["custom_extensions"] = [_with_text(each) for each in element.pop("nonportable_extensions")]
    return element


def _with_text(extension: Any) -> Any:
    if isinstance(extension, dict) and isinstance(extension.get("data"), dict):
        data = extension["data"]
        return {**extension, "data": data[_WRAPPED] if data.keys() == {_WRAPPED} else to_json(data)}
    return extension


def in_version(model: dict[str, Any], version: str) -> dict[str, Any]:
    """The document that holds `model`."""
    if version not in VERSIONS:
        raise Error(unknown("OSI_NOT_CONVERTIBLE", "version of OSI", version, VERSIONS))
    written = _written(model, version)
    return {"version": version, **written} if version == CURRENT else {"version": version, "semantic_model": [written]}


def _written(element: dict[str, Any], version: str) -> dict[str, Any]:
    written: dict[str, Any] = {}
    for key, value in element.items():
        if key in _ELEMENTS:
            written[key] = [_written(each, version) for each in value]
        elif key == "custom_extensions" and version == CURRENT:
            written["nonportable_extensions"] = [{**each, "data": _as_object(each["data"])} for each in value]
        elif key == "custom_extensions" and version == "0.1.1":
            # Its list of vendors is closed.
            written[key] = [{**e, "vendor_name": "COMMON"} if e["vendor_name"] in OBML_VENDORS else e for e in value]
        elif key == "expression" and version == CURRENT and [e["dialect"] for e in value.get("dialects", ())] == _ANSI:
            written[key] = {"sql": value["dialects"][0]["expression"]}
        elif key != "datatype" or version != "0.1.1":
            written[key] = value
    return written


def _as_object(text: str) -> Any:
    """A JSON object as it is. Any other text is put in one, which `_with_text` takes off again."""
    return read_json(text) or {_WRAPPED: text}
