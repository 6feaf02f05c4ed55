"""Score protocols side by side: one batch for each."""

from collections.abc import Sequence

from backend.errors import InputError
from backend.information.scores import Comparison, ScoredProtocol, ScoreRequest, ScoreSettings
from backend.information.scoring import check_settings, score_protocol, score_with_traces
from backend.protocols.library import library_protocol
from backend.protocols.protocol import Protocol
from backend.protocols.timeline import play
from backend.records import Record
from tasks.kinds import JobKind


class ScoreBatch(Record, frozen=True):
    protocol: Protocol
    settings: ScoreSettings
    with_traces: bool = True


def _title(request: ScoreRequest) -> str:
    names = [protocol.name for protocol in request.protocols]
    listed = ", ".join(names) if len(names) <= 4 else f"{len(names)} protocols"
    return f"{listed}: {request.settings.method} score for {request.settings.channel.source.name}"


def _split(request: ScoreRequest) -> list[ScoreBatch]:
    if not request.protocols:
        raise InputError("There is no protocol to score: choose at least one.")
    for protocol in request.protocols:
        play(protocol)  # so that a bad one is refused before any waits in the queue
    check_settings(request.settings)
    return [
        ScoreBatch(protocol, request.settings, request.with_traces)
        for protocol in request.protocols
    ]


def _run(batch: ScoreBatch) -> ScoredProtocol:
    if batch.with_traces:
        return score_with_traces(batch.protocol, batch.settings)
    return ScoredProtocol(score_protocol(batch.protocol, batch.settings))


def _merge(_request: ScoreRequest, parts: Sequence[ScoredProtocol | None]) -> Comparison:
    return Comparison(tuple(parts))


def _warm_up() -> None:
    for method in ("precision", "paper"):
        _run(ScoreBatch(library_protocol("pr1"), ScoreSettings(method, samples=100)))


KIND = JobKind(
    name="score",
    route="/compare",
    request_type=ScoreRequest,
    batch_type=ScoreBatch,
    part_type=ScoredProtocol,
    result_type=Comparison,
    title=_title,
    split=_split,
    run=_run,
    merge=_merge,
    warm_up=_warm_up,
)
