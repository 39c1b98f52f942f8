"""Any measure or metric in one cell. A metric changes the context, and asks for its input there."""

from datetime import date
from itertools import product

from tests.oracle.evaluator.conditions import holds
from tests.oracle.evaluator.context import (
    FIRST_DAY,
    LAST_DAY,
    Dates,
    Is,
    Shift,
    Window,
    axes_of,
    fields_of,
    finest,
    is_condition,
)
from tests.oracle.evaluator.expressions import compute, parse, references
from tests.oracle.evaluator.measures import Measure
from tests.oracle.evaluator.names import Dimension, Field, Names
from tests.oracle.evaluator.numbers import aggregate, at_edge, close_call
from tests.oracle.evaluator.periods import MONTHS, add, day_of
from tests.oracle.evaluator.routes import Graph, Reach
from tests.oracle.evaluator.rows import Rows
from tests.oracle.evaluator.windows import window_values

_COMPARISONS = {
    "previousValue": "{[then]}",
    "difference": "{[now]} - {[then]}",
    "ratio": "{[now]} / {[then]}",
    "percentChange": "{[now]} / {[then]} - 1",
}


OPEN = object()
"""Stands for every value of a dimension. A context with such coordinates is a frame."""


def is_open(item):
    return isinstance(item, Is) and item.value is OPEN


def closed(frame, group):
    values = iter(group)
    return tuple(
        Is(item.dimension, next(values)) if isinstance(item, Is) and item.value is OPEN else item for item in frame
    )


def coordinates(context):
    return [item for item in context if isinstance(item, Is)]


