"""A Vega-Lite spec as an image or as a page, with no browser and no network."""

from __future__ import annotations

import json
from functools import cache
from importlib.resources import files
from pathlib import Path

from grainwise.problems import Error, listed
from grainwise.service.charts.design import Spec
from grainwise.service.server.callers import Caller
from grainwise.service.workspace.folder import Workspace

SUFFIXES = (".png", ".svg", ".html", ".json")
_SIZE = {"width": 800, "height": 600, "background": "white"}


def png(spec: Spec) -> bytes:
    import vl_convert

    return vl_convert.vegalite_to_png(spec | _SIZE, allowed_base_urls=[])


def svg(spec: Spec) -> str:
    import vl_convert

    return vl_convert.vegalite_to_svg(spec | _SIZE, allowed_base_urls=[])


@cache
def script() -> str:
    """Vega, Vega-Lite and `vegaEmbed`, in one file."""
    import vl_convert

    return vl_convert.javascript_bundle()  # type: ignore[call-arg]


def page(spec: Spec | None = None) -> str:
    """With no spec, the page waits for an MCP Apps host to send it a tool's result."""
    head, middle, tail = files(__package__).joinpath("page.html").read_text("utf-8").split("@@")
    return head + script() + middle + json.dumps(spec).replace("<", "\\u003c") + tail


def keep(caller: Caller, name: str, image: bytes) -> Path:
    """In the caller's workspace."""
    try:
        workspace = Workspace.of(caller.direct_source().engine, caller.owner)
    except Error as error:
        if error.code != "NO_DATA_SOURCE":
            raise
        workspace = Workspace.of(None, caller.owner)
    return workspace.write(f"charts/{name}.png", image)


def suffix_of(path: Path) -> str:
    if path.suffix.lower() not in SUFFIXES:
        raise Error.of("INVALID_ARGUMENT", f"A chart's file name must end in {listed(SUFFIXES, 'or')}: {path}.")
    return path.suffix.lower()


def save(spec: Spec, path: Path) -> None:
    """In the format that the name's ending says."""
    writers = {".png": png, ".svg": svg, ".html": page, ".json": json.dumps}
    body = writers[suffix_of(path)](spec)  # type: ignore[operator]
    path.write_bytes(body.encode() if isinstance(body, str) else body)
