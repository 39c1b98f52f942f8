"""What `validate` checks beyond loading: that examples can be asked, and that sums and join keys have fitting types."""

from __future__ import annotations

from collections.abc import Iterator

from msgspec.structs import replace

from grainwise.db.engine import Engine
from grainwise.model.access import unrestricted
from grainwise.model.document import Document
from grainwise.model.elements import Field, PerRow, SemanticModel
from grainwise.model.query import parse_query
from grainwise.planner.compile import compile_query
from grainwise.problems import Error, Problem, listed, warning
from grainwise.service.models.drift import types_differ
from grainwise.service.source.tables import find_column, locator, stored_table
from grainwise.sql.dialects import dialect_named
from grainwise.sql.nodes import DATED, Call, Expr, find, results_of

_ARITHMETIC = ("sum", "avg", "stddev", "variance", "stddev_pop", "var_pop")
_NOT_AMOUNTS = ("string", "json", *DATED)
_PASS_AMOUNTS_ON = ("+", "-", "*", "/", "negate", "widen", "coalesce", "nullif")


def faulty_examples(model: SemanticModel, engine: Engine | None, functions: frozenset[str]) -> Iterator[Problem]:
    dialect = dialect_named(engine.dialect if engine else model.spec.settings.default_dialect or "duckdb")
    whole = unrestricted(model)
    for index, example in enumerate(model.spec.examples):
        at = ("examples", index)
        try:
            query = parse_query(Document.of(example.query))
            columns = compile_query(whole, query, dialect, locator(None, whole), functions=functions).columns
        except Error as error:
            for problem in error.problems:
                message = f"The example {example.name!r} cannot be asked. {problem.message}"
                yield replace(problem, message=message, keys=(*at, "query", *problem.keys))
            continue
        for number, row in enumerate(example.expect or ()):
            if len(row) != len(columns):
                message = f"Each expected row needs one value for each of {', '.join(columns)}."
                yield Problem("EXAMPLES_PARSE_ERROR", message, (*at, "expect", number))
                break


def unfit_types(model: SemanticModel, engine: Engine | None) -> Iterator[Problem]:
    """A sum of text is an error. A join of text to numbers is a warning, since some engines convert one."""
    for measure in model.measures:
        if measure.spec.aggregation not in _ARITHMETIC:
            continue
        for argument in measure.aggregate.args:
            if not isinstance(argument, Field):
                if text := _text_in(model, engine, argument):
                    read = listed(dict.fromkeys(field.code for field in find(Field, text)))
                    message = f"{measure.name!r} takes the {measure.spec.aggregation} of text, from {read}."
                    hint = "Cast it to a number, or correct the column's abstractType."
                    yield Problem("NOT_A_NUMBER", message, ("measures", measure.name), hint)
                continue
            owner = argument.place[-1].object
            kind = _stored_type(model, engine, owner, argument.code)
            if kind in _NOT_AMOUNTS and not (kind in DATED and measure.spec.aggregation == "avg"):
                message = f"{measure.name!r} takes the {measure.spec.aggregation} of the {kind} {argument.code!r}."
                hint = "Use a column of numbers, or correct its abstractType."
                yield Problem("NOT_A_NUMBER", message, ("measures", measure.name), hint)
    for link in model.links:
        ends = (link.source, link.columns_from), (link.target, link.columns_to)
        near, far = ([_column_type(model, engine, owner, name) for name in names] for owner, names in ends)
        for ours, theirs, left, right in zip(link.columns_from, link.columns_to, near, far, strict=False):
            if "unknown" not in (left, right) and types_differ(left, right):
                message = f"{link.source}.{ours} ({left}) is joined to {link.target}.{theirs} ({right})."
                hint = "Check that these are the right columns, or convert one in a computed column."
                yield warning("JOIN_KEY_TYPES", message, hint, ("dataObjects", link.source, "joins"))


def _text_in(model: SemanticModel, engine: Engine | None, amount: Expr) -> Expr | None:
    """The part of a formula that stands for an amount, and is known to be text."""
    if isinstance(amount, Call) and (amount.fn == "case" or amount.fn in _PASS_AMOUNTS_ON):
        parts = results_of(amount) if amount.fn == "case" else amount.args
        return next(filter(None, (_text_in(model, engine, part) for part in parts)), None)
    if find(PerRow, amount):
        return None
    # A column with no abstractType passes for text, so a formula's type tells only if its columns' types are right.
    fields = find(Field, amount)
    is_typed = all(_stored_type(model, engine, field.place[-1].object, field.code) == field.type for field in fields)
    return amount if fields and is_typed and amount.type == "string" else None


def _column_type(model: SemanticModel, engine: Engine | None, owner: str, name: str) -> str:
    column = model.objects[owner].columns.get(name)
    return _stored_type(model, engine, owner, column.expr.code) if column and type(column.expr) is Field else "unknown"


def _stored_type(model: SemanticModel, engine: Engine | None, owner: str, code: str) -> str:
    """As declared, else as the database has it. A column with no abstractType is not known to be text."""
    table = model.objects[owner].table
    if declared := model.declared_types.get(table, {}).get(code.lower()):
        return declared
    stored = stored_table(engine, table) if engine and table.name else None
    column = find_column(stored, code) if stored else None
    return column.type if column else "unknown"
