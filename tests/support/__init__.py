"""What many tests share."""

import os
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout
from io import BytesIO, TextIOWrapper
from pathlib import Path
from unittest import mock

import pytest

from grainwise.front.cli import main
from grainwise.model.document import Document

ROOT = Path(__file__).parents[2]
CASES = ROOT / "tests" / "cases"
SHOP_MODEL = CASES / "shop.obml.yaml"
SHOP_DATA = CASES / "shop"
GRAINWISE = [sys.executable, "-m", "grainwise"]


def read_yaml(path):
    return Document.read(path).data


def cli(*args, **options):
    """Run the real command in a process of its own."""
    return subprocess.run([*GRAINWISE, *map(str, args)], capture_output=True, encoding="utf-8", timeout=120, **options)


def cli_inside(*args):
    """As `cli`, but in this process, which spares half a second of starting up."""
    out, err = (TextIOWrapper(BytesIO(), "utf-8", write_through=True) for _ in range(2))
    with mock.patch.dict(os.environ), redirect_stdout(out), redirect_stderr(err):
        try:
            status = main(list(map(str, args)))
        except SystemExit as stop:
            status = stop.code
    return subprocess.CompletedProcess(args, status, *(stream.buffer.getvalue().decode() for stream in (out, err)))


def public_data(name):
    """A folder of public data, which is not part of the project. Skips the test where it is absent."""
    folder = Path(os.environ.get("GRAINWISE_PUBLIC_DATA", ROOT.parent / "shared" / "data")) / name
    if not folder.exists():
        stop = pytest.fail if os.environ.get("GRAINWISE_REQUIRE_DATA") else pytest.skip
        stop(f"the public data set {name!r} is not in GRAINWISE_PUBLIC_DATA")
    return folder


def missing_program(what):
    """Skip a test that needs a system program, except in CI, which installs them all."""
    (pytest.fail if os.environ.get("GRAINWISE_REQUIRE_PROGRAMS") else pytest.skip)(f"{what} is not installed")
