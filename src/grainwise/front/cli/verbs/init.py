"""Draft a model from a database or a folder of files.

It finds the keys and joins, names dimensions and measures, and comments on each guess.

example:
  grainwise init data/ -o shop.obml.yaml
"""

import shlex
from argparse import ArgumentParser, Namespace
from pathlib import Path

from grainwise import Error, connect
from grainwise.front.cli import output
from grainwise.front.cli.progress import progress_bar
from grainwise.front.cli.serving import SOURCE_HELP
from grainwise.service.workspace.part_drafts import draft_part
from grainwise.service.workspace.view import view_of


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("source", metavar="SOURCE", nargs="*", help=SOURCE_HELP)
    parser.add_argument("-o", "--output", metavar="MODEL", type=Path, help="write this file (default: print it)")
    parser.add_argument("--schema", help="draft only the tables of this schema")
    parser.add_argument("--tables", metavar="NAMES", help="draft only these tables: orders,dim_*")
    parser.add_argument(
        "--dbt", metavar="PROJECT", type=Path, help="draft its marts, with their descriptions and tests"
    )
    parser.add_argument("--force", action="store_true", help="replace MODEL if it exists")


def run(args: Namespace) -> None:
    target = None if args.output == Path("-") else args.output
    if target and target.exists() and not args.force:
        raise Error.of("FILE_EXISTS", f"{target} exists, and was left as it is.", "Pass --force to replace it.")
    with connect(args.source) as db:
        view = view_of(db.source)
        if args.schema or args.tables or args.dbt:
            patterns = [name.strip() for name in (args.tables or "").split(",") if name.strip()]
            draft = draft_part(view, args.schema, patterns, args.dbt, progress_bar())
        else:
            # What is kept about a server may be an hour old.
            view.discovery.forget()
            draft = view.draft(progress_bar())
    output.warn(draft.warnings)
    if not target:
        print(draft.text, end="")
        return
    with target.open("w" if args.force else "x", encoding="utf-8") as file:
        file.write(draft.text)
    model = draft.model
    counts = f"{len(model.objects)} data objects, {len(model.dimensions)} dimensions and {len(model.values)} measures"
    print(f"Wrote {target}: {counts}. Check the {draft.text.count('# Guess:')} comments that start with 'Guess'.")
    for example in model.spec.examples[:1]:
        select = ", ".join(f"{kind}: [{', '.join(names)}]" for kind, names in example.query["select"].items())
        # A URL may hold a password.
        source = [word for each in args.source for word in ("--db", "SOURCE" if "://" in each else each)]
        print(f"Try:\n  {shlex.join(['grainwise', 'query', '-m', str(target), *source, f'{{select: {{{select}}}}}'])}")
