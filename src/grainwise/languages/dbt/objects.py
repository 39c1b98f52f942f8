"""Turns semantic models into data objects, and their entities into joins.

One semantic model may become several objects: one for each date that its measures go by, and a copy for a join where
using the model itself would leave a route in doubt.
"""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, field

from grainwise.languages.building import Builder, Data, Table, described
from grainwise.languages.dbt.manifest import Dimension, Element, Relation, SemanticModel
from grainwise.languages.dbt.timelines import MOVED_TIME, is_sub_day
from grainwise.languages.primary_joins import PrimaryJoins
from grainwise.names.unused import unused
from grainwise.sql.dates import GRAINS


@dataclass(eq=False)
class Node:
    """One data object of a semantic model."""

    model: SemanticModel
    table: Table
    time: Dimension | None = None
    """What `metric_time` is for the measures on it."""
    is_moved: bool = False
    """Whether that is the date of the row that reads a fact, in place of the fact's own."""
    columns: dict[str, str] = field(default_factory=dict)
    """The column of each dimension and entity."""
    parents: dict[tuple[str, ...], list[Node]] = field(default_factory=lambda: defaultdict(list))
    """The objects that it joins, by the entities that lead there."""

    @property
    def name(self) -> str:
        return self.table.name

    @property
    def elements(self) -> list[Element]:
        return [each for each in (*self.model.dimensions, *self.model.entities) if each.name in self.columns]


