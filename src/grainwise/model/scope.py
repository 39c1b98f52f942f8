"""What a definition can name while a model loads: objects, columns, dimensions and functions."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from typing import Any

from msgspec.structs import replace

from grainwise.model.elements import Column, DataObject, Dimension, SemanticModel
from grainwise.model.expression import Refer, parse_expression
from grainwise.model.parameters import reference
from grainwise.model.report import Report, named
from grainwise.problems import Error, Keys, Problem, listed, nearest, unknown
from grainwise.sql import functions
from grainwise.sql.nodes import NULL, Call, Expr

Codes = tuple[str, str]
"""The codes for an unknown object and an unknown column, which differ by where they were named."""
PLAIN: Codes = ("UNKNOWN_DATA_OBJECT", "UNKNOWN_COLUMN")
IN_FILTER: Codes = ("UNKNOWN_FILTER_DATA_OBJECT", "UNKNOWN_FILTER_COLUMN")
IN_EXPRESSION: Codes = ("UNKNOWN_DATA_OBJECT_IN_EXPRESSION", "UNKNOWN_COLUMN_IN_EXPRESSION")


@dataclass
class Scope:
    model: SemanticModel
    report: Report
    data: dict[str, Any]
    """The document as written, faulty elements included. Naming one of those is not a second fault."""
    functions: Collection[str] | None

    def written(self, *keys: str) -> Collection[str]:
        data: Any = self.data
        for key in keys:
            data = data.get(key) if isinstance(data, dict) else None
        return data if isinstance(data, dict) else ()

    def object(self, name: str, code: str, *keys: str | int) -> DataObject:
        return named(self.model.objects, self.written("dataObjects"), name, code, "data object", *keys)

    def column(self, object_name: str, name: str, codes: Codes = PLAIN) -> Column:
        owner = self.object(object_name, codes[0], "dataObject")
        written = self.written("dataObjects", object_name, "columns")
        return named(owner.columns, written, name, codes[1], f"column of {object_name!r}", "column")

    def dimension(self, name: str, code: str, *keys: str | int) -> Dimension:
        if name in self.model.dimensions:
            return self.model.dimensions[name]
        if name in self.written("dimensions"):
            raise Error()
        raise Error(unknown(code, "dimension", name, self.model.dimensions, keys))

    def column_names(self, names: tuple[str, ...]) -> tuple[str, str]:
        """The object and column that ``{[Object].[Column]}`` means, whatever its padding."""
        owner = trimmed(names[0], self.written("dataObjects"), IN_EXPRESSION[0], "data object")
        columns = self.written("dataObjects", owner, "columns")
        if owner not in self.model.objects:
            raise Error()
        return owner, trimmed(names[1], columns, IN_EXPRESSION[1], f"column of {owner!r}")

    def expression(self, text: str, keys: Keys, code: str, aggregate_code: str, refer: Refer) -> Expr:
        """Parse the `expression` of the element at `keys`. Every unknown name in it is reported, not just the first."""
        faults: list[Error] = []

        def tolerant(build: Callable[..., Expr]) -> Callable[..., Expr]:
            def attempt(*args: Any) -> Expr:
                try:
                    return build(*args)
                except Error as error:
                    marked = (
                        p if p.mark or not isinstance(args[0], str) else replace(p, mark=args[0])
                        for p in error.problems
                    )
                    faults.append(Error(*marked))
                    if len(faults) > 20:
                        raise Error() from None
                    return NULL

            return attempt

        def apply(name: str, args: tuple[Expr, ...]) -> Expr:
            if name.lower() in functions.CATALOG:
                return functions.apply(name.lower(), args, self.model.calendar)
            if name.lower() in functions.AGGREGATES:
                hint = "Only a measure's 'aggregation' aggregates; a metric combines measures."
                raise Error.of(aggregate_code, f"{name} is an aggregate, and cannot be part of an expression.", hint)
            self._admit(name, (*keys, "expression"))
            return Call("native", args, "unknown", name)

        def refer_or_parameter(names: tuple[str, ...], bracketed: bool) -> Expr:
            name = names[0].strip()
            # A column may be called "$ Amount".
            is_column = names[0] in self.written("dataObjects", str(keys[1]), "columns")
            if bracketed or not name.startswith("$") or is_column:
                return refer(names, bracketed)
            written = self.written("parameters") or self.model.parameters
            return reference(named(self.model.parameters, written, name[1:].strip(), "UNKNOWN_PARAMETER", "parameter"))

        try:
            expr = parse_expression(text, code, tolerant(refer_or_parameter), tolerant(apply))
        except Error as error:
            faults.append(error)
        if faults:
            raise Error(*(replace(problem, keys=("expression",)) for fault in faults for problem in fault.problems))
        return expr

    def _admit(self, name: str, keys: Keys) -> None:
        message = f"{name} is not a portable function"
        if self.functions is not None and name.lower() not in self.functions:
            hint = _instead(name) or "The operator can allow it in GRAINWISE_ALLOW_FUNCTIONS."
            raise Error.of("FUNCTION_NOT_ALLOWED", f"{message}, nor one that a client's definitions may call.", hint)
        if self.model.spec.settings.expression_mode == "portable":
            raise Error.of("NON_PORTABLE_FUNCTION", f"{message}, which expressionMode requires.", _instead(name))
        if self.functions is None:
            self.model.engine_functions.add(name.lower())
        near = None if name.lower() in functions.PURE_BUILT_INS else _instead(name)
        self.report.warn("NON_PORTABLE_FUNCTION", f"{message}, so it goes to the engine as written.", keys, near)


def trimmed(name: str, usable: Iterable[str], code: str, kind: str) -> str:
    """The one usable name that is `name` but for spaces around it."""
    if name in usable:
        return name
    found = [other for other in usable if other.strip() == name.strip()]
    if len(found) > 1:
        raise Error(Problem("AMBIGUOUS_NAME", f"{name!r} could be {listed(found, 'or')}.", mark=name))
    if not found:
        raise Error(unknown(code, kind, name.strip(), usable))
    return found[0]


def _instead(name: str) -> str | None:
    close = nearest(name, functions.CATALOG, 1)
    return f"Did you mean {close[0]}?" if close else None
