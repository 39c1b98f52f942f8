"""Decides, for each aggregate, whether one row of its home can reach it twice in one group."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal, TypeAlias

from sqlglot import exp

from grainwise.guard.aggregates import kind_of
from grainwise.guard.candidates import Candidate, IsUnique, are_versions, unique_in_data
from grainwise.guard.dependencies import DOUBT, Dependencies, filled, union
from grainwise.guard.grouping import after_grouping
from grainwise.guard.relations import Read, ReadTable, Scope, Use, Value
from grainwise.names import patterns
from grainwise.sql.parsing import conjuncts

Fault: TypeAlias = Literal["repeated", "doubtful", "merged", "overlapping", "counted", "paired", "cleared", "tallied"]


@dataclass(frozen=True)
class Repeat:
    fault: Fault
    use: Use
    reads: tuple[Read, ...]
    known: int
    """What two rows that count the same home row are known to share."""
    scope: Scope
    """Where the repeats arise."""
    candidates: tuple[Candidate, ...] = ()
    subtotal: Use | None = None
    partial: bool = False
    """Whether the value also reads other rows, so that taking one joined row would pick among those at random."""

    @property
    def blocks(self) -> bool:
        return self.fault in ("repeated", "merged", "overlapping")

    @property
    def homes(self) -> list[ReadTable]:
        return list(dict.fromkeys(read.home for read in self.reads))


def repeats(use: Use, is_unique: IsUnique | None = None) -> Iterator[Repeat]:
    scope = use.scope
    kind = kind_of(use.call)
    value = use.value
    if use.distinct and kind in ("count", "list"):
        return
    row = scope.row
    groupings = _groupings(use)
    if use.partition is not None:
        row = scope.groups.row
        value = after_grouping(scope, value)
    rules = scope.dependencies
    for groups in groupings:
        # Repeats change neither the average of one value nor the sum of its distinct values.
        if (kind == "middle" or use.distinct) and value.reads and rules.implies(groups, value.attribute):
            continue
        if not any(not read.counted or read.home.row != row for read in value.reads):
            yield from _row_count(use, value, groups, row)
        for reads, given in _cases(value, kind == "sum"):
            if use.distinct and rules.implies(groups | given | value.attribute, union(r.home.row for r in reads)):
                continue
            parts = _terms(rules, value, reads, groups | given) if kind == "sum" else [reads]
            for part in parts:
                counted = _without_lookups(scope, part, groups | given, is_unique)
                found = _judge(use, counted, groups | given, row, is_unique)
                if not found or (kind == "sum" and _is_shared_out(use, part, groups | given, row)):
                    continue
                found = replace(found, partial=len(counted) < len(reads))
                tallied = kind == "count" and found.blocks and _groups_by_home(found, groups, is_unique)
                yield replace(found, fault="tallied") if tallied else found
            merged = tuple([read for read in reads if read.merged])
            if kind in ("sum", "middle") and merged and all(read.merged or read.counted for read in reads):
                yield Repeat("merged", use, merged, 0, scope)
            if kind == "sum":
                for read in _subtotals(value, reads):
                    yield from _overlap(use, read, rules.closure(groups | given | filled(read.home.row)), is_unique)


def _groupings(use: Use) -> list[int]:
    """What the rows of one call have in common, for each coarsest grouping set."""
    scope = use.scope
    if use.partition is not None:
        keys = union(after_grouping(scope, scope.values[id(part)]).attribute for part in use.partition)
        return [keys | scope.parameters | scope.after_grouping]
    shown = _shown_keys(use) if scope.rolled is not None else 0
    sets = {found for found in scope.grouping_sets if found & shown == shown}
    coarsest = [found for found in sets if not any(other != found and other & found == other for other in sets)]
    return [found | scope.parameters for found in coarsest]


def _shown_keys(use: Use) -> int:
    """Within ``CASE WHEN GROUPING(genre) = 0 THEN ... END``, only the sets that have genre matter."""
    shown, node = 0, use.node
    while node.parent is not None and node is not use.scope.node:
        if isinstance(node.parent, exp.If) and node.arg_key == "true":
            for test in conjuncts(node.parent.this):
                if isinstance(test, exp.EQ) and isinstance(test.left, exp.Grouping) and test.right.name == "0":
                    shown |= union(use.scope.values[id(key)].attribute for key in test.left.expressions)
        node = node.parent
    return shown


def _cases(value: Value, ignores_zeros: bool) -> Iterator[tuple[tuple[Read, ...], int]]:
    """The reads that count, and what then holds: for the value as a whole, then within each branch of a union."""
    for branch in dict.fromkeys(read.branch for read in value.reads):
        entered = {home for home, _ in branch}
        reads = tuple([r for r in value.reads if r.branch == branch[: len(r.branch)] and r.home not in entered])
        given = -1
        for read in reads:
            given &= read.given if ignores_zeros or not read.zeroed else 0
        yield reads, given | union(fact for _, fact in branch)


def _terms(rules: Dependencies, value: Value, reads: tuple[Read, ...], known: int) -> list[tuple[Read, ...]]:
    """``SUM(cost.amount + note.fee)`` is two sums, unless one of its tables fixes the rest and so is its home."""
    if not value.terms:
        return [reads]
    finest = _finest(rules, reads, known)
    # A line's margin takes off its product's cost, but an order's freight is no part of each line.
    terms = [t for t in value.terms if not finest or (len(t) == 1 and t[0].home is not finest and _is_total(t[0]))]
    homes = [{read.home for read in term} for term in terms]
    parts = [part for term in homes if (part := tuple(read for read in reads if read.home in term))]
    return [reads, *parts] if finest else parts or [reads]


def _finest(rules: Dependencies, reads: tuple[Read, ...], known: int) -> ReadTable | None:
    rows = union(read.home.row for read in reads)
    return next((r.home for r in reads if rules.implies(known | r.home.row | filled(r.home.row), rows)), None)


def _is_total(read: Read) -> bool:
    name = read.column.lower()
    summed = (
        kind_of(read.subtotal.call) == "sum"
        if read.subtotal
        else patterns.TOTAL.search(name) and not patterns.NO_TOTAL.search(name)
    )
    return bool(summed) and not read.fallback


def _without_lookups(scope: Scope, reads: tuple[Read, ...], known: int, is_unique: IsUnique | None) -> tuple[Read, ...]:
    """A product belongs to a pair of rows, unless one is a price that was looked up by too little of its key."""
    homes = list(dict.fromkeys(read.home for read in reads))
    rules = scope.dependencies
    if len(homes) < 2 or _finest(rules, reads, known):
        return reads
    for home in homes:
        others = [other for other in homes if other is not home]
        rows = union(other.row for other in others)
        fixed = rules.closure(known | rows | filled(rows | home.row))
        if fixed & home.row:
            continue
        columns = {read.column for read in reads if read.home is home}
        if any(half_followed(scope, other, home) for other in others) or (
            is_unique and are_versions(scope, home, columns, fixed, is_unique)
        ):
            return tuple([read for read in reads if read.home is not home])
    return reads


def half_followed(scope: Scope, child: ReadTable, parent: ReadTable) -> list[tuple[str, str]]:
    """The pairs of columns that a join leaves out of the one composite link that it starts to follow."""
    links = [k for k in child.table.links if k.parent == parent.table.name] if child.table and parent.table else []
    if len(links) != 1:
        return []
    pairs = list(zip(links[0].columns, links[0].parent_columns, strict=True))
    rules = scope.dependencies
    both = filled(child.row | parent.row)
    ends = {(a, b): (child.columns.get(a, 0), parent.columns.get(b, 0)) for a, b in pairs}
    loose = [pair for pair, (a, b) in ends.items() if not (rules.implies(a | both, b) and rules.implies(b | both, a))]
    # A condition such as `offer.supplier <> line.supplier` shows that the other rows are meant.
    heeded = any(read & ends[pair][0] and read & ends[pair][1] for pair in loose for _, read in scope.conditions)
    return loose if len(loose) < len(pairs) and not heeded else []


def _judge(use: Use, reads: tuple[Read, ...], given: int, row: int, is_unique: IsUnique | None) -> Repeat | None:
    rules = use.scope.dependencies
    homes = dict.fromkeys(read.home.row for read in reads)
    for present in homes:
        known = rules.closure(given | union(homes) | filled(present), row)
        if known & row:
            continue
        if rules.implies(known | DOUBT, row):
            return Repeat("doubtful", use, reads, known, use.scope)
        if is_unique and (candidates := unique_in_data(use.scope, known, row, is_unique)):
            return Repeat("cleared", use, reads, known, use.scope, candidates)
        # `trim(culture) = 'en'` may well leave one culture.
        likely = rules.closure(known | DOUBT)
        if is_unique and likely != known | DOUBT and unique_in_data(use.scope, likely, row, is_unique):
            return Repeat("doubtful", use, reads, known, use.scope)
        return Repeat("repeated", use, reads, known, use.scope)
    return None


def _is_shared_out(use: Use, reads: tuple[Read, ...], given: int, row: int) -> bool:
    """``SUM(total / lines)`` counts an order once, if `lines` counts the very rows that repeat it."""
    shared = next((read.shared for read in reads if read.shared), None)
    if not shared or use.distinct or any(read.shared != shared and read.home is not shared[1] for read in reads):
        return False
    (count, counted), rules = shared, use.scope.dependencies
    homes = union(read.home.row for read in reads if read.shared)
    known = rules.closure(given | homes | filled(homes | counted.row))
    rows = [count.scope.groups.row] if count.partition is not None else _rows_like(count.scope)
    return bool(known & counted.row) and any(rules.implies(known | one | filled(one), row) for one in rows)


def _rows_like(grouped: Scope) -> Iterator[int]:
    """If a scope groups one whole table: the other mentions of it that inner joins match to those groups."""
    counted = grouped.sources[0].relation.home if len(grouped.sources) == 1 else None
    if not counted or not counted.table or grouped.conditions or grouped.rolled is not None:
        return
    equal = Dependencies()
    for equality in (found for scope in grouped.analysis.scopes for found in scope.equalities):
        equal.equate(equality.left.attribute, equality.right.attribute)
    keys = {name: attribute for name, attribute in counted.columns.items() if attribute in grouped.keys}
    if len(keys) == len(grouped.keys):
        for home in grouped.analysis.homes:
            alike = home is not counted and home.table is counted.table
            if alike and all(equal.implies(attribute, home.columns[name]) for name, attribute in keys.items()):
                yield home.row


def _groups_by_home(found: Repeat, groups: int, is_unique: IsUnique | None) -> bool:
    """``COUNT(track.id) ... GROUP BY track.id`` is COUNT(*): nobody asks how many tracks a track is."""
    scope, use = found.scope, found.use
    if not use.value.stored or use.conditions or use.partition is not None or scope.rolled is not None:
        return False
    home = use.value.stored[0].row
    rules = scope.dependencies
    if rules.implies(scope.parameters | filled(home), home) or not groups & union(use.value.stored[0].columns.values()):
        return False
    known = rules.closure(groups | filled(home))
    return bool(known & home or (is_unique and unique_in_data(scope, known, home, is_unique)))


def _row_count(use: Use, value: Value, groups: int, row: int) -> Iterator[Repeat]:
    """COUNT(*) counts joined rows, rightly. It is worth a word when they are not the rows that seem to be meant."""
    scope = use.scope
    if use.partition is not None:
        return
    if value.tests:
        homes = union(read.home.row for read in value.tests)
        known = scope.dependencies.closure(groups | homes | filled(homes) | DOUBT, row)
        if not known & row:
            yield Repeat("counted", use, value.tests, known, scope)
    elif len(scope.sources) > 1:
        rows = [source.relation.row for source in scope.sources]
        if not any(scope.dependencies.implies(groups | one | filled(one) | DOUBT, row) for one in rows):
            yield Repeat("paired", use, (), 0, scope)


def _subtotals(value: Value, reads: tuple[Read, ...]) -> list[Read]:
    """The aggregates that a sum adds up, alone or as one of its terms."""
    return [term[0] for term in value.terms or (reads,) if len(term) == 1 and term[0].subtotal and term[0] in reads]


def _overlap(use: Use, read: Read, known: int, is_unique: IsUnique | None) -> Iterator[Repeat]:
    """Totals by playlist are each right, but their sum counts a track once for each playlist that it is on."""
    subtotal = read.subtotal
    if not subtotal or kind_of(subtotal.call) not in ("sum", "count"):
        return
    inner, value = subtotal.scope, subtotal.value
    rules = inner.dependencies
    keys = union(inner.keys)
    if inner.rolled is not None:
        if _takes_every_level(use, inner):
            yield Repeat("overlapping", use, value.reads, 0, inner, subtotal=subtotal)
        return
    for reads, given in _cases(value, True):
        fixed = given | (known & keys) | inner.parameters
        # COUNT(*) counts joined rows, and each of those is in one group.
        counted = value.attribute if subtotal.distinct else union(read.home.row for read in reads) or inner.row
        sure = rules.closure(counted | filled(counted) | fixed)
        shared = rules.closure(sure | DOUBT)
        if keys & ~sure and not keys & ~shared:
            yield Repeat("doubtful", use, reads, sure, inner, subtotal=subtotal)
        elif not keys & ~shared:
            for deeper in _subtotals(value, reads):
                yield from _overlap(use, deeper, rules.closure(fixed | filled(deeper.home.row)), is_unique)
        else:
            candidates = _apart_in_data(subtotal, shared, is_unique) if is_unique else ()
            yield Repeat("cleared" if candidates else "overlapping", use, reads, shared, inner, candidates, subtotal)


def _takes_every_level(use: Use, rolled: Scope) -> bool:
    """Whether a sum takes in both the rows of a ROLLUP and their subtotals, with nothing that could part them."""
    scope = use.scope
    direct = [source.relation.scope for source in scope.sources] == [rolled] and not (scope.keys or scope.conditions)
    parted = use.partition or use.conditions or use.value.tests or rolled.node.args.get("having")
    return (direct or scope is rolled) and not parted and len(rolled.grouping_sets) > 1


def _apart_in_data(subtotal: Use, shared: int, is_unique: IsUnique) -> tuple[Candidate, ...]:
    """Customers by billing country add up, if no customer has yet been billed in two."""
    inner = subtotal.scope
    if not subtotal.distinct:
        return unique_in_data(inner, shared, inner.row, is_unique)
    keys = union(inner.keys) & ~shared
    for home in inner.analysis.homes:
        known, loose = (
            tuple(name for name, column in home.columns.items() if column & part) for part in (shared, keys)
        )
        if home.table and filled(home.row) & shared and known and len(loose) == keys.bit_count():
            candidate = Candidate(home.table.name, known, (), loose)
            if is_unique(candidate):
                return (candidate,)
    return ()
