"""Dated files that each list the same things are not added up. Those with their own events are."""

import duckdb
import pytest

import grainwise
from grainwise.db.files import still_written

FORMS = ("csv", "parquet", "json")
# The rows of month m, for i from 0 to 59.
SNAPSHOTS = {
    "every amount changes": "i AS account_id, 'plan ' || i % 3 AS plan, i + m AS amount",
    "most things are new": "i + 45 * m AS ticket_id, DATE '2023-01-01' + (i + 45 * m)::INT AS opened, i AS amount",
    "the key is a name": "'plan ' || i % 3 AS plan, 'firm ' || i AS firm, i * m + 0.5 AS amount",
    "the key is two columns": "'depot ' || i % 3 AS depot, i // 3 AS item, (i * m) % 7 AS amount",
    "some were changed since": "i AS id, DATE '2024-01-01' + (i % 2 * 31 * m)::INT AS changed, i % 2 * m AS amount",
}
EVENTS = {
    "numbered on": "i + 60 * m AS order_id, i AS customer_id, 5 AS amount",
    "with the buyer first": "i AS customer_id, i + 60 * m AS invoice_no, 5 AS amount",
    "numbered anew in each file": "i AS id, make_date(2024, m, 1 + i % 28) AS day, 5 AS amount",
    "dated in text": "'shop ' || i AS shop, make_date(2024, m, 1 + i % 28)::VARCHAR AS day, 5 AS amount",
    "with their month": "'shop ' || i AS shop, m AS period, 5 AS amount",
    "with no key": "'shop ' || i % 4 AS shop, 5 AS amount",
}


@pytest.fixture(autouse=True)
def no_wait(monkeypatch):
    monkeypatch.setattr(still_written, "_REST_SECONDS", 0)


def written(folder, columns, form="csv", name="t_2024_0{m}"):
    for m in (1, 2, 3):
        path = folder / f"{name.format(m=m)}.{form}"
        path.parent.mkdir(parents=True, exist_ok=True)
        duckdb.sql(f"COPY (SELECT {columns} FROM range(60) t(i), (SELECT {m} AS m) ORDER BY i) TO '{path}'")
    return folder


def model(by="source_file", rows=None, **more):
    columns = {"amount": {"abstractType": "float"}, by: {}}
    return grainwise.parse_model(
        {
            "dataObjects": {"T": {**(rows or {"code": "t"}), "columns": columns}},
            "dimensions": {"File": {"dataObject": "T", "column": by}},
            "measures": {"Amount": {"expression": "{[T].[amount]}"}},
            **more,
        }
    )


def ask(folder, sql, asked=None):
    with grainwise.connect(folder) as db:
        return db.query(asked or model(), sql)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("kind", SNAPSHOTS)
def test_snapshots_are_not_added_up(tmp_path, kind, form):
    with pytest.raises(grainwise.Error, match=r"t_2024_02.* are in t_2024_03") as refusal:
        ask(written(tmp_path, SNAPSHOTS[kind], form), "SELECT Amount")
    assert refusal.value.code == "SNAPSHOTS_ADDED_UP"


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("kind", EVENTS)
def test_events_are_added_up(tmp_path, kind, form):
    result = ask(written(tmp_path, EVENTS[kind], form), "SELECT Amount")
    assert (result.rows, list(result.warnings)) == ([(900,)], [])


