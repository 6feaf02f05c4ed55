"""Which experiment to add next, given the errors of measurement."""

from collections.abc import Mapping, Sequence

import numpy as np

from backend.information.gaussian import posterior_information
from backend.information.scores import Information
from backend.records import Array, Record
from backend.regression.dataset import Dataset
from backend.regression.emulator import emulator_for
from backend.regression.measurements import Measurement, expected_errors
from backend.regression.posterior import target_for

_CELLS = 128  # at which the posterior is evaluated; sensitivities differ from cell to cell


class Plan(Record, frozen=True):
    """What is known from the measured outputs together with one more experiment.

    Attributes:
        outputs: Those that the experiment adds.
        explained: The mean share of the parameters' variance that is removed.
        gain: How much of that share the experiment adds.
        best_for: The parameter whose share rises most.
    """

    experiment: str
    outputs: tuple[str, ...]
    explained: float
    gain: float
    best_for: str
    information: Information


class Ranking(Record, frozen=True):
    """`additions` run from the largest gain down."""

    measured: Plan
    additions: tuple[Plan, ...]
    everything: Plan


def rank_experiments(
    data: Dataset,
    measurements: Sequence[Measurement] = (),
    *,
    errors: Mapping[str, float | str] | None = None,
) -> Ranking:
    """Score each experiment by what its outputs add to the measurements.

    With no measurements, the first experiment counts as done. `errors` replace the usual errors
    of outputs that are not measured yet, each as a number or as text such as "2%".
    """
    emulator = emulator_for(data)
    noise_sd = expected_errors(data, measurements, errors)
    groups: dict[str, list[int]] = {}
    for index, output in enumerate(data.outputs):
        groups.setdefault(output.experiment or output.name, []).append(index)
    known = sorted({data.output_index(given.output) for given in measurements})
    known = known or next(iter(groups.values()))

    jacobians = emulator.jacobian(data.x[:: -(-data.cells // _CELLS)])

    def covariances(columns: list[int]) -> Array:
        noise = emulator.only(columns).error_covariance(noise_sd[columns])
        target = target_for(data, np.zeros(len(columns)), noise)
        return np.linalg.inv(target.precision(jacobians[:, columns]))

    def shares(posterior: Array) -> Array:
        return (1 - posterior.mean(axis=0).diagonal() / data.prior_sd**2).clip(min=0)

    before = shares(covariances(known))

    def plan(name: str, added: list[int], baseline: Array = before) -> Plan:
        posterior = covariances(sorted({*known, *added}))
        after = shares(posterior)
        return Plan(
            name,
            tuple(data.output_names[index] for index in added),
            float(after.mean()),
            max(0.0, float((after - baseline).mean())),
            data.parameters[int(np.argmax(after - baseline))],
            posterior_information(data.parameters, data.prior_sd, posterior),
        )

    missing = {name: [i for i in group if i not in known] for name, group in groups.items()}
    additions = [plan(name, added) for name, added in missing.items() if added]
    return Ranking(
        plan("measured", known, np.zeros_like(before)),
        tuple(sorted(additions, key=lambda addition: -addition.gain)),
        plan("everything", [index for added in missing.values() for index in added]),
    )
