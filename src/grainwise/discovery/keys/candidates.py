"""Proposes foreign keys from names and ranges alone, before any is tested on the data."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from math import log2, prod

from grainwise.catalog.tables import Catalog, CatalogLink, CatalogTable
from grainwise.discovery.keys.scoring import (
    FAINT,
    FAIR,
    STRONG,
    by_role,
    is_amount,
    is_distinctive,
    points_at,
    same_name,
    surprise,
)
from grainwise.discovery.keys.unique import is_calendar, is_named_after, owns
from grainwise.discovery.profile import Profile, Reference, Stats
from grainwise.names import vocabulary as known
from grainwise.names.words import Words, column_words, is_marked, says, singular, skeleton, stem, type_columns
from grainwise.sql.nodes import DATED

_RIVALS = 4
"""The most parents that one column is tested against."""
_NAMESAKES = 50
ORPHANS = 0.1
"""The share of its values that a link may lack, if it has more than a range of numbers to show for itself."""
_FEWEST_ROWS = 500
"""A short list of amounts ends near some key by chance, so it is judged as if it had this many rows."""
NAMELESS_TABLES = 200
"""Among more tables than this, values fit some key by chance, so a link needs a name."""


@dataclass(frozen=True, slots=True, eq=False)
class End:
    """A column, as either end of a link."""

    table: str
    row: Words
    name: str
    words: Words
    stem: Words
    type: str
    stats: Stats
    profile: Profile
    unique: bool
    primary: bool
    """Whether it is the whole of its table's primary key."""
    calendar: bool
    """Whether it is a date in a table of dates."""

    @property
    def kind(self) -> str:
        if self.stats.midnights:
            return "date"
        return "whole" if self.stats.whole else self.type


@dataclass(frozen=True, slots=True)
class Candidate:
    reference: Reference
    name: float
    rank: float
    tested: bool = True


def ends_of(catalog: Catalog, name: str, row: Words, profile: Profile) -> dict[str, End]:
    table = catalog.tables[name]
    names = column_words(table)
    primary = {key.columns[0]: key.primary for key in reversed(table.keys) if len(key.columns) == 1}
    return {
        c.name: End(
            name, row, c.name, names[c.name], stem(names[c.name]), c.type, stats, profile,
            c.name in primary, primary.get(c.name, False), c.name in primary and c.type in DATED and is_calendar(table),
        )
        for c in table.columns
        if (stats := profile.columns.get(c.name)) and (stats.whole or c.type == "string" or c.type in DATED)
    }  # fmt: skip


class Parents:
    """The single keys. Among many, only those whose names could match are compared with a column."""

    def __init__(self, keys: Iterable[End]) -> None:
        self.all = list(keys)
        self._by_name: dict[Words, list[End]] = defaultdict(list)
        self._by_table: dict[str, list[End]] = defaultdict(list)
        for key in self.all:
            self._by_table[key.table].append(key)
            for name in {key.row, key.row[-1:], key.stem if key.primary else ()}:
                self._by_name[_sketch(name)].append(key)

    def near(self, column: End) -> list[End]:
        if len(self._by_table) <= NAMELESS_TABLES:
            return self.all
        names = [_sketch(column.stem[at:]) for at in range(len(column.stem))]
        named = next((found for name in names if (found := self._by_name.get(name))), [])[:_NAMESAKES]
        return [*named, *(key for key in self._by_table[column.table] if key not in named)]


def _sketch(name: Words) -> Words:
    return tuple([word if word.isdigit() else skeleton(word)[:4] for word in name])


def single_links(column: End, parents: Parents, nameless: bool, catalog: Catalog) -> list[Candidate]:
    marked = is_marked(column.words)
    if says(column.words, known.BOOKKEEPING) and "by" not in column.words:
        return []
    # web_page_id in web_page is that table's own code, however well it fits catalog_page.
    own = points_at(column.stem, column.row) * (len(column.stem) <= len(column.row))
    found = []
    for key in parents.near(column):
        if key is column or (key.table == column.table and (column.unique or not key.primary)):
            continue
        if column.unique and not key.primary and "email" in key.words:
            continue
        tested = column.stats.filled > 0
        digits = tested and _may_be_digits(column, key)
        if tested and not digits and not _comparable(column, key):
            continue
        name = _name_score(column, key)
        if name < STRONG and (digits or (column.primary and not column.stem)):
            continue
        keys = max(key.profile.rows or key.profile.read, 1)
        bits = surprise(column.stats, key.stats, keys) if tested and not digits and column.type not in DATED else 0
        if key.table != column.table and marked and own >= max(FAIR, points_at(column.stem, key.row)):
            plausible = False
        elif not tested:
            plausible = (
                name >= STRONG and marked and key.primary and (key.type == column.type or column.type == "string")
            )
        elif column.primary:
            plausible = name >= STRONG and _extends(column, key)
        elif name >= FAIR:
            plausible = name >= STRONG or within(column, key, ORPHANS)
        elif not key.primary or not within(column, key, ORPHANS * is_telling(column)) or column.type in DATED:
            plausible = False
        elif name >= FAINT:
            plausible = bits >= (1 if marked else 2) or column.stats.distinct >= keys / 2
        else:
            plausible = nameless and _fits_unnamed(column, key, bits, len(parents.all))
        table = catalog.tables[column.table]
        parent = catalog.tables[key.table]
        plausible = plausible and not _is_polymorphic(column, key, table)
        # Names alone do not reach into another schema, which may be another business.
        if plausible and (tested or table.schema == parent.schema):
            rank = 10 * name + min(bits, 12) / 4 + min(1, column.stats.distinct / keys) + key.primary / 2
            rank += (table.schema == parent.schema) - (parent.view_sql is not None)
            found.append(Candidate(Reference(column.table, (column.name,), key.table, (key.name,)), name, rank, tested))
    # A column that names a table means that one. If its values are not there, no other table's key explains it.
    best = max((candidate.name for candidate in found), default=0)
    found = [candidate for candidate in found if best < STRONG or candidate.name >= FAIR]
    return sorted(found, key=lambda candidate: -candidate.rank)[:_RIVALS]


