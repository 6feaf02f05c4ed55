"""A search as rounds of batches.

What a round holds depends on the rounds before it, and never on the time or the workers. A budget
only decides where the sequence is cut, so the count that a timed search reached repeats it.
"""

import math
import time
from collections.abc import Sequence
from itertools import groupby
from typing import Literal

from msgspec.structs import replace

from backend.errors import InputError
from backend.records import Record
from backend.search.climbing import Climber, effort_for, loss_of
from backend.search.evolution import next_generation, paper_loss
from backend.search.goals import goal_value, value_of_loss
from backend.search.objective import Candidate
from backend.search.problem import Problem, Scored, pose
from backend.search.requests import Design, Milestone, SearchRequest

Task = Literal["start", "climb", "polish", "centre", "trial"]
_POLISH_IN_BATCHES = 4.0  # its time, with a margin


class SearchBatch(Record, frozen=True):
    """One island's work in one round.

    Attributes:
        parents: The design to work on, then others to borrow from.
        to_beat: The best loss so far. A design is scored for show only if it is better.
        is_last: Whether the budget ends with its round.
    """

    request: SearchRequest
    task: Task
    round: int
    island: int
    restarts: int
    parents: tuple[Candidate, ...] = ()
    to_beat: float | None = None
    is_last: bool = False


class SearchPart(Record, frozen=True):
    """The times are a clock's: when the batch began, had its kernel compiled, and ended."""

    task: Task
    round: int
    island: int
    restarts: int
    is_last: bool
    found: Candidate
    scored: Scored | None
    began: float
    ready: float
    ended: float


def next_round(request: SearchRequest, parts: Sequence[SearchPart] = ()) -> list[SearchBatch]:
    problem = pose(request)
    if parts and parts[-1].task == "polish":
        return []
    rounds = [list(group) for _, group in groupby(parts, lambda part: part.round)]
    plan = _generation if request.settings.method == "paper" else _climbs
    batches = [] if parts and parts[-1].is_last else plan(problem, rounds)
    if request.restarts is not None:
        batches = _first_restarts(batches, request.restarts - sum(p.restarts for p in parts))
    elif parts:
        batches = _in_time(batches, rounds[-1], (request.seconds or 0) - _busy_seconds(parts))
    best = _best(parts)
    if batches or best is None:
        return [replace(b, request=request, to_beat=best and best.found.loss) for b in batches]
    return [SearchBatch(request, "polish", len(rounds), 0, 0, (best.found,))]


