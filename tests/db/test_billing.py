"""What BigQuery would bill and refuse, seen through Google's real client."""

import re

import pytest

import grainwise
from grainwise.db.address import Address
from tests.support.mcp import agent
from tests.support.warehouses import Data

pytestmark = pytest.mark.parametrize("warehouse", ["bigquery"], indirect=True)

TERABYTE = 10**12
TABLES = {
    "shops": Data({"shop_id": "int", "city": "string"}, [[1, "Oslo"], [2, "Rome"]]),
    "visits": Data({"visit_id": "int", "shop_id": "int", "page": "string"}, [[1, 1, "home"], [2, 1, "cart"]]),
}
MODEL = """
dataObjects:
  Shop: {code: shops, columns: {shop_id: {abstractType: int, primaryKey: true}, city: {}}}
  Visit:
    code: visits
    columns: {shop_id: {abstractType: int}, page: {}}
    joins: [{joinType: many-to-one, joinTo: Shop, columnsFrom: [shop_id], columnsTo: [shop_id]}]
dimensions:
  City: {dataObject: Shop, column: city}
  Page: {dataObject: Visit, column: page}
"""


def sql_of(job):
    return job["configuration"]["query"]["query"]


def refuse(reason, message):
    from tests.support.bigquery import RefusedJobError

    raise RefusedJobError(reason, message)


@pytest.fixture
def url(warehouse, monkeypatch, tmp_path):
    """Nothing that an earlier test learnt about the dataset is kept."""
    monkeypatch.setenv("GRAINWISE_CACHE_DIR", str(tmp_path))
    address = warehouse.load(TABLES).engine.address
    return f"{address!r}?emulator={address.options['emulator']}"


@pytest.fixture
def billed(warehouse, monkeypatch):
    """The statements that paid for `visits`, which costs a terabyte whatever the LIMIT."""
    statements = []

    def admit(job):
        if re.search(r"\bvisits\b", sql_of(job)):
            if int(job["configuration"]["query"].get("maximumBytesBilled", TERABYTE)) < TERABYTE:
                refuse("bytesBilledLimitExceeded", "Query exceeded limit for bytes billed.")
            statements.append(sql_of(job))

    monkeypatch.setattr(warehouse, "admit", admit)
    return statements


def test_a_draft_pays_for_no_large_table_and_says_which_it_left(url, billed):
    with grainwise.connect(url) as db:
        model = db.draft_model()
        assert billed == []
        [left] = [warning.message for warning in model.warnings if warning.code == "TABLE_NOT_READ"]
        assert "'visits'" in left and "would bill" in left
        assert "Shop City" in model.dimensions


def test_search_and_the_guard_pay_for_no_large_table(url, billed):
    with grainwise.connect(url) as db:
        assert "visits" in str(db.context("visits to the cart page in Oslo"))
        db.check_sql("SELECT COUNT(s.city) FROM shops s JOIN visits v ON v.shop_id = s.shop_id")
    assert billed == []


def test_a_sample_pays_for_no_large_table(url, billed):
    with agent(url) as client:
        assert "Oslo" in client.text("sample_table_data", table_name="shops")
        assert "would bill" in str(client.raw("sample_table_data", table_name="visits"))
    assert billed == []


def test_a_query_is_paid_for_once_though_its_filter_matches_nothing(url, billed):
    with grainwise.connect(url) as db:
        assert db.query(grainwise.parse_model(MODEL), "SELECT Page, \"Visit Count\" WHERE Page = 'kart'").rows == []
    assert len(billed) == 1


def test_the_variable_caps_the_users_own_queries(url, billed):
    variables = {"BIGQUERY_PROJECT": "p", "BIGQUERY_MAXIMUM_BYTES_BILLED": "5000"}
    cap = Address.of_environment("bigquery", variables).options["maximum_bytes_billed"]
    with grainwise.connect(f"{url}&maximum_bytes_billed={cap}") as db, pytest.raises(grainwise.Error, match="billed"):
        db.query(grainwise.parse_model(MODEL), 'SELECT "Visit Count"')
    assert billed == []


def test_one_project_pays_for_the_data_of_another(warehouse, url, monkeypatch):
    jobs = []
    monkeypatch.setattr(warehouse, "admit", jobs.append)
    with grainwise.connect(f"{url}&billing_project=payer") as db:
        assert db.query(grainwise.parse_model(MODEL), 'SELECT "Visit Count"').rows == [(2,)]
    assert {job["jobReference"]["projectId"] for job in jobs} == {"payer"}
    assert "`test-project`" in sql_of(jobs[-1])


def test_a_key_test_that_lacks_a_partition_filter_names_the_way_out(warehouse, url, monkeypatch):
    def admit(job):
        if "`shops`" in sql_of(job) and "HAVING" in sql_of(job):
            refuse("invalidQuery", "Cannot query over table 'shops' without a filter over column(s) 'city'")

    monkeypatch.setattr(warehouse, "admit", admit)
    query = "SELECT City, \"Visit Count\" WHERE City = 'Oslo'"
    with grainwise.connect(url) as db, pytest.raises(grainwise.Error, match="GRAINWISE_TRUST_KEYS=true"):
        db.query(grainwise.parse_model(MODEL), query)
    monkeypatch.setenv("GRAINWISE_TRUST_KEYS", "true")
    with grainwise.connect(url) as db:
        assert db.query(grainwise.parse_model(MODEL), query).rows == [("Oslo", 2)]


def test_a_grant_on_single_tables_is_enough_to_query(warehouse, url, monkeypatch):
    def admit(job):
        if "INFORMATION_SCHEMA" in sql_of(job):
            refuse("accessDenied", "User does not have bigquery.tables.list permission.")

    monkeypatch.setattr(warehouse, "admit", admit)
    with grainwise.connect(url) as db:
        assert db.query(grainwise.parse_model(MODEL), 'SELECT City, "Visit Count"').rows == [("Oslo", 2)]
