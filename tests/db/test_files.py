import gzip
import json
import os
import struct
import sys
import zipfile
from datetime import date
from decimal import Decimal

import duckdb
import openpyxl
import pytest
import xlwt

import grainwise
from grainwise.db.files.sheet_looks import looks_of

MODEL = grainwise.parse_model("""
dataObjects:
  Sale:
    code: sale
    database: warehouse
    schema: public
    columns: {Zip: {code: zip, abstractType: string}, Day: {code: day, abstractType: date}, Amt: {code: amt, abstractType: decimal}}
dimensions: {Zip: {dataObject: Sale, column: Zip}, Day: {dataObject: Sale, column: Day}}
measures: {Total: {expression: "{[Sale].[Amt]}"}}
""")
QUERY = {"select": {"dimensions": ["Zip", "Day"], "measures": ["Total"]}}
CLEAN = "zip,day,amt\n01067,2024-03-01,1234.5\n10115,2024-03-13,0.25\n"
ROWS = [("01067", date(2024, 3, 1), Decimal("1234.5")), ("10115", date(2024, 3, 13), Decimal("0.25"))]


def answer(source, query=QUERY):
    with grainwise.connect(source) as db:
        return db.query(MODEL, query).rows


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",", "\t"),
        "ZIP;Day;Amt\n01067;01.03.2024;1.234,50\n10115;13.03.2024;0,25\n",
        'zip,day,amt\n01067,3/1/2024,"1,234.50"\n10115,3/13/2024,.25\n',
        "Sales report\n\n" + CLEAN + "\n,,\n",
        "Sales report,,\n,,\n" + CLEAN,
        "Exported:,2024-04-01,\nWhere,,How much\n" + CLEAN,
        "sep=,\r\n" + CLEAN.replace(",", ", ").replace("\n1", "\r\n   \n1"),
        CLEAN + "Total,,1234.75\nSource: the till,,\n",
        CLEAN.replace("amt\n", "amt\n,,EUR\n").replace("\n1", "\nzip,day,amt\n1"),
        'zip,day,amt\n01067,1 Mar 2024,"$1,234.50"\n10115,13 Mar 2024,$0.25\n',
    ],
)
def test_csv_as_people_save_it(tmp_path, text):
    (tmp_path / "sale.csv").write_bytes(text.encode())
    assert answer(tmp_path) == ROWS


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("zip,day,amt\n1,01/02/2024,1\n", "'day' is ambiguous"),
        ("zip;day;amt\n1;2024-01-01;1.234\n", "'amt' is ambiguous"),
        ("zip,day,amt\n1,2024-01-01,1\n2,2024-01-01,1,extra\n", "Line 3 has 4 cells, and the header has 3"),
        ("zip,day,amt\n1,2024-01-01,plenty\n", "sale.csv: column 'amt' holds 'plenty', which is not a number"),
        ("zip;day;amt\n1;2024-01-01;1,5\n2;2024-01-01;ca. 2\n3;2024-01-01;2,5\n", "column 'amt' holds 'ca. 2'"),
        ("zip,day,amt\n1,2024-01-01,inf\n", "column 'amt' holds 'inf'"),
        ("zip,day,amt\n1,45352,1\n", "sale.csv: column 'day' holds '45352', which is not a date"),
        ("zip,day,amt\n1,13.01.2024,1\n2,soon,1\n", "column 'day' holds 'soon', which is not a date"),
        ("zip,day,amount\n1,2024-01-01,1\n", "Sale.Amt reads the column 'amt'"),
        ("", "empty"),
        (CLEAN + "Total,,999\n", r"last row \(Total, 999\) looks like a total"),
        (CLEAN.replace("\n1", "\nEast Total,,1234.5\n1"), r"row \(East Total, 1234.5\) looks like a total"),
        (CLEAN + ",,1234.75\n", "looks like a total"),
        (CLEAN + "Total,All,999\n", "looks like a total"),
        ("zip,n,amt\n1,1,5\n2,2,6\nTotal,9,99\n", "looks like a total"),
    ],
)
def test_a_doubtful_file_is_an_error_that_names_the_cause(tmp_path, text, words):
    (tmp_path / "sale.csv").write_text(text)
    with pytest.raises(grainwise.Error, match=words):
        answer(tmp_path)


def table(source, name="sale"):
    with grainwise.connect(source) as db:
        found = db.engine.catalog().tables[name]
        return [column.name for column in found.columns], db.engine.rows(f'FROM "{name}"'), " ".join(found.caveats)


