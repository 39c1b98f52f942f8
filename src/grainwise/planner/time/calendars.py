"""Checks that a query reads a table of dates as the model means it."""

from __future__ import annotations

from collections.abc import Iterator

from grainwise.model.calendars import may_be_calendar, year_columns
from grainwise.model.dimensions import declared_grain
from grainwise.model.elements import Dimension, Field, Hop, Measure, Metric, SemanticModel, Shared, moved
from grainwise.planner.claims import NoCalendar, WholePeriods, YearOfDate
from grainwise.planner.plan import Context
from grainwise.planner.reach.routes import Home, Router
from grainwise.planner.time.periods import cut_to, goes_by, is_about
from grainwise.problems import Error
from grainwise.sql.dates import MONTHS
from grainwise.sql.nodes import DATED, Expr, find, rewrite


def check_periods(home: Home, label: str, expr: Expr) -> Iterator[WholePeriods]:
    """Refuses a dimension or filter that cuts through the periods which a fact's rows stand for.

    A month's target joins the calendar on the month's first day, and would all fall in that day's week. Only the data
    can tell whether a stored column cuts through months, so for such a column this yields a claim.
    """
    model = home.model
    for place in {field.place: None for field in find(Field, expr)}:
        route = home.route(place)
        if not route or not route[-1].forward or not (grain := model.period_joins.get(link := route[-1].link)):
            continue
        columns = model.objects[link.target].columns
        own_date = columns[link.columns_to[0]].expr
        if own_date.type not in DATED and link.target in model.calendars:
            own_date = columns[model.calendars[link.target]].expr
        date = moved(own_date, link.target, place)
        if not is_about(expr, date):
            continue
        if any(field != date and field.code for field in find(Field, expr)):
            yield WholePeriods(link.target, own_date, _unplaced(expr), grain, label, link.source)
        elif not _keeps_whole(model, expr, date, grain):
            raise Error.of(*finer_than_declared(link.source, grain, label))


def check_shared_grains(home: Home, measure: Measure, used: list[tuple[str, Expr]]) -> None:
    """As `check_periods`, where a shared date is a whole month for one fact and a day for another."""
    for label, expr in used:
        for shared in find(Shared, expr):
            if (grain := _member_grain(home, measure, shared)) and not _keeps_whole(home.model, expr, shared, grain):
                raise Error.of(*finer_than_declared(measure.home, grain, label))


def check_step(router: Router, metric: Metric, name: str, count: int, unit: str) -> None:
    """Refuses an offset or a window along the dimension `name` that is no whole number of a fact's periods.

    A month's row has no week before it, and lies in no window of days.
    """
    for measure in metric.measures:
        grain = _row_grain(router[measure.home], measure, router.model.dimensions[name])
        if grain in MONTHS and (unit not in MONTHS or count * MONTHS[unit] % MONTHS[grain]):
            raise Error.of(*finer_than_declared(measure.home, grain, metric.name))


def _row_grain(home: Home, measure: Measure, dimension: Dimension) -> str | None:
    """The period that each row of `measure` stands for along a date: its own, a shared one or a calendar's."""
    if type(dimension.source) is Shared and (grain := _member_grain(home, measure, dimension.source)):
        return grain
    for field in find(Field, home.own(dimension.source, measure.spec.uses)):
        route = home.route(field.place)
        if route is None:
            return None
        if route and route[-1].forward and route[-1].link in home.model.period_joins:
            return home.model.period_joins[route[-1].link]
    return None if type(dimension.source) is Shared else dimension.column.grain


def _member_grain(home: Home, measure: Measure, shared: Shared) -> str | None:
    """The declared time grain of the member of `shared` that `measure` uses."""
    found = home.nearest(shared, measure.spec.uses)
    return declared_grain(home.model.dimensions[shared.members[found[0]]]) if found else None


def finer_than_declared(fact: str, grain: str, label: str) -> tuple[str, str, str]:
    """The code, message and hint of the refusal."""
    message = f"Each row of {fact!r} stands for a whole {grain}, which {label!r} would cut through."
    return "GRAIN_FINER_THAN_DECLARED", message, f"Group and filter by whole {grain}s, or by longer periods."


def _keeps_whole(model: SemanticModel, expr: Expr, date: Expr, grain: str) -> bool:
    """Whether `expr` has one value on all days of each period of `grain`, so that it cuts through none.

    A fiscal year or a week from Sunday is judged by the plain months or days that it is made of.
    """
    calendar = model.calendar
    cut = cut_to(expr, date, calendar)
    if cut is not None:
        return calendar.nests(grain, cut or "day")
    if calendar.is_standard(grain):
        return goes_by(expr, date, grain)
    return goes_by(expr, date, "day" if grain == "week" else "month")


def _unplaced(expr: Expr) -> Expr:
    """An expression on one object, as read from that object itself."""

    def own(node: Expr) -> Expr | None:
        return Field((Hop(node.place[-1].object),), node.code, node.type) if isinstance(node, Field) else None

    return rewrite(expr, own)


def calendar_claims(model: SemanticModel, context: Context, date: Expr) -> Iterator[NoCalendar | YearOfDate]:
    """What the data must bear out, where the model does not say whether the table of `date` is a calendar."""
    if not isinstance(date, Field) or date.type != "date":
        return
    owner = model.objects[date.place[-1].object]
    for name in model.derived((year_columns, owner.name), lambda: year_columns(model, owner))[:1]:
        yield YearOfDate(owner.name, _unplaced(date), _unplaced(owner.columns[name].expr))
    if owner.name in model.calendars or not may_be_calendar(model, owner):
        return
    if any(measure.home == owner.name and not measure.automatic for measure in model.measures):
        return
    used = [(dim.label, dim.expr) for dim in context.grain]
    used += [(condition.label, condition.expr) for condition in context.where if not condition.static]
    for label, expr in used:
        for field in find(Field, expr):
            if field.place == date.place and field != date and field.code:
                yield NoCalendar(owner.name, _unplaced(date), _unplaced(field), label)
