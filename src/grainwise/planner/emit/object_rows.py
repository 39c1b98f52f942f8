"""Where the rows of a data object come from: its table, or the elements of its parent's array."""

from __future__ import annotations

from functools import reduce

from msgspec.structs import replace

from grainwise.catalog.graph import Link, Step
from grainwise.model.elements import DataObject, Field, SemanticModel
from grainwise.model.engine_functions import harmless_functions
from grainwise.model.row_policies import objects_on, policed_object
from grainwise.planner.claims import Claim, claim_of
from grainwise.planner.emit.as_of import MOMENT, NEXT_START, at_moments, with_next_starts
from grainwise.planner.emit.writer import Writer
from grainwise.planner.reach.join_keys import child_keys
from grainwise.planner.reach.routes import CARRIED
from grainwise.problems import Error, listed, warning
from grainwise.sql.nodes import (
    STAR,
    Call,
    Col,
    Elements,
    Expr,
    From,
    Join,
    Member,
    Select,
    Table,
    any_of,
    equalities,
    rewrite,
)
from grainwise.sql.quoting import quote_name

_INSIDE_SQL = "inside sql"
"""In `asking`, while the rows for an object's `sql` are picked. Accounts may be visible by their family, whose `sql`
reads accounts, so an object that only helps to decide this is read as it is written."""


def stored_rows(writer: Writer, name: str, asking: frozenset[object] = frozenset()) -> Table | str:
    """The rows that the caller may see. Every read of a data object starts here.

    `asking` holds the tables that want this one as their one-to-one partner, and are not asked about in turn.
    """
    owner = writer.model.objects[name]
    identities = writer.model.identities
    writer.objects[name] = None
    if identities[name] not in writer.model.visible:
        return _all_rows(writer, owner, asking)
    if (name, asking) not in writer.visible:
        writer.visible[name, asking] = _visible_rows(writer, name, _all_rows(writer, owner, asking), asking)
    return writer.visible[name, asking]


def _visible_rows(writer: Writer, name: str, rows: Table | str, asking: frozenset[object]) -> str:
    """A relation of those of an object's `rows` that pass its policy, and whose parents the caller may see."""
    identities = writer.model.identities
    visible = writer.model.visible[identities[name]]
    if visible.missing:
        raise Error.of(
            "ACCESS_DENIED", f"Reading {name!r} takes the attribute {listed(visible.missing)}, which you lack."
        )
    where = [on_table("own", condition) for condition in visible.where]
    parents = (links for parent, links in visible.parents.items() if parent not in asking)
    where += [any_of(_has_parent(writer, link, asking) for link in links) for links in parents]
    partners = (link for link in visible.partners if identities[link.target] not in asking)
    where += [_has_parent(writer, link, asking | {identities[name]}) for link in partners]
    return writer.add(f"visible {name}", Select(((STAR, ""),), From(rows, "own"), where=tuple(where))).alias


def _sql_on_visible_rows(writer: Writer, owner: DataObject) -> Table:
    """An object's `sql`, with the caller's rows in place of each table under a policy.

    Before: ``SELECT id, (SELECT sum(seats) FROM accounts) AS all_seats FROM plans``
    After: ``SELECT id, (SELECT sum(seats) FROM "visible_account" AS accounts) AS all_seats FROM plans``
    """
    from grainwise.model.sql_reads import read_sql

    model = writer.model
    try:
        reading = read_sql(owner.table.sql, writer.dialect.name, harmless_functions())
        policed = {read: other for read in reading.reads if (other := policed_object(model, read.table))}
    except ValueError as reason:
        hint = "Under access policies it can read tables by their names, and call built-in functions."
        raise Error.of("ACCESS_DENIED", f"The SQL of {owner.name!r} {reason}.", hint) from None
    relations = {}
    for read, other in policed.items():
        writer.objects[other.name] = None
        table = replace(read.table, name=other.table.name)
        if str(table).lower() == str(other.table).lower():
            table = other.table
        visible = _visible_rows(writer, other.name, table, frozenset({_INSIDE_SQL}))
        relations[read] = quote_name(visible, writer.dialect)
    undeclared = [read.table for read in reading.reads if not objects_on(model, read.table)]
    # An object that is filtered itself and reads nothing else stands for that table or view, as one with `code` does.
    if not model.visible or (len(reading.reads) == 1 and model.identities[owner.name] in model.visible):
        undeclared = []
    return Table("", sql=reading.with_tables(relations), as_written=owner.table.sql, undeclared=tuple(undeclared))


