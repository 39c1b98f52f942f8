"""The shop's cases, each checked against its answer written out in plain SQL."""

import duckdb
import pytest

import grainwise
from tests.support import CASES, SHOP_DATA, SHOP_MODEL, read_yaml
from tests.support.cases import comparable, merged, tables_of

SHOP = read_yaml(CASES / "shop-cases.yaml")
MODEL = read_yaml(SHOP_MODEL)
GROUPS = ("core", "composed", "extended", "laws")
ALL = [pytest.param(case, id=f"{group}: {name}") for group in GROUPS for name, case in SHOP[group].items()]


@pytest.fixture(scope="module")
def plain_sql():
    with duckdb.connect() as connection:
        for path in SHOP_DATA.iterdir():
            connection.execute(f"CREATE TABLE {path.stem} AS FROM read_csv(?)", [str(path)])
        yield connection.execute(SHOP["views"])


@pytest.fixture(scope="module")
def loaded(warehouse, plain_sql):
    rows = {path.stem: plain_sql.execute(f"FROM {path.stem}").fetchall() for path in SHOP_DATA.iterdir()}
    return warehouse.load(tables_of(MODEL, rows))


def check_refusal(db, model, case):
    with pytest.raises(grainwise.Error) as refusal:
        db.query(model, case["query"])
    assert all(word in str(refusal.value) for word in case["refused"]), refusal.value


def check(db, case, plain_sql):
    model = grainwise.parse_model(merged(MODEL, case.get("adds", {})))
    if "refused" in case:
        check_refusal(db, model, case)
        return
    result = db.query(model, case["query"])
    compare(case, result.rows, plain_sql.execute(case["sql"]).fetchall())


def compare(case, rows, expected):
    rows, ordered = [row[: len(expected[0])] for row in rows], "orderBy" in case["query"]
    if case.get("more_rows"):
        size = len(case["query"]["select"]["dimensions"])
        groups = comparable(row[:size] for row in expected)
        rows = [row for row in rows if comparable([row[:size]])[0] in groups]
    assert comparable(rows, ordered) == comparable(expected, ordered)


@pytest.mark.parametrize("case", ALL)
def test_on_an_engine(case, loaded, plain_sql):
    check(loaded, case, plain_sql)


@pytest.mark.parametrize("case", ALL)
def test_on_the_folder_of_files(case, shop_db, plain_sql):
    check(shop_db, case, plain_sql)
