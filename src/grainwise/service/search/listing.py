"""What `describe_model` tells an agent: the model's names, and enough of its data to write a filter at once."""

from __future__ import annotations

from contextlib import suppress
from functools import partial

from grainwise.catalog.tables import CatalogTable
from grainwise.languages.obsql.clock import Clock
from grainwise.problems import Error
from grainwise.service.models.describe import describe
from grainwise.service.models.summary import Database, summary
from grainwise.service.query.date_ranges import date_ranges
from grainwise.service.search.tables import search_for
from grainwise.service.server.callers import DRAFT, Chosen

_MOST_VALUES = 8
_FILLED = 0.95
"""The share of a plain listing's length that values may fill it to, since tools spell types at different lengths."""


def listing(chosen: Chosen, view: str | None, full: bool) -> str:
    if full and view:
        raise Error.of("INVALID_ARGUMENT", "'full' describes the whole model, so it cannot go with 'view'.")
    model, dialect = chosen.model, chosen.dialect()
    ending = f"\n{dialect} SQL."
    if any("timestamp" in column.expr.type for owner in model.objects.values() for column in owner.columns.values()):
        ending += f" Today: {Clock.of(model).now.date()} {model.zone}."
    if full:
        return describe(model) + ending
    drafted = Database(dialect, chosen.source().engine.schema or "main") if chosen.id == DRAFT else None
    summarise = partial(summary, model, view, drafted=drafted)
    notes = {column: f" {first}..{last}" for column, (first, last) in date_ranges(chosen).items()}
    if drafted and chosen.caller.host.settings.value_search_enabled:
        # The names stand whether or not their values can be had.
        with suppress(Error):
            notes |= _categories(chosen, len(summarise(notes) + ending))
    return summarise(notes) + ending


def _categories(chosen: Chosen, taken: int) -> dict[str, str]:
    """``=store|web`` for the columns of a draft that have few values, the shortest lists first.

    They only fill the room that is left, once so many characters are `taken`, of a plain list of columns and types.
    """
    search = search_for(chosen.caller, DRAFT)
    room = _FILLED * sum(map(_plain_length, search.catalog.tables.values())) - taken
    if room <= 0 or not search.model:
        return {}
    lists = {column: "=" + "|".join(map(_shown, values)) for column, values in search.few_values(_MOST_VALUES).items()}
    fitting = {}
    for column, text in sorted(lists.items(), key=lambda item: len(item[1])):
        room -= len(text)
        if room < 0:
            break
        fitting[column] = text
    return fitting


def _plain_length(table: CatalogTable) -> int:
    columns = ", ".join(f"{column.name} {column.sql_type.partition('(')[0]}" for column in table.columns)
    return len(f"{table.name}: {columns}")


def _shown(value: str) -> str:
    """In SQL's quotes, if it could be taken for several values or for the start of the next column."""
    is_plain = value and value == value.strip() and not any(mark in value for mark in "|,'(")
    return value if is_plain else "'" + value.replace("'", "''") + "'"
