"""The checks besides fan traps and names: join conditions, types, grouping, and sums that mean nothing."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import permutations
from typing import NamedTuple

from sqlglot import exp

from grainwise.catalog.tables import CatalogLink
from grainwise.guard.aggregates import kind_of
from grainwise.guard.dependencies import DOUBT, union
from grainwise.guard.explain import shown
from grainwise.guard.findings import Finding
from grainwise.guard.relations import Analysis, Equality, FromItem, ReadTable, Scope, Use, Value
from grainwise.guard.statement import span
from grainwise.names import patterns
from grainwise.names.words import column_words, is_marked, stem, type_columns

_FAMILIES = {
    **dict.fromkeys(("int", "float", "decimal"), "a number"),
    **dict.fromkeys(("date", "timestamp", "timestamp_tz"), "a date"),
    "string": "text",
}
_TEXT_FOR = {
    "a date": re.compile(r"\d{4}-?\d\d?-?\d\d?([ T].*)?|now|today|tomorrow|yesterday|-?infinity"),
    "a number": re.compile(r"[-+]?\d*\.?\d+"),
}


class Stray(NamedTuple):
    """A source that no condition ties to the others."""

    scope: Scope
    source: FromItem
    condition: exp.Expr | None
    """What the catalog's one link between them suggests."""


def other_findings(analysis: Analysis) -> Iterator[Finding]:
    for scope in analysis.scopes:
        if not scope.view:
            yield from _unlinked_joins(scope)
            yield from _ungrouped(scope)
            for node, left, right in scope.comparisons:
                yield from _mismatch(analysis, node, left, right)
    for use in analysis.uses:
        if not use.scope.view:
            yield from _meaningless_sum(use)


def strays(scope: Scope) -> Iterator[Stray]:
    """CROSS JOIN says that every pair is meant, and a side with one row has no pairs to speak of."""
    if len(scope.sources) < 2 or _only_counts_distinct(scope):
        return
    parts = [source.relation.attributes for source in scope.sources]
    for read in (*(read for _, read in scope.conditions), *(s.lateral | s.relation.attributes for s in scope.sources)):
        touched = [part for part in parts if part & read]
        parts = [part for part in parts if not part & read] + ([union(touched)] if touched else [])
    if len(parts) < 2:
        return
    fixed = scope.dependencies.closure(scope.parameters)
    islands = [[s for s in scope.sources if s.relation.attributes & part] for part in sorted(parts)]
    islands = [island for island in islands if not all(s.relation.row & fixed or _is_tiny(s) for s in island)]
    says_cross = "cross" in scope.analysis.sql.lower()
    for index, island in enumerate(islands[1:], 1):
        if not any(_is_deliberate(source, says_cross) for source in island):
            earlier = [source for other in islands[:index] for source in other]
            links = [found for a in island for b in earlier for found in _conditions(a, b)]
            yield Stray(scope, island[0], links[0] if len(links) == 1 else None)


def _only_counts_distinct(scope: Scope) -> bool:
    """Whether the SELECT is one row of distinct counts, each of one source. Pairing the rows changes none of them."""
    node = scope.node
    if not isinstance(node, exp.Select) or node.args.get("group") or not all(map(_is_of_counts, node.expressions)):
        return False
    uses = [use for use in scope.analysis.uses if use.scope is scope]
    return bool(uses) and all(map(_counts_one_source, uses))


def _counts_one_source(use: Use) -> bool:
    tables = [column.table.lower() for column in use.node.find_all(exp.Column)]
    is_of_one = len(tables) == 1 or (len(set(tables)) == 1 and all(tables))
    return is_of_one and use.distinct and kind_of(use.call) == "count" and use.partition is None


def _is_of_counts(item: exp.Expr) -> bool:
    outside = item.walk(prune=lambda node: isinstance(node, exp.Count))
    return not any(isinstance(node, exp.Column | exp.Star) for node in outside)


def explain_stray(stray: Stray) -> Finding:
    analysis = stray.scope.analysis
    name = stray.source.name or "A subquery"
    message = f"{name} is joined with no condition, so each of its rows is paired with every row of the rest."
    fix = shown(stray.condition, analysis.dialect) if stray.condition else None
    hint = f"Add {fix or 'a join condition'}, or write CROSS JOIN if every pair is meant."
    where = span(stray.source.node, analysis.sql)
    return Finding("missing_join_condition", "trap", message, hint, (fix,) if fix else (), (name,), span=where)


def _is_tiny(source: FromItem) -> bool:
    home = source.relation.home
    return bool(home and home.table and home.table.table.row_count == 1)


