"""Recognises the dimensions and filters that are about one date, and what they say of it."""

from __future__ import annotations

from collections.abc import Iterable
from datetime import date as Date
from datetime import datetime, time
from functools import lru_cache

from grainwise.model.elements import Condition, Field, Hop, KeyLookup, SemanticModel
from grainwise.planner.plan import Dim, Shift
from grainwise.sql import functions
from grainwise.sql.dates import GRAINS, MONTHS, SUB_DAY, Calendar, add, plus
from grainwise.sql.nodes import DATED, NULL, Call, Col, Expr, Lit, find, rewrite, test, walk
from grainwise.sql.operators import fn_named
from grainwise.sql.types import cast, literal

Bounds = tuple[Expr | None, Expr | None]
"""A first and a last day, each None if there is no such limit."""
_LAST_DAY = literal(Date.max)
_OPPOSITES = {"<": ">=", "<=": ">", ">": "<=", ">=": "<", "<>": "="}


def base_date(expr: Expr) -> Expr:
    """The date under any truncation: a month column computed from the order date is about the order date."""
    while type(expr) is Call and expr.fn in ("cast", "date_trunc") and expr.args[0].type in DATED:
        expr = expr.args[0]
    return Field(expr.place, expr.day, "date") if type(expr) is Field and expr.day else expr


@lru_cache(maxsize=4096)
def is_about(expr: Expr, date: Expr) -> bool:
    """Whether `expr` reads `date` and no other column."""
    rest = seen_at(expr, date, NULL)
    return rest != expr and not any(field.code for field in find(Field, rest))


def seen_at(expr: Expr, date: Expr, point: Expr) -> Expr:
    """`expr` with `point` in place of `date`."""
    if point == date:
        return expr
    if expr == date:
        return point

    def change(node: Expr) -> Expr | None:
        if node == date:
            return point
        if type(node) is Field and node.day and base_date(node) == date:
            # A calendar table's year, for another date, is in that date's row.
            own = (Hop(node.place[-1].object),)
            day = Field(own, node.day, "date")
            value = Field(own, node.code, node.type)
            return KeyLookup((point,), own[0].object, (day,), value, node.type, fn="pick")
        return rewrite(node.args[0], change) if type(node) is Call and node.fn == "on_row" else None

    return rewrite(expr, change)


def date_dims(grain: Iterable[Dim], date: Expr) -> dict[Dim, Dim]:
    """The dimensions about `date`, each with the one that stands for it: itself, or a member of its `coalesce`."""
    found = {}
    for dim in grain:
        for mine in dim.members or (dim,):
            if is_about(mine.expr, date):
                found[dim] = mine
                break
    return found


def date_filters(where: Iterable[Condition], date: Expr) -> list[Condition]:
    """The query's own filters that read `date` and no other column."""
    return [condition for condition in where if not condition.static and is_about(condition.expr, date)]


def asks_for_no_date(condition: Expr, date: Expr) -> bool:
    """Whether `condition` is that `date` is NULL, or that its year or another of its parts is."""
    match condition:
        case Call(fn="is_null", args=(part,)) | Call(fn="not", args=(Call(fn="is_not_null", args=(part,)),)):
            return _is_part_of(part, date)
    return False


def _is_part_of(part: Expr, date: Expr) -> bool:
    while part != date and isinstance(part, Call) and part.fn in ("cast", "date_add", "date_trunc", "extract"):
        part = part.args[0]
    return part == date


def grain_of(model: SemanticModel, dim: Dim, date: Expr) -> str | None:
    """The period that each value of `dim` starts; None for a year number or a weekday, which start none."""
    dimension = model.dimensions.get(dim.name)
    cut = dim.grain or (dimension and dimension.column.grain) or cut_to(dim.expr, date, model.calendar)
    if cut in model.grains:
        return None
    return cut or (None if cut is None else "day")


def recurring(expr: Expr, date: Expr) -> set[str]:
    """The parts of `date` that `expr` reads, if they all come round again, as a weekday does. Otherwise none."""
    parts = [call for call in find(Call, expr) if call.fn == "extract" and call.option not in ("year", "epoch")]
    rest = rewrite(expr, lambda node: NULL if node in parts else None) if parts else expr
    return set() if is_about(rest, date) else {part.option for part in parts}


def finest(model: SemanticModel, dims: dict[Dim, Dim], date: Expr) -> tuple[Dim | None, str | None]:
    """Of some date dimensions, the one with the shortest periods, and their grain."""
    found: tuple[Dim | None, str | None] = None, None
    best = -2
    for dim, mine in dims.items():
        grain = grain_of(model, mine, date)
        fineness = GRAINS.index(grain) if grain else -1
        if fineness > best:
            found, best = (dim, grain), fineness
    return found


def step_of(exprs: Iterable[Expr], date: Expr) -> str:
    """The finest unit, from a day down, by which some expressions on `date` tell its moments apart."""
    step = "day"
    if date.type != "date":
        for call in find(Call, *exprs):
            if call.fn in ("date_trunc", "extract") and call.option in SUB_DAY:
                step = max(step, call.option, key=GRAINS.index)
    return step


