"""Why a value changed between two periods."""

from __future__ import annotations

import datetime
from collections.abc import Iterable, Sequence
from dataclasses import replace
from math import prod, sqrt
from typing import Any, Literal

import msgspec

from grainwise import limits
from grainwise.model.elements import Dimension, Field, PerRow, SemanticModel, objects_read
from grainwise.planner.resolve.request import dim_of
from grainwise.problems import Error, listed
from grainwise.service.explain.answer import Line, Why
from grainwise.service.explain.causes import Search
from grainwise.service.explain.cubes import Cube, Reader, Segment, Sums, total
from grainwise.service.explain.evidence import Growth, mix_and_rate
from grainwise.service.explain.formula import Formula, formula_of
from grainwise.service.explain.periods import Period, read_period
from grainwise.service.explain.subject import Data, Subject, Where, is_member, is_not_member
from grainwise.service.query import dates_and_splits
from grainwise.service.results import text_value
from grainwise.service.source.source import Source
from grainwise.sql.aggregates import Aggregate
from grainwise.sql.nodes import DATED, NUMERIC, find

_MOVERS = 5
_MONTHS_IN = {"month": 1, "quarter": 3, "year": 12}


def why(
    source: Source,
    model: SemanticModel,
    name: str,
    period: str,
    against: str | None = None,
    where: Where = (),
    query: Any = None,
    date: str | None = None,
    by: Sequence[str] = (),
) -> Why:
    """`against` is the period before, unless given. `by` names the dimensions to search, in place of all."""
    after = read_period(period)
    before = read_period(against) if against else after.previous()
    if after.overlaps(before):
        raise Error.of("INVALID_ARGUMENT", f"{after.label} and {before.label} overlap, so a row could be in both.")
    subject = Subject(source, model, name, where, query)
    if subject.value.type not in (*NUMERIC, "unknown"):
        raise Error.of("CANNOT_EXPLAIN", f"{name!r} is no number, so it has no change to explain.")
    return _Comparison(subject, before, after, date).explain(by)


