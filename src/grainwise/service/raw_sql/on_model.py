"""Tells SQL over the model from SQL on the database's tables, for the tools that take either."""

from __future__ import annotations

import re
from dataclasses import replace

from sqlglot import exp

from grainwise.languages.obsql import TABLE, is_obsql
from grainwise.languages.obsql.syntax import parse
from grainwise.model.elements import SemanticModel
from grainwise.problems import Error
from grainwise.service.query import additions, running
from grainwise.service.results import Result
from grainwise.service.server.callers import DRAFT, Caller
from grainwise.sql.dialects import dialect_named
from grainwise.sql.quoting import output_names

_FROM_MODEL = re.compile(rf"\bfrom\s+{TABLE}\b", re.IGNORECASE)


def reads_tables(model: SemanticModel, sql: str) -> bool:
    """Whether a statement is meant for the database itself. Any sign of the model says that it is not."""
    if _FROM_MODEL.search(sql) or not is_obsql(sql):
        return False
    try:
        tree = parse(sql).tree
    except Error:
        # It may be in the engine's own dialect. If it is no SQL at all, the guard says so.
        return True
    if isinstance(tree, exp.Select) and not tree.args.get("from_"):
        # `SELECT Revenue WHERE EXISTS (SELECT 1 FROM Payment)` names a data object.
        where = tree.args.get("where")
        if where and where.find(exp.Exists):
            return False
    read = _read(tree)
    return bool(read - {model.name.lower()}) and not read & {TABLE, *map(str.lower, model.views)}


def _read(tree: exp.Expr) -> set[str]:
    tables = {table.name.lower() for table in tree.find_all(exp.Table)}
    return tables - {cte.alias.lower() for cte in tree.find_all(exp.CTE)}


def answer(caller: Caller, sql: str, model_id: str | None, limit: int) -> Result | None:
    """None unless the statement reads the model or a view. A table of the database that has such a name wins."""
    ids = caller.model_ids()
    names = {TABLE, *(view.lower() for each in ids if each != DRAFT for view in caller.model(each).views)}
    if not ids or not any(re.search(rf"\b{re.escape(name)}\b", sql, re.IGNORECASE) for name in names):
        return None
    try:
        tree = parse(sql).tree
    except Error:
        return None
    read = _read(tree)
    stored = {name.rpartition(".")[2].lower() for name in caller.direct_source().engine.catalog().tables}
    if not (read & names) - stored:
        return None
    chosen = additions.own_copy(caller, model_id)
    result = running.execute(chosen.source(), chosen.model, sql, limit)
    # Rows become mappings in the reply, where two columns of one name would lose one.
    labels = output_names(result.columns, dialect_named("duckdb"))
    return replace(result, columns=[c.replace_with(name=name) for c, name in zip(result.columns, labels, strict=True)])
