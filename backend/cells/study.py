"""What a request for cells holds, and what comes back."""

from typing import Literal, TypeAlias

import numpy as np

from backend.cells.experiments import Experiment
from backend.models.choice import Distribution, ModelSource
from backend.records import Array, Record

Solver: TypeAlias = Literal["lanes", "cvode"]

STATUS = "status"  # the name of its column
OK = "ok"
# Any other status is `reason:experiment`, for the first experiment that failed.
REASONS = {
    "no_repolarisation": "V was at or above −40 mV when the beat began, or did not come back down",
    "no_capture": "The stimulus did not take V above 0 mV",
    "no_ca_decay": "Calcium did not decay within the beat",
    "no_dome": "The action potential has no notch and dome",
    "spontaneous": "The cell fired during the pause",
    "out_of_range": "The answer lies outside the range that was searched",
    "solver_failure": "Neither integrator could finish",
}


class CellChoice(Record, frozen=True):
    """A cell model, with the user's corrections to what is found in it. None keeps the finding.

    Attributes:
        voltage, stimulus, calcium: Variables, as `component.name` or a unique short name.
        potassium: The constant that holds extracellular potassium.
        amplitude: Of the pulse in A/F, which is mV/ms; negative depolarises.
        values: New values of constants.
    """

    source: ModelSource = ModelSource("tnnp2004")
    voltage: str | None = None
    stimulus: str | None = None
    calcium: str | None = None
    potassium: str | None = None
    pulse_ms: float | None = None
    amplitude: float | None = None
    values: dict[str, float] = {}


class Study(Record, frozen=True):
    """What is done to each cell. None takes the model's default; `planning.complete` fills it in.

    Attributes:
        parameters: The constants that are scaled, each with the distribution of its factor.
        outputs: Only the experiments that these need are run.
        tolerance: The solver's relative tolerance. None stays, and suits whichever solver.
    """

    cell: CellChoice = CellChoice()
    parameters: dict[str, Distribution] | None = None
    experiments: tuple[Experiment, ...] | None = None
    outputs: tuple[str, ...] | None = None
    solver: Solver = "lanes"
    tolerance: float | None = None


class PopulationRequest(Record, frozen=True):
    """Cells drawn from the study's distributions, or those of `scales` (cells, parameters).

    A drawn cell depends only on the seed and its index, so more cells extend the same population.
    """

    study: Study = Study()
    cells: int = 300
    seed: int = 0
    scales: Array | None = None

    @property
    def size(self) -> int:
        return self.cells if self.scales is None else len(np.atleast_2d(self.scales))


class Output(Record, frozen=True):
    """One column of results: APD_hypo is the `quantity` APD of the `experiment` hypo."""

    name: str
    experiment: str
    quantity: str
    unit: str
    description: str


class Trace(Record, frozen=True):
    """One measured beat, timed from its stimulus, at the integrator's own uneven steps."""

    cell: int
    experiment: str
    status: str  # of the cell
    times_ms: Array
    voltage_mV: Array
    calcium_uM: Array | None


class Population(Record, frozen=True):
    """The cells finished so far, a row each. A failed experiment leaves NaN in its outputs.

    Attributes:
        study: With the model's defaults filled in.
        indices: Each row's cell, counted from 0.
        scales: (cells, parameters)
        values: (cells, outputs)
        traces: Of a few cells, failed ones among them.
    """

    study: Study
    outputs: tuple[Output, ...]
    indices: Array
    scales: Array
    values: Array
    statuses: tuple[str, ...]
    traces: tuple[Trace, ...] = ()

    @property
    def parameters(self) -> tuple[str, ...]:
        return tuple(self.study.parameters or ())

    @property
    def ok(self) -> Array:
        return np.array([status == OK for status in self.statuses], dtype=bool)


class Constant(Record, frozen=True):
    """A constant that can be scaled. Studies and tables call it `name`."""

    name: str
    variable: str
    value: float
    unit: str
    description: str = ""


class CellDescription(Record, frozen=True):
    """What was found in a model, for the user to check.

    Attributes:
        study: The default study. Its `cell` names everything that was found.
        constants: All that can be scaled or blocked, the conductances first.
        states, variables: What the voltage, and the stimulus or calcium, can be chosen from.
        notes: Sentences for the user, such as corrections to the published model.
    """

    title: str
    citation: str
    study: Study
    constants: tuple[Constant, ...]
    states: tuple[str, ...]
    variables: tuple[str, ...]
    notes: tuple[str, ...] = ()
