"""PostgreSQL 13 and later."""

from grainwise.sql.dialect import ANSI
from grainwise.sql.dialects.common import (
    NUMERAL,
    by_arity,
    chained,
    count_rows_of,
    from_json,
    in_doubles,
    json_field,
    typed_pads,
)
from grainwise.sql.rewrites.type_pads import type_pads

_AT_PATH = "JSONB_PATH_QUERY_FIRST(CAST({0} AS JSONB), CAST('strict ' || {1} AS JSONPATH), silent => TRUE)"
_SECONDS = "EXTRACT(EPOCH FROM {1}) - EXTRACT(EPOCH FROM {0})"

DIALECT = ANSI.override(
    name="postgres",
    inline_types={"float": "DOUBLE PRECISION", "string": "TEXT"},
    alias_bytes=63,
    types={"double": "DOUBLE PRECISION", "decimal": "NUMERIC{size}", "string": "TEXT"},
    plain_types=r"text|double precision|character varying[(0-9)]*",
    rewrites=(type_pads,),
    rules_off=frozenset({"match_funnels"}),
    cheap_groups=50_000,
    sorts_from=1_000_000,
    templates={
        "stored:string": "{0}::text",
        # A REAL adds up in six digits, and its 0.15 equals no literal. Its text is the number that was written.
        **dict.fromkeys(("stored:float", "stored:decimal"), "CAST({0}::text AS DOUBLE PRECISION)"),
        "compared": "{0}",
        **typed_pads("NUMERIC"),
        "pad:timestamp_tz": "CAST(NULL AS TIMESTAMPTZ)",
        "scalar": "(SELECT {0} FROM {1})",
        "cast.bigint:float": "CAST(CAST({0} AS NUMERIC) AS BIGINT)",
        "cast.integer:float": "CAST(CAST({0} AS NUMERIC) AS INTEGER)",
        **in_doubles("/"),
        "||": "{0} || {1}",
        "concat": chained,
        "regex": "{0} ~ {1}",
        # No function here narrows a BIGINT by itself.
        "substring": by_arity,
        "substring.2": "SUBSTR({0}, CAST({1} AS INTEGER))",
        "substring.3": "SUBSTR({0}, CAST({1} AS INTEGER), CAST({2} AS INTEGER))",
        "split_part": "SPLIT_PART({0}, {1}, CAST({2} AS INTEGER))",
        "lpad": "LPAD({0}, CAST({1} AS INTEGER), {2})",
        "rpad": "RPAD({0}, CAST({1} AS INTEGER), {2})",
        "ends_with": "RIGHT({0}, LENGTH({1})) = {1}",
        "sign": "CAST(SIGN({0}) AS INTEGER)",
        "floor:int": "{0}",
        "ceil:int": "{0}",
        "power": "POWER(CAST({0} AS DOUBLE PRECISION), {1})",
        "round": "ROUND(CAST({0} AS NUMERIC), CAST({1} AS INTEGER))",
        "trunc": "TRUNC(CAST({0} AS NUMERIC), CAST({1} AS INTEGER))",
        "mod": "MOD(CAST({0} AS NUMERIC), CAST({1} AS NUMERIC))",
        "div": "CAST(DIV({0}, {1}) AS BIGINT)",
        "to_number": (f"CAST(SUBSTRING(TRIM(CAST({{0}} AS TEXT)) FROM '^({NUMERAL})$') AS DOUBLE PRECISION)"),
        "json_value": (
            f"CASE WHEN JSONB_TYPEOF({_AT_PATH}) NOT IN ('object', 'array') THEN {_AT_PATH} #>> ARRAY[]::text[] END"
        ),
        # A bare date would become an instant, and move with the session's zone.
        "date_trunc:date": "CAST(DATE_TRUNC('{option}', CAST({0} AS TIMESTAMP)) AS DATE)",
        "date_add.day:date": "{0} + CAST({1} AS INTEGER)",
        "date_diff.month": (
            "CAST((EXTRACT(YEAR FROM {1}) - EXTRACT(YEAR FROM {0})) * 12"
            " + EXTRACT(MONTH FROM {1}) - EXTRACT(MONTH FROM {0}) AS BIGINT)"
        ),
        "date_diff.day": "CAST({1} AS DATE) - CAST({0} AS DATE)",
        "date_diff.hour": f"CAST(({_SECONDS}) / 3600 AS BIGINT)",
        "date_diff.minute": f"CAST(({_SECONDS}) / 60 AS BIGINT)",
        "date_diff.second": f"CAST({_SECONDS} AS BIGINT)",
        "extract": "CAST(EXTRACT({OPTION} FROM {0}) AS INTEGER)",
        "extract.second": "CAST(FLOOR(EXTRACT(SECOND FROM {0})) AS INTEGER)",
        "extract.day_of_week": "CAST(EXTRACT(ISODOW FROM {0}) AS INTEGER)",
        "last_day": "CAST(DATE_TRUNC('month', {0}) + INTERVAL '1 month - 1 day' AS DATE)",
        **dict.fromkeys(("max:boolean", "pick:boolean", "any_value:boolean"), "BOOL_OR({0})"),
        "min:boolean": "BOOL_AND({0})",
        "any_value": "MIN({0})",
        "row": "ROW({all})",
        "count_tuples": count_rows_of,
        "mode": "MODE() WITHIN GROUP (ORDER BY {0})",
        "median": "PERCENTILE_CONT(0.5) WITHIN GROUP (ORDER BY {0})",
        "first": "(ARRAY_AGG({0} ORDER BY {1} NULLS LAST, {0}))[1]",
        "last": "(ARRAY_AGG({0} ORDER BY {1} DESC NULLS LAST, {0} DESC))[1]",
        "listagg": "STRING_AGG({0}, {1} ORDER BY {2})",
        "moments": "ARRAY_AGG({0} ORDER BY {1})",
        # Of the sorted moments {1}, the first from or after {0}; and that place of {2}. Time goes by microseconds.
        "next_moment.after": "{2}[WIDTH_BUCKET({0}, {1}) + 1]",
        "next_moment.from": "{2}[WIDTH_BUCKET({0} - INTERVAL '1 microsecond', {1}) + 1]",
        "next_moment.from:date": "{2}[WIDTH_BUCKET({0} - 1, {1}) + 1]",
        "numbers": 'GENERATE_SERIES(0, CAST({0} AS BIGINT)) AS {1}("n")',
        # This reads JSON and arrays of a composite type alike.
        "elements": "JSONB_ARRAY_ELEMENTS(NULLIF(TO_JSONB({0}), 'null')) AS {1}(\"element\")",
        "field": json_field(),
        "field.json": "TO_JSONB({0}) -> {1}",
        "element": from_json(),
        "element_text": '{0}."element" ->> {1}',
        "element_text.plain": '{0}."element" ->> 0',
    },
)
