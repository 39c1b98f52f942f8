"""A catalog as an OWL ontology, in the OBA vocabulary: a class for each table, a property for each column and link."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable
from itertools import combinations

from pyoxigraph import Literal, NamedNode

from grainwise.catalog.tables import Catalog, CatalogColumn, CatalogLink, CatalogTable
from grainwise.discovery.drafting.objects import use_of
from grainwise.discovery.meanings import Target, Verdict, link_at, primary_key
from grainwise.graph.triples import Resource, Triples, iri
from grainwise.names import words as names
from grainwise.sql.dialect import ANSI
from grainwise.sql.quoting import quote_name

PREFIXES = {"oba": "https://ralforion.com/ns/oba#"}
RANGES = {
    "int": "xsd:integer", "float": "xsd:double", "decimal": "xsd:decimal", "boolean": "xsd:boolean", "date": "xsd:date",
    "time": "xsd:time", "time_tz": "xsd:time", "timestamp": "xsd:dateTime", "timestamp_tz": "xsd:dateTime",
}  # fmt: skip
_BY_USE = {
    "label": ("attribute", "labels a row"),
    "rate": ("non_additive", "is a price or a rate"),
    "level": ("semi_additive", "is a level, which does not add up over time"),
    "flow": ("additive", "is an amount"),
}
_PAIRS_UP_TO = 12
"""More facts than this on one dimension are declared disjoint in one list, as pairs would grow with the square."""


class LocalNames:
    """The ontology's name for each thing. Where two would share one, as table ``order_line`` and ``order.line`` would,
    the later gets a number."""

    def __init__(self, catalog: Catalog, base_uri: str) -> None:
        self.catalog = catalog
        self.base = iri(base_uri if base_uri.endswith(("/", "#", ":")) else f"{base_uri}/", "base URI").value
        self._taken: Counter[str] = Counter()
        shared = Counter(table.name for table in catalog.tables.values())
        self.tables = {key: self._new(t.name if shared[t.name] == 1 else key) for key, t in catalog.tables.items()}
        self.columns = {
            (key, column.name): self._new(f"{self.tables[key]}_{column.name}")
            for key, table in catalog.tables.items()
            for column in table.columns
        }
        self._routes = Counter((link.table, link.parent) for link in catalog.links)
        self.links: dict[Target, tuple[str, str]] = {}
        for link in catalog.links:
            self.link(link)

    def link(self, link: CatalogLink) -> tuple[str, str]:
        """The property, and its inverse."""
        target = Target.of_link(self.catalog, link)
        if target not in self.links:
            table = self.tables[link.table]
            parent = self.tables[link.parent]
            via = f"_via_{'_'.join(link.columns)}" if self._routes[link.table, link.parent] > 1 else ""
            self.links[target] = (
                self._new(f"{table}_has_{parent}{via}"),
                self._new(f"{parent}_referenced_by_{table}{via}"),
            )
        return self.links[target]

    def node(self, local: str) -> NamedNode:
        return NamedNode(self.base + local)

    def _new(self, name: str) -> str:
        word = first = re.sub(r"[^A-Za-z0-9_]", "_", name)
        while self._taken[word]:
            self._taken[first] += 1
            word = f"{first}_{self._taken[first]}"
        self._taken[word] += 1
        return word


def ontology(catalog: Catalog, schema: str | None, base_uri: str, verdicts: Iterable[Verdict] = ()) -> Triples:
    """Of one schema, or of all. Links that were refuted appear with their verdict, and as no join."""
    return _Ontology(catalog, schema, base_uri, verdicts).build()


class _Ontology:
    def __init__(self, catalog: Catalog, schema: str | None, base_uri: str, verdicts: Iterable[Verdict]) -> None:
        self.catalog = catalog
        self.schema = schema
        self.names = LocalNames(catalog, base_uri)
        self.graph = Triples("oba", {**PREFIXES, "ns": self.names.base})
        self.verdicts = {verdict.target: verdict for verdict in verdicts}
        self.tables = {key: table for key, table in catalog.tables.items() if schema in (None, table.schema)}
        self.outgoing: dict[str, list[CatalogLink]] = {}
        self.children: dict[str, dict[str, None]] = {}
        for link in catalog.links:
            self.outgoing.setdefault(link.table, []).append(link)
            if link.table != link.parent:
                self.children.setdefault(link.parent, {})[link.table] = None
        self.facts: set[str] = set()

    def build(self) -> Triples:
        self.graph.add(
            NamedNode(self.names.base), "owl:Ontology", rdfs_label=f"Ontology of {self.schema or 'the database'}"
        )
        for key, table in self.tables.items():
            (self.table if table.view_sql is None else self.view)(key, table)
        joined = set()
        for link in (link for key in self.tables for link in self.outgoing.get(key, ())):
            self.link(link, joins=True)
            joined.add(Target.of_link(self.catalog, link))
        for target in self.verdicts:
            if target not in joined and (tested := link_at(self.catalog, target)) and tested.table in self.tables:
                self.link(tested, joins=False)
        self.separate_facts()
        self.graph.declare_vocabulary("owl:AnnotationProperty", "owl:AnnotationProperty")
        return self.graph

    def named(self, local: str, kind: str, element: CatalogTable | CatalogColumn | CatalogLink, name: str) -> Resource:
        said = {"semanticName": element.label, "rdfs_comment": element.comment, "usageNotes": element.notes}
        return self.graph.add(self.names.node(local), kind, rdfs_label=element.label or name, **said)

    def class_of(self, key: str) -> NamedNode:
        return self.names.node(self.names.tables[key])

    def table(self, key: str, table: CatalogTable) -> None:
        links = self.outgoing.get(key, [])
        primary = primary_key(table)
        spelt = names.column_words(table)
        foreign = {name for link in links for name in link.columns}
        parents = {(*names.table_words(self.catalog.tables[link.parent]), "name"): link.parent for link in links}
        kinds = {c.name: _measure_type(c, spelt[c.name], c.name in foreign or c.name in primary) for c in table.columns}
        if links and any(kind in ("additive", "semi_additive") for kind, _, _ in kinds.values()):
            self.facts.add(key)
        role = "lookup" if len(table.columns) <= 3 and not links else "dimension"
        role = ("mixed" if key in self.children else "fact") if key in self.facts else role
        node = self.graph.add(
            self.named(self.names.tables[key], "owl:Class", table, table.name),
            tableName=table.name,
            schemaName=table.schema,
            primaryKey=primary,
            rowCount=table.row_count,
            tableType=role if key in self.facts or key in self.children else None,
            joinsTo=list(dict.fromkeys(self.class_of(link.parent) for link in links)),
        )
        for column in table.columns:
            kind, basis, reason = kinds[column.name]
            copied = parents.get(spelt[column.name]) if column.name not in foreign else None
            self.graph.add(
                self.column(key, table, column, "owl:DatatypeProperty"),
                rdfs_domain=node,
                rdfs_range=self.graph.term(RANGES.get(column.type, "xsd:string")),
                tableName=table.name,
                isNullable=column.nullable,
                isPrimaryKey=column.name in primary,
                isForeignKey=column.name in foreign,
                measureType=kind,
                measureBasis=basis,
                measureReason=reason,
                isDenormalized=True if copied else None,
                likelySourceTable=copied,
                denormalizationWarning=copied and f"This looks like a copy from {copied}, and may be out of date.",
            )

    def view(self, key: str, view: CatalogTable) -> None:
        read = _tables_read(view.view_sql or "")
        self.graph.add(
            self.named(self.names.tables[key], "View", view, view.name),
            viewName=view.name,
            schemaName=view.schema,
            viewDefinition=view.view_sql,
            viewColumnCount=len(view.columns),
            derivedFrom=[
                self.class_of(other)
                for schema, name in read
                for other in dict.fromkeys((f"{schema or view.schema}.{name}", name))
                if other in self.catalog.tables and other != key
            ],
        )
        for column in view.columns:
            self.graph.add(self.column(key, view, column, "ViewColumn"), viewName=view.name)

    def column(self, key: str, table: CatalogTable, column: CatalogColumn, kind: str) -> Resource:
        node = self.named(self.names.columns[key, column.name], kind, column, column.name)
        reference = f"{_sql_name(table.name)}.{_sql_name(column.name)}"
        return self.graph.add(node, columnName=column.name, sqlDataType=column.sql_type, sqlReference=reference)

    def link(self, link: CatalogLink, joins: bool) -> None:
        table = self.catalog.tables[link.table]
        parent = self.catalog.tables[link.parent]
        graph = self.graph
        forward, inverse = self.names.link(link)
        node = self.named(forward, "owl:ObjectProperty", link, default_link_label(table, parent))
        pairs = zip(link.columns, link.parent_columns, strict=True)
        equal = (f"{_sql_name(table.name)}.{_sql_name(a)} = {_sql_name(parent.name)}.{_sql_name(b)}" for a, b in pairs)
        graph.add(
            node,
            rdfs_domain=self.class_of(link.table),
            rdfs_range=self.class_of(link.parent),
            foreignKeyColumn=link.columns,
            referencedTable=parent.name,
            referencedColumn=link.parent_columns,
            referencedSchema=parent.schema,
        )
        if verdict := self.verdicts.get(Target.of_link(self.catalog, link)):
            graph.add(
                node,
                validationStatus=verdict.status,
                validationMatchRatio=verdict.match_ratio,
                validationCheckedRows=verdict.checked_rows,
                validationCheckedAt=Literal(verdict.checked_at, datatype=graph.term("xsd:dateTime")),
            )
        if not joins:
            return
        graph.add(node, "owl:FunctionalProperty", sqlJoinCondition=" AND ".join(equal), relationshipType="many_to_one")
        if link.evidence == "inferred":
            confidence = "high" if link.confirmed else "low"
            graph.add(node, isInferredRelationship=True, inferenceConfidence=confidence, inferencePattern=link.reason)
        graph.add(
            self.names.node(inverse),
            "owl:ObjectProperty",
            rdfs_label=f"{parent.label or parent.name} referenced by {table.label or table.name}",
            owl_inverseOf=node,
            rdfs_domain=self.class_of(link.parent),
            rdfs_range=self.class_of(link.table),
            relationshipType="one_to_many",
        )

    def separate_facts(self) -> None:
        """Facts that share a dimension must not be joined through it."""
        groups = {tuple(key for key in keys if key in self.facts): None for keys in self.children.values()}
        pairs = {pair: None for group in groups if len(group) <= _PAIRS_UP_TO for pair in combinations(group, 2)}
        for first, second in pairs:
            self.graph.add(self.class_of(first), owl_disjointWith=self.class_of(second))
        for group in (group for group in groups if len(group) > _PAIRS_UP_TO):
            members: Resource = self.graph.term("rdf:nil")
            for key in reversed(group):
                members = self.graph.blank(rdf_first=self.class_of(key), rdf_rest=members)
            self.graph.blank("owl:AllDisjointClasses", owl_members=members)


def default_link_label(table: CatalogTable, parent: CatalogTable) -> str:
    return f"{table.name} has {parent.name}"


def _measure_type(column: CatalogColumn, words: names.Words, is_key: bool) -> tuple[str | None, str | None, str | None]:
    """Whether its values add up, what that rests on, and why. Nothing where the name does not say."""
    if is_key or column.type not in ("int", "float", "decimal"):
        return "attribute", "structural", "It is a key." if is_key else "It is not a number."
    kind, reason = _BY_USE.get(use_of(names.words(column.label) if column.label else words, column), (None, None))
    return kind, kind and "name_pattern", reason and f"Its name says that it {reason}."


def _tables_read(sql: str) -> list[tuple[str, str]]:
    """The schema and name of each. None if the view is in a dialect that does not parse."""
    from sqlglot import exp

    from grainwise.sql import parsing

    try:
        trees = parsing.parse(sql, "mysql" if "`" in sql else "duckdb")
    except parsing.NotSql:
        return []
    return list(dict.fromkeys((table.db, table.name) for tree in trees for table in tree.find_all(exp.Table)))


def _sql_name(name: str) -> str:
    return name if re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name) else quote_name(name, ANSI)
