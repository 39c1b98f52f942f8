"""Trino 434 and later. Athena's engine speaks the same SQL."""

from grainwise.sql.aggregates import PAIRWISE
from grainwise.sql.dialect import ANSI
from grainwise.sql.dialects.common import NUMERAL, chained, count_rows_of, in_doubles
from grainwise.sql.rewrites.rank_rows import rank_rows

_IN_UTC = "AT_TIMEZONE({0}, 'UTC')"
# One SEQUENCE has at most 10,000 entries, and from 0 to -1 it would count down. The outer TRANSFORM names the bound.
_LAST = "GREATEST(series__last, 0)"
_SERIES = (
    f"FLATTEN(TRANSFORM(ARRAY[CAST({{0}} AS BIGINT)], series__last -> FILTER(FLATTEN(TRANSFORM(SEQUENCE(0, {_LAST}, "
    f"1000), series__from -> SEQUENCE(series__from, LEAST(series__from + 999, {_LAST})))), "
    "series__n -> series__n <= series__last)))"
)

DIALECT = ANSI.override(
    name="trino",
    uses_database=True,
    offset_first=True,
    types={"timestamp": "TIMESTAMP(6)", "time": "TIME(6)"},
    inline_types={"time": "TIME(6)", "timestamp": "TIMESTAMP(6)", "timestamp_tz": "TIMESTAMP(6) WITH TIME ZONE"},
    plain_types=r"varchar[(0-9)]*|double|timestamp[(0-9)]*",
    # Each use of a WITH query is planned and run anew, so a probe that builds on earlier ones multiplies the scans.
    rules_off=frozenset({"probe_spans"}),
    rewrites=(rank_rows,),
    templates={
        "stored:string": "CAST({0} AS VARCHAR)",
        # Each instant keeps the zone that it was stored with, so a month with two offsets would be two groups.
        "stored:timestamp": f"CAST({_IN_UTC} AS TIMESTAMP(6))",
        "stored:timestamp_tz": _IN_UTC,
        **dict.fromkeys(("stored:float", "stored:decimal"), "CAST(CAST({0} AS VARCHAR) AS DOUBLE)"),
        "compared": "{0}",
        "literal.timestamp_tz": "TIMESTAMP {0}",
        # A cast would write 1.5 as 1.5E0.
        "cast.string:float": "CASE WHEN {0} IS NOT NULL THEN FORMAT('%s', {0}) END",
        **in_doubles("/", "avg"),
        "||": "{0} || {1}",
        "concat": chained,
        "ilike": "LOWER({0}) LIKE LOWER({1}) ESCAPE '\\'",
        "ends_with": "STARTS_WITH(REVERSE({0}), REVERSE({1}))",
        "split_part": "CASE WHEN {0} IS NOT NULL THEN COALESCE(SPLIT_PART({0}, {1}, {2}), '') END",
        "sign": "CAST(SIGN({0}) AS INTEGER)",
        "round": "ROUND({0}, CAST({1} AS INTEGER))",
        "trunc": "TRUNCATE(CAST({0} AS DECIMAL(38, 15)), CAST({1} AS INTEGER))",
        "trunc:int": "CAST(TRUNCATE(CAST({0} AS DECIMAL(38, 0)), CAST({1} AS INTEGER)) AS BIGINT)",
        # A whole number may be stored as a DECIMAL, whose quotient would be rounded: 7 / 2 is 4.
        "div": "CAST({0} AS BIGINT) / CAST({1} AS BIGINT)",
        "to_number": f"CAST(REGEXP_EXTRACT(TRIM(CAST({{0}} AS VARCHAR)), '^{NUMERAL}$') AS DOUBLE)",
        "json_value": "JSON_EXTRACT_SCALAR({0}, {1})",
        "date_trunc": "DATE_TRUNC('{option}', {0})",
        "date_add": "DATE_ADD('{option}', {1}, {0})",
        "date_diff": "DATE_DIFF('{option}', {0}, {1})",
        "extract.day_of_week": "DAY_OF_WEEK({0})",
        "last_day": "LAST_DAY_OF_MONTH({0})",
        "to_zone": "CAST(AT_TIMEZONE({0}, {1}) AS TIMESTAMP(6))",
        "from_zone": "AT_TIMEZONE(WITH_TIMEZONE(CAST({0} AS TIMESTAMP(6)), {1}), 'UTC')",
        "row": "ROW({all})",
        "count_tuples": count_rows_of,
        # Its percentiles are approximate, and CORR of a constant is NaN.
        **dict.fromkeys((*PAIRWISE, "median", "percentile_cont", "percentile_disc", "mode")),
        "listagg": "CASE WHEN COUNT({0}) > 0 THEN ARRAY_JOIN(ARRAY_AGG({0} ORDER BY {2}), {1}) END",
        "numbers": f'UNNEST({_SERIES}) AS {{1}}("n")',
        "elements": "UNNEST({0}) AS {1}",
    },
)
