"""Rows computed with Myokit's CVODES at 1e-8, and the error accepted in each output."""

import numpy as np
import pandas as pd

from tests.support import reference


def reference_table(model):
    return pd.read_csv(reference(f"myocytes/{model}-reference.csv"))


def accepted_error(model, quantity, expected):
    relative = {"dVdtmax": 0.01, "Ca_decay": 0.01, "dCa": 0.005, "Ca_dia": 0.005, "Ca_rest": 0.005}
    if quantity in relative:
        return relative[quantity] * np.abs(expected)
    if quantity.startswith("V"):
        return 0.02 if quantity == "Vrest" else 0.2
    if quantity in ("APD", "APD50", "APD_diff", "Frequency"):
        return 1.0 if model == "hund2004" else 0.5
    return {
        "tminmax": 0.5, "Ca_ttp": 0.5, "dCa_diff": 0.005, "Na_rest": 0.01, "K_rest": 0.01,
        "Ithresh": 0.05, "Maxslope": 0.02, "BCLalt": 4,
    }[quantity]  # fmt: skip


def errors(model, population, table):
    """For each output, each cell's error in units of the accepted one. Both empty is no error."""
    found = {}
    for output, values in zip(population.outputs, population.values.T, strict=True):
        expected = table[output.name].to_numpy()
        error = np.abs(values - expected) / accepted_error(model, output.quantity, expected)
        both_empty = np.isnan(values) & np.isnan(expected)
        found[output.name] = np.where(both_empty, 0, np.nan_to_num(error, nan=np.inf))
    return found
