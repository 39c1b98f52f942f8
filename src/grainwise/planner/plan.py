"""The plan: which relations exist, and at which grain.

Every relation has one row per value of its `keys`. A value is an expression over `Cell`s of such relations.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import ClassVar, TypeAlias

from msgspec import Struct, field

from grainwise.catalog.graph import Route
from grainwise.model.elements import Condition, OwnGrain
from grainwise.sql.nodes import TRUE, Atom, Call, Col, Expr, Node, Numbers, Table


class Dim(Node, frozen=True):
    """One thing that rows are grouped by."""

    label: str
    """The name of its column in the result, such as "Date:month" where Date is selected twice."""
    name: str
    """The model's dimension; empty for a key that the planner adds."""
    expr: Expr
    grain: str | None = None
    """Its time grain, if it has one."""
    members: tuple[Dim, ...] = ()
    """The dimensions of a `coalesce`. Each home uses those that it reaches."""
    depth: int = 0
    """How many of the context's moves in time this dimension ignores, counted from the outermost.

    A rolling average of daily sums adds the day to the grain inside its window. That day is the fact's own, so it has
    depth 1, while the month that the query selects has depth 0 and is widened.
    """

    def is_named(self, name: str) -> bool:
        return self.name == name or any(member.name == name for member in self.members)


Grain: TypeAlias = tuple[Dim, ...]


class Fact(Node, frozen=True):
    """A home whose span is wanted, with all else that decides its first and last periods."""

    home: str
    uses: tuple[str, ...] = ()
    """The members of shared dimensions that its measure picks."""
    untils: tuple[Expr, ...] = ()
    """The dates at which its rows end. A month in which some only end is one with data too."""


class Shift(Node, frozen=True):
    """A move to other periods: read the facts `count` units from the dates asked for. Last year is -1 "year"."""

    date: Expr
    count: int
    unit: str
    running: bool = False
    """Whether the facts go into a running total by day. Each is then read once, by the first day that includes it."""
    to_date: str | None = None
    """The period with which that total starts anew."""
    own: tuple[int, OwnGrain] | None = None
    """The move, if it is by a calendar table's periods. `count` is then only as many days as it could be."""


class Widen(Node, frozen=True):
    """A move to a running window: read the facts in a range of days that ends with the dates asked for.

    At most one of `periods`, `to_date` and `span` says where the window starts. With none it holds all history.
    """

    date: Expr
    period: str
    """The time grain that the window advances by."""
    grain: Grain
    """That of the rows which the window is for."""
    homes: tuple[Fact, ...]
    """The facts that are read. A window that could end later ends with their last period."""
    periods: int | None = None
    """A rolling window's length in periods, the row's own included."""
    to_date: str | None = None
    """The time grain at whose start the window starts: "year" for year to date."""
    span: tuple[int, str] | None = None
    """A rolling window's length in a unit of its own, such as (28, "day") in rows by month."""
    restarts: tuple[Expr, ...] = ()
    """Expressions on the date. The window holds only the days that share their values with its last day."""
    until: Expr | None = None
    """The date at which a fact stops counting. The window holds only those that are open at its end."""
    own: OwnGrain | None = None
    """The rows' grain, if that is a calendar table's. `period` is then the day."""
    own_periods: int | None = None
    """How many periods of that grain the window holds."""
    whole_periods: bool = False
    """Whether a window runs to the end of its row's period, also where a filter ends before that."""
    from_last_day: bool = False
    """Whether `span` goes back from the period's last day, as Cube's: 3 months to 30 June start on 31 March."""


Move: TypeAlias = Shift | Widen


class Compared(Node, frozen=True):
    """Marks a value as one side of a comparison along `date`: this period's side, or the earlier period's.

    On such a side, a sum with no rows is 0 within the fact's span, and NULL outside it.
    """

    date: Expr
    homes: tuple[Fact, ...]
    """The facts of all that is compared. A count, or a sum with a default, is known wherever any of them has data."""
    ends: tuple[str, ...] = ("min", "max")
    """The ends of the span that this side must be tested against: "min" is the first period, and "max" the last."""


