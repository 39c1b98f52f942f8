"""YAML 1.2 or JSON as plain data, able to say where in the text each value came from."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, time
from decimal import Decimal
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

import yaml
from msgspec.structs import replace

from grainwise import limits
from grainwise.problems import Error, Keys, Problem, Span

_WORDS: dict[str, object] = {
    **dict.fromkeys(("", "~", "null", "Null", "NULL")),
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
}
# 007 stays text: as a number it would silently become another postcode or product code.
_INTEGER = re.compile(r"[-+]?(0|[1-9][0-9]{0,99})")
_FRACTION = re.compile(r"[-+]?((0|[1-9][0-9]*)(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]{1,3})?")
_LISTS = (list, tuple)
_MAPPINGS = (dict, Mapping)
_LINE_BREAK = re.compile("\r\n|[\r\n\x85\u2028\u2029]")
_SURROGATE_PAIR = re.compile(r"(?<!\\)\\u[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w")


@dataclass(frozen=True, eq=False)
class Document:
    data: Any
    text: str | None = None
    file: str = "<input>"
    is_composite: ClassVar[bool] = False
    """Whether it stands for SQL over the model that is more than one query, and so has no query as its `data`."""

    @staticmethod
    def of(source: object, file: str = "<input>") -> Document:
        """From YAML or JSON text, from plain data, or from a document."""
        if isinstance(source, Document):
            return source
        if not isinstance(source, str):
            return Document(_plain(source, [limits.DOCUMENT_NODES], 0), None, file)
        if len(source) > limits.DOCUMENT_CHARACTERS:
            raise _too_large(f"is longer than {limits.DOCUMENT_CHARACTERS:,} characters")
        text = source.removeprefix("\ufeff")
        if text.lstrip().startswith("{"):
            # JSON escapes an emoji as two halves, which YAML does not put together.
            text = _SURROGATE_PAIR.sub(lambda pair: json.loads(f'"{pair[0]}"'), text)
        return Document(_Reader(text, file).read(), text, file)

    @staticmethod
    def read(path: Path, missing: str = "FILE_NOT_FOUND") -> Document:
        return Document.of(read_text(path, missing), str(path))

    def locate(self, problem: Problem, keys: Keys | None = None) -> Problem:
        """`problem` with the span of its value, or of the nearest enclosing key."""
        if self.text is None or problem.span:
            return problem
        keys = problem.keys if keys is None else keys
        while keys and keys not in self._events:
            keys = keys[:-1]
        key, value = self._events.get(keys, (None, None))
        on_key = key is not None and (problem.mark == key.value or not isinstance(value, yaml.ScalarEvent))
        event = key if on_key else value
        if event is None:
            return replace(problem, span=_span(self._lines, self.file, 0, 0))
        start, end = event.start_mark, event.end_mark
        for line in range(start.line, min(end.line + 1, len(self._lines)) if problem.mark else 0):
            within = start.column if line == start.line else 0, end.column if line == end.line else None
            if problem.mark and (column := self._lines[line].find(problem.mark, *within)) >= 0:
                return replace(problem, span=_span(self._lines, self.file, line, column, len(problem.mark)))
        length = end.column - start.column if end.line == start.line else 1
        return replace(problem, span=_span(self._lines, self.file, start.line, start.column, length))

    def error(self, problems: Iterable[Problem]) -> Error:
        return Error(*map(self.locate, problems))

    @cached_property
    def _lines(self) -> list[str]:
        return _LINE_BREAK.split(self.text or "")

    @cached_property
    def _events(self) -> dict[Keys, tuple[Any, Any]]:
        # Only a faulty document pays for positions, by being read a second time.
        reader = _Reader(self.text or "", self.file, {})
        reader.read()
        return reader.positions or {}


def texts_in(data: object) -> Iterator[str]:
    """Every text among the values of plain data, at any depth."""
    if isinstance(data, str):
        yield data
    elif isinstance(data, dict | list):
        for item in data.values() if isinstance(data, dict) else data:
            yield from texts_in(item)


def read_text(path: Path, missing: str = "FILE_NOT_FOUND", most: int = limits.DOCUMENT_CHARACTERS) -> str:
    """Up to one character more than `most`, so that the caller can tell a text that is too long."""
    try:
        with path.open(encoding="utf-8-sig") as file:
            return file.read(most + 1)
    except UnicodeDecodeError as error:
        raise Error.of("FILE_NOT_READABLE", f"{path} is not UTF-8 text.", "Save it as UTF-8.") from error
    except (OSError, ValueError) as error:
        code = missing if isinstance(error, FileNotFoundError) else "FILE_NOT_READABLE"
        raise Error.of(code, f"Cannot read {path}: {getattr(error, 'strerror', error)}.") from error


_USUAL_HINT = "Indent with spaces, and put quotes around a value that starts with '{' or holds ': '."
_PASTED = {
    r"(?m)^```": "Remove the lines of backticks around it.",
    r"(?m)^ *\u00a0|:\u00a0": "It has a no-break space after a key or in an indent. Type a plain space there.",
    r"(?m)^[ \t]*//": "A comment starts with #, not //.",
}
"""What comes along with text that is copied from elsewhere, and shows up as a fault at some other place."""


class _Reader:
    """Builds data from parser events, so that size and depth are refused before they cost anything."""

    def __init__(self, text: str, file: str, positions: dict[Keys, tuple[Any, Any]] | None = None) -> None:
        self.text = text
        self.file = file
        self.positions = positions
        self.anchors: dict[str, tuple[Any, int]] = {}
        self.nodes = 0
        self.repeats: list[Problem] = []

    def read(self) -> Any:
        try:
            self.next: Callable[[], Any] = yaml.CBaseLoader(self.text).get_event
            self.next()
            if isinstance(self.next(), yaml.StreamEndEvent):
                return None
            data = self.value(self.next(), ())
            self.next()
            event: Any = self.next()
            if not isinstance(event, yaml.StreamEndEvent):
                raise Error(self.problem("A file holds one document, and a second starts here.", event.start_mark))
        except yaml.MarkedYAMLError as error:
            if opening := _unclosed_quote(self.text, error):
                raise Error(self.problem("The quote that opens here is not closed on its line.", opening)) from error
            message = f"This is not valid YAML or JSON: {' '.join(filter(None, (error.problem, error.context)))}."
            hint = next((hint for sign, hint in _PASTED.items() if re.search(sign, self.text)), _USUAL_HINT)
            raise Error(replace(self.problem(message, error.problem_mark), hint=hint)) from error
        except (yaml.YAMLError, UnicodeError) as error:
            raise Error.of("YAML_PARSE_ERROR", f"{self.file} holds a character that YAML does not allow.") from error
        if self.repeats:
            raise Error(*self.repeats[: limits.PROBLEMS])
        # An alias can put a deep value deep inside another.
        return _plain(data, [limits.DOCUMENT_NODES], 0) if self.anchors else data

    def value(self, event: Any, keys: Keys, key: Any = None) -> Any:
        if self.positions is not None:
            self.positions[keys] = key, event
        kind = type(event)
        before = self.nodes
        self.nodes += 1
        value: Any
        if kind is yaml.ScalarEvent:
            value = event.value if event.style or event.tag == "tag:yaml.org,2002:str" else _scalar(event.value)
        elif kind is yaml.AliasEvent:
            if event.anchor not in self.anchors:
                raise Error(self.problem(f"No anchor named {event.anchor!r} comes before this.", event.start_mark))
            value, size = self.anchors[event.anchor]
            self.nodes += size
        elif len(keys) >= limits.DOCUMENT_DEPTH:
            raise _too_large(f"nests deeper than {limits.DOCUMENT_DEPTH} levels")
        elif kind is yaml.MappingStartEvent:
            value = self.mapping(keys)
        else:
            value = []
            while type(item := self.next()) is not yaml.SequenceEndEvent:
                value.append(self.value(item, (*keys, len(value))))
        if self.nodes > limits.DOCUMENT_NODES:
            raise _too_large(f"holds more than {limits.DOCUMENT_NODES:,} values")
        if event.anchor and kind is not yaml.AliasEvent:
            self.anchors[event.anchor] = value, self.nodes - before
        return value

    def mapping(self, keys: Keys) -> dict[str, Any]:
        mapping: dict[str, Any] = {}
        merged: dict[str, Any] = {}
        key: Any
        while type(key := self.next()) is not yaml.MappingEndEvent:
            if type(key) is not yaml.ScalarEvent:
                problem = self.problem("A key must be plain text.", key.start_mark)
                raise Error(replace(problem, hint="Put quotes around an expression that starts with '{'."))
            if key.anchor:
                self.anchors[key.anchor] = key.value, 1
            if key.value in mapping:
                self.repeats.append(self.problem(f"The key {key.value!r} is repeated.", key.start_mark, len(key.value)))
            value = self.value(self.next(), (*keys, key.value), key)
            bases = value if isinstance(value, list) else [value]
            if key.value == "<<" and not key.style and all(isinstance(base, dict) for base in bases):
                merged = {name: item for base in reversed(bases) for name, item in base.items()}
            else:
                mapping[key.value] = value
        return {**merged, **mapping} if merged else mapping

    def problem(self, message: str, mark: Any, length: int = 1) -> Problem:
        return Problem("YAML_PARSE_ERROR", message, span=_span(self.lines, self.file, mark.line, mark.column, length))

    @cached_property
    def lines(self) -> list[str]:
        return _LINE_BREAK.split(self.text)


def _unclosed_quote(text: str, error: yaml.MarkedYAMLError) -> Any:
    """Where the quote opens that caused `error`, if one did. It runs on to the end, or to the next line's quote."""
    if error.context == "while scanning a quoted scalar" and "unexpected" in (error.problem or ""):
        return error.context_mark
    with suppress(yaml.YAMLError):
        for event in yaml.parse(text, yaml.CBaseLoader):
            if isinstance(event, yaml.ScalarEvent) and event.style in ("'", '"'):
                start, end, fault = event.start_mark, event.end_mark, error.problem_mark
                if start and end and fault and start.line < end.line == fault.line:
                    return start
    return None


