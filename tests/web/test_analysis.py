"""An analyst's day in the workbench, and that none of it is lost. Text is typed key by key."""

import re
import shutil

import pytest
from playwright.sync_api import expect

import grainwise
from grainwise.front.cli import main
from grainwise.service.query.outline import outline
from tests.support.browser import browser, page  # noqa: F401
from tests.support.serving import served
from tests.web.test_workbench import KEY, button, link, tab, write  # noqa: F401

REVENUE = {"measures": ["Revenue"]}


@pytest.fixture(scope="module")
def folder(tmp_path_factory, private_cache):
    path = tmp_path_factory.mktemp("roastery")
    main(["demo", "--dir", str(path)])
    return path


@pytest.fixture(scope="module")
def api(folder):
    with served(folder / "data", folder / "roastery.obml.yaml") as client:
        yield client


@pytest.fixture(scope="module")
def ask(folder):
    with grainwise.connect(folder / "data") as db:
        model = grainwise.load_model(folder / "roastery.obml.yaml")
        yield lambda sql: db.query(model, sql).rows


def test_from_the_first_starter_to_a_month_its_rows_and_its_cause(api, ask, tab):  # noqa: F811
    months = ask('SELECT "Order Month", Revenue ORDER BY 1')
    tab.goto(api.url)
    tab.get_by_role("link", name="Revenue by month").click()
    expect(tab.locator("td")).to_have_text([text for day, n in months for text in (f"{day:%Y-%m}", f"{n:,.2f}")])
    tab.locator(".plot .mark-symbol.role-mark path").nth(1).hover()
    expect(tab.locator(".tip dd").first).to_have_text("2024-02")
    expect(tab.get_by_role("img", name="Revenue by Order Date")).to_be_visible()

    tab.get_by_label("Add a calculation").select_option(label="Revenue, against the previous period")
    tab.get_by_label("Add a calculation").select_option(label="Revenue, running total")
    (_, first), (_, second) = months[:2]
    row = ["2024-02", f"{second:,.2f}", f"{first:,.2f}", f"{second / first - 1:.1%}", f"{first + second:,.2f}"]
    expect(tab.locator("tbody tr").nth(1).locator("td")).to_have_text(row)

    [(_, earlier), (_, lines), *_] = ask('SELECT "Order Month", "Line Count" ORDER BY 1')
    button(tab, row[4]).click()
    expect(tab.get_by_role("dialog")).to_contain_text(f"to date, is the sum of 'Amount' over {earlier + lines} rows")
    button(tab, "Close").click()
    button(tab, row[3]).first.click()
    expect(tab.get_by_role("dialog")).to_contain_text(f"1 month earlier, is the sum of 'Amount' over {earlier} rows")
    with tab.expect_download() as saved:
        tab.get_by_role("dialog").get_by_role("button", name="Export CSV").last.click()
    assert len(saved.value.path().read_text().splitlines()) == earlier + 1
    button(tab, "Close").click()

    button(tab, f"{second:,.2f}").first.click()
    expect(tab.get_by_role("dialog")).to_contain_text(f"over {lines} rows of Line")
    tab.get_by_role("tab", name="Why it changed").click()
    expect(tab.locator(".summary")).to_contain_text(f"from {first:,.2f} in 2024-01 to {second:,.2f} in 2024-02")
    confirming = tab.locator(".why a").nth(1)
    number = float(confirming.inner_text().replace(",", ""))
    confirming.click()
    expect(tab.locator(".figures dd")).to_have_text(f"{number:,.2f}")


def test_the_top_few_stay_the_same_with_totals_a_date_and_a_pivot(api, ask, tab):  # noqa: F811
    top = [name for name, _ in ask("SELECT Customer, Revenue ORDER BY Revenue DESC LIMIT 3")]
    [(total,)] = ask("SELECT Revenue")
    tab.goto(link(api, query={"select": {"dimensions": ["Customer"], **REVENUE}}))
    tab.get_by_label("Top members").press_sequentially("3")
    tab.keyboard.press("Enter")
    tab.get_by_label("Totals").check()
    tab.get_by_label("Add a calculation").select_option(label="Revenue, share of the total")
    expect(tab.locator("td:first-child")).to_have_text([*top, "(Other)", "All"])
    expect(tab.locator("tbody tr").last.locator("td")).to_have_text(["All", f"{total:,.2f}", "100.0%"])
    with tab.expect_download() as saved:
        button(tab, "Export CSV").click()
    assert saved.value.path().read_text("utf-8-sig").splitlines()[-1].startswith(f"Total,{total}")

    button(tab, "Remove Revenue, share of the total").click()
    button(tab, "Order Date").click()
    tab.get_by_label("Grain of Order Date").select_option("year")
    tab.get_by_label("Pivot").select_option("Order Date")
    expect(tab.locator("th")).to_have_text(["Customer (top 3)", "2024", "2025", "All"])
    assert set(tab.locator("td:first-child").all_inner_texts()) == {*top, "(Other)", "All"}
    expect(tab.locator("td").last).to_have_text(f"{total:,.2f}")


