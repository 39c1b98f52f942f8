"""Sorts a model's names into groups that a given query must treat alike.

To a query by country, the sums of two facts that both lead up to the customer differ only in their names. A name's
*form* is its definition without the names; its *standing* is how the objects that it reads are joined to those of the
query. What has an unusual form is like nothing else.

Trying every name through the first two stages takes 85 to 150 ms on 200 tables, and this takes 7 to 20. So a feature
that changes which names compile must be taught here too: the simplest way is to make its form unusual.
"""

from __future__ import annotations

from collections.abc import Hashable
from functools import cache
from typing import NamedTuple

from grainwise.catalog.graph import Route
from grainwise.model.dimensions import split_grain
from grainwise.model.elements import (
    Field,
    Hop,
    KeyLookup,
    Measure,
    PerRow,
    Place,
    Ref,
    SemanticModel,
    Shared,
    Value,
    objects_read,
)
from grainwise.planner.reach.routes import Router
from grainwise.planner.resolve.request import Request
from grainwise.problems import Error
from grainwise.sql.nodes import Call, Expr, find, walk

_EVERYWHERE = frozenset(
    "sum count avg min max + - * / = <> < <= > >= and or not in list case nullif widen star date_trunc".split()
)
"""The calls that no dialect lacks."""
_WORDS = 200
_OPEN = object()
"""In place of a way to a field, where there are several and the rest of the query decides."""


class Form(NamedTuple):
    """A name's definition with the names taken out: Revenue and Cost have one outline if both are plain sums."""

    outline: Hashable
    """All that bears on whether it compiles, but for the objects that it reads. An unusual one has its own name."""
    homes: tuple[str, ...] = ()
    places: tuple[Place, ...] = ()
    """Where the columns are that it reads, beyond its homes."""
    dimensions: tuple[str, ...] = ()
    """Those that its definition names."""
    words: tuple[str, ...] = ()
    """The names that a message about it can hold, in an order that is the same for all of one outline."""


def forms_of(model: SemanticModel) -> dict[str, Form]:
    forms = {name: _dimension_form(name, dimension.expr) for name, dimension in model.dimensions.items()}
    for value in sorted(model.values.values(), key=lambda value: getattr(value, "depth", 0)):
        forms[value.name] = _value_form(model, value, forms)
    return forms


def _read(name: str, *exprs: Expr) -> tuple[Hashable, tuple[Place, ...]]:
    """The calls that a dialect may lack, and the places of the columns."""
    calls: set[Hashable] = set()
    places: dict[Place, None] = {}
    for expr in exprs:
        for node in walk(expr):
            if type(node) is Field:
                places[node.place] = None
            elif type(node) is Call and node.fn not in _EVERYWHERE:
                calls.add((node.fn, node.option))
            elif type(node) is PerRow or type(node) is Shared or (type(node) is KeyLookup and node.grain):
                calls.add(name)
    return frozenset(calls), tuple(places)


def _dimension_form(name: str, expr: Expr) -> Form:
    calls, places = _read(name, expr)
    objects = [place[0].object for place in places]
    return Form(calls, (), places, (), (name, *objects))