@pytest.mark.parametrize(
    ("encoding", "city"),
    [
        ("cp1252", "Köln, São Paulo €"),
        ("cp1251", "Москва и область"),
        ("cp1250", "Łódź, Kraków"),
        ("utf-16", "東京"),
        ("cp932", "東京"),
        ("latin-1", "Tromsø"),
        ("cp850", "Köln"),
    ],
)
def test_windows_encodings(tmp_path, monkeypatch, encoding, city):
    (tmp_path / "sale.csv").write_bytes(("n;city\n" + "1;Bonn\n" * 3 + f"2;{city}\n").encode(encoding))
    if encoding != "utf-16":
        monkeypatch.setenv("GRAINWISE_FILE_ENCODING", encoding)
    assert table(tmp_path)[1][-1] == (2, city)


def test_an_encoding_is_never_guessed_and_can_be_stated_for_one_file(tmp_path, monkeypatch):
    (tmp_path / "sale.csv").write_bytes("n;city\n1;Tromsø\n".encode("cp1252"))
    (tmp_path / "shop.csv").write_bytes("n;city\n1;Tromsø\n".encode())
    with grainwise.connect(tmp_path) as db:
        assert "GRAINWISE_FILE_ENCODING='sale.csv=windows-1252'" in db.engine.catalog().unreadable["sale"]
    monkeypatch.setenv("GRAINWISE_FILE_ENCODING", "Sale*.csv=windows-1252")
    assert table(tmp_path)[1] == table(tmp_path, "shop")[1] == [(1, "Tromsø")]


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        (
            "brand,city,litres\nShell,Bonn,5\nAral,Bonn,6\nTotal,Lyon,7\n",
            [("Shell", "Bonn", 5), ("Aral", "Bonn", 6), ("Total", "Lyon", 7)],
        ),
        ("7,Ann,1.5\n3,Bo,2.5\n", [(7, "Ann", 1.5), (3, "Bo", 2.5)]),
        (",name,city\na,Ann,Bonn\n", [("a", "Ann", "Bonn")]),
        ("city,2023,2024\nBonn,5,6\n", [("Bonn", 5, 6)]),
        ("name\nAnn\nSmith, Bo\n", [("Ann",), ("Smith, Bo",)]),
        ("Umsatz, März\nname;betrag\nAnn;1,5\nBo;2,5\n", [("Ann", 1.5), ("Bo", 2.5)]),
        (",name,score\nx,Ann,n/a\ny,Bo,5\n", [("x", "Ann", None), ("y", "Bo", 5)]),
        ("amount\n12,5\n7,25\n", [(12.5,), (7.25,)]),
        ("a;b;c\n(1,5);2,5-;12,5 %\n", [(-1.5, -2.5, 0.125)]),
        (
            "country,phone,n\nNA,+4930901820,NA\nDE,+4930901821,1\n",
            [("NA", "+4930901820", None), ("DE", "+4930901821", 1)],
        ),
        ("id,fee\n1,$5\n2,€5\n", [(1, "$5"), (2, "€5")]),
    ],
)
def test_data_that_looks_like_something_else_is_kept(tmp_path, text, rows):
    (tmp_path / "sale.csv").write_text(text, encoding="utf-8")
    assert table(tmp_path)[1] == rows


def test_what_is_left_out_or_left_as_text_is_said(tmp_path):
    (tmp_path / "sale.csv").write_text("n,amt\n1,1.5\n2,about 2\n3,2.5\nTotal,6\n")
    caveats = table(tmp_path)[2]
    assert "(Total, 6) is the total" in caveats and "'amt' is text, because 'about 2' is not a number" in caveats


@pytest.mark.parametrize("rows", ["Total,,1234.75\n", "Total,2024-03-14,7\n10115,2024-03-15,1\n"])
def test_an_answer_says_that_a_total_was_left_out_or_kept(tmp_path, rows):
    (tmp_path / "sale.csv").write_text(CLEAN + rows)
    with grainwise.connect(tmp_path) as db:
        assert [warning.code for warning in db.query(MODEL, QUERY).warnings] == ["FILE_CAVEAT"]


