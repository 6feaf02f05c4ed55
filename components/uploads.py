"""The upload control. assets/uploads.js posts its files, so a callback gets only their key."""

import io
from collections.abc import Callable
from typing import Any, TypeVar

from dash import Input, Output, State, callback, clientside_callback, ctx, dcc, html, no_update
from dash.exceptions import PreventUpdate

from backend import limits
from backend.errors import InputError
from backend.tables import Question
from components import mantine
from components.alerts import error_alert
from components.icons import icon
from tasks import inbox

Function = TypeVar("Function", bound=Callable[..., Any])

ROUTE = "/upload"


class FileUpload:
    """An upload control that shows its reader's errors and asks its questions.

    Make one at a page module's top level. With `multiple`, its reader gets lists of names and data.

    Attributes:
        sent: The id of a store that names the files to read, as `as_if_uploaded` does.
    """

    def __init__(self, id: str, *, multiple: bool = False) -> None:
        self._id, self._multiple = id, multiple
        self.sent, self._reply = f"{id}-sent", f"{id}-reply"  # the script names these two as well
        self._question, self._asked = f"{id}-question", f"{id}-asked"

    def layout(self, label: str, hint: str = "") -> html.Div:
        """It accepts any suffix, so that the reader can say why a file is wrong."""
        for_script: dict[str, Any] = {
            "data-upload": self._id,
            "data-route": ROUTE,
            "data-limit-bytes": limits.UPLOAD_BYTES,
        }
        face = [icon("upload"), html.Span([html.Strong(label), html.Small(hint)])]
        return html.Div(
            [
                dcc.Upload(
                    html.Button(face, className="upload-button", type="button", **for_script),
                    id=self._id,
                    multiple=self._multiple,
                    max_size=0,  # or Dash would read each file too, as base64
                    className="upload",
                    className_active="upload upload-active",
                    style_active={},
                ),
                html.Div(id=self._reply, className="upload-reply"),
                mantine.RadioGroup([], id=self._question, className="upload-question"),
                dcc.Store(self.sent),
                dcc.Store(self._asked),
            ]
        )

    def forget_on(self, opened: Input) -> None:
        """Drop the last error or question, as when a dialog that holds the control opens anew."""
        clientside_callback(
            "() => [null, null, []]",
            Output(self._reply, "children", allow_duplicate=True),
            Output(self._question, "label", allow_duplicate=True),
            Output(self._question, "children", allow_duplicate=True),
            opened,
            prevent_initial_call=True,
        )

    def reads(self, *dependencies: Output | State) -> Callable[[Function], Function]:
        """Decorate `read(file_name, data, answers, *states)`, which returns its Outputs.

        After a Question it runs again, with the user's choice among the answers.
        """
        outputs = [entry for entry in dependencies if isinstance(entry, Output)]
        states = [entry for entry in dependencies if isinstance(entry, State)]

        def register(read: Function) -> Function:
            @callback(
                Output(self._reply, "children"),
                Output(self._asked, "data"),
                Output(self._question, "label"),
                Output(self._question, "children"),
                Output(self._question, "value"),
                *outputs,
                Input(self.sent, "data"),
                Input(self._question, "value"),
                State(self._asked, "data"),
                *states,
                prevent_initial_call=True,
            )
            def receive(sent: Any, choice: str, asked: Any, *values: Any) -> Any:
                is_answer = ctx.triggered_id == self._question
                if not sent or (is_answer and not asked):
                    raise PreventUpdate
                answers = asked["answers"] | {asked["key"]: choice} if is_answer else {}
                reply, found = None, [no_update] * len(outputs)
                try:
                    result = read(*self._files(sent), answers, *values)
                    found = result if len(outputs) > 1 else [result]
                except Question as question:
                    asked = {"answers": answers, "key": question.key}
                    radios = [mantine.Radio(label=v, value=k) for k, v in question.choices.items()]
                    return None, asked, question.question, radios, None, *found
                except InputError as error:
                    reply = error_alert(error)
                inbox.discard(sent["key"])
                return reply, None, None, [], None, *found

            return read

        return register

    def _files(self, sent: dict[str, Any]) -> tuple[Any, Any]:
        names, data = sent["names"], inbox.contents(sent["key"], sent["sizes"])
        return (names, data) if self._multiple else (names[0], data[0])


def as_if_uploaded(file_name: str, data: bytes) -> dict[str, Any]:
    """For a control's `sent` store, which then reads this, questions and all."""
    return {"key": inbox.receive(io.BytesIO(data)), "names": [file_name], "sizes": [len(data)]}