def test_filters_mean_what_they_say(api, ask, tab):  # noqa: F811
    regions = [name for name, _ in ask("SELECT Region, Revenue ORDER BY Revenue DESC")]
    tab.goto(link(api, query={"select": {"dimensions": ["Region"], **REVENUE}}))
    button(tab, "Filter by Region").press("Enter")
    tab.get_by_label("Test").select_option("notinlist")
    tab.get_by_label("Search values").press_sequentially("nort")
    expect(tab.locator(".values[aria-busy=false] label").first).to_have_text("North")
    tab.keyboard.press("Enter")
    expect(tab.locator("td:first-child")).to_have_text([name or "null" for name in regions if name != "North"])
    expect(button(tab, "Filter by Region")).to_be_focused()
    tab.keyboard.press("Enter")
    tab.get_by_role("checkbox", name="no value").check()
    button(tab, "Apply").click()
    expect(tab.locator("td:first-child")).to_have_text([name for name in regions if name not in ("North", None)])

    button(tab, "Filter by Order Month").press("Enter")
    tab.get_by_label("From", exact=True).fill("2025-05")
    tab.get_by_label("To", exact=True).fill("2025-03")
    button(tab, "Apply").click()
    expect(tab.get_by_role("alert")).to_contain_text("ends before it starts")
    tab.get_by_label("Test").select_option("relative")
    tab.get_by_label("Period", exact=True).select_option("last month")
    button(tab, "Apply").click()
    expect(button(tab, "Order Month is within last month")).to_be_visible()


def test_sql_is_what_was_typed_and_a_verdict_goes_with_its_text(api, ask, tab):  # noqa: F811
    tab.goto(link(api, screen="sql"))
    expect(tab.get_by_role("complementary", name="Tables")).to_contain_text("order_lines")
    tab.get_by_role("textbox", name="SQL").click()
    tab.keyboard.type("SELECT name\nFROM cust", delay=30)
    tab.get_by_role("option", name="customers").wait_for()
    tab.keyboard.press("Tab")
    tab.keyboard.type("\nLIMIT 5", delay=30)
    expect(tab.locator(".cm-line")).to_have_text(["SELECT name", "FROM customers", "LIMIT 5"])
    tab.keyboard.press("Control+Enter")
    expect(tab.locator("td")).to_have_count(5)
    tab.keyboard.type("0")
    expect(tab.get_by_text("No trap found").or_(tab.locator("td"))).to_have_count(0)

    tab.get_by_role("tab", name="Over the model").click()
    tab.get_by_role("textbox", name="SQL").click()
    tab.keyboard.type("SELECT ")
    button(tab, "Order Count").click()
    button(tab, "Run").click()
    [(orders,)] = ask('SELECT "Order Count"')
    expect(tab.locator("td")).to_have_text(f"{orders:,}")


def test_sql_shows_an_age_in_months_and_blames_a_bad_cast_on_the_cast(api, tab):  # noqa: F811
    def run(sql):
        write(tab, "SQL", sql)
        button(tab, "Run").click()

    tab.goto(link(api, screen="sql"))
    run("SELECT age(DATE '2025-12-31', DATE '2024-01-02') AS age, 210.8::FLOAT AS price")
    expect(tab.locator("td")).to_have_text(["1 year 11 months 29 days", "210.8"])
    run("SELECT CAST(name AS INTEGER) FROM products")
    expect(tab.get_by_role("alert")).to_contain_text("the cast or the abstractType is wrong, and not the file")


def test_a_missing_quote_is_marked_where_it_opens(api, tab):  # noqa: F811
    tab.goto(link(api, screen="model", part="editor"))
    for line, text in ((2, 'version: 1.0\nname: "shop\nowner: me\n\n'), (1, 'name: "shop\n\nowner: "me"\n')):
        write(tab, "Model", text)
        expect(tab.get_by_label("Problems")).to_contain_text(f"error, line {line} The quote that opens here")


