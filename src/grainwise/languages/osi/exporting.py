"""From a model to an OSI document. Every OBML key that OSI has no place for travels in an extension."""

from __future__ import annotations

import re
from typing import Any

from grainwise.languages.osi.printing import NoSingleExpression, Sql
from grainwise.languages.osi.shapes import (
    ABSTRACT_TYPES,
    CAST_TYPES,
    OBML_VENDORS,
    OSI_VENDORS,
    pack,
    relationship_name,
    unpack,
)
from grainwise.model.elements import DataObject, Measure, SemanticModel, Value
from grainwise.problems import listed
from grainwise.sql.dialect import ANSI
from grainwise.sql.nodes import DATED
from grainwise.sql.quoting import quote_name

_DATATYPES = {kind: name for name, kind in (*ABSTRACT_TYPES.items(), *CAST_TYPES.items())}
_DATATYPES |= {"time_tz": "Time", "integer": "Integer"}


class Exporter:
    def __init__(self, model: SemanticModel) -> None:
        self.model = model
        self.sql = Sql(model)
        self.warnings: list[str] = []
        self.relationships: list[dict[str, Any]] = []
        self.dimensions: dict[tuple[str, str], list[dict[str, Any]]] = {}
        for name, dimension in model.dimensions.items():
            if dimension.spec.shared:
                continue
            keys = dimension.spec.to_dict()
            self.dimensions.setdefault((keys.pop("dataObject"), keys.pop("column")), []).append({"name": name, **keys})

    def convert(self, name: str | None, description: str, instructions: str) -> dict[str, Any]:
        keys = self.model.spec.to_dict()
        for section in ("dataObjects", "dimensions", "measures", "metrics", "extends", "inherits"):
            keys.pop(section, None)
        kept, about = _about(keys)
        if description:
            about["description"] = description
        if instructions:
            context = about.get("ai_context")
            about["ai_context"] = {**(context if isinstance(context, dict) else {}), "instructions": instructions}
        datasets = [self.dataset(owner) for owner in self.model.objects.values()]
        metrics = []
        unexported = dict[str, dict[str, Any]]()
        for shared, spec in self.model.spec.dimensions.items():
            if spec.shared:
                self.warnings.append(f"OSI has no shared dimensions. {shared!r} is kept in an extension.")
                unexported.setdefault("dimensions", {})[shared] = spec.to_dict()
        for value in self.model.values.values():
            if isinstance(value, Measure) and value.automatic:
                continue
            try:
                metrics.append(self.metric(value))
                if isinstance(value, Measure) and value.spec.split_by:
                    splits = listed(value.spec.split_by)
                    self.warnings.append(f"OSI has no splitBy. Other tools will add up {value.name!r} over {splits}.")
            except NoSingleExpression as reason:
                self.warnings.append(f"{value.name!r} is no OSI metric, as {reason}. It is kept in an extension.")
                unexported.setdefault(f"{_kind(value)}s", {})[value.name] = value.spec.to_dict()
        if keys.get("filters") or keys.get("access"):
            self.warnings.append("OSI has no static filters or access rules. Other tools will read all the rows.")
        carried = {**keys, "version": 1.0, **({"unexported": unexported} if unexported else {})}
        parts = {
            "datasets": datasets,
            "relationships": self.relationships,
            "metrics": [*metrics, *kept.get("unconvertedMetrics", ())],
        }
        return _element(name or self.model.name, about, parts, carried)

    def dataset(self, owner: DataObject) -> dict[str, Any]:
        keys = owner.spec.to_dict()
        kept, about = _about(keys)
        for key in ("columns", "code", "schema", "database"):
            keys.pop(key, None)
        for index, join in enumerate(keys.pop("joins", ())):
            if "asOf" in join:
                self.warnings.append(f"OSI has no as-of joins. That of {owner.name!r} is kept in an extension.")
                keys.setdefault("asOfJoins", []).append((index, join))
            else:
                position = index - len(keys.get("asOfJoins", ()))
                self.relationship(owner, join, position, kept.get("relationships", ()))
        if not owner.spec.code:
            keys["sourceUnnest"] = True
        parts = {
            "source": self.source(owner),
            "primary_key": list(owner.primary_key),
            "unique_keys": kept.get("uniqueKeys"),
            "fields": [self.field(owner, name) for name in owner.columns],
        }
        return _element(owner.name, about, parts, keys)

    def source(self, owner: DataObject) -> str:
        if owner.spec.query:
            self.warnings.append(f"OSI has no datasets from queries. Other tools need a view named {owner.name!r}.")
            return _identifier(owner.name)
        if not owner.spec.code and (nested := owner.spec.nested_in):
            parent = self.model.objects[nested.data_object]
            rows = self.source(parent) if parent.spec.code else f"({self.source(parent)})"
            array = ".".join(map(_identifier, nested.column.split(".")))
            return f"SELECT element.* FROM {rows} AS parent CROSS JOIN UNNEST(parent.{array}) AS element"
        table = owner.table
        return table.sql or ".".join(
            part and _identifier(part) for part in (table.database, table.schema, table.name)
        ).lstrip(".")

    def field(self, owner: DataObject, name: str) -> dict[str, Any]:
        spec = owner.columns[name].spec
        keys = spec.to_dict()
        kept, about = _about(keys)
        keys.pop("primaryKey", None)
        if spec.is_stored:
            text = _identifier(keys.pop("code", None) or name)
        else:
            try:
                text = self.sql.column(owner, name)
            except NoSingleExpression as reason:
                self.warnings.append(f"The field '{owner.name}.{name}' is NULL for other tools, as {reason}.")
                text = "NULL"
        first, *others = self.dimensions.get((owner.name, name), [{"name": None}])
        keys |= {key if key == "timeGrain" else f"dimension{key[0].upper()}{key[1:]}": v for key, v in first.items()}
        if others:
            keys["extraDimensions"] = others
        is_time = spec.abstract_type in DATED
        parts = {
            "expression": _expression(text),
            "datatype": "abstractType" in keys and _DATATYPES.get(spec.abstract_type),
            "dimension": (first["name"] or is_time) and {"is_time": is_time},
            "label": kept.get("fieldLabel"),
        }
        return _element(name, about, parts, keys)

    def relationship(self, owner: DataObject, join: dict[str, Any], index: int, extras: Any) -> None:
        name = relationship_name(owner.name, join, index)
        ends = {"to": join.pop("joinTo"), "from_columns": join.pop("columnsFrom"), "to_columns": join.pop("columnsTo")}
        extra = next((dict(e) for e in extras if all(e.get(key) == ends[key] for key in ("to", "from_columns"))), {})
        about = {key: extra[key] for key in ("ai_context", "custom_extensions") if key in extra}
        self.relationships.append(_element(extra.get("name", name), about, {"from": owner.name, **ends}, join))

    def metric(self, value: Value) -> dict[str, Any]:
        data_type = value.spec.data_type
        parts = {
            "expression": _expression(self.sql.value(value)),
            "datatype": data_type and _DATATYPES.get(data_type, "Decimal"),
        }
        carried = {"definition": value.spec.to_dict(), "definitionKind": _kind(value)}
        return _element(value.name, _about(value.spec.to_dict())[1], parts, carried)


