"""Grouping by a key in place of its name gives the rows of the SQL that is shown, and is done only where it may."""

from unittest import mock

import duckdb
import pytest

import grainwise
from grainwise.service.query import unique_labels

TABLES = """
CREATE TABLE countries AS SELECT i AS id, 'country ' || i % 2 AS name FROM range(3) t(i);
CREATE TABLE buyers AS SELECT i AS id, i % 4 AS country, 'buyer ' || (i * 7) % 60 AS name FROM range(60) t(i);
CREATE TABLE sales AS SELECT i AS id, i % 50 AS buyer, 'c' || i % 3 AS channel, i % 97 AS amount FROM range(400) t(i)
"""
MODEL = grainwise.parse_model("""
version: 1.0
dataObjects:
  Sale:
    code: sales
    columns: {buyer: {abstractType: int}, channel: {abstractType: string}, amount: {abstractType: int}}
    joins: [{joinType: many-to-one, joinTo: Buyer, columnsFrom: [buyer], columnsTo: [id]}]
  Buyer:
    code: buyers
    columns: {id: {abstractType: int}, country: {abstractType: int}, name: {abstractType: string}}
    joins: [{joinType: many-to-one, joinTo: Country, columnsFrom: [country], columnsTo: [id]}]
  Country:
    code: countries
    columns: {id: {abstractType: int}, name: {abstractType: string}}
dimensions:
  Channel: {dataObject: Sale, column: channel}
  Buyer: {dataObject: Buyer, column: name}
  Country: {dataObject: Country, column: name}
measures:
  Total: {aggregation: sum, columns: [{dataObject: Sale, column: amount}]}
  Middle: {aggregation: median, columns: [{dataObject: Sale, column: amount}]}
""")
BY_BUYER = {"select": {"dimensions": ["Buyer", "Channel"], "measures": ["Total", "Middle"]}}


@pytest.fixture(autouse=True)
def every_table_is_long(monkeypatch):
    monkeypatch.setattr(unique_labels, "LEAST_FACTS", 100)


def write(path, change="SELECT 1"):
    with duckdb.connect(new := path.with_suffix(".new")) as connection:
        connection.execute(f"{TABLES}; {change}")
    return new.replace(path)


def sql_that_ran(db, query):
    with mock.patch.object(db.engine, "stream", wraps=db.engine.stream) as streamed:
        result = db.query(MODEL, query)
    assert "__keyed" not in result.sql and result.rows == db.engine.rows(result.sql)
    return next(call.args[0] for call in streamed.call_args_list if '"Total"' in call.args[0])


@pytest.mark.parametrize(
    ("more", "is_sorted_by_place"),
    [
        ({}, True),
        ({"orderBy": [{"field": "Buyer", "direction": "desc", "nulls": "first"}]}, True),
        ({"orderBy": [{"field": "Total"}]}, False),
        ({"limit": 5}, False),
        ({"where": [{"field": "Channel", "op": "equals", "value": "c1"}]}, False),
    ],
)
@pytest.mark.parametrize("change", ["SELECT 1", "UPDATE sales SET buyer = NULL WHERE id % 9 = 0"])
def test_names_that_differ_are_joined_after_grouping(tmp_path, change, more, is_sorted_by_place):
    with grainwise.connect(write(tmp_path / "shop.duckdb", change)) as db:
        sql = sql_that_ran(db, BY_BUYER | more)
    assert "__keyed" in sql and ("__places" in sql) == is_sorted_by_place


def test_a_parent_that_leads_on_to_another_is_joined_first(tmp_path):
    query = {"select": {"dimensions": ["Buyer", "Country"], "measures": ["Total"]}}
    with grainwise.connect(write(tmp_path / "shop.duckdb")) as db:
        assert "__keyed" not in sql_that_ran(db, query | {"where": [{"field": "Channel", "op": "is_not_null"}]})


@pytest.mark.parametrize(
    "change",
    [
        "UPDATE buyers SET name = 'twin' WHERE id IN (3, 6)",
        "UPDATE buyers SET name = NULL WHERE id = 3; UPDATE sales SET buyer = NULL WHERE id = 9",
        "DELETE FROM buyers WHERE id IN (3, 6)",
        "ALTER TABLE buyers ALTER name TYPE VARCHAR COLLATE NOCASE; UPDATE buyers SET name = 'BUYER 7' WHERE id = 4",
    ],
)
def test_a_change_that_could_split_a_row_ends_it(tmp_path, change):
    with grainwise.connect(write(tmp_path / "shop.duckdb")) as db:
        assert "__keyed" in sql_that_ran(db, BY_BUYER)
        write(tmp_path / "shop.duckdb", change)
        assert "__keyed" not in sql_that_ran(db, BY_BUYER)
