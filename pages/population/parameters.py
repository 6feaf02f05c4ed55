"""Which parameters vary, and the spread or the range of each one's factor."""

from typing import Any

from dash import Input, Output, State, callback, ctx, html

from backend.cells.planning import default_spread
from backend.cells.study import CellDescription, Study
from backend.errors import InputError
from backend.models.choice import Distribution, LogNormal, Uniform
from backend.tables.typed import is_blank, typed_number
from components import grids, mantine
from components.frame import folded_group
from components.grids import Headings, editable_grid, grid_rows, grid_text
from components.help import with_help
from components.inputs import number_input

CHOSEN, SPREAD, GRID = "population-vary", "population-spread", "population-factors"
ROWS = State(GRID, grids.ROWS)

_HEADINGS = Headings("Name", {"sd": "σ", "low": "From", "high": "To"})


def controls(study: Study, found: CellDescription | None) -> html.Details:
    varied = study.parameters or {}
    explanation = (
        "Each cell multiplies each parameter by a random factor. With a spread σ the factor is "
        "exp(σz), z being standard normal. Fill in From and To for a uniform range instead."
    )
    rows = [_row(name, spread) for name, spread in varied.items()]
    return folded_group(
        with_help("Parameters", explanation),
        editable_grid(GRID, _HEADINGS, rows, max_height=248),
        number_input(SPREAD, "Set every σ to", default_spread(study.cell.source).sd, debounce=400),
        mantine.MultiSelect(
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
    blank = {"label": name, "median": 1, "sd": "", "low": "", "high": ""}
    if isinstance(spread, LogNormal):
        return blank | {"median": spread.median, "sd": f"{spread.sd:g}"}
    return blank | {"low": f"{spread.low:g}", "high": f"{spread.high:g}"}


def read(rows: str) -> dict[str, Distribution]:
    return {row["label"]: _distribution(row) for row in grid_rows(rows)}


def _distribution(row: dict[str, Any]) -> Distribution:
    name = row["label"]
    sd, low, high = (row[key].strip() for key in ("sd", "low", "high"))
    if low and high:
        ends = (typed_number(end, f"An end of the range of {name}") for end in (low, high))
        return Uniform(*ends)
    if low or high or not sd:
        raise InputError(f"Give {name} either a spread σ, or both ends of a range.")
    return LogNormal(float(row["median"]), typed_number(sd, f"The spread of {name}"))


@callback(
    Output(GRID, grids.ROWS),
    Input(CHOSEN, "value"),
    Input(SPREAD, "value"),
    ROWS,
    prevent_initial_call=True,
)
def list_parameters(chosen: list[str], spread: Any, rows: str) -> str:
    reset = len(ctx.triggered) == 1 and ctx.triggered_id == SPREAD and not is_blank(spread)
    kept = {} if reset else {row["label"]: row for row in grid_rows(rows)}
    fresh = {"median": 1, "sd": str(spread), "low": "", "high": ""}
    return grid_text([kept.get(name, fresh | {"label": name}) for name in chosen])
