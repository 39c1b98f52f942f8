"""The arguments for being a server, and for using one."""

from argparse import ArgumentParser, Namespace
from typing import get_args

from grainwise import environment
from grainwise.front.mcp.instructions import Offered

SOURCE_HELP = "a database URL, a DuckDB or SQLite file, a data file, or a folder of them"
REMOTE_VERBS = "compile convert diagram dialects execute graph lineage query rules sparql validate values".split()
REMOTE_HELP = """on a running server:
  -s, --server URL      MODEL is then a file to send, the name of a preloaded model, or left out
  --api-key KEY, --ca-cert FILE, --client-cert FILE, --client-key FILE
                        each is also read from the environment: OBSL_SERVER, OBSL_API_KEY and so on"""


def add_serving(parser: ArgumentParser, port: int) -> None:
    parser.add_argument("source", metavar="SOURCE", nargs="*", help=SOURCE_HELP)
    help = "serve only this model; may be repeated (default: one drafted from SOURCE, and any that clients load)"
    parser.add_argument("-m", "--model", metavar="MODEL", action="append", default=[], help=help)
    help = "which MCP tools to offer (default: all)"
    parser.add_argument("--tools", choices=get_args(Offered), default="all", help=help)
    parser.add_argument("--host", help="any address but localhost, the default, needs authentication")
    parser.add_argument("--port", type=int, help=f"(default: {port})")


def split_remote(arguments: list[str]) -> tuple[Namespace | None, list[str]]:
    """The options that name a server, if one is named, and the other arguments."""
    if not arguments or arguments[0] not in REMOTE_VERBS:
        return None, arguments
    parser = ArgumentParser(prog=f"grainwise {arguments[0]}", add_help=False, allow_abbrev=False)
    for name in ("server", "api-key", "ca-cert", "client-cert", "client-key"):
        default = environment.text(f"OBSL_{name.upper().replace('-', '_')}")
        parser.add_argument(f"--{name}", *(["-s"] if name == "server" else []), default=default)
    server, rest = parser.parse_known_args(arguments)
    return server if server.server else None, rest
