"""Applies the rules about blocks, in order, to the blocks that a plan reads.

Three more rules choose between ways to write one scan, so they are applied in `emit/`, by `scan.py` and
`relations.py`:

fold_joins    Before: lines JOIN orders JOIN customers. After: lines JOIN (orders JOIN customers), as one narrow table.
keep_repeats  Before: a bridge is SELECT DISTINCT. After: plain SELECT, under MIN, MAX or COUNT(DISTINCT) alone.
sort_bridges  Before: a long bridge's DISTINCT is hashed. After: it is sorted, on an engine whose hash would spill.

One in `emit/merge.py`:

filter_in_place  Before: the groups that are shown are listed, and merged with their values. After: those are filtered.

And one in `time/spans.py`:

probe_spans   Before: MAX(day) reads the whole fact. After: it reads only the rows beyond what other blocks found.

Two are parts of other rules, of `late_labels` and `late_rates`, and of `running_windows`:

row_counts    Before: a customer is guessed to have 30 orders. After: the engine's counts say whether grouping pays.
range_frames  Before: each fact is paired with its 3 months. After: SUM(...) OVER (... RANGE BETWEEN 2 PRECEDING ...).
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from grainwise.planner.hints import Hints
from grainwise.planner.lower.blocks import Blocks
from grainwise.planner.optimise.late_labels import late_labels
from grainwise.planner.optimise.late_rates import late_rates
from grainwise.planner.optimise.net_changes import net_changes
from grainwise.planner.optimise.share_scans import share_scans
from grainwise.planner.optimise.use_rollups import use_rollups
from grainwise.planner.plan import (
    Among,
    Axis,
    Beside,
    Block,
    Cell,
    Derived,
    Has,
    Lifetimes,
    Plan,
    Product,
    Regroup,
    Rows,
    Scalar,
    Section,
    Spine,
)
from grainwise.sql.dialect import Dialect
from grainwise.sql.nodes import Expr, walk


def optimise(blocks: Blocks, sections: Sequence[Section], hints: Hints, dialect: Dialect) -> Plan:
    """The finished plan. The rules may ask `blocks` for further cells, so nothing is lowered after this."""
    read = _Used(blocks, sections)
    used = read.blocks
    derived: dict[Block, Derived] = {}
    rollups: dict[str, None] = {}
    if hints.rollups:
        for block in used:
            if found := use_rollups(blocks, block, hints):
                name, derived[block] = found
                rollups[name] = None
    if hints.automatic:
        for block in used:
            if block not in derived and (stored := hints.automatic(blocks, block)):
                derived[block] = stored
    netted: dict[Block, Lifetimes] = {}
    if "net_changes" not in hints.off:
        for block in used:
            if block.beside and block not in derived and (lifetimes := net_changes(blocks, block, hints)):
                netted[block] = lifetimes
        if netted:
            used = [block for block in used if block not in netted]
    if "share_scans" not in hints.off:
        derived |= share_scans(blocks, [block for block in used if block not in derived] if derived else used)
    if blocks.model.has_as_of_joins and "late_rates" not in hints.off:
        for block in _scanned(used, derived):
            if converted := late_rates(blocks, block, hints, dialect):
                derived[block] = converted
    if "late_labels" not in hints.off:
        for block in _scanned(used, derived):
            if labelled := late_labels(blocks, block, hints, dialect):
                derived[block] = labelled
    return Plan(tuple(sections), tuple(read.seen), blocks.cells, derived, tuple(rollups), netted)


def _scanned(used: list[Block], derived: dict[Block, Derived]) -> list[Block]:
    """The blocks that are still to be computed from their homes' rows."""
    if not derived:
        return used
    bases = [how.base for how in derived.values() if isinstance(how.base, Block)]
    return [block for block in dict.fromkeys((*used, *bases)) if block not in derived]


class _Used:
    """The relations that some sections read, directly or through others. Lowering also builds some that none reads."""

    def __init__(self, blocks: Blocks, sections: Iterable[Section]) -> None:
        self.cells = blocks.cells
        self.seen: dict[Rows | Axis, None] = {}
        self.blocks: list[Block] = []
        for section in sections:
            self.visit(section.frame.rows, (*section.values, *section.frame.where))

    def visit(self, relations: Iterable[Rows | Axis], exprs: Iterable[Expr] = ()) -> None:
        found = list(relations)
        for node in walk(*exprs):
            if type(node) is Cell or type(node) is Has:
                found.append(node.rows)
            elif type(node) is Among:
                found += node.rows
        for rows in found:
            if rows in self.seen:
                continue
            self.seen[rows] = None
            if isinstance(rows, Block):
                if rows.keys or rows in self.cells:
                    self.blocks.append(rows)
                self.visit_beside(rows.beside)
            elif isinstance(rows, Regroup):
                self.visit(rows.frame.rows, (*rows.frame.where, *[cell.value for cell in self.cells.get(rows, ())]))
            elif isinstance(rows, Product):
                self.visit(rows.parts)
            elif isinstance(rows, Spine):
                self.visit((rows.facts, rows.periods))
            else:
                self.visit_beside(rows.beside)
                days = rows.days
                self.visit(days.moments, (days.first, days.last, *rows.where, *(end for end, _ in rows.ends)))

    def visit_beside(self, beside: Beside) -> None:
        for _, relation in beside:
            if isinstance(relation, Axis):
                self.visit([relation])
            elif isinstance(relation, Scalar):
                self.visit((), [relation.value])
