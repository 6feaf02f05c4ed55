"""Population: many cells with scaled conductances, put through the same experiments."""

from typing import Any

import dash
import dash_mantine_components as dmc
from dash import Input, Output, State, callback, ctx, dcc, html, no_update
from dash.exceptions import PreventUpdate
from msgspec.structs import replace

from backend.cells import planning
from backend.cells.study import CellChoice, PopulationRequest, Solver, Study
from backend.errors import InputError
from backend.models.choice import ModelSource
from backend.models.reading import uploaded_model
from backend.records import from_plain, to_plain
from backend.regression.measurements import read_number
from components.alerts import error_alert
from components.cell_source import DEFAULT_POPULATION
from components.frame import (
    action_bar,
    control_group,
    control_row,
    folded_group,
    number_input,
    page_frame,
)
from components.help import with_help
from components.uploads import upload_control, uploaded_bytes
from pages.population import experiments, model, parameters, results
from pages.population.results import JOB
from tasks.kinds.population import KIND
from tasks.service import jobs

MODEL, UPLOAD, PROBLEM = "population-model", "population-upload", "population-model-problem"
FORM, STUDY = "population-form", "population-study"
CELLS, SEED = "population-cells", "population-seed"
SOLVER, TOLERANCE = "population-solver", "population-tolerance"
RUN, GROW = "population-run", "population-grow"


def layout(job: str | None = None, **_query: Any) -> html.Div:
    opened = JOB.open(job, DEFAULT_POPULATION)
    request = opened.request or DEFAULT_POPULATION
    form, study, problem = _form(request.study)
    entries, chosen = model.menu(study.cell.source)
    whole = {"min": 0, "allowDecimal": False, "debounce": False}
    solvers = [{"value": "lanes", "label": "Vector lanes"}, {"value": "cvode", "label": "CVODE"}]
    growing = {"aria-description": "Twice as many cells. Those already simulated are kept."}
    return page_frame(
        "Population",
        "Scale a cell model's conductances at random, and put every cell through the same tests.",
        status=JOB.layout(opened),
        controls=[
            control_group(
                "Model",
                dmc.Select(
                    id=MODEL,
                    data=entries,
                    value=chosen,
                    allowDeselect=False,
                    **{"aria-label": "Cell model"},
                ),
                upload_control(UPLOAD, "Upload a model", "A paced cell, as .mmt or CellML"),
                html.Div(problem, id=PROBLEM),
                control_row(
                    number_input(CELLS, "Cells", request.cells, **whole),
                    number_input(SEED, with_help("Seed"), request.seed, **whole),
                ),
                dcc.Store(STUDY, data=to_plain(study)),
            ),
            html.Div(form, id=FORM),
            folded_group(
                "Solver",
                control_row(
                    dmc.Select(
                        id=SOLVER,
                        label="Integrator",
                        data=solvers,
                        value=study.solver,
                        allowDeselect=False,
                    ),
                    dmc.TextInput(
                        id=TOLERANCE,
                        label="Tolerance",
                        value=f"{study.tolerance:g}" if study.tolerance else "",
                        placeholder="default",
                    ),
                ),
            ),
            action_bar(
                dmc.Button("Run", id=RUN),
                dmc.Button("Grow ×2", id=GROW, variant="default", **growing),
            ),
        ],
        results=results.cards(),
    )


def _form(study: Study) -> tuple[list[Any], Study, Any]:
    """The controls of a study, the study with its defaults filled in, and what stopped that."""
    try:
        found, study, problem = planning.describe(study.cell), planning.complete(study), None
    except InputError as error:
        found, study, problem = None, Study(study.cell), error_alert(error)
    groups = [
        model.findings(study.cell, found),
        parameters.controls(study, found),
        experiments.controls(study),
    ]
    return groups, study, problem


@callback(
    Output(FORM, "children"),
    Output(STUDY, "data"),
    Output(PROBLEM, "children"),
    Output(MODEL, "data"),
    Output(MODEL, "value"),
    Input(MODEL, "value"),
    Input(UPLOAD, "contents"),
    Input(model.APPLY, "n_clicks"),
    State(UPLOAD, "filename"),
    State(STUDY, "data"),
    model.CORRECTIONS,
    prevent_initial_call=True,
)
def change_model(
    name: str, contents: str, clicks: int | None, file_name: str, shown: Any, corrections: list[Any]
) -> tuple[Any, ...]:
    if ctx.triggered_id == UPLOAD:
        try:
            choice = CellChoice(uploaded_model(file_name, uploaded_bytes(contents)))
        except InputError as error:
            return no_update, no_update, error_alert(error), no_update, no_update
    elif ctx.triggered_id == model.APPLY and clicks:
        choice = model.corrected(from_plain(shown, Study).cell, corrections)
    elif ctx.triggered_id == MODEL and name != model.UPLOADED:
        choice = CellChoice(ModelSource(name))
    else:
        raise PreventUpdate
    form, study, problem = _form(Study(choice))
    return form, to_plain(study), problem, *model.menu(choice.source)


@JOB.starts(
    Input(RUN, "n_clicks"),
    *(State(box, "value") for box in (CELLS, SEED, SOLVER, TOLERANCE)),
    State(STUDY, "data"),
    model.CORRECTIONS,
    parameters.ROWS,
    *experiments.FORM,
    reuse=True,
    resume=True,
)
def run(
    _clicks: int,
    cells: Any,
    seed: Any,
    solver: Solver,
    tolerance: str,
    shown: Any,
    corrections: list[Any],
    rows: list[dict[str, Any]],
    *form: Any,
) -> PopulationRequest:
    before = from_plain(shown, Study)
    study = Study(
        model.corrected(before.cell, corrections),
        solver=solver,
        tolerance=read_number(tolerance, "The tolerance") if tolerance.strip() else None,
    )
    # A model that could not be read has no form to fill in, and so takes its defaults.
    if before.experiments is not None:
        listed = experiments.read(*form)
        study = replace(study, parameters=parameters.read(rows), experiments=listed.experiments)
        outputs = experiments.output_names(study, listed, before.outputs or ())
        study = replace(study, outputs=outputs)
    count = round(read_number(cells, "The number of cells"))
    return PopulationRequest(planning.complete(study), count, round(read_number(seed, "The seed")))


@JOB.starts(Input(GROW, "n_clicks"), State(JOB.job, "data"), reuse=True, resume=True)
def grow(_clicks: int, job: str | None) -> PopulationRequest:
    request = jobs().request(job or "")
    if request.scales is not None:
        raise InputError("These cells were given their factors, so no more can be drawn.")
    return replace(request, cells=2 * request.cells)


@callback(Output(CELLS, "value"), Input(JOB.job, "data"), prevent_initial_call=True)
def show_size(job: str) -> int:
    return jobs().request(job).cells


dash.register_page(
    __name__, path=KIND.route, name="Population", title="Population · ionsight", layout=layout
)
