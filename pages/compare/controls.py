"""The panel of controls, and the request that it makes."""

from typing import Any

from dash import Input, Output, clientside_callback, ctx, html, set_props
from msgspec.structs import replace

from backend.information.scores import ScoreRequest, ScoreSettings
from backend.records import from_plain
from components import mantine
from components.alerts import notice
from components.channel_picker import ChannelPicker
from components.frame import action_bar, control_group, control_row, folded_group
from components.help import with_help
from components.inputs import LEAK_LABEL, NOISE, SEED, NumberField, select
from pages.compare import protocols
from pages.compare.job import AGAINST_TIME, JOB, METHOD

RUN = "compare-run"

_PICKER = ChannelPicker("compare", method=Input(METHOD, "value"))
_PAPER_ONLY, _PRECISION_ONLY, _HINT = "compare-paper", "compare-precision", "compare-hint"
_MOST_SAMPLES_UNASKED = 20_000  # a larger run waits for the button

_QUESTIONS = {
    "precision": ("How precise would a fit be?", "precision: the whole noisy recording"),
    "paper": ("What do its main shapes reveal?", "paper: Jennings et al. 2024, no noise"),
}
_NUMBERS = NOISE | {
    "samples": NumberField(
        "Samples", "Cells drawn from the prior. More shrink the sampling error.", "auto", whole=True
    ),
    "seed": SEED,
    "eta": NumberField("η", "η"),
    "time_points": NumberField("Time points", "How many, for EEV against time.", whole=True),
    "modes": NumberField(
        "Modes", "How many main shapes (POD modes) stand for the current.", whole=True
    ),
    "neighbours": NumberField(
        "Neighbours k", "Of the estimator: more is steadier, but blurs detail.", whole=True
    ),
}
_TRANSFORMS = {"rank": "Rank", "power": "Power, as in the paper"}


def _id(field: str) -> str:
    return f"compare-{field.replace('_', '-')}"


def layout(request: ScoreRequest, job_id: str | None) -> list[Any]:
    time_points = request.settings.time_points or protocols.TIME_POINTS
    settings = replace(request.settings, time_points=time_points)

    def numbers(*fields: str) -> html.Div:
        return control_row(*(_number(field, settings) for field in fields))

    methods = [
        mantine.Radio(value=method, label=question, description=detail)
        for method, (question, detail) in _QUESTIONS.items()
    ]
    transform = select(
        _id("transform"),
        with_help("Transform", "How scores and parameters are made normal first."),
        _TRANSFORMS,
        settings.transform,
    )
    leak = mantine.Checkbox(id=_id("leak"), label=LEAK_LABEL, checked=settings.noise.leak)
    noise = folded_group(
        "Recording noise", numbers("sd", "rate_kHz"), numbers("blank_ms", "correlation_ms"), leak
    )
    estimator = folded_group("Modes and estimator", numbers("modes", "neighbours"), transform)
    return [
        protocols.layout(request.protocols, job_id),
        control_group(
            "Question",
            mantine.RadioGroup(mantine.Stack(methods, gap=6), id=METHOD, value=settings.method),
        ),
        _PICKER.layout(settings.channel, settings.method),
        html.Div(noise, id=_PRECISION_ONLY),
        html.Div(estimator, id=_PAPER_ONLY),
        folded_group("Sampling", numbers("samples", "seed"), numbers("time_points", "eta")),
        action_bar(html.Div(id=_HINT), mantine.Button("Compare", id=RUN)),
    ]


def _number(field: str, settings: ScoreSettings) -> mantine.Widget:
    value = getattr(settings.noise if field in NOISE else settings, field)
    # On Enter or on leaving, so that a half-typed number starts no run.
    return _NUMBERS[field].box(_id(field), value, debounce=True)


clientside_callback(
    "(method) => [method !== 'paper', method === 'paper']",
    Output(_PAPER_ONLY, "hidden"),
    Output(_PRECISION_ONLY, "hidden"),
    Input(METHOD, "value"),
)


@JOB.starts(
    Input(RUN, "n_clicks"),
    Input(protocols.FROM_LIBRARY, "value"),
    Input(protocols.OWN, "value"),
    Input(METHOD, "value"),
    Input(_PICKER.choice, "data"),
    Input(_id("transform"), "value"),
    Input(_id("leak"), "checked"),
    Input(AGAINST_TIME, "checked"),
    *(Input(_id(field), "value") for field in _NUMBERS),
    reuse=True,
    resume=True,
)
def _request(
    _clicks: int,
    from_library: list[str],
    own: list[str],
    method: str,
    channel: Any,
    transform: str,
    leak: bool,
    against_time: bool,
    *typed: str,
) -> ScoreRequest | None:
    values = {
        field: _NUMBERS[field].read(text) for field, text in zip(_NUMBERS, typed, strict=True)
    }
    if not against_time:
        values["time_points"] = 0
    noise = {field: values.pop(field) for field in NOISE}
    chosen = {"method": method, "channel": channel, "transform": transform}
    settings = from_plain(values | chosen | {"noise": noise | {"leak": leak}}, ScoreSettings)
    is_large = (settings.samples or 0) > _MOST_SAMPLES_UNASKED
    waits = is_large and RUN not in ctx.triggered_prop_ids.values()
    hint = notice("This is a large run: press Compare to start it.") if waits else None
    set_props(_HINT, {"children": hint})
    if waits:
        return None
    return ScoreRequest(protocols.chosen(from_library, own), settings)
