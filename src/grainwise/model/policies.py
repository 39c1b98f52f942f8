"""Checks a model's access policies as it loads."""

from __future__ import annotations

from grainwise.model.elements import Field, SemanticModel, is_local
from grainwise.model.schema import FieldPolicy
from grainwise.model.scope import Scope
from grainwise.problems import Error, unknown
from grainwise.sql.nodes import find

ColumnName = tuple[str, str]


def check_policies(scope: Scope) -> None:
    model = scope.model
    report = scope.report
    access = scope.model.spec.access
    if access is None:
        return
    for index, row in enumerate(access.rows):
        with report.at("access", "rows", index):
            if not is_local(scope.column(row.data_object, row.column).expr, row.data_object):
                message = f"{row.column!r} reads beyond its own row. Put the policy on the object that it reads."
                raise Error.of("ACCESS_PARSE_ERROR", message, keys=("column",))
    for index, policy in enumerate(access.fields if not report.errors else ()):
        with report.at("access", "fields", index):
            if bool(policy.hide) == bool(policy.mask) or (policy.text is not None and not policy.mask):
                raise Error.of("ACCESS_PARSE_ERROR", "A field policy has 'hide', or 'mask' and perhaps 'with'.")
        for position, name in enumerate(policy.hide or policy.mask):
            with report.at("access", "fields", index, "hide" if policy.hide else "mask", position):
                _check_field(model, policy, name)


def columns_named(model: SemanticModel, name: str) -> list[ColumnName]:
    """The column under a dimension or ``Object.Column``, and every other that reads the same one of the same table."""
    if dimension := model.dimensions.get(name):
        if dimension.spec.shared:
            return [column for member in dimension.spec.shared for column in columns_named(model, member)]
        owner = model.objects[dimension.spec.data_object]
        column = dimension.column
    elif found := model.column(name):
        owner = model.objects[name.removesuffix(f".{found.name}")]
        column = found
    elif value := model.values.get(name):
        hint = "Name the column that holds the secret: whatever reads it is hidden with it."
        raise Error.of("ACCESS_PARSE_ERROR", f"{value.name!r} could be defined again from its columns.", hint)
    else:
        raise Error(unknown("UNKNOWN_ACCESS_FIELD", "dimension or Object.Column", name, model.dimensions))
    if not column.spec.is_stored:
        return [(owner.name, column.name)]
    code = find(Field, column.expr)[0].code.lower()
    return [
        (other.name, label)
        for other in model.objects.values()
        if model.identities[other.name] == model.identities[owner.name] or other.mentions(owner.table)
        for label, spec in other.spec.columns.items()
        if spec.is_stored and (spec.code or label).lower() == code
    ]


def sql_built_on(model: SemanticModel, name: str) -> list[str]:
    """The objects whose `sql` renames a field's column, or computes with it. Any of their columns may give it away."""
    readers = [owner for owner in model.objects.values() if owner.table.sql]
    if not readers:
        return []
    from grainwise.model.own_sql import computes_with

    found = []
    for object_name, label in columns_named(model, name):
        owner = model.objects[object_name]
        spec = owner.spec.columns[label]
        if not spec.is_stored:
            continue
        for reader in readers:
            if reader.mentions(owner.table) and computes_with(reader.table.sql, spec.code or label):
                found.append(reader.name)
    return found


def _check_field(model: SemanticModel, policy: FieldPolicy, name: str) -> None:
    keys = {(owner.name, column) for owner in model.objects.values() for column in owner.primary_key}
    for link in model.links:
        keys |= {(link.source, c) for c in link.columns_from} | {(link.target, c) for c in link.target_columns}
    fields = (field for owner, key in keys for field in find(Field, *model.objects[owner].stored((key,))))
    read = {(field.place[-1].object, field.code) for field in fields}
    for owner, label in columns_named(model, name):
        spec = model.objects[owner].spec.columns[label]
        if (owner, label) in keys or (spec.expression is None and (owner, spec.code or label) in read):
            message = f"{owner}.{label} is a key, which every caller's joins need."
            raise Error.of("ACCESS_PARSE_ERROR", message, "Join on a column that is no secret.")
        if policy.text is not None and spec.abstract_type != "string":
            raise Error.of("ACCESS_PARSE_ERROR", f"{owner}.{label} is not text, so it is masked without 'with'.")
