"""Dremio 25 and later."""

from datetime import UTC, datetime
from decimal import Decimal

from msgspec.structs import replace

from grainwise.problems import Error
from grainwise.sql.aggregates import PAIRWISE
from grainwise.sql.dialect import ANSI, Dialect
from grainwise.sql.dialects.common import NUMERAL, chained, in_doubles, typed_pads
from grainwise.sql.nodes import NUMERIC, ONE, Call, Col, Expr, Lit, Numbers, Select, Statement, find, test, when
from grainwise.sql.rewrites import Relations, changed, each_select, sources_of
from grainwise.sql.rewrites.rank_rows import rank_rows
from grainwise.sql.rewrites.read_stored import with_names
from grainwise.sql.types import cast

_LONGEST_LIST = 32_000


def _name_series(statement: Statement, _: Dialect) -> Statement:
    """There is no lateral join. A series whose bound is read from earlier sources is flattened in a copy of those."""

    def change(select: Select, _: str, relations: Relations) -> Select:
        for index, join in enumerate(select.joins):
            series = join.source.relation
            if isinstance(series, Numbers) and find(Col, series.last):
                return _flattened(select, index, series, relations)
        return select

    return each_select(statement, change)


def _flattened(select: Select, index: int, series: Numbers, relations: Relations) -> Select:
    alias = select.joins[index].source.alias
    before = select.joins[:index]
    inner = {alias, *(source.alias for source in sources_of(replace(select, joins=before)))}
    names: dict[Col, str] = {}

    def carried(node: Expr) -> Expr | None:
        if isinstance(node, Col) and node.table in inner:
            return Col(alias, names.setdefault(node, f"value_{len(names) + 1}"), node.type)
        return None

    rest = changed(replace(with_names(select), joins=select.joins[index + 1 :]), carried)
    numbers = Call("series", (series.last,), "int")
    columns = tuple([(numbers if column.table == alias else column, name) for column, name in names.items()])
    source = relations.add("series", Select(columns, select.source, before))
    return replace(rest, source=replace(source, alias=alias))


def _default_outside(statement: Statement, _: Dialect) -> Statement:
    """LAG and LEAD take no default. It applies where there is no such row, and not where that row has NULL."""

    def outside(node: Expr) -> Expr | None:
        if type(node) is not Call or node.fn != "over":
            return None
        function, *window = node.args
        if type(function) is not Call or function.fn not in ("lag", "lead") or len(function.args) < 3:
            return None
        value, offset, default = function.args
        row, found = (replace(node, args=(replace(function, args=(read, offset)), *window)) for read in (ONE, value))
        return when(test("is_null", row), default, found)

    return each_select(statement, lambda select, _, __: changed(select, outside))


def _within_range(call: Call) -> Expr:
    """A number that does not fit its decimal type would become 0. Casting a text makes the query fail instead."""
    value = call.args[0]
    (precision, scale) = map(int, call.option[8:-1].split(", "))
    if value.type not in NUMERIC or type(value) is Lit:
        return Call("plain_cast", call.args, call.type, call.option.upper())
    limit = Lit(10 ** (precision - scale) - Decimal(5).scaleb(-scale - 1), "decimal")
    too_large = test(">=", Call("abs", (value,), value.type), limit)
    failure = _failure(f"out of range for {call.option}: ", cast(value, "string"))
    casts = (Call("plain_cast", (each,), call.type, call.option.upper()) for each in (failure, value))
    return when(too_large, *casts)


def _whole_list(call: Call) -> Expr:
    """A list of over 32 KB would be cut, and end in an ellipsis. It is made to fail likewise."""
    listed, _, order = (_inside(arg, "distinct", "sort") for arg in call.args)
    if order != listed:
        raise Error.of("UNSUPPORTED_FUNCTION", "dremio can sort a listagg only by the text that it lists.")
    whole = replace(call, option="plain")
    too_long = test(">", Call("octet_length", (whole,), "int"), Lit(_LONGEST_LIST, "int"))
    return when(too_long, cast(_failure("list over 32 KB: ", whole), "string"), whole)


