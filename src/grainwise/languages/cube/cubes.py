"""Turns each cube into a data object, and its members into fields named ``cube.member``."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any

from sqlglot import exp

from grainwise.languages.building import Builder, Data, Table, Template, described, formula_over, only_where
from grainwise.languages.cube.access import MEMBERS, is_public
from grainwise.languages.cube.project import Project
from grainwise.languages.expressions import Untranslatable, unsupported
from grainwise.model.expression_text import quoted
from grainwise.names.unused import unused
from grainwise.problems import listed

_REFERENCE = re.compile(r"""(?<!\\)\{([^{}]*)\}(?:\.("[^"]+"|`[^`]+`|\w+))?""")
_TABLE = re.compile(r"""\s*(?:select\s+\*\s+from\s+)?((?:\w+|"[^".]+")(?:\.(?:\w+|"[^".]+")){0,2})\s*""", re.IGNORECASE)
_SPAN = re.compile(r"(\d+) (day|week|month|quarter|year)s?")
_TYPES = {"string": "string", "number": "decimal", "boolean": "boolean", "time": "timestamp"}
_FORMULAS = ("number", "string", "time", "boolean")
_AGGREGATIONS = {
    **{name: name for name in ("count", "count_distinct", "sum", "avg", "min", "max")},
    "count_distinct_approx": "count_distinct",
    "running_total": "sum",
}
_INLINE: dict[type[exp.Expr], str] = {
    exp.Sum: "sum", exp.Avg: "avg", exp.Min: "min", exp.Max: "max", exp.Count: "count", exp.Median: "median",
    exp.StddevSamp: "stddev", exp.StddevPop: "stddev_pop", exp.VariancePop: "var_pop",
}  # fmt: skip
_FORMATS = {"currency": "#,##0.00", "number": "#,##0.##"}
_ABOUT = {"name", "title", "description", "public", "shown", "meta", "format", "currency"}
_KEYS = {
    "dimensions": {*_ABOUT, "sql", "type", "primary_key", "sub_query", "case", "granularities", "order", "links"},
    "measures": {*_ABOUT, "sql", "type", "filters", "rolling_window", "drill_members"},
    "segments": {*_ABOUT, "sql"},
    "cubes": {
        *_ABOUT, *MEMBERS, "sql", "sql_table", "sql_alias", "extends", "joins", "folders", "hierarchies",
        "pre_aggregations", "refresh_key", "data_source",
    },
}  # fmt: skip
"""The keys that we keep, or that change no number. An element with any other is left out."""


