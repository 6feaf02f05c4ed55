"""The dialog that chooses a channel's parameters, and edits their values and prior."""

import math
from typing import Any

from dash import ALL, MATCH, Input, Output, State, callback, ctx, dcc, html, no_update
from msgspec.structs import astuple, replace

from backend.errors import InputError
from backend.information.scores import Method
from backend.models.channels import Channel, load_channel
from backend.models.choice import ChannelChoice, Distribution, LogNormal, Uniform
from backend.records import from_plain, to_plain
from backend.tables.typed import typed_number
from components import mantine
from components.alerts import error_alert
from components.help import explain_constant, help_tip, with_help
from components.inputs import dialog
from components.tables import format_unit

_SHAPES: dict[str, Any] = {"Log-normal": LogNormal, "Uniform": Uniform}
_CAPTIONS = {"Log-normal": ("median", "SD of ln"), "Uniform": ("from", "to")}
_FIELDS = ("value", "shape", "first", "second")
_SPOKEN = {"value": "value", "first": "median or lower end", "second": "SD or upper end"}
_SDS_IN_A_RANGE = 2  # each way, when one shape of prior stands in for the other

# What the dialog's boxes hold, by field and by constant.
Form = dict[str, dict[str, str]]


class PriorEditor:
    """Edits a draft of the ChannelChoice in the store `choice`, and writes it there on Apply."""

    def __init__(self, name: str, choice: str, method: State) -> None:
        self._name = name
        self._register_dialog(choice, method)
        self._register_shapes()

    def layout(self) -> html.Div:
        buttons = [
            mantine.Button("Restore the model's own", id=self._id("reset"), variant="default"),
            mantine.Button("Apply", id=self._id("apply")),
        ]
        body = [
            mantine.MultiSelect(
                id=self._id("vary"),
                label=with_help("Parameters", "The constants that you want to pin down."),
                searchable=True,
            ),
            html.Div(id=self._id("rows")),
            html.Div([html.Div(id=self._id("error")), *buttons], className="prior-actions"),
        ]
        editor = dialog(self._id("dialog"), "Parameters and prior", body, width=760)
        opener = mantine.Button(
            "Parameters and prior…", id=self._id("open"), variant="default", fullWidth=True
        )
        return html.Div([opener, editor, dcc.Store(self._id("draft"))])

    def _id(self, part: str) -> str:
        return f"{self._name}-{part}"

    def _box_id(self, field: str, constant: Any) -> dict[str, Any]:
        return {"editor": self._name, "field": field, "constant": constant}

    def _register_dialog(self, choice_store: str, method_state: State) -> None:
        @callback(
            output={
                "choice": Output(choice_store, "data", allow_duplicate=True),
                "opened": Output(self._id("dialog"), "opened"),
                "draft": Output(self._id("draft"), "data"),
                "constants": Output(self._id("vary"), "data"),
                "vary": Output(self._id("vary"), "value"),
                "rows": Output(self._id("rows"), "children"),
                "error": Output(self._id("error"), "children"),
            },
            inputs={
                "_clicks": [Input(self._id(b), "n_clicks") for b in ("open", "reset", "apply")],
                "vary": Input(self._id("vary"), "value"),
                "applied": State(choice_store, "data"),
                "drafted": State(self._id("draft"), "data"),
                "method": method_state,
                "boxes": {field: State(self._box_id(field, ALL), "value") for field in _FIELDS},
            },
            prevent_initial_call=True,
        )
        def edit(
            _clicks: Any, vary: list[str], applied: Any, drafted: Any, method: Method, boxes: Any
        ) -> dict[str, Any]:
            action = str(ctx.triggered_id).removeprefix(self._id(""))
            reply: dict[str, Any] = dict.fromkeys(ctx.outputs_grouping, no_update) | {"error": None}
            form = {
                field: {box["id"]["constant"]: box.get("value") or "" for box in found}
                for field, found in ctx.args_grouping["boxes"].items()
            }
            try:
                draft = from_plain(
                    applied if action == "open" else drafted or applied, ChannelChoice
                )
                if action == "reset":
                    draft = ChannelChoice(draft.source, draft.current)
                elif action != "open":
                    draft = _with_parameters(_with_edits(draft, method, form), vary)
                channel = load_channel(draft)
                prior = channel.prior(method)
            except InputError as error:
                if action == "open":
                    reply |= {"draft": None, "rows": None, "vary": []}
                return reply | {"opened": True, "error": error_alert(error)}
            if action == "apply":
                return reply | {"opened": False, "choice": to_plain(draft)}
            return reply | {
                "opened": True,
                "draft": to_plain(draft),
                "constants": list(channel.constants),
                "vary": list(channel.parameters),
                "rows": self._rows(channel, prior),
            }

    def _register_shapes(self) -> None:
        first, second = self._box_id("first", MATCH), self._box_id("second", MATCH)

        @callback(
            Output(first, "leftSection"),
            Output(second, "leftSection"),
            Output(first, "value"),
            Output(second, "value"),
            Input(self._box_id("shape", MATCH), "value"),
            State(first, "value"),
            State(second, "value"),
            prevent_initial_call=True,
        )
        def change_shape(shape: str, *texts: str) -> tuple[str, ...]:
            """Start the new shape off over the same range as the old."""
            try:
                one, other = map(float, texts)
                if _SHAPES[shape] is Uniform:
                    factor = math.exp(_SDS_IN_A_RANGE * other)
                    numbers = one / factor, one * factor
                else:
                    numbers = math.sqrt(one * other), math.log(other / one) / (2 * _SDS_IN_A_RANGE)
            except (ValueError, ArithmeticError):
                return *_CAPTIONS[shape], "", ""
            return *_CAPTIONS[shape], *(f"{number:.3g}" for number in numbers)

    def _rows(self, channel: Channel, prior: dict[str, Distribution]) -> list[Any]:
        form = _filled_form(channel, prior)

        def box(field: str, constant: str, caption: str | None = None) -> mantine.Widget:
            return mantine.TextInput(
                id=self._box_id(field, constant),
                value=form[field][constant],
                leftSection=caption,
                leftSectionWidth=60,
                **{"aria-label": f"{constant}: {_SPOKEN[field]}"},
            )

        rows: list[Any] = [
            html.Span(),
            with_help("Value", "The reference cell's, which the traces show."),
            with_help("Prior"),
            html.Span(),
            html.Span(),
        ]
        for constant, shape in form["shape"].items():
            shapes = mantine.SegmentedControl(
                id=self._box_id("shape", constant), data=list(_SHAPES), value=shape
            )
            first, second = _CAPTIONS[shape]
            rows += [_constant_label(channel, constant), box("value", constant), shapes]
            rows += [box("first", constant, first), box("second", constant, second)]
        fixed = [
            html.Div([_constant_label(channel, constant), box("value", constant)])
            for constant in channel.constants
            if constant not in prior
        ]
        return [
            html.Div(rows, className="prior-grid"),
            html.P("Held fixed", className="prior-heading") if fixed else None,
            html.Div(fixed, className="fixed-constants"),
        ]


