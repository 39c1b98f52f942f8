"""An answer in Arrow is the answer in rows."""

import subprocess
import sys

import duckdb
import pandas
import polars.testing
import pyarrow
import pytest
from pyarrow import parquet

import grainwise
from grainwise.db import duckdb_arrow
from grainwise.front.cli import main
from grainwise.service.query import running
from grainwise.service.results import LongRows
from tests.answers.test_automatic_rollups import COLUMNS, MODEL, SALES, chart, model_of
from tests.support import SHOP_DATA, SHOP_MODEL
from tests.support.warehouses import Data


def rows(table):
    return [tuple(row.values()) for row in table.to_pylist()]


def test_every_engine_gives_the_same_types(warehouse):
    db = warehouse.load({"sales": Data(COLUMNS, [[n, f"r{n % 4}", f"c{n % 3}", n % 5, None, n] for n in range(24)])})
    for query in (chart(), chart(Region="R1")):
        with running.open_cursor(db.source, MODEL.resolved, query, form=running.Form.ARROW) as cursor:
            table = cursor.to_arrow()
        result = db.query(MODEL, query)
        assert (rows(table), cursor.warnings) == (result.rows, result.warnings)
        assert table == result.to_arrow()
        assert table.schema == pyarrow.schema([("Channel", pyarrow.string()), ("Total", pyarrow.int64())])
    assert result.warnings


def test_a_long_answer_is_whole_and_a_late_failure_is_an_error(tmp_path):
    with duckdb.connect(path := tmp_path / "sales.duckdb") as connection:
        connection.execute(f"CREATE TABLE sales AS {SALES}")
        connection.execute("CREATE VIEW huge AS SELECT * REPLACE (9223372036854775807 AS amount) FROM sales")
        connection.execute("CREATE VIEW bad AS SELECT * REPLACE (IF(id < 119000, id, error('no')) AS id) FROM sales")
    with grainwise.connect(path) as db:
        assert db.query(MODEL, chart(by="Id")).to_arrow()["Id"].to_pylist() == list(range(120_000))
        assert db.query(model_of({"code": "huge"}), chart()).to_arrow()["Total"][0].as_py() == 40_000 * (2**63 - 1)
        with pytest.raises(grainwise.Error, match="EXECUTION_ERROR"):
            db.query(model_of({"code": "bad"}), {"select": {"fields": ["Sale.id"]}})


USUAL = {
    "n": ("int", "i::INTEGER"),
    "big": ("int", "nullif(i, 24000)::HUGEINT + 9007199254740993"),
    "ratio": ("float", "(i / 7)::FLOAT"),
    "price": ("decimal", "(nullif(i, 3) * 1.37)::DECIMAL(12, 2)"),
    "name": ("string", "IF(i > 22000, 'é' || i, NULL)"),
    "kind": ("string", "IF(i % 2, 'a', 'b')::ENUM('a', 'b')"),
    "flag": ("boolean", "nullif(i, 23000) % 2 = 0"),
    "day": ("date", "DATE '1500-01-01' + nullif(i, 5)::INTEGER"),
    "moment": ("timestamp", "TIMESTAMP '2020-01-01' + to_microseconds(i * 1001)"),
    "instant": ("timestamp_tz", "TIMESTAMPTZ '2020-01-01 00:00:00+02' + to_seconds(i)"),
    "clock": ("time", "TIME '01:00' + to_seconds(i)"),
    **{f"no_{kind}": (kind, f"NULL::{kind}") for kind in ("int", "string", "date", "float")},
}
ODD = {
    "endless": ("date", "IF(i = 24000, 'infinity', '2020-01-01')::DATE"),
    "huge": ("int", "i::HUGEINT << 70"),
    "unsigned": ("int", "18446744073709551615::UBIGINT - i::UBIGINT"),
    "uuid": ("string", "md5(i::VARCHAR)::UUID"),
    "zoned": ("time_tz", "'01:00:00+02'::TIMETZ"),
    "bit": ("boolean", "i % 2"),
}


