"""Figures as plain dicts in the product's style. Plotly's own classes validate too slowly."""

import base64
import html
import math
from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias

from backend.records import Array
from components.theme import PLOTLY_TEMPLATE

Figure: TypeAlias = dict[str, Any]
Trace: TypeAlias = dict[str, Any]

_CELL_AXIS = {
    "showgrid": False,
    "showline": False,
    "ticks": "",
    "ticklabelstandoff": 3,
    "fixedrange": True,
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
    return {"data": [], "layout": {"meta": {"note": message}}}


def line(x: Any, y: Any, name: str = "", colour: str | None = None, **trace: Any) -> Trace:
    """A line. `name` may be a user's text."""
    style = ({"color": colour} if colour else {}) | trace.pop("line", {})
    points = {"type": "scatter", "mode": "lines", "x": x, "y": y}
    return points | {"name": plain(name), "line": style} | trace


def log_axis(title: str, values: Iterable[float | None]) -> dict[str, Any]:
    """A logarithmic axis for `values`, ticked in plain numbers such as 0.2, 0.5 and 1."""
    powers = [math.log10(value) for value in values if value and value > 0] or [0.0]
    decades = max(powers) - min(powers)
    steps = (1,) if decades > 2.2 else (1, 2, 5) if decades > 0.8 else (1, 1.5, 2, 3, 5, 7)
    exponents = range(math.floor(min(powers)) - 1, math.ceil(max(powers)) + 1)
    ticks = [(step, exponent) for exponent in exponents[:: 1 + int(decades // 7)] for step in steps]
    return {
        "type": "log",
        "title": {"text": title},
        "tickvals": [step * 10.0**exponent for step, exponent in ticks],
        "ticktext": [_tick_label(step, exponent) for step, exponent in ticks],
    }


def labelled_axis(labels: Sequence[str], downwards: bool = False) -> dict[str, Any]:
    """Cells sit at 0, 1, 2…, so that two with the same label stay apart."""
    ends = [-0.5, len(labels) - 0.5]
    return _CELL_AXIS | {
        "tickvals": list(range(len(labels))),
        "ticktext": [short_label(label) for label in labels],
        "range": ends[::-1] if downwards else ends,
    }


def short_label(text: str, longest: int = 22) -> str:
    """Long names lose their middle, since they often differ only at the end."""
    half = longest // 2
    return plain(text if len(text) <= longest else f"{text[: half - 1]}…{text[-half:]}")


def _tick_label(step: float, exponent: int) -> str:
    if abs(exponent) <= 3:
        return f"{step * 10.0**exponent:g}"
    power = f"10<sup>{exponent}</sup>".replace("-", "−")
    return power if step == 1 else f"{step:g}×{power}"


def packed(values: Array) -> dict[str, str]:
    """A long series in single precision, a quarter of the size of its JSON text."""
    return {"dtype": "f4", "bdata": base64.b64encode(values.astype("<f4").tobytes()).decode()}


def plain(text: str) -> str:
    """A user's text as a Plotly label, which would otherwise be read as HTML."""
    return html.escape(text, quote=False)
