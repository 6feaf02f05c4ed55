"""A goal under the `precision` method, for one layout and one set of cells."""

import math
from collections.abc import Callable

import numpy as np
from msgspec.structs import asdict

from backend.engine.builder import LANES
from backend.engine.kernels import aligned_empty
from backend.information.fisher import prior_precisions
from backend.records import Array, Record
from backend.search.descent import Descent
from backend.search.goals import chosen_parameters, loss_terms
from backend.search.gradient import gradient_kernel
from backend.search.nodes import Nodes
from backend.search.problem import Problem
from backend.search.tape import WORK_ENTRIES, entry_width


class Candidate(Record, frozen=True):
    """A layout's free steps, as (levels, durations), and their loss."""

    loss: float
    steps: Array


class Objective:
    """It holds the kernel's working memory, so it serves one thread.

    Args:
        cells: (varied, cells), in whole vectors.
        sharpness: Of the soft maximum that stands for S4.
        with_gradient: Without it, memory does not grow with the cells.
    """

    def __init__(
        self,
        problem: Problem,
        nodes: Nodes,
        cells: Array,
        sharpness: float,
        with_gradient: bool = True,
    ) -> None:
        channel, layout, request = problem.channel, problem.layout, problem.request
        system, noise, scored = channel.system, request.settings.noise, len(channel.parameters)
        prior_sd = channel.prior_sd
        precision = prior_precisions(prior_sd, noise.leak, nodes.per_ms * layout.free_ms)
        chosen = chosen_parameters(request.goal, channel)
        count, vectors = int(chosen.sum()), cells.shape[1] // LANES
        has_pairs = request.goal.criterion in ("s1", "s3") and count > 1
        terms = loss_terms(request.goal, request.settings.eta, chosen, prior_sd[:scored], sharpness)
        node_count, run_count = int(nodes.run_ends[-1]), len(nodes.run_ends)
        entry = entry_width(system), LANES
        work = aligned_empty((WORK_ENTRIES, *entry))
        work[:] = 0.0
        self._layout, self._descent = layout, Descent(2 * layout.count)
        self._means, self._offsets = np.zeros((2, scored + 1))
        self._arguments = asdict(nodes) | {
            "table": nodes.table.copy(),
            "run_levels_mV": nodes.run_levels_mV.copy(),
            "run_count": run_count,
            "node_count": node_count,
            "padded_count": nodes.table.shape[1],
            "free_count": layout.count,
            "free_firsts": np.append(0, nodes.run_ends)[nodes.free_runs],
            "free_lasts": nodes.run_ends[nodes.free_runs],
            "centres_mV": layout.centres_mV,
            "reaches_mV": layout.reaches_mV,
            "shortest_ms": layout.shortest_ms,
            "spare_ms": layout.spare_ms,
            "holding": layout.holding_mV,
            "cells": np.ascontiguousarray(cells),
            "vectors": vectors,
            "fixed": np.array([channel.symbol_values[node] for node in system.fixed], float),
            "prior_precision": precision,
            "terms": terms,
            "per_pair": 2 * count / (count - 1) if has_pairs else 0.0,
            "means": self._means,
            "offsets": self._offsets,
            "point": self._descent.point,
            "gradient": self._descent.gradient,
            "loss": self._descent.loss,
            "placed": aligned_empty((6, nodes.table.shape[1])),
            "by_level": np.zeros((run_count, LANES)),
            "by_duration": np.zeros((run_count, LANES)),
            "records": aligned_empty((vectors if with_gradient else 1, node_count + 1, *entry)),
            "work": work,
            "covariances": aligned_empty((vectors, len(precision) ** 2, LANES)),
        }
        has_curves = not nodes.run_is_level.all()
        self._kernel = gradient_kernel(
            system, scored, noise.leak, bool(noise.correlation_ms), has_curves
        )
        self._loss_alone = self._kernel.bound(**self._arguments, with_gradient=0)
        self._evaluate = self._kernel.bound(**self._arguments, with_gradient=int(with_gradient))

    def loss_at(self, point: Array) -> float:
        """`point` holds the layout's coordinates."""
        self._descent.point[: point.size] = point.ravel()
        self._loss_alone()
        loss = float(self._descent.loss[0])
        return loss if math.isfinite(loss) else math.inf

    def gradient_at(self, point: Array) -> Array:
        self._descent.point[: point.size] = point.ravel()
        self._evaluate()
        return self._descent.gradient[: point.size].reshape(point.shape).copy()

    def loss(self, steps: Array) -> float:
        return self.loss_at(self._layout.coordinates(steps, margin=0.0))

    def calibrate(self, judge: "Objective", steps: Array) -> None:
        """Shift each mean MI so that, at these steps, it is that of the judge's many cells.

        A few cells tell well how a design should change, but not which parameter is the worst.
        """
        self.loss(steps)
        judge.loss(steps)
        self._offsets[:] = np.nan_to_num(judge._means - self._means, posinf=0.0, neginf=0.0)

    def descend(self, steps: Array, evaluations: int, to_beat: float = math.inf) -> Candidate:
        """It ends early once it has settled, or is too slow to get below `to_beat`."""
        start = self._layout.coordinates(steps)
        loss, point = self._descent.run(self._evaluate, start, evaluations, _gives_up(to_beat))
        return Candidate(loss, self._layout.steps(point))


def _gives_up(to_beat: float) -> Callable[[list[float]], bool]:
    def is_hopeless(losses: list[float]) -> bool:
        gain = losses[-2] - losses[-1] if len(losses) > 1 else math.inf
        return gain < 2e-5 or losses[-1] - 3 * gain > to_beat

    return is_hopeless
