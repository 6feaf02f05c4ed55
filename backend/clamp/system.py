"""A channel's equations: gates and Markov chains, and the current that they pass."""

from collections.abc import Sequence
from functools import cached_property

from msgspec import Struct

from backend.cache import fingerprint
from backend.clamp.blocks import VOLTAGE, Block
from backend.engine import graph
from backend.engine.graph import Node


class ChannelSystem(Struct, frozen=True, dict=True):
    """Graphs in VOLTAGE, the states, and the symbols of the constants.

    `varied` constants differ from cell to cell and have sensitivities; `fixed` ones are shared.
    Neither kind's values are part of the system, so changing them needs no compilation.
    """

    blocks: tuple[Block, ...]
    current: Node
    varied: tuple[Node, ...]
    fixed: tuple[Node, ...]

    @cached_property
    def digest(self) -> str:
        return fingerprint(self.blocks, self.current, self.varied, self.fixed)

    @property
    def states(self) -> list[Node]:
        return [state for block in self.blocks for state in block.states]

    @property
    def equations(self) -> list[Node]:
        """The current, and then every state's slope."""
        return [self.current, *(slope for block in self.blocks for slope in block.slopes)]

    @property
    def open_current(self) -> Node:
        """With every channel open."""
        return self.current_of([graph.ONE] * len(self.states), VOLTAGE)

    @property
    def has_only_gates(self) -> bool:
        return all(block.is_gate for block in self.blocks)

    def steady_state(self, voltage: Node) -> list[Node]:
        return [state for block in self.blocks for state in block.rest(voltage).states]

    def advance(self, step_ms: Node, start_mV: Node, end_mV: Node) -> list[Node]:
        """The voltages are symbols. Give the same one twice for a step at a fixed voltage."""
        return [
            state for b in self.blocks for state in b.step(step_ms, start_mV, end_mV)[-1].states
        ]

    def current_of(self, states: Sequence[Node], voltage: Node) -> Node:
        given = dict(zip(self.states, states, strict=True))
        return graph.substitute([self.current], given | {VOLTAGE: voltage})[0]
