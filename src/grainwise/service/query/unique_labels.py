"""Groups by a foreign key in place of a name, where the data shows that each key has a name of its own.

Before: SELECT c.name, o.day, SUM(o.total) FROM orders o LEFT JOIN customers c ON ... GROUP BY 1, 2
After:  WITH s AS (SELECT customer_id, day, SUM(total) AS total FROM orders GROUP BY 1, 2)
        SELECT c.name, s.day, s.total FROM s JOIN customers c ON ...

The optimiser's `late_labels` must group again, as two customers may share a name, so it leaves a long answer as it is.
This is true only of one state of a file, so it changes the SQL that runs and never the SQL that is shown.
"""

from __future__ import annotations

from typing import NamedTuple

from msgspec.structs import replace

from grainwise.memo import Memo
from grainwise.planner.compile import Compiled
from grainwise.service.query.hints import hints_for
from grainwise.service.source.source import Source
from grainwise.service.source.tables import Connected
from grainwise.sql.dialects.duckdb import DIALECT
from grainwise.sql.nodes import (
    STAR,
    Call,
    Col,
    Expr,
    From,
    Join,
    Relation,
    Select,
    Statement,
    Table,
    aliases_in,
    over,
    sort,
    test,
)
from grainwise.sql.printer import to_sql
from grainwise.sql.probes import repeated_key, unmatched_rows

LEAST_FACTS = 100_000
_FINDINGS = 2_000
_PLACE = "label__place"


class _Parent(NamedTuple):
    """A table of which a grouping reads nothing but labels."""

    child: From
    foreign_key: Col
    key: Col
    source: From
    names: list[Col]
    """Its texts that are groups as they stand."""

    def is_read_by(self, *exprs: Expr) -> bool:
        return self.source.alias in aliases_in(*exprs)


class _Named(NamedTuple):
    """A parent whose rows the data shows to have a `name` each, and that no key misses."""

    parent: _Parent
    name: Col
    all_match: bool
    """Whether no key is NULL either."""


class UniqueLabels:
    """A part of a `Source`, which must be held steady."""

    def __init__(self, source: Source) -> None:
        self.engine = source.engine
        self._findings: Memo[tuple[object, ...] | None] = Memo(_FINDINGS)

    def by_keys(self, compiled: Compiled, statement: Statement, locate: Connected) -> Statement:
        """A statement with the same rows as that of `compiled`, or the very same."""
        if not self.engine.sees_changes or not all(step.to_one for steps in compiled.steps.values() for step in steps):
            return statement
        relations: list[tuple[str, Relation]] = []
        body = statement.body
        for name, relation in statement.relations:
            if type(relation) is not Select or not (found := self._named_parent(relation, locate)):
                relations.append((name, relation))
                continue
            grouping, labelling = _split(name, relation, found)
            if not relation.where and (by_place := _sorted_by_place(body, name, labelling, found.name)):
                places, labelling, body = by_place
                relations.append((f"{name}__places", places))
            relations += [(f"{name}__keyed", grouping), (name, labelling)]
        return statement if len(relations) == len(statement.relations) else Statement(tuple(relations), body)

    def _named_parent(self, select: Select, locate: Connected) -> _Named | None:
        if not (select.group and select.joins and select.source) or select.having or select.order or select.limit:
            return None
        for join in select.joins:
            parent = _parent(select, join)
            if parent and _is_long(select.source, locate) and (name := self._own_name(parent, locate)):
                probe = unmatched_rows(parent.child, [parent.foreign_key], join.source, [parent.key])
                _, orphans, unkeyed = self._found(probe, locate) or ()
                # Two keys with no parent would be two rows with no name.
                if not orphans:
                    return _Named(parent, name, all_match=parent.child == select.source and not unkeyed)
        return None

    def _own_name(self, parent: _Parent, locate: Connected) -> Col | None:
        """One of its texts that is never NULL, and never the same in two rows."""
        source = parent.source
        hints = hints_for(locate)
        # Under a collation, or as texts, two keys could meet one parent.
        keys = (parent.child, parent.foreign_key), (source, parent.key)
        if "late_labels" in hints.off or not all(_is_whole_number(*key, locate) for key in keys):
            return None
        assert isinstance(source.relation, Table)
        for name in parent.names:
            values = hints.distinct(source.relation, name.name)
            may_be_unique = values is None or 2 * values >= (hints.row_count(source.relation) or 0)
            if may_be_unique and not self._found(repeated_key(source, [name], nulls="fault"), locate):
                return name
        return None

    def _found(self, probe: Select, locate: Connected) -> tuple[object, ...] | None:
        sql = to_sql(Statement((), probe), DIALECT, locate)
        return self._findings.get((self.engine.version(), sql), lambda: next(iter(self.engine.rows(sql)), None))


