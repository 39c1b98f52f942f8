"""Builds a catalog from a few flat listings, and finds tables in one."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable

from grainwise.catalog.tables import Catalog, CatalogColumn, CatalogLink, CatalogTable, Evidence, UniqueKey
from grainwise.db.engine import Row
from grainwise.db.types import abstract_type
from grainwise.sql.nodes import Table


def build_catalog(
    tables: Iterable[Row],
    columns: Iterable[Row],
    constraints: Iterable[Row],
    kind: Callable[[str], str] = abstract_type,
) -> Catalog:
    """Each row starts with a schema and a table. What follows is

    - in `tables`: the comment, the number of rows, and a view's SQL;
    - in `columns`, in their order: the name, the type, whether it may be NULL, and the comment;
    - in `constraints`, one row per column in order: the constraint's name, its kind ("p", "u" or "f"), whether it is
      enforced, the column, and a foreign key's parent schema, table and column.
    """
    found = {(schema, name): rest for schema, name, *rest in sorted(tables, key=lambda row: row[:2])}
    several = len({schema for schema, _ in found}) > 1
    named = {(schema, name): f"{schema}.{name}" if several else name for schema, name in found}
    held: dict[tuple[str, str], list[CatalogColumn]] = defaultdict(list)
    for schema, table, name, sql_type, nullable, comment in columns:
        held[schema, table].append(CatalogColumn(name, sql_type, kind(sql_type), bool(nullable), comment or None))

    grouped: dict[Row, list[Row]] = defaultdict(list)
    for row in constraints:
        grouped[row[:5]].append(row[5:])
    keys: dict[tuple[str, str], list[UniqueKey]] = defaultdict(list)
    links = []
    for (schema, table, _, role, enforced), parts in grouped.items():
        names, parent_schemas, parents, parent_names = zip(*parts, strict=True)
        evidence: Evidence = "enforced" if enforced else "declared"
        parent = named.get((parent_schemas[0], parents[0]))
        if role != "f" and None not in names:
            keys[schema, table].append(UniqueKey(names, evidence, role == "p"))
        elif parent and (schema, table) in named:
            links.append(CatalogLink(named[schema, table], names, parent, parent_names, evidence))

    def table_at(at: tuple[str, str]) -> CatalogTable:
        comment, rows, view_sql = found[at]
        unique = sorted(dict.fromkeys(keys[at]), key=lambda key: not key.primary)
        return CatalogTable(*at, tuple(held[at]), tuple(unique), comment or None, rows and int(rows), view_sql)

    return Catalog({name: table_at(at) for at, name in named.items()}, tuple(dict.fromkeys(links)))


def result_columns(
    types: Iterable[tuple[str, str]], kind: Callable[[str], str] = abstract_type
) -> tuple[CatalogColumn, ...]:
    """From the name of each and the engine's name for its type."""
    return tuple([CatalogColumn(name, sql_type, kind(sql_type)) for name, sql_type in types])


def tables_named(catalog: Catalog, table: Table) -> list[CatalogTable]:
    """The table of this name, or else those that have it in another letter case or, if none is given, any schema."""
    found = catalog.tables.get(f"{table.schema}.{table.name}") or catalog.tables.get(table.name)
    if found and table.schema in ("", found.schema):
        return [found]
    name = table.name.lower()
    schema = table.schema.lower()
    return [t for t in catalog.tables.values() if t.name.lower() == name and schema in ("", t.schema.lower())]
