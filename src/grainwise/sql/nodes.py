"""Immutable SQL nodes.

Every operator, function, aggregate and window is a `Call`, so one `rewrite` and one `walk` serve all expressions.
Other layers add leaves of their own, and replace them before printing.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, ClassVar, Literal, TypeAlias, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from grainwise.sql.operators import Fn

DATED = frozenset({"date", "timestamp", "timestamp_tz"})
NUMERIC = frozenset({"int", "decimal", "float"})


class Node(Struct, frozen=True, cache_hash=True, gc=False):
    """Nodes form no cycles, so the garbage collector need not track them."""


class Expr(Node, frozen=True):
    """`type` is an abstract type of the model format, or "unknown"."""

    nests: ClassVar[bool] = True
    """Whether a node of its kind can stand inside another."""

    if TYPE_CHECKING:

        @property
        def type(self) -> str: ...
        @property
        def args(self) -> tuple[Expr, ...]: ...


class Atom(Expr, frozen=True):
    args: ClassVar[tuple[Expr, ...]] = ()


class Lit(Atom, frozen=True):
    value: object
    type: str


class Col(Atom, frozen=True):
    table: str
    name: str
    type: str = "unknown"


class Call(Expr, frozen=True):
    """`option` is a word of ours, such as a time unit or a cast type. It never holds a user's text."""

    fn: Fn
    args: tuple[Expr, ...]
    type: str
    option: str = ""


class Member(Expr, frozen=True):
    """Whether `args` equal `columns` in some row of the named relation. Never NULL."""

    args: tuple[Expr, ...]
    relation: str
    columns: tuple[str, ...]
    ranges: tuple[Fn, ...] = ()
    """How the last few of `args` compare with their columns, such as "<=", in place of being equal."""
    type: ClassVar[str] = "boolean"

    @property
    def keys(self) -> tuple[str, ...]:
        """The columns that are tested for equality."""
        return self.columns[: len(self.columns) - len(self.ranges)]


class OnlyValue(Atom, frozen=True):
    """The `column` of the one row of the named relation, or NULL if that has none."""

    relation: str
    column: str
    type: str


class Table(Node, frozen=True):
    name: str
    schema: str = ""
    database: str = ""
    sql: str = ""
    """A SELECT in the engine's dialect that gives the rows, in place of a name."""
    as_written: str = ""
    """The model's own `sql`, where this one has been made to read only a caller's rows."""
    undeclared: tuple[Table, ...] = ()
    """What it still reads whole. Under a row policy none may be a view, which could show any table's rows."""

    def __str__(self) -> str:
        if self.sql:
            return "(SQL)"
        return ".".join(filter(None, (self.database, self.schema, self.name)))


class Numbers(Node, frozen=True):
    """The integers from 0 to `last`, in a column named "n". `last` may read earlier sources."""

    last: Expr


class Elements(Node, frozen=True):
    """The structs of an array, which may be read from an earlier source. Read them with ``Call("element")``."""

    array: Expr
    fields: tuple[tuple[str, str], ...]
    """The name and type of each field that is read."""

    @property
    def are_plain(self) -> bool:
        """Whether they are no structs but plain values, which are read as the one field "value"."""
        return [name for name, _ in self.fields] == ["value"]


class From(Node, frozen=True):
    """A `str` names a relation of the statement's WITH clause."""

    relation: Table | Numbers | Elements | str
    alias: str


class Join(Node, frozen=True):
    kind: Literal["inner", "left", "cross"]
    source: From
    on: tuple[Expr, ...] = ()


class Select(Node, frozen=True):
    columns: tuple[tuple[Expr, str], ...]
    source: From | None
    joins: tuple[Join, ...] = ()
    where: tuple[Expr, ...] = ()
    group: int = 0
    """Group by this many leading columns."""
    having: tuple[Expr, ...] = ()
    order: tuple[Expr, ...] = ()
    limit: int | None = None
    offset: int = 0
    distinct: bool = False
    sorts: bool = False
    """Whether DISTINCT is to sort its rows rather than hash them, where the dialect has `sorts_from`."""


class UnionAll(Node, frozen=True):
    parts: tuple[Select, ...]


Relation: TypeAlias = Select | UnionAll


class Statement(Node, frozen=True):
    relations: tuple[tuple[str, Relation], ...]
    body: Select


TRUE = Lit(True, "boolean")
FALSE = Lit(False, "boolean")
NULL = Lit(None, "unknown")
ZERO = Lit(0, "int")
ONE = Lit(1, "int")
STAR = Call("star", (), "unknown")
COUNT_ROWS = Call("count", (STAR,), "int")

E = TypeVar("E", bound=Expr)