def test_a_new_result_starts_at_its_top_and_a_phone_shows_every_series(api, tab):  # noqa: F811
    tab.goto(link(api, query={"select": {"dimensions": ["Customer"], **REVENUE}}))
    grid = tab.get_by_role("region", name="Result")
    assert grid.evaluate("grid => (grid.scrollTop = 200, grid.scrollTop)") == 200
    grid.get_by_role("button", name="Customer").click()
    expect(grid).to_have_js_property("scrollTop", 0)

    tab.set_viewport_size({"width": 360, "height": 760})
    analysis = {"calculations": [{"of": "Revenue", "kind": "previous_period"}]}
    tab.goto(link(api, query={"select": {"dimensions": ["Order Month"], **REVENUE}}, analysis=analysis))
    labels = tab.locator(".plot .role-legend-label text")
    expect(labels).to_have_text(["Revenue", "Revenue previous month"])
    label, plot = labels.last.bounding_box(), tab.locator(".plot").bounding_box()
    assert label["x"] + label["width"] <= plot["x"] + plot["width"]


def test_questions_and_drafts_outlast_a_restart_and_save_writes_the_file(folder, tab, tmp_path):  # noqa: F811
    base = shutil.copy(folder / "roastery.obml.yaml", tmp_path)
    path = tmp_path / "mine.yaml"
    path.write_text(f"# Mine.\ninherits: {base.rpartition('/')[2]}\n")
    with served(folder / "data", path) as first:
        tab.goto(link(first, query={"select": {"dimensions": ["Channel"], **REVENUE}}))
        button(tab, "Save…").click()
        tab.get_by_label("Name").press_sequentially("By channel\n")
        tab.goto(link(first, screen="model", part="editor"))
        tab.get_by_role("textbox", name="Model").click()
        tab.keyboard.press("Control+End")
        with tab.expect_response(lambda reply: "percent}}" in (reply.request.post_data or "") and "kept" in reply.url):
            tab.keyboard.type("metrics: {Half: {expression: '{[Units]} / 2', format: percent}}")
    with served(folder / "data", path) as second:
        tab.goto(second.url)
        tab.get_by_role("link", name="By channel").click()
        expect(tab.locator("td:first-child").first).to_have_text("web")
        tab.goto(link(second, screen="model", part="editor"))
        expect(tab.get_by_role("list", name="Problems")).to_contain_text(re.compile("line 3.*has no digit", re.DOTALL))
        button(tab, "Save").click()
        expect(tab.get_by_text("Saved to mine.yaml")).to_be_visible()
        assert path.read_text().startswith("# Mine.\ninherits:") and "Half" in path.read_text()
        second.ask("/v1/source", {"text": "# Mine.", "original": "stale"}, 422, "PUT")


def test_an_edited_model_is_loaded_again_when_its_session_is_gone(folder, tab):  # noqa: F811
    with served(folder / "data") as server:
        tab.goto(link(server, screen="model", part="editor"))
        write(tab, "Model", (folder / "roastery.obml.yaml").read_text())
        button(tab, "Explore with it").click()
        button(tab, "Buyers").click()
        tab.locator(".figures dd").wait_for()
        session = tab.evaluate("JSON.parse(sessionStorage['grainwise.loaded']).session")
        server.ask(f"/v1/sessions/{session}", method="DELETE")
        button(tab, "Units").click()
        expect(tab.locator(".figures dt")).to_have_text(["Buyers", "Units"])


def test_what_one_caller_keeps_is_not_shown_to_the_next(folder, tab, tmp_path):  # noqa: F811
    other = KEY[::-1]
    (tmp_path / "keys.yaml").write_text(f"keys: [{{name: ann, key: '{KEY}'}}, {{name: bob, key: '{other}'}}]")
    env = {"GRAINWISE_KEYS_FILE": str(tmp_path / "keys.yaml")}

    def sign_in(key):
        tab.get_by_label("API key").press_sequentially(f"{key}\n")
        button(tab, "Sign out").wait_for()

    with served(folder / "data", folder / "roastery.obml.yaml", env=env, key=KEY) as server:
        server.ask("/v1/workbench/kept", {"kind": "questions", "name": "Ann's", "text": "query="})
        server.ask("/v1/source", {"text": "", "original": ""}, 403, "PUT")
        tab.goto(link(server, query={"select": {"dimensions": ["Region"], **REVENUE}}))
        sign_in(KEY)
        tab.get_by_role("link", name="SQL").click()
        tab.get_by_role("textbox", name="SQL").click()
        tab.evaluate("sessionStorage['grainwise.key'] = 'expired'")
        tab.keyboard.insert_text("SELECT 42")
        sign_in(KEY)
        expect(tab.get_by_role("textbox", name="SQL")).to_have_text("SELECT 42")

        button(tab, "Sign out").click()
        sign_in(other)
        expect(tab.get_by_text("What would you like to know?")).to_be_visible()
        expect(tab.get_by_text("Ann's")).to_have_count(0)
        tab.go_back()
        expect(tab.get_by_text("What would you like to know?")).to_be_visible()
        assert "Region" not in tab.url


