"""Finds the column that makes amounts unlike: their currency, their unit, or whether they are actual or planned.

It may be on a parent, as a payment's currency is on its invoice. A measure is then computed for one value at a time.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Literal, NamedTuple, TypeAlias

from grainwise.discovery.drafting.additivity import currency_column, is_duration, is_tally
from grainwise.discovery.drafting.objects import DraftField, Object, head_of
from grainwise.discovery.profile import Profiler, Stats
from grainwise.names import vocabulary as known
from grainwise.names.words import Words, says, stem

Kind: TypeAlias = Literal["currency", "unit", "scenario"]

_MOST_CODES, _LONGEST_UNIT = 60, 6
_MOST_SCENARIOS, _LONGEST_SCENARIO = 8, 20
_LISTS = (known.CURRENCY_CODES, known.UNITS, known.ACTUALS, known.PLANS)


class Split(NamedTuple):
    kind: Kind
    owner: Object
    field: DraftField
    mixed: bool
    subject: Words = ()
    """What alone it is the unit of: ``('weight',)`` for weight_unit."""


class Splits:
    def __init__(self, objects: list[Object], profiler: Profiler) -> None:
        originals = [owner for owner in objects if not owner.copy]
        measured = [owner for owner in originals if owner.used_as("flow", "level", "number") or owner.event]
        near = {each.code for owner in measured for each in _sources(owner)}
        asked = [(o, found) for o in originals if o.code in near for found in _candidates(o, profiler)]
        counts = profiler.members([(o.code, found.column.name, _is_named(found)) for o, found in asked], _LISTS)
        counted = {found: row for (_, found), row in zip(asked, counts, strict=True)}
        self._own = {owner.code: list(_splits(owner, counted)) for owner in originals}

    def of(self, owner: Object, found: DraftField) -> list[Split]:
        """Of each kind, the nearest column that bears on a number, if it has several values."""
        nearest: dict[Kind, Split] = {}
        for source in _sources(owner):
            for split in self._own.get(source.code, ()):
                if _bears_on(split, found, own=source is owner):
                    nearest.setdefault(split.kind, split._replace(owner=source))
        return [split for split in nearest.values() if split.mixed]


def _sources(owner: Object) -> list[Object]:
    """The object, its parents, and theirs by way of events. The currency of a customer's country is not an order's."""
    found = [owner]
    for each in found:
        if each is owner or each.event:
            parents = (join.target for join in each.primary_joins)
            found += [parent for parent in parents if parent not in found and not says(parent.row[-1:], known.PLACES)]
    return found


def _is_named(found: DraftField) -> bool:
    return stem(found.words)[-1:] == ("currency",) or _unit_of(found) is not None


def _unit_of(found: DraftField) -> Words | None:
    """None unless it is named as a unit. A business unit is none, and nor is the flat that unit_id refers to."""
    said = stem(found.words)
    for ending in (("unit", "of", "measure"), ("unit", "measure"), ("uom",), ("unit",)):
        if said[-len(ending) :] == ending:
            subject = said[: -len(ending)]
            plain = found.column.type == "string" and found.words[-1] in ("unit", "units", "code")
            if ending != ("unit",) or (
                plain and (not subject or (says(subject, known.AMOUNTS) and "per" not in subject))
            ):
                return subject
    return None


def _candidates(owner: Object, profiler: Profiler) -> Iterator[DraftField]:
    """The columns whose values must be looked at. The first rows of a large table may all be in one currency."""
    profile = profiler.profiles.get(owner.code)
    for found in owner.used_as("label", "link", "key"):
        if not profile or not found.stats or found.expression:
            continue
        if _is_named(found):
            if found.stats.distinct < 2 and not profile.complete:
                yield found
        elif found.column.type == "string" and _may_list_kinds(found, found.stats):
            yield found


def _may_list_kinds(found: DraftField, stats: Stats) -> bool:
    """Whether it has the shape of a list of currencies, of units, or of "Actual" and "Budget"."""
    if (
        found.sensitive
        or says(found.words, known.PLACES | {"gender", "status", "title", "priority"})
        or stats.distinct < 2
    ):
        return False
    codes = stats.low <= 3 and 1 < stats.high <= _LONGEST_UNIT and stats.distinct <= _MOST_CODES
    return codes or (stats.low >= 3 and stats.high <= _LONGEST_SCENARIO and stats.distinct <= _MOST_SCENARIOS)


def _splits(owner: Object, counted: dict[DraftField, tuple[int, ...] | None]) -> Iterator[Split]:
    currency = currency_column(owner)
    for found in owner.used_as("label", "link", "key"):
        counts = counted.get(found)
        if _is_named(found):
            mixed = _is_mixed(found, counted)
            if found is currency:
                yield Split("currency", owner, found, mixed)
            elif (subject := _unit_of(found)) is not None and owner.key != (found.column.name,):
                yield Split("unit", owner, found, mixed, subject)
        elif counts:
            values, currencies, units, actuals, plans = counts
            if actuals and plans:
                yield Split("scenario", owner, found, True)
            elif currencies > max(1, values / 2) and not currency:
                yield Split("currency", owner, found, True)
            elif units > max(1, 0.7 * values):
                yield Split("unit", owner, found, True)


def _is_mixed(found: DraftField, counted: dict[DraftField, tuple[int, ...] | None]) -> bool:
    """If its values could not be counted, it is."""
    if found not in counted:
        return not found.stats or found.stats.distinct > 1
    counts = counted[found]
    return counts is None or counts[0] > 1


def _bears_on(split: Split, found: DraftField, own: bool) -> bool:
    name = found.words
    quantity = says(name, known.QUANTITIES) and not says(name, known.PRICES | {"cost"})
    if split.kind == "scenario":
        return True
    if split.kind == "unit":
        if says(split.subject, known.AMOUNTS - known.SELLING):
            return says(name, frozenset(split.subject))
        return quantity or says(name, known.STOCKS) or (own and says(name, frozenset({"value", "volume"})))
    if quantity or is_duration(found) or says(name, known.CURRENCIES | known.CURRENCY_CODES):
        return False
    if found.use == "rate":
        return says(name, known.PRICES | {"cost", "fee", "amount"}) and not says(name, known.RATES - known.PRICES)
    if says(head_of(name), known.COUNTS | known.STOCKS) or name[:1] == ("number",):
        return False
    if says(name, known.PAYMENTS):
        return True
    whole = found.stats is not None and found.stats.whole
    return not (whole and is_tally(found)) and not says(name, known.SIZES | known.EXTENTS)
