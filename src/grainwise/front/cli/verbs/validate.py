"""Check a model and report every problem. With --db, also find missing tables and columns, and keys that repeat.

example:
  grainwise validate shop.obml.yaml --db data/
"""

from argparse import ArgumentParser, Namespace

from grainwise import Error
from grainwise.front.cli import options, output


def configure(parser: ArgumentParser) -> None:
    options.add_model_first(parser, has_caller=False)
    options.add_source(parser)
    parser.add_argument("--online", action="store_true", help="as --db, on the source that the environment names")
    options.add_dialect(parser, runs=True)
    parser.add_argument("-f", "--format", choices=("text", "table", "json"), default="text")


def run(args: Namespace) -> int:
    online = bool(args.db or args.online)
    found = args.backend.validate(online)
    if args.format == "json":
        output.write_json(found.data)
        return int(bool(found.errors))
    output.warn(found.warnings)
    if found.errors:
        raise Error(*found.errors)
    path = options.required_model_path(args)
    verdict = f"{path} is valid and matches the data" if online else f"{path} is valid"
    sizes = ", ".join(f"{count} {kind.replace('_', ' ')}" for kind, count in found.sizes.items())
    print(f"{verdict}: {sizes}." if sizes else f"{verdict}.")
    return 0
