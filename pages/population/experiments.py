"""The list of experiments, with each one's settings and what is measured in it."""

import re
from collections.abc import Sequence
from itertools import count
from typing import Any

from dash import ALL, Input, Output, State, callback, ctx, dcc, html, no_update
from dash.exceptions import PreventUpdate
from msgspec.structs import replace

from backend.cells.experiments import Alternans, Experiment, Pacing, Pause, Restitution, Threshold
from backend.cells.outputs import PRINCIPAL, offered
from backend.cells.planning import available_outputs, chosen_outputs
from backend.cells.study import Study
from backend.errors import InputError
from backend.records import Record, from_plain, to_plain
from backend.tables.typed import is_blank, typed_number, typed_whole_number
from components import mantine
from components.alerts import error_alert
from components.frame import folded_group
from components.help import with_help
from components.inputs import number_input

LIST, SHOWN = "population-experiments", "population-experiments-shown"
ADD, PROBLEM = "population-add-experiment", "population-experiment-problem"
_FIELD = {"experiment": ALL, "field": ALL}
FORM = State(SHOWN, "data"), State(_FIELD, "id"), State(_FIELD, "value")

_PRESETS: dict[str, Experiment] = {
    "Pacing at another rate": Pacing(name="rate", bcl_ms=500.0),
    "Changed potassium": Pacing(name="potassium", potassium_mM=4.0),
    "Block by a drug": Pacing(name="drug"),
    "Pause": Pause(),
    "Stimulus threshold": Threshold(),
    "Restitution": Restitution(),
    "Alternans search": Alternans(),
}
_LABELS = {
    "beats": "Beats",
    "bcl_ms": "Cycle (ms)",
    "pulse_ms": "Pulse (ms)",
    "highest": "Up to (A/F)",
    "within_ms": "Fires within (ms)",
    "bisections": "Bisections",
    "duration_ms": "Rest (ms)",
    "longest_ms": "From cycle (ms)",
    "shortest_ms": "Down to (ms)",
    "step_ms": "In steps of (ms)",
    "difference_ms": "APD gap (ms)",
    "potassium_mM": "Potassium (mM)",
}
_INITIAL_STATE = "(initial state)"
_BLOCK = re.compile(r"([\w.]+)[\s=:]+(\d*\.?\d+)\s*%")


class Listed(Record, frozen=True):
    """The experiments as last drawn, and the quantities that are measured in each."""

    experiments: tuple[Experiment, ...]
    measured: dict[str, tuple[str, ...]]
    has_calcium: bool


def controls(study: Study) -> html.Details:
    """`study` is complete, or else has no experiments since its model could not be read."""
    experiments = study.experiments or ()
    outputs = chosen_outputs(study) if experiments else ()
    measured = {
        one.name: tuple(output.quantity for output in outputs if output.experiment == one.name)
        for one in experiments
    }
    listed = Listed(experiments, measured, study.cell.calcium is not None)
    explanation = (
        "The paper lists its outputs, but the experiments that give them are our reading. "
        "One with nothing to measure runs only if another starts from it."
    )
    return folded_group(
        with_help("Experiments", explanation),
        html.Div(_entries(listed), id=LIST, className="control-stack"),
        html.Div(id=PROBLEM),
        mantine.Select(
            id=ADD,
            data=list(_PRESETS),
            placeholder="Add an experiment…",
            **{"aria-label": "Add an experiment"},
        ),
        dcc.Store(SHOWN, data=to_plain(listed)),
        open=study.cell.source.text is None,
    )


def read(shown: Any, ids: list[dict[str, str]], values: list[Any]) -> Listed:
    listed = from_plain(shown, Listed)
    typed = {(id["experiment"], id["field"]): value for id, value in zip(ids, values, strict=True)}
    experiments = tuple(
        replace(one, **{key: _value(one, key, typed[one.name, key]) for key in _fields(one)})
        for one in listed.experiments
    )
    measured = {one.name: tuple(typed[one.name, "measured"]) for one in experiments}
    return replace(listed, experiments=experiments, measured=measured)


