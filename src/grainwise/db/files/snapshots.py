"""Tells dated files that each list the same things from those that each hold their own events.

    accounts_2024_01: (A, 100) (B, 50)      orders_2024_01: (1, A, 100) (2, B, 50)
    accounts_2024_02: (A, 120) (B, 40)      orders_2024_02: (3, A, 120) (4, B, 40)

On the left a key that is unique in each file comes again in the next, and nothing in the rows says when they held. So
310 is no total. It would be, were the files named sales_2024_01 and sales_2024_02: each account's sales of a month.
Only a few pairs of neighbouring files are compared, each by a sample of its first.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import takewhile
from typing import NamedTuple

import duckdb

from grainwise.catalog.tables import Caveat
from grainwise.db.files.stated import ROWS
from grainwise.names import vocabulary as known
from grainwise.names.words import is_marked, says, stem, tokens, words
from grainwise.problems import listed
from grainwise.sql.dialects.duckdb import DIALECT
from grainwise.sql.quoting import quote_name

_PAIRS = 4
_SAMPLE = 10_000
_KEY_WIDTH = 4
_UNIQUE = 0.98
"""The share of distinct values in a key, since a real export has a few rows twice."""
_BY_CHANCE = 2
"""Values that are unique in a file only by chance, as the buyers of a few orders are, meet about once in the next."""
_TIMES = ("DATE", "TIMESTAMP")
_KEY_TYPES = ("VARCHAR", "UUID", "TINYINT", "SMALLINT", "INTEGER", "BIGINT", "HUGEINT", "UINTEGER", "UBIGINT", *_TIMES)


class Side(NamedTuple):
    """One file, or one partition's."""

    label: str
    select: str
    """Gives its rows, without the columns that its path adds."""


class Pair(NamedTuple):
    earlier: Side
    later: Side
    column: str
    """The added column that tells them apart."""


