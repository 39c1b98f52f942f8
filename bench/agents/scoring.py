"""Compares the rows of each question's last query with the reference, and counts what each side spent."""

import json
import re
from collections import Counter
from contextlib import suppress
from itertools import permutations


def score(folder):
    references = json.loads((folder / "references.json").read_text())
    log = [json.loads(line) for line in (folder / "calls.jsonl").read_text().splitlines()]
    for side in ("core", "bare"):
        calls = [call for call in log if call["side"] == side and call["question"]]
        listing = next((call["reply"] for call in log if call["side"] == side and not call["question"]), "")
        answers = {call["question"]: call["rows"] for call in calls if call["rows"] is not None}
        wrong = [n for n, rows in answers.items() if not any(matches(rows, each) for each in references[n - 1])]
        sent = sum(len(call["sent"]) for call in calls)
        received = sum(len(call["reply"]) for call in calls)
        print(f"{side}: {len(answers) - len(wrong)} of {len(references)} right, in {len(calls)} calls")
        print(f"  characters: {sent + received:,} ({sent:,} sent, {received:,} received); tool list {len(listing):,}")
        print(f"  calls by tool: {dict(Counter(call['tool'] for call in calls))}")
        print(f"  wrong: {sorted(wrong)}; unanswered: {len(references) - len(answers)}")


def matches(rows, reference):
    """Whether some of the columns of `rows` hold the reference's rows. The order of rows and of columns is free."""
    if len(rows) != len(reference) or not rows:
        return len(rows) == len(reference)
    wanted = [tuple(map(plain, row)) for row in reference]
    columns = [list(map(plain, column)) for column in zip(*rows, strict=True)]
    values = [Counter(column) for column in zip(*wanted, strict=True)]
    useful = [column for column in columns if Counter(column) in values]
    return any(Counter(zip(*some, strict=True)) == Counter(wanted) for some in permutations(useful, len(values)))


def plain(value):
    """A number to two places, and a time as text with no zone and no midnight."""
    if value is None:
        return None
    with suppress(TypeError, ValueError):
        return round(float(value), 2)
    if moment := re.fullmatch(r"(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d:\d\d).*", str(value)):
        return f"{moment[1]} {moment[2]}".removesuffix(" 00:00:00")
    return str(value)
