"""List the rows behind a number. They are those that the measure aggregates, under its own filters.

example:
  grainwise rows Revenue --at Channel=web --at "Order Date:month=2026-03" -m shop.obml.yaml --db data/
"""

from argparse import ArgumentParser, Namespace

from grainwise import Error
from grainwise.front.cli import explaining, options, output
from grainwise.problems import listed


def configure(parser: ArgumentParser) -> None:
    explaining.add_number(parser)
    help = "the cell's member of a dimension; DIMENSION alone means the rows that have none"
    parser.add_argument("--at", metavar="DIMENSION=VALUE", action="append", default=[], help=help)
    options.add_row_options(parser)


def run(args: Namespace) -> None:
    from grainwise.service.explain.behind import rows_behind

    at: dict[str, str | None] = {}
    for name, equals, value in (text.partition("=") for text in args.at):
        if name.strip() in at:
            raise Error.of("INVALID_ARGUMENT", f"A cell has one {name!r}.", "For several, use --where.")
        at[name.strip()] = value.strip() if equals else None
    with explaining.opened(args) as (source, model):
        most = options.rows_to_show(args)
        parts = rows_behind(source, model, args.measure, at, explaining.condition(args), None, most)
    if args.format == "json":
        output.write_json({"results": [part.to_dict() for part in parts]})
        return
    if args.format != "table" and len(parts) > 1:
        message = f"{args.measure!r} reads {listed(part.label for part in parts)}, and one file holds one's rows."
        raise Error.of("INVALID_ARGUMENT", message, "Ask for each of them.")
    for part in parts:
        output.write_rows(part.result.columns, part.result.rows, args.format)
        output.note(part.summary)
        output.warn(part.result.warnings)
