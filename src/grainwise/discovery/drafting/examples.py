"""A few queries that show what a draft can answer."""

from __future__ import annotations

from collections import defaultdict
from typing import Any

from grainwise.discovery.drafting.dates import is_event_time
from grainwise.discovery.drafting.joins import above
from grainwise.discovery.drafting.objects import Entry, Object
from grainwise.names.vocabulary import LATER_ROLES, MONEY
from grainwise.names.words import says, tokens

_SUBJECTS = 3
_READABLE_GROUPS = 30


def draft_examples(objects: list[Object], dimensions: list[Entry], values: list[Entry]) -> list[dict[str, Any]]:
    sums = defaultdict(list)
    offered = defaultdict(list)
    split_by = {value.name: value.spec.get("splitBy", []) for value in values}
    for value in values:
        if value.spec.get("aggregation") == "sum" and not value.spec.get("hidden"):
            sums[value.owner].append(value)
    for dimension in dimensions:
        if "via" not in dimension.spec and "valueSearch" not in dimension.spec:
            offered[dimension.owner].append(dimension)
    counted = [owner for owner in objects if owner.counted_as and not owner.copy]
    counted.sort(
        key=lambda owner: (owner.event and owner in sums, owner.event, owner in sums, owner.rows), reverse=True
    )
    examples: list[dict[str, Any]] = []
    for owner in counted[:_SUBJECTS]:
        if examples and not (owner.event or sums[owner]):
            break
        best = max(sums[owner], key=_interest, default=None)
        measure = best.name if best else f"{owner.counted_as} Count"
        reached = [dimension for parent in above(owner) for dimension in offered[parent]]
        months = [dimension for dimension in reached if dimension.spec.get("timeGrain") == "month"]
        months = [month for month in months if _is_when(month)] or [m for m in months if _is_late(m, owner)]
        named = [d for d in reached if d.field is d.owner.caption and d.owner is not owner and not d.guess]
        groups = [d for d in (*named, *reached) if d.field and d.field.use == "label" and _is_readable(d)]
        splits = split_by[best.spec.get("measure", best.name)] if best else []
        splits = [*splits, *(d.name for d in offered[owner] if _tells_snapshots_apart(d))]
        groups = [group for group in groups if group.name not in splits]
        many = [d for d in named if d.owner.rows > _READABLE_GROUPS and not splits]
        examples += [_example(measure, [month.name, *splits], month.name, "asc") for month in months[:1]]
        examples += [_example(measure, [group.name, *splits], measure, "desc") for group in groups[:1]]
        examples += [_example(measure, [each.name], measure, "desc", 10) for each in many[:1]]
        if not examples:
            select = {"dimensions": splits, "measures": [measure]}
            examples.append({"name": "total", "description": f"{measure}.", "query": {"select": select}})
    return list({example["name"]: example for example in examples}.values())


def _tells_snapshots_apart(dimension: Entry) -> bool:
    columns = {caveat.column for caveat in dimension.owner.table.file_caveats if caveat.kind == "snapshots"}
    return dimension.field is not None and dimension.field.column.name in columns and "timeGrain" not in dimension.spec


def _is_when(month: Entry) -> bool:
    return month.field is not None and is_event_time(month.owner, month.field)


def _is_late(month: Entry, owner: Object) -> bool:
    """Where nothing better is known, the day on which a row was shipped or closed will do."""
    return month.owner is owner and month.field is not None and says(month.field.words, LATER_ROLES)


def _interest(value: Entry) -> tuple[bool, ...]:
    money = value.field is not None and says(value.field.words, MONEY)
    return "expression" in value.spec, value.name.startswith("Net"), money


def _is_readable(dimension: Entry) -> bool:
    stats = dimension.field.stats if dimension.field else None
    return stats is not None and 1 < stats.distinct <= _READABLE_GROUPS


def _example(measure: str, dimensions: list[str], order: str, direction: str, limit: int = 0) -> dict[str, Any]:
    dimension = " and ".join(dimensions)
    description = f"Top {limit} {dimension} by {measure}" if limit else f"{measure} by {dimension}"
    query: dict[str, Any] = {
        "select": {"dimensions": dimensions, "measures": [measure]},
        "orderBy": [{"field": order, "direction": direction}],
    }
    return {
        "name": "_".join(tokens(description)),
        "description": f"{description}.",
        "query": query | {"limit": limit or None},
    }
