import gzip

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from backend.errors import InputError
from backend.tables import Question, read_table
from backend.tables.headings import name_and_unit
from tests.mutation import mutants, outcomes

SAVED_FORMS = {
    "plain": "time_ms,voltage_mV\n0,-80\n0.5,-79.5\n1200,40\n",
    "windows": "\ufefftime_ms,voltage_mV\r\n0,-80\r\n0.5,-79.5\r\n1200,40",
    "old mac": "time_ms,voltage_mV\r0,-80\r0.5,-79.5\r1200,40\r",
    "semicolons": "Time (ms);Voltage (mV)\n0;-80\n0,5;-79,5\n1200;40\n",
    "thousands points": "Time (ms);Voltage (mV)\n0;-80\n0,5;-79,5\n1.200;40\n",
    "thousands spaces": "Time (ms)\tVoltage (mV)\n0\t-80\n0,5\t−79,5\n1\xa0200\t40\n",
    "thousands commas": 'TIME_MS,VOLTAGE_MV\n0,-80\n0.5,-79.5\n"1,200",40\n',
    "quoted commas": '"time [ms]","voltage [mV]"\n"0","-80"\n"0,5","-79,5"\n"1200","40"\n',
    "title": "My protocol, version 2\n\ntime/ms, voltage/mV\n0, -80\n\n0.5, -79.5\n,\n1200, 40\n",
    "metadata": "By,Lab\nRate,10000\n\ntime ms,voltage mV\n0,-80\n0.5,-79.5\n1200,40\n",
    "separator line": "sep=;\ntime_ms;voltage_mV;\n0;-80;\n0.5;-79.5;\n1200;40;\n;;\n",
    "offset": ",,,\n,time_ms,,voltage_mV\n,0,,-80\n,0.5,,-79.5\n,1200,,40\n",
    "units row": "Input,Input\nTime,Voltage\nms,mV\n0,-80\n0.5,-79.5\n1200,40\n",
    "spaces": "# Time (ms)  Voltage (mV)\n  0  -80\n  5e-1 -79.5\n# late\n 1200 40\n",
    "spaces and commas": "time_ms voltage_mV\n0,0 -80,0\n0,5 -79,5\n1200,0 40,0\n",
    "broken heading": '"Time\n(ms)","Voltage\n(mV)"\n0,-80\n0.5,-79.5\n1200,40\n',
    "units in cells": "time_ms,voltage_mV\n0,-80\n0.5 ms,-79.5 mV\n1200,40\n",
    "notes beside": "time_ms,voltage_mV\n0,-80,holding\n0.5,-79.5\n1200,40,the test\n",
    "words": "Time M S,voltageMv\n-,-\n0,-80\n0.5,-79.5\n1200,40\n",
    "markdown": "| time_ms | voltage_mV |\n|---|--:|\n| 0 | -80 |\n|0.5|-79.5|\n|1200|40|\n",
    "wide brackets": "Time （m s）,Voltage （mV）\n0,-80\n0.5,-79.5\n1200,40\n",
    "fenced": "```csv\ntime_ms,voltage_mV\n0,-80\n0.5,-79.5\n1200,40\n```\n",
}


@pytest.mark.parametrize("form", SAVED_FORMS)
def test_every_saved_form_reads_the_same(form):
    table = read_table("t.csv", SAVED_FORMS[form].encode())
    time, voltage = table.require("time"), table.require("voltage")
    assert (time.unit, voltage.unit) == ("ms", "mV")
    assert time.numbers().tolist() == [0, 0.5, 1200]
    assert voltage.numbers().tolist() == [-80, -79.5, 40]
    assert (len(table), len(table.columns)) == (3, 2)


@pytest.mark.parametrize("title", ["", "Staircase\n\n", "# from the rig\n", "Rate:,5\n"])
def test_a_table_without_headings_keeps_its_first_row(title):
    table = read_table("t.txt", title + "250,-80\n50,-120\n")
    assert not table.has_headings
    assert table.columns[0].numbers().tolist() == [250, 50]


