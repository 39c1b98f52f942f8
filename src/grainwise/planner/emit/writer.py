"""The statement being written: its named relations, and what it relies on."""

from __future__ import annotations

from collections.abc import Callable, Hashable

from grainwise.catalog.graph import Step
from grainwise.model.elements import DataObject, PerRow
from grainwise.planner.claims import CalendarClaim, Claim
from grainwise.planner.hints import Hints
from grainwise.planner.reach.aliases import Aliases
from grainwise.planner.reach.routes import Router
from grainwise.problems import Problem
from grainwise.sql.dialect import Dialect
from grainwise.sql.nodes import From, Relation, Select, Statement


class Writer:
    """Collects the WITH clause of one statement, and the claims, objects and warnings that go with it."""

    def __init__(
        self, router: Router, dialect: Dialect, hints: Hints, per_row: Callable[[Writer, PerRow | DataObject], From]
    ) -> None:
        self.router = router
        self.model = router.model
        self.dialect = dialect
        self.hints = hints
        self.per_row = per_row
        """Writes the relation behind a `measure:` column, or behind an object that is a query."""
        self.open_queries: set[str] = set()
        """The objects whose queries are being written."""
        self.warnings: dict[str, Problem] = {}
        self.relations: dict[Relation, str] = {}
        self.claims: dict[Claim, Step | None] = {}
        """Each with a join that relies on it."""
        self.calendar_claims: dict[CalendarClaim, None] = {}
        self.steps: dict[str, dict[Step, None]] = {}
        """The joins followed from each home."""
        self.objects: dict[str, None] = {}
        self.rollups: dict[str, None] = {}
        self.visible: dict[tuple[str, frozenset[object]], str] = {}
        """The relation that holds the visible rows of each restricted object."""
        self._relation_names = Aliases(hints.taken)
        self._column_names = Aliases()
        self.columns: dict[Hashable, str] = {}

    def add(self, wish: str, relation: Relation) -> From:
        """Name a relation in the WITH clause. Equal relations share one name."""
        name = self.relations.get(relation)
        if name is None:
            name = self._relation_names.fresh(wish)
            # A relation named like a table would hide it, and one named like an alias would be hidden.
            while name in self.model.reserved_names or name in self.router.aliases:
                name = self._relation_names.fresh(f"{wish} rows")
            self.relations[relation] = name
        return From(name, name)

    def statement(self, body: Select) -> Statement:
        return Statement(tuple([(name, relation) for relation, name in self.relations.items()]), body)

    def column(self, thing: Hashable, wish: str = "value") -> str:
        """One name for a dimension or a cell, in every relation that carries it."""
        name = self.columns.get(thing)
        if name is None:
            name = self.columns[thing] = self._column_names.fresh(wish)
        return name
