"""Turns OSI relationships into joins. OSI allows several routes between two tables, and OBML needs one to be first."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from typing import Any

from grainwise.catalog.graph import distances, second_route
from grainwise.languages.osi.columns import Columns, Place, unused
from grainwise.languages.osi.shapes import OBML_VENDORS, Dataset, OsiModel, Relationship, relationship_name, unpack

_CALLED_SECONDARY = re.compile(r"Secondary/alternative join path named: (.+?)\. ")


@dataclass
class Joins:
    keys: set[Place] = field(default_factory=set)
    extras: dict[str, list[dict[str, Any]]] = field(default_factory=dict)
    """For each dataset, what its relationships hold that a join cannot."""


def import_joins(osi: OsiModel, columns: Columns, warnings: list[str]) -> Joins:
    found = Joins()
    objects = columns.objects
    datasets = {dataset.name: dataset for dataset in osi.datasets}
    primary: dict[str, dict[str, tuple[dict[str, Any], str]]] = {name: {} for name in objects}

    def demote(owner: str, join: dict[str, Any], name: str) -> None:
        taken = {other.get("pathName", ""): None for other in objects[owner]["joins"]}
        join |= {"secondary": True, "pathName": join.get("pathName") or unused(name, taken)}
        warnings.append(
            f"Relationship {name!r} gives a second route to {join['joinTo']!r}, so it is a secondary join, used only "
            "where a query or dimension names it."
        )

    for relationship in osi.relationships:
        source = columns.object(relationship.from_)
        target = columns.object(relationship.to)
        if source is None or target is None:
            missing = relationship.to if source else relationship.from_
            warnings.append(
                f"LOSSY: relationship {relationship.name!r} was not converted: there is no dataset {missing!r}."
            )
            continue
        near = [columns.ensure(source, name) for name in relationship.from_columns]
        far = [columns.ensure(target, name) for name in relationship.to_columns]
        found.keys |= {*((source, name) for name in near), *((target, name) for name in far)}
        carried, others = unpack(((e.vendor_name, e.data) for e in relationship.custom_extensions), OBML_VENDORS)
        kind = carried.get("joinType") or _kind(columns, datasets[source], near, datasets[target], far)
        if not kind:
            warnings.append(f"Relationship {relationship.name!r} is taken as many-to-one: {target!r} declares no key.")
        if not carried:
            _share_types(objects[source]["columns"], near, objects[target]["columns"], far)
        join = {"joinType": kind or "many-to-one", "joinTo": target, "columnsFrom": near, "columnsTo": far}
        if not carried and (called := _CALLED_SECONDARY.search(str(relationship.ai_context))):
            carried = {"secondary": True, "pathName": called[1]}
        join |= carried
        objects[source].setdefault("joins", []).append(join)
        if extra := _extra(relationship, others, join, len(objects[source]["joins"]) - 1):
            found.extras.setdefault(source, []).append(extra)
        if join.get("secondary") or "joinType" in carried:
            continue
        if target in primary[source] or source in distances(target, primary.__getitem__):
            demote(source, join, relationship.name)
        else:
            primary[source][target] = join, relationship.name
    # Losing its own direct join can leave a table with two other routes, so it is looked at again.
    waiting = list(primary)
    while waiting:
        if routes := second_route(waiting[-1], primary.__getitem__):
            child, parent = routes[1][-2:]
            demote(child, *primary[child].pop(parent))
            waiting.append(child)
        else:
            waiting.pop()
    joined = {
        join["joinTo"] for name, owner in objects.items() for join in owner.get("joins", ()) if join["joinTo"] != name
    }
    columns.facts = [name for name in objects if name not in joined]
    return found


def _extra(
    relationship: Relationship, others: list[tuple[str, str]], join: dict[str, Any], index: int
) -> dict[str, Any]:
    extra = {
        "name": relationship.name != relationship_name(relationship.from_, join, index) and relationship.name,
        "ai_context": relationship.ai_context,
        "custom_extensions": [{"vendor_name": vendor, "data": data} for vendor, data in others],
    }
    extra = {key: value for key, value in extra.items() if value}
    return extra and {"to": join["joinTo"], "from_columns": join["columnsFrom"], **extra}


def _kind(columns: Columns, source: Dataset, near: list[str], target: Dataset, far: list[str]) -> str | None:
    def is_unique(dataset: Dataset, names: list[str]) -> bool:
        keys = filter(None, [dataset.primary_key, *dataset.unique_keys])
        return any({columns.find(dataset.name, name) for name in key} <= set(names) for key in keys)

    if is_unique(target, far):
        return "one-to-one" if is_unique(source, near) else "many-to-one"
    return "many-to-many" if target.primary_key or target.unique_keys else None


def _share_types(ours: dict[str, Any], near: list[str], theirs: dict[str, Any], far: list[str]) -> None:
    for pair in zip((ours[name] for name in near), (theirs[name] for name in far), strict=False):
        if kind := pair[0].get("abstractType") or pair[1].get("abstractType"):
            for column in pair:
                column.setdefault("abstractType", kind)
