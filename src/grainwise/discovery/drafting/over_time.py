"""Relates facts in time: one date for all, the rows that are open on a day, and what held on a fact's date."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from grainwise.catalog.tables import CatalogLink
from grainwise.discovery.drafting.additivity import currency_column
from grainwise.discovery.drafting.dates import is_event_time, main_time
from grainwise.discovery.drafting.objects import DraftField, DraftJoin, Entry, Namespace, Object, joined
from grainwise.discovery.profile import Profiler, Reference
from grainwise.names import vocabulary as known
from grainwise.names.words import says, stem

_FINEST_FIRST = ("day", "week", "month", "quarter", "year")
_MOST_FACTS = 12
"""Among more facts than this, as in a whole warehouse, one date or one history for all is seldom meant."""


def shared_dates(objects: list[Object], dimensions: list[Entry], names: Namespace) -> Iterator[Entry]:
    """`Month` is the invoice's month for revenue, and the payment's for cash. A calendar does that job already."""
    times = {owner: time for owner in objects if (time := _own_time(owner)) and time.use == "time"}
    times = {owner: time for owner, time in times.items() if not _has_calendar(owner) and not _is_rates(owner)}
    for grain, label in (("day", "Date"), ("month", "Month"), ("year", "Year")):
        members = [
            entry
            for entry in dimensions
            if entry.field is not None
            and entry.field is times.get(entry.owner)
            and "via" not in entry.spec
            and entry.spec.get("timeGrain", "day") == "day"
            and _FINEST_FIRST.index(_period_of(entry.field)) <= _FINEST_FIRST.index(grain)
        ]
        if 1 < len(members) <= _MOST_FACTS:
            spec = {"shared": [member.name for member in members], "description": "Each value goes by its own date."}
            if grain != "day":
                spec["timeGrain"] = grain
            yield Entry(names.claim(label, f"Event {label}"), members[0].owner, spec)


def _own_time(owner: Object) -> DraftField | None:
    time = main_time(owner)
    return time if owner.event and time and is_event_time(owner, time) else None


def _has_calendar(owner: Object) -> bool:
    return any(join.target.is_calendar for join in owner.joins)


def _period_of(time: DraftField) -> str:
    """A target that is dated by its month is not for that month's first day."""
    return next((period for period in _FINEST_FIRST if period in time.words), "day")


def open_rows(objects: list[Object], dimensions: list[Entry], values: list[Entry], names: Namespace) -> list[Entry]:
    """`values`, with a count of the rows that have begun and not ended. A level is then of those alone."""
    found = list(values)
    for owner in objects:
        span = None if owner.copy or _is_history(owner) else _span(owner)
        if not span or not owner.counted_as:
            continue
        start, end = span
        levels = [v for v in values if v.owner is owner and v.field and v.field.use == "level" and _is_sum(v)]
        unended = end.stats and start.stats and end.stats.filled < start.stats.filled
        if not (levels or unended):
            continue
        since, until = (next(d.name for d in dimensions if d.field is f and d.owner is owner) for f in span)
        spec = {"type": "cumulative", "timeDimension": since, "until": until}
        meaning = f"the rows that are open at the end of the period: from {start.name} up to, but not on, {end.name}."
        for level in levels:
            total = names.claim(f"{level.name} Of All Rows")
            found[found.index(level)] = replace(level, name=total, spec=level.spec | {"hidden": True})
            said = f"{level.name} adds up {meaning}"
            found.append(Entry(level.name, owner, spec | {"measure": total, "description": said}, level.field, said))
        name = names.claim(f"Active {owner.counted_as} Count")
        said = f"{name} counts {meaning}"
        found.append(
            Entry(name, owner, spec | {"measure": f"{owner.counted_as} Count", "description": said}, None, said)
        )
    return found


def _is_sum(value: Entry) -> bool:
    return value.spec.get("aggregation") == "sum" and "type" not in value.spec


def _span(owner: Object) -> tuple[DraftField, DraftField] | None:
    times = owner.used_as("time")
    start = next((found for found in times if says(found.words, known.BEGINNINGS)), None)
    end = next((found for found in times if says(found.words, known.ENDS | known.DEPARTURES)), None)
    return (start, end) if start and end and start is not end else None