def _inside(expr: Expr, *wrappers: str) -> Expr:
    return expr.args[0] if type(expr) is Call and expr.fn in wrappers else expr


def _failure(reason: str, value: Expr) -> Expr:
    """It reads `value` so that it is not worked out, and made to fail, before the query runs."""
    return cast(Call("||", (Lit(reason, "string"), value), "string"), "double")


def _anywhere(call: Call) -> Expr:
    """REGEXP_LIKE matches the whole text, and takes its pattern only as a literal."""
    text, pattern = call.args
    if not isinstance(pattern, Lit):
        raise Error.of("UNSUPPORTED_FUNCTION", "dremio takes the pattern of regex only as quoted text.")
    return replace(call, args=(text, Lit(f"(?s:.*)(?:{pattern.value})(?s:.*)", "string")), option="whole")


def _in_utc(call: Call) -> Expr:
    """A timestamp has no zone here, and stands for UTC."""
    text = call.args[0]
    assert isinstance(text, Lit)
    return Lit(datetime.fromisoformat(str(text.value)).astimezone(UTC).replace(tzinfo=None), "timestamp")


DIALECT = ANSI.override(
    name="dremio",
    inline_types={"timestamp_tz": "TIMESTAMP"},
    inline_casts={"timestamp_tz": "CAST({0} AS {type})"},
    uses_database=True,
    rules_off=frozenset({"range_frames", "match_funnels"}),
    rewrites=(_name_series, _default_outside, rank_rows),
    templates={
        "literal.timestamp_tz": _in_utc,
        **typed_pads("DECIMAL(1, 0)"),
        "pad:string": "CAST(NULL AS VARCHAR)",
        "pad:timestamp_tz": "CAST(NULL AS TIMESTAMP)",
        **in_doubles("/", "avg"),
        "cast.decimal": _within_range,
        "plain_cast": "CAST({0} AS {option})",
        "listagg": _whole_list,
        "listagg.plain": ANSI.templates["listagg"],
        "octet_length": "OCTET_LENGTH({0})",
        "||": "{0} || {1}",
        "concat": chained,
        "ilike": "LOWER({0}) LIKE LOWER({1}) ESCAPE '\\'",
        "regex": _anywhere,
        "regex.whole": "REGEXP_LIKE({0}, {1})",
        "length": "CHAR_LENGTH({0})",
        "trunc": "TRUNCATE({0}, {1})",
        "div": "CAST({0} AS BIGINT) / CAST({1} AS BIGINT)",
        "to_number": (
            f"CAST(CASE WHEN REGEXP_LIKE(TRIM(CAST({{0}} AS VARCHAR)), '^{NUMERAL}$')"
            " THEN TRIM(CAST({0} AS VARCHAR)) END AS DOUBLE)"
        ),
        "json_value": None,
        "date_add": "TIMESTAMPADD({OPTION}, CAST({1} AS INTEGER), {0})",
        "date_add:date": "CAST(TIMESTAMPADD({OPTION}, CAST({1} AS INTEGER), {0}) AS DATE)",
        "extract.week": "WEEKOFYEAR({0})",
        "extract.day_of_week": "MOD(DAYOFWEEK({0}) + 5, 7) + 1",
        "to_zone": "CONVERT_TIMEZONE('UTC', {1}, {0})",
        "from_zone": "CONVERT_TIMEZONE({1}, 'UTC', {0})",
        "any_value": "MIN({0})",
        **dict.fromkeys((*PAIRWISE, "median", "percentile_cont", "percentile_disc", "mode")),
        "series": "FLATTEN(ARRAY_GENERATE_RANGE(0, CAST({0} AS INTEGER) + 1))",
        "numbers": '(SELECT FLATTEN(ARRAY_GENERATE_RANGE(0, {0} + 1)) AS "n") AS {1}',
    },
)
