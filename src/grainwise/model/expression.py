"""Parses the expression language of computed columns, measures and metrics."""

from __future__ import annotations

import re
from collections.abc import Callable
from datetime import date, datetime, time
from decimal import Decimal

from grainwise import limits
from grainwise.problems import Error, Problem
from grainwise.sql.functions import arithmetic
from grainwise.sql.instants import as_instants
from grainwise.sql.nodes import FALSE, NULL, TRUE, Call, Expr, Lit, all_of, any_of, test
from grainwise.sql.operators import fn_named
from grainwise.sql.types import choice, literal

_TOKEN = re.compile(
    r"""\s*(?:
        (?P<reference>\{\s*\[[^\]]*\](?:\s*\.\s*\[[^\]]*\])?\s*\}|\{[^{}\[\]]+\})
      | (?P<number>(?>[0-9]+\.?[0-9]*|\.[0-9]+)(?![A-Za-z_0-9.]))
      | (?P<text>'(?:[^']|'')*')
      | (?P<word>[A-Za-z_][A-Za-z0-9_]*)
      | (?P<symbol><=|>=|<>|!=|[-+*/=<>(),])
      | (?P<stray>\|\||::|\S)
    )""",
    re.VERBOSE,
)
_BRACKETED = re.compile(r"\[([^\]]*)\]")
_COMPARISONS = {"=": "=", "<>": "<>", "!=": "<>", "<": "<", "<=": "<=", ">": ">", ">=": ">="}
_CONSTANTS = {"TRUE": TRUE, "FALSE": FALSE, "NULL": NULL}
_TYPED: dict[str, Callable[[str], object]] = {
    "DATE": date.fromisoformat,
    "TIMESTAMP": datetime.fromisoformat,
    "TIME": time.fromisoformat,
}
_ADVICE = {
    "%": "Write mod(a, b) for a remainder.",
    "||": "Write concat(a, b) to join texts.",
    "::": "Write cast(x, 'double') or cast(x, 'decimal(18, 2)').",
    "AS": "Write cast(x, 'double') or cast(x, 'decimal(18, 2)').",
    "INTERVAL": "Write date_add('day', 7, x).",
    "CURRENT_DATE": "Write current_date().",
    '"': "Text goes in single quotes, and a name in braces.",
    "'": "This text has no closing quote.",
}

Refer = Callable[[tuple[str, ...], bool], Expr]
"""Resolves a reference from its names, and whether they were in square brackets."""
Apply = Callable[[str, tuple[Expr, ...]], Expr]
"""Builds a call from the function's name as written, and its arguments."""


def parse_expression(text: str, code: str, refer: Refer, apply: Apply) -> Expr:
    """Raises `Error` with `code` for bad syntax."""
    parser = _Parser(text, code, refer, apply)
    expr = parser.disjunction()
    if parser.kind != "end":
        raise parser.unexpected()
    check_size(expr, code)
    return expr


def check_size(expr: Expr, code: str) -> None:
    """Refuse what would be huge written out: twenty columns that each use the one before twice make a million."""
    level = [expr]
    nodes = 0
    for _ in range(limits.EXPRESSION_DEPTH):
        level = [arg for node in level for arg in node.args]
        nodes += len(level)
        if not level:
            return
        if nodes > limits.EXPRESSION_NODES:
            break
    size = f"{limits.EXPRESSION_NODES:,} terms or {limits.EXPRESSION_DEPTH} levels"
    raise Error.of(code, f"Written out in full, this expression passes the limit of {size}.")


