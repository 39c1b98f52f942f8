"""Resolves data objects and their columns."""

from __future__ import annotations

from contextlib import suppress

from msgspec.structs import replace

from grainwise.model.elements import Column, DataObject, Field, Hop, PerRow, moved
from grainwise.model.parameters import parameters_in
from grainwise.model.report import Resolved
from grainwise.model.schema import ColumnSpec, ObjectSpec, Settings
from grainwise.model.scope import IN_EXPRESSION, Scope, trimmed
from grainwise.problems import Error, Keys
from grainwise.sql.nodes import DATED, NUMERIC, Call, Col, Expr, Lit, Table, rewrite
from grainwise.sql.nulls import is_null_without
from grainwise.sql.types import cast


def declare_objects(scope: Scope) -> None:
    for name, spec in scope.model.spec.data_objects.items():
        if not (spec.code or spec.nested_in or spec.sql or spec.query):
            message = f"{name!r} needs 'code', the name of its table, or else 'sql', 'query' or 'nestedIn'."
            scope.report.error("DATA_OBJECT_PARSE_ERROR", message, ("dataObjects", name))
        table = Table(spec.code or "", spec.schema_name or "", spec.database or "")
        if spec.query and (table != Table("") or spec.sql or spec.nested_in or spec.calendar or spec.refresh):
            message = (
                "'query' gives the rows, so it cannot go with a table, 'sql', 'nestedIn', 'calendar' or 'refresh'."
            )
            scope.report.error("DATA_OBJECT_PARSE_ERROR", message, ("dataObjects", name, "query"))
        elif spec.sql:
            with scope.report.at("dataObjects", name, "sql"):
                table = _from_sql(spec, scope.model.spec.settings)
        key = tuple([column for column, of in spec.columns.items() if of.primary_key])
        scope.model.objects[name] = DataObject(name, spec, table, {}, key, [])


def _from_sql(spec: ObjectSpec, settings: Settings) -> Table:
    from grainwise.model.own_sql import one_select

    if spec.code or spec.schema_name or spec.database or spec.nested_in:
        message = "'sql' names its own tables, so it cannot go with 'code', 'schema', 'database' or 'nestedIn'."
        raise Error.of("DATA_OBJECT_PARSE_ERROR", message)
    return Table("", sql=one_select(spec.sql or "", settings.default_dialect))


def resolve_columns(scope: Scope) -> None:
    """Needs the joins, because a computed column reads another object along them."""
    columns = _Columns(scope)
    for owner in scope.model.objects.values():
        for name, spec in owner.spec.columns.items():
            if spec.num_class and spec.abstract_type not in NUMERIC:
                message = f"{name!r} is of type {spec.abstract_type}, so it cannot have a numClass."
                scope.report.error("NUM_CLASS_ON_NON_NUMERIC", message, (*_keys(owner.name, name), "numClass"))
            if spec.grain and spec.abstract_type not in DATED:
                message = f"{name!r} is of type {spec.abstract_type}, so it cannot have a grain."
                scope.report.error("TIME_GRAIN_ON_NON_TEMPORAL", message, (*_keys(owner.name, name), "grain"))
            with suppress(Error):
                owner.columns[name] = columns.get(owner, name)
    _check_keys_are_fixed(scope)


def _check_keys_are_fixed(scope: Scope) -> None:
    """Keys are tested, and policies follow them, whatever a query sets."""
    model = scope.model
    if not model.parameters:
        return
    keys = [(owner.name, name) for owner in model.objects.values() for name in owner.primary_key]
    for link in model.links:
        # The moment of an as-of join is part of no key that is tested, so a query may set it: rates at a given day.
        is_free = link.as_of and not model.spec.access
        keys += [(link.source, name) for name in (link.columns_from[:-1] if is_free else link.columns_from)]
        keys += [(link.target, name) for name in link.target_columns]
    if model.spec.access:
        keys += [(policy.data_object, policy.column) for policy in model.spec.access.rows]
    for owner, name in dict.fromkeys(keys):
        column = model.objects[owner].columns.get(name) if owner in model.objects else None
        if column and (read := parameters_in(column.expr)):
            message = f"{name!r} is a key or a policy's column, so it cannot read the parameter {read[0]!r}."
            scope.report.error("PARAMETER_IN_KEY", message, _keys(owner, name))


