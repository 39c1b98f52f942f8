"""BigQuery's GoogleSQL. A `timestamp` is its DATETIME, and a `timestamp_tz` its TIMESTAMP."""

from msgspec.structs import replace

from grainwise.sql.dialect import ANSI
from grainwise.sql.dialects.common import NUMERAL, count_rows_of, in_doubles, typed_pads
from grainwise.sql.nodes import NULL, Call, Expr, Lit, pad
from grainwise.sql.rewrites.rank_rows import rank_rows
from grainwise.sql.rewrites.read_stored import COMPARISONS
from grainwise.sql.types import as_text

_ESCAPES = {"\\": "\\\\", "\n": "\\n", "\r": "\\r"}
_UNITS = {"week": "ISOWEEK", **{unit: unit.upper() for unit in "year quarter month day hour minute second".split()}}


def _decimal(call: Call) -> Expr:
    # A bare 0.1 is a float here, and NUMERIC holds 29 digits and 9 places.
    text = call.args[0]
    assert isinstance(text, Lit)
    whole, _, places = str(text.value).partition(".")
    return Call("exact", (text,), "decimal", "NUMERIC" if len(whole) <= 29 and len(places) <= 9 else "BIGNUMERIC")


def _untyped(call: Call) -> Expr:
    literal = call.args[0]
    assert isinstance(literal, Lit)
    return Lit(str(literal.value), "string")


def _comparison(call: Call) -> Expr:
    """Nothing compares with a bare NULL, and an instant only with another."""
    if NULL in call.args:
        return pad("boolean")
    if any(arg.type == "timestamp_tz" for arg in call.args):
        args = (
            Call("instant", (arg,), "timestamp_tz") if arg.type in ("date", "timestamp") else arg for arg in call.args
        )
        call = replace(call, args=tuple(args))
    return replace(call, option="alike")


def _concat(call: Call) -> Expr:
    texts = [as_text(arg) for arg in call.args]
    return replace(call, args=tuple(texts), option="texts")


