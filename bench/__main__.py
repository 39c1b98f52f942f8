"""`make bench` runs every topic; `make bench ARGS="sql --scale 0.1"` one, on less data."""

import argparse
import os
import pkgutil
from importlib import import_module

from bench import setup, topics

names = [module.name for module in pkgutil.iter_modules(topics.__path__)]
parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("topics", nargs="*", metavar="TOPIC", help=", ".join(names))
parser.add_argument("--scale", default="1", help="the scale factor of the data")
parser.add_argument("--runs", type=int, default=3, help="timed runs of each slow step")
parser.add_argument("--dashboards", nargs="*", metavar="NAME", help="files in bench/, without .yaml (default: all)")
parser.add_argument("--seed", type=int, default=1, help="of the clicks on a dashboard")
parser.add_argument("--sample", type=int, help="run only so many of the peer's statements for a dashboard")
args = parser.parse_args()

os.environ["GRAINWISE_CACHE_DIR"] = str(setup.WORK / "cache")
# Most topics time one query several times, and are about its SQL.
os.environ["GRAINWISE_AUTO_ROLLUPS"] = "false"
failed = False
for name in args.topics or names:
    topic = import_module(f"{topics.__name__}.{name}")
    print(f"\n== {name}: {topic.__doc__}", flush=True)
    failed |= bool(topic.run(args))
raise SystemExit(failed)
