"""A channel, ready to simulate: what was found in its model, with the user's changes."""

import math
from functools import cached_property
from typing import Literal

import numpy as np
from msgspec import Struct

from backend.clamp.blocks import VOLTAGE
from backend.clamp.system import ChannelSystem
from backend.engine import graph
from backend.engine.graph import Node
from backend.errors import InputError
from backend.models.bundled_channels import CHANNEL_DEFAULTS, ChannelDefaults
from backend.models.channel_structure import (
    Structure,
    channel_structure,
    short_names,
    with_conductance,
)
from backend.models.choice import ChannelChoice, Distribution, LogNormal
from backend.models.priors import check_distribution, log_sd
from backend.records import Array

BUNDLED = {name: defaults.title for name, defaults in CHANNEL_DEFAULTS.items()}

# Beattie et al. (2018) allow these rates, per ms, at these voltages.
_PLAUSIBLE_RATES = (1.67e-5, 1000.0)
_RATE_CHECK_MV = np.array([[-120.0], [60.0]])


class Channel(Struct, frozen=True, dict=True):
    """`parameters` are scored. The conductance varies and is fitted too, but is not scored."""

    name: str
    structure: Structure
    defaults: ChannelDefaults
    constants: dict[str, float]  # the reference cell
    choice: ChannelChoice  # with its names spelt as in `constants`

    @property
    def system(self) -> ChannelSystem:
        return self.structure.system

    @property
    def current(self) -> str:
        return self.structure.current

    @property
    def current_candidates(self) -> tuple[str, ...]:
        return self.structure.current_candidates

    @property
    def current_unit(self) -> str:
        unit = self.structure.model.variables[self.current].unit
        return unit.text if unit and not unit.is_dimensionless else "model units"

    @property
    def parameters(self) -> tuple[str, ...]:
        return self.structure.parameters

    @property
    def conductance(self) -> str | None:
        return self.structure.conductance

    @property
    def varied(self) -> tuple[str, ...]:
        """The rows of an array of cells: the parameters, then the conductance."""
        return with_conductance(self.parameters, self.conductance)

    @property
    def state_names(self) -> tuple[str, ...]:
        return tuple(short_names(state.name for state in self.system.states))

    @property
    def reference_cell(self) -> Array:
        return np.array([[self.constants[name]] for name in self.varied])

    @cached_property
    def symbol_values(self) -> dict[Node, float]:
        names = self.structure.full_names
        return {graph.symbol(names[name]): value for name, value in self.constants.items()}

    @property
    def notes(self) -> tuple[str, ...]:
        lists = {
            "These states are not gates, and keep their initial values": self.structure.held,
            "These constants are not parameters, so their priors are unused": [
                name for name in self.choice.prior if name not in self.varied
            ],
        }
        return tuple(f"{lead}: {', '.join(names)}." for lead, names in lists.items() if names)

    def prior(self, method: Literal["paper", "precision"] = "precision") -> dict[str, Distribution]:
        """For each of `varied`."""
        special = self.defaults.paper_prior if method == "paper" else {}
        prior = {
            name: self.choice.prior.get(name) or special.get(name) or self._own_prior(name)
            for name in self.varied
        }
        for name, distribution in prior.items():
            check_distribution(name, distribution)
        return prior

    @cached_property
    def prior_sd(self) -> Array:
        """Of the logarithm of each of `varied`, in the `precision` method's prior."""
        return np.array([log_sd(prior) for prior in self.prior().values()])

    def _own_prior(self, name: str) -> LogNormal:
        defaults = self.defaults
        usual = defaults.exponent_spread if name in self.structure.exponents else defaults.spread
        median = (self.constants | defaults.medians | self.choice.values)[name]
        return LogNormal(median, defaults.spreads.get(name, usual))

    def has_plausible_rates(self, cells: Array) -> Array:
        """The test that goes with the paper's prior. It spares rates with a changed prior."""
        prior, own = self.prior("paper"), self.defaults.paper_prior
        varied = dict(zip(self.system.varied, self.varied, strict=True))
        inputs = self.symbol_values | dict(zip(varied, cells, strict=True))
        plausible = np.ones(cells.shape[1], bool)
        for rate in (self.structure.values[name] for name in self.defaults.paper_rates):
            names = [varied.get(found, "") for found in graph.symbols_in([rate]) - {VOLTAGE}]
            if all(name in own and prior[name] == own[name] for name in names):
                values = graph.evaluate([rate], inputs | {VOLTAGE: _RATE_CHECK_MV})[0]
                plausible &= (np.clip(values, *_PLAUSIBLE_RATES) == values).all(axis=0)
        return plausible

    @cached_property
    def noise_sd(self) -> float:
        """For an upload, whose unit may be any: 0.1% of the current with every channel open."""
        if self.defaults.noise_sd is not None:
            return self.defaults.noise_sd
        inputs = self.symbol_values | {VOLTAGE: _RATE_CHECK_MV}
        currents = graph.evaluate([self.system.open_current], inputs)[0]
        return float(f"{1e-3 * np.abs(currents).max():.2g}") or 1.0

    @cached_property
    def blank_ms(self) -> float:
        """The usual 5 ms, unless the current is half way to its peak by then, as sodium's is."""
        if self.defaults.blank_ms is not None:
            return self.defaults.blank_ms
        step, system = graph.symbol("(step)"), self.system
        advanced = system.advance(step, VOLTAGE, VOLTAGE)
        outputs = [system.current_of(advanced, VOLTAGE), *advanced]
        states = graph.evaluate(system.steady_state(graph.constant(-100)), self.symbol_values)
        times, currents = np.geomspace(0.02, 200, 25), []
        for duration in np.diff(times, prepend=0):
            inputs = self.symbol_values | dict(zip(system.states, states, strict=True))
            current, *states = graph.evaluate(outputs, inputs | {step: duration, VOLTAGE: 0.0})
            currents.append(abs(current))
        half_way = times[np.argmax(np.array(currents) >= max(currents) / 2)]
        return float(f"{np.clip(half_way, 0.2, 5):.1g}")


def load_channel(choice: ChannelChoice | None = None) -> Channel:
    """Raises InputError for a broken model, an unknown name or an ambiguous current."""
    choice = choice or ChannelChoice()
    vary = None if choice.vary is None else tuple(choice.vary)
    structure = channel_structure(choice.source, choice.current or None, vary)
    model, full_names = structure.model, structure.full_names
    short = {full: name for name, full in full_names.items()}

    def spelt(name: str) -> str:
        found = full_names.get(name) or model.find(name).name
        if found not in short:
            raise InputError(f"'{name}' is not a constant of the current {structure.current}.")
        return short[found]

    values = {spelt(name): value for name, value in choice.values.items()}
    for name, value in values.items():
        if not math.isfinite(value):
            raise InputError(f"The value of {name} must be a finite number.")
    prior = {spelt(name): distribution for name, distribution in choice.prior.items()}
    constants = {name: model.variables[full].value or 0.0 for name, full in full_names.items()}
    bundled = CHANNEL_DEFAULTS.get(choice.source.name) if choice.source.text is None else None
    return Channel(
        name=choice.source.name,
        structure=structure,
        defaults=bundled or ChannelDefaults(),
        constants=constants | values,
        choice=ChannelChoice(choice.source, structure.current, structure.parameters, values, prior),
    )
