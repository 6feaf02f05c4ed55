"""The Runs page's component ids."""

from typing import Any

SEARCH = "runs-search"
SHOW = "runs-show"
NAME = "runs-name"
PAGER = "runs-pager"
RUNS = "runs-table"
PROTOCOLS = "runs-protocols"
WORKERS = "runs-workers"
NOTICE = "runs-notice"
REFUSAL = "runs-refusal"
TIMER = "runs-timer"
DRAWN = "runs-drawn"
ACTED = "runs-acted"
DOOMED = "runs-doomed"
DIALOG = "runs-dialog"
QUESTION = "runs-question"
CONFIRM = "runs-confirm"
KEEP = "runs-keep"


def button(action: Any, target: Any) -> dict[str, Any]:
    return {"runs-action": action, "target": target}


def changing(part: str, job_id: Any) -> dict[str, Any]:
    """A part of a row that is updated in place, so that the row's buttons keep their focus."""
    return {"runs-part": part, "job": job_id}
