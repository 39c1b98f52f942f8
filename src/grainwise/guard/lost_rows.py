"""The places where a query may be right in form and still lose rows. Only the data can say, so these are questions."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from sqlglot import exp

from grainwise.catalog.tables import CatalogLink
from grainwise.guard.dependencies import union
from grainwise.guard.other_findings import followed_links
from grainwise.guard.relations import Analysis


class Wanted(NamedTuple):
    """Text that a filter compares a column with."""

    table: str
    column: str
    text: str
    is_excluded: bool


def inner_joins(analysis: Analysis) -> Iterator[CatalogLink]:
    """The links that inner joins follow, except where a filter on the parent shows that rows are meant to go."""
    for scope in analysis.scopes:
        joins = {id(equality.node) for equality in scope.equalities if equality.left.stored and equality.right.stored}
        filtered = union(read for node, read in scope.conditions if id(node) not in joins)
        if not scope.view:
            for child, parent, link, equalities in followed_links(scope):
                is_inner = not any(equality.outer for equality in equalities)
                if not link or not child.table or not is_inner or filtered & union(parent.columns.values()):
                    continue
                if link.evidence != "enforced" or not child.table.required.issuperset(link.columns):
                    yield link


def wanted_texts(analysis: Analysis) -> Iterator[Wanted]:
    for node, *sides in (found for scope in analysis.scopes if not scope.view for found in scope.comparisons):
        if isinstance(node, exp.EQ | exp.NEQ | exp.In):
            for column, text in (sides, sides[::-1]):
                if column.stored and column.type == "string" and text.literal and text.literal.is_string:
                    home, name = column.stored
                    if home.table:
                        yield Wanted(home.table.name, name, text.literal.name, isinstance(node, exp.NEQ))
