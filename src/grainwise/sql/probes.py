"""The questions that are put to the data about a key. The planner, the guard and discovery all ask these."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal

from grainwise.sql.nodes import (
    COUNT_ROWS,
    FALSE,
    ONE,
    ZERO,
    Call,
    Col,
    Expr,
    From,
    Join,
    Select,
    Statement,
    all_of,
    any_of,
    equalities,
    over,
    test,
    when,
)


def repeated_key(
    rows: From,
    keys: Sequence[Expr],
    where: Sequence[Expr] = (),
    nulls: Literal["ignored", "value", "fault"] = "ignored",
) -> Select:
    """At most one row: a value of `keys` that several rows have, and how many do.

    A NULL matches nothing in a join, so there `nulls` are "ignored". Where the key tells rows apart, NULL is a "value"
    that may come once. In a candidate for a primary key it is a "fault", and is found even if it comes once.
    """
    known = [test("is_not_null", key) for key in keys if nulls == "ignored"]
    faults = [test(">", COUNT_ROWS, ONE)]
    if nulls == "fault":
        # Stated over aggregates, because some engines take no grouped column in HAVING.
        faults += [test(">", _count(when(test("is_null", key), ONE)), ZERO) for key in keys]
    columns = [(key, f"key_{n}") for n, key in enumerate(keys, 1)]
    return Select(
        (*columns, (COUNT_ROWS, "repeats")), rows, (), (*known, *where), len(keys), (any_of(faults),), limit=1
    )


def falling_key(rows: From, keys: Sequence[Expr], where: Sequence[Expr] = ()) -> Statement:
    """At most one row: one whose `keys` are NULL, or no greater than those of the row before it.

    If there is none then no key repeats, in whatever order the rows came. Tables are often stored in the order of their
    key, and this needs no hash table. On any other it ends within a few rows.
    """
    columns = []
    rises: Expr = FALSE
    unknown = []
    for n, key in reversed(list(enumerate(keys, 1))):
        columns += [(key, f"key_{n}"), (over(Call("lag", (key, ONE), key.type)), f"before_{n}")]
        own, before = Col("key__pairs", f"key_{n}"), Col("key__pairs", f"before_{n}")
        rises = any_of([test(">", own, before), all_of([test("=", own, before), rises])])
        unknown.append(test("is_null", own))
    pairs = Select(tuple(columns), rows, where=tuple(where))
    falls = any_of([*unknown, test("not", rises)])
    found = Select(((ONE, "falls"),), From("key__pairs", "key__pairs"), where=(falls,), limit=1)
    return Statement((("key__pairs", pairs),), found)


def unmatched_rows(child: From, keys: Sequence[Expr], parent: From, parent_keys: Sequence[Expr]) -> Select:
    """One row: how many rows of `child` have a whole key, how many of those match no parent, and how many have none.

    The first count is right only if the parent's key does not repeat.
    """
    lacks_key = any_of(test("is_null", key) for key in keys)
    has_key = test("not", lacks_key)
    counts = (
        (_count(when(has_key, ONE)), "keyed"),
        (_count(when(test("and", has_key, test("is_null", parent_keys[0])), ONE)), "orphans"),
        (_count(when(lacks_key, ONE)), "unkeyed"),
    )
    return Select(counts, child, (Join("left", parent, equalities(keys, parent_keys)),))


def _count(value: Expr) -> Call:
    return Call("count", (value,), "int")
