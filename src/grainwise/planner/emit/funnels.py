"""Writes the events that lead through all the steps of a funnel.

Each step keeps the earliest event that follows the step before. If any way through exists, that one does.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

from grainwise.planner.emit.writer import Writer
from grainwise.planner.plan import Events, Followed
from grainwise.sql.dates import MONTHS, add
from grainwise.sql.nodes import Call, Col, Expr, From, Join, Member, Select, test
from grainwise.sql.operators import Fn


def write_funnel(writer: Writer, funnel: Followed, rows_of: Callable[[Events], From]) -> From:
    """A relation of key_1 and key_2, the entity and the first moment, and value, the last step's moment.

    `rows_of` writes some events as key_1 and key_2.
    """
    first = funnel.steps[0]
    so_far = rows_of(first)
    reached = "key_2"
    for before, step in zip(funnel.steps, funnel.steps[1:], strict=False):
        entity = Col("earlier", "key_1", first.entity.type)
        start = Col("earlier", "key_2", first.moment.type)
        moment = Col("later", "key_2", step.moment.type)
        # An order is not its own repeat order.
        where: list[Expr] = [test(">" if step == before else ">=", moment, Col("earlier", reached, moment.type))]
        if funnel.within:
            where.append(test("<=", moment, add(start, *funnel.within)))
        same = test("=", entity, Col("later", "key_1", step.entity.type))
        join = Join("inner", From(rows_of(step).relation, "later"), (same,))
        columns = (entity, "key_1"), (start, "key_2"), (Call("min", (moment,), moment.type), "value")
        select = Select(columns, From(so_far.relation, "earlier"), (join,), tuple(where), group=2)
        so_far = writer.add(f"{step.home} followed", select)
        reached = "value"
    return so_far


def is_followed(writer: Writer, funnel: Followed, args: Sequence[Expr], rows_of: Callable[[Events], From]) -> Member:
    """The funnel as a semi-join: whether a second event follows the first, in `args`, and leads to the end in time."""
    entity, start = args
    rest, last = _later_steps(writer, funnel, rows_of)
    follows: Fn = "<" if funnel.steps[1] == funnel.steps[0] else "<="
    if not funnel.within:
        return Member((entity, start), rest.alias, ("key_1", "key_2"), (follows,))
    return Member((entity, start, add(start, *funnel.within)), rest.alias, ("key_1", "key_2", last), (follows, ">="))


def write_arrays(writer: Writer, funnel: Followed, rows_of: Callable[[Events], From]) -> From:
    """A row for each entity, key_1, with arrays: its second events' moments in order, and when each led to the end.

    A hash join would compare each of a user's visits with each of their orders. These arrays are searched by halves.
    """
    rest, last = _later_steps(writer, funnel, rows_of)
    step = funnel.steps[1]
    second = Col(rest.alias, "key_2", step.moment.type)
    seconds = Call("moments", (second, second), "unknown")
    ends = Call("moments", (Col(rest.alias, last, second.type), second), "unknown")
    columns = (Col(rest.alias, "key_1", step.entity.type), "key_1"), (seconds, "seconds"), (ends, "ends")
    return writer.add(f"{step.home} moments", Select(columns, rest, where=(test("is_not_null", second),), group=1))


def is_in_arrays(funnel: Followed, args: Sequence[Expr], arrays: From) -> tuple[Expr, ...]:
    """The join to those arrays: whether the next second event leads to the end in time. If not, no later one does.

    The search belongs in the join. Any later, and a sort would carry a copy of the arrays in each row.
    """
    entity, start = args
    follows = "after" if funnel.steps[1] == funnel.steps[0] else "from"
    end = Call("next_moment", (start, Col(arrays.alias, "seconds"), Col(arrays.alias, "ends")), start.type, follows)
    in_time = test("<=", end, add(start, *funnel.within)) if funnel.within else test("is_not_null", end)
    return test("=", entity, Col(arrays.alias, "key_1", entity.type)), in_time


def _later_steps(writer: Writer, funnel: Followed, rows_of: Callable[[Events], From]) -> tuple[From, str]:
    """The second events that lead to the end, as key_1 and key_2, and the column of the moment at which they do."""
    first, *others = funnel.steps
    # A month after 31 January at 01:00 is earlier than a month after 30 January at 23:00, so it bounds nothing.
    within = None if funnel.within and funnel.within[1] in MONTHS and first.moment.type != "date" else funnel.within
    rest = write_funnel(writer, Followed((), tuple(others), within), rows_of)
    return rest, "value" if len(others) > 1 else "key_2"
