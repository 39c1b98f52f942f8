"""Gives each day of a calendar table the start and the number of its period, in one of the table's own grains."""

from __future__ import annotations

from grainwise.model.elements import PERIOD_NUMBER, PERIOD_START, OwnGrain
from grainwise.planner.claims import UnbrokenPeriods
from grainwise.planner.emit.as_of import every_column
from grainwise.planner.emit.object_rows import on_table
from grainwise.planner.emit.writer import Writer
from grainwise.sql.nodes import Call, Col, From, Select, all_of, over, sort, test, when


def with_periods(writer: Writer, grain: OwnGrain, days: From) -> From:
    """The calendar table `days` under the same alias, with two more columns: each day's period start and number.

    A period is the days that agree on the grain's label columns, such as (retail year, retail month). It starts on the
    earliest of them, and periods are numbered in the order of their starts. A day with a NULL label is in no period.
    """
    writer.calendar_claims[UnbrokenPeriods(grain.object, grain)] = None
    alias = days.alias
    labels = [on_table(alias, label) for label in grain.labels]
    earliest = over(Call("min", (on_table(alias, grain.day),), "date"), labels)
    first = when(all_of(test("is_not_null", label) for label in labels), earliest)
    started = writer.add(f"{grain.name} starts", Select(((every_column(alias), ""), (first, PERIOD_START)), days))
    start = Col(alias, PERIOD_START, "date")
    number = when(test("is_not_null", start), over(Call("dense_rank", (), "int"), (), [sort(start)]))
    select = Select(((every_column(alias), ""), (number, PERIOD_NUMBER)), From(started.relation, alias))
    return From(writer.add(f"{grain.name} numbers", select).relation, alias)
