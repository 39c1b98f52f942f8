"""The workbench in Chromium, against a real server."""

import json
import re
from urllib.parse import urlencode

import duckdb
import pytest
from playwright.sync_api import expect

from bench.topics.workbench import write_large
from tests.support import SHOP_DATA
from tests.support.browser import browser, page  # noqa: F401
from tests.support.serving import served

expect.set_options(timeout=60_000)

HTML = "<img src=x onerror=alert(1)>"
KEY = "0123456789abcdefghijklmnopqrstuvwxyz"
SMALL = """dataObjects:
  Order:
    code: orders
    columns:
      Channel: {code: channel}
      Fee: {code: shipping_fee, abstractType: decimal}
dimensions:
  Channel: {dataObject: Order, column: Channel}
measures:
  Fees: {columns: [{dataObject: Order, column: Fee}], aggregation: sum}
rules:
  Dear channel: {type: validation, grain: [Channel], condition: {field: Fees, op: lt, value: 0}}
"""
POLICY = "access: {rows: [{dataObject: Order, column: Channel, attribute: channel}]}"
FEES = dict(duckdb.read_csv(SHOP_DATA / "orders.csv").aggregate("channel, sum(shipping_fee)").fetchall())


@pytest.fixture(scope="module")
def drafted(private_cache):
    with served(SHOP_DATA) as api:
        yield api


@pytest.fixture
def tab(page, tmp_path, monkeypatch):  # noqa: F811
    """Also fails the test if the page breaks its own content security policy, or opens an alert."""
    monkeypatch.setenv("OUTPUT_DIR", str(tmp_path / "workspaces"))
    faults = []
    page.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message.text))
    page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
    page.set_default_timeout(60_000)
    yield page
    assert not faults


def link(api, **address):
    return f"{api.url}/#{urlencode({k: v if isinstance(v, str) else json.dumps(v) for k, v in address.items()})}"


def button(tab, name):
    return tab.get_by_role("button", name=name, exact=True)


def write(tab, label, text):
    tab.get_by_role("textbox", name=label, exact=True).click()
    tab.keyboard.press("Control+a")
    tab.keyboard.press("Backspace")
    tab.keyboard.insert_text(text)


def test_from_a_folder_of_files_to_a_chart_by_keyboard(drafted, tab):
    tab.goto(drafted.url)
    for words in ("shipping fee", "channel"):
        tab.get_by_role("searchbox", name="Search fields").fill(words)
        tab.keyboard.press("Enter")
    ranked = sorted(FEES, key=FEES.get, reverse=True)
    expect(tab.locator("td")).to_have_text([cell for channel in ranked for cell in (channel, f"{FEES[channel]:.2f}")])
    expect(tab.locator(".plot .mark-rect.role-mark path")).to_have_count(len(FEES))

    tab.get_by_role("columnheader", name="Channel").get_by_role("button").press("Enter")
    tab.reload()
    expect(tab.locator("td:first-child")).to_have_text(sorted(FEES))

    tab.get_by_role("button", name=re.compile("Filter by .*Channel")).press("Enter")
    tab.get_by_role("checkbox", name=ranked[-1]).press("Space")
    button(tab, "Apply").press("Enter")
    expect(tab.locator("td:first-child")).to_have_text(ranked[-1:])
    tab.go_back()
    expect(tab.locator("td:first-child")).to_have_text(sorted(FEES))

    tab.get_by_role("tab", name="Result").press("ArrowRight")
    tab.get_by_label("Dialect").select_option("mysql")
    expect(tab.get_by_label("Compiled SQL")).to_contain_text("`shipping_fee`")
    tab.get_by_role("tab", name="SQL").press("ArrowRight")
    expect(tab.get_by_role("tabpanel")).to_contain_text("reads the rows of 'Order'")


def test_a_field_that_does_not_fit_says_why(drafted, tab):
    tab.goto(link(drafted, query={"select": {"measures": ["Payment Count"]}}))
    unfit = tab.locator(".unfit", has_text="Category").first
    expect(unfit).to_contain_text("cannot be split by")
    expect(unfit.get_by_role("button")).to_be_disabled()


