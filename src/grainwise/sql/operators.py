"""The names that a `Call` can have. The type checker refuses any other, also in a comparison."""

from typing import Literal, TypeAlias, cast, get_args

Operator: TypeAlias = Literal[
    "+", "-", "*", "/", "||", "=", "<>", "<", "<=", ">", ">=", "and", "or", "not", "negate", "in", "between",
    "like", "ilike", "regex", "is_null", "is_not_null", "case", "cast",
]  # fmt: skip
Function: TypeAlias = Literal[
    "abs", "ceil", "coalesce", "concat", "contains", "current_date", "date_add", "date_diff", "date_trunc", "div",
    "ends_with", "exp", "extract", "floor", "greatest", "json_value", "last_day", "least", "length", "ln", "log",
    "lower", "lpad", "ltrim", "mod", "nullif", "position", "power", "replace", "round", "rpad", "rtrim", "sign",
    "split_part", "sqrt", "starts_with", "substring", "to_number", "trim", "trunc", "upper",
]  # fmt: skip
"""The catalog of `functions.py`. `trunc` cuts a number, and `date_trunc` a date."""
Aggregation: TypeAlias = Literal[
    "any_value", "avg", "corr", "count", "count_tuples", "covar_pop", "covar_samp", "first", "last", "listagg",
    "max", "measure", "median", "min", "mode", "percentile_cont", "percentile_disc", "pick", "regr_intercept",
    "regr_slope", "stddev", "stddev_pop", "sum", "var_pop", "variance",
]  # fmt: skip
Ranking: TypeAlias = Literal[
    "dense_rank", "first_value", "lag", "last_value", "lead", "ntile", "rank", "row_number",
]  # fmt: skip
Internal: TypeAlias = Literal[
    "compared", "distinct", "element", "element_text", "every_column", "exact", "field", "from_zone", "get_path",
    "instant", "joined", "json_scalar", "lateral", "list", "literal", "native", "nullable", "octet_length",
    "on_row", "over", "pad", "parameter", "parse_json", "partition", "plain_cast", "row", "scalar", "series",
    "shift", "sort", "sorted_list", "sorted_set", "star", "stored", "to_zone", "wide_decimal", "widen",
    "signed", "member", "numbers", "elements", "moments", "next_moment",
]  # fmt: skip
"""What the planner and the dialects' rewrites need beside those. A user can write none of them."""
Fn: TypeAlias = Literal[Operator, Function, Aggregation, Ranking, Internal]

MIRRORED = {">": "<", ">=": "<=", "<": ">", "<=": ">="}
"""The comparison that says the same with its sides swapped."""
_NAMES = frozenset(get_args(Fn))


def fn_named(name: str) -> Fn:
    """For a name that comes from a table of ours or from a checked model, and so is not known to the type checker."""
    assert name in _NAMES, name
    return cast(Fn, name)
