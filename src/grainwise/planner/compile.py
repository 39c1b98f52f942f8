"""Plans a query and prints it: the planner's one entry point.

The stages are folders: `resolve`, `reach`, `lower` (with `time`), `optimise` and `emit`. `sql/printer.py` comes last.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence

from msgspec import Struct
from msgspec.structs import replace

from grainwise.catalog.graph import Step
from grainwise.model.define import with_definitions
from grainwise.model.elements import Condition, SemanticModel
from grainwise.model.engine_functions import refuse_unknown_functions
from grainwise.model.query import Query
from grainwise.planner.budget import too_complex
from grainwise.planner.claims import CalendarClaim, Claim
from grainwise.planner.emit.last_select import Column
from grainwise.planner.emit.output_columns import arrange
from grainwise.planner.emit.writer import Writer
from grainwise.planner.explain import explain
from grainwise.planner.forms import ResultForm
from grainwise.planner.hints import NO_HINTS, Automatic, Hints
from grainwise.planner.lower.blocks import Blocks
from grainwise.planner.measure_columns import per_row
from grainwise.planner.plan import Block, Derived, Plan
from grainwise.planner.reach.roots import rooted
from grainwise.planner.resolve.request import Request, resolve
from grainwise.planner.result_select import router_for, select_for
from grainwise.planner.set_parameters import Setter
from grainwise.planner.time.by_date import by_date
from grainwise.problems import Error, Problem
from grainwise.sql.dialect import Dialect
from grainwise.sql.functions import PURE_BUILT_INS
from grainwise.sql.nodes import Call, Statement, Table, find
from grainwise.sql.printer import Locate, to_sql

_BY_ORDER = ("<", "<=", ">", ">=", "min", "max", "least", "greatest")


class Compiled(Struct, frozen=True):
    sql: str
    dialect: str
    columns: tuple[Column, ...]
    warnings: tuple[Problem, ...]
    request: Request
    claims: dict[Claim, Step | None]
    """The keys that the numbers rely on, each with a join that does."""
    steps: dict[str, dict[Step, None]]
    """The joins followed from each home."""
    objects: tuple[str, ...]
    """The data objects read."""
    rollups: tuple[str, ...]
    """The roll-ups read in place of others."""
    calendar_claims: tuple[CalendarClaim, ...]
    statement: Statement
    plan: Plan | None
    """None for a list of rows, which aggregates nothing."""
    parameters: Mapping[str, object] = {}
    """The parameters that the answer depends on, with the values used."""
    automatic_rollups: tuple[str, ...] = ()
    """In an answer: the homes whose rows an automatic roll-up stood in for. `sql` still spells how to read the rows."""

    @property
    def tables(self) -> list[Table]:
        objects = self.request.model.objects
        read = (objects[name].table for name in self.objects)
        return list({table: None for table in read if table.name or table.sql})

    @property
    def is_one_query(self) -> bool:
        """Whether its rows are those of one query on the model, with no SQL around them."""
        return True

    @property
    def is_portable(self) -> bool:
        """Whether its filters and formulas mean the same on every engine."""
        request = self.request
        exprs = [*(dim.expr for dim in request.dims), *(condition.expr for condition in request.where), *request.having]
        exprs += [value.input for value in request.model.metrics if value.input]
        exprs += [
            measure.aggregate.call()
            for value in request.values
            for measure in value.measures
            if measure.type == "string"
        ]
        # Each engine has its own alphabetical order, which also decides the rows of a page.
        if request.query.limit or request.query.offset:
            by = [item.args[0] for item in request.order] or [dim.expr for dim in request.dims]
            if any(expr.type == "string" for expr in by[:1]):
                return False
        return not any(
            call.fn in ("native", "regex") or (call.fn in _BY_ORDER and call.args[0].type == "string")
            for call in find(Call, *exprs)
        )

    @property
    def explanation(self) -> str:
        """Which rows each value is computed over, and the joins chosen."""
        by_home: dict[str, list[str]] = {}
        for measure in {measure: None for value in self.request.values for measure in value.measures}:
            by_home.setdefault(measure.home, []).append(measure.name)
        stored = [
            f"The roll-up {name!r} is read in place of the rows of {self.request.model.rollups[name].home!r}."
            for name in self.rollups
        ]
        stored += [f"An automatic roll-up is read in place of the rows of {home!r}." for home in self.automatic_rollups]
        settings = [f"The parameter {name!r} is {value}." for name, value in self.parameters.items()]
        return "\n".join((*explain(self.request.model, by_home, self.steps), *stored, *settings))

    @property
    def plan_text(self) -> str:
        """The plan's relations, and how each column is computed from them."""
        from grainwise.planner.plan_text import plan_text

        return plan_text(self.plan, [value.name for value in self.request.values]) if self.plan else "Rows are listed."

    def __repr__(self) -> str:
        return f"<Compiled for {self.dialect}: {', '.join(self.columns)}>"