def _is_history(owner: Object) -> bool:
    span = _span(owner)
    return span is not None and (says(owner.row[-1:], known.HISTORIES) or says(span[0].words, known.VALIDITY))


def _is_rates(owner: Object) -> bool:
    """Whether it has one row for each currency and date, and holds rates alone."""
    currency = currency_column(owner)
    time = main_time(owner)
    keyed = currency and time and set(owner.key) == {currency.column.name, time.column.name}
    return bool(keyed and owner.used_as("rate") and not owner.used_as("flow", "level"))


class _Lookup(NamedTuple):
    """A table that is looked up by a key and a date."""

    table: Object
    key: DraftField
    start: DraftField
    end: DraftField | None


def join_as_of(objects: list[Object], names: Namespace, profiler: Profiler) -> list[Entry]:
    """Adds a copy of each history or table of rates for each fact that can look it up, and lists its dimensions."""
    originals = [owner for owner in objects if not owner.copy]
    taken = Namespace(owner.name for owner in objects)
    dimensions = []
    for lookup in filter(None, (_lookup(owner, profiler) for owner in originals)):
        facts = [(fact, key) for fact in originals if (key := _key_to(fact, lookup))]
        if len(facts) > _MOST_FACTS:
            continue
        table = lookup.table
        links = [Reference(fact.code, (key.column.name,), table.code, (lookup.key.column.name,)) for fact, key in facts]
        for (fact, _), link, counts in zip(facts, links, profiler.overlaps(links), strict=True):
            time = _own_time(fact)
            if not time or not counts or not counts[1] or 2 * counts[1] < counts[0]:
                continue
            name = taken.claim(f"{table.name} At {fact.name}")
            copy = replace(table, name=name, joins=[], copy=True, counted_as="", event=False, note="")
            copy.role = f"The {table.name} that held on the {fact.name}'s {time.name}."
            objects.insert(objects.index(table) + 1, copy)
            as_of = {"column": time.name, "from": lookup.start.name, "to": lookup.end.name if lookup.end else ""}
            join = DraftJoin(CatalogLink(*link, "inferred"), copy, (), as_of=as_of)
            join.inference = f"{fact.name} has the row of {table.table.name} that held on its {time.name}."
            fact.joins.append(join)
            for found in table.used_as("label"):
                if found.column.type == "string" and found is not lookup.key and not found.sensitive:
                    spec = {"dataObject": name, "column": found.name}
                    choices = (f"{found.name} At {fact.name}", f"{joined(table.name, found.name)} At {fact.name}")
                    vague = set(found.words) <= known.GENERIC
                    dimensions.append(Entry(names.claim(*(choices[1:] if vague else choices)), copy, spec, found))
    return dimensions


def _lookup(owner: Object, profiler: Profiler) -> _Lookup | None:
    currency = currency_column(owner)
    time = main_time(owner)
    if currency and time and _is_rates(owner):
        return _Lookup(owner, currency, time, None)
    span = _span(owner)
    if not span or not _is_history(owner):
        return None
    subjects = (join for join in owner.primary_joins if join.target.row == owner.row[: len(join.target.row)])
    key = owner.kept.thing or next((join.link.columns[0] for join in subjects if len(join.link.columns) == 1), "")
    if not key:
        return None
    start, end = span
    # Where no version ends on the day that the next begins, an end is the last day that it held. `to` would lose it.
    [counts] = profiler.overlaps([Reference(owner.code, (key, end.column.name), owner.code, (key, start.column.name))])
    return _Lookup(owner, owner.fields[key], start, end if counts and counts[1] else None)


def _key_to(fact: Object, lookup: _Lookup) -> DraftField | None:
    """The fact's column of the key's name, unless it is joined to one version already."""
    if fact is lookup.table or not _own_time(fact) or _is_history(fact) or _is_rates(fact):
        return None
    if any(join.target is lookup.table for join in fact.joins):
        return None
    named = (found for found in fact.used_as("link", "label", "key") if stem(found.words) == stem(lookup.key.words))
    return next((found for found in named if found.column.type == lookup.key.column.type), None)
