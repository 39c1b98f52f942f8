"""Keeps deleted rows, earlier versions and placeholders out of counts and amounts."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

from grainwise.catalog.tables import CatalogColumn
from grainwise.discovery.drafting.objects import Entry, Namespace, Object
from grainwise.names.vocabulary import HISTORIES
from grainwise.names.words import says
from grainwise.sql.nodes import DATED

_NEVER = "2900-01-01"
"""An end of validity after this stands for none."""


class Exclusion(NamedTuple):
    passes: dict[str, Any]
    """The filter that the other rows pass."""
    rows: str


def counting_rightly(objects: list[Object], values: list[Entry], names: Namespace) -> list[Entry]:
    """`values` with their filters, and a count for each object whose plain count of rows would mislead."""
    found = [
        _filtered(value, [*_excluded(value.owner), *_superseded(value.owner)]) if "type" not in value.spec else value
        for value in values
    ]
    return found + [entry for owner in objects if owner.counted_as for entry in _counts(owner, names)]


def _counts(owner: Object, names: Namespace) -> Iterator[Entry]:
    thing = owner.kept.thing
    excluded = list(_excluded(owner))
    if not thing and not excluded:
        return
    if thing and says(owner.row[-1:], HISTORIES):
        # The count of a history is of its rows. That of the things in it gets a name of its own.
        said = names.claim(f"{owner.fields[thing].name} Count")
        things = {"aggregation": "count_distinct", "columns": [_column(owner, thing)]}
        yield _filtered(Entry(said, owner, things), excluded)
        thing = ""
        if not excluded:
            return
    owner.counts_rows = False
    name = f"{owner.counted_as} Count"
    counted = thing or next(iter(owner.key), "")
    spec: dict[str, Any] = {"aggregation": "count_distinct" if thing else "count"}
    if counted:
        spec["columns"] = [_column(owner, counted)]
    else:
        # With no key, no column is sure to be filled.
        spec["expression"] = (
            f"CASE WHEN {{[{owner.name}].[{next(iter(owner.fields.values())).name}]}} IS NULL THEN 1 ELSE 1 END"
        )
    guess = thing and f"{name} counts each {owner.fields[thing].name} once, in every group that a version of it is in."
    yield _filtered(Entry(name, owner, spec, None, guess), excluded)
    if owner.kept.deleted:
        gone = {"logic": "and", "filters": [_is_live(owner, owner.kept.deleted)], "negated": True}
        yield Entry(names.claim(f"Deleted {name}"), owner, spec | {"filters": [gone]})


def _filtered(value: Entry, exclusions: list[Exclusion]) -> Entry:
    if not exclusions:
        return value
    said = f"{value.name} leaves out {' and '.join(found.rows for found in exclusions)}."
    spec = value.spec | {"filters": [found.passes for found in exclusions]}
    spec["description"] = f"{spec.get('description') or ''} {said}".strip()
    return replace(value, spec=spec, guess=f"{value.guess} {said}".strip())


def _excluded(owner: Object) -> Iterator[Exclusion]:
    """An order's lines go with it, but a deleted customer's orders still happened."""
    heads = [join.target for join in owner.primary_joins if join.target.event and owner.row[:-1] == join.target.row]
    for each in (owner, *heads):
        if mark := each.kept.deleted:
            yield Exclusion(_is_live(each, mark), f"what {each.table.name}.{mark.name} marks as deleted")
    if owner.kept.placeholders and owner.referred_to and not owner.event:
        passes = _test(owner, owner.key[0], "gte", {"dataType": "int", "valueInt": 0})
        yield Exclusion(passes, f"the placeholders of {owner.table.name}, whose key is below zero")


def _superseded(owner: Object) -> Iterator[Exclusion]:
    if mark := owner.kept.current:
        if mark.type in DATED:
            passes = _unset_or(owner, mark, "gte", {"dataType": "date", "valueDate": _NEVER})
        else:
            passes = _test(owner, mark.name, "equals", _flag(mark, True))
        yield Exclusion(passes, f"the earlier versions in {owner.table.name}, going by {mark.name}")


def _is_live(owner: Object, mark: CatalogColumn) -> dict[str, Any]:
    if mark.type in DATED:
        return _test(owner, mark.name, "notset")
    return _unset_or(owner, mark, "equals", _flag(mark, False))


def _flag(column: CatalogColumn, value: bool) -> dict[str, Any]:
    if column.type == "boolean":
        return {"dataType": "boolean", "valueBoolean": value}
    return {"dataType": "int", "valueInt": int(value)}


def _unset_or(owner: Object, column: CatalogColumn, operator: str, value: dict[str, Any]) -> dict[str, Any]:
    return {"logic": "or", "filters": [_test(owner, column.name, "notset"), _test(owner, column.name, operator, value)]}


def _test(owner: Object, column: str, operator: str, *values: dict[str, Any]) -> dict[str, Any]:
    return {"column": _column(owner, column), "operator": operator, "values": list(values)}


def _column(owner: Object, column: str) -> dict[str, str]:
    return owner.column_of(owner.fields[column])
