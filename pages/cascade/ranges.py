"""The list of output ranges: add, drag, reorder and remove."""

import math
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from dash import (
    ALL,
    ClientsideFunction,
    Input,
    Output,
    State,
    callback,
    clientside_callback,
    ctx,
    dcc,
    html,
)
from dash.exceptions import PreventUpdate

from backend.errors import InputError
from backend.regression.cascade import Range, middle_range, paper_ranges
from backend.regression.dataset import Dataset
from components import mantine
from components.address import from_address
from components.alerts import error_alert
from components.cell_source import CellSource
from components.frame import control_group, control_row
from components.histograms import outline
from components.inputs import number_input
from components.loaded_cells import load_cells
from components.regression_figures import with_unit

SOURCE = CellSource("cascade")

RANGES = "cascade-ranges"  # a store of [output, low, high]
ROWS, ADD, PAPER, CLEAR = "cascade-rows", "cascade-add", "cascade-paper", "cascade-clear"
Stored: TypeAlias = list[tuple[str, float, float]]

_ACTIONS = {"up": ("↑", "Move up"), "down": ("↓", "Move down"), "remove": ("×", "Remove")}


def _part(part: str, output: Any = ALL) -> dict[str, Any]:
    return {"range": part, "output": output}


def controls(query: dict[str, Any], linked: tuple[Range, ...] | None) -> html.Div:
    stored = [(one.output, one.low, one.high) for one in linked] if linked else None
    return control_group(
        "Ranges",
        html.Div(id=ROWS, className="control-stack"),
        mantine.Select(
            id=ADD, placeholder="Add an output…", searchable=True, **{"aria-label": "Add an output"}
        ),
        control_row(
            mantine.Button("As in the paper", id=PAPER, variant="default"),
            mantine.Button("Clear", id=CLEAR, variant="default"),
        ),
        dcc.Store(RANGES, data=from_address(query.get("ranges"), Stored, stored)),
    )


def read(stored: Stored) -> list[Range]:
    return [Range(*entry) for entry in stored]


@callback(
    Output(ROWS, "children"),
    Output(RANGES, "data"),
    Output(ADD, "data"),
    Output(ADD, "value"),
    Input(SOURCE.ready, "data"),
    Input(ADD, "value"),
    Input(PAPER, "n_clicks"),
    Input(CLEAR, "n_clicks"),
    Input({"range-action": ALL, "output": ALL}, "n_clicks"),
    State(RANGES, "data"),
)
def edit(ready: Any, added: str | None, *clicks_and_ranges: Any) -> tuple[Any, ...]:
    stored, pressed = clicks_and_ranges[-1], ctx.triggered_id
    if isinstance(pressed, dict) and not ctx.triggered[0]["value"]:
        raise PreventUpdate  # a row has just appeared
    try:
        cells = load_cells(ready)
    except InputError:
        return None, stored or [], [], None
    data, problem = cells.data, []
    try:
        ranges = list(cells.cascade.checked(read(stored or [])))
    except InputError as error:
        ranges, problem = [], [error_alert(error)]
    ranges = list({one.output: one for one in ranges}.values())
    if pressed == PAPER:
        ranges = _rounded(data, paper_ranges(data, _familiar(data, ["APD", "Vrest", "Vpeak"])))
    elif stored is None:
        opening = _familiar(data, ["APD", "Vpeak"])
        ranges = _rounded(data, [middle_range(data, name) for name in opening])
    elif pressed == CLEAR:
        ranges = []
    elif pressed == ADD and added:
        ranges += _rounded(data, [middle_range(data, added, ranges)])
    elif isinstance(pressed, dict):
        at = [one.output for one in ranges].index(pressed["output"])
        moved = ranges.pop(at)
        if pressed["range-action"] != "remove":
            ranges.insert(max(at - 1, 0) if pressed["range-action"] == "up" else at + 1, moved)
    used = {one.output for one in ranges}
    return (
        [*problem, *(_row(data, one) for one in ranges)],
        [(one.output, one.low, one.high) for one in ranges],
        [name for name in data.output_names if name not in used],
        None,
    )


def _familiar(data: Dataset, wanted: list[str]) -> list[str]:
    """The wanted outputs that the cells have, or else their first few."""
    known = {name.casefold() for name in data.output_names}
    return [name for name in wanted if name.casefold() in known] or [
        *data.output_names[: len(wanted)]
    ]


def _track(data: Dataset, output: str) -> tuple[float, float, int]:
    """A slider's ends, which leave out stray cells, and the decimals of its step."""
    column = data.values[:, data.output_index(output)]
    low, high = np.quantile(column, [0.0002, 0.9998], method="closest_observation").tolist()
    if low == high:
        low, high = float(column.min()), float(column.max())
    decimals = 3 - math.floor(math.log10(high - low) + 0.5)
    return *_outwards(low, high, decimals), decimals


def _outwards(low: float, high: float, decimals: int) -> tuple[float, float]:
    scale = 10.0**decimals
    return (
        round(math.floor(low * scale) / scale, decimals),
        round(math.ceil(high * scale) / scale, decimals),
    )


def _rounded(data: Dataset, ranges: Sequence[Range]) -> list[Range]:
    return [
        Range(one.output, *_outwards(one.low, one.high, _track(data, one.output)[2]))
        for one in ranges
    ]


def _row(data: Dataset, given: Range) -> html.Div:
    name, index = given.output, data.output_index(given.output)
    low, high, decimals = _track(data, name)
    low, high = min(low, given.low), max(high, given.high)
    counts, _ = np.histogram(data.values[:, index], 24 if data.cells < 2_000 else 48, (low, high))
    across, up = outline(counts / max(counts.max(), 1))
    corners = ", ".join(f"{x:.1%} {1 - y:.1%}" for x, y in zip(across, up, strict=True))
    buttons = [
        html.Button(
            sign,
            id={"range-action": action, "output": name},
            title=f"{words} {name}",
            className="quiet-button",
            **{"aria-label": f"{words} {name}"},  # type: ignore[arg-type]
        )
        for action, (sign, words) in _ACTIONS.items()
    ]
    boxes = [
        number_input(_part(end, name), None, value, debounce=400, **{"aria-label": f"{name} {end}"})
        for end, value in (("from", given.low), ("to", given.high))
    ]
    slider = mantine.RangeSlider(
        id=_part("slider", name),
        min=low,
        max=high,
        step=10.0**-decimals,
        precision=max(decimals, 0),
        minRange=0,
        value=[given.low, given.high],
        updatemode="drag",
        className="range-slider",
        size="sm",
        thumbFromLabel=f"Lower end of {name}",
        thumbToLabel=f"Upper end of {name}",
    )
    return html.Div(
        [
            html.Div([html.Strong(with_unit(name, data.outputs[index].unit)), *buttons]),
            html.Div(className="range-histogram", style={"clipPath": f"polygon({corners})"}),
            slider,
            control_row(*boxes),
        ],
        className="range-row",
    )


clientside_callback(
    ClientsideFunction("cascade", "moveRange"),
    Input(_part("slider"), "value"),
    Input(_part("from"), "value"),
    Input(_part("to"), "value"),
    State(RANGES, "data"),
    prevent_initial_call=True,
)
