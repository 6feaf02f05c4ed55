"""Figures with type and lines large enough for the back of a lecture hall."""

from typing import Any

from components.figures import Figure

SCALE = 1.4  # assets/lessons.css enlarges the rest of the page by as much

# The pixel sizes within each of Plotly's groups of settings.
_SIZES = {
    **dict.fromkeys(("font", "tickfont", "textfont", "marker"), ("size",)),
    "line": ("width",),
    "margin": ("l", "r", "t", "b"),
}


def enlarged(figure: Figure) -> Figure:
    """A copy: figures share their template, and lessons share their results."""
    return _scaled(figure, ())


def _scaled(node: Any, sizes: tuple[str, ...]) -> Any:
    if isinstance(node, list) and node and isinstance(node[0], dict):
        return [_scaled(entry, ()) for entry in node]
    if not isinstance(node, dict):
        return node
    return {
        key: value * SCALE
        if key in sizes and isinstance(value, int | float)
        else _scaled(value, _SIZES.get(key, ()))
        for key, value in node.items()
    }