class _Parser:
    def __init__(self, text: str, code: str, refer: Refer, apply: Apply) -> None:
        self.code = code
        self.refer = refer
        self.apply = apply
        self.tokens = _TOKEN.finditer(text.rstrip())
        self.source = text
        self.depth = self.count = 0
        self.kind = self.text = self.word = ""
        self.start = 0
        self.advance()

    def advance(self) -> str:
        passed = self.text
        token = next(self.tokens, None)
        self.kind = (token and token.lastgroup) or "end"
        self.text, self.start = (token[self.kind], token.start(self.kind)) if token else ("", len(self.source))
        self.word = self.text.upper() if self.kind in ("word", "symbol") else ""
        self.count += 1
        if self.count > 2 * limits.EXPRESSION_NODES:
            raise Error.of(self.code, f"This expression passes the limit of {limits.EXPRESSION_NODES:,} terms.")
        return passed

    def take(self, word: str) -> bool:
        if self.word != word:
            return False
        self.advance()
        return True

    def expect(self, word: str) -> None:
        if not self.take(word):
            raise self.unexpected(f", where {word!r} should come")

    def unexpected(self, wanted: str = "") -> Error:
        if self.kind == "end":
            return Error.of(self.code, f"The expression ends too early{wanted}.")
        if self.text in "{}[]":
            hint = "Write {Column}, {[Object].[Column]} or {[Measure]}."
            mark = self.source[self.start :].partition("\n")[0]
            return Error(
                Problem("MALFORMED_EXPRESSION_REF", "A reference's brackets do not match.", (), hint, mark=mark)
            )
        message = f"Unexpected {self.text!r} at character {self.start + 1} of the expression{wanted}."
        return Error(Problem(self.code, message, (), _ADVICE.get(self.text.upper()), mark=self.text))

    def nested(self, parse: Callable[[], Expr]) -> Expr:
        self.depth += 1
        if self.depth > limits.EXPRESSION_BRACKETS:
            message = f"This expression nests deeper than the limit of {limits.EXPRESSION_BRACKETS} brackets."
            raise Error.of(self.code, message)
        expr = parse()
        self.depth -= 1
        return expr

    def disjunction(self) -> Expr:
        terms = [self.conjunction()]
        while self.take("OR"):
            terms.append(self.conjunction())
        return any_of(terms) if len(terms) > 1 else terms[0]

    def conjunction(self) -> Expr:
        terms = [self.predicate()]
        while self.take("AND"):
            terms.append(self.predicate())
        return all_of(terms) if len(terms) > 1 else terms[0]

    def predicate(self) -> Expr:
        if self.take("NOT"):
            return test("not", self.nested(self.predicate))
        left = self.sum()
        if self.word in _COMPARISONS:
            return test(fn_named(_COMPARISONS[self.advance()]), *as_instants(left, self.sum()))
        if self.take("IS"):
            fn = "is_not_null" if self.take("NOT") else "is_null"
            self.expect("NULL")
            return test(fn_named(fn), left)
        negated = self.take("NOT")
        found: Expr
        if self.take("IN"):
            self.expect("(")
            found = test("in", left, Call("list", self.arguments(), "unknown"))
        elif self.take("BETWEEN"):
            low = self.sum()
            self.expect("AND")
            found = test("and", test(">=", *as_instants(left, low)), test("<=", *as_instants(left, self.sum())))
        elif self.take("LIKE"):
            found = test("like", left, self.sum())
        elif negated:
            raise self.unexpected(", where IN, BETWEEN or LIKE should come")
        else:
            return left
        return test("not", found) if negated else found

    def sum(self) -> Expr:
        return self.chain(("+", "-"), self.product)

    def product(self) -> Expr:
        return self.chain(("*", "/"), self.signed)

    def chain(self, operators: tuple[str, str], operand: Callable[[], Expr]) -> Expr:
        expr = operand()
        length = 0
        while self.word in operators:
            expr = arithmetic(self.advance(), expr, operand())
            length = length + 1
            if length % limits.EXPRESSION_DEPTH == 0:
                check_size(expr, self.code)
        return expr

    def signed(self) -> Expr:
        if self.take("+"):
            return self.nested(self.signed)
        if not self.take("-"):
            return self.primary()
        value = self.nested(self.signed)
        if isinstance(value, Lit) and value.type in ("int", "decimal"):
            return Lit(-value.value, value.type)  # type: ignore[operator]
        return Call("negate", (value,), value.type)

    def primary(self) -> Expr:
        match self.kind:
            case "reference":
                text = self.advance()
                names = _BRACKETED.findall(text)
                return self.refer(tuple(names) or (text[1:-1],), bool(names))
            case "number" if len(self.text) < 100:
                text = self.advance()
                return literal(Decimal(text) if "." in text else int(text))
            case "text":
                return literal(self.advance()[1:-1].replace("''", "'"))
            case "word":
                return self.worded()
        if not self.take("("):
            raise self.unexpected()
        inner = self.nested(self.disjunction)
        self.expect(")")
        return inner

    def worded(self) -> Expr:
        word = self.word
        name = self.advance()
        if word in _CONSTANTS:
            return _CONSTANTS[word]
        if word == "CASE":
            return self.nested(self.case)
        if word in _TYPED and self.kind == "text":
            text = self.advance()
            try:
                return literal(_TYPED[word](text[1:-1]))
            except ValueError:
                raise Error(Problem(self.code, f"{text} is not a valid {word.lower()}.", mark=text)) from None
        if not self.take("("):
            hint = _ADVICE.get(word, "Text goes in single quotes, and a name in braces.")
            raise Error(Problem(self.code, f"The bare word {name!r} has no meaning here.", (), hint, mark=name))
        return self.apply(name, () if self.take(")") else self.arguments())

    def arguments(self) -> tuple[Expr, ...]:
        args = [self.nested(self.disjunction)]
        while self.take(","):
            args.append(self.nested(self.disjunction))
        self.expect(")")
        return tuple(args)

    def case(self) -> Expr:
        subject = None if self.word == "WHEN" else self.disjunction()
        args: list[Expr] = []
        while self.word == "WHEN" or not args:
            self.expect("WHEN")
            args.append(self.disjunction() if subject is None else test("=", subject, self.sum()))
            self.expect("THEN")
            args.append(self.disjunction())
        otherwise = self.disjunction() if self.take("ELSE") else NULL
        self.expect("END")
        return choice(args, otherwise)
