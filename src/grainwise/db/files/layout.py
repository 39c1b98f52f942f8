"""Which files of a folder, or of a pattern, make which table."""

from __future__ import annotations

import glob
import os
import re
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from grainwise.db.files.periods import PERIOD

FILE_COLUMN = "source_file"
KINDS = {
    **dict.fromkeys((".csv", ".tsv", ".csv.gz", ".tsv.gz", ".txt"), "csv"),
    **dict.fromkeys((".json", ".jsonl", ".ndjson", ".json.gz", ".jsonl.gz"), "json"),
    **dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), "workbook"),
    ".parquet": "parquet",
}
_OWN_SOURCES = (".txt", ".duckdb", ".ddb", ".db", ".sqlite", ".sqlite3")
_UNREAD = (".orc", ".avro", ".arrow", ".feather", ".xml", ".zip", ".7z", ".gz", ".zst", ".bz2", ".numbers", ".accdb")
_SIBLING = re.compile(rf"(?P<table>.+?)[-_. ]+(?:{PERIOD}|part[-_ ]?\d+)", re.IGNORECASE)
_PART = re.compile(r"part[-_.]?\d.*|data_\d+|\d{5,}_\d+.*", re.IGNORECASE)
_PARTITION = re.compile(r"[^=]+=.*|\d+")


class Layout(NamedTuple):
    files: list[Path]
    """Those that stand alone, or beside their siblings."""
    groups: dict[str, list[Path]]
    """The parts of each table that is a folder or a pattern."""
    skipped: dict[str, str]
    """Why, by name."""

    @property
    def all_files(self) -> list[Path]:
        return [*self.files, *(path for paths in self.groups.values() for path in paths)]


def layout_of(source: Path) -> Layout:
    if is_pattern(source):
        found = (Path(name) for name in sorted(glob.glob(str(source), recursive=True)))
        files = [path for path in found if ending(path) and not _is_hidden(path.name) and path.is_file()]
        name = _pattern_name(source)
        for folder in {folder for path in files for folder in path.parents}:
            if reason := _versioned(folder):
                return Layout([], {}, {name: reason})
        return Layout([], {name: files} if files else {}, {})
    if not source.is_dir():
        return Layout([source], {}, {})
    if reason := _versioned(source):
        return Layout([], {}, {source.name: reason})
    files, folders, others = _entries(source)
    if _is_partitioned(files, folders):
        return Layout([], {source.stem: _parts_under(source)}, {})
    layout = Layout(files, {}, {})
    for folder in folders:
        if reason := _versioned(folder):
            layout.skipped[folder.name] = reason
        elif _is_one_table(folder) and (parts := _parts_under(folder)):
            layout.groups[folder.stem] = parts
        else:
            fix = f"Name it as a source of its own, or as '{folder.name}/*.csv' if its files are one table."
            layout.skipped[folder.name] = f"{folder.name}: this subfolder is not read. {fix}"
    for path in others:
        if path.name.lower().endswith(_OWN_SOURCES):
            layout.skipped[path.name] = f"{path.name}: it is read only when named as a source of its own."
        elif path.name.lower().endswith(_UNREAD):
            layout.skipped[path.name] = f"{path.name}: this kind of file is not read. Save it as CSV or Parquet."
    return layout


def is_data(path: Path) -> bool:
    return path.is_dir() or bool(ending(path)) or is_pattern(path)


def is_pattern(path: Path) -> bool:
    return bool(set("*?[") & set(str(path))) and not os.path.exists(path)


def ending(path: Path) -> str:
    return _ending(path.name)


@lru_cache(maxsize=10_000)
def _ending(name: str) -> str:
    return next((known for known in KINDS if name.lower().endswith(known)), "")


def stem(path: Path) -> str:
    return path.name[: -len(ending(path))]


def family(name: str) -> str | None:
    """``sales`` for ``sales_2024_01``, ``sales 2024-Q1`` and ``sales-part2``."""
    found = _SIBLING.fullmatch(name)
    return found["table"] if found else None