def _is_deliberate(source: FromItem, says_cross: bool) -> bool:
    join, home = source.join, source.relation.home
    generated = not (source.relation.scope or source.relation.branches or (home and home.table))
    if join is None or generated:
        return True
    # Some dialects' parsers read a comma as CROSS JOIN.
    crossed = join.kind == "CROSS" and says_cross
    on = join.args.get("on")
    return crossed or join.method == "POSITIONAL" or bool(on and not on.find(exp.Column))


def _conditions(a: FromItem, b: FromItem) -> Iterator[exp.Expr]:
    for child, parent in ((a, b), (b, a)):
        ours, theirs = child.relation.home, parent.relation.home
        if ours and ours.table and theirs and theirs.table:
            for link in ours.table.links:
                if link.parent == theirs.table.name:
                    pairs = zip(link.columns, link.parent_columns, strict=True)
                    yield exp.and_(*(column_of(child, x).eq(column_of(parent, y)) for x, y in pairs))


def column_of(source: FromItem, name: str) -> exp.Column:
    """A column of a source, quoted if its letter case could matter."""
    alias = source.node.args.get("alias")
    table = (alias.this if isinstance(alias, exp.TableAlias) else None) or source.node.this
    qualifier = table.copy() if source.name and isinstance(table, exp.Identifier) else None
    return exp.Column(this=exp.to_identifier(name, quoted=_needs_quotes(source, name)), table=qualifier)


def _needs_quotes(source: FromItem, name: str) -> bool:
    """A catalog's name is exact. A subquery's is as its author wrote it, which the engine may have folded."""
    scope = source.relation.scope
    if scope is None or isinstance(source.definition, exp.Query):
        return True
    alias = (source.definition or source.node).args.get("alias")
    written = [*(alias.columns if alias else ()), *(i.args.get("alias") or i.this for i in scope.node.expressions)]
    return next((w.quoted for w in written if isinstance(w, exp.Identifier) and w.name == name), True)


def followed_links(scope: Scope) -> Iterator[tuple[ReadTable, ReadTable, CatalogLink | None, list[Equality]]]:
    """Each pair of tables that equalities join, child first, with the link that they follow."""
    joined: dict[frozenset[ReadTable], list[Equality]] = defaultdict(list)
    for equality in scope.equalities:
        left, right = equality.left.stored, equality.right.stored
        if left and right and left[0] is not right[0]:
            joined[frozenset((left[0], right[0]))].append(equality)
    for homes, equalities in joined.items():
        a, b = sorted(homes, key=lambda home: home.row)
        pairs = {frozenset((equality.left.stored, equality.right.stored)) for equality in equalities}
        found = (
            (child, parent, link)
            for child, parent in ((a, b), (b, a))
            for link in (child.table.links if child.table else ())
            if parent.table and link.parent == parent.table.name
            if all({(child, x), (parent, y)} in pairs for x, y in zip(link.columns, link.parent_columns, strict=True))
        )
        child, parent, link = next(found, None) or (a, b, None)
        yield child, parent, link, equalities


def _unlinked_joins(scope: Scope) -> Iterator[Finding]:
    followed = list(followed_links(scope))
    for a, b, link, equalities in followed:
        if link or not scope.analysis.schema.catalog.links or any(_same_parent(e.left, e.right) for e in equalities):
            continue
        sources = {source.relation.home: source for source in scope.tables}
        if a in sources and b in sources:
            dialect = scope.analysis.dialect
            known = tuple(shown(found, dialect) for found in _conditions(sources[a], sources[b]))
            written = " AND ".join(shown(equality.node, dialect) for equality in equalities)
            message = f"{written} follows no known link between {a.label} and {b.label}."
            hint = f"Did you mean {' or '.join(known)}?" if known else None
            if not known and (typed := _polymorphic(equalities)):
                child, parent, key, kind = typed
                if any(value.stored == (child, kind) for value in scope.values.values()):
                    continue
                message = f"{written} ignores {kind}, which seems to say what table each {key} is a key of."
                hint = f"Keep only the rows whose {kind} stands for {parent.label}."
            where = span(equalities[0].node, scope.analysis.sql)
            yield Finding("invalid_join", "warn", message, hint, known, (a.label, b.label), join=written, span=where)


def _polymorphic(equalities: list[Equality]) -> tuple[ReadTable, ReadTable, str, str] | None:
    """The child, the parent, and the child's ``sender_id`` and ``sender_type``, if such an id is joined to a key."""
    for equality in equalities:
        for ours, theirs in permutations((equality.left.stored, equality.right.stored)):
            assert ours and theirs
            (child, column), (parent, key) = ours, theirs
            if child.table and parent.table and parent.table.is_key(key) and not child.table.is_key(column):
                said = column_words(child.table.table).get(column, ())
                if is_marked(said) and (kinds := type_columns(child.table.table, stem(said))):
                    return child, parent, column, kinds[0]
    return None


