"""Hold each example to its `expect`, and run the rules. A difference, or a violation of severity error, exits with 1.

examples:
  grainwise test shop.obml.yaml --db data/ --record
  grainwise test shop.obml.yaml --db data/
"""

from argparse import ArgumentParser, Namespace
from contextlib import closing

from grainwise import load_model
from grainwise.front.cli import options, output
from grainwise.front.cli.terminal import printable
from grainwise.problems import listed
from grainwise.service.changes.recording import record
from grainwise.service.changes.testing import run_tests


def configure(parser: ArgumentParser) -> None:
    options.add_model_first(parser, has_caller=False)
    options.add_source(parser)
    options.add_dialect(parser, runs=True)
    parser.add_argument("--record", action="store_true", help="first write the present answers into the model")
    parser.add_argument("-f", "--format", choices=("text", "json"), default="text")


def run(args: Namespace) -> int:
    path = options.required_model_path(args)
    model = load_model(path).resolved
    with closing(options.open_source(args.db, args.dialect)) as source:
        report = run_tests(source, model)
        if args.record and (names := record(model, report)):
            output.note(f"Recorded the answer of {listed(names)}.")
            report = run_tests(source, load_model(path).resolved)
    if args.format == "json":
        output.write_json(report.to_dict())
    else:
        print(printable(report.text(), keep="\n"))
    return int(not report.passed)
