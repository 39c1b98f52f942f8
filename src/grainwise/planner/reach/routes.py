"""Decides how each home reaches each field, and binds fields to table aliases."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from functools import partial

from grainwise.catalog.graph import Graph, Route, Step, is_up, spell
from grainwise.model.elements import Field, Measure, Place, SemanticModel, Shared, objects_read
from grainwise.planner.plan import Dim
from grainwise.planner.reach.aliases import Aliases
from grainwise.planner.reach.join_keys import child_keys, parent_keys
from grainwise.problems import Error, Problem, listed
from grainwise.sql.aggregates import Aggregate
from grainwise.sql.nodes import TRUE, Call, Col, Expr, Join, find, rewrite, test, when

CARRIED = "parent__"
"""Before the name of a column that an element of an array carries from its parent."""
MET = "met__key_"
"""Before the number of a key that a child carries from its parent, where the join is no plain one."""
_KEPT_BINDINGS = 20_000


class _Above:
    """The tables that a home leads up to in one way only. No query has a say in these, so all share them."""

    def __init__(self, graph: Graph, name: str) -> None:
        names = Aliases()
        routes = (found[0] for found in graph.reached(name).values() if len(found) == 1)
        self.aliases = {route: names.fresh(_wish(route) if route else name) for route in routes}
        self.routes = {alias: route for route, alias in self.aliases.items()}
        self.bound: dict[Expr, Expr] = {}
        """The model's fields and aggregates that read only these tables."""
        self.tables: dict[Expr, tuple[str, ...]] = {}
        """The aliases that each of those reads, once bound."""
        self.members: dict[Shared, list[int]] = {}
        """The members of each shared dimension that lie above."""
        self.calls: dict[Aggregate, Call] = {}
        self.joins: dict[Route, Join] = {}
        self.keys: dict[Route, tuple[tuple[Expr, ...], tuple[Expr, ...]]] = {}


class Router(dict[str, "Home"]):
    """The homes of one query, by name. `fields` and `facts` are what it uses, which settles a choice between routes."""

    def __init__(self, model: SemanticModel, graph: Graph, fields: Iterable[Expr], facts: Iterable[str]) -> None:
        self.model = model
        self.graph = graph
        self.fields = tuple(fields)
        self.facts = set(facts)
        self.aliases: set[str] = set()
        self.chosen: dict[tuple[str, str], Route] = {}
        """The routes that the rest of the query decided."""
        self.above: dict[str, _Above] = model.derived(_Above, dict) if graph is model.graph else {}

    def __missing__(self, name: str) -> Home:
        if name not in self.above:
            self.above[name] = _Above(self.graph, name)
        home = self[name] = Home(self, name, self.above[name])
        return home

    def is_above(self, name: str, expr: Expr) -> bool:
        """Whether `expr` reads only the object `name` and those that it leads up to."""
        return self.graph.reached(name).keys() >= set(
            objects_read(self[name].own(expr) if self.model.has_shared else expr)
        )

    def summed(self, measure: Measure, condition: Expr) -> list[str]:
        """The facts that a measure sums per key first, and that `condition` filters in place of its home."""
        if not measure.summed or self.is_above(measure.home, condition):
            return []
        facts = [fact for fact in measure.summed if self.is_above(fact, condition)]
        if not facts and (mixed := set(measure.summed) & set(objects_read(condition))):
            message = f"{measure.name!r} sums {min(mixed)!r} first, so no filter can read both it and another fact."
            raise Error.of("FILTER_ON_CONFORMED_OBJECT", message)
        return facts

    def applies(self, measure: Measure, condition: Expr) -> bool:
        """Whether a filter bears on a measure: on its home, or on a fact that it sums first."""
        return bool(self.summed(measure, condition) or self[measure.home].bind(condition))

    def route(self, home: str, target: str) -> Route | None:
        """The one route from `home` to `target`, or None. Raises if there are several, and the query picks none."""
        found = self.graph.routes(home, target)
        if len(found) > 1:
            # Credit by category could go through sales or returns. Follow the fact that the query is about.
            others = [self.graph.routes(home, other) for other in objects_read(*self.fields)]
            for used in ({routes[0][0] for routes in others if len(routes) == 1}, self.facts):
                # A fact that leads there itself has no need of one that it joins, as sales join their returns.
                leading = {fact for fact, _ in found}
                meant = set[str]()
                for fact in used:
                    meant.update([fact] if fact in leading else self.graph.reached(fact))
                if narrowed := [(fact, route) for fact, route in found if fact in meant and fact != home]:
                    found = narrowed
                    self.chosen[home, target] = found[0][1]
        if len(found) > 1:
            brief = f"{home!r} reaches {target!r} in more than one way"
            message = f"{brief}: {' and '.join(spell(r) for _, r in found[:4])}."
            hint = "Select a measure of the fact that you mean, or use a dimension that names it in 'via'."
            raise Error(Problem("AMBIGUOUS_JOIN_PATH", message, hint=hint, brief=f"{brief}."))
        return found[0][1] if found else None


