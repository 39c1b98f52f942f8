"""`test`, `diff` and `validate` on edits of the demo's model."""

import json
from datetime import date
from decimal import Decimal

import pytest

import grainwise
from grainwise.demo import write_demo
from grainwise.service.changes.cells import unmatched
from grainwise.service.changes.recording import record
from grainwise.service.models.loading import Sent, validate
from tests.support import CASES, cli_inside

ADDED = """
rules:
  Has Buyers: {type: validation, severity: error, grain: [Channel], condition: {field: Buyers, op: ">", value: 0}}
  Large: {type: validation, severity: warning, grain: [Channel], condition: {field: Revenue, op: ">", value: 100000}}
examples:
  - name: channels  # kept
    description: Revenue by channel.
    query:
      select:
        dimensions:
          - Channel
        measures: [Revenue, Shipping, Revenue Per Order]  # kept too

  # The next one.
  - {name: months, description: By month., query: {select: {dimensions: [Order Month], measures: [Revenue Change]}}}
"""
AMOUNT = 'expression: "{[Line].[Amount]}"'
FILTER = "filters: [{dataObject: Order, column: Channel, operator: equals, value: web}]\nsettings:"
EDITS = [
    # What is replaced, with what, the part that is named, and an answer that moves or breaks.
    (AMOUNT, 'expression: "{[Line].[Amount]} * 1.01"', "Revenue", "Billed"),
    ("Units: {aggregation: sum", "Units: {aggregation: max", "Units", "Units"),
    ("aggregation: count_distinct", "aggregation: count", "Buyers", "Buyers"),
    ("{[Revenue]} + {[Shipping]}", "{[Revenue]} - {[Shipping]}", "Billed", "Outstanding"),
    ("code: shipping_fee", "code: customer_id", "Order.Shipping Fee", "Shipping"),
    ("code: segment", "code: name", "Customer.Segment", "by Segment"),
    ("Product, column: Category", "Product, column: Name", "Category", "by Category"),
    ("timeGrain: month", "timeGrain: quarter", "Order Month", "Order Month"),
    ("offset: -1", "offset: -2", "Revenue Change", "Revenue Change by Order Month"),
    ("comparison: difference", "comparison: ratio", "Revenue Change", "Example months"),
    ('"decimal(18, 2)"', '"decimal(18, 0)"', "Revenue Per Order", "Revenue Per Order"),
    ("settings:", FILTER, "", "Revenue"),
    ("columnsFrom: [Region Id]", "columnsFrom: [Id]", "Customer -> Region", "by Region"),
    ("Order Id: {code: order_id", "Order Id: {code: product_id", "Line.Order Id", "Revenue by"),
    ("date_diff('quarter'", "date_diff('month'", "Order.Quarters Since First", "by Quarters Since First"),
    ("Earliest Order: {aggregation: min", "Earliest Order: {aggregation: max", "Earliest Order", "by Cohort"),
    ("Credit: {aggregation: sum", "Credit: {total: true, aggregation: sum", "Credit", "Credit by"),
    ("defaultValue: 0", "defaultValue: 1", "Paid", "Outstanding by"),
    ("  Payment Method: {dataObject: Payment, column: Method}\n", "", "Payment Method", "Payment Method"),
    ("- {joinType: many-to-one, joinTo: Region, columnsFrom: [Region Id], columnsTo: [Id]}", "  []", "Customer -> Region", "by Region"),
    ("value: 100000", "value: 10", "Large", "Rule Large"),
    ("Units: {aggregation: sum", "Units: {distinct: true, aggregation: sum", "Units", "Units"),
    # These move nothing in total or by a dimension as the model has it.
    ("fiscalYearStart: 4", "fiscalYearStart: 7", "", "by Order Date:fiscal_year"),
    ("fiscalYearStart: 4", "fiscalYearStart: 4, weekStart: sunday", "", "by Order Date:week"),
    ("Units: {", "Units: {filterContext: {mode: FIXED}, ", "Units", "Units where Region is"),
    ("Units: {", "Units: {filterContext: {exclude: [Order Month]}, ", "Units", "Units where Order"),
    ("code: list_price", "code: product_id", "Product.List Price", "Values of Product.List Price"),
    ("{measure: Order Count", "{measure: Line Count", "Customer.Orders Placed", "Values of Customer.Orders Placed"),
]  # fmt: skip


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    write_demo(folder)
    file = folder / "roastery.obml.yaml"
    plain = file.read_text() + ADDED
    file.write_text(plain)
    with grainwise.connect(folder / "data") as db:
        model = grainwise.load_model(file)
        record(model.resolved, db.test(model))
        yield db, file, plain


