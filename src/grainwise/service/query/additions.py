"""Joins and measures that one caller has added to a model. They last for the session, and nobody else sees them."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from grainwise import limits
from grainwise.model.define import with_definitions
from grainwise.model.document import Document
from grainwise.model.elements import SemanticModel
from grainwise.model.engine_functions import harmless_functions
from grainwise.model.loading import load
from grainwise.model.schema import Definitions
from grainwise.model.shape import check
from grainwise.model.stored_names import stored_column
from grainwise.problems import Error, Problem, unknown
from grainwise.service.models.loading import validate_against
from grainwise.service.query import running
from grainwise.service.server.callers import Caller, Chosen

_KIND = "additions"


def own_copy(caller: Caller, model_id: str | None) -> Chosen:
    """The model with what this caller has added to it, if anything."""
    chosen = caller.choose(model_id)
    added = None if caller.restricted or caller.shares_session else caller.recall(_KIND, chosen.id)
    return replace(chosen, model=_extended(chosen, added)) if added else chosen


def add(caller: Caller, model_id: str | None, join: tuple[str, str] | None, measures: dict[str, Any]) -> dict[str, Any]:
    """`join` is two columns, each ``Object.Column``: the many side, and the key that it refers to.

    Nothing is kept unless the data bears it out. Returns each measure's total, and what the tests have to say.
    """
    caller.require_unrestricted("a copy of the model")
    if caller.shares_session:
        raise Error.of("ACCESS_DENIED", "Callers without credentials share this server, so none has a copy of a model.")
    chosen = caller.choose(model_id)
    before = caller.recall(_KIND, chosen.id) or {"joins": [], "measures": {}}
    joins = [[*_column(chosen.model, join[0]), *_column(chosen.model, join[1])]] if join else []
    if taken := next((name for name in measures if name in chosen.model.values), None):
        raise Error.of("DUPLICATE_IDENTIFIER", f"The model has a {taken!r} already.", "Choose another name.")
    added = {
        "joins": before["joins"] + [each for each in joins if each not in before["joins"]],
        "measures": before["measures"] | measures,
    }
    if len(added["joins"]) + len(added["measures"]) > limits.ADDITIONS:
        raise Error.of("MODEL_CAPACITY", f"At most {limits.ADDITIONS} joins and measures can be added to a model.")
    model = _extended(chosen, added)
    source = chosen.source()
    warnings: list[Problem] = []
    if joins:
        old = validate_against(source.engine, own_copy(caller, model_id).model)
        new = validate_against(source.engine, model)
        known = {problem.message for problem in (*old.errors, *old.warnings)}
        if errors := [problem for problem in new.errors if problem.message not in known]:
            raise Error(*errors)
        warnings += [problem for problem in new.warnings if problem.message not in known]
    totals = {}
    for name in measures:
        result = running.execute(source, model, {"select": {"measures": [name]}})
        totals[name] = result.to_dict()["rows"][0][0]
        warnings += result.warnings
    caller.remember(_KIND, chosen.id, added)
    return {"totals": totals, "warnings": [problem.message for problem in warnings]}


def _column(model: SemanticModel, written: str) -> tuple[str, str]:
    """A dimension's name stands for its column."""
    text = written.replace('"', "")
    columns = {f"{o.name}.{name}": (o.name, name) for o in model.objects.values() for name in o.columns}
    columns |= {name: (each.spec.data_object, each.spec.column) for name, each in model.dimensions.items()}
    found = columns.get(text) or stored_column(model, text)
    if not found:
        raise Error(unknown("UNKNOWN_COLUMN", "dimension or Object.Column", text, columns))
    return found


def _extended(chosen: Chosen, added: dict[str, Any]) -> SemanticModel:
    base = chosen.model

    def make() -> SemanticModel:
        data = base.spec.to_dict()
        for source, column, target, key in added["joins"]:
            join = {"joinType": "many-to-one", "joinTo": target, "columnsFrom": [column], "columnsTo": [key]}
            data["dataObjects"][source]["joins"] = [*data["dataObjects"][source].get("joins", ()), join]
        # A roll-up was filled along the joins as they were.
        data.pop("rollups", None)
        model = load(Document.of(data), functions=None if base.trusted else harmless_functions())
        model.name = base.name
        model.guesses = base.guesses
        if not added["measures"]:
            return model
        # The model's own formulas keep their rights, and the caller's have a client's.
        definitions = check(Definitions, {"measures": added["measures"]}, lambda _: "SCHEMA_VALIDATION")
        if isinstance(definitions, list):
            raise Error(*definitions)
        return with_definitions(model, definitions, harmless_functions())

    return chosen.caller.host.models.get((base, repr(added)), make)
