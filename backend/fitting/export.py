"""Write a channel's model file again, with the channel's values of its constants."""

import re
from collections.abc import Iterator

from backend.errors import InputError
from backend.models.channels import Channel
from backend.models.model import Token
from backend.models.myokit_loading import myokit, without_warnings
from backend.models.parsing import parse_myokit
from backend.models.reading import model_text


def model_file(channel: Channel, suffix: str, description: str) -> bytes:
    """As Myokit's .mmt or as CellML 2.0."""
    from myokit.formats.cellml import v2 as cellml

    if suffix.lower() not in (".mmt", ".cellml"):
        raise InputError(f"A model is written as .mmt or .cellml, not as '{suffix}'.")
    with without_warnings():  # such as units that Myokit has to guess
        source = channel.choice.source
        model, _ = parse_myokit(source.name, model_text(source))
        named = _name_numbers(model, channel)
        for name, value in channel.choice.values.items():
            full_name = channel.structure.full_names[name]
            variable = named[full_name] if full_name in named else model.get(full_name)
            old = variable.rhs()
            unit = old.unit() if isinstance(old, myokit.Number) else variable.unit()
            variable.set_rhs(myokit.Number(value, unit))
        # A quote or a line break in a recording's name could otherwise end the description.
        sentence = re.sub(r"[^\w .,:;()+/-]", "_", description, flags=re.ASCII)
        model.meta["desc"] = (
            f"{sentence}\n\nThe original model:\n{model.meta.get('desc', source.name)}"
        )
        if suffix.lower() == ".mmt":
            return model.code().encode()
        try:
            return cellml.write_string(cellml.Model.from_myokit_model(model))
        except (myokit.MyokitError, ValueError) as error:
            reason = str(error).rstrip(".")
            raise InputError(f"{source.name} cannot be written as CellML: {reason}.") from None


def _name_numbers(model: myokit.Model, channel: Channel) -> dict[str, myokit.Variable]:
    """Where a file has bare numbers in its rates, the channel has named constants: add them."""
    variables = channel.structure.model.variables
    own = {variable.qname(): variable for variable in model.variables(deep=True)}
    named: dict[str, myokit.Variable] = {}

    def rebuilt(expression: myokit.Expression, tokens: Iterator[Token]) -> myokit.Expression:
        """The tokens are this expression's, in postfix order."""
        if not isinstance(expression, myokit.Number | myokit.Name | myokit.Derivative):
            operands = [rebuilt(operand, tokens) for operand in expression]
            next(tokens)
            return type(expression)(*operands)
        token = next(tokens)
        if not isinstance(expression, myokit.Number) or not isinstance(token, tuple):
            return expression
        name = str(token[1])
        if name not in named:
            component = model.get(name.partition(".")[0])
            named[name] = component.add_variable_allow_renaming(variables[name].short_name)
            named[name].set_rhs(expression)
            named[name].set_unit(expression.unit())
        return myokit.Name(named[name])

    for name, variable in own.items():
        if any(used not in own for used in variables[name].uses):
            variable.set_rhs(rebuilt(variable.rhs(), iter(variables[name].expression)))
    return named
