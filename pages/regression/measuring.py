"""The grid in which the user types a cell's measured outputs."""

from typing import Any

import dash_mantine_components as dmc
import numpy as np
from dash import Input, Output, State, callback, ctx, dcc, html, no_update
from dash.exceptions import PreventUpdate

from backend.errors import InputError
from backend.regression.dataset import Dataset
from backend.regression.measurements import Measurement, error_text, usual_error
from backend.regression.refit import RefitRequest
from backend.regression.sources import table_measurements
from backend.tables import read_table
from components.address import from_address
from components.alerts import error_alert
from components.cell_source import load_cells
from components.frame import control_group, control_row
from components.grids import editable_grid
from components.help import with_help
from components.regression_figures import with_unit
from components.uploads import upload_control, uploaded_bytes
from pages.regression.shared import MEASURED, SOURCE, Typed

GRID, EXAMPLE, CLEAR = "measured-grid", "measured-example", "measured-clear"
UPLOAD, PROBLEM = "measured-upload", "measured-problem"


def controls(query: dict[str, Any], refit: RefitRequest | None) -> html.Div:
    linked = [_typed(measured) for measured in refit.measurements] if refit else None
    explanation = (
        "Type the outputs that you measured and leave the rest empty. An error is one standard "
        "deviation, in the output's unit or as a percentage; 0 is exact. The errors filled in "
        "are our assumptions."
    )
    grid = editable_grid(
        GRID,
        [
            {"field": "label", "headerName": "Output", "editable": False, "flex": 2.1}
            | {"tooltipField": "span"},
            {"field": "value", "headerName": "Value", "flex": 1.2},
            {"field": "error", "headerName": "Error"},
        ],
        height="max(190px, 100vh - 424px)",
    )
    return control_group(
        with_help("Measurements", explanation),
        grid,
        control_row(
            dmc.Button("Example", id=EXAMPLE, variant="default"),
            dmc.Button("Clear", id=CLEAR, variant="default"),
        ),
        upload_control(UPLOAD, "Upload measurements", "CSV: output, value, error"),
        html.Div(id=PROBLEM),
        dcc.Store(MEASURED, data=from_address(query.get("measured"), Typed, linked)),
    )


def example(data: Dataset) -> Typed:
    """The first experiment's outputs in the first cell of the population."""
    first = data.outputs[0].experiment
    return [
        _typed(Measurement(output.name, float(f"{value:.4g}")))
        for output, value in zip(data.outputs, data.values[0], strict=True)
        if output.experiment == first
    ]


def _typed(measured: Measurement) -> tuple[str, str, str]:
    error = (measured.error, measured.relative)
    text = error_text(*(usual_error(measured.output) if measured.error is None else error))
    return measured.output, repr(measured.value).removesuffix(".0"), text


@callback(
    Output(GRID, "rowData"),
    Output(PROBLEM, "children"),
    Input(SOURCE.ready, "data"),
    Input(EXAMPLE, "n_clicks"),
    Input(CLEAR, "n_clicks"),
    Input(UPLOAD, "contents"),
    State(UPLOAD, "filename"),
    State(MEASURED, "data"),
)
def fill(
    ready: Any, _example: int, _clear: int, contents: str, file_name: str, typed: Typed | None
) -> tuple[Any, Any]:
    try:
        data = load_cells(ready).data
    except InputError as error:
        raise PreventUpdate from error
    try:
        if ctx.triggered_id == UPLOAD and contents:
            table = read_table(file_name, uploaded_bytes(contents))
            typed = [_typed(measured) for measured in table_measurements(table, data)]
        elif ctx.triggered_id == CLEAR:
            typed = []
        elif ctx.triggered_id == EXAMPLE or typed is None:
            typed = example(data)
        given = {data.output_index(name): (value, error) for name, value, error in typed}
    except InputError as error:
        return no_update if ctx.triggered_id == UPLOAD else _rows(data, {}), error_alert(error)
    return _rows(data, given), None


def _rows(data: Dataset, given: dict[int, tuple[str, str]]) -> list[dict[str, str]]:
    low, high = np.quantile(data.values[:5_000], [0.05, 0.95], axis=0)
    rows = []
    for index, output in enumerate(data.outputs):
        usual = error_text(*usual_error(output.name))
        value, error = given.get(index, ("", usual))
        span = f"{output.name}: 90% of cells lie from {low[index]:.4g} to {high[index]:.4g}"
        shown = {"label": with_unit(output.name, output.unit), "value": value, "error": error}
        rows.append(shown | {"name": output.name, "usual": usual, "span": span})
    return rows


def read(rows: list[dict[str, Any]]) -> Typed:
    typed = []
    for row in rows:
        value, error = (str(row[key] or "").strip().replace(",", ".") for key in ("value", "error"))
        if value or error != row["usual"]:
            typed.append((row["name"], value, error))
    return typed


@callback(
    Output(MEASURED, "data"),
    Input(GRID, "rowData"),
    Input(GRID, "cellValueChanged"),  # the grid edits its rows in place, which Dash does not see
    State(MEASURED, "data"),
    prevent_initial_call=True,
)
def remember(rows: list[dict[str, Any]], _edit: Any, before: Any) -> Typed:
    typed = read(rows)
    if not rows or [list(row) for row in typed] == before:
        raise PreventUpdate
    return typed