def _has_parent(writer: Writer, link: Link, asking: frozenset[object]) -> Member:
    """The test that the row "own" has a parent along `link` which the caller may see."""
    if link in writer.model.joins_from_parents:
        message = f"A policy on {link.target!r} cannot follow the join from {link.source!r}, whose key is on a parent."
        raise Error.of("ACCESS_DENIED", message, "The model can join on a column of the object's own row.")
    if link.as_of:
        return _has_period(writer, link, asking)
    near, far = _keys(writer.model, link, "own", "parent")
    # Were the key shared by two tenants, each would see the other's children.
    writer.claims.setdefault(
        Claim(link.target, link.columns_to, met_by=(link.source, link.columns_from)), Step.along(link)
    )
    return _among_visible(writer, link, near, far, stored_rows(writer, link.target, asking))


def _has_period(writer: Writer, link: Link, asking: frozenset[object]) -> Member:
    """`_has_parent` for an as-of join: the period that holds the row's moment must be visible."""
    near = tuple([on_table("own", key) for key in child_keys(writer.model, link)])
    children = From(_all_rows(writer, writer.model.objects[link.source], asking), "own")
    found = period_rows(writer, link, Select(tuple([(key, "") for key in near]), children), asking)
    *keys, start = _keys(writer.model, link, "own", "parent")[1]
    return _among_visible(writer, link, near, (*keys, Col("parent", MOMENT, start.type)), found)


def _among_visible(
    writer: Writer, link: Link, near: tuple[Expr, ...], far: tuple[Expr, ...], rows: Table | str
) -> Member:
    """The test that `near` are among the keys `far` of the target's visible `rows`, which are read as "parent"."""
    names = tuple([f"key_{n}" for n in range(1, len(far) + 1)])
    select = Select(tuple(zip(far, names, strict=True)), From(rows, "parent"))
    return Member(near, writer.add(f"visible {link.target} keys", select).alias, names)


def period_rows(
    writer: Writer, link: Link, asked: Select | None, asking: frozenset[object] = frozenset()
) -> Table | str:
    """The visible rows of an as-of join's target: one for each key and moment that is `asked`, or else as they are."""
    parent = writer.model.objects[link.target]
    writer.claims.setdefault(claim_of(writer.model, link), Step.along(link))
    far = tuple([on_table("parent", key) for key in parent.stored(link.columns_to)])
    rows = visible = stored_rows(writer, parent.name, asking)
    if link.valid_to:
        end = on_table("parent", parent.stored((link.valid_to,))[0])
    else:
        end = Col("parent", NEXT_START, far[-1].type)
        # A period that the caller may not see still ends the one before it.
        rows = with_next_starts(writer, link, _all_rows(writer, parent, asking), far)
        if writer.model.identities[parent.name] in writer.model.visible:
            is_visible = _among_visible(writer, link, far, far, visible)
            select = Select(((STAR, ""),), From(rows, "parent"), where=(is_visible,))
            rows = writer.add(f"visible {parent.name} periods", select).alias
    return at_moments(writer, link, rows, far, end, asked) if asked else rows


def _keys(model: SemanticModel, link: Link, source: str, target: str) -> tuple[tuple[Expr, ...], tuple[Expr, ...]]:
    near = model.objects[link.source].stored(link.columns_from)
    far = model.objects[link.target].stored(link.columns_to)
    return tuple(on_table(source, key) for key in near), tuple(on_table(target, key) for key in far)


