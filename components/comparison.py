"""Figures of scored protocols: their ranking, their traces, and their EEV against time.

With `root`, EEV is shown as its square root in per cent, which reads as a relative error.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from backend.information.scores import Score, ScoredProtocol, TimeCourse, Traces
from components import theme
from components.figures import (
    Figure,
    Trace,
    figure,
    labelled_axis,
    line,
    log_axis,
    packed,
    plain,
    short_label,
)
from components.information import NO_INFORMATION, relative_error
from components.tables import format_error, format_number, format_percent, format_unit

_SKETCH_COLUMNS = 160
_TRACES_IN_A_ROW = 4
_MS_PER_S = 1000
_SIDE_LEGEND = {"orientation": "v", "x": 1.005, "y": 0, "traceorder": "normal"}
# Plotly's own legend would take its width from the plot.
_KEY_UNDER_SKETCHES = {
    "text": f'<span style="color:{theme.NEUTRAL}">•</span> Each parameter<br>'
    f'<span style="color:{theme.ACCENT}">●</span> The weakest',
    "font": {"size": 11, "color": theme.MUTED},
    "align": "left",
    "xref": "paper",
    "x": 0.2,
    "xanchor": "right",
    "yref": "paper",
    "y": 0,
    "yanchor": "top",
    "yshift": -4,
}


def ranked(protocols: Sequence[ScoredProtocol]) -> list[ScoredProtocol]:
    """Lowest S4 first, and "no information" last."""
    return sorted(protocols, key=lambda one: math.inf if one.score.s4 is None else one.score.s4)


def verdict(protocols: Sequence[ScoredProtocol], root: bool) -> str:
    """Which protocol wins, and whether its lead is more than sampling error."""
    best, *others = (protocol.score for protocol in ranked(protocols))
    if best.s4 is None:
        subject = "Each protocol" if others else best.name
        return f"{subject} leaves at least one parameter with no information."
    weakest = best.parameters[best.eev.index(best.s4)]
    amount = f"an {'error' if root else 'EEV'} of {_in_words(best.s4, None, root)}"
    if not others:
        return f"The weakest parameter under {best.name} is {weakest}, with {amount}."
    sentence = f"{best.name} does best: its weakest parameter, {weakest}, is left with {amount}."
    close = [other.name for other in others if _is_tied(best, other)]
    return f"{sentence} Within sampling error of it: {', '.join(close)}." if close else sentence


def ranking_figure(protocols: Sequence[ScoredProtocol], root: bool) -> Figure:
    """A row for each protocol, best first: a sketch of its voltage, and each parameter's EEV."""
    order = ranked(protocols)
    scores = [protocol.score for protocol in order]
    cells = [
        (row, name, eev, error)
        for row, score in enumerate(scores)
        for name, eev, error in zip(score.parameters, score.eev, score.eev_error, strict=True)
    ]
    dots: Trace = {
        "type": "scatter",
        "mode": "markers",
        "x": [_shown(eev, root) for _, _, eev, _ in cells],
        "y": [row for row, *_ in cells],
        "text": [f"{plain(name)}: {_in_words(eev, error, root)}" for _, name, eev, error in cells],
        "hovertemplate": "%{text}<extra></extra>",
        "marker": {"size": 6, "color": theme.translucent(theme.NEUTRAL, 0.6)},
    }
    worst = {
        "type": "scatter",
        "mode": "markers",
        "x": [_shown(score.s4, root) for score in scores],
        "y": list(range(len(scores))),
        "error_x": {
            "array": [_shown_error(score.s4, score.s4_error, root) for score in scores],
            "color": theme.INK,
            "thickness": 1,
            "width": 3,
        },
        "hoverinfo": "skip",
        "marker": {"size": 11, "color": theme.ACCENT},
    }
    values = [
        {"text": _in_words(score.s4, None, root), "y": row, "x": 1, "xref": "paper"}
        | {"xanchor": "left", "xshift": 4, "font": {"size": 12, "weight": 400 if row else 700}}
        for row, score in enumerate(scores)
    ]
    has_blank = any(score.s4 is None for score in scores)
    names = [score.name for score in scores]
    labels = [
        f"<b>{short_label(score.name, 16)}</b> {format_number(score.duration_ms / _MS_PER_S, 2)} s"
        for score in scores
    ]
    return figure(
        [*(_sketch(protocol.traces, row) for row, protocol in enumerate(order)), dots, worst],
        csv=[
            ["protocol", "parameter", "eev", "eev_error"],
            *([names[row], *rest] for row, *rest in cells),
        ],
        xaxis=log_axis(_eev_title(root), dots["x"]) | {"domain": [0.36, 1], "fixedrange": True},
        xaxis2={"domain": [0.01, 0.32], "range": [0, 1], "visible": False, "fixedrange": True},
        yaxis=labelled_axis(names, downwards=True) | {"anchor": "x2", "ticktext": labels},
        annotations=[*values, _KEY_UNDER_SKETCHES],
        margin={"l": 8, "r": 92 if has_blank else 48, "t": 4, "b": 40},
        showlegend=False,
    )


