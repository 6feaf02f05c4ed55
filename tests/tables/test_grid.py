"""The quick way through regular rows must give just what the careful way gives."""

import random

import numpy as np
import pytest

from backend.errors import InputError
from backend.tables import body, read_table
from backend.tables.grid import split_grid

ODD_CELLS = (
    *("", " ", "NA", "nan", "-", "inf", "1e999", "ok", "no beat", "A01", "2024-01-05", "é1"),
    *("+1", ".5", "5.", "007", "-0", " 2", "2 ", "1 200", "1,5", "1.5", "1_0", "−3", "3 ms"),
    *('"4"', '""', '"a b"', '"a,b"', '"a""b"', ' "5"', '"', "[1", "1]", "[1],2", "true", "'=1"),
    *("# x", "5%", "1\t2", "\x1a", "1\xa0200"),
)


def outcome(text, decimal):
    try:
        table = read_table("t", text, {"decimal": decimal})
        return [(repr((c._values + 0).tolist()), c.texts()) for c in table.columns]
    except InputError as error:
        return str(error)


@pytest.mark.parametrize("delimiter", [",", ";", "\t", " ", "  ", ", "])
def test_both_ways_agree(delimiter, monkeypatch):
    rng = random.Random(delimiter)
    monkeypatch.setattr(body, "_FIRST_BLOCK_BYTES", 1)
    monkeypatch.setattr(body, "_BLOCK_BYTES", 30)
    for _ in range(150):
        decimal, mark = rng.choice([("point", "."), ("comma", "," * ("," not in delimiter))])
        rows = [[f"{rng.randrange(99)}{mark}5" for _ in range(3)] for _ in range(12)]
        for _ in range(rng.randrange(4)):
            rng.choice(rows)[rng.randrange(3)] = rng.choice(ODD_CELLS)
        rows.insert(rng.randrange(12), rng.choice([[], [""] * 3, ["1"], ["1"] * 4, ["1"] * 3]))
        line_end = rng.choice(["\n", "\n", "\r\r\n", delimiter + "\n"])
        text = line_end.join(map(delimiter.join, [["a_ms", "b", "c"], *rows]))
        quick = outcome(text, decimal)
        with monkeypatch.context() as careful:
            careful.setattr(body, "split_grid", lambda *_: None)
            assert quick == outcome(text, decimal), text


@pytest.mark.parametrize("form", ["{!r}", "{:.17e}", "{:+.6E}", "{:.40g}", "{:.0f}"])
def test_numbers_round_as_pythons_do(form):
    rng = np.random.default_rng(0)
    values = np.frombuffer(rng.bytes(8 * 3000))
    values = [
        *values[np.isfinite(values)],
        *rng.normal(size=1000) * 10.0 ** rng.integers(25, size=1000),
    ]
    cells = [form.format(float(value)) for value in values]
    cells += ["9007199254740993", "18446744073709551617", "2.2250738585072011e-308", "4.9e-324"]
    grid = split_grid("".join(f"{cell}\n" for cell in cells).encode(), ",")
    assert grid.numbers(grid.ends_in_digit, "point").tolist() == list(map(float, cells))


def test_a_fault_far_down_names_its_line():
    rows = "".join(f"{n},{n}\n" + "\n" * (n % 2) for n in range(100_000))
    column = read_table("t.csv", f"Title\na,b\n{rows}1,oops\n1,1\n").require("b")
    with pytest.raises(InputError, match=r"Line 150003 of t\.csv has 'oops'"):
        column.numbers()
