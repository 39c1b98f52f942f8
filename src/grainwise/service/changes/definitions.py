"""What two versions of a model define differently, with a rename told apart from a removal and an addition."""

from __future__ import annotations

import re
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from grainwise.model.elements import Measure, SemanticModel
from grainwise.model.shape import Shape


class Part(NamedTuple):
    """One thing that a model defines."""

    kind: str
    name: str
    owner: str = ""
    """The data object of a column or of a join."""

    @property
    def title(self) -> str:
        if self.kind == "join":
            return f"{self.owner} -> {self.name}"
        return f"{self.owner}.{self.name}" if self.owner else self.name


@dataclass(frozen=True)
class Change:
    how: Literal["added", "removed", "renamed", "changed"]
    part: Part
    """As the new version names it, if that has it."""
    was: Part | None = None
    keys: dict[str, tuple[Any, Any]] = field(default_factory=dict)
    """The old and the new value of each key that differs."""

    @property
    def is_wording(self) -> bool:
        """Whether only what people read has changed."""
        return self.how == "changed" and self.keys.keys() <= _WORDING


_WORDING = frozenset(
    """comment countLabel customExtensions defaultLocale description expect externalConceptMappings folder format
    hidden intentTags label ontology owner refresh synonyms valueSearch""".split()
)
_NAMED = {"rule": "rules", "roll-up": "rollups", "parameter": "parameters", "view": "views"}
_FIELDS = ("dimension", "measure", "metric")
_RENAMED = ("data object", "column", *_FIELDS, *_NAMED)
_OBJECT_KEYS = frozenset("anchor dataObject joinTo source target via".split())
_FIELD_KEYS = frozenset(
    """coalesce dimensions entity exclude field fields grain hide include keepGrouped keepOnly mask measure measures
    partitionBy per shared then timeDimension until uses""".split()
)
"""The keys whose texts name something. One that is missing here only makes a rename look like a change."""
_REFERENCE = re.compile(r"'[^']*'|\{\s*\[([^\]]*)\](?:\s*\.\s*\[([^\]]*)\])?\s*\}|\{([^{}\[\]]+)\}")


class Renames:
    """The new name of each old one."""

    def __init__(self) -> None:
        self.parts: dict[Part, Part] = {}
        self._fields: dict[str, str] = {}

    def add(self, old: Part, new: Part) -> None:
        self.parts[old] = new
        if old.kind in _FIELDS:
            self._fields[old.name] = new.name

    def part(self, old: Part) -> Part:
        if old in self.parts:
            return self.parts[old]
        if old.kind == "join":
            target, space, path = old.name.partition(" (")
            return Part("join", self.object(target) + space + path, self.object(old.owner))
        return old._replace(owner=self.object(old.owner))

    def object(self, name: str) -> str:
        old = Part("data object", name)
        return self.parts.get(old, old).name

    def column(self, owner: str, name: str) -> str:
        return self.part(Part("column", name, owner)).name

    def parameter(self, name: str) -> str:
        return self.part(Part("parameter", name)).name

    def field(self, text: str) -> str:
        """A value, a dimension at any grain, or an ``Object.Column``."""
        if text in self._fields:
            return self._fields[text]
        name, colon, grain = text.rpartition(":")
        if name in self._fields:
            return self._fields[name] + colon + grain
        owner, dot, column = text.partition(".")
        return self.object(owner) + dot + self.column(owner, column) if dot else text

    def apply(self, data: Any, owner: str = "", key: str = "", target: str = "") -> Any:
        """An old definition or query in the new names. `owner` is the object whose columns it names bare."""
        if isinstance(data, list):
            return [self.apply(item, owner, key, target) for item in data]
        if isinstance(data, dict) and key == "parameters":
            return {self.parameter(name): value for name, value in data.items()}
        if isinstance(data, dict):
            owner = str(data.get("dataObject", owner))
            target = str(data.get("joinTo", target))
            return {inner: self.apply(item, owner, inner, target) for inner, item in data.items()}
        if not isinstance(data, str):
            return data
        match key:
            case "expression":
                return _REFERENCE.sub(lambda found: self._reference(found, owner), data)
            case "column" | "columnsFrom" | "date" | "primaryKey":
                return self.column(owner, data)
            case "columnsTo" | "from" | "to":
                return self.column(target, data)
            case "rule":
                return self.part(Part("rule", data)).name
        if key in _OBJECT_KEYS:
            return self.object(data)
        return self.field(data) if key in _FIELD_KEYS else data

    def _reference(self, found: re.Match[str], owner: str) -> str:
        first, second, bare = found.groups()
        if second is not None:
            return f"{{[{self.object(first)}].[{self.column(first, second)}]}}"
        if first is not None:
            return f"{{[{self.column(owner, first) if owner else self.field(first)}]}}"
        if bare and bare.startswith("$"):
            return f"{{${self.parameter(bare[1:])}}}"
        return f"{{{self.column(owner, bare)}}}" if bare else found[0]


