"""Step around the single voltages at which a rate or a driving force is 0/0."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from backend.engine import graph
from backend.engine.graph import Node

# Small enough to change no figure that is shown; large enough to leave digits in derivatives.
_CLEARANCE_MV = 1e-5
_SCAN_MV = np.arange(-500.37, 501, 2.0)  # off the round numbers where the zeros lie


def avoid_singularities(
    outputs: Sequence[Node], voltage: Node, typical: Mapping[Node, float]
) -> list[Node]:
    """The outputs, read a hair above any voltage at which one of their denominators vanishes.

    `voltage` is a symbol in mV, and `typical` gives a value to every other symbol. The test is
    made as the kernel runs, so it follows a zero that moves with a parameter or a state.
    """
    nodes = graph.in_order(outputs)
    steady = set(graph.invariants(outputs, [voltage]))
    denominators = [node.args[0] for node in nodes if node.op == "reciprocal"]
    factors = [factor for factor in _factors(denominators) if factor not in steady]
    too_close = graph.ZERO
    scans = graph.evaluate(factors, {**typical, voltage: _SCAN_MV})
    for factor, scan in zip(factors, scans, strict=True):
        crossings = np.flatnonzero(np.sign(scan[:-1]) * np.sign(scan[1:]) < 0)
        if len(crossings):
            slope = np.abs(np.diff(scan) / np.diff(_SCAN_MV))[crossings].min()
            too_close |= abs(factor) < _CLEARANCE_MV * slope
    shift = graph.select(too_close, 2 * _CLEARANCE_MV, 0)
    return graph.substitute(outputs, {voltage: voltage + shift})


def _factors(products: Sequence[Node]) -> Iterator[Node]:
    """The factors that could be zero, each once, in the form that is cheapest to test."""
    pending, seen = list(products), set()
    while pending:
        node = pending.pop()
        if node in seen or node.op in ("exp", "reciprocal", "constant"):
            continue
        seen.add(node)
        exponentials = [arg for arg in node.args if arg.op == "exp"]
        unit = graph.constant(1 if node.op == "sub" else -1)
        if node.op in ("mul", "neg", "abs", "sqrt"):
            pending.extend(node.args)
        elif node.op in ("add", "sub") and exponentials and unit in node.args:
            pending.extend(exponentials[0].args)  # exp(x) − 1 vanishes with x
        else:
            yield node
