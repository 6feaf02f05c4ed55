"""Figures that only the lessons on channels draw, and ours beside published values."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from dash import html

from backend.information.scores import Traces
from backend.lessons.channels import Modes
from backend.records import Array
from components import theme
from components.figures import Figure, Trace, figure, line, log_axis, packed
from components.tables import Cell, Column, data_table, format_number

OURS, PUBLISHED = "Ours", "Published"
_MS_PER_S = 1000
_MARKERS = (
    {"color": theme.ACCENT, "size": 10},
    {"color": theme.CONTRAST, "size": 13, "symbol": "diamond-open", "line": {"width": 1.6}},
    {"color": theme.series_colour(2), "size": 9, "symbol": "x-thin-open", "line": {"width": 1.6}},
)
_DENSITY_EDGES = np.linspace(-4, 4, 65)


def stacked(lanes: Mapping[str, tuple[int, Sequence[Trace]]], x: str, **layout: Any) -> Figure:
    """Lanes on one horizontal axis, top first: by title, each one's relative height and traces."""
    whole, gap = sum(height for height, _ in lanes.values()), 0.05
    traces, top = [], 1.0
    for number, (title, (height, lines)) in enumerate(lanes.items(), start=1):
        suffix = str(number) if number > 1 else ""
        bottom = max(top - (1 - gap * (len(lanes) - 1)) * height / whole, 0.0)
        layout[f"yaxis{suffix}"] = {"title": {"text": title}, "domain": [bottom, top]}
        traces += [trace | {"yaxis": f"y{suffix}"} for trace in lines]
        top = bottom - gap
    return figure(traces, x=x, xaxis={"anchor": f"y{suffix}"}, **layout)


def states_figure(traces: Traces, occupancies: Mapping[str, Array]) -> Figure:
    states = [
        _in_time(traces.times_ms, shares, name, theme.series_colour(index))
        for index, (name, shares) in enumerate(occupancies.items())
    ]
    current = _in_time(traces.times_ms, traces.current, "Current", theme.INK, showlegend=False)
    lanes = {
        "V (mV)": (2, [_voltage(traces)]),
        "Share of channels": (4, states),
        "Current (nA)": (3, [current]),
    }
    return stacked(lanes, "Time (s)")


def changed_current_figure(
    before: Traces, after: Traces, change: str, enlarged_ms: tuple[float, float]
) -> Figure:
    """Two currents over the whole protocol, and again over a part of it."""
    styles = (("Reference", before, theme.ACCENT, 2.4), (change, after, theme.CONTRAST, 1.3))
    whole, part = [], []
    for name, traces, colour, width in styles:
        style: dict[str, Any] = {"line": {"width": width}, "legendgroup": name}
        times, current = traces.times_ms, traces.current
        within = (times >= enlarged_ms[0]) & (times <= enlarged_ms[1])
        whole.append(_in_time(times, current, name, colour, yaxis="y2", **style))
        style |= {"xaxis": "x2", "yaxis": "y3", "showlegend": False, "meta": "decoration"}
        part.append(_in_time(times[within], current[within], name, colour, **style))
    start, end = (time_ms / _MS_PER_S for time_ms in enlarged_ms)
    shade = {"type": "rect", "x0": start, "x1": end, "yref": "y2 domain", "y0": 0, "y1": 1}
    tint = {"fillcolor": theme.translucent(theme.NEUTRAL, 0.22), "line": {"width": 0}}
    return figure(
        [_voltage(before), *whole, *part],
        xaxis={"anchor": "y2"},
        xaxis2={"anchor": "y3", "title": {"text": "Time (s)"}},
        yaxis={"title": {"text": "V (mV)"}, "domain": [0.87, 1], "nticks": 3},
        yaxis2={"title": {"text": "Current (nA)"}, "domain": [0.56, 0.84]},
        yaxis3={"title": {"text": "Current (nA)"}, "domain": [0, 0.45], "anchor": "x2"},
        shapes=[shade | tint | {"layer": "below"}],
    )


