"""Find the parts of a cell model: by their labels, by their usual names, and by their effect."""

import re
from collections.abc import Iterable, Mapping

import numpy as np

from backend.engine import graph
from backend.engine.graph import Node
from backend.models.model import TIME_MS, Model, Variable
from backend.records import Array

_USUAL_NAMES = {
    "cytosolic_calcium_concentration": r"(conc)?ca(lcium)?(i|in|cyt|cyto|myo)",
    "cytosolic_sodium_concentration": r"(conc)?na(i|in|cyt|myo)",
    "cytosolic_potassium_concentration": r"(conc)?k(i|in|cyt|myo)",
    "extracellular_potassium_concentration": r"(conc)?k(o|e|out|ex|ext)",
}
_CONDUCTANCE_NAME = re.compile(
    r"g.*|p(bar)?(na|ca|k|cl|si).*|.*bar.*|[ivj]max.*|[ij].*max|k(naca|ncx)|(ncx|nak)max|vleak"
)
_CONDUCTANCE_ROLE = re.compile(r".*_(conductance|permeability)|.*_current_max|g_.*")
# How far the search for a model's own pulse looks, and how finely.
_PULSE_SCAN_MS = np.arange(0.025, 10_000, 0.05)


def concentration(model: Model, role: str) -> Variable | None:
    named = (v for v in model.variables.values() if re.fullmatch(_USUAL_NAMES[role], _plain(v)))
    return model.with_role(role) or max(named, key=lambda v: v.is_state, default=None)


def stimulus(model: Model, voltage: Variable) -> Variable | None:
    """The last variable on the way from the pace or the clock to dV/dt that no state affects.

    One that carries the whole stimulus is best, since ion balances may count it too.
    """
    if labelled := model.with_role("stimulus_current", "membrane_stimulus_current"):
        return labelled
    living = _downstream(model, model.states)
    nearest_first = [name for name in _upstream(model, voltage) if name not in living]
    pace = model.with_role("pace")
    for source in [pace.name, model.time] if pace else [model.time]:
        driven = _downstream(model, [source])
        found = [name for name in nearest_first if name in driven and name != model.time]
        if found:
            whole = (name for name in found if not _bypasses(model, source, name))
            return model.variables[next(whole, found[0])]
    named = (model.variables[name] for name in nearest_first)
    return next((v for v in named if re.fullmatch(r"i?(stim|app|st|ext)(ulus)?", _plain(v))), None)


def _bypasses(model: Model, source: str, stimulus: str) -> bool:
    """Whether `source` reaches some state's rate other than through `stimulus`."""
    driven = set() if source == stimulus else _downstream(model, [source], stimulus)
    return any(driven.intersection(model.variables[name].uses) for name in model.states)


def own_pulse(
    model: Model, stimulus: Variable, values: Mapping[str, float]
) -> tuple[float, float] | None:
    """The first pulse that the file gives: the stimulus variable's value, and its length in ms."""
    pace = model.with_role("pace")
    start = {name: model.variables[name].value or 0.0 for name in model.states}
    if pace and model.pulses:
        event = model.pulses[0]
        level = model.equations({**values, **start, pace.name: event.level}).values[stimulus.name]
        if level.value:
            return level.value, event.length * model.ms_per_time_unit
    course = model.equations({**values, **start}).values[stimulus.name]
    if course.value is not None:
        return None
    (levels,) = graph.evaluate([course], {TIME_MS: _PULSE_SCAN_MS})
    edges = np.flatnonzero(np.diff(np.r_[0, levels != 0, 0]))
    if len(edges) == 0 or edges[1] == len(levels):
        return None
    begins, ends = (_edge(course, edge) for edge in edges[:2])
    return float(levels[edges[0] : edges[1]].mean()), round(ends - begins, 4)


def paced_level(model: Model, stimulus: Variable, values: Mapping[str, float]) -> float | None:
    """The stimulus at a pace of 1, for a model that binds the pace but has no protocol."""
    pace = model.with_role("pace")
    if pace is None or pace.name == stimulus.name:
        return None
    return model.equations({**values, pace.name: 1.0}).values[stimulus.name].value or None


def conductances(model: Model, values: Mapping[str, float]) -> list[Variable]:
    """Constants that are named like a conductance or a maximal flux, and act like one.

    Some state's rate must be linear in the constant. That leaves out the look-alikes:
    affinities, buffers, and ratios of permeabilities.
    """
    fixed = model.equations(values).values
    candidates = [
        variable
        for name, variable in model.variables.items()
        if fixed[name].value and _looks_like_conductance(variable)
    ]
    # One that is computed from another, as a permeability to Na from that to Ca, goes with it.
    named = {variable.name for variable in candidates}
    candidates = [v for v in candidates if named.isdisjoint(_upstream(model, v))]
    symbols = {variable.name: graph.symbol(variable.name) for variable in candidates}
    scaled = {name: fixed[name] * symbol for name, symbol in symbols.items()}
    rates = list(model.equations({**values, **scaled}).derivatives.values())

    # The axes are a trial state, the factor (0, 1 or 2), and the candidate that gets it. The
    # trial states lie off the initial one, where a gate may be shut or a current balanced.
    factors = 1 + np.array([-1, 0, 1])[:, None] * np.eye(len(candidates))[:, None, :]
    point: dict[Node, Array | float] = dict(zip(symbols.values(), factors, strict=True))
    for name in model.states:
        start = model.variables[name].value or 0.0
        trials = [0.93 * start or 0.01, 0.4 if 0 <= start <= 1 else 0.31 * start]
        point[graph.symbol(name)] = np.reshape(trials, (2, 1, 1))
    results = graph.evaluate(rates, point | {TIME_MS: 0.0})
    table = np.array([np.broadcast_to(result, (2, 3, len(candidates))) for result in results])
    none, once, twice = np.moveaxis(table, 2, 0)
    with np.errstate(all="ignore"):
        linear = (np.abs(twice - 2 * once + none) < 1e-7 * np.abs(twice - none)).any(axis=(0, 1))
    return [variable for variable, kept in zip(candidates, linear, strict=True) if kept]


def _looks_like_conductance(variable: Variable) -> bool:
    if any(_CONDUCTANCE_ROLE.fullmatch(role) for role in variable.roles):
        return True
    name = _plain(variable)
    return bool(_CONDUCTANCE_NAME.fullmatch(name)) and not re.match(r"gam|ga(ca|na|k)|gas", name)


def _plain(variable: Variable) -> str:
    return variable.short_name.lower().replace("_", "")


def _upstream(model: Model, variable: Variable) -> Iterable[str]:
    """The variables that its expression needs, nearest first."""
    names, seen = [variable.name], {variable.name}
    for name in names:
        if name == variable.name or not model.variables[name].is_state:
            new = [used for used in dict.fromkeys(model.variables[name].uses) if used not in seen]
            names += new
            seen.update(new)
    return names[1:]


def _downstream(model: Model, sources: Iterable[str], barrier: str = "") -> set[str]:
    """The sources and all that is computed from them, short of the states and the barrier."""
    reached = set(sources)
    for name, variable in model.variables.items():
        if not variable.is_state and name != barrier and reached.intersection(variable.uses):
            reached.add(name)
    return reached


def _edge(course: Node, after: int) -> float:
    """When the stimulus switches, between a point of the scan and the one before."""
    times = np.linspace(_PULSE_SCAN_MS[after - 1] if after else 0, _PULSE_SCAN_MS[after], 5001)
    on = graph.evaluate([course], {TIME_MS: times})[0] != 0
    return float(times[(on == on[-1]).argmax()])
