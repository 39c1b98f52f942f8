"""Asks the engine about its data. Only counts and ranges come back, and many questions share one statement."""

from __future__ import annotations

import re
import time
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple, TypeAlias, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from grainwise import limits
from grainwise.catalog.tables import Catalog, CatalogColumn
from grainwise.db.engine import Engine, Row, unasked
from grainwise.problems import Error
from grainwise.sql.dialects import dialect_named
from grainwise.sql.nodes import (
    COUNT_ROWS,
    DATED,
    NUMERIC,
    ONE,
    STAR,
    ZERO,
    Call,
    Col,
    Expr,
    From,
    Join,
    Lit,
    Relation,
    Select,
    Statement,
    Table,
    UnionAll,
    test,
    when,
)
from grainwise.sql.operators import Fn
from grainwise.sql.printer import to_sql
from grainwise.sql.probes import repeated_key, unmatched_rows
from grainwise.sql.types import cast, literal

Progress: TypeAlias = Callable[[str, int, int], None]
"""Is told the step, how much of it is done, and how much there is."""
Columns: TypeAlias = tuple[str, ...]
T = TypeVar("T")

_PROFILED = NUMERIC | DATED | {"string"}
_COLUMNS_PER_QUESTION = 60
_QUESTIONS_PER_STATEMENT = 20
_SNAPSHOT_DATES = 5_000


class Stats(Struct, frozen=True, array_like=True):
    """One column, in the rows read. For text, `low` and `high` are lengths."""

    filled: int
    distinct: int
    low: float = 0
    high: float = 0
    whole: bool = False
    """Whether it holds numbers, and none has a fraction."""
    midnights: bool = False
    """Whether it holds timestamps, and none has a time of day."""


class Profile(Struct, frozen=True):
    read: int
    rows: int | None
    """Unknown for a table too large to scan."""
    columns: dict[str, Stats]

    @property
    def complete(self) -> bool:
        return self.read == self.rows


class Reference(NamedTuple):
    """A link that may hold."""

    table: str
    columns: Columns
    parent: str
    parent_columns: Columns


class Spread(NamedTuple):
    """How a column behaves within groups of rows."""

    groups: int
    """Those in which several rows have a value, other than zero."""
    varying: int

    @property
    def steady(self) -> bool:
        """Real data has a few slips."""
        return self.groups > 0 and self.varying <= 0.02 * self.groups


class Question(NamedTuple):
    """One row of numbers, computed from some relations of its own."""

    table: str
    relations: tuple[tuple[str, Relation], ...]
    select: Select


