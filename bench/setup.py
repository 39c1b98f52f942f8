"""Installs the peer and generates the data, once, under .bench/."""

import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb

HERE = Path(__file__).parent
WORK = HERE.parent / ".bench"
RELEASE = "8d7e542"
PACKAGES = [
    "orionbelt-semantic-layer[flight]==2.36.0",
    "orionbelt-semantic-layer-mcp==2.36.0",
    "ob-duckdb",
    "tpchgen-cli",
    "tpcgen-cli",
]


def environment(name, packages):
    """The peer needs Python 3.12 or later. PEER_PYTHON names one; otherwise pyenv's is used, or uv finds one."""
    folder, uv = WORK / name, Path(sys.executable).with_name("uv")
    if not (folder / "installed").exists():
        pyenv = sorted(Path(os.environ.get("PYENV_ROOT", Path.home() / ".pyenv")).glob("versions/3.1[2-9]*/bin/python"))
        python = os.environ.get("PEER_PYTHON") or next(iter(pyenv), ">=3.12")
        subprocess.run([uv, "venv", "-q", "--clear", "--python", python, folder], check=True)
        subprocess.run([uv, "pip", "install", "-q", "--compile-bytecode", "--python", folder, *packages], check=True)
        (folder / "installed").touch()
    return folder / "bin"


def peer_bin():
    return environment("peer", PACKAGES)


def release():
    """The source of the last release, from this clone's history."""
    folder = WORK / f"release-{RELEASE}"
    if not folder.exists():
        archive = subprocess.check_output(["git", "archive", RELEASE, "src"], cwd=HERE.parent)
        folder.mkdir(parents=True)
        subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
    return folder / "src"


def tpch(scale):
    return _generated("tpch", scale, "tpchgen-cli")


def tpch_parquet(scale):
    """A folder of the same tables."""
    folder = WORK / f"scale-{scale}" / "tpch-parquet"
    if not folder.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=WORK) as scratch:
            made = Path(scratch, folder.name)
            subprocess.run([peer_bin() / "tpchgen-cli", "parquet", "-s", scale, "--output-dir", made], check=True)
            made.rename(folder)
    return folder


def tpcds(scale):
    return _generated("tpcds", scale, "tpcgen-cli", "tpcds")


def _generated(name, scale, program, *words):
    path = WORK / f"scale-{scale}" / f"{name}.duckdb"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=WORK) as scratch:
            subprocess.run([peer_bin() / program, *words, "parquet", "-s", scale, "--output-dir", scratch], check=True)
            with duckdb.connect(Path(scratch, path.name)) as connection:
                connection.execute("SET enable_progress_bar = false")
                for file in Path(scratch).glob("*.parquet"):
                    connection.read_parquet(str(file)).create(file.stem)
            Path(scratch, path.name).rename(path)
    return path
