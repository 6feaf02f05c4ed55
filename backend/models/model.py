"""A model as read from its file, and its equations as a graph."""

import math
from collections.abc import Callable, Mapping
from typing import TypeAlias

from msgspec import Struct

from backend.engine import graph
from backend.engine.graph import Node, Operand
from backend.errors import InputError
from backend.records import Record


class Unit(Record, frozen=True):
    """`multiplier` times the powers of gram, metre, second, ampere, kelvin, candela and mole."""

    text: str
    exponents: tuple[float, ...]
    multiplier: float

    @property
    def is_dimensionless(self) -> bool:
        return not any(self.exponents)


MILLISECOND = Unit("ms", (0, 0, 1, 0, 0, 0, 0), 1e-3)
MILLIVOLT = Unit("mV", (1, 2, -3, -1, 0, 0, 0), 1.0)
MICROMOLAR = Unit("µM", (0, -3, 0, 0, 0, 0, 1), 1e-3)

# An expression in postfix order: numbers, and (operation, argument count or variable's name).
Token: TypeAlias = float | tuple[str, int | str]


class Variable(Record, frozen=True):
    """`expression` is a state's derivative, or any other variable's value."""

    name: str  # with its component, as in "ikr.g"
    expression: tuple[Token, ...]
    value: float | None  # a literal constant's value, or a state's initial one
    is_state: bool
    unit: Unit | None
    roles: tuple[str, ...]  # its label, binding and annotation, as in "membrane_potential", "pace"
    description: str = ""

    @property
    def short_name(self) -> str:
        return self.name.rpartition(".")[2]

    @property
    def is_literal(self) -> bool:
        return self.value is not None and not self.is_state

    @property
    def uses(self) -> list[str]:
        tokens = [token for token in self.expression if isinstance(token, tuple)]
        return [name for _, name in tokens if isinstance(name, str)]

    def factor_to(self, unit: Unit) -> float | None:
        """What to multiply by for that unit; None if it states no unit of that kind."""
        if self.unit is None or self.unit.exponents != unit.exponents:
            return None
        return float(f"{self.unit.multiplier / unit.multiplier:.12g}")


class Pulse(Record, frozen=True):
    """An event of a .mmt file's [[protocol]], in the model's own time unit."""

    level: float
    start: float
    length: float
    period: float


class Equations(Struct, frozen=True):
    values: dict[str, Node]  # of every variable
    derivatives: dict[str, Node]  # of each state, per millisecond


TIME_MS = graph.symbol("(time)")

# Operations of model files that the graph composes from its own.
_COMPOSED: dict[str, Callable[..., Node]] = {
    "same": lambda a: a,
    "div": lambda a, b: a / b,
    "quotient": lambda a, b: graph.apply("floor", a / b),
    "remainder": lambda a, b: a - b * graph.apply("floor", a / b),
    "log": lambda a, base=math.e: graph.log(a) / graph.log(base),
    "log10": lambda a: graph.log(a) / math.log(10),
    "greater": lambda a, b: a > b,
    "greater_equal": lambda a, b: a >= b,
    "not_equal": lambda a, b: ~graph.apply("equal", a, b),
    "piecewise": lambda *parts: _piecewise(parts),
}


def _piecewise(parts: tuple[Node, ...]) -> Node:
    result = parts[-1]
    for index in reversed(range(0, len(parts) - 1, 2)):
        result = graph.select(parts[index], parts[index + 1], result)
    return result


class Model(Record, frozen=True):
    """`variables` is in an order in which each comes after those that it uses."""

    name: str
    variables: dict[str, Variable]
    states: tuple[str, ...]
    time: str
    pulses: tuple[Pulse, ...]
    meta: dict[str, str]

    @property
    def ms_per_time_unit(self) -> float:
        return self.variables[self.time].factor_to(MILLISECOND) or 1.0

    def equations(self, replacements: Mapping[str, Operand] | None = None) -> Equations:
        """Each state is the symbol of its name, and time is TIME_MS, unless replaced.

        A replacement stands for a variable wherever it is used, in that variable's own unit.
        Constants that are not replaced fold away.
        """
        values = {name: graph.symbol(name) for name in self.states}
        values[self.time] = TIME_MS / self.ms_per_time_unit
        values |= {name: graph.as_node(new) for name, new in (replacements or {}).items()}
        slopes: dict[str, Node] = {}
        for name, variable in self.variables.items():
            if variable.is_state:
                slopes[name] = _to_graph(variable.expression, values, slopes)
            elif name not in values:
                values[name] = _to_graph(variable.expression, values, slopes)
        return Equations(
            values, {name: slopes[name] / self.ms_per_time_unit for name in self.states}
        )

    def with_role(self, *roles: str) -> Variable | None:
        """The variable that has the first of these roles that any has."""
        found = (v for role in roles for v in self.variables.values() if role in v.roles)
        return next(found, None)

    def find(self, name: str) -> Variable:
        """A variable by its full name, or by its short name where only one has it."""
        if name in self.variables:
            return self.variables[name]
        for spelling in (str, str.lower):
            matches = [
                variable
                for variable in self.variables.values()
                if spelling(name) in (spelling(variable.name), spelling(variable.short_name))
            ]
            if len(matches) == 1:
                return matches[0]
            if matches:
                choices = " or ".join(match.name for match in matches)
                raise InputError(f"'{name}' is ambiguous in {self.name}: write {choices}.")
        raise InputError(
            f"The model {self.name} has no variable called '{name}'.{self._suggestion(name)}"
        )

    def _suggestion(self, name: str) -> str:
        from difflib import get_close_matches

        names = {n.lower(): n for v in self.variables.values() for n in (v.short_name, v.name)}
        close = get_close_matches(name.lower(), names, cutoff=0.65)
        return f" Similar names: {', '.join(names[one] for one in close)}." if close else ""

    def voltage(self) -> Variable | None:
        """The membrane potential: by its label, or else by its usual names."""
        usual = ("v", "vm", "v_m", "em", "e_m", "voltage")
        named = [v for v in self.variables.values() if v.short_name.lower() in usual]
        named.sort(key=lambda v: (v.factor_to(MILLIVOLT) is None, not v.is_state))
        return self.with_role("membrane_potential", "membrane_voltage") or next(iter(named), None)


def _to_graph(
    expression: tuple[Token, ...], values: Mapping[str, Node], slopes: Mapping[str, Node]
) -> Node:
    stack: list[Node] = []
    for token in expression:
        if not isinstance(token, tuple):
            stack.append(graph.constant(token))
            continue
        op, operand = token
        if isinstance(operand, str):
            stack.append((slopes if op == "dot" else values)[operand])
        else:
            args = stack[-operand:]
            stack[-operand:] = [_COMPOSED[op](*args) if op in _COMPOSED else graph.apply(op, *args)]
    return stack[0]
