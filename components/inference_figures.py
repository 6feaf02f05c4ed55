"""Figures and tables of a cell's estimated parameters, and of the experiments to do next."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from dash import html

from backend.regression.dataset import Dataset
from backend.regression.inverse import Agreement, Inference
from backend.regression.ranking import Ranking
from components import theme
from components.figures import Figure, Trace, figure, plain
from components.regression_figures import name_axis, with_unit
from components.tables import Cell, Column, data_table, format_number, format_percent

METHOD_NAMES = {"linear": "Linear", "nonlinear": "Nonlinear", "refit": "Refit"}
_COLOURS = {"linear": theme.series_colour(2), "nonlinear": theme.ACCENT, "refit": theme.CONTRAST}
_FACTOR_TICKS = [0.01, 0.03, 0.1, 0.2, 0.3, 0.5, 0.7, 0.85, 1, 1.2, 1.5, 2, 3, 5, 10, 30, 100]


def interval_plot(
    data: Dataset, results: Sequence[Inference], truth: Sequence[float] | None = None
) -> Figure:
    """Each method's intervals side by side, over the same share of the population."""
    level = results[0].level
    low, high = np.quantile(data.factors, [(1 - level) / 2, (1 + level) / 2], axis=0)
    places = np.arange(len(data.parameters))
    traces: list[Trace] = [
        {
            "type": "bar",
            "name": "Population",
            "base": low.tolist(),
            "y": (high - low).tolist(),
            "marker": {"color": theme.translucent(theme.NEUTRAL, 0.22)},
            "hoverinfo": "skip",
        }
    ]
    rows: list[list[object]] = [["method", "parameter", "factor", "low", "high", "verdict"]]
    ends = [low.min(), high.max()]
    for index, result in enumerate(results):
        found = result.estimates
        traces.append(
            {
                "type": "scatter",
                "mode": "markers",
                "name": METHOD_NAMES[result.method],
                "x": (places + 0.24 * (index - (len(results) - 1) / 2)).tolist(),
                "y": [one.value for one in found],
                "error_y": {
                    "array": [one.high - one.value for one in found],
                    "arrayminus": [one.value - one.low for one in found],
                    "width": 0,
                },
                "marker": {"color": _COLOURS[result.method], "size": 7},
                "hovertext": [
                    f"{plain(one.parameter)}: {one.value:.3g} ({one.low:.3g} to {one.high:.3g})"
                    f"<br>{one.verdict}"
                    for one in found
                ],
                "hoverinfo": "text",
            }
        )
        rows += [[result.method, e.parameter, e.value, e.low, e.high, e.verdict] for e in found]
        ends += [end for one in found for end in (one.low, one.high)]
    if truth is not None:
        marker = {"symbol": "line-ew", "size": 34, "line": {"color": theme.INK, "width": 1.5}}
        traces.append({"mode": "markers", "name": "True", "y": list(truth), "marker": marker})
        ends += truth
    span = np.log10([min(ends), max(ends)]) + np.array([-0.02, 0.02])
    ticks = {"tickvals": _FACTOR_TICKS} if 0.2 < span[1] - span[0] < 3 else {}
    return figure(
        traces,
        y="Scale factor",
        csv=rows,
        xaxis=name_axis(data.parameters),
        yaxis={"type": "log", "range": span.tolist()} | ticks,
    )


def estimate_table(result: Inference) -> html.Div:
    rows: list[list[Any]] = [
        [
            one.parameter,
            one.value,
            one.low,
            one.high,
            Cell(one.verdict, one.verdict, shade=round(1 - one.explained, 2)),
        ]
        for one in result.estimates
    ]
    verdict = Column(
        "Verdict",
        "Constrained: the measurements remove at least 70% of the parameter's variance in the "
        "population. Not constrained: less than 25%.",
    )
    return data_table(["Parameter", "Factor", "From", "To", verdict], rows, label="Estimates")


def agreement_table(result: Inference) -> html.Div:
    """Measurements beside the simulated cell or, if it was not simulated, the emulated one."""
    simulated = any(row.simulated is not None for row in result.agreement)
    rows: list[list[Any]] = []
    for row in result.agreement:
        value = row.simulated if simulated else row.predicted
        rows.append(
            [
                with_unit(row.output, row.unit),
                Cell(
                    row.measured,
                    format_number(row.measured, 4),
                    error=row.error,
                    detail=f"±{format_number(row.error, 2)}",
                ),
                Cell(value, "failed" if value is None else format_number(value, 4)),
                _gap(row, value),
            ]
        )
    gap = Column("Gap", "The difference, in measurement errors. Beyond 2 is a poor match.")
    columns: list[Column | str] = [
        "Output",
        "Measured",
        "Simulated" if simulated else "Emulated",
        gap,
    ]
    return data_table(columns, rows, label="Measured and simulated outputs", max_height=480)


def _gap(row: Agreement, value: float | None) -> Cell:
    if value is None or not row.error:
        return Cell(None, "–")
    gap = (value - row.measured) / row.error
    return Cell(
        gap,
        f"{round(gap, 1) + 0:+.1f}".replace("-", "−"),
        shade=float(np.clip(abs(gap) / 2 - 1, 0, 1)),
    )


def ranking_bars(ranking: Ranking) -> Figure:
    """The variance explained so far, and what each experiment would add to it."""
    plans = [ranking.measured, *ranking.additions, ranking.everything]
    names = plan_names(ranking)
    so_far = 100 * ranking.measured.explained
    gains = [0.0, *(100 * plan.gain for plan in plans[1:])]
    bar = {"type": "bar", "orientation": "h", "hovertemplate": "%{x:.1f}%<extra></extra>"}
    labels = ["", *(f"+{gain:.1f}" for gain in gains[1:])]
    return figure(
        [
            bar
            | {"name": "So far", "x": [so_far] * len(plans), "marker": {"color": theme.NEUTRAL}},
            bar
            | {"name": "Added", "x": gains, "marker": {"color": theme.ACCENT}}
            | {"text": labels, "textposition": "outside", "cliponaxis": False},
        ],
        x="Parameter variance explained (%)",
        csv=[
            ["experiment", "explained", "gain", "helps_most"],
            *(
                [name, p.explained, p.gain, p.best_for]
                for name, p in zip(names, plans, strict=True)
            ),
        ],
        xaxis={"range": [0, 1.15 * (so_far + max(gains)) or 1], "fixedrange": True},
        yaxis=name_axis(names, downwards=True),
        barmode="stack",
        legend={"traceorder": "normal"},
    )


def plan_names(ranking: Ranking) -> list[str]:
    """For the measured outputs, each addition, and everything."""
    return ["Measured", *(f"+ {plan.experiment}" for plan in ranking.additions), "Everything"]


def ranking_table(ranking: Ranking) -> html.Div:
    rows: list[list[Any]] = [
        [
            plan.experiment,
            Cell(plan.gain, f"+{format_percent(plan.gain)}"),
            plan.best_for,
            len(plan.outputs),
        ]
        for plan in ranking.additions
    ]
    columns: list[Column | str] = ["Experiment", "Gain", "Helps most", "Outputs"]
    return data_table(columns, rows, label="Experiments by gain", max_height=280)
