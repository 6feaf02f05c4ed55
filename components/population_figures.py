"""Figures and tables of a population of cells."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from dash import html

from backend.cells.study import OK, REASONS, Population, Trace
from backend.records import Array
from components import theme
from components.figures import Figure, empty_figure, figure, line, packed
from components.histograms import Panel, histogram_grid
from components.regression_figures import with_unit
from components.tables import Cell, Column, data_table, format_number

# Paths that overlap darken only between Plotly traces, but a trace for each cell is slow.
_BUNDLES = 8


def beat_plot(traces: Sequence[Trace], quantity: Literal["voltage", "calcium"]) -> Figure:
    """Beats over one another, those of failed cells in the contrasting colour."""
    voltage = quantity == "voltage"
    if not traces:
        return empty_figure("No beat yet")
    if not voltage and traces[0].calcium_uM is None:
        return empty_figure("This model has no calcium transient")
    beats = [(trace, trace.voltage_mV if voltage else trace.calcium_uM) for trace in traces]
    opacity = float(np.clip(6 / len(beats), 0.3, 1))
    lines = []
    for name, colour, failed in (("Cells", theme.ACCENT, False), ("Failed", theme.CONTRAST, True)):
        chosen = [(t.times_ms, y) for t, y in beats if (t.status != OK) == failed and y is not None]
        for bundle in range(min(_BUNDLES, len(chosen))):
            times, values = zip(*chosen[bundle::_BUNDLES], strict=True)
            lines.append(
                line(
                    _joined(times),
                    _joined(values),
                    name,
                    theme.translucent(colour, opacity),
                    line={"width": 1 if len(beats) > 3 else 1.8},
                    hoverinfo="skip" if len(beats) > 3 else "x+y",
                    legendgroup=name,
                    showlegend=bundle == 0,
                )
            )
    end_ms = _end_of_action_ms(traces) if voltage else max(t.times_ms[-1] for t in traces)
    return figure(
        lines,
        x="Time from the stimulus (ms)",
        y="Voltage (mV)" if voltage else "Calcium (µM)",
        xaxis={"range": [-0.02 * end_ms, float(end_ms)]},
        showlegend=any(trace.status != OK for trace in traces),
        legend={"x": 1, "xanchor": "right", "y": 1, "yanchor": "top"},
    )


def _joined(pieces: Sequence[Array]) -> dict[str, str]:
    """One array, with the gaps at which Plotly lifts its pen."""
    return packed(np.concatenate([part for piece in pieces for part in (piece, [np.nan])][:-1]))


def _end_of_action_ms(traces: Sequence[Trace]) -> float:
    """A little after the slowest cell is back near rest, in steps that keep the axis steady."""
    ends = [
        trace.times_ms[trace.voltage_mV >= trace.voltage_mV.min() + 0.05 * np.ptp(trace.voltage_mV)]
        for trace in traces
    ]
    latest = max(float(times[-1]) for times in ends if len(times))
    return min(100 * np.ceil(1.1 * latest / 100 + 1e-9), max(t.times_ms[-1] for t in traces))


def output_histograms(population: Population, columns: int = 4) -> Figure:
    """Each output among the cells that gave it. The outer bins also hold the far tails."""
    panels = []
    for output, column in zip(population.outputs, population.values.T, strict=True):
        values = column[np.isfinite(column)]
        bins = int(np.clip(3 * len(values) ** (1 / 3), 8, 40))
        low, middle, high = np.quantile(values, [0.002, 0.5, 0.998]) if len(values) else (0, 0, 0)
        margin = 0 if high - low > 1e-9 * abs(middle) else 0.01 * abs(middle) or 1
        counts, edges = np.histogram(values.clip(low, high), bins, (low - margin, high + margin))
        detail = format_number(float(middle)) if len(values) else "none"
        panels.append(Panel(with_unit(output.name, output.unit), edges, [counts], detail))
    return histogram_grid(panels, {"Cells": theme.ACCENT}, columns, "", "count")


def failure_table(population: Population) -> html.Div:
    """Why cells failed, and the factors in which they differ most from the population."""
    statuses = np.array(population.statuses)
    x = np.log(population.scales.clip(min=1e-6))
    centre, spread = x.mean(axis=0), np.maximum(x.std(axis=0), 1e-9)
    rows: list[list[Any]] = []
    for status, count in Counter(population.statuses).most_common():
        if status == OK:
            continue
        reason, _, experiment = status.partition(":")
        typical = x[statuses == status].mean(axis=0)
        unusual = np.argsort(-np.abs(typical - centre) / spread)[:2]
        factors = (f"{population.parameters[at]} {np.exp(typical[at]):.2f}" for at in unusual)
        rows.append([experiment, count, Cell(reason, REASONS[reason]), ", ".join(factors)])
    factors_help = "Geometric means, for the two parameters that differ most from the population."
    columns: list[Column | str] = [
        "Experiment",
        "Cells",
        "Reason",
        Column("Their factors", factors_help),
    ]
    return data_table(columns, rows, label="Failed cells")
