"""DuckDB."""

from grainwise.sql.dialect import ANSI
from grainwise.sql.dialects.common import NUMERAL, chained, count_rows_of
from grainwise.sql.nodes import NUMERIC

DIALECT = ANSI.override(
    name="duckdb",
    templates={
        "||": "{0} || {1}",
        "row": "ROW({all})",
        "concat": chained,
        "regex": "REGEXP_MATCHES({0}, {1})",
        "contains": "CONTAINS({0}, {1})",
        "lpad": "LPAD({0}, CAST({1} AS INTEGER), {2})",
        "rpad": "RPAD({0}, CAST({1} AS INTEGER), {2})",
        "signed": "{0} * {1}",
        "div": "{0} // {1}",
        "to_number": (
            f"CASE WHEN REGEXP_FULL_MATCH(TRIM(CAST({{0}} AS VARCHAR)), '{NUMERAL}') THEN TRY_CAST({{0}} AS DOUBLE) END"
        ),
        "json_value": "CASE WHEN JSON_TYPE({0}, {1}) NOT IN ('OBJECT', 'ARRAY') THEN JSON_EXTRACT_STRING({0}, {1}) END",
        "date_add.day:date": "{0} + CAST({1} AS INTEGER)",
        "date_diff": "DATE_DIFF('{option}', {0}, {1})",
        "count_tuples": count_rows_of,
        # The midpoint of two decimals would be cut to their scale: 1.1 for 1.1 and 1.2.
        **{f"median:{kind}": "MEDIAN(CAST({0} AS DOUBLE))" for kind in NUMERIC},
        **{f"percentile_cont:{kind}": "QUANTILE_CONT(CAST({0} AS DOUBLE), {1})" for kind in NUMERIC},
        "first": "FIRST({0} ORDER BY {1} NULLS LAST, {0})",
        "last": "FIRST({0} ORDER BY {1} DESC NULLS LAST, {0} DESC)",
        "listagg": "STRING_AGG({0}, {1} ORDER BY {2})",
        "numbers": 'GENERATE_SERIES(0, {0}) AS {1}("n")',
        "elements": 'UNNEST({0}) AS {1}("element")',
        "element": '{0}."element".{1}',
        "element.plain": '{0}."element"',
    },
)