def _about(keys: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Takes the descriptive keys out of `keys`. Gives what an import kept, and those keys as OSI has them."""
    kept, others = unpack(((each["vendor"], each["data"]) for each in keys.pop("customExtensions", ())), OSI_VENDORS)
    context = kept.get("aiContext")
    if synonyms := keys.pop("synonyms", None):
        rest = context if isinstance(context, dict) else {"instructions": context} if context else {}
        context = {**rest, "synonyms": synonyms}
    extensions = [{"vendor_name": vendor, "data": data} for vendor, data in others]
    return kept, {"description": keys.pop("description", None), "ai_context": context, "custom_extensions": extensions}


def _element(name: str, about: dict[str, Any], parts: dict[str, Any], carried: dict[str, Any]) -> dict[str, Any]:
    extensions = about.pop("custom_extensions", [])
    if carried:
        extensions = [*extensions, {"vendor_name": OBML_VENDORS[0], "data": pack(carried)}]
    element = {"name": name, **about, **parts, "custom_extensions": extensions}
    return {key: value for key, value in element.items() if value}


def _expression(text: str) -> dict[str, Any]:
    return {"dialects": [{"dialect": "ANSI_SQL", "expression": text}]}


def _identifier(name: str) -> str:
    plain = re.fullmatch(
        r"(?!(?:true|false|null|select|order|group|current_\w+)$)[a-z_][a-z0-9_]*", name, re.IGNORECASE | re.ASCII
    )
    return name if plain else quote_name(name, ANSI)


def _kind(value: Value) -> str:
    return "measure" if isinstance(value, Measure) else "metric"