def spread(count: int) -> list[int]:
    """Which of so many pairs to compare: the last, the first and some between."""
    return sorted({n * (count - 1) // (_PAIRS - 1) for n in range(_PAIRS)}, reverse=True) if count else []


def caveat_of(connection: duckdb.DuckDBPyConnection, table: str, pair: Pair) -> Caveat | None:
    """Snapshots if a tenth of a key's values come again. If fewer do, those rows are in doubt."""
    types = _shared_columns(connection, pair)
    if len(types) < 2:
        return None
    columns = ", ".join(map(_quoted, types))
    connection.execute(
        f"CREATE OR REPLACE TEMP TABLE one AS SELECT {columns} FROM ({pair.earlier.select}) LIMIT {_SAMPLE}"
    )
    key = _key(connection, [name for name, kind in types.items() if kind.startswith(_KEY_TYPES)])
    if not key:
        return None
    on = ", ".join(map(_quoted, key))
    met = f"({pair.later.select}) SEMI JOIN temp.one USING ({on})"
    [(rows, again, distinct)] = connection.execute(
        f"SELECT (SELECT count(*) FROM temp.one), count(*), count(DISTINCT ({on})) FROM {met}"
    ).fetchall()
    is_sure = 2 * again >= rows > 1 or again > _BY_CHANCE or (again and len(key) == 1 and is_marked(tokens(key[0])))
    if not is_sure or distinct < _UNIQUE * again:
        return None
    connection.execute(f"CREATE OR REPLACE TEMP TABLE other AS SELECT {columns} FROM {met} LIMIT {_SAMPLE}")
    if _are_new_events(connection, types, key) or _are_amounts_of_a_period(connection, table, types, key):
        return None
    counted = f"the first {rows:,}" if rows == _SAMPLE else f"the {rows:,}"
    text = f"{distinct:,} of {counted} values of {listed(key)} in {pair.earlier.label} are in {pair.later.label} too"
    if 10 * again < rows:
        return Caveat("row_in_doubt", f"{text}, and count again. If they are meant to, set {ROWS}=add.")
    return Caveat("snapshots", f"{text}, so the files seem to be snapshots, which do not add up.", pair.column)


def _shared_columns(connection: duckdb.DuckDBPyConnection, pair: Pair) -> dict[str, str]:
    first, second = (connection.execute(f"DESCRIBE {each.select}").fetchall() for each in (pair.earlier, pair.later))
    later = {name.lower() for name, *_ in second}
    return {name: kind for name, kind, *_ in first if name.lower() in later}


def _key(connection: duckdb.DuckDBPyConnection, columns: Sequence[str]) -> list[str]:
    """What tells the sample's rows apart: a column that is named as a key, or else the first that do."""
    candidates = [[name] for name in columns if is_marked(tokens(name))]
    for width, name in enumerate(columns, 1):
        candidates.append([name])
        if 1 < width <= _KEY_WIDTH:
            candidates.append(list(columns[:width]))
    for key in candidates:
        on = ", ".join(map(_quoted, key))
        sql = f"SELECT count(DISTINCT ({on})) > {_UNIQUE} * count(*) FROM temp.one"
        [(is_unique,)] = connection.execute(sql).fetchall()
        if is_unique:
            return key
    return []


def _are_new_events(connection: duckdb.DuckDBPyConnection, types: dict[str, str], key: list[str]) -> bool:
    """Whether the rows that come again have a time or a number of their own, as each shop's sales of a month have."""
    signs = []
    for name, kind in types.items():
        if name in key:
            continue
        first, second = f"one.{_quoted(name)}", f"other.{_quoted(name)}"
        moved = f"count_if({first}::VARCHAR <> {second}::VARCHAR) > 0.95 * count(*)"
        if kind.startswith(_TIMES):
            signs.append(moved)
        elif is_marked(tokens(name)):
            both = f"list({first}::VARCHAR) || list({second}::VARCHAR)"
            signs.append(f"list_unique({both}) = 2 * count(*)")
        elif kind.startswith(_KEY_TYPES):
            is_time = f"count(TRY_CAST({first}::VARCHAR AS TIMESTAMP)) = count(*)"
            is_period = f"count(*) > 1 AND count(DISTINCT {first}) = 1 AND count(DISTINCT {second}) = 1"
            signs.append(f"({moved} AND ({is_time} OR {is_period}))")
    return _holds(connection, " OR ".join(signs), key)


def _are_amounts_of_a_period(
    connection: duckdb.DuckDBPyConnection, table: str, types: dict[str, str], key: list[str]
) -> bool:
    """Whether the files hold what happened in their periods, as ``sales`` by shop do. Only names can say so."""
    head = takewhile(lambda word: word not in known.PREPOSITIONS, words(table))
    subject = [word for word in head if not says([word], known.FILE_NOISE)]
    all_words = [word for name in (table, *types) for word in words(name)]
    if not says(subject[-1:], known.PER_PERIOD) or says(all_words, known.LEVELS | known.SNAPSHOTS | known.STILL_OPEN):
        return False
    if not any(_names_one_event(name, types[name]) for name in key):
        return True
    # An order that comes again is the same order, unless each file numbers its rows anew. Then no column stays.
    changes = []
    for name in types.keys() - key:
        first, second = f"one.{_quoted(name)}::VARCHAR", f"other.{_quoted(name)}::VARCHAR"
        changes.append(f"(count(DISTINCT {first}) < 2 OR 3 * count_if({first} <> {second}) > count(*))")
    return _holds(connection, " AND ".join(changes), key)


def _names_one_event(column: str, kind: str) -> bool:
    """``id``, ``invoice_no`` and a date do. ``shop_id`` does not."""
    name = stem(words(column))
    return not name or says(name, known.DEALS | known.PER_PERIOD) or kind.startswith(_TIMES)


def _holds(connection: duckdb.DuckDBPyConnection, test: str, key: list[str]) -> bool:
    """Whether a test of aggregates is true of the rows that come again. An empty one is not."""
    on = ", ".join(map(_quoted, key))
    sql = f"SELECT {test or 'false'} FROM temp.one JOIN temp.other USING ({on}) LIMIT 1"
    return bool(connection.execute(sql).fetchall()[0][0])


def _quoted(name: str) -> str:
    return quote_name(name, DIALECT)
