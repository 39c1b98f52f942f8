"""Small questions that the guard puts to the data. Each answer is kept until the source changes."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from itertools import islice

from msgspec.structs import replace

from grainwise import environment, limits
from grainwise.catalog.tables import Catalog, CatalogLink
from grainwise.db.engine import Engine, Row, unasked
from grainwise.guard.candidates import Candidate
from grainwise.guard.findings import Finding
from grainwise.guard.lost_rows import Wanted, inner_joins, wanted_texts
from grainwise.guard.relations import Analysis
from grainwise.memo import Memo
from grainwise.problems import Error, nearest, values_hint
from grainwise.service.source.tables import source_of
from grainwise.sql.dialects import dialect_named
from grainwise.sql.nodes import Col, Statement, Table
from grainwise.sql.printer import to_sql
from grainwise.sql.probes import repeated_key, unmatched_rows
from grainwise.sql.quoting import quote_name, quote_table, quote_text

Key = tuple[str, tuple[str, ...]]
"""A table and some of its columns."""

_TEXTS = 20
"""How many of one query's filter values are looked up."""
_CATEGORIES = 12
"""A column with no more values holds categories. A text that is none of them was guessed, even if none is like it."""
_KEPT = 2_000
_VOLATILE = """
SELECT DISTINCT lower(p.proname) FROM pg_catalog.pg_proc AS p JOIN pg_catalog.pg_language AS l ON l.oid = p.prolang
WHERE p.provolatile = 'v' AND NOT l.lanpltrusted
"""


