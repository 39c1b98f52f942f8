import json
import re

import duckdb
import pytest

from grainwise.catalog.tables import Catalog, CatalogLink, CatalogTable
from grainwise.discovery.search.joins import RankedPaths
from grainwise.discovery.search.overview import overview
from tests.support import SHOP_DATA
from tests.support.mcp import agent


@pytest.fixture(scope="module")
def asks(music_file, private_cache):
    with agent(music_file) as found:
        yield found


def linked(*pairs):
    tables = {name: CatalogTable("", name, ()) for pair in pairs for name in pair}
    return Catalog(tables, tuple(CatalogLink(child, (parent,), parent, ("id",), "declared") for child, parent in pairs))


def test_search_by_kind(asks):
    def first(query, kind):
        return asks.json("graphrag_search", query=query, element_type=kind)["results"][0]["element"]

    assert first("Rock", None)["id"] == "genre"
    assert first("Rock", "column")["metadata"]["matched_values"] == ["Rock"]
    assert first("genre of a track", "relationship")["id"] == "track.genre_id = genre.id"
    assert asks.json("graphrag_search")["error_type"] == "parameter_error"


def test_context_has_the_peers_shape(asks):
    context = asks.json("graphrag_query_context", query="freight by customer", max_columns=2)["context"]
    assert {"schema", "fan_trap_warnings", "token_estimate"} < context.keys()
    assert {table["name"] for table in context["relevant_tables"][:2]} == {"order", "cust"}
    assert len(context["relevant_columns"]) <= 2
    assert {"table": "order", "column": "freight", "data_type": "DECIMAL(8,2)", "relevance_score": 1} in context[
        "relevant_columns"
    ]
    assert [(join["from_table"], join["to_table"]) for join in context["relationships"]] == [("order", "cust")]


def test_several_keys_between_two_tables_are_alternatives(asks):
    found = asks.json("graphrag_find_join_path", from_table="CUST", to_table="main.emp")
    assert (found["path"], found["ambiguous"]) == (["cust", "order", "emp"], True)
    assert [join["join_type"] for join in found["joins"]] == ["one_to_many", "many_to_one"]
    assert {path["joins"][1]["from_column"] for path in (found, *found["alternatives"])} == {"taken_by", "packed_by"}


def test_self_references_limits_and_strangers(asks):
    def path(start, end, **more):
        return asks.json("graphrag_find_join_path", from_table=start, to_table=end, **more)

    assert path("emp", "emp")["joins"][0]["from_column"] == "mgr_id"
    assert path("genre", "genre")["hops"] == 0
    assert "takes 4 joins" in path("cust", "genre")["message"]
    assert path("cust", "genre", max_hops=4)["hops"] == 4
    assert not path("cust", "t0042")["success"]
    assert path("cust", "gnere")["suggestions"] == ["genre"]


def test_a_cycle_gives_both_ways_round():
    graph = RankedPaths(linked("ab", "bc", "cd", "da"))
    assert {path[0].end for path in graph.shortest("a", "c")} == {"b", "d"}


def test_the_natural_path_avoids_a_shared_parent():
    # customer - shop - item pairs everyone with all of their shop's stock; customer - rental - copy - item does not.
    graph = RankedPaths(linked("cs", "is", "rc", "rk", "ki"))
    assert [join.end for join in graph.shortest("c", "i")[0]] == ["s", "i"]
    assert [join.end for join in graph.natural("c", {"i"})] == ["r", "k", "i"]


def test_overview(asks):
    assert asks.json("graphrag_search", overview=True)["overview"]["unlinked_tables"] == ["t0042"]
    found = overview(linked("Aa", "Ab", "Ac", "Ad", "Zx", "Zy", "Zz", "dx", "AA"))
    assert [entry["table"] for entry in found["central_tables"][:2]] == ["A", "Z"]
    assert [set(group["tables"]) - set("dx") for group in found["communities"][:2]] == [set("Aabc"), set("Zyz")]


def test_sql_gets_a_few_lines_of_context(asks):
    def context(sql, **more):
        return asks.json("execute_sql_query", sql_query=sql, checklist_completed=True, **more).get("context")

    assert "genre.name holds 'Rock'." in context("SELECT id FROM genre WHERE name = 'rock'")
    lines = context("SELECT count(*) FROM track", query_intent="number of tracks by artist")
    assert lines[0] == "Also fits the question: track.artist_id = artist.id" and "'Track Count'" in lines[-1]
    assert context("SELECT 1") is None


@pytest.mark.parametrize(("tools", "most"), [("core", 8_000), ("all", 38_000)])
def test_the_list_of_tools_is_short(tools, most):
    with agent(SHOP_DATA, tools=tools) as found:
        listed = found.ask("list_tools")
    assert len(listed.model_dump_json(by_alias=True, exclude_none=True)) <= most
    assert len(listed.tools) <= 10 or tools == "all"


def test_two_short_calls_from_a_folder_of_files_to_an_answer():
    with agent(SHOP_DATA, tools="core") as found:
        first = found.text("graphrag_query_context", query="How much shipping fee did each channel bring in?")
        context = json.loads(first)["context"]
        measure, dimension = (re.split(r":| \(", context[kind][0])[0] for kind in ("measures", "dimensions"))
        query = {"select": {"dimensions": [dimension], "measures": [measure]}}
        second = found.text("execute_query", query_json=query, output_format="json")
    expected = duckdb.read_csv(SHOP_DATA / "orders.csv").aggregate("channel, sum(shipping_fee)").fetchall()
    assert {channel: float(fee) for channel, fee in json.loads(second)["rows"]} == dict(expected)
    assert len(first + second) < 6_000
