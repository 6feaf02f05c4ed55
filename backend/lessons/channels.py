"""The hERG experiments behind the lessons on Jennings et al. (2024)."""

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from backend.clamp.simulation import simulate
from backend.information.paper import DEFAULT_SAMPLES, current_modes, paper_cells, paper_grid
from backend.information.scores import ScoreRequest, ScoreSettings, Traces
from backend.information.traces import draw_traces
from backend.information.transforms import power_normal, standardised
from backend.models.bundled_channels import CHANNEL_DEFAULTS
from backend.models.channels import load_channel
from backend.models.choice import ChannelChoice, ModelSource
from backend.models.reading import model_text
from backend.protocols.library import library_protocol
from backend.protocols.protocol import Protocol
from backend.protocols.timeline import play
from backend.records import Array

PROTOCOLS = tuple(f"pr{number}" for number in range(1, 8))
PARAMETERS = tuple(f"P{number}" for number in range(1, 9))
NOISE_NA = CHANNEL_DEFAULTS["herg"].noise_sd or 0.0

_MODES = 3
# Each fault is a constant of one faulty model, so that it is read and compiled only once.
_FAULTS = {
    "inactivation": {"inactivation_per_mV": 1e-3},
    "seconds": {"activation_per_ms": 1e3},
    "activation": {"activation_per_mV": 1e-3},
}
_FAULTY_EQUATIONS = {
    "dot(a) = k1 * (1 - a) - k2 * a": "dot(a) = activation_per_ms * (k1 * (1 - a) - k2 * a)",
    **{f"P{n} * V": f"P{n} * V * activation_per_mV" for n in (2, 4)},
    **{f"P{n} * V": f"P{n} * V * inactivation_per_mV" for n in (6, 8)},
    "[ikr]\n": "[ikr]\nactivation_per_ms = 1\nactivation_per_mV = 1\ninactivation_per_mV = 1\n",
}


def paper_request(samples: int = DEFAULT_SAMPLES, seed: int = 0) -> ScoreRequest:
    """The paper's comparison of Pr1 to Pr7."""
    settings = ScoreSettings("paper", samples=samples, seed=seed)
    return ScoreRequest(tuple(map(library_protocol, PROTOCOLS)), settings)


def changed_channel(parameter: str, factor: float) -> ChannelChoice:
    return ChannelChoice(values={parameter: factor * load_channel().constants[parameter]})


def changed_traces(protocol: str, parameter: str, factor: float) -> Traces:
    return draw_traces(library_protocol(protocol), changed_channel(parameter, factor))


def largest_change_nA(protocol: str, parameter: str, factor: float) -> float:
    """How far a parameter's change moves the reference cell's current, sampled each ms."""
    timeline = play(library_protocol(protocol))
    before, after = (
        simulate(load_channel(changed_channel(parameter, tried)), timeline, 1.0).current
        for tried in (1.0, factor)
    )
    return float(np.abs(after - before).max())


def occupancies(traces: Traces) -> dict[str, Array]:
    """The paper's four states, which are products of the two independent gates."""
    gates = dict(zip(traces.state_names, traces.states, strict=True))
    activated, recovered = gates["a"], gates["r"]
    return {
        "Open": activated * recovered,
        "Inactivated": activated * (1 - recovered),
        "Closed": (1 - activated) * recovered,
        "Closed and inactivated": (1 - activated) * (1 - recovered),
    }


class Modes(Struct, frozen=True):
    """The three main shapes of a sample's currents. Arrays have a row for each mode.

    Attributes:
        shapes: At `times_ms`, with a root mean square of 1.
        shares: Of the recorded time, that each of `times_ms` stands for.
        scores: Standardised.
        transformed: The scores after the paper's power transform.
    """

    times_ms: Array
    shapes: Array
    shares: Array
    variance_explained: Array
    scores: Array
    transformed: Array

    def overlaps(self, other: "Modes") -> Array:
        """The cosine between each mode and its counterpart. A mode's sign is arbitrary."""
        return (self.shapes * other.shapes) @ self.shares


def find_modes(protocol: str, samples: int, seed: int) -> Modes:
    channel = load_channel()
    grid = paper_grid(channel, play(library_protocol(protocol)))
    found = current_modes(channel, grid, paper_cells(channel, samples, seed), _MODES, seed)
    recorded_ms, counted = grid.weights_ms.sum(), grid.weights_ms > 0
    return Modes(
        grid.times_ms[counted],
        found.modes[:, counted] * np.sqrt(recorded_ms),
        grid.weights_ms[counted] / recorded_ms,
        found.variance_explained,
        standardised(found.scores),
        power_normal(found.scores, np.random.default_rng(seed)),
    )


def eev_from_mi(mi: tuple[float, ...]) -> list[float]:
    """Eq. 18 under the paper's prior, for MIs such as a row of its Table 3."""
    cells = paper_cells(load_channel(), DEFAULT_SAMPLES, 0)[: len(mi)]
    return (np.log(cells).var(axis=1) / np.expm1(2 * np.array(mi))).tolist()


def appended(*names: str) -> Protocol:
    protocols = [library_protocol(name) for name in names]
    families = tuple(family for protocol in protocols for family in protocol.families)
    return replace(protocols[0], name=f"{names[0]}–{names[-1]}", families=families, note="")


def faulty_channel(fault: str) -> ChannelChoice:
    """hERG with a slip of units in its equations, under the paper's uniform prior."""
    text = model_text(ModelSource("herg"))
    for right, wrong in _FAULTY_EQUATIONS.items():
        text = text.replace(right, wrong)
    return ChannelChoice(
        ModelSource("herg-with-faults.mmt", text),
        vary=PARAMETERS,
        values=_FAULTS[fault],
        prior=CHANNEL_DEFAULTS["herg"].paper_prior,
    )
