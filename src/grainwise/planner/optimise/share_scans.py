"""Reads a home once for several blocks: a total, a subtotal, last year and a lifted filter all come from one scan.

Before: a AS (SELECT region, SUM(amount) FROM sales GROUP BY 1), b AS (SELECT SUM(amount) FROM sales)
After:  a AS (SELECT region, SUM(amount) AS amount FROM sales GROUP BY 1), b AS (SELECT SUM(amount) FROM a)

The shared block is as fine as the finest, and has one more key for each filter that only some of them have.

Blocks that could share a scan are a *family*. Its finest block is the *leader*, and those that can be computed from the
leader's scan *follow* it. A block has relations *beside* it if its rows are cross-joined to them, as a running total's
are to an axis. The shared scan leaves those out, and each follower joins its own to the few rows that result.
"""

from __future__ import annotations

from collections.abc import Sequence

from msgspec import Struct

from grainwise.planner.lower.blocks import Blocks
from grainwise.planner.optimise.derive import Groups, can_merge, finer, groups_of, merge_cells, required_by
from grainwise.planner.plan import Block, Derived, Followed, Related, Scalar
from grainwise.planner.reach.routes import Home
from grainwise.planner.time.periods import all_go_by
from grainwise.sql.nodes import DATED, Call, Col, Expr, all_of, any_of, conjuncts, find


class _Member(Struct, eq=False):
    """A block of a family, with its groups in a form that tells which of two blocks is the finer."""

    block: Block
    subjects: frozenset[Expr]
    """What it groups by, with the date itself for any group about one date: {region, day} for region and month."""
    dated: dict[Col, list[Expr]]
    """For each such date, its groups, and the tests that pair it with an axis."""


def share_scans(blocks: Blocks, used: list[Block]) -> dict[Block, Derived]:
    """For each block of `used` that need not scan its home, how to compute it from a shared one."""
    homes = {block.home for block in used if not block.beside}
    if len(homes) == len(used):
        return {}
    families: dict[object, list[_Member]] = {}
    for block in used:
        home = blocks.router[block.home]
        # A probe reads the few rows beyond what other blocks found, and must not widen their scan.
        is_probe = block.beside and any(isinstance(relation, Scalar) for _, relation in block.beside)
        if not (block.fan_out or block.lifted or is_probe) and (member := _member(home, block)):
            # A row is in one group of an up field, but may be in several of a down field: those must be the same.
            fixed = [e for e in (*block.groups, *block.where) if _is_semi_join(e) or not home.is_up(e)]
            required = required_by(home, block)
            families.setdefault((block.home, frozenset(fixed), required), []).append(member)
    derived: dict[Block, Derived] = {}
    for members in families.values():
        members.sort(key=lambda member: (-len(member.subjects), len(member.block.where)))
        while members:
            leader = members[0]
            sharing = [member for member in members if member is leader or _can_follow(blocks, member, leader)]
            members = [member for member in members if member not in sharing]
            derived |= _share(blocks, sharing)
    return derived


def _is_semi_join(expr: Expr) -> bool:
    return bool(expr.args and (find(Related, expr) or find(Followed, expr)))


def _member(home: Home, block: Block) -> _Member | None:
    """`block` as a member of a family; None if it must be computed from the rows."""
    subjects: set[Expr] = set()
    dated: dict[Col, list[Expr]] = {}
    # With nothing beside the rows, no filter pairs a date with an axis.
    for index, expr in enumerate((*block.groups, *block.where) if block.beside else block.groups):
        columns = [expr] if type(expr) is Col else find(Col, expr)
        own = [column for column in columns if column.table in home.routes] if block.beside else columns
        is_group = index < len(block.groups)
        paired = len(own) < len(columns)
        if len(own) == 1 and own[0].type in DATED and home.is_up(expr) and (is_group or paired):
            subjects.add(own[0])
            dated.setdefault(own[0], []).append(expr)
        elif paired and own:
            # It compares something other than one date with an axis, so no coarser rows could answer it.
            return None
        elif is_group and not paired:
            subjects.add(expr)
    return _Member(block, frozenset(subjects), dated)