def output_names(study: Study, listed: Listed, order: Sequence[str]) -> tuple[str, ...]:
    """What is measured, as the study's outputs. Those named in `order` keep their places."""
    known = {(found.experiment, found.quantity): found.name for found in available_outputs(study)}
    names = []
    for experiment, quantities in listed.measured.items():
        for quantity in quantities:
            if (experiment, quantity) not in known:
                why = (
                    "it needs a cycle length other than that of the experiment that it starts from"
                    if quantity == "Frequency"
                    else "the model has no such variable"
                )
                raise InputError(f"'{experiment}' cannot give {quantity}: {why}.")
            names.append(known[experiment, quantity])
    return tuple(sorted(names, key=lambda name: [*order, name].index(name)))


def _fields(experiment: Experiment) -> list[str]:
    return [field for field in experiment.__struct_fields__ if field != "name"]


def _value(experiment: Experiment, field: str, typed: Any) -> Any:
    name = experiment.name
    if field == "start":
        return None if typed == _INITIAL_STATE else typed
    if field == "block":
        if _BLOCK.sub("", typed).strip(" ,;"):
            raise InputError(f"Write the block in '{name}' as in GKr 50%, GCa 20%; not '{typed}'.")
        return {parameter: float(percent) / 100 for parameter, percent in _BLOCK.findall(typed)}
    if field == "intervals_ms":
        words = re.findall(r"[^\s,;]+", typed)
        return tuple(typed_number(word, f"A diastolic interval in '{name}'") for word in words)
    if field == "potassium_mM" and is_blank(typed):
        return None
    is_count = isinstance(getattr(experiment, field), int)
    read_box = typed_whole_number if is_count else typed_number
    return read_box(typed, f"{_LABELS[field]} in '{name}'")


def _quantities(listed: Listed, experiment: Experiment) -> list[str]:
    # Frequency is offered whatever the rates are now, since they can still be edited.
    before = [Pacing(name=experiment.start, bcl_ms=0)] if experiment.start else []
    outputs = offered([*before, experiment], listed.has_calcium, ("Na", "K"))
    own = [output.quantity for output in outputs if output.experiment == experiment.name]
    return list(dict.fromkeys([*own, *listed.measured.get(experiment.name, ())]))


def _block_text(experiment: Experiment) -> str:
    return ", ".join(f"{name} {100 * share:g}%" for name, share in experiment.block.items())


def _gist(listed: Listed, experiment: Experiment) -> str:
    followed = any(other.start == experiment.name for other in listed.experiments)
    if not listed.measured[experiment.name] and not followed:
        return "off: nothing is measured"
    match experiment:
        case Pacing():
            words = f"{experiment.beats} × {experiment.bcl_ms:g} ms"
        case Pause():
            words = f"{experiment.duration_ms / 1000:g} s of rest, then a beat"
        case Threshold():
            words = f"weakest {experiment.pulse_ms:g} ms pulse"
        case Restitution():
            words = f"{len(experiment.intervals_ms)} premature beats"
        case Alternans():
            words = f"{experiment.longest_ms:g} down to {experiment.shortest_ms:g} ms"
    potassium = experiment.potassium_mM and f"K⁺ {experiment.potassium_mM:g} mM"
    return ", ".join(part for part in (words, potassium, _block_text(experiment)) if part)


def _entries(listed: Listed, opened: str | None = None) -> list[html.Details]:
    return [_entry(listed, at, one.name == opened) for at, one in enumerate(listed.experiments)]


