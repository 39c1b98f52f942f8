"""The ways in which files write numbers, dates and missing values, each with the SQL that reads it."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from grainwise.sql.dialects.duckdb import DIALECT
from grainwise.sql.quoting import quote_text


class Spelling(NamedTuple):
    """`pattern` must match a whole value, and `value` converts the text ``{0}``. Rivals differ in `style`."""

    pattern: str
    value: str
    type: str
    style: str = ""
    remark: str = ""

    def fits(self, text: str) -> str:
        """As a condition in SQL."""
        value = f"TRY_CAST({self.value.format(text)} AS {self.type.replace('NUMBER', 'DOUBLE')})"
        return f"(regexp_full_match({text}, {quote_text(self.pattern, DIALECT)}) AND {value} IS NOT NULL)"


MISSING = ("NULL", "null", "None", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "\\N", "-")
"""They stand for no value, except in a column of text: NA is Namibia."""
MISSING_IN_SQL = ", ".join(quote_text(text, DIALECT) for text in MISSING)
_DEBITS = "amounts marked DR are negative"
_CLOCK = r"\d?\d:\d\d(:\d\d(\.\d+)?)?"
_SPACES = " \u00a0\u202f"
_APOSTROPHES = "'\u2019"
_MINUS = "\u2212\u2013"
_CODES = "USD|EUR|GBP|CHF|JPY|CAD|AUD|NZD|SEK|NOK|DKK|PLN|CZK|INR|CNY|BRL|ZAR"
CURRENCY = f"[A-Z]{{0,2}}[$]|[€£¥₹₩]|{_CODES}|Rs[.]?|kr[.]?|zł|Kč"
_OUT = "(?:DR|Dr|dr|DB|Db|DEBIT|Debit)[.]?"
_IN = "(?:CR|Cr|cr|CREDIT|Credit)[.]?"


def _numbers(point: str, thousands: str, style: str) -> tuple[Spelling, ...]:
    """As programs write them, as accountants do, and as percentages."""
    # A leading zero marks a code, not a number: 007 stays text. So does +4930901820.
    whole = rf"(0|[1-9]\d{{0,17}}|[1-9]\d{{0,2}}([{thousands}{_APOSTROPHES}{_SPACES}]\d{{3}}){{1,5}}"
    whole += r"|[1-9]\d?(,\d\d){1,6},\d{3})" if thousands == "," else ")"  # India's 12,34,567
    digits = rf"({whole}([{point}]\d*)?|[{point}]\d+)"
    # The point of "Rs." or "Dr." is no decimal point.
    bare = f"replace(regexp_replace({{0}}, '[A-Za-z][.]|[^0-9{point}]', '', 'g'), '{point}', '.')"

    def negative_if(mark: str) -> str:
        return f"CASE WHEN regexp_matches({{0}}, '{mark}') THEN '-' ELSE '' END || {bare}"

    # The dash of 20.- or 20,- stands for no cents, and is no sign.
    signed = negative_if(f"[(]|(^|[^{point}]|[A-Za-z][.])[-{_MINUS}]")
    unit = f"[{_SPACES}]?({CURRENCY})?[{_SPACES}]?"
    money = f"{unit}{digits}{unit}"
    sign = f"[-{_MINUS}]"
    # A plus before bare digits may be that of a telephone number.
    plus = (
        rf"{unit}\+{unit}({whole}[{point}]\d+|0|[1-9]\d{{0,5}}|[1-9]\d{{0,2}}([{thousands}]\d{{3}})+){unit}|{money}\+"
    )

    def marked(mark: str) -> str:
        return rf"{money}\(?{mark}\)?|{mark}{money}"

    # A program writes 1.0E5, 1E+05 or 1e5. With neither a point nor a sign, 1E5 is a seat or a part's number.
    power = r"[0-2]?\d\d?"
    plain = rf"-?{digits}(([eE][-+]|e){power})?|-?{whole}?[{point}]\d+E{power}"
    return (
        Spelling(
            rf"{plain}|\+(0|[1-9]\d{{0,5}})([{point}]\d*)?",
            f"replace(regexp_replace({{0}}, '[^-+0-9eE{point}]', '', 'g'), '{point}', '.')",
            "NUMBER",
            style,
        ),
        Spelling(rf"{unit}{sign}?{money}|{money}{sign}|{unit}\({money}\){unit}|{plus}", signed, "NUMBER", style),
        Spelling(f"{marked(_OUT)}|{marked(_IN)}|0([{point}]0*)?", negative_if(_OUT), "NUMBER", style, _DEBITS),
        # Where only one side is marked, it runs against the unmarked amounts.
        Spelling(f"{marked(_OUT)}|{money}", negative_if(_OUT), "NUMBER", style, _DEBITS),
        Spelling(f"{marked(_IN)}|{money}", negative_if(_IN), "NUMBER", style, "amounts marked CR are negative"),
        Spelling(rf"[-+{_MINUS}]?{digits}[{_SPACES}]?%", f"{signed} || 'e-2'", "NUMBER", style),
    )


def _dates(pattern: str, layouts: str, style: str = "") -> list[Spelling]:
    clocks = (" %H:%M", " %H:%M:%S", " %H:%M:%S.%f", " %I:%M %p", " %I:%M:%S %p")
    days = layouts.split("|")
    timed = [day + clock for day in days for clock in ("", *clocks)]
    zoned = [f"{day}{clock} %z" for day in days for clock in clocks]
    day = "{0}"
    if "%b" in layouts:
        pattern = f"(?:{_WEEKDAY})?(?:{pattern})"
        day = _replaced(day, (f"^{_WEEKDAY}", ""), (r"(\d)(?:st|nd|rd|th)", r"\1"), (r"([a-z])[.]", r"\1"))
        day = _replaced(day, (r"Sept\b", "Sep"))
    clock = rf"(?:,? |,? at | - |T){_CLOCK}([{_SPACES}]?[AaPp][.]?[Mm][.]?)?"
    moment = _replaced(
        day, (r"(\d)(?:,? |,? at | - |T)(\d\d?:)", r"\1 \2"), (rf"(:\d\d)[{_SPACES}]?([AaPp])[.]?[Mm][.]?", r"\1 \2M")
    )
    instant = _replaced(moment, (r" ?(?:UTC|GMT)?([-+]\d\d:?\d\d)$", r" \1"), (" ?(?:Z|UTC|GMT)$", " +0000"))
    offset = r" ?(Z|UTC|GMT|(UTC|GMT)?[-+]\d\d:?\d\d)"
    return [
        Spelling(pattern, f"try_strptime({day}, {days})", "DATE", style),
        Spelling(f"({pattern})({clock})?", f"try_strptime({moment}, {timed})", "TIMESTAMP", style),
        Spelling(f"({pattern}){clock}{offset}", f"try_strptime({instant}, {zoned})", "TIMESTAMPTZ", style),
    ]


def _replaced(text: str, *changes: tuple[str, str]) -> str:
    for pattern, replacement in changes:
        text = f"regexp_replace({text}, '{pattern}', '{replacement}')"
    return text


_WEEKDAY = "(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]*,? "
_DAY = r"\d\d?(?:st|nd|rd|th)?"
_ISO = r"\d{4}-\d\d?-\d\d?"
_DOTTED = r"\d\d?\.\d\d?\.\d{4}|\d\d\.\d\d\.\d\d"
_SLASHED = r"\d\d?[-/]\d\d?[-/](\d\d|\d{4})"
WITH_POINT = _numbers(".", ",", "1,234.5")
_WITH_COMMA = _numbers(",", ".", "1.234,5")
INTEGER = Spelling(r"-?(0|[1-9]\d*)", "{0}", "BIGINT")
DECIMAL = Spelling(r"-?(0|[1-9]\d{0,17})(\.\d+)?", "{0}", "NUMBER", WITH_POINT[0].style)
"""The commonest way to write an amount, which needs no rewriting."""
ISO_DATE = Spelling(r"\d{4}-\d\d-\d\d", "{0}", "DATE")
KEPT_AS_TEXT = Spelling('="[^"]*"', "{0}[3:-2]", "VARCHAR")
"""How an export keeps a spreadsheet from taking a code for a number."""
SPELLINGS = [
    INTEGER,
    DECIMAL,
    *(spelling for rivals in zip(WITH_POINT, _WITH_COMMA, strict=True) for spelling in rivals),
    KEPT_AS_TEXT,
    Spelling("(?i)true|false", "{0}", "BOOLEAN"),
    ISO_DATE,
    Spelling(_ISO, "{0}", "DATE"),
    Spelling(rf"{_ISO}([ T]{_CLOCK})?", "{0}", "TIMESTAMP"),
    Spelling(rf"{_ISO}[ T]{_CLOCK} ?(Z|UTC|[-+]\d\d(:?\d\d)?)", _replaced("{0}", (" ([-+Z])", r"\1")), "TIMESTAMPTZ"),
    Spelling(_CLOCK, "{0}", "TIME"),
    *_dates(r"\d{4}[-/.]\d\d?[-/.]\d\d?", "%Y/%m/%d|%Y.%m.%d|%Y-%m-%d"),
    *_dates(r"\d{4}年\d\d?月\d\d?日", "%Y年%m月%d日"),
    *_dates(_DOTTED, "%d.%m.%y|%d.%m.%Y", "day first"),
    *_dates(_SLASHED, "%d/%m/%y|%d/%m/%Y|%d-%m-%y|%d-%m-%Y", "day first"),
    *_dates(_SLASHED, "%m/%d/%y|%m/%d/%Y|%m-%d-%y|%m-%d-%Y", "month first"),
    *_dates(
        rf"{_DAY}[-/ ]?[A-Za-z]{{3,9}}[.,]?[-/ ]?(\d\d|\d{{4}})",
        "%d-%b-%y|%d-%b-%Y|%d %b %y|%d %b %Y|%d %B %Y|%d %b, %Y|%d %B, %Y|%d-%B-%Y|%d/%b/%y|%d/%b/%Y|%d%b%y|%d%b%Y",
    ),
    *_dates(rf"[A-Za-z]{{3,9}}[.]?[- ]{_DAY},?[- ]\d{{4}}", "%b %d, %Y|%B %d, %Y|%b %d %Y|%B %d %Y|%b-%d-%Y"),
]
ONLY_IF_STATED = [
    *_dates(_DOTTED, "%m.%d.%y|%m.%d.%Y", "month first"),
    *_dates(r"\d\d[-/.]\d\d?[-/.]\d\d?", "%y/%m/%d|%y-%m-%d|%y.%m.%d", "year first"),
]
RIVALS = ({"day first", "month first", "year first"}, {"1,234.5", "1.234,5"})
NUMBER_READINGS = [f"TRY_CAST({spellings[1].value} AS DOUBLE)" for spellings in (WITH_POINT, _WITH_COMMA)]
"""The number that the text ``{0}`` may be, in either style."""
KINDS = {
    "a number": ("BIGINT", "NUMBER"),
    "a date": ("DATE", "TIMESTAMP", "TIMESTAMPTZ"),
    "a time of day": ("TIME",),
    "true or false": ("BOOLEAN",),
}


@cache
def matcher(spelling: Spelling) -> Callable[[str], object]:
    return re.compile(spelling.pattern, re.ASCII).fullmatch


def misfit_sql(table: str, column: str, kind: str) -> str:
    """One value of a text column that is not `kind`, as "a number", in the spelling that most of the others have."""
    fits = [spelling.fits("v") for spelling in SPELLINGS if spelling.type in KINDS[kind]]
    values = f"SELECT DISTINCT CAST({column} AS VARCHAR) AS v FROM {table} WHERE v NOT IN ({MISSING_IN_SQL})"
    tried = f"SELECT v, unnest([{', '.join(fits)}]) AS fits, unnest(range({len(fits)})) AS n FROM ({values})"
    return f"SELECT min(v) FILTER (NOT fits) FROM ({tried}) GROUP BY n ORDER BY count(*) FILTER (fits) DESC, n LIMIT 1"
