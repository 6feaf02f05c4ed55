"""Find more cells within a cascade's ranges.

Cells are drawn from the population's own distribution. The emulator discards those that are far
from the ranges, and only the rest are simulated, so the survivors remain a fair sample.
"""

from collections.abc import Mapping, Sequence

import numpy as np
from msgspec.structs import replace

from backend import limits
from backend.cells.study import Study
from backend.errors import InputError
from backend.models.choice import Distribution
from backend.models.priors import random_cells
from backend.records import Array, Random, Record
from backend.regression.cascade import ExtraCells, Range, meets
from backend.regression.dataset import Dataset, OutputColumn, from_scale, output_position, to_scale
from backend.regression.emulator import Emulator, emulator_for
from backend.regression.simulator import Simulator, fitted_distributions, simulator_for

_DRAWS_AT_ONCE = 20_000
_DRAWS_A_BATCH = 500_000
_SIMULATED_A_BATCH = 64
_EMULATED_A_BATCH = 4_000
_BATCHES_A_ROUND = 4
_TRIES_A_CELL = 40  # candidates for each cell wanted, before the search gives up
_RESIDUALS = 500


class ResamplingRequest(Record, frozen=True):
    """With no simulators, the emulator's predictions, scattered by its residuals, stand in.

    Attributes:
        ranged: Gives only the outputs that have ranges, which decide whether a cell is kept.
        complete: Gives every output, and runs only the cells that are kept.
        origin: Names the population or table, for whoever shows the result.
    """

    ranges: tuple[Range, ...]
    distributions: dict[str, Distribution]
    outputs: tuple[OutputColumn, ...]
    emulator: Emulator
    ranged: Simulator | None
    complete: Simulator | None
    cells: int
    seed: int = 0
    origin: str = ""


class ResamplingBatch(Record, frozen=True):
    request: ResamplingRequest
    number: int


def resampling_request(
    data: Dataset,
    study: Study | None,
    ranges: Sequence[Range],
    *,
    cells: int = 100,
    seed: int = 0,
    origin: str = "",
) -> ResamplingRequest:
    """Ask for at least `cells` more; fewer come back where the ranges are very improbable."""
    if not ranges:
        raise InputError("Add a range before sampling within the ranges.")
    if cells < 1:
        raise InputError("Ask for at least one more cell.")
    limits.require_at_most(cells, limits.RUN_CELLS, "The run", "cells")
    emulator = emulator_for(data)
    distributions: Mapping[str, Distribution] = fitted_distributions(data)
    ranged = complete = None
    if study is not None:
        complete = simulator_for(data, study)
        ranged = simulator_for(data.select(outputs=[given.output for given in ranges]), study)
        spreads = list((complete.study.parameters or {}).values())
        distributions = dict(
            zip(data.parameters, (spreads[at] for at in complete.places), strict=True)
        )
    return ResamplingRequest(
        tuple(ranges),
        dict(distributions),
        data.outputs,
        replace(emulator, residuals=emulator.residuals[:_RESIDUALS]),
        ranged,
        complete,
        cells,
        seed,
        origin,
    )


def next_batches(request: ResamplingRequest, parts: Sequence[ExtraCells]) -> list[ResamplingBatch]:
    """Another round, unless there are enough cells or the search is hopeless."""
    found = sum(len(part.factors) for part in parts)
    tried = sum(part.simulated for part in parts)
    barren = len(parts) >= 4 * _BATCHES_A_ROUND and not found
    drawn_out = sum(part.drawn for part in parts) >= 10 * _BATCHES_A_ROUND * _DRAWS_A_BATCH
    if found >= request.cells or barren or drawn_out or tried >= _TRIES_A_CELL * request.cells:
        return []
    return [ResamplingBatch(request, len(parts) + step) for step in range(_BATCHES_A_ROUND)]


def sample(batch: ResamplingBatch) -> ExtraCells:
    request = batch.request
    # The constant keeps these draws apart from those of a population with the same seed.
    rng = np.random.default_rng([request.seed, batch.number, 0xCA5CADE])
    factors, drawn = _candidates(request, rng)
    if request.ranged is None or request.complete is None:
        residuals = rng.choice(request.emulator.residuals, len(factors))
        values = from_scale(request.emulator.predict(np.log(factors)) + residuals, request.outputs)
        simulated = 0
    else:
        if batch.number == 0:
            known = request.complete.run(request.complete.known_factors).values
            request.complete.require_reproduced(to_scale(known, request.complete.outputs))
        simulated = len(factors)
        for simulator in (request.ranged, request.complete):
            values = simulator.run(factors).values if len(factors) else simulator.known_values[:0]
            kept = meets(simulator.outputs, values, request.ranges)
            factors, values = factors[kept], values[kept]
    kept = meets(request.outputs, values, request.ranges) & np.isfinite(values).all(axis=1)
    return ExtraCells(request.ranges, factors[kept], values[kept], drawn, simulated)


def combine(request: ResamplingRequest, parts: Sequence[ExtraCells]) -> ExtraCells:
    return ExtraCells(
        request.ranges,
        np.vstack([np.empty((0, len(request.distributions))), *(part.factors for part in parts)]),
        np.vstack([np.empty((0, len(request.outputs))), *(part.values for part in parts)]),
        sum(part.drawn for part in parts),
        sum(part.simulated for part in parts),
    )


def _candidates(request: ResamplingRequest, rng: Random) -> tuple[Array, int]:
    """Cells predicted within the emulator's error of every range, and how many were drawn."""
    columns = [output_position(given.output, request.outputs) for given in request.ranges]
    ends = np.array([(given.low, given.high) for given in request.ranges]).T
    emulator = request.emulator.only(columns)
    margin = np.quantile(np.abs(emulator.residuals), 0.995, axis=0)
    # An end at or below zero has no logarithm, and lies below every cell.
    scaled = to_scale(ends, [request.outputs[column] for column in columns])
    low, high = np.where(np.isnan(scaled), -np.inf, scaled)
    wanted = _SIMULATED_A_BATCH if request.complete else _EMULATED_A_BATCH
    found, drawn = [], 0
    while wanted and drawn < _DRAWS_A_BATCH:
        factors = random_cells(list(request.distributions.values()), _DRAWS_AT_ONCE, rng).T
        predicted = emulator.predict(np.log(factors))
        near = (predicted >= low - margin) & (predicted <= high + margin)
        picked = np.flatnonzero(near.all(axis=1))[:wanted]
        found.append(factors[picked])
        wanted -= len(picked)
        drawn += _DRAWS_AT_ONCE if wanted else int(picked[-1]) + 1
    return np.vstack(found), drawn
