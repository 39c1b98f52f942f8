"""Writes the FROM clause for some expressions: the tables they read, each joined along its route."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from functools import partial

from msgspec.structs import replace

from grainwise.catalog.graph import Link, Route, Step, backwards, is_up, spell
from grainwise.model.elements import Condition, KeyLookup, PerRow, is_local
from grainwise.planner.claims import Claim, claim_of
from grainwise.planner.emit.as_of import MOMENT, NEXT_START, every_column, has_many_periods, in_period
from grainwise.planner.emit.calendar_periods import with_periods
from grainwise.planner.emit.funnels import is_followed, is_in_arrays, write_arrays, write_funnel
from grainwise.planner.emit.object_rows import period_rows, stored_rows
from grainwise.planner.emit.writer import Writer
from grainwise.planner.plan import Events, Followed, Related
from grainwise.planner.reach.join_keys import parent_keys
from grainwise.planner.reach.routes import MET, Home
from grainwise.sql.aggregates import Aggregate
from grainwise.sql.nodes import (
    Col,
    Expr,
    From,
    Join,
    Member,
    Select,
    Table,
    aliases_in,
    conjuncts,
    equalities,
    rewrite,
    test,
    walk,
)
from grainwise.sql.nulls import fails_without, is_null_without

_PLANNERS_OWN = frozenset({Related, PerRow, KeyLookup, Followed})


class Joiner:
    """Writes the joins from one home to the tables that some expressions read.

    `where` is the whole filter on the home's rows, and `lifted` are the model's filters that do not hold. Throughout,
    `near` are a join's keys on the side nearer the home, and `far` those on the table that it leads to.
    """

    def __init__(
        self, writer: Writer, home: Home, where: Sequence[Expr] = (), lifted: Collection[Condition] = ()
    ) -> None:
        self.writer = writer
        self.home = home
        self.model = home.model
        self.where = where
        self.lifted = lifted
        self.steps = writer.steps.setdefault(home.name, {})

    def joined(
        self,
        root: Route,
        columns: list[Expr],
        where: list[Expr],
        also: Sequence[str] = (),
        bridges: Sequence[Join] = (),
    ) -> Select:
        """A SELECT of `columns` from the table at `root`, joined to every table that is read and to those in `also`."""
        joins = self.joins(root, (*self.home.tables(*columns, *where), *also), where)
        return self.select_from(root, joins, columns, where, bridges)

    def select_from(
        self, root: Route, joins: list[Join], columns: list[Expr], where: Sequence[Expr], bridges: Sequence[Join]
    ) -> Select:
        """The table at `root` with these joins, and with those that the planner's own nodes need."""
        lookups: dict[Expr, Join] = {}
        outputs = []
        for column in columns:
            outputs.append((self.as_sql(column, lookups), ""))
        source = self.table(root)
        tests: list[Expr] = []
        for condition in where:
            # A funnel inside an expression is looked up instead: there an engine would run EXISTS once for each row.
            if type(condition) is Followed and "match_funnels" not in self.writer.dialect.rules_off:
                args = [self.as_sql(arg, lookups) for arg in condition.args]
                tests.append(is_followed(self.writer, condition, args, self.events))
            else:
                tests.append(self.as_sql(condition, lookups))
        return Select(tuple(outputs), source, (*joins, *bridges, *lookups.values()), tuple(tests))

    def joins(self, root: Route, aliases: Iterable[str], where: Sequence[Expr] = ()) -> list[Join]:
        """The joins that lead from the table at `root` to those with these aliases."""
        home = self.home
        routes: dict[Route, None] = {}
        joins = []
        for alias in aliases:
            if alias != home.root:
                self.add_route(routes, root, home.routes[alias])
        for route in routes:
            if route[-1].is_carried:
                continue
            if where or self.model.has_required_joins:
                joins.append(self.narrowing_join(root, route, routes, self.condition(route), where))
            else:
                joins.append(self.left_join(route))
        return joins

    def left_join(self, route: Route) -> Join:
        """The join at the end of `route`. A plain one to a parent's table is the same in every query, and is kept."""
        step = route[-1]
        if join := self.home.plain_joins.get(route):
            self.steps[step] = None
            self.writer.claims.setdefault(claim_of(self.model, step.link), step)
            self.writer.objects[step.end] = None
            return join
        on = self.condition(route)
        join = Join("left", self.table(route), on)
        model = self.model
        is_plain = step.forward and step.link.kind == "many-to-one" and model.is_plain(step.link)
        is_whole = not (model.restricted or model.filters) and type(join.source.relation) is Table
        if is_plain and is_whole and self.home.is_always_above(route):
            self.home.plain_joins[route] = join
        return join

    def narrowing_join(
        self, root: Route, route: Route, routes: Iterable[Route], on: tuple[Expr, ...], where: Sequence[Expr]
    ) -> Join:
        """The join at the end of `route`: inner if a filter or a `required` join drops the rows that it misses."""
        size = len(route)
        beyond = set()
        # A required join drops the rows that lead straight to it. Their parents are then childless, and stay.
        needed = []
        for other in routes:
            if other[:size] == route:
                beyond.add(self.home.alias(other))
                if other[-1].required and is_up(other[size:]):
                    needed.append(other)
        is_required = bool(needed) and is_up(route[len(root) :])
        inner = is_required or any(fails_without(c, beyond) for c in where)
        onward = () if route[-1].to_one else sorted((r[size:] for r in needed if r != route), key=spell)
        return Join("inner" if inner else "left", self.table(route, onward), on)

    def add_route(self, routes: dict[Route, None], root: Route, route: Route) -> None:
        """Add each step of `route` beyond `root`, after the parents that its key reads."""
        home = self.home
        for size in range(len(root) + 1, len(route) + 1):
            step = route[size - 1]
            if step.forward and step.link in self.model.joins_from_parents:
                for alias in home.tables(*home.keys(route[:size])[0]):
                    self.add_route(routes, root, home.routes[alias])
            routes[route[:size]] = None

    def condition(self, route: Route) -> tuple[Expr, ...]:
        """What joins the table at the end of `route`, as `table` gives it."""
        near, far = self.keys(route)
        link = route[-1].link
        if not (link.as_of and route[-1].forward):
            return equalities(near, far)
        alias = self.home.alias(route)
        if has_many_periods(self.writer, link):
            return equalities(near, (*far[:-1], Col(alias, MOMENT, near[-1].type)))
        return self.in_period(route, near, far)

    def in_period(self, route: Route, near: Sequence[Expr], far: Sequence[Expr]) -> tuple[Expr, ...]:
        """The ON clause of an as-of join: equal keys, and a moment that lies within the row's period."""
        link = route[-1].link
        alias = self.home.alias(route)
        if not link.valid_to:
            return in_period(near, far, Col(alias, NEXT_START, far[-1].type))
        return in_period(near, far, *self.home.at(route, self.model.objects[link.target].stored((link.valid_to,))))

    def late_joins(self, route: Route, near: Sequence[Expr], aliases: Iterable[str]) -> list[Join]:
        """The joins that the optimiser put off until after grouping.

        They lead from rows that hold the keys `near` to the end of `route`, and on to the `aliases` beyond it.
        """
        if route[-1].link.as_of:
            periods = From(period_rows(self.writer, route[-1].link, None), self.home.alias(route))
            return [Join("left", periods, self.in_period(route, near, self.keys(route)[1]))]
        joins = [Join("left", self.left_join(route).source, equalities(near, self.home.keys(route)[1]))]
        beyond = []
        for alias in aliases:
            other = self.home.routes[alias]
            if len(other) > len(route) and other[: len(route)] == route:
                beyond.append(alias)
        return joins + self.joins(route, beyond) if beyond else joins

    def keys(self, route: Route) -> tuple[tuple[Expr, ...], tuple[Expr, ...]]:
        """The columns on each side of a route's last step. Notes the keys that the join takes to be unique."""
        step = route[-1]
        claims = self.writer.claims
        link = step.link
        self.steps[step] = None
        if link.kind in ("many-to-one", "one-to-one"):
            parent = route if step.forward else route[:-1]
            claims.setdefault(claim_of(self.model, link, self.narrowing(parent)), step)
        if link.kind == "one-to-one":
            claims.setdefault(Claim(link.source, link.columns_from), step)
        keys = self.home.keys(route)
        if link.kind == "nested" and not self.model.objects[link.target].spec.nested_in:
            claims.setdefault(Claim(link.target, self.model.key(link.target), identifies=True), None)
        return keys

    def narrowing(self, route: Route) -> tuple[Expr, ...]:
        """The model's own filters on a table, where they apply: "is current" can be what makes a key unique."""
        if not self.model.filters:
            return ()
        name = self.home.object_at(route)
        mine = [part for c in self.model.filters for part in conjuncts(c.expr) if is_local(part, name)]
        return tuple([expr for expr in mine if self.home.at(route, [expr])[0] in self.where])

    def folded(
        self, root: Route, columns: list[Expr], also: Sequence[str] = (), bridges: Sequence[Join] = ()
    ) -> Select:
        """As `joined`, with each chain of parents joined from its far end: 25 nations to customers, not to lines."""
        read = self.home.tables(*columns)
        for alias in read:
            if len(self.home.routes[alias]) > len(root) + 1:
                joins, columns = self.chains(root, columns, also)
                return self.joined(root, columns, [], also, (*joins, *bridges))
        return self.select_from(root, self.joins(root, (*read, *also)), columns, (), bridges)

    def chains(self, root: Route, columns: list[Expr], also: Sequence[str]) -> tuple[list[Join], list[Expr]]:
        """A join to each chain that can be folded, and `columns` as read through those."""
        home = self.home
        size = len(root) + 1
        routes = [home.routes[alias] for alias in home.tables(*columns)]
        # A chain stays unfolded if the caller needs its tables, or if any of its joins is more than a plain to-one.
        kept = {home.routes[alias][:size] for alias in also}
        kept |= {r[:size] for r in routes if any(s.required or s.is_carried or not s.to_one for s in r[len(root) :])}
        kept |= {r[:size] for r in routes if len(r) >= size and not self.model.is_plain(r[size - 1].link)}
        joins = []
        for start in {route[:size]: None for route in routes if len(route) > size and route[:size] not in kept}:
            join, columns = self.chain(start, columns)
            joins.append(join)
        return joins, columns

    def chain(self, route: Route, exprs: Sequence[Expr]) -> tuple[Join, list[Expr]]:
        """A join to all that `exprs` read at the end of `route` and beyond, and `exprs` as read through it."""
        home = self.home
        beyond = {alias for alias in home.tables(*exprs) if home.routes[alias][: len(route)] == route}
        near, far = self.keys(route)
        names = {key: f"key_{n}" for n, key in enumerate(far, 1)}
        alias = f"{home.alias(route)}__chain"

        def carry(node: Expr) -> Expr | None:
            if not is_null_without(node, beyond) or (node.args and not beyond >= aliases_in(node)):
                return None
            return Col(alias, names.setdefault(node, f"value_{len(names) + 1 - len(far)}"), node.type)

        exprs = [expr if beyond.isdisjoint(home.tables(expr)) else rewrite(expr, carry) for expr in exprs]
        rows = self.writer.add(f"{route[-1].end} chain", named(self.folded(route, list(names)), names.values()))
        return Join(
            "left", From(rows.relation, alias), equalities(near, [Col(alias, names[key]) for key in far])
        ), exprs

    def table(self, route: Route, required: Sequence[Route] = ()) -> From:
        """The rows to join at the end of `route`: the object's table, or a relation over it where that is not enough.

        An as-of join reads periods. Children are read under the model's filters and their `required` joins, so that
        dropping a child does not drop its parent.
        """
        home = self.home
        name = self.home.object_at(route)
        where = self.static(name, route) if route and not route[-1].to_one else []
        link = route[-1].link if route and not self.model.is_plain(route[-1].link) else None
        if link and link.as_of and route[-1].forward:
            asked = self.moments(link) if has_many_periods(self.writer, link) else None
            return From(period_rows(self.writer, link, asked), home.alias(route))
        goes_down = link and not route[-1].forward
        if where or required or goes_down:
            # Children that the model filters out do not exist; their parent is then simply childless.
            child = home.router[name]
            met = child.at((Step.along(link),), parent_keys(self.model, link)) if link and goes_down else ()
            rows = Joiner(self.writer, child, (), self.lifted).joined(
                (), list(met), where, [child.alias(onward) for onward in required]
            )
            keys = [(key, f"{MET}{n}") for n, (key, _) in enumerate(rows.columns, 1)]
            rows = replace(rows, columns=((every_column(child.root), ""), *keys))
            return From(self.writer.add(f"{name} rows", rows).alias, home.alias(route))
        return From(stored_rows(self.writer, name), home.alias(route))

    def moments(self, link: Link) -> Select:
        """The keys and the moment of each row that an as-of join starts from."""
        child = self.home.router[link.source]
        return Joiner(self.writer, child).joined((), list(child.keys((Step.along(link),))[0]), [])

    def static(self, name: str, route: Route = ()) -> list[Expr]:
        """The model's filters on the rows of `name`, less those that only lead back up the `route` to them."""
        router = self.home.router
        child = self.home.router[name]
        back = backwards(route)[:1] if all(not step.forward for step in route) else ()
        bound = [
            child.bind(c.expr) for c in self.model.filters if c not in self.lifted and router.is_above(name, c.expr)
        ]
        return [e for e in bound if e and not (back and all(child.routes[a][:1] == back for a in child.tables(e)))]

    def as_sql(self, expr: Expr, lookups: dict[Expr, Join]) -> Expr:
        """`expr` with each node that stands for a subquery replaced by plain SQL.

        An `exists` becomes a semi-join. A look-up by key, a `measure:` column or a funnel becomes a column of a
        relation, and the LEFT JOIN to that relation is added to `lookups`.
        """
        if expr.args and not _PLANNERS_OWN.isdisjoint(map(type, walk(expr))):
            return rewrite(expr, partial(self.node_as_sql, lookups))
        return expr

    def node_as_sql(self, lookups: dict[Expr, Join], node: Expr) -> Expr | None:
        """`as_sql` for one node; None if it is plain SQL already."""
        if type(node) is Related:
            return self.matches(node, tuple([self.as_sql(arg, lookups) for arg in node.args]))
        if type(node) is not PerRow and type(node) is not KeyLookup and type(node) is not Followed:
            return None
        if node not in lookups:
            args = [self.as_sql(arg, lookups) for arg in node.args]
            searches = type(node) is Followed and "next_moment.from" in self.writer.dialect.templates
            rows = self.looked_up(node, searches)
            taken = any(join.source.alias == rows.alias for join in lookups.values())
            rows = From(rows.relation, f"{rows.alias}__{len(lookups)}") if taken else rows
            keys = [Col(rows.alias, f"key_{n}") for n in range(1, len(args) + 1)]
            on = is_in_arrays(node, args, rows) if type(node) is Followed and searches else equalities(args, keys)
            lookups[node] = Join("left", rows, on)
        if type(node) is Followed:
            return test("is_not_null", Col(lookups[node].source.alias, "key_1"))
        return Col(lookups[node].source.alias, "value", node.type)

    def looked_up(self, node: PerRow | KeyLookup | Followed, as_arrays: bool) -> From:
        """The relation that `node` is looked up in. Its columns are key_1, key_2, ... and value, unless `as_arrays`."""
        if isinstance(node, Followed):
            return (write_arrays if as_arrays else write_funnel)(self.writer, node, self.events)
        return self.writer.per_row(self.writer, node) if isinstance(node, PerRow) else self.per_key(node)

    def events(self, events: Events) -> From:
        """One step of a funnel, as a relation of key_1, the entity, and key_2, the moment."""
        home = self.home.router[events.home]
        entity, moment, *where = home.at((), (events.entity, events.moment, *events.where))
        select = Joiner(self.writer, home).joined((), [entity, moment], [*where, *self.static(events.home)])
        return self.writer.add(f"{events.home} events", named(select, ("key_1", "key_2")))

    def per_key(self, node: KeyLookup) -> From:
        """The look-up's object, grouped by its keys: each customer's sum of sales, or each day's fiscal year."""
        fact = self.home.router[node.fact]
        *keys, value = fact.at((), (*node.keys, node.value))
        where = [part for condition in fact.at((), node.where) for part in conjuncts(condition)]
        if node.fn == "pick":
            columns = self.model.objects[node.fact].columns
            day = next(name for name, column in columns.items() if column.expr in node.keys)
            self.writer.claims.setdefault(Claim(node.fact, (day,)), None)
        select = Joiner(self.writer, fact, (), self.lifted).joined(
            (), [*keys, value], [*where, *self.static(node.fact)]
        )
        if node.grain and select.source:
            select = replace(select, source=with_periods(self.writer, node.grain, select.source))
        *keys, value = (expr for expr, _ in select.columns)
        outputs = (
            *((key, f"key_{n}") for n, key in enumerate(keys, 1)),
            (Aggregate(node.fn, (value,)).call(), "value"),
        )
        return self.writer.add(f"{node.fact} per key", replace(select, columns=outputs, group=len(keys)))

    def matches(self, node: Related, args: tuple[Expr, ...]) -> Member:
        """An `exists` as a semi-join: whether `args` are among the keys of the related rows that pass its filter."""
        target = self.home.router[node.home]
        where = [*target.at((), node.where), *self.static(node.home)]
        keys = list(target.at(node.route, node.keys))
        where += [test("is_not_null", key) for key in keys if node.route]
        names = tuple(f"key_{n}" for n in range(1, len(keys) + 1))
        select = named(Joiner(self.writer, target, (), self.lifted).joined((), keys, where), names)
        return Member(args, self.writer.add(f"{node.home} matches", select).alias, names)


def named(select: Select, names: Iterable[str], distinct: bool = False) -> Select:
    """`select` with these names for its columns."""
    columns = tuple([(value, name) for (value, _), name in zip(select.columns, names, strict=True)])
    return replace(select, columns=columns, distinct=distinct)
