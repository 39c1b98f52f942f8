"""Finds an aggregate or a rank that mixes the currencies or units of an amount for which a model has a `splitBy`."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple, TypeAlias

from sqlglot import exp

from grainwise.guard.aggregates import kind_of
from grainwise.guard.dependencies import DOUBT, filled, union
from grainwise.guard.explain import shown
from grainwise.guard.findings import Finding
from grainwise.guard.relations import Analysis, Read, ReadTable, Use, Value
from grainwise.guard.statement import span
from grainwise.model.elements import Field, Measure, SemanticModel
from grainwise.model.units import amounts_of, conversions, names_a_conversion, split_measures
from grainwise.sql.nodes import Expr, find

Column: TypeAlias = tuple[str, str]
"""A table of the catalog, and a column's name in lower case."""


class _Split(NamedTuple):
    measure: str
    dimension: str
    amount: set[Column]
    by: set[Column]
    keys: list[set[Column]]
    """Each foreign key on the way to `by`. The lines of one order have one currency, whether or not it is joined."""
    rates: set[Column]


def mixed_amounts(analysis: Analysis, model: SemanticModel, homes: Mapping[str, str]) -> Iterator[Finding]:
    """`homes` gives the catalog's table for each data object."""
    splits = [split for measure in split_measures(model) for split in _splits(model, measure, homes)]
    uses = [use for use in analysis.uses if kind_of(use.call) in ("sum", "middle", "spread")]
    for use in analysis.rankings:
        if use.order:
            first = use.order.expressions[0]
            uses.append(replace(use, arguments=[first], value=use.scope.values[id(first)]))
    for use in uses:
        if use.scope.view or isinstance(use.call, exp.Corr):
            continue
        for split in splits:
            if _is_in_units(use, split, splits) and not _has_one_value(use, split):
                yield _finding(use, split)
                break


def _splits(model: SemanticModel, measure: Measure, homes: Mapping[str, str]) -> Iterator[_Split]:
    def columns(exprs: Iterable[Expr]) -> set[Column]:
        return {(homes.get(field.place[-1].object, ""), field.code.lower()) for field in find(Field, *exprs)}

    amount = columns(amounts_of(measure))
    for name in measure.spec.split_by:
        fields = find(Field, model.dimensions[name].expr)
        above = model.graph.reached(measure.home)
        fields = [field for field in fields if field.place[0].object in above] or fields
        steps = [step for field in fields for route in above.get(field.place[0].object, ()) for step in route]
        keys = [columns(model.objects[step.start].stored(step.columns[0])) for step in steps]
        rates = {(homes.get(owner, ""), code.lower()) for owner, code in conversions(model, name)}
        if amount and fields:
            yield _Split(measure.name, name, amount - columns(fields), columns(fields), keys, rates)


def _is_in_units(use: Use, split: _Split, splits: list[_Split]) -> bool:
    reads = list(_reads(use.value))
    columns = set(map(_column, reads))
    if not columns >= split.amount or not split.amount:
        return False
    analysis = use.scope.analysis
    looked_up = _joined_on(analysis, split.by)
    for read in reads:
        is_rate = _is_among(read, split.rates) or names_a_conversion(read.column) or read.home in looked_up
        if is_rate and _column(read) not in split.amount:
            return False
    # A test of the currency converts, unless it only picks the rows that count. What those have is `given`.
    only_picks = all(read.given for read in reads if _column(read) in split.amount)
    if not only_picks and any(_is_among(read, split.by) for inner in _within(use) for read in inner.value.tests):
        return False
    amounts = {column for other in splits if other.by == split.by for column in other.amount}
    return not any(_is_share(inner, amounts) for inner in _within(use))


