"""What the parts of the Designer share: the editor, and the stores of the user's choices."""

from typing import Any

from dash import set_props
from msgspec import Struct

from backend.information.scores import ScoreSettings
from backend.protocols.protocol import Protocol
from backend.records import from_json, to_json
from components.editor import ProtocolEditor

EDITOR = ProtocolEditor("designer")
SETTINGS = "designer-settings"  # a store of ScoreSettings: the channel, its prior and the noise
RIG = "designer-rig"  # a select whose value is a rig's name, or ANY_RIG
ANY_RIG = "any"
TABS = "designer-tabs"  # its value is the label of the open panel
NEWS = "designer-news"  # room for an alert above the drawing


class Visit(Struct, frozen=True):
    """What the address asks the page to open with. `job` is the id of the run that it names."""

    protocol: Protocol
    settings: ScoreSettings
    job: str | None = None
    pinned: Protocol | None = None


def settings_data(settings: ScoreSettings) -> str:
    """As text, since a browser's numbers would round a long seed."""
    return to_json(settings).decode()


def read_settings(data: str) -> ScoreSettings:
    return from_json(data, ScoreSettings)


def announce(alert: Any) -> None:
    """From any callback: show an alert above the drawing, or clear it with None."""
    set_props(NEWS, {"children": alert})
