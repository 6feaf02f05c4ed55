"""Parse .mmt and CellML text with Myokit. Nothing in a file is run: a [[script]] stays text."""

import graphlib
import io
import math
import re
from collections.abc import Iterator

from backend import limits
from backend.errors import InputError
from backend.models.model import Model, Pulse, Token, Unit, Variable
from backend.models.myokit_loading import myokit, without_warnings

# Myokit would print this unit as its equal, mS/uF.
myokit.Unit.register_preferred_representation("1/ms", myokit.parse_unit("1/ms"))

# Myokit's time grows with the square of the variables, so they are counted in the text first.
_MMT_STATE = re.compile(r"^\w+\.\w+[ \t]*=", re.MULTILINE)
_MMT_VARIABLE = re.compile(r"^[ \t]*(?:\w+|dot\(\w+\))[ \t]*=", re.MULTILINE)
_CELLML_STATE = re.compile(r"\beq\s*/>\s*<(?:\w+:)?apply>\s*<(?:\w+:)?diff\b")
_CELLML_VARIABLE = re.compile(r"<(?:\w+:)?variable\s")

_OPERATIONS = {
    myokit.PrefixPlus: "same",
    myokit.PrefixMinus: "neg",
    myokit.Plus: "add",
    myokit.Minus: "sub",
    myokit.Multiply: "mul",
    myokit.Divide: "div",
    myokit.Power: "pow",
    myokit.If: "select",
    myokit.NotEqual: "not_equal",
    myokit.More: "greater",
    myokit.MoreEqual: "greater_equal",
    myokit.LessEqual: "less_equal",
}  # the others go by their class's name, in lower case


def parse_myokit(file_name: str, text: str) -> tuple[myokit.Model, myokit.Protocol | None]:
    if text.lstrip().startswith("<"):
        if "<!DOCTYPE" in text or "<!ENTITY" in text:
            raise InputError(f"{file_name} has a DOCTYPE, which CellML does not need: remove it.")
        from myokit.formats.cellml import CellMLImporter

        _check_size(len(_CELLML_STATE.findall(text)), len(_CELLML_VARIABLE.findall(text)))
        # The text is already decoded, so the declaration's encoding no longer applies.
        xml = re.sub(r"^\s*<\?xml[^>]*>", "", text).encode()
        return CellMLImporter().model(_Named(xml, file_name)), None
    if "[[model]]" not in text:
        raise InputError(f"{file_name} holds no model: it is not CellML, and has no [[model]].")
    header = re.split(r"^\[\w", text, maxsplit=1, flags=re.MULTILINE)[0]
    _check_size(len(_MMT_STATE.findall(header)), len(_MMT_VARIABLE.findall(text)))
    model, protocol, _script = myokit.parse(text)
    return model, protocol


class _Named(io.BytesIO):
    """Myokit's messages print the object that they were given."""

    def __init__(self, content: bytes, label: str) -> None:
        super().__init__(content)
        self._label = label

    def __str__(self) -> str:
        return self._label


def parse_model(file_name: str, text: str) -> Model:
    try:
        with without_warnings():  # such as units that Myokit cannot convert
            return _translate(file_name, *parse_myokit(file_name, text))
    except InputError:
        raise
    except RecursionError:
        raise InputError(f"{file_name} has an expression that is nested too deeply.") from None
    except Exception as error:  # on broken files Myokit raises built-in errors as well as its own
        reason = " ".join(str(error).split()).rstrip(".") or type(error).__name__
        raise InputError(f"{file_name} is not a valid model. {reason}.") from None


def _check_size(states: int, variables: int) -> None:
    limits.require_at_most(states, limits.MODEL_STATES, "The model", "states")
    limits.require_at_most(variables, limits.MODEL_VARIABLES, "The model", "variables")


def _translate(file_name: str, model: myokit.Model, protocol: myokit.Protocol | None) -> Model:
    _check_size(model.count_states(), model.count_variables(deep=True))
    variables = {v.qname(): _variable(v) for v in model.variables(deep=True, sort=True)}
    needs = {
        name: [
            token[1]
            for token in variable.expression
            if isinstance(token, tuple) and isinstance(token[1], str)
            if token[0] == "dot" or not variables[token[1]].is_state
        ]
        for name, variable in variables.items()
    }
    events = protocol.events() if protocol else []
    return Model(
        name=file_name,
        variables={n: variables[n] for n in graphlib.TopologicalSorter(needs).static_order()},
        states=tuple(state.qname() for state in model.states()),
        time=model.time().qname(),
        pulses=tuple(Pulse(e.level(), e.start(), e.duration(), e.period()) for e in events),
        meta=dict(model.meta),
    )


def _variable(variable: myokit.Variable) -> Variable:
    value = None
    if variable.is_state():
        value = variable.initial_value(as_float=True)
    elif variable.rhs().is_literal():
        value = float(variable.rhs().eval())
    if value is not None and not math.isfinite(value):
        raise ValueError(f"The value of {variable.qname()} is not a finite number")
    unit = variable.unit()
    if unit is None and isinstance(variable.rhs(), myokit.Number) and not variable.is_state():
        unit = variable.rhs().unit()
    roles = (variable.label(), variable.binding(), variable.meta.get("oxmeta"))
    return Variable(
        name=variable.qname(),
        expression=tuple(_postfix(variable.rhs())),
        value=value,
        is_state=variable.is_state(),
        unit=unit and Unit(str(unit).strip("[]"), tuple(unit.exponents()), unit.multiplier()),
        roles=tuple(role for role in roles if role),
        description=variable.meta.get("desc", ""),
    )


def _postfix(expression: myokit.Expression) -> Iterator[Token]:
    if isinstance(expression, myokit.Number):
        yield float(expression.eval())
    elif isinstance(expression, myokit.Name | myokit.Derivative):
        yield "dot" if expression.is_derivative() else "name", expression.var().qname()
    else:
        for operand in expression:
            yield from _postfix(operand)
        kind = type(expression)
        yield _OPERATIONS.get(kind, kind.__name__.lower()), len(expression)
