"""Data frames and dicts of columns, which every verb of the API reads in one way."""

from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

import ionsight
from backend.errors import InputError
from backend.regression.measurements import Measurement
from ionsight.api.arguments import as_table
from ionsight.api.regression import dataset, read_measurements


def test_every_kind_of_column():
    frame = pd.DataFrame(
        {
            "nullable": pd.array([1, None], "Int64"),
            "mixed": [Decimal("0.1"), np.float32(2)],
            "status": pd.Categorical(["ok", None]),
            "text": pd.array([pd.NA, "=a,b"], "string"),
            "when": pd.to_datetime(["2024-01-05", None]),
        },
        index=[7, 3],
    )
    nullable, mixed, status, text, when = as_table(frame, "it").columns
    assert np.array_equal(nullable.numbers(allow_empty=True), [1, np.nan], equal_nan=True)
    assert mixed.numbers().tolist() == [0.1, 2]
    assert (status.texts(), text.texts()) == (["ok", ""], ["", "=a,b"])
    assert not when.is_numeric


def test_the_columns_of_a_dict_pair_by_position():
    columns = {
        "a": pd.Series([1, 2]),
        "b": pd.Series([3, 4], [1, 0]),
        "c": pd.Series([5, 6], [0, 2]),
    }
    found = [column.numbers().tolist() for column in as_table(columns, "it").columns]
    assert found == [[1, 2], [3, 4], [5, 6]]


def test_a_series_of_scale_factors_is_one_cell():
    cell = ionsight.population("lr1991", scales=pd.Series([1, 0.9, 1.1, 1, 1, 1]), beats=1)
    assert cell[["Gsi", "GK"]].to_numpy().tolist() == [[0.9, 1.1]]


def test_series_of_scale_factors_pair_by_their_cells_labels():
    scales = {"Gsi": pd.Series({"a": 0.9, "b": 1.2}), "GK": pd.Series({"b": 1.1, "a": 0.8})}
    cells = ionsight.population("lr1991", scales=scales, beats=1)
    assert cells[["Gsi", "GK"]].to_numpy().tolist() == [[0.9, 0.8], [1.2, 1.1]]


def test_a_repeated_name_loses_no_column():
    frame = pd.DataFrame([[1, 2, 3]], columns=["a", "b", "a"])
    with pytest.raises(InputError, match="2 columns called 'a'"):
        as_table(frame, "it").find("a")


def test_columns_of_unequal_length_are_refused():
    with pytest.raises(InputError, match=r"table of recording 1: .*same length"):
        ionsight.fit({"time_ms": [0, 1, 2], "current": [0, 1]}, "pr7")


def test_one_parameter_may_be_named_without_a_list():
    factors = np.random.default_rng(0).lognormal(0, 0.1, (2, 20))
    frame = pd.DataFrame({"gx": factors[0], "y": factors[0] ** 2, "z": factors[1]})
    assert ionsight.regress(frame, parameters="gx", outputs="y").forward_r2 == {
        "y": pytest.approx(1)
    }


@pytest.fixture
def cells():
    factors = np.random.default_rng(0).lognormal(0, 0.1, (2, 60))
    outputs = {"APD": 300 / factors[0], "Vpeak": 30 * factors[1], "status": "ok"}
    return pd.DataFrame({"gx": factors[0], "gy": factors[1], **outputs})


def test_measurements_in_every_form(cells):
    data, row = dataset(cells), cells.iloc[3]
    pairs = [("APD", row["APD"]), ("Vpeak", row["Vpeak"])]
    for given in (row, cells.iloc[[3]], pairs, dict(pairs)):
        assert read_measurements(given, data) == tuple(Measurement(*pair) for pair in pairs)
    with pytest.raises(InputError, match="a name, a value"):
        read_measurements([380], data)


def test_a_range_may_be_open_at_one_end(cells):
    left = ionsight.cascade(cells, {"APD": (None, 300), "Vpeak": (30, None)})[-1].cells
    assert left == ((cells["APD"] <= 300) & (cells["Vpeak"] >= 30)).sum()
    with pytest.raises(InputError, match="APD needs two ends"):
        ionsight.cascade(cells, {"APD": 300})


def test_an_array_is_a_table_with_no_headings():
    recording = ionsight.simulate("pr7", dt=1)[["time_ms", "current"]].to_numpy()
    fitted = ionsight.fit(recording, "pr7", current_unit="nA")
    assert fitted.parameters["G"] == pytest.approx(0.1524, rel=0.01)
