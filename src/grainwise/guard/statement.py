"""Parses a statement, and refuses all but a plain read. The engine refuses writes again by itself."""

from __future__ import annotations

import re
from typing import NamedTuple

from sqlglot import exp
from sqlglot.tokenizer_core import Token, TokenType

from grainwise import limits
from grainwise.guard.findings import Refused, Wants
from grainwise.guard.tables import Schema
from grainwise.problems import Span
from grainwise.sql import parsing

_WRAPPER = ((TokenType.SELECT, "SELECT"), (TokenType.STAR, "*"), (TokenType.FROM, "FROM"), (TokenType.L_PAREN, "("))
_READS = (exp.Query, exp.Values, exp.Pivot, exp.Describe, exp.Summarize)
_EFFECTS = (*parsing.WRITES, exp.Lock, exp.Set, exp.NextValueFor)
_ONLY_READS = "Send one SELECT, WITH, DESCRIBE, EXPLAIN or SHOW TABLES statement."

_UNSAFE_FUNCTIONS = re.compile(
    # Files and the network.
    r"read_\w+|\w+_scan|load_file|file|url|s3|hdfs|remote\w*|lo_(import|export|get|put|open|creat|create|unlink|"
    r"from_bytea|truncate\w*)|loread|lowrite|dblink\w*|http(_\w+)?|urlencode_file|st_read\w*|getenv|external_\w+|"
    r"(get|build)_\w+_(url|path)|to_file|ai_\w+|ml\..*|aws_\w+|secret|try_secret|list_secrets|catboostevaluate|"
    # Text that is run as code.
    r"query|query_table|(query|cursor|table|schema|database)_to_xml\w*|ts_stat|ts_rewrite|crosstab\d?|connectby|"
    r"xpath_table|xslt_process|json_execute_serialized_sql|(try_)?reflect|java_method|sys_(exec|eval)|system\$\w+|identifier|"
    # Settings, sequences, locks and waiting.
    r"set_config|setseed|nextval|setval|last_insert_id|(get|release)_lock|release_all_locks|sleep(eachrow|_ms)?|"
    r"benchmark|\w+_pos_wait|wait_for_\w+|txid_current|write_log|\w*checkpoint|(brin|gin)_\w+|binary_upgrade_\w+|"
    r"(group_replication|asynchronous_connection|service|keyring|version_tokens)_\w+|"
    # PostgreSQL keeps its administration under one prefix, so there the harmless ones are listed.
    r"pg_(?!(typeof|size_pretty|\w+_size|get_\w+def|get_expr|get_userbyid|\w+_is_visible|input_is_valid)$)\w+"
)
_HARMLESS_VOLATILE = re.compile(
    r"random\w*|\w*uuid\w*|gen_random_bytes|clock_timestamp|timeofday|pg_\w+_size|current_query"
)
# Other settings can hold a password or a token.
_PLAIN_SETTINGS = re.compile(r"(?i)time_?zone|server_version(_num)?|search_path|datestyle")
_TABLE_FUNCTIONS = re.compile(
    r"unnest|(pos)?explode(_outer)?|inline(_outer)?|stack|flatten|range|numbers|generator|generate_\w+|sequence|repeat|"
    r"values|jsonb?_(each|tree|table|array_elements|object_keys|to_record|populate_record|path_query)\w*|xmltable|"
    r"(regexp_|strtok_)?split_to_table|string_to_table|regexp_matches|pragma_table_info|"
    r"duckdb_(tables|columns|views|schemas|constraints|indexes|types|functions|keywords)"
)
_SECRET_TABLES = re.compile(
    r"(.*\.)?(pg_(authid|shadow|user_mappings?|subscription|largeobject|hba_file_rules|ident_file_mappings|"
    r"file_settings|settings|stat_activity|stat_statements)|duckdb_secrets)|mysql\..*|performance_schema\..*|"
    r"information_schema\.(user_mapping_options|_pg_\w+|processlist)|system\.(users|named_collections|query_log)"
)
_SHOW_TABLES = re.compile(r"(?i)show\s+(all\s+|full\s+)?tables\s*;?")
_EXPLAIN = re.compile(r"(?i)(\s|--[^\n]*\n)*explain\b(?P<runs>\s*\(?\s*(analy[sz]e|verbose|format|costs)\b)?")
# MySQL runs what is inside these.
_LIVE_COMMENT = re.compile(r"/\*M?!")


