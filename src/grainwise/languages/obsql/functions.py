"""PostgreSQL's functions that the catalog lacks, each written in the catalog's terms, so every engine has it."""

from __future__ import annotations

import re
from calendar import day_name, month_name
from collections.abc import Callable, Sequence
from datetime import date, datetime

from grainwise.sql import dates
from grainwise.sql.functions import CATALOG, apply, arithmetic, as_number
from grainwise.sql.nodes import DATED, NULL, NUMERIC, ONE, ZERO, Call, Expr, Lit, test, when
from grainwise.sql.types import as_text, cast, literal

_EPOCH = literal(datetime(1970, 1, 1))
_PATTERN = re.compile(
    r'"([^"]*)"|(FM|TM)?(YYYY|IYYY|YY|HH24|HH12|HH|MI|SS|MONTH|MON|MM|DDD|DD|DAY|DY|IW|ID|Q|D|AM|PM)|([^A-Z])|(.)',
    re.IGNORECASE | re.DOTALL,
)
_NUMBERS = {
    "YYYY": ("year", 4), "IYYY": ("isoyear", 4), "MM": ("month", 2), "DD": ("day", 2), "DDD": ("doy", 3),
    "HH24": ("hour", 2), "MI": ("minute", 2), "SS": ("second", 2), "IW": ("week", 2), "ID": ("isodow", 1),
    "Q": ("quarter", 1),
}  # fmt: skip
"""The part of a date that a pattern of `to_char` shows, and in how many digits."""
_SYNONYMS = {"ceiling": "ceil", "substr": "substring", "btrim": "trim", "pow": "power", "ifnull": "coalesce"}


