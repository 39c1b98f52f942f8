"""Compares the rows of each question's last query with the reference, and counts what each side spent."""

import json
from collections import Counter

from tests.support.questions import matches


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
