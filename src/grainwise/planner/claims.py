"""What a plan takes to be true of the data, and for each such claim the query that finds a counter-example."""

from __future__ import annotations

from typing import TypeAlias

from msgspec.structs import replace

from grainwise.catalog.graph import Link
from grainwise.model.elements import OwnGrain, SemanticModel
from grainwise.planner.reach.join_keys import ends_after
from grainwise.planner.reach.routes import Home, Router
from grainwise.sql.aggregates import Aggregate
from grainwise.sql.dates import extract
from grainwise.sql.nodes import (
    COUNT_ROWS,
    ONE,
    Call,
    Col,
    Expr,
    From,
    Lit,
    Node,
    Select,
    Statement,
    any_of,
    over,
    sort,
    test,
    when,
)
from grainwise.sql.probes import repeated_key

_DAYS_IN_A_CALENDAR = Lit(360, "int")


class Claim(Node, frozen=True):
    """That no two rows of an object share `columns`, among those that pass `where`."""

    object: str
    columns: tuple[str, ...]
    where: tuple[Expr, ...] = ()
    identifies: bool = False
    """Whether rows are told apart by these columns, so that not even NULL may repeat."""
    met_by: tuple[str, tuple[str, ...]] | None = None
    """The object and columns that a join compares them with."""
    valid_to: str | None = None
    """If set, the last of `columns` starts a period that this one ends, and no two periods of one key overlap."""


class NoCalendar(Node, frozen=True):
    """That an object is no calendar table, so that its `column` is not to move with its `date`."""

    object: str
    date: Expr
    column: Expr
    label: str


class WholePeriods(Node, frozen=True):
    """That a calendar's `value` is the same on all days of each period, for a `fact` whose rows stand for periods."""

    object: str
    date: Expr
    value: Expr
    grain: str
    label: str
    fact: str


class YearOfDate(Node, frozen=True):
    """That an object which only looks like a calendar is one: its `year` is its `date`'s, or a fiscal one beside it."""

    object: str
    date: Expr
    year: Expr


class UnbrokenPeriods(Node, frozen=True):
    """That the days which share the labels of a calendar's grain follow one another."""

    object: str
    grain: OwnGrain


class InPeriods(Node, frozen=True):
    """That an as-of join finds a period of `target` for each row whose value an aggregate needs it for."""

    object: str
    target: str
    columns: tuple[str, ...]
    search: Statement
    """At most one row: the `columns` of a row that has none."""
    reads: tuple[str, ...]


CalendarClaim: TypeAlias = NoCalendar | WholePeriods | YearOfDate | UnbrokenPeriods | InPeriods


def claim_of(model: SemanticModel, link: Link, where: tuple[Expr, ...] = ()) -> Claim:
    """What makes a join to-one. `where` are the model's filters on its target."""
    if link.as_of:
        return Claim(link.target, link.columns_to, valid_to=link.valid_to)
    met_by = (link.source, link.columns_from) if model.is_plain(link) else None
    return Claim(link.target, link.columns_to, where, met_by=met_by)


def find_overlap(model: SemanticModel, claim: Claim, name: str) -> Statement:
    """At most one row: a key, the start and the end of one of its periods, and the start of another within that."""
    owner = model.objects[claim.object]
    home = _home(model, claim.object)
    *keys, start, end = home.at((), owner.stored((*claim.columns, str(claim.valid_to))))
    # As the join does, these compare keys as they are stored.
    keys = [replace(key, type="unknown") if type(key) is Col and key.type != "date" else key for key in keys]
    following = over(Call("lead", (start, ONE), start.type), keys, [sort(start)])
    columns = tuple([(value, f"key_{n}") for n, value in enumerate((*keys, start, end, following), 1)])
    can_match = (*(test("is_not_null", key) for key in (*keys, start)), ends_after(end, start))
    periods = Select(columns, _rows(home), where=can_match)
    read = tuple([(Col(name, column, value.type), column) for value, column in columns])
    overlaps = test("is_not_null", read[-1][0]), ends_after(read[-2][0], read[-1][0])
    return Statement(((name, periods),), Select(read, From(name, name), where=overlaps, limit=1))