def _can_follow(blocks: Blocks, member: _Member, leader: _Member) -> bool:
    """Whether `member` can be read from the leader's scan without making that dearer.

    Say the leader reads one country's rows, joined to five tables, and the member is a total of all rows. To share, the
    scan would have to join all rows to those tables. Two scans are cheaper.
    """
    theirs = set(leader.block.where)
    mine = set(member.block.where)
    if not member.subjects <= leader.subjects:
        return False
    if mine == theirs:
        return True
    home = blocks.router[leader.block.home]
    joined = {home.routes[alias][:1] for alias in home.tables(*leader.block.groups, *theirs)}
    needs_another_join = any(home.routes[alias][:1] not in {(), *joined} for alias in home.tables(*(mine - theirs)))
    if needs_another_join:
        return False
    # A coarser member may drop the leader's filters only where they are on its dates or on a joined table.
    differing = (column for condition in theirs - mine for column in find(Col, condition))
    return member.subjects == leader.subjects or all(
        column in leader.dated or home.routes.get(column.table) for column in differing
    )


def _share(blocks: Blocks, members: list[_Member]) -> dict[Block, Derived]:
    """Builds one block for all of `members`, whose first is the leader, and derives them from it.

    For sales in the EU and sales in the US, it reads the rows of either, and also groups by each of the two tests.
    """
    leader = members[0].block
    home = blocks.router[leader.home]
    keys = _keys(members)
    known = Groups(home, {group: Col("", "", group.type) for group in keys})
    # A block with a median is computed on its own. The others can still be read from it.
    merging = [member.block for member in members if can_merge(blocks, member.block, known)]
    if len(merging) < len(members) and (len(members) == 1 or leader not in merging or not merging[1:]):
        return _from_leader(blocks, members)
    if len(merging) == 1 and not leader.beside:
        return {}
    own = [_own_filters(home, block) for block in merging]
    common = [condition for condition in own[0] if all(condition in others for others in own)]
    rest = [[condition for condition in conditions if condition not in common] for conditions in own]
    differing = {condition: None for conditions in rest for condition in conditions}
    keys += [condition for condition in differing if known.read(condition) is None]
    base = finer(leader, keys, (*common, *conjuncts(any_of(map(all_of, rest)))))
    if set(base.groups) == set(leader.groups) and set(base.where) == set(leader.where):
        base = leader
    return _derive(blocks, [block for block in merging if block != base], base, common)


def _own_filters(home: Home, block: Block) -> Sequence[Expr]:
    """The block's filters that read only the home's tables, and no relation beside them."""
    if not block.beside:
        return block.where
    return [c for c in block.where if all(column.table in home.routes for column in find(Col, c))]


def _from_leader(blocks: Blocks, members: list[_Member]) -> dict[Block, Derived]:
    """Derives what it can from the first member as it is, where no shared block can replace that one."""
    base = members[0].block
    others = members[1:]
    groups = groups_of(blocks.router[base.home], base)

    def follows(block: Block) -> bool:
        rest = (*block.groups, *(condition for condition in block.where if condition not in base.where))
        return (
            set(base.where) <= set(block.where)
            and groups.read_all(rest) is not None
            and can_merge(blocks, block, groups)
        )

    following = [] if base.beside else [member.block for member in others if follows(member.block)]
    derived = _derive(blocks, following, base, list(base.where))
    for member in others:
        if member.block not in following:
            derived |= _share(blocks, [member])
    return derived


def _keys(members: list[_Member]) -> list[Expr]:
    """The leader's groups, with each date cut no finer than any member needs."""
    leader = members[0]
    keys = [group for group in leader.block.groups if group in leader.subjects and group not in leader.dated]
    for date, own in leader.dated.items():
        exprs = [expr for member in members for expr in member.dated.get(date, ())]
        if set(exprs) <= set(own) and not any(member.block.beside for member in members):
            keys += own
        else:
            grains = ("year", "month") if date.type == "date" else ("year", "month", "day")
            grain = next((grain for grain in grains if all_go_by(exprs, date, grain)), None)
            keys.append(Call("date_trunc", (date,), date.type, grain) if grain else date)
    return keys


def _derive(blocks: Blocks, followers: list[Block], base: Block, applied: list[Expr]) -> dict[Block, Derived]:
    """How to compute each of `followers` from `base`, which has `applied` some of their filters already."""
    groups = groups_of(blocks.router[base.home], base)
    derived = {}
    for block in followers:
        keys = groups.read_all(block.groups)
        where = groups.read_all([c for c in block.where if c not in applied])
        assert keys is not None and where is not None
        derived[block] = Derived(base, keys, where, merge_cells(blocks, block, base, groups))
    return derived
