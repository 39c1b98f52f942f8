"""Reads another fact's columns from a measure's anchor: which parts of a formula go row by row, and which read a sum.

With sales of 100 and -30 for one account, ``abs(Sale.amount)`` is 130, as it is in a measure of the sales alone.
``abs(Sale.amount - Refund.amount)`` can only read the sum, 70. ``least(Sale.amount, 50)`` may cap each sale or the
account's total, so it is refused.
"""

from __future__ import annotations

from msgspec.structs import replace

from grainwise.catalog.graph import Link
from grainwise.model.elements import Field, KeyLookup, SemanticModel, objects_read
from grainwise.names.vocabulary import FLOWS, LEVELS, QUANTITIES
from grainwise.names.words import says, words
from grainwise.problems import Error
from grainwise.sql.nodes import NULL, NUMERIC, ZERO, Call, Expr, any_of, find, results_of, rewrite, test, when

_BY_SIZE = ("<", "<=", ">", ">=")
_EQUALITIES = ("=", "<>", "in")
_EXTREMES = ("greatest", "least")
_FOR_SUMS = ("+", "-", "*", "/", "negate", "widen", "cast", "coalesce", "nullif", "is_null", "is_not_null")
"""What is rightly applied to a sum."""
_AROUND_TESTS = ("case", "and", "or", "not")


class SumsPerKey:
    """Reads another fact's amounts from `home`, each as its sum over the rows that share a key with the home's row."""

    def __init__(self, model: SemanticModel, home: str, formulas: tuple[Expr, ...]) -> None:
        self.model = model
        self.home = home
        self.unsummable: list[Field] = []
        """The keys, dates and texts that a formula would need one row of the other fact to read."""
        self.two_ways: list[Field] = []
        """The amounts under a function or a test that may be meant for each row, or for their sum."""
        self._divisors = {
            field for call in find(Call, *formulas) if call.fn == "/" for field in find(Field, call.args[1])
        }

    def is_apart(self, field: Field) -> bool:
        return field.place[0].object not in self.model.graph.reached(self.home)

    def read(self, expr: Expr) -> Expr:
        return rewrite(rewrite(expr, self._summed), _absent_as_zero)

    def _summed(self, node: Expr) -> Expr | None:
        fields = find(Field, node)
        facts = objects_read(*filter(self.is_apart, fields))
        if not facts:
            return node
        if isinstance(node, Field):
            if self._is_amount(node):
                return self._sum(facts[0], node)
            self.unsummable.append(node)
            return node
        is_of_one_fact = objects_read(node) == facts[:1]
        if is_of_one_fact and node.type in (*NUMERIC, "unknown") and self._needs_its_row(facts[0], node):
            total = self._sum(facts[0], node)
            return Call("coalesce", (total, ZERO), total.type) if _falls_back_to_zero(node) else total
        if is_of_one_fact and self._reads_two_ways(node):
            self.two_ways += fields
        self.unsummable += filter(self.is_apart, [*_compared_codes(node), *self._in_doubt(node)])
        return None

    def _needs_its_row(self, fact: str, node: Expr) -> bool:
        """Whether `node` must be computed for each row and then summed: the sum of prices times quantities."""
        columns = [column.expr for column in self.model.objects[fact].columns.values()]
        if node in columns:
            return True
        if not isinstance(node, Call):
            return False
        if node.fn == "*":
            return all(find(Field, arg) for arg in node.args)
        if node.fn == "/":
            return bool(find(Field, node.args[0])) and not all(map(self._is_amount, find(Field, node.args[1])))
        if node.fn == "coalesce":
            return len([arg for arg in node.args if find(Field, arg)]) > 1
        if self._goes_by_sign(node) and self._divisors.isdisjoint(find(Field, node)):
            return True
        if node.fn == "case":
            conditions = node.args[:-1:2]
            results = results_of(node)
            if not all(self._is_amount(result) for result in results if isinstance(result, Field)):
                return False
            tested = find(Field, *conditions)
            taken = find(Field, *results)
            if taken and not set(tested) <= set(taken):
                # It picks the rows whose amounts count.
                return True
            calls = find(Call, *conditions)
            return not all(map(self._is_amount, tested)) or any(
                call in columns or _compared_codes(call) for call in calls
            )
        return node.fn == "date_diff"

    def _goes_by_sign(self, node: Call) -> bool:
        """Whether `node` is an amount that turns only on a sign, or on rounding: the credits, without the debits."""
        if node.fn in ("abs", "round"):
            return self._adds_up(node.args[0])
        if node.fn in _EXTREMES:
            return ZERO in node.args and all(map(self._adds_up, node.args))
        if node.fn != "case" or not all(map(self._adds_up, results_of(node))):
            return False
        tests = [call for call in find(Call, *node.args[:-1:2]) if call.fn in (*_BY_SIZE, *_EQUALITIES)]
        if not tests:
            # `greatest` comes inside a test for NULL.
            return isinstance(node.args[1], Call) and node.args[1].fn in _EXTREMES
        return all(ZERO in call.args and all(map(self._adds_up, call.args)) for call in tests)

    def _adds_up(self, node: Expr) -> bool:
        """Whether `node` is an amount of one row: no quotient of sums, and nothing with a constant added."""
        if isinstance(node, Field):
            return self._is_amount(node)
        if not isinstance(node, Call) or not (facts := objects_read(node)):
            return node in (ZERO, NULL)
        if self._needs_its_row(facts[0], node):
            return True
        if node.fn in ("*", "/"):
            [amount, *others] = [arg for arg in node.args if find(Field, arg)]
            return not others and (node.fn == "*" or amount == node.args[0]) and self._adds_up(amount)
        return node.fn in _FOR_SUMS and all(map(self._adds_up, node.args))

    def _reads_two_ways(self, node: Expr) -> bool:
        """Whether `node` takes an amount, and would give something else for each row than for their sum."""
        if not isinstance(node, Call) or node.fn in (*_FOR_SUMS, *_AROUND_TESTS):
            return False
        fields = find(Field, node)
        if node.type == "boolean" and ZERO in node.args and self._divisors.issuperset(fields):
            # It guards a division by that sum.
            return False
        # A quotient of sums has no value for one row.
        return not any(call.fn == "/" and find(Field, call.args[1]) for call in find(Call, node))

    def _in_doubt(self, node: Expr) -> list[Field]:
        """The columns that `node` compares by size or divides by, and that may be years or rates.

        Names decide only between an answer and a refusal here, never between two numbers.
        """
        if not isinstance(node, Call) or ZERO in node.args:
            return []
        if node.fn in _BY_SIZE:
            fields = [arg for arg in node.args if isinstance(arg, Field) and arg.type not in ("decimal", "float")]
        elif node.fn == "/" and len(objects_read(node)) == 1 and find(Field, node.args[0]):
            fields = find(Field, node.args[1])
        else:
            return []
        return [field for field in fields if not self._is_known_amount(field)]

    def _is_known_amount(self, field: Field) -> bool:
        for column in self.model.objects[field.place[-1].object].columns.values():
            if column.expr == field:
                return column.spec.num_class == "additive" or says(words(column.name), FLOWS | LEVELS | QUANTITIES)
        return False

    def _is_amount(self, field: Field) -> bool:
        owner = self.model.objects[field.place[-1].object]
        keys = {*owner.primary_key, *(name for link in owner.links for name in link.columns_from)}
        for column in owner.columns.values():
            if column.expr == field:
                is_declared = "abstract_type" in column.spec.model_fields_set
                if column.name in keys or column.spec.num_class in ("categorical", "non-additive"):
                    return False
                return field.type in NUMERIC or not is_declared
        return field.type in NUMERIC

    def _is_usable(self, link: Link) -> bool:
        return not link.secondary and self.model.is_plain(link)

    def _sum(self, fact: str, value: Expr) -> KeyLookup:
        objects, home = self.model.objects, self.home
        theirs = {link.target: link for link in objects[fact].links if self._is_usable(link)}
        if home in theirs:
            pairs = [(theirs[home].columns_to, theirs[home].columns_from)]
        else:
            ours = (link for link in objects[home].links if self._is_usable(link) and link.target in theirs)
            pairs = [
                (link.columns_from, theirs[link.target].columns_from)
                for link in ours
                if link.columns_to == theirs[link.target].columns_to
            ]
        if not pairs:
            message = f"{fact!r} neither joins {home!r} nor shares a key with it."
            raise Error.of("INVALID_ANCHOR_DATA_OBJECT", message, keys=("anchor",))
        near, far = (tuple(name for pair in pairs for name in pair[side]) for side in (0, 1))
        if not (objects[home].columns.keys() >= set(near) and objects[fact].columns.keys() >= set(far)):
            raise Error()
        return KeyLookup(objects[home].stored(near), fact, objects[fact].stored(far), value, value.type)


