"""Filter operators: a field, an operator and a value become one condition, wherever the filter was written."""

from __future__ import annotations

import re
from collections.abc import Sequence
from datetime import date, datetime, time
from decimal import Decimal
from typing import Any, Literal
from zoneinfo import ZoneInfo

from pydantic import AliasChoices, Field

from grainwise.model.schema import Positive
from grainwise.model.shape import Shape, check
from grainwise.problems import Error, Problem, unknown
from grainwise.sql import dates
from grainwise.sql.nodes import DATED, FALSE, NULL, NUMERIC, Call, Expr, Lit, all_of, any_of, test
from grainwise.sql.operators import fn_named
from grainwise.sql.types import as_text, literal

_COMPARISONS = {"equals": "=", "notequals": "<>", "gt": ">", "gte": ">=", "lt": "<", "lte": "<="}
_TEXT_TESTS = ("contains", "starts_with", "ends_with", "like", "ilike", "regex")
_LENGTHS = {"length_eq": "=", "length_gt": ">", "length_lt": "<"}
_NEGATED = {f"not{op}": op for op in ("inlist", "between", "contains", "like", "ilike", "regex", "blank")}
ALIASES = {
    **{symbol: op for op, symbol in _COMPARISONS.items()},
    "!=": "notequals",
    "in": "inlist",
    "not_in": "notinlist",
    "is_not_null": "set",
    "is_null": "notset",
}
OPERATORS = (
    *_COMPARISONS,
    "inlist",
    "between",
    "set",
    "notset",
    *_TEXT_TESTS,
    "blank",
    *_LENGTHS,
    *_NEGATED,
    "relative",
)


_NUMBER = re.compile(r"[-+]?([0-9]{1,99}\.?[0-9]{0,99}|\.[0-9]{1,99})([eE][-+]?[0-9]{1,2})?")


class Relative(Shape):
    unit: Literal["day", "week", "month", "quarter", "year", "fiscal_quarter", "fiscal_year"]
    count: Positive
    direction: Literal["past", "future"] = "past"
    include_current: bool = Field(True, validation_alias=AliasChoices("include_current", "includeCurrent"))
    calendar: bool = False
    to_date: bool = False


def operator_named(op: str) -> str:
    """The standard name of an operator."""
    name = ALIASES.get(op.lower(), op.lower())
    if name not in OPERATORS:
        raise Error(unknown("INVALID_FILTER_OPERATOR", "filter operator", op, (*OPERATORS, *ALIASES)))
    return name


def takes_value(op: str) -> bool:
    return operator_named(op) not in ("set", "notset", "blank", "notblank")


def predicate(field: Expr, label: str, op: str, value: Any, calendar: dates.Calendar, zone: str) -> Expr:
    """`zone` is the time zone that the field's timestamps are shown in."""
    try:
        return _Predicates(field, calendar, zone).build(operator_named(op), value)
    except (ValueError, OverflowError) as error:
        raise Error.of("INVALID_FILTER_VALUE", f"In the filter {label!r} {op}: {error}.") from None


def typed_value(field: Expr, value: Any, calendar: dates.Calendar, zone: str) -> Lit:
    """`value` as a filter on `field` would read it. Raises `ValueError` if it is not of that type."""
    return _Predicates(field, calendar, zone).literal(value)


