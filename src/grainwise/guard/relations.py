"""What the analysis knows about each part of a statement."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

from sqlglot import exp

from grainwise import limits
from grainwise.guard.dependencies import Dependencies, union
from grainwise.guard.findings import Finding, Refused
from grainwise.guard.tables import Schema, TableFacts


@dataclass(eq=False, slots=True)
class ReadTable:
    """Rows that a value belongs to: those of a table, or the groups of a subquery."""

    row: int
    label: str
    key: tuple[int, ...] | None = None
    table: TableFacts | None = None
    columns: dict[str, int] = field(default_factory=dict)
    """A table's attributes, by its own names for them."""


class Read(NamedTuple):
    """One stored or aggregated value that an expression is made of."""

    home: ReadTable
    column: str = ""
    given: int = 0
    """What holds wherever the value shows, as in ``CASE WHEN rank = 1 THEN total END``."""
    zeroed: bool = False
    """Whether it reads 0 elsewhere, which a sum ignores and an average does not."""
    branch: tuple[tuple[ReadTable, int], ...] = ()
    """For each union on the way here: its rows, and the fact that says which branch these came from."""
    merged: tuple[Scope | None, ReadTable] | None = None
    """The DISTINCT that made one row of equal values, and the repeated home that they came from."""
    subtotal: Use | None = None
    counted: bool = False
    """Whether it is a constant, which can only count the rows of its home."""
    picked: bool = False
    """Whether MIN, MAX or ANY_VALUE chose it from a group."""
    shared: tuple[Use, ReadTable] | None = None
    """The count of rows that it is divided by, and that count's home."""
    fallback: bool = False
    """Whether COALESCE chooses between it and another."""
    sign_only: bool = False
    """Whether only its sign is read, which is in no currency."""


class Value(NamedTuple):
    attribute: int
    reads: tuple[Read, ...] = ()
    type: str = "unknown"
    tests: tuple[Read, ...] = ()
    """What only decides between values, in a CASE."""
    terms: tuple[tuple[Read, ...], ...] = ()
    """The reads of each term, if this is a sum."""
    stored: tuple[ReadTable, str] | None = None
    """The table column, if this is one, unchanged."""
    literal: exp.Expr | None = None


class Named(NamedTuple):
    name: str
    value: Value


@dataclass(eq=False, slots=True)
class Relation:
    fields: list[Named]
    row: int
    dependencies: Dependencies
    open: ReadTable | None = None
    """The home of any further columns, if not all are known."""
    home: ReadTable | None = None
    scope: Scope | None = None
    branches: tuple[Relation, ...] = ()
    attributes: int = 0
    """Every attribute within it, shown or not."""


@dataclass(eq=False, slots=True)
class FromItem:
    """One item of a FROM clause."""

    name: str
    relation: Relation
    node: exp.Expr
    join: exp.Join | None = None
    names: dict[str, Value] = field(default_factory=dict)
    definition: exp.Expr | None = None
    """The CTE, or the query of the view, that it names."""
    members: list[FromItem] = field(default_factory=list)
    """The sources of a bracketed join."""
    lateral: int = 0
    """The attributes of earlier sources that it reads."""


class Bound(NamedTuple):
    """Where `fact` holds, a table's column is above or below a point, as ``valid_from <= sold_at``."""

    fact: int
    home: ReadTable
    column: str
    point: int
    above: bool
    """If so, the column may also be NULL."""
    closed: bool


class Equality(NamedTuple):
    left: Value
    right: Value
    node: exp.Expr
    outer: bool


@dataclass(eq=False, slots=True)
class Use:
    """One call of an aggregate."""

    scope: Scope
    call: exp.Func
    node: exp.Expr
    """The call with its FILTER, WITHIN GROUP and OVER."""
    arguments: list[exp.Expr]
    conditions: list[exp.Expr]
    value: Value
    distinct: bool
    partition: list[exp.Expr] | None = None
    """Of a window."""
    order: exp.Expr | None = None