@pytest.mark.parametrize(
    ("measure", "where"),
    [
        ({"expression": "{[Sale].[Amt]} * 2"}, []),
        ({"expression": "{[Sale].[Amt]}", "aggregation": "max"}, []),
        (None, [{"field": "Sale.Amt", "op": ">", "value": 3}]),
        (None, [{"field": "Sale.Amt", "op": "between", "value": [3, 20]}]),
    ],
)
def test_a_stray_cell_in_an_undeclared_column_is_named(tmp_path, measure, where):
    (tmp_path / "sale.csv").write_text("n,amt\n1,1.5\n2,about 2\n3,9\n4,10\n")
    objects = {"Sale": {"code": "sale", "columns": {"Amt": {"code": "amt"}}}}
    model = grainwise.parse_model(json.dumps({"dataObjects": objects, "measures": {} if where else {"M": measure}}))
    with grainwise.connect(tmp_path) as db:
        with pytest.raises(grainwise.Error, match="column 'amt' holds 'about 2', which is not a number"):
            db.query(model, {"select": {"measures": ["Sale Count" if where else "M"]}, "where": where})
        assert [problem.code for problem in db.validate(model)] == ["DATASOURCE_VALUE_MISMATCH"] * (not where)
        assert len(db.query(model, {"select": {"measures": ["Sale Count"]}}).rows) == 1


def test_an_opendocument_sheet(tmp_path):
    cells = {
        str: 'string"><text:p>{}</text:p',
        date: 'date" office:date-value="{}"',
        Decimal: 'float" office:value="{}"',
    }
    rows = "".join(
        "<table:table-row>"
        + "".join(f'<table:table-cell office:value-type="{cells[type(v)].format(v)}></table:table-cell>' for v in row)
        + "</table:table-row>"
        for row in [("zip", "day", "amt"), *ROWS]
    )
    with zipfile.ZipFile(tmp_path / "sale.ods", "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest/>")
        book.writestr("content.xml", f'<document><table:table table:name="Sheet1">{rows}</table:table></document>')
    assert answer(tmp_path) == ROWS


def test_a_workbook_has_a_table_for_each_sheet(tmp_path):
    book = openpyxl.Workbook()
    for row in [["Sales report"], [], ["zip", "day", "amt"], *ROWS, ["Total", None, 1234.75]]:
        book.active.append(row)
    book.create_sheet("Empty")
    regions = book.create_sheet("Regions")
    for row in [["region", "city", "share"], ["West", "Bonn", 1.234], [None, "Köln", 0.1 + 0.2]]:
        regions.append(row)
    regions.merge_cells("A2:A3")
    book.save(tmp_path / "sale.xlsx")
    (tmp_path / "~$sale.xlsx").write_text("a lock")
    (tmp_path / "broken.xlsx").write_text("no workbook")
    assert answer(tmp_path) == answer(tmp_path / "sale.xlsx") == ROWS
    assert table(tmp_path, "Regions")[1] == [("West", "Bonn", Decimal("1.234")), ("West", "Köln", Decimal("0.3"))]
    with grainwise.connect(tmp_path) as db:
        assert (list(db.catalog().tables), list(db.catalog().unreadable)) == (["Regions", "sale"], ["broken"])


def test_a_code_keeps_the_zeros_that_its_format_shows(tmp_path):
    book = openpyxl.Workbook()
    for row in [[], [None, "zip", "long", "amt"], [None, 1067, 21341234, 5], [None, 10115, 902101234, 7.5]]:
        book.active.append(row)
    for column, layout in zip("BCD", ("00000", r"00000\-0000", "#,##0.00"), strict=True):
        for cell in book.active[column]:
            cell.number_format = layout
    book.save(tmp_path / "sale.xlsx")
    assert table(tmp_path)[1] == [("01067", "02134-1234", 5), ("10115", "90210-1234", 7.5)]


def test_codes_keep_their_zeros_in_an_old_workbook(tmp_path):
    book = xlwt.Workbook()
    sheet = book.add_sheet("sale")
    for down, row in enumerate([("zip", "amt"), (1067, 5), (10115, 7.5)], 1):
        for across, (value, layout) in enumerate(zip(row, ("00000", "0.00"), strict=True), 1):
            sheet.write(down, across, value, xlwt.easyxf(num_format_str=layout))
    book.save(tmp_path / "sale.xls")
    assert table(tmp_path)[1] == [("01067", 5), ("10115", 7.5)]


