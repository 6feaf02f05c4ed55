"""Data frames and dicts of columns, which every verb of the API reads in one way."""

from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

import ionsight
from backend.errors import InputError
from ionsight.api.arguments import as_table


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
