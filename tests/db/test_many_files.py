"""One table in many files, files that change, and files as banks and shops export them."""

import sqlite3
import subprocess
import sys
import zipfile
from contextlib import closing
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import duckdb
import openpyxl
import pytest

import grainwise
from grainwise.db import duckdb as adapter
from grainwise.db.files import loading, still_written
from tests.support.servers import wait_until


@pytest.fixture(autouse=True)
def no_wait(monkeypatch):
    monkeypatch.setattr(still_written, "_REST_SECONDS", 0)


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")
    return folder


def rows(source, sql):
    with grainwise.connect(source) as db:
        return db.engine.rows(sql)


def catalog(source):
    with grainwise.connect(source) as db:
        return db.engine.catalog()


@pytest.mark.parametrize("form", ["parquet", "csv"])
def test_hive_partitions_are_one_table(tmp_path, form):
    sales = (
        "SELECT i AS id, 2023 + i % 2 AS year, CASE WHEN i > 0 THEN 'a/b' END AS shop, 10 AS amount FROM range(5) t(i)"
    )
    duckdb.sql(f"COPY ({sales}) TO '{tmp_path}/sales' (FORMAT {form}, PARTITION_BY (year, shop))")
    sql = "SELECT year, shop, sum(amount) FROM sales GROUP BY ALL ORDER BY ALL"
    for source in (tmp_path, tmp_path / "sales", tmp_path / "sales" / "**" / f"*.{form}"):
        assert rows(source, sql) == [(2023, "a/b", 20), (2023, None, 10), (2024, "a/b", 20)]


@pytest.mark.parametrize(
    "names",
    [
        ("sales_2024_01.csv", "sales_2024_02.csv"),
        ("sales 2024-Q1.csv", "Sales 2024-Q2.csv"),
        ("sales-Jan-2024.csv", "sales-February-2024.csv"),
        ("sales/part-00000-ab.c000.csv", "sales/part-00001-cd.c000.csv"),
        ("sales/2024/01.csv", "sales/2025/01.csv"),
    ],
)
def test_siblings_are_one_table_with_one_set_of_types(tmp_path, names):
    texts = "day,zip,amount\n01/02/2024,10115,5\nTotal,,5\n", "Zip,amount,day\n01067,1.25,13/02/2024\n"
    write(tmp_path, dict(zip(names, texts, strict=True)))
    found = rows(tmp_path, "SELECT day, zip, amount, source_file FROM sales ORDER BY 1")
    files = [name.removeprefix("sales/") for name in names]
    assert found == [(date(2024, 2, 1), "10115", 5, files[0]), (date(2024, 2, 13), "01067", 1.25, files[1])]


def test_files_with_other_columns_stay_apart_and_a_broken_sibling_stops_its_table(tmp_path):
    write(tmp_path, {"r_2023.csv": "a,b\n1,2\n", "r_2024.csv": "a,c\n1,2\n", "s_2023.csv": "a\n1\n", "s_2024.csv": ""})
    found = catalog(tmp_path)
    assert list(found.tables) == ["r_2023", "r_2024"]
    assert "s_2024.csv: It is empty" in found.unreadable["s"]
    assert "r_2023.csv and r_2024.csv have different columns" in catalog(tmp_path / "r_*.csv").unreadable["r"]


def test_a_column_that_only_some_files_have_is_said_with_each_answer(tmp_path):
    write(tmp_path, {"s_2023.csv": "a\n1\n", "s_2024.csv": "a,fee\n1,2\n"})
    assert [c.text for c in catalog(tmp_path).tables["s"].file_caveats if c.changes_rows and "'fee'" in c.text]