class _Comparison:
    def __init__(self, subject: Subject, before: Period, after: Period, date: str | None) -> None:
        self.subject = subject
        self.model = subject.request.model
        self.before = before
        self.after = after
        self.notes: list[str] = []
        self.date = self._named_date(date) if date else self._likeliest_date()
        for condition in subject.request.where:
            if set(find(Field, condition.expr)) & set(find(Field, self.date.expr)):
                self.notes.append(f"The filter on {condition.label!r} applies to both periods, and may cut them.")
        months = _MONTHS_IN.get(self.date.spec.time_grain or "")
        for period in (before, after):
            if months and (not period.months or period.months % months or (period.first.month - 1) % months):
                message = f"{self.date.name!r} goes by the {self.date.spec.time_grain}, and {period.label} cuts one."
                raise Error.of("INVALID_ARGUMENT", message)

    def explain(self, by: Sequence[str]) -> Why:
        subject = self.subject
        names, overlapping = self._dimensions(by)
        formula = formula_of(self.model, subject.value)
        if formula and not (by and overlapping):
            if overlapping:
                self.notes.append(f"Not searched, as a row may have several or none of each: {listed(overlapping)}.")
            answer = self._contributions(formula, names)
        else:
            answer = self._movers(names + overlapping)
        incomplete = self._check_coverage()
        return replace(answer, incomplete=incomplete)

    # What is compared

    def _named_date(self, name: str) -> Dimension:
        dimension = self.model.dimensions[dim_of(self.model, name).name]
        if dimension.expr.type not in DATED:
            raise Error.of("INVALID_ARGUMENT", f"{name!r} is not a date.")
        if dates_and_splits.distance(self.subject.router, self.subject.homes, dimension) is None:
            raise Error.of("CANNOT_EXPLAIN", f"A row behind {self.subject.value.name!r} has no one {name!r}.")
        return dimension

    def _likeliest_date(self) -> Dimension:
        dates = dates_and_splits.dates_of(self.subject.router, self.subject.homes)
        if not dates:
            message = f"{self.subject.value.name!r} reaches no date, so it has no periods."
            raise Error.of("CANNOT_EXPLAIN", message, "Add a dimension for the date of its rows.")
        if others := [
            other.name for other in dates if other.source != dates[0].source and not find(PerRow, other.expr)
        ]:
            self.notes.append(f"The periods are those of {dates[0].name!r}, not of {listed(others, 'or', 4)}.")
        return dates[0]

    def _dimensions(self, by: Sequence[str]) -> tuple[list[str], list[str]]:
        """Those whose members share out the rows, and those that are reached but do not."""
        router = self.subject.router
        homes = self.subject.homes
        if by:
            chosen = [self.model.dimensions[name] for name in dict.fromkeys(dim_of(self.model, n).name for n in by)]
        else:
            chosen = [
                d
                for d in self.model.dimensions.values()
                if dates_and_splits.may_be_a_cause(router, homes, d, self.date)
            ]
        steps = {}
        overlapping = []
        for dimension in chosen:
            found = dates_and_splits.distance(router, homes, dimension)
            if found is not None and not dates_and_splits.drops_rows(router, homes, dimension, self.date):
                steps[dimension.name] = found
            elif by or dates_and_splits.is_reached(router, homes, dimension):
                overlapping.append(dimension.name)
        nearest = sorted(steps, key=steps.__getitem__)
        if far := nearest[limits.WHY_DIMENSIONS :]:
            self.notes.append(f"Only the {limits.WHY_DIMENSIONS} nearest dimensions were searched, not {listed(far)}.")
        return [name for name in steps if name not in far], overlapping

    def _check_coverage(self) -> bool:
        """Notes a period that the data covers only in part. No filter applies: a quiet region's month is complete."""
        subject = self.subject
        gaps: dict[tuple[Period, int], str] = {}
        for measure in {measure.home: measure for measure in subject.value.measures}.values():
            plain = msgspec.structs.replace(measure, filters=(), included=(), summed=())
            ends = [subject.add_measure(plain, Aggregate(fn, (self.date.source,))) for fn in ("min", "max")]
            [row] = subject.run({"select": {"measures": ends}}).rows
            if None in row:
                continue
            first, last = (datetime.date.fromisoformat(str(end)[:10]) for end in row)
            if first.day == last.day == 1 and self.after.months:
                # Such rows stand for their whole month.
                last = read_period(f"{last:%Y-%m}").last
            for period in (self.after, self.before):
                days = (min(last, period.last) - max(first, period.first)).days + 1
                if 0 < days < period.days:
                    gaps[period, days] = (
                        f"{period.label} is incomplete: the rows of {measure.home!r} run from {first} to {last}, "
                        f"which is {days} of its {period.days} days."
                    )
        self.notes[:0] = gaps.values()
        if abs(self.after.days - self.before.days) > 0.05 * self.after.days:
            self.notes.append(
                f"{self.after.label} has {self.after.days} days, and {self.before.label} has {self.before.days}."
            )
        return bool(gaps)

    # Sums and ratios

    def _contributions(self, formula: Formula, names: list[str]) -> Why:
        reader = Reader(self.subject, formula, self.date, self.before, self.after)
        cubes, too_large = reader.cubes(names)
        if too_large:
            self.notes.append(f"Not searched, as each has too many members: {listed(too_large)}.")
        members = {name: cube.by(name) for cube in cubes for name in cube.names}
        whole = cubes[0].total
        comparable = whole.in_before and whole.in_after
        if comparable:
            # An order number has new members in every period, and tells nothing.
            members = {name: found for name, found in members.items() if _recurs(found.values())}
        search = Search(
            bool(formula.bottom), whole, {n: len(found) for n, found in members.items()}, self._above(names)
        )
        lines = _Lines(self, search)
        causes = list(search.causes(_deciding_cube(search, reader, cubes))) if comparable else []
        verdict: Literal["cause", "even", "unchanged", "no_data"] = "even"
        if causes:
            verdict = "cause"
        elif not comparable:
            verdict = "no_data"
        elif not lines.rounded(search.change):
            verdict = "unchanged"
        parts = causes or _largest_movers(search, members)
        answer = self._answer(*lines.values(whole), [name for name in names if name not in too_large])
        return replace(
            answer,
            kind="ratio" if formula.bottom else "sum",
            verdict=verdict,
            lines=lines.adding_up(parts, "cause" if causes else "mover") if comparable else [],
            came_and_left=lines.came_and_left(members) if comparable else [],
            warnings=list(reader.warnings.values()),
        )

    def _above(self, names: list[str]) -> dict[str, list[str]]:
        router = self.subject.router
        exprs = {name: self.model.dimensions[name].expr for name in names}
        return {
            name: [other for other in names if any(router.is_above(o, exprs[other]) for o in objects_read(expr))]
            for name, expr in exprs.items()
        }

    # Other values

    def _movers(self, names: list[str]) -> Why:
        """Each member's own value in both periods. Those that differ most from the whole come first."""
        warnings = {}

        def read(dimensions: list[str], period: Period) -> dict[Any, float | None] | None:
            select = {"dimensions": dimensions, "measures": [self.subject.value.name]}
            where = [*self.subject.where, period.filter_on(self.date.name)]
            result = self.subject.run({"select": select, "where": where}, limits.WHY_CELLS)
            if result.truncated:
                return None
            warnings.update({p.message: p for p in result.warnings if p.code != "FAN_TRAP_RISK"})
            width = len(dimensions)
            return {row[:width]: None if row[width] is None else float(row[width]) for row in result.rows}

        before, after = ((read([], period) or {}).get(()) for period in (self.before, self.after))
        counts = all(measure.aggregate.fn == "count" for measure in self.subject.value.measures)
        growth = (after or 0) / before if before else 1
        ranked = []
        searched = []
        for name in names:
            earlier, later = read([name], self.before), read([name], self.after)
            if earlier is None or later is None:
                self.notes.append(f"Not searched, as it has too many members: {name!r}.")
                continue
            searched.append(name)
            for key in {**earlier, **later}:
                old, new = earlier.get(key), later.get(key)
                score = abs((new or 0) - growth * (old or 0))
                if counts and score:
                    score /= sqrt(abs(old or 0) + abs(new or 0))
                elif old is None or new is None:
                    continue
                segment = ((name, key[0]),)
                if old != new:
                    ranked.append((score, Line(_label(segment), "mover", dict(segment), old, new, None, {})))
        ranked.sort(key=lambda entry: entry[0], reverse=True)
        lines = [replace(line, queries=self.queries(tuple(line.members.items()))) for _, line in ranked[:_MOVERS]]
        answer = replace(self._answer(before, after, searched), lines=lines, warnings=list(warnings.values()))
        return replace(answer, verdict="no_data") if None in (before, after) else answer

    # The answer

    def queries(self, segment: Segment, without: Sequence[Segment] = ()) -> dict[str, Data]:
        subject = self.subject
        filters = [is_member(name, member) for name, member in segment]
        for other in without:
            tests = [is_not_member(name, member) for name, member in other]
            filters.append(tests[0] if len(tests) == 1 else {"logic": "or", "filters": tests})
        select = {"select": {"measures": [subject.value.name]}}
        return {
            side: {**select, **subject.scope, "where": [*subject.where, period.filter_on(self.date.name), *filters]}
            for side, period in (("before", self.before), ("after", self.after))
        }

    def _answer(self, before: float | None, after: float | None, searched: list[str]) -> Why:
        value = self.subject.value
        about = value.name, self.date.name, self.after.label, self.before.label
        found = Why(*about, "other", "not_additive", before, after, [], [], searched, self.notes, [])
        return replace(found, format=value.spec.format)