class Checked(NamedTuple):
    tree: exp.Expr
    text: str
    """What to run: the same without comments, whose ends engines do not agree on."""
    wants: Wants


def read_statement(sql: str, dialect: str, schema: Schema) -> Checked:
    if len(sql) > limits.SQL_CHARACTERS:
        raise Refused("too_complex", f"The query is longer than {limits.SQL_CHARACTERS:,} characters.")
    if "\0" in sql or sql.encode(errors="replace").decode() != sql:
        raise Refused("syntax_error", "The query holds a NUL or half a surrogate pair, which SQL cannot carry.")
    if explain := _EXPLAIN.match(sql):
        if explain["runs"]:
            raise Refused("not_read_only", "Only a plain EXPLAIN is allowed.", "Leave out its options.")
        return read_statement(re.sub(r".", " ", explain[0]) + sql[explain.end() :], dialect, schema)._replace(
            wants="plan"
        )
    tree, tokens = parse(sql, dialect)
    if tokens[0].text.upper() == "SHOW":
        if not _SHOW_TABLES.fullmatch(_without_comments(sql, tokens, dialect)):
            raise Refused(
                "not_read_only", "Of the SHOW statements, only SHOW TABLES runs.", "Query information_schema."
            )
        return Checked(exp.Select(), "SHOW TABLES", "tables")
    if not isinstance(tree, _READS):
        if isinstance(tree, exp.Condition | exp.Alias) and tokens[0].token_type == TokenType.VAR:
            raise Refused("syntax_error", f"{tokens[0].text[:40]!r} does not start a query.", _ONLY_READS)
        verb = tree.key if tokens[0].text.upper() == "WITH" else tokens[0].text
        raise Refused("not_read_only", f"{verb[:40].upper()} is not a plain read.", _ONLY_READS)
    for node in tree.walk():
        if reason := _effect(node, dialect, schema):
            raise Refused("not_read_only", f"{reason}.", "Only the database's own tables can be read.", span(node, sql))
        if isinstance(node, exp.Pivot) and dialect == "duckdb" and _finds_its_columns(node):
            message = "DuckDB creates a type to find a PIVOT's columns, which a read cannot do."
            raise Refused("not_read_only", message, "List them: ON year IN (2023, 2024).", span(node, sql))
    describes = isinstance(tree, exp.Describe) and isinstance(tree.this, exp.Table) and dialect != "duckdb"
    return Checked(tree, _without_comments(sql, tokens, dialect), "columns" if describes else "rows")


def parse(sql: str, dialect: str) -> tuple[exp.Expr, list[Token]]:
    try:
        tokens = parsing.tokenize(sql, dialect)
        trees = parsing.parse(sql, dialect, _with_pivots_wrapped(tokens) if dialect == "duckdb" else tokens)
    except parsing.NotSql as fault:
        if fault.cause == "too_deep":
            raise RecursionError from None
        hint = "SQL that cannot be parsed cannot be checked." if fault.cause == "syntax" else None
        where = parsing.span_at(sql, fault.start, len(fault.near)) if fault.near else None
        raise Refused("syntax_error", f"The query is not valid {dialect} SQL{fault}.", hint, where) from None
    if not trees:
        raise Refused("syntax_error", "The query is empty.", _ONLY_READS)
    if len(trees) > 1:
        raise Refused("not_read_only", f"There are {len(trees)} statements, and only one can run.", _ONLY_READS)
    return trees[0], [token for token in tokens if token.token_type != TokenType.SEMICOLON]


def function_name(node: exp.Func) -> str:
    named = isinstance(node, exp.Anonymous | exp.AnonymousAggFunc | exp.ParameterizedAgg)
    return (node.name if named else node.sql_name()).lower()


def span(node: exp.Expr, sql: str) -> Span | None:
    """Where the first name in `node` was written."""
    for part in node.walk(bfs=False):
        start = part.meta.get("start")
        if start is not None and start < len(sql):
            return parsing.span_at(sql, start, part.meta["end"] + 1 - start)
    return None


