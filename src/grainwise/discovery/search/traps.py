"""What would go wrong in SQL that joins some tables."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence

from grainwise.catalog.graph import Route, Step
from grainwise.catalog.tables import CatalogTable
from grainwise.discovery.uncounted_rows import kept_rows


def traps_among(
    joins: Sequence[Step], forks: Sequence[Route], amounts: Mapping[str, Sequence[str]], short: Callable[[str], str]
) -> list[str]:
    """`joins` lead from child to parent. `amounts` are the columns of each table that someone might add up.

    Tables are named by `short`, in the sentences and in `amounts`.
    """
    children: dict[str, dict[str, None]] = defaultdict(dict)
    keys: dict[tuple[str, str], list[str]] = defaultdict(list)
    for join in joins:
        keys[short(join.start), short(join.end)].append("+".join(join.link.columns_from))
        if join.link.kind != "one-to-one" and join.start != join.end:
            children[short(join.end)][short(join.start)] = None
    traps = []
    for parent, below in children.items():
        # Lines and orders both point at a customer, but lines also point at their order: that is one branch.
        branches = [child for child in below if not any((child, other) in keys for other in below if other != child)]
        if len(branches) > 1:
            traps.append(f"{' and '.join(branches)} multiply each other when joined by {parent}: aggregate each first.")
        if columns := amounts.get(parent):
            traps.append(f"Joining {' or '.join(below)} repeats {parent} rows, inflating a SUM or AVG of {columns[0]}.")
    for (child, parent), columns in keys.items():
        if len(columns) > 1:
            traps.append(f"{child} refers to {parent} by {' and by '.join(columns)}: join on the one that is meant.")
    for path in forks:
        through = " and ".join(short(join.end) for join in path[:-1])
        traps.append(f"{short(path[0].start)} also joins {short(path[-1].end)} through {through}, in another sense.")
    return traps


def traps_within(name: str, table: CatalogTable) -> Iterator[str]:
    kept = kept_rows(table)
    if kept.deleted:
        yield f"{name} may keep deleted rows: filter on {kept.deleted.name}."
    if kept.current:
        yield f"{name} may hold several versions of one {kept.thing}: count distinct, or filter on {kept.current.name}."
