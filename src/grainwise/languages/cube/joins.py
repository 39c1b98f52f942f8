"""Turns Cube's joins into ours. Each keeps the way that it leads, which decides a query's root."""

from __future__ import annotations

import re

from pydantic.alias_generators import to_snake
from sqlglot import exp

from grainwise.catalog.graph import distances
from grainwise.languages.building import Builder, Data, Table, Template, parse_sql
from grainwise.languages.cube.cubes import Cubes
from grainwise.languages.expressions import Untranslatable
from grainwise.languages.primary_joins import PrimaryJoins
from grainwise.names.unused import unused
from grainwise.sql.parsing import conjuncts

_RELATIONSHIPS = {
    **dict.fromkeys(("many_to_one", "belongs_to"), ("many-to-one", "forward")),
    **dict.fromkeys(("one_to_many", "has_many"), ("many-to-one", "back")),
    **dict.fromkeys(("one_to_one", "has_one"), ("one-to-one", "forward")),
}


class Joins:
    def __init__(self, cubes: Cubes, builder: Builder) -> None:
        self.cubes = cubes
        self.builder = builder
        self.primary = PrimaryJoins()
        self.declared = {name: [join["name"] for join in cube["joins"]] for name, cube in cubes.cubes.items()}
        self.kept: set[tuple[str, str]] = set()

    def leads(self, start: str, end: str) -> bool:
        return end in distances(start, lambda name: self.declared.get(name, ()))

    def add_all(self) -> None:
        for name, table in self.builder.tables.items():
            for join in self.cubes.cubes[name]["joins"]:
                with self.builder.keeping("join", f"{name} -> {join['name']}"):
                    self.add(table, join)
                    self.kept.add((name, join["name"]))

    def add(self, near: Table, join: Data) -> None:
        far = self.builder.tables.get(join["name"])
        if far is None or far is near:
            raise Untranslatable(f"there is no other cube named {join['name']!r} here")
        relationship = _RELATIONSHIPS.get(to_snake(str(join.get("relationship"))))
        if relationship is None:
            raise Untranslatable(f"{join.get('relationship')!r} is no relationship")
        kind, leads = relationship
        pairs = self.pairs(near, far, join.get("sql"))
        child, parent = near, far
        if leads == "back" or (kind == "one-to-one" and any(other["joinTo"] == near.name for other in far.joins)):
            child, parent, leads = far, near, "back"
        spec: Data = {"joinType": kind, "joinTo": parent.name}
        spec["columnsFrom"] = [pair[child.name] for pair in pairs]
        spec["columnsTo"] = [pair[parent.name] for pair in pairs]
        for other in child.joins:
            if all(other[key] == value for key, value in spec.items()):
                other["leads"] = leads if other["leads"] == leads else "both"
                return
        if not self.primary.add(child.name, parent.name):
            spec |= {"secondary": True, "pathName": unused(parent.name, [j.get("pathName") for j in child.joins])}
        child.joins.append({**spec, "leads": leads})

    def pairs(self, near: Table, far: Table, sql: str | None) -> list[dict[str, str]]:
        """The columns that are equal, each by its cube."""
        template = Template()
        tree = parse_sql(self.cubes.expand(near.name, sql, template, every_column=True))

        def owners(node: exp.Expr) -> set[str]:
            spelt = [template.spelt(column) or "" for column in node.find_all(exp.Column)]
            return {text[2:].partition("]")[0] for text in spelt}

        def key(table: Table, text: str) -> str:
            marks = {mark: spelt for mark, spelt in template.references.items() if re.search(rf"{mark}\b", text)}
            if text not in marks:
                return table.column("join key", text, "unknown", Template(marks))
            name = marks[text][:-2].partition("].[")[2]
            column = table.columns[name]
            # One stored column may have several names, and both ways of a join must agree on one.
            return name if "expression" in column else table.stored(column.get("code", name))

        pairs = []
        for test in conjuncts(tree):
            sides = [test.this, test.expression] if isinstance(test, exp.EQ) else []
            by_owner = {owners(side).pop(): side.sql() for side in sides if len(owners(side)) == 1}
            if owners(test) in ({near.name}, {far.name}):
                # A test of one side alone: that side's key is 1 where it holds, and the other's always is.
                by_owner = {near.name: "1", far.name: "1", owners(test).pop(): f"CASE WHEN {test.sql()} THEN 1 END"}
            if by_owner.keys() != {near.name, far.name}:
                raise Untranslatable("its SQL is more than equal values of the two cubes")
            pairs.append({table.name: key(table, by_owner[table.name]) for table in (near, far)})
        return pairs