def changes_between(old: SemanticModel, new: SemanticModel) -> tuple[list[Change], Renames]:
    before = _parts(old)
    after = _parts(new)
    renames = _find_renames(before, after)
    changes = []
    kept = set()
    for was, definition in before.items():
        part = renames.part(was)
        if part not in after:
            changes.append(Change("removed", was))
            continue
        kept.add(part)
        if was in renames.parts:
            changes.append(Change("renamed", part, was))
        ours = renames.apply(definition, _owner(was))
        theirs = Renames().apply(after[part], _owner(part))
        if differing := [key for key in {**ours, **theirs} if ours.get(key) != theirs.get(key)]:
            changes.append(
                Change("changed", part, was, {k: (definition.get(k), after[part].get(k)) for k in differing})
            )
    return [*changes, *(Change("added", part) for part in after if part not in kept)], renames


def _find_renames(before: dict[Part, dict[str, Any]], after: dict[Part, dict[str, Any]]) -> Renames:
    """A name that went and one that came are the same thing if they are defined alike, in the names found so far."""
    renames = Renames()
    while True:
        known = len(renames.parts)
        for kind in _RENAMED:
            ours = {renames.part(part): part for part in before if part.kind == kind}
            came: dict[str, list[Part]] = defaultdict(list)
            for part in after:
                if part.kind == kind and part not in ours:
                    came[_meaning(part, Renames().apply(after[part], _owner(part)))].append(part)
            for part, was in ours.items():
                if part not in after and (alike := came[_meaning(part, renames.apply(before[was], _owner(was)))]):
                    renames.add(was, alike.pop(0))
        if len(renames.parts) == known:
            return renames


def _meaning(part: Part, definition: dict[str, Any]) -> str:
    # An object's columns may be renamed with it, so it is known by its table alone.
    ignored = _WORDING | {"primaryKey", "calendar"} if part.kind == "data object" else _WORDING
    return repr((part.owner, [entry for entry in sorted(definition.items()) if entry[0] not in ignored]))


def _owner(part: Part) -> str:
    return part.name if part.kind == "data object" else part.owner


def _parts(model: SemanticModel) -> dict[Part, dict[str, Any]]:
    """Every key of the model is in exactly one of these, so no edit goes unnamed."""
    rest = _plain(model.spec)
    parts: dict[Part, dict[str, Any]] = {}
    for name, owner in model.objects.items():
        own = _plain(owner.spec)
        for column, data in own.pop("columns").items():
            data.pop("primaryKey", None)
            is_stored = not data.keys() & {"expression", "measure"}
            parts[Part("column", column, name)] = {"code": column, **data} if is_stored else data
        for join in own.pop("joins", ()):
            path = f" ({join['pathName']})" if "pathName" in join else ""
            parts[Part("join", join["joinTo"] + path, name)] = join
        if name in model.calendars:  # Adding a column can make a table one, though no key says so.
            own["calendar"] = {**own.get("calendar", {}), "date": model.calendars[name]}
        parts[Part("data object", name)] = {"code": owner.table.name, **own, "primaryKey": list(owner.primary_key)}
    parts |= {Part("dimension", name): data for name, data in rest.get("dimensions", {}).items()}
    for name, value in model.values.items():
        if isinstance(value, Measure) and value.automatic:
            parts[Part("measure", name)] = {"counts": {"dataObject": value.home}}
        else:
            parts[Part("measure" if isinstance(value, Measure) else "metric", name)] = _plain(value.spec)
    for kind, section in _NAMED.items():
        parts |= {Part(kind, name): data for name, data in rest.pop(section, {}).items()}
    parts |= {Part("example", data["name"]): data for data in rest.pop("examples", ())}
    for section in ("dataObjects", "dimensions", "measures", "metrics"):
        rest.pop(section, None)
    parts[Part("static filters", "")] = {"filters": rest.pop("filters", [])}
    for section in ("access", "settings"):
        parts[Part(section, "")] = rest.pop(section, {})
    parts[Part("model", "")] = rest
    return parts


def _plain(spec: Shape) -> dict[str, Any]:
    """Without the keys that are at their defaults, written or not."""
    return spec.model_dump(by_alias=True, exclude_defaults=True)
