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
from backend.protocols.library import frame
from backend.records import Record
from backend.search.climbing import Climber, effort_for
from backend.search.evolution import POPULATION, next_generation, paper_loss
from backend.search.goals import goal_value, value_of_loss
from backend.search.objective import Candidate
from backend.search.problem import MOST_RESTARTS, Problem, Scored, Stream, pose
from backend.search.requests import Design, Milestone, SearchRequest

Task = Literal["start", "climb", "polish", "centre", "trial"]
_POLISH_IN_BATCHES = 4.0  # its time, with a margin
_RECENT_BATCHES = 16


class SearchBatch(Record, frozen=True):
    """One island's work in one round.

    Attributes:
        parents: The design to work on, then others to borrow from.
        to_beat: The best loss so far. A design is scored for show only if it is better.
    """

    request: SearchRequest
    task: Task
    round: int
    island: int
    restarts: int
    parents: tuple[Candidate, ...] = ()
    to_beat: float | None = None


class SearchPart(Record, frozen=True):
    """`began` and `ended` are a clock's times. `work_seconds` leaves out any compiling."""

    task: Task
    round: int
    island: int
    restarts: int
    found: Candidate
    scored: Scored | None
    began: float
    ended: float
    work_seconds: float


def next_batches(request: SearchRequest, parts: Sequence[SearchPart] = ()) -> list[SearchBatch]:
    """The rest of a round, or as much of it as the budget allows; and at the end, a polish."""
    problem = pose(request)
    if parts and parts[-1].task == "polish":
        return []
    rounds = [list(group) for _, group in groupby(parts, lambda part: part.round)]
    # A timed search may have been granted only a part of its last round.
    begun = rounds.pop() if rounds and len(rounds[-1]) < _size(problem, len(rounds) - 1) else []
    plan = _generation if request.settings.method == "paper" else _climbs
    batches = plan(problem, rounds)[len(begun) :]
    # A timed search keeps to the limit on restarts too, or its count could not repeat it.
    left = (request.restarts or MOST_RESTARTS) - sum(part.restarts for part in parts)
    batches = _first_restarts(batches, left)
    if request.seconds and parts:
        batches = batches[: _time_for(parts, request.seconds)]
    if not batches and (best := _best(parts)):
        return [SearchBatch(request, "polish", len(rounds) + bool(begun), 0, 0, (best.found,))]
    # From whole rounds alone, so that a batch is the same wherever the budget cut its round.
    leader = _best(parts[: len(parts) - len(begun)])
    to_beat = leader.found.loss if leader else None
    return [replace(batch, request=request, to_beat=to_beat) for batch in batches]


def _size(problem: Problem, number: int) -> int:
    """Rounds of climbs begin small, so that a first design comes soon."""
    if problem.request.settings.method == "paper":
        return 1 + POPULATION
    return min(2 << min(number, 8), effort_for(problem).islands)


def _climbs(problem: Problem, rounds: list[list[SearchPart]]) -> list[SearchBatch]:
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
        for n in range(_size(problem, number))
    ]


def _generation(problem: Problem, rounds: list[list[SearchPart]]) -> list[SearchBatch]:
    """A generation of CMA-ES counts as one restart. Its centre is the design that it offers."""
    centre, trials = next_generation(problem, [[p.found.loss for p in r[1:]] for r in rounds])
    request, number = problem.request, len(rounds)
    return [
        SearchBatch(request, "centre", number, 0, restarts=1, parents=(Candidate(0, centre),)),
        *(
            SearchBatch(request, "trial", number, n, restarts=0, parents=(Candidate(0, steps),))
            for n, steps in enumerate(trials, 1)
        ),
    ]


def _first_restarts(batches: list[SearchBatch], left: int) -> list[SearchBatch]:
    kept = []
    for batch in batches:
        if left > 0:
            kept.append(replace(batch, restarts=min(batch.restarts, left)))
        left -= batch.restarts
    return kept


def _time_for(parts: Sequence[SearchPart], seconds: float) -> int:
    """How many more batches surely fit before the polish, at the recent pace."""
    recent = parts[-_RECENT_BATCHES:]
    each = max(sum(part.work_seconds for part in recent) / len(recent), 1e-3)
    at_once = sum(part.ended - part.began for part in recent) / max(_busy_seconds(recent), 1e-3)
    turns = (seconds - _busy_seconds(parts)) / each - _POLISH_IN_BATCHES
    return max(math.floor(0.8 * turns), 0) * max(round(at_once), 1)


def _busy_seconds(parts: Sequence[SearchPart]) -> float:
    """The time in which any of them ran, which leaves out waits in a queue and restarts."""
    total, reached = 0.0, -math.inf
    for began, ended in sorted((part.began, part.ended) for part in parts):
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
        climber = Climber(problem, problem.random(Stream.BATCH, batch.round, batch.island))
        ready = time.time()
        if task == "start":
            found = climber.start(batch.restarts, batch.request.from_drawing)
        elif task == "climb":
            found = climber.climb(batch.parents[0], batch.parents, batch.restarts)
        else:
            found = climber.polish(batch.parents[0])
        shown_cells = None if task == "polish" else effort_for(problem).shown_cells
    work_seconds = time.time() - ready
    is_shown = task != "trial" and (batch.to_beat is None or found.loss < batch.to_beat)
    scored = problem.scored(found.steps, shown_cells) if is_shown else None
    return SearchPart(
        task,
        batch.round,
        batch.island,
        batch.restarts,
        found,
        scored,
        began,
        time.time(),
        work_seconds,
    )


def search(request: SearchRequest) -> Design:
    """A whole search, in this thread."""
    parts: list[SearchPart] = []
    while batches := next_batches(request, parts):
        parts += map(run_batch, batches)
    return best_design(request, parts)


def _best(parts: Sequence[SearchPart]) -> SearchPart | None:
    """Of equals the latest, which is the polished one."""
    shown = [part for part in reversed(parts) if part.scored]
    return min(shown, key=lambda part: part.found.loss, default=None)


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
    fixed, around = best.scored.fixed, frame(request.constraints.frame)
    return Design(
        protocol=best.scored.protocol,
        score=best.scored.score,
        value=goal_value(request.goal, best.scored.score, request.settings.eta),
        fixed=fixed,
        locked=fixed[len(around.opening) : len(fixed) - len(around.closing)],
        restarts=restarts,
        is_finished=parts[-1].task == "polish",
        seconds=_busy_seconds(parts),
        history=tuple(history),
    )


def fraction_done(request: SearchRequest, so_far: Sequence[SearchPart | None]) -> float:
    parts = [part for part in so_far if part]
    if parts and parts[-1].task == "polish":
        return 1.0
    if request.restarts:
        return 0.98 * sum(part.restarts for part in parts) / request.restarts
    return min(_busy_seconds(parts) / (request.seconds or 1), 0.99)
