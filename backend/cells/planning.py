"""Fill in a study's defaults, and refuse one that cannot be carried out."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import get_args

from msgspec.structs import replace

from backend import limits
from backend.cells.beats import CALCIUM, QUANTITIES, VOLTAGE
from backend.cells.bundled import Recipe, recipe_for
from backend.cells.experiments import (
    Alternans,
    Experiment,
    Pacing,
    Pause,
    Restitution,
    Threshold,
    standard_experiments,
)
from backend.cells.model import CellModel, cell_model
from backend.cells.outputs import PRINCIPAL, offered
from backend.cells.study import STATUS, CellChoice, CellDescription, Output, Solver, Study
from backend.errors import InputError, unknown_name
from backend.models.choice import Distribution, LogNormal, ModelSource
from backend.records import from_json, to_json

MOST_BEATS = 100_000
MOST_EXPERIMENTS = 50
MOST_INTERVALS = 50  # of a restitution curve
MOST_TRIALS = 200  # in the descent to alternans


def describe(choice: CellChoice) -> CellDescription:
    model, recipe = cell_model(choice), recipe_for(choice.source)
    return CellDescription(
        title=recipe.title or choice.source.name,
        citation=model.citation,
        study=complete(Study(choice)),
        constants=tuple(model.constants.values()),
        states=model.state_names,
        variables=model.variable_names,
        notes=recipe.corrections + model.notes,
    )


def complete(study: Study) -> Study:
    """The same study with the model's defaults filled in, and every name in its usual spelling."""
    model, recipe = cell_model(study.cell), recipe_for(study.cell.source)
    if study.solver not in get_args(Solver):
        raise unknown_name("solver", study.solver, get_args(Solver))
    if study.tolerance is not None:
        _require_within(study.tolerance, 1e-10, 1e-2, "The tolerance")

    parameters = _parameters(study, model, recipe)
    experiments = _experiments(study, model, recipe)
    available = offered(experiments, model.has_calcium, list(model.ions))
    _require_unique([output.name for output in available], "Two outputs would be called")
    outputs = _outputs(study, available, recipe)
    _require_unique([*parameters, *outputs, STATUS], "Two columns would be called")
    return Study(model.choice, parameters, experiments, outputs, study.solver, study.tolerance)


def available_outputs(study: Study) -> tuple[Output, ...]:
    model = cell_model(study.cell)
    experiments = _experiments(study, model, recipe_for(study.cell.source))
    return offered(experiments, model.has_calcium, list(model.ions))


def chosen_outputs(study: Study) -> tuple[Output, ...]:
    """The outputs of a complete study, in its order."""
    by_name = {output.name: output for output in available_outputs(study)}
    return tuple(by_name[name] for name in study.outputs or ())


def needed_experiments(study: Study, outputs: Iterable[Output]) -> list[Experiment]:
    """Those that give the outputs, and those that they start from."""
    needed: set[str | None] = {output.experiment for output in outputs}
    for experiment in reversed(study.experiments or ()):
        if experiment.name in needed:
            needed.add(experiment.start)
    return [experiment for experiment in study.experiments or () if experiment.name in needed]


def plain_pacing(study: Study, beats: int | None = None, bcl_ms: float | None = None) -> Study:
    """Only the study's first pacing, and those of its outputs that the last beat gives."""
    whole = complete(study)
    pacings = [found for found in whole.experiments or () if isinstance(found, Pacing)]
    if not pacings:
        raise InputError("A number of beats or a cycle length needs a pacing experiment.")
    base = replace(
        pacings[0],
        beats=pacings[0].beats if beats is None else beats,
        bcl_ms=pacings[0].bcl_ms if bcl_ms is None else bcl_ms,
    )
    outputs = tuple(name for name in whole.outputs or () if name in QUANTITIES)
    return complete(replace(whole, experiments=(base,), outputs=outputs or None))


def default_spread(source: ModelSource) -> LogNormal:
    return LogNormal(1.0, recipe_for(source).sd)


def _parameters(study: Study, model: CellModel, recipe: Recipe) -> dict[str, Distribution]:
    if study.parameters is None:
        usual = [
            name for name in recipe.parameters or model.conductances if name in model.constants
        ]
        return dict.fromkeys(usual, default_spread(study.cell.source))
    names = tuple(model.constant(name).name for name in study.parameters)
    _require_unique(names, "Two parameters are both")
    for name, spread in zip(names, study.parameters.values(), strict=True):
        if isinstance(spread, LogNormal):
            _require_within(spread.median, 1e-6, 1e6, f"The median factor of {name}")
            _require_within(spread.sd, 0, 5, f"The spread of {name}")
        else:
            _require_within(spread.low, 0, 1e6, f"The lowest factor of {name}")
            _require_within(spread.high, spread.low, 1e6, f"The highest factor of {name}")
    return dict(zip(names, study.parameters.values(), strict=True))