class _Lines:
    """Turns sums into the lines of an answer."""

    def __init__(self, comparison: _Comparison, search: Search) -> None:
        self.comparison = comparison
        self.search = search
        self.scale = 0.0
        self.scale = max(abs(value or 0) for value in self.values(search.whole))

    def rounded(self, number: float) -> float:
        """Without the noise of adding floats."""
        return 0.0 if abs(number) < 1e-12 * self.scale else float(f"{number:.13g}")

    def values(self, sums: Sums) -> tuple[float | None, float | None]:
        if not self.search.is_ratio:
            return self.rounded(sums.top_before), self.rounded(sums.top_after)
        before = self.rounded(sums.top_before / sums.bottom_before) if sums.bottom_before else None
        after = self.rounded(sums.top_after / sums.bottom_after) if sums.bottom_after else None
        return before, after

    def adding_up(self, parts: list[tuple[Segment, Sums]], role: Literal["cause", "mover"]) -> list[Line]:
        lines = []
        earlier: list[Segment] = []
        for segment, sums in parts:
            shared = [other for other in earlier if all(dict(segment).get(n, member) == member for n, member in other)]
            label = _label(segment) + "".join(f", outside {_label(other)}" for other in shared)
            lines.append(self._line(label, role, segment, sums, shared))
            earlier.append(segment)
        rest = self.search.whole.less(total(sums for _, sums in parts))
        if rest.in_before or rest.in_after:
            lines.append(self._line("Everything else" if parts else "Everything", "rest", (), rest, earlier))
        return lines

    def came_and_left(self, members: dict[str, dict[Any, Sums]]) -> list[Line]:
        # A customer's name, phone and address are the same rows, and the first stands for all.
        found: dict[Sums, Segment] = {}
        for name, sums_by_member in members.items():
            for member, sums in sums_by_member.items():
                if sums.in_before != sums.in_after:
                    found.setdefault(Sums(*map(self.rounded, sums)), ((name, member),))
        largest = sorted(found, key=lambda sums: abs(self.search.contribution(sums)), reverse=True)
        came = [sums for sums in largest if sums.in_after][:_MOVERS]
        left = [sums for sums in largest if sums.in_before][:_MOVERS]
        return [self._line(_label(found[s]), "came" if s.in_after else "left", found[s], s) for s in (*came, *left)]

    def _line(self, label: str, role: Any, segment: Segment, sums: Sums, without: Sequence[Segment] = ()) -> Line:
        search = self.search
        contribution = self.rounded(search.contribution(sums))
        change = self.rounded(search.change)
        queries = self.comparison.queries(segment, without)
        share = round(contribution / change, 4) if change else None
        line = Line(label, role, dict(segment), *self.values(sums), contribution, queries, share)
        if not search.is_ratio:
            return line
        mix, rate = map(self.rounded, mix_and_rate(sums, search.whole))
        return replace(line, mix=mix, rate=rate)