def keeps_periods(shift: Shift, grain: str) -> bool:
    """Whether a shift takes each period of `grain` to a whole other one."""
    if shift.own:
        return False
    if grain in MONTHS:
        return shift.unit in MONTHS and shift.count * MONTHS[shift.unit] % MONTHS[grain] == 0
    if grain == "week":
        return shift.unit == "week"
    return GRAINS.index(shift.unit) <= GRAINS.index(grain)


def cut_to(expr: Expr, date: Expr, calendar: Calendar) -> str | None:
    """The grain that `expr` cuts `date` to: "" if it is the date itself, None if it is anything else."""
    if expr == date:
        return ""
    if type(expr) is not Call or expr.type not in DATED:
        return None
    if expr.fn == "date_add":
        return next((g for g in ("week", "fiscal_quarter", "fiscal_year") if calendar.trunc(date, g) == expr), None)
    if expr.fn not in ("cast", "date_trunc") or (inner := cut_to(expr.args[0], date, calendar)) is None:
        return None
    return expr.option if expr.fn == "date_trunc" else inner or ("day" if expr.type == "date" else "")


def goes_by(expr: Expr, date: Expr, grain: str) -> bool:
    """Whether `expr` is the same for every moment of a calendar period, weeks starting on Monday.

    The year goes by months, and so does ``day >= '2024-03-01'``. The week does not, nor ``day >= '2024-03-10'``.
    """
    if expr == date:
        return grain == "day" and date.type == "date"
    if not (type(expr) is Call and expr.args and _unshifted(expr.args[0], grain) == date):
        return all_go_by(expr.args, date, grain)
    if expr.fn in ("is_null", "is_not_null") or (grain == "day" and "date" in (date.type, expr.type)):
        return all_go_by(expr.args[1:], date, grain)
    if expr.fn == "date_trunc" or (expr.fn == "extract" and expr.option in MONTHS):
        return Calendar().nests(grain, expr.option)
    if expr.fn == "extract":
        return grain == "day" and expr.option not in (*SUB_DAY, "epoch")
    if expr.fn in ("<=", ">") and date.type == "date":
        return _starts(later(expr.args[1], 1, "day"), grain)
    return expr.fn in (">=", "<") and _starts(expr.args[1], grain) and goes_by(expr.args[1], date, grain)


def all_go_by(exprs: Iterable[Expr], date: Expr, grain: str) -> bool:
    for expr in exprs:  # noqa: SIM110
        if not goes_by(expr, date, grain):
            return False
    return True


def _unshifted(expr: Expr, grain: str) -> Expr:
    """`expr` without the additions that take each period to another."""
    while type(expr) is Call and expr.fn == "date_add":
        count = expr.args[1].value if type(expr.args[1]) is Lit else None
        unit, size = ("month", MONTHS[grain]) if grain in MONTHS else ("day", 7 if grain == "week" else 0)
        whole = expr.option == unit and isinstance(count, int) and size and count % size == 0
        if not (whole or (grain == "day" and expr.option not in SUB_DAY)):
            break
        expr = expr.args[0]
    return expr


def _starts(limit: Expr, grain: str) -> bool:
    """Whether `limit` is the first moment of a period."""
    limit = _unshifted(limit, grain)
    if type(limit) is Call and limit.fn == "date_trunc":
        return Calendar().nests(grain, limit.option)
    day = limit.value if type(limit) is Lit else None
    if not isinstance(day, Date) or (isinstance(day, datetime) and (day.time() != time() or day.utcoffset())):
        return grain == "day" and limit.type == "date"
    if grain in MONTHS:
        return day.day == 1 and (day.month - 1) % MONTHS[grain] == 0
    return grain != "week" or day.weekday() == 0


def rises_with(condition: Expr, date: Expr) -> bool:
    """Whether `condition` compares a constant with something that never falls as `date` rises."""
    return _compared(condition, date) is not None


def bounds(condition: Expr, date: Expr) -> Bounds:
    """Days that `date` cannot be before, and after, if `condition` holds. They need not be tight."""
    if found := _compared(condition, date):
        return found
    if type(condition) is Call and condition.fn == "not":
        opposite = _opposite(condition.args[0])
        return bounds(opposite, date) if opposite else (None, None)
    if type(condition) is not Call or condition.fn not in ("and", "or", "in"):
        return None, None
    listed = condition.fn == "in"
    parts = [test("=", condition.args[0], value) for value in condition.args[1].args] if listed else condition.args
    firsts = []
    lasts = []
    for part in parts:
        first, last = bounds(part, date)
        firsts.append(first)
        lasts.append(last)
    if condition.fn == "and":
        return _tightest("greatest", firsts), _tightest("least", lasts)
    return extreme("least", firsts), extreme("greatest", lasts)


