"""What a dialect states, and the standard spellings that each one starts from.

A template is looked up as ``fn.option:type``, ``fn.option``, ``fn:type``, then ``fn``, where `type` is that of the
first argument. In it, ``{0}`` is an argument, ``{all}`` all of them with commas, and ``{option}`` and ``{OPTION}`` the
call's option; a cast's has ``{type}`` and ``{scale}``. The printer adds the brackets that an argument, or the result,
needs. A template may also be a function that rewrites the call into other nodes, or None where the engine cannot
express it. What takes more than one expression to emulate is a `rewrite` of the whole statement.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias

from grainwise.sql.nodes import Call, Expr, Statement

Template: TypeAlias = str | Callable[[Call], Expr] | None


@dataclass(frozen=True, eq=False)
class Dialect:
    name: str
    quote: str = '"'
    name_escapes: Mapping[str, str] = field(default_factory=lambda: {'"': '""'})
    text_escapes: Mapping[str, str] = field(default_factory=lambda: {"'": "''"})
    """Applied in order."""
    alias_bytes: int = 255
    not_in_alias: str = ""
    """A pattern for what the name of a result column cannot hold."""
    qualifies_outputs: bool = False
    """Whether ``SELECT t.x`` over a join may name its column "t.x"."""
    uses_database: bool = False
    """Whether a table's `database` is part of its name."""
    types: Mapping[str, str] = field(default_factory=dict)
    """Cast types. In ``decimal``, ``{size}`` is the precision and scale in brackets."""
    templates: Mapping[str, Template] = field(default_factory=dict)
    rewrites: tuple[Callable[[Statement, Dialect], Statement], ...] = ()
    plain_types: str = ""
    """A pattern for the column types that need no ``stored`` template. Unset where names, too, are read as given."""
    rules_off: frozenset[str] = frozenset()
    """The optimiser's rules whose SQL the engine cannot run, or runs slowly."""
    cheap_groups: float = float("inf")
    """How many groups an aggregate can keep before finding a row's group costs more than a join."""
    loose_text: bool = False
    """Whether a stored text key may put in one group what a join or a dimension tells apart."""
    sorts_from: float = float("inf")
    """From this many distinct rows, ``DISTINCT ON`` every column beats ``DISTINCT``: it sorts, where a hash spills."""
    any_order: str = ""
    """The ORDER BY of a ROW_NUMBER that needs none, where one is required."""
    no_limit: str = ""
    """The LIMIT that keeps every row, where OFFSET cannot stand alone."""
    offset_first: bool = False
    """Whether OFFSET stands before LIMIT."""
    inline_rows: str = "(VALUES {rows}) AS given({names})"
    """A source of rows that are written out. Its columns are given as `names`, `fields` or a `structure`."""
    inline_row: str = "({0})"
    inline_types: Mapping[str, str] = field(default_factory=dict)
    """The type of such a column, by abstract type."""
    inline_casts: Mapping[str, str] = field(default_factory=dict)
    """What makes that of the text ``{0}``, where a cast does not. A boolean is 0 or 1, and an instant is in UTC."""
    hint: str = ""
    settings: str = ""
    """What the statement asks of its session: `hint` follows its main SELECT, and `settings` ends it."""

    def override(self, **changes: Any) -> Dialect:
        """This dialect with some facts changed. Tables are merged, and a plain `fn` drops the inherited variants."""
        mine = changes.get("templates", {})
        kept = {key: value for key, value in self.templates.items() if key.split(":")[0].split(".")[0] not in mine}
        changes["templates"] = {**kept, **mine}
        for table in ("types", "inline_types", "inline_casts"):
            changes[table] = {**getattr(self, table), **changes.get(table, {})}
        return replace(self, **changes)


def _plain(names: str) -> dict[str, Template]:
    return {name: f"{name.upper()}({{all}})" for name in names.split()}