def _deciding_cube(search: Search, reader: Reader, cubes: list[Cube]) -> Cube:
    """One with the dimensions whose members stand out most, so that their combinations can be searched."""
    if len(cubes) == 1:
        return cubes[0]
    ranked = sorted((c for cube in cubes for c in search.candidates(cube, search.whole)), key=lambda c: -c.contrast)
    names: list[str] = []
    for name in dict.fromkeys(candidate.segment[0][0] for candidate in ranked):
        if not names or 2 * prod(search.members[each] for each in (*names, name)) <= limits.WHY_CELLS:
            names.append(name)
    known = next((cube for cube in cubes if set(names[:4]) <= set(cube.names)), None)
    return known or reader.cube(names[:4]) or cubes[0]


def _largest_movers(search: Search, members: dict[str, dict[Any, Sums]]) -> list[tuple[Segment, Sums]]:
    """Of the dimension with the member that adds most to the change, beyond what its size would."""
    whole = search.whole

    def excess(sums: Sums) -> float:
        if search.is_ratio or not whole.top_before:
            return abs(search.contribution(sums))
        return abs(Growth().excess(sums, whole))

    split = [name for name, found in members.items() if len(found) > 1]
    if not split:
        return []
    name = max(split, key=lambda name: max(map(excess, members[name].values())))
    moved = sorted(members[name].items(), key=lambda entry: abs(search.contribution(entry[1])), reverse=True)
    return [(((name, member),), sums) for member, sums in moved[:_MOVERS] if search.contribution(sums)]


def _recurs(members: Iterable[Sums]) -> bool:
    return any(sums.in_before and sums.in_after for sums in members)


def _label(segment: Segment) -> str:
    return " and ".join(
        f"no {name}" if member is None else f"{name} = {text_value(member)}" for name, member in segment
    )