def on_table(alias: str, expr: Expr) -> Expr:
    """An expression that reads one row, on the table with this alias."""

    def read(node: Expr) -> Expr | None:
        if isinstance(node, Call) and node.fn == "on_row":
            return rewrite(node.args[0], read)
        return Col(alias, node.code, node.type) if isinstance(node, Field) else None

    return rewrite(expr, read)


def _all_rows(writer: Writer, owner: DataObject, asking: frozenset[object]) -> Table | str:
    """An object's rows before its own policy: its table, its `sql`, its query, or an array's elements."""
    nested = owner.spec.nested_in
    if owner.name in writer.model.closed:
        raise Error.of("ACCESS_DENIED", f"The rows of {owner.name!r} are computed from a field that you may not see.")
    if owner.spec.query:
        return writer.per_row(writer, owner).alias
    if owner.table.sql and writer.model.restricted and _INSIDE_SQL not in asking:
        return _sql_on_visible_rows(writer, owner)
    if not nested:
        return owner.table
    # Each element carries its parent's columns, so going up needs no join, and no key.
    fields = _own_columns(writer.model, owner)
    parent = writer.model.objects[nested.data_object]
    columns: list[tuple[Expr, str]] = []
    view = _flattening_join(writer, owner)
    if view is None:
        column, *path = nested.column.split(".")
        start: Expr = Col("parent", column)
        array = reduce(lambda struct, field: Call("field", (struct, Col("", field)), "unknown"), path, start)
        elements = Elements(array, tuple(fields.items()))
        join = Join("cross", From(elements, "child"))
        for code, kind in fields.items():
            element = Call("element", (Col("", "child"), Col("", code)), kind, "plain" if elements.are_plain else "")
            columns.append((element, code))
    else:
        join = view
        columns += [(Col("child", code, kind), code) for code, kind in fields.items()]
    columns += [(Col("parent", code, kind), CARRIED + code) for code, kind in _columns(writer.model, parent).items()]
    select = Select(tuple(columns), From(stored_rows(writer, parent.name, asking & {_INSIDE_SQL}), "parent"), (join,))
    return writer.add(f"{owner.name} elements", select).alias


def _flattening_join(writer: Writer, owner: DataObject) -> Join | None:
    """The join to the view that stands in for an array, on an engine that cannot unnest."""
    parent = owner.links[0].target
    link = next((link for link in owner.links[1:] if link.target == parent), None)
    if writer.dialect.templates.get("elements") or not owner.table.name or link is None:
        return None
    message = f"{writer.dialect.name} cannot read arrays, so {owner.name!r} comes from the view {owner.table}."
    writer.warnings[message] = warning("NESTED_SOURCE_FALLBACK", message)
    keys = _keys(writer.model, link, "child", "parent")
    return Join("inner", From(owner.table, "child"), equalities(*keys))


def _own_columns(model: SemanticModel, owner: DataObject) -> dict[str, str]:
    """The stored columns of an object, with their types. A nested one also keeps the arrays within it."""
    specs = owner.spec.columns.items()
    stored = {spec.code or name: spec.abstract_type for name, spec in specs if spec.is_stored}
    if not owner.spec.nested_in:
        return {**stored}
    nested = (child.spec.nested_in for child in model.objects.values())
    return {**{n.column.partition(".")[0]: "unknown" for n in nested if n and n.data_object == owner.name}, **stored}


def _columns(model: SemanticModel, owner: DataObject) -> dict[str, str]:
    """The stored columns of an object, and those that it carries from the objects that it is nested in."""
    parent = model.objects[owner.spec.nested_in.data_object] if owner.spec.nested_in else None
    carried = {CARRIED + code: kind for code, kind in _columns(model, parent).items()} if parent else {}
    return {**_own_columns(model, owner), **carried}
