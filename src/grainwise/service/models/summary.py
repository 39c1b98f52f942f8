"""A model as an agent needs it to write SQL: each table once, with its keys, its joins and the names that it offers."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from sqlglot import Dialect

from grainwise.catalog.graph import Link
from grainwise.languages.obsql.terms import underscored
from grainwise.model.elements import Column, DataObject, Dimension, Measure, Ref, SemanticModel, Value
from grainwise.model.schema import Element
from grainwise.model.stored_names import stored_name
from grainwise.service.models.describe import describe_value
from grainwise.sql.nodes import Call, Table, find

DataNotes = Mapping[str, str]
"""What is to be said of some columns' data, such as the range of a date, by ``Object.Column``."""

_KEY = 'Write "name" FROM model, and .name as "Table"."name". Untyped is text; * is the key; -> is a join.'
_REFERENCE = re.compile(r"\{\[(.+?)\]\}")
_LONG_PREFIX = 8
_SHARING_TABLES = 3
_PLAIN = {"aggregation", "columns", "expression", "format", "data_type", "result_type", "label", "folder"}
_TYPES = {
    "string": "",
    "boolean": " bool",
    "decimal": " num",
    "float": " num",
    "timestamp": " time",
    "timestamp_tz": " time",
}


class Database(NamedTuple):
    """What a draft was drafted from."""

    dialect: str
    schema: str
    """The one that a table's name may leave out."""


def summary(model: SemanticModel, view: str | None, of_data: DataNotes, drafted: Database | None) -> str:
    """A `drafted` model is listed by the database's own names, which serve for SQL on its tables too.

    Most of its measures are left out, since an aggregate of the column says the same.
    """
    names = set(model.listed(view))
    if drafted:
        names -= {ref.name for metric in model.metrics if metric.input for ref in find(Ref, metric.input)}
        names -= {m.name for m in model.measures if m.automatic or _column_of(model.objects[m.home], m)}
    spec = model.spec.views[view] if view else model.spec
    title = f"View {view}: write FROM {view}" if view else f"Model {model.name}"
    lines = [] if drafted else [f"{title}{_about(spec.description)}. {_KEY}"]
    copies = _copies(model) if drafted else {}
    prefixes = _prefixes({owner.table.name for owner in model.objects.values()}) if drafted else {}
    for owner in model.objects.values():
        owners = copies.get(owner.table, [owner.name])
        if owner.name != owners[0]:
            continue
        dimensions = [d for d in model.dimensions.values() if d.name in names and d.spec.data_object in owners]
        measures = [m for m in model.measures if m.name in names and m.home in owners]
        if drafted:
            lines += _drafted_table(model, owner, copies, prefixes, measures, of_data, drafted)
        elif dimensions or measures or not view:
            lines += _table(owner, dimensions, measures, not view, of_data)
    sections = {
        "FROM model, by role": _role_names(copies),
        "By role, with no table": _role_dimensions(model, names) if drafted else [],
        "Metrics": [_sql_name(m.name) if drafted else _value(m) for m in model.metrics if m.name in names],
        "Views": [] if view else [f"{name}{_about(each.description)}" for name, each in model.spec.views.items()],
        "Parameters, set by WHERE name = value": [
            f"{name} {each.type}" + ("" if each.default is None else f" = {each.default}") + _about(each.description)
            for name, each in model.spec.parameters.items()
        ],
        "Always filtered on": [condition.label for condition in model.filters],
    }
    lines += [f"{title}: {'; '.join(entries)}" for title, entries in sections.items() if entries]
    return "\n".join(lines)


def _copies(model: SemanticModel) -> dict[Table, list[str]]:
    """The tables that a draft has once for each role, such as the customer's address and the staff's."""
    by_table: dict[Table, list[str]] = {}
    for owner in model.objects.values():
        by_table.setdefault(owner.table, []).append(owner.name)
    return {table: names for table, names in by_table.items() if table.name and len(names) > 1}


def _role_names(copies: Mapping[Table, list[str]]) -> list[str]:
    """``{customer,staff}_{address,city}`` for four objects on two tables."""
    entries = []
    by_roles: dict[tuple[str, ...], list[str]] = {}
    for table, names in copies.items():
        written = [_sql_name(name) for name in names]
        if all(name.endswith(f"_{table.name}") for name in written):
            roles = tuple(name.removesuffix(f"_{table.name}") for name in written)
            by_roles.setdefault(roles, []).append(table.name)
        else:
            entries.append(f"{table.name} as {', '.join(written)}")
    for roles, tables in by_roles.items():
        endings = f"{{{','.join(tables)}}}" if len(tables) > 1 else tables[0]
        entries.append(f"{{{','.join(roles)}}}_{endings}")
    return entries


