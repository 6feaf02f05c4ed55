"""Figures and tables of a cascade's stages."""

from collections.abc import Sequence
from typing import Any

from dash import html

from backend.regression.cascade import Cascade, Stage
from components import theme
from components.figures import Figure
from components.histograms import Panel, histogram_grid
from components.tables import Cell, Column, data_table, format_number

_LAYERS = {"Whole population": theme.NEUTRAL, "Cells left": theme.ACCENT}
_AXIS = "Scale factor (logarithmic axis)"
_SHARE = "share of cells"

INFORMATION_HELP = (
    "ln(cells drawn ÷ cells left): how much the ranges say about all parameters together. "
    "Each 0.7 nat halves the cells."
)


def parameter_histograms(cascade: Cascade, stages: Sequence[Stage], columns: int = 4) -> Figure:
    """Every parameter among the last stage's cells, over the whole population."""
    panels = [
        _panel(cascade, stages[0], stages[-1], index, name, _spread(stages[-1], index))
        for index, name in enumerate(cascade.data.parameters)
    ]
    return histogram_grid(panels, _LAYERS, columns, _AXIS, _SHARE)


def stage_histograms(
    cascade: Cascade, stages: Sequence[Stage], parameters: Sequence[str]
) -> Figure:
    """A row for each parameter and a column for each stage: Sarkar and Sobie's Figure 6."""
    panels = [
        _panel(
            cascade,
            stages[0],
            stage,
            cascade.data.parameters.index(name),
            f"+ {stage.added.output}" if stage.added else name,
            f"n = {stage.cells:,}" if len(stages) <= 6 else "",
        )
        for name in parameters
        for stage in stages
    ]
    return histogram_grid(panels, _LAYERS, len(stages), _AXIS, _SHARE)


def stage_table(cascade: Cascade, stages: Sequence[Stage]) -> html.Div:
    rows: list[list[Any]] = []
    for before, stage in zip([stages[0], *stages], stages, strict=False):
        added = stage.added
        step = None
        if stage.information is not None and before.information is not None:
            step = stage.information - before.information
        rows.append(
            [
                added.output if added else "Population",
                Cell(added.low, format_number(added.low, 4)) if added else None,
                Cell(added.high, format_number(added.high, 4)) if added else None,
                stage.cells,
                _nats(step),
                _narrowed_most(cascade, before, stage),
            ]
        )
    gain = Column("Gain (nat)", INFORMATION_HELP)
    return data_table(["Range", "From", "To", "Cells", gain, "Narrows"], rows, label="Stages")


def parameter_table(cascade: Cascade, stages: Sequence[Stage]) -> html.Div:
    first, last = stages[0], stages[-1]
    rows: list[list[Any]] = [
        [
            name,
            *(
                None if values is None else float(values[index])
                for values in (last.median, first.sd_ln, last.sd_ln)
            ),
            _nats(None if last.gain is None else float(last.gain[index])),
        ]
        for index, name in enumerate(cascade.data.parameters)
    ]
    gain = Column("Gain (nat)", "How far this histogram has moved from the population's.")
    columns: list[Column | str] = ["Parameter", "Median", "SD before", "SD now", gain]
    return data_table(columns, rows, label="Parameters of the cells left", max_height=480)


def _panel(
    cascade: Cascade, first: Stage, stage: Stage, index: int, title: str, detail: str
) -> Panel:
    layers = first.shares[index], stage.shares[index]
    return Panel(title, cascade.edges[index], layers, detail, logarithmic=True)


def _spread(stage: Stage, index: int) -> str:
    return "" if stage.sd_ln is None else f"SD {format_number(float(stage.sd_ln[index]), 2)}"


def _nats(value: float | None) -> Cell:
    return Cell(value, "–" if value is None else f"{value:.2f}")


def _narrowed_most(cascade: Cascade, before: Stage, stage: Stage) -> str:
    if stage.gain is None or before.gain is None or (stage.gain - before.gain).max() < 0.02:
        return "–"
    return cascade.data.parameters[int((stage.gain - before.gain).argmax())]
