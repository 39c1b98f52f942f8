"""Emulations that several dialects share."""

from __future__ import annotations

from collections.abc import Callable
from functools import reduce

from msgspec.structs import replace

from grainwise.sql.dialect import Template
from grainwise.sql.nodes import NULL, Call, Col, Expr, Lit, all_of, test, when
from grainwise.sql.types import CASTS, as_text, cast

NUMERAL = "[+-]?([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][+-]?[0-9]+)?"
"""What `to_number` reads. An engine's own cast may also take 'NaN', 'inf' or '1_000'."""

BACKSLASHES = {"\\": "\\\\", "'": "''"}


def chained(call: Call) -> Expr:
    """For where CONCAT skips NULLs, and the operator does not."""
    texts = (as_text(arg) for arg in call.args)
    return reduce(lambda left, right: Call("||", (left, right), "string"), texts)


def count_rows_of(call: Call) -> Expr:
    """`count_tuples`, through the dialect's `row`."""
    whole = when(all_of(test("is_not_null", arg) for arg in call.args), Call("row", call.args, "unknown"))
    return Call("count", (Call("distinct", (whole,), "unknown"),), "int")


def as_double(value: Expr) -> Expr:
    if isinstance(value, Call) and value.fn == "distinct":
        return replace(value, args=(as_double(value.args[0]),))
    return value if isinstance(value, Call) and (value.fn == "/" or value.option == "double") else cast(value, "double")


def in_doubles(*names: str) -> dict[str, Template]:
    """For where the quotient or mean of exact numbers is cut to a few places: 1/3 as 0.3333, or as 0."""

    def widened(call: Call) -> Expr:
        return replace(call, args=(as_double(call.args[0]), *call.args[1:]), option="double")

    templates: dict[str, Template] = {}
    for name in names:
        templates |= {name: widened, f"{name}.double": "{0} / {1}" if name == "/" else f"{name.upper()}({{0}})"}
    return templates


def typed_pads(decimal: str) -> dict[str, Template]:
    """Not for text, which is also what a column is that the model gave no type."""

    def typed(call: Call) -> Expr:
        return cast(NULL, CASTS[call.type])

    plain = [kind for kind in CASTS if kind not in ("string", "decimal", "timestamp_tz")]
    return {**{f"pad:{kind}": typed for kind in plain}, "pad:decimal": f"CAST(NULL AS {decimal})"}


def from_json(key: Callable[[str], str] = str) -> Callable[[Call], Expr]:
    """An `element` of a JSON array: the dialect's `element_text` gives a field as text, which is then cast."""

    def read(call: Call) -> Expr:
        source, field = call.args
        assert isinstance(field, Col)
        text = Call("element_text", (source, Lit(key(field.name), "string")), "string", call.option)
        return text if call.type in ("string", "json", "unknown") else cast(text, CASTS.get(call.type, "string"))

    return read


def json_field(key: Callable[[str], str] = str) -> Callable[[Call], Expr]:
    """A `field` of a JSON object, through the dialect's `field.json`. Every column of a table stays ``table.*``."""

    def read(call: Call) -> Expr:
        owner, field = call.args
        if not isinstance(field, Col):
            return Call("every_column", (owner,), call.type)
        return Call("field", (owner, Lit(key(field.name), "string")), call.type, "json")

    return read


def json_steps(call: Call) -> list[str]:
    """The names and indexes in the path of a `json_value`."""
    path = call.args[1]
    assert isinstance(path, Lit)
    return str(path.value).replace("[", ".").replace("]", "").split(".")[1:]


def by_arity(call: Call) -> Expr:
    """Hands over to the template ``fn.2``, ``fn.3`` and so on."""
    return replace(call, option=str(len(call.args)))
