"""Checks that the `sql` of a data object is one SELECT, and what it reads. This loads sqlglot: import it late."""

from __future__ import annotations

import re

from sqlglot import exp
from sqlglot.tokenizer_core import TokenType

from grainwise import limits
from grainwise.problems import Error, Problem
from grainwise.sql import parsing
from grainwise.sql.dialects import DIALECTS

_PARAMETER = re.compile(r"\{\$\w[\w ]*\}")


def one_select(sql: str, usual_dialect: str | None) -> str:
    """The text without a closing semicolon. No engine is known yet, so it passes if any dialect reads it."""
    if len(sql) > limits.SQL_CHARACTERS or "\0" in sql:
        raise _refusal(f"it holds a NUL or more than {limits.SQL_CHARACTERS:,} characters")
    # Between quotes it would run, and be compared as the text that it is.
    if parameter := _PARAMETER.search(sql):
        message = f"'sql' goes to the engine as written, so it cannot read the parameter {parameter[0]}."
        hint = "Read it in a column's 'expression', or in a measure."
        raise Error(Problem("INVALID_OBJECT_SQL", message, hint=hint, mark=parameter[0]))
    faults = []
    for dialect in dict.fromkeys((usual_dialect or "duckdb", *DIALECTS)):
        try:
            tokens = parsing.tokenize(sql, dialect)
            trees = parsing.parse(sql, dialect, tokens)
        except parsing.NotSql as fault:
            faults.append(fault)
            continue
        if len(trees) != 1:
            raise _refusal(f"it holds {len(trees)} statements")
        if not isinstance(trees[0], exp.Query) or trees[0].find(*parsing.WRITES):
            raise _refusal("this statement is not a plain read")
        words = [token for token in tokens if token.token_type != TokenType.SEMICOLON]
        return sql[words[0].start : words[-1].end + 1]
    raise _refusal(f"it is not valid SQL{faults[0]}", faults[0].near)


def computes_with(sql: str, column: str) -> bool:
    """Whether the text names `column` anywhere but as a result column of that same name."""
    uses = len(re.findall(rf"(?<!\w){re.escape(column)}(?!\w)", sql, re.IGNORECASE))
    if not uses:
        return False
    for dialect in DIALECTS:
        try:
            tree = parsing.parse(sql, dialect, parsing.tokenize(sql, dialect))[0]
        except parsing.NotSql:
            continue
        results = tree.expressions if isinstance(tree, exp.Select) else []
        names = [each.name.lower() for each in results if isinstance(each, exp.Column)]
        return uses > 1 or column.lower() not in names
    return True


def _refusal(reason: str, near: str = "") -> Error:
    return Error(Problem("INVALID_OBJECT_SQL", f"'sql' must be one SELECT, but {reason}.", mark=near or None))
