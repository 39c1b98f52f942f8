"""A model with its names resolved and its expressions parsed: what the planner reads."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping, Set, Sized
from copy import copy
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, TypeAlias, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from grainwise.catalog.graph import Graph, Link
from grainwise.model.predicates import predicate
from grainwise.model.schema import (
    ColumnSpec,
    DimensionSpec,
    MeasureSpec,
    MetricSpec,
    ModelSpec,
    ObjectSpec,
    ParameterSpec,
    RollupSpec,
    RuleSpec,
)
from grainwise.problems import Error, Problem, unknown
from grainwise.sql.aggregates import Aggregate
from grainwise.sql.dates import Calendar
from grainwise.sql.nodes import DATED, Atom, Call, Expr, Lit, Node, Table, find, rewrite, walk
from grainwise.sql.types import cast

T = TypeVar("T")
PERIOD_START = "period__start"
PERIOD_NUMBER = "period__number"


class Hop(Node, frozen=True):
    object: str
    path_name: str | None = None


Place: TypeAlias = tuple[Hop, ...]
"""An instance of a data object: the first as a home reaches it, and each later one from the one before."""


class Field(Atom, frozen=True):
    """A physical column."""

    place: Place
    code: str
    type: str
    day: str = ""
    """In a calendar table, the column with the date that this one describes."""


class Ref(Atom, frozen=True):
    """A measure or metric, inside a metric's expression."""

    name: str
    type: str


class KeyLookup(Expr, frozen=True):
    """A `value` looked up in the object `fact`, over its rows whose `keys` equal `args`.

    It is a sum of those rows, as a customer's sales are, or the one row's value, as a calendar's year for a date is.
    """

    args: tuple[Expr, ...]
    fact: str
    keys: tuple[Expr, ...]
    value: Expr
    type: str
    where: tuple[Expr, ...] = ()
    fn: str = "sum"
    """Or "pick", where `keys` find one row."""
    grain: OwnGrain | None = None
    """The periods whose `PERIOD_START` and `PERIOD_NUMBER` it reads, as if the calendar stored them."""
    zero_if_absent: bool = False
    """Whether the formula takes it as 0 for a key with no rows, though it does not say so."""


class PerRow(Expr, frozen=True):
    """A measure or metric for the row of `object` whose key is `args`."""

    args: tuple[Expr, ...]
    object: str
    name: str
    type: str


class Shared(Expr, frozen=True):
    """A dimension that is one of `args` for each home: the invoice's date for revenue, and the payment's for cash."""

    args: tuple[Expr, ...]
    name: str
    members: tuple[str, ...]
    """The name of each of `args`."""
    type: str
    nests: ClassVar[bool] = False

    def within(self, objects: Set[str]) -> list[int]:
        """The positions of the members that read only `objects`."""
        return [n for n, member in enumerate(self.args) if objects >= set(objects_read(member))]

    def nearest(self, uses: Collection[str], among: Iterable[int], route: Callable[[Place], Sized | None]) -> list[int]:
        """The positions of the members in `uses`, or else of those `among` them that the fewest joins lead to."""
        if picked := [n for n, name in enumerate(self.members) if name in uses]:
            return picked
        joins = {}
        for n in among:
            routes = [route(column.place) for column in find(Field, self.args[n])]
            if None not in routes:
                joins[n] = max((len(steps or ()) for steps in routes), default=0)
        return [n for n in joins if joins[n] == min(joins.values())]


class OwnGrain(Node, frozen=True):
    """A grain of a calendar table, such as a 4-4-5 month: the runs of days that share their `labels`."""

    name: str
    object: str
    day: Field
    labels: tuple[Field, ...]

    def start(self, date: Expr) -> Expr:
        """The first day of the period that holds `date`."""
        return self._of_day(date, PERIOD_START, "date")

    def number(self, date: Expr) -> Expr:
        """How many periods the calendar has up to that one."""
        return self._of_day(date, PERIOD_NUMBER, "int")

    def end(self, fn: str, number: Expr) -> Expr:
        """The "min" or "max" day of the period with this number."""
        key = Field(self.day.place, PERIOD_NUMBER, "int")
        return KeyLookup((number,), self.object, (key,), self.day, "date", fn=fn, grain=self)

    def _of_day(self, date: Expr, code: str, kind: str) -> Expr:
        day = date if date.type == "date" else cast(date, "date")
        return KeyLookup(
            (day,), self.object, (self.day,), Field(self.day.place, code, kind), kind, fn="pick", grain=self
        )


