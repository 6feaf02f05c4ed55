"""Figures as plain dicts in the product's style. Plotly's own classes validate too slowly."""

import html
from collections.abc import Sequence
from typing import Any, TypeAlias

from components.theme import MUTED, PLOTLY_TEMPLATE

Figure: TypeAlias = dict[str, Any]
Trace: TypeAlias = dict[str, Any]

GRAPH_CONFIG: Any = {
    "displaylogo": False,
    "showSendToCloud": False,
    "showTips": False,
    "modeBarButtons": [["zoom2d", "pan2d", "resetScale2d"]],
}


def figure(
    traces: Sequence[Trace],
    *,
    x: str | None = None,
    y: str | None = None,
    csv: Sequence[Sequence[Any]] | None = None,
    **layout: Any,
) -> Figure:
    """A themed figure.

    Args:
        x, y: Axis titles, with their units.
        csv: Rows for the CSV download, header first. Without them it holds the traces' points,
            less any trace whose `meta` is "decoration".
        layout: Any other Plotly layout keys.
    """
    for axis, title in (("xaxis", x), ("yaxis", y)):
        if title:
            layout[axis] = {"title": {"text": title}} | layout.get(axis, {})
    if csv is not None:
        layout["meta"] = {"csv": csv}
    return {"data": list(traces), "layout": {"template": PLOTLY_TEMPLATE} | layout}


def empty_figure(message: str = "") -> Figure:
    """Holds a figure's place, and says why there is nothing to see yet."""
    hidden = {"visible": False, "fixedrange": True}
    note = {"text": plain(message), "xref": "paper", "yref": "paper", "x": 0.5, "y": 0.5}
    return figure([], xaxis=hidden, yaxis=hidden, annotations=[note | {"font": {"color": MUTED}}])


def line(x: Any, y: Any, name: str = "", colour: str | None = None, **trace: Any) -> Trace:
    """A line. `name` may be a user's text."""
    style = ({"color": colour} if colour else {}) | trace.pop("line", {})
    points = {"type": "scatter", "mode": "lines", "x": x, "y": y}
    return points | {"name": plain(name), "line": style} | trace


def plain(text: str) -> str:
    """A user's text as a Plotly label, which would otherwise be read as HTML."""
    return html.escape(text, quote=False)
