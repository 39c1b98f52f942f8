"""Asks two versions of a model the same questions, and finds the answers that differ."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from decimal import Decimal
from itertools import chain
from typing import Any

from grainwise import limits
from grainwise.db.engine import Row
from grainwise.model.elements import Metric, SemanticModel
from grainwise.planner.compile import Compiled
from grainwise.problems import Error, listed
from grainwise.service.changes.cells import is_number, is_same, shown, unmatched, written
from grainwise.service.changes.definitions import Part, Renames
from grainwise.service.query import compiling, rules, running
from grainwise.service.results import Result
from grainwise.service.source.source import Source
from grainwise.sql.nodes import DATED

_NO_ROW = "no row"
_NOT_ABOUT_THE_MODEL = ("DATASOURCE_UNAVAILABLE", "QUERY_CANCELLED")
_ANY_VALUE = {"string": "a", "date": "2000-01-01", "timestamp": "2000-01-01 00:00:00", "boolean": True}
"""For a parameter of each type, to see whether two versions write the same SQL. Numbers get 1."""


@dataclass(frozen=True)
class Question:
    title: str
    old: dict[str, Any]
    new: dict[str, Any]


@dataclass(frozen=True)
class Move:
    """One answer that differs, by the cell that moves the most."""

    question: str
    where: tuple[Any, ...]
    """The dimensions' values in that cell's row."""
    old: Any
    new: Any
    rows_moved: int
    rows: int

    @property
    def difference(self) -> Decimal | None:
        if is_number(self.old) and is_number(self.new):
            return Decimal(str(self.new)) - Decimal(str(self.old))
        return None


@dataclass
class Findings:
    moves: list[Move] = field(default_factory=list)
    refusals: list[str] = field(default_factory=list)
    """Questions that the old version answers and the new one does not, each with the reason."""
    gaps: list[str] = field(default_factory=list)
    """What could not be compared."""
    compared: int = 0


class Comparer:
    """Each value is asked for in total, and then by one dimension after another until it is seen to move.

    Some edits show only in other questions: a new fiscal year at its own grain, and a `filterContext` under a filter.

    A question whose SQL is the same in both versions is not run. Without a source, none is.
    """

    def __init__(self, old: SemanticModel, new: SemanticModel, renames: Renames, source: Source | None) -> None:
        self.old = old
        self.new = new
        self.renames = renames
        self.source = source
        self.findings = Findings()
        self._values = [name for name in old.values if renames.field(name) in new.values]
        self._dimensions = [name for name in old.dimensions if renames.field(name) in new.dimensions]
        self._asked: dict[str, bool] = {}
        self._members: dict[str, Row] = {}
        self._is_cut_short = False
        self._lacking_a_value: list[str] = []

    def compare(self, affected: set[Part]) -> Findings:
        names = {part.name for part in affected if part.kind not in ("rule", "column")}
        values = [name for name in self._values if self.renames.field(name) in names]
        dimensions = [name for name in self._dimensions if self.renames.field(name) in names]
        for question in self._written(affected):
            self._ask(question)
        unmoved = [name for name in values if not self._ask(self._question(name, self._needs(name)))]
        others = [name for name in self._dimensions if name not in dimensions]
        for value in unmoved:
            splits = (self._question(value, [*self._needs(value), dimension]) for dimension in (*dimensions, *others))
            self._ask_in_turn(chain(splits, self._filtered(value)))
        # The measures of one home meet a dimension by the same route, so one of them speaks for all.
        homes = {m.home: m.name for m in reversed(self.old.measures) if self.renames.field(m.name) in self.new.values}
        for dimension in dimensions:
            for split in (dimension, *self._at_changed_grains(dimension)):
                splits = (self._question(each, [*self._needs(each), split]) for each in homes.values())
                self._ask_in_turn(chain(splits, [self._question(None, [split])]))
        for question in self._columns(affected):
            self._ask(question)
        if self._lacking_a_value:
            titles = listed(self._lacking_a_value, "and", 5)
            self.findings.gaps.append(f"The SQL differs, but reads a parameter that has no default, in {titles}.")
        if self._is_cut_short:
            self.findings.gaps.append(f"Comparing stopped after {limits.DIFF_QUESTIONS:,} questions.")
        return self.findings

    def _written(self, affected: set[Part]) -> Iterator[Question]:
        for example in self.old.spec.examples if affected else ():
            yield Question(f"Example {example.name}", example.query, self.renames.apply(example.query))
        for name in self.old.rules:
            if (part := self.renames.part(Part("rule", name))) in affected:
                yield Question(f"Rule {name}", rules.rule_query(self.old, name), rules.rule_query(self.new, part.name))

    def _columns(self, affected: set[Part]) -> Iterator[Question]:
        """Each column beside its table's key, so that values which change places are seen to move."""
        for name, owner in self.old.objects.items():
            for column in owner.columns:
                if (part := self.renames.part(Part("column", column, name))) in affected:
                    fields = [f"{name}.{each}" for each in dict.fromkeys((*owner.primary_key, column))]
                    old = {"select": {"fields": fields}, "orderBy": [{"field": each} for each in fields]}
                    yield Question(f"Values of {part.title}", old, self.renames.apply(old))

    def _at_changed_grains(self, dimension: str) -> list[str]:
        """A date at each grain that a model defines for itself, where the versions may cut it differently."""
        if self.old.dimensions[dimension].source.type not in DATED:
            return []
        old, new = self.old.spec.settings, self.new.spec.settings
        grains = list(self.old.grains)
        if old.week_start != new.week_start:
            grains.append("week")
        if old.fiscal_year_start != new.fiscal_year_start:
            grains += ["fiscal_year", "fiscal_quarter"]
        return [f"{dimension}:{grain}" for grain in grains]

    def _filtered(self, name: str) -> Iterator[Question]:
        """The value for one member of each dimension, if it has rules of its own for filters."""
        measures = (*self.old.values[name].measures, *self.new.values[self.renames.field(name)].measures)
        if not any(measure.spec.filter_context for measure in measures):
            return
        total = self._question(name, self._needs(name))
        for dimension in self._dimensions:
            for member in self._a_member(dimension):
                old = {**total.old, "where": [{"field": dimension, "op": "=", "value": written(member)}]}
                title = f"{total.title} where {self.renames.field(dimension)} is {shown(member)}"
                yield Question(title, old, self.renames.apply(old))

    def _a_member(self, dimension: str) -> Row:
        """Its first value, or nothing if it has none or cannot be listed."""
        if self.source and dimension not in self._members:
            query = self._question(None, [dimension]).old
            query |= {"where": [{"field": dimension, "op": "is_not_null"}], "limit": 1}
            try:
                rows = running.execute(self.source, self.old, query, 1, suggest=False).rows
            except Error as error:
                if error.code in _NOT_ABOUT_THE_MODEL:
                    raise
                rows = []
            self._members[dimension] = rows[0] if rows else ()
        return self._members.get(dimension, ())

    def _needs(self, name: str) -> list[str]:
        """A metric over time is asked for by its date, and an amount by what it must be split by."""
        value = self.old.values[name]
        split = [dimension for measure in value.measures for dimension in measure.spec.split_by]
        if isinstance(value, Metric) and (value.spec.time_dimension or value.spec.period_over_period):
            return [*value.dimension_names[:1], *split]
        return split

    def _question(self, value: str | None, dimensions: list[str]) -> Question:
        dimensions = list(dict.fromkeys(dimensions))
        old = {
            "select": {"dimensions": dimensions, "measures": [value] if value else []},
            "orderBy": [{"field": name} for name in dimensions],
        }
        names = [self.renames.field(value) if value else "Values", ", ".join(map(self.renames.field, dimensions))]
        return Question((" by " if value else " of ").join(filter(None, names)), old, self.renames.apply(old))

    def _ask_in_turn(self, questions: Iterable[Question]) -> None:
        """Until the versions are seen to differ."""
        for question in questions:
            if self._ask(question):
                return

    def _ask(self, question: Question) -> bool:
        """Whether the versions were seen to differ."""
        if question.title not in self._asked:
            if len(self._asked) >= limits.DIFF_QUESTIONS:
                self._is_cut_short = True
                return True
            self._asked[question.title] = self._differs(question)
        return self._asked[question.title]

    def _differs(self, question: Question) -> bool:
        try:
            before = self._compile(self.old, question.old)
        except Error as error:
            if error.code == "MISSING_PARAMETER" and self._sql_differs(question):
                self._lacking_a_value.append(question.title)
            return False  # Nobody can have been asking it as it stands.
        try:
            after = self._compile(self.new, question.new)
            if self.source is None or (before.sql == after.sql and before.claims.keys() == after.claims.keys()):
                return False
            if (old := self._old_answer(self.source, question)) is None:
                return False
            new = running.execute(self.source, self.new, question.new, limits.EXPECTED_ROWS, suggest=False)
        except Error as error:
            if error.code in _NOT_ABOUT_THE_MODEL:
                raise
            self.findings.refusals.append(f"{question.title}: {error.problems[0].message}")
            return True
        self.findings.compared += 1
        if move := _move(question.title, old, new):
            self.findings.moves.append(move)
        elif old.truncated:
            self.findings.gaps.append(f"{question.title}: only the first {len(old):,} rows were compared.")
        return move is not None

    def _sql_differs(self, question: Question) -> bool:
        """Of a question that needs parameters. Made-up values would prove nothing on the data, so it is not run."""
        try:
            before = self._compile(self.old, _with_any_values(self.old, question.old))
        except Error:
            return False
        try:
            return before.sql != self._compile(self.new, _with_any_values(self.new, question.new)).sql
        except Error:
            return True

    def _compile(self, model: SemanticModel, query: dict[str, Any]) -> Compiled:
        return compiling.compile_on(self.source, model, query) if self.source else compiling.compile_for(model, query)

    def _old_answer(self, source: Source, question: Question) -> Result | None:
        try:
            return running.execute(source, self.old, question.old, limits.EXPECTED_ROWS, suggest=False)
        except Error as error:
            if error.code in _NOT_ABOUT_THE_MODEL:
                raise
            self.findings.gaps.append(f"{question.title}: the old version fails. {error.problems[0].message}")
            return None


