"""The long run: ``python -m tests.oracle --count 20000``. Prints each mismatch, shrunk, and exits 1 if there is one."""

import argparse
import gc
import os
import sys
import tempfile
from collections import Counter
from functools import partial
from pathlib import Path

from tests.oracle.compare import Verdict, judge
from tests.oracle.laws import QUICK_LAWS, asker, breaks, remembering
from tests.oracle.runs import case_number, rules_off
from tests.oracle.shrink import as_yaml, shrink
from tests.support.warehouses import start_warehouse


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.oracle", description=__doc__)
    parser.add_argument("--count", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0, help="the number of the first case")
    parser.add_argument("--engine", default="duckdb")
    parser.add_argument("--shrink", type=int, default=3, help="how many mismatches of each kind to shrink")
    parser.add_argument("--sql", action="store_true", help="show the SQL of each shrunk mismatch")
    parser.add_argument("--laws", action="store_true", help="also check the laws on each case")
    options, tally = parser.parse_args(), Counter()
    applications, broken = Counter(), Counter()
    gc.set_threshold(200_000)  # The evaluator keeps calendars that every collection would walk.
    with tempfile.TemporaryDirectory() as folder:
        os.environ["GRAINWISE_CACHE_DIR"] = folder
        with start_warehouse(options.engine, Path(folder)) as warehouse:
            for number in range(options.seed, options.seed + options.count):
                case = case_number(number)
                check = partial(judge, warehouse=warehouse, off=rules_off(number))
                try:
                    verdict = check(case)
                except Exception as error:
                    verdict = Verdict("the evaluator crashed", repr(error))
                tally[verdict.kind] += 1
                ask = remembering(asker(warehouse))
                for law in QUICK_LAWS if options.laws else ():
                    applied, is_broken = breaks(law, case, ask)
                    applications[law.__name__] += applied
                    if is_broken:
                        broken[law.__name__] += 1
                        print(f"# case {number} breaks {law.__name__}", flush=True)
                if tally.total() % 1000 == 0:
                    print(f"# so far: {dict(tally)}", flush=True)
                if verdict.kind not in ("answered", "refused"):
                    print(f"# case {number}: {verdict.kind}", flush=True)
                if (
                    not verdict.agrees
                    and "evaluator crashed" not in verdict.kind
                    and tally[verdict.kind] <= options.shrink
                ):
                    small = shrink(case, lambda smaller, check=check, kind=verdict.kind: check(smaller).kind == kind)
                    detail = check(small).detail.splitlines()[: None if options.sql else 1]
                    print(as_yaml(f"case {number}", small), *(f"  # {line}" for line in detail), sep="\n", flush=True)
    for kind, count in tally.most_common():
        print(f"# {count:>6} {kind}")
    for law, count in applications.items():
        print(f"# {count:>6} held to {law}, {broken[law]} broke it")
    return int(bool(broken or tally.keys() - {"answered", "refused", "close call"}))


if __name__ == "__main__":
    sys.exit(main())
