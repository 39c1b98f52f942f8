"""Names the values that differ only in case, width or a trailing stop, where a group or a filter keeps them apart."""

from __future__ import annotations

import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import suppress

from grainwise import limits
from grainwise.db.engine import Row
from grainwise.memo import Memo
from grainwise.model.elements import SemanticModel
from grainwise.planner.compile import Compiled
from grainwise.problems import Error, Problem, listed, warning
from grainwise.service.query.matching import Domain, Fetch, domain_key, exact_filters
from grainwise.service.source.source import Source

_HINT = "If they are one, correct the data, or use a computed column such as lower(trim(...))."
_DIMENSIONS = 1_000
_NAMED = 3
_ROWS = 1_000


class Spellings:
    """The values of each filtered dimension that have a twin, for one state of a source."""

    def __init__(self, source: Source) -> None:
        self.twins: Memo[list[list[str]]] = Memo(_DIMENSIONS)


def split_groups(compiled: Compiled, rows: list[Row]) -> Iterator[Problem]:
    """Among a result's first rows, which costs no statement."""
    for index, column in enumerate(compiled.columns):
        is_text = column.kind == "dimension" and column.type == "string"
        if is_text and (twins := _twins({row[index] for row in rows[:_ROWS]})):
            shown = "; ".join(listed(spellings) for spellings in twins[:_NAMED])
            yield warning("VALUES_ALIKE", f"{column.name!r} has separate rows for {shown}.", _HINT)


def split_filters(
    source: Source, fetch: Fetch, model: SemanticModel, compiled: Compiled, version: str | None
) -> Iterator[Problem]:
    """Only for local data, which has a `version`: there, reading a dimension's values once costs little."""
    if version is None:
        return
    for name, texts in exact_filters(compiled):

        def read(name: str = name) -> list[list[str]]:
            with suppress(Error):  # The answer stands whether or not its footnote can be had.
                return _twins(Domain(fetch, name).values(limits.FUZZY_VALUES))
            return []

        key = domain_key(model, compiled, name), version
        for spellings in source.part(Spellings).twins.get(key, read):
            named = [text for text in spellings if text in texts]
            if named and (others := [text for text in spellings if text not in texts]):
                yield warning(
                    "VALUES_ALIKE", f"The filter on {name!r} tells {listed(named)} from {listed(others)}.", _HINT
                )


def _twins(values: Iterable[object]) -> list[list[str]]:
    alike: dict[str, list[str]] = {}
    for value in values:
        if isinstance(value, str):
            alike.setdefault(unicodedata.normalize("NFKC", value).casefold().strip().rstrip(".。"), []).append(value)
    return sorted(sorted(spellings) for folded, spellings in alike.items() if len(spellings) > 1 and folded)
