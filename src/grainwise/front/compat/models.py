"""Loading, listing, checking and exporting a caller's models."""

from __future__ import annotations

from typing import Any

from grainwise.model.elements import SemanticModel
from grainwise.problems import Error, Problem
from grainwise.service.models import records
from grainwise.service.models.describe import counts
from grainwise.service.models.loading import Sent, validate, validate_against
from grainwise.service.server.callers import Caller, Chosen

Report = dict[str, Any]


def load(caller: Caller, sent: Sent, dedup: bool) -> Report:
    chosen = caller.borrow(sent)
    return records.load_report(chosen.model, chosen.id, caller.hold(chosen) and dedup)


def load_osi(caller: Caller, text: str, dedup: bool) -> Report:
    from grainwise.service.models.osi import import_osi

    caller.require_own_models()
    converted = import_osi(text)
    notes = {"conversion_warnings": converted.warnings, "input_validation": converted.to_dict()["input_validation"]}
    return load(caller, caller.sent(converted.data), dedup) | notes


def list_models(caller: Caller) -> list[Report]:
    return [{"model_id": model_id, **counts(caller.model(model_id))} for model_id in caller.model_ids()]


def check(caller: Caller, sent: Sent, online: bool, dialect: str | None) -> Report:
    """A database that cannot be asked is a finding, as an invalid model is."""
    validation = validate(sent)
    report = {**validation.to_dict(), "database_checked": False}
    if not (online and validation.model):
        return report
    try:
        engine = Chosen(caller, "", validation.model).source(dialect).engine
        return {**validate_against(engine, validation.model).to_dict(), "database_checked": True}
    except Error as error:
        first = error.problems[0]
        code = "DATASOURCE_UNSUPPORTED_DIALECT" if first.code == "UNSUPPORTED_DIALECT" else "DATASOURCE_UNAVAILABLE"
        return {**report, "valid": False, "errors": [Problem(code, first.message, hint=first.hint).to_dict()]}


def export(
    caller: Caller, model: SemanticModel, name: str, description: str, instructions: str, ontology: bool
) -> Report:
    from grainwise.service.models.osi import export_osi

    caller.require_unrestricted("the model's source")
    if ontology:
        raise Error.of("ONTOLOGY_EXPORT_REMOVED", "An OSI export holds no ontology.", "Ask for the model's graph.")
    return export_osi(model, name, description, instructions).to_dict()
