"""Score protocols, and simulate a channel under one."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal

from backend.information.scores import Method, Noise, Score, ScoreRequest, ScoreSettings
from backend.models.choice import ChannelChoice, Distribution
from backend.models.reading import model_source
from ionsight.api.arguments import File, name_tuple
from ionsight.api.protocols import ProtocolSource, is_one_protocol, load_protocol, load_protocols

if TYPE_CHECKING:
    import pandas as pd


def channel_choice(
    model: File = "herg",
    *,
    current: str | None = None,
    vary: Sequence[str] | None = None,
    values: Mapping[str, float] | None = None,
    prior: Mapping[str, Distribution] | None = None,
) -> ChannelChoice:
    names = None if vary is None else name_tuple(vary)
    numbers = {name: float(value) for name, value in (values or {}).items()}
    return ChannelChoice(model_source(os.fspath(model)), current, names, numbers, dict(prior or {}))


def score(
    protocols: ProtocolSource | Iterable[ProtocolSource],
    *,
    method: Method = "precision",
    model: File = "herg",
    current: str | None = None,
    vary: Sequence[str] | None = None,
    values: Mapping[str, float] | None = None,
    prior: Mapping[str, Distribution] | None = None,
    samples: int | None = None,
    seed: int = 0,
    modes: int = 3,
    k: int = 5,
    transform: Literal["rank", "power"] = "rank",
    noise: Noise | None = None,
    eta: float = 1.0,
    time_points: int = 0,
    workers: int | None = None,
    broker: str | None = None,
    on_progress: Callable[[float], None] | None = None,
) -> Any:
    """How much each protocol reveals about a channel's parameters.

    One protocol gives a Score; several give a list of them, all from the same cells.

    Args:
        protocols: Library names, files or Protocols.
        method: "precision" predicts a fit to a noisy recording; "paper" is Jennings et al. 2024.
        model: A bundled channel's name, or a .mmt or CellML file.
        current: The model's recorded variable, where that is ambiguous.
        vary: The constants that count as parameters.
        values: New values of the model's constants.
        prior: A LogNormal or Uniform for each parameter whose prior is to change.
        samples: Cells drawn from the prior: by default 768, or 10,000 for "paper".
        modes, k, transform: For "paper": POD modes, neighbours, and the normalising transform.
        noise: For "precision": the recording.
        eta: The weight of S2 in S3.
        time_points: Give `time_course`, the EEV at this many times along the protocol.
    """
    from tasks.direct import run_job
    from tasks.kinds.score import KIND

    settings = ScoreSettings(
        method=method,
        channel=channel_choice(model, current=current, vary=vary, values=values, prior=prior),
        samples=samples,
        seed=seed,
        modes=modes,
        neighbours=k,
        transform=transform,
        noise=noise or Noise(),
        eta=eta,
        time_points=time_points,
    )
    request = ScoreRequest(load_protocols(protocols), settings, with_traces=False)
    compared = run_job(KIND, request, workers=workers, broker=broker, on_progress=on_progress)
    scores: list[Score] = [scored.score for scored in compared.protocols if scored]
    return scores[0] if is_one_protocol(protocols) else scores


def simulate(
    protocol: ProtocolSource,
    *,
    model: File = "herg",
    current: str | None = None,
    values: Mapping[str, float] | None = None,
    dt: float = 0.1,
) -> "pd.DataFrame":
    """A row every `dt` ms: sweep, time_ms, voltage_mV, current, then each state.

    The cell starts in steady state at the holding voltage. The current is in the model's unit,
    which the frame's `attrs` give. `values` changes the model's constants.
    """
    import pandas as pd

    from backend.clamp import simulation
    from backend.models.channels import load_channel
    from backend.protocols.timeline import play

    timeline = play(load_protocol(protocol))
    channel = load_channel(channel_choice(model, current=current, values=values))
    frame = pd.DataFrame(simulation.simulate(channel, timeline, dt).columns(), copy=False)
    frame.attrs = {
        "current_unit": channel.current_unit,
        "notes": (*timeline.warnings, *channel.notes),
    }
    return frame
