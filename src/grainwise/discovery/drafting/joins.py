"""Arranges links as a model needs them: no loop, and one way from each object to each other.

A second link to one table, or a link that closes a loop, becomes a secondary join with a role. Where two routes meet,
as a line's customer and its supplier do at nation, no route is preferred: each gets a copy, named after its role.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from dataclasses import replace
from graphlib import TopologicalSorter

from grainwise.catalog.graph import distances
from grainwise.discovery.drafting.dates import is_event_time
from grainwise.discovery.drafting.objects import DraftJoin, Namespace, Object, joined
from grainwise.discovery.keys.scoring import FAIR, same_word
from grainwise.names import vocabulary as known
from grainwise.names.words import Words, says, singular, stem, title

_COPIES = 100
_COPY_DEPTH = 4


def connect(objects: list[Object]) -> list[Object]:
    for owner in objects:
        for join in owner.joins:
            join.role = _role(owner, join)
    _break_loops(objects)
    copier = _Copier(objects)
    for owner in _parents_first(objects):
        while meeting := _meeting(owner):
            copier.part(owner, meeting)
    objects = copier.finish()
    for owner in objects:
        _explain(owner)
    return objects


def _role(owner: Object, join: DraftJoin) -> Words:
    if join.link.label:
        return tuple(join.link.label.lower().split())
    theirs = [*join.target.row, *(w for name in join.link.parent_columns for w in join.target.fields[name].words)]
    said = [word for name in join.link.columns for word in owner.fields[name].words if stem((word,))]
    if said[:1] == ["reports"] and says(join.target.row[-1:], known.PEOPLE):
        return ("manager",)
    return tuple(word for word in said if word != "via" and all(same_word(word, other) < FAIR for other in theirs))


def _strength(owner: Object, join: DraftJoin) -> tuple[object, ...]:
    """Greater for the join that a question is likelier to mean."""
    stats = owner.fields[join.link.columns[0]].stats
    read = owner.rows_read
    filled = round(stats.filled / read, 1) if stats and read else 1
    timely = not join.target.is_calendar or is_event_time(owner, owner.fields[join.link.columns[0]])
    return join.link.confirmed, timely, not join.role, not says(join.role, known.LATER_ROLES), filled


def _break_loops(objects: list[Object]) -> None:
    joins = [(owner, join) for owner in objects for join in owner.joins]
    for _, join in joins:
        join.secondary = True
    for owner, join in sorted(joins, key=lambda pair: _strength(*pair), reverse=True):
        repeated = any(other.target is join.target for other in owner.primary_joins)
        join.secondary = repeated or owner in above(join.target)


def above(start: Object) -> dict[Object, int]:
    """`start` and what it reaches, each with its distance."""
    return distances(start, lambda owner: [join.target for join in owner.primary_joins])


def _parents_first(objects: list[Object]) -> list[Object]:
    return list(TopologicalSorter({o: [j.target for j in o.primary_joins] for o in objects}).static_order())


def _meeting(owner: Object) -> list[tuple[DraftJoin, Object, DraftJoin]]:
    """The nearest place where routes from `owner` meet: each one's first join, last object and last join."""
    direct = {join.target: join for join in owner.primary_joins}
    first = dict(direct)
    queue = list(direct)
    arrivals: dict[Object, list[tuple[DraftJoin, Object, DraftJoin]]] = {}
    if len(direct) > 1:
        for source in queue:
            for join in source.primary_joins:
                if join.target not in direct:
                    arrivals.setdefault(join.target, []).append((first[source], source, join))
                    if join.target not in first:
                        first[join.target] = first[source]
                        queue.append(join.target)
    return next((routes for routes in arrivals.values() if len({route[0] for route in routes}) > 1), [])