@pytest.mark.parametrize(
    "names",
    [
        ("s_2024", "s_2024_02"),
        ("s_2024_q4", "s_2024_11"),
        ("s_2024_01", "s_jan_2024"),
        ("s_2024_01", "s_2024_01final"),
        ("s_202401", "s_2024-01-31"),
        ("s_2024", "s_2024_v2"),
        ("s_2024", "s_2024 (1)"),
    ],
)
def test_files_for_the_same_time_are_not_added_up(tmp_path, names):
    write(tmp_path, {f"{name}.csv": f"n\n{n}\n" for n, name in enumerate(names)})
    assert catalog(tmp_path).tables.keys() == set(names)
    reason = catalog(tmp_path / "s_*.csv").unreadable["s"]
    assert "count twice" in reason and all(f"{name}.csv" in reason for name in names)


@pytest.mark.parametrize(
    "names",
    [
        ("s_2023", "s_2024_q1", "s_2024_04", "s_2024_05_01"),
        ("s_2024_1", "s_2024_10", "s_2024_11", "s_2024_12"),
        ("s_2024_01", "s_2024_12", "s_2024_13", "s_2024_52"),
        ("s_2024_w1", "s_2024_w9", "s_2024_w10", "s_2024_w11"),
    ],
)
def test_files_for_different_times_are_added_up(tmp_path, names):
    write(tmp_path, {f"{name}.csv": f"n\n{n}\n7\n7\n" for n, name in enumerate(names)})
    assert rows(tmp_path, "SELECT sum(n) FROM s") == [(62,)]
    assert not any(caveat.changes_rows for caveat in catalog(tmp_path).tables["s"].file_caveats)


def test_a_revised_file_that_is_left_out_is_said_with_each_answer(tmp_path):
    write(tmp_path, {"s_2022.csv": "n\n1\n", "s_2023.csv": "n\n2\n", "s_2023_notes.csv": "note\nlate\n"})
    assert not any(caveat.changes_rows for caveat in catalog(tmp_path).tables["s"].file_caveats)
    write(tmp_path, {"s_2024_revised.csv": "n\n3\n"})
    [said] = [caveat.text for caveat in catalog(tmp_path).tables["s"].file_caveats if caveat.changes_rows]
    assert "leaves out 's_2024_revised.csv'." in said


def test_rows_that_are_in_two_files_are_said_with_each_answer(tmp_path):
    march = "id,amount\n1,5\n2,7\n3,1\n"
    write(tmp_path, {"s/part-0.csv": march, "s/part-1.csv": "id,amount\n1,5\n2,7\n3,2\n4,9\n5,9\n"})
    write(tmp_path, {"t/shop=a/part-0.csv": march, "t/shop=b/part-0.csv": march})
    tables = catalog(tmp_path).tables
    [said] = [caveat.text for caveat in tables["s"].file_caveats if caveat.changes_rows]
    assert "2 of the 3 rows of part-0.csv are in other files too, such as part-1.csv" in said
    assert not any(caveat.changes_rows for caveat in tables["t"].file_caveats)


def test_what_is_skipped_is_named(tmp_path):
    files = (
        "a.csv",
        "old/a.csv",
        "old/b.csv",
        "b.avro",
        "lake/part-0.csv",
        "lake/part-1.csv",
        "lake/_delta_log/0.json",
    )
    write(tmp_path, dict.fromkeys(files, "n\n1\n"))
    book = openpyxl.Workbook()
    book.save(tmp_path / "cube.xlsx")
    with zipfile.ZipFile(tmp_path / "cube.xlsx", "a") as archive:
        archive.writestr("xl/model/item.data", "")
    reasons = catalog(tmp_path).unreadable
    assert reasons.keys() == {"old", "b.avro", "lake", "cube"}
    assert "Delta Lake" in reasons["lake"] and "Power Pivot" in reasons["cube"]