def test_empty_cells_and_a_text_column():
    text = "cell,g_Na,APD90 (ms),status\n0,1.5,,no beat; skipped\n1,0.7,301.5,ok\n2,1,NaN,\n"
    table = read_table("cells.csv", gzip.compress(text.encode()))
    assert [column.name for column in table.columns] == ["cell", "g_Na", "APD90", "status"]
    assert [column.is_numeric for column in table.columns] == [True, True, True, False]
    apd = table.require("apd 90").numbers(allow_empty=True)
    assert np.array_equal(apd, [np.nan, 301.5, np.nan], equal_nan=True)
    assert table.require("Status").texts() == ["no beat; skipped", "ok", ""]


@pytest.mark.parametrize("oddity", ["", ",,,\n", "# a,1,2,3\n", "  \n"])
@pytest.mark.parametrize("status", ["no beat", '"no, beat"'])
def test_a_long_table_with_gaps_and_text(oddity, status):
    rows = [f"ok,{n},{n / 4},2\n" if n % 7 else f"{status},{n},,\n" for n in range(9000)]
    rows.insert(8000, oddity)
    table = read_table("cells.csv", "status,cell,x,y\n" + "".join(rows))
    expected = [n / 4 if n % 7 else np.nan for n in range(9000)]
    assert np.array_equal(table.require("x").numbers(allow_empty=True), expected, equal_nan=True)
    assert table.require("status").texts() == [
        "ok" if n % 7 else status.strip('"') for n in range(9000)
    ]


@pytest.mark.parametrize("gap", " \t;")
@pytest.mark.parametrize("last", ["2", '"ok"'])
def test_row_names_from_r_shift_no_heading(gap, last):
    text = f'"a" "b" "c"\n"1" 0.5 1 {last}\n"2" 0.25 3 {last}\n'.replace(" ", gap)
    assert read_table("t.txt", text).require("a").numbers().tolist() == [0.5, 0.25]
    with pytest.raises(InputError, match="one cell more than there are headings"):
        read_table("t.txt", text.replace('"', ""))


@pytest.mark.parametrize(
    "rows", ['"100";"5";"rest"\n"200";"6";"test"', '"Set";5;"rest"\n"Set";6;"test"']
)
def test_quoted_cells_with_notes_beside_them_are_no_row_names(rows):
    assert read_table("t.csv", f'"a";"b"\n{rows}').require("b").numbers().tolist() == [5, 6]


def test_a_spreadsheets_unnamed_last_column_shifts_no_heading():
    assert read_table("t.csv", "a;b;\n1;5;7\n2;6;8\n").require("a").numbers().tolist() == [1, 2]


def test_traces_may_be_headed_by_numbers():
    table = read_table("t.csv", "Time,-40,0\nms,pA,pA\n0,1.5,2\n1,2.5,3\n")
    assert [(c.name, c.unit) for c in table.columns] == [("Time", "ms"), ("-40", "pA"), ("0", "pA")]
    assert table.columns[1].numbers().tolist() == [1.5, 2.5]


def test_names_beside_values():
    table = read_table("m.csv", "Output,Value\nAPD 90,300\nV peak,35.5\n")
    assert table.require("output").texts() == ["APD 90", "V peak"]
    assert table.require("value").numbers().tolist() == [300, 35.5]


@pytest.mark.parametrize("text", ["GKr\n0.5\n2\n", "GKr\n0,5\n2\n1\n", 'GKr\n"0,5"\n2\n1\n'])
def test_one_column(text):
    assert read_table("t.csv", text).require("gkr").numbers()[:2].tolist() == [0.5, 2]


def test_letter_case_counts_only_where_it_must():
    table = read_table("t.csv", "Kr,KR,Gs\n1,2,3\n")
    assert [table.require(name).numbers()[0] for name in ("Kr", "KR", "gs")] == [1, 2, 3]
    with pytest.raises(InputError, match="2 columns called 'kr'"):
        table.find("kr")