def _effect(node: exp.Expr, dialect: str, schema: Schema) -> str | None:
    """What `node` does besides reading tables."""
    if isinstance(node, exp.Identifier):
        # PostgreSQL reads `path.pg_read_file` as pg_read_file(path), and U&"\0070g_..." as pg_...
        call = dialect == "postgres" and isinstance(node.parent, exp.Dot | exp.Column) and len(node.parent.args) > 1
        name = node.name.lower()
        if call and node.arg_key != "table" and name not in schema.column_names:
            unsafe = "\\" in name or (name != "pg_catalog" and "_" in name and _is_unsafe(name, schema))
            return f"{node.name}() can reach beyond the database's tables" if unsafe else None
    elif isinstance(node, _EFFECTS):
        clause = {"into": "SELECT INTO", "lock": "A locking clause"}.get(node.key, node.key.upper())
        return f"{clause} changes or locks data"
    elif isinstance(node, exp.Table):
        if _SECRET_TABLES.fullmatch(name := ".".join(filter(None, (node.db, node.name))).lower()):
            return f"{name} can hold credentials"
        if isinstance(node.this, exp.Var | exp.Literal | exp.DynamicIdentifier | exp.Parameter):
            return f"{node.this.sql(dialect)[:60]} is a stage, a file or a computed name"
    elif isinstance(node, exp.PropertyEQ) and isinstance(node.this, exp.Parameter | exp.SessionParameter):
        return "An assignment changes the session"
    elif isinstance(node, exp.Hint) and re.search(r"(?i)set_var|max_execution_time|resource_group", node.sql(dialect)):
        return "That hint changes a setting"
    elif isinstance(node, exp.Query) and node.args.get("settings"):
        return "SETTINGS changes a setting"
    elif isinstance(node, exp.Describe | exp.Summarize) and isinstance(node.this, exp.Literal):
        return f"{node.this.sql(dialect)[:60]} is a file"
    elif isinstance(node, exp.Func) and not isinstance(node, exp.Binary):
        name = function_name(node)
        in_from = node.arg_key == "this" and isinstance(node.parent, exp.Table | exp.Lateral | exp.TableFromRows)
        if _is_unsafe(name, schema) or "\\" in name:
            return f"{name}() can reach beyond the database's tables"
        if name == "current_setting" and not _is_plain_setting(node):
            return "A setting can hold credentials"
        if in_from and not (isinstance(node, exp.UDTF | exp.GenerateSeries) or _TABLE_FUNCTIONS.fullmatch(name)):
            return f"{name}() is not a table function known to be harmless"
    return None


def _with_pivots_wrapped(tokens: list[Token]) -> list[Token]:
    """The parser reads ``PIVOT t ON ... ORDER BY x`` only as ``FROM (PIVOT t ON ...) ORDER BY x``."""
    found: list[Token] = []
    starts: list[int | None] = [None]
    """For each open bracket, where a PIVOT statement began in it."""
    for index, token in enumerate(tokens):
        kind = token.token_type
        start = starts[-1]
        if kind in (TokenType.PIVOT, TokenType.UNPIVOT) and index + 1 < len(tokens):
            opens = not index or tokens[index - 1].token_type == TokenType.L_PAREN
            if opens or tokens[index + 1].token_type != TokenType.L_PAREN:
                starts[-1] = len(found)
        elif kind in (TokenType.ORDER_BY, TokenType.LIMIT) and start is not None:
            place = token.line, token.col, token.start, token.end
            found[start:start] = [Token(word, text, *place) for word, text in _WRAPPER]
            found.append(Token(TokenType.R_PAREN, ")", *place))
            starts[-1] = None
        elif kind == TokenType.L_PAREN:
            starts.append(None)
        elif kind == TokenType.R_PAREN and starts[1:]:
            starts.pop()
        found.append(token)
    return found


def _finds_its_columns(pivot: exp.Pivot) -> bool:
    spread = pivot.expressions if pivot.this and not pivot.args.get("unpivot") else ()
    return any(not (isinstance(column, exp.In) and column.expressions) for column in spread)


def _is_unsafe(name: str, schema: Schema) -> bool:
    volatile = name in schema.unsafe_functions and not _HARMLESS_VOLATILE.fullmatch(name)
    return volatile or bool(_UNSAFE_FUNCTIONS.fullmatch(name))


def _is_plain_setting(call: exp.Func) -> bool:
    setting = next(iter(call.expressions), None)
    return isinstance(setting, exp.Literal) and bool(_PLAIN_SETTINGS.fullmatch(setting.name))


def _without_comments(sql: str, tokens: list[Token], dialect: str) -> str:
    if dialect == "mysql" and any(_LIVE_COMMENT.search(gap) for gap, _ in parsing.gaps_and_words(sql, tokens)):
        raise Refused("not_read_only", "MySQL runs the text inside /*! ... */.", "Write it as plain SQL.")
    return parsing.without_comments(sql, tokens).strip()
