"""Regression, inference and the cascade, on a table of cells."""

import math
import os
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

from msgspec.structs import replace

from backend.cells.study import CellChoice, Study
from backend.errors import InputError
from backend.records import from_plain
from backend.regression import inverse, linear
from backend.regression.cascade import Cascade, Range, Stage
from backend.regression.dataset import Dataset
from backend.regression.inverse import Inference, Method
from backend.regression.measurement_tables import table_measurements
from backend.regression.measurements import Measurement, parse_measurement
from backend.regression.sources import bundled_model, cell_table, table_dataset
from ionsight.api.arguments import File, as_table, name_tuple

if TYPE_CHECKING:
    from pandas import DataFrame, Series

    from backend.regression.ranking import Ranking

Cells: TypeAlias = "File | DataFrame | Dataset"
Measured: TypeAlias = (
    "Mapping[str, float | tuple[float, float | str]] | Sequence[Measurement | tuple]"
    " | File | DataFrame | Series"
)


def regress(
    table: Cells, *, parameters: Sequence[str] | None = None, outputs: Sequence[str] | None = None
) -> linear.Regression:
    """Forward and reverse regression with output elimination (Sarkar and Sobie 2010).

    Args:
        table: A CSV file or a data frame with a row for each cell, such as `population` gives.
        parameters: The columns of scale factors. By default, those before the first output.
        outputs: By default, every other column of numbers.
    """
    return linear.regress(dataset(table, parameters, outputs))


def infer(
    table: Cells,
    measurements: Measured,
    *,
    method: Method = "nonlinear",
    level: float = 0.9,
    exact: bool = False,
    refit: bool = False,
    model: File | CellChoice | None = None,
    beats: int | None = None,
    parameters: Sequence[str] | None = None,
    workers: int | None = None,
    broker: str | None = None,
    on_progress: Callable[[float], None] | None = None,
) -> Inference:
    """Estimate one cell's scale factors, each with an interval, from its measured outputs.

    Args:
        table: The population, as for `regress`.
        measurements: Such as {"APD": (270, "2%"), "Vpeak": (36, 1), "Vrest": -86}: a value with
            its standard deviation, or alone for the usual error. Or a file or data frame with
            the columns output, value and error, or one row of outputs, such as `table.iloc[3]`.
        method: The inverse: "linear" or "nonlinear".
        level: The probability of each interval.
        exact: Take a measurement with no error of its own as exact.
        refit: Go on from that estimate by least squares on the model itself.
        model: The table's model, which simulates the estimate. A frame from `population` names
            its own, and a bundled model is recognised by its parameters.
        beats: As given to `population`, if it was.
    """
    data = dataset(table, parameters)
    measured = read_measurements(measurements, data, exact=exact)
    found = inverse.infer(data, measured, method=method, level=level)
    try:
        if study := _study(table, data, model, beats):
            running = {"workers": workers, "broker": broker, "on_progress": on_progress}
            return _simulated(data, study, measured, found, refit, **running)
    except InputError as error:
        if model or refit:
            raise
        # The model was only a guess, and the estimate does not depend on it.
        return replace(found, warnings=(*found.warnings, f"Not simulated: {error}"))
    if refit:
        raise InputError("A refit simulates the model that made the table, so name that model.")
    return found


def rank_experiments(
    table: Cells, measurements: Measured = (), *, parameters: Sequence[str] | None = None
) -> "Ranking":
    """What each experiment would add to the measurements, or to the first experiment."""
    from backend.regression import ranking

    data = dataset(table, parameters)
    return ranking.rank_experiments(data, read_measurements(measurements, data))


def cascade(
    table: Cells,
    ranges: Mapping[str, tuple[float | None, float | None]],
    *,
    parameters: Sequence[str] | None = None,
) -> list[Stage]:
    """The whole population, then the cells left after each of {"APD": (260, 280), ...}.

    None leaves an end open.
    """
    limits = [_range(name, ends) for name, ends in ranges.items()]
    return Cascade(dataset(table, parameters)).stages(limits)


def _range(name: str, ends: Any) -> Range:
    try:
        low, high = ends
        return Range(
            name,
            -math.inf if low is None else float(low),
            math.inf if high is None else float(high),
        )
    except (TypeError, ValueError):
        raise InputError(f"The range of {name} needs two ends, such as (260, 280).") from None


def dataset(
    table: Cells, parameters: Sequence[str] | None = None, outputs: Sequence[str] | None = None
) -> Dataset:
    parameters, outputs = (None if n is None else name_tuple(n) for n in (parameters, outputs))
    if isinstance(table, Dataset):
        return table if parameters is outputs is None else table.select(parameters, outputs)
    return table_dataset(cell_table(as_table(table, "the data frame")), parameters, outputs)


def read_measurements(
    given: Measured, data: Dataset, *, exact: bool = False
) -> tuple[Measurement, ...]:
    if isinstance(given, Mapping):
        given = [
            (name, *e) if isinstance(e, tuple | list) else (name, e) for name, e in given.items()
        ]
    if isinstance(given, tuple | list):
        measured = tuple(map(_measurement, given))
    else:
        rows = given.to_frame().T if hasattr(given, "to_frame") else given
        measured = table_measurements(as_table(rows, "the data frame"), data)
    return tuple(
        replace(one, error=0.0) if exact and one.error is None else one for one in measured
    )


def _measurement(given: Any) -> Measurement:
    if isinstance(given, Measurement):
        return given
    if not isinstance(given, tuple | list) or len(given) not in (2, 3):
        raise InputError(f"A measurement is a name, a value and perhaps an error, not {given!r}.")
    return parse_measurement(*given)


def _study(
    table: Cells, data: Dataset, model: File | CellChoice | None, beats: int | None
) -> Study | None:
    from backend.models.reading import model_source
    from backend.regression.simulator import study_for

    if model is None and (recorded := getattr(table, "attrs", {}).get("study")):
        return from_plain(recorded, Study)
    if (model := model or bundled_model(data)) is None:
        return None
    cell = model if isinstance(model, CellChoice) else CellChoice(model_source(os.fspath(model)))
    return study_for(data, cell, beats)


def _simulated(
    data: Dataset,
    study: Study,
    measured: tuple[Measurement, ...],
    start: Inference,
    refit: bool,
    **running: Any,
) -> Inference:
    from backend.regression.refit import MOST_STEPS, refit_request
    from tasks.direct import run_job
    from tasks.kinds.refit import KIND

    request = refit_request(data, study, measured, start, steps=MOST_STEPS if refit else 0)
    return run_job(KIND, request, **running).inference
