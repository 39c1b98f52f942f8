"""Fills several roll-ups in one pass over the facts, on DuckDB. Most of a pass goes on the joins, which they share.

Before: SELECT region, month, SUM(amount) FROM sales JOIN ... GROUP BY 1, 2
        SELECT region, brand, SUM(amount) FROM sales JOIN ... GROUP BY 1, 2
After:  WITH rows AS MATERIALIZED (SELECT region, month, brand, amount FROM sales JOIN ...)
        SELECT 0 AS part, region, month, SUM(amount) FROM rows GROUP BY region, month UNION ALL BY NAME
        SELECT 1 AS part, region, brand, SUM(amount) FROM rows GROUP BY region, brand

DuckDB streams those rows to each grouping, and stores none. GROUPING SETS would compute every aggregate for every part.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence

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


def grouped_sql(rows: str, whole: Contents, parts: Sequence[Contents], keys: Sequence[Sequence[str]]) -> str:
    """Groups the `rows` of a `rows_query` for each of `parts`, which name their columns as `whole` does.

    Each is grouped by its `keys`. A state that only `whole` has is computed with the first part.
    """
    inputs = _inputs(whole)
    spare = {state: name for state, name in whole.states.items() if not any(state in part.states for part in parts)}
    selects = []
    for number, part in enumerate(parts):
        columns = [f"{number} AS part", *keys[number]]
        for state, name in (part.states | (spare if number == 0 else {})).items():
            args = tuple(Col("", inputs[arg], arg.type) if arg in inputs else arg for arg in state.args)
            columns.append(f"{Printer(DIALECT).expr(replace(state, args=args))} AS {name}")
        grouping = ", ".join(str(n + 2) for n in range(len(keys[number]))) or "()"
        selects.append(f"SELECT {', '.join(columns)} FROM pass__rows GROUP BY {grouping}")
    return f"WITH pass__rows AS MATERIALIZED ({rows}) {' UNION ALL BY NAME '.join(selects)}"


def part_sql(number: int, part: Contents, table: Table, values: Mapping[str, str]) -> str:
    """Picks the rows of a part from a `table` that holds the result of `grouped_sql`.

    `values` has the SQL of the groups that are no columns of it.
    """
    groups = (f"{values.get(name, name)} AS {name}" for name in part.groups.values())
    return f"SELECT {', '.join((*groups, *part.states.values()))} FROM {table} WHERE part = {number}"


def _inputs(whole: Contents) -> dict[Expr, str]:
    args = dict.fromkeys(arg for state in whole.states for arg in state.args if arg != STAR)
    return {arg: f"input_{n}" for n, arg in enumerate(args, 1)}
