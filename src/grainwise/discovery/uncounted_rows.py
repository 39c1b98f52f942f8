"""Finds the rows that a table keeps but nobody counts: deleted ones, earlier versions, and a row for "unknown"."""

from __future__ import annotations

from collections.abc import Container
from typing import NamedTuple

from grainwise.catalog.tables import CatalogColumn, CatalogTable
from grainwise.discovery.keys.unique import owns
from grainwise.discovery.meanings import is_key, primary_key
from grainwise.discovery.profile import Profile
from grainwise.names import vocabulary as known
from grainwise.names.words import Words, column_words, is_marked, says, table_words
from grainwise.sql.nodes import DATED

_PADDING = known.HAPPENINGS | {"is", "flag", "soft", "utc", "fivetran", "sdc", "ab", "cdc", "record", "row"}


class Kept(NamedTuple):
    deleted: CatalogColumn | None = None
    """The flag or time that marks a row as deleted."""
    current: CatalogColumn | None = None
    """The flag, or else the end of validity, that tells a thing's present version from its earlier ones."""
    thing: str = ""
    """The column that those versions share."""
    placeholders: bool = False
    """Whether keys below zero stand for "unknown" and the like."""


def kept_rows(table: CatalogTable, linked: Container[str] = (), profile: Profile | None = None) -> Kept:
    """With no profile, by names alone."""
    names = column_words(table)
    key = primary_key(table)
    row = table_words(table)
    stats = profile.columns if profile else {}

    def says_only(column: CatalogColumn, kind: Container[str]) -> bool:
        said = [word for word in names[column.name] if word not in _PADDING]
        return len(said) == 1 and said[0] in kind

    def is_flag(column: CatalogColumn) -> bool:
        found = stats.get(column.name)
        return column.type == "boolean" or (column.type == "int" and (not found or 0 <= found.low <= found.high <= 1))

    def is_mark(column: CatalogColumn) -> bool:
        # A time that every row has is that of a log of deletions, or stands for "never".
        found = stats.get(column.name)
        return column.type in DATED and not (profile and found and found.filled == profile.read)

    deleted = next((c for c in table.columns if says_only(c, known.DELETIONS) and (is_flag(c) or is_mark(c))), None)
    if len(key) != 1:
        return Kept(deleted)
    placeholders = key[0] in stats and stats[key[0]].whole and -9 <= stats[key[0]].low < 0 < stats[key[0]].high / 2
    placeholders = placeholders and is_marked(names[key[0]])
    flags = (c for c in table.columns if says_only(c, ("current",)) and is_flag(c))
    periods = [c for c in table.columns if c.type in DATED and says(names[c.name], known.VALIDITY)]
    ends = (c for c in periods if says(names[c.name], known.ENDS) and len(periods) > 1)
    current = next(flags, None) or next(ends, None)
    if current:
        for name, said in names.items():
            found = stats.get(name)
            repeats = found and 1 < found.distinct < found.filled == profile.read if profile else len(periods) > 1
            if not is_key(table, (name,)) and name not in linked and _names_thing(row, said) and repeats:
                return Kept(deleted, current, name, placeholders)
    return Kept(deleted, placeholders=placeholders)


def _names_thing(row: Words, name: Words) -> bool:
    return (is_marked(name) and (owns(row, name) or name[0] in ("natural", "business"))) or name == ("sku",)
