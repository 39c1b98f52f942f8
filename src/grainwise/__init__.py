"""Right answers to business questions, from a YAML model and your own data."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from grainwise.problems import Error, Problem, Span

if TYPE_CHECKING:
    from grainwise.api import Database, Model, chart, connect, load_model, parse_model, parse_osi
    from grainwise.planner.compile import Compiled
    from grainwise.service.results import Result

__version__ = "0.1.0"
__all__ = [
    "Compiled",
    "Database",
    "Error",
    "Model",
    "Problem",
    "Result",
    "Span",
    "chart",
    "connect",
    "load_model",
    "parse_model",
    "parse_osi",
]


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that `grainwise --help` starts at once.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    globals()[name] = found = getattr(import_module("grainwise.api"), name)
    return found


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
