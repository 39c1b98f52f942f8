"""Build a model's roll-ups, see which are fresh, print their SQL, or have some suggested.

examples:
  grainwise rollups suggest shop.obml.yaml --queries dashboard.yaml
  grainwise rollups build shop.obml.yaml --db data/
"""

from argparse import ArgumentParser, Namespace
from contextlib import closing
from dataclasses import asdict
from pathlib import Path

import yaml

from grainwise.front.cli import options, output
from grainwise.model.document import Document
from grainwise.service.query import compiling, rollups
from grainwise.service.query.rollup_advice import suggest_rollups

_COLUMNS = ("name", "state", "where", "rows", "built_at")
_USE = ("bytes", "reads", "saved_seconds")
_HELPS = {
    "build": "fill the local roll-ups that are not fresh",
    "status": "whether each is fresh",
    "sql": "the query that fills each",
    "suggest": "roll-ups that would answer some queries",
}


def configure(parser: ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", metavar="ACTION", required=True)
    inner = {action: actions.add_parser(action, help=help) for action, help in _HELPS.items()}
    for action, each in inner.items():
        options.add_model_first(each)
        if action in ("build", "status"):
            options.add_source(each)
            output.add_format(each)
        if action != "suggest":
            options.add_dialect(each, runs=action != "sql")
    inner["build"].add_argument("--force", action="store_true", help="fill the fresh ones again too")
    inner["suggest"].add_argument("--queries", type=Path, metavar="FILE", help="a list (default: the model's examples)")


def run(args: Namespace) -> None:
    model = options.read_model(args, as_written=True)
    if args.action == "suggest":
        found, warnings = suggest_rollups(model, Document.read(args.queries).data if args.queries else None)
        print(yaml.safe_dump({"rollups": found}, sort_keys=False, default_flow_style=None, allow_unicode=True), end="")
        output.warn(warnings)
    elif args.action == "status":
        with closing(options.open_source(args.db, args.dialect)) as source:
            listed = rollups.statuses(source, model)
        if listed or args.format == "json":
            names = _COLUMNS + _USE if any(each.where == "automatic" for each in listed) else _COLUMNS
            output.write_records(list(map(asdict, listed)), names, args.format)
        else:
            output.note("The model declares no roll-ups, and no running process holds an automatic one.")
    elif not model.rollups:
        output.note("The model declares no roll-ups. `grainwise rollups suggest` proposes some.")
    elif args.action == "sql":
        for name in model.rollups:
            print(f"-- {name!r}\n{rollups.rollup_sql(model, name, compiling.dialect_for(model, args.dialect).name)};\n")
    else:
        with closing(options.open_source(args.db, args.dialect)) as source:
            built = rollups.build(source, model, args.force)
        output.write_records(list(map(asdict, built)), _COLUMNS, args.format)
