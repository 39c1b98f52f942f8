"""The difference between two versions of a model: what changed, what depends on it, what breaks and what moves."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from grainwise.model.access import unrestricted
from grainwise.model.elements import SemanticModel
from grainwise.service.changes.cells import shown
from grainwise.service.changes.definitions import Change, Part, Renames, changes_between
from grainwise.service.changes.dependents import Dependents
from grainwise.service.changes.numbers import Comparer, Findings, Move
from grainwise.service.results import json_value
from grainwise.service.source.source import Source

_ASKED_BY_NAME = ("data object", "column", "dimension", "measure", "metric", "rule", "parameter", "view")
_SHOWN_CHARACTERS = 200


@dataclass(frozen=True)
class Diff:
    changes: list[Change]
    dependents: list[list[Part]]
    """For each change, the fields and rules whose answers it can reach."""
    breaks: list[str]
    findings: Findings
    has_data: bool

    @property
    def moves(self) -> list[Move]:
        return self.findings.moves

    @property
    def may_move(self) -> bool:
        """False only if no number can move, or the data showed that none does."""
        if self._changes_access:
            return True
        if self.has_data:
            return bool(self.moves or self.findings.gaps)
        return any(self.dependents)

    @property
    def _changes_access(self) -> bool:
        return any(change.part.kind == "access" for change in self.changes)

    @property
    def verdict(self) -> str:
        if not self.changes:
            return "The two models are the same."
        if self.moves:
            numbers = f"Numbers move in {len(self.moves):,} of the answers compared."
        elif not any(self.dependents):
            numbers = "No number moves."
        elif not self.has_data:
            numbers = "Numbers may move. Compare them on the data with --db."
        elif self.findings.gaps or self.findings.refusals:
            numbers = "No number was seen to move, but not all could be compared."
        else:
            numbers = "No number moves in total or by any one dimension, on this data."
        if self._changes_access:
            numbers += " What restricted callers see may change, and was not compared."
        return f"{numbers} {'Some queries break.' if self.breaks else 'No query breaks.'}"

    def text(self) -> str:
        """Markdown, for a terminal or a pull request."""
        sections = {
            "Breaks for clients": [f"- {_escaped(line)}" for line in self.breaks],
            "Numbers that move": _table(self.moves),
            "Not compared": [f"- {_escaped(line)}" for line in self.findings.gaps],
            "Changes": [line for pair in zip(self.changes, self.dependents, strict=True) for line in _lines(*pair)],
        }
        bodies = [f"### {title}\n\n" + "\n".join(lines) for title, lines in sections.items() if lines]
        return "\n\n".join([f"**{self.verdict}**", *bodies])

    def to_dict(self) -> dict[str, Any]:
        changes = [
            {
                "change": change.how,
                "kind": change.part.kind,
                "name": change.part.title,
                "was": change.was.title if change.was else None,
                "keys": {key: {"old": old, "new": new} for key, (old, new) in change.keys.items()},
                "dependents": [{"kind": part.kind, "name": part.title} for part in parts if part != change.part],
            }
            for change, parts in zip(self.changes, self.dependents, strict=True)
        ]
        moves = [{**vars(move), "difference": move.difference} for move in self.moves]
        facts = {"verdict": self.verdict, "may_move": self.may_move, "breaks": self.breaks, "moves": moves}
        return dict(json_value({**facts, "not_compared": self.findings.gaps, "changes": changes}))


def diff(old: SemanticModel, new: SemanticModel, source: Source | None = None) -> Diff:
    """Numbers are compared for a caller whom no access policy restricts."""
    changes, renames = changes_between(old, new)
    graph = Dependents(new)
    dependents = [graph.of(change) for change in changes]
    affected = {part for parts in dependents for part in parts}
    findings = Comparer(unrestricted(old), unrestricted(new), renames, source).compare(affected)
    breaks = [*_lost_names(changes), *_changed_types(old, new, renames), *findings.refusals]
    return Diff(changes, dependents, breaks, findings, source is not None)


def _lost_names(changes: list[Change]) -> Iterator[str]:
    gone = {change.part.name for change in changes if (change.how, change.part.kind) == ("removed", "data object")}
    for change in changes:
        part = change.part
        if change.how == "renamed" and change.was and part.kind in _ASKED_BY_NAME:
            yield f"The {part.kind} {change.was.title!r} is now {part.title!r}."
        elif change.how == "removed" and part.kind in _ASKED_BY_NAME and part.owner not in gone:
            yield f"The {part.kind} {part.title!r} is gone."
        elif change.how == "removed" and part.kind == "join" and " (" in part.name:
            yield f"The path {part.title!r} is gone."
        elif part.kind == "model" and "name" in change.keys:
            yield "The model's name, by which clients address it, has changed."
        elif part.kind == "view" and "fields" in change.keys:
            before, after = change.keys["fields"]
            yield from (f"The view {part.name!r} no longer has {name!r}." for name in before if name not in after)


def _changed_types(old: SemanticModel, new: SemanticModel, renames: Renames) -> Iterator[str]:
    def types(model: SemanticModel) -> dict[str, str]:
        dimensions = {name: dimension.expr.type for name, dimension in model.dimensions.items()}
        return dimensions | {name: value.type for name, value in model.values.items()}

    after = types(new)
    for name, kind in types(old).items():
        if (now := after.get(renames.field(name), kind)) != kind:
            yield f"The type of {name!r} was {kind}, and is {now}."


def _lines(change: Change, dependents: Sequence[Part]) -> Iterator[str]:
    part = change.part
    name = f" {_code(part.title)}" if part.title else ""
    if change.how == "renamed" and change.was:
        name = f" {_code(change.was.title)} to{name}"
    yield f"- {change.how.capitalize()} {part.kind}{name}"
    for key, (old, new) in change.keys.items():
        yield f"  - {key}: from {_definition(old)} to {_definition(new)}"
    if others := [_code(other.title) for other in dependents if other != part]:
        yield f"  - affects {', '.join(others)}"


def _table(moves: list[Move]) -> list[str]:
    rows = [("Answer", "Rows that move", "Most of all", "Old", "New", "Change"), ("---",) * 3 + ("--:",) * 3]
    for move in moves:
        change = "" if move.difference is None else f"{float(move.difference):+,.10g}"
        if change and move.old:
            change += f" ({(float(move.new) - float(move.old)) / abs(float(move.old)):+.1%})"
        where = ", ".join(map(_cell, move.where))
        share = f"{move.rows_moved:,} of {move.rows:,}"
        rows.append((_escaped(move.question), share, where, _cell(move.old), _cell(move.new), change))
    return [f"| {' | '.join(row)} |" for row in rows] if moves else []


def _cell(value: Any) -> str:
    return _escaped(shown(value))


def _definition(value: Any) -> str:
    if value is None:
        return "the default"
    text = value if isinstance(value, str) else json.dumps(json_value(value), ensure_ascii=False)
    return _code(text if len(text) <= _SHOWN_CHARACTERS else f"{text[:_SHOWN_CHARACTERS]}...")


def _code(text: str) -> str:
    text = " ".join(text.split())
    longest = max(map(len, re.findall("`+", text)), default=0)
    return f"{'`' * (longest + 1)} {text} {'`' * (longest + 1)}" if longest else f"`{text}`"


def _escaped(text: str) -> str:
    """A name or a value stays text: it cannot end a table's cell, or start a link or a tag."""
    return re.sub(r"([\\`*\[<|@])", r"\\\1", " ".join(text.split()))
