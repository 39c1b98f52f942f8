"""Compiles SQL over the model that is more than one query: each query, and then one statement of them all."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from msgspec.structs import replace

from grainwise.languages.obsql.rows import Deadline, Part, Rows
from grainwise.languages.obsql.statement import Composite
from grainwise.model.query import Query
from grainwise.planner.compile import Compiled
from grainwise.planner.emit.last_select import Column
from grainwise.planner.resolve.request import Request
from grainwise.problems import Error
from grainwise.service.query.unlike_amounts import UnlikeAmounts
from grainwise.sql.dialect import Dialect
from grainwise.sql.locate import Locate
from grainwise.sql.nodes import Col, Relation, Select, Statement
from grainwise.sql.printer import to_sql
from grainwise.sql.quoting import output_names
from grainwise.sql.types import cast


class Linked(Compiled, frozen=True):
    """Its `request`, claims and joins are those of all its parts together."""

    parts: tuple[Compiled, ...] = ()

    @property
    def is_one_query(self) -> bool:
        return False

    @property
    def is_portable(self) -> bool:
        return False

    @property
    def plan_text(self) -> str:
        return "\n\n".join(part.plan_text for part in self.parts)


def link(
    composite: Composite,
    compile_part: Callable[[Part, frozenset[str]], Compiled],
    dialect: Dialect,
    locate: Locate,
    cap: int | None,
) -> Linked:
    """`compile_part` also gets the names of the relations that are taken."""
    relations: list[tuple[str, Relation]] = []
    parts = []
    known: dict[str, Column] = {}
    deadline = Deadline()
    amounts = UnlikeAmounts()
    for name, relation in composite.relations.named.items():
        if isinstance(relation, Part):
            deadline.check()
            part = compile_part(relation, frozenset(taken for taken, _ in relations))
            parts.append(part)
            relations += part.statement.relations
            body = _body(part, relation.columns)
            known |= zip(relation.columns, part.columns, strict=True)
            amounts.note_query(part.request, [column.name for column in part.columns], relation.columns)
            relations.append((name, body))
        else:
            amounts.check(relation)
            relations.append((name, relation))
    rows = composite.rows
    columns = []
    for output in rows.columns:
        origin = known.get(composite.relations.origin(output.expr))
        columns.append(origin.replace_with(name=output.name) if origin else Column(output.name, output.expr.type))
    statement = Statement(tuple(relations), _last_select(rows, dialect, cap))
    amounts.check(statement.body)
    steps = {home: dict(steps) for part in parts for home, steps in part.steps.items()}
    for part in parts:
        for home, followed in part.steps.items():
            steps[home] |= followed
    warnings = [*(problem for part in parts for problem in part.warnings), *composite.relations.warnings]
    return Linked(
        sql=to_sql(statement, dialect, locate),
        dialect=dialect.name,
        columns=tuple(columns),
        warnings=tuple({(problem.code, problem.message): problem for problem in warnings}.values()),
        request=_request(composite, [part.request for part in parts]),
        claims={claim: step for part in parts for claim, step in part.claims.items()},
        steps=steps,
        objects=tuple({name: None for part in parts for name in part.objects}),
        rollups=tuple({name: None for part in parts for name in part.rollups}),
        calendar_claims=tuple({claim: None for part in parts for claim in part.calendar_claims}),
        statement=statement,
        plan=None,
        parameters={name: value for part in parts for name, value in part.parameters.items()},
        parts=tuple(parts),
    )


def _body(part: Compiled, names: Sequence[str]) -> Select:
    """The SQL around a query could not tell the rows for all of a dimension from those where it is NULL."""
    if len(part.columns) > len(names):
        problem = next((p for p in part.warnings if p.code == "DIMENSION_NOT_APPLIED"), None)
        message = (problem and problem.brief) or "These measures are not all split by the same dimensions."
        raise Error.of("DIMENSION_NOT_APPLIED", message, "Select each in a sub-select of its own, and join the two.")
    body = part.statement.body
    return replace(body, columns=tuple(zip((value for value, _ in body.columns), names, strict=True)), order=())


def _last_select(rows: Rows, dialect: Dialect, cap: int | None) -> Select:
    # What is called a float is one, whether the engine computed it exactly or not.
    exprs = [cast(expr, "double") if expr.type == "float" and type(expr) is not Col else expr for expr in rows.exprs]
    select = rows.select(exprs, output_names([column.name for column in rows.columns], dialect))
    limit = min((most for most in (rows.limit, cap) if most is not None), default=None)
    return replace(select, order=rows.order, limit=limit, offset=rows.offset)


def _request(composite: Composite, requests: list[Request]) -> Request:
    model = composite.model
    where = [entry for request in requests for entry in request.query.where]
    return Request(
        model,
        Query.model_validate({"select": {}, "where": where}),
        model.graph,
        dims=list({dim: None for request in requests for dim in request.dims}),
        selected=list({value: None for request in requests for value in request.selected}),
        values=list({value: None for request in requests for value in request.values}),
        where=list({condition: None for request in requests for condition in request.where}),
    )
