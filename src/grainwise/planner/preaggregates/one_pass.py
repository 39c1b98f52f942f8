"""Fills several roll-ups in one pass over the facts, on DuckDB. Most of a pass goes on the joins, which they share.

Before: SELECT region, month, SUM(amount) FROM sales JOIN ... GROUP BY 1, 2
        SELECT region, brand, SUM(amount) FROM sales JOIN ... GROUP BY 1, 2
After:  SELECT GROUPING(region, month, brand) AS part, region, month, brand, SUM(amount) FROM sales JOIN ...
        GROUP BY GROUPING SETS ((region, month), (region, brand))
"""

from __future__ import annotations

from collections.abc import Sequence

from msgspec.structs import replace

from grainwise.model.query import Query
from grainwise.planner.emit.from_clause import named
from grainwise.planner.emit.scan import scan
from grainwise.planner.emit.writer import Writer
from grainwise.planner.hints import Hints
from grainwise.planner.measure_columns import per_row
from grainwise.planner.preaggregates.contents import Contents
from grainwise.planner.preaggregates.filling import RollupQuery, finished
from grainwise.planner.reach.routes import Router
from grainwise.sql.dialects.duckdb import DIALECT
from grainwise.sql.nodes import STAR, Col, Expr, Table
from grainwise.sql.printer import Printer


def rows_query(router: Router, whole: Contents, hints: Hints, query: Query | None) -> RollupQuery:
    """The facts, not yet grouped: a column for each group of `whole`, and for each argument of its states."""
    block = whole.block
    writer = Writer(router, DIALECT, hints, per_row)
    inputs = _inputs(whole)
    home = router[block.home]
    select = scan(
        writer, home, [*whole.groups], [*inputs], block.where, also=sorted(block.required), lifted=block.lifted
    )
    return finished(writer, named(select, [*whole.groups.values(), *inputs.values()]), query)


def grouped_sql(rows: str, whole: Contents, parts: Sequence[Contents]) -> str:
    """Groups the `rows` of a `rows_query` for each of `parts`, which name their columns as `whole` does."""
    inputs = _inputs(whole)
    groups = ", ".join(whole.groups.values())
    columns = [f"GROUPING({groups}) AS part", groups]
    for state, name in whole.states.items():
        args = tuple(Col("", inputs[arg], arg.type) if arg in inputs else arg for arg in state.args)
        columns.append(f"{Printer(DIALECT).expr(replace(state, args=args))} AS {name}")
    sets = ", ".join(f"({', '.join(part.groups.values())})" for part in parts)
    return f"SELECT {', '.join(columns)} FROM ({rows}) GROUP BY GROUPING SETS ({sets})"


def part_sql(part: Contents, whole: Contents, table: Table) -> str:
    """Picks the rows of `part` from a `table` that holds the result of `grouped_sql`."""
    left_out = "".join("0" if group in part.groups else "1" for group in whole.groups)
    columns = ", ".join((*part.groups.values(), *part.states.values()))
    return f"SELECT {columns} FROM {table} WHERE part = {int(left_out, 2)}"


def _inputs(whole: Contents) -> dict[Expr, str]:
    args = dict.fromkeys(arg for state in whole.states for arg in state.args if arg != STAR)
    return {arg: f"input_{n}" for n, arg in enumerate(args, 1)}
