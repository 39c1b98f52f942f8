import argparse
import asyncio
from pathlib import Path

from bench import agents
from bench.agents.scoring import score
from bench.agents.serving import serve

parser = argparse.ArgumentParser(description=agents.__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
parser.add_argument("action", choices=("serve", "score"))
parser.add_argument("folder", type=Path)
args = parser.parse_args()
if args.action == "serve":
    asyncio.run(serve(args.folder))
else:
    score(args.folder)
