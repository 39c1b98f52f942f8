"""Answer a query from your data. Without a model, one is drafted, and the guesses behind the answer are stated.

examples:
  grainwise query -m shop.obml.yaml --db data/ 'SELECT Channel, Revenue'
  grainwise query -m shop.obml.yaml --db data/ '{select: {dimensions: [Channel], measures: [Revenue]}}'
"""

import gc
from argparse import ArgumentParser, Namespace
from pathlib import Path

from grainwise import Error
from grainwise.db.replacing import replacing
from grainwise.front.cli import charting, options, output


def configure(parser: ArgumentParser) -> None:
    options.add_query(parser)
    options.add_source(parser)
    options.add_dialect(parser, runs=True)
    options.add_row_options(parser)
    parser.add_argument("--explain", action="store_true", help="also show the SQL and the joins chosen")
    parser.add_argument("--parquet", metavar="FILE", help="write every row to this file, and print none")
    charting.add_chart(parser)


def run(args: Namespace) -> None:
    options.settle_query(args)
    charting.check_chart(args)
    if args.parquet:
        return _export(args)
    most = options.rows_to_show(args)
    if args.format in ("csv", "tsv") and not (most or args.chart or args.explain):
        with args.backend.cursor() as cursor:
            gc.disable()  # Rows make no cycles, and looking for some would take a quarter of the time.
            output.write_delimited(cursor.columns, cursor.batches, args.format)
        output.warn(cursor.warnings)
        return
    result, explanation, data = args.backend.answer(most)
    if args.format == "json":
        output.write_json(data())
    else:
        output.write_rows(result.columns, result.rows, args.format)
    charting.write_chart(args, result)
    if args.explain and explanation:
        output.note(f"\n{explanation}\n\n{result.sql}")
    output.warn(result.warnings)


def _export(args: Namespace) -> None:
    if args.limit is not None or args.chart or args.format != "table":
        raise Error.of("INVALID_ARGUMENT", "--parquet writes every row, so it takes no --limit, --chart or --format.")
    from grainwise.service.arrow import write_parquet

    with args.backend.cursor(in_arrow=True) as cursor:
        table = cursor.to_arrow()
    path = Path(args.parquet)
    with replacing(path, path.with_name(f".{path.name}.draft")) as draft, draft.open("wb") as file:
        write_parquet(table, file)
    if args.explain and cursor.compiled:
        output.note(f"{cursor.compiled.explanation}\n\n{cursor.sql}")
    output.warn(cursor.warnings)
