"""Which parameters vary, and the spread or the range of each one's factor."""

from typing import Any

import dash_mantine_components as dmc
from dash import Input, Output, State, callback, ctx, html

from backend.cells.planning import default_spread
from backend.cells.study import CellDescription, Study
from backend.errors import InputError
from backend.models.choice import Distribution, LogNormal, Uniform
from backend.regression.measurements import read_number
from components.frame import folded_group, number_input
from components.grids import ROW_PIXELS, editable_grid
from components.help import with_help

CHOSEN, SPREAD, GRID = "population-vary", "population-spread", "population-factors"
ROWS = State(GRID, "rowData")

_VISIBLE_ROWS = 8


def controls(study: Study, found: CellDescription | None) -> html.Details:
    varied = study.parameters or {}
    explanation = (
        "Each cell multiplies each parameter by a random factor. With a spread σ the factor is "
        "exp(σz), z being standard normal. Fill in From and To for a uniform range instead."
    )
    columns: list[dict[str, Any]] = [
        {"field": "name", "headerName": "Name", "editable": False, "flex": 1.9},
        {"field": "sd", "headerName": "σ"},
        {"field": "low", "headerName": "From", "flex": 1.1},
        {"field": "high", "headerName": "To"},
    ]
    columns[0]["tooltipField"] = "name"
    rows = [_row(name, spread) for name, spread in varied.items()]
    return folded_group(
        with_help("Parameters", explanation),
        editable_grid(GRID, columns, rows, height=ROW_PIXELS * (_VISIBLE_ROWS + 1) + 17),
        number_input(SPREAD, "Set every σ to", default_spread(study.cell.source).sd, min=0),
        dmc.MultiSelect(
            id=CHOSEN,
            label="Vary",
            data=[constant.name for constant in found.constants] if found else [],
            value=list(varied),
            searchable=True,
            limit=60,
            hidePickedOptions=True,
        ),
    )


def _row(name: str, spread: Distribution) -> dict[str, Any]:
    blank = {"name": name, "median": 1, "sd": "", "low": "", "high": ""}
    if isinstance(spread, LogNormal):
        return blank | {"median": spread.median, "sd": f"{spread.sd:g}"}
    return blank | {"low": f"{spread.low:g}", "high": f"{spread.high:g}"}


def read(rows: list[dict[str, Any]]) -> dict[str, Distribution]:
    return {row["name"]: _distribution(row) for row in rows}


def _distribution(row: dict[str, Any]) -> Distribution:
    name = row["name"]
    sd, low, high = (str(row[key] or "").strip().replace(",", ".") for key in ("sd", "low", "high"))
    if low and high:
        ends = (read_number(end, f"An end of the range of {name}") for end in (low, high))
        return Uniform(*ends)
    if low or high or not sd:
        raise InputError(f"Give {name} either a spread σ, or both ends of a range.")
    return LogNormal(float(row["median"]), read_number(sd, f"The spread of {name}"))


@callback(
    Output(GRID, "rowData"),
    Input(CHOSEN, "value"),
    Input(SPREAD, "value"),
    ROWS,
    prevent_initial_call=True,
)
def list_parameters(chosen: list[str], spread: Any, rows: list[dict[str, Any]]) -> list[Any]:
    reset = len(ctx.triggered) == 1 and ctx.triggered_id == SPREAD and spread != ""
    kept = {} if reset else {row["name"]: row for row in rows}
    fresh = {"median": 1, "sd": str(spread), "low": "", "high": ""}
    return [kept.get(name, fresh | {"name": name}) for name in chosen]
