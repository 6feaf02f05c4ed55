"""Fit a channel model to recordings."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

from backend.errors import InputError
from backend.fitting import results
from backend.fitting.recordings import Recording, load_recording, read_recording
from backend.fitting.requests import Experiment, Failure, FitRequest, FitSettings
from backend.fitting.results import Fit
from backend.models.choice import Distribution
from backend.protocols import formats
from backend.protocols.protocol import Protocol
from backend.records import Array
from backend.tables import Answers
from ionsight.api.arguments import Columns, File, as_csv
from ionsight.api.channels import channel_choice
from ionsight.api.protocols import ProtocolSource
from tasks.direct import run_job
from tasks.kinds.fit import KIND

if TYPE_CHECKING:
    import pandas as pd

RecordingSource: TypeAlias = "File | Recording | Columns | Array"


def fit(
    recordings: "RecordingSource | Iterable[RecordingSource]",
    protocol: ProtocolSource | None = None,
    *,
    model: File = "herg",
    current: str | None = None,
    vary: Sequence[str] | None = None,
    values: Mapping[str, float] | None = None,
    prior: Mapping[str, Distribution] | None = None,
    ek: float | None = None,
    measure_reversal: bool = False,
    subtract_leak: bool = False,
    blank: float | None = None,
    current_unit: str | None = None,
    capacitance: float | None = None,
    predict: "RecordingSource | Iterable[RecordingSource]" = (),
    predict_protocol: ProtocolSource | None = None,
    seed: int = 0,
    answers: Answers | None = None,
    workers: int | None = None,
    broker: str | None = None,
    on_progress: Callable[[float], None] | None = None,
) -> Any:
    """The least-squares fit of a channel model to each cell.

    One recording of one cell gives a Fit. Anything else gives a list, in which a cell that could
    not be fitted is a Failure with its `reason`.

    Args:
        recordings: CSV, ATF or ABF files; or data frames, dicts or arrays with a CSV's columns.
        protocol: A library name, a file or a Protocol; by default the one in each recording.
        model, current, vary, values: As for `score`.
        prior: Where the search starts. The result does not lean on it.
        ek: The reversal potential in mV, in place of the model's.
        measure_reversal, subtract_leak: Measure these on the ramps of the protocol's frame.
        blank: The ms dropped after each jump; by default the model's own, 5 for hERG.
        current_unit: In place of what the recordings state, such as "pA".
        capacitance: In pF; needed between a current and a current density.
        predict, predict_protocol: A second recording of each cell, which the fit is to predict.
        answers: Settles what a file leaves open, such as {"input_channel": "IN 1"}.
    """
    fitted = _experiment(recordings, protocol, answers)
    predicted = _experiment(predict, predict_protocol, answers)
    if predict_protocol is not None and not predicted.recordings:
        raise InputError("A protocol to predict needs a recording to compare the prediction with.")
    settings = FitSettings(
        channel_choice(model, current=current, vary=vary, values=values, prior=prior),
        blank,
        subtract_leak,
        ek,
        measure_reversal,
        current_unit,
        capacitance,
        seed,
    )
    request = FitRequest(fitted, predicted if predicted.recordings else None, settings)
    found = run_job(KIND, request, workers=workers, broker=broker, on_progress=on_progress)
    fits = results.finished(request, found)
    failures = [cell for cell in fits if isinstance(cell, Failure)]
    if len(failures) == len(fits):
        raise InputError(f"No cell could be fitted. {failures[0].reason}")
    return fits[0] if len(fits) == 1 and _is_one(recordings) else fits


def fit_table(fits: Fit | Sequence[Fit | Failure]) -> "pd.DataFrame":
    """A row for each cell: its parameters, RMSE and intervals."""
    import pandas as pd

    return pd.DataFrame(results.fit_table([fits] if isinstance(fits, Fit) else fits))


def _is_one(sources: Any) -> bool:
    is_table = hasattr(sources, "keys") or getattr(sources, "ndim", None) == 2
    return is_table or isinstance(sources, str | os.PathLike | Recording)


def _experiment(
    sources: Any, protocol: ProtocolSource | None, answers: Answers | None
) -> Experiment:
    needs_protocol = protocol is None

    def load(number: int, source: Any) -> Recording:
        if isinstance(source, Recording):
            return source
        if isinstance(source, str | os.PathLike):
            return load_recording(source, answers, needs_protocol=needs_protocol)
        name = f"recording {number}"
        return read_recording(name, as_csv(source, name), answers, needs_protocol=needs_protocol)

    if protocol is not None and not isinstance(protocol, Protocol):
        protocol = formats.load_protocol(protocol, answers)
    listed = [sources] if _is_one(sources) else sources
    return Experiment(tuple(load(*pair) for pair in enumerate(listed, 1)), protocol)