def time_course_figure(scores: Sequence[Score], root: bool) -> Figure:
    """The weakest parameter's EEV had each protocol stopped early. Scores need a time course."""
    traces = [
        _course_line(score.time_course, None, score.name, index, root)
        for index, score in enumerate(scores)
        if score.time_course
    ]
    return figure(
        traces,
        x="Time (s)",
        xaxis={"rangemode": "tozero"},
        yaxis=_eev_y_axis("Worst error, √EEV (%)" if root else "Worst EEV", traces),
        showlegend=True,
        legend=_SIDE_LEGEND,
    )


def traces_figure(protocols: Sequence[ScoredProtocol]) -> Figure:
    """Voltage above current for each protocol, on shared scales."""
    columns = min(len(protocols), _TRACES_IN_A_ROW)
    rows = math.ceil(len(protocols) / columns)
    traces, titles = [], []
    axes: dict[str, Any] = {}
    for index, protocol in enumerate(protocols):
        row, column = divmod(index, columns)
        name, drawn = protocol.score.name, protocol.traces
        x, upper, lower = (_suffix(number) for number in (index, 2 * index, 2 * index + 1))
        seconds = packed(drawn.times_ms / _MS_PER_S)
        thin = {"line": _exact_line(1), "xaxis": f"x{x}"}
        traces += [
            line(seconds, packed(drawn.voltage_mV), name, theme.INK, yaxis=f"y{upper}", **thin),
            line(seconds, packed(drawn.current), name, theme.ACCENT, yaxis=f"y{lower}", **thin),
        ]
        left, top = column / columns, 1 - row / rows
        axes[f"xaxis{x}"] = {
            "domain": [left, left + 0.93 / columns],
            "anchor": f"y{lower}",
            "title": {"text": "Time (s)", "standoff": 2},
            "showgrid": False,
        }
        for suffix, first, title, (start, end) in (
            (upper, "y", "Voltage (mV)", (0.36, 0.09)),
            (lower, "y2", _current_title(drawn), (0.83, 0.4)),
        ):
            axes[f"yaxis{suffix}"] = {
                "domain": [top - start / rows, top - end / rows],
                "anchor": f"x{x}",
                "matches": first if index else None,
                "showticklabels": not column,
                "nticks": 4,
                "title": {"text": title, "font": {"size": 1 if column else 11}},
            }
            if column:  # the title stays for the CSV, unseen
                axes[f"yaxis{suffix}"]["title"]["font"]["color"] = theme.CLEAR
        place = {"xref": f"x{x} domain", "yref": f"y{upper} domain", "x": 0, "y": 1}
        anchors = {"xanchor": "left", "yanchor": "bottom"}
        titles.append({"text": f"<b>{short_label(name)}</b>"} | place | anchors)
    margin = {"l": 56, "r": 0, "t": 0, "b": 4}
    return figure(traces, annotations=titles, showlegend=False, margin=margin, **axes)


def traces_height(protocols: int) -> int:
    return 290 * math.ceil(protocols / _TRACES_IN_A_ROW)


def protocol_figure(protocol: ScoredProtocol, root: bool) -> Figure:
    """One protocol's voltage, current and, if it was asked for, each parameter's EEV."""
    drawn, course = protocol.traces, protocol.score.time_course
    seconds = packed(drawn.times_ms / _MS_PER_S)
    unlisted: dict[str, Any] = {"showlegend": False, "line": _exact_line(1.2)}
    traces = [line(seconds, packed(drawn.voltage_mV), "Voltage", theme.INK, **unlisted)]
    if drawn.current_band is not None:
        edge: dict[str, Any] = {"yaxis": "y2", "showlegend": False, "line": {"width": 0}}
        low, high = map(packed, drawn.current_band)
        fill = theme.translucent(theme.ACCENT, 0.2)
        traces += [
            line(seconds, low, "5th percentile", theme.ACCENT, **edge),
            line(seconds, high, "95th percentile", theme.ACCENT, **edge)
            | {"fill": "tonexty", "fillcolor": fill},
        ]
    current = packed(drawn.current)
    traces.append(line(seconds, current, "Current", theme.ACCENT, yaxis="y2", **unlisted))
    domains = ([0.8, 1], [0.46, 0.76], [0, 0.42]) if course else ([0.68, 1], [0, 0.63])
    axes: dict[str, Any] = {
        "xaxis": {"title": {"text": "Time (s)"}, "anchor": f"y{len(domains)}"},
        "yaxis": {"title": {"text": "Voltage (mV)"}, "domain": domains[0]},
        "yaxis2": {"title": {"text": _current_title(drawn)}, "domain": domains[1]},
    }
    if course:
        courses = [
            _course_line(course, index, parameter, index, root) | {"yaxis": "y3"}
            for index, parameter in enumerate(protocol.score.parameters)
        ]
        axes["yaxis3"] = _eev_y_axis(_eev_title(root), courses) | {"domain": domains[-1]}
        traces += courses
    # The zoom is kept while other protocols arrive, but not for another protocol or scale.
    subject = plain(f"{protocol.score.name} {protocol.score.model} {root}")
    return figure(traces, legend=_SIDE_LEGEND, uirevision=subject, **axes)