def _value_form(model: SemanticModel, value: Value, forms: dict[str, Form]) -> Form:
    outline: Hashable
    if isinstance(value, Measure):
        spec = value.spec
        own = (Hop(value.home),)
        calls, places = _read(value.name, value.aggregate.call(), *value.filters)
        is_odd = bool(value.summed or spec.uses or spec.filter_context or spec.split_by)
        is_odd = is_odd or any(note.severity == "error" for note in value.notes)
        grain = spec.grain and (spec.grain.mode, len(spec.grain.include), len(spec.grain.keep_only))
        named = (*spec.grain.include, *spec.grain.keep_only, *spec.grain.exclude) if spec.grain else ()
        outline = value.name if is_odd else (calls, spec.total, grain, spec.allow_fan_out, bool(value.filters))
        parts = []
        homes = [value.home]
        places = tuple([place for place in places if place != own])
    else:
        metric = value.spec
        parts = [forms[ref.name] for ref in find(Ref, *value.exprs)]
        named = tuple([split_grain(model, text)[0] for text in value.dimension_names])
        homes = []
        places = ()
        grains = tuple(split_grain(model, text)[1] for text in metric.per)
        roles = metric.type, metric.window_function, metric.cumulative_type, metric.aggregation, metric.population
        sizes = bool(metric.time_dimension), len(metric.partition_by), grains, len(value.having)
        inputs = tuple([part.outline for part in parts])
        is_odd_metric = (
            metric.population or metric.until or metric.then or any(model.dimensions[d].spec.shared for d in named)
        )
        if metric.window_function and any(measure.spec.split_by for measure in value.measures):
            is_odd_metric = True
        outline = value.name if is_odd_metric else (_read(value.name, *value.exprs)[0], roles, sizes, inputs)

    if not parts and not named:
        return Form(outline, tuple(homes), places, (), (value.name, *homes))
    parts += [forms[name]._replace(dimensions=(name,)) for name in named]
    homes = list(dict.fromkeys([*homes, *(home for part in parts for home in part.homes)]))
    places = tuple(dict.fromkeys([*places, *(place for part in parts for place in part.places)]))
    wiring = tuple([(*map(homes.index, part.homes), None, *map(places.index, part.places)) for part in parts])
    return Form(
        (outline, wiring),
        tuple(homes),
        places,
        tuple([name for part in parts for name in part.dimensions])[:_WORDS],
        (value.name, *homes, *(word for part in parts for word in part.words))[:_WORDS],
    )


