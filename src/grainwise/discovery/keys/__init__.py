"""Infers the keys that a database does not declare, from names, types and the data."""

from __future__ import annotations

from msgspec.structs import replace

from grainwise.catalog.tables import Catalog, CatalogTable, UniqueKey, linked_columns
from grainwise.discovery.keys.links import infer_links, open_tables
from grainwise.discovery.keys.unique import infer_keys
from grainwise.discovery.profile import Profiler
from grainwise.names.vocabulary import BOOKKEEPING
from grainwise.names.words import says, words


def infer(profiler: Profiler) -> Catalog:
    """The profiler's catalog, with inferred keys and links after the declared ones."""
    catalog = profiler.catalog
    profiler.profile(open_tables(catalog))
    keys = infer_keys(profiler)
    tables = dict(catalog.tables)
    for name, profile in profiler.profiles.items():
        rows = tables[name].row_count if profile.rows is None else profile.rows
        tables[name] = replace(tables[name], keys=(*tables[name].keys, *keys.get(name, ())), row_count=rows)
    links = infer_links(replace(catalog, tables=tables), profiler)
    linked = linked_columns(links)
    for name in keys:
        tables[name] = _paired(tables[name], {c.name for c in tables[name].columns if (name, c.name) in linked})
    failures = {name: f"Its keys were not inferred: {reason}" for name, reason in profiler.failures.items()}
    return replace(catalog, tables=tables, links=(*catalog.links, *links), unreadable=failures | catalog.unreadable)


def _paired(table: CatalogTable, linked: set[str]) -> CatalogTable:
    """A table of nothing but links is keyed by all of them, though each film may have one category so far."""
    columns = tuple(column.name for column in table.columns if not says(words(column.name), BOOKKEEPING))
    implied = len(table.keys[0].columns) == 1 if table.keys else table.row_count == 0
    if len(columns) < 2 or set(columns) != linked or not implied:
        return table
    others = (replace(key, primary=False) for key in table.keys)
    return replace(table, keys=(UniqueKey(columns, "inferred", primary=True), *others))
