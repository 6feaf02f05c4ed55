"""Find a channel in a model that carries no labels: its voltage, states, current and constants."""

import math
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import pairwise

import msgspec

from backend.clamp.blocks import VOLTAGE
from backend.engine import graph
from backend.engine.derivatives import jacobian
from backend.engine.graph import Node
from backend.errors import InputError
from backend.models.model import MILLIVOLT, Model, Token, Variable


class AmbiguousCurrent(InputError):
    def __init__(self, model: str, candidates: Sequence[str]) -> None:
        super().__init__(
            f"More than one variable of {model} could be the current: {', '.join(candidates)}. "
            "Choose one (--current on the command line)."
        )
        self.candidates = tuple(candidates)


def clamp(model: Model) -> dict[str, Node]:
    """Replacements that put the model under voltage clamp."""
    pace = model.with_role("pace")
    voltage = model.voltage() or pace
    if voltage is None:
        raise InputError(
            f"{model.name} has no membrane potential: call it V, or label it membrane_potential."
        )
    command = VOLTAGE / (voltage.factor_to(MILLIVOLT) or 1.0)
    if pace is not None and voltage.expression == (("name", pace.name),):
        return {voltage.name: command, pace.name: command}
    return {voltage.name: command}


def find_blocks(model: Model) -> list[list[str]]:
    """The gates and Markov chains: fractions whose slopes are linear when all else is held."""
    clamped = clamp(model)
    slopes = model.equations(clamped).derivatives
    names = [n for n in model.states if n not in clamped and _is_fraction(model.variables[n])]
    entries = jacobian([slopes[name] for name in names], [graph.symbol(name) for name in names])
    depends = {
        (names[row], names[column]): {found.name for found in graph.symbols_in([entry])}
        for (row, column), entry in entries.items()
    }
    # Drop the state whose slope is least linear, until all are linear in those that remain.
    while names:
        kept = set(names)
        products = dict.fromkeys(names, 0)
        for (row, column), others in depends.items():
            if row in kept and column in kept:
                products[row] += len(others & kept)
        worst = max(names, key=products.__getitem__)
        if not products[worst]:
            break
        names.remove(worst)  # a concentration with no unit: currents, which are products, feed it
    # States that feed one another make one chain.
    blocks = {name: {name} for name in names}
    for row, column in depends:
        if row in blocks and column in blocks and blocks[row] is not blocks[column]:
            blocks[row] |= blocks[column]
            blocks |= dict.fromkeys(blocks[column], blocks[row])
    ordered = {tuple(n for n in names if n in blocks[name]): None for name in names}
    return [list(block) for block in ordered if any((name, name) in depends for name in block)]


def _is_fraction(state: Variable) -> bool:
    in_range = state.value is not None and -1e-6 <= state.value <= 1.001
    return in_range and (state.unit is None or state.unit.is_dimensionless)


def upstream(model: Model, names: Iterable[str]) -> set[str]:
    """All that these variables' equations use, as far as the states and the clamp."""
    ends = set(model.states) | clamp(model).keys()
    found: set[str] = set()
    pending = [used for name in names for used in model.variables[name].uses]
    while pending:
        name = pending.pop()
        if name not in found:
            found.add(name)
            pending += [] if name in ends else model.variables[name].uses
    return found


def current_candidates(model: Model, states: Collection[str]) -> list[str]:
    """Variables that follow the channel's states and the voltage, and are no part of a rate."""
    from_states, from_voltage = set(states), set(clamp(model))
    for name, variable in model.variables.items():
        for reached in (from_states, from_voltage):
            if not variable.is_state and reached.intersection(variable.uses):
                reached.add(name)
    candidates = from_states - set(states) - upstream(model, states)
    return natural_order((candidates & from_voltage) or candidates)


def choose_current(model: Model, candidates: Sequence[str]) -> str:
    if not candidates:
        raise InputError(f"{model.name} has no current: no variable follows its channel's states.")
    remaining = list(candidates)
    unlike = [n for n in candidates if not model.variables[n].short_name.lower().startswith("i")]
    parts_of_others = upstream(model, candidates)
    feeding_concentrations = upstream(model, model.states)  # one ion's share of the current
    is_whole_cell = any(name in model.states for name in clamp(model))
    # Each test in turn narrows the choice, unless it would leave nothing.
    tests = [unlike] if is_whole_cell else [parts_of_others, unlike, feeding_concentrations]
    for excluded in tests:
        remaining = [name for name in remaining if name not in excluded] or remaining
    if len(remaining) > 1:
        raise AmbiguousCurrent(model.name, remaining)
    return remaining[0]


def constants_of(model: Model, names: Iterable[str]) -> list[str]:
    clamped = clamp(model)
    used = upstream(model, names) - clamped.keys() - {model.time}
    return natural_order(name for name in used if model.variables[name].is_literal)


def name_inline_numbers(model: Model, block: Sequence[str]) -> Model:
    """Give names to the numbers in a block's rates, so that they can be parameters.

    Equal numbers become one constant: moved apart, those of a 0/0 would make a pole.
    """
    named: dict[float, Variable] = {}
    rewritten = {}
    used = upstream(model, block) - set(model.states) - clamp(model).keys() | set(block)
    for variable in (v for v in model.variables.values() if v.name in used and not v.is_literal):
        tokens: list[Token] = list(variable.expression)
        for index, (token, following) in enumerate(pairwise(tokens)):
            is_structural = isinstance(following, tuple) and following[0] in _STRUCTURAL
            if isinstance(token, float) and token not in (0, 1) and not is_structural:
                name = f"{variable.name}_{_spelt(token)}"
                constant = named.setdefault(token, Variable(name, (token,), token, False, None, ()))
                tokens[index] = ("name", constant.name)
        rewritten[variable.name] = msgspec.structs.replace(variable, expression=tuple(tokens))
    constants = {constant.name: constant for constant in named.values()}
    return msgspec.structs.replace(model, variables=constants | model.variables | rewritten)


_STRUCTURAL = {"pow", "less", "less_equal", "greater", "greater_equal", "equal", "not_equal"}


def _spelt(number: float) -> str:
    """6.24 as 6p24, which can be part of a name."""
    return f"{number:.12g}".replace(".", "p").replace("-", "m").replace("+", "")


def find_conductance(
    current: Node, candidates: Sequence[str], typical: Mapping[Node, float]
) -> str | None:
    """A constant to which the current is proportional; of several, the one named most like it."""
    base = graph.evaluate([current], typical)[0]
    proportional = []
    for name in candidates:
        doubled = {**typical, graph.symbol(name): 2 * typical[graph.symbol(name)]}
        if base and math.isclose(graph.evaluate([current], doubled)[0], 2 * base, rel_tol=1e-12):
            proportional.append(name)
    initials = {"g": 2, "p": 1}  # a conductance, or else a permeability
    return max(
        proportional, key=lambda n: initials.get(n.rpartition(".")[2][0].lower(), 0), default=None
    )


def natural_order(names: Iterable[str]) -> list[str]:
    """P2 before P10."""
    return sorted(names, key=lambda name: re.sub(r"\d+", lambda run: run[0].zfill(9), name))