class Likeness:
    """`key` is equal for two names only if adding one compiles exactly when adding the other does."""

    def __init__(self, request: Request) -> None:
        self.request = request
        self.graph = request.graph
        self.model = model = request.model
        self.forms = model.derived(Form, lambda: forms_of(model))
        mine = [self.forms[value.name] for value in request.values]
        self.fields = [*(dim.expr for dim in request.dims), *(condition.expr for condition in request.where)]
        self.facts = [measure.home for value in request.selected for measure in value.measures]
        self.homes = list({home: None for form in mine for home in form.homes})
        self.named = {name for form in mine for name in form.dimensions}
        self.named |= {member.name for dim in request.dims for member in (dim, *dim.members)}
        statics = [condition.expr for condition in model.filters]
        columns = find(Field, *self.fields, *statics, *(model.dimensions[d].expr for f in mine for d in f.dimensions))
        self.columns = set(columns)
        # Ties and grains decide what goes with a shared dimension, and no form tells of those.
        self.reads_shared = bool(
            find(
                Shared, *self.fields, *(model.dimensions[name].expr for name in self.named if name in model.dimensions)
            )
        )
        self.places = list(dict.fromkeys([*(c.place for c in columns), *(p for form in mine for p in form.places)]))
        self.objects = dict.fromkeys([*self.homes, *(hop.object for place in self.places for hop in place)])

        # Most queries care only whether one object reaches another. These also care about dates and what is above what.
        query = request.query
        self.is_particular = bool(query.fill or query.dimensions_exclude or query.select.fields) or any(
            "population" in getattr(value, "kinds", ()) or any(measure.summed for measure in value.measures)
            for value in request.values
        )
        self.landmarks = list(self.objects) if self.is_particular else objects_read(*statics)
        is_locked = any(rows.missing for rows in model.visible.values())
        self.locked = {name for name in model.objects if is_locked and model.identities[name] in model.visible}
        if model.restricted:
            self.locked |= {name for name, owner in model.objects.items() if owner.table.sql}
        self.is_hazardous = bool(self.locked) or any(link.kind == "nested" for link in self.graph.links)
        self.standing, self.of_object, self.fixed_way = (
            cache(self._standing),
            cache(self._of_object),
            cache(self._fixed),
        )
        self.below = cache(lambda name: frozenset(self.graph.below(name)))
        self.contested = [(h, place) for h in self.homes for place in self.places if self.fixed_way(h, place) is _OPEN]
        self.selected_objects = objects_read(*(dim.expr for dim in request.dims))

    def key(self, name: str) -> Hashable:
        form = self.forms[name]
        is_dimension = name in self.model.dimensions
        if len(form.words) >= _WORDS or self.reads_shared:
            return name
        about = [(self.of_dimension(d), form.dimensions.index(d)) for d in form.dimensions]
        outline = self.of_dimension(name) if is_dimension else form.outline
        return outline, self.standing(form.homes, form.places, is_dimension), *about

    def of_dimension(self, name: str) -> Hashable:
        """What two dimensions must share to be alike. One whose column the query already reads is like no other."""
        form = self.forms[name]
        expr = self.model.dimensions[name].expr
        if any(place[-1].object in self.objects for place in form.places) and (
            name in self.named or not self.columns.isdisjoint(find(Field, expr))
        ):
            return name
        return form.outline, self.is_particular and (expr.type, self.model.dimensions[name].spec.time_grain)

    def _standing(self, homes: tuple[str, ...], places: tuple[Place, ...], is_dimension: bool) -> Hashable:
        """How a name with these `homes` and `places` is joined to the objects that the query reads."""
        objects = [hop.object for place in places for hop in place]
        if is_dimension:
            pairs = [(home, place) for home in self.homes for place in places]
        else:
            pairs = [(home, place) for home in homes for place in (*self.places, *places)]
            pairs += [(other, place) for other in objects for place in self.places]
        ways = [self.fixed_way(*pair) for pair in pairs]
        if self.contested or _OPEN in ways:
            fields = [*self.fields, *(Field(place, "", "") for place in places if is_dimension)]
            router = Router(self.model, self.graph, fields, [*self.facts, *homes])
            ways = [
                self.chosen_way(router, *pair) if way is _OPEN else way for pair, way in zip(pairs, ways, strict=True)
            ]
            ways += [self.chosen_way(router, *pair) for pair in self.contested]
        involved = [*homes, *objects]
        linked = is_dimension and not self.facts and self.linking(places)
        return *ways, *map(self.of_object, involved), *map(involved.index, involved), linked

    def _of_object(self, name: str) -> Hashable:
        """What two objects must share to be alike: whether each lies above or below each of `landmarks`."""
        spec = self.model.objects[name].spec
        if name in self.landmarks or name in self.locked or spec.nested_in or spec.query or name in self.model.closed:
            return name
        return tuple([(name in self.below(other), other in self.below(name)) for other in self.landmarks])

    def _fixed(self, home: str, place: Place) -> Hashable:
        """How `home` reaches `place`, unless the rest of the query has a say in that."""
        target = place[0].object
        if not self.graph.goes_across and self.below(home).isdisjoint(self.below(target)):
            return None
        routes = self.graph.routes(home, target)
        return _OPEN if len(place) > 1 or len(routes) > 1 else self.way(routes[0][1] if routes else None)

    def chosen_way(self, router: Router, home: str, place: Place) -> Hashable:
        """How `home` reaches `place`, once `router` has let the query choose."""
        try:
            return self.way(router[home].route(place))
        except Error:
            return "several"

    def way(self, route: Route | None) -> Hashable:
        """What matters of a route: that there is one, and any steps into an array or a locked object."""
        if route is None or not self.is_hazardous:
            return None if route is None else ()
        return tuple([step for step in route if step.link.kind == "nested" or step.end in self.locked])

    def linking(self, places: tuple[Place, ...]) -> Hashable:
        """What two dimensions must share, in a query with no measure.

        With no measure, the rows are those of the facts nearest below the dimensions.
        """
        dims = self.request.dims
        objects = [*(place[0].object for place in places), *self.selected_objects]
        if not objects or any(dim.members for dim in dims):
            return places
        if not self.graph.goes_across and not frozenset.intersection(*map(self.below, objects)):
            return None
        found = {
            (*(self.fixed_way(fact, place) for place in (*places, *self.places)), self.of_object(fact))
            for fact in self.graph.facts(sorted(objects, key=lambda name: len(self.below(name))))
        }
        return places if any(_OPEN in ways for ways in found) else frozenset(found)
