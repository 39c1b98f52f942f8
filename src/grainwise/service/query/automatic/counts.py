"""Counts and lists what the design and the filling of automatic roll-ups need to know of one state of a source."""

from __future__ import annotations

from grainwise.db.engine import Engine, Row
from grainwise.memo import Memo
from grainwise.planner.emit.object_rows import stored_rows
from grainwise.planner.emit.writer import Writer
from grainwise.planner.hints import NO_HINTS
from grainwise.planner.measure_columns import per_row
from grainwise.planner.preaggregates.design import Sizes
from grainwise.planner.reach.routes import Home
from grainwise.service.query.automatic.digits import Values
from grainwise.service.query.hints import hints_for
from grainwise.service.source.tables import Connected
from grainwise.sql.dialects import dialect_named
from grainwise.sql.nodes import COUNT_ROWS, Call, Col, Expr, From, Lit, Select, Statement, find, walk
from grainwise.sql.printer import to_sql

_ANSWERS = 500
_MOST_VALUES = 20_000


class Counts:
    def __init__(self, engine: Engine, seconds: float | None) -> None:
        """An answer is kept for `seconds`, or with None for as long as this lives."""
        self.engine = engine
        self.dialect = dialect_named(engine.dialect)
        self._answers: Memo[tuple[str, list[Row]]] = Memo(_ANSWERS, seconds)

    def sizes(self, home: Home, room: float) -> Sizes:
        hints = hints_for(Connected(self.engine, home.model))

        def count(alias: str, value: Expr | None) -> int:
            name = home.object_at(home.routes[alias])
            table = home.model.objects[name].table
            if value is None and (rows := hints.row_count(table)):
                return rows
            if type(value) is Col and (values := hints.distinct(table, value.name)):
                return values
            return self._count(home, alias, value)

        return Sizes(home, count, room)

    def facts(self, home: Home) -> int:
        return self._count(home, home.root, None)

    def rows(self, writer: Writer, source: From) -> int:
        _, [(total,)] = self.ask(writer, writer.statement(_count_of(source)))
        return int(total)

    def values(self, writer: Writer, source: From, value: Expr) -> Values | None:
        """Those of an expression on one table; None if they are many."""
        sql_type, rows = self.ask(writer, _distinct(writer, source, value, _MOST_VALUES + 1))
        return Values(sql_type, [value for (value,) in rows]) if len(rows) <= _MOST_VALUES else None

    def ask(self, writer: Writer, statement: Statement) -> tuple[str, list[Row]]:
        """The type of the first column, and the rows."""
        sql = to_sql(statement, self.dialect, Connected(self.engine, writer.model))

        def read() -> tuple[str, list[Row]]:
            with self.engine.stream(sql) as stream:
                return stream.columns[0].sql_type, [row for batch in stream.batches for row in batch]

        return self._answers.get(sql, read)

    def _count(self, home: Home, alias: str, value: Expr | None) -> int:
        """Exactly: the values of an expression on one table, or with None its rows."""
        writer = Writer(home.router, self.dialect, NO_HINTS, per_row)
        counted = From(stored_rows(writer, home.object_at(home.routes[alias])), alias)
        if value is None:
            return self.rows(writer, counted)
        value = _printable(value)
        # A build from a file will ask for the list too.
        if self.engine.sees_changes and (few := self.values(writer, counted, value)):
            return len(few.values)
        distinct = _distinct(writer, counted, value, None)
        relations = (*distinct.relations, ("all__values", distinct.body))
        _, [(total,)] = self.ask(writer, Statement(relations, _count_of(From("all__values", "all__values"))))
        return int(total)


def _count_of(source: From) -> Select:
    return Select(((COUNT_ROWS, "total"),), source)


def _distinct(writer: Writer, source: From, value: Expr, limit: int | None) -> Statement:
    """The months are found from the days, which are far fewer than the rows."""
    listing = writer.statement(Select(((value, "value"),), source, limit=limit, distinct=True))
    match find(Col, value):
        case [day] if day.type == "date" and day != value:
            days = "all__days", Select(((day, day.name),), source, distinct=True)
            body = Select(((value, "value"),), From("all__days", source.alias), limit=limit, distinct=True)
            return Statement((*listing.relations, days), body)
    return listing


def _printable(value: Expr) -> Expr:
    """What is looked up elsewhere, such as a `measure:` column, has at most as many values as its key."""
    columns = find(Col, value)
    is_plain = all(type(node) in (Col, Call, Lit) for node in walk(value))
    return value if is_plain else columns[0]