class World:
    """One model, its rows, and one query's choice of routes."""

    def __init__(self, model, tables, query):
        self.model, self.tables, self.query = model, tables, query
        self.names = Names(model, query.get("define"))
        self.graph = Graph(self.names.objects, query.get("usePathNames", ()))
        self.reach = Reach(self.graph)
        self.rows = Rows(self.names, self.graph, tables, self.per_row)
        self.dates = Dates(self.names, self.rows)
        self.measures, self.known, self.windows, self.found, self.unfiltered = {}, {}, {}, {}, None
        self.filled, self.having = None, {}
        """The dimension to fill, and for the frame of each kind of result row a test of the groups that windows count."""
        self.close_call = False

    def measure(self, name):
        if name not in self.measures:
            self.measures[name] = Measure(self, self.names.measures[name])
        return self.measures[name]

    def rows_of(self, owner):
        """The count of an object's rows, which stands for the object wherever a measure is needed."""
        self.names.measures.setdefault((owner,), {"aggregation": "count", "anchor": owner})
        return self.measure((owner,))

    def per_row(self, name, owner, row):
        self.unfiltered = self.unfiltered or World(self.model, self.tables, {})
        key = [
            Field(owner, column)
            for column, spec in self.names.objects[owner]["columns"].items()
            if spec.get("primaryKey")
        ]
        return self.unfiltered.value(name, tuple(Is(Dimension("", (field,)), row[field.column]) for field in key))

    def inputs(self, name):
        spec = self.names.metrics.get(name, {})
        if "expression" in spec:
            return [reference for (reference,) in references(parse(spec["expression"]))]
        return [spec["measure"]] if "measure" in spec else []

    def under(self, name):
        """`name` and every value that it is built on."""
        return [name, *(deeper for value in self.inputs(name) for deeper in self.under(value))]

    def tested(self, name):
        """The values in the `having` of a metric, and of those under it."""
        fields = [e["field"] for value in self.under(name) for e in self.names.metrics.get(value, {}).get("having", ())]
        return [*fields, *(deeper for field in fields for deeper in self.tested(field))]

    def leaves(self, name):
        return [self.measure(value) for value in self.under(name) if value in self.names.measures]

    def kind(self, name):
        return self.names.metrics[name].get("type", "derived") if name in self.names.metrics else "measure"

    def axis(self, name):
        return self.names.field(name)._replace(grain=None)

    def unsplit(self, name, context):
        """`context` without the dimensions that nothing under `name` reaches, and so has lifted."""
        lifted = [item for item in coordinates(context) if not any(leaf.reaches(item) for leaf in self.leaves(name))]
        return tuple(item for item in context if item not in lifted)

    def groups(self, name, context, dimensions):
        """The values that `dimensions` take in one cell, among the groups that `name` contributes."""
        return self.contributed(name, (*context, *(Is(dimension, OPEN) for dimension in dimensions)))

    def value(self, name, context, compared=frozenset()):
        """`compared` holds the dates along which the value is one side of a comparison, each with that metric."""
        key = name, context, compared
        if key not in self.known:
            if spec := self.names.metrics.get(name):
                self.known[key] = getattr(self, self.kind(name))(name, spec, context, compared)
            else:
                self.known[key] = self.measure(name).value(context, compared)
        return self.known[key]

    def span(self, leaves, axis):
        return set().union(*(leaf.days_with_rows(axis) for leaf in leaves))

    def covers(self, leaves, context, axis):
        """Whether a cell lies between the first and the last period in which some measures' homes have rows."""
        if all(leaf.route(axis) is None for leaf in leaves):
            return True
        return self.dates.covers(context, axis, self.span(leaves, axis))

    def or_zero(self, value, function, empty, leaves, context, compared):
        """What an aggregate is where it has no rows."""
        sides = dict(compared) if function in ("sum", "count") else {}
        if (empty is None and not sides) or (value is not None and (value != 0 or function != "count")):
            return value

        def is_known(axis):
            if empty is not None and axis in sides and any(leaf.route(axis) is not None for leaf in leaves):
                return self.covers(self.leaves(sides[axis]), context, axis)
            return self.covers(leaves, context, axis)

        axes = {*sides, *(item.axis for item in context if isinstance(item, Shift))}
        return (empty or 0) if all(map(is_known, axes)) else None

    def holds(self, value, op, bound):
        self.close_call |= close_call([value, *(bound if isinstance(bound, list) else [bound])])
        return holds(value, op, bound)

    def derived(self, _, spec, context, compared):
        value = compute(parse(spec["expression"]), lambda reference: self.value(reference[0], context, compared))
        self.close_call |= bool(value) and close_call([value, 0])
        return value

    def undated(self, context, axis):
        for item in filter(is_condition, context):
            tests_for_null = len(item.checks) == 1 and item.checks[0].op in ("is_null", "notset", "is_not_null", "set")
            if tests_for_null and self.dates.on(item, axis) and self.dates.passes(item, axis, None):
                return True
        return any(item.value is None and self.dates.about(item, axis) for item in coordinates(context))

    def shift_of(self, name, context):
        """None where a comparison has no period to move."""
        keys = self.names.metrics[name]["periodOverPeriod"]
        shift = Shift(self.axis(keys["timeDimension"]), keys.get("offset", -1), keys.get("offsetGrain", "year"))
        dated = any(
            isinstance(item, Shift | Window)
            or (self.dates.about if isinstance(item, Is) else self.dates.on)(item, shift.axis)
            for item in context
        )
        return shift if dated or "cumulative" in map(self.kind, self.under(name)) else None

    def period_over_period(self, name, spec, context, compared):
        shift, comparison = self.shift_of(name, context), spec["periodOverPeriod"].get("comparison", "percentChange")
        if shift is None or self.undated(context, shift.axis):
            return None
        if comparison != "previousValue":
            compared = frozenset({**dict(compared), shift.axis: name}.items())
        sides = {"now": context, "then": (*context, shift)}
        return compute(parse(_COMPARISONS[comparison]), lambda side: self.derived(name, spec, sides[side[0]], compared))

    def window_of(self, name, axis, period, start=("all",), restarts=()):
        as_of = date.fromisoformat(self.query["asOf"]) if "asOf" in self.query else None
        return Window(axis, period, start, as_of, max(self.span(self.leaves(name), axis), default=None), restarts)

    def cumulative_window(self, name, context):
        spec = self.names.metrics[name]
        time, axis = spec["timeDimension"], self.axis(spec["timeDimension"])
        selected = [
            item.dimension.fields[0].grain or "day" for item in coordinates(context) if item.dimension.name == time
        ]
        period = finest(selected) or self.names.field(time).grain or self.dates.grain(context, axis) or "day"
        if "grainToDate" in spec and MONTHS.get(period, 0) > MONTHS.get(spec["grainToDate"], 0):
            period = "day" if spec["grainToDate"] == "week" else "month"
        if "windowSpan" in spec:
            start = ("windowSpan", spec["windowSpan"]["count"], spec["windowSpan"]["unit"])
        else:
            start = next(((key, spec[key]) for key in ("window", "grainToDate") if key in spec), ("all",))
        entries = [entry for entry in self.query.get("select", {}).get("dimensions", ()) if isinstance(entry, str)]
        fields = [
            self.names.dimension(entry).fields[0]
            for partition in spec.get("partitionBy", ())
            for entry in [entry for entry in entries if entry.partition(":")[0] == partition] or [partition]
        ]
        restarts = tuple(field for field in fields if self.names.reads_only(field, axis))
        return self.window_of(name, axis, period, start, restarts)

    def cumulative(self, name, spec, context, compared):
        window, leaves = self.cumulative_window(name, context), self.leaves(name)
        axis, inside = window.axis, (*context, window)
        looks_ahead = any(isinstance(item, Shift) and item.axis == axis and item.offset > 0 for item in context)
        if self.undated(context, axis) or (looks_ahead and not self.covers(leaves, context, axis)):
            return None
        if not (function := spec.get("cumulativeType")):
            return self.value(spec["measure"], inside, compared)
        each = Dimension(spec["timeDimension"], (axis._replace(grain=window.period),))
        inside = self.unsplit(name, inside)
        periods = self.groups(spec["measure"], inside, [each])
        value = aggregate(function, [self.value(spec["measure"], (*inside, Is(each, p))) for (p,) in periods])
        return self.or_zero(value, function, 0 if function == "count" else None, leaves, inside, compared)

    def reaggregate(self, name, spec, context, compared):
        per, value = [self.names.dimension(text) for text in spec["per"]], spec["measure"]
        context = self.unsplit(name, context)
        groups = self.staged(name, (*context, *(Is(dimension, OPEN) for dimension in per)))
        cells = {
            group: (*context, *(item for item in map(Is, per, group) if not self.fixed(context, item)))
            for group in groups
        }
        values = {
            group: self.carried(name, cell) if spec.get("carryForward") else self.value(value, cell)
            for group, cell in cells.items()
            if all(self.holds(self.value(e["field"], cell), e["op"], e.get("value")) for e in spec.get("having", []))
        }
        if spec["aggregation"] in ("first", "last"):
            time = next(n for n, dimension in enumerate(per) if self.names.is_date(dimension.fields[0]))
            return at_edge(spec["aggregation"], [(group[time], found) for group, found in values.items()])
        function = spec["aggregation"]
        found = aggregate(function, values.values(), spec.get("percentile", 0.5))
        return self.or_zero(found, function, 0 if function == "count" else None, self.leaves(name), context, compared)

    def fixed(self, context, item):
        return item in context and not any(self.dates.on(item, axis) for axis in axes_of(context))

    def member_object(self, name):
        fields = [self.names.dimension(text).fields[0] for text in self.names.metrics[name]["per"]]
        return next(f.object for f in fields if all(self.reach.up(f.object, other) for other in fields))

    def describes(self, name, item):
        """Whether a part of a context is about the members of a metric's `per`, and not about their facts."""
        owner, leaves, fields = self.member_object(name), self.leaves(name), fields_of(item)
        if not all(self.reach.up(owner, field) for field in fields):
            return False
        per = [self.names.dimension(text).fields[0] for text in self.names.metrics[name]["per"]]
        key = [Field(owner, c) for c, spec in self.names.objects[owner]["columns"].items() if spec.get("primaryKey")]
        if key and set(key) <= set(per):
            return True
        # In a table of accounts, days and balances, the day is not the account's.
        dates = [leaf.order for leaf in leaves if leaf.order]
        if any(leaf.home == owner for leaf in leaves):
            dates += [Field(owner, c) for c, spec in self.names.objects[owner]["columns"].items() if "code" in spec]
        return not any(self.names.is_date(day) and day not in per and self.dates.on(item, day) for day in dates)

    def carried_along(self, name, items):
        return [i for i in items if self.names.is_date(i.dimension.fields[0]) and not self.describes(name, i)]

    def carry(self, name, cell):
        """The window over which `carryForward` looks back, and the dimension of its periods."""
        dated, leaves = self.carried_along(name, coordinates(cell)), self.leaves(name)
        keys = [leaf.order for leaf in leaves if leaf.order and self.names.is_date(leaf.order)]
        keys = [key for key in keys if all(leaf.route(key) is not None for leaf in leaves)]
        if not (dated or keys):
            return None, None
        axis = (dated[0].dimension.fields[0] if dated else keys[0])._replace(grain=None)
        dated = dated or [item for item in coordinates(cell) if item.dimension.fields[0]._replace(grain=None) == axis]
        period = self.dates.grain(dated, axis) or "day"
        each = Dimension(dated[0].dimension.name if dated else "", (axis._replace(grain=period),))
        return self.window_of(name, axis, period), each

    def carried(self, name, cell):
        """The input's value in the last period that has one, up to the cell's own, or else its empty value."""
        value, (window, each) = self.names.metrics[name]["measure"], self.carry(name, cell)
        inside = (*cell, window)
        periods = self.groups(value, inside, [each]) if window else ()
        seen = at_edge("last", [(p, self.value(value, (*inside, Is(each, p)))) for (p,) in periods])
        return self.value(value, cell) if seen is None or self.has_moved(name, cell, window, each) else seen

    def has_moved(self, name, cell, window, each):
        """Whether the member's last rows are in another group than the cell's."""

        per = [self.names.dimension(text).fields[0] for text in self.names.metrics[name]["per"]]

        def says_whose_or_when(item):
            if isinstance(item, Shift | Window):
                return True
            dated = self.dates.about if isinstance(item, Is) else self.dates.on
            return dated(item, window.axis) or (isinstance(item, Is) and item.dimension.fields[0] in per)

        def latest(measure, context):
            return max((p for (p,) in self.groups(measure, (*context, window), [each]) if p is not None), default=None)

        whole = tuple(filter(says_whose_or_when, cell))
        measures = [value for value in self.under(name) if value in self.names.measures]
        dated = [measure for measure in measures if self.reach.up(self.measure(measure).home, window.axis)]
        return any(latest(measure, cell) != latest(measure, whole) for measure in dated)

    def opened(self, context):
        """`context` as a frame. Under a cumulative each row's window is a query of its own, so its date stays fixed."""
        last = {item.axis: n for n, item in enumerate(context) if isinstance(item, Window)}

        def opens(n, item):
            return isinstance(item, Is) and not any(
                n < at and self.dates.about(item, axis) for axis, at in last.items()
            )

        return tuple(Is(item.dimension, OPEN) if opens(n, item) else item for n, item in enumerate(context))

    def fill(self, frame, groups):
        """What `fill` adds to `groups`: every period in range, for each combination of the other dimensions."""
        dimensions = [item.dimension for item in coordinates(frame)]
        if self.filled not in dimensions or axes_of(frame):
            return set()
        at, field = dimensions.index(self.filled), self.filled.fields[0]
        axis = field._replace(grain=None)
        days = self.dates.days(filter(is_condition, frame), axis) - {None}
        present = [group[at] for group in groups if group[at]]
        # A filter such as "not on Sundays" bounds nothing, though the calendar may start on one.
        if days and (min(days) - FIRST_DAY).days < 7:
            days = {day for day in days if present and day >= min(present)}
        if days and (LAST_DAY - max(days)).days < 7:
            days = {day for day in days if present and day < add(max(present), 1, field.grain)}
        dated = {n: item.dimension.fields[0] for n, item in enumerate(coordinates(frame)) if self.dates.on(item, axis)}
        periods = {tuple((n, self.dates.read(one, axis, day)) for n, one in dated.items()) for day in days}
        series = groups if len(dimensions) > len(dated) else [[None] * len(dated)]
        return {tuple(dict((*enumerate(group), *period)).values()) for group in series for period in periods}

    def window(self, name, spec, context, _):
        frame = self.opened(context)
        if (name, frame) not in self.windows:
            self.windows[name, frame] = self.over(name, spec, frame)
        pairs = zip(coordinates(context), coordinates(frame), strict=True)
        return self.windows[name, frame].get(tuple(item.value for item, other in pairs if other.value is OPEN))

    def over(self, name, spec, frame):
        opened = [item for item in coordinates(frame) if item.value is OPEN]
        groups = self.contributed(name, frame) if coordinates(frame) else {()}
        if frame in self.having:
            groups = set(filter(self.having[frame], groups | self.fill(frame, groups)))
        inputs = {group: self.value(spec["measure"], closed(frame, group)) for group in groups}
        self.close_call |= close_call(inputs.values())
        axis = self.axis(spec["timeDimension"]) if "timeDimension" in spec else None
        dated = [axis is not None and self.dates.about(item, axis) for item in opened]
        grains = {n: self.dates.grain([item], axis) for n, item in enumerate(opened) if dated[n]}
        named = {n: grain for n, grain in grains.items() if opened[n].dimension.name == spec["timeDimension"]}
        times = {grain: n for n, grain in reversed((named or grains).items()) if grain}
        return window_values(spec, [item.dimension for item in opened], dated, times.get(finest(times)), inputs)

    def contributed(self, name, frame):
        """The groups that a value puts in a result, for the open dimensions of `frame`."""
        if (name, frame) not in self.found:
            self.found[name, frame] = self.with_something_to_read(name, frame)
        return self.found[name, frame]

    def of_inputs(self, name, frame):
        return set().union(*(self.contributed(value, frame) for value in self.inputs(name)))

    def with_something_to_read(self, name, frame):
        kind = self.kind(name)
        if kind == "measure":
            return self.cells(self.measure(name), frame)
        if kind == "reaggregate":
            own = set().union(*(self.cells(leaf, frame) for leaf in self.leaves(name)))
            if self.unsplit(name, frame) != frame:
                return own
            per = [Is(self.names.dimension(text), OPEN) for text in self.names.metrics[name]["per"]]
            return own | {group[: -len(per)] for group in self.staged(name, (*frame, *per))}
        move = None
        if kind == "cumulative":
            move = self.cumulative_window(name, frame)
        elif kind == "period_over_period":
            move = self.shift_of(name, frame)
        return self.of_inputs(name, frame) | (self.added(name, frame, move) if move else set())

    def added(self, name, frame, move):
        """The groups in which a move finds rows, as far as the periods that are shown."""
        groups, spec = self.of_inputs(name, (*frame, move)), self.names.metrics[name]
        if (
            spec.get("cumulativeType")
            and self.kind(spec["measure"]) != "measure"
            and self.unsplit(name, frame) == frame
        ):
            each = Dimension(spec["timeDimension"], (move.axis._replace(grain=move.period),))
            groups = groups | {group[:-1] for group in self.of_inputs(name, (*frame, move, Is(each, OPEN)))}
        is_compared = isinstance(move, Shift) and frame and isinstance(frame[-1], Shift) and frame[-1].axis == move.axis
        if is_compared or not any(self.dates.about(item, move.axis) for item in coordinates(frame)):
            return groups
        return {group for group in groups if self.covers(self.leaves(name), closed(frame, group), move.axis)}

    def staged(self, name, frame):
        """The groups for which a reaggregate metric computes its input. `frame` ends with those of `per`."""
        return self.of_inputs(name, frame) | self.member_groups(name, frame)

    def member_groups(self, name, frame):
        """What `population: dimension` adds: every member, crossed with the other dimensions of the facts."""
        spec = self.names.metrics[name]
        if spec.get("population") != "dimension":
            return set()
        is_own = [not isinstance(item, Shift | Window) and self.describes(name, item) for item in frame]
        own = tuple(item for item, mine in zip(frame, is_own, strict=True) if mine)
        rest = tuple(item for item, mine in zip(frame, is_own, strict=True) if not mine)
        members = self.cells(self.rows_of(self.member_object(name)), own)
        others = {()}
        if coordinates(rest):
            opened = self.opened(rest) if self.filled and not axes_of(rest) else rest
            others = self.of_inputs(name, opened)
            for at, item in enumerate(opened):
                if isinstance(item, Shift | Window) and not coordinates(opened[at:]):
                    others = others | self.of_inputs(name, opened[:at])
            if spec.get("carryForward") and (window := self.carry(name, frame)[0]):
                others = others | self.added(name, opened, window)
            if opened != rest or not axes_of(rest):
                others = {
                    tuple(value for item, value in pairs if item.value is OPEN)
                    for group in others | self.fill(opened, others)
                    for pairs in [
                        list(zip(coordinates(rest), (i.value for i in coordinates(closed(opened, group))), strict=True))
                    ]
                    if all(item.value in (OPEN, value) for item, value in pairs)
                }
        sides = [mine for item, mine in zip(frame, is_own, strict=True) if is_open(item)]
        return {tuple(_interleaved(sides, member, other)) for member in members for other in others}

    def cells(self, leaf, frame):
        """The groups in which a measure has rows, with each date as the result shows it."""
        if not all(map(leaf.reaches, coordinates(frame))):
            return set()
        seen = leaf.narrowed(frame)
        moves = [(n, item.axis) for n, item in enumerate(seen) if isinstance(item, Shift | Window)]
        opened = [(n, item) for n, item in enumerate(seen) if is_open(item)]
        if not any(n < at and self.dates.on(item, axis) for n, item in opened for at, axis in moves):
            fixed = [item for item in frame if not is_open(item)]
            return leaf.groups(fixed, [item.dimension for _, item in opened])
        axes = list(axes_of(seen))
        steady = [item for item in seen if not is_open(item) and not any(self.dates.on(item, axis) for axis in axes)]
        rows = leaf.select(
            steady, leaf.statics, [field for item in seen if not is_condition(item) for field in fields_of(item)]
        )
        days = [[day_of(leaf.read(related, axis)) for related in rows] for axis in axes]
        shown = [self.dates.shown_as(seen, axis, is_open, set(known)) for axis, known in zip(axes, days, strict=True)]
        candidates = set()
        for place, related in enumerate(rows):
            plain = {n: leaf.group(related, item.dimension) for n, item in opened}
            for dated in product(*(found[known[place]] for found, known in zip(shown, days, strict=True))):
                candidates.add(tuple((plain | dict(pair for pairs in dated for pair in pairs)).values()))
        return {group for group in candidates if leaf.select(closed(frame, group), leaf.statics)}


def _interleaved(sides, first, second):
    first, second = iter(first), iter(second)
    return (next(first if side else second) for side in sides)
