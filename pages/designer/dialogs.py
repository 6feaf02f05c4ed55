"""The dialog that saving, importing and exporting share."""

from typing import Any

import dash_mantine_components as dmc
from dash import html


def dialog(id: str, title: str, body: list[Any]) -> dmc.Modal:
    return dmc.Modal(
        html.Div(body, className="control-stack"),
        id=id,
        title=html.Strong(title),
        size=520,
        closeButtonProps={"aria-label": "Close"},
    )
