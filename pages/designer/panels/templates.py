"""The tab that builds a protocol from a template, appends another, or cuts it short."""

from collections.abc import Callable
from typing import Any

from dash import ALL, Input, Output, State, callback, ctx, html

from backend.errors import InputError
from backend.protocols.editing import appended, truncated
from backend.protocols.protocol import Protocol
from backend.protocols.templates import TEMPLATES, from_template, option_label
from backend.tables.typed import typed_number
from components import mantine
from components.alerts import error_alert
from components.cards import card
from components.editor import Drawing
from components.frame import card_grid, control_row
from components.inputs import number_input, select
from pages.designer.panels import Panel
from pages.designer.saving import APPENDABLE, stored_protocols
from pages.designer.state import EDITOR, Visit
from tasks.saved import named_protocol

_TEMPLATE = "designer-template"
_DESCRIPTION = "designer-template-description"
_OPTIONS = "designer-template-options"
_USE = "designer-template-use"
_APPEND_TEMPLATE = "designer-template-append"
_APPEND_STORED = "designer-append"
_LENGTH = "designer-length"
_TRUNCATE = "designer-truncate"
_REFUSAL = "designer-template-refusal"
_FIRST = next(iter(TEMPLATES))


def _option(name: Any) -> dict[str, Any]:
    return {"template_option": name}


def _layout(_visit: Visit) -> html.Div:
    choices = {name: template.label for name, template in TEMPLATES.items()}
    description, options = _describe(_FIRST)
    chooser = control_row(
        select(_TEMPLATE, "Template", choices, _FIRST),
        mantine.Button("Replace the drawing", id=_USE),
        mantine.Button("Append it", id=_APPEND_TEMPLATE, variant="default"),
    )
    template = [
        chooser,
        html.P(description, id=_DESCRIPTION, className="small-print"),
        html.Div(options, id=_OPTIONS, className="designer-form"),
    ]
    stored = mantine.Select(
        id=APPENDABLE, label="Protocol", data=stored_protocols(), searchable=True
    )
    length = number_input(_LENGTH, "Keep (ms)", None)
    lengths = [
        control_row(stored, mantine.Button("Append", id=_APPEND_STORED, variant="default")),
        control_row(length, mantine.Button("Truncate", id=_TRUNCATE, variant="default")),
    ]
    return card_grid(
        [
            html.Div(id=_REFUSAL),
            html.Section(html.Div(template, className="control-stack"), className="card span-8"),
            card(
                "Append or truncate",
                "Add a library or saved protocol at the end, or keep only the start.",
                html.Div(lengths, className="control-stack"),
                span=4,
            ),
        ]
    )


@callback(
    Output(_DESCRIPTION, "children"),
    Output(_OPTIONS, "children"),
    Input(_TEMPLATE, "value"),
    prevent_initial_call=True,
)
def _describe(name: str) -> tuple[str, list[mantine.Widget]]:
    options = TEMPLATES[name].defaults.items()
    return TEMPLATES[name].description, [
        number_input(_option(option), option_label(option), value) for option, value in options
    ]


def _edit_on(button: str, *states: State) -> Callable[[Callable[..., None]], None]:
    """Run `edit(drawing, *values)` on a click, and show why if it is refused."""

    def register(edit: Callable[..., None]) -> None:
        @callback(
            Output(_REFUSAL, "children", allow_duplicate=True),
            Input(button, "n_clicks"),
            State(EDITOR.drawing, "data"),
            *states,
            prevent_initial_call=True,
        )
        def run(_clicks: int, drawing: Any, *values: Any) -> html.Div | None:
            try:
                edit(EDITOR.read(drawing), *values)
            except InputError as error:
                return error_alert(error)
            return None

    return register


_TEMPLATE_STATES = State(_TEMPLATE, "value"), State(_option(ALL), "value")


def _chosen_template(name: str) -> Protocol:
    typed = {box["id"]["template_option"]: box.get("value") for box in ctx.states_list[-1]}
    values = {option: typed_number(text, option_label(option)) for option, text in typed.items()}
    return from_template(name, values)


def _append(drawing: Drawing, other: Protocol) -> None:
    message = f"Appended {other.name}."
    if other.holding_mV != drawing.protocol.holding_mV:
        message += f" The holding voltage stays at {drawing.protocol.holding_mV:g} mV."
    EDITOR.replace(appended(drawing.protocol, other), drawing.locked, message=message)


@_edit_on(_USE, *_TEMPLATE_STATES)
def _use_template(_drawing: Drawing, name: str, _values: list[Any]) -> None:
    EDITOR.replace(_chosen_template(name), message="Undo brings back the earlier drawing.")


@_edit_on(_APPEND_TEMPLATE, *_TEMPLATE_STATES)
def _append_template(drawing: Drawing, name: str, _values: list[Any]) -> None:
    _append(drawing, _chosen_template(name))


@_edit_on(_APPEND_STORED, State(APPENDABLE, "value"))
def _append_stored(drawing: Drawing, name: str | None) -> None:
    if not name:
        raise InputError("Choose a protocol to append.")
    _append(drawing, named_protocol(name))


@_edit_on(_TRUNCATE, State(_LENGTH, "value"))
def _truncate(drawing: Drawing, length: str) -> None:
    length_ms = typed_number(length, "The time to keep")
    message = f"Kept the first {length_ms:g} ms."
    EDITOR.replace(truncated(drawing.protocol, length_ms), drawing.locked, message=message)


PANEL = Panel("Templates", 20, _layout)
