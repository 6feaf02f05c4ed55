"""Pace one cell and look closely at its last beat."""

import math

import numpy as np
from msgspec.structs import replace

from backend import limits
from backend.cells import settling
from backend.cells.beats import QUANTITIES, Beats
from backend.cells.bench import Bench
from backend.cells.curves import Curves
from backend.cells.experiments import Pacing
from backend.cells.planning import plain_pacing
from backend.cells.study import OK, CellChoice, Study
from backend.errors import InputError
from backend.records import Array, Record

# One cell is cheap, and telling a slow drift from the solver's own error needs the digits.
_TOLERANCE = 1e-7
_CHUNK_SAMPLES = 100_000


class PacedCell(Record, frozen=True):
    """The last beat, timed from its stimulus, and how steady the cell was by then.

    Attributes:
        cell: What was found in the model and used.
        outputs: Of the last beat; None where `status` says why there is none.
        apd_rule: How APD is measured.
        period: The beats after which the APDs repeat: 2 is alternans. None if they do not.
        settled: Whether every state is within 0.1% of where it is heading.
    """

    times_ms: Array
    voltage_mV: Array
    calcium_uM: Array | None
    cell: CellChoice
    beats: int
    bcl_ms: float
    outputs: dict[str, float | None]
    status: str
    apd_rule: str
    period: int | None
    settled: bool

    def columns(self) -> dict[str, Array]:
        calcium = {} if self.calcium_uM is None else {"calcium": self.calcium_uM}
        return {"time_ms": self.times_ms, "voltage_mV": self.voltage_mV, **calcium}


def pace(
    study: Study, beats: int | None = None, bcl_ms: float | None = None, dt_ms: float = 1.0
) -> PacedCell:
    """Give the unscaled cell the study's first pacing, with any change of beats or cycle length."""
    tolerance = _TOLERANCE if study.tolerance is None else study.tolerance
    study = plain_pacing(replace(study, parameters={}, tolerance=tolerance), beats, bcl_ms)
    (pacing,) = study.experiments or ()
    assert isinstance(pacing, Pacing)
    times = _sample_times(pacing.bcl_ms, dt_ms)
    bench = Bench(study, alone=True)
    cell = bench.treat(bench.fresh(np.empty((1, 0))), pacing)

    checkpoints = settling.checkpoints(pacing.beats)
    measured = range(max(1, pacing.beats - 2 * settling.LONGEST_PERIOD + 1), pacing.beats + 1)
    states, apds, done = {}, [], 0
    for beat in sorted({*checkpoints, *measured}):
        cell = bench.pace(cell, pacing.bcl_ms, beat - done - (beat in measured), exact=True)
        if beat in measured:
            last, cell = bench.measure(cell, pacing.bcl_ms)
            apds.append(np.where(last.reasons() == OK, last.apd, np.nan)[0])
        states[beat], done = cell.states[0] / bench.typical_sizes, beat
    if cell.lost[0]:
        raise InputError(
            f"Neither solver could pace {study.cell.source.name}: its equations blow up or are "
            "undefined. Check its stimulus, its units and any values that you set."
        )

    period = settling.period(np.array(apds))
    settled = bool(checkpoints) and bool(
        settling.way_to_go(*(states[beat] for beat in checkpoints)).max() < settling.SETTLED
    )
    return PacedCell(
        times_ms=times,
        voltage_mV=_sampled(last.voltage, times),
        calcium_uM=_sampled(last.calcium, times) if bench.model.has_calcium else None,
        cell=study.cell,
        beats=pacing.beats,
        bcl_ms=pacing.bcl_ms,
        outputs={name: _output(last, name) for name in study.outputs or ()},
        status=last.reasons(study.outputs or ())[0],
        apd_rule=QUANTITIES["APD"].description,
        period=period,
        settled=settled and period is not None,
    )


def _sample_times(bcl_ms: float, dt_ms: float) -> Array:
    if not 0 < dt_ms < math.inf:
        raise InputError(f"The time between samples is {dt_ms:g} ms; it must be above 0.")
    limits.require_at_most(bcl_ms / dt_ms, limits.PROTOCOL_SAMPLES, "The beat", "samples")
    return np.round(np.arange(max(1, math.ceil(bcl_ms / dt_ms - 1e-9))) * float(dt_ms), 9)


def _sampled(curve: Curves, times: Array) -> Array:
    chunks = np.array_split(times[:, None], 1 + len(times) // _CHUNK_SAMPLES)
    return np.concatenate([curve.at(chunk)[:, 0] for chunk in chunks])


def _output(beat: Beats, name: str) -> float | None:
    return float(QUANTITIES[name].read(beat)[0]) if beat.reasons([name])[0] == OK else None