def test_only_a_changed_file_is_read_again(tmp_path, monkeypatch):
    write(tmp_path, dict.fromkeys(("a.csv", "b.csv", "s_2023.csv", "s_2024.csv"), "n\n1.10\n1.2\n"))
    read = []
    real = loading.read_csv
    monkeypatch.setattr(loading, "read_csv", lambda db, path, *rest: read.append(path.name) or real(db, path, *rest))
    with grainwise.connect(tmp_path) as db:
        read.clear()
        write(tmp_path, {"b.csv": "n\n7\n", "s_2025.csv": "n\n5\n"})
        assert db.engine.rows("SELECT (SELECT sum(n) FROM s), (FROM b)") == [(Decimal("9.6"), 7)]
        assert sorted(read) == ["b.csv", "s_2025.csv"]
        for name in ("a.csv", "s_2023.csv", "s_2024.csv"):
            (tmp_path / name).unlink()
        assert list(db.engine.catalog().tables) == ["b", "s_2025"]


def test_an_idle_connection_lets_another_process_write(tmp_path, monkeypatch):
    monkeypatch.setattr(adapter, "_IDLE_SECONDS", 0.05)
    path = tmp_path / "w.duckdb"
    with duckdb.connect(path) as connection:
        connection.execute("CREATE TABLE t AS SELECT 1 AS n")
    insert = [sys.executable, "-c", f"import duckdb; duckdb.connect({str(path)!r}).execute('INSERT INTO t VALUES (2)')"]
    with grainwise.connect([path, write(tmp_path / "files", {"a.csv": "n\n1\n"})]) as db:
        assert db.engine.rows("SELECT sum(n) FROM t") == [(1,)]
        wait_until(lambda: subprocess.run(insert, capture_output=True).returncode == 0, 20)
        assert db.engine.rows("SELECT sum(n) FROM t") == [(3,)]


MOMENT = datetime(2024, 3, 14, 13, 5)


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["4.50 DR", "1,200.00 CR", "0.00"], [-4.5, 1200, 0]),
        (["Dr. 4,50", "Cr. 1.200,00"], [-4.5, 1200]),
        (["4.50DR", "20.00"], [-4.5, 20]),
        (["4.50 CR", "20.00"], [-4.5, 20]),
        (["+$1,200.50", "-$4.50"], [1200.5, -4.5]),
        (["12,50+", "4,50-"], [12.5, -4.5]),
        (["CHF 20.\u2013", "CHF 1'200.-", "CHF 4.50-"], [20, 1200, -4.5]),
        (["20,-", "1.200,-", "-4,50"], [20, 1200, -4.5]),
        (["Rs.-5", "Rs. 7"], [-5, 7]),
        (["Rs. 12,34,567.50", "Rs. 5"], [1234567.5, 5]),
        (["3/14/2024, 1:05 PM", "3/14/2024 1:05pm", "3/14/2024 at 1:05\u202fp.m."], [MOMENT] * 3),
        (["Thursday, March 14th, 2024 at 1:05 PM", "Mar. 14, 2024 13:05"], [MOMENT] * 2),
        (["14MAR2024", "14/Mar/24", "14th March 2024"], [MOMENT.date()] * 3),
        (["2024-03-14 08:05:00 -0500", "2024-03-14 14:05:00 +01:00"], [MOMENT.replace(tzinfo=UTC)] * 2),
        (["3/14/2024 8:05 AM -0500", "3/14/2024 13:05 UTC"], [MOMENT.replace(tzinfo=UTC)] * 2),
        (['="00123"', '="00124"'], ["00123", "00124"]),
    ],
)
def test_amounts_and_dates_as_they_are_exported(tmp_path, cells, values):
    write(tmp_path, {"t.csv": "kind|v\n" + "".join(f"x|{cell}\n" for cell in cells)})
    assert [value for (value,) in rows(tmp_path, "SELECT v FROM t")] == values


@pytest.mark.parametrize(
    "text",
    [
        "a,b,n,\nx,y,1\nz,y,2\n",
        "a,b,n\nx,y,1,\nz,y,2,,\n",
        "a,b,n\nx,y,1\nz,y,2\n\n\nPipeline\nCopyright 2024, Example\nInternal\n",
        "a,b,n\nx,y,1\nz,y,2\n,,\nPipeline,,\nInternal,,\n",
    ],
)
def test_stray_separators_and_footers_are_no_rows(tmp_path, text):
    assert rows(write(tmp_path, {"t.csv": text}), "FROM t") == [("x", "y", 1), ("z", "y", 2)]


