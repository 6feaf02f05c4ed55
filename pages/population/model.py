"""The choice of a cell model, and corrections to what was found in it."""

from typing import Any

from dash import ALL, State, html

from backend.cells.bundled import BUNDLED
from backend.cells.study import CellChoice, CellDescription
from backend.models.choice import ModelSource
from components import mantine
from components.frame import control_row, folded_group
from components.help import with_help
from components.inputs import NumberField

APPLY = "population-apply"
UPLOADED = "uploaded"
CORRECTIONS = State({"correction": ALL}, "value")

_VARIABLES = {
    "voltage": "Voltage",
    "stimulus": "Stimulus current",
    "calcium": "Calcium",
    "potassium": "Extracellular potassium",
}
_NUMBERS = {
    "amplitude": NumberField("Pulse (A/F)", empty="find it"),
    "pulse_ms": NumberField("Pulse length (ms)", empty="find it"),
}


def menu(source: ModelSource) -> tuple[list[dict[str, str]], str]:
    """The model menu's entries, and which of them `source` is."""
    entries = [{"value": name, "label": recipe.title} for name, recipe in BUNDLED.items()]
    if source.text is None:
        return entries, source.name
    return [*entries, {"value": UPLOADED, "label": source.name}], UPLOADED


def findings(choice: CellChoice, found: CellDescription | None) -> html.Details:
    """Open for a user's own model, or where something was not found and must be named."""
    suggestions: dict[str, Any] = {}
    if found:
        constants = [constant.variable for constant in found.constants]
        suggestions = dict.fromkeys(_VARIABLES, found.variables)
        suggestions |= {"voltage": found.states, "potassium": constants}
    variables = [
        mantine.Autocomplete(
            id={"correction": field},
            label=label,
            value=getattr(choice, field) or "",
            data=list(suggestions.get(field, ())),
            limit=30,
            placeholder="Not found" if found else "Find it for me",
        )
        for field, label in _VARIABLES.items()
    ]
    numbers = [
        number.box({"correction": field}, getattr(choice, field))
        for field, number in _NUMBERS.items()
    ]
    sentences = [found.citation, *found.notes] if found else []
    return folded_group(
        with_help("Found in the model", "Check these, and type over any that is wrong."),
        *variables,
        control_row(*numbers),
        mantine.Button("Read the model again", id=APPLY, variant="default"),
        *(html.P(sentence, className="small-print") for sentence in sentences if sentence),
        open=found is None or choice.source.text is not None,
    )


def corrected(choice: CellChoice, values: list[Any]) -> CellChoice:
    """An empty box leaves that finding to the product."""
    fields: dict[str, Any] = dict(zip([*_VARIABLES, *_NUMBERS], values, strict=True))
    for field in _VARIABLES:
        fields[field] = fields[field].strip() or None
    for field, number in _NUMBERS.items():
        fields[field] = number.read(fields[field])
    return CellChoice(choice.source, values=choice.values, **fields)