@pytest.mark.parametrize(("old", "new", "named", "moved"), EDITS)
def test_each_edit_is_named_with_an_answer_that_it_moves(demo, old, new, named, moved):
    db, _, text = demo
    assert old in text
    before, after = map(grainwise.parse_model, (text, text.replace(old, new, 1)))
    found = before.diff(after, db)
    assert [change.part.title for change in found.changes] == [named]
    assert moved in " ".join([*(move.question for move in found.moves), *found.breaks]), found.text()


def test_renames_and_wording_move_no_number(demo):
    db, _, text = demo
    renames = {"Revenue]": "Sales]", "  Revenue:": "  Sales:", "Revenue,": "Sales,", "Line": "Item", "Amount": "Sum"}
    edited = text.replace("Order Month", "Month").replace("Goods sold", "Sold").replace("Region Id", "Area Id")
    for old, new in renames.items():
        edited = edited.replace(old, new)
    for database in (None, db):
        found = grainwise.parse_model(text).diff(grainwise.parse_model(edited), database)
        assert found.verdict == "No number moves. Some queries break.", found.text()
        assert "The measure 'Revenue' is now 'Sales'." in found.breaks
    swapped = text.replace("  Units:", "  X:").replace("  Credit:", "  Units:").replace("  X:", "  Credit:")
    assert len(grainwise.parse_model(text).diff(grainwise.parse_model(swapped), db).moves) == 2


def test_a_renamed_parameter_moves_no_number(demo):
    db, file, _ = demo
    text = with_measure(file, '{expression: "{[Line].[Amount]} * {$Rate}"}')
    example = "  - {name: rated, description: x, query: {select: {measures: [Added]}, parameters: {Rate: 2}}}\n"
    text = text.replace("examples:\n", f"examples:\n{example}")
    for database in (None, db):
        found = grainwise.parse_model(text).diff(grainwise.parse_model(text.replace("Rate", "Factor")), database)
        assert [change.how for change in found.changes] == ["renamed"] and not found.may_move


def test_a_calendars_own_grains_move_dates_that_are_not_joined_to_it(demo):
    db, _, text = demo
    calendar = """dataObjects:
  Calendar:
    sql: SELECT DATE '2024-01-01' + n::INT AS day, n // 28 AS period FROM range(731) t(n)
    calendar: {date: Day, grains: {period: [Period]}}
    columns: {Day: {code: day, abstractType: date}, Period: {code: period, abstractType: int}}
"""
    text = text.replace("dataObjects:\n", calendar)
    found = grainwise.parse_model(text).diff(grainwise.parse_model(text.replace("// 28", "// 35")), db)
    assert "Paid by Order Date:period" in [move.question for move in found.moves], found.text()


def test_a_new_policy_may_move_numbers(demo):
    db, _, text = demo
    restricted = grainwise.parse_model(f"{text}access: {{rows: [{{dataObject: Region, column: Id, attribute: r}}]}}")
    assert grainwise.parse_model(text).diff(restricted, db).may_move


def test_dependents_are_found_through_parameters_and_end_dates():
    model = grainwise.load_model(CASES / "saas.obml.yaml")
    data = model.to_dict()
    metric, spec = next((name, spec) for name, spec in data["metrics"].items() if "until" in spec)
    data["dimensions"][spec["until"]]["column"] = "Start"
    found = model.diff(grainwise.parse_model(data))
    assert found.may_move and metric in [part.name for part in found.dependents[0]]


def test_the_commands_give_the_amounts_and_an_exit_status(demo, tmp_path):
    _, file, _ = demo
    data = ["--db", file.parent / "data"]
    edited = tmp_path / "new.yaml"
    edited.write_text(file.read_text().replace(AMOUNT, 'expression: "{[Line].[Amount]} * 2"'))
    failed = cli_inside("test", edited, *data)
    assert failed.returncode == 1 and "expected: web, 194507.08" in failed.stdout and "web, 389014.16" in failed.stdout
    shown = cli_inside("diff", file, edited, *data, "--check")
    assert shown.returncode == 1 and "| 319211.04 | 638422.08 | +319,211.04 (+100.0%) |" in shown.stdout
    assert "affects `Billed`, `Outstanding`" in shown.stdout.replace("`Large`, ", "")
    assert cli_inside("test", edited, *data, "--record").returncode == 0


def test_only_a_violation_of_severity_error_fails(demo):
    db, file, _ = demo
    report = db.test(grainwise.load_model(file))
    assert [check.status for check in report.checks] == ["passed", "passed", "passed", "noted"] and report.passed
    assert not db.test(grainwise.parse_model(file.read_text().replace("severity: warning", "severity: error"))).passed