class Cubes:
    def __init__(self, project: Project, builder: Builder) -> None:
        self.cubes = project.cubes
        self.builder = builder
        self.members = {
            (name, member["name"]): (section, member)
            for name, cube in self.cubes.items()
            for section in MEMBERS
            for member in cube[section]
        }
        self.leads: Callable[[str, str], bool] = lambda start, end: False
        """Whether joins lead from one cube to another."""
        self._built: dict[tuple[str, str], str | None] = {}
        self._open: set[tuple[str, str]] = set()

    def add_tables(self) -> None:
        sources = [cube.get("data_source", "default") for cube in self.cubes.values()]
        source = max(sources, key=sources.count, default="default")
        for name, cube in self.cubes.items():
            with self.builder.keeping("cube", name):
                check_keys(cube, _KEYS["cubes"])
                if cube.get("data_source", "default") != source:
                    raise Untranslatable(f"it is in another data source than {source!r}")
                self.builder.tables[name] = table = self.table(name, self.select(name, ()))
                table.outer = True
                table.keys = described(cube.get("description"))

    def table(self, name: str, select: str) -> Table:
        plain = _TABLE.fullmatch(select)
        if not plain:
            return Table(name, f"({select}\n)", None)
        parts = [part.strip('"') for part in reversed(plain[1].split("."))]
        return Table(name, plain[1], dict(zip(("code", "schema", "database"), parts, strict=False)))

    def select(self, name: str, readers: tuple[str, ...]) -> str:
        """A cube's rows, as a SELECT."""
        cube = self.cubes[name]
        if not cube.get("sql") and not cube.get("sql_table"):
            raise Untranslatable(f"{name!r} has neither 'sql' nor 'sql_table'")

        def other(found: re.Match[str]) -> str:
            base = found[1].strip().removesuffix(".sql()")
            if base not in self.cubes or base in (*readers, name) or self.cubes[base].get("access_policy"):
                raise Untranslatable(f"its SQL has {{{found[1]}}}, which only Cube can fill in")
            return self.select(base, (*readers, name))

        sql = str(cube.get("sql") or f"SELECT * FROM {cube['sql_table']}")
        return _unescaped(_REFERENCE.sub(other, sql)).strip().rstrip(";")

    def add_members(self) -> None:
        for cube, name in self.members:
            if cube in self.builder.tables:
                self.build(cube, name)

    def build(self, cube: str, name: str) -> str | None:
        """A dimension's column or a measure's name, built on first use. None if it was left out."""
        if (cube, name) in self._open:
            raise Untranslatable(f"'{cube}.{name}' depends on itself")
        if (cube, name) not in self._built:
            section, member = self.members[cube, name]
            self._open.add((cube, name))
            self._built[cube, name] = None
            with self.builder.keeping(section[:-1], f"{cube}.{name}"):
                check_keys(member, _KEYS[section])
                add = self.measure if section == "measures" else self.dimension
                self._built[cube, name] = add(self.builder.tables[cube], member)
            self._open.remove((cube, name))
        return self._built[cube, name]

    def need(self, cube: str, name: str) -> str:
        built = self.build(cube, name) if cube in self.builder.tables else None
        if built is None:
            raise Untranslatable(f"it needs '{cube}.{name}', which was left out")
        return built

    def about(self, cube: str, member: Data) -> Data:
        is_shown = is_public(member, not member.get("primary_key")) and is_public(self.cubes[cube])
        about = described(member.get("description"), member.get("title"), not is_shown)
        if pattern := _FORMATS.get(str(member.get("format"))):
            about["format"] = pattern
        return about

    # References

    def expand(self, cube: str, sql: Any, template: Template, every_column: bool = False) -> str:
        """SQL without its braces. With `every_column`, those of the cube itself are references too."""
        if sql is None:
            raise Untranslatable("it has no 'sql'")

        def reference(found: re.Match[str]) -> str:
            parts = [cube if part in ("CUBE", "TABLE") else part for part in found[1].strip().split(".")]
            if found[2] and parts[-1] in self.builder.tables:
                if parts[-1] == cube and not every_column:
                    return found[2]
                column = self.builder.tables[parts[-1]].stored(found[2].strip('"`'))
                return template.refer(f"{{[{parts[-1]}].[{column}]}}")
            owner, name = [cube, *parts][-2:]
            if found[2] or len(parts) > 2 or (owner, name) not in self.members:
                raise Untranslatable(f"it reads {found[0]}, which is no member here")
            built = self.need(owner, name)
            section, member = self.members[owner, name]
            if section == "measures":
                return template.refer(f"{{[{built}]}}")
            is_own = owner == cube and not every_column
            if is_own and not member.get("sub_query") and "sql" in member:
                return f"({self.expand(cube, member['sql'], template)})"
            return template.refer(f"{{[{owner}].[{built}]}}")

        return _unescaped(_REFERENCE.sub(reference, str(sql))).strip()

    def column(self, table: Table, wish: str, sql: Any, kind: str) -> str:
        template = Template()
        text = self.expand(table.name, sql, template)
        if any("].[" not in spelt for spelt in template.references.values()):
            raise Untranslatable("it reads a measure where one row's value is needed")
        return table.column(wish, text, kind, template)

    # Dimensions and segments

    def dimension(self, table: Table, member: Data) -> str:
        name = member["name"]
        kind = _TYPES.get(member.get("type", "boolean"))
        if kind is None:
            raise Untranslatable(f"we have no dimension of type {member['type']}")
        if member.get("sub_query"):
            column = self.sub_query(table, member, kind)
        elif "case" in member:
            column = table.computed(name, self.case(table, member["case"]), kind)
        else:
            column = self.column(table, name, member.get("sql"), kind)
        if member.get("primary_key"):
            table.columns[column]["primaryKey"] = True
        for grain in member.get("granularities") or ():
            self.builder.leave_out("granularity", f"{table.name}.{name}.{grain.get('name')}", "it is a custom one")
        about = self.about(table.name, member)
        self.builder.dimensions[f"{table.name}.{name}"] = {"dataObject": table.name, "column": column, **about}
        return column

    def case(self, table: Table, case: Data) -> str:
        def formula(sql: Any) -> str:
            template = Template()
            return table.formula(self.expand(table.name, sql, template), template)

        def label(arm: Data) -> str:
            value = arm.get("label")
            return formula(value.get("sql")) if isinstance(value, dict) else quoted(str(value))

        if not isinstance(case, dict) or not case.get("when") or "switch" in case:
            raise Untranslatable("its 'case' is not a list of 'when'")
        arms = [f"WHEN {formula(arm.get('sql'))} THEN {label(arm)}" for arm in case["when"]]
        if case.get("else"):
            arms.append(f"ELSE {label(case['else'])}")
        return f"CASE {' '.join(arms)} END"

    def sub_query(self, table: Table, member: Data, kind: str) -> str:
        """A measure for each row. Cube computes it as a query by the row's key, which has a root as any other has."""
        name = f"{table.name}.{member['name']}"
        helper = f"{name} (value)"
        formula = self.formula(table, helper, member.get("sql"), [])
        homes = {found.partition(".")[0] for found in re.findall(r"\{\[([^\]]+)\]\}", formula)} - {table.name}
        if len(homes) == 1 and self.leads(home := homes.pop(), table.name):
            # From that root, a row without children is not found at all, so even its count is NULL.
            self.builder.measures[f"{name} (rows)"] = {"aggregation": "count", "anchor": home, "hidden": True}
            formula = f"CASE WHEN {{[{name} (rows)]}} > 0 THEN {formula} END"
        self.builder.metrics[helper] = {"expression": formula, "hidden": True}
        return table.add(member["name"], {"measure": helper, "abstractType": kind})

    # Measures

    def measure(self, table: Table, member: Data) -> str:
        name = f"{table.name}.{member['name']}"
        kind = member.get("type")
        about = self.about(table.name, member)
        window = member.get("rolling_window") or ({"trailing": "unbounded"} if kind == "running_total" else None)
        rolling = self.rolling(table, window) if window else None
        own, keys = (f"{name} (base)", {"hidden": True}) if rolling else (name, about)
        filters = [
            self.column(table, f"{member['name']} filter", each.get("sql"), "boolean")
            for each in member.get("filters") or ()
        ]
        if kind in _FORMULAS:
            if filters:
                raise Untranslatable("it has filters, and no aggregation of its own for them to apply to")
            self.builder.metrics[own] = {"expression": self.formula(table, name, member.get("sql"), filters), **keys}
        elif kind in _AGGREGATIONS:
            if kind == "count_distinct_approx":
                self.builder.note(f"The measure {name!r} is an estimate in Cube, and exact here.", name=name)
            column = None
            if member.get("sql") not in (None, "*") or kind != "count":
                column = self.column(table, member["name"], member.get("sql"), _input_type(_AGGREGATIONS[kind]))
            self.builder.measures[own] = {**_aggregate(table, _AGGREGATIONS[kind], column, filters), **keys}
        else:
            raise Untranslatable(f"we have no measure of type {kind}")
        if rolling:
            self.builder.metrics[name] = {"type": "cumulative", "measure": own, **rolling, **about}
        return name

    def formula(self, table: Table, name: str, sql: Any, filters: list[str]) -> str:
        """SQL over other measures, and over aggregates that are written out in it."""
        template = Template()

        def refer(node: exp.Expr) -> str | None:
            if isinstance(node, exp.Column):
                spelt = template.spelt(node)
                if not spelt or "].[" in spelt:
                    raise Untranslatable("it reads a column outside any aggregate")
                return spelt
            if not isinstance(node, exp.AggFunc | exp.Window | exp.Filter | exp.WithinGroup):
                return None
            fn = _INLINE.get(type(node))
            value = node.this
            if fn == "count" and isinstance(value, exp.Distinct) and len(value.expressions) == 1:
                fn, value = "count_distinct", value.expressions[0]
            if not fn or not value or node.expressions or isinstance(value, exp.Distinct):
                raise unsupported(node)
            text = value.sql()
            inner = Template({mark: spelt for mark, spelt in template.references.items() if mark in text})
            column = None if value.is_star else table.column(fn, text, _input_type(fn), inner)
            helper = unused(f"{name} ({fn})", self.builder.measures)
            self.builder.measures[helper] = {**_aggregate(table, fn, column, filters), "hidden": True}
            return f"{{[{helper}]}}"

        return formula_over(self.expand(table.name, sql, template), refer)

    def rolling(self, table: Table, window: Data) -> Data:
        """The keys of a cumulative. As in Cube, it goes by whichever date a query has."""
        dates = [key for key, (_, member) in self.members.items() if member.get("type") == "time" and "sql" in member]
        dates = [key for key in dates if self.members[key][0] == "dimensions" and self.leads(table.name, key[0])]
        if not dates:
            raise Untranslatable("its cube leads to no time dimension")
        cube, name = min(dates, key=lambda key: key[0] != table.name)
        self.need(cube, name)
        keys = {"timeDimension": f"{cube}.{name}", "anyDate": True}
        kind = str(window.get("type", "fixed"))
        if kind.endswith("to_date"):
            return {**keys, "grainToDate": window.get("granularity") or kind.removesuffix("_to_date")}
        if window.get("leading") or window.get("offset", "end") != "end":
            raise Untranslatable("its window does not end with the row's own period")
        if window.get("trailing") == "unbounded":
            return keys
        span = _SPAN.fullmatch(str(window.get("trailing")))
        if not span:
            raise Untranslatable(f"its window trails by {window.get('trailing')!r}, which is no number of days or more")
        return {**keys, "windowSpan": {"count": int(span[1]), "unit": span[2]}}


def check_keys(element: Data, known: set[str]) -> None:
    if "faulty" in element:
        raise Untranslatable(element["faulty"])
    if others := [key for key, value in element.items() if value and key not in known]:
        raise Untranslatable(f"we cannot keep the meaning of its {listed(others)}")


def _aggregate(table: Table, fn: str, column: str | None, filters: list[str]) -> Data:
    rows = {"columns": [{"dataObject": table.name, "column": column}]} if column else {}
    is_stored = column and "expression" not in table.columns[column]
    anchor = {} if is_stored else {"anchor": table.name}
    return {"aggregation": fn, **rows, **anchor, **only_where(table, filters)}


def _input_type(fn: str) -> str:
    return "unknown" if fn in ("min", "max", "count", "count_distinct") else "decimal"


def _unescaped(sql: str) -> str:
    return sql.replace("\\{", "{").replace("\\}", "}")
