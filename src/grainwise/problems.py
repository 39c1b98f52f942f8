"""What went wrong, where, and how to fix it. Every front end shows these same values."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any, Literal, TypeAlias

from msgspec import Struct

Keys: TypeAlias = tuple[str | int, ...]
"""The way from the top of a document to one value: ``("measures", "Revenue", "filters", 0)``."""

_EXCERPT_WIDTH = 120


class Span(Struct, frozen=True):
    """A stretch of one line of a document. Lines and columns start at 1."""

    file: str
    line: int
    column: int
    length: int = 1
    text: str = ""

    def excerpt(self) -> str:
        start = max(0, self.column - 1 - _EXCERPT_WIDTH // 2) if len(self.text) > _EXCERPT_WIDTH else 0
        shown = self.text[start : start + _EXCERPT_WIDTH].replace("\t", " ")
        indent = self.column - 1 - start
        carets = "^" * max(1, min(self.length, len(shown) - indent))
        return f"{self.line:>5} | {shown}\n{'':>5} | {' ' * indent}{carets}"


class Problem(Struct, frozen=True):
    """One error or warning, in the user's own names."""

    code: str
    message: str
    keys: Keys = ()
    hint: str | None = None
    suggestions: tuple[str, ...] = ()
    severity: Literal["error", "warning"] = "error"
    span: Span | None = None
    context: dict[str, Any] | None = None
    mark: str | None = None
    """The text to underline, where that is a key or only part of the value."""
    brief: str | None = None
    """The message without what holds only for this one query or its rows, where that is shorter."""

    @property
    def path(self) -> str | None:
        steps = (f"[{key}]" if isinstance(key, int) else f".{key}" for key in self.keys)
        return "".join(steps).removeprefix(".") or None

    @property
    def position(self) -> str | None:
        """``file:line:column`` if the input was text, else the path."""
        return f"{self.span.file}:{self.span.line}:{self.span.column}" if self.span else self.path

    def to_dict(self) -> dict[str, Any]:
        span = self.span and {"file": self.span.file, "line": self.span.line, "column": self.span.column}
        return {
            "code": self.code,
            "message": self.message,
            "severity": self.severity,
            "path": self.path,
            "span": span,
            "suggestions": list(self.suggestions),
            "hint": self.hint,
            "context": self.context,
        }

    def __str__(self) -> str:
        head = ": ".join(filter(None, (self.position, self.code, self.message)))
        return "\n".join(filter(None, (head, self.span.excerpt() if self.span else None, self.hint)))


class Error(Exception):
    """The only exception grainwise raises for bad input or a failing database."""

    def __init__(self, *problems: Problem) -> None:
        super().__init__(*problems)
        self.problems = problems

    @classmethod
    def of(cls, code: str, message: str, hint: str | None = None, keys: Keys = ()) -> Error:
        return cls(Problem(code, message, keys, hint))

    @property
    def code(self) -> str:
        """The code of the first problem."""
        return self.problems[0].code

    def __str__(self) -> str:
        return "\n\n".join(map(str, self.problems))


def warning(code: str, message: str, hint: str | None = None, keys: Keys = (), **context: Any) -> Problem:
    return Problem(code, message, keys, hint, severity="warning", context=context or None)


def nearest(name: str, usable: Iterable[str], limit: int = 3) -> tuple[str, ...]:
    """The usable names most like `name`, best first."""
    from rapidfuzz import fuzz, process, utils

    def likeness(a: str, b: str, **_: object) -> float:
        # "Region" is a fair guess at "Region Name", though half the letters are missing.
        return max(fuzz.ratio(a, b), 0.7 * fuzz.token_set_ratio(a, b))

    found = process.extract(
        name[:200], list(usable), scorer=likeness, processor=utils.default_process, limit=limit, score_cutoff=65
    )
    return tuple(match for match, score, _ in found if score >= found[0][1] - 10)


def unknown(code: str, kind: str, name: str, usable: Iterable[str], keys: Keys = (), within: str = "") -> Problem:
    """A name that does not exist, with the nearest ones that do."""
    names = list(usable)
    close = nearest(name, names)
    hint = f"Did you mean {listed(close, 'or')}?" if close else f"Choose from {listed(names, 'or')}."
    place = f" in {within!r}" if within else ""
    return Problem(code, f"There is no {kind} named {name!r}{place}.", keys, hint if names else None, close, mark=name)


def listed(names: Iterable[str], last: str = "and", most: int = 12) -> str:
    """``'a', 'b' and 'c'``."""
    shown = [repr(str(name)) for name in names]
    if len(shown) > most:
        shown[most:] = [f"{len(shown) - most} more"]
    return f"{', '.join(shown[:-1])} {last} {shown[-1]}" if len(shown) > 1 else "".join(shown)


def values_hint(close: Sequence[str], values: Sequence[str]) -> str | None:
    """What to offer for a text that no row has: the `close` ones, or else what there is."""
    if close:
        return f"Did you mean {listed(close, 'or')}?"
    return f"Its values are {listed(values)}." if values else None


def one_of(**given: Any) -> Any:
    """The value of the one argument that is not None."""
    found = [value for value in given.values() if value is not None]
    if len(found) != 1:
        raise Error.of("INVALID_ARGUMENT", f"Pass exactly one of {listed(given)}.")
    return found[0]
