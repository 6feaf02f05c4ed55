"""What the lessons on voltage protocols have in common."""

from backend.information.scores import Score, ScoredProtocol, ScoreRequest
from backend.lessons.channels import paper_request
from pages.lessons.lesson import choice
from pages.lessons.view import View, job_link
from tasks.kinds import score

METHOD = choice(
    "method", "Method", {"paper": "Paper: three modes", "precision": "Precision: whole trace"}
)


def scored(view: View, request: ScoreRequest) -> list[ScoredProtocol]:
    return [protocol for protocol in view.finished(score.KIND, request).protocols if protocol]


def scores(view: View, request: ScoreRequest | None = None) -> dict[str, Score]:
    """By protocol. Without a request, the paper's own comparison."""
    return {one.score.name: one.score for one in scored(view, request or paper_request())}


def compare_link(request: ScoreRequest | None = None) -> str:
    return job_link(score.KIND, request or paper_request())
