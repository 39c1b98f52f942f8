"""Resolves the expressions that OBSQL allows around a name: aggregates, time grains and casts."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, get_args

from msgspec import Struct
from msgspec.structs import replace
from sqlglot import exp

from grainwise.languages.obsql import CATALOG, TABLE
from grainwise.languages.obsql.literals import type_named
from grainwise.languages.obsql.syntax import SqlText, excerpt
from grainwise.model.dimensions import at_grain, declared_grain, has_part
from grainwise.model.elements import Column, DataObject, Measure, SemanticModel, Value
from grainwise.model.schema import DatePart
from grainwise.model.stored_names import stored_name
from grainwise.model.views import name_in
from grainwise.problems import Error, listed, unknown
from grainwise.sql.nodes import DATED, NULL, NUMERIC
from grainwise.sql.types import cast

_ANY_VALUE = ("measure", "agg", "aggregate", "sum")
SPELLINGS = {"stddev_samp": "stddev", "variance_pop": "var_pop"}
_WINDOWS_ONLY = (exp.Grouping, exp.Lag, exp.Lead, exp.FirstValue, exp.LastValue, exp.Rank, exp.DenseRank, exp.Ntile)
_PARTS = {"isodow": "day_of_week"} | {part: part for part in get_args(DatePart) if part != "day_of_week"}


class Term(Struct, frozen=True):
    """A dimension, a measure or metric, an ``Object.Column``, or the subtotal flag of a dimension."""

    kind: Literal["dimension", "value", "column", "flag"]
    name: str
    type: str
    grain: str | None = None
    cast: str | None = None

    @property
    def plain(self) -> Term:
        return replace(self, cast=None)

    @property
    def is_exact(self) -> bool:
        """Whether its cast leaves comparisons as they were."""
        return self.cast in (None, "double", "date", "timestamp")

    @property
    def entry(self) -> str:
        return f"{self.name}:{self.grain}" if self.grain else self.name


Lookup = Callable[[exp.Column], Term]


@dataclass
class Names:
    """What the names of one statement mean in a model."""

    model: SemanticModel
    source: SqlText
    table: str
    """What FROM may call the model."""
    tree: exp.Expr
    """The whole statement."""
    seen: dict[str, exp.Expr] = field(default_factory=dict)
    """Where each name was first written, for problems that only the planner finds."""
    defined: dict[str, dict[str, Any]] = field(default_factory=dict)
    """The dimensions that the statement needs and the model lacks."""

    def define(self, name: str, like: str, **keys: str) -> str:
        """Another dimension on the column of `like`."""
        spec = self.model.dimensions[like].spec.to_dict()
        kept = ("dataObject", "column", "via", "pathName", *(() if "datePart" in keys else ("resultType",)))
        kept = (*kept, "joinPath")
        if spec.get("shared"):
            kept = ("shared", *kept[4:])
        self.defined[name] = {**{key: spec[key] for key in kept if key in spec}, **keys}
        return name

    def pick(self, node: exp.Expr, name: str, *usable: Mapping[str, object]) -> str | None:
        """The name as written, else the one that differs from it only in case."""
        if any(name in names for names in usable):
            return name
        folded = name.casefold()
        return self._only(node, name, [other for names in usable for other in names if other.casefold() == folded])

    def pick_stored(self, node: exp.Expr, name: str, usable: Mapping[str, DataObject | Column]) -> str | None:
        """As `pick`, for an object or a column. ``order_line`` is Order Line too, and so is the name of its table."""
        if found := self.pick(node, name, usable):
            return found
        if found := self._only(node, name, [other for other in usable if underscored(other) == underscored(name)]):
            return found
        stored = self._stored_as(name, usable)
        # In `(SELECT ...) orders`, the statement has taken the table's name for something else.
        if stored and any(alias.name.casefold() == name.casefold() for alias in self.tree.find_all(exp.TableAlias)):
            return None
        if len(stored) > 1:
            raise self.source.refuse(node, f"{name!r} could be {listed(stored, 'or')}.", None, "AMBIGUOUS_NAME")
        return stored[0] if stored else None

    def _stored_as(self, name: str, usable: Mapping[str, DataObject | Column]) -> list[str]:
        """A restricted caller is not to learn the database's names, even by trying them."""
        if self.model.restricted or not name:
            return []
        return [key for key, each in usable.items() if stored_name(each).casefold() == name.casefold()]

    def _only(self, node: exp.Expr, name: str, found: list[str]) -> str | None:
        if len(found) > 1:
            hint = "Write it in its exact letter case."
            raise self.source.refuse(node, f"{name!r} could be {listed(found, 'or')}.", hint, "AMBIGUOUS_NAME")
        return found[0] if found else None

    def named(self, name: str) -> Term:
        if dimension := self.model.dimensions.get(name):
            return Term("dimension", name, dimension.expr.type)
        return Term("value", name, self.model.values[name].type)

    def label(self, node: exp.Column) -> Term | None:
        model = self.model
        if name := self.pick(node, node.name, model.dimensions, model.values):
            return self.named(name)
        name, _, grain = node.name.rpartition(":")
        if name := self.pick(node, name, model.dimensions):
            return self.grained(node, self.named(name), grain.lower())
        if model.why_left_out(node.name):
            # A stored column of that name is not what the project means by it.
            return None
        owner, _, column = node.name.partition(".")
        return self.column(node, owner, column)

    def column(self, node: exp.Expr, owner: str, name: str) -> Term | None:
        if found := self.model.objects.get(self.pick_stored(node, owner, self.model.objects) or ""):
            column = found.columns.get(self.pick_stored(node, name, found.columns) or "")
            return Term("column", f"{found.name}.{column.name}", column.expr.type) if column else None
        return None

    def view_named(self, table: exp.Expr) -> str | None:
        """The view that an item of FROM names, or None for the model. Anything else is refused."""
        name = self.table
        *schema, last = [part.name.casefold() for part in getattr(table, "parts", ())] or [""]
        views = {view.casefold(): view for view in self.model.views}
        is_ours = schema in ([], [name], ["public"], [CATALOG, name], [name, name])
        is_ours = is_ours and isinstance(table.this, exp.Identifier)
        if not (is_ours and (last in (TABLE, *views) or (last == name and schema in ([], ["public"])))):
            hint = f"Write FROM {listed([TABLE, *self.model.views], 'or')}. The model joins the tables."
            if owner := self.pick_stored(table, last, self.model.objects):
                hint += f' Name a column as "{owner}"."{next(iter(self.model.objects[owner].columns))}".'
            raise self.source.refuse(table, f"{excerpt(table)} is not the model {name!r}.", hint, "RAW_SQL_REJECTED")
        self.source.only(table, "this", "db", "catalog", "alias")
        if table.alias_column_names:
            raise self.source.refuse(table, "A table's alias cannot rename its columns.", "Use AS in the SELECT list.")
        return views.get(last)

    def field(self, node: exp.Column, view: str | None, qualifier: str, code: str) -> Term | None:
        """What a name means in the model or a view, which FROM calls `qualifier`."""
        if view is not None:
            own = {name_in(view, field): field for field in self.model.views[view]}
            name = self.pick(node, node.name, own)
            found = self.named(own[name]) if name else self.label(node)
            return found if found and found.name in self.model.views[view] else None
        owner = node.table and self.pick_stored(node, node.table, self.model.objects)
        if not owner or node.table.casefold() == qualifier:
            found = self.label(node) or self.column(node, node.table, node.name)
            return found or (self.sole_meaning(node) if node.table.casefold() in ("", qualifier) else None)
        if found := self.column(node, owner, node.name):
            return found
        found = self.label(node)
        if found and found.kind == "dimension" and self.model.dimensions[found.name].spec.data_object == owner:
            return found
        raise self.missing(node, code, f"column of {owner!r}", self.model.objects[owner].columns)

    def sole_meaning(self, node: exp.Column) -> Term | None:
        """A field written with underscores, or a column without its object, if the name can mean nothing else."""
        model = self.model
        if _reads_alias(node) or self.pick(node, node.name, model.parameters) or model.why_left_out(node.name):
            return None
        fields = [name for name in (*model.dimensions, *model.values) if underscored(name) == underscored(node.name)]
        specs = [model.dimensions[name].spec for name in fields if name in model.dimensions]
        covered = {(spec.data_object, spec.column) for spec in specs}
        columns = [pair for pair in self.columns_named(node.name) if pair not in covered]
        if not fields and not columns:
            columns = self.columns_stored_as(node.name)
        if len(fields) + len(columns) != 1:
            return None
        return self.named(fields[0]) if fields else self.column(node, *columns[0])

    def columns_named(self, name: str) -> list[tuple[str, str]]:
        wanted = underscored(name)
        objects = self.model.objects.values()
        return [(owner.name, column) for owner in objects for column in owner.columns if underscored(column) == wanted]

    def columns_stored_as(self, name: str) -> list[tuple[str, str]]:
        objects = self.model.objects.values()
        return [(owner.name, column) for owner in objects for column in self._stored_as(name, owner.columns)]

    def missing_field(self, node: exp.Column, view: str | None, code: str) -> Error:
        if parameter := self.pick(node, node.name, self.model.parameters):
            hint = f'Set it in a condition of its own: WHERE "{parameter}" = value AND ...'
            return self.source.refuse(node, f"{parameter!r} is a parameter, not a column.", hint, code)
        if reason := self.model.why_left_out(f"{view}.{node.name}" if view else node.name):
            return self.source.refuse(node, reason, None, code)
        meant = self.columns_named(node.name) or self.columns_stored_as(node.name)
        columns = [f'"{owner}"."{name}"' for owner, name in meant]
        if columns and view is None:
            message = f"{node.name!r} needs the name of its table."
            return self.source.refuse(node, message, f"For the column, write {' or '.join(columns[:5])}.", code)
        kind = "dimension, measure or metric" if view is None else f"field of the view {view!r}"
        return self.missing(node, code, kind, [name_in(view, name) for name in self.model.listed(view)])

    def check_alias(self, item: exp.Alias) -> None:
        """SQL reads ``SELECT Revenue YTD`` as plain Revenue under the name YTD."""
        name = item.this.args.get("this")
        alias = item.args["alias"]
        if not (isinstance(item.this, exp.Column) and name and "start" in name.meta and "end" in alias.meta):
            return
        written = " ".join(self.source.text[name.meta["start"] : alias.meta["end"] + 1].split())
        if meant := self.pick(item, written, self.model.dimensions, self.model.values):
            message = f"Without quotes, this is {name.name!r} under the name {alias.name!r}."
            raise self.source.refuse(item, message, f'Write "{meant}", in double quotes.', "UNKNOWN_SELECT_ITEM")

    def missing(self, node: exp.Expr, code: str, kind: str, usable: Iterable[str]) -> Error:
        problem = unknown(code, kind, node.name, usable)
        if (
            code in ("UNKNOWN_FILTER_FIELD", "UNKNOWN_SUBQUERY_FILTER_COLUMN")
            and isinstance(node.parent, exp.Predicate)
            and node.arg_key != "this"
        ):
            problem = replace(problem, hint=f"Text goes in single quotes: '{node.name}'.", suggestions=())
        return Error(self.source.at(node, problem))

    def term(self, node: exp.Expr, lookup: Lookup) -> Term:
        refuse = self.source.refuse
        match node:
            case exp.Paren():
                return self.term(node.this, lookup)
            case exp.Column() if isinstance(node.this, exp.Identifier):
                found = lookup(node)
                self.seen.setdefault(found.name, node)
                return found
            case exp.Cast():
                self.source.only(node, "this", "to")
                return self.cast(node, self.exact(node.this, lookup), type_named(node.to))
            case exp.Date() if node.this:
                self.source.only(node, "this")
                return self.cast(node, self.exact(node.this, lookup), "date")
            case exp.TimestampTrunc():
                self.source.only(node, "this", "unit")
                return self.truncated(node, self.exact(node.this, lookup), node.text("unit").lower())
            case exp.Extract():
                return self.part(node, self.exact(node.expression, lookup), node.name.lower())
            case exp.Floor() | exp.Trunc() if isinstance(node.this.unnest(), exp.Extract):
                # PostgreSQL's EXTRACT is no integer, so BI tools make it one.
                self.source.only(node, "this", "fractions_supported")
                return self.term(node.this, lookup)
            case exp.Grouping() if len(node.expressions) == 1:
                inner = self.term(node.expressions[0], lookup)
                if inner.kind == "dimension":
                    return replace(inner.plain, kind="flag")
            case exp.Func() if is_aggregate(node):
                return self.aggregated(node, lookup)
        raise refuse(node, f"{excerpt(node)} is more than a name.")

    def exact(self, node: exp.Expr, lookup: Lookup) -> Term:
        found = self.term(node, lookup)
        if not found.is_exact or found.kind == "flag":
            raise self.source.refuse(node, f"{excerpt(node)} can be selected, but nothing can be built on it.")
        return found

    def aggregated(self, node: exp.Func, lookup: Lookup) -> Term:
        name = node.name.lower() if isinstance(node, exp.Anonymous) else node.sql_name().lower()
        args = list(node.iter_expressions())
        distinct = len(args) == 1 and isinstance(args[0], exp.Distinct)
        args = list(args[0].iter_expressions()) if distinct else args
        if len(args) != 1:
            raise self.source.refuse(node, f"{excerpt(node)} must hold exactly one measure or metric.")
        inner = self.exact(args[0], lookup)
        if inner.kind != "value":
            raise self.source.refuse(node, f"{excerpt(node)} is a new measure.")
        value = self.model.values[inner.name]
        if (distinct or name not in _ANY_VALUE) and (SPELLINGS.get(name, name), distinct) != own_aggregate(value):
            message = f"{excerpt(node)} would mislead: the model says how {value.name!r} is aggregated."
            raise self.source.refuse(node, message, f'Write "{value.name}" or MEASURE("{value.name}").')
        return inner

    def grained(self, node: exp.Expr, term: Term, grain: str) -> Term:
        dimension = self.model.dimensions[term.name]
        try:
            kind = at_grain(self.model, dimension, grain).type
        except Error as error:
            raise Error(self.source.at(node, error.problems[0])) from None
        return Term("dimension", term.name, kind, None if grain == dimension.spec.time_grain else grain)

    def own_grain(self, node: exp.Expr, term: Term) -> str | None:
        if term.kind != "dimension" or term.name not in self.model.dimensions:
            raise self.source.refuse(node, f"Only a dimension has a time grain, and {term.name!r} is none.")
        return term.grain or declared_grain(self.model.dimensions[term.name])

    def part(self, node: exp.Expr, term: Term, word: str) -> Term:
        own = self.own_grain(node, term)
        refuse = self.source.refuse
        part = _PARTS.get(word)
        if not part:
            raise refuse(node, f"EXTRACT of {word!r} is not OBSQL.", f"It takes {listed(_PARTS, 'or', len(_PARTS))}.")
        if not has_part(self.model, own, part):
            raise refuse(node, f"{term.name!r} is cut to the {own}, which does not determine the {word}.")
        name = self.define(f"{word} of {term.name}", term.name, datePart=part)
        self.seen.setdefault(name, node)
        return Term("dimension", name, "int")

    def truncated(self, node: exp.Expr, term: Term, grain: str) -> Term:
        own = self.own_grain(node, term)
        nests = self.model.calendar.nests
        if own and grain in ("day", "hour", "minute", "second") and nests(grain, own):
            # The day of a month's start is that start. It does not bring the days back.
            return term.plain
        found = self.grained(node, term, grain)
        if own and not nests(own, grain):
            message = f"{term.name!r} is cut to the {own}, which does not determine the {grain}."
            raise self.source.refuse(node, message, f'To group its source by {grain}, select "{term.name}:{grain}".')
        return found

    def cast(self, node: exp.Expr, term: Term, to: str | None) -> Term:
        kind = to and cast(NULL, to).type
        if to == "decimal" and term.type in NUMERIC:
            return term
        if kind == term.type.removesuffix("_tz") and kind != "decimal":
            return term.plain
        if to == "date" and term.type in DATED and term.kind == "dimension":
            return replace(self.truncated(node, term, "day"), cast=to)
        keeps_groups = to == "string" or (term.type, to) == ("date", "timestamp")
        is_number = term.type in NUMERIC and kind in NUMERIC and (term.kind == "value" or to == "double")
        if not (keeps_groups or is_number):
            hint = "Cast it in the model, in a computed column."
            raise self.source.refuse(node, f"{excerpt(node)} could change or merge values of {term.name!r}.", hint)
        return replace(term, cast=to)


def underscored(name: str) -> str:
    return name.casefold().replace(" ", "_")


def _reads_alias(node: exp.Column) -> bool:
    """``GROUP BY order_date`` means the month in ``SELECT date_trunc('month', "Order Date") AS order_date``."""
    select = node.parent_select
    around = node.find_ancestor(exp.AggFunc, exp.Select)
    if not select or (isinstance(around, exp.AggFunc) and not isinstance(around.parent, exp.Window)):
        return False
    items = [item for item in select.expressions if item.alias.casefold() == node.name.casefold()]
    return any(all(inner is not node for inner in item.find_all(exp.Column)) for item in items)


def is_aggregate(node: exp.Expr) -> bool:
    if isinstance(node, exp.Anonymous):
        return node.name.lower() in _ANY_VALUE
    return isinstance(node, exp.AggFunc) and not isinstance(node, _WINDOWS_ONLY)


def own_aggregate(value: Value) -> tuple[str, bool] | None:
    return (value.aggregate.fn, value.aggregate.distinct) if isinstance(value, Measure) else None