def _is_polymorphic(column: End, key: End, table: CatalogTable) -> bool:
    """`subject_type` says which table each `subject_id` is a key of, unless that is a table of subjects."""
    if column.stem and max(same_name(column.stem[-1:], name[-1:]) for name in (key.row, key.stem)) > 0.9:
        return False
    kinds = type_columns(table, column.stem)
    return any((stats := column.profile.columns.get(name)) and stats.distinct > 1 for name in kinds)


def _name_score(column: End, key: End) -> float:
    if column.type in DATED:
        return STRONG if key.calendar and key.table != column.table else 0
    if key.table != column.table and column.words == key.words and (alike := _same_name_score(column, key)):
        return alike
    marked = is_marked(column.words)
    score = points_at(column.stem, key.row)
    # That two tables both have a "col1" says nothing.
    if key.stem and not says(key.stem, known.NAMES) and not re.fullmatch("0*1?", key.words[-1]):
        # A key that is named after something else is itself a reference, as film_id is in film_category.
        score = max(score, points_at(column.stem, key.stem) * (1 if owns(key.row, key.words) else 0.9))
    if key.table == column.table and not (len(column.stem) > len(key.stem) and marked and score >= STRONG):
        score = 0
    if not key.primary and column.words[-1:] != key.words[-1:] and marked:
        score *= 0.9
    if column.stats.whole and not marked and score < 0.9:
        if is_amount(column.words) or says(column.words[-1:], known.LABELS):
            return 0
        score = min(score, STRONG - 0.01)
    # Two letters may be short for too much: "rt" is more often a rate than a root.
    role = tuple(word for word in column.stem if marked or len(word) > 2 or word in known.WORDS)
    return max(score, by_role(role, key.row, key.table == column.table) * key.primary * (not column.primary))


def _same_name_score(column: End, key: End) -> float:
    """For a column with the very name of a key, whatever that ends in."""
    if not column.stem:
        # Any table has an id or a code. It is another's only in a table named after that one, as status_texts is.
        size = len(key.row)
        named = len(column.row) > size and key.row in (tuple(map(singular, column.row[:size])), column.row[-size:])
        return STRONG if named and key.primary and (not column.stats.whole or _is_sample(column, key)) else 0
    if is_marked(column.words) or not is_distinctive(column.words):
        return 0
    if is_named_after(key.row, key.words):
        return 1
    return STRONG if key.primary else FAIR


def _is_sample(column: End, key: End) -> bool:
    """Whether its numbers are some of the key's, from all over its range. A table's own have few gaps."""
    ours, theirs = column.stats, key.stats
    return ours.high - ours.low >= 0.8 * (theirs.high - theirs.low) and 5 <= ours.distinct <= 0.8 * theirs.distinct


def _may_be_digits(column: End, key: End) -> bool:
    """Whether one holds numbers and the other text, which is short enough to be read as a number exactly."""
    text, number = (column, key) if column.type == "string" else (key, column)
    if text.type != "string" or not number.stats.whole or not key.stats.filled or not 0 < text.stats.high <= 15:
        return False
    padded = text.stats.low == text.stats.high
    return padded or text.stats.high <= len(f"{number.stats.high:.0f}") + 1


def _comparable(column: End, key: End) -> bool:
    ours, theirs = column.stats, key.stats
    if column.kind != key.kind or not theirs.filled:
        return False
    return not ours.whole or (ours.low <= theirs.high and ours.high >= theirs.low)


def is_telling(column: End) -> bool:
    """Many long codes are not among another table's by chance, as numbers may be."""
    stats = column.stats
    return column.type == "string" and stats.distinct >= 20 and (stats.low >= 5 or stats.low == stats.high >= 3)


