"""Tables that look joined, as by `shop_id` beside `shops`. Far rougher than key inference, and far quicker."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from grainwise.catalog.tables import Catalog, CatalogLink, linked_columns
from grainwise.names.stems import KEY_WORDS, stems


def namesakes(catalog: Catalog) -> Iterator[tuple[str, str, str]]:
    """Each table and column that is named for another table of its schema, with that table."""
    owners: dict[tuple[str, tuple[str, ...]], str] = {}
    uses = Counter((t.schema, stems(t.columns[0].name)) for t in catalog.tables.values() if t.columns)
    for name, table in catalog.tables.items():
        first = stems(table.columns[0].name) if table.columns else ()
        if len(first) > 1 and first[-1] in KEY_WORDS and uses[table.schema, first] <= 3:
            owners.setdefault((table.schema, first[:-1]), name)
    owners |= {(table.schema, stems(table.name)): name for name, table in catalog.tables.items()}
    for name, table in catalog.tables.items():
        for column in table.columns:
            words = stems(column.name)
            words = words[:-1] if words and words[-1] in KEY_WORDS else words
            if parent := owners.get((table.schema, words)) or owners.get((table.schema, words[-1:])):
                yield name, column.name, parent


def guessed_links(catalog: Catalog) -> Iterator[CatalogLink]:
    """The namesakes that say they are keys, and that no declared link accounts for."""
    declared = linked_columns(catalog.links)
    for table, column, parent in namesakes(catalog):
        words = stems(column)
        if parent != table and len(words) > 1 and words[-1] in KEY_WORDS and (table, column) not in declared:
            keys = {stems(key.name): key.name for key in catalog.tables[parent].columns}
            if key := keys.get(words) or keys.get(words[-2:]) or keys.get(words[-1:]):
                yield CatalogLink(table, (column,), parent, (key,), "inferred", confirmed=False)
