"""The tab that chooses the channel, its prior and the recording's noise."""

from typing import Any

import dash_mantine_components as dmc
from dash import Input, Output, callback, clientside_callback, dcc, html

from backend.errors import InputError
from backend.information.scores import Noise, ScoreSettings
from backend.models.channels import load_channel
from backend.models.choice import ChannelChoice
from backend.records import to_plain
from components.cards import card
from components.channel_picker import ChannelPicker
from components.frame import card_grid, control_row, number_input
from components.help import with_help
from pages.designer.panels import Panel
from pages.designer.state import SETTINGS, Visit
from tasks.saved import save_settings

_PICKER = ChannelPicker("designer")
_NOISE = {
    "sd": ("Noise SD", "In the unit of the model's current. Empty takes the model's default."),
    "rate_kHz": ("Sampling (kHz)", "How often the current is sampled."),
    "blank_ms": ("Blanking (ms)", "Dropped after each jump. Empty takes the model's default."),
    "correlation_ms": ("Correlation (ms)", "The noise's time constant; 0 is independent noise."),
}
_LEAK = "designer-leak"
_KEY = "designer-settings-key"


def _box(field: str) -> str:
    return f"designer-noise-{field}"


def _defaults(choice: ChannelChoice) -> list[str]:
    """What each empty box stands for."""
    try:
        channel = load_channel(choice)
        own = [f"{channel.noise_sd:.3g} {channel.current_unit}", f"{channel.blank_ms:g}"]
    except InputError:  # the picker says why
        own = ["", ""]
    return [own[0], f"{Noise().rate_kHz:g}", own[1], f"{Noise().correlation_ms:g}"]


def _layout(visit: Visit) -> html.Div:
    noise = visit.settings.noise
    defaults = zip(_NOISE.items(), _defaults(visit.settings.channel), strict=True)
    boxes = [
        number_input(_box(field), with_help(*label), getattr(noise, field), placeholder=default)
        for (field, label), default in defaults
    ]
    leak = dmc.Checkbox(id=_LEAK, label="A leak must be fitted too", checked=noise.leak)
    rows = [control_row(*boxes[:2]), control_row(*boxes[2:]), leak]
    return card_grid(
        [
            html.Section(_PICKER.layout(visit.settings.channel), className="card span-7"),
            card(
                "Recording",
                "What the precision score assumes of your rig.",
                html.Div(rows, className="control-stack"),
                dcc.Store(_KEY),
                span=5,
            ),
        ]
    )


@callback(
    Output(SETTINGS, "data"),
    Output(_KEY, "data"),
    *(Output(_box(field), "placeholder") for field in _NOISE),
    Input(_PICKER.choice, "data"),
    Input(_LEAK, "checked"),
    *(Input(_box(field), "value") for field in _NOISE),
    prevent_initial_call=True,
)
def _choose(channel: Any, leak: bool, *values: Any) -> tuple[Any, ...]:
    typed = zip(_NOISE, values, strict=True)
    given = {field: float(value) for field, value in typed if isinstance(value, int | float)}
    settings = ScoreSettings(channel=_PICKER.read(channel), noise=Noise(leak=bool(leak), **given))
    return to_plain(settings), save_settings(settings), *_defaults(settings.channel)


# The address carries the choices, so that a reload or a colleague sees the same score.
clientside_callback(
    """(key) => {
        const address = new URL(location);
        address.searchParams.delete("channel");
        address.searchParams.set("settings", key);
        history.replaceState(history.state, "", address);
    }""",
    Input(_KEY, "data"),
    prevent_initial_call=True,
)

PANEL = Panel("Channel and noise", 30, _layout)
