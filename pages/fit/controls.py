"""The panel of controls, and the request that it makes."""

from typing import Any

from dash import Input, Output, clientside_callback

from backend.fitting.current_units import CURRENT_UNITS
from backend.fitting.requests import FitRequest, FitSettings
from backend.records import from_plain
from components import mantine
from components.channel_picker import ChannelPicker
from components.frame import action_bar, control_group, control_row, folded_group
from components.help import with_help
from components.inputs import NOISE, NumberField
from pages.fit.experiments import FITTED, PREDICTED
from pages.fit.job import JOB

RUN = "fit-run"

_PICKER = ChannelPicker("fit")
_AS_STATED = "as stated"
_NUMBERS = {
    "reversal_mV": NumberField(
        "Reversal (mV)", "The reversal potential, EK for hERG.", "model's own"
    ),
    "blank_ms": NOISE["blank_ms"],
    "capacitance_pF": NumberField(
        "Capacitance (pF)", "Converts between pA and pA/pF.", "not needed"
    ),
    "seed": NumberField(
        "Seed", "Picks the starts of the search. A good fit does not depend on it.", "0", whole=True
    ),
}
_SWITCHES = {
    "subtract_leak": ("Subtract the leak", "A straight line through the frame's first ramp."),
    "measure_reversal": (
        "Measure the reversal",
        "Where the current is 0 on the frame's last ramp.",
    ),
}


def _id(field: str) -> str:
    return f"fit-{field.replace('_', '-').lower()}"


def layout(request: FitRequest, job_id: str | None) -> list[Any]:
    settings = request.settings

    def number(field: str) -> mantine.Widget:
        # On Enter or on leaving, so that a half-typed number starts no run.
        return _NUMBERS[field].box(_id(field), getattr(settings, field), debounce=True)

    switches = [
        mantine.Checkbox(id=_id(field), label=with_help(*texts), checked=getattr(settings, field))
        for field, texts in _SWITCHES.items()
    ]
    unit = mantine.Select(
        id=_id("current_unit"),
        label=with_help("Current's unit", "A unit chosen here overrides the file's."),
        data=list(dict.fromkeys([_AS_STATED, *CURRENT_UNITS, settings.current_unit or _AS_STATED])),
        value=settings.current_unit or _AS_STATED,
    )
    return [
        control_group("Recordings", *FITTED.layout(request.fitted, job_id)),
        control_group(
            "Corrections",
            control_row(number("reversal_mV"), number("blank_ms")),
            *switches,
            control_row(unit, number("capacitance_pF")),
        ),
        folded_group("Predict a second recording", *PREDICTED.layout(request.predicted, job_id)),
        _PICKER.layout(settings.channel),
        folded_group("Search", number("seed")),
        action_bar(mantine.Button("Fit", id=RUN)),
    ]


clientside_callback(
    "(isMeasured) => isMeasured",
    Output(_id("reversal_mV"), "disabled"),
    Input(_id("measure_reversal"), "checked"),
)


@JOB.starts(
    Input(RUN, "n_clicks"),
    *FITTED.inputs,
    *PREDICTED.inputs,
    Input(_PICKER.choice, "data"),
    Input(_id("current_unit"), "value"),
    *(Input(_id(field), "checked") for field in _SWITCHES),
    *(Input(_id(field), "value") for field in _NUMBERS),
    reuse=True,
    resume=True,
)
def _request(
    _clicks: int,
    fitted: list[str],
    fitted_protocol: str,
    predicted: list[str],
    predicted_protocol: str,
    channel: Any,
    unit: str,
    *entered: Any,
) -> FitRequest:
    values = dict(zip([*_SWITCHES, *_NUMBERS], entered, strict=True))
    if values["measure_reversal"]:
        values["reversal_mV"] = None
    values |= {field: number.read(values[field]) for field, number in _NUMBERS.items()}
    given = {field: value for field, value in values.items() if value is not None}
    chosen = {"channel": channel, "current_unit": None if unit == _AS_STATED else unit}
    return FitRequest(
        FITTED.read(fitted, fitted_protocol),
        PREDICTED.read(predicted, predicted_protocol) if predicted else None,
        from_plain(given | chosen, FitSettings),
    )
