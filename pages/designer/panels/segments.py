"""The tab that holds the table of segments."""

from dash import html

from components.frame import card_grid
from pages.designer.panels import Panel
from pages.designer.state import EDITOR, Visit

_HOW_TO_USE = (
    "Type in a cell, or paste levels and durations from a spreadsheet. With several sweeps, "
    "3; 10; 30 lists a value for each."
)


def _layout(_visit: Visit) -> html.Div:
    hint = html.P(_HOW_TO_USE, className="how-to-read")
    return card_grid(html.Section([hint, EDITOR.table()], className="card"))


PANEL = Panel("Segments", 10, _layout)
