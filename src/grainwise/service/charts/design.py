"""Turns rows and a few choices into a Vega-Lite spec.

The spec's data has fields of our own naming (x, y, series, value), so a column's name is only ever a title.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, TypeAlias

from grainwise import limits
from grainwise.problems import Error, unknown
from grainwise.service.charts.series import Series
from grainwise.service.results import Result, flag_places

ChartType: TypeAlias = Literal["bar", "line", "scatter", "heatmap"]
Spec: TypeAlias = dict[str, Any]

_FEW_SERIES = 8
_NAMED_PERIODS = ("year", "quarter")
"""An axis of dates would label these by month."""
_CONFIG = {
    "font": "Helvetica, Arial, sans-serif",
    "view": {"stroke": None},
    "title": {"anchor": "start", "fontSize": 16, "offset": 14},
    "axis": {"labelFontSize": 12, "titleFontSize": 13, "labelLimit": 160, "gridColor": "#e8e8e8"},
    "legend": {"labelFontSize": 12, "titleFontSize": 13},
}


@dataclass(frozen=True)
class Choices:
    """What is left out is chosen to fit the rows."""

    type: ChartType | None = None
    x: str | None = None
    y: Sequence[str] = ()
    color: str | None = None
    """What splits the marks into series; in a heatmap, the value of a cell."""
    title: str | None = None
    stacked: bool = False
    sort_by: str | None = None
    descending: bool | None = None
    keep_order: bool = False
    """Whether bars come in the order of the rows."""


@dataclass(frozen=True)
class Chart:
    type: ChartType
    spec: Spec
    notes: list[str] = field(default_factory=list)
    """What a reader must know that the picture may not show."""


def chart_of_result(result: Result, choices: Choices | None = None) -> Chart:
    flags = flag_places(result.columns).values()
    rows = [row for row in result.rows if not any(row[index] for index in flags)]
    notes = ["Subtotal rows are left out."] if len(rows) < len(result.rows) else []
    if result.truncated:
        notes.append(f"Only the first {len(result.rows):,} rows of the result are drawn.")
    columns = [
        Series(column.name, [row[n] for row in rows], column.kind, result.grains.get(column))
        for n, column in enumerate(result.columns)
        if n not in flags
    ]
    return _Designer(columns, len(rows), notes).chart(choices or Choices())


def chart_of_records(records: Sequence[Mapping[str, Any]], choices: Choices | None = None) -> Chart:
    names = dict.fromkeys(name for record in records for name in record)
    if len(names) > limits.QUERY_COLUMNS:
        raise _bad(f"The rows have more than {limits.QUERY_COLUMNS:,} different keys.")
    columns = [Series(name, [record.get(name) for record in records]) for name in names]
    return _Designer(columns, len(records), []).chart(choices or Choices())


def _bad(message: str, hint: str | None = None) -> Error:
    return Error.of("INVALID_CHART", message, hint)


class _Designer:
    def __init__(self, columns: list[Series], count: int, notes: list[str]) -> None:
        if not count:
            raise _bad("There are no rows to draw.")
        if count > limits.CHART_ROWS:
            raise _bad(f"A chart takes at most {limits.CHART_ROWS:,} rows, not {count:,}.", "Aggregate them first.")
        self.columns = {column.name: column for column in columns}
        self.count = count
        self.notes = notes

    def chart(self, choices: Choices) -> Chart:
        choices = self._completed(choices)
        kind = choices.type or "bar"
        x = self._column(choices.x or "")
        ys = [self._column(name) for name in choices.y]
        color = self._column(choices.color) if choices.color else None
        body = (self._heatmap if kind == "heatmap" else self._marks)(choices, x, ys, color)
        shown = ", ".join(column.name for column in ys)
        title = choices.title or f"{shown} by {x.name}"
        if kind == "heatmap" and not choices.title:
            title = f"{color.name if color else 'Rows'} by {x.name} and {shown}"
        spec = {
            "$schema": "https://vega.github.io/schema/vega-lite/v6.json",
            "title": {"text": title, "subtitle": self.notes} if self.notes else {"text": title},
            "width": "container",
            "height": 400,
            "padding": 16,
            "autosize": {"type": "fit", "contains": "padding"},
            "config": _CONFIG,
        }
        return Chart(kind, spec | body, self.notes)

    def _completed(self, choices: Choices) -> Choices:
        """A line for dates, a scatter plot for two amounts, a heatmap for two long lists of labels, else bars."""
        named = [self._column(name) for name in filter(None, (choices.x, *choices.y, choices.color))]
        free = [column for column in self.columns.values() if not any(column is other for other in named)]
        amounts = [column for column in free if column.is_amount]
        # Years are labels under any name, unless nothing else is left to draw.
        amounts = [column for column in amounts if not column.may_be_years] or ([] if choices.y else amounts[-1:])
        labels = sorted((c for c in free if not any(c is other for other in amounts)), key=lambda c: not c.dates)
        kind = choices.type
        color = choices.color
        ys = list(choices.y)
        if kind is None and not choices.x and not labels and len(amounts) + len(ys) > 1 and self.count > 1:
            kind = "scatter"
        if choices.x:
            x = self._column(choices.x)
        elif amounts and (kind == "scatter" or (not labels and self.count > 1)):
            x = amounts.pop(0)
        elif labels:
            x = labels.pop(0)
        else:
            return self._transposed(choices, [*amounts, *map(self._column, ys)])
        many = bool(labels) and len(set(labels[0].labels)) > _FEW_SERIES
        repeats = len(set(x.labels)) < self.count
        if kind is None:
            kind = "line" if x.dates and x.grain not in _NAMED_PERIODS else "bar"
            if many and repeats and not ys and not color:
                kind = "heatmap"
        if many and repeats and len(ys) == 1 and not (choices.type or choices.x or color):
            # One value of several was picked. It is drawn as it would be alone.
            return replace(choices, type="heatmap", x=x.name, y=[labels[0].name], color=ys[0])
        if kind == "heatmap":
            ys = ys or [column.name for column in labels[:1]]
            color = color or next((column.name for column in amounts if not choices.y), None)
        else:
            if not choices.x and not color and labels and (not many if kind == "scatter" else repeats):
                color = labels[0].name
            ys = ys or [column.name for column in (amounts[:1] if color or kind == "scatter" else _alike(amounts))]
        if not ys and kind in ("heatmap", "scatter", "line"):
            raise _bad(f"A {kind} chart needs a second column, for its y axis.")
        if not ys:
            self.columns["Rows"] = Series("Rows", [1] * self.count)
        if not choices.y and (rest := [c.name for c in amounts if c.name not in (*ys, color)]):
            self.notes.append(f"Not drawn: {', '.join(rest)}.")
        return replace(choices, type=kind, x=x.name, y=ys or ["Rows"], color=color)

    def _transposed(self, choices: Choices, amounts: list[Series]) -> Choices:
        """One row of totals: a bar for each."""
        if not amounts or self.count > 1:
            raise _bad("There is no column for the x axis.")
        turned = Series("Measure", [c.name for c in amounts]), Series("Value", [c.values[0] for c in amounts])
        self.columns = {column.name: column for column in turned}
        self.count = len(amounts)
        return replace(choices, type="bar", x="Measure", y=["Value"], color=None)

    def _marks(self, choices: Choices, x: Series, ys: list[Series], color: Series | None) -> Spec:
        kind = choices.type or "bar"
        places, across = self._across(kind, x)
        points = [
            (place, " / ".join(([y.name] if len(ys) > 1 else []) + ([color.labels[row]] if color else [])), value)
            for y in ys
            for row, (place, value) in enumerate(zip(places, self._amounts(y), strict=True))
        ]
        if lost := sum(place is None for place in places):
            self.notes.append(f"{lost:,} of the rows have no {x.name} and are not drawn.")
        points = [point for point in points if point[0] is not None]
        points = points if kind == "scatter" else self._added(points, ys)
        upward: Spec = {"field": "y", "type": "quantitative", "title": ys[0].name if len(ys) == 1 else None}
        encoding: Spec = {"x": across, "y": upward}
        if across["type"] == "nominal":
            across["scale"] = {"domain": self._order(x, choices, ys if kind == "bar" else [])}
        names = list(dict.fromkeys(name for _, name, _ in points))
        if color or len(ys) > 1:
            if len(names) > limits.CHART_SERIES:
                raise _bad(f"That would be {len(names):,} series, and at most {limits.CHART_SERIES} can be told apart.")
            names = (color and len(ys) == 1 and color.natural_order) or names
            scale = {"domain": names, "scheme": "tableau10" if len(names) <= 10 else "tableau20"}
            encoding["color"] = {"field": "series", "type": "nominal", "title": color and color.name, "scale": scale}
            if kind == "bar" and not choices.stacked:
                encoding["xOffset"] = {"field": "series", "type": "nominal", "scale": {"domain": names}}
        if kind == "scatter":
            upward["scale"] = {"zero": False}
        marks: dict[str, Spec] = {
            "bar": {"type": "bar"},
            "line": {"type": "line", "point": len(points) <= 300},
            "scatter": {"type": "circle", "size": 70, "opacity": 0.7},
        }
        data = [{"x": place, "series": name, "y": value} for place, name, value in points]
        if across["type"] == "temporal":
            labels = dict(zip(places, x.labels, strict=True))
            data = [{**point, "when": labels[point["x"]]} for point in data]
        return _layer(marks[kind], encoding, data)

    def _heatmap(self, choices: Choices, x: Series, ys: list[Series], color: Series | None) -> Spec:
        if len(ys) != 1:
            raise _bad("A heatmap takes one y column.", "Its color column holds the value of each cell.")
        y = ys[0]
        amounts = self._amounts(color) if color else [1.0] * self.count
        cells = self._added(list(zip(x.labels, y.labels, amounts, strict=True)), [color] if color else [])
        across = self._band("x", x)
        down = self._band("y", y)
        for axis, column in ((across, x), (down, y)):
            sorts_this = choices.sort_by != (y if column is x else x).name
            axis["scale"] = {"domain": self._order(column, choices if sorts_this else Choices(), [])}
        shade = {"field": "value", "type": "quantitative", "title": color.name if color else "Rows"}
        encoding = {"x": across, "y": down, "color": {**shade, "scale": {"scheme": "blues"}}}
        return _layer({"type": "rect"}, encoding, [{"x": a, "y": b, "value": value} for a, b, value in cells])

    def _across(self, kind: ChartType, x: Series) -> tuple[Sequence[Any], Spec]:
        axis: Spec = {"field": "x", "title": x.name}
        if kind != "bar" and x.dates and x.grain not in _NAMED_PERIODS:
            ticks: Spec = {"tickCount": 10}
            if x.grain == "month":
                step = -(-len(set(x.dates)) // 12)
                ticks = {"tickCount": {"interval": "month", "step": step}, "format": "%Y-%m"}
            return x.dates, axis | {"type": "temporal", "scale": {"type": "utc"}, "axis": ticks}
        if kind != "bar" and x.numbers:
            # A year is 2024, not 2,024 or 2024.5.
            whole = {"axis": {"format": "d", "tickMinStep": 1}} if all((n or 0) % 1 == 0 for n in x.numbers) else {}
            return x.numbers, axis | {"type": "quantitative", "scale": {"zero": False, "nice": kind != "line"}, **whole}
        return x.labels, self._band("x", x)

    def _band(self, name: str, column: Series) -> Spec:
        labels = set(column.labels)
        if len(labels) > limits.CHART_CATEGORIES:
            message = f"{column.name!r} has {len(labels):,} values, and an axis takes {limits.CHART_CATEGORIES}."
            raise _bad(message, "Group them, or keep the largest.")
        crowded = name == "x" and len(labels) * (max(map(len, labels)) + 1) > 80
        axis = {"labelAngle": -45 if crowded else 0, "labelOverlap": len(labels) > 100}
        return {"field": name, "type": "nominal", "title": column.name, "axis": axis}

    def _order(self, column: Series, choices: Choices, amounts: list[Series]) -> list[str]:
        """Labels in their own order if they have one. Otherwise bars go from largest to smallest."""
        if choices.keep_order and not column.dates:
            return list(dict.fromkeys(column.labels))
        by = self._column(choices.sort_by) if choices.sort_by else None
        if by is column or (by is None and (column.natural_order or not amounts)):
            given = list(dict.fromkeys(column.labels))
            order = column.natural_order or (sorted(given, key=str.casefold) if by else given)
            return order[::-1] if choices.descending else order
        weights: dict[str, float] = {}
        if by and not by.is_amount:
            ranks = {label: n for n, label in enumerate(by.natural_order or sorted(set(by.labels), key=str.casefold))}
            for label, other in zip(column.labels, by.labels, strict=True):
                weights.setdefault(label, ranks[other])
            return sorted(weights, key=weights.__getitem__, reverse=bool(choices.descending))
        for series in [by] if by else amounts:
            for label, value in zip(column.labels, self._amounts(series), strict=True):
                weights[label] = weights.get(label, 0) + (value or 0)
        return sorted(weights, key=weights.__getitem__, reverse=choices.descending is not False)

    def _added(self, points: list[tuple[Any, str, float | None]], of: list[Series]) -> list[tuple[Any, str, Any]]:
        """One mark for each place."""
        totals: dict[tuple[Any, str], float | None] = {}
        for place, name, value in points:
            before = totals.get((place, name))
            totals[place, name] = before if value is None else (before or 0) + value
        if len(totals) < len(points) and of and of[0].name != "Rows":
            if any(column.kind != "field" for column in of):
                hint = "Name the other dimension as the color, or query without it."
                raise _bad("Several rows fall on one mark, and a measure's values need not add up.", hint)
            self.notes.append("Rows that fall on the same mark are added up.")
        return [(*key, value) for key, value in totals.items()]

    def _amounts(self, column: Series) -> list[float | None]:
        if column.numbers is None:
            raise _bad(f"{column.name!r} does not hold numbers, so it cannot be drawn as an amount.")
        return column.numbers

    def _column(self, name: str) -> Series:
        found = self.columns.get(name) or next((c for n, c in self.columns.items() if n.lower() == name.lower()), None)
        if found is None:
            raise Error(unknown("INVALID_CHART", "column", name, self.columns))
        return found


def _alike(amounts: list[Series]) -> list[Series]:
    """The first, and those near enough in size to share its axis."""
    sizes = [max(abs(value or 0) for value in column.numbers or [0]) for column in amounts]
    return [column for column, size in zip(amounts, sizes, strict=True) if sizes[0] / 10 <= size <= sizes[0] * 10]


def _layer(mark: Spec, encoding: Spec, data: list[dict[str, Any]]) -> Spec:
    tips = [_tip(channel) for name, channel in encoding.items() if name != "xOffset"]
    # Vega-Lite pastes titles into the expressions of ARIA descriptions.
    return {"data": {"values": data}, "mark": {**mark, "aria": False}, "encoding": {**encoding, "tooltip": tips}}


def _tip(channel: Spec) -> Spec:
    """A date is shown by its label, such as 2024-03, and an amount with its thousands apart."""
    tip = {"field": channel["field"], "type": channel["type"], "title": _tip_title(channel)}
    if channel["type"] == "temporal":
        return tip | {"field": "when", "type": "nominal"}
    if channel["type"] == "quantitative" and channel["field"] != "x":
        return tip | {"format": ",.4~f"}
    return tip


def _tip_title(channel: Spec) -> str:
    """A tooltip's titles become part of an expression, where Vega-Lite leaves a backslash unescaped."""
    title: str = channel["title"] or {"y": "Value"}.get(channel["field"], "Series")
    return " ".join(title.replace("\\", "/").replace('"', "'").split())
