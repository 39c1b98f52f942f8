"""The public Python API: thin, over the service layer."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self, TypeAlias

from grainwise.catalog.tables import Catalog
from grainwise.db.connect import Sources, open_engine
from grainwise.model.access import restrict
from grainwise.model.document import Document
from grainwise.model.elements import SemanticModel
from grainwise.model.lineage import Lineage
from grainwise.model.loading import load
from grainwise.planner.compile import Compiled
from grainwise.problems import Error, Problem, warning
from grainwise.service.models import diagrams
from grainwise.service.models.describe import counts, describe
from grainwise.service.models.loading import Sent, validate_against
from grainwise.service.models.projects import load_file
from grainwise.service.query import compiling, lineage, rules, running
from grainwise.service.query.composables import Composables, composables
from grainwise.service.query.values import Values, search_values
from grainwise.service.results import Result
from grainwise.service.source.source import Source

if TYPE_CHECKING:
    from grainwise.guard.findings import Check
    from grainwise.service.changes.diff import Diff
    from grainwise.service.changes.testing import TestReport
    from grainwise.service.charts.notebook import Picture
    from grainwise.service.explain.answer import Why
    from grainwise.service.explain.behind import HomeRows
    from grainwise.service.models.osi import Converted
    from grainwise.service.query.rollups import Status
    from grainwise.service.search.context import Context

Data: TypeAlias = str | Mapping[str, Any]
"""A mapping, or the same as YAML or JSON text. A query may also be OBSQL text."""


class Model:
    """A checked semantic model. Get one from `load_model` or `parse_model`."""

    def __init__(self, resolved: SemanticModel) -> None:
        self.resolved = resolved

    @property
    def name(self) -> str:
        return self.resolved.name

    @property
    def dimensions(self) -> list[str]:
        return list(self.resolved.dimensions)

    @property
    def measures(self) -> list[str]:
        """Automatic row counts included."""
        return [measure.name for measure in self.resolved.measures]

    @property
    def metrics(self) -> list[str]:
        return [metric.name for metric in self.resolved.metrics]

    @property
    def warnings(self) -> list[Problem]:
        return list(self.resolved.warnings)

    @property
    def rules(self) -> list[str]:
        return list(self.resolved.rules)

    def compile(self, query: Data, dialect: str | None = None, *, parameters: Sequence[Any] = ()) -> Compiled:
        """The SQL for a query, with its `columns`, `warnings` and `explanation`. No key is tested against data."""
        return compiling.compile_for(self.resolved, compiling.read_query(self.resolved, query, parameters), dialect)

    def composables(self, query: Data | None = None) -> Composables:
        """What can still be added to a query in progress, and in `excluded` why the rest cannot."""
        return composables(self.resolved, query)

    def lineage(self, name: str | None = None, *, kind: str | None = None, query: Data | None = None) -> Lineage:
        """What a dimension, measure, metric or rule is made of, or a query, down to the tables."""
        if name is not None and query is None:
            return lineage.lineage_of(self.resolved, name, kind)
        if name is not None or query is None:
            raise Error.of("INVALID_ARGUMENT", "Give either a name or a query.")
        return lineage.query_lineage(self.resolved, query)

    def compile_rule(self, name: str, dialect: str | None = None) -> Compiled:
        """The SQL that lists a rule's findings."""
        return rules.compile_rule(self.resolved, name, dialect)

    def explain_rule(self, name: str) -> dict[str, Any]:
        """What a rule reads, its query and its SQL, or why it cannot run."""
        return rules.explain_rule(self.resolved, name)

    def check_sql(self, sql: str, dialect: str | None = None) -> Check:
        """As `Database.check_sql`, with no database: by this model's keys alone."""
        from grainwise.service.raw_sql.guarded import check_against_model

        return check_against_model(self.resolved, sql, dialect)

    def diff(self, new: Model, database: Database | None = None) -> Diff:
        """What `new` changes, what depends on that and what breaks. With a database, also the numbers that move."""
        from grainwise.service.changes.diff import diff

        return diff(self.resolved, _resolved(new), database.source if database else None)

    def as_caller(self, attributes: Mapping[str, Any]) -> Model:
        """The model as its access policies show it to a caller with these attributes."""
        return Model(restrict(self.resolved, attributes))

    def describe(self) -> str:
        return describe(self.resolved)

    def to_dict(self) -> dict[str, Any]:
        """The model as one document, with `extends` and `inherits` merged in."""
        return self.resolved.spec.to_dict()

    def diagram(self, *, columns: bool = True, theme: str = "default") -> str:
        """The data objects and joins, as the text of a Mermaid diagram."""
        return diagrams.diagram(self.resolved, columns, theme)

    def to_turtle(self) -> str:
        """The model as an RDF graph."""
        return diagrams.model_graph(self.resolved)

    def sparql(self, query: str) -> dict[str, Any]:
        """SELECT or ASK over that graph: the `type`, `variables`, `results`, `boolean` and `warnings`."""
        return diagrams.sparql(self.resolved, None, query)

    def to_osi(self, name: str | None = None, version: str | None = None) -> Converted:
        """The model in Open Semantic Interchange: `data`, `output_yaml` and `warnings`."""
        from grainwise.service.models.osi import export_osi

        return export_osi(self.resolved, name, version=version)

    def __repr__(self) -> str:
        return f"<Model {self.name}: {', '.join(f'{n} {kind}' for kind, n in counts(self.resolved).items())}>"


