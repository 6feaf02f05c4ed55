"""Experiments as data. `procedures` carries them out."""

from typing import TypeAlias

from backend.records import Record


class _Experiment(Record, frozen=True, kw_only=True):
    """What all experiments have. Each begins with a pulse at t = 0, unless it is a pause.

    Attributes:
        name: Ends the names of its outputs, as in APD_hypo.
        start: The earlier pacing experiment at whose end this one begins, and whose conditions
            it keeps; None is the model's initial state.
        potassium_mM: A new extracellular potassium concentration.
        block: The fraction that a drug blocks, by parameter: {"GKr": 0.5}.
    """

    name: str
    start: str | None = "base"
    potassium_mM: float | None = None
    block: dict[str, float] = {}


class Pacing(_Experiment, frozen=True, kw_only=True, tag="pacing"):
    """Beats at one cycle length, of which the last is measured."""

    beats: int = 10
    bcl_ms: float = 1000.0


class Threshold(_Experiment, frozen=True, kw_only=True, tag="threshold"):
    """Bisect for the weakest pulse, up to `highest` A/F, that takes V above 0 mV in time."""

    name: str = "threshold"
    pulse_ms: float = 2.0
    highest: float = 64.0
    within_ms: float = 50.0
    bisections: int = 14


class Pause(_Experiment, frozen=True, kw_only=True, tag="pause"):
    """A rest with no stimulus, then one measured beat."""

    name: str = "pause"
    duration_ms: float = 60_000.0


class Restitution(_Experiment, frozen=True, kw_only=True, tag="restitution"):
    """One beat, then a second at each diastolic interval after its 90% repolarisation."""

    name: str = "restitution"
    intervals_ms: tuple[float, ...] = (20.0, 30.0, 50.0, 80.0, 130.0, 210.0, 340.0)


class Alternans(_Experiment, frozen=True, kw_only=True, tag="alternans"):
    """Shorten the cycle in steps until a trial's last two APDs differ, then bisect that step."""

    name: str = "alternans"
    beats: int = 8
    longest_ms: float = 400.0
    shortest_ms: float = 100.0
    step_ms: float = 20.0
    bisections: int = 5
    difference_ms: float = 2.0

    @property
    def cycle_lengths_ms(self) -> list[float]:
        steps = int((self.longest_ms - self.shortest_ms) / self.step_ms + 1e-9)
        return [self.longest_ms - step * self.step_ms for step in range(steps + 1)]


Experiment: TypeAlias = Pacing | Threshold | Pause | Restitution | Alternans


def standard_experiments(
    beats: int, bcl_ms: float = 1000.0, fast_bcl_ms: float = 600.0
) -> tuple[Experiment, ...]:
    """Our reading of the experiments of Sarkar and Sobie (2010)."""
    return (
        Pacing(name="base", start=None, beats=beats, bcl_ms=bcl_ms),
        Pacing(name="hypo", bcl_ms=bcl_ms, potassium_mM=3.0),
        Pacing(name="hyper", bcl_ms=bcl_ms, potassium_mM=8.0),
        Threshold(),
        Pacing(name="rate", bcl_ms=fast_bcl_ms),
        Pause(),
        Restitution(),
        Alternans(start="rate"),
    )
