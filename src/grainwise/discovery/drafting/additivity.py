"""Looks for a reason to aggregate a number whose name alone gives none. Without one, it stays a column."""

from __future__ import annotations

from grainwise.discovery.drafting.objects import DraftField, Object, head_of
from grainwise.names import vocabulary as known
from grainwise.names.words import says, singular, stem

_SUM, _MEAN = ("sum",), ("avg",)
_BEYOND_SCALES = 1_000
_SERIALS = 10**8
_UNIT = frozenset({"unit", "uom"})


def aggregations(owner: Object, found: DraftField) -> tuple[str, ...]:
    name = found.words
    head = head_of(name)
    if is_duration(found):
        return (*_SUM, *_MEAN) if _is_time_spent(owner, found) else _MEAN
    if says(head, frozenset({"limit", "byte"})):
        return _SUM
    if head == ("value",):
        # A deal has a value, and so has a sensor.
        return _SUM if is_trade(owner) or says(name, known.DEALS | known.STANDING | {"lifetime"}) else ()
    if says(head, known.SIZES | known.EXTENTS):
        # What a parcel weighs adds up, and what a patient weighs does not.
        adds_up = says(head, known.EXTENTS) or (head == ("weight",) and is_trade(owner))
        return _SUM if owner.is_fact and adds_up else _MEAN
    if owner.is_fact and (is_tally(found) or _is_priced(owner, found)):
        return _SUM
    return ()


def is_duration(found: DraftField) -> bool:
    return says(found.words, known.DURATIONS | {"duration"}) or not known.LONG_UNITS.isdisjoint(found.words)


def is_tally(found: DraftField) -> bool:
    """Whether it is named for what it counts: seats, goals, tolls."""
    head = head_of(found.words)
    plural = head != tuple(map(singular, head)) and not says(head, known.READINGS)
    # An epoch in "ms" or a column of serials ends in "s" too.
    huge = found.stats is not None and found.stats.low >= _SERIALS
    return plural and not huge and not is_duration(found)


def is_trade(owner: Object) -> bool:
    """Whether its rows are orders, deals or the like, or lines of one."""
    rows = [owner.row, *(join.target.row for join in owner.joins if join.target.event)]
    return any(says(row, known.DEALS) for row in rows) or bool(currency_column(owner))


def currency_column(owner: Object) -> DraftField | None:
    named = (f for f in owner.used_as("label", "link", "key") if stem(f.words)[-1:] == ("currency",))
    return min(named, key=lambda found: len(stem(found.words)), default=None)


def _is_time_spent(owner: Object, found: DraftField) -> bool:
    """Hours worked and sick days add up. Days to close, weeks open and years of service tell how far one thing is."""
    if says(found.words, known.SPENT):
        return True
    if not says(found.words[-1:], known.DURATIONS | {"duration", "day"}) or says(found.words, known.ELAPSED):
        return False
    return owner.event or says(found.words, known.DURATIONS)


def may_have_cents(owner: Object) -> list[DraftField]:
    """The numbers whose decimals could show that they are money."""
    least = 0 if currency_column(owner) else _BEYOND_SCALES
    unknown = (f for f in owner.used_as("number") if not says(head_of(f.words), known.AMOUNTS) and not is_tally(f))
    return [f for f in unknown if owner.is_fact and f.stats and not f.stats.whole and f.stats.high > least]


def _is_priced(owner: Object, found: DraftField) -> bool:
    """Whether it is money: its name has a currency, it stands beside the column that has, or its values show it."""
    if says(found.words, known.CURRENCY_CODES):
        return True
    stats = found.stats
    if not stats or found.fineness not in (1, 2):
        return False
    fields = list(owner.fields.values())
    currency = currency_column(owner)
    if currency and abs(fields.index(currency) - fields.index(found)) == 1:
        return True
    # Cents on sums both small and large. No score or angle is that large, and a reading stays in its band.
    spread = found.fineness == 2 and stats.high > _BEYOND_SCALES and stats.low < stats.high / 20
    readings = says(owner.row, known.OBSERVATIONS | known.RATES) or any(
        says(f.words, _UNIT) for f in owner.used_as("label", "link")
    )
    return spread and not readings and all(owner.fields[name].use != "time" for name in owner.key)
