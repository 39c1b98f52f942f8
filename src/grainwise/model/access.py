"""The model as one caller may see it.

Hidden columns, and all that is built on them, are taken out of the document, which is then loaded again: no later
layer has to remember to leave them out. Row filters are noted by table, and applied wherever the planner reads one.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from copy import copy, deepcopy
from typing import Any, TypeAlias

from grainwise.model.document import Document, texts_in
from grainwise.model.elements import SemanticModel
from grainwise.model.expression_text import quoted
from grainwise.model.loading import load, sound_part
from grainwise.model.policies import columns_named, sql_built_on
from grainwise.model.row_policies import attribute_values, visible_rows
from grainwise.model.schema import Access, Example, Policy

Attributes: TypeAlias = Mapping[str, Any]

_SAMPLES = {"date": "DATE '2000-01-01'", "time": "TIME '00:00:00'", "boolean": "TRUE", "string": "''", "json": "''"}
_SECTIONS = ("dimensions", "measures", "metrics", "rules")


def restrict(model: SemanticModel, attributes: Attributes) -> SemanticModel:
    """The same model if it has no policies. Otherwise one that has none left, and says whether it is `restricted`."""
    access = model.spec.access
    if access is None:
        return model
    fields = tuple(index for index, policy in enumerate(access.fields) if not _is_exempt(policy, attributes))
    rows = [policy for policy in access.rows if not _is_exempt(policy, attributes)]
    if fields not in model.without_fields:
        model.without_fields[fields] = _without_fields(model, access, fields)
    seen = copy(model.without_fields[fields])
    seen.restricted = bool(fields or rows)
    seen.visible = visible_rows(model, rows, attributes)
    if rows and seen.spec.examples:
        seen.spec = seen.spec.model_copy(update={"examples": _examples_naming_no_row(seen)})
    if seen.restricted and any(example.expect is not None for example in seen.spec.examples):
        # An expected answer holds everybody's rows.
        bare = [example.model_copy(update={"expect": None}) for example in seen.spec.examples]
        seen.spec = seen.spec.model_copy(update={"examples": bare})
    return seen


def unrestricted(model: SemanticModel) -> SemanticModel:
    """The model with no policy applied, for the checks of whoever holds its file."""
    return _without_fields(model, model.spec.access, ()) if model.spec.access else model


def _examples_naming_no_row(model: SemanticModel) -> list[Example]:
    """One that filters on the text of a filtered table may spell out another caller's value."""
    filtered = {name: owner for name, owner in model.objects.items() if model.identities[name] in model.visible}
    texts = {
        (o, c) for o, owner in filtered.items() for c, column in owner.columns.items() if column.expr.type == "string"
    }
    names = {name for name, d in model.dimensions.items() if (d.spec.data_object, d.spec.column) in texts}
    names |= {name for name, d in model.dimensions.items() if names.intersection(d.spec.shared or ())}
    folded = {name.casefold() for name in (*names, *map(".".join, texts))}
    return [example for example in model.spec.examples if folded.isdisjoint(_texts(example.query.get("where")))]


def attribute_names(model: SemanticModel) -> frozenset[str]:
    """The attributes that a model's policies read. No other changes what a caller sees."""
    access = model.spec.access or Access()
    exempting = (name for policy in (*access.rows, *access.fields) for name in policy.unless)
    return frozenset((*exempting, *(policy.attribute for policy in access.rows)))


def _is_exempt(policy: Policy, attributes: Attributes) -> bool:
    def spelt(value: object) -> set[str]:
        return {str(v).lower() if isinstance(v, bool) else str(v) for v in attribute_values(value) or ()}

    return bool(policy.unless) and all(spelt(attributes.get(name)) & spelt(v) for name, v in policy.unless.items())


