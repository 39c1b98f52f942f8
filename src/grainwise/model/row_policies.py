"""Works out which rows of each table a caller may see.

A policy filters one table. Rows that refer to a hidden row are hidden too: who sees only the customers of one region
sees only their orders, and only those orders' lines. Tables go by `SemanticModel.identities`, because two objects may
read one table.
"""

from __future__ import annotations

from collections.abc import Mapping
from decimal import Decimal
from typing import Any, NamedTuple

from grainwise.catalog.graph import Graph, Link, distances
from grainwise.model.elements import DataObject, Field, Hop, SemanticModel, Visible
from grainwise.model.schema import RowPolicy
from grainwise.problems import Error
from grainwise.sql.nodes import Expr, Table, rewrite


class _Reference(NamedTuple):
    """A to-one join, between tables."""

    link: Link
    child: object
    parent: object


def visible_rows(
    model: SemanticModel, policies: list[RowPolicy], attributes: Mapping[str, Any]
) -> dict[object, Visible]:
    """The filters on each table, and the joins by which its rows must lead to a visible row of another."""
    spread = _Spread(model)
    for policy in policies:
        spread.add_policy(policy, attributes)
    with_policy = list(spread.visible)
    spread.to_children(with_policy)
    # A one-to-one join is to-one from either end. Hiding its parent's rows may hide more, so repeat until none is left.
    while reference := spread.open_one_to_one(set(with_policy)):
        spread.to_partner(reference)
    return spread.visible


def policed_object(model: SemanticModel, read: Table) -> DataObject | None:
    """The object under a policy whose table a name in SQL may mean. Raises `ValueError` if that could be several."""
    objects = objects_on(model, read)
    policed = [owner for owner in objects if model.identities[owner.name] in model.visible]
    if policed and len({model.identities[owner.name] for owner in objects}) > 1:
        raise ValueError(f"reads {read.name!r} and does not say of which schema")
    alike = [owner for owner in policed if owner.table.schema.lower() == read.schema.lower()]
    return next(iter(alike or policed), None)


def objects_on(model: SemanticModel, read: Table) -> list[DataObject]:
    """A name with no schema may be in any."""
    named = (owner for owner in model.objects.values() if owner.table.name.lower() == read.name.lower())
    return [owner for owner in named if not read.schema or owner.table.schema.lower() in ("", read.schema.lower())]


def attribute_values(value: object) -> list[Any] | None:
    """An attribute as a list; None if it is missing, or is not plain values."""
    values = list(value) if isinstance(value, list | tuple | set | frozenset) else [value]
    return values if all(isinstance(v, str | int | float | Decimal) and v != "" for v in values) else None


class _Spread:
    def __init__(self, model: SemanticModel) -> None:
        self.model = model
        self.visible: dict[object, Visible] = {}
        self.references = [
            _Reference(link, model.identities[link.source], model.identities[link.target])
            for link in model.links
            if link.kind in ("many-to-one", "one-to-one")
        ]
        self.tables = Graph(Link(str(child), str(parent), "many-to-one") for _, child, parent in self.references)

    def add_policy(self, policy: RowPolicy, attributes: Mapping[str, Any]) -> None:
        owner = self.model.objects[policy.data_object]
        visible = self.visible.setdefault(self.model.identities[owner.name], Visible())
        values = attribute_values(attributes.get(policy.attribute))
        try:
            test = self.model.predicate(owner.columns[policy.column].expr, policy.attribute, "in", values)
        except Error:
            visible.missing.append(policy.attribute)
        else:
            visible.where.append(rewrite(test, _unplaced))

    def to_children(self, tables: list[object]) -> None:
        """Make every table that refers to one of `tables`, directly or not, need a visible row there."""
        queue = list(tables)
        for parent in queue:
            for reference in self.references:
                if reference.parent == parent and self.hides_children(reference):
                    if reference.child not in self.visible:
                        self.visible[reference.child] = Visible()
                        queue.append(reference.child)
                    self.visible[reference.child].parents.setdefault(parent, []).append(reference.link)

    def hides_children(self, reference: _Reference) -> bool:
        link, child, parent = reference
        if child in self.deciding(parent):
            # The parent's rows already depend on the child's, and the reverse would make a loop.
            return False
        if not link.secondary:
            return True
        # An order's second address does not hide it where the first decides.
        has_primary = any(
            (other.child, other.parent) == (child, parent) and not other.link.secondary for other in self.references
        )
        # A department whose manager is out of sight does not hide its own staff.
        leads_back = str(child) in self.tables.reached(str(parent))
        return not has_primary and not leads_back

    def open_one_to_one(self, with_policy: set[object]) -> _Reference | None:
        """A one-to-one join whose child is under a policy that does not yet bear on its parent."""
        for reference in self.references:
            if reference.link.kind == "one-to-one" and not reference.link.secondary:
                on_child = with_policy & self.deciding(reference.child)
                if on_child - self.deciding(reference.parent):
                    return reference
        return None

    def to_partner(self, reference: _Reference) -> None:
        """Make the parent of a one-to-one join need a visible row of its child."""
        link = reference.link
        is_new = reference.parent not in self.visible
        turned = Link(link.target, link.source, link.kind, link.columns_to, link.columns_from)
        self.visible.setdefault(reference.parent, Visible()).partners.append(turned)
        if is_new:
            self.to_children([reference.parent])

    def deciding(self, table: object) -> set[object]:
        """This table, and all those that decide which of its rows are visible."""

        def needs(other: object) -> list[object]:
            visible = self.visible.get(other, Visible())
            return [*visible.parents, *(self.model.identities[link.target] for link in visible.partners)]

        return set(distances(table, needs))


def _unplaced(node: Expr) -> Expr | None:
    return Field((Hop(""),), node.code, node.type) if isinstance(node, Field) else None