def _climbs(problem: Problem, rounds: list[list[SearchPart]]) -> list[SearchBatch]:
    """Rounds begin small, so that a first design comes soon and a short time can be kept."""
    effort, number = effort_for(problem), len(rounds)
    islands = [part.found for part in rounds[-1]] if rounds else []
    ranked = sorted(range(len(islands)), key=lambda island: islands[island].loss)
    if len(islands) == effort.islands and number % 2:  # the better lines crowd out the worse
        for place in range(max(effort.islands // 8, 1)):
            islands[ranked[-1 - place]] = islands[ranked[place]]
    leaders = [islands[island] for island in ranked[:3]]
    return [
        SearchBatch(problem.request, "climb", number, n, effort.changes, (islands[n], *leaders))
        if n < len(islands)
        else SearchBatch(problem.request, "start", number, n, effort.starts)
        for n in range(min(2 << min(number, 8), effort.islands))
    ]


def _generation(problem: Problem, rounds: list[list[SearchPart]]) -> list[SearchBatch]:
    """A generation of CMA-ES counts as one restart. Its centre is the design that it offers."""
    centre, trials = next_generation(problem, [[p.found.loss for p in r[1:]] for r in rounds])
    request, number = problem.request, len(rounds)
    return [
        SearchBatch(request, "trial" if n else "centre", number, n, int(not n), (Candidate(0, s),))
        for n, s in enumerate([centre, *trials])
    ]


def _first_restarts(batches: list[SearchBatch], left: int) -> list[SearchBatch]:
    if left > sum(batch.restarts for batch in batches):
        return batches
    kept = []
    for batch in batches:
        if left > 0:
            kept.append(replace(batch, restarts=min(batch.restarts, left), is_last=True))
        left -= batch.restarts
    return kept


def _in_time(batches: list[SearchBatch], last: list[SearchPart], left: float) -> list[SearchBatch]:
    """As many as the last round's pace leaves time for."""
    pace = _busy_seconds(last, "ready") / len(last)
    each = sum(part.ended - part.ready for part in last) / len(last)
    count = math.floor((left - _POLISH_IN_BATCHES * each) / max(pace, 1e-3))
    if count >= len(batches):
        return batches
    return _first_restarts(batches, sum(batch.restarts for batch in batches[: max(count, 0)]))


def _busy_seconds(parts: Sequence[SearchPart], since: str = "began") -> float:
    """The time in which any of them ran, which leaves out waits in a queue and restarts."""
    total, reached = 0.0, -math.inf
    for began, ended in sorted((getattr(part, since), part.ended) for part in parts):
        total += max(ended - max(began, reached), 0.0)
        reached = max(reached, ended)
    return total


def run_batch(batch: SearchBatch) -> SearchPart:
    began = ready = time.time()
    problem, task = pose(batch.request), batch.task
    shown_cells = None
    if batch.request.settings.method == "paper":
        found = batch.parents[0]
        if task != "polish":
            draw = 0 if task == "centre" else batch.round + 1
            found = Candidate(paper_loss(problem, found.steps, draw), found.steps)
    else:
        climber = Climber(problem, problem.random(1, batch.round, batch.island))
        ready = time.time()
        if task == "start":
            found = climber.start(batch.restarts, batch.request.from_drawing)
        elif task == "climb":
            found = climber.climb(batch.parents[0], batch.parents, batch.restarts)
        else:
            found = climber.polish(batch.parents[0])
        shown_cells = None if task == "polish" else effort_for(problem).shown_cells
    is_shown = task != "trial" and (batch.to_beat is None or found.loss < batch.to_beat)
    scored = problem.scored(found.steps, shown_cells) if is_shown else None
    where = task, batch.round, batch.island, batch.restarts, batch.is_last
    return SearchPart(*where, found, scored, began, ready, time.time())


def search(request: SearchRequest) -> Design:
    """A whole search, in this thread."""
    parts: list[SearchPart] = []
    while batches := next_round(request, parts):
        parts += map(run_batch, batches)
    return best_design(request, parts)


def _best(parts: Sequence[SearchPart]) -> SearchPart | None:
    """Of equals the latest, which is the polished one."""
    shown = [part for part in reversed(parts) if part.scored]
    return min(shown, key=lambda part: loss_of(part.found), default=None)


def best_design(request: SearchRequest, so_far: Sequence[SearchPart | None]) -> Design:
    parts = [part for part in so_far if part]
    best = _best(parts)
    if best is None or best.scored is None:
        raise InputError("The search has not found a design yet.")
    history: list[Milestone] = []
    restarts, lowest = 0, math.inf
    for part in parts:
        restarts += part.restarts
        if part.scored and part.found.loss < lowest:
            lowest = part.found.loss
            history.append(Milestone(restarts, value_of_loss(request.goal, lowest)))
    protocol, score = best.scored.protocol, best.scored.score
    value = goal_value(request.goal, score, request.settings.eta)
    seconds = _busy_seconds(parts)
    return Design(protocol, score, value, best.scored.locked, restarts, seconds, tuple(history))


def fraction_done(request: SearchRequest, so_far: Sequence[SearchPart | None]) -> float:
    parts = [part for part in so_far if part]
    if parts and parts[-1].task == "polish":
        return 1.0
    if request.restarts:
        return 0.98 * sum(part.restarts for part in parts) / request.restarts
    return min(_busy_seconds(parts) / (request.seconds or 1), 0.99)
