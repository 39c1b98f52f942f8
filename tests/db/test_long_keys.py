"""A long table's key is first tested by its order, which must never pass one that repeats."""

import duckdb
import pytest

import grainwise

ROWS = 300_000


def total(tmp_path, keys):
    """Sums over a join to a parent whose key columns are these expressions of the row number `i`."""
    names = [f"k{n}" for n in range(len(keys))]
    listed = ", ".join(f"{key} AS {name}" for key, name in zip(keys, names, strict=True))
    duckdb.sql(f"SELECT {listed}, 'x' AS label FROM range({ROWS}) t(i)").to_parquet(str(tmp_path / "parent.parquet"))
    duckdb.sql(f"SELECT {listed} FROM range(3) t(i)").to_parquet(str(tmp_path / "child.parquet"))
    columns = {name: {"abstractType": "int"} for name in names}
    join = {"joinType": "many-to-one", "joinTo": "Parent", "columnsFrom": names, "columnsTo": names}
    model = {
        "version": 1.0,
        "dataObjects": {
            "Parent": {"code": "parent", "columns": {**columns, "label": {}}},
            "Child": {"code": "child", "columns": columns, "joins": [join]},
        },
        "dimensions": {"Label": {"dataObject": "Parent", "column": "label"}},
    }
    with grainwise.connect(tmp_path) as db:
        return db.query(grainwise.parse_model(model), 'SELECT Label, "Child Count"').rows


@pytest.mark.parametrize("keys", [["i"], ["-i"], ["i // 7", "i % 7"], ["i % 7", "i // 7"], ["nullif(i, 9)"]])
def test_unique_in_any_order(tmp_path, keys):
    assert total(tmp_path, keys) == [("x", 3)]


@pytest.mark.parametrize(
    "keys",
    [
        [f"least(i, {ROWS - 2})"],
        ["i % 122880"],  # Each of a Parquet file's groups of rows is in order.
        ["CASE i WHEN 5 THEN NULL WHEN 6 THEN 4 ELSE i END"],
        ["i // 7", "least(i % 7, 5)"],
        ["i // 7 % 1000", "i % 7"],
    ],
)
def test_a_repeat_is_found(tmp_path, keys):
    with pytest.raises(grainwise.Error, match="KEY_NOT_UNIQUE"):
        total(tmp_path, keys)
