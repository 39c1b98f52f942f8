"""Resolves the roll-ups that a model declares."""

from __future__ import annotations

from collections.abc import Iterable

from grainwise.model.dimensions import at_grain, read_by, split_grain
from grainwise.model.elements import Measure, Rollup, SemanticModel, Shared, nodes_under, objects_read
from grainwise.model.report import named
from grainwise.model.schema import RollupSpec
from grainwise.model.scope import Scope
from grainwise.problems import Error, Keys, listed
from grainwise.sql.nodes import Call, Expr, find
from grainwise.sql.volatility import is_volatile_call


def resolve_rollups(scope: Scope) -> None:
    for name, spec in scope.model.spec.rollups.items():
        with scope.report.at("rollups", name):
            scope.model.rollups[name] = _rollup(scope, ("rollups", name), spec)


def _rollup(scope: Scope, keys: Keys, spec: RollupSpec) -> Rollup:
    model = scope.model
    report = scope.report
    failures = scope.report.failures
    written = (*model.values, *scope.written("measures"), *scope.written("metrics"))
    measures: dict[Measure, None] = {}
    for index, name in enumerate(spec.measures):
        with report.at(*keys, "measures", index):
            measures |= dict.fromkeys(
                named(model.values, written, name, "UNKNOWN_MEASURE", "measure or metric").measures
            )
    groups = {}
    for index, text in enumerate(spec.dimensions):
        with report.at(*keys, "dimensions", index):
            name, grain = split_grain(model, text)
            groups[text] = at_grain(model, scope.dimension(name, "UNKNOWN_DIMENSION"), grain)
    if report.failures > failures:
        raise Error()
    homes = list({measure.home: None for measure in measures})
    if len(homes) != 1:
        message = f"A roll-up holds the rows of one object, and these measures are on {listed(homes) or 'none'}."
        raise _fault(message, "measures", "Declare one roll-up for each. A query can read several.")
    for text, expr in groups.items():
        above = model.graph.reached(homes[0]).keys()
        members = [member for shared in find(Shared, expr) for member in shared.args] or [expr]
        if not any(above >= set(objects_read(member)) for member in members):
            raise _fault(
                f"A row of {homes[0]!r} does not have one {text!r}, so its groups would not add up.", "dimensions"
            )
    if find(Shared, *groups.values()) and any(measure.spec.uses for measure in measures):
        raise _fault("A measure with 'uses' has its own member of a shared dimension. List that one.", "dimensions")
    exprs = [*groups.values(), *(condition.expr for condition in model.filters)]
    if _changes_daily(model, exprs, measures):
        raise _fault("This roll-up reads today's date, so what is stored would be wrong tomorrow.", "measures")
    if spec.table and not (spec.max_age and spec.refreshed_at) and not spec.always_fresh:
        hint = "Give 'refreshedAt', a column with the time of its last refresh, and 'maxAge'; or 'alwaysFresh: true'."
        raise _fault("Nothing tells when this table is fresh, so it would never be used.", "table", hint)
    if not spec.table and (spec.refreshed_at or spec.always_fresh or spec.columns):
        raise _fault("'columns', 'refreshedAt' and 'alwaysFresh' describe a 'table' that you maintain.", "table")
    return Rollup(str(keys[-1]), spec, homes[0], tuple(measures))


def _changes_daily(model: SemanticModel, exprs: list[Expr], measures: Iterable[Measure]) -> bool:
    """Looks into `measure:` columns too: a customer's spend in the last 30 days is stored with each group."""
    exprs = [*exprs, *(expr for measure in measures for expr in (measure.aggregate.call(), *measure.filters))]
    nodes = nodes_under(model, exprs, lambda value: read_by(model, value))
    return any(isinstance(node, Call) and is_volatile_call(node) for node in nodes)


def _fault(message: str, key: str, hint: str | None = None) -> Error:
    return Error.of("ROLLUP_PARSE_ERROR", message, hint, (key,))
