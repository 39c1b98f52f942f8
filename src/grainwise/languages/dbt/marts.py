"""Reads a dbt project's `manifest.json` for drafting: its marts, their descriptions, and their key tests."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any

from msgspec import Struct, field
from msgspec.structs import replace

from grainwise.catalog.tables import Catalog, CatalogLink, CatalogTable, UniqueKey
from grainwise.languages.dbt.manifest import artifact, read_artifact
from grainwise.problems import Error, listed

_STEPS = re.compile(r"(stg|int|base)_")
_STEP_FOLDERS = {"staging", "intermediate", "base"}


class _Column(Struct):
    name: str
    description: str | None = None


class _Test(Struct):
    name: str = ""
    kwargs: dict[str, Any] = {}


class _Config(Struct):
    materialized: str | None = None
    where: str | None = None


class _DependsOn(Struct):
    nodes: list[str] = []


class _Node(Struct):
    resource_type: str
    name: str
    alias: str | None = None
    schema: str | None = None
    fqn: list[str] = []
    description: str | None = None
    columns: dict[str, _Column] = {}
    config: _Config = field(default_factory=_Config)
    depends_on: _DependsOn = field(default_factory=_DependsOn)
    attached_node: str | None = None
    test_metadata: _Test | None = None
    time_spine: Any = None


class _Manifest(Struct):
    nodes: dict[str, _Node]


def marts_of(project: Path, catalog: Catalog) -> Catalog:
    """The project's marts among the tables of `catalog`, with what the project says of them."""
    file = artifact(project, "manifest.json") if project.is_dir() else project
    if file is None:
        raise Error.of("PROJECT_NOT_READABLE", f"{project} is no dbt project, and holds no manifest.json.")
    nodes = read_artifact(file, _Manifest).nodes
    marts = _marts(nodes)
    names = {key: name for key, node in marts.items() if (name := _table_name(node, catalog))}
    if not names:
        message = f"The database has none of the project's marts: {listed(node.name for node in marts.values())}."
        raise Error.of("NOTHING_TO_DRAFT", message, "Run 'dbt build', and name the database that it writes to.")
    tables = {name: _described(catalog.tables[name], marts[key]) for key, name in names.items()}
    links = [link for link in catalog.links if link.table in tables and link.parent in tables]
    for node in nodes.values():
        # A test of some rows says nothing of the table.
        if node.test_metadata and node.attached_node in names and not node.config.where:
            name = names[str(node.attached_node)]
            parents = [key for key in node.depends_on.nodes if key != node.attached_node] or [str(node.attached_node)]
            if key := _unique_key(tables[name], node.test_metadata):
                tables[name] = replace(tables[name], keys=(*tables[name].keys, key))
            elif link := _link(tables, name, names.get(parents[0]), node.test_metadata):
                links += [] if any(_ends(link) == _ends(other) for other in links) else [link]
    unbuilt = {node.name: "dbt has not built it in this database." for key, node in marts.items() if key not in names}
    return Catalog(tables, tuple(links), unbuilt)


def _marts(nodes: dict[str, _Node]) -> dict[str, _Node]:
    """The models in a folder `marts`; else all but those for staging. Seeds count only in a project of nothing else."""
    built = {key: n for key, n in nodes.items() if n.config.materialized != "ephemeral" and not n.time_spine}
    models = {key: node for key, node in built.items() if node.resource_type == "model"}
    in_folder = {key: node for key, node in models.items() if {"marts", "mart"} & set(node.fqn[1:-1])}
    final = {key: n for key, n in models.items() if not _STEPS.match(n.name) and _STEP_FOLDERS.isdisjoint(n.fqn[1:-1])}
    return in_folder or final or models or {key: node for key, node in built.items() if node.resource_type == "seed"}


def _table_name(node: _Node, catalog: Catalog) -> str | None:
    alike = [name for name, table in catalog.tables.items() if table.name.lower() == (node.alias or node.name).lower()]
    in_schema = (name for name in alike if catalog.tables[name].schema.lower() in ((node.schema or "").lower(), ""))
    return next(in_schema, None)


def _described(table: CatalogTable, node: _Node) -> CatalogTable:
    said = {column.name.lower(): (column.description or "").strip() for column in node.columns.values()}
    columns = tuple(
        replace(column, comment=said.get(column.name.lower()) or column.comment) for column in table.columns
    )
    return replace(table, columns=columns, comment=(node.description or "").strip() or table.comment)


def _columns(table: CatalogTable, written: Any) -> tuple[str, ...]:
    """Nothing if one of them is a formula, or is missing."""
    known = {column.name.lower(): column.name for column in table.columns}
    names = [str(each).strip('"`').lower() for each in (written if isinstance(written, list) else [written])]
    return tuple(known[name] for name in names) if known.keys() >= set(names) else ()


def _unique_key(table: CatalogTable, test: _Test) -> UniqueKey | None:
    argument = {"unique": "column_name", "unique_combination_of_columns": "combination_of_columns"}.get(test.name)
    columns = _columns(table, test.kwargs.get(argument)) if argument else ()
    if not columns or any(key.columns == columns for key in table.keys):
        return None
    return UniqueKey(columns, "declared", primary=not table.keys)


def _link(tables: dict[str, CatalogTable], name: str, parent: str | None, test: _Test) -> CatalogLink | None:
    if test.name != "relationships" or parent is None:
        return None
    near = _columns(tables[name], test.kwargs.get("column_name"))
    far = _columns(tables[parent], test.kwargs.get("field"))
    return CatalogLink(name, near, parent, far, "declared") if near and far else None


def _ends(link: CatalogLink) -> tuple[object, ...]:
    return link.table, link.columns, link.parent
