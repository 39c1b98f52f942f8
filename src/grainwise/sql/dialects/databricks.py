"""Databricks SQL, and Spark 4."""

from grainwise.sql.dialect import ANSI
from grainwise.sql.dialects.common import NUMERAL, in_doubles
from grainwise.sql.rewrites.join_one_row import join_one_row
from grainwise.sql.rewrites.rank_rows import rank_rows

_AT_PATH = "TRY_VARIANT_GET(TRY_PARSE_JSON(CAST({0} AS STRING)), {1})"

DIALECT = ANSI.override(
    name="databricks",
    inline_types={"time": "STRING", "timestamp": "TIMESTAMP_NTZ", "timestamp_tz": "TIMESTAMP", "string": "STRING"},
    quote="`",
    name_escapes={"`": "``"},
    # Two quotes would end one text and start another, and ${name} is replaced even inside a text.
    text_escapes={"\\": "\\\\", "'": "\\'", "${": "\\u0024{"},
    not_in_alias=r"\$(?=\{)",
    uses_database=True,
    any_order="ORDER BY 1",
    types={"timestamp": "TIMESTAMP_NTZ", "time": "STRING", "string": "STRING"},
    rewrites=(rank_rows, join_one_row),
    templates={
        "literal.time": "{0}",
        "literal.timestamp": "TIMESTAMP_NTZ {0}",
        "literal.timestamp_tz": "TIMESTAMP {0}",
        **{
            f"cast.{to}:{kind}": "CAST(ROUND({0}) AS {type})"
            for to in ("bigint", "integer")
            for kind in ("float", "decimal")
        },
        **in_doubles("/", "avg"),
        "like": "{0} LIKE {1}",
        "ilike": "{0} ILIKE {1}",
        "contains": "CONTAINS({0}, {1})",
        "starts_with": "STARTSWITH({0}, {1})",
        "ends_with": "ENDSWITH({0}, {1})",
        "sign": "CAST(SIGN({0}) AS INTEGER)",
        "trunc": "CASE WHEN {0} < 0 THEN CEIL({0}, {1}) ELSE FLOOR({0}, {1}) END",
        "div": "{0} DIV {1}",
        "to_number": f"CASE WHEN TRIM(CAST({{0}} AS STRING)) RLIKE '^{NUMERAL}$' THEN TRY_CAST({{0}} AS DOUBLE) END",
        "json_value": (
            f"CASE WHEN SCHEMA_OF_VARIANT({_AT_PATH}) NOT RLIKE '^(OBJECT|STRUCT|ARRAY)'"
            f" THEN CAST({_AT_PATH} AS STRING) END"
        ),
        "date_trunc:timestamp": "CAST(DATE_TRUNC('{option}', {0}) AS TIMESTAMP_NTZ)",
        "date_add": "TIMESTAMPADD({OPTION}, {1}, {0})",
        "date_add.day:date": "DATE_ADD({0}, CAST({1} AS INTEGER))",
        "date_add.month:date": "ADD_MONTHS({0}, {1})",
        "extract.second": "SECOND({0})",
        "extract.day_of_week": "WEEKDAY({0}) + 1",
        "to_zone": "CONVERT_TIMEZONE({1}, {0})",
        "from_zone": "CAST(CONVERT_TIMEZONE({1}, CURRENT_TIMEZONE(), {0}) AS TIMESTAMP)",
        "any_value": "ANY_VALUE({0}, TRUE)",
        "mode": "MODE({0}, TRUE)",
        # CORR divides by zero where a value never varies, and PERCENTILE_DISC takes numbers only.
        **dict.fromkeys(("corr", "percentile_disc")),
        "first": "MIN_BY({0}, CASE WHEN {1} IS NOT NULL THEN STRUCT({1}, {0}) END)",
        "last": "MAX_BY({0}, CASE WHEN {1} IS NOT NULL THEN STRUCT({1}, {0}) END)",
        "lateral": "CROSS JOIN LATERAL {0}",
        # From 0 to -1, a sequence would count down.
        "numbers": "EXPLODE(CASE WHEN {0} >= 0 THEN SEQUENCE(0, {0}) END) AS {1}(`n`)",
        "elements": "INLINE({0}) AS {1}",
        "elements.plain": "EXPLODE({0}) AS {1}(`value`)",
        "element.plain": "{0}.`value`",
    },
)
