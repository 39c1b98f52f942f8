"""Builds a model of ours from another tool's project, and keeps the list of what had to be left out."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from sqlglot import exp

from grainwise.languages.expressions import Untranslatable, parse_text, translate
from grainwise.model.document import Document
from grainwise.model.elements import SemanticModel
from grainwise.model.loading import is_model_name, load, normal_name
from grainwise.names.unused import unused
from grainwise.problems import Error, Problem, warning

Data = dict[str, Any]

_ALIKE_EVERYWHERE = (
    exp.Column, exp.Identifier, exp.Literal, exp.Boolean, exp.Null, exp.Paren, exp.And, exp.Or, exp.Not, exp.EQ,
    exp.NEQ, exp.LT, exp.LTE, exp.GT, exp.GTE, exp.Is, exp.In, exp.Between, exp.Like, exp.Case, exp.If, exp.Add,
    exp.Sub, exp.Mul, exp.Neg, exp.Coalesce, exp.Nullif, exp.Lower, exp.Upper, exp.Abs, exp.DPipe,
)  # fmt: skip
"""The SQL that means on every engine what it means to us. Not so a division, CONCAT, GREATEST or a week."""
_SKIPS_NULLS = (exp.Concat, exp.Greatest, exp.Least)
_WORD = re.compile(r"(?!(?:true|false|null|current_\w+)$)[A-Za-z_]\w*", re.IGNORECASE)
_MARK = "grainwise_ref_"


@dataclass
class Imported:
    """A project as a model of ours. Its warnings name all that was left out."""

    data: Data
    model: SemanticModel


@dataclass
class Template:
    """SQL in which each reference to another field has been replaced by a name that parses."""

    references: dict[str, str] = field(default_factory=dict)
    """Each such name, and the reference in our expression language."""

    def refer(self, spelt: str) -> str:
        name = f"{_MARK}{len(self.references)}"
        self.references[name] = spelt
        return name

    def spelt(self, node: exp.Expr) -> str | None:
        return self.references.get(node.name) if isinstance(node, exp.Column) else None


class Table:
    """A data object in the making. SQL that we cannot mean exactly stays the engine's, in a SELECT around the table."""

    def __init__(self, name: str, relation: str, place: Data | None) -> None:
        self.name = name
        self.relation = relation
        """What follows FROM, in the engine's SQL."""
        self.place = place
        """The keys that name it, where it is a plain table."""
        self.keys: Data = {}
        self.columns: Data = {}
        self.joins: list[Data] = []
        self.by_engine: dict[str, str] = {}
        self.outer = False
        """Whether a formula is computed also for a row that a join did not find."""
        self._named: dict[str, str] = {}

    def add(self, wish: str, spec: Data) -> str:
        """The name of a column with this definition, which is made if there is none."""
        definition = repr(spec)
        if definition not in self._named:
            name = unused(re.sub(r"[{}\[\]]", "_", wish), self.columns)
            self._named[definition] = name
            self.columns[name] = {key: value for key, value in spec.items() if (key, value) != ("code", name)}
        return self._named[definition]

    def stored(self, code: str, kind: str = "unknown", wish: str = "") -> str:
        return self.add(wish or code, {"code": code, **_typed(kind)})

    def computed(self, wish: str, formula: str, kind: str, **keys: Any) -> str:
        outer = {"evenIfMissing": True} if self.outer else {}
        return self.add(wish, {"expression": formula, **_typed(kind), **outer, **keys})

    def column(self, wish: str, sql: str, kind: str = "unknown", template: Template | None = None) -> str:
        """A column for SQL over one row."""
        template = template or Template()
        if _WORD.fullmatch(sql) and sql not in template.references:
            return self.stored(sql, kind, wish)
        formula = self.formula(sql, template)
        if alone := re.fullmatch(r"\{([^{}\[\]]+)\}", formula):
            spec = self.columns[alone[1]]
            if "expression" not in spec and "measure" not in spec:
                return self.stored(spec.get("code", alone[1]), kind, wish)
        return self.computed(wish, formula, kind)

    def formula(self, sql: str, template: Template) -> str:
        try:
            tree = parse_sql(sql)
        except Untranslatable:
            if template.references:
                raise
            return self.left_to_engine(sql)
        if tree.find(exp.AggFunc) and not tree.find(exp.Window, exp.Select):
            raise Untranslatable(f"{sql[:80]!r} aggregates, where one row's value is needed")
        foreign = any(not isinstance(node, _ALIKE_EVERYWHERE) for node in tree.walk())
        # A part can be cut out only if printing it gives back what was written.
        prints_alike = foreign and _squeezed(tree.sql()) == _squeezed(sql)
        if foreign and not prints_alike and not template.references:
            return self.left_to_engine(sql)

        def leaf(node: exp.Expr) -> str | None:
            if isinstance(node, exp.Column) and node.table.lower() in ("", self.name.lower()):
                return template.spelt(node) or f"{{{self.stored(node.name)}}}"
            if isinstance(node, _ALIKE_EVERYWHERE) and not isinstance(node, exp.Column):
                return None
            if prints_alike and _MARK not in node.sql():
                return self.left_to_engine(node.sql())
            if isinstance(node, exp.Column) and not template.references:
                return self.left_to_engine(node.sql())
            _refuse_null_skipping(node)
            return None

        try:
            return translate(tree, leaf)
        except Untranslatable:
            if template.references:
                raise
            return self.left_to_engine(sql)

    def left_to_engine(self, sql: str) -> str:
        code = self.by_engine.setdefault(sql, f"computed_{len(self.by_engine) + 1}")
        return f"{{{self.stored(code)}}}"

    def to_dict(self) -> Data:
        source = self.place
        if self.by_engine or not source:
            alias = self.name if _WORD.fullmatch(self.name) else "source"
            is_named = any(f"{alias.lower()}." in sql.lower() for sql in self.by_engine)
            alias = alias if is_named else "source_rows"
            # The line break ends a comment that the SQL may end in.
            added = "".join(f",\n  {sql}{_line_end(sql)} AS {code}" for sql, code in self.by_engine.items())
            source = {"sql": f"SELECT {alias}.*{added}\nFROM {self.relation} AS {alias}"}
            if not added and self.relation.startswith("("):
                source = {"sql": self.relation[1:-1].strip()}
        joins = {"joins": self.joins} if self.joins else {}
        return {**source, **self.keys, "columns": self.columns, **joins}


