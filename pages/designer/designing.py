"""What the tabs that design protocols share: the form of constraints, and taking a design."""

from itertools import accumulate
from typing import Any

from dash import Input, Output, State, callback, html
from dash.exceptions import PreventUpdate

from backend.errors import InputError
from backend.information.scores import ScoreSettings
from backend.models.channels import load_channel
from backend.protocols.timeline import play
from backend.search.drawing import duration_of
from backend.search.requests import Constraints, Design
from backend.tables.typed import typed_number
from components import mantine, theme
from components.figures import Figure, figure, line
from components.help import with_help
from components.inputs import number_input, select
from pages.designer.state import ANY_RIG, EDITOR, RIG, SETTINGS, Visit, read_settings

_FRAMES = {"none": "None", "lei": "Lei (5.9 s)", "lei-short": "Lei, short (4.9 s)"}
_FRAME_HELP = "A fixed opening and closing, whose ramps measure leak and the reversal potential."
_NUMBERS = {
    "lowest_mV": "Lowest (mV)",
    "highest_mV": "Highest (mV)",
    "shortest_ms": "Shortest step (ms)",
}
KEEPS_TO = "It keeps to the rig chosen above, and keeps the drawing's locked segments."


class ConstraintsForm:
    """Make one at a module's top level. `read` takes the values of `states`."""

    def __init__(self, name: str, duration_label: str) -> None:
        self._labels = {"duration_ms": duration_label} | _NUMBERS
        self._ids = {part: f"{name}-{part}" for part in ("frame", *self._labels)}
        self.parameters = f"{name}-parameters"
        self.states = [
            State(EDITOR.drawing, "data"),
            State(RIG, "value"),
            *(State(id, "value") for id in self._ids.values()),
        ]

        @callback(
            Output(self.parameters, "data"),
            Output(self.parameters, "value"),
            Input(SETTINGS, "data"),
            State(self.parameters, "value"),
            prevent_initial_call=True,
        )
        def follow_channel(settings: Any, chosen: list[str]) -> tuple[list[str], list[str]]:
            names = _parameters_of(read_settings(settings))
            if not names:
                raise PreventUpdate
            return names, [name for name in chosen or () if name in names]

    def controls(self, given: Constraints, parameters: tuple[str, ...], visit: Visit) -> list[Any]:
        duration, *bounds = (
            number_input(self._ids[field], label, getattr(given, field))
            for field, label in self._labels.items()
        )
        chosen = mantine.MultiSelect(
            id=self.parameters,
            label="Parameters",
            data=_parameters_of(visit.settings),
            value=list(parameters),
            placeholder="All",
            size="xs",
        )
        frame = select(self._ids["frame"], with_help("Frame", _FRAME_HELP), _FRAMES, given.frame)
        return [duration, frame, *bounds, chosen]

    def read(self, data: Any, rig: str, frame: str, *values: Any, start: bool) -> Constraints:
        """The drawing goes with them only if the search starts from it or keeps a part of it."""
        drawing = EDITOR.read(data)
        typed = zip(self._labels.items(), values, strict=True)
        numbers: dict[str, Any] = {
            field: typed_number(value, label) for (field, label), value in typed
        }
        return Constraints(
            frame=frame,
            rig=None if rig == ANY_RIG else rig,
            holding_mV=drawing.protocol.holding_mV,
            drawing=drawing.protocol if start or drawing.locked else None,
            locked=drawing.locked,
            **numbers,
        )


def _parameters_of(settings: ScoreSettings) -> list[str]:
    try:
        return list(load_channel(settings.channel).parameters)
    except InputError:  # the channel's own tab says why
        return []


def form_card(controls: list[Any], note: str, status: html.Div) -> html.Section:
    form = html.Div(controls, className="designer-form")
    return html.Section([form, html.P(note, className="small-print"), status], className="card")


def design_figure(design: Design) -> Figure:
    """Its voltage, with the fixed segments shaded."""
    timeline, segments = play(design.protocol), design.protocol.families[0].segments
    times_ms, voltages_mV = timeline.outline()
    ends_s = [0.0, *accumulate(duration_of(segment) / 1000 for segment in segments)]
    shading = {"type": "rect", "yref": "paper", "y0": 0, "y1": 1, "line": {"width": 0}}
    shading |= {"fillcolor": theme.translucent(theme.NEUTRAL, 0.18), "layer": "below"}
    return figure(
        [line(times_ms / 1000, voltages_mV, "Voltage (mV)", theme.ACCENT, line={"width": 1.3})],
        x="Time (s)",
        y="Voltage (mV)",
        shapes=[shading | {"x0": ends_s[n], "x1": ends_s[n + 1]} for n in design.fixed],
        showlegend=False,
    )


def take(design: Design) -> None:
    """From any callback: make the design the drawing."""
    message = "The design is now the drawing: export it, or undo to go back."
    EDITOR.replace(design.protocol, design.locked, message=message)
