"""Checks one statement: that it only reads, that its names exist, and that no aggregate meets a row twice.

1. `statement` parses it, and refuses all but a plain read.
2. `scopes` derives, for each SELECT from the innermost out, what determines what (`dependencies`).
3. `traps` asks of each aggregate whether its home row and the groups determine the joined row.
4. `explain` and `checks` word the findings, and `repair` rewrites a trap.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace

from sqlglot import exp

from grainwise.guard import repair
from grainwise.guard.candidates import IsUnique
from grainwise.guard.explain import explain, shown
from grainwise.guard.findings import Check, Finding, Refused
from grainwise.guard.other_findings import Stray, explain_stray, other_findings, strays
from grainwise.guard.relations import Analysis
from grainwise.guard.repair_keys import Beyond
from grainwise.guard.scopes import relation_of
from grainwise.guard.statement import read_statement
from grainwise.guard.tables import Schema
from grainwise.guard.traps import Repeat, repeats

_GRAVITY = {"refuse": 0, "trap": 1, "unknown": 2, "warn": 3}
_MOST_REPAIRS = 12


def check(
    sql: str,
    schema: Schema,
    dialect: str,
    is_unique: IsUnique | None = None,
    advise: Callable[[Check, Analysis], Check] | None = None,
) -> Check:
    """`is_unique` may consult the data about columns that no key covers. `advise` may add to all but a refusal."""
    try:
        tree, text, wants = read_statement(sql, dialect, schema)
        analysis = _analyse(tree, schema, dialect, sql)
        if any(finding.effect == "refuse" for finding in analysis.findings):
            return Check(ranked(analysis.findings), tables=tuple(analysis.tables))
        # What is only described adds nothing up.
        described = wants != "rows" or isinstance(tree, exp.Describe)
        loose, repeated = ([], []) if described else _faults(analysis, is_unique)
        findings = [*map(explain_stray, loose), *map(explain, repeated), *analysis.findings, *other_findings(analysis)]
        found = Check(ranked(findings), tables=tuple(analysis.tables), sql=text, wants=wants)
        if advise and not described and found.verdict != "refuse":
            found = advise(found, analysis)
        # No repair converts currencies, and one that left them mixed would pass for the right answer.
        if found.verdict == "trap" and all(finding.kind != "split_required" for finding in found.findings):
            with suppress(Beyond, Refused, RecursionError):
                for repaired, assumption in _repairs(tree, analysis, loose, repeated, is_unique):
                    found = replace(found, repaired_sql=repaired, assumption=assumption)
    except Refused as refusal:
        return Check([refusal.finding])
    except RecursionError:
        return Check([Finding("too_complex", "refuse", "The query is nested too deeply.", "Flatten it.")])
    return found


def _analyse(tree: exp.Expr, schema: Schema, dialect: str, sql: str) -> Analysis:
    analysis = Analysis(schema, dialect, sql)
    query = tree
    while isinstance(query, exp.Describe | exp.Summarize):
        query = query.this
    analysis.width = len(relation_of(analysis, query, None, {}, "the result").fields)
    return analysis


def _faults(analysis: Analysis, is_unique: IsUnique | None) -> tuple[list[Stray], list[Repeat]]:
    loose = [stray for scope in analysis.scopes if not scope.view for stray in strays(scope)]
    return loose, [repeat for use in analysis.uses for repeat in repeats(use, is_unique)]


def ranked(findings: list[Finding]) -> list[Finding]:
    """A CTE that is used twice is read twice, and reported once."""
    once = {(finding.kind, finding.message): finding for finding in findings}
    return sorted(once.values(), key=lambda finding: _GRAVITY[finding.effect])


def _repairs(
    tree: exp.Expr, first: Analysis, loose: list[Stray], repeated: list[Repeat], is_unique: IsUnique | None
) -> Iterator[tuple[str, str]]:
    """Repair `tree` in place, one scope at a time. Yields each version in which the same check finds no trap.

    The last is the best: what may repeat for want of a known key is counted once too, where that can be done.
    """
    assumed: dict[str, None] = {}
    for _ in range(_MOST_REPAIRS):
        traps = [repeat for repeat in repeated if repeat.blocks]
        if not loose and not traps:
            traps = [repeat for repeat in repeated if repeat.fault == "doubtful"]
            doubts = ["the joins whose keys are not known repeat no rows"] if traps else []
            sql = tree.sql(first.dialect, pretty=True, comments=False, copy=bool(traps))
            yield sql, f"It assumes that {', and that '.join([*assumed, *doubts])}."
            if not traps:
                return
        if loose := loose or [stray for trap in traps for stray in repair.half_joined(trap)]:
            repair.connect(loose[0])
            assumed[f"{loose[0].source.name} is meant to be joined along its link"] = None
        else:
            traps = [repeat for repeat in traps if repeat.use.scope is traps[0].use.scope]
            assumed |= dict.fromkeys(text for trap in traps for text in _assumptions(trap, first.dialect))
            repair.count_once(traps)
        analysis = _analyse(tree, first.schema, first.dialect, first.sql)
        if analysis.width != first.width or any(finding.effect == "refuse" for finding in analysis.findings):
            return
        loose, repeated = _faults(analysis, is_unique)


def _assumptions(trap: Repeat, dialect: str) -> Iterator[str]:
    if trap.subtotal and trap.subtotal.distinct:
        yield f"each {shown(trap.subtotal.arguments[0], dialect)} is meant to count once in the total"
        return
    for home in (read.merged[1] if read.merged else read.home for read in trap.reads):
        yield f"each row of {home.label} is meant to count once in {'the total' if trap.subtotal else 'each group'}"