class Column(Struct, frozen=True, eq=False):
    name: str
    spec: ColumnSpec
    expr: Expr
    grain: str | None


class DataObject(Struct, frozen=True, eq=False):
    name: str
    spec: ObjectSpec
    table: Table
    columns: dict[str, Column]
    primary_key: tuple[str, ...]
    links: list[Link]

    def query_column(self, name: str) -> str:
        """What SQL calls a column of an object that is a query. A field's own name is no alias on every engine."""
        return f"column_{list(self.spec.columns).index(name) + 1}"

    def mentions(self, table: Table) -> bool:
        """Whether this object's `sql` may read a table. Any use of its name counts, so none is missed."""
        return bool(table.name and re.search(rf"(?<!\w){re.escape(table.name)}(?!\w)", self.table.sql, re.IGNORECASE))

    def stored(self, names: tuple[str, ...]) -> tuple[Expr, ...]:
        """Columns as joins and keys read them, which is never in another time zone."""
        return tuple(
            [expr if type(expr := self.columns[name].expr) is Field else rewrite(expr, _unconverted) for name in names]
        )


class Dimension(Struct, frozen=True, eq=False):
    name: str
    spec: DimensionSpec
    column: Column
    source: Expr
    """The column before any grain is applied."""
    expr: Expr


class Condition(Node, frozen=True):
    """One ANDed part of a filter."""

    expr: Expr
    label: str
    fields: tuple[tuple[str, Expr], ...] = ()
    """Each field it names, as written and as a column."""
    static: str = ""
    """How a static filter is enforced."""
    depth: int = 0
    """How many moves in time the context had made when this filter joined it. Those do not apply to it."""


class Measure(Struct, frozen=True, eq=False):
    name: str
    spec: MeasureSpec
    home: str
    aggregate: Aggregate
    filters: tuple[Expr, ...]
    empty: Lit
    """Its value in a group with no rows."""
    type: str
    included: tuple[Condition, ...] = ()
    """The filters that its `filterContext` adds."""
    notes: tuple[Problem, ...] = ()
    """What a query that uses it is told; an error refuses the query."""
    automatic: bool = False
    summed: tuple[str, ...] = ()
    """The other facts whose columns it reads, each summed per key first."""
    members: tuple[tuple[str, str], ...] = ()
    """Each shared dimension that its `grain` or `filterContext` names, with the member that this means for its rows."""
    only_rows: tuple[Expr, ...] = ()
    """Filters that drop rows, and so groups, where those of `filters` only leave them out of the aggregate."""

    @property
    def measures(self) -> tuple[Measure, ...]:
        return (self,)

    @property
    def exprs(self) -> list[Expr]:
        """Its aggregate, its filters, and those that its `filterContext` adds."""
        return [self.aggregate.call(), *self.filters, *(condition.expr for condition in self.included)]

    @property
    def dimension_names(self) -> list[str]:
        """The dimensions that it adds to a query's grain."""
        return self.spec.grain.include if self.spec.grain else []


class Metric(Struct, frozen=True, eq=False):
    name: str
    spec: MetricSpec
    input: Expr | None
    """Its formula, or a `Ref` to the one value it works on. Only a window over time alone has none."""
    measures: tuple[Measure, ...]
    """The measures underneath its input."""
    type: str
    having: tuple[Expr, ...] = ()
    depth: int = 1
    size: int = 1
    """How many terms it has with the metrics under it written out."""
    kinds: frozenset[str] = frozenset()
    """Its type and those of the metrics under it, with "population" if one lists the members of a dimension."""
    untils: tuple[str, ...] = ()
    """The dimensions at which rows stop counting, for it and the metrics under it."""

    @property
    def exprs(self) -> list[Expr]:
        """Its input and its `having`."""
        return [*filter(None, [self.input]), *self.having]

    @property
    def time_dimension(self) -> str | None:
        """The date that it goes by, under whichever key its type has for that."""
        comparison = self.spec.period_over_period
        return comparison.time_dimension if comparison else self.spec.time_dimension

    @property
    def dimension_names(self) -> list[str]:
        """The dimensions that its own definition names, some with a grain."""
        spec = self.spec
        named = [self.time_dimension, spec.until, spec.entity, *(step.time_dimension for step in spec.then)]
        return [*filter(None, named), *spec.partition_by, *spec.per]


Value: TypeAlias = Measure | Metric


class Rule(Struct, frozen=True, eq=False):
    name: str
    spec: RuleSpec
    dimensions: tuple[str, ...]
    values: tuple[str, ...]
    depends_on: tuple[str, ...]