def _entry(listed: Listed, position: int, opened: bool) -> html.Details:
    experiment = listed.experiments[position]
    name = experiment.name

    def id(field: str) -> dict[str, str]:
        return {"experiment": name, "field": field}

    earlier = [one.name for one in listed.experiments[:position] if isinstance(one, Pacing)]
    narrow = [
        number_input(
            id(field),
            _LABELS[field],
            getattr(experiment, field),
            placeholder="unchanged" if field == "potassium_mM" else None,
        )
        for field in _LABELS
        if field in _fields(experiment)
    ]
    start = mantine.Select(
        id=id("start"),
        label="Starts after",
        data=[_INITIAL_STATE, *earlier],
        value=experiment.start or _INITIAL_STATE,
    )
    wide = [
        mantine.TextInput(
            id=id("block"),
            label="Blocked by a drug",
            value=_block_text(experiment),
            placeholder="As in GKr 50%, GCa 20%",
        ),
        mantine.MultiSelect(
            id=id("measured"),
            label="Measure",
            data=_quantities(listed, experiment),
            value=list(listed.measured[name]),
        ),
        mantine.Button(f"Remove {name}", id={"remove-experiment": name}, variant="default"),
    ]
    if isinstance(experiment, Restitution):
        text = ", ".join(f"{interval:g}" for interval in experiment.intervals_ms)
        wide.insert(0, mantine.TextInput(id=id("intervals_ms"), label="Intervals (ms)", value=text))
    fields = html.Div([*narrow, start], className="experiment-fields")
    return html.Details(
        [
            html.Summary(
                [
                    html.Strong(name),
                    html.Span(_gist(listed, experiment), id={"experiment-gist": name}),
                ]
            ),
            html.Div([fields, *wide], className="control-stack"),
        ],
        className="experiment",
        open=opened,
    )


@callback(
    Output(LIST, "children"),
    Output(SHOWN, "data"),
    Output(ADD, "value"),
    Output(PROBLEM, "children"),
    Input(ADD, "value"),
    Input({"remove-experiment": ALL}, "n_clicks"),
    *FORM,
    prevent_initial_call=True,
)
def add_or_remove(preset: str | None, _clicks: list[int], *form: Any) -> tuple[Any, ...]:
    if not ctx.triggered or not ctx.triggered[0]["value"]:
        raise PreventUpdate  # an entry has just appeared
    try:
        listed = read(*form)
    except InputError as error:
        return no_update, no_update, None, error_alert(error)
    pressed: Any = ctx.triggered_id
    if pressed == ADD:
        listed = _with(listed, _PRESETS[preset or ""])
    else:
        listed = _without(listed, pressed["remove-experiment"])
    opened = listed.experiments[-1].name if pressed == ADD else None
    return _entries(listed, opened), to_plain(listed), None, None


@callback(
    Output({"experiment-gist": ALL}, "children"),
    Input(_FIELD, "value"),
    *FORM[:2],
    prevent_initial_call=True,
)
def summarise(values: list[Any], shown: Any, ids: list[dict[str, str]]) -> list[str]:
    try:
        listed = read(shown, ids, values)
    except InputError as error:  # half typed
        raise PreventUpdate from error
    return [_gist(listed, one) for one in listed.experiments]


def _with(listed: Listed, preset: Experiment) -> Listed:
    names = (f"{preset.name}{number if number > 1 else ''}" for number in count(1))
    name = next(name for name in names if name not in listed.measured)
    start = next((one.name for one in listed.experiments if isinstance(one, Pacing)), None)
    added = replace(preset, name=name, start=start)
    measured = tuple(quantity for quantity in _quantities(listed, added) if quantity in PRINCIPAL)
    return Listed(
        (*listed.experiments, added), listed.measured | {name: measured}, listed.has_calcium
    )


def _without(listed: Listed, name: str) -> Listed:
    """Experiments that started from the removed one start where it did."""
    (removed,) = [one for one in listed.experiments if one.name == name]
    experiments = tuple(
        replace(one, start=removed.start) if one.start == name else one
        for one in listed.experiments
        if one is not removed
    )
    measured = {one.name: listed.measured[one.name] for one in experiments}
    return Listed(experiments, measured, listed.has_calcium)
