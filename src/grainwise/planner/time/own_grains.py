"""Moves a date by the periods of a calendar table."""

from __future__ import annotations

from grainwise.model.elements import Field, KeyLookup, OwnGrain
from grainwise.planner.time.periods import as_day, is_about, typed
from grainwise.sql.dates import add
from grainwise.sql.nodes import NULL, Call, Expr, rewrite, test, when
from grainwise.sql.types import literal


def same_day(count: int, grain: OwnGrain, point: Expr, is_whole: bool) -> Expr:
    """The day that reads `point` at an offset of `count`: as far into its period as `point` is into its own.

    The fifth week of a month has no such day in a month of four. With `is_whole`, the last day reads it.
    """
    day = as_day(point)
    number = Call("-", (grain.number(day), literal(count)), "int")
    found = add(grain.end("min", number), Call("date_diff", (grain.start(day), day), "int", "day"), "day")
    last = grain.end("max", number)
    found = when(test("<=", found, last), found, last if is_whole else NULL)
    return typed(found, point.type)


def keeps_whole(grain: OwnGrain, expr: Expr, date: Expr) -> bool:
    """Whether a dimension or filter reads no more of `date` than the labels of `grain` tell."""
    codes = {label.code for label in grain.labels}

    def known(node: Expr) -> Expr | None:
        if type(node) is KeyLookup and node.grain and set(node.grain.labels) <= set(grain.labels):
            return NULL
        return NULL if type(node) is Field and node.day and node.code in codes else None

    return not is_about(rewrite(expr, known), date)