def is_part(path: Path) -> bool:
    """Whether it is named as one piece of a larger export."""
    return bool(_PART.fullmatch(stem(path)) or re.search(r"[-_. ]part[-_ ]?\d+$", stem(path), re.IGNORECASE))


def partition_values(path: Path, top: Path) -> dict[str, str | None]:
    """What the folders from `top` down, such as ``year=2024``, say of all of a file's rows."""
    values: dict[str, str | None] = {}
    for folder in path.relative_to(top).parts[:-1]:
        name, is_partition, value = folder.partition("=")
        if is_partition:
            values[unquote(name)] = None if value in ("", "NULL", "__HIVE_DEFAULT_PARTITION__") else unquote(value)
    return values


def top_of(paths: list[Path]) -> Path:
    """The folder that holds them all, above any partition."""
    top = Path(os.path.commonpath([path.parent for path in paths]))
    while "=" in top.name:
        top = top.parent
    return top


def _entries(folder: Path) -> tuple[list[Path], list[Path], list[Path]]:
    """Its data files, its folders and its other files. A .txt in a folder is more often a readme."""
    files, folders, others = [], [], []
    with os.scandir(folder) as entries:
        for entry in sorted(entries, key=lambda entry: entry.name):
            path = folder / entry.name
            if _is_hidden(entry.name):
                continue
            if entry.is_dir():
                # Spark keeps unfinished work in _temporary.
                if "=" in entry.name or not entry.name.startswith("_"):
                    folders.append(path)
            elif ending(path) not in ("", ".txt") and entry.is_file():
                files.append(path)
            else:
                others.append(path)
    return files, folders, others


def _is_hidden(name: str) -> bool:
    """Excel keeps a ~$ file beside a workbook that is open."""
    return name.startswith((".", "~$"))


def _is_partitioned(files: list[Path], folders: list[Path]) -> bool:
    """Whether these are what Hive, Spark or DuckDB write for one table."""
    named = all(_PART.fullmatch(stem(path)) for path in files) and all("=" in path.name for path in folders)
    return named and bool(folders or files[1:] or (files and (files[0].parent / "_SUCCESS").exists()))


def _is_one_table(folder: Path) -> bool:
    if not os.access(folder, os.R_OK | os.X_OK):
        return False
    files, folders, _ = _entries(folder)
    if not all(_PARTITION.fullmatch(path.name) for path in folders):
        return False
    if not any("=" in path.name for path in folders):
        files = _parts_under(folder)
    names = [stem(path) for path in files]
    shapes = {family(name) or re.sub(r"\d+", "9", name) for name in names}
    return all(map(_PART.fullmatch, names)) or (len(shapes) == 1 and len(names) > 1)


def _parts_under(folder: Path) -> list[Path]:
    files, folders, _ = _entries(folder)
    return [*files, *(path for inner in folders for path in _parts_under(inner))]


def _versioned(folder: Path) -> str | None:
    """The files of these formats include rows that have since been deleted or replaced."""
    marks = {"Delta Lake": "_delta_log", "Hudi": ".hoodie", "Iceberg": "metadata"}
    for name, mark in marks.items():
        place = os.path.join(folder, mark)
        if os.path.exists(place) and (mark != "metadata" or glob.glob("*.metadata.json", root_dir=place)):
            fix = "Query it through Trino, or export it as plain Parquet."
            return f"{folder.name}: it is a table of {name}, whose files also hold deleted rows. {fix}"
    return None


def _pattern_name(pattern: Path) -> str:
    """``sales`` for ``sales_*.csv`` and for ``sales/**/*.parquet``."""
    for part in reversed(pattern.parts):
        name = re.split(r"[*?\[]", part)[0].removesuffix(ending(pattern)).rstrip("-_. 0123456789")
        if name and "=" not in part and name not in ("part", "data"):
            return name
    return "data"