def _with_any_values(model: SemanticModel, query: dict[str, Any]) -> dict[str, Any]:
    values = {
        name: spec.allowed[0] if spec.allowed else _ANY_VALUE.get(spec.type, 1)
        for name, spec in model.spec.parameters.items()
        if spec.default is None
    }
    return {**query, "parameters": {**values, **query.get("parameters", {})}}


def _move(title: str, old: Result, new: Result) -> Move | None:
    went, came = unmatched(old.rows, new.rows)
    if not went and not came:
        return None
    is_value = [column.kind in ("measure", "metric") for column in old.columns]
    if not any(is_value) or len(old.columns) != len(new.columns):
        moved = max(len(went), len(came))
        return Move(title, (went or came)[0], f"{len(old)} rows", f"{len(new)} rows", moved, max(len(old), len(new)))

    def by_group(rows: list[Row]) -> dict[str, Row]:
        return {repr(where(row)): row for row in rows}

    def where(row: Row) -> Row:
        return tuple(cell for cell, value in zip(row, is_value, strict=True) if not value)

    before = by_group(went)
    after = by_group(came)
    groups = {**before, **after}
    absent = [_NO_ROW] * len(is_value)
    cells = [
        (where(row), ours, theirs)
        for key, row in groups.items()
        for ours, theirs, value in zip(before.get(key, absent), after.get(key, absent), is_value, strict=True)
        if value and not is_same(ours, theirs)
    ]
    group, ours, theirs = max(cells, key=lambda cell: abs(_size(cell[2]) - _size(cell[1])), default=((), None, None))
    return Move(title, group, ours, theirs, len(groups), len(old) + len(after.keys() - before.keys()))


def _size(cell: Any) -> float:
    return float(cell) if is_number(cell) else 0
