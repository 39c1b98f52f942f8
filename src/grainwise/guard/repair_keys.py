"""Brings a home's key within reach of a repair, through the subqueries and views that hide it."""

from __future__ import annotations

from sqlglot import exp

from grainwise.guard.other_findings import column_of
from grainwise.guard.relations import FromItem, ReadTable, Relation, Scope


class Beyond(Exception):
    """There is no repair that we can vouch for."""


def key_of(home: ReadTable) -> tuple[int, ...]:
    """A table has its rows numbered if it has no key, or one that may be NULL."""
    if home.table and not (home.key and home.table.required.issuperset(home.table.keys[0].columns)):
        return (home.row,)
    if home.key is None:
        raise Beyond
    return home.key


def keep_key(scope: Scope | None, home: ReadTable) -> None:
    """Add a home's key to a DISTINCT or a GROUP BY."""
    if scope is None:
        raise Beyond
    for attribute in key_of(home):
        _select_also(scope, attribute, f"key_{len(scope.node.expressions) + 1}")


def reach(scope: Scope, attribute: int) -> exp.Expr:
    """An attribute as the scope can write it, after adding it to the subqueries that it lies within."""
    for table in scope.tables:
        for name, value in table.relation.fields:
            if value.attribute == attribute and name and table.names[name.lower()] is value:
                return column_of(table, name)
    source = next((source for source in scope.tables if source.relation.attributes & attribute), None)
    if source is None:
        raise Beyond
    name = f"key_{attribute.bit_length() // 2}"
    home = source.relation.home
    if home and home.table and home.row == attribute:
        _number_rows(scope, source, name)
    else:
        _export(source.relation, attribute, name)
    if isinstance(source.definition, exp.Query):
        _write_out_view(source, source.definition)
    return added_column(source, name)


def _number_rows(scope: Scope, source: FromItem, name: str) -> None:
    table = source.node
    if not isinstance(table, exp.Table) or not source.relation.fields:
        raise Beyond
    if table.alias_column_names or any(column.db for column in scope.columns):
        raise Beyond
    alias = table.args.get("alias") or exp.TableAlias(this=table.this.copy())
    joins = table.args.get("joins")
    source.node = table.replace(exp.Subquery(alias=alias, joins=joins))
    table.set("alias", None)
    table.set("joins", None)
    # Some engines number rows only in an order, and any will do.
    order = exp.Order(expressions=[ascending(exp.column(source.relation.fields[0].name, quoted=True))])
    number = exp.alias_(exp.Window(this=exp.RowNumber(), order=order), name)
    source.node.set("this", exp.Select(expressions=[exp.Star(), number], from_=exp.From(this=table)))


def added_column(source: FromItem, name: str) -> exp.Column:
    for named in (source.node, source.definition):
        alias = named.args.get("alias") if named else None
        if alias and len(alias.columns) == len(source.relation.fields):
            alias.append("columns", exp.to_identifier(name))
    column = column_of(source, name)
    column.set("this", exp.to_identifier(name))
    return column


def _export(relation: Relation, attribute: int, name: str) -> None:
    if not relation.scope and not relation.branches:
        raise Beyond
    for branch in relation.branches:
        _export(branch, attribute, name)
    if relation.scope and relation.attributes & attribute:
        _select_also(relation.scope, attribute, name)
    elif relation.scope:
        relation.scope.node.append("expressions", exp.alias_(exp.Null(), name))


def _select_also(scope: Scope, attribute: int, name: str) -> None:
    if not isinstance(scope.node, exp.Select) or scope.rolled is not None:
        raise Beyond
    write_out_stars(scope, only_if_needed=True)
    written = scope.computed.get(attribute)
    node = scope.alias_uses.get(id(written), written).copy() if written else reach(scope, attribute)
    scope.node.append("expressions", exp.alias_(node, name))
    group = scope.node.args.get("group")
    if group and not group.args.get("all") and attribute not in scope.keys:
        group.append("expressions", node.copy())


def _write_out_view(source: FromItem, query: exp.Query) -> None:
    if query.parent is None or isinstance(query.parent, exp.Create):
        alias = source.node.args.get("alias") or exp.TableAlias(this=source.node.this.copy())
        for item, (name, _) in zip(query.selects, source.relation.fields, strict=False):
            if not item.is_star and item.output_name.lower() != name.lower():
                item.replace(exp.alias_(item.unalias(), name, quoted=True))
        source.node = source.node.replace(exp.Subquery(this=query, alias=alias))


def write_out_stars(scope: Scope, only_if_needed: bool = False) -> None:
    """A star must not pick up the columns that a repair adds."""
    select = scope.node
    items = []
    for item in select.expressions:
        if not item.is_star or isinstance(item, exp.Subquery):
            items.append(item)
            continue
        table = item.text("table").lower()
        star = item.find(exp.Star)
        chosen = [source for source in scope.tables if table in ("", source.name.lower())]
        if not star or any(star.args.values()) or any(source.relation.open for source in chosen):
            if only_if_needed:
                return
            raise Beyond
        visible = {value.attribute for _, value in scope.fields}
        for source in chosen:
            for name, value in source.relation.fields:
                if table or value.attribute in visible:
                    items.append(column := column_of(source, name))
                    scope.columns.append(column)
                    scope.values[id(column)] = value
    select.set("expressions", items)


def ascending(node: exp.Expr) -> exp.Ordered:
    return exp.Ordered(this=node.copy())