def _same_parent(left: Value, right: Value) -> bool:
    def targets(value: Value) -> set[tuple[str, str]]:
        home, name = value.stored or (None, "")
        if not home or not home.table:
            return set()
        links = [link for link in home.table.links if name in link.columns]
        return {
            (home.table.name, name),
            *((link.parent, link.parent_columns[link.columns.index(name)]) for link in links),
        }

    return bool(targets(left) & targets(right))


def loose_columns(scope: Scope) -> Iterator[exp.Column]:
    """The columns that a grouped SELECT shows outside its keys and its aggregates."""
    own = set(map(id, scope.columns))

    def covered(node: exp.Expr) -> bool:
        value = scope.values.get(id(node))
        if isinstance(node, exp.Query) or (value and value.attribute in scope.keys):
            return True
        windowed = node.find_ancestor(exp.Window, exp.Func) if kind_of(node) else None
        over = isinstance(windowed, exp.Window) and windowed.this.find(exp.Func) is node
        # A function that we do not know may be somebody's own aggregate.
        return isinstance(node, exp.Anonymous | exp.Filter | exp.WithinGroup | exp.Dot) or bool(
            kind_of(node) and not over
        )

    clauses = (*scope.node.expressions, scope.node.args.get("having"), scope.node.args.get("order"))
    if scope.aggregated and isinstance(scope.node, exp.Select):
        for clause in filter(None, clauses):
            for node in clause.walk(prune=covered):
                if isinstance(node, exp.Column) and id(node) in own and not covered(node):
                    yield node


def _ungrouped(scope: Scope) -> Iterator[Finding]:
    for node in loose_columns(scope):
        keys = union(scope.keys) | scope.parameters | DOUBT
        # ClickHouse reads an alias before a column of the same name.
        if not scope.dependencies.implies(keys, scope.values[id(node)].attribute) and not any(
            isinstance(key, exp.Column) and key.name.lower() in scope.aliases for key in scope.keys.values()
        ):
            name = shown(node, scope.analysis.dialect)
            message = f"{name} is neither grouped nor aggregated."
            hint = f"Add {name} to GROUP BY, or aggregate it."
            yield Finding("non_aggregated_column", "refuse", message, hint, span=span(node, scope.analysis.sql))


def _meaningless_sum(use: Use) -> Iterator[Finding]:
    home, name = use.value.stored or (None, "")
    if kind_of(use.call) != "sum" or not home or not home.table:
        return
    facts, analysis = home.table, use.scope.analysis
    keys = [key.evidence for key in facts.keys if key.columns == (name,) and (key.primary or facts.children)]
    keys += [link.evidence for link in facts.links if link.columns == (name,)]
    if keys and (set(keys) != {"inferred"} or patterns.IDENTIFIER.search(name)):
        certain = True
        what = "a key"
        hint = f"To count, use COUNT(DISTINCT {name})."
    elif _FAMILIES.get(use.value.type) in ("text", "a date"):
        certain = True
        what = _FAMILIES[use.value.type]
        hint = "Cast it to a number first, or count it."
    elif patterns.NOT_ADDITIVE.search(name):
        certain = False
        what = "by its name a price or a rate"
        hint = "Multiply it by a quantity, or average it."
    else:
        return
    call = shown(use.node, analysis.dialect)
    message = f"{call} adds up {facts.name}.{name}, which is {what}."
    where = span(use.node, analysis.sql)
    yield Finding(
        "invalid_aggregation", "refuse" if certain else "warn", message, hint, (), (facts.name,), call, span=where
    )


def _mismatch(analysis: Analysis, node: exp.Expr, left: Value, right: Value) -> Iterator[Finding]:
    ours = _FAMILIES.get(left.type)
    theirs = _FAMILIES.get(right.type)
    if not ours or not theirs or ours == theirs:
        return
    for text, family in ((left, theirs), (right, ours)):
        if text.literal and text.literal.is_string and _TEXT_FOR[family].fullmatch(text.literal.name):
            return
    message = f"{shown(node, analysis.dialect)} compares {ours} with {theirs}."
    hint = "Write a date as '2024-03-31'." if "a date" in (ours, theirs) else "Quote text, or cast one side."
    yield Finding("type_mismatch", "warn", message, hint, span=span(node, analysis.sql))
