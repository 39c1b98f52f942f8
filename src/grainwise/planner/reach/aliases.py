"""Short aliases made from users' names, which every engine accepts and tells apart."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache


class Aliases:
    def __init__(self, taken: Iterable[str] = ()) -> None:
        self._counts = dict.fromkeys(taken, 1)

    def fresh(self, wish: str) -> str:
        """A name like `wish` that has not been given out: "order_lines", and then "order_lines_2"."""
        name = stem = slug(wish)
        while name in self._counts:
            self._counts[stem] += 1
            name = f"{stem}_{self._counts[stem]}"
        self._counts[name] = 1
        return name


@lru_cache(maxsize=4096)
def slug(text: str) -> str:
    plain = unicodedata.normalize("NFKD", text[:200]).encode("ascii", "ignore").decode().lower()
    name = re.sub(r"[^a-z0-9]+", "_", plain)[:48].strip("_")
    return name if name[:1].isalpha() else f"x{name}"