def test_an_opendocument_sheet_is_read_as_it_shows(tmp_path):
    def cell(shown, value=None, more=""):
        kind = f'float" office:value="{value}' if value else "string"
        return f'<table:table-cell office:value-type="{kind}" {more}><text:p>{shown}</text:p></table:table-cell>'

    def row(*cells, times=1):
        return f'<table:table-row table:number-rows-repeated="{times}"><table:table-cell/>{"".join(cells)}</table:table-row>'

    rows = (
        row(times=2)
        + row(*map(cell, ("region", "zip", "ship_zip", "amt")))
        + row(cell("East", more='table:number-rows-spanned="3"'), cell("10115", 10115), cell("04109", 4109), cell("5", 5))
        + row("<table:covered-table-cell/>", cell("01067", 1067, 'table:number-columns-repeated="2"'), cell("08", 7.5), times=2)
    )  # fmt: skip
    with zipfile.ZipFile(tmp_path / "sale.ods", "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest/>")
        book.writestr("content.xml", f'<document><table:table table:name="Sheet1">{rows}</table:table></document>')
    assert table(tmp_path)[1] == [("East", "10115", "04109", 5), *[("East", "01067", "01067", 7.5)] * 2]


def test_a_binary_workbook_with_codes_is_refused(tmp_path):
    def looks(layout):
        record = struct.pack("<BBHI", 44, 6 + 2 * len(layout), 164, len(layout)) + layout.encode("utf-16-le")
        with zipfile.ZipFile(tmp_path / "sale.xlsb", "w") as book:
            book.writestr("xl/styles.bin", b"\x96\x02\0" + record + b"\xe8\x04\0")
        return looks_of(tmp_path / "sale.xlsb", "Sheet1")

    assert not looks("#,##0.00000").codes
    with pytest.raises(grainwise.Error, match="format 00000, whose leading zeros"):
        looks("00000")


