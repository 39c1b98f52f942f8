"""What a user has stated about how files are written. It wins over what the files themselves suggest."""

from __future__ import annotations

import codecs
from fnmatch import fnmatch
from typing import NamedTuple

from grainwise import environment
from grainwise.problems import listed

ENCODING = "GRAINWISE_FILE_ENCODING"
SEPARATOR = "GRAINWISE_FILE_SEPARATOR"
DATE_ORDER = "GRAINWISE_FILE_DATE_ORDER"
DECIMAL_MARK = "GRAINWISE_FILE_DECIMAL_MARK"
ROWS = "GRAINWISE_FILE_ROWS"
_CHOICES = {
    SEPARATOR: {"comma": ",", "semicolon": ";", "tab": "\t", "pipe": "|", "space": " ", "none": "\x1f"},
    DATE_ORDER: {"dmy": "day first", "mdy": "month first", "ymd": "year first"},
    DECIMAL_MARK: {"point": "1,234.5", "comma": "1.234,5"},
    ROWS: {"add": "add"},
}


class Stated(NamedTuple):
    """Each is empty if nothing is stated. The styles are those of `spellings`."""

    encoding: str
    separator: str
    date_style: str
    number_style: str
    adds_up: str
    """That the files of one table do, although the same things are in each."""


def all_stated() -> list[tuple[str, ...]]:
    return [environment.setting(name) for name in (ENCODING, *_CHOICES)]


def stated_for(file: str) -> Stated:
    return Stated(*(_value(name, file) for name in (ENCODING, *_CHOICES)))


def _value(setting: str, file: str) -> str:
    """A setting lists values, each for all files or as ``PATTERN=VALUE``. The first that fits is taken."""
    for entry in environment.setting(setting):
        pattern, _, word = entry.rpartition("=")
        value = _meaning(setting, word.strip())
        if fnmatch(file.lower(), pattern.strip().lower() or "*"):
            return value
    return ""


def _meaning(setting: str, word: str) -> str:
    if setting == ENCODING:
        try:
            codecs.lookup(word)
        except LookupError:
            raise environment.bad_setting(setting, f"names no known encoding: {word!r}", "Try windows-1252.") from None
        return word
    if setting == SEPARATOR and len(word) == 1 and word != '"':
        return word
    if word.lower() not in _CHOICES[setting]:
        raise environment.bad_setting(setting, f"is {word!r}, but must be {listed(_CHOICES[setting], 'or')}")
    return _CHOICES[setting][word.lower()]