class _Columns:
    def __init__(self, scope: Scope) -> None:
        self.scope = scope
        self.model = scope.model
        self.computed = Resolved(scope.report, self.compute, lambda _: "CYCLIC_COMPUTED_COLUMN")

    def get(self, owner: DataObject, name: str) -> Column:
        spec = owner.spec.columns.get(name)
        if spec is None:
            raise Error()
        if not spec.is_stored:
            return self.computed.get(_keys(owner.name, name))
        code = spec.code or name
        if owner.spec.query:
            code = owner.query_column(name)
        day = ""
        if date := self.model.calendars.get(owner.name):
            day = owner.spec.columns[date].code or date
        stored = Field((Hop(owner.name),), code, _type(spec), "" if code == day else day)
        return Column(name, spec, _in_query_zone(stored, self.model.spec.settings), spec.grain)

    def compute(self, keys: Keys) -> Column:
        owner = self.model.objects[str(keys[1])]
        name = str(keys[3])
        spec = owner.spec.columns[name]
        if spec.measure:
            return Column(name, spec, self.per_row(owner, spec.measure, spec), spec.grain)

        def refer(names: tuple[str, ...], bracketed: bool) -> Expr:
            if len(names) == 1:
                siblings = self.scope.written("dataObjects", owner.name, "columns")
                return self.get(owner, trimmed(names[0], siblings, IN_EXPRESSION[1], f"column of {owner.name!r}")).expr
            other, column = self.scope.column_names(names)
            expr = self.get(self.model.objects[other], column).expr
            # An order's "customer country" is its own customer's, whichever way a query came to the order.
            is_parent = other != owner.name and other in self.model.graph.reached(owner.name)
            return moved(expr, other, (Hop(owner.name), Hop(other))) if is_parent else expr

        codes = "INVALID_COLUMN_EXPRESSION", "AGGREGATE_IN_COLUMN_EXPRESSION"
        expr = self.scope.expression(spec.expression or "", keys, *codes, refer)
        grain = spec.grain or (expr.option if isinstance(expr, Call) and expr.fn == "date_trunc" else None)
        if spec.abstract_type == "date" and expr.type != "date":
            expr = cast(expr, "date")
        elif isinstance(expr, Call) and expr.type == "unknown" and "abstract_type" in spec.model_fields_set:
            expr = replace(expr, type=_type(spec))
        if not spec.even_if_missing and not _is_null_without_row(expr, owner.name):
            # A customer with no sale has no sale size, though the size be CASE ... ELSE 'small' END.
            expr = Call("on_row", (expr, Field((Hop(owner.name),), "", "unknown")), expr.type)
        return Column(name, spec, expr, grain)

    def per_row(self, owner: DataObject, measure: str, spec: ColumnSpec) -> Expr:
        if spec.expression is not None:
            raise Error.of("DATA_OBJECT_PARSE_ERROR", "A column has 'expression' or 'measure', not both.")
        key = self.model.key(owner.name)
        if not key:
            message = f"A column with 'measure' needs a primaryKey on {owner.name!r}, to tell its rows apart."
            raise Error.of("DATA_OBJECT_PARSE_ERROR", message, keys=("measure",))
        return PerRow(tuple(self.get(owner, name).expr for name in key), owner.name, measure, _type(spec))


def _is_null_without_row(expr: Expr, owner: str) -> bool:
    def read(node: Expr) -> Expr | None:
        if isinstance(node, PerRow):
            return Col(node.object, "")
        return Col(node.place[0].object, "") if isinstance(node, Field) else None

    return is_null_without(rewrite(expr, read), {owner})


def _keys(owner: str, column: str) -> Keys:
    return "dataObjects", owner, "columns", column


def _type(spec: ColumnSpec) -> str:
    has_width = spec.sql_precision is not None and spec.sql_scale is not None
    return "decimal" if spec.abstract_type == "float" and has_width else spec.abstract_type


def _in_query_zone(column: Expr, settings: Settings) -> Expr:
    shown, stored = settings.query_timezone, settings.default_timezone
    if shown and column.type == "timestamp" and stored and stored != shown:
        column = Call("from_zone", (column, Lit(stored, "string")), "timestamp_tz")
    if shown and column.type == "timestamp_tz":
        column = Call("to_zone", (column, Lit(shown, "string")), "timestamp")
    return column
