"""A long CSV that is typed while it is read gives what the same file gives when it is first read as text."""

import csv
import os
import random
from collections import Counter
from datetime import date, timedelta

import pytest

import grainwise
from grainwise.db.files import loading, long_csv

ROWS = 600
FIRST_ROWS = 250


def day(rng):
    return date(2024, 1, 1) + timedelta(rng.randrange(400))


def cents(rng):
    return rng.randrange(-5_000, 500_000) / 100


COLUMNS = {
    "key": lambda rng: str(rng.randrange(10**6)),
    "key with gaps": lambda rng: rng.choice(["", f"{rng.randrange(99)}.0"]),
    "fixed": lambda rng: f"{cents(rng):.2f}",
    "python": lambda rng: str(cents(rng)),
    "sheet": lambda rng: f"{cents(rng):g}",
    "uneven": lambda rng: rng.choice(["1.50", "1.5", "2", "7.25"]),
    "measured": lambda rng: str(rng.random() + 1),
    "comma": lambda rng: f"{cents(rng):.2f}".replace(".", ","),
    "dollars": lambda rng: f"${abs(cents(rng)):,.2f}",
    "share": lambda rng: f"{rng.randrange(1000) / 10}%",
    "marked": lambda rng: rng.choice(["N/A", "3", "14"]),
    "day": lambda rng: str(day(rng)),
    "day first": lambda rng: f"{day(rng):%d/%m/%Y}",
    "moment": lambda rng: f"{day(rng)}T10:{rng.randrange(60):02}:00",
    "flag": lambda rng: rng.choice(["true", "FALSE"]),
    "code": lambda rng: f'="{rng.randrange(999):04}"',
    "city": lambda rng: rng.choice(["Oslo", " Bern", "Rome, IT", "two\nlines"]),
    "accents": lambda rng: rng.choice(["Zu\u0308rich", "Z\u00fcrich\u00a0"]),
    "empty": lambda rng: "",
}
ODD_CELLS = ["", " 5", "007", "1e2", "1E2", "0x10", "1_0", "+4", "-0", "-0.0", "12.", ".5", "1.50", "0.125", "5", "2.5"]
ODD_CELLS += [
    "1,5",
    "1,234",
    "9" * 19,
    "123456789012345.0",
    "N/A",
    "-",
    "€5.00",
    "$0.125",
    "5%",
    "1.25%",
    "tbd",
    "Total",
]
ODD_CELLS += [
    "2024-1-5",
    "2024-02-30",
    "2024-03-01 10:00",
    "02/13/2024",
    "2024-03-01T10:00:00Z",
    "yes",
    "Closing balance",
]


def written(path, header, rows, separator=",", line_end="\n"):
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, delimiter=separator, lineterminator=line_end).writerows([header, *rows])
    os.utime(path, (0, 0))
    return path


@pytest.fixture
def both_ways(monkeypatch, tmp_path):
    """Asserts that both give the same, and says whether the single pass took the file."""
    monkeypatch.setattr(long_csv, "FIRST_ROWS", FIRST_ROWS)
    made = []

    def watched(*args):
        made.append(long_csv.create_in_one_pass(*args))
        return made[-1]

    monkeypatch.setattr(loading, "create_in_one_pass", watched)

    def read(path, long_bytes):
        monkeypatch.setattr(long_csv, "LONG_BYTES", long_bytes)
        monkeypatch.setenv("GRAINWISE_CACHE_DIR", str(tmp_path / f"cache {len(made)}"))
        with grainwise.connect(path) as db:
            catalog = db.engine.catalog()
            if not catalog.tables:
                return catalog
            [table] = catalog.tables.values()
            view, texts = db.engine.as_written(table)
            rows = db.engine.rows(f"FROM {view if texts else table.name}")
            return table.columns, table.row_count, Counter(table.file_caveats), texts, rows

    def compare(path):
        assert read(path, 10**9) == read(path, 0)
        return bool(made[-1])

    return compare


