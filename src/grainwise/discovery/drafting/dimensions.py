"""Names what a question can group by. A name says its table unless it is plain without: Channel, but Order Status."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from typing import Any

from grainwise.discovery.drafting.dates import main_time
from grainwise.discovery.drafting.objects import DraftField, DraftJoin, Entry, Namespace, Object, joined, prefixed
from grainwise.names import vocabulary as known
from grainwise.names.words import is_secret, says, singular, title

_PER_ROLE = 4
_SCALE_POINTS = 11


def draft_dimensions(objects: list[Object], names: Namespace) -> list[Entry]:
    shared = Counter(found.name for owner in objects for found in _offered(owner))
    # A table's own name goes to its caption, whichever other table has a column called so.
    captions = {owner: names.claim(owner.name) for owner in objects if owner.caption}
    entries = []
    for owner in objects:
        for found in _offered(owner):
            name = captions[owner] if found is owner.caption else names.claim(*_choices(owner, found, shared))
            entries.append(Entry(name, owner, _spec(owner, found), found, _namesakes(owner, found)))
            if (owner.event or owner.is_calendar) and found is (owner.day or main_time(owner)):
                entries += _periods(owner, found, name, names)
        for join in owner.joins:
            if join.path_name:
                entries += _roles(owner, join, names)
    return entries


def _offered(owner: Object) -> list[DraftField]:
    """The caption first. The number of a row that nothing refers to describes nothing."""
    serial = len(owner.key) == 1 and owner.event and not owner.referred_to
    keys = [
        f
        for f in owner.used_as("key")
        if not (serial and f.column.type == "int")
        and not (owner.copy and owner.caption)
        and not is_secret(f.column.name)
    ]
    found = [
        found for found in owner.fields.values() if found.use in ("label", "time") or found in keys or _is_scale(found)
    ]
    return sorted(found, key=lambda field: field is not owner.caption)


def _is_scale(found: DraftField) -> bool:
    """A rating of one to five is averaged, and grouped by too."""
    few = found.stats is not None and found.stats.whole and found.stats.distinct <= _SCALE_POINTS
    return few and found.use == "rate" and says(found.words[-1:], known.SCALES)


def _choices(owner: Object, found: DraftField, shared: Counter[str]) -> list[str]:
    said = [singular(word) for word in found.words]
    own = not owner.copy and bool(set(said) & set(owner.row)) and (shared[found.name] == 1 or said[:-1] == [*owner.row])
    plain = shared[found.name] == 1 and not owner.copy and not set(said) <= known.GENERIC
    full = joined(owner.name, found.name)
    choices = [full, prefixed(owner.name, found.name, f"{full} Key" if found.use == "key" else f"{full} Label")]
    return [found.name, *choices] if own or plain else choices


def _spec(owner: Object, found: DraftField) -> dict[str, Any]:
    column = found.column
    spec: dict[str, Any] = {**owner.column_of(found)}
    if column.type != "string":
        spec["resultType"] = column.type
    if column.type.startswith("timestamp"):
        spec |= {"resultType": "date", "timeGrain": "day"}
    if found.sensitive:
        spec["valueSearch"] = False
    description = column.comment or (owner.role if found is owner.caption else "")
    return spec | {"description": description, "synonyms": list(column.synonyms)}


def _periods(owner: Object, found: DraftField, name: str, names: Namespace) -> Iterator[Entry]:
    subject = " ".join(w for w in name.split() if w not in ("Date", "Datum", "Time", "Timestamp", "At", "On", "Day"))
    if not subject or subject.lower() in known.PERIODS:
        subject = "Calendar" if owner.is_calendar else owner.name
    for grain in ("month", "year"):
        spec = {**owner.column_of(found), "resultType": "date", "timeGrain": grain}
        yield Entry(names.claim(f"{subject} {title([grain])}", f"{name} {title([grain])}"), owner, spec, found)


def _roles(owner: Object, join: DraftJoin, names: Namespace) -> Iterator[Entry]:
    """The target as seen through one named join: its caption and, if it is seen in no other way, its coarse labels."""
    target = join.target
    offered = [found for found in _offered(target) if found is not target.caption and not found.sensitive]
    dates = [found for found in offered if found.use == "time" and target.is_calendar]
    coarse = [f for f in offered if f.use == "label" and f.column.type == "string" and "name" not in f.words]
    coarse = [f for f in coarse if not f.stats or 1 < f.stats.distinct < max(3, f.stats.filled)]
    shown = [*filter(None, [target.caption]), *dates[:1]] or target.used_as("key") * join.secondary
    role = title(join.role)
    if set(join.role) <= known.QUALIFIERS or not (target is owner or says(join.role, known.PERSON_ROLES)):
        role = joined(role or owner.name, title(target.row))
    for found in [*shown, *(coarse[:_PER_ROLE] if join.secondary else [])]:
        name = role if found is target.caption else joined(role, found.name)
        spec = _spec(target, found) | {"via": owner.name, "pathName": join.path_name}
        if found is target.caption:
            spec["description"] = f"The {target.name} that {owner.table.name}.{join.link.columns[0]} refers to."
        yield Entry(names.claim(name, prefixed(owner.name, name, f"Related {name}")), owner, spec, found)


def _namesakes(owner: Object, found: DraftField) -> str:
    shared = found is owner.caption and owner.namesakes
    if not shared:
        return ""
    return f"{owner.name} goes by {found.name}, which some rows share: add its key to tell them apart."