def _course_line(
    course: TimeCourse, parameter: int | None, name: str, series: int, root: bool
) -> Trace:
    """One parameter's EEV or, with None, that of whichever is the weakest at each time."""
    columns = [_weakest(row) if parameter is None else parameter for row in course.eev]
    eevs = [row[column] for row, column in zip(course.eev, columns, strict=True)]
    trace = line(
        [time_ms / _MS_PER_S for time_ms in course.times_ms],
        [_shown(eev, root) for eev in eevs],
        name,
        theme.series_colour(series),
        mode="lines+markers",
        marker={"size": 5, "symbol": series},
    )
    if course.eev_error:
        points = zip(eevs, course.eev_error, columns, strict=True)
        errors = [_shown_error(eev, row[column], root) for eev, row, column in points]
        trace["error_y"] = {"array": errors, "thickness": 1, "width": 0}
    return trace


def _is_tied(best: Score, other: Score) -> bool:
    """Within two standard errors in ln S4: the error of a large EEV lies mostly upwards."""
    if not best.s4 or not other.s4:
        return False
    error = math.hypot((best.s4_error or 0) / best.s4, (other.s4_error or 0) / other.s4)
    return math.log(other.s4 / best.s4) <= 2 * error


def _sketch(traces: Traces, row: int) -> Trace:
    """The voltage within its row, thinned to each column's lowest and highest points."""
    voltage = traces.voltage_mV
    along = traces.times_ms / traces.times_ms[-1]
    starts = np.unique(np.searchsorted(along, np.linspace(0, 1, _SKETCH_COLUMNS, endpoint=False)))
    kept = [
        start + offset
        for start, part in zip(starts, np.split(voltage, starts[1:]), strict=True)
        for offset in sorted({0, int(part.argmin()), int(part.argmax()), len(part) - 1})
    ]
    height = (voltage[kept] - voltage.min()) / (np.ptp(voltage) or 1.0)
    style: dict[str, Any] = {"xaxis": "x2", "hoverinfo": "skip", "line": _exact_line(0.9)}
    return line(packed(along[kept]), packed(row + 0.34 - 0.68 * height), "", theme.MUTED, **style)


def _exact_line(width: float) -> dict[str, Any]:
    """Plotly would otherwise thin the points, which slants the edges of brief steps."""
    return {"width": width, "simplify": False}


def _suffix(index: int) -> str:
    return str(index + 1) if index else ""


def _current_title(traces: Traces) -> str:
    return (
        f"Current ({plain(format_unit(traces.current_unit))})" if traces.current_unit else "Current"
    )


def _eev_title(root: bool) -> str:
    return "Relative error, √EEV (%)" if root else "EEV (variance of ln P)"


def _eev_y_axis(title: str, traces: Sequence[Trace]) -> dict[str, Any]:
    return log_axis(title, (value for trace in traces for value in trace["y"]))


def _weakest(eevs: Sequence[float | None]) -> int:
    return int(np.argmax([math.inf if eev is None else eev for eev in eevs]))


def _shown(eev: float | None, root: bool) -> float | None:
    return 100 * math.sqrt(eev) if root and eev is not None else eev


def _shown_error(eev: float | None, error: float | None, root: bool) -> float:
    return 100 * (relative_error(eev, error).error or 0) if root else error or 0


def _in_words(eev: float | None, error: float | None, root: bool) -> str:
    if eev is None:
        return NO_INFORMATION
    text = format_percent(math.sqrt(eev)) if root else format_number(eev)
    return f"{text} {format_error(_shown_error(eev, error, root), text)}" if error else text
