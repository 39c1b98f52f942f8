"""The data objects of a model that is being imported: finds the columns that SQL names, and adds those it lacks."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import Any, TypeAlias

from sqlglot import exp

from grainwise.languages.expressions import Untranslatable, translate
from grainwise.names.unused import unused as unused_name
from grainwise.names.vocabulary import LIKELY_TYPES
from grainwise.names.words import tokens
from grainwise.problems import listed
from grainwise.sql.from_sqlglot import COMPARISONS, constant

Place: TypeAlias = tuple[str, str]
"""A data object and one of its columns."""

_OPERATORS = {"=": "equals", "<>": "notequals", ">": "gt", ">=": "gte", "<": "lt", "<=": "lte"}


class Columns:
    def __init__(self, objects: dict[str, dict[str, Any]]) -> None:
        self.objects = objects
        self.facts: list[str] = []
        """The objects that nothing joins to."""
        self.metric_names: set[str] = set()
        """In lower case."""

    def object(self, name: str) -> str | None:
        if name in self.objects:
            return name
        by_table = (key for key, owner in self.objects.items() if owner.get("code", "").lower() == name.lower())
        return _like(name, self.objects) or next(by_table, None)

    def find(self, owner: str, name: str) -> str | None:
        """By its name or its physical name, in any letter case."""
        return _like(name, self.objects[owner]["columns"]) or self.find_stored(owner, name)

    def find_stored(self, owner: str, code: str) -> str | None:
        columns = self.objects[owner]["columns"]
        stored = {column["code"]: name for name, column in reversed(columns.items()) if "code" in column}
        return stored.get(_like(code, stored) or "")

    def ensure(self, owner: str, name: str) -> str:
        """OSI lets keys and SQL name a table's columns that are no field."""
        return self.find(owner, name) or self.add(owner, name, {"code": name, **guess_type(name)})

    def add(self, owner: str, name: str, column: dict[str, Any]) -> str:
        name = unused(name, self.objects[owner]["columns"])
        self.objects[owner]["columns"][name] = column
        return name

    def place(self, node: exp.Column, home: str | None = None) -> Place:
        """The column that `node` means. A bare name in a field's SQL is of that field's `home`."""
        name = node.name
        is_field = any(self.find(owner, name) for owner in self.objects)
        if not (home or node.table or is_field) and name.lower() in self.metric_names:
            raise Untranslatable(f"{name!r} is a metric, where a column is needed")
        if node.table:
            owner = self.object(node.table)
            if owner is None:
                raise Untranslatable(f"there is no dataset {node.table!r}")
            return owner, self.ensure(owner, name)
        owners = [home] if home else [owner for owner in self.objects if self.find(owner, name)] or self.facts
        # A join key is on both sides under one name, and SQL written for a star means the fact's.
        owners = [owner for owner in owners if owner in self.facts] or owners
        if len(owners) != 1:
            raise Untranslatable(f"{name!r} could be a column of {listed(owners or self.objects, 'or')}")
        return owners[0], self.ensure(owners[0], name)

    def expression(self, node: exp.Expr, home: str | None = None, field: str | None = None) -> str:
        """Row-level SQL. In a computed column of `home`, its siblings are named alone."""

        def special(part: exp.Expr) -> str | None:
            if isinstance(part, exp.AggFunc):
                raise Untranslatable("it aggregates where a value of one row is needed")
            if not isinstance(part, exp.Column):
                return None
            owner, name = self.place(part, home)
            if field and owner == home:
                # In SQL, the field "amount" as ``amount * 2`` reads the stored column, as all its siblings do.
                stored = self.find_stored(owner, part.name)
                name = stored or (self.add(owner, f"{name}_stored", {"code": part.name}) if name == field else name)
            if isinstance(part.parent, exp.Mul | exp.Div):
                self.is_number((owner, name))
            return f"{{{name}}}" if owner == home and not re.search(r"[{}\[]", name) else f"{{[{owner}].[{name}]}}"

        return translate(node, special)

    def is_number(self, place: Place) -> None:
        self.objects[place[0]]["columns"][place[1]].setdefault("abstractType", "decimal")

    def conditions(self, node: exp.Expr, purpose: str) -> list[tuple[Place, str, list[Any]]]:
        """A SQL condition as filters: a column, an operator and values. An intricate part becomes a column."""
        node = node.unnest()
        if isinstance(node, exp.And):
            return [*self.conditions(node.this, purpose), *self.conditions(node.expression, purpose)]
        operator = "inlist" if isinstance(node, exp.In) else _OPERATORS.get(COMPARISONS.get(type(node), ""))
        if operator and isinstance(node.this, exp.Column):
            values = [constant(each) for each in filter(None, node.expressions or [node.expression])]
            if values and None not in values:
                place = self.place(node.this)
                if not isinstance(values[0], str | bool):
                    self.is_number(place)
                return [(place, operator, values)]
        first = node.find(exp.Column)
        if not first:
            raise Untranslatable("its condition reads no column")
        owner = self.place(first)[0]
        column = {"expression": self.expression(node), "abstractType": "boolean"}
        return [((owner, self.add(owner, f"_{purpose}_filter", column)), "equals", [True])]


def guess_type(name: str, is_time: bool = False) -> dict[str, str]:
    """The `abstractType` that a name suggests, if any."""
    last = (tokens(name) or ("",))[-1]
    kind = next((kind for kind, words in LIKELY_TYPES.items() if last in words), None)
    if is_time and kind not in ("int", "timestamp"):
        kind = None if last == "name" else "date"
    return {"abstractType": kind} if kind else {}


def unused(name: str, *taken: dict[str, Any]) -> str:
    return unused_name(name, *taken, separator="_")


def _like(name: str, names: Iterable[str]) -> str | None:
    return name if name in names else next((other for other in names if other.lower() == name.lower()), None)
