"""Translates the SQL in another tool's model into our expression language. OSI, dbt and Cube all come this way."""

from __future__ import annotations

import re
from collections.abc import Callable

from sqlglot import Dialect, exp

from grainwise import limits
from grainwise.model.expression_text import Spelt, spell
from grainwise.sql import parsing
from grainwise.sql.from_sqlglot import NoCounterpart, to_node

_BRACKETED = re.compile(r"""'[^']*'|"[^"]*"|(?<![\w\])])\[([^\]"]+)\]""")
_WORDS = re.compile(r"(?!\d|(?:true|false|null|current_\w+)$)[\w$#]+", re.IGNORECASE)

Special = Callable[[exp.Expr], str | None]
"""Spells the nodes that only the caller can, such as columns and aggregates."""


class Untranslatable(Exception):
    """Its text says why, as a clause."""


def parse_text(text: str, dialect: str | Dialect) -> exp.Expr:
    # A column may be named by a keyword, such as "order".
    if _WORDS.fullmatch(text):
        return exp.Column(this=exp.Identifier(this=text))
    if len(text) > limits.OSI_EXPRESSION_CHARACTERS:
        raise Untranslatable(f"it is longer than {limits.OSI_EXPRESSION_CHARACTERS:,} characters")
    mark = "`" if dialect in ("databricks", "bigquery") else '"'
    quoted = _BRACKETED.sub(lambda found: mark + found[1] + mark if found[1] else found[0], text)
    try:
        [tree] = parsing.parse(quoted, dialect)
    except (parsing.NotSql, ValueError):
        raise Untranslatable(f"{text[:80]!r} does not parse as SQL") from None
    if dialect != "databricks":
        return tree

    def skip_nulls(node: exp.Expr) -> exp.Expr:
        if not isinstance(node, exp.Greatest | exp.Least):
            return node
        args = [node.this, *node.expressions]
        first, *rest = (exp.Coalesce(this=arg.copy(), expressions=[other.copy() for other in args]) for arg in args)
        return type(node)(this=first, expressions=rest)

    return tree.transform(skip_nulls)


def translate(tree: exp.Expr, special: Special) -> str:
    def leaf(node: exp.Expr) -> Spelt | None:
        text = special(node)
        return None if text is None else Spelt(text)

    try:
        return spell(to_node(tree, leaf))
    except NoCounterpart as error:
        raise unsupported(error.node) from None
    except RecursionError:
        raise Untranslatable("it nests too deeply") from None


def unsupported(node: exp.Expr) -> Untranslatable:
    return Untranslatable(f"OBML has no form for {node.sql()[:80]}")
