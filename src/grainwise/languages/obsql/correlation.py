"""Turns a correlated EXISTS into a sub-select that stands alone, which every engine can run.

Before: EXISTS (SELECT 1 FROM b WHERE b.key = a.key AND b.x > 0)
After:  a.key IN (SELECT b.key FROM b WHERE b.x > 0)
"""

from __future__ import annotations

from collections.abc import Collection

from sqlglot import exp

from grainwise.sql.parsing import conjuncts


def uncorrelated(select: exp.Expr, objects: Collection[str]) -> tuple[list[exp.Expr], exp.Select] | None:
    """The outer sides of its equalities, and the SELECT of the inner ones. A data object's name is no outer table's."""
    where = select.args.get("where")
    given = {name for name, value in select.args.items() if value}
    if not (isinstance(select, exp.Select) and where and given <= {"expressions", "from_", "joins", "where"}):
        return None
    if any(item.find(exp.AggFunc) for item in select.expressions):
        return None
    sources = [clause.this for clause in (select.args.get("from_"), *(select.args.get("joins") or ())) if clause]
    own = {"", *(source.alias_or_name.casefold() for source in sources), *map(str.casefold, objects)}

    def is_outer(side: exp.Expr) -> bool:
        columns = list(side.find_all(exp.Column))
        return bool(columns) and not side.find(exp.Select) and all(c.table.casefold() not in own for c in columns)

    outer = []
    inner = []
    rest = []
    for part in conjuncts(where.this):
        sides = sorted((part.this, part.expression), key=is_outer) if isinstance(part, exp.EQ) else []
        if sides and is_outer(sides[1]) and not is_outer(sides[0]):
            inner.append(sides[0].copy())
            outer.append(sides[1])
        else:
            rest.append(part.copy())
    if not outer:
        return None
    alone = select.copy()
    alone.set("expressions", inner)
    alone.set("where", exp.Where(this=exp.and_(*rest)) if rest else None)
    return outer, alone