class Parameter(Struct, frozen=True, eq=False):
    name: str
    spec: ParameterSpec
    default: Lit | None
    """None if a query that reads it must set it."""
    allowed: tuple[Lit, ...]
    """Empty if any value of its type will do."""


class Rollup(Struct, frozen=True, eq=False):
    name: str
    spec: RollupSpec
    home: str
    measures: tuple[Measure, ...]


@dataclass
class Visible:
    """Which rows of a table a caller may see."""

    where: list[Expr] = field(default_factory=list)
    parents: dict[object, list[Link]] = field(default_factory=dict)
    """For each of these tables, one of the joins must lead to a visible row."""
    partners: list[Link] = field(default_factory=list)
    """One-to-one joins from a filtered table to this one, turned round. Each must lead to a visible row too."""
    missing: list[str] = field(default_factory=list)
    """Attributes that a filter needs and the caller lacks. The table cannot be read at all then."""


@dataclass(eq=False)
class SemanticModel:
    """Filled in by loading. Policies and a query's own definitions change a copy, never the loaded model."""

    spec: ModelSpec
    name: str
    calendar: Calendar
    objects: dict[str, DataObject] = field(default_factory=dict)
    links: list[Link] = field(default_factory=list)
    engine_functions: set[str] = field(default_factory=set)
    """Those that its author's expressions call beside the catalog, in lower case."""
    graph: Graph = field(default_factory=lambda: Graph(()))
    dimensions: dict[str, Dimension] = field(default_factory=dict)
    values: dict[str, Value] = field(default_factory=dict)
    calendars: dict[str, str] = field(default_factory=dict)
    """The calendar tables, each with the name of its date column."""
    grains: dict[str, OwnGrain] = field(default_factory=dict)
    """Those that calendar tables add."""
    filters: list[Condition] = field(default_factory=list)
    rules: dict[str, Rule] = field(default_factory=dict)
    rollups: dict[str, Rollup] = field(default_factory=dict)
    parameters: dict[str, Parameter] = field(default_factory=dict)
    views: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """The names of each view's dimensions, measures and metrics, in the order written."""
    closed: frozenset[str] = frozenset()
    """The objects whose `query` reads a field that this caller may not see."""
    trusted: bool = True
    """False for a model that a client sent, whose `sql` has only the rights of the client's own."""
    files: tuple[Path, ...] = ()
    """The files and folders that it extends or inherits."""
    warnings: tuple[Problem, ...] = ()
    locate: Callable[[Problem], Problem] = field(default=lambda problem: problem)
    """Adds the file and line to a problem found later, as with a database."""
    is_imported: bool = False
    """Whether it was read from another tool's project, so that no file of ours holds it."""
    restricted: bool = False
    """Whether this is what access policies left of a model."""
    visible: dict[object, Visible] = field(default_factory=dict)
    """By their `identities`, for the tables that a row policy bears on."""
    without_fields: dict[tuple[int, ...], SemanticModel] = field(default_factory=dict)
    """This model under each set of field policies that a caller has had."""
    guesses: Mapping[tuple[str, ...], str] = field(default_factory=dict)
    """What a drafted model guessed: by (name,) for a field, and by (object, target, path name) for a join."""
    _derived: dict[Hashable, Any] = field(default_factory=dict, repr=False)

    def derived(self, key: Hashable, make: Callable[[], T]) -> T:
        """Something computed from this model alone, such as a search index. It lives as long as the model does."""
        if key not in self._derived:
            self._derived[key] = make()
        value: T = self._derived[key]
        return value

    @property
    def mark(self) -> object:
        """Stands for this model in the key of another's cache, and does not keep it alive."""
        return self.derived("mark", object)

    def __copy__(self) -> SemanticModel:
        """A copy is made in order to be changed, so it starts with nothing derived."""
        other = object.__new__(SemanticModel)
        vars(other).update(vars(self), _derived={})
        return other

    def why_left_out(self, name: str) -> str | None:
        """What the import of another tool's project said of a name that it could not keep."""
        notes = (note for note in self.warnings if note.code == "NOT_IMPORTED")
        return next((note.message for note in notes if (note.context or {}).get("name") == name), None)

    def with_own_values(self) -> SemanticModel:
        """A copy whose measures and metrics one query may change. It keeps what is known of routes."""
        other = copy(self)
        other.values = dict(self.values)
        other._derived = dict(self._derived)
        return other

    @property
    def measures(self) -> list[Measure]:
        return [value for value in self.values.values() if isinstance(value, Measure)]

    @property
    def metrics(self) -> list[Metric]:
        return [value for value in self.values.values() if isinstance(value, Metric)]

    @cached_property
    def joined_keys(self) -> dict[str, list[tuple[str, ...]]]:
        """For each object, the columns that to-one joins lead to."""
        keys: dict[str, list[tuple[str, ...]]] = {}
        for link in self.links:
            if link.kind in ("many-to-one", "one-to-one") and not link.as_of:
                keys.setdefault(link.target, []).append(link.columns_to)
        return keys

    @cached_property
    def joins_from_parents(self) -> frozenset[Link]:
        """The joins with a key that is computed from a parent, as a payment's currency is its invoice's."""

        def reads_parent(link: Link) -> bool:
            columns = filter(None, map(self.objects[link.source].columns.get, link.columns_from))
            return any(column.spec.expression and not is_local(column.expr, link.source) for column in columns)

        return frozenset(filter(reads_parent, self.links))

    def is_plain(self, link: Link) -> bool:
        """Whether a join is no more than that some columns of two rows are equal."""
        return not link.as_of and link not in self.joins_from_parents

    @cached_property
    def reserved_names(self) -> frozenset[str]:
        """The names of its tables, in lower case, and every word that could name one in an object's `sql`."""
        tables = [owner.table for owner in self.objects.values()]
        words = (word for table in tables for word in re.findall(r"\w+", table.sql.lower()))
        return frozenset((*(table.name.lower() for table in tables), *words))

    @cached_property
    def declared_types(self) -> dict[Table, dict[str, str]]:
        """The type written for each physical column, by table and lower-case name."""
        types: dict[Table, dict[str, str]] = {}
        for owner in self.objects.values():
            for name, spec in owner.spec.columns.items():
                if spec.is_stored and "abstract_type" in spec.model_fields_set:
                    if spec.abstract_type == "unknown":
                        continue
                    types.setdefault(owner.table, {}).setdefault((spec.code or name).lower(), spec.abstract_type)
        return types

    @cached_property
    def events(self) -> frozenset[str]:
        """The objects that look like things that happen, as orders do and products do not: dated, and with parents."""
        dated = (o for o in self.objects.values() if any(c.abstract_type in DATED for c in o.spec.columns.values()))
        return frozenset(owner.name for owner in dated if owner.links)

    @cached_property
    def period_joins(self) -> dict[Link, str]:
        """The joins from a date that is already cut to a grain, such as a monthly target's, each with that grain."""
        found = {}
        for link in self.links:
            if len(link.columns_from) == 1 and link.kind == "many-to-one" and not link.as_of:
                near = self.objects[link.source].columns[link.columns_from[0]]
                if near.grain and not self.objects[link.target].columns[link.columns_to[0]].grain:
                    found[link] = near.grain
                elif link.target in self.calendars and near.expr.type not in DATED and (grain := self._row_grain(link)):
                    found[link] = grain
        return found

    def _row_grain(self, link: Link) -> str | None:
        """The grain of the fact that joins a calendar by a number, if all its stored dates have that one."""
        specs = self.objects[link.source].spec.columns.values()
        grains = {spec.grain for spec in specs if spec.abstract_type in DATED and spec.is_stored}
        return grains.pop() if len(grains) == 1 else None

    @property
    def has_shared(self) -> bool:
        return self.derived(Shared, lambda: any(dimension.spec.shared for dimension in self.dimensions.values()))

    @cached_property
    def has_as_of_joins(self) -> bool:
        return any(link.as_of for link in self.links)

    @cached_property
    def has_required_joins(self) -> bool:
        return any(link.required for link in self.links)

    @cached_property
    def identities(self) -> dict[str, object]:
        """By object: equal for those that may read one table, as "orders" and "main.orders" may."""
        bare = {owner.table.name.lower() for owner in self.objects.values() if not owner.table.schema}
        found: dict[str, object] = {}
        for name, owner in self.objects.items():
            table = owner.table.name.lower()
            if owner.spec.nested_in or not table:
                found[name] = (owner.table.sql or name,)
            else:
                found[name] = "" if table in bare else owner.table.schema.lower(), table
        return found

    @cached_property
    def written_objects(self) -> dict[str, Any]:
        """The objects and columns that a definition can name, in the shape of a document."""
        return {name: {"columns": owner.columns} for name, owner in self.objects.items()}

    def listed(self, view: str | None = None) -> list[str]:
        """The dimensions, measures and metrics that a listing shows: those of a view, or all that are not hidden."""
        if view is None:
            fields: dict[str, Dimension | Value] = {**self.dimensions, **self.values}
            return [name for name, each in fields.items() if not each.spec.hidden]
        if view not in self.views:
            raise Error(unknown("UNKNOWN_VIEW", "view", view, self.views))
        return list(self.views[view])

    def key(self, name: str) -> tuple[str, ...]:
        """The columns that identify a row of an object, if any are known to."""
        return self.objects[name].primary_key or self.joined_keys.get(name, [()])[0]

    def column(self, name: str) -> Column | None:
        """The column written as ``Object.Column``."""
        for dot in (index for index, character in enumerate(name) if character == "."):
            found = self.objects.get(name[:dot])
            if found and name[dot + 1 :] in found.columns:
                return found.columns[name[dot + 1 :]]
        return None

    def filter_field(self, name: str, code: str) -> tuple[Expr, Expr]:
        """A dimension or ``Object.Column`` as a filter compares it, and the column under that."""
        if dimension := self.dimensions.get(name):
            return dimension.expr, dimension.source
        if column := self.column(name):
            return column.expr, column.expr
        owner = self.objects.get(name.partition(".")[0]) if "." in name else None
        usable = [f"{owner.name}.{column}" for column in owner.columns] if owner else self.dimensions
        problem = unknown(code, "dimension or Object.Column", name, usable)
        if name in self.values:
            problem = replace(problem, hint=f"{name!r} is a measure: filter it in 'having'.", suggestions=())
        raise Error(problem)

    def predicate(self, subject: Expr, label: str, op: str, value: Any) -> Expr:
        # What keeps its own zone is cut into periods in UTC, so a filter's dates must be UTC's too.
        return predicate(
            subject, label, op, value, self.calendar, "UTC" if subject.type == "timestamp_tz" else self.zone
        )

    @property
    def zone(self) -> str:
        """The time zone of the timestamps that carry none."""
        return self.spec.settings.query_timezone or self.spec.settings.default_timezone or "UTC"


