"""The tab that chooses the channel, its prior and the recording's noise."""

from typing import Any

from dash import Input, Output, callback, dcc, html, no_update

from backend.errors import InputError
from backend.information.scores import Noise, ScoreSettings
from backend.models.channels import load_channel
from backend.models.choice import ChannelChoice
from backend.tables.typed import is_blank
from components import mantine
from components.address import put_in_address
from components.alerts import error_alert
from components.cards import card
from components.channel_picker import ChannelPicker
from components.frame import card_grid, control_row
from components.inputs import LEAK_LABEL, NOISE
from components.tables import format_unit
from pages.designer.panels import Panel
from pages.designer.state import SETTINGS, Visit, settings_data
from tasks.saved import save_settings

_PICKER = ChannelPicker("designer")
_LEAK = "designer-leak"
_KEY = "designer-settings-key"
_ADDRESS = "designer-address"
_REFUSAL = "designer-noise-refusal"


def _box(field: str) -> str:
    return f"designer-noise-{field}"


def _defaults(choice: ChannelChoice) -> list[str]:
    """What each empty box stands for."""
    try:
        channel = load_channel(choice)
        own = [
            f"{channel.noise_sd:.3g} {format_unit(channel.current_unit)}",
            f"{channel.blank_ms:g}",
        ]
    except InputError:  # the picker says why
        own = ["", ""]
    return [own[0], f"{Noise().rate_kHz:g}", own[1], f"{Noise().correlation_ms:g}"]


def _layout(visit: Visit) -> html.Div:
    noise = visit.settings.noise
    defaults = zip(NOISE.items(), _defaults(visit.settings.channel), strict=True)
    boxes = [
        number.box(_box(field), getattr(noise, field), placeholder=default, debounce=400)
        for (field, number), default in defaults
    ]
    leak = mantine.Checkbox(id=_LEAK, label=LEAK_LABEL, checked=noise.leak)
    rows = [control_row(*boxes[:2]), control_row(*boxes[2:]), leak, html.Div(id=_REFUSAL)]
    return card_grid(
        [
            html.Section(_PICKER.layout(visit.settings.channel), className="card span-7"),
            card(
                "Recording",
                "What the precision score assumes of your rig.",
                html.Div(rows, className="control-stack"),
                dcc.Store(_KEY),
                dcc.Store(_ADDRESS),
                span=5,
            ),
        ]
    )


@callback(
    Output(SETTINGS, "data"),
    Output(_KEY, "data"),
    Output(_REFUSAL, "children"),
    *(Output(_box(field), "placeholder") for field in NOISE),
    Input(_PICKER.choice, "data"),
    Input(_LEAK, "checked"),
    *(Input(_box(field), "value") for field in NOISE),
    prevent_initial_call=True,
)
def _choose(channel: Any, leak: bool, *values: Any) -> tuple[Any, ...]:
    choice, typed = _PICKER.read(channel), zip(NOISE, values, strict=True)
    try:
        given = {field: NOISE[field].read(text) for field, text in typed if not is_blank(text)}
    except InputError as error:
        return no_update, no_update, error_alert(error), *_defaults(choice)
    settings = ScoreSettings(channel=choice, noise=Noise(leak=bool(leak), **given))
    return settings_data(settings), save_settings(settings), None, *_defaults(choice)


# The address carries the choices, so that a reload or a colleague sees the same score.
put_in_address("settings", Input(_KEY, "data"), _ADDRESS, replaces=["channel"])

PANEL = Panel("Channel and noise", 30, _layout)
