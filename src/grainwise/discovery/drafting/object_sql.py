"""Restates a table in SQL where its rows mean more than they hold.

An export gives an order's status on its first line only, and means it for all. A bank statement lists a day's rows in
the order in which they were booked, and has no column that says so.
"""

from __future__ import annotations

from collections import Counter

from grainwise.catalog.tables import CatalogColumn
from grainwise.discovery.drafting.objects import DraftField, Namespace, Object
from grainwise.discovery.profile import Profiler
from grainwise.names import vocabulary as known
from grainwise.names.words import says, stem
from grainwise.sql.dialects import dialect_named
from grainwise.sql.nodes import Table
from grainwise.sql.quoting import quote_name, quote_table


def fill_first_lines(objects: list[Object], profiler: Profiler) -> None:
    """Gives every line what only one line of its order holds. Amounts among that then count once per order."""
    asked = [(owner, *headed) for owner in objects if (headed := _headed(owner, profiler))]
    questions = [(o.code, group.column.name, tuple(f.column.name for f in sparse)) for o, group, sparse in asked]
    for (owner, group, sparse), repeats in zip(asked, profiler.stated_twice(questions), strict=True):
        if repeats is None:
            continue
        once = [found for found, repeated in zip(sparse, repeats, strict=True) if not repeated]
        # One column that one line of each order has may be that line's own, as a gift note is.
        if sum(_filled(found) == _distinct(group) for found in once) < 2:
            continue
        headings = [found for found in once if not says(found.words, known.LINES)]
        owner.sql = _filled_in(owner, group, headings, profiler)
        owner.note = f"Guess: what only one row of each {group.name} holds is meant for all of its rows."
        owner.lines_of(group, stem(group.words) if says(group.words, known.DOCUMENTS) else owner.row[:1])
        owner.event = True
        if owner.caption is group:
            owner.caption = None
        for found in headings:
            if found.use in ("flow", "level", "number"):
                found.once_per = group


def _filled(found: DraftField) -> int:
    return found.stats.filled if found.stats else 0


def _distinct(found: DraftField) -> int:
    return found.stats.distinct if found.stats else 0


def _headed(owner: Object, profiler: Profiler) -> tuple[DraftField, list[DraftField]] | None:
    """A column with as many values as several others have filled cells; and the columns with no more than that."""
    profile = profiler.profiles.get(owner.code)
    if not profile:
        return None
    fields = [found for found in owner.fields.values() if found.stats and not found.expression]
    sizes = Counter(map(_filled, fields))
    for group in fields:
        groups = _distinct(group)
        repeating = _filled(group) == profile.read > groups > 1
        if group.use in ("label", "key") and repeating and sizes[groups] > 1:
            return group, [found for found in fields if 0 < _filled(found) <= groups]
    return None


def _filled_in(owner: Object, group: DraftField, headings: list[DraftField], profiler: Profiler) -> str:
    key = _quoted(group.column.name, profiler)
    filled = {found.column.name for found in headings}
    columns = []
    for column in owner.table.columns:
        name = _quoted(column.name, profiler)
        columns.append(f"MAX({name}) OVER (PARTITION BY {key}) AS {name}" if column.name in filled else name)
    listed = ",\n  ".join(columns)
    return f"SELECT\n  {listed}\nFROM {_table(owner, profiler)}"


def number_rows(owner: Object, time: DraftField, profiler: Profiler) -> DraftField | None:
    """Adds a column that orders rows by date, and within a date as the file lists them. A server keeps no order."""
    if profiler.engine.dialect != "duckdb" or owner.sql:
        return None
    names = Namespace(column.name for column in owner.table.columns)
    position, newest_first, order = map(names.claim, ("file_position", "newest_first", "row_order"))
    date = _quoted(time.column.name, profiler)
    owner.sql = f"""\
SELECT *, ROW_NUMBER() OVER (
  ORDER BY {date}, CASE WHEN "{newest_first}" THEN -"{position}" ELSE "{position}" END) AS "{order}"
FROM (
  SELECT *, ROW_NUMBER() OVER () AS "{position}",
    FIRST_VALUE({date}) OVER () > LAST_VALUE({date}) OVER () AS "{newest_first}"
  FROM {_table(owner, profiler)}
) AS listed"""
    label = owner.free_name("Row Order")
    owner.fields[order] = DraftField(label, (), "none", CatalogColumn(order, "", "int"))
    return owner.fields[order]


def _quoted(name: str, profiler: Profiler) -> str:
    return quote_name(name, dialect_named(profiler.engine.dialect))


def _table(owner: Object, profiler: Profiler) -> str:
    table = profiler.engine.locate(Table(owner.table.name, owner.table.schema))
    if table.schema == "main" and profiler.engine.dialect == "duckdb":
        table = Table(table.name)
    return quote_table(table, dialect_named(profiler.engine.dialect))