class Objects:
    def __init__(self, models: list[SemanticModel], builder: Builder) -> None:
        self.builder = builder
        self.keyed: dict[str, list[SemanticModel]] = defaultdict(list)
        for model in models:
            for key in model.keys:
                self.keyed[key].append(model)
        self.homes: list[Node] = []
        self.copies: dict[tuple[str, ...], Node] = {}
        self.own = {model.name: self.node(model, model.name, time_of(model, None)) for model in models}
        self.joined_as_is = self.fit_to_join(models)
        for node in self.own.values():
            self.join_parents(node)

    def fit_to_join(self, models: list[SemanticModel]) -> set[str]:
        """The models whose own object can be joined: those with one key in use, on no loop and no second route."""
        keys_used: dict[str, set[str]] = defaultdict(set)
        for model in models:
            for entity, parent in self.targets(model):
                keys_used[parent.name].add(entity)
        fit = {m.name for m in models if len(keys_used[m.name]) == 1 and not (m.is_versioned and m.measures)}
        joins = PrimaryJoins()
        for model in models:
            parents = [(entity, parent) for entity, parent in self.targets(model) if parent.name in fit]
            # Any further object of this model joins all its parents itself, twins too.
            joins.parents[f"{model.name} again"] = [parent.name for _, parent in parents]
            joins.parents[model.name] = [p.name for entity, p in parents if not self.is_later_twin(model, entity, p)]
        for start in list(joins.parents):
            while name := joins.in_doubt(start):
                fit.remove(name)
                for names in joins.parents.values():
                    names[:] = [other for other in names if other != name]
        return fit

    def targets(self, model: SemanticModel) -> list[tuple[str, SemanticModel]]:
        pairs = ((entity.name, parent) for entity in model.entities for parent in self.keyed.get(entity.name, ()))
        return [(entity, parent) for entity, parent in pairs if parent is not model]

    def is_twin(self, model: SemanticModel, entity: str, parent: SemanticModel) -> bool:
        """Whether both have one row for each value of the entity."""
        return entity in model.keys and not model.is_versioned and not parent.is_versioned

    def is_later_twin(self, model: SemanticModel, entity: str, parent: SemanticModel) -> bool:
        """Twins are joined once, one to one, from the earlier name."""
        return self.is_twin(model, entity, parent) and model.name > parent.name

    def node(self, model: SemanticModel, name: str, time: Dimension | None, sql: str = "", moved: bool = False) -> Node:
        relation = model.node_relation
        table = Table(unused(name, self.builder.tables), sql or relation.sql, None if sql else place_of(relation))
        table.keys = described(model.description)
        self.builder.tables[table.name] = table
        node = Node(model, table, time, moved)
        for element in (*model.entities, *model.dimensions):
            with self.builder.keeping("dimension", f"{model.name}.{element.name}"):
                node.columns[element.name] = self.column(node, element)
        return node

    def column(self, node: Node, element: Element) -> str:
        if isinstance(element, Dimension) and element.grain:
            sql = MOVED_TIME if node.is_moved and element is node.time else element.sql
            return time_column(node.table, element.name, sql, element.grain)
        return node.table.column(element.name, element.sql)

    def home(self, model: SemanticModel, name: str, time: Dimension, sql: str = "", moved: bool = False) -> Node:
        """A further object of a model, for measures that need another date or other rows."""
        node = self.node(model, name, time, sql, moved)
        self.join_parents(node)
        return node

    def join_parents(self, node: Node) -> None:
        self.homes.append(node)
        is_own = node is self.own[node.model.name]
        # Two parents that shared a copy would give their child two routes to it.
        owner = node.name if is_own and node.model.name in self.joined_as_is else ""
        for entity, model in self.targets(node.model):
            if model.name not in self.joined_as_is:
                self.join(node, entity, self.copy(model, owner, entity))
                continue
            parent = self.own[model.name]
            are_twins = is_own and node.model.name in self.joined_as_is and self.is_twin(node.model, entity, model)
            if are_twins and self.is_later_twin(node.model, entity, model):
                node.parents[entity,].append(parent)
            else:
                self.join(node, entity, parent, "one-to-one" if are_twins else "many-to-one")
        self.join_versions_beyond(node, owner)

    def copy(self, model: SemanticModel, owner: str, *entities: str) -> Node:
        """A model as `entities` lead to it. MetricFlow goes two joins far, and so do the copies."""
        key = (model.name, owner, *entities)
        if key not in self.copies:
            name = f"{model.name} as {'__'.join(entities)}"
            self.copies[key] = node = self.node(model, f"{name} of {owner}" if owner else name, None)
            for entity, parent in self.targets(model) if len(entities) == 1 else ():
                if entity != entities[0] and not parent.is_versioned:
                    self.join(node, entity, self.copy(parent, f"{owner} {model.name}".strip(), *entities, entity))
        return self.copies[key]

    def join(self, node: Node, entity: str, parent: Node, kind: str = "many-to-one") -> None:
        if entity not in node.columns or entity not in parent.columns:
            return
        partitions = {
            each.name for each in parent.model.dimensions if each.is_partition and each.name in parent.columns
        }
        names = [
            entity,
            *(each.name for each in node.model.dimensions if each.is_partition and each.name in partitions),
        ]
        near, far = ([side.columns[name] for name in names if name in node.columns] for side in (node, parent))
        self.add_join(node, (entity,), parent, {"joinType": kind, "columnsFrom": near, "columnsTo": far})

    def add_join(self, node: Node, entities: tuple[str, ...], parent: Node, join: Data) -> None:
        if parent.model.is_versioned:
            if not node.time or node.model.is_versioned:
                return
            ends = {"from": "is_start", "to": "is_end"}.items()
            dimensions = parent.model.dimensions
            period = {
                key: parent.columns[d.name] for key, flag in ends for d in dimensions if getattr(d.validity, flag)
            }
            join["asOf"] = {"column": node.columns[node.time.name], **period}
        node.table.joins.append({"joinTo": parent.name, **join})
        node.parents[entities].append(parent)

    def join_versions_beyond(self, node: Node, owner: str) -> None:
        """A version two joins away is the one of this object's date, so this object joins it itself."""
        for (first,), parents in list(node.parents.items()) if node.time else ():
            for middle in (each for each in parents if not each.model.is_versioned):
                for entity, model in self.targets(middle.model):
                    if model.is_versioned and entity != first and entity in middle.columns:
                        parent = self.copy(model, owner, first, entity)
                        key = f"{{[{middle.name}].[{middle.columns[entity]}]}}"
                        near = [node.table.computed(f"{first}__{entity}", key, "unknown")]
                        join = {"joinType": "many-to-one", "columnsFrom": near, "columnsTo": [parent.columns[entity]]}
                        self.add_join(node, (first, entity), parent, join)


def time_of(model: SemanticModel, name: str | None) -> Dimension | None:
    """The time dimension of that name, or else the model's default."""
    name = name or (model.defaults.agg_time_dimension if model.defaults else None)
    return next((each for each in model.dimensions if each.name == name and each.grain), None)


def time_column(table: Table, name: str, sql: str, grain: str) -> str:
    """A date, cut to its declared grain as MetricFlow cuts it."""
    stored = f"{{{table.column(f'{name} as stored', sql, 'timestamp')}}}"
    kind = "timestamp" if is_sub_day(grain) else "date"
    if grain not in GRAINS:
        return stored[1:-1]
    return table.computed(name, stored if grain == "day" else f"date_trunc('{grain}', {stored})", kind, grain=grain)


def place_of(relation: Relation) -> Data | None:
    if not relation.schema_name:
        return None
    place = {"code": relation.alias, "schema": relation.schema_name, "database": relation.database}
    return {key: value for key, value in place.items() if value}
