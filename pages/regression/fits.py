"""The view of forward and reverse regression, and of output elimination."""

from functools import lru_cache
from typing import Any, Literal

from dash import Input, Output, State, callback, ctx, html, no_update
from dash.exceptions import PreventUpdate

from backend.errors import InputError
from backend.regression.dataset import Dataset
from backend.regression.linear import Fit, Regression, literal_inverse, regress
from components import mantine
from components import regression_figures as figures
from components.address import from_address
from components.alerts import error_alert, notices
from components.cards import figure_card, table_card
from components.figures import Figure, empty_figure
from components.frame import control_group, stat, stat_row
from components.help import with_help
from components.loaded_cells import Cells, load_cells
from components.tables import data_table, format_number
from pages.regression.shared import SOURCE
from tasks.sharing import KeyedLocks

SCORE, PARAMETERS, OUTPUTS = "fits-score", "fits-parameters", "fits-outputs"
USE_KEPT, SUMMARY = "fits-use-kept", "fits-summary"
PARAMETER, OUTPUT = "fits-parameter", "fits-output"
INVERSE, RESIDUALS = "fits-inverse", "fits-residuals"
REVERSE_R2, REVERSE_SCATTER = "reverse-r2", "reverse-scatter"
REVERSE_MAP, REVERSE_BARS = "reverse-map", "reverse-bars"
FORWARD_R2, FORWARD_SCATTER = "forward-r2", "forward-scatter"
FORWARD_MAP, FORWARD_BARS = "forward-map", "forward-bars"
ELIMINATION, FATES = "elimination-curve", "elimination-table"

_HELD_OUT, _IN_SAMPLE = "held-out", "in-sample"
_INVERSES = {"all": "B′, all outputs", "kept": "B′, kept outputs", "literal": "B⁻¹, kept outputs"}
_NOTHING = "Nothing to show: see the message above"
_FITTING = KeyedLocks()
_SELECTION = (Input(SOURCE.ready, "data"), Input(PARAMETERS, "value"), Input(OUTPUTS, "value"))


def controls(query: dict[str, Any]) -> html.Div:
    def subset(id: str, kind: str) -> mantine.Widget:
        chosen = list(dict.fromkeys(from_address(query.get(kind), list[str], [])))
        return mantine.MultiSelect(
            id=id,
            label=kind.capitalize(),
            description=f"Leave empty for all {kind}.",
            data=chosen,
            value=chosen,
            searchable=True,
        )

    explanation = (
        "Held-out R² scores each cell by a fit that never saw it (ten folds). In-sample R², "
        "which the paper reports, is always a little higher."
    )
    return control_group(
        "Regression",
        html.Div(with_help("R²", explanation), className="field-label"),
        mantine.SegmentedControl(
            id=SCORE,
            data=[
                {"value": _HELD_OUT, "label": "Held out"},
                {"value": _IN_SAMPLE, "label": "In sample"},
            ],
            value=_IN_SAMPLE if query.get("r2") == _IN_SAMPLE else _HELD_OUT,
            **{"aria-label": "Kind of R²"},
        ),
        subset(PARAMETERS, "parameters"),
        subset(OUTPUTS, "outputs"),
        mantine.Button("Use only the kept outputs", id=USE_KEPT, variant="default"),
    )