class Home:
    """The tables that one home reaches. Fields on one route share an alias, so they see the same related row."""

    def __init__(self, router: Router, name: str, above: _Above) -> None:
        self.router = router
        self.model = router.model
        self.name = name
        self._above = above
        self.root = above.aliases[()]
        self.plain_joins = above.joins
        """Those that earlier queries wrote."""
        self.routes = above.routes.copy()
        self._aliases = above.aliases.copy()
        router.aliases.update(above.routes)
        self.goes_down = False
        """Whether any route so far has a to-many step."""
        self._names: Aliases | None = None
        self._keys: dict[Route, tuple[tuple[Expr, ...], tuple[Expr, ...]]] = {}
        self._places: dict[Place, Route | None] = {}
        self._bound: dict[Expr, Expr | None] = {}
        self._tables: dict[Expr, list[str]] = {}

    @property
    def has_only_usual_routes(self) -> bool:
        """Whether all its aliases so far are those that every query has."""
        return len(self.routes) == len(self._above.routes)

    def alias(self, route: Route) -> str:
        """The alias of the table at the end of `route`."""
        if route not in self._aliases:
            self._names = self._names or Aliases(self.routes)
            self._aliases[route] = alias = self._names.fresh(_wish(route))
            self.routes[alias] = route
            self.router.aliases.add(alias)
            self.goes_down = self.goes_down or not is_up(route)
        return self._aliases[route]

    def object_at(self, route: Route) -> str:
        return route[-1].end if route else self.name

    def route(self, place: Place) -> Route | None:
        """The route to a field's place, which is its object and any that it is read through; None if out of reach."""
        if place not in self._places:
            *before, hop = place
            start = self.route(tuple(before)) if before else ()
            if start is None:
                rest = None
            elif hop.path_name:
                links = self.model.objects[before[-1].object].links
                rest = tuple(Step.along(k) for k in links if (k.target, k.path_name) == (hop.object, hop.path_name))
            else:
                rest = self.router.route(self.object_at(start), hop.object)
            self._places[place] = None if start is None or rest is None else start + rest
        return self._places[place]

    def bind(self, expr: Expr) -> Expr | None:
        """`expr` over this home's aliases, or None if it reads a field that is out of reach."""
        bound = self._above.bound.get(expr)
        if bound is not None:
            return bound
        if expr not in self._bound:
            try:
                self._bound[expr] = bound = rewrite(expr, self._column)
            except _OutOfReach:
                self._bound[expr] = None
            # A filter holds a caller's values, and the next has others.
            if bound is not None and expr.type != "boolean":
                self._share(expr, bound)
        return self._bound[expr]

    def nearest(self, shared: Shared, uses: Collection[str] = ()) -> list[int]:
        """The positions of the members that this home would use: several in a tie, and none if it reaches none."""
        up = self._above.members.get(shared)
        if up is None:
            up = shared.within(self.router.graph.reached(self.name).keys())
            if len(self._above.members) < _KEPT_BINDINGS:
                self._above.members[shared] = up
        return shared.nearest(uses, up or range(len(shared.args)), self.route)

    def own(self, expr: Expr, uses: Collection[str] = ()) -> Expr:
        """`expr` with this home's member in place of each shared dimension. `uses` are those that a measure picks."""

        def member(node: Expr) -> Expr | None:
            found = self.nearest(node, uses) if type(node) is Shared else None
            return node.args[found[0]] if found else None

        return rewrite(expr, member) if self.model.has_shared else expr

    def check_ties(self, *exprs: Expr) -> None:
        """An order with two dates is not put in a month by whichever was listed first."""
        for shared in find(Shared, *exprs):
            if len(names := [shared.members[n] for n in self.nearest(shared)]) > 1:
                message = f"For the rows of {self.name!r}, {shared.name!r} could be {listed(names, 'or')}."
                hint = f"Ask for one of those, or give the measure 'uses: [{names[0]}]'."
                raise Error.of("AMBIGUOUS_SHARED_DIMENSION", message, hint)

    def _share(self, expr: Expr, bound: Expr) -> None:
        """Keeps a binding for later queries too, if it reads only tables above the home."""
        above = self._above
        aliases = tuple({column.table: None for column in find(Col, bound)})
        if len(above.bound) < _KEPT_BINDINGS and all(alias in above.routes for alias in aliases):
            above.tables[bound], above.bound[expr] = aliases, bound

    def call(self, aggregate: Aggregate) -> Call:
        """The call for `aggregate`. It is the same node each time, which `bind` then knows at a glance."""
        call = self._above.calls.get(aggregate)
        if call is None:
            call = self._above.calls[aggregate] = aggregate.call()
        return call

    def bind_dim(self, dim: Dim) -> Expr | None:
        """`bind` for a dimension.

        Of a `coalesce`, it takes the members that this home reaches, those above it first.
        """
        if not dim.members:
            return self._above.bound.get(dim.expr) or self.bind(dim.expr)
        reached = [bound for member in dim.members if (bound := self.bind(member.expr))]
        reached = [bound for bound in reached if self.is_up(bound)] or reached
        if len(reached) > 1:
            return Call("coalesce", tuple(reached), dim.expr.type)
        return reached[0] if reached else None

    def at(self, route: Route, exprs: Iterable[Expr]) -> tuple[Expr, ...]:
        """Expressions on the object at the end of `route`, as read there."""
        read = partial(self._column, start=route)
        return tuple([rewrite(expr, read) for expr in exprs])

    def keys(self, route: Route) -> tuple[tuple[Expr, ...], tuple[Expr, ...]]:
        """The columns on each side of a route's last step."""
        if found := self._above.keys.get(route) or self._keys.get(route):
            return found
        near, far = found = self._join_keys(route)
        is_shared = route in self._above.aliases and self._above.routes.keys() >= set(self.tables(*near, *far))
        (self._above.keys if is_shared else self._keys)[route] = found
        return found

    def is_always_above(self, route: Route) -> bool:
        """Whether every query gives the same aliases and `keys` to a route whose keys have been asked for."""
        return route in self._above.keys

    def _join_keys(self, route: Route) -> tuple[tuple[Expr, ...], tuple[Expr, ...]]:
        """The two sides of the route's last join, each read under the alias that its table has on this route.

        The elements of an array have no key of their own. They carry their parent's, so for a step down into an array
        both sides are that key: once on the parent, and once on the row that holds the element.
        """
        step = route[-1]
        objects = self.model.objects
        if not self.model.is_plain(step.link):
            if step.forward:
                return self.at(route[:-1], child_keys(self.model, step.link)), self.at(
                    route, objects[step.end].stored(step.link.columns_to)
                )
            # The children are read with the key of the parent that each one meets.
            keys = parent_keys(self.model, step.link)
            met = tuple([Col(self.alias(route), f"{MET}{n}", key.type) for n, key in enumerate(keys, 1)])
            return self.at(route[:-1], keys), met
        if step.link.kind != "nested":
            near, far = step.columns
            return self.at(route[:-1], objects[step.start].stored(near)), self.at(route, objects[step.end].stored(far))
        key = objects[step.start].stored(self.model.key(step.start))
        if not key:
            message = f"The rows of {step.start!r} cannot be told apart, so each could count once per {step.end!r}."
            raise Error.of("FANOUT_ERROR", message, f"Give {step.start!r} a primaryKey.")
        return self.at(route[:-1], key), self.at((*route, Step.along(step.link)), key)

    def is_matched(self, route: Route) -> Expr:
        """Whether the joins of `route` found a row."""
        return test("is_not_null", self.keys(route)[1][0]) if route else TRUE

    def tables(self, *exprs: Expr) -> list[str]:
        """The aliases that bound expressions read."""
        found: dict[str, None] = {}
        for expr in exprs:
            if type(expr) is Col:
                aliases: Iterable[str] = (expr.table,)
            elif not (aliases := self._above.tables.get(expr) or self._tables.get(expr, ())):
                aliases = self._tables[expr] = [column.table for column in find(Col, expr)]
            for alias in aliases:
                if alias in self.routes:
                    found[alias] = None
        return list(found)

    def required(self, *exprs: Expr) -> frozenset[str]:
        """The aliases behind the `required` joins that bound expressions are read through."""
        if not self.model.has_required_joins:
            return frozenset()
        routes = [self.routes[alias] for alias in self.tables(*exprs)]
        return frozenset([self.alias(r[: i + 1]) for r in routes for i, step in enumerate(r) if step.required])

    def is_up(self, *exprs: Expr) -> bool:
        """Whether bound expressions have one value for each row of the home."""
        return not self.goes_down or all(is_up(self.routes[alias]) for alias in self.tables(*exprs))

    def _column(self, node: Expr, start: Route | None = None) -> Expr | None:
        """Binds one node: a field becomes a column of an alias. With `start`, fields are read from that route's end."""
        if type(node) is Call and node.fn == "on_row":
            value, row = (rewrite(arg, lambda inner: self._column(inner, start)) for arg in node.args)
            assert isinstance(row, Col)
            return when(self.is_matched(self.routes[row.table]), value)
        if type(node) is Shared:
            found = (self.router[self.object_at(start)] if start else self).nearest(node)
            if not found:
                raise _OutOfReach
            return rewrite(node.args[found[0]], partial(self._column, start=start))
        if type(node) is not Field:
            return None
        if start is None:
            route = self.route(node.place)
        elif len(node.place) == 1 and node.place[0].object == self.object_at(start):
            route = start
        else:
            rest = self.router[self.object_at(start)].route(node.place)
            route = None if rest is None else start + rest
        if route is None:
            raise _OutOfReach
        code = node.code
        while route and route[-1].is_carried:
            route = route[:-1]
            code = CARRIED + code
        return Col(self.alias(route), code, node.type)


def _wish(route: Route) -> str:
    """What to name the alias of the table at the end of `route` after."""
    step = route[-1]
    return f"{step.link.path_name} {step.end}" if step.link.secondary else step.end


class _OutOfReach(Exception):
    pass
