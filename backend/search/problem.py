"""A search's request, checked and made ready."""

from enum import IntEnum
from functools import lru_cache
from statistics import NormalDist

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from backend import limits
from backend.errors import InputError
from backend.information.scores import Score
from backend.information.scoring import check_settings, score_protocol
from backend.models.channels import Channel, load_channel
from backend.models.priors import normal_quantiles, quantiles
from backend.protocols.protocol import Protocol
from backend.records import Array, Random, Record, from_json, to_json
from backend.search.arranging import MOST_SEGMENTS, checked_bounds, lay_out
from backend.search.goals import chosen_parameters
from backend.search.layout import Layout
from backend.search.requests import SearchRequest

MOST_SECONDS, MOST_RESTARTS = 3600, 200_000
MOST_SENSITIVITIES = 2000  # of a Markov model, states times parameters: each is kept at each node
_PAPER_STEPS = 20  # with no gradient, more steps only slow the search
_SEARCH = 0x5EA2C4  # keeps the search's cells apart from a score's


class Stream(IntEnum):
    """Each use of chance has random numbers of its own."""

    JUDGING_CELLS = 0
    BATCH = 1
    STRATEGY = 2
    PAPER_CELLS = 3


class Scored(Record, frozen=True):
    """Free steps as a protocol that a rig can play, with its score on the request's own cells."""

    protocol: Protocol
    fixed: tuple[int, ...]
    score: Score


class Problem(Struct, frozen=True, eq=False):
    request: SearchRequest
    channel: Channel
    layout: Layout

    def random(self, stream: Stream, *place: int) -> Random:
        return np.random.default_rng([self.request.settings.seed, _SEARCH, stream, *place])

    def cells(self, count: int, rng: Random) -> Array:
        """Cells in mirrored pairs whose normal scores have exactly the prior's covariance, where
        there are enough for that. Their mean of any cubic is then exact."""
        priors, pairs = list(self.channel.prior("precision").values()), count // 2
        strata = normal_quantiles((np.arange(pairs) + 0.5) / pairs)
        scores = rng.permuted(np.tile(strata, (len(priors), 1)), axis=1)
        left, sizes, right = np.linalg.svd(scores, full_matrices=False)
        scores = left[:, sizes > 1e-9] @ right[sizes > 1e-9]
        scores /= np.sqrt((scores**2).mean(axis=1, keepdims=True))
        fractions = np.vectorize(NormalDist().cdf)(scores.clip(-6, 6))
        rows = zip(priors, np.hstack([fractions, 1 - fractions]), strict=True)
        return np.array([quantiles(prior, row) for prior, row in rows])

    @property
    def name(self) -> str:
        return f"design-{self.request.constraints.duration_ms / 1000:g}s"

    def scored(self, steps: Array, samples: int | None = None) -> Scored:
        protocol, fixed = self.layout.playable(steps)
        goal, settings = self.request.goal, self.request.settings
        note = (
            f"Optimised in simulation for {goal.criterion.upper()} by the {settings.method} "
            f"method, on the model {self.channel.name}."
        )
        protocol = replace(protocol, name=self.name, note=note)
        settings = replace(settings, samples=samples or settings.samples, time_points=0)
        return Scored(protocol, fixed, score_protocol(protocol, settings))


def pose(request: SearchRequest) -> Problem:
    """Raises InputError for a request that cannot be met."""
    seconds, restarts = request.seconds, request.restarts
    if (seconds is None) == (restarts is None):
        raise InputError("Give the search either a time in seconds or a number of restarts.")
    if seconds is not None and not 0 < seconds <= MOST_SECONDS:
        raise InputError(
            f"The search's time must be above 0 and at most {MOST_SECONDS:,} s, not {seconds:g}."
        )
    if restarts is not None:
        limits.require_whole("number of restarts", restarts, 1, MOST_RESTARTS)
    # These come before the JSON, which has no NaN and words its own refusals poorly.
    chosen_parameters(request.goal, check_settings(request.settings))
    checked_bounds(request.constraints)
    return _posed(to_json(replace(request, seconds=None, restarts=None)))


@lru_cache(maxsize=32)
def _posed(text: bytes) -> Problem:
    """Every batch of a search poses the same problem."""
    request = from_json(text, SearchRequest)
    channel, is_paper = load_channel(request.settings.channel), request.settings.method == "paper"
    if request.from_drawing and request.constraints.drawing is None:
        raise InputError("There is no protocol to start from.")
    if not is_paper and not channel.system.has_only_gates:
        size = len(channel.varied) * len(channel.system.states)
        limits.require_at_most(size, MOST_SENSITIVITIES, "The model", "states times parameters")
    layout = lay_out(request.constraints, _PAPER_STEPS if is_paper else MOST_SEGMENTS)
    return Problem(request, channel, layout)
