"""Assemble the equations of the channel that a model holds."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache

import numpy as np
from msgspec import Struct

from backend.clamp.blocks import VOLTAGE, Block
from backend.clamp.system import ChannelSystem
from backend.engine import graph
from backend.engine.graph import Node
from backend.engine.singularities import avoid_singularities
from backend.errors import InputError
from backend.models import channel_parts as parts
from backend.models.choice import ModelSource
from backend.models.model import TIME_MS, Model
from backend.models.reading import read_model


class Structure(Struct, frozen=True):
    """What a model's text settles. Names are short where that is unambiguous."""

    model: Model
    system: ChannelSystem
    current: str
    current_candidates: tuple[str, ...]
    parameters: tuple[str, ...]
    conductance: str | None
    full_names: dict[str, str]  # of the constants
    exponents: frozenset[str]  # the constants inside an exponential of a rate
    held: tuple[str, ...]
    values: dict[str, Node]  # of every variable


@lru_cache(maxsize=32)
def channel_structure(
    source: ModelSource, current: str | None, vary: tuple[str, ...] | None
) -> Structure:
    model = read_model(source)
    current, candidates, blocks = _find_current(model, current)
    for block in blocks:
        if not parts.constants_of(model, block):
            model = parts.name_inline_numbers(model, block)

    states = [name for block in blocks for name in block]
    clamped = parts.clamp(model)
    used = parts.upstream(model, [current, *states])
    held = [name for name in model.states if name in used and name not in (*states, *clamped)]
    chosen = None if vary is None else [_constant_named(model, name) for name in vary]
    constants = list(dict.fromkeys(parts.constants_of(model, [current, *states]) + (chosen or [])))
    initial = {name: model.variables[name].value or 0.0 for name in (*constants, *model.states)}
    # Constants stay symbols, so that one kernel serves all their values. Other states are held.
    equations = model.equations(
        {name: graph.symbol(name) for name in constants}
        | {name: initial[name] for name in model.states if name not in states}
        | clamped
    )
    outputs = [equations.values[current], *(equations.derivatives[name] for name in states)]
    if TIME_MS in graph.symbols_in(outputs):
        raise InputError(f"{model.name} depends on time itself; only the voltage may drive it.")

    # States away from 0 and from each other, so that no coincidence hides a dependence.
    typical = {graph.symbol(name): value for name, value in initial.items()}
    typical |= {graph.symbol(name): 0.3 / (n + 1.7) for n, name in enumerate(states)}
    flow, *slopes = avoid_singularities(outputs, VOLTAGE, typical)
    typical[VOLTAGE] = -23.4567
    in_rates = parts.constants_of(model, states)
    others = [name for name in parts.constants_of(model, [current]) if name not in in_rates]
    conductance = parts.find_conductance(flow, others, typical)
    if chosen is None:
        chosen = [name for name in in_rates if initial[name]]
    varied = with_conductance(tuple(dict.fromkeys(chosen)), conductance)
    if not chosen:
        raise InputError(f"No constant of {model.name} is chosen as a parameter.")

    slope_of = dict(zip(states, slopes, strict=True))
    exponentials = [node for node in graph.in_order(outputs[1:]) if node.op == "exp"]
    inside = {found.name for found in graph.symbols_in(exponentials)}
    short = dict(zip(constants, short_names(constants), strict=True))
    return Structure(
        model=model,
        system=ChannelSystem(
            blocks=tuple(_block(b, [slope_of[n] for n in b], initial, typical) for b in blocks),
            current=flow,
            varied=tuple(map(graph.symbol, varied)),
            fixed=tuple(graph.symbol(name) for name in constants if name not in varied),
        ),
        current=current,
        current_candidates=tuple(candidates),
        parameters=tuple(short[name] for name in dict.fromkeys(chosen)),
        conductance=short[conductance] if conductance else None,
        full_names={name: full for full, name in short.items()},
        exponents=frozenset(short[name] for name in constants if name in inside),
        held=tuple(short_names(held)),
        values=equations.values,
    )


def _find_current(model: Model, named: str | None) -> tuple[str, list[str], list[list[str]]]:
    """The current, all that could have been it, and the gates and chains that it follows."""
    blocks = parts.find_blocks(model)
    if not blocks:
        raise InputError(f"{model.name} has no gate or Markov chain, so it is not a channel model.")
    candidates = parts.current_candidates(model, [name for block in blocks for name in block])
    current = model.find(named).name if named else parts.choose_current(model, candidates)
    reached = parts.upstream(model, [current]) | {current}
    blocks = [block for block in blocks if reached.intersection(block)]
    if not blocks:
        raise InputError(f"{current} follows no gate or Markov chain, so it is not the current.")
    return current, candidates, blocks


def _constant_named(model: Model, name: str) -> str:
    variable = model.find(name)
    if not variable.is_literal or variable.name in (model.time, *parts.clamp(model)):
        raise InputError(f"'{name}' is not a constant of {model.name}, so it cannot be varied.")
    return variable.name


def _block(
    names: Sequence[str],
    slopes: Sequence[Node],
    initial: dict[str, float],
    typical: dict[Node, float],
) -> Block:
    flows = np.array(graph.evaluate(slopes, typical), dtype=float)
    total = None
    if len(names) > 1 and abs(flows.sum()) <= 1e-10 * np.abs(flows).sum():
        total = sum(initial[name] for name in names)
        total = 1.0 if total == 0 or abs(total - 1) < 0.05 else total  # files round their states
    return Block(tuple(map(graph.symbol, names)), tuple(slopes), total)


def with_conductance(parameters: tuple[str, ...], conductance: str | None) -> tuple[str, ...]:
    if conductance is None or conductance in parameters:
        return parameters
    return *parameters, conductance


def short_names(full_names: Iterable[str]) -> list[str]:
    pairs = [(name, name.rpartition(".")[2]) for name in full_names]
    uses = Counter(short for _, short in pairs)
    return [short if uses[short] == 1 else name for name, short in pairs]
