"""Resolves dimensions, and applies time grains to them."""

from __future__ import annotations

from grainwise.model.elements import Column, Dimension, Hop, Place, SemanticModel, Shared, Value, moved
from grainwise.model.schema import DefinedDimension, Definitions, DimensionSpec
from grainwise.model.scope import Scope
from grainwise.problems import Error, listed, unknown
from grainwise.sql.dates import GRAINS, SUB_DAY, extract
from grainwise.sql.functions import apply
from grainwise.sql.nodes import DATED, Expr
from grainwise.sql.types import cast, literal


def resolve_dimensions(scope: Scope, definitions: Definitions) -> None:
    model = scope.model
    for name, spec in sorted(definitions.dimensions.items(), key=lambda item: bool(item[1].shared)):
        with scope.report.at("dimensions", name):
            if name in model.dimensions or name in model.values:
                raise Error.of("DUPLICATE_IDENTIFIER", f"The name {name!r} is taken.")
            if spec.shared:
                spec, column = _shared(scope, name, spec)
            elif spec.data_object and spec.column:
                column = scope.column(spec.data_object, spec.column)
            else:
                key = "column" if spec.data_object else "dataObject"
                raise Error.of("DIMENSION_PARSE_ERROR", f"The key {key!r} is required here.", keys=(key,))
            if isinstance(spec, DefinedDimension) and spec.date_part:
                column = _part(model, column, spec.date_part)
            source = column.expr
            if spec.via or spec.path_name:
                source = moved(source, spec.data_object, _place(scope, name, spec))
            expr = _truncated(model, spec, column, source, spec.time_grain, "timeGrain")
            model.dimensions[name] = Dimension(name, spec, column, source, expr)
    # They are listed as they were written.
    for name in definitions.dimensions:
        if name in model.dimensions:
            model.dimensions[name] = model.dimensions.pop(name)


def _shared(scope: Scope, name: str, spec: DimensionSpec) -> tuple[DimensionSpec, Column]:
    """Its spec with the place of its first member, and a column that stands for all the members."""
    if spec.via or spec.path_name or ((spec.data_object or spec.column) and not isinstance(spec, DefinedDimension)):
        message = "A dimension with 'shared' has no 'dataObject', 'column', 'via' or 'pathName': its members do."
        raise Error.of("DIMENSION_PARSE_ERROR", message, keys=("shared",))
    members: list[Dimension] = []
    for index, text in enumerate(spec.shared or ()):
        written = scope.model.spec.dimensions.get(text)
        if (written and written.shared) or text in (name, *(member.name for member in members)):
            message = f"{text!r} is listed twice, or is shared itself."
            raise Error.of("DIMENSION_PARSE_ERROR", message, "List the dimensions of each fact.", ("shared", index))
        members.append(scope.dimension(text, "UNKNOWN_DIMENSION", "shared", index))
    if any(member.spec.time_grain in scope.model.grains for member in members):
        message = "A member has a calendar table's grain. Give that 'timeGrain' to the shared dimension instead."
        raise Error.of("DIMENSION_PARSE_ERROR", message, keys=("shared",))
    exprs = [member.expr for member in members]
    types = {expr.type for expr in exprs}
    if "date" in types and types <= DATED:
        exprs = [expr if expr.type == "date" else cast(expr, "date") for expr in exprs]
    elif len(types) > 1:
        found = ", ".join(f"{member.name!r} is {member.expr.type}" for member in members)
        raise Error.of("DIMENSION_PARSE_ERROR", f"Shared dimensions have one type, but {found}.", keys=("shared",))
    first = members[0]
    shared = Shared(tuple(exprs), name, tuple([member.name for member in members]), exprs[0].type)
    grains = set(map(declared_grain, members))
    filled: dict[str, object] = {"data_object": first.spec.data_object, "column": first.spec.column}
    if not all(member.spec.value_search for member in members):
        filled["value_search"] = False
    if not spec.time_grain and not (isinstance(spec, DefinedDimension) and spec.date_part):
        filled["time_grain"] = _finest_period(scope.model, grains)
    column = Column(first.column.name, first.column.spec, shared, grains.pop() if len(grains) == 1 else None)
    return spec.model_copy(update=filled), column


def _finest_period(model: SemanticModel, grains: set[str | None]) -> str | None:
    """Where no member is finer than a month, a value of the shared date is a month, and not that month's first day."""
    periods = sorted(grain for grain in grains if grain and grain not in ("day", *SUB_DAY))
    if len(periods) < len(grains):
        return None
    return next((grain for grain in periods if all(model.calendar.nests(grain, other) for other in periods)), None)


def declared_grain(dimension: Dimension) -> str | None:
    """The period that each of its values stands for, if the model says."""
    return dimension.spec.time_grain or dimension.column.grain