class DraftedModel(Model):
    """A model from `Database.draft_model`. Each answer from it warns of the guesses that it rests on."""

    def __init__(self, resolved: SemanticModel, text: str) -> None:
        super().__init__(resolved)
        self.text = text
        """As YAML, with a comment on each guess."""


class Database:
    """A read-only connection, which threads may share. Get one from `connect`."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.engine = source.engine

    @property
    def dialect(self) -> str:
        return self.engine.dialect

    def query(
        self, model: Model, query: Data, *, max_rows: int | None = None, parameters: Sequence[Any] = ()
    ) -> Result:
        """Answer a query. Every row comes back unless `max_rows` is set. `parameters` fill OBSQL's placeholders."""
        if max_rows is not None and max_rows < 1:
            raise Error.of("INVALID_LIMIT", "max_rows must be at least 1.")
        resolved = _resolved(model)
        statement = compiling.read_query(resolved, query, parameters)
        return running.execute(self.source, resolved, statement, max_rows, form=running.Form.PACKED)

    def search_values(
        self, model: Model, dimension: str, search: str | None = None, *, where: Sequence[Any] = (), limit: int = 20
    ) -> Values:
        """A dimension's values, or those like `search`. Dates and numbers give their `minimum` and `maximum`."""
        return search_values(self.source, _resolved(model), dimension, search, where, limit)

    def why(
        self,
        model: Model,
        measure: str,
        period: str,
        against: str | None = None,
        *,
        where: Sequence[Any] | str = (),
        date: str | None = None,
        by: Sequence[str] = (),
        query: Data | None = None,
    ) -> Why:
        """Why a measure changed: a `summary`, and `lines` whose contributions add up, the `causes` first."""
        from grainwise.service.explain.why import why

        return why(self.source, _resolved(model), measure, period, against, where, query, date, by)

    def rows_behind(
        self,
        model: Model,
        measure: str,
        at: Mapping[str, Any] | None = None,
        *,
        where: Sequence[Any] | str = (),
        query: Data | None = None,
        max_rows: int | None = None,
    ) -> list[HomeRows]:
        """The rows that give the cell `at` some members: one list for a measure, or for each in a formula."""
        from grainwise.service.explain.behind import rows_behind

        return rows_behind(self.source, _resolved(model), measure, at, where, query, max_rows)

    def evaluate_rule(self, model: Model, name: str, *, limit: int = 20) -> rules.Outcome:
        """The `count` of a rule's findings, and the first `limit` of them as `result`."""
        return rules.evaluate_rule(self.source, _resolved(model), name, limit)

    def evaluate_rules(
        self, model: Model, *, types: Sequence[str] = (), severities: Sequence[str] = (), limit: int = 20
    ) -> rules.Report:
        """Every rule, or those of some types and severities. One that cannot run is reported, not raised."""
        return rules.evaluate_rules(self.source, _resolved(model), types=types, severities=severities, limit=limit)

    def test(self, model: Model) -> TestReport:
        """Holds each example to its `expect`, and runs the rules: `passed`, `checks` and `text()`."""
        from grainwise.service.changes.testing import run_tests

        return run_tests(self.source, _resolved(model))

    def validate(self, model: Model, *, warnings: bool = False) -> list[Problem]:
        """Where the model and the data disagree: missing tables and columns, changed types, keys that repeat.

        With `warnings`, also what is only worth knowing, such as the rows whose key matches no parent.
        """
        found = validate_against(self.engine, _resolved(model), orphans=warnings)
        return [*found.errors, *found.warnings] if warnings else found.errors

    def compile(self, model: Model, query: Data, *, parameters: Sequence[Any] = ()) -> Compiled:
        """The SQL that `query` would run here, planned with this database's row counts and fresh roll-ups."""
        resolved = _resolved(model)
        return compiling.compile_on(self.source, resolved, compiling.read_query(resolved, query, parameters))

    def build_rollups(self, model: Model, *, force: bool = False) -> list[Status]:
        """Fill the model's local roll-ups that are not fresh. Queries then read them wherever they can."""
        from grainwise.service.query import rollups

        return rollups.build(self.source, _resolved(model), force)

    def rollups(self, model: Model) -> list[Status]:
        """The state of the model's declared roll-ups, and then of the automatic ones, with what each has saved."""
        from grainwise.service.query import rollups

        return rollups.statuses(self.source, _resolved(model))

    def catalog(self) -> Catalog:
        """Tables, keys and links. Keys that are not declared are inferred from the data, once per state of it."""
        from grainwise.service.workspace.view import view_of

        return view_of(self.source).catalog()

    def draft_model(self) -> DraftedModel:
        """A model of every table, ready to query, or to save from its `text` and edit."""
        from grainwise.service.workspace.view import view_of

        drafted = view_of(self.source).draft()
        return DraftedModel(drafted.model, drafted.text)

    def context(
        self, question: str, max_tables: int = 5, *, max_columns: int = 20, model: Model | None = None
    ) -> Context:
        """What a question needs: `text` for an agent, and `tables`, best first. No model means the drafted one."""
        from grainwise.service.search.tables import local_search

        return local_search(self.source, _resolved(model) if model else None).context(question, max_tables, max_columns)

    def check_sql(self, sql: str, model: Model | None = None) -> Check:
        """Whether a join inflates an aggregate: the `verdict`, the `findings` and any `repaired_sql`. It is not run."""
        from grainwise.service.raw_sql.guarded import check_sql
        from grainwise.service.workspace.view import view_of

        return check_sql(view_of(self.source), sql, [_resolved(model)] if model else [])

    def close(self) -> None:
        self.source.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Database {self.engine.label}>"


