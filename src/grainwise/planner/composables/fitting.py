"""Which names can be added to a query. The planner itself decides, for one name of each group that it treats alike."""

from __future__ import annotations

import re
from collections.abc import Callable, Hashable
from typing import NamedTuple

from grainwise.model.query import Query, Selection
from grainwise.planner.compile import Compiled
from grainwise.planner.composables.likeness import Likeness
from grainwise.planner.resolve.request import Request
from grainwise.problems import Error

_PARTIAL = ("FILTER_NOT_APPLIED", "DIMENSION_NOT_APPLIED", "STATIC_FILTER_NOT_APPLIED")


class Verdict(NamedTuple):
    fits: bool
    reason: str = ""
    """Why not; or, if it fits, what would not apply to every value."""


def fits(request: Request, compile: Callable[[Query], Compiled]) -> dict[str, Verdict]:
    """For each name that the query lacks, whether it can be added. The query of `request` need not compile as it is."""
    model = request.model
    likeness = Likeness(request)
    taken = {*(dim.name for dim in request.dims), *(value.name for value in request.selected)}
    groups: dict[Hashable, list[str]] = {}
    for name in (*model.dimensions, *model.values):
        if name not in taken:
            groups.setdefault(likeness.key(name), []).append(name)
    verdicts = {}
    for names in groups.values():
        # In a message, the dimension Region could not be told from the object Region, nor its object from the query's.
        plain = (
            n for n in names if n not in model.objects and likeness.objects.keys().isdisjoint(likeness.forms[n].words)
        )
        tried = next(plain, names[0])
        verdict = _try(request.query, "dimensions" if tried in model.dimensions else "measures", tried, compile)
        template = _template(verdict.reason, likeness.forms[tried].words)
        for name in names:
            verdicts[name] = (
                Verdict(verdict.fits, template.format(*likeness.forms[name].words)) if template else verdict
            )
    return verdicts


def _try(query: Query, key: str, name: str, compile: Callable[[Query], Compiled]) -> Verdict:
    """Compiles `query` with `name` added to its "dimensions" or "measures", which `key` says."""
    select: Selection = query.select.model_copy(update={key: [*getattr(query.select, key), name]})
    try:
        compiled = compile(query.model_copy(update={"select": select}))
    except Error as error:
        return Verdict(False, error.problems[0].brief or error.problems[0].message)
    for problem in compiled.warnings:
        context = problem.context or {}
        if problem.code in _PARTIAL and name in (context.get("field"), *context.get("measures", ())):
            return Verdict(True, problem.brief or problem.message)
    return Verdict(True)


def _template(message: str, words: tuple[str, ...]) -> str:
    """`message` with a numbered field for each of `words`."""
    numbers = {repr(word): f"{{{words.index(word)}!r}}" for word in words} | {"{": "{{", "}": "}}"}
    return re.sub("|".join(map(re.escape, numbers)), lambda match: numbers[match[0]], message) if message else ""