def moved(expr: Expr, owner: str, place: Place) -> Expr:
    """An expression on `owner`, read from the instance of it at `place`."""

    def move(node: Expr) -> Expr | None:
        if isinstance(node, Field) and node.place[0].object == owner:
            return replace(node, place=place + node.place[1:])
        return None

    return rewrite(expr, move)


def objects_read(*exprs: Expr) -> list[str]:
    """The objects that a home must reach to evaluate `exprs`."""
    return list({column.place[0].object: None for column in find(Field, *exprs)})


def measures_under(inputs: Iterable[Value]) -> tuple[Measure, ...]:
    """The `measures` of a metric with these inputs."""
    return tuple({measure: None for value in inputs for measure in value.measures})


def kinds_of(spec: MetricSpec, inputs: Iterable[Value]) -> frozenset[str]:
    """The `kinds` of a metric with these inputs: its own type, and theirs."""
    kinds = {spec.type, *(kind for value in inputs if isinstance(value, Metric) for kind in value.kinds)}
    if spec.population == "dimension":
        kinds.add("population")
    return frozenset(kinds)


def values_read(model: SemanticModel, *exprs: Expr) -> list[Value]:
    """The measures and metrics that `exprs` name."""
    return [model.values[ref.name] for ref in find(Ref, *exprs)]


def nodes_under(model: SemanticModel, exprs: Iterable[Expr], read: Callable[[Value], list[Expr]]) -> Iterator[Expr]:
    """The nodes of `exprs`, and of the look-ups and values in them at any depth. `read` gives a value's expressions."""
    pending = list(exprs)
    seen: set[str] = set()
    for expr in pending:
        for node in walk(expr):
            yield node
            if isinstance(node, KeyLookup):
                pending.append(node.value)
            elif isinstance(node, Ref | PerRow) and node.name not in seen and node.name in model.values:
                seen.add(node.name)
                pending += read(model.values[node.name])


def is_local(expr: Expr, owner: str) -> bool:
    """Whether `expr` reads nothing but its own row of `owner`."""
    return all(column.place == (Hop(owner),) for column in find(Field, expr)) and not find(PerRow, expr)


def _unconverted(node: Expr) -> Expr | None:
    if isinstance(node, Call) and node.fn in ("to_zone", "from_zone", "on_row"):
        return rewrite(node.args[0], _unconverted)
    return None
