"""Figures of forward and reverse regression (Sarkar and Sobie 2010, Figures 3 and 4)."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, Literal

import numpy as np

from backend.errors import position
from backend.records import Array
from backend.regression.dataset import Dataset
from backend.regression.linear import Regression, predictions
from components import theme
from components.figures import Figure, Trace, figure, labelled_axis, line, plain
from components.tables import format_number

_MOST_POINTS = 1_500


def with_unit(name: str, unit: str) -> str:
    return f"{name} ({unit})" if unit else name


def name_axis(names: Sequence[str], *, downwards: bool = False, **axis: Any) -> dict[str, Any]:
    """An axis with a name at each of 0, 1, 2…, none of them skipped."""
    small = {"tickfont": {"size": 10}} if len(names) > 12 else {}
    return labelled_axis(names, downwards) | {"showline": True} | small | axis


def r2_bars(series: Mapping[str, Mapping[str, float]], *, guide: float, held_out: bool) -> Figure:
    """Grouped bars, from R² by name for each series. A negative R² shows on hover alone."""
    names = list(next(iter(series.values())))
    colours = (theme.ACCENT, theme.series_colour(2), theme.CONTRAST)
    traces: list[Trace] = [
        {
            "type": "bar",
            "name": label,
            "y": [max(score, 0.0) for score in scores.values()],
            "hovertext": [f"{plain(name)}: {score:.3f}" for name, score in scores.items()],
            "hoverinfo": "text",
            "marker": {"color": colours[index % len(colours)]},
        }
        for index, (label, scores) in enumerate(series.items())
    ]
    title = "Held-out R²" if held_out else "In-sample R²"
    return figure(
        [*traces, _guide([-0.5, len(names) - 0.5], [guide, guide])],
        y=title,
        csv=[
            ["name", *(f"{title}, {label}" for label in series)],
            *([name, *(scores[name] for scores in series.values())] for name in names),
        ],
        xaxis=name_axis(names, **_slant(names)),
        yaxis={"range": [0, 1.02], "fixedrange": True},
        showlegend=len(series) > 1,
        bargap=0.25,
    )


def reverse_r2_bars(result: Regression, *, held_out: bool = True) -> Figure:
    """From all outputs, from those that elimination keeps, and from those that it rejects."""
    fits = {"All": result.reverse}
    if result.from_rejected:
        fits |= {"Kept": result.from_kept, "Rejected": result.from_rejected}
    series = {f"{n} ({len(fit.predictors)})": fit.scores(held_out) for n, fit in fits.items()}
    return r2_bars(series, guide=0.7, held_out=held_out)


def forward_r2_bars(result: Regression, *, held_out: bool = True) -> Figure:
    return r2_bars({"Forward": result.forward.scores(held_out)}, guide=0.9, held_out=held_out)


def coefficient_map(
    parameters: Sequence[str],
    outputs: Sequence[str],
    values: Array,
    *,
    parameter: str | None = None,
    output: str | None = None,
) -> Figure:
    """A heat map of (parameters, outputs), with a frame round one row or column.

    A click reports the output's index as x, and the parameter's as y.
    """
    # A few huge coefficients of an ill-conditioned inverse would bleach the rest.
    limit = float(np.quantile(np.abs(values), 0.99)) or 1.0
    frame = {"x0": -0.5, "x1": len(outputs) - 0.5, "y0": -0.5, "y1": len(parameters) - 0.5}
    for axis, name, names in (("y", parameter, parameters), ("x", output, outputs)):
        if name in names:
            frame |= {f"{axis}0": names.index(name) - 0.5, f"{axis}1": names.index(name) + 0.5}
    heat_map = {
        "type": "heatmap",
        "z": values.round(4).tolist(),
        "text": [[f"{plain(row)} · {plain(column)}" for column in outputs] for row in parameters],
        "hovertemplate": "%{text}: %{z:.3f}<extra></extra>",
        "colorscale": theme.DIVERGING,
        "zmin": -limit,
        "zmax": limit,
        "colorbar": {"title": {"text": "Coefficient (SD per SD)"}},
        "xgap": 1,
        "ygap": 1,
    }
    outlined = [{"type": "rect", "line": {"color": theme.INK, "width": 1.2}} | frame]
    return figure(
        [heat_map],
        csv=[
            ["parameter", *outputs],
            *([name, *row] for name, row in zip(parameters, values.tolist(), strict=True)),
        ],
        xaxis=name_axis(outputs, showline=False, **_slant(outputs)),
        yaxis=name_axis(parameters, downwards=True, showline=False),
        shapes=outlined if parameter or output else [],
        margin={"l": 8, "r": 8, "t": 4, "b": 8},
    )


def coefficient_bars(names: Sequence[str], values: Array, subject: str) -> Figure:
    """One row or column of a heat map, in its colours."""
    negative, positive = theme.DIVERGING[0][1], theme.DIVERGING[-1][1]
    bars = {
        "type": "bar",
        "orientation": "h",
        "x": values.tolist(),
        "hovertext": [f"{plain(name)}: {v:.3f}" for name, v in zip(names, values, strict=True)],
        "hoverinfo": "text",
        "marker": {"color": [positive if value > 0 else negative for value in values]},
    }
    return figure(
        [bars],
        x=f"Coefficient for {plain(subject)} (SD per SD)",
        csv=[["name", f"coefficient for {subject}"], *zip(names, values.tolist(), strict=True)],
        xaxis={"zeroline": True, "fixedrange": True},
        yaxis=name_axis(names, downwards=True, showline=False),
        margin={"l": 8, "r": 8, "t": 4, "b": 40},
    )


def scatter_plots(
    data: Dataset,
    direction: Literal["forward", "reverse"],
    names: Sequence[str],
    scores: Mapping[str, float],
    *,
    held_out: bool = True,
    residuals: bool = False,
    in_a_row: int = 4,
) -> Figure:
    """Predicted against true, a panel for each named output (forward) or parameter (reverse)."""
    forward = direction == "forward"
    known, truth = (data.output_names, data.values) if forward else (data.parameters, data.factors)
    shown = slice(None, None, -(-data.cells // _MOST_POINTS))
    predicted = data.remembered(
        ("points", direction, held_out),
        lambda: predictions(data, direction, held_out=held_out)[shown].copy(),
    )
    traces, notes = [], []
    axes: dict[str, Any] = {}
    for panel, name in enumerate(names):
        index = position("column", name, known)
        unit = data.outputs[index].unit if forward else "factor"
        x, y = truth[shown, index], predicted[:, index]
        suffix = str(panel + 1) if panel else ""
        place = {"xaxis": f"x{suffix}", "yaxis": f"y{suffix}"}
        ends = [float(x.min()), float(x.max())]
        points = {
            "type": "scatter",
            "mode": "markers",
            "name": plain(name),
            "x": x.tolist(),
            "y": (y - x if residuals else y).tolist(),
            "marker": {"color": theme.translucent(theme.ACCENT, 0.55), "size": 5},
            "hovertemplate": "%{x:.4g}, %{y:.4g}<extra></extra>",
        }
        traces += [points | place, _guide(ends, [0, 0] if residuals else ends) | place]
        vertical = "Predicted less true" if residuals else "Predicted"
        axes[f"xaxis{suffix}"] = {"title": {"text": plain(with_unit(f"True {name}", unit))}}
        axes[f"yaxis{suffix}"] = {"title": {"text": plain(with_unit(vertical, unit))}}
        corner = {"xref": f"x{suffix} domain", "yref": f"y{suffix} domain", "x": 0.02, "y": 1}
        notes.append({"text": f"R² {format_number(scores[name])}", "xanchor": "left"} | corner)
    columns = min(len(names), in_a_row)
    if len(names) > 1:
        rows = math.ceil(len(names) / columns)
        axes["grid"] = {"rows": rows, "columns": columns, "pattern": "independent", "xgap": 0.3}
    return figure(traces, annotations=notes, showlegend=False, **axes)


def elimination_curve(result: Regression) -> Figure:
    """Mean reverse R² as the least useful output is removed, again and again."""
    labels = ["(none)", *result.rejected]
    curves = {
        "Held out": (result.elimination_r2_held_out, theme.ACCENT),
        "In sample": (result.elimination_r2, theme.NEUTRAL),
    }
    hover: dict[str, Any] = {"mode": "lines+markers", "hovertemplate": "%{y:.3f}<extra></extra>"}
    return figure(
        [line(list(range(len(labels))), r2, name, c, **hover) for name, (r2, c) in curves.items()],
        x="Output removed",
        y="Mean reverse R²",
        csv=[
            ["output_removed", "mean_r2_held_out", "mean_r2"],
            *zip(labels, result.elimination_r2_held_out, result.elimination_r2, strict=True),
        ],
        xaxis=name_axis(labels, **_slant(labels)),
    )


def _guide(x: Sequence[float], y: Sequence[float]) -> Trace:
    quiet: dict[str, Any] = {"meta": "decoration", "hoverinfo": "skip", "showlegend": False}
    return line(x, y, colour=theme.MUTED, line={"width": 1, "dash": "dot"}, **quiet)


def _slant(names: Sequence[str]) -> dict[str, Any]:
    return {"tickangle": -55} if len(names) * max(map(len, names)) > 90 else {"tickangle": 0}