@pytest.mark.parametrize(
    ("setting", "word", "text", "row"),
    [
        ("DATE_ORDER", "t*.csv=dmy", "a,b\nx,01/02/2024\n", ("x", date(2024, 2, 1))),
        ("DATE_ORDER", "u.csv=dmy,mdy", "a,b\nx,01.02.2024\n", ("x", date(2024, 1, 2))),
        ("DATE_ORDER", "ymd", "a,b\nx,24/02/01\n", ("x", date(2024, 2, 1))),
        ("DECIMAL_MARK", "comma", "a;b\nx;1.234\n", ("x", 1234)),
        ("SEPARATOR", "semicolon", "a,b,c;d\nx,y,z;1\n", ("x,y,z", 1)),
    ],
)
def test_what_is_stated_wins(tmp_path, monkeypatch, setting, word, text, row):
    catalog(write(tmp_path, {"t.csv": text}))
    monkeypatch.setenv(f"GRAINWISE_FILE_{setting}", word)
    assert rows(tmp_path, "FROM t") == [row]


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("t.csv", 'a,b\n1,2\n3,"x\n4,5\n', "Line 3 has a quotation mark that is not closed"),
        ("t.csv", "a,b,c\n1,2,3\n4,5\n6,7,8\n", "Line 3 has 2 cells"),
        ("t.csv", "a,b,c\n1,2,3\n4,5,6\nx,7\n", "Line 4 has 2 cells"),
        ("t.csv", "a,b,c\n1,2,3\n4,5,6\nx\n", "Line 4 has 1 cells"),
        ("t.json", '[{"a": 1}, {"a": ', "JSON"),
        ("t.jsonl", '{"a": 1}\n{"a": 2}\n{"a": oops}\n{"a": 4}\n', "record 3."),
        ("t.json", '[{"a": oops}, {"a": 2}]', "record 1."),
        ("t.csv", "PK\x03\x04\x14\0\0\0", "another kind of file"),
        ("t.parquet", "a,b\n1,2\n1,2\n1,2\n", "no Parquet file"),
    ],
)
def test_a_broken_file_is_explained(tmp_path, name, text, words):
    reason = catalog(write(tmp_path, {name: text})).unreadable["t"]
    assert words in reason and "Error" not in reason


@pytest.mark.parametrize("start", [4, 500])
def test_damage_inside_a_parquet_file_is_explained(tmp_path, start):
    path = tmp_path / "t.parquet"
    duckdb.connect().execute(f"COPY (SELECT range AS n FROM range(3000)) TO '{path}'")
    whole = path.read_bytes()
    path.write_bytes(whole[:start] + b"\xff" * 200 + whole[start + 200 :])
    with pytest.raises(grainwise.Error, match=r"t\.parquet: its rows are damaged"):
        rows(tmp_path, "SELECT sum(n) FROM t")


MOVES = "2024-03-02,Rent,-10.00\n2024-03-03,Pay,40.00\n"


@pytest.mark.parametrize(
    ("text", "total", "kinds"),
    [
        (f"{MOVES}\nClosing balance,,130.00\n", 30, ["row_left_out"]),
        (f",Balance brought forward,100.00\n{MOVES},Endsaldo,130.00\n", 30, ["row_left_out"] * 2),
        (f"{MOVES}2024-03-31,Closing balance,30.00\n", 30, ["row_left_out"]),
        (f"2024-03-01,Opening balance,100.00\n{MOVES}", 130, ["row_in_doubt"]),
        (f"2024-03-01,Opening balance,\n{MOVES}", 30, []),
        (f"{MOVES}2024-03-31,Balance transfer,30.00\n", 60, []),
    ],
)
def test_a_statements_balance_is_not_added_silently(tmp_path, text, total, kinds):
    write(tmp_path, {"t.csv": f"day,text,amount\n{text}"})
    assert rows(tmp_path, "SELECT sum(amount) FROM t") == [(total,)]
    assert [caveat.kind for caveat in catalog(tmp_path).tables["t"].file_caveats] == kinds


