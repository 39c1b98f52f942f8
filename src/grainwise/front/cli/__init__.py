"""The `grainwise` command."""

from __future__ import annotations

import argparse
import gc
import io
import os
import pkgutil
import re
import sys
from collections.abc import Sequence
from contextlib import ExitStack
from importlib import import_module
from typing import Any, NoReturn

from grainwise import Error, __version__, environment
from grainwise.front.cli import verbs
from grainwise.front.cli.backend import Backend
from grainwise.front.cli.progress import showing_time
from grainwise.front.cli.serving import REMOTE_HELP, REMOTE_VERBS, split_remote
from grainwise.front.cli.terminal import printable


class _Parser(argparse.ArgumentParser):
    _is_mixing = False

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        """Options may stand between positional arguments, as in ``values MODEL --db SOURCE DIMENSION``."""
        if self._subparsers or self._is_mixing or "--" in args:
            return super().parse_known_args(args, namespace)
        self._is_mixing = True
        return self.parse_known_intermixed_args(args, namespace)

    def error(self, message: str) -> NoReturn:
        self.exit(1, f"{self.format_usage()}{self.prog}: {message}\n")


def main(argv: Sequence[str] | None = None) -> int:
    arguments = list(sys.argv[1:] if argv is None else argv)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="backslashreplace")
    parser = _Parser(prog="grainwise", description="Right answers to business questions, from a model and your data.")
    parser.add_argument("-V", "--version", action="version", version=f"grainwise {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    if argv is None:
        # The process is ours. Loading modules makes no garbage, and looking for some would take a tenth of the time.
        gc.disable()
    names = [module.name for module in pkgutil.iter_modules(verbs.__path__)]
    # Loading only the verb that was asked for keeps start-up short.
    for name in [name for name in arguments[:1] if name in names] or names:
        module = import_module(f"{verbs.__name__}.{name}")
        summary = re.split(r"\.\s", f"{module.__doc__} ")[0]
        inner = commands.add_parser(
            name, help=summary, description=module.__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
        )
        inner.set_defaults(run=module.run)
        inner.epilog = inner.epilog or (REMOTE_HELP if name in REMOTE_VERBS else None)
        module.configure(inner)
    if argv is None:
        gc.freeze()
        gc.enable()
    try:
        environment.load_dotenv()
        server, arguments = split_remote(arguments)
        args = parser.parse_args(arguments or ["--help"])
        with ExitStack() as stack:
            # A server logs for itself, and a query that is being typed must not be written over.
            if arguments[0] not in ("serve", "mcp") and "-" not in arguments:
                stack.enter_context(showing_time())
            if arguments[0] in REMOTE_VERBS:
                args.backend = _backend(args, stack, server)
            status: int = args.run(args) or 0
        sys.stdout.flush()
    except Error as error:
        print(printable(str(error), keep="\n"), file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        # The reader, such as `head`, has all that it wants.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except OSError as error:
        print(f"grainwise: {error}", file=sys.stderr)
        return 1
    return status


def _backend(args: argparse.Namespace, stack: ExitStack, server: argparse.Namespace | None) -> Backend:
    if server:
        from grainwise.front.cli.remote import Remote

        return Remote(args, stack, server)
    from grainwise.front.cli.local import Local

    return Local(args, stack)