def within(column: End, key: End, orphans: float = 0) -> bool:
    """Whether every value may be a key, but for a share of `orphans`."""
    ours, theirs = column.stats, key.stats
    if column.type in DATED or (not ours.whole and not key.profile.complete):
        return True
    slack = orphans * (theirs.high - theirs.low) * ours.whole
    few = (1 - orphans) * ours.distinct <= (key.profile.rows or ours.distinct)
    return ours.high <= theirs.high + slack and ours.low >= theirs.low - slack and few


def _extends(column: End, key: End) -> bool:
    """Of two tables with one key, the smaller refers to the larger; or to the one that the key is named after."""
    if points_at(column.stem, key.row) >= STRONG:
        return True
    if not column.stem:
        return len(column.row) > len(key.row)
    return (column.profile.rows or 0, key.table) < (key.profile.rows or 0, column.table)


def _fits_unnamed(column: End, key: End, bits: float, rivals: int) -> bool:
    """With no help from names, the values must be hard to explain otherwise; the more so among many keys."""
    if column.stats.distinct < 3 or (column.stats.whole and column.type != key.type):
        return False
    if not column.stats.whole:
        return bits >= 6
    # Twenty round numbers in a million rows are no choice among ten thousand keys, even if they span them.
    possible = min(max(column.stats.filled, _FEWEST_ROWS), key.stats.distinct)
    if is_marked(column.words):
        needed = 2 + log2(rivals) / 2
    elif says(column.words, known.AMOUNTS | known.LABELS) or 10 * column.stats.distinct < possible:
        return False
    else:
        needed = 3 + log2(rivals) / 2
    # Two row numbers fit each other perfectly.
    return bits >= needed and not (column.stats.distinct == column.profile.read and column.stats.low <= 1)


def composite_links(catalog: Catalog, ends: dict[str, dict[str, End]], links: list[CatalogLink]) -> Iterator[Candidate]:
    """A composite key is referred to by columns that each match one of its own."""
    targets = {(link.table, link.columns[0]): link.parent for link in links if len(link.columns) == 1}
    declared = {(link.table, link.parent) for link in catalog.links}
    holders: dict[object, set[str]] = defaultdict(set)
    for table, columns in ends.items():
        for end in columns.values():
            holders[_sketch(end.stem[-1:])].add(table)
    for parent, theirs in ends.items():
        for key in catalog.tables[parent].keys:
            parts = [theirs[name] for name in key.columns if name in theirs]
            if len(key.columns) < 2 or len(parts) < len(key.columns):
                continue
            # A sale of a product on a day is not of that day's stock. It takes a name, as a flight's date has.
            if any(part.type in DATED and not set(part.stem) & set(part.row[-1:]) for part in parts):
                continue
            # If nearly every pair is there, as in the stock of each product in each store, any pair is.
            full = 2 * parts[0].profile.read > prod(part.stats.distinct for part in parts)
            if full and all((parent, part.name) in targets for part in parts):
                continue
            near = set.intersection(*(holders[_sketch((part.stem or part.row)[-1:])] for part in parts))
            for table in ends if len(ends) <= NAMELESS_TABLES else sorted(near):
                if (table, parent) not in declared and (found := _matched(ends[table], parts, targets)):
                    names, score = found
                    own = any(set(key.columns) == set(names) for key in catalog.tables[table].keys)
                    if not own or ends[table][names[0]].profile.rows < parts[0].profile.rows:  # type: ignore[operator]
                        yield Candidate(Reference(table, names, parent, key.columns), min(score, FAIR), score)


def _matched(
    columns: dict[str, End], parts: list[End], targets: dict[tuple[str, str], str]
) -> tuple[tuple[str, ...], float] | None:
    def likeness(column: End, part: End) -> float:
        if not column.stats.filled or not _comparable(column, part) or not within(column, part):
            return 0
        ours = targets.get((column.table, column.name))
        theirs = targets.get((part.table, part.name))
        if ours and theirs:
            return float(ours == theirs) * (0.9 + same_name(column.stem, part.stem) / 10)
        if column.primary and owns(column.row, column.words):
            return 0
        if column.table == part.table and not (part.stem and column is part):
            return by_role(column.stem, part.row, True) * owns(part.row, part.words)
        same_range = part.stats.whole and (column.stats.low, column.stats.high) == (part.stats.low, part.stats.high)
        return max(points_at(column.stem, part.stem or part.row), FAIR * (same_range and not is_amount(column.words)))

    chosen: dict[str, float] = {}
    for part in parts:
        scores = {
            name: likeness(column, part) * (0.6 if column is part else 1)
            for name, column in columns.items()
            if name not in chosen
        }
        best = max(scores, key=scores.__getitem__, default="")
        if not best or scores[best] < FAIR - 0.02:
            return None
        chosen[best] = scores[best]
    itself = all(columns[name] is part for name, part in zip(chosen, parts, strict=True))
    return None if itself else (tuple(chosen), sum(chosen.values()) / len(chosen))