def _is_share(use: Use, amounts: set[Column]) -> bool:
    """Whether it aggregates a quotient by one of `amounts`, written here or in a subquery."""
    parts = (use.scope.values.get(id(node)) for argument in use.arguments for node in argument.walk())
    attributes = union(value.attribute for value in parts if value)
    return any(
        quotient & attributes and not amounts.isdisjoint(map(_column, _reads(divisor)))
        for quotient, divisor in use.scope.analysis.quotients
    )


def _has_one_value(use: Use, split: _Split) -> bool:
    """Whether the filters and the groups of `use` leave one value of the dimension."""
    scope = use.scope
    groupings = scope.grouping_sets
    if use.partition is not None:
        groupings = [union(scope.values[id(part)].attribute for part in use.partition) | scope.after_grouping]
    if all(_is_fixed(use, split, keys) for keys in groupings):
        return True
    # A subquery of one row forgets the filters that it had.
    subtotals = [read.subtotal for read in use.value.reads if read.subtotal]
    return bool(subtotals) and all(not inner.scope.keys and inner.scope is not scope for inner in subtotals)


def _is_fixed(use: Use, split: _Split, keys: int) -> bool:
    """Whether `keys` fix the dimension, for the rows of each table that the amount is read from."""
    scope = use.scope
    homes = scope.analysis.homes
    in_exists = union(inner.dependencies.closure(0) for inner in scope.analysis.scopes if _must_exist(inner.node))
    for read in _reads(use.value):
        if _column(read) not in split.amount:
            continue
        given = read.given | filled(read.home.row) | union(fact for _, fact in read.branch)
        known = scope.dependencies.closure(keys | scope.parameters | given | DOUBT) | in_exists
        fixed = {
            (home.table.name, name.lower())
            for home in homes
            if home.table
            for name, attribute in home.columns.items()
            if attribute & known
        }
        if not (read.home.row & known or any(fixed >= columns for columns in (split.by, *split.keys))):
            return False
    return True


def _must_exist(query: exp.Expr) -> bool:
    return isinstance(query.parent, exp.Exists) and isinstance(query.parent.parent, exp.Where | exp.And)


def _joined_on(analysis: Analysis, by: set[Column]) -> set[ReadTable]:
    """The tables and subqueries that are looked up by the dimension, as one of rates is."""
    found = set()
    for scope in analysis.scopes:
        for left, right, _, _ in scope.equalities:
            for ours, theirs in ((left, right), (right, left)):
                if any(_is_among(read, by) for read in ours.reads):
                    found |= {read.home for read in theirs.reads}
    return found


def _within(use: Use) -> Iterator[Use]:
    """An aggregate, and those whose results it reads."""
    yield use
    for read in use.value.reads:
        if read.subtotal:
            yield from _within(read.subtotal)


def _reads(value: Value) -> Iterator[Read]:
    """What a value is made of, through the sums and averages of subqueries. A count is of no column's units."""
    for read in value.reads:
        if read.sign_only:
            continue
        if not read.subtotal:
            yield read
        elif kind_of(read.subtotal.call) != "count":
            yield from (inner._replace(branch=(*read.branch, *inner.branch)) for inner in _reads(read.subtotal.value))


def _is_among(read: Read, columns: set[Column]) -> bool:
    """A subquery's group keeps only the name of the column that it is by."""
    table, name = _column(read)
    return any(name == column and table in ("", owner) for owner, column in columns)


def _column(read: Read) -> Column:
    return read.home.table.name if read.home.table else "", read.column.lower()


def _finding(use: Use, split: _Split) -> Finding:
    analysis = use.scope.analysis
    call = shown(use.node, analysis.dialect)
    by = " and ".join(sorted(f"{table}.{column}" for table, column in split.by))
    message = f"{call} mixes unlike amounts: the model's {split.measure!r} differs in kind by {split.dimension!r}."
    hint = f"Group by {by}, filter it to one value, or convert the amounts."
    tables = tuple(sorted({table for table, _ in split.amount}))
    return Finding("split_required", "trap", message, hint, (), tables, call, span=span(use.node, analysis.sql))
