"""What a join does to the dependencies of its two sides."""

from __future__ import annotations

from sqlglot import exp

from grainwise.guard.dependencies import Dependencies, Split, filled, union
from grainwise.guard.names import resolve
from grainwise.guard.relations import Equality, FromItem, Named, Scope, Value
from grainwise.guard.values import Evaluator
from grainwise.sql.parsing import conjuncts


def show(scope: Scope, source: FromItem, hidden: frozenset[str] = frozenset()) -> None:
    """Bring a source's columns into scope."""
    scope.sources.append(source)
    scope.tables += source.members or [source]
    for field in source.relation.fields:
        name = field.name.lower()
        source.names.setdefault(name, field.value)
        if name not in hidden:
            scope.fields.append(field)
            scope.names.setdefault(name, []).append(field.value)


def join(evaluator: Evaluator, source: FromItem, left_attributes: int) -> None:
    """Join `source` to what the scope holds so far."""
    scope = evaluator.scope
    node = source.join or exp.Join()
    right = source.relation
    shared = [name.name.lower() for name in node.args.get("using") or ()]
    if node.method == "NATURAL":
        shared = [field.name.lower() for field in right.fields if field.name.lower() in scope.names]
    lefts = [_shared(scope, name) for name in shared]
    before = len(scope.fields)
    show(scope, source, frozenset(shared))
    rights = [source.names.get(name) or _shared(scope, name, source) for name in shared]
    pairs = list(zip(lefts, rights, strict=True))
    on = node.args.get("on")
    if node.kind in ("SEMI", "ANTI"):
        if on:
            evaluator.value(on)
        _hide(scope, source, before)
        return

    pads_left = node.side in ("RIGHT", "FULL")
    pads_right = node.side in ("LEFT", "FULL")
    pads_right |= bool(source.node.args.get("outer")) or node.kind == "OUTER"
    left_row = scope.row
    left_here = filled(scope.row)
    right_here = filled(right.row)
    left_rules = scope.dependencies
    rules = scope.dependencies = Dependencies() if pads_left else left_rules
    if pads_left:
        rules.include(left_rules, left_here)
    rules.include(right.dependencies, right_here if pads_right else 0)
    matched = (left_here if pads_left else 0) | (right_here if pads_right else 0)
    read = source.lateral | (evaluator.conditions.restrict(on, matched, joins=True) if on else 0)
    # The last column of an ASOF join's USING is compared with >=.
    for (left, other), name in zip(pairs[:-1] if node.method == "ASOF" else pairs, shared, strict=False):
        rules.equate(left.attribute, other.attribute, matched)
        rules.add(matched, filled(left.attribute | other.attribute))
        read |= left.attribute | other.attribute
        text = exp.Var(this=f"USING ({other.stored[1] if other.stored else name})")
        scope.equalities.append(Equality(left, other, text, bool(matched)))
        scope.conditions.append((text, left.attribute | other.attribute))
    if node.method in ("ASOF", "POSITIONAL") or node.kind == "ANY":
        rules.add(*((right.row, left_row) if node.side == "RIGHT" else (left_row, right.row)))
    if node.method == "POSITIONAL":
        rules.add(right.row, left_row)

    scope.row = scope.analysis.attribute()
    rules.equate(scope.row, left_row | right.row)
    rules.add(0, filled(scope.row))
    if pads_right:
        _pad(rules, right.row, right.attributes, read | left_here if pads_left else read)
    if pads_left:
        _pad(rules, left_row, left_attributes, read | right_here if pads_right else read)
        merged = rights
        if pads_right:
            merged = _either(evaluator, pairs or _equal_pairs(evaluator, on), left_row, right.row, left_attributes)
        for name, value in zip(shared, merged, strict=False):
            scope.names[name] = [value]
            scope.fields[:before] = [
                Named(f.name, value) if f.name.lower() == name else f for f in scope.fields[:before]
            ]


def _pad(rules: Dependencies, row: int, attributes: int, read: int) -> None:
    """One side of an outer join. Two rows are both padding or both not, if they agree on what decides that."""
    rules.add(0, filled(row), some=filled(attributes))
    never_null = (rules.closure(filled(row)) >> 1) & attributes
    rules.splits.append(Split(read & ~attributes, 0, (filled(row),), attributes))
    rules.splits.append(Split(0, never_null | row, (filled(row),), attributes))


def _either(
    evaluator: Evaluator, pairs: list[tuple[Value, Value]], left_row: int, right_row: int, left_attributes: int
) -> list[Value]:
    """After a FULL JOIN on nothing but ``a.k = b.k``, rows that share COALESCE(a.k, b.k) are padded alike."""
    scope = evaluator.scope
    merged = []
    for a, b in pairs:
        attribute = scope.derived((exp.Coalesce, a.attribute, b.attribute), a.attribute | b.attribute)
        scope.interned[exp.Coalesce, b.attribute, a.attribute] = attribute
        merged.append(Value(attribute, (*a.reads, *b.reads), a.type))
    if keys := union(value.attribute for value in merged):
        sides = union(value.attribute for pair in pairs for value in pair)
        scope.dependencies.add(keys | filled(keys), sides)
        for row, attributes in ((left_row, left_attributes), (right_row, scope.sources[-1].relation.attributes)):
            scope.dependencies.splits.append(Split(keys | filled(keys), 0, (filled(row),), attributes))
    return merged


def _equal_pairs(evaluator: Evaluator, on: exp.Expr | None) -> list[tuple[Value, Value]]:
    parts = list(conjuncts(on)) if on else []
    pairs = [(evaluator.value(part.left), evaluator.value(part.right)) for part in parts if isinstance(part, exp.EQ)]
    right = evaluator.scope.sources[-1].names.values()
    return pairs if len(pairs) == len(parts) and all((a in right) != (b in right) for a, b in pairs) else []


def _shared(scope: Scope, name: str, source: FromItem | None = None) -> Value:
    if not source and name in scope.names:
        return scope.names[name][0]
    column = exp.column(name, source.name if source else None)
    scope.analysis.kept.append(column)
    return resolve(scope, column)


def _hide(scope: Scope, source: FromItem, fields_before: int) -> None:
    scope.sources.remove(source)
    del scope.tables[-len(source.members or [source]) :]
    for field in scope.fields[fields_before:]:
        name = field.name.lower()
        scope.names[name].pop()
        if not scope.names[name]:
            del scope.names[name]
    del scope.fields[fields_before:]
