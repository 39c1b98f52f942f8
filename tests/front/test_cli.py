import csv
import io
import json
import shutil
from decimal import Decimal

import pytest

from grainwise.service.results import delimited
from tests.support import SHOP_DATA, SHOP_MODEL, cli, cli_inside

QUERY = '{"select": {"dimensions": ["Channel"], "measures": ["Units"]}}'
ASK = ("query", "-m", SHOP_MODEL, "--db", SHOP_DATA)


def test_every_format_and_every_way_to_give_a_query(shop, shop_db, tmp_path):
    rows = [list(row) for row in shop_db.query(shop, QUERY).rows]
    (tmp_path / "q.yaml").write_text(QUERY)
    assert json.loads(cli(*ASK, QUERY, "--format", "json").stdout)["rows"] == rows
    written = list(csv.reader(cli(*ASK, tmp_path / "q.yaml", "--format", "csv").stdout.splitlines()))
    assert written == [["Channel", "Units"], *([channel or "", str(units)] for channel, units in rows)]
    table = cli(*ASK, "-", input=QUERY).stdout.splitlines()
    assert [line.split() for line in table[2:]] == [[channel or "NULL", str(units)] for channel, units in rows]
    assert len(set(map(len, table))) == 1


def test_values_takes_its_model_before_or_after_the_dimension():
    for names in ((SHOP_MODEL, "Channel"), ("Channel", SHOP_MODEL)):
        assert cli("values", *names, "--db", SHOP_DATA, "-f", "csv").stdout.split() == [
            "value",
            "phone",
            "store",
            "web",
        ]


@pytest.mark.parametrize(
    "command",
    [
        ("validate",),
        ("test", "--db", SHOP_DATA),
        ("query", "--db", SHOP_DATA, QUERY),
        ("compile", QUERY),
        ("composables", QUERY),
    ],
)
def test_a_model_comes_first_or_after_its_option(command, tmp_path):
    verb, *rest = command
    model = tmp_path / "model.yaml"
    example = {"name": "units", "description": "By channel.", "query": json.loads(QUERY)}
    shutil.copy(SHOP_MODEL, tmp_path / "shop.yaml")
    model.write_text(json.dumps({"inherits": "shop.yaml", "examples": [example]}))
    first, named = cli_inside(verb, model, *rest), cli_inside(verb, "-m", model, *rest)
    assert (first.returncode, named.returncode) == (0, 0), first.stderr + named.stderr
    assert first.stdout == named.stdout != ""


def test_compile_prints_only_sql(shop):
    assert cli("compile", "-m", SHOP_MODEL, QUERY).stdout.strip() == shop.compile(QUERY).sql


@pytest.mark.parametrize(
    ("args", "words"),
    [
        ((*ASK, QUERY.replace("Units", "Unit")), "Did you mean 'Units'?"),
        ((*ASK, "missing.json"), "Cannot read missing.json"),
        (("compile", "-m", SHOP_MODEL, QUERY, "--dialect", "oracle"), "oracle"),
        (("validate", SHOP_DATA / "region.csv"), "YAML_PARSE_ERROR"),
        (("query",), "usage"),
        (("validate",), "No model is named."),
        ((*ASK, "SELECT", "Units"), "Put the query in quotes."),
        (("query", "-m", SHOP_MODEL, QUERY), "--db SOURCE"),
    ],
)
def test_failure_exits_1_with_the_cause(args, words):
    done = cli(*args)
    assert (done.returncode, done.stdout) == (1, "")
    assert words in done.stderr
    assert "Traceback" not in done.stderr


def test_validate_tests_the_model_against_the_data(tmp_path):
    assert cli("validate", SHOP_MODEL, "--db", SHOP_DATA).returncode == 0
    data = shutil.copytree(SHOP_DATA, tmp_path / "shop")
    (data / "stock.csv").unlink()
    with (data / "region.csv").open("a") as file:
        file.write("1,Again\n")
    done = cli("validate", SHOP_MODEL, "--db", data, "--format", "json")
    assert done.returncode == 1
    assert [error["code"] for error in json.loads(done.stdout)["errors"]] == [
        "DATASOURCE_TABLE_MISSING",
        "KEY_NOT_UNIQUE",
    ]


def test_the_demo_shows_a_wrong_number_beside_the_right_one(tmp_path):
    done = cli("demo", "--dir", tmp_path)
    wrong, right = map(float, done.stdout.split("(right)")[1].splitlines()[4].split()[1:])
    with (tmp_path / "data" / "orders.csv").open() as file:
        assert (
            wrong > right == sum(float(row["shipping_fee"]) for row in csv.DictReader(file) if row["channel"] == "web")
        )


def test_obsql_from_a_file_and_in_the_order_asked(tmp_path):
    (tmp_path / "q.sql").write_text("\ufeff-- best first\nSELECT Units AS n, Channel ORDER BY 1 DESC;")
    done = cli("execute", SHOP_MODEL, "--db", SHOP_DATA, "-q", tmp_path / "q.sql", "-f", "tsv", "--limit", 1)
    assert done.stdout.splitlines()[0] == "n\tChannel"
    assert (len(done.stdout.splitlines()), "RESULT_TRUNCATED" in done.stderr) == (2, True)


def test_a_misspelt_filter_is_pointed_out_beside_a_csv():
    assert "Did you mean 'web'?" in cli(*ASK, "SELECT Units WHERE Channel = 'Web'", "-f", "csv").stderr


def test_sql_on_one_line_keeps_the_breaks_inside_text():
    sql = cli("compile", SHOP_MODEL, "--sql", "SELECT Units WHERE Channel = 'a\n  b'", "--no-pretty").stdout
    assert (sql.strip().count("\n"), "'a\n  b'" in sql) == (1, True)


def test_csv_is_safe_in_a_spreadsheet():
    texts = ["=1+1", " @x", "\n-2+3", "a\r=1", "-", "a,b", None]
    rows = [(text, Decimal("-1E-9"), -1, text is None) for text in texts]
    written = list(csv.reader(io.StringIO("".join(delimited(["+a", "b", "c", "d"], [rows, []])), newline="")))
    assert [row[0] for row in written] == ["'+a", "'=1+1", "' @x", "'\n-2+3", "a\r=1", "-", "a,b", ""]
    assert written[-1][1:] == ["-0.000000001", "-1", "true"]


def test_the_demo_shows_falls_that_add_up(tmp_path):
    lines = cli("demo", "--dir", tmp_path).stdout.split("Revenue Change\n")[1].partition("\n\n")[0].splitlines()[1:]
    *parts, total = (Decimal(line.split()[-1]) for line in lines)
    assert sum(parts) == total < 0
    assert any("NULL" in line for line in lines), "one who bought nothing is among them"
