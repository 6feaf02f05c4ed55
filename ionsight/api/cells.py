"""Whole cells: pace one, or run a population."""

import os
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from msgspec.structs import replace

from backend.cells import pacing, planning
from backend.cells.experiments import Experiment
from backend.cells.pacing import PacedCell
from backend.cells.population import columns
from backend.cells.requests import population_request, under_drug
from backend.cells.study import CellChoice, CellDescription, Solver, Study
from backend.errors import InputError
from backend.models.choice import Distribution
from backend.models.reading import model_source
from backend.records import Array, to_plain
from backend.tables import Table
from ionsight.api.arguments import Columns, File, as_table, name_tuple
from tasks.direct import run_job
from tasks.kinds.population import KIND

if TYPE_CHECKING:
    import pandas as pd


def cell(
    model: File | CellChoice = "tnnp2004",
    *,
    voltage: str | None = None,
    stimulus: str | None = None,
    calcium: str | None = None,
    potassium: str | None = None,
    pulse_ms: float | None = None,
    amplitude: float | None = None,
    values: Mapping[str, float] | None = None,
) -> CellChoice:
    """A model with corrections to what is found in it, for `pace` and `population`.

    Args:
        model: A bundled name, or the path of a .mmt or CellML file.
        voltage, stimulus, calcium, potassium: Variables; the last is extracellular potassium.
        amplitude: Of the pulse, in A/F; negative depolarises.
        values: New values of constants.
    """
    choice = model if isinstance(model, CellChoice) else CellChoice(model_source(os.fspath(model)))
    for name, number in [
        *(values or {}).items(),
        ("the pulse", pulse_ms),
        ("amplitude", amplitude),
    ]:
        if number is not None and not np.isfinite(number):
            raise InputError(f"The value of {name} is {number}; it must be a finite number.")
    given: dict[str, Any] = {
        "voltage": voltage,
        "stimulus": stimulus,
        "calcium": calcium,
        "potassium": potassium,
        "pulse_ms": pulse_ms,
        "amplitude": amplitude,
        "values": {**choice.values, **(values or {})},
    }
    return replace(choice, **{name: value for name, value in given.items() if value is not None})


def describe_cell(model: File | CellChoice = "tnnp2004") -> CellDescription:
    """What is found in a model: voltage, stimulus, calcium, constants and the default study."""
    return planning.describe(cell(model))


def pace(
    model: File | CellChoice = "tnnp2004",
    *,
    beats: int | None = None,
    bcl_ms: float = 1000.0,
    dt_ms: float = 1.0,
    block: Mapping[str, float] | None = None,
    solver: Solver = "lanes",
    tolerance: float | None = None,
) -> PacedCell:
    """Pace one cell from its initial state, and give the last beat every `dt_ms`."""
    study = Study(cell(model), solver=solver, tolerance=tolerance)
    return pacing.pace(under_drug(study, block), beats, bcl_ms, dt_ms)


def population(
    model: File | CellChoice = "tnnp2004",
    *,
    cells: int | None = None,
    seed: int = 0,
    scales: "File | Columns | Array | None" = None,
    vary: Sequence[str] | Mapping[str, Distribution] | None = None,
    sd: float | None = None,
    experiments: Sequence[Experiment] | None = None,
    outputs: Sequence[str] | None = None,
    beats: int | None = None,
    bcl_ms: float | None = None,
    block: Mapping[str, float] | None = None,
    solver: Solver = "lanes",
    tolerance: float | None = None,
    workers: int | None = None,
    broker: str | None = None,
    on_progress: Callable[[float], None] | None = None,
) -> "pd.DataFrame":
    """A row for each cell: scale factors, outputs and `status`. `attrs["study"]` holds the study.

    Args:
        cells: How many to draw; 300 unless `scales` is given.
        scales: Given factors: a table or its path, or an array with a column for each of `vary`.
        vary: The parameters, perhaps each with its own `LogNormal` or `Uniform` factor.
        sd: Of the logarithm of each other factor.
        beats, bcl_ms: Either one asks for plain pacing, and the last beat's outputs.
        block: The fraction that a drug blocks throughout, by parameter.
    """
    import pandas as pd

    study = Study(
        cell(model),
        experiments=None if experiments is None else tuple(experiments),
        outputs=None if outputs is None else name_tuple(outputs),
        solver=solver,
        tolerance=tolerance,
    )
    request = population_request(
        study,
        cells=cells,
        seed=seed,
        scales=_given_scales(scales),
        vary=vary if vary is None or isinstance(vary, Mapping) else name_tuple(vary),
        sd=sd,
        beats=beats,
        bcl_ms=bcl_ms,
        block=block,
    )
    result = run_job(KIND, request, workers=workers, broker=broker, on_progress=on_progress)
    frame = pd.DataFrame(columns(result))
    frame.attrs = {"study": to_plain(result.study), "seed": seed}
    return frame


def _given_scales(scales: Any) -> Table | Array | None:
    import pandas as pd

    if isinstance(scales, Mapping) and any(isinstance(v, pd.Series) for v in scales.values()):
        scales = pd.DataFrame(scales)  # their labels name the cells
    if isinstance(scales, str | os.PathLike | Mapping | pd.DataFrame):
        return as_table(scales, "the scale factors")
    return None if scales is None else np.atleast_2d(np.asarray(scales, dtype=float))