def _absent_as_zero(node: Expr) -> Expr | None:
    """Where two objects' amounts are added or subtracted, a fact with no rows for a key has 0.

    Otherwise ``Sale.amount - Refund.amount`` would be NULL for each account with no refund, and a sum would skip its
    sales. An account with no rows in any of the facts still has NULL, so that an average does not count it.
    """
    if not (isinstance(node, Call) and node.fn in ("+", "-")):
        return None
    sums = find(KeyLookup, node)
    reads_home = bool(find(Field, rewrite(node, lambda part: NULL if isinstance(part, KeyLookup) else None)))
    if not sums or (len({total.fact for total in sums}) == 1 and not reads_home):
        return None
    zeroed = _with_zeros(node)
    if reads_home:
        return zeroed
    return when(any_of(test("is_not_null", total) for total in find(KeyLookup, zeroed)), zeroed)


def _with_zeros(term: Expr) -> Expr:
    if isinstance(term, KeyLookup):
        return Call("coalesce", (replace(term, zero_if_absent=True), ZERO), term.type)
    if isinstance(term, Call) and term.fn in ("+", "-", "*", "/", "negate", "widen", "cast"):
        return Call(term.fn, tuple(map(_with_zeros, term.args)), term.type, term.option)
    return rewrite(term, _absent_as_zero)


def _compared_codes(node: Expr) -> list[Field]:
    """The whole numbers and texts that `node` tests for equality, which makes them codes. A test for 0 does not."""
    if isinstance(node, Call) and node.fn in ("like", "ilike", "regex"):
        return find(Field, node)
    if not isinstance(node, Call) or node.fn not in _EQUALITIES or ZERO in node.args:
        return []
    return [arg for arg in node.args if isinstance(arg, Field) and arg.type in ("int", "string")]


def _falls_back_to_zero(node: Expr) -> bool:
    """Whether `node` ends in ``ELSE 0`` or ``coalesce(..., 0)``, which then holds for a key with no rows too."""
    if not isinstance(node, Call):
        return node == ZERO
    if node.fn in ("case", "coalesce") and node.args[-1] != NULL:
        return _falls_back_to_zero(node.args[-1])
    values = node.args[1::2] if node.fn == "case" else node.args
    read = [value for value in values if find(Field, value)]
    return bool(read) and all(map(_falls_back_to_zero, read))
