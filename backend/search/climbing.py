"""Search the `precision` score: descents from random steps, then from changes to the best."""

from collections.abc import Sequence
from functools import lru_cache

from msgspec import Struct

from backend import limits
from backend.records import Array, Random
from backend.search import moves
from backend.search.nodes import Nodes, plan_nodes
from backend.search.objective import Candidate, Objective
from backend.search.problem import Problem, Stream
from backend.search.tape import entry_width

MOST_MEGABYTES = 1000  # of a worker's memory
_SOFT, _SHARP = 20.0, 100.0  # of S4's soft maximum: while exploring, and when judging


class Effort(Struct, frozen=True):
    """Sizes that keep a batch short. They depend on the model alone, never on the machine.

    Attributes:
        islands: Lines of descent that go on side by side, one batch of each in a round.
        changes: The restarts in a batch that begins with an island's best design.
        starts: Those in a batch that begins from nothing.
        cells: Those that a descent sees. Each batch draws its own.
        judging_cells: Those, common to all batches, that decide which design is better.
        shown_cells: For the score of an unfinished search; None is the request's own number.
        brief_search: The restarts of a search that is one of many.
    """

    islands: int
    changes: int
    starts: int
    evaluations: int
    cells: int
    judging_cells: int
    polishing_cells: int
    polishing_evaluations: int
    shown_cells: int | None
    brief_search: int


_FOR_GATES = Effort(
    islands=16,
    changes=12,
    starts=4,
    evaluations=150,
    cells=32,
    judging_cells=1536,
    polishing_cells=256,
    polishing_evaluations=80,
    shown_cells=None,
    brief_search=52,
)
# An evaluation costs twenty times as much for wang1997, and more for a larger chain.
_FOR_CHAINS = Effort(
    islands=4,
    changes=1,
    starts=1,
    evaluations=50,
    cells=16,
    judging_cells=128,
    polishing_cells=32,
    polishing_evaluations=30,
    shown_cells=96,
    brief_search=4,
)


def effort_for(problem: Problem) -> Effort:
    return _FOR_GATES if problem.channel.system.has_only_gates else _FOR_CHAINS


@lru_cache(maxsize=16)
def _shared(problem: Problem) -> tuple[Nodes, Nodes, Array]:
    """What all of a search's batches use: coarse nodes, fine nodes, and the judge's cells."""
    noise = problem.request.settings.noise
    coarse, fine = (plan_nodes(problem.channel, problem.layout, noise, n) for n in (1.0, 1.5))
    effort, width = effort_for(problem), entry_width(problem.channel.system)
    megabytes = round(fine.table.shape[1] * width * effort.polishing_cells * 8 / 1e6)
    subject = "With this model and these locked segments, the search's record"
    limits.require_at_most(megabytes, MOST_MEGABYTES, subject, "MB")
    return coarse, fine, problem.cells(effort.judging_cells, problem.random(Stream.JUDGING_CELLS))


class Climber:
    """One batch's work. Every candidate that it returns has the judge's loss."""

    def __init__(self, problem: Problem, rng: Random) -> None:
        self._problem, self._rng, self._effort = problem, rng, effort_for(problem)
        self._coarse, self._fine, cells = _shared(problem)
        self._judge = Objective(problem, self._fine, cells, _SHARP, with_gradient=False)

    def start(self, restarts: int, from_drawing: bool) -> Candidate:
        layout, effort = self._problem.layout, self._effort
        starts = [moves.random_steps(layout, self._rng) for _ in range(restarts)]
        if from_drawing:
            starts = [moves.changed(layout, layout.drawn, other, self._rng) for other in starts]
            starts[0] = layout.drawn
        objective = self._objective(self._coarse, effort.cells, _SOFT)
        found = [objective.descend(steps, effort.evaluations) for steps in starts]
        return self._judged(min(found, key=_loss))

    def climb(self, parent: Candidate, others: Sequence[Candidate], restarts: int) -> Candidate:
        """The parent, if nothing better is found."""
        layout, effort, rng = self._problem.layout, self._effort, self._rng
        objective = self._objective(self._coarse, effort.cells, _SOFT)
        objective.calibrate(self._judge, parent.steps)
        best = Candidate(objective.loss(parent.steps), parent.steps)
        if restarts > 1:  # or else a change would be kept for merely suiting these cells
            best = min(best, objective.descend(best.steps, effort.evaluations // 4), key=_loss)
        for _ in range(restarts):
            other = others[int(rng.integers(len(others)))]
            steps = moves.changed(layout, best.steps, other.steps, rng)
            best = min(best, objective.descend(steps, effort.evaluations, best.loss), key=_loss)
        return min(parent, self._judged(best), key=_loss)

    def polish(self, parent: Candidate) -> Candidate:
        objective = self._objective(self._fine, self._effort.polishing_cells, _SHARP)
        objective.calibrate(self._judge, parent.steps)
        found = objective.descend(parent.steps, self._effort.polishing_evaluations)
        return min(parent, self._judged(found), key=_loss)

    def _objective(self, nodes: Nodes, cells: int, sharpness: float) -> Objective:
        return Objective(self._problem, nodes, self._problem.cells(cells, self._rng), sharpness)

    def _judged(self, candidate: Candidate) -> Candidate:
        return Candidate(self._judge.loss(candidate.steps), candidate.steps)


def _loss(candidate: Candidate) -> float:
    return candidate.loss
