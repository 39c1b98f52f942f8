"""Refuses to add up the files of a table if each is a snapshot of the same things."""

from __future__ import annotations

from collections.abc import Iterable

from grainwise.catalog.tables import Caveat
from grainwise.db.engine import Engine
from grainwise.db.files.layout import FILE_COLUMN
from grainwise.model.elements import DataObject, Field, Measure, Metric, Value
from grainwise.planner.resolve.request import Request
from grainwise.problems import Error, Problem, warning
from grainwise.service.source.tables import stored_table
from grainwise.sql.nodes import DATED, Call, Expr, Table, conjuncts, find


def check_snapshots(engine: Engine, request: Request, objects: Iterable[str]) -> list[Problem]:
    """Raises for a sum or a count that takes no notice of the files. Warns unless each row is plainly of one."""
    model = request.model
    warnings = []
    for name in dict.fromkeys(objects) if engine.guesses_types else ():
        owner = model.objects[name]
        for caveat in _snapshots_under(engine, owner):
            said = f"The files of {name!r} seem to be snapshots." if model.restricted else caveat.text
            hint = (
                f'Group by "{name}"."{caveat.column}", or filter it to one value; the model must have that column. '
                "If the files do add up, set GRAINWISE_FILE_ROWS=add."
            )
            own = [(value, m) for value in request.values for m in value.measures if m.home == name]
            for value, measure in own:
                is_total = measure.aggregate.fn in ("sum", "count") and not measure.aggregate.distinct
                if is_total and not _heeds_files(request, value, measure, caveat):
                    raise Error.of("SNAPSHOTS_ADDED_UP", f"{measure.name!r} would count things again. {said}", hint)
            if not _is_by_file(request, own, name, caveat):
                warnings.append(warning("FILE_CAVEAT", said, hint))
    return warnings


def _snapshots_under(engine: Engine, owner: DataObject) -> list[Caveat]:
    """An object's `sql` that names the files' column has dealt with them."""
    tables = [stored_table(engine, owner.table)]
    if owner.table.sql:
        tables = [table for table in engine.catalog().tables.values() if owner.mentions(Table(table.name))]
    found = (caveat for table in tables if table for caveat in table.file_caveats if caveat.kind == "snapshots")
    return [caveat for caveat in found if not owner.mentions(Table(caveat.column or ""))]


def _heeds_files(request: Request, value: Value, measure: Measure, caveat: Caveat) -> bool:
    exprs = [dim.expr for dim in request.dims]
    exprs += [condition.expr for condition in (*request.conditions, *measure.included)]
    exprs += [*measure.filters, *measure.aggregate.args]
    names = list(measure.spec.grain.include) if measure.spec.grain else []
    if isinstance(value, Metric):
        metrics = (metric for metric in request.model.metrics if measure in metric.measures)
        names += [name.partition(":")[0] for metric in metrics for name in metric.dimension_names]
    exprs += [request.model.dimensions[name].expr for name in names if name in request.model.dimensions]
    return any(_is_files(field, measure.home, caveat) for field in find(Field, *exprs))


def _is_by_file(request: Request, own: list[tuple[Value, Measure]], home: str, caveat: Caveat) -> bool:
    if any(m.spec.total or m.spec.grain or m.spec.filter_context for _, m in own):
        return False
    tests = (test for condition in request.conditions for test in conjuncts(condition.expr))
    fixed = [test.args[0] for test in tests if isinstance(test, Call) and test.fn == "="]
    is_summed_again = any(isinstance(value, Metric) and value.kinds - {"derived"} for value, _ in own)
    if not (request.query.grouping or is_summed_again):
        fixed += [dim.expr for dim in request.dims]
    # A partition such as month=3 comes again in the next year.
    return any(_is_files(expr, home, caveat) and (caveat.column == FILE_COLUMN or expr.type in DATED) for expr in fixed)


def _is_files(expr: Expr, home: str, caveat: Caveat) -> bool:
    if not isinstance(expr, Field):
        return False
    return expr.place[-1].object == home and expr.code.lower() == (caveat.column or "").lower()