def test_sql_over_a_drafted_model_has_starters_that_run(drafted, tab):
    tab.goto(link(drafted, screen="sql", over="model"))
    tab.locator(".examples button").first.click()
    expect(tab.get_by_role("textbox", name="SQL", exact=True)).to_contain_text("ORDER BY")
    expect(tab.locator("td").first).to_be_visible()


def test_fixing_a_broken_model(drafted, tab):
    tab.goto(link(drafted, screen="model", part="editor"))
    expect(tab.get_by_role("textbox", name="Model")).to_contain_text("dataObjects")
    write(tab, "Model", SMALL.replace("column: Channel}", "column: Chanel}"))
    problem = tab.get_by_role("list", name="Problems").get_by_role("button")
    expect(problem).to_contain_text(re.compile("line 8.*Did you mean 'Channel'", re.DOTALL))
    expect(tab.locator(".cm-line", has=tab.locator(".cm-lintRange-error"))).to_contain_text("column: Chanel")
    expect(button(tab, "Explore with it")).to_be_disabled()

    problem.click()
    expect(tab.get_by_role("textbox", name="Model")).to_be_focused()
    tab.keyboard.type("Channel}")
    expect(tab.get_by_text("Valid", exact=True)).to_be_visible()
    with tab.expect_download() as saved:
        button(tab, "Download").click()
    assert saved.value.path().read_text() == SMALL

    button(tab, "Explore with it").click()
    button(tab, "Fees").click()
    expect(tab.locator(".figures dd")).to_have_text(f"{sum(FEES.values()):g}")
    tab.get_by_role("link", name="Model").click()
    tab.get_by_role("tab", name="Rules").click()
    expect(tab.locator(".rule")).to_contain_text(f"{len(FEES)} violations")


def test_repairing_a_trap(drafted, tab):
    tab.goto(link(drafted, screen="sql"))
    tab.get_by_role("button", name="Show me a trap").wait_for()
    write(
        tab, "SQL", "SELECT SUM(shipping_fee) AS fees FROM orders JOIN order_line USING (order_id) WHERE quantity > 0"
    )
    tab.keyboard.press("Control+Enter")
    written, repaired = (tab.get_by_role("region", name=name, exact=True) for name in ("As written", "Repaired"))
    expect(written).to_contain_text("counts each row of orders")
    expect(tab.locator("td")).to_have_count(0)

    orders, lines = (duckdb.read_csv(SHOP_DATA / f"{name}.csv").fetchall() for name in ("orders", "order_line"))
    fees, sold = {order[0]: order[4] or 0 for order in orders}, [line[1] for line in lines if line[3]]
    button(tab, "Run both to compare").click()
    wrong, right = (str(sum(fees.get(order, 0) for order in counted)) for counted in (sold, set(sold)))
    expect(tab.get_by_role("region", name="Both results").locator("td.differs")).to_have_text([wrong, right])
    expect(repaired).to_contain_text("shipping_fee")
    button(tab, "Use the repair").click()
    expect(tab.get_by_text("No trap found")).to_be_visible()
    expect(tab.locator("td")).to_have_text(right)
    tab.get_by_role("link", name="Model").click()
    tab.go_back()
    button(tab, "Back to the text before the repair").click()
    expect(tab.get_by_role("textbox", name="SQL")).to_contain_text("JOIN order_line USING (order_id) WHERE")

    write(tab, "SQL", "DROP TABLE orders")
    button(tab, "Run").click()
    expect(tab.get_by_text("Refused", exact=True)).to_be_visible()


