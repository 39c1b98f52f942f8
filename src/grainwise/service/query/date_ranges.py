"""The first and the last day of a model's dates, so that an agent knows which periods it can ask about."""

from __future__ import annotations

from contextlib import suppress
from datetime import date

from grainwise import limits
from grainwise.db.engine import Row
from grainwise.memo import Memo
from grainwise.model.elements import SemanticModel
from grainwise.problems import Error
from grainwise.service.query import running
from grainwise.service.query.answers import deadline
from grainwise.service.query.matching import is_searchable
from grainwise.service.server.callers import Chosen
from grainwise.service.source.source import Source
from grainwise.sql.nodes import DATED

_BILLED_BY_USE = ("bigquery", "snowflake", "databricks")
_COLUMNS = 2_000


class _Ends:
    """The least and the greatest of a column, kept while a local source stays as it is."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self._known: Memo[Row] = Memo(_COLUMNS)

    def of(self, model: SemanticModel, owner: str, column: str) -> Row:
        def ask() -> Row:
            read = [{"dataObject": owner, "column": column}]
            ends = {f"{fn} of {owner}.{column}": {"aggregation": fn, "columns": read} for fn in ("min", "max")}
            query = {"select": {"measures": list(ends)}, "define": {"measures": ends}}
            return running.execute(self.source, model, query, suggest=False).rows[0]

        engine = self.source.engine
        if not engine.sees_changes:
            return ask()
        # A model's filter may go by today's date.
        return self._known.get((model.mark, owner, column, engine.version(), date.today()), ask)


def date_ranges(chosen: Chosen) -> dict[str, tuple[str, str]]:
    """For the first date of each object, as the caller sees its rows. One that takes too long is left out."""
    model = chosen.model
    if not (chosen.caller.connected and chosen.caller.host.settings.value_search_enabled):
        return {}
    dates: dict[str, str] = {}
    for name in model.listed():
        dimension = model.dimensions.get(name)
        if dimension and dimension.source.type in DATED and is_searchable(model, name):
            dates.setdefault(dimension.spec.data_object, dimension.spec.column)
    found = {}
    with suppress(Error), deadline(limits.DATE_RANGE_SECONDS):
        source = chosen.source()
        for owner, column in dates.items() if source.engine.dialect not in _BILLED_BY_USE else ():
            first, last = source.part(_Ends).of(model, owner, column)
            if first is not None:
                found[f"{owner}.{column}"] = str(first)[:10], str(last)[:10]
    return found