def test_regular_files_take_one_pass(tmp_path, both_ways):
    rng = random.Random(1)
    rows = [[make(rng) for make in COLUMNS.values()] for _ in range(ROWS)]
    assert both_ways(written(tmp_path / "a.csv", COLUMNS, rows, ";", "\r\n"))
    in_ascii = [[n, *row[:-2]] for n, row in enumerate(rows)]
    assert both_ways(written(tmp_path / "b.csv", ["", *list(COLUMNS)[:-2]], in_ascii))


@pytest.mark.parametrize("seed", range(20))
def test_an_odd_cell_or_row_counts_wherever_it_is(tmp_path, both_ways, seed):
    rng = random.Random(seed)
    header = rng.sample(sorted(COLUMNS), rng.randint(1, 4))
    rows = [[COLUMNS[name](rng) for name in header] for _ in range(ROWS)]
    at = rng.choice([0, 100, 400, 400, 400, ROWS - 1])
    fault = rng.random()
    if fault < 0.05:
        rows[at] = header
    elif fault < 0.15:
        rows[at] = [rng.choice(["Total", "Subtotal", ""]), *(rng.choice(["", cell]) for cell in rows[at][1:])]
    else:
        rows[at][rng.randrange(len(header))] = rng.choice(ODD_CELLS)
    both_ways(written(tmp_path / "sale.csv", header, rows, rng.choice(",;\t")))


LATE = [
    ("key", "007"),
    ("key", "2.5"),
    ("key with gaps", "2.5"),
    ("fixed", "0.125"),
    ("fixed", "2.5"),
    ("python", "5"),
    ("python", "1.50"),
    ("sheet", "1.50"),
    ("uneven", "0.125"),
    ("dollars", "€5.00"),
    ("share", "1.25%"),
    ("day", "2024-03-01 10:00"),
    ("day first", "02/13/2024"),
    ("empty", "5"),
]


@pytest.mark.parametrize(("name", "cell"), LATE)
def test_a_late_cell_that_changes_its_column_ends_the_pass(tmp_path, both_ways, name, cell):
    rng = random.Random(0)
    rows = [["Oslo", COLUMNS[name](rng)] for _ in range(ROWS)]
    rows[400][1] = cell
    assert not both_ways(written(tmp_path / "sale.csv", ["city", name], rows))


def test_rows_keep_their_order_and_their_texts_when_threads_share_the_file(tmp_path, both_ways):
    versions = ["1.10", "1.1", "N/A", "2.0", "3"]
    rows = [[n, versions[n % 5], f"${n % 7}.50", "a note of some length" * 2] for n in range(280_000)]
    path = written(tmp_path / "sale.csv", ["id", "version", "price", "note"], rows)
    assert both_ways(path)
    with grainwise.connect(path) as db:
        view, texts = db.engine.as_written(db.engine.catalog().tables["sale"])
        assert db.engine.rows(f'SELECT id, "{texts["version"]}" FROM {view}') == [tuple(row[:2]) for row in rows]


def test_a_last_cell_of_two_paragraphs_is_no_footer(tmp_path, both_ways):
    rows = [[n, "a note"] for n in range(ROWS)] + [[ROWS, "Dear Bo\n\nThanks"]]
    path = written(tmp_path / "sale.csv", ["id", "note"], rows)
    assert both_ways(path)
    with grainwise.connect(path) as db:
        assert db.engine.rows("SELECT max(id) FROM sale") == [(ROWS,)]


def test_a_total_with_no_label_is_found(tmp_path, both_ways):
    rows = [["Oslo", n] for n in range(ROWS)]
    path = written(tmp_path / "sale.csv", ["city", "units"], [*rows, ["", sum(range(ROWS))]])
    assert not both_ways(path)
    with grainwise.connect(path) as db, pytest.raises(grainwise.Error, match="looks like a total"):
        db.engine.rows("FROM sale")
