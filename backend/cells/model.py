"""A cell model ready to pace: what was found in it, and its equations under our pulses."""

import re
from collections import Counter
from functools import lru_cache

import numpy as np

from backend.cells import finding
from backend.cells.study import CellChoice, Constant
from backend.engine import graph
from backend.engine.derivatives import differentiate
from backend.engine.graph import Node, Operand
from backend.engine.pulses import PulsedSystem
from backend.engine.singularities import avoid_singularities
from backend.errors import InputError
from backend.models.model import MICROMOLAR, MILLIVOLT, TIME_MS, Variable
from backend.models.reading import read_model
from backend.records import from_json, to_json

_PULSE = graph.symbol("(pulse)")
_VOLTAGE_MV = graph.symbol("(voltage)")
_VAGUE_NAME = re.compile(r".|._?(max|bar)|scale|base|amplitude|tau")  # these need their component
_BUNDLED_COMPONENT = "parameters."  # where our own files keep their conductances
_USUAL_PULSE_MS = 1.0
_LONGEST_PULSE_MS = 1000.0


def cell_model(choice: CellChoice) -> "CellModel":
    return _cell_model(to_json(choice))


@lru_cache(maxsize=32)
def _cell_model(choice: bytes) -> "CellModel":
    return CellModel(from_json(choice, CellChoice))


