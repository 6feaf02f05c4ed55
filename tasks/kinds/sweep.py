"""Score a protocol at each of several values of one of its settings."""

from dataclasses import replace
from typing import Any

from backend.information.scores import Comparison, ScoreRequest, ScoreSettings
from backend.protocols.protocol import Protocol
from backend.protocols.settings import varied
from backend.records import Record
from tasks.kinds import JobKind, score


class SweepRequest(Record, frozen=True):
    """`setting` is a label from `backend.protocols.settings.settings_of`."""

    protocol: Protocol
    setting: str
    values: tuple[float, ...]
    settings: ScoreSettings = ScoreSettings()


def _scoring(request: SweepRequest) -> ScoreRequest:
    protocols = varied(request.protocol, request.setting, request.values)
    return ScoreRequest(protocols, request.settings, with_traces=False)


_SCORE: JobKind[Any, Any, Any, Comparison] = score.KIND
KIND: JobKind[SweepRequest, Any, Any, Comparison] = replace(
    _SCORE,
    name="sweep",
    route="/designer",
    request_type=SweepRequest,
    title=lambda request: f"{request.protocol.name}: {request.setting}",
    split=lambda request: _SCORE.split(_scoring(request)),
    merge=lambda request, parts: _SCORE.merge(_scoring(request), parts),
)
