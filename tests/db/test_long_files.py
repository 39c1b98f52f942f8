"""A long file's columns are tested once for each value, and one odd row in its middle counts as in a short file."""

from datetime import date
from decimal import Decimal

import pytest

import grainwise

HALF = "".join(f"shop {n % 7},2024-03-{n % 28 + 1:02},{n % 9}.5\n" for n in range(60_000))


def opened(folder, middle, end=""):
    (folder / "sale.csv").write_text(f"shop,day,amount\n{HALF}{middle}\n{HALF}{end}", encoding="utf-8")
    return grainwise.connect(folder / "sale.csv")


@pytest.mark.parametrize(
    ("line", "row"),
    [
        ("odd,2024-04-01,0.125", (date(2024, 4, 1), Decimal("0.125"))),
        ("odd\u00a0, 2024-04-01,\u00a01", (date(2024, 4, 1), Decimal(1))),
        ("odd,N/A,-", (None, None)),
        ("odd,2024-02-30,007", ("2024-02-30", "007")),
    ],
)
def test_one_cell_decides_the_type(tmp_path, line, row):
    with opened(tmp_path, line) as db:
        assert db.engine.rows("SELECT day, amount FROM sale WHERE shop = 'odd'") == [row]


def test_a_subtotal_is_refused(tmp_path):
    with opened(tmp_path, "Subtotal,,5") as db, pytest.raises(grainwise.Error, match="looks like a total"):
        db.engine.rows("FROM sale")


def test_a_repeated_header_and_a_total_are_left_out(tmp_path):
    total = 2 * sum(n % 9 + 0.5 for n in range(60_000))
    with opened(tmp_path, "shop,day,amount\n" * 300, f"Total,,{total}\n") as db:
        assert db.engine.rows("SELECT count(*), sum(amount) FROM sale") == [(120_000, total)]


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1E5", "2E3"], ["1E5", "2E3"]),
        (["12", "4E1"], ["12", "4E1"]),
        (["1.0E5", "2E+03", "3e2", ".5E1", "7"], [100_000, 2_000, 300, 5, 7]),
    ],
)
def test_a_code_with_an_e_is_no_number(tmp_path, cells, values):
    (tmp_path / "seat.csv").write_text("row,seat\n" + "".join(f"x,{cell}\n" for cell in cells), encoding="utf-8")
    with grainwise.connect(tmp_path / "seat.csv") as db:
        assert [seat for (seat,) in db.engine.rows("SELECT seat FROM seat")] == values