def _experiments(study: Study, model: CellModel, recipe: Recipe) -> tuple[Experiment, ...]:
    experiments = study.experiments
    if experiments is None:
        experiments = tuple(
            experiment
            for experiment in standard_experiments(recipe.beats, fast_bcl_ms=recipe.fast_bcl_ms)
            if experiment.potassium_mM is None or model.choice.potassium
        )
    if not experiments:
        raise InputError("A study needs at least one experiment.")
    limits.require_at_most(len(experiments), MOST_EXPERIMENTS, "The study", "experiments")
    _require_unique([experiment.name for experiment in experiments], "Two experiments are called")
    for position, experiment in enumerate(experiments):
        _check_conditions(experiment, experiments[:position], model)
        _check_settings(experiment, model.pulse_ms)
    experiments = from_json(to_json(experiments), tuple[Experiment, ...])  # checks their types
    return tuple(
        replace(found, block={model.constant(name).name: x for name, x in found.block.items()})
        for found in experiments
    )


def _check_conditions(
    experiment: Experiment, earlier: Sequence[Experiment], model: CellModel
) -> None:
    name, start = experiment.name, experiment.start
    if not re.fullmatch(r"\w[\w .%-]{0,39}", name):
        raise InputError(
            f"An experiment cannot be called '{name}': use up to 40 letters, digits and spaces."
        )
    if start is not None and not any(isinstance(e, Pacing) and e.name == start for e in earlier):
        raise InputError(
            f"The experiment '{name}' starts from '{start}', "
            "but no pacing experiment of that name comes before it."
        )
    if experiment.potassium_mM is not None:
        if model.choice.potassium is None:
            raise InputError(
                f"The experiment '{name}' changes extracellular potassium, which was not found "
                "in the model. Name the constant that holds it."
            )
        _require_within(experiment.potassium_mM, 0.01, 500, f"Potassium in '{name}'", " mM")
    for parameter, fraction in experiment.block.items():
        _require_within(fraction, 0, 1, f"The blocked fraction of {parameter} in '{name}'")


def _check_settings(experiment: Experiment, pulse_ms: float) -> None:
    def within(value: float, low: float, high: float, what: str, unit: str = "") -> None:
        _require_within(value, low, high, f"{what} in '{experiment.name}'", unit)

    def count(value: int, least: int, most: int, what: str) -> None:
        limits.require_whole(f"number of {what} in '{experiment.name}'", value, least, most)

    def duration(value: float, low: float, what: str) -> None:
        within(value, low, limits.PROTOCOL_DURATION_MS, what, " ms")

    match experiment:
        case Pacing():
            count(experiment.beats, 1, MOST_BEATS, "beats")
            duration(experiment.bcl_ms, 2 * pulse_ms, "The cycle length")
        case Threshold():
            duration(experiment.pulse_ms, 0.001, "The pulse")
            duration(experiment.within_ms, experiment.pulse_ms, "The time allowed for firing")
            within(experiment.highest, 0.001, 1e5, "The strongest stimulus", " A/F")
            count(experiment.bisections, 2, 40, "bisections")
        case Pause():
            duration(experiment.duration_ms, 1, "The pause")
        case Restitution():
            intervals = experiment.intervals_ms
            within(len(intervals), 2, MOST_INTERVALS, "The number of diastolic intervals")
            _require_unique([f"{ms:g} ms" for ms in intervals], "Two diastolic intervals are")
            for interval in intervals:
                duration(interval, 0, "A diastolic interval")
        case Alternans():
            count(experiment.beats, 2, MOST_BEATS, "beats")
            duration(experiment.shortest_ms, 2 * pulse_ms, "The shortest cycle")
            duration(experiment.longest_ms, experiment.shortest_ms + 1, "The longest cycle")
            span = experiment.longest_ms - experiment.shortest_ms
            within(experiment.step_ms, span / MOST_TRIALS, span, "The step", " ms")
            count(experiment.bisections, 0, 40, "bisections")
            duration(experiment.difference_ms, 0.001, "The difference in APD")


def _outputs(study: Study, available: Sequence[Output], recipe: Recipe) -> tuple[str, ...]:
    names = [output.name for output in available]
    if study.outputs is not None:
        if not study.outputs:
            raise InputError("A study needs at least one output.")
        for name in study.outputs:
            if name not in names:
                raise unknown_name("output of these experiments", name, names)
        return tuple(study.outputs)
    usual = [name for name in recipe.outputs or VOLTAGE | CALCIUM if name in names]
    if study.experiments is None:
        return tuple(usual)
    # An experiment that the user lists is there to be measured.
    measured = {output.experiment for output in available if output.name in usual}
    others = [output for output in available if output.experiment not in measured]
    return (*usual, *(output.name for output in others if output.quantity in PRINCIPAL))


def _require_within(value: float, low: float, high: float, subject: str, unit: str = "") -> None:
    if not low <= value <= high:
        raise InputError(
            f"{subject} is {limits.shown(value)}{unit}; "
            f"it must be from {low:,.10g} to {high:,.10g}{unit}."
        )


def _require_unique(names: Iterable[str], complaint: str) -> None:
    for name, count in Counter(names).items():
        if count > 1:
            raise InputError(f"{complaint} '{name}'.")