def day_range(condition: Expr, date: Expr) -> list[Expr]:
    """`bounds` as tests of `date` itself, which pass each of those days whole."""
    first, last = bounds(condition, date)
    tests: list[Expr] = []
    if first:
        tests.append(test(">=", date, typed(first, date.type)))
    if last and last != _LAST_DAY:
        tests.append(test("<", date, typed(later(last, 1, "day"), date.type)))
    return tests


def _tightest(fn: str, limits: Iterable[Expr | None]) -> Expr | None:
    """The "greatest" or "least" of the known limits. Any of them holds, so literals are preferred to a formula."""
    known = [limit for limit in limits if limit]
    if len(known) == 1:
        return known[0]
    literals = [limit for limit in known if type(limit) is Lit]
    return extreme(fn, literals) if literals else next(iter(known), None)


def _opposite(condition: Expr) -> Expr | None:
    """A condition that holds wherever NOT `condition` does, if one can be written without NOT in front."""
    if type(condition) is not Call:
        return None
    if condition.fn == "not":
        return condition.args[0]
    if condition.fn in ("and", "or"):
        return test("or" if condition.fn == "and" else "and", *(test("not", part) for part in condition.args))
    return test(fn_named(_OPPOSITES[condition.fn]), *condition.args) if condition.fn in _OPPOSITES else None


def _compared(condition: Expr, date: Expr) -> Bounds | None:
    """The bounds that one comparison with a constant sets on `date`; None if `condition` is no such thing."""
    if type(condition) is not Call or condition.fn not in ("=", "<", "<=", ">", ">="):
        return None
    subject, limit = condition.args
    if type(limit) is not Lit and any(type(node) in (Field, Col) for node in walk(limit)):
        return None
    if type(subject) is Call and (subject.fn, subject.option) == ("extract", "year"):
        if not (type(limit) is Lit and type(limit.value) is int and 1 < limit.value < 9999):
            return None
        subject = subject.args[0]
        first = literal(Date(limit.value, 1, 1))
        last = literal(Date(limit.value, 12, 31))
        return _within(subject, date, condition.fn, first, last)
    if limit.type not in DATED:
        return None
    day = as_day(limit)
    if condition.fn == "<" and type(day) is Lit and _starts(limit, "day"):
        day = later(day, -1, "day")
    if condition.fn == ">" and type(day) is Lit and subject.type == "date":
        day = later(day, 1, "day")
    return _within(subject, date, condition.fn, day, day)


def _within(subject: Expr, date: Expr, operator: str, first: Expr, last: Expr) -> Bounds | None:
    """The bounds of `date`, given those of `subject`."""
    while subject != date:
        if type(subject) is not Call or subject.type not in DATED:
            return None
        count = subject.args[-1].value if subject.args and type(subject.args[-1]) is Lit else None
        if subject.fn == "date_trunc" and subject.option not in ("day", *SUB_DAY):
            last = later(last, 1, subject.option)
        elif subject.fn == "date_add" and isinstance(count, int) and subject.option not in SUB_DAY:
            first = later(first, -count, subject.option)
            last = later(last, -count, subject.option)
            # 31 May, a month on, is 30 June.
            last = later(last, 3, "day") if subject.option == "month" else last
        elif subject.fn in ("to_zone", "from_zone"):
            first = later(first, -1, "day")
            last = later(last, 1, "day")
        elif subject.fn not in ("cast", "date_trunc") or subject.args[0].type not in DATED:
            return None
        subject = subject.args[0]
    return None if "<" in operator else first, None if ">" in operator else last


def later(day: Expr, count: int, unit: str) -> Expr:
    """`day` plus some days or longer units: worked out here if it is a literal, and then kept within the calendar."""
    if not (type(day) is Lit and type(day.value) is Date):
        return add(day, count, unit)
    try:
        return literal(plus(day.value, count, unit))
    except OverflowError:
        return literal(Date.min if count < 0 else Date.max)


def extreme(fn: str, days: Iterable[Expr | None]) -> Expr | None:
    """The "least" or "greatest" of some days; None if one of them is."""
    distinct = dict.fromkeys(days)
    known = tuple(day for day in distinct if day)
    if len(known) < len(distinct):
        return None
    if all(type(day) is Lit for day in known):
        return (min if fn == "least" else max)(known, key=lambda day: str(day.value))  # type: ignore[attr-defined]
    return known[0] if len(known) == 1 else functions.apply(fn, known, Calendar())


def as_day(value: Expr) -> Expr:
    if type(value) is Lit and isinstance(value.value, datetime) and not value.value.tzinfo:
        return literal(value.value.date())
    return value if value.type == "date" else cast(value, "date")


def typed(day: Expr, kind: str) -> Expr:
    """The start of a day, as a value of a date-bearing type."""
    if kind == "date":
        return as_day(day)
    moment = Call("cast", (day,), "timestamp", "timestamp")
    return moment if kind == "timestamp" else Call("from_zone", (moment, literal("UTC")), kind)


def as_type(moment: Expr, kind: str) -> Expr:
    """`typed`, unless `moment` has that type already."""
    return moment if moment.type == kind else typed(moment, kind)