class Context(Node, frozen=True):
    """Where a value is evaluated. A metric changes it on the way down to its measures."""

    grain: Grain
    where: tuple[Condition, ...]
    moves: tuple[Move, ...] = ()
    """Outermost first."""
    kept: Expr | None = None
    """Set while the groups are the result's own rows: which of them `having` leaves for windows to count."""
    compared: tuple[Compared, ...] = ()
    """The comparisons that the value is being computed for, at most one for each date."""

    def plain(self) -> Context:
        """The context without `kept` and `compared`, which change a value but not which rows are read for it."""
        if self.kept is None and not self.compared:
            return self
        return Context(self.grain, self.where, self.moves)

    def moved(self, move: Move) -> Context:
        """The context inside one more move."""
        return Context(self.grain, self.where, (*self.moves, move), None, self.compared)


Beside: TypeAlias = "tuple[tuple[str, Axis | Numbers | Scalar], ...]"
"""Relations that are cross-joined to every row, each under an alias.

A running total has an axis beside its facts, and a filter then keeps the pairs in which the fact lies in the period's
window.
"""


class Slice(Node, frozen=True):
    """A context with its moves made: what any home is to be grouped by and filtered on."""

    keys: Grain
    """The dimensions as the result knows them."""
    groups: Grain
    """What is grouped by for each key. Under a shift to last year, the key Month is the month of the date a year on."""
    where: tuple[Condition, ...]
    beside: Beside = ()


class Block(Node, frozen=True):
    """The rows of one home, filtered and grouped. Its expressions are already bound to the home's aliases."""

    keys: Grain
    home: str
    groups: tuple[Expr, ...]
    """The GROUP BY expression for each of `keys`."""
    where: tuple[Expr, ...]
    beside: Beside = ()
    required: frozenset[str] = frozenset()
    """Aliases behind a `required` join that a measure reads. They drop rows, so other measures cannot share them."""
    fan_out: bool = False
    """Whether to-many joins may repeat the home's rows, so that no bridge is built."""
    lifted: frozenset[Condition] = frozenset()
    """The model's filters that a `filterContext` drops. They hide none of this block's children."""


class Regroup(Node, frozen=True):
    """The rows of a frame, grouped again by some of its keys."""

    keys: Grain
    frame: Frame
    stage: int = 0
    """How many others of the same keys it is computed from, so that none is computed from itself."""


class Days(Node, frozen=True):
    """Every day from `first` to `last`, or every hour, minute or second of them, and the key of each of `moments`."""

    first: Expr
    last: Expr
    type: str
    moments: tuple[Block, ...] = ()
    """Blocks that list the facts' own timestamps, for a window that can end within a day."""
    step: str = "day"

    @property
    def point(self) -> Col:
        return calendar_point(self.type)


def calendar_point(kind: str) -> Col:
    """How an axis reads one of its `Days`."""
    return Col("calendar", "point", kind)


class Scalar(Node, frozen=True):
    """One row, whose column "value" is an expression over the cells of relations that have no keys."""

    value: Expr


class Axis(Node, frozen=True):
    """A generated list of periods: days, filtered and grouped as facts would be.

    Its columns are key_1, key_2, ... and then those of `ends`.
    """

    keys: Grain
    days: Days
    groups: tuple[Expr, ...]
    where: tuple[Expr, ...]
    beside: Beside = ()
    ends: tuple[tuple[Expr, str], ...] = ()
    """Aggregates over each period's days, with their names: "since", "until" and "last_day" bound its window."""


class Product(Node, frozen=True):
    """Every combination of the groups of its parts."""

    keys: Grain
    parts: tuple[Rows | Axis, ...]


class Spine(Node, frozen=True):
    """The rows of a running total: each series of `facts`, in each of the `periods` whose window holds one of them."""

    keys: Grain
    facts: Block
    periods: Axis
    period: Dim
    """The one of `keys` that the total runs along."""
    grain: str
    """Its time grain."""
    until: Expr | None
    """The first day on which a period's facts no longer count, read from its `Key`. None if they always do."""
    restarts: Grain = ()
    """The date dimensions with whose values the total starts anew."""


Rows: TypeAlias = Block | Regroup | Product | Spine
"""A relation of the plan."""


