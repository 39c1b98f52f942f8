"""Finds foreign keys: names and ranges propose them, the data tests them, and each column keeps its best."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator

from grainwise.catalog.tables import Catalog, CatalogLink, linked_columns
from grainwise.discovery.keys.candidates import (
    NAMELESS_TABLES,
    ORPHANS,
    Candidate,
    End,
    Parents,
    composite_links,
    ends_of,
    is_telling,
    single_links,
    within,
)
from grainwise.discovery.keys.scoring import FAINT, FAIR, STRONG
from grainwise.discovery.keys.unique import owns
from grainwise.discovery.profile import Profiler, Reference
from grainwise.names.prefixes import rows_of
from grainwise.names.vocabulary import BOOKKEEPING
from grainwise.names.words import column_words, is_marked, says, stem, table_words


def open_tables(catalog: Catalog) -> list[str]:
    """The tables worth profiling. Where links are declared, those are the few that seem to lack one."""
    if not catalog.links:
        return list(catalog.tables)
    linked = linked_columns(catalog.links)
    by_row = defaultdict(list)
    for name, table in catalog.tables.items():
        by_row[table_words(table)].append(name)
    wanted = {name for name, table in catalog.tables.items() if not table.keys}
    for name, table in catalog.tables.items():
        for column, words in column_words(table).items():
            if (name, column) not in linked and is_marked(words) and not owns(table_words(table), words):
                named = stem(words)
                parents = [parent for at in range(len(named)) for parent in by_row.get(named[at:], ())]
                wanted.update(parents, [name] if parents else ())
    connected = {name for link in catalog.links for name in (link.table, link.parent)}
    return [name for name in catalog.tables if name in wanted or name not in connected]


def infer_links(catalog: Catalog, profiler: Profiler) -> list[CatalogLink]:
    rows = rows_of(catalog.tables)
    ends = {name: ends_of(catalog, name, rows[name], profile) for name, profile in profiler.profiles.items()}
    linked = linked_columns(catalog.links)
    parents = Parents(end for columns in ends.values() for end in columns.values() if end.unique)
    nameless = len(catalog.tables) <= NAMELESS_TABLES and not catalog.links
    singles = [
        candidate
        for columns in ends.values()
        for end in columns.values()
        if (end.table, end.name) not in linked
        for candidate in single_links(end, parents, nameless, catalog)
    ]
    confirmed = list(_confirmed(singles, ends, profiler))
    confirmed = _without_chance(confirmed, ends)
    pairing = _link_tables(catalog, _best(confirmed))
    links = _without_copies(_best(entry for entry in confirmed if entry[2].parent not in pairing), ends)
    composites = [
        c for c in composite_links(catalog, ends, [*catalog.links, *links]) if c.reference.parent not in pairing
    ]
    wide = _best(_confirmed(composites, ends, profiler))
    # A column that is explained as part of a wider link needs a name to be a link of its own as well.
    covered = linked_columns(wide)
    named = {c.reference for c in singles if c.name >= FAINT}
    kept = [link for link in links if (link.table, link.columns[0]) not in covered or _reference(link) in named]
    position = {(name, column): n for name, columns in ends.items() for n, column in enumerate(columns)}
    return sorted(
        [*kept, *wide], key=lambda link: (link.table, len(link.columns), position[link.table, link.columns[0]])
    )


def _confirmed(
    candidates: list[Candidate], ends: dict[str, dict[str, End]], profiler: Profiler
) -> Iterator[tuple[Candidate, float, CatalogLink]]:
    """Those that the data bears out, each with its rank after the test."""
    counts: dict[Reference, tuple[int, int] | None] = {}
    for reference in (candidate.reference for candidate in candidates if candidate.tested):
        column = ends[reference.table][reference.columns[0]]
        key = ends[reference.parent][reference.parent_columns[0]]
        gapless = key.stats.whole and key.stats.high - key.stats.low + 1 == key.profile.rows and key.stats.high < 2**53
        settled = len(reference.columns) == 1 and gapless and column.stats.whole and within(column, key)
        counts[reference] = (column.stats.distinct,) * 2 if settled else None
    asked = [reference for reference, found in counts.items() if found is None]
    counts.update(zip(asked, profiler.overlaps(asked), strict=True))

    for candidate in candidates:
        reference = candidate.reference
        if not candidate.tested:
            reason = "The names match. There are no values to test it on."
            yield candidate, candidate.rank, CatalogLink(*reference, "inferred", reason, confirmed=False)
            continue
        values, found = counts[reference] or (0, 0)
        # Real data has orphans, and a name vouches for a link that has some.
        column = ends[reference.table][reference.columns[0]]
        least = 1 - ORPHANS if candidate.name >= FAIR or is_telling(column) else 1
        if candidate.name >= FAIR and (column.primary or len(reference.columns) > 1):
            least = 0.95
        elif candidate.name >= STRONG:
            least = 0.5
        if found and found >= least * values:
            names = (
                "The names match" if candidate.name >= STRONG else "The names fit" if candidate.name >= FAINT else ""
            )
            share = f"all {values:,}" if found == values else f"{found:,} of {values:,}"
            scope = "" if column.profile.complete else f" in the first {column.profile.read:,} rows"
            data = f"{share} distinct values{scope} are in {reference.parent}"
            reason = f"{names}, and {data}." if names else f"The names say nothing, but {data}, and span it."
            key = ends[reference.parent][reference.parent_columns[0]]
            if column.stats.whole != key.stats.whole:
                reason += " One side holds its digits as text, so compare them as numbers."
            yield candidate, candidate.rank - 6 * (1 - found / values), CatalogLink(*reference, "inferred", reason)


def _best(confirmed: Iterable[tuple[Candidate, float, CatalogLink]]) -> list[CatalogLink]:
    """One parent per column. With no name to decide, two that fit alike leave the question open."""
    rivals: dict[object, list[tuple[Candidate, float, CatalogLink]]] = defaultdict(list)
    for entry in confirmed:
        rivals[entry[2].table, frozenset(entry[2].columns)].append(entry)
    links = []
    for entries in rivals.values():
        (candidate, rank, link), *others = sorted(entries, key=lambda entry: -entry[1])
        if candidate.name >= FAINT or not others or rank - others[0][1] > 0.3:
            links.append(link)
    return links


def _without_chance(
    confirmed: list[tuple[Candidate, float, CatalogLink]], ends: dict[str, dict[str, End]]
) -> list[tuple[Candidate, float, CatalogLink]]:
    """Beside a race_id, a lap from 1 to 60 is no second link to the sixty races."""
    named = {(link.table, link.parent) for candidate, _, link in confirmed if candidate.name >= STRONG}
    kept = []
    for candidate, rank, link in confirmed:
        column = ends[link.table][link.columns[0]]
        bare = candidate.name < FAINT and column.stats.whole and column.stats.low <= 1 and not is_marked(column.words)
        if not (bare and (link.table, link.parent) in named):
            kept.append((candidate, rank, link))
    return kept


def _link_tables(catalog: Catalog, links: list[CatalogLink]) -> set[str]:
    """The tables of nothing but links. A claim is of a policy and a peril, not of the row that pairs the two."""
    linked: dict[str, set[str]] = defaultdict(set)
    for link in (*catalog.links, *links):
        linked[link.table].update(link.columns)
    found = set()
    for name, table in catalog.tables.items():
        if len(linked[name]) > 1:
            held = {column for column, said in column_words(table).items() if not says(said, BOOKKEEPING)}
            if held <= linked[name]:
                found.add(name)
    return found


def _without_copies(links: list[CatalogLink], ends: dict[str, dict[str, End]]) -> list[CatalogLink]:
    """An account that has its territory's number and its territory's name has one territory, not two."""

    def is_copy(link: CatalogLink) -> bool:
        column = ends[link.table][link.columns[0]]
        key = ends[link.parent][link.parent_columns[0]]
        return column.words == key.words and not key.primary

    direct = {(link.table, link.parent) for link in links if link.confirmed and not is_copy(link)}
    return [link for link in links if not (is_copy(link) and (link.table, link.parent) in direct)]


def _reference(link: CatalogLink) -> Reference:
    return Reference(link.table, link.columns, link.parent, link.parent_columns)
