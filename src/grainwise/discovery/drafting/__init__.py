"""Drafts the model that an analyst would start from, and says where it guessed."""

from __future__ import annotations

from grainwise.discovery.drafting.additivity import may_have_cents
from grainwise.discovery.drafting.dates import may_be_loads
from grainwise.discovery.drafting.dimensions import draft_dimensions
from grainwise.discovery.drafting.examples import draft_examples
from grainwise.discovery.drafting.exclusions import counting_rightly
from grainwise.discovery.drafting.joins import connect
from grainwise.discovery.drafting.measures import draft_measures
from grainwise.discovery.drafting.object_sql import fill_first_lines
from grainwise.discovery.drafting.objects import Namespace, Object, read_objects
from grainwise.discovery.drafting.over_time import join_as_of, open_rows, shared_dates
from grainwise.discovery.drafting.repeats import find_repeats
from grainwise.discovery.drafting.writing import write
from grainwise.discovery.profile import Profiler
from grainwise.problems import Error


def compose(profiler: Profiler) -> tuple[str, dict[tuple[str, ...], str]]:
    """The model as YAML; and its guesses, by (name,) for a field and by (object, target, path name) for a join."""
    catalog = profiler.catalog
    objects = read_objects(profiler)
    fill_first_lines(objects, profiler)
    _read_details(objects, profiler)
    find_repeats(objects, profiler)
    unread = catalog.unreadable | profiler.failures
    objects = connect(objects)
    if not objects:
        reasons = " ".join(f"{name}: {reason}" for name, reason in unread.items())
        raise Error.of("NOTHING_TO_DRAFT", f"{profiler.engine.label} has no table that can be read. {reasons}".strip())
    names = Namespace(f"{owner.counted_as} Count" for owner in objects if owner.counted_as)
    dimensions = draft_dimensions(objects, names)
    values = counting_rightly(objects, draft_measures(objects, dimensions, names, profiler), names)
    values = open_rows(objects, dimensions, values, names)
    examples = draft_examples(objects, dimensions, values)
    dimensions += list(shared_dates(objects, dimensions, names))
    dimensions += join_as_of(objects, names, profiler)
    guesses: dict[tuple[str, ...], str] = {
        (value.name,): value.guess for value in (*dimensions, *values) if value.guess
    }
    for owner in objects:
        for join in owner.joins:
            if said := " ".join(filter(None, (join.inference, join.choice))):
                guesses[owner.name, join.target.name, join.path_name] = said
    return write(objects, dimensions, values, examples, unread), guesses


def _read_details(objects: list[Object], profiler: Profiler) -> None:
    asked = [(owner, fields) for owner in objects if (fields := [*may_be_loads(owner), *may_have_cents(owner)])]
    questions = [(owner.code, tuple(found.column.name for found in fields)) for owner, fields in asked]
    for (_, fields), row in zip(asked, profiler.fineness(questions), strict=True):
        for found, value in zip(fields, row or (), strict=False):
            found.fineness = int(value)