class Probes:
    def __init__(self, engine: Engine, catalog: Catalog) -> None:
        self.engine = engine
        self.catalog = catalog
        self.dialect = dialect_named(engine.dialect)
        self._answers: Memo[list[Row] | None] = Memo(_KEPT)

    def is_unique(self, candidate: Candidate) -> bool:
        """An empty table shows nothing, and nor does one row unless a filter picked it."""
        tests = [*(f"{self._name(column)} = {literal}" for column, literal in candidate.pinned), *candidate.matches]
        where = " AND ".join(tests) or "1 = 1"
        groups = ", ".join(map(self._name, candidate.columns))
        rows = f"{self._table(candidate.table)} WHERE {where}"
        if period := candidate.period:
            start = self._name(period.start)
            end = self._name(period.end)
            following = f"LEAD({start}) OVER ({f'PARTITION BY {groups} ' if groups else ''}ORDER BY {start})"
            spans = f"SELECT {end} AS ends, {following} AS follows FROM {rows} AND {start} IS NOT NULL"
            apart = f"CASE WHEN ends {'<' if period.closed else '<='} follows THEN 1 END"
            found = self._ask(
                f"SELECT COUNT(follows), COUNT({apart}), COUNT(*) FROM ({spans}) AS spans", candidate.table
            )
            return bool(found and found[0][0] == found[0][1] and found[0][2] > 1)
        if candidate.fixing:
            rows = f"(SELECT DISTINCT {groups}, {', '.join(map(self._name, candidate.fixing))} FROM {rows}) AS pairs"
        sizes = f"SELECT COUNT(*) AS n FROM {rows}{f' GROUP BY {groups}' if groups else ''}"
        found = self._ask(f"SELECT MAX(n), COUNT(*) FROM ({sizes}) AS sizes", candidate.table)
        return bool(found and found[0][0] == 1 and (tests or found[0][1] > 1))

    def holds(self, table: str, columns: tuple[str, ...]) -> bool:
        """Whether a declared key is one. Where the data cannot say, the declaration stands."""
        select = repeated_key(source_of(self.catalog.tables[table], "t"), [Col("t", name) for name in columns])
        return not self._ask(to_sql(Statement((), select), self.dialect), table)

    def broken_keys(self, tables: Collection[str]) -> frozenset[Key]:
        """Those that the engine does not enforce and the data belies. One inferred from these very rows holds."""
        if environment.setting("GRAINWISE_TRUST_KEYS"):
            return frozenset()
        sure = ("enforced", "inferred") if self.engine.sees_changes else ("enforced",)
        keys = [(name, key.columns, key.evidence) for name in tables for key in self.catalog.tables[name].keys]
        keys += [(k.parent, k.parent_columns, k.evidence) for k in self.catalog.links if k.parent in tables]
        doubted = {key[:2] for key in keys} - {key[:2] for key in keys if key[2] in sure}
        return frozenset(key for key in doubted if not self.holds(*key))

    def unsafe_functions(self) -> list[str]:
        """A volatile function of a PostgreSQL extension can write even in a read-only transaction."""
        return [name for (name,) in self.engine.rows(_VOLATILE)] if self.engine.dialect == "postgres" else []

    def cautions(self, analysis: Analysis) -> Iterator[Finding]:
        for link in dict.fromkeys(inner_joins(analysis)):
            yield from self._dropped(link)
        for wanted in islice(dict.fromkeys(wanted_texts(analysis)), _TEXTS):
            yield from self._misspelt(wanted)

    def _dropped(self, link: CatalogLink) -> Iterator[Finding]:
        child = source_of(self.catalog.tables[link.table], "c")
        parent = source_of(self.catalog.tables[link.parent], "p")
        ours = [Col("c", name) for name in link.columns]
        theirs = [Col("p", name) for name in link.parent_columns]
        found = self._ask(to_sql(Statement((), unmatched_rows(child, ours, parent, theirs)), self.dialect), link.table)
        _, orphans, nulls = found[0] if found else (0, 0, 0)
        if lost := orphans + nulls:
            causes = [f"NULL in {nulls:,}"] if nulls else []
            if orphans:
                causes.append(f"not in {link.parent} for {orphans:,}")
            message = f"The inner join to {link.parent} leaves out {lost:,} of the rows of {link.table}."
            evidence = f"Their {', '.join(link.columns)} is {' and '.join(causes)}."
            hint = f"To keep them, start from {link.table} and LEFT JOIN {link.parent}."
            yield Finding("join_drops_rows", "warn", message, hint, tables=(link.table, link.parent), evidence=evidence)

    def _misspelt(self, wanted: Wanted) -> Iterator[Finding]:
        table = self._table(wanted.table)
        column = self._name(wanted.column)
        sql = f"SELECT 1 FROM {table} WHERE {column} = {quote_text(wanted.text, self.dialect)} LIMIT 1"
        if self._ask(sql, wanted.table) != []:
            return
        rows = self._ask(f"SELECT DISTINCT {column} FROM {table} LIMIT {limits.FUZZY_VALUES}", wanted.table)
        values = sorted(value for (value,) in rows or () if isinstance(value, str))
        close = nearest(wanted.text, values)
        if close or (0 < len(values) <= _CATEGORIES and not wanted.is_excluded):
            message = f"No {wanted.table}.{wanted.column} equals {wanted.text[:200]!r}."
            hint = values_hint(close, values)
            yield Finding("filter_matches_nothing", "warn", message, hint, close, (wanted.table,))

    def _ask(self, sql: str, table: str) -> list[Row] | None:
        """None if the database could not say. The query itself then runs, or fails, on its own merits."""
        if not self.engine.has_at_most(self.catalog.tables[table], limits.PROBED_ROWS):
            return None
        return self._answers.get(sql, lambda: self._rows(sql))

    def _rows(self, sql: str) -> list[Row] | None:
        try:
            with unasked():
                return self.engine.rows(sql)
        except Error as error:
            if error.code not in ("EXECUTION_ERROR", "QUERY_TIMEOUT"):
                raise
            return None

    def _name(self, column: str) -> str:
        return quote_name(column, self.dialect)

    def _table(self, name: str) -> str:
        table = self.catalog.tables[name]
        return quote_table(Table(table.name, table.schema), self.dialect)


def without_keys(catalog: Catalog, keys: frozenset[Key]) -> Catalog:
    """A link says that what it points at is a key, so it goes too."""
    tables = dict(catalog.tables)
    for name, columns in keys:
        tables[name] = replace(tables[name], keys=tuple(key for key in tables[name].keys if key.columns != columns))
    links = tuple(link for link in catalog.links if (link.parent, link.parent_columns) not in keys)
    return replace(catalog, tables=tables, links=links)
