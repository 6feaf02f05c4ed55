"""The outputs that a list of experiments can give, and their names."""

from collections.abc import Iterator, Sequence
from functools import cache

from backend.cells.beats import CALCIUM, QUANTITIES, SHAPE, VOLTAGE
from backend.cells.experiments import (
    Alternans,
    Experiment,
    Pacing,
    Pause,
    Restitution,
    Threshold,
    standard_experiments,
)
from backend.cells.study import Output

_LEGENDS = {name: (found.unit, found.description) for name, found in QUANTITIES.items()} | {
    "APD_diff": ("ms", "APD of the last beat less that of the first"),
    "dCa_diff": ("µM", "Calcium transient of the last beat less that of the first"),
    "Frequency": ("ms", "How much the change of rate shortens the APD"),
    "Ithresh": ("A/F", "Weakest stimulus that fires the cell"),
    "Ca_rest": ("µM", "Calcium at the end of the pause"),
    "Na_rest": ("mM", "Sodium at the end of the pause"),
    "K_rest": ("mM", "Potassium at the end of the pause"),
    "Maxslope": ("", "Steepest slope of APD against diastolic interval"),
    "BCLalt": ("ms", "Cycle length at which APDs begin to alternate"),
}

# What an experiment gives when the user adds it without choosing outputs.
PRINCIPAL = ("APD", "Vrest", "Vpeak", "dCa", "Ithresh", "Maxslope", "BCLalt")


def offered(
    experiments: Sequence[Experiment], has_calcium: bool, ions: Sequence[str]
) -> tuple[Output, ...]:
    """The first experiment to offer a quantity names it plainly; later ones add their own name.

    `ions` are those of Na and K whose concentrations change in the model.
    """
    outputs: list[Output] = []
    seen: set[str] = set()
    by_name = {experiment.name: experiment for experiment in experiments}
    for experiment in experiments:
        start = by_name.get(experiment.start or "")
        for quantity in _quantities(experiment, start, has_calcium, ions):
            name = f"{quantity}_{experiment.name}" if quantity in seen else quantity
            outputs.append(Output(name, experiment.name, quantity, *_LEGENDS[quantity]))
            seen.add(quantity)
    return tuple(outputs)


@cache
def standard_outputs() -> dict[str, Output]:
    """All that the standard experiments can give, by name: what a table's columns may mean."""
    return {found.name: found for found in offered(standard_experiments(1), True, ("Na", "K"))}


def _quantities(
    experiment: Experiment, start: Experiment | None, has_calcium: bool, ions: Sequence[str]
) -> Iterator[str]:
    if isinstance(experiment, Pacing | Pause):
        yield from VOLTAGE | (CALCIUM if has_calcium else {}) | SHAPE
    match experiment:
        case Pacing():
            yield from ["APD_diff", "dCa_diff"] if has_calcium else ["APD_diff"]
            if isinstance(start, Pacing) and start.bcl_ms != experiment.bcl_ms:
                yield "Frequency"
        case Pause():
            yield from ["Ca_rest"] if has_calcium else []
            yield from (f"{ion}_rest" for ion in ions)
        case Threshold():
            yield "Ithresh"
        case Restitution():
            yield "Maxslope"
        case Alternans():
            yield "BCLalt"
