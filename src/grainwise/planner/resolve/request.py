"""Resolves the names in a query, reporting every wrong one at once."""

from __future__ import annotations

from contextlib import suppress
from datetime import date
from itertools import combinations

from msgspec import Struct, field
from msgspec.structs import replace

from grainwise import limits
from grainwise.catalog.graph import Graph, Link
from grainwise.model.dimensions import at_grain, split_grain
from grainwise.model.elements import Condition, Ref, SemanticModel, Value, values_read
from grainwise.model.query import Coalesce, Filter, FilterLeaf, Order, Query
from grainwise.model.report import Report, TooManyProblems
from grainwise.planner.forms import Margins, ResultForm
from grainwise.planner.plan import Dim, Grain, key
from grainwise.planner.resolve.filters import combine, leaf_test, where_conditions
from grainwise.problems import Error, Keys, unknown
from grainwise.sql.dates import SUB_DAY
from grainwise.sql.nodes import TRUE, Call, Expr, conjuncts, sort


class Request(Struct):
    """A query in terms of the model. `having` and `order` read `Ref`s and `Key`s."""

    model: SemanticModel
    query: Query
    graph: Graph
    dims: list[Dim] = field(default_factory=list)
    selected: list[Value] = field(default_factory=list)
    values: list[Value] = field(default_factory=list)
    """The selected values, then those that only `having` and `orderBy` read."""
    where: list[Condition] = field(default_factory=list)
    having: list[Expr] = field(default_factory=list)
    order: list[Call] = field(default_factory=list)
    as_of: date | None = None
    fill: Dim | None = None
    """The time dimension whose missing periods are to be added."""
    root: str | None = None
    """The object that all rows are related to, in a model whose joins lead one way."""
    last_day: Expr | None = None
    """The day up to which periods are shown, where that is not for the facts to say."""
    always_grouped: list[Dim] = field(default_factory=list)
    """The dimensions of `keepGrouped`, which no subtotal totals over."""
    form: ResultForm | None = None

    @property
    def conditions(self) -> tuple[Condition, ...]:
        """The query's filters and the model's."""
        return (*self.where, *self.model.filters)

    @property
    def levels(self) -> list[Grain]:
        """The grains of the result: one, or one for each level of subtotals."""
        if not self.query.grouping:
            return [tuple(self.dims)]
        free = [dim for dim in self.dims if dim not in self.always_grouped]
        sizes = range(len(free) + 1)
        if isinstance(self.form, Margins):
            rolled = [set(), *(set(free) - {dim} for dim in free), set(free)]
        elif self.query.grouping == "cube":
            rolled = [set(some) for size in sizes for some in combinations(free, size)]
        else:
            rolled = [set(free[len(free) - size :]) for size in sizes]
        return [tuple([dim for dim in self.dims if dim not in dims]) for dims in rolled]


def resolve(model: SemanticModel, query: Query) -> Request:
    report = Report()
    request = Request(model, query, model.graph)
    with suppress(TooManyProblems):
        _Resolver(request, report).run()
    if report.errors:
        raise Error(*report.errors)
    return request


def dim_of(model: SemanticModel, text: str) -> Dim:
    """The dimension written ``Name`` or ``Name:grain``."""
    name, grain = split_grain(model, text)
    dimension = model.dimensions.get(name)
    if dimension is None:
        problem = unknown("UNKNOWN_DIMENSION", "dimension", name, model.dimensions)
        if name in model.values:
            problem = replace(problem, hint=f"{name!r} is a measure: list it under 'measures'.", suggestions=())
        raise Error(problem)
    return Dim(name, name, at_grain(model, dimension, grain), grain or dimension.spec.time_grain)


def _is_bridge(model: SemanticModel, name: str) -> bool:
    """Whether an object only pairs the rows of others: it has no measure, and its joins' columns identify its rows."""
    owner = model.objects[name]
    joined = {column for link in owner.links for column in link.columns_from}
    is_measured = any(measure.home == name and not measure.automatic for measure in model.measures)
    is_pair = set(owner.primary_key or owner.columns) <= joined and len(owner.primary_key) != 1
    is_pair = is_pair and all(map(model.is_plain, owner.links))
    return is_pair and not is_measured and len({link.target for link in owner.links}) > 1