@pytest.mark.parametrize(
    ("heading", "expected"),
    [
        ("Time (µs)", ("Time", "us")),
        ("time in seconds", ("time", "s")),
        ("CURRENT_NA", ("CURRENT", "nA")),
        ("I_pA", ("I", "pA")),
        ("dVdt [V/s]", ("dVdt", "V/s")),
        *((name, (name, None)) for name in ("g_Na", "I_Na", "tau_s", "V_min", "g_mS")),
    ],
)
def test_units_in_headings(heading, expected):
    assert name_and_unit(heading) == expected


@pytest.mark.parametrize(("cell", "point", "comma"), [("2,500", 2500, 2.5), ("2.500", 2.5, 2500)])
def test_a_number_with_two_readings_is_asked_about(cell, point, comma):
    text = f"duration;voltage\n50;-80\n{cell};40\n"
    with pytest.raises(Question, match=cell) as asked:
        read_table("t.csv", text)
    assert set(asked.value.choices) == {"point", "comma"}
    for decimal, value in (("point", point), ("comma", comma)):
        assert (
            read_table("t.csv", text, {asked.value.key: decimal}).columns[0].numbers()[1] == value
        )


def test_a_decimal_comma_is_found_however_late():
    rows = "".join(f"{row};-80\n" for row in range(60_000))
    table = read_table("t.csv", f"time;voltage\n{rows}\n60000;-79,5\n")
    assert table.require("voltage").numbers()[-1] == -79.5
    assert np.array_equal(table.require("time").numbers(), np.arange(60_001))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "is empty"),
        ("a,b\n", "no rows of data"),
        ("a,b\n1,2\n\n3,x\n4,5\n", "Line 4 of t.csv has 'x' in column 'b'"),
        ("a,b\n#REF!,2\n3,4\n5,6\n", "Line 2 .* '#REF!'"),
        ("about 1,2\n3,4\n5,6\n", "Line 1 .* 'about 1' in column 1"),
        ("a,b\n1,2\n3,4\n5", "Line 4 .* nothing in column 'b'"),
        ("a,b\n1,inf\n3,4\n", "'inf'"),
        ("a,b\n1,1_0\n3,4\n", "'1_0'"),
        ("a,b\n1,5,2\n3,4\n5,6\n", "Line 2 of t.csv has 3 cells.*quotation"),
        ("a,b\n1,5,2,5\n3,5,4,5\n", "Line 2 of t.csv has 4 cells"),
        ("a,b\n1,2\na,b\n3,4\n5,6\n", "Line 3 .* 'a'"),
        ('a,b\n1,2\n3,"4\n5,6\n', "quotation mark"),
        ("a,b\n1,2\n".encode("utf-16"), "UTF-16"),
        (b"PK\x03\x04", "Save the sheet as CSV"),
        ("a," * 9999 + "b\n" + "1,2\n" * 9999, "cells; the limit"),
        ("a,b\n1,2\n" + "1," * 1_000_000, "not a table"),
    ],
    ids=range(16),
)
def test_a_flaw_is_named(text, cause):
    with pytest.raises(InputError, match=cause):
        [column.numbers() for column in read_table("t.csv", text).columns]


@given(
    st.lists(st.tuples(*[st.floats(-1e9, 1e9)] * 3), min_size=1, max_size=8),
    st.sampled_from([(",", "."), (";", "."), (";", ","), ("\t", ","), ("\t", "."), ("  ", ".")]),
    st.sampled_from(["", "a_ms b c"]),
    st.sampled_from(["", "Title\n\n"]),
)
def test_numbers_are_read_exactly(rows, marks, headings, title):
    delimiter, decimal = marks
    lines = [headings.split(), *([f"{x:.17e}".replace(".", decimal) for x in row] for row in rows)]
    table = read_table("t", title + "\n".join(map(delimiter.join, lines)))
    assert list(zip(*(column.numbers() for column in table.columns), strict=True)) == rows


@pytest.mark.parametrize("form", ["title", "thousands points", "spaces", "broken heading"])
def test_damaged_tables_are_read_or_refused(form):
    def read(data):
        table = read_table("t.csv", data)
        for column in table.columns:
            assert len(column.texts()) == len(table)
            assert np.isfinite(column.numbers()).all()

    assert all(outcomes(read, mutants(SAVED_FORMS[form].encode(), 400)))