class Profiler:
    def __init__(
        self,
        engine: Engine,
        catalog: Catalog,
        progress: Progress | None = None,
        known: Iterable[tuple[str, Profile]] = (),
    ) -> None:
        self.engine = engine
        self.catalog = catalog
        self.progress = progress
        self.profiles = dict(known)
        self.failures: dict[str, str] = {}
        """Why a table was not profiled."""
        self._deadline = time.monotonic() + limits.PROFILE_SECONDS
        self._relations = 0
        self._located: dict[str, Table] = {}
        self._sample = min(limits.PROFILE_ROWS, max(1_000, limits.PROFILE_TOTAL_ROWS // max(len(catalog.tables), 1)))

    def profile(self, names: Iterable[str]) -> None:
        """Fill in `profiles`. Views come last, as one of them may use up the time."""
        tables = self.catalog.tables
        wanted = sorted((n for n in names if n not in self.profiles), key=lambda n: tables[n].view_sql is not None)
        parts = [(name, part) for name in wanted for part in _parts(tables[name].columns)]
        answers = self._ask("Profiling tables", [self._sampled(name, part) for name, part in parts])
        for (name, part), row in zip(parts, answers, strict=True):
            if row and name not in self.failures:
                read = int(row[0])
                empty = Profile(read, read if read < self._sample else None, {})
                self.profiles.setdefault(name, empty).columns.update(
                    (column.name, _stats(column, row[1 + 5 * n : 6 + 5 * n])) for n, column in enumerate(part)
                )
        for name in self.failures:
            self.profiles.pop(name, None)
        self._widen([n for n in wanted if n in self.profiles and self.profiles[n].rows is None and self._scannable(n)])

    def repeats(self, keys: Sequence[tuple[str, Columns]], *, everywhere: bool) -> list[bool]:
        """Whether each repeats or lacks a value, in all of its table or in the rows profiled. If unknown, it does."""
        questions = []
        for table, names in keys:
            columns = self._columns(table, names)
            rows = self._name()
            groups = self._name()
            grouped = repeated_key(From(rows, "t"), columns, nulls="fault")
            relations = (rows, self._rows(table, names, everywhere)), (groups, grouped)
            questions.append(Question(table, relations, Select(((COUNT_ROWS, ""),), From(groups, "t"))))
        return [row is None or row[0] > 0 for row in self._ask("Testing keys", questions)]

    def overlaps(self, references: Sequence[Reference]) -> list[tuple[int, int] | None]:
        """For each, how many distinct values the profiled rows hold, and how many of those the parent has."""
        questions = []
        for table, names, parent, parent_names in references:
            ours = self._columns(table, names)
            theirs = self._columns(parent, parent_names, "p")
            rows = self._name()
            values = self._name()
            known = tuple(test("is_not_null", column) for column in ours)
            distinct = Select(_named(ours), From(rows, "t"), where=known, distinct=True)
            keys = [Col("t", f"c{n}", column.type) for n, column in enumerate(ours)]
            near, far = zip(*map(_comparable, keys, theirs), strict=True)
            counts = unmatched_rows(From(values, "t"), near, From(self._table(parent), "p"), far)
            questions.append(Question(table, ((rows, self._rows(table, names)), (values, distinct)), counts))
        return [row and (int(row[0]), int(row[0] - row[1])) for row in self._ask("Testing links", questions)]

    def spreads(self, groupings: Sequence[tuple[str, str, Columns]]) -> list[list[Spread] | None]:
        """For each table, column to group its profiled rows by, and other columns: how those vary."""
        questions = []
        for table, group, names in groupings:
            flags: list[Expr] = []
            for column in self._columns(table, names):
                low, high = (Call(end, (column,), column.type) for end in ("min", "max"))
                stated = _count(column if column.type in DATED else when(test("<>", column, ZERO), ONE))
                flags += when(test(">", stated, ONE), ONE), when(test("<>", low, high), ONE)
            questions.append(self._over_groups(table, group, names, flags, "count"))
        return [
            [Spread(int(row[2 * n]), int(row[2 * n + 1])) for n in range(len(names))] if row else None
            for (_, _, names), row in zip(groupings, self._ask("Testing amounts", questions), strict=True)
        ]

    def fineness(self, tables: Sequence[tuple[str, Columns]]) -> list[Row | None]:
        """For each table and some of its columns: a number's decimals, and on how many days a date falls."""
        questions = []
        for table, names in tables:
            rows = self._name()
            values = [
                _distinct(cast(c, "date")) if c.type in DATED else _places(c) for c in self._columns(table, names)
            ]
            questions.append(
                Question(table, ((rows, self._rows(table, names)),), Select(_named(values), From(rows, "t")))
            )
        return self._ask("Reading details", questions)

    def stated_twice(self, groupings: Sequence[tuple[str, str, Columns]]) -> list[list[bool] | None]:
        """For each table, column to group its profiled rows by, and other columns: whether any group has two values."""
        questions = []
        for table, group, names in groupings:
            counts = [_count(column) for column in self._columns(table, names)]
            questions.append(self._over_groups(table, group, names, counts, "max"))
        return [
            [count > 1 for count in row[: len(names)]] if row else None
            for (_, _, names), row in zip(groupings, self._ask("Testing lines", questions), strict=True)
        ]

    def members(
        self, columns: Sequence[tuple[str, str, bool]], lists: Sequence[frozenset[str]]
    ) -> list[tuple[int, ...] | None]:
        """For each table, column, and whether to read all rows: its number of values, and of those in each list."""
        value = Col("t", "c1", "string")
        # Each list is one text, as "<eur><usd>": to plan an IN of every currency costs more than to read a small table.
        tests = [test("contains", literal("".join(f"<{w}>" for w in sorted(each))), value) for each in lists]
        counts = _named([_count(Col("t", "c0", "string")), *(_count(when(holds, ONE)) for holds in tests)])
        questions = []
        for table, name, everywhere in columns:
            rows = self._name()
            values = self._name()
            [column] = self._columns(table, (name,))
            text = cast(column, "string")
            marked = Call("concat", (literal("<"), Call("lower", (text,), "string"), literal(">")), "string")
            distinct = Select(_named([text, marked]), From(rows, "t"), distinct=True)
            read = self._rows(table, (name,), everywhere and self._scannable(table))
            questions.append(Question(table, ((rows, read), (values, distinct)), Select(counts, From(values, "t"))))
        return [row and tuple(map(int, row)) for row in self._ask("Testing units", questions)]

    def unbroken(self, table: str, things: Columns, time: str) -> bool:
        """Whether things have a row for nearly every date that the table has, from their own first to their last."""
        profile = self.profiles.get(table)
        if not profile or time not in profile.columns or not 1 < profile.columns[time].distinct <= _SNAPSHOT_DATES:
            return False
        rows, lives, spans, dates = (self._name() for _ in range(4))
        [moment] = self._columns(table, (time,))
        ends = (Call(end, (moment,), moment.type) for end in ("min", "max"))
        by_thing = Select(_named([*self._columns(table, things), *ends]), From(rows, "t"), group=len(things))
        own_ends = (Col("t", f"c{len(things) + n}", moment.type) for n in range(2))
        by_span = Select(_named([*own_ends, COUNT_ROWS]), From(lives, "t"), group=2)
        first, last, date = (Col(alias, f"c{n}", moment.type) for alias, n in (("t", 0), ("t", 1), ("d", 0)))
        tests = test("and", test("<=", first, date), test("<=", date, last)), test("=", first, date)
        sums = _named(Call("sum", (when(holds, Col("t", "c2", "int")),), "int") for holds in tests)
        everywhere = profile.rows is not None and profile.rows <= 50 * self._sample
        relations = (
            (rows, self._rows(table, (*things, time), everywhere)),
            (lives, by_thing),
            (spans, by_span),
            (dates, Select(_named([moment]), From(rows, "t"), distinct=True)),
        )
        select = Select(sums, From(spans, "t"), (Join("cross", From(dates, "d")),))
        [row] = self._ask("Testing snapshots", [Question(table, relations, select)])
        due, count = row or (0, 0)
        # Things that were each counted once are unbroken too, but show nothing.
        present = (everywhere and profile.rows) or profile.read
        return bool(due >= 1.5 * count > 0 and present >= 0.95 * due)

    def _over_groups(self, table: str, group: str, names: Columns, values: Sequence[Expr], fn: Fn) -> Question:
        """Computes `values`, which read `names`, for each group of the profiled rows, and then `fn` of each."""
        rows = self._name()
        groups = self._name()
        grouped = Select(_named([*self._columns(table, (group,)), *values]), From(rows, "t"), group=1)
        totals = _named(Call(fn, (Col("t", f"c{n + 1}", "int"),), "int") for n in range(len(values)))
        relations = (rows, self._rows(table, (group, *names))), (groups, grouped)
        return Question(table, relations, Select(totals, From(groups, "t")))

    def _sampled(self, table: str, part: Sequence[CatalogColumn]) -> Question:
        names = tuple(column.name for column in part)
        rows = self._name()
        values: list[Expr] = [COUNT_ROWS]
        for found, column in zip(part, self._columns(table, names), strict=True):
            # UUIDs and enums count as text here, but have no length until they are cast.
            value = cast(column, "string") if re.match("uuid|enum", found.sql_type, re.I) else column
            values += _count(column), _distinct(value), *_range(value), _fractions(found)
        return Question(table, ((rows, self._rows(table, names)),), Select(_named(values), From(rows, "t")))

    def _widen(self, tables: Sequence[str]) -> None:
        """The first rows of a sorted table hold only its lowest keys, so ranges are read from all of it."""
        whole = [tuple(name for name, stats in self.profiles[t].columns.items() if stats.whole)[:200] for t in tables]
        questions = []
        for table, names in zip(tables, whole, strict=True):
            values = [COUNT_ROWS, *(end for column in self._columns(table, names) for end in _range(column))]
            questions.append(Question(table, (), Select(_named(values), From(self._table(table), "t"))))
        for table, names, row in zip(tables, whole, self._ask("Reading ranges", questions, 4), strict=True):
            if row:
                found = self.profiles[table] = replace(self.profiles[table], rows=int(row[0]))
                for n, name in enumerate(names):
                    found.columns[name] = replace(found.columns[name], low=row[1 + 2 * n], high=row[2 + 2 * n])

    def _ask(self, step: str, questions: Sequence[Question], size: int = _QUESTIONS_PER_STATEMENT) -> list[Row | None]:
        answers: list[Row | None] = []
        # A bar that is watched needs some steps to move by.
        for batch in _chunks(questions, min(size, 1 + len(questions) // 8) if self.progress else size):
            if self.progress:
                self.progress(step, len(answers), len(questions))
            answers += self._answers(batch)
        if self.progress and questions:
            self.progress(step, len(answers), len(questions))
        return answers

    def _answers(self, batch: Sequence[Question]) -> list[Row | None]:
        """If a batch fails, each of its questions is asked alone, so that one bad table costs no other."""
        if time.monotonic() > self._deadline:
            reason = f"discovery stopped after {limits.PROFILE_SECONDS} seconds, before it got there."
            self.failures.update({q.table: reason for q in batch if q.table not in self.failures})
            return [None] * len(batch)
        width = max(len(question.select.columns) for question in batch)
        parts = []
        for n, question in enumerate(batch):
            values = [value for value, _ in question.select.columns]
            padded = [Lit(n, "int"), *values, *[ZERO] * (width - len(values))]
            parts.append(replace(question.select, columns=_named(padded)))
        relations = (*(r for question in batch for r in question.relations), ("grainwise_all", UnionAll(tuple(parts))))
        statement = Statement(relations, Select(((STAR, ""),), From("grainwise_all", "t")))
        try:
            with unasked():
                rows = self.engine.rows(to_sql(statement, dialect_named(self.engine.dialect)))
        except Error as error:
            if error.code not in ("EXECUTION_ERROR", "QUERY_TIMEOUT"):
                raise
            if len(batch) > 1:
                return [answer for question in batch for answer in self._answers([question])]
            # That two columns cannot be compared, as a UUID and a text, only says that they are no link.
            if batch[0].table not in self.profiles or error.code == "QUERY_TIMEOUT":
                self.failures.setdefault(batch[0].table, error.problems[0].message)
            return [None]
        return [tuple([float(value or 0) for value in row[1:]]) for row in sorted(rows, key=lambda row: row[0])]

    def _rows(self, table: str, names: Columns, everywhere: bool = False) -> Select:
        columns = tuple((column, column.name) for column in self._columns(table, names)) or ((ONE, "one"),)
        # A LIMIT takes time to plan. Only a file's count of rows is sure to be today's.
        count = self.catalog.tables[table].row_count
        is_short = self.engine.sees_changes and count is not None and count < self._sample
        return Select(columns, From(self._table(table), "t"), limit=None if everywhere or is_short else self._sample)

    def _columns(self, table: str, names: Columns, alias: str = "t") -> list[Col]:
        types = {column.name: column.type for column in self.catalog.tables[table].columns}
        return [Col(alias, name, types[name]) for name in names]

    def _table(self, name: str) -> Table:
        if name not in self._located:
            table = self.catalog.tables[name]
            self._located[name] = self.engine.locate(Table(table.name, table.schema))
        return self._located[name]

    def _scannable(self, name: str) -> bool:
        return self.engine.has_at_most(self.catalog.tables[name], limits.PROFILE_SCAN_ROWS)

    def _name(self) -> str:
        self._relations += 1
        return f"grainwise_{self._relations}"


def _comparable(ours: Expr, theirs: Expr) -> tuple[Expr, Expr]:
    """Digits as text meet numbers as numbers, and timestamps meet dates as dates."""
    types = {ours.type, theirs.type}

    def read(value: Expr) -> Expr:
        if value.type == "string" and types & NUMERIC:
            return Call("to_number", (value,), "float")
        if value.type in NUMERIC and "string" in types:
            # ClickHouse joins no integer to a float.
            return cast(value, "double")
        return cast(value, "date") if value.type == "timestamp" and "date" in types else value

    return read(ours), read(theirs)


def _parts(columns: Iterable[CatalogColumn]) -> list[Sequence[CatalogColumn]]:
    return _chunks([column for column in columns if column.type in _PROFILED], _COLUMNS_PER_QUESTION) or [()]


def _chunks(items: Sequence[T], size: int) -> list[Sequence[T]]:
    return [items[start : start + size] for start in range(0, len(items), size)]


def _named(values: Iterable[Expr]) -> tuple[tuple[Expr, str], ...]:
    return tuple([(value, f"c{n}") for n, value in enumerate(values)])


def _count(value: Expr) -> Call:
    return Call("count", (value,), "int")


def _distinct(value: Expr) -> Call:
    return _count(Call("distinct", (value,), value.type))


def _range(column: Expr) -> list[Expr]:
    if column.type in DATED:
        return [cast(ZERO, "double")] * 2
    value = Call("length", (column,), "int") if column.type == "string" else column
    return [cast(Call(end, (value,), value.type), "double") for end in ("min", "max")]


def _fractions(column: CatalogColumn) -> Expr:
    """How many numbers are not whole, or timestamps not at midnight."""
    value = Col("t", column.name, column.type)
    if column.type == "timestamp":
        return _count(when(test("<>", value, cast(cast(value, "date"), "timestamp")), ONE))
    if column.type not in ("decimal", "float"):
        return ZERO
    return _count(when(test("<>", value, Call("floor", (value,), value.type)), ONE))


def _places(value: Expr) -> Expr:
    """The most decimals that a number has, where 3 stands for any more than cents."""
    cases: list[Expr] = []
    for count in range(3):
        scaled = Call("*", (cast(value, "double"), Lit(10**count, "int")), "float")
        nearest = Call("floor", (Call("+", (scaled, literal(0.5)), "float"),), "float")
        gap = Call("abs", (Call("-", (scaled, nearest), "float"),), "float")
        cases += test("<", gap, literal(0.0001)), Lit(count, "int")
    return Call("max", (Call("case", (*cases, Lit(3, "int")), "int"),), "int")


def _stats(column: CatalogColumn, row: Row) -> Stats:
    filled, distinct, low, high, fractions = row
    # NaN and the infinities equal their own floor, and JSON has no way to write them.
    low, high = (end if abs(end) < 1e300 else 1e300 * sign for end, sign in ((low, -1), (high, 1)))
    whole = column.type in NUMERIC and not fractions
    midnights = column.type == "timestamp" and not fractions
    return Stats(int(filled), int(distinct), low, high, whole, midnights)
