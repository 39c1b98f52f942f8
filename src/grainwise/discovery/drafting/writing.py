"""Writes a draft as YAML for people: one element to a line where it fits, and comments, which no library writes."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Iterator, Mapping
from typing import Any

import yaml

from grainwise.discovery.drafting.objects import DraftField, DraftJoin, Entry, Object

_WIDTH = 120
_PLAIN = re.compile(r"(?!(true|false|null|yes|no|on|off)$)[^\W\d][\w ./()-]*(?<! )", re.IGNORECASE)
_HEAD = """\
# Drafted by grainwise from the tables and their data. Check each comment that starts with "Guess", rename what you
# like and delete what you do not need. Every data object also has a measure that counts its rows: "<name> Count".
version: 1.0"""


def write(
    objects: list[Object],
    dimensions: list[Entry],
    values: list[Entry],
    examples: list[dict[str, Any]],
    unread: Mapping[str, str],
) -> str:
    lines = [_HEAD]
    for table, reason in unread.items():
        lines += _comment(f"Not read in full: {table}. {reason}", 0)
    lines += ["", "dataObjects:"]
    qualified = len({owner.table.schema for owner in objects}) > 1 or objects[0].table.schema != "main"
    for owner in objects:
        lines += _object(owner, qualified)
    metrics = [value for value in values if "type" in value.spec]
    sections = {"dimensions": dimensions, "measures": [v for v in values if "type" not in v.spec], "metrics": metrics}
    for section, entries in sections.items():
        if entries:
            lines += ["", f"{section}:"]
        for entry in entries:
            lines += _comment(entry.guess and f"Guess: {entry.guess}", 2)
            lines += _element(f"{_flow(entry.name)}:", entry.spec, 2)
    if examples:
        lines += ["", "examples:"]
    for example in examples:
        lines += _element("-", example, 2)
    return "\n".join(lines) + "\n"


def _object(owner: Object, qualified: bool) -> Iterator[str]:
    table = owner.table
    for note in (owner.note, *(() if owner.copy else (*table.caveats, *owner.remarks))):
        yield from _comment(note, 2)
    yield f"  {_flow(owner.name)}:"
    head: dict[str, Any] = {}
    if owner.sql:
        yield from _block("sql", owner.sql, 4)
    else:
        head = {"code": table.name, "schema": table.schema if qualified else ""}
    head["description"] = owner.role or table.comment
    if owner.day:
        head["calendar"] = {"date": owner.day.name}
    counts = {"countable": None if owner.counted_as and owner.counts_rows else False}
    renamed = owner.counts_rows and owner.counted_as not in ("", owner.name)
    label = {"countLabel": f"{owner.counted_as} Count" if renamed else ""}
    for key, value in _stated(head | {"synonyms": list(table.synonyms)} | counts | label).items():
        yield f"    {key}: {_flow(value)}"
    yield "    columns:"
    if not owner.copy and any(key.primary and key.evidence == "inferred" for key in table.keys):
        tested = "It is unique in the data." if owner.rows else "There are no rows to test it on."
        yield from _comment(f"Guess: the key is {', '.join(owner.key)}. {tested}", 6)
    for found in owner.fields.values():
        if found.use != "secret":
            yield from _element(f"{_flow(found.name)}:", _column(owner, found), 6)
    if owner.joins:
        yield "    joins:"
    for join in owner.joins:
        inference = "" if owner.copy else join.inference and f"{join.inference} {join.link.reason}"
        guess = f"{inference} {join.choice}".strip()
        yield from _comment(guess and f"Guess: {guess}", 6)
        yield from _element("-", _join(owner, join), 6)


def _column(owner: Object, found: DraftField) -> dict[str, Any]:
    column = found.column
    source = {"expression": found.expression} if found.expression else {"code": column.name}
    kind = "json" if column.type == "unknown" else column.type
    key = not found.expression and column.name in owner.key
    return source | {"abstractType": kind, "primaryKey": key or None, "description": column.comment}


def _join(owner: Object, join: DraftJoin) -> dict[str, Any]:
    ours = [owner.fields[name] for name in join.link.columns]
    theirs = [join.target.fields[name] for name in join.link.parent_columns]
    return {
        "joinType": "many-to-one",
        "joinTo": join.target.name,
        "columnsFrom": list(map(_joined_by, ours, theirs)),
        "columnsTo": list(map(_joined_by, theirs, ours)),
        "asOf": join.as_of,
        "secondary": join.secondary or None,
        "pathName": join.path_name,
        "bidirectional": join.bidirectional or None,
    }


def _joined_by(found: DraftField, other: DraftField) -> str:
    differ = (found.column.type == "string") != (other.column.type == "string")
    return found.as_number.name if found.as_number and differ else found.name


def _block(key: str, text: str, indent: int) -> list[str]:
    margin = " " * indent
    lines = text.split("\n")
    if not all(line.isprintable() for line in lines):
        return [f"{margin}{key}: {_flow(text)}"]
    return [f"{margin}{key}: |-", *(f"{margin}  {line}" for line in lines)]


def _element(head: str, spec: Mapping[str, Any], indent: int) -> list[str]:
    margin = " " * indent
    line = f"{margin}{head} {_flow(spec)}"
    if len(line) <= _WIDTH:
        return [line]
    lines = []
    for key, value in _stated(spec).items():
        nested = isinstance(value, Mapping)
        lines += _element(f"{key}:", value, indent + 2) if nested else [f"{margin}  {key}: {_flow(value)}"]
    return [f"{margin}- {lines[0].lstrip()}", *lines[1:]] if head == "-" else [f"{margin}{head}", *lines]


def _stated(spec: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in spec.items() if value or isinstance(value, int)}


def _flow(value: object) -> str:
    match value:
        case Mapping():
            return f"{{{', '.join(f'{key}: {_flow(inner)}' for key, inner in _stated(value).items())}}}"
        case list():
            return f"[{', '.join(map(_flow, value))}]"
        case str() if not _PLAIN.fullmatch(value):
            return yaml.safe_dump(value, default_style='"', allow_unicode=True, width=float("inf")).strip()
    return str(value).lower() if isinstance(value, bool) else str(value)


def _comment(text: str, indent: int) -> list[str]:
    """A name from the database must not end the comment, and so become part of the model."""
    printable = "".join(character if character.isprintable() else " " for character in text)
    margin = " " * indent + "# "
    return textwrap.wrap(printable, _WIDTH, initial_indent=margin, subsequent_indent=margin)