class CellModel:
    """Voltage is in mV, time in ms, calcium in µM and the pulse in A/F, whatever the file uses.

    Attributes:
        choice: The given one, with all that was found filled in.
        constants: Those that can be scaled, by the name that studies use.
        ions: For Na and K, where they change, the state's index and its factor to mM.
    """

    def __init__(self, choice: CellChoice) -> None:
        self._file = file = read_model(choice.source)
        self._notes: list[str] = []
        self._values = self._checked_values(choice)
        self._voltage = self._find_voltage(choice)
        in_volts = abs(self._voltage.value or 0) < 0.2 and file.ms_per_time_unit > 1
        self._to_mV = self._voltage.factor_to(MILLIVOLT) or (1000.0 if in_volts else 1.0)
        self._stimulus = self._find_stimulus(choice)
        self._fixed = file.equations(self._values).values
        self._calcium = self._find_calcium(choice)
        potassium = self._find_potassium(choice)

        self._states = [
            _VOLTAGE_MV if name == self._voltage.name else graph.symbol(name)
            for name in file.states
        ]
        self.state_names = file.states
        self.variable_names = tuple(sorted(file.variables))
        self.citation = " ".join(file.meta.get("reference", "").split())
        self.has_calcium = self._calcium is not None
        self.initial = np.array([file.variables[name].value for name in file.states], dtype=float)
        self.initial[file.states.index(self._voltage.name)] *= self._to_mV
        self.ions = {
            ion: (file.states.index(found.name), _to_micromolar(found) / 1000)
            for ion, role in (("Na", "sodium"), ("K", "potassium"))
            if (found := finding.concentration(file, f"cytosolic_{role}_concentration"))
            and found.is_state
        }
        self.conductances, self.constants = self._name_constants(choice.source.text is None)
        self.potassium_mM = potassium and self._value(potassium) * _to_micromolar(potassium) / 1000
        self.amplitude, self.pulse_ms = self._find_pulse(choice)
        self.choice = CellChoice(
            source=choice.source,
            voltage=self._voltage.name,
            stimulus=self._stimulus.name,
            calcium=self._calcium.name if self._calcium else None,
            potassium=potassium.name if potassium else None,
            pulse_ms=self.pulse_ms,
            amplitude=self.amplitude,
            values=self._values,
        )
        self.notes = tuple(self._notes)

    def constant(self, name: str) -> Constant:
        """By the name that studies use, or by any spelling of its variable's name."""
        if name in self.constants:
            return self.constants[name]
        alike = [found for key, found in self.constants.items() if key.lower() == name.lower()]
        if len(alike) == 1:
            return alike[0]
        variable = self._file.find(name).name
        for found in self.constants.values():
            if found.variable == variable:
                return found
        raise InputError(f"{variable} cannot be scaled: it is not a constant, or it is 0.")

    def system(self, factors: tuple[str, ...]) -> PulsedSystem:
        """The equations, with an input for the scale factor of each of the named constants."""
        file = self._file
        inputs = {self.constants[name].variable: graph.symbol(f"({name})") for name in factors}
        replacements = self._replacements()
        # In the file's order, so that a constant that is computed from a scaled one follows it.
        for name, variable in file.variables.items():
            if name in inputs:
                derived = not variable.is_literal and name not in self._values
                value = (file.equations(replacements).values if derived else self._fixed)[name]
                replacements[name] = value * inputs[name]
        replacements[self._stimulus.name] = _PULSE / self._pulse_per_stimulus(replacements)
        equations = file.equations(replacements)

        states = self._states
        rates = [
            rate * self._to_mV if name == self._voltage.name else rate
            for name, rate in equations.derivatives.items()
        ]
        watched = [_VOLTAGE_MV]
        if self._calcium:
            watched.append(equations.values[self._calcium.name] * _to_micromolar(self._calcium))
        typical = dict(zip(states, self.initial, strict=True)) | {_PULSE: 0.0, TIME_MS: 0.0}
        typical |= dict.fromkeys(inputs.values(), 1.0)
        rates = avoid_singularities(rates, _VOLTAGE_MV, typical)
        if TIME_MS in graph.symbols_in([*rates, *watched]):
            states, rates = [*states, TIME_MS], [*rates, graph.ONE]
        return PulsedSystem(
            tuple(states), tuple(inputs.values()), _PULSE, tuple(rates), tuple(watched)
        )

    def _replacements(self) -> dict[str, Operand]:
        pace = self._file.with_role("pace")
        silenced = {pace.name: 0.0} if pace else {}
        return {**silenced, **self._values, self._voltage.name: _VOLTAGE_MV / self._to_mV}

    def _pulse_per_stimulus(self, replacements: dict[str, Operand]) -> Node:
        """The A/F that one unit of the stimulus variable is worth, in the initial state."""
        equations = self._file.equations({**replacements, self._stimulus.name: _PULSE})
        (gain,) = differentiate([equations.derivatives[self._voltage.name]], _PULSE)
        if gain is graph.ZERO or _PULSE in graph.symbols_in([gain]):
            raise InputError(
                f"{self._stimulus.name} cannot be the stimulus: it is not a current that adds to "
                f"the rate of change of {self._voltage.name}."
            )
        start = dict(zip(self._states, self.initial, strict=True)) | {TIME_MS: 0.0}
        return -graph.substitute([gain], start)[0] * self._to_mV

    def _checked_values(self, choice: CellChoice) -> dict[str, float]:
        values = {self._file.find(name).name: value for name, value in choice.values.items()}
        own = self._file.equations().values if values else {}
        for name in values:
            if own[name].value is None:
                raise InputError(f"{name} is not a constant, so it cannot be set.")
        return values

    def _find_voltage(self, choice: CellChoice) -> Variable:
        file = self._file
        voltage = file.find(choice.voltage) if choice.voltage else file.voltage()
        if voltage is None:
            raise InputError(
                f"No membrane potential was found in {file.name}. Name the state that holds it."
            )
        if not voltage.is_state:
            raise InputError(
                f"{voltage.name} is not a state of {file.name}, so it cannot be paced. "
                "A whole-cell model has a differential equation for its voltage."
            )
        return voltage

    def _find_stimulus(self, choice: CellChoice) -> Variable:
        file = self._file
        found = (
            file.find(choice.stimulus) if choice.stimulus else finding.stimulus(file, self._voltage)
        )
        if found is None:
            raise InputError(
                f"No stimulus was found in {file.name}, so it cannot be paced. Name the variable "
                "that is its stimulus current, or add one to the equation for its voltage."
            )
        if found.is_state or found.name == file.time:
            raise InputError(f"{found.name} cannot be the stimulus: it is not a current.")
        return found

    def _find_calcium(self, choice: CellChoice) -> Variable | None:
        usual = finding.concentration(self._file, "cytosolic_calcium_concentration")
        found = self._file.find(choice.calcium) if choice.calcium else usual
        if found is None or self._fixed[found.name].value is not None:
            if choice.calcium:
                raise InputError(f"{choice.calcium} is a constant, so it has no transient.")
            self._notes.append("No changing calcium was found, so there are no calcium outputs.")
            return None
        if found.factor_to(MICROMOLAR) is None:
            self._notes.append(f"{found.name} has no unit of concentration, so it is taken as mM.")
        return found

    def _find_potassium(self, choice: CellChoice) -> Variable | None:
        if choice.potassium:
            found = self._file.find(choice.potassium)
            if not self._fixed[found.name].value:
                raise InputError(f"{found.name} is not a constant concentration of potassium.")
            return found
        usual = finding.concentration(self._file, "extracellular_potassium_concentration")
        if usual and self._fixed[usual.name].value:
            return usual
        self._notes.append("No extracellular potassium was found, so it cannot be changed.")
        return None

    def _find_pulse(self, choice: CellChoice) -> tuple[float, float]:
        gain = self._pulse_per_stimulus(self._replacements()).value or 0.0
        own = finding.own_pulse(self._file, self._stimulus, self._values)
        level = own[0] if own else finding.paced_level(self._file, self._stimulus, self._values)
        own_amplitude = float(f"{level * gain:.12g}") if level and gain else None
        amplitude = own_amplitude if choice.amplitude is None else choice.amplitude
        if amplitude is None:
            raise InputError(
                f"{self._file.name} gives its stimulus {self._stimulus.name} no pulse. "
                "State the pulse's amplitude, such as −50 A/F, and its length."
            )
        if not amplitude < 0:
            complaint = f"The pulse is {amplitude:g} A/F; it must be negative to depolarise."
            if amplitude != own_amplitude:
                raise InputError(complaint)
            self._notes.append(complaint)
        pulse_ms = choice.pulse_ms
        if pulse_ms is None:
            pulse_ms = own[1] if own else _USUAL_PULSE_MS
            if not own:
                self._notes.append(f"The file gives no pulse length, so it is {pulse_ms:g} ms.")
        if not 0 < pulse_ms <= _LONGEST_PULSE_MS:
            raise InputError(
                f"The pulse lasts {pulse_ms:g} ms; it must be above 0 and at most "
                f"{_LONGEST_PULSE_MS:,g} ms."
            )
        return amplitude, pulse_ms

    def _name_constants(self, bundled: bool) -> tuple[tuple[str, ...], dict[str, Constant]]:
        if bundled:
            listed = [name for name in self._file.variables if name.startswith(_BUNDLED_COMPONENT)]
            found = [self._file.variables[name] for name in listed if self._fixed[name].value]
        else:
            found = finding.conductances(self._file, self._values)
        others = [
            variable
            for name, variable in sorted(self._file.variables.items())
            if self._fixed[name].value and variable not in found and variable is not self._stimulus
        ]
        uses = Counter(v.short_name.lower() for v in self._file.variables.values())
        constants = {}
        for variable in sorted(found, key=lambda v: v.name) + others:
            short = variable.short_name.lower()
            telling = uses[short] == 1 and not _VAGUE_NAME.fullmatch(short)
            name = variable.short_name if telling else variable.name
            unit = variable.unit.text if variable.unit else ""
            constants[name] = Constant(
                name, variable.name, self._value(variable), unit, variable.description
            )
        return tuple(constants)[: len(found)], constants

    def _value(self, variable: Variable) -> float:
        return self._fixed[variable.name].value or 0.0


def _to_micromolar(variable: Variable) -> float:
    return variable.factor_to(MICROMOLAR) or 1000.0
