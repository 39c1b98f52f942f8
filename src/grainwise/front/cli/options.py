"""The arguments that several verbs share."""

from __future__ import annotations

import os
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from grainwise import Error, environment
from grainwise.db.connect import Sources, open_configured, open_engine
from grainwise.front.cli.output import FORMATS
from grainwise.front.cli.serving import SOURCE_HELP
from grainwise.model.access import restrict
from grainwise.model.document import read_text
from grainwise.model.elements import SemanticModel
from grainwise.service.models.projects import load_file
from grainwise.service.source.source import Source

TABLE_ROWS = 1_000
MODEL_HELP = "the model: a YAML or JSON file, or a folder of them"
_QUERY_FILES = (".json", ".yaml", ".yml", ".sql")


def add_model(parser: ArgumentParser, required: bool = True) -> None:
    parser.add_argument("-m", "--model", metavar="MODEL", required=required, help=MODEL_HELP)


def add_model_first(parser: ArgumentParser, has_caller: bool = True) -> None:
    """The model as the first argument, or after -m."""
    parser.add_argument("first", metavar="MODEL", nargs="?", help=MODEL_HELP)
    parser.add_argument("-m", "--model", metavar="MODEL", help="the same")
    if has_caller:
        add_caller(parser)


def add_caller(parser: ArgumentParser) -> None:
    help = "an attribute of the caller, for the model's access policies; repeat a name for a list"
    parser.add_argument("--as", dest="caller", metavar="NAME=VALUE", action="append", default=[], help=help)


def add_source(parser: ArgumentParser) -> None:
    parser.add_argument("--db", metavar="SOURCE", action="append", help=f"{SOURCE_HELP}; repeat it to join several")


def add_dialect(parser: ArgumentParser, runs: bool = False) -> None:
    help = "one of `grainwise dialects` (default: the model's, else duckdb)"
    if runs:
        help = "without --db, the engine whose environment variables name the source"
    parser.add_argument("-d", "--dialect", help=help)


def add_query(parser: ArgumentParser) -> None:
    parser.add_argument("first", metavar="MODEL", nargs="?", help="the same as -m")
    help = "OBSQL, JSON or YAML; a file that holds one; or - for standard input"
    parser.add_argument("second", metavar="QUERY", nargs="?", help=help)
    add_model(parser, required=False)
    add_caller(parser)
    add_query_options(parser)


def add_query_options(parser: ArgumentParser) -> None:
    parser.add_argument("-q", "--query", "--sql", metavar="QUERY", help="OBSQL, JSON or YAML, or a file that holds one")


def settle_query(args: Namespace) -> None:
    """Takes the last argument as the query, unless an option gave that."""
    if args.second is not None:
        if args.query is not None or args.model:
            raise Error.of("INVALID_ARGUMENT", f"{args.second!r} is one argument too many.", "Put the query in quotes.")
        args.query = args.second
    elif args.query is None:
        args.query = args.first
        args.first = None
    if args.query is None:
        raise Error.of("INVALID_ARGUMENT", "No query is given.", "See the usage with --help.")


def model_path(args: Namespace) -> str | None:
    if args.first and args.model:
        raise Error.of("INVALID_ARGUMENT", f"Two models are named: {args.first} and {args.model}.")
    return args.first or args.model or None


def required_model_path(args: Namespace) -> str:
    if path := model_path(args):
        return path
    raise Error.of("INVALID_ARGUMENT", "No model is named.", "Name its file with -m.")


def read_model(args: Namespace, as_written: bool = False) -> SemanticModel:
    """Under its access policies. `as_written` leaves them unapplied unless a caller is named."""
    path = required_model_path(args)
    attributes: dict[str, list[str]] = {}
    for name, equals, value in (text.partition("=") for text in args.caller):
        if not equals:
            raise Error.of("INVALID_ARGUMENT", f"--as takes NAME=VALUE, not {name!r}.")
        attributes.setdefault(name, []).append(value)
    return load_file(path) if as_written and not attributes else restrict(load_file(path), attributes)


def open_source(address: Sources | None, dialect: str | None = None) -> Source:
    """Without an address, the environment names the source, and `dialect` picks among those that it names."""
    if dialect and not address:
        engine = open_configured(dialect.lower(), environment.VARIABLES)
    else:
        try:
            engine = open_engine(address)
        except Error as error:
            if error.code != "NO_DATA_SOURCE":
                raise
            problem = error.problems[0]
            raise Error.of(problem.code, problem.message, f"{problem.hint} The option is --db SOURCE.") from None
    if dialect and not dialect.lower().startswith(engine.dialect):
        engine.close()
        raise Error.of("INVALID_ARGUMENT", f"The source speaks {engine.dialect}, not {dialect}.", "Leave -d out.")
    return Source(engine)


def query_text(args: Namespace) -> tuple[str, str]:
    """The query, and the name of its place for messages."""
    text, file = text_of(args.query)
    if not text.strip():
        raise Error.of("SCHEMA_VALIDATION", "The query is empty.")
    return text, file


def text_of(argument: str) -> tuple[str, str]:
    """An argument that is text, a file that holds it, or - for standard input; and the name of its place."""
    if argument == "-":
        return sys.stdin.buffer.read().decode("utf-8-sig", errors="surrogateescape"), "<stdin>"
    if os.path.isfile(argument) or (argument.lower().endswith(_QUERY_FILES) and not set(argument) & set(" \n")):
        return read_text(Path(argument)), argument
    return argument, "<query>"


def rows_to_show(args: Namespace) -> int | None:
    """A table has a limit of its own. The other formats show every row, unless --limit is given."""
    if args.limit is not None and args.limit < 1:
        raise Error.of("INVALID_LIMIT", "--limit must be at least 1.")
    return args.limit or (TABLE_ROWS if args.format == "table" else None)


def add_row_options(parser: ArgumentParser) -> None:
    help = f"a table shows up to {TABLE_ROWS:,} rows, the others all (default: table)"
    parser.add_argument("-f", "--format", choices=FORMATS, default="table", help=help)
    parser.add_argument("--limit", type=int, help="show at most this many rows, and say so if there are more")
