"""The public business questions of defog's sql-eval: their right answers, and whether some rows are one of them."""

import json
import re
from collections import Counter
from contextlib import suppress
from itertools import combinations, permutations


def read_questions(folder):
    return [json.loads(line) for line in (folder / "questions.jsonl").read_text().splitlines()]


def reference_rows(connection, sql):
    """The rows of each right answer. `;` parts alternatives, and any of the columns in `{a, b}` will do."""
    statements = []
    for statement in filter(str.strip, sql.split(";")):
        choice = re.search(r"\{([^}]+)\}", statement)
        if not choice:
            statements.append(statement)
            continue
        columns = choice[1].split(",")
        for some in (some for size in range(len(columns)) for some in combinations(columns, size + 1)):
            statements.append(statement.replace(choice[0], ",".join(some)).replace("{}", ",".join(some)))
    return [connection.execute(statement).fetchall() for statement in statements]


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