@dataclass(eq=False, slots=True)
class Scope:
    """One SELECT."""

    analysis: Analysis
    node: exp.Expr
    outer: Scope | None
    ctes: dict[str, Cte]
    groups: ReadTable
    """Its rows after GROUP BY, which are the joined rows if it has none."""
    after_grouping: int
    """The fact under which the rules about `groups` hold."""
    dependencies: Dependencies = field(default_factory=Dependencies)
    sources: list[FromItem] = field(default_factory=list)
    tables: list[FromItem] = field(default_factory=list)
    """The sources that can be named, which includes those within bracketed joins."""
    fields: list[Named] = field(default_factory=list)
    """What ``*`` stands for."""
    names: dict[str, list[Value]] = field(default_factory=dict)
    row: int = 0
    """The joined row."""
    aliases: dict[str, exp.Expr] = field(default_factory=dict)
    values: dict[int, Value] = field(default_factory=dict)
    """By the id of the node."""
    interned: dict[object, int] = field(default_factory=dict)
    columns: list[exp.Column] = field(default_factory=list)
    """Every reference to its sources, also from subqueries."""
    alias_uses: dict[int, exp.Expr] = field(default_factory=dict)
    correlated: dict[int, Value] = field(default_factory=dict)
    """The values of enclosing queries that it reads."""
    equalities: list[Equality] = field(default_factory=list)
    conditions: list[tuple[exp.Expr, int]] = field(default_factory=list)
    """Each ANDed part of ON and WHERE, with the attributes that it reads."""
    comparisons: list[tuple[exp.Expr, Value, Value]] = field(default_factory=list)
    seen: int = 0
    """The attributes of its sources read since this was last reset."""
    aggregated: bool = False
    keys: dict[int, exp.Expr] = field(default_factory=dict)
    grouping_sets: list[int] = field(default_factory=lambda: [0])
    rolled: dict[int, int] | None = None
    """Under ROLLUP and the like, where a subtotal blanks a key: the attribute that each becomes."""
    expanded: ReadTable | None = None
    """Its rows, if UNNEST in the select list multiplies them."""
    computed: dict[int, exp.Expr] = field(default_factory=dict)
    """How to write the attributes that identify its groups and window partitions."""
    per_run: list[tuple[int, int]] = field(default_factory=list)
    """Dependencies that hold within one run of it. A correlated query runs once for each of `parameters`."""
    parameters: int = 0
    picked: list[tuple[int, Value, bool]] = field(default_factory=list)
    """Each MIN, MAX and ANY_VALUE: its attribute, its argument, and whether it looks at every row."""
    view: str | None = None

    def derived(self, key: object, inputs: int) -> int:
        """The attribute of an expression, which is the same wherever the scope writes it again."""
        attribute = self.interned.get(key)
        if attribute is None:
            attribute = self.interned[key] = self.analysis.attribute()
            self.dependencies.add(inputs, attribute)
        return attribute


class Cte(NamedTuple):
    node: exp.CTE
    visible: dict[str, Cte]
    outer: Scope | None


@dataclass(eq=False)
class Analysis:
    """One statement."""

    schema: Schema
    dialect: str
    sql: str
    scopes: list[Scope] = field(default_factory=list)
    uses: list[Use] = field(default_factory=list)
    rankings: list[Use] = field(default_factory=list)
    """The calls of RANK and its kin."""
    homes: list[ReadTable] = field(default_factory=list)
    """Each mention of a table."""
    findings: list[Finding] = field(default_factory=list)
    tables: dict[str, None] = field(default_factory=dict)
    pinned: list[tuple[int, int, exp.Expr]] = field(default_factory=list)
    """A fact which says that an attribute equals a literal, with both."""
    matches: list[tuple[int, ReadTable, str]] = field(default_factory=list)
    """A fact which says that a table's row matches some text, with that test in SQL."""
    bounds: list[Bound] = field(default_factory=list)
    counts: dict[int, tuple[Use, ReadTable]] = field(default_factory=dict)
    """The attributes that are a plain count of rows."""
    extremes: dict[int, tuple[ReadTable, str]] = field(default_factory=dict)
    """Each MIN or MAX whose row stands for its group, with the table column."""
    quotients: list[tuple[int, Value]] = field(default_factory=list)
    """The attribute of each division, with its divisor."""
    periods: int = 0
    """The attributes that are the first day of a period."""
    ranks: int = 0
    kept: list[exp.Expr] = field(default_factory=list)
    """Nodes of our own making, kept so that their ids stay theirs."""
    expanding: list[object] = field(default_factory=list)
    """The CTEs and views that are being read."""
    recursive: set[int] = field(default_factory=set)
    view: str | None = None
    width: int = 0
    """How many columns the result has."""
    count: int = 1

    def attribute(self) -> int:
        self.count += 1
        if self.count > limits.SQL_ATTRIBUTES:
            message = f"With its CTEs and views written out, the query has over {limits.SQL_ATTRIBUTES:,} values."
            raise Refused("too_complex", message, "Split it into smaller queries.")
        return 1 << 2 * (self.count - 1)

    def since(self, count: int) -> int:
        """The attributes made since there were `count`."""
        return ((1 << 2 * self.count) - (1 << 2 * count)) // 3

    def parameters_since(self, count: int) -> int:
        """What the scopes made since there were `count` attributes read from outside them all."""
        made = self.since(count)
        return union(scope.parameters for scope in self.scopes if scope.groups.row & made) & ~made

    def report(self, finding: Finding) -> None:
        """A view's names and style are its author's business."""
        if not self.view:
            self.findings.append(finding)
