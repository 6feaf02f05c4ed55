"""A grid of small histograms that redraws quickly.

All panels share one pair of hidden axes, with a unit square each. Plotly lays out real subplots
too slowly to follow a drag.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from msgspec import Struct

from backend.records import Array
from components import theme
from components.figures import Figure, Trace, figure, plain

_LEFT, _WIDTH = 0.04, 0.92
_BASE, _HEIGHT = 0.23, 0.54
_ROW_PIXELS = 96


class Panel(Struct, frozen=True):
    """One histogram for each layer, on even bins and a shared vertical scale.

    Attributes:
        logarithmic: The edges are logarithms, and the ticks show the values themselves.
    """

    title: str
    edges: Array
    layers: Sequence[Array]
    detail: str = ""
    logarithmic: bool = False


def histogram_grid(
    panels: Sequence[Panel], layers: dict[str, str], columns: int, x_title: str, quantity: str
) -> Figure:
    """`layers` gives each layer's colour by its name; `quantity` says what a bar's height is."""
    corners = [(index % columns, -(index // columns) - 1) for index in range(len(panels))]
    traces = [
        _layer(panels, corners, index, name, colour)
        for index, (name, colour) in enumerate(layers.items())
    ]
    ticks = [
        (left + _LEFT + _WIDTH * place, bottom + _BASE, label)
        for panel, (left, bottom) in zip(panels, corners, strict=True)
        for place, label in _ticks(panel)
    ]
    rules = [(left + _LEFT, bottom + _BASE, _WIDTH, 0.0) for left, bottom in corners]
    rules += [(x, y, 0.0, -0.035) for x, y, _ in ticks]
    tops = [(left + _LEFT, bottom + 0.87) for left, bottom in corners]
    traces += [
        {
            "type": "scatter",
            "mode": "lines",
            "x": [end for x, _, across, _ in rules for end in (x, x + across, None)],
            "y": [end for _, y, _, up in rules for end in (y, y + up, None)],
            "line": {"color": theme.AXIS, "width": 1},
            "showlegend": False,
        },
        _text([(x, y - 0.11, label) for x, y, label in ticks], "middle center", 10, theme.MUTED),
        _text(
            [(x, y, panel.title) for panel, (x, y) in zip(panels, tops, strict=True)],
            "middle right",
            12,
            theme.INK,
        ),
        _text(
            [(x + _WIDTH, y, panel.detail) for panel, (x, y) in zip(panels, tops, strict=True)],
            "middle left",
            11,
            theme.MUTED,
        ),
    ]
    hidden = {"showgrid": False, "showline": False, "showticklabels": False, "ticks": ""}
    fixed = hidden | {"fixedrange": True, "automargin": False}
    return figure(
        traces,
        x=x_title,
        csv=_rows(panels, list(layers), quantity),
        xaxis=fixed | {"range": [0, columns]},
        yaxis=fixed | {"range": [-math.ceil(len(panels) / columns), 0]},
        margin={
            "l": 0,
            "r": 0,
            "t": 24 if len(layers) > 1 else 0,
            "b": 26 if x_title else 0,
            "autoexpand": False,
        },
        legend={"y": 1, "itemclick": False, "itemdoubleclick": False},
        showlegend=len(layers) > 1,
        hovermode=False,
    )


def grid_height(panels: int, columns: int) -> int:
    return 50 + _ROW_PIXELS * math.ceil(panels / columns)


def outline(heights: Array) -> tuple[Array, Array]:
    """The corners of a histogram that is one unit wide, from the baseline and back to it."""
    x = np.repeat(np.linspace(0, 1, len(heights) + 1), 2)
    return x, np.concatenate([[0], np.repeat(heights, 2), [0]])


def _layer(
    panels: Sequence[Panel], corners: Sequence[tuple[int, int]], index: int, name: str, colour: str
) -> Trace:
    xs: list[float | None] = []
    ys: list[float | None] = []
    for panel, (left, bottom) in zip(panels, corners, strict=True):
        tallest = max(layer.max() for layer in panel.layers) or 1
        x, y = outline(panel.layers[index] / tallest)
        xs += [*(left + _LEFT + _WIDTH * x).round(3).tolist(), None]
        ys += [*(bottom + _BASE + _HEIGHT * y).round(3).tolist(), None]
    return {
        "type": "scatter",
        "mode": "lines",
        "name": name,
        "x": xs,
        "y": ys,
        "fill": "toself",
        "fillcolor": theme.translucent(colour, 0.3 if colour == theme.NEUTRAL else 0.65),
        "line": {"width": 0, "simplify": False},
    }


def _text(labels: Sequence[tuple[float, float, str]], side: str, size: int, colour: str) -> Trace:
    shown = [label for label in labels if label[2]]
    return {
        "type": "scatter",
        "mode": "text",
        "x": [x for x, _, _ in shown],
        "y": [y for _, y, _ in shown],
        "text": [plain(text) for _, _, text in shown],
        "textposition": side,
        "textfont": {"size": size, "color": colour},
        "showlegend": False,
    }


def _ticks(panel: Panel) -> list[tuple[float, str]]:
    """Two to four round values, and how far across the panel each lies."""
    start, span = panel.edges[0], panel.edges[-1] - panel.edges[0]
    low, high = start + 0.07 * span, start + 0.93 * span
    if panel.logarithmic and span > 2.1:  # then rounding to one digit stays inside the panel
        values = [float(f"{math.exp(start + at * span):.1g}") for at in (0.2, 0.5, 0.8)]
    else:
        low, high = (math.exp(low), math.exp(high)) if panel.logarithmic else (low, high)
        decade = 10.0 ** math.floor(math.log10((high - low) / 4))
        step = next(decade * n for n in (1, 2, 2.5, 5, 10) if (high - low) / (decade * n) <= 4)
        values = [step * n for n in range(math.ceil(low / step), math.floor(high / step) + 1)]
    places = ((np.log(values) if panel.logarithmic else np.array(values)) - start) / span
    return [
        (round(place, 3), f"{value:.12g}".replace("-", "−"))
        for place, value in zip(places.tolist(), values, strict=True)
    ]


def _rows(panels: Sequence[Panel], layers: Sequence[str], quantity: str) -> list[list[Any]]:
    rows: list[list[Any]] = [["panel", "from", "to", *(f"{name}, {quantity}" for name in layers)]]
    for panel in panels:
        edges = np.exp(panel.edges).round(6) if panel.logarithmic else panel.edges
        bins = np.column_stack([edges[:-1], edges[1:], np.round(panel.layers, 6).T])
        rows += [[panel.title, *values] for values in bins.tolist()]
    return rows