@pytest.fixture(scope="module")
def long_db(tmp_path_factory):
    columns = USUAL | ODD
    with duckdb.connect(path := tmp_path_factory.mktemp("long") / "long.duckdb") as connection:
        values = ", ".join(f'{sql} AS "{name}"' for name, (_, sql) in columns.items())
        connection.execute(f"CREATE TABLE t AS SELECT {values} FROM range(25000) r(i)")
    declared = {name: {"abstractType": kind} for name, (kind, _) in columns.items()}
    with grainwise.connect(path) as db:
        yield db, grainwise.parse_model({"version": 1.0, "dataObjects": {"T": {"code": "t", "columns": declared}}})


def listing(names, filtered):
    """With a filter, nothing tells beforehand that the answer is long."""
    where = [{"field": "T.n", "op": "gt", "value": 0}] if filtered else []
    return {"select": {"fields": [f"T.{name}" for name in names]}, "where": where}


def is_packed(result):
    return isinstance(vars(result)["rows"], LongRows)


@pytest.mark.parametrize("filtered", [False, True])
@pytest.mark.parametrize("names", [USUAL, *(["n", name] for name in ODD)], ids=["usual", *ODD])
def test_a_long_result_gives_what_its_rows_would(long_db, names, filtered):
    db, model = long_db
    query = listing(names, filtered)
    result, plain = db.query(model, query), running.execute(db.source, model.resolved, query)
    assert (len(result), result.columns, result._repr_html_()) == (len(plain), plain.columns, plain._repr_html_())
    if "zoned" not in names and "uuid" not in names:
        assert result.to_arrow() == plain.to_arrow()
        pandas.testing.assert_frame_equal(result.to_pandas(), plain.to_pandas(), check_exact=True)
        polars.testing.assert_frame_equal(result.to_polars(), plain.to_polars(), check_exact=True)
    assert is_packed(result) or names is not USUAL
    assert list(map(repr, result.rows)) == list(map(repr, plain.rows))


@pytest.mark.parametrize("filtered", [False, True])
@pytest.mark.parametrize("most", [19_999, 20_000, 21_000])
def test_a_long_result_is_cut_and_then_follows_its_rows(long_db, most, filtered):
    db, model = long_db
    result = db.query(model, listing(["n"], filtered), max_rows=most)
    assert (len(result), len(result.to_arrow()), result.truncated) == (most, most, True)
    result.rows.reverse()
    assert result.to_arrow()["T.n"].to_pylist() == list(range(filtered, most + filtered))[::-1]


def test_a_short_result_does_not_import_pyarrow():
    program = (
        f"import grainwise, sys; db = grainwise.connect({str(SHOP_DATA)!r}); "
        f"db.query(grainwise.load_model({str(SHOP_MODEL)!r}), 'SELECT Paid'); sys.exit('pyarrow' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program], check=True)


def test_the_command_writes_parquet(shop, shop_db, tmp_path):
    query, path = "SELECT Paid", tmp_path / "out.parquet"
    main(["query", "-m", str(SHOP_MODEL), "--db", str(SHOP_DATA), "--parquet", str(path), query])
    assert rows(parquet.read_table(path)) == shop_db.query(shop, query).rows
    assert main(["query", "-m", str(SHOP_MODEL), "--db", str(SHOP_DATA), "--parquet", str(path / "x"), query])


def test_memory_that_runs_out_late_in_a_long_result_is_named(long_db, monkeypatch):
    def open_reader(rows):
        raise OSError("Out of Memory Error: could not allocate block of size 256.0 KiB")

    parts = duckdb_arrow._parts
    monkeypatch.setattr(duckdb_arrow, "_parts", lambda _: parts(open_reader))
    db, model = long_db
    with pytest.raises(grainwise.Error, match="OUT_OF_MEMORY"):
        db.query(model, listing(["n"], filtered=True))
