"""A goal as a smooth loss, and as the value that the user reads."""

import math
from collections.abc import Sequence
from typing import get_args

import numpy as np
from msgspec import Struct

from backend.engine import graph
from backend.engine.graph import Node
from backend.errors import InputError, position, unknown_name
from backend.information.scores import Information
from backend.models.channels import Channel
from backend.records import Array
from backend.search.requests import Criterion, Goal

_LARGEST_LOSS = 700.0  # whose exponential is still a float


class Loss(Struct, frozen=True):
    """A graph in the mean MI of each parameter and the mean CMI. `loss_terms` fill its `terms`."""

    mi: list[Node]
    cmi: Node
    terms: list[Node]
    value: Node


def loss_graph(count: int) -> Loss:
    """S4 is a soft maximum of ln EEV, which nears the true one as the sharpness rises."""

    def symbols(name: str) -> list[Node]:
        return [graph.symbol(f"({name} {n})") for n in range(count)]

    mi, shares, variances = symbols("MI"), symbols("share"), symbols("variance")
    names = ("sharpness", "of S1", "of S2", "of S4", "CMI")
    sharpness, of_s1, of_s2, of_s4, cmi = (graph.symbol(f"({name})") for name in names)
    mean = graph.total(share * nats for share, nats in zip(shares, mi, strict=True))
    spread = graph.total(share * (nats - mean) ** 2 for share, nats in zip(shares, mi, strict=True))
    log_eev = [
        graph.select(share > 0, graph.log(variance / (graph.exp(2 * nats) - (1 - 1e-9))), -1e3)
        for share, variance, nats in zip(shares, variances, mi, strict=True)
    ]
    worst = log_eev[0]
    for other in log_eev[1:]:
        worst = graph.select(other > worst, other, worst)
    excess = graph.log(graph.total(graph.exp(sharpness * (own - worst)) for own in log_eev))
    value = of_s1 * (cmi - mean) + of_s2 * (spread + 1e-6) ** 0.5
    value += of_s4 * (worst + excess / sharpness)
    return Loss(mi, cmi, [sharpness, of_s1, of_s2, of_s4, *shares, *variances], value)


def loss_terms(goal: Goal, eta: float, chosen: Array, prior_sd: Array, sharpness: float) -> Array:
    mix = {"s1": (1, 0, 0), "s2": (0, 1, 0), "s3": (1, eta, 0), "s4": (0, 0, 1)}[goal.criterion]
    return np.array([sharpness, *mix, *chosen / chosen.sum(), *prior_sd**2])


def counted(goal: Goal, parameters: Sequence[str]) -> list[int]:
    """Where the goal's parameters stand among all."""
    return sorted({position("parameter", n, parameters) for n in goal.parameters or parameters})


def chosen_parameters(goal: Goal, channel: Channel) -> Array:
    """Whether the goal counts each of the channel's parameters."""
    if goal.criterion not in get_args(Criterion):
        raise unknown_name("goal", goal.criterion, get_args(Criterion))
    chosen = np.isin(range(len(channel.parameters)), counted(goal, channel.parameters))
    if goal.criterion == "s2" and chosen.sum() < 2:
        raise InputError("S2 is the spread between parameters, so it needs two or more.")
    return chosen


def goal_value(goal: Goal, found: Information, eta: float) -> float | None:
    """The criterion over the goal's parameters. None is an S4 of "no information"."""
    if not goal.parameters:
        return getattr(found, goal.criterion)
    chosen = counted(goal, found.parameters)
    if goal.criterion == "s4":
        worst = max(found.eev[n] or math.inf for n in chosen)
        return worst if worst < math.inf else None
    mi = np.array(found.mi)[chosen]
    pairs = np.array(found.cmi)[np.ix_(chosen, chosen)].sum() / max(len(mi) * (len(mi) - 1), 1)
    s1, s2 = float(mi.mean() - pairs), float(mi.std())
    return {"s1": s1, "s2": s2, "s3": s1 - eta * s2}[goal.criterion]


def value_of_loss(goal: Goal, loss: float) -> float:
    if goal.criterion == "s4":
        return math.exp(min(loss, _LARGEST_LOSS))
    return loss if goal.criterion == "s2" else -loss


def loss_of_value(goal: Goal, value: float | None) -> float:
    if value is None:
        return _LARGEST_LOSS
    if goal.criterion == "s4":
        return math.log(value)
    return value if goal.criterion == "s2" else -value
