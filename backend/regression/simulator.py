"""The real model behind a dataset, for the work that regression cannot do."""

import numpy as np
from msgspec.structs import replace

from backend.cells import planning
from backend.cells.experiments import Alternans, Experiment, Pacing, Threshold
from backend.cells.model import cell_model
from backend.cells.population import simulate
from backend.cells.study import CellChoice, Population, Study
from backend.errors import InputError, position
from backend.models.choice import Distribution, LogNormal, Uniform
from backend.models.priors import median
from backend.records import Array, Record
from backend.regression.dataset import Dataset, OutputColumn, to_scale

_WITNESSES = 7
_QUICK_BEATS = 300
_SHARP_TOLERANCE = 1e-6
_FINEST = 0.001  # in the population's SDs
_MISMATCH = 0.3  # in the population's SDs; solvers differ by far less


class Simulator(Record, frozen=True):
    """Gives a dataset's outputs for any factors, and runs only the experiments that they need.

    Attributes:
        places: Where each of the dataset's parameters stands among the study's.
        known_factors, known_values: A few of the dataset's cells, to check the study against.
        spread: Each output's SD on its regression scale.
    """

    study: Study
    places: tuple[int, ...]
    outputs: tuple[OutputColumn, ...]
    known_factors: Array
    known_values: Array
    spread: Array

    def run(self, factors: Array, *, traces: bool = False) -> Population:
        """The cells' values are in the order of `outputs`."""
        varied = self.study.parameters or {}
        # A parameter with no spread is in the study but not in the dataset.
        scales = np.tile([median(spread) for spread in varied.values()], (len(factors), 1))
        scales[:, self.places] = factors
        return simulate(self.study, scales, traces=traces)

    @property
    def quick(self) -> bool:
        """Whether a few cells take so little time that a page can wait for them."""
        experiments = planning.needed_experiments(self.study, planning.chosen_outputs(self.study))
        beats = sum(found.beats for found in experiments if isinstance(found, Pacing | Alternans))
        return self.study.solver == "lanes" and beats <= _QUICK_BEATS

    def sharpened(self) -> "Simulator":
        """The same, with a tolerance at which differences between nearby cells can be trusted."""
        if self.study.solver != "lanes":
            return self
        tolerance = min(self.study.tolerance or _SHARP_TOLERANCE, _SHARP_TOLERANCE)
        return replace(self, study=replace(self.study, tolerance=tolerance))

    def resolution(self, moves: Array) -> Array:
        """How closely a simulation fixes each output, on its regression scale.

        `moves` are those of the known cells' outputs when the simulator is sharpened.
        """
        solver_error = np.sqrt(np.mean(np.nan_to_num(moves) ** 2, axis=0))
        experiments = {found.name: found for found in self.study.experiments or ()}
        steps = [
            _search_step(experiments[o.experiment]) for o in planning.chosen_outputs(self.study)
        ]
        typical = self.known_values[0]
        stepped = to_scale(typical + steps, self.outputs) - to_scale(typical, self.outputs)
        return np.max([5 * solver_error, stepped, _FINEST * self.spread], axis=0)

    def require_reproduced(self, y: Array) -> None:
        """Refuse another model or other experiments, by the known cells' simulated outputs."""
        gaps = np.abs(y - to_scale(self.known_values, self.outputs))
        gaps = np.median(np.nan_to_num(gaps / self.spread, nan=np.inf), axis=0)
        worst = int(gaps.argmax())
        if gaps[worst] > _MISMATCH:
            raise InputError(
                f"{self.study.cell.source.name} does not reproduce the table's "
                f"{self.outputs[worst].name} from the table's own factors. The table comes from "
                "another model or other experiments, or it varies parameters that are not named."
            )


def simulator_for(data: Dataset, study: Study) -> Simulator:
    known = [output.name for output in planning.available_outputs(study)]
    outputs = tuple(known[position("output", name, known)] for name in data.output_names)
    study = planning.complete(replace(study, outputs=outputs))
    model, varied = cell_model(study.cell), list(study.parameters or ())
    return Simulator(
        study,
        tuple(position("parameter", model.constant(name).name, varied) for name in data.parameters),
        data.outputs,
        data.factors[:_WITNESSES],
        data.values[:_WITNESSES],
        data.y.std(axis=0),
    )


def study_for(data: Dataset, cell: CellChoice, beats: int | None = None) -> Study:
    """The study behind a table: the model's standard experiments, or plain pacing for `beats`."""
    study = Study(cell=cell, parameters=fitted_distributions(data))
    return planning.complete(study if beats is None else planning.plain_pacing(study, beats))


def fitted_distributions(data: Dataset) -> dict[str, Distribution]:
    """For each parameter, the log-normal or the uniform distribution, whichever is more likely."""
    fitted: dict[str, Distribution] = {}
    for name, x in zip(data.parameters, data.x.T, strict=True):
        low, high = float(np.exp(x.min())), float(np.exp(x.max()))
        lognormal_entropy = x.mean() + np.log(2 * np.pi * np.e * x.var()) / 2
        if np.log(high - low) < lognormal_entropy:
            fitted[name] = Uniform(low, high)
        else:
            fitted[name] = LogNormal(float(np.exp(x.mean())), float(x.std(ddof=1)))
    return fitted


def _search_step(experiment: Experiment) -> float:
    """An output that is found by bisection moves in steps."""
    if isinstance(experiment, Threshold):
        return experiment.highest / 2**experiment.bisections
    if isinstance(experiment, Alternans):
        # Trials with and without alternans interleave over several steps near the threshold.
        return 3 * experiment.step_ms / 2**experiment.bisections
    return 0.0
