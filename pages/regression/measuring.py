"""The grid in which the user types a cell's measured outputs."""

from typing import Any

import numpy as np
from dash import Input, Output, State, callback, ctx, dcc, html
from dash.exceptions import PreventUpdate

from backend.errors import InputError
from backend.regression.dataset import Dataset
from backend.regression.measurement_tables import table_measurements
from backend.regression.measurements import Measurement, error_text, observe, usual_error
from backend.regression.refit import RefitRequest
from backend.tables import read_table
from components import mantine
from components.address import from_address
from components.alerts import error_alert
from components.frame import control_group, control_row
from components.grids import ROWS, Headings, editable_grid, grid_rows, grid_text
from components.help import with_help
from components.loaded_cells import load_cells
from components.regression_figures import with_unit
from components.uploads import FileUpload
from pages.regression.shared import MEASURED, SOURCE, Typed

GRID, EXAMPLE, CLEAR = "measured-grid", "measured-example", "measured-clear"
UPLOAD, PROBLEM = FileUpload("measured-upload"), "measured-problem"


def controls(query: dict[str, Any], refit: RefitRequest | None) -> html.Div:
    linked = [_typed(measured) for measured in refit.measurements] if refit else None
    explanation = (
        "Type the outputs that you measured and leave the rest empty. An error is one standard "
        "deviation, in the output's unit or as a percentage; 0 is exact. The errors filled in "
        "are our assumptions."
    )
    headings = Headings("Output", {"value": "Value", "error": "Error"})
    grid = editable_grid(GRID, headings, max_height="max(190px, 100vh - 424px)")
    return control_group(
        with_help("Measurements", explanation),
        grid,
        control_row(
            mantine.Button("Example", id=EXAMPLE, variant="default"),
            mantine.Button("Clear", id=CLEAR, variant="default"),
        ),
        UPLOAD.layout("Upload measurements", "CSV: output, value, error"),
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
    size, relative = measured.error, measured.relative
    text = error_text(*usual_error(measured.output)) if size is None else error_text(size, relative)
    return measured.output, repr(measured.value).removesuffix(".0"), text


@callback(
    Output(GRID, ROWS),
    Output(PROBLEM, "children"),
    Input(SOURCE.ready, "data"),
    Input(EXAMPLE, "n_clicks"),
    Input(CLEAR, "n_clicks"),
    State(MEASURED, "data"),
)
def fill(ready: Any, _example: int, _clear: int, typed: Typed | None) -> tuple[Any, Any]:
    try:
        data = load_cells(ready).data
    except InputError as error:
        raise PreventUpdate from error
    if ctx.triggered_id == CLEAR:
        typed = []
    elif ctx.triggered_id == EXAMPLE or typed is None:
        typed = example(data)
    try:
        return _rows(data, typed), None
    except InputError as error:  # a link that names another population's outputs
        return _rows(data, []), error_alert(error)


@UPLOAD.reads(Output(GRID, ROWS, allow_duplicate=True), State(SOURCE.ready, "data"))
def upload(file_name: str, contents: bytes, answers: dict[str, str], ready: Any) -> Any:
    data = load_cells(ready).data
    found = table_measurements(read_table(file_name, contents, answers), data)
    observe(data, found)  # refuses an output that is given twice, which the grid cannot show
    return _rows(data, [_typed(measured) for measured in found])


def _rows(data: Dataset, typed: Typed) -> str:
    given = {data.output_index(name): (value, error) for name, value, error in typed}
    low, high = np.quantile(data.values[:5_000], [0.05, 0.95], axis=0)
    rows = []
    for index, output in enumerate(data.outputs):
        usual = error_text(*usual_error(output.name))
        value, error = given.get(index, ("", usual))
        span = f"{output.name}: 90% of cells lie from {low[index]:.4g} to {high[index]:.4g}"
        shown = {"label": with_unit(output.name, output.unit), "value": value, "error": error}
        rows.append(shown | {"name": output.name, "usual": usual, "tip": span})
    return grid_text(rows)


def read(rows: str) -> Typed:
    typed = []
    for row in grid_rows(rows):
        value, error = (row[key].strip() for key in ("value", "error"))
        if value or error != row["usual"]:
            typed.append((row["name"], value, error))
    return typed


@callback(
    Output(MEASURED, "data"),
    Input(GRID, ROWS),
    State(MEASURED, "data"),
    prevent_initial_call=True,
)
def remember(rows: str, before: Any) -> Typed:
    typed = read(rows)
    if not grid_rows(rows) or [list(row) for row in typed] == before:
        raise PreventUpdate
    return typed
