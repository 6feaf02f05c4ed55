"""The channel-model picker: a bundled or uploaded model, with what was found in it."""

from contextlib import suppress
from typing import Any

from dash import Input, Output, State, callback, ctx, dcc, html, no_update

from backend.errors import InputError
from backend.information.scores import Method
from backend.models.channel_parts import AmbiguousCurrent
from backend.models.channels import BUNDLED, Channel, load_channel
from backend.models.choice import ChannelChoice, ModelSource
from backend.models.reading import uploaded_model
from backend.records import from_plain, to_plain
from components import mantine
from components.alerts import error_alert, notices, warning
from components.frame import control_group
from components.prior_editor import PriorEditor
from components.tables import format_unit
from components.uploads import FileUpload

_UPLOADED = "uploaded"


class ChannelPicker:
    """Make one at a page module's top level, since it registers callbacks.

    Args:
        method: The page's method switch, if it has one: each method has its own prior.

    Attributes:
        choice: The id of a store for `read`. Write `to_plain(a_choice)` there to change it.
    """

    def __init__(self, name: str, method: Input | None = None) -> None:
        self._name = name
        self.choice = self._id("choice")
        self._upload = FileUpload(self._id("upload"))
        own_method = State(self._id("method"), "data")
        chosen_method = State(method.component_id, method.component_property) if method else None
        self._editor = PriorEditor(self._id("editor"), self.choice, chosen_method or own_method)
        self._register()

    @staticmethod
    def read(data: Any) -> ChannelChoice:
        return from_plain(data, ChannelChoice)

    def layout(self, choice: ChannelChoice | None = None, method: Method = "precision") -> html.Div:
        choice = choice or ChannelChoice()
        upload = choice.source if choice.source.text is not None else None
        models, model, currents, current, hidden, summary = _describe(choice, upload)
        return control_group(
            "Channel model",
            mantine.Select(
                id=self._id("model"),
                data=models,
                value=model,
                **{"aria-label": "Channel model"},
            ),
            html.Div(summary, id=self._id("summary"), className="control-stack"),
            html.Div(
                mantine.Select(
                    id=self._id("current"),
                    label="Recorded current",
                    placeholder="Choose the current",
                    data=currents,
                    value=current,
                    searchable=True,
                ),
                id=self._id("current-holder"),
                hidden=hidden,
            ),
            self._editor.layout(),
            self._upload.layout("Upload a model", ".mmt or CellML"),
            dcc.Store(self.choice, data=to_plain(choice)),
            dcc.Store(self._id("last-upload"), data=to_plain(upload)),
            dcc.Store(self._id("method"), data=method),
        )

    def _id(self, part: str) -> str:
        return f"{self._name}-channel-{part}"

    def _register(self) -> None:
        @self._upload.reads(Output(self.choice, "data", allow_duplicate=True))
        def receive(file_name: str, data: bytes, _answers: Any) -> Any:
            choice = ChannelChoice(uploaded_model(file_name, data))
            with suppress(AmbiguousCurrent):  # the picker will ask which
                load_channel(choice)  # a broken file leaves the present model in place
            return to_plain(choice)

        @callback(
            Output(self.choice, "data"),
            Output(self._id("last-upload"), "data"),
            Output(self._id("model"), "data"),
            Output(self._id("model"), "value"),
            Output(self._id("current"), "data"),
            Output(self._id("current"), "value"),
            Output(self._id("current-holder"), "hidden"),
            Output(self._id("summary"), "children"),
            Input(self.choice, "data"),
            Input(self._id("model"), "value"),
            Input(self._id("current"), "value"),
            State(self._id("last-upload"), "data"),
            prevent_initial_call=True,
        )
        def follow(data: Any, model: str, current: str, last_upload: Any) -> tuple[Any, ...]:
            before = choice = self.read(data)
            upload = from_plain(last_upload, ModelSource) if last_upload else None
            if ctx.triggered_id == self._id("model"):
                choice = ChannelChoice(
                    upload if upload and model == _UPLOADED else ModelSource(model)
                )
            elif ctx.triggered_id == self._id("current"):
                choice = ChannelChoice(choice.source, current)
            if choice.source.text is not None:
                upload = choice.source
            changed = no_update if choice == before else to_plain(choice)
            return changed, to_plain(upload), *_describe(choice, upload)


def _describe(choice: ChannelChoice, upload: ModelSource | None) -> tuple[Any, ...]:
    """The models on offer and the chosen one; the same for currents; and what to show."""
    models = [{"value": name, "label": title} for name, title in BUNDLED.items()]
    if upload:
        models.append({"value": _UPLOADED, "label": upload.name})
    model = choice.source.name if choice.source.text is None else _UPLOADED
    try:
        channel = load_channel(choice)
    except AmbiguousCurrent as error:
        question = warning("This model has several currents. Choose the one that you record.")
        return models, model, list(error.candidates), None, False, question
    except InputError as error:
        # The other currents stay on offer, since one of them may work.
        untouched = ChannelChoice(choice.source)
        currents = [] if choice == untouched else _describe(untouched, upload)[2]
        return models, model, currents, choice.current, len(currents) < 2, error_alert(error)
    currents = list(dict.fromkeys([channel.current, *channel.current_candidates]))
    summary = [html.P(_summary(channel, choice), className="small-print"), notices(channel.notes)]
    return models, model, currents, channel.current, len(currents) == 1, summary


def _summary(channel: Channel, choice: ChannelChoice) -> str:
    unit = f" in {format_unit(channel.current_unit)}" if channel.current_unit else ""
    changes = [
        f" Your own {what} for {', '.join(names)}."
        for what, names in (("value", choice.values), ("prior", choice.prior))
        if names
    ]
    found = f"Records {channel.current}{unit}. Parameters: {', '.join(channel.parameters)}."
    return "".join([found, *changes])
