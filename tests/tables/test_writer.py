import csv
import gzip
import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from backend.tables import csv_bytes, load_table, read_table, write_csv


def test_numbers_text_and_gaps():
    columns = {
        "cell": np.arange(2),
        "APD (ms)": np.array([0.1, np.nan]),
        "mixed": [np.float32(2.5), None],
        "status": ["100% null", 'said "no", twice'],
    }
    assert csv_bytes(columns) == (
        b'cell,APD (ms),mixed,status\n0,0.1,2.5,100% null\n1,,,"said ""no"", twice"\n'
    )


@pytest.mark.parametrize("text", ["=1+1", "+A1", "-A1", "@SUM(A1)", " =1", "\t=1", "'=1", "# x"])
def test_formulas_stay_text_and_read_back(text):
    data = csv_bytes({text: [text], "x": [1.0]})
    assert all(row[0].startswith("'") for row in csv.reader(io.StringIO(data.decode())))
    column = read_table("t.csv", data).columns[0]
    assert (column.heading, column.texts()) == (text, [text])


@given(
    st.lists(
        st.tuples(
            st.floats(allow_nan=False, allow_infinity=False),
            st.text("ab=,;'\"\n-é%", max_size=6).map(str.strip),
        ),
        min_size=1,
    )
)
def test_what_is_written_reads_back(rows):
    numbers, texts = zip(*rows, strict=True)
    table = read_table("t.csv", csv_bytes({"x": np.array(numbers), "y": numbers, "note": texts}))
    assert table.require("x").numbers().tolist() == list(numbers)
    assert table.require("note").texts() == list(texts)


def test_a_table_of_many_blocks(tmp_path):
    values = np.random.default_rng(0).normal(size=50_000)
    write_csv(tmp_path / "t.csv", {"x": values, "note": ["two\nlines"] * len(values)})
    assert np.array_equal(load_table(tmp_path / "t.csv").require("x").numbers(), values)


def test_every_kind_of_array():
    columns = {
        "small": np.array([-10, 0, 10**15]),
        "large": np.array([2**63 - 1, -(2**63), 10]),
        "single": np.array([0.5, np.inf, -1e-7], np.float32),
        "flag": np.array([True, False, True]),
        "word": np.array(["%b", "", "null"]),
        "seed": [2**70, 1.5, np.nan],
    }
    assert csv_bytes(columns).decode().splitlines()[1:] == [
        "-10,9223372036854775807,0.5,true,%b,1180591620717411303424",
        "0,-9223372036854775808,,false,,1.5",
        "1000000000000000,10,-1.0000000116860974e-7,true,null,",
    ]


def test_a_name_ending_in_gz_is_gzipped(tmp_path):
    write_csv(tmp_path / "t.csv.gz", {"x": np.arange(2)})
    assert gzip.decompress((tmp_path / "t.csv.gz").read_bytes()) == b"x\n0\n1\n"