@pytest.mark.parametrize(
    ("table", "columns", "adds_up"),
    [
        ("sales", "'shop ' || i AS shop, i + m AS amount", True),
        ("sales_by_shop", "i AS shop_id, 'EUR' AS currency, i + m AS amount", True),
        ("expenses_report", "i % 3 AS centre, i // 3 AS account_no, i + m AS amount", True),
        ("takings", "i AS day, i + m AS amount", True),
        ("payroll", "i AS employee_id, 'name ' || i AS name, i + m AS amount", True),
        ("sales", "i AS id, 'shop ' || (i + m) % 4 AS shop, 'EUR' AS currency, i + m AS amount", True),
        ("orders", "i AS order_id, 'shop ' || i % 4 AS shop, i + m AS amount", False),
        ("orders", "i AS id, m * (i % 2) AS stage, i AS amount", False),
        ("sales", "DATE '2023-01-01' + i::INT AS day, i AS amount", False),
        ("sales_ytd", "'shop ' || i AS shop, i + m AS amount", False),
        ("sales", "'shop ' || i AS shop, i + m AS amount, i AS balance", False),
        ("open_orders", "'shop ' || i AS shop, i + m AS amount", False),
        ("sales_reps", "'rep ' || i AS rep, i + m AS amount", False),
    ],
)
def test_files_named_for_what_happens_in_a_period(tmp_path, table, columns, adds_up):
    written(tmp_path, columns, name=table + "_2024_0{m}")
    asked = model(rows={"code": table})
    if adds_up:
        result = ask(tmp_path, "SELECT Amount", asked)
        assert (result.rows, list(result.warnings)) == ([(5670,)], [])
        return
    with pytest.raises(grainwise.Error, match="SNAPSHOTS_ADDED_UP"):
        ask(tmp_path, "SELECT Amount", asked)


def test_the_ways_on(tmp_path, monkeypatch):
    written(tmp_path, SNAPSHOTS["every amount changes"])
    by_file = ask(tmp_path, "SELECT File, Amount")
    last = ask(tmp_path, "SELECT Amount WHERE File = 't_2024_03.csv'")
    assert [amount for _, amount in by_file.rows] == [1830, 1890, 1950] and last.rows == [(1950,)]
    assert not by_file.warnings and not last.warnings
    assert [problem.code for problem in ask(tmp_path, "SELECT Amount WHERE File LIKE 't%'").warnings] == ["FILE_CAVEAT"]
    mean = {"type": "reaggregate", "measure": "Amount", "per": ["File"], "aggregation": "avg"}
    assert ask(tmp_path, "SELECT Mean", model(metrics={"Mean": mean})).rows == [(1890,)]
    monkeypatch.setenv("GRAINWISE_FILE_ROWS", "t_*=add")
    stated = ask(tmp_path, "SELECT Amount")
    assert stated.rows == [(5670,)] and not stated.warnings


@pytest.mark.parametrize(
    ("sql", "asked"),
    [
        ('SELECT "T Count"', model()),
        ("SELECT sum(a) FROM (SELECT Amount * 2 AS a FROM model) t", model()),
        ("SELECT Amount", model("plan", {"sql": "SELECT plan, amount FROM t"})),
        ("SELECT Amount", model("plan", access={"rows": [{"dataObject": "T", "column": "plan", "attribute": "p"}]}).as_caller({"p": "plan 1"})),
    ],
)  # fmt: skip
def test_however_it_is_asked(tmp_path, sql, asked):
    with pytest.raises(grainwise.Error, match="SNAPSHOTS_ADDED_UP"):
        ask(written(tmp_path, SNAPSHOTS["every amount changes"]), sql, asked)


@pytest.mark.parametrize("form", ["csv", "parquet"])
@pytest.mark.parametrize(("name", "by"), [("t/day=2024-0{m}-01/part-0", "day"), ("t/year=2024/month={m}/part-0", "month"), ("t/2024/0{m}", "source_file")])  # fmt: skip
def test_in_dated_folders(tmp_path, name, by, form):
    written(tmp_path, SNAPSHOTS["every amount changes"], form, name)
    with pytest.raises(grainwise.Error, match="SNAPSHOTS_ADDED_UP"):
        ask(tmp_path, "SELECT Amount", model(by))
    assert len(ask(tmp_path, "SELECT File, Amount", model(by)).rows) == 3


def test_a_drafts_examples_keep_the_files_apart(tmp_path):
    with grainwise.connect(written(tmp_path, SNAPSHOTS["every amount changes"])) as db:
        draft = db.draft_model()
        results = [db.query(draft, example["query"]) for example in draft.to_dict()["examples"]]
    assert results and all("Source File" in result.columns for result in results)


def test_a_few_rows_in_two_files_are_said(tmp_path):
    [said] = ask(written(tmp_path, "i + 58 * m AS order_id, 5 AS amount", "parquet"), "SELECT Amount").warnings
    assert "2 of the 60 values of 'order_id'" in said.message