def _parent(select: Select, join: Join) -> _Parent | None:
    """The table of a LEFT JOIN on one key, if it could be joined after grouping."""
    if join.kind != "left" or len(join.on) != 1 or type(on := join.on[0]) is not Call or on.fn != "=":
        return None
    foreign_key, key = on.args
    if type(foreign_key) is not Col or type(key) is not Col or key.table != join.source.alias:
        return None
    groups = [value for value, _ in select.columns[: select.group]]
    names = [group for group in groups if type(group) is Col and group.table == key.table and group.type == "string"]
    sources = [source for source in (select.source, *(other.source for other in select.joins)) if source]
    child = next((source for source in sources if source.alias == foreign_key.table), None)
    if not (names and child) or not all(isinstance(source.relation, Table | str) for source in sources):
        return None
    parent = _Parent(child, foreign_key, key, join.source, names)
    early = [*select.where, *(value for value, _ in select.columns[select.group :])]
    early += [condition for other in select.joins if other is not join for condition in other.on]
    early += [group for group in groups if len(aliases_in(group)) > 1]
    return None if parent.is_read_by(*early) else parent


def _split(name: str, select: Select, named: _Named) -> tuple[Select, Select]:
    """The relation `name` in two steps: grouped by the key, and then labelled."""
    parent = named.parent
    # The planner's own names hold no double underscore.
    keyed = f"{name}__keyed"
    early = [(value, column) for value, column in select.columns if not parent.is_read_by(value)]
    grouping = replace(
        select,
        columns=((parent.foreign_key, "parent__key"), *early),
        joins=tuple(join for join in select.joins if join.source != parent.source),
        group=1 + select.group - (len(select.columns) - len(early)),
    )
    columns = [
        (value if parent.is_read_by(value) else Col(keyed, column, value.type), column)
        for value, column in select.columns
    ]
    on = test("=", Col(keyed, "parent__key", parent.foreign_key.type), parent.key)
    join = Join("inner" if named.all_match else "left", parent.source, (on,))
    return grouping, Select(tuple(columns), From(keyed, keyed), (join,))


def _sorted_by_place(body: Select, name: str, labelling: Select, label: Col) -> tuple[Select, Select, Select] | None:
    """Sorts a long answer by each label's place among the parent's, which takes half the time of comparing texts.

    Gives the parent with those places, and `labelling` and `body` as they read it. None unless the label sorts first.
    """
    is_plain = body.source == From(name, name) and not (body.group or body.distinct)
    if not (is_plain and body.order) or (body.limit is not None and body.limit < LEAST_FACTS):
        return None
    first, *others = body.order
    labels = [Col(name, column, value.type) for value, column in labelling.columns if value == label]
    if first.args[0] not in [Col("", column, value.type) for value, column in body.columns if value in labels]:
        return None
    [join] = labelling.joins
    place = over(Call("row_number", (), "int"), order=[sort(label)])
    places = Select(((STAR, ""), (place, _PLACE)), join.source)
    labelling = replace(
        labelling,
        columns=(*labelling.columns, (Col(label.table, _PLACE, "int"), _PLACE)),
        joins=(replace(join, source=From(f"{name}__places", label.table)),),
    )
    return places, labelling, replace(body, order=(replace(first, args=(Col(name, _PLACE, "int"),)), *others))


def _is_long(source: From, locate: Connected) -> bool:
    """Parquet files are not counted, and mostly are."""
    table = locate.stored(source.relation) if isinstance(source.relation, Table) else None
    return table is not None and (table.row_count is None or table.row_count >= LEAST_FACTS)


def _is_whole_number(source: From, key: Col, locate: Connected) -> bool:
    """And in a stored table: a view may read the clock."""
    if not isinstance(source.relation, Table):
        return False
    table, column = locate.stored(source.relation), locate.column(source.relation, key.name)
    return bool(table and table.view_sql is None and column and column.type == key.type == "int")