class _Copier:
    def __init__(self, objects: list[Object]) -> None:
        self.objects = objects
        self.names = Namespace(owner.name for owner in objects)
        self.copies: dict[Object, list[Object]] = {owner: [] for owner in objects}
        self.original = {owner: owner for owner in objects}

    def part(self, owner: Object, meeting: list[tuple[DraftJoin, Object, DraftJoin]]) -> None:
        describing = [(source, last) for _, source, last in meeting if not source.event]
        if describing and len(self.original) - len(self.objects) < _COPIES:
            for source, last in describing:
                last.target = self._copy(source, last, joined(source.name, title(last.role)), 1)
        else:
            # An order's customer and an invoice's must stay one customer, so the choice is made further down.
            starts = list(dict.fromkeys(first for first, _, _ in meeting))
            min(reversed(starts), key=lambda join: _strength(owner, join)).secondary = True

    def _copy(self, source: Object, join: DraftJoin, role: str, depth: int) -> Object:
        target = join.target
        original = self.original[join.target]
        name = self.names.claim(joined(role, original.name))
        copy = replace(original, name=name, joins=[], copy=True, counted_as="", event=False)
        copy.role = f"The {original.name} of the {source.name}."
        self.copies[original].append(copy)
        self.original[copy] = original
        # A customer's nation's region is the customer's region, but their store's address is not theirs.
        prefix = name.removesuffix(f" {original.name}") if says(original.row[-1:], known.PLACES) else name
        if depth < _COPY_DEPTH:
            for onward in target.primary_joins:
                if not onward.role and not onward.target.event:
                    copy.joins.append(replace(onward, target=self._copy(copy, onward, prefix, depth + 1)))
        return copy

    def finish(self) -> list[Object]:
        """The objects, each before its copies. An object that is joined only through its copies is dropped."""
        every = list(self.original)
        needed = Counter(join.target for owner in every for join in owner.joins)
        gone = set()
        for owner in reversed(_parents_first(every)):
            copies = self.copies[self.original[owner]]
            measured = not owner.copy and owner.used_as("flow", "level", "rate", "number")
            if copies and not needed[owner] and not measured:
                gone.add(owner)
                needed.subtract(join.target for join in owner.joins)
        found = []
        for owner in self.objects:
            copies = [copy for copy in self.copies[owner] if copy not in gone]
            if owner in gone and copies:
                copies[0].counted_as = owner.name
                kept = [join for join in owner.joins if join.secondary and join.target not in gone]
                copies[0].joins += kept
            found += ([owner] if owner not in gone else []) + copies
        return found


def _explain(owner: Object) -> None:
    paths: dict[Object, Namespace] = defaultdict(Namespace)
    pure = _is_link_table(owner)
    for join in owner.joins:
        link = join.link
        rivals = [other for other in owner.joins if other.target is join.target and other is not join]
        columns = ", ".join(link.columns)
        if join.secondary or (join.role and not join.target.copy and (rivals or _is_word(join.role))):
            join.path_name = paths[join.target].claim(" ".join(join.role) or join.target.name.lower()).replace(" ", "_")
        if link.evidence == "inferred":
            join.inference = f"{link.table}.{columns} refers to {link.parent}."
        if not join.secondary and rivals:
            others = " or ".join(", ".join(other.link.columns) for other in rivals)
            join.choice = f"{owner.name} reaches {join.target.name} by {columns}, not by {others}."
        join.bidirectional = pure and not join.secondary
    if pure:
        owner.note = "A link table: what reaches one of its ends can be grouped by the other."


def _is_word(role: Words) -> bool:
    """A cryptic column's name is no name for a role."""
    return all(singular(word) in known.WORDS for word in role)


def _is_link_table(owner: Object) -> bool:
    """Its rows only pair things up: a track with a playlist, or a product with a tag."""
    if owner.event or owner.copy or not owner.joins or owner.used_as("flow", "level", "time"):
        return False
    if len(owner.used_as("link")) > 1 and not owner.referred_to and not owner.used_as("label", "rate", "number"):
        return True
    if len(owner.key) > 1 and any(owner.fields[name].use == "link" for name in owner.key):
        return all(owner.fields[name].use == "link" or owner.fields[name].column.type != "int" for name in owner.key)
    return False
