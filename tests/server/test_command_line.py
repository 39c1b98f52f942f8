"""`--server` prints what the same command prints without it."""

import json

import pytest

from grainwise.front.cli import main
from tests.support import SHOP_DATA
from tests.support.full_shop import QUERY
from tests.support.serving import served

SORTED = json.dumps({**QUERY, "orderBy": [{"field": "Category"}], "grouping": "rollup"})


@pytest.fixture(scope="module")
def multi(configured):
    with served(env=configured) as api:
        yield api


@pytest.fixture
def run(capsys):
    def run(*arguments, status=0):
        assert main([*map(str, arguments)]) == status
        return capsys.readouterr()[status]

    return run


@pytest.mark.parametrize(
    "command",
    [
        ["query", SORTED],
        ["execute", "--sql", "SELECT Channel, Revenue ORDER BY 1", "-f", "csv", "--limit", "2"],
        ["compile", "-q", SORTED, "-d", "postgres"],
        ["values", "Channel", "--search", "we"],
        ["rules", "list"],
        ["rules", "evaluate", "--rule", "Sells", "-f", "csv"],
        ["lineage", "--metric", "Unpaid", "-f", "mermaid"],
        ["lineage", "--sql", "SELECT Channel, Revenue"],
        ["diagram", "--markdown"],
        ["sparql", "--sparql", "SELECT ?n { [] a obsl:Rule; rdfs:label ?n } ORDER BY ?n"],
    ],
    ids=lambda command: command[0],
)
def test_a_verb(command, run, single, multi, shop_file):
    expected = run(*command, "-m", shop_file)
    assert run(*command, "--server", single.url) == run(*command, "-s", single.url, "-m", "shop") == expected
    assert run(*command, "-m", shop_file, "--server", multi.url) == expected
    assert multi.ask("/v1/sessions") == {"sessions": []}


@pytest.mark.parametrize("query", ["SELECT Channel, Revenue", "{select: {measures: [Revenue]}}"])
def test_a_server_prints_the_plan_only_when_asked(query, single, multi, shop_file, capsys):
    for place in ([], ["-s", single.url], ["-m", str(shop_file), "-s", multi.url]):
        assert main(["compile", query, "--explain", *(place or ["-m", str(shop_file)])]) == 0
        assert "Revenue = " in capsys.readouterr().err
    assert "plan" not in single.ask("/v1/query/sql", QUERY)["explain"]


def test_failures_name_their_cause(run, single, shop_file, tmp_path, monkeypatch):
    monkeypatch.setenv("OBSL_SERVER", single.url)
    assert "Did you mean 'Revenue'" in run("query", "{select: {measures: [Revenu]}}", status=1)
    assert "--db cannot be used" in run("query", SORTED, "--db", SHOP_DATA, status=1)
    assert "matches the data" in run("validate", shop_file, "--online") and "obsl:Measure" in run("graph")
    (tmp_path / "bad.yaml").write_text(shop_file.read_text().replace("joinTo", "jointo"))
    assert "Did you mean 'joinTo'" in run("validate", tmp_path / "bad.yaml", status=1)
    assert "datasets" in run("convert", "obml-to-osi", shop_file)