class _Resolver:
    def __init__(self, request: Request, report: Report) -> None:
        self.request = request
        self.model = request.model
        self.query = request.query
        self.report = report
        self.spellings: dict[str, Dim] = {}
        """The selected dimensions, under each name by which the rest of the query may refer to them."""

    def run(self) -> None:
        request = self.request
        query = self.query
        report = self.report
        self.check_mode()
        if query.use_path_names:
            self.choose_paths()
        for index, entry in enumerate(query.select.dimensions):
            with report.at("select", "dimensions", index):
                self.add_dim(entry)
        for index, name in enumerate(query.select.fields):
            with report.at("select", "fields", index):
                self.add_field(name)
        for index, name in enumerate(query.select.measures):
            with report.at("select", "measures", index):
                self.add_value(name)
        selection_is_whole = not report.errors
        for index, name in enumerate(query.keep_grouped if selection_is_whole else ()):
            with report.at("keepGrouped", index):
                if name not in self.spellings:
                    raise Error(unknown("UNKNOWN_DIMENSION", "selected dimension", name, self.spellings))
                request.always_grouped.append(self.spellings[name])
        if query.fill and selection_is_whole:
            with report.at("fill"):
                request.fill = self.filled_dim()
        if query.where:
            request.where = where_conditions(request.model, request.graph, query.where, report)
        for index, condition in enumerate(query.having if selection_is_whole else ()):
            request.having += conjuncts(self.having(condition, ("having", index)))
        for index, order in enumerate(query.order_by if selection_is_whole else ()):
            with report.at("orderBy", index, "field"):
                request.order.append(sort(self.sort_key(order), order.direction == "desc", order.nulls == "first"))
        hidden = values_read(self.model, *request.having, *request.order) if request.having or request.order else []
        request.values = list(dict.fromkeys(request.selected + hidden))

    def check_mode(self) -> None:
        """Reports the keys of the query that cannot go together."""
        query, select = self.query, self.query.select

        def refuse(key: str, message: str, code: str = "SCHEMA_VALIDATION") -> None:
            self.report.error(code, message, (key,))

        if not (select.dimensions or select.measures or select.fields):
            refuse("select", "A query must select at least one dimension, measure or field.")
        if select.fields and (select.dimensions or select.measures or query.having or query.grouping or query.fill):
            refuse(
                "select",
                "'fields' lists raw rows, so it cannot go with dimensions, measures, having, grouping or fill.",
            )
        if select.distinct and not select.fields:
            refuse("select", "'distinct' goes only with 'fields'. Grouped rows are distinct already.")
        if query.grouping and not select.dimensions:
            refuse("grouping", f"A {query.grouping} needs a dimension to subtotal.")
        if query.keep_grouped and not query.grouping:
            refuse("keepGrouped", "'keepGrouped' goes only with 'grouping'.")
        if query.grouping == "cube" and len(select.dimensions) > limits.CUBE_DIMENSIONS:
            refuse("grouping", f"A cube takes at most {limits.CUBE_DIMENSIONS} dimensions.")
        if query.dimensions_exclude and (select.measures or query.grouping or query.fill):
            message = "'dimensionsExclude' lists what does not occur, so it has no measures, subtotals or fill."
            refuse("dimensionsExclude", message, "DIMENSIONS_EXCLUDE_WITH_MEASURES")
        if query.dimensions_exclude and len(select.dimensions) < 2:
            refuse(
                "dimensionsExclude",
                "'dimensionsExclude' needs two or more dimensions.",
                "DIMENSIONS_EXCLUDE_INSUFFICIENT",
            )
        try:
            self.request.as_of = date.fromisoformat(query.as_of) if query.as_of else None
        except ValueError:
            refuse("asOf", f"'asOf' must be a date such as 2024-03-31, not {query.as_of!r}.")

    def filled_dim(self) -> Dim:
        grained = [dim for dim in self.request.dims if dim.grain]
        if len(grained) != 1 or grained[0].members:
            message = "'fill' needs exactly one dimension with a time grain, outside any coalesce."
            raise Error.of(
                "FILL_REQUIRES_ONE_TIME_DIMENSION", message, "Write the grain after the name, as in Date:day."
            )
        if grained[0].grain in SUB_DAY:
            raise Error.of("FILL_GRAIN_NOT_SUPPORTED", "'fill' adds days or longer periods.")
        return grained[0]

    def choose_paths(self) -> None:
        """Gives the request a graph in which the joins of `usePathNames` replace the primary ones."""
        chosen: dict[tuple[str, str], Link] = {}
        for index, choice in enumerate(self.query.use_path_names):
            with self.report.at("usePathNames", index):
                for side, name in (("source", choice.source), ("target", choice.target)):
                    if name not in self.model.objects:
                        raise Error(unknown("UNKNOWN_DATA_OBJECT", "data object", name, self.model.objects, (side,)))
                links = self.model.objects[choice.source].links
                paths = {link.path_name: link for link in links if link.target == choice.target and link.path_name}
                if choice.path_name not in paths:
                    kind = f"join from {choice.source!r} to {choice.target!r}"
                    raise Error(unknown("UNKNOWN_PATH_NAME", kind, choice.path_name, paths, ("pathName",)))
                if choice.source == choice.target:
                    hint = "Give a dimension this 'pathName' and a 'via' instead."
                    raise Error.of(
                        "AMBIGUOUS_JOIN_PATH", f"A field of {choice.source!r} could be on either side.", hint
                    )
                if (
                    chosen.setdefault((choice.source, choice.target), paths[choice.path_name])
                    is not paths[choice.path_name]
                ):
                    raise Error.of("AMBIGUOUS_JOIN_PATH", "Two paths are chosen for one pair of objects.")
        kept = (link for link in self.model.graph.links if (link.source, link.target) not in chosen)
        # To choose a path through a bridge table is to say that crossing it is meant, also from a parent's children.
        bridges = {link.source for link in chosen.values() if _is_bridge(self.model, link.source)}
        active = (*kept, *chosen.values())
        self.request.graph = Graph(replace(k, bidirectional=True) if k.source in bridges else k for k in active)

    def add_dim(self, entry: str | Coalesce) -> None:
        dims = self.request.dims
        dim = dim_of(self.model, entry) if isinstance(entry, str) else self.coalesced(entry)
        if same := [other for other in dims if other.name == dim.name]:
            if any(other.grain == dim.grain for other in same):
                code = "DUPLICATE_COALESCE_ALIAS" if dim.members else "DUPLICATE_DIMENSION"
                raise Error.of(code, f"{dim.name!r} is selected twice.")
            dim = replace(dim, label=f"{dim.name}:{dim.grain or 'value'}")
        dims.append(dim)
        self.spellings[dim.label] = self.spellings[f"{dim.name}:{dim.grain or 'value'}"] = dim

    def coalesced(self, entry: Coalesce) -> Dim:
        if not entry.alias:
            raise Error.of("COALESCE_MISSING_ALIAS", "A coalesce needs 'as', the name of its column.")
        if entry.alias in self.model.dimensions or entry.alias in self.model.values:
            raise Error.of("COALESCE_ALIAS_COLLISION", f"The model already has a {entry.alias!r}.", keys=("as",))
        if len(entry.coalesce) < 2:
            raise Error.of("COALESCE_TOO_FEW_MEMBERS", "A coalesce needs two or more dimensions.")
        members = tuple(dim_of(self.model, text) for text in entry.coalesce)
        if len({member.expr.type for member in members}) > 1:
            types = ", ".join(f"{member.name!r} is {member.expr.type}" for member in members)
            raise Error.of("COALESCE_TYPE_MISMATCH", f"A coalesce needs dimensions of one type, but {types}.")
        grains = {member.grain for member in members}
        expr = Call("coalesce", tuple(member.expr for member in members), members[0].expr.type)
        return Dim(entry.alias, entry.alias, expr, grains.pop() if len(grains) == 1 else None, members)

    def add_field(self, name: str) -> None:
        column = self.model.column(name)
        if not column:
            owner, dot, rest = name.partition(".")
            if not dot:
                raise Error.of("RAW_FIELD_INVALID_REF", f"A raw field is written Object.Column, which {name!r} is not.")
            if owner not in self.model.objects:
                raise Error(unknown("RAW_FIELD_UNKNOWN_OBJECT", "data object", owner, self.model.objects))
            raise Error(
                unknown("RAW_FIELD_UNKNOWN_COLUMN", f"column of {owner!r}", rest, self.model.objects[owner].columns)
            )
        if name in self.spellings:
            raise Error.of("DUPLICATE_DIMENSION", f"{name!r} is selected twice.")
        self.spellings[name] = dim = Dim(name, name, column.expr)
        self.request.dims.append(dim)

    def add_value(self, name: str) -> None:
        value = self.model.values.get(name)
        if value is None:
            problem = unknown("UNKNOWN_MEASURE", "measure or metric", name, self.model.values)
            if name in self.model.dimensions:
                problem = replace(problem, hint=f"{name!r} is a dimension: list it under 'dimensions'.", suggestions=())
            elif reason := self.model.why_left_out(name):
                problem = replace(problem, hint=reason, suggestions=())
            raise Error(problem)
        if value in self.request.selected:
            raise Error.of("DUPLICATE_MEASURE", f"{name!r} is selected twice.")
        self.request.selected.append(value)

    def result_field(self, name: str, code: str) -> Expr:
        """What a name in `having` or `orderBy` means: a selected dimension, or any value."""
        if name in self.spellings:
            return key(self.spellings[name])
        if name in self.model.values and not self.query.select.fields:
            return Ref(name, self.model.values[name].type)
        if name in self.model.dimensions:
            fix = "Select it, or filter it in 'where'." if code == "UNKNOWN_FILTER_FIELD" else "Select it."
            raise Error.of(code, f"{name!r} is not selected, so result rows have no value for it.", fix)
        usable = (*(dim.label for dim in self.request.dims), *self.model.values)
        raise Error(unknown(code, "selected dimension, measure or metric", name, usable))

    def having(self, entry: Filter, keys: Keys) -> Expr:
        if not isinstance(entry, FilterLeaf):
            return combine(entry, [self.having(inner, (*keys, "filters", i)) for i, inner in enumerate(entry.filters)])
        with self.report.at(*keys, "field"):
            subject = self.result_field(entry.field, "UNKNOWN_FILTER_FIELD")
            return leaf_test(self.model, subject, entry, keys, self.report)
        return TRUE

    def sort_key(self, order: Order) -> Expr:
        name = order.field
        if not (name.isascii() and name.isdigit()) or name in self.spellings or name in self.model.values:
            return self.result_field(name, "UNKNOWN_ORDER_BY_FIELD")
        columns = [*map(key, self.request.dims), *(Ref(value.name, value.type) for value in self.request.selected)]
        if len(name) > 9 or not 1 <= int(name) <= len(columns):
            raise Error.of(
                "INVALID_ORDER_BY_POSITION", f"There is no column {name[:12]}: the query has {len(columns)}."
            )
        return columns[int(name) - 1]
