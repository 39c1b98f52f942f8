"""The rows behind a number: those of the measure's home that it aggregates in one cell."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from dataclasses import replace as changed
from typing import Any

from msgspec.structs import replace

from grainwise import limits
from grainwise.model.elements import Column, Measure, SemanticModel, is_local
from grainwise.model.schema import ColumnSpec
from grainwise.planner.forms import Behind
from grainwise.planner.lower.parts import parts_of
from grainwise.planner.plan import Context, Dim, Grain, Move, Shift
from grainwise.problems import Error, listed, warning
from grainwise.service.explain.subject import Data, Subject, Where
from grainwise.service.query import running
from grainwise.service.results import Result, json_value
from grainwise.service.source.source import Source
from grainwise.sql.dates import GRAINS, period_named
from grainwise.sql.nodes import DATED, NUMERIC, Expr


@dataclass(frozen=True)
class HomeRows:
    """One measure's rows. Its `aggregation` of the columns in `of` is its value in the cell."""

    measure: str
    home: str
    aggregation: str
    of: list[str]
    """Empty for a count of rows."""
    result: Result
    count: int
    """How many rows there are, also when `result` is cut."""
    label: str
    """The measure, and its dates where they are not the cell's own: "Revenue, 1 year earlier"."""

    @property
    def summary(self) -> str:
        rows = f"{self.count:,} {'row' if self.count == 1 else 'rows'} of {self.home}"
        name = self.label if self.label == self.measure else f"{self.label},"
        if not self.of:
            return f"{name} counts {rows}."
        return f"{name} is the {self.aggregation} of {listed(self.of)} over {rows}."

    def to_dict(self) -> Data:
        about = {"measure": self.measure, "home": self.home, "aggregation": self.aggregation, "of": self.of}
        return {**about, "label": self.label, "count": self.count, "summary": self.summary, **self.result.to_dict()}


def rows_behind(
    source: Source,
    model: SemanticModel,
    name: str,
    at: Mapping[str, Any] | None = None,
    where: Where = (),
    query: Any = None,
    most: int | None = None,
) -> list[HomeRows]:
    """`at` gives the cell's member of each dimension. A formula or a comparison has rows for each part."""
    if most is not None and most < 1:
        raise Error.of("INVALID_LIMIT", "The limit must be at least 1.")
    at = at or {}
    subject = Subject(source, model, name, where, query, list(at))
    members = [json_value(member) for member in at.values()]
    labels = [_label_for(*each) for each in zip(at, subject.request.dims, members, strict=True)]
    if labels != list(at):
        subject = Subject(source, model, name, where, query, labels)
    request = subject.request
    cell = dict(zip(request.dims, members, strict=True))
    parts = parts_of(request, subject.router, subject.value, Context(tuple(request.dims), request.conditions))
    return [_rows_of(subject, Behind(request, *part, cell), most) for part in dict.fromkeys(parts)]


def _label_for(label: str, dim: Dim, member: object) -> str:
    """The dimension at the grain where `member` is one cell. Each day of "2025-03" would bring a window of its own."""
    period = period_named(str(member)) if dim.expr.type in DATED else None
    if not period:
        return label
    unit = period[1]
    grain = dim.grain or ("day" if dim.expr.type == "date" else "second")
    if unit == "day" and (dim.expr.type == "date" or grain not in GRAINS):
        return label
    if grain in GRAINS and GRAINS.index(grain) <= GRAINS.index(unit):
        return label
    if dim.members or grain not in GRAINS:
        message = f"{member!r} may be several members of {label!r}."
        raise Error.of("INVALID_ARGUMENT", message, "Give one, as a query shows it.")
    return f"{dim.name}:{unit}"


def _rows_of(subject: Subject, behind: Behind, most: int | None) -> HomeRows:
    measure = behind.measure
    _require_plain_rows(subject, measure, behind.context.grain)
    model = subject.model
    home = subject.request.model.objects[measure.home]
    columns = {name: column for name, column in home.columns.items() if is_local(column.expr, home.name)}
    columns = dict(list(columns.items())[: limits.QUERY_COLUMNS - 3])
    aggregate = measure.aggregate
    read = [_column_for(columns, measure.name, expr) for expr in aggregate.args]
    if aggregate.key:
        _column_for(columns, f"{measure.name} order", aggregate.key)
    model.objects[home.name] = replace(home, columns={**home.columns, **columns})

    order = [{"field": f"{home.name}.{name}"} for name in home.primary_key if name in columns]
    if read and aggregate.fn != "count" and aggregate.args[0].type in NUMERIC:
        order = [{"field": f"{home.name}.{read[0]}", "direction": "desc"}, *order]
    query = {"select": {"fields": [f"{home.name}.{name}" for name in columns]}}
    result = subject.run({**query, "orderBy": order}, most, behind)
    count = len(result)
    warnings = [problem for problem in result.warnings if problem.code != "RESULT_TRUNCATED"]
    if result.truncated:
        count = running.count(subject.source, model, subject.on_copy(query, behind))
        warnings.append(warning("RESULT_TRUNCATED", f"Only the first {len(result):,} of {count:,} rows are shown."))
    named = [column.replace_with(name=name) for column, name in zip(result.columns, columns, strict=True)]
    aggregation = f"distinct {aggregate.fn}" if aggregate.distinct else aggregate.fn
    sql = "" if model.restricted else result.sql
    result = changed(result, columns=named, warnings=warnings, sql=sql, compiled=None)
    label = ", ".join([measure.name, *map(_in_words, reversed(behind.context.moves))])
    return HomeRows(measure.name, home.name, aggregation, read, result, count, label)


def _in_words(move: Move) -> str:
    """Which dates a move reads, beside those of the cell."""
    if isinstance(move, Shift):
        count, unit = (move.own[0], move.own[1].name) if move.own else (move.count, move.unit)
        return f"{_periods(abs(count), unit)} {'earlier' if count < 0 else 'later'}"
    if move.until:
        return "open at the period's end"
    if move.span:
        return f"over {_periods(*move.span)}"
    if periods := move.periods or move.own_periods:
        return f"over {_periods(periods, move.own.name if move.own else move.period)}"
    return f"{move.to_date} to date" if move.to_date else "to date"


def _periods(count: int, unit: str) -> str:
    return f"{count} {unit}{'' if count == 1 else 's'}"


def _column_for(columns: dict[str, Column], wish: str, expr: Expr) -> str:
    """The name of the column that holds `expr`. It is added if the home has none."""
    for name, column in columns.items():
        if column.expr == expr:
            return name
    name = f"{wish} value" if wish in columns else wish
    columns[name] = Column(name, ColumnSpec(), expr, None)
    return name


def _require_plain_rows(subject: Subject, measure: Measure, cell: Grain) -> None:
    home = subject.router[measure.home]
    added = measure.spec.grain.include if measure.spec.grain else ()
    reason = None
    if measure.summed:
        reason = f"sums {listed(measure.summed)} first"
    elif measure.aggregate.fn == "measure":
        reason = "is computed by the database"
    elif missing := [name for name in added if not any(dim.is_named(name) for dim in cell)]:
        reason = f"is computed for each {listed(missing)} first"
    elif measure.spec.allow_fan_out:
        read = [*measure.aggregate.args, *measure.filters, *(c.expr for c in subject.request.where)]
        bound = [*map(home.bind, read), *map(home.bind_dim, cell)]
        if not home.is_up(*filter(None, bound)):
            reason = "may count a row several times"
    if reason:
        raise Error.of("CANNOT_EXPLAIN", f"{measure.name!r} {reason}, so no one list of rows gives it.")