def load_model(path: str | os.PathLike[str]) -> Model:
    """Read a YAML or JSON model file, with the files that it extends or inherits."""
    return Model(load_file(os.fspath(path)))


def parse_model(source: Data, *, extends: Sequence[Data] = (), inherits: Model | None = None) -> Model:
    """Read a model from text or a mapping. It can name no files: pass its fragments or its parent here."""
    return Model(Sent(source, extends, inherits.resolved if inherits else None).load(trusted=True))


def parse_osi(source: Data) -> Model:
    """Read an Open Semantic Interchange document. The model's `warnings` name what could not be converted."""
    from grainwise.service.models.osi import import_osi

    converted = import_osi(source, trusted=True)
    model = load(Document(converted.data))
    model.warnings = (*(warning("OSI_CONVERSION", text) for text in converted.warnings), *model.warnings)
    return Model(model)


def connect(source: Sources | None = None) -> Database:
    """Open a database URL, a DuckDB or SQLite file, data files, or data frames by name; or a list of these."""
    return Database(Source(open_engine(source)))


def chart(result: Result, type: str | None = None) -> Picture:
    """The chart that fits a result, or one of this type. A notebook shows it, and `save` writes it to a file."""
    from grainwise.service.charts.notebook import picture_of

    return picture_of(result, type)


def _resolved(model: Model) -> SemanticModel:
    if not isinstance(model, Model):
        raise Error.of("INVALID_ARGUMENT", "The model must come from load_model or parse_model.")
    return model.resolved