class _Predicates:
    def __init__(self, field: Expr, calendar: dates.Calendar, zone: str) -> None:
        self.field = field
        self.calendar = calendar
        self.zone = zone

    def build(self, op: str, value: Any) -> Expr:
        field = self.field
        if op in _COMPARISONS:
            return self.compare(_COMPARISONS[op], value)
        if op == "notinlist" and value == []:
            return test("is_not_null", field)
        if op in _NEGATED:
            return test("not", self.build(_NEGATED[op], value))
        if op in ("set", "notset", "blank") and value not in (None, [], ""):
            raise ValueError("this operator takes no value")
        match op:
            case "set":
                return test("is_not_null", field)
            case "notset":
                return test("is_null", field)
            case "blank":
                return test(
                    "or", test("is_null", field), test("=", Call("trim", (as_text(field),), "string"), literal(""))
                )
            case "inlist":
                if value is None:
                    raise ValueError("the value must be a list")
                return self.among(value if isinstance(value, list) else [value])
            case "between":
                if not isinstance(value, list) or len(value) != 2:
                    raise ValueError("the value must be a list of two, [low, high]")
                return all_of([self.compare(">=", value[0]), self.compare("<=", value[1])])
            case "relative":
                return self.relative(value)
        if op in _LENGTHS:
            if type(value) is not int or not 0 <= value < 2**31:
                raise ValueError("the value must be a whole number")
            return test(fn_named(_LENGTHS[op]), Call("length", (as_text(field),), "int"), literal(value))
        if not isinstance(value, str | int | float | Decimal) or isinstance(value, bool):
            raise ValueError("the value must be text")
        # Not every period: "2024-1" and "2024-03-15" can be meant as text.
        if field.type in DATED and re.fullmatch(r"(?ai)\d{4}(-Q[1-4]|-\d\d)?", str(value)):
            raise ValueError(f"the period {value!r} works with comparisons, 'in' and 'between' only")
        if op in ("like", "ilike") and (len(str(value)) - len(str(value).rstrip("\\"))) % 2:
            raise ValueError("the pattern ends in a backslash that escapes nothing")
        return test(fn_named(op), as_text(field), literal(str(value)))

    def compare(self, symbol: str, value: Any) -> Expr:
        field = self.field
        period = self.period(value)
        if not period:
            return test(fn_named(symbol), field, self.literal(value))
        start, end = period
        # The year 9999, where open-ended rows are often put, has no day after it.
        last = self.instant(datetime.max) if field.type != "date" else literal(date.max)
        within, after = (
            (test("<", field, end), test(">=", field, end)) if end else (test(s, field, last) for s in ("<=", ">"))
        )
        if symbol == "=":
            return test("and", test(">=", field, start), within)
        if symbol == "<>":
            return test("or", test("<", field, start), after)
        if symbol in (">=", "<"):
            return test(fn_named(symbol), field, start)
        return after if symbol == ">" else within

    def among(self, values: Sequence[Any]) -> Expr:
        periods = [self.compare("=", value) for value in values if self.period(value)]
        points = tuple({self.literal(value): None for value in values if not self.period(value)})
        return any_of([*periods, test("in", self.field, Call("list", points, "unknown")) if points else FALSE])

    def period(self, value: Any) -> tuple[Lit, Lit | None] | None:
        """The range [start, end) that `value` names, if it names more than one of the field's values."""
        if self.field.type not in DATED or not isinstance(value, str | int):
            return None
        named = dates.period_named(str(value))
        # A day is a period only of timestamps, where "up to 15 February" includes that afternoon.
        if not named or (named[1] == "day" and self.field.type == "date"):
            return None
        start, unit = named
        try:
            return self.moment(start), self.moment(dates.plus(start, 1, unit))
        except OverflowError:
            return self.moment(start), None

    def moment(self, day: date) -> Lit:
        return literal(day) if self.field.type == "date" else self.instant(datetime.combine(day, time()))

    def instant(self, moment: datetime) -> Lit:
        if self.field.type == "timestamp_tz":
            return literal(moment if moment.tzinfo else moment.replace(tzinfo=ZoneInfo(self.zone)))
        if moment.tzinfo and self.field.type != "date":
            moment = moment.astimezone(ZoneInfo(self.zone))
        moment = moment.replace(tzinfo=None)
        return literal(moment.date() if self.field.type == "date" and moment.time() == time() else moment)

    def literal(self, value: Any) -> Lit:
        """`value` in the field's type, so that every engine compares it alike."""
        kind = self.field.type
        text = str(value).strip()
        if value is None:
            return NULL
        if not isinstance(value, str | int | float | Decimal):
            raise ValueError("the value must be text, a number, true or false")
        if kind in NUMERIC or (kind == "unknown" and not isinstance(value, str | bool)):
            if isinstance(value, bool):
                return literal(int(value))
            if not _NUMBER.fullmatch(text):
                raise ValueError(f"{value!r} is not a number")
            number = Decimal(text)
            return literal(int(number) if number == number.to_integral_value() else number)
        if kind == "boolean":
            if text.lower() not in ("true", "false", "1", "0"):
                raise ValueError(f"{value!r} is not true or false")
            return literal(text.lower() in ("true", "1"))
        if kind not in (*DATED, "time"):
            return literal(value if kind == "unknown" else text.lower() if isinstance(value, bool) else str(value))
        try:
            return literal(time.fromisoformat(text)) if kind == "time" else self.instant(datetime.fromisoformat(text))
        except ValueError:
            example = "14:30:00" if kind == "time" else "2024-03-31, 2024-03, 2024-Q1 or 2024"
            raise ValueError(f"{value!r} is not a {'time' if kind == 'time' else 'date'} such as {example}") from None

    def relative(self, value: Any) -> Expr:
        span = check(Relative, value, lambda _: "INVALID_RELATIVE_FILTER")
        if isinstance(span, list):
            raise Error(*(Problem("INVALID_RELATIVE_FILTER", p.message, (), p.hint, p.suggestions) for p in span))
        if self.field.type not in DATED:
            raise Error.of("INVALID_RELATIVE_FILTER", "A relative filter needs a date or timestamp field.")
        past = span.direction == "past"
        current = span.include_current
        if span.to_date and not (span.calendar and past and current):
            raise Error.of("INVALID_RELATIVE_FILTER", "'toDate' needs calendar, direction past and include_current.")
        tomorrow = dates.add(dates.TODAY, 1, "day")
        # The range runs back or forward from one edge: the end of now, or its start.
        late = current == past
        if span.calendar:
            edge = dates.add(self.calendar.trunc(dates.TODAY, span.unit), int(late), span.unit)
        else:
            edge = tomorrow if late else dates.TODAY
        far = dates.add(edge, -span.count if past else span.count, span.unit)
        start, end = (far, tomorrow if span.to_date else edge) if past else (edge, far)
        return test("and", test(">=", self.field, start), test("<", self.field, end))
