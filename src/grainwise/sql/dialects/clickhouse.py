"""ClickHouse 25.8 and later."""

from msgspec.structs import replace

from grainwise.sql.dialect import ANSI
from grainwise.sql.dialects.common import BACKSLASHES, NUMERAL, in_doubles, json_steps
from grainwise.sql.nodes import Call, Expr, Lit
from grainwise.sql.rewrites.avoid_arrays import avoid_arrays
from grainwise.sql.rewrites.rank_rows import rank_rows
from grainwise.sql.rewrites.share_type import share_type

SETTINGS = {"join_use_nulls": 1, "enable_extended_results_for_datetime_functions": 1, "final": 1}
"""Otherwise an outer join fills in 0 and '' for NULL, dates before 1970 wrap around, and a row that was replaced or
collapsed still counts until its parts are merged."""

_TYPES = {
    "bigint": "Int64",
    "integer": "Int32",
    "double": "Float64",
    "decimal": "Decimal{size}",
    "date": "Date32",
    "timestamp": "DateTime64(6)",
    "time": "String",
    "string": "String",
    "boolean": "Bool",
}
_STARTS = {"year": "toStartOfYear", "quarter": "toStartOfQuarter", "month": "toStartOfMonth", "week": "toMonday"}
_SPREADS = {"stddev": "stddevSamp", "variance": "varSamp", "stddev_pop": "stddevPop", "var_pop": "varPop"}
# The halves of a float would go to even.
_ROUNDED = "sign({0}) * floor(abs({0}) * exp10({1}) + 0.5) / exp10({1})"


def _json_value(call: Call) -> Expr:
    steps = [Lit(int(step) + 1, "int") if step.isdigit() else Lit(step, "string") for step in json_steps(call)]
    return Call("json_scalar", (call.args[0], Call("list", tuple(steps), "unknown")), "string")


def _nullable(call: Call) -> Expr:
    return replace(call, args=(Call("nullable", call.args[:1], call.type), *call.args[1:]), option="nullable")


def _listagg(call: Call) -> Expr:
    text, separator, order = call.args
    assert isinstance(order, Call)
    descending = order.option.startswith("desc")
    if isinstance(text, Call) and text.fn == "distinct":
        texts = Call("sorted_set", text.args, "unknown", "arrayReverseSort" if descending else "arraySort")
    else:
        texts = Call("sorted_list", (text, *order.args), "unknown", "arrayReverseSort" if descending else "arraySort")
    return Call("joined", (texts, text.args[0] if texts.fn == "sorted_set" else text, separator), "string")