def _scalar(text: str) -> object:
    if text in _WORDS:
        return _WORDS[text]
    if text[0] not in "0123456789+-.":
        return text
    if _INTEGER.fullmatch(text):
        return int(text)
    if _FRACTION.fullmatch(text):
        # A float only where that loses no digit as written.
        return float(text) if repr(float(text)) == text else _Typed(text)
    return text


class _Typed(Decimal):
    """A number that still reads as it was typed, in case it is a code such as 1e3."""

    def __init__(self, text: str) -> None:
        self.text = text

    def __str__(self) -> str:
        return self.text


def _plain(value: Any, room: list[int], depth: int) -> Any:
    """A copy of a caller's data in the types that text would give, within the same limits."""
    room[0] -= 1
    if room[0] < 0:
        raise _too_large(f"holds more than {limits.DOCUMENT_NODES:,} values")
    if type(value) is str:
        return value
    if depth > limits.DOCUMENT_DEPTH:
        raise _too_large(f"nests deeper than {limits.DOCUMENT_DEPTH} levels")
    if isinstance(value, _LISTS):
        return [_plain(item, room, depth + 1) for item in value]
    if isinstance(value, _MAPPINGS):
        return {str(key): _plain(item, room, depth + 1) for key, item in value.items()}
    return value.isoformat() if isinstance(value, date | time) else value


def _span(lines: list[str], file: str, line: int, column: int, length: int = 1) -> Span:
    return Span(file, line + 1, column + 1, length, lines[line] if line < len(lines) else "")


def _too_large(reason: str) -> Error:
    return Error.of("YAML_SAFETY_ERROR", f"The document {reason}, which is the limit.")