def _constant_label(channel: Channel, constant: str) -> html.Strong:
    """Its name and unit, with a tip that says where the model uses it."""
    variable = channel.structure.model.variables[channel.structure.full_names[constant]]
    given = variable.unit
    unit = format_unit(given.text) if given and not given.is_dimensionless else None
    return html.Strong([constant, help_tip(explain_constant(channel, constant)), html.Small(unit)])


def _filled_form(channel: Channel, prior: dict[str, Distribution]) -> Form:
    shape_names = {kind: name for name, kind in _SHAPES.items()}
    return {
        "value": {name: f"{value:.6g}" for name, value in channel.constants.items()},
        "shape": {name: shape_names[type(entry)] for name, entry in prior.items()},
        "first": {name: f"{astuple(entry)[0]:.6g}" for name, entry in prior.items()},
        "second": {name: f"{astuple(entry)[1]:.6g}" for name, entry in prior.items()},
    }


def _with_edits(choice: ChannelChoice, method: Method, form: Form) -> ChannelChoice:
    """Only the boxes that were changed count, so the rest keep every digit, and their defaults."""
    channel = load_channel(choice)
    shown = _filled_form(channel, channel.prior(method))
    values = {
        name: typed_number(text, f"The value of {name}")
        for name, text in form["value"].items()
        if text != shown["value"][name]
    }
    prior = {
        name: _SHAPES[shape](
            *(
                typed_number(form[field][name], f"The prior of {name}")
                for field in ("first", "second")
            )
        )
        for name, shape in form["shape"].items()
        if any(form[field][name] != shown[field][name] for field in ("shape", "first", "second"))
    }
    return replace(choice, values=choice.values | values, prior=choice.prior | prior)


def _with_parameters(choice: ChannelChoice, vary: list[str]) -> ChannelChoice:
    if tuple(vary) == tuple(load_channel(choice).parameters):
        return choice
    varied = load_channel(replace(choice, vary=tuple(vary), prior={})).varied
    kept = {name: entry for name, entry in choice.prior.items() if name in varied}
    return replace(choice, vary=tuple(vary), prior=kept)
