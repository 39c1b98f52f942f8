"""What a database holds: tables, columns, and the keys and links between them."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Literal

from msgspec import Struct

Evidence = Literal["enforced", "declared", "inferred"]


class Caveat(Struct, frozen=True):
    """Something that reading a file left out, or could not be sure of."""

    kind: Literal["row_left_out", "row_in_doubt", "snapshots", "stray_cell", "note"]
    text: str
    column: str | None = None
    """That it is about. For snapshots, the one that tells them apart."""
    nearly: Literal["decimal", "date"] | None = None
    """The type that the column would have but for a stray cell."""

    @property
    def changes_rows(self) -> bool:
        """Whether it bears on every number from the table, so that every answer repeats it."""
        return self.kind in ("row_left_out", "row_in_doubt")


class CatalogColumn(Struct, frozen=True):
    name: str
    sql_type: str
    type: str
    """An abstract type of the model format, or "unknown"."""
    nullable: bool = True
    comment: str | None = None
    label: str | None = None
    """The business name that a user gave it."""
    synonyms: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    """Business wording that a user added, for search."""


class UniqueKey(Struct, frozen=True):
    columns: tuple[str, ...]
    evidence: Evidence
    primary: bool = False


class CatalogTable(Struct, frozen=True):
    schema: str
    name: str
    columns: tuple[CatalogColumn, ...]
    keys: tuple[UniqueKey, ...] = ()
    comment: str | None = None
    row_count: int | None = None
    """The engine's estimate."""
    view_sql: str | None = None
    """The definition, if this is a view."""
    file_caveats: tuple[Caveat, ...] = ()
    label: str | None = None
    synonyms: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()

    @property
    def caveats(self) -> tuple[str, ...]:
        """What reading it from a file left out or had to guess, in words."""
        return tuple([caveat.text for caveat in self.file_caveats])


class CatalogLink(Struct, frozen=True):
    """A foreign key. Tables are named as `Catalog.tables` names them."""

    table: str
    columns: tuple[str, ...]
    parent: str
    parent_columns: tuple[str, ...]
    evidence: Evidence
    reason: str = ""
    """What an inferred link rests on, in a sentence."""
    confirmed: bool = True
    """False for an inferred link that rests on names alone, because there were no values to test it on."""
    comment: str | None = None
    label: str | None = None
    notes: tuple[str, ...] = ()


class Catalog(Struct, frozen=True):
    tables: dict[str, CatalogTable]
    """By name, which is ``schema.table`` where the database has several schemas."""
    links: tuple[CatalogLink, ...] = ()
    unreadable: dict[str, str] = {}
    """Why each table that could not be read was not."""


def linked_columns(links: Iterable[CatalogLink]) -> set[tuple[str, str]]:
    """Each table and column that refers to a parent."""
    return {(link.table, column) for link in links for column in link.columns}