class Cell(Atom, frozen=True):
    """An aggregate in the row of `rows` that covers the current group; NULL if there is none."""

    rows: Rows
    value: Call
    type: str


class Has(Atom, frozen=True):
    """Whether `rows` has a row for the current group."""

    rows: Rows
    type: ClassVar[str] = "boolean"


class Key(Atom, frozen=True):
    """The current group's value of a dimension."""

    dim: Dim
    type: str


class Among(Expr, frozen=True):
    """The window ``args[0]`` over the groups that any of `rows` has and that pass ``args[1]``; NULL in the others."""

    args: tuple[Expr, ...]
    rows: tuple[Rows, ...]
    type: str


class Related(Expr, frozen=True):
    """An `exists` filter.

    Whether a row of `home` passes `where`, and has `args` in the columns `keys` at the end of `route`.
    """

    args: tuple[Expr, ...]
    home: str
    route: Route
    keys: tuple[Expr, ...]
    where: tuple[Expr, ...]
    type: ClassVar[str] = "boolean"


class Events(Node, frozen=True):
    """The rows of a home that pass `where`, each with who it is about and when."""

    home: str
    entity: Expr
    moment: Expr
    where: tuple[Expr, ...]


class Followed(Expr, frozen=True):
    """A funnel's test.

    Whether the entity and moment in `args`, of an event of the first kind, lead to one of each other in turn.
    """

    args: tuple[Expr, ...]
    steps: tuple[Events, ...]
    within: tuple[int, str] | None
    """The longest time from the first event to the last, such as (7, "day")."""
    filters_block: bool = False
    """Whether it filters its block's rows, and is not looked up for each of them inside an aggregate."""
    type: ClassVar[str] = "boolean"


class Frame(Node, frozen=True):
    """A set of groups: those that any of `rows` has, at the grain `keys`, and that pass `where`."""

    keys: Grain
    rows: tuple[Rows, ...]
    where: tuple[Expr, ...] = ()


class Section(Node, frozen=True):
    """Result rows that share a grain, with one expression for each value of the query."""

    frame: Frame
    values: tuple[Expr, ...]


class Derived(Struct):
    """How the optimiser computes a block from a finer one, or from a stored roll-up.

    Its expressions read the keys and cells of `base`, and the tables at the end of `lookups`.
    """

    base: Block | Table
    groups: tuple[Expr, ...]
    """The block's groups, computed from a row of `base`."""
    where: tuple[Expr, ...]
    """The block's filters that `base` has not applied."""
    values: dict[Cell, Expr]
    """For each cell of the block, the aggregate over `base` that gives it: a SUM of counts for a COUNT."""
    lookups: dict[Route, tuple[Expr, ...]] = field(default_factory=dict)
    """The routes whose last step is still to be joined, each with the keys that it starts from."""
    grouped: bool = True
    """False where each row of `base` is one of the block's already."""


class Lifetimes(Struct, frozen=True):
    """When the rows of a block start and end. The optimiser gives it where the open rows are not to be paired."""

    start: Expr
    end: Expr
    """The first day on which a row no longer counts, or NULL."""
    where: tuple[Expr, ...]
    """The block's filters, less those that pair a row with its periods."""
    axis: Axis
    alias: str
    """By which the block's groups read the axis."""


class Plan(Struct, frozen=True):
    """All that is needed to write a statement. `plan_text.py` prints one."""

    sections: tuple[Section, ...]
    relations: tuple[Rows | Axis, ...]
    """Those that the sections read, directly or not."""
    cells: Mapping[Rows, Mapping[Cell, str]]
    """The aggregates that each relation provides, each with the name of a value that asked for it."""
    derived: Mapping[Block, Derived]
    """The blocks that are not computed from their homes' rows."""
    rollups: tuple[str, ...]
    """The names of the declared roll-ups that are read."""
    netted: Mapping[Block, Lifetimes]
    """The blocks that are computed as running totals of what starts and ends."""


def key(dim: Dim) -> Key:
    return Key(dim, dim.expr.type)


def among(window: Call, rows: tuple[Rows, ...], kept: Expr | None) -> Among:
    return Among((window, kept or TRUE), rows, window.type)
