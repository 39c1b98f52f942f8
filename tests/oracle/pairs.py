"""Finds a query for each pair of features, and writes the tables of docs/proof.md: ``python -m tests.oracle.pairs``."""

from contextlib import suppress
from itertools import combinations, product

from tests.oracle.compare import expected
from tests.oracle.evaluator import Refused
from tests.oracle.features import FEATURES, METRIC_TYPES, OF_MEASURES, OF_METRICS, OF_QUERIES, OF_ROUTES, features
from tests.oracle.questions import question
from tests.oracle.runs import numbered_schema
from tests.support import ROOT

PAGE = ROOT / "docs" / "proof.md"
MARK = "<!-- python -m tests.oracle.pairs writes the rest of this page -->\n"
SCHEMAS, TRIES = 12, 3000
_AGGREGATED = [*OF_MEASURES, *OF_METRICS, "rollup", "cube", "fill"]
_EASY = [f for f in reversed(FEATURES) if f not in (*OF_ROUTES, "anchor", "asOf", *OF_QUERIES[-5:])]
MEANINGLESS = {
    *((feature, "raw") for feature in (*_AGGREGATED, "having", "coalesce", "dimensionsExclude")),
    *((feature, "dimensionsExclude") for feature in _AGGREGATED),
}
ONE_KEY = ("rollup", "cube")


def is_telling(found):
    """Whether the evaluator's answer has a row, with something in it, that no float noise could change."""
    return not isinstance(found, Refused) and not found.close_call and any(any(row) for row in found.rows)


def search(accept, label, **steering):
    for attempt in range(TRIES):
        case = question(numbered_schema(attempt % SCHEMAS), f"{label} {attempt}", **steering)
        with suppress(Refused):
            if accept(case):
                return case
    raise LookupError(f"no generated query has {label}")


def pair_cases():
    """A case for each pair: one that is refused if the pair is meaningless, else one with a telling answer."""
    found = {}
    for pair in reversed(list(combinations(FEATURES, 2))):
        if pair in found or pair == ONE_KEY:
            continue

        def accept(case, pair=pair):
            return set(pair) <= set(features(case)) and (pair in MEANINGLESS or is_telling(expected(case)))

        # A query that also covers other open pairs keeps the test short.
        more = [f for f in _EASY if not any((f, one) in found or (one, f) in found for one in pair[1:])]
        case = search(accept, pair, wanted=[*pair, *more[:3] * (pair[1] not in ("raw", "dimensionsExclude"))])
        for other in combinations(features(case), 2):
            if (other in MEANINGLESS) == (pair in MEANINGLESS):
                found.setdefault(other, case)
    return found


def nested_cases():
    """For each two types of metric, a case whose first value is one over the other, and is not NULL throughout."""

    def accept(case, nesting):
        found, select = expected(case), case.query["select"]
        if not is_telling(found) or not set(nesting) <= set(features(case)):
            return False
        return any(row[len(select.get("dimensions", ()))] for row in found.rows)

    return {
        nesting: search(lambda case, nesting=nesting: accept(case, nesting), nesting, nesting=nesting)
        for nesting in product(METRIC_TYPES, repeat=2)
    }


def tables(pairs, nested):
    reasons = {pair: str(expected(case)) for pair, case in pairs.items() if pair in MEANINGLESS}
    letters = dict(zip(sorted(set(reasons.values())), "abcdefgh", strict=False))

    def cell(pair):
        return "-" if pair == ONE_KEY else letters[reasons[pair]] if pair in reasons else "✓"

    def table(head, rows):
        return "\n".join("| " + " | ".join(map(str, row)) + " |" for row in (head, ["---"] * len(head), *rows))

    grid = [[f"{n + 1} {one}", *(cell((other, one)) for other in FEATURES[:n])] for n, one in enumerate(FEATURES)]
    layers = [[outer, *("✓" * ((outer, inner) in nested) for inner in METRIC_TYPES)] for outer in METRIC_TYPES]
    legend = [f"- {letter}: {reason}." for reason, letter in letters.items()]
    return "\n\n".join(
        [
            f"Of {len(pairs)} pairs, {len(pairs) - len(reasons)} are answered (✓) and {len(reasons)} refused:",
            "\n".join([*legend, "- `rollup` and `cube` are two values of one key (-)."]),
            table(["", *range(1, len(FEATURES))], grid),
            "Each type of metric (row) over each other (column):",
            table(["", *METRIC_TYPES], layers) + "\n",
        ]
    )


def page(pairs, nested):
    return PAGE.read_text(encoding="utf-8").partition(MARK)[0] + MARK + "\n" + tables(pairs, nested)


if __name__ == "__main__":
    PAGE.write_text(page(pair_cases(), nested_cases()), encoding="utf-8")
