"""Which dimensions split a value, and which requests have no answer."""

from tests.oracle.evaluator.context import Is, fields_of
from tests.oracle.evaluator.names import Refused


def check_home(world, leaf):
    """What a measure needs whatever the query asks."""
    if any(leaf.route(field) is None for field in leaf.fields) or not all(map(leaf.reaches, leaf.included)):
        raise Refused(
            "a measure does not reach its own filter", "UNREACHABLE_REQUIRED_OBJECT", "UNREACHABLE_FILTER_OBJECT"
        )
    for check, always in world.names.statics.items():
        if always and not world.reach.up(leaf.home, check.subject):
            raise Refused("a filter that is always enforced is out of reach", "STATIC_FILTER_UNREACHABLE")


def check_sums(leaf, dimensions):
    """A sum per key holds all of a fact's months, so it cannot be shown under one of them."""
    up = leaf.world.reach.up
    for field in (field for dimension in dimensions for field in leaf.members(dimension)):
        if not up(leaf.home, field) and any(up(fact, field) for fact in leaf.summed):
            raise Refused("a fact that is summed per key first cannot be split", "UNREACHABLE_REQUIRED_OBJECT")


def check_filters(world, leaves, filters):
    for condition in filters:
        for check in condition.checks:
            if check.subquery:
                world.rows.correlation(check.subject.object, check.subquery)
    for condition in filters:
        if not any(leaf.reaches(condition) for leaf in leaves):
            raise Refused("no measure reaches a filter", "UNREACHABLE_FILTER_OBJECT")


def check_whole(world, leaves, filters):
    if not world.query.get("allowPartialFilters") and any(barred(leaves, condition) for condition in filters):
        raise Refused("a filter misses a value", "FILTER_NOT_APPLIED")


def barred(leaves, item):
    """Whether a dimension or filter should bear on the value built on `leaves`, and cannot."""
    bound = {leaf.reaches(item) for leaf in leaves if leaf.keeps(item)}
    if len(bound) > 1:
        raise Refused(
            "the inputs of a metric differ on reaching a field",
            "UNREACHABLE_REQUIRED_OBJECT",
            "UNREACHABLE_FILTER_OBJECT",
        )
    return bound == {False}


def applies(leaves, item):
    return not barred(leaves, item) and any(leaf.reaches(item) for leaf in leaves)


def check_value(world, name, selected, present):
    """`selected` are the dimensions that are asked for, and `present` those of them that split one kind of row."""
    names = world.names
    if name in names.measures:
        leaf = world.measure(name)
        check_home(world, leaf)
        check_sums(leaf, [dimension for dimension in present if leaf.keeps(Is(dimension, None))])
        if extra := leaf.extra_dimensions(present):
            check_sums(leaf, extra)
            if not all(leaf.reaches(Is(dimension, None)) for dimension in extra):
                raise Refused("a measure does not reach its own grain", "UNREACHABLE_REQUIRED_OBJECT")
            if len(leaf.arguments) == 2 and not leaf.function.startswith("count"):
                raise Refused("this aggregation cannot be applied to its own results", "INVALID_METRIC")
        return
    spec, kind, leaves = names.metrics[name], world.kind(name), world.leaves(name)
    time = spec.get("periodOverPeriod", spec).get("timeDimension")
    partitions = spec.get("partitionBy", ())
    if kind == "cumulative":
        partitions = [p for p in partitions if not names.reads_only(names.field(p), world.axis(time))]
    if not {*partitions, *([time] if time and kind == "window" else ())} <= {dimension.name for dimension in selected}:
        raise Refused(
            "a window names a dimension that is not selected",
            "WINDOW_TIME_DIMENSION_NOT_IN_SELECT",
            "UNKNOWN_PARTITION_DIMENSION",
        )
    if time and kind != "window" and not applies(leaves, Is(names.dimension(time), None)):
        raise Refused("a measure does not reach the date of its metric", "UNREACHABLE_REQUIRED_OBJECT")
    if time and kind != "window":
        for leaf in leaves:
            check_sums(leaf, [names.dimension(time)])
            kept = [
                item for d in present if leaf.keeps(item := Is(d, None)) and world.dates.about(item, world.axis(time))
            ]
            if (
                kind == "cumulative"
                and kept
                and all("day_of_week" in str(names.column(i.dimension.fields[0])) for i in kept)
            ):
                raise Refused("a row by weekday has no last day for a cumulative to end on", "INVALID_METRIC")
    inputs = [*world.inputs(name), *(entry["field"] for entry in spec.get("having", ()))]
    per = [names.dimension(text) for text in spec.get("per", ())]
    if not all(applies(world.leaves(value), Is(dimension, None)) for value in inputs for dimension in per):
        raise Refused("a measure does not reach a dimension of 'per'", "UNREACHABLE_REQUIRED_OBJECT")
    tested = [entry["field"] for entry in spec.get("having", ())]
    split = [Is(dimension, None) for dimension in present if any(leaf.reaches(Is(dimension, None)) for leaf in leaves)]
    if any(barred(world.leaves(value), item) for value in tested for item in split):
        raise Refused(
            "the inputs of a metric differ on reaching a field",
            "UNREACHABLE_REQUIRED_OBJECT",
            "UNREACHABLE_FILTER_OBJECT",
        )
    if (
        spec.get("carryForward")
        and len({item.dimension.fields[0]._replace(grain=None) for item in world.carried_along(name, split)}) > 1
    ):
        raise Refused("values are carried forward along one date, and there are two", "REAGGREGATE_CARRY_FORWARD_AXIS")
    added = [*per, *([names.dimension(time)] if "cumulativeType" in spec else [])]
    for value in inputs:
        check_value(world, value, [*selected, *added], [*present, *added])


def fields_named(dimensions, filters):
    return [
        *(field for dimension in dimensions for field in dimension.fields),
        *(f for c in filters for f in fields_of(c)),
    ]