def cards() -> list[Any]:
    def menu(id: str, label: str, width: int = 130, **select: Any) -> mantine.Widget:
        return mantine.Select(id=id, w=width, **{"aria-label": label} | select)

    def card(id: str, title: str, reading: str, span: int, height: int, tools: Any = None) -> Any:
        waiting = "Waiting for cells…"
        return figure_card(
            id, title, reading, span=span, height=height, tools=tools, waiting=waiting
        )

    inverses = [{"value": key, "label": label} for key, label in _INVERSES.items()]
    return [
        html.Div(id=SUMMARY, className="card-grid"),
        card(
            REVERSE_R2,
            "Parameters from outputs",
            "Above the dotted line (0.7), exact outputs recover the parameter well. Click a bar.",
            8,
            250,
            menu(PARAMETER, "Parameter to inspect"),
        ),
        card(
            REVERSE_SCATTER, "Reverse fit", "Each point is a cell; the diagonal is exact.", 4, 256
        ),
        card(
            REVERSE_MAP,
            "Inverse of B",
            "Each row weighs the outputs that estimate one parameter: red adds and blue subtracts. "
            "Click a row.",
            8,
            400,
            menu(INVERSE, "Inverse to show", 160, data=inverses, value="all"),
        ),
        card(REVERSE_BARS, "One parameter", "The row in the frame.", 4, 406),
        card(
            FORWARD_R2,
            "Outputs from parameters",
            "Above the dotted line (0.9), the output is nearly linear in the factors. Click a bar.",
            8,
            250,
            [
                menu(OUTPUT, "Output to inspect", 150),
                mantine.Checkbox(id=RESIDUALS, label="Residuals", checked=False),
            ],
        ),
        card(
            FORWARD_SCATTER,
            "Forward fit",
            "A curve means that a line fits poorly.",
            4,
            256,
        ),
        card(
            FORWARD_MAP,
            "Sensitivity matrix B",
            "Each column shows what moves one output: red raises it and blue lowers it. "
            "Click a column.",
            8,
            400,
        ),
        card(FORWARD_BARS, "One output", "The column in the frame.", 4, 400),
        card(
            ELIMINATION,
            "Output elimination",
            "From left to right, the output that is missed least goes, until there are as many "
            "outputs as parameters. A flat stretch is redundancy.",
            8,
            250,
        ),
        table_card(FATES, "Kept and rejected", "Step 1 is the first to go.", span=4),
    ]


def _fitted(ready: Any, parameters: list[str], outputs: list[str]) -> tuple[Dataset, Regression]:
    cells = load_cells(ready)
    with _FITTING[cells]:  # three callbacks ask at once
        return _fit(cells, tuple(parameters), tuple(outputs))


@lru_cache(4)
def _fit(
    cells: Cells, parameters: tuple[str, ...], outputs: tuple[str, ...]
) -> tuple[Dataset, Regression]:
    data = cells.data
    if parameters or outputs:
        data = data.select(parameters or None, outputs or None)
    return data, regress(data)


@callback(Output(PARAMETERS, "data"), Output(OUTPUTS, "data"), Input(SOURCE.ready, "data"))
def offer_subsets(ready: Any) -> tuple[Any, Any]:
    try:
        data = load_cells(ready).data
    except InputError as error:
        raise PreventUpdate from error
    return data.parameters, data.output_names


@callback(
    Output(OUTPUTS, "value"),
    Input(USE_KEPT, "n_clicks"),
    *(State(given.component_id, given.component_property) for given in _SELECTION),
    prevent_initial_call=True,
)
def use_kept(_clicks: int, *selection: Any) -> Any:
    try:
        return _fitted(*selection)[1].kept
    except InputError as error:
        raise PreventUpdate from error


@callback(
    Output(SUMMARY, "children"),
    Output(REVERSE_R2, "figure"),
    Output(FORWARD_R2, "figure"),
    Output(ELIMINATION, "figure"),
    Output(FATES, "children"),
    Input(SCORE, "value"),
    *_SELECTION,
)
def draw_scores(score: str, *selection: Any) -> tuple[Any, ...]:
    try:
        data, result = _fitted(*selection)
    except InputError as error:
        return error_alert(error), *[empty_figure(_NOTHING)] * 3, None
    held_out = score == _HELD_OUT
    fates: list[list[Any]] = [[name, "kept", None] for name in result.kept]
    fates += [[name, "rejected", step] for step, name in enumerate(result.rejected, start=1)]
    return (
        [_stats(data, result, held_out), notices(result.notes)],
        figures.reverse_r2_bars(result, held_out=held_out),
        figures.forward_r2_bars(result, held_out=held_out),
        figures.elimination_curve(result)
        if result.rejected
        else empty_figure("There are no more outputs than parameters, so none is removed"),
        data_table(["Output", "Fate", "Step"], fates, label="Outputs", max_height=266),
    )


