"""Prints a plan for a person: each relation once, under a short name, and then the columns of the result."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from grainwise.model.elements import Field, KeyLookup, PerRow
from grainwise.planner.plan import (
    Among,
    Axis,
    Block,
    Cell,
    Grain,
    Has,
    Key,
    Plan,
    Product,
    Regroup,
    Related,
    Rows,
    Spine,
)
from grainwise.sql.nodes import Call, Col, Expr, Lit

_INFIX = frozenset({"+", "-", "*", "/", "=", "<>", "<", "<=", ">", ">=", "and", "or"})
_WIDTH = 300
"""An expression is cut here. Values share their parts, so spelt out in full one could be very long."""


def plan_text(plan: Plan, value_names: Sequence[str]) -> str:
    return "\n".join(_Printer(plan).lines(value_names))


class _Printer:
    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        bases = [how.base for how in plan.derived.values() if isinstance(how.base, Block)]
        relations = dict.fromkeys((*bases, *plan.relations))
        self.names = {rows: f"r{number}" for number, rows in enumerate(relations, 1)}
        self.texts: dict[Expr, str] = {}

    def lines(self, value_names: Sequence[str]) -> Iterator[str]:
        for rows, name in self.names.items():
            yield f"{name}: {self.relation(rows)}"
            if not isinstance(rows, Axis):
                yield from (f"  {self.text(cell.value)}" for cell in self.plan.cells.get(rows, ()))
        for section in self.plan.sections:
            frame = section.frame
            yield f"result: {_by(frame.keys)}, the groups of {self.named(frame.rows)}{self.where(frame.where)}"
            for name, value in zip(value_names, section.values, strict=True):
                yield f"  {name} = {self.text(value)}"

    def relation(self, rows: Rows | Axis) -> str:
        match rows:
            case Block():
                return f"{rows.home} {_by(rows.keys)}{self.where(rows.where)}{self.origin(rows)}"
            case Regroup():
                return f"the groups of {self.named(rows.frame.rows)}{self.where(rows.frame.where)}, {_by(rows.keys)}"
            case Product():
                return f"every combination of {self.named(rows.parts)}"
            case Spine():
                return f"each series of {self.named([rows.facts])}, in each period of {self.named([rows.periods])}"
            case Axis():
                return f"the {rows.days.step}s from {self.text(rows.days.first)} to {self.text(rows.days.last)}"

    def origin(self, block: Block) -> str:
        if block in self.plan.netted:
            return ", computed from what starts and ends"
        if block not in self.plan.derived:
            return ""
        base = self.plan.derived[block].base
        return f", computed from {self.names[base] if isinstance(base, Block) else 'a roll-up'}"

    def named(self, relations: Iterable[Rows | Axis]) -> str:
        return " and ".join(self.names.get(rows, "another relation") for rows in relations) or "one row"

    def where(self, conditions: Sequence[Expr]) -> str:
        return f" where {' and '.join(map(self.text, conditions))}" if conditions else ""

    def text(self, expr: Expr) -> str:
        if expr not in self.texts:
            text = self.spelt(expr)
            self.texts[expr] = text if len(text) <= _WIDTH else f"{text[:_WIDTH]}..."
        return self.texts[expr]

    def spelt(self, expr: Expr) -> str:
        args = [self.text(arg) for arg in expr.args]
        match expr:
            case Cell():
                return f"{self.named([expr.rows])}.{self.text(expr.value)}"
            case Has():
                return f"{self.named([expr.rows])} has a row"
            case Key():
                return expr.dim.label
            case Col():
                return f"{expr.table}.{expr.name}"
            case Field():
                return f"{expr.place[-1].object}.{expr.code}"
            case Lit():
                if expr.value is None:
                    return "NULL"
                return repr(expr.value) if expr.type == "string" else str(expr.value)
            case Call(fn="star"):
                return "*"
            case Call() if expr.fn in _INFIX:
                return f"({f' {expr.fn} '.join(args)})"
            case Call():
                return f"{expr.fn}({', '.join([*args, expr.option] if expr.option else args)})"
            case Among():
                return args[0]
            case Related():
                return f"a related {expr.home} exists"
            case KeyLookup():
                read = f"{expr.fact}'s {self.text(expr.value)}"
                return f"sum of {read}" if expr.fn == "sum" else read
            case PerRow():
                return f"{expr.name} per {expr.object}"
        return f"{type(expr).__name__.lower()}({', '.join(args)})"


def _by(keys: Grain) -> str:
    return f"by {', '.join(dim.label for dim in keys)}" if keys else "in total"