ANSI = Dialect(
    name="ansi",
    types={
        "bigint": "BIGINT",
        "integer": "INTEGER",
        "double": "DOUBLE",
        "decimal": "DECIMAL{size}",
        "date": "DATE",
        "timestamp": "TIMESTAMP",
        "time": "TIME",
        "string": "VARCHAR",
        "boolean": "BOOLEAN",
    },
    inline_types={
        "int": "BIGINT",
        "float": "DOUBLE",
        "decimal": "DECIMAL(28, {scale})",
        "date": "DATE",
        "time": "TIME",
        "timestamp": "TIMESTAMP",
        "timestamp_tz": "TIMESTAMPTZ",
        "string": "VARCHAR",
        "boolean": "BOOLEAN",
    },
    inline_casts={"string": "{0}", "boolean": "{0} = '1'", "timestamp_tz": "CAST({0} || '+00:00' AS {type})"},
    templates={
        # Literals. The argument is the value, already quoted as text.
        "literal.date": "DATE {0}",
        "literal.time": "TIME {0}",
        "literal.timestamp": "TIMESTAMP {0}",
        "literal.timestamp_tz": "TIMESTAMPTZ {0}",
        "cast": "CAST({0} AS {type})",
        # The NULL that stands in for another branch's column in a UNION ALL.
        "pad": "NULL",
        "star": "*",
        # A model's parameter that no query has set: its default, and its name.
        "parameter": lambda call: call.args[0],
        # Operators.
        **{operator: f"{{0}} {operator} {{1}}" for operator in ("+", "-", "*", "/", "=", "<>", "<", "<=", ">", ">=")},
        "negate": "-({0})",
        # An integer in at least 64 bits. A cast would narrow one that is wider.
        "widen": "CAST(1 AS BIGINT) * {0}",
        # The number {0} times {1}, which is 1 or -1. A product could lose decimal places, or have to stay unsigned.
        "signed": "CASE WHEN {1} > 0 THEN {0} ELSE -({0}) END",
        "not": "NOT ({0})",
        "is_null": "{0} IS NULL",
        "is_not_null": "{0} IS NOT NULL",
        "in": "{0} IN ({1})",
        "list": "{all}",
        "like": "{0} LIKE {1} ESCAPE '\\'",
        "ilike": "{0} ILIKE {1} ESCAPE '\\'",
        "regex": "REGEXP_LIKE({0}, {1})",
        "contains": "POSITION({1} IN {0}) > 0",
        "sort.asc_last": "{0} NULLS LAST",
        "sort.asc_first": "{0} NULLS FIRST",
        "sort.desc_last": "{0} DESC NULLS LAST",
        "sort.desc_first": "{0} DESC NULLS FIRST",
        # Scalar functions. `greatest` and `least` never see a NULL, nor `div` and `mod` a zero divisor.
        **_plain("substring upper lower trim ltrim rtrim length replace split_part lpad rpad starts_with ends_with"),
        **_plain("concat abs sign floor ceil sqrt ln exp power round trunc mod div coalesce nullif greatest least"),
        "position": "POSITION({0} IN {1})",
        "to_number": None,
        "json_value": "JSON_VALUE({0}, {1})",
        # Dates. Weeks start on Monday; `date_add` and `date_diff` get months, days, hours, minutes or seconds.
        "current_date": "CURRENT_DATE",
        "date_trunc": "DATE_TRUNC('{option}', {0})",
        "date_trunc:date": "CAST(DATE_TRUNC('{option}', {0}) AS DATE)",
        "date_add": "{0} + {1} * INTERVAL '1' {OPTION}",
        "date_add:date": "CAST({0} + {1} * INTERVAL '1' {OPTION} AS DATE)",
        "date_diff": "TIMESTAMPDIFF({OPTION}, {0}, {1})",
        "extract": "EXTRACT({OPTION} FROM {0})",
        "extract.day_of_week": "EXTRACT(ISODOW FROM {0})",
        "last_day": "LAST_DAY({0})",
        # The wall-clock time in zone {1} of an instant, and the instant of a wall-clock time in zone {1}.
        "to_zone": "{0} AT TIME ZONE {1}",
        "from_zone": "{0} AT TIME ZONE {1}",
        # Aggregates. `pick` returns a group's one value that is not NULL, whatever its type.
        **_plain("sum avg min max count any_value mode median stddev_pop var_pop"),
        **_plain("corr covar_pop covar_samp regr_slope regr_intercept"),
        "pick": "MAX({0})",
        "distinct": "DISTINCT {0}",
        "stddev": "STDDEV_SAMP({0})",
        "variance": "VAR_SAMP({0})",
        "count_tuples": "COUNT(DISTINCT {all})",
        "percentile_cont": "PERCENTILE_CONT({1}) WITHIN GROUP (ORDER BY {0})",
        "percentile_disc": "PERCENTILE_DISC({1}) WITHIN GROUP (ORDER BY {0})",
        # The value {0} at the smallest or largest key {1}; ties go to the smallest or largest value.
        # The two arguments are NULL together.
        "first": None,
        "last": None,
        # Text {0}, maybe wrapped in `distinct`, joined by {1} in the order of the `sort` {2}.
        "listagg": "LISTAGG({0}, {1}) WITHIN GROUP (ORDER BY {2})",
        "measure": None,
        # Windows. An aggregate that is spelt otherwise as a window has the option `window`.
        "partition": "{0}",
        **_plain("rank dense_rank row_number ntile lag lead first_value last_value"),
        # Sources; {1} is the alias.
        "numbers": None,
        "elements": None,
        # How those two are crossed with the sources that they read.
        "lateral": "CROSS JOIN {0}",
        # Whether the relation {0} has a row that passes {1}, or whose columns {2} equal the values {3}.
        "member": "EXISTS (SELECT 1 FROM {0} WHERE {1})",
        # Field {1} of the struct {0}, and field {1} of an element of the `Elements` source with alias {0}.
        "field": "{0}.{1}",
        "element": "{0}.{1}",
        # The element itself, in an array of plain values.
        "element.plain": "{0}",
        "every_column": "{0}.*",
    },
)
