"""The verbs' backend without `--server`. Each method imports its own part of the service, to keep start-up short."""

from __future__ import annotations

from contextlib import AbstractContextManager, closing
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from grainwise.front.cli import options
from grainwise.front.cli.backend import Backend, Data, ModelCheck, QueryAnswer, QuerySql
from grainwise.front.cli.progress import progress_bar
from grainwise.model.document import Document
from grainwise.model.elements import SemanticModel
from grainwise.service.models.projects import load_file
from grainwise.service.results import Cursor, describe_column
from grainwise.service.source.source import Source
from grainwise.sql.dialects import DIALECTS

if TYPE_CHECKING:
    from grainwise.service.query.rules import Report


class Local(Backend):
    @cached_property
    def source(self) -> Source:
        return self.stack.enter_context(closing(options.open_source(self.args.db, self.args.dialect)))

    @cached_property
    def model(self) -> SemanticModel:
        return options.read_model(self.args)

    @cached_property
    def model_or_draft(self) -> SemanticModel:
        if options.model_path(self.args):
            return self.model
        from grainwise.service.workspace.view import view_of

        return view_of(self.source).draft(progress_bar()).model

    def answer(self, most: int | None) -> QueryAnswer:
        from grainwise.service.query import running

        model, source = self.model_or_draft, self.source
        result = running.execute(source, model, self._statement(model), most)
        explanation = result.explanation
        return QueryAnswer(
            result, explanation, lambda: {**result.to_dict(), "sql": result.sql, "explanation": explanation}
        )

    def cursor(self, in_arrow: bool = False) -> AbstractContextManager[Cursor]:
        from grainwise.service.query import running

        model, source = self.model_or_draft, self.source
        form = running.Form.ARROW if in_arrow else running.Form.ROWS
        return running.open_cursor(source, model, self._statement(model), form=form)

    def compile(self) -> QuerySql:
        from grainwise.service.query import compiling

        compiled = compiling.compile_for(self.model, self._statement(self.model), self.args.dialect)
        explanation = compiled.explanation
        plan = compiled.plan_text if self.args.explain else ""
        data = {
            "sql": compiled.sql,
            "dialect": compiled.dialect,
            "columns": [describe_column(column) for column in compiled.columns],
            "explanation": explanation,
            "warnings": [problem.to_dict() for problem in compiled.warnings],
        }
        return QuerySql(compiled.sql, compiled.dialect, explanation, plan, list(compiled.warnings), data)

    def validate(self, online: bool) -> ModelCheck:
        from grainwise.service.models import loading
        from grainwise.service.models.describe import counts

        path = Path(options.required_model_path(self.args))
        found = loading.validate(path, self.source.engine if online else None)
        return ModelCheck(found.errors, found.warnings, counts(found.model) if found.model else {}, found.to_dict())

    def values(self, dimension: str, search: str | None, limit: int) -> Data:
        from grainwise.service.query import values

        model = self.model_or_draft
        return values.search_values(self.source, model, dimension, search, limit=limit).to_dict()

    def list_rules(self) -> Data:
        from grainwise.service.query import rules

        return rules.list_rules(self.model, self.args.dialect)

    def evaluate_rules(self, dry_run: bool, **choices: Any) -> tuple[Report, Data]:
        from grainwise.service.query import rules

        model = self.model
        if dry_run:
            report = rules.evaluate_rules(None, model, dialect=self.args.dialect, **choices)
        else:
            report = rules.evaluate_rules(self.source, model, **choices)
        return report, report.to_dict()

    def lineage(self, kind: str, format: str) -> str | Data:
        from grainwise.service.models import diagrams
        from grainwise.service.query import lineage

        model = options.read_model(self.args, as_written=kind != "query")
        if kind == "query":
            found = lineage.query_lineage(model, self._statement(model), self.args.dialect)
        else:
            found = lineage.lineage_of(model, getattr(self.args, kind), kind)
        return diagrams.render_lineage(model, found, format)

    def diagram(self, columns: bool, theme: str) -> str:
        from grainwise.service.models import diagrams

        return diagrams.diagram(self.model, columns, theme)

    def graph(self) -> str:
        from grainwise.service.models import diagrams

        return diagrams.model_graph(self.model)

    def sparql(self, query: str) -> Data:
        from grainwise.service.models import diagrams

        return diagrams.sparql(self.model, None, query)

    def convert(self) -> tuple[str, list[str]]:
        from grainwise.service.models.osi import export_osi, import_osi

        args = self.args
        if args.direction == "obml-to-osi":
            converted = export_osi(load_file(args.file), args.name, version=args.osi_version)
        else:
            document = Document.read(Path(args.file))
            converted = import_osi(document, trusted=True, database=args.database, schema=args.schema)
        return converted.output_yaml, list(converted.warnings)

    def dialects(self) -> list[str]:
        return sorted(DIALECTS)

    def _statement(self, model: SemanticModel) -> Document:
        from grainwise.service.query import compiling

        text, file = options.query_text(self.args)
        return compiling.read_query(model, text, file=file)