def compile_query(
    model: SemanticModel,
    query: Query,
    dialect: Dialect,
    locate: Locate | None = None,
    cap: int | None = None,
    functions: Collection[str] = PURE_BUILT_INS,
    hints: Hints = NO_HINTS,
    where: Sequence[Condition] = (),
    form: ResultForm | None = None,
) -> Compiled:
    """Plans `query` and prints its SQL.

    `cap` is the most rows to ask for, whatever the query's own limit. `define` may call `functions`. `where` are
    further filters, which SQL over the model can say and a query cannot.
    """
    if model.spec.access:
        hint = "Pass the caller's attributes: model.as_caller({...}) in Python, or --as NAME=VALUE."
        raise Error.of("ACCESS_DENIED", "This model has access policies, so it must be told who is asking.", hint)
    try:
        defined = with_definitions(model, query.define, functions) if query.define else model
        request = resolve(defined, query)
        request.where += where
        request.form = form
        if not (model.parameters and hints.rollups):
            return _compile(request, dialect, locate, cap, hints)
        # A roll-up was filled under the defaults.
        direct = _compile(request, dialect, locate, cap, replace(hints, rollups={}))
        defaults = {name: each.default.value for name, each in model.parameters.items() if each.default}
        if not direct.parameters.items() <= defaults.items():
            return direct
        return replace(_compile(request, dialect, locate, cap, hints), parameters=direct.parameters)
    except RecursionError:
        raise too_complex("its joins or metrics lie too deep") from None


def _only_under_parameters_of(query: Query, automatic: Automatic) -> Automatic:
    """`automatic`, for only the blocks that have the parameters of `query`.

    The query of an object, or of a `measure:` column, gets its values only once the whole statement is written.

    A roll-up found for it would hold the rows of the defaults.
    """

    def find(blocks: Blocks, block: Block) -> Derived | None:
        if blocks.query and blocks.query.parameters == query.parameters:
            return automatic(blocks, block)
        return None

    return find


def _compile(request: Request, dialect: Dialect, locate: Locate | None, cap: int | None, hints: Hints) -> Compiled:
    request = by_date(rooted(request))
    model, query = request.model, request.query
    if hints.rollups and (model.restricted or request.graph is not model.graph):
        # A roll-up holds every tenant's rows, along the primary joins.
        hints = replace(hints, rollups={})
    if hints.automatic and query.parameters:
        hints = replace(hints, automatic=_only_under_parameters_of(query, hints.automatic))
    writer = Writer(router_for(request), dialect, hints, per_row)
    body, columns, plan, notes = select_for(request, writer.router, writer, cap)
    if query.output:
        body, columns = arrange(body, columns, query.output, dialect)
    warnings = [*model.warnings, *notes] if query.define else [*notes]
    for problem in writer.warnings.values():
        if problem not in notes:
            warnings.append(problem)
    statement = writer.statement(body)
    used: Mapping[str, object] = {}
    if model.parameters or query.parameters:
        setter = Setter(model, query)
        statement = setter.set_all(statement, writer)
        used = setter.used
    sql = to_sql(statement, dialect, locate)
    refuse_unknown_functions(model, sql)
    return Compiled(
        sql,
        dialect.name,
        columns,
        tuple(warnings),
        request,
        writer.claims,
        writer.steps,
        tuple(writer.objects),
        tuple(writer.rollups),
        tuple(writer.calendar_claims),
        statement,
        plan,
        used,
    )
