"""Population: many cells with scaled conductances, put through the same experiments."""

from typing import Any

import dash
from dash import Input, Output, State, callback, dcc, html, no_update
from dash.exceptions import PreventUpdate
from msgspec.structs import replace

from backend.cells import planning
from backend.cells.study import CellChoice, PopulationRequest, Solver, Study
from backend.errors import InputError
from backend.models.choice import ModelSource
from backend.models.reading import uploaded_model
from backend.records import from_plain, to_plain
from backend.tables.typed import typed_whole_number
from components import mantine
from components.alerts import error_alert
from components.cell_source import DEFAULT_POPULATION, last_source, remember_source
from components.frame import action_bar, control_group, control_row, folded_group, page_frame
from components.help import with_help
from components.inputs import NumberField, number_input, select
from components.uploads import FileUpload
from pages.population import experiments, model, parameters, results
from pages.population.results import JOB
from tasks.kinds.population import KIND
from tasks.service import jobs

UPLOAD = FileUpload("population-upload")
MODEL, PROBLEM = "population-model", "population-model-problem"
FORM, STUDY = "population-form", "population-study"
CELLS, SEED = "population-cells", "population-seed"
SOLVER, TOLERANCE = "population-solver", "population-tolerance"
RUN, GROW = "population-run", "population-grow"

_SOLVER_HELP = "Vector lanes solves several cells at once. CVODE is far slower: use it as a check."
_TOLERANCE = NumberField("Tolerance", "The relative error allowed in one step.", "model's own")


def layout(job: str | None = None, **_query: Any) -> html.Div:
    opened = JOB.open(job or last_source().job, DEFAULT_POPULATION)
    request = opened.request or DEFAULT_POPULATION
    form, study, problem = _form(request.study)
    entries, chosen = model.menu(study.cell.source)
    solvers = {"lanes": "Vector lanes", "cvode": "CVODE"}
    growing = {"aria-description": "Twice as many cells. Those already simulated are kept."}
    return page_frame(
        "Population",
        "Scale a cell model's conductances at random, and put every cell through the same tests.",
        status=JOB.layout(opened),
        controls=[
            control_group(
                "Model",
                mantine.Select(
                    id=MODEL,
                    data=entries,
                    value=chosen,
                    **{"aria-label": "Cell model"},
                ),
                UPLOAD.layout("Upload a model", "A paced cell, as .mmt or CellML"),
                html.Div(problem, id=PROBLEM),
                control_row(
                    number_input(CELLS, "Cells", request.size),
                    number_input(SEED, with_help("Seed"), request.seed),
                ),
                dcc.Store(STUDY, data=to_plain(study)),
            ),
            html.Div(form, id=FORM),
            folded_group(
                "Solver",
                control_row(
                    select(SOLVER, with_help("Integrator", _SOLVER_HELP), solvers, study.solver),
                    _TOLERANCE.box(TOLERANCE, study.tolerance),
                ),
            ),
            action_bar(
                mantine.Button("Run", id=RUN),
                mantine.Button("Grow ×2", id=GROW, variant="default", **growing),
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


def _model_outputs() -> list[Output]:
    parts = [(FORM, "children"), (STUDY, "data"), (PROBLEM, "children")]
    parts += [(MODEL, "data"), (MODEL, "value")]
    return [Output(*part, allow_duplicate=True) for part in parts]


def _show_model(choice: CellChoice) -> tuple[Any, ...]:
    form, study, problem = _form(Study(choice))
    return form, to_plain(study), problem, *model.menu(choice.source)


@UPLOAD.reads(*_model_outputs())
def upload_model(file_name: str, data: bytes, _answers: Any) -> tuple[Any, ...]:
    return _show_model(CellChoice(uploaded_model(file_name, data)))


@callback(
    *_model_outputs(),
    Input(MODEL, "value"),
    Input(model.APPLY, "n_clicks"),
    State(STUDY, "data"),
    model.CORRECTIONS,
    prevent_initial_call=True,
)
def change_model(name: str, clicks: int | None, shown: Any, corrections: list[Any]) -> Any:
    cell = from_plain(shown, Study).cell
    if name != model.menu(cell.source)[1]:
        return _show_model(CellChoice(ModelSource(name)))
    if not clicks:
        raise PreventUpdate  # the form has just been drawn
    try:
        return _show_model(model.corrected(cell, corrections))
    except InputError as error:
        return no_update, no_update, error_alert(error), no_update, no_update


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
    rows: str,
    *form: Any,
) -> PopulationRequest:
    before = from_plain(shown, Study)
    study = Study(
        model.corrected(before.cell, corrections),
        solver=solver,
        tolerance=_TOLERANCE.read(tolerance),
    )
    # A model that could not be read has no form to fill in, and so takes its defaults.
    if before.experiments is not None:
        listed = experiments.read(*form)
        study = replace(study, parameters=parameters.read(rows), experiments=listed.experiments)
        outputs = experiments.output_names(study, listed, before.outputs or ())
        study = replace(study, outputs=outputs)
    count = typed_whole_number(cells, "Cells")
    return PopulationRequest(planning.complete(study), count, typed_whole_number(seed, "Seed"))


@JOB.starts(Input(GROW, "n_clicks"), State(JOB.job, "data"), reuse=True, resume=True)
def grow(_clicks: int, job: str | None) -> PopulationRequest:
    request = jobs().request(job or "")
    if request.scales is not None:
        raise InputError("These cells were given their factors, so no more can be drawn.")
    return replace(request, cells=2 * request.cells)


@callback(Output(CELLS, "value"), Input(JOB.job, "data"), prevent_initial_call=True)
def show_size(job: str) -> str:
    return str(jobs().request(job).cells)


remember_source(Input(JOB.job, "data"))

dash.register_page(
    __name__, path=KIND.route, name="Population", title="Population · ionsight", layout=layout
)