@pytest.mark.parametrize("form", ["yaml", "windows", "json"])
def test_recording_adds_only_the_answers(demo, tmp_path, form):
    db, recorded, text = demo
    if form == "json":
        text = json.dumps(grainwise.parse_model(text).to_dict(), indent=1)
    if form == "windows":
        text = "\ufeff" + text.replace("\n", "\r\n").rstrip()
    file = tmp_path / "m.yaml"
    for edited in (text.replace("{[Line].[Amount]}", "2 * {[Line].[Amount]}"), None):
        file.write_bytes((edited or file.read_bytes().decode().replace("2 * {", "{")).encode())
        model = grainwise.load_model(file)
        assert record(model.resolved, db.test(model)) == ["channels", "months"]
    assert grainwise.load_model(file).to_dict() == grainwise.load_model(recorded).to_dict()
    lost = set(text.splitlines(keepends=True)) - set(file.read_bytes().decode().splitlines(keepends=True))
    assert json.loads(file.read_text()) if form == "json" else ["months" in line for line in lost] == [True]


def test_rows_match_in_any_order_and_to_the_last_cent():
    actual = [(date(2024, 1, 1), Decimal("10000000000000.10"), 0.1 + 0.2), (None, Decimal(1), None)]
    assert unmatched([[None, 1.0, None], ["2024-01-01", Decimal("10000000000000.1"), 0.3]], actual) == ([], [])
    assert unmatched([["2024-01-01", Decimal("10000000000000.11"), 0.3]], actual)[1] == [actual[1], actual[0]]
    assert unmatched([[1], [1]], [(1,)]) == ([(1,)], [])


def test_a_restricted_caller_is_shown_no_expected_row(demo):
    db, file, _ = demo
    model = grainwise.parse_model(
        f"{file.read_text()}access: {{rows: [{{dataObject: Region, column: Id, attribute: r}}]}}"
    )
    assert db.test(model).passed and "194507.08" in str(model.to_dict())
    assert "194507.08" not in str(model.as_caller({"r": 1}).to_dict())


@pytest.mark.parametrize(
    ("old", "new", "code"),
    [
        ("- Channel", "- Chanel", "UNKNOWN_DIMENSION"),
        ('["web", ', "[", "EXAMPLES_PARSE_ERROR"),
        ("{[Order].[Shipping Fee]}", "{[Order].[Channel]}", "NOT_A_NUMBER"),
        ("{[Order].[Shipping Fee]}", "{[Order].[Channel]} * 2", "NOT_A_NUMBER"),
        ("{[Order].[Shipping Fee]}", "upper({[Order].[Channel]})", "NOT_A_NUMBER"),
        ("{[Order].[Shipping Fee]}", "CASE WHEN {[Order].[Id]} > 1 THEN {[Order].[Channel]} END", "NOT_A_NUMBER"),
        ("columnsFrom: [Region Id]", "columnsFrom: [Segment]", "JOIN_KEY_TYPES"),
    ],
)
def test_validate_checks_examples_sums_and_join_keys(demo, old, new, code):
    db, file, _ = demo
    text = file.read_text().replace(old, new)
    # With no type declared, only the database knows it.
    for found in (validate(Sent(text)), validate(Sent(text.replace(", abstractType: string", "")), db.engine)):
        [problem] = [*found.errors, *found.warnings]
        assert problem.code == code and problem.span.line > 1


def with_measure(file, definition):
    text = file.read_text().replace("\nmeasures:\n", f"\nmeasures:\n  Added: {definition}\n")
    return f"{text}parameters: {{Rate: {{type: float}}}}\n"


@pytest.mark.parametrize(
    "formula",
    ["length({[Order].[Channel]})", "CASE WHEN {[Order].[Channel]} = 'web' THEN 1 END", "abs({[Line].[Amount]})"],
)
def test_a_number_made_from_text_or_from_an_untyped_column_may_be_summed(demo, formula):
    db, file, _ = demo
    text = with_measure(file, f'{{expression: "{formula}"}}').replace(", abstractType: float", "")
    assert not validate(Sent(text)).errors and not validate(Sent(text), db.engine).errors


def test_diff_owns_up_to_a_value_that_needs_a_parameter(demo):
    db, file, _ = demo
    text = with_measure(file, '{expression: "{[Line].[Amount]} * {$Rate}"}')
    old = grainwise.parse_model(text)
    found = old.diff(grainwise.parse_model(text.replace("* {$Rate}", "* 2 * {$Rate}")), db)
    assert found.may_move and "not all could be compared" in found.verdict
    assert "'Added'" in found.findings.gaps[0]
    assert not old.diff(grainwise.parse_model(text.replace("code: list_price", "code: LIST_PRICE")), db).may_move


def test_diff_asks_for_an_amount_by_all_that_it_is_split_by(demo):
    db, file, _ = demo
    text = with_measure(file, '{expression: "{[Line].[Amount]} * 3", splitBy: [Channel, Category]}')
    found = grainwise.parse_model(text).diff(grainwise.parse_model(text.replace("* 3", "* 4")), db)
    assert [move.question for move in found.moves] == ["Added by Channel, Category"]
