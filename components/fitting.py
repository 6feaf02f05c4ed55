"""Figures and tables of fits."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from dash import html

from backend.fitting.curves import PEAK_ACTIVATION, Curves
from backend.fitting.requests import Failure
from backend.fitting.results import Fit
from backend.records import Array
from components.figures import Figure, figure, line, log_axis, packed, plain
from components.frame import stat
from components.help import explain_constant
from components.tables import Cell, Column, data_table, format_number, format_percent, format_unit
from components.theme import ACCENT, CONTRAST, INK, NEUTRAL, series_colour

_BUCKETS = 1500  # about the pixels of a wide figure
_UNDETERMINED = "not determined"


def trace_figure(
    trace: dict[str, Array], unit: str, model_name: str, view_ms: Sequence[float] | None, key: str
) -> Figure:
    """Voltage, current and residuals, in as much detail as `view_ms` can show.

    The user's zoom stays while `key` does.
    """
    times_ms, residual = trace["time_ms"], trace["residual"]
    first, last = np.searchsorted(times_ms, view_ms or (-np.inf, np.inf))
    inside = slice(max(first - 1, 0), last + 1)
    is_blanked = np.isnan(residual)
    recorded = np.where(is_blanked, np.nan, trace["current"])  # a spike would flatten the rest

    def lane(values: Array, name: str, colour: str, axis: str, **style: Any) -> dict[str, Any]:
        shown = inside.start + _extremes(values[inside])
        points = times_ms[shown].round(6), packed(values[shown])
        return line(*points, name, colour, yaxis=axis, **style)

    thin: dict[str, Any] = {"line": {"width": 1}}
    traces = [
        lane(trace["voltage_mV"], "Voltage", INK, "y3", showlegend=False, **thin),
        lane(recorded, "Recording", NEUTRAL, "y2", line={"width": 2.5}),
        lane(trace["model"], model_name, ACCENT, "y2", line={"width": 1.3}),
        lane(residual, "Residual", CONTRAST, "y", **thin),
    ]

    unit = plain(format_unit(unit))

    def axis(title: str, domain: list[float]) -> dict[str, Any]:
        return {"title": {"text": title}, "domain": domain, "fixedrange": True}

    return figure(
        traces,
        x="Time (ms)",
        xaxis={"anchor": "y", "exponentformat": "none"},
        yaxis=axis(f"Residual<br>({unit})", [0, 0.18]) | {"zeroline": True},
        yaxis2=axis(f"Current ({unit})", [0.23, 0.78]),
        yaxis3=axis("Voltage<br>(mV)", [0.83, 1]) | {"nticks": 3},
        uirevision=key,
    )


def _extremes(values: Array) -> Array:
    """The indices of each bucket's lowest and highest value, which draw as all of them would."""
    size = -(-len(values) // _BUCKETS)
    if size <= 2:
        return np.arange(len(values))
    buckets = np.pad(values, (0, -len(values) % size), "edge").reshape(-1, size)
    lowest = np.nan_to_num(buckets, nan=np.inf).argmin(axis=1)
    highest = np.nan_to_num(buckets, nan=-np.inf).argmax(axis=1)
    indices = np.array([lowest, highest]) + size * np.arange(len(buckets))
    return np.unique([0, *indices.clip(max=len(values) - 1).ravel(), len(values) - 1])


def fractions_figure(curves: Curves) -> Figure:
    traces = _lines(curves.voltage_mV, curves.fractions)
    return figure(traces, x="Voltage (mV)", y="Fraction", showlegend=True)


def time_constants_figure(curves: Curves) -> Figure:
    extremes = [pick(values) for values in curves.time_constants_ms.values() for pick in (min, max)]
    traces = _lines(curves.voltage_mV, curves.time_constants_ms)
    axis = log_axis("Time constant (ms)", extremes)
    return figure(traces, x="Voltage (mV)", yaxis=axis, showlegend=True)


def _lines(voltages_mV: Array, series: dict[str, Array]) -> list[dict[str, Any]]:
    return [
        line(
            voltages_mV,
            values,
            name,
            series_colour(n),
            line={"width": 3 if name == PEAK_ACTIVATION else 1.8},
        )
        for n, (name, values) in enumerate(series.items())
    ]


def headlines(fit: Fit) -> list[html.Div]:
    outcome, estimate, unit = fit.outcome, fit.outcome.estimate, format_unit(fit.unit)
    count, leak = len(estimate.names), outcome.fitted.leak
    stats = [
        stat(label, f"{format_number(found.rmse)} {unit}", _explained(found.explained))
        for label, found in (
            ("Fit's RMSE", outcome.fitted),
            ("Prediction's RMSE", outcome.predicted),
        )
        if found
    ]
    stats.append(
        stat(
            "Parameters determined",
            f"{count - len(fit.undetermined)} of {count}",
            f"{estimate.agreeing} of {estimate.starts} starts reached this fit",
        )
    )
    if leak:
        reversal = f"reverses at {format_number(leak.reversal_mV)} mV"
        stats.append(stat(f"Leak ({unit}/mV)", format_number(leak.conductance), reversal))
    if fit.request.settings.measure_reversal:
        stats.append(stat("Reversal", f"{format_number(outcome.reversal_mV)} mV", "on the ramp"))
    return stats


def _explained(share: float) -> str:
    return f"{format_percent(max(share, 0.0), 3)} of the variance explained"


def parameter_table(fit: Fit) -> html.Div:
    estimate, structure = fit.outcome.estimate, fit.channel.structure
    rows = []
    for (name, value), inflation in zip(fit.parameters.items(), estimate.inflation, strict=True):
        unit = structure.model.variables[structure.full_names[name]].unit
        interval = fit.intervals[name]
        ends = (
            [_number(end) for end in interval]
            if interval
            else [Cell(None, _UNDETERMINED, shade=0.5), None]
        )
        widened = Cell(inflation, f"{inflation:.1f}×") if interval else None
        heading = Cell(name, name, help=explain_constant(fit.channel, name))
        rows.append(
            [
                heading,
                _number(value),
                Cell(unit.text, format_unit(unit.text)) if unit else "",
                *ends,
                widened,
            ]
        )
    widening = "How much wider the interval is than independent residuals would make it."
    columns: list[Any] = ["Parameter", "Value", "Unit", "95% from", "95% to"]
    return data_table([*columns, Column("Widened", widening)], rows, label="Fitted parameters")


def _number(value: float) -> Cell:
    return Cell(value, format_number(value, 4))


def cells_table(cells: Sequence[Fit | Failure]) -> html.Div | None:
    """A row for each cell, with a tint where a parameter is not determined."""
    first = next((cell for cell in cells if isinstance(cell, Fit)), None)
    if first is None:
        return None
    errors = [f"RMSE ({format_unit(first.unit)})"] + ["Prediction's RMSE"] * (
        first.predicted_rmse is not None
    )
    columns = ["Cell", *errors, *first.parameters]

    def row(cell: Fit | Failure) -> list[Any]:
        if isinstance(cell, Failure):
            return [cell.name, Cell(None, "not fitted"), *[None] * (len(columns) - 2)]
        values = (
            Cell(value, f"{format_number(value)}?", shade=0.5)
            if name in cell.undetermined
            else value
            for name, value in cell.parameters.items()
        )
        return [cell.name, *[cell.rmse, cell.predicted_rmse][: len(errors)], *values]

    return data_table(columns, [*map(row, cells)], label="All cells", max_height=320)
