"""Gives dimensions the names that MetricFlow has for them: `metric_time`, `listing`, `listing__user__home_state`."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from grainwise.languages.building import Builder, Data, Table, described
from grainwise.languages.dbt.manifest import Dimension, Element, Spine
from grainwise.languages.dbt.objects import Node, Objects, place_of, time_column
from grainwise.languages.dbt.timelines import GRAINS, is_sub_day
from grainwise.sql.dates import SUB_DAY

METRIC_TIME = "metric_time"
_ABOUT_METRIC_TIME = Element(name=METRIC_TIME, description="The date that each metric is aggregated by.")


class Member(NamedTuple):
    """One place where a name can be read."""

    table: str
    column: str
    via: str | None = None
    path_name: str | None = None

    @property
    def name(self) -> str:
        return ".".join(filter(None, (self.via, self.path_name, self.table, self.column)))

    def to_dict(self) -> Data:
        keys = {"dataObject": self.table, "column": self.column, "via": self.via, "pathName": self.path_name}
        return {key: value for key, value in keys.items() if value}


def own_dimension(builder: Builder, table: Table, column: str) -> str:
    """A hidden dimension for a column, for the model's own use."""
    member = Member(table.name, column)
    builder.dimensions[member.name] = {**member.to_dict(), "hidden": True}
    return member.name


class Dimensions:
    def __init__(self, objects: Objects, spines: list[Spine], builder: Builder) -> None:
        self.objects = objects
        self.builder = builder
        self.members: dict[str, dict[Member, None]] = defaultdict(dict)
        self.elements: dict[str, Element] = {}
        self.listed: set[str] = set()
        self.calendars: list[tuple[Table, str, dict[str, str]]] = []
        """Each time spine with custom granularities: its table, its date, and their columns."""
        for spine in spines:
            self.add_spine(spine)

    def add_spine(self, spine: Spine) -> None:
        date = spine.primary_column
        grain = date.time_granularity.lower()
        if grain not in ("day", *SUB_DAY):
            return
        relation = spine.node_relation
        name = f"time spine by {grain}"
        table = self.builder.tables[name] = Table(name, relation.sql, place_of(relation))
        table.keys = {"calendar": False}
        column = time_column(table, grain, date.name, grain)
        if grain in SUB_DAY:
            self.add(f"{METRIC_TIME}__{grain}", _ABOUT_METRIC_TIME, Member(name, column), listed=False)
            return
        self.add(METRIC_TIME, _ABOUT_METRIC_TIME, Member(name, column), listed=True)
        custom = {each.name: table.stored(each.column_name or each.name) for each in spine.custom_granularities or ()}
        for name, code in custom.items():
            self.add(f"{METRIC_TIME}__{name}", _ABOUT_METRIC_TIME, Member(table.name, code), listed=False)
        if custom:
            self.calendars.append((table, column, custom))

    def add_all(self) -> None:
        for node in self.objects.homes:
            if node.time and node.time.name in node.columns:
                self.add_element(METRIC_TIME, node, node.time, None, listed=True)
            for entity in node.model.entities:
                if entity.name in node.columns:
                    self.add_element(entity.name, node, entity, None, listed=True)
        for entities, node, via in dict.fromkeys(self.places()):
            for element in node.elements:
                if element.name != entities[-1]:
                    is_listed = len(entities) == 1 and isinstance(element, Dimension)
                    self.add_element("__".join((*entities, element.name)), node, element, via, is_listed)
        for name, members in list(self.members.items()):
            self.add_times_of_day(name, list(members))
        for name, members in self.members.items():
            self.write(name, list(members))

    def add_times_of_day(self, name: str, members: list[Member]) -> None:
        """``name__hour`` and finer, where a member has them. The others keep their grain, and so refuse these."""
        tables = self.builder.tables
        columns = {member: tables[member.table].columns[member.column] for member in members}
        is_suffixed = name.rpartition("__")[2] in SUB_DAY
        if is_suffixed or all(column.get("abstractType") != "timestamp" for column in columns.values()):
            return
        finest = min(GRAINS.index(column.get("grain", "second")) for column in columns.values())
        for grain in (each for each in GRAINS[finest:] if each in SUB_DAY):
            for member, column in columns.items():
                timed = member.column
                if column["abstractType"] == "date":
                    formula = f"date_add('second', 0, {{{member.column}}})"
                    timed = tables[member.table].computed(f"{timed} time", formula, "timestamp", grain=column["grain"])
                self.add(f"{name}__{grain}", self.elements[name], member._replace(column=timed), listed=False)

    def places(self) -> Iterator[tuple[tuple[str, ...], Node, Node | None]]:
        """Each object with the entities that lead to it, and the object between if it is two joins away."""
        for home in self.objects.homes:
            for prefix in home.model.prefixes:
                yield (prefix,), home, None
            for entities, parents in home.parents.items():
                yield from ((entities, parent, None) for parent in parents)
        firsts = {(e, p): None for home in self.objects.homes for e, parents in home.parents.items() for p in parents}
        for first, middle in firsts:
            for second, parents in middle.parents.items():
                if len(first) == len(second) == 1 and first != second:
                    yield from ((first + second, each, middle) for each in parents if not each.model.is_versioned)

    def add_element(self, name: str, node: Node, element: Element, via: Node | None, listed: bool) -> None:
        column = node.columns[element.name]
        about = _ABOUT_METRIC_TIME if name == METRIC_TIME else element
        self.add(name, about, Member(node.name, column, via.name if via else None), listed)
        if via or not isinstance(element, Dimension) or not element.grain:
            return
        is_daily = not is_sub_day(element.grain)
        for table, date, custom in self.calendars:
            day = column if is_daily else node.table.computed(f"{column} day", f"{{{column}}}", "date")
            join: Data = {"joinType": "many-to-one", "joinTo": table.name, "columnsFrom": [day], "columnsTo": [date]}
            join |= {"secondary": True, "pathName": column}
            if join not in node.table.joins:
                node.table.joins.append(join)
            for grain, code in custom.items():
                self.add(f"{name}__{grain}", about, Member(table.name, code, node.name, column), listed=False)

    def add(self, name: str, element: Element, member: Member, listed: bool) -> None:
        self.members[name][member] = None
        self.elements.setdefault(name, element)
        if listed:
            self.listed.add(name)

    def write(self, name: str, members: list[Member]) -> None:
        dimensions = self.builder.dimensions
        element = self.elements[name]
        about: Data = described(element.description, element.label) if name in self.listed else {"hidden": True}
        if (grain := name.rpartition("__")[2]) in SUB_DAY:
            about["timeGrain"] = grain
        if name in self.builder.measures or name in self.builder.metrics:
            self.builder.leave_out("dimension", name, "a metric has that name")
        elif len(members) == 1:
            dimensions[name] = {**members[0].to_dict(), **about}
        else:
            dimensions[name] = {"shared": [member.name for member in members], **about}
            dimensions |= {member.name: {**member.to_dict(), "hidden": True} for member in members}