DIALECT = ANSI.override(
    name="bigquery",
    inline_rows="UNNEST(ARRAY<STRUCT<{fields}>>[{rows}])",
    inline_types={
        "int": "INT64",
        "float": "FLOAT64",
        "decimal": "NUMERIC",
        "timestamp": "DATETIME",
        "timestamp_tz": "TIMESTAMP",
        "string": "STRING",
        "boolean": "BOOL",
    },
    quote="`",
    name_escapes={**_ESCAPES, "`": "\\`"},
    text_escapes={**_ESCAPES, "'": "\\'"},
    alias_bytes=300,
    not_in_alias=r"[^\w &%=+:'<>#|-]|(?i:^_(?=table_|file_|partition|row_timestamp|_root__|colidentifier))",
    uses_database=True,
    no_limit="4611686018427387904",
    types={
        "bigint": "INT64",
        "integer": "INT64",
        "double": "FLOAT64",
        "decimal": "BIGNUMERIC",
        "timestamp": "DATETIME",
        "string": "STRING",
        "boolean": "BOOL",
    },
    plain_types="DATETIME",
    rewrites=(rank_rows,),
    templates={
        # Models often say `timestamp` of a TIMESTAMP. Text compares with either, and still prunes partitions.
        "stored:timestamp": "CAST({0} AS DATETIME)",
        "compared": _untyped,
        "literal.decimal": _decimal,
        "exact": "{option} {0}",
        "literal.timestamp": "DATETIME {0}",
        "literal.timestamp_tz": "TIMESTAMP {0}",
        # A bare NULL that leaves its SELECT is an integer.
        **typed_pads("NUMERIC"),
        "pad:string": "CAST(NULL AS STRING)",
        "pad:timestamp_tz": "CAST(NULL AS TIMESTAMP)",
        # A cast takes no precision or scale.
        "cast.decimal": "ROUND(CAST({0} AS BIGNUMERIC), {scale})",
        "cast.decimal:float": "ROUND(CAST(CAST({0} AS STRING) AS BIGNUMERIC), {scale})",
        **in_doubles("/", "avg"),
        "widen": "{0}",
        **dict.fromkeys(COMPARISONS, _comparison),
        **{f"{symbol}.alike": f"{{0}} {symbol} {{1}}" for symbol in COMPARISONS},
        "instant": "CAST({0} AS TIMESTAMP)",
        "like": "{0} LIKE {1}",
        "ilike": "LOWER({0}) LIKE LOWER({1})",
        "regex": "REGEXP_CONTAINS({0}, {1})",
        "contains": "STRPOS({0}, {1}) > 0",
        "concat": _concat,
        "concat.texts": "CONCAT({all})",
        **{name: f"{name.upper()}({{0}}, ' ')" for name in ("trim", "ltrim", "rtrim")},
        "substring": "SUBSTR({all})",
        "position": "STRPOS({1}, {0})",
        "split_part": "CASE WHEN {0} IS NOT NULL THEN COALESCE(SPLIT({0}, {1})[SAFE_ORDINAL({2})], '') END",
        "sign": "CAST(SIGN({0}) AS INT64)",
        "floor:int": "{0}",
        "ceil:int": "{0}",
        "round:int": "CAST(ROUND(CAST({0} AS NUMERIC), {1}) AS INT64)",
        "trunc:int": "CAST(TRUNC(CAST({0} AS NUMERIC), {1}) AS INT64)",
        "mod": lambda call: replace(call, option="exact" if call.type in ("int", "decimal") else "inexact"),
        "mod.exact": "MOD({0}, {1})",
        "mod.inexact": "MOD(CAST({0} AS BIGNUMERIC), CAST({1} AS BIGNUMERIC))",
        "to_number": (
            f"CASE WHEN REGEXP_CONTAINS(TRIM(CAST({{0}} AS STRING)), '^{NUMERAL}$')"
            " THEN SAFE_CAST(TRIM(CAST({0} AS STRING)) AS FLOAT64) END"
        ),
        "current_date": "CURRENT_DATE()",
        "date_trunc": None,
        **{f"date_trunc.{unit}": f"DATE_TRUNC({{0}}, {part})" for unit, part in _UNITS.items()},
        "date_add": "DATE_ADD({0}, INTERVAL {1} {OPTION})",
        "date_add:timestamp_tz": "TIMESTAMP(DATETIME_ADD(DATETIME({0}), INTERVAL {1} {OPTION}))",
        "date_diff": "DATETIME_DIFF(CAST({1} AS DATETIME), CAST({0} AS DATETIME), {OPTION})",
        "extract.week": "EXTRACT(ISOWEEK FROM {0})",
        "extract.day_of_week": "MOD(EXTRACT(DAYOFWEEK FROM {0}) + 5, 7) + 1",
        "last_day": "LAST_DAY(CAST({0} AS DATE))",
        "to_zone": "DATETIME({0}, {1})",
        "from_zone": "TIMESTAMP({0}, {1})",
        "row": "TO_JSON_STRING(STRUCT({all}))",
        "count_tuples": count_rows_of,
        # Percentiles are only windows here.
        **dict.fromkeys(
            ("median", "percentile_cont", "percentile_disc", "mode", "corr", "regr_slope", "regr_intercept")
        ),
        "first": "ARRAY_AGG({0} IGNORE NULLS ORDER BY {1}, {0} LIMIT 1)[SAFE_OFFSET(0)]",
        "last": "ARRAY_AGG({0} IGNORE NULLS ORDER BY {1} DESC, {0} DESC LIMIT 1)[SAFE_OFFSET(0)]",
        "listagg": "STRING_AGG({0}, {1} ORDER BY {2})",
        "partition:float": "CAST({0} AS STRING)",
        "numbers": "UNNEST(ARRAY(SELECT AS STRUCT `n` FROM UNNEST(GENERATE_ARRAY(0, {0})) AS `n`)) AS {1}",
        "elements": "UNNEST({0}) AS {1}",
    },
)
