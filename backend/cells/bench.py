"""The three things that experiments do to cells: pace them, measure a beat, and provoke them."""

import threading
from functools import cached_property, lru_cache

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from backend.cells.beats import Beats
from backend.cells.bundled import recipe_for
from backend.cells.experiments import Experiment
from backend.cells.model import CellModel, cell_model
from backend.cells.study import Study
from backend.engine.lanes import LaneIntegrator
from backend.engine.pulses import Integrator, Outcome, Tolerance, Train
from backend.records import Array

# A beat that only leads up to the measured one may be this many times less exact.
_CONDITIONING_SLACK = 15.0
_LOOSEST_TOLERANCE = 1e-2
_CVODE_TOLERANCE = 1e-6
_preparing = threading.Lock()


class Cells(Struct, frozen=True):
    """A row for each cell: its state, and the factors of its scaled constants."""

    states: Array
    factors: Array

    def __len__(self) -> int:
        return len(self.states)

    def __getitem__(self, rows: Array) -> "Cells":
        return Cells(self.states[rows], self.factors[rows])

    @property
    def lost(self) -> Array:
        """The cells that no solver could finish."""
        return np.isnan(self.states[:, 0])


class Bench:
    """The model and solver of a complete study. `alone` is quicker for just one cell."""

    def __init__(self, study: Study, alone: bool = False) -> None:
        self.model = model = cell_model(study.cell)
        self._study = study
        usual = (
            _CVODE_TOLERANCE if study.solver == "cvode" else recipe_for(study.cell.source).tolerance
        )
        self._tolerance = study.tolerance or usual
        self._potassium = study.cell.potassium and model.constant(study.cell.potassium).name
        # All conductances are inputs, varied or not, so that most studies share one kernel.
        blocked = [name for experiment in study.experiments or () for name in experiment.block]
        others = {*(study.parameters or ()), *blocked, self._potassium} - {*model.conductances}
        self._factors = (*model.conductances, *sorted(name for name in others if name))
        with _preparing:
            self._solvers = _solvers(model, self._factors, alone)

    @property
    def typical_sizes(self) -> Array:
        return self._solvers.sizes

    def fresh(self, scales: Array) -> Cells:
        """Cells in the initial state, from the factors of the study's parameters."""
        factors = np.ones((len(scales), len(self._factors)))
        factors[:, [self._factors.index(name) for name in self._study.parameters or ()]] = scales
        return Cells(np.tile(self._solvers.initial, (len(scales), 1)), factors)

    def treat(self, cells: Cells, experiment: Experiment) -> Cells:
        """The cells in an experiment's bath: its potassium and its drug."""
        factors = cells.factors.copy()
        if experiment.potassium_mM is not None and self.model.potassium_mM:
            column = self._factors.index(self._potassium)
            factors[:, column] = experiment.potassium_mM / self.model.potassium_mM
        for name, fraction in experiment.block.items():
            factors[:, self._factors.index(name)] *= 1 - fraction
        return Cells(cells.states, factors)

    def pace(self, cells: Cells, bcl_ms: Array | float, beats: int, exact: bool = False) -> Cells:
        """`exact` is for beats whose timing the measured beat depends on."""
        if beats < 1:
            return cells
        train = Train(self.model.amplitude, self.model.pulse_ms, bcl_ms, beats)
        slack = 1.0 if exact else _CONDITIONING_SLACK
        return Cells(self._run(cells, train, slack).states, cells.factors)

    def measure(self, cells: Cells, bcl_ms: Array | float) -> tuple[Beats, Cells]:
        model = self.model
        outcome = self._run(cells, Train(model.amplitude, model.pulse_ms, bcl_ms, record=True))
        assert outcome.samples is not None
        beats = Beats(outcome.samples, model.amplitude, model.pulse_ms)
        return beats, Cells(outcome.states, cells.factors)

    def provoke(
        self,
        cells: Cells,
        amplitude: Array | float,
        pulse_ms: float,
        wait_ms: float,
        level_mV: float,
    ) -> tuple[Array, Cells]:
        """Give one pulse and wait. Tells which cells passed the level; those stop there."""
        outcome = self._run(cells, Train(amplitude, pulse_ms, wait_ms, stop_above=level_mV))
        return outcome.stopped, Cells(outcome.states, cells.factors)

    def _run(self, cells: Cells, train: Train, slack: float = 1.0) -> Outcome:
        solvers = self._solvers
        strict = Tolerance(self._tolerance, solvers.sizes / 100)
        if self._study.solver == "cvode":
            return solvers.cvode.run(cells.states, cells.factors, train, strict)
        tolerance = Tolerance(min(self._tolerance * slack, _LOOSEST_TOLERANCE), solvers.sizes)
        outcome = solvers.lanes.run(cells.states, cells.factors, train, tolerance)
        rows = np.flatnonzero(np.isnan(outcome.states[:, 0]) & ~cells.lost)
        if len(rows) == 0:
            return outcome
        strict = replace(strict, relative=min(self._tolerance, _CVODE_TOLERANCE))
        retried = solvers.cvode.run(cells.states[rows], cells.factors[rows], train[rows], strict)
        return outcome.mended(rows, retried)


class _Solvers:
    """A model's integrators, and the size of each state, against which errors are judged."""

    def __init__(self, model: CellModel, factors: tuple[str, ...], alone: bool) -> None:
        self._system = system = model.system(factors)
        self.lanes = LaneIntegrator(system, alone)
        self.initial = np.append(model.initial, np.zeros(len(system.states) - len(model.initial)))
        # The file does not say how large a state gets, so watch one beat of the unscaled cell.
        moments = np.geomspace(model.pulse_ms, 1000, 16)
        glimpses = self.lanes.run(
            np.tile(self.initial, (len(moments), 1)),
            np.ones((len(moments), len(factors))),
            Train(model.amplitude, model.pulse_ms, moments),
            Tolerance(1e-4, np.where(self.initial == 0, 1e-4, 1e-2 * np.abs(self.initial))),
        )
        sizes = np.nanmax(np.abs([self.initial, *glimpses.states]), axis=0)
        self.sizes = np.where(sizes > 0, sizes, 1.0)

    @cached_property
    def cvode(self) -> Integrator:
        from backend.engine.cvode import CvodeIntegrator

        return CvodeIntegrator(self._system)


_solvers = lru_cache(maxsize=16)(_Solvers)