class Builder:
    def __init__(self, name: str) -> None:
        self.name = name
        self.tables: dict[str, Table] = {}
        self.dimensions: Data = {}
        self.measures: Data = {}
        self.metrics: Data = {}
        self.views: Data = {}
        self.more: Data = {}
        """The other keys of the model's top level."""
        self.notes: dict[str, Problem] = {}

    def leave_out(self, kind: str, name: str, reason: str) -> None:
        self.note(f"The {kind} {name!r} was left out: {reason.rstrip('.')}.", name=name)

    def note(self, message: str, **context: Any) -> None:
        self.notes[message] = warning("NOT_IMPORTED", message, **context)

    @contextmanager
    def keeping(self, kind: str, name: str) -> Iterator[None]:
        """Leaves the element out if the block cannot translate it."""
        try:
            yield
        except Untranslatable as reason:
            self.leave_out(kind, name, str(reason))

    def finish(self) -> Imported:
        for table in self.tables.values():
            if not table.columns:
                # Its rows can be counted, and an object needs a column.
                table.computed("one", "1", "int")
        objects = {name: table.to_dict() for name, table in self.tables.items()}
        sections = {"dimensions": self.dimensions, "measures": self.measures, "metrics": self.metrics}
        sections |= {"views": self.views}
        data = {"version": 1.0, "name": _model_name(self.name), "exposeCounts": False, **self.more}
        data |= {"dataObjects": objects, **{key: section for key, section in sections.items() if section}}
        try:
            model = load(Document(data))
        except Error as error:
            model = self.without_faults(data, error)
        # The project's own rules choose each route, so ours have nothing to doubt.
        model.warnings = (*self.notes.values(), *(each for each in model.warnings if each.code != "MISSING_VIA"))
        model.is_imported = True
        return Imported(data, model)

    def without_faults(self, data: Data, error: Error) -> SemanticModel:
        """Takes out what our loader refuses, and then what relied on that, until the rest loads."""
        while True:
            removed = False
            for problem in reversed(error.problems):
                removed |= self.remove(data, problem)
            if not removed:
                reasons = [Problem(note.code, note.message) for note in self.notes.values()]
                message = f"The project {self.name!r} does not make a model."
                raise Error(Problem("PROJECT_NOT_READABLE", message), *reasons[:20], *error.problems)
            try:
                return load(Document(data))
            except Error as again:
                error = again

    def remove(self, data: Data, problem: Problem) -> bool:
        keys = problem.keys
        reason = problem.message[0].lower() + problem.message[1:]
        if keys[:1] == ("dataObjects",) and keys[2:3] == ("columns",) and len(keys) > 3:
            section = data["dataObjects"][keys[1]]["columns"]
            self.leave_out("column", f"{keys[1]}.{keys[3]}", reason)
            return section.pop(keys[3], None) is not None
        if keys[:1] == ("views",) and len(keys) == 4:
            return bool(data["views"][keys[1]]["fields"].pop(keys[3]))
        if len(keys) < 2 or keys[0] not in ("dimensions", "measures", "metrics", "views", "dataObjects"):
            return False
        kind = "table" if keys[0] == "dataObjects" else str(keys[0])[:-1]
        self.leave_out(kind, str(keys[1]), reason)
        return data[keys[0]].pop(keys[1], None) is not None


