"""Finds the amounts that a flat export repeats: an order's shipping on each line, a customer's limit on each order.

That a number never varies within a group does not prove it. Each invoice of a subscription has the same fee, and all
of them count. So the names, or the other columns, must agree.
"""

from __future__ import annotations

from collections.abc import Iterator

from grainwise.discovery.drafting.dates import main_time
from grainwise.discovery.drafting.objects import DraftField, Object
from grainwise.discovery.profile import Profiler, Spread
from grainwise.names import vocabulary as known
from grainwise.names.words import Words, is_marked, says, stem

_GROUPINGS, _AMOUNTS = 6, 30
_UNNAMED_GROUPS = 5
"""How many groups must agree, where no name says that they should."""


def find_repeats(objects: list[Object], profiler: Profiler) -> None:
    """Sets each object's `document`, and each field's `once_per` or `same_per`.

    An amount that may repeat, and could not be tested, gets no measure. The profiler's `failures` name it.
    """
    asked = [(owner, group) for owner in objects for group in _groupings(owner)]
    untested = [(o, group) for o in objects if o.code not in profiler.profiles for group in _named_groups(o)]
    questions = [(o.code, group.column.name, tuple(f.column.name for f in _watched(o))) for o, group in asked]
    for (owner, group), found in zip(asked, profiler.spreads(questions), strict=True):
        if found:
            _judge(owner, group, dict(zip(_watched(owner), found, strict=True)))
        else:
            untested.append((owner, group))
    for owner, group in untested:
        for amount in _amounts(owner):
            if not amount.once_per and _may_repeat(amount, group):
                amount.use = "none"
                said = f"{amount.name} has no measure: the test of whether each {group.name} repeats it did not run."
                before = profiler.failures.get(owner.code) or profiler.catalog.unreadable.get(owner.code)
                profiler.failures[owner.code] = f"{before.rstrip('.')}. {said}" if before else said


def _named(group: DraftField) -> Words:
    return tuple(word for word in stem(group.words) if len(word) > 1)


def _amounts(owner: Object) -> list[DraftField]:
    return [found for found in owner.used_as("flow", "level", "number") if not found.expression][:_AMOUNTS]


def _watched(owner: Object) -> list[DraftField]:
    return [*filter(None, [main_time(owner)]), *_amounts(owner)]


def _groupings(owner: Object) -> list[DraftField]:
    """The columns that name something with several rows, finest first."""
    rows = owner.rows_read
    sizes = {
        found: (is_marked(found.words), stats.distinct)
        for found in _named_groups(owner)
        if (stats := found.stats) and stats.filled == rows and 1 < stats.distinct < rows
    }
    return sorted(sizes, key=sizes.__getitem__, reverse=True)[:_GROUPINGS]


def _named_groups(owner: Object) -> Iterator[DraftField]:
    """The columns that, by their names, may stand for something with several rows."""
    for found in owner.used_as("key", "link", "label"):
        named = _named(found)
        if found.expression or found is owner.own_name or tuple(owner.key) == (found.column.name,):
            continue
        if found.use == "link":
            # What its parent's own table says is summed there.
            worthwhile = any(_is_heading(amount, found) or _is_standing(amount) for amount in _amounts(owner))
        else:
            things = known.DOCUMENTS | known.PARTIES | known.PLACES | known.NAMES | {"department", "store"}
            worthwhile = (is_marked(found.words) or says(named[-1:], things)) and bool(_watched(owner))
        if worthwhile and not says(named, known.CALENDARS | known.LABELS):
            yield found


def _may_repeat(amount: DraftField, group: DraftField) -> bool:
    """Whether some data would have `_judge` count it once."""
    named = _named(group)
    if says(named[-1:], known.DOCUMENTS):
        return _is_heading(amount, group) or _is_money(amount)
    numbered = is_marked(group.words) and not says(named, known.PARTIES) and group.use != "link"
    return _is_standing(amount) or (numbered and _is_heading(amount, group))


def _judge(owner: Object, group: DraftField, spreads: dict[DraftField, Spread]) -> None:
    time = main_time(owner)
    named = _named(group)
    called = says(named[-1:], known.DOCUMENTS)
    # The lines of an order share its date. The invoices of a subscription do not.
    dated = time is not None and spreads[time].steady and (called or spreads[time].groups >= _UNNAMED_GROUPS)
    numbered = is_marked(group.words) and not says(named, known.PARTIES)
    document = (called and (dated or not time)) or (numbered and dated)
    if document and called and group.use != "link" and not owner.document:
        owner.lines_of(group, named)
    periodic = any(f.use == "time" or says(f.words, known.PERIODS) for f in map(owner.fields.__getitem__, owner.key))
    lines_differ = any(not spreads[amount].steady and spreads[amount].groups for amount in _amounts(owner))
    for amount in _amounts(owner):
        spread = spreads[amount]
        if not spread.steady or amount.once_per:
            continue
        telling = spread.groups >= _UNNAMED_GROUPS and amount.stats is not None and amount.stats.distinct > 1
        if _is_standing(amount):
            # With one row for each department and month, the same budget may be each month's.
            if periodic and group.column.name in owner.key:
                amount.same_per = group
            elif not document:
                amount.once_per = group
        elif document and (_is_heading(amount, group) or (telling and lines_differ and called and _is_money(amount))):
            amount.once_per = group
        elif document and telling:
            amount.same_per = group


def _is_heading(amount: DraftField, group: DraftField) -> bool:
    """Whether it is named as part of a document's head: shipping, or Order Total beside Order No."""
    own = says(amount.words, frozenset(_named(group)[-1:]) & known.DOCUMENTS)
    whole = own and not says(amount.words, known.QUANTITIES | {"line", "item"})
    return whole or says(amount.words, known.HEADINGS)


def _is_standing(amount: DraftField) -> bool:
    head = [word for word in amount.words if word not in ("amount", "value", "count")][-1:]
    return says(head, known.STANDING) or "lifetime" in amount.words


def _is_money(amount: DraftField) -> bool:
    return amount.use == "flow" and not says(amount.words, known.QUANTITIES | {"line", "item"})
