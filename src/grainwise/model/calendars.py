"""Finds the calendar tables: those whose stored columns, such as a year or a weekday, describe a date.

What an object or its table is called plays no part, so renaming it changes no number.
"""

from __future__ import annotations

from grainwise.model.elements import DataObject, Field, Hop, OwnGrain, SemanticModel
from grainwise.model.schema import CalendarSpec, ColumnSpec
from grainwise.model.scope import Scope
from grainwise.names.vocabulary import ABOUT_DATE_PARTS, DATE_PARTS
from grainwise.names.words import tokens, words
from grainwise.problems import Error, unknown
from grainwise.sql.dates import GRAINS
from grainwise.sql.nodes import DATED

_PERIODS = frozenset({"week", "month", "quarter", "year"})


def resolve_calendars(scope: Scope) -> None:
    model = scope.model
    for owner in model.objects.values():
        with scope.report.at("dataObjects", owner.name, "calendar"):
            if isinstance(owner.spec.calendar, CalendarSpec):
                model.calendars[owner.name] = _declared(owner, owner.spec.calendar.date)
                for name, labels in owner.spec.calendar.grains.items():
                    with scope.report.at("dataObjects", owner.name, "calendar", "grains", name):
                        model.grains[name] = _own_grain(model, owner, name, labels)
            elif may_be_calendar(model, owner) and (date := _inferred(model, owner)):
                model.calendars[owner.name] = date


def may_be_calendar(model: SemanticModel, owner: DataObject) -> bool:
    """Whether an object says neither way, and has a calendar's place in the model: joined to, and joining nothing."""
    is_open = owner.spec.calendar is None and not owner.spec.query
    return is_open and not owner.links and owner.name in model.joined_keys


def _declared(owner: DataObject, name: str) -> str:
    dates = [column for column, spec in _stored(owner).items() if spec.abstract_type == "date"]
    if name not in dates:
        raise Error(unknown("UNKNOWN_COLUMN", f"stored date column of {owner.name!r}", name, dates, ("date",)))
    return name


def _own_grain(model: SemanticModel, owner: DataObject, name: str, labels: list[str]) -> OwnGrain:
    if name in GRAINS or name in model.grains or ":" in name or name == "value":
        raise Error.of("DUPLICATE_IDENTIFIER", f"A grain cannot be named {name!r}: that is taken, or has a colon.")
    stored = _stored(owner)
    for index, label in enumerate(labels):
        if label not in stored:
            raise Error(unknown("UNKNOWN_COLUMN", f"stored column of {owner.name!r}", label, stored, (index,)))
    day, *fields = (
        Field((Hop(owner.name),), stored[column].code or column, stored[column].abstract_type)
        for column in (model.calendars[owner.name], *labels)
    )
    return OwnGrain(name, owner.name, day, tuple(fields))


def _inferred(model: SemanticModel, owner: DataObject) -> str | None:
    """The date that others join by; or else its date, if most of its other columns are named for parts of one."""
    stored = _stored(owner)
    keys = model.joined_keys[owner.name]
    dates = [name for name, spec in stored.items() if spec.abstract_type == "date" and not spec.grain]
    for name in dates:
        if (name,) in keys:
            return name
    if not dates:
        return None
    date = next((name for name in dates if _PERIODS.isdisjoint(tokens(name))), dates[0])
    identifying = {date, *owner.primary_key, *(name for key in keys for name in key)}
    others = {name: spec for name, spec in stored.items() if name not in identifying}
    parts = [name for name, spec in others.items() if _is_date_part(name, spec)]
    return date if 2 * len(parts) > len(others) else None


def _is_date_part(name: str, spec: ColumnSpec) -> bool:
    """Whether a column is named for a part of a date and nothing else: `d_month_name`, but not `term_months`."""
    # An order's second date is another event. A calendar's is the start or the end of a period.
    wanted = _PERIODS if spec.abstract_type in DATED else DATE_PARTS
    for spelling in filter(None, (name, spec.code)):
        said = {word for word in tokens(spelling) if len(word) > 1 and not word.isdigit()}
        if said & wanted and said <= DATE_PARTS | ABOUT_DATE_PARTS:
            return True
        # Glued, as in "yearmonth".
        if len(said) == 1 and (parts := set(words(spelling))) & wanted and parts <= DATE_PARTS | ABOUT_DATE_PARTS:
            return True
    return False


def year_columns(model: SemanticModel, owner: DataObject) -> list[str]:
    """If `owner` was taken for a calendar by its columns' names: those that must then hold about its date's year."""
    date = model.calendars.get(owner.name)
    if not date or owner.spec.calendar or (date,) in model.joined_keys.get(owner.name, ()):
        return []
    numbers = [name for name, spec in _stored(owner).items() if spec.abstract_type == "int"]
    return [name for name in numbers if [word for word in tokens(name) if len(word) > 1] == ["year"]]


def _stored(owner: DataObject) -> dict[str, ColumnSpec]:
    return {name: spec for name, spec in owner.spec.columns.items() if spec.is_stored}