def walk(*exprs: Expr) -> list[Expr]:
    """Every node, parents first, left to right."""
    nodes: list[Expr] = []
    _walk(exprs, nodes)
    return nodes


def _walk(exprs: tuple[Expr, ...], nodes: list[Expr]) -> None:
    for node in exprs:
        nodes.append(node)
        if args := node.args:
            _walk(args, nodes)


def find(kind: type[E], *exprs: Expr) -> list[E]:
    """The distinct nodes of one kind, in order of appearance."""
    found: dict[E, None] = {}
    _find(kind, exprs, found)
    return [*found]


def aliases_in(*exprs: Expr) -> set[str]:
    """Those of the tables and relations whose columns are read."""
    return {column.table for column in find(Col, *exprs)}


def _find(kind: type[E], exprs: tuple[Expr, ...], found: dict[E, None]) -> None:
    for node in exprs:
        if type(node) is kind:
            found[node] = None
            if not kind.nests:
                continue
        if args := node.args:
            _find(kind, args, found)


def rewrite(expr: Expr, change: Callable[[Expr], Expr | None]) -> Expr:
    """Replace each outermost node for which `change` returns something."""
    changed = change(expr)
    if changed is not None:
        return changed
    old = expr.args
    if not old:
        return expr
    args = (rewrite(old[0], change),) if len(old) == 1 else rewrite_all(old, change)
    if args == old:
        return expr
    return Call(expr.fn, args, expr.type, expr.option) if type(expr) is Call else replace(expr, args=args)


def rewrite_all(exprs: Iterable[Expr], change: Callable[[Expr], Expr | None]) -> tuple[Expr, ...]:
    rewritten = []
    for expr in exprs:
        rewritten.append(rewrite(expr, change))
    return tuple(rewritten)


def test(fn: Fn, *args: Expr) -> Call:
    return Call(fn, args, "boolean")


def equalities(ours: Iterable[Expr], theirs: Iterable[Expr]) -> tuple[Expr, ...]:
    tests = []
    for pair in zip(ours, theirs, strict=True):
        tests.append(Call("=", pair, "boolean"))
    return tuple(tests)


def cross_joins(sources: Iterable[From]) -> tuple[Join, ...]:
    joins = []
    for source in sources:
        joins.append(Join("cross", source))
    return tuple(joins)


def not_distinct(one: Expr, other: Expr) -> Expr:
    """Equal, or both NULL."""
    return test("or", test("=", one, other), test("and", test("is_null", one), test("is_null", other)))


def is_distinct(aggregate: Call) -> bool:
    return bool(aggregate.args) and type(first := aggregate.args[0]) is Call and first.fn == "distinct"


def all_of(conditions: Iterable[Expr]) -> Expr:
    return _connect("and", TRUE, FALSE, conditions)


def any_of(conditions: Iterable[Expr]) -> Expr:
    return _connect("or", FALSE, TRUE, conditions)


def _connect(fn: Fn, neutral: Lit, decisive: Lit, conditions: Iterable[Expr]) -> Expr:
    kept: dict[Expr, None] = {}
    for condition in conditions:
        kept[condition] = None
    kept.pop(neutral, None)
    if decisive in kept:
        return decisive
    if len(kept) > 1:
        return Call(fn, tuple(kept), "boolean")
    return next(iter(kept), neutral)


def conjuncts(condition: Expr) -> list[Expr]:
    if type(condition) is not Call:
        return [] if condition == TRUE else [condition]
    if condition.fn != "and":
        return [condition]
    parts = []
    for arg in condition.args:
        parts += conjuncts(arg)
    return parts


def when(condition: Expr, value: Expr, otherwise: Expr = NULL) -> Expr:
    return value if condition == TRUE else Call("case", (condition, value, otherwise), value.type)


def results_of(case: Call) -> tuple[Expr, ...]:
    """What a CASE may give: each THEN, and then the ELSE."""
    return (*case.args[1::2], case.args[-1])


def pad(kind: str) -> Call:
    """A NULL that stands in for a value of this type."""
    return Call("pad", (), kind)


def sort(value: Expr, descending: bool = False, nulls_first: bool = False) -> Call:
    option = f"{'desc' if descending else 'asc'}_{'first' if nulls_first else 'last'}"
    return Call("sort", (value,), value.type, option)


def over(function: Call, partition: Iterable[Expr] = (), order: Iterable[Expr] = (), frame: str = "") -> Call:
    lists = Call("list", tuple(partition), "unknown"), Call("list", tuple(order), "unknown")
    return Call("over", (function, *lists), function.type, frame)


def has_window(*exprs: Expr) -> bool:
    return any(type(node) is Call and node.fn == "over" for node in walk(*exprs))