DIALECT = ANSI.override(
    name="clickhouse",
    # Its semi-join is an IN, which knows only equality.
    rules_off=frozenset({"match_funnels"}),
    inline_rows="values('{structure}', {rows})",
    inline_types={
        "int": "Nullable(Int64)",
        "float": "Nullable(Float64)",
        "decimal": "Nullable(Decimal(28, {scale}))",
        "date": "Nullable(Date32)",
        "time": "Nullable(String)",
        "timestamp": "Nullable(DateTime64(6))",
        "timestamp_tz": "Nullable(DateTime64(6, 'UTC'))",
        "string": "Nullable(String)",
        "boolean": "Nullable(Bool)",
    },
    inline_casts={"boolean": "CAST({0} = '1' AS {type})", "timestamp_tz": "CAST({0} AS {type})"},
    name_escapes={"\\": "\\\\", '"': '""'},
    text_escapes=BACKSLASHES,
    qualifies_outputs=True,
    settings="SETTINGS " + ", ".join(f"{name} = {value}" for name, value in SETTINGS.items()),
    types={kind: f"Nullable({name})" for kind, name in _TYPES.items()},
    plain_types=r"(\w+\()*(String|(\d, )?'UTC')\)*",
    rewrites=(avoid_arrays, rank_rows, share_type),
    templates={
        "stored:string": "toString({0})",
        # A column would be cut into days in the zone that it was declared with.
        "stored:timestamp_tz": "toTimeZone({0}, 'UTC')",
        "compared": "{0}",
        "literal.decimal": "toDecimal128({0}, {1})",
        "literal.date": "toDate32({0})",
        "literal.time": "{0}",
        "literal.timestamp": "toDateTime64({0}, 6)",
        "literal.timestamp_tz": "parseDateTime64BestEffort({0}, 6, 'UTC')",
        # A cast cuts digits off. The text of a float is the number that it stands for.
        **{
            f"cast.{to}": "CAST(round(toDecimal256(toString({0}), 30), {scale}) AS {type})"
            for to in ("decimal", "bigint", "integer")
        },
        **in_doubles("/"),
        "signed": "{0} * {1}",
        "widen": "toInt128({0})",
        "wide_decimal": "toDecimal128({0}, 0)",
        "like": "{0} LIKE {1}",
        "ilike": "{0} ILIKE {1}",
        "regex": "match({0}, {1})",
        "contains": "position({0}, {1}) > 0",
        "member": "ifNull(({3}) IN (SELECT {2} FROM {0}), FALSE)",
        **{name: f"{name}UTF8({{all}})" for name in ("substring", "upper", "lower")},
        "length": "toInt64(lengthUTF8({0}))",
        "position": "toInt64(positionUTF8({1}, {0}))",
        "replace": "replaceAll({0}, {1}, {2})",
        "split_part": "CASE WHEN {0} IS NOT NULL THEN splitByString({1}, ifNull({0}, ''))[{2}] END",
        "lpad": "leftPadUTF8({0}, {1}, {2})",
        "rpad": "rightPadUTF8({0}, {1}, {2})",
        "starts_with": "startsWith({0}, {1})",
        "ends_with": "endsWith({0}, {1})",
        "power": "pow(toFloat64({0}), toFloat64({1}))",
        "round": _ROUNDED,
        **dict.fromkeys(("round:int", "round:decimal"), "round({0}, {1})"),
        "mod": lambda call: replace(call, option="whole" if call.type == "int" else "scaled"),
        "mod.whole": "modulo({0}, {1})",
        # A decimal's digits would be divided as they are stored: 5.5 by 2 as 55 by 2.
        "mod.scaled": "modulo(toDecimal256(toString({0}), 30), toDecimal256(toString({1}), 30))",
        "div": "intDiv({0}, {1})",
        "to_number": (
            f"CASE WHEN match(trim(toString({{0}})), '^{NUMERAL}$') THEN toFloat64OrNull(trim(toString({{0}}))) END"
        ),
        "json_value": _json_value,
        "json_scalar": (
            "CASE WHEN JSONType({0}, {1}) = 'String' THEN JSONExtractString({0}, {1})"
            " WHEN JSONType({0}, {1}) NOT IN ('Object', 'Array', 'Null') THEN JSONExtractRaw({0}, {1}) END"
        ),
        "current_date": "toDate32(today())",
        "date_trunc": "toDateTime64(dateTrunc('{option}', toDateTime64({0}, 6)), 6)",
        **{f"date_trunc.{unit}": f"toDateTime64({start}({{0}}), 6)" for unit, start in _STARTS.items()},
        **{f"date_trunc.{unit}:date": f"{start}(toDate32({{0}}))" for unit, start in _STARTS.items()},
        "date_trunc.day:date": "toDate32({0})",
        "date_add": "dateAdd({OPTION}, toInt64({1}), {0})",
        "date_diff": "dateDiff('{option}', {0}, {1})",
        "extract.quarter": "toQuarter({0})",
        "extract.week": "toISOWeek({0})",
        "extract.day_of_week": "toDayOfWeek({0})",
        "last_day": "toLastDayOfMonth({0})",
        "to_zone": "toDateTime64(toString(toDateTime64({0}, 6, {1})), 6)",
        "from_zone": "toDateTime64(toString({0}), 6, {1})",
        # Over no rows these would give 0, '' or NaN.
        **{name: f"{name}OrNull({{0}})" for name in ("sum", "avg", "min", "max")},
        "pick": "maxOrNull({0})",
        "any_value": "anyOrNull({0})",
        # No type holds both an unsigned count and a negative number.
        "count": "toInt64(COUNT({0}))",
        "count.window": "COUNT({0})",
        "count_tuples": "toInt64(uniqExact({all}))",
        # These would skip a NULL, or give 0 for one.
        **{name: f"{name}({{0}}) RESPECT NULLS" for name in ("first_value", "last_value")},
        **dict.fromkeys(("lag", "lead"), _nullable),
        **{f"{name}.nullable": f"{name}({{all}})" for name in ("lag", "lead")},
        "nullable": "toNullable({0})",
        **{
            name: f"CASE WHEN COUNT({{0}}) > {int(not name.endswith('pop'))} THEN {fn}Stable(toFloat64({{0}})) END"
            for name, fn in _SPREADS.items()
        },
        **dict.fromkeys(("corr", "covar_pop", "covar_samp", "regr_slope", "regr_intercept", "mode", "percentile_disc")),
        "median": "quantileExactInclusiveOrNull(0.5)(toFloat64({0}))",
        "percentile_cont": "quantileExactInclusiveOrNull(toFloat64({1}))(toFloat64({0}))",
        "first": "argMinOrNull({0}, ({1}, {0}))",
        "last": "argMaxOrNull({0}, ({1}, {0}))",
        "listagg": _listagg,
        "sorted_set": "{option}(groupUniqArray({0}))",
        "sorted_list": (
            "arrayMap(item -> item.1, arraySort(item -> item.2 IS NULL,"
            " {option}(item -> (item.2, item.1), groupArrayIf(({0}, {1}), {0} IS NOT NULL))))"
        ),
        "joined": "CASE WHEN COUNT({1}) > 0 THEN arrayStringConcat({0}, {2}) END",
        "lateral": "ARRAY JOIN {0}",
        "numbers": (
            "CAST(arrayMap(i -> tuple(i), range(greatest(ifNull(toInt64({0}), -1) + 1, 0))) AS Array(Tuple(n Int64)))"
            " AS {1}"
        ),
        "numbers.first": '(SELECT toInt64(number) AS "n" FROM numbers(toUInt64(greatest({0} + 1, 0)))) AS {1}',
        "elements": "{0} AS {1}",
    },
)