def _stats(data: Dataset, result: Regression, held_out: bool) -> html.Div:
    def above(fit: Fit, bar: float) -> str:
        return (
            f"{sum(score > bar for score in fit.scores(held_out).values())} of {len(fit.targets)}"
        )

    def mean(fit: Fit) -> str:
        return format_number(float((fit.r2_held_out if held_out else fit.r2).mean()))

    kind = "held out" if held_out else "in sample"
    kept = f"{mean(result.from_kept)} from the {len(result.kept)} kept outputs"
    return stat_row(
        [
            stat("Usable cells", f"{data.cells:,}", f"of {data.total:,}"),
            stat("Parameters recovered", above(result.reverse, 0.7), f"R² above 0.7, {kind}"),
            stat("Mean reverse R²", mean(result.reverse), kept),
            stat("Outputs near linear", above(result.forward, 0.9), f"R² above 0.9, {kind}"),
        ]
    )


def _inspected(
    names: tuple[str, ...], chosen: str | None, clicks: dict[str, tuple[Any, str]]
) -> str:
    """The name that was just clicked in one of the figures, or else the menu's."""
    click, axis = clicks.get(str(ctx.triggered_id), (None, ""))
    if click and 0 <= (index := round(click[axis])) < len(names):
        return names[index]
    return chosen if chosen in names else names[0]


def _scatter(
    data: Dataset,
    direction: Literal["forward", "reverse"],
    fit: Fit,
    name: str,
    score: str,
    residuals: bool = False,
) -> Figure:
    held_out = score == _HELD_OUT
    return figures.scatter_plots(
        data, direction, [name], fit.scores(held_out), held_out=held_out, residuals=residuals
    )


@callback(
    Output(REVERSE_SCATTER, "figure"),
    Output(REVERSE_MAP, "figure"),
    Output(REVERSE_BARS, "figure"),
    Output(PARAMETER, "data"),
    Output(PARAMETER, "value"),
    Input(PARAMETER, "value"),
    Input(REVERSE_R2, "clickData"),
    Input(REVERSE_MAP, "clickData"),
    Input(INVERSE, "value"),
    Input(SCORE, "value"),
    *_SELECTION,
)
def draw_reverse(
    chosen: str | None, bar: Any, cell: Any, inverse: str, score: str, *selection: Any
) -> tuple[Any, ...]:
    try:
        data, result = _fitted(*selection)
    except InputError:
        return *[empty_figure(_NOTHING)] * 3, no_update, no_update
    names = data.parameters
    name = _inspected(names, chosen, {REVERSE_R2: (bar, "x"), REVERSE_MAP: (cell, "y")})
    fit = result.reverse if inverse == "all" else result.from_kept
    used, weights = data, fit.coefficients.T
    if inverse != "all":
        used = data.remembered("kept outputs", lambda: data.select(outputs=fit.predictors))
    if inverse == "literal":
        weights = used.remembered("literal inverse", lambda: literal_inverse(used)[0].T)
    return (
        _scatter(used, "reverse", fit, name, score),
        figures.coefficient_map(names, fit.predictors, weights, parameter=name),
        figures.coefficient_bars(fit.predictors, weights[names.index(name)], name),
        names,
        name,
    )


@callback(
    Output(FORWARD_SCATTER, "figure"),
    Output(FORWARD_MAP, "figure"),
    Output(FORWARD_BARS, "figure"),
    Output(OUTPUT, "data"),
    Output(OUTPUT, "value"),
    Input(OUTPUT, "value"),
    Input(FORWARD_R2, "clickData"),
    Input(FORWARD_MAP, "clickData"),
    Input(RESIDUALS, "checked"),
    Input(SCORE, "value"),
    *_SELECTION,
)
def draw_forward(
    chosen: str | None, bar: Any, cell: Any, residuals: bool, score: str, *selection: Any
) -> tuple[Any, ...]:
    try:
        data, result = _fitted(*selection)
    except InputError:
        return *[empty_figure(_NOTHING)] * 3, no_update, no_update
    names, weights = data.output_names, result.forward.coefficients
    name = _inspected(names, chosen, {FORWARD_R2: (bar, "x"), FORWARD_MAP: (cell, "x")})
    return (
        _scatter(data, "forward", result.forward, name, score, residuals),
        figures.coefficient_map(data.parameters, names, weights, output=name),
        figures.coefficient_bars(data.parameters, weights[:, names.index(name)], name),
        names,
        name,
    )
