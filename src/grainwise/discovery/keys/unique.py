"""Finds what identifies a table's rows. In a small table any amount may be unique, so uniqueness is not enough."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from itertools import combinations, islice
from math import prod

from grainwise.catalog.tables import CatalogTable, UniqueKey
from grainwise.discovery.keys.scoring import FAIR, STRONG, is_amount, is_distinctive, points_at
from grainwise.discovery.profile import Columns, Profile, Profiler
from grainwise.names import vocabulary as known
from grainwise.names.prefixes import rows_of
from grainwise.names.words import Words, column_words, is_marked, says, stem, table_words
from grainwise.sql.nodes import DATED

_KEY_COLUMNS = 5
_FEWEST_ROWS = 10
"""In fewer rows any column may be unique."""
_COUNTERS = frozenset({"line", "sequence", "position", "version"})
_CHOICES = 9
"""The columns that a composite key is sought among."""
_ROUNDS = (2, 6, 24)
"""How many combinations are tried at a time. The first is usually right."""


def infer_keys(profiler: Profiler) -> dict[str, list[UniqueKey]]:
    """For each profiled table that declares none, its primary key first."""
    tables, profiles = profiler.catalog.tables, profiler.profiles
    bare = [name for name in profiles if not tables[name].keys and profiles[name].rows is not None]
    rows = rows_of(tables)
    spellings = Counter(said for name in profiles for said in set(column_words(tables[name]).values()))
    singles = [
        (name, column, rank)
        for name in bare
        for column, rank in _singles(tables[name], rows[name], profiles[name], spellings)
    ]
    held = _holding(profiler, [(name, (column,)) for name, column, _ in singles])
    found: dict[str, list[UniqueKey]] = {name: [] for name in bare}
    for name, column, rank in singles:
        if (name, (column,)) in held:
            found[name].append(UniqueKey((column,), "inferred", primary=rank > 0 and not found[name]))

    waiting = {
        name: _combinations(tables[name], profiles[name])
        for name in bare
        if profiles[name].read > 1 and not any(key.primary for key in found[name])
    }
    for size in _ROUNDS:
        tried = [(name, columns) for name, choices in waiting.items() for columns in islice(choices, size)]
        repeats = profiler.repeats(tried, everywhere=False)
        for name, columns in (key for key, repeated in zip(tried, repeats, strict=True) if not repeated):
            if name in waiting and _holding(profiler, [(name, columns)]):
                found[name].insert(0, UniqueKey(columns, "inferred", primary=True))
                del waiting[name]
    return found


def owns(table: Words, column: Words) -> bool:
    """Whether a column is named as its table's own key: ``id``, or ``line_id`` in ``order_line``."""
    named = stem(column)
    return points_at(named, table) >= FAIR and len(named) <= len(table) if named else is_marked(column)


def is_named_after(table: Words, column: Words) -> bool:
    """Whether it is its table's name and a suffix of any kind, as ``AccountSeq`` is in ``Accounts``."""
    return not is_amount(column) and len(column) - 1 <= len(table) and points_at(stem(column[:-1]), table) >= STRONG


def is_calendar(table: CatalogTable) -> bool:
    """Whether it is called a table of dates, or most of its columns are called parts of one."""
    if says(table_words(table)[-1:], known.CALENDARS):
        return True
    allowed = known.DATE_PARTS | known.ABOUT_DATE_PARTS
    parts = [said for said in column_words(table).values() if set(said) <= allowed and set(said) & known.DATE_PARTS]
    return len(parts) > max(2, 0.8 * len(table.columns))


def _singles(table: CatalogTable, row: Words, profile: Profile, spellings: Counter[Words]) -> list[tuple[str, int]]:
    """The unique columns that other tables may refer to, best first. One of rank 0 is no primary key."""
    names = column_words(table)
    ranked = []
    for position, column in enumerate(table.columns):
        stats = profile.columns.get(column.name)
        name = names[column.name]
        if not stats or stats.distinct < profile.read or says(name, known.BOOKKEEPING | known.PROSE):
            continue
        own = owns(row, name)
        marked = is_marked(name)
        first = position == 0
        # That another table has a column of this very name is the best sign that it refers to this one.
        sought = spellings[name] > 1 and is_distinctive(name) and profile.read > 1
        if sought and is_named_after(row, name) and (stats.whole or not says(name, known.GENERIC | known.CONTACT)):
            own = marked = True
        if not profile.read:
            rank = 3 * (marked and (own or (first and sum(map(is_marked, names.values())) == 1)))
        elif column.type in DATED:
            rank = int((column.type == "date" or stats.midnights) and (first or is_calendar(table)))
            sought = False
        elif stats.whole or (column.type == "string" and stats.high <= 100):
            # Few rows prove little: each of three payments may well be for another order.
            rank = (
                4 * (own and marked) + 2 * (first and (marked or not is_amount(name))) + (marked and profile.read > 50)
            )
        else:
            continue
        code = profile.read and column.type == "string" and (marked or own or says(name, known.NAMES | {"email"}))
        if rank or code or (sought and profile.read >= _FEWEST_ROWS):
            ranked.append((column.name, rank))
    return sorted(ranked, key=lambda pair: -pair[1])[:4]


def _holding(profiler: Profiler, keys: list[tuple[str, Columns]]) -> set[tuple[str, Columns]]:
    """Of keys that are unique in the rows profiled, those that are so in all rows."""
    doubtful = [key for key in keys if not profiler.profiles[key[0]].complete]
    repeats = profiler.repeats(doubtful, everywhere=True)
    return set(keys) - {key for key, repeated in zip(doubtful, repeats, strict=True) if repeated}


def _combinations(table: CatalogTable, profile: Profile) -> Iterator[Columns]:
    """Small sets first, and then those with least room: (order, line number) can hardly be unique by chance."""
    names = column_words(table)
    doubt: dict[str, float] = {}
    for position, column in enumerate(table.columns):
        stats = profile.columns.get(column.name)
        name = names[column.name]
        if not stats or stats.filled < profile.read or says(name, known.BOOKKEEPING | known.PROSE):
            continue
        usable = stats.whole or column.type in DATED or (column.type == "string" and stats.high <= 40)
        if usable and 1 < stats.distinct < profile.read:
            if is_marked(name):
                # Of a team's id and its franchise's, either may do beside the year. Others refer to the first.
                doubt[column.name] = -0.1 if owns(table_words(table), name) else 0
            elif column.type in DATED and says(table_words(table), known.HISTORIES | known.SNAPSHOTS):
                doubt[column.name] = -1
            elif column.type in DATED or (says(name, known.PERIODS | _COUNTERS) and not is_amount(name)):
                doubt[column.name] = 1
            elif position < 4 and column.type in ("int", "string") and not is_amount(name):
                doubt[column.name] = 1.5
    chosen = set(sorted(doubt, key=doubt.__getitem__)[:_CHOICES])
    # The column that nearly identifies a row may come last, as a ticket number does after eight other keys.
    chosen.update(sorted(doubt, key=lambda name: -profile.columns[name].distinct)[:2])
    ordered = [name for name in doubt if name in chosen]

    def room(columns: Columns) -> int:
        return prod(profile.columns[name].distinct for name in columns)

    for size in range(2, _KEY_COLUMNS + 1):
        roomy = [columns for columns in combinations(ordered, size) if room(columns) >= profile.read]
        yield from sorted(roomy, key=lambda columns: (sum(map(doubt.__getitem__, columns)), room(columns)))[:12]