def test_html_and_formulas_stay_text(tab, tmp_path):
    (tmp_path / "data").mkdir()
    (tmp_path / "data" / "t.csv").write_text(f"label,n\n{HTML},2\n=1+1,1\n")
    model = {
        "dataObjects": {f"o{HTML}": {"code": "t", "columns": {"label": {}, "n": {"abstractType": "int"}}}},
        "dimensions": {HTML: {"dataObject": f"o{HTML}", "column": "label", "description": HTML}},
        "measures": {"__proto__": {"columns": [{"dataObject": f"o{HTML}", "column": "n"}], "description": HTML}},
    }
    (tmp_path / "m.json").write_text(json.dumps(model))
    with served(tmp_path / "data", tmp_path / "m.json") as api:
        assert "script-src 'self';" in api.get("/").headers["content-security-policy"]
        tab.goto(link(api, query={"select": {"dimensions": [HTML], "measures": ["__proto__"]}}))
        expect(tab.locator("td")).to_have_text([HTML, "2", "=1+1", "1"])
        tab.locator(".plot .role-mark path").first.hover()
        expect(tab.locator(".tip dd").first).to_have_text(HTML)
        with tab.expect_download() as saved:
            button(tab, "Export CSV").click()
        assert saved.value.path().read_text("utf-8-sig").splitlines()[1:] == [f"{HTML},2", "'=1+1,1"]
        for address in ({"part": "joins"}, {"part": "lineage", "field": HTML}):
            tab.goto(link(api, screen="model", **address))
            expect(tab.locator(".node", has_text=f"o{HTML}").first).to_be_visible()
            assert tab.locator("main img").count() == 0


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("{", "cannot be read"),
        ('{"select": {"measures": [1]}}', "cannot be read"),
        ('{"select": {"measures": ["Nope"]}}', "no measure"),
    ],
)
def test_a_bad_link_says_what_is_wrong(drafted, tab, query, message):
    tab.goto(link(drafted, query=query))
    expect(tab.get_by_role("alert")).to_contain_text(message)


def test_a_key_is_asked_for_and_policies_hold(tab, tmp_path):
    (tmp_path / "m.yaml").write_text(SMALL + POLICY)
    (tmp_path / "keys.yaml").write_text(f"keys: [{{name: ann, key: '{KEY}', attributes: {{channel: web}}}}]")
    with served(
        SHOP_DATA, tmp_path / "m.yaml", env={"GRAINWISE_KEYS_FILE": str(tmp_path / "keys.yaml")}, key=KEY
    ) as api:
        tab.goto(link(api, query={"select": {"dimensions": ["Channel"], "measures": ["Fees"]}}))
        for key in ("wrong", KEY):
            tab.get_by_label("API key").fill(key)
            button(tab, "Sign in").click()
            expect(tab.get_by_role("alert") if key != KEY else tab.locator("td").first).to_be_visible()
        expect(tab.locator("td")).to_have_text(["web", f"{FEES['web']:.2f}"])
        expect(tab.get_by_role("navigation").get_by_role("link")).to_have_text(["Explore", "Model", "SQL"])
        expect(tab.get_by_role("tab", name="SQL")).to_have_count(0)
        for path, body in (("/v1/source", None), ("/v1/sql/tables", None), ("/v1/sql", {"sql": "SELECT 1"})):
            api.ask(path, body, 403)
        exported = api.ask("/v1/explore/csv", {"query": {"select": {"dimensions": ["Channel"]}}})
        assert exported.removeprefix("\ufeff").split() == ["Channel", "web"]


def test_a_large_model_and_result_put_little_in_the_page(tab, tmp_path):
    with served(*write_large(tmp_path)) as api:
        tab.goto(link(api, query={"select": {"dimensions": ["Field 0 0"], "measures": ["Table 0 Count"]}}))
        expect(tab.get_by_text("Only the first 5,000 rows are shown")).to_be_visible()
        tab.get_by_role("region", name="Result").evaluate("grid => grid.scrollTo(0, grid.scrollHeight)")
        expect(tab.locator("tr[aria-rowindex='5001']")).to_be_in_viewport()
        tab.get_by_role("searchbox", name="Search fields").fill("field 99 98")
        expect(tab.locator(".pick").first).to_have_accessible_name("Field 99 98")
        assert tab.evaluate("document.querySelectorAll('*').length") < 2_500