def find_repeat(model: SemanticModel, claim: Claim) -> Select:
    """At most one row: a key that repeats, and how often."""
    owner = model.objects[claim.object]
    home = _home(model, claim.object)
    keys = home.at((), owner.stored(claim.columns))
    rows = _rows(home)
    return repeated_key(rows, keys, home.at((), claim.where), "value" if claim.identifies else "ignored")


def find_against(model: SemanticModel, claim: CalendarClaim) -> Select:
    """At most one row, which contradicts the claim."""
    if isinstance(claim, InPeriods):
        return claim.search.body
    if isinstance(claim, UnbrokenPeriods):
        return _find_broken_period(model, claim.grain)
    if isinstance(claim, NoCalendar):
        return _find_calendar(model, claim)
    return _find_split_period(model, claim) if isinstance(claim, WholePeriods) else _find_other_year(model, claim)


def _find_broken_period(model: SemanticModel, grain: OwnGrain) -> Select:
    """At most one row: labels whose days have a gap, as a period's number does without its year."""
    home = _home(model, grain.object)
    day, *labels = home.at((), (grain.day, *grain.labels))
    extent = _extent(day)
    columns = tuple([(label, f"key_{n}") for n, label in enumerate(labels, 1)])
    known = tuple([test("is_not_null", label) for label in labels])
    source = _rows(home)
    return Select(columns, source, (), known, len(labels), (test(">=", extent, COUNT_ROWS),), limit=1)


def _find_other_year(model: SemanticModel, claim: YearOfDate) -> Select:
    """One row if, on most days, the table's year is more than one away from its date's."""
    home = _home(model, claim.object)
    date, year = home.at((), (claim.date, claim.year))
    apart = Call("abs", (Call("-", (year, extract("year", date)), "int"),), "int")
    # A calendar often has a row for "unknown", so most rows decide.
    others = Call("count", (when(test(">", apart, ONE), ONE),), "int")
    having = (test(">", Call("+", (others, others), "int"), COUNT_ROWS),)
    return Select(((COUNT_ROWS, "days"),), _rows(home), having=having)


def _find_calendar(model: SemanticModel, claim: NoCalendar) -> Select:
    """One row if the table holds each day once, with no gap: for a year, or with a column that is part of the date."""
    home = _home(model, claim.object)
    date, column = home.at((), (claim.date, claim.column))
    extent = _extent(date)
    signs = [test(">=", COUNT_ROWS, _DAYS_IN_A_CALENDAR)]
    if column.type == "int":
        is_year = test("=", column, extract("year", date))
        signs.append(test("=", Call("count", (when(is_year, ONE),), "int"), COUNT_ROWS))
    having = (
        test("=", Aggregate("count", (date,), distinct=True).call(), COUNT_ROWS),
        test("=", extent, Call("-", (COUNT_ROWS, ONE), "int")),
        test(">", COUNT_ROWS, ONE),
        any_of(signs),
    )
    return Select(((COUNT_ROWS, "days"),), _rows(home), having=having)


def _find_split_period(model: SemanticModel, claim: WholePeriods) -> Select:
    """At most one row: a period in which the value changes."""
    home = _home(model, claim.object)
    date, value = home.at((), (claim.date, claim.value))
    several = test(">", Aggregate("count", (value,), distinct=True).call(), ONE)
    period = model.calendar.trunc(date, claim.grain)
    source = _rows(home)
    return Select(((period, "period"),), source, group=1, having=(several,), limit=1)


def _home(model: SemanticModel, name: str) -> Home:
    """An object on its own, outside any query."""
    return Router(model, model.graph, (), ())[name]


def _rows(home: Home) -> From:
    return From(home.model.objects[home.name].table, home.root)


def _extent(day: Expr) -> Expr:
    """The number of days from the first to the last."""
    return Call("date_diff", (Call("min", (day,), "date"), Call("max", (day,), "date")), "int", "day")
