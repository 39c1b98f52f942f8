"""The answer to "why did it change?", as data and in words."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from typing import Any, Literal

from grainwise.problems import Problem
from grainwise.service.explain.subject import Data
from grainwise.service.results import json_value, without_nulls


@dataclass(frozen=True)
class Line:
    label: str
    role: Literal["cause", "mover", "rest", "came", "left"]
    members: dict[str, Any]
    before: float | None
    after: float | None
    contribution: float | None
    """What it adds to the change. None where contributions cannot add up."""
    queries: dict[str, Data]
    """The queries whose one cell is `before`, and `after`."""
    share: float | None = None
    mix: float | None = None
    rate: float | None = None

    def to_dict(self) -> Data:
        return {**asdict(self), "members": json_value(self.members)}


@dataclass(frozen=True)
class Why:
    measure: str
    date: str
    period: str
    against: str
    kind: Literal["sum", "ratio", "other"]
    verdict: Literal["cause", "even", "unchanged", "no_data", "not_additive"]
    before: float | None
    after: float | None
    lines: list[Line]
    """Causes, or else the largest movers, and then the rest. No row is in two."""
    came_and_left: list[Line]
    """Members that have rows in only one period. They are counted in `lines` already."""
    searched: list[str]
    notes: list[str]
    warnings: list[Problem]
    incomplete: bool = False
    format: str | None = None

    @property
    def change(self) -> float:
        return float(f"{(self.after or 0) - (self.before or 0):.13g}")

    @property
    def causes(self) -> list[Line]:
        return [line for line in self.lines if line.role == "cause"]

    @property
    def summary(self) -> str:
        return f"{self._movement()} {self._finding()}".strip()

    def to_dict(self) -> Data:
        lines = {name: [line.to_dict() for line in getattr(self, name)] for name in ("lines", "came_and_left")}
        warnings = [without_nulls(problem.to_dict()) for problem in self.warnings]
        return {"summary": self.summary, **vars(self), "change": self.change, **lines, "warnings": warnings}

    def spelt(self, number: float | None, sign: str = "") -> str:
        if number is None:
            return "none"
        if (self.format or "").rstrip().endswith("%"):
            return f"{number:{sign}.2%}"
        if abs(number) < 1:
            return f"{number:{sign}.3g}"
        return f"{number:{sign},.2f}".removesuffix(".00")

    def _movement(self) -> str:
        start = f"{self.spelt(self.before)} in {self.against}"
        end = f"{self.spelt(self.after)} in {self.period}"
        if self.verdict == "no_data" or not self.change:
            return f"{self.measure} was {start} and {end}."
        verb = "rose" if self.change > 0 else "fell"
        percent = f" ({abs(self.change / self.before):.1%})" if self.before else ""
        return f"{self.measure} {verb} by {self.spelt(abs(self.change))}{percent}, from {start} to {end}."

    def _outsized_mover(self) -> Line | None:
        """One that is half of the change, and far more than its part of the whole. Such a change is not even."""
        first = self.lines[0] if self.lines else None
        if not first or first.role != "mover" or (first.share or 0) < 0.5:
            return None
        weight = abs((first.before or 0) / self.before) if self.before and self.kind == "sum" else 0
        return first if (first.share or 0) > 2 * weight else None

    def _finding(self) -> str:
        if self.verdict == "no_data":
            return "A period has no rows, so there is nothing to compare."
        if self.verdict == "not_additive":
            return "It is no plain sum of the period's rows, so each line shows a member's own value, and no share."
        if self.verdict == "unchanged":
            return ""
        if not self.searched:
            return "No dimension could be searched."
        if self.verdict == "even" and (mover := self._outsized_mover()):
            share = f"{mover.label}: {self.spelt(mover.contribution, '+')}, {mover.share:.0%} of the change"
            return f"No member stands out by more than chance. The largest mover is {share}."
        if self.verdict == "even":
            return "The change is spread evenly: no member stands out. The largest movers follow."
        first = self.causes[0]
        share = f", {first.share:.0%} of the change" if first.share and first.share > 0 else ""
        text = f"What stands out is {first.label}: {self.spelt(first.contribution, '+')}{share}."
        if self.change and sum(abs(line.share or 0) for line in self.causes) < 0.5:
            return f"{text} Most of the change is spread evenly over everything else."
        if first.mix is None or first.rate is None:
            return text
        if abs(first.mix) > abs(first.rate):
            return f"{text} That is mostly mix: its weight changed."
        return f"{text} That is mostly rate: its own {self.measure} changed."
