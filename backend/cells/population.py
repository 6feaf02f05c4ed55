"""Draw cells, put them through a study, and join the blocks into a population."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from backend import limits
from backend.cells.bench import Bench
from backend.cells.experiments import Experiment
from backend.cells.planning import chosen_outputs, complete, needed_experiments
from backend.cells.procedures import Finding, carry_out
from backend.cells.study import OK, STATUS, Population, PopulationRequest, Study, Trace
from backend.errors import InputError
from backend.models.priors import random_cells
from backend.records import Array, Record

BLOCK_CELLS = 64
_CVODE_BLOCK_CELLS = 2  # it is far slower, and a job can only stop between blocks
# Traces are kept for the first cells in every experiment, then for a sample in the first alone.
_FULLY_TRACED = 32
_SAMPLED = range(0, 1024, 8)
_FAILED_TRACES = 32
_FAILED_TRACES_A_BLOCK = 4
_FAILED_TRACED = 8192


class Block(Record, frozen=True):
    """Consecutive cells of a complete study. It does not tell how many the population has."""

    study: Study
    first: int
    count: int
    seed: int = 0
    scales: Array | None = None


class Rows(Record, frozen=True):
    """What a block gives: the fields of `Population` that have an entry for each cell."""

    indices: Array
    scales: Array
    values: Array
    statuses: tuple[str, ...]
    traces: tuple[Trace, ...]


def simulate(study: Study, scales: Array, *, traces: bool = False) -> Population:
    """Run the cells of `scales` (cells, parameters) in this thread."""
    request = PopulationRequest(study, scales=scales)
    return join(request, [run_block(block, traces=traces) for block in split(request)])


def draw_scales(study: Study, seed: int, first: int, count: int) -> Array:
    """The factors of cells `first` onwards. Each depends on the seed and its position alone."""
    spreads = list((complete(study).parameters or {}).values())
    blocks = range(first // BLOCK_CELLS, -(-(first + count) // BLOCK_CELLS))
    if not spreads or not blocks:
        return np.empty((count, len(spreads)))
    drawn = [random_cells(spreads, BLOCK_CELLS, np.random.default_rng([seed, n])) for n in blocks]
    return np.vstack([cells.T for cells in drawn])[first % BLOCK_CELLS :][:count]


def split(request: PopulationRequest) -> list[Block]:
    scales = None if request.scales is None else np.atleast_2d(request.scales)
    cells = request.size
    limits.require_at_most(cells, limits.RUN_CELLS, "The population", "cells")
    if cells < 1:
        raise InputError("A population needs at least one cell.")
    limits.require_whole("number of cells", cells, 1, limits.RUN_CELLS)
    limits.require_seed(request.seed)
    study = complete(request.study)
    if not study.parameters:
        raise InputError("No parameter is varied. Name the constants of the model to scale.")
    size = _CVODE_BLOCK_CELLS if study.solver == "cvode" else BLOCK_CELLS
    firsts = range(0, cells, size)
    if scales is None:
        return [Block(study, at, min(size, cells - at), request.seed) for at in firsts]
    _check_scales(scales, list(study.parameters))
    parts = [scales[at : at + size].astype(float) for at in firsts]
    return [
        Block(study, at, len(part), scales=part) for at, part in zip(firsts, parts, strict=True)
    ]


def run_block(block: Block, *, traces: bool = True) -> Rows:
    study, scales = block.study, block.scales
    if scales is None:
        scales = draw_scales(study, block.seed, block.first, block.count)
    outputs = chosen_outputs(study)
    experiments = needed_experiments(study, outputs)
    bench = Bench(study)
    values = np.full((block.count, len(outputs)), np.nan)
    statuses = np.full(block.count, OK, dtype=object)
    done: dict[str, tuple[Array, Finding]] = {}

    for experiment in experiments:
        wanted = {o.quantity: i for i, o in enumerate(outputs) if o.experiment == experiment.name}
        rows, finding = _go_on(experiment, bench, scales, done, wanted)
        done[experiment.name] = rows, finding
        passed = finding.reasons == OK
        for quantity, column in wanted.items():
            values[rows[passed], column] = finding.values[quantity][passed]
        newly_failed = ~passed & (statuses[rows] == OK)
        statuses[rows[newly_failed]] = finding.reasons[newly_failed] + f":{experiment.name}"

    kept = _traces(block.first, done, statuses) if traces else ()
    return Rows(block.first + np.arange(block.count), scales, values, tuple(statuses), kept)


def join(request: PopulationRequest, parts: Sequence[Rows | None]) -> Population:
    study = complete(request.study)
    outputs = chosen_outputs(study)
    finished = [part for part in parts if part is not None]
    traces = [trace for part in finished for trace in part.traces]
    failed = list(dict.fromkeys(trace.cell for trace in traces if trace.status != OK))
    surplus = set(failed[_FAILED_TRACES:])
    return Population(
        study,
        outputs,
        np.concatenate([np.empty(0, dtype=int), *(part.indices for part in finished)]),
        np.vstack([np.empty((0, len(study.parameters or ()))), *(p.scales for p in finished)]),
        np.vstack([np.empty((0, len(outputs))), *(part.values for part in finished)]),
        tuple(status for part in finished for status in part.statuses),
        tuple(trace for trace in traces if trace.cell not in surplus),
    )


def columns(population: Population) -> dict[str, Any]:
    """The table of a population: factors, outputs and status."""
    names = [*population.parameters, *(output.name for output in population.outputs)]
    numbers = [*population.scales.T, *population.values.T]
    return {**dict(zip(names, numbers, strict=True)), STATUS: list(population.statuses)}


def _go_on(
    experiment: Experiment,
    bench: Bench,
    scales: Array,
    done: dict[str, tuple[Array, Finding]],
    wanted: dict[str, int],
) -> tuple[Array, Finding]:
    """Do an experiment on the cells that came through its start. Gives their rows too."""
    if experiment.start is None:
        cells = bench.treat(bench.fresh(scales), experiment)
        return np.arange(len(scales)), carry_out(experiment, bench, cells, wanted)
    rows, before = done[experiment.start]
    assert before.end is not None
    passed = np.flatnonzero(before.reasons == OK)
    finding = carry_out(experiment, bench, bench.treat(before.end[passed], experiment), wanted)
    if "Frequency" in wanted:
        finding.values["Frequency"] = before.values["APD"][passed] - finding.values["APD"]
    return rows[passed], finding


def _traces(
    first: int, done: dict[str, tuple[Array, Finding]], statuses: Array
) -> tuple[Trace, ...]:
    failed = np.flatnonzero(statuses != OK)[:_FAILED_TRACES_A_BLOCK]
    traces = []
    for position, (name, (rows, finding)) in enumerate(done.items()):
        for at, row in enumerate(rows.tolist()):
            cell, status = first + row, statuses[row]
            sampled = cell < _FULLY_TRACED or (position == 0 and cell in _SAMPLED)
            telling = position == 0 or status.endswith(f":{name}")
            shown = sampled if status == OK else telling and row in failed and cell < _FAILED_TRACED
            if shown and finding.beats and finding.reasons[at] != "solver_failure":
                times, voltage, *calcium = finding.beats.outline(at)
                traces.append(Trace(cell, name, status, times, voltage, next(iter(calcium), None)))
    return tuple(traces)


def _check_scales(scales: Array, parameters: list[str]) -> None:
    if scales.ndim != 2 or scales.shape[1] != len(parameters):
        raise InputError(
            f"Each cell has {scales.shape[-1]} scale factors, but {len(parameters)} parameters "
            f"are varied: {', '.join(parameters)}."
        )
    for row, column in np.argwhere(~(np.isfinite(scales) & (scales >= 0)))[:1]:
        raise InputError(
            f"The factor of {parameters[column]} in row {row + 1} is {scales[row, column]:g}; "
            "a factor must be a number of 0 or more."
        )
