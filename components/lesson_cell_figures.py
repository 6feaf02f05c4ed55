"""Figures that only the lessons on whole cells draw."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from backend.lessons.measuring import Construction
from backend.records import Array
from components import theme
from components.figures import Figure, Trace, figure, line, log_axis
from components.lesson_figures import stacked
from components.regression_figures import name_axis

_WIDTHS = (2.8, 1.6)  # where two curves coincide, both can be seen


def beats_figure(beats: Mapping[str, tuple[Array, Array, Array]], until_ms: float) -> Figure:
    """Two cells by name, each with its times, voltage and calcium."""
    voltages = _lines({name: (times, voltage) for name, (times, voltage, _) in beats.items()})
    calcium = _lines({name: (times, level) for name, (times, _, level) in beats.items()})
    unlisted = [trace | {"showlegend": False} for trace in calcium]
    lanes = {"Voltage (mV)": (1, voltages), "Calcium (µM)": (1, unlisted)}
    whole = stacked(lanes, "Time from the stimulus (ms)")
    whole["layout"]["xaxis"]["range"] = [-0.03 * until_ms, until_ms]
    return whole


def _lines(curves: Mapping[str, tuple[Array, Array]]) -> list[Trace]:
    return [
        line(*curve, name, theme.series_colour(at), line={"width": _WIDTHS[at]}, legendgroup=name)
        for at, (name, curve) in enumerate(curves.items())
    ]


def construction_figure(drawn: Construction, label: str) -> Figure:
    """An output's curves, with what is measured marked on them."""
    layout: dict[str, Any] = {"xaxis": {"range": drawn.window}, "showlegend": len(drawn.curves) > 1}
    whole = figure(_lines(drawn.curves), x=drawn.x_title, y=drawn.y_title, **layout)
    if drawn.span:
        x, y = np.transpose(drawn.span)
        style = {"mode": "lines+markers", "marker": {"size": 8}, "showlegend": False}
        whole["data"].append(line(x, y, label, theme.INK, line={"width": 2}) | style)
        is_level = len(y) > 1 and y[0] == y[-1]
        place = (
            {"yanchor": "bottom", "yshift": 5} if is_level else {"xanchor": "left", "xshift": 10}
        )
        note = {"text": f"<b>{label}</b>", "x": x.mean(), "y": y.mean(), "font": {"size": 13}}
        if len(x) > 1 and x[0] == x[-1]:  # a height, so show the levels that it lies between
            across = {"type": "line", "xref": "x domain", "x0": 0, "x1": 1}
            dotted = {"line": {"color": theme.MUTED, "width": 1, "dash": "dot"}}
            whole["layout"]["shapes"] = [across | dotted | {"y0": at, "y1": at} for at in y]
        whole["layout"]["annotations"] = [note | place]
    return whole


def factors_figure(parameters: Sequence[str], cells: Mapping[str, Array]) -> Figure:
    """Bars from 1, the published cell, to each cell's scale factors."""
    bars = [
        {"type": "bar", "name": name, "base": 1, "y": factors - 1, "customdata": factors}
        | {"hovertemplate": "%{customdata:.2f}<extra></extra>"}
        for name, factors in cells.items()
    ]
    return figure(
        bars,
        csv=[["parameter", *cells], *zip(parameters, *map(list, cells.values()), strict=True)],
        xaxis=name_axis(parameters, tickangle=-65),
        yaxis=log_axis("Scale factor", np.ravel(list(cells.values()))),
    )


def z_score_map(columns: Sequence[str], z: Array) -> Figure:
    """A matrix with a row for each cell."""
    heat_map = {
        "type": "heatmap",
        "z": z.round(2),
        "y0": 1,
        "colorscale": theme.DIVERGING,
        "zmin": -3,
        "zmax": 3,
        "colorbar": {"title": {"text": "z-score (SD)"}},
        "hovertemplate": "%{x}, cell %{y}: %{z}<extra></extra>",
    }
    return figure(
        [heat_map],
        y="Cell",
        csv=[list(columns), *z.tolist()],
        xaxis=name_axis(columns, tickangle=-90),
        yaxis={"autorange": "reversed", "showgrid": False},
    )


def slanted(bars: Figure) -> Figure:
    """For names that would collide in a narrow card."""
    bars["layout"]["xaxis"]["tickangle"] = -65
    return bars
