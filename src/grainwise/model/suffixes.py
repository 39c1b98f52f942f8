"""Under `conventions: metricflow`, each date also has MetricFlow's names: ``day__month`` and ``day__extract_dow``."""

from __future__ import annotations

from msgspec.structs import replace

from grainwise.model.dimensions import declared_grain
from grainwise.model.elements import Column, Dimension, SemanticModel
from grainwise.sql.dates import extract
from grainwise.sql.functions import arithmetic
from grainwise.sql.nodes import DATED, ONE, Call, Expr

_GRAINS = ("day", "week", "month", "quarter", "year")
_PARTS = {"year": "year", "quarter": "quarter", "month": "month", "day": "day", "dow": "day", "doy": "day"}
"""Each with the longest period that tells it."""


def add_grain_suffixes(model: SemanticModel) -> None:
    calendar = model.calendar
    for dimension in list(model.dimensions.values()):
        # A shared date takes its grain from its members, and is still a date that can be asked for by month or year.
        is_cut = dimension.spec.time_grain and not dimension.spec.shared
        if dimension.source.type not in DATED or is_cut or "." in dimension.name:
            continue
        own = declared_grain(dimension)
        grains = [grain for grain in _GRAINS if not own or calendar.nests(own, grain)]
        for grain in grains:
            spec = dimension.spec.model_copy(update={"time_grain": grain, "hidden": True, "label": None})
            _add(model, replace(dimension, spec=spec, expr=calendar.trunc(dimension.source, grain)), grain)
        spec = dimension.spec.model_copy(update={"hidden": True, "label": None})
        for part in (part for part, grain in _PARTS.items() if grain in grains):
            expr = _part(model, dimension.source, part)
            column = Column(dimension.column.name, dimension.column.spec, expr, None)
            _add(model, Dimension(dimension.name, spec, column, expr, expr), f"extract_{part}")


def _add(model: SemanticModel, dimension: Dimension, suffix: str) -> None:
    name = f"{dimension.name}__{suffix}"
    if name not in model.dimensions and name not in model.spec.measures and name not in model.spec.metrics:
        model.dimensions[name] = replace(dimension, name=name)


def _part(model: SemanticModel, date: Expr, part: str) -> Expr:
    if part != "doy":
        return extract("day_of_week" if part == "dow" else part, date)
    ends = model.calendar.trunc(date, "year"), model.calendar.trunc(date, "day")
    return arithmetic("+", Call("date_diff", ends, "int", "day"), ONE)
