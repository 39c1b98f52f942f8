import json

import pytest

import grainwise
from grainwise import limits
from grainwise.front.cli import main
from tests.explain import planted
from tests.support.serving import served


def sales(tmp_path, *rows):
    """Rows of a region, a channel, a day and an amount."""
    lines = [f"{region},{channel},a,b,c,{day},{amount}" for region, channel, day, amount in rows]
    (tmp_path / "sales.csv").write_text("\n".join(["Region,Channel,Plan,Product,Store,Day,Amount", *lines]))
    return grainwise.connect(tmp_path / "sales.csv")


def assert_confirmed(db, model, found):
    for line in (*found.lines, *found.came_and_left):
        for side, query in line.queries.items():
            [(value,)] = db.query(model, json.dumps(query)).rows
            assert float(value or 0) == pytest.approx(getattr(line, side) or 0, abs=0.005), line.label


def test_a_planted_cause_is_named_first_and_none_is_invented():
    assert planted.score(range(6), with_cause=True) == 6
    assert planted.score(range(6, 12), with_cause=False) == 6


def test_many_combinations_are_searched_in_several_statements(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "WHY_CELLS", 800)
    assert planted.score(range(3), with_cause=True) == 3


@pytest.mark.parametrize("measure", ["Revenue", "Billed"])
def test_a_dimension_with_too_many_members_is_named_and_the_others_are_searched(db, model, measure, monkeypatch):
    monkeypatch.setattr(limits, "WHY_CELLS", 30)
    found = db.why(model, measure, "2025-Q2", by=["Customer", "Channel", "Region"])
    assert found.searched == ["Channel", "Region"] and any("too many members: 'Customer'" in n for n in found.notes)
    assert_confirmed(db, model, found)
    alone = db.why(model, measure, "2025-Q2", by=["Customer"])
    assert (alone.searched, alone.before, alone.after) == ([], found.before, found.after)


@pytest.mark.parametrize("measure", ["Revenue", "Billed", "Revenue Per Order", "Mean Line", "Web Revenue", "Buyers"])
def test_contributions_add_up_and_each_line_is_confirmed_by_its_queries(db, model, measure):
    found = db.why(model, measure, "2025-Q2", "2024-Q2", where="Segment IS NOT NULL")
    assert found.lines
    assert_confirmed(db, model, found)
    if measure == "Buyers":
        assert "own value, and no share" in found.summary and {line.contribution for line in found.lines} == {None}
    else:
        assert sum(line.contribution for line in found.lines) == pytest.approx(found.change)


def test_a_few_rows_with_one_mover_and_one_that_came(tmp_path):
    before = [("North", 100), ("South", 200), ("West", 300), ("", 50)]
    after = [("North", 10), ("South", 202), ("West", 299), ("", 50), ("East", 3)]
    rows = [(r, "web", "2025-07-01", n) for r, n in before] + [(r, "web", "2025-08-01", n) for r, n in after]
    with sales(tmp_path, *rows) as db:
        found = db.why(planted.MODEL, "Revenue", "2025-08")
        assert [(line.label, line.contribution) for line in found.lines] == [
            ("Region = North", -90),
            ("Everything else", 4),
        ]
        assert [(line.role, line.label) for line in found.came_and_left] == [("came", "Region = East")]
        assert not found.incomplete
        assert_confirmed(db, planted.MODEL, found)


def test_a_ratio_that_falls_while_no_member_does_is_all_mix(tmp_path):
    rows = []
    for day, cheap in (("2025-07-01", 40), ("2025-08-01", 160)):
        rows += [(f"r{n % 8}", "web", day, 10) for n in range(cheap)]
        rows += [(f"r{n % 8}", "rep", day, 100) for n in range(40)]
    with sales(tmp_path, *rows) as db:
        found = db.why(planted.MODEL, "Ticket", "2025-08")
    assert (found.before, found.after, found.causes[0].label) == (55, 28, "Channel = web")
    assert sum(line.mix for line in found.lines) == pytest.approx(-27) and {line.rate for line in found.lines} == {0}


def test_an_incomplete_period_and_an_empty_one_are_named(tmp_path):
    days = [f"2025-07-{day:02}" for day in range(1, 32)] + [f"2025-08-{day:02}" for day in range(1, 11)]
    with sales(tmp_path, *((region, "web", day, 5) for day in days for region in "ABC")) as db:
        found = db.why(planted.MODEL, "Revenue", "2025-08")
        assert found.incomplete and "10 of its 31 days" in found.notes[0] and "spread evenly" in found.summary
        assert db.why(planted.MODEL, "Revenue", "2025-08-01..2025-08-10", "2025-07-01..2025-07-10").change == 0
        assert db.why(planted.MODEL, "Revenue", "2025-09").verdict == "no_data"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("Revenu", "2025"), "Did you mean"),
        (("Revenue", "March"), "not a period"),
        (("Revenue", "2025-13"), "not a period"),
        (("Revenue", "2025", "2025-03"), "overlap"),
        (("Earliest Order", "2025"), "no number"),
    ],
)
def test_bad_input_names_its_cause(db, model, arguments, message):
    with pytest.raises(grainwise.Error, match=message):
        db.why(model, *arguments)


def test_a_restricted_caller_learns_only_what_their_own_queries_tell(db, restricted):
    for measure in ("Revenue", "Mean Line", "Buyers"):
        for period in ("2025-02", "2025-Q3"):
            found = db.why(restricted, measure, period)
            assert_confirmed(db, restricted, found)
            assert not any(word in json.dumps(found.to_dict()) for word in ("Segment", "phone", "sales rep"))


def test_every_interface_gives_the_same_answer(db, restricted, roastery, capsys):
    expected = db.why(restricted, "Revenue", "2025-03").to_dict()
    [part] = db.rows_behind(restricted, "Revenue", {"Order Month": "2025-03"}, max_rows=5)
    place = ["-m", str(roastery / "closed.yaml"), "--db", str(roastery / "data"), "--as", "channel=web"]
    capsys.readouterr()
    assert main(["why", "Revenue", "--period", "2025-03", "--as", "role=clerk", *place]) == 0
    assert capsys.readouterr().out.startswith(expected["summary"])
    assert main(["rows", "Revenue", "--at", "Order Month=2025-03", "--as", "role=clerk", *place]) == 0
    assert part.summary in capsys.readouterr().err

    why = {"measure": "Revenue", "period": "2025-03"}
    rows = {"measure": "Revenue", "at": {"Order Month": "2025-03"}, "limit": 5}
    env = {"GRAINWISE_ATTRIBUTES": '{"channel": "web", "role": "clerk"}'}
    with served(roastery / "data", roastery / "closed.yaml", env=env) as api:
        assert api.ask("/v1/why", why) == expected
        [found] = api.ask("/v1/rows", rows)["results"]
        assert (found["rows"], found["summary"]) == (part.to_dict()["rows"], part.summary)
        for tool, arguments, summary in (
            ("explain_change", why, expected["summary"]),
            ("rows_behind", rows, part.summary),
        ):
            assert summary in api.ask(f"/v1/mcp/tools/{tool}", arguments, tools="core")["content"][0]["text"]