def parse_sql(sql: str) -> exp.Expr:
    return parse_text(sql, "databricks" if "`" in sql else "")


def formula_over(sql: str, refer: Callable[[exp.Expr], str | None]) -> str:
    """A formula over values. `refer` spells the nodes that stand for them."""

    def leaf(node: exp.Expr) -> str | None:
        _refuse_null_skipping(node)
        return refer(node)

    return translate(parse_sql(sql), leaf)


def _refuse_null_skipping(node: exp.Expr) -> None:
    if isinstance(node, _SKIPS_NULLS):
        values = [node.this, *node.expressions]
        if not all(isinstance(value, exp.Literal | exp.Coalesce) for value in values if value):
            raise Untranslatable(f"engines differ on what {node.key.upper()} makes of NULL: put COALESCE in it")


def described(description: Any = None, label: Any = None, hidden: bool = False) -> Data:
    keys = {"label": str(label or "").strip(), "description": str(description or "").strip(), "hidden": hidden}
    return {key: value for key, value in keys.items() if value}


def only_where(table: Table, columns: list[str]) -> Data:
    """The `filters` of a measure that reads the rows in which all these boolean columns are true."""
    true = [{"dataType": "boolean", "valueBoolean": True}]
    filters = [{"column": {"dataObject": table.name, "column": column}, "values": true} for column in columns]
    return {"filters": filters} if filters else {}


def _typed(kind: str) -> Data:
    return {} if kind == "string" else {"abstractType": kind}


def _squeezed(sql: str) -> str:
    return re.sub(r"('[^']*')|\s+|(\w+)", lambda found: found[1] or (found[2] or "").lower(), sql)


def _line_end(sql: str) -> str:
    return "\n" if "--" in sql else ""


def _model_name(wish: str) -> str:
    name = re.sub(r"[^a-z0-9_]", "", normal_name(wish))[:50]
    return name if is_model_name(name) else f"project_{name}".rstrip("_")