MORE = """
  Scaled: {expression: "{[Units]} * {$Factor}"}
parameters: {Factor: {type: int, default: 1, allowed: [1, 2]}}
views: {Small: {fields: [Scaled, Channel]}}
"""


def test_a_view_narrows_the_fields_and_a_parameter_reaches_the_number(folder, ask, tab, tmp_path):  # noqa: F811
    [(units,)] = ask("SELECT Units")
    (tmp_path / "m.yaml").write_text((folder / "roastery.obml.yaml").read_text().rstrip("\n") + MORE)
    with served(folder / "data", tmp_path / "m.yaml") as server:
        tab.goto(server.url)
        tab.get_by_label("View", exact=True).select_option("Small")
        expect(tab.locator(".pick")).to_have_count(2)
        button(tab, "Scaled").click()
        tab.get_by_role("combobox", name="Factor").select_option("2")
        expect(tab.locator(".figures dd")).to_have_text(f"{2 * units:,}")
        expect(tab.get_by_text("Factor is 2.")).to_be_visible()


def test_a_total_stays_and_says_what_it_covers(api, ask):
    [(total,)] = ask("SELECT Revenue")
    for op in ("gt", "lt"):
        having = [{"field": "Revenue", "op": op, "value": 60_000}]
        select = {"dimensions": ["Channel", "Order Date:year"], **REVENUE}
        query = {"select": select, "having": having, "grouping": "rollup"}
        reply = api.ask("/v1/explore", {"query": query})
        assert reply["rows"][-1] == [None, None, str(total), 1, 1] and "filter on a value" in reply["notes"][0]


def test_other_is_computed_as_one_group_and_counts_have_shares(api, ask):
    query = {"select": {"dimensions": ["Category"], "measures": ["Buyers", "Line Count"]}}
    analysis = {"top": 1, "calculations": [{"of": "Line Count", "kind": "share"}]}
    top, other = api.ask("/v1/explore", {"query": query, "analysis": analysis})["rows"]
    assert [tuple(other[1:3])] == ask(f"""SELECT Buyers, "Line Count" WHERE Category <> '{top[0]}'""")
    assert top[3] + other[3] == pytest.approx(1)


@pytest.mark.parametrize(
    ("written", "edited", "doubt"),
    [
        ("{[Line].[Quantity]}", "{[Order].[Channel]}", "sum of"),
        ("columnsFrom: [Region Id]", "columnsFrom: [Name]", "Customer.Name"),
        (
            "\nmetrics:",
            "\nexamples: [{name: a, description: b, query: {select: {measures: [Gone]}}}]\nmetrics:",
            "Gone",
        ),
    ],
)
def test_the_editor_marks_what_loads_and_is_wrong(api, folder, written, edited, doubt):
    text = (folder / "roastery.obml.yaml").read_text().replace(written, edited)
    found = api.ask("/v1/workbench/check", {"text": text})
    problems = [*found["errors"], *found["warnings"]]
    [marked] = [problem for problem in problems if doubt in problem["message"]]
    assert marked["span"]


def test_the_editor_shows_the_draft_with_the_names_that_were_applied(folder, tmp_path, monkeypatch):
    monkeypatch.setenv("OUTPUT_DIR", str(tmp_path))
    names = {"classes": [{"original_name": "customers", "suggested_name": "Stockist"}]}
    with served(folder / "data") as server:
        server.ask("/v1/mcp/tools/apply_semantic_names", {"suggestions": names})
        assert "Stockist" in server.ask("/v1/join-graph")["nodes"]
        assert "Stockist" in grainwise.parse_model(server.ask("/v1/source")["text"]).to_dict()["dataObjects"]


def test_the_findings_of_a_rule_with_a_slash_in_its_name_are_exported(folder):
    model = grainwise.load_model(folder / "roastery.obml.yaml").to_dict()
    model["rules"] = {"Web/App": {"condition": {"field": "Channel", "op": "=", "value": "web"}}}
    with served(folder / "data") as server:
        models = f"{server.session()}/models"
        model_id = server.ask(models, {"model_json": model})["model_id"]
        assert server.ask(f"{models}/{model_id}/rules/Web%2FApp/csv", {}).endswith("Channel\nweb\n")


def test_a_shared_dimension_is_defined_by_all_its_members(folder):
    model = grainwise.load_model(folder / "roastery.obml.yaml").to_dict()
    model["dimensions"]["Kind"] = {"shared": ["Channel", "Category"]}
    fields = {field["name"]: field for field in outline(grainwise.parse_model(model).resolved)["fields"]}
    assert fields["Kind"]["definition"] == "each fact's own of Channel, Category"