def model_of(**types):
    columns = {name: {"abstractType": kind} for name, kind in types.items()}
    dimensions = {name: {"dataObject": "T", "column": name} for name in types}
    return grainwise.parse_model({"dataObjects": {"T": {"code": "t", "columns": columns}}, "dimensions": dimensions})


@pytest.mark.parametrize(
    "texts", [["1.1", "1.10"], ["1e3", "12"], ["TRUE", "false"], ["1/13/24"], ["5", "NA"], ["1.50"]]
)
def test_a_column_declared_as_text_is_as_it_was_written(tmp_path, texts):
    write(tmp_path, {"t.csv": "k,v\n" + "".join(f"x,{text}\n" for text in texts)})
    with grainwise.connect(tmp_path) as db:
        assert sorted(db.query(model_of(v="string"), "SELECT v").rows) == [(text,) for text in sorted(texts)]


def test_a_duration_is_its_number_of_days(tmp_path):
    book = openpyxl.Workbook()
    for row in [("job", "spent"), ("a", timedelta(hours=6)), ("b", timedelta(hours=36))]:
        book.active.append(row)
    book.save(tmp_path / "t.xlsx")
    assert rows(tmp_path, "SELECT spent FROM t") == [(0.25,), (1.5,)]


@pytest.mark.parametrize("stored", [1710421500, 1710421500000, "julianday('2024-03-14 13:05')"])
def test_a_sqlite_timestamp_may_be_a_count(tmp_path, stored):
    with closing(sqlite3.connect(tmp_path / "a.db")) as connection:
        connection.executescript(f"CREATE TABLE t (made timestamp); INSERT INTO t VALUES ({stored})")
    assert rows(tmp_path / "a.db", "FROM t") == [(MOMENT,)]


def test_values_that_are_nearly_one_are_named_when_they_are_split(tmp_path):
    write(tmp_path, {"t.csv": "v,n\nNorth,1\nNORTH,2\nAcme Inc,3\nAcme Inc.,4\nSouth,5\n"})
    with grainwise.connect(tmp_path) as db:

        def said(sql):
            return " ".join(problem.message for problem in db.query(model_of(v="string"), sql).warnings)

        assert "'Acme Inc' and 'Acme Inc.'; 'NORTH' and 'North'" in said("SELECT v")
        assert "'North' from 'NORTH'" in said("SELECT \"T Count\" WHERE v = 'North'")
        assert not said("SELECT \"T Count\" WHERE v IN ('North', 'NORTH', 'South')")


def test_a_stray_cell_explains_the_measure_that_a_draft_lacks(tmp_path):
    write(tmp_path, {"sales.csv": "id,amount\n1,1.5\n2,pending\n3,2.5\n4,1\n"})
    with grainwise.connect(tmp_path) as db, pytest.raises(grainwise.Error, match="pending"):
        db.query(db.draft_model(), 'SELECT "Sale Amount"')


def test_many_small_files_take_little_room_in_the_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("GRAINWISE_CACHE_DIR", str(tmp_path / "cache"))
    (tmp_path / "data").mkdir()
    for n in range(100):
        (tmp_path / "data" / f"t{n}x.csv").write_text(f"kind,amount\na,{n}\nb,1\n")
    with grainwise.connect(tmp_path / "data") as db:
        assert db.engine.rows("SELECT SUM(amount) FROM t7x") == [(8,)]
    [copy] = (tmp_path / "cache").rglob("*.duckdb")
    assert copy.stat().st_size < 100 * 50_000
