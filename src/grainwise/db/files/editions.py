"""Which files of one table follow one another in time, going by their paths."""

from __future__ import annotations

import re
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from grainwise.db.files.layout import FILE_COLUMN, is_part, partition_values, stem, top_of
from grainwise.db.files.periods import PERIOD, dated

_TIME = re.compile(rf"{PERIOD}|\d+", re.IGNORECASE)


class Edition(NamedTuple):
    """One dated file, or the files of one dated partition."""

    label: str
    paths: list[Path]
    added: dict[str, str | None]
    """The columns that its path gives its rows."""


def neighbours(paths: list[Path]) -> list[tuple[Edition, Edition]]:
    """Each with the next of its series: ``de_2024`` with ``de_2025``, and not with ``fr_2024``."""
    top = top_of(paths)
    editions: dict[str, Edition] = {}
    for path in sorted(paths, key=_in_time):
        added = partition_values(path, top)
        label = (path.parent if added else path).relative_to(top).as_posix()
        if added or not is_part(path):
            editions.setdefault(label, Edition(label, [], added or {FILE_COLUMN: label})).paths.append(path)
    series: dict[str, list[Edition]] = {}
    for label, edition in editions.items():
        if re.search(r"\d{4}", f"{top.name}/{label}"):
            series.setdefault(_TIME.sub("", label.lower()), []).append(edition)
    pairs = (pair for members in series.values() for pair in pairwise(members))
    return [pair for pair in pairs if pair[0].added.keys() == pair[1].added.keys()]


def _in_time(path: Path) -> tuple[str, str]:
    found = dated(stem(path))
    when = " ".join(map(str, found.period)) if found else path.name
    return _padded(str(path.parent)), _padded(when)


def _padded(text: str) -> str:
    """So that month=9 comes before month=10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(10), text)