def has_part(model: SemanticModel, grain: str | None, part: str) -> bool:
    """Whether a date that is cut to `grain` still tells its `part`."""
    if grain == "week" and model.calendar.week_lead:
        return False
    return not grain or model.calendar.nests(grain, part if part in GRAINS else "day")


def _part(model: SemanticModel, column: Column, part: str) -> Column:
    if column.expr.type not in DATED:
        message = f"{column.name!r} is of type {column.expr.type}, so it has no {part}."
        raise Error.of("TIME_GRAIN_ON_NON_TEMPORAL", message, keys=("datePart",))
    if not has_part(model, column.grain, part):
        message = f"{column.name!r} is already cut to the {column.grain}, which does not determine the {part}."
        raise Error.of("GRAIN_FINER_THAN_DECLARED", message, keys=("datePart",))
    expr = extract("day_of_week" if part == "dow" else part, column.expr)
    if part == "dow":
        expr = apply("mod", (expr, literal(7)), model.calendar)
    return Column(column.name, column.spec, expr, None)


def split_grain(model: SemanticModel, text: str) -> tuple[str, str | None]:
    """``Day:year`` as a name and a grain."""
    name, colon, grain = text.rpartition(":")
    return (name, grain) if colon and text not in model.dimensions else (text, None)


def read_by(model: SemanticModel, value: Value) -> list[Expr]:
    """A value's own expressions, and the columns of the dimensions that it names."""
    return [*value.exprs, *(model.dimensions[split_grain(model, text)[0]].source for text in value.dimension_names)]


def at_grain(model: SemanticModel, dimension: Dimension, grain: str | None) -> Expr:
    """The dimension with `grain` in place of its own."""
    if grain is None or grain == dimension.spec.time_grain:
        return dimension.expr
    return _truncated(model, dimension.spec, dimension.column, dimension.source, grain)


def _truncated(
    model: SemanticModel, spec: DimensionSpec, column: Column, source: Expr, grain: str | None, *keys: str
) -> Expr:
    if grain is None:
        return source
    if grain not in GRAINS and grain not in model.grains:
        code = "DIMENSION_PARSE_ERROR" if keys else "INVALID_TIME_GRAIN"
        raise Error(unknown(code, "time grain", grain, (*GRAINS, *model.grains), keys))
    name = f"{spec.data_object}.{spec.column}"
    result = spec.result_type
    if source.type not in DATED:
        message = f"{name} is of type {source.type}, so it has no {grain}."
        raise Error.of("TIME_GRAIN_ON_NON_TEMPORAL", message, "A grain needs abstractType date or timestamp.", keys)
    if result in ("time", "time_tz") or (grain in SUB_DAY and result == "date"):
        raise Error.of("RESULT_TYPE_LOSES_GRAIN", f"A resultType of {result} cannot hold the grain {grain}.", keys=keys)
    if column.grain and not model.calendar.nests(column.grain, grain):
        message = f"{name} is already cut to the {column.grain}, which does not determine the {grain}."
        raise Error.of("GRAIN_FINER_THAN_DECLARED", message, keys=keys)
    if grain.startswith("fiscal_") and not model.spec.settings.fiscal_year_start:
        hint = "Set settings.fiscalYearStart to the month in which the fiscal year begins."
        raise Error.of("INVALID_TIME_GRAIN", f"The model has no fiscal calendar, so no {grain}.", hint, keys)
    expr = model.grains[grain].start(source) if grain in model.grains else model.calendar.trunc(source, grain)
    return cast(expr, result) if result in ("date", "timestamp") and result != expr.type else expr


def _place(scope: Scope, name: str, spec: DimensionSpec) -> Place:
    if not spec.via:
        raise Error.of(
            "INVALID_DIMENSION_PATH", "'pathName' needs 'via', the object that has the join.", keys=("pathName",)
        )
    via = scope.object(spec.via, "INVALID_VIA_DATA_OBJECT", "via")
    direct = [link for link in via.links if link.target == spec.data_object]
    paths = [link.path_name for link in direct if link.path_name]
    if spec.path_name and spec.path_name not in paths:
        kind = f"join from {via.name!r} to {spec.data_object!r}"
        raise Error(unknown("INVALID_DIMENSION_PATH", kind, spec.path_name, paths, ("pathName",)))
    if not spec.path_name and not direct and spec.data_object not in scope.model.graph.reached(via.name, "open"):
        raise Error.of("INVALID_VIA_DATA_OBJECT", f"{via.name!r} does not reach {spec.data_object!r}.", keys=("via",))
    if not spec.path_name and len(direct) > 1:
        message = f"{via.name!r} joins {spec.data_object!r} more than once, and {name!r} uses the primary join."
        scope.report.warn(
            "AMBIGUOUS_VIA", message, ("dimensions", name, "via"), f"Set 'pathName' to {listed(paths, 'or')}."
        )
    return Hop(via.name), Hop(spec.data_object, spec.path_name)