class Functions:
    """Each method raises `ValueError`, with a reason, for what it cannot compute exactly."""

    def __init__(self, calendar: dates.Calendar) -> None:
        self.calendar = calendar

    def catalog(self, name: str, *args: Expr) -> Expr:
        return apply(name, args, self.calendar)

    def call(self, name: str, args: Sequence[Expr]) -> Expr:
        name = _SYNONYMS.get(name, name)
        match name, args:
            case "concat", _:
                # Unlike ||, PostgreSQL's concat skips NULL. So do its greatest and least.
                return self.joined([self.catalog("coalesce", as_text(arg), literal("")) for arg in args])
            case "greatest" | "least", [_, _, *_]:
                known = self.catalog("coalesce", *args)
                return Call("greatest" if name == "greatest" else "least", self.or_else(args, known), known.type)
            case "coalesce" | "greatest" | "least", [value]:
                return value
            case "log" | "log10", [value]:
                return self.catalog("log", literal(10), value)
            case "left", [text, Lit(int(size))] if size >= 0:
                return self.catalog("substring", text, ONE, literal(size))
            case "right", [text, Lit(int(size))] if size >= 0:
                start = arithmetic("-", self.catalog("length", text), literal(size - 1))
                return self.catalog("substring", text, self.catalog("greatest", start, ONE))
            case "lpad" | "rpad", [text, size]:
                return self.catalog(name, text, size, literal(" "))
            case "make_date" | "date_from_parts", [year, month, day]:
                months = arithmetic("+", arithmetic("*", arithmetic("-", year, literal(2000)), literal(12)), month)
                first = dates.add(literal(date(1999, 12, 1)), months, "month")
                return dates.add(first, arithmetic("-", day, ONE), "day")
            case "to_timestamp", [seconds] if seconds.type in NUMERIC:
                return dates.add(_EPOCH, self.cast(seconds, "bigint"), "second")
            case "substring", [_, start, *_] if start.type == "string":
                raise ValueError("substring takes positions here, not a pattern")
        if name not in CATALOG:
            raise ValueError(f"there is no function {name} here")
        return self.catalog(name, *args)

    def or_else(self, values: Sequence[Expr], otherwise: Expr) -> tuple[Expr, ...]:
        return tuple(self.catalog("coalesce", value, otherwise) for value in values)

    def joined(self, values: Sequence[Expr]) -> Expr:
        texts = [as_text(value) for value in values]
        return texts[0] if len(texts) == 1 else self.catalog("concat", *texts)

    def cast(self, value: Expr, to: str) -> Expr:
        """`to` is a cast type of the model format, or plain "decimal"."""
        if to == "decimal":
            return value if value.type in NUMERIC else cast(as_number(value), "decimal(38, 9)")
        result = cast(value, to)
        if result.type in DATED and isinstance(value, Lit) and isinstance(value.value, str | datetime):
            moment = datetime.fromisoformat(str(value.value))
            return literal(moment.date() if to == "date" else moment)
        if result.type == value.type.removesuffix("_tz") and result.type != "decimal":
            return value
        if result.type == "int" and value.type in NUMERIC:
            return cast(self.catalog("round", value), to)
        if result.type == "boolean" and value.type in NUMERIC:
            return test("<>", value, ZERO)
        return cast(as_number(value), to) if result.type in NUMERIC else result

    def extract(self, part: str, value: Expr) -> Expr:
        if value.type not in (*DATED, "time", "unknown"):
            raise ValueError(f"a value of type {value.type} has no {part}")
        match part:
            case "isodow" | "day_of_week":
                return dates.extract("day_of_week", value)
            case "dow":
                return self.catalog("mod", self.extract("isodow", value), literal(7))
            case "doy":
                return arithmetic("+", self.calendar.diff(self.calendar.trunc(value, "year"), value, "day"), ONE)
            case "isoyear":
                to_thursday = arithmetic("-", literal(4), self.extract("isodow", value))
                return dates.extract("year", dates.add(value, to_thursday, "day"))
            case "epoch":
                return self.catalog("date_diff", literal("second"), _EPOCH, self.cast(value, "timestamp"))
        if part not in dates.UNITS:
            raise ValueError(f"the parts of a date are {', '.join(dates.UNITS)}, dow, isodow, doy, isoyear and epoch")
        return dates.extract(part, value)

    def to_char(self, value: Expr, pattern: str) -> Expr:
        if value.type not in DATED or not pattern:
            raise ValueError("to_char takes a date and a pattern such as 'YYYY-MM'. For a number, use round")
        pieces: list[Expr] = []
        for quoted, unpadded, word, other, unknown in _PATTERN.findall(pattern):
            if unknown:
                raise ValueError(f"to_char has no pattern {unknown!r}. Put plain letters in double quotes")
            pieces.append(self.shown(value, word, bool(unpadded)) if word else literal(quoted + other))
        return self.joined(pieces)

    def shown(self, value: Expr, word: str, unpadded: bool) -> Expr:
        def digits(number: Expr, size: int) -> Expr:
            text = as_text(number)
            return text if unpadded else self.catalog("lpad", text, literal(size), literal("0"))

        def named(part: str, names: Sequence[str]) -> Expr:
            cased: Callable[[str], str] = str.upper if word.isupper() else str
            if word.islower():
                cased = str.lower
            if word.upper() in ("MON", "DY"):
                names = [name[:3] for name in names]
            number = self.extract(part, value)
            texts = [literal(cased(name if unpadded or len(word) < 3 else _padded(name, names))) for name in names]
            arms = [node for n, text in enumerate(texts, 1) for node in (test("=", number, literal(n)), text)]
            return Call("case", (*arms, NULL), "string")

        match word.upper():
            case "MONTH" | "MON":
                return named("month", month_name[1:])
            case "DAY" | "DY":
                return named("isodow", day_name[:])
            case "YY":
                return digits(self.catalog("mod", self.extract("year", value), literal(100)), 2)
            case "D":
                return as_text(arithmetic("+", self.extract("dow", value), ONE))
            case "HH" | "HH12":
                hour = self.catalog("mod", arithmetic("+", self.extract("hour", value), literal(11)), literal(12))
                return digits(arithmetic("+", hour, ONE), 2)
            case "AM" | "PM":
                hour = self.extract("hour", value)
                late = when(test(">=", hour, literal(12)), literal("PM"))
                return when(test("<", hour, literal(12)), literal("AM"), late)
        part, size = _NUMBERS[word.upper()]
        return digits(self.extract(part, value), size)


def _padded(name: str, names: Sequence[str]) -> str:
    return name.ljust(max(map(len, names)))