@pytest.mark.parametrize("corner", ["XFD1048576", "CU1000000"])
def test_a_sheet_with_a_value_in_its_far_corner_is_refused(corner, tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"], book.active["A2"], book.active[corner] = "zip", 10115, 1
    book.save(tmp_path / "sale.xlsx")
    with pytest.raises(grainwise.Error, match=f"reaches to cell {corner}"):
        answer(tmp_path)
    book.active[corner].value, book.active[corner].number_format = None, "0.00"
    book.save(tmp_path / "sale.xlsx")
    with grainwise.connect(tmp_path) as db:
        assert db.catalog().tables["sale"].row_count == 1


def test_other_formats_and_single_files(tmp_path):
    (tmp_path / "sale.csv.gz").write_bytes(gzip.compress(CLEAN.encode()))
    (tmp_path / "sale.json").write_text(json.dumps([{"zip": z, "day": str(d), "amt": float(a)} for z, d, a in ROWS]))
    with duckdb.connect(tmp_path / "db.duckdb") as connection:
        connection.execute("CREATE TABLE sale AS FROM read_json(?)", [str(tmp_path / "sale.json")])
        connection.table("sale").write_parquet(str(tmp_path / "sale.parquet"))
    for name in ("sale.csv.gz", "sale.json", "sale.parquet", "db.duckdb"):
        assert answer(tmp_path / name) == ROWS


def test_a_file_with_only_a_header_is_an_empty_table(tmp_path):
    (tmp_path / "sale.csv").write_text("zip,day,amt\n")
    assert answer(tmp_path, {"select": {"measures": ["Total", "Sale Count"]}}) == [(None, 0)]


def test_cents_add_up_exactly(tmp_path):
    (tmp_path / "sale.csv").write_text("zip,day,amt\n" + "1,2024-01-01,0.01\n" * 50_000)
    assert answer(tmp_path, {"select": {"measures": ["Total"]}}) == [(Decimal("500.00"),)]


def test_a_change_is_seen_and_keys_are_tested_again(tmp_path, shop):
    query = {"select": {"dimensions": ["Region Name"], "measures": ["Credit"]}}
    (tmp_path / "customer.csv").write_text("customer_id,region_id,credit_limit\n1,1,10\n")
    (tmp_path / "region.csv").write_text("region_id,name\n1,North\n")
    with grainwise.connect(tmp_path) as db:
        assert db.query(shop, query).rows == [("North", 10)]
        (tmp_path / "region.csv").write_text("region_id,name\n1,North\n1,South\n")
        with pytest.raises(grainwise.Error, match="'Region' has 2 rows with Id = 1"):
            db.query(shop, query)


@pytest.mark.skipif(os.name == "nt", reason="Windows cannot replace a file that is open")
def test_a_replaced_duckdb_file_is_seen_while_the_old_one_is_still_read(tmp_path):
    def publish(number):
        with duckdb.connect(tmp_path / "next.duckdb") as connection:
            connection.execute(f"CREATE TABLE t AS SELECT {number} AS n")
        (tmp_path / "next.duckdb").replace(tmp_path / "data.duckdb")

    publish(1)
    with grainwise.connect(tmp_path / "data.duckdb") as db, grainwise.connect(tmp_path / "data.duckdb") as other:
        with db.engine.stream("FROM t") as running:
            publish(2)
            assert db.engine.rows("FROM t") == [(2,)]
            assert list(running.batches) == [[(1,)]]
        publish(3)
        assert other.engine.rows("FROM t") == db.engine.rows("FROM t") == [(3,)]


def test_nothing_is_written_and_nothing_else_is_read(tmp_path):
    folder = tmp_path / "da[t]a"
    folder.mkdir()
    duckdb.sql("SELECT 1 AS n").write_parquet(str(target := folder / "one.parquet"))
    (tmp_path / "private.csv").write_text("a\n1\n")
    before = target.read_bytes()
    with grainwise.connect(folder) as db:
        assert db.engine.rows("FROM one") == [(1,)]
        for sql in (f"COPY (SELECT 2) TO '{target}'", "SELECT 1; DROP VIEW one", f"FROM '{tmp_path / 'private.csv'}'"):
            with pytest.raises(grainwise.Error):
                db.engine.rows(sql)
    assert (list(folder.iterdir()), target.read_bytes()) == ([target], before)


def test_a_slow_query_times_out(shop_db, monkeypatch):
    monkeypatch.setattr(shop_db.engine, "timeout", 0.05)
    with pytest.raises(grainwise.Error) as error:
        shop_db.engine.rows("SELECT sum(hash(i)) FROM range(100000000000) t(i)")
    assert error.value.code == "QUERY_TIMEOUT"


@pytest.mark.skipif(sys.platform != "linux", reason="other systems allow no such name")
def test_a_file_whose_name_is_not_text_costs_no_other(tmp_path):
    for name in ("fine.csv", "st\udce4dte.csv"):
        (tmp_path / name).write_bytes(b"a\n1\n")
    with grainwise.connect(tmp_path) as db:
        assert db.engine.rows("SELECT a FROM fine") == [(1,)]
        assert "Rename it" in db.catalog().unreadable["st?dte"]


@pytest.mark.parametrize(("dimension", "steps"), [("Few", 2), ("Many", 1)])
def test_days_are_grouped_first_only_beside_few_other_values(tmp_path, dimension, steps):
    with duckdb.connect(tmp_path / "data.duckdb") as connection:
        connection.execute(
            "CREATE TABLE t AS SELECT DATE '2024-01-01' + CAST(range % 60 AS INT) AS d, range % 2 AS few, "
            "range % 1001 AS many FROM range(120000)"
        )
    columns = {"d": {"abstractType": "date"}, "few": {"abstractType": "int"}, "many": {"abstractType": "int"}}
    dimensions = {name.title(): {"dataObject": "T", "column": name} for name in columns}
    model = grainwise.parse_model({"dataObjects": {"T": {"code": "t", "columns": columns}}, "dimensions": dimensions})
    with grainwise.connect(tmp_path / "data.duckdb") as db:
        result = db.query(model, {"select": {"dimensions": ["D:month", dimension], "measures": ["T Count"]}})
    assert (result.sql.count("GROUP BY"), sum(row[-1] for row in result.rows)) == (steps, 120000)


@pytest.mark.parametrize(
    ("name", "content", "fix"),
    [
        ("book.xlsx", b"a,b\n1,2\n", "save it again"),
        ("book.xls", b"<html><table></table></html>", "save it again"),
        ("app.sqlite", b"SQLite format 3\0" + b"j" * 999, ".backup"),
    ],
    ids=["xlsx", "xls", "sqlite"],
)
def test_a_damaged_file_is_called_so_with_a_fix(tmp_path, name, content, fix):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(grainwise.Error) as caught, grainwise.connect(tmp_path / name) as db:
        db.engine.rows("SELECT * FROM book")
    assert "it is damaged" in str(caught.value) and fix in str(caught.value)
