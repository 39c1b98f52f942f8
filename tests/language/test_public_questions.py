"""Other people's questions, asked over the drafted model, get their authors' answers."""

from contextlib import ExitStack
from pathlib import Path

import pytest
import yaml

import grainwise
from tests.support import public_data
from tests.support.questions import matches, read_questions, reference_rows

STATEMENTS = yaml.safe_load(Path(__file__).with_name("public_questions.yaml").read_text())


@pytest.fixture(scope="module")
def databases(postgres):
    folder = public_data("questions")
    with ExitStack() as stack:
        opened = {}
        for name in ("broker", "ewallet"):
            url = postgres.database((folder / f"{name}.sql").read_text())
            db = stack.enter_context(grainwise.connect(url))
            opened[name] = db, db.draft_model(), stack.enter_context(postgres.connect(url))
        yield opened


def test_every_question_has_a_statement():
    assert list(STATEMENTS) == list(range(1, len(read_questions(public_data("questions"))) + 1))


@pytest.mark.parametrize("number", STATEMENTS)
def test_a_question_over_the_draft(databases, number):
    question = read_questions(public_data("questions"))[number - 1]
    db, model, connection = databases[question["db"]]
    rows = db.query(model, STATEMENTS[number]).rows
    references = reference_rows(connection, question["sql"])
    assert any(matches(rows, reference) for reference in references), (rows, references[0])