def _role_dimensions(model: SemanticModel, names: set[str]) -> list[str]:
    """One name for each role of a table. `find_artefacts` has the others, and SQL on the tables needs none."""
    roles: dict[tuple[Table, str], str] = {}
    for dimension in model.dimensions.values():
        spec = dimension.spec
        if dimension.name in names and (role := spec.path_name or spec.via):
            roles.setdefault((model.objects[spec.data_object].table, role), _sql_name(dimension.name))
    return list(roles.values())


def _prefixes(tables: set[str]) -> dict[str, str]:
    """The long start, such as ``erp_sales_``, that a table shares with others, where the rest tells it from all."""
    starts = {name: [name[: cut.end()] for cut in re.finditer("_(?=.)", name)] for name in tables}
    sharing = Counter(start for each in starts.values() for start in each)
    found = {}
    for name, each in starts.items():
        for start in each:
            is_common = len(start) >= _LONG_PREFIX and sharing[start] >= _SHARING_TABLES
            if is_common and sum(other.endswith(name.removeprefix(start)) for other in tables) == 1:
                found[name] = start
    return found


def _converted_keys(model: SemanticModel, owner: DataObject) -> dict[str, str]:
    """The columns that only turn another into a number for a join, each with that other."""
    joined = {name for link in owner.links for name in link.columns_from}
    links = (link for other in model.objects.values() for link in other.links if link.target == owner.name)
    joined |= {name for link in links for name in link.columns_to}
    numbers = {name: key.expr for name in joined if (key := owner.columns[name]).expr.type == "float"}
    return {
        name: other
        for name, number in numbers.items()
        for other, column in owner.columns.items()
        if isinstance(number, Call) and number.fn in ("cast", "to_number") and number.args == (column.expr,)
    }


def _drafted_table(
    model: SemanticModel,
    owner: DataObject,
    copies: Mapping[Table, list[str]],
    prefixes: Mapping[str, str],
    measures: list[Measure],
    of_data: DataNotes,
    database: Database,
) -> Iterator[str]:
    """A draft's dimensions only repeat its columns under longer names, so the columns are listed in their place."""
    dialect = database.dialect

    def table_name(found: DataObject) -> str | None:
        if found.table in copies:
            return _quoted(found.table.name, dialect)
        return _as_stored(found, model.objects, dialect)

    def target_name(found: DataObject) -> str:
        name = table_name(found) or _sql_name(found.name)
        prefix = prefixes.get(name)
        return f"…{name.removeprefix(prefix)}" if prefix else name

    entries = []
    computed = []
    converted = _converted_keys(model, owner)
    for name, column in owner.columns.items():
        if name in converted:
            continue
        stored = _as_stored(column, owner.columns, dialect)
        targets = [target_name(model.objects[link.target]) for link in _links_from(owner, name)]
        marks = _marks(owner, name, of_data, targets)
        links = (link for key, read in converted.items() if read == name for link in _links_from(owner, key))
        marks += "".join(f"->{target_name(model.objects[link.target])}" for link in links)
        if stored:
            entries.append(stored + marks + _about(column.spec.description) + _meaning(column))
        else:
            computed.append(_sql_name(name) + marks)
    if table := table_name(owner):
        schema = "" if owner.table.schema in ("", database.schema) else f"{_quoted(owner.table.schema, dialect)}."
        title = schema + table + _meaning(owner)
    else:
        title = _sql_name(owner.name) + _about(owner.table.name and f"table {owner.table.name}")
    if owner.table not in copies:
        title += _about(owner.spec.description)
    yield f"{title}: {', '.join(entries)}"
    if computed:
        yield f" model: {', '.join(computed)}"
    if measures:
        yield f" measures: {', '.join(_sql_name(measure.name) for measure in measures)}"


def _as_stored(element: DataObject | Column, peers: Mapping[str, DataObject | Column], dialect: str) -> str | None:
    """The database's name for a table or a column, if SQL over the model would take it to mean the same one."""
    stored = stored_name(element)
    named = [name for name in peers if underscored(name) == underscored(stored)]
    meant = named or [name for name, peer in peers.items() if stored_name(peer).casefold() == stored.casefold()]
    return _quoted(stored, dialect) if stored and meant == [element.name] else None


