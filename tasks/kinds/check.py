"""Check protocols by fits to simulated recordings: a few cells of one protocol in each batch."""

from backend.search.check import (
    CheckBatch,
    CheckPart,
    CheckRequest,
    Checks,
    merge_checks,
    plan_check,
    run_check,
)
from tasks.kinds import JobKind


def _title(request: CheckRequest) -> str:
    names = ", ".join(protocol.name for protocol in request.protocols[:4])
    return f"Simulated fits to {names}, {request.settings.channel.source.name}"


KIND = JobKind(
    name="check",
    route="/designer",
    request_type=CheckRequest,
    batch_type=CheckBatch,
    part_type=CheckPart,
    result_type=Checks,
    title=_title,
    split=plan_check,
    run=run_check,
    merge=merge_checks,
)
