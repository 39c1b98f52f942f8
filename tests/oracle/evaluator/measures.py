"""A measure in one cell: the home rows that belong to the cell, each counted once."""

from tests.oracle.evaluator.conditions import Check, conditions
from tests.oracle.evaluator.context import Is, Shift, Window, axes_of, fields_of, is_condition
from tests.oracle.evaluator.expressions import absent_as_zero, compute, parse, references
from tests.oracle.evaluator.names import Field, Refused
from tests.oracle.evaluator.numbers import aggregate, at_edge, of_pairs
from tests.oracle.evaluator.periods import day_of
from tests.oracle.evaluator.routes import Step, fact_of


def _field(reference):
    return Field(reference["dataObject"], reference["column"])


def _measure_filter(entry):
    values = [next((v for k, v in value.items() if k.startswith("value")), None) for value in entry.get("values", [])]
    op = entry.get("operator", "equals")
    listed = op in ("in", "not_in", "inlist", "notinlist", "between", "notbetween")
    return Check(_field(entry["column"]), op, values if listed else next(iter(values), None))


class Measure:
    """`world` has the query's `names`, `graph`, `rows`, `dates` and `reach`."""

    def __init__(self, world, spec):
        self.world, self.spec, self.passing, self.grouped, self.spans = world, spec, {}, {}, {}
        self.function = spec.get("aggregation", "sum").lower()
        self.arguments = (
            [parse(spec["expression"])]
            if "expression" in spec
            else [("ref", _field(c)[:2]) for c in spec.get("columns", [])]
        )
        self.order = _field(spec["withinGroup"]["column"]) if "withinGroup" in spec else None
        read = [Field(*name) for argument in self.arguments for name in references(argument)]
        read += [self.order] if self.order else []
        self.home = spec.get("anchor") or self.find_home({field.object for field in read})
        self.summed = {field.object for field in read if world.graph.up(self.home, field.object) is None}
        written = self.arguments
        self.arguments = [absent_as_zero(argument, self.summed) for argument in written]
        self.zeroed = [field for field in read if field.object in self.summed] if self.arguments != written else []
        self.filters = conditions(
            [*spec.get("filters", []), *([spec["filter"]] if "filter" in spec else [])], _measure_filter
        )
        self.fields = [
            *(f for f in read if f.object not in self.summed),
            *(f for c in self.filters if not self.summed_under(c) for f in fields_of(c)),
        ]
        self.included = world.names.where(spec.get("filterContext", {}).get("include", []))
        self.statics = tuple(world.names.statics)
        self.own_statics = tuple(c for c, always in world.names.statics.items() if always or self.keeps(c, static=True))
        self.empty = 0 if self.function.startswith("count") else spec.get("defaultValue")

    def find_home(self, objects):
        graph = self.world.graph
        lowest = [one for one in sorted(objects) if all(graph.up(one, other) is not None for other in objects)]
        parents = [{step.target for step in graph.steps[one] if not step.many} for one in objects]
        if not lowest and len(set.intersection(*parents)) != 1:
            raise Refused("a measure over several facts needs an anchor", "ANCHOR_REQUIRED_AMBIGUOUS_KEY")
        return lowest[0] if lowest else set.intersection(*parents).pop()

    def route(self, field):
        return self.world.reach.route(self.home, field)

    def reaches(self, item):
        if is_condition(item) and self.summed_under(item):
            return True
        found = [self.route(field) is not None for field in fields_of(item)]
        return any(found) if isinstance(item, Is) else all(found)

    def summed_under(self, condition):
        """The other facts whose rows `condition` filters before they are summed."""
        reach, fields = self.world.reach, fields_of(condition)
        if all(reach.up(self.home, field) for field in fields):
            return []
        facts = [fact for fact in self.summed if all(reach.up(fact, field) for field in fields)]
        if not facts and self.summed & {field.via or field.object for field in fields}:
            raise Refused("one filter mixes a fact that is summed first with another", "FILTER_ON_CONFORMED_OBJECT")
        return facts

    def keeps(self, item, static=False):
        """Whether `total`, `grain` and `filterContext` leave a part of the context in force."""
        if isinstance(item, Shift | Window):
            return True
        if isinstance(item, Is):
            grain = {"mode": "FIXED"} if self.spec.get("total") else self.spec.get("grain", {})
            names = {item.dimension.name, *item.dimension.members}
            include, exclude, only = (
                bool(names & set(grain.get(key, ()))) for key in ("include", "exclude", "keepOnly")
            )
            if grain.get("keepOnly"):
                return include or (only and not exclude)
            return include or not (grain.get("mode") == "FIXED" or exclude)
        lift = self.spec.get("filterContext", {})

        def named(key):
            return any(self.world.names.field(text) in fields_of(item) for text in lift.get(key, ()))

        if named("exclude") and not static:
            return False
        return named("keepOnly") if lift.get("keepOnly") else lift.get("mode") != "FIXED"

    def extra_dimensions(self, selected):
        """The dimensions of this measure's grain that are not among `selected`."""
        grain = self.spec.get("grain", {})
        names = grain.get("include", [])
        return [
            self.world.names.dimension(name)
            for name in names
            if not any(name in (d.name, *d.members) for d in selected)
        ]

    def members(self, dimension):
        """The fields of a dimension that this home reads: those above it if there are any, else those that it reaches."""
        reached = [field for field in dimension.fields if self.route(field) is not None]
        return tuple([field for field in reached if not fact_of(self.route(field))] or reached)

    def narrowed(self, context):
        """`context` without what this home does not reach, or a comparison that has no date to move."""
        dates = self.world.dates

        def is_idle(n, shift):
            seen = (item for item in context[:n] if not isinstance(item, Shift))
            windows = any(isinstance(item, Window) and item.axis == shift.axis for item in context)
            return not windows and not any(
                (dates.about if isinstance(item, Is) else dates.on)(item, shift.axis) for item in seen
            )

        context = [item for n, item in enumerate(context) if not (isinstance(item, Shift) and is_idle(n, item))]
        return tuple(
            Is(item.dimension._replace(fields=self.members(item.dimension)), item.value)
            if isinstance(item, Is)
            else item
            for item in context
            if self.reaches(item) and not (is_condition(item) and self.summed_under(item))
        )

    def joined(self, fields, statics):
        rows = self.world.rows
        routes = {route for field in fields for route in rows.routes(self.route(field), field)}
        return rows.joined(self.home, routes, statics)

    def read(self, related, field):
        return self.world.rows.read(related.get(self.route(field)), field)

    def group(self, related, dimension):
        values = (self.read(related, field) for field in self.members(dimension))
        return next((value for value in values if value is not None), None)

    def passes(self, related, item, statics):
        key = id(related), item
        if key not in self.passing:
            decide = self.world.rows.decide
            self.passing[key] = item.truth(lambda check: decide(check, related.get(self.route(check.subject)), statics))
        return self.passing[key]

    def select(self, context, statics, also=()):
        """The joined rows in a cell. `also` are more fields to join."""
        context, dates = self.narrowed(context), self.world.dates
        rows = self.joined([*also, *(field for item in context for field in self.to_join(item))], statics)
        for axis in axes_of(context):
            days = dates.days(context, axis)
            rows = [related for related in rows if day_of(self.read(related, axis)) in days]
            context = [item for item in context if not dates.on(item, axis)]
        for item in context:
            if isinstance(item, Is):
                groups = self.grouped.setdefault(item.dimension, {})
                groups.update({id(r): self.group(r, item.dimension) for r in rows if id(r) not in groups})
                rows = [related for related in rows if groups[id(related)] == item.value]
            else:
                rows = [related for related in rows if self.passes(related, item, statics)]
        return rows

    def to_join(self, item):
        """The field of an `exists` only names its object, so what it is computed from is not joined."""
        if not is_condition(item):
            return fields_of(item)
        objects = self.world.dates.names.objects
        return [
            c.subject._replace(column=next(iter(objects[c.subject.object]["columns"]))) if c.subquery else c.subject
            for c in item.checks
        ]

    def groups(self, context, dimensions, statics=None):
        """The values that `dimensions` take among the rows of a cell."""
        also = [field for dimension in dimensions for field in self.members(dimension)]
        rows = self.select(context, self.statics if statics is None else statics, also)
        return {tuple(self.group(related, dimension) for dimension in dimensions) for related in rows}

    def value(self, context, compared=frozenset()):
        filtered = (*(item for item in context if not is_condition(item) or self.keeps(item)), *self.included)
        lifted = tuple(item for item in filtered if is_condition(item) or self.keeps(item))
        extra = self.extra_dimensions([item.dimension for item in context if isinstance(item, Is)])
        if extra:
            groups = self.groups(filtered, extra, self.own_statics)
            parts = [(*lifted, *map(Is, extra, group)) for group in groups]
            value = self.combine(parts)
        else:
            value = self.aggregate(lifted)
        function = "count" if self.function.startswith("count") else self.function
        return self.world.or_zero(value, function, self.empty, [self], self.narrowed(lifted), compared)

    def combine(self, cells):
        """The measure's own aggregation, over its values in some cells."""
        if self.function in ("first", "last"):
            return at_edge(self.function, [pair for cell in cells for pair in self.keyed(cell)])
        function = "sum" if self.function.startswith("count") else self.function
        return aggregate(function, map(self.aggregate, cells), self.spec.get("percentile", 0.5))

    def days_with_rows(self, axis):
        """Whatever the query filters."""
        if axis not in self.spans:
            rows = self.select((), self.statics, [axis]) if self.route(axis) is not None else ()
            self.spans[axis] = {day_of(self.read(related, axis)) for related in rows} - {None}
        return self.spans[axis]

    def keyed(self, context):
        """For each home row in a cell: its `withinGroup` key, then its arguments."""
        statics = self.own_statics
        rows = [
            r
            for r in self.select(context, statics, self.fields)
            if all(self.passes(r, item, statics) for item in self.filters if not self.summed_under(item))
        ]
        for facts in [self.summed_under(item) for item in context if is_condition(item)]:
            if filtered := [field for field in self.zeroed if field.object in facts]:
                rows = [r for r in rows if any(self.sum_of(r[()], field, context) is not None for field in filtered)]
        if not self.spec.get("allowFanOut"):
            rows = list({id(related[()]): related for related in rows}.values())

        def values(related):
            def read(name):
                field = Field(*name)
                return (
                    self.sum_of(related[()], field, context)
                    if field.object in self.summed
                    else self.read(related, field)
                )

            return self.order and self.read(related, self.order), *(
                compute(argument, read) for argument in self.arguments
            )

        return list(map(values, rows))

    def aggregate(self, context):
        spec, rows = self.spec, self.keyed(context)
        if self.function in ("first", "last"):
            return at_edge(self.function, rows)
        if self.function == "listagg":
            pairs = [(key if self.order else value, value) for key, value in rows if value is not None]
            descending = spec.get("withinGroup", {}).get("order", "").lower() == "desc"
            pairs = sorted(set(pairs) if spec.get("distinct") else pairs, reverse=descending)
            return spec.get("delimiter", ",").join(str(value) for _, value in pairs) if pairs else None
        tuples = [row[1:] for row in rows]
        if spec.get("distinct") or self.function == "count_distinct":
            tuples = list(set(tuples))
        if self.function.startswith("count"):
            return sum(None not in values for values in tuples)
        if len(self.arguments) == 2:
            return of_pairs(self.function, tuples)
        return aggregate(self.function, [value for (value,) in tuples], spec.get("percentile", 0.5))

    def sum_of(self, row, field, context):
        """Another fact's column, summed over its rows that share a key with `row`."""
        world, fact = self.world, field.object
        theirs = {step.target: step for step in world.graph.steps[fact] if not step.many}
        if self.home in theirs:
            pairs = [(theirs[self.home].far, theirs[self.home].near)]
        else:
            shared = (step for step in world.graph.steps[self.home] if not step.many and step.target in theirs)
            pairs = [(step.near, theirs[step.target].near) for step in shared]
        near, far = (sum(columns, ()) for columns in zip(*pairs, strict=True))
        sharing = {id(other) for other in world.rows.matches(row, Step(self.home, fact, near, far, True, False, False))}
        filters = [item for item in (*context, *self.filters) if is_condition(item) and fact in self.summed_under(item)]
        rows = world.rows_of(fact).select(filters, self.own_statics)
        return aggregate("sum", [world.rows.read(related[()], field) for related in rows if id(related[()]) in sharing])