def _without_fields(model: SemanticModel, access: Access, chosen: tuple[int, ...]) -> SemanticModel:
    if not chosen:
        whole = copy(model)
        whole.spec = model.spec.model_copy(update={"access": None})
        return whole
    data = model.spec.to_dict()
    for key in ("access", "filters", "rollups", "extends", "inherits"):
        data.pop(key, None)
    # An extension is opaque, and may name any column: an import from OSI keeps keys and whole metrics there.
    for holder in (data, *data["dataObjects"].values()):
        holder.pop("customExtensions", None)
    policies = [access.fields[index] for index in chosen]
    unmasked = deepcopy(data)
    # Hiding comes last, and so wins over masking.
    for policy in sorted(policies, key=lambda policy: bool(policy.hide)):
        for owner, name in (column for field in policy.hide or policy.mask for column in columns_named(model, field)):
            unmasked["dataObjects"][owner]["columns"].pop(name, None)
            columns = data["dataObjects"][owner]["columns"]
            if policy.hide:
                columns.pop(name, None)
            else:
                columns[name] = _masked(model.objects[owner].spec.columns[name].abstract_type, policy.text)
    # With fewer columns to go by, an object could pass for a calendar table, or cease to.
    for name, owner_data in data["dataObjects"].items():
        date = model.calendars.get(name)
        if date and date in unmasked["dataObjects"][name]["columns"]:
            left = unmasked["dataObjects"][name]["columns"].keys()
            written = (owner_data.get("calendar") or {}).get("grains", {})
            grains = {grain: labels for grain, labels in written.items() if left >= set(labels)}
            owner_data["calendar"] = unmasked["dataObjects"][name]["calendar"] = {"date": date, "grains": grains}
        elif date or unmasked["dataObjects"][name]["columns"].keys() != model.objects[name].columns.keys():
            owner_data["calendar"] = unmasked["dataObjects"][name]["calendar"] = False
    # A mask can be shown but not computed with: a count of distinct masked names would be 1.
    _prune(unmasked)
    data |= {section: unmasked.get(section, {}) for section in _SECTIONS[1:]}
    _prune(data)
    kept = {name for section in _SECTIONS for name in data.get(section, ())}
    gone = {name for section in _SECTIONS for name in getattr(model.spec, section)} - kept
    for name, owner_spec in model.spec.data_objects.items():
        for column in owner_spec.columns.keys() - data["dataObjects"][name]["columns"].keys():
            gone |= {column, f"{name}.{column}"}
    folded = {name.casefold() for name in gone}
    data["examples"] = [example for example in data.get("examples", ()) if not _may_name(example["query"], folded)]
    for name, view in list(data.get("views", {}).items()):
        view["fields"] = [field for field in view["fields"] if field not in gone]
        if not view["fields"]:
            del data["views"][name]
    closed = [name for name, owner in data["dataObjects"].items() if _may_name(owner.get("query"), folded)]
    secrets = (field for policy in policies for field in policy.hide or policy.mask)
    closed += [name for field in secrets for name in sql_built_on(model, field)]
    for name in closed:
        # It stays for the joins that lead through it, as a table that is never read.
        data["dataObjects"][name].pop("query", None)
        data["dataObjects"][name].pop("sql", None)
        data["dataObjects"][name] |= {"code": f"closed {name}", "calendar": False}
    seen = load(Document.of(data))
    seen.closed = frozenset(closed)
    seen.trusted = model.trusted
    seen.engine_functions = model.engine_functions
    seen.name = model.name
    seen.warnings = ()
    seen.locate = lambda problem: problem
    # A static filter still holds, though its column be hidden.
    seen.filters = [
        c if c.label not in gone else type(c)(c.expr, "a hidden column", (), c.static) for c in model.filters
    ]
    seen.declared_types = model.declared_types
    return seen


def _may_name(query: object, names: set[str]) -> bool:
    """Whether a query may read any of `names`, which are in lower case."""
    return any(names & {text, text.partition(":")[0]} or "{[" in text for text in _texts(query))


def _masked(kind: str, text: str | None) -> dict[str, str]:
    sample = _SAMPLES.get(kind, "TIMESTAMP '2000-01-01 00:00:00'" if kind.startswith("timestamp") else "0")
    expression = f"CASE WHEN 1 = 0 THEN {sample} END" if text is None else quoted(text)
    return {"expression": expression, "abstractType": kind, "description": "Masked by an access policy."}


def _prune(data: dict[str, Any]) -> None:
    while _prune_once(data, sound_part(data)):
        pass


def _prune_once(data: dict[str, Any], sound: SemanticModel) -> bool:
    """Take out what did not resolve, and say whether there was any."""
    places = [(data.get(section, {}), {*sound.dimensions, *sound.values, *sound.rules}) for section in _SECTIONS]
    places += [(owner["columns"], set(sound.objects[name].columns)) for name, owner in data["dataObjects"].items()]
    faulty = [(written, name) for written, resolved in places for name in written.keys() - resolved]
    for owner in data["dataObjects"].values():
        reads = {name: column["measure"] for name, column in owner["columns"].items() if column.get("measure")}
        faulty += [(owner["columns"], name) for name, value in reads.items() if value not in sound.values]
    for written, name in faulty:
        written.pop(name, None)
    return bool(faulty)


def _texts(data: object) -> Iterator[str]:
    return map(str.casefold, texts_in(data))
