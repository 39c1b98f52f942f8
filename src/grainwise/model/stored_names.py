"""The database's own names for a model's objects and columns, which are what an agent sees of a draft."""

from __future__ import annotations

from grainwise.model.elements import Column, DataObject, SemanticModel


def stored_name(element: DataObject | Column) -> str:
    """Empty for a table or a column that the model computes."""
    if isinstance(element, DataObject):
        return element.table.name
    return "" if element.spec.expression else element.spec.code or ""


def stored_column(model: SemanticModel, written: str) -> tuple[str, str] | None:
    """The object and the column that ``table.column`` means, if just one. A restricted caller has no such names."""
    wanted = written.replace('"', "").casefold().split(".")[-2:]
    if model.restricted or not all(wanted):
        return None
    found = [
        (owner.name, column.name)
        for owner in model.objects.values()
        for column in owner.columns.values()
        if [stored_name(owner).casefold(), stored_name(column).casefold()] == wanted
    ]
    return found[0] if len(found) == 1 else None


def dimension_named(model: SemanticModel, written: str) -> str:
    """The plain dimension on a stored ``table.column``. Any other name is returned as it is."""
    if written in model.dimensions or not (column := stored_column(model, written)):
        return written
    for name, dimension in model.dimensions.items():
        spec = dimension.spec
        if (spec.data_object, spec.column) == column and not (spec.time_grain or spec.via):
            return name
    return written
