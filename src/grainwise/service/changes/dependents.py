"""All that depends on a changed definition."""

from __future__ import annotations

from collections import defaultdict

from grainwise.catalog.graph import Link, distances
from grainwise.model.document import texts_in
from grainwise.model.elements import SemanticModel
from grainwise.model.lineage import Tracer
from grainwise.service.changes.definitions import Change, Part
from grainwise.sql.nodes import DATED

_EVERYWHERE = ("static filters", "settings", "parameter")
_FIELDS = ("dimension", "measure", "metric", "rule")


class Dependents:
    def __init__(self, model: SemanticModel) -> None:
        self.model = model
        tracer = Tracer(model)
        for kind, names in (("dimension", model.dimensions), ("rule", model.rules)):
            for name in names:
                tracer.trace(kind, name)
        for kind, values in (("measure", model.measures), ("metric", model.metrics)):
            for value in values:
                tracer.trace(kind, value.name)
        for name, owner in model.objects.items():
            for column in owner.columns:
                tracer.trace("column", f"{name}.{column}")
        self.nodes = tracer.nodes
        self.users: dict[str, list[str]] = defaultdict(list)
        for edge in tracer.edges:
            self.users[edge.source].append(edge.target)
        self._add_joins()
        fields = [id for id, node in self.nodes.items() if node.kind in _FIELDS]
        self.users["everything"] = fields
        for entry in model.spec.filters:
            self.users[f"column:{entry.data_object}.{entry.column}"].append("everything")
        for name, owner in model.objects.items():
            # An object that is a query, or a table of dates, is made of every field that its definition names.
            calendar = owner.spec.calendar.to_dict() if owner.spec.calendar else {}
            sources = [use for text in texts_in(owner.spec.query) for use in tracer.named(text, None)]
            sources += [("column", f"{name}.{column}", None) for column in (*owner.primary_key, *texts_in(calendar))]
            for kind, source, _ in sources:
                self.users[f"{kind}:{source}"].append(f"data_object:{name}")
            if calendar.get("grains"):  # These cut every date of the model, joined to the calendar or not.
                dates = [each.name for each in model.dimensions.values() if each.source.type in DATED]
                self.users[f"data_object:{name}"] += [f"dimension:{date}" for date in dates]
        for name, rollup in model.rollups.items():
            self.users[f"roll-up:{name}"] = [f"measure:{measure.name}" for measure in rollup.measures]

    def of(self, change: Change) -> list[Part]:
        """The dimensions, measures, metrics and rules whose answers the change can reach, itself included.

        If there is none, the columns that it reaches, since a query may read a column that no field does.
        """
        part = change.part
        if change.how == "renamed" or change.is_wording:
            return []
        if part.kind in _EVERYWHERE and change.how == "changed":
            reached = self._reach(["everything"])
        elif part.kind == "join":
            reached = self._reach(self._across(part.owner, part.name.partition(" (")[0]))
        elif change.how == "changed" or (part.kind == "roll-up" and change.how == "added"):
            reached = self._reach([f"{part.kind.replace(' ', '_')}:{part.title}"])
        else:
            return []
        nodes = [node for id, node in self.nodes.items() if id in reached]
        if fields := [Part(node.kind, node.name) for node in nodes if node.kind in _FIELDS]:
            return fields
        columns = [Part("column", name, owner) for owner, table in self.model.objects.items() for name in table.columns]
        return [column for column in columns if f"column:{column.title}" in reached]

    def _add_joins(self) -> None:
        """A join depends on its key columns."""
        for link in self.model.links:
            join = f"join:{link.source} -> {link.target}"
            self.users[join] = self._across(link.source, link.target)
            for column in _keys(link):
                self.users[f"column:{column}"].append(join)

    def _across(self, source: str, target: str) -> list[str]:
        """What can meet across a join: the measures at or below its source, and the fields at or above its target."""
        below = self._related(source, upwards=False)
        above = self._related(target, upwards=True)
        measures = [f"measure:{measure.name}" for measure in self.model.measures if measure.home in below]
        return [*measures, *(f"data_object:{name}" for name in above)]

    def _related(self, name: str, upwards: bool) -> set[str]:
        ends = [(link.source, link.target) if upwards else (link.target, link.source) for link in self.model.links]
        return set(distances(name, lambda near: [end for start, end in ends if start == near]))

    def _reach(self, starts: list[str]) -> set[str]:
        # The empty name is no node's, and stands for all of `starts`.
        return set(distances("", lambda id: self.users.get(id, ()) if id else starts))


def _keys(link: Link) -> list[str]:
    far = [*link.columns_to, *filter(None, [link.valid_to])]
    return [*(f"{link.source}.{name}" for name in link.columns_from), *(f"{link.target}.{name}" for name in far)]
