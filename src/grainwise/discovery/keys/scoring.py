"""How strongly a column's name, and its values, point at a key."""

from __future__ import annotations

from collections.abc import Iterable
from functools import lru_cache
from math import log2

from grainwise.discovery.profile import Stats
from grainwise.names import vocabulary as known
from grainwise.names.words import Words, says, singular, skeleton

STRONG = 0.72
FAIR = 0.55
FAINT = 0.3
"""Names that point at a key alone; with values that fit; and only with values that fit well."""


@lru_cache(maxsize=200_000)
def same_word(a: str, b: str) -> float:
    """1 for one word; less where one may be short for the other, as ``cstmr`` and ``cust`` are for ``customer``."""
    short, long = sorted((singular(a), singular(b)), key=len)
    if short == long:
        return 1
    if len(short) < 2 or short[0] != long[0] or short.isdigit():
        return 0
    bones = {skeleton(long), skeleton(long + "s"), skeleton(_undoubled(long))}
    if short in bones:
        return 0.95
    # "count" is a word of its own, and no way to write "country".
    if short in known.WORDS:
        return 0.6 if long.startswith(short) and long.endswith(("er", "or", "ment", "ing")) else 0
    if len(short) > 2 and any(spelling.startswith(short) for spelling in (long, *bones)):
        return 0.9
    letters = iter(long)
    # An abbreviation drops few letters at the start: "mgr" is a manager, but "pcp" no prescription.
    if short[1] in long[1:3] + skeleton(long)[1:3] and all(letter in letters for letter in short):
        if len(short) == 2:
            return 0.5
        return 0.8 if short == skeleton(short) else 0.6
    return 0


def same_name(a: Words, b: Words) -> float:
    if len(a) == len(b):
        scores = list(map(same_word, a, b))
        return sum(scores) / len(scores) if scores and all(scores) else 0
    if not a or not b:
        return 0
    short, long = sorted((a, b), key=len)
    if len(short) == 1 and short[0] == "".join(word[0] for word in long):
        return 0.65
    glued = same_word("".join(a), "".join(b))
    return glued if glued > 0.9 else 0


def points_at(column: Words, target: Words) -> float:
    """Both are stems. ``bill_customer`` points at ``customer`` in a role, and ``territory`` at ``sales_territory``."""
    size = len(target)
    found = [same_name(column, target)]
    if 0 < size < len(column):
        found.append(0.85 * same_name(column[-size:], target))
        found += (0.7 * same_name(column[at : at + size], target) for at in range(len(column) - size))
    if column and len(column) < size:
        found.append(0.75 * same_name(column, target[-len(column) :]))
        found.append(0.5 * same_name(column, target[: len(column)]))
    if len(column) > 1 and size > 1:
        found.append(0.55 * same_word(column[-1], target[-1]))
    return max(found)


def by_role(column: Words, table: Words, own_table: bool) -> float:
    """A manager is an employee, and a parent is another row of the same table."""
    people = _hints(table[-1:], known.PEOPLE)
    if is_amount(column):
        return 0
    if own_table and (_hints(column, known.RELATIVES) or _hints(column, known.SUPERIORS)):
        if people or _hints(column, known.RELATIVES):
            return 0.7
        return 0 if says(table[-1:], known.MANAGED) else 0.6
    return 0.6 if people and _hints(column, known.PERSON_ROLES) else 0


def is_amount(name: Words) -> bool:
    """Whether its last word says how much: ``store_count`` holds no store."""
    return says(name[-1:], known.AMOUNTS) or name[:2] in (("number", "of"), ("no", "of")) or name[:1] == ("number",)


def is_distinctive(name: Words) -> bool:
    """Whether two tables would hardly both have it by chance, as they have a ``name``, a ``position`` or a ``col1``."""
    if not name or is_amount(name) or name[-1].isdigit() or says(name, known.ORDERINGS):
        return False
    return not all(singular(word) in known.GENERIC or singular(word) in known.LABELS for word in name)


def surprise(column: Stats, key: Stats, keys: int) -> float:
    """How unlikely it is, in bits, that a column that is no reference lies within the key as this one does.

    Any small count lies within 1..5000, so that says nothing. It says much if the column ends just where the key does,
    or starts with it at 10001, or misses all of its gaps.
    """
    if not column.whole:
        return min(column.distinct, 20) * min(column.high, 4) / 2 * min(1, 4 * column.distinct / keys)
    span = key.high - key.low + 1
    bits = log2(max(abs(key.high), 1) / (abs(key.high - column.high) + 1))
    bits += max(0, log2(max(abs(key.low), 1) / (abs(column.low - key.low) + 1)))
    # A run without gaps may simply lie in a stretch of the key that has none.
    if column.high - column.low + 1 > column.distinct:
        bits += min(8, column.distinct * log2(max(1, span / keys)) / 4)
    return max(bits, 0)


def _hints(name: Iterable[str], kind: frozenset[str]) -> bool:
    return any(singular(word) in kind or singular(word) in _shortened(kind) for word in name)


@lru_cache(maxsize=16)
def _shortened(kind: frozenset[str]) -> frozenset[str]:
    return frozenset(bones for word in kind for bones in (skeleton(word), skeleton(word + "s")) if len(bones) > 1)


def _undoubled(word: str) -> str:
    return "".join(letter for letter, before in zip(word, " " + word, strict=False) if letter != before)