def modes_figure(samples: Mapping[str, Modes]) -> Figure:
    """The modes of two samples, the second drawn over the first with the same signs."""
    (first_name, first), (second_name, second) = samples.items()
    signed = second.shapes * np.sign(first.overlaps(second))[:, None]
    styles = ((first_name, theme.ACCENT, 2.6), (second_name, theme.CONTRAST, 1.1))
    lanes = {}
    for index, pair in enumerate(zip(first.shapes, signed, strict=True)):
        lines = [
            _in_time(first.times_ms, shape, name, colour, line={"width": width})
            | {"showlegend": not index, "legendgroup": name}
            for shape, (name, colour, width) in zip(pair, styles, strict=True)
        ]
        lanes[f"Mode {index + 1}"] = (1, lines)
    return stacked(lanes, "Time (s)")


def densities_figure(modes: Modes) -> Figure:
    """Each mode's scores before and after the transform, over the standard normal density."""
    middles = (_DENSITY_EDGES[:-1] + _DENSITY_EDGES[1:]) / 2
    normal = np.exp(-(middles**2) / 2) / np.sqrt(2 * np.pi)

    def density(scores: Array) -> Array:
        return np.histogram(scores, _DENSITY_EDGES)[0] / (len(scores) * np.diff(_DENSITY_EDGES))

    lanes = {}
    for index, (raw, transformed) in enumerate(zip(modes.scores, modes.transformed, strict=True)):
        curves = {
            "Raw": (density(raw), theme.CONTRAST, "solid"),
            "Transformed": (density(transformed), theme.ACCENT, "solid"),
            "Normal": (normal, theme.MUTED, "dot"),
        }
        lines = [
            line(middles, heights, name, colour, line={"dash": dash})
            | {"showlegend": not index, "legendgroup": name}
            for name, (heights, colour, dash) in curves.items()
        ]
        lanes[f"Density {index + 1}"] = (1, lines)
    return stacked(lanes, "Score (SD)")


def beside_figure(
    names: Sequence[str],
    series: Mapping[str, Sequence[float | None]],
    title: str,
    *,
    logarithmic: bool = False,
) -> Figure:
    """A marker for each name in each series: ours first, then the published values."""
    traces = [
        {"mode": "markers", "name": label, "x": list(names), "y": list(values), "marker": marker}
        for (label, values), marker in zip(series.items(), _MARKERS, strict=False)
    ]
    everything = [value for values in series.values() for value in values]
    axis = log_axis(title, everything) if logarithmic else {"rangemode": "tozero", "zeroline": True}
    return figure(traces, y=title, xaxis={"type": "category"}, yaxis=axis, showlegend=True)


def agreement_figure(
    labels: Sequence[str], published: Sequence[float], ours: Sequence[float], quantity: str
) -> Figure:
    """Ours against the published values, about the line where they are equal."""
    points = {
        "mode": "markers",
        "x": list(published),
        "y": list(ours),
        "text": list(labels),
        "hovertemplate": "%{text}: published %{x:.2f}, ours %{y:.3f}<extra></extra>",
        "marker": {"color": theme.translucent(theme.ACCENT, 0.7), "size": 8},
    }
    ends = [0, max(*published, *ours)]
    return figure(
        [line(ends, ends, "", theme.MUTED, line={"dash": "dot"}, meta="decoration"), points],
        x=f"{PUBLISHED} {quantity}",
        y=f"Our {quantity}",
        csv=[["entry", "published", "ours"], *zip(labels, published, ours, strict=True)],
        showlegend=False,
    )


def beside_table(
    heading: str,
    columns: Sequence[str],
    ours: Mapping[str, Sequence[float | None]],
    published: Mapping[str, Sequence[float]],
) -> html.Div:
    """Each row of ours, with the published row beneath it."""

    def cell(value: float | None) -> Cell:
        text = format_number(value) if value is None or value >= 10 else f"{value:.2f}"
        return Cell(value, text.replace("-", "−"))

    rows: list[list[Any]] = []
    for name, values in ours.items():
        rows.append([name, Cell(OURS, OURS, swatch=theme.ACCENT), *map(cell, values)])
        source = Cell(PUBLISHED, PUBLISHED, swatch=theme.CONTRAST)
        rows.append([name, source, *map(cell, published[name])])
    return data_table([heading, Column("Source"), *columns], rows, label="Ours and published")


def _voltage(traces: Traces) -> Trace:
    return _in_time(traces.times_ms, traces.voltage_mV, "Voltage", theme.MUTED, showlegend=False)


def _in_time(times_ms: Array, values: Array, name: str, colour: str, **trace: Any) -> Trace:
    return line(packed(times_ms / _MS_PER_S), packed(values), name, colour, **trace)
