"""Turns a `conversion` metric into its measure, under one more filter: that the other steps followed."""

from __future__ import annotations

from msgspec.structs import replace

from grainwise.model.elements import Measure, Metric
from grainwise.model.events import event_tests
from grainwise.planner.hints import Hints
from grainwise.planner.optimise.match_funnels import match_funnels
from grainwise.planner.plan import Events, Followed
from grainwise.planner.reach.routes import Router
from grainwise.planner.time.periods import as_day, typed
from grainwise.problems import Error
from grainwise.sql.nodes import Expr


def converted(router: Router, metric: Metric, hints: Hints) -> Measure:
    """The metric's first measure, over only the rows that each later step followed: sign-ups that led to a sale."""
    spec = metric.spec
    [first] = metric.measures
    steps = [_events(router, metric, first, str(spec.time_dimension))]
    for step in spec.then:
        [measure] = router.model.values[step.measure].measures
        steps.append(_events(router, metric, measure, step.time_dimension or str(spec.time_dimension)))
    # A purchase that has only a date follows a sign-up at ten that morning.
    types = {step.moment.type for step in steps}
    if "date" in types:
        steps = [replace(step, moment=as_day(step.moment)) for step in steps]
    elif len(types) > 1:
        steps = [
            replace(s, moment=typed(s.moment, "timestamp_tz")) if s.moment.type == "timestamp" else s for s in steps
        ]
    within = (spec.within.count, spec.within.unit) if spec.within else None
    followed = Followed((steps[0].entity, steps[0].moment), tuple(steps), within)
    if "match_funnels" not in hints.off:
        followed = match_funnels(followed)
    return replace(first, filters=(*first.filters, followed))


def _events(router: Router, metric: Metric, measure: Measure, time: str) -> Events:
    """One step of a funnel: the rows that `measure` counts, dated by the dimension `time`."""
    home = router[measure.home]

    def own(name: str, expr: Expr) -> Expr:
        if not measure.spec.uses:
            home.check_ties(expr)
        expr = home.own(expr, measure.spec.uses)
        if not router.is_above(home.name, expr):
            message = f"{metric.name!r} goes by {name!r}, and a row of {measure.name!r} has no one value of that."
            raise Error.of("UNREACHABLE_REQUIRED_OBJECT", message, "Use a shared dimension, or the step's own.")
        return expr

    dimensions = router.model.dimensions
    entity = own(str(metric.spec.entity), dimensions[str(metric.spec.entity)].expr)
    moment = own(time, dimensions[time].source)
    for condition in measure.filters:
        if not home.bind(condition):
            raise Error.of("UNREACHABLE_FILTER_OBJECT", f"{measure.name!r} has a filter that it does not reach.")
    return Events(measure.home, entity, moment, event_tests(measure))
