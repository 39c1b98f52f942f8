"""A build that numbers its groups and folds its parents gives the rows and the types of the facts themselves."""

from unittest import mock

import duckdb
import pytest

import grainwise
from grainwise.db.memory_store import MemoryStore
from grainwise.service.query.automatic import numbering
from tests.support.automatic import as_dashboard, every_rollup_pays, switched_off

TABLES = """
CREATE TABLE countries AS SELECT i::VARCHAR AS id, ['it''s', '{0}', NULL][i + 1] AS name FROM range(3) t(i);
CREATE TABLE buyers AS SELECT i AS id, (i % 3)::VARCHAR AS country, NULLIF(i % 4, 3) > 0 AS is_firm,
    (NULLIF(i % 5, 1) * 10 - 20)::SMALLINT AS score, i / 4 AS share, DATE '2023-11-30' + 45 * NULLIF(i % 7, 2)::INT AS since,
    IF(i = 3, DATE 'infinity', DATE '2030-01-01') AS until FROM range(1, 41) t(i) WHERE i <> 20;
CREATE TABLE sales AS SELECT i AS id, 1 + i % 19 + 20 * (i % 2) AS buyer, 'c' || i % 3 AS channel, i % 97 AS amount
    FROM range(2000) t(i)
"""
BUYER = {"is_firm": "boolean", "score": "int", "share": "float", "since": "date", "until": "date"}


def object_of(table, columns, parent=None):
    found = {"code": table, "columns": {name: {"code": name, "abstractType": kind} for name, kind in columns.items()}}
    if parent:
        join = {"joinType": "many-to-one", "joinTo": parent, "columnsFrom": [parent.lower()], "columnsTo": ["id"]}
        found["joins"] = [join]
    return found


MODEL = grainwise.parse_model(
    {
        "version": 1.0,
        "dataObjects": {
            "Sale": object_of("sales", {"buyer": "int", "channel": "string", "amount": "int"}, "Buyer"),
            "Buyer": object_of("buyers", {"id": "int", "country": "string", **BUYER}, "Country"),
            "Country": object_of("countries", {"id": "string", "name": "string"}),
        },
        "dimensions": {
            "channel": {"dataObject": "Sale", "column": "channel"},
            "country": {"dataObject": "Country", "column": "name"},
            **{name: {"dataObject": "Buyer", "column": name} for name in BUYER},
        },
        "measures": {"Total": {"aggregation": "sum", "columns": [{"dataObject": "Sale", "column": "amount"}]}},
    }
)


def builds(folder, dimensions, change="SELECT 1"):
    """The statements that filled the roll-ups for a chart by each. Every answer is compared with the plain one."""
    with duckdb.connect(folder / "shop.duckdb") as connection:
        connection.execute(f"{TABLES}; {change}")
    with (
        every_rollup_pays(),
        as_dashboard(),
        mock.patch.object(numbering, "JOINED_KEYS", 16),
        mock.patch.object(MemoryStore, "take", autospec=True, side_effect=MemoryStore.take) as taken,
        grainwise.connect(folder / "shop.duckdb") as db,
    ):
        for channel in ("c0", "c1", "c2"):
            for dimension in dimensions:
                where = [{"field": "channel", "op": "equals", "value": channel}]
                query = {"select": {"dimensions": [dimension], "measures": ["Total"]}, "where": where}
                result = db.query(MODEL, query)
                with switched_off():
                    plain = db.query(MODEL, query)
                assert (result.rows, result.columns) == (plain.rows, plain.columns)
                assert result.to_arrow().schema == plain.to_arrow().schema
                assert result.compiled.automatic_rollups or channel == "c0"
    return [call.args[3] for call in taken.call_args_list]


@pytest.mark.parametrize(
    "dimensions",
    [["country", "is_firm", "score"], ["since"], ["since:week"], ["since:month"], ["since:quarter"], ["since:year"]],
)
def test_each_kind_of_group_comes_back_from_its_cell(tmp_path, dimensions):
    [sql] = builds(tmp_path, dimensions)
    assert "AS cell" in sql and "// 3 AS shared" in sql


@pytest.mark.parametrize(
    ("dimension", "change"),
    [
        ("share", "SELECT 1"),
        ("until", "SELECT 1"),
        ("score", "ALTER TABLE buyers ALTER score TYPE BIGINT USING sign(score) * 9000000000000000000"),
        ("since", "UPDATE buyers SET since = DATE '10000-03-15' WHERE id = 40"),
    ],
)
def test_a_group_that_cannot_be_numbered_is_stored_as_it_is(tmp_path, dimension, change):
    [sql] = builds(tmp_path, [dimension], change)
    assert "AS cell" not in sql


@pytest.mark.parametrize(
    "change",
    [
        *(f"UPDATE sales SET buyer = {key} WHERE id % 50 = 0" for key in (20, 0, -1, 41, 500, "NULL")),
        "UPDATE buyers SET country = 'none' WHERE id = 7",
    ],
)
def test_a_fact_with_no_parent_is_not_lost_or_given_its_neighbour(tmp_path, change):
    numbered, plain = builds(tmp_path, ["channel", "country", "score"], change)
    assert "AS shared" in numbered and "LEFT JOIN" in plain