def _quoted(stored: str, dialect: str) -> str:
    is_folded = dialect in ("postgres", "snowflake") and Dialect.get_or_raise(dialect).case_sensitive(stored)
    return stored if stored.isidentifier() and not is_folded else '"' + stored.replace('"', '""') + '"'


def _meaning(element: DataObject | Column) -> str:
    """The model's name, where the stored one gives no sign of it: ``c7`` for Tier, but not ``cust_nm`` for Customer."""
    stored = stored_name(element).casefold()
    return "" if any(word[:3] in stored for word in element.name.casefold().split()) else _about(element.name)


def _sql_name(name: str) -> str:
    """The spelling that needs no quotes, if there is one."""
    short = underscored(name)
    return short if re.fullmatch(r"[a-z][a-z0-9_]*", short) else f'"{name}"'


def _links_from(owner: DataObject, column: str) -> list[Link]:
    return [link for link in owner.links if link.columns_from[:1] == (column,)]


def _marks(owner: DataObject, name: str, of_data: DataNotes, targets: list[str] | None = None) -> str:
    """Whether a column is a key, its type, its note and its joins. A draft says how to write their `targets`."""
    kind = owner.columns[name].expr.type
    marks = "*" if name in owner.primary_key else ""
    note = of_data.get(f"{owner.name}.{name}", "")
    # A key is only compared with its like, and a range shows that it holds dates.
    is_plain = targets is not None and ((kind == "int" and (marks or targets)) or (kind == "date" and note))
    if not is_plain:
        marks += _TYPES.get(kind, f" {kind}")
    marks += note
    for index, link in enumerate(_links_from(owner, name)):
        marks += f"->{targets[index]}" if targets else f" -> {link.target}"
        if link.secondary and targets is None:
            marks += f" as path {link.path_name}"
    return marks


def _table(
    owner: DataObject, dimensions: list[Dimension], measures: list[Measure], raw: bool, of_data: DataNotes
) -> Iterator[str]:
    """A column is listed under the name of its dimension, or in the measure that aggregates it, or else as itself."""
    plain = {measure: read for measure in measures if (read := _column_of(owner, measure))}
    entries = []
    for name, column in owner.columns.items():
        own = [dimension for dimension in dimensions if dimension.spec.column == name]
        marks = _marks(owner, name, of_data)
        whole = [d for d in own if not (d.spec.time_grain or d.spec.via)]
        if whole:
            entries.append(f"{whole[0].name}{marks}{_notes(whole[0].spec)}")
        elif raw and (name not in plain.values() or "->" in marks):
            entries.append(f".{name}{marks}{_about(column.spec.description)}")
        # date_trunc gives the same as a dimension that only cuts a date.
        others = [d for d in own if d not in whole[:1] and (not raw or d.spec.via or _notes(d.spec) or d in whole)]
        entries += [_dimension(dimension) for dimension in others]
    yield f"{owner.name}{_about(owner.spec.description)}: {', '.join(entries)}"
    if measures:
        shown = (
            f"{m.name}={m.spec.aggregation}(.{plain[m]}){_notes(m.spec)}" if m in plain else _value(m) for m in measures
        )
        yield f" measures: {', '.join(shown)}"


def _column_of(owner: DataObject, measure: Measure) -> str | None:
    """The one column that a measure aggregates, if it does no more."""
    if not measure.spec.model_fields_set <= {*_PLAIN, *Element.model_fields}:
        return None
    return next((name for name, column in owner.columns.items() if (column.expr,) == measure.aggregate.args), None)


def _dimension(dimension: Dimension) -> str:
    spec = dimension.spec
    extras = {"by": spec.time_grain, "via": spec.path_name or spec.via}
    return dimension.name + "".join(f" {word} {value}" for word, value in extras.items() if value) + _notes(spec)


def _value(value: Value) -> str:
    if (isinstance(value, Measure) and value.automatic) or value.spec.description:
        return value.name + _notes(value.spec)
    definition = describe_value(value).removeprefix(f"{value.name}: ")
    return f"{value.name}=" + _REFERENCE.sub(lambda found: found[1].replace("].[", "."), definition)


def _notes(spec: Element) -> str:
    synonyms = f"Also: {', '.join(spec.synonyms)}" if spec.synonyms else ""
    return _about(f"{spec.description or ''} {synonyms}".strip())


def _about(text: str | None) -> str:
    return f" ({' '.join(text.split()).removesuffix('.')})" if text else ""
